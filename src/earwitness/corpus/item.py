"""One row of a corpus, from the table to the report."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earwitness.audio.decode import FileStream, open_stream
from earwitness.corpus.groups import Origin
from earwitness.learning.names import TASKS
from earwitness.learning.task import Task
from earwitness.runtime.cache import cache_key
from earwitness.runtime.notes import Note
from earwitness.runtime.results import HIDDEN


def _internal(default: Any) -> Any:
    """A field that results do not show."""
    return field(default_factory=lambda: default, repr=False, compare=False, metadata=HIDDEN)


@dataclass(frozen=True, slots=True)
class Item:
    """A file, or the segment of it from `start` to `end` seconds, with what is known of it."""

    # As the user gives it.
    path: str  # absolute
    name: str  # relative to the corpus, with forward slashes
    label: str | None = None
    start: float | None = None
    end: float | None = None
    tags: tuple[str, ...] | None = None  # in place of a label, in a multilabel corpus
    value: float | None = None  # in place of a label, in a regression corpus
    split: str | None = _internal(None)  # "train", "valid" or "test", where the data set says
    fold: str | None = _internal(None)  # likewise
    origin: Origin = _internal(Origin())  # noqa: RUF009
    more_groups: tuple[str, ...] = _internal(())  # "column:value" for each further group column
    columns: Mapping[str, str] = _internal({})  # the table's cells that have no role
    place: str | None = _internal(None)  # where it is listed, such as "row 7"

    # Once its audio has been read; see `reading`.
    seconds: float = math.nan
    sample_rate: int = 0
    channels: int = 0
    codec: str = ""
    bit_rate: int | None = _internal(None)
    artist_tag: str | None = _internal(None)
    content_hash: str = _internal("")  # of the file's bytes
    audio_hash: str = _internal("")  # of the decoded samples
    damage: tuple[Note, ...] = _internal(())
    measures: Mapping[str, float] = _internal({})
    spectrum: np.ndarray = _internal(np.zeros(0))  # noqa: RUF009  (see `Meter.spectrum`)
    fingerprint: bytes = _internal(b"")

    # Once it has been compared with the rest; see `survey`.
    artist: str | None = None  # as typed, or the value that stands for one, such as a speaker
    group: int = -1
    named_group: int = _internal(-1)  # the group, without the ties that are inferred from the sound
    flags: tuple[str, ...] = ()  # from an inspection: "duplicate", "leaked" and the like

    def stream(self, *, mono: bool = True) -> FileStream:
        return open_stream(self.path, start=self.start, end=self.end, mono=mono)

    @property
    def target(self) -> Any:
        """Its label, tags or number."""
        return self.tags if self.tags is not None else self.label or self.value

    @property
    def key(self) -> str:
        """Stands for its audio in cache keys and seeds, whatever its name or place."""
        whole = self.start is None and self.end is None
        return self.content_hash if whole else cache_key(self.content_hash, self.start, self.end)

    @property
    def lossless(self) -> bool:
        return self.codec.startswith(("pcm", "flac", "alac", "wavpack", "ape", "tta"))


def task_of(items: Sequence[Item], otherwise: str = "multiclass") -> Task:
    """The task that the items' targets show, with its labels."""
    targets = [item.target for item in items]
    shown = {tuple: "multilabel", float: "regression"}.get(type(targets[0]), otherwise)
    return TASKS[shown].of(targets)


def main_labels(items: Sequence[Item]) -> list[str]:
    """What explains the likeness of unrelated recordings: a label, or else the rarest common tag.

    A tag that few recordings have may be those of one source, and then it would hide that source.
    """
    counts = Counter(tag for item in items for tag in item.tags or ())
    common = {tag: (n, tag) for tag, n in counts.items() if n >= max(8, len(items) / 50)}
    return [
        item.label or min(common.keys() & (item.tags or ()), key=common.__getitem__, default="")
        for item in items
    ]


def target_text(target: Any) -> str | None:
    """As a table's cell would hold it.

    >>> [target_text(each) for each in ("dog", ("dog", "rain"), 120.0)]
    ['dog', 'dog; rain', '120']
    """
    if isinstance(target, tuple):
        return "; ".join(target)
    return f"{target:.6g}" if isinstance(target, float) else target
