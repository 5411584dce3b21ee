"""Each truth of an exported condition is numpy's, also where a threshold lies on a value or a product
overflows."""

import warnings
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from strategies import questions

from ilpboost import Above, Always, Clause, Rule, RuleSet
from ilpboost.data.logs import Log
from ilpboost.errors import ModelError
from ilpboost.export.checking import check_c, check_sql

WINDOW = 30  # the length of the series that the conditions were drawn for


def revealing(empty, conditions):
    """A model with a class for each combination of the conditions' truths, so that a state shows them all."""
    classes = list(product([1, 0, -1], repeat=len(conditions)))
    rules = [
        Rule(condition, [truths[place] for truths in classes]) for place, condition in enumerate(conditions)
    ]
    bias = [truths.count(0) / 2 for truths in classes]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of literals that read outside the window
        return empty.replace(
            classes=map(str, classes), rules=rules, bias=bias, window=WINDOW, optional=empty.variables
        )


def models_and_log(question):
    empty, conditions, series = question
    values = np.hstack(series)
    return [revealing(empty, conditions[:3]), revealing(empty, conditions[3:])], Log(None, values, values[0])


@settings(max_examples=12)
@given(questions)
def test_c_gives_each_truth(gcc, question):
    models, log = models_and_log(question)
    for model in models:
        assert not check_c(model, [log], "model")


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
@settings(max_examples=12)
@given(questions)
def test_a_query_gives_each_truth(databases, dialect, question):
    models, log = models_and_log(question)
    try:
        for model in models:
            assert not check_sql(model, [log], databases(dialect), "readings")
    except ModelError as error:
        assume("SQL cannot name" not in str(error) and "would take the variable" not in str(error))
        raise


DEEP_SIGNALS = {
    "sum": " + ".join(f"inside(x, above({level / 20 - 2.5}))" for level in range(100)) + " - 50",
    "curve": "max(abs(" * 3
    + f"curve(x, {[[level / 20 - 2.5, 1] for level in range(100)]}) * x"
    + "), x) - 1" * 3,
    "nest": "min(1, 2 * " * 50 + "x" + ")" * 50,
}


@pytest.mark.parametrize("signal", DEEP_SIGNALS.values(), ids=DEEP_SIGNALS)
def test_a_signal_at_the_limits_of_the_language_is_not_too_deep_for_a_database(signal, database):
    rules = RuleSet.from_table(f"window 1\nup :- always(E, {signal}, above(0), now, now).\notherwise ok")
    values = np.random.default_rng(0).normal(size=(1, 50))
    assert not check_sql(rules, [Log(None, values, values[0])], database, "readings")


def test_many_classes_are_not_too_deep_for_a_database(database):
    rules = RuleSet(
        [], [Clause(level, Always("x", Above(-level), 0, 0)) for level in range(60)], otherwise=60, window=1
    )
    values = -np.arange(62.0)[None]
    assert not check_sql(rules, [Log(None, values, values[0])], database, "readings")
