"""Arrays of series that know their names and times.

Series are held as an array (n_examples, n_variables, n_points). Its *layout* says what those axes stand for,
and a `SeriesArray` keeps the layout in step with the values when it is indexed.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

from ilpboost.arrays import Array, Ints
from ilpboost.time_base import TimeBase

States = Mapping[str, tuple[str, ...]]  # the words of each variable whose values are words

# The fields of a layout that have an entry for each example.
_PER_EXAMPLE = ("starts", "places", "groups")
# Functions whose result has each value where it was. Any other may have moved the variables.
_ELEMENTWISE = (np.copy, np.nan_to_num, np.clip, np.round, np.around)


@dataclass(frozen=True, eq=False)
class Layout:
    """What the axes of an array of series stand for, and how it was read. None is "not known".

    Args:
        variables: A name for each variable.
        step: The time between two points, in seconds for clock times and else in the unit of the stamps.
        time_unit: For stamps that are plain numbers, the name of their column, such as "cycle".
        units: The unit of each variable whose cells, or a row of units, named one.
        padded: Whether gaps at the end of all variables only fill a short example up, as in a `Dataset`.
        starts: The stamp of each example's position 0, as datetime64 or as a number.
        window: The number of points in an example, if the examples were cut from a continuous log.
        places: For windows, shape (n_examples, 2): the number of the log, and the first position in it.
        groups: For each example, the group that it belongs with, such as its subject or its log.
        states: For each variable whose values are words, those words. The array holds a word's index.
        columns: For a wide table, the name of each position; "" where the table has no column for one.
        attributes: Whether each example is a row of a table, whose columns became variables of one point.
        flags: How the data was read, as arguments of `read_dataset` in text. They are those that it was
            given, and those that reading settled by itself.
        holds: For windows, the most steps for which a reading of each variable stood in a gap.
        left_out: The columns that the reader dropped, each with the reason, such as "counts the rows".
    """

    variables: tuple[str, ...] | None = None
    step: float | None = None
    starts: Array | None = None
    window: int | None = None
    places: Ints | None = None
    groups: Array | None = None
    states: States = field(default_factory=dict)
    columns: tuple[str, ...] | None = None
    attributes: bool = False
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    holds: Mapping[str, int] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    padded: bool = False
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def time_base(self) -> TimeBase:
        return TimeBase(self.step, self.time_unit)

    @property
    def angles(self) -> tuple[str, ...]:
        """The variables that were declared to be in degrees."""
        return self.flags.get("angles", ())

    def of_examples(self, key: Any) -> "Layout":
        """The layout of the examples that an index, a slice or a mask picks."""
        is_single = not isinstance(key, slice) and np.ndim(key) == 0
        rows = [key] if is_single else key
        fields = {name: getattr(self, name) for name in _PER_EXAMPLE}
        return replace(self, **{name: array[rows] for name, array in fields.items() if array is not None})

    def of_variables(self, key: Any) -> "Layout":
        """The layout of the variables that a slice, a list of indices or a mask picks."""
        if self.variables is None:
            return self
        return self.named(tuple(np.array(self.variables, dtype=object)[key]))

    def named(self, variables: tuple[str, ...] | None) -> "Layout":
        """This layout with the given variables, and without the states, holds and units of any others."""
        kept = set(variables or ())
        states = {name: words for name, words in self.states.items() if name in kept}
        holds = {name: hold for name, hold in self.holds.items() if name in kept}
        units = {name: unit for name, unit in self.units.items() if name in kept}
        return replace(self, variables=variables, states=states, holds=holds, units=units)

    def of_points(self, points: range) -> "Layout":
        """The layout after each example is cut down to these positions.

        Points that are taken backwards no longer follow the clock, so they lose their times and names.

        With no step the starts cannot be moved to the new first point, and are dropped too.
        """
        window = len(points) if self.window and points else None
        if points.step < 0:
            return replace(self, step=None, starts=None, window=window, columns=None)
        columns = tuple(self.columns[point] for point in points) if self.columns else None
        if self.step is None:
            return replace(self, starts=None, window=window, columns=columns)
        starts = None if self.starts is None else self.times(points.start)
        return replace(self, step=self.step * points.step, starts=starts, window=window, columns=columns)

    def followed_by(self, others: Sequence["Layout"]) -> "Layout":
        """The layout of these examples, and then those of the other layouts in turn.

        The starts, places and groups are each kept only if every layout has them.
        """
        joined: dict[str, Any] = {}
        for name in _PER_EXAMPLE:
            arrays = [getattr(layout, name) for layout in (self, *others)]
            joined[name] = None if any(array is None for array in arrays) else np.concatenate(arrays)
        return replace(self, **joined)

    def times(self, position: int | Ints) -> Array:
        """The stamp of a position in each example. The layout must have `starts` and `step`."""
        assert self.starts is not None and self.step is not None
        elapsed = position * self.step
        if self.starts.dtype.kind == "M":
            return np.asarray(self.starts + np.rint(elapsed * 1e6).astype("m8[us]"))
        return np.asarray(self.starts + elapsed)


def joined_states(*parts: States) -> dict[str, tuple[str, ...]]:
    """For each variable, the words of all the parts. The words of the first part keep their indices."""
    joined: dict[str, tuple[str, ...]] = {}
    for states in parts:
        for name, words in states.items():
            joined[name] = tuple(dict.fromkeys([*joined.get(name, ()), *words]))
    return joined


def default_names(n_variables: int) -> tuple[str, ...]:
    """The names of variables that were given none: x for a single one, and else x0, x1 and so on."""
    return ("x",) if n_variables == 1 else tuple(f"x{index}" for index in range(n_variables))


class SeriesArray(np.ndarray[Any, np.dtype[np.float64]]):
    """An array (n_examples, n_variables, n_points) whose layout follows it through indexing.

    One example, `X[i]`, is a SeriesArray (n_variables, n_points). Copies and arithmetic keep the
    layout too. The result of anything else has none, since its variables may have changed places.
    """

    layout: Layout | None

    def __new__(cls, values: Any, layout: Layout) -> "SeriesArray":
        _have_dask_pickle()
        array = np.asarray(values, dtype=np.float64).view(cls)
        array.layout = layout
        return array

    def __array_finalize__(self, source: Any) -> None:
        """numpy calls this for each new view, which has no layout until a method below gives it one."""
        self.layout = None

    def _with_layout(self, result: Any) -> Any:
        """Give the result of an elementwise operation this layout, if it has the same shape and type."""
        is_alike = isinstance(result, np.ndarray) and (result.shape, result.dtype) == (self.shape, self.dtype)
        return SeriesArray(result, self.layout) if is_alike and self.layout is not None else result

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """numpy calls this with the result of a ufunc, and names the ufunc first in `context`."""
        plain = array[()] if return_scalar else np.asarray(array)
        # A ufunc with a signature, such as matmul, works on whole axes.
        is_elementwise = context is not None and context[0].signature is None
        return self._with_layout(plain) if is_elementwise else plain

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """numpy calls this for functions such as `np.clip`. Only the elementwise ones keep the layout."""
        result = super().__array_function__(function, types, args, kwargs)
        return self._with_layout(result) if function in _ELEMENTWISE else result

    def copy(self, order: Any = "C") -> Any:
        return self._with_layout(np.asarray(self).copy(order))

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        return self._with_layout(np.asarray(self).astype(*args, **kwargs))

    def round(self, *args: Any, **kwargs: Any) -> Any:
        return self._with_layout(np.asarray(self).round(*args, **kwargs))

    def sort(self, *args: Any, **kwargs: Any) -> None:
        self.layout = None
        np.asarray(self).sort(*args, **kwargs)

    def partition(self, *args: Any, **kwargs: Any) -> None:
        self.layout = None
        np.asarray(self).partition(*args, **kwargs)

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return SeriesArray, (np.asarray(self), self.layout)

    @property
    def nbytes(self) -> int:
        _have_dask_pickle()  # joblib asks for the size just before it sends an array to Dask
        return np.asarray(self).nbytes

    def __getitem__(self, key: Any) -> Any:
        """Index as numpy does. The result has a layout if its last two axes are still variables and time."""
        values = np.asarray(self)[key]
        keys = _key_per_axis(key, self.ndim)
        if self.layout is None or keys is None:
            return values
        # A single example has no axis of examples, so a slice of all of them stands in.
        examples, variables, points = [slice(None), *keys][-3:]
        if not _keeps_axes(examples, variables, points):
            return values
        layout = self.layout.of_examples(examples)
        if not isinstance(variables, slice) or variables != slice(None):
            layout = layout.of_variables(variables)
        if points != slice(None):
            layout = layout.of_points(range(self.shape[-1])[points])
        return SeriesArray(values, layout)

    def take(self, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
        """Where `take` is the same as indexing one axis, it is done that way, which keeps the layout."""
        if axis is None or out is not None or mode != "raise":
            return np.asarray(self).take(indices, axis, out, mode)
        return self[(slice(None),) * (axis % self.ndim) + (indices,)]


def _have_dask_pickle() -> None:
    """Make Dask pickle a SeriesArray, which it would otherwise send as a bare array with no layout.

    We never import Dask, and the user may do so at any time, so this is called again and again.
    """
    if serializers := getattr(sys.modules.get("distributed.protocol"), "dask_serialize", None):
        serializers.register(SeriesArray, _decline)


def _decline(array: SeriesArray) -> NoReturn:
    raise NotImplementedError("pickle")  # Dask then tries its next serializer, which is pickle


def _key_per_axis(key: Any, ndim: int) -> list[Any] | None:
    """An index as one key for each axis, with its ellipsis written out as slices.

    The result is None if the index adds an axis, or has a part with several dimensions.

    With three axes, `X[..., 5]` gives the keys of `X[:, :, 5]`, and `X[2]` those of `X[2, :, :]`.
    """
    keys = list(key) if isinstance(key, tuple) else [key]
    if any(part is None or isinstance(part, bool | np.bool_) or np.ndim(part) > 1 for part in keys):
        return None
    ellipsis = next((axis for axis, part in enumerate(keys) if part is Ellipsis), len(keys))
    before, after = keys[:ellipsis], keys[ellipsis + 1 :]
    skipped = [slice(None)] * (ndim - len(before) - len(after))
    return [*before, *skipped, *after]


def _keeps_axes(examples: Any, variables: Any, points: Any) -> bool:
    """Whether indexing by these three keys leaves an axis of variables and one of evenly spaced points."""
    if not isinstance(points, slice):
        return False
    if isinstance(variables, slice):
        return True
    # numpy pairs a list of variables off with a list of examples, so the examples must be a slice.
    return np.ndim(variables) == 1 and isinstance(examples, slice)
