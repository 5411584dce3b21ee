"""The variables of healthy logs, sorted into the kinds that are watched in different ways.

A *sensor* is a variable, or a signal that the user's background names. A *counter* only rises, so its rise
stands in for it. An *input* is a cause from outside, such as the weather, which explains other sensors and
gets no alarm. A *switch* has just two values. A *mode* is a crowd of values that a sensor keeps to, such as
off or full speed. A signal's `first` is the first position in a window at which it has a value.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.explain.bands import RISE
from ilpboost.learn.limits.healthy import Healthy, Stretch
from ilpboost.learn.limits.statistics import fence, present
from ilpboost.learn.search.modes import find_modes
from ilpboost.logic.moving import Slope
from ilpboost.logic.signals import Let, Max, Signal, Variable

_FEWEST_RISES = 20  # With fewer, a set point that was raised a few times would pass for a counter.
_RESETS_PER_RISE = 0.02  # A counter may fall so often, when it is reset or misread.
_LONGEST_INCIDENT = 0.05  # A single departure that takes a larger share of the logs is a way of running.
_WIDTH_IN_DEVIATIONS = 4.65  # The middle 98% of a normal distribution span so many standard deviations.
_SMALL_WHOLE = 10  # A smaller whole number is a flag or a code, which does not flicker.
_FLICKER = 0.05  # Two values that differ by a smaller share of their size are one level and its last digit.
_STOP_SHARE = 0.06  # An end of the range is a stop if this share of the readings lie exactly on it.
_GAP_STEPS = 5  # A gap between modes spans so many steps of the readings, or it is a coarse sensor's step.
_GAP_DEVIATIONS = 1.5  # It also spans so many standard deviations of all the readings.

# A limit stays at least so far from the healthy values. Less would ring for a slow drift or a rounding that
# no operator would call a fault, and more would blunt the best relations.
_FINEST_SHARE = 0.3  # It is this share of the sensor's standard deviation within a mode.
_LEAST_IN_A_MODE = 0.2  # That deviation counts as at least this share of the one over all modes.
# Up to two standard deviations, it is this share of its level, like a gauge's accuracy.
TRUSTED_SHARE = 0.002
_COARSEST_EXPORT = 0.01  # A later export may keep only two decimals, or for small numbers that share.


class Kind(Enum):
    NUMBER = auto()  # It varies on a line.
    ANGLE = auto()  # It varies on a circle, in degrees.
    CONSTANT = auto()
    STATE = auto()  # Its values are words.
    UNREAD = auto()  # It has too few readings to learn from.


class Names:
    """Hands out names for new signals that clash with no name which a model has already."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def let(self, name: str, signal: Signal) -> Let:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return Let(name, signal)


@dataclass(frozen=True, eq=False)
class Sensor:
    """One thing to watch, or to explain others by.

    Attributes:
        name: That of the variable or the named signal, which is also that of its alarm.
        signal: What is watched. For a counter, it is the rise.
        sample: The signal at the sampled steps of the logs.
        readings: The sample without its gaps, from low to high.
        extremes: Its lowest and its highest value in the whole of the logs.
        incident: The one brief stretch in which it was far from all its other values, if there was any.
            The sample and the extremes leave it out.
    """

    name: str
    signal: Variable | Let
    kind: Kind
    sample: Floats
    readings: Floats
    extremes: tuple[float, float]
    is_input: bool
    incident: Stretch | None = None

    @property
    def is_counter(self) -> bool:
        return self.signal.name != self.name

    @property
    def levels(self) -> Floats:
        """The distinct readings. If the sample has only one, the extremes of the logs are added."""
        levels = np.unique(self.readings)
        return levels if len(levels) > 1 else np.union1d(levels, self.extremes)

    def quantile(self, share: float) -> float:
        return float(self.readings[round(share * (len(self.readings) - 1))])

    @property
    def bottom(self) -> float:
        """The lowest reading but for the outer 1%."""
        return self.quantile(0.01)

    @property
    def is_share(self) -> bool:
        """Whether it goes from exactly 0 to 1, or to 100, and rests at an end, as a damper does."""
        has_stop = self.stops_at_bottom or self.stops_at_top
        return self.kind is Kind.NUMBER and has_stop and self.extremes in ((0, 1), (0, 100))

    @property
    def top(self) -> float:
        """The highest reading but for the outer 1%."""
        return self.quantile(0.99)

    @property
    def stops_at_bottom(self) -> bool:
        return self._stops_between(0.02, 0.02 + _STOP_SHARE)

    @property
    def stops_at_top(self) -> bool:
        return self._stops_between(0.98 - _STOP_SHARE, 0.98)

    def _stops_between(self, low_share: float, high_share: float) -> bool:
        """Return whether all readings between two quantiles are equal, and not just for want of digits."""
        is_fine = self.is_switch or self.spread > 2 * self.resolution
        return is_fine and self.quantile(low_share) == self.quantile(high_share)

    @property
    def span(self) -> float:
        """The distance between its extremes. Two angles are at most half a turn apart."""
        return 180 if self.kind is Kind.ANGLE else self.extremes[1] - self.extremes[0]

    @cached_property
    def gaps(self) -> list[tuple[float, float]]:
        """The ends of each gap between two of its modes that is wider than both, and than a few steps."""
        if self.kind is not Kind.NUMBER:
            return []
        narrowest = max(_GAP_STEPS * self.resolution, _GAP_DEVIATIONS * self.spread)
        modes = find_modes(self.readings.clip(self.bottom, self.top))
        return [
            (float(lower.high), float(upper.low))
            for lower, upper in pairwise(modes)
            if upper.low - lower.high > max(np.ptp(lower), np.ptp(upper), narrowest)
        ]

    @cached_property
    def is_switch(self) -> bool:
        if self.kind is not Kind.NUMBER or len(self.levels) != 2:
            return False
        return bool(np.ptp(self.levels) > _FLICKER * np.abs(self.levels).max())

    @cached_property
    def spread(self) -> float:
        """The standard deviation, estimated without the outer 1% on each side."""
        return (self.top - self.bottom) / _WIDTH_IN_DEVIATIONS

    @property
    def _rounding(self) -> float:
        """The step to which a later export might round it."""
        return min(TRUSTED_SHARE * abs(self.quantile(0.5)), _COARSEST_EXPORT)

    @property
    def is_nearly_constant(self) -> bool:
        """Whether it varies only in digits that cannot be trusted."""
        return self.spread < self._rounding

    @cached_property
    def resolution(self) -> float:
        """The change that means nothing, which is one step of the readings, but only part of a switch's."""
        if not self.spread:  # Its rare other values may be glitches, which say nothing of its step.
            return flicker_of(self.quantile(0.5)) / 2
        step = float(np.diff(self.levels).min())
        return step / 4 if self.is_switch else max(step, 1e-9 * float(np.abs(self.levels).max()))

    @property
    def _spread_in_a_mode(self) -> float:
        """The standard deviation in its widest mode. Being off at times makes it no less exact when on."""
        ends = np.array([self.bottom, *(end for gap in self.gaps for end in gap), self.top])
        widest = float((ends[1::2] - ends[::2]).max())
        return max(widest / _WIDTH_IN_DEVIATIONS, _LEAST_IN_A_MODE * self.spread)

    @cached_property
    def least_room(self) -> float:
        """How far any limit on its level stays from the healthy values."""
        calibration = min(TRUSTED_SHARE * abs(self.quantile(0.5)), 2 * self.spread)
        return max(self.resolution, _FINEST_SHARE * self._spread_in_a_mode, calibration, self._rounding)


def find_sensors(
    healthy: Healthy, signals: Iterable[Variable | Let], inputs: Collection[str], names: Names
) -> list[Sensor]:
    """Return a sensor for each of the signals. Those that `inputs` names are inputs."""
    sensors = []
    for signal in signals:
        name, values = signal.name, healthy.values(signal)
        is_plain_number = name not in healthy.logs.states and name not in healthy.logs.layout.angles
        if is_plain_number and healthy.window > 1 and not signal.first and _is_counter(values):
            signal = names.let(name + RISE, Max(Slope(signal, 1), 0))  # A reset is no fall.
            values = healthy.values(signal)
        incident = None if name in healthy.logs.states else _incident(values, healthy)
        if incident:  # It must not pass for a mode of the sensor, or for its spread.
            values[incident.first : incident.last + 1] = np.nan
        extremes = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        kind = _kind(healthy, signal, values)
        sample = values[healthy.sampled]
        readings = np.sort(present(sample))
        sensors.append(Sensor(name, signal, kind, sample, readings, extremes, name in inputs, incident))
    return sensors


def _is_counter(values: Floats) -> bool:
    """Return whether the values only rise, but for a rare reset."""
    changes = np.diff(values)
    n_rises = np.count_nonzero(changes > 0)
    return bool(n_rises >= _FEWEST_RISES and np.count_nonzero(changes < 0) <= _RESETS_PER_RISE * n_rises)


def _incident(values: Floats, healthy: Healthy) -> Stretch | None:
    """Return the brief stretch that holds all of a signal's outliers, if there is one."""
    low, high = fence(values[healthy.sampled])
    outliers = np.flatnonzero((values < low) | (values > high))
    if not len(outliers):
        return None
    stretch = Stretch(int(outliers[0]), int(outliers[-1]))
    is_brief = stretch.n_steps <= _LONGEST_INCIDENT * len(healthy.read_steps)
    # A flag is there to be raised, so once is no glitch.
    return stretch if is_brief and not np.isin(present(values), (0, 1)).all() else None


def _kind(healthy: Healthy, signal: Variable | Let, values: Floats) -> Kind:
    """Return the kind of a signal with these values. It is unread if they are too few to learn a limit."""
    is_read = ~np.isnan(values)
    # A step is usable if it ends a stretch without gaps that is long enough to confirm an alarm.
    n_usable_steps = np.count_nonzero(healthy.throughout(is_read, healthy.steps_to_alarm(healthy.window)))
    n_leading_steps = healthy.window - 1  # these fill the first window, and so count too
    # One sensor may have gaps, so it needs only half the steps that the logs as a whole do.
    is_enough = n_usable_steps + n_leading_steps >= healthy.fewest_steps / 2
    is_sampled = is_read[healthy.sampled].any()
    fits_window = signal.first < healthy.window  # a derived signal may look further back than a window
    if not (is_enough and is_sampled and fits_window):
        return Kind.UNREAD
    if signal.name in healthy.logs.states:
        return Kind.STATE
    if np.nanmin(values) == np.nanmax(values):
        return Kind.CONSTANT
    return Kind.ANGLE if signal.name in healthy.logs.layout.angles else Kind.NUMBER


def flicker_of(level: float) -> float:
    """Return how far a constant may be off for a moment, which is one and a half units of its last digit."""
    if level.is_integer():
        return 0.5 if abs(level) < _SMALL_WHOLE else 1.5
    return 1.5 * 10.0 ** int(Decimal(repr(level)).as_tuple().exponent)
