"""The resolution of sensors, and thresholds that respect it.

A sensor's *resolution* is the step by which its readings move. A logged value is often such a step plus a
little noise, and a threshold inside that noise would sort examples by chance.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.search.interval_measures import Percentile, PointValue, Rise, RunMeasure, ValueRange
from ilpboost.learn.search.measures import Measure
from ilpboost.learn.search.modes import WithinMode
from ilpboost.learn.search.rounding import neighbours, round_gap, short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.moving import Highest, Lowest, Mean, Slope
from ilpboost.logic.regions import Above, AtMost
from ilpboost.logic.signals import Arithmetic, Signal, Variable

_SAMPLE = 500  # the examples that show where readings lie; more take longer to sort
_FEWEST_MOVES = 500  # with fewer changes of value, they could fall on multiples of a step by chance
_NEAR_A_MULTIPLE = 0.1  # in steps; a fifth of all moves would be so near by chance
_SHARE_ON_STEPS = 0.6  # of the moves, which is three times what chance gives
_FEWEST_STEPS = 4  # a gap that occurs so often lies between a sensor's values, not between modes of running
# The readings of these measures move by the same step as their signal.
_IN_SENSOR_UNITS = (Percentile, PointValue, Rise, ValueRange, WithinMode)


def resolution_of(points: Floats) -> float:
    """Return the step by which a sensor moves, even if noise lies on it, or 0 if it shows none.

    `points` is one series or several, with time along the last axis and NaN for gaps. A common size of move
    is taken for the step if most of the moves are near multiples of it, and the range spans several.
    So it misses a sensor that usually moves by several steps at once, whose steps hardly matter.
    """
    moves = np.abs(np.diff(points))
    moves = moves[moves > 0]
    if len(moves) <= _FEWEST_MOVES:
        return 0.0
    for step in np.quantile(moves, [0.75, 0.9]):  # the smaller moves may all be noise
        multiples = moves[moves > step / 2] / step
        on_steps = np.abs(multiples - multiples.round()) < _NEAR_A_MULTIPLE
        if on_steps.mean() > _SHARE_ON_STEPS and np.nanmax(points) - np.nanmin(points) > _FEWEST_STEPS * step:
            return float(step)
    return 0.0


class _SteppedSensor(NamedTuple):
    resolution: float
    values: Floats  # distinct and sorted


class Resolutions:
    """The resolution of each variable of a training set.

    Attributes:
        sample: The rows from which they were found: evenly spaced, and equally many of each class.
    """

    def __init__(self, data: TrainingSet) -> None:
        shares = np.linspace(0, 1, min(len(data), _SAMPLE) // len(data.classes) + 2)
        rows_by_class = map(np.flatnonzero, data.one_hot.T)
        self.sample = np.concatenate([rows[(shares * (len(rows) - 1)).astype(int)] for rows in rows_by_class])
        self._sensors: dict[Signal, _SteppedSensor] = {}
        for name, column in data.columns.items():
            points = data.values[self.sample, column]
            if resolution := resolution_of(points):
                self._sensors[Variable(name)] = _SteppedSensor(
                    resolution, np.unique(points[~np.isnan(points)])
                )

    def of(self, measure: Measure) -> float:
        """Return the step between a measure's readings, or 0 if they have none."""
        signal, width = measure.signal, 1
        if isinstance(signal, Arithmetic) and isinstance(signal.right, Highest | Lowest):
            signal = signal.left  # an extreme is itself a reading, so the difference keeps the steps
        if isinstance(signal, Mean | Slope):  # a step of one point moves these by 1 / width of it
            width = signal.width
            [signal] = signal.operands
        if isinstance(measure, _IN_SENSOR_UNITS) and signal in self._sensors:
            return self._sensors[signal].resolution / width
        return 0.0

    def clear(self, measure: Measure) -> Measure:
        """Move the randomly drawn bound of a run's region to between two steps. Other measures stay."""
        if not isinstance(measure, RunMeasure) or measure.signal not in self._sensors:
            return measure
        region = measure.region
        if not isinstance(region, Above | AtMost):
            return measure
        resolution, values = self._sensors[measure.signal]
        low, high = region.bounds
        first, last = neighbours(values, high if isinstance(region, AtMost) else low, resolution)
        if first >= last:
            return measure
        bound = short_decimal(*round_gap(values, first, last, resolution))
        return replace(measure, region=type(region)(bound))

    def gap_near(
        self, measure: Measure, readings: Floats, threshold: float, slack: float
    ) -> tuple[float, float]:
        """Return a gap for a round threshold near this one, which may pass the share `slack` of readings."""
        ordered = np.sort(readings[np.isfinite(readings)])
        above = int(np.searchsorted(ordered, threshold, side="right").clip(1, len(ordered) - 1))
        if measure.discrete or len(ordered) < 2:
            return ordered[above - 1], ordered[above]
        n_passed = int(slack * len(ordered))
        # In a sparse tail a few readings are a long way, so the distance is limited too.
        reach = (ordered[-1] - ordered[0]) / 20
        first = min(max(above - 1 - n_passed, int(np.searchsorted(ordered, threshold - reach))), above - 1)
        last = max(min(above + n_passed, int(np.searchsorted(ordered, threshold + reach)) - 1), above)
        resolution = self.of(measure)
        if ordered[last] - ordered[first] < resolution / 2:
            first, last = neighbours(ordered, threshold, resolution)
        return round_gap(ordered, first, last, resolution)


def usual_gaps(rows: Floats) -> Floats:
    """Return, for each row, the widest gap that occurs several times between its values, outliers aside.

    It stands in for the resolution of a measure whose sensor shows none.
    """
    low, high = quantiles(rows, [0.03, 0.97])[:, :, None]
    gaps = np.nan_to_num(np.diff(np.sort(rows.clip(low, high), axis=1), axis=1))
    return np.sort(np.pad(gaps, ((0, 0), (_FEWEST_STEPS, 0))), axis=1)[:, -_FEWEST_STEPS]


def quantiles(rows: Floats, shares: Sequence[float]) -> Floats:
    """Return quantiles (n_shares, n_rows) of each row's finite values, or 0 for a row that has none.

    `np.nanquantile` would loop over the rows in Python.
    """
    is_finite = np.isfinite(rows)
    ordered = np.sort(np.where(is_finite, rows, np.nan), axis=1)
    last = np.maximum(np.count_nonzero(is_finite, axis=1) - 1, 0)
    ranks = np.outer(shares, last).round().astype(int)
    return np.asarray(np.nan_to_num(ordered[np.arange(len(rows)), ranks]))
