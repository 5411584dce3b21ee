"""Where a table starts: titles, then a header, then rows of units, any of which may be absent.

Together these lines are the *heading*, and the rows of data below them are the *body*. A cell is a *value* if
it is a number, a switch or a time, and a *word* if it is neither that nor a gap.

A *switch* is true or false, and a *gap* is a blank or a text such as NaN that stands for no reading. A
*title* is any line above the header. When data is read for a model, the *record* is what that model kept of
how its training data was read. `options.header` is only what the user gave now, while
`options.or_recorded("header")` falls back on the record. An argument must fit the file, and the record is
used only where it fits.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile, zip_longest
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ilpboost.errors import DataError
from ilpboost.io.cells import SWITCHES, Row, is_gap, loose_number, unguarded
from ilpboost.io.labels import are_classes
from ilpboost.io.options import Options
from ilpboost.io.stamps import EARLIEST_UNIX_TIME, LATEST_UNIX_TIME, STAMP
from ilpboost.io.tables.cell_table import Table, blank_cells
from ilpboost.io.tables.column_names import rank, suggests

BOM = "\ufeff"  # which starts each file of several that were joined
MAX_TITLES = 50  # lines above a header
MAX_UNITS = 3  # rows below it
WHICH_HEADER = "`header_line=` says which line names the columns, and `header=False` that none does"
_BODY_ROWS = 20  # that show what the data looks like
_BODY_COLUMNS = 60  # likewise, so that a very wide table takes no longer
_LONGEST_VALUE = 1000  # characters that are looked at, since `loose_number` keeps its texts
_SORTED_BY_DESIGN = 8  # numbers; fewer may be in order by chance
ANNOTATIONS = ("#group", "#datatype", "#default")  # which InfluxDB writes above its header
# What a row of units may have over a column of words: nothing, "-", "[-]", "unit" or "text".
_NO_UNIT = re.compile(r"\W*|[(\[].*[)\]]|units?|text|string", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    """The lines above a table's data.

    Args:
        names: The names of the columns, or None if there are none.
        first_line: The number of the first line of data.
        rows: The header and its rows of units, which may come again further down.
        units: What the first row of units gives for each name.
    """

    names: list[str] | None
    first_line: int
    rows: list[Row]
    units: dict[str, str] = field(default_factory=dict)

    def __contains__(self, cells: list[str]) -> bool:
        """Whether a later row repeats the header or a row of units, as where files were joined."""
        return any(
            row[0] == cells[0].strip(BOM + ' \t"') and row[1:] == trimmed(cells)[1:] for _, row in self.rows
        )


class _Merit(NamedTuple):
    """How much a row looks like the header. The fields are compared in turn.

    They are whether it has a name for each column of the data, how many of its names are usual ones such as
    `time`, and how many of its cells are filled.
    """

    is_wide_enough: bool
    n_usual_names: int
    n_filled: int


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a switch or a time, as no name is."""
    cell = cell[:_LONGEST_VALUE]
    return loose_number(cell) is not None or cell.lower() in SWITCHES or bool(STAMP.match(cell))


class _Body:
    """What the rows of data look like, judged by the last rows of a sample that hold values.

    Attributes:
        rows: Those rows, the last first.
        width: Their usual number of cells.
        columns: The distinct cells in each of their columns.
        text_columns: The columns that hold mostly words, as labels and ids do.
    """

    def __init__(self, rows: Sequence[list[str]], options: Options) -> None:
        self.options = options
        # `last` is the last row with a value, or the very last if all hold only words.
        last = next((index for index in reversed(range(len(rows))) if _values(rows[index])), len(rows) - 1)
        # Only the later half of the sample is used, and never its first row, since the heading may be there.
        later = rows[max(1, last // 2, last - _BODY_ROWS) : last + 1]
        # The run of rows with values that ends there is the data. In a table of words, the last row is.
        self.rows = list(takewhile(_values, later[::-1])) or later[-1:]
        # A sample of one row leaves no later rows, so that row gives the width.
        self.width = median_low([len(row) for row in self.rows or rows])
        by_column = zip_longest(*(row[:_BODY_COLUMNS] for row in self.rows), fillvalue="")
        self.columns = list(map(set, by_column))
        self.text_columns = {column for column, cells in enumerate(self.columns) if self._is_text(cells)}

    def _is_word(self, cell: str) -> bool:
        return not is_value(cell) and not is_gap(cell, self.options.missing)

    def _is_text(self, cells: set[str]) -> bool:
        return sum(map(self._is_word, cells)) >= max(1, sum(map(is_value, cells)))

    def words(self, row: list[str]) -> list[str]:
        """The words of a row in the columns where the data has values."""
        cells = enumerate(row[: len(self.columns)])
        return [cell for column, cell in cells if column not in self.text_columns and self._is_word(cell)]

    def resembles(self, row: list[str]) -> bool:
        """Whether a row has a label, an id or a time stamp like those of the data."""
        for cell, column_cells in zip(row, self.columns, strict=False):
            if cell in column_cells and self._is_word(cell):
                return True
            if STAMP.match(cell) and any(map(STAMP.match, column_cells)):
                return True
        return False

    def are_units(self, row: list[str]) -> bool:
        """Whether a row has words over the values, and nothing that could be a label or an id."""
        over_text = (cell for column, cell in enumerate(row) if column in self.text_columns)
        names_nothing = all(map(_NO_UNIT.fullmatch, over_text))
        return bool(self.words(row)) and names_nothing and not _values(row) and not self.resembles(row)

    def n_usual_names(self, row: list[str]) -> int:
        """How many of a row's words name a role, or a column that the flags or the model know."""
        known = self.options.named_columns
        words = filter(self._is_word, {*row[:_BODY_COLUMNS], *row[-5:]})
        names = (word for word in words if not are_classes([word], self.options))
        return sum(name in known or suggests(name, "label", "id", "time") for name in names)


def find_heading(head: Sequence[Row], options: Options) -> Heading:
    """The heading in the first rows of a table that are not blank.

    With no header, the names are those that `columns=` gives, or None. A table with no data is refused.
    """
    lines, rows = [line for line, _ in head], [trimmed(cells) for _, cells in head]
    if not rows:
        raise DataError("there are no rows of data")
    body = _Body(rows, options)
    start = next((index for index, row in enumerate(rows) if not _is_title(row, body)), 0)
    header = _find_header(lines, rows, start, body)
    if header is None:
        _check_start(lines[start:], rows[start:])
        return Heading(_given_names(None, body, options), lines[start], [])
    start = header + 1
    # Pass over the rows of units, but leave at least one row for the data.
    while start <= header + MAX_UNITS and start + 1 < len(rows) and body.are_units(rows[start]):
        start += 1
    if start == len(rows):
        raise DataError("there are no rows of data")
    names = _given_names(_names(rows[header], rows[start:]), body, options)
    # A header of numbers is not looked for again, since it could not be told from an example.
    repeatable = [
        (lines[index], rows[index]) for index in range(header, start) if not all(map(is_value, rows[index]))
    ]
    units = units_in(names or [], rows[header + 1]) if start > header + 1 else {}
    return Heading(names, lines[start], repeatable, units)


def _find_header(lines: list[int], rows: list[list[str]], start: int, body: _Body) -> int | None:
    """The index of the row that names the columns, by the flags, the record or the cells, or None.

    `start` is the index of the first row that is no title.
    """
    options = body.options
    has_header, header_line = options.or_recorded("header"), options.or_recorded("header_line")
    if options.header_line and options.header_line not in lines:
        raise DataError(f"`header_line=` is {options.header_line}, and that line is blank or past the end")
    # A recorded line may hold data in this file. It counts only if it has words where the data has values, or
    # if `columns=` replaces its names anyway.
    if header_line in lines:
        index = lines.index(header_line)
        if options.header_line or options.or_recorded("columns") or body.words(rows[index]):
            return index
    # A record of no header gives way to a first row that has usual names, such as time or label.
    if options.header is False or (has_header is False and not body.n_usual_names(rows[start])):
        return None
    header = _header_of_words(rows, start, body)
    if header is not None or has_header is False:
        return header
    return start if has_header or _is_header_of_numbers(lines[start], rows[start], body) else None


def units_in(names: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    """What a row of units gives for each name, without brackets. A lone word is a logger's complaint."""
    if len(row) < 2:
        return {}
    units = {name: bare_unit(cell) for name, cell in zip(names, row, strict=False) if name}
    return {name: unit for name, unit in units.items() if unit}


def bare_unit(cell: str) -> str:
    """A unit without its brackets, or "" if the cell gives none."""
    unit = re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell).strip()  # [bar] or (bar) gives bar
    return "" if is_gap(unit, ("-", "--")) or not unit.isprintable() else unit


def headed(table: Table, heading: Heading, options: Options) -> Table:
    """The cells below a heading, with its names, and without the blank columns at their end.

    With no names and `label='last'`, the last cell of each row is moved to the last column, since rows may
    differ in length. With names, a filled cell past the last name is refused, and a name past the last cell
    gets a blank column.
    """
    columns, names = list(table.columns), heading.names
    n_kept = len(names) if names else 1
    while len(columns) > n_kept and not any(table.texts(len(columns) - 1)):
        columns.pop()
    if names is None:
        is_ragged = table.widths is not None and np.ptp(table.widths) > 0
        table = replace(table, columns=columns)
        return _with_ends_aligned(table) if is_ragged and options.or_recorded("label") == "last" else table
    if len(columns) > len(names):
        row = next(row for row, text in enumerate(table.texts(len(columns) - 1)) if text)
        raise DataError(
            f"{table.place(column=None)(row)}: {past_the_names(len(columns), len(names))}; {WHICH_HEADER}"
        )
    columns += [blank_cells(len(table)) for _ in range(len(names) - len(columns))]
    return replace(table, columns=columns, names=names, units=heading.units)


def past_the_names(n_cells: int, n_names: int) -> str:
    return f"cell {n_cells} lies past the {n_names} columns that have names"


def _with_ends_aligned(table: Table) -> Table:
    """The table with the last filled cell of each row moved to the last column."""
    matrix = np.array([table.texts(column) for column in range(len(table.columns))], dtype=object)
    last_columns = len(matrix) - 1 - np.argmax(matrix[::-1] != "", axis=0)
    rows = np.arange(len(table))
    labels = matrix[last_columns, rows]
    matrix[last_columns, rows] = ""
    return replace(table, columns=[*matrix[:-1], labels], widths=None, mark=None)


def trimmed(cells: list[str]) -> list[str]:
    """A row without the spaces around its cells, and without the blank cells at its end."""
    cells = list(map(str.strip, cells))
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _values(row: Sequence[str]) -> list[str]:
    return list(filter(is_value, row[:_BODY_COLUMNS]))


def _numbers(row: Sequence[str]) -> list[float]:
    return [value for value in map(loose_number, row[:_BODY_COLUMNS]) if value is not None]


def _is_title(row: list[str], body: _Body) -> bool:
    """Whether a row is a lone word above a table of several columns."""
    if not row[0] and len(row) == body.width == 2:  # the header of an index and one column
        return False
    return not _values(row) and sum(map(bool, row)) == 1 and body.width > 1 and not body.resembles(row)


def _header_of_words(rows: list[list[str]], start: int, body: _Body) -> int | None:
    """The index of the row above the data with the most `_Merit` as a header, or None if none has words.

    The rows from `start` are tried until the data begins. A row is a candidate if it has a usual name, or
    more different words than values, and does not look like the data. Of equals, the first wins.
    """
    merits = {}
    for index, row in enumerate(rows[start : start + MAX_TITLES + 1], start):
        words, n_values, n_usual_names = body.words(row), len(_values(row)), body.n_usual_names(row)
        repeats_one_word = len(words) > 1 and len(set(words)) == 1  # as a marker of gaps would
        is_wordy = len(set(words)) > n_values and not repeats_one_word
        if (n_usual_names or is_wordy) and not body.resembles(row) and row[0] not in ANNOTATIONS:
            # R writes a header that is one cell short, since its first column, of row names, has no name.
            fewest_names = body.width - 1 if n_usual_names else body.width
            merits[index] = _Merit(len(row) >= fewest_names, n_usual_names, sum(map(bool, row[: body.width])))
        # A comment, or a logger's setting such as "Rate,60", may have values too, but is no data.
        is_setting = row[0] in words or row[0].startswith("#") or len(row) < body.width / 2
        # It takes two values to show data, or one in a table of only one or two columns.
        n_values_of_data = 1 if body.width <= len(row) <= 2 else 2
        if not is_wordy and not is_setting and n_values >= n_values_of_data:
            break  # the data has begun
    return max(merits, key=merits.__getitem__, default=None)


def _is_header_of_numbers(line: int, row: list[str], body: _Body) -> bool:
    """Whether a first row with few or no words is a header: it has times, or it counts 0, 1, 2 or 1, 2, 3.

    A row that is evenly spaced or sorted while the data is not, such as 400, 410, 420, may be a header or an
    example. It is refused, unless `columns=` gives the names. `line` is the row's number for that message.
    """
    if body.resembles(row) or not body.rows:
        return False
    # The first and the last cell may head an id and a label.
    if len(row) > 2 and all(STAMP.match(cell) for cell in row[1:-1]):
        return True
    values, examples = _numbers(row), list(map(_numbers, body.rows))
    if len(values) < 2:
        return False
    counts_columns = values[0] in (0, 1) and all(after == before + 1 for before, after in pairwise(values))
    is_above_fractions = len(values) > 2 and any(value % 1 for example in examples for value in example)
    # An example may count too, so it takes a further sign: a blank above an index, a word, or fractions
    # below.
    if counts_columns and (not row[0] or body.words(row) or is_above_fractions):
        return True
    alone_is_even = _is_even(values) and (counts_columns or not any(map(_is_even, examples)))
    is_sorted = len(values) >= _SORTED_BY_DESIGN and _is_sorted(values)
    alone_is_sorted = is_sorted and not any(map(_is_sorted, examples))
    if (alone_is_even or alone_is_sorted) and not body.options.or_recorded("columns"):
        hint = "pass `header=True` or `header=False`"
        raise DataError(f"line {line} may be a header of numbers or an example; {hint}")
    return False


def _is_even(values: list[float]) -> bool:
    steps = {round(after - before, 9) for before, after in pairwise(values)}
    return len(values) > 2 and len(steps) == 1 and steps != {0}


def _is_sorted(values: list[float]) -> bool:
    return len(set(values)) == len(values) and sorted(values) in (values, values[::-1])


def _check_start(lines: list[int], rows: list[list[str]]) -> None:
    """Refuse a file with no header that starts as those of some wearables do, with a Unix time and a rate.

    The sign is that only its first row holds Unix times. Both rows would else be taken for readings.
    """
    are_times = [
        bool(values) and all(EARLIEST_UNIX_TIME <= value < LATEST_UNIX_TIME for value in values)
        for values in map(_numbers, rows)
    ]
    if len(rows) > 2 and are_times[0] and not any(are_times[1:]):
        raise DataError(
            f"line {lines[0]} looks like the time of the start, and line {lines[1]} may be the rate; "
            f"`header_line={lines[1]}` skips both, and `columns=` then names the columns"
        )


def _names(header: list[str], below: list[list[str]]) -> list[str]:
    """The names of the columns, given the header's cells and the rows of data below it.

    They are the header's cells, without the "#" that numpy puts first. If the header is one cell short
    because R wrote it, a blank name is put first for R's column of row names.
    """
    widths = list(map(len, below))
    if header[0] == "#" and len(header) > max(widths):  # numpy writes "# " first, which spaces make a cell
        header = header[1:]
    names = [unguarded(name) for name in (header[0].removeprefix("# "), *header[1:])]
    # R gives no name to its column of row names, which are different whole numbers.
    firsts = {cells[0] for cells in below}
    lacks_one_name = max(widths) == median_low(widths) == len(names) + 1
    if not lacks_one_name or len(firsts) < len(below) or not all(map(str.isdigit, firsts)):
        return names
    # Under a first name such as id or time, those numbers may be just that, and it is the last name that
    # lacks.
    first_name_fits = suggests(names[0], "id", "time") and loose_number(below[0][1]) is not None
    return names if first_name_fits else ["", *names]


def _given_names(names: list[str] | None, body: _Body, options: Options) -> list[str] | None:
    """The names of the columns: those of `columns=` or its record, or else the header's `names`, or None.

    The header also wins if one list of names includes the other, since the file may have them in another
    order. Given names that do not fit the width of the rows are refused.
    """
    given = list(options.or_recorded("columns"))
    if not given or (names and (set(names) <= set(given) or set(given) <= set(names))):
        return names
    width = max(map(len, body.rows), default=len(given))
    # Recorded names are those of the training data, and new data may lack its column of labels.
    if not options.columns and width == len(given) - 1:
        labels = (name for name in given if name == options.or_recorded("label") or rank(name, "label") == 0)
        label = next(labels, None)
        given = [name for name in given if name != label]
    # With no header, rows of unequal lengths are let through, since series may differ in length.
    if width != len(given) and (names or body.width == width):
        raise DataError(f"`columns=` has {len(given)} names, and the rows have {width} cells")
    return given
