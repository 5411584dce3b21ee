"""Lists of clauses, deadbands, templates and named numbers."""

import pickle
import warnings

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given, settings

from ilpboost import (
    Above,
    Always,
    Clause,
    ModelError,
    ModelWarning,
    Monitor,
    ParseError,
    RuleSet,
    named_number,
    parse_literal,
    read_dataset,
    refit,
)
from ilpboost.logic.implication import implies

BEARINGS = """
step 1min
window 30min
let limit = 80
let hottest = max(left, right)
define stays_above(V, L): always(E, V, above(L), now-4, now)

trip :- sometimes(E, hottest, above(110), now, now).
hot :- stays_above(E, left, limit).
hot :- stays_above(E, right, limit).
clear hot :- always(E, hottest, below(75), now-2, now).
otherwise ok
"""


def states(rules, *stretches):
    """Each stretch is a number of steps, and the temperature of the left bearing."""
    monitor, found = Monitor(rules), []
    for n_steps, left in stretches:
        for _ in range(n_steps):
            monitor.update({"left": left, "right": 60})
        found.append(monitor.status.label)
    return found, monitor.note


def test_a_deadband_holds_until_its_clear_is_true():
    rules = RuleSet.from_table(BEARINGS)
    assert states(rules, (40, 78), (5, 85), (600, 78)) == (["ok", "hot", "hot"], "hot has not cleared yet")
    assert states(rules, (40, 85), (2, 70), (1, 70), (50, 78))[0] == ["hot", "hot", "ok", "ok"]


def test_a_deadband_applies_again_after_a_higher_class_and_after_an_outage():
    found, _ = states(
        RuleSet.from_table(BEARINGS), (40, 85), (1, 120), (9, 78), (40, None), (40, 78), (3, 70)
    )
    assert found == ["hot", "trip", "hot", None, "hot", "ok"]


def test_a_true_clause_wins_beside_an_unknown_one_but_otherwise_does_not():
    rules = RuleSet.from_table(BEARINGS)
    X = np.array([[[left] * 30, [np.nan] * 30] for left in (85, 70)])
    assert rules.classify(X).tolist() == ["hot", None]
    assert not rules.is_final(X).any()  # it may yet be a trip


def test_a_true_clause_gives_no_all_clear_beside_an_unknown_fault():
    text = "leak :- point_le(E, a, 0, 1).\nidle :- point_le(E, b, 0, 1).\notherwise running"
    X = [[[np.nan], [0]]]
    assert RuleSet.from_table(text).classify(X).tolist() == ["idle"]
    assert RuleSet.from_table("normal idle\n" + text).classify(X).tolist() == [None]


def test_names_are_kept_in_both_texts():
    rules = RuleSet.from_table(BEARINGS)
    for line in BEARINGS.strip().splitlines()[2:]:
        assert line in str(rules).splitlines()
    assert "m_define(stays_above(E, V, L), always(E, V, above(L), now-4, now))." in rules.to_prolog("m")
    assert "m_clause(E, hot, stays_above(E, left, limit))." in rules.to_prolog("m")
    for copy in (RuleSet.from_prolog(rules.to_prolog()), pickle.loads(pickle.dumps(rules))):
        assert copy == rules and str(copy) == str(rules)


def test_a_longer_window_in_a_prolog_file_leaves_now_in_the_present():
    text = RuleSet.from_table(BEARINGS).to_prolog("m").replace("m_window(30)", "m_window(60)")
    assert RuleSet.from_prolog(text).clauses[0].condition.interval == (59, 59)


def test_a_named_number_may_be_a_duration_a_width_or_negated():
    text = (
        "step 60\nwindow 10\nlet span = 3min\nlet band = 2.5\n"
        "odd :- not always(E, mean(x, span), between(-band, band), now-span, now).\notherwise ok"
    )
    rules = RuleSet.from_table(text)
    assert rules.numbers == {"span": 3, "band": 2.5} and text.splitlines()[4] in str(rules)
    assert rules.classify([[-2] * 10, [-3] * 10]).tolist() == ["ok", "odd"]
    with pytest.raises(ModelError, match="now-span was read for a window of 10 points, not 20"):
        rules.replace(window=20)


def test_python_builds_the_same_model():
    limit = named_number("limit", 80)
    rules = RuleSet((), [Clause("hot", Always("x", Above(limit), 0, 4))], otherwise="ok")
    assert rules == RuleSet.from_table(
        "let limit = 80\nhot :- always(E, x, above(limit), 0, 4).\notherwise ok"
    )
    assert rules.classes == ("hot", "ok")
    with pytest.raises(ModelError, match="limit has two different meanings"):
        rules.replace(numbers={"limit": 90})


def test_costs_leave_clauses_alone_and_refit_weighs_each():
    rules = RuleSet.from_table(BEARINGS)
    assert rules.with_costs({"hot": 50}) == rules
    X = np.repeat([[85.0, 60], [60, 85], [60, 60], [120, 60]] * 5, 30).reshape(20, 2, 30)
    X += np.random.default_rng(0).normal(size=X.shape)
    weighted = refit(rules, X, ["hot", "hot", "ok", "trip"] * 5)
    assert len(weighted) == 3 and not weighted.clauses
    assert weighted.predict(X[:4]).tolist() == ["hot", "hot", "ok", "trip"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("left, limit", "left"), r"line 9.*stays_above\(E, V, L\) takes 3 arguments, not 2"),
        (("left, limit", "left, right"), "line 9.*expected a number, not 'right'"),
        (("left, limit", "left, limt"), "did you mean limit"),
        (("(V, L):", "(V, L, K):"), "line 6.*the parameter K is not used"),
        (("(V, L):", "(V, l):"), "a parameter is a word with a capital first letter"),
        (("(V, L):", "(V, V):"), "V has a meaning already"),
        (("clear hot", "clear ok"), r"line 11.*clear is for a class that a clause raises \(trip, hot\)"),
        (("max(left, right)", "max(left)"), "max joins two or more signals"),
        (("let limit", "variables left right limit\nlet limit"), "limit is the name of a signal"),
        (("let limit", "let now = 3\nlet limit"), "a number's name is a plain word"),
    ],
)
def test_a_mistake_is_named_with_its_place(change, message):
    with pytest.raises(ParseError, match=message):
        RuleSet.from_table(BEARINGS.replace(*change))


@pytest.mark.parametrize(
    ("earlier", "later", "is_covered"),
    [
        ("sometimes(E, x, above(80), 0, 9)", "always(E, x, above(110), 5, 9)", True),
        ("sometimes(E, x, above(110), 0, 9)", "always(E, x, above(80), 5, 9)", False),
        ("point_le(E, x, 0, 1)", "point_le(E, y, 0, 1), point_le(E, x, 0, 0)", True),
        ("not stays(E, x, 0, 9, 1)", "not stays(E, x, 0, 9, 2)", True),
        ("point_le(E, x, 0, 1), point_le(E, y, 0, 1)", "point_le(E, x, 0, 1)", False),
    ],
)
def test_a_clause_that_an_earlier_one_covers_gets_a_warning(earlier, later, is_covered):
    with warnings.catch_warnings(record=True, action="always", category=ModelWarning) as caught:
        RuleSet.from_table(f"hot :- {earlier}.\ntrip :- {later}.\notherwise ok")
    expected = f"trip :- {parse_literal(later)} can never be the clause that fires"
    assert [str(each.message).startswith(expected) for each in caught] == [True] * is_covered


@given(strategies.questions)
@settings(max_examples=60)
def test_an_implication_that_is_found_holds_in_every_example(question):
    rules, conditions, X = question
    literals = [each for condition in conditions for each in condition.leaves][:6]
    truths = {
        each: [reference.truth(each, example, rules) for example in X] for each in conditions + literals
    }
    for narrow, narrow_truths in truths.items():
        for wide, wide_truths in truths.items():
            if implies(narrow, wide, rules.regions):
                assert all(b > 0 for a, b in zip(narrow_truths, wide_truths, strict=True) if a > 0)


def test_otherwise_is_no_all_clear_on_a_wild_sensor_even_if_no_class_is_called_normal():
    rules = RuleSet.from_table(BEARINGS + "range left: 20 120 may_be_flat")
    assert rules.classify([[[left] * 30, [60] * 30] for left in (60, -9999)]).tolist() == ["ok", None]


def test_a_model_with_no_ranges_does_not_take_a_marker_in_a_file_for_a_reading(tmp_path):
    rows = [f"{60 * at},{-9999 if at > 20 else 60 + at},60" for at in range(40)]
    (tmp_path / "log.csv").write_text("\n".join(["time,left,right", *rows]))
    (log,) = read_dataset(tmp_path / "log.csv", model=RuleSet.from_table(BEARINGS)).logs
    assert np.isnan(log.values[0]).tolist() == [False] * 21 + [True] * 19
