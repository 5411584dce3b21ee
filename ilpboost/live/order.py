"""Which stamps of a stream to believe: one may be wrong by itself, or a clock may have been set.

A row whose stamp lies far from its machine's latest is *in doubt*. It is held back until that machine's next
rows either run on from it, which *bears it out*, or return to the old time, which refuses it. A *moment* is
one time stamp, which several rows may share, as in a tall table.

A *tick* is the unit in which stamps are counted, and a *step* is the usual time from one moment to the next.
A row's *line* is its number in the input. `by_machine` gives the index that sorts rows by machine, and where
each machine's rows then start.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, grown
from ilpboost.live.rows import Refusal, Rows, by_machine

LATE = "the row is late, and its step has passed"
_FAR_AHEAD = "the time is far ahead of the rows before and after it"

_STEPS_AHEAD = 3  # A stamp that is further ahead is in doubt. Two lost rows in a row are still ordinary.
_STEPS_BEHIND = 2  # A stamp that is further behind is in doubt. The grid deals with those that are nearer.
_MOMENTS_TO_GO_AHEAD = 2  # Outages are common, so the next moment is enough to bear one out.
_MOMENTS_TO_GO_BACK = 5  # Fewer moments than this are merely late, and more show a clock that was set.
_MOMENTS_TO_GO_BACK_AT_END = 3  # This many must do when no more rows are waited for.
_MOST_IN_DOUBT = 10_000  # This many rows of one machine are held back at most, which bounds the memory.
_LONGEST_OUTAGE = 2**40  # After more steps than this, a float could no longer count single ones.
_NOT_BELIEVED = -1  # This stands in `Believed.causes` for a row that is refused or still in doubt.


class Believed(NamedTuple):
    """Rows whose stamps are believed, in the order in which that became clear.

    Attributes:
        causes: For each row, the line that made it clear.
        steps: Its machine's step in ticks, or NaN while that is unknown.
        advancing: Whether it is later than all of its machine's rows before it.
        restarting: Whether it is the first row after its machine's clock was set.
    """

    rows: Rows
    causes: Ints
    steps: Floats
    advancing: Bools
    restarting: Bools

    def select(self, rows: slice | Ints | Bools) -> "Believed":
        return Believed(
            self.rows.select(rows),
            self.causes[rows],
            self.steps[rows],
            self.advancing[rows],
            self.restarting[rows],
        )


class StampCheck:
    """Holds back a row that lies far from its machine's latest, until the next rows show what it is.

    Args:
        step: In ticks. Without one, a machine's first gap is its step.
        half_hour: In ticks. Daylight saving sets a clock back by at least this, which may be few steps.
    """

    def __init__(self, step: float | None, half_hour: float) -> None:
        self._given_step = step or math.nan
        self._half_hour = half_hour
        self._latest = np.zeros(0)  # This has each machine's latest tick that was believed.
        self._steps = np.zeros(0)
        self._in_doubt: Rows | None = None

    def add(self, machine: int) -> None:
        self._latest = grown(self._latest, machine)
        self._latest[machine] = np.nan
        self._steps = grown(self._steps, machine)
        self._steps[machine] = self._given_step

    def settle(self, machines: Collection[int]) -> tuple[Believed, list[Refusal]] | None:
        """Decide on some machines' rows in doubt, without waiting for more. None if no row is in doubt."""
        if self._in_doubt is None:
            return None
        return self.sift(self._in_doubt.select(slice(0)), ending=machines)

    def sift(self, rows: Rows, ending: Collection[int] = ()) -> tuple[Believed, list[Refusal]]:
        """Take new rows, and return those that are now believed and those that are now refused.

        Machines whose rows all run on as usual are passed at once, as arrays. Only the others are gone
        through row by row. For the machines in `ending`, no later row is waited for.
        """
        if self._in_doubt is not None:
            rows = self._in_doubt.followed_by(rows)
        n_rows = len(rows.lines)
        order, firsts = by_machine(rows.machines)
        stops = np.append(firsts, n_rows)[1:]
        machines = rows.machines[order][firsts]
        ticks = rows.ticks[order]
        gaps = np.diff(ticks, prepend=0)
        gaps[firsts] = ticks[firsts] - self._latest[machines]

        # A machine's very first gap is NaN, which makes each of these comparisons false.
        steps = self._steps[rows.machines]
        advancing = np.zeros(n_rows, dtype=bool)
        advancing[order] = ~(gaps <= 0)  # So that row counts as advancing.
        is_unusual = (gaps < 0) | (gaps > _STEPS_AHEAD * steps[order]) | np.isnan(steps[order])
        has_unusual = np.logical_or.reduceat(is_unusual, firsts)
        # The rows of a machine with nothing unusual are all believed, so its last row is now its latest.
        self._latest[machines[~has_unusual]] = ticks[stops[~has_unusual] - 1]

        # To begin with, each row is believed at its own line, and none restarts its machine.
        believed = Believed(rows, rows.lines.copy(), steps, advancing, np.zeros(n_rows, dtype=bool))
        if not has_unusual.any():
            return believed, []
        indices = np.arange(n_rows)[order]
        unusual = {
            int(machines[number]): indices[firsts[number] : stops[number]]
            for number in np.flatnonzero(has_unusual)
        }
        return self._sift_one_by_one(believed, unusual, ending)

    def _sift_one_by_one(
        self, candidates: Believed, unusual: dict[int, Ints], ending: Collection[int]
    ) -> tuple[Believed, list[Refusal]]:
        """Judge the rows of the `unusual` machines, which are given as indices into `candidates`.

        `candidates` has all the rows, as if each were believed. It returns those that are, in the order of
        their causes, and the refusals. Rows that are still in doubt are kept for the next call of `sift`.
        """
        rows = candidates.rows
        in_doubt: list[int] = []
        refusals: list[Refusal] = []
        for machine, indices in unusual.items():
            check = _MachineCheck(
                candidates, self._latest[machine], self._steps[machine], self._given_step, self._half_hour
            )
            for row, tick in zip(indices.tolist(), rows.ticks[indices].tolist(), strict=True):
                check.take(row, tick)
            if machine in ending:
                check.end()
            self._latest[machine] = check.latest
            self._steps[machine] = check.step
            in_doubt += check.in_doubt
            refusals += check.refusals
        self._in_doubt = rows.select(np.sort(in_doubt)) if in_doubt else None
        candidates.causes[in_doubt] = _NOT_BELIEVED
        kept = np.flatnonzero(candidates.causes != _NOT_BELIEVED)
        return candidates.select(kept[np.argsort(candidates.causes[kept], kind="stable")]), refusals


@dataclass
class _MachineCheck:
    """Goes through one machine's rows, and writes what it decides of each into the arrays of `candidates`.

    Attributes:
        latest: The latest tick that was believed, or NaN if there is none.
        step: The machine's step in ticks, or NaN while that is unknown.
        given_step: The model's step, or NaN if each machine's step is guessed.
        in_doubt: The indices of the rows that are held back.
        is_ahead: Whether those lie ahead of `latest`, and not behind it.
        moment: The last moment among them, of which they have `n_moments`.
    """

    candidates: Believed
    latest: float
    step: float
    given_step: float
    half_hour: float
    in_doubt: list[int] = field(default_factory=list)
    is_ahead: bool = False
    moment: float = 0.0
    n_moments: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    def take(self, row: int, tick: float) -> None:
        """Believe the machine's next row, or hold it back. It may also settle the rows in doubt."""
        if self.in_doubt and self._joins_doubt(row, tick):
            return
        # While the latest tick or the step is NaN, the comparisons with it are false, and raise no doubt.
        gap = tick - self.latest
        # A row may be a little late only if the step was given. With a guessed one, `given_step` is NaN.
        leeway = _STEPS_BEHIND * self.step if self.given_step > 0 else 0
        if gap > _STEPS_AHEAD * self.step or gap < -leeway:
            self.in_doubt = [row]
            self.is_ahead = gap > 0
            self.moment = tick
            self.n_moments = 1
        else:
            self._believe(row, tick)

    def end(self) -> None:
        """Settle the rows in doubt without waiting for more.

        Rows that lie ahead are believed, as an outage. Rows that lie behind need enough moments.
        """
        if self.in_doubt:
            is_borne_out = self.is_ahead or self.n_moments >= _MOMENTS_TO_GO_BACK_AT_END
            self._settle(int(self.candidates.rows.lines.max()), is_borne_out)

    def _joins_doubt(self, row: int, tick: float) -> bool:
        """Hold a row back with those in doubt and return True, or else let it settle them.

        The row *runs on* from them if it is not before their last moment and, where they lie behind `latest`,
        is behind it too. They are believed once enough moments have run on, and refused at a row that does
        not. After False, the caller has still to judge the row itself.
        """
        # Rows within half a step are of one moment, and do not bear each other out.
        half_step = self.step / 2 if self.step > 0 else 0
        is_on_same_side = self.is_ahead or tick < self.latest
        runs_on = is_on_same_side and tick >= self.moment - half_step
        if runs_on and tick > self.moment + half_step:
            self.moment = tick
            self.n_moments += 1
        n_needed = _MOMENTS_TO_GO_AHEAD if self.is_ahead else _MOMENTS_TO_GO_BACK
        if runs_on and self.n_moments < n_needed and len(self.in_doubt) < _MOST_IN_DOUBT:
            self.in_doubt.append(row)
            return True
        # Daylight saving is the exception. With steps of 15 minutes, a clock that goes back an hour reaches
        # `latest` again after too few moments. So the rows are also believed if they began at least half an
        # hour back, and this row follows them by about one step.
        rows = self.candidates.rows
        has_caught_up = self.n_moments > 1 and 0 < tick - self.moment < 3 * half_step
        is_daylight_saving = has_caught_up and rows.ticks[self.in_doubt[0]] <= self.latest - self.half_hour
        self._settle(int(rows.lines[row]), runs_on or is_daylight_saving)
        return False

    def _settle(self, cause: int, is_borne_out: bool) -> None:
        """Believe or refuse all the rows in doubt, because of the line `cause`."""
        indices, self.in_doubt = self.in_doubt, []
        rows = self.candidates.rows
        if not is_borne_out:
            self.candidates.causes[indices] = _NOT_BELIEVED
            reason = _FAR_AHEAD if self.is_ahead else LATE
            self.refusals += [Refusal(cause, line, reason) for line in rows.lines[indices].tolist()]
            return
        self.candidates.causes[indices] = cause
        ticks = rows.ticks[indices].tolist()
        # A jump back, or one too far ahead to be an outage, means that the clock was set: start afresh.
        if not self.is_ahead or ticks[0] - self.latest > _LONGEST_OUTAGE * self.step:
            self.candidates.restarting[indices[0]] = True
            self.latest = math.nan
            self.step = self.given_step
        for row, tick in zip(indices, ticks, strict=True):
            self._believe(row, tick)

    def _believe(self, row: int, tick: float) -> None:
        """Accept a row, and note whether it moves its machine's time on.

        If no step was given, the machine's first gap becomes its step.
        """
        if math.isnan(self.given_step):
            # At a machine's first row `latest` is NaN and there is no gap yet, so the comparison is false.
            if math.isnan(self.step) and tick > self.latest:
                # Six digits drop the floating-point error, so that 0.3 - 0.2 gives a step of exactly 0.1.
                self.step = float(f"{tick - self.latest:.6g}")
            self.candidates.steps[row] = self.step
        is_first = math.isnan(self.latest)
        is_later = is_first or tick > self.latest
        self.candidates.advancing[row] = is_later
        if is_later:
            self.latest = tick
