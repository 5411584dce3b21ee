"""Cells of text as numbers, in the notations that people and spreadsheets write."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import islice

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.data.dataset import Dataset
from ilpboost.data.matching import are_alike
from ilpboost.errors import DataError
from ilpboost.io.options import Options
from ilpboost.sizes import MAX_MAGNITUDE
from ilpboost.spelling import decimal

Place = Callable[[int], str]  # from an index to words such as "line 4, column 2"
Flaws = dict[int, str]  # by the index of a cell, what is wrong with it
Row = tuple[int, list[str]]  # the number of its line, and its cells

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
GAPS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
FORMULA = re.compile(r"'*\s*[-+=@\uff1d\uff0b\uff0d\uff20]|'*[\t\r]")
SWITCHES = {"true": True, "false": False}
_SPACES = " \xa0\u202f'’"  # which may part thousands
_NOTATIONS = {
    mark: re.compile(
        rf"(?:[-+−] ?)?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {".": str.maketrans("−", "-", "," + _SPACES), ",": str.maketrans(",−", ".-", "." + _SPACES)}
_WITH_UNIT = re.compile(
    r"([$€£]?)((?:[-+−] ?)?[\d.,]*\d(?:[eE][-+]?\d+)?)\s?((?:[^\W\d_]|[°%$€£℃℉])\S{0,11}|)"
)
_WHICH_MARK = "may have decimals or thousands; give the decimal mark with `decimal=','` or `decimal='.'`"
_ENOUGH = 200  # cells that show the decimal mark
# The numbers that loggers write by convention for a reading that they do not have.
_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
MARKERS = (*_NINES, *(-each for each in _NINES), -999.25, 32767, -32767, -32768, 65535)


class OpenQuestion(DataError):
    """Something that sound rows leave open, and that skipping them would not settle."""


def shown(text: object) -> str:
    """A user's text, made fit for a message of one line."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def unguarded(text: str) -> str:
    """Text without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def is_gap(text: str, missing: Sequence[str]) -> bool:
    return text.lower() in GAPS or text.lower() in map(str.lower, missing)


def number(text: str) -> float | None:
    """The value of a plainly written number."""
    text = text.replace("−", "-")
    return float(text) if NUMBER.fullmatch(text) else None


def plain(text: str, mark: str | None) -> str:
    """A number with that decimal mark as Python writes it. Other text stays as it is."""
    return text.translate(_PLAIN[mark]) if mark and _NOTATIONS[mark].fullmatch(text) else text


@lru_cache(maxsize=4096)
def loose_number(text: str) -> float | None:
    """A cell's value in either notation: enough to tell numbers from words before the notation is known."""
    text = unguarded(text)
    return next((float(plain(text, mark)) for mark in _marks(text)), None)


def _marks(text: str) -> list[str]:
    """The decimal marks with which a text is a number."""
    return [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(text)]


def decimal_mark(rows: Iterable[Row], points_may_group: bool) -> str | None:
    """The mark that the rows show, if any. With `points_may_group`, 1.234 is as doubtful as 1,234."""
    votes: Counter[str] = Counter()
    doubt = None
    for line, cells in rows:
        for cell in (unguarded(cell.strip()) for cell in cells if "." in cell or "," in cell):
            cell = match[2] if (match := _WITH_UNIT.fullmatch(cell)) else cell
            marks = _marks(cell)
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and ("," in cell or points_may_group):
                doubt = doubt or (line, cell)
        if votes.total() > _ENOUGH:
            break
    if doubt and not votes:
        raise OpenQuestion(f"line {doubt[0]}: {shown(doubt[1])} {_WHICH_MARK}")
    return votes.most_common(1)[0][0] if votes else None


def chosen_mark(rows: Iterable[Row], delimiter: str, options: Options) -> str | None:
    """The decimal mark. A default settles only what the rows leave open."""
    try:
        return options.decimal or decimal_mark(rows, points_may_group=delimiter == ";")
    except DataError:
        if "decimal" not in options.defaults:
            raise
        return str(options.defaults["decimal"])


@dataclass(frozen=True)
class Notation:
    """How numbers are written.

    Args:
        mark: The decimal mark, or None if it is not known.
        missing: The markers of a gap.
        doubtful: With no mark, the signs that may part either decimals or thousands.
        unit_optional: Whether a bare number may stand in a column whose numbers carry a unit.
    """

    mark: str | None = None
    missing: tuple[str, ...] = ()
    doubtful: str = ""
    unit_optional: bool = False

    def unit(self, cells: Iterable[str]) -> str | None:
        """The commonest among the first numbers, which is "" if they have none. None for no numbers."""
        words = (unguarded(cell.strip()) for cell in cells if not is_gap(cell.strip(), self.missing))
        found = (unit for value, unit in map(self._parsed, islice(words, 9)) if value is not None)
        return next((unit for unit, _ in Counter(found).most_common(1)), None)

    def read(self, cells: Array, unit: str | None = "", bad: float = math.nan) -> tuple[Floats, Flaws]:
        """Floats, with NaN for a blank and `bad` for a marker or a flaw. If `unit` is None, any will do."""
        values, flaws = self._of_texts(cells, unit) if cells.dtype == object else (cells.astype(float), {})
        marked = np.full(len(values), False)
        for marker in self.missing:
            with suppress(ValueError):
                marked |= values == float(plain(marker, self.mark).replace("−", "-"))
        if cells.dtype == object and (markers := {marker.lower() for marker in self.missing if marker}):
            gaps = np.isnan(values)
            marked[gaps] = [unguarded(cell.strip()).lower() in markers for cell in cells[gaps]]
        for at in ((np.abs(values) > MAX_MAGNITUDE) & ~marked).nonzero()[0].tolist():
            flaws[at] = self._flaw(str(cells[at]), "is infinite or over 1e150")
        values[marked] = values[list(flaws)] = bad
        return values, flaws

    def _of_texts(self, cells: Array, unit: str | None) -> tuple[Floats, Flaws]:
        # float() would read a code such as 1_2 as 12, and a thousand written 1.000 as 1.
        has_points = self.mark != "," and "." not in self.doubtful
        takes_bare = not unit or self.unit_optional
        values, flaws, texts = [], {}, cells.tolist()
        joined = "".join(texts)
        if takes_bare and "_" not in joined and (has_points or "." not in joined):
            with suppress(ValueError):
                return np.where(cells == "", "nan", cells).astype(np.float64), {}
        read_cell = cache(partial(self._cell, unit=unit))
        for at, text in enumerate(texts):
            if takes_bare and "_" not in text and (has_points or "." not in text):
                try:
                    values.append(float(text))
                    continue
                except ValueError:
                    pass
            value, flaw = read_cell(text)
            values.append(value)
            if flaw:
                flaws[at] = flaw
        return np.array(values, dtype=np.float64), flaws

    def _cell(self, text: str, unit: str | None) -> tuple[float, str]:
        word = unguarded(text.strip())
        if is_gap(word, self.missing):
            return math.nan, ""
        value, own = self._parsed(word)
        if value is None:
            return math.nan, self._flaw(word, "is not a number")
        if math.isnan(value):
            return value, f"{shown(word)} {_WHICH_MARK}"
        if unit is not None and (
            not (unit and are_alike(unit, own)) if own else unit and not self.unit_optional
        ):
            others = f"in {shown(unit)}" if unit else "with no unit"
            return math.nan, f"{shown(word)} is not a number {others}; write the whole column in one unit"
        return value, ""

    def _parsed(self, word: str) -> tuple[float | None, str]:
        """A cell's value, which is NaN if that depends on an unknown mark, and its unit."""
        match, mark = _WITH_UNIT.fullmatch(word), self.mark
        digits, unit = (match[2].replace(" ", ""), match[1] + match[3]) if match else (word, "")
        if self.doubtful and (marks := _marks(digits)):
            if len(marks) > 1 and set(digits) & set(self.doubtful):
                return math.nan, unit
            mark = marks[0]
        return SWITCHES.get(word.lower(), number(plain(digits, mark))), unit

    def _flaw(self, word: str, cause: str) -> str:
        """A number in a notation that is not read must not be taken for a gap."""
        is_number = re.search(r"\d", word) and number(word) is None and not word.startswith("#")
        markers = _as_missing(word, self.missing)
        hint = "write it as a plain number" if is_number else f"if it marks a gap, pass {markers}"
        return f"{shown(word)} {cause}; {hint}"


def _as_missing(text: str, missing: Sequence[str]) -> str:
    """The flag replaces the markers that were recorded, so a hint repeats them."""
    return " and ".join(f"`missing={shown(each)}`" for each in (text, *missing))


def numbers(cells: Sequence[str] | Array, options: Options, place: Place, mark: str | None = None) -> Floats:
    """The cells of one variable as floats, with NaN for a gap."""
    cells = cells if isinstance(cells, np.ndarray) else np.array(cells, dtype=object)
    notation = Notation(mark, options.missing)
    values, flaws = notation.read(cells)
    if flaws and cells.dtype == object and (unit := notation.unit(cells)):
        values, flaws = notation.read(cells, unit)
    options.skip(f"{place(at)}: {flaws[at]}" for at in sorted(flaws))
    return values


def texts_of(cells: Array) -> list[str]:
    """Cells of any type as text, with a blank for a gap."""
    if cells.dtype == object or not len(cells):
        return list(cells)
    if cells.dtype.kind in "iub":
        return list(map(str, cells.tolist()))
    import pandas as pd  # which the command line must not wait for

    texts = map(decimal, cells) if cells.dtype.kind == "f" else pd.Series(cells).astype(str)
    return ["" if gap else text for text, gap in zip(texts, cells != cells, strict=True)]


def ask_about_markers(values: Floats, place: Place, options: Options) -> None:
    """One such reading would shape what is learned, and a model with no ranges would take it for true."""
    if options.expected.has_ranges or not np.any(np.abs(values) >= min(_NINES)):
        return
    is_marker = np.isin(values, [each for each in MARKERS if each not in map(number, options.genuine)])
    others = values[~is_marker & ~np.isnan(values)]
    for marker in np.unique(values[is_marker]).tolist() if len(others) else ():
        low, high, text = others.min(), others.max(), decimal(marker)
        if max(low - marker, marker - high) > max(high - low, abs(marker) / 2):
            markers = _as_missing(text, options.missing)
            raise DataError(
                f"{place(int(np.argmax(values == marker)))}: {text} is far from the other readings, which go "
                f"from {low:g} to {high:g}; pass {markers} if it marks a gap, or `genuine={text}` if it is a "
                "true reading"
            )


def ask_about_markers_in(dataset: Dataset, options: Options) -> None:
    """The same for examples that have no row for each point."""
    for row, name in enumerate(() if options.expected.has_ranges else dataset.variables):

        def place(at: int, name: str = name) -> str:
            example, position = divmod(at, dataset.n_points)
            return f"example {dataset.ids[example]}, variable {shown(name)}, position {position}"

        ask_about_markers(np.asarray(dataset.X)[:, row].ravel(), place, options)
