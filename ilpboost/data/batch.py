"""Series in any of the forms that Python users pass, checked and served block by block.

A *batch* wraps the user's arrays, lists or DataFrame, or windows of logs, without copying them. A *block* is
a few of its examples as one array of floats (n_examples, n_variables, n_points). A *panel* is a DataFrame
with several rows for each example, which its index tells apart by their ids.

A `Layout` says what the axes stand for, with names, times and *states*, which are the words of a variable
that holds words. A `SeriesArray` is an array that carries its layout. A `Match` converts a block to the
variables, positions and words that a model or a caller wants.
"""

import math
from collections.abc import Iterator, Sequence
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

# The usual number of values in a block: enough to repay the calls that each literal costs, yet within the
# processor's cache.
_BLOCK_VALUES = 2**18
# Variables are worked on one at a time, so they need not fit the cache together. This many count as one.
_VARIABLES_AS_ONE = 16
# Even of very long series, a block has this many examples to share the cost of each call ...
_FEWEST_IN_BLOCK = 8
# ... unless it would then have more than this many values, which bounds the memory.
_LARGEST_BLOCK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Batch:
    """Examples (n_variables, n_points) of any lengths. Nothing is copied until a block is asked for.

    Args:
        examples: The examples as they were given, before any match.
        n_variables: The number of variables in a block, which is after the matches, as `layout` is too.
        n_points: The length of the longest example.
        matches: The changes of variables, positions and words that each block goes through, in order.
        columns: For a DataFrame with a row for each example, its column names.
        ids: For a panel, the id of each example.
    """

    examples: Array | list[Array] | Windows
    n_variables: int
    n_points: int
    layout: Layout
    matches: tuple[Match, ...] = ()
    columns: tuple[Any, ...] | None = None
    ids: Any = None

    @classmethod
    def of_windows(cls, windows: Windows, layout: Layout) -> "Batch":
        return cls(windows, len(windows.source.logs[0].values), windows.source.window, layout)

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.layout.variables or default_names(self.n_variables)

    def block(self, rows: slice) -> Floats:
        """The examples in a slice as float64 (n, n_variables, n_points), with short ones padded by NaN.

        The values have gone through the `matches`. Infinite or huge ones are refused.
        """
        examples = self.examples[rows]
        if isinstance(examples, list):
            n_given_variables = len(self.examples[0]) if len(self) else self.n_variables
            longest = max((example.shape[1] for example in examples), default=0)
            values = padded(examples, (n_given_variables, longest))
        else:
            values = np.asarray(examples, dtype=np.float64)
        for apply_match in self.matches:
            values = apply_match(values)
        self._check_magnitudes(values, first_example=rows.start or 0)
        return values

    def _check_magnitudes(self, values: Floats, first_example: int) -> None:
        """Refuse a block with a value so large that sums could overflow, and say where it is."""
        # fmax and fmin pass over NaN.
        extreme = max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0))
        if extreme > MAX_MAGNITUDE:
            example, variable, point = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
            raise DataError(
                f"example {first_example + example}, variable {atom(self.variables[variable])}, "
                f"position {point} is {values[example, variable, point]}: "
                "infinity and magnitudes over 1e150 are refused; use NaN for a missing point"
            )

    def dense(self) -> Floats:
        """All the examples as one block. Lists and windows are refused if that would take too much memory."""
        n_values = len(self) * self.n_variables * self.n_points
        if n_values > MAX_VALUES and not isinstance(self.examples, np.ndarray):
            hint = "; a longer `stride=` gives fewer windows" if self.layout.window else ""
            raise DataError(
                f"there are {n_values:,} values with gaps and padding, and the limit is {MAX_VALUES:,}{hint}"
            )
        return self.block(slice(None))

    def blocks(self, most_examples: int = _BLOCK_VALUES) -> Iterator[tuple[slice, Floats]]:
        """All the examples in blocks of a size that is quick to work on, each with the rows that it holds."""
        # The size of one example, as far as the cache is concerned. The constants above explain each bound.
        example_values = max(1, self.n_points) * math.ceil(self.n_variables / _VARIABLES_AS_ONE)
        fewest = min(_FEWEST_IN_BLOCK, _LARGEST_BLOCK_VALUES // example_values)
        preferred = max(_BLOCK_VALUES // example_values, fewest)
        size = max(1, min(most_examples, preferred))
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield rows, self.block(rows)

    def in_order(self, values: Any) -> Any:
        """Put values that belong to the examples, such as labels, in the order of the examples.

        A pandas Series that is indexed by a panel's ids goes by those. Anything else is taken to be in order.
        """
        by_id = self.ids is not None and hasattr(values, "loc") and set(values.index) == set(self.ids)
        return values.loc[self.ids] if by_id else values

    def per_example(self, values: Any, what: str) -> Array:
        """An array with one of the values for each example. `what` names them in an error, as "labels"."""
        array = np.asarray(self.in_order(values))
        if array.shape != (len(self),):
            raise DataError(f"{len(self)} examples need {len(self)} {what}, not the shape {array.shape}")
        return array

    def matched(self, want: Wanted) -> "Batch":
        """The same examples with the wanted variables, positions and words."""
        last = match(self.layout, self.n_variables, self.n_points, want)
        matches = (*self.matches, last)
        return Batch(self.examples, len(want.variables), last.n_points, last.layout, matches, ids=self.ids)


def lengths(values: Floats) -> Ints:
    """The length of each example in a block, which is the number of points up to its last present one."""
    present = ~np.isnan(values).all(axis=1)
    return np.asarray((present * np.arange(1, values.shape[2] + 1)).max(axis=1, initial=0))


def as_batch(X: Any, variables: Sequence[str] | None = None) -> Batch:
    """Series in any accepted form as a batch.

    `variables` names the variables if they have no names, and else picks among them.

    A batch with no variables, or with a series that passes the limit of points, is refused.
    """
    batch = X if isinstance(X, Batch) else _new_batch(X)
    if batch.n_points > MAX_POINTS:
        raise DataError(f"a series has {batch.n_points:,} points, and the limit is {MAX_POINTS:,}")
    if batch.n_variables == 0:
        raise DataError("the series have no variables")
    if variables is None:
        return batch
    names = checked_variables(variables)
    if len(names) == 1 and batch.columns is not None and names[0] not in map(str, batch.columns):
        # A single name that is no column's says that each row of the DataFrame is one series. Asking for x
        # first reads the rows that way, and x then takes any name.
        batch = batch.matched(Wanted(("x",)))
    return batch.matched(Wanted(names))


def as_example(series: Any) -> Batch:
    """A batch of one example, from its points, an array (n_variables, n_points), or a batch of only that."""
    knows_its_axes = isinstance(getattr(series, "batch", series), Batch | SeriesArray)  # as a Dataset does
    if knows_its_axes or is_frame(series) or getattr(series, "ndim", 0) == 3:
        batch = as_batch(series)
    elif hasattr(series, "to_frame"):  # a row of a DataFrame, whose index may name the attributes
        batch = as_batch(series.to_frame().T)
    else:
        batch = as_batch([series])
    if len(batch) != 1:
        raise DataError(f"expected one example, not {len(batch)}; pass X[i]")
    return batch


def checked_variables(variables: Sequence[str]) -> tuple[str, ...]:
    """One name or several as a tuple of distinct names, which Prolog can read."""
    listed = [variables] if isinstance(variables, str) else variables
    names = tuple(checked_name(name, "a variable's name") for name in listed)
    if not names or len(set(names)) < len(names):
        raise DataError(f"variables need one distinct name each, not {list(names)}")
    return names


def _new_batch(X: Any) -> Batch:
    """The batch for a Dataset, a DataFrame, an array or a list of series.

    An array of two axes is (n_examples, n_points), and so has a single variable.
    """
    if isinstance(getattr(X, "batch", None), Batch):  # X is a Dataset, whose module imports this one
        return as_batch(X.batch)
    if is_frame(X):
        return _frame_batch(as_pandas(X))
    if isinstance(X, SeriesArray) and X.layout is not None:  # with two axes it is one example, as `X[i]` is
        values = np.asarray(X)
        return _array_batch(values if X.ndim == 3 else values[None], X.layout)
    if hasattr(X, "toarray"):
        raise DataError("sparse matrices are not supported, since a zero is a value; pass X.toarray()")
    if isinstance(X, list | tuple):
        return _listed_batch(list(X))
    array = np.asanyarray(X)
    is_ragged = array.dtype == object and array.ndim == 1  # each entry is a series of its own length
    if array.ndim not in (2, 3) and not is_ragged:
        raise _shape_error(array.shape)
    may_hold_words = array.dtype.kind in "OU" and not isinstance(array, np.ma.MaskedArray)
    if may_hold_words:
        return _listed_batch(list(array))
    numbers = real_numbers(array, "the series")
    return _array_batch(numbers if numbers.ndim == 3 else numbers[:, None, :], Layout())


def _array_batch(values: Array, layout: Layout) -> Batch:
    return Batch(values, values.shape[1], values.shape[2], layout)


def _frame_batch(frame: Any) -> Batch:
    """The batch for a pandas DataFrame, which has a row for each example or else is a panel."""
    values, layout = frame_series(frame)
    _, n_variables, n_points = values.shape
    if len(values) == len(frame):
        return Batch(values, n_variables, n_points, layout, columns=tuple(frame.columns))
    return Batch(values, n_variables, n_points, layout, ids=panel_ids(frame))


def _listed_batch(items: Sequence[Any]) -> Batch:
    """The batch for a list of examples, which may differ in length and may hold words.

    All must have the same number of variables. A flat list of numbers is refused, since it could be one
    series or many examples of one point.
    """
    if any(np.isscalar(item) or item is None for item in items):
        raise _shape_error((len(items),))
    try:
        examples = [_example(item, index) for index, item in enumerate(items)]
        layout = _shared_layout(items)
    except DataError:
        # Words are looked for only now, since that means visiting every cell.
        coded = _with_coded_words(items)
        if coded is None:
            raise
        coded_items, layout = coded
        examples = [_example(item, index) for index, item in enumerate(coded_items)]
    n_variables = len(examples[0]) if examples else 1
    for index, example in enumerate(examples):
        if len(example) != n_variables:
            raise DataError(
                f"example {index} has {len(example)} variables and example 0 has {n_variables}: "
                "each example has the shape (n_variables, n_points)"
            )
    n_points = max((example.shape[1] for example in examples), default=0)
    return Batch(examples, n_variables, n_points, layout)


def _with_coded_words(items: Sequence[Any]) -> tuple[list[list[Any]], Layout] | None:
    """The examples with each word replaced by its index, and a layout whose states list the words.

    Only a variable with nothing but words and gaps is coded. The result is None if there is no such variable,
    or if the items are too malformed to tell, so that the caller reports its own, clearer error.
    """
    states = {}
    try:
        # Each example becomes a list of its variables. One that is a flat series has a single variable.
        examples = [list(item) if len(item) and np.ndim(item[0]) else [item] for item in items]
        for row, name in enumerate(default_names(len(examples[0]))):
            all_cells = (cell for example in examples for cell in example[row])
            cells = {cell for cell in all_cells if cell is not None and cell == cell}  # NaN equals nothing
            if cells and all(isinstance(cell, str) and number_in(cell) is None for cell in cells):
                states[name] = tuple(sorted(map(str, cells)))
                index_of = {word: index for index, word in enumerate(states[name])}
                for example in examples:
                    example[row] = [index_of.get(cell, np.nan) for cell in example[row]]
    except (TypeError, ValueError, LookupError):
        return None
    return (examples, Layout(states=states)) if states else None


def _shared_layout(items: Sequence[Any]) -> Layout:
    """One layout for a list of examples, from the items that have one, such as `X[i]`. They must agree.

    The variables, the step and the states must be equal, and the units must not differ. The starts, places
    and groups of the items are joined in order.
    """
    layouts = [item.layout for item in items if isinstance(item, SeriesArray) and item.layout is not None]
    if not layouts:
        return Layout()
    first, *others = layouts
    for layout in others:
        if (layout.variables, layout.step, layout.states) != (first.variables, first.step, first.states):
            raise DataError(
                "the examples in the list differ in their variables, states or time step; use Dataset.concat"
            )
    columns = _longest_columns(layouts)
    units = common_units({f"example {index}": layout.units for index, layout in enumerate(layouts)})
    if len(layouts) < len(items):
        others.append(Layout())  # an item with no layout has no start or group, and so then the list has none
    return replace(first.followed_by(others), columns=columns, units=units)


def _longest_columns(layouts: Sequence[Layout]) -> tuple[str, ...] | None:
    """The column names of the longest example. Those of any shorter one must be how these begin."""
    namings = {layout.columns for layout in layouts if layout.columns}
    if not namings:
        return None
    longest = max(namings, key=len)
    if any(columns != longest[: len(columns)] for columns in namings):
        raise DataError(
            "the examples in the list come from different columns; Dataset.concat joins data sets"
        )
    return longest


def _example(item: Any, index: int) -> Array:
    """The item at `index` of a list as numbers (n_variables, n_points), with short variables padded."""
    place = f"example {index}"
    if is_frame(item):  # its rows are most likely times, whereas the rows of an example are variables
        raise DataError(
            f"{place} is a DataFrame; pass frame.to_numpy().T, which is (n_variables, n_points), "
            "or give read_dataset one long table with an id column"
        )
    is_list_of_series = isinstance(item, list | tuple) and item and all(np.ndim(row) == 1 for row in item)
    if is_list_of_series:
        rows = [real_numbers(row, place) for row in item]
        return padded(rows, (max(map(len, rows)),))
    array = real_numbers(item, place)
    if array.ndim not in (1, 2):
        raise DataError(f"{place} has the shape {array.shape}, not (n_points,) or (n_variables, n_points)")
    return np.atleast_2d(array)


def padded(arrays: list[Array], shape: tuple[int, ...]) -> Floats:
    """The arrays stacked as (len(arrays), *shape), each filled up with NaN at the end of its last axis."""
    stacked = np.full((len(arrays), *shape), np.nan)
    for target, array in zip(stacked, arrays, strict=True):
        target[..., : array.shape[-1]] = array
    return stacked


def real_numbers(values: Any, place: str) -> Array:
    """Values as an array of real numbers, with NaN for any that are masked. `place` names them in an error.

    Text and objects are converted to floats. A numeric array keeps its type, and is not copied.
    """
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
