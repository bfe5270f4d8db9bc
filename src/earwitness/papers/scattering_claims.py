"""The paper's conclusions, each put to the study's cells as differences that should be positive."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.evaluation import metrics
from earwitness.evaluation.intervals import Estimate
from earwitness.papers.scattering_cells import Cell


@dataclass(frozen=True)
class Claim:
    """`verdict` is "holds" where every interval lies above zero, "fails" where any lies below,
    "partly" where only some lie above, and else "unclear"."""

    claim: str
    measure: str
    verdict: str
    evidence: dict[str, Estimate]


def judge(cells: Sequence[Cell]) -> tuple[Claim, ...]:
    """Every claim for which the cells hold evidence."""
    found = {(cell.set, cell.variant, cell.partition): cell for cell in cells}
    letters = sorted({cell.set for cell in cells})

    def fall(variant: str) -> dict[str, Estimate]:
        return {
            letter: found[letter, variant, "random"].score.minus(
                found[letter, variant, "grouped"].score
            )
            for letter in letters
            if (letter, variant, "random") in found
        }

    def paired(
        first: tuple[str, str], second: tuple[str, str], values: Callable[[Cell], np.ndarray]
    ) -> Estimate | None:
        one, other = found.get((*first, "random")), found.get((*second, "random"))
        if one is None or other is None or one.answers.items != other.answers.items:
            return None
        strata, groups = one.answers.strata, one.answers.groups
        return metrics.difference(strata, values(one), values(other), groups)

    drops = {f"{c.set}, {c.partition}": c.drop for c in cells if c.variant == "svm"}
    above_chance = {
        cell.set: _less(cell.score, cell.answers.chance)
        for cell in cells
        if (cell.variant, cell.partition) == ("tree-below", "random")
    }
    claims: list[tuple[str, str, Mapping[str, Estimate | None]]] = [
        (
            "The SVMs score lower once groups and duplicates are kept to one side.",
            "random less grouped",
            fall("svm"),
        ),
        ("The trees fall too.", "random less grouped", fall("tree")),
        ("The SVMs rely on sound that the high-pass removes.", "the drop", drops),
        (
            "The high-pass costs set b more than the deeper sets.",
            "the drop of b less that of each, random partition",
            {x: paired(("b", "svm"), (x, "svm"), _lost) for x in "cdef"},
        ),
        (
            "A tree that hears only what lies below 20 Hz beats chance.",
            "its score less chance, random partition",
            above_chance,
        ),
        (
            "That tree owes much of its score to the partition.",
            "random less grouped",
            fall("tree-below"),
        ),
        (
            "The second order helps.",
            "SVMs, random partition",
            {"c less b": paired(("c", "svm"), ("b", "svm"), _correct)},
        ),
        (
            "The third order hurts.",
            "SVMs, random partition",
            {"c less f": paired(("c", "svm"), ("f", "svm"), _correct)},
        ),
        (
            "Trees score below SVMs.",
            "SVM less tree, random partition",
            {x: paired((x, "svm"), (x, "tree"), _correct) for x in letters},
        ),
    ]
    judged = []
    for claim, measure, candidates in claims:
        if evidence := {name: each for name, each in candidates.items() if each is not None}:
            judged.append(Claim(claim, measure, verdict(list(evidence.values())), evidence))
    return tuple(judged)


def verdict(evidence: Sequence[Estimate]) -> str:
    above = [each.interval[0] > 0 for each in evidence]
    if any(each.interval[1] < 0 for each in evidence):
        return "fails"
    return "holds" if all(above) else "partly" if any(above) else "unclear"


def _correct(cell: Cell) -> np.ndarray:
    return cell.answers.credit


def _lost(cell: Cell) -> np.ndarray:
    assert cell.high_passed_answers is not None
    return cell.answers.credit - cell.high_passed_answers.credit


def _less(score: Estimate, amount: float) -> Estimate:
    return Estimate(score.value - amount, (score.interval[0] - amount, score.interval[1] - amount))
