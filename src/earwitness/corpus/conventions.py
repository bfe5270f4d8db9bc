"""What the names of columns, folders and files usually mean. No other file knows such a name."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

_UNUSED = " (unused)"
INSPECTED_TABLES = ("corpus.csv", "label-issues.csv", "corrected.csv")
PREVIOUS_LABEL = "previous_label"  # filled where a corrected table took a suggestion
WITHHELD = "?"  # in place of the labels of a test side

_ARTISTS = "artist|artistname|performer|singer|band|musician|vocalist"
_SOURCES = "(src|source)(file|id|recording)(name)?|fsid|freesoundid"
_MILLISECONDS = "ms|msec|millis|milliseconds"
_UNIT = f"(time)?(in)?(s|secs?|seconds|{_MILLISECONDS}|samples?)?"

# For each role, patterns for a header in its `plain` form. An earlier one wins over a later one.
# Roles take their columns in this order.
_ROLES = {
    "path": [
        "path",
        "(relative|audio|audiofile|file|wav)?path|(audio|slice)?filename|(audio|wav)?file|fname"
        "|audio|wav|recording",
        ".*(path|file|filename|id)|name|key|ytid|track|utt|utterance|uuid4?",
    ],
    "label": [
        "label",
        "primarylabel|genretop",
        "label|genre|class|category|classname|classlabel|labelname",
        "(scene|event|positive)label",
        "tag",
        "species|speciescode|emotion|scene|annotation|word|ebirdcode|intent|diagnosis",
        "target|classid|labelid",
    ],
    "presence": ["(is)?present|presence|relevance"],  # 0 where the row's label is absent
    "group": ["group", "group|groupid"],
    "artist": [
        "artist",
        f"{_ARTISTS}|speaker|speakername|givengroup",
        "(artist|speaker|spk|client)id|(actor|subject|participant|patient)(id)?",
        f"author|recordist|uploader|{_SOURCES}",
    ],
    "split": ["split", "set|subset|partition|splitname|datasplit|fold"],
    "fold": ["fold", "(cv|k|test)fold|fold(id|number)|split"],
    "start": [
        f"fileoffset{_UNIT}",
        f"(segment|event|t)?(start|begin|onset){_UNIT}|tmin",
        f"offset{_UNIT}",
    ],
    "end": [f"(segment|event|t)?(end|stop){_UNIT}|tmax", f"offset{_UNIT}"],
    "duration": [f"(duration|length|delta){_UNIT}|seconds"],
}
ROLES = tuple(_ROLES)
_PATTERNS = {
    role: [re.compile(each if each == role else f"(?:{each})s?") for each in patterns]
    for role, patterns in _ROLES.items()
}
# From this place in a role's list on, a name is too vague to settle the role by itself.
VAGUE = {"path": 2, "label": 4, "artist": 3, "split": 1, "fold": 1}

# The first columns of a table with no header, by the kinds of its cells: audio, number or text.
_HEADERLESS = {
    "a[tn]$": ["path", "label"],
    "annt": ["path", "start", "end", "label"],
    "atnnt": ["path", "column 2", "start", "end", "label"],
    "nn[tn]?$": ["start", "end", "label"],
}

_SIDES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "validate", "val"], "valid"),
    **dict.fromkeys(["dev", "devel", "development"], "valid"),
    **dict.fromkeys(["test", "testing", "eval", "evaluate", "evaluation"], "test"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FOLD = re.compile(r"(?<![a-z])fold[ _-]?(\d+)", re.IGNORECASE)
_SHARD = re.compile(
    r"(.*[ ._-])?(shard|part|chunk|batch|split|dis[ck]|cd|vol)[ _-]?\d+"
    r"|(train|test)(ing)?([ _-]?\d+|[ _-][a-z])",
    re.IGNORECASE,
)
_PERSON = re.compile(r"(actor|subject|participant|patient|session)[ _-]?\d+", re.IGNORECASE)
_UNIT_ID = re.compile(r"id_\d+", re.IGNORECASE)  # one machine, above the folders of its states
_CONTAINERS = re.compile(r"((audio|wave?|mp3|flac|clip|data|dataset|recording|file|sound)s?)+")
_TABLE_FOLDERS = re.compile(r".*(meta|metadata|annotation|label|groundtruth|setup|csv|table)s?")
NO_TAG_FOLDERS = {"noise", "other", "background", "silence"}  # beside folders such as `A,B`

# Sources that stand beside a corpus's groups, or in the names of its files.
_TAKES = "source|src|original|parent|song|video|recording"
_SOURCE_WORDS = (
    f"{_TAKES}|author|recordist|uploader|contributor|creator|user|speaker|spk|talker|actor|reader|"
    "client|subject|participant|patient|individual|singer|artist|album|session|site|location"
)
_SOURCE_COLUMN = re.compile(
    rf"(?:({_SOURCE_WORDS}) ?(?:file|recording|clip|audio|video)?"
    r"|(?:fs|yt|freesound|youtube)(?= ?id)) ?(?:id|name|number|no|code|key|url)?"
)
_SOURCE_NAMES = {
    "speaker": re.compile(r"([^/]+)_nohash_\d+$"),
    "source": re.compile(r"(.+)[-_. ](?:slice|segment|seg|chunk|part)[-_ ]?\d+$", re.IGNORECASE),
}
# In dog/recording1 and cat/recording1, the number only counts the files.
_NUMBERED_SOURCE = re.compile(
    rf"(?<![a-z])(?!(?:{_TAKES})[-_ ]?\d+$)({_SOURCE_WORDS})[-_ ]?\d+", re.IGNORECASE
)
_NOUNS = {"src": "source", "original": "source", "parent": "source", "spk": "speaker"}
_NO_SOURCE = re.compile(
    r"\b(?:fold|split|subset|set|shard|partition|train|test|take|slice|start|end|duration|seconds"
    r"|length|sex|gender|sentence|statement|text|transcript|transcription|prompt|flag|previous)s?\d*\b"
)
_CIRCUMSTANCE = re.compile(
    r"site|location|place|room|city|country|station|hospital|device|recorder|microphone|sensor"
    r"|channel|session|batch|year|season|source|dataset|corpus|gender|accent|language|codec|format"
    r"|(?<![a-z])(mic|lab|sex|age|day|date|phone)(?![a-z])"
)


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@functools.lru_cache(maxsize=4096)
def rank(role: str, name: str) -> int | None:
    """How usual a plain name is for a role, from 0. None where it is no name of that role."""
    return next((at for at, each in enumerate(_PATTERNS[role]) if each.fullmatch(name)), None)


def usual_header(kinds: str) -> list[str]:
    """Names for the columns of a table that has none, from the `kinds` of a row's cells.

    >>> usual_header("at"), usual_header("tat")
    (['path', 'label'], ['column 1', 'path', 'column 3'])
    """
    usual = next((names for shape, names in _HEADERLESS.items() if re.match(shape, kinds)), [])
    rest = ["path" if at == kinds.find("a") else f"column {at + 1}" for at in range(len(kinds))]
    return [*usual[: len(kinds)], *rest[len(usual) :]]


def names_artists(header: str) -> bool:
    return bool(re.fullmatch(rf"(?:{_ARTISTS}|composer|.*artist)s?(?:names?)?", plain(header)))


def names_id(header: str) -> bool:
    return plain(header).endswith("id")


def names_tags(header: str) -> bool:
    return plain(header).endswith("tags")


def is_plural(header: str) -> bool:
    return plain(header).endswith(("tags", "labels", "genres", "classes", "categories"))


def is_numbered_label(header: str) -> bool:
    return bool(re.fullmatch(r"(tag|label|genre|class)\d+", plain(header)))


def is_written_by_us(header: str) -> bool:
    return header == "predicted"


def seconds_per_unit(header: str) -> float:
    return 0.001 if re.search(f"({_MILLISECONDS})$", plain(header)) else 1.0


def counts_samples(header: str) -> bool:
    return plain(header).endswith(("sample", "samples"))


def names_rater(header: str) -> bool:
    return bool(
        re.fullmatch(r"(rater|annotator|labell?er|listener|worker|judge)(id)?", plain(header))
    )


def group_noun(header: str) -> str:
    """What a header calls one group.

    >>> [group_noun(header) for header in ("Site_ID", "speakers", "fsID", "id")]
    ['site', 'speaker', 'source', 'group']
    """
    if re.fullmatch(_SOURCES, plain(header)):
        return "source"
    return re.sub(r"^given | ?\b(?:id|name)s?$|(?<![isu])(?<!ie)s$", "", _words(header)) or "group"


def source_noun(header: str) -> str | None:
    """What one value is, where the header evidently names a source."""
    found = _SOURCE_COLUMN.fullmatch(_words(header))
    return _NOUNS.get(found[1], found[1] or "source") if found else None


def may_be_source(name: str) -> bool:
    """False for a column or folder of sides, takes, times, words or the like."""
    return not _NO_SOURCE.search(_words(name))


def sources_in(name: str) -> dict[tuple[str, str], str]:
    """The sources that a file's name evidently holds, by their shape and noun.

    >>> sources_in("dog/spk12-0")
    {('spk number', 'speaker'): 'spk12'}
    """
    shapes = {(noun, noun): shape.search(name) for noun, shape in _SOURCE_NAMES.items()}
    found = {key: match[1] for key, match in shapes.items() if match}
    for match in _NUMBERED_SOURCE.finditer(name):
        word = match[1].lower()
        found[f"{word} number", _NOUNS.get(word, word)] = match[0]
    return found


def names_circumstance(header: str) -> bool:
    """Whether a column tells how, where or from whom the sound was recorded."""
    return bool(_CIRCUMSTANCE.search(header.lower()))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def side_named(word: str) -> str | None:
    """The side that a cell names: "train", "valid" or "test"."""
    return _SIDES.get(word.lower())


def are_sides(cells: Iterable[str]) -> bool:
    """Whether a column holds several sides, and little else."""
    counts = Counter(side_named(cell.strip()) for cell in cells if cell.strip())
    return len(counts.keys() - {None}) > 1 and 4 * counts[None] < counts.total()


def gives_sides(header: str, cells: Collection[str]) -> bool:
    """Whether a column is a split under an unusual name. `is_valid` may as well be a flag."""
    marks = re.fullmatch(r"(is|in|for)(train|test)(ing)?(set)?", plain(header))
    return not header.endswith(_UNUSED) and bool(marks or are_sides(cells))


def without_role(header: str, cells: Collection[str], others: Collection[str]) -> str:
    """A header under which an unused column stays unused, when it is written beside `others`."""
    for role in set(ROLES) - {"duration"}:
        levels = [level for each in others if (level := rank(role, plain(each))) is not None]
        own = rank(role, plain(header))
        if own is not None and own <= min(levels, default=VAGUE.get(role, own + 1) - 1):
            return header + _UNUSED
    return header + _UNUSED if header in others or gives_sides(header, cells) else header


@functools.lru_cache(maxsize=4096)
def side_in(name: str) -> str | None:
    """The side that a word in a file's or folder's name stands for.

    >>> [side_in(name) for name in ("nsynth-test", "TrainingData", "train_test", "contest")]
    ['test', 'train', None, None]
    """
    sides = set(map(side_named, _WORD.findall(name))) - {None}
    return sides.pop() if len(sides) == 1 else None


def fold_in(name: str) -> str | None:
    return str(int(found[1])) if (found := _FOLD.search(name)) else None


def without_part(name: str) -> str:
    """The same text for the tables of all sides, folds and shards of one data set."""
    name = re.sub(r"\d+-of-\d+[\w-]*", "", _FOLD.sub("", name))
    return _WORD.sub(lambda word: "" if side_named(word[0]) else word[0], name)


def holds_tables(folder: str) -> bool:
    """Whether a folder's name says that the audio lies beside it."""
    return bool(_TABLE_FOLDERS.fullmatch(plain(folder)))


def holds_no_truth(table: str) -> bool:
    """Whether a table's name says that its labels are examples, or were found to be wrong."""
    return bool(re.search(r"submission|\b(fp|false positives?|rejected)\b", _words(table)))


def may_hold_split(table: str) -> bool:
    return "split" in table.lower()


def is_never_label(folder: str) -> bool:
    """Even among labels. `train` and `valid` can be ones."""
    return folder.lower() in ("test", "testing", "validation") or bool(_SHARD.fullmatch(folder))


def is_numbered_source(folder: str) -> bool:
    return bool(re.fullmatch(rf"0\d{{2,}}|(?:{_SOURCE_WORDS}|id)[-_ ]?\d+", folder, re.IGNORECASE))


def is_set_aside(folder: str) -> bool:
    return len(folder) > 2 and folder[0] == folder[-1] == "_"


def person_noun(folder: str) -> str | None:
    return found[1].lower() if (found := _PERSON.fullmatch(folder)) else None


def folder_role(folders: Collection[str], files: Sequence[tuple[str, str]], deeper: bool) -> str:
    """What the `folders` at one depth are: "split", "fold", "group", "container" or "label".

    files: for each recording, its folder at that depth and its name without the extension.
    deeper: whether the folders hold further folders.
    """
    sides = {side_in(folder) for folder in folders}
    if len(set(map(side_named, folders)) - {None}) > 1 or (None not in sides and len(sides) > 1):
        return "split"
    if all(map(fold_in, folders)):
        return "fold"
    if all(map(person_noun, folders)) or (deeper and all(map(_UNIT_ID.fullmatch, folders))):
        return "group"
    if len(folders) == 1 and (deeper or all(sides) or _CONTAINERS.fullmatch(plain(*folders))):
        return "container"
    if all(_CONTAINERS.fullmatch(plain(each)) and "audio" in plain(each) for each in folders):
        return "container"  # one for each format
    numbered = all(re.fullmatch(r"\d{2,}", folder) for folder in folders)
    by_id = numbered and all(
        stem.isdecimal() and len(stem) > len(folder) and folder in (stem[: len(folder)], stem[-2:])
        for folder, stem in files
    )
    by_hash = set(folders) == set("0123456789abcdef") or (numbered and "000" in folders)
    return "container" if by_id or by_hash or all(map(_SHARD.fullmatch, folders)) else "label"


def is_common(several: int, recordings: int) -> bool:
    """Whether so many recordings have several labels that they are no slips."""
    return several > 1 + recordings / 10
