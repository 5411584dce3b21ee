"""The clause learner, and a background as vocabulary."""

import re

import numpy as np
import pandas as pd
import pytest

from ilpboost import Dataset, LiteralBoostClassifier, LiteralClauseClassifier, ModelError, RuleSet, make_cbf
from ilpboost.learn.given import read_given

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
    rules = LiteralClauseClassifier(background=words(form)).fit(*pumps(form, 300, seed, flipped)).rules_
    assert (bodies(rules), rules.classes) == (CONCEPT, ("fault", "ok"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_the_concept_is_learned_with_no_background(form, seed):
    learner = LiteralClauseClassifier().fit(*pumps(form, 200, seed))
    assert learner.score(*pumps(form, 2000, 99)) >= 0.97
    assert size(learner.rules_) <= 6 and "outlet - inlet" in str(learner.rules_)


def learned(X, y=None, **options):
    return LiteralClauseClassifier(**options).fit(X, y).rules_


TABLE = pumps("table", 200, 0)


def test_the_seed_has_no_say_and_each_clause_has_its_tally():
    X, y = pumps("table", 200, 0, flipped=0.1)
    rules = learned(X, y, random_state=0)
    assert str(rules) == str(learned(X, y, random_state=1))
    for clause in rules.clauses:
        fired = y[clause.condition.evaluate(X) > 0]
        right = np.count_nonzero(fired == "fault")
        assert clause.comment.text == f"right on {right} and wrong on {len(fired) - right} in training"


@pytest.mark.parametrize("sign", [-1, 1])
def test_it_finds_a_sum_that_matters_only_in_one_mode(sign):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(50, 5, (3000, 6)), columns=list("abcdef"))
    X["mode"] = rng.choice(["idle", "load", "wash"], 3000)
    y = (X["mode"] == "load") & (X.a - 50 + sign * (X.b - 50) > 0)
    learner = LiteralClauseClassifier().fit(X[:400], y[:400])
    assert size(learner.rules_) == 2 and learner.score(X[400:], y[400:]) > 0.98


def test_a_threshold_is_clear_of_the_noise_on_a_sensors_steps():
    rng = np.random.default_rng(0)
    flow = rng.integers(28, 35, (300, 1)) + rng.integers(2, size=(300, 8)) + rng.normal(0, 0.002, (300, 8))
    rules = learned(flow, flow.min(axis=1) < 31.001)  # the labels even follow some of that noise
    assert re.findall(r"\((\d[\d.]*)\)", str(rules.clauses[0].condition)) in (["31.5"], ["32.5"])


def test_templates_are_filled_with_signals_named_numbers_and_thresholds():
    background = """
        let rise = outlet - inlet
        let limit = 8
        define over(V, L): always(E, V, above(L), 0, 0)
    """
    rules = learned(*TABLE, background=background)
    texts = {text for body in bodies(rules) for text in body}
    assert len(texts) == 3 and "over(E, rise, limit)" in texts
    assert any(re.fullmatch(r"over\(E, speed, \d+0\)", text) for text in texts), texts


def test_clauses_in_the_background_are_kept_with_their_deadbands():
    own = "fault :- running(E), closed(E).  % dead head\nclear fault :- not running(E).\notherwise ok"
    rules = learned(*pumps("windows", 200, 0), background=[words("windows") + own])
    assert bodies(rules) == CONCEPT and len(rules.clears) == 1
    again = learned(*pumps("windows", 200, 1), background=rules)
    assert bodies(again) == CONCEPT
    assert re.fullmatch(r"dead head; right on \d+ and wrong on 0 in training", again.clauses[0].comment.text)
    with pytest.raises(ModelError, match="the background has the class leak"):
        learned(*TABLE, background=words("table") + "leak :- surge(E).\notherwise ok")


def test_definitions_alone_may_be_a_rule_set():
    background = read_given(words("table"), Dataset(TABLE[0]).layout)
    assert isinstance(background, RuleSet) and bodies(learned(*TABLE, background=background)) == CONCEPT


def test_the_default_learner_prefers_the_users_names_too():
    learner = LiteralBoostClassifier(6, background=words("series"), random_state=0)
    rules = learner.fit(*pumps("series", 200, 0)).rules_
    assert {str(rule.condition) for rule in rules} >= {"running(E)", "hot(E)", "closed(E)"}


def test_n_literals_is_a_cap_and_a_class_without_a_clause_keeps_its_column():
    X, y = make_cbf(90, n_points=32, random_state=0)
    learner = LiteralClauseClassifier(1).fit(X, y)
    assert size(learner.rules_) == 1 and len(learner.rules_.classes) == 2
    assert (learner.classes_[learner.predict_proba(X).argmax(axis=1)] == learner.rules_.predict(X)).all()
    assert learner.decision_function(X).shape == (90, 3)


def test_no_clause_rests_on_a_sensor_that_is_often_missing():
    X, y = TABLE
    X = X.assign(sign=np.where(np.arange(200) % 2, np.nan, y == "fault"))
    assert "sign" not in learned(X, y).used_variables


def test_labels_that_are_noise_get_a_warning():
    rules = learned(TABLE[0], np.random.default_rng(0).permutation(TABLE[1]))
    assert "no model did better than chance" in rules.warnings[0] and size(rules) <= 4
