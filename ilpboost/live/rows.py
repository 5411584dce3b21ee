"""The rows of a stream as arrays, which is the form in which they pass from one stage to the next.

A *tick* is the unit of a stream's stamps, such as a microsecond. A machine is known by its number, from 0.
"""

from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints

NEVER = 2**62  # This is later than any line of a stream, and than any position on a grid.


class Rows(NamedTuple):
    """Rows of any machines. The last axis of each array runs over the rows.

    Attributes:
        lines: The number of each row in the whole stream.
        machines: The number of its machine.
        ticks: Its time, on a clock that daylight saving does not move.
        offsets: By how many ticks its stamp, as it is written, is ahead of `ticks`.
        values: Shape (n_variables, n_rows), with NaN for no reading.
        foreign: Whether it holds only readings of sensors that the model does not read.
    """

    lines: Ints
    machines: Ints
    ticks: Floats
    offsets: Floats
    values: Floats
    foreign: Bools

    def select(self, rows: slice | Ints | Bools) -> "Rows":
        return Rows._make(column[..., rows] for column in self)

    def followed_by(self, later: "Rows") -> "Rows":
        return Rows._make(np.concatenate(pair, axis=-1) for pair in zip(self, later, strict=True))


class Refusal(NamedTuple):
    """A row that cannot be used.

    Attributes:
        cause: The line that showed the row to be wrong, which may be a later one than its own.
        line: The row's own line.
        reason: What is wrong with it.
    """

    cause: int
    line: int
    reason: str


def by_machine(machines: Ints) -> tuple[slice | Ints, Ints]:
    """The index that sorts rows by machine in a stable way, and where each machine's rows then start."""
    moves = np.diff(machines, prepend=-1)
    if moves.min(initial=0) >= 0:
        return slice(None), np.flatnonzero(moves)
    # With integers of up to 16 bits numpy uses a radix sort, which is several times quicker.
    order = np.argsort(machines.astype(np.min_scalar_type(machines.max())), kind="stable")
    return order, np.flatnonzero(np.diff(machines[order], prepend=-1))


def first_rows(machines: Ints, wanted: Bools, among: set[int]) -> dict[int, int]:
    """For each machine in `among` that has a wanted row, the index of its first such row."""
    if not among:
        return {}
    rows = np.flatnonzero(wanted)
    present, firsts = np.unique(machines[rows], return_index=True)
    pairs = zip(present.tolist(), rows[firsts].tolist(), strict=True)
    return {machine: row for machine, row in pairs if machine in among}
