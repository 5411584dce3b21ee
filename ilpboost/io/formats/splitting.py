"""Lines of text as rows of cells: which delimiter parts the cells, and how quotes hold them together.

A `Row` is the number of a line and its cells. A cell is a *value* if it is a number, a time, true or false,
as no name in a header is. `Flaws` say by line why a row cannot be used.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from ilpboost.errors import DataError
from ilpboost.io.cells import Row
from ilpboost.io.flaws import Flaw, Flaws, OpenQuestion
from ilpboost.io.options import Options
from ilpboost.io.tables.cell_table import SAMPLE
from ilpboost.io.tables.header import is_value

DELIMITERS = "\t;|,"  # a comma last, since it may be a decimal mark
QUOTED = re.compile(r'"[^"\n]*"')  # a quoted cell, such as "a, b"
_ARROW = re.compile(r"^([\d:.]{8,15}) -> ")  # after the stamps of Arduino's serial monitor

# A line that ends inside a quoted cell, such as `time,"flow`.
_OPEN_QUOTE = re.compile(rf'(^|[{DELIMITERS}] *)"[^"]*$')
_MOST_HEADER_LINES = 50  # each name of a header may have a line break, as before its unit
_FIELD = r'[^\s,=]+=([-+\d.eE]+[iu]?|"[^"]*"|[tTfF]\w*)'
# A line of InfluxDB's, such as `pump,site=a flow=1.5,on=t 1700000000`.
_LINE_PROTOCOL = re.compile(rf"[^\s,=]+(,[^\s,=]+=([^\s,=\\]|\\.)+)* {_FIELD}(,{_FIELD})* \d{{10,19}}")


def delimiter_of(lines: Iterable[str], options: Options) -> str:
    """The delimiter of a table, as its first lines show it.

    It is the first of `DELIMITERS` that is on at least half as many lines as the commonest. With none of
    them, it is a space if the later lines have several words, and else a tab, which leaves one column.
    """
    # Quoted text may hold any sign, so a "q" stands in for it.
    sample = [QUOTED.sub("q", line) for line in islice(filter(str.strip, lines), SAMPLE)] or [""]
    counts = {sign: sum(sign in line.strip() for line in sample) for sign in DELIMITERS}
    # A title may hold any of them, so one must be on the last line or on most.
    signs = [sign for sign in DELIMITERS if sign in sample[-1] or counts[sign] > len(sample) / 2]
    # With a decimal comma, commas that are all between digits in the first line separate no cells.
    commas_are_marks = options.decimal == "," and not re.search(r",\D|\D,", sample[0])
    if commas_are_marks and "," in signs:
        signs.remove(",")
    if not signs:
        has_spaces = any(len(line.split()) > 1 for line in sample[len(sample) // 2 :])
        return " " if has_spaces else "\t"
    highest_count = max(counts[sign] for sign in signs)
    best = next(sign for sign in signs if counts[sign] >= highest_count / 2)
    # If more lines have the last line's number of commas than have the other sign at all, the commas separate
    # the cells, and that sign is only text within a cell.
    n_aligned = sum(line.count(",") == sample[-1].count(",") for line in sample)
    return "," if "," in signs and "," in sample[-1] and n_aligned > counts[best] else best


def rows_of(
    lines: Iterable[str], delimiter: str, first: int = 1, flaws: Flaws | None = None
) -> Iterator[Row]:
    """The cells of each row, with the number of the line at which it starts, counting from `first`.

    Given `flaws`, no row spans lines, and a quote that is not closed is noted there and is no error.
    """
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    numbered = enumerate(lines, first)
    for line, text in numbered:
        if " -> " in text:
            text = _ARROW.sub(rf"\1{delimiter}", text)
        cells = text.split(delimiter)
        if '"' in text:
            # A quoted cell may go on over more lines. Those that the csv reader takes are gone from this
            # loop.
            following = (f"{more}\n" for _, more in numbered) if flaws is None else ()
            quoted = chain([f"{text}\n"], following)
            try:
                cells = next(csv.reader(quoted, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error as error:
                flaw = Flaw(f"a quote is misplaced or not closed, or a cell is huge ({error})")
                if flaws is None:
                    raise DataError(str(flaw.at(f"line {line}"))) from None
                flaws.setdefault(line, flaw)
        elif delimiter == " ":  # a run of spaces is one delimiter
            cells = list(filter(None, cells)) or [""]
        yield line, cells


def cells_of(text: str, delimiter: str) -> list[str]:
    """The cells of one line, however it is quoted."""
    _, cells = next(rows_of([text], delimiter, flaws={}))
    return cells


def filled_rows(
    lines: Iterable[str], delimiter: str, first: int = 1, flaws: Flaws | None = None
) -> Iterator[Row]:
    """Those of `rows_of` that have a cell which is not blank."""
    return (row for row in rows_of(lines, delimiter, first, flaws) if any(map(str.strip, row[1])))


def starts_with_value(text: str) -> bool:
    return is_value(re.split(f"[{DELIMITERS}]", text, maxsplit=1)[0].strip())


def header_length(lines: Sequence[str], index: int) -> int | None:
    """How many lines make the one at `index` whole, if it is a header with line breaks in its quotes.

    That is 1 for any other line, and None if the lines end before it is known.
    """
    text = lines[index]
    # Only a line of names that ends within a quoted cell can go on. The next odd quote then closes that cell.
    if text.count('"') % 2 == 0 or not _OPEN_QUOTE.search(text) or starts_with_value(text):
        return 1
    following = lines[index + 1 : index + _MOST_HEADER_LINES]
    for length, piece in enumerate(following, 2):
        if piece.count('"') % 2:  # this line closes the quote
            return length
        if any(is_value(cell.strip()) for cell in re.split(f"[{DELIMITERS}]", piece)):
            return 1  # the data has begun, so the quote was a stray one
    return None if len(following) < _MOST_HEADER_LINES - 1 else 1


def join_header(lines: list[str], index: int, length: int) -> list[str]:
    """Put a header of several lines into its first, in place, and blank the others. It gives those lines."""
    pieces = lines[index : index + length]
    lines[index : index + length] = ["\n".join(pieces), *[""] * (length - 1)]
    return pieces


def refuse_line_protocol(line: int, text: str) -> None:
    if "=" in text and _LINE_PROTOCOL.fullmatch(text[:2000].strip()):
        raise OpenQuestion(
            f"line {line} is in InfluxDB's line protocol, a format that is not read; export the data as CSV "
            "or as JSON Lines"
        )
