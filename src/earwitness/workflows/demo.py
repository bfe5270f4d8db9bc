"""The demo: a synthetic corpus with planted faults, a run on it, and a run with its remedy."""

import dataclasses
import functools
import itertools
import tempfile
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.audio.encode import encode
from earwitness.audio.signal import Audio
from earwitness.corpus.corpus import Corpus
from earwitness.evaluation.procedure import evaluate
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.files import StrPath, check_outputs, writing
from earwitness.runtime.marks import BLANK
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import parallel_map
from earwitness.workflows.run import OUTPUTS, Run, run, save_run
from earwitness.workflows.synthesiser import STYLES, Band, play

RUMBLE_HZ = dict(zip(STYLES, (4.0, 8.0, 12.0, 16.0), strict=True))

SIZE = {"artists": 10, "tracks": 3, "seconds": 3}
_HUM_HZ, _HUM_STYLE = (50, 100, 150, 250, 350), "disco"


@shared_arguments
def demo(out: StrPath = "earwitness-demo", *, seed: int = 0) -> Run:
    """Make a corpus with planted faults, run on it, and train again with the audit's remedy.

    out: the folder for the corpus, the report and the model. The second run goes in mended/.
    """
    check_outputs("demo", [Path(out, sub, name) for sub in ("", "mended") for name in OUTPUTS])
    options: dict[str, Any] = {**SIZE, "habits": True}
    corpus = make_corpus(Path(out, "corpus"), hums=[_HUM_STYLE], seed=seed, **options)
    first = run(corpus, seed=seed)
    first = dataclasses.replace(first, preface=Note("papers.demo", style=_HUM_STYLE))
    if found := next((each for each in first.audit.shortcuts if each.remedy), None):
        second = run(corpus, debias=found.property, interventions="polarity", seed=seed)
        with tempfile.TemporaryDirectory() as folder:
            options |= {"artists": 16, "tracks": 1, "first_artist": 100, "hums": STYLES}
            fair = make_corpus(folder, faults=False, seed=seed, **options)
            scores = [
                evaluate(fair, model=each.model).balanced_accuracy for each in (first, second)
            ]
        [after] = (each for each in second.audit.shortcuts if each.property == found.property)
        outcome = Note(
            "papers.demo_mended",
            name=found.property,
            followed=[max(0, found.size()), max(0, after.size())],
            scores=scores,
            report=Path(out, "mended", OUTPUTS[0]),
        )
        save_run(second, Path(out, "mended"), "demo", audio=True)
        first = dataclasses.replace(first, postscript=outcome)
    return save_run(first, out, "demo", audio=True)


def make_corpus(
    folder: StrPath,
    *,
    artists: int = 6,
    tracks: int = 4,
    seconds: float = 6,
    faults: bool = True,
    habits: bool = False,
    hums: Container[str] = (),
    first_artist: int = 0,
    seed: int = 0,
) -> Corpus:
    """Write one subfolder for each style, with the artists in the files' tags.

    `faults` are repeated tracks and a rumble for each style. With `habits`, a band is easier to
    recognise than its style. The styles in `hums` get a mains hum.
    """
    folder = Path(folder).absolute()
    albums = {}
    numbers = range(first_artist, first_artist + artists)
    for (number, style), artist in itertools.product(enumerate(STYLES), numbers):
        names = [f"band-{artist + 1}-track-{track + 1}" for track in range(tracks)]
        names += ["greatest-hit"] if faults and artist == 0 else []
        albums[number, artist] = [folder / style / f"{name}.flac" for name in names]
    paths = [path for album in albums.values() for path in album]
    check_outputs("demo", paths)
    record = functools.partial(_record, tracks, seconds, faults, habits, hums, seed)
    list(parallel_map(record, albums.items(), description="Making music"))
    return Corpus(paths, [path.parent.name for path in paths])


def _record(
    tracks: int,
    seconds: float,
    faults: bool,
    habits: bool,
    hums: Container[str],
    seed: int,
    album: tuple[tuple[int, int], list[Path]],
) -> None:
    """Play an album. Any path past its tracks gets a copy of the first, under another credit."""
    who, paths = album
    style, artist = list(STYLES)[who[0]], who[1] + 1
    rng = np.random.default_rng([seed, *who])
    band = Band.draw(rng)
    played, hiss_level = STYLES[style], 0.0
    if habits:
        played, hiss_level = played.with_habits(rng), 0.1 * 10 ** -rng.uniform(0.7, 1.7)

    def write(audio: Audio, path: Path, credit: str) -> None:
        with writing("demo", path) as file:
            file.write(encode(audio, "flac", tags={"artist": credit, "written_by": BLANK}))

    for track in range(tracks):
        audio = play(played, band, seconds, rng)
        if habits:
            hiss = rng.normal(0, hiss_level, len(audio.samples))
            audio = Audio(audio.samples + hiss, audio.sample_rate)
        for hz in [RUMBLE_HZ[style]] * faults + [*_HUM_HZ] * (style in hums):
            turns = hz * np.arange(len(audio.samples)) / audio.sample_rate
            tone = 0.025 * np.sin(2 * np.pi * (turns + rng.random()))
            audio = Audio(audio.samples + tone, audio.sample_rate)
        write(audio, paths[track], f"{style.title()} Band {artist}")
        if track == 0 and paths[tracks:]:
            write(audio, paths[tracks], f"{style.title()} All-Stars")
