"""`read_dataset`: from a file or a DataFrame to a Dataset."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ilpboost.errors import DataError
from ilpboost.files import read_text
from ilpboost.io.options import MAX_DATA_BYTES, Column, Options, span
from ilpboost.logic.dataset import Dataset
from ilpboost.logic.model import Model
from ilpboost.logic.spelling import printable


def read_dataset(
    source: Any,
    *,
    label: Column = None,
    id: Column = None,
    time: Column = None,
    ignore: str | Iterable[str | int] = (),
    window: Any = None,
    stride: Any = None,
    step: Any = None,
    missing: str | float | Iterable[str | float] = (),
    attributes: bool = False,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    model: Model | None = None,
    need_labels: bool = False,
) -> Dataset:
    """Read series from a .tsv, .txt, .csv, .xlsx, .ts, .arff or .pl file, or from a DataFrame.

    What the file leaves open is a DataError that names the option which settles it.

    label, id, time: a column's name, its number from 1, "first" or "last"; "none" or False if there is none.
    ignore: columns to leave out.
    window, stride: cut a continuous log into examples. Each is a duration ("30min") or a number of points.
    step: average the rows onto a grid. A duration, or a number of seconds or of the stamps' own unit.
    missing: more markers of a gap, such as "Bad" or -999.
    attributes: each column is a named variable of one point, and not a position.
    header: whether the table's first row names its columns.
    sheet: the name of a workbook's sheet.
    decimal: "." or ",".
    day_first: whether 01/02/2024 is in February.
    timezone: where stamps with no offset were taken, such as "Europe/Madrid".
    model: the rule set that will be applied. It supplies the window, step, variables and type of labels.
    need_labels: refuse a file that has none.
    """
    if decimal not in (None, ".", ","):
        raise DataError(f"--decimal takes . or , and not {decimal!r}")
    options = Options(
        label=label,
        id=id,
        time=time,
        ignore=_several(ignore),
        window=span(window, "--window"),
        stride=span(stride, "--stride"),
        step=span(step, "--step"),
        missing=tuple(str(marker).strip() for marker in _several(missing)),
        attributes=attributes,
        header=header,
        sheet=sheet,
        decimal=decimal,
        day_first=day_first,
        timezone=timezone,
        model=model,
        need_labels=need_labels,
    )
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not hasattr(source, "columns"):
        raise DataError(f"read_dataset takes a path or a DataFrame, not {type(source).__name__}")
    try:
        dataset = _read_file(Path(source), options) if is_path else _read_frame(source, options)
        if need_labels and dataset.y is None:
            raise DataError("there are no labels; if a column holds them, name it with --label")
    except DataError as error:
        raise DataError(printable(f"{source if is_path else 'the DataFrame'}: {error}")) from None
    return dataset


def _several(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(value)


def _read_frame(frame: Any, options: Options) -> Dataset:
    raise DataError("DataFrames are not read yet")


def _read_file(path: Path, options: Options) -> Dataset:
    from ilpboost.io.cells import numbers
    from ilpboost.io.examples import content_lines, stacked
    from ilpboost.io.labels import read_labels
    from ilpboost.io.ts import read_ts

    text = read_text(path, MAX_DATA_BYTES)
    if path.suffix.lower() == ".ts":
        return read_ts(text, replace(options))
    rows = [row.split() for _, row in content_lines(text)]
    X = stacked([[numbers(row[1:], options.missing, str)] for row in rows])
    return Dataset(X, read_labels([row[0] for row in rows], str, options))
