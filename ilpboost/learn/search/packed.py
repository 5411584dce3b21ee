"""A quick search for the one literal that best tells some positive examples from some negative ones.

A literal is a threshold on a *measure*, a numeric feature whose value for one example is its *reading*.
Missing points turn a reading into a lower and an upper bound, between which the literal is unknown.

The truths of each measure at a coarse grid of thresholds are packed 64 examples to a machine word, so that
counting bits scores them all. Only the best few measures then get an exact search for their threshold.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats
from ilpboost.learn.search.measures import Bounds, Measure, MeasureReader
from ilpboost.learn.search.plain import without_not
from ilpboost.learn.search.resolution import Resolutions, quantiles, usual_gaps
from ilpboost.learn.search.rounding import neighbours, round_gap, short_decimal
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition

Bits = Array  # a set of examples, with a bit for each in the order of a `Packing`
Merit = Callable[[Any, Any], Any]  # from the positive and the negative weight that is covered, to a score

_BY_RANK = 11  # the grid's thresholds at equal shares of the readings, which follow their bulk
_BY_VALUE = 13  # its thresholds at equal distances, which find wide gaps; time grows with the sum of both
_FINALISTS = 3  # the measures that get an exact search, each at the cost of a sort
_BREADTH_WEIGHT = 1.5  # of a measure's mean merit over the grid, beside its best, when examples are few
_MOST_CAUTION = 1.1  # beyond this, the mean merit would drown the best one
_MOST_SMOOTHING = 2 / 3  # at which a threshold and its two neighbours on the grid count equally
_ROUNDING_SLACK = 0.004  # the share of its merit that a threshold may give up to be round
_WEIGHT_STEPS = 3  # weights share a word if they round to the same of so many steps a doubling


class Packing:
    """Gives each example a bit. Those that share a word have one class, and much the same weight.

    Attributes:
        places: The index of each example's bit.
        weights: The mean weight of the examples in each word, where that of all the examples is 1.
    """

    def __init__(self, data: TrainingSet) -> None:
        keys = np.column_stack([data.targets, np.round(_WEIGHT_STEPS * np.log2(data.weights))])
        _, groups, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        spare_bits = -sizes % 64  # at the end of each group's last word
        spare_before = np.cumsum(spare_bits) - spare_bits
        self.places = np.argsort(np.argsort(groups, kind="stable")) + spare_before[groups]
        words = self.places // 64
        self.weights = np.bincount(words, data.weights / data.weights.mean()) / np.bincount(words)

    def pack(self, marks: Bools) -> Bits:
        """Turn masks (..., n_examples) into bits (..., n_words)."""
        padded = np.zeros((*marks.shape[:-1], 64 * len(self.weights)), dtype=bool)
        padded[..., self.places] = marks
        return np.packbits(padded, axis=-1).view(np.uint64)

    def unpack(self, bits: Bits) -> Bools:
        return np.unpackbits(bits.view(np.uint8)).view(bool)[self.places]

    def weight(self, bits: Bits) -> float:
        return float(np.bitwise_count(bits) @ self.weights)


@dataclass(frozen=True)
class Test:
    """The literal that a measure is at most a threshold in `gap`, or else that it is `above` it.

    Attributes:
        row: The measure's index in its table.
        true: The examples for which the literal is true.
        possible: The examples for which it is true or unknown.
        cost: How hard it is to read, where the level of a measured variable costs 1.
    """

    row: int
    measure: Measure = field(compare=False)
    above: bool
    gap: tuple[float, float]
    true: Bits = field(compare=False)
    possible: Bits = field(compare=False)
    cost: float

    def literal(self, vocabulary: Vocabulary) -> Condition:
        literal = self.measure.literal(*self.gap, vocabulary)
        return without_not(~literal if self.above else literal, vocabulary)


class _Entry(NamedTuple):
    """One measure of a table.

    Attributes:
        resolution: The step between its readings, or 0 if its sensor shows none.
        tolerance: How far a threshold on it must be able to move without harm.
    """

    measure: Measure
    readings: Bounds
    resolution: float
    tolerance: float


class TestTable:
    """The readings of some measures on a training set, and their packed truths at a grid of thresholds."""

    def __init__(self, data: TrainingSet, vocabulary: Vocabulary) -> None:
        self.packing = Packing(data)
        self._reader = MeasureReader(data, vocabulary)
        self._weights = self.packing.weights[self.packing.places // 64]
        self._slack = _ROUNDING_SLACK / data.independent_share**0.5
        self._resolutions = Resolutions(data)
        self._entries: list[_Entry] = []
        self._costs = np.empty(0, dtype=np.float32)
        # Where "at most the threshold" is true, and where it is not false. Both have the shape
        # (n_words, n_thresholds, n_measures), and they are one array as long as nothing is unknown.
        self._true = np.empty((len(self.packing.weights), _BY_RANK + _BY_VALUE, 0), dtype=np.uint64)
        self._possible = self._true

    def __len__(self) -> int:
        return len(self._entries)

    def extended(self, measures: Iterable[Measure], cost_of: Callable[[Measure], float]) -> Self:
        """Return a table that also has these measures. This one is left as it is."""
        known = {entry.measure for entry in self._entries}
        cleared = dict.fromkeys(map(self._resolutions.clear, measures))
        new = [measure for measure in cleared if measure not in known]
        if not new:
            return self
        readings = self._reader.read(new)
        bounds = [readings.lower] if readings.exact else [readings.lower, readings.upper]
        sample = np.hstack([bound[:, self._resolutions.sample] for bound in bounds])
        grid = _threshold_grid(sample)

        table = copy(self)
        table._true = np.concatenate([self._true, self._packed(readings.upper, grid)], axis=2)
        if readings.exact and self._true is self._possible:
            table._possible = table._true
        else:
            table._possible = np.concatenate([self._possible, self._packed(readings.lower, grid)], axis=2)
        resolutions = [self._resolutions.of(measure) for measure in new]
        tolerances = np.maximum(np.maximum(usual_gaps(sample), resolutions) / 3, self._reader.min_gaps(new))
        readings_by_measure = map(Bounds, readings.lower, readings.upper)
        table._entries = [*self._entries, *map(_Entry, new, readings_by_measure, resolutions, tolerances)]
        table._costs = np.append(self._costs, np.array([*map(cost_of, new)], dtype=np.float32))
        return table

    def _packed(self, values: Floats, grid: Floats) -> Bits:
        """Return the bits (n_words, n_thresholds, n_measures) of "the value is at most the threshold"."""
        placed = np.full((len(values), 64 * len(self.packing.weights)), np.inf)
        placed[:, self.packing.places] = values
        bits = [np.packbits(placed <= thresholds[:, None], axis=1).view(np.uint64) for thresholds in grid]
        return np.array(bits).transpose(2, 0, 1)

    def best(
        self, positives: Bits, negatives: Bits, merit: Merit, price: float, caution: float
    ) -> Test | None:
        """Return the test of the most merit less `price` times its cost, or None if there is no cut.

        Where a test is unknown, it fails to cover a positive example and does cover a negative one.

        All measures are scored on the coarse grid, and the best few get an exact search. With few examples
        the best threshold may be luck, so the score blends its merit with its neighbours' (*smoothing*), and
        adds a part of the mean merit over the whole grid (*breadth*).

        Args:
            caution: About 1 for a few dozen examples, and less for more. The higher it is, the more a
                measure is judged by the thresholds beside its best one, which favours a wide margin.
        """
        merits = self._grid_merits(positives, negatives, merit)
        smoothing = min(caution, _MOST_SMOOTHING)
        # The cube makes breadth fade quickly as examples are added.
        breadth_weight = min(caution, _MOST_CAUTION) ** 3 * _BREADTH_WEIGHT
        peaks = _smoothed(merits, smoothing).max(axis=1)
        scores = peaks - price * self._costs + breadth_weight * merits.mean(axis=1)

        is_positive, is_negative = self.packing.unpack(positives), self.packing.unpack(negatives)
        best, best_score = None, -np.inf
        for _ in range(min(_FINALISTS, scores.size)):
            side, row = divmod(int(scores.argmax()), len(self))
            test = self._with_best_threshold(row, side == 1, is_positive, is_negative, merit)
            if test:
                exact = merit(
                    self.packing.weight(positives & test.true), self.packing.weight(negatives & test.possible)
                )
                # The exact threshold replaces the grid's best one, which had this share of the score.
                gain_over_grid = exact - merits[side, :, row].max()
                score = scores[side, row] + (1 - smoothing) * gain_over_grid
                if best is None or score > best_score:
                    best, best_score = test, score
            scores[side, row] = -np.inf
        return best

    def _grid_merits(self, positives: Bits, negatives: Bits, merit: Merit) -> Array:
        """Return the merits (2, n_thresholds, n_measures) of "at most" and of "above" each threshold."""
        right, wrong = self._counts(positives, self._true), self._counts(negatives, self._possible)
        at_most = merit(right, wrong)
        # "Above" is true where "at most" is not possible, and possible where that is not true.
        if self._true is not self._possible:
            right, wrong = self._counts(positives, self._possible), self._counts(negatives, self._true)
        above = merit(self.packing.weight(positives) - right, self.packing.weight(negatives) - wrong)
        return np.array([at_most, above])

    def _counts(self, examples: Bits, truths: Bits) -> Array:
        """Return the weight (n_thresholds, n_measures) of those of the examples that each truth marks."""
        total = np.zeros(truths.shape[1:], dtype=np.float32)
        words = np.flatnonzero(examples)
        for weight in np.unique(self.packing.weights[words]):
            count = np.zeros(total.shape, dtype=np.uint16)
            for word in words[self.packing.weights[words] == weight]:
                count += np.bitwise_count(truths[word] & examples[word])
            total += np.float32(weight) * count
        return total

    def _with_best_threshold(
        self, row: int, above: bool, is_positive: Bools, is_negative: Bools, merit: Merit
    ) -> Test | None:
        """Search all thresholds of one measure, and return a test with the best or a rounder one as good.

        The result is None if the readings of these examples hardly differ.
        """
        measure, (lower, upper), resolution, tolerance = self._entries[row]
        # Each example takes the bound that is worse for it: a positive must surely pass, and a negative may.
        takes_upper = ~is_positive if above else is_positive
        examples = np.flatnonzero(is_positive | is_negative)
        values = np.where(takes_upper, upper, lower)[examples]
        order = np.argsort(values)
        values, examples = values[order], examples[order]
        distinct = np.unique(values[np.isfinite(values)])
        if len(distinct) < 2 or distinct[-1] - distinct[0] <= tolerance:
            return None

        below = np.zeros((2, len(examples) + 1))  # the positive and the negative weight before each example
        below[:, 1:] = np.cumsum(
            [is_positive[examples], is_negative[examples]] * self._weights[examples], axis=1
        )
        right, wrong = below[:, -1:] - below if above else below
        # Each threshold is also judged a little to either side. On a sensor with steps it is judged only
        # there, so that it gets no credit for where exactly it lies in the noise on a step.
        middles = (distinct[1:] + distinct[:-1]) / 2
        shifts = np.array([-tolerance, tolerance] if resolution else [-tolerance, 0, 0, 0, tolerance])
        merits = merit(right, wrong)[np.searchsorted(values, middles + shifts[:, None], side="right")].sum(
            axis=0
        )

        gap = self._gap_of_best(distinct, merits, measure.discrete, resolution)
        threshold = short_decimal(*gap)
        marks = (lower > threshold, upper > threshold) if above else (upper <= threshold, lower <= threshold)
        true, possible = self.packing.pack(np.array(marks))
        return Test(row, measure, above, gap, true, possible, float(self._costs[row]))

    def _gap_of_best(
        self, distinct: Floats, merits: Floats, discrete: bool, resolution: float
    ) -> tuple[float, float]:
        """Return a gap for a round threshold, within the run of nearly as good ones around the best.

        `merits[i]` belongs to a threshold between the sorted readings `distinct[i]` and `distinct[i + 1]`.
        """
        best = int(merits.argmax())
        if discrete:
            return distinct[best], distinct[best + 1]
        worse = np.flatnonzero(merits < merits[best] - self._slack * abs(merits[best]))
        first = worse[worse < best].max(initial=-1) + 1
        last = worse[worse > best].min(initial=len(merits))
        if distinct[last] - distinct[first] < resolution / 2:
            # So narrow a run lies within the noise on one of the sensor's steps. Look beyond that step.
            first, last = neighbours(distinct, (distinct[best + 1] + distinct[best]) / 2, resolution)
        return round_gap(distinct, first, last, resolution)


def _threshold_grid(readings: Floats) -> Floats:
    """Return rising thresholds (n_thresholds, n_measures) for readings (n_measures, n_examples)."""
    least, most, *by_rank = quantiles(readings, [0.005, 0.995, *(np.arange(_BY_RANK) + 0.5) / _BY_RANK])
    by_value = least + np.outer((np.arange(_BY_VALUE) + 0.5) / _BY_VALUE, most - least)
    return np.sort([*by_rank, *by_value], axis=0)


def _smoothed(merits: Array, share: float) -> Array:
    """Take that share of each merit from its two neighbours along axis 1. At an end, one is itself."""
    smoothed = merits * (1 - share)
    smoothed[:, 1:] += share / 2 * merits[:, :-1]
    smoothed[:, :-1] += share / 2 * merits[:, 1:]
    smoothed[:, [0, -1]] += share / 2 * merits[:, [0, -1]]
    return np.asarray(smoothed)
