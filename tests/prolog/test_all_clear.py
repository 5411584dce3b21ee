"""No all-clear rests on a sensor that is frozen or marked bad, for any learner and through any interface."""

import io
import sys
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import prologs
import pytest

import ilpboost
from ilpboost import DataError, Fleet, Monitor, ParseError, RuleSet, evaluate, read_dataset
from ilpboost.cli import main
from ilpboost.model.recording import recorded
from ilpboost.spelling import decimal

START, WINDOW, N_LATER = 1_740_871_800, 20, 90
SENSORS = ["flow", "heat"]


def machine(seed, n_steps, rows_a_step=1, idles=True):
    """A pump whose sensors all rest while it is idle. A blockage lowers its flow, and a fire heats it."""
    rng, steps = np.random.default_rng(seed), np.arange(n_steps).repeat(rows_a_step)
    is_idle = idles & (steps % 600 >= 500)
    is_blocked, is_hot = (idles & (steps % 600 // 50 == part) for part in (3, 7))
    flow = rng.normal(np.where(is_blocked, 30, 50), 1)
    heat = rng.normal(np.where(is_hot, 80, 60), 1)
    seconds = START + 60 * np.arange(len(steps)) // rows_a_step
    return pd.DataFrame(
        {
            "time": pd.to_datetime(seconds, unit="s"),
            "flow": np.where(is_idle, 0, flow).round(2),
            "heat": np.where(is_idle, 20 + steps // 600 / 10, heat).round(2),
            "label": np.where(is_blocked | is_hot, "fault", "normal"),
        }
    )


LEARNERS = {
    "weights": lambda data: ilpboost.LiteralBoostClassifier(random_state=0).fit(data.overlapping()).rules_,
    "clauses": lambda data: ilpboost.LiteralClauseClassifier().fit(data.overlapping()).rules_,
    "tree": lambda data: ilpboost.LiteralTreeClassifier(random_state=0).fit(data.overlapping()).rules_,
    "limits": ilpboost.learn_limits,
}


@pytest.fixture(scope="module", params=LEARNERS)
def rules(request):
    with warnings.catch_warnings(action="ignore"):
        return LEARNERS[request.param](read_dataset(machine(0, 3000), window=WINDOW, step=60))


def with_column(name, good, bad):
    return lambda frame, sensor, rows: frame.assign(**{name.format(sensor): np.where(rows, bad, good)})


def with_value(values):
    return lambda frame, sensor, rows: frame.assign(**{sensor: frame[sensor].mask(rows, values[sensor])})


FLAWS = {
    "frozen": with_value({"flow": 50.35, "heat": 60.1}),
    "marker": with_value({"flow": -9999, "heat": 32767}),
    "quality": with_column("quality", "Good", "Bad"),
    "status": with_column("status", "OK", "Uncertain"),
    "failure": with_column("{}_status", "OK", "Sensor Failure"),
    "code": with_column("{}_quality", 192, 0),
    "sensor's status": with_column("{}_status", "OK", "Bad"),
}
IN_VALUES = ("frozen", "marker")  # Prolog takes no column of qualities


def spoilt_logs(rules, flaws):
    """Logs in which one sensor is spoilt from some row on, and the states if it had gone blank there."""
    rng = np.random.default_rng(len(rules))
    for flaw in flaws:
        for sensor in SENSORS:
            rows_a_step = rng.choice([1, 3, 6, 10])
            frame = machine(rng.integers(99), N_LATER, rows_a_step, idles=False)
            rows = frame.index >= rng.integers(1, 40 * rows_a_step)
            blank = frame.assign(**{sensor: frame[sensor].mask(rows)})
            yield FLAWS[flaw](frame, sensor, rows), by_evaluate(rules, blank)


def by_evaluate(rules, frame):
    return evaluate(rules, read_dataset(frame, model=rules)).events.logs[0].changes[-1].label


def by_fleet(rules, frame):
    fleet = Fleet(rules)
    rows = [fleet.update(frame[first : first + 37]) for first in range(0, len(frame), 37)]
    return pd.concat([*rows, fleet.finish()]).predicted.iloc[-1]


def by_watch(path, text):
    streams = {"stdin": io.TextIOWrapper(io.BytesIO(text.encode())), "stdout": io.StringIO()}
    with mock.patch.multiple(sys, **streams), pytest.raises(SystemExit, match="0"):
        main(["watch", str(path)])
    return pd.read_csv(io.StringIO(streams["stdout"].getvalue())).predicted.iloc[-1]


def by_monitor(rules, frame):
    monitor = Monitor(rules)
    for _, step in frame.groupby((frame.time - frame.time[0]) // pd.Timedelta("1min")):
        means = {name: sum(step[name]) / len(step) for name in SENSORS}
        monitor.update(dict(step.iloc[-1]) | means)
    return monitor.status.label


@pytest.mark.filterwarnings("ignore::ilpboost.errors.DataWarning")
def test_a_spoilt_sensor_gives_the_all_clear_only_where_a_blank_one_does(rules, tmp_path):
    rules.save(tmp_path / "m.rules")
    assert by_evaluate(rules, machine(1, N_LATER, 3, idles=False)) == "normal"
    cases = [case for case in spoilt_logs(rules, FLAWS) if case[1] != "normal"]
    assert len(cases) >= len(FLAWS)
    for frame, _ in cases:
        states = [by_evaluate(rules, frame), by_fleet(rules, frame)]
        states.append(by_watch(tmp_path / "m.rules", frame.to_csv(index=False)))
        states.append(
            by_watch(tmp_path / "m.rules", frame.to_json(orient="records", lines=True, date_format="iso"))
        )
        assert "normal" not in states, frame
    for frame, if_blank in spoilt_logs(rules, FLAWS):
        assert by_monitor(rules, frame) != "normal" or if_blank == "normal"


def test_so_it_does_in_prolog(rules, program, tmp_path):
    cases = []
    for frame, if_blank in spoilt_logs(rules, IN_VALUES):
        seconds = (frame.time - frame.time[0]).dt.total_seconds()
        facts = "".join(
            f"reading(p, {name}, {time}, {decimal(value, True)}).\n"
            for name in SENSORS
            for time, value in zip(seconds, frame[name], strict=True)
        )
        goal = "m_events(p, Events), append(_, [_-Last], Events), ( Last == normal -> say(1) ; say(0) )"
        cases += [(rules, facts, [goal])] if if_blank != "normal" else []
    assert set(prologs.answers(program, cases, tmp_path)) == {0}


@pytest.mark.parametrize("n_steps", [3000, 3600])
def test_a_machine_that_rests_when_idle_is_trusted_there(rules, n_steps):
    """The longer log has an idle spell at a temperature that training never had."""
    assert rules.inputs.rests["flow"] == ((0, 0),)
    (log,) = evaluate(rules, read_dataset(machine(0, n_steps), model=rules)).events.logs
    assert log.n_unclassified - log.n_starting < 0.02 * n_steps


def flatness_of(values):
    frame = pd.DataFrame({"time": np.arange(len(values)), "x": values, "label": "ok"})
    data = read_dataset(frame, window=WINDOW).overlapping()
    inputs = recorded(np.asarray(data.X), np.ones(len(data)), ["x"], data.layout, ())["inputs"]
    return inputs.rests.get("x", "nowhere") if inputs.ranges["x"].varies else "anywhere"


def test_where_a_variable_may_be_flat_follows_from_where_it_rested():
    noise, steps = np.random.default_rng(0).normal(size=3000), np.arange(3000)
    assert flatness_of(noise) == "nowhere"
    assert flatness_of(np.clip(900 * np.sin(steps / 80) + 400 + noise, 0, 1000)) == ((0, 0), (1000, 1000))
    assert flatness_of(np.where(steps % 1000 < 970, 0, 50 + noise)) == ((0, 0),)
    assert flatness_of(np.where(steps % 500 < 200, 18.0, 22.0)) == "anywhere"  # a set point
    assert flatness_of((5 * np.sin(steps / 300) + noise / 10).round()) == "anywhere"  # a coarse sensor


RESTING = """step 1
window 3
range x: -5 99 flat_at 0 19.5 .. 20.5
hot :- always(E, x, above(80), now, now).
otherwise ok
"""


def test_rests_are_kept_in_both_forms_and_count_with_their_ends():
    rules = RuleSet.from_table(RESTING)
    assert RuleSet.from_table(str(rules)) == RuleSet.from_prolog(rules.to_prolog()) == rules
    levels = [0, 19.5, 20.5 + 1e-14, 20.6, 1e-9]
    assert rules.classify([[level] * 3 for level in levels]).tolist() == ["ok", "ok", "ok", None, None]
    for mistake in ("flat_at", "varies 0", "flat_at 3 .. 2"):
        with pytest.raises(ParseError, match="line 3"):
            RuleSet.from_table(RESTING.replace("flat_at 0 19.5 .. 20.5", mistake))


@pytest.mark.parametrize(
    ("declarations", "value", "state"),
    [
        ("", -9999, None),
        ("read missing: '-1' Bad", -1, None),
        ("read missing: '-1' Bad", "Bad", None),
        ("read genuine: '-9999'", -9999, "ok"),
        ("range x: -10000 99 varies", -9999, "ok"),
    ],
)
def test_a_marker_clears_no_alarm_in_a_monitor(declarations, value, state):
    text = f"window 1\nhold always\n{declarations}\nhot :- always(E, x, above(80), now, now).\notherwise ok"
    monitor = Monitor(RuleSet.from_table(text))
    monitor.update([90])
    assert monitor.update([value]).label == state
    assert monitor.alarms == ([] if state else ["hot"])


HOT = RuleSet.from_table(
    "step 1\nwindow 1\nhot :- always(E, heat - flow, above(80), now, now).\notherwise ok"
)


def test_a_monitor_asks_about_codes_of_quality():
    point = {"heat": 60, "flow": 1, "StatusCode": 0}
    with pytest.raises(DataError, match=r"point 0: .*good='opc-ua'"):
        Monitor(HOT).update(point)
    assert [Monitor(HOT, good=good).update(point).label for good in ("opc-ua", "opc-da")] == ["ok", None]
    assert Monitor(HOT, quality=False).update(point | {"quality": "Bad"}).label == "ok"


@pytest.mark.parametrize(
    "line",
    [
        '{"time": %d, "flow": {"value": 1, "quality": "Good"}, "heat": {"value": 60, "quality": "%s"}}',
        '{"time": %d, "values": {"flow": 1, "heat": 60}, "quality": {"flow": "Good", "heat": "%s"}}',
    ],
)
def test_nested_values_keep_their_qualities(line, tmp_path):
    HOT.save(tmp_path / "m.rules")
    good, bad = (line % cells + "\n" for cells in [(0, "Good"), (1, "Bad")])
    assert by_watch(tmp_path / "m.rules", good) == "ok"
    assert pd.isna(by_watch(tmp_path / "m.rules", good + bad))


def test_a_stream_with_none_of_the_models_names_is_told_of(tmp_path, capsys):
    HOT.save(tmp_path / "m.rules")
    by_watch(tmp_path / "m.rules", "".join(f'{{"time": {time}, "Heat_C": 99}}\n' for time in range(4)))
    assert "none has had a reading of heat, flow" in capsys.readouterr().err


def test_what_a_model_wraps_is_never_averaged():
    text = (
        "step 60\nwindow 1\nlet off = wind - 0.1 * speed\nbad :- always(E, wrap(off), above(90), now, now)."
    )
    rules = RuleSet.from_table(text + "\notherwise ok")
    frame = pd.DataFrame({"time": [0, 20], "wind": [358, 2], "speed": [0, 10]})
    assert rules.angles == ("wind",)
    assert read_dataset(frame, model=rules, step=60).X.ravel().tolist() == [2, 5]


def test_a_model_with_durations_needs_clock_times():
    text = "step 100\nwindow 4\nhot :- always(E, x, above(80), now-5min, now).\notherwise ok"
    frame = pd.DataFrame({"time_ms": np.arange(0, 900, 100), "x": 1.0})
    rules = RuleSet.from_table(text)
    for saved in (rules, RuleSet.from_table(str(rules)), RuleSet.from_prolog(rules.to_prolog())):
        with pytest.raises(DataError, match="time_ms holds plain numbers"):
            read_dataset(frame, model=saved, time="time_ms")
    with pytest.raises(ParseError, match=r"line 3.*plain numbers"):
        RuleSet.from_table(text + "\nread unit: time_ms")
