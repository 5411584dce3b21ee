"""The sweep and the state of a model of windows, against plain definitions."""

import numpy as np
import pandas as pd
import pytest
import reference_state
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from ilpboost import DataError, Monitor, RuleSet
from ilpboost.logic.truth import TruthPlan
from ilpboost.model.evidence import Coverage
from ilpboost.model.scoring import Scorer
from ilpboost.model.state import NO_CLASS, judge_steps, runs_of, state_of

HEAT = """
variables heat flow
window 3
Literal ok hot
point_le(E, heat, now, 0) 2 -2
point_le(E, flow, now, 0) 1 -1
"""
OK, HOT, DEAD = [0, 0], [1, 1], [None, 0]


def cut_out(logs, window):
    """The first window of each log, then the second, and so on."""
    return np.concatenate(sliding_window_view(logs, window, axis=2).transpose(2, 0, 1, 3))


@given(strategies.questions, st.sampled_from([1, 5, 12, 20, 30, 45]), st.sampled_from([1, 2, 40]))
@settings(max_examples=200)
def test_the_sweep_equals_cutting_out_each_window(question, window, n_logs):
    rules, conditions, X = question
    log = np.hstack([*X, *X[:2]])
    logs = np.array([np.roll(log, 7 * number, axis=1) for number in range(n_logs)])
    plan, columns = (
        TruthPlan(conditions, rules.regions),
        {name: at for at, name in enumerate(rules.variables)},
    )
    swept = plan.sweep(logs, columns, window).reshape(len(conditions), -1)
    assert_array_equal(swept, plan.table(cut_out(logs, window), columns))


@pytest.mark.parametrize("window", [1, 2, 7, 40])
def test_so_do_the_counts_and_extremes_behind_the_notes(window):
    rng = np.random.default_rng(window)
    logs = np.where(rng.random((2, 3, 10)).repeat(4, axis=2) < 0.4, np.nan, rng.normal(size=(2, 3, 40)))
    swept, cut = Coverage(logs, window), Coverage(cut_out(logs, window), window)
    for figure in ("n_present", "lowest", "highest", "n_stale"):
        assert_array_equal(getattr(swept, figure), getattr(cut, figure))


def plainly_held(rules, values):
    log = values.copy()
    for row, name in enumerate(rules.variables):
        for step in range(log.shape[1]):
            recent = values[row, max(step - rules.holds.get(name, 0), 0) : step + 1]
            log[row, step] = next((value for value in recent[::-1] if not np.isnan(value)), np.nan)
    return log


def followed(monitor, points):
    """A number among the points is so many skipped steps."""
    changes = []
    for point in points:
        monitor.skip(point) if isinstance(point, int) else monitor.update(point)
        changes += [(status.n_points, status.label) for status, _ in monitor.changes]
    return changes


@given(strategies.models, st.sampled_from([1, 4, 12]), st.integers(1, 5), st.integers(1, 25))
@settings(max_examples=40)
def test_the_monitor_and_a_whole_log_follow_the_definition(model, window, confirm, outage):
    rules, (first, _, *rest) = (
        model[0].replace(window=max(window, min(model[0].horizon, 20)), confirm=confirm),
        model[1],
    )
    start, end = first[:, : 3 * outage % 31], np.hstack(rest[:2])
    values = np.hstack([start, np.full((len(first), outage), np.nan), end])
    filled = plainly_held(rules, values)
    expected = [change[:2] for change in reference_state.changes(rules, filled)]
    assert followed(Monitor(rules), [*start.T, outage, *end.T]) == expected

    (verdicts,), _, calls = judge_steps([rules.scorer], filled, np.arange(values.shape[1]))
    changes = state_of(rules).follow(runs_of(verdicts, calls))
    assert [(step + 1, None if to == NO_CLASS else rules.classes[to]) for step, to, _ in changes] == expected


def test_the_state_becomes_what_the_last_of_the_disagreeing_windows_says():
    monitor = Monitor(RuleSet.from_table("confirm 3" + HEAT))
    assert followed(monitor, [OK] * 5 + [HOT, HOT, OK] + [DEAD, DEAD, HOT]) == [(3, "ok"), (11, "hot")]
    assert monitor.status == ("hot", True, 11)


def test_a_sensor_that_never_worked_is_reported():
    monitor = Monitor(RuleSet.from_table("confirm 2" + HEAT))
    assert followed(monitor, [DEAD] * 4) == [(4, None)]
    assert monitor.note == "no readings of heat"
    monitor.update(OK)
    assert (monitor.status.label, monitor.note) == (None, "the class is not confirmed yet")


def test_an_outage_is_noticed_when_the_hold_runs_out_and_costs_the_same_however_long(monkeypatch):
    judged, sweep = [], Scorer.sweep
    monkeypatch.setattr(
        Scorer, "sweep", lambda self, values: judged.append(values.shape[2]) or sweep(self, values)
    )
    costs = []
    for hold in (100, 1_000_000):
        rules = RuleSet.from_table(HEAT).replace(holds={"heat": hold, "flow": "always"}, confirm=hold // 2)
        monitor = Monitor(rules)
        judged.clear()
        assert followed(monitor, [HOT, 1000 * hold]) == [(hold // 2, "hot"), (hold + hold // 2 + 1, None)]
        assert monitor.changes[-1][1] == "no readings of heat since position 0"
        costs.append(sum(judged))
    assert costs[0] == costs[1] < 30


DAY = """
window 1440
hot :- sometimes(E, heat, above(80), now, now).
worn :- always(E, heat, above(60), 0, now).
otherwise ok
"""


def test_a_rule_on_the_present_rings_in_the_first_window():
    assert followed(Monitor(RuleSet.from_table(DAY)), [[70.0], [90.0], [50.0]]) == [(2, "hot"), (3, "ok")]


def test_a_state_of_the_first_window_does_not_outlast_its_evidence():
    monitor = Monitor(RuleSet.from_table(DAY))
    assert followed(monitor, [[50.0], [50.0], None]) == [(1, "ok"), (3, None)]
    assert monitor.note == "no readings of heat since position 1; the window has only 3 of its 1440 points"


@pytest.mark.parametrize("gap", [pd.NA, pd.NaT, None, np.nan])
def test_every_marker_of_pandas_is_a_gap(gap):
    for point in ([gap, 0], {"heat": gap, "flow": 0}, pd.Series({"heat": gap, "flow": 0}), gap):
        monitor = Monitor(RuleSet.from_table(HEAT))
        monitor.update(point)
        assert np.isnan(monitor.window[0, -1])
    with pytest.raises(DataError, match="point 1 must hold numbers, not 'hot'"):
        monitor.update(["hot", 0])
