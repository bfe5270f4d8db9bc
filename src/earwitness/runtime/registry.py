"""Names and parameters as users write them. The command line starts here, so no NumPy."""

import difflib
import inspect
import itertools
import json
import os
import pkgutil
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from earwitness.runtime.errors import UsageError


def known_name(name: str, names: Collection[str], *, what: str) -> str:
    """Return `name` as the table spells it, or say which names there are."""
    tidy = str(name).strip().lower()
    if tidy in names:
        return tidy
    close = difflib.get_close_matches(tidy, list(names), n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    raise UsageError(f"There is no {what} called {name!r}.\n{hint}Choose from: {', '.join(names)}.")


def resolve(target: str) -> Any:
    """Import `package.module:attribute` from inside Earwitness."""
    return pkgutil.resolve_name(f"earwitness.{target}")


def build(factory: Callable[..., Any], parameters: Mapping[str, Any], *, owner: str) -> Any:
    """Call `factory` with keywords, naming the ones that it takes where one is unknown."""
    accepted = inspect.signature(factory).parameters
    if not any(p.kind is p.VAR_KEYWORD for p in accepted.values()):
        for key in parameters.keys() - accepted.keys():
            choices = ", ".join(name for name in accepted if name != "name") or "none"
            raise UsageError(f"{owner} has no parameter {key!r}. Its parameters: {choices}.")
        for key in accepted.keys() - parameters.keys():
            if accepted[key].default is inspect.Parameter.empty:
                raise UsageError(f"{owner} has no default for its parameter {key!r}. Give a value.")
    # JSON gives lists back, and frozen dataclasses need values that hash.
    return factory(**{key: _frozen(value) for key, value in parameters.items()})


def _frozen(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def listed(given: Any) -> list[Any]:
    """Accept nothing, one thing, or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def split_names(texts: str | Iterable[str] | None) -> list[str]:
    """Split texts at commas, where a bare `key=value` belongs to the name before it.

    >>> split_names(["reverb:seconds=1,tail_db=0, eq", "gain"])
    ['reverb:seconds=1,tail_db=0', 'eq', 'gain']
    """
    parts = (part for text in listed(texts) for part in split_outside_paths(r",(?![^,:]*=)", text))
    return [part.strip() for part in parts if part.strip()]


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """A name, and the options that follow it.

    >>> split_options("onnx:tags.onnx,sample_rate=16000")
    ('onnx:tags.onnx', {'sample_rate': 16000})
    """
    name, *options = split_outside_paths(r",\s*(?=\w+=)", text)
    pairs = (option.split("=", 1) for option in options)
    return name.strip(), {key: parse_value(value) for key, value in pairs}


def split_outside_paths(pattern: str, text: str) -> list[str]:
    """Split at a pattern, but not within an existing path of `hf:`, `onnx:` or `file.py:name`."""
    starts = [found.end() for found in re.finditer(r"(^|[,+])\s*(hf:|onnx:)?", text)]
    ends = [found.start() for found in re.finditer(r"[,+:]|$", text)]
    paths = [
        range(start, end)
        for start, end in itertools.product(starts, ends)
        if text[:start].endswith(("hf:", "onnx:")) or text[:end].endswith(".py")
        if os.path.exists(os.path.expanduser(text[start:end]))  # noqa: PTH110, PTH111  (never raise)
    ]
    cuts = [cut for cut in re.finditer(pattern, text) if not any(cut.start() in p for p in paths)]
    edges = [0, *(edge for cut in cuts for edge in cut.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def parse_value(text: str) -> Any:
    """A parameter's value as it is typed: a number, true, false, none, or else text.

    >>> [parse_value(text) for text in ("8", ".5", "True", "None", " Soft")]
    [8, 0.5, True, None, 'Soft']
    """
    for parse in (json.loads, float):
        with suppress(ValueError):
            return parse(text.strip().lower().replace("none", "null"))
    return text.strip()
