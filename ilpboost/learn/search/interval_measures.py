"""The measures of one signal over one interval: its points, its range, its counts and its runs.

Each class says how its number is read for many examples at once, and which literal means "that number is at
most T". A literal that counts points asks that some percentage of them lie inside a region.
"""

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
from ilpboost.learn.search.rounding import noise_floor, short_decimal
from ilpboost.learn.search.vocabulary import Spans, Vocabulary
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
_NEVER_INSIDE = 105.0  # what `Outside` reads if no point is inside: one step of 5 beyond `_SOMETIMES`
_MEASURED_PERCENTS = (_SOMETIMES, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 100)
_DERIVED_PERCENTS = (_SOMETIMES, 10, 25, 40, 50, 60, 75, 90, 100)  # fewer, since such signals are many
_PERCENTAGE_READABILITY = 0.98  # `always` and `sometimes` are a little easier to read than a percentage

_POINTS_PER_WIDTH = 2  # a rough percentile of a smoothed signal sorts only so many points a width
_LEAST_POINTS = 8  # but it keeps at least so many, or it would be too coarse

_REGION_EXAMPLES = 48  # the examples that show which values a signal takes; more take longer to derive
_REGION_LEVELS = 1000  # the evenly spaced values from which the bound of a region is drawn
_SHORTEST_FOR_RUNS = 4  # in a shorter interval, a run says no more than a count
_REGIONS_AN_INTERVAL = 6  # runs of one signal are read together, at little more than the cost of one
_MOST_EPISODES = 50  # nobody would check a higher count
_ROUND_LENGTHS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)  # of runs, times any power of ten


class PointValue(Measure):
    """The value at `end`, which is also `begin`."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        return Bounds.of(_points_at(sources[0], [measure.end for measure in batch]))

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        return PointLe(self.signal, self.end, short_decimal(low, high))


class Rise(Measure):
    """The last point less the first."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source] = sources
        firsts, lasts = (
            _points_at(source, [measure.begin for measure in batch]),
            _points_at(source, [measure.end for measure in batch]),
        )
        return Bounds.of(lasts - firsts)

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        threshold = short_decimal(low, high)
        # "It rises by less than T" reads best for a positive T, and "it falls by at least -T" otherwise.
        if vocabulary.allows("increases") and (threshold > 0 or not vocabulary.allows("decreases")):
            return ~Increases(self.signal, self.begin, self.end, threshold if threshold > low else high)
        return Decreases(self.signal, self.begin, self.end, -threshold)


class ValueRange(Measure):
    """The largest point less the smallest."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source] = sources
        intervals = [source.points(measure.begin, measure.end) for measure in batch]
        ranges = Bounds.of(np.array([points.max(axis=0) - points.min(axis=0) for points in intervals]))
        if ranges.exact:
            return ranges
        # A missing point can only widen the range, so that of the present points is a lower bound.
        present = np.array([np.fmax.reduce(points) - np.fmin.reduce(points) for points in intervals])
        return Bounds(np.fmax(present, -np.inf), ranges.upper)

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        return Stays(self.signal, self.begin, self.end, short_decimal(low, high))


def _points_at(source: Source, positions: list[int]) -> Floats:
    """Return the values (n_positions, n_examples) at some positions, with NaN past the series' end."""
    values = source.track.values
    rows = np.array(positions) - source.track.first
    exists = rows < len(values)
    points = np.full((len(rows), values.shape[1]), np.nan, values.dtype)
    points[exists] = values[rows[exists]]
    return points


@dataclass(frozen=True)
class Percentile(Measure):
    """An order statistic: the least T such that `percent` in a hundred of the points are at most T."""

    percent: int

    @property
    def batch(self) -> Hashable:
        return self.begin, self.end

    @property
    def readability(self) -> float:
        return super().readability * (_PERCENTAGE_READABILITY if _SOMETIMES < self.percent < 100 else 1)

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        """Sort the interval once, and take each measure's rank from it."""
        [source] = sources
        first = batch[0]
        # A wide signal is smooth, so every few of its points tell almost all.
        stride = getattr(first.signal, "width", 1) // _POINTS_PER_WIDTH if source.rough else 1
        stride = max(1, min(stride, first.n_points // _LEAST_POINTS))
        window = source.track.window(first.begin, first.end)[stride // 2 :: stride].T
        n_points = len(range(stride // 2, first.n_points, stride))  # the window is shorter if the series end
        ranks = np.array([max(measure.percent * n_points - 1, 0) // 100 for measure in batch])
        if source.is_complete(first.end):
            percentiles = np.sort(window, axis=1).T[ranks]
            return Bounds(percentiles, percentiles)

        # The upper bound takes the missing points for the largest of all, and the lower for the smallest.
        # They become inf, which sorts faster than NaN. One more column stands for all those past the end.
        points = np.full((len(window), min(n_points, window.shape[1] + 1)), np.inf)
        np.fmin(window, np.inf, out=points[:, : window.shape[1]])
        points.sort(axis=1)
        upper = points.take(ranks, axis=1, mode="clip").T
        n_missing = n_points - np.count_nonzero(points < np.inf, axis=1)
        lower_ranks = ranks[:, None] - n_missing
        lower = points.take(np.arange(len(points)) * points.shape[1] + np.maximum(lower_ranks, 0))
        return Bounds(np.where(lower_ranks < 0, -np.inf, lower), upper)

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        threshold, count = short_decimal(low, high), points_needed(self.percent, self.n_points)
        if count == 1 and vocabulary.allows("always"):
            return ~Always(self.signal, Above(threshold), self.begin, self.end)
        if count == self.n_points and vocabulary.allows("sometimes") and not vocabulary.allows("always"):
            return ~Sometimes(self.signal, Above(threshold), self.begin, self.end)
        return _count_literal(self, AtMost(threshold), self.percent, vocabulary)


@dataclass(frozen=True)
class Outside(Measure):
    """100 less the highest expressible percentage of the points that is inside a fixed region or state.

    So a low reading means that many points are inside, and "at most T" is a literal that counts them.
    """

    region: Region
    discrete = True

    @property
    def batch(self) -> Hashable:
        return self.region

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        """Count the points inside the region for every interval, from one running sum."""
        [source] = sources
        signal, region = batch[0].signal, batch[0].region
        starts, stops = np.array([(measure.begin, measure.end + 1) for measure in batch]).T - signal.first
        percents = _percents(source.vocabulary.predicates)
        needed = np.maximum(1, (percents[:, None] * (stops - starts) + 99) // 100)  # rounded up

        def readings(inside: Bools) -> Array:
            running = np.zeros((len(inside) + 1, inside.shape[1]), dtype=np.int32)
            np.cumsum(inside, axis=0, out=running[1:])
            n_reached = (running[stops] - running[starts] >= needed[:, :, None]).sum(axis=0, dtype=np.uint8)
            return np.asarray(np.append(_NEVER_INSIDE, 100 - percents)[n_reached])

        last = max(measure.end for measure in batch)
        points = source.points(signal.first, last)
        inside = in_bounds(points, source.vocabulary.regions.bounds(signal, region))
        upper = readings(inside)
        return Bounds(upper if source.is_complete(last) else readings(inside | np.isnan(points)), upper)

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        percents = _percents(vocabulary.predicates)
        fitting = percents[(100 - percents >= low) & (100 - percents < high)]
        extremes = [percent for percent in (100, _SOMETIMES) if percent in fitting]
        percent = int(extremes[0] if extremes else fitting[len(fitting) // 2])
        return _count_literal(self, self.region, percent, vocabulary)


def _count_literal(measure: Measure, region: Region, percent: int, vocabulary: Vocabulary) -> Condition:
    """Return the simplest literal that says that `percent` of the measure's points are in the region."""
    arguments = measure.signal, region, measure.begin, measure.end
    count = points_needed(percent, measure.n_points)
    if count == measure.n_points and vocabulary.allows("always"):
        return Always(*arguments)
    if count == 1 and vocabulary.allows("sometimes"):
        return Sometimes(*arguments)
    return TruePercentage(*arguments, percent)


@cache
def _percents(predicates: frozenset[str]) -> Ints:
    """Return the percentages that the predicates can express, in rising order."""
    percents = set(range(5, 101, 5)) if "true_percentage" in predicates else set()
    extremes = {"sometimes": _SOMETIMES, "always": 100}
    percents |= {extremes[name] for name in predicates & extremes.keys()}
    return np.array(sorted(percents), dtype=np.int64)


@cache
def _distinct_percents(
    percents: tuple[int, ...], n_points: int, predicates: frozenset[str]
) -> tuple[int, ...]:
    """Keep the percentages that the predicates can express, and one of any that need equally many points."""
    allows_extremes = not predicates.isdisjoint(("always", "sometimes"))
    by_count = {}
    for percent in percents:
        n_needed = points_needed(percent, n_points)
        as_extreme = allows_extremes and n_needed in (1, n_points)
        as_percentage = "true_percentage" in predicates and percent != _SOMETIMES
        if as_extreme or as_percentage:
            by_count[n_needed] = percent
    return tuple(by_count.values())


@dataclass(frozen=True)
class RunMeasure(Measure):
    """A measure of the runs of consecutive points that lie inside a region."""

    region: Region
    discrete = True

    @property
    def batch(self) -> Hashable:
        return self.begin, self.end

    def _fewer_than(self, kind: type[Lasts | Episodes], n: int, vocabulary: Vocabulary) -> Condition:
        arguments = self.signal, self.region, self.begin, self.end
        return ~(Sometimes(*arguments) if n == 1 and vocabulary.allows("sometimes") else kind(*arguments, n))

    def inside(self, points: Floats, vocabulary: Vocabulary) -> Bools:
        return in_bounds(points, vocabulary.regions.bounds(self.signal, self.region))


class LongestRun(RunMeasure):
    """The length of the longest run inside the region, rounded down to one of `_run_lengths`."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source], first = sources, batch[0]
        points = source.points(first.begin, first.end)
        lower = _longest_runs((measure.inside(points, source.vocabulary) for measure in batch), *points.shape)
        if source.is_complete(first.end):
            return Bounds(lower, lower)
        possibly_inside = (measure.inside(points, source.vocabulary) | np.isnan(points) for measure in batch)
        return Bounds(lower, _longest_runs(possibly_inside, *points.shape))

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        fitting = [length for length in _run_lengths(self.n_points) if low < length <= high]
        if fitting[-1] == self.n_points and vocabulary.allows("always"):
            return ~Always(self.signal, self.region, self.begin, self.end)
        return self._fewer_than(Lasts, 1 if low < 1 else fitting[len(fitting) // 2], vocabulary)


class EpisodeCount(RunMeasure):
    """The number of separate runs inside the region."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        """Count the entries into each region. Each missing point could hide one more."""
        [source] = sources
        first = batch[0]
        points = source.points(first.begin, first.end)
        missing = None if source.is_complete(first.end) else np.isnan(points)
        if missing is not None:  # a gap does not end an episode, so it repeats the point before it
            latest = np.maximum.accumulate(np.where(missing, 0, np.arange(len(points))[:, None]))
            points = np.take_along_axis(points, latest, axis=0)
        count_type = np.min_scalar_type(len(points) // 2 + 1)  # the narrowest type is the fastest to sum in
        counts = []
        for measure in batch:
            inside = measure.inside(points, source.vocabulary)
            entries = (inside[1:] > inside[:-1]).view(np.uint8)
            counts.append(np.add.reduce(entries, axis=0, dtype=count_type) + inside[0])
        # With gaps the bound could pass the most that an interval has room for, or that anyone would count.
        most = min(_MOST_EPISODES, (first.n_points + 1) // 2)
        lower = np.minimum(counts, most, dtype=np.float64)
        return Bounds(lower, lower if missing is None else np.minimum(lower + missing.sum(axis=0), most))

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        return self._fewer_than(Episodes, math.floor((low + high) / 2) + 1, vocabulary)


@cache
def _run_lengths(n_points: int) -> tuple[int, ...]:
    """Return 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20 and so on. None is over twice the one before it."""
    lengths = (length * 10**power for power in count() for length in _ROUND_LENGTHS)
    small = [length for length in (1, 2, 3, 4, 5, 6, 8) if length <= n_points]
    return *small, *takewhile(lambda length: length <= n_points, lengths)


def _longest_runs(masks: Iterable[Bools], n_points: int, n_examples: int) -> Array:
    """Return the longest round length (n_masks, n_examples) of a run of True in each mask's columns.

    A run of each length is two overlapping runs of the length before it, so one shift and one "and" find
    where all of them start. Each 64-bit word holds one position of 64 examples.
    """
    packed = np.array([np.packbits(mask, axis=1) for mask in masks])
    # All the words lie in one row, which is fastest. An extra False point ends each series of them.
    padded = np.zeros((len(packed), n_points + 1, math.ceil(n_examples / 64) * 8), dtype=np.uint8)
    padded[:, :-1, : packed.shape[2]] = packed
    run_starts = padded.view(np.uint64).swapaxes(1, 2).ravel()
    series_starts = np.arange(0, len(run_starts), n_points + 1)
    lengths = _run_lengths(n_points)
    has_run = [np.bitwise_or.reduceat(run_starts, series_starts)]  # for each length
    for shorter, longer in pairwise(lengths):
        if not np.count_nonzero(has_run[-1]):
            break
        shift = longer - shorter
        run_starts = run_starts[:-shift] & run_starts[shift:]
        has_run.append(np.bitwise_or.reduceat(run_starts, series_starts))
    words = np.array(has_run).reshape(len(has_run), len(packed), -1)
    bits = np.unpackbits(words.view(np.uint8), axis=2, count=n_examples)
    return np.asarray(np.take((0.0, *lengths), bits.sum(axis=0, dtype=np.uint8)))


def measures_of(signal: Signal, begin: int, end: int, vocabulary: Vocabulary) -> Iterator[Measure]:
    """Yield the counts, points, percentiles, range and rise of an interval that the vocabulary allows."""
    if vocabulary.allows("always", "sometimes", "true_percentage"):
        yield from (Outside(signal, begin, end, region) for region in vocabulary.regions_of(signal))
    if not vocabulary.has_level(signal):
        return
    if begin == end and vocabulary.allows("point_le"):
        yield PointValue(signal, begin, end)
    elif not vocabulary.fixed:
        percents = _DERIVED_PERCENTS if signal.first > 0 else _MEASURED_PERCENTS
        for percent in _distinct_percents(percents, end - begin + 1, vocabulary.predicates):
            yield Percentile(signal, begin, end, percent)
    if begin < end and vocabulary.allows("stays"):
        yield ValueRange(signal, begin, end)
    if begin < end and vocabulary.allows("increases", "decreases"):
        yield Rise(signal, begin, end)


def random_runs(
    data: TrainingSet,
    families: list[dict[Signal, Spans]],
    vocabulary: Vocabulary,
    count: int,
    rng: np.random.Generator,
) -> list[Measure]:
    """Draw about `count` longest runs and as many counts of episodes, shared equally by families of signals.

    Each looks at a whole series. Its region is a declared one if there must be one, and else a random one.
    """
    kinds = [
        kind for name, kind in (("lasts", LongestRun), ("episodes", EpisodeCount)) if vocabulary.allows(name)
    ]
    if not kinds:
        families = []
    n_regions: dict[Signal, Counter[tuple[int, int]]] = {}  # for each interval of each signal
    for signals in families:
        sites = [
            (signal, length - 1)
            for signal, spans in signals.items()
            if _may_draw_regions(signal, vocabulary) or vocabulary.regions_of(signal)
            for length in spans.lengths
            if length - signal.first >= _SHORTEST_FOR_RUNS
        ]
        n_intervals = count // _REGIONS_AN_INTERVAL // len(families) if sites else 0
        for index in np.resize(rng.permutation(len(sites)), n_intervals):
            signal, end = sites[index]
            n_regions.setdefault(signal, Counter())[signal.first, end] += _REGIONS_AN_INTERVAL

    horizon = max((end + 1 for intervals in n_regions.values() for _, end in intervals), default=0)
    examples = data.values[rng.permutation(len(data))[:_REGION_EXAMPLES], :, :horizon]
    measures: list[Measure] = []
    for signal, track in derive(n_regions, examples, data.columns, regions=vocabulary.regions):
        for interval, n_wanted in n_regions[signal].items():
            if _may_draw_regions(signal, vocabulary):
                regions = _random_regions(track.window(*interval), n_wanted, rng)
            else:
                regions = vocabulary.regions_of(signal)
            chosen = [regions[index] for index in rng.permutation(len(regions))[:n_wanted]]
            measures += [kind(signal, *interval, region) for region in chosen for kind in kinds]
    return measures


def _may_draw_regions(signal: Signal, vocabulary: Vocabulary) -> bool:
    return not vocabulary.fixed and vocabulary.has_level(signal)


def _random_regions(points: Floats, count: int, rng: np.random.Generator) -> list[Region]:
    """Draw up to `count` regions above or below a round bound.

    Half of the bounds are drawn by rank, and follow the bulk of the points. The others are drawn evenly over
    their range, and find the rare peaks.
    """
    points = np.sort(points[~np.isnan(points)])
    if len(points) == 0:
        return []
    levels = np.linspace(points[0], points[-1], _REGION_LEVELS)
    ranks = rng.integers(len(points), size=count)
    ranks[::2] = np.searchsorted(points, rng.choice(levels, len(ranks[::2])))
    # To be round, a bound may pass a tenth of the points on its thinner side.
    slack = np.minimum(ranks, len(points) - ranks) // 10 + 1
    lows = points[np.maximum(ranks - slack, 0)]
    high_ranks = np.maximum(ranks + slack, np.searchsorted(points, lows + noise_floor(points), side="right"))
    sides = rng.choice(np.array([Above, AtMost]), count)
    regions = (
        side(short_decimal(low, points[rank]))
        for side, low, rank in zip(sides, lows, high_ranks, strict=True)
        if rank < len(points)
    )
    return list(dict.fromkeys(regions))
