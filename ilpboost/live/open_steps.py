"""The time grid for rows that are still arriving. `data/grid.py` has the rule for where a row lies.

A machine's latest step is *open* while more rows may fall into it. It *closes* when a row of a later step
arrives, or when the caller waits no longer. Only closed steps are judged. A *moment* is one time stamp, which
several rows may share.

A *position* is the index of a step on a machine's grid, whose *origin* is the time of its first row. A *tick*
is the unit in which stamps are counted. A row is *foreign* if it holds only readings of sensors that the
model does not read. Rows arrive as `Believed`, which means that their stamps have been checked. It adds each
row's *cause*, the input line at which it was accepted, and as `steps` the length of its machine's step in
ticks.

A row's *slack* is half the usual gap between rows, and at most half a step. It is added to the row's time
before that is rounded down to a step, so that a row which comes slightly early lands in the step that it was
meant for. `own_positions` does that sum.
"""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, grown
from ilpboost.data.grid import own_positions
from ilpboost.live.order import LATE, Believed
from ilpboost.live.rows import Refusal, by_machine

_OFFSETS_KEPT = 8  # So many changes of a machine's offset from UTC are kept, for notes that look back.
_REPEATED = (
    "this step has such a reading already; `id=` names the column that tells machines apart, and `step=` "
    "averages repeats"
)


class Steps(NamedTuple):
    """Closed steps, sorted by machine and then by position.

    Attributes:
        values: Shape (n_variables, n_steps), with NaN for no reading.
        causes: The line that closed each step.
    """

    machines: Ints
    positions: Ints
    values: Floats
    causes: Ints


class Placed(NamedTuple):
    """What became of some rows: the steps that they closed, their positions, and those that do not count."""

    steps: Steps
    positions: Ints
    refusals: list[Refusal]


class LocalTime(NamedTuple):
    """The time of a step as a machine's stamps would write it, and their offset from UTC, both in ticks.

    `is_zoned` says whether the machine has had any offset but 0, so that an hour may come twice.
    """

    written: float
    offset: float
    is_zoned: bool


def _record_type(n_variables: int) -> np.dtype[np.void]:
    """What the grid keeps of one machine between two blocks of rows."""
    return np.dtype(
        [
            ("origin", float),  # the tick of its first row, or NaN before that
            ("step", float),  # in seconds, or in the unit of plain numbers, as the next two are
            ("since", float),  # from the origin to its latest row
            ("spacing", float),  # the gap between rows that gives a row its slack
            ("position", float),  # of its latest step
            ("offset", float),  # from UTC at its latest row, in ticks
            ("closed", bool),  # whether its latest step is closed
            ("sums", float, (n_variables,)),  # of the readings in that step
            ("counts", float, (n_variables,)),
            ("seen", bool, (n_variables,)),  # the variables that were read at its latest moment
        ]
    )


class _Block:
    """New rows that are sorted by machine, laid out so that all machines can be worked on at once.

    Before each machine's rows stands a *head*, which sums up the rows that its open step already has. Heads
    and rows together are the block's *entries*, and a machine's last entry is its *tail*.

    Args:
        firsts: Where each machine's rows start, without the heads.
        records: A copy of what the grid keeps of each of the `machines`.

    Attributes:
        heads, tails: For each machine, the indices of those entries.
        owners: For each entry, the index of its machine in `machines`.
        rows: For each entry that is no head, the index of its row.
    """

    def __init__(self, firsts: Ints, n_rows: int, machines: Ints, records: Array) -> None:
        self.firsts = firsts
        self.machines = machines
        self.records = records
        sizes = np.diff(firsts, append=n_rows) + 1
        self.heads = firsts + np.arange(len(firsts))
        self.tails = self.heads + sizes - 1
        self.owners = np.arange(len(firsts)).repeat(sizes)
        self.rows = np.arange(len(self.owners)) - self.owners - 1

    def entries(self, of_rows: Array, of_heads: Array | float) -> Array:
        """Join a value for each row and a value for each head into one for each entry, on the last axis."""
        joined = of_rows.take(self.rows, axis=-1)
        joined[..., self.heads] = of_heads
        return joined


class _Timing(NamedTuple):
    """Where a block's entries lie in time.

    Attributes:
        positions: The step of each entry. A row never lies before the one above it.
        gaps: How long it comes after its machine's latest row before it. This is negative if it is late.
        is_past: Whether it belongs to a step before the one in `positions`.
    """

    positions: Floats
    gaps: Floats
    is_past: Bools


class _Grouping(NamedTuple):
    """A block's entries, grouped into steps, which are numbered through the block from 0.

    Attributes:
        is_first: For each entry, whether it is the first of its step.
        steps: For each entry, the number of its step.
        starts: For each step, its first entry.
        was_closed: For each step, whether it had closed before this block.
    """

    is_first: Bools
    steps: Ints
    starts: Ints
    was_closed: Bools

    @classmethod
    def of(cls, block: _Block, positions: Floats) -> "_Grouping":
        is_first = np.diff(positions, prepend=0) != 0
        is_first[block.heads] = True
        steps = np.cumsum(is_first) - 1
        starts = np.flatnonzero(is_first)
        was_closed = np.zeros(len(starts), dtype=bool)
        was_closed[steps[block.heads]] = block.records["closed"]
        return cls(is_first, steps, starts, was_closed)


class StreamGrid:
    """The grid for rows that are still arriving. Of each machine it keeps only the latest step.

    Args:
        takes_last: For each variable, whether a step takes its last reading and not the mean.
        per_unit: The ticks in a second, or in one unit of stamps that are plain numbers.
        step: In that unit. Without one, a step has room for one reading of each variable, and then closes.
        averages: Whether readings of one variable at one moment are averaged, and not refused.
        is_counted: Whether the rows have no stamps, so that each is a whole step.

    Attributes:
        n_steps: How many steps rows have closed.
        n_averaged: How many of those had several readings of a variable.
    """

    def __init__(
        self, takes_last: Bools, per_unit: float, step: float | None, averages: bool, is_counted: bool
    ) -> None:
        self._takes_last = takes_last
        self._per_unit = per_unit
        self._step = step
        self._averages = averages
        self._is_counted = is_counted
        self._records = np.zeros(0, _record_type(len(takes_last)))
        # For each machine, this lists the positions at which its offset changed, with the new offsets.
        self._offsets: dict[int, list[tuple[float, float]]] = {}
        self.n_steps = 0
        self.n_averaged = 0

    def start(self, machine: int) -> None:
        """Begin a machine's grid, or begin it again. Its next row will lie at position 0."""
        self._records = grown(self._records, machine)
        self._records[machine] = 0
        self._records["origin"][machine] = np.nan
        self._records["offset"][machine] = np.nan
        self._records["spacing"][machine] = np.inf  # There is no gap between rows yet.
        # It has no open step until its first row.
        self._records["closed"][machine] = True
        self._offsets[machine] = []

    def has_begun(self, machines: Ints | int) -> Bools:
        return np.asarray(~np.isnan(self._records["origin"][machines]))

    def step(self, machine: int) -> float:
        """The length of a machine's step, in ticks."""
        return float(self._records["step"][machine]) * self._per_unit

    def latest_position(self, machine: int) -> int:
        return int(self._records["position"][machine])

    def latest_offset(self, machine: int) -> float:
        return float(self._records["offset"][machine])

    def local_time(self, machine: int, position: int) -> LocalTime:
        """The time of a step, with the offset of the machine's latest row by then."""
        changes = self._offsets[machine]
        # The first entry is the offset that the machine began with, so an entry's index counts the changes.
        n_changes = max(bisect_right(changes, (position, math.inf)) - 1, 0)
        _, offset = changes[n_changes]
        written = float(self._records["origin"][machine]) + offset + position * self.step(machine)
        return LocalTime(written, offset, is_zoned=offset != 0 or n_changes > 0)

    def written_times(self, machines: Ints, positions: Ints) -> Floats:
        """`LocalTime.written` for many steps at once, which are sorted by machine."""
        offsets = self._records["offset"][machines]
        for machine in np.unique(machines).tolist():
            changes = self._offsets[machine]
            # Only a machine whose offset has changed may need another than its latest.
            if len(changes) > 1:
                steps = slice(*np.searchsorted(machines, [machine, machine + 1]))
                changed_at, new_offsets = np.array(changes).T
                latest_changes = np.searchsorted(changed_at, positions[steps], side="right") - 1
                offsets[steps] = new_offsets[np.maximum(latest_changes, 0)]
        ticks_a_step = self._records["step"][machines] * self._per_unit
        return np.asarray(self._records["origin"][machines] + offsets + positions * ticks_a_step)

    def position_at(self, machine: int, tick: float) -> int:
        """The first position on a machine's grid that is not before a time."""
        n_steps = (tick - self._records["origin"][machine]) / self.step(machine)
        return math.ceil(round(max(n_steps, 0), 6))  # Rounding keeps a float's error from adding a step.

    def close(self, machines: Ints, cause: int) -> Steps:
        """Close the open steps of some machines, whose numbers rise, as if the line `cause` had done so."""
        machines = machines[~self._records["closed"][machines]]
        records = self._records[machines]
        self._records["closed"][machines] = True
        means = _means(records["sums"].T, records["counts"].T)
        return Steps(machines, records["position"].astype(np.int64), means, np.full(len(machines), cause))

    def place(self, believed: Believed) -> Placed:
        """Add rows to their machines' steps, and return the steps that close, with the rows' positions.

        A row is refused if its step has passed or is closed, or if it repeats a reading. Each machine's
        latest step is kept for the next call. A machine's very first row must not be foreign.
        """
        order, firsts = by_machine(believed.rows.machines)
        believed = believed.select(order)
        rows = believed.rows
        machines = rows.machines[firsts]
        block = _Block(firsts, len(rows.lines), machines, self._records[machines])
        timing = self._timing(block, believed)
        grouping = _Grouping.of(block, timing.positions)

        # A head holds the sum of its readings, and weighs as much as their count.
        values = block.entries(rows.values, block.records["sums"].T)
        # A foreign row adds no reading, so it is never refused as late.
        is_late = (timing.is_past | grouping.was_closed[grouping.steps]) & block.entries(~rows.foreign, False)
        present = ~np.isnan(values) & ~is_late
        present[:, block.heads] = block.records["seen"].T
        is_repeat = self._find_repeats(block, present, timing, grouping, is_late)
        present &= ~is_repeat
        weights = present.astype(np.float64)
        weights[:, block.heads] = block.records["counts"].T
        sums, counts = self._totals(values, weights, grouping.steps)

        # Find which steps close, and keep each machine's latest one in its record.
        causes = block.entries(believed.causes, 0)
        is_closed, closers = self._closings(block, grouping, causes, present, counts)
        latest = grouping.steps[block.tails]
        block.records["closed"] = (is_closed | grouping.was_closed)[latest]
        block.records["sums"] = sums[:, latest].T
        block.records["counts"] = counts[:, latest].T
        self._note_offsets(block, timing.positions, block.entries(rows.offsets, block.records["offset"]))
        self._records[machines] = block.records

        # Give out the steps that this block has closed, and the positions in the order that the rows came in.
        closing = np.flatnonzero(is_closed & ~grouping.was_closed)
        starts = grouping.starts[closing]
        counts = counts.take(closing, axis=1)
        self.n_steps += len(closing)
        self.n_averaged += int(np.count_nonzero(counts.max(axis=0) > 1))
        steps = Steps(
            machines[block.owners[starts]],
            timing.positions[starts].astype(np.int64),
            _means(sums.take(closing, axis=1), counts),
            closers[closing],
        )
        positions = np.empty(len(rows.lines), dtype=np.int64)
        positions[order] = np.delete(timing.positions, block.heads)
        refusals = [
            Refusal(
                int(causes[entry]), int(rows.lines[block.rows[entry]]), LATE if is_late[entry] else _REPEATED
            )
            for entry in np.flatnonzero(is_late | is_repeat)
        ]
        return Placed(steps, positions, refusals)

    def _timing(self, block: _Block, believed: Believed) -> _Timing:
        """Find the position of each entry, and note in the block's records where each machine has got to."""
        rows, records = believed.rows, block.records
        is_new = np.isnan(records["origin"])
        records["origin"][is_new] = rows.ticks[block.firsts[is_new]]
        records["closed"][is_new] = False
        # This is each entry's time since its machine's origin, in the unit of the step.
        since = (block.entries(rows.ticks, 0) - records["origin"][block.owners]) / self._per_unit
        since[block.heads] = records["since"]
        # Without a given step, each entry has its machine's. Any will do until a second row has shown it.
        step = self._step or np.nan_to_num(block.entries(believed.steps, np.nan) / self._per_unit, nan=1)

        # A foreign row shows that time passes, but has no bearing on where the model's own rows lie.
        foreign = np.flatnonzero(block.entries(rows.foreign, False))
        since_without_foreign = since.copy()
        since_without_foreign[foreign] = -np.inf
        latest = _running_max(since_without_foreign, block)
        gaps = since - np.roll(latest, 1)
        gaps[foreign] = 0
        gaps[block.heads] = records["spacing"]

        # A lone position is where an entry would lie if rows could go back. A foreign row gets no slack.
        lone_positions, spacing = own_positions(since, gaps, step, block.heads)
        # `_step` is the step that was given, and without one each machine has its own guess.
        lone_positions[foreign] = np.floor(since[foreign] / (self._step or np.asarray(step)[foreign]))
        lone_positions[block.heads] = records["position"]
        positions = _running_max(lone_positions, block)

        records["since"] = latest[block.tails]
        records["spacing"] = spacing[block.tails]
        records["position"] = positions[block.tails]
        records["step"] = self._step or np.asarray(step)[block.tails]
        return _Timing(positions, gaps, is_past=(gaps < 0) & (lone_positions < positions))

    def _find_repeats(
        self, block: _Block, present: Bools, timing: _Timing, grouping: _Grouping, is_late: Bools
    ) -> Bools:
        """The entries that are refused for reading a variable a second time at one moment.

        `present` has the shape (n_variables, n_entries). The variables that were read at each machine's last
        moment are noted in the block's records, since the next block may go on with that moment.

        No entry is refused if the grid averages repeats.
        """
        if self._step:
            # A row that is earlier than the one before it belongs to no moment, and so repeats nothing.
            starts_moment, is_in_no_moment = timing.gaps > 0, timing.gaps < 0
        else:  # A whole step then counts as one moment.
            starts_moment, is_in_no_moment = grouping.is_first, is_late
        # In the usual case each entry is a moment of its own, so that none is a repeat.
        if starts_moment.all():
            block.records["seen"] = present[:, block.tails].T
            return ~starts_moment
        present = present & ~is_in_no_moment
        moments = np.cumsum(starts_moment)
        # For each variable and entry, this is the number of the latest moment with a reading, or 0 if none.
        last_read = np.maximum.accumulate(present * moments, axis=1)
        block.records["seen"] = (last_read[:, block.tails] == moments[block.tails]).T
        is_read_again = present & (np.roll(last_read, 1, axis=1) == moments) & ~starts_moment
        return np.asarray(is_read_again.any(axis=0) & (not self._averages))

    def _totals(self, values: Floats, weights: Floats, steps: Ints) -> tuple[Array, Array]:
        """The sums and the counts of each step's readings, both of the shape (n_variables, n_steps).

        They are added from the left, as `on_steps` adds them, so that a stream and its file agree to the bit.

        Args:
            values: Shape (n_variables, n_entries). A head has the sum of its readings.
            weights: How many readings each value stands for, which is 0 for none. It is changed in place.
            steps: For each entry, the number of its step.
        """
        n_steps = steps[-1] + 1
        if n_steps == len(steps):  # Each step has one entry, so there is nothing to add up.
            return np.where(weights, values, 0), weights
        # Where a step takes its last reading, any reading with a later one in its step loses its weight.
        for variable in np.flatnonzero(self._takes_last):
            readings = np.flatnonzero(weights[variable])
            is_overtaken = np.diff(steps[readings]) == 0
            weights[variable, readings[:-1][is_overtaken]] = 0
        # With a bin for each variable and step, one call adds up all variables.
        bins = np.add.outer(np.arange(len(values)) * n_steps, steps).ravel()
        sums = np.bincount(bins, np.where(weights, values, 0).ravel())
        counts = np.bincount(bins, weights.ravel())
        return sums.reshape(-1, n_steps), counts.reshape(-1, n_steps)

    def _closings(
        self, block: _Block, grouping: _Grouping, causes: Ints, present: Bools, counts: Floats
    ) -> tuple[Bools, Ints]:
        """For each step of a block, whether its rows close it, and the line that does.

        That is the first row of the machine's next step. On a grid with no given step, it is the row that
        fills the step, if one does.

        A step is full once it has a reading of every variable, or at once if the rows have no stamps.
        `causes` has a line for each entry, `present` (n_variables, n_entries) says which readings count, and
        `counts` (n_variables, n_steps) how many each step has.
        """
        closers = causes.take(np.roll(grouping.starts, -1))
        is_closed = np.ones(len(grouping.starts), dtype=bool)
        is_closed[grouping.steps[block.tails]] = False
        if self._step:  # with a given step, being full does not close one
            return is_closed, closers
        is_full = counts.all(axis=0) | self._is_counted
        fills = present.any(axis=0) | self._is_counted
        last_fillers = np.maximum.reduceat(np.where(fills, causes, 0), grouping.starts)
        return is_closed | is_full, np.where(is_full, last_fillers, closers)

    def _note_offsets(self, block: _Block, positions: Floats, offsets: Floats) -> None:
        """Remember the positions at which a machine's offset from UTC changes, and forget old ones.

        `positions` and `offsets` have a value for each entry. A new machine's head has the offset NaN, so its
        first row counts as a change.
        """
        block.records["offset"] = offsets[block.tails]
        is_change = offsets != np.roll(offsets, 1)
        is_change[block.heads] = False
        entries = np.flatnonzero(is_change)
        machines = block.machines[block.owners[entries]].tolist()
        for machine in set(machines):
            del self._offsets[machine][:-_OFFSETS_KEPT]
        for machine, entry in zip(machines, entries.tolist(), strict=True):
            self._offsets[machine].append((positions.item(entry), offsets.item(entry)))


def _running_max(values: Floats, block: _Block) -> Floats:
    """The greatest value so far at each entry of a block, starting again at each machine's head."""
    if len(block.heads) == 1:
        return np.asarray(np.maximum.accumulate(values))
    # Rows mostly come in order, and then each value is already the greatest so far of its machine.
    falls = values[1:] < values[:-1]
    falls[block.tails[:-1]] = False
    if not falls.any():
        return values.copy()
    # Ranked by machine and then by value, each machine's entries rank above all that come before them.
    order = np.lexsort((values, block.owners))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return np.asarray(values[order[np.maximum.accumulate(ranks)]])


def _means(sums: Floats, counts: Floats) -> Floats:
    """A step with no reading of a variable gets NaN."""
    with np.errstate(invalid="ignore"):
        return sums / counts
