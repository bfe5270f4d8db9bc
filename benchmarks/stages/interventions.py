"""The interventions that audiomentations also has, each set to the same change."""

import functools
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import Stage, clip, fastest

import earwitness as ew
from earwitness.audio.encode import encode


def _apply(transform, number):
    return np.ascontiguousarray(transform(clip(number).samples, clip(number).sample_rate))


def peers(folder):
    import audiomentations as am

    def fixed(transform, key, value, **options):
        return transform(**{f"min_{key}": value, f"max_{key}": value}, **options, p=1)

    def stretcher(*arguments, **options):
        ways = {
            method: functools.partial(_apply, fixed(*arguments, method=method, **options))
            for method in ("librosa_phase_vocoder", "signalsmith_stretch")
        }
        return fixed(*arguments, method=fastest(ways), **options)

    rate = clip(0).sample_rate
    room = ew.intervention("reverb")(ew.Audio(np.eye(1, round(0.3 * rate))[0], rate))
    Path(folder, "room.wav").write_bytes(encode(room))
    found = {
        "infrasound": fixed(am.HighPassFilter, "cutoff_freq", 26, zero_phase=True),
        "polarity": am.PolarityInversion(p=1),
        "shift": am.Shift(0.001, 0.02, "seconds", rollover=False, fade_duration=0, p=1),
        "dither": fixed(am.AddGaussianSNR, "snr_db", 80),
        "gain": fixed(am.Gain, "gain_db", -10),
        "eq": am.SevenBandParametricEQ(-6, 6, p=1),
        "bandwidth": fixed(am.LowPassFilter, "cutoff_freq", 7800, zero_phase=True),
        "noise": fixed(am.AddGaussianSNR, "snr_db", 30),
        "reverb": am.ApplyImpulseResponse(folder, p=1),
        "tempo": stretcher(am.TimeStretch, "rate", 1.04, leave_length_unchanged=False),
        "pitch": stretcher(am.PitchShift, "semitones", 0.5),
        "reverse": am.Reverse(p=1),
    }
    if find_spec("fast_mp3_augment"):  # an extra of audiomentations
        found["codec"] = fixed(am.Mp3Compression, "bitrate", 64, preserve_delay=False)
    return found


def stage(name, transforms, **options):
    changes = [ew.intervention(each) for each in transforms]

    def ours(number):
        for change in changes:
            change(clip(number), number)

    def peer(number):
        for transform in transforms.values():
            _apply(transform, number)

    return Stage(name, ours, "audiomentations", peer, **options)


def stages():
    with tempfile.TemporaryDirectory() as folder:
        transforms = peers(folder)
        yield stage(f"{len(transforms)} interventions", transforms)
        # Stretching is most of the peer's time, and would hide the rest.
        rest = {name: each for name, each in transforms.items() if name not in ("tempo", "pitch")}
        note = "The peer's high-pass and low-pass are Butterworth filters, far gentler than ours."
        yield stage("the same without tempo and pitch", rest, note=note)
