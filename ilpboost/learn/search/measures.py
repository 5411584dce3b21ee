"""Measures: the numeric features from which literals are made.

A *measure* is a number computed from an interval of a signal, such that "the measure is at most T" is a
literal for every threshold T. Its value for one example is a *reading*. With missing points a reading is a
pair of bounds, which gives all three truth values: true if upper <= T, false if lower > T, and else unknown.

A search that looks at the labels tries many measures, and some would pass by chance. A `Screen` guards
against that. It asks for *evidence*, a log likelihood ratio in nats, that grows with the logarithm of the
number of tries, as a Bonferroni correction does.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil, prod
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from ilpboost.arrays import Array, Floats, Ints, Truths, truths
from ilpboost.learn.search.rounding import noise_floor
from ilpboost.learn.search.vocabulary import Spans, Vocabulary
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import Derivation
from ilpboost.logic.moving import Bend, Mean, Slope
from ilpboost.logic.signals import Let, Signal
from ilpboost.logic.track import Track

# A factor on a measure's merit for each step that derives its signal. A bend is the hardest to picture.
_READABILITY: dict[type, float] = {Mean: 0.99, Slope: 0.98, Let: 0.98, Bend: 0.85}

_BLOCK_POINTS = 2**17  # the points of one signal in a block of examples, which fit the processor's cache
_BLOCK_EXAMPLES = (64, 512)  # the range of a block's size, since numpy is slow along a short axis
_MOST_BLOCK_POINTS = 2**21  # bounds the memory when the series are very long

_SCREEN_VALUES = 2**20  # the points in a screen's sample, which set the time that screening takes
_SCREEN_EXAMPLES = (200, 1500)  # the range of its size: fewer miss weak relations, and more add little
_SCREEN_THRESHOLDS = 64  # tried on each reading; more come nearer to the best one, and take longer
_LEAST_IMPROVEMENT = 0.15  # the share of what a simpler rival leaves unexplained that a measure must explain
CLEAR_EVIDENCE = 4  # nats beyond what the number of tries explains, which is odds of about 55 to 1


class Bounds(NamedTuple):
    """Readings, as lower and upper bounds of shape (n_measures, n_examples).

    A bound is infinite where nothing is known. If every reading is exact, both are the same array.
    """

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, values: Floats) -> "Bounds":
        """Make bounds from values that are either exact or NaN."""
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
        """Write a part into these readings and return them. Its first inexact part splits the one array."""
        is_complete = Bounds(self.lower, self.lower.copy()) if self.exact and not part.exact else self
        is_complete.lower[place] = part.lower
        if not is_complete.exact:
            is_complete.upper[place] = part.upper
        return is_complete

    def truths(self, thresholds: Floats) -> Truths:
        """Return the truths of "the measure is at most its threshold", given one threshold a measure."""
        true = self.upper <= thresholds[:, None]
        return truths(true, ~true if self.exact else self.lower > thresholds[:, None])

    def ends(self) -> Floats:
        """Return, for each measure, the values at which a rising threshold changes some example's truth."""
        return self.lower if self.exact else np.concatenate([self.lower, self.upper], axis=1)


@dataclass(frozen=True)
class Source:
    """One signal of a block of examples, from which measures are read.

    Attributes:
        track: The signal's values (n_points, n_examples). Each example's points lie together in memory.
        rough: Whether estimates from fewer points will do.
    """

    track: Track
    vocabulary: Vocabulary
    rough: bool

    @cached_property
    def _by_position(self) -> Track:
        return self.track._replace(values=np.ascontiguousarray(self.track.values))

    def points(self, begin: int, end: int) -> Floats:
        """Return an interval (n_points, n_examples), stored by position, with NaN past the series' end."""
        known = self._by_position.window(begin, end)
        beyond = end - begin + 1 - len(known)
        return np.pad(known, ((0, beyond), (0, 0)), constant_values=np.nan) if beyond else known

    def is_complete(self, end: int) -> bool:
        """Tell whether every example has every point up to the position `end`."""
        return not self.track.gaps and end < self.track.first + len(self.track.values)


@dataclass(frozen=True)
class Measure:
    """A number computed from the positions `begin` to `end` of a signal, both included.

    `begin` is never before the signal's first position. A subclass supplies `read` and `literal`.
    """

    signal: Signal
    begin: int
    end: int

    n_literals: ClassVar[int] = 1  # how many literals its condition counts for
    discrete: ClassVar[bool] = False  # whether it takes only a few values, each with a literal of its own

    @property
    def n_points(self) -> int:
        return self.end - self.begin + 1

    @property
    def signals(self) -> tuple[Signal, ...]:
        """The signals whose sources `read` takes, in that order."""
        return (self.signal,)

    @property
    def batch(self) -> Hashable:
        """A key. Measures with the same class, signal and key are read together, and share `signals`."""
        return None

    @property
    def readability(self) -> float:
        """A factor on its merit, which is lower the harder it is to read, so that the simpler one wins."""
        return _readability(self.signal)

    def min_gap(self, noise: float) -> float:
        """Return the least difference between readings that is no rounding error, given the points' own."""
        return 0 if self.discrete else noise

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        """Return the readings (len(batch), n_examples) of a batch of measures."""
        raise NotImplementedError

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        """Return the simplest condition that is true up to the reading `low`, and false from `high` on."""
        raise NotImplementedError


def _readability(signal: Signal) -> float:
    return _READABILITY.get(type(signal), 1) * prod(map(_readability, signal.operands))


class _Batch(NamedTuple):
    """Measures that one call of `read` serves, their rows among all the measures, and what they read."""

    measures: list[Measure]
    rows: Ints
    signals: tuple[Signal, ...]


class ReadingPlan:
    """Reads many measures in batches, so that each signal is derived once, and each interval sorted once."""

    def __init__(self, measures: Sequence[Measure], vocabulary: Vocabulary, columns: dict[str, int]) -> None:
        rows_by_key: dict[tuple[object, ...], list[int]] = {}
        for row, measure in enumerate(measures):
            rows_by_key.setdefault((type(measure), measure.signal, measure.batch), []).append(row)
        self._batches: dict[Signal, list[_Batch]] = {}
        self._read_with_others: set[Signal] = set()  # these must be kept until the others are derived
        for rows in rows_by_key.values():
            batch = _Batch([measures[row] for row in rows], np.array(rows), measures[rows[0]].signals)
            if len(batch.signals) > 1:
                self._read_with_others.update(batch.signals)
            for signal in batch.signals:
                self._batches.setdefault(signal, []).append(batch)
        self._derivation = Derivation(self._batches, vocabulary.regions)
        self._n_measures = len(measures)
        self._vocabulary = vocabulary
        self._columns = columns
        self._horizon = max((measure.end + 1 for measure in measures), default=1)

    def blocks(self, values: Floats) -> Iterator[tuple[slice, Bounds]]:
        """Yield rough readings of `values` (n_examples, n_variables, n_points), block by block."""
        for examples in self._pieces(len(values)):
            block = values[examples]
            yield examples, self._read_into(self._empty(block), block, slice(None), rough=True)

    def read(self, values: Floats) -> Bounds:
        """Return the exact readings of `values` (n_examples, n_variables, n_points)."""
        readings = self._empty(values)
        for examples in self._pieces(len(values)):
            readings = self._read_into(readings, values, examples, rough=False)
        return readings

    def _pieces(self, n_examples: int) -> Iterator[slice]:
        power_of_two = 2 ** (_BLOCK_POINTS // self._horizon).bit_length()
        size = int(np.clip(power_of_two, *_BLOCK_EXAMPLES))
        return pieces(n_examples, min(size, _MOST_BLOCK_POINTS // self._horizon))

    def _empty(self, values: Floats) -> Bounds:
        readings = np.empty((self._n_measures, len(values)), dtype=values.dtype)
        return Bounds(readings, readings)

    def _read_into(self, readings: Bounds, values: Floats, examples: slice, rough: bool) -> Bounds:
        """Fill in some examples' readings. Each batch is read as soon as its last signal is derived."""
        values = values[examples, :, : self._horizon]
        sources: dict[Signal, Source] = {}
        for signal, track in self._derivation.tracks(values, self._columns, by_example=True):
            sources[signal] = Source(track, self._vocabulary, rough)
            for measures, rows, signals in self._batches[signal]:
                ready = [sources[needed] for needed in signals if needed in sources]
                if len(ready) == len(signals):
                    readings = readings.put((rows, examples), measures[0].read(measures, *ready))
            if signal not in self._read_with_others:
                del sources[signal]
        return readings


class MeasureReader:
    """Reads the measures of a training set, and knows how fine a threshold on each may be."""

    def __init__(self, data: TrainingSet, vocabulary: Vocabulary) -> None:
        self.data, self.vocabulary = data, vocabulary
        self._noise = {name: noise_floor(data.values[:, column]) for name, column in data.columns.items()}

    def min_gaps(self, measures: Sequence[Measure]) -> Floats:
        """Return, for each measure, the least difference between readings that may hold a threshold."""
        noise = cache(lambda signal: max(self._noise[name] for name in signal.variables))
        return np.array([measure.min_gap(noise(measure.signal)) for measure in measures], dtype=np.float64)

    def read(self, measures: Sequence[Measure]) -> Bounds:
        return ReadingPlan(measures, self.vocabulary, self.data.columns).read(self.data.values)


class Screen:
    """A sample of the training set, for a quick test of whether a reading tells a class from the rest.

    Attributes:
        data: The sample.
        variables: The variables that have a level, which states and angles lack.
        spans: The spans of those variables.
        values: Their values, of shape (n_examples, n_variables, n_points).
        most_evidence: For each class, the evidence of a reading that separates it perfectly.
    """

    def __init__(
        self, data: TrainingSet, vocabulary: Vocabulary, spans: dict[Signal, Spans], rng: np.random.Generator
    ) -> None:
        self.vocabulary = vocabulary
        self.variables = [signal for signal in spans if vocabulary.has_level(signal)]
        self.spans = {signal: spans[signal] for signal in self.variables}
        horizon = max((spans[signal].longest for signal in self.variables), default=1)
        n_examples = _SCREEN_VALUES // max(1, horizon * len(self.variables))
        self.data = data.sample(int(np.clip(n_examples, *_SCREEN_EXAMPLES)), rng)
        columns = [data.columns[signal.variables[0]] for signal in self.variables]
        self.values = self.data.values[:, columns, :horizon]
        counts = np.bincount(self.data.targets)
        self.most_evidence = -self.data.independent_share * _log_likelihood(counts, counts.sum())

    def read(self, measures: Sequence[Measure]) -> Floats:
        """Return the readings (n_measures, n_examples). One that gaps leave open is its upper bound."""
        return ReadingPlan(measures, self.vocabulary, self.data.columns).read(self.data.values).upper

    def evidence_needed(self, rival: Floats, search_cost: float) -> Floats:
        """Return, for each class, the evidence that clearly beats `rival`, the evidence of a simpler measure.

        `search_cost` is in nats: the logarithm of the number of candidates that were tried.
        """
        return rival + CLEAR_EVIDENCE + search_cost + _LEAST_IMPROVEMENT * (self.most_evidence - rival)

    def evidence(self, readings: Floats) -> Floats:
        """Return the log likelihood (n_readings, n_classes) that the best threshold gains for each class.

        This is the information gain of the class against the rest, times the effective sample size.
        `readings` has the shape (n_readings, n_examples), with NaN where one is unknown.
        """
        n_examples = len(self.data)
        order = np.argsort(readings, axis=1)  # NaN comes last
        ordered = np.take_along_axis(readings, order, axis=1)
        ordered_targets = self.data.targets[order]
        n_known = np.count_nonzero(~np.isnan(readings), axis=1)[:, None]
        # A threshold is given by the number of readings below it. Each moves on to the end of a run of equal
        # readings, since nothing can part those.
        n_below = np.where(ordered[:, 1:] > ordered[:, :-1], np.arange(1, n_examples), n_known)
        n_below = np.minimum.accumulate(n_below[:, ::-1], axis=1)[:, ::-1]
        n_below = n_below[:, :: ceil(n_examples / _SCREEN_THRESHOLDS)]

        gains = np.zeros((len(readings), len(self.data.classes)))
        running = np.zeros((len(readings), n_examples + 1), dtype=np.int32)
        for target in range(gains.shape[1]):
            np.cumsum(ordered_targets == target, axis=1, out=running[:, 1:])
            members_below = np.take_along_axis(running, n_below, axis=1)
            members = np.take_along_axis(running, n_known, axis=1)
            below = _log_likelihood(members_below, n_below)
            above = _log_likelihood(members - members_below, n_known - n_below)
            gains[:, target] = (below + above - _log_likelihood(members, n_known)).max(axis=1, initial=0)
        return self.data.independent_share * gains


def _log_likelihood(n_members: Array, n_examples: Array) -> Floats:
    """Return the Bernoulli log likelihood, at its maximum, of so many members of a class among so many."""
    counts = np.arange(n_examples.max(initial=0) + 1)
    n_log_n = xlogy(counts, counts)  # a look-up is faster than a logarithm of every cell
    return np.asarray(n_log_n[n_members] + n_log_n[n_examples - n_members] - n_log_n[n_examples])
