import pickle
from itertools import pairwise, product

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given, settings

from ilpboost import (
    Above,
    Always,
    AtLeast,
    DataError,
    Dataset,
    Defined,
    Enters,
    Equals,
    Let,
    ModelError,
    ModelWarning,
    Regions,
    Slope,
    Sometimes,
    Somewhere,
    Stays,
    T,
    Variable,
    parse_literal,
)
from ilpboost.logic.signals import Arithmetic
from ilpboost.logic.undefined import undefined_signals

NAN = np.nan


@pytest.mark.parametrize(
    ("text", "true", "false", "unknown"),
    [
        ("point_le(E, x, 1, 2)", [9, 2], [0, 2.1], [0]),
        ("increases(E, x, 0, 2, 1)", [1, NAN, 2], [1, 9, 1.9], [NAN, 1, 9]),
        ("decreases(E, x, 0, 2, 1)", [2, NAN, 1], [2, -9, 1.1], [9, 1]),
        ("stays(E, x, 0, 2, 1)", [1, 2, 1.5], [1, 2.1], [1, NAN, 2]),
        ("always(E, x, above(1), 0, 2)", [2, 2, 2], [NAN, 1], [2, 2]),
        ("sometimes(E, x, at_most(1), 0, 2)", [NAN, 1], [2, 2, 2], [2, 2]),
        ("true_percentage(E, x, between(0, 1), 0, 3, 50)", [1, 1], [0, 0, 1, 2], [0, 0, 1]),
        ("true_percentage(E, x, above(0), 0, 99, 29)", [1] * 29, [1] * 28 + [0] * 72, [1] * 28),
        ("point_le(E, mean(x, 3), 2, 2)", [1, 2, 3], [1, 2, 4], [NAN, 2, 3]),
        ("point_le(E, slope(x, 2), 3, 2)", [1, 2, 3, 4], [1, 2, 3, 5], [1, 2, 3]),
        ("point_le(E, bend(x, 1), 2, 2)", [0, 1, 4], [0, 1, 5], [0, NAN, 4]),
        ("point_le(E, jerk(x, 1), 3, 6)", [0, 1, 8, 27], [0, 1, 8, 28], [0, 1, 8]),
        ("always(E, x, at_least(1), 0, 1)", [1, 2], [1, 0.9], [1]),
        ("always(E, x, below(1), 0, 1)", [0.9, 0], [1], [0.9]),
        ("sometimes(E, x, equals(1), 0, 1)", [NAN, 1], [0.9, 1.1], [2]),
        ("lasts(E, x, above(0), 0, 4, 3)", [0, 1, 1, 1], [1, NAN, 0, 1], [1, 0, 1, NAN, 1]),
        ("episodes(E, x, above(0), 0, 3, 2)", [1, 0, NAN, 1], [0, NAN, 0, 0], [1, NAN, 1, 0]),
        ("enters(E, x, above(0), 0, 3, 1)", [0, NAN, 1], [1, 1, NAN, 0], [1, NAN, 1, 1]),
        ("enters(E, x, above(0), 2, 2, 1)", [1, 0, 1], [0, 1, 1], [0, NAN, 1]),
        ("enters(E, x, above(0), 1, 4, 2)", [0, 1, 0, NAN, 1], [1, 1, 0, 1, 1], [0, 1, 0, 0]),
        ("resembles(E, x, shape(1, [0, 7, 0]), 0, 3, 1)", [NAN, 5, 8, 5], [5, 5, 5, 5], [5, 5, 5]),
        (
            "resembles(E, x, shape(2, [0, 1, 2]), 0, 5, 0.99)",
            [1, 3, 5, 3, 6, 6],
            [0, 0, 0, 0, 9, 9],
            [1, 2, 3],
        ),
        ("point_le(E, abs(x - 2 * (x + 1)), 0, 3)", [1], [1.5], [NAN]),
        ("point_le(E, x - lag(x, 2), 2, 1)", [1, NAN, 2], [1, 9, 2.1], [NAN, 1, 2]),
        ("point_le(E, lag(x, 2) + 1, 2, 1)", [0], [1, NAN, NAN, 0], [NAN, 0, 0]),
        ("point_le(E, highest(x, 3), 3, 2)", [9, 2, 1, 0], [0, 2.1, 1, 0], [0, 9, NAN, 0]),
        ("point_le(E, lowest(x, 3), 3, 2)", [0, 2, 3, 4], [0, 3, 3, 3], [0, 0, 0]),
        ("point_le(E, total(x, 2), 2, 3)", [9, 1, 2], [0, 2, 2], [0, 1e150, 1e150]),
        ("point_le(E, 3 * inside(x, above(1)), 0, 2)", [1], [1.1], [NAN]),
        ("always(E, curve(x, [[1, 5], [3, 1], [4, 2]]), equals(2), 0, 2)", [2.5, 4, 9], [0], [2.5, NAN, 4]),
        ("always(E, wrap(x), equals(180), 0, 2)", [180, -180, 900], [180.00000000000003], [180, 180, 1e16]),
        ("always(E, wrap(x - 358), between(0, 4), 0, 1)", [2, 359], [2, 357], [2]),
        ("point_le(E, 1 / x, 0, 1)", [1], [0.5], [0]),
        ("point_le(E, x * x, 0, 1)", [1], [1e70], [1e76]),
        ("point_le(E, x, 0, 0) ; point_le(E, x, 1, 0)", [NAN, 0], [1, 1], [1, NAN]),
        ("not (point_le(E, x, 0, 0), point_le(E, x, 1, 0))", [NAN, 1], [0, 0], [0, NAN]),
        ("somewhere(T, 0, 2, increases(E, x, T, T+1, 1))", [NAN, 0, 1], [3, 2, 1, 0], [3, 2, 1]),
        ("everywhere(T, 1, 2, increases(E, x, T-1, T, 1))", [0, 1, 2], [NAN, 1, 1], [0, 1]),
        ("point_le(E, x, 0, 0), point_le(E, x, 1, 0)", [0, 0], [NAN, 1], [0, NAN]),
    ],
)
def test_each_truth_value_at_its_boundary(text, true, false, unknown):
    truths = parse_literal(text).evaluate([true, false, unknown])
    assert truths.dtype == np.int8
    assert truths.tolist() == [1, -1, 0]


@given(strategies.questions)
@settings(max_examples=120)
def test_truth_is_that_of_the_plain_definition(question):
    rules, conditions, X = question
    for condition in conditions:
        expected = [reference.truth(condition, example, rules) for example in X]
        assert condition.evaluate(X, rules.regions, rules.variables).tolist() == expected


@given(strategies.questions)
@settings(max_examples=50)
def test_a_longer_prefix_never_changes_a_decided_truth(question):
    rules, conditions, X = question
    prefixes = [X[0][:, :length] for length in range(X[0].shape[1] + 1)]
    for condition in conditions:
        truths = condition.evaluate(prefixes, rules.regions, rules.variables)
        assert ((truths[:-1] == 0) | (truths[:-1] == truths[1:])).all()


def test_literals_are_values():
    built = ~Always("x", Above(2), 10, 42) & Stays(Slope("x", 2), 3, 4, 0.5)
    text = "not always(E, x, above(2), 10, 42), stays(E, slope(x, 2), 3, 4, 0.5)"
    assert str(built) == text
    assert {built, parse_literal(text)} == {built}
    assert parse_literal("increases(E, x, 0, 1, 1)") != parse_literal("decreases(E, x, 0, 1, 1)")
    with pytest.raises(AttributeError):
        built.literals[0].begin = 0


def test_a_literal_finds_its_variable_by_name_or_by_position():
    X = np.array([[[0.0], [5.0]]])
    assert parse_literal("point_le(E, x1, 0, 1)").evaluate(X) == -1
    assert parse_literal("point_le(E, x0, 0, 1)").evaluate(X) == 1
    assert parse_literal("point_le(E, b, 0, 1)").evaluate(Dataset(X, variables=["a", "b"])) == -1
    with pytest.raises(DataError, match="needs the variables b"):
        parse_literal("point_le(E, b, 0, 1)").evaluate(X)


def test_numbered_regions_need_their_cuts():
    literal = parse_literal("always(E, x, 2_3, 0, 1)")
    assert literal.evaluate([[1, 2], [1.5, 3], [2, 3.5]], Regions({"x": [1, 2, 3]})).tolist() == [-1, 1, -1]
    with pytest.raises(ModelError, match="not declared"):
        literal.evaluate([[1, 2]])


def test_counts_do_not_overflow_on_long_intervals():
    for length in (255, 256, 65_535, 65_536):
        assert Always("x", Above(0), 0, length - 1).evaluate(np.ones((1, length))) == 1


def test_objects_say_what_the_text_says():
    rise = abs(Variable("outlet") - 0.8 * Variable("inlet")) / (2 - Slope("flow", 3))
    built = ~(Always(rise, AtLeast(1), 9, 9) | Stays("x", 0, 1, 0)) & Somewhere(2, 5, Stays("x", T - 2, T, 0))
    text = (
        "not (always(E, abs(outlet - 0.8 * inlet) / (2 - slope(flow, 3)), at_least(1), 9, 9) ; "
        "stays(E, x, 0, 1, 0)), somewhere(T, 2, 5, stays(E, x, T-2, T, 0))"
    )
    assert str(built) == text and parse_literal(text) == built == pickle.loads(pickle.dumps(built))
    assert Stays("x", T, T + 1, 0) != Stays("x", 0, 1, 0)
    assert parse_literal("stays(E, x, now-2min, now, 0)", window=10, step=30) == Stays("x", 5, 9, 0)


def test_pythons_own_and_gets_a_warning():
    with pytest.warns(ModelWarning, match="use &"):
        Stays("x", 0, 1, 0) and Stays("y", 0, 1, 0)


def test_a_comma_binds_more_tightly_than_a_semicolon():
    a, b, c = (Stays(name, 0, 1, 0) for name in "abc")
    assert parse_literal(f"{a}, {b} ; {c}") == (a & b) | c
    assert parse_literal(f"{a}, ({b} ; {c})") == a & (b | c)


def test_a_state_is_tested_by_its_word():
    is_open, states = Always("valve", Equals("open"), 0, 1), {"valve": ["shut", "open"]}
    assert is_open.evaluate([[1, 1], [1, 0]], Regions(states=states)).tolist() == [1, -1]
    assert is_open.evaluate(Dataset([[1, 1]], variables=["valve"], states=states)).tolist() == [1]


def test_somewhere_agrees_with_each_of_its_moments_on_long_series_with_gaps():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((40, 60)) < 0.1, NAN, rng.normal(size=(40, 60)).round())
    for template in (
        "stays(E, x, {}, {}, 3)",
        "lasts(E, x, above(-1), {}, {}, 4)",
        "episodes(E, x, above(0), {}, {}, 3)",
        "enters(E, x, above(0), {}, {}, 2)",
        "true_percentage(E, slope(x, 2), above(0), {}, {}, 40)",
    ):
        for span, moment in product((0, 3, 11, 70), (0, 1, 20, 55, 64)):
            if moment == 0 and template.startswith("enters"):  # it would read T-1, which is missing
                continue
            sliding = parse_literal(
                f"somewhere(T, {moment}, {moment + 2}, {template.format('T', f'T+{span}')})"
            )
            fixed = " ; ".join(template.format(start, start + span) for start in range(moment, moment + 3))
            assert sliding.evaluate(X).tolist() == parse_literal(fixed).evaluate(X).tolist(), sliding


def test_positions_far_past_the_series_cost_nothing():
    far = "somewhere(T, 0, 10000000, lasts(E, x, above(0), T, T+9999999, 5000000))"
    assert parse_literal(far).evaluate(np.ones((500, 20))).tolist() == [0] * 500


def test_a_signal_that_several_literals_use_is_computed_once(monkeypatch):
    calls, compute = [], Arithmetic.compute
    monkeypatch.setattr(Arithmetic, "compute", lambda *arguments: calls.append(1) or compute(*arguments))
    double = Variable("x") * 2
    hot = Defined("hot", Sometimes(Let("double", double), Above(3), 0, 2))
    condition = hot | Stays(Slope(double, 1), 1, 2, 0) & Somewhere(0, 1, Stays(double, T, T + 1, 0))
    assert condition.evaluate([[1, 1, 2]]).tolist() == calls == [1]


@pytest.mark.parametrize("n", [1, 2, 3])
def test_enters_is_decided_only_where_every_filling_of_the_gaps_agrees(n):
    X = list(product([0, 1, NAN], repeat=6))
    for series, truth in zip(X, Enters("x", Above(0), 1, 5, n).evaluate(np.array(X)), strict=True):
        fillings = product(*([0, 1] if np.isnan(value) else [value] for value in series))
        outcomes = {list(pairwise(filling)).count((0, 1)) >= n for filling in fillings}
        assert (truth == 1) == (outcomes == {True})
        assert truth != -1 or outcomes == {False}
        assert n > 1 or (truth == -1) == (outcomes == {False})


def test_a_state_stays_and_counts_through_inside():
    regions = Regions(states={"mode": ["off", "low", "high"]})
    X = [[2, 2, 2], [2, 1, 2], [2, NAN, 2]]
    for text in ("stays(E, mode, 0, 2, 0)", "point_le(E, 3 - total(inside(mode, equals(high)), 3), 2, 0)"):
        assert parse_literal(text).evaluate(X, regions).tolist() == [1, -1, 0]
    for text, cause in {
        "stays(E, mode, 0, 2, 1)": "are words",
        "point_le(E, inside(mode + 1, above(1)), 0, 0)": "are words",
        "point_le(E, inside(mode, above(1)), 0, 0)": "are words",
        "point_le(E, mode * inside(mode, equals(high)), 0, 0)": "are words",
        "point_le(E, 2 * inside(mode, equals(hihg)), 0, 0)": "did you mean high",
    }.items():
        with pytest.raises(ModelError, match=cause):
            parse_literal(text).evaluate(X, regions)


@pytest.mark.parametrize(
    ("condition", "flow", "notes"),
    [
        ("point_le(E, mean(power / flow, 2), 3, 1)", [1, 1, 0, 1], ["power / flow divides by zero"]),
        ("point_le(E, mean(power / flow, 2), 3, 1)", [1, 0, NAN, 1], []),
        ("point_le(E, lag(1 / flow, 2), 3, 1)", [1, 0, 1, 1], ["1 / flow divides by zero"]),
        ("point_le(E, lag(1 / flow, 2), 3, 1)", [0, NAN, 0, 0], []),
        ("point_le(E, flow + 1 / 0, 3, 1)", [1, 1, 1, 1], ["1 / 0 divides by zero"]),
        ("point_le(E, flow * flow, 3, 1)", [1, 1, 1, 1e100], ["flow * flow is too large to compute"]),
        ("somewhere(T, 1, 3, point_le(E, 1 / flow, T, 0))", [1, 0, 1, 1], ["1 / flow divides by zero"]),
        ("sometimes(E, power / flow, above(1), 0, 3)", [0, 1, 0, 0], []),
        ("point_le(E, 1 / flow, 3, 1), point_le(E, power, 3, 0)", [1, 1, 1, 0], []),
    ],
)
def test_the_cause_is_named_where_a_signal_is_missing_and_its_operands_are_not(condition, flow, notes):
    values, columns = np.array([[5.0] * 4, flow]), {"power": 0, "flow": 1}
    assert list(undefined_signals([parse_literal(condition)], values, columns, Regions()).values()) == notes
