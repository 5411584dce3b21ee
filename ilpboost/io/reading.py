"""`read_dataset`: from files or a DataFrame to a Dataset."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from ilpboost.data.dataset import Dataset
from ilpboost.data.frames import is_frame
from ilpboost.errors import DataError
from ilpboost.files import FilePath, check_size, read_text
from ilpboost.io.cells import Flaws, ask_about_markers_in
from ilpboost.io.formats.arff import is_arff, read_arff
from ilpboost.io.formats.delimited import json_cells, read_delimited, read_json_lines
from ilpboost.io.formats.ts import is_ts, read_ts
from ilpboost.io.labels import read_labels
from ilpboost.io.lines import LineCutter
from ilpboost.io.options import MAX_DATA_BYTES, Column, Options, options_of, refuse_table_options
from ilpboost.io.sources import find_files
from ilpboost.io.tables.cell_table import FOLDER, Table, joined, table_of_frame, with_folders
from ilpboost.io.tables.event_labels import EventList, read_events
from ilpboost.io.tables.layouts import read_table
from ilpboost.model.model import Model
from ilpboost.prose import counted
from ilpboost.spelling import printable

SUFFIXES = (".tsv", ".txt", ".csv", ".xlsx", ".ts", ".arff", ".pl")
_NOT_DATA = {
    ".rules": "this is a model and not data",
    **dict.fromkeys([".xls", ".ods", ".json", ".npy", ".npz", ".mat"], "this format is not read"),
    **dict.fromkeys([".zip", ".gz"], "unpack this file first"),
}

_JSON_LINES = (".jsonl", ".ndjson")
_TOLD = 3  # bad rows that a warning names

Columns = str | int | Iterable[str | int]


def read_dataset(
    source: Any,
    *,
    label: Column = None,
    id: Column = None,
    time: Column = None,
    group: Column = None,
    tag: Column = None,
    value: Column = None,
    ignore: Columns = (),
    variables: Columns = (),
    states: Columns = (),
    attributes: bool | None = None,
    window: Any = None,
    stride: Any = None,
    step: Any = None,
    hold: Any = None,
    events: Any = None,
    ahead: Any = None,
    healthy: bool | None = None,
    missing: str | float | Iterable[str | float] = (),
    genuine: float | Iterable[float] = (),
    quality: Columns = (),
    good: str | float | Iterable[str | float] = (),
    header: bool | None = None,
    header_line: int | None = None,
    columns: str | Iterable[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    time_format: str | None = None,
    timezone: str | None = None,
    bad_rows: str | None = None,
    model: Model | None = None,
    need_labels: bool = False,
) -> Dataset:
    """Read series from files or from a DataFrame.

    A column is given by its name, its number from 1, "first" or "last". False says that there is none.
    A span is a duration, such as "30min" or a timedelta, or a number of points.

    Args:
        source: A file, a folder, a pattern such as "runs/*.csv", a list of those, or a DataFrame of
            pandas, Polars or pyarrow. A file is a table in text, .jsonl, .xlsx or .parquet, or .ts,
            .arff or .pl.
        label: The column of classes, or "folder" for the name of each file's folder.
        id: The column that names each example or log.
        time: The column of time stamps. False takes the rows in order.
        group: The column that says which examples belong together, such as their subject.
        tag: The column that names the variable of each row.
        value: The column of values, in a tall table.
        ignore: Columns to leave out.
        variables: The only columns to read as variables.
        states: Columns of words, such as "open" and "closed".
        attributes: Whether each column of a wide table is a variable of one point, and not a position.
        window: Cut logs into examples of this span.
        stride: The span from one window to the next. By default it is the window.
        step: Average the rows onto a grid. A duration, or a number of seconds or of the stamps' own unit.
        hold: The longest span for which a reading stands in a gap of a log; 0 for none, or "always".
        events: A file or a DataFrame with the columns start, end, label and perhaps id, to label logs by.
        ahead: Label this span before each event instead of the event.
        healthy: Whether logs with no labels hold no fault, so that every row is of the normal class.
        missing: More markers of a gap, such as "Bad" or -999.
        genuine: Numbers such as 9999 that are true readings, though they look like markers.
        quality: Columns that say whether the readings of a row, or of the sensor in their name, are good.
        good: The values there that mean good. Any other reading is a gap.
        header: Whether the table has a row that names its columns.
        header_line: The number of that row's line.
        columns: Names for the columns of a file that has none.
        encoding: That of a text file which is not UTF-8, such as "cp1252".
        sheet: The name of a workbook's sheet.
        decimal: The decimal mark, "." or ",".
        day_first: Whether 01/02/2024 is in February.
        time_format: How the stamps are written, as for `strptime`.
        timezone: Where stamps with no offset were taken, such as "Europe/Madrid".
        bad_rows: "stop", the default, refuses a row or a cell that cannot be read. "skip" passes over
            such rows and makes gaps of such cells, with one warning.
        model: The rule set that will be applied. How its training data was read is then the default.
        need_labels: Whether to refuse data that has none.

    Raises:
        DataError: If the data leaves something open. The message names the argument that settles it.
    """
    given = {name: each for name, each in locals().items() if name not in ("source", "model", "need_labels")}
    options = options_of(given, model, need_labels)
    labelling = _read_events(events, options) if events is not None else None
    sources = source if isinstance(source, list | tuple) else [source]
    if is_frame(source):
        files, name = {}, "the DataFrame"
    elif all(isinstance(each, str | os.PathLike) for each in sources):
        files = find_files(sources, but=None if is_frame(events) else events)
        name = str(sources[0]) if len(sources) == 1 else f"{len(files)} files"
    else:
        raise DataError(f"read_dataset takes paths or a DataFrame, not {type(source).__name__}")
    parts = {file: _read_file(path, options) for file, path in files.items()}
    if partitioned := _partitioned(parts, files, sources):
        parts, files = {name: partitioned}, {name: Path(name)}
    with _naming(name):
        if not files:
            dataset = read_table(table_of_frame(source), options, labelling)
        else:
            dataset = _combined(parts, files, list(files.values()) != [Path(name)], options, labelling)
        if need_labels and dataset.y is None:
            raise DataError(
                "there are no labels; name their column with `label=`, or give `events=` for a log"
                + "; `healthy=True` says that it holds no fault" * bool(dataset.logs and model is not None)
                + "; `learner='limits'` learns from healthy logs with none"
                * bool(dataset.logs and model is None)
            )
    if skipped := list(dict.fromkeys(options.skipped or ())):
        causes = [message.partition("; ")[0] for message in skipped[:_TOLD]] + ["..."] * (
            len(skipped) > _TOLD
        )
        told = f"{name}: passed over {counted(len(skipped), 'bad row')}: {' | '.join(causes)}"
        warnings.warn(printable(told), stacklevel=2)
    return dataset


@contextmanager
def _naming(source: FilePath) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(printable(f"{source}: {error}")) from None


def _combined(
    parts: dict[str, Table | Dataset],
    files: dict[str, Path],
    several: bool,
    options: Options,
    events: EventList | None,
) -> Dataset:
    """The examples of all files. If `several` were asked for, those with no id are named after their file."""
    tables = {file: part for file, part in parts.items() if isinstance(part, Table)}
    by_folder = options.or_default("label") == FOLDER and not any(
        FOLDER in (table.names or ()) for table in tables.values()
    )
    if len(tables) == len(parts):
        table = joined(tables) if several or by_folder else next(iter(tables.values()))
        if by_folder and not (options.label is None and options.only_predicting):
            table, options = with_folders(table, files), replace(options, label=len(table.columns) + 1)
        if events and table.files is None:
            events = replace(events, file=next(iter(files)))
        dataset = read_table(table, replace(options, file=next(iter(files))), events)
        return (
            dataset.with_layout(flags={**dataset.layout.flags, "label": (FOLDER,)}) if by_folder else dataset
        )
    if tables:
        raise DataError(f"{files[next(iter(tables))]} is a table and other files are not; read them apart")
    datasets = [part for part in parts.values() if isinstance(part, Dataset)]
    dataset = Dataset.concat(datasets) if len(datasets) > 1 else datasets[0]
    ask_about_markers_in(dataset, options)
    if by_folder:
        folders = [path.absolute().parent.name for path in files.values()]
        labels = read_labels(folders, lambda _: "the folder", options)
        dataset.y = None if labels is None else np.repeat(labels, list(map(len, datasets)))
    return dataset.with_layout(flags={**dataset.layout.flags, **options.flags()})


def _read_events(source: Any, options: Options) -> EventList:
    # Their times are written as the log's are, but their columns are their own.
    plain = Options(encoding=options.encoding, header=True)
    part = None if is_frame(source) else _read_file(Path(source), plain)
    with _naming("the events" if part is None else source):
        table = table_of_frame(source) if part is None else part
        if isinstance(table, Dataset) or not len(table):
            raise DataError("`events=` takes a table with a row for each event")
        return read_events(table, options)


def _read_file(path: Path, options: Options) -> Table | Dataset:
    suffix = path.suffix.lower()
    check_size(path, MAX_DATA_BYTES)
    with _naming(path):
        if suffix in _NOT_DATA:
            raise DataError(
                f"{_NOT_DATA[suffix]}; data is read from {', '.join(SUFFIXES)}, .jsonl and .parquet"
            )
        if suffix in (".xlsx", ".xlsm"):
            from ilpboost.io.formats.workbook import read_workbook

            return read_workbook(path, options)
        if options.sheet is not None:
            raise DataError("`sheet=` is for .xlsx workbooks")
        if suffix == ".parquet":
            return _read_parquet(path)
        if options.skipped is None or suffix in (".ts", ".arff", ".pl"):
            return _read_text(read_text(path, MAX_DATA_BYTES, options.encoding or "UTF-8"), suffix, options)
        lines, flaws = LineCutter(options.encoding, MAX_DATA_BYTES).cut(path.read_bytes(), is_last=True)
        return _read_text("\n".join(lines), suffix, options, flaws)


def _read_text(text: str, suffix: str, options: Options, flaws: Flaws | None = None) -> Table | Dataset:
    """`flaws` has the lines that are spoiled, if such lines are to be skipped."""
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        if line == 1:
            raise DataError("line 1 holds a NUL character; if this is text, `encoding='utf-16'` may read it")
        # A logger that loses its power leaves the rest of the file's last block as padding.
        if text[at - 1] != "\n" or text[at:].strip("\0\n"):
            raise DataError(
                f"line {line} holds NUL characters, as after a power cut; `bad_rows='skip'` skips it"
            )
        text = text[:at]
    if suffix in _JSON_LINES or json_cells(text[:100_000].partition("\n")[0]):
        return read_json_lines(text, flaws or {})
    if suffix not in (".ts", ".arff", ".pl"):
        suffix = ".ts" if is_ts(text) else ".arff" if is_arff(text) else ""
    if not suffix:
        return read_delimited(text, options, flaws)
    options = replace(options, label=None) if options.label == FOLDER else options
    if suffix == ".arff":
        return read_arff(text, options)
    refuse_table_options(replace(options, states=()) if suffix == ".pl" else options, f"a {suffix} file")
    if suffix == ".ts":
        return read_ts(text, options)
    from ilpboost.io.formats.facts import read_facts

    if options.step:
        raise DataError("`step=` needs time stamps, and facts have none")
    return read_facts(text, options)


def _read_parquet(path: Path) -> Table:
    try:
        frame = pd.read_parquet(path, engine="pyarrow")
    except ImportError:
        raise DataError("Parquet files need pyarrow: pip install pyarrow") from None
    except (ValueError, TypeError, NotImplementedError) as error:
        raise DataError(f"this is not a readable Parquet file: {error}") from None
    return table_of_frame(frame)


def _partitioned(parts: dict[str, Table | Dataset], files: dict[str, Path], sources: Any) -> Table | None:
    """Parquet files under folders such as pump=a are one table, in which those folders stand for columns."""
    tables = {}
    for (file, table), path in zip(parts.items(), files.values(), strict=True):
        folders = takewhile(lambda folder: "=" in folder.name, path.parents)
        keys = [folder.name.split("=", 1) for folder in folders][::-1]
        if (
            not keys
            or path.suffix.lower() != ".parquet"
            or not isinstance(table, Table)
            or path in map(Path, sources)
        ):
            return None
        cells = {
            unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in keys
        }
        cells = {name: value for name, value in cells.items() if name not in (table.names or ())}
        columns = [np.full(len(table), value, dtype=object) for value in cells.values()]
        tables[file] = replace(
            table, columns=[*table.columns, *columns], names=[*(table.names or ()), *cells]
        )
    if not tables:
        return None
    table = joined(tables)
    return replace(table, files=None, rows=pd.RangeIndex(len(table)))
