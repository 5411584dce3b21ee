"""Leads the rows of a stream through its stages, to the changes of state that are to be written.

The stages are `Intake`, `StampCheck`, `StreamGrid`, `Followers` and `ChangeLog`. Each takes a block of many
rows at once. A block is cut only at an *event*, which is a clock that was set or a machine that fell silent.
The *cause* of a change is the line that brought it about. Changes come in the order of their causes, so how
the input is cut into blocks makes no difference.

`Intake` numbers each row's machine. `StampCheck` passes on the rows whose time stamps it *believes*, holds
back those that are *in doubt*, and gives a `Refusal` for the rest. `StreamGrid` gathers rows into steps,
whose indices are *positions*, and *closes* a step when no more rows can fall into it. `Followers` judge the
closed steps, and give `News` of a machine's state, which `ChangeLog` makes into rows of output.

With `from_=`, a machine is *warming* until the *start* that it gives, and its news is not written. With
`from_="now"`, the *backlog* is the rows that were logged before the program began. A row is *foreign* if it
holds only readings of sensors that the model does not read. With `bad_rows="stop"`, the *stopping line* is
that of the first bad row, from which on nothing is written. Otherwise it is `NEVER`.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.io.stamps import Stamps
from ilpboost.io.stream import Readings, Stream
from ilpboost.live.calendar_steps import with_calendar
from ilpboost.live.changes import NO_READINGS, Change, ChangeLog
from ilpboost.live.clocks import Timescale
from ilpboost.live.followers import Detail, Followers, StepLayout
from ilpboost.live.intake import Intake
from ilpboost.live.notices import Notices, warn
from ilpboost.live.open_steps import LocalTime, Steps, StreamGrid
from ilpboost.live.order import Believed, StampCheck
from ilpboost.live.roster import Roster
from ilpboost.live.rows import NEVER, Refusal, Rows, first_rows
from ilpboost.live.silence import Silences
from ilpboost.live.warm_up import WarmUp
from ilpboost.model.follower import News, Status
from ilpboost.prose import abridged, plain_name

_BLOCK_ROWS = 2**16  # Larger blocks are no quicker, and take more memory.
_ROWS_TO_DOUBT_BY = 3  # one or two rows of other sensors may well come first
_LEAST_AVERAGED = 10  # So many steps must have been averaged before that is worth a warning.


class Settings(NamedTuple):
    """What is known of a stream before its first row.

    Attributes:
        silence: The argument of `Fleet`.
        wall_step: The seconds that a step takes by the wall clock, or NaN.
        wall_clock: Gives the time in seconds.
    """

    layout: StepLayout
    silence: Any
    detail: Detail
    warm_up: WarmUp
    wall_step: float
    wall_clock: Callable[[], float]


class _Kind(IntEnum):
    SILENCE = 0
    RESTART = 1


class _Event(NamedTuple):
    """Something that happens to a machine just before a row of a block. Events sort into their order."""

    row: int
    kind: _Kind
    machine: int


class Watcher:
    """Follows the machines of a stream. It is made once the first rows have shown their kind of stamps."""

    def __init__(
        self, stream: Stream, stamps: Stamps | None, settings: Settings, roster: Roster, notices: Notices
    ) -> None:
        """Set up the stages. `stamps` are those of the first rows, or None if there is no time column."""
        model = settings.layout.model
        self._has_window = bool(model.window)
        self._wall_clock = settings.wall_clock
        self._roster = roster
        self._notices = notices
        self._timescale = timescale = Timescale(stamps, stream.time_base, stream.zone)
        self._warm_up = settings.warm_up
        self._warm_up.set_timescale(timescale)
        self._silences = Silences(settings.silence, timescale.second, settings.wall_step)
        self._calendar_rows = {name: model.variables.index(name) for name in stream.calendar}

        self._intake = Intake(roster, timescale, settings.layout)
        self._stamp_check = StampCheck(timescale.step, timescale.half_hour)
        # Words, angles and the marks of bad readings have no useful mean, so a step takes the last of them.
        takes_last = [name in model.states or name in stream.angles for name in model.variables]
        takes_last += [True for _ in settings.layout.marked]
        step = stream.step if stamps else None
        self._grid = StreamGrid(
            np.array(takes_last), timescale.per_unit, step, stream.averages, is_counted=not stamps
        )
        self._followers = Followers(settings.layout, self._time, settings.detail)
        self._log = ChangeLog(roster, self._time, settings.detail.every)

        self._n_machines = 0  # The stages know so many of the roster's machines.
        self._latest_cause = 0
        self._sensors = [name for name in model.variables if name not in stream.calendar]
        self._n_unread = 0  # the rows that came before any had a reading of those
        self._may_warn_of_averaging = not stream.averages  # A user who gave `step=` expects it.

    @property
    def is_done(self) -> bool:
        """Whether the only series of a model without a window is decided."""
        return not self._has_window and self._roster.names == [None] and self._followers.status(0).decided

    def take(self, readings: Readings) -> Iterator[Change]:
        """Follow a block of readings, which has at least one row, and yield the changes that it brings.

        It warns of the reader's new questions, such as which quality codes are good. Rows that could not be
        read are reported last, so that the changes before them are out if that raises an error.
        """
        began = self._wall_clock()
        rows, refusals = self._intake.rows_of(readings)
        self._add_new_machines()
        for machine, question in self._log.questions.note(rows, readings.questions):
            self._notices.tell(f"{self._title(machine)}{question}")
        bad_rows = [*readings.bad_rows, *((line, f"line {line}: {reason}") for _, line, reason in refusals)]
        stopping_line = self._notices.stopping_line(line for line, _ in bad_rows)
        if stopping_line < NEVER:
            rows = rows.select(rows.lines < stopping_line)
        for start in range(0, len(rows.lines), _BLOCK_ROWS):
            believed, refusals = self._stamp_check.sift(rows.select(slice(start, start + _BLOCK_ROWS)))
            self._silences.hear(believed, self._wall_clock())
            yield from self._follow(believed, refusals)
        self._warm_up.note_work(began, self._wall_clock(), self._grid.n_steps)
        self._refuse(message for _, message in sorted(bad_rows))

    def catch_up(self) -> Iterator[Change]:
        """End the warm-up of `from_="now"`, if the wall clock shows that the backlog is over."""
        if self._warm_up.has_caught_up(self._wall_clock()):
            yield from self._end_backlog()

    def overdue(self) -> Iterator[Change]:
        """Close the steps that have waited too long by the wall clock, and report the silent machines."""
        yield from self.catch_up()
        overdue = self._silences.by_wall_clock(self._wall_clock())
        yield from self._wait_no_longer(overdue.closing)
        for machine in overdue.silent.tolist():
            self._silences.silent.add(machine)
            yield from self._report_silence(machine)

    def finish(self) -> Iterator[Change]:
        """Close all steps, and give a row to each machine that has had none.

        This is for the end of the input. Rows in doubt are settled and a backlog is ended first.
        """
        machines = np.arange(self._n_machines)
        yield from self._settle_doubts(machines)
        yield from self._end_backlog()
        yield from self._close(machines)
        for machine in range(self._n_machines):
            if self._log.has_written(machine):
                continue
            is_silent = machine in self._silences.silent or not self._grid.has_begun(machine)
            news = self._silence_news(machine) if is_silent else self._followers.latest(machine)
            yield self._log.write(news, self._latest_cause)

    def _refuse(self, messages: Iterable[str]) -> None:
        """Tell of bad rows, unless they come after the decision that was waited for."""
        if not self.is_done:
            for message in messages:
                self._notices.refuse(message)

    def _add_new_machines(self) -> None:
        for machine in range(self._n_machines, len(self._roster)):
            model = self._roster.models[machine]
            self._stamp_check.add(machine)
            self._grid.start(machine)
            self._followers.add(machine, model)
            self._silences.add(machine, model, self._wall_clock())
            self._warm_up.add(machine)
        self._n_machines = len(self._roster)

    def _follow(self, believed: Believed, refusals: list[Refusal]) -> Iterator[Change]:
        """Send believed rows on to the grid, in as few pieces as the events between them allow.

        At each event, the rows before it are placed and the machine's open step is closed. The machine then
        starts afresh, or is reported as silent. Before the start of `from_=`, that report is put off.
        """
        stopping_line = self._notices.stopping_line(refusal.cause for refusal in refusals)
        if stopping_line < NEVER:
            believed = believed.select(believed.causes < stopping_line)
        start = 0
        for row, kind, machine in self._events(believed):
            yield from self._pass_start(believed.select(slice(start, row)))
            start = row
            yield from self._close(np.array([machine]))
            if kind == _Kind.RESTART:
                yield from self._restart(machine, believed.rows.select(slice(row, row + 1)))
                continue
            self._silences.silent.add(machine)
            if self._warm_up.has_begun:
                yield from self._report_silence(machine)
        yield from self._pass_start(believed.select(slice(start, None)) if start else believed)
        self._refuse_rows(refusals)

    def _events(self, believed: Believed) -> list[_Event]:
        """The restarts and silences among some rows, in order. A silence follows the row that shows it."""
        restarts = np.flatnonzero(believed.restarting).tolist()
        events = [_Event(row, _Kind.RESTART, int(believed.rows.machines[row])) for row in restarts]
        for row, machine in self._silences.by_plant_clock(believed):
            events.append(_Event(row + 1, _Kind.SILENCE, machine))
        return sorted(events)

    def _pass_start(self, believed: Believed) -> Iterator[Change]:
        """Place rows. At the first that reaches the start of `from_=`, report the silent machines."""
        first_live = self._warm_up.first_live_row(believed.rows)
        if first_live is not None:
            yield from self._place(believed.select(slice(first_live)))
            self._warm_up.has_begun = True
            for machine in sorted(self._silences.silent):
                yield from self._report_silence(machine)
            believed = believed.select(slice(first_live, None))
        yield from self._place(believed)

    def _place(self, believed: Believed) -> Iterator[Change]:
        """Put rows with no event among them on the grid, and judge the steps that they close."""
        if believed.rows.foreign.any():
            believed = self._without_leading_foreign_rows(believed)
        if not len(believed.causes):
            return
        self._latest_cause = int(believed.causes[-1])
        steps, positions, refusals = self._grid.place(believed)
        silent = self._silences.silent
        # A machine that sends again after a silence, or ends its warm-up, has its state written once more.
        for machine, row in first_rows(believed.rows.machines, believed.advancing, silent).items():
            silent.remove(machine)
            self._resume(machine, int(positions[row]))
        for release in self._warm_up.release_by_stamps(believed.rows, self._grid):
            self._resume(release.machine, release.position)
        yield from self._judge(steps, self._notices.stopping_line(refusal.cause for refusal in refusals))
        self._refuse_rows(refusals)
        are_most_averaged = self._grid.n_averaged > max(_LEAST_AVERAGED, self._grid.n_steps / 2)
        if self._may_warn_of_averaging and are_most_averaged:
            self._may_warn_of_averaging = False
            warn(
                "most steps have several readings of a variable, which are averaged; if they are of several "
                "machines, name their column with `id=`, and else pass `step=`"
            )

    def _without_leading_foreign_rows(self, believed: Believed) -> Believed:
        """A machine's grid starts with a row of the model's own sensors, so any before that are dropped.

        `first_kept` has the index of each machine's first row to keep. It stays `NEVER` if there is none.
        """
        rows = believed.rows
        first_kept = np.where(self._grid.has_begun(np.arange(self._n_machines)), 0, NEVER)
        native = np.flatnonzero(~rows.foreign)
        np.minimum.at(first_kept, rows.machines[native], native)
        if first_kept.min() == NEVER:
            self._note_unread(len(rows.lines))
        return believed.select(np.arange(len(rows.lines)) >= first_kept[rows.machines])

    def _note_unread(self, n_rows: int) -> None:
        """Warn once if the stream has begun with many rows, and none had a reading for the model."""
        if self._n_unread < _ROWS_TO_DOUBT_BY <= self._n_unread + n_rows:
            sensors = abridged([plain_name(name) for name in self._sensors])
            warn(f"rows are arriving, but nothing is watched, since none has had a reading of {sensors}")
        self._n_unread += n_rows

    def _judge(self, steps: Steps, stopping_line: int = NEVER) -> Iterator[Change]:
        """Have closed steps judged, and yield the rows for their news, up to the `stopping_line`.

        Rows come in the order of their causes. The news of a warming machine is held instead. Odd readings
        that change no state become warnings.
        """
        pieces: Iterable[Steps] = [steps]
        if self._calendar_rows:
            # The model reads the time of day or the weekday, which are filled in, also for steps with no row.
            n_judged = self._followers.n_points(steps.machines)
            pieces = with_calendar(steps, n_judged, self._calendar_rows, self._grid)
        all_news = []
        for piece in pieces:
            all_news += self._followers.advance(piece.machines, piece.positions, piece.values)
        causes = _causes_of(all_news, steps)
        for index in sorted(range(len(causes)), key=causes.__getitem__):
            news = all_news[index]
            if news.machine in self._warm_up.warming:
                self._warm_up.hold(news)
            elif causes[index] < stopping_line and self._log.is_due(news):
                yield self._log.write(news, causes[index])
        for news in self._followers.pop_warnings():
            if news.machine not in self._warm_up.warming and not self._log.is_muted(news):
                n_points = news.status.n_points
                when = self._time(news.machine, n_points - 1) or f"point {n_points}"
                self._notices.tell(f"{self._title(news.machine)}{when}: {news.note}")

    def _resume(self, machine: int, position: int) -> None:
        """Have a machine's state at a coming position written, and none of its changes before."""
        self._log.mute_before(machine, position)
        self._followers.ask(machine, position)

    def _end_backlog(self) -> Iterator[Change]:
        """Write each warming machine's state at the program's start, and its changes since."""
        was_warming = not self._warm_up.has_begun
        for machine, position, held_news in self._warm_up.release_all(self._grid):
            if machine in self._silences.silent:
                continue
            # The step of the start has not been judged yet, so its state is written when it is.
            if position >= self._followers.status(machine).n_points:
                self._resume(machine, position)
                continue
            for news in held_news:
                if self._log.is_due(news):
                    yield self._log.write(news, self._latest_cause)
        if was_warming and self._warm_up.has_begun:
            for machine in sorted(self._silences.silent):
                yield from self._report_silence(machine)

    def _wait_no_longer(self, machines: Ints) -> Iterator[Change]:
        """Make the best of what some machines have sent so far."""
        if len(machines):
            yield from self._settle_doubts(machines)
            yield from self._close(machines)

    def _settle_doubts(self, machines: Ints) -> Iterator[Change]:
        settled = self._stamp_check.settle(set(machines.tolist()))
        if settled is not None:
            yield from self._follow(*settled)

    def _close(self, machines: Ints) -> Iterator[Change]:
        yield from self._judge(self._grid.close(machines, self._latest_cause))

    def _restart(self, machine: int, row: Rows) -> Iterator[Change]:
        """Begin a machine's grid and window again with the one given row, since its clock was set.

        Unless the machine is warming, it warns of that, and for a model of windows yields a row of no class.
        """
        offset = row.offsets.item()
        new_time = LocalTime(row.ticks.item() + offset, offset, is_zoned=offset != 0)
        before = self._time(machine, self._followers.status(machine).n_points - 1)
        after = self._timescale.text(new_time, self._grid.step(machine))
        note = f"the clock was set from {before} to {after}, so this machine starts afresh"
        self._grid.start(machine)
        self._followers.restart(machine)
        self._log.mute_before(machine, 0)  # Positions begin again, so any earlier muting is lifted.
        self._silences.silent.discard(machine)
        if machine not in self._warm_up.warming:
            self._notices.tell(f"{self._title(machine)}{note}")
            if self._has_window:
                yield self._log.write(self._no_class(machine, 0, note), self._latest_cause, after)
        self._warm_up.restart(machine, row)

    def _report_silence(self, machine: int) -> Iterator[Change]:
        if not self._log.shows_no_class(machine):
            yield self._log.write(self._silence_news(machine), self._latest_cause)

    def _silence_news(self, machine: int) -> News:
        """That a machine has no class, dated at the step at which its silence became too long."""
        if not self._grid.has_begun(machine):
            return self._no_class(machine, 0, NO_READINGS)
        n_points = self._followers.status(machine).n_points
        since = self._time(machine, n_points - 1) or f"position {n_points - 1}"
        n_points += self._silences.n_steps_allowed(machine, self._grid.step(machine))
        return self._no_class(machine, n_points, f"silent, with no readings since {since}")

    def _no_class(self, machine: int, n_points: int, note: str) -> News:
        """News of no class. It lists the alarms that stand, since nothing has shown them to be over."""
        return News(machine, Status(None, False, n_points), note, self._followers.alarms(machine))

    def _time(self, machine: int, position: int) -> str | None:
        """The time of a machine's step as text, or None if it has none."""
        if position < 0:
            return None
        return self._timescale.text(self._grid.local_time(machine, position), self._grid.step(machine))

    def _title(self, machine: int) -> str:
        """The start of a warning about a machine."""
        name = self._roster.names[machine]
        return "" if name is None else f"{plain_name(name)}, "

    def _refuse_rows(self, refusals: list[Refusal]) -> None:
        self._refuse(f"line {refusal.line}: {refusal.reason}" for refusal in sorted(refusals))


def _causes_of(all_news: Sequence[News], steps: Steps) -> list[int]:
    """The line that closed the step of each piece of news. News in an outage comes with the step after it."""
    if not all_news:
        return []
    machines = np.array([news.machine for news in all_news])
    starts = np.searchsorted(steps.machines, machines, side="left").tolist()
    stops = np.searchsorted(steps.machines, machines, side="right").tolist()
    positions = steps.positions.tolist()
    # Among its machine's steps, each piece of news finds the first that is not before its position.
    indices = [
        bisect_left(positions, news.status.n_points - 1, start, stop)
        for news, start, stop in zip(all_news, starts, stops, strict=True)
    ]
    return list(steps.causes[indices].tolist())
