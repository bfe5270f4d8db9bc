"""Marks that a recording chain leaves. They are made with SciPy, and share no code with properties.

Each takes samples, a strength `k` from 0 to 1, a `variant` from 0 to 1, and a random generator.
"""

import numpy as np
from scipy import signal

RATE = 16000


def at_level(added, x, db):
    return added * x.std() / added.std() * 10 ** (db / 20)


def sines(x, hz, rng, amplitudes=1):
    turns = np.outer(np.arange(len(x)) / RATE, hz) + rng.random(np.size(hz))
    return (amplitudes * np.sin(2 * np.pi * turns)).sum(axis=1)


def butter(x, order, hz, kind):
    return signal.sosfilt(signal.butter(order, hz, kind, fs=RATE, output="sos"), x)


def hum(x, k, variant, rng):
    return x + at_level(
        sines(x, (50 + 70 * variant) * np.array([1, 2, 3, 5]), rng), x, -22 + 10 * k
    )


def whine(x, k, variant, rng):
    return x + at_level(sines(x, 2000 + 4000 * variant, rng), x, -28 + 10 * k)


def microphone(x, k, variant, rng):
    gains_db = (6 + 9 * k) * np.cos(2.2 * np.arange(6) + 2 * np.pi * variant)
    taps = signal.firwin2(513, [0, 120, 500, 1500, 3500, 8000], 10 ** (gains_db / 20), fs=RATE)
    return at_level(signal.fftconvolve(x, taps, "same"), x, 0)


def highpass(x, k, variant, rng):
    return at_level(butter(x, 2, 200 * 3**k, "high"), x, 0)


def noise(x, k, variant, rng):
    coloured = signal.lfilter([1], [1, -0.95 * variant], rng.normal(size=len(x)))
    return x + at_level(coloured, x, -22 + 14 * k)


def reverb(x, k, variant, rng):
    length = int((0.5 + 1.2 * k) * RATE)
    tail = rng.normal(size=length) * 1000 ** -np.linspace(0, 1, length)
    return at_level(x + at_level(signal.fftconvolve(x, tail)[: len(x)], x, 6 * k), x, 0)


def resampled(x, k, variant, rng):
    low = 12000 - 500 * round(12 * k)
    return signal.resample_poly(signal.resample_poly(x, low, RATE), RATE, low)


def clipped(x, k, variant, rng):
    ceiling = (2.2 - 1.4 * k) * x.std()
    return at_level(np.clip(x, -ceiling, ceiling), x, 0)


def short(x, k, variant, rng):
    return x[: int(len(x) * (0.65 - 0.4 * k))]


def padded(x, k, variant, rng):
    return np.pad(x, (0, int((0.3 + k) * RATE)))


def quiet(x, k, variant, rng):
    return x * 10 ** (-(4 + 16 * k) / 20)


def wide(x, k, variant, rng):
    side = at_level(np.roll(x, 300), x, -16 + 14 * k)
    return np.column_stack([x + side, x - side])


def rumble(x, k, variant, rng):
    return x + at_level(sines(x, 4 + 12 * variant, rng), x, -25 + 15 * k)


def buzz(x, k, variant, rng):
    """A drifting dimmer, rich in harmonics."""
    harmonics = np.arange(1, 20)
    hz = (100 + 60 * variant) * rng.uniform(0.9995, 1.0005) * harmonics
    return x + at_level(sines(x, hz, rng, 1 / harmonics), x, -22 + 10 * k)


def muffled(x, k, variant, rng):
    """A shelf, as from a microphone under clothing."""
    share = 10 ** (-(9 + 9 * k) / 20)
    return at_level(share * x + (1 - share) * butter(x, 1, 400 + 800 * variant, "low"), x, 0)


def traffic(x, k, variant, rng):
    band = butter(rng.normal(size=len(x)), 2, np.array([80, 700]) * 3**variant, "band")
    return x + at_level(band * (1 + 0.3 * sines(x, 0.4, rng)), x, -16 + 10 * k)


def hall(x, k, variant, rng):
    """Sparse reflections that get duller."""
    length = int((0.8 + k) * RATE)
    tail = (
        rng.normal(size=length) * (rng.random(length) < 0.03) * 1000 ** -np.linspace(0, 1, length)
    )
    wet = signal.fftconvolve(x, butter(tail, 1, 3000, "low"))[: len(x)]
    return at_level(x + at_level(wet, x, 2 + 4 * k), x, 0)


def telephone(x, k, variant, rng):
    """A steep filter, and then 16 bits."""
    sections = signal.ellip(8, 0.5, 70, 5500 - 2500 * k, fs=RATE, output="sos")
    return np.round(signal.sosfilt(sections, x) * 2**15) / 2**15


def overdriven(x, k, variant, rng):
    """On one side only, as a failing preamplifier does."""
    return at_level(np.minimum(x, (1.5 - k) * x.std()), x, 0)


def late(x, k, variant, rng):
    """The lead-in is faint hiss, not zeros."""
    return np.concatenate([1e-5 * rng.normal(size=int((0.25 + 0.6 * k) * RATE)), x])


def offset(x, k, variant, rng):
    return x + (0.05 + 0.3 * k) * x.std()


def fan(x, k, variant, rng):
    """A blade tone whose level wavers, with one overtone."""
    hz = (180 + 500 * variant) * np.array([1, 2])
    return x + at_level(
        sines(x, hz, rng, [1, 0.5]) * (1 + 0.3 * sines(x, 1.3, rng)), x, -20 + 8 * k
    )


def horn(x, k, variant, rng):
    """A broad resonance, as of a cheap loudspeaker."""
    ringing = butter(x, 1, np.array([600, 1500]) * 2.5**variant, "band")
    return at_level(x + (2 + 4 * k) * ringing, x, 0)


def coarse(x, k, variant, rng):
    """Few bits, with dither."""
    step = (0.25 + 0.5 * k) * x.std()
    return step * np.round(x / step + rng.random(len(x)) - rng.random(len(x)))


def limited(x, k, variant, rng):
    """Clipped, and then stored in 16 bits at another level."""
    return np.round(clipped(x, k, variant, rng) * rng.uniform(0.7, 1.4) * 2**15) / 2**15


# Each mark's property.
TUNED_ON = {
    hum: "tones",
    whine: "tones",
    microphone: "colour",
    highpass: "colour",
    noise: "floor",
    reverb: "room",
    resampled: "cutoff",
    clipped: "clipping",
    short: "length",
    padded: "silence",
    quiet: "level",
    wide: "width",
    rumble: "infrasound",
    buzz: "tones",
    overdriven: "clipping",
}
# No threshold was chosen with these in view.
HELD_OUT = {
    fan: "tones",
    muffled: "colour",
    horn: "colour",
    coarse: "floor",
    traffic: "floor",
    hall: "room",
    telephone: "cutoff",
    limited: "clipping",
    late: "silence",
    offset: "infrasound",
}
