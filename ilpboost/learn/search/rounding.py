"""Thresholds that are round numbers, and clear of the steps by which a sensor moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.search.interval_measures import Percentile, PointValue, Rise, RunMeasure, ValueRange
from ilpboost.learn.search.measures import Measure
from ilpboost.learn.search.modes import WithinMode
from ilpboost.learn.search.vocabulary import short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.regions import Above, AtMost
from ilpboost.logic.signals import Signal, Variable

_SAMPLE = 500  # the examples that show where readings lie
# Measures whose readings have the resolution of their signal.
_IN_UNITS = (Percentile, PointValue, Rise, ValueRange, WithinMode)
_MODES = 4  # a gap that is found so often lies between a sensor's values, and not between modes of running


class Resolutions:
    """Those of a training set's variables. sample: some of its rows, as many of each class."""

    def __init__(self, data: TrainingSet) -> None:
        shares = np.linspace(0, 1, min(len(data), _SAMPLE) // len(data.classes) + 2)
        members = map(np.flatnonzero, data.one_hot.T)
        self.sample = np.concatenate([rows[(shares * (len(rows) - 1)).astype(int)] for rows in members])
        # For each variable that moves in steps: its resolution, and its points in order.
        self._steps: dict[Signal, tuple[float, Floats]] = {}
        for name, column in data.columns.items():
            if step := resolution_of(points := data.values[self.sample, column]):
                self._steps[Variable(name)] = step, np.unique(points[~np.isnan(points)])

    def of(self, measure: Measure) -> float:
        """The step between its readings, or 0."""
        signal, width = measure.signal, 1
        if isinstance(signal, Mean | Slope):  # one point's step moves it by a share of that
            width, [signal] = signal.width, signal.operands
        is_stepped = isinstance(measure, _IN_UNITS) and signal in self._steps
        return self._steps[signal][0] / width if is_stepped else 0.0

    def clear(self, measure: Measure) -> Measure:
        """The bound of a run's region was drawn at random, and may lie in the noise on one of those steps."""
        if not isinstance(measure, RunMeasure) or measure.signal not in self._steps:
            return measure
        if not isinstance(region := measure.region, Above | AtMost):
            return measure
        step, points = self._steps[measure.signal]
        first, last = around(points, region.bounds[isinstance(region, AtMost)], step)
        if first >= last:
            return measure
        return replace(measure, region=type(region)(short_decimal(*round_gap(points, first, last, step))))

    def gap_near(
        self, measure: Measure, readings: Floats, threshold: float, slack: float
    ) -> tuple[float, float]:
        """A `round_gap`. On its way there the threshold may pass the share `slack` of the readings."""
        ordered = np.sort(readings[np.isfinite(readings)])
        place = int(np.searchsorted(ordered, threshold, side="right").clip(1, len(ordered) - 1))
        if measure.stepped or len(ordered) < 2:
            return ordered[place - 1], ordered[place]
        passed, resolution = int(slack * len(ordered)), self.of(measure)
        # In a sparse tail, a few readings are a long way.
        reach = (ordered[-1] - ordered[0]) / 20
        first = min(max(place - 1 - passed, int(np.searchsorted(ordered, threshold - reach))), place - 1)
        last = max(min(place + passed, int(np.searchsorted(ordered, threshold + reach)) - 1), place)
        if ordered[last] - ordered[first] < resolution / 2:
            first, last = around(ordered, threshold, resolution)
        return round_gap(ordered, first, last, resolution)


def round_gap(ordered: Floats, first: int, last: int, resolution: float) -> tuple[float, float]:
    """The ends between which `short_decimal` gives a threshold that is central, and clear of the readings.

    Any threshold would do from the `first` of the ordered readings up to the `last`.
    """
    low, high = ordered[first], ordered[last]
    if np.diff(ordered[first : last + 1]).max() <= (high - low) / 4:
        inset = (high - low) / 6
        threshold = short_decimal(low + inset, high - inset)
        if np.abs(ordered - threshold).min() > resolution / 8:
            return low + inset, high - inset
        first, last = around(ordered, threshold, resolution)
    low, high = ordered[first + np.diff(ordered[first : last + 1]).argmax() :][:2]
    return low + (high - low) / 6, high - (high - low) / 6


def around(ordered: Floats, value: float, resolution: float) -> tuple[int, int]:
    """The places of the nearest readings that are clearly below a value, and clearly above."""
    first = np.searchsorted(ordered, value - resolution / 2) - 1
    last = np.searchsorted(ordered, value + resolution / 2, side="right")
    return max(int(first), 0), min(int(last), len(ordered) - 1)


def resolution_of(points: Floats) -> float:
    """The step by which a sensor moves, where noise hides that it has one. Otherwise 0."""
    moves = np.abs(np.diff(points, axis=1))
    moves = moves[moves > 0]
    for step in np.quantile(moves, [0.75, 0.9]) if len(moves) > _SAMPLE else ():
        sizes = moves[moves > step / 2] / step
        on_steps = np.abs(sizes - sizes.round()) < 0.1  # a fifth of them would be, by chance
        if on_steps.mean() > 0.6 and np.nanmax(points) - np.nanmin(points) > _MODES * step:
            return float(step)
    return 0.0


def usual_gaps(rows: Floats) -> Floats:
    """For each row, a wide gap that its values leave several times."""
    low, high = quantiles(rows, [0.03, 0.97])[:, :, None]
    gaps = np.nan_to_num(np.diff(np.sort(rows.clip(low, high), axis=1), axis=1))
    return np.sort(np.pad(gaps, ((0, 0), (_MODES, 0))), axis=1)[:, -_MODES]


def quantiles(rows: Floats, shares: Sequence[float]) -> Floats:
    """Shape (n_shares, n_rows), of the finite values."""
    ordered = np.sort(np.where(np.isfinite(rows), rows, np.nan), axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    return np.asarray(
        np.nan_to_num(ordered[np.arange(len(last)), np.outer(shares, last).round().astype(int)])
    )
