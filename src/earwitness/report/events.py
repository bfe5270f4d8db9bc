"""Events as files: a CSV table, Audacity's labels, or a Raven selection table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from earwitness.corpus.cells import csv_text
from earwitness.corpus.item import target_text
from earwitness.models.timeline import Event
from earwitness.runtime.errors import UsageError
from earwitness.runtime.files import StrPath, write_outputs
from earwitness.runtime.notes import Note
from earwitness.runtime.progress import printable
from earwitness.workflows.predict import PIPE, FilePrediction, Predictions

_NAME = "{name}"

type Recordings = Sequence[FilePrediction]


def event_files(path: StrPath, audio: Iterable[StrPath]) -> dict[str, Path]:
    """Where the events of each `audio` file go. Call it before the long work."""
    write, text = _writer(path), str(path)
    files = {str(each): Path(text.replace(_NAME, Path(each).stem)) for each in audio}
    if _NAME not in text and write is not _table and len(files) > 1:
        raise UsageError(Note("inference.events_of_several", path=text))
    owners = {str(file).casefold(): each for each, file in files.items()}
    for each in files.keys() - owners.values() if _NAME in text else ():
        raise UsageError(Note("inference.events_collide", name=Path(each).stem))
    return files


def save_events(result: Predictions, path: StrPath, command: str) -> None:
    if any(each.events is None for each in result.predictions):
        raise UsageError(Note("inference.no_events"))
    files = event_files(path, (each.path for each in result.predictions))
    recordings = defaultdict(list)
    for each in result.predictions:
        recordings[files[each.path]].append(each)
    for file, own in recordings.items():
        write_outputs(command, {}, {file: _writer(path)(own, file.parent)})


def _writer(path: StrPath) -> Callable[[Recordings, Path], str]:
    for ending, write in ((".csv", _table), (".selections.txt", _raven), (".txt", _audacity)):
        if str(path).lower().endswith(ending):
            return write
    raise UsageError(Note("inference.events_format", path=str(path)))


def _table(recordings: Recordings, folder: Path) -> str:
    """It opens as a corpus of segments, from its `folder`."""
    rows = [
        [
            _seen_from(folder, each),
            round(e.start_seconds, 6),
            round(e.end_seconds, 6),
            e.predicted,
            e.score,
            e.novelty,
        ]
        for each, e in _in_files(recordings)
    ]
    return csv_text([["path", "start", "end", "label", "score", "novelty"], *rows])


def _seen_from(folder: Path, recording: FilePrediction) -> str:
    same = recording.path == PIPE or (folder / recording.path).absolute() == Path(recording.file)
    return recording.path if same else recording.file


def _audacity(recordings: Recordings, folder: Path) -> str:
    return _tabbed([*_times(event), _label(event)] for _, event in _in_files(recordings))


def _raven(recordings: Recordings, folder: Path) -> str:
    """A selection spans every frequency, since a model does not say where it heard the sound."""
    header = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"]
    header += ["High Freq (Hz)", "Begin Path", "File Offset (s)", "Annotation", "Score", "Novelty"]
    rows = []
    for number, (each, event) in enumerate(_in_files(recordings), 1):
        start, end = _times(event)
        path = "" if each.path == PIPE else each.file
        figures = [
            "" if value is None else f"{value:.4f}" for value in (event.score, event.novelty)
        ]
        box = [start, end, 0, f"{each.sample_rate / 2:g}"]
        rows.append([number, "Spectrogram 1", 1, *box, path, start, _label(event), *figures])
    return _tabbed([header, *rows])


def _in_files(recordings: Recordings) -> Iterator[tuple[FilePrediction, Event]]:
    """With times from the start of the file, and not of a segment."""
    for each in recordings:
        for event in each.events or ():
            start, end = ((each.start or 0) + t for t in (event.start_seconds, event.end_seconds))
            yield each, replace(event, start_seconds=start, end_seconds=end)


def _times(event: Event) -> tuple[str, str]:
    return f"{event.start_seconds:.6f}", f"{event.end_seconds:.6f}"


def _label(event: Event) -> str:
    return target_text(event.predicted) or ""


def _tabbed(rows: Iterable[Sequence[object]]) -> str:
    """Neither program knows quotes, so a tab or a line break in a label is spelled out."""
    cells = ([printable(cell).replace("\n", "\\n") for cell in row] for row in rows)
    return "".join("\t".join(row) + "\n" for row in cells)
