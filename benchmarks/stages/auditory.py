"""The auditory spectrogram, with the hair cell's sigmoid. Both sides get audio at 16 kHz."""

import functools
import importlib.util
import logging
import runpy
import sys
import types
from pathlib import Path
from unittest import mock

import scipy.io
from harness import Stage, clip_path

import earwitness as ew

ROUNDS = 5


def naplib_spectrogram():
    """naplib's top-level import fails with NumPy 2, so run its spectrogram module alone.

    That needs only a logger, and a reader for the MATLAB file of its filters.
    """
    package = Path(importlib.util.find_spec("naplib").origin).parent
    stand_in = types.SimpleNamespace(logger=logging.getLogger("naplib"))
    with mock.patch.dict(sys.modules, naplib=stand_in, hdf5storage=scipy.io):
        module = runpy.run_path(str(package / "features" / "auditory_spectrogram.py"))
    return module["auditory_spectrogram"]


def stages():
    spectrogram = functools.partial(naplib_spectrogram(), frame_len=8, tc=8, factor=0.1)
    clips = [ew.load(clip_path(number), sample_rate=16000) for number in range(ROUNDS + 1)]
    standardised = [(each.samples - each.samples.mean()) / each.samples.std() for each in clips]

    yield Stage(
        "auditory",
        lambda number: ew.extract(clips[number], "auditory"),
        "naplib",
        lambda number: spectrogram(standardised[number], 16000),
        rounds=ROUNDS,
    )
