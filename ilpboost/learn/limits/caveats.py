"""What the user should know before trusting some limits, as sentences for the model's warnings.

A *watch* holds the limits of one sensor. Its `levels` are those on the sensor's distance from its expected
value, and its `averages` are the levels that lie on an average. Each *side* of a limit's band is set from
*peaks*, which are the furthest values in each *block*, a window's length of the logs. The `kept` peaks lack
those of a lone incident, and `reach` is how far from the centre they put the limit. A `factor` scales all
bands for a budget of false alarms, and is otherwise 1.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools
from ilpboost.learn.limits.bands import Side
from ilpboost.learn.limits.healthy import Healthy, Stretch
from ilpboost.learn.limits.sensors import Kind, Sensor
from ilpboost.learn.limits.several import Several
from ilpboost.learn.limits.statistics import present, quantiles
from ilpboost.learn.limits.watches import Limit, Watch
from ilpboost.learn.search.curves import rounded
from ilpboost.model.inputs import Inputs
from ilpboost.prose import abridged, counted, listed, plain_name
from ilpboost.spelling import decimal

_MOST_LEFT_OUT = 10  # So many of the stretches that were left out are named.
_MOST_WIDENED = 3  # So many bands are named as widened, each with so many stretches.
_FENCE = 4  # A peak stands out if it passes the upper quartile by so many times the interquartile range.
_WIDENED = 3  # A band is named if the peaks that stand out make it reach so many times as far.
_UNSETTLED = 1.5  # A sensor had not settled if that widens its band by so many of its standard deviations.
RUNNING = 0.1  # A sensor is in normal running while it reads over this share of its largest size.
MISSED = 0.05  # It is named if a fall to zero would be missed in this share of that time.


class OddStretches:
    """Gathers, watch by watch, the stretches that were left out of a band and those that widen one."""

    def __init__(self, healthy: Healthy) -> None:
        self._healthy = healthy
        self._incidents: list[_Incident] = []
        self._widened: list[_Widened] = []

    def add(self, watch: Watch) -> None:
        """Note the odd stretches of a watch, which must still have its peaks."""
        self._incidents += _incidents(self._healthy, watch)
        if watch.averages:
            self._widened += _widened_sides(watch)

    def warnings(self, several: Several, factor: float) -> Iterator[str]:
        yield from _left_out(self._healthy, self._incidents, several.left_out(factor))
        yield from _widening(self._healthy, self._widened, factor)


def caveats(
    odd_stretches: OddStretches,
    sensors: Sequence[Sensor],
    watches: Sequence[Watch],
    several: Several,
    factor: float,
    record: Inputs,
) -> Iterator[str]:
    """Yield the warnings for some watches, whose bands have `factor` times their room."""
    unread = [sensor for sensor in sensors if sensor.kind is Kind.UNREAD]
    yield from _naming("These have too few readings, and are not watched", unread)
    without_limits = [watch.sensor for watch in watches if not watch.limits and not watch.fixed]
    yield from _naming("No limit could ever ring for these, so they are not watched", without_limits)
    read = {name for watch in watches for limit in watch.levels for name in limit.measure.variables}
    idle_inputs = [sensor for sensor in sensors if sensor.is_input and sensor.name not in read]
    yield from _naming("These inputs explain no sensor, so the model does not read them", idle_inputs)
    yield from odd_stretches.warnings(several, factor)
    unsettled = [watch.sensor for watch in watches if _had_not_settled(watch)]
    yield from _naming("These had not settled, so their bands are wide until you give longer logs", unsettled)
    if blind_to_zero := [_zero_text(watch, factor) for watch in watches if _misses_zero(watch, factor)]:
        yield f"These could fall to zero in normal running without an alarm: {', '.join(blind_to_zero)}."
    blind_to_freeze = [watch.sensor for watch in watches if _misses_freeze(watch, record)]
    yield from _naming(
        "These often stood still in health, so a freeze may pass without an alarm or a note", blind_to_freeze
    )


def _naming(lead: str, sensors: Sequence[Sensor]) -> Iterator[str]:
    if sensors:
        yield f"{lead}: {', '.join(plain_name(sensor.name) for sensor in sensors)}."


def _breaking_stretch(healthy: Healthy, limit: Limit, blocks: Bools) -> Stretch:
    """Return the readings that broke a limit in the blocks of an incident."""
    [around, *_] = healthy.stretches(blocks, healthy.confirm + limit.n_points)
    end = int(np.flatnonzero(blocks)[-1] + 1) * healthy.window
    values = healthy.values(limit.measure)[around.first : end]
    outside = around.first + np.flatnonzero((values <= limit.band.low()) | (values > limit.band.high()))
    if not len(outside):  # Rounding has moved the limit past them.
        return around
    # An average goes on breaking its limit until the last faulty reading has left it.
    return Stretch(int(outside[0]), int(max(outside[0], outside[-1] - limit.measure.first)))


class _Incident(NamedTuple):
    stretch: Stretch
    sensors: list[str]


def _incidents(healthy: Healthy, watch: Watch) -> Iterator[_Incident]:
    """Yield each stretch that was left out of some limit of a sensor."""
    names = [plain_name(watch.sensor.name)]
    if watch.sensor.incident and watch.sensor.kind is Kind.CONSTANT:
        yield _Incident(watch.sensor.incident, names)
    for limit in watch.limits:
        for side in limit.band.sides:
            is_beyond = side.peaks > side.reach.at(1)
            if is_beyond.any():
                yield _Incident(_breaking_stretch(healthy, limit, is_beyond), names)


def _left_out(
    healthy: Healthy, of_sensors: Iterable[_Incident], of_several: Iterable[Bools]
) -> Iterator[str]:
    """Yield a sentence on the stretches that were left out. Those within a window are named as one.

    `of_several` marks the blocks that were left out because several sensors were a little off together.
    """
    incidents = list(of_sensors)
    for blocks in of_several:
        incidents += [
            _Incident(stretch, ["several"]) for stretch in healthy.stretches(blocks, healthy.confirm)
        ]
    merged: list[_Incident] = []
    for stretch, names in sorted(incidents):
        if merged and stretch.first <= merged[-1].stretch.last + healthy.window:
            earlier = merged.pop()
            stretch = Stretch(earlier.stretch.first, max(earlier.stretch.last, stretch.last))
            names = list(dict.fromkeys([*earlier.sensors, *names]))
        merged.append(_Incident(stretch, names))
    if merged:
        texts = [f"{healthy.stretch_text(stretch)} ({abridged(names)})" for stretch, names in merged]
        yield (
            "These stretches were left out of the fit, since they are unlike all the rest: "
            f"{abridged(texts, '; ', _MOST_LEFT_OUT)}."
        )


class _Widened(NamedTuple):
    """One side of a sensor's first band, and the blocks that stand out on it.

    Attributes:
        sign: 1 for the upper side, and -1 for the lower.
        narrower: How far it would reach without those blocks.
        least_peak: The lowest peak among them.
        share: Their share of the blocks that have a peak.
    """

    watch: Watch
    side: Side
    sign: int
    blocks: Bools
    narrower: float
    least_peak: float
    share: float

    @property
    def ratio(self) -> float:
        return self.side.reach.at(1) / self.narrower


def _widened_sides(watch: Watch) -> Iterator[_Widened]:
    """Yield each side of a sensor's first band that a minority of its blocks makes much wider."""
    for place, (sign, side) in enumerate(zip((-1, 1), watch.averages[0].band.sides, strict=True)):
        lower, upper = quantiles(side.kept, 0.25, 0.75)
        blocks = side.kept > upper + max(_FENCE * (upper - lower), side.least_room)
        narrower = side.reach_for(side.kept[~blocks]).at(1)
        # Spikes and changeovers do no harm where another limit on the level stays narrow.
        if min(limit.band.sides[place].reach.at(1) for limit in watch.levels) >= _WIDENED * narrower:
            share = np.count_nonzero(blocks) / len(present(side.peaks))
            yield _Widened(watch, side, sign, blocks, narrower, float(side.kept[blocks].min()), float(share))


def _widening(healthy: Healthy, sides: Sequence[_Widened], factor: float) -> Iterator[str]:
    """Yield a sentence on each of the bands that a few stretches widen most, and one on what to do."""
    for widened in sorted(sides, key=lambda widened: -widened.ratio)[:_MOST_WIDENED]:
        yield _widened_text(healthy, widened, factor)
    if sides:
        yield "To cut out a stretch that was not healthy, delete its rows or label them as faulty."


def _widened_text(healthy: Healthy, widened: _Widened, factor: float) -> str:
    """Return a sentence that says which stretches widen a side, what the sensor read, and by how much."""
    watch, _, sign, blocks, narrower, least_peak, share = widened
    limit, sensor = watch.averages[0], watch.sensor
    stretches = healthy.stretches(blocks, 0)
    longest = sorted(stretches, key=lambda stretch: -stretch.n_steps)[:_MOST_WIDENED]
    # The steps at which the measure itself stood out show best what the sensor read.
    stood_out = sign * (healthy.values(limit.measure) - limit.band.centre) >= least_peak
    [reading] = quantiles(healthy.values(sensor.signal)[stood_out], 0.5)
    bound = limit.band.high(factor) if sign > 0 else limit.band.low(factor)
    without = rounded(limit.band.centre + sign * narrower, narrower / 10)
    return (
        f"The band of {plain_name(sensor.name)} is widened by {counted(len(stretches), 'episode')} "
        f"({share:.1%} of the time) in which it was far too "
        f"{'high' if sign > 0 else 'low'}, typically at {decimal(rounded(reading, sensor.least_room))}. "
        f"Its limit is {decimal(bound)}, and would be about {decimal(without)} without them. "
        f"The longest: {listed([healthy.stretch_text(stretch) for stretch in longest])}."
    )


def _had_not_settled(watch: Watch) -> bool:
    if not watch.averages:
        return False
    allowance = max(side.allowance for side in watch.averages[0].band.sides)
    return allowance > max(_UNSETTLED * watch.sensor.spread, watch.sensor.least_room)


def _misses_zero(watch: Watch, factor: float) -> bool:
    """Return whether a reading of zero in normal running would often lie within all of a sensor's limits."""
    sensor = watch.sensor
    if sensor.kind is not Kind.NUMBER or watch.rings_when_still:
        return False
    is_running = np.abs(sensor.sample) > RUNNING * max(sensor.top, -sensor.bottom)
    expected = np.zeros(1) if watch.expected is None else present(watch.expected[is_running])
    is_missed = np.ones(len(expected), dtype=bool)
    for limit in watch.levels:
        is_missed &= (-expected > limit.band.low(limit.factor(factor))) & (
            -expected <= limit.band.high(limit.factor(factor))
        )
    if watch.idle:
        is_missed &= expected <= watch.idle.band.high(watch.idle.factor(factor))
    return bool(is_missed.sum() > MISSED * len(expected))


def _zero_text(watch: Watch, factor: float) -> str:
    """Return a sensor's name, with the expected value under which a zero is missed if it has one."""
    name = plain_name(watch.sensor.name)
    if watch.expected is None:
        return name
    most = min(-limit.band.low(limit.factor(factor)) for limit in watch.levels)
    if watch.idle:
        most = min(most, watch.idle.band.high(watch.idle.factor(factor)))
    return f"{name} (while under {decimal(most)} is expected)"


def _misses_freeze(watch: Watch, record: Inputs) -> bool:
    """Return whether a sensor could freeze at a new value with neither an alarm nor the loss of the class."""
    sensor = watch.sensor
    if sensor.kind not in (Kind.NUMBER, Kind.ANGLE) or sensor.is_switch or watch.rings_when_still:
        return False
    if sensor.name not in record.ranges:  # A signal of the background freezes only with its variables.
        return False
    has_wide_rest = any(rest.low < rest.high for rest in record.rests.get(sensor.name, ()))
    return has_wide_rest or not record.ranges[sensor.name].varies
