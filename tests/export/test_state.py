"""The state of an exported alarm, on logs that take it through every order of verdicts and calls."""

from itertools import product

import numpy as np
import pytest

from ilpboost import RuleSet
from ilpboost.data.logs import Log
from ilpboost.export.checking import check_c, check_sql

# Each reading alone settles the verdict and the calls, but for the window's length, which makes an opening.
WEIGHTS = """
window {window}
confirm {confirm}
normal a
Literal                                 a b c
always(E, x, below(1), now, now)        1 0 0
always(E, x, above(1), now, now)        0 0 1
bias                                    0 0.5 0
"""
CLAUSES = """
window {window}
confirm {confirm}
{normal}
fire :- always(E, x, equals(0), now, now).
idle :- always(E, y, equals(0), now, now).
worn(a) :- always(E, x, equals(1), now, now).
clear fire :- always(E, x, equals(2), now, now).
clear idle :- always(E, y, equals(2), now, now).
otherwise ok
"""
MODELS = [
    *(WEIGHTS.format(window=window, confirm=confirm) for window, confirm in [(1, 1), (6, 2), (6, 3)]),
    *(
        CLAUSES.format(window=window, confirm=confirm, normal=normal)
        for (window, confirm), normal in product([(1, 1), (12, 2), (12, 3)], ["", "normal idle"])
    ),
]


def restless_logs(n_variables):
    """Short logs, so that openings are many, in which each reading lasts for one step or a few."""
    rng = np.random.default_rng(0)
    logs = []
    for n_steps in [1, 2, 3, *[40] * 40, 1500]:
        drawn = rng.choice([0, 1, 1, 2, np.nan], size=(n_variables, n_steps))
        values = [np.repeat(row, rng.choice([1, 1, 2, 3, 4], n_steps))[:n_steps] for row in drawn]
        logs.append(Log(None, np.array(values), np.arange(n_steps)))
    return logs


@pytest.mark.parametrize("text", MODELS, ids=range(len(MODELS)))
def test_c_follows_the_state(text, gcc):
    rules = RuleSet.from_table(text)
    assert not check_c(rules, restless_logs(len(rules.variables)), "model")


@pytest.mark.parametrize("text", MODELS, ids=range(len(MODELS)))
def test_a_query_follows_the_state(text, database):
    rules = RuleSet.from_table(text)
    assert not check_sql(rules, restless_logs(len(rules.variables)), database, "readings")


def test_a_state_that_never_settles_is_followed_to_the_end(database):
    """Three classes take turns faster than `confirm`, so each change depends on all those before it."""
    rules = RuleSet.from_table(WEIGHTS.format(window=1, confirm=2))
    log = Log(None, np.arange(3000)[None] % 3.0, np.arange(3000))
    assert not check_sql(rules, [log], database, "readings")
    assert len(database.rows(rules.to_sql(database.dialect.name))) == 1500
