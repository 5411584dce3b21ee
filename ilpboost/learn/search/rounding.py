"""Round numbers for thresholds.

A learner never rounds a threshold by a number of digits. It works out a *gap*, an interval in which any
threshold would serve, and `short_decimal` gives the roundest number in it. `round_gap` chooses such a gap
among sorted readings, clear of the steps by which a sensor moves.
"""

import math

import numpy as np

from ilpboost.arrays import Floats

_CENTRAL_REACH = 0.4  # how far a threshold may be from its gap's middle, in widths; more saves digits
_FLOAT_DIGITS = 18  # more significant digits than a float has
_ROUNDING_ULPS = 16  # the error that a derived signal may gather, in units of the last place
_NOISE_SAMPLE = 10_000  # the points from which their usual size is estimated


def short_decimal(low: float, high: float) -> float:
    """Return the number of fewest digits with low <= it < high, clear of both ends where floats allow."""
    low, high = float(low), float(high)
    middle = (low + high) / 2
    reach = (high - low) * _CENTRAL_REACH
    if abs(middle) <= reach:
        return 0.0
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for decimals in range(coarsest, coarsest + _FLOAT_DIGITS):
        candidate = round(middle, decimals)
        if abs(candidate - middle) <= reach and low < candidate < high:
            return candidate
    return low


def round_gap(ordered: Floats, first: int, last: int, resolution: float) -> tuple[float, float]:
    """Return a gap in which `short_decimal` finds a threshold that is central, and clear of the readings.

    Args:
        ordered: Sorted readings. Any threshold from `ordered[first]` up to `ordered[last]` would serve.
        resolution: The step by which the readings move, or 0 if they have none.
    """
    low, high = ordered[first], ordered[last]
    is_evenly_filled = np.diff(ordered[first : last + 1]).max() <= (high - low) / 4
    if is_evenly_filled:
        threshold = short_decimal(*_central_part(low, high))
        if np.abs(ordered - threshold).min() > resolution / 8:
            return _central_part(low, high)
        first, last = neighbours(ordered, threshold, resolution)  # it fell on one of the sensor's steps
    widest = first + np.diff(ordered[first : last + 1]).argmax()
    return _central_part(ordered[widest], ordered[widest + 1])


def _central_part(low: float, high: float) -> tuple[float, float]:
    inset = (high - low) / 6
    return low + inset, high - inset


def neighbours(ordered: Floats, value: float, resolution: float) -> tuple[int, int]:
    """Return the indices of the nearest sorted readings that are over half a step below and above a value."""
    first = np.searchsorted(ordered, value - resolution / 2) - 1
    last = np.searchsorted(ordered, value + resolution / 2, side="right")
    return max(int(first), 0), min(int(last), len(ordered) - 1)


def noise_floor(points: Floats) -> float:
    """Return the size of floating-point error in a measure of these points. No threshold may rest on less."""
    stride = max(1, points.size // _NOISE_SAMPLE) | 1  # odd, so that it seldom keeps to one position
    sample = np.abs(points.ravel()[::stride])
    sample = sample[sample > 0]
    # The largest value is not used, or a single wild one would hide the differences between all the others.
    return _ROUNDING_ULPS * float(np.spacing(np.quantile(sample, 0.9))) if len(sample) else 0.0
