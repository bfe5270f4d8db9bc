"""What every result can do: become JSON, a page or exports, and show itself in a notebook."""

import dataclasses
import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from earwitness.runtime.files import StrPath, check_outputs, write_outputs
from earwitness.runtime.registry import resolve

HIDDEN = {"hidden": True}  # metadata for a field that only the page needs, such as audio
REPORT = ("report.html", "results.json")


class Result:
    """The base of the result dataclasses. `report/<kind>.py` draws each kind, and is
    looked up by name when a page is asked for.
    """

    kind: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return _fields(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)

    def to_html(self, *, audio: bool = True) -> str:
        """One page that opens offline. With `audio=False` it holds no players."""
        return resolve("report.page:render_page")(self, audio=audio)

    def to_table(self) -> str:
        """Each recording's answers as CSV, for an evaluation, an audit or predictions."""
        return resolve("report.tables:table")(self)

    def to_markdown(self) -> str:
        """A short summary, as for a pull request."""
        return resolve("report.saving:markdown")(self)

    def export(self, path: StrPath) -> list[Path]:
        """Write figures, tables and the summary, as `--export` does, and return their paths.

        path: a folder, for all of them. Or one file: summary.md, a figure such as confusion.pdf
        (or .svg or .png), or a table such as labels.tex (or .csv).
        """
        return resolve("report.saving:export")(self, path)

    def save_table(self, path: StrPath) -> None:
        """Write `to_table`. It replaces only an unedited table that Earwitness saved."""
        write_outputs("save_table", {}, {Path(path): self.to_table()})

    def save_json(self, path: StrPath) -> None:
        """Write `to_json`. It replaces only unedited JSON that Earwitness saved."""
        write_outputs("save_json", {Path(path): self.to_json() + "\n"})

    def save_html(self, path: StrPath, *, audio: bool = True) -> None:
        """Write `to_html`. It replaces only an unedited page that Earwitness saved."""
        write_outputs("save_html", {Path(path): self.to_html(audio=audio)})

    def _repr_html_(self) -> str:
        return resolve("report.page:render_for_notebook")(self)


def check_report_folder(
    out: StrPath, kind: str, inputs: Iterable[StrPath] = (), *, tables: Iterable[str] = ()
) -> None:
    """Fail before the long work where `save_report` would."""
    check_outputs(kind, [Path(out, name) for name in (*REPORT, *tables)], inputs)


def save_report(
    result: Result,
    out: StrPath,
    *,
    audio: bool = True,
    tables: Mapping[str, str | None] | None = None,
) -> None:
    """Write report.html, results.json, and the text of each table under its name."""
    texts = {Path(out, name): text for name, text in (tables or {}).items()}
    write_outputs(result.kind, report_files(result, out, audio=audio), texts)


def report_files(
    result: Result, out: StrPath, *, audio: bool, names: tuple[str, str] = REPORT
) -> dict[Path, str | bytes]:
    page, record = (Path(out, name) for name in names)
    return {page: result.to_html(audio=audio), record: result.to_json() + "\n"}


def plain(value: Any) -> Any:
    """Turn dataclasses and arrays into strict JSON values. NaN and infinity become null."""
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _fields(instance: Any) -> dict[str, Any]:
    shown = [field for field in dataclasses.fields(instance) if not field.metadata.get("hidden")]
    return {field.name: plain(getattr(instance, field.name)) for field in shown}
