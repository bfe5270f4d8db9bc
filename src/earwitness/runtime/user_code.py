"""Code that a user names as `file.py:name`."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

import cloudpickle

from earwitness.runtime.errors import EarwitnessError, UsageError


def one_line(error: BaseException) -> str:
    """An error's type and the start of its message."""
    return f"{type(error).__name__}: {' '.join(str(error).split()):.300}".removesuffix(": ")


def names_code(text: str) -> bool:
    return text.endswith(".py") or text.rpartition(":")[0].endswith(".py")


def file_and_name(text: str) -> tuple[Path, str]:
    """The two parts of `file.py:name`."""
    if text.endswith(".py"):
        raise UsageError(f"Name the function in {text} too, as in {text}:name.")
    file, _, name = text.rpartition(":")
    path = Path(file).expanduser()
    if not path.is_file():
        raise EarwitnessError(f"There is no file {path}. Check the part before the colon.")
    return path.absolute(), name


def object_in_file(path: Path, name: str) -> Any:
    module = _imported(path)
    if not hasattr(module, name):
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", "") == module.__name__
            or type(value).__module__.startswith("earwitness.models")
        ]
        raise UsageError(f"{path} has no {name!r}. It defines: {', '.join(own) or 'no function'}.")
    return getattr(module, name)


def _imported(path: Path) -> Any:
    """Run the file as a module that can import its neighbours.

    This changes how imports work, so only a runner does it.
    """
    loader = _UncachedLoader(f"earwitness_user_{path.stem}", str(path))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)  # no other process can import it
    sys.path.insert(0, str(path.parent))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _UncachedFinder(path.parent))
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise EarwitnessError(
            f"Loading {path} raised {one_line(error)}\nRun it with Python to see where."
        ) from error
    return module


class _UncachedLoader(SourceFileLoader):
    """Compiles afresh, since cached bytecode misses an edit made within the same second."""

    def path_stats(self, path: str) -> Any:
        raise OSError("no bytecode is read or written")


class _UncachedFinder:
    """Finds modules as Python does, and leaves those in or of `folder` uncached."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            file = Path(spec.origin)
            if file.is_relative_to(self._folder) and not _installed(file):
                spec.loader = _UncachedLoader(name, spec.origin)
        return spec


def _installed(file: Path) -> bool:
    return "site-packages" in file.parts or file.is_relative_to(Path(sys.base_prefix, "lib"))
