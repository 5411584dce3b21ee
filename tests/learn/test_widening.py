"""`refit(..., healthy=True)`, on models that were written by hand and on a learned one."""

import numpy as np
import pandas as pd
import pytest

from ilpboost import DataError, ModelError, RuleSet, evaluate, learn_limits, read_dataset, refit

HEADER = "step 60\nwindow 4\nnormal normal\n"


def log(**columns):
    n_rows = len(next(iter(columns.values())))
    return pd.DataFrame({"time": pd.date_range("2024-01-01", periods=n_rows, freq="min"), **columns})


def model(*lines):
    return RuleSet.from_table(HEADER + "\n".join(lines) + "\notherwise normal")


def events(rules, frame):
    return evaluate(rules, read_dataset(frame, model=rules, healthy=True, need_labels=True)).events


@pytest.mark.parametrize(
    ("limit", "accepted", "still_rings"),
    [
        ("not always(E, mean(x, 2), between(4, 6), now, now)", 8, [12, 3.9]),
        ("not always(E, x, between(4, 6), now-2, now)", 1, [-2, 6.1]),
        ("not sometimes(E, x, between(4, 6), now-3, now)", 8, [12, 3.9]),
        ("not sometimes(E, x - 5, equals(0), now-3, now)", 5.5, [7, 3]),
        ("always(E, x, above(6), now-1, now)", 8, [12]),
        ("sometimes(E, x, at_least(6), now-1, now)", 8, [12]),
        ("always(E, x, below(4), now, now)", 2, [1]),
        ("not always(E, x, at_most(6), now, now)", 8, [12]),
        ("always(E, x, between(10, 20), now-3, now)", 12, [17]),
        ("always(E, x, above(0), now, now), not always(E, x, between(4, 6), now, now)", 8, [12]),
    ],
)
def test_each_kind_of_limit_gives_way_just_enough(limit, accepted, still_rings):
    def at(level):
        return log(x=[5] * 6 + [level] * 6 + [5] * 6)

    rules = model(f"abnormal(x) :- {limit}.  % by Ann")
    widened = refit(rules, at(accepted), healthy=True)
    assert (events(rules, at(accepted)).n_alarms, events(widened, at(accepted)).n_alarms) == (1, 0)
    assert all(events(widened, at(level)).n_alarms == 1 for level in still_rings)
    assert widened.clauses[0].comment.text == "by Ann"


def test_only_the_side_that_rang_moves_with_its_deadband_and_a_named_bound_keeps_its_name():
    rules = model(
        "let least = 4",
        "abnormal(x) :- not always(E, x, between(least, 6), now, now).",
        "abnormal(y) :- not always(E, y, between(least, 6), now, now).",
        "clear abnormal(x) :- always(E, x, between(4.5, 5.5), now, now).",
        "clear abnormal(y) :- always(E, y, between(4.5, 5.5), now, now).",
    )
    widened = refit(rules, log(x=[4.2, 5, 9, 9, 9, 9, 5], y=[5.9] * 7), healthy=True)
    assert sorted(set(str(widened).splitlines()) - set(str(rules).splitlines())) == [
        "abnormal(x) :- not always(E, x, between(least, 10), now, now).",
        "clear abnormal(x) :- always(E, x, between(4.5, 9.4), now, now).",
    ]


def test_a_limit_that_was_broken_too_briefly_to_ring_stays():
    rules = model("confirm 3", "abnormal(x) :- always(E, x, above(6), now, now).")
    assert refit(rules, log(x=[5, 5, 9, 9, 5, 5]), healthy=True) == rules


def test_a_gap_that_is_filled_loses_its_clause_and_a_new_word_joins_the_others():
    rules = model(
        "states valve: open shut half",
        "abnormal(x) :- always(E, x, between(10, 20), now, now).",
        "abnormal(valve) :- not always(E, valve, equals(open), now, now).",
    )
    stretch = log(x=[11, 15, 19, 5], valve=["open", "half", "half", "open"])
    widened = refit(rules, stretch, healthy=True)
    assert [clause.name for clause in widened.clauses] == ["valve"] and events(widened, stretch).n_alarms == 0
    assert events(widened, stretch.assign(valve="shut")).n_alarms == 1


def test_a_trip_and_a_limit_of_another_kind_are_named_and_left():
    rules = model(
        "trip :- always(E, x, above(8), now, now).", "abnormal(x) :- increases(E, x, now-1, now, 3)."
    )
    with pytest.warns(UserWarning, match=r"still ring.*trip :- .*; abnormal\(x\) :- increases"):
        assert refit(rules, log(x=[5, 5, 9, 9]), healthy=True) == rules


def test_rows_that_are_labelled_as_faults_are_not_accepted():
    rules = model("abnormal(x) :- always(E, x, above(6), now, now).")
    stretch = log(x=[7] * 8 + [50] * 4, label=["ok"] * 8 + ["leak"] * 4)
    assert 7 < refit(rules, stretch, healthy=True).clauses[0].condition.region.low < 10


@pytest.mark.parametrize("change", ["shift", "far", "stop", "noise"])
def test_a_learned_model_gives_the_all_clear_on_whatever_it_has_accepted(change):
    def machine(seed, n_rows):
        rng = np.random.default_rng(seed)
        load = rng.normal(50, 5, n_rows)
        return log(load=load, heat=2 * load + rng.normal(0, 1, n_rows), oil=rng.normal(3, 0.1, n_rows))

    rules, stretch = learn_limits(machine(0, 2000), window=20), machine(1, 200)
    heat = stretch.heat
    stretch["heat"] = {"shift": heat + 9, "far": heat + 900, "stop": 0, "noise": 3 * heat - 200}[change]
    widened = refit(str(rules), stretch, healthy=True)
    after = events(widened, stretch)
    assert events(rules, stretch).n_alarms > 0 == after.n_alarms
    assert after.n_unclassified == after.n_starting
    assert all("heat" in line for line in set(str(widened).splitlines()) - set(str(rules).splitlines()))


def test_what_cannot_be_widened_is_refused():
    rules = model("abnormal(x) :- always(E, x, above(6), now, now).")
    with pytest.raises(DataError, match="must fill a window"):
        refit(rules, log(x=[7, 7]), healthy=True)
    with pytest.raises(DataError, match="takes only"):
        refit(rules, log(x=[7] * 9), class_weight="balanced", healthy=True)
    with pytest.raises(ModelError, match="`tune`"):
        refit(
            "window 4\nhot :- always(E, x, above(6), now, now).\notherwise ok", log(x=[7] * 9), healthy=True
        )


def test_an_accepted_glitch_delays_a_limit_and_leaves_its_band():
    rules = model("abnormal(x) :- not always(E, x, between(4, 6), now, now).")
    glitch = log(x=[5] * 6 + [900] + [5] * 6)
    widened = refit(rules, glitch, healthy=True)
    assert widened.clauses[0].text(3) == "abnormal(x) :- not sometimes(E, x, between(4, 6), now-1, now)"
    assert events(widened, glitch).n_alarms == 0


def test_a_sensor_that_could_now_fall_to_zero_unnoticed_is_named():
    rules = model("abnormal(x) :- not always(E, x, between(4, 6), now, now).")
    assert not refit(rules, log(x=[5] * 6 + [3] * 6), healthy=True).warnings
    [warning] = refit(rules, log(x=[5] * 6 + [0] * 6), healthy=True).warnings
    assert warning.endswith("could fall to zero without an alarm: x.")
