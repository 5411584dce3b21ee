"""A sheet of an .xlsx workbook as a table, and a table as a sheet.

The *heading* is what stands above the data: titles, a header with the names, and rows of units. A `Row` is
the number of a row and its cells as text. The *mark* is the decimal mark. `options.or_recorded(name)` gives a
flag, or else the *record* of it that a model keeps from its training data.
"""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from ilpboost.errors import DataError, IlpboostError, suggestion
from ilpboost.io.cells import Row, chosen_mark, loose_number, number, plain
from ilpboost.io.flaws import shown
from ilpboost.io.options import MAX_WORKBOOK_BYTES, Options, check_shape
from ilpboost.io.tables.cell_table import SAMPLE, Table, table_of_cells
from ilpboost.io.tables.header import find_heading, headed
from ilpboost.time_base import SECONDS_IN_A_DAY

_MAX_ROWS = 1_048_576  # in a sheet of Excel
_MAX_COLUMNS = 16_384  # likewise
# openpyxl has no error of its own for a damaged file.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError)


def read_workbook(path: Path, options: Options) -> Table:
    """The table in the chosen sheet, or in the only one that holds numbers.

    Rows that repeat the header or its units further down are left out.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            rows = _texts(_sheet_cells(path, options), options)
    except IlpboostError:
        raise
    except _DAMAGE as error:
        raise DataError(f"this is not a readable .xlsx workbook: {error}") from None
    heading = find_heading(rows[: SAMPLE + (options.or_recorded("header_line") or 0)], options)
    table = table_of_cells([row for row in rows if row[0] >= heading.first_line and row[1] not in heading])
    # Messages say "row" and not "line". A sheet's cells cannot slide sideways, so the rows' widths do not
    # matter.
    return replace(headed(table, heading, options), unit="row", widths=None)


def _sheet_cells(path: Path, options: Options) -> list[list[Any]]:
    """The cells of the sheet that `_chosen_sheet` picks, row by row, as openpyxl gives them.

    Merged cells are filled downwards. A workbook that is too large is refused, and so is a formula that was
    never calculated.
    """
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise DataError(
                f"the workbook unpacks to {size:,} bytes, and the limit is {MAX_WORKBOOK_BYTES:,}"
            )
        # These are xl/workbook.xml and the files in xl/worksheets.
        xml = b"".join(archive.read(name) for name in archive.namelist() if "/work" in name)
    # Merged cells and formulas each need a slower way of loading, so the raw XML is asked first.
    has_merged_cells = b"mergeCell " in xml
    has_formulas = re.search(rb"[<:]f[ >]", xml)  # the element <f>, perhaps with a namespace
    with closing(openpyxl.load_workbook(path, read_only=not has_merged_cells, data_only=True)) as book:
        sheet = _chosen_sheet(book, options)
        cells = [list(row) for row in sheet.iter_rows(min_col=1, min_row=1)]
        if has_merged_cells:
            _fill_merged(cells, sheet.merged_cells.ranges)
        if has_formulas:
            _check_formulas(
                path, sheet.title, cells, stale=bool(re.search(rb'fullCalcOnLoad="(1|true)"', xml))
            )
    return cells


def _fill_merged(cells: list[list[Any]], spans: Iterable[Any]) -> None:
    """Repeat a cell that is merged downwards in each of its rows of data, but not in a heading."""
    for span in spans:
        # Spans count from 1, so these are the rows below the first. A row of data has a cell that is not
        # text.
        for row in cells[span.min_row : span.max_row]:
            if any(not isinstance(cell.value, str | None) for cell in row):
                row[span.min_col - 1] = cells[span.min_row - 1][span.min_col - 1]


def _chosen_sheet(book: Any, options: Options) -> Any:
    """The sheet that the flag or the record names, or else the only visible one that holds numbers.

    If none holds numbers it is the first, and if several do, that is an error. A recorded name counts only if
    there is such a sheet.
    """
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        if book.read_only:
            sheet.reset_dimensions()  # some programs write wrong ones
        else:
            # One stray cell far away would make a huge sheet, so refuse that before its rows are built.
            check_shape(sheet.max_row, 1, sheet.max_column)
    if options.or_recorded("sheet") in sheets:
        return sheets[options.or_recorded("sheet")]
    if wanted := options.sheet:
        raise DataError(f"there is no sheet {shown(wanted)}; {suggestion(wanted, sheets)}")
    names = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible" and _has_numbers(sheet)]
    if len(names) > 1:
        raise DataError(f"the sheets {', '.join(map(shown, names))} all hold numbers; pick one with `sheet=`")
    return sheets[(names or list(sheets))[0]]  # the first sheet, if none holds numbers


def _has_numbers(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), SAMPLE)
    return any(loose_number(str(cell)) is not None for row in rows for cell in row)


def _check_formulas(path: Path, title: str, cells: list[list[Any]], stale: bool) -> None:
    """Refuse a formula that was never calculated, in the sheet `title`, whose saved values are in `cells`.

    A program that cannot calculate saves no value, or saves 0 and asks for all to be calculated on loading,
    which is what `stale` means. openpyxl gives either values or formulas, so the sheet is loaded again.
    """
    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        book[title].reset_dimensions()
        formulas = [cell for row in book[title].iter_rows() for cell in row if cell.data_type == "f"]
    saved = [cells[formula.row - 1][formula.column - 1] for formula in formulas]
    all_zero = stale and not any(cell.value for cell in saved)
    for formula, cell in zip(formulas, saved, strict=True):
        # A formula that gave empty text has no value either, but its type is not "n" for number.
        if all_zero or (cell.value is None and cell.data_type == "n"):
            raise DataError(
                f"cell {formula.coordinate} is a formula with no saved value; "
                "open the workbook in a spreadsheet and save it"
            )


def _texts(cells: list[list[Any]], options: Options) -> list[Row]:
    """The rows that are not blank, from the first column in use, with numbers as Python writes them."""
    used = (column for row in cells for column, cell in enumerate(row) if cell.value is not None)
    margin = min(used, default=0)
    rows = [(line, row[margin:]) for line, row in enumerate(cells, start=1)]
    # Only a cell of text can have a decimal comma, so only those that are no plain numbers show the mark.
    text_rows = (
        (line, [cell.value for cell in row if isinstance(cell.value, str) and number(cell.value) is None])
        for line, row in rows
    )
    mark = chosen_mark(text_rows, "", options)  # a sheet has no delimiter
    in_days = _columns_of_durations([row for _, row in rows[:SAMPLE]])
    texts = [
        (line, [_text(cell, mark, column in in_days) for column, cell in enumerate(row)])
        for line, row in rows
    ]
    return [row for row in texts if any(map(str.strip, row[1]))]


def _columns_of_durations(rows: list[list[Any]]) -> set[int]:
    """The columns that hold durations, which pandas writes as days in the format of a whole number."""
    days: dict[int, list[float]] = {}
    for row in rows:
        for column, cell in enumerate(row):
            if isinstance(cell.value, float) and cell.number_format == "0":
                days.setdefault(column, []).append(cell.value)
    return {column for column, values in days.items() if _are_days(values)}


def _are_days(values: list[float]) -> bool:
    """Whether numbers look like durations in days, as 0.0000115740740741 does for one second.

    Some must have more than eight decimals, and all must come to whole milliseconds.
    """
    have_long_fractions = any(abs(day - round(day, 8)) > 1e-13 for day in values)
    as_seconds = (day * SECONDS_IN_A_DAY for day in values)
    return have_long_fractions and all(abs(seconds - round(seconds, 3)) < 1e-6 for seconds in as_seconds)


def _text(cell: Any, mark: str | None, in_days: bool) -> str:
    """A cell as the text that a CSV file would have. With `in_days`, its number is a duration in days.

    A number that is stored as text, with the decimal `mark`, is rewritten as Python writes it.
    """
    value = cell.value
    if isinstance(value, str):
        return plain(value.strip(), mark)
    if isinstance(value, timedelta) or (in_days and value is not None):
        return str(pd.Timedelta(value if isinstance(value, timedelta) else timedelta(days=value)))
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format or ""):  # a code such as 007
        return f"{value:0{len(cell.number_format)}}"
    return "" if value is None else str(value)


def write_workbook(rows: Iterable[Sequence[Any]], path: Path) -> None:
    """Write rows as the only sheet of a workbook, unless they are more than a sheet can hold."""
    rows = list(rows)
    if len(rows) > _MAX_ROWS or len(rows[0]) > _MAX_COLUMNS:
        raise DataError(f"a sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns; write .csv")
    for text in (value for row in rows for value in row if isinstance(value, str)):
        if ILLEGAL_CHARACTERS_RE.search(text):
            raise DataError(f"a sheet cannot hold the control character in {shown(text)}; write .pl")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])
    book.save(path)


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, str | float):
        return value
    # Left to itself, openpyxl drops a float's 17th digit and makes a formula of text that starts with =.
    cell = WriteOnlyCell(sheet, str(value))
    cell.data_type = "s" if isinstance(value, str) else "n"
    return cell
