"""Logs cut into windows, which are made only when they are asked for.

A *window* is an example of a fixed number of steps of one log. It is known by its *place*, which is the
number of its log and its first position there. The *stride* is the number of steps from one window to the
next. Windows are cut after the *hold*, which lets each reading fill a few missing steps after it.

A reading that is `BAD`, or `marked` in its log, was said to be bad and is not just absent. A hold of `ALWAYS`
has no limit in time. The *calendar* is the variables time_of_day and day_of_week, which come from the stamps.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.calendar import CALENDAR
from ilpboost.data.layout import Layout
from ilpboost.data.logs import BAD, Log, held
from ilpboost.errors import DataError
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import decimal

# A learner's stride aims at this many windows. More would overlap so much that they add time and little else.
_ENOUGH_TO_LEARN = 4000

# numpy's units of time, from the coarsest, each with its length in microseconds.
_CLOCK_UNITS = (("m", 60_000_000), ("s", 1_000_000), ("ms", 1000), ("us", 1))
_DATE_UNITS = (("D", 86_400_000_000), *_CLOCK_UNITS)


@dataclass(frozen=True, eq=False)
class HeldLogs:
    """Logs after their hold, from which windows may be cut anywhere.

    `layout` has their variables, step, window and holds. Every window ends at a step of its log, so one
    that is early starts before the log does, at a negative position, with missing points.
    """

    logs: tuple[Log, ...]
    layout: Layout

    @property
    def window(self) -> int:
        assert self.layout.window is not None
        return self.layout.window

    @cached_property
    def offsets(self) -> Ints:
        """Where each log starts in `points`, and last where one more log would start."""
        return np.cumsum([self.window - 1, *(len(log) + self.window - 1 for log in self.logs)])

    @cached_property
    def points(self) -> Floats:
        """All the logs after the hold, end to end, with shape (n_variables, n_steps).

        Before each log stand `window - 1` missing points, so that no window reaches into another log.
        """
        n_variables = len(self.logs[0].values)
        points = np.full((n_variables, self.offsets[-1] - self.window + 1), np.nan)
        names = self.layout.variables
        holds = [self.layout.holds.get(name, 0) for name in names] if names else [0] * n_variables
        for log, offset in zip(self.logs, self.offsets, strict=False):
            for row, (readings, hold) in enumerate(zip(log.values, holds, strict=True)):
                if hold == ALWAYS and log.marked is not None:  # only a bad reading can end such a hold
                    readings = np.where(log.marked[row], BAD, readings)
                if not np.isfinite(readings).all():
                    readings, _ = held(readings, hold)
                points[row, offset : offset + len(log)] = readings
        return points

    def values(self, log: int) -> Floats:
        """One log after the hold, (n_variables, n_points)."""
        return self.points[:, self.offsets[log] : self.offsets[log] + len(self.logs[log])]

    def firsts(self, places: Ints) -> Ints:
        """Where in `points` the windows at these places (n, 2) start."""
        return np.asarray(self.offsets[places[:, 0]] + places[:, 1])

    def places(self, stride: int, newest: bool = False, every_label: bool = False) -> Ints:
        """The places (n, 2) of every `stride`th window of each log, but for those that are wholly empty.

        `newest` adds the window that ends at each log's last step. `every_label` adds one at the end of
        each run of one label in which no other window ends, so that no short fault is skipped.
        """
        places_by_log = []
        for number, log in enumerate(self.logs):
            # A window is known here by its first position. The last is negative if the log is very short.
            last = len(log) - self.window
            firsts = np.arange(min(last, 0), last + 1, stride)
            if every_label:
                firsts = np.union1d(firsts, self._firsts_for_skipped_runs(log, stride))
            firsts = firsts[self._are_filled(number, firsts)]
            if newest:
                firsts = np.union1d(firsts, [last])
            places_by_log.append(np.column_stack([np.full(len(firsts), number), firsts]))
        places: Ints = np.concatenate(places_by_log)
        if not len(places):
            raise DataError("no window holds a value")
        return places

    def _firsts_for_skipped_runs(self, log: Log, stride: int) -> Ints:
        """For each run of one label that the stride jumps over, where the window at its end starts.

        A run is consecutive steps with the same label. It is jumped over if none of every `stride`th window
        ends in it, so that no example would have its label.
        """
        labels = log.standing_labels()
        if labels is None:
            return np.empty(0, dtype=np.int64)
        run_of_step = np.cumsum(np.append(False, labels[1:] != labels[:-1]))
        run_of_window = run_of_step[self.window - 1 :]  # by the window's first position
        last_in_run = np.flatnonzero(np.diff(run_of_window, append=-1))
        is_skipped = ~np.isin(run_of_window[last_in_run], run_of_window[::stride])
        return last_in_run[is_skipped]

    def _are_filled(self, log_number: int, firsts: Ints) -> Bools:
        """Whether each window of a log, given by its first position, has any reading or any label."""
        is_missing = np.isnan(self.values(log_number))
        # The calendar has a value at every step, even in an outage, so beside sensors it does not count.
        is_calendar = np.array([name in CALENDAR for name in self.layout.variables or ()])
        if is_calendar.any() and not is_calendar.all():
            is_missing = is_missing[~is_calendar]
        is_filled = ~is_missing.all(axis=0)
        labelled = self.logs[log_number].labelled
        if labelled is not None:
            is_filled |= labelled
        n_filled_before = np.cumsum(np.append(0, is_filled))
        return np.asarray(n_filled_before[firsts + self.window] > n_filled_before[np.maximum(firsts, 0)])

    def learning_stride(self) -> int:
        """The stride that gives a learner enough windows, kept between a tenth and a half of the window."""
        stride_for_enough = sum(map(len, self.logs)) // _ENOUGH_TO_LEARN
        return max(1, min(max(stride_for_enough, self.window // 10), self.window // 2))

    def at_steps(self, per_step: Sequence[Array], places: Ints, offset: int) -> Array:
        """For the window at each place, what `per_step` has at `offset` steps into that window.

        `per_step` has an array for each log, such as its labels. A step before the log starts gives the
        log's first entry.
        """
        lengths = np.array([len(log) for log in self.logs])
        log_starts = np.cumsum(lengths) - lengths
        steps = np.maximum(places[:, 1] + offset, 0)
        return np.asarray(np.concatenate(per_step)[log_starts[places[:, 0]] + steps])


@dataclass(frozen=True, eq=False)
class Windows:
    """Some windows of logs. Indexing gives them as (n, n_variables, window).

    Args:
        source: The logs that they are cut from.
        places: Shape (n_windows, 2): the number of each window's log, and its first position there.
        n_cut: If the logs were cut from end to end, how many windows each gave. It stays the same when only
            some of the windows are kept, and so tells whether a log is still whole.
    """

    source: HeldLogs
    places: Ints
    n_cut: Ints | None = None

    @classmethod
    def throughout(cls, source: HeldLogs, places: Ints) -> "Windows":
        """The windows at places that cover their logs from end to end."""
        return cls(source, places, np.bincount(places[:, 0], minlength=len(source.logs)))

    def whole_logs(self) -> tuple[int, ...]:
        """The numbers of the logs that have windows here, provided that each still has all of its windows.

        The result is empty if any of them has lost a window, or if the logs were never cut from end to end.
        Only whole logs can be followed for alarms, tuned on, or cut again.
        """
        if self.n_cut is None:
            return ()
        # A window's end always lies within its own log, as its start may not. One that repeats counts once.
        ends = np.unique(self.source.firsts(self.places)) + self.source.window - 1
        counts = np.diff(np.searchsorted(ends, self.source.offsets))
        are_whole = np.all((counts == 0) | (counts >= self.n_cut))
        return tuple(np.flatnonzero(counts).tolist()) if are_whole else ()

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Floats:
        return windows_at(self.source.points, self.source.window, self.source.firsts(self.places[rows]))

    def layout(self) -> Layout:
        """The layout of the logs, with the start, the place and the group of each window."""
        layout = self.source.layout
        starts = None
        if layout.step is not None:
            # A window that starts before its log has no stamp there, so its start is counted back.
            steps_back = np.minimum(self.places[:, 1], 0)
            starts = replace(layout, starts=self._first_stamps()).times(steps_back)
        return replace(layout, starts=starts, places=self.places, groups=self._groups())

    def _groups(self) -> Array | None:
        """For each window, its log's group, or else name, or else number. A lone nameless log gives None."""
        names = [log.name if log.group is None else log.group for log in self.source.logs]
        if names == [None]:
            return None
        group_of_log = np.array([number if name is None else name for number, name in enumerate(names)])
        return np.asarray(group_of_log[self.places[:, 0]])

    def labels(self) -> Array | None:
        """The label of each window, which is that of its last row. None unless every log has labels."""
        per_log = [log.standing_labels() for log in self.source.logs]
        labelled = [labels for labels in per_log if labels is not None]
        if len(labelled) < len(per_log):
            return None
        return self.source.at_steps(labelled, self.places, self.source.window - 1)

    def ids(self) -> Array:
        """A distinct name for each window: its first stamp, after the name of its log if that has one.

        An example is p1@2024-03-14T10:00. A name that comes again gets _2, _3 and so on.
        """
        stamps = time_texts(self._first_stamps())
        prefixes = ["" if log.name is None else f"{log.name}@" for log in self.source.logs]
        ids = []
        seen: Counter[str] = Counter()
        for log_number, stamp in zip(self.places[:, 0].tolist(), stamps, strict=True):
            name = prefixes[log_number] + stamp
            seen[name] += 1  # an hour comes twice when daylight saving ends
            ids.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
        return np.array(ids)

    def _first_stamps(self) -> Array:
        """The stamp of each window's first step, or its log's first stamp if it starts before the log."""
        return self.source.at_steps([log.times for log in self.source.logs], self.places, 0)


def windows_at(points: Floats, window: int, firsts: Ints) -> Floats:
    """The windows (n_windows, n_variables, window) that start at some positions of a log's points."""
    return np.ascontiguousarray(sliding_window_view(points, window, axis=1).transpose(1, 0, 2)[firsts])


def time_text(time: float, step: float, kind: str) -> str:
    """The time of one step as text, in the coarsest unit that is exact for it and for the steps around it.

    `kind` is the kind of the stamps' numpy dtype: "M" for a date and time, "m" for a time of day, or "f" for
    a plain number. For the first two, `time` and `step` are in microseconds.
    """
    if kind == "f":
        return decimal(round(time, 9))
    time, step = round(time), round(step)
    units = _CLOCK_UNITS if kind == "m" else _DATE_UNITS
    unit, size = next((unit, size) for unit, size in units if time % size == 0 and step % size == 0)
    text = str(np.datetime64(time // size, unit))  # type: ignore[call-overload]
    return text if kind == "M" else text.partition("T")[2]


def time_texts(times: Array) -> list[str]:
    """Stamps as text, all in the coarsest unit that is exact for every one of them."""
    kind = times.dtype.kind
    if kind not in "Mm":
        return [time_text(time, 0, "f") for time in times.tolist()]
    microseconds = times.astype(f"{kind}8[us]").astype(np.int64)
    common_step = int(np.gcd.reduce(microseconds))
    return [time_text(time, common_step, kind) for time in microseconds.tolist()]
