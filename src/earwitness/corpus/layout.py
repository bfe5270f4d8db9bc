"""From the path that a user gives to a listing: which tables count, and where the audio lies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from earwitness.corpus import conventions
from earwitness.corpus.columns import NONE, Choices, find_column
from earwitness.corpus.folder import AUDIO_SUFFIXES, AudioFolder, is_audio_name, walk
from earwitness.corpus.item import Item
from earwitness.corpus.listing import Listing
from earwitness.corpus.rows import TableSet, with_its_file
from earwitness.corpus.segments import fit_to_files
from earwitness.corpus.spreadsheet import TABLE_SUFFIXES
from earwitness.corpus.subfolders import add_folder_split, has_split, read_folder, regroup_folders
from earwitness.corpus.table import NoHeader, Table, no_column, open_table
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.exported import exported_files
from earwitness.runtime.notes import Note

SPLIT_LISTS = ("train.txt", "valid.txt", "test.txt")
_MOST_MISSES = 20  # of the files beside recordings, such as transcripts, before all are passed over


def read_layout(path: Path, choices: Choices) -> Listing:
    if choices.audio_folder is not None and not choices.audio_folder.is_dir():
        raise EarwitnessError(
            f"The audio folder {choices.audio_folder} does not exist. Check its name."
        )
    if path.is_dir():
        listing = _read_top_folder(path, choices)
    elif is_audio_name(path.name):
        return Listing([Item(str(path), path.name)])
    else:
        listing = _read_named_table(path, choices)
    add_folder_split(listing)
    regroup_folders(listing)
    for role in ("split", "fold"):
        if choices.named.get(role) == NONE:
            listing.assign(role, [None] * len(listing.items), NONE)
    return listing


def _read_named_table(path: Path, choices: Choices) -> Listing:
    if choices.table:
        raise UsageError(Note("corpus.table_twice", path=path))
    # The audio of a table in meta/ or in metadata/train/ lies beside that folder.
    above = [each.parent for each in path.parents[:2] if conventions.holds_tables(each.name)]
    tops = [path.parent] if choices.audio_folder else [path.parent, *above]
    folders = [AudioFolder(choices.audio_folder or top) for top in tops]
    table = open_table(path, choices.named, lambda cell: any(f.holds(cell) for f in folders))
    for top, audio in zip(tops, folders, strict=True):
        tables = TableSet([with_its_file(table, audio, choices)], top, audio, choices)
        if tables.files:
            break
    _check_named([tables], choices)
    listing = _read(tables)
    if not tables.files and (missing := tables.listed):
        raise EarwitnessError(
            Note("corpus.no_files", path=path, folder=audio.path, missing=missing)
        )
    return listing


def _read(tables: TableSet) -> Listing:
    for doubt in tables.columns.doubts.values():
        raise EarwitnessError(doubt)
    listing = tables.read()
    if tables.has_segments:
        fit_to_files(listing, tables.columns)
    return listing


def _check_named(sets: list[TableSet], choices: Choices) -> None:
    """Each column that the user named is in one of the tables, and the first has paths."""
    tables = [table for each in sets for table in each.tables]
    headers = list(dict.fromkeys(name for table in tables for name in table.columns))
    for role, name in [*choices.named.items(), *(("group", name) for name in choices.groups)]:
        if name != NONE and not find_column(tables, name):
            raise EarwitnessError(no_column(tables[0].path, role, name, headers))
    if "path" not in sets[0].columns.roles:
        raise EarwitnessError(no_column(tables[0].path, "path", None, headers))


def _read_top_folder(top: Path, choices: Choices) -> Listing:
    names, closed = walk(top, AUDIO_SUFFIXES | TABLE_SUFFIXES)
    audio = AudioFolder(top, list(filter(is_audio_name, names)))
    audio = AudioFolder(choices.audio_folder) if choices.audio_folder else audio
    if not audio.names and not closed:
        raise EarwitnessError(
            f"No audio files in {audio.path}.\nPut them in one subfolder a label, or name a table."
        )
    paths = [top / name for name in names if not is_audio_name(name) and choices.table != NONE]
    paths = _without_our_outputs(paths)
    errors: list[EarwitnessError] = []
    sets = _table_sets(_open_tables(paths, audio, choices, errors), top, audio, choices)
    folder = read_folder(audio, choices.task)
    if errors and not sets and ("label" not in folder.sources or choices.table):
        raise errors[0]

    main = _main_tables(sets, folder, top, choices)
    listing = _read(main) if main else folder
    if main and "label" not in listing.sources and "label" in folder.sources:
        tags = {item.path: item.tags for item in folder.items}
        listing.items = [replace(item, tags=tags.get(item.path)) for item in listing.items]
        listing.task, listing.sources["label"] = folder.task, folder.sources["label"]
        listing.unused_folders = folder.unused_folders
    others = [each for each in sets if each is not main and each.columns.doubts.keys() <= {"label"}]
    used = [*filter(None, [main]), *_add_columns(listing, others), *_add_split(listing, others)]
    if used or sets:
        _check_named(used or sets, choices)
    elif {*choices.named.values(), *choices.groups} - {NONE} or choices.audio_folder:
        raise UsageError(
            f"{top} is a folder with no table of its recordings, so it has no columns and needs "
            "no audio folder.\nLeave those options out, or name a table."
        )

    listing.tables = list(dict.fromkeys(table.path for each in used for table in each.tables))
    offered = {table.path for each in sets for table in each.tables if len(table.columns) > 1}
    listing.unused_tables = [
        path.relative_to(top).as_posix()
        for path in paths
        if path not in listing.tables
        if path in offered
        or path.suffix not in (".txt", ".json")
        or conventions.may_hold_split(path.stem)
    ]
    listing.unlisted = len(audio.names) - len(main.files) if main else 0
    listing.skipped += closed
    listing.warnings += [
        Note("corpus.unread_table", error=str(e).split("\n")[0]) for e in errors[:3]
    ]
    return listing


def _without_our_outputs(paths: list[Path]) -> list[Path]:
    ours = set().union(*map(exported_files, {path.parent for path in paths}))
    inspected = ("inspect.json", *conventions.INSPECTED_TABLES, *SPLIT_LISTS)
    ours |= {p.with_name(name) for p in paths if p.name == inspected[0] for name in inspected}
    return [path for path in paths if path not in ours]


def _open_tables(
    paths: list[Path], audio: AudioFolder, choices: Choices, errors: list[EarwitnessError]
) -> Iterator[Table]:
    """The tables among these files, apart from examples and from what our commands wrote."""
    misses: Counter[str] = Counter()
    hits = set()
    for path in paths:
        hopeless = misses[path.suffix] > _MOST_MISSES and path.suffix not in hits
        if conventions.holds_no_truth(path.stem) or (hopeless and audio.described_by(path)):
            continue
        try:
            table = open_table(path, choices.named, audio.holds)
        except NoHeader:
            misses[path.suffix] += path.stat().st_size > 0
        except EarwitnessError as error:
            if path.suffix != ".txt":  # which is mostly prose
                errors.append(error)
        else:
            hits.add(path.suffix)
            if table.numbers and not any(map(conventions.is_written_by_us, table.columns)):
                yield with_its_file(table, audio, choices)


def _table_sets(
    tables: Iterable[Table], top: Path, audio: AudioFolder, choices: Choices
) -> list[TableSet]:
    """Tables belong together by their names, or by listing different files under one header."""
    by_name = defaultdict(list)
    for table in tables:
        by_name[conventions.without_part(table.path.relative_to(top).as_posix())].append(table)
    by_header = defaultdict(list)
    for same in by_name.values():
        if (each := TableSet(same, top, audio, choices)).files:
            roles = each.columns.roles
            by_header[roles["path"], roles.get("start"), *each.columns.targets].append(each)
    sets = []
    for alike in by_header.values():
        counts = Counter(file for each in alike for file in each.files)
        if all(
            2 * sum(counts[file] > 1 for file in each.files) < len(each.files) for each in alike
        ):
            joined = [table for each in alike for table in each.tables]
            sets.append(TableSet(joined, top, audio, choices) if len(alike) > 1 else alike[0])
        else:
            sets += alike
    return sets


def _main_tables(
    sets: list[TableSet], folder: Listing, top: Path, choices: Choices
) -> TableSet | None:
    """The tables whose rows are the recordings. None where the files in the folders are."""

    def ask(kind: str, among: list[TableSet]) -> EarwitnessError:
        names = [each.name(each.tables[0]) for each in among]
        return EarwitnessError(Note(kind, path=top, names=names, table=choices.table))

    if choices.table and choices.table != NONE:
        chosen = {Path(choices.table).absolute(), top / choices.table}
        named = [each for each in sets if chosen & {table.path for table in each.tables}]
        if not named:
            raise ask("corpus.no_table" if sets else "corpus.no_tables", sets)
        return named[0]

    has_labels = len({item.tags for item in folder.items} - {None}) > 1
    if has_labels and choices.task != "regression":  # a measurement of each file is no target
        sets = [each for each in sets if not each.columns.left_over]
    fitting = [each for each in sets if each.columns.targets] or [
        each
        for each in sets
        if each.has_segments or (each.has_split and each.columns.unused and not has_labels)
    ]
    if not fitting:
        return None
    most = max(len(each.files) for each in fitting)
    fitting = [each for each in fitting if 2 * len(each.files) >= most or len(each.sides) > 1]

    def order(each: TableSet) -> tuple[bool, int, bool]:
        depth = min(len(table.path.parts) for table in each.tables)
        return "label" in each.columns.vague, depth, len(each.sides) < 2

    best = [each for each in fitting if order(each) == min(map(order, fitting))]
    if len(best) > 1:
        raise ask("corpus.several_tables", best)
    if has_labels and 2 * len(best[0].files) < len(folder.items):
        raise ask("corpus.table_or_folders", best)
    return best[0]


def _add_columns(listing: Listing, sets: list[TableSet]) -> list[TableSet]:
    """Join the table that names the groups, or any that describes the files of a bare folder."""
    paths = {item.path for item in listing.items}
    fitting = [
        each
        for each in sets
        if ("group" not in listing.sources and each.columns.groups)
        or (each.columns.unused and not listing.tables)
        if 2 * len(each.files & paths) >= len(paths)
    ]
    if not fitting:
        return []
    best = max(fitting, key=lambda each: (bool(each.columns.groups), len(each.files & paths)))
    other = best.read()
    rows = {item.path: item for item in other.items}

    def joined(item: Item, row: Item) -> Item:
        origin = row.origin if any(row.origin) else item.origin
        columns = {**row.columns, **item.columns}
        return replace(item, origin=origin, more_groups=row.more_groups, columns=columns)

    listing.items = [joined(item, rows.get(item.path, item)) for item in listing.items]
    listing.unused_columns = list(dict.fromkeys(listing.unused_columns + other.unused_columns))
    if "group" in other.sources:
        listing.sources["group"], listing.group_name = other.sources["group"], other.group_name
    return [best]


def _add_split(listing: Listing, sets: list[TableSet]) -> list[TableSet]:
    """Join the lists of sides or folds. Where none is of training, the rest is."""
    fitting = [each for each in sets if each.has_split]
    if has_split(listing) or not fitting:
        return []
    if len(fitting) > 1:
        names = [each.name(each.tables[0]) for each in fitting]
        listing.warnings.append(Note("corpus.several_splits", names=names))
        return []
    [lists] = fitting
    other = lists.read()
    rows: dict[str, dict[tuple[str | None, str | None], str | None]] = defaultdict(dict)
    lone = None if other.sources.keys() & {"split", "fold"} else min(lists.sides)
    for row in other.items:
        rows[row.path][row.split or lone, row.fold] = row.place
    in_columns = lists.columns.has_split
    rest = None if in_columns or "train" in lists.sides or "fold" in other.sources else "train"
    listing.items = [
        # A file in two lists stands twice, for the rules to report.
        replace(item, split=split, fold=fold, place=place if len(listed) > 1 else item.place)
        for item in listing.items
        for listed in [rows.get(item.path) or {(rest, None): None}]
        for (split, fold), place in listed.items()
    ]
    by_name = Note("corpus.table_names_and_rest" if rest else "corpus.table_names")
    listing.sources |= {
        r: other.sources.get(r, by_name) if in_columns else by_name for r in ("split", "fold")
    }
    if other.skipped:
        reasons = [each.reason for each in other.skipped]
        listing.warnings.append(
            Note("corpus.unusable_lines", name=lists.name(lists.tables[0]), reasons=reasons)
        )
    return [lists]
