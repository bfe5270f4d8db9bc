"""The remedy for a shortcut, for other people's training loops."""

from earwitness.corpus.corpus import Corpus
from earwitness.corpus.split import check_training_side, read_split
from earwitness.corpus.survey import survey
from earwitness.models.requests import ExcerptSource
from earwitness.models.system import EXCERPTS
from earwitness.models.typical_values import learn_debias
from earwitness.properties.base import Property
from earwitness.properties.debias import Debias
from earwitness.properties.names import REGISTRY
from earwitness.runtime.errors import warn_skipped
from earwitness.runtime.files import StrPath


def debias(corpus: Corpus | StrPath, property: str | Property) -> Debias:
    """A transform `change(audio, label, seed=None)` that gives a clip another label's `property`.

    Train on each clip both as it is and changed, under its own label. The property then says
    nothing of the label. In place of a label it takes a clip's tags, or its number.

    corpus: the training recordings with their labels. A test side of its own is left out.
    property: a name such as 'colour', or a `Property`.

    >>> change = debias("train.csv", "floor")  # doctest: +SKIP
    >>> noisy = change(load("wren.wav"), "wren")  # doctest: +SKIP
    """
    chosen = REGISTRY.make(property, {})
    surveyed = survey(corpus, least_labels=2)
    warn_skipped(surveyed.skipped)
    items = surveyed.items
    if sides := read_split(None, surveyed):
        check_training_side(sides)
        items = tuple(surveyed.take(sides.train))
    return learn_debias([chosen], surveyed.task, items, ExcerptSource(EXCERPTS, mono=False))[0]
