"""A system: everything about a classifier that is settled before it sees any recordings."""

import difflib
import functools
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.features.base import Band, FeatureSet, excerpt_frames
from earwitness.features.encoders.base import Encoder
from earwitness.features.joined import JoinedFeatures, joined_sets
from earwitness.features.names import REGISTRY as FEATURE_SETS
from earwitness.features.names import Given, feature_set, parameter_names, record_of, restore
from earwitness.interventions.base import Intervention
from earwitness.interventions.names import REGISTRY as INTERVENTIONS
from earwitness.interventions.names import intervention
from earwitness.learning.base import Learner
from earwitness.learning.names import REGISTRY as LEARNERS
from earwitness.properties.base import Property
from earwitness.properties.names import REGISTRY as PROPERTIES
from earwitness.properties.names import choose_properties
from earwitness.runtime.checks import check_count, check_seed
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.parts import BUILT_IN
from earwitness.runtime.registry import listed

EXCERPTS = 3
# Parameters that came after the first saved models, with the values that those models had.
_ADDED_PARAMETERS = {"codec": {"keep_sample_rate": True}}


@dataclass(frozen=True)
class System:
    features: FeatureSet
    learner: Learner
    bands: tuple[Band, ...] = ()
    preprocess: tuple[Intervention, ...] = ()
    augment: tuple[Intervention, ...] = ()
    excerpts: int = EXCERPTS
    debias: tuple[Property, ...] = ()

    @classmethod
    def named(
        cls,
        features: Given = "default",
        classifier: str | Learner = "ridge",
        *,
        parameters: Mapping[str, Any] | None = None,
        classifier_parameters: Mapping[str, Any] | None = None,
        bands: Iterable[Band] = (),
        preprocess: Any = (),
        augment: Any = (),
        debias: Any = (),
        excerpts: int = EXCERPTS,
        seed: int = 0,
        **feature_parameters: Any,
    ) -> System:
        """Build a system from names or objects, and refuse at once one that cannot work.

        Args:
            features: whatever `ew.extract` takes as features.
            classifier: a classifier's name, or a `Learner`, which keeps its own seed.
            parameters: of the features, by name.
            classifier_parameters: of the classifier, by name.
            bands: `(low, high)` pairs in Hz. Only the dimensions in one of them are used.
            preprocess: one or several of what `intervention` takes. Each is applied in training
                and in use, in the form that makes the model blind to it.
            augment: likewise, but each adds a changed copy of every excerpt to the training data.
            debias: properties, for each of which a copy with another label's value is added.
            excerpts: the most 30 s excerpts to take from one recording.
            seed: for the classifier's random choices.
            **feature_parameters: as `parameters`, which they override.

        >>> System.named("mfcc", "tree", preprocess="gain", n_coefficients=13).name
        'mfcc features with the tree classifier, preprocessed by normalise'
        """
        check_count("excerpts", excerpts)
        check_seed(seed)
        seeded = {"seed": seed} if isinstance(classifier, str) else {}
        learner = LEARNERS.make(classifier, {**seeded, **(classifier_parameters or {})})
        given = {**(parameters or {}), **feature_parameters}
        accepted = parameter_names(features)
        for key in feature_parameters.keys() - accepted:
            _refuse_misspelt(key)
        # The sparse coder scales frames to unit length, which would blow up silent ones.
        if learner.name == "sparse" and isinstance(features, str) and "zero_silence" in accepted:
            given.setdefault("zero_silence", True)
        system = cls(
            feature_set(features, **given),
            learner,
            _bands(bands),
            tuple(intervention(spec).as_preprocessing() for spec in listed(preprocess)),
            tuple(intervention(spec) for spec in listed(augment)),
            int(excerpts),
            tuple(choose_properties(listed(debias))),
        )
        system.columns  # noqa: B018  (an empty band is refused here, before any work)
        return system

    @property
    def classifier(self) -> str:
        return self.learner.name

    @property
    def name(self) -> str:
        steps = [f"preprocessed by {step.name}" for step in self.preprocess]
        steps += [f"augmented by {step.name}" for step in self.augment]
        steps += [f"debiased for {each.name}" for each in self.debias]
        plain = f"{self.features.name} features with the {self.classifier} classifier"
        return ", ".join([plain, *steps])

    @property
    def pools(self) -> bool:
        """Whether frames become their mean and deviation, for a learner that takes one row."""
        return self.learner.pooled and not self.features.pooled

    @property
    def one_row(self) -> bool:
        """Whether an excerpt's bag is a single row."""
        return self.learner.pooled or self.features.pooled

    @functools.cached_property
    def columns(self) -> np.ndarray | slice:
        """Which columns of `describe` the learner sees."""
        if not self.bands:
            return slice(None)
        return np.flatnonzero(np.tile(self.features.in_bands(self.bands), 1 + self.pools))

    @functools.cached_property
    def dims(self) -> np.ndarray:
        """What each column that the learner sees measures."""
        return np.tile(self.features.dims, 1 + self.pools)[self.columns]

    @property
    def sets(self) -> tuple[FeatureSet, ...]:
        """The feature sets that are joined, or else the one."""
        return joined_sets(self.features)

    def describe(self, audio: Audio, sets: Iterable[FeatureSet] = ()) -> list[np.ndarray]:
        """Preprocess one mono excerpt, and compute the frames of each set, or of some `sets`."""
        for step in self.preprocess:
            audio = step(audio)
        return [excerpt_frames(audio, each, pool=self.one_row) for each in sets or self.sets]

    def bag(self, audio: Audio) -> np.ndarray:
        """What the learner sees of one mono excerpt."""
        return np.hstack(self.describe(audio))[:, self.columns]

    def discards(self, part: Intervention | Property) -> bool:
        """Whether it is built not to hear a change or a property."""
        if isinstance(part, Property):
            return part.name in self.features.discards
        return part.spec in self.features.discards or part.as_preprocessing() in self.preprocess

    def description_key(self, features: FeatureSet | None = None) -> list[Any]:
        """Everything that `describe` depends on, or does for one of `sets`, for cache keys."""
        features = features or self.features
        steps = [step.identity() for step in self.preprocess]
        return [features.identity(), steps, self.one_row and not features.pooled]

    def set_weights(self, details: Sequence[Mapping[str, Any]]) -> dict[str, float]:
        """Each joined set's share of the weight, as the mean over the `details` of some fits.

        It is empty for one set, and for a classifier that weighs none.
        """
        weights = np.array([each["set_weights"] for each in details if "set_weights" in each])
        if len(self.sets) < 2 or not len(weights):
            return {}
        shares = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0).tolist()
        return {each.name: share for each, share in zip(self.sets, shares, strict=True)}

    def settings(self) -> dict[str, Any]:
        """Every choice in full, as JSON values. `plugins` lists any parts that are not built in.

        Predicting needs no copies, so those that could not be made again are left out.
        """
        augment = [step for step in self.augment if step.registered]
        records = [*map(FEATURE_SETS.record, self.sets), LEARNERS.record(self.learner)]
        records += [INTERVENTIONS.record(step) for step in (*self.preprocess, *augment)]
        debias = [each.name for each in self.debias if each.provider.package == BUILT_IN]
        plugins = [record for record in records if record["package"] != BUILT_IN]
        simple = not isinstance(self.features, JoinedFeatures | Encoder)
        return {
            "features": self.features.name,
            "parameters": self.features.parameters(),
            **({} if simple else {"sets": [record_of(each) for each in self.sets]}),
            "classifier": self.classifier,
            "classifier_parameters": self.learner.parameters(),
            "bands": self.bands,
            "preprocess": [[step.name, step.parameters()] for step in self.preprocess],
            "augment": [[step.name, step.parameters()] for step in augment],
            "excerpts": self.excerpts,
            **({"debias": debias} if debias else {}),
            **({"plugins": plugins} if plugins else {}),
        }

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], features: Any = None) -> System:
        """The system that gave these `settings`, with `features` as in `load_model`."""
        plugins = settings.get("plugins", [])
        one = {"name": settings["features"], "parameters": settings["parameters"]}

        def steps(key: str) -> tuple[Intervention, ...]:
            return tuple(
                INTERVENTIONS.restore(name, _ADDED_PARAMETERS.get(name, {}) | parameters, plugins)
                for name, parameters in settings[key]
            )

        return cls(
            restore(settings.get("sets", [one]), plugins, features),
            LEARNERS.restore(settings["classifier"], settings["classifier_parameters"], plugins),
            tuple((low, high) for low, high in settings["bands"]),
            steps("preprocess"),
            steps("augment"),
            settings["excerpts"],
            tuple(choose_properties(settings.get("debias", ()))),
        )


def check_plugins() -> None:
    """Import every installed plug-in, and raise one error that names each that cannot be used.

    Nothing else looks at a plug-in until it is named, so only this finds one with a built-in name.

    >>> check_plugins()
    """
    faults = [
        *FEATURE_SETS.faults(),
        *LEARNERS.faults(),
        *INTERVENTIONS.faults(),
        *PROPERTIES.faults(),
    ]
    if faults:
        raise EarwitnessError("\n".join(faults))


def _bands(given: Iterable[Band]) -> tuple[Band, ...]:
    try:
        return tuple(
            (low, high) for low, high in np.reshape(list(given), (-1, 2)).astype(float).tolist()
        )
    except TypeError, ValueError:
        raise UsageError(f"bands is {given!r}. Give pairs in Hz, like [(0, 20)].") from None


def _refuse_misspelt(key: str) -> None:
    """Unknown keywords go to the features, whose complaint would mislead about these."""
    if key in ("jobs", "n_jobs", "cluster"):
        raise UsageError(f"There is no keyword {key!r}. Wrap the call in 'with ew.workers(...):'.")
    for close in difflib.get_close_matches(key, inspect.signature(System.named).parameters, 1, 0.8):
        raise UsageError(f"There is no keyword {key!r}. Did you mean {close!r}?")
