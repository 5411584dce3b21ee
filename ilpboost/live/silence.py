"""Which machines have sent nothing for too long.

Two clocks can show that. The *wall clock* is this computer's, and serves while a stream is live. The *plant
clock* is the time that the other machines' stamps show to have passed, and also serves for a recorded stream.

A *tick* is the unit in which stamps are counted. A *hold* is the number of steps for which a reading stands
in for missing ones, and one of `ALWAYS` never runs out. A machine's latest step is *open* while more rows may
fall into it. Rows arrive as `Believed`, with their stamps checked. It says of each row whether it is
`advancing` (later than its machine's earlier rows) or `restarting` (the first after its clock was set), and
has its machine's step in ticks as `steps`, and the input line at which it was accepted as `causes`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints, grown
from ilpboost.data.calendar import CALENDAR
from ilpboost.live.order import Believed
from ilpboost.model.model import Model
from ilpboost.sizes import ALWAYS
from ilpboost.time_base import TimeBase, span

_LEAST_SILENCE = 60  # By default no silence is shorter, in seconds, so that a network's hiccup is none.
_STEPS_OF_GRACE = 10  # By default a silence is this much longer than the longest hold.
_STEPS_OF_PATIENCE = 2  # An open step is judged as it is once its machine has sent nothing for so long.
_LEAST_PATIENCE = 10  # That wait is never shorter, in seconds, since the rows of one step may come apart.
_LONGEST_LEAP = 0.25  # One row moves the plant clock on by at most this share of its machine's silence.


class Allowance(NamedTuple):
    """How long a machine may send nothing: the longer of some seconds and some steps.

    Both are numbers for one machine, or arrays for several. A part that is 0 does not apply.
    """

    seconds: float | Floats
    steps: float | Floats

    @classmethod
    def of(cls, model: Model | None, given: Any) -> "Allowance":
        """What `silence=` gave, or else the default for a model. A machine with no model is never silent.

        `given` is None, "never", a duration or a number of steps. The default outlasts the longest finite
        hold of the sensors that the rules read. The variables in `CALENDAR`, such as the time of day, need no
        rows.
        """
        if model is None or not model.window or given == "never":
            return cls(math.inf, 0)
        if given is not None:
            length = span(given, "silence")
            return cls(length.amount, 0) if length.is_duration else cls(0, length.amount)
        holds = [model.holds.get(name, 0) for name in model.used_variables if name not in CALENDAR]
        finite_holds = [hold for hold in holds if hold != ALWAYS]
        if holds and not finite_holds:  # A machine whose readings all stand for good sends only changes.
            return cls(math.inf, 0)
        return cls(_LEAST_SILENCE, max(finite_holds, default=0) + _STEPS_OF_GRACE)

    def length(self, second: float, step: float | Floats) -> Floats:
        """The allowance on some clock, given the length of a second and of a step there.

        Either may be NaN, if that clock cannot measure it. An allowance that has steps then needs only the
        step, and one that cannot be measured is infinite.
        """
        of_seconds = np.multiply(self.seconds, second)
        of_steps = np.multiply(self.steps, step)
        # `maximum` passes a NaN on, while `fmax` and `fmin` replace it by their other argument.
        length = np.where(self.steps, np.maximum(of_steps, np.fmax(of_seconds, 0)), of_seconds)
        return np.asarray(np.fmin(length, math.inf))


def wall_seconds_in_step(time_base: TimeBase) -> float:
    """How long a step takes by the wall clock. It is NaN for cycles, and a second if there is no step."""
    return TimeBase(time_base.step or 1.0, time_base.unit).seconds or math.nan


def seconds_for_first_row(model: Model, given: Any, wall_step: float) -> float:
    """How long a first row is waited for, by the wall clock, before its lack is reported.

    A machine that reports only changes may be quiet for good, but it is unwatched until its first row. So
    only `silence="never"` makes this wait endless.
    """
    allowed = float(Allowance.of(model, given).length(1, wall_step))
    return allowed if math.isfinite(allowed) or given == "never" else _LEAST_SILENCE


class Overdue(NamedTuple):
    """The machines whose open step has waited long enough, and those that have just fallen silent."""

    closing: Ints
    silent: Ints


class Silences:
    """Knows when each machine was last heard, by the wall clock and by the plant clock.

    Args:
        given: The argument `silence=`.
        second: The ticks in a second, or NaN if the stamps are plain numbers.
        wall_step: The seconds that a step takes by the wall clock, or NaN.

    Attributes:
        silent: The machines that have fallen silent, and sent no row since. The caller keeps it up to date.
    """

    def __init__(self, given: Any, second: float, wall_step: float) -> None:
        self._given = given
        self._second = second
        self._wall_step = wall_step
        self._n_machines = 0
        self._allowances = np.zeros((0, len(Allowance._fields)))
        self._heard_at = np.zeros(0)  # This is NaN once the wall clock has shown a machine to be silent.
        self._plant = _PlantClock()
        self.silent: set[int] = set()

    def add(self, machine: int, model: Model | None, now: float) -> None:
        self._n_machines = machine + 1
        self._allowances = grown(self._allowances, machine)
        self._allowances[machine] = Allowance.of(model, self._given)
        self._heard_at = grown(self._heard_at, machine)
        self._heard_at[machine] = now

    def hear(self, believed: Believed, now: float) -> None:
        """Note the wall clock's time for the machines whose own clocks some rows move on."""
        self._heard_at[believed.rows.machines[believed.advancing]] = now

    def n_steps_allowed(self, machine: int, step: float) -> int:
        """The whole steps in a machine's allowance, or 0 if its stamps cannot measure that."""
        n_steps = float(self._allowance(machine).length(self._second, step)) / step
        # The millionth makes up for rounding error. Past 2**53, which infinity is, a float cannot count
        # steps.
        return int(n_steps + 1e-6) if n_steps < 2**53 else 0

    def by_wall_clock(self, now: float) -> Overdue:
        """The machines that have been quiet for too long. Each silence is returned only once.

        An open step waits for the shorter of the patience and the machine's allowance.
        """
        machines = slice(self._n_machines)
        quiet_for = now - self._heard_at[machines]
        allowed = self._allowance(machines).length(1, self._wall_step)
        patience = np.maximum(_STEPS_OF_PATIENCE * self._wall_step, _LEAST_PATIENCE)
        silent = np.flatnonzero(quiet_for > allowed)
        self._heard_at[silent] = np.nan
        return Overdue(np.flatnonzero(quiet_for > np.fmin(patience, allowed)), silent)

    def by_plant_clock(self, believed: Believed) -> Iterator[tuple[int, int]]:
        """Yield the index of each row that shows another machine to have fallen silent, with that machine."""
        machines = believed.rows.machines
        # The first column has the seconds, which are infinite for a machine that is never silent.
        may_fall_silent = np.isfinite(self._allowances[:, 0][machines])
        rows = self._plant.rows_that_matter(machines, np.flatnonzero(believed.advancing & may_fall_silent))
        if len(rows):
            allowed = self._allowance(machines[rows]).length(self._second, believed.steps[rows])
            yield from self._plant.follow(believed, rows, allowed)

    def _allowance(self, machines: Ints | slice | int) -> Allowance:
        return Allowance(*self._allowances[machines].T)


@dataclass(slots=True)
class _Heard:
    """What the plant clock knows of one machine. All times are in ticks.

    Attributes:
        first_line, line: The lines of its first row and of its latest.
        shift: What is added to its ticks to bring them onto the plant clock.
        time: That of its latest row, on the plant clock.
        tick: The same on its own clock.
        allowed: How long it may send nothing.
        deadline: The time on the plant clock after which it is silent.
    """

    first_line: int
    shift: float
    time: float
    line: int = 0
    tick: float = 0.0
    allowed: float = 0.0
    deadline: float = math.inf


class _PlantClock:
    """The time that the stamps of all machines show to have passed, whatever each clock is set to."""

    def __init__(self) -> None:
        self._heard: dict[int, _Heard] = {}
        self._now = 0.0
        self._soonest = math.inf  # No machine's deadline is before this.

    def rows_that_matter(self, machines: Ints, rows: Ints) -> Ints:
        """The `rows`, which are indices into `machines`, that `follow` has to go through one by one.

        While only one machine has been heard, there is no other to fall silent. So of its rows before any
        other machine's, only the last is kept, and the clock starts again from that row.
        """
        if len(self._heard) > 1 or not len(rows):
            return rows
        lone_machine = next(iter(self._heard), machines[rows[0]])
        is_of_another = machines[rows] != lone_machine
        n_alone = int(is_of_another.argmax()) if is_of_another.any() else len(rows)
        if not n_alone:  # the very first row is another machine's
            return rows
        self._heard = {}
        self._now = 0.0
        return rows[n_alone - 1 :]

    def follow(self, believed: Believed, rows: Ints, allowances: Floats) -> Iterator[tuple[int, int]]:
        """Move the clock on by some rows, and yield (row, machine) where a row shows a machine to be silent.

        `rows` are indices into `believed`, and `allowances` has the ticks for which the machine of each may
        send nothing. A machine's first row is taken to come at the present plant time, which fixes the shift
        of its clock. From then on, the plant clock is the furthest that any machine has got.
        """
        columns = believed.rows.machines, believed.rows.ticks, believed.causes, believed.restarting
        cells = zip(
            rows.tolist(), allowances.tolist(), *(column[rows].tolist() for column in columns), strict=True
        )
        now = self._now
        for row, allowed, machine, tick, line, is_restart in cells:
            heard = self._heard.get(machine)
            if heard is None or is_restart:
                heard = self._heard[machine] = _Heard(first_line=line, shift=now - tick, time=now)
            time = tick + heard.shift
            if time > now:
                # A leap may be a wrong clock, which must not make the others seem silent.
                furthest = heard.time + _LONGEST_LEAP * allowed
                if time > furthest:
                    time = max(now, furthest)
                    heard.shift = time - tick
                now = time
            heard.time = time
            heard.line = line
            heard.tick = tick
            heard.allowed = allowed
            heard.deadline = now + allowed
            if heard.deadline < self._soonest:
                self._soonest = heard.deadline
            if now > self._soonest:
                yield from ((row, silent) for silent in self._past_deadline(heard, now))
        self._now = now

    def _past_deadline(self, witness: _Heard, now: float) -> list[int]:
        """The machines that the latest row of `witness` shows to be silent. They lose their deadlines."""
        silent = []
        for machine, heard in self._heard.items():
            if heard.deadline >= now:
                continue
            # In a file that is sorted by machine, the next machine begins after this one's last row, and goes
            # over the same hours again. That is no silence until its stamps pass this one's allowance.
            is_newcomer = witness.first_line > heard.line
            time_left = heard.tick + heard.allowed - witness.tick
            if is_newcomer and time_left >= 0:
                heard.deadline = now + time_left
            else:
                heard.deadline = math.inf
                silent.append(machine)
        self._soonest = min(heard.deadline for heard in self._heard.values())
        return silent
