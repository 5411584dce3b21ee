"""Rows of cells from text with tabs, semicolons, bars, commas or spaces between them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from ilpboost.errors import DataError
from ilpboost.io.options import Options
from ilpboost.io.table import SAMPLE, Row, Table, table_of_rows

_DELIMITERS = "\t;|,"  # a comma last, since it may be a decimal mark
_QUOTED = re.compile(r'"[^"]*"')


def read_delimited(text: str, options: Options) -> Table:
    delimiter = _delimiter(text)
    return table_of_rows(_rows(text, delimiter), options, delimiter)


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _delimiter(text: str) -> str:
    """The one on most lines, or else a space."""
    sample = _QUOTED.sub("q", "".join(islice(filter(str.strip, _lines(text)), SAMPLE)))
    lines = sample.strip().split("\n")
    counts = {mark: sum(mark in line.strip() for line in lines) for mark in _DELIMITERS}
    # A title may hold any of them, so the last line has the first say.
    best = max(counts, key=lambda mark: (mark in lines[-1] and counts[mark] > len(lines) / 2, counts[mark]))
    best = next((m for m in _DELIMITERS if m in lines[-1] and counts[m] >= 0.8 * counts[best] > 0), best)
    return best if counts[best] > len(lines) / 2 or best in lines[-1] else " "


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = _lines(text)
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    elif '"' not in text:  # three times as quick
        yield from enumerate((line.rstrip("\n").split(delimiter) for line in lines), start=1)
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"line {line}: a quote is misplaced or not closed, or a cell is huge ({error})"
        ) from None
