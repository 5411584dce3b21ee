"""The terms of which an expected value is the sum: lines, steps, curves and profiles of the day.

A term reads one *leader*, which is another sensor or the clock. It is linear in some *features* of that
leader, so least squares gives its *weights*. The term then writes itself as a signal with round numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.data.calendar import DAY_OF_WEEK, TIME_OF_DAY
from ilpboost.learn.limits.healthy import Healthy
from ilpboost.learn.limits.sensors import Kind, Sensor
from ilpboost.learn.limits.statistics import n_swings, present, without_outliers
from ilpboost.learn.search.curves import knots_for, ramps_of, rounded, rounded_curve, turns_at_most_once
from ilpboost.learn.search.rounding import short_decimal
from ilpboost.logic.pointwise import Inside
from ilpboost.logic.regions import Above, AtMost, Equals
from ilpboost.logic.signals import Signal, Variable
from ilpboost.time_base import SECONDS_IN_A_DAY

_PROFILE_HOURS = 0.5  # This is the time between the knots of a profile, unless a step is longer.
_FEWEST_DAYS = 3  # With fewer, a profile would learn what happened on one day.
_FRIDAY = 5

# A product is a number times a signal. Several of them and a constant make up an expected value.
Product = tuple[float, Signal]


@dataclass(frozen=True, eq=False)
class Term:
    """One way in which a sensor may depend on a leader.

    Attributes:
        features: Shape (n_features, n_sampled), of about unit size, and NaN where the leader is missing.
    """

    features: Floats

    # A term must bring the mean absolute error down to this share, or it is not worth reading.
    gain: ClassVar[float] = 0.85
    # Among such terms its error counts so many times, so that a longer one must be clearly better to win.
    price: ClassVar[float] = 1.0
    # Whether the sum's constant can be written into it, as into the heights of a curve.
    takes_constant: ClassVar[bool] = False

    def written(self, weights: Floats, constant: float, tolerance: float) -> tuple[list[Product], float]:
        """Return the term plus a constant in round numbers, as products and the constant that is left.

        Rounding moves the usual values of the sum by less than the tolerance.
        """
        raise NotImplementedError

    def is_plausible(self, weights: Floats) -> bool:
        """Return whether a machine might really depend on the leader in this way."""
        return True


@dataclass(frozen=True, eq=False)
class Line(Term):
    """A multiple of the leader. Its feature is the leader less its `centre`, divided by its `scale`."""

    leader: Signal
    centre: float
    scale: float

    def written(self, weights: Floats, constant: float, tolerance: float) -> tuple[list[Product], float]:
        slope = rounded(float(weights[0]) / self.scale, tolerance / (2 * self.scale))
        return [(slope, self.leader)], constant - slope * self.centre


@dataclass(frozen=True, eq=False)
class Steps(Term):
    """An amount for each mode or word of the leader. The features are the values of the indicators."""

    indicators: Sequence[Inside]
    gain = 0.8
    price = 1.1

    def written(self, weights: Floats, constant: float, tolerance: float) -> tuple[list[Product], float]:
        amounts = [rounded(weight, tolerance) for weight in weights.tolist()]
        return list(zip(amounts, self.indicators, strict=True)), constant


@dataclass(frozen=True, eq=False)
class Polyline(Term):
    """A curve of the leader. Each feature is a ramp that rises from 0 at one knot to 1 at the next."""

    leader: Signal
    knots: Floats
    gain = 0.78
    price = 1.4
    takes_constant = True

    def written(self, weights: Floats, constant: float, tolerance: float) -> tuple[list[Product], float]:
        return [(1.0, rounded_curve(self.leader, self.knots, constant, weights, tolerance))], 0.0

    def is_plausible(self, weights: Floats) -> bool:
        return turns_at_most_once(weights)


@dataclass(frozen=True, eq=False)
class DayProfile(Polyline):
    """A curve of the time of day, which may take any shape."""

    def is_plausible(self, weights: Floats) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class WeekProfile(Term):
    """A curve of the time of day for weekdays, and another for the weekend.

    The features are the ramps on weekdays, the ramps at the weekend, and the weekend's indicator.
    """

    knots: Floats
    gain = 0.7
    price = 1.6
    takes_constant = True

    def written(self, weights: Floats, constant: float, tolerance: float) -> tuple[list[Product], float]:
        weekday_rises, weekend_rises = np.split(weights[:-1], 2)
        clock = Variable(TIME_OF_DAY)
        weekday = rounded_curve(clock, self.knots, constant, weekday_rises, tolerance)
        weekend = rounded_curve(clock, self.knots, constant + float(weights[-1]), weekend_rises, tolerance)
        on_weekdays = weekday * Inside(DAY_OF_WEEK, AtMost(_FRIDAY))
        at_weekends = weekend * Inside(DAY_OF_WEEK, Above(_FRIDAY))
        return [(1.0, on_weekdays), (1.0, at_weekends)], 0.0


def terms_of(sensor: Sensor, healthy: Healthy) -> list[Term]:
    """Return the terms that read a sensor, with the most flexible last."""
    if sensor.kind is Kind.STATE:
        words = healthy.logs.states[sensor.name]
        codes = sensor.levels[1:]  # The first word needs no step, since the constant is its amount.
        indicators = [Inside(sensor.signal, Equals(words[int(code)])) for code in codes]
        features = _indicated(sensor.sample == codes[:, None], sensor.sample)
        return [Steps(features, indicators)] if indicators else []
    if sensor.kind is not Kind.NUMBER or n_swings(sensor.sample[::2]) < 2:  # A drift fits any other drift.
        return []
    if sensor.is_nearly_constant:  # A relation would magnify its last digits.
        return []
    values = without_outliers(sensor.sample)
    centre, scale = float(np.nanmean(values)), float(np.nanstd(values))
    if not scale:
        return []
    terms: list[Term] = [Line((values[None] - centre) / scale, sensor.signal, centre, scale)]
    if cuts := [short_decimal(*gap) for gap in sensor.gaps]:
        indicators = [Inside(sensor.signal, Above(cut)) for cut in cuts]
        terms.append(Steps(_indicated(values > np.array(cuts)[:, None], values), indicators))
    knots = knots_for(np.sort(present(values)))
    if len(knots) > 2:
        terms.append(Polyline(ramps_of(values, knots), sensor.signal, knots))
    return terms


def calendar_terms(healthy: Healthy) -> list[Term]:
    """Return the terms that read the clock, with the most flexible last, if the logs span enough days."""
    seconds = healthy.logs.layout.time_base.seconds
    if not healthy.has_calendar or not seconds:
        return []
    if len(healthy.read_steps) * seconds < _FEWEST_DAYS * SECONDS_IN_A_DAY:
        return []
    hours = healthy.values(Variable(TIME_OF_DAY))[healthy.sampled]
    weekend = Inside(DAY_OF_WEEK, Above(_FRIDAY))
    is_weekend = healthy.values(weekend)[healthy.sampled]
    has_both = np.nanmin(is_weekend) < np.nanmax(is_weekend)
    terms: list[Term] = [Steps(is_weekend[None], [weekend])] if has_both else []
    spacing = max(_PROFILE_HOURS, round(seconds / 3600))
    knots = np.arange(0, 24 + spacing / 2, spacing, dtype=np.float64)
    if len(knots) > 2:
        ramps = ramps_of(hours, knots)
        terms.append(DayProfile(ramps, Variable(TIME_OF_DAY), knots))
        if has_both:
            terms.append(
                WeekProfile(np.vstack([ramps * (1 - is_weekend), ramps * is_weekend, is_weekend]), knots)
            )
    return terms


def _indicated(is_inside: Bools, values: Floats) -> Floats:
    """Return masks (n_indicators, n_sampled) as numbers, with NaN where the values are missing."""
    return np.where(np.isnan(values), np.nan, is_inside)
