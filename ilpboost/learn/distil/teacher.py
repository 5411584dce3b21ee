"""The teacher: ridge regression over thousands of literals. It is accurate, and too long to read.

It checks itself on examples that it has not seen, which sets its penalty and its scale. It hands on what
it knows by scoring made-up series near the training set.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor
from scipy.linalg.lapack import spotrs
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ilpboost.arrays import Array, Floats, Ints, Truths
from ilpboost.data.batch import lengths
from ilpboost.learn.distil.pool import Pool
from ilpboost.learn.training import TrainingSet, inner_folds, pieces
from ilpboost.sizes import MAX_MAGNITUDE

_PENALTIES = (0.03, 0.1, 0.3, 1.0)
_ENOUGH_TO_TELL, _LEAST_EVIDENCE = 40, 2  # examples, and nats
_SCALES = (0.1, 100.0)
_CHECKED_LITERALS = 3000
_SHARPER = 0.1  # literals added, beside those that were drawn
_BEYOND_DOUBT = 30  # a chi-squared for each class
_VOTES_A_PIECE = 2**17  # votes that stay in the processor's cache
_ROUNDING = 2e-6  # of a product in single precision, as a share of its trace
_HINGE_ROUNDS = 10
_SHIFT, _STRETCH = 0.035, 0.06  # standard deviations, as shares of the length
_BLEND, _MOST_GAIN = 0.5, 2
_BLOCK_VALUES = 2**21


class Check(NamedTuple):
    """penalty: for `Ridge`. scale: from its estimates of each class's indicator to calibrated logits.

    held_out: such logits for the examples in `tested`, each from a teacher that never saw it.
    at_chance: whether there are enough of those to show that it knows no more than the classes' shares.
    """

    penalty: float
    scale: float
    tested: Ints
    held_out: Floats
    at_chance: bool


def check(votes: Truths, data: TrainingSet) -> Check:
    """Cross-validate a teacher over some literals. No group or overlap of windows spans two folds."""
    one_hot, weights, every = data.one_hot, data.weights_within_classes()[0], np.arange(len(data))
    # A set that is too small to spare an example has only the doubt in `best_scale` to keep it modest.
    folds = inner_folds(data) or [(every, every)]
    scores = np.zeros((len(_PENALTIES), *one_hot.shape))
    priors = np.average(one_hot, axis=0, weights=weights)
    for train, test in folds:
        # A fold that is rich in a class leaves its teacher poor in it, which is no fault of the literals.
        shift = priors - np.average(one_hot[train], axis=0, weights=weights[train])
        seen = votes.take(train, axis=1)
        ridge = Ridge(seen, relevance(seen, data.take(train)), weights[train])
        fits = [ridge.fit(one_hot[train], penalty) for penalty in _PENALTIES]
        coefficients, biases = map(np.hstack, zip(*fits, strict=True))
        unseen = _scores(votes.take(test, axis=1), coefficients) + biases
        scores[:, test] = unseen.reshape(len(test), *scores.shape[::2]).swapaxes(0, 1) + shift
    tested = np.unique(np.concatenate([test for _, test in folds]))
    scores, one_hot, weights = scores[:, tested], one_hot[tested], weights[tested]
    best = int((((scores - hinged(scores, one_hot)) ** 2).sum(axis=2) @ weights).argmin())
    scale = best_scale(scores[best], one_hot, weights, data.independent_share * len(tested))
    logits, shares = scale * scores[best], np.average(one_hot, axis=0, weights=weights)
    gains = (log_softmax(logits, axis=1) - np.log(np.maximum(shares, 1e-12))) * one_hot
    at_chance = len(tested) >= _ENOUGH_TO_TELL and weights @ gains.sum(axis=1) < _LEAST_EVIDENCE
    return Check(_PENALTIES[best], scale, tested, logits, bool(at_chance))


def best_scale(held_out: Floats, one_hot: Floats, weights: Floats, n_independent: float) -> float:
    """The factor that gives held-out scores the least log loss."""
    # A set with no mistakes would ask for an infinite factor, so one more example counts as a toss-up.
    doubt = 1 / (n_independent + 1)
    targets = (one_hot * (1 - doubt) + doubt / one_hot.shape[1]) * weights[:, None]

    def loss(logarithm: float) -> float:
        return float(-(targets * log_softmax(np.exp(logarithm) * held_out, axis=1)).sum())

    found = minimize_scalar(loss, bounds=np.log(_SCALES), method="bounded", options={"xatol": 0.01})
    return float(np.exp(found.x))


@dataclass(frozen=True)
class Teacher:
    """A linear model over some rows of a pool.

    votes: those rows' on the training set.
    """

    rows: Ints
    votes: Truths
    weights: Floats
    bias: Floats
    check: Check

    def logits(self, votes: Truths) -> Floats:
        """Calibrated, from the votes of its own rows."""
        return self.check.scale * np.asarray(_scores(votes, self.weights) + self.bias)


def _singles(votes: Truths) -> Iterator[tuple[slice, Array]]:
    """The votes as floats, a few rows at a time."""
    for rows in pieces(len(votes), _VOTES_A_PIECE // max(1, votes.shape[1])):
        yield rows, votes[rows].astype(np.float32)


def _scores(votes: Truths, coefficients: Floats) -> Floats:
    scores = np.zeros((coefficients.shape[1], votes.shape[1]))
    for rows, piece in _singles(votes):
        scores += coefficients[rows].T.astype(np.float32) @ piece
    return scores.T


def centred(votes: Truths, shares: Floats, factors: Floats) -> tuple[Array, Array]:
    """The votes less their weighted means and times each example's factor, as singles, and those means."""
    features, means = np.empty(votes.shape, dtype=np.float32), np.empty(len(votes), dtype=np.float32)
    shares, factors = shares.astype(np.float32), factors.astype(np.float32)
    for rows, piece in _singles(votes):
        means[rows] = piece @ shares
        piece -= means[rows, None]
        np.multiply(piece, factors, out=features[rows])
    return features, means


def teach(
    pool: Pool, n_random: int, allowed: Ints, data: TrainingSet, size: int, rng: np.random.Generator
) -> Teacher:
    """Fit about `size` of the allowed literals to `data`. One that follows the classes is penalised less.

    n_random: how many of the pool's first literals were drawn without regard to their relevance.
    """
    # The check takes literals as they came, since a choice between them would have seen every label.
    checked = check(pool.votes[allowed[allowed < n_random][:_CHECKED_LITERALS]], pool.data)
    kept, prior = thin(relevance(pool.votes[allowed], pool.data), size, rng)
    votes = pool.take(allowed[kept]).vote(data.values)
    fitted = Ridge(votes, prior, data.weights_within_classes()[0]).fit(data.one_hot, checked.penalty)
    return Teacher(allowed[kept], votes, *fitted, checked)


def sharpened(pool: Pool, rng: np.random.Generator) -> Pool:
    """With more thresholds for the measures that follow the classes best, for a short model to pick from."""
    odds = np.zeros(len(pool.measures))
    np.maximum.at(odds, pool.index, relevance(pool.votes, pool.data))
    return pool.extended(odds**2, int(_SHARPER * len(pool)), rng)


def relevance(votes: Truths, data: TrainingSet) -> Floats:
    """From 0 to 1, by each literal's squared correlations with the classes.

    It levels off once they are beyond chance, so the more examples there are, the more the ridge decides.
    """
    weights, one_hot = data.weights_within_classes()[0], data.one_hot
    shares = weights / weights.sum()
    priors = shares @ one_hot
    contrasts = (one_hot - priors) * shares[:, None] / np.sqrt(np.maximum(priors * (1 - priors), 1e-12))
    factors = np.column_stack([shares, contrasts]).astype(np.float32)
    explained = np.empty(len(votes))
    for rows, piece in _singles(votes):
        moments = piece @ factors
        variances = np.abs(piece, out=piece) @ factors[:, 0] - moments[:, 0] ** 2
        explained[rows] = (moments[:, 1:] ** 2).sum(axis=1) / np.maximum(variances, 1e-4)
    surprise = explained * len(data) * data.independent_share / len(data.classes)
    return np.asarray((surprise / (surprise + _BEYOND_DOUBT)) ** 2 + 1e-12)


def thin(prior: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About `size` rows and their new priors: the strong ones, and a sample that stands in for the weak."""
    if len(prior) <= size:
        return np.arange(len(prior)), prior
    level = prior.sum() / size
    for _ in range(20):
        level *= np.minimum(prior / level, 1).sum() / size
    rows = np.flatnonzero(rng.random(len(prior)) * level < prior)
    return rows, np.maximum(prior[rows], level)


class Ridge:
    """Ridge regression on votes, ready for any penalty, at a cost that is linear in the number of examples.

    Args:
        votes: shape (n_literals, n_examples).
        prior: for each literal, the variance that its coefficient is expected to have, up to a factor.
        weights: of the examples.

    A penalty is a share of the variance that all the literals together are expected to explain.
    A fit is the coefficients (n_literals, n_targets) and the bias.
    """

    def __init__(self, votes: Truths, prior: Floats, weights: Floats) -> None:
        self._shares, self._roots = weights / weights.sum(), np.sqrt(weights / weights.mean())[:, None]
        self._spread = np.sqrt(prior / prior.max(initial=1e-12))[:, None]
        features, self._means = centred(votes, self._shares, self._roots[:, 0])
        features *= self._spread.astype(np.float32)
        self._features = features
        # The system is over the examples or over the literals, whichever are fewer. Both have one solution.
        self._by_example = len(weights) <= len(votes)
        self._gram = features.T @ features if self._by_example else features @ features.T

    def fit(self, one_hot: Floats, penalty: float, rounds: int = _HINGE_ROUNDS) -> tuple[Floats, Floats]:
        """Least squares on the classes' indicators, except that a score over 1 or under 0 may be no error.

        That is the squared hinge loss. Each round moves the targets out to such scores, with momentum.
        """
        solve, targets, before = self._solver(penalty), one_hot, one_hot
        for done in range(rounds):
            scores = solve(targets)[1]
            targets, before = hinged(scores + (scores - before) * done / (done + 3), one_hot), scores
        solution = solve(targets)[0]
        coefficients = (self._features @ solution if self._by_example else solution) * self._spread
        return coefficients, self._shares @ targets - self._means @ coefficients

    def _solver(self, penalty: float) -> Callable[[Floats], tuple[Array, Floats]]:
        """From targets to the solution of the system, and the scores that it gives the examples."""
        added = (float(self._gram.trace()) or 1.0) * max(penalty / len(self._shares), _ROUNDING)
        system = self._gram.copy()
        np.fill_diagonal(system, system.diagonal() + added)
        factor, _ = cho_factor(system.T, overwrite_a=True, check_finite=False)

        def solve(targets: Floats) -> tuple[Array, Floats]:
            mean = self._shares @ targets
            wanted = ((targets - mean) * self._roots).astype(np.float32)
            moments = wanted if self._by_example else self._features @ wanted
            solution = spotrs(factor, moments)[0] if len(factor) else moments  # LAPACK refuses no literals
            fitted = wanted - added * solution if self._by_example else (solution.T @ self._features).T
            return solution, mean + fitted / self._roots

        return solve


def hinged(scores: Floats, one_hot: Floats) -> Floats:
    """The nearest scores that are at least 1 for each example's class, and at most 0 for the others."""
    return np.where(one_hot > 0, np.maximum(scores, 1), np.minimum(scores, 0))


def blends(
    data: TrainingSet, n_points: int, count: int, rng: np.random.Generator
) -> Callable[[], Iterator[Floats]]:
    """Training series up to `n_points`, half of them warped, each blended with another.

    Each call of the result gives the same blocks of them. Only one is kept, since all might not fit.
    """
    totals, values = np.cumsum(data.weights), data.values[:, :, :n_points]
    parents = np.searchsorted(totals, (rng.permutation(count) + 0.5) / count * totals[-1])
    partners = rng.permutation(parents)
    shifts, stretches = rng.standard_normal((2, count)) * (rng.random(count) < 0.5) * [[_SHIFT], [_STRETCH]]
    amounts = rng.uniform(0, _BLEND, count)
    states = np.array([name in data.layout.states for name in data.variables])

    @lru_cache(maxsize=1)
    def block(start: int, stop: int) -> Floats:
        rows = slice(start, stop)
        series = warped(values[parents[rows]], shifts[rows], stretches[rows])
        if not states.all():  # there is no part way between two words
            others = values[partners[rows]][:, ~states]
            series[:, ~states] = blended(series[:, ~states], others, amounts[rows])
        return series

    return lambda: (block(rows.start, rows.stop) for rows in pieces(count, _BLOCK_VALUES // values[0].size))


def warped(series: Floats, shifts: Floats, stretches: Floats) -> Floats:
    """Each series read from further on, by a share of its length, and at a faster pace about its middle."""
    times, ends = np.arange(series.shape[2]), lengths(series)[:, None]
    moved = times + shifts[:, None] * ends + stretches[:, None] * (times - ends / 2)
    # To the nearest point, since interpolation would smooth the noise that some literals measure.
    sources = np.where(times < ends, np.clip(np.rint(moved), 0, ends - 1), times).astype(np.int64)
    return np.take_along_axis(series, sources[:, None, :], axis=2)


def blended(series: Floats, partners: Floats, amounts: Floats) -> Floats:
    """Each series moved part of the way to its partner, and its spread part of the way to the partner's."""
    change = (partners - series) * amounts[:, None, None]
    mixed = series + np.where(np.isnan(change), 0, change)
    # An average is flatter than either series. One factor for all variables keeps their linear relations.
    (_, own), (_, other), (levels, spreads) = map(_moments, (series, partners, mixed))
    wanted = own + (other - own) * amounts[:, None]
    ratios = np.divide(wanted, spreads, out=np.ones_like(wanted), where=spreads > 0).clip(1, _MOST_GAIN)
    mixed += (mixed - levels[:, :, None]) * (ratios.mean(axis=1) - 1)[:, None, None]
    return np.asarray(mixed.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))


def _moments(series: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each variable's present points, or 0."""
    present = ~np.isnan(series)
    counts = np.maximum(1, present.sum(axis=2))
    means = np.where(present, series, 0).sum(axis=2) / counts
    deviations = np.where(present, series - means[:, :, None], 0)
    return means, np.sqrt(np.einsum("evp,evp->ev", deviations, deviations) / counts)
