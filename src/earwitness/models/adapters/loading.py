"""From whatever a user gives as MODEL, a Python file of their own too, to a `Predictor`."""

import copy
import os
from functools import partial
from pathlib import Path
from typing import Any

from earwitness.models.adapters.base import Adapter
from earwitness.models.adapters.command import Command
from earwitness.models.adapters.external import Estimator, External
from earwitness.models.adapters.huggingface import load_huggingface
from earwitness.models.adapters.isolated import isolated_intervention, isolated_model
from earwitness.models.adapters.onnx import load_onnx
from earwitness.models.predictor import Predictor
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.registry import split_options
from earwitness.runtime.user_code import file_and_name, names_code, object_in_file

_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt")


def as_predictor(model: Any, task: str | None = None) -> Predictor:
    """Adapt a model, a function, an `External` or a scikit-learn pipeline, or load one by name.

    A name is the path of a saved model, or else `file.py:name`, `hf:NAME`, `onnx:FILE` or
    `cmd:COMMAND`, which load in a runner process. `MODEL,features=NAME` is as in `load_model`.
    `task` is that of the corpus, which tells how to read answers such as `[]` and `120`.
    """
    if isinstance(model, str | os.PathLike):
        return _named(os.fspath(model), task)
    if task not in (None, "multiclass") and isinstance(found := as_predictor(model), Adapter):
        found = copy.copy(found)
        found.expected_task = task
        return found
    if isinstance(model, Predictor):
        return model
    if hasattr(model, "predict") and hasattr(model, "get_params"):
        return Estimator(model)
    if callable(model):
        return External(model)
    raise UsageError(
        f"Cannot use {type(model).__name__} as a model.\n"
        "Give a trained model, or a function(samples, sample_rate) that returns a label."
    )


def as_predictors(models: Any, task: str | None = None) -> dict[str, Predictor]:
    """One model or a list of them, under names that tell them apart."""
    models = list(models) if isinstance(models, list | tuple) else [models]
    if not models:
        raise UsageError("The list of models is empty. Give one or more.")
    named: dict[str, Predictor] = {}
    for number, given in enumerate(models, 1):
        model = as_predictor(given, task)
        typed = len(models) > 1 and isinstance(given, str | os.PathLike)
        name = os.fspath(given) if typed else model.name
        named[f"{name} ({number})" if name in named else name] = model
    return named


def load_from_file(text: str) -> Any:
    """The intervention that `file.py:name` names."""
    return isolated_intervention(text, partial(_intervention_in_file, *file_and_name(text)))


def _named(text: str, task: str | None) -> Predictor:
    if text.startswith("hf:"):
        return isolated_model(text, partial(load_huggingface, text))
    if text.startswith("onnx:"):
        return isolated_model(text, partial(load_onnx, *split_options(text)))
    if text.startswith("cmd:"):
        return isolated_model(text, partial(_command, text.removeprefix("cmd:"), task))
    path, _, features = text.partition(",features=")
    if names_code(path):
        return isolated_model(text, partial(_model_in_file, *file_and_name(text), task))
    from earwitness.models.model import load_model  # a runner starts sooner without it

    try:
        return load_model(path, features=features or None)
    except EarwitnessError as error:
        if not (text.endswith(_PICKLES) and Path(text).is_file()):
            raise
        raise EarwitnessError(
            f"{text} is no Earwitness model, and pickles are never read, as they can run code.\n"
            "Load it in a Python file of your own, and give that as file.py:name."
        ) from error


def _command(command: str, task: str | None) -> Predictor:
    return as_predictor(Command(command), task)


def _model_in_file(path: Path, name: str, task: str | None) -> Predictor:
    predictor = as_predictor(object_in_file(path, name), task)
    if isinstance(predictor, External | Estimator):
        predictor.name = f"{path.name}:{name}"
    return predictor


def _intervention_in_file(path: Path, name: str) -> Any:
    from earwitness.interventions.names import intervention

    return intervention(object_in_file(path, name))
