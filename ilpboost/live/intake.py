"""From the reader's `Readings` to `Rows`: a number for each machine, and a tick for each row.

A *tick* is the unit in which time stamps are counted, and a row's *offset* is how far its written stamp is
ahead of UTC. A row is *foreign* if it holds only readings of sensors that the model does not read. A *mark*
is an extra row of values, which says whether a variable's reading was bad. Only the variables in
`layout.marked` have one, since their readings stand until a bad one comes. The `Roster` numbers the machines,
and gives `NO_ROOM` to those beyond its limit.
"""

import numpy as np

from ilpboost.arrays import Floats, Ints, grown
from ilpboost.io.stream import Readings
from ilpboost.live.clocks import Timescale, kind_of
from ilpboost.live.followers import StepLayout
from ilpboost.live.roster import NO_ROOM, Roster
from ilpboost.live.rows import Refusal, Rows, by_machine


class Intake:
    """Turns each block of readings into rows, and enrols the machines that are new."""

    def __init__(self, roster: Roster, timescale: Timescale, layout: StepLayout) -> None:
        self._roster = roster
        self._timescale = timescale
        self._marked = [layout.model.variables.index(name) for name in layout.marked]
        self._n_rows = np.zeros(0, dtype=np.int64)  # This counts each machine's rows, if they have no stamps.

    def rows_of(self, readings: Readings) -> tuple[Rows, list[Refusal]]:
        """Return the rows that can be followed, and a refusal for each of the others.

        A row is refused if its machine is beyond the limit. All are if their stamps are of another kind than
        the stream's first, such as numbers after dates.
        """
        n_rows = len(readings.lines)
        if kind_of(readings.stamps) == self._timescale.kind:
            number_of_name = np.array([self._roster.number(name) for name in readings.names])
            machines = number_of_name.take(readings.machines)
            reason = f"there are over {len(self._roster):,} machines, which is the limit for this model"
        else:
            machines = np.full(n_rows, NO_ROOM)  # Every row with that number is refused below.
            reason = "the time is not of the kind that came before"
        if readings.stamps:
            ticks, offsets = self._timescale.ticks_and_offsets(readings.stamps)
        else:
            ticks, offsets = np.zeros((2, n_rows))
        rows = Rows(readings.lines, machines, ticks, offsets, self._with_marks(readings), readings.foreign)
        refusals = []
        if machines.min() == NO_ROOM:
            refused_lines = rows.lines[machines == NO_ROOM].tolist()
            refusals = [Refusal(cause=line, line=line, reason=reason) for line in refused_lines]
            rows = rows.select(machines != NO_ROOM)
        if not readings.stamps:  # Each row is then a step, even one with only other sensors' readings.
            rows = rows._replace(ticks=self._counted(rows.machines), foreign=np.zeros_like(rows.foreign))
        return rows, refusals

    def _with_marks(self, readings: Readings) -> Floats:
        """The values, and under them the marks: 0 for a reading, 1 for a bad one, and NaN for none."""
        if not self._marked:
            return readings.values
        marks = np.where(np.isnan(readings.values[self._marked]), np.nan, 0)
        if readings.marked is not None:
            marks[readings.marked[self._marked]] = 1
        return np.vstack([readings.values, marks])

    def _counted(self, machines: Ints) -> Floats:
        """The ticks of rows that have no stamps: each is one after its machine's last."""
        self._n_rows = grown(self._n_rows, len(self._roster))
        order, firsts = by_machine(machines)
        present = machines[order][firsts]
        sizes = np.diff(firsts, append=len(machines))
        ticks = np.empty(len(machines))
        # A row's tick is its place among its machine's rows here, plus that machine's earlier rows.
        ticks[order] = np.arange(len(machines)) + (self._n_rows[present] - firsts).repeat(sizes)
        self._n_rows[present] += sizes
        return ticks
