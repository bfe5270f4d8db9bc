"""Fonts for labels in any script. Matplotlib's own cover Latin, Greek, Cyrillic and a few more."""

import functools
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from earwitness.runtime.progress import log

_OWN = "DejaVu Sans"


def add_fallback_fonts(figure: Figure, *, embedded: bool) -> bool:
    """Give the figure's text the installed fonts that it needs. Says whether all are TrueType.

    embedded: whether the file holds its fonts. If not, a viewer may have one that is missing here.
    """
    texts = figure.findobj(Text)
    characters = {char for text in texts for char in text.get_text() if char.isprintable()}
    families, missing, truetype = _covering(frozenset(c for c in characters if not c.isascii()))
    for text in texts if families else ():
        text.set_fontfamily([_OWN, *families, "sans-serif"])
    if missing and embedded:
        log.warning(
            "No installed font has %s, so a figure shows boxes there. Install one, such as Noto "
            "Sans, or use the SVG.",
            " ".join(sorted(missing)[:8]),
        )
    return truetype


@functools.cache
def _covering(characters: frozenset[str]) -> tuple[list[str], frozenset[str], bool]:
    def lacking(path: str, wanted: frozenset[str]) -> frozenset[str]:
        font = font_manager.get_font(path)
        return frozenset(char for char in wanted if not font.get_char_index(ord(char)))

    families, truetype = [], True
    missing = lacking(font_manager.findfont(_OWN), characters)
    # Matplotlib's own list is cached, and lacks a font that was installed for this very purpose.
    installed = font_manager.findSystemFonts() if missing else []
    for path in sorted(installed, key=lambda p: ("Sans" not in p, "Regular" not in p, p)):
        with suppress(OSError, RuntimeError, NotImplementedError):  # as for fonts of bitmaps
            if missing and (rest := lacking(path, missing)) != missing:
                font = font_manager.get_font(path)
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing, truetype = rest, truetype and path.lower().endswith(".ttf")
    return families, missing, truetype
