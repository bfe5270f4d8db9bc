from dataclasses import replace

import numpy as np

from earwitness.inspection.cues import Cue
from earwitness.report import inspect_plots
from earwitness.report.cached_charts import embedded


def test_a_chart_is_drawn_again_only_when_what_it_shows_changes(monkeypatch):
    values = {"dog": np.array([1.0, 2.0]), "cat": np.array([3.0, 5.0])}
    cue = Cue("level", 0.9, True, 0.01, 0.5, "dB", False, values, {})
    moved = replace(cue, by_label=values | {"cat": np.array([3.0, 4.0])})
    expected = [inspect_plots.cue_plot(each).__html__() for each in (cue, moved)]
    assert expected[0] != expected[1]
    for _ in range(2):
        assert [embedded("inspect_plots:cue_plot", each) for each in (cue, moved)] == expected
        monkeypatch.setattr(inspect_plots, "cue_plot", None)
