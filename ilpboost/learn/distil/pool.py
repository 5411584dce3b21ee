"""A pool of candidate literals: random measures with random thresholds.

A *measure* is a numeric feature of a series, and its *reading* is its value for one example. A literal's
*votes* are its truths on some examples: 1 for true, -1 for false and 0 for unknown. The pool's thresholds are
raw floats, and only a literal that is chosen gets a round one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths
from ilpboost.learn.search.candidates import Family, all_measures, draw_families
from ilpboost.learn.search.measures import Bounds, Measure, MeasureReader, ReadingPlan
from ilpboost.learn.search.vocabulary import Vocabulary, unnegated
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.logic.conditions import Condition

POOL_SIZE = 20_000  # literals for a series of one variable; more are a little more accurate, and slower
_MEASURES = 12_000  # that those are spread over; reading them is much of a fit's time
_LITERALS_PER_MEASURE = 3  # the fewest on average, since another threshold is far cheaper than a measure
_MAX_SCALE = 3  # the most times that a pool may be larger than that, which bounds the memory
_VOTING_EXAMPLES = 2000  # the sample on which the whole pool votes, and so on which relevance is judged
_THRESHOLD_EXAMPLES = 800  # the sample whose readings are kept, to draw and to round thresholds by
_LENGTH_POWER = 0.6  # a measure's share of literals grows by this power of its points; 0 would be even
_SINGLE_PRECISION_RANGE = 20  # values further from 0, in units of their range, need double precision
_PIECE = 256  # literals whose readings stay in the processor's cache
_LEAST_EXAMPLES = 40  # of each class for a single rule; with fewer, one of so many could part them by luck
_LEAST_MARGIN = 0.1  # between the two classes' readings for a single rule, as a share of their whole range


@dataclass(frozen=True, eq=False)
class Pool:
    """Literal i says that `measures[index[i]]` is at most `thresholds[i]`.

    Attributes:
        data: A sample of the training set.
        reader: Reads a smaller sample still, `reader.data`.
        readings: The measures' readings on that smaller sample.
        n_plain: How many of the first measures count as plain. In a pool for series, all of them do.
        min_gaps: For each measure, the least difference between readings that is no rounding error.
        votes: Shape (n_literals, len(data)).
    """

    data: TrainingSet
    reader: MeasureReader
    measures: Sequence[Measure]
    readings: Bounds
    n_plain: int
    min_gaps: Floats
    index: Ints
    thresholds: Floats
    votes: Truths

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Array) -> "Pool":
        return replace(self, index=self.index[rows], thresholds=self.thresholds[rows], votes=self.votes[rows])

    def by_literal(self, of_measure: Callable[[Measure], float]) -> Array:
        """Return `of_measure` of each literal's measure. It is called once for each measure."""
        used, index = np.unique(self.index, return_inverse=True)
        return np.take([of_measure(self.measures[row]) for row in used], index)

    def vote(self, values: Floats) -> Truths:
        """Return the votes (n_literals, n_examples) on any series. They are estimates, for a search only."""
        return self.votes if values is self.data.values else self._read_votes(values)

    def vote_on_synthetic(self, values: Floats) -> Truths:
        """Vote as `vote` does, but in single precision, which is faster, if the values lose nothing by it."""
        highest, lowest = np.fmax.reduce(values, axis=(0, 2)), np.fmin.reduce(values, axis=(0, 2))
        size = np.fmax(highest, -lowest)
        too_fine = (highest > lowest) & (
            (size > _SINGLE_PRECISION_RANGE * (highest - lowest)) | (size < 1e-12)
        )
        too_large = size > 1e12
        # The bounds of a declared region, such as a state's, may differ only in double precision.
        needs_double = bool(self.reader.vocabulary.regions) or (too_fine | too_large).any()
        return self._read_votes(values if needs_double else values.astype(np.float32))

    def _read_votes(self, values: Floats) -> Truths:
        """Compute the votes on some series, in the precision that those have."""
        if values is self.reader.data.values:
            return _votes(self.readings, self.index, self.thresholds)
        plan, index = self._plan
        votes = np.empty((len(self), len(values)), dtype=np.int8)
        largest = np.finfo(values.dtype).max
        thresholds = self.thresholds.clip(-largest, largest).astype(values.dtype)
        for examples, readings in plan.blocks(values):
            votes[:, examples] = _votes(readings, index, thresholds)
        return votes

    @cached_property
    def _plan(self) -> tuple[ReadingPlan, Ints]:
        """A plan for reading the measures that are in use, and each literal's index among those."""
        used, index = np.unique(self.index, return_inverse=True)
        return ReadingPlan(
            [self.measures[row] for row in used], self.reader.vocabulary, self.data.columns
        ), index

    def extended(self, odds: Floats, size: int, rng: np.random.Generator) -> "Pool":
        """Return a pool with up to `size` more literals, shared between the measures by their `odds`.

        The new ones come in random order. Each is true of some training example and not of another.
        """
        index = _systematic_sample(odds, size, rng)
        thresholds = np.empty(len(index))
        for rows in pieces(len(index), 8 * _PIECE):
            used, places = np.unique(index[rows], return_inverse=True)
            thresholds[rows] = _random_thresholds(
                self.readings.take(used), places, self.min_gaps[index[rows]], rng
            )
        kept = rng.permutation(np.flatnonzero(~np.isnan(thresholds)))
        new = replace(self, index=index[kept], thresholds=thresholds[kept])
        return replace(
            self,
            index=np.append(self.index, new.index),
            thresholds=np.append(self.thresholds, new.thresholds),
            votes=np.vstack([self.votes, new._read_votes(self.data.values)]),
        )

    def literal(self, row: int) -> Condition:
        """Return one literal of the pool, with its threshold moved a little to a round number."""
        measure, threshold = self.measures[int(self.index[row])], self.thresholds[row]
        ends = self.readings.take(self.index[[row]]).ends()[0]
        ends = np.sort(ends[np.isfinite(ends)])
        above = np.searchsorted(ends, threshold, side="right")
        n_passed = len(ends) // 200  # it may pass so many readings, or a large set would need long decimals
        low, high = ends[max(0, above - 1 - n_passed)], ends[min(len(ends) - 1, above + n_passed)]
        if (
            not measure.discrete
        ):  # it stays near where it was drawn, since that is where it voted on new series
            reach = (ends[-1] - ends[0]) / 20
            low, high = max(low, threshold - reach), min(high, threshold + reach)
        return measure.literal(low, high, self.reader.vocabulary)


def draw_pool(
    data: TrainingSet,
    vocabulary: Vocabulary,
    rng: np.random.Generator,
    checkpoints: Sequence[int] = (),
    scale: float = 1,
) -> Pool:
    """Draw about `scale` times `POOL_SIZE` literals, and more by the root of the number of variables.

    `checkpoints` are the lengths of prefix that an early model will judge, which the intervals then divide.
    """
    data = data.sample(_VOTING_EXAMPLES, rng)
    scale = min(_MAX_SCALE, scale * len(data.variables) ** 0.5)
    families = draw_families(data, vocabulary, int(_MEASURES * scale), rng, checkpoints)
    measures = all_measures(families)
    size = max(int(POOL_SIZE * scale), _LITERALS_PER_MEASURE * len(measures))
    size = min(size, _MAX_SCALE * POOL_SIZE, len(measures) * len(data))
    odds = np.concatenate([[], *map(_odds, families)])
    return empty_pool(data, vocabulary, measures, rng).extended(odds, size, rng)


def empty_pool(
    data: TrainingSet, vocabulary: Vocabulary, measures: Sequence[Measure], rng: np.random.Generator
) -> Pool:
    """Return a pool that has read these measures, and has no literals yet."""
    data = data.sample(_VOTING_EXAMPLES, rng)
    reader = MeasureReader(data.sample(_THRESHOLD_EXAMPLES, rng), vocabulary)
    return Pool(
        data,
        reader,
        measures,
        reader.read(measures),
        len(measures),
        reader.min_gaps(measures),
        index=np.empty(0, dtype=np.int64),
        thresholds=np.empty(0),
        votes=np.empty((0, len(data)), dtype=np.int8),
    )


def _odds(family: Family) -> Floats:
    """Share out a family's literals. A measure over many independent points is steadier, and gets more."""
    points = np.array([measure.n_points / getattr(measure.signal, "width", 1) for measure in family.measures])
    odds = np.maximum(points, 1) ** _LENGTH_POWER
    return np.asarray(family.share * odds / odds.sum())


def _systematic_sample(odds: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Draw `size` indices in rising order, each as often as its odds call for, to within one."""
    marks = (np.arange(size) + rng.random()) * (odds.sum() * (1 - 1e-9) / max(size, 1))
    return np.asarray(np.searchsorted(np.cumsum(odds), marks, side="right"))


def _random_thresholds(readings: Bounds, index: Ints, min_gaps: Floats, rng: np.random.Generator) -> Floats:
    """Draw a threshold for each of the measures in `index`, or NaN where it would part no examples.

    Half are drawn by rank, and follow the bulk of the readings. The others are drawn evenly over their
    range, less the outer 2% on each side, and find the wide gaps between them.
    """
    ends = readings.ends()
    known = np.isfinite(ends)
    counts = np.maximum(1, known.sum(axis=1))[index]
    ends = np.where(known, ends, np.inf)
    ends.sort(axis=1)  # which is faster without NaN
    ends[ends[:, 0] == np.inf] = np.nan
    rank = (rng.random(len(index)) * (counts - 1)).astype(np.int64)
    by_rank = rng.random(len(index)) < 0.5
    tail = counts // 50
    low = ends[index, np.where(by_rank, rank, tail)]
    high = ends[index, np.where(by_rank, np.minimum(rank + 1, counts - 1), counts - 1 - tail)]
    thresholds = low + (high - low) * rng.random(len(index)) + min_gaps
    return np.where(thresholds < ends[index, counts - 1], thresholds, np.nan)


def _votes(readings: Bounds, index: Ints, thresholds: Floats) -> Truths:
    votes = np.empty((len(index), readings.lower.shape[1]), dtype=np.int8)
    for rows in pieces(len(index), _PIECE):
        votes[rows] = readings.take(index[rows]).truths(thresholds[rows])
    return votes


class _Separator(NamedTuple):
    """A measure whose readings of one class end at `low`, and of the other start at `high`."""

    measure: Measure
    low: float
    high: float
    margin: float  # that gap, as a share of the range of all its readings


def single_rule(pool: Pool, data: TrainingSet) -> Condition | None:
    """Return the most readable literal that separates two classes in all of `data`, by a wide margin.

    A problem so easy needs no teacher. The result is None if there is no such literal.
    """
    if len(data.classes) != 2 or np.bincount(data.targets).min() * data.independent_share < _LEAST_EXAMPLES:
        return None
    is_second = pool.reader.data.targets == 1
    separators = [*_separators(pool, is_second), *_separators(pool, ~is_second)]
    if not separators:
        return None
    measure, low, high, _ = max(
        separators, key=lambda separator: (separator.measure.readability, separator.margin)
    )
    inset = 0 if measure.discrete else (high - low) / 3
    condition = measure.literal(low + inset, high - inset, pool.reader.vocabulary)
    # The readings were those of a sample, so the literal is now checked on every example.
    [truth] = data.truths([condition], pool.reader.vocabulary.regions)
    return unnegated(condition) if abs(truth @ (2 * data.targets - 1)) == len(data) else None


def _separators(pool: Pool, is_below: Bools) -> Iterator[_Separator]:
    """Yield the measures that read clearly lower for all the marked examples than for any other."""
    lows = pool.readings.upper.max(axis=1, where=is_below, initial=-np.inf)
    highs = pool.readings.lower.min(axis=1, where=~is_below, initial=np.inf)
    for row in np.flatnonzero(lows < highs):
        gap = highs[row] - lows[row]
        ends = pool.readings.take(slice(row, row + 1)).ends()
        margin = gap / np.ptp(ends[np.isfinite(ends)])
        if margin >= _LEAST_MARGIN and gap > pool.min_gaps[row]:
            yield _Separator(pool.measures[row], lows[row], highs[row], margin)
