"""Train audio classifiers, measure them without data leakage, and find out what they listen to."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that importing the package costs next to nothing.
_HOMES = {
    "Audio": "audio.signal",
    "Corpus": "corpus.corpus",
    "EarwitnessError": "runtime.errors",
    "Examples": "learning.base",
    "External": "models.adapters.external",
    "FeatureSet": "features.base",
    "FeatureTransformer": "models.transformer",
    "Features": "features.extract",
    "Fitted": "learning.base",
    "Intervention": "interventions.base",
    "KernelRidgeClassifier": "learning.estimators",
    "KernelSVM": "learning.estimators",
    "Learner": "learning.base",
    "Model": "models.model",
    "PooledSet": "features.base",
    "RecordingError": "runtime.errors",
    "SkippedWarning": "runtime.errors",
    "Stream": "audio.signal",
    "UsageError": "runtime.errors",
    "analyse": "workflows.analysis",
    "audit": "auditing.procedure",
    "check_plugins": "models.system",
    "Property": "properties.base",
    "debias": "workflows.debias",
    "demo": "workflows.demo",
    "evaluate": "evaluation.procedure",
    "extract": "features.extract",
    "inspect": "inspection.procedure",
    "intervention": "interventions.names",
    "join_features": "features.names",
    "learn_dictionary": "learning.dictionary",
    "load": "audio.decode",
    "load_model": "models.model",
    "make_dims": "features.base",
    "predict": "workflows.predict",
    "reproduce_modulation": "papers.modulation",
    "reproduce_scattering": "papers.scattering",
    "run": "workflows.run",
    "save_features": "workflows.feature_export",
    "sparse_encode": "learning.dictionary",
    "stored_array": "learning.base",
    "train": "workflows.train",
    "view_features": "workflows.feature_view",
    "workers": "runtime.parallel",
}
__all__ = list(_HOMES)
# A model lists no skipped recordings, so `train` warns for itself.
_MAY_SKIP = {"analyse", "audit", "demo", "evaluate", "inspect", "predict", "run", "save_features"}
_MAY_SKIP |= {"reproduce_modulation", "reproduce_scattering"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earwitness' has no attribute {name!r}")
    found = getattr(importlib.import_module(f"earwitness.{_HOMES[name]}"), name)
    if name in _MAY_SKIP:
        found = _warning_of_skipped(found)
    return globals().setdefault(name, found)


def _warning_of_skipped(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only users call through here, so they get one warning a call, and the command line none."""
    from earwitness.runtime.errors import warn_skipped

    @functools.wraps(function)
    def public(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        warn_skipped(getattr(result, "skipped", ()))
        return result

    public.__module__ = __name__  # where pickle will look for it
    return public


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
