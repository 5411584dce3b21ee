"""Measures for `lasts` and `episodes`: how long the points stay inside a region, and how often they enter."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, pairwise, takewhile
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats
from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, noise_floor, short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import derive
from ilpboost.logic.predicates.count import Always, Sometimes
from ilpboost.logic.predicates.runs import Episodes, Lasts
from ilpboost.logic.regions import Above, AtMost, Region
from ilpboost.logic.signals import Signal

_MOST_EPISODES = 50
_ROUND_LENGTHS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
_EXAMPLES, _POINTS = 48, 1000  # that show which values a signal takes
_SHORTEST = 4
_REGIONS_AN_INTERVAL = 6  # those of one signal are read together, at little more than the cost of one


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

    @staticmethod
    def _inside(batch: Sequence["RunMeasure"], points: Floats, words: Vocabulary) -> Bools:
        """Shape (n_measures, n_points, n_examples)."""
        inside = np.empty((len(batch), *points.shape), dtype=bool)
        for mask, measure in zip(inside, batch, strict=True):
            low, high = words.regions.bounds(measure.signal, measure.region)
            if low == -np.inf:
                np.less_equal(points, high, out=mask)
            elif np.greater(points, low, out=mask) is mask and high < np.inf:
                mask &= points <= high
        return inside


class LongestRun(RunMeasure):
    """The most points in a row that are inside, down to a round number."""

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [source], first = sources, batch[0]
        points = source.points(first.begin, first.end)
        inside = cls._inside(batch, points, source.words)
        lower = _longest(inside)
        return Bounds(lower, lower if source.whole(first.end) else _longest(inside | np.isnan(points)))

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
        inside = cls._inside(batch, points, source.words)
        entries = (inside[:, 1:] > inside[:, :-1]).view(np.uint8)
        lower = (
            entries.sum(axis=1, dtype=np.min_scalar_type(len(points) // 2)).astype(np.float64) + inside[:, 0]
        )
        # With gaps the bound could pass the most that an interval has room for, or that anyone would count.
        most = min(_MOST_EPISODES, (first.n_points + 1) // 2)
        lower = np.minimum(lower, most)
        return Bounds(lower, lower if missing is None else np.minimum(lower + missing.sum(axis=0), most))

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        return self._fewer_than(Episodes, math.floor((low + high) / 2) + 1, words)


@cache
def _lengths(n_points: int) -> tuple[int, ...]:
    """1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20 and so on. None is over twice the one before it."""
    lengths = (length * 10**power for power in count() for length in _ROUND_LENGTHS)
    small = [length for length in (1, 2, 3, 4, 5, 6, 8) if length <= n_points]
    return *small, *takewhile(lambda length: length <= n_points, lengths)


def _longest(inside: Bools) -> Array:
    """A run of each length is two overlapping runs of the one before. A word holds 64 examples."""
    n_measures, n_points, n_examples = inside.shape
    lengths, padded = (
        _lengths(n_points),
        np.pad(inside, ((0, 0), (0, 0), (0, -n_examples % 64))) if n_examples % 64 else inside,
    )
    starts = np.packbits(padded).view(np.uint64).reshape(n_measures, n_points, -1).transpose(0, 2, 1).copy()
    reached = [np.bitwise_or.reduce(starts, axis=2)]
    for shorter, longer in pairwise(lengths):
        if not reached[-1].any():
            break
        starts = starts[:, :, : shorter - longer] & starts[:, :, longer - shorter :]
        reached.append(np.bitwise_or.reduce(starts, axis=2))
    bits = np.unpackbits(np.array(reached).view(np.uint8), axis=2, count=n_examples)
    return np.asarray(np.take((0.0, *lengths), bits.sum(axis=0, dtype=np.uint8)))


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
        for index in np.resize(
            rng.permutation(len(sites)), count // _REGIONS_AN_INTERVAL // 2 if sites else 0
        ):
            signal, end = sites[index]
            drawn.setdefault(signal, Counter())[signal.first, end] += _REGIONS_AN_INTERVAL

    horizon = max((end + 1 for intervals in drawn.values() for _, end in intervals), default=0)
    examples = data.values[rng.permutation(len(data))[:_EXAMPLES], :, :horizon]
    measures: list[Measure] = []
    for signal, track in derive(drawn, examples, data.columns):
        for interval, size in drawn[signal].items():
            declared = words.fixed or words.is_state(signal)
            regions = words.regions_of(signal) if declared else _regions(track.window(*interval), size, rng)
            chosen = [regions[index] for index in rng.permutation(len(regions))[:size]]
            measures += [kind(signal, *interval, region) for region in chosen for kind in kinds]
    return measures


def _regions(points: Floats, count: int, rng: np.random.Generator) -> list[Region]:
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
