"""Departures: how far a sensor is from what its own recent past, or another sensor, would lead one to expect.

An *absolute level*, such as "the temperature is above 25.8", may only tell the training days or machines from
each other. A departure, such as "the temperature is 1 degree under its highest of the window", means the same
on a machine that runs warmer. The learners of short models of logs therefore try departures, and prefer them.
"""

import math
import warnings
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.search.curves import knots_for, ramps_of, rounded_curve, turns_at_most_once
from ilpboost.learn.search.interval_measures import Rise, ValueRange, measures_of
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.shapes import ShapeDistance
from ilpboost.learn.search.sums import evidence_of, free_name, moments
from ilpboost.learn.search.templates import ConditionMeasure
from ilpboost.learn.search.vocabulary import Spans, Vocabulary
from ilpboost.logic.moving import Derived, Highest, Lowest, Mean
from ilpboost.logic.pointwise import Curve, Wrap
from ilpboost.logic.signals import Arithmetic, Let, Signal, Variable

_MOST_PAIRS = 16  # the most correlated ordered pairs of sensors, for each of which a curve is fitted
_FEWEST_POINTS = 100  # of normal running; with fewer, a curve's knots would follow the noise
_BENT = 0.7  # the most that a curve may leave unexplained, beside a straight line, which is easier to read


def recent_departures(variables: dict[Signal, Spans], vocabulary: Vocabulary) -> Iterator[Measure]:
    """Yield measures of each variable now, less its highest, its lowest or its mean over the window."""
    for variable, spans in variables.items():
        window = spans.longest
        if not (spans.windows and window > 2 and vocabulary.derived and vocabulary.has_level(variable)):
            continue
        for present in present_values(variable, window):
            for usual in (Highest, Lowest, Mean):
                yield from measures_of(present - usual(variable, window), window - 1, window - 1, vocabulary)


def present_values(variable: Signal, window: int) -> list[Signal]:
    """Return the variable itself, and its means over the last tenth and the last quarter of a window."""
    widths = sorted({window // 10, window // 4})
    return [variable, *(Mean(variable, width) for width in widths if width > 1)]


def curve_departures(screen: Screen) -> list[Signal]:
    """Return named signals such as `power - curve(wind, ...)` that tell a class better than either sensor.

    A curve is fitted to the normal windows alone, and each pair of sensors gets at most one.
    """
    data, n_variables = screen.data, len(screen.variables)
    if data.normal is None or not data.layout.window or not screen.vocabulary.derived or n_variables < 2:
        return []
    normal_values = screen.values[data.classes[data.targets] == data.normal]
    if len(normal_values) < _FEWEST_POINTS:
        return []
    departures: dict[frozenset[int], Signal] = {}  # by pair of sensors, whichever of them leads
    best_surplus: dict[frozenset[int], float] = {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # from windows with no points
        correlations, _, _ = moments(normal_values)
        pairs = sorted(permutations(range(n_variables), 2), key=lambda pair: -abs(correlations[pair]))
        for follower, leader in pairs[:_MOST_PAIRS]:
            leading, following = normal_values[:, leader, -1], normal_values[:, follower, -1]
            curve = _fitted_curve(screen.variables[leader], leading, following)
            if curve is not None:
                surplus = _surplus_evidence(screen, follower, leader, curve)
                pair = frozenset((follower, leader))
                if surplus > best_surplus.get(pair, 0):
                    departures[pair] = screen.variables[follower] - curve
                    best_surplus[pair] = surplus
    taken = set(screen.vocabulary.taken)
    named: list[Signal] = []
    for signal in departures.values():
        name = free_name("{}_vs_{}_curve".format(*signal.variables), taken)
        taken.add(name)
        named.append(Let(name, signal))
    return named


def _fitted_curve(leader: Signal, leading: Floats, following: Floats) -> Curve | None:
    """Fit a curve from one sensor's values to another's. Return None if it wiggles, or if a line would do."""
    is_known = ~np.isnan(leading + following)
    leading, following = leading[is_known], following[is_known]
    if len(leading) < _FEWEST_POINTS or np.ptp(leading) == 0:
        return None
    knots = knots_for(np.sort(leading))
    if len(knots) < 3:
        return None
    start, rises, error = _least_squares(ramps_of(leading, knots), following)
    _, _, line_error = _least_squares(leading[None] - leading.mean(), following)
    if not 0 < error < _BENT * line_error or not turns_at_most_once(rises):
        return None
    return rounded_curve(leader, knots, start, rises, tolerance=error / 4)


def _least_squares(terms: Floats, target: Floats) -> tuple[float, Floats, float]:
    """Fit a target to terms (n_terms, n_points). Return the constant, the weights and the mean error."""
    design = np.vstack([np.ones(len(target)), terms]).T
    solution = np.linalg.lstsq(design, target)[0]
    return float(solution[0]), solution[1:], float(np.abs(design @ solution - target).mean())


def _surplus_evidence(screen: Screen, follower: int, leader: int, curve: Curve) -> float:
    """Return the departure's evidence beyond what it needs to beat both sensors, for its best class."""
    following, leading = screen.values[:, follower], screen.values[:, leader]
    departure = following - np.interp(leading, curve.segments.xs, curve.segments.ys)
    alone = np.maximum(evidence_of(screen, following), evidence_of(screen, leading))
    needed = screen.evidence_needed(alone, search_cost=math.log(_MOST_PAIRS))
    return float((evidence_of(screen, departure) - needed).max())


def is_absolute_level(measure: Measure, vocabulary: Vocabulary) -> bool:
    """Tell whether a constant added to a sensor would move the measure. The user's own words never count."""
    if isinstance(measure, Rise | ValueRange | ShapeDistance | ConditionMeasure):
        return False
    return _moves_with_an_offset(measure.signal, vocabulary)


def _moves_with_an_offset(signal: Signal, vocabulary: Vocabulary) -> bool:
    if isinstance(signal, Variable):
        return vocabulary.has_level(signal)
    is_change = isinstance(signal, Wrap) or (isinstance(signal, Derived) and signal.order > 0)
    is_departure = isinstance(signal, Arithmetic) and isinstance(
        signal.right, Highest | Lowest | Mean | Curve
    )
    if is_change or is_departure or signal in vocabulary.lets:
        return False
    return any(_moves_with_an_offset(operand, vocabulary) for operand in signal.operands)
