"""Figures in one style. Text is never read as mathematics, so a `$` in a label stays a `$`."""

import base64
import io
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, NullFormatter

from earwitness.report.fonts import add_fallback_fonts
from earwitness.runtime.errors import UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.progress import printable

INK, GREY, FAINT = "#1d2430", "#69727f", "#dfe3e8"
BLUE, GREEN, AMBER, RED = "#2563a8", "#23794b", "#b26a00", "#bb3030"

PICTURE_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")

_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "pdf.fonttype": 42,  # TrueType, which publishers ask for
    "svg.hashsalt": "earwitness",
    "font.size": 10,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=[BLUE, AMBER, GREEN, RED, "#7a4fb0", GREY]),
    "legend.frameon": False,
    "grid.color": FAINT,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}


@contextmanager
def canvas(width: float = 5.6, height: float = 3.2) -> Iterator[Figure]:
    """A figure, in inches. Draw it, then call `embed` or `picture`, inside the block.

    The default width keeps text legible on a phone.
    """
    with _style():
        yield Figure(figsize=(width, height), layout="constrained")


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a notebook's dark theme must not reach a page or a paper
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        yield


@dataclass(frozen=True)
class Chart:
    """A finished figure. A template embeds it, and an export saves it under its name."""

    name: str
    alt: str
    figure: Figure

    def __html__(self) -> Markup:
        with _style():
            return embed(self.figure, self.alt)

    def saved(self, format: str) -> bytes:
        """For print: cropped to all that it holds, and the same bytes each time."""
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        with _style():
            return _saved(self.figure, format, dpi=300, bbox_inches="tight", metadata=undated)


def interval_chart(
    name: str,
    rows: Sequence[tuple[str, float, Sequence[float]]],
    measure: str,
    *,
    colours: Sequence[str] = (),
    line: float | None = None,
) -> Chart:
    """Each row's name, fraction and interval, in points. `line` is a dotted one to compare with."""
    names = [caption(row[0], 60) for row in rows]
    with canvas(4.2 + room_for(names), 0.85 + 0.27 * len(rows)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=FAINT)
        if line is not None:
            axes.axvline(100 * line, color=GREY, linestyle=":", linewidth=1)
        for at, (_, value, (low, high)) in enumerate(rows):
            colour = colours[at] if colours else BLUE
            axes.plot([100 * low, 100 * high], [at, at], color=colour, linewidth=2)
            axes.plot(100 * value, at, "o", color=colour)
        axes.set_yticks(range(len(rows)), names)
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=measure)
        return Chart(name, f"{measure}, with 95% confidence intervals", figure)


def embed(figure: Figure, alt: str) -> Markup:
    """The figure as an image element that holds its own data."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None})
    return Markup(
        '<img class="figure" alt="{}" width="{}" src="data:image/svg+xml;base64,{}">'
    ).format(alt, round(108 * figure.get_figwidth()), base64.b64encode(svg.getvalue()).decode())


def picture_format(path: StrPath) -> str:
    """The format that a file name asks for. Call it before the long work."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in PICTURE_FORMATS:
        raise UsageError(f"{path} names no kind of picture. End it in .png, .svg, .pdf or .jpg.")
    return suffix


def picture(figure: Figure, path: StrPath) -> bytes:
    """The figure in the format that a file name asks for."""
    return _saved(figure, picture_format(path), dpi=140)


def _saved(figure: Figure, format: str, **options: Any) -> bytes:
    content, truetype = io.BytesIO(), add_fallback_fonts(figure, embedded=format != "svg")
    with matplotlib.rc_context({} if truetype else {"pdf.fonttype": 3}):
        figure.savefig(content, format=format, **options)
    return content.getvalue()


def room_for(names: Sequence[str]) -> float:
    """About how many inches the longest of some ticks takes."""
    wide = (sum(unicodedata.east_asian_width(char) in "WF" for char in name) for name in names)
    return 0.085 * max((len(n) + more for n, more in zip(names, wide, strict=True)), default=0)


def caption(text: object, most: int = 24) -> str:
    """Users' text, made fit for a tick or a title."""
    line = printable(text).replace("\n", " ")
    return line if len(line) <= most else line[: most - 1] + "…"


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with ordinary numbers. Its own labels would need mathematics."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
