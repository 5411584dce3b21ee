"""The timeline of each log: the sensors that matter, the true faults, and the alarms.

Each log has a *panel*. That is a stack of *lanes*: one for each sensor, and a last one with a strip of the
faults above a strip of the alarms.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ilpboost.arrays import Floats
from ilpboost.data.dataset import Dataset
from ilpboost.data.windows import windows_at
from ilpboost.errors import DataError, suggestion
from ilpboost.model.state import opened
from ilpboost.prose import counted, plain_name
from ilpboost.report.events import Events, LogEvents, share_text
from ilpboost.report.importance import importance
from ilpboost.report.metrics import Evaluation
from ilpboost.report.plots import canvas
from ilpboost.report.plots.canvas import FAINT, INK, MUTED, Picture
from ilpboost.spelling import Label
from ilpboost.time_base import SECONDS_IN_A_DAY

MOST_LOGS = 36  # in one picture, past which the panels are too small to read

# The panels are placed by hand, since matplotlib's layout gives up on so many thin ones. Sizes are in inches.
WIDTH = 13.0
_TITLE_HEIGHT = 0.45
_PANEL_HEIGHT = 2.7
_LEGEND_ROW_HEIGHT = 0.22
_LEFT_MARGIN = 0.65
_RIGHT_MARGIN = 0.2
_TOP_MARGIN = 0.3
_BOTTOM_MARGIN = 0.4
_STRIPS_LANE = 0.7  # the height of the last lane, where that of a sensor's is 1
_STRIP_HEIGHT = 0.72  # where the two strips are 1 apart
_LEGEND_COLUMNS = 7

_N_SENSORS = 3  # in a panel
_N_WINDOWS = 200  # by which the sensors are ranked; more would rank them better, and take longer
_N_COLUMNS = 1000  # of a curve, which is about its pixels; a longer log is drawn as the range within each
_MOST_PLAIN_COLOURS = 3  # more classes than this are hard to tell by colour, and get their names written
_STRIP_CHARACTERS = 40  # about how many fit along a strip
_MOST_NAMED_ROWS = 2  # if more alarms than this stand at once, their rows are too thin to write in
_NO_CLASS = "#a9b0ba"
_TAG = {"color": "white", "alpha": 0.8, "pad": 0.5, "lw": 0}


def plot_timeline(result: Evaluation, logs: Sequence[str] | None = None, most: int = MOST_LOGS) -> Picture:
    """A panel for each log, with its faults and alarms under the three sensors that weighed most in it.

    Args:
        result: The evaluation of a model of windows on logs.
        logs: The names of the logs to draw; by default all.
        most: Of more logs than this, those with the most missed faults and false alarms are drawn.
    """
    if result.events is None:
        raise DataError("only a model of windows that was judged on whole logs has a timeline")
    shown = chosen_logs(result.events, logs, most)
    picture = canvas.new_picture(WIDTH, height(shown))
    picture.set_layout_engine("none")
    draw_timelines(picture, result.events, shown)
    return canvas.finished(picture)


def chosen_logs(events: Events, names: Sequence[str] | None = None, most: int = MOST_LOGS) -> list[LogEvents]:
    """The logs of those names, or all. Of more than `most`, the worst are kept, in their order."""
    known = [str(log.name) for log in events.logs]
    wanted = [names] if isinstance(names, str) else [str(name) for name in names or ()]
    if unknown := [name for name in wanted if name not in known]:
        raise DataError(f"there is no log {unknown[0]!r}; {suggestion(unknown[0], known[:20])}")
    logs = [events.logs[known.index(name)] for name in wanted] or events.logs
    worst = sorted(logs, key=lambda log: (log.n_caught - log.n_faults, -log.n_false_alarms))[:most]
    return [log for log in logs if log in worst]


def height(logs: Sequence[LogEvents]) -> float:
    """The inches that the timelines of some logs take, with their title and legend."""
    n_rows = math.ceil(len(logs) / _n_columns(logs))
    n_keys = len(_labels(logs)) + 2  # with those for no class and for a false alarm
    return (
        _TITLE_HEIGHT
        + _PANEL_HEIGHT * n_rows
        + _LEGEND_ROW_HEIGHT * (1 + math.ceil(n_keys / _LEGEND_COLUMNS))
    )


def _labels(logs: Sequence[LogEvents]) -> list[Label]:
    """The classes of the faults and the alarms."""
    of_faults = [fault.label for log in logs for fault in log.faults]
    of_alarms = [span.alarm.label for log in logs for span in log.alarms]
    return list(dict.fromkeys(of_faults + of_alarms))


def _n_columns(logs: Sequence[LogEvents]) -> int:
    if len(logs) <= 3:
        return 1
    return 2 if len(logs) <= 12 else 3


def draw_timelines(figure: FigureBase, events: Events, logs: Sequence[LogEvents], learner: str = "") -> None:
    """Fill a figure of `WIDTH` by `height(logs)` with a title, a panel for each of the logs, and a legend."""
    labels = _labels(logs)
    colours = dict(zip(labels, canvas.colours(len(labels) + 1)[1:], strict=True))  # the first is the sensors'
    for place, log in enumerate(logs):
        sensors = _sensors(log)
        _panel(_add_lanes(figure, logs, place, len(sensors)), log, sensors, colours)
    title = f"{canvas.shortened(learner, 40)}: caught" if learner else "Caught"
    title += f" {events.n_caught} of {counted(events.n_faults, 'fault')}, with "
    title += f"{counted(events.n_false_alarms, 'false alarm')}; {events.standing_text()}"
    if len(logs) < len(events.logs):
        title += f" ({len(logs)} of the {len(events.logs)} logs)"
    figure.text(0.008, 1 - 0.1 / height(logs), title, va="top", size=11, weight="bold", color=INK)
    handles = [
        *(Patch(color=colour) for colour in [*colours.values(), _NO_CLASS]),
        Line2D([], [], ls="", marker="x", color=INK),
    ]
    names = [*canvas.short_names(labels, 18), "no class", "false alarm"]
    canvas.legend(figure, handles, names, loc="lower center", ncols=_LEGEND_COLUMNS)


def _add_lanes(figure: FigureBase, logs: Sequence[LogEvents], place: int, n_sensors: int) -> list[Axes]:
    """The empty lanes, from the top, of the panel of `logs[place]`. Positions are shares of the figure."""
    n_columns = _n_columns(logs)
    figure_height = height(logs)
    row, column = divmod(place, n_columns)
    left = column / n_columns + _LEFT_MARGIN / WIDTH
    width = 1 / n_columns - (_LEFT_MARGIN + _RIGHT_MARGIN) / WIDTH
    top = 1 - (_TITLE_HEIGHT + row * _PANEL_HEIGHT + _TOP_MARGIN) / figure_height
    shares = np.append(np.ones(n_sensors), _STRIPS_LANE) / (n_sensors + _STRIPS_LANE)
    heights = shares * (_PANEL_HEIGHT - _TOP_MARGIN - _BOTTOM_MARGIN) / figure_height
    return [
        figure.add_axes((left, top - depth, width, lane_height))
        for depth, lane_height in zip(heights.cumsum(), heights, strict=True)
    ]


def _panel(
    lanes: Sequence[Axes], log: LogEvents, sensors: Sequence[int], colours: Mapping[Label, str]
) -> None:
    """Draw one log: a lane for each of the `sensors`, which are rows of its values, and then the strips."""
    edges = step_edges(log)
    for axes in lanes:
        canvas.style(axes)
        axes.set_xlim(edges[0], edges[-1])
    for axes, row in zip(lanes, sensors, strict=False):
        _curve(axes, edges[:-1], log, row)
        for fault in log.faults:
            axes.axvspan(
                edges[fault.begin], edges[fault.end + 1], color=colours[fault.label], alpha=0.13, lw=0
            )
    _strips(lanes[-1], edges, log, colours)
    caught = f"caught {log.n_caught} of {log.n_faults}" if log.n_faults else "no fault"
    standing = f", {share_text(log.healthy_in_alarm_share)} in alarm" if log.n_healthy else ""
    title = f"{canvas.shortened(log.title, 18)}: {caught}{standing}, {log.n_false_alarms} false"
    lanes[0].set_title(title, loc="left", fontsize=9, color=INK)


def step_edges(log: LogEvents) -> Floats:
    """Where each step begins on the axis, and where the last one ends.

    The clock is taken to run evenly from the first step, since a change of daylight saving would fold it.
    """
    steps = np.arange(len(log.times) + 1)
    if log.times.dtype.kind == "M":
        return canvas.day_number(log.times[0]) + log.step / SECONDS_IN_A_DAY * steps
    return np.asarray(log.times[0] + log.step * steps)


def _sensors(log: LogEvents) -> list[int]:
    """The rows of the variables whose rules moved the scores most in this log."""
    rules = log.rules
    assert rules.window is not None
    n_steps = len(log.times)
    steps = np.unique(np.linspace(min(rules.window, n_steps) - 1, n_steps - 1, _N_WINDOWS).astype(int))
    windows = Dataset(
        windows_at(opened(log.values, rules.window), rules.window, steps),
        variables=rules.variables,
        states=rules.states,
    )
    shares = importance(rules, windows).sum(axis=1)
    used = [rules.variables.index(name) for name in rules.used_variables]
    return sorted(used, key=lambda row: -shares[row])[:_N_SENSORS]


def thinned(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A curve with few enough points to draw. A long one becomes the range within each column of pixels."""
    if len(values) <= 2 * _N_COLUMNS:
        return times, values
    firsts = np.linspace(0, len(values), _N_COLUMNS, endpoint=False).astype(int)
    ranges = [np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)]
    return times[firsts].repeat(2), np.column_stack(ranges).ravel()


def _curve(axes: Axes, times: Floats, log: LogEvents, row: int) -> None:
    """Draw one variable of a log in its lane, with its name in the corner."""
    name = log.rules.variables[row]
    times, values = thinned(times, log.values[row])
    axes.plot(times, values, color=canvas.COLOURS[0], lw=0.8)
    if words := log.rules.states.get(name):
        axes.set_yticks(range(len(words)), canvas.short_names(words, 10))
    elif np.isnan(values).all():
        axes.set_yticks([])
        axes.text(0.5, 0.4, "no readings", transform=axes.transAxes, ha="center", size=8, color=MUTED)
    else:
        axes.yaxis.set_major_locator(MaxNLocator(2))
        axes.yaxis.set_major_formatter("{x:.6g}")
    low, high = axes.get_ylim()
    axes.set_ylim(low - 0.05 * (high - low), high + 0.35 * (high - low))  # room for the name
    axes.set_xticks([])
    axes.tick_params(labelsize=7)
    axes.spines["bottom"].set_color(FAINT)
    axes.text(
        0.005,
        0.98,
        canvas.shortened(name, 40),
        transform=axes.transAxes,
        va="top",
        size=8,
        color=INK,
    )


class _Bar(NamedTuple):
    """A stretch of a strip, from the step `begin` to before `end`, with its colour and any name to write."""

    begin: int
    end: int
    colour: str
    name: str = ""


def _strips(axes: Axes, edges: Floats, log: LogEvents, colours: Mapping[Label, str]) -> None:
    """Draw the faults above the alarms. Alarms that stand at once share their strip, in thinner rows."""
    names_classes = len(colours) > _MOST_PLAIN_COLOURS
    faults = [
        _Bar(
            fault.begin, fault.end + 1, colours[fault.label], plain_name(fault.label) if names_classes else ""
        )
        for fault in log.faults
    ]
    _draw_bars(axes, edges, faults, 1, _STRIP_HEIGHT)
    rows = _alarm_rows(log, colours)
    row_height = _STRIP_HEIGHT / max(len(rows), 1)
    for place, bars in enumerate(rows):
        shown = bars if len(rows) <= _MOST_NAMED_ROWS else [bar._replace(name="") for bar in bars]
        _draw_bars(axes, edges, shown, _STRIP_HEIGHT / 2 - (place + 0.5) * row_height, row_height)
    _draw_bars(axes, edges, _no_class_bars(log), 0, _STRIP_HEIGHT)
    false_times = [edges[spans[0].begin] for spans in log.false_alarms]
    axes.plot(false_times, np.zeros(len(false_times)), "x", color=INK, ms=5, clip_on=False)
    axes.set_yticks([0, 1], ["alarm", "fault"])
    axes.set_ylim(-0.6, 1.6)
    axes.tick_params(labelsize=8)
    if log.times.dtype.kind == "M":
        canvas.date_axis(axes, 7)
        axes.xaxis.get_offset_text().set(size=7, color=MUTED)


def _alarm_rows(log: LogEvents, colours: Mapping[Label, str]) -> list[list[_Bar]]:
    """A bar for each alarm, in as few rows as keep them from overlapping."""
    rows: list[list[_Bar]] = []
    for alarm, begin, end in log.alarms:
        class_name = plain_name(alarm.label) if len(colours) > _MOST_PLAIN_COLOURS else ""
        name = class_name if alarm.name is None else plain_name(alarm.name)
        bar = _Bar(begin, len(log.times) if end is None else end, colours[alarm.label], name)
        free_row = next((row for row in rows if row[-1].end <= begin), None)
        if free_row is None:
            rows.append([bar])
        else:
            free_row.append(bar)
    return rows


def _no_class_bars(log: LogEvents) -> list[_Bar]:
    """A bar for the start of the log, and one for each later stretch in which the state was no class."""
    steps = [*(change.step for change in log.changes), len(log.times)]
    later = [
        _Bar(change.step, end, _NO_CLASS)
        for change, end in zip(log.changes, steps[1:], strict=True)
        if change.label is None
    ]
    return [_Bar(0, steps[0], _NO_CLASS), *later]


def _draw_bars(axes: Axes, edges: Floats, bars: Sequence[_Bar], middle: float, thickness: float) -> None:
    """Draw a row of bars at the height `middle`, and write the name in each that has room for it."""
    extents = [(edges[bar.begin], edges[bar.end] - edges[bar.begin]) for bar in bars]
    fills = [bar.colour for bar in bars]
    # The edge keeps a short stretch of a long log in sight.
    axes.broken_barh(extents, (middle - thickness / 2, thickness), facecolors=fills, edgecolors=fills, lw=0.5)
    for bar in bars:
        room = _STRIP_CHARACTERS * (bar.end - bar.begin) / (len(edges) - 1)
        if bar.name and len(bar.name) < room:
            centre = (edges[bar.begin] + edges[bar.end]) / 2
            size = 7 if thickness == _STRIP_HEIGHT else 5
            axes.text(
                centre,
                middle,
                canvas.drawable(bar.name),
                ha="center",
                va="center_baseline",
                size=size,
                bbox=_TAG,
            )
