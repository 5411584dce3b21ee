"""Tables with a time a row and a variable a column: whole examples, or logs to cut into windows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.columns import are_monthly
from ilpboost.data.dataset import Dataset, cut_windows
from ilpboost.data.grid import on_steps
from ilpboost.data.layout import Layout
from ilpboost.data.logs import NORMAL, Log, default_holds
from ilpboost.errors import DataError
from ilpboost.io.cells import ask_about_markers
from ilpboost.io.options import Options, check_shape, says_none
from ilpboost.io.stamps import Stamps
from ilpboost.io.tables.cell_table import SAMPLE, Table
from ilpboost.io.tables.event_labels import EventList, event_labels
from ilpboost.io.tables.placing import Grid, table_grid
from ilpboost.io.tables.roles import Roles, owners_of
from ilpboost.io.tables.schema import (
    ReadRows,
    Variable,
    read_whole,
    sniff,
    variable_columns,
    variables_layout,
)
from ilpboost.io.tables.series import (
    first_rows,
    labelled_rows,
    labels_at,
    leave_out_counters,
    series_groups,
    series_labels,
    series_names,
)
from ilpboost.time_base import TimeBase


def read_long(table: Table, roles: Roles, options: Options, events: EventList | None = None) -> Dataset:
    _check_named(table, roles, options)
    check_shape(1, 1 if options.expected else len(roles.values), 1)
    schema = sniff(table, roles, options)
    rows = read_whole(table, schema, options)
    months = None if options.cuts_logs or options.step or options.expected.step else _in_months(rows)
    rows, by_months = months or rows, months is not None
    table, left, grid = table_grid(table, schema, rows, options)
    owners, ticks = owners_of(table, roles.id), None if roles.time is None else grid.stamps.ticks
    names = series_names(table, roles.id, owners)
    left_out = leave_out_counters(table, roles, options, grid.rows, owners, ticks)
    # Without a header, the names of the variables depend on which columns are left.
    found = {_source(each.name, each.column): at for at, each in enumerate(schema.variables)}
    chosen = {found[_source(name, column)]: name for name, column in variable_columns(table, roles, options)}
    variables = [replace(schema.variables[at], name=name) for at, name in chosen.items()]
    kept = slice(None) if len(left) == len(rows.kept) else left
    values, marks = [rows.values[at, kept] for at in chosen], [rows.marked[at, kept] for at in chosen]
    layout = replace(variables_layout(table, roles, variables, options), left_out=left_out)
    options.skip(rows.gaps[row] for row in sorted(rows.gaps))
    for each, points in zip(variables, values, strict=True):
        ask_about_markers(points, table.place(each.column), options)
    if roles.time is None:
        _ask_about_rising_columns(table, variables, values, options)
    elif table.name(roles.time) != "position" and not by_months:  # as `write_dataset` numbers points
        # With the unit of plain numbers, a model can speak of "cycles" and not of seconds.
        unit = None if grid.stamps.in_seconds else table.name(roles.time) or "step"
        layout = replace(layout, step=grid.step, starts=grid.starts(), time_unit=unit)
    states = {at for at, each in enumerate(variables) if each.words}
    if options.cuts_logs:
        layout = replace(layout, variables=tuple(each.name for each in variables), starts=None)
        return _read_logs(table, roles, grid, values, marks, states, layout, options, events)
    dataset = Dataset(grid.examples(values, states), series_labels(table, roles, owners, options), ids=names)
    return dataset.with_layout(**vars(replace(layout, groups=series_groups(table, roles, owners))))


def _in_months(rows: ReadRows) -> ReadRows | None:
    """With stamps that count months, if they go by calendar months, which differ in length."""
    if rows.stamps is None or rows.stamps.written.dtype.kind != "M":
        return None
    dates = rows.stamps.written[rows.kept]
    gaps = np.diff(np.unique(dates[:SAMPLE]))
    if not len(gaps) or gaps.min() < np.timedelta64(28, "D") or not are_monthly(pd.DatetimeIndex(dates)):
        return None
    months = rows.stamps.written.astype("M8[M]").astype(np.float64)
    return replace(rows, stamps=Stamps(months, months, False))


def _source(name: str, column: int | None) -> str | int:
    return name if column is None else column


def _check_named(table: Table, roles: Roles, options: Options) -> None:
    for column in roles.values if table.names is None and not options.expected else ():
        if column not in roles.states and table.is_text(column, options):
            raise DataError(
                f"{table.title(column)} holds words, and no line names the columns; name them with "
                "`columns=`, and pass `tag=` and `value=` if each row holds one reading of a named variable"
            )


def _ask_about_rising_columns(
    table: Table, variables: list[Variable], values: list[Floats], options: Options
) -> None:
    if says_none(options.time) or options.expected or len(variables) < 2:
        return
    for at, (variable, points) in enumerate(zip(variables, values, strict=True)):
        if np.all(np.diff(points) > 0):
            column = repr(variable.name) if table.names else at + 1
            raise DataError(
                f"no column has the time; pass `time={column}`, or `time=False` for rows in order"
            )


def _read_logs(
    table: Table,
    roles: Roles,
    grid: Grid,
    values: list[Floats],
    marks: list[Bools],
    states: set[int],
    layout: Layout,
    options: Options,
    events: EventList | None,
) -> Dataset:
    expected, time_base = options.expected, TimeBase((grid.step or 1) if grid.stamps.in_seconds else None)
    window = time_base.steps(options.window, "window") if options.window else expected.window or 0
    stride = time_base.steps(options.stride, "stride") if options.stride else window
    lengths = np.array([grid.positions[series][-1] + 1 for series in grid.series()])
    if lengths.max() < window and not expected:
        raise DataError(f"`window=` takes {window:,} points, and the longest log has {lengths.max():,}")
    check_shape(int(np.maximum(lengths, window).sum()), len(values), 1)
    labels: Array | None
    if events is None:
        labels, labelled = _row_labels(table, roles, grid, values, window, stride, options)
    else:
        labels, labelled = event_labels(events, table, roles, grid, options), np.full(len(table), True)
    if options.healthy:
        if labels is not None:
            raise DataError("`healthy=True` is for logs with no labels, and these have some")
        if expected and expected.normal is None:
            raise DataError("`healthy=True` needs a model that has a normal class")
        labels, labelled = (
            np.full(len(table), expected.normal if expected else NORMAL),
            np.full(len(table), True),
        )
    # As with a state, a step keeps the last of its marks, which are 1, and its readings, which are 0.
    lasts = (
        [np.where(own, 1, points * 0) for points, own in zip(values, marks, strict=True)]
        if np.any(marks)
        else []
    )
    logs = []
    for (name, group, machine), part in zip(
        _identities(table, roles), map(grid.part, grid.series()), strict=True
    ):
        marked = part.examples(lasts, range(len(lasts)))[0] == 1 if lasts else None
        log = Log(
            name,
            part.examples(values, states)[0],
            part.times(),
            group=group,
            marked=marked,
            machine=machine or name or options.file,
        )
        logs.append(log if labels is None else _labelled(log, part, labels, labelled))
    variables = layout.variables or ()
    if options.hold:
        holds = dict.fromkeys(variables, time_base.steps(options.hold, "hold"))
    else:
        holds = dict(expected.holds if expected else default_holds(logs, variables, window))
    return cut_windows(logs, replace(layout, window=window, holds=holds), stride, newest=bool(expected))


def _identities(table: Table, roles: Roles) -> list[tuple[str | None, object, str | None]]:
    """The name, the group and the id of each log."""
    owners = owners_of(table, roles.id)
    names, groups = series_names(table, roles.id, owners), series_groups(table, roles, owners)
    ids = (
        None
        if roles.id is None
        else np.array(np.array(table.texts(roles.id), dtype=object)[first_rows(owners)].tolist())
    )
    if groups is None and table.files is not None:  # one machine in several files
        groups = ids
    return [
        (
            None if names is None else str(names[log]),
            None if groups is None else groups[log].item(),
            None if ids is None else str(ids[log]),
        )
        for log in range(owners.max() + 1)
    ]


def _labelled(log: Log, grid: Grid, labels: Array, labelled: Bools) -> Log:
    # A step has the label of its last labelled row, as a state has its last word.
    steps, rows = on_steps(np.where(labelled[grid.rows], grid.rows, np.nan), grid.positions, is_state=True)
    row_at = np.full(len(log), -1)
    row_at[steps] = rows
    return replace(log, labels=labels[row_at], labelled=row_at >= 0)


def _row_labels(
    table: Table, roles: Roles, grid: Grid, values: list[Floats], window: int, stride: int, options: Options
) -> tuple[Array | None, Bools]:
    """A label for each row, and which rows have one."""
    labelled = (
        np.full(len(table), False) if roles.label is None else labelled_rows(table, roles.label, options)
    )
    if not labelled.any():
        return None, labelled
    counts = labelled | np.any([~np.isnan(points) for points in values], axis=0)
    for series in grid.series():
        for row in _unlabelled_ends(grid.part(series), counts, labelled, window, stride)[:1]:
            if options.only_predicting:
                return None, labelled
            raise DataError(
                f"{table.place(roles.label)(row)}: the label is missing, and a window takes that of its last "
                "row; if the label is written only when it changes, fill it down the column"
            )
    found = labels_at(table, roles, np.flatnonzero(labelled), options)
    return None if found is None else found[np.cumsum(labelled) - 1], labelled


def _unlabelled_ends(grid: Grid, counts: Bools, labelled: Bools, window: int, stride: int) -> Ints:
    """Of the rows that count, those that are the last in a window, at a step with no label."""
    positions, rows = grid.positions[counts[grid.rows]], grid.rows[counts[grid.rows]]
    ends = np.arange(window - 1, max(grid.positions[-1] + 1, window), stride)
    lasts = np.searchsorted(positions, ends, "right") - 1
    lasts = lasts[lasts >= 0]
    return np.asarray(rows[lasts[~np.isin(positions[lasts], positions[labelled[rows]])]])
