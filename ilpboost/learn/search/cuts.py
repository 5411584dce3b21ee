"""How well "the measure is at most T" separates the classes, by Quinlan's information gain.

The measures of a training set are read once, into a table that serves all the nodes of all its trees.
With gaps, the gain is that among the examples that decide the literal, times their share of all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths, truths
from ilpboost.learn.search.measures import Bounds, Measure, MeasureReader
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import truth_table

_READINGS_A_PIECE = 2**15  # the working arrays stay in the processor's cache
_LEAST_WHOLE_WEIGHT = 0.05
_TINY = 1e-300
_FEW_OF_A_CLASS = 8
WHOLE = 1 - 1e-6  # one example, less the rounding of sums of fractions


class Cut(NamedTuple):
    """A literal that is true where a measure of the table is at most `low`, and false from `high` on."""

    measure: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class MeasureTable:
    """readings: of every training example. floors: the narrowest gap that may hold a threshold.

    plainness: a factor on each measure's merit, so that one that is hard to read must win clearly.
    """

    readings: Bounds
    floors: Floats
    plainness: Floats

    def __len__(self) -> int:
        return len(self.floors)

    def part(self, measures: Ints, rows: Ints) -> Bounds:
        cells = measures[:, None] * self.readings.lower.shape[1] + rows
        lower = self.readings.lower.take(cells)
        upper = lower if self.readings.exact else self.readings.upper.take(cells)
        return Bounds(lower, upper)

    def truth(self, cut: Cut, rows: Ints) -> Truths:
        lower, upper = (bound[cut.measure, rows] for bound in self.readings)
        return truths(upper <= cut.low, lower > cut.low)


class Cutter:
    """Reads some measures into a `table`, and knows what its cuts mean. Only the table is sent to workers."""

    def __init__(self, data: TrainingSet, words: Vocabulary, measures: Sequence[Measure]) -> None:
        self._data, self._words, self._measures = data, words, measures
        reader, plainness = MeasureReader(data, words), np.array([each.plainness for each in measures])
        self.table = MeasureTable(reader.read(measures), reader.floors(measures), plainness)

    def literal(self, cut: Cut) -> Condition:
        return self._measures[cut.measure].literal(cut.low, cut.high, self._words)

    def unseen_truth(self, cut: Cut, rows: Ints) -> Truths:
        """Like `table.truth`, for rows that had no say in a cut, whose readings may lie within its gap."""
        truth = self.table.truth(cut, rows)
        ends = np.array([bound[cut.measure, rows] for bound in self.table.readings])
        if (within := ((ends > cut.low) & (ends < cut.high)).any(axis=0)).any():
            values, columns = self._data.values[rows[within]], self._data.columns
            truth[within] = truth_table([self.literal(cut)], values, columns, self._words.regions)[0]
        return truth


class NodeCases(NamedTuple):
    """The examples at a node. One that could not decide a literal above it is here in part.

    rows: their places in the table. fractions: how much of each is here. weights: of those parts.
    """

    rows: Ints
    targets: Ints
    weights: Floats
    fractions: Floats

    @classmethod
    def whole(cls, rows: Ints, targets: Ints, weights: Floats) -> "NodeCases":
        """Some examples of a training set. One of next to no weight is too little to earn a leaf."""
        return cls(rows, targets[rows], weights[rows], np.minimum(weights[rows] / _LEAST_WHOLE_WEIGHT, 1))

    def thinned(self, size: int) -> "NodeCases":
        """About `size` cases, evenly spaced, and a few at the least of each class, which keeps its weight."""
        counts, picked = np.bincount(self.targets), []
        for target in np.flatnonzero(counts):
            quota = min(counts[target], max(_FEW_OF_A_CLASS, size * counts[target] // len(self.rows)))
            picked.append(np.flatnonzero(self.targets == target)[np.arange(quota) * counts[target] // quota])
        rows, targets, weights, fractions = (each[np.concatenate(picked)] for each in self)
        scale = np.bincount(self.targets, self.weights)[targets] / np.bincount(targets, weights)[targets]
        return NodeCases(rows, targets, weights * scale, np.minimum(fractions * scale, 1))


class Cuts(NamedTuple):
    """The best cut of each measure.

    gain: in bits, and -inf if the measure has no cut.
    split: the entropy of the literal's own three outcomes, by which the gain ratio divides.
    n_cuts: how many cuts there were to choose from.
    clearance: the gap between `low` and `high`, as a share of the range of the readings.
    """

    measure: Ints
    low: Floats
    high: Floats
    gain: Floats
    split: Floats
    n_cuts: Ints
    clearance: Floats

    def cut(self, index: int) -> Cut:
        return Cut(int(self.measure[index]), float(self.low[index]), float(self.high[index]))

    def best(self, merit: Floats, measured: MeasureTable) -> Cut:
        return self.cut(best_of(merit, self.clearance, measured.plainness[self.measure]))


def best_cuts(measured: MeasureTable, measures: Ints, cases: NodeCases) -> Cuts:
    """Tries every threshold that leaves at least one whole example on each side."""
    parts = [
        _best_cuts(measured, measures[piece], cases)
        for piece in pieces(len(measures), _READINGS_A_PIECE // len(cases.rows))
    ]
    return Cuts(*map(np.concatenate, zip(*parts, strict=True)))


def best_random_cut(
    measured: MeasureTable, cases: NodeCases, count: int, rng: np.random.Generator
) -> Cut | None:
    """Of `count` random literals, that of the highest gain.

    Each is a random measure, with a threshold somewhere between its readings of two random examples.
    """
    measures = rng.integers(len(measured), size=count)
    parts = [
        _random_cuts(measured.part(measures[piece], cases.rows), cases, rng)
        for piece in pieces(count, 8 * _READINGS_A_PIECE // len(cases.rows))
    ]
    thresholds, gains = map(np.concatenate, zip(*parts, strict=True))
    best = np.flatnonzero(_leaders(gains, measured.plainness[measures]) & (gains > -np.inf))
    measures, thresholds = measures[best], thresholds[best, None]
    ends = measured.part(measures, cases.rows).ends()
    low = np.where(ends <= thresholds, ends, -np.inf).max(axis=1)
    high = np.where(ends > thresholds, ends, np.inf).min(axis=1)
    usable = high - low > measured.floors[measures]
    if not usable.any():
        return None
    widest = best_of(usable * 1.0, (high - low) / _spans(ends), measured.plainness[measures])
    return Cut(int(measures[widest]), float(low[widest]), float(high[widest]))


def _random_cuts(readings: Bounds, cases: NodeCases, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A threshold for each measure, and its gain."""
    ends = readings.ends()
    each, size = np.arange(len(ends)), ends.shape[1]
    first = rng.integers(size, size=len(ends))
    pair = ends[each, [first, (first + rng.integers(1, size, size=len(ends))) % size]]
    if not readings.exact:  # an infinite bound gives way to the other of the pair
        pair = np.nan_to_num(np.where(np.isfinite(pair), pair, pair[::-1]), posinf=0, neginf=0)
    thresholds = pair[0] + (pair[1] - pair[0]) * rng.random(len(ends))

    amounts = (cases.targets[:, None] == np.unique(cases.targets)) * cases.weights[:, None]
    amounts = np.column_stack([amounts / cases.weights.sum(), cases.fractions])
    true = (readings.upper <= thresholds[:, None]) @ amounts
    false = amounts.sum(axis=0) - true if readings.exact else (readings.lower > thresholds[:, None]) @ amounts
    usable = np.minimum(true[:, -1], false[:, -1]) >= WHOLE
    return thresholds, np.where(usable, gain(true[:, :-1], false[:, :-1]), -np.inf)


def gain(true: Floats, false: Floats) -> Floats:
    """From the shares (n_literals, n_classes) of all the weight for which a literal is true, and false."""
    return np.asarray(_split_term(true.sum(axis=1), false.sum(axis=1)) - _split_term(true, false).sum(axis=1))


def best_of(merit: Floats, clearance: Floats, plainness: Floats) -> int:
    """Few examples make many ties. The widest gap takes them, being the likeliest to hold on new data."""
    return int(np.where(_leaders(merit, plainness), np.round(clearance * plainness, 9), -1).argmax())


def _leaders(merit: Floats, plainness: Floats) -> Bools:
    """The best, with what is hard to read marked down, and all that have the same merit as it."""
    return np.isclose(merit, merit[(merit * plainness).argmax()], rtol=0, atol=1e-9)


def _best_cuts(measured: MeasureTable, measures: Ints, cases: NodeCases) -> Cuts:
    readings = measured.part(measures, cases.rows)
    ends = readings.ends()
    order = np.argsort(ends, axis=1)
    ends = np.take_along_axis(ends, order, axis=1)
    shares = cases.weights / cases.weights.sum()
    true, false = _sides(shares, order, readings.exact)
    gains = _class_terms(shares, cases.targets, order, readings.exact) + _split_term(true, false)

    with np.errstate(invalid="ignore"):  # between two infinite bounds
        gaps = np.diff(ends, axis=1, append=ends[:, -1:])
    usable = (gaps > measured.floors[measures, None]) & (gaps < np.inf)
    if not readings.exact or cases.fractions.min() < 1:
        usable &= np.minimum(*_sides(cases.fractions, order, readings.exact)) >= WHOLE
    gains = np.where(usable, gains, -np.inf)

    each = np.arange(len(ends))
    best = (gains >= gains.max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
    low, high = ends[each, best], ends[each, np.minimum(best + 1, ends.shape[1] - 1)]
    true, false = true[each, best], false[each, best]
    split = -(_plogp(true) + _plogp(false) + _plogp(1 - true - false))
    clearance = np.where(usable[each, best], gaps[each, best], 0) / np.maximum(_spans(ends), _TINY)
    return Cuts(measures, low, high, gains[each, best], split, usable.sum(axis=1), clearance)


def _spans(ends: Floats) -> Floats:
    """For each row, the range of its finite values."""
    finite = np.isfinite(ends)
    top = ends.max(axis=1, where=finite, initial=-np.inf)
    return np.asarray(np.maximum(top - ends.min(axis=1, where=finite, initial=np.inf), 0))


def _sides(amounts: Floats, order: Array, exact: bool) -> tuple[Floats, Floats]:
    """The amounts for which the literal is true and false, as its threshold passes each end in turn.

    An example stops being false at its lower bound, and is true from its upper one.
    """
    if exact:
        true = np.cumsum(amounts[order], axis=1)
        return true, amounts.sum() - true
    nothing = np.zeros(len(amounts))
    true = np.cumsum(np.concatenate([nothing, amounts])[order], axis=1)
    return true, amounts.sum() - np.cumsum(np.concatenate([amounts, nothing])[order], axis=1)


def _class_terms(shares: Floats, targets: Ints, order: Array, exact: bool) -> Floats:
    """Minus the sum over the classes of `_split_term`, after each end.

    An end changes only the term of its own class. So the changes are found class by class and then summed
    in the order of the ends, and the cost does not grow with the number of classes.
    """
    totals = np.bincount(targets, shares)
    classes = np.tile(targets, 1 if exact else 2).astype(np.min_scalar_type(len(totals)))
    by_class = np.argsort(classes[order], axis=1, kind="stable")
    by_class += np.arange(len(order))[:, None] * order.shape[1]
    true, false = _sides(shares, order.take(by_class), exact)
    through, classes = np.cumsum(totals), np.sort(classes)
    terms = _split_term(true - (through - totals)[classes], false - (through[-1] - through)[classes])
    changes = np.empty(order.shape)
    changes.put(by_class, np.diff(terms, axis=1, prepend=0))  # each class's term starts and ends at 0
    return -np.cumsum(changes, axis=1)


def _split_term(true: Floats, false: Floats) -> Floats:
    """(true + false) times the entropy of that division."""
    return _plogp(true + false) - _plogp(true) - _plogp(false)


def _plogp(shares: Floats) -> Floats:
    return np.asarray(shares * np.log2(np.maximum(shares, _TINY)))
