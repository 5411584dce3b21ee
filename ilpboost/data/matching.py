"""Matching data with what is wanted of it, by name: variables, the columns of a wide table, and words."""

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
from ilpboost.prose import some
from ilpboost.spelling import atom, decimal

Words = tuple[str, ...] | None

_ABSENT = -1


@dataclass(frozen=True)
class Wanted:
    """What a model, or a caller who names variables, asks of data.

    Args:
        variables: Their names, in order.
        unused: Those of them that the data may lack.
        states: The words of those that are states. None takes the data's own.
        columns: The names of the positions, if they came from a wide table.
        step: The time between points.
        one_point: Whether only position 0 is read, so that a row may be a point of each variable.
        units: Those of the variables that have one. Data with no unit is taken.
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
    """Called on a block of examples, it gives them as they are wanted, with this `layout` and `n_points`."""

    layout: Layout
    n_points: int
    turned: bool  # whether variables and positions change places
    variables: Ints
    points: Ints | None
    recodings: Mapping[int, Callable[[float], float]]  # by the variable's row

    def __call__(self, values: Floats) -> Floats:
        values = _picked(values.transpose(0, 2, 1) if self.turned else values, self.variables, axis=1)
        values = values if self.points is None else _picked(values, self.points, axis=2)
        values = values.copy() if self.recodings else values
        for row, recode in self.recodings.items():
            present = ~np.isnan(points := values[:, row])
            found, places = np.unique(points[present], return_inverse=True)
            points[present] = np.array([recode(value) for value in found.tolist()])[places]
        return values


def match(have: Layout, n_variables: int, n_points: int, want: Wanted) -> Match:
    """How to bring examples of this layout and shape into the wanted form. A DataError says why not."""
    if want.step and have.step and not math.isclose(want.step, have.step, rel_tol=1e-9):
        raise DataError(
            f"the model was learned with a time step of {decimal(want.step)} and the data has "
            f"{decimal(have.step)}: read it with `step={decimal(want.step)}` to resample it"
        )
    points = None
    if turned := _is_row_of_attributes(have, n_variables, n_points, want):
        have = replace(have, variables=None if _are_counted(have.columns) else have.columns, columns=None)
        n_variables, n_points = n_points, 1
    elif turned := _is_series_of_attributes(have, n_variables, n_points, want):
        for name in [name for name in have.states if want.columns is None or name in want.columns][:1]:
            raise DataError(f"the column {atom(name)} holds words, and the points of a series are numbers")
        have = replace(have.named(None), columns=have.variables, attributes=False)
        n_variables, n_points = 1, n_variables
    variables = _variable_rows(have.variables, n_variables, n_points, want)
    if want.columns and have.columns and want.columns != have.columns:
        points = _column_rows(have.columns, want.columns)
    names = have.variables or default_names(n_variables)
    own = {
        name: have.states.get(names[row])
        for name, row in zip(want.variables, variables.tolist(), strict=True)
        if row != _ABSENT
    }
    for name, row in zip(want.variables, variables.tolist(), strict=True) if have.units else ():
        unit, learned = row != _ABSENT and have.units.get(names[row]), want.units.get(name)
        if unit and learned and name not in want.unused and not are_alike(unit, learned):
            raise DataError(another_unit(name, unit, learned))
    states = {name: words for name, words in own.items() if words} if want.states is None else want.states
    named = have.variables is not None
    recodings = {
        row: partial(_wanted_value, name, own[name], states.get(name), named, name in want.unused)
        for row, name in enumerate(want.variables)
        if name in own and (own[name] != states.get(name))
    }
    columns = have.columns if points is None else want.columns
    layout = replace(have.named(want.variables), states=states, columns=columns)
    return Match(layout, n_points if points is None else len(points), turned, variables, points, recodings)


def are_alike(unit: str, other: str) -> bool:
    """Whether these spell one unit, as °C and degC or l/min and L/min do. mW and MW differ."""

    def plain(text: str) -> str:
        return re.sub(
            r"\s|(?i:deg(rees?)?)|°|º", "", re.sub(r"L\b", "l", normalize("NFKC", text.replace("º", "°")))
        )

    return unit == other or plain(unit) == plain(other)


def another_unit(variable: str, unit: str, learned: str) -> str:
    return f"{atom(variable)} is in {unit!r}, and the model learned it in {learned!r}; convert the readings"


def common_units(parts: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """The units of several named parts of the data, which must agree wherever they give one."""
    first: dict[str, tuple[str, str]] = {}
    for part, units in parts.items():
        for name, unit in units.items():
            known, source = first.setdefault(name, (unit, part))
            if not are_alike(unit, known):
                raise DataError(f"{atom(name)} is in {known!r} in {source}, and in {unit!r} in {part}")
    return {name: unit for name, (unit, _) in first.items()}


def _are_counted(columns: Sequence[str] | None) -> bool:
    """Whether these are no names at all, or the 0, 1, 2 that pandas gives to columns without any."""
    return columns is None or all(name == str(number) for number, name in enumerate(columns))


def _is_row_of_attributes(have: Layout, n_variables: int, n_points: int, want: Wanted) -> bool:
    """Whether what was read as a series has a point for each wanted variable."""
    if not want.one_point or n_variables > 1 or have.states or have.variables not in (None, ("x",)):
        return False
    if have.columns is None or _are_counted(have.columns):
        return n_points == len(want.variables) > 1
    # V1 is one of the columns V1, V2 and V3, and is no name for all of them.
    return len(want.variables) > 1 or pattern(want.variables[0]) in map(pattern, have.columns)


def _is_series_of_attributes(have: Layout, n_variables: int, n_points: int, want: Wanted) -> bool:
    """Whether what was read as attributes is the one wanted series."""
    if n_points != 1 or n_variables == 1 or have.variables is None or len(want.variables) > 1:
        return False
    return want.columns is not None or (want.variables == ("x",) and "x" not in have.variables)


def _variable_rows(names: tuple[str, ...] | None, n_variables: int, n_points: int, want: Wanted) -> Ints:
    row_of = {name: row for row, name in enumerate(names or ())}
    if (names in (None, ("x",)) or want.variables == ("x",)) and len(want.variables) == n_variables:
        return np.arange(n_variables)
    lacking = [name for name in want.needed if name not in row_of]
    if names is not None and not lacking:
        return np.array([row_of.get(name, _ABSENT) for name in want.variables])
    found = _listed([name for name in names if name]) if names else f"{n_variables} with no name"
    turn = names is None and n_points == len(want.variables)
    raise DataError(
        f"the model needs the variables {_listed(lacking if names else want.variables)}; the data has {found}"
        + ("; if its shape is (examples, points, variables), pass X.transpose(0, 2, 1)" if turn else "")
    )


def _column_rows(have: tuple[str, ...], want: tuple[str, ...]) -> Ints | None:
    """For each wanted position, which of the data's it is."""
    if len(have) == len(want) and set(have) != set(want) and (_are_counted(have) or _are_counted(want)):
        return None
    row_of = {name: row for row, name in enumerate(have) if name}
    rows = np.array([row_of.get(name, _ABSENT) for name in want])
    wanted = [name for name in want if name]
    shared = [name for name in wanted if name in row_of]
    if not shared or (len(shared) < len(wanted) and not are_positions(wanted)):
        raise DataError(
            f"the model was learned on the columns {_listed(wanted)}, and the data has {_listed([*row_of])}; "
            "rename them if they are the same"
        )
    stem = pattern(shared[0])
    alike = [name for name in row_of if pattern(name) == stem]
    if set(alike) != set(wanted) and are_positions(wanted) and len(alike) > 1 and are_positions(alike):
        own = dict(zip(alike, column_positions(alike).tolist(), strict=True))
        position_of = {name: position for position, name in enumerate(want) if name in own}
        gaps = np.abs(np.diff([own[name] for name in position_of]))
        if len(position_of) < 2 or not np.array_equal(gaps, np.diff(list(position_of.values()))):
            raise DataError(
                f"the model was learned on the columns {_listed(wanted)}, "
                f"and the data's are spaced otherwise: {_listed(alike)}"
            )
    return rows


def _wanted_value(name: str, have: Words, want: Words, named: bool, unused: bool, value: float) -> float:
    """From one of the data's words or numbers for a variable to the wanted one. None stands for numbers."""
    word = decimal(value) if have is None else word_at(value, have, name)
    if want is None and (number := number_in(word)) is not None:
        return number
    if want is not None:
        # Numbers are indices of words, unless they have names and the words are numbers too.
        if have is None and not (named and all(number_in(each) is not None for each in want)):
            return float(want.index(word_at(value, want, name)))
        if word in want:
            return float(want.index(word))
    if unused:
        return 0.0
    expected = "numbers" if want is None else f"the states {_listed(want)}"
    raise DataError(f"{atom(name)} has the value {atom(word)}, and the model knows it as {expected}")


def word_at(index: float, words: tuple[str, ...], variable: str) -> str:
    if not (index.is_integer() and 0 <= index < len(words)):
        raise DataError(
            f"{atom(variable)} has the states {_listed(words)}, which an array gives as 0 to "
            f"{len(words) - 1}, and not as {decimal(index)}"
        )
    return words[int(index)]


def number_in(word: str) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None


def _picked(values: Floats, rows: Ints, axis: int) -> Floats:
    """Those entries along an axis, and NaN for each that is absent."""
    if np.array_equal(rows, np.arange(values.shape[axis])):
        return values
    there = (rows != _ABSENT) & (rows < values.shape[axis])
    picked = np.full((*values.shape[:axis], len(rows), *values.shape[axis + 1 :]), np.nan)
    before = (slice(None),) * axis
    picked[(*before, there)] = values[(*before, rows[there])]
    return picked


def _listed(names: Sequence[str]) -> str:
    return some([atom(name) for name in names])
