"""Split search for trees and naive Bayes: where to cut a measure, by Quinlan's information gain.

A *measure* is a numeric feature of a series, and its *reading* is its value for one example. A *cut* is a
threshold on a measure, given as the gap between two readings. The measures of a training set are read once,
into a table that serves all the nodes of all its trees.

Missing points turn a reading into a lower and an upper bound, and leave a literal unknown if its threshold
lies between them. A measure's *ends* are all those bounds, or just its readings if they are all *exact*. The
gain is that among the examples that decide the literal, times their share of all, as in C4.5.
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

_READINGS_A_PIECE = 2**15  # searched at once, so that the working arrays stay in the processor's cache
_LEAST_WHOLE_WEIGHT = 0.05  # a lighter example counts as a fraction of one, and so cannot earn a leaf
_FEW_OF_A_CLASS = 8  # the fewest that thinning keeps, so that a rare class still shows which cuts help it
_TINY = 1e-300  # stands in for 0 in a divisor or a logarithm
_TIE = 1e-9  # merits that differ by less are equal but for the order of a sum
WHOLE = 1 - 1e-6  # one example, less the rounding of sums of fractions


class Cut(NamedTuple):
    """A literal that is true where a measure of the table is at most `low`, and false from `high` on."""

    measure: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class MeasureTable:
    """The readings of some measures on every example of a training set.

    Attributes:
        min_gaps: For each measure, the narrowest gap between readings that may hold a threshold.
        readability: A factor on each measure's merit, so that one that is hard to read must win clearly.
    """

    readings: Bounds
    min_gaps: Floats
    readability: Floats

    def __len__(self) -> int:
        return len(self.min_gaps)

    def part(self, measures: Ints, rows: Ints) -> Bounds:
        """Return the readings (len(measures), len(rows)) of some measures on some examples."""
        cells = measures[:, None] * self.readings.lower.shape[1] + rows
        lower = self.readings.lower.take(cells)
        upper = lower if self.readings.exact else self.readings.upper.take(cells)
        return Bounds(lower, upper)

    def truth(self, cut: Cut, rows: Ints) -> Truths:
        lower, upper = (bound[cut.measure, rows] for bound in self.readings)
        return truths(upper <= cut.low, lower > cut.low)


class CutReader:
    """Reads measures into a `table`, and turns its cuts into literals. Workers are sent only the table."""

    def __init__(self, data: TrainingSet, vocabulary: Vocabulary, measures: Sequence[Measure]) -> None:
        self._data = data
        self._vocabulary = vocabulary
        self._measures = measures
        reader = MeasureReader(data, vocabulary)
        readability = np.array([measure.readability for measure in measures])
        self.table = MeasureTable(reader.read(measures), reader.min_gaps(measures), readability)

    def literal(self, cut: Cut) -> Condition:
        return self._measures[cut.measure].literal(cut.low, cut.high, self._vocabulary)

    def unseen_truth(self, cut: Cut, rows: Ints) -> Truths:
        """Return the truth of a cut's literal for examples that had no say in the cut.

        Their readings may lie inside its gap, where only the literal's rounded threshold can decide.
        """
        truth = self.table.truth(cut, rows)
        ends = np.array([bound[cut.measure, rows] for bound in self.table.readings])
        in_gap = ((ends > cut.low) & (ends < cut.high)).any(axis=0)
        if in_gap.any():
            values, columns = self._data.values[rows[in_gap]], self._data.columns
            truth[in_gap] = truth_table([self.literal(cut)], values, columns, self._vocabulary.regions)[0]
        return truth


class NodeCases(NamedTuple):
    """The examples at a node of a tree. One that could not decide a literal above it is here in part.

    Attributes:
        rows: Their columns in the table, which are their rows in the training set.
        weights: The weight of the part that is here.
        fractions: How much of each example is here, from 0 to 1.
    """

    rows: Ints
    targets: Ints
    weights: Floats
    fractions: Floats

    @classmethod
    def whole(cls, rows: Ints, targets: Ints, weights: Floats) -> "NodeCases":
        """Make the cases of a root from some `rows`, and the targets and weights of the whole set."""
        return cls(rows, targets[rows], weights[rows], np.minimum(weights[rows] / _LEAST_WHOLE_WEIGHT, 1))

    def thinned(self, size: int) -> "NodeCases":
        """Return about `size` evenly spaced cases. Each class keeps a few cases, and all its weight."""
        counts = np.bincount(self.targets)
        picked = []
        for target in np.flatnonzero(counts):
            quota = min(counts[target], max(_FEW_OF_A_CLASS, size * counts[target] // len(self.rows)))
            picked.append(np.flatnonzero(self.targets == target)[np.arange(quota) * counts[target] // quota])
        rows, targets, weights, fractions = (field[np.concatenate(picked)] for field in self)
        scale = np.bincount(self.targets, self.weights)[targets] / np.bincount(targets, weights)[targets]
        return NodeCases(rows, targets, weights * scale, np.minimum(fractions * scale, 1))


class Cuts(NamedTuple):
    """The best cut of each of some measures.

    Attributes:
        gain: The information gain in bits, or -inf if the measure has no cut.
        split_info: The entropy of the literal's three outcomes, by which C4.5's gain ratio divides.
        n_cuts: How many cuts there were to choose from.
        margin: The gap between `low` and `high`, as a share of the range of the readings.
    """

    measure: Ints
    low: Floats
    high: Floats
    gain: Floats
    split_info: Floats
    n_cuts: Ints
    margin: Floats

    def cut(self, index: int) -> Cut:
        return Cut(int(self.measure[index]), float(self.low[index]), float(self.high[index]))

    def best(self, merit: Floats, table: MeasureTable) -> Cut:
        return self.cut(best_of(merit, self.margin, table.readability[self.measure]))


def best_cuts(table: MeasureTable, measures: Ints, cases: NodeCases) -> Cuts:
    """Find each measure's cut of the highest gain, among those that leave a whole example on each side."""
    parts = [
        _best_cuts(table, measures[piece], cases)
        for piece in pieces(len(measures), _READINGS_A_PIECE // len(cases.rows))
    ]
    return Cuts(*map(np.concatenate, zip(*parts, strict=True)))


def best_random_cut(
    table: MeasureTable, cases: NodeCases, count: int, rng: np.random.Generator
) -> Cut | None:
    """Draw `count` random cuts and return that of the highest gain, or None if none divides the cases.

    Each is a random measure, with a threshold between its readings of two random examples, much as in
    extremely randomised trees.
    """
    measures = rng.integers(len(table), size=count)
    parts = [
        _random_cuts(table.part(measures[piece], cases.rows), cases, rng)
        for piece in pieces(count, 8 * _READINGS_A_PIECE // len(cases.rows))
    ]
    thresholds, gains = map(np.concatenate, zip(*parts, strict=True))
    best = np.flatnonzero(_leaders(gains, table.readability[measures]) & (gains > -np.inf))
    measures, thresholds = measures[best], thresholds[best, None]
    # Each leader's threshold widens to the gap between the readings on either side of it.
    ends = table.part(measures, cases.rows).ends()
    low = np.where(ends <= thresholds, ends, -np.inf).max(axis=1)
    high = np.where(ends > thresholds, ends, np.inf).min(axis=1)
    usable = high - low > table.min_gaps[measures]
    if not usable.any():
        return None
    widest = best_of(usable.astype(float), (high - low) / _ranges(ends), table.readability[measures])
    return Cut(int(measures[widest]), float(low[widest]), float(high[widest]))


def _random_cuts(readings: Bounds, cases: NodeCases, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return a random threshold for each measure, and its gain, which is -inf if one side is empty."""
    ends = readings.ends()
    n_measures, n_ends = ends.shape
    first = rng.integers(n_ends, size=n_measures)
    second = (first + rng.integers(1, n_ends, size=n_measures)) % n_ends  # never the same as the first
    pair = ends[np.arange(n_measures), [first, second]]
    if not readings.exact:  # an infinite bound gives way to the other of the pair
        pair = np.nan_to_num(np.where(np.isfinite(pair), pair, pair[::-1]), posinf=0, neginf=0)
    thresholds = pair[0] + (pair[1] - pair[0]) * rng.random(n_measures)

    # One product sums each class's share of the weight and, in the last column, the number of examples.
    class_weights = (cases.targets[:, None] == np.unique(cases.targets)) * cases.weights[:, None]
    amounts = np.column_stack([class_weights / cases.weights.sum(), cases.fractions])
    true = (readings.upper <= thresholds[:, None]) @ amounts
    false = amounts.sum(axis=0) - true if readings.exact else (readings.lower > thresholds[:, None]) @ amounts
    usable = np.minimum(true[:, -1], false[:, -1]) >= WHOLE
    return thresholds, np.where(usable, information_gain(true[:, :-1], false[:, :-1]), -np.inf)


def information_gain(true: Floats, false: Floats) -> Floats:
    """Return each literal's gain, from the shares (n_literals, n_classes) of weight on its two sides."""
    return np.asarray(_split_term(true.sum(axis=1), false.sum(axis=1)) - _split_term(true, false).sum(axis=1))


def best_of(merit: Floats, margin: Floats, readability: Floats) -> int:
    """Return the index of the best cut. Of equals the widest margin wins, being the likeliest to hold."""
    return int(np.where(_leaders(merit, readability), np.round(margin * readability, 9), -1).argmax())


def _leaders(merit: Floats, readability: Floats) -> Bools:
    """Mark the cut of the highest merit times readability, and every cut whose merit equals its own."""
    return np.isclose(merit, merit[(merit * readability).argmax()], rtol=0, atol=_TIE)


def _best_cuts(table: MeasureTable, measures: Ints, cases: NodeCases) -> Cuts:
    """Do the work of `best_cuts` for a few measures: sort the readings, and score the gap after each."""
    readings = table.part(measures, cases.rows)
    ends = readings.ends()
    order = np.argsort(ends, axis=1)
    ends = np.take_along_axis(ends, order, axis=1)
    shares = cases.weights / cases.weights.sum()
    true, false = _sides(shares, order, readings.exact)
    # The gain is the entropy of the two sides less their entropy within each class, which is the same mutual
    # information as the usual form, and can be summed along the ends.
    gains = _class_terms(shares, cases.targets, order, readings.exact) + _split_term(true, false)

    with np.errstate(invalid="ignore"):  # between two infinite bounds
        gaps = np.diff(ends, axis=1, append=ends[:, -1:])
    usable = (gaps > table.min_gaps[measures, None]) & (gaps < np.inf)
    if (
        not readings.exact or cases.fractions.min() < 1
    ):  # otherwise every gap has a whole example on each side
        usable &= np.minimum(*_sides(cases.fractions, order, readings.exact)) >= WHOLE
    gains = np.where(usable, gains, -np.inf)

    rows = np.arange(len(measures))
    best = (gains >= gains.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
    true, false = true[rows, best], false[rows, best]
    return Cuts(
        measure=measures,
        low=ends[rows, best],
        high=ends[rows, np.minimum(best + 1, ends.shape[1] - 1)],
        gain=gains[rows, best],
        split_info=-(_plogp(true) + _plogp(false) + _plogp(1 - true - false)),
        n_cuts=usable.sum(axis=1),
        margin=np.where(usable[rows, best], gaps[rows, best], 0) / np.maximum(_ranges(ends), _TINY),
    )


def _ranges(ends: Floats) -> Floats:
    """Return the range of the finite values in each row."""
    finite = np.isfinite(ends)
    top = ends.max(axis=1, where=finite, initial=-np.inf)
    return np.asarray(np.maximum(top - ends.min(axis=1, where=finite, initial=np.inf), 0))


def _sides(amounts: Floats, order: Array, exact: bool) -> tuple[Floats, Floats]:
    """Sum the examples' `amounts` where the literal is true, and false, as its threshold passes each end.

    `order` (n_measures, n_ends) sorts `Bounds.ends`, and both results have its shape. An example stops being
    false at its lower bound, and is true from its upper one.
    """
    if exact:
        true = np.cumsum(amounts[order], axis=1)
        return true, amounts.sum() - true
    nothing = np.zeros(len(amounts))
    true = np.cumsum(np.concatenate([nothing, amounts])[order], axis=1)
    return true, amounts.sum() - np.cumsum(np.concatenate([amounts, nothing])[order], axis=1)


def _class_terms(shares: Floats, targets: Ints, order: Array, exact: bool) -> Floats:
    """Return minus the sum over the classes of `_split_term`, after each of the sorted ends.

    An end changes only the term of its own class. So the changes are found class by class and then summed
    in the order of the ends, and the cost does not grow with the number of classes.
    """
    totals = np.bincount(targets, shares)
    # numpy sorts small integers by radix, in linear time.
    end_classes = np.tile(targets, 1 if exact else 2).astype(np.min_scalar_type(len(totals)))
    by_class = np.argsort(end_classes[order], axis=1, kind="stable")
    by_class += np.arange(len(order))[:, None] * order.shape[1]  # as indices into the flattened `order`
    true, false = _sides(shares, order.take(by_class), exact)
    # Those sums run across the classes, so `true` holds the earlier classes too, and `false` the later.
    cumulative = np.cumsum(totals)
    earlier, later = cumulative - totals, cumulative[-1] - cumulative
    sorted_classes = np.sort(end_classes)
    terms = _split_term(true - earlier[sorted_classes], false - later[sorted_classes])
    changes = np.empty(order.shape)
    changes.put(by_class, np.diff(terms, axis=1, prepend=0))  # each class's term starts and ends at 0
    return -np.cumsum(changes, axis=1)


def _split_term(true: Floats, false: Floats) -> Floats:
    """Return (true + false) times the entropy of that division, in bits."""
    return _plogp(true + false) - _plogp(true) - _plogp(false)


def _plogp(shares: Floats) -> Floats:
    return np.asarray(shares * np.log2(np.maximum(shares, _TINY)))
