"""DataFrames of pandas, Polars and pyarrow as arrays of series.

A *panel* is a pandas DataFrame with a MultiIndex, whose last level is the time and whose others name the
example. Its step is found by `grid`, as that of a long table is.

Outside a panel each row is an example. Its columns are either *positions* in one series, such as t0 and t1,
or *attributes*, which are variables of one point. A name's `pattern` has # for each number, as "t#" has.
*States* are the words of a variable that holds words, and an array has each word's index.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.columns import are_positions, column_positions, pattern, placed
from ilpboost.data.grid import month_numbers, regular_step, stamp_noise
from ilpboost.data.layout import Layout, States
from ilpboost.errors import DataError
from ilpboost.sizes import MAX_POINTS

_TIME_LEVELS = ("t", "time", "times", "timepoint", "timepoints", "timestamp", "date", "datetime", "step")
_POSITION_STEMS = ("t#", "t_#", "time#", "time_#")
_VARIABLE_STEMS = ("var_#", "dim_#", "channel_#")  # of sktime and aeon
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all that a double holds exactly
_MOST_POINTS_A_ROW = 100  # a panel that would be emptier than this has a wrong stamp or the wrong step


class Cells(NamedTuple):
    """What a column of a DataFrame holds.

    Attributes:
        values: Its numbers or times, or else the index of each cell's word, with -1 for a gap.
        words: The words, or None for numbers or times.
        are_strings: Whether all the words were strings, and not other objects that were spelled out.
        are_categories: Whether the column declared its words as categories.
    """

    values: Any
    words: list[str] | None = None
    are_strings: bool = False
    are_categories: bool = False


def is_frame(source: Any) -> bool:
    return hasattr(type(source), "columns")


def as_pandas(frame: Any) -> Any:
    """A frame of any library as one of pandas, with its categories and time zones."""
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    import narwhals as nw

    if type(frame).__name__ == "RecordBatch":  # which narwhals takes only within a table
        import pyarrow as pa

        frame = pa.Table.from_batches([frame])
    try:
        table = nw.from_native(frame).lazy().collect()
    except TypeError:
        raise DataError(f"a {type(frame).__name__} is not a DataFrame of pandas, Polars or pyarrow") from None
    return pd.DataFrame({name: _pandas_column(table[name]) for name in table.columns})


def _pandas_column(column: Any) -> Any:
    """A Series of narwhals in a form from which pandas makes a column of the same meaning.

    Categories stay categories, a struct becomes dictionaries, and times keep their zone. A plain conversion
    to numpy would lose those.
    """
    import narwhals as nw
    import pandas as pd

    dtype = column.dtype
    if dtype in (nw.Categorical, nw.Enum):
        cells = pd.Series(column.to_list())
        # A dictionary of numbers only saves space, and does not make them states.
        holds_numbers = cells.dtype.kind in "fiuM"
        return cells if holds_numbers else pd.Categorical(cells, getattr(dtype, "categories", None))
    if dtype == nw.Struct:
        return pd.Series(column.to_list(), dtype=object)
    if zone := getattr(dtype, "time_zone", None):
        universal = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.DatetimeIndex(universal, tz="UTC").tz_convert(zone)
    return column.to_numpy()


def widened(values: Array) -> Floats:
    """The values as doubles. One in single precision becomes the shortest decimal that gives it back.

    That is the number which a CSV file would have, so a frame and its text give the same answers.

    So the float32 nearest to 0.3 becomes 0.3, and not 0.30000001192092896.
    """
    doubles = values.astype(np.float64, order="C")
    if values.dtype.kind != "f" or values.dtype.itemsize >= 8:
        return doubles
    flat, singles = doubles.reshape(-1), values.ravel()
    size = np.abs(flat)
    # Within this range the powers of ten are exact, so arithmetic can round. Others go by way of text.
    is_usual = (size >= 1e-13) & (size < 1e6) & (values.dtype.itemsize == 4)
    unusual = np.flatnonzero(~is_usual & (size > 0))
    distinct, inverse = np.unique(singles[unusual], return_inverse=True)
    flat[unusual] = distinct.astype(str).astype(np.float64)[inverse]
    pending = np.flatnonzero(is_usual)
    exponents = np.floor(np.log10(size[pending])).astype(np.int64)
    # Round to more and more significant digits, until each value gives its float32 back. Six digits also
    # cover any shorter decimal, with zeros at its end, and nine are always enough.
    for digits in range(6, 10):
        scale = _POWERS_OF_TEN[digits - 1 - exponents]
        rounded = np.rint(flat[pending] * scale) / scale
        fits = rounded.astype(np.float32) == singles[pending]
        flat[pending[fits]] = rounded[fits]
        pending, exponents = pending[~fits], exponents[~fits]
    return doubles


def frame_cells(column: Any) -> Cells:
    """What a Series of pandas holds, found with no work in Python for each of its cells.

    Numbers and times keep their values, with floats of less than 64 bits `widened`. Anything else becomes
    words. So do whole numbers that have gaps and are too large for a double, such as long ids.
    """
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubMm":
        values = np.asarray(column.values)
        return Cells(widened(values) if dtype.kind == "f" and dtype.itemsize < 8 else values)
    import pandas as pd

    # From here on the type is one of pandas' own or `object`. A nullable or sparse float wraps a numpy type.
    if dtype.kind == "f":
        plain_dtype = np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
        if plain_dtype.itemsize < 8:
            return Cells(widened(column.to_numpy(plain_dtype, na_value=np.nan)))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Cells(pd.DatetimeIndex(column))
    if isinstance(dtype, pd.PeriodDtype):
        return Cells(column.dt.to_timestamp().to_numpy())
    if dtype.kind in "iu" and not column.hasnans:
        return Cells(column.to_numpy(dtype.numpy_dtype))
    fits_doubles = dtype.kind == "f" or (dtype.kind in "iu" and not (column.abs() > 2**53).any())
    return Cells(column.to_numpy(np.float64, na_value=np.nan)) if fits_doubles else _word_cells(column)


def _word_cells(column: Any) -> Cells:
    """The cells of a column of categories, strings or other objects, each as the index of its word."""
    import pandas as pd

    are_categories = isinstance(column.dtype, pd.CategoricalDtype)
    if are_categories:
        codes, distinct = column.cat.codes.to_numpy(), column.dtype.categories
    else:
        try:
            codes, distinct = pd.factorize(column.array)
        except (TypeError, NotImplementedError):  # cells such as lists
            codes, distinct = pd.factorize(column.map(str, na_action="ignore").array)
    if distinct.dtype.kind == "f":
        distinct = widened(np.asarray(distinct))
    distinct = np.asarray(distinct, dtype=object)
    if pd.api.types.infer_dtype(distinct) == "string":
        return Cells(codes, distinct.tolist(), are_strings=True, are_categories=are_categories)
    # pandas makes floats of whole numbers beside a gap, so 1.0 is spelled 1.
    words = [str(word).removesuffix(".0") if isinstance(word, float) else str(word) for word in distinct]
    return Cells(codes, words, are_strings=False, are_categories=are_categories)


def frame_series(frame: Any) -> tuple[Floats, Layout]:
    """The series of a frame, shape (n_examples, n_variables, n_points), and what their axes stand for.

    A row is an example, whose columns are positions or attributes. In a panel a row is a point.
    """
    frame = as_pandas(frame)
    names = tuple(map(str, frame.columns))
    values, states = _values_and_states(frame, names)
    # Names that repeat can name nothing, so each row is taken for a series, as in a bare array.
    if len(set(names)) < len(names) or not names:
        if states:
            raise DataError("the DataFrame has columns of words, so each column needs a name of its own")
        return values[:, None, :], Layout()
    if _is_panel(frame.index, names):
        return _panel_series(values, frame.index, Layout(names, states=states))
    if not states and are_positions(names):
        with suppress(DataError):  # names such as s2, s7 and s50 have no spacing, so they are attributes
            values, columns = placed(values, names, column_positions(names))
            return values[:, None, :], Layout(columns=columns)
    return values[:, :, None], Layout(names, states=states, attributes=True)


def panel_ids(frame: Any) -> Any:
    """The index of a panel's examples, in the order of `frame_series`."""
    return frame.index.droplevel(-1).unique()


def _values_and_states(frame: Any, names: tuple[str, ...]) -> tuple[Floats, States]:
    """A frame's cells as numbers, shape (n_rows, n_columns), and the words of the columns that have words."""
    dtypes = set(frame.dtypes)
    # Plain numbers are converted all at once, unless short floats, which need widening, are mixed with
    # others.
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        if not any(dtype.kind == "f" and dtype.itemsize < 8 for dtype in dtypes):
            return frame.to_numpy(dtype=np.float64), {}
        if len(dtypes) == 1:
            return widened(frame.to_numpy()), {}
    values, states = np.empty(frame.shape), {}
    for index, name in enumerate(names):
        values[:, index], words = _values_and_words(frame.iloc[:, index], name)
        if words:
            states[name] = words
    return values, states


def _values_and_words(column: Any, name: str) -> tuple[Floats, tuple[str, ...]]:
    """A column's numbers and (), or the index of each cell's word together with those words.

    Categories are always words. Other text is numbers if all of it reads as numbers, and words if none does.
    A mix is refused, since it is most likely numbers with a bad cell. So are times.
    """
    import pandas as pd

    if column.dtype.kind not in "fiubO" or isinstance(column.dtype, pd.PeriodDtype):
        raise DataError(f"column {name!r} does not hold real numbers; read_dataset reads a long table")
    cells = frame_cells(column)
    if cells.words is None:
        return cells.values, ()
    if cells.are_categories:
        return np.where(cells.values < 0, np.nan, cells.values), tuple(cells.words)
    with suppress(TypeError, ValueError, OverflowError):
        return column.to_numpy(dtype=object, na_value=np.nan).astype(np.float64), ()
    if not cells.are_strings or pd.notna(pd.to_numeric(cells.words, errors="coerce")).any():
        raise DataError(
            f"column {name!r} must hold numbers, with NaN for a missing point, or else words alone; "
            'astype("category") makes each of its values a state'
        )
    return _values_and_words(column.astype("category"), name)


def _is_panel(index: Any, names: tuple[str, ...]) -> bool:
    """Whether a frame with this index and these column names is a panel, whose last level is the time.

    That level must hold numbers, times or periods. If the columns are numbered and so may be the time too,
    the names decide: dim_0 is a variable, t0 is a position, and a level called time is the time. A frame that
    none of these settles is refused.
    """
    if index.nlevels == 1 or not len(index):
        return False
    last_level = index.levels[-1]
    if last_level.dtype.kind not in "iufMm" and not hasattr(last_level, "to_timestamp"):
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


def _panel_series(values: Floats, index: Any, layout: Layout) -> tuple[Floats, Layout]:
    """A panel's series (n_examples, n_variables, n_points), and the layout with their step.

    `values` has shape (n_rows, n_variables). A step that an example has no row for is NaN. Whole numbers one
    apart only count the points, as an array's positions do, and so give no step. Nor do months, which differ
    in length.
    """
    owners, ids = index.droplevel(-1).factorize()
    stamps = index.get_level_values(-1)
    if not index.is_unique or stamps.hasnans or (owners < 0).any():
        raise DataError("each row of a panel needs an example and a time of its own in the MultiIndex")
    if hasattr(stamps, "to_timestamp"):  # as periods have
        stamps = stamps.to_timestamp()
    months = month_numbers(stamps) if stamps.dtype.kind == "M" else None
    is_clock = stamps.dtype.kind in "Mm" and months is None
    if is_clock:
        stamps = (stamps - stamps.min()).total_seconds()
    times = np.asarray(stamps, dtype=np.float64) if months is None else months
    positions, step = _panel_positions(times, owners)
    series = np.full((len(ids), values.shape[1], positions.max() + 1), np.nan)
    series[owners, :, positions] = values
    if is_clock:
        return series, replace(layout, step=step)
    if months is None and step not in (None, 1):
        return series, replace(layout, step=step, time_unit=str(index.names[-1] or "step"))
    return series, layout


def _panel_positions(times: Floats, owners: Ints) -> tuple[Ints, float | None]:
    """The position of each row within its example, and the step, which is None if no example has two rows.

    `owners` has the number of each row's example. Times that are uneven, or that would leave the series
    nearly empty, are refused.
    """
    order = np.lexsort((times, owners))
    is_first = np.diff(owners[order], prepend=-1) != 0
    since = times - times[order][is_first][owners]
    gaps = np.diff(times[order])[~is_first[1:]]
    if not len(gaps):
        return np.zeros_like(owners), None
    step = regular_step(gaps, since, stamp_noise(times))
    if step is None or since.max() / step >= min(MAX_POINTS, _MOST_POINTS_A_ROW * len(times)):
        raise DataError(
            "the panel's times are uneven; read_dataset(frame, step=...) averages them onto a grid"
        )
    return np.rint(since / step).astype(np.int64), step
