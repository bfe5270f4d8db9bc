"""The arguments that several public functions share, described once."""

import annotationlib
import inspect
from collections.abc import Callable
from typing import Any

_ARGUMENTS = {
    "corpus": "a `Corpus`, or the path of a dataset's folder or of a table, as in `Corpus.open`.",
    "model": "a `Model`, a `function(samples, sample_rate)`, an `External`, a scikit-learn "
    "pipeline, or a name: a saved model's path, 'file.py:name', 'hf:NAME', 'onnx:FILE' or "
    "'cmd:COMMAND'.",
    "label_map": "the corpus's label for some of the model's outputs, by their names. Outputs "
    "that the corpus has no label for then no longer compete.",
    "split": "a folder with train.txt, test.txt and perhaps valid.txt, to use in place of folds.",
    "partition": "'grouped' keeps groups whole; 'random' mixes them, which risks data leakage.",
    "folds": "the number of folds of cross-validation.",
    "trained_on": "the corpus that `model` was trained on, so that it is not tested on the same.",
    "features": "a feature set's name, 'hf:NAME', 'onnx:FILE' or 'file.py:name', or several of "
    "those joined by '+'; or a `FeatureSet`, or a `function(samples, sample_rate)`.",
    "parameters": "the feature set's parameters by name.",
    "feature_parameters": "the feature set's parameters as keywords, such as `rates_hz=[2, 4]`.",
    "bands": "pairs `(low, high)` in Hz. Only the dimensions within them are kept.",
    "classifier": "'ridge', 'svm', 'tree', 'sparse', or a plug-in's name.",
    "classifier_parameters": "the classifier's parameters by name.",
    "dictionary": "other audio, as a corpus, from which 'sparse' learns its dictionary.",
    "preprocess": "interventions to apply to all audio, in training and in use.",
    "augment": "interventions, each of which adds a changed copy of every training recording.",
    "excerpts": "how many excerpts of 30 s to take from a long recording.",
    "interventions": "names such as 'gain:gain_db=-6', tiers such as 'inaudible', or your own "
    "functions from `Audio` to `Audio`.",
    "properties": "those of the recording chain to test as shortcuts and cues, as names or "
    "`Property` objects. By default, all that are built in.",
    "debias": "properties, for each of which training adds a copy of every recording with "
    "another label's value.",
    "limit": "the most recordings to audit, or None for all. By default 200, and more for "
    "verdicts that those leave open.",
    "deep": "whether to add the band sweep and the other slow experiments.",
    "audio": "whether to keep a few seconds of sound for the page's players.",
    "seed": "a whole number that seeds every random choice.",
}


def shared_arguments[Function: Callable[..., Any]](function: Function) -> Function:
    """Add to a docstring, above any example, each argument that it does not describe itself."""
    text, mark, example = inspect.cleandoc(function.__doc__ or "").partition("\n\n>>>")
    signature = inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    names = [name for name in signature.parameters if f"\n{name}:" not in text]
    lines = "".join(f"\n{name}: {_ARGUMENTS[name]}" for name in names)
    function.__doc__ = f"{text}\n{lines}{mark}{example}"
    return function
