"""The healthy readings that limits are learned from.

The logs lie end to end on one axis of *steps*, with a gap between one log and the next, and with gaps in
place of all rows that are not healthy. That axis is also cut into *blocks*, which are one window long. A
gap is NaN. The *hold* has already let each reading stand for a few steps if no newer one came.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, true_runs
from ilpboost.data.calendar import CALENDAR, calendar_values
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import healthy_labels, labels_named
from ilpboost.data.windows import time_texts
from ilpboost.errors import DataError
from ilpboost.io.reading import read_dataset
from ilpboost.logic.derivation import derive
from ilpboost.logic.intervals import sliding
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal
from ilpboost.prose import abridged, counted, duration_text, plain_name
from ilpboost.spelling import Label

_FEWEST_WINDOWS = 8  # Fewer windows say too little of how one differs from the next.
_FEWEST_STEPS = 50  # This is the same bound for very short windows.
_SAMPLED_PAIRS = 3000  # More pairs make the expected values more exact, and the search for them slower.


class Stretch(NamedTuple):
    """The steps from `first` to `last`, with both ends."""

    first: int
    last: int

    @property
    def n_steps(self) -> int:
        return self.last - self.first + 1


class Healthy:
    """The healthy part of some logs.

    Args:
        labels: The labels of healthy rows. With none, every row is healthy.
        regions: Declares the states and the regions that a signal may name.
        confirm: How many windows in a row must break a limit for its alarm to begin.

    Attributes:
        window: The number of points in a window.
        now: The position of a window's last point.
        points: Shape (n_variables, n_steps), after the hold.
        rows: The points of each variable by its name, and those of the calendar if the logs have a clock.
    """

    def __init__(self, logs: Dataset, labels: Sequence[Label], regions: Regions, confirm: int) -> None:
        self.logs = logs
        self.regions = regions
        self.confirm = confirm
        self.window = logs.n_points
        self.now = self.window - 1
        self.points = _healthy_points(logs, labels)
        self.n_steps = int(self.points.shape[1])
        self.rows = dict(zip(logs.variables, self.points, strict=True))
        if has_clock(logs):
            self.rows = {name: self._calendar_row(name) for name in CALENDAR} | self.rows

    def _calendar_row(self, name: str) -> Floats:
        row = np.full(self.n_steps, np.nan)
        for log, offset in zip(self.logs.logs, self.logs.held_logs.offsets, strict=False):
            row[offset : offset + len(log)] = calendar_values(name, log.times)
        return row

    @property
    def has_calendar(self) -> bool:
        return all(name in self.rows for name in CALENDAR)

    @property
    def fewest_steps(self) -> int:
        """How many healthy steps it takes to learn a limit."""
        return max(_FEWEST_WINDOWS * self.window, _FEWEST_STEPS)

    @cached_property
    def read_steps(self) -> Ints:
        """The steps at which any sensor has a reading."""
        is_read = np.zeros(self.n_steps, dtype=bool)
        for name in set(self.logs.variables) - set(CALENDAR):
            is_read |= ~np.isnan(self.rows[name])
        return np.flatnonzero(is_read)

    @cached_property
    def sampled(self) -> Ints:
        """A sample of the steps, as pairs in order of time. The two steps of a pair lie a window apart.

        It is drawn at random, since every nth step could fall in time with a cycle.
        """
        later = self.read_steps[self.read_steps >= self.window]
        later = np.sort(np.random.default_rng(0).permutation(later)[:_SAMPLED_PAIRS])
        return np.column_stack([later - self.window, later]).ravel()

    def values(self, signal: Signal) -> Floats:
        """Return a signal's value at each step."""
        [(_, values)] = self.values_of([signal])
        return values

    def values_of(self, signals: Iterable[Signal]) -> Iterator[tuple[Signal, Floats]]:
        """Yield several signals with their values, in any order. What they share is computed once."""
        signals = list(signals)
        names = list(dict.fromkeys(name for signal in signals for name in signal.variables))
        rows = np.stack([self.rows[name] for name in names])
        columns = {name: column for column, name in enumerate(names)}
        for signal, track in derive(signals, rows[None], columns, regions=self.regions):
            yield signal, track.curve(self.n_steps)[0]

    def throughout(self, is_so: Bools, n_points: int) -> Bools:
        """Return the steps that end a run of `n_points` steps at which something is so."""
        return np.asarray(np.pad(sliding(np.minimum, is_so, n_points), (n_points - 1, 0)))

    def steps_to_alarm(self, n_points: int) -> int:
        """Return how many steps in a row it takes to confirm the alarm of a limit on `n_points` points."""
        return n_points + self.confirm - 1

    def peaks(self, values: Floats, n_points: int = 1) -> Floats:
        """Return for each block the highest limit that the values break for long enough to raise an alarm.

        A window breaks a limit if its last `n_points` values are all above it. A block with no whole window
        gets NaN.
        """
        n_in_a_row = self.steps_to_alarm(n_points)
        n_blocks = -(-self.n_steps // self.window)
        sustained = np.full(n_blocks * self.window, np.nan)
        sustained[n_in_a_row - 1 : self.n_steps] = sliding(np.minimum, values, n_in_a_row)
        return np.asarray(np.fmax.reduce(sustained.reshape(n_blocks, self.window), axis=1))

    def stretches(self, are_marked: Bools, n_before: int) -> list[Stretch]:
        """Return the steps of each run of marked blocks, and `n_before` steps more at its start."""
        runs = true_runs(are_marked) * self.window
        return [
            Stretch(max(start - n_before, 0), min(stop, self.n_steps) - 1) for start, stop in runs.tolist()
        ]

    def length_text(self, n_steps: int) -> str:
        """Return words such as "160 steps (2.67 h)"."""
        seconds = self.logs.layout.time_base.seconds
        duration = f" ({duration_text(n_steps * seconds)})" if seconds else ""
        return counted(n_steps, "step") + duration

    def stretch_text(self, stretch: Stretch) -> str:
        """Return the stamps of a stretch's ends, and the name of its log if there are several."""
        offsets = self.logs.held_logs.offsets
        number = max(int(np.searchsorted(offsets, (stretch.first + stretch.last) // 2, side="right")) - 1, 0)
        log = self.logs.logs[number]
        ends = np.clip(np.array(stretch) - offsets[number], 0, len(log) - 1)
        times = " to ".join(dict.fromkeys(time_texts(log.times[ends])))
        if len(self.logs.logs) == 1:
            return times
        return f"{times} in {plain_name(log.name or f'log {number + 1}')}"


def has_clock(logs: Dataset) -> bool:
    """Return whether the stamps of some logs are dates and times, and not plain numbers."""
    return all(log.times.dtype.kind == "M" for log in logs.logs)


def are_read(data: Any) -> bool:
    """Return whether some data is a `Dataset` or a list of them, and so needs no reading."""
    parts = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(part, Dataset) for part in parts)


def healthy_logs(data: Any, reading: dict[str, Any]) -> Dataset:
    """Return the logs that the user gave, which are read with those arguments unless they have been read."""
    if are_read(data):
        if reading:
            raise DataError(f"`{next(iter(reading))}=` is for reading files, and this Dataset has been read")
        data = data if isinstance(data, Dataset) else Dataset.concat(data)
    elif reading.get("window"):
        data = read_dataset(data, **reading)
    if not isinstance(data, Dataset) or not data.logs:
        raise DataError("limits are learned from logs; say how far they look back, as in `window='30min'`")
    return data


def labels_of_health(logs: Dataset, normal: Label | None) -> list[Label]:
    """Return the labels of the healthy rows, or none if the logs have no labels."""
    if logs.y is None:
        if normal is not None:
            raise DataError(
                "`normal=` names a label, but the logs have none; name their column with `label=`"
            )
        return []
    counts = Counter(logs.y.tolist())
    for log in logs.logs:  # A short stretch of one label may end no window.
        if log.labels is not None:
            counts.update(np.unique(log.labels[log.labelled]).tolist())
    labels = healthy_labels(counts) if normal is None else labels_named(counts, [normal])
    if not labels:
        names = abridged([plain_name(label) for label in counts])
        raise DataError(f"name the label of healthy rows with `normal=`; the logs have {names}")
    return labels


def _healthy_points(logs: Dataset, labels: Sequence[Label]) -> Floats:
    """Return the held logs end to end, with gaps for the faults and for rows that no given window holds."""
    source = logs.held_logs
    is_kept = np.zeros(source.points.shape[1], dtype=bool)
    whole_logs = logs.whole_logs
    if not whole_logs:
        assert logs.layout.places is not None
        for first in source.firsts(logs.layout.places):
            is_kept[first : first + source.window] = True
    for number, (log, offset) in enumerate(zip(source.logs, source.offsets, strict=False)):
        rows = slice(offset, offset + len(log))
        is_kept[rows] |= number in whole_logs
        standing_labels = log.standing_labels()
        if labels and standing_labels is not None:
            is_kept[rows] &= np.isin(standing_labels, labels)
    if is_kept.sum() == sum(map(len, source.logs)):
        return source.points  # Long logs are not copied without need.
    return np.where(is_kept, source.points, np.nan)
