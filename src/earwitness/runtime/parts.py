"""Feature sets, learners and interventions are *parts*, and a `Registry` finds them by name.

A part is built in, or a plug-in (an entry point of an installed package), or an unregistered
object. Only the first two can be built again from a name, and so be saved in a model.
"""

import dataclasses
import functools
import hashlib
import inspect
import json
import re
import secrets
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.registry import build, known_name, resolve

BUILT_IN = "earwitness"  # as a package


class Provider(NamedTuple):
    """Whose code a part runs."""

    package: str | None  # None for an unregistered object
    release: str = ""
    digest: str = ""  # of a plug-in's file, as an editable install changes within a release


class Part:
    """A frozen dataclass with a `name`. Its other fields are its parameters, as JSON values."""

    name: str
    version: ClassVar[int] = 1  # raise it when the part's numbers change
    __dataclass_fields__: ClassVar[dict[str, Any]]
    _registry: ClassVar[str]  # where `resolve` finds the registry of its kind

    def parameters(self) -> dict[str, Any]:
        """Every parameter in full. With the name, they build an equal part."""
        names = (field.name for field in dataclasses.fields(self) if field.init)
        return {name: getattr(self, name) for name in names if name != "name"}

    @functools.cached_property
    def provider(self) -> Provider:
        # Unregistered code is unknown to us, so no other object may share its cache entries.
        return resolve(self._registry).provider_of(self) or Provider(None, "", secrets.token_hex(8))

    @property
    def registered(self) -> bool:
        """Whether its name and parameters are enough to build it again."""
        return self.provider.package is not None

    def identity(self) -> list[Any]:
        """Everything but its input that its output depends on, for cache keys."""
        if self.provider.digest and self.registered:
            resolve(self._registry).require_unedited(self.name)
        return [self.name, self.version, self.parameters(), self.provider]


class Registry[P: Part]:
    """The parts of one kind. Entry points are scanned only for a name that is not built in.

    `built_in` holds classes, or what `resolve` turns into a class or a function that makes a part.
    """

    def __init__(self, base: Any, kind: str, group: str, built_in: dict[str, Any]) -> None:
        self.base, self.kind, self.group, self.built_in = base, kind, group, built_in
        # An upgrade cannot change what is imported, so the provider must not change either.
        self._found: dict[str, tuple[Callable[..., P], Provider]] = {}
        self._imported: dict[str, tuple[Path, int]] = {}  # each plug-in's file, and its time

    def make(self, given: str | P, parameters: Mapping[str, Any]) -> P:
        """The part of this name, or this part, with any of its parameters changed."""
        if isinstance(given, str):
            name = given.strip().lower()
            if self._find(name) is None:
                known_name(given, self.built_in | self._entry_points(), what=self.kind)
            return self._checked(_built(self._found[name][0], name, parameters))
        if not isinstance(given, self.base):
            raise UsageError(
                f"Cannot use {given!r:.60} as the {self.kind}.\n"
                f"Give a name, or an instance of earwitness.{self.base.__name__}."
            )
        part = self._checked(given)
        if not parameters:
            return part
        merged = {**part.parameters(), **parameters}
        if part.registered:
            return self.make(part.name, merged)
        return self._checked(_built(type(part), part.name, merged))

    def provider_of(self, part: P) -> Provider | None:
        """None unless the part's name leads to the part's own class."""
        try:
            found = self._find(part.name)
        except EarwitnessError:
            return None
        if found is None:
            return None
        factory, provider = found
        named = factory if isinstance(factory, type) else type(factory(name=part.name))
        return provider if named is type(part) else None

    def require_unedited(self, name: str) -> None:
        """New workers would run an edited plug-in, and store its results as the old one's."""
        path, imported = self._imported.get(name, (None, 0))
        if path and path.is_file() and path.stat().st_mtime_ns != imported:
            raise EarwitnessError(Note("systems.edited_plugin", what=self.kind, name=name))

    def record(self, part: P) -> dict[str, Any]:
        """What a model remembers of a part that is not built in."""
        package, release, _ = part.provider
        facts = {"name": part.name, "version": part.version, "package": package, "release": release}
        return {"group": self.group, **facts}

    def restore(self, name: str, parameters: Mapping[str, Any], records: list[Any]) -> P:
        """The part that a model was trained with, given the model's `record`s.

        The file only ever chooses among built-in parts and installed entry points.
        """
        own = (each for each in records if (each["group"], each["name"]) == (self.group, name))
        record, found = next(own, None), self._find(name)
        if record is None:
            if found is None:
                raise EarwitnessError(Note("systems.unknown_part", what=self.kind, name=name))
            return self.make(name, parameters)
        if found is None or found[1].package != record["package"]:
            raise EarwitnessError(Note("systems.missing_plugin", what=self.kind, **record))
        changed = Note("systems.changed_plugin", what=self.kind, now=found[1].release, **record)
        try:
            part = self.make(name, parameters)
        except UsageError as error:
            raise EarwitnessError(changed) from error
        if part.version != record["version"]:
            raise EarwitnessError(changed)
        return part

    def faults(self) -> list[str]:
        """Import every plug-in, and say what is wrong with each that cannot be used."""
        faults = []
        for name, points in self._entry_points().items():
            try:
                self._load(name, points)
            except EarwitnessError as error:
                faults.append(str(error))
        return faults

    def _find(self, name: str) -> tuple[Callable[..., P], Provider] | None:
        if name in self._found:
            return self._found[name]
        if target := self.built_in.get(name):
            factory = resolve(target) if isinstance(target, str) else target
            self._found[name] = factory, Provider(BUILT_IN)
        elif points := self._entry_points().get(name):
            self._found[name] = self._load(name, points)
        return self._found.get(name)

    def _entry_points(self) -> dict[str, list[Any]]:
        from importlib import metadata  # with the scan, a tenth of a second

        found: dict[str, list[Any]] = {}
        for point in metadata.entry_points(group=self.group):
            found.setdefault(point.name.lower(), []).append(point)
        return found

    def _load(self, name: str, points: list[Any]) -> tuple[Callable[..., P], Provider]:
        packages = [re.sub(r"[-_.]+", "-", point.dist.name).lower() for point in points]
        facts = {"what": self.kind, "name": name, "packages": packages, "target": points[0].value}

        def fault(kind: str, **more: Any) -> EarwitnessError:
            return EarwitnessError(Note(kind, **facts, **more))

        if name in self.built_in:
            raise fault("systems.plugin_takes_name")
        if len(points) > 1:
            raise fault("systems.plugins_share_name")
        try:
            loaded = points[0].load()
        except (Exception, SystemExit) as error:  # importing runs the plug-in's own code
            raise fault(
                "systems.plugin_import", error=f"{type(error).__name__}: {error}"
            ) from error
        if not (isinstance(loaded, type) and issubclass(loaded, self.base)):
            raise fault("systems.plugin_base", base=self.base.__name__)
        if inspect.isabstract(loaded):
            raise fault(
                "systems.plugin_abstract", methods=sorted(vars(loaded)["__abstractmethods__"])
            )
        if getattr(loaded, "name", None) != name:
            raise fault("systems.plugin_name")
        module: Any = sys.modules[loaded.__module__]
        digest = hashlib.sha256(module.__spec__.loader.get_data(module.__file__)).hexdigest()
        if (path := Path(module.__file__)).is_file():
            self._imported[name] = path, path.stat().st_mtime_ns
        return loaded, Provider(packages[0], points[0].dist.version, f"{points[0].value} {digest}")

    def _checked(self, part: Any) -> P:
        if not isinstance(getattr(part, "name", None), str):
            raise UsageError(f"{type(part).__name__} has no name. Set name in its class.")
        try:
            json.dumps(part.parameters())
        except TypeError as error:
            raise UsageError(
                f"The parameters of {part.name} cannot be stored ({error}).\n"
                "Make its fields numbers, text, None, or tuples of those."
            ) from None
        return part


def _built[P: Part](factory: Callable[..., P], name: str, parameters: Mapping[str, Any]) -> P:
    named = {"name": name} if "name" in inspect.signature(factory).parameters else {}
    return build(factory, {**parameters, **named}, owner=name)
