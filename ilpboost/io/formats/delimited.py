"""A table from a file of text that has a delimiter between its cells.

The *heading* is what stands above the data: titles, a header with the names, and rows of units. `cells in
heading` asks whether a row repeats the header or its units. A `Row` is the number of a line and its cells,
and a cell is a *value* if it is a number, a time, true or false. The *mark* is the decimal mark. `Flaws` say
by line why a row cannot be used. `options.expected` describes the model for which the data is read, and is
false if there is none. `rank` and `quality_rank` are 0 for the most usual names of a role.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ilpboost.io.cells import Row, chosen_mark
from ilpboost.io.flaws import Flaws, OpenQuestion, in_order, placed
from ilpboost.io.formats.bulk import is_worth_bulk, read_body_in_bulk
from ilpboost.io.formats.line_reader import Expectations, LineReader
from ilpboost.io.formats.splitting import (
    delimiter_of,
    filled_rows,
    header_length,
    join_header,
    refuse_line_protocol,
    starts_with_value,
)
from ilpboost.io.options import Options
from ilpboost.io.tables.cell_table import SAMPLE, Table
from ilpboost.io.tables.column_names import quality_rank, rank
from ilpboost.io.tables.header import MAX_TITLES, Heading, find_heading, headed, is_value

_COMMA = re.compile(r",\d")  # as in 1,5
_QUOTED_COMMA = re.compile(r'"[^",\n]{1,30},\d')  # as in "1,5"


def read_delimited(text: str, options: Options, flaws: Flaws | None = None) -> Table:
    """The table in a file's text, under the names of its header.

    The first rows settle the delimiter and the heading. A large, regular file is then parsed in bulk, and any
    other line by line. `flaws` is None unless bad rows are skipped. It then has the lines that are known to
    be spoiled, and gets the others.
    """
    lines = text.split("\n")
    header_pieces = _join_broken_header(lines)
    delimiter = delimiter_of(lines, options)
    n_rows = SAMPLE + (options.or_recorded("header_line") or 0)
    head = list(islice(filled_rows(lines, delimiter, 1, flaws), n_rows))
    if head:
        refuse_line_protocol(head[-1][0], lines[head[-1][0] - 1])
    heading = sound_heading(head, options, flaws or {})
    first = heading.first_line
    body, sample = lines[first - 1 :], [row for row in head if row[0] >= first]
    rows = (row for row in filled_rows(body, delimiter, first, flaws) if row[1] not in heading)
    mark = chosen_mark(rows if _may_have_odd_mark(text, delimiter) else (), delimiter, options)
    if flaws is None and is_worth_bulk(len(text), len(sample[0][1])):
        table = read_body_in_bulk(lines, delimiter, mark, heading, sample, options)
        if table is not None:
            return headed(replace(table, mark=mark), heading, options)
    reader = LineReader(heading, lines, delimiter, len(heading.names or ()) or None, header_pieces)
    reader.expectations = _expectations(heading, sample, mark, options)
    notes = Flaws()  # what is wrong with any later header, which is an error unless bad rows are skipped
    table = reader.table(body, first, flaws, notes)
    options.skip(in_order(placed(notes, "line {}".format)))
    return headed(replace(table, mark=mark), replace(heading, names=table.names or heading.names), options)


def _join_broken_header(lines: list[str]) -> list[str]:
    """Join, in place, the lines of a header with line breaks in its quotes. It gives those lines, or [].

    The search ends where the data begins, at the first line with a value in one of its first two cells.
    """
    for index, text in enumerate(lines[:MAX_TITLES]):
        length = header_length(lines, index) or 1
        if length > 1:
            return join_header(lines, index, length)
        if any(map(starts_with_value, text.split(",")[:2])):
            break
    return []


def _may_have_odd_mark(text: str, delimiter: str) -> bool:
    """Whether a comma or a point may be other than in Python. Most files need no search for their mark."""
    if delimiter == ",":
        return bool(_QUOTED_COMMA.search(text))
    return bool(_COMMA.search(text)) or (delimiter == ";" and "." in text)


def _expectations(heading: Heading, sample: list[Row], mark: str | None, options: Options) -> Expectations:
    """What a file's first rows and names tell of its other rows, before any column has a role.

    A `LineReader` tells rows from later headers by it. The `probe` is the first column that is seen to hold a
    value, and the `keys` are the columns of the time and the id. A later header must not lack a `needed`
    column. With no model that is any named one, and else a variable that the model's rules use. A column of
    quality, which says whether readings are good, is needed too.
    """
    names = heading.names or []
    keys = {
        column: role
        for column, name in enumerate(names)
        for role in ("time", "id")
        if rank(name, role) == 0 or name == options.or_recorded(role)
    }
    with_values = (
        column for _, cells in sample for column, cell in enumerate(cells) if is_value(cell.strip())
    )
    needed = {
        column
        for column, name in enumerate(names)
        if (name and not options.expected)
        or name in options.expected.needed
        or quality_rank(name, names) == 0
    }
    probe = next(with_values, None)
    return Expectations(probe, keys, needed, heading.units, mark)


def sound_heading(head: Sequence[Row], options: Options, flaws: Flaws) -> Heading:
    """The heading in a table's first rows. A spoiled first header cannot be skipped, as a row can."""
    heading = find_heading(head, options)
    header_line = heading.rows[0][0] if heading.rows else 0
    if header_line in flaws:
        raise OpenQuestion(str(flaws[header_line].at(f"line {header_line}")))
    return heading
