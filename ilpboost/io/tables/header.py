"""Where a table starts: titles, then a header, then rows of units, any of which may be absent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile, zip_longest
from statistics import median_low

import numpy as np

from ilpboost.errors import DataError
from ilpboost.io.cells import SWITCHES, Row, is_gap, loose_number, unguarded
from ilpboost.io.labels import are_classes
from ilpboost.io.options import Options
from ilpboost.io.stamps import STAMP, UNIX_TIME
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.roles import rank

BOM = "\ufeff"  # which starts each file of several that were joined
MAX_TITLES = 50
MAX_UNITS = 3
_BODY_ROWS, _BODY_COLUMNS = 20, 60  # that show what the data looks like
_NO_UNIT = re.compile(r"\W*|[(\[].*[)\]]|units?|text|string", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    """The names of the columns, the first line of data, and the rows that head it, which may come again."""

    names: list[str] | None
    first_line: int
    rows: list[Row]
    units: dict[str, str] = field(default_factory=dict)

    def __contains__(self, cells: list[str]) -> bool:
        return any(
            row[0] == cells[0].strip(BOM + ' \t"') and row[1:] == trimmed(cells)[1:] for _, row in self.rows
        )


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a switch or a time, as no name is."""
    cell = cell[:1000]  # enough to tell, and cells are cached
    return loose_number(cell) is not None or cell.lower() in SWITCHES or bool(STAMP.match(cell))


class _Body:
    """What the rows of data look like, judged by the last rows of a sample that hold values."""

    def __init__(self, rows: Sequence[list[str]], options: Options) -> None:
        self.options = options
        last = next((at for at in reversed(range(len(rows))) if _values(rows[at])), len(rows) - 1)
        later = rows[max(1, last // 2, last - _BODY_ROWS) : last + 1]
        self.rows = list(takewhile(_values, later[::-1])) or later[-1:]
        self.width = median_low([len(row) for row in self.rows or rows])
        self.columns = [
            set(cells) for cells in zip_longest(*(row[:_BODY_COLUMNS] for row in self.rows), fillvalue="")
        ]
        self.texts = {at for at, cells in enumerate(self.columns) if self._is_text(cells)}

    def _is_word(self, cell: str) -> bool:
        return not is_value(cell) and not is_gap(cell, self.options.missing)

    def _is_text(self, cells: set[str]) -> bool:
        return sum(map(self._is_word, cells)) >= max(1, sum(map(is_value, cells)))

    def words(self, row: list[str]) -> list[str]:
        """The words where the data has values."""
        return [
            c for at, c in enumerate(row[: len(self.columns)]) if at not in self.texts and self._is_word(c)
        ]

    def resembles(self, row: list[str]) -> bool:
        """Whether a row has a label, an id or a time stamp like those of the data."""
        return any(
            (cell in cells and self._is_word(cell)) or (STAMP.match(cell) and any(map(STAMP.match, cells)))
            for cell, cells in zip(row, self.columns, strict=False)
        )

    def are_units(self, row: list[str]) -> bool:
        """Whether a row has words over the values, and nothing that could be a label or an id."""
        unnamed = all(_NO_UNIT.fullmatch(cell) for at, cell in enumerate(row) if at in self.texts)
        return bool(self.words(row)) and unnamed and not _values(row) and not self.resembles(row)

    def usual_names(self, row: list[str]) -> int:
        known = self.options.named_columns
        return sum(
            word in known or any(rank(word, role) is not None for role in ("label", "id", "time"))
            for word in {*row[:_BODY_COLUMNS], *row[-5:]}
            if self._is_word(word) and not are_classes([word], self.options)
        )


def find_heading(head: Sequence[Row], options: Options) -> Heading:
    """The heading in the first rows of a table that are not blank."""
    lines, rows = [line for line, _ in head], [trimmed(cells) for _, cells in head]
    if not rows:
        raise DataError("there are no rows of data")
    body = _Body(rows, options)
    start = next((at for at, row in enumerate(rows) if not _is_title(row, body)), 0)
    header = _header_of_words(rows, start, body)
    has_header, header_line = options.or_default("header"), options.or_default("header_line")
    if options.header_line and options.header_line not in lines:
        raise DataError(f"`header_line=` is {options.header_line}, and that line is blank or past the end")
    said = lines.index(header_line) if header_line in lines else None
    if said is not None and (options.header_line or options.or_default("columns") or body.words(rows[said])):
        header = said
    elif options.header is False or (has_header is False and not body.usual_names(rows[start])):
        header = None
    elif header is None and has_header is not False:
        header = start if has_header or _is_header_of_numbers(lines[start], rows[start], body) else None
    if header is None:
        _check_start(lines[start:], rows[start:])
        return Heading(_given_names(None, body, options), lines[start], [])
    start = header + 1
    while start <= header + MAX_UNITS and start + 1 < len(rows) and body.are_units(rows[start]):
        start += 1
    if start == len(rows):
        raise DataError("there are no rows of data")
    names = _given_names(_names(rows[header], rows[start:]), body, options)
    wordy = [(lines[at], rows[at]) for at in range(header, start) if not all(map(is_value, rows[at]))]
    return Heading(
        names, lines[start], wordy, units_in(names or [], rows[header + 1]) if start > header + 1 else {}
    )


def units_in(names: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    """What a row of units gives for each name, without brackets. A lone word is a logger's complaint."""
    units = {name: bare_unit(cell) for name, cell in zip(names, row, strict=False) if len(row) > 1 and name}
    return {name: unit for name, unit in units.items() if unit}


def bare_unit(cell: str) -> str:
    unit = re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell).strip()
    return "" if is_gap(unit, ("-", "--")) or not unit.isprintable() else unit


def headed(table: Table, heading: Heading, options: Options) -> Table:
    """The cells below a heading, with its names, and without the blank columns at their end."""
    columns, names = list(table.columns), heading.names
    while len(columns) > len(names or " ") and not any(table.texts(len(columns) - 1)):
        columns.pop()
    if names is None:
        ragged = table.widths is not None and np.ptp(table.widths) > 0
        table = replace(table, columns=columns)
        return _with_ends_aligned(table) if options.or_default("label") == "last" and ragged else table
    if len(columns) > len(names):
        row = next(row for row, text in enumerate(table.texts(len(columns) - 1)) if text)
        raise DataError(
            f"{table.place(None)(row)}: cell {len(columns)} lies past the {len(names)} columns that have "
            "names; `header_line=` says which line names the columns, and `header=False` that none does"
        )
    columns += [np.full(len(table), "", dtype=object)] * (len(names) - len(columns))
    return replace(table, columns=columns, names=names, units=heading.units)


def _with_ends_aligned(table: Table) -> Table:
    """With the last cell of each row in the last column."""
    matrix = np.array([table.texts(column) for column in range(len(table.columns))], dtype=object)
    ends = len(matrix) - 1 - np.argmax(matrix[::-1] != "", axis=0), np.arange(len(table))
    labels, matrix[ends] = matrix[ends], ""
    return replace(table, columns=[*matrix[:-1], labels], widths=None, mark=None)


def trimmed(cells: list[str]) -> list[str]:
    cells = list(map(str.strip, cells))
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _values(row: Sequence[str]) -> list[str]:
    return list(filter(is_value, row[:_BODY_COLUMNS]))


def _numbers(row: Sequence[str]) -> list[float]:
    return [value for value in map(loose_number, row[:_BODY_COLUMNS]) if value is not None]


def _is_title(row: list[str], body: _Body) -> bool:
    if not row[0] and len(row) == body.width == 2:  # the header of an index and one column
        return False
    return not _values(row) and sum(map(bool, row)) == 1 and body.width > 1 and not body.resembles(row)


def _header_of_words(rows: list[list[str]], start: int, body: _Body) -> int | None:
    """Of the rows above the data, the one with a name for every column, and then with the usual names."""
    merits = {}
    for at, row in enumerate(rows[start : start + MAX_TITLES + 1], start):
        words, n_values, usual = body.words(row), len(_values(row)), body.usual_names(row)
        wordy = len(set(words)) > n_values and (len(set(words)) > 1 or len(words) == 1)
        if (usual or wordy) and not body.resembles(row):
            merits[at] = (len(row) >= body.width - bool(usual), usual, sum(map(bool, row[: body.width])), -at)
        is_setting = row[0] in words or row[0].startswith("#") or len(row) < body.width / 2  # as "Rate,60" is
        if not wordy and not is_setting and n_values >= (1 if body.width <= len(row) <= 2 else 2):
            break  # the data has begun
    return max(merits, key=merits.__getitem__, default=None)


def _is_header_of_numbers(line: int, row: list[str], body: _Body) -> bool:
    """Whether the first row counts the columns. One that is only even or sorted is a question."""
    if len(row) > 2 and all(STAMP.match(cell) for cell in row[1:-1]) and not body.resembles(row):
        return bool(body.rows)
    values, others = _numbers(row), [_numbers(other) for other in body.rows]
    if len(values) < 2 or not others or body.resembles(row):
        return False
    counts = values[0] in (0, 1) and all(after == before + 1 for before, after in pairwise(values))
    fractions = any(value % 1 for other in others for value in other)
    if counts and (not row[0] or body.words(row) or (fractions and len(values) > 2)):
        return True
    even = _is_even(values) and (counts or not any(map(_is_even, others)))
    ordered = len(values) > 7 and _is_sorted(values) and not any(map(_is_sorted, others))
    if (even or ordered) and not body.options.or_default("columns"):
        hint = "pass `header=True` or `header=False`"
        raise DataError(f"line {line} may be a header of numbers or an example; {hint}")
    return False


def _is_even(values: list[float]) -> bool:
    steps = {round(after - before, 9) for before, after in pairwise(values)}
    return len(values) > 2 and len(steps) == 1 and steps != {0}


def _is_sorted(values: list[float]) -> bool:
    return len(set(values)) == len(values) and sorted(values) in (values, values[::-1])


def _check_start(lines: list[int], rows: list[list[str]]) -> None:
    """Some wearables write the time of the start and the rate above the points."""
    is_time = [
        bool(row) and all(UNIX_TIME[0] <= v < UNIX_TIME[1] for v in row) for row in map(_numbers, rows)
    ]
    if len(rows) > 2 and is_time[0] and not any(is_time[1:]):
        raise DataError(
            f"line {lines[0]} looks like the time of the start, and line {lines[1]} may be the rate; "
            f"`header_line={lines[1]}` skips both, and `columns=` then names the columns"
        )


def _names(row: list[str], below: list[list[str]]) -> list[str]:
    # numpy writes "# " before a header, and between spaces that is a cell.
    row = row[1:] if row[0] == "#" and len(row) > max(map(len, below)) else row
    names = [unguarded(name) for name in (row[0].removeprefix("# "), *row[1:])]
    # R gives no name to its column of row names.
    firsts = {cells[0] for cells in below}
    if max(map(len, below)) == len(names) + 1 == median_low(map(len, below)) and len(firsts) == len(below):
        named = any(rank(names[0], role) is not None for role in ("id", "time"))
        if all(map(str.isdigit, firsts)) and (not named or loose_number(below[0][1]) is None):
            return ["", *names]
    return names


def _given_names(names: list[str] | None, body: _Body, options: Options) -> list[str] | None:
    """`columns=` replaces the names, unless the file has those very ones."""
    given = list(options.or_default("columns"))
    if not given or (names and (set(names) <= set(given) or set(given) <= set(names))):
        return names
    width = max(map(len, body.rows), default=len(given))
    if not options.columns and width == len(given) - 1:  # new data has no labels
        labels = [name for name in given if name == options.or_default("label") or rank(name, "label") == 0]
        given = [name for name in given if name not in labels[:1]]
    if width != len(given) and (names or body.width == width):
        raise DataError(f"`columns=` has {len(given)} names, and the rows have {width} cells")
    return given
