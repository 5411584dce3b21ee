"""Choose a few literals for each class, each with the sign that it has on its own.

This is forward selection on the log loss of a softmax. Each class in turn gets the literal that would gain
most once its other weights have adjusted, and then has all its weights fitted again within their signs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, softmax

from ilpboost.arrays import Array, Floats, Ints, Truths
from ilpboost.learn.training import pieces

_SHORTLIST = 300
_NEAR_REPEAT = 0.9  # the correlation from which two literals say the same
_VOTES_A_PIECE = 2**19
_FREE = 1e-9  # the penalty on the bias
_MOST_SETTLED = 20  # for one choice


def own_signs(votes: Truths, one_hot: Floats, weights: Floats, least: float) -> Array:
    """Shape (n_literals, n_classes): the sign of each correlation, or 0 where its size is under `least`."""
    shares = weights / weights.sum()
    priors = shares @ one_hot
    contrasts = (one_hot - priors) * shares[:, None] / np.sqrt(np.maximum(priors * (1 - priors), 1e-12))
    moments, squares = _products(votes, np.vstack([shares, contrasts.T]), shares[None])
    correlations = moments[:, 1:] / np.sqrt(np.maximum(squares - moments[:, :1] ** 2, 1e-4))
    return np.asarray(np.sign(correlations) * (np.abs(correlations) > least), dtype=np.float32)


def _products(votes: Truths, by_vote: Floats, by_square: Floats) -> tuple[Array, Array]:
    """Those of the votes with some rows of factors, and those of their squares with some others."""
    factors = [np.asarray(each.T, dtype=np.float32) for each in (by_vote, by_square)]
    found = [np.empty((len(votes), each.shape[1]), dtype=np.float32) for each in factors]
    for rows in pieces(len(votes), _VOTES_A_PIECE // votes.shape[1]):
        piece = votes[rows].astype(np.float32)
        found[0][rows] = piece @ factors[0]
        found[1][rows] = factors[1].sum(axis=0) if votes[rows].all() else np.abs(piece) @ factors[1]
    return found[0], found[1]


@dataclass
class Offer:
    """Literals to choose from. `settle` may change a row of each array, and says whether it did.

    votes: shape (n_literals, n_examples).
    signs: from `own_signs`. A literal with no sign for a class cannot speak of it.
    merits: for each literal, a factor up to 1 on its gain.
    prices: what is then taken off that gain.
    """

    votes: Truths
    signs: Array
    merits: Floats
    prices: Floats
    settle: Callable[[int], bool] = lambda row: False


class SignedSelection:
    """With two classes, only the `fault` gets literals, since those of the other would mirror them.

    Args:
        targets: The probabilities (n_examples, n_classes) to match.
        penalty: On the squared weights, beside a mean log loss.
        folds: The fold of each example. If given, a literal is weighed without each fold, and judged on it.
        n_kept: The first rows of the offer stay, even if idle.

    Attributes:
        rows: For each class that gets literals, those of the offer.
    """

    def __init__(
        self,
        offer: Offer,
        targets: Floats,
        weights: Floats,
        penalty: float,
        fault: int,
        folds: Ints | None = None,
        n_kept: int = 0,
    ) -> None:
        self.offer, self._targets, self._shares = offer, targets.T.copy(), weights / weights.sum()
        self._penalty, self._n_kept = penalty, n_kept
        self._folds = None if folds is None else np.eye(folds.max() + 1, dtype=np.float32)[folds]
        self.bias = np.log(self._targets @ self._shares)
        self._scores = np.repeat(self.bias[:, None], len(weights), axis=1)
        classes = [fault] if len(self.bias) == 2 else range(len(self.bias))
        self.rows = {each: np.arange(n_kept) for each in classes}
        self._sizes = {each: np.zeros(n_kept) for each in classes}  # the weights without their signs

    @property
    def used(self) -> Ints:
        return np.unique(np.concatenate(list(self.rows.values())))

    def weights(self) -> Floats:
        """Shape (n_used, n_classes), fitted together."""
        for _ in range(4 if len(self.rows) > 1 else 1):
            for target in self.rows:
                self._fit(target)
        found = np.zeros((len(used := self.used), len(self.bias)))
        for target, rows in self.rows.items():
            found[np.searchsorted(used, rows), target] = self._sizes[target] * self.offer.signs[rows, target]
        return found

    def grow(self, targets: list[int], has_room: Callable[[int], bool]) -> list[int]:
        """Give each of those classes another literal. Those that found one worth its price are returned."""
        grown = []
        for target, shortlist in self._shortlists(targets).items():
            self._fit(target, 1)
            if (row := self._best(target, shortlist)) is not None and has_room(row):
                self.rows[target] = np.append(self.rows[target], row)
                self._sizes[target] = np.append(self._sizes[target], 0)
                self._fit(target)
                grown.append(target)
        return grown

    def drop_oldest(self, target: int) -> None:
        """So that the next literal is chosen in the light of all the others, which undoes early greed."""
        if len(self.rows[target]) > self._n_kept:
            self._keep(target, np.arange(len(self.rows[target])) != self._n_kept)
            self._fit(target, 2)

    def is_perfect(self, target: int) -> bool:
        """Whether the class wins in just those examples in which it should."""
        return np.array_equal(self._scores.argmax(axis=0) == target, self._targets.argmax(axis=0) == target)

    def _keep(self, target: int, kept: Array) -> None:
        self.rows[target], self._sizes[target] = self.rows[target][kept], self._sizes[target][kept]

    def _features(self, target: int) -> Array:
        """The class's votes with their signs, and then a row for the bias."""
        rows = self.rows[target]
        features = np.ones((len(self.rows[target]) + 1, len(self._shares)), np.float32)
        features[:-1] = self.offer.votes[rows] * self.offer.signs[rows, target, None]
        return features

    def _rivals(self, target: int) -> Floats:
        """The score that would give the class a probability of a half."""
        others = np.delete(self._scores, target, axis=0)
        highest = others.max(axis=0)
        return np.asarray(highest + np.log(np.exp(others - highest).sum(axis=0)))

    def _slopes(self, target: int | list[int], chances: Floats) -> tuple[Floats, Floats]:
        """Each example's pull on the class's score, and the curvature of its loss."""
        return self._shares * (self._targets[target] - chances), self._shares * chances * (1 - chances)

    def _fit(self, target: int, n_steps: int = 3) -> None:
        """Newton's method, in which no weight may go below 0. A literal that gets there is dropped."""
        features, rivals = self._features(target).astype(np.float64), self._rivals(target)
        sizes = np.append(self._sizes[target], self.bias[target])
        penalties = np.append(np.full(len(sizes) - 1, self._penalty), _FREE)

        def loss(sizes: Floats) -> float:
            leads = sizes @ features - rivals
            losses = np.logaddexp(0, leads) - self._targets[target] * leads
            return float(self._shares @ losses + penalties @ sizes**2 / 2)

        least = loss(sizes)
        for _ in range(n_steps):
            pulls, curvatures = self._slopes(target, expit(sizes @ features - rivals))
            gram = (features * curvatures) @ features.T
            root = np.linalg.cholesky(gram + np.diag(penalties))
            wanted = solve_triangular(root, features @ pulls + gram @ sizes, lower=True)
            *positive, down = nnls(np.hstack([root.T, -root.T[:, -1:]]), wanted)[0]  # the bias has no sign
            step = np.array([*positive[:-1], positive[-1] - down]) - sizes
            for share in 0.5 ** np.arange(12):
                if (reached := loss(sizes + share * step)) <= least:
                    sizes, least = sizes + share * step, reached
                    break
        self._sizes[target], self.bias[target], self._scores[target] = sizes[:-1], sizes[-1], sizes @ features
        self._keep(target, (sizes[:-1] > 1e-6) | (self.rows[target] < self._n_kept))

    def _shortlists(self, targets: list[int]) -> dict[int, Ints]:
        """One pass finds the promising literals of all the classes, as if their other weights stood still."""
        offer, (pulls, curvatures) = self.offer, self._slopes(targets, softmax(self._scores, axis=0)[targets])
        moments, squares = _products(offer.votes, np.vstack([pulls, curvatures]), curvatures)
        (slopes, means), totals = np.split(moments, 2, axis=1), curvatures.sum(axis=1) + _FREE
        slopes = (slopes - means * pulls.sum(axis=1) / totals) * offer.signs[:, targets]
        gains = np.maximum(slopes, 0) ** 2 / (np.maximum(squares - means**2 / totals, 0) + self._penalty) / 2
        gains = np.where(slopes > 0, gains * offer.merits[:, None] - offer.prices[:, None], -np.inf)
        return {
            each: np.argsort(-own, kind="stable")[:_SHORTLIST]
            for each, own in zip(targets, gains.T, strict=True)
        }

    def _best(self, target: int, shortlist: Ints) -> int | None:
        gains, settled = self._gains(target, shortlist), np.zeros(len(shortlist), dtype=bool)
        while gains[best := gains.argmax()] > 0 and not settled[best] and self.offer.settle(shortlist[best]):
            gains[best], settled[best] = self._gains(target, shortlist[[best]])[0], True
            if settled.sum() == _MOST_SETTLED:
                gains[~settled] = 0
        return int(shortlist[best]) if gains[best] > 0 else None

    def _gains(self, target: int, rows: Ints) -> Floats:
        """What each literal would take off the loss, less its price."""
        offer, features = self.offer, self._features(target)
        chances = expit(self._scores[target] - self._rivals(target))
        pulls, curvatures = (each.astype(np.float32) for each in self._slopes(target, chances))
        votes = offer.votes[rows] * offer.signs[rows, target, None]
        weighted, penalties = features * curvatures, np.diag([self._penalty] * (len(features) - 1) + [_FREE])
        # What a literal says beyond the others. Their weights give way to it, which changes their penalty.
        shared = np.linalg.solve(weighted @ features.T + penalties, weighted @ votes.T).astype(np.float32)
        news = votes - shared.T @ features
        relief = self._penalty * (self._sizes[target] @ shared[:-1])
        stiffness = self._penalty * (1 + (shared[:-1] ** 2).sum(axis=0))
        folds = np.ones((len(pulls), 1), dtype=np.float32) if self._folds is None else self._folds
        slopes = news @ (folds * pulls[:, None]) + np.outer(relief, self._shares @ folds)
        bends = news**2 @ (folds * curvatures[:, None]) + np.outer(stiffness, self._shares @ folds)
        left_out = folds.shape[1] > 1
        slope, bend = (each.sum(axis=1, keepdims=True) - left_out * each for each in (slopes, bends))
        sizes = np.maximum(slope, 0) / bend
        gains = (sizes * slopes - sizes**2 * bends / 2).sum(axis=1) * offer.merits[rows] - offer.prices[rows]
        return np.where(self._repeats(votes, features[:-1]) | (offer.signs[rows, target] == 0), 0, gains)

    def _repeats(self, votes: Array, chosen: Array) -> Array:
        shares = self._shares.astype(np.float32)
        new, old = (each - (each @ shares)[:, None] for each in (votes, chosen))
        scales = np.sqrt(np.outer(new**2 @ shares, old**2 @ shares))
        return np.asarray((np.abs(new @ (old * shares).T) > _NEAR_REPEAT * scales).any(axis=1))
