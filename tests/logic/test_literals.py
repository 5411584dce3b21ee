import numpy as np
import pytest
import reference
import strategies
from hypothesis import given, settings

from ilpboost import Above, Always, DataError, Dataset, ModelError, Regions, Slope, Stays, parse_literal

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
        ("point_le(E, x, 0, 0), point_le(E, x, 1, 0)", [0, 0], [NAN, 1], [0, NAN]),
    ],
)
def test_each_truth_value_at_its_boundary(text, true, false, unknown):
    truths = parse_literal(text).evaluate([true, false, unknown])
    assert truths.dtype == np.int8
    assert truths.tolist() == [1, -1, 0]


@given(strategies.questions)
@settings(max_examples=150)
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
