"""DataFrames of pandas, Polars and pyarrow as arrays of series."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.data.columns import are_monthly, are_positions, column_positions, pattern, placed
from ilpboost.data.layout import Layout, States
from ilpboost.errors import DataError
from ilpboost.sizes import MAX_POINTS

_TIME_LEVELS = ("t", "time", "times", "timepoint", "timepoints", "timestamp", "date", "datetime", "step")
_POSITION_STEMS = ("t#", "t_#", "time#", "time_#")
_VARIABLE_STEMS = ("var_#", "dim_#", "channel_#")  # of sktime and aeon
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all that a double holds exactly


def is_frame(source: Any) -> bool:
    return hasattr(type(source), "columns")


def as_pandas(frame: Any) -> Any:
    """A frame of any library as one of pandas, with its categories and time zones."""
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    import narwhals as nw

    try:
        table = nw.from_native(frame).lazy().collect()
    except TypeError:
        raise DataError(f"a {type(frame).__name__} is not a DataFrame of pandas, Polars or pyarrow") from None
    columns = {}
    for name, dtype in table.schema.items():
        if dtype in (nw.Categorical, nw.Enum):
            cells = pd.Series(table[name].to_list())
            # A dictionary of numbers only saves space, and does not make them states.
            is_packed = cells.dtype.kind in "fiuM"
            columns[name] = cells if is_packed else pd.Categorical(cells, getattr(dtype, "categories", None))
        elif zone := getattr(dtype, "time_zone", None):
            universal = table[name].dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
            columns[name] = pd.DatetimeIndex(universal, tz="UTC").tz_convert(zone)
        else:
            columns[name] = table[name].to_numpy()
    return pd.DataFrame(columns)


def widened(values: Array) -> Floats:
    """Doubles. A number in single precision becomes the shortest decimal that gives it back, as in a CSV."""
    wide = values.astype(np.float64, order="C")
    if values.dtype.kind != "f" or values.dtype.itemsize >= 8:
        return wide
    flat, narrow = wide.reshape(-1), values.ravel()
    size = np.abs(flat)
    is_usual = (size >= 1e-13) & (size < 1e6) & (values.dtype.itemsize == 4)
    odd = np.flatnonzero(~is_usual & (size > 0))
    found, places = np.unique(narrow[odd], return_inverse=True)
    flat[odd] = found.astype(str).astype(np.float64)[places]
    left = np.flatnonzero(is_usual)
    exponents = np.floor(np.log10(size[left])).astype(np.int64)
    for digits in range(6, 10):  # a shorter decimal is also one of six digits, and nine always do
        scale = _POWERS_OF_TEN[digits - 1 - exponents]
        rounded = np.rint(flat[left] * scale) / scale
        fits = rounded.astype(np.float32) == narrow[left]
        flat[left[fits]] = rounded[fits]
        left, exponents = left[~fits], exponents[~fits]
    return wide


class Cells(NamedTuple):
    """A column as numbers or times, or else as the index of each cell's word, with -1 for a gap."""

    values: Any
    words: list[str] | None = None
    holds: Collection[str] = ()  # "text" if the words were strings, and "categories" if they were declared


def frame_cells(column: Any) -> Cells:
    """What a column of pandas holds, with no work in Python for each of its cells."""
    import pandas as pd

    dtype = column.dtype
    if (
        dtype.kind == "f"
        and (narrow := np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))).itemsize < 8
    ):
        return Cells(widened(column.to_numpy(narrow, na_value=np.nan)))
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubMm":
        return Cells(column.to_numpy())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Cells(pd.DatetimeIndex(column))
    if isinstance(dtype, pd.PeriodDtype):
        return Cells(column.dt.to_timestamp().to_numpy())
    if dtype.kind in "iu" and not column.hasnans:
        return Cells(column.to_numpy(dtype.numpy_dtype))
    if dtype.kind == "f" or (dtype.kind in "iu" and not (column.abs() > 2**53).any()):
        return Cells(column.to_numpy(np.float64, na_value=np.nan))
    if isinstance(dtype, pd.CategoricalDtype):
        codes, found, holds = column.cat.codes.to_numpy(), dtype.categories, ["categories"]
    else:
        try:
            (codes, found), holds = pd.factorize(column.array), []
        except (TypeError, NotImplementedError):  # cells such as lists
            (codes, found), holds = pd.factorize(column.map(str, na_action="ignore").array), []
    found = np.asarray(widened(np.asarray(found)) if found.dtype.kind == "f" else found, dtype=object)
    if pd.api.types.infer_dtype(found) == "string":
        return Cells(codes, found.tolist(), [*holds, "text"])
    words = [str(word).removesuffix(".0") if isinstance(word, float) else str(word) for word in found]
    return Cells(codes, words, holds)


def frame_series(frame: Any) -> tuple[Floats, Layout]:
    """A row is an example, whose columns are positions or attributes. In a panel a row is a point."""
    frame = as_pandas(frame)
    names = tuple(map(str, frame.columns))
    values, states = _cells(frame, names)
    if len(set(names)) < len(names) or not names:
        if states:
            raise DataError("the DataFrame has columns of words, so each column needs a name of its own")
        return values[:, None, :], Layout()
    if _is_panel(frame.index, names):
        return _panel(values, frame.index, Layout(names, states=states))
    if not states and are_positions(names):
        with suppress(DataError):  # names such as s2, s7 and s50 have no spacing, so they are attributes
            values, columns = placed(values, names, column_positions(names))
            return values[:, None, :], Layout(columns=columns)
    return values[:, :, None], Layout(names, states=states, attributes=True)


def panel_ids(frame: Any) -> Any:
    """The index of a panel's examples, in the order of `frame_series`."""
    return frame.index.droplevel(-1).unique()


def _cells(frame: Any, names: tuple[str, ...]) -> tuple[Floats, States]:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        if not any(dtype.kind == "f" and dtype.itemsize < 8 for dtype in dtypes):
            return frame.to_numpy(dtype=np.float64), {}
        if len(dtypes) == 1:
            return widened(frame.to_numpy()), {}
    values, states = np.empty(frame.shape), {}
    for index, name in enumerate(names):
        values[:, index], words = _column(frame.iloc[:, index], name)
        if words:
            states[name] = words
    return values, states


def _column(column: Any, name: str) -> tuple[Floats, tuple[str, ...]]:
    """Its numbers, or the index of each of its words together with those words."""
    import pandas as pd

    if column.dtype.kind not in "fiubO" or isinstance(column.dtype, pd.PeriodDtype):
        raise DataError(f"column {name!r} does not hold real numbers; read_dataset reads a long table")
    cells, words, holds = frame_cells(column)
    if words is None:
        return cells, ()
    if "categories" not in holds:
        with suppress(TypeError, ValueError, OverflowError):
            return column.to_numpy(dtype=object, na_value=np.nan).astype(np.float64), ()
        if "text" not in holds or pd.notna(pd.to_numeric(words, errors="coerce")).any():
            raise DataError(
                f"column {name!r} must hold numbers, with NaN for a missing point, or else words alone; "
                'astype("category") makes each of its values a state'
            )
        return _column(column.astype("category"), name)
    return np.where(cells < 0, np.nan, cells), tuple(words)


def _is_panel(index: Any, names: tuple[str, ...]) -> bool:
    """Whether the last level of a MultiIndex is the time, and the others name the example."""
    if index.nlevels == 1 or not len(index):
        return False
    if (times := index.levels[-1]).dtype.kind not in "iufMm" and not hasattr(times, "to_timestamp"):
        return False
    if not are_positions(names) or len(names) == 1 or pattern(names[0]) in _VARIABLE_STEMS:
        return True
    if pattern(names[0]) in _POSITION_STEMS:
        return False
    if str(index.names[-1]).lower() in _TIME_LEVELS:
        return True
    raise DataError(
        "both the DataFrame's columns and the last level of its index may be the time; name that level "
        '"time" if it is, or pass frame.reset_index(drop=True) if each row is an example'
    )


def _panel(values: Floats, index: Any, layout: Layout) -> tuple[Floats, Layout]:
    owners, ids = index.droplevel(-1).factorize()
    stamps = index.get_level_values(-1)
    if not index.is_unique or stamps.hasnans or (owners < 0).any():
        raise DataError("each row of a panel needs an example and a time of its own in the MultiIndex")
    stamps = stamps.to_timestamp() if hasattr(stamps, "to_timestamp") else stamps  # of periods
    if stamps.dtype.kind == "M" and are_monthly(stamps):
        stamps = stamps.year * 12 + stamps.month
    is_clock = stamps.dtype.kind in "Mm"
    times = np.asarray((stamps - stamps.min()).total_seconds() if is_clock else stamps, dtype=np.float64)
    order = np.lexsort((times, owners))
    is_first = np.diff(owners[order], prepend=-1) != 0
    gaps = np.diff(times[order])[~is_first[1:]]
    step = float(f"{gaps.min():.9g}") if len(gaps) else 1.0
    steps = (times - times[order][is_first][owners]) / step
    positions = np.rint(steps).astype(np.int64)
    if np.abs(steps - positions).max() > 1e-3 or positions.max() >= min(MAX_POINTS, 100 * len(positions)):
        raise DataError(
            "the panel's times are uneven; read_dataset(frame, step=...) averages them onto a grid"
        )
    series = np.full((len(ids), values.shape[1], positions.max() + 1), np.nan)
    series[owners, :, positions] = values
    return series, Layout(layout.variables, step if is_clock and len(gaps) else None, states=layout.states)
