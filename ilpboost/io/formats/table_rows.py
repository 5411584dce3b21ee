"""A data set as the rows of a table, and rows as CSV.

`dataset.X` has the shape (n_examples, n_variables, n_points), with NaN for a gap. A *state* variable has
words for values, and `X` holds each word's index. A lone variable with no name of its own is called x.
`layout.columns` has the name of each position if the data came from a table with a column for each, where ""
is a position that the table skipped.
"""

import csv
import io
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.batch import lengths
from ilpboost.data.dataset import Dataset
from ilpboost.io.cells import FORMULA, NUMBER
from ilpboost.io.formats.example_lines import has_default_ids

Rows = Iterator[list[Any]]
# The names of a first column that is position 0. The archive's ARFF files may count from 1.
_FIRST_COLUMNS = ("t0", "0", "att0", "att1")


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet would run gets an apostrophe, which reading removes."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def csv_lines(rows: Iterable[Iterable[Any]], delimiter: str = ",") -> Iterator[str]:
    """Each row with its line end. None is a blank cell.

    Lines end in a line feed, and text that a spreadsheet would run as a formula gets an apostrophe.
    """
    buffer = io.StringIO()
    # The writer quotes a cell that holds a character of its terminator. So that is CR LF, and is replaced
    # below.
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator="\r\n")
    for row in rows:
        writer.writerow([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row])
        yield buffer.getvalue()[:-2] + "\n"
        buffer.seek(0)
        buffer.truncate()


def table_forms(dataset: Dataset, suffix: str) -> list[Callable[[Dataset], Rows]]:
    """The layouts of a table that may hold the data, the plainest first. Each function gives the rows."""
    # A wide table has no place for a step, for the names of variables, or for words.
    if dataset.step is not None or dataset.variables != ("x",) or dataset.states:
        return [_attributes, _long] if dataset.n_points == 1 and dataset.step is None else [_long]
    columns = dataset.layout.columns or _FIRST_COLUMNS
    needs_no_header = has_default_ids(dataset) and dataset.groups is None and columns[0] in _FIRST_COLUMNS
    suits_archive = suffix in (".tsv", ".txt") and dataset.y is not None and needs_no_header
    return [_archive, _wide] if suits_archive else [_wide]


def _about(dataset: Dataset) -> tuple[list[str], Rows]:
    """The names of the columns that tell of an example as a whole, and each example's cells."""
    columns = {"id": dataset.ids, "example_group": dataset.groups, "label": dataset.y}
    known = {name: cells.tolist() for name, cells in columns.items() if cells is not None}
    return list(known), map(list, zip(*known.values(), strict=True))


def _cells(values: Iterable[float], gap: str | None = None) -> list[Any]:
    return [gap if math.isnan(value) else value for value in values]


def _point(dataset: Dataset) -> Callable[[list[float]], list[Any]]:
    """A function from a value of each variable to their cells, which has words for states."""
    words = [dataset.states.get(name) for name in dataset.variables]
    return lambda values: [
        cell if cell is None or states is None else states[int(cell)]
        for cell, states in zip(_cells(values), words, strict=True)
    ]


def _archive(dataset: Dataset) -> Rows:
    """A label and then the points in each row, with no header, as in the UCR archive."""
    _, about_examples = _about(dataset)
    for about, series in zip(about_examples, np.asarray(dataset.X)[:, 0], strict=True):
        yield [about[-1], *_cells(series.tolist(), "NaN")]


def _wide(dataset: Dataset) -> Rows:
    """A row for each example, and a column for each position that has a name."""
    names, abouts = _about(dataset)
    series = np.asarray(dataset.X)[:, 0]
    columns = dataset.layout.columns or [f"t{position}" for position in range(dataset.n_points)]
    yield [*names, *filter(None, columns)]
    for about, values in zip(abouts, series[:, np.array(columns) != ""], strict=True):
        yield [*about, *_cells(values.tolist())]


def _attributes(dataset: Dataset) -> Rows:
    """A row for each example, and a column for each variable of one point."""
    names, abouts = _about(dataset)
    point = _point(dataset)
    yield [*names, *dataset.variables]
    for about, values in zip(abouts, np.asarray(dataset.X)[:, :, 0], strict=True):
        yield [*about, *point(values.tolist())]


def _long(dataset: Dataset) -> Rows:
    """A row for each point of each example, and a column for each variable.

    The id and the time or position come first, and any group and label last. The padding at the end of a
    short example is left out, but an empty example keeps one row.
    """
    names, abouts = _about(dataset)
    point = _point(dataset)
    X: Floats = np.asarray(dataset.X)
    yield [names[0], "position" if dataset.step is None else "time", *dataset.variables, *names[1:]]
    for index, (about, example, length) in enumerate(zip(abouts, X, lengths(X).tolist(), strict=True)):
        points = example.T[: max(length, 1)].tolist()
        for stamp, values in zip(_stamps(dataset, index, len(points)), points, strict=True):
            yield [about[0], stamp, *point(values), *about[1:]]


def _stamps(dataset: Dataset, example: int, n_points: int) -> list[Any]:
    """The time of each point of an example, or its position if the data has no step.

    Clock times are text such as "2024-03-14 10:00:00". Other times are numbers, with 15 digits so that three
    steps of 0.1 give 0.3.
    """
    if dataset.step is None:
        return list(range(n_points))
    start = 0.0 if dataset.starts is None else dataset.starts[example]
    elapsed = np.arange(n_points) * dataset.step
    if not isinstance(start, np.datetime64):
        return [float(f"{stamp:.15g}") for stamp in start + elapsed]
    stamps = start.astype("M8[us]") + np.rint(elapsed * 1e6).astype("m8[us]")
    return [stamp.removesuffix(".000000").replace("T", " ") for stamp in stamps.astype(str).tolist()]
