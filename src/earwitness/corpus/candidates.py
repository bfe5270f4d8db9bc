"""Where a corpus may hold groups that nobody named: its unused columns, file names and folders."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earwitness.corpus.artists import artist_key
from earwitness.corpus.conventions import may_be_source, source_noun, sources_in
from earwitness.corpus.item import Item

# Separators; then also where letters and digits meet; then each letter. A number is never cut.
_FIELDS = [
    re.compile(rf"[\W_]*(?:{run})") for run in (r"[^\W_]+", r"\d+|[^\W\d_]+", r"\d+|[^\W\d_]")
]
_MOST_FIELDS = 8  # from each end
_LONGEST_CODE = 12  # characters of a name whose single letters may be fields
FEWEST_VALUES = 5  # fewer make an attribute, such as sex, and cannot fill the folds


class Candidate(NamedTuple):
    place: str  # a column's name, or what tells one part of the names from the others
    values: Sequence[str | None]  # one for each item
    column: bool = False
    noun: str | None = None  # what one value is, where its name or shape shows it to be a source
    prefix: bool = False  # whether it spans several fields of the name
    weak: bool = False  # it ends in an attribute, so it may only be a kind of its label

    @property
    def example(self) -> str:
        return next(filter(None, self.values))


def column_candidates(items: Sequence[Item]) -> Iterator[Candidate]:
    for name in dict.fromkeys(name for item in items for name in item.columns):
        if (noun := source_noun(name)) or may_be_source(name):
            cells = [item.columns.get(name) for item in items]
            real = {cell: cell for cell in set(cells) if artist_key(cell)}
            yield Candidate(name, list(map(real.get, cells)), column=True, noun=noun)


def name_candidates(items: Sequence[Item]) -> Iterator[Candidate]:
    """Known shapes of name, then each folder, each field, and each run of first fields."""
    names = [re.sub(r"\.\w+$", "", item.name) for item in items]
    evident = list(map(sources_in, names))
    for place, noun in dict.fromkeys(key for each in evident for key in each):
        yield Candidate(place, [each.get((place, noun)) for each in evident], noun=noun)

    folders = [name.split("/")[:-1] for name in names]
    for depth in range(min(max(map(len, folders)), _MOST_FIELDS)):
        level = [each[depth] if depth < len(each) else None for each in folders]
        if any(may_be_source(name) for name in {*level} if name):
            yield from _field(f"folder {depth}", level, ["/".join(f[:depth]) for f in folders], "/")

    parents, _, stems = zip(*(name.rpartition("/") for name in names), strict=True)
    coded = len(set(map(len, stems))) == 1 and len(stems[0]) <= _LONGEST_CODE
    earlier = None
    for way, pattern in enumerate(_FIELDS[: 2 + coded]):
        if (cut := list(map(pattern.findall, stems))) == earlier:
            continue
        earlier, counts = cut, set(map(len, cut))
        most = min(max(counts), _MOST_FIELDS)
        # Labels of one word and of two shift the fields, so they are counted from the end too.
        for at in range(-most if len(counts) > 1 else 0, most):
            field = [each[at] if -len(each) <= at < len(each) else None for each in cut]
            before = ["".join(each[:at]) for each in cut]
            yield from _field(f"field {way}.{at}", field, before, "", parents)


def _field(
    place: str, field: list[str | None], before: list[str], joint: str, parents: Sequence[str] = ()
) -> Iterator[Candidate]:
    """A field alone, with what comes before it, and with its folder too: numbers start afresh."""
    weak = len(set(field)) < FEWEST_VALUES
    yield Candidate(place, [value and value.lstrip("-_. ") for value in field])
    prefix = [value and start + joint + value for start, value in zip(before, field, strict=True)]
    if any(before):
        yield Candidate(f"up to {place}", prefix, prefix=True, weak=weak)
    if any(parents):
        whole = [value and f"{at}/{value}" for at, value in zip(parents, prefix, strict=True)]
        yield Candidate(f"path up to {place}", whole, prefix=True, weak=weak)
