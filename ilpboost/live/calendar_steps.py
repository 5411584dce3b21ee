"""The time of day and the day of the week at each step of a stream, with or without a row.

The *calendar* is the variables that follow from a step's time alone, and so have values even when no row
arrives. An *outage* is a run of a machine's steps that have no row. `Steps` has a column for each step: its
machine's number, its *position* (its index on that machine's grid), its values, and its *cause* (the input
line that closed it).
"""

from collections.abc import Iterator

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.calendar import LONGEST_OUTAGE, calendar_values
from ilpboost.live.open_steps import Steps, StreamGrid

_STEPS_AT_ONCE = 2**16  # This bounds the memory that outages take.


def with_calendar(steps: Steps, n_judged: Ints, rows: dict[str, int], grid: StreamGrid) -> Iterator[Steps]:
    """Yield the steps in pieces, with the calendar filled in, and with the steps of outages inserted.

    An inserted step has NaN for every sensor, and the cause of the given step that follows it. Of a very long
    outage, only the first `LONGEST_OUTAGE` steps are inserted.

    Args:
        n_judged: For each step, how many steps its machine had had before all of these.
        rows: The row of `steps.values` for each variable of the calendar that the stamps must supply.
        grid: Gives the local time of each position.
    """
    if not len(steps.machines):
        return

    is_first_of_machine = np.diff(steps.machines, prepend=-1) != 0
    outage_starts = np.where(is_first_of_machine, n_judged, np.roll(steps.positions, 1) + 1)
    # Each given step becomes a run: the steps of its outage, and then itself.
    lengths = np.minimum(steps.positions - outage_starts, LONGEST_OUTAGE) + 1
    stops = np.cumsum(lengths)
    for first in range(0, stops[-1], _STEPS_AT_ONCE):
        # The runs lie end to end. Each index into that sequence is traced back to its run.
        indices = np.arange(first, min(first + _STEPS_AT_ONCE, stops[-1]))
        runs = np.searchsorted(stops, indices, side="right")
        into_run = indices - (stops - lengths)[runs]
        is_given = into_run == lengths[runs] - 1
        machines = steps.machines[runs]
        positions = np.where(is_given, steps.positions[runs], outage_starts[runs] + into_run)
        values = np.where(is_given, steps.values[:, runs], np.nan)
        local_times = np.rint(grid.written_times(machines, positions)).astype("M8[us]")
        for name, row in rows.items():
            values[row] = calendar_values(name, local_times)
        yield Steps(machines, positions, values, steps.causes[runs])
