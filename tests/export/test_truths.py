"""Each truth of an exported condition is numpy's, also where a threshold lies on a value or a product
overflows."""

import warnings
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from strategies import questions

from ilpboost import Rule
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
