"""Numbers as a reader sees them, the same in pages and in the terminal."""

import math
from collections.abc import Sequence

METRICS = {"balanced_accuracy": "balanced accuracy", "map": "mean average precision", "r2": "R²"}


def percent(fraction: float | None, digits: int = 1) -> str:
    """
    >>> percent(0.784)
    '78.4%'
    """
    return "–" if fraction is None or math.isnan(fraction) else f"{points(fraction, digits)}%"


def points(fraction: float | None, digits: int = 1) -> str:
    """A fraction in percentage points, with no unit."""
    if fraction is None or math.isnan(fraction):
        return "–"
    return f"{round(100 * fraction, digits) + 0.0:.{digits}f}".replace("-", "−")


def span(interval: Sequence[float]) -> str:
    """
    >>> span((-0.012, 0.034))
    '−1.2 to 3.4'
    """
    return "–" if math.isnan(interval[0]) else f"{points(interval[0])} to {points(interval[1])}"


def clock(seconds: float) -> str:
    """
    >>> clock(3725)
    '1:02:05'
    """
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def joined(names: list[str]) -> str:
    """
    >>> joined(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
