"""Tall tables, as historians export them: a row holds a time, the name of a tag, and its value."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Bools, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import shown
from ilpboost.io.options import ROLES, Options, check_shape, says_none
from ilpboost.io.stamps import some_stamps
from ilpboost.io.tables.cell_table import Table, key, paired
from ilpboost.io.tables.header import bare_unit
from ilpboost.io.tables.placing import check_order
from ilpboost.io.tables.quality import are_bad, judged
from ilpboost.io.tables.roles import (
    Roles,
    column_of,
    find_roles,
    is_constant_in,
    named_like,
    owners_of,
    rank,
    settled,
)
from ilpboost.io.tables.schema import in_other_units, read_whole, sniff
from ilpboost.io.tables.series import first_rows


def tall_roles(table: Table, options: Options) -> Roles | None:
    """The roles of a tall table's columns, or None if it is no such table."""
    tag, value = (_column(table, role, options) for role in ("tag", "value"))
    if options.value and options.tag is None and tag is None:
        raise DataError("`value=` needs `tag=`, the column with the name of each value's variable")
    if tag is None and value is not None and options.tag is None and options.id is None:
        tag = _tags_named_like_ids(table, value, options)
    if tag is None or value is None or options.attributes:
        return None

    def columns(name: str) -> tuple[str, ...]:
        return tuple(each for each in getattr(options, name) if column_of(table, each, name) is not None)

    # These flags may name tags, which are no columns yet.
    is_tag = not says_none(options.label) and column_of(table, options.label, "label") is None
    own = replace(
        options, label=None if is_tag else options.label, ignore=columns("ignore"), states=columns("states")
    )
    roles = find_roles(table, replace(own, tag=tag + 1, value=value + 1, variables=()))
    if options.tag is None and options.value is None:
        return roles if roles.time is not None and _are_tags(table, roles, tag, value, options) else None
    if roles.time is None or table.names is None:
        raise DataError("a tall table needs times, and names for its columns; pass `time=` and `columns=`")
    return roles


def _tags_named_like_ids(table: Table, value: int, options: Options) -> int | None:
    """Beside only a time and a value, a column such as Series may name either sensors or examples."""
    names = [key(name) for name in table.names or ()]
    column = next((at for at, name in enumerate(names) if name in ("series", "name")), None)
    if column is None or len(names) != 3 or rank(names[value], "value") or not table.is_text(column, options):
        return None
    tags = table.coded(column)[0]
    if options.expected:
        return (
            None
            if table.name(value) in options.expected.variables or options.expected.variables == ("x",)
            else column
        )
    if len(tags) > 1 and options.label is None and any(rank(name, "time") is not None for name in names):
        flag = table.flag(column)
        raise DataError(
            f"{table.title(column)} may name variables or examples; pass `tag={flag}` or `id={flag}`"
        )
    return None


def _column(table: Table, role: str, options: Options) -> int | None:
    if choice := getattr(options, role):
        return column_of(table, choice, role)
    said = {*options.ignore, *(getattr(options, other) for other in ROLES)}
    free = [column for column, name in enumerate(table.names or ()) if name not in said]
    return next(iter(named_like(role, table, free, options)), None)


def _are_tags(table: Table, roles: Roles, tag: int, value: int, options: Options) -> bool:
    """Whether a column with such a name holds tags, and not a sensor's own values or each example's class."""
    name = key(table.name(tag))
    if key(table.name(value)) == "state" and name != "entityid":  # only Home Assistant calls values so
        return False
    if (
        rank(name, "tag") == 2
        and len(table) > 1
        and is_constant_in(owners_of(table, roles.id), table.texts(tag))
    ):
        return False
    return name.startswith("tag") or table.is_text(tag, options)


def pivoted(table: Table, roles: Roles, options: Options) -> tuple[Table, Options]:
    """A long table with a column for each tag and a row for each time, in order, and its options."""
    assert roles.tag is not None and roles.value is not None
    table, header = _without_other_sensors(table, roles.tag, options), table.names or []
    # Only the times are read for now, since a tag may yet turn out to be a label or a state.
    schema = sniff(table, roles, replace(options, expected=replace(options.expected, variables=())))
    rows = read_whole(table, schema, options)
    assert rows.stamps is not None
    table, stamps = table.some_rows(rows.kept), some_stamps(rows.stamps, rows.kept)
    (names, tags), owners = table.coded(roles.tag), owners_of(table, roles.id)
    if options.skipped is None:
        check_order(table, roles, stamps, np.arange(len(table)), paired(owners, tags), options)
    ticks = stamps.ticks
    keys = pd.DataFrame({"owner": owners, "tick": ticks, "tag": tags})
    keys["repeat"] = keys.groupby(list(keys)).cumcount()  # a tag that comes again starts another row
    moments = np.asarray(keys.groupby(["owner", "tick", "repeat"]).ngroup())
    wide = table.some_rows(first_rows(moments))
    further = [column for column in roles.values if _is_variable(table, column, tags, options)]
    kept = {
        c: wide.columns[c] for c in (roles.id, roles.date, roles.time, roles.group, *further) if c is not None
    }
    read = [c for c in further if not options.expected or table.name(c) in options.known_variables]
    kept |= {column: _shared(table, column, moments) for column in (roles.label, *read) if column is not None}
    # A tag that is silent throughout has no readings, which is for the model to judge.
    if not set(names).isdisjoint(options.expected.variables):
        names += [name for name in options.expected.variables if name not in names + header]
    check_shape(1, len(names), len(wide))
    values = table.columns[roles.value]
    blank = np.array("", dtype=object) if values.dtype == object else np.array(np.nan)
    matrix = np.full((len(names), len(wide)), blank)
    units, bad = _units_and_marks(table, roles, names, tags, options)
    matrix[tags[~bad], moments[~bad]] = values[~bad]
    marked = np.zeros((len(wide), len(kept) + len(names)), dtype=bool)
    marked[moments[bad], len(kept) + tags[bad]] = True
    typed = frozenset(at for at, column in enumerate(kept) if column in table.typed)
    columns, names = [*kept.values(), *matrix], [*map(table.name, kept), *names]
    ignored = tuple(
        name for name in options.ignore if name not in header and (name in names or not options.expected)
    )
    options = replace(
        options,
        tag=None,
        value=None,
        ignore=ignored,
        quality=("none",),
        good=(),
        time=table.name(roles.time or 0),
    )
    wide = Table(columns, names, wide.rows, table.unit, None, table.mark, typed, files=wide.files)
    wide = replace(wide, units=units, marked=marked if bad.any() else None)
    return wide, settled(wide, options)


def _without_other_sensors(table: Table, tag: int, options: Options) -> Table:
    """Without WinCC's notes, such as $RT_OFF$, and if expected variables are there, without other tags."""
    names, tags = table.coded(tag)
    said = {name.lower() for name in (*options.named_columns, "")}
    is_read = [name.lower() in said or rank(name, "label") is not None for name in names]
    if set(names).isdisjoint(options.expected.variables):
        is_read = [not name.startswith("$RT_") for name in names]
    return table if len(set(is_read)) < 2 else table.some_rows(np.array(is_read)[tags])


def _units_and_marks(
    table: Table, roles: Roles, names: list[str], tags: Ints, options: Options
) -> tuple[dict[str, str], Bools]:
    """The unit of each tag that has one, and the rows whose values are not to be read."""
    assert roles.value is not None
    bad = np.full(len(table), False) if table.marked is None else table.marked[:, roles.value].copy()
    for column in roles.quality:
        cells = table.columns[roles.value]
        bad |= are_bad(judged(table, column, roles.good), (cells == cells) & (cells != ""))
    units = {}
    for tag, name in enumerate(names if roles.unit is not None else ()):
        rows, column = np.flatnonzero((tags == tag) & ~bad), roles.unit or 0
        for unit in [*filter(None, map(bare_unit, table.coded(column, rows)[0]))][:1]:
            units[name], flaws = unit, in_other_units(table, column, rows, unit)
            hint = f"if it tells machines apart, pass `id={table.flag(column)}`"
            options.skip(f"{table.place(column)(row)}: {flaws[row]}; {hint}" for row in sorted(flaws))
            bad[list(flaws)] = True
    return units, bad


def _is_variable(table: Table, column: int, tags: Ints, options: Options) -> bool:
    """Whether a further column is more than a counter, a clock, or a fact about each tag, like its unit."""
    if table.name(column) in options.known_variables or options.variables:
        return table.name(column) in options.known_variables
    is_clock = rank(table.name(column), "counter") is not None or rank(table.name(column), "time") in (0, 1)
    return not is_clock and not is_constant_in(tags, table.texts(column))


def _shared(table: Table, column: int, moments: Ints) -> Array:
    """A column on which the rows of one time must agree."""
    texts = np.array(table.texts(column), dtype=object)
    cells, rows = np.full(moments.max() + 1, "", dtype=object), np.flatnonzero(texts != "")
    cells[moments[rows[::-1]]] = texts[rows[::-1]]
    for row in rows[cells[moments[rows]] != texts[rows]][:1]:
        raise DataError(
            f"{table.place(column)(row)}: the rows of one time have both {shown(cells[moments[row]])} and "
            f"{shown(texts[row])}; pass `ignore={table.flag(column)}`, or name the column that tells series "
            "apart with `id=`"
        )
    return cells
