"""What a stage of the speed benchmark is, and how it is timed.

A file in stages/ has a function `stages()` that yields `Stage` objects. Their callables take a
number that rises from call to call, by which they pick another clip.
"""

import copy
import functools
import os
import pickle
import pkgutil
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import earwitness as ew


@dataclass
class Stage:
    name: str
    ours: Callable[[int], object]
    peer_name: str
    peer: Callable[[int], object]
    rounds: int = 5
    warm_up: Callable[[], object] | None = None  # a cheaper one than a whole call of each side
    note: str = ""


def data_folder():
    folder = os.environ.get("EARWITNESS_TEST_DATA")
    if not folder:
        sys.exit("Set EARWITNESS_TEST_DATA to the folder that holds gtzan/.")
    return Path(folder)


def clip_path(number):
    """A GTZAN clip. Neighbouring numbers come from different genres."""
    paths = _paths()
    return paths[(7 + 113 * number) % len(paths)]


@functools.lru_cache(maxsize=64)
def clip(number):
    return ew.load(clip_path(number))


@functools.cache
def _paths():
    return sorted((data_folder() / "gtzan").glob("*/*.*"))


def remembered(target):
    """A patch under which a peer's function, such as one that builds filters, runs only once."""
    function, results = pkgutil.resolve_name(target), {}

    def wrapper(*arguments, **options):
        key = pickle.dumps((arguments, options))
        if key not in results:
            results[key] = function(*arguments, **options)
        return copy.deepcopy(results[key])  # the caller may scale it in place

    return mock.patch(target, wrapper)


def fastest(sides):
    """The name of the quickest of several ways to call a peer."""
    return min(sides, key=lambda name: min(cpu_seconds(sides[name], n) for n in range(3)))


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def measure(stage):
    """Median CPU seconds of each side, which take turns so that both meet the same machine."""
    for number in range(stage.rounds + 1):
        clip(number)
    sides = {"ours": stage.ours, "peer": stage.peer}
    if stage.warm_up:
        stage.warm_up()
    else:
        for side in sides.values():
            side(0)
    times = {name: [] for name in sides}
    for number in range(1, stage.rounds + 1):
        for name, side in sides.items():
            times[name].append(cpu_seconds(side, number))
    tracemalloc.start()
    stage.ours(0)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    return {**medians, "peak_mb": peak_bytes / 1e6}
