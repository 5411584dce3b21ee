import numpy as np
import pytest
import reference
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st

from ilpboost import RuleSet
from ilpboost.data.dataset import cut_windows
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log
from ilpboost.model.inputs import Inputs
from ilpboost.model.recording import recorded

NAN = np.nan
PUMP = """
variables flow heat spare
Literal ok fault
always(E, flow, above(3), 0, 2)   2 -2
always(E, heat, below(80), 0, 2)  0.5 -0.5
"""
GOOD, COOL, DEAD = [5, 5, 5], [20, 20, 20], [NAN] * 3


@pytest.mark.parametrize(
    ("declaration", "flow", "heat", "label", "blamed"),
    [
        ("", DEAD, COOL, None, ["flow"]),
        ("", GOOD, DEAD, "ok", []),  # the heat could not overturn it
        ("", DEAD, DEAD, None, ["flow", "heat"]),
        ("", [5, NAN, 5], COOL, "ok", []),
        ("window 3", [5, NAN, 5], COOL, None, ["flow"]),
        ("window 3", [1, NAN, 5], DEAD, "fault", []),
        ("optional flow", DEAD, COOL, "ok", []),
        ("optional flow\nwindow 3", [5, NAN, 5], COOL, "ok", []),
        ("optional flow heat", DEAD, DEAD, None, ["flow", "heat"]),
    ],
)
def test_missing_evidence_gives_no_class_where_it_could_decide(declaration, flow, heat, label, blamed):
    rules, X = RuleSet.from_table(declaration + PUMP), np.array([[flow, heat, DEAD]])
    assert rules.classify(X).tolist() == [label]
    assert np.compress(rules.scorer.judge(X).lacking[0], rules.variables).tolist() == blamed
    assert rules.predict(X)[0] in rules.classes


def test_a_stop_is_not_passed_on_a_dead_sensor_nor_by_a_full_window():
    rules = RuleSet.from_table(f"window 3\nstop at 1 lead 0{PUMP.replace('80), 0, 2', '80), 0, 0')}")
    prefixes = [[[5], [20], [0]], [[NAN], [20], [0]], [[5, NAN, 5], COOL, COOL]]
    assert rules.classify_early(prefixes).tolist() == ["ok", None, None]


@given(strategies.models)
@settings(max_examples=50)
def test_blanking_points_of_a_window_gives_the_same_class_or_none(model):
    rules, X = model
    rules, rng = rules.replace(window=30, optional=(), inputs=Inputs()), np.random.default_rng(0)
    blanked = np.where(rng.random((40, *X[0].shape)) < rng.random((40, 1, 1)) ** 3, NAN, X[0])
    # No unknown clause silences a true one, so a gap in a higher clause may let a lower alarm show.
    true = {
        clause.label
        for clause in rules.clauses
        if reference.truth(clause.condition, X[0][:, -30:], rules) > 0
    }
    assert set(rules.classify(blanked).tolist()) <= {
        rules.classify([X[0]])[0],
        None,
        *(true - {rules.normal}),
    }


SOUND = RuleSet.from_table("""
variables flow heat spare
window 6
normal ok
Literal                                                               ok  blocked
always(E, flow, above(5), now-1, now)                                 2   -2
sometimes(E, heat, above(80), 0, now) ; stays(E, flow - heat, 0, now, 0)  -1   1
range flow: 0 10 varies
range heat: 50 90 varies
range spare: 0 1 varies
""")


@pytest.mark.parametrize(
    ("flow", "heat", "spare", "label", "note"),
    [
        ([8, 9], [60, 61], [0, 1], "ok", ""),
        ([9, 9], [60, 61], [0, 1], None, "no all-clear without flow; flow is stuck at 9.0"),
        ([8, 99], [60, 61], [0, 1], None, "no all-clear without flow; flow reaches 99.0, far outside"),
        ([2, 2], [60, 61], [0, 1], "blocked", "flow is stuck at 2.0"),
        ([8, 9], [60, 60], [0, 1], "ok", "heat is stuck at 60.0"),
        ([8, 9], [60, 61], [1, 1], "ok", "spare is stuck at 1.0"),
    ],
)
def test_an_all_clear_needs_sound_readings_and_an_alarm_does_not(flow, heat, spare, label, note):
    window = np.tile([flow, heat, spare], 3)
    assert SOUND.classify([window]).tolist() == [label] and SOUND.explain(window).note.startswith(note)


@given(strategies.models, st.integers(0, 10**6), st.booleans())
@settings(max_examples=150)
def test_no_other_values_of_bad_or_frozen_readings_could_change_an_all_clear(model, seed, is_frozen):
    (rules, X), rng = model, np.random.default_rng(seed)
    row, window = rng.integers(len(rules.variables)), X[0].copy()
    ranges = {rules.variables[row]: (-1e150, 1e150, True)}
    rules = rules.replace(window=30, optional=(), holds={}, inputs=Inputs(ranges=ranges))
    spoiled, known = (
        rng.random(30) < (1 if is_frozen else 0.3),
        np.append(window[row][~np.isnan(window[row])], 0),
    )
    window[row, spoiled] = known[0] if is_frozen else np.nan
    others = np.repeat(window[None], 30, axis=0)
    others[:, row, spoiled] = rng.choice(known, (30, spoiled.sum()))
    [normal] = rules.predict([window]).tolist()
    if rules.replace(normal=rules.classes[rules.scores([window]).argmax()]).classify([window])[0] is not None:
        assert set(rules.predict(others).tolist()) == {normal}


def test_a_brief_freeze_or_a_few_markers_leave_the_record_of_training_as_it_was():
    values = np.random.default_rng(0).normal(size=(4, 3000)).round(3)
    values[0, 500:580] = values[1, 2000:2070] = values[1, 100:170] = 0
    values[2, ::400], values[3, 1000:1200] = -9999, values[3, 1000:1200] + 500
    layout = Layout(("frozen", "idle", "marked", "faulty"), 1, window=60)
    data = cut_windows([Log(None, values, np.arange(3000.0))], layout, 6)
    inputs = recorded(np.asarray(data.X), np.ones(len(data)), data.variables, data.layout, ())["inputs"]
    assert all(known.varies for known in inputs.ranges.values())
    assert inputs.rests == {"idle": ((0, 0),)}
    assert -5 < inputs.ranges["marked"].low < -2 and inputs.ranges["faulty"].high > 500


def test_the_range_of_a_machine_that_is_often_off_starts_at_zero():
    speeds = np.random.default_rng(0).normal(1400, 10, (100, 1, 30)) * (np.arange(100) < 70)[:, None, None]
    assert recorded(speeds, np.ones(100), ["speed"], Layout(window=30), ())["inputs"].ranges["speed"].low == 0
