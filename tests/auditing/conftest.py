import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode

RATE = 8000


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    return write_tones(tmp_path_factory.mktemp("tones"), 64)


@pytest.fixture(scope="session")
def many_tones(tmp_path_factory):
    return write_tones(tmp_path_factory.mktemp("tones"), 400)


def write_tones(folder, count):
    """Groups of one second. "Low" is near 400 Hz with a 7 Hz rumble, "High" is near 1,800."""
    random = np.random.default_rng(0)
    turns = 2 * np.pi * np.arange(RATE) / RATE
    rows = ["path,label,artist"]
    for number in range(count):
        label, hz, rumble = [("Low Tone", 400, 0.1), ("High Tone", 1800, 0)][number % 2]
        samples = 0.2 * np.sin((hz + number % 156) * turns) + rumble * np.sin(7 * turns)
        samples += random.normal(0, 0.01, RATE)
        (folder / f"{number}.wav").write_bytes(encode(ew.Audio(samples, RATE)))
        rows.append(f"{number}.wav,{label},artist {number}")
    (folder / "tones.csv").write_text("\n".join(rows))
    (folder / "models.py").write_text(MODELS)
    return folder / "tones.csv"


MODELS = """
import numpy as np

def level(samples, rate, low_hz, high_hz):
    spectrum = np.abs(np.fft.rfft(samples)) / len(samples)
    hz = np.fft.rfftfreq(len(samples), 1 / rate)
    return np.linalg.norm(spectrum[(low_hz <= hz) & (hz < high_hz)])

def pitch(samples, rate):
    low = level(samples, rate, 330, 600) > level(samples, rate, 1500, 2200)
    return "Low Tone" if low else "High Tone"

def rumble(samples, rate):
    return "Low Tone" if level(samples, rate, 5, 9) > 0.005 else "High Tone"

def fussy(samples, rate):
    return pitch(samples, rate) if samples.std() > 0.1 else "Low Tone"

def hush(audio):
    return type(audio)(audio.samples / 10, audio.sample_rate)

def constant(samples, rate):
    return "Low Tone"
"""


@pytest.fixture(scope="session")
def models():
    """`pitch` listens to the tone, `rumble` to the shortcut, and `fussy` fails when it is quiet."""
    names = {}
    exec(MODELS, names)
    return type("Models", (), names)
