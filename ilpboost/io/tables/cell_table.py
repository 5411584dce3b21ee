"""A table of cells that know their place, made from rows of text or from a DataFrame.

A cell's *place* is the words by which a message points to it, such as "line 4, column 'heat'". A *flaw* says
why a row cannot be used. A *gap* is a cell with no reading: a blank, NaN, or a text that `missing=` lists. A
column's *role* is what it holds: the label, the id, the time, or a variable. To *code* a column is to give
its distinct texts, and for each row the index of its text: a, b, a is ["a", "b"] and [0, 1, 0].
"""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.frames import Cells, as_pandas, frame_cells
from ilpboost.errors import DataError
from ilpboost.io.cells import Row, is_gap, number, numbers, plain, texts_of, unguarded
from ilpboost.io.flaws import Flaw, Flaws, Place, shown
from ilpboost.io.options import Options, check_shape
from ilpboost.io.tables.column_names import Path, flat_names, respelled

SAMPLE = 200  # rows that show the shape of a table
VERDICT = re.compile(r"good|bad|uncertain", re.IGNORECASE)  # how OPC's qualities begin
# For each decimal mark, what a number must hold for `plain` to change it, as 1,234 or 1 234 or - 5 does.
_CHANGED_BY = {".": re.compile(r",| (\d{3}|(?<=[-+] ))"), ",": re.compile(r"[,.]| (\d{3}|(?<=[-+] ))")}
# The start of a cell that is meant as a number, such as 20.5 °C, $3 or true. A date such as 2024-03-14 is
# not.
_LIKE_A_NUMBER = re.compile(r"[$€£]?[-+−]? ?[\d.]+(e|[^-/:\d.]|$)|-?inf|true$|false$", re.IGNORECASE)
_PER_ROW = ("rows", "widths", "files", "runs", "marked")  # the fields of a table with an entry for each row


@dataclass(frozen=True)
class Table:
    """Columns of numbers, of times, or of text as it was written.

    Args:
        names: The name of each column, or None if there is no header.
        rows: The number of each row in its source.
        unit: What the source calls a row, which is "line" or "row".
        widths: The number of cells in each row, if the source can leave out the last ones.
        mark: The decimal mark of the numbers that are still text.
        typed: The columns whose text is known not to stand for numbers.
        categories: The words of a DataFrame's categorical columns.
        n_levels: How many of the first columns are a DataFrame's index.
        files: If several files were joined, the name of each row's file.
        absent: The columns that one of those files lacks, each with the name of that file.
        appears_at: The columns that only a later header or object brought, each with its first row. If
            files were joined, no one row is the first, and it is 0.
        flaws: The rows that cannot be trusted, by their index.
        frame_codes: For a DataFrame's columns of words, the index of each row's word, and the words.
        runs: If the clock starts again and again, the number of each row's run.
        units: By the name of a column, the unit that is given apart from its cells.
        marked: Shape (n_rows, n_columns), the cells that are known to be bad, whatever they hold.
    """

    columns: list[Array]
    names: list[str] | None
    rows: Any
    unit: str = "line"
    widths: Ints | None = None
    mark: str | None = None
    typed: frozenset[int] = frozenset()
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    n_levels: int = 0
    files: Array | None = None
    absent: dict[int, str] = field(default_factory=dict)
    appears_at: dict[int, int] = field(default_factory=dict)
    flaws: Flaws = field(default_factory=dict)
    frame_codes: dict[int, tuple[Ints, Array]] = field(default_factory=dict)
    runs: Ints | None = None
    units: dict[str, str] = field(default_factory=dict)
    marked: Bools | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def flag(self, column: int) -> str:
        """How an argument names a column: by its name in quotes, or with no name by its number from 1."""
        return shown(self.name(column)) if self.name(column) else str(column + 1)

    def title(self, column: int) -> str:
        return f"column {self.flag(column)}"

    def place(self, column: int | None, rows: Sequence[int] | Array | None = None) -> Place:
        """A function from the index of a cell in a column to words such as "line 4, column 'heat'".

        Given `rows`, the index counts within those rows. With no column, the words name only the row.
        """

        def place(index: int) -> str:
            row = index if rows is None else rows[index]
            file = "" if self.files is None else f"file {shown(self.files[row])}, "
            title = "" if column is None else f", {self.title(column)}"
            return f"{file}{self.unit} {self.rows[row]}{title}"

        return place

    def texts(self, column: int, most: int | None = None) -> list[str]:
        """A column's cells as clean text, or the first `most` of them."""
        return self._cleaned(self.columns[column][:most])

    def coded(self, column: int, rows: Array | slice = slice(None)) -> "Coded":
        """The distinct texts of a column in the order they come, and for each row the index of its text."""
        cells, frame_words = self.frame_codes.get(column, (self.columns[column], None))
        codes, distinct = pd.factorize(cells[rows], use_na_sentinel=False)
        words = self._cleaned(distinct if frame_words is None else frame_words[distinct])
        if len(set(words)) == len(words):
            return Coded(words, codes)
        words, same_word = coded(words)  # cells that differed only in their spaces or their notation
        return Coded(words, same_word[codes])

    def _cleaned(self, cells: Array) -> list[str]:
        """Cells as text with no spaces at its ends, and with numbers as Python writes them.

        With a decimal comma, "1,5" becomes "1.5". The apostrophe that keeps a spreadsheet from taking a text
        for a formula is dropped too.
        """
        if cells.dtype != object:
            return texts_of(cells)
        texts = cells.tolist()
        joined = "".join(texts)
        may_change_numbers = self.mark and _CHANGED_BY[self.mark].search(joined)
        # The quick way for the usual column, in which nothing but spaces can need cleaning.
        if joined.isascii() and "'" not in joined and not may_change_numbers:
            return list(map(str.strip, texts))
        # An accent is one character or two, which look the same. The first spelling stands for both.
        first_spelling: dict[str, str] = {}
        clean = {}
        for cell in dict.fromkeys(texts):
            text = plain(unguarded(cell.strip()), self.mark)
            clean[cell] = first_spelling.setdefault(normalize("NFC", text), text)
        return [clean[cell] for cell in texts]

    def number_cells(self, column: int) -> Array:
        """A column's cells for `Notation.read`. Times become text, so that they never pass for numbers."""
        cells = self.columns[column]
        return np.array(texts_of(cells), dtype=object) if cells.dtype.kind in "Mm" else cells

    def numbers(self, column: int, options: Options) -> Floats:
        """A column as floats, with NaN for a gap. A bad cell is refused, unless bad rows are skipped."""
        self.ask_about_words(column, options)
        return numbers(self.number_cells(column), options, self.place(column), self.mark)

    def ask_about_words(self, column: int, options: Options) -> None:
        """Refuse a column that has words and no number, and list the arguments that give it another role.

        Such a column was never a numeric variable, so it would mislead to report its cells as bad readings.
        """
        if self.columns[column].dtype.kind in "fiub":
            return
        first_rows: dict[str, int] = {}  # the row in which each word first comes
        for row, text in enumerate(unguarded(cell.strip()) for cell in self.number_cells(column)):
            if text not in first_rows and not is_gap(text, options.missing):
                if _LIKE_A_NUMBER.match(text):
                    return
                first_rows[text] = row
        if not first_rows:
            return
        word, row = next(iter(first_rows.items()))
        flag = self.flag(column)
        if VERDICT.match(word):
            otherwise = f"`quality={flag}` if it says which readings are good"
        else:
            otherwise = f"`ignore={flag}` if it says nothing of the readings"
        if len(first_rows) == 1:
            otherwise += f", or `missing={shown(word)}` if that marks a gap"
        raise DataError(
            f"{self.place(column)(row)}: {shown(word)} is not a number, nor is any cell of this column; "
            f"pass `states={flag}` for a variable of words, `label={flag}`, `id={flag}` or `time={flag}` "
            f"for those roles, or {otherwise}"
        )

    def is_text(self, column: int, options: Options) -> bool:
        """Whether most of a column's first cells are words."""
        cells = [text for text in self.texts(column, SAMPLE) if not is_gap(text, options.missing)]
        return sum(number(text) is None for text in cells) > len(cells) / 2

    def of_rows(self, rows: Array) -> "Table":
        """The table of some rows, which are given by their indices or as a mask.

        The fields that hold indices of rows are renumbered. `frame_codes` only saves time, and is dropped.
        """
        per_row = {name: getattr(self, name)[rows] for name in _PER_ROW if getattr(self, name) is not None}
        old_rows = np.arange(len(self))[rows]
        flawed = np.flatnonzero(np.isin(old_rows, list(self.flaws))).tolist()
        flaws = {row: self.flaws[old_rows[row]] for row in flawed}
        appears_at = {column: int(np.sum(old_rows < row)) for column, row in self.appears_at.items()}
        columns = [cells[rows] for cells in self.columns]
        return replace(self, columns=columns, flaws=flaws, frame_codes={}, appears_at=appears_at, **per_row)

    def with_columns(self, names: Sequence[str]) -> "Table":
        """The table with the columns of these names first, blank where it has none, and then its others.

        It lines a later block of a stream up with the columns of the earlier ones. A name that is asked for
        twice takes the table's columns of that name in turn.
        """
        if self.names == names:
            return self
        unused: dict[str, list[int]] = {}  # by name, the columns that no wanted name has taken yet
        for column, name in enumerate(self.names or ()):
            unused.setdefault(name, []).append(column)
        sources = [unused[name].pop(0) if unused.get(name) else None for name in names]
        others = sorted(column for columns in unused.values() for column in columns)
        moved = {old: new for new, old in enumerate([*sources, *others]) if old is not None}
        columns = [
            blank_cells(len(self)) if old is None else self.columns[old] for old in [*sources, *others]
        ]
        return replace(
            self,
            columns=columns,
            names=[*names, *map(self.name, others)],
            typed=frozenset(moved[column] for column in self.typed),
            categories={moved[column]: words for column, words in self.categories.items()},
            frame_codes={moved[column]: codes for column, codes in self.frame_codes.items()},
        )

    def spelled_as(self, known: Sequence[str]) -> "Table":
        """The table, with each name that differs from a `known` one only in capitals spelled as that is."""
        if not self.names or not known:
            return self
        names = respelled(self.names, known)
        new_name = dict(zip(self.names, names, strict=True))
        return replace(self, names=names, units={new_name[name]: unit for name, unit in self.units.items()})


def blank_cells(n_rows: int) -> Array:
    return np.full(n_rows, "", dtype=object)


def table_of_cells(rows: Iterable[Row], names: list[str] | None = None, flaws: Flaws | None = None) -> Table:
    """A table from rows of text, each a line's number and its cells. Short rows are filled with blanks.

    `flaws` are keyed by the number of the line, and the table's by the index of the row. A table that would
    pass the limits of size is refused.
    """
    lines, counts, all_cells = [], [], []
    for line, cells in rows:
        lines.append(line)
        counts.append(len(cells))
        all_cells += cells
    widths = np.array(counts, dtype=np.int64)
    width = max(max(counts, default=0), len(names or ()))
    check_shape(len(lines), 1, width)
    filled = np.fromiter(all_cells, object, len(all_cells))
    if len(filled) == len(lines) * width:
        matrix = filled.reshape(len(lines), width)
    else:
        matrix = np.full((len(lines), width), "", dtype=object)
        matrix[np.arange(width) < widths[:, None]] = filled
    by_row = {row: flaws[line] for row, line in enumerate(lines) if line in flaws} if flaws else {}
    return Table(list(matrix.T), names, np.array(lines, dtype=np.int64), widths=widths, flaws=by_row)


def table_of_frame(source: Any, known_names: Container[str] = ()) -> Table:
    """A DataFrame as a table, with its index first unless that only numbers the rows.

    A level of the index that is also a column is taken once. A column of dictionaries becomes a column for
    each key, which is called `heat` if that is unique, and else `inlet.heat`. A dotted name that is among
    `known_names` is kept in any case. A row with a NUL character gets a flaw.
    """
    frame = as_pandas(source)
    if frame.columns.nlevels > 1:
        raise DataError("the columns have several levels of names; flatten them to one")
    index, levels = frame.index, []
    index_only_counts_rows = index.names == [None] and index.dtype.kind in "iu"
    if not index_only_counts_rows:
        all_levels = map(index.get_level_values, range(index.nlevels))
        levels = [(level.name or "", pd.Series(level)) for level in all_levels if level.name not in frame]
    flat = [part for name, series in [*levels, *frame.items()] for part in _flattened(name, series)]
    names = flat_names([path for path, _ in flat], known_names)
    columns, typed = [], set()
    table = Table([], names, index, "row", n_levels=len(levels))
    for column, (_, cells) in enumerate(flat):
        if cells.words is None:
            columns.append(cells.values)
            continue
        words = np.array([*cells.words, ""], dtype=object)  # the index of a gap is -1
        columns.append(words[cells.values])
        table.frame_codes[column] = cells.values, words
        table.flaws.update(_rows_with_nul(cells.values, cells.words))
        if cells.are_strings:
            typed.add(column)
        if cells.are_categories:
            table.categories[column] = tuple(map(str.strip, cells.words))
    return replace(table, columns=columns, typed=frozenset(typed))


def _flattened(name: Any, series: Any, parents: Path = ()) -> list[tuple[Path, Cells]]:
    """The cells of a column with its path, or if it holds dictionaries, those of each key in them.

    A path is the keys that lead to a value, such as ("inlet", "heat"). The first filled cell decides whether
    the column holds dictionaries. Floats are passed over there, since pandas writes a gap as NaN.
    """
    path = (*parents, str(name).strip())
    objects = series.to_numpy() if series.dtype == object else ()
    filled = (cell for cell in objects if cell is not None and not isinstance(cell, float))
    if not len(objects) or not isinstance(next(filled, None), dict):
        return [(path, frame_cells(series))]
    inner = pd.DataFrame([cell if isinstance(cell, dict) else {} for cell in objects])
    return [part for key, cells in inner.items() for part in _flattened(key, cells, path)]


def _rows_with_nul(codes: Ints, words: list[str]) -> Flaws:
    """A flaw for each row of a coded column whose word holds a NUL character."""
    if "\0" not in "".join(words):
        return {}
    spoiled = np.isin(codes, [code for code, word in enumerate(words) if "\0" in word])
    return dict.fromkeys(spoiled.nonzero()[0].tolist(), Flaw("a cell holds a NUL character"))


class Coded(NamedTuple):
    """A column as its distinct `words`, and for each row the index of its word."""

    words: list[str]
    codes: Ints


def coded(texts: Sequence[Any] | Array) -> Coded:
    """The distinct texts in the order they come, and for each row the index of its text."""
    codes, words = pd.factorize(np.asarray(texts, dtype=object))
    return Coded(list(words), codes)


def paired(first: Ints, second: Ints) -> Ints:
    """A number for each pair of two codes, from 0 in the order in which the pairs come."""
    codes, _ = pd.factorize(first * (second.max(initial=0) + 1) + second)
    return np.asarray(codes)


def owners_of(table: Table, id_column: int | None) -> Ints:
    """For each row, the number from 0 of the series that it is in, which is called its *owner*.

    Rows are in one series if they have the same id, file and run, as far as the table has these.
    """
    owners = np.zeros(len(table), dtype=np.int64) if table.files is None else coded(table.files).codes
    if table.runs is not None:
        owners = paired(owners, table.runs)
    return owners if id_column is None else paired(owners, table.coded(id_column).codes)


def is_constant_in(owners: Ints, column: Coded) -> bool:
    """Whether all rows of each owner have the same text."""
    return bool(paired(owners, column.codes).max() == owners.max())
