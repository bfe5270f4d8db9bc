"""Numbers as a reader sees them, the same in pages and in the terminal."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

METRICS = {"balanced_accuracy": "balanced accuracy", "map": "mean average precision", "r2": "R²"}


class Number(str):
    """A figure as it is shown. A CSV file takes its unrounded `values`."""

    values: tuple[float | None, ...]

    def __new__(cls, text: str, *values: float | None) -> Self:
        number = super().__new__(cls, text)
        number.values = values
        return number


def percent(fraction: float | None, digits: int = 1) -> Number:
    """
    >>> percent(0.784)
    '78.4%'
    """
    shown = points(fraction, digits)
    return shown if shown == "–" else Number(f"{shown}%", fraction)


def points(fraction: float | None, digits: int = 1) -> Number:
    """A fraction in percentage points, with no unit."""
    if fraction is None or math.isnan(fraction):
        return Number("–", None)
    return Number(f"{100 * fraction:z.{digits}f}".replace("-", "−"), fraction)


def decimal(value: float, digits: int = 3) -> Number:
    """
    >>> decimal(-0.12345), decimal(0.00012345)
    ('−0.123', '0.000123')
    """
    small = 0 < abs(value) < 10**-digits
    return Number(f"{value:z.{digits}{'g' if small else 'f'}}".replace("-", "−"), value)


def span(interval: Sequence[float] | None, shown: Callable[[float], str] = points) -> Number:
    """
    >>> span((-0.012, 0.034))
    '−1.2 to 3.4'
    """
    if interval is None or math.isnan(interval[0]):
        return Number("–", None, None)
    return Number(f"{shown(interval[0])} to {shown(interval[1])}", *interval)


def with_interval(estimate: Any) -> Number:
    """An `Estimate` in points, or None."""
    if estimate is None:
        return Number("–", None, None, None)
    text = f"{points(estimate.value)} ({span(estimate.interval)})"
    return Number(text, estimate.value, *estimate.interval)


def grouping(kind: str, group_name: str) -> str:
    """What the groups rest on, from the fields of a `Survey`."""
    named = "as named" if group_name == "group" else f"the named {group_name}s"
    return {
        "artist": f"Groups are {named}, joined where they share audio.",
        "mixed": f"Groups are {named} where known, and otherwise inferred from the sound.",
        "inferred": "Groups were inferred from the sound, as none are named.",
    }[kind]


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
