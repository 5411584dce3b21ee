"""Curves of one signal that least squares can fit and a person can read.

A curve is straight between its *knots*. It is a constant plus one *ramp* for each pair of neighbouring knots,
which goes from 0 at the first to 1 at the second. So it is linear in the ramps, whose weights are its
*rises*.
"""

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.search.rounding import short_decimal
from ilpboost.logic.pointwise import Curve
from ilpboost.logic.signals import Signal

_N_KNOTS = 9  # More follow a sharper bend, and make a longer line to read.
_WIGGLE = 1.15  # A curve may travel so many times as far up and down as it would with a single turn.


def rounded(value: float, tolerance: float) -> float:
    """Return the roundest number within the tolerance of a value."""
    return short_decimal(value - tolerance, value + tolerance)


def ramps_of(values: Floats, knots: Floats) -> Floats:
    """Return for each pair of neighbouring knots how far each value has come between them, from 0 to 1."""
    return np.asarray(np.clip((values - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1))


def knots_for(readings: Floats) -> Floats:
    """Return round knots for a curve of some sorted readings.

    Quantiles would leave a long tail with no knot, and even spacing would spend most knots on it. So each
    knot lies halfway between the two, and is then moved to the nearest reading, lest it fall in a gap.
    """
    evenly = np.linspace(readings[0], readings[-1], _N_KNOTS)
    wanted = (np.quantile(readings, np.linspace(0, 1, _N_KNOTS)) + evenly) / 2
    nearest = readings[np.abs(readings - wanted[:, None]).argmin(axis=1)]
    tolerance = float(evenly[1] - evenly[0]) / 8
    knots = np.unique([rounded(knot, tolerance) for knot in nearest.tolist()])
    return np.asarray(knots[np.diff(knots, prepend=-np.inf) > tolerance])


def rounded_curve(leader: Signal, knots: Floats, start: float, rises: Floats, tolerance: float) -> Curve:
    """Return the curve that begins at `start` and rises so from knot to knot, without needless knots."""
    heights = start + np.append(0, np.cumsum(rises))
    kept = _corners(knots, heights, tolerance)
    return Curve(leader, [(float(knots[index]), rounded(float(heights[index]), tolerance)) for index in kept])


def _corners(knots: Floats, heights: Floats, tolerance: float) -> list[int]:
    """Return the indices of the knots that keep a curve within the tolerance, as in Douglas-Peucker."""
    kept = [0, len(knots) - 1]
    while True:
        errors = np.abs(heights - np.interp(knots, knots[kept], heights[kept]))
        if errors.max() <= tolerance:
            return kept
        kept = sorted([*kept, int(errors.argmax())])


def turns_at_most_once(rises: Floats) -> bool:
    """Return whether a curve has at most one peak or dip. One that wiggles has learned its training days."""
    heights = np.append(0, np.cumsum(rises))
    with_one_turn = np.abs(heights) + np.abs(heights[-1] - heights)
    return bool(np.abs(rises).sum() <= _WIGGLE * with_one_turn.max())
