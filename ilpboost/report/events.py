"""The faults of labelled logs, the alarms of a model, and the figures that compare them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import Batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import Log, normal_class
from ilpboost.data.windows import time_texts
from ilpboost.model.alignment import wanted
from ilpboost.model.model import Model
from ilpboost.model.state import NO_CLASS, Change, runs_of
from ilpboost.prose import amount_text, counted, duration_text, plain_name, table
from ilpboost.report.arguments import as_judged, classes_with, indices_of
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label

NO_LABEL = -1
DAY = 86400  # seconds

_FIGURES = (
    "n_faults",
    "n_caught",
    "median_delay",
    "mean_delay",
    "n_alarms",
    "n_early_alarms",
    "n_false_alarms",
    "false_alarms_per_day",
    "unclassified_share",
    "healthy_in_alarm_share",
    "n_steps",
)


@dataclass(frozen=True, eq=False)
class LabelledLog:
    """A log as a model sees it. Labels are indices into `classes`, and so is `normal`, if known."""

    name: str | None
    times: Array
    values: Floats  # after the hold, with a row for each of the model's variables
    labels: Ints  # NO_LABEL at a step with no labelled row
    classes: tuple[Label, ...]
    normal: int | None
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
            for first, length, label in zip(*runs_of(self.labels[steps])[:3], strict=True)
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
    def early(self) -> Bools:
        """The healthy steps that lie at most a window before a fault."""
        early = np.zeros(self.n_steps, dtype=bool)
        for begin, _, _ in self.faults:
            early[max(begin - self.window, 0) : begin] = True
        early &= self.healthy
        return early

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
    """The whole logs of a data set. If the model declares no normal class, their labels may show it."""
    assert model.window is not None
    rows = {number: _labelled_rows(data.logs[number]) for number in data.whole_logs}
    found, counts = np.unique(np.concatenate([labels for _, labels in rows.values()]), return_counts=True)
    judged = list(as_judged(model, dict(zip(found.tolist(), counts.tolist(), strict=True))).values())
    classes = classes_with(model.classes, judged)
    index_of_found = indices_of(judged, classes)
    # Logs that each hold one of a few of the classes may all be of faults, so their counts show nothing.
    is_mixed = any((labels != labels[:1]).any() for _, labels in rows.values())
    tally = np.bincount(index_of_found, counts, len(classes))
    label = normal_class(classes, tally if is_mixed or tally.all() else np.ones(len(classes)))
    label = label if model.normal is None else model.normal
    normal = None if label is None else classes.index(label)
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


class Fault(NamedTuple):
    """The steps of its first and last rows, and the step at which it was caught, if it was."""

    label: Label
    begin: int
    end: int
    caught: int | None


class StateChange(NamedTuple):
    """From this step until the next change the state is `label`, which is None for no class."""

    step: int
    label: Label | None
    alarm: bool
    false: bool


@dataclass(frozen=True, eq=False, repr=False)
class EventFigures:
    """The figures of one log, or of several together. One that is not defined is None.

    Attributes:
        n_faults: The stretches of rows with one label that is not the normal one.
        delays: For each fault that was caught, the steps from its start until the state was its class.
        n_alarms: The changes of state to a class that is not the normal one.
        n_early_alarms: Those of them with no fault within their window, but one at most a window later.
        n_false_alarms: The others with no fault within their window.
        n_steps: The steps from the first row to the last.
        n_unclassified: The steps at which the state was no class.
        n_starting: Those of them before the first state of each log.
        n_healthy: The watched steps with no fault within their window.
        n_healthy_in_alarm: Those of them at which an alarm stood.
        step: The time between steps, in the unit of the stamps.
        in_seconds: Whether that unit is known to be seconds, as it is for dates and clock times.
    """

    n_faults: int
    delays: tuple[int, ...]
    n_alarms: int
    n_early_alarms: int
    n_false_alarms: int
    n_steps: int
    n_unclassified: int
    n_starting: int
    n_healthy: int
    n_healthy_in_alarm: int
    step: float
    in_seconds: bool

    @property
    def n_caught(self) -> int:
        return len(self.delays)

    @property
    def n_true_alarms(self) -> int:
        return self.n_alarms - self.n_false_alarms

    @property
    def n_watched(self) -> int:
        """The steps less those in the state of no class, when a blind model could raise no false alarm."""
        return self.n_steps - self.n_unclassified + self.n_starting

    @property
    def median_delay(self) -> float | None:
        """In the unit of `step`."""
        return median(self.delays) * self.step if self.delays else None

    @property
    def mean_delay(self) -> float | None:
        return fmean(self.delays) * self.step if self.delays else None

    @property
    def false_alarms_per_day(self) -> float | None:
        return self.false_alarms_in(DAY / self.step) if self.in_seconds else None

    @property
    def unclassified_share(self) -> float:
        return self.n_unclassified / self.n_steps

    @property
    def healthy_in_alarm_share(self) -> float | None:
        return self.n_healthy_in_alarm / self.n_healthy if self.n_healthy else None

    def false_alarms_in(self, n_steps: float) -> float | None:
        """How many to expect in that many steps."""
        return self.n_false_alarms * n_steps / self.n_watched if self.n_watched else None

    def time_text(self, time: float | None) -> str:
        """A delay or a length, given in the unit of `step`."""
        if time is None:
            return "-"
        steps = amount_text(time / self.step)
        return duration_text(time) if self.in_seconds else f"{steps} step{'s' * (steps != '1')}"

    def standing_text(self) -> str:
        """It goes wherever the faults caught do, since an alarm that is mostly on catches many by chance."""
        if self.healthy_in_alarm_share is None:
            return "no healthy time was watched"
        return f"an alarm stood for {share_text(self.healthy_in_alarm_share)} of the healthy time"

    def rate(self) -> tuple[str, str]:
        """How often false alarms come, and the words that follow that figure."""
        if self.in_seconds:
            return amount_text(self.false_alarms_per_day), "a day"
        return amount_text(self.false_alarms_in(1000)), "in 1,000 steps"

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIGURES}


@dataclass(frozen=True, eq=False, repr=False)
class LogEvents(EventFigures):
    """What happened in one log, with its figures.

    Attributes:
        name: Its id, if it has one.
        faults: The true faults.
        changes: The changes of state, which are the rows that `watch` writes.
        times: The time of each step.
        values: The readings after the hold, with a row for each of the model's variables.
        rules: The model. In cross-validation, the one that judged most of this log.
    """

    name: str | None
    faults: tuple[Fault, ...]
    changes: tuple[StateChange, ...]
    times: Array
    values: Floats
    rules: RuleSet

    @property
    def title(self) -> str:
        return "the log" if self.name is None else plain_name(self.name)

    def to_dict(self) -> dict[str, Any]:
        steps = [step for fault in self.faults for step in fault[1:] if step is not None]
        steps += [change.step for change in self.changes]
        time: dict[int | None, str] = dict(zip(steps, time_texts(self.times[steps]), strict=True))
        faults = [
            {"class": label, "start": time[begin], "end": time[end], "caught": time.get(caught)}
            for label, begin, end, caught in self.faults
        ]
        changes = [
            {"points": step + 1, "time": time[step], "class": label, "alarm": alarm, "false": false}
            for step, label, alarm, false in self.changes
        ]
        return {"name": self.name, **super().to_dict(), "faults": faults, "changes": changes}


@dataclass(frozen=True, eq=False, repr=False)
class Events(EventFigures):
    """How an alarm did on some logs. `str` gives a summary and a table.

    Attributes:
        normal: The class that is no fault.
        confirm: The windows in a row that it took to change the state; the most, if models differ.
        logs: Each log's own events and figures.
    """

    normal: Label
    confirm: int
    logs: tuple[LogEvents, ...]

    def to_dict(self) -> dict[str, Any]:
        logs = [log.to_dict() for log in self.logs]
        return {**super().to_dict(), "normal": self.normal, "confirm": self.confirm, "logs": logs}

    def summary(self) -> list[str]:
        delay = f", with a median delay of {self.time_text(self.median_delay)}" if self.delays else ""
        rings = f"; it rang {self.n_true_alarms:,} times for {'it' if self.n_faults == 1 else 'them'}"
        rings = rings if self.n_true_alarms > self.n_faults else ""
        early = f"; {counted(self.n_early_alarms, 'alarm')} came early" if self.n_early_alarms else ""
        rate = f", or {' '.join(self.rate())}" if self.n_false_alarms and self.n_watched else ""
        length = self.time_text(self.n_watched * self.step)
        return [
            f"Caught {self.n_caught:,} of {counted(self.n_faults, 'fault')}{delay}{rings}; "
            + self.standing_text(),
            f"{counted(self.n_false_alarms, 'false alarm')} in {length} of watching{rate}{early}",
            f"No class for {share_text(self.unclassified_share)} of the time, "
            f"including {share_text(self.n_starting / self.n_steps)} before the first state of a log",
            f"The normal class is {plain_name(self.normal)}, and the state changes after "
            + "at most " * any(log.rules.confirm < self.confirm for log in self.logs)
            + (f"{self.confirm:,} windows in a row" if self.confirm > 1 else "1 window"),
        ]

    def rows(self) -> list[list[str]]:
        """The table of the logs as cells, under a row of headings."""
        figures = ["faults", "caught", "in alarm", "delay", "false alarms", self.rate()[1], "no class"]
        rows = [["Log", "length", *figures]]
        for log in self.logs:
            length, delay = log.time_text(log.n_steps * log.step), log.time_text(log.median_delay)
            caught = [str(log.n_faults), str(log.n_caught), share_text(log.healthy_in_alarm_share)]
            false = [str(log.n_false_alarms), log.rate()[0]]
            rows.append([log.title, length, *caught, delay, *false, share_text(log.unclassified_share)])
        return rows

    def __repr__(self) -> str:
        return "\n".join(self.summary()) + (f"\n\n{table(self.rows())}" if len(self.logs) > 1 else "")


def share_text(share: float | None, decimals: int = 1) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "-"
    least, form = 0.01 / 10**decimals, f".{decimals}%"
    if 0 < share < least / 2:
        return f"<{least:{form}}"
    return f">{1 - least:{form}}" if 1 - least / 2 <= share < 1 - 1e-12 else f"{share:{form}}"


def log_events(log: LabelledLog, changes: Sequence[Change], rules: RuleSet) -> LogEvents:
    """Compare the changes of state, each a step and the index of a class, with the log's faults."""
    steps = [*(change.step for change in changes), log.n_steps]
    states = [change.state for change in changes]
    faults = []
    for begin, end, label in log.faults:
        standing = range(max(bisect_right(steps, begin) - 1, 0), bisect_right(steps, end))
        # An alarm that has stood through more than a window of healthy time tells of nothing new.
        stale = log.healthy_before[begin] - log.window
        fresh = (at for at in standing if states[at] == label and log.healthy_before[steps[at]] >= stale)
        caught = next((max(steps[at], begin) for at in fresh), None)
        faults.append(Fault(log.classes[label], begin, end, caught))
    lengths, state = np.diff(steps), np.array(states, dtype=np.int64)
    alarms = (state != NO_CLASS) & (state != log.normal)
    early = alarms & log.early[steps[:-1]]
    false = alarms & log.healthy[steps[:-1]] & ~early
    healthy = np.diff(log.healthy_before[steps])
    labels = [None if each == NO_CLASS else log.classes[each] for each in states]
    return LogEvents(
        n_faults=len(faults),
        delays=tuple(fault.caught - fault.begin for fault in faults if fault.caught is not None),
        n_alarms=int(alarms.sum()),
        n_early_alarms=int(early.sum()),
        n_false_alarms=int(false.sum()),
        n_steps=log.n_steps,
        n_unclassified=steps[0] + int(lengths[state == NO_CLASS].sum()),
        n_starting=steps[0],
        n_healthy=int(log.healthy_before[-1] - healthy[state == NO_CLASS].sum()),
        n_healthy_in_alarm=int(healthy[alarms].sum()),
        step=log.step,
        in_seconds=log.in_seconds,
        name=log.name,
        faults=tuple(faults),
        changes=tuple(map(StateChange, steps, labels, alarms.tolist(), false.tolist())),
        times=log.times,
        values=log.values,
        rules=rules,
    )


def summed(logs: Sequence[EventFigures]) -> EventFigures:
    counts = [name for name in EventFigures.__dataclass_fields__ if name.startswith("n_")]
    return EventFigures(
        **{name: sum(getattr(log, name) for log in logs) for name in counts},
        delays=tuple(delay for log in logs for delay in log.delays),
        step=logs[0].step,
        in_seconds=logs[0].in_seconds,
    )
