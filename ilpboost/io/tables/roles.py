"""Which columns of a table hold the label, the id, the time, a quality and the values.

A role follows from a flag, then from the model's record, and then from the column's name. Only a time or a
label that has none of those is looked for in the cells.

A *flag* is an argument in `Options`, such as `label=`. A *choice* is how it names a column: by name, by a
number from 1, as "first" or "last", or as "none", which says that no column has the role. The *record* has
the flags with which a model's training data was read. A flag must fit the table, while the record is used
only where it fits. `options.expected` describes the model that the data is read for, and is false if there is
none. `options.known_variables` are the names that a flag or that model takes for variables.

A *wide* table has an example in each row, and with `attributes=True` its columns are variables of one point.
In a *long* table series run down the rows. A *tall* one has a single reading in each row, whose *tag* names
the variable. A *quality* says whether readings are good, and a *group* is examples that belong together. A
name's `rank` for a role is 0 for the most usual names, more for rarer ones, and None for any other.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ilpboost.data.calendar import CALENDAR
from ilpboost.data.columns import are_positions
from ilpboost.errors import DataError, suggestion
from ilpboost.io.cells import number
from ilpboost.io.flaws import shown
from ilpboost.io.labels import are_classes
from ilpboost.io.options import LISTS, ROLES, Column, Options, says_none
from ilpboost.io.stamps import DATE, DURATION, STAMP, TIME_OF_DAY
from ilpboost.io.tables.cell_table import SAMPLE, Table, owners_of
from ilpboost.io.tables.column_names import is_index, key, rank, suggests
from ilpboost.io.tables.quality import Kind, QualityColumn, find_quality

NO_TIME_COLUMN = "no column has the time; name it with `time=`, or pass `time=False` for rows in order"
_FOUND_BY_NAME = ("label", "id", "time")
_LEADING_COLUMNS = 5  # a column of dates with no usual name is looked for among the first so many
_TELLING_CELLS = 5  # of a column, which must all be stamps for it to hold stamps


@dataclass
class Roles:
    """The columns of a table by their role, each as its index.

    Args:
        values: The columns that may be variables.
        spare: The columns that have no role, and are no variables either.
        states: Those of the `values` that hold words.
        date: The column of dates that goes with a `time` that holds only the time of day.
        tag: The column that names the variable of each row.
        value: In a tall table, the column of all values.
        unit: In a tall table, the column with the unit of each value.
    """

    values: list[int]
    spare: list[int] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    label: int | None = None
    id: int | None = None
    time: int | None = None
    date: int | None = None
    group: int | None = None
    tag: int | None = None
    value: int | None = None
    unit: int | None = None
    quality: list[QualityColumn] = field(default_factory=list)

    @property
    def keys(self) -> list[int]:
        """The columns without which a row cannot be placed."""
        columns = (self.id, self.time, self.date, self.tag, self.value)
        return [column for column in columns if column is not None]

    @property
    def is_tall(self) -> bool:
        return self.value is not None

    def assign(self, role: str, column: int | None) -> None:
        """Give a column a role, which takes it from the values."""
        if column is not None:
            setattr(self, role, column)
            self.values = [other for other in self.values if other != column]

    def is_open(self, role: str, options: Options) -> bool:
        """Whether no column has a role yet, and the user has not said that none has it."""
        return getattr(self, role) is None and not says_none(getattr(options, role))


def column_of(table: Table, choice: Column, argument: str) -> int | None:
    """The column that a name, a number from 1, "first" or "last" stands for, or None if there is none.

    A name in other capitals counts if no name fits exactly. `argument` names the flag in the error for a name
    that several columns have.
    """
    if choice is None or says_none(choice):
        return None
    names, word = table.names or [], str(choice).strip()
    matches = [column for column, name in enumerate(names) if name == word]
    # A name in another case counts only if none is exactly the same.
    matches = matches or [column for column, name in enumerate(names) if name.lower() == word.lower()]
    if len(matches) > 1:
        raise DataError(f"`{argument}=`: several columns are named {shown(word)}; give its number")
    if matches:
        return matches[0]
    position = {"first": 1, "last": len(table.columns)}.get(word) or number(word)
    return int(position) - 1 if position and position in range(1, len(table.columns) + 1) else None


def chosen_columns(table: Table, argument: str, options: Options) -> list[int]:
    """The columns that an argument such as "ignore" names. One that the table lacks is refused.

    `variables=` may also name time_of_day and day_of_week, which are worked out from the stamps and need
    none.
    """
    given, columns = getattr(options, argument), []
    for choice in given if argument in LISTS else [given]:
        column = column_of(table, choice, argument)
        is_supplied = argument == "variables" and choice in CALENDAR
        if column is not None:
            columns.append(column)
        elif choice is not None and not says_none(choice) and not is_supplied:
            raise DataError(f"`{argument}=`: there is no column {shown(choice)}; {_choices(table, choice)}")
    return columns


def _choices(table: Table, choice: Column) -> str:
    """The end of a message about a column that is not there: what could be given instead."""
    if not table.names:
        return f"give a number from 1 to {len(table.columns)}"
    first_and_last = table.names[:12] + table.names[12:][-3:]
    return suggestion(str(choice), first_and_last)


def resolved(table: Table, options: Options) -> Options:
    """The options for this table: columns go by name, and the record becomes arguments where it fits.

    Names stay right when a table is pivoted or its columns move, as numbers would not. A role that has a flag
    ignores the record. The parts of the record that are dealt with here are taken out of `recorded`.
    """
    arguments: dict[str, Any] = {role: _by_name(table, getattr(options, role), role) for role in ROLES}
    for name in LISTS:
        arguments[name] = tuple(_by_name(table, choice, name) for choice in getattr(options, name))
    # The record may not claim a column that a flag has taken. A group may share its column with another role.
    choices = [arguments[role] for role in ROLES if role != "group"]
    choices += [choice for name in LISTS for choice in arguments[name]]
    taken = {column_of(table, choice, "variables") for choice in choices}
    recorded = _without_half_a_tall_table(table, options)
    for role in (*ROLES, "ignore", "quality"):
        record = recorded.pop(role, ())
        if arguments[role]:
            continue
        choices = list(record) if isinstance(record, tuple) else [record]
        fitting = _fitting_choices(table, choices, role, taken, options)
        arguments[role] = tuple(fitting) if role in LISTS else next(iter(fitting), None)
        # A label or an ignored name that is no column may be a tag of a tall table. It stays in the record,
        # to be tried again once the tags have become columns.
        may_name_tags = role in ("label", "ignore") and table.names is not None
        if may_name_tags and any(column_of(table, choice, role) is None for choice in choices):
            recorded[role] = record
    attributes = recorded.pop("attributes", None)
    names_variables = not set(table.names or ()).isdisjoint(options.expected.variables)
    # A recorded `attributes=False` would read the columns as one series. It is dropped if they are named as
    # the model's variables.
    if options.attributes is None and (attributes or not names_variables):
        arguments["attributes"] = attributes
    return replace(options, **arguments, recorded=recorded)


def _without_half_a_tall_table(table: Table, options: Options) -> dict[str, Any]:
    """A copy of the record, without its tag and its value unless this table has both of those columns."""
    recorded = dict(options.recorded)
    if "value" in recorded and None in (
        column_of(table, options.or_recorded(role), role) for role in ("tag", "value")
    ):
        recorded.pop("tag", None)
        del recorded["value"]
    return recorded


def _fitting_choices(
    table: Table, choices: list[Column], role: str, taken: set[int | None], options: Options
) -> list[Column]:
    """Those of the `choices` that a model recorded for a role which can be used in this table.

    A choice fits if the table has its column and no other role has `taken` it. The result names each column
    by its name where it can, and the columns are added to `taken`. It may hold "none", for no such column.
    """
    fitting: list[Column] = []
    for choice in choices:
        # A recorded `quality=False` names no column, so it fits any table.
        if role == "quality" and says_none(choice):
            return [choice]
        column = column_of(table, choice, role)
        # A recorded number, or "last", is from a file with no header. It says nothing of a named column.
        if column is None:
            continue
        has_name = bool(table.name(column))
        if has_name and table.name(column).lower() != str(choice).lower():
            continue
        if column in taken and role != "group":  # a group may have another role too
            continue
        # New data with no header may lack its labels, and then this column holds points of the series. So
        # when only predicting, it is the label only if all its cells are classes of the model.
        may_hold_points = role == "label" and options.only_predicting and not has_name
        if may_hold_points and not are_classes(table.texts(column), options):
            choice = "none"
        fitting.append(_by_name(table, choice, role))
        if role != "group":
            taken.add(column)  # Even if it holds points, no other recorded role may have it.
    return fitting


def _by_name(table: Table, choice: Column, argument: str) -> Column:
    """A choice of a column as its name, if it has one of its own."""
    column = column_of(table, choice, argument)
    name = "" if column is None else table.name(column)
    return name if table.names and name and table.names.count(name) == 1 else choice


def find_roles(table: Table, options: Options) -> Roles:
    """The role of each column of a table, given options that are `resolved` for it.

    Flags go first, then names, then a DataFrame's index, and then what the cells hold. The columns that are
    left are the `values`. If `variables=` picks among them, the others become `spare`.
    """
    roles = Roles(list(range(len(table.columns))), states=chosen_columns(table, "states", options))
    variables = chosen_columns(table, "variables", options)
    _assign_by_flags(table, roles, options, taken=variables + roles.states)
    if table.names is not None:
        _assign_by_names(table, roles, options)
        _assign_by_levels(table, table.names, roles, options)
    _assign_by_cells(table, roles, options)
    if table.names is not None:
        _set_aside(table, table.names, roles, options)
    _check_one_clock(table, roles, options)
    is_log = options.cuts_logs or options.is_stream
    # Only series that run down the rows have qualities. In a wide table, a column called status is a
    # variable.
    may_run_down = is_log or says_none(options.time) or roles.time is not None or table.files is not None
    if may_run_down or chosen_columns(table, "quality", options):
        assign_quality(table, roles, options)
    if roles.is_tall:
        _assign_unit(table, roles, options)
    if variables:
        kept = list(dict.fromkeys(variables + roles.states))
        roles.spare += [column for column in roles.values if column not in kept]
        roles.values = kept
    # A DataFrame's categorical columns are variables of words without any flag.
    roles.states += [column for column in table.categories if column in {*roles.values} - {*roles.states}]
    return roles


def _assign_by_flags(table: Table, roles: Roles, options: Options, taken: list[int]) -> None:
    """Give each column that a flag names its role, and take it from the values. Two roles are refused.

    `taken` are the columns that flags name as variables. Those of `ignore=` and `quality=` are only taken
    out.
    """
    # The group comes last, since its column may have another role too.
    for role in ("label", "id", "time", "tag", "value", "ignore", "quality", "group"):
        for column in chosen_columns(table, role, options):
            if column in taken or (column not in roles.values and role != "group"):
                raise DataError(f"`{role}=` names {table.title(column)}, which has another role too")
            if role in LISTS:
                roles.values.remove(column)
            else:
                roles.assign(role, column)


def named_like(role: str, table: Table, columns: list[int], options: Options) -> list[int]:
    """Those of the `columns` whose names suggest a role best, which may be none or several that tie.

    So `timestamp` wins over `t` for the time. A known variable is never among them.
    """
    variables = set(options.known_variables)
    if role == "label" and {"x", "z"} & set(map(key, table.names or ())):  # then y is an axis too
        variables |= {"y", "Y"}
    ranks = {
        column: rank(table.name(column), role) for column in columns if table.name(column) not in variables
    }
    best = min((position for position in ranks.values() if position is not None), default=-1)
    return [column for column, position in ranks.items() if position == best]


def _assign_by_names(table: Table, roles: Roles, options: Options) -> None:
    for role in (*_FOUND_BY_NAME, "group"):
        if roles.is_open(role, options):
            assign_by_name(role, table, roles, options)


def assign_by_name(role: str, table: Table, roles: Roles, options: Options) -> None:
    """Give a role to the column whose name suggests it most, if any. A tie between two is refused."""
    best = named_like(role, table, roles.values, options)
    if role == "time" and len(best) == 2:  # a date beside a time of day
        # The time of day is the time. If neither holds one, the tie stands.
        best = [column for column in best if _holds(TIME_OF_DAY, table, column)] or best
    # Among attributes, numbers under a name such as time are one more attribute, such as a duration.
    if role == "time" and options.attributes:
        best = [column for column in best if table.is_text(column, options)]
    if len(best) > 1:
        both = " and ".join(map(table.flag, best[:2]))
        raise DataError(f"the columns {both} may each be the {role}; pick one with `{role}=`")
    roles.assign(role, best[0] if best else None)


def _assign_by_levels(table: Table, names: list[str], roles: Roles, options: Options) -> None:
    """Give the time and the id to the two levels of a DataFrame's index, where they are still open.

    Such an index usually has the example and then its time, as in sktime. In a file, two first columns with
    no names stand for it. The time is the first level that holds stamps, or else the second if it holds
    numbers. The other level is then the id.
    """
    if table.n_levels != 2 and names[:2] != ["", ""]:
        return
    levels = [level for level in (0, 1) if level in roles.values and any(table.texts(level, SAMPLE))]
    if levels and roles.is_open("time", options):
        stamped = [level for level in levels if _holds(STAMP, table, level)]
        # If the other columns are times themselves, such as t0 and t1, a second level with a name of its own
        # numbers something else.
        has_positions = are_positions([names[column] for column in roles.values if column > 1])
        second_counts = 1 in levels and not table.is_text(1, options) and not (has_positions and names[1])
        if stamped or second_counts:
            roles.assign("time", stamped[0] if stamped else 1)
    if roles.time in (0, 1) and roles.is_open("id", options):
        roles.assign("id", next((level for level in levels if level != roles.time), None))


def _assign_by_cells(table: Table, roles: Roles, options: Options) -> None:
    """Give the time and the label to columns with other names, and find the date that goes with the time."""
    if roles.is_open("time", options):
        roles.assign("time", _time_by_cells(table, roles, options))
    if roles.is_open("label", options):
        roles.assign("label", _label_by_cells(table, roles, options))
    if roles.time is None:
        return
    if _holds(TIME_OF_DAY, table, roles.time):
        roles.assign("date", next((column for column in roles.values if _holds(DATE, table, column)), None))
    # In a long table with no id, each group is a series.
    if roles.is_open("id", options):
        roles.id = roles.group


def _time_by_cells(table: Table, roles: Roles, options: Options) -> int | None:
    """The time column of a table in which none has a usual name for it, or None.

    It is the only one of the first columns that holds dates or durations. With no header it may be a first
    column of times of day. Failing those, it is a column called step or position. That could be a sensor too,
    so it is refused unless it counts the rows.
    """
    # A table with no header is taken to be wide, unless a window or a step says that it has times.
    if not (table.names or options.window or options.step or options.expected.step):
        return None
    leading = roles.values[:_LEADING_COLUMNS]
    dated = [column for column in leading if _holds(DATE, table, column) or _holds(DURATION, table, column)]
    if len(dated) == 1:
        return dated[0]
    if table.names is None and not dated and 0 in roles.values and _holds(TIME_OF_DAY, table, 0):
        return 0
    doubtful = [] if options.attributes else named_like("time or sensor", table, roles.values, options)
    if not doubtful:
        return None
    column = doubtful[0]
    if not _counts_time(table, column, roles.id):
        raise DataError(
            f"{table.title(column)} may be the time or a variable; pass `time={table.flag(column)}`, "
            "or name another column with `time=`, or pass `time=False` for rows in order"
        )
    return column


def _counts_time(table: Table, column: int, id_column: int | None) -> bool:
    """Whether a column holds clock times, or counts the rows of each series, as no sensor would.

    To count, its sorted values must go up by 1 somewhere, or start at 0 in every series. They must also be
    nearly even: the median gap is above 0 and at most twice the smallest. If no series has two rows, nothing
    speaks against it.
    """
    values = np.array([number(text) for text in table.texts(column)], dtype=np.float64)
    owners = owners_of(table, id_column)
    rows = np.lexsort((values, owners))
    within_series = np.diff(owners[rows]) == 0
    gaps = np.diff(values[rows])[within_series]
    if not len(gaps) or _holds(STAMP, table, column):
        return True
    starts = values[rows][np.append(True, ~within_series)]
    goes_by_one_or_from_zero = gaps.min() == 1 or not starts.any()
    return bool(goes_by_one_or_from_zero and 0 < np.median(gaps) <= 2 * gaps.min())


def _label_by_cells(table: Table, roles: Roles, options: Options) -> int | None:
    """The column that holds only a model's classes, or None unless there is exactly one.

    It is looked for only under a header, and only if the classes are words, since a sensor may send 0 and 1.
    """
    if table.names is None or not options.expected or not isinstance(options.expected.classes[0], str):
        return None
    free = [column for column in roles.values if table.name(column) not in options.known_variables]
    if options.only_predicting:  # a status that says ok for now may say Bad later
        free = [column for column in free if not suggests(table.name(column), "quality")]
    labels = [
        column
        for column in free
        if are_classes(table.texts(column, 1), options)  # a quick refusal for most columns
        and table.is_text(column, options)
        and are_classes(table.texts(column), options)
    ]
    return labels[0] if len(labels) == 1 else None


def _set_aside(table: Table, names: list[str], roles: Roles, options: Options) -> None:
    """Take from the values the columns that are no variables, though they have no role.

    These are remarks, blank columns with no name, a column such as `time` after `time=False`, and the index
    that pandas writes. In a wide table, an index whose cells all differ becomes the id if that is open. Any
    other index is kept as `spare`.
    """
    denied = [role for role in _FOUND_BY_NAME if says_none(getattr(options, role))]
    is_wide, variables = roles.time is None and not options.cuts_logs, set(options.known_variables)
    for column in [column for column in roles.values if names[column] not in variables]:
        name = names[column]
        is_remark = suggests(name, "remark") and not any(map(number, table.texts(column, SAMPLE)))
        is_empty = not name and not any(table.texts(column))
        is_leading_index = is_index(name) and all(map(is_index, names[:column]))
        if is_remark or is_empty or any(rank(name, role) == 0 for role in denied):
            roles.values.remove(column)
        elif is_leading_index or (is_wide and column < table.n_levels):
            roles.values.remove(column)
            may_be_id = is_wide and roles.is_open("id", options) and roles.tag is None
            if may_be_id and len(set(table.texts(column))) == len(table):
                roles.id = column
            else:
                roles.spare.append(column)


def _check_one_clock(table: Table, roles: Roles, options: Options) -> None:
    """Refuse an export that gives each sensor its own times, and drop a column that only repeats the time.

    Such an export has columns like time1, heat, time2, flow. A *clock* here is a column of dates with times
    of day, and two of them count only if a sensor's column follows each.
    """
    clocks = [column for column in roles.values if _holds_clock_times(table, column)]
    clocks = [column for column in clocks if column not in roles.states]
    with_time = clocks if roles.time is None else [*clocks, roles.time]
    for first, second in pairwise(sorted(with_time)):
        are_followed_by_sensors = {first + 1, second + 1} <= set(roles.values) - set(clocks)
        if not are_followed_by_sensors:
            continue
        if len(table) > 1 and second != roles.time and table.texts(first) == table.texts(second):
            roles.values.remove(second)
        elif options.expected and roles.time is None and not options.expected.step:
            return  # the dates are attributes that nothing reads
        else:
            raise DataError(
                f"{table.title(first)} and {table.title(second)} are two clocks, and a table has one; if "
                "each sensor has its own, write a row for each reading, with its time, its tag and its "
                f"value, and only if all go by the first, pass `time={table.flag(first)}` and "
                f"`ignore={table.flag(second)}`"
            )


def _holds_clock_times(table: Table, column: int) -> bool:
    if table.columns[column].dtype.kind not in "OM":
        return False
    return all(DATE.match(text) and ":" in text for text in table.texts(column, 2))


def assign_quality(table: Table, roles: Roles, options: Options, only_variable_stays: bool = True) -> None:
    """Find the columns of quality, put them in `roles.quality`, and take them from the values.

    With `only_variable_stays`, a table's single column of values is a variable whatever its name. A column of
    numbers with a doubtful name, such as q, stays among the values as well, since it may be a sensor.
    """
    declared, ignored = chosen_columns(table, "quality", options), chosen_columns(table, "ignore", options)
    is_only_variable = only_variable_stays and len(roles.values) == 1 and not roles.is_tall
    roles.quality = find_quality(table, declared, [] if is_only_variable else roles.values, ignored, options)
    for column, kind, _ in roles.quality:
        may_be_sensor = kind is Kind.WORDS_ONLY and not table.is_text(column, options)
        if column in roles.values and not may_be_sensor:
            roles.values.remove(column)


def _assign_unit(table: Table, roles: Roles, options: Options) -> None:
    """In a tall table, give the unit to a column with such a name, unless it holds numbers, as ids do."""
    named = named_like("unit", table, roles.values, options)
    if named and not any(map(number, table.texts(named[0], SAMPLE))):
        roles.assign("unit", named[0])


def _holds(pattern: re.Pattern[str], table: Table, column: int) -> bool:
    """Whether a column's first cells all start with a pattern."""
    return all(pattern.match(text) for text in table.texts(column, _TELLING_CELLS))
