"""The *plain* measures, which a person can check by eye: levels, extremes, medians, trends and roughness.

The learners of short models start from these, and take any other measure only if it is clearly better. A
*measure* is a numeric feature of an interval of a signal, and a signal's *spans* are the lengths of series
over which its intervals are laid out.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ilpboost.data.batch import lengths
from ilpboost.learn.search.departures import recent_departures
from ilpboost.learn.search.interval_measures import Percentile, measures_of
from ilpboost.learn.search.measures import Measure
from ilpboost.learn.search.templates import condition_measures
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, usual_lengths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.predicates.count import Always, Count, Sometimes, TruePercentage, points_needed
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.regions import Above, AtMost
from ilpboost.logic.signals import Signal, Variable

_INTERVALS = 600  # of all the signals together, so with more signals each is divided less finely
_MOST_LEVELS = 5  # of dyadic intervals; finer ones would give a short model more to overfit
_SINGLE_POINTS = 32  # the most positions at which one signal is read alone
_WINDOW_PARTS = (1, 2, 4, 10)  # a window is read whole, and over its last half, quarter and tenth
_PERCENTS_BY_ROUNDNESS = (50, *range(5, 100, 5), *range(1, 100))


def variable_spans(data: TrainingSet, checkpoints: Sequence[int] = ()) -> dict[Signal, Spans]:
    """Return the spans of each variable that has a point: the `checkpoints`, or else its usual lengths."""
    spans: dict[Signal, Spans] = {}
    for name, column in data.columns.items():
        ends = lengths(data.values[:, column : column + 1])
        if ends.any():
            spans[Variable(name)] = Spans(
                checkpoints or usual_lengths(ends[ends > 0]), data.layout.window is not None
            )
    return spans


def spans_of(signals: Iterable[Signal], variables: dict[Signal, Spans]) -> dict[Signal, Spans]:
    """Give each signal the spans of its first variable, and leave it out if that variable has none."""
    firsts = {signal: Variable(signal.variables[0]) for signal in signals}
    return {signal: variables[first] for signal, first in firsts.items() if first in variables}


def first_measures(
    data: TrainingSet, vocabulary: Vocabulary, variables: dict[Signal, Spans], sums: Iterable[Signal]
) -> list[Measure]:
    """Return the measures that a short model starts from.

    They are the user's conditions, the plain measures of some signals, and in a window each variable's
    departures from its recent past. Those signals are the variables, the ones that the user named or gave
    regions, the *turns* of angles, such as `wrap(wind - nacelle)`, and the fitted `sums`, such as
    `flow - 0.05 * speed`.
    """
    signals = spans_of(
        [*vocabulary.lets, *variables, *vocabulary.regions.signals, *vocabulary.turns, *sums], variables
    )
    return [
        *condition_measures(data, vocabulary),
        *plain_measures(signals, vocabulary),
        *recent_departures(variables, vocabulary),
    ]


def plain_measures(signals: dict[Signal, Spans], vocabulary: Vocabulary) -> list[Measure]:
    """Return the plain measures of some signals, over each of their plain intervals."""
    return [
        measure
        for signal, spans in signals.items()
        for begin, end in dict.fromkeys(_plain_intervals(signal, spans, len(signals)))
        for measure in _plain_measures_of(signal, begin, end, vocabulary)
    ]


def _plain_intervals(signal: Signal, spans: Spans, n_signals: int) -> list[tuple[int, int]]:
    """Return a few intervals that end now for a window, and dyadic ones and single points for a series."""
    n_points = spans.longest - signal.first
    if n_points <= 0:
        return []
    if spans.windows:
        now = spans.longest - 1
        widths = [*(max(n_points // part, 1) for part in _WINDOW_PARTS), 1]
        return [(now - width + 1, now) for width in widths]
    levels = int(np.clip(np.log2(_INTERVALS / n_signals / len(spans.lengths)) - 1, 1, _MOST_LEVELS))
    points = spans.points(signal.first, apart=1, most=min(_SINGLE_POINTS, 2 ** (levels + 1)))
    return [*spans.intervals(signal.first, levels), *((point, point) for point in points)]


def _plain_measures_of(signal: Signal, begin: int, end: int, vocabulary: Vocabulary) -> Iterator[Measure]:
    """Yield an interval's measures, with no percentile but its extremes and median, and its summaries."""
    width = end - begin + 1
    plain_ranks = (1, points_needed(50, width), width)  # gaps seldom leave the median unknown
    for measure in measures_of(signal, begin, end, vocabulary):
        if not isinstance(measure, Percentile) or points_needed(measure.percent, width) in plain_ranks:
            yield measure
    if width > 1 and vocabulary.derived and vocabulary.has_level(signal):
        level = Mean(signal, width)
        trend = Slope(signal, width // 2)
        roughness = Mean(abs(Slope(signal, 1)), width - 1)
        for summary in (level, trend, roughness):
            yield from measures_of(summary, end, end, vocabulary)


def without_not(literal: Condition, vocabulary: Vocabulary) -> Condition:
    """Return an equivalent literal with no `not` if the vocabulary has one, and else the literal itself.

    For instance, "not always above 3" becomes "sometimes at most 3".
    """
    can_reword = not vocabulary.fixed and vocabulary.allows("always") and vocabulary.allows("sometimes")
    if not literal.negated or not can_reword:
        return literal
    if isinstance(literal, PointLe):
        return Always(literal.signal, Above(literal.threshold), *literal.interval)
    if not isinstance(literal, Count) or not isinstance(literal.region, Above | AtMost):
        return literal
    low, high = literal.region.bounds
    opposite = AtMost(low) if isinstance(literal.region, Above) else Above(high)
    arguments = (literal.signal, opposite, *literal.interval)
    n_outside = literal.n_points - literal.needed + 1  # the fewest points outside that deny the count
    if n_outside == literal.n_points:
        return Always(*arguments)
    if n_outside == 1:
        return Sometimes(*arguments)
    for percent in _PERCENTS_BY_ROUNDNESS:
        if points_needed(percent, literal.n_points) == n_outside:
            return TruePercentage(*arguments, percent)
    return literal
