"""The schema of a stream: settled by its first row, and widened when a later row brings a new column.

A *schema* says which column has which role, and how each variable is written. `sniff` settles one from a
table. The *roles* are the time, the id of a row's machine, the label, and the *qualities*, which say whether
readings are good. `roles.values` has the remaining columns, which may be variables. A role `is_open` if no
column has it and the user has not said that none has. A *tall* table has one reading in each row, under a
*tag* that names its variable. *Calendar* variables, such as time_of_day, follow from the stamps and have no
column.

`options.expected` describes the model, which `is_unnamed_series` if its one variable is x, for which a column
of any name will do. `resolved` applies what the model recorded of its training data to the options, where it
fits the table. `suggests` tells whether a name is a usual one for a role.
"""

from dataclasses import replace

from ilpboost.data.calendar import CALENDAR
from ilpboost.errors import DataError
from ilpboost.io.cells import SWITCHES, loose_number
from ilpboost.io.flaws import OpenQuestion
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.cell_table import SAMPLE, Table
from ilpboost.io.tables.column_names import is_index, quality_rank, suggests
from ilpboost.io.tables.roles import (
    NO_TIME_COLUMN,
    Roles,
    assign_by_name,
    assign_quality,
    column_of,
    find_roles,
    resolved,
)
from ilpboost.io.tables.schema import Schema, other_sensors, sniff, with_qualities
from ilpboost.io.tables.tall import tall_roles
from ilpboost.prose import counted
from ilpboost.spelling import atom


def first_schema(table: Table, options: Options) -> Schema:
    """The schema of a stream that starts with these rows. It has the model's variables, in their order.

    It raises if the rows do not give those variables, or if they seem to have a time column that was not
    found.
    """
    options, expected = resolved(table, options), options.expected
    roles = tall_roles(table, options) or find_roles(table, options)
    # The index that pandas writes does not name machines, unless the user says so.
    if roles.id is not None and options.id is None and is_index(table.name(roles.id)):
        roles.id = None
    schema = sniff(table, roles, options)
    names = tuple(variable.name for variable in schema.variables)
    if expected.is_unnamed_series and len(names) == 1:
        lone = replace(schema.variables[0], name="x", words=expected.states.get("x", ()))
        schema = replace(schema, variables=(lone,))
    elif names != expected.variables:
        sensors = ", ".join(atom(name) for name in expected.variables if name not in CALENDAR)
        raise DataError(
            f"the rows have {counted(len(names), 'cell')} of values, and the model needs one for each of "
            f"{sensors}, in that order or under those names in a header"
        )
    # A column that is no variable may hold the time, so ask before taking the rows to be one step apart.
    has_spare_column = len(roles.values) > sum(not variable.is_calendar for variable in schema.variables)
    if roles.time is None and expected.step and has_spare_column and not says_none(options.time):
        raise DataError(NO_TIME_COLUMN)
    return replace(schema, may_name_machines=_machine_columns(table, roles, options))


def may_be_data(table: Table, options: Options) -> bool:
    """Whether a stream's first object or frame names a variable or holds a value, beside its time and id.

    Otherwise it is a note, such as that a logger has started, and says nothing of the columns to come.
    """
    for column, name in enumerate(table.names or ()):
        if (
            name in options.expected.variables
            or name == options.or_recorded("value")
            or suggests(name, "value")
        ):
            return True
        is_key = suggests(name, "time", "id") or name in options.named_columns
        if not is_key and any(map(_is_reading, table.texts(column, SAMPLE))):
            return True
    # If the model's one variable holds words, any word under any name may be a reading.
    return options.expected.is_unnamed_series and bool(options.expected.states)


def _is_reading(text: str) -> bool:
    return text.lower() in SWITCHES or text[:1].isdigit() or loose_number(text[:100]) is not None


def may_have_role(name: str, names: list[str], options: Options) -> bool:
    """Whether a column that comes after the start, beside these `names`, can matter to the model."""
    flagged = (*options.named_columns, *options.or_recorded("quality"))
    if name.lower() in map(str.lower, flagged):
        return True
    return suggests(name, "id", "time", "machine") or quality_rank(name, names) is not None


def widened(schema: Schema, table: Table, options: Options) -> Schema:
    """The schema for a table that has further columns after the schema's own, which keep their roles.

    A new column may be the id, a quality, or a variable that had no column so far. If its role is in doubt,
    that is an error.
    """
    options, new_columns = resolved(table, options), list(range(schema.width, len(table.columns)))
    ignored = {column_of(table, choice, "ignore") for choice in options.ignore}
    # `late` gathers the roles of the new columns alone. The id is sought by its flag, and then by its name.
    late = Roles([column for column in new_columns if column not in ignored], id=schema.roles.id)
    if late.is_open("id", options):
        late.assign("id", column_of(table, options.id, "id"))
    if late.is_open("id", options):
        assign_by_name("id", table, late, options)
    if schema.roles.is_open("time", options):
        _ask_about_late_time(table, late, options)
    # A table's only column of values is never taken for a quality, but a lone new column may be one.
    assign_quality(table, late, options, only_variable_stays=False)
    qualities = [quality for quality in late.quality if quality.column in new_columns]
    roles = replace(
        schema.roles,
        id=late.id,
        values=schema.roles.values + late.values,
        quality=schema.roles.quality + qualities,
    )
    # The variables of a tall table are its tags, and never its columns.
    column_named = {} if roles.is_tall else {table.name(column): column for column in late.values}
    variables = [
        replace(variable, column=column_named.get(variable.name))
        if variable.column is None and not variable.is_calendar
        else variable
        for variable in schema.variables
    ]
    return replace(
        schema,
        roles=roles,
        variables=with_qualities(table, roles, variables),
        others=other_sensors(table, roles, variables) if schema.clock else (),
        may_name_machines=_machine_columns(table, roles, options),
        width=len(table.columns),
    )


def _ask_about_late_time(table: Table, late: Roles, options: Options) -> None:
    """Refuse a time column after rows that had none, since their places on its clock are not known."""
    assign_by_name("time", table, late, options)
    if late.time is not None:
        raise OpenQuestion(
            f"{table.title(late.time)} came after rows with no time; pass `time={table.flag(late.time)}` to "
            "skip such rows, or `time=False` to take all rows in order"
        )


def _machine_columns(table: Table, roles: Roles, options: Options) -> tuple[int, ...]:
    """In a stream with no id, the columns that are no variables and have a name such as machine or device."""
    if roles.id is not None or options.id is not None:
        return ()
    named = (column for column in roles.values if suggests(table.name(column), "machine"))
    return tuple(column for column in named if table.name(column) not in options.known_variables)
