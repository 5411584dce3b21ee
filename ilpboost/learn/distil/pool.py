"""A pool of candidate literals: random measures with random thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ilpboost.arrays import Array, Floats, Ints, Truths
from ilpboost.learn.search.candidates import Candidates, candidate_groups
from ilpboost.learn.search.measures import Bounds, Measure, MeasureReader, Plan
from ilpboost.learn.search.vocabulary import Vocabulary, affirmed
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.logic.conditions import Condition

POOL_SIZE = 20_000
_VOTING_EXAMPLES, _THRESHOLD_EXAMPLES = 2000, 800
_MEASURES = 12_000
_LITERALS_PER_MEASURE = 3
_MAX_SCALE = 3
_LENGTH_POWER = 0.6
_SINGLE_RANGE = 20  # the most that values may be from 0, in units of their range
_PIECE = 256  # literals whose readings stay in the processor's cache
_LEAST_EXAMPLES = 40  # of each class; with fewer, one of so many literals could part them by luck
_LEAST_GAP = 0.1  # between the two classes' readings, as a share of the range of them all


@dataclass(frozen=True, eq=False)
class Pool:
    """Literal i says that measures[index[i]] is at most thresholds[i].

    readings: of the measures, on the reader's examples, which are some of those in `data`.
    floors: of the measures.
    votes: of the literals, on `data`.
    """

    data: TrainingSet
    reader: MeasureReader
    measures: Sequence[Measure]
    readings: Bounds
    floors: Floats
    index: Ints
    thresholds: Floats
    votes: Truths

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Array) -> "Pool":
        return replace(self, index=self.index[rows], thresholds=self.thresholds[rows], votes=self.votes[rows])

    def each(self, of_measure: Callable[[Measure], float]) -> Array:
        """For each literal, something of its measure."""
        used, index = np.unique(self.index, return_inverse=True)
        return np.take([of_measure(self.measures[each]) for each in used], index)

    def vote(self, values: Floats) -> Truths:
        """The truths (n_literals, n_examples) on any series. They are estimates, which serve for a search."""
        return self.votes if values is self.data.values else self._read_votes(values)

    def vote_on_blends(self, values: Floats) -> Truths:
        """The same in single precision, which is faster, if their variation loses nothing by it."""
        highest, lowest = (choose.reduce(values, axis=(0, 2)) for choose in (np.fmax, np.fmin))
        size = np.fmax(highest, -lowest)
        too_fine = (highest > lowest) & ((size > _SINGLE_RANGE * (highest - lowest)) | (size < 1e-12))
        # The bounds of a declared region, such as a state's, may differ only in double precision.
        double = bool(self.reader.words.regions) or (too_fine | (size > 1e12)).any()
        return self._read_votes(values if double else values.astype(np.float32))

    def _read_votes(self, values: Floats) -> Truths:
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
    def _plan(self) -> tuple[Plan, Ints]:
        used, index = np.unique(self.index, return_inverse=True)
        return Plan([self.measures[each] for each in used], self.reader.words, self.data.columns), index

    def extended(self, odds: Floats, size: int, rng: np.random.Generator) -> "Pool":
        """With up to `size` more literals in random order, shared between the measures by their `odds`.

        Each is true of some training example and not of another.
        """
        index = _spread(odds, size, rng)
        thresholds = np.empty(len(index))
        for rows in pieces(len(index), 8 * _PIECE):
            used, places = np.unique(index[rows], return_inverse=True)
            thresholds[rows] = _thresholds(self.readings.take(used), places, self.floors[index[rows]], rng)
        kept = rng.permutation(np.flatnonzero(~np.isnan(thresholds)))
        new = replace(self, index=index[kept], thresholds=thresholds[kept])
        return replace(
            self,
            index=np.append(self.index, new.index),
            thresholds=np.append(self.thresholds, new.thresholds),
            votes=np.vstack([self.votes, new._read_votes(self.data.values)]),
        )

    def literal(self, row: int) -> Condition:
        """One of the pool, with its threshold moved a little to a short decimal."""
        measure, threshold = self.measures[int(self.index[row])], self.thresholds[row]
        ends = self.readings.take(self.index[[row]]).ends()[0]
        ends = np.sort(ends[np.isfinite(ends)])
        # It may pass one example in 200, or else large sets would need long decimals.
        above, slack = np.searchsorted(ends, threshold, side="right"), len(ends) // 200
        low, high = ends[max(0, above - 1 - slack)], ends[min(len(ends) - 1, above + slack)]
        if not measure.stepped:
            reach = (ends[-1] - ends[0]) / 20
            low, high = max(low, threshold - reach), min(high, threshold + reach)
        return measure.literal(low, high, self.reader.words)


def draw_pool(
    data: TrainingSet,
    words: Vocabulary,
    rng: np.random.Generator,
    checkpoints: Sequence[int] = (),
    scale: float = 1,
) -> Pool:
    """About `scale` times POOL_SIZE literals. More variables get more, though fewer than in proportion."""
    data, scale = data.sample(_VOTING_EXAMPLES, rng), min(_MAX_SCALE, scale * len(data.variables) ** 0.5)
    groups = candidate_groups(data, words, int(_MEASURES * scale), rng, checkpoints)
    measures = [each for group in groups for each in group.measures]
    pool = empty_pool(data, words, measures, rng)
    size = min(_MAX_SCALE * POOL_SIZE, max(int(POOL_SIZE * scale), _LITERALS_PER_MEASURE * len(measures)))
    return pool.extended(np.concatenate([[], *map(_odds, groups)]), min(size, len(measures) * len(data)), rng)


def empty_pool(
    data: TrainingSet, words: Vocabulary, measures: Sequence[Measure], rng: np.random.Generator
) -> Pool:
    data = data.sample(_VOTING_EXAMPLES, rng)
    reader = MeasureReader(data.sample(_THRESHOLD_EXAMPLES, rng), words)
    none = np.empty(0, dtype=np.int64), np.empty(0), np.empty((0, len(data)), dtype=np.int8)
    return Pool(data, reader, measures, reader.read(measures), reader.floors(measures), *none)


def _odds(group: Candidates) -> Floats:
    """A measure over many independent points is steadier, and gets more literals."""
    points = np.array([each.n_points / getattr(each.signal, "width", 1) for each in group.measures])
    odds = np.maximum(points, 1) ** _LENGTH_POWER
    return np.asarray(group.share * odds / odds.sum())


def _spread(odds: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Systematic sampling, which gives each measure its due share to within one."""
    marks = (np.arange(size) + rng.random()) * (odds.sum() * (1 - 1e-9) / max(size, 1))
    return np.asarray(np.searchsorted(np.cumsum(odds), marks, side="right"))


def _thresholds(readings: Bounds, index: Ints, floors: Floats, rng: np.random.Generator) -> Floats:
    """A random threshold for each of the measures in `index`, or NaN where it would part no examples."""
    ends = readings.ends()
    known = np.isfinite(ends)
    ends, counts = np.where(known, ends, np.inf), np.maximum(1, known.sum(axis=1))[index]
    ends.sort(axis=1)  # which is faster without NaN
    ends[ends[:, 0] == np.inf] = np.nan
    # Thresholds by rank follow the bulk of the values, and those by value find the wide gaps between them.
    rank, tail = (rng.random(len(index)) * (counts - 1)).astype(np.int64), counts // 50
    by_rank = rng.random(len(index)) < 0.5
    low = ends[index, np.where(by_rank, rank, tail)]
    high = ends[index, np.where(by_rank, np.minimum(rank + 1, counts - 1), counts - 1 - tail)]
    thresholds = low + (high - low) * rng.random(len(index)) + floors
    return np.where(thresholds < ends[index, counts - 1], thresholds, np.nan)


def _votes(readings: Bounds, index: Ints, thresholds: Floats) -> Truths:
    votes = np.empty((len(index), readings.lower.shape[1]), dtype=np.int8)
    for rows in pieces(len(index), _PIECE):
        votes[rows] = readings.take(index[rows]).truths(thresholds[rows])
    return votes


def single_rule(pool: Pool, data: TrainingSet) -> Condition | None:
    """The plainest condition that tells two classes apart in every example of `data`, with room to spare.

    A problem so easy needs no teacher.
    """
    if len(data.classes) != 2 or np.bincount(data.targets).min() * data.independent_share < _LEAST_EXAMPLES:
        return None
    (lower, upper), second = pool.readings, pool.reader.data.targets == 1
    found = []
    for below in (second, ~second):
        lows = upper.max(axis=1, where=below, initial=-np.inf)
        highs = lower.min(axis=1, where=~below, initial=np.inf)
        for row in np.flatnonzero(lows < highs):
            measure, gap = pool.measures[row], highs[row] - lows[row]
            ends = pool.readings.take(slice(row, row + 1)).ends()
            share = gap / np.ptp(ends[np.isfinite(ends)])
            if share >= _LEAST_GAP and gap > pool.floors[row]:
                inset = 0 if measure.stepped else gap / 3
                found.append(((measure.plainness, share), measure, lows[row] + inset, highs[row] - inset))
    if not found:
        return None
    _, measure, low, high = max(found, key=lambda each: each[0])
    condition = measure.literal(low, high, pool.reader.words)
    # The readings are those of a sample.
    [truth] = data.truths([condition], pool.reader.words.regions)
    return affirmed(condition) if abs(truth @ (2 * data.targets - 1)) == len(data) else None
