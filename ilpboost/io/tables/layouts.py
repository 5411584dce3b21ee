"""A table as examples: wide, with an example a row, or long or tall, with series that run down the rows.

A row of a *long* table has all variables at one time. A row of a *tall* one has a single reading, with a
*tag* that names its variable. The columns of a *wide* table are either *positions* in one series, such as t0
and t1, or *attributes*, which are variables of one point. A *log* is a series that is cut into windows.

`Roles` says which column holds the id, the time, the label and so on, each as its index or None, and its
`values` are the columns that may be variables. A *flag* is an argument in `Options`. It is None if it was not
given, and `says_none` if the user said that no column has the role. `options.expected` describes the model
that the data is read for, and is false if there is none.
"""

from dataclasses import replace

import numpy as np

from ilpboost.data.columns import are_positions
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.markers import settle_markers
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.cell_table import Table, is_constant_in, owners_of
from ilpboost.io.tables.event_labels import EventList
from ilpboost.io.tables.long import read_long
from ilpboost.io.tables.roles import Roles, chosen_columns, find_roles, resolved
from ilpboost.io.tables.schema import names_expected, names_in_order
from ilpboost.io.tables.tall import pivoted, tall_roles
from ilpboost.io.tables.wide import read_wide

_FOR_LOGS = ("stride", "hold", "events", "healthy")  # the flags that mean nothing without windows


def read_table(table: Table, options: Options, events: EventList | None = None) -> Dataset:
    """The examples of a table in any layout. Their layout has the flags, and all that reading settled.

    A tall table is first pivoted into a long one. `events` labels the rows of logs. The flags are kept so
    that a model can record them, and read later data in the same way.
    """
    if not len(table) or not table.columns:
        raise DataError("there are no rows of data")
    table = table.spelled_as(options.expected.variables)
    options = resolved(table, options)
    flags = options.flags()
    if tall := tall_roles(table, options):
        table, options, record = pivoted(_with_early_rows_named(table, tall, options), tall, options)
        flags |= record
    roles = find_roles(table, options)
    if not roles.values:
        raise DataError("there is no column of values")
    runs_down = bool(tall) or _runs_down(table, roles, options)
    _check_flags(options, runs_down)
    if runs_down:
        dataset = read_long(_with_early_rows_named(table, roles, options), roles, options, events)
    else:
        dataset = read_wide(table, _without_quality(table, roles, options), options)
        settle_markers(dataset, options)
    # What was settled after a pivot is about the pivoted table, and would not fit the user's next file.
    return dataset.with_layout(flags=flags if tall else {**flags, **dataset.layout.flags})


def _check_flags(options: Options, runs_down: bool) -> None:
    """Refuse the flags that would have no effect, given whether series run down the rows and are logs."""
    given = [name for name in ("window", "step", *_FOR_LOGS) if getattr(options, name) is not None]
    for name in given:
        if name in _FOR_LOGS and not options.cuts_logs:
            raise DataError(f"`{name}=` needs `window=`")
        if not runs_down:
            raise DataError(f"each row is read as an example, so `{name}=` does not apply")
    if not runs_down and set(options.quality) - {"none"}:
        raise DataError("each row is read as an example, so `quality=` does not apply")


def _without_quality(table: Table, roles: Roles, options: Options) -> Roles:
    """The roles in a wide table, which has no columns that say whether readings are good.

    A column that is named like one, such as `status`, is a variable again, unless `ignore=` names it or
    `variables=` has chosen the variables.
    """
    named = {quality.column for quality in roles.quality} - set(chosen_columns(table, "ignore", options))
    if not named or options.variables:
        return replace(roles, quality=[])
    states = sorted({*roles.states, *(named & set(table.categories))})
    return replace(roles, values=sorted({*roles.values, *named}), states=states, quality=[])


def _with_early_rows_named(table: Table, roles: Roles, options: Options) -> Table:
    """The table with an id for the rows from before its id column began, as it may under a later header.

    Those rows become a series with the name of their file, or "log". If they hold no reading, they are
    dropped instead. A table whose id column was there from the start is returned as it is.
    """
    if roles.id not in table.appears_at:
        return table
    early = np.arange(table.appears_at[roles.id])
    sensors = [
        column
        for column in roles.values
        if table.name(column) in options.known_variables or not table.is_text(column, options)
    ]
    columns = sensors if roles.value is None else [roles.value]
    are_only_notes = not any(any(table.texts(column, len(early))) for column in columns)
    if are_only_notes and len(early) < len(table):  # such as that a logger has started
        return table.of_rows(np.arange(len(early), len(table)))
    ids = table.columns[roles.id].copy()
    ids[early] = options.file or "log"  # The rows before the id column came are named after the file.
    return replace(table, columns=[*table.columns[: roles.id], ids, *table.columns[roles.id + 1 :]])


def _runs_down(table: Table, roles: Roles, options: Options) -> bool:
    """Whether series run down the rows, so that the table is long and not wide.

    The flags and the model decide where they can, and else the time and id columns do. A table whose ids
    never repeat though it has a time column could be either, and is refused unless its other columns settle
    it.
    """
    if roles.tag is not None and roles.time is not None:
        raise DataError("`tag=` needs `value=` too, the column of values, where a row has a time")
    # Both are for wide tables. A tag with no time says that each row is one variable's whole series.
    if options.attributes is not None or roles.tag is not None:
        return False
    expected, suits_model = options.expected, _suits_model(table, roles, options)
    model_has_steps = bool(suits_model and (expected.step or expected.window))
    is_asked_for = bool(model_has_steps or options.window or options.step)
    ids_repeat = roles.id is not None and owners_of(table, roles.id).max() + 1 < len(table)
    if roles.time is None and roles.id is None:
        return is_asked_for or _is_a_series_a_file(table, roles, options)
    if roles.time is None:
        return is_asked_for or (ids_repeat and says_none(options.time))
    # `write_dataset` calls the time column of its long tables position.
    if model_has_steps or ids_repeat or table.name(roles.time) == "position":
        return True
    if roles.id is None or options.time is not None or len(table) == 1:
        # For a model of one unnamed series, a date beside many columns only dates each example.
        dates_examples = expected.is_unnamed_series and not expected.step and not suits_model
        return is_asked_for or not dates_examples
    # Here each row has its own id and a time. The table is wide if its values are plainly whole examples.
    if is_asked_for or not (suits_model or _are_positions(table, roles)):
        raise DataError(
            f"{table.title(roles.id)} differs in every row, though {table.title(roles.time)} suggests series "
            "that run down the rows; pass `id=False` if they do, or `time=False` if each row is an example"
        )
    return False


def _suits_model(table: Table, roles: Roles, options: Options) -> bool:
    """Whether the columns are a model's variables, by their names or by their number."""
    return names_expected(table, roles, options) or bool(names_in_order(len(roles.values), options))


def _are_positions(table: Table, roles: Roles) -> bool:
    """Whether there are several columns of values, with no names or with names such as t0, t1 and t2."""
    names = [table.name(column) for column in roles.values]
    return len(names) > 1 and (table.names is None or are_positions(names))


def _is_a_series_a_file(table: Table, roles: Roles, options: Options) -> bool:
    """For a table with neither ids nor times, whether each file is one example, as a recording is.

    Otherwise each row is an example. That is so for a model that reads one point of each variable, and where
    the label changes within a file. Several files are a series each, unless their columns are positions and
    nothing else speaks for series. A lone file needs `time=False`, and one variable or those of the model.
    """
    suits_model = _suits_model(table, roles, options)
    if suits_model and options.expected.one_point:
        return False
    if roles.label is not None and not is_constant_in(
        owners_of(table, id_column=None), table.coded(roles.label)
    ):
        return False
    if table.files is not None:
        return suits_model or says_none(options.time) or not _are_positions(table, roles)
    return says_none(options.time) and (suits_model or len(roles.values) == 1)
