"""Tables with a time a row and a variable a column: whole examples, or logs to cut into windows."""

from dataclasses import replace

import numpy as np

from ilpboost.data.dataset import Dataset
from ilpboost.data.layout import Layout
from ilpboost.errors import DataError
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.counters import leave_out_counters
from ilpboost.io.tables.events import Events
from ilpboost.io.tables.grid import table_grid
from ilpboost.io.tables.logs import read_logs
from ilpboost.io.tables.roles import Roles, owners_of
from ilpboost.io.tables.series import series_groups, series_labels, series_names
from ilpboost.io.tables.table import Table
from ilpboost.io.tables.variables import Variables, read_variables


def read_long(table: Table, roles: Roles, options: Options, events: Events | None = None) -> Dataset:
    _check_named(table, roles, options)
    owners = owners_of(table, roles.id)
    names = series_names(table, roles.id, owners)
    grid = table_grid(table, roles, owners, options)
    ticks = None if roles.time is None else grid.stamps.ticks
    left_out = leave_out_counters(table, roles, options, grid.rows, owners, ticks)
    variables = read_variables(table, roles, options)
    layout = Layout(variables.names, states=variables.states, left_out=left_out)
    if roles.time is None:
        _ask_about_rising_columns(table, variables, options)
    elif table.name(roles.time) != "position":  # as `write_dataset` numbers points that have no step
        # With the unit of plain numbers, a model can speak of "cycles" and not of seconds.
        unit = None if grid.stamps.in_seconds else table.name(roles.time) or "step"
        layout = replace(layout, step=grid.step, starts=grid.starts(), time_unit=unit)
    if options.cuts_logs:
        return read_logs(table, roles, grid, variables, layout, options, events)
    X = grid.examples(list(variables.values.values()), variables.state_rows)
    dataset = Dataset(X, series_labels(table, roles, owners, options), ids=names)
    return dataset.with_layout(**vars(replace(layout, groups=series_groups(table, roles, owners))))


def _check_named(table: Table, roles: Roles, options: Options) -> None:
    for column in roles.values if table.names is None and options.model is None else ():
        if column not in roles.states and table.is_text(column, options):
            raise DataError(
                f"{table.title(column)} holds words, and no line names the columns; name them with "
                "`columns=`, and pass `tag=` and `value=` if each row holds one reading of a named variable"
            )


def _ask_about_rising_columns(table: Table, variables: Variables, options: Options) -> None:
    if says_none(options.time) or options.model or len(variables.values) < 2:
        return
    for at, (name, values) in enumerate(variables.values.items()):
        if np.all(np.diff(values) > 0):
            column = repr(name) if table.names else at + 1
            raise DataError(
                f"no column has the time; pass `time={column}`, or `time=False` for rows in order"
            )
