"""What examples hold of each variable, and which unknown conditions stand for missing evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths
from ilpboost.logic.conditions import Condition
from ilpboost.logic.intervals import sliding
from ilpboost.model.model import Model

FEWEST_FLAT = 3  # points


@dataclass
class Coverage:
    """What each example holds of each variable. A figure is worked out when it is first asked for.

    Each has the shape (n_examples, n_variables).

    Args:
        values: Shape (n, n_variables, n_points).
        n_points: Those of an example. If `values` has more, each of their windows is one, step by step.
        rows: The examples that count; by default all.
    """

    values: Floats
    n_points: int
    rows: Ints | slice | None = None

    @cached_property
    def n_present(self) -> Ints:
        present = ~np.isnan(self.values)
        if self.values.shape[2] == self.n_points:
            return self._of_rows(np.count_nonzero(present, axis=2))
        running = np.cumsum(present, axis=2, dtype=np.int32).transpose(2, 0, 1)
        counts = running[self.n_points - 1 :].copy("K")
        counts[1:] -= running[: -self.n_points]
        return self._of_rows(counts)

    @cached_property
    def lowest(self) -> Floats:
        return self._picked(np.fmin, self.values, np.nan)

    @cached_property
    def highest(self) -> Floats:
        return self._picked(np.fmax, self.values, np.nan)

    @cached_property
    def n_stale(self) -> Ints:
        """How many points are missing at the end."""
        steps = np.arange(self.values.shape[2])
        latest = self._picked(np.maximum, np.where(np.isnan(self.values), -1, steps), -1)
        ends = self._picked(np.maximum, np.broadcast_to(steps, (len(self.values), 1, len(steps))), -1)
        return np.asarray(np.minimum(ends - latest, self.n_points))

    def is_flat(self, span: int, holds: Sequence[int] | Array) -> Bools:
        """Whether it has one value throughout.

        A few equal points say nothing: they must fill half of `span`, and outlast a reading and its hold.
        """
        fewest = np.maximum(max(FEWEST_FLAT, span // 2), np.minimum(np.add(holds, 2), span))
        flat = self.lowest == self.highest
        return np.asarray(flat & (self.n_present >= fewest) if flat.any() else flat)

    def _picked(self, choose: np.ufunc, values: Array, otherwise: float) -> Array:
        if values.shape[2] == self.n_points:
            return self._of_rows(choose.reduce(values, axis=2, initial=otherwise))
        return self._of_rows(sliding(choose, values.transpose(2, 0, 1), self.n_points))

    def _of_rows(self, figures: Array) -> Array:
        figures = figures.reshape(-1, figures.shape[-1])
        return figures if self.rows is None else figures[self.rows]


class OddReadings(NamedTuple):
    """Masks (n_examples, n_variables) of what is unlike the training data."""

    absent: Bools  # an optional variable of a model of windows
    stuck: Bools
    above: Bools  # further outside the training range than that is wide
    below: Bools

    @classmethod
    def of(cls, model: Model, coverage: Coverage) -> "OddReadings | None":
        """None for a model that could find nothing odd."""
        if not model.inputs.ranges and not (model.window and model.optional):
            return None
        low, high, varies, holds, optional = model.expectations
        margin = np.where(high > low, high - low, np.maximum(np.abs(low), 1))
        empty = np.isnan(coverage.highest)
        return cls(
            empty & (optional > 0) & ~empty.all(axis=1, keepdims=True) & bool(model.window),
            coverage.is_flat(model.window or model.horizon, holds) & (varies > 0),
            coverage.highest > high + margin,
            coverage.lowest < low - margin,
        )

    @property
    def suspect(self) -> Bools:
        """The variables on whose readings no all-clear may rest."""
        return self.stuck | self.above | self.below

    def anywhere(self) -> Bools:
        return np.asarray((self.absent | self.suspect).any(axis=1))


class MissingEvidence:
    """An unknown leaf is *unsettled* if it reads a variable that has no points at all, or if the model is
    one of windows, which are meant to be whole, or of clauses. Optional variables are excused from both. Any
    other unknown condition is unsettled if one of its leaves is.
    """

    def __init__(self, model: Model, row_of: Mapping[Condition, int]) -> None:
        self._is_strict, used = bool(model.window or model.clauses), model.used_variables
        self._columns = [model.variables.index(name) for name in used]
        self._required = np.array([name not in model.optional for name in used], dtype=bool)
        self._row_of = row_of
        self._joined: dict[int, list[int]] = {}
        self._reads = np.zeros((len(row_of), len(used)), dtype=bool)  # only leaves read
        place = {name: index for index, name in enumerate(used)}
        for condition, row in row_of.items():
            if condition.leaves == (condition,):
                self._reads[row, [place[name] for name in condition.variables]] = True
            else:
                self._joined[row] = [row_of[leaf] for leaf in condition.leaves]

    def without(self, table: Truths, suspect: Bools) -> Truths:
        """The table with each leaf unknown where it reads a suspect variable."""
        table = np.where(_any_of(self._reads, suspect[:, self._columns].T), np.int8(0), table)
        for condition, row in self._row_of.items():
            if row in self._joined:
                table[row] = condition.given(lambda leaf: table[self._row_of[leaf]])
        return table

    def unsettled(
        self, n_present: Ints, table: Truths, unfinished: bool, suspect: Bools | None = None
    ) -> Bools:
        """A mask of the table, given the points that each example has of each variable."""
        dead = (n_present[:, self._columns] == 0) & self._required
        dead = dead if suspect is None else dead | suspect[:, self._columns]
        unsettled = _any_of(self._reads, dead.T)
        if self._is_strict and not unfinished:
            unsettled[~self._reads[:, ~self._required].any(axis=1)] = True
        unsettled &= table == 0
        for row, leaves in self._joined.items():
            unsettled[row] = (table[row] == 0) & unsettled[leaves].any(axis=0)
        return unsettled

    def blamed(self, gaps: Bools, counting: Bools, unsettled: Bools, silent: Bools) -> Bools:
        """Shape (n_examples, n_variables): those with a gap that the `counting` conditions wait for.

        silent: the examples that decide no rule at all, where each variable with a gap is to blame.
        """
        counting = counting.copy()
        for row, leaves in self._joined.items():
            counting[leaves] |= counting[row] & unsettled[leaves]
        awaited = (_any_of(self._reads.T, counting).T & self._required) | silent[:, None]
        blamed = np.zeros_like(gaps)
        blamed[:, self._columns] = awaited & gaps[:, self._columns]
        return blamed


def _any_of(left: Array, right: Array) -> Bools:
    """The product of two masks. numpy multiplies floats much faster than booleans."""
    return np.asarray(left.astype(np.float32) @ right.astype(np.float32) > 0)
