"""Choose the few literals whose weighted sum best matches some target scores.

This is totally corrective boosting with the squared loss, which is forward selection for a ridge regression:
add the literal that most lowers the error once all weights are refitted. Each step adds too many, and then
drops the least useful by backward elimination, which undoes early greed.

The student gets as many literals as the user allows, or as many as are worth reading. That is judged by its
*regret*: the accuracy that it gives away beside the teacher, if the teacher's probabilities are true.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.special import softmax

from ilpboost.arrays import Floats, Ints, Truths
from ilpboost.learn.distil.teacher import centred
from ilpboost.learn.search.forward import forward_selection, least_squares_gains
from ilpboost.progress import OnProgress

Singles = NDArray[np.float32]

PENALTY = 0.03  # L2, beside a mean squared error; more spreads the weight over more literals
# Of a literal that the chosen ones add up to, the penalty leaves a variance of at most twice its own size.
_MIN_VARIANCE = 2.05 * PENALTY
_NEAR_REPEAT = 0.95  # the correlation from which two literals count as one
_SHORTLIST = 300  # the literals in one step's exact search, whose time grows with their square
_LEAST_GAIN = 1e-5  # as a share of the targets' variance; less is rounding error

_STAGES = (0.12, 0.35, 0.7, 1, 1, 1)  # the steps to a fixed size, as shares of it; the last two only swap
SIZES = (5, 10, 20, 30, 50, 70, 100, 140, 200, 280, 400)  # the steps when the size is chosen
_PATIENCE = 3  # the largest size that is tried, beside the best so far
_POLISHES = 2  # further steps at the chosen size, which only swap literals
_PRICE = 2.5e-5  # divided by the teacher's error rate, the regret that a literal must remove
_LEAST_ERROR_RATE = 0.01  # is added to that rate, so that a perfect teacher sets no infinite price


class Selection:
    """A search among literals. A *choice* is an array of their rows, which starts with the first `n_kept`.

    Args:
        votes: The literals' truths as 1, -1 or 0, of shape (n_literals, n_examples).
        targets: Shape (n_examples, n_targets).
        weights: The weights of the examples.
        readability: For each literal, a factor on its gain.
        costs: How many literals each row counts for.
    """

    def __init__(
        self, votes: Truths, targets: Floats, weights: Floats, readability: Floats, costs: Ints, n_kept: int
    ) -> None:
        shares = weights / weights.sum()
        self._root_shares = np.sqrt(shares)
        self._mean = shares @ targets
        # Both are centred and weighted, so that a plain product of two is their covariance.
        self._features, _ = centred(votes, shares, self._root_shares)
        self._targets = (targets - self._mean) * self._root_shares[:, None]
        self._moments = (self._features @ self._targets.astype(np.float32)).astype(np.float64)
        self._variances = np.vecdot(self._features, self._features).astype(np.float64)
        self._min_gain = _LEAST_GAIN * float((self._targets**2).sum())
        self._preferences = readability / costs
        self._costs = costs
        self._kept = np.arange(n_kept)
        self._kept_cost = int(costs[:n_kept].sum())
        self._covariances: dict[int, Singles] = {}  # of each literal that was ever chosen, with all

    def of_size(self, room: int, report: OnProgress) -> Ints:
        """Return the best choice with up to `room` literals more than those that are kept."""
        chosen = self._kept
        for stage, share in enumerate(_STAGES):
            chosen = self._improved(chosen, math.ceil(room * share))
            report((stage + 1) / len(_STAGES))
        return chosen

    def of_best_size(
        self, regret: Callable[[Floats], float], price: float, report: OnProgress
    ) -> tuple[Ints, float]:
        """Return the choice of the least regret plus `price` a literal, and the regret that halving it adds.

        `regret` is given leave-one-out estimates of the targets.
        """
        chosen = self._kept
        regrets = {0: regret(self.held_out(chosen))}
        choices: dict[int, Ints] = {}
        best = SIZES[0]
        for size in SIZES:
            # The regret is noisy, so the search goes well past the best size, unless not even 0 could win.
            if choices and (size > _PATIENCE * best or price * (size - best) >= regrets[best]):
                break
            chosen = choices[size] = self._improved(chosen, size)
            regrets[size] = regret(self.held_out(chosen))
            best = min(choices, key=lambda tried: regrets[tried] + price * tried)
            report(size / SIZES[-1])
        chosen = choices[best]
        for _ in range(_POLISHES):
            before, chosen = chosen, self._improved(chosen, best)
            if np.array_equal(before, chosen):
                break
        half = int(self._costs[chosen].sum() - self._kept_cost) // 2
        if 0 < half < SIZES[0]:  # the regret falls too steeply there to be read off a line
            regrets[half] = regret(self.held_out(self._improved(chosen, half)))
        sizes = sorted(regrets)
        halving_loss = float(np.interp(half, sizes, [regrets[size] for size in sizes])) - regrets[best]
        return chosen, max(0.0, halving_loss)

    def _improved(self, chosen: Ints, room: int) -> Ints:
        """Step forward and then back, to a choice with at most `room` literals beyond the kept ones."""
        size, n_chosen = self._kept_cost + room, len(chosen)
        # Project the chosen literals out of all the others, and shortlist those that would then gain most.
        covariances = self._covariances_with_all(chosen)
        whitening = _whitening(covariances[:, chosen])
        projections = whitening.astype(np.float32) @ covariances
        moments = self._moments - projections.T @ (whitening @ self._moments[chosen]).astype(np.float32)
        variances = self._variances + PENALTY - np.einsum("ij,ij->j", projections, projections)
        preferences = np.where(self._costs <= room, self._preferences, 0)
        preferences[chosen] = 0
        gains = least_squares_gains(moments, variances, preferences, _MIN_VARIANCE)
        n_new = min(int(np.count_nonzero(gains > self._min_gain)), _SHORTLIST + size // 2)
        new = np.argpartition(-gains, n_new - 1)[:n_new]
        new = new[np.lexsort((new, -gains[new]))]

        # Add from the shortlist about a quarter more than there is room for, and no near repeat.
        rows, new_features = np.concatenate([chosen, new]), self._features[new]
        gram = np.block([[covariances[:, rows]], [covariances[:, new].T, new_features @ new_features.T]])
        deviations = np.sqrt(self._variances[rows], dtype=np.float32)
        repeats = np.abs(gram[:, n_chosen:]) > np.outer(_NEAR_REPEAT * deviations, deviations[n_chosen:])
        unexplained = gram[n_chosen:, n_chosen:] - projections[:, new].T @ projections[:, new]
        added = forward_selection(
            _penalised(unexplained),
            moments[new],
            size + size // 4 + 3 - n_chosen,
            min_variance=_MIN_VARIANCE,
            min_gain=self._min_gain,
            preferences=np.where(repeats[:n_chosen].any(axis=0), 0, preferences[new]),
            excludes=repeats[n_chosen:],
        )
        picked = np.append(np.arange(n_chosen), n_chosen + added)
        return self._eliminated(rows[picked], gram[picked][:, picked], size)

    def held_out(self, chosen: Ints) -> Floats:
        """Return leave-one-out estimates of the targets from the chosen literals, by way of the leverages."""
        features = self._features[chosen]
        basis = _whitening(features @ features.T).astype(np.float32) @ features
        leverages = np.einsum("ij,ij->j", basis, basis) + self._root_shares**2
        errors = self._targets - basis.T @ (basis @ self._targets.astype(np.float32))
        estimates = self._targets - errors / np.maximum(1 - leverages, 1e-3)[:, None]
        return np.asarray(self._mean + estimates / np.maximum(self._root_shares, 1e-12)[:, None])

    def _covariances_with_all(self, chosen: Ints) -> Singles:
        """Return the covariances (len(chosen), n_literals). Each row is computed once, and then kept."""
        new = [row for row in chosen.tolist() if row not in self._covariances]
        self._covariances |= zip(new, self._features[new] @ self._features.T, strict=True)
        covariances = [self._covariances[row] for row in chosen.tolist()]
        return np.array(covariances, dtype=np.float32).reshape(len(chosen), len(self._features))

    def _eliminated(self, rows: Ints, gram: Singles, size: int) -> Ints:
        """Drop the literal whose loss raises the error least, until the costs add up to at most `size`.

        `gram` holds the covariances of `rows`. Each drop is a rank-one downdate of its inverse, not a refit.
        """
        whitening = _whitening(gram)
        inverse = whitening.T @ whitening
        coefficients = inverse @ self._moments[rows]
        diagonal = inverse.diagonal().copy()
        preferences, costs = self._preferences[rows], self._costs[rows]
        remains = np.ones(len(rows), dtype=bool)
        downdates = np.zeros_like(inverse)
        n_kept, step = len(self._kept), 0
        while costs[remains].sum() > size:
            droppable = n_kept + np.flatnonzero(remains[n_kept:])
            losses = (coefficients[droppable] ** 2).sum(axis=1) * preferences[droppable] / diagonal[droppable]
            worst = droppable[losses.argmin()]
            norm = math.sqrt(diagonal[worst])
            downdates[step] = (inverse[worst] - downdates[:step, worst] @ downdates[:step]) / norm
            coefficients -= np.outer(downdates[step], coefficients[worst] / norm)
            diagonal -= downdates[step] ** 2
            remains[worst] = False
            step += 1
        return rows[np.flatnonzero(remains)]


def _penalised(covariances: Singles) -> Floats:
    penalised = covariances.astype(np.float64)
    np.fill_diagonal(penalised, penalised.diagonal() + PENALTY)
    return penalised


def _whitening(covariances: Singles) -> Floats:
    """Return the inverse Cholesky factor of the penalised covariances, which makes literals orthonormal."""
    root = cholesky(_penalised(covariances), lower=True, check_finite=False)
    return np.asarray(dtrtri(root, lower=True)[0] if len(root) else root)


def literal_price(held_out: Floats) -> float:
    """Return the regret that a literal must remove, given the teacher's held-out logits.

    The fewer mistakes the teacher expects, the higher the price. That is because synthetic series blend the
    classes, and so show regret even where real ones are easy to tell apart.
    """
    expected_errors = 1 - softmax(held_out, axis=1).max(axis=1)
    predicted = held_out.argmax(axis=1)
    # Each predicted class counts equally.
    error_rate = float(
        np.mean([expected_errors[predicted == target].mean() for target in np.unique(predicted)])
    )
    return _PRICE / (error_rate + _LEAST_ERROR_RATE)


def regret_of(logits: Floats, weights: Floats) -> Callable[[Floats], float]:
    """Return a function from a student's scores to its regret, given the teacher's logits on those series."""
    probabilities = softmax(logits, axis=1)
    losses = (probabilities.max(axis=1, keepdims=True) - probabilities) * (weights / weights.sum())[:, None]
    return lambda scores: float(losses[np.arange(len(losses)), scores.argmax(axis=1)].sum())
