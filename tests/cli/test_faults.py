"""The command as a real process: interrupted, killed, crowded, and short of places to write."""

import contextlib
import functools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import earwitness as ew
from earwitness.audio.encode import encode


def entries(cache):
    return {path: path.stat().st_ino for path in cache.glob("*/??/[!.]*")}


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def start(command, cache, *arguments, **options):
    return subprocess.Popen(
        [*command, *map(str, arguments)],
        env={**os.environ, "EARWITNESS_CACHE": str(cache), **options.pop("env", {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_the_next_goes_on(command, music, tmp_path, stop):
    cache, out = tmp_path / "cache", tmp_path / "out" / "model.safetensors"
    arguments = ["train", music, "--out", out, "--jobs", "2"]
    # Tests that were started in the background would hand down a Ctrl-C that is ignored.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = start(command, cache, *arguments, preexec_fn=heed)
    while len(entries(cache)) < 60:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    # A terminal sends Ctrl-C to the whole group; kill -9 reaches the one process.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    _, messages = process.communicate(timeout=60)  # the pipes close once the workers are gone
    assert process.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in messages
    psutil.wait_procs([child for child in children if alive(child)], timeout=2)
    assert not any(map(alive, children))
    assert not out.parent.exists()

    before = entries(cache)
    assert start(command, cache, *arguments).wait(timeout=300) == 0
    assert before.items() <= entries(cache).items()
    assert len(ew.load_model(out).labels) == 4


def test_two_runs_share_a_cache(command, music, tmp_path):
    arguments = ["evaluate", music, "--features", "mfcc", "--json", "--jobs", "1"]
    both = [start(command, tmp_path, *arguments) for _ in range(2)]
    first, second = (json.loads(process.communicate(timeout=300)[0]) for process in both)
    assert first == second
    assert len(first["predictions"]) == 48


def test_a_full_disk_is_named_and_the_earlier_output_survives(command, tmp_path):
    song = tmp_path / "song.wav"
    song.write_bytes(encode(ew.Audio(np.sin(np.arange(30 * 22050)), 22050), "wav"))
    ew.save_features(song, tmp_path / "out", "mfcc")

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_100_000, 1_100_000))

    arguments = ["features", song, "--out", tmp_path / "out", "--features", "stft"]
    process = start(command, tmp_path / "cache", *arguments, preexec_fn=cap)
    _, messages = process.communicate(timeout=300)
    assert process.returncode == 1
    assert "Error: Cannot write" in messages
    [kept] = (tmp_path / "out").iterdir()
    assert "mfcc" in str(np.load(kept)["settings"])


def test_it_works_where_package_home_and_cache_cannot_be_written(music, tmp_path):
    # Permissions do not bind root, so a file stands wherever a folder would be made.
    package = tmp_path / "site" / "earwitness"
    shutil.copytree(Path(ew.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in package.glob("**/"):
        (folder / "__pycache__").touch()
    blocked = tmp_path / "blocked"
    blocked.touch()
    env = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    env["PYTHONPATH"] = str(package.parent)
    song = music / "rock" / "band-1-track-1.flac"
    arguments = ["features", song, "--out", tmp_path / "out", "--features", "auditory"]
    process = start([sys.executable, "-m", "earwitness"], blocked, *arguments, env=env)
    _, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages
    assert messages.count("Compiling") == 1
    assert np.load(tmp_path / "out" / "band-1-track-1.npz")["values"].shape[1] == 128


def test_a_closed_pipe_loses_no_output(command, music, tmp_path):
    (tmp_path / "m.py").write_text("def guess(x, rate):\n    return 'rock'\n")
    arguments = ["predict", f"{tmp_path}/m.py:guess", music, "--out", tmp_path / "labels.csv"]
    process = start(command, tmp_path / "cache", *arguments)
    process.stdout.close()
    assert "Traceback" not in process.stderr.read()
    process.wait()
    assert len((tmp_path / "labels.csv").read_text().splitlines()) == 49
