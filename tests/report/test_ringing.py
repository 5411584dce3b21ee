"""Which clause rang: in the figures, on the page, and in the note of an alarm."""

import pandas as pd

from ilpboost import Fleet, Monitor, RuleSet, evaluate, read_dataset, write_report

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
    return {each.number: (each.n_caught, each.n_caught_alone, each.n_false_alarms) for each in result.clauses}


def test_faults_and_false_alarms_go_to_the_clauses_that_were_true_as_the_alarm_began(tmp_path):
    fault = {"label": "bad"}
    changes = {3: {"b": 2}, 8: {"a": 20, "b": 2} | fault, 15: {"a": 20}, 16: {"c": 9} | fault, 25: {"b": 2}}
    logs = read_dataset(log_with(changes), model=RULES)
    result = evaluate(RULES, logs)
    assert figures(result) == {1: (2, 1, 0), 2: (1, 0, 2)}
    assert [each["n_false_alarms"] for each in result.to_dict()["clauses"]] == [0, 2]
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
    log, found = log_with({2: {"a": 20}, 3: {"a": 30}}, n=5), []
    for size in (1, 5):
        fleet = Fleet(RULES, every=True)
        parts = [fleet.update(log[at : at + size]) for at in range(0, 5, size)]
        found.append(pd.concat([*parts, fleet.finish()])["note"].tolist())
    assert found[0] == found[1]
    assert "a was 20" in found[0][2] and found[0][3:] == ["clause 1 (a is <steady>)", ""]
