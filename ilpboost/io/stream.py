"""Points from lines of text that are still arriving: one line for each moment."""

import csv
import math
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from ilpboost.errors import DataError
from ilpboost.io.cells import is_gap, number, numbers, shown
from ilpboost.io.names import rank
from ilpboost.io.options import Options, says_none
from ilpboost.io.stamps import read_stamps
from ilpboost.logic.arrays import Floats
from ilpboost.logic.limits import MAX_POINTS
from ilpboost.logic.model import Model
from ilpboost.logic.spelling import atom, decimal

Point = tuple[str | None, Floats]  # its stamp as it was written, and a value for each variable

_GAPS_TO_JUDGE_BY = 9


@dataclass(frozen=True)
class _Columns:
    count: int
    variables: list[int]
    time: int | None = None
    id: int | None = None

    def place(self, line: int, variable: int) -> str:
        return f"line {line}, column {self.variables[variable] + 1}"


def read_points(lines: Iterable[str], model: Model, options: Options) -> Iterator[Point]:
    """With a header, columns go by name, and a time column puts the rows on the model's grid."""
    numbered = enumerate(lines, start=1)
    leading_blanks = []
    for first in numbered:
        if first[1].strip():
            break
        leading_blanks.append(first)
    else:
        return
    delimiter = next((mark for mark in "\t;," if mark in first[1]), " " if len(model.variables) > 1 else ",")
    cells = _cells(first[1], delimiter)
    if any(number(cell.replace(",", ".")) is None and not is_gap(cell, options.missing) for cell in cells):
        columns, rest = _named_columns(cells, model, options), chain(numbered)
    else:
        columns = _Columns(len(model.variables), list(range(len(model.variables))))
        rest = chain(leading_blanks, [first], numbered)
    rows = _rows(rest, delimiter, columns, options)
    if columns.time is None or model.step is None:
        yield from (point for _, point in rows)
    else:
        yield from _on_grid(rows, model.step, options)


def _cells(line: str, delimiter: str) -> list[str]:
    text = line.strip() if delimiter == " " else line.rstrip("\r\n")
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]


def _named_columns(names: list[str], model: Model, options: Options) -> _Columns:
    def role(kind: str, choice: object = None) -> int | None:
        if says_none(str(choice)):
            return None
        if choice is not None and choice not in names:
            raise DataError(f"the header has no column {shown(choice)}")
        ranks = {name: found for name in names if (found := rank(name, kind)) is not None}
        name = choice or min(
            (name for name in ranks if name not in model.variables), key=ranks.__getitem__, default=None
        )
        return None if name is None else names.index(str(name))

    time, identity, label = role("time", options.time), role("id"), role("label")
    others = [column for column, name in enumerate(names) if name and column not in (time, identity, label)]
    if set(model.variables) <= set(names):
        return _Columns(len(names), [names.index(name) for name in model.variables], time, identity)
    if model.variables == ("x",) and len(others) == 1:
        return _Columns(len(names), others, time, identity)
    raise DataError(
        f"the first line, {shown(', '.join(names))}, is neither numbers nor a header that names "
        f"{', '.join(map(atom, model.variables))}; if it holds a marker of a gap, pass --missing"
    )


def _rows(
    lines: Iterable[tuple[int, str]], delimiter: str, columns: _Columns, options: Options
) -> Iterator[tuple[int, Point]]:
    series = None
    for line, text in lines:
        cells = _cells(text, delimiter)
        if not any(cells):
            if columns.time is not None or (columns.count > 1 and len(cells) <= 1):
                continue
            cells = [""] * columns.count  # a row of blank cells is a gap
        if len(cells) < columns.count or any(cells[columns.count :]):
            raise DataError(
                f"line {line} has {len(cells)} cells and needs {columns.count}: a line is one point"
            )
        if columns.id is not None and cells[columns.id] != (series := series or cells[columns.id]):
            raise DataError(
                f"line {line} starts the series {shown(cells[columns.id])}; watch follows only one"
            )
        texts = [cells[column] for column in columns.variables]
        texts = [text.replace(",", ".") for text in texts] if delimiter == ";" else texts
        values = numbers(texts, options.missing, partial(columns.place, line))
        yield line, (None if columns.time is None else cells[columns.time], values)


def _on_grid(rows: Iterable[tuple[int, Point]], step: float, options: Options) -> Iterator[Point]:
    """Average the rows of each step, as `read_dataset` does. A step ends when a later one's row arrives."""
    held: list[Point] = []
    gaps: deque[float] = deque(maxlen=_GAPS_TO_JUDGE_BY)
    since, position = 0.0, 0
    for line, row in rows:
        if held:
            gap = _between(str(held[-1][0]), str(row[0]), line, options)
            since += gap
            gaps.extend([gap] if gap > 0 else [])
            typical = statistics.median(gaps) if gaps else step
            reached = math.floor((since + min(typical, step) / 2) / step)
            if gap < 0 or reached - position > MAX_POINTS:
                raise DataError(f"line {line}: the time goes back, or jumps over {MAX_POINTS:,} steps")
            if len(gaps) == gaps.maxlen and min(gaps) > 1.5 * step:
                raise DataError(
                    f"line {line}: rows are {decimal(typical)} apart, and the model needs {decimal(step)}"
                )
            if reached > position:
                yield _averaged(held)
                yield from ((None, row[1] * np.nan) for _ in range(reached - position - 1))
                held, position = [], reached
        held.append(row)
    if held:
        yield _averaged(held)


def _between(earlier: str, later: str, line: int, options: Options) -> float:
    stamps = read_stamps([earlier, later], np.zeros(2, dtype=np.int64), lambda _: f"line {line}", options)
    return float(stamps.elapsed[1] - stamps.elapsed[0])


def _averaged(rows: list[Point]) -> Point:
    values = np.array([values for _, values in rows])
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return rows[-1][0], np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
