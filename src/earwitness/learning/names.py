"""The tables of tasks and of classifiers."""

from typing import Any

from earwitness.learning.base import Learner
from earwitness.learning.multilabel import Multilabel
from earwitness.learning.regression import Regression
from earwitness.learning.task import Multiclass, Task
from earwitness.runtime.parts import Registry

TASKS: dict[str, type[Task]] = {each.name: each for each in (Multiclass, Multilabel, Regression)}
LEARNERS = {
    "ridge": "learning.ridge:RidgeLearner",
    "svm": "learning.svm:SvmLearner",
    "tree": "learning.tree:TreeLearner",
    "sparse": "learning.sparse:SparseLearner",
}
REGISTRY: Registry[Learner] = Registry(Learner, "classifier", "earwitness.learners", LEARNERS)


def learner(given: str | Learner, /, **parameters: Any) -> Learner:
    """The learner of this name, or this one, with any of its parameters changed."""
    return REGISTRY.make(given, parameters)
