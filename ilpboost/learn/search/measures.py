"""Measures: numbers read from an interval, such that "the measure is at most T" is a literal.

One reading serves every threshold. With missing points a reading is a pair of bounds, which give all three
truth values: true if upper <= T, false if lower > T, and else unknown.

A search that looks at the labels tries many measures, and some would pass by chance. So a `Screen` asks for
evidence, in nats, that grows with the logarithm of the number of tries.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from ilpboost.arrays import Array, Floats, Ints, Truths, truths
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, noise_floor
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import Derivation
from ilpboost.logic.moving import Bend, Mean, Slope
from ilpboost.logic.signals import Let, Signal
from ilpboost.logic.track import Track

_PLAINNESS: dict[type, float] = {Mean: 0.99, Slope: 0.98, Let: 0.98, Bend: 0.85}
# A track should stay in the processor's cache, yet numpy is slow along an axis of only a few examples.
_BLOCK_POINTS, _BLOCK_EXAMPLES, _MOST_POINTS = 2**17, (64, 512), 2**21
_EXAMPLES, _VALUES = (200, 1500), 2**20
_CUTS = 64
_LEAST_SHARE = 0.15  # of what a rival leaves unexplained
CLEARLY = 4  # nats beyond those that the number of tries explains


class Bounds(NamedTuple):
    """Bounds of shape (n_measures, n_examples), infinite where nothing is known. One array if all is."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, values: Floats) -> "Bounds":
        """From values that are either known or NaN."""
        if not np.isnan(values).any():
            return cls(values, values)
        return cls(np.fmax(values, -np.inf), np.fmin(values, np.inf))  # these replace NaN

    @property
    def exact(self) -> bool:
        return self.lower is self.upper

    def take(self, measures: Array | slice) -> "Bounds":
        lower = self.lower[measures]
        return Bounds(lower, lower if self.exact else self.upper[measures])

    def put(self, place: tuple[Ints, slice], part: "Bounds") -> "Bounds":
        """These readings with a part written into them. The bounds share one array until they differ."""
        whole = Bounds(self.lower, self.lower.copy()) if self.exact and not part.exact else self
        whole.lower[place] = part.lower
        if not whole.exact:
            whole.upper[place] = part.upper
        return whole

    def truths(self, thresholds: Floats) -> Truths:
        """Of "measure <= threshold", with a threshold for each measure."""
        true = self.upper <= thresholds[:, None]
        return truths(true, ~true if self.exact else self.lower > thresholds[:, None])

    def ends(self) -> Floats:
        """For each measure, the values at which a threshold changes some example's truth."""
        return self.lower if self.exact else np.concatenate([self.lower, self.upper], axis=1)


@dataclass(frozen=True)
class Source:
    """One signal of a block of examples, to read measures from. Each example's points lie together.

    rough: whether estimates from fewer points will do.
    """

    track: Track
    words: Vocabulary
    rough: bool

    @cached_property
    def _by_position(self) -> Track:
        return self.track._replace(values=np.ascontiguousarray(self.track.values))

    def points(self, begin: int, end: int) -> Floats:
        """An interval (n_points, n_examples) with each position's points together, and NaN past the end."""
        known = self._by_position.window(begin, end)
        beyond = end - begin + 1 - len(known)
        return np.pad(known, ((0, beyond), (0, 0)), constant_values=np.nan) if beyond else known

    def whole(self, end: int) -> bool:
        """Whether no point is missing, up to that position."""
        return not self.track.gaps and end < self.track.first + len(self.track.values)


@dataclass(frozen=True)
class Measure:
    """A number read from the positions `begin` to `end` of a signal. `begin` is not before its first."""

    signal: Signal
    begin: int
    end: int

    n_literals: ClassVar[int] = 1  # in its condition
    stepped: ClassVar[bool] = False  # whether it takes only a few values, each with a literal of its own

    @property
    def n_points(self) -> int:
        return self.end - self.begin + 1

    @property
    def signals(self) -> tuple[Signal, ...]:
        """Those whose sources `read` takes."""
        return (self.signal,)

    @property
    def batch(self) -> Hashable:
        """Measures of one class on one signal are read together if this, and so `signals`, is the same."""
        return None

    @property
    def plainness(self) -> float:
        """A factor on its merit, lower the harder it is to read, so that the plainer of near-equals wins."""
        return _plainness(self.signal)

    def floor(self, noise: float) -> float:
        """The least difference between two readings that is no rounding error, given that of the points."""
        return 0 if self.stepped else noise

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        raise NotImplementedError

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        """The plainest condition that is true up to the reading `low`, and false from `high` on."""
        raise NotImplementedError


def _plainness(signal: Signal) -> float:
    return _PLAINNESS.get(type(signal), 1) * prod(map(_plainness, signal.operands))


class Plan:
    """Measures in batches, so that one derivation of a signal and one sort of an interval serve many."""

    def __init__(self, measures: Sequence[Measure], words: Vocabulary, columns: dict[str, int]) -> None:
        batches: dict[tuple[object, ...], list[int]] = {}
        for row, measure in enumerate(measures):
            batches.setdefault((type(measure), measure.signal, measure.batch), []).append(row)
        self._batches: dict[Signal, list[tuple[Ints, list[Measure], tuple[Signal, ...]]]] = {}
        self._paired: set[Signal] = set()
        for rows in batches.values():
            batch = [measures[row] for row in rows]
            signals = batch[0].signals
            self._paired.update(signals if len(signals) > 1 else ())
            for signal in signals:
                self._batches.setdefault(signal, []).append((np.array(rows), batch, signals))
        self._derivation = Derivation(self._batches)
        self._count, self._words, self._columns = len(measures), words, columns
        self._horizon = max((measure.end + 1 for measure in measures), default=1)

    def blocks(self, values: Floats) -> Iterator[tuple[slice, Bounds]]:
        """Rough readings of examples (n_examples, n_variables, n_points), a few examples at a time."""
        for examples in self._pieces(len(values)):
            block = values[examples]
            yield examples, self._read(block, slice(None), self._unread(block), rough=True)

    def read(self, values: Floats) -> Bounds:
        """The exact readings of all of them."""
        readings = self._unread(values)
        for examples in self._pieces(len(values)):
            readings = self._read(values, examples, readings, rough=False)
        return readings

    def _pieces(self, count: int) -> Iterator[slice]:
        size = int(np.clip(1 << (_BLOCK_POINTS // self._horizon).bit_length(), *_BLOCK_EXAMPLES))
        return pieces(count, min(size, _MOST_POINTS // self._horizon))

    def _unread(self, values: Floats) -> Bounds:
        readings = np.empty((self._count, len(values)), dtype=values.dtype)
        return Bounds(readings, readings)

    def _read(self, values: Floats, examples: slice, readings: Bounds, rough: bool) -> Bounds:
        values = values[examples, :, : self._horizon]
        sources: dict[Signal, Source] = {}
        for signal, track in self._derivation.tracks(values, self._columns, by_example=True):
            sources[signal] = Source(track, self._words, rough)
            for rows, batch, signals in self._batches[signal]:
                ready = [sources[each] for each in signals if each in sources]
                if len(ready) == len(signals):
                    readings = readings.put((rows, examples), batch[0].read(batch, *ready))
            if signal not in self._paired:
                del sources[signal]
        return readings


class MeasureReader:
    """Reads the measures of a training set, and knows how fine a threshold on each may be."""

    def __init__(self, data: TrainingSet, words: Vocabulary) -> None:
        self.data, self.words = data, words
        self._noise = {name: noise_floor(data.values[:, column]) for name, column in data.columns.items()}

    def floors(self, measures: Sequence[Measure]) -> Floats:
        """For each measure, the least difference between two readings that a threshold may go into."""
        noise = cache(lambda signal: max(self._noise[name] for name in signal.variables))
        return np.array([measure.floor(noise(measure.signal)) for measure in measures], dtype=np.float64)

    def read(self, measures: Sequence[Measure]) -> Bounds:
        return Plan(measures, self.words, self.data.columns).read(self.data.values)


class Screen:
    """A sample of the training set, for a quick test of whether a reading tells a class apart.

    variables: those whose values are numbers. values: theirs, (n_examples, n_variables, n_points).
    worth: their `independent_share`. entropies: for each class, the evidence of a reading that tells all.
    """

    def __init__(
        self, data: TrainingSet, words: Vocabulary, signals: dict[Signal, Spans], rng: np.random.Generator
    ) -> None:
        signals = {signal: spans for signal, spans in signals.items() if not words.is_state(signal)}
        self.words, self.variables, self.spans = words, list(signals), signals
        horizon = max((spans.longest for spans in signals.values()), default=1)
        self.data = data.sample(int(np.clip(_VALUES // max(1, horizon * len(signals)), *_EXAMPLES)), rng)
        columns = [data.columns[signal.variables[0]] for signal in signals]
        self.values = self.data.values[:, columns, :horizon]
        self.worth = self.data.independent_share
        counts = np.bincount(self.data.targets)
        self.entropies = -self.worth * _likelihood(counts, counts.sum())

    def read(self, measures: Sequence[Measure]) -> Floats:
        """The readings (n_measures, n_examples) from the points that are present."""
        return Plan(measures, self.words, self.data.columns).read(self.data.values).upper

    def needed(self, rival: Floats, price: float) -> Floats:
        """For each class, the evidence that clearly beats a plainer rival's, after a search of that price."""
        return rival + CLEARLY + price + _LEAST_SHARE * (self.entropies - rival)

    def evidence(self, readings: Floats) -> Floats:
        """Shape (n_readings, n_classes): the log likelihood that the best threshold gains for each class.

        readings: shape (n_readings, n_examples), with NaN where one is unknown.
        """
        count, targets = len(self.data), self.data.targets
        order = np.argsort(readings, axis=1)
        ordered, classes = np.take_along_axis(readings, order, axis=1), targets[order]
        known = np.count_nonzero(~np.isnan(readings), axis=1)[:, None]
        # Each cut moves on to the end of a run of equal readings, since no threshold can part those.
        gaps = np.where(ordered[:, 1:] > ordered[:, :-1], np.arange(1, count), known)
        gaps = np.minimum.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]
        below = gaps[:, :: -(-count // _CUTS)]
        gains = np.zeros((len(readings), len(self.data.classes)))
        running = np.zeros((len(readings), count + 1), dtype=np.int32)
        for target in range(gains.shape[1]):
            np.cumsum(classes == target, axis=1, out=running[:, 1:])
            left = np.take_along_axis(running, below, axis=1)
            total = np.take_along_axis(running, known, axis=1)
            split = _likelihood(left, below) + _likelihood(total - left, known - below)
            gains[:, target] = (split - _likelihood(total, known)).max(axis=1, initial=0)
        return self.worth * gains


def _likelihood(inside: Array, size: Array) -> Floats:
    """The logarithm of that of `size` examples, of which some are `inside` a class."""
    counts = np.arange(size.max(initial=0) + 1)
    table = xlogy(counts, counts)
    return np.asarray(table[inside] + table[size - inside] - table[size])
