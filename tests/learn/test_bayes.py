import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB

from ilpboost import LiteralNaiveBayes, ModelError, make_cbf, make_control_charts


def truth_columns(model, X):
    return np.column_stack([rule.condition.evaluate(X) for rule in model.rules_])


@pytest.mark.parametrize(("alpha", "weighted"), [(1.0, False), (0.3, True)])
def test_it_matches_bernoulli_naive_bayes_on_the_same_columns(alpha, weighted):
    X, y = make_control_charts(100, random_state=0)
    X_test, _ = make_control_charts(200, random_state=1)
    weights = np.random.default_rng(0).uniform(1, 4, 100) if weighted else None
    ours = LiteralNaiveBayes(15, alpha=alpha, random_state=0).fit(X, y, weights)
    theirs = BernoulliNB(alpha=alpha).fit(truth_columns(ours, X), y, weights)
    columns = truth_columns(ours, X_test)
    assert columns.shape == (200, 15)
    assert ours.rules_.scores(X_test) == pytest.approx(theirs.predict_joint_log_proba(columns), abs=1e-5)
    assert ours.predict_proba(X_test) == pytest.approx(theirs.predict_proba(columns), abs=1e-5)
    assert (ours.predict(X_test) == theirs.predict(columns)).all()


def test_an_unknown_literal_drops_out_of_the_counts_and_of_the_scores():
    X = np.array([[1.0], [1], [1], [np.nan], [5], [5]])
    model = LiteralNaiveBayes().fit(X, list("aaaabb"))
    (rule,) = model.rules_
    assert np.exp([rule.weights, rule.otherwise]).ravel() == pytest.approx(
        [4 / 5, 1 / 4, 1 / 5, 3 / 4], abs=1e-5
    )
    assert model.predict_proba([[np.nan]])[0] == pytest.approx([4 / 6, 2 / 6], abs=1e-5)


@pytest.mark.parametrize("unequal_lengths", [False, True])
def test_its_literals_do_not_repeat_each_other(unequal_lengths):
    X, y = make_cbf(90, n_points=48, unequal_lengths=unequal_lengths, random_state=0)
    model = LiteralNaiveBayes(40, random_state=0).fit(X, y)
    correlations = np.corrcoef(truth_columns(model, X).T)
    assert len(model.rules_) == 40
    assert np.abs(correlations[np.triu_indices(40, 1)]).max() < 0.95
    assert model.score(*make_cbf(150, n_points=48, unequal_lengths=unequal_lengths, random_state=1)) > 0.85


def test_copies_of_an_attribute_give_one_literal():
    column = np.array([0.0, 0, 0, 1, 1, 1])
    model = LiteralNaiveBayes(variables=list("abc")).fit(
        np.column_stack([column, 2 * column, -column]), column
    )
    assert len(model.rules_) == 1


def test_one_attribute_may_give_several_thresholds():
    X = np.linspace(0, 1, 80)[:, None]
    y = np.abs(X[:, 0] - 0.5) < 0.25
    assert LiteralNaiveBayes().fit(X, y).score(X, y) > 0.9


def test_a_class_weight_changes_only_the_priors():
    X, y = make_cbf(30, n_points=32, random_state=0)
    plain, weighted = (
        LiteralNaiveBayes(5, class_weight=weights, random_state=0).fit(X, y).rules_
        for weights in (None, {"Bell": 8})
    )
    assert weighted.rules == plain.rules
    assert np.exp(weighted.bias) == pytest.approx([0.8, 0.1, 0.1], abs=1e-5)


def test_it_learns_iris():
    iris = load_iris()
    model = LiteralNaiveBayes(variables=iris.feature_names, random_state=0)
    assert cross_val_score(model, iris.data, iris.target).mean() > 0.9


def test_a_large_set_is_counted_in_full():
    X = np.random.default_rng(0).normal(size=(5000, 1))
    y = X[:, 0] > 1
    model = LiteralNaiveBayes(3, random_state=0).fit(X, y)
    theirs = BernoulliNB().fit(truth_columns(model, X), y)
    assert (
        pytest.approx(theirs.feature_log_prob_, abs=1e-6)
        == np.array([rule.weights for rule in model.rules_]).T
    )


@pytest.mark.parametrize("parameters", [{"alpha": 0}, {"alpha": "1"}, {"n_literals": 0}])
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ModelError, match=next(iter(parameters))):
        LiteralNaiveBayes(**parameters).fit([[0], [1]], [0, 1])
