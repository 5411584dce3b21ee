"""The time of day and the day of the week at each step of a stream, with or without a row."""

from collections.abc import Iterator

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.calendar import LONGEST_OUTAGE, calendar_values
from ilpboost.live.open_steps import Steps, StreamGrid

_STEPS_AT_ONCE = 2**16  # This bounds the memory that outages take.


def with_calendar(steps: Steps, n_judged: Ints, rows: dict[str, int], grid: StreamGrid) -> Iterator[Steps]:
    """Yield the steps in pieces, with their calendar, and with the steps of any outage before each.

    Args:
        n_judged: For each step, how many steps its machine had had before all of these.
        rows: The row of `steps.values` for each variable of the calendar that the stamps must supply.
    """
    if not len(steps.machines):
        return
    is_first = np.diff(steps.machines, prepend=-1) != 0
    outage_starts = np.where(is_first, n_judged, np.roll(steps.positions, 1) + 1)
    # Each given step becomes a run: the steps of its outage, and then itself.
    lengths = np.minimum(steps.positions - outage_starts, LONGEST_OUTAGE) + 1
    stops = np.cumsum(lengths)
    for first in range(0, stops[-1], _STEPS_AT_ONCE):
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
