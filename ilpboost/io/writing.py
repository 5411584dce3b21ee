"""Data sets as files that read back the same.

A format may have several *forms*, such as a wide and a long table. Each is a function from a data set to text
or rows. They are tried in turn, and a file is kept only if reading it back gives the same data.
"""

import math
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ilpboost.data.batch import lengths
from ilpboost.data.dataset import Dataset
from ilpboost.data.matching import Wanted
from ilpboost.errors import DataError, IlpboostError
from ilpboost.files import FilePath, check_writable, replacing, write_text
from ilpboost.io.flaws import SourceError
from ilpboost.io.formats.arff import arff_forms
from ilpboost.io.formats.facts import beside_facts, reading_facts, to_facts
from ilpboost.io.formats.table_rows import Rows, csv_lines, table_forms
from ilpboost.io.formats.ts import ts_text
from ilpboost.io.options import MAX_DATA_BYTES
from ilpboost.io.reading import SELF_DESCRIBING, SUFFIXES, read_dataset
from ilpboost.model.markers import CONVENTIONAL_MARKERS
from ilpboost.spelling import printable
from ilpboost.syntax.overwriting import check_target


def write_dataset(dataset: Dataset, path: FilePath, *, force: bool = False, readings: bool = False) -> None:
    """Write a file in the format of its extension, or nothing if that format would lose something.

    Args:
        dataset: The examples.
        path: A name that ends in .csv, .tsv, .txt, .xlsx, .ts, .arff or .pl.
        force: Replace even a read-only file, or a .pl file that holds more than facts of examples.
        readings: Write the logs that the windows were cut from, as reading/4 facts in a .pl file.
    """
    check_data_target(path, force, readings)
    if readings:
        write_text(path, reading_facts(dataset), force)
        return
    suffix = Path(path).suffix.lower()
    if not dataset.X.size:
        raise DataError(f"{path}: there are no points to write")
    # The scratch file takes the place of `path` on return, and is deleted on an error.
    with replacing(path, force) as scratch:
        for form in _forms(dataset, suffix):
            loss = _write_and_compare(dataset, form, scratch)
            if loss is None:
                return
        advice = "" if suffix == ".pl" else "; write .pl, which keeps the most"
        raise DataError(printable(f"{path}: a {suffix} file would not keep {loss}{advice}"))


def _write_and_compare(dataset: Dataset, form: Callable[[Dataset], str | Rows], path: Path) -> str | None:
    """Write the data in one form and read it back. It gives what was lost on the way, in words, or None."""
    # A table does not say which columns hold the words of state variables, so the reader is told.
    states = () if path.suffix.lower() in SELF_DESCRIBING else tuple(dataset.states)
    try:
        _save(form(dataset), path)
        # A variable called status must not be taken for a column that says which readings are good, nor a
        # value such as -9999 for a marker of a gap, which `genuine` prevents.
        quality = () if path.suffix.lower() in SELF_DESCRIBING else "none"
        return _loss(
            dataset, read_dataset(path, states=states, quality=quality, genuine=CONVENTIONAL_MARKERS)
        )
    except SourceError as error:
        return f"this data ({error.cause})"
    except IlpboostError as error:
        return f"this data ({error})"


def check_data_target(path: FilePath, force: bool, readings: bool = False) -> None:
    """Refuse a path that data cannot or must not be written to, so that this is known before the work.

    Unless `force` is given, that includes a file whose other contents would be lost: a .pl file with more
    than facts of data, or a workbook of several sheets. The arguments are those of `write_dataset`.
    """
    suffix = Path(path).suffix.lower()
    if readings and suffix != ".pl":
        raise DataError(f"{path}: `readings=True` writes Prolog facts, so the name must end in .pl")
    if suffix not in SUFFIXES:
        raise DataError(f"{path}: data is written as {', '.join(SUFFIXES)}")
    if suffix == ".pl":
        check_target(path, "data", partial(beside_facts, readings=readings), MAX_DATA_BYTES, force)
        return
    check_writable(path, force)
    if suffix == ".xlsx" and not force and _n_sheets(path) > 1:
        raise DataError(
            f"{path}: data would overwrite several sheets; choose another name, or pass `force=True`"
        )


def _n_sheets(path: FilePath) -> int:
    if not zipfile.is_zipfile(path):
        return 0
    with zipfile.ZipFile(path) as book:
        return sum(name.startswith("xl/worksheets/sheet") for name in book.namelist())


def _forms(dataset: Dataset, suffix: str) -> Sequence[Callable[[Dataset], str | Rows]]:
    """The ways to write a format, the plainest first."""
    if suffix == ".arff":
        return arff_forms(dataset)
    if suffix == ".ts":
        return [ts_text]
    if suffix == ".pl":
        return [to_facts]
    return table_forms(dataset, suffix)


def _save(content: str | Rows, path: Path) -> None:
    """Write text as it is, or rows as the workbook or the delimited text that the extension names."""
    suffix = path.suffix.lower()
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", newline="\n")
    elif suffix == ".xlsx":
        from ilpboost.io.formats.workbook import write_workbook

        write_workbook(content, path)
    else:
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(csv_lines(content, "," if suffix == ".csv" else "\t"))


def _loss(dataset: Dataset, back: Dataset) -> str | None:
    """The first thing that differs in the data as it was read `back`, in words, or None if nothing does."""
    if back.variables != dataset.variables or set(back.states) != set(dataset.states):
        return "the variables"
    # The words of a state variable may have come back in another order, so give them their old indices.
    values = back.batch.matched(Wanted(dataset.variables, states=dataset.states)).dense()
    # Gaps at the end of all examples are only padding, which a file need not keep.
    n_points = int(lengths(np.asarray(dataset.X)).max())
    same_points = np.array_equal(values[:, :, :n_points], dataset.X[:, :, :n_points], equal_nan=True)
    kept = {
        "the series": same_points and np.isnan(values[:, :, n_points:]).all(),
        "the type and spelling of the labels": _typed(back.y) == _typed(dataset.y),
        "the type and spelling of the ids": _typed(back.ids) == _typed(dataset.ids),
        "the groups": dataset.groups is None or _texts(back.groups) == _texts(dataset.groups),
        "the time step": math.isclose(back.step or 0, dataset.step or 0, rel_tol=1e-9),
        # `places` has the log and the first position of each window.
        "which windows overlap": back.layout.places is not None or not _overlap(dataset),
    }
    return next((what for what, is_kept in kept.items() if not is_kept), None)


def _typed(values: Any) -> list[tuple[type, Any]] | None:
    """Each value with its type, so that 1, "1" and True all differ."""
    if values is None:
        return None
    return [(type(value) if isinstance(value, str | bool) else float, value) for value in values.tolist()]


def _texts(values: Any) -> list[str] | None:
    return None if values is None else list(map(str, values.tolist()))


def _overlap(dataset: Dataset) -> bool:
    """Whether some windows share points, which cross-validation must know."""
    places, window = dataset.layout.places, dataset.layout.window
    if places is None or window is None:
        return False
    log_changes, strides = np.diff(np.unique(places, axis=0), axis=0).T
    return bool(np.any((log_changes == 0) & (strides < window)))
