"""Tall tables, as historians export them: a row holds a time, the name of a sensor, and its value.

The name of a sensor is its *tag*. A whole tall table is pivoted into a long one, which has a row for each
*moment*, that is for each time of each series.

`Roles` says which column holds the tag, the value, the time, the id and so on. Its `values` are the further
columns that may be variables. Below, `tags` and `moments` have a number for each row: the index of its tag in
`tag_names`, and its row in the long table. A *quality* is a column or a tag that says whether readings are
good, and a reading that it calls bad is *marked*.

A *flag* is an argument in `Options`. `options.expected` describes the model that the data is read for, and is
false if there is none. A name's `key` is the name in lower case without punctuation. Its `rank` for a role is
0 for the most usual names, 1 or 2 for rarer ones, and None for any other.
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
    """The roles of a tall table's columns, or None if it is no such table.

    If `tag=` or `value=` was given, the table is taken to be tall once both columns are found, and it is
    refused if it has no times or no header. If both were found only by their names, it must also have a time,
    and its cells must look like tags.
    """
    tag, value = _column_for("tag", table, options), _column_for("value", table, options)
    if options.value and options.tag is None and tag is None:
        raise DataError("`value=` needs `tag=`, the column with the name of each value's variable")
    if value is None or options.attributes:
        return None
    if tag is None and options.tag is None and options.id is None:
        tag = _tags_named_like_ids(table, value, options)
    if tag is None:
        return None
    # Flags count columns from 1.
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
    """The column called series or name in a table of three columns, if it holds tags, and else None.

    In a table such as time, series, value, that column may name variables or examples. A model settles it:
    they are tags unless it reads the value column itself as its variable. In training, a table with a time
    and several such names is refused, unless `label=` was given.
    """
    names = [key(name) for name in table.names or ()]
    column = next((column for column, name in enumerate(names) if name in ("series", "name")), None)
    if column is None or len(names) != 3:
        return None
    values_are_called_state = rank(names[value], "value") == 1
    if values_are_called_state or not table.is_text(column, options):
        return None
    if expected := options.expected:
        value_is_variable = table.name(value) in expected.variables or expected.is_unnamed_series
        return None if value_is_variable else column
    has_time = any(suggests(name, "time") for name in names)
    if has_time and options.label is None and len(table.coded(column).words) > 1:
        flag = table.flag(column)
        raise DataError(
            f"{table.title(column)} may name variables or examples; pass `tag={flag}` or `id={flag}`"
        )
    return None


def _are_tags(table: Table, roles: Roles, tag: int, value: int, options: Options) -> bool:
    """Whether the column `tag`, which was found only by its name, truly names a variable in each row.

    It must hold words, since numbers under a name such as sensor are readings. Only under a name such as
    TagIndex may tags be numbers.
    """
    name = key(table.name(tag))
    if key(table.name(value)) == "state" and name != "entityid":  # only Home Assistant calls values so
        return False
    # The names of rank 2 are kind and entity_id. If such a column never changes in a series, it describes it.
    may_be_class = rank(name, "tag") == 2 and len(table) > 1
    if may_be_class and is_constant_in(owners_of(table, roles.id), table.coded(tag)):
        return False
    return name.startswith("tag") or table.is_text(tag, options)


def pivoted(table: Table, roles: Roles, options: Options) -> Pivoted:
    """A tall table as a long one, with a column for each tag and a row for each moment, in order.

    The rows (10:00, heat, 20) and (10:00, flow, 3) become one row, with 20 under heat and 3 under flow.
    Qualities are applied here, and end up as the long table's `marked` cells. The result also has the options
    by which to read the long table, and the flags that a model is to record of the tall one.
    """
    assert roles.tag is not None and roles.time is not None and roles.value is not None
    table = _without_other_sensors(table, roles.tag, options)
    # Only the times are read for now, since a tag may yet turn out to be a label or a state.
    times_only = replace(options, expected=replace(options.expected, variables=()))
    reader = RowReader(sniff(table, roles, times_only), options)
    rows = reader.read_whole(table)
    assert rows.stamps is not None
    table = table if rows.kept.all() else table.of_rows(rows.kept)
    stamps = rows.stamps.of_rows(rows.kept)
    tag_names, tags = table.coded(roles.tag)
    owners = owners_of(table, roles.id)
    moments = _moments(table, roles, stamps, owners, tags, options)
    # A reading may be marked by a column of quality, by a quality tag, or by having another unit than its
    # tag.
    is_bad = _marked_rows(table, roles, reader)
    marked, questions = QualityTags(options).marks(table, roles.value, tag_names, tags, owners, stamps.ticks)
    ask(questions)
    is_bad |= marked
    units = _tag_units(table, roles, tag_names, tags, is_bad, options)
    long = _other_columns(table, roles, tags, moments, options)
    header = table.names or []
    if not set(tag_names).isdisjoint(options.expected.variables):
        # A variable of the model that has no row gets a blank column, and is not refused as a missing one.
        # Whether it can answer without those readings is for the model to judge.
        present = {*tag_names, *header, *CALENDAR}
        tag_names += [name for name in options.expected.variables if name not in present]
    long = replace(_with_tags(long, table, roles, tag_names, tags, moments, is_bad), units=units)
    # The long table has no column of tags, values or quality, and none that was ignored, so the flags for
    # those are dropped. An ignored tag that is absent is let pass for a model, and is refused later in
    # training.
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
    """The table without the rows whose tag, in the column `tag`, is of no use.

    If some tag is a variable of the model, only the tags that the model or a flag names are kept, with labels
    and qualities. Otherwise only the notes that WinCC writes, such as $RT_OFF$, are dropped. A table that
    would lose all its rows is returned whole.
    """
    names, tags = table.coded(tag)
    if set(names).isdisjoint(options.expected.variables):
        is_read = [not name.startswith("$RT_") for name in names]
    else:
        # A blank tag is kept, so that its row is reported as a bad one.
        wanted = {name.lower() for name in (*options.named_columns, "")}
        is_read = [
            name.lower() in wanted or suggests(name, "label") or is_quality_tag(name, options)
            for name in names
        ]
    return table.of_rows(np.array(is_read)[tags]) if any(is_read) and not all(is_read) else table


def _moments(table: Table, roles: Roles, stamps: Stamps, owners: Ints, tags: Ints, options: Options) -> Ints:
    """The number of each row's moment. A tag that comes again at the same time starts another.

    Moments are numbered from 0, in the order of series and time. Unless bad rows are skipped, a time that
    runs back within one tag is checked first, since the pivot sorts the rows and would hide it.
    """
    if not options.skips_bad_rows:
        check_order(table, roles, stamps, np.arange(len(table)), paired(owners, tags), options)
    keys = pd.DataFrame({"owner": owners, "tick": stamps.ticks, "tag": tags})
    keys["repeat"] = keys.groupby(list(keys)).cumcount()
    return np.asarray(keys.groupby(["owner", "tick", "repeat"]).ngroup())


def _marked_rows(table: Table, roles: Roles, reader: RowReader) -> Bools:
    """Which rows have a value that is marked as bad, by a column of quality or already in the table.

    The table marks the values under a later header that was damaged or lacked their column. A quality that
    cannot be understood is refused.
    """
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
    """By tag, the first unit that the column of units gives it, in the rows that are not bad.

    A row in another unit is refused. If bad rows are skipped, it is set in `is_bad` instead, in place.
    """
    units: dict[str, str] = {}
    if roles.unit is None:
        return units
    hint = f"if it tells machines apart, pass `id={table.flag(roles.unit)}`"
    for tag, name in enumerate(tag_names):
        rows = np.flatnonzero((tags == tag) & ~is_bad)
        unit = next(filter(None, map(bare_unit, table.coded(roles.unit, rows).words)), None)
        if unit:
            units[name] = unit
            flaws = placed(in_other_units(table, roles.unit, rows, unit), table.place(roles.unit))
            options.skip(flaw._replace(hint=hint) for flaw in in_order(flaws))
            is_bad[list(flaws)] = True
    return units


def _other_columns(table: Table, roles: Roles, tags: Ints, moments: Ints, options: Options) -> Table:
    """The start of the long table: a row for each moment, with all its columns but those of the tags.

    They are the id, the date, the time, the group, the label and any further variables. A cell comes from the
    moment's first row. But for the label and the variables that are read, it comes from any row that has it,
    and rows that disagree are refused.
    """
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
    """The `long` table with a further column for each tag, which has the values of the `tall` one.

    A cell is blank where its tag has no row at that moment. Where that row `is_bad`, it is blank and marked.
    """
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
    return not is_clock and not is_constant_in(tags, table.coded(column))


def _agreed_cells(table: Table, column: int, moments: Ints) -> Array:
    """A column's text for each moment, or "" if none of its rows has any. Rows that disagree are refused."""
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
