"""A table from lines of text: with a delimiter between their cells, or with an object of JSON in each."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain, islice

import numpy as np
import pandas as pd

from ilpboost.arrays import Array
from ilpboost.errors import DataError
from ilpboost.io.cells import Flaws, Row, chosen_mark, is_gap, loose_number
from ilpboost.io.formats.example_lines import content_lines
from ilpboost.io.options import ROLES, Options, check_shape
from ilpboost.io.tables.cell_table import SAMPLE, Table, table_of_cells
from ilpboost.io.tables.header import BOM, Heading, find_heading, headed
from ilpboost.io.tables.roles import rank

NO_OBJECT = "it is not one whole object of JSON"
_DELIMITERS = "\t;|,"  # a comma last, since it may be a decimal mark
_QUOTED = re.compile(r'"[^"\n]*"')
_COMMA, _QUOTED_COMMA = re.compile(r",\d"), re.compile(r'"[^",\n]{1,30},\d')
_GAPS = ["", "?", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL", "None"]
_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_FAR_EXPONENT = re.compile(rb"e[-+]?(0?[89]|[1-9]\d|\d{3})")
_ARROW = re.compile(r"^([\d:.]{8,15}) -> ")  # after the stamps of Arduino's serial monitor
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # cells keep their spelling
_BULK = 100_000  # characters; below that, setting pandas up takes longer than reading


def read_delimited(text: str, options: Options, flaws: Flaws | None = None) -> Table:
    """`flaws` has the lines that are known to be spoiled, and gets the others. With None, they are errors."""
    lines = text.split("\n")
    delimiter = delimiter_of(lines, options)
    head = list(
        islice(filled_rows(lines, delimiter, 1, flaws), SAMPLE + (options.or_default("header_line") or 0))
    )
    heading = find_heading(head, options)
    first = heading.first_line
    body, sample = lines[first - 1 :], [row for row in head if row[0] >= first]

    def rows() -> Iterator[Row]:
        found = (row for row in filled_rows(body, delimiter, first, flaws) if row[1] not in heading)
        if flaws is None or heading.names is None:
            return found
        return ((line, clipped(cells, line, len(heading.names), flaws)) for line, cells in found)

    # Most files cannot hold a doubtful number, and need no search for one.
    may_show = (_QUOTED_COMMA if delimiter == "," else _COMMA).search(text) or (
        delimiter == ";" and "." in text
    )
    mark = chosen_mark(rows() if may_show else (), delimiter, options)
    table = None
    if len(text) > _BULK and delimiter != " " and flaws is None and not _ARROW.match(body[0]):
        texts = _text_columns(sample, heading, options)
        table = _read_in_bulk(lines, delimiter, mark, heading, texts, [*_GAPS, *options.missing])
    return headed(replace(table or table_of_cells(rows(), None, flaws), mark=mark), heading, options)


def delimiter_of(lines: Iterable[str], options: Options) -> str:
    """The first that many lines hold, or else a space."""
    sample = [_QUOTED.sub("q", line) for line in islice(filter(str.strip, lines), SAMPLE)] or [""]
    counts = {mark: sum(mark in line.strip() for line in sample) for mark in _DELIMITERS}
    # A title may hold any of them, so one must be on the last line or on most.
    marks = [mark for mark in _DELIMITERS if mark in sample[-1] or counts[mark] > len(sample) / 2]
    if options.decimal == "," and "," in marks and not re.search(r",\D|\D,", sample[0]):
        marks.remove(",")
    spaces = " " if any(len(line.split()) > 1 for line in sample[len(sample) // 2 :]) else "\t"
    best = next((mark for mark in marks if counts[mark] >= max(map(counts.__getitem__, marks)) / 2), spaces)
    # Commas that line up on more lines are no decimal marks, and the other mark is within a cell.
    aligned = sum(line.count(",") == sample[-1].count(",") for line in sample)
    return "," if "," in marks and "," in sample[-1] and aligned > counts.get(best, 0) else best


def rows_of(
    lines: Iterable[str], delimiter: str, first: int = 1, flaws: Flaws | None = None
) -> Iterator[Row]:
    """The cells of each row, with the number of the line at which it starts.

    Given `flaws`, no row spans lines, and a quote that is not closed is noted there and is no error.
    """
    lines = (line.strip().replace("\t", " ") for line in lines) if delimiter == " " else lines
    numbered = enumerate(lines, first)
    for line, text in numbered:
        text = _ARROW.sub(rf"\1{delimiter}", text) if " -> " in text else text
        cells = text.split(delimiter)
        if '"' in text:
            following = (f"{more}\n" for _, more in numbered) if flaws is None else ()
            quoted = chain([f"{text}\n"], following)
            try:
                cells = next(csv.reader(quoted, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error as error:
                cause = f"a quote is misplaced or not closed, or a cell is huge ({error})"
                if flaws is None:
                    raise DataError(f"line {line}: {cause}") from None
                flaws.setdefault(line, cause)
        elif delimiter == " ":
            cells = list(filter(None, cells)) or [""]
        yield line, cells


def filled_rows(
    lines: Iterable[str], delimiter: str, first: int = 1, flaws: Flaws | None = None
) -> Iterator[Row]:
    return (row for row in rows_of(lines, delimiter, first, flaws) if any(map(str.strip, row[1])))


def clipped(cells: list[str], line: int, width: int, flaws: Flaws) -> list[str]:
    """A row without the cells past the last column. It has a flaw unless they are blank."""
    if any(map(str.strip, cells[width:])):
        flaws.setdefault(line, f"it has {len(cells)} cells, and there are {width} columns")
    return cells[:width]


def json_cells(text: str) -> dict[str, str] | None:
    """The cells of a line by their keys, or None if the line is not an object of JSON."""
    try:
        found = _JSON.decode(text)
        cells = {key.strip(): "" if value is None else str(value) for key, value in found.items()}
        has_escapes = "\\u" in text
        return None if has_escapes and b"\0" in "".join(chain(cells, cells.values())).encode() else cells
    except (ValueError, AttributeError, RecursionError):
        return None


def read_json_lines(text: str, options: Options, flaws: Flaws) -> Table:
    objects = {}
    for line, row in content_lines(text, ""):
        if line not in flaws and (cells := json_cells(row)) is not None:
            objects[line] = cells
        else:
            options.skip([f"line {line}: {flaws.get(line, NO_OBJECT)}"])
    names = list(dict.fromkeys(chain.from_iterable(objects.values())))
    check_shape(len(objects), 1, len(names))
    return table_of_cells(
        ((line, [cells.get(name, "") for name in names]) for line, cells in objects.items()), names
    )


def _text_columns(sample: list[Row], heading: Heading, options: Options) -> set[int]:
    """The columns whose spelling may matter, as that of a label 007 or a time 1700000000000000001 does."""
    # So does a marker of a gap, by which a row that has one differs from a row of another sensor.
    known = options.known_variables if options.missing else (*options.states, *options.expected.states)
    said = {str(each).lower() for each in (*map(options.or_default, ROLES), *known)}
    cells = max((cells for _, cells in sample), key=len)
    texts = (
        set() if heading.names and not said & {"first", "last"} else {0, 1, len(cells) - 2, len(cells) - 1}
    )
    for at, cell in enumerate(cells):
        name = heading.names[at] if heading.names and at < len(heading.names) else ""
        is_word = loose_number(cell.strip()) is None and not is_gap(cell.strip(), options.missing)
        has_role = name and any(rank(name, role) is not None for role in ("label", "id", "time", "tag"))
        if is_word or has_role or said & {name.lower(), str(at + 1)}:
            texts.add(at)
    return texts


def _read_in_bulk(
    lines: list[str], delimiter: str, mark: str | None, heading: Heading, texts: set[int], gaps: list[str]
) -> Table | None:
    """The table, if a line is a row, rows are of like lengths, and all but the `texts` are plain numbers."""
    headers = {mark + lines[line - 1] for line, _ in heading.rows for mark in ("", BOM)}
    lines = lines[heading.first_line - 1 :]
    kept = [at for at, line in enumerate(lines) if line.strip(f'{delimiter} \t"') and line not in headers]
    lines = [lines[at] for at in kept]
    bare = [_QUOTED.sub("q", line) if '"' in line else line for line in lines]
    widths = np.array([line.count(delimiter) + 1 for line in bare])
    if any('"' in line for line in bare) or widths.max() > 4 * widths.mean():
        return None
    check_shape(len(kept), 1, width := int(widths.max()))
    data, decimal = "\n".join(lines).encode(), "," if mark == "," != delimiter else "."
    types: dict[str, type] = {str(column): object if column in texts else float for column in range(width)}
    # The quick parser of pandas is exact only up to 15 digits and for small exponents.
    is_quick = b"0" * 16 not in data.translate(_DIGITS, decimal.encode()) and not _FAR_EXPONENT.search(
        data.replace(b"E", b"e")
    )
    try:
        if not is_quick and find_spec("pyarrow") and widths.min() == width and b' "' not in data:
            columns = _read_by_arrow(data, delimiter, decimal, types, gaps)
        else:
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=delimiter,
                decimal=decimal,
                names=list(types),
                dtype=types,
                na_values={name: gaps for name, kind in types.items() if kind is float},
                keep_default_na=False,
                index_col=False,
                skipinitialspace=True,
                float_precision=None if is_quick else "round_trip",
            )
            columns = [np.asarray(series) for _, series in frame.items()]
    except ValueError:
        return None
    return Table(columns, None, np.array(kept) + heading.first_line, widths=widths)


def _read_by_arrow(
    data: bytes, delimiter: str, decimal: str, types: dict[str, type], gaps: list[str]
) -> list[Array]:
    """Three times as quick as the exact parser of pandas."""
    from pyarrow import csv as arrow

    kinds = {name: "float64" if kind is float else "string" for name, kind in types.items()}
    table = arrow.read_csv(
        io.BytesIO(data),
        arrow.ReadOptions(column_names=list(types), use_threads=False, block_size=2**24),
        arrow.ParseOptions(delimiter=delimiter),
        arrow.ConvertOptions(column_types=kinds, null_values=gaps, decimal_point=decimal),
    )
    return [column.to_numpy() for column in table.columns]
