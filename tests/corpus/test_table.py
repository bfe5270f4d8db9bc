import csv
import io
import resource
import subprocess
import sys
import unicodedata

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from earwitness import Corpus, EarwitnessError
from earwitness.corpus.cells import csv_text, escape_cell, protect_label, unescape_cell
from earwitness.corpus.rules import MAX_ROWS

ROWS = [
    ["rock/a, b.wav", "rock", "Motörhead"],
    ["rock/2.mp3", "None", "Earth, Wind & Fire"],
    ["jazz/café.flac", "NA", "Céline’s “Trio”"],
    ["jazz/2.mp3", "007", "A; B"],
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    for name, *_ in ROWS:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return folder


def opened(folder, text, **options):
    (folder / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Corpus.open(folder / "table.csv", **options)


def rows_of(corpus):
    return [
        [entry.name, entry.label, next(filter(None, entry.origin), None)] for entry in corpus.items
    ]


def reasons(corpus):
    return [each.reason for each in corpus.skipped]


@given(
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["My files, by genre"], []], [["file"], ["", "", ""]]]),
    header=st.tuples(
        st.sampled_from(["path", " Path ", "FILENAME", "file", "File Name"]),
        st.sampled_from(["label", "Genre", "class "]),
        st.sampled_from(["artist", "Speaker"]),
    ),
    order=st.permutations(range(3)),
    slash=st.sampled_from("/\\"),
    gap=st.integers(0, 4),
)
def test_every_way_of_saving_gives_the_same_corpus(
    folder, delimiter, encoding, ending, quoting, above, header, order, slash, gap
):
    body = [[name.replace("/", slash), f" {label} ", artist] for name, label, artist in ROWS]
    body.insert(gap, ["", "", ""])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([*above, *([row[at] for at in order] for row in (header, *body))])
    corpus = opened(folder, text.getvalue().encode(encoding))
    assert (rows_of(corpus), corpus.skipped, corpus.warnings) == (ROWS, (), ())


@given(st.text("abcéèüñçßøÅ’€– ", min_size=1, max_size=12), st.sampled_from(["utf-8", "cp1252"]))
@example("€", "utf-8")
def test_short_tables_are_decoded_right(folder, word, encoding):
    corpus = opened(folder, f"path,label\nrock/2.mp3,x{word}x\n".encode(encoding))
    assert corpus.labels == (f"x{word}x",)


def test_a_workbook_is_read_as_it_was_typed(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Tracks")
    for row in (
        [],
        ["Title"],
        ["File", "Class", "Artist"],
        *ROWS[1:],
        ["x.wav", 1],
        [ROWS[0][0], 7, 311],
    ):
        sheet.append([None, *row] if row else [])
    book.save(folder / "book.xlsx")
    corpus = Corpus.open(folder / "book.xlsx")
    assert rows_of(corpus) == [*ROWS[1:], [ROWS[0][0], "7", "311"]]
    assert reasons(corpus) == ["row 7: the file does not exist"]
    book.copy_worksheet(sheet)
    book.save(folder / "book.xlsx")
    with pytest.raises(EarwitnessError, match="several sheets"):
        Corpus.open(folder / "book.xlsx")


@pytest.mark.parametrize("margin", [0, 2])
def test_merged_cells_fill_their_range_below_the_header(folder, margin):
    book = openpyxl.Workbook()
    names = [name for name, *_ in ROWS]
    for row in (
        [],
        ["File"],
        ["Path", "Label", "Artist", None],
        [],
        [names[0], "rock", "Abba"],
        [names[1]],
        [],
        [names[2], "jazz"],
        [names[3], "Blues"],
    ):
        book.active.append([None] * margin + row if row else [])
    title, headings = [(2, 1, 2, 4)], [(3, 1, 4, 1), (3, 3, 3, 4)]
    for top, left, bottom, right in [*title, *headings, (5, 2, 7, 2), (5, 3, 8, 6), (9, 2, 9, 3)]:
        book.active.merge_cells(None, top, left + margin, bottom, right + margin)
    book.save(folder / "book.xlsx")
    corpus = Corpus.open(folder / "book.xlsx")
    assert (corpus.labels, corpus.skipped) == (("rock", "rock", "jazz", "Blues"), ())
    assert corpus.artists == ("Abba", "Abba", "Abba", "Blues")


def test_faults_are_reported_by_row(folder):
    corpus = opened(
        folder,
        "path,label\nrock/2.mp3,rock\n\nrock/2.wav,rock\njazz/2.mp3,\n./rock/2.mp3,rock\n,pop\n"
        "jazz/café.flac,jazz\njazz/café.flac,pop\n",
    )
    assert rows_of(corpus) == [["rock/2.mp3", "rock", None]]
    assert reasons(corpus) == [
        "row 4: the file does not exist",
        "row 7: the path is empty",
        "row 5: the label is empty",
        "it has several labels (jazz in row 8, pop in row 9); keep one",
    ]
    assert "row 6 repeats row 2" in corpus.warnings[0]


@pytest.mark.parametrize(
    "cell",
    ["rock;ska", "ska|dub", '"rock, ska"', "rock,ska", "rock/jazz", "\"['ska', 'dub']\"", '"a\nb"'],
)
def test_several_labels_are_never_one_new_label(folder, cell):
    corpus = opened(folder, f"path,label\nrock/2.mp3,rock\njazz/2.mp3,jazz\njazz/café.flac,{cell}")
    assert corpus.labels == ("rock", "jazz")
    assert reasons(corpus)[0].startswith("row 4") and "several labels" in reasons(corpus)[0]


@pytest.mark.parametrize("label", ["R&B/Soul", "Folk, World, & Country", "rock & roll", "'80s"])
def test_punctuation_does_not_part_a_label(folder, label):
    corpus = opened(folder, f'path,label\nrock/2.mp3,rock\njazz/2.mp3,"{label}"')
    assert corpus.labels == ("rock", label)


def test_labels_join_across_case_unless_case_is_their_meaning():
    typed = ["rock", "Rock", "rock", "hip  hop", "hip hop", "hip hop", "a", "A", "Dbm", "DbM"]
    corpus = Corpus([f"{number}.wav" for number in range(10)], typed)
    assert corpus.labels == ("rock",) * 3 + ("hip hop",) * 3 + ("a", "A", "Dbm", "DbM")
    assert "Rock as rock" in corpus.warnings[0]


@pytest.mark.parametrize(
    "typed",
    [
        ["2.mp3", "café.flac"],
        ["2", "café"],
        ["ROCK/2.MP3", unicodedata.normalize("NFD", "jazz/café.flac")],
        [r"C:\music\rock\2.mp3", r"C:\music\jazz\café.flac"],
    ],
)
def test_files_are_found_by_name(folder, typed):
    corpus = opened(folder, "filename,genre\n{},rock\n{},jazz\n".format(*typed))
    assert [entry.name for entry in corpus.items] == ["rock/2.mp3", "jazz/café.flac"]


def test_options_name_what_cannot_be_guessed(folder, tmp_path):
    text = "clip,genre,mood,artist,album\nrock/2.mp3,rock,calm,X,Y\n"
    with pytest.raises(EarwitnessError, match="--audio-folder"):
        opened(tmp_path, text, path_column="clip")
    options = {"path_column": "Clip", "label_column": "mood", "group_column": "album"}
    corpus = opened(tmp_path, text, audio_folder=folder, **options)
    first = corpus.items[0]
    assert (first.path, first.name) == (str(folder / "rock/2.mp3"), "rock/2.mp3")
    assert (first.label, tuple(first.origin)) == ("calm", (None, None, "Y"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("path,label\n", {}, "no recordings"),
        ("clip,label\nrock/9.mp3,a", {}, "no column named path; it has clip, label"),
        ("path,label\nrock/2.mp3,a", {"label_column": "mood"}, "no column named mood"),
        ("file,genre,class\nrock/2.mp3,a,b", {}, "could hold the label: genre, class"),
        ("path,label\n2.mp3,pop", {}, "row 2: the name fits several files"),
        ('path,label,title\nrock/2.mp3,a,"Hi\njazz/2.mp3,b,x\n', {}, "row 2 is not closed"),
        (bytes(range(256)) * 3 + b"\x81", {}, "not text"),
    ],
)
def test_an_unclear_table_gets_the_cause(folder, text, options, message):
    with pytest.raises(EarwitnessError, match=message):
        opened(folder, text, **options)


def test_tables_past_the_limits_are_refused_under_a_cap(tmp_path):
    (tmp_path / "long.csv").write_text("path,label\n" + "a.wav,x\n" * (MAX_ROWS + 1))
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(5 * 10**9)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "path", "x"
    book.save(tmp_path / "wide.xlsx")
    script = (
        "import sys, earwitness as ew\n"
        "for path in sys.argv[1:]:\n"
        "    try: ew.Corpus.open(path)\n"
        "    except ew.EarwitnessError as error: print(error)"
    )

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-c", script, *sorted(tmp_path.iterdir())]
    output = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=True)
    assert output.stdout.count("the limit of") == 3


@given(st.text("'=+-@\t\r a", max_size=5))
def test_cells_are_no_formulas_and_read_back(text):
    cell = escape_cell(text)
    assert not cell.startswith(("\t", "\r")) and not cell.lstrip().startswith(tuple("=+-@"))
    assert unescape_cell(cell) == text


@given(st.lists(st.text("ab'=-;,|/[]\"", min_size=1, max_size=5), min_size=4, max_size=4))
def test_written_labels_read_back(folder, labels):
    rows = [
        [row[0], protect_label(label, set(labels))] for row, label in zip(ROWS, labels, strict=True)
    ]
    assert opened(folder, csv_text([["path", "label"], *rows])).labels == tuple(labels)
