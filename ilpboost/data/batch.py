"""Series in any of the forms that Python users pass, checked and served block by block."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.frames import as_pandas, frame_series, is_frame, panel_ids
from ilpboost.data.layout import Layout, SeriesArray, default_names
from ilpboost.data.matching import Match, Wanted, common_units, match, number_in
from ilpboost.data.windows import Windows
from ilpboost.errors import DataError
from ilpboost.sizes import MAX_MAGNITUDE, MAX_POINTS
from ilpboost.spelling import atom, checked_name

MAX_VALUES = 500_000_000  # examples × variables × points in one array, gaps and padding included
_BLOCK_VALUES = 2**18  # enough to repay the calls that each literal costs, yet within the cache


@dataclass(frozen=True, eq=False)
class Batch:
    """Examples (n_variables, n_points) of any lengths. Nothing is copied until a block is asked for."""

    examples: Array | list[Array] | Windows
    n_variables: int
    n_points: int
    layout: Layout
    matches: tuple[Match, ...] = ()  # what each block goes through
    columns: tuple[Any, ...] | None = None  # of a DataFrame
    ids: Any = None  # of a panel's examples

    @classmethod
    def of_windows(cls, windows: Windows, layout: Layout) -> "Batch":
        return cls(windows, len(windows.source.logs[0].values), windows.source.window, layout)

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.layout.variables or default_names(self.n_variables)

    def block(self, rows: slice) -> Floats:
        """Some examples as float64 (n, n_variables, n_points), padded with NaN."""
        examples = self.examples[rows]
        if isinstance(examples, list):
            shape = (len(self.examples[0]) if len(self) else self.n_variables,)
            values = padded(examples, (*shape, max((each.shape[1] for each in examples), default=0)))
        else:
            values = np.asarray(examples, dtype=np.float64)
        for matched in self.matches:
            values = matched(values)
        # fmax and fmin pass over NaN.
        extreme = max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0))
        if extreme > MAX_MAGNITUDE:
            example, variable, point = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
            raise DataError(
                f"example {example + (rows.start or 0)}, variable {atom(self.variables[variable])}, "
                f"position {point} is {values[example, variable, point]}: "
                "infinity and magnitudes over 1e150 are refused; use NaN for a missing point"
            )
        return values

    def dense(self) -> Floats:
        n_values = len(self) * self.n_variables * self.n_points
        if n_values > MAX_VALUES and not isinstance(self.examples, np.ndarray):
            hint = "; a longer `stride=` gives fewer windows" if self.layout.window else ""
            raise DataError(
                f"there are {n_values:,} values with gaps and padding, and the limit is {MAX_VALUES:,}{hint}"
            )
        return self.block(slice(None))

    def blocks(self, most_examples: int = _BLOCK_VALUES) -> Iterator[tuple[slice, Floats]]:
        # Many variables may overflow the cache, since they are derived one at a time.
        values = max(1, self.n_points) * math.ceil(self.n_variables / 16)
        size = max(1, min(most_examples, max(_BLOCK_VALUES // values, min(8, 2**22 // values))))
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield rows, self.block(rows)

    def in_order(self, values: Any) -> Any:
        """A pandas Series that is indexed by a panel's ids goes by those, and anything else by position."""
        by_id = self.ids is not None and hasattr(values, "loc") and set(values.index) == set(self.ids)
        return values.loc[self.ids] if by_id else values

    def per_example(self, values: Any, what: str) -> Array:
        array = np.asarray(self.in_order(values))
        if array.shape != (len(self),):
            raise DataError(f"{len(self)} examples need {len(self)} {what}, not the shape {array.shape}")
        return array

    def matched(self, want: Wanted) -> "Batch":
        """The same examples with the wanted variables, positions and words."""
        found = match(self.layout, self.n_variables, self.n_points, want)
        matches = (*self.matches, found)
        return Batch(self.examples, len(want.variables), found.n_points, found.layout, matches, ids=self.ids)


def lengths(values: Floats) -> Ints:
    """For (n, n_variables, n_points): the number of points up to each example's last present one."""
    present = ~np.isnan(values).all(axis=1)
    return np.asarray((present * np.arange(1, values.shape[2] + 1)).max(axis=1, initial=0))


def as_batch(X: Any, variables: Sequence[str] | None = None) -> Batch:
    """Take any accepted form of series. `variables` names them, or picks from those with names."""
    batch = X if isinstance(X, Batch) else _any_batch(X)
    if batch.n_points > MAX_POINTS:
        raise DataError(f"a series has {batch.n_points:,} points, and the limit is {MAX_POINTS:,}")
    if batch.n_variables == 0:
        raise DataError("the series have no variables")
    if variables is None:
        return batch
    names = checked_variables(variables)
    if len(names) == 1 and batch.columns is not None and names[0] not in map(str, batch.columns):
        batch = batch.matched(Wanted(("x",)))  # one name for the series in each row
    return batch.matched(Wanted(names))


def as_example(series: Any) -> Batch:
    """One example: its points, an array (n_variables, n_points), or a batch that holds no other."""
    if (
        isinstance(getattr(series, "batch", series), Batch | SeriesArray)
        or is_frame(series)
        or getattr(series, "ndim", 0) == 3
    ):
        batch = as_batch(series)
    elif hasattr(series, "to_frame"):  # a row of a DataFrame, whose index may name the attributes
        batch = as_batch(series.to_frame().T)
    else:
        batch = as_batch([series])
    if len(batch) != 1:
        raise DataError(f"expected one example, not {len(batch)}; pass X[i]")
    return batch


def checked_variables(variables: Sequence[str]) -> tuple[str, ...]:
    listed = [variables] if isinstance(variables, str) else variables
    names = tuple(checked_name(name, "a variable's name") for name in listed)
    if not names or len(set(names)) < len(names):
        raise DataError(f"variables need one distinct name each, not {list(names)}")
    return names


def _any_batch(X: Any) -> Batch:
    if isinstance(getattr(X, "batch", None), Batch):  # of a Dataset
        return as_batch(X.batch)
    if is_frame(X):
        frame = as_pandas(X)
        values, layout = frame_series(frame)
        names, ids = (tuple(frame.columns), None) if len(values) == len(frame) else (None, panel_ids(frame))
        return Batch(values, values.shape[1], values.shape[2], layout, columns=names, ids=ids)
    if isinstance(X, SeriesArray) and X.layout is not None:
        values = np.asarray(X if X.ndim == 3 else np.asarray(X)[None])
        return Batch(values, values.shape[1], values.shape[2], X.layout)
    if hasattr(X, "toarray"):
        raise DataError("sparse matrices are not supported, since a zero is a value; pass X.toarray()")
    if not isinstance(X, list | tuple):
        X = np.asanyarray(X)
        if X.ndim not in (2, 3) and (X.dtype, X.ndim) != (object, 1):
            raise _shape_error(X.shape)
        if X.dtype.kind not in "OU" or isinstance(X, np.ma.MaskedArray):
            array = real_numbers(X, "the series")
            array = array if array.ndim == 3 else array[:, None, :]
            return Batch(array, array.shape[1], array.shape[2], Layout())
    return _listed_batch(list(X))


def _listed_batch(items: Sequence[Any]) -> Batch:
    if any(np.isscalar(item) or item is None for item in items):
        raise _shape_error((len(items),))
    try:
        examples, layout = [_example(item, index) for index, item in enumerate(items)], _shared_layout(items)
    except DataError:
        if not (coded := _with_coded_words(items)):
            raise
        examples, layout = [_example(item, index) for index, item in enumerate(coded[0])], coded[1]
    for index, example in enumerate(examples):
        if len(example) != len(examples[0]):
            raise DataError(
                f"example {index} has {len(example)} variables and example 0 has {len(examples[0])}: "
                "each example has the shape (n_variables, n_points)"
            )
    n_points = max((example.shape[1] for example in examples), default=0)
    return Batch(examples, len(examples[0]) if examples else 1, n_points, layout)


def _with_coded_words(items: Sequence[Any]) -> tuple[list[list[Any]], Layout] | None:
    """If some variables hold nothing but words and gaps: the examples with each word's index instead."""
    states = {}
    with suppress(TypeError, ValueError, LookupError):
        examples = [list(item) if len(item) and np.ndim(item[0]) else [item] for item in items]
        for row, name in enumerate(default_names(len(examples[0]))):
            cells = {
                cell for example in examples for cell in example[row] if cell is not None and cell == cell
            }
            if cells and all(isinstance(cell, str) and number_in(cell) is None for cell in cells):
                states[name] = tuple(sorted(map(str, cells)))
                index_of = {word: index for index, word in enumerate(states[name])}
                for example in examples:
                    example[row] = [index_of.get(cell, np.nan) for cell in example[row]]
        return (examples, Layout(states=states)) if states else None
    return None


def _shared_layout(items: Sequence[Any]) -> Layout:
    layouts = [item.layout for item in items if isinstance(item, SeriesArray) and item.layout is not None]
    if not layouts:
        return Layout()
    first = layouts[0]
    if any(
        (each.variables, each.step, each.states) != (first.variables, first.step, first.states)
        for each in layouts
    ):
        raise DataError(
            "the examples in the list differ in their variables, states or time step; use Dataset.concat"
        )
    named = {each.columns for each in layouts if each.columns}
    columns = max(named, key=len, default=None)
    if any(each != (columns or ())[: len(each)] for each in named):
        raise DataError(
            "the examples in the list come from different columns; Dataset.concat joins data sets"
        )
    units = common_units({f"example {at}": layout.units for at, layout in enumerate(layouts)})
    return replace(
        first.followed_by([*layouts[1:], *[Layout()] * (len(items) > len(layouts))]),
        columns=columns,
        units=units,
    )


def _example(item: Any, index: int) -> Array:
    place = f"example {index}"
    if is_frame(item):  # whose rows are most likely times, where an example's are variables
        raise DataError(
            f"{place} is a DataFrame; pass frame.to_numpy().T, which is (n_variables, n_points), "
            "or give read_dataset one long table with an id column"
        )
    if isinstance(item, list | tuple) and item and all(np.ndim(row) == 1 for row in item):
        rows = [real_numbers(row, place) for row in item]
        return padded(rows, (max(map(len, rows)),))
    array = real_numbers(item, place)
    if array.ndim not in (1, 2):
        raise DataError(f"{place} has the shape {array.shape}, not (n_points,) or (n_variables, n_points)")
    return np.atleast_2d(array)


def padded(arrays: list[Array], shape: tuple[int, ...]) -> Floats:
    padded = np.full((len(arrays), *shape), np.nan)
    for target, array in zip(padded, arrays, strict=True):
        target[..., : array.shape[-1]] = array
    return padded


def real_numbers(values: Any, place: str) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "OUS":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"{place} must hold numbers, with NaN for a missing point: {error}") from None
    if array.dtype.kind not in "fiub":
        raise DataError(f"{place} must hold real numbers, not {array.dtype}")
    return array


def _shape_error(shape: tuple[int, ...]) -> DataError:
    return DataError(
        f"expected (n_examples, n_points), (n_examples, n_variables, n_points) or a list of series, "
        f"not the shape {shape}. Reshape your data: a single series is passed as [series]"
    )
