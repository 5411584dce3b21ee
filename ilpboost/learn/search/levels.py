"""Measures of a signal's level: a point, a rise, a range, and how many points are inside a region."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.vocabulary import Vocabulary, short_decimal
from ilpboost.logic.conditions import Condition
from ilpboost.logic.predicates.change import Decreases, Increases
from ilpboost.logic.predicates.count import Always, Sometimes, TruePercentage, points_needed
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.predicates.spread import Stays
from ilpboost.logic.regions import Above, AtMost, Region

SOMETIMES = 0  # the percentage that stands for "at least one point"
_POINTS_PER_WIDTH, _LEAST_POINTS = 2, 8


class PointValue(Measure):
    """The value at `end`, which is also `begin`."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        return Bounds.of(_at(sources[0], [each.end for each in batch]))

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        return PointLe(self.signal, self.end, short_decimal(low, high))


class Rise(Measure):
    """The last point less the first."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source] = sources
        firsts, lasts = _at(source, [each.begin for each in batch]), _at(source, [each.end for each in batch])
        return Bounds.of(lasts - firsts)

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        threshold = short_decimal(low, high)
        if words.allows("increases") and (threshold > 0 or not words.allows("decreases")):
            return ~Increases(self.signal, self.begin, self.end, threshold if threshold > low else high)
        return Decreases(self.signal, self.begin, self.end, -threshold)


class ValueRange(Measure):
    """The largest point less the smallest."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source] = sources
        intervals = [source.points(each.begin, each.end) for each in batch]
        ranges = Bounds.of(np.array([points.max(axis=0) - points.min(axis=0) for points in intervals]))
        if ranges.exact:
            return ranges
        present = np.array([np.fmax.reduce(points) - np.fmin.reduce(points) for points in intervals])
        return Bounds(np.fmax(present, -np.inf), ranges.upper)

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        return Stays(self.signal, self.begin, self.end, short_decimal(low, high))


def _at(source: Source, positions: list[int]) -> Floats:
    values, rows = source.track.values, np.array(positions) - source.track.first
    found, within = np.full((len(rows), values.shape[1]), np.nan), rows < len(values)
    found[within] = values[rows[within]]
    return found


@dataclass(frozen=True)
class Percentile(Measure):
    """The least value that `percent` in a hundred of the points are at most."""

    percent: int

    @property
    def batch(self) -> Hashable:
        return self.begin, self.end

    @property
    def plainness(self) -> float:
        return super().plainness * (0.98 if SOMETIMES < self.percent < 100 else 1)

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source], first = sources, batch[0]
        # A wide signal is smooth, so every few of its points tell almost all.
        stride = getattr(first.signal, "width", 1) // _POINTS_PER_WIDTH if source.rough else 1
        stride = max(1, min(stride, first.n_points // _LEAST_POINTS))
        window = source.track.window(first.begin, first.end)[stride // 2 :: stride].T
        size = len(range(stride // 2, first.n_points, stride))
        ranks = np.array([max(each.percent * size - 1, 0) // 100 for each in batch])
        if source.whole(first.end):
            found = np.sort(window, axis=1).T[ranks]
            return Bounds(found, found)

        # Missing points may be the largest of all or the smallest. The sort is faster without NaN.
        points = np.full((len(window), min(size, window.shape[1] + 1)), np.inf)
        np.fmin(window, np.inf, out=points[:, : window.shape[1]])
        points.sort(axis=1)
        lowered = ranks[:, None] - size + np.count_nonzero(points < np.inf, axis=1)
        lower = points.take(np.arange(len(points)) * points.shape[1] + np.maximum(lowered, 0))
        return Bounds(np.where(lowered < 0, -np.inf, lower), points.take(ranks, axis=1, mode="clip").T)

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        threshold, count = short_decimal(low, high), points_needed(self.percent, self.n_points)
        if count == 1 and words.allows("always"):
            return ~Always(self.signal, Above(threshold), self.begin, self.end)
        if count == self.n_points and words.allows("sometimes") and not words.allows("always"):
            return ~Sometimes(self.signal, Above(threshold), self.begin, self.end)
        return _count_literal(self, AtMost(threshold), self.percent, words)


@dataclass(frozen=True)
class Outside(Measure):
    """For a fixed region or a state: 100 less the highest percentage of the points that is inside it."""

    region: Region
    stepped = True

    @property
    def batch(self) -> Hashable:
        return self.region

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source], signal = sources, batch[0].signal
        begins, ends = np.array([(each.begin, each.end + 1) for each in batch]).T - signal.first
        percents, sizes = _percents(source.words.predicates), ends - begins
        needed = np.maximum(1, -(-percents[:, None] * sizes // 100))

        def outside(inside: Bools) -> Array:
            running = np.zeros((len(inside) + 1, inside.shape[1]), dtype=np.int32)
            np.cumsum(inside, axis=0, out=running[1:])
            reached = (running[ends] - running[begins] >= needed[:, :, None]).sum(axis=0, dtype=np.uint8)
            return np.asarray(np.append(105.0, 100 - percents)[reached])

        last = max(each.end for each in batch)
        points, (low, high) = (
            source.points(signal.first, last),
            source.words.regions.bounds(signal, batch[0].region),
        )
        inside = (points > low) & (points <= high)
        upper = outside(inside)
        return Bounds(upper if source.whole(last) else outside(inside | np.isnan(points)), upper)

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        percents = _percents(words.predicates)
        fitting = percents[(100 - percents >= low) & (100 - percents < high)]
        plain = [percent for percent in (100, SOMETIMES) if percent in fitting]
        return _count_literal(
            self, self.region, int(plain[0] if plain else fitting[len(fitting) // 2]), words
        )


def _count_literal(measure: Measure, region: Region, percent: int, words: Vocabulary) -> Condition:
    arguments = measure.signal, region, measure.begin, measure.end
    count = points_needed(percent, measure.n_points)
    if count == measure.n_points and words.allows("always"):
        return Always(*arguments)
    if count == 1 and words.allows("sometimes"):
        return Sometimes(*arguments)
    return TruePercentage(*arguments, percent)


@cache
def _percents(predicates: frozenset[str]) -> Ints:
    """The percentages that the predicates can express, rising."""
    percents = set(range(5, 101, 5)) if "true_percentage" in predicates else set()
    percents |= {
        percent for name, percent in (("sometimes", SOMETIMES), ("always", 100)) if name in predicates
    }
    return np.array(sorted(percents), dtype=np.int64)


@cache
def distinct_percents(
    percents: tuple[int, ...], n_points: int, predicates: frozenset[str]
) -> tuple[int, ...]:
    """Those that each ask for another number of points, and that the predicates can say."""
    extremes = not predicates.isdisjoint(("always", "sometimes"))
    by_count = {}
    for percent in percents:
        count = points_needed(percent, n_points)
        if (extremes and count in (1, n_points)) or (
            "true_percentage" in predicates and percent != SOMETIMES
        ):
            by_count[count] = percent
    return tuple(by_count.values())
