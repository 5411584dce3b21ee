"""Tables with a time a row and a variable a column: whole examples, or logs to cut into windows.

A *log* is one machine's series, and a *window* is an example that is cut from it every *stride* steps. The
*hold* is the number of steps for which a reading fills the gap after it. A *marked* gap is a reading that was
said to be bad, and not just a blank. `owners` has the number of each row's series. A `Grid` puts the rows on
evenly spaced *steps*: its `rows` are the table's rows in the order of series and time, and its `positions`
are their steps.

`Roles` says which column holds the id, the time, the label and so on, and its `values` are the columns that
may be variables. `options.expected` describes the model that the data is read for, and is false if there is
none, as in training. `options.skip` refuses a flaw, or only notes it if bad rows are skipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.calendar import calendar_values
from ilpboost.data.dataset import Dataset, cut_windows
from ilpboost.data.grid import month_numbers, on_steps
from ilpboost.data.layout import Layout
from ilpboost.data.logs import NORMAL, Log, default_holds
from ilpboost.errors import DataError
from ilpboost.io.flaws import Flaw, in_order
from ilpboost.io.markers import ask_about_markers
from ilpboost.io.options import Options, check_shape, says_none
from ilpboost.io.stamps import Stamps
from ilpboost.io.tables.cell_table import Table, owners_of
from ilpboost.io.tables.event_labels import EventList, event_labels
from ilpboost.io.tables.placing import Grid, table_grid
from ilpboost.io.tables.roles import Roles
from ilpboost.io.tables.rows import ReadRows, RowReader
from ilpboost.io.tables.schema import Schema, Variable, sniff, variable_sources, variables_layout
from ilpboost.io.tables.series import (
    first_rows,
    labelled_rows,
    labels_at,
    leave_out_counters,
    series_groups,
    series_labels,
    series_names,
    without_unlabelled,
)
from ilpboost.time_base import TimeBase

_A_MIDNIGHT = np.datetime64(0, "us")


class _Identity(NamedTuple):
    """What tells one log from the others. Each part is None if the table has none.

    The `name` is unique, as monday/p1 is. The `machine` is the bare id, p1, which logs in several files may
    share. The logs of one `group` are never split between training and test.
    """

    name: str | None
    group: object
    machine: str | None


class _RowLabels(NamedTuple):
    """A label for each row of a table, of which only those of the `labelled` rows count."""

    labels: Array
    labelled: Bools


@dataclass(frozen=True)
class _Readings:
    """The variables of a table, with their readings in the order of its rows.

    Args:
        values: For each variable, a value for each row, with NaN for no reading.
        marked: Likewise, the gaps that were marked as bad.
        angles: The names of the variables that are in degrees.
    """

    variables: list[Variable]
    values: list[Floats]
    marked: list[Bools]
    angles: tuple[str, ...]

    def examples(self, grid: Grid) -> Floats:
        """Shape (n_series, n_variables, n_points): the readings on a grid, and the calendar at each step."""
        # A step takes the mean of its rows, but words have no mean, and that of 358° and 2° would be 180°.
        takes_last = [bool(variable.words) or variable.name in self.angles for variable in self.variables]
        X = grid.examples(self.values, takes_last)
        for index, variable in enumerate(self.variables):
            # The time of day and the day of the week are worked out from the stamps, if they are used.
            if variable.is_calendar and variable.needed:
                for example, series in zip(X, grid.series(), strict=True):
                    times = _local_times(grid.part(series).times())
                    example[index, : len(times)] = calendar_values(variable.name, times)
        return X

    def last_marks(self) -> list[Floats]:
        """By variable and row, 1 for a mark, 0 for a reading and else NaN. Empty if nothing is marked.

        The last of these that is not NaN in a step tells whether the step ends on a bad reading.
        """
        if not any(marked.any() for marked in self.marked):
            return []
        return [
            np.where(marked, 1, values * 0) for values, marked in zip(self.values, self.marked, strict=True)
        ]


def _local_times(times: Array) -> Array:
    """Times as datetime64. Those that are seconds since a midnight get a date, and any will do."""
    return times if times.dtype.kind == "M" else _A_MIDNIGHT + np.rint(times * 1e6).astype("m8[us]")


def read_long(table: Table, roles: Roles, options: Options, events: EventList | None = None) -> Dataset:
    """The series of a long table as examples, or with a window as the windows of logs.

    It settles how the cells are written, reads the rows, puts them on a grid, and leaves out the columns that
    only count rows. Numbers such as -9999 that may stand for no reading are then asked about. If `events` are
    given, they label the rows of logs.
    """
    _check_named(table, roles, options)
    # Too many variables are refused before any is read. A model reads only its own, so any number may be
    # there.
    check_shape(1, 1 if options.expected else len(roles.values), 1)
    if not options.cuts_logs:
        table = without_unlabelled(table, roles, owners_of(table, roles.id), options)
    schema = sniff(table, roles, options)
    reader = RowReader(schema, options)
    rows = reader.read_whole(table)
    record = reader.record(table)
    months = _months(rows, schema, options)
    table, placed_rows, grid = table_grid(table, schema, replace(rows, stamps=months or rows.stamps), options)
    owners = owners_of(table, roles.id)
    ticks = None if roles.time is None else grid.stamps.ticks
    left_out = leave_out_counters(table, roles, options, grid.rows, owners, ticks)
    readings = _readings(table, schema, rows, placed_rows, options)
    layout = replace(
        variables_layout(table, roles, readings.variables, options), left_out=left_out, flags=record
    )
    options.skip(in_order(rows.gaps))
    for variable, values in zip(readings.variables, readings.values, strict=True):
        ask_about_markers(values, table.place(variable.column), options)
    if roles.time is None:
        _ask_about_rising_columns(table, readings, options)
    # Months differ in length, and a column called position only numbers the points, as `write_dataset` does.
    # Neither gives a step in time.
    elif not months and table.name(roles.time) != "position":
        layout = replace(layout, step=grid.step, starts=grid.starts(), time_unit=schema.time_unit)
    if options.cuts_logs:
        layout = replace(
            # Holds go by name, so even unnamed variables need one. Each window gets its own start later.
            layout,
            variables=tuple(variable.name for variable in readings.variables),
            starts=None,
        )
        return _read_logs(table, roles, grid, readings, layout, options, events)
    labels, ids = series_labels(table, roles, owners, options), series_names(table, roles.id, owners)
    layout = replace(layout, groups=series_groups(table, roles, owners))
    return Dataset(readings.examples(grid), labels, ids=ids).with_layout(**vars(layout))


def _check_named(table: Table, roles: Roles, options: Options) -> None:
    """Refuse a variable of words in training data with no header, unless `states=` declares it.

    The words most likely name sensors, in a tall table that has one reading in each row.
    """
    if table.names is not None or options.expected:
        return
    for column in roles.values:
        if column not in roles.states and table.is_text(column, options):
            raise DataError(
                f"{table.title(column)} holds words, and no line names the columns; name them with "
                "`columns=`, and pass `tag=` and `value=` if each row holds one reading of a named variable"
            )


def _months(rows: ReadRows, schema: Schema, options: Options) -> Stamps | None:
    """Stamps that count months since 1970, if the rows go by calendar months, and else None.

    Months differ in length, so only their numbers are evenly spaced. It is None too for logs, and wherever a
    flag or the model gives a step.
    """
    has_step = options.cuts_logs or options.step or options.expected.step
    if has_step or rows.stamps is None or rows.stamps.written.dtype.kind != "M":
        return None
    if month_numbers(pd.DatetimeIndex(rows.stamps.written[rows.kept])) is None:
        return None
    if any(variable.is_calendar for variable in schema.variables):
        raise DataError("the rows go by months, so they give no time of day and no day of the week")
    months = rows.stamps.written.astype("M8[M]").astype(np.float64)
    return Stamps(months, months, in_seconds=False)


def _readings(table: Table, schema: Schema, rows: ReadRows, placed_rows: Ints, options: Options) -> _Readings:
    """The readings of the rows that have a place on the grid, for the variables that are left.

    `schema` and `rows` date from before the counters were taken out of `schema.roles`, so the variables are
    picked again here. `placed_rows` are indices into `rows`. In training, an angle that names no numeric
    variable is refused.
    """
    # Without a header, the names of the variables depend on which columns are left. So they go by column.
    index_of = {
        variable.name if variable.column is None else variable.column: index
        for index, variable in enumerate(schema.variables)
    }
    names = {
        index_of[name if column is None else column]: name
        for name, column in variable_sources(table, schema.roles, options)
    }
    variables = [replace(schema.variables[index], name=name) for index, name in names.items()]
    numeric = [variable.name for variable in variables if not variable.words]
    if strangers := [name for name in options.angles if name not in numeric and not options.expected]:
        raise DataError(f"`angles=` names {strangers[0]!r}, which is not a variable of numbers")
    kept = slice(None) if len(placed_rows) == len(rows.kept) else placed_rows  # a slice spares a copy
    values, marked = (
        [rows.values[index, kept] for index in names],
        [rows.marked[index, kept] for index in names],
    )
    return _Readings(variables, values, marked, options.angles)


def _ask_about_rising_columns(table: Table, readings: _Readings, options: Options) -> None:
    """In a table with no time column, refuse a variable that only rises, since it may be the time.

    Nothing is asked after `time=False`, for a model, or about a table's only variable.
    """
    if says_none(options.time) or options.expected or len(readings.variables) < 2:
        return
    for position, (variable, values) in enumerate(zip(readings.variables, readings.values, strict=True), 1):
        if np.all(np.diff(values) > 0):
            column = repr(variable.name) if table.names else position
            raise DataError(
                f"no column has the time; pass `time={column}`, or `time=False` for rows in order"
            )


def _read_logs(
    table: Table,
    roles: Roles,
    grid: Grid,
    readings: _Readings,
    layout: Layout,
    options: Options,
    events: EventList | None,
) -> Dataset:
    """Make a log of each series, and cut the logs into windows.

    The window and the holds come from the flags or else from the model. With neither, the holds are chosen
    from the gaps in the logs. The stride is by default the window. The labels come from the `events`, from
    the label column or from `healthy=True`. For a model, a last window ends at each log's newest row.
    """
    expected = options.expected
    # If nothing shows the grid's step, it is taken to be one second.
    time_base = TimeBase((grid.step or 1) if grid.stamps.in_seconds else None, layout.time_unit)
    window = time_base.steps(options.window, "window") if options.window else expected.window or 0
    stride = time_base.steps(options.stride, "stride") if options.stride else window
    lengths = np.array([grid.positions[series][-1] + 1 for series in grid.series()])
    if lengths.max() < window and not expected:
        raise DataError(f"`window=` takes {window:,} points, and the longest log has {lengths.max():,}")
    # A log that is shorter than a window is padded to one.
    check_shape(int(np.maximum(lengths, window).sum()), len(readings.variables), 1)
    labels: _RowLabels | None
    if events is None:
        labels = _labels_in_column(table, roles, grid, readings, window, stride, options)
    else:
        labels = _RowLabels(event_labels(events, table, roles, grid, options), np.full(len(table), True))
    if options.healthy:
        labels = _healthy_labels(len(table), labels, options)
    logs = list(_logs(table, roles, grid, readings, labels, options.file))
    variables = layout.variables or ()
    if options.hold:
        holds = dict.fromkeys(variables, time_base.steps(options.hold, "hold"))
    else:
        holds = dict(expected.holds if expected else default_holds(logs, variables, window))
    return cut_windows(logs, replace(layout, window=window, holds=holds), stride, newest=bool(expected))


def _healthy_labels(n_rows: int, labels: _RowLabels | None, options: Options) -> _RowLabels:
    """The normal class for every row, as `healthy=True` asks. Logs that have `labels` are refused."""
    expected = options.expected
    if labels is not None:
        raise DataError("`healthy=True` is for logs with no labels, and these have some")
    if expected and expected.normal is None:
        raise DataError("`healthy=True` needs a model that has a normal class")
    return _RowLabels(np.full(n_rows, expected.normal if expected else NORMAL), np.full(n_rows, True))


def _logs(
    table: Table, roles: Roles, grid: Grid, readings: _Readings, labels: _RowLabels | None, file: str | None
) -> Iterator[Log]:
    """Each series on its grid, before any hold. A step is marked if its last reading was.

    `file` is the name of the data's file, which stands for the machine of a log that has no id or name.
    """
    marks = readings.last_marks()
    for identity, series in zip(_identities(table, roles), grid.series(), strict=True):
        part = grid.part(series)
        [values] = readings.examples(part)  # A part has one series.
        marked = None
        if marks:
            [last_marks] = part.examples(marks, takes_last=[True] * len(marks))
            marked = last_marks == 1
        log = Log(
            identity.name,
            values,
            part.times(),
            group=identity.group,
            marked=marked,
            machine=identity.machine or identity.name or file,
        )
        yield log if labels is None else _with_labels(log, part, labels)


def _identities(table: Table, roles: Roles) -> list[_Identity]:
    """The name, the group and the machine of each log, in the order of their numbers as owners."""
    owners = owners_of(table, roles.id)
    names, groups = series_names(table, roles.id, owners), series_groups(table, roles, owners)
    ids = None
    if roles.id is not None:
        words, codes = table.coded(roles.id)
        ids = np.array([words[code] for code in codes[first_rows(owners)]])
    # A machine's logs may be split over files, or over runs, in each of which the clock starts again.
    is_split = table.files is not None or table.runs is not None
    if groups is None and is_split:  # the logs of one machine go together
        groups = ids
    return [
        _Identity(
            None if names is None else str(names[log]),
            None if groups is None else groups[log].item(),
            None if ids is None else str(ids[log]),
        )
        for log in range(owners.max() + 1)
    ]


def _with_labels(log: Log, grid: Grid, row_labels: _RowLabels) -> Log:
    """A log in which each step has the label of its last labelled row."""
    labelled_rows = np.where(row_labels.labelled[grid.rows], grid.rows, np.nan)
    steps, rows = on_steps(labelled_rows, grid.positions, takes_last=True)
    row_of_step = np.full(len(log), -1)
    row_of_step[steps] = rows
    return replace(log, labels=row_labels.labels[row_of_step], labelled=row_of_step >= 0)


def _labels_in_column(
    table: Table, roles: Roles, grid: Grid, readings: _Readings, window: int, stride: int, options: Options
) -> _RowLabels | None:
    """The labels in a table's own column, or None if it has none that can be used.

    A window takes the label of its last row, so that row's step must have one. Where it has none, the result
    is None if the labels are not needed, and else it is refused. If bad rows are skipped, all unlabelled
    steps of that log lose their `readings` instead, in place, which leaves gaps.
    """
    if roles.label is None:
        return None
    labelled = labelled_rows(table, roles.label, options)
    if not labelled.any():
        return None
    has_reading = np.any([~np.isnan(values) for values in readings.values], axis=0)
    for series in map(grid.part, grid.series()):
        unlabelled_ends = _unlabelled_ends(series, labelled | has_reading, labelled, window, stride)
        if not len(unlabelled_ends):
            continue
        if options.only_predicting:
            return None
        unlabelled = _rows_of_unlabelled_steps(series, labelled)
        unlabelled = unlabelled[has_reading[unlabelled]] if options.skips_bad_rows else unlabelled_ends[:1]
        cause = "the label is missing, and a window takes that of its last row"
        flaw = Flaw(cause, "if the label is written only when it changes, fill it down the column")
        options.skip(flaw.at(table.place(roles.label)(row)) for row in unlabelled.tolist())
        for values, marked in zip(readings.values, readings.marked, strict=True):
            values[unlabelled], marked[unlabelled] = np.nan, True  # marked, so that no hold bridges them
    labels = labels_at(table, roles, np.flatnonzero(labelled), options)
    # `labels` has an entry for each labelled row. The other rows get a filler, which does not count.
    return None if labels is None else _RowLabels(labels[np.cumsum(labelled) - 1], labelled)


def _rows_of_unlabelled_steps(grid: Grid, labelled: Bools) -> Ints:
    return np.asarray(grid.rows[~np.isin(grid.positions, grid.positions[labelled[grid.rows]])])


def _unlabelled_ends(grid: Grid, is_filled: Bools, labelled: Bools, window: int, stride: int) -> Ints:
    """Of one log's filled rows, those that are the last in a window and lie at a step with no label.

    A row `is_filled` if it has a reading or a label. Both masks go by the table's rows, as the result does.
    """
    positions, rows = grid.positions[is_filled[grid.rows]], grid.rows[is_filled[grid.rows]]
    window_ends = np.arange(window - 1, max(grid.positions[-1] + 1, window), stride)
    lasts = np.searchsorted(positions, window_ends, "right") - 1
    lasts = lasts[lasts >= 0]
    return np.asarray(rows[lasts[~np.isin(positions[lasts], positions[labelled[rows]])]])
