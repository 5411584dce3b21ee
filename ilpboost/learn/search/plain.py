"""Literals that a person can check: plain measures, round thresholds, and a quick search among them.

The truths of each measure at a few thresholds are packed 64 examples to a word, so one pass counts them all.
Only the best few measures then get a threshold of their own, from an exact look at their readings.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats
from ilpboost.data.batch import lengths
from ilpboost.learn.search.interval_measures import Percentile, measures_of
from ilpboost.learn.search.measures import Bounds, Measure, MeasureReader
from ilpboost.learn.search.rounding import Resolutions, around, quantiles, round_gap, usual_gaps
from ilpboost.learn.search.templates import named_measures
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, short_decimal, usual_lengths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.predicates.count import Always, Count, Sometimes, TruePercentage, points_needed
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.regions import Above, AtMost
from ilpboost.logic.signals import Signal, Variable

Bits = Array  # a bit for each example, in the order of a `Packing`
Merit = Callable[[Any, Any], Any]  # of covering so much weight rightly, and so much wrongly

_INTERVALS, _POINTS = 600, 32  # of all the signals of a series together, and of each
_BY_RANK, _BY_VALUE = 11, 13  # thresholds of a measure
_FINALISTS = 3
_MARGIN = 1.5  # the weight of a measure's merit at all thresholds, beside that at its best
_SLACK = 0.004  # the share of its merit that a threshold may give up to be round


def variable_spans(data: TrainingSet, checkpoints: Sequence[int] = ()) -> dict[Signal, Spans]:
    """Of each variable that has a point: its usual lengths, or else the `checkpoints`."""
    spans: dict[Signal, Spans] = {}
    for name, column in data.columns.items():
        ends = lengths(data.values[:, column : column + 1])
        if ends.any():
            own = checkpoints or usual_lengths(ends[ends > 0])
            spans[Variable(name)] = Spans(own, data.layout.window is not None)
    return spans


def spans_of(signals: Iterable[Signal], variables: dict[Signal, Spans]) -> dict[Signal, Spans]:
    """Each takes those of its first variable."""
    firsts = {each: Variable(each.variables[0]) for each in signals}
    return {each: variables[first] for each, first in firsts.items() if first in variables}


def first_measures(
    data: TrainingSet, words: Vocabulary, variables: dict[Signal, Spans], related: Iterable[Signal]
) -> list[Measure]:
    """The user's conditions, and the plain measures of the user's signals, the variables and `related`."""
    signals = spans_of([*words.lets, *variables, *words.regions.signals, *related], variables)
    return [*named_measures(data, words), *plain_measures(signals, words)]


def plain_measures(signals: dict[Signal, Spans], words: Vocabulary) -> list[Measure]:
    """Levels, extremes, trends and roughness: of a window up to now, and of a series' halves and so on."""
    measures: list[Measure] = []
    for signal, spans in signals.items():
        end, n_points = spans.longest - 1, spans.longest - signal.first
        if spans.windows:
            intervals = [(end - max(n_points // part - 1, 0), end) for part in (1, 2, 4, 10, spans.longest)]
        else:
            levels = int(np.clip(np.log2(_INTERVALS / len(signals) / len(spans.lengths)) - 1, 1, 5))
            points = spans.points(signal.first, 1, min(_POINTS, 2 ** (levels + 1)))
            intervals = [*spans.intervals(signal.first, levels), *zip(points, points, strict=True)]
        for begin, end in dict.fromkeys(intervals) if n_points > 0 else ():
            measures += _plain(signal, begin, end, words)
    return measures


def _plain(signal: Signal, begin: int, end: int, words: Vocabulary) -> Iterator[Measure]:
    width = end - begin + 1
    for each in measures_of(signal, begin, end, words):
        needed = points_needed(each.percent, width) if isinstance(each, Percentile) else 1
        if needed in (1, points_needed(50, width), width):  # gaps seldom leave the median unknown
            yield each
    if width > 1 and words.derived and not words.is_state(signal):
        for summary in (
            Mean(signal, width),
            Slope(signal, width // 2),
            Mean(abs(Slope(signal, 1)), width - 1),
        ):
            yield from measures_of(summary, end, end, words)


def without_not(literal: Condition, words: Vocabulary) -> Condition:
    """The same said outright, where the words allow that."""
    if not literal.negated or words.fixed or not words.allows("always") or not words.allows("sometimes"):
        return literal
    if isinstance(literal, PointLe):
        return Always(literal.signal, Above(literal.threshold), *literal.interval)
    if not isinstance(literal, Count) or not isinstance(region := literal.region, Above | AtMost):
        return literal
    other = AtMost(region.bounds[0]) if isinstance(region, Above) else Above(region.bounds[1])
    arguments, needed = (literal.signal, other, *literal.interval), literal.n_points - literal.needed + 1
    if needed in (1, literal.n_points):
        return (Always if needed == literal.n_points else Sometimes)(*arguments)
    percents = (
        each
        for each in (50, *range(5, 100, 5), *range(1, 100))
        if points_needed(each, literal.n_points) == needed
    )
    return next((TruePercentage(*arguments, each) for each in percents), literal)


def _grid(readings: Floats) -> Floats:
    """Shape (n_thresholds, n_measures). Those by rank follow the bulk, and those by value find wide gaps."""
    least, most, *by_rank = quantiles(readings, [0.005, 0.995, *(np.arange(_BY_RANK) + 0.5) / _BY_RANK])
    by_value = least + np.outer((np.arange(_BY_VALUE) + 0.5) / _BY_VALUE, most - least)
    return np.sort([*by_rank, *by_value], axis=0)


class Packing:
    """Gives each example a bit. Those that share a word have one class, and much the same weight."""

    def __init__(self, data: TrainingSet) -> None:
        kinds = np.column_stack([data.targets, np.round(3 * np.log2(data.weights))])
        _, kind, counts = np.unique(kinds, axis=0, return_inverse=True, return_counts=True)
        padding = np.cumsum(-counts % 64) - -counts % 64
        self.places = np.argsort(np.argsort(kind, kind="stable")) + padding[kind]
        word = self.places // 64
        self.weights = np.bincount(word, data.weights / data.weights.mean()) / np.bincount(word)

    def pack(self, marks: Bools) -> Bits:
        """From (..., n_examples) to (..., n_words)."""
        padded = np.zeros((*marks.shape[:-1], 64 * len(self.weights)), dtype=bool)
        padded[..., self.places] = marks
        return np.packbits(padded, axis=-1).view(np.uint64)

    def unpack(self, bits: Bits) -> Bools:
        return np.unpackbits(bits.view(np.uint8)).view(bool)[self.places]

    def weight(self, bits: Bits) -> float:
        return float(np.bitwise_count(bits) @ self.weights)


@dataclass(frozen=True)
class Test:
    """That a measure is at most a threshold in `gap`, or else `above` it.

    row: the measure's place in its table.
    true, possible: the examples of which it is true, and those of which it is not false.
    cost: how hard it is to read, where a measured variable's level is 1.
    """

    row: int
    measure: Measure = field(compare=False)
    above: bool
    gap: tuple[float, float]
    true: Bits = field(compare=False)
    possible: Bits = field(compare=False)
    cost: float

    def literal(self, words: Vocabulary) -> Condition:
        literal = self.measure.literal(*self.gap, words)
        return without_not(~literal if self.above else literal, words)


class _Entry(NamedTuple):
    """resolution: of its sensor, if known. blur: how far a threshold must be able to move without harm."""

    measure: Measure
    readings: Bounds
    resolution: float
    blur: float


class TestTable:
    """The tests that some measures allow on a training set."""

    def __init__(self, data: TrainingSet, words: Vocabulary) -> None:
        self.packing, self._reader = Packing(data), MeasureReader(data, words)
        self._weights = self.packing.weights[self.packing.places // 64]
        self._slack = _SLACK / data.independent_share**0.5
        self._resolutions = Resolutions(data)
        self._entries: list[_Entry] = []
        self._costs = np.empty(0, dtype=np.float32)
        # Of "at most the threshold", with the shape (n_words, n_thresholds, n_measures).
        self._true = np.empty((len(self.packing.weights), _BY_RANK + _BY_VALUE, 0), dtype=np.uint64)
        self._possible = self._true

    def __len__(self) -> int:
        return len(self._entries)

    def extended(self, measures: Iterable[Measure], cost_of: Callable[[Measure], float]) -> Self:
        """With those of the measures that it lacks."""
        known, table = {each.measure for each in self._entries}, copy(self)
        new = [each for each in dict.fromkeys(map(self._resolutions.clear, measures)) if each not in known]
        if not new:
            return self
        readings = self._reader.read(new)
        sample = np.hstack(
            [each[:, self._resolutions.sample] for each in readings[: 1 if readings.exact else 2]]
        )
        grid = _grid(sample)

        def packed(earlier: Bits, values: Floats) -> Bits:
            placed = np.full((len(values), 64 * len(earlier)), np.inf)
            placed[:, self.packing.places] = values
            bits = np.array([np.packbits(placed <= each[:, None], axis=1).view(np.uint64) for each in grid])
            return np.concatenate([earlier, bits.transpose(2, 0, 1)], axis=2)

        table._true = table._possible = packed(self._true, readings.upper)
        if not readings.exact or self._true is not self._possible:
            table._possible = packed(self._possible, readings.lower)
        steps = [self._resolutions.of(each) for each in new]
        blurs = np.maximum(np.maximum(usual_gaps(sample), steps) / 3, self._reader.floors(new))
        rows = map(Bounds, *readings)
        table._entries = [*self._entries, *map(_Entry, new, rows, steps, blurs)]
        table._costs = np.append(self._costs, np.array([cost_of(each) for each in new], dtype=np.float32))
        return table

    def best(self, wanted: Bits, unwanted: Bits, merit: Merit, price: float, caution: float) -> Test | None:
        """The test of the most merit, less `price` times its cost. Where it is unknown it counts as wrong.

        caution: about 1 for a few dozen examples, and less for more. The higher it is, the more a test is
            judged by the thresholds beside its own, which favours a wide margin.
        """
        right, wrong = self._counts(wanted, self._true), self._counts(unwanted, self._possible)
        at_most = merit(right, wrong)
        if self._true is not self._possible:
            right, wrong = self._counts(wanted, self._possible), self._counts(unwanted, self._true)
        totals = self.packing.weight(wanted), self.packing.weight(unwanted)
        merits = np.array([at_most, merit(totals[0] - right, totals[1] - wrong)])
        margin, caution = min(caution, 1.1) ** 3 * _MARGIN, min(caution, 2 / 3)
        steady = merits * (1 - caution)
        steady[:, 1:] += caution / 2 * merits[:, :-1]
        steady[:, :-1] += caution / 2 * merits[:, 1:]
        steady[:, [0, -1]] += caution / 2 * merits[:, [0, -1]]
        ranks = steady.max(axis=1) - price * self._costs + margin * merits.mean(axis=1)
        found, examples = [], (self.packing.unpack(wanted), self.packing.unpack(unwanted))
        for _ in range(min(_FINALISTS, ranks.size)):
            above, row = divmod(int(ranks.argmax()), len(self))
            if test := self._settled(row, bool(above), *examples, merit):
                own = merit(
                    self.packing.weight(wanted & test.true), self.packing.weight(unwanted & test.possible)
                )
                found.append((ranks[above, row] + (1 - caution) * (own - merits[above, :, row].max()), test))
            ranks[above, row] = -np.inf
        return max(found, key=lambda each: each[0])[1] if found else None

    def _counts(self, examples: Bits, truths: Bits) -> Array:
        """Shape (n_thresholds, n_measures): the weight of those examples of which each truth holds."""
        total = np.zeros(truths.shape[1:], dtype=np.float32)
        words = np.flatnonzero(examples)
        for weight in np.unique(self.packing.weights[words]):
            count = np.zeros(total.shape, dtype=np.uint16)
            for word in words[self.packing.weights[words] == weight]:
                count += np.bitwise_count(truths[word] & examples[word])
            total += np.float32(weight) * count
        return total

    def _settled(self, row: int, above: bool, wanted: Bools, unwanted: Bools, merit: Merit) -> Test | None:
        """With the best threshold, or a rounder one that does nearly as well."""
        measure, (lower, upper), resolution, blur = self._entries[row]
        rows = np.flatnonzero(wanted | unwanted)
        values = np.where(wanted != above, upper, lower)[rows]
        order = np.argsort(values)
        values, rows = values[order], rows[order]
        ends = np.unique(values[np.isfinite(values)])
        if len(ends) < 2 or ends[-1] - ends[0] <= blur:
            return None
        below = np.zeros((2, len(rows) + 1))
        below[:, 1:] = np.cumsum([wanted[rows], unwanted[rows]] * self._weights[rows], axis=1)
        merits, middles = merit(*(below[:, -1:] - below if above else below)), (ends[1:] + ends[:-1]) / 2
        # A threshold within the noise on a sensor's step gets no credit for where exactly it lies.
        shifts = np.c_[[-blur, blur] if resolution else [-blur, 0, 0, 0, blur]]
        merits = merits[np.searchsorted(values, middles + shifts, side="right")].sum(axis=0)
        best = int(merits.argmax())
        worse = np.flatnonzero(merits < merits[best] - self._slack * abs(merits[best]))
        first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(merits))
        if ends[last] - ends[first] < resolution / 2:
            first, last = around(ends, middles[best], resolution)
        gap = (ends[best], ends[best + 1]) if measure.stepped else round_gap(ends, first, last, resolution)
        threshold = short_decimal(*gap)
        marks = (lower > threshold, upper > threshold) if above else (upper <= threshold, lower <= threshold)
        true, possible = self.packing.pack(np.array(marks))
        return Test(row, measure, above, gap, true, possible, float(self._costs[row]))
