"""What each of several joined feature sets adds to the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from earwitness.evaluation.cross_validation import OutOfFold, out_of_fold
from earwitness.evaluation.intervals import Estimate
from earwitness.features.joined import JoinedFeatures
from earwitness.models.extraction import CorpusFeatures, extract_corpus


@dataclass(frozen=True)
class Contribution:
    features: str
    weight: float | None  # its mean share over the folds, where the classifier weighs sets
    score_without: Estimate  # of the other sets, trained again on the same folds
    gain: Estimate  # how far the whole system's score lies above that


def contributions(joined: CorpusFeatures, held: OutOfFold) -> Iterator[Contribution]:
    """Leave out each set in turn. One set alone gives nothing."""
    system = joined.system
    if len(system.sets) < 2:
        return
    weights = system.set_weights([model.fitted.details for model in held.models])
    for each in system.sets:
        # Even one set stays joined, so that it is pooled as before and comes from the cache.
        others = JoinedFeatures.pooling([one for one in system.sets if one is not each])
        rest = extract_corpus(replace(system, features=others), joined.items, only=joined.usable)
        without = out_of_fold(rest, held.split, description=f"Again, without {each.name}").scored
        gain = held.scored.minus(without)
        yield Contribution(each.name, weights.get(each.name), without.score(), gain)
