"""Sensors of a model of limits, each against its expected value and its band.

A sensor has a row of three *panels*: a close-up of the stretch in which it was furthest off, its deviation
from the expected value along the whole log, and its readings against the variable that it follows. A
*row* of the table of bands names a sensor, and its *level* is its first band on an average.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.data.calendar import CALENDAR
from ilpboost.explain.bands import Level, Row, leader_words
from ilpboost.logic.derivation import derive
from ilpboost.logic.moving import Mean
from ilpboost.logic.signals import Signal, Variable
from ilpboost.prose import plain_name
from ilpboost.report.events import LogEvents
from ilpboost.report.plots import canvas
from ilpboost.report.plots.alarm_timeline import WIDTH, step_edges, thinned
from ilpboost.report.plots.canvas import INK, MUTED, Picture

_ROW_HEIGHT = 2.0  # inches
_PANEL_WIDTHS = (4, 4, 2.4)
_CLOSE_UP = 24  # windows; more show more of the usual running, and less of the stretch itself
_LEAST_READ = 0.5  # share of a log's steps; with fewer, the readings would shrink to thin lines between gaps
_MOST_DOTS = 4000  # in a panel, of those that lie within the band and again of the others
_READING = canvas.COLOURS[0]
_OUTSIDE = canvas.COLOURS[1]
_BAND = "#cfe8dc"


class _Series(NamedTuple):
    """One sensor along one log.

    Attributes:
        measured: What the band lies on, which is the average deviation or else the average reading.
        base: What the band is laid around: the average expected value, or zeros if there is none.
        excess: How far `measured` lies past the band, in its widths. It is negative within the band.
    """

    log: LogEvents
    measured: Floats
    base: Floats
    excess: Floats

    @property
    def is_outside(self) -> Bools:
        return self.excess > 0


def plot_sensors(rows: Sequence[Row], logs: Sequence[LogEvents]) -> Picture:
    """Draw the sensors of some rows that have a level, each in the log in which it was furthest off."""
    picture = canvas.new_picture(WIDTH, _ROW_HEIGHT * len(rows) + 0.4)
    panels = picture.subplots(len(rows), 3, squeeze=False, width_ratios=_PANEL_WIDTHS)
    for row, (close_up, whole, against) in zip(rows, panels, strict=True):
        assert row.level is not None
        series = _worst_series(row.level, logs)
        title = canvas.shortened(plain_name(row.level.measure.sensor.name), 60)
        if len(logs) > 1:
            title += f", in {canvas.shortened(plain_name(str(series.log.name)), 24)}"
        _draw_close_up(close_up, series, row.level, title)
        _draw_whole(whole, series, row.level)
        _draw_against_leader(against, series, row.level)
    handles = [
        Line2D([], [], color=_READING),
        Line2D([], [], color=INK, ls="dashed", lw=1),
        Patch(color=_BAND),
        Line2D([], [], color=_OUTSIDE, ls="", marker="o", ms=4),
    ]
    names = ["reading", "expected value", "band", "outside the band"]
    canvas.legend(picture, handles, names, loc="outside lower center", ncols=len(names))
    return canvas.finished(picture)


def _values(signal: Signal, log: LogEvents) -> Floats:
    """Return a signal at each step of a log."""
    n_steps = log.values.shape[1]
    [(_, track)] = derive([signal], log.values[None], log.rules.columns, regions=log.rules.regions)
    return np.asarray(track.curve(n_steps)[0])


def _excess(level: Level, measured: Floats) -> Floats:
    """Return how far values lie past a band, in its widths."""
    return np.asarray(np.maximum(level.low - measured, measured - level.high) / (level.high - level.low))


def _worst_series(level: Level, logs: Sequence[LogEvents]) -> _Series:
    """Return a sensor along the log in which it was furthest off."""

    def largest_excess(log: LogEvents) -> float:
        return float(np.fmax.reduce(_excess(level, _values(level.signal, log)), initial=-np.inf))

    log = max(logs, key=largest_excess)
    measured, expected = _values(level.signal, log), level.measure.expected
    if expected is None:
        base = np.zeros(len(measured))
    elif expected.variables:
        base = _values(Mean(expected, level.measure.width), log)
    else:  # The deviation of an angle may be from a plain number.
        base = _values(0 * level.measure.sensor + expected, log)
    return _Series(log, measured, base, _excess(level, measured))


def _times(axes: Axes, log: LogEvents) -> Floats:
    """Give some axes ticks for the times of a log, and return where each step lies on them."""
    if log.times.dtype.kind == "M":
        canvas.date_axis(axes, 6)
        axes.xaxis.get_offset_text().set(size=8, color=MUTED)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:.6g}")
    return step_edges(log)[:-1]


def _draw_close_up(axes: Axes, series: _Series, level: Level, title: str) -> None:
    """Draw the reading, the expected value and the band around the step at which the excess is largest."""
    n_steps = _CLOSE_UP * (series.log.rules.window or 1)
    worst = int(np.nan_to_num(series.excess, nan=-np.inf).argmax())
    first = max(min(worst - n_steps // 2, len(series.excess) - n_steps), 0)
    shown = slice(first, first + n_steps)
    times, base = _times(axes, series.log)[shown], series.base[shown]
    reading, is_outside = base + series.measured[shown], series.is_outside[shown]
    axes.fill_between(times, base + level.low, base + level.high, color=_BAND, lw=0)
    if level.measure.expected is not None:
        axes.plot(times, base, color=INK, ls="dashed", lw=1, zorder=3)
    axes.plot(times, reading, color=_READING, lw=1.2)
    axes.plot(times[is_outside], reading[is_outside], "o", color=_OUTSIDE, ms=2.5, mew=0)
    canvas.style(axes, title)


def _draw_whole(axes: Axes, series: _Series, level: Level) -> None:
    """Draw what the band lies on, along the whole log. If that is mostly gaps, they are left out."""
    title = "its reading" if level.measure.expected is None else "its reading less the expected value"
    times, measured, is_outside = _times(axes, series.log), series.measured, series.is_outside
    is_read = ~np.isnan(measured)
    if is_read.mean() < _LEAST_READ:
        is_shown = is_read | np.append(False, is_read[:-1])  # One missing step stays, to break the line.
        measured, is_outside = measured[is_shown], is_outside[is_shown]
        times = np.arange(len(measured), dtype=np.float64)
        axes.set_xticks([])
        axes.xaxis.set_major_formatter("")
        title += ", with the gaps closed up"
    axes.axhspan(level.low, level.high, color=_BAND, lw=0)
    axes.plot(*thinned(times, measured), color=_READING, lw=0.6)
    outside = _some_steps(is_outside)
    axes.plot(times[outside], measured[outside], "o", color=_OUTSIDE, ms=2, mew=0)
    canvas.style(axes, title)


def _draw_against_leader(axes: Axes, series: _Series, level: Level) -> None:
    """Draw the readings against the only variable of the expected value, or else hide the axes."""
    expected, rules = level.measure.expected, series.log.rules
    names = () if expected is None else expected.variables
    if expected is None or len(names) != 1 or names[0] in (*rules.states, *rules.angles):
        axes.set_axis_off()
        return
    leader, curve = _values(Variable(names[0]), series.log), _values(expected, series.log)
    read = _some_steps(~np.isnan(leader))
    rising = read[np.argsort(leader[read])]
    axes.fill_between(
        leader[rising], curve[rising] + level.low, curve[rising] + level.high, color=_BAND, lw=0
    )
    if names[0] not in CALENDAR:  # An average of the time of day would be noon at midnight.
        leader_of_dots = _values(Mean(names[0], level.measure.width), series.log)
    else:
        leader_of_dots = leader
    for is_drawn, colour in ((series.excess <= 0, _READING), (series.is_outside, _OUTSIDE)):
        steps = _some_steps(is_drawn)
        readings = series.base[steps] + series.measured[steps]
        axes.plot(leader_of_dots[steps], readings, "o", color=colour, ms=1.5, mew=0)
    axes.plot(leader[rising], curve[rising], color=INK, ls="dashed", lw=1)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    canvas.style(axes, xlabel=canvas.shortened(leader_words(names[0]), 40))


def _some_steps(is_wanted: Bools) -> Ints:
    """Return the wanted steps, or evenly spaced ones among them if they are too many to draw."""
    steps = np.flatnonzero(is_wanted)
    return steps[:: 1 + len(steps) // _MOST_DOTS]
