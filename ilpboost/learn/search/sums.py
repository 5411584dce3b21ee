"""Linear relations between variables: differences, and short weighted sums.

A sum is proposed if it tells a class from the rest clearly better than any of its terms does alone. The
candidates are the differences of correlated pairs, and for each class a sparse least-squares fit of its
indicator, which is a linear discriminant. Coefficients are rounded to as few digits as do no harm.

The tests run on a `Screen`, a sample of the training set. *Evidence* is the log likelihood, in nats, that the
best threshold gains for a class.
"""

import math
import re
import warnings
from collections.abc import Iterator
from itertools import count, permutations
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.search.forward import forward_selection
from ilpboost.learn.search.measures import Screen
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.logic.signals import Let, Signal

_MOST_TERMS = 4  # a longer sum is hard to read
_MOST_VARIABLES = 256  # those that tell most alone; their correlations are the only cost that is quadratic
_MOST_PAIRS = 32  # the most correlated pairs, whose differences are each screened
_MOST_SUMS = 12  # that are proposed, since each brings as many measures as a variable
_MOST_LIKE_KIND = 10  # differences that are proposed with no look at the labels
_POINTS = 5000  # from which the variables' usual levels and correlations are estimated; more take longer
_RELATED = 0.3  # the correlation from which two variables are taken to move together
_LIKE_SCALES = 3  # variables of one kind have standard deviations within this ratio
_LIKE_LEVELS = 4  # and means within so many of the larger standard deviation
_COEFFICIENT_COST = 2  # nats of evidence for each fitted coefficient, which could fit noise
_ROUNDING_LOSS = 1.03  # the most variance of a sum with short coefficients, beside that with exact ones


class Term(NamedTuple):
    """A variable, by its index in the screen, and its coefficient."""

    column: int
    coefficient: float


Sum = tuple[Term, ...]


def discriminative_sums(screen: Screen) -> list[Signal]:
    """Return each class's best sum and its best sum of two terms, if they clearly beat their own terms."""
    if not screen.vocabulary.derived or len(screen.variables) < 2:
        return []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # from examples with no points
        alone = np.array([_evidence(screen, (Term(column, 1.0),)) for column in range(len(screen.variables))])
        columns = np.argsort(-alone.max(axis=1), kind="stable")[:_MOST_VARIABLES].tolist()
        tried = [*_differences(screen, columns), *_discriminants(screen, columns)]
        candidates = [terms for terms in dict.fromkeys(tried) if len(terms) > 1]
        surplus = np.array([_surplus_evidence(screen, terms, alone) for terms in candidates]).T
    is_pair = np.array([len(terms) == 2 for terms in candidates])
    winners: dict[Sum, float] = {}
    for by_candidate in (*surplus, *np.where(is_pair, surplus, 0)):
        if by_candidate.max() > 0:
            winners[candidates[by_candidate.argmax()]] = by_candidate.max()
    best_first = sorted(winners, key=lambda terms: -winners[terms])
    return _as_signals(best_first[:_MOST_SUMS], screen.variables, screen.vocabulary)


def like_kind_differences(screen: Screen) -> list[Signal]:
    """Return the differences of variables that move together and seem of one kind, like two temperatures."""
    if not screen.vocabulary.derived or not 2 <= len(screen.variables) <= _MOST_VARIABLES:
        return []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        correlations, means, scales = moments(screen.values)
    pairs = []
    for a, b in permutations(range(len(means)), 2):
        is_higher = means[a] > means[b] or (
            means[a] == means[b] and a < b
        )  # so that a - b is mostly positive
        if is_higher and correlations[a, b] > _RELATED:
            smaller, larger = sorted((scales[a], scales[b]))
            if larger < _LIKE_SCALES * smaller and means[a] - means[b] < _LIKE_LEVELS * larger:
                pairs.append((a, b))
    pairs.sort(key=lambda pair: -correlations[pair])
    return [screen.variables[a] - screen.variables[b] for a, b in pairs[:_MOST_LIKE_KIND]]


def _surplus_evidence(screen: Screen, terms: Sum, alone: Floats) -> Floats:
    """Return, for each class, a sum's evidence beyond what it needs to beat its best term.

    `alone` (n_variables, n_classes) is the evidence of each variable by itself.
    """
    n_fitted = sum(abs(term.coefficient) != 1 for term in terms)
    search_cost = (len(terms) - 1) * math.log(len(alone)) + _COEFFICIENT_COST * n_fitted
    best_term = alone[[term.column for term in terms]].max(axis=0)
    return _evidence(screen, terms) - screen.evidence_needed(best_term, search_cost)


def _evidence(screen: Screen, terms: Sum) -> Floats:
    points = sum(coefficient * screen.values[:, column] for column, coefficient in terms)
    return evidence_of(screen, np.asarray(points))


def evidence_of(screen: Screen, points: Floats) -> Floats:
    """Return each class's best evidence among a signal's extremes, range, mean and last quarter's mean.

    `points` holds the signal's values on the screen, and has the shape (n_examples, n_points).
    """
    lowest, highest = np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)
    means = [np.nanmean(part, axis=1) for part in (points, points[:, 3 * points.shape[1] // 4 :])]
    return np.asarray(screen.evidence(np.array([lowest, highest, highest - lowest, *means])).max(axis=0))


def _differences(screen: Screen, columns: list[int]) -> Iterator[Sum]:
    """Yield a - b, and a - k * b with k from least squares, for the pairs that are most correlated."""
    correlations, means, scales = moments(screen.values[:, columns])
    firsts, seconds = np.triu_indices(len(columns), 1)
    for index in np.argsort(-np.abs(correlations[firsts, seconds]), kind="stable")[:_MOST_PAIRS]:
        a, b = sorted((firsts[index], seconds[index]), key=lambda variable: -means[variable])
        yield Term(columns[a], 1.0), Term(columns[b], -1.0)
        if abs(correlations[a, b]) > _RELATED:
            # The variable of the smaller scale comes first, as in flow - 0.05 * speed.
            pair = sorted((a, b), key=lambda variable: scales[variable])
            exact = np.array([1, -correlations[a, b]])
            pair_columns = [columns[variable] for variable in pair]
            yield _with_short_coefficients(
                pair_columns, exact, scales[pair], correlations[np.ix_(pair, pair)]
            )


def moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the variables' correlations, means and scales, from (n_examples, n_variables, n_points)."""
    points = values.transpose(1, 0, 2).reshape(values.shape[1], -1)
    stride = points.shape[1] // _POINTS | 1  # odd, so that it seldom keeps to one position
    standard, means, scales = _standardised(points[:, ::stride])
    return standard @ standard.T / standard.shape[1], means, scales


def _discriminants(screen: Screen, columns: list[int]) -> Iterator[Sum]:
    """Yield least-squares fits of each class's indicator to the examples' means, with ever fewer terms."""
    values = screen.values[:, columns]
    if screen.data.layout.window:  # a window's label is about its end
        values = values[:, :, values.shape[2] // 2 :]
    standard, _, scales = _standardised(np.nanmean(values, axis=2).T)
    gram = standard @ standard.T
    for indicator in screen.data.one_hot.T:
        target = (indicator - indicator.mean()) / (indicator.std() or 1)
        chosen = forward_selection(
            gram, standard @ target[:, None], _MOST_TERMS, min_variance=1e-6 * len(target)
        )
        # The first term to be added may have been the best of a bad lot, so the weakest is dropped in turn.
        while len(chosen) > 1:
            exact = np.linalg.lstsq(standard[chosen].T, target)[0]
            strongest_first = np.argsort(-np.abs(exact), kind="stable")
            chosen, exact = chosen[strongest_first], exact[strongest_first]
            features = standard[chosen]
            within_classes = features - np.outer(features @ target, target) / len(target)
            chosen_columns = [columns[variable] for variable in chosen]
            yield _with_short_coefficients(
                chosen_columns, exact, scales[chosen], within_classes @ within_classes.T
            )
            chosen = chosen[:-1]


def _standardised(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Return rows with a mean of 0 and a variance of 1, their means and their scales.

    Gaps and wild points have no say in those, and become 0.
    """
    low, high = np.nanquantile(points, [0.01, 0.99], axis=1, keepdims=True)
    points = np.where(np.abs(points - (low + high) / 2) <= 3 * (high - low), points, np.nan)
    means, scales = np.nan_to_num([np.nanmean(points, axis=1), np.nanstd(points, axis=1)])
    scales = np.where(scales > 0, scales, 1)
    return np.nan_to_num((points - means[:, None]) / scales[:, None]), means, scales


def _with_short_coefficients(columns: list[int], exact: Floats, scales: Floats, covariance: Floats) -> Sum:
    """Return a sum in the variables' own units, whose first coefficient is 1 and whose others are short.

    They get the fewest significant digits, up to three, at which rounding adds little to the sum's variance.
    `exact` and `covariance` are the coefficients and the covariance of the standardised variables.
    """
    exact = exact / (exact[0] or 1)
    units = scales / scales[0]
    for digits in (1, 2, 3):
        short = np.array([float(f"{value:.{digits}g}") for value in np.clip(exact / units, -1e100, 1e100)])
        error = short * units - exact
        if error @ covariance @ error <= (_ROUNDING_LOSS - 1) * (exact @ covariance @ exact):
            break
    return tuple(term for term in map(Term, columns, short.tolist()) if term.coefficient)


def _as_signals(sums: list[Sum], variables: list[Signal], vocabulary: Vocabulary) -> list[Signal]:
    """Turn the first sum of each set of variables into a signal, with a name unless it is a + b or a - b."""
    by_variables: dict[frozenset[int], Sum] = {}
    for terms in sums:
        by_variables.setdefault(frozenset(term.column for term in terms), terms)
    signals = []
    taken = set(vocabulary.taken)
    for first, *others in by_variables.values():
        signal = variables[first.column]
        for column, coefficient in others:
            part = variables[column] if abs(coefficient) == 1 else abs(coefficient) * variables[column]
            signal = signal + part if coefficient > 0 else signal - part
        if len(others) > 1 or abs(others[0].coefficient) != 1:
            leading, second, *rest = signal.variables
            stem = f"{leading}_mix" if rest else f"{leading}_vs_{second}"
            signal = Let(free_name(stem, taken), signal)
            taken.add(signal.name)
        signals.append(signal)
    return signals


def free_name(stem: str, taken: set[str]) -> str:
    """Return a name for a new signal, such as flow_vs_speed, with a number at its end if it is taken."""
    stem = re.sub(r"[\W_]+", "_", stem).strip("_").lower()  # to need no quotes, if its letters allow
    names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if name not in taken)
