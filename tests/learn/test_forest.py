import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.datasets import load_iris

from ilpboost import DataError, Dataset, LiteralForestClassifier, ModelError, Split, make_cbf

X, Y = make_cbf(60, n_points=48, random_state=0)
X_TEST, Y_TEST = make_cbf(300, n_points=48, random_state=1)


@pytest.fixture(scope="module")
def forest():
    return LiteralForestClassifier(40, random_state=0).fit(X, Y)


def gappy(X, share):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def test_each_tree_has_one_vote(forest):
    assert len(forest.rules_) == 40 and len(set(forest.rules_)) > 30
    assert all(sorted(leaf) == [0, 0, 1] for tree in forest.rules_ for leaf in tree.vectors())
    votes = np.array([forest.rules_[index : index + 1].predict(X_TEST) for index in range(40)])
    shares = (votes[:, :, None] == forest.classes_).mean(axis=0)
    assert forest.predict_proba(X_TEST) == pytest.approx(shares)


def test_out_of_bag_accuracy_is_near_that_on_new_examples(forest):
    accuracy = forest.score(X_TEST, Y_TEST)
    assert accuracy > 0.9 and forest.oob_score_ == pytest.approx(accuracy, abs=0.06)
    assert forest.oob_error_ == 1 - forest.oob_score_


def test_out_of_bag_votes_follow_the_users_order(forest):
    shares, order = forest.oob_predict_proba(X), np.random.default_rng(0).permutation(60)
    assert (forest.classes_[shares.argmax(axis=1)] == Y).mean() == pytest.approx(forest.oob_score_)
    assert (shares != forest.predict_proba(X)).any()
    padded = [np.append(series, np.nan) for series in X[order]]
    assert (forest.oob_predict_proba(padded) == shares[order]).all()
    assert forest.oob_predict_proba(X_TEST) == pytest.approx(forest.predict_proba(X_TEST))


def test_duplicates_do_not_flatter_the_out_of_bag_accuracy():
    rng = np.random.default_rng(0)
    noise, y = np.tile(rng.normal(size=(80, 8)), (5, 1)), np.tile(rng.integers(2, size=80), 5)
    forest = LiteralForestClassifier(25, random_state=0).fit(noise, y)
    assert forest.score(noise, y) > 0.95 and forest.oob_score_ < 0.65


def test_overlapping_windows_do_not_flatter_the_out_of_bag_accuracy():
    rng = np.random.default_rng(0)
    log, firsts = np.convolve(rng.normal(size=1229), np.ones(10), "valid"), np.arange(1200)
    windows = np.array([log[at : at + 20] for at in firsts])
    y = rng.integers(2, size=60)[firsts // 20]  # nothing in the log tells the class
    cut = Dataset(windows, y, window=20, places=[(0, at) for at in firsts])
    settings = {"derived": False, "max_features": 20, "random_state": 0}
    unaware = LiteralForestClassifier(12, **settings).fit(windows, y)
    assert LiteralForestClassifier(12, **settings).fit(cut).oob_score_ < 0.6 < unaware.oob_score_


def test_importance_finds_an_interval_planted_in_noise():
    rng = np.random.default_rng(0)
    series, y = rng.normal(size=(120, 3, 40)), np.arange(120) % 2
    series[y == 1, 1, 20:25] += 2
    forest = LiteralForestClassifier(30, random_state=0).fit(series, y)
    by_variable, by_position = forest.permutation_importance(series, y, n_stretches=8)
    assert by_variable.shape == (3,) and by_position.shape == (3, 40)
    assert by_variable[1] > 0.3 and np.abs(by_variable[[0, 2]]).max() < 0.03
    assert (by_position[1, 20:25] > 0.25).all()
    by_position[1, 20:25] = 0
    assert np.abs(by_position).max() < 0.05


def test_importance_equals_a_plain_shuffle_and_recount(forest):
    found = forest.permutation_importance(Dataset(X_TEST, Y_TEST), n_stretches=3)
    donors = np.random.default_rng(np.random.RandomState(0).randint(2**31)).permutation(300)

    def accuracy(series):  # of a tree, on average
        return forest.predict_proba(series)[Y_TEST[:, None] == forest.classes_].mean()

    for begin in (0, 16, 32):
        shuffled = X_TEST.copy()
        shuffled[:, begin : begin + 16] = X_TEST[donors, begin : begin + 16]
        assert found.by_position[0, begin] == pytest.approx(accuracy(X_TEST) - accuracy(shuffled))
    assert found.by_variable[0] == pytest.approx(accuracy(X_TEST) - accuracy(X_TEST[donors]))


def test_importance_of_a_plain_table_is_by_attribute():
    iris = load_iris()
    forest = LiteralForestClassifier(30, variables=iris.feature_names, random_state=0).fit(
        iris.data, iris.target
    )
    by_variable, by_position = forest.permutation_importance(iris.data, iris.target)
    assert by_variable[2:].min() > by_variable[:2].max()
    assert by_position.tolist() == by_variable[:, None].tolist()


def leaf_chances(node, series, chance=1.0):
    if not isinstance(node, Split):
        return [chance]
    share = {1: 1, -1: 0, 0: node.share}[node.literal.evaluate([series])[0]]
    return leaf_chances(node.then, series, chance * share) + leaf_chances(
        node.otherwise, series, chance * (1 - share)
    )


def test_proximity_is_the_share_of_trees_with_a_leaf_in_common(forest):
    some = np.vstack([X_TEST[:5], gappy(X_TEST[5:8], 0.1)])
    leaves = np.array(
        [np.concatenate([leaf_chances(tree, series) for tree in forest.rules_]) for series in some]
    )
    expected = leaves @ leaves.T / 40
    assert forest.proximities(some[:3], some) == pytest.approx(expected[:3], abs=1e-3)
    np.fill_diagonal(expected, 1)
    assert forest.proximities(some) == pytest.approx(expected, abs=1e-3)


def test_filling_weights_the_present_points_by_proximity(forest):
    holed = gappy(X_TEST, 0.1)
    gaps, filled = np.isnan(holed), forest.fill_missing(holed, n_rounds=1)
    proximities = forest.proximities(holed)
    expected = proximities @ np.nan_to_num(holed) / (proximities @ ~gaps)
    assert filled[gaps] == pytest.approx(expected[gaps]) and (filled[~gaps] == holed[~gaps]).all()
    guesses = forest.fill_missing(holed), filled, np.nanmean(holed, axis=0)
    errors = [np.mean((guess - X_TEST)[gaps] ** 2) for guess in guesses]
    assert errors == sorted(errors) and errors[0] < 0.8 * errors[2]


def test_filling_returns_the_form_that_it_was_given(forest):
    holed = gappy(X, 0.1)
    expected = forest.fill_missing(holed, X_TEST)
    assert not np.isnan(expected).any()
    dataset = forest.fill_missing(Dataset(holed, Y, ["x"], step=2), X_TEST)
    assert (dataset.X[:, 0] == expected).all() and dataset.X.layout.step == 2 and (dataset.y == Y).all()
    frame = forest.fill_missing(pd.DataFrame(holed, index=range(100, 160)), X_TEST)
    assert frame.index[0] == 100 and (frame.to_numpy() == expected).all()
    ragged = forest.fill_missing([holed[0, :20], holed[1][None]], X_TEST)
    assert [series.shape for series in ragged] == [(20,), (1, 48)] and ragged[1][0] == pytest.approx(
        expected[1]
    )


def test_filling_matches_the_donors_columns_by_name():
    iris = load_iris(as_frame=True)
    forest = LiteralForestClassifier(10, variables=iris.feature_names, random_state=0).fit(
        iris.data, iris.target
    )
    holed = iris.data.mask(np.eye(150, 4, dtype=bool))
    filled = forest.fill_missing(holed, iris.data[iris.feature_names[::-1]])
    assert filled.equals(forest.fill_missing(holed, iris.data)) and not filled.isna().any(axis=None)


def test_a_point_that_no_donor_has_stays_missing(forest):
    holed = X.copy()
    holed[:, 7] = holed[0, 9] = np.nan
    assert np.flatnonzero(np.isnan(forest.fill_missing(holed)).any(axis=0)).tolist() == [7]
    assert (forest.fill_missing(X) == X).all()


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_the_number_of_jobs_changes_nothing(backend):
    holed = gappy(X, 0.05)
    alone = LiteralForestClassifier(7, random_state=0).fit(holed, Y)
    with parallel_config(backend=backend):
        together = LiteralForestClassifier(7, n_jobs=2, random_state=0).fit(holed, Y)
    assert (together.rules_, together.oob_score_) == (alone.rules_, alone.oob_score_)


def test_a_pickle_keeps_the_diagnostics_and_not_the_training_set():
    series, y = make_cbf(150, n_points=400, random_state=0)
    forest = LiteralForestClassifier(10, derived=False, random_state=0).fit(series, y)
    saved = pickle.dumps(forest)
    assert len(saved) < series.nbytes / 20
    np.testing.assert_array_equal(
        pickle.loads(saved).oob_predict_proba(series), forest.oob_predict_proba(series)
    )


def test_a_class_weight_raises_the_recall_of_its_class():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 10 == 0
    table = rng.normal(size=(1200, 2)) + y[:, None]
    recalls = [
        LiteralForestClassifier(20, variables=["a", "b"], class_weight=weights, random_state=0)
        .fit(table[:300], y[:300])
        .predict(table[300:][y[300:]])
        .mean()
        for weights in (None, "balanced")
    ]
    assert recalls[1] > recalls[0] + 0.2


def test_every_sample_has_every_class():
    forest = LiteralForestClassifier(20, random_state=0).fit(np.arange(12.0)[:, None], np.arange(12) == 11)
    assert len(forest.rules_) == 20 and forest.predict_proba([[11]]).tolist() == [[0, 1]]


def test_a_large_class_is_thinned_and_a_rare_one_is_not():
    X, y = np.arange(12_000.0)[:, None], np.arange(12_000) >= 11_990
    forest = LiteralForestClassifier(1, random_state=0).fit(X, y)
    drawn = np.isnan(forest.oob_predict_proba(X)[:, 0])
    assert drawn[~y].sum() == 5000 and drawn[y].sum() >= 4


def test_trees_are_unpruned_even_where_few_literals_divide_the_examples():
    table = np.zeros((40, 50))
    table[:, 17] = np.arange(40) % 2
    table[:, 30] = np.arange(40) // 2 % 2
    y = table[:, 17] > 0
    forest = LiteralForestClassifier(15, max_features=1, predicates=["point_le"], random_state=0).fit(
        table, y
    )
    assert forest.score(table, y) == 1


@pytest.mark.parametrize("value", [0, 1.5, "all", True])
def test_a_bad_number_of_candidates_is_refused(value):
    with pytest.raises(ModelError, match="max_features"):
        LiteralForestClassifier(max_features=value).fit(X[:6, :8], Y[:6])


def test_the_diagnostics_name_what_is_wrong(forest):
    with pytest.raises(DataError, match="needs the labels"):
        forest.permutation_importance(X)
    with pytest.raises(DataError, match="no label is one of"):
        forest.permutation_importance(X, np.arange(60) % 3)
    with pytest.raises(DataError, match="some rows at a time"):
        forest.proximities(np.zeros((20_001, 1, 2)))
    with pytest.raises(DataError, match="no examples"):
        forest.proximities([])
