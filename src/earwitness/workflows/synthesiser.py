"""A small synthesiser: four styles of music, played by bands that each have their own sound."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.signal import Audio

SAMPLE_RATE = 22050

_MADE_UP = 0.75  # the share of a style's parts that a band plays in its own way
_MAJOR, _MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)


@dataclass(frozen=True)
class Style:
    """Each pattern has a character for each half beat of a bar, where `x` strikes."""

    beats_per_minute: tuple[int, int]
    scale: tuple[int, ...]
    patterns: str  # of the kick, snare, hat, bass and chords
    ring_seconds: float

    def with_habits(self, rng: np.random.Generator) -> Style:
        """As one band plays it: at a tempo of its own, and with some parts made up."""
        patterns = [
            "".join(rng.choice([".", "x"], len(part))) if rng.random() < _MADE_UP else part
            for part in self.patterns.split()
        ]
        tempo = int(np.mean(self.beats_per_minute) * 2 ** rng.normal(0, 0.2))
        ring_seconds = self.ring_seconds * 2 ** rng.uniform(-1.8, 1)
        return Style((tempo - 3, tempo + 3), self.scale, " ".join(patterns), ring_seconds)


STYLES = {
    "disco": Style((112, 128), _MINOR, "x.x.x.x. ..x...x. .x.x.x.x xxxxxxxx x..x..x.", 0.16),
    "reggae": Style((72, 92), _MAJOR, "....x... ....x... x.x.x.x. x..xx.x. .x.x.x.x", 0.07),
    "rock": Style((104, 140), _MINOR, "x...xx.. ..x...x. xxxxxxxx x.xxx.xx xxxxxxxx", 0.22),
    "waltz": Style((120, 168), _MAJOR, "x..... ...... ..x.x. x..... ..x.x.", 0.3),
}


@dataclass(frozen=True)
class Band:
    """What stays the same on all of one artist's tracks."""

    overtones: np.ndarray  # the strength of each harmonic, for the bass, the chords and the tune
    mix: np.ndarray  # the level of the kick, snare, hat, bass, chords and tune
    drive: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Band:
        slopes = rng.uniform(0.8, 2.2, (3, 1))
        overtones = rng.uniform(0.3, 1, (3, 8)) / np.arange(1, 9) ** slopes
        mix = np.array([0.9, 0.35, 0.1, 0.6, 0.25, 0.4]) * rng.uniform(0.5, 1.5, 6)
        return cls(overtones, mix, rng.uniform(0.3, 1.2))


def play(style: Style, band: Band, seconds: float, rng: np.random.Generator) -> Audio:
    """A new track: its own key, tempo, chords and tune."""
    tracks = np.zeros((6, round((seconds + 2) * SAMPLE_RATE)), np.float32)
    step_seconds = 30 / rng.uniform(*style.beats_per_minute)
    key_hz = 131 * 2 ** rng.uniform(0, 1)
    roots = [0, *rng.choice([1, 3, 4, 5], 3)]
    patterns = style.patterns.split()
    bar_steps = len(patterns[0])
    time = np.arange(SAMPLE_RATE // 4, dtype=np.float32) / SAMPLE_RATE
    kick = np.sin(2 * np.pi * (60 * time + 2 * (1 - np.exp(-40 * time)))) * np.exp(-22 * time)

    def note(voice: int, degree: int, ring_seconds: float) -> np.ndarray:
        octave, position = divmod(degree, 7)
        hz = key_hz * 2 ** (octave + voice - 1 + style.scale[position] / 12)
        return _tone(hz, band.overtones[voice], ring_seconds)

    melody = int(rng.integers(7))
    for step in range(int(seconds / step_seconds) + 1):
        root, beat = roots[step // bar_steps % 4], step % bar_steps
        hiss = rng.standard_normal(len(time), np.float32)
        melody = int(np.clip(melody + rng.choice([-2, -1, 1, 2]), -2, 9))
        strikes = [*(pattern[beat] == "x" for pattern in patterns), rng.random() < 0.6]
        for part in np.flatnonzero(strikes):
            if part < 3:
                sound = (kick, hiss * np.exp(-25 * time), np.diff(hiss) * np.exp(-70 * time[1:]))[
                    part
                ]
            elif part == 4:
                sound = sum(note(1, root + third, style.ring_seconds) for third in (0, 2, 4))
            else:
                sound = note(0, root, 0.15) if part == 3 else note(2, melody, 0.2)
            start = round((step * step_seconds + rng.uniform(0, 0.012)) * SAMPLE_RATE)
            tracks[part, start : start + len(sound)] += rng.uniform(0.7, 1) * sound
    mixed = np.tanh(band.drive * (band.mix @ tracks[:, : round(seconds * SAMPLE_RATE)]))
    return Audio(0.1 * mixed / mixed.std(), SAMPLE_RATE)


def _tone(hz: float, overtones: np.ndarray, ring_seconds: float) -> np.ndarray:
    time = np.arange(round(4 * ring_seconds * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE
    harmonics = np.arange(1, min(len(overtones), int(0.45 * SAMPLE_RATE / hz)) + 1)
    wave = overtones[: len(harmonics)] @ np.sin(
        np.outer(2 * np.pi * hz * harmonics, time).astype("f4")
    )
    return wave * np.minimum(time / 0.008, 1) * (np.exp(-time / ring_seconds) - np.exp(-4))
