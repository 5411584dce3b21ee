"""Choose the few literals whose weighted sum best matches some target scores.

This is totally corrective boosting with the squared loss: add the literal that most lowers the error once
all weights are refitted. Each step overshoots and then drops the least useful, which undoes early greed.
The student gets as many literals as the user allows, or as many as are worth reading.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.special import softmax

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.learn.distil.teacher import centred
from ilpboost.progress import OnProgress

Singles = NDArray[np.float32]

PENALTY = 0.03  # on the squared weights, beside a mean squared error
NEAR_REPEAT = 0.95  # the correlation from which two literals count as one
_SHORTLIST = 300
_LEAST_GAIN = 1e-5  # as a share of the targets' variance
SIZES = (5, 10, 20, 30, 50, 70, 100, 140, 200, 280, 400)
_PRICE, _LEAST_DOUBT = 2.5e-5, 0.01
_STAGES = (0.12, 0.35, 0.7, 1, 1, 1)  # the size of the model, as a share of the final one
_PATIENCE = 3  # the largest size that is tried, beside the best so far
_POLISHES = 2


class Selection:
    """A search among literals. A choice is an array of their rows, which starts with the first `n_kept`.

    Args:
        votes: shape (n_literals, n_examples).
        targets: shape (n_examples, n_targets).
        weights: of the examples.
        plainness: for each literal, a factor up to 1 on its gain.
        costs: how many literals each row counts for.
    """

    def __init__(
        self, votes: Truths, targets: Floats, weights: Floats, plainness: Floats, costs: Ints, n_kept: int
    ) -> None:
        # Centred and weighted, so that a plain product of two is their covariance.
        shares = weights / weights.sum()
        self._roots, self._mean = np.sqrt(shares), shares @ targets
        self._features, _ = centred(votes, shares, self._roots)
        self._targets = (targets - self._mean) * self._roots[:, None]
        self._moments = (self._features @ self._targets.astype(np.float32)).astype(np.float64)
        self._variances = np.vecdot(self._features, self._features).astype(np.float64)
        self._least = _LEAST_GAIN * float((self._targets**2).sum())
        self._merits, self.costs, self.kept = plainness / costs, costs, np.arange(n_kept)
        self._products: dict[int, Singles] = {}  # of a chosen literal with every other

    def filled(self, room: int, report: OnProgress) -> Ints:
        """The best choice with up to `room` literals more than those that are kept."""
        chosen, given = self.kept, int(self.costs[self.kept].sum())
        for stage, share in enumerate(_STAGES):
            chosen = self._improved(chosen, given + math.ceil(room * share))
            report((stage + 1) / len(_STAGES))
        return chosen

    def worthwhile(
        self, regret: Callable[[Floats], float], price: float, report: OnProgress
    ) -> tuple[Ints, float]:
        """The choice with the least regret plus its literals' price, and what half of it would lose."""
        given, chosen = int(self.costs[self.kept].sum()), self.kept
        regrets, choices, best = {0: regret(self.held_out(chosen))}, dict[int, Ints](), SIZES[0]
        for size in SIZES:
            # The regret is noisy, so the search goes well past the best size before it gives up.
            if choices and (price * (size - best) >= regrets[best] or size > _PATIENCE * best):
                break
            chosen = choices[size] = self._improved(chosen, given + size)
            regrets[size] = regret(self.held_out(chosen))
            best = min(choices, key=lambda each: regrets[each] + price * each)
            report(size / SIZES[-1])
        chosen = choices[best]
        for _ in range(_POLISHES):
            before, chosen = chosen, self._improved(chosen, given + best)
            if np.array_equal(before, chosen):
                break
        half = int(self.costs[chosen].sum() - given) // 2
        if 0 < half < SIZES[0]:  # the regret falls too steeply there to be read off a line
            regrets[half] = regret(self.held_out(self._improved(chosen, given + half)))
        sizes = sorted(regrets)
        loss = float(np.interp(half, sizes, [regrets[size] for size in sizes])) - regrets[best]
        return chosen, max(0.0, loss)

    def _improved(self, chosen: Ints, size: int) -> Ints:
        """A better choice, whose costs add up to at most `size`."""
        # One pass finds the promising literals, and the exact search is among those alone.
        cross = self._cross(chosen)
        inverse = _inverse_root(cross[:, chosen])
        basis = inverse.astype(np.float32) @ cross
        residuals = self._moments - basis.T @ (inverse @ self._moments[chosen]).astype(np.float32)
        left = self._variances + PENALTY - np.einsum("ij,ij->j", basis, basis)
        merits = self._merits * (self.costs <= size - self.costs[self.kept].sum())
        merits[chosen] = 0
        gains = _gains(residuals, left, merits)
        count = min(int(np.count_nonzero(gains > self._least)), _SHORTLIST + size // 2)
        new = np.argpartition(-gains, count - 1)[:count]
        new = new[np.lexsort((new, -gains[new]))]

        shortlist, rows = self._features[new], np.concatenate([chosen, new])
        gram = np.block([[cross[:, rows]], [cross[:, new].T, shortlist @ shortlist.T]])
        scales = np.sqrt(self._variances[rows], dtype=np.float32)
        repeats = np.abs(gram[:, len(chosen) :]) > np.outer(NEAR_REPEAT * scales, scales[len(chosen) :])
        # What the chosen literals leave of the others' covariances.
        rest = gram[len(chosen) :, len(chosen) :] - basis[:, new].T @ basis[:, new]
        merits = np.where(repeats[: len(chosen)].any(axis=0), 0, merits[new])
        room = size + size // 4 + 3 - len(chosen)
        added = _add(_penalised(rest), repeats[len(chosen) :], residuals[new], merits, room, self._least)
        picked = np.append(np.arange(len(chosen)), len(chosen) + added)
        return self._dropped(rows[picked], gram[picked][:, picked], size)

    def held_out(self, chosen: Ints) -> Floats:
        """Each example's targets, as the chosen literals estimate them when fitted without that example."""
        features = self._features[chosen]
        basis = _inverse_root(features @ features.T).astype(np.float32) @ features
        leverages = np.einsum("ij,ij->j", basis, basis) + self._roots**2
        errors = self._targets - basis.T @ (basis @ self._targets.astype(np.float32))
        estimates = self._targets - errors / np.maximum(1 - leverages, 1e-3)[:, None]
        return np.asarray(self._mean + estimates / np.maximum(self._roots, 1e-12)[:, None])

    def _cross(self, chosen: Ints) -> Singles:
        new = [row for row in chosen.tolist() if row not in self._products]
        self._products |= zip(new, self._features[new] @ self._features.T, strict=True)
        products = [self._products[row] for row in chosen.tolist()]
        return np.array(products, dtype=np.float32).reshape(len(chosen), len(self._features))

    def _dropped(self, rows: Ints, gram: Singles, size: int) -> Ints:
        """The rows that remain when the one missed least is dropped, again and again."""
        root = _inverse_root(gram)
        inverse = root.T @ root
        coefficients, diagonal = inverse @ self._moments[rows], inverse.diagonal().copy()
        remains, merits, costs = np.ones(len(rows), dtype=bool), self._merits[rows], self.costs[rows]
        downdates, count = np.zeros_like(inverse), 0
        while costs[remains].sum() > size:
            free = len(self.kept) + np.flatnonzero(remains[len(self.kept) :])
            worst = free[((coefficients[free] ** 2).sum(axis=1) * merits[free] / diagonal[free]).argmin()]
            norm = math.sqrt(diagonal[worst])
            downdates[count] = (inverse[worst] - downdates[:count, worst] @ downdates[:count]) / norm
            coefficients -= np.outer(downdates[count], coefficients[worst] / norm)
            diagonal -= downdates[count] ** 2
            remains[worst], count = False, count + 1
        return rows[np.flatnonzero(remains)]


def _penalised(covariances: Singles) -> Floats:
    penalised = covariances.astype(np.float64)
    np.fill_diagonal(penalised, penalised.diagonal() + PENALTY)
    return penalised


def _inverse_root(covariances: Singles) -> Floats:
    """What turns some literals into an orthonormal basis."""
    root = cholesky(_penalised(covariances), lower=True, check_finite=False)
    return np.asarray(dtrtri(root, lower=True)[0] if len(root) else root)


def _gains(residuals: Floats, left: Floats, merits: Floats) -> Floats:
    # Of a literal that the chosen ones add up to, the penalty leaves at most twice its own size.
    is_new = left > 2.05 * PENALTY
    squares = np.einsum("ij,ij->i", residuals, residuals)
    return np.asarray(squares * (merits * is_new) / np.maximum(left, PENALTY))


def _add(gram: Floats, repeats: Bools, residuals: Floats, merits: Floats, room: int, least: float) -> Ints:
    """Up to `room` rows, picked greedily: a Cholesky factorisation with pivots."""
    picked: list[int] = []
    basis, left = np.empty((max(room, 0), len(gram))), gram.diagonal().copy()
    residuals = np.asfortranarray(residuals)  # numpy is slow along an axis of only a few classes
    for count in range(min(room, len(gram))):
        gains = _gains(residuals, left, merits)
        best = int(gains.argmax())
        if gains[best] <= least:
            break
        norm = math.sqrt(left[best])
        basis[count] = (gram[best] - basis[:count, best] @ basis[:count]) / norm
        residuals -= np.outer(residuals[best] / norm, basis[count]).T
        left -= basis[count] ** 2
        merits[repeats[best]] = 0
        picked.append(best)
    return np.array(picked, dtype=np.int64)


def literal_price(held_out: Floats) -> float:
    """The regret that a literal must remove, which is less the more doubt a teacher's held-out logits show.

    Made-up series blend the classes, so they show regret even where real ones are easy to tell apart.
    """
    doubts, winners = 1 - softmax(held_out, axis=1).max(axis=1), held_out.argmax(axis=1)
    # The share of mistakes that they expect, with each predicted class counting equally.
    doubt = float(np.mean([doubts[winners == each].mean() for each in np.unique(winners)]))
    return _PRICE / (doubt + _LEAST_DOUBT)


def regret_of(logits: Floats, weights: Floats) -> Callable[[Floats], float]:
    """From a student's scores to the accuracy that it gives away, by the teacher's probabilities."""
    probabilities = softmax(logits, axis=1)
    losses = (probabilities.max(axis=1, keepdims=True) - probabilities) * (weights / weights.sum())[:, None]
    return lambda scores: float(losses[np.arange(len(losses)), scores.argmax(axis=1)].sum())
