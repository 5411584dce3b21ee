"""C and every database give the states and the alarms of `Fleet`, at every step."""

import os
from functools import cache
from itertools import dropwhile

import numpy as np
import pytest
from random_alarms import START, WORDS, RandomModels, comparable, fleet_rows, random_logs, table_of

from ilpboost.data.calendar import CALENDAR, calendar_values
from ilpboost.export.checking import changes_in_c
from ilpboost.export.engines import run_c

# For a longer search, set EXPORT_SEEDS to a range such as 100:2000.
SEEDS = range(*map(int, os.environ.get("EXPORT_SEEDS", "0:24").split(":")))
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover"]


@cache
def case(seed):
    """A model, some logs, and the rows of `Fleet`. Every other model is plain, to test the state more."""
    rng = np.random.default_rng(seed)
    rules = RandomModels(rng, is_plain=seed % 2 == 0).model()
    logs = random_logs(rng, n_machines=8 if seed % 2 == 0 else 4)
    return rules, logs, fleet_rows(rules, table_of(logs, rules.step))


def steps_for_c(rules, log):
    """The readings (n_variables, n_steps) that a caller would give, and the time of each step."""
    steps = log.reindex(range(log.index[-1] + 1))
    times = START + (steps.index.to_numpy() * rules.step).astype("m8[s]")
    steps["valve"] = steps["valve"].map({word: number for number, word in enumerate([*WORDS, "torn"])})
    steps = steps.assign(**{name: calendar_values(name, times) for name in CALENDAR})
    return steps[list(rules.variables)].to_numpy(float).T, times


@pytest.mark.parametrize("seed", SEEDS)
def test_c_gives_what_fleet_gives_with_no_warning_and_no_undefined_behaviour(seed, gcc):
    rules, logs, expected = case(seed)
    readings, times = zip(*(steps_for_c(rules, log) for log in logs.values()), strict=True)
    by_log = run_c(rules.to_c(), "model", readings, flags=STRICT)
    for machine, stamps, results in zip(logs, times, by_log, strict=True):
        given = [(stamps[step], *outcome) for step, outcome in changes_in_c(rules, results).items()]
        # C gives no class both before the first state and in a state of no class.
        assert from_first_news(given) == from_first_news([row[1:] for row in expected if row[0] == machine])


def from_first_news(rows):
    return list(dropwhile(lambda row: row[1:] == (None, ""), rows))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_query_gives_the_rows_of_fleet(seed, database):
    rules, logs, expected = case(seed)
    database.load("readings", table_of(logs, rules.step).sample(frac=1, random_state=0))
    assert comparable(database.rows(rules.to_sql(database.dialect.name)), rules) == expected
