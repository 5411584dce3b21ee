"""What truly happened at each step of a log, for an alarm to be judged against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import Batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import Log
from ilpboost.model.alignment import wanted
from ilpboost.model.model import Model
from ilpboost.model.state import runs_of
from ilpboost.report.arguments import classes_with, indices_of
from ilpboost.spelling import Label

NO_LABEL = -1


@dataclass(frozen=True, eq=False)
class LabelledLog:
    """A log as a model sees it. Labels are indices into `classes`, and so is `normal`."""

    name: str | None
    times: Array
    values: Floats  # after the hold, with a row for each of the model's variables
    labels: Ints  # NO_LABEL at a step with no labelled row
    classes: tuple[Label, ...]
    normal: int
    step: float
    in_seconds: bool
    window: int

    @property
    def n_steps(self) -> int:
        return len(self.labels)

    @cached_property
    def faults(self) -> list[tuple[int, int, int]]:
        """The first step, the last step and the label of each. Steps with no label do not break one."""
        steps = np.flatnonzero(self.labels != NO_LABEL)
        return [
            (int(steps[first]), int(steps[first + length - 1]), label)
            for first, length, label in zip(*runs_of(self.labels[steps]), strict=True)
            if label != self.normal
        ]

    @cached_property
    def healthy(self) -> Bools:
        """The steps with no fault within their window."""
        healthy = np.ones(self.n_steps, dtype=bool)
        for begin, end, _ in self.faults:
            healthy[begin : end + self.window] = False
        return healthy

    @cached_property
    def healthy_before(self) -> Ints:
        return np.cumsum(np.append(0, self.healthy))

    @cached_property
    def window_labels(self) -> Ints:
        """At each step that ends a window, the label of its last row. A short log is one window."""
        steps = np.arange(self.n_steps)
        latest = np.maximum.accumulate(np.where(self.labels != NO_LABEL, steps, -1))
        latest[steps - latest >= self.window] = -1
        latest[: min(self.window, self.n_steps) - 1] = -1
        return np.where(latest >= 0, self.labels[latest], NO_LABEL)


def whole_logs(X: Any, y: Any = None) -> bool:
    """Whether the examples are all the windows of some labelled logs, and so may stand for them."""
    if not isinstance(X, Dataset) or X.y is None:
        return False
    return bool(X.whole_logs) and (y is None or np.array_equal(y, X.y))


def labelled_logs(model: Model, data: Dataset) -> list[LabelledLog]:
    """The whole logs of a data set. If the model declares no normal class, that is their commonest."""
    assert model.window is not None
    rows = {number: _labelled_rows(data.logs[number]) for number in data.whole_logs}
    found, counts = np.unique(np.concatenate([labels for _, labels in rows.values()]), return_counts=True)
    classes = classes_with(model.classes, found.tolist())
    index_of_found = indices_of(found.tolist(), classes)
    normal = int(index_of_found[counts.argmax()]) if model.normal is None else classes.index(model.normal)
    step, in_seconds = data.step or 1.0, data.step is not None and not data.layout.time_unit
    logs = []
    for number, (labelled, labels) in rows.items():
        log, held = data.logs[number], data.held_logs.values(number)
        indices = np.full(len(log), NO_LABEL)
        indices[labelled] = index_of_found[np.searchsorted(found, labels)]
        values = (
            Batch(held[None], len(held), len(log), data.held_logs.layout).matched(wanted(model)).dense()[0]
        )
        logs.append(
            LabelledLog(log.name, log.times, values, indices, classes, normal, step, in_seconds, model.window)
        )
    return logs


def _labelled_rows(log: Log) -> tuple[Bools, Array]:
    assert log.labels is not None and log.labelled is not None
    return log.labelled, log.labels[log.labelled]
