"""Numba kernels, with one set of options and compiled code kept on disk."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from earwitness.runtime.progress import warn_once

config: Any = numba.config  # its fields are made at run time

# All of fast math except the promises of no NaN and no infinity, which comparisons rely on.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` on first use. Write `@kernel`, or `@kernel(inline="always")`."""
    if function is None:
        return functools.partial(kernel, **options)
    options = {"fastmath": _FAST_MATH, "nogil": True, "error_model": "numpy", **options}
    try:
        # The cache does not tell code with checked bounds from code without.
        return numba.njit(function, cache=not config.BOUNDSCHECK, **options)
    except RuntimeError:  # neither the package folder nor the home folder can be written
        return numba.njit(function, **options)


# For a function that makes no array. Numba then counts no references to those that it is given,
# which, where it fails to prune the counting, costs more than an inner loop's arithmetic.
inner_kernel = kernel(_nrt=False)


class _Notice(event.Listener):
    """Say once why the first call is slow."""

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("earwitness"):
            warn_once("Compiling for this machine. Later runs reuse the compiled code.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
