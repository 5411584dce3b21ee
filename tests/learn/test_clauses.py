"""The clause learner, and a background as vocabulary."""

import numpy as np
import pandas as pd
import pytest

from ilpboost import Dataset, LiteralClauseClassifier

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["speed", "inlet", "outlet", "valve", "voltage", "flow"]
FORMS = ["table", "series", "windows"]
CONCEPT = {frozenset({"running(E)", "hot(E)"}), frozenset({"running(E)", "closed(E)"})}


def pumps(form, n, seed, flipped=0.0):
    """A fault is running, and either 8 degrees hotter at the outlet or with the valve closed."""
    rng = np.random.default_rng(seed)
    inlet, running, closed = rng.uniform(30, 70, n), rng.random(n) < 0.65, rng.random(n) < 0.3
    speed, valve = running * rng.uniform(900, 1500, n), ~closed * rng.uniform(20, 100, n)
    levels = [speed, inlet, inlet + rng.uniform(0, 14, n), valve, rng.normal(230, 3, n), rng.uniform(5, 9, n)]
    noise = rng.normal(size=(n, 6, 1 if form == "table" else 12)) * np.c_[[5, 0.3, 0.3, 0.5, 2, 0.2]]
    X = (np.transpose(levels)[:, :, None] + noise).round(2)
    fault = running & ((X[:, 2] - X[:, 1] > 8).any(axis=1) | closed)
    y = np.where(fault != (rng.permutation(n) < flipped * n), "fault", "ok")
    if form == "table":
        return pd.DataFrame(X[:, :, 0], columns=NAMES), y
    return Dataset(X, y, NAMES, step=60, window=12 if form == "windows" else None).X, y


def words(form):
    span = {"table": "0, 0", "series": "0, 11", "windows": "now-11, now"}[form]
    return f"""
        let rise = outlet - inlet
        let power = voltage * flow
        define running: always(E, speed, above(100), {span})
        define fast: always(E, speed, above(1000), {span})
        define hot: sometimes(E, rise, above(8), {span})
        define warm: sometimes(E, outlet, above(60), {span})
        define closed: always(E, valve, below(5), {span})
        define throttled: always(E, valve, below(40), {span})
        define surge: sometimes(E, voltage, above(233), {span})
    """


def bodies(rules):
    return {frozenset(map(str, clause.condition.parts or [clause.condition])) for clause in rules.clauses}


def size(rules):
    return sum(len(rule.literals) for rule in rules)


@pytest.mark.parametrize("flipped", [0, 0.1])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_the_concept_is_learned_in_the_users_names(form, seed, flipped):
    rules = LiteralClauseClassifier(background=words(form)).fit(*pumps(form, 200, seed, flipped)).rules_
    assert (bodies(rules), rules.classes) == (CONCEPT, ("fault", "ok"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_the_concept_is_learned_with_no_background(form, seed):
    learner = LiteralClauseClassifier().fit(*pumps(form, 200, seed))
    assert learner.score(*pumps(form, 2000, 99)) >= 0.97
    assert size(learner.rules_) <= 6 and "outlet - inlet" in str(learner.rules_)
