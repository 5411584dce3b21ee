"""Tall tables, as historians export them: a row holds a time, the name of a sensor, and its value.

The name of a sensor is its *tag*. A whole tall table is pivoted into a long one, which has a row for each
*moment*, that is for each time of each series.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Bools, Ints
from ilpboost.data.calendar import CALENDAR
from ilpboost.errors import DataError
from ilpboost.io.flaws import in_order, placed, shown
from ilpboost.io.options import ROLES, Flags, Options, check_shape, says_none
from ilpboost.io.stamps import Stamps
from ilpboost.io.tables.cell_table import Table, blank_cells, is_constant_in, owners_of, paired
from ilpboost.io.tables.column_names import key, rank, suggests
from ilpboost.io.tables.header import bare_unit
from ilpboost.io.tables.placing import check_order
from ilpboost.io.tables.quality_tags import QualityTags, is_quality_tag
from ilpboost.io.tables.roles import Roles, column_of, find_roles, named_like, resolved
from ilpboost.io.tables.rows import RowReader, ask, in_other_units, questions_of
from ilpboost.io.tables.schema import sniff
from ilpboost.io.tables.series import first_rows


class Pivoted(NamedTuple):
    """A tall table as a long one, the options for that, and the flags that reading it so far has settled."""

    table: Table
    options: Options
    record: Flags


def tall_roles(table: Table, options: Options) -> Roles | None:
    """The roles of a tall table's columns, or None if it is no such table."""
    tag, value = _column_for("tag", table, options), _column_for("value", table, options)
    if options.value and options.tag is None and tag is None:
        raise DataError("`value=` needs `tag=`, the column with the name of each value's variable")
    if value is None or options.attributes:
        return None
    if tag is None and options.tag is None and options.id is None:
        tag = _tags_named_like_ids(table, value, options)
    if tag is None:
        return None
    roles = find_roles(table, replace(_without_tags(table, options), tag=tag + 1, value=value + 1))
    if options.tag is None and options.value is None:
        return roles if roles.time is not None and _are_tags(table, roles, tag, value, options) else None
    if roles.time is None or table.names is None:
        raise DataError("a tall table needs times, and names for its columns; pass `time=` and `columns=`")
    return roles


def _column_for(role: str, table: Table, options: Options) -> int | None:
    """The column of the tags or of the values, by the flag or else by its name."""
    if choice := getattr(options, role):
        return column_of(table, choice, role)
    taken = {*options.ignore, *(getattr(options, other) for other in ROLES)}
    free = [column for column, name in enumerate(table.names or ()) if name not in taken]
    return next(iter(named_like(role, table, free, options)), None)


def _without_tags(table: Table, options: Options) -> Options:
    """The options without the choices that are no columns. They may name tags, which become columns later."""

    def columns(argument: str) -> tuple[str, ...]:
        choices = getattr(options, argument)
        return tuple(choice for choice in choices if column_of(table, choice, argument) is not None)

    label_is_tag = not says_none(options.label) and column_of(table, options.label, "label") is None
    label = None if label_is_tag else options.label
    return replace(options, label=label, ignore=columns("ignore"), states=columns("states"), variables=())


def _tags_named_like_ids(table: Table, value: int, options: Options) -> int | None:
    """A column such as Series, if it holds tags. Beside only a time and a value it may hold ids as well."""
    names = [key(name) for name in table.names or ()]
    column = next((column for column, name in enumerate(names) if name in ("series", "name")), None)
    if column is None or len(names) != 3 or rank(names[value], "value") or not table.is_text(column, options):
        return None
    if expected := options.expected:
        value_is_variable = table.name(value) in expected.variables or expected.is_unnamed_series
        return None if value_is_variable else column
    has_time = any(suggests(name, "time") for name in names)
    if has_time and options.label is None and len(table.coded(column)[0]) > 1:
        flag = table.flag(column)
        raise DataError(
            f"{table.title(column)} may name variables or examples; pass `tag={flag}` or `id={flag}`"
        )
    return None


def _are_tags(table: Table, roles: Roles, tag: int, value: int, options: Options) -> bool:
    """Whether a column with such a name holds tags, and not a sensor's own values or each example's class."""
    name = key(table.name(tag))
    if key(table.name(value)) == "state" and name != "entityid":  # only Home Assistant calls values so
        return False
    may_be_class = rank(name, "tag") == 2 and len(table) > 1
    if may_be_class and is_constant_in(owners_of(table, roles.id), table.texts(tag)):
        return False
    return name.startswith("tag") or table.is_text(tag, options)


def pivoted(table: Table, roles: Roles, options: Options) -> Pivoted:
    """A long table with a column for each tag and a row for each moment, in order."""
    assert roles.tag is not None and roles.time is not None and roles.value is not None
    table = _without_other_sensors(table, roles.tag, options)
    # Only the times are read for now, since a tag may yet turn out to be a label or a state.
    times_only = replace(options, expected=replace(options.expected, variables=()))
    reader = RowReader(sniff(table, roles, times_only), options)
    rows = reader.read_whole(table)
    assert rows.stamps is not None
    table, stamps = table.of_rows(rows.kept), rows.stamps.of_rows(rows.kept)
    tag_names, tags = table.coded(roles.tag)
    moments = _moments(table, roles, stamps, tags, options)
    is_bad = _marked_rows(table, roles, reader)
    owners = owners_of(table, roles.id)
    marked, questions = QualityTags(options).marks(table, roles.value, tag_names, tags, owners, stamps.ticks)
    ask(questions)
    is_bad |= marked
    units = _tag_units(table, roles, tag_names, tags, is_bad, options)
    long = _other_columns(table, roles, tags, moments, options)
    header = table.names or []
    if not set(tag_names).isdisjoint(options.expected.variables):
        # A tag that is silent throughout has no readings, which is for the model to judge.
        present = {*tag_names, *header, *CALENDAR}
        tag_names += [name for name in options.expected.variables if name not in present]
    long = replace(_with_tags(long, table, roles, tag_names, tags, moments, is_bad), units=units)
    ignored_tags = [name for name in options.ignore if name not in header]
    options = replace(
        options,
        tag=None,
        value=None,
        ignore=tuple(name for name in ignored_tags if name in tag_names or not options.expected),
        quality=("none",),
        good=(),
        time=table.name(roles.time),
    )
    return Pivoted(long, resolved(long, options), reader.record(table))


def _without_other_sensors(table: Table, tag: int, options: Options) -> Table:
    """The table without WinCC's notes, such as $RT_OFF$, or without all tags that a model does not read."""
    names, tags = table.coded(tag)
    if set(names).isdisjoint(options.expected.variables):
        is_read = [not name.startswith("$RT_") for name in names]
    else:
        wanted = {name.lower() for name in (*options.named_columns, "")}
        is_read = [
            name.lower() in wanted or suggests(name, "label") or is_quality_tag(name, options)
            for name in names
        ]
    return table.of_rows(np.array(is_read)[tags]) if any(is_read) and not all(is_read) else table


def _moments(table: Table, roles: Roles, stamps: Stamps, tags: Ints, options: Options) -> Ints:
    """The number of each row's moment. A tag that comes again at the same time starts another."""
    owners = owners_of(table, roles.id)
    if not options.skips_bad_rows:
        check_order(table, roles, stamps, np.arange(len(table)), paired(owners, tags), options)
    keys = pd.DataFrame({"owner": owners, "tick": stamps.ticks, "tag": tags})
    keys["repeat"] = keys.groupby(list(keys)).cumcount()
    return np.asarray(keys.groupby(["owner", "tick", "repeat"]).ngroup())


def _marked_rows(table: Table, roles: Roles, reader: RowReader) -> Bools:
    """The rows whose values are marked as bad, by a quality or by a header that lacked them."""
    assert roles.value is not None
    is_bad = np.full(len(table), False) if table.marked is None else table.marked[:, roles.value].copy()
    for judgement in reader.judgements(table, roles.quality).values():
        cells = table.columns[roles.value]
        has_reading = ~pd.isna(cells) & (cells != "")
        ask(questions_of(judgement, has_reading))
        is_bad |= judgement.marks(has_reading)
    return is_bad


def _tag_units(
    table: Table, roles: Roles, tag_names: list[str], tags: Ints, is_bad: Bools, options: Options
) -> dict[str, str]:
    """The first unit of each tag that has one. A row in another unit is refused, or added to `is_bad`."""
    units: dict[str, str] = {}
    if roles.unit is None:
        return units
    hint = f"if it tells machines apart, pass `id={table.flag(roles.unit)}`"
    for tag, name in enumerate(tag_names):
        rows = np.flatnonzero((tags == tag) & ~is_bad)
        unit = next(filter(None, map(bare_unit, table.coded(roles.unit, rows)[0])), None)
        if unit:
            units[name] = unit
            flaws = placed(in_other_units(table, roles.unit, rows, unit), table.place(roles.unit))
            options.skip(flaw._replace(hint=hint) for flaw in in_order(flaws))
            is_bad[list(flaws)] = True
    return units


def _other_columns(table: Table, roles: Roles, tags: Ints, moments: Ints, options: Options) -> Table:
    """A row for each moment, with the columns that are no tags: keys, labels and further values."""
    firsts = table.of_rows(first_rows(moments))
    further = [column for column in roles.values if _is_variable(table, column, tags, options)]
    keys = [column for column in (roles.id, roles.date, roles.time, roles.group) if column is not None]
    cells = {column: firsts.columns[column] for column in (*keys, *further)}
    read = [
        column for column in further if not options.expected or table.name(column) in options.known_variables
    ]
    for column in read if roles.label is None else [roles.label, *read]:
        cells[column] = _agreed_cells(table, column, moments)
    return Table(
        list(cells.values()),
        list(map(table.name, cells)),
        firsts.rows,
        table.unit,
        mark=table.mark,
        typed=frozenset(index for index, column in enumerate(cells) if column in table.typed),
        files=firsts.files,
    )


def _with_tags(
    long: Table, tall: Table, roles: Roles, tag_names: list[str], tags: Ints, moments: Ints, is_bad: Bools
) -> Table:
    """The long table with a further column for each tag, which has the values of the tall one."""
    assert roles.value is not None
    check_shape(1, len(tag_names), len(long))
    values = tall.columns[roles.value]
    blank = np.array("", dtype=object) if values.dtype == object else np.array(np.nan)
    matrix = np.full((len(tag_names), len(long)), blank)
    matrix[tags[~is_bad], moments[~is_bad]] = values[~is_bad]
    marked = None
    if is_bad.any():
        marked = np.zeros((len(long), len(long.columns) + len(tag_names)), dtype=bool)
        marked[moments[is_bad], len(long.columns) + tags[is_bad]] = True
    names = [*(long.names or ()), *tag_names]
    return replace(long, columns=[*long.columns, *matrix], names=names, marked=marked)


def _is_variable(table: Table, column: int, tags: Ints, options: Options) -> bool:
    """Whether a further column is more than a counter, a clock, or a fact about each tag, like its unit."""
    name = table.name(column)
    if name in options.known_variables or options.variables:
        return name in options.known_variables
    is_clock = suggests(name, "counter") or rank(name, "time") in (0, 1)
    return not is_clock and not is_constant_in(tags, table.texts(column))


def _agreed_cells(table: Table, column: int, moments: Ints) -> Array:
    """A column's text for each moment, on which those of its rows that have any must agree."""
    texts = np.array(table.texts(column), dtype=object)
    cells, filled = blank_cells(moments.max() + 1), np.flatnonzero(texts != "")
    cells[moments[filled[::-1]]] = texts[filled[::-1]]  # backwards, so that the first text stands
    clashes = filled[cells[moments[filled]] != texts[filled]]
    if len(clashes):
        row = clashes[0]
        raise DataError(
            f"{table.place(column)(row)}: the rows of one time have both {shown(cells[moments[row]])} and "
            f"{shown(texts[row])}; pass `ignore={table.flag(column)}`, or name the column that tells series "
            "apart with `id=`"
        )
    return cells
