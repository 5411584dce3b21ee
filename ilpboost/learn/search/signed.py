"""Sign-constrained logistic regression: a few literals a class, each with the sign that it has on its own.

A reader expects a rule's weight to point the way that its literal does alone, so no weight may cross 0. The
literals are chosen stepwise, on the log loss of a softmax. Each class in turn gets the literal that would
gain most once its other weights have adjusted, and then has all its weights fitted again within their signs.

A literal's *votes* are its truths on the examples: 1 for true, -1 for false and 0 for unknown.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, softmax

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths
from ilpboost.learn.training import class_contrasts, pieces

_SHORTLIST = 300  # the literals whose gain is worked out in full; more take longer, and seldom win
_VOTES_A_PIECE = 2**19  # votes that are turned into floats at once, which bounds the memory
_BIAS_PENALTY = 1e-9  # next to none, but enough to keep the Hessian invertible
_MOST_ROUNDED = 20  # the leaders whose thresholds are rounded for one choice, at an evaluation each
_FINAL_SWEEPS = 4  # over all the classes, since each class's weights depend on the others'
_MOST_HALVINGS = 12  # of a Newton step that raises the loss, before it is given up


def correlations(votes: Truths, one_hot: Floats, weights: Floats) -> Array:
    """Return each literal's weighted correlation with each class, of shape (n_literals, n_classes)."""
    shares = weights / weights.sum()
    moments, squares = _products(votes, np.vstack([shares, class_contrasts(one_hot, shares).T]), shares[None])
    means, covariances = moments[:, :1], moments[:, 1:]
    return np.asarray(covariances / np.sqrt(np.maximum(squares - means**2, 1e-4)))


def _products(votes: Truths, vote_factors: Floats, square_factors: Floats) -> tuple[Array, Array]:
    """Return `votes @ vote_factors.T` and `votes**2 @ square_factors.T`, in one pass in single precision."""
    by_vote = np.asarray(vote_factors.T, dtype=np.float32)
    by_square = np.asarray(square_factors.T, dtype=np.float32)
    moments = np.empty((len(votes), len(vote_factors)), dtype=np.float32)
    squares = np.empty((len(votes), len(square_factors)), dtype=np.float32)
    for rows in pieces(len(votes), _VOTES_A_PIECE // votes.shape[1]):
        piece = votes[rows].astype(np.float32)
        moments[rows] = piece @ by_vote
        # A vote's square is its absolute value, which is 1 unless it is unknown.
        squares[rows] = by_square.sum(axis=0) if votes[rows].all() else np.abs(piece) @ by_square
    return moments, squares


@dataclass
class SignedCandidates:
    """The literals to choose from, one to a row.

    Attributes:
        votes: Shape (n_literals, n_examples).
        signs: Those of the `correlations`. A literal whose sign for a class is 0 gets no weight for it.
        preferences: For each literal, a factor on its gain, which is lower the harder it is to read.
        families: A number for each literal. Those that share one differ only in their threshold, and a class
            gets at most one of them with each sign.
        round_threshold: Is called with a row that is about to be chosen. It may replace that row's votes and
            signs by those of the literal as it would be printed, and returns whether it did.
    """

    votes: Truths
    signs: Array
    preferences: Floats
    families: Ints
    round_threshold: Callable[[int], bool] = lambda row: False


class Thrift(NamedTuple):
    """What keeps a model short and its weights small.

    Attributes:
        price: The mean log loss that a literal must remove.
        penalty: The L2 penalty on the literals' weights, beside a mean log loss.
        near_repeat: The correlation from which two literals say the same, so that a class gets only one.
    """

    price: float
    penalty: float
    near_repeat: float


class SignedSelection:
    """The state of the search: each class's literals and weights, and the scores that they give.

    Args:
        targets: The probabilities (n_examples, n_classes) to match.
        weights: The weights of the examples.
        fault: With two classes, the one that gets literals. Those of the other would only mirror them.
        n_kept: So many of the first candidates stay in the model, even with a weight of 0.

    Attributes:
        rows: For each class that gets literals, their rows among the candidates, oldest first.
        bias: Shape (n_classes,).
    """

    def __init__(
        self,
        candidates: SignedCandidates,
        targets: Floats,
        weights: Floats,
        thrift: Thrift,
        fault: int,
        n_kept: int = 0,
    ) -> None:
        self._candidates = candidates
        self._targets = targets.T.copy()
        self._shares = weights / weights.sum()
        self._price, self._penalty, self._near_repeat = thrift
        self._n_kept = n_kept
        self.bias = np.log(self._targets @ self._shares)
        self._scores = np.repeat(self.bias[:, None], len(weights), axis=1)
        classes = [fault] if len(self.bias) == 2 else range(len(self.bias))
        self.rows = {target: np.arange(n_kept) for target in classes}
        self._magnitudes = {target: np.zeros(n_kept) for target in classes}  # the weights without their signs

    @property
    def used(self) -> Ints:
        """The sorted rows that any class has."""
        return np.unique(np.concatenate(list(self.rows.values())))

    def weights(self) -> Floats:
        """Fit all the classes once more, and return the signed weights (len(used), n_classes)."""
        for _ in range(_FINAL_SWEEPS if len(self.rows) > 1 else 1):
            for target in self.rows:
                self._fit(target)
        used = self.used
        weights = np.zeros((len(used), len(self.bias)))
        for target, rows in self.rows.items():
            signs = self._candidates.signs[rows, target]
            weights[np.searchsorted(used, rows), target] = self._magnitudes[target] * signs
        return weights

    def grow(self, targets: list[int], has_room: Callable[[int], bool]) -> list[int]:
        """Give each of those classes another literal. Return those that found one worth its price.

        `has_room(row)` tells whether the model, with that candidate added, keeps within its limit on size.
        """
        grown = []
        for target, shortlist in self._shortlists(targets).items():
            self._fit(target, n_steps=1)  # the other classes may have changed
            row = self._best(target, shortlist)
            if row is not None and has_room(row):
                self.rows[target] = np.append(self.rows[target], row)
                self._magnitudes[target] = np.append(self._magnitudes[target], 0)
                self._fit(target)
                grown.append(target)
        return grown

    def drop_oldest(self, target: int) -> None:
        """Drop a class's oldest learned literal, so that its place is filled in the light of the others."""
        if len(self.rows[target]) > self._n_kept:
            self._keep(target, np.arange(len(self.rows[target])) != self._n_kept)
            self._fit(target, n_steps=2)

    def is_perfect(self, target: int) -> bool:
        """Tell whether the class wins in just those examples in which it should."""
        return np.array_equal(self._scores.argmax(axis=0) == target, self._targets.argmax(axis=0) == target)

    def _keep(self, target: int, kept: Bools) -> None:
        self.rows[target] = self.rows[target][kept]
        self._magnitudes[target] = self._magnitudes[target][kept]

    def _signed_votes(self, target: int, rows: Ints) -> Array:
        return np.asarray(self._candidates.votes[rows] * self._candidates.signs[rows, target, None])

    def _features(self, target: int) -> Array:
        """Return the signed votes of the class's literals, and then a row of ones for the bias."""
        features = np.ones((len(self.rows[target]) + 1, len(self._shares)), np.float32)
        features[:-1] = self._signed_votes(target, self.rows[target])
        return features

    def _rival_scores(self, target: int) -> Floats:
        """Return the log-sum-exp of the other classes' scores. The class's lead over it is its log odds."""
        others = np.delete(self._scores, target, axis=0)
        highest = others.max(axis=0)
        return np.asarray(highest + np.log(np.exp(others - highest).sum(axis=0)))

    def _derivatives(self, target: int | list[int], probabilities: Floats) -> tuple[Floats, Floats]:
        """Return each example's weighted residual, which is minus the loss's gradient, and its curvature."""
        residuals = self._shares * (self._targets[target] - probabilities)
        return residuals, self._shares * probabilities * (1 - probabilities)

    def _fit(self, target: int, n_steps: int = 3) -> None:
        """Refit one class by Newton's method, with no magnitude below 0. Drop the literals that reach 0."""
        features = self._features(target).astype(np.float64)
        rivals = self._rival_scores(target)
        coefficients = np.append(self._magnitudes[target], self.bias[target])
        penalties = np.append(np.full(len(coefficients) - 1, self._penalty), _BIAS_PENALTY)

        def loss_of(coefficients: Floats) -> float:
            log_odds = coefficients @ features - rivals
            losses = np.logaddexp(0, log_odds) - self._targets[target] * log_odds
            return float(self._shares @ losses + penalties @ coefficients**2 / 2)

        loss = loss_of(coefficients)
        for _ in range(n_steps):
            residuals, curvatures = self._derivatives(target, expit(coefficients @ features - rivals))
            hessian = (features * curvatures) @ features.T
            linear = features @ residuals + hessian @ coefficients
            step = _nonnegative_minimum(hessian + np.diag(penalties), linear) - coefficients
            for share in 0.5 ** np.arange(_MOST_HALVINGS):
                tried = coefficients + share * step
                tried_loss = loss_of(tried)
                if tried_loss <= loss:
                    coefficients, loss = tried, tried_loss
                    break
        self._magnitudes[target] = coefficients[:-1]
        self.bias[target] = coefficients[-1]
        self._scores[target] = coefficients @ features
        self._keep(target, (coefficients[:-1] > 1e-6) | (self.rows[target] < self._n_kept))

    def _shortlists(self, targets: list[int]) -> dict[int, Ints]:
        """Return each class's most promising rows, from one pass over all the candidates.

        The gain is that of one Newton step on the new weight and the bias, with the other weights fixed.
        """
        candidates = self._candidates
        residuals, curvatures = self._derivatives(targets, softmax(self._scores, axis=0)[targets])
        moments, squares = _products(candidates.votes, np.vstack([residuals, curvatures]), curvatures)
        slopes, with_bias = np.split(moments, 2, axis=1)
        bias_curvatures = curvatures.sum(axis=1) + _BIAS_PENALTY
        # Take out of each slope and each curvature the part that a change of the bias would serve.
        slopes = (slopes - with_bias * residuals.sum(axis=1) / bias_curvatures) * candidates.signs[:, targets]
        hessians = np.maximum(squares - with_bias**2 / bias_curvatures, 0) + self._penalty
        gains = np.maximum(slopes, 0) ** 2 / hessians / 2
        preferred = np.where(slopes > 0, gains * candidates.preferences[:, None], -np.inf)
        return {
            target: np.argsort(-preferred[:, column], kind="stable")[:_SHORTLIST]
            for column, target in enumerate(targets)
        }

    def _best(self, target: int, shortlist: Ints) -> int | None:
        """Return the row of the highest net gain, or None if none gains anything.

        A leader may lose its gain when its threshold is rounded, so this goes on until one stays ahead.
        """
        gains = self._gains(target, shortlist)
        is_rounded = np.zeros(len(shortlist), dtype=bool)
        while True:
            best = gains.argmax()
            if not gains[best] > 0:
                return None
            if is_rounded[best] or not self._candidates.round_threshold(shortlist[best]):
                return int(shortlist[best])
            gains[best] = self._gains(target, shortlist[[best]])[0]
            is_rounded[best] = True
            if is_rounded.sum() == _MOST_ROUNDED:
                gains[~is_rounded] = 0

    def _gains(self, target: int, rows: Ints) -> Floats:
        """Return what each row would take off the loss in one Newton step on all weights, less its price."""
        features, votes = self._features(target), self._signed_votes(target, rows)
        probabilities = expit(self._scores[target] - self._rival_scores(target))
        residuals, curvatures = (part.astype(np.float32) for part in self._derivatives(target, probabilities))
        # Regress each candidate on the class's features. Only what is left of it can lower the loss.
        weighted = features * curvatures
        penalties = np.diag([self._penalty] * (len(features) - 1) + [_BIAS_PENALTY])
        overlaps = np.linalg.solve(weighted @ features.T + penalties, weighted @ votes.T).astype(np.float32)
        unexplained = votes - overlaps.T @ features
        # The present weights give way to the new one by those overlaps, which changes their penalty too.
        penalty_slopes = self._penalty * (self._magnitudes[target] @ overlaps[:-1])
        penalty_hessians = self._penalty * (1 + (overlaps[:-1] ** 2).sum(axis=0))

        slopes = unexplained @ residuals + penalty_slopes
        hessians = unexplained**2 @ curvatures + penalty_hessians
        gains = np.maximum(slopes, 0) ** 2 / hessians / 2
        net_gains = gains * self._candidates.preferences[rows] - self._price
        has_no_sign = self._candidates.signs[rows, target] == 0
        is_repeat = self._repeats(votes, features[:-1]) | self._moves_a_threshold(target, rows)
        return np.where(is_repeat | has_no_sign, 0, net_gains)

    def _moves_a_threshold(self, target: int, rows: Ints) -> Bools:
        """Mark the rows that say what one of the class's rules says already, with another threshold."""
        families, signs = self._candidates.families, self._candidates.signs[:, target]
        chosen = self.rows[target]
        is_alike = (families[rows, None] == families[chosen]) & (signs[rows, None] == signs[chosen])
        return np.asarray(is_alike.any(axis=1))

    def _repeats(self, votes: Array, chosen: Array) -> Array:
        """Mark the rows of `votes` that are nearly the same as some row of `chosen`, or as its opposite."""
        shares = self._shares.astype(np.float32)
        new = votes - (votes @ shares)[:, None]
        old = chosen - (chosen @ shares)[:, None]
        scales = np.sqrt(np.outer(new**2 @ shares, old**2 @ shares))
        return np.asarray((np.abs(new @ (old * shares).T) > self._near_repeat * scales).any(axis=1))


def _nonnegative_minimum(hessian: Floats, linear: Floats) -> Floats:
    """Return the x that minimises `x @ hessian @ x / 2 - linear @ x`, where only the last may be negative."""
    root = np.linalg.cholesky(hessian)
    # The last, which is the bias, is the difference of two parts that are not negative.
    columns = np.hstack([root.T, -root.T[:, -1:]])
    *magnitudes, bias_up, bias_down = nnls(columns, solve_triangular(root, linear, lower=True))[0]
    return np.array([*magnitudes, bias_up - bias_down])
