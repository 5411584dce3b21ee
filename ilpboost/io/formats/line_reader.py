"""The lines below a heading as rows, for files and streams alike, where further headers may come among them.

Logs get joined or rotated, so a *later header* may have other names, another order or another delimiter. The
rows under it go into the columns of the first by name. A header that is *damaged*, since it is run together
with a torn row, is never mended: unless it plainly repeats the one in force, the rows under it are bad.

The other terms here are these:

- The *heading* is what stands above the first row: titles, the first header, and its rows of units.
- A *section* is a later header and the rows under it. The header *in force* is the latest one.
- A cell is a *value* if it is a number, a time, true or false. A *mark* is a decimal mark.
- A row is *torn* if it was cut short, as when its logger stopped.
- A *strange* header is one that is known by its form alone, and not by its names.
- `flaws` say by line why a row cannot be used, and `notes` say by line what is wrong with a later header.
- Reading `is_strict` for a file in which a bad row is an error, and not for a stream or with skipped rows.
- `rank(name, role)` is 0 for the most usual names of a role, and `suggests` is true for any usual name.
"""

import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice

import numpy as np

from ilpboost.data.matching import are_alike
from ilpboost.io.cells import GAPS, NUMBER, Row, decimal_mark, plain
from ilpboost.io.flaws import Flaw, Flaws, OpenQuestion, shown
from ilpboost.io.formats.bulk import is_worth_bulk, read_in_bulk
from ilpboost.io.formats.column_list import ColumnList, Positions
from ilpboost.io.formats.splitting import DELIMITERS, cells_of, rows_of
from ilpboost.io.tables.cell_table import Table, blank_cells
from ilpboost.io.tables.column_names import rank, suggests
from ilpboost.io.tables.header import (
    ANNOTATIONS,
    BOM,
    MAX_UNITS,
    WHICH_HEADER,
    Heading,
    is_value,
    past_the_names,
    trimmed,
    units_in,
)
from ilpboost.prose import counted

_NUMERAL = re.compile(r"\d+")
_STARTS_OF_VALUES = frozenset("0123456789-+.")
_LONGEST_UNIT = 2  # letters after a number that are taken for its unit, even if a column is called so
_FEWEST_STRANGE_NAMES = 3  # two unknown words may be a logger's complaint


@dataclass
class _Section:
    """A later header, and how the rows under it are read.

    Args:
        positions: The column of each of its names.
        lost: The columns that are bad in all rows under it.
        mark: Its decimal mark, if it has another delimiter and a number has shown one.
    """

    names: list[str]
    delimiter: str
    positions: Positions
    lost: list[int]
    mark: str | None = None


@dataclass
class Expectations:
    """What is known of the rows of data, by which a `LineReader` tells them from other lines.

    Args:
        probe: A column in which data has values, so that a row with one there needs no closer look. With
            None the data is all words, and only the first header is looked for again.
        keys: The role of each column that places a row, which a later header may call by another name.
        needed: The columns of which it is told if a later header lacks them.
        units: By the name of a column, the unit that a later row of units must not contradict.
        mark: The decimal mark under the first header, in which all numbers are handed on.
        has_blank_rows: Whether a blank line is a row of gaps, as in a stream with no keys.
        numeric: The columns of the first header whose cells count only as numbers, so that a large block may
            be read in bulk.
    """

    probe: int | None = 0
    keys: Mapping[int, str] = field(default_factory=dict)
    needed: Container[int] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    mark: str | None = None
    has_blank_rows: bool = False
    numeric: Sequence[int] = ()


class LineReader:
    """Reads the lines below a heading, block by block.

    Args:
        heading: What was found above the first row.
        lines: The lines from the start of the source, at least up to that row.
        width: The most cells that a row may have, or None for any number.
        header_pieces: The lines of a header that has line breaks in its quotes.

    Attributes:
        first_line: The first line below the header and its units.
    """

    def __init__(
        self,
        heading: Heading,
        lines: Sequence[str],
        delimiter: str,
        width: int | None,
        header_pieces: Sequence[str] = (),
    ) -> None:
        """Find where the data starts, and remember the titles above it, which a joined file will repeat."""
        self.delimiter, self.width = delimiter, width
        self.columns = ColumnList(heading.names or [""] * (width or 0))
        self.expectations = Expectations()
        self._heading, self._header_pieces = heading, header_pieces
        # A lone word under the header is more likely a logger's error message than a unit, so it is left to
        # be read as a row.
        heading_lines = {line for line, cells in heading.rows if len(cells) > 1 or line == heading.rows[0][0]}
        self.first_line = next(
            line for line in count(min(heading_lines, default=0) + 1) if line not in heading_lines
        )
        above = (_as_title(lines[line - 1]) for line in {*range(1, self.first_line), *heading_lines})
        self._titles = {title for title in above if any(map(str.isalpha, title))}
        self._section: _Section | None = None  # None under the first header and its repeats
        # The line of the latest later header. At first it is so far back that no line can hold its units.
        self._header_line = -MAX_UNITS
        self._lost_by_line: dict[int, list[int]] = {}  # the `lost` columns of each row of this block

    def table(self, lines: list[str], first: int, flaws: Flaws | None, notes: Flaws) -> Table:
        """The table of some lines, of which the first has the number `first`.

        `flaws` has the lines that are spoiled, and gets the others. With None reading is strict: a quoted
        cell may span lines, and a strange header is not followed. `notes` gets what is wrong with later
        headers. The table's `marked` has the cells that such a header makes bad.
        """
        row_flaws = Flaws() if flaws is None else flaws
        table = self._in_bulk(lines, first) if not row_flaws else None
        if table is None:
            table = self.columns.table(self._rows(lines, first, flaws is None, row_flaws, notes), row_flaws)
        if not any(self.columns.names):
            table = replace(table, names=None)
        if not self._lost_by_line:
            return table
        marked = np.zeros((len(table), len(table.columns)), dtype=bool)
        for row, line in enumerate(table.rows.tolist()):
            marked[row, self._lost_by_line.get(line, [])] = True
        self._lost_by_line = {}
        return replace(table, marked=marked)

    def _in_bulk(self, lines: list[str], first: int) -> Table | None:
        """The table of a large block by a quick parser, or None if the block must be read line by line.

        Each line must be a whole row under the first header, with plain numbers where they belong.
        """
        width = self.width
        numeric = [column for column in self.expectations.numeric if column < (width or 0)]
        if not numeric or not width or self._section or not is_worth_bulk(sum(map(len, lines)), width):
            return None
        texts, line_numbers = set(range(width)) - set(numeric), np.arange(first, first + len(lines))
        table = read_in_bulk(lines, line_numbers, self.delimiter, self.expectations.mark, texts)
        if table is None or not np.all(table.widths == width):
            return None
        if np.isnan([table.columns[column] for column in numeric]).all(axis=0).any():
            return None  # a line with no number may be blank, or a row of units
        # Columns that an earlier section added are blank under the first header.
        late_columns = [blank_cells(len(table)) for _ in self.columns.names[width:]]
        return replace(table, columns=table.columns + late_columns, names=list(self.columns.names))

    def _rows(
        self, lines: list[str], first: int, is_strict: bool, flaws: Flaws, notes: Flaws
    ) -> Iterator[Row]:
        """The number and the cells of each row of data among some lines, which count from `first`.

        Headers among them are put in force. For speed, a *usual* row is spared the full test for a header. It
        starts its probe column like a number, has no cell that is a column's name, and does not end in a
        name, as it would if a header had been run together with it.
        """
        # With no probe column the first serves, and with no known width no row is too long.
        probe, width = self.expectations.probe or 0, self.width or math.inf
        spellings = (str, str.lower, str.upper, str.title)
        names = {spell(name) for name in self.columns.names if name for spell in spellings}
        # The test of the last cell's ending is kept for logs, which are the tables with a time or an id.
        endings = tuple(names) if self.expectations.keys else ()
        start: int | None = first  # the line from which to split, or None at the end
        while start is not None:  # splitting starts again after each header with another delimiter
            delimiter = self._current_delimiter
            rows = rows_of(islice(lines, start - first, None), delimiter, start, None if is_strict else flaws)
            start = None
            for line, cells in rows:
                has_value = probe < len(cells) <= width and cells[probe][:1] in _STARTS_OF_VALUES
                is_usual = has_value and names.isdisjoint(cells) and not cells[-1].endswith(endings)
                if is_usual:
                    yield line, (self._fitted(line, cells, is_strict, flaws) if self._section else cells)
                elif not self._take_if_no_row(line, lines[line - first], trimmed(cells), is_strict, notes):
                    yield line, self._fitted(line, cells, is_strict, flaws)
                elif delimiter != self._current_delimiter:
                    start = line + 1
                    break

    @property
    def has_header(self) -> bool:
        return bool(self._heading.rows)

    @property
    def _current_delimiter(self) -> str:
        return self._section.delimiter if self._section else self.delimiter

    @property
    def _current_names(self) -> list[str]:
        return self._section.names if self._section else self.columns.names[: self.width]

    def _fitted(self, line: int, cells: list[str], is_strict: bool, flaws: Flaws) -> list[str]:
        """A row's cells in their columns, by the header in force. With no `width` they stay as they are.

        A row with too many cells is flawed. So is one with too few for a later header, unless it lacks only
        remarks, since its blanks could not be seen once the cells are rearranged. The columns that its
        section has `lost` are noted for `table`.
        """
        section, names = self._section, self._current_names
        if self.width is None:
            return cells
        is_long = any(map(str.strip, cells[len(names) :]))
        is_short = section and not all(suggests(name, "remark") for name in names[len(cells) :])
        # The wrong line may have been taken for the header, so the hint names the flags that choose it.
        if is_long and is_strict and not section:
            flaws.setdefault(line, Flaw(past_the_names(len(trimmed(cells)), len(names)), WHICH_HEADER))
        elif is_long or is_short:
            cause = f"it has {counted(len(cells), 'cell')}, and there are {len(names)} columns"
            flaws.setdefault(line, Flaw(cause))
        if not section:
            return cells[: len(names)]
        if section.lost:
            self._lost_by_line[line] = section.lost
        if section.delimiter != self.delimiter and line not in flaws:
            cells = self._with_first_mark(line, cells, section, flaws)
        return self.columns.arranged(line, names, cells, section.positions)

    def _with_first_mark(self, line: int, cells: list[str], section: _Section, flaws: Flaws) -> list[str]:
        """A row's cells, with their numbers rewritten in the decimal mark of the first header's rows.

        A section with another delimiter comes from another program, and may have another mark. The first
        number that shows it settles it. Until then, a row with a number such as 1,234 is flawed.
        """
        try:
            section.mark = section.mark or decimal_mark(
                [(line, cells)], points_may_group=section.delimiter == ";"
            )
        except OpenQuestion:
            flaws[line] = Flaw("no number has yet shown the decimal mark under the last header")
        texts = (plain(cell.strip(), section.mark) for cell in cells)
        mark = self.expectations.mark or "."
        return [text.replace(".", mark) if NUMBER.fullmatch(text) else text for text in texts]

    def _take_if_no_row(self, line: int, text: str, cells: list[str], is_strict: bool, notes: Flaws) -> bool:
        """Deal with a line that is blank or belongs to a heading, and return True. A header is put in force.

        `text` is the line, and `cells` are its cells without blanks at the end. Units right under a later
        header are checked too.
        """
        expected = self.expectations
        if not any(cells):
            # Where blank rows count, ",," is a row of gaps. An empty line is one only in a table of one
            # column.
            is_whole_row = self.delimiter in text or self.width == 1
            return not (expected.has_blank_rows and is_whole_row)
        if cells[0] in ANNOTATIONS:  # such as #datatype, which InfluxDB writes above each header
            return True
        if text in self._header_pieces or self._repeats_header(text, cells):
            self._section, self._header_line = None, line
            return True
        # If the data is all words, or a file has no header, only an exact repeat of the heading is no row.
        if expected.probe is None or (is_strict and not self.has_header):
            return cells in self._heading
        are_words = len(cells) > 1 and not any(map(is_value, cells))
        # In a strict file with no time or id, words are taken for units only if the first header had some.
        allows_units = bool(expected.keys) or len(self._heading.rows) > 1 or not is_strict
        most_rows_of_units = MAX_UNITS if expected.keys else 1
        may_be_units = are_words and allows_units and line <= self._header_line + most_rows_of_units
        is_title = _as_title(text) in self._titles
        # Prose has a space after its commas, and a header has none.
        may_be_strange = not (is_strict or may_be_units or is_title or ", " in text)
        if self._follows_header(line, text, may_be_strange, notes):
            return True
        if may_be_units and line == self._header_line + 1:
            self._check_units(line, cells, notes)
        return may_be_units or is_title

    def _repeats_header(self, text: str, cells: list[str]) -> bool:
        """Whether a line is the first header again, perhaps after a joined file's byte order mark."""
        if not self.has_header:
            return False
        if BOM in text or self._section:
            cells = trimmed(cells_of(text.rpartition(BOM)[2], self.delimiter))
        return cells == self._heading.rows[0][1]

    def _follows_header(self, line: int, text: str, may_be_strange: bool, notes: Flaws) -> bool:
        """Put a line in force if it is a header, whole or damaged, under any delimiter. False if it is none.

        A header that `may_be_strange` need have no known name, if it has as many words as the first.

        A line with no values may be a whole header, and one with values beside known names a damaged one.
        """
        text = text.rpartition(BOM)[2]  # a byte order mark is where a file begins
        known = {name.lower() for name in self.columns.names if name}
        others = (sign for sign in DELIMITERS if sign in text)
        for delimiter in dict.fromkeys([self._current_delimiter, *others]) if known else ():
            cells = [cell.strip('"') for cell in trimmed(cells_of(text, delimiter))]
            strangers = [cell for cell in cells if cell.lower() not in known]  # no column has these names
            if not any(is_value(cell) or cell[:1].isdigit() for cell in strangers):
                if self._is_whole_header(cells, len(cells) - len(strangers), may_be_strange):
                    self._start_section(line, cells, delimiter, notes)
                    return True
            elif self._is_damaged_header(cells, strangers):
                self._pass_damaged_header(line, cells, notes)
                return True
        return False

    def _is_whole_header(self, words: list[str], n_known: int, may_be_strange: bool) -> bool:
        """Whether a line of words, of which `n_known` are the names of columns, is a header.

        It is if it has two known names, or the only one, or a usual name for the time where the data has a
        time. If it `may_be_strange` and the data has keys, a different word for each column is enough.
        """
        names, keys = self._current_names, self.expectations.keys
        # A header that was cut off within a name, such as "time,temp,fl", must not bring a column "fl".
        is_torn = words[-1] not in names and ",".join(names).startswith(",".join(words))
        if is_torn:
            return False
        has_time = any(role == "time" for role in keys.values())
        names_time = has_time and any(rank(word, "time") == 0 for word in words)
        is_full = len(set(words) - GAPS) >= max(_FEWEST_STRANGE_NAMES, self.width or 0)
        is_strange = may_be_strange and is_full and bool(keys)
        return n_known >= min(2, len(names)) or (names_time and len(words) > 1) or is_strange

    def _is_damaged_header(self, cells: list[str], strangers: list[str]) -> bool:
        """Whether a line with values is a header that was run together with a torn row.

        `strangers` are its cells that name no column. It must show two names, of which one may be stuck to a
        number, as in "10:05,20.time,temp".
        """
        names, n_known = self._current_names, len(cells) - len(strangers)
        endings = tuple(name for name in names if len(name) > _LONGEST_UNIT)
        if any(cell[:1].isdigit() and cell.endswith(endings) for cell in strangers):
            return n_known > 0
        # A row may hold its column's name as a word, such as "alarm" under `alarm`. So a line of the right
        # width with all its names in their own columns is a row.
        n_in_place = sum(cell == name for cell, name in zip(cells, names, strict=False))
        return n_known > 1 and not (len(cells) == len(names) and n_in_place == n_known)

    def _start_section(self, line: int, header: list[str], delimiter: str, notes: Flaws) -> None:
        """Put a later header in force. The columns that it lacks are lost, with a note if any is needed."""
        positions = self.columns.positions(self._with_first_keys(header), line)
        lost = [column for column in range(len(self.columns.names)) if column not in positions]
        self._section, self._header_line = _Section(header, delimiter, positions, lost), line
        lacking = [shown(self.columns.names[column]) for column in lost if column in self.expectations.needed]
        if lacking:
            notes[line] = Flaw(f"this header lacks {', '.join(lacking)}, which is all gaps under it")

    def _with_first_keys(self, header: list[str]) -> list[str]:
        """A header in which the time, the id and the other keys are called as they were in the first.

        So "Timestamp" goes into the column "time". For a key that the header lacks, it takes the same name in
        other capitals, or else a new name that is usual for the role.
        """
        names, known = list(header), {name.lower() for name in self.columns.names}
        for column, role in self.expectations.keys.items():
            first_name = self.columns.names[column]
            if first_name in names:
                continue
            new = [index for index, name in enumerate(names) if name.lower() not in known]
            fitting = [index for index, name in enumerate(names) if name.lower() == first_name.lower()]
            # A column of dates has no usual names of its own.
            fitting += [index for index in new if role != "date" and suggests(names[index], role)]
            # Last, try a new name in the time's old position. If that is wrong, its cells will fail as times.
            if role == "time" and column in new:
                fitting.append(column)
            if fitting:
                names[fitting[0]] = first_name
        return names

    def _pass_damaged_header(self, line: int, cells: list[str], notes: Flaws) -> None:
        """Add a note about a damaged header, and make all columns bad under it if their order is unknown.

        If the line ends with the whole header in force, the order is the same, and only this line is lost.
        """
        names = self._current_names
        ending = cells[-len(names) :]
        if ending[1:] == names[1:] and ending[0].endswith(names[0]):
            self._header_line = line
            notes[line] = Flaw("this header is run together with a row, which is not used")
            return
        section = self._section_in_force()
        section.lost = list(range(len(self.columns.names)))
        notes[line] = Flaw("this header is damaged, so all readings are bad until a whole one comes")

    def _section_in_force(self) -> _Section:
        if self._section is None:
            names = self._current_names
            self._section = _Section(names, self.delimiter, list(range(len(names))), [])
        return self._section

    def _check_units(self, line: int, cells: list[str], notes: Flaws) -> None:
        """Make a column bad under the latest header, if its row of units contradicts the known unit."""
        for name, unit in units_in(self._current_names, cells).items():
            known = self.expectations.units.get(name, unit)
            if not are_alike(unit, known):
                section = self._section_in_force()
                section.lost = [*section.lost, self.columns.names.index(name)]
                cause = f"{shown(name)} is in {shown(unit)} and not in {shown(known)}"
                notes[line] = Flaw(f"{cause}, so it is all gaps under this header")


def _as_title(text: str) -> str:
    """What a title keeps from file to file, which is its text without numerals."""
    return _NUMERAL.sub("", text.strip().lstrip(BOM))
