"""From a text file, a workbook, JSON or Parquet to rows of text."""

import csv
import io
import itertools
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from earwitness.corpus.conventions import plain, rank, side_in
from earwitness.corpus.rules import MAX_ROWS
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.registry import listed

MAX_BYTES = 500_000_000
MAX_CELLS = 50_000_000
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_JSON = {".json", ".jsonl", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", *_JSON, *_WORKBOOKS}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]

Rows = Iterator[list[str]]
NumberedRows = Iterator[tuple[int, list[str]]]  # as a spreadsheet shows them, from 1


class Merge(NamedTuple):
    """Merged cells, whose text stands in the first."""

    rows: range  # by number
    columns: range  # by index into a row


class Grid(NamedTuple):
    sheet: str
    rows: Rows
    merges: Sequence[Merge] = ()
    decimal_commas: bool = False  # whether 1,5 is a number
    first: int = 1  # the number of the first row: 0 for a header that is no row of the file
    by_spaces: bool = False


def read_text(path: Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    matches = from_bytes(_read(path), cp_isolation=_ENCODINGS, threshold=10)
    # The library ranks by how text looks, but other encodings are hardly ever valid UTF-8.
    best = min(
        matches, key=lambda each: each.encoding != "utf_8" or "\0" in str(each), default=None
    )
    if best is None:
        raise EarwitnessError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(best)


def readings_of(path: Path) -> list[Grid]:
    """Every way to read a table: a workbook's sheets by name, or text under each delimiter."""
    if path.suffix.lower() in _WORKBOOKS:
        return _sheets(path)
    if path.suffix.lower() == ".parquet":
        return [_record_grid(_parquet_records(path))]
    text = read_text(path)
    if path.suffix.lower() in _JSON:
        return [_record_grid(_json_records(text, path))]
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise EarwitnessError(
            f"{path} has more than the limit of {MAX_ROWS:,} rows. Divide it into parts."
        )
    grids = [Grid("", _delimited(text, mark, path), (), mark != ",") for mark in ",;\t|"]
    lines = list(filter(None, map(str.split, text[:10_000].splitlines()[:50])))
    if len(lines) > 2 and len(set(map(len, lines[:-1]))) == 1 and not re.search("[,;\t|]", text):
        grids.append(Grid("", map(str.split, text.splitlines()), by_spaces=True))
    return grids


def filled(rows: NumberedRows, merges: Iterable[Merge]) -> NumberedRows:
    """Give every merged cell the text of the first, where that is among these rows."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.rows.start].append(merge)
    current: list[tuple[Merge, str]] = []
    for number, row in rows:
        current = [(merge, text) for merge, text in current if number in merge.rows]
        current += [(merge, row[merge.columns.start]) for merge in starting.get(number, ())]
        for merge, text in current if any(row) else ():  # an empty row stays one
            for column in merge.columns:
                row[column] = text
        yield number, row


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise EarwitnessError(f"{path} is not a regular file. Save it as one.")
    if path.stat().st_size > MAX_BYTES:
        raise EarwitnessError(
            f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a table or list.\n"
            "Keep only the columns of paths, labels and groups."
        )
    try:
        return path.read_bytes()
    except OSError as error:
        raise EarwitnessError(f"Cannot read {path}: {error.strerror}.") from error


def _delimited(text: str, delimiter: str, path: Path) -> Rows:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE
        if delimiter == "\t" and _has_bare_quotes(text)
        else csv.QUOTE_MINIMAL,
    )
    try:
        yield from reader
    except csv.Error as error:
        raise EarwitnessError(
            f"{path} cannot be read as a table at line {reader.line_num}: {error}.\n"
            "Look for a quotation mark that is never closed, or save it again as CSV."
        ) from error


def _has_bare_quotes(text: str) -> bool:
    """Whether every line is a whole row although some quotation marks do not pair."""
    lines = list(filter(None, text.split("\n"))) if '"' in text else []
    is_even = len({line.count("\t") for line in lines}) == 1
    return is_even and any(line.count('"') % 2 for line in lines)


def _json_records(text: str, path: Path) -> list[Any]:
    """JSON Lines, a list of records, lists of them by side, columns, or records or labels by id."""
    decoder, values, at = json.JSONDecoder(), [], 0
    try:
        while found := re.compile(r"\S").search(text, at):
            value, at = decoder.raw_decode(text, found.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise EarwitnessError(f"{path} cannot be read as JSON ({error}). Save it again.") from error
    if len(values) != 1 or (path.suffix.lower() != ".json" and isinstance(values[0], dict)):
        return values
    if not isinstance(whole := values[0], dict):
        return whole if isinstance(whole, list) else []
    lists = {
        key: value
        for key, value in whole.items()
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    }
    if len(lists) == 1:
        return lists.popitem()[1]
    if lists:
        return [{"split": key, **record} for key in filter(side_in, lists) for record in lists[key]]
    if any(rank("path", plain(key)) in (0, 1) for key in whole):  # by column, as pandas writes
        cells = [
            each if isinstance(each, dict) else dict(enumerate(listed(each)))
            for each in whole.values()
        ]
        return [dict(zip(whole, (each.get(at) for each in cells), strict=True)) for at in cells[0]]
    return [
        {"key": key, **(value if isinstance(value, dict) else {"label": value})}
        for key, value in whole.items()
    ]


def _parquet_records(path: Path) -> list[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise EarwitnessError(
            f"{path} is a Parquet file, and reading one needs pyarrow.\n"
            "Run: pip install 'earwitness[parquet]'"
        ) from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(_read(path)))
        if file.metadata.num_rows > MAX_ROWS or (
            file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS
        ):
            raise EarwitnessError(
                f"{path} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. "
                "Divide it into parts."
            )
        return file.read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise EarwitnessError(
            f"{path} cannot be read as Parquet ({error}). Save it again."
        ) from error


def _record_grid(records: list[Any]) -> Grid:
    flat = [dict(_fields(each if isinstance(each, dict) else {"path": each})) for each in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    rows = ([record.get(key, "") for key in header] for record in flat)
    return Grid("", itertools.chain([header], rows), first=0)


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, json.dumps(list(map(_cell, value)), ensure_ascii=False)
        elif not isinstance(value, bytes):
            yield prefix + key, "" if value is None or value != value else _cell(value)


def _sheets(path: Path) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(_read(path))
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _check_size(zipfile.ZipFile(content), path)
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        merges = path.suffix.lower() != ".ods"  # whose merged cells the library cannot tell
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise EarwitnessError(
            f"{path} cannot be read as a workbook ({error}). Save it again, as xlsx or CSV."
        ) from error
    return [
        _grid(sheet, sheet.merged_cell_ranges if merges else ()) for sheet in sheets if sheet.height
    ]


def _grid(sheet: Any, corners: Iterable[tuple[tuple[int, int], tuple[int, int]]]) -> Grid:
    margin = sheet.start[1]  # the library leaves out empty columns at the left, but no rows
    merges = [
        Merge(
            range(top + 1, bottom + 2), range(left - margin, min(right + 1 - margin, sheet.width))
        )
        for (top, left), (bottom, right) in corners
        if margin <= left < margin + sheet.width
    ]
    return Grid(sheet.name, ([_cell(value) for value in row] for row in sheet.iter_rows()), merges)


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    """A sheet is read as a full rectangle, so one stray cell far away could fill the memory."""
    cells = 0
    for part in archive.infolist():
        with archive.open(part) as file:
            corner = re.search(rb'<dimension ref="[A-Z0-9]+:([A-Z]+)(\d+)"', file.read(4096))
        if corner:
            columns = sum((code - 64) * 26**at for at, code in enumerate(reversed(corner[1])))
            cells += columns * int(corner[2])
    if cells > MAX_CELLS or sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
        raise EarwitnessError(
            f"{path} is past the limit of {MAX_CELLS:,} cells or {MAX_BYTES // 10**6} MB unpacked."
            "\nCopy the columns of paths, labels and groups to a new file."
        )


def _cell(value: Any) -> str:
    """A workbook's cell as it was typed: whole numbers come to us as floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
