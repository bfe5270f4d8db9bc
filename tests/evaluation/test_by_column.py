import numpy as np
import pytest

from earwitness.corpus.item import Item
from earwitness.corpus.survey import Survey
from earwitness.evaluation.by_column import score_columns
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.scores import NUMBER, Scores
from earwitness.report.columns import alarms, lowest

ROWS = np.arange(600)
LABELS = ROWS % 4


def scores_by(right, *, trained=0, groups=ROWS // 3, **columns):
    """The first `trained` rows are a training side."""
    cells = [{name: str(values[at]) for name, values in columns.items()} for at in ROWS]
    items = [
        Item(str(at), "", "abcd"[LABELS[at]], columns=cells[at], group=groups[at]) for at in ROWS
    ]
    survey = Survey(tuple(items), (), (), "artist", "site", ())
    answers = Scores.matrix(tuple("abcd"), np.eye(4)[(LABELS + ~right) % 4])
    scored = ScoredItems(survey.task, items, answers)[ROWS[trained:]]
    return score_columns(survey, scored, ROWS[:trained], seed=0)


def test_the_value_that_fails_is_named():
    rng = np.random.default_rng(0)
    device = rng.choice(list("xyz"), 600)
    found = scores_by(rng.random(600) < np.where(device == "y", 0.5, 0.9), device=device)
    assert [each.significant for each in found[0].values.values()] == [False, True, False]
    assert found[0].values["y"].recordings == np.sum(device == "y")
    assert -0.5 < found[0].values["y"].gap.value < -0.3
    [alarm] = alarms(found, 0.25)
    assert "worst where device is y" in alarm


def test_a_value_that_holds_the_hard_labels_is_not_blamed():
    rng = np.random.default_rng(0)
    site = np.where((LABELS < 2) == (rng.random(600) < 0.85), "north", "south")
    site[LABELS == 0] = "north"
    [found] = scores_by(rng.random(600) < np.array([0.1, 0.5, 0.95, 0.95])[LABELS], site=site)
    assert not any(each.significant for each in found.values.values())
    assert abs(found.values["north"].gap.value) < 0.1
    assert found.predicts_label.value > 0.35
    assert not found.disagreeing.significant


def test_many_columns_of_noise_raise_no_alarm():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        columns = {f"c{n}": rng.integers(n, size=200)[ROWS // 3] for n in range(2, 26, 3)}
        found = scores_by(rng.random(600) < rng.beta(2, 1, 200)[ROWS // 3], **columns)
        assert list(alarms(found, 0.25)) == []
        assert "The worst is where" in lowest(found)


def test_a_model_that_follows_the_column_fails_where_it_disagrees_with_the_label():
    rng = np.random.default_rng(0)
    # The test side is balanced, so only the training side shows what goes with what.
    usual = rng.random(600) < np.where(ROWS < 400, 0.9, 0.5)
    [found] = scores_by(usual, trained=400, room=np.where((LABELS < 2) == usual, "hall", "booth"))
    assert found.disagreeing.recordings == np.sum(~usual[400:])
    assert (found.disagreeing.score.value, found.disagreeing.significant) == (0, True)


def test_a_perfect_confound_is_said_to_be_beyond_the_score():
    found = scores_by(ROWS >= 0, site=LABELS, classID=LABELS)
    assert [(each.column, each.worst, each.disagreeing) for each in found] == [("site", None, None)]
    [alarm] = alarms(found, 0.25)
    assert "cannot tell" in alarm


def test_values_that_training_never_met_are_no_confound():
    found = scores_by(ROWS >= 0, trained=400, site=LABELS + ROWS // 400 * 4)
    assert list(alarms(found, 0.25)) == []


@pytest.mark.parametrize(("error", "significant"), [(1, False), (3, True)])
def test_a_narrow_range_of_numbers_is_judged_by_its_errors(error, significant):
    rng, narrow = np.random.default_rng(0), ROWS % 2 == 0
    truth = rng.normal(size=600) * np.where(narrow, 1, 10)
    said = truth + rng.normal(size=600) * np.where(narrow, error, 1)
    items = [
        Item(str(at), "", value=float(truth[at]), columns={"site": "nw"[at % 2]}, group=at)
        for at in ROWS
    ]
    survey = Survey(tuple(items), (), (), "artist", "site", (), task_name="regression")
    scored = ScoredItems(survey.task, items, Scores.matrix((NUMBER,), said[:, None]))
    [column] = score_columns(survey, scored, [], seed=0)
    found = column.values["n"]
    assert found.score.value == pytest.approx(1 - error**2 / truth.var(), abs=0.02)
    assert found.significant == significant
