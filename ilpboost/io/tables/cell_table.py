"""A table of cells that know their place, made from rows of text, a DataFrame, or several files' tables."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.frames import as_pandas, frame_cells
from ilpboost.data.matching import common_units
from ilpboost.errors import DataError
from ilpboost.io.cells import Flaws, Place, Row, is_gap, number, numbers, plain, shown, texts_of, unguarded
from ilpboost.io.options import MAX_VARIABLES, Options, check_shape

SAMPLE = 200  # rows that show the shape of a table
FOLDER = "folder"  # the label that is the name of each file's folder
VERDICT = re.compile(r"good|bad|uncertain", re.IGNORECASE)  # how OPC's qualities begin
# For each decimal mark, what a number must hold for `plain` to change it.
_CHANGED_BY = {".": re.compile(r",| (\d{3}|(?<=[-+] ))"), ",": re.compile(r"[,.]| (\d{3}|(?<=[-+] ))")}
_LIKE_A_NUMBER = re.compile(r"[$€£]?[-+−]? ?[\d.]+(e|[^-/:\d.]|$)|-?inf|true$|false$", re.IGNORECASE)


@lru_cache(maxsize=2 * MAX_VARIABLES)
def key(name: str) -> str:
    """A name without its case, its punctuation and a unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", normalize("NFKC", name)).lower()


@dataclass(frozen=True)
class Table:
    """Columns of numbers, of times, or of text as it was written.

    Args:
        names: None if there is no header.
        rows: The number of each row in its source, which calls it a `unit`.
        widths: The cells in each row, if the source can leave out the last ones.
        mark: The decimal mark of the numbers that are still text.
        typed: The columns whose text is known not to stand for numbers.
        categories: The words of a DataFrame's categorical columns.
        n_levels: How many of the first columns are a DataFrame's index.
        files: If several files were joined, the name of each row's.
        absent: The columns that one of those files lacks, with its name.
        flaws: For each row, why it cannot be trusted, or "". None if all can.
        frame_codes: For a DataFrame's columns of words, the index of each row's, and those words.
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
    flaws: Array | None = None
    frame_codes: dict[int, tuple[Ints, Array]] = field(default_factory=dict)
    runs: Ints | None = None
    units: dict[str, str] = field(default_factory=dict)
    marked: Bools | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def flag(self, column: int) -> str:
        """How to name a column in an argument."""
        return shown(self.name(column)) if self.name(column) else str(column + 1)

    def title(self, column: int) -> str:
        return f"column {self.flag(column)}"

    def place(self, column: int | None, rows: Sequence[int] | Array | None = None) -> Place:
        """The place of each cell in a column, or in some rows of it."""

        def place(index: int) -> str:
            row = index if rows is None else rows[index]
            file = "" if self.files is None else f"file {shown(self.files[row])}, "
            return f"{file}{self.unit} {self.rows[row]}" + (
                "" if column is None else f", {self.title(column)}"
            )

        return place

    def texts(self, column: int, most: int | None = None) -> list[str]:
        return self._cleaned(self.columns[column][:most])

    def coded(self, column: int, rows: Array | slice = slice(None)) -> tuple[list[str], Ints]:
        """The distinct texts of a column in the order they come, and the number of each row's."""
        cells, known = self.frame_codes.get(column, (self.columns[column], None))
        codes, cells = pd.factorize(cells[rows], use_na_sentinel=False)
        words, same = coded(self._cleaned(cells if known is None else known[cells]))
        return words, same[codes]

    def _cleaned(self, cells: Array) -> list[str]:
        if cells.dtype != object:
            return texts_of(cells)
        texts = cells.tolist()
        joined = "".join(texts)
        if (
            joined.isascii()
            and "'" not in joined
            and not (self.mark and _CHANGED_BY[self.mark].search(joined))
        ):
            return list(map(str.strip, texts))
        # An accent is one character or two, which look the same. The first spelling stands for both.
        first: dict[str, str] = {}
        clean = {cell: plain(unguarded(cell.strip()), self.mark) for cell in dict.fromkeys(texts)}
        clean = {cell: first.setdefault(normalize("NFC", text), text) for cell, text in clean.items()}
        return [clean[cell] for cell in texts]

    def number_cells(self, column: int) -> Array:
        cells = self.columns[column]
        return np.array(texts_of(cells), dtype=object) if cells.dtype.kind in "Mm" else cells

    def numbers(self, column: int, options: Options) -> Floats:
        self.ask_about_words(column, options)
        return numbers(self.number_cells(column), options, self.place(column), self.mark)

    def ask_about_words(self, column: int, options: Options) -> None:
        """A column with no number in it has some other role, and is not a run of bad cells."""
        if self.columns[column].dtype.kind in "fiub":
            return
        words: dict[str, int] = {}
        for row, text in enumerate(unguarded(cell.strip()) for cell in self.number_cells(column)):
            if text not in words and not is_gap(text, options.missing):
                if _LIKE_A_NUMBER.match(text):
                    return
                words[text] = row
        for word, row in islice(words.items(), 1):
            flag = self.flag(column)
            gap = f", or `missing={shown(word)}` if that marks a gap" if len(words) == 1 else ""
            other = f"`ignore={flag}` if it says nothing of the readings{gap}"
            other = (
                f"`quality={flag}` if it says which readings are good{gap}" if VERDICT.match(word) else other
            )
            raise DataError(
                f"{self.place(column)(row)}: {shown(word)} is not a number, nor is any cell of this column; "
                f"pass `states={flag}` for a variable of words, `label={flag}`, `id={flag}` or `time={flag}` "
                f"for those roles, or {other}"
            )

    def is_text(self, column: int, options: Options) -> bool:
        """Whether most of a column's first cells are words."""
        cells = [text for text in self.texts(column, SAMPLE) if not is_gap(text, options.missing)]
        return sum(number(text) is None for text in cells) > len(cells) / 2

    def some_rows(self, rows: Array) -> "Table":
        per_row = {
            name: getattr(self, name) for name in ("rows", "widths", "files", "flaws", "runs", "marked")
        }
        kept = {name: each[rows] for name, each in per_row.items() if each is not None}
        return replace(self, columns=[cells[rows] for cells in self.columns], frame_codes={}, **kept)


def table_of_cells(rows: Iterable[Row], names: list[str] | None = None, flaws: Flaws | None = None) -> Table:
    """Rows of text, of which the short ones are filled with blanks. `flaws` go by the number of the line."""
    lines, counts, flat = [], [], []
    for line, cells in rows:
        lines.append(line)
        counts.append(len(cells))
        flat += cells
    widths, width = np.array(counts, dtype=np.int64), max(max(counts, default=0), len(names or ()))
    check_shape(len(lines), 1, width)
    matrix = np.empty((len(lines), width), dtype=object)
    matrix[:] = ""
    matrix[np.arange(width) < widths[:, None]] = np.fromiter(flat, object, len(flat))
    marked = np.array([flaws.get(line, "") for line in lines], dtype=object) if flaws else None
    return Table(list(matrix.T), names, np.array(lines, dtype=np.int64), widths=widths, flaws=marked)


def table_of_frame(source: Any) -> Table:
    frame = as_pandas(source)
    if frame.columns.nlevels > 1:
        raise DataError("the columns have several levels of names; flatten them to one")
    index, levels = frame.index, []
    if index.names != [None] or index.dtype.kind not in "iu":  # which are row numbers
        every = map(index.get_level_values, range(index.nlevels))
        levels = [(level.name or "", pd.Series(level)) for level in every if level.name not in frame.columns]
    named = [(str(name).strip(), frame_cells(series)) for name, series in [*levels, *frame.items()]]
    table = Table([], [name for name, _ in named], index, "row", n_levels=len(levels))
    flaws, typed = None, set()
    for at, (_, (cells, words, holds)) in enumerate(named):
        if words is not None:
            if "\0" in "".join(words):
                with_nul = np.isin(cells, [code for code, word in enumerate(words) if "\0" in word])
                flaws = np.where(with_nul, "a cell holds a NUL character", "" if flaws is None else flaws)
            table.frame_codes[at] = cells, np.array([*words, ""], dtype=object)
            cells = table.frame_codes[at][1][cells]
            typed |= {at} if "text" in holds else set()
            table.categories.update({at: tuple(map(str.strip, words))} if "categories" in holds else {})
        table.columns.append(cells)
    return replace(table, typed=frozenset(typed), flaws=flaws)


def coded(texts: Sequence[Any] | Array) -> tuple[list[Any], Ints]:
    """The distinct texts in the order they come, and the number of each row's."""
    codes, words = pd.factorize(np.asarray(texts, dtype=object))
    return list(words), codes


def paired(*codes: Ints) -> Ints:
    """A number for each combination of codes, from 0 in the order they come."""
    joint = codes[0]
    for each in codes[1:]:
        joint = pd.factorize(joint * (each.max(initial=0) + 1) + each)[0]
    return joint


def joined(tables: dict[str, Table]) -> Table:
    """One table from those of several files, by their names. Without a header, columns go by position."""
    (first_file, first), parts = next(iter(tables.items())), list(tables.values())
    for file, table in tables.items():
        if (table.names is None) != (first.names is None):
            raise DataError(f"of the files {shown(first_file)} and {shown(file)}, only one has a header")
    keys = list(map(_keys, parts))
    every = list(dict.fromkeys(key for own in keys for key in own))
    check_shape(sum(map(len, parts)), 1, len(every))
    found = [[(table, own.get(key)) for table, own in zip(parts, keys, strict=True)] for key in every]
    # Where the rows end says something only if the columns are in one order.
    widths = [
        t.widths for t, own in zip(parts, keys, strict=True) if t.widths is not None and list(own) == every
    ]
    lacking = (
        (at, file)
        for file, own in zip(tables, keys, strict=True)
        for at, key in enumerate(every)
        if key not in own
    )
    flaws = [np.full(len(table), "", dtype=object) if table.flaws is None else table.flaws for table in parts]
    marked = np.zeros((sum(map(len, parts)), len(every)), dtype=bool)
    for table, own, end in zip(parts, keys, np.cumsum(list(map(len, parts))), strict=True):
        if table.marked is not None:
            marked[end - len(table) : end, list(map(every.index, own))] = table.marked[:, : len(own)]
    return Table(
        list(map(_column, found)),
        first.names and [name for name, _ in every],
        np.concatenate([np.asarray(table.rows) for table in parts]),
        first.unit,
        np.concatenate(widths) if len(widths) == len(parts) else None,
        typed=first.typed,
        categories=dict.fromkeys(first.categories, ()),  # the words are those that are found
        n_levels=first.n_levels,
        files=np.repeat(np.array(list(tables), dtype=object), list(map(len, parts))),
        absent=dict(lacking) if first.names else {},
        flaws=np.concatenate(flaws) if any(table.flaws is not None for table in parts) else None,
        units=common_units({f"the file {shown(file)}": table.units for file, table in tables.items()}),
        marked=marked if marked.any() else None,
    )


def with_folders(table: Table, paths: dict[str, Path]) -> Table:
    """With a last column that names the folder of each row's file."""
    assert table.files is not None
    folders = {file: path.absolute().parent.name for file, path in paths.items()}
    cells = np.array([folders[file] for file in table.files], dtype=object)
    names = table.names and [*table.names, FOLDER]
    return replace(table, columns=[*table.columns, cells], names=names, widths=None)


def _keys(table: Table) -> dict[tuple[str, int], int]:
    """The columns by their name, and by how many of that name come before."""
    seen: Counter[str] = Counter()
    keys = {}
    for column in range(len(table.columns)):
        keys[table.name(column), seen[table.name(column)]] = column
        seen[table.name(column)] += 1
    return keys


def _column(parts: Sequence[tuple[Table, int | None]]) -> Array:
    arrays = (None if column is None else table.columns[column] for table, column in parts)
    kinds = {cells.dtype.kind if isinstance(cells, np.ndarray) else "O" for cells in arrays}
    if (len(kinds) == 1 and kinds != {"O"}) or kinds == {"f", "i"}:
        return np.concatenate([table.columns[column or 0] for table, column in parts])
    texts = ([""] * len(table) if column is None else table.texts(column) for table, column in parts)
    return np.array([text for part in texts for text in part], dtype=object)
