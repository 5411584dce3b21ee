"""The calendar for data that was read without it.

The reader supplies the time of day and the day of the week only if it is given a model that reads them. A
learner may choose them by itself, and its model must then still take the data that it was learned from.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ilpboost.data.batch import Batch
from ilpboost.data.calendar import CALENDAR, calendar_values
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log
from ilpboost.data.windows import HeldLogs, Windows


def _lacking(layout: Layout, wanted: Collection[str]) -> list[str]:
    """Return the wanted calendar variables that data with named variables does not have."""
    if layout.variables is None:
        return []
    return [name for name in CALENDAR if name in wanted and name not in layout.variables]


def logs_with_calendar(source: HeldLogs, wanted: Collection[str]) -> HeldLogs:
    """Return the logs with a row for each wanted calendar variable, if their stamps are clock times."""
    names = _lacking(source.layout, wanted)
    if not names or any(log.times.dtype.kind != "M" for log in source.logs):
        return source

    def extended(log: Log) -> Log:
        values = np.vstack([log.values, *(calendar_values(name, log.times) for name in names)])
        marked = None if log.marked is None else np.pad(log.marked, [(0, len(names)), (0, 0)])
        return replace(log, values=values, marked=marked)

    layout = replace(source.layout, variables=(*(source.layout.variables or ()), *names))
    return HeldLogs(tuple(map(extended, source.logs)), layout)


def with_calendar(batch: Batch, wanted: Collection[str]) -> Batch:
    """Return the examples with each wanted calendar variable, if they know their clock times."""
    layout, names = batch.layout, _lacking(batch.layout, wanted)
    if not names or layout.starts is None or layout.starts.dtype.kind != "M" or layout.step is None:
        return batch
    layout = replace(layout, variables=(*batch.variables, *names))
    if isinstance(batch.examples, Windows) and not batch.matches:
        windows = replace(batch.examples, source=logs_with_calendar(batch.examples.source, names))
        return Batch.of_windows(windows, layout)
    times = np.column_stack([layout.times(position) for position in range(batch.n_points)])
    rows = np.stack([calendar_values(name, times) for name in names], axis=1)
    values = np.concatenate([batch.dense(), rows], axis=1)
    return Batch(values, values.shape[1], batch.n_points, layout, ids=batch.ids)
