"""The table of feature names, and how a name, a function or several of them become features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from earwitness.features.base import FeatureSet
from earwitness.features.encoders.base import Encoder
from earwitness.features.joined import JoinedFeatures, joined_sets
from earwitness.runtime.errors import UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.parts import Registry
from earwitness.runtime.registry import build, listed, resolve, split_options, split_outside_paths
from earwitness.runtime.user_code import names_code

Given = str | FeatureSet | Callable[..., Any]

# Each entry is called with the keyword `name` and the user's parameters.
FEATURES = {
    "default": "features.default.features:DefaultFeatures",
    "mfcc": "features.mfcc:Mfcc",
    **{f"scattering-{letter}": "features.scattering.sets:scattering_set" for letter in "abcdef"},
    **{
        f"{log}{spectrogram}{bank}": "features.modulation.sets:modulation_set"
        for spectrogram in ("stft", "cqt", "auditory")
        for bank in ("", "-gabor", "-ratescale")
        for log in ("", "log-")
    },
}
ENCODERS = {
    "hf": "features.encoders.huggingface:HuggingFaceEncoder",
    "onnx": "features.encoders.onnx:OnnxEncoder",
    "function": "features.encoders.function:FunctionEncoder",
}
REGISTRY: Registry[FeatureSet] = Registry(
    FeatureSet, "feature set", "earwitness.features", FEATURES
)


def feature_set(given: Given, /, **parameters: Any) -> FeatureSet:
    """The features that are `given`, with any of their parameters changed.

    Of joined sets, each gets the parameters that it has.
    """
    named = _split(given)
    if len(named) == 1:
        return _made(*named[0], parameters)
    for key in parameters.keys() - parameter_names(given):
        raise UsageError(f"None of the joined feature sets has the parameter {key!r}.")
    sets = []
    for each, options in named:
        shared = {key: parameters[key] for key in parameters.keys() & parameter_names(each)}
        sets.append(_made(each, options, shared))
    return JoinedFeatures.of(sets)


def join_features(*features: Given) -> FeatureSet:
    """Several `features` as one set, as '+' joins names. They may be objects or functions too.

    >>> def peak(samples, sample_rate):
    ...     return [abs(samples).max()]
    >>> join_features("mfcc", peak).name
    'mfcc+peak'
    """
    return JoinedFeatures.of([one for each in features for one in joined_sets(feature_set(each))])


def parameter_names(given: Given) -> set[str]:
    """The parameters that `feature_set` takes for it. No encoder is loaded."""
    names: set[str] = set()
    for each, _ in _split(given):
        if kind := encoder_kind(each):
            names.update(() if isinstance(each, Encoder) else resolve(ENCODERS[kind]).options)
        else:
            names.update(_registered(each, {}).parameters())
    return names


def encoder_kind(given: Any) -> str | None:
    """Which of `ENCODERS` it is or names, if any."""
    if isinstance(given, Encoder):
        return given.kind
    if not isinstance(given, str):
        return "function" if callable(given) and not isinstance(given, type | FeatureSet) else None
    prefix, colon, _ = given.partition(":")
    if colon and prefix in ("hf", "onnx"):
        return prefix
    return "function" if names_code(given) else None


def record_of(features: FeatureSet) -> dict[str, Any]:
    """What `restore` needs of one set."""
    facts = {"name": features.name, "parameters": features.parameters()}
    return {**facts, "encoder": encoder_kind(features)}


def restore(records: Sequence[Mapping[str, Any]], plugins: list[Any], given: Any) -> FeatureSet:
    """The features that a model was trained with. Code runs only where it is `given` again.

    The encoders that are given take the places of those of their kind, in order.
    """
    plain = {record["name"] for record in records if not record.get("encoder")}
    again = [each for one in listed(given) for each, _ in _split(one)]
    again = [
        each for each in again if encoder_kind(each) or getattr(each, "name", each) not in plain
    ]
    sets = []
    for record in records:
        if not (kind := record.get("encoder")):
            sets.append(REGISTRY.restore(record["name"], record["parameters"], plugins))
            continue
        fields = {**record["parameters"], "name": record["name"]}
        saved = build(resolve(ENCODERS[kind]), fields, owner=record["name"])
        found = next((each for each in again if encoder_kind(each) == kind), None)
        again = [each for each in again if each is not found]
        sets.append(saved.reopened(found.source if isinstance(found, Encoder) else found))
    features = JoinedFeatures.of(sets)
    if again:
        raise UsageError(Note("encoders.needless_features", name=features.name, given=again[0]))
    return features


def _split(given: Given) -> list[tuple[Any, dict[str, Any]]]:
    """Each of the sets that are joined, with the options that follow its name."""
    if isinstance(given, str):
        return [split_options(text) for text in split_outside_paths(r"\+", given)]
    return [(each, {}) for each in joined_sets(given)]  # type: ignore[arg-type]


def _registered(given: Any, parameters: dict[str, Any]) -> FeatureSet:
    if isinstance(given, str) and ("/" in given or given.endswith(".onnx")):
        prefix = "onnx" if given.endswith(".onnx") else "hf"
        raise UsageError(Note("encoders.no_prefix", name=given, prefix=prefix))
    return REGISTRY.make(given, parameters)


def _made(given: Any, options: dict[str, Any], shared: dict[str, Any]) -> FeatureSet:
    """An encoder's own `options` stay in its name, which tells two uses of it apart."""
    parameters = shared | options
    if not (kind := encoder_kind(given)):
        return _registered(given, parameters)
    accepted = parameter_names(given)
    for key in parameters.keys() - accepted:
        choices = ", ".join(sorted(accepted)) or "none"
        raise UsageError(f"This encoder has no parameter {key!r}. Its parameters: {choices}.")
    if isinstance(given, Encoder):
        return replace(given)  # which gives a function, that may have changed, a new token
    found = resolve(ENCODERS[kind]).open(given, **parameters)
    name = ",".join([found.name, *(f"{key}={value}" for key, value in options.items())])
    return replace(found, name=name)
