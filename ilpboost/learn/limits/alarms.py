"""The limits that each kind of sensor gets.

A sensor's *deviation* is its reading less its expected value, or just its reading if a constant is expected.
A *measure* is a signal that sums the sensor up: the *slow* average of its deviation over the window, the
*quick* one over a part of it, or its *roughness*, which is the average size of its changes. A *limit* is a
band on a measure, and a *lasting* one is broken only if a whole window of the deviation lies outside.
A limit's *complaint* says what is wrong when it rings, and a *watch* holds all the limits of one sensor.

A band is set from *peaks*: for each block of the logs that is one window long, the furthest value that lasted
long enough to raise an alarm. A sensor's `top` and `bottom` are its 99% and 1% quantiles, its `gaps` lie
between its modes, and its `least_room` is the least distance of a limit from the healthy values. A signal's
`first` is the first position in a window at which it has a value, and `now` is the last position.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.explain.bands import leader_words
from ilpboost.learn.limits.bands import Band, Side, allowance_for
from ilpboost.learn.limits.expected import mean_direction
from ilpboost.learn.limits.healthy import Healthy
from ilpboost.learn.limits.sensors import TRUSTED_SHARE, Kind, Sensor, flicker_of
from ilpboost.learn.limits.statistics import present, quantiles
from ilpboost.learn.limits.watches import Breach, Limit, Watch
from ilpboost.learn.search.curves import rounded
from ilpboost.logic.conditions import Conjunction
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.pointwise import Wrap
from ilpboost.logic.predicates.count import Always, Sometimes
from ilpboost.logic.regions import AtMost, Between, Equals
from ilpboost.logic.signals import Let, Signal
from ilpboost.prose import listed, plain_name
from ilpboost.spelling import decimal

_QUICK = 6  # The quick average is over this part of the window, but never over a single point.
_NEARLY = 0.8  # The average over the window is left out unless its band is this much narrower.
_QUICK_CROSSING = 0.8  # A gap is forbidden only if each crossing took at most this share of the window.
_NARROWER = 0.6  # A lasting limit must be this much narrower than the others to be worth a line.
_BULK = 0.9  # A lasting limit lies beyond this quantile of the single values.
_STOP = 0.98  # A sensor that stops at one end of its range is at that stop at this quantile.
_FEWEST_CROSSINGS = 8  # A gap that was crossed less often may just not have been needed yet.
_UNDER_ZERO = 0.1  # A sensor that was never negative may be so by this share of its top, and no more.
_ROUGHER = 0.5  # Roughness may always rise by this share of its usual value, and fall to this share.
_CALMEST = 0.1  # Under this share of the least roughness that was seen, a sensor has stopped moving.
_PULSES = 2  # A switch may always go on and off so many more times in a window than it did in health.
_ZERO = 0.005  # A sensor idles if it reads under this share of its top.
_LEAST_LOAD = 0.05  # It may always idle while less than this share of its top is expected.
_FEWEST_IDLE = 8  # It must have idled in so many blocks to show what is expected of it then.
_IDLE_NARROWER = 0.9  # Its limit must be this much closer than that of the other bands to be worth a line.
_FRINGE = 0.2  # This share of a gap still belongs to the mode beside it.


def watch_of(sensor: Sensor, expected: Let | None, healthy: Healthy) -> tuple[Watch, Floats | None]:
    """Return the watch on a sensor, and the values of its quickest average if that has a limit.

    `expected` is None if a constant is expected.
    """
    if sensor.kind is Kind.STATE:
        return Watch(sensor, fixed=[_unseen_word(sensor, healthy)]), None
    if sensor.kind is Kind.CONSTANT:
        return Watch(sensor, fixed=list(_changes_of_constant(sensor, healthy))), None
    measures = _Measures(sensor, expected, healthy)
    watch = measures.watch()
    if expected is not None and _may_be_useless(watch):
        plain_measures = _Measures(sensor, None, healthy)
        plain_watch = plain_measures.watch()
        if not _beats(watch, plain_watch):
            measures, watch = plain_measures, plain_watch
    if not watch.averages:
        return watch, None
    return watch, measures.values[watch.averages[-1].measure]


def _reaches(watch: Watch) -> list[float]:
    """Return the distance from the centre to each limit on the deviation."""
    return [side.reach.at(1) for limit in watch.levels for side in limit.band.sides]


def _has_dead_side(watch: Watch) -> bool:
    """Return whether a sensor between 0 and 100% has a limit further off than it can ever get."""
    if not watch.averages:
        return False
    sides = watch.averages[0].band.sides
    return watch.sensor.is_share and any(side.reach.at(1) >= watch.sensor.span for side in sides)


def _may_be_useless(watch: Watch) -> bool:
    """Return whether the bands around an expected value are so wide that a constant might do as well."""
    return _has_dead_side(watch) or min(_reaches(watch), default=math.inf) > watch.sensor.span / 2


def _beats(watch: Watch, plain: Watch) -> bool:
    """Return whether a watch with an expected value is closer on some side than the `plain` one without."""
    plain_width = min((limit.band.width for limit in plain.averages), default=math.inf)
    return not _has_dead_side(watch) and min(_reaches(watch), default=math.inf) < plain_width / 2


class _Measures:
    """The measures of a sensor that varies, and the limits on them.

    Attributes:
        values: For each measure, its value at each step.
    """

    def __init__(self, sensor: Sensor, expected: Let | None, healthy: Healthy) -> None:
        self._sensor = sensor
        self._expected = expected
        self._healthy = healthy
        self._name = plain_name(sensor.signal.name)
        self._is_reading = expected is None and sensor.kind is Kind.NUMBER  # The deviation is the reading.
        self._deviation = _deviation(sensor, expected)
        self._n_points = healthy.window - self._deviation.first  # The window has so many of the deviation.
        self._slow = _mean(self._deviation, self._n_points)
        self._quick = _mean(self._deviation, min(max(self._n_points // _QUICK, 2), self._n_points))
        self._n_changes = healthy.now - sensor.signal.first
        change = Wrap(Slope(sensor.signal, 1)) if sensor.kind is Kind.ANGLE else Slope(sensor.signal, 1)
        self._roughness = _mean(abs(change), self._n_changes)
        wanted = [
            self._deviation,
            self._slow,
            self._quick,
            self._roughness,
            sensor.signal if expected is None else expected,
        ]
        self.values: Mapping[Signal, Floats] = dict(healthy.values_of(wanted))

    def watch(self) -> Watch:
        """Return all the limits on the sensor that are worth a clause."""
        watch = Watch(self._sensor, averages=self._averages(), roughness=self._roughness_limit())
        if self._expected is None:
            watch.fixed += self._stays_between_modes()
        else:
            watch.expected = self.values[self._expected][self._healthy.sampled]
        if watch.averages:
            watch.lasting = self._lasting_limit(watch.averages[0].band)
            watch.idle = self._idle_limit(max(limit.band.low() for limit in watch.levels))
        return watch

    @property
    def _complaint(self) -> str:
        if self._expected is None:
            return f"{self._name} is off its usual level"
        return f"{self._name} does not follow {listed([*map(leader_words, self._expected.variables)])}"

    def _level_band(self, values: Floats, n_points: int = 1) -> Band | None:
        """Return the band on the deviation or an average of it, or None if none could ring.

        `n_points` is how many of the latest `values` must all lie outside the band to break it.
        """
        sensor, healthy = self._sensor, self._healthy
        sample = values[healthy.sampled]
        centre = float(quantiles(sample, 0.5)[0])
        below, above = healthy.peaks(-values, n_points) + centre, healthy.peaks(values, n_points) - centre
        if np.isnan(above).all():
            return None
        if n_points > 1:  # A window that jumps right across the band has no point in it either.
            across = healthy.peaks(np.abs(values - centre), n_points)
            is_across = across > np.maximum(below, above)
            below, above = np.where(is_across, across, below), np.where(is_across, across, above)
        lower = self._side(-1, below, centre - sample, centre, n_points)
        band = Band(centre, lower, self._side(1, above, sample - centre, centre, n_points))
        if self._is_reading and sensor.is_share and band.low() < 0 and band.high() >= sensor.span:
            return None  # The band would hold all that such a sensor can read.
        if self._is_reading and sensor.extremes[0] >= 0:  # It was never negative.
            return replace(band, lowest=-max(_UNDER_ZERO * sensor.top, sensor.least_room))
        is_whole_circle = sensor.kind is Kind.ANGLE and max(-band.low(), band.high()) >= 180
        return None if is_whole_circle else band

    def _side(self, sign: int, peaks: Floats, sample: Floats, centre: float, n_points: int) -> Side:
        """Return the upper side of a band for the `sign` 1, and the lower for -1.

        The peaks and the sampled values of the measure are distances from the centre towards that side.
        """
        sensor = self._sensor
        start = 0.0
        if self._is_reading and sensor.gaps:
            # Only the outermost mode says how far the sensor may go on this side.
            border = max(sign * (end - centre) for gap in sensor.gaps for end in gap)
            if (sample >= border).any() and (peaks >= border).any():
                sample, peaks = (np.where(part >= border, part, np.nan) for part in (sample, peaks))
                start = max(float(quantiles(sample, 0.5)[0]), 0)
        # Longer logs would show nothing beyond an end at which the sensor stops, as a valve does when shut.
        is_stop = self._is_reading and (sensor.stops_at_top if sign > 0 else sensor.stops_at_bottom)
        if is_stop:
            start = max(start, float(quantiles(sample, _STOP)[0]))
        allowance = 0 if is_stop else allowance_for(sample, peaks)
        if n_points == 1:
            return Side(peaks, sensor.least_room, allowance, start)
        # These peaks lie within the bulk of the single values, which the band must hold with room to spare.
        near, far = quantiles(sample, 1 - _BULK, _BULK).tolist()
        return Side(np.maximum(peaks, far), max(sensor.least_room, far - near), allowance, start)

    def _averages(self) -> list[Limit]:
        """Return the limits on the average over the window and on the quick one, if both are of use."""
        slow, quick = (self._level_band(self.values[mean]) for mean in (self._slow, self._quick))
        if slow is None:
            return []
        if quick is None:
            return [Limit(self._slow, slow, self._complaint)]
        if not _is_narrower(slow, quick, _NEARLY):  # The quick one rings for the same faults, and sooner.
            return [Limit(self._quick, quick, self._complaint)]
        return [
            Limit(self._slow, slow, self._complaint),
            Limit(self._quick, quick, f"{self._complaint}, over a short time"),
        ]

    def _lasting_limit(self, average: Band) -> Limit | None:
        """Return a limit that no spike or changeover moves, if those widen the average's band much."""
        if self._n_points < _QUICK:  # So short a window tells no spike from a lasting fault.
            return None
        band = self._level_band(self.values[self._deviation], self._n_points)
        if band is None or not _is_narrower(band, average, _NARROWER):
            return None
        return Limit(self._deviation, band, f"{self._complaint}, for a whole window", self._n_points)

    @property
    def _least_roughness(self) -> float:
        """The roughness that means nothing. A reading that strays and comes back makes two changes."""
        sensor = self._sensor
        if sensor.is_nearly_constant and sensor.spread:  # Rounding could make it jump at every step.
            return sensor.least_room
        stray = _PULSES * sensor.span if sensor.is_switch else sensor.least_room
        return 2 * stray / self._n_changes

    def _roughness_limit(self) -> Limit | None:
        """Return the limit on how much the sensor moves. It has a lower side if it never stood still."""
        sensor, healthy, values = self._sensor, self._healthy, self.values[self._roughness]
        sample = values[healthy.sampled]
        usual = float(quantiles(sample, 0.5)[0])
        above = healthy.peaks(values) - usual
        if self._n_changes < 1 or np.isnan(above).all():
            return None
        least_room = max(self._least_roughness, _ROUGHER * usual)
        band = Band(usual, None, Side(above, least_room, allowance_for(sample, above)))
        flicker = 2 * sensor.resolution / self._n_changes
        if usual > flicker and not sensor.is_switch and not sensor.is_nearly_constant:
            # A size has little room to fall, so this side is in logarithms, which need a floor above 0.
            calmest = np.maximum(-healthy.peaks(-values), _CALMEST * flicker)
            below = Side(np.log(usual / calmest), -math.log(_ROUGHER))
            least = usual * math.exp(-max(np.nanmax(below.kept), 0))
            if least > flicker:
                band = replace(band, below=below, lowest=_CALMEST * least, falls_in_ratios=True)
        if band.below is None and band.high() >= sensor.span / 2:  # No sensor swings so wildly for so long.
            return None
        how = "more than" if band.below is None else "more or less than"
        return Limit(self._roughness, band, f"{self._name} moves {how} usual")

    def _idle_limit(self, lower_limit: float) -> Limit | None:
        """Return the limit on what may be expected of the sensor while it reads zero, if it ever does.

        A band on the deviation is as wide at a low load as at a high one, so it misses a stop at a low load.
        `lower_limit` is the closest that such a band has.
        """
        sensor, healthy = self._sensor, self._healthy
        zero = _ZERO * sensor.top
        if self._expected is None or sensor.is_switch or not abs(sensor.bottom) < zero:
            return None
        zero = rounded(zero, zero / 2)
        measure = _mean(self._expected, self._n_points)
        is_idle = healthy.throughout(healthy.values(sensor.signal) <= zero, self._n_points)
        peaks = healthy.peaks(np.where(is_idle, healthy.values(measure), np.nan))
        if len(present(peaks)) < _FEWEST_IDLE:
            return None
        band = Band(0.0, None, Side(np.maximum(peaks, _LEAST_LOAD * sensor.top), sensor.resolution))
        if band.high() >= min(-_IDLE_NARROWER * lower_limit, sensor.top):
            return None
        guard = Always(sensor.signal, AtMost(zero), self._deviation.first, healthy.now)
        return Limit(measure, band, f"{self._name} idles while more is expected of it", guard=guard)

    def _stays_between_modes(self) -> Iterator[Breach]:
        """Yield that the sensor stays between two modes, for each gap that it crossed often and fast."""
        signal, values = self._sensor.signal, self.values[self._sensor.signal]
        for low, high in self._sensor.gaps:
            fringe = _FRINGE * (high - low)
            gap = Between(rounded(low + fringe, fringe / 3), rounded(high - fringe, fringe / 3))
            is_in_gap = (values > gap.low) & (values <= gap.high)
            stayed = self._healthy.throughout(is_in_gap, math.ceil(_QUICK_CROSSING * self._n_points)).any()
            n_crossings = np.count_nonzero(np.diff(present(values[~is_in_gap]) > gap.high))
            if not stayed and n_crossings >= _FEWEST_CROSSINGS:
                stays = Always(signal, gap, signal.first, self._healthy.now)
                yield Breach(stays, f"{self._name} stays between its modes")


def _mean(signal: Signal, width: int) -> Signal:
    return Mean(signal, width) if width > 1 else signal


def _deviation(sensor: Sensor, expected: Signal | None) -> Signal:
    """Return what a sensor's bands lie on. That of an angle is taken the short way round."""
    if sensor.kind is not Kind.ANGLE:
        return sensor.signal if expected is None else sensor.signal - expected
    usual_direction = round(mean_direction(sensor.sample).mean) % 360
    return Wrap(sensor.signal - (usual_direction if expected is None else expected))


def _is_narrower(band: Band, other: Band, share: float) -> bool:
    """Return whether on either side a band reaches less than some share of the way that another does."""
    is_narrower_below = other.centre - band.low() < share * (other.centre - other.low())
    return is_narrower_below or band.high() - other.centre < share * (other.high() - other.centre)


def _unseen_word(sensor: Sensor, healthy: Healthy) -> Breach:
    """Return that a state is none of the words that it was in health."""
    words = healthy.logs.states[sensor.name]
    seen = [words[int(code)] for code in np.unique(present(healthy.values(sensor.signal)))]
    is_another = Conjunction.of(
        [~Always(sensor.signal, Equals(word), healthy.now, healthy.now) for word in seen]
    )
    return Breach(
        is_another, f"{plain_name(sensor.name)} is other than {listed([*map(plain_name, seen)], 'or')}"
    )


def _changes_of_constant(sensor: Sensor, healthy: Healthy) -> Iterator[Breach]:
    """Yield that a constant jumps, even for one step, and that it is slightly off for a whole window."""
    signal, level = sensor.signal, sensor.quantile(0.5)
    complaint = f"{plain_name(signal.name)} has left {decimal(level)}"
    rounding = TRUSTED_SHARE * abs(level)
    flicker = max(flicker_of(level), rounding)
    since = max(healthy.window - healthy.confirm, signal.first)  # So a single step is confirmed.
    yield Breach(~Always(signal, _around(level, flicker), since, healthy.now), complaint)
    if signal.first < healthy.now and rounding < flicker / 2:
        exactly = _around(level, rounding) if level else Equals(0)
        yield Breach(
            ~Sometimes(signal, exactly, signal.first, healthy.now), f"{complaint}, for a whole window"
        )


def _around(level: float, distance: float) -> Between:
    return Between(rounded(level - distance, distance / 4), rounded(level + distance, distance / 4))
