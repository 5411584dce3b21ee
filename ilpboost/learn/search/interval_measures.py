"""The measures of one signal over one interval: its points, its range, its counts and its runs."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, pairwise, takewhile
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, noise_floor, short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import derive
from ilpboost.logic.intervals import in_bounds
from ilpboost.logic.predicates.change import Decreases, Increases
from ilpboost.logic.predicates.count import Always, Sometimes, TruePercentage, points_needed
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.predicates.runs import Episodes, Lasts
from ilpboost.logic.predicates.spread import Stays
from ilpboost.logic.regions import Above, AtMost, Region
from ilpboost.logic.signals import Signal

_SOMETIMES = 0  # the percentage that stands for "at least one point"
_POINTS_PER_WIDTH, _LEAST_POINTS = 2, 8
_MEASURED_PERCENTS = (_SOMETIMES, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 100)
_DERIVED_PERCENTS = (_SOMETIMES, 10, 25, 40, 50, 60, 75, 90, 100)
_EXAMPLES, _POINTS = 48, 1000  # that show which values a signal takes
_SHORTEST = 4  # points of an interval in which to look for runs
_REGIONS_AN_INTERVAL = 6  # runs of one signal are read together, at little more than the cost of one
_MOST_EPISODES = 50
_ROUND_LENGTHS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)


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
    found, within = np.full((len(rows), values.shape[1]), np.nan, values.dtype), rows < len(values)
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
        return super().plainness * (0.98 if _SOMETIMES < self.percent < 100 else 1)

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
        points = source.points(signal.first, last)
        inside = in_bounds(points, source.words.regions.bounds(signal, batch[0].region))
        upper = outside(inside)
        return Bounds(upper if source.whole(last) else outside(inside | np.isnan(points)), upper)

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        percents = _percents(words.predicates)
        fitting = percents[(100 - percents >= low) & (100 - percents < high)]
        plain = [percent for percent in (100, _SOMETIMES) if percent in fitting]
        percent = int(plain[0] if plain else fitting[len(fitting) // 2])
        return _count_literal(self, self.region, percent, words)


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
    extremes = {"sometimes": _SOMETIMES, "always": 100}
    percents |= {extremes[name] for name in predicates & extremes.keys()}
    return np.array(sorted(percents), dtype=np.int64)


@cache
def _distinct_percents(
    percents: tuple[int, ...], n_points: int, predicates: frozenset[str]
) -> tuple[int, ...]:
    """Those that each ask for another number of points, and that the predicates can say."""
    extremes = not predicates.isdisjoint(("always", "sometimes"))
    between, by_count = "true_percentage" in predicates, {}
    for percent in percents:
        count = points_needed(percent, n_points)
        if (extremes and count in (1, n_points)) or (between and percent != _SOMETIMES):
            by_count[count] = percent
    return tuple(by_count.values())


@dataclass(frozen=True)
class RunMeasure(Measure):
    region: Region
    stepped = True

    @property
    def batch(self) -> Hashable:
        return self.begin, self.end

    def _fewer_than(self, kind: type[Lasts | Episodes], n: int, words: Vocabulary) -> Condition:
        arguments = self.signal, self.region, self.begin, self.end
        return ~(Sometimes(*arguments) if n == 1 and words.allows("sometimes") else kind(*arguments, n))

    def inside(self, points: Floats, words: Vocabulary) -> Bools:
        return in_bounds(points, words.regions.bounds(self.signal, self.region))


class LongestRun(RunMeasure):
    """The most points in a row that are inside, down to a round number."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source], first = sources, batch[0]
        points = source.points(first.begin, first.end)
        lower = _longest((each.inside(points, source.words) for each in batch), *points.shape)
        if source.whole(first.end):
            return Bounds(lower, lower)
        hopeful = (each.inside(points, source.words) | np.isnan(points) for each in batch)
        return Bounds(lower, _longest(hopeful, *points.shape))

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        fitting = [length for length in _lengths(self.n_points) if low < length <= high]
        if fitting[-1] == self.n_points and words.allows("always"):
            return ~Always(self.signal, self.region, self.begin, self.end)
        return self._fewer_than(Lasts, 1 if low < 1 else fitting[len(fitting) // 2], words)


class EpisodeCount(RunMeasure):
    """The number of separate stretches inside."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source], first = sources, batch[0]
        points, missing = source.points(first.begin, first.end), None
        if not source.whole(first.end):  # a gap does not end an episode, so it repeats the point before it
            missing = np.isnan(points)
            latest = np.maximum.accumulate(np.where(missing, 0, np.arange(len(points))[:, None]))
            points = np.take_along_axis(points, latest, axis=0)
        masks = (each.inside(points, source.words) for each in batch)
        narrow = np.min_scalar_type(len(points) // 2 + 1)  # which is the fastest to sum in
        counts = [np.add.reduce((mask[1:] > mask[:-1]).view(np.uint8), 0, narrow) + mask[0] for mask in masks]
        # With gaps the bound could pass the most that an interval has room for, or that anyone would count.
        most = min(_MOST_EPISODES, (first.n_points + 1) // 2)
        lower = np.minimum(counts, most, dtype=np.float64)
        return Bounds(lower, lower if missing is None else np.minimum(lower + missing.sum(axis=0), most))

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        return self._fewer_than(Episodes, math.floor((low + high) / 2) + 1, words)


@cache
def _lengths(n_points: int) -> tuple[int, ...]:
    """1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20 and so on. None is over twice the one before it."""
    lengths = (length * 10**power for power in count() for length in _ROUND_LENGTHS)
    small = [length for length in (1, 2, 3, 4, 5, 6, 8) if length <= n_points]
    return *small, *takewhile(lambda length: length <= n_points, lengths)


def _longest(masks: Iterable[Bools], n_points: int, n_examples: int) -> Array:
    """A run of each length is two overlapping runs of the one before. A word holds 64 examples."""
    packed = np.array([np.packbits(mask, axis=1) for mask in masks])
    # All the words lie in one row, since that is fastest. A point that is outside parts each from the next.
    padded = np.zeros((len(packed), n_points + 1, -(-n_examples // 64) * 8), dtype=np.uint8)
    padded[:, :-1, : packed.shape[2]] = packed
    starts, lengths = padded.view(np.uint64).swapaxes(1, 2).ravel(), _lengths(n_points)
    firsts = np.arange(0, len(starts), n_points + 1)
    reached = [np.bitwise_or.reduceat(starts, firsts)]
    for shorter, longer in pairwise(lengths):
        if not np.count_nonzero(reached[-1]):
            break
        starts = starts[: shorter - longer] & starts[longer - shorter :]
        reached.append(np.bitwise_or.reduceat(starts, firsts))
    words = np.array(reached).reshape(len(reached), len(packed), -1)
    bits = np.unpackbits(words.view(np.uint8), axis=2, count=n_examples)
    return np.asarray(np.take((0.0, *lengths), bits.sum(axis=0, dtype=np.uint8)))


def measures_of(signal: Signal, begin: int, end: int, words: Vocabulary) -> Iterator[Measure]:
    """The measures of one interval that the chapter's seven predicates can say."""
    if words.allows("always", "sometimes", "true_percentage"):
        yield from (Outside(signal, begin, end, region) for region in words.regions_of(signal))
    if words.is_state(signal):
        return
    if begin == end and words.allows("point_le"):
        yield PointValue(signal, begin, end)
    elif not words.fixed:
        percents = _DERIVED_PERCENTS if signal.first > 0 else _MEASURED_PERCENTS
        for percent in _distinct_percents(percents, end - begin + 1, words.predicates):
            yield Percentile(signal, begin, end, percent)
    if begin < end and words.allows("stays"):
        yield ValueRange(signal, begin, end)
    if begin < end and words.allows("increases", "decreases"):
        yield Rise(signal, begin, end)


def random_runs(
    data: TrainingSet,
    sorts: list[dict[Signal, Spans]],
    words: Vocabulary,
    count: int,
    rng: np.random.Generator,
) -> list[Measure]:
    """About `count` measures of each kind, shared equally between the sorts of signal."""
    kinds = [kind for name, kind in (("lasts", LongestRun), ("episodes", EpisodeCount)) if words.allows(name)]
    drawn: dict[Signal, Counter[tuple[int, int]]] = {}
    for signals in sorts if kinds else ():
        sites = [
            (signal, length - 1)
            for signal, spans in signals.items()
            for length in spans.lengths
            if length - signal.first >= _SHORTEST and (not words.fixed or words.regions_of(signal))
        ]
        n_intervals = count // _REGIONS_AN_INTERVAL // 2 if sites else 0
        for index in np.resize(rng.permutation(len(sites)), n_intervals):
            signal, end = sites[index]
            drawn.setdefault(signal, Counter())[signal.first, end] += _REGIONS_AN_INTERVAL

    horizon = max((end + 1 for intervals in drawn.values() for _, end in intervals), default=0)
    examples = data.values[rng.permutation(len(data))[:_EXAMPLES], :, :horizon]
    measures: list[Measure] = []
    for signal, track in derive(drawn, examples, data.columns):
        for interval, size in drawn[signal].items():
            declared = words.fixed or words.is_state(signal)
            regions = (
                words.regions_of(signal) if declared else _random_regions(track.window(*interval), size, rng)
            )
            chosen = [regions[index] for index in rng.permutation(len(regions))[:size]]
            measures += [kind(signal, *interval, region) for region in chosen for kind in kinds]
    return measures


def _random_regions(points: Floats, count: int, rng: np.random.Generator) -> list[Region]:
    """Half of the bounds follow the bulk of the points, and half their range, to find the rare peaks."""
    points = np.sort(points[~np.isnan(points)])
    if len(points) == 0:
        return []
    even = np.linspace(points[0], points[-1], _POINTS)
    ranks = rng.integers(len(points), size=count)
    ranks[::2] = np.searchsorted(points, rng.choice(even, len(ranks[::2])))
    slack = np.minimum(ranks, len(points) - ranks) // 10 + 1
    lows = points[np.maximum(ranks - slack, 0)]
    above = np.maximum(ranks + slack, np.searchsorted(points, lows + noise_floor(points), side="right"))
    sides = rng.choice(np.array([Above, AtMost]), count)
    regions = (
        side(short_decimal(low, points[rank]))
        for side, low, rank in zip(sides, lows, above, strict=True)
        if rank < len(points)
    )
    return list(dict.fromkeys(regions))
