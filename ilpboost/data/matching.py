"""Matching data with what is wanted of it, by name: variables, the columns of a wide table, and words.

`match` compares the layout that the data *has* with what a model *wants*, and gives a `Match` that converts
blocks of examples. A table with a row for each example can be read in two ways. As a *wide table*, its
columns are the positions of one series, called x. As *attributes*, each column is a variable with one point.
If it was read one way and is wanted the other, the match transposes it. A variable whose values are words,
its *states*, holds each word's index, and the match recodes the indices to those of the wanted words.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.data.columns import are_positions, column_positions, pattern
from ilpboost.data.layout import Layout, States, default_names
from ilpboost.errors import DataError
from ilpboost.prose import abridged
from ilpboost.spelling import atom, decimal

Words = tuple[str, ...] | None  # the states of a variable, or None if its values are numbers
Recoding = Callable[[float], float]  # from a value in the data to the wanted value

_ABSENT = -1  # in place of an index, for a wanted variable or position that the data lacks


@dataclass(frozen=True)
class Wanted:
    """What a model, or a caller who names variables, asks of data.

    Args:
        variables: The names of the variables, in order.
        unused: The variables that the data may lack.
        states: The words of each variable whose values are words. None keeps the data's words.
        columns: The names of the positions, if they came from a wide table.
        step: The time between points.
        one_point: Whether only position 0 is read, so that a row may be a point of each variable.
        units: The unit of each variable that has one. Data that names no unit is accepted.
    """

    variables: tuple[str, ...]
    unused: Collection[str] = ()
    states: States | None = None
    columns: tuple[str, ...] | None = None
    step: float | None = None
    one_point: bool = True
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def needed(self) -> list[str]:
        unused = set(self.unused)
        return [name for name in self.variables if name not in unused]


@dataclass(frozen=True, eq=False)
class Match:
    """A conversion of examples into the wanted form. Call it on a block of them.

    Args:
        layout: The layout of the converted examples.
        n_points: The length of the converted examples.
        transposed: Whether variables and positions change places, which happens first.
        variables: For each wanted variable, its index in the data or `_ABSENT`.
        points: The same for each wanted position, or None to keep the data's positions.
        recodings: By the index of a wanted variable, how to change its values, if they need it.
    """

    layout: Layout
    n_points: int
    transposed: bool
    variables: Ints
    points: Ints | None
    recodings: Mapping[int, Recoding]

    def __call__(self, values: Floats) -> Floats:
        """Convert a block (n_examples, n_variables, n_points). The given array is never changed."""
        if self.transposed:
            values = values.transpose(0, 2, 1)
        values = _picked(values, self.variables, axis=1)
        if self.points is not None:
            values = _picked(values, self.points, axis=2)
        if self.recodings:
            values = values.copy()
        for row, recode in self.recodings.items():
            points = values[:, row]
            present = ~np.isnan(points)
            distinct, inverse = np.unique(points[present], return_inverse=True)
            points[present] = np.array([recode(value) for value in distinct.tolist()])[inverse]
        return values


def match(have: Layout, n_variables: int, n_points: int, want: Wanted) -> Match:
    """How to bring examples of this layout and shape into the wanted form. A DataError says why not.

    `n_variables` and `n_points` are the data's. A time step or a unit that differs from the wanted one is
    refused, since neither is converted.
    """
    _check_step(have, want)
    transposed = _transposed_layout(have, n_variables, n_points, want)
    if transposed is not None:
        have = transposed
        n_variables, n_points = n_points, n_variables
    variables = _variable_indices(have.variables, n_variables, n_points, want)
    points = None
    if want.columns and have.columns and want.columns != have.columns:
        points = _column_indices(have.columns, want.columns)

    data_names = have.variables or default_names(n_variables)
    name_in_data = {
        name: data_names[index]
        for name, index in zip(want.variables, variables.tolist(), strict=True)
        if index != _ABSENT
    }
    _check_units(have, want, name_in_data)
    data_words = {name: have.states.get(data_name) for name, data_name in name_in_data.items()}
    states = want.states
    if states is None:
        states = {name: words for name, words in data_words.items() if words}
    has_names = have.variables is not None
    # Only a variable whose words differ between the two sides, or that has words on only one, is recoded.
    recodings = {
        row: partial(_recoded, name, data_words[name], states.get(name), has_names, name in want.unused)
        for row, name in enumerate(want.variables)
        if name in data_words and data_words[name] != states.get(name)
    }

    columns = have.columns if points is None else want.columns
    return Match(
        layout=replace(have.named(want.variables), states=states, columns=columns),
        n_points=n_points if points is None else len(points),
        transposed=transposed is not None,
        variables=variables,
        points=points,
        recodings=recodings,
    )


def _check_step(have: Layout, want: Wanted) -> None:
    if want.step and have.step and not math.isclose(want.step, have.step, rel_tol=1e-9):
        raise DataError(
            f"the model was learned with a time step of {decimal(want.step)} and the data has "
            f"{decimal(have.step)}: read it with `step={decimal(want.step)}` to resample it"
        )


def _check_units(have: Layout, want: Wanted, name_in_data: Mapping[str, str]) -> None:
    """Refuse a variable in use that is in another unit than the wanted one, where both units are known."""
    if not have.units:
        return
    for name, data_name in name_in_data.items():
        unit = have.units.get(data_name)
        learned = want.units.get(name)
        if unit and learned and name not in want.unused and not are_alike(unit, learned):
            raise DataError(another_unit(name, unit, learned))


def are_alike(unit: str, other: str) -> bool:
    """Whether these spell one unit, as °C and degC or l/min and L/min do. mW and MW differ."""
    return unit == other or _canonical_unit(unit) == _canonical_unit(other)


def _canonical_unit(unit: str) -> str:
    """One form for all the spellings of a unit, with no spaces, no mark for degrees, and l for litres."""
    # The ordinal sign º is often typed for °, and Unicode's normal form would turn it into the letter o.
    text = normalize("NFKC", unit.replace("º", "°"))
    text = re.sub(r"L\b", "l", text)  # mL/min becomes ml/min
    return re.sub(r"\s|(?i:deg(rees?)?)|°", "", text)  # deg C and °C become C


def another_unit(variable: str, unit: str, learned: str) -> str:
    """The message for a variable that comes in another unit than the model learned it in."""
    return f"{atom(variable)} is in {unit!r}, and the model learned it in {learned!r}; convert the readings"


def common_units(parts: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """The unit of each variable over several parts of the data, which must agree wherever they give one.

    `parts` maps what an error would call each part, such as "data set 2", to its units by variable.
    """
    first_seen: dict[str, tuple[str, str]] = {}
    for part, units in parts.items():
        for name, unit in units.items():
            first_unit, first_part = first_seen.setdefault(name, (unit, part))
            if not are_alike(unit, first_unit):
                raise DataError(
                    f"{atom(name)} is in {first_unit!r} in {first_part}, and in {unit!r} in {part}"
                )
    return {name: unit for name, (unit, _) in first_seen.items()}


def _are_nameless(columns: Sequence[str] | None) -> bool:
    """Whether columns have no names at all, or only the 0, 1, 2 that pandas gives to those without any."""
    return columns is None or all(name == str(number) for number, name in enumerate(columns))


def _transposed_layout(have: Layout, n_variables: int, n_points: int, want: Wanted) -> Layout | None:
    """The data's layout after its variables and positions change places, or None if they should not.

    The names of the positions become those of the variables, or the other way round. A column of words cannot
    become a point of a series, and is refused.
    """
    if _series_is_wanted_as_attributes(have, n_variables, n_points, want):
        return replace(have, variables=None if _are_nameless(have.columns) else have.columns, columns=None)
    if _attributes_are_wanted_as_series(have, n_variables, n_points, want):
        word_columns = [name for name in have.states if want.columns is None or name in want.columns]
        if word_columns:
            raise DataError(
                f"the column {atom(word_columns[0])} holds words, and the points of a series are numbers"
            )
        return replace(have.named(None), columns=have.variables, attributes=False)
    return None


def _series_is_wanted_as_attributes(have: Layout, n_variables: int, n_points: int, want: Wanted) -> bool:
    """Whether each row was read as one series, though its points are really the wanted variables.

    That takes a model of one point, and data with one unnamed numeric variable. If the columns have no names,
    there must be one for each of several wanted variables.
    """
    is_bare_series = n_variables <= 1 and not have.states and have.variables in (None, ("x",))
    if not (want.one_point and is_bare_series):
        return False
    wants_several = len(want.variables) > 1
    if have.columns is None or _are_nameless(have.columns):
        return wants_several and n_points == len(want.variables)
    # A single wanted V1 is one of the columns V1, V2 and V3, and is no name for all of them.
    return wants_several or pattern(want.variables[0]) in map(pattern, have.columns)


def _attributes_are_wanted_as_series(have: Layout, n_variables: int, n_points: int, want: Wanted) -> bool:
    """Whether each row was read as attributes, though they are really the points of the one wanted series.

    A series is wanted if the model was learned on the columns of a wide table, or if it has only the default
    variable x and no attribute has that name.
    """
    is_row_of_attributes = n_points == 1 and n_variables != 1
    if have.variables is None or not is_row_of_attributes or len(want.variables) > 1:
        return False
    wants_bare_series = want.variables == ("x",) and "x" not in have.variables
    return want.columns is not None or wants_bare_series


def _variable_indices(names: tuple[str, ...] | None, n_variables: int, n_points: int, want: Wanted) -> Ints:
    """For each wanted variable, its index among the data's `names`, or `_ABSENT` for an unused one it lacks.

    If either side has no real names, and both have as many variables, they are matched by their order.
    """
    either_is_nameless = names in (None, ("x",)) or want.variables == ("x",)
    if either_is_nameless and len(want.variables) == n_variables:
        return np.arange(n_variables)
    index_of = {name: index for index, name in enumerate(names or ())}
    lacking = [name for name in want.needed if name not in index_of]
    if names is not None and not lacking:
        return np.array([index_of.get(name, _ABSENT) for name in want.variables])
    needed = _listed(lacking if names else want.variables)
    present = _listed([name for name in names if name]) if names else f"{n_variables} with no name"
    message = f"the model needs the variables {needed}; the data has {present}"
    if names is None and n_points == len(want.variables):
        message += "; if its shape is (examples, points, variables), pass X.transpose(0, 2, 1)"
    raise DataError(message)


def _column_indices(have: tuple[str, ...], want: tuple[str, ...]) -> Ints | None:
    """For each wanted column of a wide table, its index among the data's columns, or `_ABSENT`.

    The result is None if the columns are to be taken in order, since one side has no real names. The data
    may lack some columns only if their names are positions in time, which then become missing points.
    """
    either_is_nameless = _are_nameless(have) or _are_nameless(want)
    # The same names in another order, such as 1, 0 for 0, 1, are still matched by name.
    if either_is_nameless and len(have) == len(want) and set(have) != set(want):
        return None
    index_of = {name: index for index, name in enumerate(have) if name}  # "" is a position with no column
    wanted = [name for name in want if name]
    shared = [name for name in wanted if name in index_of]
    if not shared or (len(shared) < len(wanted) and not are_positions(wanted)):
        raise DataError(
            f"the model was learned on the columns {_listed(wanted)}, "
            f"and the data has {_listed([*index_of])}; rename them if they are the same"
        )
    stem = pattern(shared[0])
    _check_spacing([name for name in index_of if pattern(name) == stem], want)
    return np.array([index_of.get(name, _ABSENT) for name in want])


def _check_spacing(names: list[str], want: tuple[str, ...]) -> None:
    """Refuse columns that name times at another step than the wanted ones, as t0, t2, t4 for t0, t1, t2.

    The columns that both sides have must lie as many positions apart in the data as they do in `want`.
    """
    wanted = [name for name in want if name]
    if set(names) == set(wanted) or len(names) < 2:
        return
    if not (are_positions(wanted) and are_positions(names)):
        return
    data_positions = dict(zip(names, column_positions(names).tolist(), strict=True))
    wanted_positions = {name: position for position, name in enumerate(want) if name in data_positions}
    data_gaps = np.abs(np.diff([data_positions[name] for name in wanted_positions]))
    wanted_gaps = np.diff(list(wanted_positions.values()))
    if len(wanted_positions) < 2 or not np.array_equal(data_gaps, wanted_gaps):
        raise DataError(
            f"the model was learned on the columns {_listed(wanted)}, "
            f"and the data's are spaced otherwise: {_listed(names)}"
        )


def _recoded(name: str, have: Words, want: Words, has_names: bool, is_unused: bool, value: float) -> float:
    """One value of the variable `name`, changed from the data's coding to the wanted one.

    `have` and `want` are the variable's words on each side, or None where its values are numbers.
    `has_names` says whether the data names its variables, as a table does and a bare array does not. A value
    with no counterpart is refused, unless the variable `is_unused`, so that any value will do.
    """
    word = decimal(value) if have is None else word_at(value, have, name)
    if want is None:
        number = number_in(word)
        if number is not None:
            return number
    else:
        # Numbers in the data are indices of the wanted words. But where a table has them, and those words
        # are numerals such as the gears 1, 2 and 5, they are the words themselves.
        if have is None and not (has_names and _are_numerals(want)):
            word = word_at(value, want, name)
        if word in want:
            return float(want.index(word))
    if is_unused:
        return 0.0
    expected = "numbers" if want is None else f"the states {_listed(want)}"
    raise DataError(f"{atom(name)} has the value {atom(word)}, and the model knows it as {expected}")


def _are_numerals(words: Sequence[str]) -> bool:
    return all(number_in(word) is not None for word in words)


def word_at(index: float, words: tuple[str, ...], variable: str) -> str:
    """The word that a value of a variable with states stands for. A value that is no index is refused."""
    if not (index.is_integer() and 0 <= index < len(words)):
        raise DataError(
            f"{atom(variable)} has the states {_listed(words)}, which an array gives as 0 to "
            f"{len(words) - 1}, and not as {decimal(index)}"
        )
    return words[int(index)]


def number_in(word: str) -> float | None:
    """The number that a word spells, or None if it spells none."""
    try:
        return float(word)
    except ValueError:
        return None


def _picked(values: Floats, indices: Ints, axis: int) -> Floats:
    """The entries at those indices along an axis. Each that is `_ABSENT` or past the end is NaN."""
    if np.array_equal(indices, np.arange(values.shape[axis])):
        return values
    is_present = (indices != _ABSENT) & (indices < values.shape[axis])
    picked = np.full((*values.shape[:axis], len(indices), *values.shape[axis + 1 :]), np.nan)
    earlier_axes = (slice(None),) * axis
    picked[(*earlier_axes, is_present)] = values[(*earlier_axes, indices[is_present])]
    return picked


def _listed(names: Sequence[str]) -> str:
    return abridged([atom(name) for name in names])
