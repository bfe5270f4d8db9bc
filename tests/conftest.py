import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

NOTES = {"low": 250, "middle": 600, "high": 1300}


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARWITNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real audio and stored references."""
    folder = os.environ.get("EARWITNESS_TEST_DATA")
    if not folder:
        pytest.skip("EARWITNESS_TEST_DATA is not set")
    return Path(folder).absolute()


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, which is quick, and return its status and output."""
    from earwitness.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def command():
    """The words that start the command line as a new process."""
    return [sys.executable, "-m", "earwitness"]


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """A folder of synthetic music: 4 styles, 6 tagged artists each, 2 tracks of 3 s each."""
    from earwitness.workflows.demo import make_corpus

    folder = tmp_path_factory.mktemp("corpus") / "music"
    make_corpus(folder, tracks=2, seconds=3, faults=False)
    return folder


@pytest.fixture(scope="session")
def chords(tmp_path_factory):
    """120 clips of 40 sites. Any of three notes sound over noise, beside one more.

    `tags.csv` names the notes, and `numbers.csv` has the pitch of the other.
    """
    import numpy as np
    from scipy.io import wavfile

    folder, rng = tmp_path_factory.mktemp("chords"), np.random.default_rng(0)
    times, tags, numbers = np.arange(8000) / 8000, ["path,tags,group"], ["path,pitch,group"]
    for number in range(120):
        notes = {name: hz for name, hz in NOTES.items() if rng.random() < 0.4}
        pitch = rng.uniform(2000, 3400)
        hz = [*(each * rng.uniform(0.9, 1.1) for each in notes.values()), pitch]
        waves = [rng.uniform(0.05, 0.15) * np.sin(2 * np.pi * each * times) for each in hz]
        # Steady tones would be taken for copies of one another.
        waves = [each * np.interp(8 * times, range(9), rng.uniform(0.3, 1.7, 9)) for each in waves]
        samples = sum(waves) + 0.01 * rng.normal(size=len(times))
        wavfile.write(folder / f"{number}.wav", 8000, samples.astype(np.float32))
        tags.append(f"{number}.wav,{'; '.join(notes)},site {number // 3}")
        numbers.append(f"{number}.wav,{pitch:.1f},site {number // 3}")
    (folder / "tags.csv").write_text("\n".join(tags))
    (folder / "numbers.csv").write_text("\n".join(numbers))
    return folder
