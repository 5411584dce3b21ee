"""From reading/4, Prolog makes the windows and the changes of state that Python makes from a file."""

import csv
import io
import sys
from itertools import groupby
from unittest import mock

import numpy as np
import pandas as pd
import prologs
import pytest
from hypothesis import strategies as st

from ilpboost import RuleSet, evaluate, read_dataset
from ilpboost.cli import main
from ilpboost.model.inputs import Inputs
from ilpboost.model.state import opened
from ilpboost.swi import example_text

START = 1_740_871_800
ALARM = RuleSet.from_table("""
variables spare heat flow valve
states valve: shut open
step 60
window 4
stop at 2 lead 3
Literal                                        ok  hot  dry
point_le(E, mean(heat, 2), 1, 0)               2   -2   0
lasts(E, flow, above(0), now-2, now, 2)        1   0    -2
always(E, valve, equals(open), now, now)       0   0.5  -0.5
""").replace(
    inputs=Inputs(
        {"missing": ["-999"], "step": ["60"]}, ranges={"heat": (-1, 0.3, True), "flow": (-2, 2, True)}
    ),
    normal="ok",
)

DEADBANDS = RuleSet.from_table("""
variables spare heat flow valve
states valve: shut open
step 60
window 4
let limit = 0.5
hot :- always(E, max(heat, flow), above(limit), now-1, now), always(E, valve, equals(shut), now, now).
dry :- sometimes(E, flow, below(-limit), now, now).
clear hot :- always(E, heat, below(-limit), now, now).
clear dry :- always(E, min(heat, flow), above(limit), now, now).
otherwise ok
""").replace(inputs=ALARM.inputs, normal="ok")

alarms = st.builds(
    RuleSet.replace,
    st.sampled_from([ALARM, DEADBANDS]),
    confirm=st.integers(1, 7),
    window=st.integers(4, 6),
    holds=st.dictionaries(st.sampled_from(ALARM.variables), st.sampled_from([1, 2, 9, "always"])),
    optional=st.lists(st.sampled_from(ALARM.variables), max_size=1),
)


@st.composite
def logs(draw):
    """Rows with jitter, some of them doubled or lost, with dead sensors and outages."""
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([70, 70, 30, 3]))
    jitter = draw(st.sampled_from([9, 0, 29]))
    gaps = rng.choice([0, 25, 60, 120, 1500], n, p=[0.03, 0.1, 0.75, 0.08, 0.04])
    levels = rng.choice([-1, 1], (n, 3)).repeat(8, axis=0)[:n] + rng.normal(size=(n, 3)) / 2
    levels[rng.random((n, 3)).repeat(4, axis=0)[:n] < 0.15] = draw(st.sampled_from([np.nan, -999]))
    return pd.DataFrame(levels, columns=["spare", "heat", "flow"]).assign(
        valve=rng.choice(["shut", "open", None], n),
        time=START + np.sort(gaps.cumsum() + rng.integers(-jitter, jitter + 1, n)),
    )


def readings(log):
    """The latest first, since the order of the facts matters only among those of one time."""
    cells = log.sort_values("time", ascending=False, kind="stable").melt("time")
    cells = cells[cells["value"].notna() | (cells["variable"] == "spare")].fillna("missing")
    other = [(time - 17, "other", 0) for time in log["time"]]  # which must not move the grid
    return "".join(
        f"reading(p1, {name}, {time}, {value}).\n" for time, name, value in [*cells.to_numpy(), *other]
    )


def of_state(changes, state_of):
    """Without the changes that are only of the alarms."""
    return [next(group) for _, group in groupby(changes, state_of)]


def watched(path, text):
    """The rows that `ilpboost watch` writes."""
    streams = {"stdin": io.TextIOWrapper(io.BytesIO(text.encode())), "stdout": io.StringIO()}
    with mock.patch.multiple(sys, **streams), pytest.raises(SystemExit, match="0"):
        main(["watch", str(path), "--step", "60"])
    return list(csv.DictReader(streams["stdout"].getvalue().splitlines()))


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """Each case with its log as `evaluate` followed it, and the rows of `watch`."""
    folder, cases = tmp_path_factory.mktemp("logs"), []
    for rules, log in prologs.drawn(st.tuples(alarms, logs()), 36):
        text = log.assign(time=pd.to_datetime(log.time, unit="s"), label="ok").to_csv(index=False)
        (folder / "log.csv").write_text(text)
        rules.save(folder / "m.rules")
        (judged,) = evaluate(rules, read_dataset(folder / "log.csv", model=rules, step=60)).events.logs
        cases.append((rules, log, judged, watched(folder / "m.rules", text) if judged.changes else []))
    return cases


def test_watch_evaluate_and_prolog_give_the_same_changes_of_state(program, followed, tmp_path):
    ask = (
        "m_events(p1, Events), m_classes(Cs), m_variables(Vs), "
        "findall([Time, Class, Lacking], (member(Time-State, Events), "
        "  (State = unknown(Names) -> Class = -1 ; Names = [], place(State, Cs, Class)), "
        "  findall(Place, (member(Name, Names), place(Name, Vs, Place)), Lacking)), All), say(All)"
    )
    cases, expected = [], []
    for rules, log, judged, rows in prologs.share(program, followed):
        events = []
        changes = of_state(judged.changes, lambda change: change.label)
        for change, row in zip(changes, of_state(rows, lambda row: row["predicted"]), strict=True):
            time = int(log.time[0]) + 60 * change.step
            assert (pd.Timestamp(row["time"]).timestamp(), row["predicted"]) == (time, change.label or "")
            window = opened(judged.values, rules.window)[None, :, change.step : change.step + rules.window]
            lacking = [] if change.label else np.flatnonzero(rules.scorer.judge(window).lacking).tolist()
            events.append([time, rules.classes.index(change.label) if change.label else -1, lacking])
        cases.append((rules, readings(log), [ask]))
        expected.append(events)
    assert prologs.answers(program, cases, tmp_path) == expected
    assert {event[1] for events in expected for event in events} == {-1, 0, 1, 2}


def test_a_window_has_the_points_that_python_holds(program, followed, tmp_path):
    cases = []
    for rules, log, judged, _ in prologs.share(program, followed):
        origin, last, goals = int(log.time[0]), judged.values.shape[1] - 1, []
        for step, time in [(last, "_"), *((step, origin + 60 * step) for step in range(0, last, 11))]:
            window = example_text(rules, opened(judged.values, rules.window)[:, step : step + rules.window])
            goals.append(f"T = {time}, m_window_at(p1, T, E), E == {window}, T == {origin + 60 * step}")
        cases.append((rules, readings(log), [*goals, "say(1)"]))
    assert prologs.answers(program, cases, tmp_path) == [1] * len(cases)


def test_a_time_belongs_to_the_step_that_it_falls_in(ask):
    rules = RuleSet.from_table("step 60\nwindow 2\nhold x: 1\nLiteral a b\npoint_le(E, x, now, 0) 1 0")
    own = "reading(s, x, 0, 1). reading(s, x, 57, 2). reading(s, x, 121, 3).\n"
    goal = "forall(member(T, [-1, 56, 57, 119.5, 120, 240, 9000]), (m_window_at(s, T, [x-V]), say(V)))"
    windows = [
        "[missing,missing]",
        "[missing,1.0]",
        "[1.0,2.0]",
        "[1.0,2.0]",
        "[2.0,3.0]",
        "[3.0,missing]",
        "[missing,missing]",
    ]
    assert ask({"m": rules.to_prolog("m"), "own": own}, goal) == windows


def test_a_second_reading_at_the_very_same_time_is_skipped_and_an_angle_is_never_averaged(ask):
    text = "step 60\nwindow 1\nread angles: yaw\nLiteral a b\npoint_le(E, x + yaw, now, 0) 1 0"
    own = "".join(
        f"reading(s, {cells}).\n" for cells in ["x, 0, 1", "x, 0, 9", "x, 20, 2", "yaw, 0, 358", "yaw, 20, 2"]
    )
    model = RuleSet.from_table(text).to_prolog("m")
    assert ask({"m": model, "own": own}, "m_window_at(s, _, E), say(E)") == ["[x-[1.5],yaw-[2.0]]"]


def test_an_outage_of_centuries_takes_no_time(ask):
    text = "step 1\nwindow 3\nconfirm 1000000\nhold x: 5000000\nLiteral a b\npoint_le(E, x, now, 0) 1 0"
    own = "reading(s, x, 0, 0). reading(s, x, 10000000000, 1).\n"
    goal = "m_events(s, Events), say(Events), error_of(m_events(typo, _), N), say(N)"
    answers = ask({"m": RuleSet.from_table(text).to_prolog("m"), "own": own}, goal)
    assert answers == ["[999999-a,6000000-unknown([x])]", "existence_error"]
