"""The time grid for rows that are still arriving. `data/grid.py` has the rule."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, grown
from ilpboost.data.grid import own_positions
from ilpboost.live.order import LATE, Believed, Refusal, Rows, by_machine

_OFFSETS_KEPT = 8  # changes of a machine's clock, for notes that look back
_REPEATED = (
    "this step has such a reading already; `id=` names the column that tells machines apart, and `step=` "
    "averages repeats"
)


class Steps(NamedTuple):
    """Steps that no row can change any more, sorted by machine and position.

    values: shape (n_variables, n_steps). causes: the line that closed each.
    """

    machines: Ints
    positions: Ints
    values: Floats
    causes: Ints


class _Block:
    """Rows that are sorted by machine. Each machine's follow a *head*, which stands for its open step.

    Args:
        firsts: Where each machine's rows start, without the heads.
        own: What the grid keeps of each of the `machines`.
    """

    def __init__(self, firsts: Ints, n_rows: int, machines: Ints, own: Array) -> None:
        self.firsts, self.machines, self.own = firsts, machines, own
        self.heads, sizes = firsts + np.arange(len(firsts)), np.diff(firsts, append=n_rows) + 1
        self.tails, self.owners = self.heads + sizes - 1, np.arange(len(firsts)).repeat(sizes)
        self._sources = np.arange(len(self.owners)) - self.owners - 1

    def headed(self, each: Array, heads: Array | float) -> Array:
        """Something of each row, and of each head."""
        every = each.take(self._sources, axis=-1)
        every[..., self.heads] = heads
        return every


class StreamGrid:
    """The grid for rows that are still arriving. Of each machine it keeps the one step that is open.

    Args:
        are_states: For each variable, whether a step takes its last value and not the mean.
        per_unit: The ticks in a second, or in one unit of numeric stamps.
        step: In that unit. Without one, a step has room for one reading of each variable, and then closes.
        averages: Whether readings of one variable at the very same time are averaged, and not refused.
        is_counted: Whether the rows have no stamps, so that each is a whole step.

    Attributes:
        n_steps, n_averaged: How many steps were closed, and how many of those had several readings.
    """

    def __init__(
        self, are_states: Bools, per_unit: float, step: float | None, averages: bool, is_counted: bool
    ) -> None:
        self._are_states, self._per_unit, self._step = are_states, per_unit, step
        self._averages, self._is_counted = averages, is_counted
        per_variable = [("sums", float), ("counts", float), ("seen", bool)]
        fields = [(name, float) for name in ("origin", "step", "since", "spacing", "position", "offset")]
        self._open = np.zeros(
            0, [*fields, ("closed", bool), *((*each, are_states.shape) for each in per_variable)]
        )
        self._offsets: dict[int, list[tuple[float, float]]] = {}  # from which position each holds
        self.n_steps = self.n_averaged = 0

    def start(self, machine: int) -> None:
        self._open = grown(self._open, machine)
        self._open[machine] = 0
        self._open["origin"][machine] = self._open["offset"][machine] = np.nan
        self._open["spacing"][machine], self._open["closed"][machine] = np.inf, True
        self._offsets[machine] = []

    def has_begun(self, machines: Ints | int) -> Bools:
        return np.asarray(~np.isnan(self._open["origin"][machines]))

    def step(self, machine: int) -> float:
        """In ticks."""
        return float(self._open["step"][machine]) * self._per_unit

    def written(self, machine: int, position: int) -> float:
        """The time of a step in ticks, on the clock of the latest row by then."""
        offsets, origin = self._offsets[machine], float(self._open["origin"][machine])
        _, offset = offsets[max(bisect_right(offsets, (position, math.inf)) - 1, 0)]
        return origin + offset + position * self.step(machine)

    def position_at(self, machine: int, tick: float) -> int:
        """The first position that is not before a time."""
        steps = (tick - self._open["origin"][machine]) / self.step(machine)
        return math.ceil(round(max(steps, 0), 6))

    def close(self, machines: Ints) -> Steps:
        """The open steps of some rising machines, for which no more rows are waited for."""
        machines = machines[~self._open["closed"][machines]]
        own = self._open[machines]
        self._open["closed"][machines] = True
        means = _means(own["sums"].T, own["counts"].T)
        return Steps(machines, own["position"].astype(np.int64), means, np.zeros_like(machines))

    def place(self, found: Believed) -> tuple[Steps, Ints, list[Refusal]]:
        """The steps that some rows close, the position of each row, and the rows that do not count.

        A machine's first row must not be foreign.
        """
        order, firsts = by_machine(found.rows.machines)
        rows, causes, ticks_a_step, *_ = found.some(order)
        block = _Block(firsts, len(causes), rows.machines[firsts], self._open[rows.machines[firsts]])
        own, heads, tails, causes = block.own, block.heads, block.tails, block.headed(causes, 0)
        positions, gaps, is_past = self._positions(block, rows, ticks_a_step)
        is_first = np.diff(positions, prepend=0) != 0
        is_first[heads] = True
        steps, starts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
        was_closed = np.zeros(len(starts), dtype=bool)
        was_closed[steps[heads]] = own["closed"]
        late = (is_past | was_closed[steps]) & block.headed(~rows.foreign, False)

        values = block.headed(rows.values, own["sums"].T)
        present = ~np.isnan(values) & ~late
        present[:, heads] = own["seen"].T
        is_moment, apart = (gaps > 0, gaps < 0) if self._step else (is_first, late)
        repeated, own["seen"] = _repeats(present, is_moment, apart, tails)
        repeated &= not self._averages
        present &= ~repeated
        weights = present.astype(np.float64)
        weights[:, heads] = own["counts"].T
        sums, counts = self._totals(values, weights, steps)

        closers, is_closed = causes.take(np.roll(starts, -1)), np.ones(len(starts), dtype=bool)
        is_closed[steps[tails]] = False
        if not self._step:
            is_full = counts.all(axis=0) | self._is_counted
            fillers = np.maximum.reduceat(causes * (present.any(axis=0) | self._is_counted), starts)
            closers, is_closed = np.where(is_full, fillers, closers), is_closed | is_full
        own["closed"] = (is_closed | was_closed)[steps[tails]]
        own["sums"], own["counts"] = sums[:, steps[tails]].T, counts[:, steps[tails]].T
        self._note_offsets(block, positions, block.headed(rows.offsets, own["offset"]))
        self._open[block.machines] = own

        done = np.flatnonzero(is_closed & ~was_closed)
        sums, counts, starts = sums.take(done, axis=1), counts.take(done, axis=1), starts[done]
        self.n_steps += len(done)
        self.n_averaged += int(np.count_nonzero(counts.max(axis=0) > 1))
        machines, placed = block.machines[block.owners[starts]], np.empty(len(rows.lines), dtype=np.int64)
        placed[order] = np.delete(positions, heads)
        refusals = [
            (int(causes[row]), int(rows.lines[row - block.owners[row] - 1]), LATE if late[row] else _REPEATED)
            for row in np.flatnonzero(late | repeated)
        ]
        closed = Steps(machines, positions[starts].astype(np.int64), _means(sums, counts), closers[done])
        return closed, placed, refusals

    def _positions(self, block: _Block, rows: Rows, ticks_a_step: Floats) -> tuple[Floats, Floats, Bools]:
        """Those of the rows, how long each comes after the latest before it, and whose steps have passed."""
        own, heads, tails = block.own, block.heads, block.tails
        is_new = np.isnan(own["origin"])
        own["origin"][is_new], own["closed"][is_new] = rows.ticks[block.firsts[is_new]], False
        since = (block.headed(rows.ticks, 0) - own["origin"][block.owners]) / self._per_unit
        since[heads] = own["since"]
        step = self._step or np.nan_to_num(block.headed(ticks_a_step, np.nan) / self._per_unit, nan=1)
        # Another sensor's rows show that time passes, and no more.
        foreign = np.flatnonzero(block.headed(rows.foreign, False))
        counting = since.copy()
        counting[foreign] = -np.inf
        latest = _running_max(counting, block.owners)
        gaps = since - np.roll(latest, 1)
        gaps[foreign], gaps[heads] = 0, own["spacing"]
        by_itself, spacing = own_positions(since, gaps, step, heads)
        by_itself[foreign] = np.floor(since[foreign] / (self._step or np.asarray(step)[foreign]))
        by_itself[heads] = own["position"]
        positions = _running_max(by_itself, block.owners)
        own["since"], own["spacing"], own["position"] = latest[tails], spacing[tails], positions[tails]
        own["step"] = self._step or np.asarray(step)[tails]
        return positions, gaps, (gaps < 0) & (by_itself < positions)

    def _totals(self, values: Floats, weights: Floats, steps: Ints) -> tuple[Array, Array]:
        """The sums and the counts of each step's readings. They are added from the left, as in `on_steps`."""
        if (n_steps := steps[-1] + 1) == len(steps):
            return np.where(weights, values, 0), weights
        for row in np.flatnonzero(self._are_states):
            read = np.flatnonzero(weights[row])
            weights[row, read[:-1][np.diff(steps[read]) == 0]] = 0
        cells = np.add.outer(np.arange(len(values)) * n_steps, steps).ravel()
        sums, counts = (np.bincount(cells, each.ravel()) for each in (np.where(weights, values, 0), weights))
        return sums.reshape(-1, n_steps), counts.reshape(-1, n_steps)

    def _note_offsets(self, block: _Block, positions: Floats, offsets: Floats) -> None:
        changes, block.own["offset"] = offsets != np.roll(offsets, 1), offsets[block.tails]
        changes[block.heads] = False
        rows = np.flatnonzero(changes)
        machines = block.machines[block.owners[rows]].tolist()
        for machine in set(machines):
            del self._offsets[machine][:-_OFFSETS_KEPT]
        for machine, row in zip(machines, rows.tolist(), strict=True):
            self._offsets[machine].append((positions.item(row), offsets.item(row)))


def _running_max(values: Floats, owners: Ints) -> Floats:
    """It starts again for each of the rising owners, since complex numbers go by their real part first."""
    if owners[-1] == 0:
        return np.asarray(np.maximum.accumulate(values))
    pairs = np.empty(len(values), dtype=complex)
    pairs.real, pairs.imag = owners, values
    return np.asarray(np.maximum.accumulate(pairs).imag)


def _repeats(present: Bools, is_moment: Bools, apart: Bools, tails: Ints) -> tuple[Bools, Bools]:
    """The rows that read a variable again in one moment, and for each tail the variables of its moment.

    apart: the rows that belong to no moment.
    """
    if is_moment.all():
        return ~is_moment, present[:, tails].T
    present, moments = present & ~apart, np.cumsum(is_moment)
    read_in = np.maximum.accumulate(present * moments, axis=1)
    again = present & (np.roll(read_in, 1, axis=1) == moments) & ~is_moment
    return np.asarray(again.any(axis=0)), (read_in[:, tails] == moments[tails]).T


def _means(sums: Floats, counts: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return sums / counts
