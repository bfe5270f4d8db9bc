"""A page's charts from the cache. Drawing them, and importing Matplotlib, takes seconds."""

import dataclasses
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from earwitness.runtime.cache import Arrays, cache_key, cached, content_hash
from earwitness.runtime.registry import resolve
from earwitness.runtime.results import Result


def embedded(function: str, *arguments: Any) -> Markup:
    """The chart or charts that `function`, as "module:name", draws from these arguments alone.

    Of a `Result`, it may use only what the JSON holds.
    """

    def draw() -> Arrays:
        drawn = resolve(f"report.{function}")(*arguments)
        html = Markup().join(drawn if isinstance(drawn, list) else [drawn])
        return {"html": np.frombuffer(html.encode(errors="surrogatepass"), np.uint8)}

    code = [content_hash(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    key = cache_key("chart", function, code, metadata.version("matplotlib"), _content(arguments))
    return Markup(cached(key, draw)["html"].tobytes().decode(errors="surrogatepass"))


def _content(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return [_content(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return _content([*value.items()])
    return [*map(_content, value)] if isinstance(value, list | tuple) else value
