"""A table that is still arriving. Its start settles the schema, and no later row is an error."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import Flaws, OpenQuestion, Row, chosen_mark, is_gap, number
from ilpboost.io.formats.delimited import LineReader, delimiter_of, json_cells, rows_of, sound_heading
from ilpboost.io.lines import LineCutter
from ilpboost.io.options import NOT_FOR_STREAMS, Options, is_given, options_of, says_none
from ilpboost.io.stamps import DATE, STAMP, UNIX_TIME, Stamps, Timekeeper, some_stamps
from ilpboost.io.tables.cell_table import SAMPLE, Table, table_of_cells, table_of_frame
from ilpboost.io.tables.header import MAX_TITLES, MAX_UNITS, headed, is_value, trimmed
from ilpboost.io.tables.roles import NO_TIME_COLUMN, find_roles, is_index, named_like, rank, settled
from ilpboost.io.tables.schema import Schema, read, sniff
from ilpboost.io.tables.tall import tall_roles
from ilpboost.model.model import Model
from ilpboost.prose import counted
from ilpboost.spelling import atom, decimal, printable
from ilpboost.time_base import TimeBase

BadRow = tuple[int, str]  # the number of its line, and a message that names the place and the cause

_MOST_SPOILED = 20  # rows at the start; so many show that the flags are wrong, and not the rows
_MOST_ABOVE = 100_000  # lines above the first row, counting blank ones
_END_OF_DATE = re.compile(r"\d\d?-\d\d-\d\d[ T]")
_FOR_FILES = re.compile(r"; (correct it|leave a blank|write )[^`';]*$")  # advice that a pipe cannot take


@dataclass(frozen=True)
class Readings:
    """Rows of any machines, in the order of their arrival. There may be none.

    Args:
        lines: The number of each row in the whole stream. They rise.
        names: The machines that have rows here. Without an id column, the only one is None.
        machines: For each row, the index of its name.
        stamps: None if there is no time column.
        values: Shape (n_variables, n_rows), for the model's variables, with NaN for no reading.
        foreign: The rows that hold a reading of some other sensor, and a blank for each of the model's.
        bad_rows: The lines that were skipped, or in which a cell became a gap, in order.
        marked: Like `values`, the gaps that were marked as bad, by a quality or a marker. None if none is.
    """

    lines: Ints
    names: Sequence[str | None]
    machines: Ints
    stamps: Stamps | None
    values: Floats
    foreign: Bools
    bad_rows: Sequence[BadRow] = ()
    marked: Bools | None = None
    questions: Mapping[int, str] = field(default_factory=dict)


class Stream:
    """Reads the rows of a stream for a model. `flags` are those of `read_dataset`.

    Attributes:
        step: The model's step, or else that of `step=`, or None.
        averages: Whether rows with one time are averaged, since `step=` was given or recorded.
        holds: The steps for which a reading of each variable stands.
    """

    def __init__(self, model: Model, **flags: Any) -> None:
        internal = {"expected", "defaults", "skipped", "is_stream", "file"}
        known = {*(each.name for each in fields(Options)), "bad_rows"} - internal
        for name, value in flags.items():
            if name not in known or (name in NOT_FOR_STREAMS and is_given(value)):
                raise DataError(f"`{name}=` does not apply to a stream")
        self._options = options = replace(options_of(flags, model), skipped=None, is_stream=True)
        expected, given = options.expected, options.step.amount if options.step else None
        if given and expected.step and not math.isclose(given, expected.step):
            raise DataError(f"`step=` is {decimal(given)}, and the model needs {decimal(expected.step)}")
        self.step: float | None = expected.step or given
        self.averages = options.averaging_step is not None
        self.holds = dict(expected.holds)
        self.time_base = replace(expected.time_base, step=self.step)
        self.angles = model.angles
        self.zone = ZoneInfo(options.timezone) if options.timezone else None
        self.calendar: tuple[str, ...] = ()
        if options.hold:
            hold = TimeBase(self.step, expected.time_base.unit).steps(options.hold, "hold")
            self.holds = dict.fromkeys(expected.variables, hold)
        self._keeper, self._cutter = Timekeeper(self.step, whole=False), LineCutter(options.encoding)
        self._opening = _Opening(options)
        self._text: tuple[LineReader, Schema] | None = None
        self._frames: tuple[list[str], Schema] | None = None
        self._n_rows = 0

    def read_bytes(self, data: bytes) -> Readings | None:
        """The rows that end in a piece of the input, where b"" is its end. None if it has no schema yet."""
        first = self._cutter.n_lines + 1
        lines, flaws = self._cutter.cut(data, is_last=not data)
        if self._text is None:
            self._text = self._opening.add(lines, flaws, is_last=not data)
            if self._text is None:
                return None
            first, flaws = self._text[0].first_line, self._opening.flaws
            lines, self._opening.lines = self._opening.lines[first - 1 :], []
        (reader, schema), notes = self._text, Flaws()
        table = replace(reader.table(lines, first, flaws, notes), mark=schema.notation.mark)
        return self._readings(table, schema, list(notes.items()))

    def read_frame(self, frame: Any) -> Readings:
        """New rows in a DataFrame of pandas, Polars or pyarrow, which is laid out as a file would be."""
        table = table_of_frame(frame)
        table = replace(table, rows=np.arange(1, len(table) + 1) + self._n_rows)
        names, options = table.names or [], self._options
        if self._frames is not None and self._frames[0] != names:  # a column that it lacks is all blank
            old, schema = self._frames
            used = (*schema.roles.keys, *(each.column for each in schema.variables))
            lacking = [old[column] for column in used if column is not None and old[column] not in names]
            names, blanks = names + lacking, [np.full(len(table), "", dtype=object)] * len(lacking)
            table = replace(table, names=names, columns=table.columns + blanks)
        if self._frames is not None and self._frames[0] == names:
            schema = self._frames[1]
        elif not len(table):
            none = np.zeros(0, dtype=np.int64)
            return Readings(
                none, [], none, None, np.zeros((len(self._options.expected.variables), 0)), none > 0
            )
        else:
            first = self._frames and self._frames[1]
            if first:  # what the first frame settled stands, so a later one raises no question about it
                expected = replace(options.expected, units={})
                day_first = bool(first.clock and first.clock.day_first)
                options = replace(options, expected=expected, day_first=day_first)
            schema = _sniffed(table.some_rows(np.arange(min(len(table), SAMPLE))), options)
            if first:
                pairs = zip(schema.variables, first.variables, strict=True)
                variables = tuple(replace(own, unit=was.unit or own.unit) for own, was in pairs)
                schema = replace(
                    schema, variables=variables, clock=schema.clock and (first.clock or schema.clock)
                )
            if schema.clock is None or schema.clock.kind:  # else a later frame may show how times are written
                self._frames = names, schema
        self._n_rows += len(table)
        return self._readings(table, schema)

    def _readings(self, table: Table, schema: Schema, notes: Sequence[BadRow] = ()) -> Readings:
        rows = read(table, schema, self._keeper)
        bad = [
            (int(table.rows[row]), _as_told(message, "row" if row in rows.skipped else "cell"))
            for row, message in (rows.gaps | rows.skipped).items()
        ]
        bad = [(line, printable(message)) for line, message in sorted([*bad, *notes])]
        kept, names, machines = slice(None) if rows.kept.all() else rows.kept, rows.names, rows.machines
        if kept is rows.kept or not len(table):
            machines, found = pd.factorize(machines[kept])
            names = [names[at] for at in found]
        stamps, marked = rows.stamps and some_stamps(rows.stamps, kept), rows.marked[:, kept]
        return Readings(
            table.rows[kept], names, machines, stamps, rows.values[:, kept], rows.foreign[kept], bad, marked
        )


def _as_told(message: str, what: str) -> str:
    cause, mark, hint = _FOR_FILES.sub("", message).partition("; ")
    return f"{cause}, so this {what} is not used{mark}{hint}"


def _sniffed(table: Table, options: Options) -> Schema:
    """The schema of a stream that starts with these rows. It has the expected variables, in their order."""
    options, expected = settled(table, options), options.expected
    roles = tall_roles(table, options) or find_roles(table, options)
    if roles.id is not None and options.id is None and is_index(table.name(roles.id)):
        roles.id = None
    if roles.id is None and options.id is None:
        for column in named_like("machine", table, roles.values, options):
            if table.is_text(column, options) and table.texts(column, 1)[0].lower() not in ("on", "off"):
                raise OpenQuestion(
                    f"{table.title(column)} may tell machines apart; pass `id={table.flag(column)}` if it "
                    "does, or `id=False` if all rows are of one"
                )
    schema = sniff(table, roles, options)
    names = tuple(each.name for each in schema.variables)
    if names != expected.variables and (len(names) != 1 or expected.variables != ("x",)):
        wanted = f"one for each of {', '.join(map(atom, expected.variables))}"
        raise DataError(
            f"the rows have {counted(len(names), 'cell')} of values, and the model needs {wanted}, "
            "in that order or under those names in a header"
        )
    has_spare = len(roles.values) > len(names)
    if roles.time is None and expected.step and has_spare and not says_none(options.time):
        raise DataError(NO_TIME_COLUMN)
    if names != expected.variables:
        lone = replace(schema.variables[0], name="x", words=expected.states.get("x", ()))
        return replace(schema, variables=(lone,))
    return schema


class _Opening:
    """The lines up to the first usable row of data, which alone settle the schema."""

    def __init__(self, options: Options) -> None:
        self.options, self.flaws = options, Flaws()
        self.lines: list[str] = []
        self.above: list[tuple[int, str]] = []  # the lines that are not rows of data
        self.header: list[str] = []  # the last line with names that a header has
        self.refusals: list[str] = []
        self.held: tuple[LineReader, Schema] | None = None  # until the next line shows that its row was whole

    def add(self, lines: list[str], flaws: Flaws, is_last: bool) -> tuple[LineReader, Schema] | None:
        first = len(self.lines) + 1
        self.lines += lines
        self.flaws |= flaws
        for line, text in enumerate(lines, first):
            if self.held and text.strip() and not _shows_tear(text, *self.held):
                return self.held
            if text.strip() and (found := self._tried(line, text)):
                self.held = reader, schema = found
                is_short = (
                    schema.clock and schema.clock.kind in ("numbers", "daytimes") and schema.roles.time == 0
                )
                if not (self.options.expected.window and reader.delimiter and (is_short or not self.header)):
                    return found
            # Titles may hold numbers too, and a row may be spoiled, but not row upon row for one cause.
            is_stuck = (
                len(self.refusals) > _MOST_SPOILED or self.refusals[-4:] == self.refusals[-1:] * 4 != []
            )
            n_titles = len(self.above) - (self.options.or_default("header_line") or 0)
            if is_stuck or n_titles > MAX_TITLES + MAX_UNITS + 1 or line > _MOST_ABOVE:
                raise self._refusal()
        if is_last and not self.held and (self.refusals or len(self.above) > 1):
            raise self._refusal()
        return self.held if is_last else None

    def _refusal(self) -> DataError:
        flaws = (f"line {line}: {cause}" for line, cause in self.flaws.items())
        no_number = "no line holds a number; if a word marks a gap, pass `missing=`"
        return DataError(printable(next(chain(self.refusals[-1:], flaws), no_number)))

    def _tried(self, line: int, text: str) -> tuple[LineReader, Schema] | None:
        """How to read the stream, if this line is a usable row under those above."""
        options, objects = self.options, json_cells(text)
        delimiter = delimiter_of(self.header or [*(each for _, each in self.above), text], options)
        row = next(rows_of([text], delimiter, line, {} if objects else self.flaws))
        cells, known = [cell.strip() for cell in row[1]], options.named_columns
        words = {word for states in options.expected.states.values() for word in states}
        values = [cell for cell in cells if (is_value(cell) or cell in words) and cell not in known]
        is_data = values or all(is_gap(cell, options.missing) for cell in cells)
        if not objects and (not is_data or line <= (options.header_line or 0)):
            self.above.append((line, text))
            own = trimmed(next(rows_of([text], delimiter_of([text], options), line, {}))[1])
            if len(own) > 1 and any(name in known or rank(name, "time") == 0 for name in own):
                self.header = self.header or [text]
            return None
        try:
            if line in self.flaws:
                raise DataError(f"line {line}: {self.flaws[line]}")
            return self._of_object(line, objects) if objects else self._of_row(row, delimiter)
        except DataError as error:
            widths = [len(trimmed(names)) for _, names in rows_of(self.header, delimiter, 1, {})]
            may_be_torn = not self.refusals and _END_OF_DATE.match(text)
            if isinstance(error, OpenQuestion) and (objects or widths == [len(cells)]) and not may_be_torn:
                raise DataError(printable(str(error))) from None
            self.refusals.append(str(error))
            return None

    def _of_object(self, line: int, cells: dict[str, str]) -> tuple[LineReader, Schema]:
        table = table_of_cells([(line, list(cells.values()))], list(cells))
        variables = self.options.expected.variables
        if variables != ("x",) and not tall_roles(table, settled(table, self.options)):
            names = list(dict.fromkeys([*cells, *variables]))  # an absent key is a gap
            table = table_of_cells([(line, [cells.get(name, "") for name in names])], names)
        return _paired(LineReader("", table.names, len(table.columns)), self._usable(table, is_named=True))

    def _of_row(self, row: Row, delimiter: str) -> tuple[LineReader, Schema]:
        options = self.options
        above = [next(rows_of([text], delimiter, line, {})) for line, text in self.above]
        heading = sound_heading([*above, row], options, self.flaws)
        if self.header and heading.names is None:
            raise DataError(f"line {row[0]} does not fit the header")
        mark = chosen_mark([row], delimiter, options)
        table = headed(replace(table_of_cells([row]), mark=mark), heading, options)
        schema = self._usable(table, is_named=bool(heading.rows))
        if mark is None:  # then each number must show its own
            mark = options.defaults.get("decimal")
            notation = replace(
                schema.notation, mark=mark, doubtful="" if mark else ",." if delimiter == ";" else ","
            )
            clock = schema.clock and replace(schema.clock, notation=replace(notation, missing=()))
            schema = replace(schema, notation=notation, clock=clock)
        reader = LineReader.under(heading, self.lines, delimiter, len(table.columns))
        if not heading.rows:  # a line that failed as a row is then told of, and no title
            reader.first_line = 1 + max((line for line, _ in self.above), default=0)
        return _paired(reader, schema)

    def _usable(self, table: Table, is_named: bool) -> Schema:
        """The schema, if it reads the row that showed it. With no header, a word may make that a title."""
        schema = _sniffed(table, self.options)
        rows = read(table, schema, Timekeeper(whole=False))
        for message in (rows.skipped if is_named else rows.gaps | rows.skipped).values():
            raise DataError(message)
        return schema


def _shows_tear(text: str, reader: LineReader, schema: Schema) -> bool:
    """Whether a line shows that the row before had lost its front, by more cells or by a longer stamp."""
    cells = trimmed(next(rows_of([text], reader.delimiter, 1, {}))[1])
    kind = schema.clock and schema.clock.kind
    if reader.names is None and len(cells) > reader.width and any(map(STAMP.match, cells[:2])):
        return True
    if kind == "numbers":
        return bool(STAMP.match(cells[0])) or (number(cells[0]) or 0) >= UNIX_TIME[0]
    return kind == "daytimes" and bool(DATE.match(cells[0]))


def _paired(reader: LineReader, schema: Schema) -> tuple[LineReader, Schema]:
    """Each with what it needs to know of the other, once a later header or object has other columns."""
    roles = {role: getattr(schema.roles, role) for role in ("time", "id", "date", "tag", "value")}
    keys = {column: role for role, column in roles.items() if column is not None}
    needed = [each.column for each in schema.variables if each.needed and each.column is not None]
    needed += [column for each in schema.variables if each.needed for column in each.quality]
    units = {
        reader.names[each.column]: each.unit
        for each in schema.variables
        if reader.names and each.column is not None and each.unit
    }
    others = (*schema.others, reader.width) if schema.clock and reader.names else ()
    reader = replace(reader, keys=keys, needed=list(dict.fromkeys(needed)), notes_others=bool(others))
    return replace(reader, units=units, mark=schema.notation.mark), replace(schema, others=others)
