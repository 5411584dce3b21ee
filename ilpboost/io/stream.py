"""A table that is still arriving. Its start settles the schema, and no later row is an error."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd

from ilpboost.arrays import Array
from ilpboost.data.readings import BadRow, Readings
from ilpboost.errors import DataError
from ilpboost.io.cells import Flaws, OpenQuestion, Row, chosen_mark, is_gap, number
from ilpboost.io.formats.delimited import NO_OBJECT, clipped, delimiter_of, json_cells, rows_of
from ilpboost.io.lines import LineCutter
from ilpboost.io.options import NOT_FOR_STREAMS, Options, options_of, says_none
from ilpboost.io.stamps import Timekeeper, some_stamps
from ilpboost.io.tables.cell_table import SAMPLE, Table, table_of_cells, table_of_frame
from ilpboost.io.tables.header import MAX_TITLES, MAX_UNITS, find_heading, headed, is_value, trimmed
from ilpboost.io.tables.roles import Roles, find_roles, is_index, is_sensor_name, rank, settled
from ilpboost.io.tables.schema import Schema, read, sniff
from ilpboost.io.tables.tall import tall_roles
from ilpboost.model.model import Model
from ilpboost.prose import counted
from ilpboost.spelling import atom, decimal, printable

_MOST_SPOILED = 20  # rows at the start; so many show that the flags are wrong, and not the rows
_MOST_ABOVE = 100_000  # lines above the first row, counting blank ones
_OTHER_KEYS = "(other keys)"  # a column for what the first object of JSON did not have
_DIGITS = re.compile(r"\d+")


class Stream:
    """Reads the rows of a stream for a model. `flags` are those of `read_dataset`.

    Attributes:
        step: The model's step, or else that of `step=`, or None.
        averages: Whether rows with one time are averaged, since `step=` was given or recorded.
        holds: The steps for which a reading of each variable stands.
    """

    def __init__(self, model: Model, **flags: Any) -> None:
        known = {*(each.name for each in fields(Options)), "bad_rows"} - {"expected", "defaults", "skipped"}
        for name, value in flags.items():
            is_given = value is not None and not (isinstance(value, tuple | list) and not value)
            if name not in known or (name in NOT_FOR_STREAMS and is_given):
                raise DataError(f"`{name}=` does not apply to a stream")
        self._options = options = replace(options_of(flags, model), skipped=None)
        expected, given = options.expected, options.step.amount if options.step else None
        if given and expected.step and not math.isclose(given, expected.step):
            raise DataError(f"`step=` is {decimal(given)}, and the model needs {decimal(expected.step)}")
        self.step: float | None = expected.step or given
        self.averages = options.averaging_step is not None
        self.holds = dict(expected.holds)
        if options.hold:
            self.holds = dict.fromkeys(expected.variables, options.hold.steps("hold", self.step))
        self._keeper, self._cutter = Timekeeper(self.step, whole=False), LineCutter(options.encoding)
        self._opening = _Opening(options)
        self._text: _Text | None = None
        self._frames: tuple[list[str] | None, Schema] | None = None
        self._n_rows = 0

    def read_bytes(self, data: bytes) -> Readings | None:
        """The rows that end in a piece of the input, where b"" is its end. None if it has no schema yet."""
        first = self._cutter.n_lines + 1
        lines, flaws = self._cutter.cut(data, is_last=not data)
        if self._text is None:
            self._text = self._opening.add(lines, flaws, is_last=not data)
            if self._text is None:
                return None
            first, flaws = self._text.first_line, self._opening.flaws
            lines, self._opening.lines = self._opening.lines[first - 1 :], []
        parts = [self._readings(*part) for part in self._text.tables(lines, first, flaws)]
        return parts[0] if len(parts) == 1 else _joined(parts)

    def read_frame(self, frame: Any) -> Readings:
        """New rows in a DataFrame of pandas, Polars or pyarrow, which is laid out as a file would be."""
        table = table_of_frame(frame)
        table = replace(table, rows=np.arange(1, len(table) + 1) + self._n_rows)
        if self._frames is not None and self._frames[0] == table.names:
            schema = self._frames[1]
        elif not len(table):
            none = np.zeros(0, dtype=np.int64)
            return Readings(
                none, [], none, None, np.zeros((len(self._options.expected.variables), 0)), none > 0
            )
        else:
            schema = _sniffed(table.some_rows(np.arange(min(len(table), SAMPLE))), self._options)
            if schema.clock is None or schema.clock.kind:  # else a later frame may show how times are written
                self._frames = table.names, schema
        self._n_rows += len(table)
        return self._readings(table, schema)

    def _readings(self, table: Table, schema: Schema, notes: Sequence[BadRow] = ()) -> Readings:
        rows = read(table, schema, self._keeper)
        bad = [(int(table.rows[row]), message) for row, message in (rows.gaps | rows.skipped).items()]
        bad = [(line, printable(message)) for line, message in sorted([*bad, *notes])]
        if rows.kept.all():
            names = rows.names if len(table) else []
            return Readings(table.rows, names, rows.machines, rows.stamps, rows.values, rows.foreign, bad)
        kept = rows.kept.nonzero()[0]
        machines, found = pd.factorize(rows.machines[kept])
        names, stamps = [rows.names[at] for at in found], rows.stamps and some_stamps(rows.stamps, kept)
        return Readings(
            table.rows[kept], names, machines, stamps, rows.values[:, kept], rows.foreign[kept], bad
        )


def _joined(parts: list[Readings]) -> Readings:
    def every(name: str, of: Iterable[Any] = parts) -> Array:
        return np.concatenate([getattr(part, name) for part in of], axis=-1)

    index = {name: at for at, name in enumerate(dict.fromkeys(name for part in parts for name in part.names))}
    machines = [
        np.array([index[name] for name in part.names], dtype=np.int64)[part.machines] for part in parts
    ]
    stamps = [part.stamps for part in parts if part.stamps]
    return Readings(
        every("lines"),
        list(index),
        np.concatenate(machines),
        replace(stamps[0], ticks=every("ticks", stamps), written=every("written", stamps))
        if stamps
        else None,
        every("values"),
        every("foreign"),
        [row for part in parts for row in part.bad_rows],
    )


def _sniffed(table: Table, options: Options) -> Schema:
    """The schema of a stream that starts with these rows. It has the expected variables, in their order."""
    options, expected = settled(table, options), options.expected
    roles = tall_roles(table, options) or find_roles(table, options)
    if roles.id is not None and options.id is None and is_index(table.name(roles.id)):
        roles.id = None
    schema = sniff(table, roles, options, whole=False)
    names = tuple(each.name for each in schema.variables)
    if names != expected.variables and (len(names) != 1 or expected.variables != ("x",)):
        wanted = f"one for each of {', '.join(map(atom, expected.variables))}"
        raise DataError(
            f"the rows have {counted(len(names), 'cell')} of values, and the model needs {wanted}, "
            "in that order or under those names in a header"
        )
    if (
        roles.time is None
        and expected.step
        and len(roles.values) > len(names)
        and not says_none(options.time)
    ):
        raise DataError(
            "no column has the time; name it with `time=`, or pass `time=False` for rows in order"
        )
    if names != expected.variables:
        lone = replace(schema.variables[0], name="x", words=expected.states.get("x", ()))
        return replace(schema, variables=(lone,))
    return schema


@dataclass
class _Text:
    """How the lines of a stream become tables.

    Args:
        delimiter: "" for JSON Lines.
        names: Of the columns, or None if they have none.
        first_line: The first one below the header and its units.
        titles: The lines that head the table, without their digits, which may differ from file to file.
    """

    schema: Schema
    delimiter: str
    names: list[str] | None
    width: int
    first_line: int = 1
    titles: frozenset[str] = frozenset()
    header: list[str] | None = None  # the cells of the latest one
    units_until: int = 0  # the last line that may be a row of units

    def tables(
        self, lines: list[str], first: int, flaws: Flaws
    ) -> Iterator[tuple[Table, Schema, list[BadRow]]]:
        """The rows under each header in turn, with its schema and with what there is to tell of it."""
        rows = (
            rows_of(lines, self.delimiter, first, flaws)
            if self.delimiter
            else self._objects(lines, first, flaws)
        )
        while True:
            names, schema, notes = self.names, self.schema, list[BadRow]()
            table = table_of_cells(self._data(rows, lines, first, flaws, notes), [""] * self.width, flaws)
            yield replace(table, names=names, mark=schema.notation.mark), schema, notes
            if self.schema is schema:
                return

    def _objects(self, lines: list[str], first: int, flaws: Flaws) -> Iterator[Row]:
        names = self.names or []
        for line, text in enumerate(lines, first):
            if (cells := json_cells(text)) is not None:
                row = [cells.pop(name, "") for name in names]
                if cells and names[-1] == _OTHER_KEYS:
                    row[-1] = next((cell for cell in cells.values() if number(cell) is not None), "")
                yield line, row
            elif text.strip():
                flaws.setdefault(line, NO_OBJECT)
                yield line, [""] * len(names)

    def _data(
        self, rows: Iterator[Row], lines: list[str], first: int, flaws: Flaws, notes: list[BadRow]
    ) -> Iterator[Row]:
        """The rows of data, up to a header that changes the schema."""
        schema, width = self.schema, self.width
        columns = (schema.roles.time, *(each.column for each in schema.variables), 0)
        probe = next(column for column in columns if column is not None)
        for row in rows:
            line, cells = row
            if len(cells) == width and cells[probe][:1].isdigit():  # as in most rows, which are plainly data
                yield row
            elif (
                not self.delimiter
                or line in flaws
                or not self._heads(line, lines[line - first], cells, notes)
            ):
                yield line, clipped(cells, line, width, flaws)
            elif self.schema is not schema:
                return

    def _heads(self, line: int, text: str, cells: list[str], notes: list[BadRow]) -> bool:
        """Whether a line is blank or heads the table. With no time and no id, a blank cell is a gap."""
        cells = trimmed(cells)
        if not any(cells):
            return bool(self.schema.roles.keys) or (self.delimiter not in text and self.width > 1)
        if cells == self.header or self._followed(line, cells, notes):
            self.units_until = line + MAX_UNITS
            return True
        if line <= self.units_until and len(cells) > 1 and not any(map(is_value, cells)):
            return bool(self.schema.clock) or line == self.units_until - MAX_UNITS + 1
        return bool(self.titles) and _DIGITS.sub("", text.strip()) in self.titles

    def _followed(self, line: int, cells: list[str], notes: list[BadRow]) -> bool:
        """If a line is another header, go by its columns. How their cells are written stays as it was."""
        old, schema, where = self.names or [], self.schema, {name: at for at, name in enumerate(cells)}
        if where.keys().isdisjoint(filter(None, old)) or any(
            is_value(cell) and cell not in old for cell in cells
        ):
            return False
        keys: dict[str, Any] = {}
        for role in ("id", "time", "date", "tag", "value"):
            if (column := getattr(schema.roles, role)) is not None:
                usual = (
                    at for at, name in enumerate(cells) if role != "date" and rank(name, role) is not None
                )
                keys[role] = where.get(old[column], next(usual, None))
        may_be_torn = self.delimiter.join(old).startswith(self.delimiter.join(cells))
        if (
            None in keys.values()
            or len(cells) == len(keys) - ("value" in keys)
            or (may_be_torn and cells[-1] not in old)
        ):
            return False
        variables = [
            replace(
                each,
                column=where.get(each.name, None if each.column is None else where.get(old[each.column])),
            )
            for each in schema.variables
        ]
        if lost := [
            atom(each.name) for each in variables if each.needed and each.column is None and "tag" not in keys
        ]:
            notes.append(
                (line, f"line {line}: this header lacks {', '.join(lost)}, which is all gaps under it")
            )
        # If it lost its end, the rows under it still have theirs.
        variables, self.names = (list(schema.variables), old) if may_be_torn else (variables, cells)
        own = {*keys.values(), *(each.column for each in variables)}
        others = [
            at
            for at, name in enumerate(self.names)
            if schema.clock and at not in own and is_sensor_name(name)
        ]
        fewest = max((at + 1 for at, name in enumerate(cells) if rank(name, "remark") is None), default=0)
        self.schema = Schema(
            Roles([], **keys), schema.clock, schema.notation, tuple(variables), tuple(others), fewest
        )
        self.header, self.width = cells, len(self.names)
        return True


class _Opening:
    """The lines up to the first usable row of data, which alone settle the schema."""

    def __init__(self, options: Options) -> None:
        self.options, self.flaws = options, Flaws()
        self.lines: list[str] = []
        self.above: list[tuple[int, str]] = []  # the lines that are not rows of data
        self.header: list[str] = []  # the last line with names that a header has
        self.refusals: list[str] = []

    def add(self, lines: list[str], flaws: Flaws, is_last: bool) -> _Text | None:
        first = len(self.lines) + 1
        self.lines += lines
        self.flaws |= flaws
        for line, text in enumerate(lines, first):
            if text.strip() and (found := self._tried(line, text)):
                return found
            # Titles may hold numbers too, and a row may be spoiled, but not row upon row for one cause.
            is_stuck = (
                len(self.refusals) > _MOST_SPOILED or self.refusals[-4:] == self.refusals[-1:] * 4 != []
            )
            n_titles = len(self.above) - (self.options.or_default("header_line") or 0)
            if is_stuck or n_titles > MAX_TITLES + MAX_UNITS + 1 or line > _MOST_ABOVE:
                raise self._refusal()
        if is_last and (self.refusals or len(self.above) > 1):
            raise self._refusal()
        return None

    def _refusal(self) -> DataError:
        flaws = (f"line {line}: {cause}" for line, cause in self.flaws.items())
        no_number = "no line holds a number; if a word marks a gap, pass `missing=`"
        return DataError(printable(next(chain(self.refusals[-1:], flaws), no_number)))

    def _tried(self, line: int, text: str) -> _Text | None:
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
            is_whole = self.header and len(trimmed(next(rows_of(self.header, delimiter, 1, {}))[1])) == len(
                cells
            )
            if isinstance(error, OpenQuestion) and (objects or is_whole):
                raise DataError(printable(str(error))) from None
            self.refusals.append(str(error))
            return None

    def _of_object(self, line: int, cells: dict[str, str]) -> _Text:
        table, variables = (
            table_of_cells([(line, list(cells.values()))], list(cells)),
            self.options.expected.variables,
        )
        if variables != ("x",) and not tall_roles(table, settled(table, self.options)):
            names = [*dict.fromkeys([*cells, *variables]), _OTHER_KEYS]  # an absent key is a gap
            table = table_of_cells([(line, [cells.get(name, "") for name in names])], names)
        return _Text(self._usable(table, is_named=True), "", table.names, len(table.columns))

    def _of_row(self, row: Row, delimiter: str) -> _Text:
        options = self.options
        above = [next(rows_of([text], delimiter, line, {})) for line, text in self.above]
        heading = find_heading([*above, row], options)
        for line in [line for line, _ in heading.rows[:1] if line in self.flaws]:
            raise OpenQuestion(f"line {line}: {self.flaws[line]}")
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
        # Lines that failed as rows are told of, unless they are above the header.
        last = max((line for line, _ in heading.rows), default=0) or max(
            (line for line, _ in self.above if line < heading.first_line), default=0
        )
        header = heading.rows[0][1] if heading.rows else None
        units = {
            line
            for line, cells in heading.rows
            if len(cells) > 1 or len(table.columns) == 1 or cells is header
        }
        first = next(line for line in count(min(units, default=last) + 1) if line not in units)
        titles = (_DIGITS.sub("", self.lines[line - 1].strip()) for line in {*range(1, first), *units})
        wordy = frozenset(title for title in titles if any(map(str.isalpha, title)))
        return _Text(schema, delimiter, table.names, len(table.columns), first, wordy, header)

    def _usable(self, table: Table, is_named: bool) -> Schema:
        """The schema, if it reads the row that showed it. With no header, a word may make that a title."""
        schema = _sniffed(table, self.options)
        rows = read(table, schema, Timekeeper(whole=False))
        for message in (rows.skipped if is_named else rows.gaps | rows.skipped).values():
            raise DataError(message)
        return schema
