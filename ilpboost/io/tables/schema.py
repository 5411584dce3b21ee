"""Series that run down a table's rows: `sniff` settles how they are written, and `read` guesses nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.layout import Layout, default_names
from ilpboost.data.logs import BAD
from ilpboost.data.matching import another_unit, are_alike
from ilpboost.errors import DataError, suggestion
from ilpboost.io.cells import Flaws, Notation, OpenQuestion, shown
from ilpboost.io.labels import found_states, read_states
from ilpboost.io.options import Options
from ilpboost.io.stamps import Clock, Stamps, Timekeeper, as_seconds, sniff_clock
from ilpboost.io.tables.cell_table import SAMPLE, Table
from ilpboost.io.tables.header import bare_unit
from ilpboost.io.tables.quality import are_bad, judged, sensor_of
from ilpboost.io.tables.roles import Roles, is_sensor_name, owners_of, rank
from ilpboost.prose import counted

_IN_SECONDS = re.compile(r"[\W_](s|secs?|seconds)\W?$", re.IGNORECASE)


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
    """

    name: str
    column: int | None
    words: tuple[str, ...] = ()
    unit: str | None = ""
    needed: bool = True
    may_be_bare: bool = True
    quality: tuple[int, ...] = ()


@dataclass(frozen=True)
class Schema:
    """All that reading a table's rows needs.

    Args:
        clock: None if there is no time column.
        others: The columns of sensors that are not read.
        fewest_cells: In a shorter row, the cells may have slid into the wrong columns.
    """

    roles: Roles
    clock: Clock | None
    notation: Notation
    variables: tuple[Variable, ...]
    others: tuple[int, ...] = ()
    fewest_cells: int = 0


@dataclass(frozen=True)
class ReadRows:
    """What each row of a table holds.

    Args:
        names: The ids, of which `machines` has each row's index. Without an id column, the only one is None.
        values: Shape (n_variables, n_rows), with NaN for no reading.
        marked: Which of those gaps were marked as bad, and not just blank.
        kept: The rows that count. With no time column, a skipped row is kept as a row of gaps.
        foreign: The rows that are blank in every variable, and hold a reading of another sensor.
        skipped: By row, a message for each that was skipped.
        gaps: By row, a message for each in which a cell became a gap.
    """

    names: Sequence[str | None]
    machines: Ints
    stamps: Stamps | None
    values: Floats
    marked: Bools
    kept: Bools
    foreign: Bools
    skipped: Flaws
    gaps: Flaws


def sniff(table: Table, roles: Roles, options: Options) -> Schema:
    """The schema of a table, or of a stream that starts with it."""
    clock, whole = None, not options.is_stream
    if roles.time is not None:
        clock = sniff_clock(_time_cells(table, roles), table.place(roles.time), options)
        clock = replace(clock, in_seconds=bool(_IN_SECONDS.search(table.name(roles.time))))
        if options.step and options.step.is_duration and clock.kind == "numbers" and not clock.in_seconds:
            raise OpenQuestion(
                "the rows have no clock times, so `step=` takes a bare number and not a duration"
            )
    elif options.step:
        raise DataError("`step=` needs a column of time stamps")
    notation = Notation(table.mark, options.missing)
    variables = sniff_variables(table, roles, options, notation)
    own = {*roles.keys, *(each.column for each in variables if each.column is not None)}
    with_roles = {*own, roles.label, roles.group, *roles.quality}
    others = [
        column
        for column, name in enumerate(table.names or () if options.expected and clock else ())
        if column not in with_roles and is_sensor_name(name)
    ]
    # A row may do without the columns at its end that are not read, if that is usual.
    usual = 0 if table.widths is None else int(np.median(table.widths[:SAMPLE]))
    fewest = max(max(own, default=-1) + 1, min(usual, max([*roles.values, roles.label or 0]) + 1))
    fewest = max(fewest, (roles.label or 0) + 1 if whole else 0, (roles.group or 0) + 1 if whole else 0)
    return Schema(roles, clock, notation, variables, tuple(others), fewest)


def sniff_variables(table: Table, roles: Roles, options: Options, notation: Notation) -> tuple[Variable, ...]:
    expected, variables, whole = options.expected, [], not options.is_stream
    sensors = {column: sensor_of(table.name(column), table.names or ()) for column in roles.quality}
    for name, column in variable_columns(table, roles, options):
        needed = name in expected.needed or name not in expected.variables
        words, unit, in_cells = expected.states.get(name, ()), None, None
        if column in table.absent and (name in expected.required or name not in expected.variables):
            raise DataError(
                f"the file {shown(table.absent[column])} has no {table.title(column)}, as others do; "
                f"`ignore={table.flag(column)}` leaves it out of all"
            )
        if column is not None and column in roles.states and not expected:
            words = table.categories.get(column) or found_states(table.coded(column)[0], options.missing)
        elif not words and (source := roles.value if column is None else column) is not None:
            if whole and needed:
                table.ask_about_words(source, options)
            rows: Any = slice(None)
            if column is None and roles.tag is not None:
                rows = np.array(table.texts(roles.tag), dtype=object) == name
            cells = table.number_cells(source)[rows]
            in_cells = notation.unit(cells) if cells.dtype == object else ""
            given = table.coded(roles.unit, rows)[0] if roles.unit is not None else []
            unit = (
                next(filter(None, map(bare_unit, given)), None)
                or in_cells
                or table.units.get(table.name(source))
                or in_cells
            )
            if needed and (learned := expected.units.get(name)):
                if unit and not are_alike(unit, learned):
                    raise OpenQuestion(another_unit(name, unit, learned))
                unit = learned
        own = name if column is None else table.name(column)
        quality = tuple(c for c, sensor in sensors.items() if sensor in (None, own) or column is None)
        variables.append(Variable(name, column, words, unit, needed, not (whole and in_cells), quality))
    # The start of a stream may lack a variable, whose numbers then may have a unit if others do.
    unknown = None if not whole and any(each.unit for each in variables) else ""
    return tuple(replace(each, unit=unknown) if each.unit is None else each for each in variables)


def variable_columns(table: Table, roles: Roles, options: Options) -> list[tuple[str, int | None]]:
    """The expected variables if the table names them, or has as many; else all of the table's."""
    expected = options.expected.variables
    if roles.value is not None or names_expected(table, roles, options):
        names = Counter(map(table.name, roles.values))
        for name in options.expected.required if roles.value is None else ():
            if name not in names:
                raise OpenQuestion(
                    f"the model needs a column {shown(name)}; {suggestion(name, list(names)[:15])}"
                )
        for name in [name for name in expected if names[name] > 1][:1]:
            raise OpenQuestion(f"several columns are named {shown(name)}; `ignore=` takes the number of one")
        columns = {table.name(column): column for column in roles.values}
        return [(name, columns.get(name)) for name in expected]
    if table.names is not None:
        return [(table.name(column), column) for column in roles.values]
    fits = len(expected) == len(roles.values)
    return list(zip(expected if fits else default_names(len(roles.values)), roles.values, strict=True))


def names_expected(table: Table, roles: Roles, options: Options) -> bool:
    """Whether the header names any of the expected variables."""
    return bool(table.names and set(map(table.name, roles.values)) & set(options.expected.variables))


def _time_cells(table: Table, roles: Roles) -> Array:
    """The stamps, as text unless they have a type, and with their dates if those have a column."""
    assert roles.time is not None
    if roles.date is not None:
        parts = zip(table.texts(roles.date), table.texts(roles.time), strict=True)
        return np.array(
            [f"{day.removesuffix(' 00:00:00')} {time or '?'}" for day, time in parts], dtype=object
        )
    cells = table.columns[roles.time]
    return np.array(table.texts(roles.time), dtype=object) if cells.dtype == object else cells


def read(table: Table, schema: Schema, keeper: Timekeeper) -> ReadRows:
    """Read any rows. Nothing in them is an error, and no cell has a bearing on how another is read."""
    roles, skipped = schema.roles, unsound_rows(table, schema.fewest_cells)
    names, machines = _keys(table, roles.id, "id", skipped)
    tags, tag_codes = _keys(table, None if roles.value is None else roles.tag, "name", skipped)
    stamps, kept = None, np.full(len(table), True)
    if schema.clock is not None:
        # A machine's number lasts for one table, and its name for a whole stream.
        whose = owners_of(table, roles.id) if keeper.whole else np.array(names, dtype=object)[machines]
        tag_names = None if roles.value is None else np.array(tags, dtype=object)[tag_codes]
        stamps, flaws = keeper.read(_time_cells(table, roles), schema.clock, whose, tag_names, skipped)
        skipped = _placed(table, roles.time, flaws) | skipped
    values, marked, gaps = read_values(table, schema, tags, tag_codes)
    for row in skipped:
        values[:, row], marked[:, row] = np.nan, False
        kept[row] = stamps is None and _has_id(table, roles, row, names[machines[row]])
    foreign = np.full(len(table), False)
    if roles.value is not None and schema.variables:
        own = {normalize("NFC", each.name) for each in schema.variables}
        kept &= np.array([tag in own for tag in tags], dtype=bool)[tag_codes]
    elif schema.variables and len(rows := (np.isnan(values) & ~marked).all(axis=0).nonzero()[0]):
        for column in schema.others:
            foreign[rows] |= ~np.isnan(schema.notation.read(table.number_cells(column)[rows], None)[0])
    gaps = {row: message for row, message in gaps.items() if row not in skipped}
    return ReadRows(names, machines, stamps, values, marked, kept, foreign, skipped, gaps)


def _placed(table: Table, column: int | None, flaws: Flaws) -> Flaws:
    place = table.place(column)
    return {row: f"{place(row)}: {cause}" for row, cause in flaws.items()}


def unsound_rows(table: Table, fewest_cells: int) -> Flaws:
    """A message for each row that is spoiled or too short."""
    skipped, widths = {}, table.widths
    for row in () if widths is None else (widths < fewest_cells).nonzero()[0].tolist():
        assert widths is not None
        skipped[row] = (
            f"{table.place(None)(row)} ends after {counted(int(widths[row]), 'cell')}, before "
            f"{table.title(widths[row])}; leave a blank cell for each missing point"
        )
    if table.flaws is not None:
        skipped |= _placed(
            table, None, {row: table.flaws[row] for row in (table.flaws != "").nonzero()[0].tolist()}
        )
    return skipped


def _keys(table: Table, column: int | None, what: str, skipped: Flaws) -> tuple[list[Any], Ints]:
    """The ids or the tags, and each row's index among them. A row that has none is added to `skipped`."""
    if column is None:
        return [None], np.zeros(len(table), dtype=np.int64)
    words, codes = table.coded(column)
    if "" in words:
        rows = [row for row in (codes == words.index("")).nonzero()[0].tolist() if row not in skipped]
        skipped |= _placed(table, column, dict.fromkeys(rows, f"the {what} is missing"))
    return [word if word.isascii() else normalize("NFC", word) for word in words], codes


def _has_id(table: Table, roles: Roles, row: int, name: str | None) -> bool:
    """Whether it is plain whose row a spoiled one is. Its last cell may be cut short."""
    if roles.id is None:
        return True
    is_whole = table.widths is None or table.widths[row] > min(roles.id + 1, len(table.columns) - 1)
    return bool(is_whole and name and "\ufffd" not in name)


def read_values(
    table: Table, schema: Schema, tags: Sequence[str | None] = (), tag_codes: Ints | None = None
) -> tuple[Floats, Bools, Flaws]:
    """The values (n_variables, n_rows), which are marked as bad, and the cells that became gaps."""
    values, gaps = np.full((len(schema.variables), len(table)), np.nan), Flaws()
    verdicts = {column: judged(table, column, schema.roles.good) for column in schema.roles.quality}
    code_of = {tag: code for code, tag in enumerate(tags)}
    for variable, target in zip(schema.variables, values, strict=True):
        column, code = variable.column, code_of.get(normalize("NFC", variable.name))
        rows: Any = slice(None)
        if column is None and code is not None and tag_codes is not None:
            column, rows = schema.roles.value, (tag_codes == code).nonzero()[0]
        if column is None:
            continue
        if variable.words:
            texts, codes = table.coded(column, rows)
            states, causes = read_states(texts, variable.words, schema.notation.missing)
            flawed = np.isin(codes, list(causes)).nonzero()[0].tolist() if causes else []
            target[rows], flaws = states[codes], {at: causes[codes[at]] for at in flawed}
        else:
            notation = (
                replace(schema.notation, unit_optional=variable.may_be_bare)
                if variable.unit
                else schema.notation
            )
            target[rows], flaws = notation.read(table.number_cells(column)[rows], variable.unit, BAD)
        own = np.arange(len(table))[rows].tolist() if flaws else []
        flaws = {own[at]: cause for at, cause in flaws.items()}
        if schema.roles.unit is not None and variable.unit:
            flaws |= in_other_units(table, schema.roles.unit, np.arange(len(table))[rows], variable.unit)
            target[list(flaws)] = BAD
        known = [] if table.marked is None or column >= table.marked.shape[1] else [table.marked[:, column]]
        known += [are_bad(verdicts[each], ~np.isnan(target)) for each in variable.quality]
        for bad in known:  # what such a cell holds is of no account
            target[rows] = np.where(bad[rows], BAD, target[rows])
            flaws = {row: cause for row, cause in flaws.items() if not bad[row]}
        if flaws and variable.needed:
            gaps = _placed(table, column, flaws) | gaps
    marked = values == BAD
    values[marked] = np.nan
    return values, marked, gaps


def in_other_units(table: Table, column: int, rows: Ints, unit: str) -> Flaws:
    """Those of a tag's rows for which the column of units has another one."""
    words, codes = table.coded(column, rows)
    return {
        row: f"it is in {shown(word)}, and not in {shown(unit)}"
        for code, word in enumerate(map(bare_unit, words))
        if word and not are_alike(word, unit)
        for row in rows[codes == code].tolist()
    }


def skip_rows(skipped: Flaws, n_rows: int, options: Options) -> None:
    options.skip(skipped[row] for row in sorted(skipped))
    if len(skipped) == n_rows:
        raise DataError(f"no row can be read; {skipped[0]}")


def read_whole(table: Table, schema: Schema, options: Options) -> ReadRows:
    """`read` for a table that is all there, in which a row that must be skipped may be an error."""
    step = options.step.amount if options.step else options.expected.step
    rows = read(table, schema, Timekeeper(step))
    skip_rows(rows.skipped, len(table), options)
    return replace(rows, stamps=rows.stamps and as_seconds(rows.stamps))


def variables_layout(table: Table, roles: Roles, variables: Sequence[Variable], options: Options) -> Layout:
    """The names and states of the variables, each of which must be fit to learn from."""
    seen = {""}
    for each in variables:
        if each.name in seen and each.column is not None:
            raise DataError(
                f"column {each.column + 1} needs a name of its own, not {shown(each.name)}; "
                f"`ignore={each.column + 1}` leaves it out"
            )
        seen.add(each.name)
        if (
            not options.expected
            and rank(each.name, "id") is not None
            and each.name not in options.known_variables
        ):
            raise DataError(
                f"the column {shown(each.name)} is named like an id, by which a model could tell examples; "
                f"pass `group={shown(each.name)}` if those that share it belong together, or "
                f"`ignore={shown(each.name)}`, or name it in `variables=`"
            )
    named = table.names is not None or roles.states or options.expected.states
    states = {each.name: each.words for each in variables if each.words}
    units = {each.name: each.unit for each in variables if each.unit and named}
    return Layout(tuple(each.name for each in variables) if named else None, states=states, units=units)
