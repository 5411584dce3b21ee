"""The timeline of each log: the sensors that matter, the true faults, and the alarms."""

import math
from collections.abc import Mapping, Sequence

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

MOST_LOGS = 36
# In inches. The panels are placed by hand, since matplotlib's layout gives up on so many thin ones.
WIDTH = 13.0
_HEAD, _PANEL, _LEGEND_ROW = 0.45, 2.7, 0.22
_LEFT, _RIGHT, _ABOVE, _BELOW = 0.65, 0.2, 0.3, 0.4  # the margins of a panel
_LEGEND_COLUMNS = 7

_N_SENSORS = 3
_N_WINDOWS = 200  # by which the sensors are ranked
_N_COLUMNS = 1000  # of a curve; a longer log is drawn as the range within each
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
    names, known = [names] if isinstance(names, str) else names, [str(log.name) for log in events.logs]
    for name in map(str, names or ()):
        if name not in known:
            raise DataError(f"there is no log {name!r}; {suggestion(name, known[:20])}")
    logs = [events.logs[known.index(str(name))] for name in names] if names else events.logs
    worst = sorted(logs, key=lambda log: (log.n_caught - log.n_faults, -log.n_false_alarms))[:most]
    return [log for log in logs if log in worst]


def height(logs: Sequence[LogEvents]) -> float:
    """In inches."""
    return (
        _HEAD
        + _PANEL * _shape(logs)[0]
        + _LEGEND_ROW * (1 + math.ceil((len(_labels(logs)) + 2) / _LEGEND_COLUMNS))
    )


def _labels(logs: Sequence[LogEvents]) -> list[Label]:
    """The classes of the faults and the alarms."""
    faults = [fault.label for log in logs for fault in log.faults]
    alarms = [each.label for log in logs for each in log.changes if each.alarm and each.label is not None]
    return list(dict.fromkeys(faults + alarms))


def _shape(logs: Sequence[LogEvents]) -> tuple[int, int]:
    columns = 1 if len(logs) <= 3 else 2 if len(logs) <= 12 else 3
    return math.ceil(len(logs) / columns), columns


def draw_timelines(figure: FigureBase, events: Events, logs: Sequence[LogEvents], learner: str = "") -> None:
    labels, n_columns, tall = _labels(logs), _shape(logs)[1], height(logs)
    colours = dict(zip(labels, canvas.colours(len(labels) + 1)[1:], strict=True))
    for index, log in enumerate(logs):
        row, column = divmod(index, n_columns)
        left, width = column / n_columns + _LEFT / WIDTH, 1 / n_columns - (_LEFT + _RIGHT) / WIDTH
        top, sensors = 1 - (_HEAD + row * _PANEL + _ABOVE) / tall, _sensors(log)
        heights = (
            np.array([*[1] * len(sensors), 0.7]) / (len(sensors) + 0.7) * (_PANEL - _ABOVE - _BELOW) / tall
        )
        lanes = [
            figure.add_axes((left, top - below, width, own))
            for below, own in zip(heights.cumsum(), heights, strict=True)
        ]
        _panel(lanes, log, sensors, colours)
    title = f"{canvas.shortened(learner, 40)}: caught" if learner else "Caught"
    title += f" {events.n_caught} of {counted(events.n_faults, 'fault')}, with "
    title += f"{counted(events.n_false_alarms, 'false alarm')}; {events.standing_text()}"
    some = f" ({len(logs)} of the {len(events.logs)} logs)" if len(logs) < len(events.logs) else ""
    figure.text(0.008, 1 - 0.1 / tall, title + some, va="top", size=11, weight="bold", color=INK)
    handles = [
        *(Patch(color=colour) for colour in [*colours.values(), _NO_CLASS]),
        Line2D([], [], ls="", marker="x", color=INK),
    ]
    names = [*canvas.short_names(labels, 18), "no class", "false alarm"]
    canvas.legend(figure, handles, names, loc="lower center", ncols=_LEGEND_COLUMNS)


def _panel(
    lanes: Sequence[Axes], log: LogEvents, sensors: Sequence[int], colours: Mapping[Label, str]
) -> None:
    # The clock is taken to run evenly from the first step, since a change of daylight saving would fold it.
    is_clock = log.times.dtype.kind == "M"
    start, step = (
        (canvas.day_number(log.times[0]), log.step / 86400) if is_clock else (log.times[0], log.step)
    )
    edges = start + step * np.arange(log.n_steps + 1)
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


def _sensors(log: LogEvents) -> list[int]:
    """The variables whose rules moved the scores most in this log."""
    rules = log.rules
    assert rules.window is not None
    steps = np.unique(
        np.linspace(min(rules.window, log.n_steps) - 1, log.n_steps - 1, _N_WINDOWS).astype(int)
    )
    windows = Dataset(
        windows_at(opened(log.values, rules.window), rules.window, steps),
        variables=rules.variables,
        states=rules.states,
    )
    shares = importance(rules, windows).sum(axis=1)
    used = [rules.variables.index(name) for name in rules.used_variables]
    return sorted(used, key=lambda row: -shares[row])[:_N_SENSORS]


def _curve(axes: Axes, times: Floats, log: LogEvents, row: int) -> None:
    name, values = log.rules.variables[row], log.values[row]
    if len(values) > 2 * _N_COLUMNS:
        firsts = np.linspace(0, len(values), _N_COLUMNS, endpoint=False).astype(int)
        ranges = [np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)]
        times, values = times[firsts].repeat(2), np.column_stack(ranges).ravel()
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


def _strips(axes: Axes, edges: Floats, log: LogEvents, colours: Mapping[Label, str]) -> None:
    """The faults above the states. The normal class is left blank."""
    firsts = [0, *(change.step for change in log.changes)]
    states = zip(
        firsts, [*firsts[1:], log.n_steps], [None, *(change.label for change in log.changes)], strict=True
    )
    faults = [(fault.begin, fault.end + 1, fault.label) for fault in log.faults]
    for level, stretches in ((1, faults), (0, list(states))):
        shown = [(begin, end, label) for begin, end, label in stretches if label is None or label in colours]
        spans = [(edges[begin], edges[end] - edges[begin]) for begin, end, _ in shown]
        fills = [_NO_CLASS if label is None else colours[label] for _, _, label in shown]
        # The edge keeps a short stretch of a long log in sight.
        axes.broken_barh(spans, (level - 0.36, 0.72), facecolors=fills, edgecolors=fills, lw=0.5)
        for begin, end, label in shown if len(colours) > 3 else ():  # too many colours to tell apart
            if label is not None and len(name := plain_name(label)) < 40 * (end - begin) / log.n_steps:
                middle = (edges[begin] + edges[end]) / 2
                axes.text(
                    middle, level, canvas.drawable(name), ha="center", va="center_baseline", size=7, bbox=_TAG
                )
    false = [edges[change.step] for change in log.changes if change.false]
    axes.plot(false, [0] * len(false), "x", color=INK, ms=5, clip_on=False)
    axes.set_yticks([0, 1], ["alarm", "fault"])
    axes.set_ylim(-0.6, 1.6)
    axes.tick_params(labelsize=8)
    if log.times.dtype.kind == "M":
        canvas.date_axis(axes, 7)
        axes.xaxis.get_offset_text().set(size=7, color=MUTED)
