"""Which clause rang: in the figures, on the page, and in the note of an alarm."""

import pandas as pd
import pytest

from ilpboost import Fleet, Monitor, RuleSet, evaluate, read_dataset, tune, write_report
from ilpboost.report.plots import plot_timeline

RULES = RuleSet.from_table(
    """
    step 60
    window 2
    normal ok
    bad :- not always(E, a, between(0, 10), now, now).  % a is <steady>
    bad :- not always(E, b, between(0, 1), now, now).  % right on 12 and wrong on 3 in training
    bad :- always(E, c, above(5), now, now).
    bad :- always(E, c, between(4, 8), now, now).
    otherwise ok
    """
)
QUIET = {"a": 1.0, "b": 0.5, "c": 0.0, "label": "ok"}


def log_with(changes, n=30):
    rows = [QUIET | changes.get(step, {}) for step in range(n)]
    return pd.DataFrame(rows).assign(time=pd.date_range("2025-01-01", periods=n, freq="min"))


def figures(result):
    return {row.number: (row.n_caught, row.n_caught_alone, row.n_false_alarms) for row in result.clauses}


def test_faults_and_false_alarms_go_to_the_clauses_that_were_true_as_the_alarm_began(tmp_path):
    fault = {"label": "bad"}
    changes = {3: {"b": 2}, 8: {"a": 20, "b": 2} | fault, 15: {"a": 20}, 16: {"c": 9} | fault, 25: {"b": 2}}
    logs = read_dataset(log_with(changes), model=RULES)
    result = evaluate(RULES, logs)
    assert figures(result) == {1: (2, 1, 0), 2: (1, 0, 2)}
    assert [row["n_false_alarms"] for row in result.to_dict()["clauses"]] == [0, 2]
    assert str(result).index("clause 2 (not always(E, b") < str(result).index("clause 1 (a is <steady>)")
    write_report(RULES, logs, tmp_path / "page.html")
    assert (
        "<td>clause 1 (a is &lt;steady&gt;)</td><td>bad</td><td>2</td>"
        in (tmp_path / "page.html").read_text()
    )


def test_nothing_is_listed_where_nothing_rang():
    result = evaluate(RULES, read_dataset(log_with({}), model=RULES))
    assert result.clauses == () and "Which clause" not in str(result)


def test_clauses_on_series_count_examples():
    rules = RuleSet.from_table(
        "up :- always(E, x, above(1), 0, 0).\nup :- always(E, x, above(1), 1, 1).\notherwise no"
    )
    result = evaluate(rules, [[2, 2], [2, 0], [0, 2], [0, 0]], ["up", "up", "no", "up"])
    assert figures(result) == {1: (2, 1, 0), 2: (1, 0, 1)}


def test_the_note_names_the_worst_clauses_with_their_values_and_bands():
    monitor = Monitor(RULES)
    monitor.update({"a": 19, "b": 4, "c": 7})
    first, second, third, rest = monitor.note.split("; ")
    assert first.startswith("clause 2: b was 4") and "above its band of 0 to 1" in first
    assert second.startswith("clause 1 (a is <steady>): a was 19")
    assert third.startswith("clause 3: c was 7") and rest == "and 1 more"
    assert monitor.changes[0][1] == monitor.note
    monitor.update(QUIET)
    assert monitor.note == ""


def test_rows_that_repeat_an_alarm_only_name_its_clauses_however_the_rows_are_cut():
    log, notes = log_with({2: {"a": 20}, 3: {"a": 30}}, n=5), []
    for size in (1, 5):
        fleet = Fleet(RULES, every=True)
        parts = [fleet.update(log[first : first + size]) for first in range(0, 5, size)]
        notes.append(pd.concat([*parts, fleet.finish()])["note"].tolist())
    assert notes[0] == notes[1]
    assert "a was 20" in notes[0][2] and notes[0][3:] == ["clause 1 (a is <steady>)", ""]


NAMED = RuleSet.from_table(
    """
    step 60
    window 2
    normal ok
    fire :- always(E, c, above(5), now, now).
    bad(pressure) :- always(E, a, above(10), now, now).
    bad(level) :- always(E, b, above(1), now, now).
    clear bad(level) :- always(E, b, below(0.6), now, now).
    otherwise ok
    """
)


def judged(*stretches):
    """The evaluation of NAMED on a log in which each of (first, last, column, value) differs from QUIET."""
    log = log_with({})
    for first, last, column, value in stretches:
        log.loc[first:last, column] = value
    return evaluate(NAMED, read_dataset(log, model=NAMED))


@pytest.mark.parametrize(("standing", "number"), [("a", 2), ("c", 1)])
def test_an_alarm_catches_a_fault_though_another_was_standing(standing, number):
    result = judged((3, 29, standing, 20), (20, 24, "label", "bad"), (22, 24, "b", 2))
    assert (result.events.delays, result.events.n_alarms, result.events.n_false_alarms) == ((2,), 2, 1)
    assert figures(result) == {number: (0, 0, 1), 3: (1, 1, 0)}


def test_a_log_lists_when_each_alarm_began_and_ended():
    result = judged((3, 29, "a", 20), (4, 9, "b", 2), (10, 11, "b", 0.8))
    [log] = result.to_dict()["events"]["logs"]
    assert [(row["alarm"], row["start"], row["end"], row["false"]) for row in log["alarms"]] == [
        ("bad(pressure)", "2025-01-01T00:03", None, True),
        ("bad(level)", "2025-01-01T00:04", "2025-01-01T00:12", True),
    ]
    assert (log["n_false_alarms"], figures(result)) == (1, {2: (0, 0, 1), 3: (0, 0, 1)})
    written = {text.get_text() for axes in plot_timeline(result).axes for text in axes.texts}
    assert {"pressure", "level"} <= written


@pytest.mark.parametrize(("after_the_gap", "n_caught"), [(0.5, 1), (2, 2)])
def test_an_alarm_that_only_outlasted_a_gap_catches_nothing(after_the_gap, n_caught):
    rules, log = NAMED.replace(confirm=2), log_with({}).drop(range(10, 20))
    log.loc[5:24, "label"], log.loc[4:9, "b"], log.loc[20:24, "b"] = "bad", 2, after_the_gap
    events = evaluate(rules, read_dataset(log, model=rules)).events
    assert (events.n_faults, events.n_caught) == (2, n_caught)


@pytest.mark.filterwarnings("ignore:.*cannot show")
def test_tuning_counts_a_fault_that_comes_under_a_standing_alarm():
    log = log_with({}, n=200)
    log.loc[90:110, "a"], log.loc[105:110, "b"], log.loc[105:110, "label"] = 20, 2, "bad"
    assert tune(NAMED, read_dataset(log, model=NAMED), "1/h").events.delays == (0,)
