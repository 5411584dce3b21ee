"""Each stage of the default learner, on its own."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import linear_model, svm

from ilpboost import Dataset, make_cbf
from ilpboost.data.batch import as_batch
from ilpboost.learn.distil.augment import blended, synthetic_series, warped
from ilpboost.learn.distil.boost import student_weights
from ilpboost.learn.distil.early import stopping_table
from ilpboost.learn.distil.pool import draw_pool
from ilpboost.learn.distil.selection import Selection, regret_of
from ilpboost.learn.distil.teacher import (
    Ridge,
    best_scale,
    fit_teacher,
    relevance,
    thin,
    validate,
)
from ilpboost.learn.search.vocabulary import make_vocabulary
from ilpboost.learn.training import training_set
from ilpboost.logic.truth import truth_table
from ilpboost.progress import silent


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def signs(rng, *shape):
    return rng.choice(np.array([-1, 1], dtype=np.int8), shape)


def labelled(y):
    """A training set that keeps the order of these sorted labels."""
    return training_set(as_batch(np.arange(len(y), dtype=float)[:, None]), y)


def selection_of(votes, targets, readability=None, costs=None, n_kept=0):
    ones = np.ones(len(votes), dtype=np.int64)
    readability, costs = (ones if each is None else each for each in (readability, costs))
    return Selection(votes, targets, np.ones(len(targets)), readability, costs, n_kept)


def test_the_pool_estimates_the_votes_of_its_literals_and_each_parts_the_examples(rng):
    data = training_set(as_batch((made := make_cbf(30, n_points=48, random_state=0))[0]), made[1])
    pool = draw_pool(data, make_vocabulary(data, None, None, True), rng)
    assert len(pool) > 15_000 and (np.ptp(pool.votes, axis=1) == 2).all()
    pool, others = pool.take(np.arange(300)), make_cbf(50, n_points=48, random_state=1)[0][:, None]
    literals = [pool.literal(row) for row in range(len(pool))]
    assert (truth_table(literals, data.values, data.columns) == pool.votes).all()
    assert (truth_table(literals, others, data.columns) == pool.vote(others)).mean() > 0.93


@pytest.mark.parametrize(("n_literals", "n_examples"), [(80, 30), (30, 200)])
def test_the_ridge_is_scikit_learns(rng, n_literals, n_examples):
    votes = rng.integers(-1, 2, (n_literals, n_examples), dtype=np.int8)
    prior, targets = rng.uniform(0.1, 1, n_literals), rng.normal(size=(n_examples, 3))
    weights = rng.uniform(0.5, 3, n_examples)
    features = votes.T * np.sqrt(prior)
    variance = np.trace(np.cov(features.T, aweights=weights, bias=True))
    for penalty in (0.1, 3):
        coefficients, bias = Ridge(votes, prior, weights).fit(targets, penalty, rounds=0)
        peer = linear_model.Ridge(penalty * variance).fit(features, targets, weights / weights.mean())
        assert coefficients == pytest.approx(peer.coef_.T * np.sqrt(prior)[:, None], abs=1e-4)
        assert bias == pytest.approx(peer.intercept_, abs=1e-4)


def test_the_fit_of_classes_is_scikit_learns_linear_support_vector_machine(rng):
    votes = signs(rng, 30, 300)
    y = (votes[:5].sum(axis=0) + rng.normal(size=300) > 0).astype(int)
    ridge, one_hot = Ridge(votes, np.ones(30), np.ones(300)), np.eye(2)[y]
    peer = (
        svm.LinearSVC(C=0.5 / votes.var(axis=1).sum(), intercept_scaling=30, tol=1e-8)
        .fit(votes.T, y)
        .coef_[0]
    )
    assert 2 * ridge.fit(one_hot, 1)[0][:, 1] == pytest.approx(peer, abs=0.01)
    assert 2 * ridge.fit(one_hot, 1, rounds=0)[0][:, 1] != pytest.approx(peer, abs=0.05)


def test_relevance_follows_the_squared_correlation_with_the_class(rng):
    y = np.repeat([0, 1], 50)
    votes = np.where(rng.random((20, 100)) < np.linspace(0.5, 1, 20)[:, None], 2 * y - 1, 1 - 2 * y)
    order = np.argsort(np.corrcoef(votes, y)[-1, :-1] ** 2)
    found = relevance(votes.astype(np.int8), labelled(y))[order]
    assert (np.diff(found) > -1e-6).all() and found[0] < 0.01 and 0.5 < found[-1] < 1


def test_thinning_keeps_the_strong_and_the_total_of_the_weak(rng):
    prior = np.append(np.full(20, 100.0), rng.random(10_000))
    rows, kept = thin(prior, 1000, rng)
    assert rows[:20].tolist() == list(range(20))
    assert (len(rows), kept.sum()) == pytest.approx((1000, prior.sum()), rel=0.1)


def test_the_scale_is_the_one_that_made_the_labels(rng):
    scores = rng.normal(size=(5000, 3))
    one_hot = rng.multinomial(1, softmax(2.5 * scores, axis=1)).astype(float)
    assert best_scale(scores, one_hot, np.ones(5000), 5000) == pytest.approx(2.5, rel=0.06)


def test_validation_finds_nothing_in_noise_that_the_teacher_could_learn_by_heart(rng):
    y = np.repeat([0, 1], 50)
    noise = validate(signs(rng, 1000, 100), labelled(y))
    assert softmax(noise.held_out, axis=1).max(axis=1).mean() < 0.6
    hints = np.where(rng.random((1000, 100)) < 0.6, 2 * y - 1, 1 - 2 * y).astype(np.int8)
    assert softmax(validate(hints, labelled(y)).held_out, axis=1)[np.arange(100), y].mean() > 0.95


def test_validation_is_not_fooled_by_the_likeness_within_a_group(rng):
    groups = np.repeat(np.arange(30), 6)
    data, votes = labelled(groups // 15), signs(rng, 500, 30)[:, groups]
    grouped = replace(data, layout=replace(data.layout, groups=groups))
    sure = [softmax(validate(votes, each).held_out, axis=1).max(axis=1).mean() for each in (data, grouped)]
    assert sure[0] > 0.95 and sure[1] < 0.7


def test_the_teacher_learns_from_examples_that_the_pool_never_saw(rng):
    X, y = rng.normal(size=(3000, 6)), np.arange(3000) % 2
    X += 0.5 * y[:, None]
    data = training_set(as_batch(X), y)
    pool = draw_pool(data.sample(40, rng), make_vocabulary(data, ["point_le"], None, False), rng)
    accuracies = [
        (teacher.logits(pool.take(teacher.rows).vote(data.values)).argmax(axis=1) == data.targets).mean()
        for examples in (pool.data, data)
        for teacher in [fit_teacher(pool, len(pool), np.arange(len(pool)), examples, 200, rng)]
    ]
    assert accuracies[1] > max(0.71, accuracies[0] + 0.02)


def test_warping_moves_the_points_of_a_series_and_leaves_its_end():
    series = np.array([[[*range(10), np.nan, np.nan]]] * 2, dtype=float)
    shifted, stretched = warped(series, np.array([0.2, 0]), np.array([0, 1.0]))[:, 0]
    assert shifted[:10].tolist() == [2, 3, 4, 5, 6, 7, 8, 9, 9, 9]
    assert stretched[:10].tolist() == [0, 0, 0, 1, 3, 5, 7, 9, 9, 9]
    assert np.isnan([shifted[10:], stretched[10:]]).all()


def test_blending_mixes_two_series_and_keeps_their_spread_and_their_linear_relations(rng):
    first, second = rng.normal(size=(2, 50, 1, 200)) * [[1], [3]] + [[0], [8]]
    second[:, :, -1] = np.nan
    mixed = blended(first, second, np.full(50, 0.5))
    assert mixed[:, 0].std(axis=1).mean() == pytest.approx(1, abs=0.03)
    assert np.corrcoef(mixed[0, 0, :-1], second[0, 0, :-1])[0, 1] == pytest.approx(0.7, abs=0.1)
    assert mixed[:, 1] == pytest.approx(3 * mixed[:, 0] + 8)


def test_synthetic_series_are_moved_and_blended_but_a_state_is_never_blended(rng):
    X = np.zeros((2, 3, 100))
    X[:, 0, 45:56], X[1, 1], X[1, 2] = 1, 10, 2
    data = Dataset(X, [0, 1], ["bump", "level", "valve"], states={"valve": ("shut", "ajar", "open")})
    synthetic = np.concatenate(list(synthetic_series(training_set(as_batch(data), data.y), 100, 1000, rng)()))
    starts, levels = (synthetic[:, 0] >= 0.5).argmax(axis=1), synthetic[:, 1, 0].round(6)
    assert 0.3 < (starts != 45).mean() < 0.6 and 1.5 < starts.std() < 4
    assert 0.4 < ((levels > 0) & (levels < 10)).mean() < 0.6 and levels.mean() == pytest.approx(5, abs=0.3)
    assert set(synthetic[:, 2].ravel()) == {0, 2}


def test_selection_finds_planted_literals_and_takes_the_plainer_of_twins(rng):
    votes = signs(rng, 300, 500)
    votes[200] = votes[7]
    targets = votes[[7, 90, 151]].T @ rng.uniform(1, 2, size=(3, 2))
    selection = selection_of(votes, targets, np.where(np.arange(300) == 7, 0.98, 1), n_kept=1)
    assert sorted(selection.of_size(3, silent)) == [0, 90, 151, 200]


def test_selection_keeps_one_of_two_near_repeats_and_counts_every_literal(rng):
    votes = signs(rng, 50, 1000)
    votes[1] = votes[0] * np.where(np.arange(1000) < 20, -1, 1)
    targets = votes[:5].T @ np.array([[5.0], [5], [3], [0.2], [0.1]])
    rows = selection_of(votes, targets, costs=np.where(np.arange(50) == 2, 2, 1)).of_size(4, silent)
    assert sorted(rows) in ([0, 2, 3], [1, 2, 3])


def test_held_out_estimates_do_not_reward_fitting_noise(rng):
    votes, targets = signs(rng, 60, 120), rng.normal(size=(120, 1))
    selection = selection_of(votes, targets)
    assert ((selection.held_out(np.arange(60)) - targets) ** 2).mean() > 1.5 * targets.var()


@pytest.mark.parametrize(("needed", "sizes"), [(1, (1, 5)), (60, (50, 70))])
def test_the_size_is_what_the_teacher_needs(rng, needed, sizes):
    votes = signs(rng, 400, 2000)
    logits = votes[:needed].T @ rng.normal(size=(needed, 3))
    rows, loss = selection_of(votes, logits).of_best_size(regret_of(logits, np.ones(2000)), 1e-4, silent)
    assert sizes[0] <= len(rows) <= sizes[1] and loss > 0.02


def test_the_students_weights_give_the_teachers_probabilities(rng):
    votes = signs(rng, 5, 2000)
    logits = votes.T @ rng.normal(0, 0.5, (5, 3)) + [1, 0, -1]
    weights, bias = student_weights(votes, logits, np.ones(2000))
    assert softmax(votes.T @ weights + bias, axis=1) == pytest.approx(softmax(logits, axis=1), abs=0.03)


def test_the_stopping_table_waits_until_the_scores_are_worth_acting_on(rng):
    data = labelled(np.repeat([0, 1], 100))
    logits = np.array([rng.normal(0, 0.1, (200, 2)), 6 * data.one_hot, 6 * data.one_hot])
    patient, hasty = (dict(stopping_table(np.array([10, 20, 40]), logits, data, cost)) for cost in (0.15, 50))
    assert 10 not in patient and patient[20] <= 6 and patient[40] == 0
    assert hasty[10] < 0.2


def test_half_of_a_few_literals_loses_nothing_if_one_of_them_decides(rng):
    votes = signs(rng, 50, 1000)
    logits = votes[:5].T @ np.array([[5, -5], *[[0.3, -0.3]] * 4])
    assert selection_of(votes, logits).of_best_size(regret_of(logits, np.ones(1000)), 1e-4, silent)[1] == 0
