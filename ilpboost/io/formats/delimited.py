"""A table from lines of text: with a delimiter between their cells, or with an object of JSON in each."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from itertools import chain, count, islice

import numpy as np
import pandas as pd

from ilpboost.arrays import Array
from ilpboost.data.matching import are_alike, common_units
from ilpboost.errors import DataError
from ilpboost.io.cells import (
    GAPS,
    NUMBER,
    Flaws,
    OpenQuestion,
    Row,
    chosen_mark,
    decimal_mark,
    is_gap,
    loose_number,
    plain,
    shown,
)
from ilpboost.io.options import ROLES, Options, check_shape
from ilpboost.io.tables.cell_table import SAMPLE, Table, table_of_cells
from ilpboost.io.tables.header import (
    BOM,
    MAX_UNITS,
    Heading,
    find_heading,
    headed,
    is_value,
    trimmed,
    units_in,
)
from ilpboost.io.tables.roles import is_sensor_name, rank
from ilpboost.prose import counted

_NUMERAL = re.compile(r"\d+")
_TORN = re.compile(r"[-+]?[\d.]+[-:\d]|[-+]?\d.*[A-Za-z]{2}")  # a stamp or a number, cut short or run on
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
    n_rows = SAMPLE + (options.or_default("header_line") or 0)
    head = list(islice(filled_rows(lines, delimiter, 1, flaws), n_rows))
    heading = sound_heading(head, options, flaws or {})
    first = heading.first_line
    body, sample = lines[first - 1 :], [row for row in head if row[0] >= first]

    def rows() -> Iterator[Row]:
        return (row for row in filled_rows(body, delimiter, first, flaws) if row[1] not in heading)

    for line, below in enumerate(body[1:] if heading.units and flaws is None else (), first + 1):
        if body[line - first - 1].lstrip(BOM) == lines[heading.rows[0][0] - 1]:  # files that were joined
            cells = trimmed(next(rows_of([below], delimiter, line, {}))[1])
            later = {} if any(map(is_value, cells)) else units_in(heading.names or [], cells)
            common_units({"the first row of units": heading.units, f"line {line}": later})
    # Most files cannot hold a doubtful number, and need no search for one.
    may_show = (_QUOTED_COMMA if delimiter == "," else _COMMA).search(text) or (
        delimiter == ";" and "." in text
    )
    mark = chosen_mark(rows() if may_show else (), delimiter, options)
    table, is_bulky = None, len(text) > _BULK * (1 + len(sample[0][1]) / 500)  # each column costs too
    if flaws is not None and heading.names:
        reader, notes = LineReader.under(heading, lines, delimiter, len(heading.names)), Flaws()
        named = (
            (at, role)
            for at, name in enumerate(heading.names)
            for role in ("time", "id")
            if rank(name, role) == 0
        )
        reader = replace(
            reader,
            keys=dict(named),
            needed=range(reader.width),
            has_blank_rows=False,
            mark=mark,
            units=heading.units,
        )
        table = reader.table(body, first, flaws, notes)
        options.skip(notes.values())
    elif flaws is None and is_bulky and delimiter != " " and not _ARROW.match(body[0]):
        # In a log, or for a model, a marker says more than a blank. One that is a number is known later.
        words = [marker for marker in options.missing if loose_number(marker) is None]
        marks = words and (options.cuts_logs or options.expected)
        texts = set(range(len(sample[0][1]))) if marks else _text_columns(sample, heading, options)
        table = _read_in_bulk(lines, delimiter, mark, heading, texts, [*_GAPS, *words])
    return headed(replace(table or table_of_cells(rows(), None, flaws), mark=mark), heading, options)


def sound_heading(head: Sequence[Row], options: Options, flaws: Flaws) -> Heading:
    """A header that is spoiled cannot be skipped, as a row can."""
    heading = find_heading(head, options)
    for line in [line for line, _ in heading.rows[:1] if line in flaws]:
        raise OpenQuestion(f"line {line}: {flaws[line]}")
    return heading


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


def json_cells(text: str) -> dict[str, str] | None:
    """The cells of a line by their keys, or None if the line is not an object of JSON."""
    try:
        found = _JSON.decode(text)
        cells = {key.strip(): "" if value is None else str(value) for key, value in found.items()}
        has_escapes = "\\u" in text
        return None if has_escapes and b"\0" in "".join(chain(cells, cells.values())).encode() else cells
    except (ValueError, AttributeError, RecursionError):
        return None


def _text_columns(sample: list[Row], heading: Heading, options: Options) -> set[int]:
    """The columns whose spelling may matter, as that of a label 007 or a time 1700000000000000001 does."""
    known = (*options.states, *options.expected.states)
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
    blanks = f'{delimiter} \t"'
    kept = [at for at, line in enumerate(lines) if line.strip(blanks) and line not in headers]
    lines = [lines[at] for at in kept]
    bare = [_QUOTED.sub("q", line) if '"' in line else line for line in lines]
    widths = np.array([line.count(delimiter) + 1 for line in bare])
    if '"' in "".join(bare) or widths.max() > 4 * widths.mean():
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


@dataclass
class _Later:
    """A later header, by the first one's names. `lost` has the columns that are bad in all rows under it."""

    names: list[str]
    delimiter: str
    lost: list[int]
    mark: str | None = None


@dataclass
class LineReader:
    """Takes each line for one row, whatever is in it, and keeps the cells in the columns of the first header.

    Args:
        delimiter: "" for JSON Lines.
        names: Of the columns, or None if they have none.
        first_line: The first one below the header and its units.
        titles: The lines that head the table, without their numbers, which may differ from file to file.
        keys: The role of each column that a later header must have too.
        needed: The columns of which it is told if a later header lacks them.
        notes_others: Whether a further column gets a number from any column that the first header lacked.
        has_blank_rows: Whether a blank row is a row of gaps, where there are no keys.
        mark: The decimal mark under the first header, in which all numbers are handed on.
        units: By the name of a column, the unit that a later row of units must not contradict.
    """

    delimiter: str
    names: list[str] | None
    width: int
    first_line: int = 1
    titles: frozenset[str] = frozenset()
    first_header: list[str] | None = None
    keys: Mapping[int, str] = field(default_factory=dict)
    needed: Sequence[int] = ()
    notes_others: bool = False
    has_blank_rows: bool = True
    mark: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    later: _Later | None = None  # the latest header, if it differs from the first
    header_line: int = -MAX_UNITS

    @classmethod
    def under(cls, heading: Heading, lines: Sequence[str], delimiter: str, width: int) -> "LineReader":
        # A lone word under the header is more likely a logger's complaint than a unit.
        own = {line for line, cells in heading.rows if len(cells) > 1 or line == heading.rows[0][0]}
        first = next(line for line in count(min(own, default=0) + 1) if line not in own)
        titles = (_NUMERAL.sub("", lines[line - 1].strip()) for line in {*range(1, first), *own})
        wordy = frozenset(title for title in titles if any(map(str.isalpha, title)))
        return cls(
            delimiter, heading.names, width, first, wordy, heading.rows[0][1] if heading.rows else None
        )

    def table(self, lines: list[str], first: int, flaws: Flaws, notes: Flaws) -> Table:
        """`flaws` gets the lines that are spoiled, and `notes` what there is to tell of a header."""
        lost: dict[int, list[int]] = {}
        rows = (
            self._rows(lines, first, flaws, notes, lost)
            if self.delimiter
            else self._objects(lines, first, flaws)
        )
        table = table_of_cells(rows, [""] * (self.width + self.notes_others), flaws)
        marked = np.zeros((len(table), len(table.columns)), dtype=bool) if lost else None
        for row, line in enumerate(table.rows.tolist() if lost else ()):
            assert marked is not None
            marked[row, lost.get(line, [])] = True
        return replace(table, names=self.names and self.names + [""] * self.notes_others, marked=marked)

    def _objects(self, lines: list[str], first: int, flaws: Flaws) -> Iterator[Row]:
        for line, text in enumerate(lines, first):
            if text.strip():
                if (cells := json_cells(text)) is None:
                    flaws.setdefault(line, "it is not one whole object of JSON")
                yield line, self._by_name(cells or {})

    def _by_name(self, cells: dict[str, str]) -> list[str]:
        row = [cells.pop(name, "") for name in self.names or ()]
        readings = (cell for name, cell in cells.items() if is_sensor_name(name) and is_value(cell.strip()))
        return [*row, next(readings, "")] if self.notes_others and cells else row

    def _rows(
        self, lines: list[str], first: int, flaws: Flaws, notes: Flaws, lost: dict[int, list[int]]
    ) -> Iterator[Row]:
        probe, width, start = next(chain(self.keys, self.needed), 0), self.width, first
        names = {
            case(name) for name in self.names or () if name for case in (str, str.lower, str.upper, str.title)
        }
        endings = tuple(names)
        while start < first + len(lines):  # once for each delimiter in turn
            delimiter = self.later.delimiter if self.later else self.delimiter
            for line, cells in rows_of(islice(lines, start - first, None), delimiter, start, flaws):
                is_usual = len(cells) == width and cells[probe][:1].isdigit() and not self.later
                if is_usual and names.isdisjoint(cells) and not cells[-1].endswith(endings):
                    yield line, cells
                elif not self._heads(line, lines[line - first], trimmed(cells), flaws, notes):
                    yield line, self._fitted(line, cells, flaws, lost)
                elif delimiter != (self.later.delimiter if self.later else self.delimiter):
                    break
            start = line + 1

    def _fitted(self, line: int, cells: list[str], flaws: Flaws, lost: dict[int, list[int]]) -> list[str]:
        later, old = self.later, self.names or []
        if later and len(cells) == self.width > len(later.names) and later.names == old[: len(later.names)]:
            later = None  # it had only lost its end
        if later and self.keys.get(0) == "id" and later.names[1:2] == old[:1] and later.names[0] not in old:
            cells = (
                ["", *cells] if len(cells) == len(later.names) - 1 else cells
            )  # it ran on from a torn row's id
        width = len(later.names) if later else self.width
        is_short = later and any(rank(name, "remark") is None for name in later.names[len(cells) :])
        if is_short or any(map(str.strip, cells[width:])):
            flaws.setdefault(line, f"it has {counted(len(cells), 'cell')}, and there are {width} columns")
        if not later:
            return cells[:width]
        if later.lost:
            lost[line] = later.lost
        if later.delimiter != self.delimiter and line not in flaws:  # another program, with its own mark
            try:
                later.mark = later.mark or decimal_mark([(line, cells)], later.delimiter == ";")
            except OpenQuestion:
                flaws[line] = "no number has yet shown the decimal mark under the last header"
            numbers = (plain(cell.strip(), later.mark) for cell in cells)
            cells = [
                text.replace(".", self.mark or ".") if NUMBER.fullmatch(text) else text for text in numbers
            ]
        return self._by_name(dict(zip(later.names, cells, strict=False)))

    def _heads(self, line: int, text: str, cells: list[str], flaws: Flaws, notes: Flaws) -> bool:
        """Whether a line is blank or heads the table."""
        old = self.names or []
        if not any(cells):
            return (
                bool(self.keys) or not self.has_blank_rows or (self.delimiter not in text and self.width > 1)
            )
        are_words = len(cells) > 1 and not any(map(is_value, cells))
        may_be_units = are_words and line <= self.header_line + (MAX_UNITS if self.keys else 1)
        is_title = bool(self.titles) and _NUMERAL.sub("", text.strip()) in self.titles
        for delimiter in dict.fromkeys([self.delimiter, *_DELIMITERS]) if old else ():
            if delimiter in text or delimiter == self.delimiter:
                own = trimmed(next(rows_of([text.rpartition(BOM)[2]], delimiter, line, {}))[1])
                if header := self._as_header(
                    own, may_be_strange=not (may_be_units or is_title or ", " in text)
                ):
                    lost = [column for column in self.needed if old[column] not in header]
                    is_same = (header, delimiter) == (old, self.delimiter)
                    self.later, self.header_line = None if is_same else _Later(header, delimiter, lost), line
                    if lacking := ", ".join(shown(old[column]) for column in lost):
                        notes[line] = f"line {line}: this header lacks {lacking}, which is all gaps under it"
                    return True
        if may_be_units and line == self.header_line + 1:
            self._check_units(line, cells, notes)
        return may_be_units or (is_title and line not in flaws)

    def _check_units(self, line: int, cells: list[str], notes: Flaws) -> None:
        old = self.names or []
        for name, unit in units_in(self.later.names if self.later else old, cells).items():
            if not are_alike(unit, known := self.units.get(name, unit)):
                self.later = self.later or _Later(old, self.delimiter, [])
                self.later.lost = [*self.later.lost, old.index(name)]
                cause = f"{shown(name)} is in {shown(unit)} and not in {shown(known)}"
                notes[line] = f"line {line}: {cause}, so it is all gaps under this header"

    def _as_header(self, cells: list[str], may_be_strange: bool) -> list[str] | None:
        """The names in a line that is a header, each as the first header has it."""
        old = self.names or []
        if cells == self.first_header:
            return old
        spelled = {name.lower(): name for name in old if name} | {name: name for name in old}
        names = [
            spelled.get(cell, spelled.get(cell.lower(), cell)) for cell in (cell.strip('"') for cell in cells)
        ]
        # Where a file ended within a row, the next one's header goes on in the same line.
        torn = max(
            (
                at
                for at, name in enumerate(names)
                if name not in old and (is_value(name) or _TORN.match(name))
            ),
            default=-1,
        )
        glued, *names = names[max(torn, 0) :]
        ends = [name for name in old if name and name not in names and glued.lower().endswith(name.lower())]
        if torn < 0 and (glued in old or not {*ends} & {old[column] for column in self.keys}):
            ends = []  # inflow is not flow
        if ends or torn < 0 or glued[-1:].isalpha():
            names.insert(0, max(ends, key=len, default=glued))
        n_known = len({*names} & {*old} - {""})
        if not names or (
            names[-1] not in old and self.delimiter.join(old).startswith(self.delimiter.join(names))
        ):
            return None  # it was torn within a name
        is_full = len(set(names) - GAPS) >= max(3, self.width)  # two words may be a logger's complaint
        if n_known < 2 * (torn >= 0) or (not n_known and not (may_be_strange and is_full and self.keys)):
            return None
        for column, role in self.keys.items():
            free = [at for at, name in enumerate(names) if name not in old]
            usual = [at for at in free if role != "date" and rank(names[at], role) is not None]
            if old[column] in names:
                continue
            if at := usual or [column] * (role == "time" and column in free and is_full):
                names[at[0]] = old[column]
            elif n_known < 2 and not is_full:
                return None
        return names if is_full or len(names) > len(self.keys) - ("value" in self.keys.values()) else None


def read_json_lines(text: str, flaws: Flaws) -> Table:
    lines = text.split("\n")
    names = list(dict.fromkeys(key for line in lines for key in json_cells(line) or ()))
    return LineReader("", names, len(names)).table(lines, 1, flaws, {})
