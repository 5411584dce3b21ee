"""Logs cut into windows, which are made only when they are asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.layout import Layout
from ilpboost.data.logs import BAD, Log, held
from ilpboost.errors import DataError
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import decimal

_ENOUGH_TO_LEARN = 4000  # windows
_UNITS = (("D", 86_400_000_000), ("m", 60_000_000), ("s", 1_000_000), ("ms", 1000), ("us", 1))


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
        """Where each log starts in `points`, and where a further one would."""
        return np.cumsum([self.window - 1, *(len(log) + self.window - 1 for log in self.logs)])

    @cached_property
    def points(self) -> Floats:
        """The logs after the hold, end to end, each after the missing points of its first window."""
        points = np.full((len(self.logs[0].values), self.offsets[-1] - self.window + 1), np.nan)
        holds = [self.layout.holds.get(name, 0) for name in self.layout.variables or [""] * len(points)]
        for log, offset in zip(self.logs, self.offsets, strict=False):
            for row, (own, hold) in enumerate(zip(log.values, holds, strict=True)):
                if hold == ALWAYS and log.marked is not None:
                    own = np.where(log.marked[row], BAD, own)
                points[row, offset : offset + len(log)] = (
                    own if np.isfinite(own).all() else held(own, hold)[0]
                )
        return points

    def values(self, log: int) -> Floats:
        """One log after the hold, (n_variables, n_points)."""
        return self.points[:, self.offsets[log] : self.offsets[log] + len(self.logs[log])]

    def firsts(self, places: Ints) -> Ints:
        """Where windows start in `points`."""
        return np.asarray(self.offsets[places[:, 0]] + places[:, 1])

    def places(self, stride: int, newest: bool = False, every_label: bool = False) -> Ints:
        """The log and the first position of every `stride`th window that holds a point or a label.

        `newest` adds the window that ends at each log's last step. `every_label` adds one at the end of
        each stretch of one label in which no other ends.
        """
        found = []
        for number, log in enumerate(self.logs):
            last = len(log) - self.window
            firsts = np.arange(min(last, 0), last + 1, stride)
            if every_label and (labels := log.standing_labels()) is not None:
                stretches = np.cumsum(np.append(False, labels[1:] != labels[:-1]))[self.window - 1 :]
                ends = np.flatnonzero(np.diff(stretches, append=-1))
                missed = ends[~np.isin(stretches[ends], stretches[::stride])]
                firsts = np.union1d(firsts, missed)
            counts = ~np.isnan(self.values(number)).all(axis=0)
            before = np.cumsum(np.append(0, counts if log.labelled is None else counts | log.labelled))
            firsts = firsts[before[firsts + self.window] > before[np.maximum(firsts, 0)]]
            firsts = np.union1d(firsts, [last]) if newest else firsts
            found.append(np.column_stack([np.full(len(firsts), number), firsts]))
        places = np.concatenate(found)
        if not len(places):
            raise DataError("no window holds a value")
        return places

    def learning_stride(self) -> int:
        """From a tenth of the window, where the logs are short, to a half."""
        plenty = sum(map(len, self.logs)) // _ENOUGH_TO_LEARN
        return max(1, min(max(plenty, self.window // 10), self.window // 2))

    def at_steps(self, per_step: Sequence[Array], places: Ints, offset: int) -> Array:
        """Of an array for each log, the entries `offset` steps into each window, or at its log's start."""
        lengths = np.array([len(log) for log in self.logs])
        steps = np.maximum(places[:, 1] + offset, 0)
        return np.asarray(np.concatenate(per_step)[(np.cumsum(lengths) - lengths)[places[:, 0]] + steps])


@dataclass(frozen=True, eq=False)
class Windows:
    """Some windows of logs. Indexing gives them as (n, n_variables, window)."""

    source: HeldLogs
    places: Ints
    n_cut: Ints | None = None  # how many each log gave, if they were cut from end to end

    @classmethod
    def throughout(cls, source: HeldLogs, places: Ints) -> "Windows":
        return cls(source, places, np.bincount(places[:, 0], minlength=len(source.logs)))

    def whole_logs(self) -> tuple[int, ...]:
        """The logs that have windows here, if each has all that were cut from it. Else none."""
        starts = np.unique(self.source.firsts(self.places))
        counts = np.diff(np.searchsorted(starts + self.source.window - 1, self.source.offsets))
        whole = self.n_cut is not None and np.all((counts == 0) | (counts >= self.n_cut))
        return tuple(np.flatnonzero(counts).tolist()) if whole else ()

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Floats:
        return windows_at(self.source.points, self.source.window, self.source.firsts(self.places[rows]))

    def layout(self) -> Layout:
        logs, layout = self.source.logs, self.source.layout
        named = [log.name if log.group is None else log.group for log in logs]
        groups = np.array([number if name is None else name for number, name in enumerate(named)])
        layout = replace(layout, starts=None if layout.step is None else self._starts())
        return replace(
            layout,
            starts=None if layout.step is None else layout.times(np.minimum(self.places[:, 1], 0)),
            places=self.places,
            groups=None if named == [None] else groups[self.places[:, 0]],
        )

    def labels(self) -> Array | None:
        """A window takes the label of its last row."""
        labels = [labels for log in self.source.logs if (labels := log.standing_labels()) is not None]
        if len(labels) < len(self.source.logs):
            return None
        return self.source.at_steps(labels, self.places, self.source.window - 1)

    def ids(self) -> Array:
        """The start of each window, or of a log that is shorter, after the name of its log if it has one."""
        names = time_texts(self._starts())
        logs = ["" if log.name is None else f"{log.name}@" for log in self.source.logs]
        seen: Counter[str] = Counter()
        for index, log in enumerate(self.places[:, 0].tolist()):
            name = logs[log] + names[index]
            seen[name] += 1  # an hour comes twice when daylight saving ends
            names[index] = name if seen[name] == 1 else f"{name}_{seen[name]}"
        return np.array(names)

    def _starts(self) -> Array:
        return self.source.at_steps([log.times for log in self.source.logs], self.places, 0)


def windows_at(points: Floats, window: int, firsts: Ints) -> Floats:
    """The windows (n_windows, n_variables, window) that start at some positions of a log's points."""
    return np.ascontiguousarray(sliding_window_view(points, window, axis=1).transpose(1, 0, 2)[firsts])


def time_text(time: float, step: float, kind: str) -> str:
    """One step's time, down to the smallest unit that its neighbours need.

    kind: "M" for a date and "m" for a time of day, which are both in microseconds, or "f" for a number.
    """
    if kind == "f":
        return decimal(round(time, 9))
    time, step = round(time), round(step)
    unit, size = next(pair for pair in _UNITS[kind == "m" :] if not time % pair[1] and not step % pair[1])
    text = str(np.datetime64(time // size, unit))  # type: ignore[call-overload]
    return text if kind == "M" else text.partition("T")[2]


def time_texts(times: Array) -> list[str]:
    """Stamps as text, down to the smallest unit that any of them needs."""
    if (kind := times.dtype.kind) not in "Mm":
        return [time_text(time, 0, "f") for time in times.tolist()]
    ticks = times.astype(f"{kind}8[us]").astype(np.int64)
    step = int(np.gcd.reduce(ticks))
    return [time_text(tick, step, kind) for tick in ticks.tolist()]
