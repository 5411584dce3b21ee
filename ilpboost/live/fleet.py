"""`watch` for Python: from the rows of any machines to their changes of state."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from ilpboost.arrays import Bools, Ints, grown
from ilpboost.data.batch import MAX_VALUES
from ilpboost.errors import DataError, DataWarning
from ilpboost.files import FilePath
from ilpboost.io.stamps import Stamps
from ilpboost.io.stream import BadRow, Readings, Stream
from ilpboost.live.clocks import PlantClock, Silence, Timescale, kind_of, moment_of
from ilpboost.live.folder import UNNAMED, ModelFolder, all_models, changed, models_in
from ilpboost.live.followers import Followers, lasting
from ilpboost.live.open_steps import Steps, StreamGrid
from ilpboost.live.order import Believed, Refusal, Rows, StampCheck, by_machine
from ilpboost.model.pipeline import News, Status
from ilpboost.prose import counted, plain_name
from ilpboost.ruleset import RuleSet

MAX_MACHINES = 100_000

_COLUMNS = ["id", "points", "time", "predicted", "decided", "note"]
_BLOCK_ROWS = 2**16
_NEVER = 2**62  # a line or a position
_LEAST_PATIENCE, _CAUGHT_UP = 10, 2  # seconds
_FREE_WARNINGS, _SECONDS_A_WARNING = 10, 60
_STEPS_TO_JUDGE_BY = 10

Row = list[Any]


class Fleet:
    """Follows any number of machines as their rows arrive, as `ilpboost watch` does.

    Args:
        rules: The model; or one for each machine, as a folder or as a mapping from the machines' names.
        silence: How long a machine may send nothing before it has no class: a duration, a number of steps,
            or "never". By default it is the longest finite hold and ten steps more, and at least a minute.
        from_: A time, or "now". Earlier rows only warm the state up.
        every: Give a row for each step, and not only for each change of state.
        bad_rows: "skip" passes over what cannot be used, with a `DataWarning`, and "stop" raises an error.
        flags: Those arguments of `read_dataset` that apply to a stream.
    """

    def __init__(
        self,
        rules: RuleSet | ModelFolder | FilePath | Mapping[Any, RuleSet],
        *,
        silence: Any = None,
        from_: Any = None,
        every: bool = False,
        bad_rows: str | None = "skip",
        **flags: Any,
    ) -> None:
        rules = models_in(rules)
        if not rules.window and (silence, from_) != (None, None):
            raise DataError("`silence=` and `from_=` are for a model of windows")
        self.stream, self._notices = Stream(rules, **flags), _Notices(bad_rows)
        if flags.get("hold") is not None:
            holds = self.stream.holds
            rules = changed(
                rules, lambda each: each.replace(holds={name: holds[name] for name in each.variables})
            )
        self.rules, self._every, self._given_silence = rules, every, silence
        self._silence = Silence.of(rules, silence)  # until a machine is known
        self._silences = np.zeros((0, 2))  # that of each machine
        marked = sorted({name for each in all_models(rules) for name in lasting(each)})
        self._lasting = [rules.variables.index(name) for name in marked]
        self._start = None if from_ is None else moment_of(from_)
        self._follower = Followers(rules, marked, self._time, every)
        self._numbers: dict[str | None, int] = {}
        self._names: list[str | None] = []
        self._heard_at = np.zeros(0)  # by the wall clock
        self._n_rows = np.zeros(0, dtype=np.int64)  # of each machine, where those have no stamps
        self._written: dict[int, Status] = {}
        self._muted: dict[int, int] = {}  # the position before which a machine's changes are not written
        self._silent, self._warming = set[int](), set[int]()
        self._has_begun, self._doubts_step = from_ is None, not self.stream.averages
        self._no_rows: Rows | None = None  # in the shape of those that came
        self._made_at, self._waited, self._idle_since = monotonic(), 0.0, math.inf

    def update(self, frame: Any) -> Any:
        """Take new rows of any machines, laid out as in a file. Gives a DataFrame with `watch`'s columns.

        A step is judged once a later row of its machine has arrived. While nothing arrives, call this now
        and then with None, so that silence is noticed.
        """
        readings = None if frame is None or not len(frame) else self.stream.read_frame(frame)
        return self._frame([*self.take(readings), *self.overdue()])

    def finish(self) -> Any:
        """The last rows: those of the steps that are open, and one for each machine that has had none."""
        rows = list(self.last_rows())
        self.tell_total()
        return self._frame(rows)

    @property
    def n_bad_rows(self) -> int:
        """How many rows were skipped, or lost a cell."""
        return self._notices.n_bad_rows

    @property
    def has_machines(self) -> bool:
        return bool(self._names)

    @property
    def columns(self) -> list[str]:
        """Their names. There is no `id` until a row has had one."""
        return _COLUMNS if self._names and self._names[0] is not None else _COLUMNS[1:]

    @property
    def is_done(self) -> bool:
        """Whether the only series of a model without a window is decided."""
        return not self.rules.window and self._names == [None] and self._follower.status(0).decided

    def _frame(self, rows: list[Row]) -> Any:
        names = self.columns
        cells = np.array(rows, dtype=object).reshape(-1, len(names))
        frame = pd.DataFrame(cells, columns=names, dtype=object, copy=False)
        frame.isetitem(len(names) - 5, cells[:, -5].astype(np.int64))
        return frame

    def take(self, readings: Readings | None) -> Iterator[Row]:
        """The rows to write for a block of readings."""
        if readings is None:
            return
        bad = list(readings.bad_rows)
        if len(readings.lines):
            rows = self._rows_of(readings, bad)
            if (limit := self._notices.limit(bad)) < _NEVER:
                rows = rows.some(rows.lines < limit)
            self._waited += max(monotonic() - self._idle_since, 0)
            if self._start == "now" and self._waited > _CAUGHT_UP:
                self._scale.start_now()  # what had to be waited for is live, whatever its clock says
            for start in range(0, len(rows.lines), _BLOCK_ROWS):
                yield from self._follow(*self._check.believed(rows.some(slice(start, start + _BLOCK_ROWS))))
            self._idle_since = monotonic()
        self._refuse(message for _, message in sorted(bad))

    def overdue(self) -> Iterator[Row]:
        """The rows that the wall clock calls for. Ask only when no input is waiting."""
        if not self.rules.window:
            return
        # Stamps such as cycles say nothing of the wall clock.
        step = math.nan if self.rules.inputs.time_unit else self.stream.step or 1.0
        known = slice(len(self._names))
        silence, quiet = self._silence_of(known).length(1, step), monotonic() - self._heard_at[known]
        if not self._names and monotonic() - self._made_at > self._silence.length(1, step):
            self._made_at = math.inf
            _warn("no row has arrived yet, so no machine is being watched")
        yield from self._close(
            np.flatnonzero(quiet > np.fmin(np.maximum(2 * step, _LEAST_PATIENCE), silence))
        )
        for machine in np.flatnonzero(quiet > silence).tolist():
            self._heard_at[machine] = np.nan
            yield from self._fall_silent(machine, is_live=True)

    def last_rows(self) -> Iterator[Row]:
        if not self._names:
            yield [0, None, None, "no", "there were no readings"]
        yield from self._close(np.arange(len(self._names)))
        for machine in [each for each in range(len(self._names)) if each not in self._written]:
            is_silent = machine in self._silent or not self._grid.has_begun(machine)
            yield self._row(self._silence_news(machine) if is_silent else self._follower.latest(machine))

    def tell_total(self) -> None:
        if self.n_bad_rows:
            _warn(f"in all, {counted(self.n_bad_rows, 'row')} could not be used, or not in full")

    def _rows_of(self, readings: Readings, bad: list[BadRow]) -> Rows:
        """With a number for each machine, and ticks for each row. Rows that cannot have those join `bad`."""
        stamps, why = readings.stamps, "the time is not of the kind that came before"
        if self._no_rows is None:
            self._set_clocks(stamps)
        machines = np.full(len(readings.lines), -1)
        if kind_of(stamps) == self._scale.kind:
            machines = np.array([self._number(name) for name in readings.names]).take(readings.machines)
            why = f"there are over {len(self._names):,} machines, which is the limit for this model"
        ticks, offsets = self._scale.ticks(stamps) if stamps else np.zeros((2, len(machines)))
        values = readings.values
        if len(self._lasting):  # the marks go along as states, of which a step keeps the last
            marks = np.where(np.isnan(values[self._lasting]), np.nan, 0)
            marks[False if readings.marked is None else readings.marked[self._lasting]] = 1
            values = np.vstack([values, marks])
        rows = Rows(readings.lines, machines, ticks, offsets, values, readings.foreign)
        self._no_rows = rows.some(np.arange(0))
        if machines.min() < 0:
            bad += [(line, f"line {line}: {why}") for line in rows.lines[machines < 0].tolist()]
            rows = rows.some(machines >= 0)
        if stamps is None:  # each row is one step after its machine's last
            order, firsts = by_machine(rows.machines)
            own, sizes = rows.machines[order][firsts], np.diff(firsts, append=len(rows.lines))
            rows.ticks[order] = np.arange(len(rows.lines)) + (self._n_rows[own] - firsts).repeat(sizes)
            self._n_rows[own] += sizes
            rows = rows._replace(foreign=np.zeros_like(rows.foreign))
        return rows

    def _set_clocks(self, stamps: Stamps | None) -> None:
        self._scale = scale = Timescale(self.rules, stamps, self.stream.step, self._start)
        self._check = StampCheck(scale.step, scale.half_hour)
        self._plant = PlantClock(
            lambda machines, steps: self._silence_of(machines).length(scale.second, steps)
        )
        are_states = np.array(
            [name in self.rules.states for name in self.rules.variables] + [True] * len(self._lasting)
        )
        step = self.stream.step if stamps else None
        self._grid = StreamGrid(are_states, scale.per_unit, step, self.stream.averages, stamps is None)

    def _number(self, name: str | None) -> int:
        """That of a machine, or -1 if there is no room for it."""
        if (machine := self._numbers.get(name)) is not None:
            return machine
        machine, size = len(self._names), len(self.rules.variables) * (self.rules.window or 1)
        if machine >= MAX_MACHINES or machine * size > MAX_VALUES:
            return -1
        if name is None and isinstance(self.rules, ModelFolder):
            raise DataError(UNNAMED)
        rules = self.rules.model_of(name) if isinstance(self.rules, ModelFolder) else self.rules
        self._numbers[name], self._silences = machine, grown(self._silences, machine)
        self._silences[machine] = Silence.of(rules or self.rules, self._given_silence if rules else "never")
        self._names.append(name)
        self._heard_at, self._n_rows = grown(self._heard_at, machine), grown(self._n_rows, machine)
        self._heard_at[machine] = monotonic()
        self._warming |= set() if self._start is None else {machine}
        self._check.add(machine)
        self._grid.start(machine)
        self._follower.add(machine, rules)
        return machine

    def _silence_of(self, machines: Ints | slice | int) -> Silence:
        return Silence(*self._silences[machines].T)

    def _follow(self, found: Believed, refusals: list[Refusal]) -> Iterator[Row]:
        """Rows go on in as few blocks as the events between them allow."""
        if (limit := self._notices.limit(refusals)) < _NEVER:
            found = found.some(found.causes < limit)
        rows = found.rows
        self._heard_at[rows.machines[found.advancing]] = monotonic()
        # An event comes before the row that it is listed with.
        events = [(row, "afresh", int(rows.machines[row])) for row in np.flatnonzero(found.fresh).tolist()]
        if (timed := found.advancing & (self._silences[rows.machines, 0] < math.inf)).any():
            silences = self._plant.silences(found._replace(advancing=timed))
            events += [(row + 1, "absent", machine) for row, machine in silences]
        if not self._has_begun:
            events += [
                (row, "begun", 0) for row in np.flatnonzero(rows.ticks >= self._scale.starts(rows))[:1]
            ]
        start = 0
        for row, event, machine in sorted(events):
            yield from self._place(found.some(slice(start, row)))
            start = row
            if event == "begun":
                self._has_begun = True
                for each in sorted(self._silent):
                    yield from self._fall_silent(each, is_live=True)
                continue
            yield from self._advance(self._grid.close(np.array([machine])))
            if event == "afresh":
                yield from self._start_afresh(machine, rows.ticks[row] + rows.offsets[row])
            else:
                yield from self._fall_silent(machine, is_live=self._has_begun)
        yield from self._place(found.some(slice(start, None)))
        self._refuse(f"line {line}: {why}" for _, line, why in sorted(refusals))

    def _place(self, found: Believed) -> Iterator[Row]:
        if found.rows.foreign.any():  # a machine's grid starts with a row of its own
            firsts = np.where(self._grid.has_begun(np.arange(len(self._names))), 0, _NEVER)
            own = np.flatnonzero(~found.rows.foreign)
            np.minimum.at(firsts, found.rows.machines[own], own)
            found = found.some(np.arange(len(found.causes)) >= firsts[found.rows.machines])
        if not len(found.causes):
            return
        rows, (steps, positions, refusals) = found.rows, self._grid.place(found)
        for machine, row in _first_rows(rows.machines, found.advancing, self._silent) if self._silent else ():
            self._silent.remove(machine)
            self._resume(machine, int(positions[row]))
        if self._warming:
            starts = self._scale.starts(rows)
            for machine, row in _first_rows(rows.machines, rows.ticks >= starts, self._warming):
                self._warming.remove(machine)
                self._resume(machine, self._grid.position_at(machine, starts[row]))
        yield from self._advance(steps, self._notices.limit(refusals))
        self._refuse(f"line {line}: {why}" for _, line, why in sorted(refusals))
        if self._doubts_step and self._grid.n_averaged > max(_STEPS_TO_JUDGE_BY, self._grid.n_steps / 2):
            self._doubts_step = False
            _warn(
                "most steps have several readings of a variable, which are averaged; if they are of several "
                "machines, name their column with `id=`, and else pass `step=`"
            )

    def _resume(self, machine: int, position: int) -> None:
        """Write a machine's state at a position, and none of its changes before."""
        self._muted[machine] = position
        self._follower.ask(machine, position)

    def _advance(self, steps: Steps, limit: int = _NEVER) -> Iterator[Row]:
        """The news of some steps, in the order of the lines that brought it, up to a line."""
        news = self._follower.advance(steps.machines, steps.positions, steps.values)
        # Complex numbers sort by their real part first. News within an outage comes with the step after it.
        places = [each.machine + 1j * (each.status.n_points - 1) for each in news]
        causes = steps.causes[np.searchsorted(steps.machines + 1j * steps.positions, places)]
        for at in np.argsort(causes, kind="stable").tolist():
            machine, status = news[at][:2]
            is_new = self._every or machine not in self._written or self._written[machine][:2] != status[:2]
            is_muted = machine in self._warming or status.n_points <= self._muted.get(machine, 0)
            if is_new and not is_muted and causes[at] < limit:
                yield self._row(news[at])
        if odd := self._follower.warnings:
            self._follower.warnings = []
            for machine, status, note, *_ in odd:
                if machine not in self._warming and status.n_points > self._muted.get(machine, 0):
                    when = self._time(machine, status.n_points - 1) or f"point {status.n_points}"
                    self._notices.tell(f"{self._title(machine)}{when}: {note}")

    def _close(self, machines: Ints) -> Iterator[Row]:
        """Wait no longer for the next rows of some machines."""
        if len(machines) and self._no_rows is not None:
            heard_at = self._heard_at.copy()
            yield from self._follow(*self._check.believed(self._no_rows, machines.tolist()))
            self._heard_at = heard_at
            yield from self._advance(self._grid.close(machines))

    def _start_afresh(self, machine: int, written: float) -> Iterator[Row]:
        before = self._time(machine, self._follower.status(machine).n_points - 1)
        after = self._scale.text(written, self._grid.step(machine))
        note = f"the clock was set from {before} to {after}, so this machine starts afresh"
        self._grid.start(machine)
        self._follower.start(machine)
        self._muted.pop(machine, None)
        self._silent.discard(machine)
        if machine not in self._warming:
            self._notices.tell(f"{self._title(machine)}{note}")
            if self.rules.window:
                yield self._row(News(machine, Status(None, False, 0), note), after)

    def _fall_silent(self, machine: int, is_live: bool) -> Iterator[Row]:
        self._silent.add(machine)
        if is_live and (machine not in self._written or self._written[machine].decided):
            yield self._row(self._silence_news(machine))

    def _silence_news(self, machine: int) -> News:
        if not self._grid.has_begun(machine):
            return News(machine, Status(None, False, 0), "there were no readings")
        n_points, step = self._follower.status(machine).n_points, self._grid.step(machine)
        n_steps = float(self._silence_of(machine).length(self._scale.second, step)) / step
        since = self._time(machine, n_points - 1) or f"position {n_points - 1}"
        status = Status(None, False, n_points + (int(n_steps + 1e-6) if n_steps < _NEVER else 0))
        return News(machine, status, f"silent, with no readings since {since}")

    def _row(self, news: News, when: str | None = None) -> Row:
        machine, status, note = news[:3]
        self._written[machine] = status
        when = when or self._time(machine, status.n_points - 1)
        cells = [status.n_points, when, status.label, "yes" if status.decided else "no", note]
        return cells if self._names[0] is None else [self._names[machine], *cells]

    def _time(self, machine: int, position: int) -> str | None:
        if position < 0:
            return None
        return self._scale.text(self._grid.written(machine, position), self._grid.step(machine))

    def _title(self, machine: int) -> str:
        return "" if (name := self._names[machine]) is None else f"{plain_name(name)}, "

    def _refuse(self, messages: Iterable[str]) -> None:
        for message in () if self.is_done else messages:
            self._notices.refuse(message)


class _Notices:
    """Tells of what is wrong: a few times at once, then once a minute, lest a broken logger fill a disk."""

    def __init__(self, bad_rows: str | None) -> None:
        if bad_rows not in ("skip", "stop", None):
            raise DataError(f"`bad_rows=` takes skip or stop, not {bad_rows!r}")
        self._stops, self.n_bad_rows = bad_rows == "stop", 0
        self._allowance, self._told_at, self._n_untold = float(_FREE_WARNINGS), monotonic(), 0

    def limit(self, bad: Iterable[tuple[Any, ...]]) -> int:
        """The line from which nothing counts any more, given some bad rows that each start with theirs."""
        return min((int(each[0]) for each in bad), default=_NEVER) if self._stops else _NEVER

    def refuse(self, message: str) -> None:
        if self._stops:
            raise DataError(message)
        self.n_bad_rows += 1
        self.tell(message)

    def tell(self, message: str) -> None:
        now = monotonic()
        self._allowance = min(self._allowance + (now - self._told_at) / _SECONDS_A_WARNING, _FREE_WARNINGS)
        self._told_at = now
        if self._allowance < 1:
            self._n_untold += 1
            return
        _warn(message + f" (and {self._n_untold:,} more since the last warning)" * bool(self._n_untold))
        self._allowance, self._n_untold = self._allowance - 1, 0


def _first_rows(machines: Ints, wanted: Bools, among: set[int]) -> list[tuple[int, int]]:
    """For those of some machines that have a wanted row here, the first such row."""
    rows = np.flatnonzero(wanted)
    found, firsts = np.unique(machines[rows], return_index=True)
    return [pair for pair in zip(found.tolist(), rows[firsts].tolist(), strict=True) if pair[0] in among]


def _warn(message: str) -> None:
    warnings.warn_explicit(message, DataWarning, "Fleet", 0)  # with no registry, which would keep them all
