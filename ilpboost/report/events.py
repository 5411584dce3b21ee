"""Compare a model's alarms with the faults of labelled logs: what was caught, how soon, and what was false.

The *state* is the class that the model reports at a step, as `watch` does. An *alarm* is a head of a list of
clauses, such as abnormal(flow), or else a class other than the normal one. It *rings* when it begins, and
*stands* until it ends. Several may stand at once.

A *fault* is a stretch of a log with one label that is not the normal one. The model judges a *window* of the
latest steps. It is *blind* where its state is no class, as in a gap in the readings, and else *sighted*. In a
`Change` the state is an index into the log's classes, or negative for no class.

A `LabelledLog` has a mask for each kind of step. A step is `counted` unless another log has it too. It is
`judged` if it also has a label near, and `healthy` if it also has no fault within its window. `faultless` is
like healthy, but includes steps that are not counted. A healthy step is `early` if a fault begins at most a
window later, and else `far_from_faults`. The log's `tallies` are running counts of such steps, in which entry
t counts those before step t.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, partial
from operator import attrgetter
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.windows import time_texts
from ilpboost.model.rules import Alarm
from ilpboost.model.state import Change
from ilpboost.prose import amount_text, counted, duration_text, plain_name, table
from ilpboost.report.logs import LabelledLog
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label
from ilpboost.time_base import SECONDS_IN_A_DAY, TimeBase

_FIGURES_IN_JSON = (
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


class Fault(NamedTuple):
    """A fault's class, the steps of its first and last rows, and the step of its catch, if it was caught."""

    label: Label
    begin: int
    end: int
    caught: int | None


class StateChange(NamedTuple):
    """A step at which the state or the alarms changed, which is a row that `watch` writes.

    Attributes:
        step: The step.
        label: The state from then on, or None for no class.
        alarm: Whether an alarm began then.
        false: Whether one began with no fault near.
        alarms: The alarms that stand from then on.
    """

    step: int
    label: Label | None
    alarm: bool
    false: bool
    alarms: tuple[Alarm, ...]


class AlarmSpan(NamedTuple):
    """One time for which an alarm stood.

    Attributes:
        alarm: Its class and name. As text it reads "hot" or "abnormal(flow)".
        begin: The step at which it rang.
        end: The first step at which it no longer stood, or None if it outlasted the log.
    """

    alarm: Alarm
    begin: int
    end: int | None


@dataclass(frozen=True, eq=False, repr=False)
class EventFigures:
    """The figures of one log, or of several together. One that is not defined is None.

    Attributes:
        n_faults: The stretches of rows with one label that is not the normal one.
        delays: For each fault that was caught, the steps from its start until an alarm of its class stood.
        n_alarms: The times that an alarm began.
        n_true_alarms: Those of them with a fault within their window, or at most a window later.
        n_early_alarms: Those of the true ones whose fault came later.
        n_false_alarms: The alarms with no fault near. Those that begin within a window count once.
        n_steps: The steps from the first row to the last.
        n_unclassified: The steps at which the state was no class.
        n_starting: Those of them before the first state of each log.
        n_watched: The steps at which a false alarm could have been seen. That leaves out those at which
            the state had changed to no class, and those with no label near.
        n_healthy: The watched steps with no fault within their window.
        n_healthy_in_alarm: Those of them at which an alarm stood.
        time_base: What a step is.
    """

    n_faults: int
    delays: tuple[int, ...]
    n_alarms: int
    n_true_alarms: int
    n_early_alarms: int
    n_false_alarms: int
    n_steps: int
    n_unclassified: int
    n_starting: int
    n_watched: int
    n_healthy: int
    n_healthy_in_alarm: int
    time_base: TimeBase

    @property
    def step(self) -> float:
        """The time between steps, in the unit of the stamps."""
        return self.time_base.step or 1.0

    @property
    def in_seconds(self) -> bool:
        """Whether the unit of `step` is known to be seconds, as it is for dates and clock times."""
        return self.time_base.seconds is not None

    @property
    def n_caught(self) -> int:
        return len(self.delays)

    @property
    def median_delay(self) -> float | None:
        """The median of `delays`, in the unit of `step`."""
        return median(self.delays) * self.step if self.delays else None

    @property
    def mean_delay(self) -> float | None:
        """The mean of `delays`, in the unit of `step`."""
        return fmean(self.delays) * self.step if self.delays else None

    @property
    def false_alarms_per_day(self) -> float | None:
        return self.false_alarms_in(SECONDS_IN_A_DAY / self.step) if self.in_seconds else None

    @property
    def unclassified_share(self) -> float:
        return self.n_unclassified / self.n_steps

    @property
    def healthy_in_alarm_share(self) -> float | None:
        return self.n_healthy_in_alarm / self.n_healthy if self.n_healthy else None

    def false_alarms_in(self, n_steps: float) -> float | None:
        """How many false alarms to expect in that many steps."""
        return self.n_false_alarms * n_steps / self.n_watched if self.n_watched else None

    def time_text(self, time: float | None) -> str:
        """A delay or a length in words. It is given in the unit of `step`."""
        if time is None:
            return "-"
        if self.in_seconds:
            return duration_text(time)
        steps = amount_text(time / self.step)
        return "1 step" if steps == "1" else f"{steps} steps"

    def standing_text(self) -> str:
        """The share of the healthy time in alarm, in words.

        It is told wherever the faults caught are, since an alarm that is mostly on catches many by chance.
        """
        if self.healthy_in_alarm_share is None:
            return "no healthy time was watched"
        return f"an alarm stood for {share_text(self.healthy_in_alarm_share)} of the healthy time"

    def rate(self) -> tuple[str, str]:
        """How often false alarms come, and the words that follow that figure."""
        if self.in_seconds:
            return amount_text(self.false_alarms_per_day), "a day"
        return amount_text(self.false_alarms_in(1000)), "in 1,000 steps"

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIGURES_IN_JSON}


@dataclass(frozen=True, eq=False, repr=False)
class LogEvents(EventFigures):
    """What happened in one log, with its figures.

    Attributes:
        name: Its id, if it has one.
        faults: The true faults.
        changes: The changes of the state or of the alarms.
        alarms: Each time for which an alarm stood, in the order in which they began.
        catches: For each fault that was caught, the alarms that caught it.
        false_alarms: For each false alarm that is counted, the alarms that count as that one.
        times: The time of each step.
        values: The readings after the hold, with a row for each of the model's variables.
        rules: The model. In cross-validation, it is the one that judged most of this log.
    """

    name: str | None
    faults: tuple[Fault, ...]
    changes: tuple[StateChange, ...]
    alarms: tuple[AlarmSpan, ...]
    catches: tuple[tuple[AlarmSpan, ...], ...]
    false_alarms: tuple[tuple[AlarmSpan, ...], ...]
    times: Array
    values: Floats
    rules: RuleSet

    @property
    def title(self) -> str:
        return "the log" if self.name is None else plain_name(self.name)

    def to_dict(self) -> dict[str, Any]:
        """The figures, the faults, the changes of state and the alarms, with steps turned into times."""
        # Only the steps that are mentioned get a text. `time.get` leaves None as it is, for no catch or no
        # end.
        named_steps = [step for fault in self.faults for step in (fault.begin, fault.end, fault.caught)]
        named_steps += [step for span in self.alarms for step in (span.begin, span.end)]
        steps = [step for step in named_steps if step is not None] + [change.step for change in self.changes]
        time: dict[int | None, str] = dict(zip(steps, time_texts(self.times[steps]), strict=True))
        faults = [
            {"class": label, "start": time[begin], "end": time[end], "caught": time.get(caught)}
            for label, begin, end, caught in self.faults
        ]
        changes = [
            {
                "points": change.step + 1,
                "time": time[change.step],
                "class": change.label,
                "alarm": change.alarm,
                "false": change.false,
                "alarms": list(map(str, change.alarms)),
            }
            for change in self.changes
        ]
        false_spans = {span for spans in self.false_alarms for span in spans}
        alarms = [
            {
                "alarm": str(span.alarm),
                "class": span.alarm.label,
                "start": time[span.begin],
                "end": time.get(span.end),
                "false": span in false_spans,
            }
            for span in self.alarms
        ]
        return {
            "name": self.name,
            **super().to_dict(),
            "faults": faults,
            "changes": changes,
            "alarms": alarms,
        }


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

    @classmethod
    def of_logs(cls, logs: Sequence[LogEvents], normal: Label, confirm: int) -> "Events":
        return cls(**_sums(logs), normal=normal, confirm=confirm, logs=tuple(logs))

    def to_dict(self) -> dict[str, Any]:
        logs = [log.to_dict() for log in self.logs]
        return {**super().to_dict(), "normal": self.normal, "confirm": self.confirm, "logs": logs}

    def summary(self) -> list[str]:
        """A line each on the faults, the false alarms, the time with no class, and the setting."""
        blind = (
            f"No class for {share_text(self.unclassified_share)} of the time, "
            f"including {share_text(self.n_starting / self.n_steps)} before the first state of a log"
        )
        return [self._faults_line(), self._false_alarms_line(), blind, self._setting_line()]

    def _faults_line(self) -> str:
        line = f"Caught {self.n_caught:,} of {counted(self.n_faults, 'fault')}"
        if self.delays:
            line += f", with a median delay of {self.time_text(self.median_delay)}"
        if self.n_true_alarms > self.n_faults:
            line += f"; it rang {self.n_true_alarms:,} times for {'it' if self.n_faults == 1 else 'them'}"
        return f"{line}; {self.standing_text()}"

    def _false_alarms_line(self) -> str:
        watched = self.time_text(self.n_watched * self.step)
        line = f"{counted(self.n_false_alarms, 'false alarm')} in {watched} of watching"
        if self.n_false_alarms and self.n_watched:
            line += f", or {' '.join(self.rate())}"
        if self.n_early_alarms:
            line += f"; {counted(self.n_early_alarms, 'alarm')} came early"
        # No alarm is false during a fault, so a log that is mostly fault makes false alarms look rare.
        if 0 < self.n_healthy < self.n_watched / 2:
            line += f"; only {self.time_text(self.n_healthy * self.step)} of the watching was healthy"
        return line

    def _setting_line(self) -> str:
        wait = f"{self.confirm:,} windows in a row" if self.confirm > 1 else "1 window"
        if any(log.rules.confirm < self.confirm for log in self.logs):
            wait = f"at most {wait}"
        return f"The normal class is {plain_name(self.normal)}, and the state changes after {wait}"

    def rows(self) -> list[list[str]]:
        """The table of the logs as cells, under a row of headings."""
        _, period = self.rate()
        headings = [
            "Log",
            "length",
            "faults",
            "caught",
            "in alarm",
            "delay",
            "false alarms",
            period,
            "no class",
        ]
        return [headings, *map(_log_row, self.logs)]

    def __repr__(self) -> str:
        summary = "\n".join(self.summary())
        return f"{summary}\n\n{table(self.rows())}" if len(self.logs) > 1 else summary


def _log_row(log: LogEvents) -> list[str]:
    """The cells of one log, in the order of the headings of `Events.rows`."""
    rate, _ = log.rate()
    return [
        log.title,
        log.time_text(log.n_steps * log.step),
        str(log.n_faults),
        str(log.n_caught),
        share_text(log.healthy_in_alarm_share),
        log.time_text(log.median_delay),
        str(log.n_false_alarms),
        rate,
        share_text(log.unclassified_share),
    ]


def share_text(share: float | None, decimals: int = 1) -> str:
    """A share as a percentage, or "-" for None.

    A share that would round to 0% or 100% without being so is written as <0.1% or >99.9%. Within 1e-12 of 1,
    the difference is taken for rounding error.
    """
    if share is None:
        return "-"
    least = 0.01 / 10**decimals  # the smallest share that shows
    form = f".{decimals}%"
    if 0 < share < least / 2:
        return f"<{least:{form}}"
    if 1 - least / 2 <= share < 1 - 1e-12:
        return f">{1 - least:{form}}"
    return f"{share:{form}}"


def log_events(log: LabelledLog, changes: Sequence[Change], rules: RuleSet) -> LogEvents:
    """Compare what a model reported along a log, as `State.follow` gives it, with the log's faults.

    `changes` are the steps at which the state or the alarms changed. `rules` is only kept in the result.
    """
    # Change i holds from edges[i] to edges[i + 1].
    edges = np.array([*(change.step for change in changes), log.n_steps])
    states = np.array([change.state for change in changes], dtype=np.int64)
    is_blind = states < 0
    is_in_alarm = ~is_blind & (states != log.normal)

    standing_of = cache(partial(_standing_alarms, log))  # a log may have many changes, but of few kinds
    standing = [standing_of(change.state, change.alarms) for change in changes]
    spans = _spans(changes, standing)
    judged = [span for span in spans if log.judged[span.begin]]
    false_spans = [span for span in judged if log.far_from_faults[span.begin]]
    false_alarms = _within_a_window(false_spans, log.window)
    catches = _catches(log, spans, edges, is_blind)
    faults = [
        Fault(log.classes[label], begin, end, min(catch_steps.values(), default=None))
        for (begin, end, label), catch_steps in zip(log.faults, catches, strict=True)
    ]
    begins = {span.begin for span in spans}
    false_begins = {span.begin for span in false_spans}
    state_changes = [
        StateChange(
            step, log.classes[state] if state >= 0 else None, step in begins, step in false_begins, alarms
        )
        for (step, state, _), alarms in zip(changes, standing, strict=True)
    ]

    tallies = log.tallies
    # There is no state before the first change. `blind` and `in_alarm` are the begins and ends of stretches.
    n_starting = int(tallies.counted[edges[0]])
    blind = edges[:-1][is_blind], edges[1:][is_blind]
    in_alarm = edges[:-1][is_in_alarm], edges[1:][is_in_alarm]
    return LogEvents(
        n_faults=len(faults),
        delays=tuple(fault.caught - fault.begin for fault in faults if fault.caught is not None),
        n_alarms=len(judged),
        n_true_alarms=len(judged) - len(false_spans),
        n_early_alarms=sum(bool(log.early[span.begin]) for span in judged),
        n_false_alarms=len(false_alarms),
        n_steps=int(tallies.counted[-1]),
        n_unclassified=n_starting + _n_within(tallies.counted, *blind),
        n_starting=n_starting,
        n_watched=int(tallies.judged[-1]) - _n_within(tallies.judged, *blind),
        n_healthy=int(tallies.healthy[-1]) - _n_within(tallies.healthy, *blind),
        n_healthy_in_alarm=_n_within(tallies.healthy, *in_alarm),
        time_base=log.time_base,
        name=log.name,
        faults=tuple(faults),
        changes=tuple(state_changes),
        alarms=tuple(spans),
        catches=tuple(tuple(catch_steps) for catch_steps in catches if catch_steps),
        false_alarms=false_alarms,
        times=log.times,
        values=log.values,
        rules=rules,
    )


def _n_within(tally: Ints, begins: Ints, ends: Ints) -> int:
    """How many of the steps that a running count counts lie from each of `begins` to before its end."""
    return int((tally[ends] - tally[begins]).sum())


def _standing_alarms(log: LabelledLog, state: int, listed: tuple[Alarm, ...]) -> tuple[Alarm, ...]:
    """The alarms that stand in a state, given those that the model listed.

    A model that declares no normal class may list none, or list the class that the labels show to be normal.

    So the normal class is taken out of the list, and any other state with no alarm listed is its own alarm.
    """
    if state == log.normal:
        return ()
    normal = None if log.normal is None else log.classes[log.normal]
    alarms = tuple(alarm for alarm in listed if alarm.label != normal)
    if state >= 0 and not alarms:
        return (Alarm(log.classes[state]),)
    return alarms


def _spans(changes: Sequence[Change], standing: Sequence[tuple[Alarm, ...]]) -> list[AlarmSpan]:
    """Each time for which an alarm stood, in the order of beginning. `standing` goes with `changes`."""
    spans = []
    begin_of: dict[Alarm, int] = {}  # for the alarms that stand
    for change, alarms in zip(changes, standing, strict=True):
        for ended in [alarm for alarm in begin_of if alarm not in alarms]:
            spans.append(AlarmSpan(ended, begin_of.pop(ended), change.step))
        for alarm in alarms:
            begin_of.setdefault(alarm, change.step)
    spans += [AlarmSpan(alarm, begin, None) for alarm, begin in begin_of.items()]
    return sorted(spans, key=attrgetter("begin"))


def _within_a_window(spans: Sequence[AlarmSpan], window: int) -> tuple[tuple[AlarmSpan, ...], ...]:
    """Gather alarms, which are in order, into sets that all begin within a window of each other.

    A set is measured from its first alarm, or else an alarm that chatters for days would count only once.
    """
    sets: list[list[AlarmSpan]] = []
    for span in spans:
        if sets and span.begin - sets[-1][0].begin <= window:
            sets[-1].append(span)
        else:
            sets.append([span])
    return tuple(map(tuple, sets))


def _catches(
    log: LabelledLog, spans: Sequence[AlarmSpan], edges: Ints, is_blind: Bools
) -> list[dict[AlarmSpan, int]]:
    """For each fault of a log, the alarms that caught it, each with the step at which it did.

    An alarm of the fault's class catches it if it begins during the fault. One that began earlier must still
    be fresh: after more than a window of faultless time it tells of nothing new. It must also still stand
    when the model has a class during the fault, since an alarm outlasts any gap in the readings.

    Args:
        log: The log.
        spans: Its alarms, in the order of their beginnings.
        edges: The step of each change, and then the log's length.
        is_blind: For each change, whether it leaves the state at no class.
    """
    begins = np.array([span.begin for span in spans], dtype=np.int64)
    ends = np.array([log.n_steps if span.end is None else span.end for span in spans], dtype=np.int64)
    faultless = log.tallies.faultless
    faultless_at_begins = faultless[begins]
    # These bound the stretches in which the model has a class. The log's length stands for "never again".
    sighted_begins = np.append(edges[:-1][~is_blind], log.n_steps)
    sighted_ends = edges[1:][~is_blind]
    catches = []
    for fault in log.faults:
        # This is the first step, from the fault's start on, at which the model has a class.
        first_sighted = max(fault.begin, int(sighted_begins[sighted_ends.searchsorted(fault.begin, "right")]))
        # The alarms from `first_fresh` to before `first_too_late` are fresh, and begin by the fault's end.
        first_fresh = int(faultless_at_begins.searchsorted(faultless[fault.begin] - log.window))
        first_too_late = int(begins.searchsorted(fault.end, "right"))
        catch_steps = {}
        # With little time between faults, that may be most alarms, so those that ended are dropped as arrays.
        has_not_ended = ends[first_fresh:first_too_late] > fault.begin
        for number in (first_fresh + np.flatnonzero(has_not_ended)).tolist():
            span = spans[number]
            step = span.begin if span.begin >= fault.begin else first_sighted
            stands_then = span.end is None or step < span.end
            if stands_then and step <= fault.end and span.alarm.label == log.classes[fault.label]:
                catch_steps[span] = step
        catches.append(catch_steps)
    return catches


def summed(logs: Sequence[EventFigures]) -> EventFigures:
    """The figures of several logs together."""
    return EventFigures(**_sums(logs))


def _sums(logs: Sequence[EventFigures]) -> dict[str, Any]:
    counts = [field.name for field in fields(EventFigures) if field.name.startswith("n_")]
    return {
        **{name: sum(getattr(log, name) for log in logs) for name in counts},
        "delays": tuple(delay for log in logs for delay in log.delays),
        "time_base": logs[0].time_base,
    }
