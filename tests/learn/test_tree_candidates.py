"""The tree, the forest and naive Bayes choose from the whole vocabulary."""

import numpy as np
import pytest
from sklearn.base import clone

from ilpboost import LiteralForestClassifier, LiteralNaiveBayes, LiteralTreeClassifier, RuleSet
from ilpboost.learn.search.cuts import MeasureTable, NodeCases, best_random_cut
from ilpboost.learn.search.measures import Bounds
from ilpboost.learn.trees.tree import by_gain_ratio

NAMES = ["a", "b"]


def difference(n_examples, seed):
    """In one class b is a little below what a predicts."""
    rng, y = np.random.default_rng(seed), np.arange(n_examples) % 2
    a = rng.normal(scale=30, size=(n_examples, 1)) + rng.normal(scale=5, size=(n_examples, 8))
    return np.stack([a, 0.4 * a - y[:, None] + rng.normal(scale=0.2, size=a.shape)], axis=1), y


def response(n_examples, seed):
    """In one class a dip in b comes soon after a spike in a, and in the other at another time."""
    rng, y, rows = np.random.default_rng(seed), np.arange(n_examples) % 2, np.arange(n_examples)
    X, spikes = rng.normal(scale=0.3, size=(n_examples, 2, 40)), rng.integers(36, size=n_examples)
    X[rows, 0, spikes] += 5
    X[
        rows, 1, (spikes + np.where(y, rng.integers(2, 5, n_examples), rng.integers(9, 36, n_examples))) % 40
    ] -= 5
    return X, y


@pytest.mark.parametrize(("concept", "word"), [(difference, "let "), (response, "somewhere(")])
@pytest.mark.parametrize(
    "learner",
    [LiteralTreeClassifier(), LiteralForestClassifier(10, max_features=1.0), LiteralNaiveBayes(2)],
    ids=lambda each: type(each).__name__,
)
def test_they_find_relations_between_variables(learner, concept, word):
    learner = clone(learner).set_params(variables=NAMES, random_state=0).fit(*concept(160, 0))
    assert word in str(learner.rules_) and learner.score(*concept(200, 1)) > 0.9
    assert RuleSet.from_table(str(learner.rules_)) == learner.rules_


@pytest.mark.parametrize("cap", [1, 2, 3])
def test_every_literal_inside_a_somewhere_counts_toward_the_cap(cap):
    rules = LiteralNaiveBayes(cap, random_state=0).fit(*response(100, 0)).rules_
    assert 0 < sum(len(rule.literals) for rule in rules) <= cap
    assert ("somewhere(" in str(rules)) == (cap > 1)


def test_a_tree_with_a_relation_has_seen_the_examples_that_chose_it():
    X, y = difference(100, 0)
    forest = LiteralForestClassifier(1, random_state=0)
    plain, relating = (
        np.isnan(forest.set_params(derived=derived).fit(X, y).oob_predict_proba(X)[:, 0]).mean()
        for derived in (False, True)
    )
    assert 0.55 < plain < 0.72 < relating < 0.92  # a bootstrap sample, and that with half of the rest


def test_importance_credits_both_variables_of_a_relation():
    X, y = difference(100, 0)
    forest = LiteralForestClassifier(10, random_state=0).fit(X, y)
    assert forest.permutation_importance(X, y, n_stretches=1).by_variable.min() > 0.3


@pytest.mark.parametrize(("n_wrong", "winner"), [(1, 1), (8, 0)])
def test_a_measure_that_is_hard_to_read_wins_only_clearly(n_wrong, winner):
    targets = np.arange(100) % 2
    readings = np.array([targets, targets ^ (np.arange(100) < n_wrong), np.arange(100) < 50], dtype=float)
    measured = MeasureTable(Bounds(readings, readings), np.zeros(3), np.array([0.85, 1, 1]))
    cases = NodeCases.whole(np.arange(100), targets, np.ones(100))
    assert best_random_cut(measured, cases, 50, np.random.default_rng(0)).measure == winner
    assert by_gain_ratio(measured, cases).measure == winner
