"""The teacher: a linear classifier over thousands of literals. It is accurate, and too long to read.

It is a ridge regression on the classes' indicators, iterated towards the squared hinge loss of a linear
support vector machine. A literal that correlates with the classes is penalised less. Cross-validation sets
the penalty, and the temperature that turns its scores into calibrated logits.

A literal's *votes* are its truths on some examples: 1 for true, -1 for false and 0 for unknown.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor
from scipy.linalg.lapack import spotrs
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ilpboost.arrays import Array, Floats, Ints, Truths
from ilpboost.data.folds import Fold
from ilpboost.learn.distil.pool import Pool
from ilpboost.learn.training import TrainingSet, class_contrasts, inner_folds, pieces

_PENALTIES = (0.03, 0.1, 0.3, 1.0)  # tried on the folds, each at the cost of one factorisation a fold
_VALIDATED_LITERALS = 3000  # the most in a cross-validated teacher, which bounds the time
_SCALE_RANGE = (0.1, 100.0)  # of the factor from scores to logits: from nearly no confidence to certainty
_EXAMPLES_TO_JUDGE = 40  # with fewer, a poor held-out result does not show that there is nothing to learn
_LEAST_EVIDENCE = 2  # nats over the classes' priors, under which the teacher is no better than chance
_FINER_SHARE = 0.1  # the literals that are added on the most relevant measures, beside those in the pool
_CLEAR_CHI_SQUARED = 30  # a class, from which a literal's relevance levels off, being far beyond chance
_THINNING_ROUNDS = 20  # of the fixed-point search for the level below which literals are sampled
_HINGE_ROUNDS = 10  # each costs one solve, and comes nearer to the support vector machine
_VOTES_A_PIECE = 2**17  # votes that stay in the processor's cache
_ROUNDING = 2e-6  # the least penalty that outweighs single-precision error, as a share of the Gram trace


class Validation(NamedTuple):
    """What cross-validation shows of a teacher.

    Attributes:
        penalty: The best one for `Ridge`.
        scale: The factor from the teacher's scores to calibrated logits, which is 1 over a temperature.
        tested: The rows that were held out.
        held_out: The calibrated logits of those rows, each from a teacher that never saw it.
        at_chance: Whether those are enough to show that the teacher knows no more than the classes' priors.
    """

    penalty: float
    scale: float
    tested: Ints
    held_out: Floats
    at_chance: bool


def validate(votes: Truths, data: TrainingSet) -> Validation:
    """Cross-validate a teacher over some literals. No group or overlap of windows spans two folds."""
    all_rows = np.arange(len(data))
    # A set that is too small to spare an example has only the smoothing in `best_scale` to keep it modest.
    folds = inner_folds(data) or [(all_rows, all_rows)]
    tested = np.unique(np.concatenate([test for _, test in folds]))
    scores = _held_out_scores(votes, data, folds)[:, tested]
    one_hot, weights = data.one_hot[tested], data.weights_within_classes[tested]
    hinge_losses = ((scores - hinged(scores, one_hot)) ** 2).sum(axis=2) @ weights
    best = int(hinge_losses.argmin())
    scale = best_scale(scores[best], one_hot, weights, data.independent_share * len(tested))
    logits = scale * scores[best]

    priors = np.average(one_hot, axis=0, weights=weights)
    gains = (log_softmax(logits, axis=1) - np.log(np.maximum(priors, 1e-12))) * one_hot
    at_chance = len(tested) >= _EXAMPLES_TO_JUDGE and weights @ gains.sum(axis=1) < _LEAST_EVIDENCE
    return Validation(_PENALTIES[best], scale, tested, logits, bool(at_chance))


def _held_out_scores(votes: Truths, data: TrainingSet, folds: list[Fold]) -> Floats:
    """Return the scores (n_penalties, n_examples, n_classes), each fitted without the example's fold."""
    one_hot, weights = data.one_hot, data.weights_within_classes
    priors = np.average(one_hot, axis=0, weights=weights)
    scores = np.zeros((len(_PENALTIES), *one_hot.shape))
    for train, test in folds:
        train_votes = votes.take(train, axis=1)
        ridge = Ridge(train_votes, relevance(train_votes, data.take(train)), weights[train])
        fits = [ridge.fit(one_hot[train], penalty) for penalty in _PENALTIES]
        # The fits stand side by side, so that one pass over the votes scores them all.
        coefficients, biases = map(np.hstack, zip(*fits, strict=True))
        side_by_side = _scores(votes.take(test, axis=1), coefficients) + biases
        by_penalty = side_by_side.reshape(len(test), len(_PENALTIES), len(data.classes)).swapaxes(0, 1)
        # A fold that is rich in a class leaves its teacher poor in it, which is no fault of the literals.
        scores[:, test] = by_penalty + (priors - np.average(one_hot[train], axis=0, weights=weights[train]))
    return scores


def best_scale(held_out: Floats, one_hot: Floats, weights: Floats, n_independent: float) -> float:
    """Return the factor that gives held-out scores the least log loss, as in temperature scaling."""
    # A set with no mistakes would ask for an infinite factor, so one more example counts as a toss-up.
    smoothing = 1 / (n_independent + 1)
    targets = (one_hot * (1 - smoothing) + smoothing / one_hot.shape[1]) * weights[:, None]

    def loss(logarithm: float) -> float:
        return float(-(targets * log_softmax(np.exp(logarithm) * held_out, axis=1)).sum())

    result = minimize_scalar(loss, bounds=np.log(_SCALE_RANGE), method="bounded", options={"xatol": 0.01})
    return float(np.exp(result.x))


@dataclass(frozen=True)
class Teacher:
    """A linear model over some `rows` of a pool.

    Attributes:
        votes: The votes of those rows on the training set.
        weights: Shape (len(rows), n_classes).
    """

    rows: Ints
    votes: Truths
    weights: Floats
    bias: Floats
    validation: Validation

    def logits(self, votes: Truths) -> Floats:
        """Return calibrated logits (n_examples, n_classes), from the votes of the teacher's own rows."""
        return self.validation.scale * np.asarray(_scores(votes, self.weights) + self.bias)


def _float_pieces(votes: Truths) -> Iterator[tuple[slice, Array]]:
    """Yield the votes in single precision, a few rows at a time."""
    for rows in pieces(len(votes), _VOTES_A_PIECE // max(1, votes.shape[1])):
        yield rows, votes[rows].astype(np.float32)


def _scores(votes: Truths, coefficients: Floats) -> Floats:
    """Return `votes.T @ coefficients`, without a copy of all the votes as floats."""
    scores = np.zeros((coefficients.shape[1], votes.shape[1]))
    for rows, piece in _float_pieces(votes):
        scores += coefficients[rows].T.astype(np.float32) @ piece
    return scores.T


def centred(votes: Truths, shares: Floats, factors: Floats) -> tuple[Array, Array]:
    """Centre each row of votes on its weighted mean, and multiply each example's column by its factor.

    Returns:
        That matrix in single precision, and the means.
    """
    features, means = np.empty(votes.shape, dtype=np.float32), np.empty(len(votes), dtype=np.float32)
    shares, factors = shares.astype(np.float32), factors.astype(np.float32)
    for rows, piece in _float_pieces(votes):
        means[rows] = piece @ shares
        piece -= means[rows, None]
        np.multiply(piece, factors, out=features[rows])
    return features, means


def fit_teacher(
    pool: Pool, n_random: int, allowed: Ints, data: TrainingSet, size: int, rng: np.random.Generator
) -> Teacher:
    """Fit a teacher to `data`, over about `size` of the pool's `allowed` rows.

    The first `n_random` rows of the pool were drawn with no regard to their relevance. Only those are
    cross-validated, since a choice among literals has seen every label.
    """
    validation = validate(pool.votes[allowed[allowed < n_random][:_VALIDATED_LITERALS]], pool.data)
    kept, prior = thin(relevance(pool.votes[allowed], pool.data), size, rng)
    rows = allowed[kept]
    votes = pool.take(rows).vote(data.values)
    weights, bias = Ridge(votes, prior, data.weights_within_classes).fit(data.one_hot, validation.penalty)
    return Teacher(rows, votes, weights, bias, validation)


def with_finer_thresholds(pool: Pool, rng: np.random.Generator) -> Pool:
    """Return the pool with more thresholds on its most relevant measures, for the student to pick from."""
    odds = np.zeros(len(pool.measures))
    np.maximum.at(odds, pool.index, relevance(pool.votes, pool.data))
    return pool.extended(odds**2, int(_FINER_SHARE * len(pool)), rng)


def relevance(votes: Truths, data: TrainingSet) -> Floats:
    """Return each literal's relevance, from 0 to 1, by its squared correlations with the classes.

    It serves as the prior variance of the literal's weight. It levels off once the correlations are beyond
    chance, so the more examples there are, the more the regression decides.
    """
    weights = data.weights_within_classes
    shares = weights / weights.sum()
    factors = np.column_stack([shares, class_contrasts(data.one_hot, shares)]).astype(np.float32)
    squared_correlations = np.empty(len(votes))
    for rows, piece in _float_pieces(votes):
        moments = piece @ factors
        means, covariances = moments[:, 0], moments[:, 1:]
        squares = np.abs(piece, out=piece)  # since every vote is 1, -1 or 0
        variances = squares @ factors[:, 0] - means**2
        squared_correlations[rows] = (covariances**2).sum(axis=1) / np.maximum(variances, 1e-4)
    chi_squared = squared_correlations * len(data) * data.independent_share / len(data.classes)
    return np.asarray((chi_squared / (chi_squared + _CLEAR_CHI_SQUARED)) ** 2 + 1e-12)


def thin(prior: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Keep about `size` rows by importance sampling, and return them with their new prior variances.

    A row whose prior is above some level is always kept. A weaker one is kept with a chance in proportion to
    its prior, and then gets the level as its prior, so that it stands in for those that were dropped.
    """
    if len(prior) <= size:
        return np.arange(len(prior)), prior
    level = prior.sum() / size
    for _ in range(_THINNING_ROUNDS):
        level *= np.minimum(prior / level, 1).sum() / size
    rows = np.flatnonzero(rng.random(len(prior)) * level < prior)
    return rows, np.maximum(prior[rows], level)


class Ridge:
    """Ridge regression on votes, ready for any penalty, at a cost that is linear in the number of examples.

    A penalty is a share of the variance that all the literals together are expected to explain.

    Args:
        votes: Shape (n_literals, n_examples).
        prior: For each literal, the variance that its coefficient is expected to have, up to a factor.
        weights: The weights of the examples.
    """

    def __init__(self, votes: Truths, prior: Floats, weights: Floats) -> None:
        self._shares = weights / weights.sum()
        self._root_weights = np.sqrt(weights / weights.mean())[:, None]
        self._prior_deviations = np.sqrt(prior / prior.max(initial=1e-12))[:, None]
        features, self._means = centred(votes, self._shares, self._root_weights[:, 0])
        features *= self._prior_deviations.astype(np.float32)
        self._features = features
        # The dual system is over the examples, and the primal over the literals. The smaller one is solved.
        self._is_dual = len(weights) <= len(votes)
        self._gram = features.T @ features if self._is_dual else features @ features.T

    def fit(self, one_hot: Floats, penalty: float, rounds: int = _HINGE_ROUNDS) -> tuple[Floats, Floats]:
        """Return the coefficients (n_literals, n_classes) and the bias, under the squared hinge loss.

        That loss is least squares on the classes' indicators, except that a score beyond its 0 or 1 is no
        error. So each round moves the targets out to such scores and solves again, with Nesterov's momentum.
        """
        solve = self._solver(penalty)
        targets = previous_scores = one_hot
        for done in range(rounds):
            _, scores = solve(targets)
            targets = hinged(scores + (scores - previous_scores) * done / (done + 3), one_hot)
            previous_scores = scores
        solution, _ = solve(targets)
        coefficients = (self._features @ solution if self._is_dual else solution) * self._prior_deviations
        return coefficients, self._shares @ targets - self._means @ coefficients

    def _solver(self, penalty: float) -> Callable[[Floats], tuple[Array, Floats]]:
        """Factorise the system, and return a function from targets to its solution and the fitted scores."""
        ridge = (float(self._gram.trace()) or 1.0) * max(penalty / len(self._shares), _ROUNDING)
        system = self._gram.copy()
        np.fill_diagonal(system, system.diagonal() + ridge)
        factor, _ = cho_factor(system.T, overwrite_a=True, check_finite=False)

        def solve(targets: Floats) -> tuple[Array, Floats]:
            mean = self._shares @ targets
            centred_targets = ((targets - mean) * self._root_weights).astype(np.float32)
            moments = centred_targets if self._is_dual else self._features @ centred_targets
            solution = spotrs(factor, moments)[0] if len(factor) else moments  # LAPACK refuses no literals
            fitted = centred_targets - ridge * solution if self._is_dual else (solution.T @ self._features).T
            return solution, mean + fitted / self._root_weights

        return solve


def hinged(scores: Floats, one_hot: Floats) -> Floats:
    """Return the nearest scores that are at least 1 for each example's class, and at most 0 for the rest."""
    return np.where(one_hot > 0, np.maximum(scores, 1), np.minimum(scores, 0))
