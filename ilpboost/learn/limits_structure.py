"""What healthy readings show of a machine: its counters, its modes, and which signals follow others."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.limits_bands import rounded

_FEWEST_COUNTS, _RESETS = 20, 0.02  # rises of a counter, and its falls for each of those
_SPARSE, _MOST_MODES = 0.05, 5  # a share of the range that a hundredth of the readings has to itself
_MOST_TERMS, _TRIED = 3, 3
_GAIN, UNEXPLAINED = 0.85, 0.6  # of the squared error: what a term, and what a whole relation, may leave
_SAME = 0.9  # the correlation at which one relation is another the other way round
_N_FOLDS, _FEWEST_ROWS = 4, 40


def is_counter(values: Floats) -> bool:
    """Whether it only rises, but for a rare reset."""
    steps = np.diff(values)
    n_rises = np.count_nonzero(steps > 0)
    return bool(n_rises >= _FEWEST_COUNTS and np.count_nonzero(steps < 0) <= _RESETS * n_rises)


def resolution(values: Floats) -> float:
    """The least difference between readings. A switch of 0 and 1 is exact."""
    distinct = np.unique(values[~np.isnan(values)])
    return 0.0 if len(distinct) < 2 or distinct.tolist() == [0, 1] else float(np.diff(distinct).min())


def gaps_between_modes(values: Floats) -> list[tuple[float, float]]:
    """Stretches of the range that readings only pass through, each wider than the crowds on its sides."""
    marks = np.nanquantile(values, np.linspace(0.005, 0.995, 100), method="nearest")
    sparse = np.diff(marks) > _SPARSE * (marks[-1] - marks[0])
    turns = np.flatnonzero(np.diff(sparse, prepend=False, append=False)).reshape(-1, 2)
    inner = turns[(turns[:, 0] > 0) & (turns[:, 1] < len(sparse))]  # the others are tails
    spans = np.diff(marks[[0, *inner.ravel(), -1]])
    gaps = marks[inner[spans[1::2] > np.maximum(spans[:-1:2], spans[2::2])]]
    return [(low, high) for low, high in gaps.tolist()] if len(gaps) < _MOST_MODES else []


def relations(sample: Floats, doubts: Floats) -> Iterator[tuple[int, dict[int, float]]]:
    """Each row that follows a few others, with their round coefficients.

    sample: shape (n_signals, n_steps), in order of time. doubts: by how much each row may be off.
    """
    spreads = np.nanstd(sample, axis=1)
    scaled = (sample - np.nanmean(sample, axis=1, keepdims=True)) / spreads[:, None]
    filled, noise = np.nan_to_num(scaled), (doubts / spreads) ** 2 + 1e-6
    products = filled @ filled.T / filled.shape[1] + np.diag(noise)
    rests: dict[int, Floats] = {}
    # Of two that follow each other the later is called the follower, unless it is a switch.
    for target in sorted(range(len(sample)), key=lambda row: (not resolution(sample[row]), -row)):
        terms, weights = _selected(target, scaled, products, noise)
        rest = np.nan_to_num(scaled[target] - weights @ scaled[terms])
        rest /= np.linalg.norm(rest) or 1
        if terms and not any(abs(rest @ rests[term]) > _SAME for term in terms if term in rests):
            rests[target] = rest
            slopes = zip(terms, (weights * spreads[target] / spreads[terms]).tolist(), strict=True)
            yield target, {term: rounded(slope, abs(slope) / 10) for term, slope in slopes}


def _selected(target: int, scaled: Floats, products: Floats, noise: Floats) -> tuple[list[int], Floats]:
    """Forward selection. The products suggest terms, and stretches that are held out judge them."""
    terms, weights, left = list[int](), np.empty(0), 1.0
    for _ in range(_MOST_TERMS):
        known = np.linalg.solve(products[np.ix_(terms, terms)], products[terms])
        shared = products[target] - products[target, terms] @ known
        own = np.diag(products) - (products[terms] * known).sum(axis=0)
        ranked = np.argsort(-(shared**2) / np.maximum(own, 1e-12), kind="stable")
        tried = [
            [*terms, int(each)] for each in ranked[: _TRIED + _MOST_TERMS] if each not in (target, *terms)
        ]
        fits = [(*_fitted(scaled[[*each, target]], noise[each]), each) for each in tried[:_TRIED]]
        best = min(fits, key=lambda fit: fit[0], default=None)
        if best is None or best[0] > _GAIN * left:
            break
        left, weights, terms = best
    return (terms, weights) if left <= UNEXPLAINED else ([], np.empty(0))


def _fitted(rows: Floats, noise: Floats) -> tuple[float, Floats]:
    """The share of the last row's variance that the others leave on stretches held out, and their weights."""
    rows = rows[:, ~np.isnan(rows).any(axis=0)]
    if rows.shape[1] < _FEWEST_ROWS or not rows[-1].var():
        return np.inf, np.empty(0)
    rows = np.vstack([np.ones(rows.shape[1]), rows])
    edges = np.linspace(0, rows.shape[1], _N_FOLDS + 1).astype(int)
    parts = [rows[:, start:stop] @ rows[:, start:stop].T for start, stop in pairwise(edges)]
    parts = [part + part[0, 0] * np.diag([0, *noise, 0]) for part in parts]
    whole = np.sum(parts, axis=0)

    def solved(products: Floats) -> Floats:
        return np.append(np.linalg.solve(products[:-1, :-1], products[:-1, -1]), -1)

    error = sum(solved(whole - part) @ part @ solved(whole - part) for part in parts)
    return float(error / rows.shape[1] / rows[-1].var()), solved(whole)[1:-1]
