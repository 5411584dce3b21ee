"""Which stamps of a stream to believe: one may be wrong by itself, or a clock may have been set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, grown

_AHEAD, _BEHIND = 3, 2  # steps; a stamp further from the last is believed only once later rows bear it out
_MOMENTS_TO_GO_BACK = 5  # fewer rows than this are merely late
_MOST_DOUBTED = 10_000  # rows of one machine
_MOST_STEPS = 2**40  # in one gap; beyond it, a float could not count the later ones


class Rows(NamedTuple):
    """Rows of a stream. The last axis of each array runs over them.

    offsets: by how many ticks the stamp as it is written is ahead of `ticks`.
    """

    lines: Ints
    machines: Ints
    ticks: Floats
    offsets: Floats
    values: Floats
    foreign: Bools

    def some(self, rows: slice | Ints | Bools) -> "Rows":
        return Rows._make(each[..., rows] for each in self)


class Believed(NamedTuple):
    """The rows whose stamps are believed, in the order in which that became clear.

    causes: for each, the line that made it clear.
    steps: its machine's step in ticks, or NaN while that is unknown.
    advancing: whether it is later than all of its machine's rows before it.
    fresh: the rows with which a machine starts afresh.
    """

    rows: Rows
    causes: Ints
    steps: Floats
    advancing: Bools
    fresh: Bools

    def some(self, rows: slice | Ints | Bools) -> "Believed":
        return Believed._make([self.rows.some(rows), *(each[rows] for each in self[1:])])


Refusal = tuple[int, int, str]  # the line that showed a row to be wrong, that row's line, and why
LATE = "the row is late, and its step has passed"


class StampCheck:
    """Holds back a row that lies far from its machine's last, until the next rows show what it is.

    Args:
        step: In ticks. Without one, a machine's first gap is its step.
        half_hour: In ticks. Daylight saving sets a clock back by at least this, which may be few steps.
    """

    def __init__(self, step: float | None, half_hour: float) -> None:
        self._step, self._half_hour = step or math.nan, half_hour
        self._latest, self._steps = np.zeros((2, 0))
        self._doubted: Rows | None = None

    def add(self, machine: int) -> None:
        self._latest, self._steps = grown(self._latest, machine), grown(self._steps, machine)
        self._latest[machine], self._steps[machine] = np.nan, self._step

    def believed(self, rows: Rows, ending: Sequence[int] = ()) -> tuple[Believed, list[Refusal]]:
        """ending: the machines whose next row is not to be waited for."""
        if self._doubted is not None:
            rows = Rows(*(np.concatenate(pair, axis=-1) for pair in zip(self._doubted, rows, strict=True)))
        order, firsts = by_machine(rows.machines)
        machines, ticks = rows.machines[order], rows.ticks[order]
        own, stops = machines[firsts], np.append(firsts, len(ticks))[1:]
        gaps = np.diff(ticks, prepend=0)
        gaps[firsts] = ticks[firsts] - self._latest[own]
        steps, advancing, fresh = self._steps[rows.machines], *np.zeros((2, len(ticks)), dtype=bool)
        advancing[order] = ~(gaps <= 0)
        is_usual = ~(gaps < 0) & ~(gaps > _AHEAD * steps[order]) & ~np.isnan(steps[order])
        are_usual = np.logical_and.reduceat(is_usual, firsts)
        self._latest[own[are_usual]] = ticks[stops[are_usual] - 1]
        if are_usual.all():
            return Believed(rows, rows.lines, steps, advancing, fresh), []

        found = Believed(rows, rows.lines.copy(), steps, advancing, fresh)
        numbers = np.arange(len(gaps))[order]
        doubted, refusals, last_rows = list[int](), list[Refusal](), set(ending)
        for machine, first, stop in np.array([own, firsts, stops]).T[~are_usual].tolist():
            doubts = _Doubts(found, self._latest[machine], self._steps[machine], self._step, self._half_hour)
            for row, tick in zip(numbers[first:stop].tolist(), ticks[first:stop].tolist(), strict=True):
                doubts.take(row, tick)
            if machine in last_rows and doubts.rows:
                doubts.settle(int(rows.lines.max()), doubts.is_ahead or doubts.n_moments > 2)
            self._latest[machine], self._steps[machine] = doubts.latest, doubts.step
            doubted += doubts.rows
            refusals += doubts.refusals
        self._doubted = rows.some(np.sort(doubted)) if doubted else None
        found.causes[doubted] = -1
        kept = np.flatnonzero(found.causes >= 0)
        return found.some(kept[np.argsort(found.causes[kept], kind="stable")]), refusals


@dataclass
class _Doubts:
    """Goes through one machine's rows, and writes what it decides of each into `found`."""

    found: Believed
    latest: float
    step: float
    given_step: float
    half_hour: float
    rows: list[int] = field(default_factory=list)  # those in doubt
    is_ahead: bool = False
    moment: float = 0.0
    n_moments: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    def take(self, row: int, tick: float) -> None:
        if self.rows:
            # The rows of one moment, as in a tall table, do not bear each other out.
            within = self.step / 2 if self.step > 0 else 0
            runs_on = tick >= self.moment - within and (self.is_ahead or tick < self.latest)
            if runs_on and tick > self.moment + within:
                self.moment, self.n_moments = tick, self.n_moments + 1
            enough = self.n_moments >= (2 if self.is_ahead else _MOMENTS_TO_GO_BACK)
            if runs_on and not enough and len(self.rows) < _MOST_DOUBTED:
                self.rows.append(row)
                return
            # With long steps, a clock that daylight saving set back has caught up before there are enough.
            has_caught_up = 0 < tick - self.moment < 3 * within and self.n_moments > 1
            is_autumn = has_caught_up and self.found.rows.ticks[self.rows[0]] <= self.latest - self.half_hour
            self.settle(int(self.found.rows.lines[row]), runs_on or is_autumn)
        gap = tick - self.latest
        # The grid finds the rows that are only a little late. A guessed step is no measure of that.
        back = _BEHIND * self.step if self.given_step > 0 else 0
        if gap > _AHEAD * self.step or gap < -back:
            self.rows, self.is_ahead, self.moment, self.n_moments = [row], gap > 0, tick, 1
        else:
            self._believe(row, tick)

    def settle(self, line: int, is_borne_out: bool) -> None:
        rows, self.rows, found = self.rows, [], self.found
        found.causes[rows] = line if is_borne_out else -1
        if not is_borne_out:
            why = "the time is far ahead of the rows before and after it" if self.is_ahead else LATE
            self.refusals += [(line, own, why) for own in found.rows.lines[rows].tolist()]
            return
        ticks = found.rows.ticks[rows].tolist()
        if not self.is_ahead or ticks[0] - self.latest > _MOST_STEPS * self.step:
            found.fresh[rows[0]], self.latest, self.step = True, math.nan, self.given_step
        for row, tick in zip(rows, ticks, strict=True):
            self._believe(row, tick)

    def _believe(self, row: int, tick: float) -> None:
        if not self.given_step > 0:
            if math.isnan(self.step) and tick > self.latest:
                self.step = float(f"{tick - self.latest:.6g}")
            self.found.steps[row] = self.step
        self.found.advancing[row] = is_later = not tick <= self.latest
        self.latest = tick if is_later else self.latest


def by_machine(machines: Ints) -> tuple[slice | Ints, Ints]:
    """What sorts rows by their machines in a stable way, and where each machine's rows then start."""
    moves = np.diff(machines, prepend=-1)
    if moves.min(initial=0) >= 0:
        return slice(None), np.flatnonzero(moves)
    order = np.argsort(machines.astype(np.min_scalar_type(machines.max())), kind="stable")  # a radix sort
    return order, np.flatnonzero(np.diff(machines[order], prepend=-1))
