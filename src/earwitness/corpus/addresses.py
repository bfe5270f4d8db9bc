"""One string that tells a recording from all others, also where several are segments of a file."""

import re

from earwitness.corpus.item import Item


def address(item: Item) -> str:
    """Its path, and for a segment its seconds as a media fragment.

    >>> address(Item("/a.wav", "a.wav")), address(Item("/a.wav", "a.wav", start=1.5, end=3.0))
    ('/a.wav', '/a.wav#t=1.5,3')
    """
    return item.path + fragment(item.start, item.end)


def short_address(item: Item) -> str:
    """The same, from its name in the corpus."""
    return item.name + fragment(item.start, item.end)


def fragment(start: float | None, end: float | None) -> str:
    if start is None and end is None:
        return ""
    return f"#t={start or 0:.15g}" + ("" if end is None else f",{end:.15g}")


def file_of(address: str) -> str:
    return re.sub(r"#t=[-+,.\de]+$", "", address)
