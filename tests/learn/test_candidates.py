"""What the learners can come to say."""

import warnings

import numpy as np
import pytest

import ilpboost
from ilpboost import Dataset, LiteralBoostClassifier, ModelWarning, RuleSet
from ilpboost.data.batch import as_batch
from ilpboost.learn.search.candidates import draw_families
from ilpboost.learn.search.measures import MeasureReader
from ilpboost.learn.search.vocabulary import make_vocabulary
from ilpboost.learn.training import training_set
from ilpboost.logic.truth import truth_table

N_POINTS = 30


def problem(concept, n_examples=120, seed=0, **layout):
    rng, y = np.random.default_rng(seed), np.arange(n_examples) % 2
    X = rng.normal(size=(n_examples, 4, N_POINTS))
    concept(X, y, rng)
    return Dataset(X, y, ["a", "b", "c", "d"], **layout)


def nothing(X, y, rng):
    X += rng.normal(0, 10, (len(X), 1, 1))


def difference(X, y, rng):
    X[:, 1] = 20 * X[:, 1].cumsum(axis=1)
    X[:, 2] += X[:, 1] + 5 + 3 * y[:, None]


def proportion(X, y, rng):
    X[:, 1] = 400 * X[:, 1].cumsum(axis=1)
    X[:, 2] += 0.05 * X[:, 1] - 2 * y[:, None]


def balance(X, y, rng):
    X[:, :2] += rng.normal(0, 30, (len(X), 2, 1))
    X[:, 3] += X[:, 0] + X[:, 1] - 3 * y[:, None]


def response(X, y, rng):
    spikes, rows = rng.integers(N_POINTS, size=len(y)) % 22, np.arange(len(y))
    X[rows, 0, spikes] += 8
    X[
        rows, 2, (spikes + np.where(y, rng.integers(2, 6, len(y)), rng.integers(6, 32, len(y)))) % N_POINTS
    ] -= 8


def shape(X, y, rng):
    X[:, 3] *= 0.05
    for row, start in enumerate(rng.integers(N_POINTS - 12, size=len(y))):
        X[row, 3, start : start + 12] += np.repeat([0, 2, 0, 1, 1, 0] if y[row] else [0, 1, 1, 0, 2, 0], 2)
    X[:, 3] *= rng.lognormal(0, 1, (len(y), 1))


def candidates(data, predicates=None, derived=True):
    data = training_set(as_batch(data), data.y)
    words = make_vocabulary(data, predicates, None, derived)
    groups = draw_families(data, words, 2000, np.random.default_rng(0))
    return [each for group in groups for each in group.measures], MeasureReader(data, words)


def relations(measures):
    return [each for each in measures if len(each.signals) > 1 or len(each.signal.variables) > 1]


@pytest.mark.parametrize(
    ("concept", "let", "first"),
    [
        (difference, None, "c - b"),
        (proportion, "let c_vs_b = c - 0.05 * b", "c_vs_b"),
        (balance, "let d_mix = d - ", "d_mix"),
        (response, None, "T, T), sometimes(E, c, at_most("),
        (shape, None, "resembles(E, d, "),
    ],
)
def test_the_first_rule_is_the_one_that_a_person_would_write(concept, let, first):
    learner, test = LiteralBoostClassifier(3, random_state=0).fit(problem(concept)), problem(concept, 400, 1)
    assert first in str(learner.rules_[0].condition)
    assert let in str(learner.rules_) if let else not learner.rules_.lets
    assert sum(len(rule.literals) for rule in learner.rules_) <= 3
    assert learner.score(test, test.y) > 0.93


@pytest.mark.parametrize("concept", [proportion, response])
def test_the_other_learners_find_relations_too(concept):
    test = problem(concept, 400, 1)
    for learner in (
        ilpboost.LiteralTreeClassifier(random_state=0),
        ilpboost.LiteralNaiveBayes(2, random_state=0),
    ):
        assert learner.fit(problem(concept)).score(test, test.y) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_no_relation_is_found_in_noise(seed):
    assert relations(candidates(problem(nothing, seed=seed))[0]) == []


def test_the_parameters_restrict_the_relations():
    for concept, restriction in ((balance, {"derived": False}), (response, {"predicates": ["sometimes"]})):
        assert relations(candidates(problem(concept))[0])
        assert not relations(candidates(problem(concept), **restriction)[0])


def test_a_sum_takes_no_name_that_the_background_has():
    expert = "let c_vs_b = a + d\nsometimes(E, c_vs_b, above(0), 0, 5)"
    rules = LiteralBoostClassifier(2, background=expert, random_state=0).fit(problem(proportion)).rules_
    assert {let.name for let in rules.lets} == {"c_vs_b", "c_vs_b2"}


def test_a_whole_window_decides_every_candidate_and_some_end_now():
    data = problem(response, window=N_POINTS)
    measures, reader = candidates(data)
    readings = reader.read(measures)
    lows, highs = readings.lower.min(axis=1), readings.lower.max(axis=1)
    literals = [
        measure.literal(low, high, reader.vocabulary)
        for measure, low, high in zip(measures, lows, highs, strict=True)
        if low < high
    ]
    assert truth_table(literals, reader.data.values, reader.data.columns).all()
    with warnings.catch_warnings(action="error", category=ModelWarning):
        RuleSet([0, 1], [ilpboost.Rule(each, (0, 1)) for each in literals], window=N_POINTS)
    assert {2, 3, 6, 12, 24} <= {each.n_points for each in measures if each.end == N_POINTS - 1}
    assert not any("jerk" in str(each) for each in literals)


@pytest.mark.parametrize(
    "kind",
    [
        "LiteralBoostClassifier",
        "EarlyLiteralClassifier",
        "LiteralAdaBoostClassifier",
        "LiteralTreeClassifier",
    ],
)
@pytest.mark.parametrize("n_points", [1, 8])
def test_a_state_is_tested_by_its_words_alone(kind, n_points):
    rng = np.random.default_rng(0)
    X = np.stack(
        [rng.normal(size=(60, n_points)), np.repeat(np.arange(60)[:, None] % 3, n_points, axis=1)], axis=1
    )
    data = Dataset(X, X[:, 1, 0] == 1, ["flow", "valve"], states={"valve": ("shut", "ajar", "open")})
    learner = getattr(ilpboost, kind)(*[] if "Tree" in kind else [4], random_state=0).fit(data)
    on_valve = [each for rule in learner.rules_ for each in rule.literals if "valve" in each.variables]
    assert on_valve and all(each.signal == "valve" and "equals(" in str(each) for each in on_valve)
    assert learner.score(data, data.y) == 1
