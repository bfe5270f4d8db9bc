"""Facts that a user should be told. Their wording is in `report/notes/`, and nowhere below it."""

import functools
import shlex
import string
import tomllib
from importlib import resources
from typing import Any, Self

from earwitness.runtime.wording import counted, some


class Note(str):
    """A `kind` of fact with its values. To users it is the sentence that states it.

    The kind `corpus.unlisted` is the key `unlisted` in `report/notes/corpus.toml`. Code tells notes
    apart by their kind, never by their words.

    >>> note = Note("audio.silent")
    >>> note, note.kind
    ('it is silent', 'audio.silent')
    """

    kind: str
    facts: dict[str, Any]

    def __new__(cls, kind: str, /, **facts: Any) -> Self:
        note = super().__new__(cls, _Formatter().format(template(kind), **facts))
        note.kind, note.facts = kind, facts
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.kind,), self.facts


@functools.cache
def template(kind: str) -> str:
    area, key = kind.split(".")
    path = resources.files("earwitness") / "report" / "notes" / f"{area}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))[key]


class _Formatter(string.Formatter):
    """Adds `{n:#group}`, `{word:shell}`, and for `names` `:list`, `:quoted` and a plural `:s`."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("#"):
            return counted(value, format_spec[1:])
        if format_spec == "s" and isinstance(value, list | tuple):
            return "s" * (len(value) != 1)
        if format_spec.startswith("list"):
            return some(value, int(format_spec[4:] or 3))
        if format_spec == "shell":
            return shlex.quote(str(value))
        if format_spec == "quoted":
            return some((repr(str(each)) for each in value), 8)
        return format(value, format_spec)
