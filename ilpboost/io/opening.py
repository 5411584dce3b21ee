"""The opening of a stream of text: its lines up to the first usable row, which settle how all are read.

A stream may start anywhere, even within a row, and cannot look ahead. So each line that may be data is tried
as the first row, under the lines above it.

The terms here are these:

- The *heading* is what stands above the data: titles, a header with the names, and rows of units.
- A `Row` is the number of a line and its cells. A cell is a *value* if it is a number, a time, true or false.
- A row is *torn* if the stream began in the middle of it, so that its front is lost.
- The *schema* says which column has which role, such as the time, and how each variable is written. Its
  `clock` says how the stamps are written, where "daytimes" are times of day with no date. The *mark* is the
  decimal mark.
- A *refusal* is the reason why a line could not be the first row. An `OpenQuestion` is an error that only a
  flag can settle.
- `options.expected` describes the model, which `is_unnamed_series` if its one variable is x, for which a
  column of any name will do. `options.named_columns` has the names that the flags and the model use.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from ilpboost.data.calendar import CALENDAR
from ilpboost.errors import DataError
from ilpboost.io.cells import Row, chosen_mark, is_gap, number
from ilpboost.io.flaws import Flaws, OpenQuestion, first_flaw, placed
from ilpboost.io.formats.column_list import ColumnList
from ilpboost.io.formats.delimited import sound_heading
from ilpboost.io.formats.json_lines import FlatObject, ObjectReader, flat_object
from ilpboost.io.formats.line_reader import Expectations, LineReader
from ilpboost.io.formats.splitting import (
    cells_of,
    delimiter_of,
    header_length,
    join_header,
    refuse_line_protocol,
    rows_of,
)
from ilpboost.io.options import Options
from ilpboost.io.stamps import DATE, EARLIEST_UNIX_TIME, STAMP
from ilpboost.io.stream_schema import first_schema, may_be_data
from ilpboost.io.tables.cell_table import Table, table_of_cells
from ilpboost.io.tables.column_names import flat_names, rank
from ilpboost.io.tables.header import MAX_TITLES, MAX_UNITS, headed, is_value, trimmed
from ilpboost.io.tables.roles import resolved
from ilpboost.io.tables.rows import RowReader
from ilpboost.io.tables.schema import Schema
from ilpboost.io.tables.tall import tall_roles
from ilpboost.spelling import printable

_MOST_SPOILED = 20  # rows at the start; so many show that the flags are wrong, and not the rows
_MOST_WITH_ONE_CAUSE = 4  # rows in turn, likewise
_MOST_ABOVE = 100_000  # lines above the first row, counting blank ones
_END_OF_DATE = re.compile(r"\d\d?-\d\d-\d\d[ T]")  # what is left of 2025-03-17 when its front is torn off


class Start(NamedTuple):
    """How a stream of text is read: what makes tables of its lines, and the schema of those tables."""

    reader: LineReader | ObjectReader
    schema: Schema


class Opening:
    """Gathers the first lines of a stream until one of them settles its `Start`.

    Attributes:
        lines: All lines so far.
        flaws: Those of them that are not text, by their numbers.
    """

    def __init__(self, options: Options) -> None:
        """Start with no lines. Lines are numbered from 1."""
        self.lines: list[str] = []
        self.flaws = Flaws()
        self._options = options
        self._n_tried = 0  # lines
        self._above: list[tuple[int, str]] = []  # the lines that are not rows of data, with their numbers
        self._header: str | None = None  # the first of those that has the names of a header
        self._header_pieces: list[str] = []  # the lines of a header that has line breaks in its quotes
        self._last_note = 0  # the last line with an object that held no reading
        self._refusals: list[str] = []  # why each row that was tried could not be the first
        self._held: Start | None = None  # a start whose row may be torn, until the next line tells

    def add(self, lines: list[str], flaws: Flaws, is_last: bool) -> Start | None:
        """Take more lines and their `flaws`, and give the start once it is settled, or else None.

        It raises if too many lines have failed, or if the input ends (`is_last`) with no usable row. An input
        that has only a header is empty, and is no error.
        """
        self.lines += lines
        self.flaws |= flaws
        while self._n_tried < len(self.lines) and self._is_next_line_whole(is_last):
            self._n_tried += 1
            line, text = self._n_tried, self.lines[self._n_tried - 1]
            if text.strip() and (start := self._settled_by(line, text)):
                return start
            if self._is_hopeless():
                raise self._refusal()
        if is_last and not self._held and (self._refusals or len(self._above) > 1):
            raise self._refusal()
        return self._held if is_last else None

    def _is_next_line_whole(self, is_last: bool) -> bool:
        """False while the next line waits for the rest of a header, with which it is then joined."""
        # Once there is a header or a row, an open quote is a fault in that line alone.
        if self._header or self._held or self._refusals:
            return True
        length = header_length(self.lines, self._n_tried)
        if length and length > 1:
            self._header_pieces = join_header(self.lines, self._n_tried, length)
        return length is not None or is_last

    def _settled_by(self, line: int, text: str) -> Start | None:
        """The start, if this line gives it, or confirms the one that the line before gave."""
        if self._held and not _shows_tear(text, self._held):
            return self._held
        start = self._try(line, text)
        if start and self._may_be_torn(start):
            self._held = start
            return None
        return start

    def _may_be_torn(self, start: Start) -> bool:
        """Whether a first row may have lost its front unseen, so that the next line must confirm it.

        That is so if no header gives the number of cells, or if the row starts with a number or a time of day
        that may be the end of a longer stamp. A torn object of JSON never parses. Only a model of windows
        waits, since it needs more rows anyway.
        """
        clock = start.schema.clock
        starts_with_short_stamp = (
            clock and clock.kind in ("numbers", "daytimes") and start.schema.roles.time == 0
        )
        is_delimited = isinstance(start.reader, LineReader)
        return bool(
            self._options.expected.window and is_delimited and (starts_with_short_stamp or not self._header)
        )

    def _is_hopeless(self) -> bool:
        """Whether so many lines have failed that the flags must be wrong, and not the lines."""
        latest = self._refusals[-_MOST_WITH_ONE_CAUSE:]
        have_one_cause = len(latest) == _MOST_WITH_ONE_CAUSE and len(set(latest)) == 1
        n_titles = len(self._above) - (self._options.or_recorded("header_line") or 0)
        has_no_data = n_titles > MAX_TITLES + MAX_UNITS + 1 or self._n_tried > _MOST_ABOVE
        return have_one_cause or has_no_data or len(self._refusals) > _MOST_SPOILED

    def _refusal(self) -> DataError:
        if self._refusals:
            return DataError(printable(self._refusals[-1]))
        if self.flaws:
            return DataError(printable(str(first_flaw(placed(self.flaws, "line {}".format)))))
        return DataError("no line holds a number; if a word marks a gap, pass `missing=`")

    def _try(self, line: int, text: str) -> Start | None:
        """How to read the stream, if this line is a usable row under those above, and else None.

        A line that is no row is kept as part of the heading. For a row that fails, the reason is kept as a
        refusal, and the next line gets its turn.
        """
        refuse_line_protocol(line, text)
        flat = flat_object(text)
        shows_delimiter = [self._header] if self._header else [*(text for _, text in self._above), text]
        delimiter = delimiter_of(shows_delimiter, self._options)
        # A misplaced quote is added to the flaws, but not in JSON, whose quotes are not those of CSV.
        row = next(rows_of([text], delimiter, line, {} if flat else self.flaws))
        if not flat and not self._may_be_row(row):
            self._keep_above(line, text)
            return None
        try:
            if line in self.flaws:
                raise DataError(str(self.flaws[line].at(f"line {line}")))
            return self._start_at_object(line, flat) if flat else self._start_at_row(row, delimiter)
        except OpenQuestion as question:
            # A question about a whole row goes to the user at once. One about a row that may be torn does
            # not.
            fits_header = self._header and len(trimmed(cells_of(self._header, delimiter))) == len(row[1])
            may_be_torn = not self._refusals and _END_OF_DATE.match(text)
            if (flat or fits_header) and not may_be_torn:
                raise DataError(printable(str(question))) from None
            self._refusals.append(str(question))
        except DataError as error:
            self._refusals.append(str(error))
        return None

    def _may_be_row(self, row: Row) -> bool:
        """Whether a line may be data: it holds a value or a word that the model reads, or is all gaps.

        A cell that is the name of a known column does not count, and nor do the lines up to a given header.
        """
        options, cells = self._options, [cell.strip() for cell in row[1]]
        if row[0] <= (options.header_line or 0):
            return False
        states = {word for words in options.expected.states.values() for word in words}
        names = options.named_columns
        has_value = any((is_value(cell) or cell in states) and cell not in names for cell in cells)
        return has_value or all(is_gap(cell, options.missing) for cell in cells)

    def _keep_above(self, line: int, text: str) -> None:
        """Keep a line of the heading. The first that names a known column or the time is the header."""
        self._above.append((line, text))
        names = trimmed(cells_of(text, delimiter_of([text], self._options)))
        known = self._options.named_columns
        is_header = len(names) > 1 and any(name in known or rank(name, "time") == 0 for name in names)
        if is_header and not self._header:
            self._header = text

    def _start_at_object(self, line: int, flat: FlatObject) -> Start | None:
        """The start that an object of JSON gives, or None if the object is only a note with no reading.

        It raises if the object holds readings but cannot be used.
        """
        options = self._options
        table = table_of_cells([(line, flat.cells)], flat_names(flat.paths, options.named_columns))
        table = table.spelled_as(options.expected.variables)
        if not may_be_data(table, options):
            self._last_note = line
            return None
        # An absent key is a gap, so the first object may lack any that the flags or the model name.
        flagged = [choice for choice in (options.id, options.time, *options.quality) if _is_name(choice)]
        table = _with_keys(table, flagged)
        # In a tall table the variables are named in the cells, and calendar variables follow from the stamps,
        # so neither needs a key.
        if not options.expected.is_unnamed_series and not tall_roles(table, resolved(table, options)):
            table = _with_keys(table, [name for name in options.expected.variables if name not in CALENDAR])
        schema = self._usable_schema(table, has_header=True)
        reader = ObjectReader(ColumnList(table.names or []), options.named_columns, flat.paths)
        reader.first_line = self._last_note + 1
        return Start(reader, schema)

    def _start_at_row(self, row: Row, delimiter: str) -> Start:
        """The start that a row of cells gives, under the lines above it.

        It raises if the row cannot be used.
        """
        options = self._options
        above = [(line, cells_of(text, delimiter)) for line, text in self._above]
        heading = sound_heading([*above, row], options, self.flaws)
        if self._header and heading.names is None:
            raise DataError(f"line {row[0]} does not fit the header")
        mark = chosen_mark([row], delimiter, options)
        table = headed(replace(table_of_cells([row]), mark=mark), heading, options)
        table = table.spelled_as(options.expected.variables)
        schema = self._usable_schema(table, has_header=bool(heading.rows))
        if mark is None:
            schema = _with_open_mark(schema, delimiter, options)
        heading = replace(heading, names=table.names or _names_by_role(schema, options))
        reader = LineReader(heading, self.lines, delimiter, len(table.columns), self._header_pieces)
        # With no header, reading starts below the last title, so that the refused rows are reported as bad.
        if not heading.rows:
            reader.first_line = 1 + max((line for line, _ in self._above), default=0)
        reader.expectations = expectations_of(schema, reader.columns.names)
        return Start(reader, schema)

    def _usable_schema(self, table: Table, has_header: bool) -> Schema:
        """The schema that the one row of a table gives. It raises if that schema would skip the row.

        With no header it also raises for a single bad cell, since the line may be a title such as "Rate,60".
        """
        schema = first_schema(table, self._options)
        rows = RowReader(schema, self._options).read(table)
        flaws = rows.skipped if has_header else rows.gaps | rows.skipped
        if flaws:
            raise DataError(str(first_flaw(flaws)))
        return schema


def _is_name(choice: object) -> bool:
    return isinstance(choice, str) and choice not in ("none", "first", "last") and not choice.isdigit()


def _with_keys(table: Table, names: list[Any]) -> Table:
    """The table of an object, with a blank cell under each of the names that it lacks."""
    table = table.spelled_as(names)
    return replace(table.with_columns(list(dict.fromkeys([*(table.names or ()), *names]))), widths=None)


def _with_open_mark(schema: Schema, delimiter: str, options: Options) -> Schema:
    """The schema for a first row that showed no decimal mark, after which each number must show its own."""
    doubtful = ",." if delimiter == ";" else ","
    notation = replace(schema.notation, mark=options.recorded.get("decimal"), doubtful=doubtful)
    clock = schema.clock and replace(schema.clock, notation=replace(notation, missing=()))
    return replace(schema, notation=notation, clock=clock)


def _names_by_role(schema: Schema, options: Options) -> list[str] | None:
    """Names for the columns of a stream with no header, by which a later header can be followed."""
    if options.expected.is_unnamed_series:
        return None
    names = {variable.column: variable.name for variable in schema.variables}
    names |= {schema.roles.time: "time", schema.roles.id: "id"}
    return [names.get(column, "") for column in range(schema.width)]


def expectations_of(schema: Schema, names: list[str]) -> Expectations:
    """What a schema tells a `LineReader` about the rows of data under these names.

    The reader tells rows from later headers by it. The `probe` is a column in which a row has a value, and
    the `keys` are the columns that say where a row belongs. The `needed` columns are the variables that the
    model's rules use, and the columns that say whether their readings are good.
    """
    roles = {getattr(schema.roles, role): role for role in ("time", "id", "date", "tag", "value")}
    keys = {column: role for column, role in roles.items() if column is not None}
    variables = [variable for variable in schema.variables if variable.needed]
    needed = [variable.column for variable in variables if variable.column is not None]
    qualities = [quality.column for variable in variables for quality in variable.quality]
    units = {
        names[variable.column]: variable.unit
        for variable in schema.variables
        if variable.column is not None and variable.unit
    }
    probe = next((column for column in (schema.roles.time, *needed) if column is not None), 0)
    return Expectations(
        probe=probe,
        keys=keys,
        needed={*needed, *qualities},
        units=units,
        mark=schema.notation.mark,
        has_blank_rows=not keys,  # with no time or id, a blank line still takes up a step
        numeric=_numeric_columns(schema),
    )


def _numeric_columns(schema: Schema) -> list[int]:
    """The columns of numbers that pandas may parse in bulk, which are none if the text of a cell matters.

    It matters if a word such as NA was declared to mark a bad reading, since pandas would make a mere blank
    of it. It also matters if each number must show its own decimal mark, and a point may separate
    thousands.
    """
    notation = schema.notation
    has_marker_among_gaps = any(is_gap(marker, ()) for marker in notation.missing)
    if has_marker_among_gaps or "." in notation.doubtful or (notation.doubtful and notation.mark == ","):
        return []
    variables = (variable for variable in schema.variables if not variable.words)
    return [variable.column for variable in variables if variable.column is not None]


def _shows_tear(text: str, start: Start) -> bool:
    """Whether a line shows that the row before had lost its front, by more cells or by a longer stamp.

    `text` is the line after the row that gave the `start`. If that row's stamp was 5 or 10:00, a whole Unix
    time or a date here shows that it was only the end of one.
    """
    reader, clock = start.reader, start.schema.clock
    assert isinstance(reader, LineReader)
    cells = trimmed(cells_of(text, reader.delimiter))
    if not reader.has_header and len(cells) > start.schema.width and any(map(STAMP.match, cells[:2])):
        return True
    if clock and clock.kind == "numbers":  # plain numbers, too small to be Unix times
        return bool(STAMP.match(cells[0])) or (number(cells[0]) or 0) >= EARLIEST_UNIX_TIME
    return bool(clock and clock.kind == "daytimes" and DATE.match(cells[0]))
