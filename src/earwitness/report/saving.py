"""Exports. `report/<kind>.py` gives its `brief`, its `tables` and its `charts`.

The suffix of a path chooses the format, and its stem the figure or table. A folder takes them all.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from earwitness import __version__
from earwitness.report.formats import as_csv, as_latex, as_markdown
from earwitness.runtime import exported
from earwitness.runtime.errors import UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.progress import log
from earwitness.runtime.registry import resolve
from earwitness.runtime.results import Result
from earwitness.runtime.wording import some

_SUMMARY = "summary.md"
_SUFFIXES = (".md", ".svg", ".pdf", ".png", ".csv", ".tex")


def markdown(result: Result) -> str:
    drawer = _drawer(result)
    made = f"Earwitness {__version__}, seed {getattr(result, 'seed', 0)}."
    intervals = "Ranges in brackets are 95% confidence intervals."
    return as_markdown(drawer.TITLE, [*drawer.brief(result), f"{intervals} {made}"])


def check_export(kind: str, path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Fail before the long work where `export` would, as far as that can be known."""
    target, whole = Path(path), _is_folder(path)
    target = target / _SUMMARY if whole else target
    exported.check_export(kind, target.parent, target.name, inputs, whole=whole)


def export(result: Result, path: StrPath) -> list[Path]:
    drawer, target, whole = _drawer(result), Path(path), _is_folder(path)
    folder, suffix = (target, "") if whole else (target.parent, target.suffix.lower())
    files: dict[str, str | bytes] = {}
    if whole:
        files[_SUMMARY] = markdown(result)
        for table in drawer.tables(result):
            files[f"{table.name}.csv"] = as_csv(table)
            if table.for_print and table.rows:
                files[f"{table.name}.tex"] = as_latex(table)
        for chart in drawer.charts(result):
            files |= {f"{chart.name}.{format}": chart.saved(format) for format in ("svg", "pdf")}
    elif suffix == ".md":
        files[target.name] = markdown(result)
    elif suffix in (".csv", ".tex"):
        table = _named(drawer.tables(result), target, "table")
        files[target.name] = as_csv(table) if suffix == ".csv" else as_latex(table)
    else:
        files[target.name] = _named(drawer.charts(result), target, "figure").saved(suffix[1:])
    command = "audit" if result.kind == "audits" else result.kind
    exported.write_export(command, folder, files, whole=whole)
    return [folder / name for name in files]


def _drawer(result: Result) -> ModuleType:
    drawer = resolve(f"report.{result.kind}")
    if not hasattr(drawer, "brief"):
        raise UsageError(f"The result of {result.kind} has nothing to export. Use save_json.")
    return drawer


def _is_folder(path: StrPath) -> bool:
    suffix = Path(path).suffix.lower()
    if Path(path).is_dir() or str(path).endswith(("/", "\\")) or not suffix[1:2].isalpha():
        return True
    if suffix not in _SUFFIXES:
        raise UsageError(
            f"Cannot export {path}: {suffix} is no format for it.\n"
            f"Name a folder, or a file that ends in one of {', '.join(_SUFFIXES)}."
        )
    return False


def _named(parts: Sequence[Any], path: Path, what: str) -> Any:
    """The one whose name ends the file's, as in esc50-confusion.pdf. Or else the first."""
    stem = path.stem.lower().replace("_", "-").replace(" ", "-")
    fitting = [part for part in parts if f"-{stem}".endswith(f"-{part.name}")]
    if fitting:
        return max(fitting, key=lambda part: len(part.name))
    if not parts:
        raise UsageError(f"This result has no {what} for {path}. Export it to a folder.")
    others = [part.name + path.suffix for part in parts[1:]]
    more = f" For another, name the file {some(others, 30)}." if others else ""
    log.warning("%s holds the %s %r.%s", path, what, parts[0].name, more)
    return parts[0]
