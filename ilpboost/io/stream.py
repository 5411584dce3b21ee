"""A table that is still arriving, as bytes or as DataFrames. Its start may be refused, but no later row is.

Each block takes one way: it becomes a `Table` in the stream's columns, the schema is widened if the block has
brought a new column, and a `RowReader` applies the schema.

A *schema* says which column has which role, such as the time, and how each variable is written. To *widen* it
is to give roles to *late* columns, which the first rows did not have. A *machine* is the source of a row, as
its id says. A `Flaw` says why a row or a cell cannot be used. A `Question` is a doubt that a flag must
settle, and until then the readings that it concerns are *marked* as bad. `options.expected` describes the
model.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.flaws import Flaw, Flaws
from ilpboost.io.formats.column_list import ColumnList
from ilpboost.io.formats.json_lines import ObjectReader
from ilpboost.io.formats.line_reader import LineReader
from ilpboost.io.lines import LineCutter
from ilpboost.io.opening import Opening, expectations_of
from ilpboost.io.options import NOT_FOR_STREAMS, Options, is_given, options_of
from ilpboost.io.stamps import Stamps, zone_named
from ilpboost.io.stream_schema import first_schema, may_be_data, may_have_role, widened
from ilpboost.io.tables.cell_table import SAMPLE, Table, table_of_frame
from ilpboost.io.tables.quality import Question
from ilpboost.io.tables.rows import ReadRows, RowReader
from ilpboost.io.tables.schema import Schema
from ilpboost.model.model import Model
from ilpboost.spelling import decimal, printable

_INTERNAL = {
    "expected",
    "recorded",
    "skipped",
    "is_stream",
    "file",
}  # the fields of Options that are no flags
_MOST_LATE_COLUMNS = 1000  # so that a stream with ever new names cannot fill the memory


class BadRow(NamedTuple):
    """A line that was not used, or not in full. The message names the place and the cause."""

    line: int
    message: str


@dataclass(frozen=True)
class Readings:
    """Rows of any machines, in the order of their arrival. There may be none.

    Args:
        lines: The number of each row in the whole stream. They rise.
        names: The machines that have rows here. Rows from before any id column are of the machine None.
        machines: For each row, the index of its name.
        stamps: None if there is no time column.
        values: Shape (n_variables, n_rows), for the model's variables, with NaN for no reading.
        foreign: The rows that hold a reading of some other sensor, and a blank for each of the model's.
        bad_rows: The lines that were skipped, or in which a cell became a gap, in order.
        marked: Like `values`, the gaps that were marked as bad, by a quality or a marker. None if none is.
        questions: By line, what a flag must settle before the readings of that row can be used. Until then
            they are marked.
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
        time_base: What that step is. It gains a unit if the first rows have plain numbers for stamps.
        zone: Where the stamps were taken, if that was given or recorded.
        averages: Whether rows with one time are averaged, since `step=` was given or recorded.
        holds: The steps for which a reading of each variable stands.
        angles: The variables in degrees, of which a step takes the last reading.
        calendar: The variables that follow from the stamps, once the first rows have shown that the data
            lacks them. Their values in `Readings` are NaN, since they belong to steps and not to rows.
    """

    def __init__(self, model: Model, **flags: Any) -> None:
        """Check the flags, and settle the attributes by them and by the model. No data is needed yet."""
        known = {*(option.name for option in fields(Options)), "bad_rows"} - _INTERNAL
        for name, value in flags.items():
            if name not in known or (name in NOT_FOR_STREAMS and is_given(value)):
                raise DataError(f"`{name}=` does not apply to a stream")
        # Bad rows come back in `Readings`, so the options need not gather them.
        self._options = options = replace(options_of(flags, model), skipped=None, is_stream=True)
        expected, given = options.expected, options.step.amount if options.step else None
        if given and expected.step and not math.isclose(given, expected.step):
            raise DataError(f"`step=` is {decimal(given)}, and the model needs {decimal(expected.step)}")
        self.step: float | None = expected.step or given
        self.time_base = replace(expected.time_base, step=self.step)
        self.zone = zone_named(options.timezone)
        self.averages = options.averaging_step is not None
        self.holds = dict(expected.holds)
        if options.hold:
            self.holds = dict.fromkeys(expected.variables, self.time_base.steps(options.hold, "hold"))
        self.angles = tuple(name for name in expected.variables if name in options.angles)
        self.calendar: tuple[str, ...] = ()
        self._cutter, self._opening = LineCutter(options.encoding), Opening(options)
        self._text_reader: LineReader | ObjectReader | None = None
        self._columns = ColumnList([])
        self._row_reader: RowReader | None = None
        self._question: Question | None = None  # about a late column, which stays open for good
        self._n_frame_rows = 0
        self._frame_names: list[str] | None = None  # of the latest DataFrame
        self._has_rows = False

    def read_bytes(self, data: bytes) -> Readings | None:
        """The rows that end in a piece of the input, where b"" is its end.

        It gives None while `Opening` still gathers the first lines, which settle the schema. The call that
        settles it also gives the rows among those lines.
        """
        first = self._cutter.n_lines + 1  # the number of the first of the new lines
        lines, flaws = self._cutter.cut(data, is_last=not data)
        if self._text_reader is None:
            start = self._opening.add(lines, flaws, is_last=not data)
            if start is None:
                return None
            self._text_reader = start.reader
            self._begin(start.schema, start.reader.columns)
            first, flaws = start.reader.first_line, self._opening.flaws
            lines, self._opening.lines = self._opening.lines[first - 1 :], []
        notes = Flaws()  # the reader adds what is wrong with any later header
        table = self._text_reader.table(lines, first, flaws, notes)
        return self._read(replace(table, mark=self._schema.notation.mark), notes)

    def read_frame(self, frame: Any) -> Readings:
        """New rows in a DataFrame of pandas, Polars or pyarrow, which is laid out as a file would be.

        The first frame that holds data settles the schema. Those before it, which are empty or hold only a
        logger's notes, give no rows. Rows are numbered from 1 through all frames.
        """
        options = self._options
        table = table_of_frame(frame, options.named_columns)
        table = replace(table, rows=np.arange(1, len(table) + 1) + self._n_frame_rows)
        # A clock has no kind if no stamp could be read, and the next frame then settles the schema anew.
        is_settled = self._row_reader is not None and not (self._schema.clock and not self._schema.clock.kind)
        if not is_settled:
            table = table.spelled_as(options.expected.variables)
            if not len(table) or not may_be_data(table, options):
                self._n_frame_rows += len(table)
                return _no_readings(len(options.expected.variables))
            first_rows = table.of_rows(np.arange(min(len(table), SAMPLE)))
            self._begin(first_schema(first_rows, options), ColumnList(table.names or []))
        self._n_frame_rows += len(table)
        return self._read(self._in_columns(table), {})

    @property
    def _schema(self) -> Schema:
        assert self._row_reader is not None
        return self._row_reader.schema

    def _begin(self, schema: Schema, columns: ColumnList) -> None:
        """Read by a schema from now on, whose columns are those of the list.

        From here on, the list takes a new name only if it may have a role, and only up to a limit. The time
        base and the calendar variables are set as the schema has them.
        """
        self._row_reader, self._columns = RowReader(schema, self._options), columns
        most_columns = len(columns.names) + _MOST_LATE_COLUMNS

        def is_wanted(name: str) -> bool:
            return len(columns.names) < most_columns and may_have_role(name, columns.names, self._options)

        columns.is_wanted = is_wanted
        self.time_base = self.time_base.with_stamps(schema.time_unit)
        self.calendar = tuple(variable.name for variable in schema.variables if variable.is_calendar)

    def _in_columns(self, table: Table) -> Table:
        """The table of a DataFrame in the stream's columns. One that the frame lacks is blank.

        A new column that may have a role joins the stream's. `appears_at` then has the first row that fills
        it.
        """
        if table.names == self._columns.names:
            return table
        table = table.spelled_as(self._columns.names)
        if table.names != self._frame_names:
            self._columns.positions(table.names or [], 0)  # which adds the new columns that may matter
            self._frame_names = table.names
        table = table.with_columns(self._columns.names)
        new_columns = range(self._schema.width, len(self._columns.names))
        return replace(table, appears_at={column: _first_filled(table, column) for column in new_columns})

    def _read(self, table: Table, notes: Flaws) -> Readings:
        """The readings of a table in the stream's columns. `notes` are about its headers, by their lines.

        New columns get their roles first. If that raises a question, all rows from there on are marked as
        bad. A question about the stream's very first usable row is an error, unless later rows may settle it.
        """
        assert self._row_reader is not None
        first_doubted = 0  # the first row that `_question` concerns; one from an earlier block concerns all
        if len(self._columns.names) > self._schema.width and self._question is None:
            first_doubted = self._widen(table)
        rows = self._row_reader.read(table)
        if self._question:
            rows.values[:, first_doubted:], rows.marked[:, first_doubted:] = np.nan, True
            rows.questions.update(dict.fromkeys(range(first_doubted, len(table)), self._question))
        if not self._has_rows and rows.kept.any():
            question = rows.questions.get(int(rows.kept.argmax()))
            if question and not question.can_wait:
                raise DataError(printable(question.message))
            self._has_rows = True
        return _readings(table, rows, notes)

    def _widen(self, table: Table) -> int:
        """Widen the schema for the new columns of a table.

        If their roles are in doubt, it sets `_question`, and gives the index of the first row that has one of
        them. Otherwise it gives 0, which means nothing.
        """
        assert self._row_reader is not None
        names = list(self._columns.names)
        try:  # Columns past the names hold only other sensors' readings, and are left out.
            schema = widened(
                self._schema, replace(table, columns=table.columns[: len(names)], names=names), self._options
            )
        except DataError as error:
            self._question = Question(str(error))
            return min(table.appears_at.values(), default=0)
        self._row_reader.schema = schema
        if isinstance(self._text_reader, LineReader):
            self._text_reader.expectations = expectations_of(schema, names)
        return 0


def _first_filled(table: Table, column: int) -> int:
    """The first row with a cell in a column, as in a frame that was made from records with different keys."""
    return next((row for row, text in enumerate(table.texts(column)) if text), len(table))


def _no_readings(n_variables: int) -> Readings:
    no_rows = np.zeros(0, dtype=np.int64)
    return Readings(no_rows, [], no_rows, None, np.zeros((n_variables, 0)), np.zeros(0, dtype=bool))


def _readings(table: Table, rows: ReadRows, notes: Flaws) -> Readings:
    """The kept `rows` of a table as `Readings`, with a message for each bad row, cell or header.

    Messages and questions go by the number of the line, which `table.rows` has for each row.
    """
    bad_rows = [BadRow(line, printable(str(note.at(f"line {line}")))) for line, note in notes.items()]
    for flaws, what in ((rows.skipped, "row"), (rows.gaps, "cell")):
        bad_rows += [BadRow(int(table.rows[row]), _told(flaw, what)) for row, flaw in flaws.items()]
    questions = {
        int(table.rows[row]): printable(question.message) for row, question in rows.questions.items()
    }
    kept: Any = slice(None)  # all rows, without the copy that a mask would make
    names, machines = rows.machines
    if not len(table) or not rows.kept.all():  # then drop the machines with no row, and number the rest anew
        kept = rows.kept
        machines, used = pd.factorize(machines[kept])
        names = [names[index] for index in used]
    return Readings(
        table.rows[kept],
        names,
        machines,
        rows.stamps and rows.stamps.of_rows(kept),
        rows.values[:, kept],
        rows.foreign[kept],
        sorted(bad_rows),
        rows.marked[:, kept],
        questions,
    )


def _told(flaw: Flaw, what: str) -> str:
    """The message about a row or a cell of a stream, without advice that only a file can take."""
    cause = f"{flaw.cause}, so this {what} is not used"
    return printable(str(Flaw(cause, "" if flaw.hint_edits_file else flaw.hint, flaw.place)))
