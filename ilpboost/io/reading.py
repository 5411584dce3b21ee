"""`read_dataset`: from files or a DataFrame to a Dataset.

Each file is first read into a *part*: a `Table` of cells, or a `Dataset` if its format says what its examples
are. The parts are then joined, and a table's columns get their roles.

A *role* is what a column is for, such as the label. A *log* is one long series, from which windows are cut as
examples, and *events* are the time spans by which a log is labelled. A `Flaw` says why a row or a cell cannot
be used. `options.expected` describes the model for which the data is read, and is false if there is none.
`options.or_recorded(name)` gives an argument, or else its value when that model was trained. `FOLDER` is the
word in `label="folder"`, which labels each file by the name of its folder.
"""

import os
import warnings
from collections.abc import Iterable, Sequence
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
from ilpboost.io.flaws import Flaw, Flaws, naming_source
from ilpboost.io.formats.arff import is_arff, read_arff
from ilpboost.io.formats.delimited import read_delimited
from ilpboost.io.formats.json_lines import flat_object, read_json_lines
from ilpboost.io.formats.ts import is_ts, read_ts
from ilpboost.io.labels import read_labels
from ilpboost.io.lines import LineCutter
from ilpboost.io.markers import settle_markers
from ilpboost.io.options import MAX_DATA_BYTES, Column, Options, options_of, refuse_table_options
from ilpboost.io.sources import find_files
from ilpboost.io.tables.cell_table import Table, table_of_frame
from ilpboost.io.tables.event_labels import EventList, read_events
from ilpboost.io.tables.joining import FOLDER, joined, with_folders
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

SELF_DESCRIBING = (".ts", ".arff", ".pl")  # the formats that say what their examples are
_JSON_LINES = (".jsonl", ".ndjson")
_TOLD = 3  # bad rows that a warning names
_LONGEST_OBJECT = 100_000  # characters of a first line that are tried as JSON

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
    angles: str | Iterable[str] = (),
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
        variables: The only columns to read as variables. It may name time_of_day and day_of_week too, which
            follow from the stamps.
        states: Columns of words, such as "open" and "closed".
        angles: Variables in degrees, such as a wind's direction. A step takes their last reading.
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
        good: The values there that mean good, or "opc-ua" or "opc-da" for the codes of those schemes. Any
            other reading is a gap.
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
    arguments = dict(locals())  # This must come first, while the arguments are the only locals.
    flags = {
        name: value for name, value in arguments.items() if name not in ("source", "model", "need_labels")
    }
    options = options_of(flags, model, need_labels)
    event_list = None if events is None else _read_events(events, options)
    if is_frame(source):
        name = "the DataFrame"
        with naming_source(name):
            dataset = read_table(table_of_frame(source, options.named_columns), options, event_list)
    else:
        name, dataset = _read_paths(source, options, event_list)
    if need_labels and dataset.y is None:
        with naming_source(name):
            raise DataError(_lack_of_labels(dataset, options))
    _warn_of_skipped(name, options.skipped or [])
    return dataset


def _lack_of_labels(dataset: Dataset, options: Options) -> str:
    """The message for data with no labels, which names the ways to give them or to do without."""
    message = "there are no labels; name their column with `label=`, or give `events=` for a log"
    if not dataset.logs:
        return message
    if options.expected:
        return f"{message}; `healthy=True` says that it holds no fault"
    return f"{message}; `learner='limits'` learns from healthy logs with none"


def _warn_of_skipped(name: str, flaws: list[Flaw]) -> None:
    """Give one warning that counts the skipped rows of the source `name`, and names the first few."""
    flaws = list(dict.fromkeys(flaws))
    if not flaws:
        return
    causes = [flaw.without_hint for flaw in flaws[:_TOLD]]
    if len(flaws) > _TOLD:
        causes.append("...")
    message = f"{name}: passed over {counted(len(flaws), 'bad row')}: {' | '.join(causes)}"
    warnings.warn(printable(message), stacklevel=3)


def _read_paths(source: Any, options: Options, events: EventList | None) -> tuple[str, Dataset]:
    """Read one file, folder or pattern, or a list of those. It gives a name for messages, and the examples.

    The files must be all tables, or all in formats that describe their own examples.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(path, str | os.PathLike) for path in sources):
        raise DataError(f"read_dataset takes paths or a DataFrame, not {type(source).__name__}")
    # The file of events may lie in the folder of the logs, and is no log.
    files = find_files(sources, but=None if is_frame(options.events) else options.events)
    name = str(sources[0]) if len(sources) == 1 else f"{len(files)} files"
    parts = {file: _read_file(path, options) for file, path in files.items()}
    if partitioned := _partitioned(parts, files, sources):
        parts, files = {name: partitioned}, {name: Path(name)}
    tables = {file: part for file, part in parts.items() if isinstance(part, Table)}
    datasets = [part for part in parts.values() if isinstance(part, Dataset)]
    with naming_source(name):
        if tables and datasets:
            raise DataError(
                f"{files[next(iter(tables))]} is a table and other files are not; read them apart"
            )
        if datasets:
            return name, _joined_datasets(datasets, files, options)
        is_one_file = list(files.values()) == [Path(name)]
        return name, _read_tables(tables, files, is_one_file, options, events)


def _read_tables(
    tables: dict[str, Table],
    files: dict[str, Path],
    is_one_file: bool,
    options: Options,
    events: EventList | None,
) -> Dataset:
    """The examples in some tables, which like their `files` go by the short name of each file.

    `is_one_file` says that the user named just one file, and no folder or pattern. Otherwise the tables are
    joined, even if there is only one, so that rows with no id take the name of their file.
    """
    # A real column called folder wins over the special meaning of that word.
    has_folder_column = any(FOLDER in (table.names or ()) for table in tables.values())
    by_folder = options.or_recorded("label") == FOLDER and not has_folder_column
    first_file = next(iter(files))
    table = tables[first_file] if is_one_file and not by_folder else joined(tables)
    # Data that is only predicted may lie in any folder, so there the model's record alone gives no labels.
    if by_folder and (options.label is not None or not options.only_predicting):
        table = with_folders(table, files)
        options = replace(options, label=len(table.columns))  # the column of folders, counted from 1
    # A lone file with no id column is known in the list of events by its name.
    if events and table.files is None:
        events = replace(events, file=first_file)
    dataset = read_table(table, replace(options, file=first_file), events)
    # A model should record the word folder, and not the number of the column that was added.
    return dataset.with_layout(flags={**dataset.layout.flags, "label": (FOLDER,)}) if by_folder else dataset


def _joined_datasets(datasets: list[Dataset], files: dict[str, Path], options: Options) -> Dataset:
    """One data set from those of the `files`, which describe their own examples.

    Markers of a gap such as -9999 are dealt with, the labels come from the folders if that was asked for, and
    the flags are kept for a model to record.
    """
    dataset = Dataset.concat(datasets) if len(datasets) > 1 else datasets[0]
    settle_markers(dataset, options)
    if options.or_recorded("label") == FOLDER:
        folders = [path.absolute().parent.name for path in files.values()]
        labels = read_labels(folders, lambda _: "the folder", options)
        dataset.y = None if labels is None else np.repeat(labels, list(map(len, datasets)))
    return dataset.with_layout(flags={**dataset.layout.flags, **options.flags()})


def _read_events(source: Any, options: Options) -> EventList:
    """The events in a file or a DataFrame.

    `options` describe the log and not this table, so only their encoding and their flags for times apply.
    """
    part = (
        None
        if is_frame(source)
        else _read_file(Path(source), Options(encoding=options.encoding, header=True))
    )
    with naming_source("the events" if part is None else source):
        table = table_of_frame(source) if part is None else part
        if isinstance(table, Dataset) or not len(table):
            raise DataError("`events=` takes a table with a row for each event")
        return read_events(table, options)


def _read_file(path: Path, options: Options) -> Table | Dataset:
    """The part in one file, by the format that its extension names."""
    suffix = path.suffix.lower()
    check_size(path, MAX_DATA_BYTES)
    with naming_source(path):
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
            return _read_parquet(path, options)
        # Bytes that are not text are an error, unless bad rows are skipped. Then each line is decoded alone,
        # so that they spoil only their own row.
        if not options.skips_bad_rows or suffix in SELF_DESCRIBING:
            return _read_text(read_text(path, MAX_DATA_BYTES, options.encoding or "UTF-8"), suffix, options)
        lines, flaws = LineCutter(options.encoding, MAX_DATA_BYTES).cut(path.read_bytes(), is_last=True)
        return _read_text("\n".join(lines), suffix, options, flaws)


def _read_text(text: str, suffix: str, options: Options, flaws: Flaws | None = None) -> Table | Dataset:
    """The part in a file of text, whose format is known by its extension or else by its first lines.

    `flaws` has the lines that could not be decoded, by their numbers. It is None unless bad rows are skipped.
    """
    text = _without_padding(text)
    first_object = flat_object(text[:_LONGEST_OBJECT].partition("\n")[0])
    if suffix in _JSON_LINES or (first_object and first_object.cells):
        return read_json_lines(text, options, flaws or {})
    if suffix in SELF_DESCRIBING:
        return _read_examples(text, suffix, options)
    if is_ts(text):
        return _read_examples(text, ".ts", options)
    if is_arff(text):
        return _read_examples(text, ".arff", options)
    return read_delimited(text, options, flaws)


def _without_padding(text: str) -> str:
    """Text without the NUL characters that fill the last block of a logger that lost its power.

    Such padding follows the last whole line. A NUL anywhere else is an error, and in the first line it
    suggests UTF-16, in which every other byte of plain text is one.
    """
    first_nul = text.find("\0")
    if first_nul < 0:
        return text
    line = text.count("\n", 0, first_nul) + 1
    if line == 1:
        raise DataError("line 1 holds a NUL character; if this is text, `encoding='utf-16'` may read it")
    if text[first_nul - 1] != "\n" or text[first_nul:].strip("\0\n"):
        raise DataError(f"line {line} holds NUL characters, as after a power cut; `bad_rows='skip'` skips it")
    return text[:first_nul]


def _read_examples(text: str, suffix: str, options: Options) -> Dataset:
    """The examples in the text of a .arff, .ts or .pl file. Flags that the format cannot use are refused."""
    if options.label == FOLDER:  # `_joined_datasets` adds those labels afterwards
        options = replace(options, label=None)
    if suffix == ".arff":
        return read_arff(text, options)
    if suffix == ".ts":
        refuse_table_options(options, "a .ts file")
        return read_ts(text, options)
    from ilpboost.io.formats.facts import read_facts

    # `states=` is allowed, since facts do not declare which variables hold words.
    refuse_table_options(replace(options, states=()), "a .pl file")
    if options.step:
        raise DataError("`step=` needs time stamps, and facts have none")
    return read_facts(text, options)


def _read_parquet(path: Path, options: Options) -> Table:
    try:
        frame = pd.read_parquet(path, engine="pyarrow")
    except ImportError:
        raise DataError("Parquet files need pyarrow: pip install pyarrow") from None
    except (ValueError, TypeError, NotImplementedError) as error:
        raise DataError(f"this is not a readable Parquet file: {error}") from None
    return table_of_frame(frame, options.named_columns)


def _partitioned(
    parts: dict[str, Table | Dataset], files: dict[str, Path], sources: Sequence[FilePath]
) -> Table | None:
    """One table from Parquet files under folders such as pump=a, or None unless all files are such.

    Each of those folders becomes a column, here `pump` with "a" in each row, unless the file has that column.
    A file that the user named in `sources` is read as it is, and is no partition.
    """
    tables = {}
    for (file, table), path in zip(parts.items(), files.values(), strict=True):
        keys = _partition_keys(path)
        is_partition = keys and path.suffix.lower() == ".parquet" and path not in map(Path, sources)
        if not is_partition or not isinstance(table, Table):
            return None
        names = table.names or []
        keys = {name: value for name, value in keys.items() if name not in names}
        columns = [np.full(len(table), value, dtype=object) for value in keys.values()]
        tables[file] = replace(table, columns=[*table.columns, *columns], names=[*names, *keys])
    table = joined(tables)
    # Forget the files, which would otherwise each be a series of its own.
    return replace(table, files=None, rows=pd.RangeIndex(len(table)))


def _partition_keys(path: Path) -> dict[str, str]:
    """The names and values in the folders just above a file, from the outermost, as Hive writes them."""
    folders = list(takewhile(lambda folder: "=" in folder.name, path.parents))
    pairs = (folder.name.split("=", 1) for folder in reversed(folders))
    return {unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in pairs}
