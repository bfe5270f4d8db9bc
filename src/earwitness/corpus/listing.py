"""Recordings as a folder or a table lists them, with what each fact was taken from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from earwitness.corpus.item import Item
from earwitness.runtime.errors import Skipped
from earwitness.runtime.notes import Note

_MOST_SPELLED = 12  # folders in a pattern that is offered
_TAKEN = {
    "multiclass": "corpus.took_labels",
    "multilabel": "corpus.took_tags",
    "regression": "corpus.took_values",
    "group": "corpus.took_groups",
    "segment": "corpus.took_segments",
    "split": "corpus.took_split",
    "fold": "corpus.took_folds",
}


@dataclass
class Listing:
    """Its items have not met the `rules`: `tags` holds all that a row gives as its target."""

    items: list[Item]
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    task: str | None = None  # where the form of the labels shows it
    group_name: str = "group"
    tables: list[Path] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # of "label", "group", "split" and so on
    unused_columns: list[str] = field(default_factory=list)
    unused_tables: list[str] = field(default_factory=list)
    unused_folders: list[str] = field(default_factory=list)  # that could be the labels too
    unlisted: int = 0  # audio files that no table names

    def assign(self, role: str, values: Iterable[str | None], source: str) -> None:
        """Give each item its "split" or "fold"."""
        pairs = zip(self.items, values, strict=True)
        self.items = [replace(item, **{role: value}) for item, value in pairs]  # type: ignore[arg-type]
        self.sources[role] = source

    def layout(self, items: Sequence[Item], task: str) -> tuple[Note, ...]:
        """What was taken as what, given the items that were kept."""
        sources = {task if role == "label" else role: text for role, text in self.sources.items()}
        for role in ("split", "fold"):
            if not any(getattr(item, role) for item in items):
                sources.pop(role, None)
        parts = [
            Note(kind, source=sources[role]) for role, kind in _TAKEN.items() if role in sources
        ]
        if task not in sources:
            hint = "corpus.took_no_column" if self.unused_columns else "corpus.took_no_folder"
            parts.insert(0, Note(hint))
        names = list(dict.fromkeys(table.name for table in self.tables))
        notes = [
            Note(
                "corpus.layout_tables" if names else "corpus.layout",
                names=names,
                parts="; ".join(parts),
            )
        ]
        pattern = "/({})/".format("|".join(map(re.escape, self.unused_folders)))
        pattern = pattern if len(self.unused_folders) <= _MOST_SPELLED else "([^/]+)/[^/]+$"
        unused = [
            Note(kind, names=names, pattern=pattern)
            for kind, names in (
                ("corpus.unused_columns", self.unused_columns),
                ("corpus.unused_tables", self.unused_tables),
                ("corpus.unused_folders", self.unused_folders),
                ("corpus.unused_files", self.unlisted),
            )
            if names
        ]
        return (*notes, *([Note("corpus.unused", parts="; ".join(unused))] if unused else []))
