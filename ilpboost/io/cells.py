"""Cells of text as numbers, in the notations that people and spreadsheets write.

The *mark* is the decimal mark, a point or a comma. A *marker* is a text or a number that stands for a reading
that is bad, such as "Bad" or -999, while a blank cell only says that nothing was sent.

A *gap* is either of those, or a usual word for no reading, such as "NA". `missing` always lists the markers.
A *switch* is the word true or false, which counts as 1 or 0. A `Flaw` says why a cell cannot be used, and an
`OpenQuestion` is an error that asks the user for a flag. The *record* is what a model keeps of how its
training data was read.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import islice

import numpy as np

from ilpboost.arrays import Array, Bools, Floats
from ilpboost.data.matching import are_alike
from ilpboost.io.flaws import Flaw, Flaws, OpenQuestion, Place, in_order, placed, shown
from ilpboost.io.options import Options
from ilpboost.sizes import MAX_MAGNITUDE
from ilpboost.spelling import decimal

Row = tuple[int, list[str]]  # the number of its line, and its cells

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")  # such as -1.5, .5 or 2e-3
GAPS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
# The start of a text that a spreadsheet would run as a formula, such as =A1, @x or '-1.
FORMULA = re.compile(r"'*\s*[-+=@\uff1d\uff0b\uff0d\uff20]|'*[\t\r]")
SWITCHES = {"true": True, "false": False}

_SPACES = " \xa0\u202f'’"  # these may part thousands
# For each decimal mark, a number that may have its thousands grouped, such as 1,234.5 or 1.234,5.
_NUMBER_WITH_MARK = {
    mark: re.compile(
        rf"(?:[-+−] ?)?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, thousands in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("−", "-", "," + _SPACES), ",": str.maketrans(",−", ".-", "." + _SPACES)}
# A number with an optional currency before it or unit after it, such as $5 or 20.5 °C.
_WITH_UNIT = re.compile(
    r"(?P<currency>[$€£]?)(?P<digits>(?:[-+−] ?)?[\d.,]*\d(?:[eE][-+]?\d+)?)"
    r"\s?(?P<unit>(?:[^\W\d_]|[°%$€£℃℉])\S{0,11}|)"
)
_CELLS_TO_SHOW_MARK = 200  # a majority among so many is not overturned by a few odd cells
_CELLS_TO_SHOW_UNIT = 9  # likewise, and few since every column is asked


def unguarded(text: str) -> str:
    """Text without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def is_gap(text: str, missing: Sequence[str]) -> bool:
    return text.lower() in GAPS or text.lower() in map(str.lower, missing)


def number(text: str) -> float | None:
    """The value of a plainly written number, or None for any other text."""
    text = text.replace("−", "-")
    return float(text) if NUMBER.fullmatch(text) else None


def plain(text: str, mark: str | None) -> str:
    """A number with that decimal mark as Python writes it. Other text stays as it is."""
    return text.translate(_TO_PYTHON[mark]) if mark and _NUMBER_WITH_MARK[mark].fullmatch(text) else text


@lru_cache(maxsize=4096)
def loose_number(text: str) -> float | None:
    """A cell's value with either mark, which tells numbers from words before the mark is known."""
    text = unguarded(text)
    marks = _fitting_marks(text)
    return float(plain(text, marks[0])) if marks else None


def _fitting_marks(text: str) -> list[str]:
    """The decimal marks with which a text is a number."""
    return [mark for mark, pattern in _NUMBER_WITH_MARK.items() if pattern.fullmatch(text)]


def _which_mark(text: str) -> Flaw:
    return Flaw(
        f"{shown(text)} may have decimals or thousands",
        "give the decimal mark with `decimal=','` or `decimal='.'`",
    )


def decimal_mark(rows: Iterable[Row], points_may_group: bool) -> str | None:
    """The decimal mark of most numbers in some rows, or None if no number has one.

    A number counts only if it fits one mark alone, as 1,5 and 0.25 do. 1,234 fits both, and if there is no
    better evidence, it raises an `OpenQuestion`. So does 1.234 with `points_may_group`, which is for files in
    which a point may separate thousands, such as those with semicolons between their cells.
    """
    votes: Counter[str] = Counter()
    doubt = None  # about the first number that fits both marks
    for line, cells in rows:
        for cell in cells:
            if "." not in cell and "," not in cell:
                continue
            text = unguarded(cell.strip())
            with_unit = _WITH_UNIT.fullmatch(text)
            digits = with_unit["digits"] if with_unit else text
            marks = _fitting_marks(digits)
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and ("," in digits or points_may_group):
                doubt = doubt or _which_mark(digits).at(f"line {line}")
        if votes.total() > _CELLS_TO_SHOW_MARK:
            break
    if doubt and not votes:
        raise OpenQuestion(str(doubt))
    return votes.most_common(1)[0][0] if votes else None


def chosen_mark(rows: Iterable[Row], delimiter: str, options: Options) -> str | None:
    """The decimal mark by the flag, or else by the rows. The record settles only what they leave open."""
    try:
        return options.decimal or decimal_mark(rows, points_may_group=delimiter == ";")
    except OpenQuestion:
        if "decimal" not in options.recorded:
            raise
        return str(options.recorded["decimal"])


@dataclass(frozen=True)
class Notation:
    """How numbers are written.

    Args:
        mark: The decimal mark, or None if it is not known.
        missing: The markers of a bad reading.
        doubtful: The signs, "," or ",.", that may separate either decimals or thousands, in a stream whose
            first row showed no mark. If there are any, each number is read by the mark that it fits, and
            `mark` serves only for one that fits both, such as 1,234.
        unit_optional: Whether a bare number may stand in a column whose numbers carry a unit.
    """

    mark: str | None = None
    missing: tuple[str, ...] = ()
    doubtful: str = ""
    unit_optional: bool = False

    def unit(self, cells: Iterable[str]) -> str | None:
        """The commonest unit of a column's first numbers: "" if they have none, and None for no numbers."""
        words = (unguarded(cell.strip()) for cell in cells if not is_gap(cell.strip(), self.missing))
        parsed = map(self._value_and_unit, islice(words, _CELLS_TO_SHOW_UNIT))
        units = Counter(unit for value, unit in parsed if value is not None)
        return units.most_common(1)[0][0] if units else None

    def read(self, cells: Array, unit: str | None = "", bad: float = math.nan) -> tuple[Floats, Flaws]:
        """A column's values, and the flaws of its cells by their index.

        A blank is NaN, and a marker or a flawed cell is `bad`. The numbers must carry the `unit`, where ""
        asks for bare numbers and None allows any unit. Cells of the dtype object are text.
        """
        flaws = Flaws()
        if cells.dtype == object:
            values, flaws = self._read_texts(cells, unit)
        else:
            values = cells.astype(float)
        is_huge = np.abs(values) > MAX_MAGNITUDE
        if self.missing:
            # A marker such as 1e300 is no flaw, however large it is.
            marked = self._are_markers(cells, values)
            values[marked], is_huge[marked] = bad, False
        for index in is_huge.nonzero()[0].tolist():
            flaws[index] = self._unreadable(str(cells[index]), "is infinite or over 1e150")
        if flaws:
            values[list(flaws)] = bad
        return values, flaws

    def _are_markers(self, cells: Array, values: Floats) -> Bools:
        """Which cells hold one of the markers, given the `values` that were read from them.

        A marker that is a number is matched by value, so -999 also finds -999.0. A word is matched in any
        case, among the cells that gave NaN.
        """
        marked = np.zeros(len(values), dtype=bool)
        for marker in self.missing:
            with suppress(ValueError):  # the marker is a word
                marked |= values == float(plain(marker, self.mark).replace("−", "-"))
        words = {marker.lower() for marker in self.missing if marker}
        if words and cells.dtype == object:
            gaps = np.isnan(values)
            marked[gaps] = [unguarded(cell.strip()).lower() in words for cell in cells[gaps]]
        return marked

    def _suits_float(self, text: str) -> bool:
        """Whether Python's float() would be right. It reads a code 1_2 as 12, and a thousand 1.000 as 1."""
        point_is_mark = self.mark != "," and "." not in self.doubtful
        return "_" not in text and (point_is_mark or "." not in text)

    def _read_texts(self, cells: Array, unit: str | None) -> tuple[Floats, Flaws]:
        """The values of cells of text, with NaN for a gap or a flaw, and the flaws by their index.

        For speed it tries float() on the whole column, and then on each cell. Only a cell that float() cannot
        read, or might misread, goes to `_read_cell`. `unit` is as in `read`.
        """
        takes_bare_numbers = not unit or self.unit_optional
        texts = cells.tolist()
        if takes_bare_numbers and self._suits_float("".join(texts)):
            with suppress(ValueError):
                filled = [text or "nan" for text in texts] if "" in texts else texts
                return np.fromiter(map(float, filled), np.float64, len(texts)), {}
        read_cell = cache(partial(self._read_cell, unit=unit))
        values, flaws = [], Flaws()
        for index, text in enumerate(texts):
            if takes_bare_numbers and self._suits_float(text):
                try:
                    values.append(float(text))
                    continue
                except ValueError:
                    pass
            value, flaw = read_cell(text)
            values.append(value)
            if flaw:
                flaws[index] = flaw
        return np.array(values, dtype=np.float64), flaws

    def _read_cell(self, text: str, unit: str | None) -> tuple[float, Flaw | None]:
        """The value of one cell and its flaw, if any. A gap is NaN with no flaw, and a flawed cell is NaN.

        A cell is flawed if it is no number, if its decimal mark is in doubt, or if it lacks the column's
        `unit`, which is as in `read`.
        """
        word = unguarded(text.strip())
        if is_gap(word, self.missing):
            return math.nan, None
        value, cell_unit = self._value_and_unit(word)
        if value is None:
            return math.nan, self._unreadable(word, "is not a number")
        if math.isnan(value):  # a number such as 1,234, whose decimal mark is in doubt
            return value, _which_mark(word)
        if unit is None or self._fits_unit(cell_unit, unit):
            return value, None
        wanted = f"in {shown(unit)}" if unit else "with no unit"
        cause = f"{shown(word)} is not a number {wanted}"
        return math.nan, Flaw(cause, "write the whole column in one unit", hint_edits_file=True)

    def _fits_unit(self, cell_unit: str, column_unit: str) -> bool:
        if not cell_unit:
            return not column_unit or self.unit_optional
        return bool(column_unit) and are_alike(column_unit, cell_unit)

    def _value_and_unit(self, word: str) -> tuple[float | None, str]:
        """A cell's value and its unit, such as (20.5, "°C") for "20.5 °C". The unit is "" if it has none.

        A switch is 1 or 0, and the value of any other word is None. It is NaN for a number such as 1,234 if
        nothing says whether its sign is the decimal mark.
        """
        digits, unit = word, ""
        if match := _WITH_UNIT.fullmatch(word):
            digits, unit = match["digits"].replace(" ", ""), match["currency"] + match["unit"]
        mark = self.mark
        fitting_marks = _fitting_marks(digits) if self.doubtful else []
        if len(fitting_marks) == 1:  # the number shows its own mark, as 1,5 does
            mark = fitting_marks[0]
        elif fitting_marks and not mark:  # both marks fit, and neither is known to be the right one
            if any(sign in digits for sign in self.doubtful):
                return math.nan, unit
            mark = "."  # the number is 12, say, or 1.234 where only a comma is doubtful
        return SWITCHES.get(word.lower(), number(plain(digits, mark))), unit

    def _unreadable(self, word: str, why: str) -> Flaw:
        """The flaw of a cell. A number in a notation that is not read is never offered as a marker."""
        cause = f"{shown(word)} {why}"
        # 1/2 is such a number, while #DIV/0! is a spreadsheet's error, which may well mark a gap.
        is_odd_number = re.search(r"\d", word) and number(word) is None and not word.startswith("#")
        if is_odd_number:
            return Flaw(cause, "write it as a plain number", hint_edits_file=True)
        return Flaw(cause, f"if it marks a gap, pass {missing_flags(word, self.missing)}")


def missing_flags(text: str, missing: Sequence[str]) -> str:
    """The arguments that add a marker. They replace the markers that were recorded, so they repeat those."""
    return " and ".join(f"`missing={shown(marker)}`" for marker in (text, *missing))


def numbers(cells: Sequence[str] | Array, options: Options, place: Place, mark: str | None = None) -> Floats:
    """The cells of one variable as floats, with NaN for a gap.

    The numbers may all carry one unit. A flawed cell is an error that names its `place`, or a gap if the
    options say to skip bad rows.
    """
    cells = cells if isinstance(cells, np.ndarray) else np.array(cells, dtype=object)
    notation = Notation(mark, options.missing)
    values, flaws = notation.read(cells)
    # Most columns have bare numbers, so a unit is looked for only if some cells failed as such.
    unit = notation.unit(cells) if flaws and cells.dtype == object else None
    if unit:
        values, flaws = notation.read(cells, unit)
    options.skip(in_order(placed(flaws, place)))
    return values


def texts_of(cells: Array) -> list[str]:
    """Cells of any type as text, with "" for NaN and NaT. Cells of the dtype object are text already."""
    if cells.dtype == object or not len(cells):
        return list(cells)
    # Integers and booleans have no gaps.
    if cells.dtype.kind in "iub":
        return list(map(str, cells.tolist()))
    import pandas as pd  # here, so that the command line starts without it

    texts = map(decimal, cells) if cells.dtype.kind == "f" else pd.Series(cells).astype(str)
    gaps = cells != cells  # as NaN and NaT are
    return ["" if gap else text for text, gap in zip(texts, gaps, strict=True)]
