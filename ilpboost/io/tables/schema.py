"""The schema of series that run down a table's rows: all that is settled before any row is read.

`sniff` settles it from a whole table, or from the first row of a stream. `rows` then only applies it.

`Roles` says which column holds the id, the time, the label and so on. Its `values` are the columns that may
be variables, and its `keys` are those that place a row. A *tall* table has one reading in each row: the
column `roles.tag` names its variable, and `roles.value` holds it. *States* are the words of a variable that
holds words. A *quality* is a column that says whether readings are good. The *calendar* is the variables
time_of_day and day_of_week, which are worked out from the stamps.

`options.expected` describes the model that the data is read for, and is false if there is none. Its `needed`
variables are those that a rule uses, and its `required` ones are those of them that no table may lack. An
`OpenQuestion` is an error that a flag must settle, since skipping bad rows would not.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array
from ilpboost.data.calendar import CALENDAR, TIME_OF_DAY
from ilpboost.data.layout import Layout, default_names
from ilpboost.data.matching import another_unit, are_alike
from ilpboost.errors import DataError, suggestion
from ilpboost.io.cells import Notation
from ilpboost.io.flaws import OpenQuestion, shown
from ilpboost.io.labels import states_among
from ilpboost.io.options import Flags, Options, flag_texts
from ilpboost.io.stamps import Clock, sniff_clock
from ilpboost.io.tables.cell_table import SAMPLE, Table
from ilpboost.io.tables.column_names import is_index, is_sensor_name, quality_rank, sensor_of, suggests
from ilpboost.io.tables.header import bare_unit
from ilpboost.io.tables.quality import QualityColumn
from ilpboost.io.tables.roles import Roles
from ilpboost.time_base import TimeBase

_IN_SECONDS = re.compile(r"[\W_](s|secs?|seconds)\W?$", re.IGNORECASE)  # the end of a name such as Time (s)


class Source(NamedTuple):
    """The name of a variable, and its column if it has one."""

    name: str
    column: int | None


@dataclass(frozen=True)
class Variable:
    """Where and how one variable is written.

    Args:
        column: None if the table has none. In a tall table it then has the rows that bear its name.
        words: Its states, if it has any.
        unit: That of its numbers: "" for none, and None for any.
        needed: Whether a cell that cannot be read is a flaw, and not just a gap.
        may_be_bare: Whether a number may do without the unit.
        quality: The columns that say whether its readings are good.
        markers: The numbers such as -9999 that stand for a bad reading of it.
    """

    name: str
    column: int | None
    words: tuple[str, ...] = ()
    unit: str | None = ""
    needed: bool = True
    may_be_bare: bool = True
    quality: tuple[QualityColumn, ...] = ()
    markers: tuple[float, ...] = ()

    @property
    def is_calendar(self) -> bool:
        """Whether its values follow from the stamps, and are not read."""
        return self.column is None and self.name in CALENDAR


@dataclass(frozen=True)
class Schema:
    """All that reading a table's rows needs.

    Args:
        clock: None if there is no time column.
        others: The columns of sensors that are not read.
        fewest_cells: In a shorter row, the cells may have slid into the wrong columns.
        width: How many columns it knows. Any further ones of a table are other sensors.
        time_unit: The name of the time column if its stamps are plain numbers, such as "cycle".
        may_name_machines: In a stream with no id, the columns whose names suggest that they are one.
    """

    roles: Roles
    clock: Clock | None
    notation: Notation
    variables: tuple[Variable, ...]
    others: tuple[int, ...] = ()
    fewest_cells: int = 0
    width: int = 0
    time_unit: str | None = None
    may_name_machines: tuple[int, ...] = ()


def sniff(table: Table, roles: Roles, options: Options) -> Schema:
    """The schema of a table, or of a stream that starts with it."""
    clock = None if roles.time is None else _clock(table, roles, roles.time, options)
    if clock is None and options.step:
        raise DataError("`step=` needs a column of time stamps")
    notation = Notation(table.mark, options.missing)
    variables = sniff_variables(table, roles, options, notation, clock)
    # The calendar goes by local time, so stamps in UTC must be brought into the zone of `timezone=`.
    if clock and any(variable.is_calendar for variable in variables):
        clock = replace(clock, shows_zone=True)
    # Only a model leaves sensors unread. Their rows must be known, so that they do not move the time grid.
    others = other_sensors(table, roles, variables) if options.expected and clock else ()
    fewest_cells = _fewest_cells(table, roles, variables, options)
    unit = _time_unit(table, roles, clock)
    return Schema(roles, clock, notation, variables, others, fewest_cells, len(table.columns), unit)


def _clock(table: Table, roles: Roles, column: int, options: Options) -> Clock:
    """How the stamps are written. Plain numbers are refused if a flag or the model speaks of durations."""
    clock = sniff_clock(time_cells(table, roles), table.place(column), options)
    clock = replace(clock, in_seconds=bool(_IN_SECONDS.search(table.name(column))))
    if not clock.has_plain_numbers:
        return clock
    # These calls are made only for their errors. Each refuses a duration, such as 5min, beside plain numbers.
    try:
        unit = _time_unit(table, roles, clock)
        options.expected.time_base.with_stamps(unit)
        for name, length in (("step", options.step), ("hold", options.hold)):
            if length and length.is_duration:
                TimeBase(1, unit).steps(length, name)
    except DataError as error:
        raise OpenQuestion(str(error)) from None
    return clock


def _time_unit(table: Table, roles: Roles, clock: Clock | None) -> str | None:
    """What plain numbers as stamps count: their column's name, or "step". It is None for any other stamps."""
    if roles.time is None or clock is None or not clock.has_plain_numbers:
        return None
    return table.name(roles.time) or "step"


def time_cells(table: Table, roles: Roles) -> Array:
    """The stamps, as text unless they have a type, and with their dates if those have a column.

    A date that came as a timestamp loses its midnight. A blank time of day becomes "?", so that the stamp
    cannot be read, and does not pass for midnight.
    """
    assert roles.time is not None
    if roles.date is not None:
        parts = zip(table.texts(roles.date), table.texts(roles.time), strict=True)
        # A blank time becomes "?", so that the row is refused and not read as midnight.
        stamps = [f"{day.removesuffix(' 00:00:00')} {time or '?'}" for day, time in parts]
        return np.array(stamps, dtype=object)
    cells = table.columns[roles.time]
    return np.array(table.texts(roles.time), dtype=object) if cells.dtype == object else cells


def other_sensors(table: Table, roles: Roles, variables: Sequence[Variable]) -> tuple[int, ...]:
    """The columns that have no role and hold no variable, but may hold readings."""
    used = {*roles.keys, roles.label, roles.group, *(variable.column for variable in variables)}
    used |= {quality.column for quality in roles.quality} - set(roles.values)
    return tuple(
        column for column, name in enumerate(table.names or ()) if column not in used and is_sensor_name(name)
    )


def _fewest_cells(table: Table, roles: Roles, variables: Sequence[Variable], options: Options) -> int:
    """How many cells a row must have, since in a shorter one they may have slid into the wrong columns.

    It must reach the last column that is read, which in a file includes the label and the group. It must also
    reach the last column of values, unless the rows usually end sooner.
    """
    read = [*roles.keys, *(variable.column for variable in variables if variable.column is not None)]
    if not options.is_stream:
        read += [roles.label or 0, roles.group or 0]  # A role with no column adds only column 0.
    usual_width = 0 if table.widths is None else int(np.median(table.widths[:SAMPLE]))
    width_of_values = max([*roles.values, roles.label or 0]) + 1
    return max(max(read, default=-1) + 1, min(usual_width, width_of_values))


def sniff_variables(
    table: Table, roles: Roles, options: Options, notation: Notation, clock: Clock | None = None
) -> tuple[Variable, ...]:
    """How each variable is written: the model's in their order, or else all of the table's.

    A unit that no cell has shown becomes "", for none. It stays None, for any, only in a stream in which some
    other variable has a unit.
    """
    variables = [
        _sniff_variable(table, roles, source, options, notation)
        for source in variable_sources(table, roles, options)
    ]
    for variable in variables:
        if variable.is_calendar and variable.needed:
            _check_calendar(variable.name, clock)
    # The start of a stream may lack a variable, whose numbers then may have a unit if others do.
    has_units = options.is_stream and any(variable.unit for variable in variables)
    if not has_units:
        # None, which leaves the unit open, becomes "", which means that there is none.
        variables = [replace(variable, unit=variable.unit or "") for variable in variables]
    return with_qualities(table, roles, variables)


def _check_calendar(name: str, clock: Clock | None) -> None:
    """Refuse a variable of the calendar that the stamps cannot give. Times with no date give no weekday."""
    kinds = ("dates", "compact", "formatted", "Unix", *(["daytimes"] if name == TIME_OF_DAY else []))
    if clock is None or (clock.kind and clock.kind not in kinds):
        lacking = "clock times" if name == TIME_OF_DAY else "dates"
        raise OpenQuestion(
            f"{name} follows from the time stamps, and the rows have no {lacking}; name their column with "
            f"`time=`, or give the data a column {name}"
        )


def _sniff_variable(
    table: Table, roles: Roles, source: Source, options: Options, notation: Notation
) -> Variable:
    """How one variable is written: its states, or else its unit and the numbers that mark a bad reading.

    The states are the model's, or in training the words of the column. The unit is None if no cell shows
    whether there is one. A column that one of several files lacks is refused, unless the model can do without
    it.
    """
    (name, column), expected = source, options.expected
    is_new = name not in expected.variables
    if column in table.absent and (is_new or name in expected.required):
        raise DataError(
            f"the file {shown(table.absent[column])} has no {table.title(column)}, as others do; "
            f"`ignore={table.flag(column)}` leaves it out of all"
        )
    is_needed = is_new or name in expected.needed
    variable = Variable(name, column, words=expected.states.get(name, ()), unit=None, needed=is_needed)
    if column is not None and column in roles.states and not expected:
        words = table.categories.get(column) or states_among(table.coded(column).words, options.missing)
        return replace(variable, words=words)
    if variable.words:
        return variable
    # A model of one unnamed series calls it x, whatever the column is called.
    model_name = "x" if expected.is_unnamed_series else name
    variable = replace(variable, markers=expected.markers.get(model_name, ()))
    cells_column = roles.value if column is None else column
    if cells_column is None or variable.is_calendar:
        return variable
    # A whole column with no number is refused. The first rows of a stream are too few to tell.
    if variable.needed and not options.is_stream:
        table.ask_about_words(cells_column, options)
    return _with_unit(variable, table, roles, cells_column, options, notation)


def _with_unit(
    variable: Variable, table: Table, roles: Roles, column: int, options: Options, notation: Notation
) -> Variable:
    """A variable with its unit: by a column of units, by its cells in `column`, or by a row of units.

    The first of these that gives a unit counts. A unit that differs from the one that the model learned is
    refused. In a file whose cells carry the unit, as 20.5 °C does, every cell must carry it.
    """
    rows: Any = slice(None)
    if variable.column is None and roles.tag is not None:
        rows = np.array(table.texts(roles.tag), dtype=object) == variable.name
    cells = table.number_cells(column)[rows]
    in_cells = notation.unit(cells) if cells.dtype == object else ""
    beside_cells = [] if roles.unit is None else table.coded(roles.unit, rows).words
    given = [*map(bare_unit, beside_cells), in_cells, table.units.get(table.name(column))]
    # With no unit anywhere, `in_cells` is "" if there are bare numbers, and None if there are no numbers yet.
    unit = next(filter(None, given), in_cells)
    learned = options.expected.units.get(variable.name) if variable.needed else None
    if learned and unit and not are_alike(unit, learned):
        raise OpenQuestion(another_unit(variable.name, unit, learned))
    return replace(variable, unit=learned or unit, may_be_bare=options.is_stream or not in_cells)


def with_qualities(table: Table, roles: Roles, variables: Sequence[Variable]) -> tuple[Variable, ...]:
    """The variables, each with the columns of quality that are named after it or after no sensor.

    So flow_quality goes with flow alone, and a column that is just called quality goes with every variable.
    """
    sensors = {quality: sensor_of(table.name(quality.column), table.names or ()) for quality in roles.quality}

    def qualities_of(column: int | None) -> tuple[QualityColumn, ...]:
        if column is None:  # in a tall table, a quality is that of its row
            return tuple(sensors)
        return tuple(quality for quality, sensor in sensors.items() if sensor in (None, table.name(column)))

    if not sensors:
        return tuple(variables)
    return tuple(replace(variable, quality=qualities_of(variable.column)) for variable in variables)


def variable_sources(table: Table, roles: Roles, options: Options) -> list[Source]:
    """The model's variables if the table names them or has as many, and else all of the table's.

    Each comes with its column, or with None if it has none, as in a tall table. Columns with no names stand
    for the model's variables in order, or else are called x0, x1 and so on. Variables of the calendar that
    `variables=` asks for come last.
    """
    expected = options.expected.variables
    if roles.is_tall or names_expected(table, roles, options):
        _check_expected_columns(table, roles, options)
        columns = {table.name(column): column for column in roles.values}
        return [Source(name, columns.get(name)) for name in expected]
    if table.names is not None:
        sources = [Source(table.name(column), column) for column in roles.values]
    else:
        in_order = names_in_order(len(roles.values), options)
        columns = dict(zip(in_order or default_names(len(roles.values)), roles.values, strict=True))
        sources = [Source(name, columns.get(name)) for name in (expected if in_order else columns)]
    present = {source.name for source in sources}
    return sources + [Source(name, None) for name in options.variables if name in {*CALENDAR} - present]


def names_in_order(n_columns: int, options: Options) -> tuple[str, ...]:
    """The model's variables that so many columns with no names stand for, or none if they do not fit."""
    variables = options.expected.variables
    sensors = tuple(name for name in variables if name not in CALENDAR)
    return next((names for names in (variables, sensors) if len(names) == n_columns), ())


def _check_expected_columns(table: Table, roles: Roles, options: Options) -> None:
    """Refuse a table that lacks a variable which the model requires, or has one twice."""
    counts = Counter(map(table.name, roles.values))
    for name in options.expected.variables:
        may_be_absent = roles.is_tall or name in CALENDAR or name not in options.expected.required
        if not counts[name] and not may_be_absent:
            raise OpenQuestion(
                f"the model needs a column {shown(name)}; {suggestion(name, list(counts)[:15])}"
            )
        if counts[name] > 1:
            raise OpenQuestion(f"several columns are named {shown(name)}; `ignore=` takes the number of one")


def names_expected(table: Table, roles: Roles, options: Options) -> bool:
    """Whether the header names any of the model's variables."""
    return bool(table.names and set(map(table.name, roles.values)) & set(options.expected.variables))


def variables_layout(table: Table, roles: Roles, variables: Sequence[Variable], options: Options) -> Layout:
    """The names, states and units of the variables, as a `Layout`.

    A blank or repeated name is refused. In training so is a name such as pump_id, unless a flag makes it a
    variable. For a table with no header the layout is empty, so that a model takes the variables in order,
    unless states or the calendar need their names.
    """
    seen = {""}  # so that a blank name counts as a repeat
    for variable in variables:
        name, column = variable.name, variable.column
        if name in seen and column is not None:
            raise DataError(
                f"column {column + 1} needs a name of its own, not {shown(name)}; "
                f"`ignore={column + 1}` leaves it out"
            )
        seen.add(name)
        if not options.expected and suggests(name, "id") and name not in options.known_variables:
            raise DataError(
                f"the column {shown(name)} is named like an id, by which a model could tell examples; "
                f"pass `group={shown(name)}` if those that share it belong together, or "
                f"`ignore={shown(name)}`, or name it in `variables=`"
            )
    has_calendar = any(variable.is_calendar for variable in variables)
    if table.names is None and not (roles.states or options.expected.states or has_calendar):
        return Layout()
    return Layout(
        tuple(variable.name for variable in variables),
        states={variable.name: variable.words for variable in variables if variable.words},
        units={variable.name: variable.unit for variable in variables if variable.unit},
    )


def schema_record(table: Table, schema: Schema, options: Options) -> Flags:
    """What a schema settled, as flags by which a model reads later data without asking again.

    They are the order of day and month, the decimal mark, and the columns of the id, time, tag and value.
    Such a column is recorded only by a name that is unique and not one that pandas gives to an index, and not
    if it is the group's.
    """
    roles, names = schema.roles, table.names or []
    record: dict[str, Any] = {"day_first": schema.clock and schema.clock.day_first, "decimal": table.mark}
    for role in ("id", "time", "tag", "value"):
        column = getattr(roles, role)
        if column is not None and column != roles.group and names.count(table.name(column)) == 1:
            record[role] = None if is_index(names[column]) else names[column]
    # These columns are named like a quality or a status, but were left out as sensors. Unless they are
    # ignored, reading for the model would ask whether their numbers are codes of quality.
    unread = [
        names[column] for column in roles.spare if names and quality_rank(names[column], names) in (0, 1)
    ]
    record["ignore"] = (*options.ignore, *unread) if unread else None
    return {name: flag_texts(value) for name, value in record.items() if value is not None}
