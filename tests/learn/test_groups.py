"""No check, by the user or by a learner of itself, has one group on both sides."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

from ilpboost import (
    DataError,
    Dataset,
    LiteralBoostClassifier,
    LiteralForestClassifier,
    LiteralTreeClassifier,
    PointLe,
    cross_validate,
    make_folds,
    read_dataset,
    refit,
)
from ilpboost.data.batch import as_batch
from ilpboost.learn.training import inner_folds, training_set
from ilpboost.learn.trees.forest import Bootstrap

WINDOW = 10


def windows(logs, labels, stride=2):
    """Overlapping windows of each log, labelled by their last rows."""
    places = [(log, first) for log, row in enumerate(logs) for first in range(0, len(row) - WINDOW, stride)]
    X = [logs[log][first : first + WINDOW] for log, first in places]
    return Dataset(
        X, [labels[log][first + WINDOW - 1] for log, first in places], window=WINDOW, places=places
    )


def machines(count, n_points=100):
    """Each has a level of its own, which tells it from the others and says nothing of its label."""
    noise = np.random.default_rng(0).normal(scale=0.1, size=(count, n_points))
    return windows(noise + np.arange(count)[:, None], np.repeat(np.arange(count)[:, None] % 2, n_points, 1))


def subjects(count=20):
    """The same for a wide table with ten rows for each subject."""
    groups = np.repeat(np.arange(count), 10)
    return np.random.default_rng(0).normal(groups[:, None], 0.1, (len(groups), 4)), groups % 2, groups


def random_logs(seed):
    """From one to six logs, each with a few stretches of a few classes."""
    rng = np.random.default_rng(seed)
    labels = [
        np.repeat(rng.integers(4, size=3), rng.integers(15, 120, size=3)) for _ in range(rng.integers(1, 7))
    ]
    return windows([rng.normal(size=len(each)) for each in labels], labels)


def assert_separate(places, y, train, test, may_cut=()):
    logs, firsts = places.T
    only_homes = [logs[y == label][0] for label in set(y) if len(set(logs[y == label])) == 1]
    assert set(logs[train]) & set(logs[test]) <= {*only_homes, *may_cut}
    assert not ((logs[train, None] == logs[test]) & (abs(firsts[train, None] - firsts[test]) < WINDOW)).any()
    assert set(y[train]) == set(y)


@pytest.mark.parametrize("seed", range(40))
def test_a_fold_shares_no_point_cuts_only_what_it_must_and_learns_from_every_class(seed):
    data = random_logs(seed)
    folds = make_folds(data, n_folds=2 + seed % 9, random_state=seed)
    for fold in folds:
        assert_separate(data.layout.places, data.y, *fold)
    tested = np.concatenate([test for _, test in folds])
    assert len(set(tested)) == len(tested) > len(data) / 2
    assert ("Never tested" in folds.description) == (len(tested) < len(data))

    learned = training_set(as_batch(data), data.y)
    long_logs = np.flatnonzero(np.bincount(learned.layout.places[:, 0]) > len(learned) / 5)
    for fold in inner_folds(learned):
        assert_separate(learned.layout.places, learned.targets, *fold, may_cut=long_logs)


@pytest.mark.parametrize("seed", range(10))
def test_what_is_out_of_bag_is_separate_from_the_sample(seed):
    data = random_logs(seed)
    data = training_set(as_batch(data), data.y)
    bootstrap, rng = Bootstrap(data), np.random.default_rng(seed)
    samples = [bootstrap.draw(rng).rows for _ in range(10)]
    unseen = bootstrap.bags(samples).out_of(data.values)
    assert unseen.any()
    for sample, out in zip(samples, unseen, strict=True):
        assert_separate(data.layout.places, data.targets, sample, np.flatnonzero(out))


def test_fewer_groups_give_fewer_folds():
    folds = make_folds(machines(4))
    assert folds.description == "4 folds of 4 whole groups: no group is both learned from and tested."
    assert [len(test) for _, test in folds] == [45] * 4


def test_folds_of_groups_are_stratified_and_follow_the_seed():
    X, y, groups = subjects()
    folds = make_folds(X, y, 5, groups=groups)
    assert [np.bincount(y[test]).tolist() for _, test in folds] == [[20, 20]] * 5
    assert set(folds[0][1]) != set(make_folds(X, y, 5, random_state=1, groups=groups)[0][1])


def test_the_only_group_of_a_class_is_cut_in_the_order_of_its_rows_and_the_report_says_so():
    X, y, groups = subjects(3)
    folds = make_folds(X, y, groups=groups)
    assert [test[groups[test] == 1].tolist() for _, test in folds] == [
        [10, 11, 12, 13],
        [14, 15, 16],
        [17, 18, 19],
    ]
    assert "1 of the 3 groups is cut along time" in folds.description
    assert "do not show" in folds.description


def test_a_log_too_short_to_cut_is_refused():
    with pytest.raises(DataError, match="too short to cross-validate"):
        make_folds(machines(2, n_points=18))


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT])
def test_an_example_without_a_group_is_refused(blank):
    with pytest.raises(DataError, match="example 1 has no group"):
        LiteralTreeClassifier().fit([[0], [1], [2]], [0, 1, 0], groups=["a", blank, "b"])


def test_groups_of_one_example_change_nothing():
    X, y, _ = subjects(6)
    forest = LiteralForestClassifier(3, random_state=0)
    assert forest.fit(X, y, groups=np.arange(60)).rules_ == forest.fit(X, y).rules_


def accuracy(X, y, folds):
    forest = LiteralForestClassifier(3, predicates=["point_le"], derived=False, random_state=0)
    return np.mean(cross_val_predict(forest, X, y, cv=folds) == y)


@pytest.mark.parametrize("form", [lambda X: X, list], ids=["array", "list"])
def test_arbitrary_labels_of_four_machines_score_no_more_than_chance(form):
    data = machines(4)
    X, bare = form(data.X), np.array(data.X)
    assert accuracy(X, data.y, make_folds(X, data.y)) < 0.55
    assert accuracy(bare, data.y, make_folds(bare, data.y, 3)) > 0.95


def test_arbitrary_labels_of_subjects_score_no_more_than_chance():
    X, y, groups = subjects()
    assert accuracy(X, y, make_folds(X, y, 5, groups=groups)) < 0.55
    assert accuracy(X, y, make_folds(X, y, 5)) > 0.9


def test_a_loggers_row_counter_does_not_tell_the_class_of_pure_noise(tmp_path):
    rows = np.arange(1200)
    log = {
        "time": pd.date_range("2024-01-01", periods=len(rows), freq="s"),
        "scan": rows + 501,
        "flow": np.random.default_rng(0).normal(size=len(rows)),
        "label": rows // 600,
    }
    pd.DataFrame(log).to_csv(tmp_path / "log.csv", index=False)
    data = read_dataset(tmp_path / "log.csv", window=WINDOW)
    assert cross_validate(LiteralTreeClassifier(derived=False), data, folds=4).accuracy < 0.62


def test_arbitrary_labels_of_twelve_machines_score_no_more_than_chance_out_of_bag():
    data, forest = machines(12), LiteralForestClassifier(12, derived=False, random_state=0)
    assert forest.fit(np.array(data.X), data.y).oob_score_ > 0.95
    assert forest.fit(data).oob_score_ < 0.55
    assert forest.permutation_importance(data, n_stretches=1).by_variable[0] < 0.05


def test_refit_is_unsure_of_literals_that_only_tell_subjects_apart():
    X, y, groups = subjects()
    literals = [PointLe("x", 0, level + 0.5) for level in range(19)]
    assert refit(literals, X, y).predict_proba(X).max(axis=1).mean() > 0.8
    assert refit(literals, X, y, groups=groups).predict_proba(X).max(axis=1).mean() < 0.6


def test_the_default_learner_is_unsure_of_what_only_tells_subjects_apart():
    X, y, groups = subjects()
    learner = LiteralBoostClassifier(10, random_state=0).fit(X, y, groups=groups)
    assert learner.predict_proba(X).max(axis=1).mean() < 0.6


def test_one_run_for_each_class_still_gives_confident_probabilities():
    noise = np.random.default_rng(0).normal(scale=0.3, size=(2, 6, 150)) + np.arange(6)[:, None]
    train, test = (windows(logs, np.repeat(np.arange(6)[:, None], 150, 1), stride=5) for logs in noise)
    learner = LiteralBoostClassifier(20, random_state=0).fit(train)
    confidence = learner.predict_proba(test).max(axis=1).mean()
    assert confidence == pytest.approx(learner.score(test.X, test.y), abs=0.15) and confidence > 0.8
