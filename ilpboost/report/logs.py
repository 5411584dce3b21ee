"""Labelled logs as a model sees them: their faults, their healthy time, and which of their steps count.

A step is a position on the model's time grid, counted from 0 at the log's first row.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.calendar_rows import logs_with_calendar
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import Log, normal_class
from ilpboost.data.windows import HeldLogs
from ilpboost.model.alignment import matched_log
from ilpboost.model.model import Model
from ilpboost.report.arguments import as_judged, classes_with, indices_of
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import Label
from ilpboost.time_base import TimeBase

NO_LABEL = -1


class Stretch(NamedTuple):
    """Labelled rows with one class, by the steps of the first and the last, and the index of that class."""

    begin: int
    end: int
    label: int


@dataclass(frozen=True, eq=False)
class LabelledLog:
    """A log as a model sees it.

    Attributes:
        name: Its id, if it has one.
        times: The stamp of each step.
        values: The readings after the hold, (n_variables, n_steps), with the model's variables.
        labels: For each step, an index into `classes`, or NO_LABEL if the step has no labelled row.
        repeated: The steps whose window another log has too, and which are counted there.
        classes: The model's classes, and then the labels that it does not know.
        normal: The index of the class that is no fault, if that is known.
        time_base: What a step of the data is.
        window: The number of steps that the model looks at.
        longest_gap: The most steps without a label that a label bridges.
    """

    name: str | None
    times: Array
    values: Floats
    labels: Ints
    repeated: Bools
    classes: tuple[Label, ...]
    normal: int | None
    time_base: TimeBase
    window: int
    longest_gap: int

    @property
    def n_steps(self) -> int:
        return len(self.labels)

    @cached_property
    def _all_faults(self) -> list[Stretch]:
        """Each stretch with one label that is not normal. A gap of more than `longest_gap` steps ends one."""
        steps = np.flatnonzero(self.labels != NO_LABEL)
        labels = self.labels[steps]
        breaks = (labels[1:] != labels[:-1]) | (np.diff(steps) - 1 > self.longest_gap)
        firsts = np.flatnonzero(np.append(True, breaks))
        lasts = np.flatnonzero(np.append(breaks, True))
        stretches = map(Stretch, steps[firsts].tolist(), steps[lasts].tolist(), labels[firsts].tolist())
        return [stretch for stretch in stretches if stretch.label != self.normal]

    @cached_property
    def faults(self) -> list[Stretch]:
        """The faults that count in this log. One that is mostly repeated counts in another."""
        return [
            fault for fault in self._all_faults if self.repeated[fault.begin : fault.end + 1].mean() <= 0.5
        ]

    @cached_property
    def _latest_labelled(self) -> Ints:
        """For each step, the latest one up to it that has a label, or -1 before the first."""
        return np.maximum.accumulate(np.where(self.labels != NO_LABEL, np.arange(self.n_steps), -1))

    @cached_property
    def known(self) -> Bools:
        """The steps at which the truth is known, since a label came at most `longest_gap` steps before."""
        ages = np.arange(self.n_steps) - self._latest_labelled
        return np.asarray((self._latest_labelled >= 0) & (ages <= self.longest_gap))

    @cached_property
    def judged(self) -> Bools:
        """The steps at which the truth is known, and which count in this log."""
        return self.known & ~self.repeated

    @cached_property
    def faultless(self) -> Bools:
        """The steps that are known to have no fault within their window."""
        faultless = self.known.copy()
        for fault in self._all_faults:
            faultless[fault.begin : fault.end + self.window] = False
        return faultless

    @cached_property
    def healthy(self) -> Bools:
        """The faultless steps that count in this log."""
        return self.faultless & ~self.repeated

    @cached_property
    def early(self) -> Bools:
        """The healthy steps that lie at most a window before a fault."""
        early = np.zeros(self.n_steps, dtype=bool)
        for fault in self._all_faults:
            early[max(fault.begin - self.window, 0) : fault.begin] = True
        early &= self.healthy
        return early

    @cached_property
    def far_from_faults(self) -> Bools:
        """The healthy steps that are not early. An alarm that begins at one of them is false."""
        return self.healthy & ~self.early

    @cached_property
    def tallies(self) -> "Tallies":
        masks = (~self.repeated, self.judged, self.faultless, self.healthy)
        return Tallies(*(np.cumsum(np.append(0, mask)) for mask in masks))

    @cached_property
    def window_labels(self) -> Ints:
        """For each step, the last label in the window that ends there, or NO_LABEL if it is no example.

        A window is no example if it has no label, is repeated, or starts before the log does. But a log
        that is shorter than a window is one example.
        """
        steps, latest = np.arange(self.n_steps), self._latest_labelled
        has_label = (latest >= 0) & (steps - latest < self.window)
        is_whole = steps >= min(self.window, self.n_steps) - 1
        return np.where(has_label & is_whole & ~self.repeated, self.labels[latest], NO_LABEL)


class Tallies(NamedTuple):
    """Running counts of some kinds of step in a log. Entry t counts the steps before t, up to t = n_steps.

    Attributes:
        counted: The steps that are not repeated.
        judged: The steps that are `LabelledLog.judged`.
        faultless: The steps that are `LabelledLog.faultless`.
        healthy: The steps that are `LabelledLog.healthy`.
    """

    counted: Ints
    judged: Ints
    faultless: Ints
    healthy: Ints


def whole_logs(X: Any, y: Any = None) -> bool:
    """Whether the examples are all the windows of some labelled logs, and so may stand for them."""
    if not isinstance(X, Dataset) or X.y is None:
        return False
    return bool(X.whole_logs) and (y is None or np.array_equal(y, X.y))


def labelled_logs(model: Model, data: Dataset) -> list[LabelledLog]:
    """One for each of `data.whole_logs`, copies included. `Copies.counted_once` takes those out."""
    assert model.window is not None
    row_labels = {number: _row_labels(data.logs[number]) for number in data.whole_logs}
    labels, counts = np.unique(np.concatenate(list(row_labels.values())), return_counts=True)
    judged = list(as_judged(model, dict(zip(labels.tolist(), counts.tolist(), strict=True))).values())
    classes = classes_with(model.classes, judged)
    class_of_label = indices_of(judged, classes)
    normal = model.normal
    if normal is None:
        normal = _likely_normal(
            classes, np.bincount(class_of_label, counts, len(classes)), row_labels.values()
        )
    logs = []
    for number in row_labels:
        log = data.logs[number]
        step_labels = np.full(len(log), NO_LABEL)
        step_labels[log.labelled] = class_of_label[np.searchsorted(labels, row_labels[number])]
        labelled_log = LabelledLog(
            name=log.name,
            times=log.times,
            values=_held_values(model, data, number),
            labels=step_labels,
            repeated=np.zeros(len(log), dtype=bool),
            classes=classes,
            normal=None if normal is None else classes.index(normal),
            time_base=data.layout.time_base,
            window=model.window,
            longest_gap=_longest_gap(model, data.layout.holds, len(log)),
        )
        logs.append(labelled_log)
    return logs


def _row_labels(log: Log) -> Array:
    """The label of each step that has one."""
    assert log.labels is not None and log.labelled is not None
    return np.asarray(log.labels[log.labelled])


def _likely_normal(classes: tuple[Label, ...], counts: Array, labels_by_log: Iterable[Array]) -> Any:
    """The class that the labels show to be no fault, or None. `counts` has the steps of each class."""
    some_log_changes = any((labels != labels[:1]).any() for labels in labels_by_log)
    if some_log_changes or counts.all():
        return normal_class(classes, counts)
    # Logs that each hold one of a few of the classes may all be of faults, so their counts show nothing.
    return normal_class(classes, np.ones(len(classes)))


def _held_values(model: Model, data: Dataset, number: int) -> Floats:
    """One log after the hold, with the model's variables and state words."""
    alone = HeldLogs((data.logs[number],), data.held_logs.layout)
    source = logs_with_calendar(alone, model.used_variables)
    held = data.held_logs.values(number) if source is alone else source.values(0)
    return matched_log(model, held, source.layout)


def _longest_gap(model: Model, holds: Mapping[str, int], n_steps: int) -> int:
    """The longest gap after which the window still has a reading, perhaps a held one, from before it.

    If every hold is `always`, the log has a row only when something changes, so no gap is an outage.
    """
    assert model.window is not None
    used_holds = [holds.get(name, 0) for name in model.used_variables]
    finite_holds = [hold for hold in used_holds if hold != ALWAYS]
    if used_holds and not finite_holds:
        return n_steps
    return model.window + max(finite_holds, default=0)
