"""Many plain rows at once, which pandas or pyarrow reads many times faster than a loop over lines can.

Each function here that gives None leaves the rows to that loop, which copes with anything and can name a bad
cell. The *heading* is the header and its rows of units, and the `sample` has the first rows below it, each as
the number of its line and its cells. The `mark` is the decimal mark, or None if none has shown. A *marker* is
a text in `options.missing`, which says that a reading is bad, while a blank only says that none was sent.
`options.expected` is true if the data is read for a model.
"""

import io
import re
from collections.abc import Container, Sequence
from importlib.util import find_spec

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Ints
from ilpboost.io.cells import Row, is_gap, loose_number
from ilpboost.io.formats.splitting import QUOTED
from ilpboost.io.options import MAX_VARIABLES, ROLES, Options, check_shape
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.column_names import suggests
from ilpboost.io.tables.header import BOM, Heading

_BULK = 100_000  # characters; below that, setting pandas up takes longer than reading
_COLUMNS_LIKE_BULK = 500  # setting up so many columns takes as long again
_GAPS = ["", "?", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL", "None"]
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_FAR_EXPONENT = re.compile(rb"e[-+]?(0?[89]|[1-9]\d|\d{3})")  # an exponent of 8 or more, as in 1e-08
_MOST_PADDING = 4  # times the mean width of the rows, to which pandas would pad them all


def is_worth_bulk(n_characters: int, n_columns: int) -> bool:
    return n_characters > _BULK * (1 + n_columns / _COLUMNS_LIKE_BULK)


def read_body_in_bulk(
    lines: list[str], delimiter: str, mark: str | None, heading: Heading, sample: list[Row], options: Options
) -> Table | None:
    """The cells below a file's heading, or None unless each line has numbers where the `sample` has.

    `lines` are those of the whole file. Blank lines and exact repeats of the heading are left out. Any other
    later header gives None too.
    """
    repeated = {start + lines[line - 1] for line, _ in heading.rows for start in ("", BOM)}
    body, blanks = lines[heading.first_line - 1 :], f'{delimiter} \t"'
    kept = [index for index, line in enumerate(body) if line.strip(blanks) and line not in repeated]
    # In a log, or for a model, a marker must not be read as a blank, so all columns then stay text.
    marker_words = [marker for marker in options.missing if loose_number(marker) is None]
    keeps_markers = bool(marker_words) and (options.cuts_logs or bool(options.expected))
    texts = range(MAX_VARIABLES) if keeps_markers else _text_columns(sample, heading, options)
    line_numbers = np.array(kept) + heading.first_line
    table = read_in_bulk([body[index] for index in kept], line_numbers, delimiter, mark, texts, marker_words)
    if table is None or any(cells.dtype != object for cells in table.columns):
        return table
    # A later header would have failed to parse in a column of numbers. With none, look for the names instead.
    names = set(heading.names or ()) - {""}
    return table if all(names.isdisjoint(cells) for cells in table.columns[:2]) else None


def read_in_bulk(
    lines: list[str],
    line_numbers: Ints,
    delimiter: str,
    mark: str | None,
    texts: Container[int],
    marker_words: Sequence[str] = (),
) -> Table | None:
    """A table with floats in all columns but the `texts`, or None unless each line is a row of that kind.

    `texts` has the indices of the columns that stay text. Among numbers, the usual words for a gap and the
    `marker_words` become NaN, and so do the cells that a short row lacks.
    """
    text = "\n".join(lines)
    # Cells are counted with each quoted one as a "q". A quote that is left over is open, and may span lines.
    unquoted = lines
    if '"' in text:
        unquoted = [QUOTED.sub("q", line) for line in lines]
        if '"' in "".join(unquoted):
            return None
    widths = np.array([line.count(delimiter) for line in unquoted]) + 1
    # Runs of spaces, and the arrow after a stamp of Arduino's serial monitor, need our own splitting. One
    # very long row would make pandas pad all the others.
    if delimiter == " " or " -> " in lines[0] or widths.max() > _MOST_PADDING * widths.mean():
        return None
    width = int(widths.max())
    check_shape(len(lines), 1, width)
    types: dict[str, type] = {str(column): object if column in texts else float for column in range(width)}
    decimal = "," if mark == "," and delimiter != "," else "."
    gaps = [*_GAPS, *marker_words]
    try:
        columns = _parse(text.encode(), delimiter, decimal, types, gaps, is_rectangle=widths.min() == width)
    except ValueError:
        return None
    # The parsers drop blank lines, after which the rows would not match their numbers.
    return Table(columns, None, line_numbers, widths=widths) if len(columns[0]) == len(lines) else None


def _text_columns(sample: list[Row], heading: Heading, options: Options) -> set[int]:
    """The columns whose spelling may matter, as that of a label 007 or a time 1700000000000000001 does.

    They are the columns that hold a word in the widest row of the sample, and those that a flag, the model or
    a usual name gives a role, such as the label or the time.
    """
    choices = (*map(options.or_recorded, ROLES), *options.states, *options.expected.states)
    chosen = {str(choice).lower() for choice in choices}
    cells = [cell.strip() for cell in max((cells for _, cells in sample), key=len)]
    # With no header, or with a flag such as `label="last"`, an id or a label may be at either end of a row.
    edges_may_have_roles = not heading.names or chosen & {"first", "last"}
    texts = {0, 1, len(cells) - 2, len(cells) - 1} if edges_may_have_roles else set()
    for column, cell in enumerate(cells):
        name = heading.names[column] if heading.names and column < len(heading.names) else ""
        is_word = loose_number(cell) is None and not is_gap(cell, options.missing)
        has_role = name and suggests(name, "label", "id", "time", "tag")
        if is_word or has_role or chosen & {name.lower(), str(column + 1)}:
            texts.add(column)
    return texts


def _parse(
    data: bytes, delimiter: str, decimal: str, types: dict[str, type], gaps: list[str], is_rectangle: bool
) -> list[Array]:
    """The columns, by the quickest parser that reads these numbers exactly. It may raise a ValueError.

    `types` has float or object for each column, `gaps` the texts that are NaN among floats, and
    `is_rectangle` says that all rows have the same number of cells.
    """
    # The quick parser of pandas is exact only up to 15 digits and for small exponents. With each digit turned
    # into 0 and the decimal marks deleted, a longer number shows as 16 zeros.
    has_long_numbers = b"0" * 16 in data.translate(_DIGITS_TO_ZEROS, decimal.encode())
    needs_exact_parser = has_long_numbers or bool(_FAR_EXPONENT.search(data.replace(b"E", b"e")))
    # pyarrow takes neither short rows nor a space before a quote.
    if needs_exact_parser and is_rectangle and find_spec("pyarrow") and b' "' not in data:
        return _parse_by_arrow(data, delimiter, decimal, types, gaps)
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
        float_precision="round_trip" if needs_exact_parser else None,
    )
    return [np.asarray(series) for _, series in frame.items()]


def _parse_by_arrow(
    data: bytes, delimiter: str, decimal: str, types: dict[str, type], gaps: list[str]
) -> list[Array]:
    """What `_parse` gives, by pyarrow, which is three times as quick as the exact parser of pandas."""
    from pyarrow import csv as arrow

    kinds = {name: "float64" if kind is float else "string" for name, kind in types.items()}
    table = arrow.read_csv(
        io.BytesIO(data),
        arrow.ReadOptions(column_names=list(types), use_threads=False, block_size=2**24),
        arrow.ParseOptions(delimiter=delimiter),
        arrow.ConvertOptions(column_types=kinds, null_values=gaps, decimal_point=decimal),
    )
    return [column.to_numpy() for column in table.columns]
