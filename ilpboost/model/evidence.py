"""What examples hold of each variable, which readings are suspect, and where evidence is missing.

A *table* has the truth of each condition (a row) in each example (a column): 1, -1, or 0 for unknown. A
*leaf* is a literal or a whole `somewhere` or `everywhere`, and any other condition joins leaves by and, or
and not. A *model of windows* judges the latest `window` points of a log, in which a variable's *hold* is the
number of steps for which a reading fills the gap after it. An *optional* variable may be missing from an
example that still gets a class.

A variable is *flat* in an example if all its points there are equal. Its *rests* are the ranges of values at
which it may be flat, such as 0 for an idle machine. It is *stuck* if it is flat anywhere else, and *wild* if
it is far outside its training range. Either makes it *suspect*.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths
from ilpboost.data.calendar import CALENDAR
from ilpboost.logic.conditions import Condition
from ilpboost.logic.intervals import sliding
from ilpboost.model.model import Model

FEWEST_FLAT = 3  # points; two equal readings in a row are common in any sensor
# Averages of one frozen value differ in their last bits, by less than this share even for a million rows.
_ROUNDING = 1e-10


def are_equal(first: Floats | float, second: Floats | float) -> Bools:
    """Where two readings are equal but for the rounding of an average. A missing one equals nothing."""
    equal: Bools = np.abs(second - first) <= _ROUNDING * np.abs(second)
    return equal


def fewest_flat(span: int, holds: Sequence[int] | Array | int) -> Ints:
    """Return how many equal points it takes to call a variable flat, for each of some holds.

    They must fill half of `span`, which is the number of points that the model reads. If `span` has room,
    they must also be more than one reading and the copies of it that its hold makes.
    """
    return np.asarray(np.maximum(max(FEWEST_FLAT, span // 2), np.minimum(np.add(holds, 2), span)))


@dataclass
class Coverage:
    """What each example holds of each variable. A figure is worked out when it is first asked for.

    Each figure has the shape (n_examples, n_variables).

    Args:
        values: Shape (n, n_variables, n_points).
        n_points: The length of an example. If `values` is longer, it holds logs, and each of their windows
            is an example: the first of each log, then the second, and so on.
        rows: The examples that count; by default all.
    """

    values: Floats
    n_points: int
    rows: Ints | None = None
    odd_by: "dict[Expectations, OddReadings]" = field(default_factory=dict)  # kept for reuse

    @cached_property
    def n_present(self) -> Ints:
        """How many points are not missing. Along logs, that is the difference of a running count."""
        present = ~np.isnan(self.values)
        if self.values.shape[2] == self.n_points:
            return self._of_rows(np.count_nonzero(present, axis=2))
        # Time goes to the first axis, so that the windows come out in their order: by step, and then by log.
        running = np.cumsum(present, axis=2, dtype=np.int32).transpose(2, 0, 1)
        counts = running[self.n_points - 1 :].copy("K")
        counts[1:] -= running[: -self.n_points]
        return self._of_rows(counts)

    @cached_property
    def lowest(self) -> Floats:
        return self._extreme(np.fmin, self.values, np.nan)

    @cached_property
    def highest(self) -> Floats:
        return self._extreme(np.fmax, self.values, np.nan)

    @cached_property
    def n_stale(self) -> Ints:
        """How many points are missing at the end."""
        steps = np.arange(self.values.shape[2])
        latest = self._extreme(np.maximum, np.where(np.isnan(self.values), -1, steps), -1)
        ends = self._extreme(np.maximum, np.broadcast_to(steps, (len(self.values), 1, len(steps))), -1)
        return np.asarray(np.minimum(ends - latest, self.n_points))

    def points(self, example: int) -> Floats:
        """One example, with the shape (n_variables, n_points)."""
        number = example if self.rows is None else self.rows.item(example)
        first, log = divmod(number, len(self.values))
        return self.values[log, :, first : first + self.n_points]

    def is_flat(self, span: int, holds: Sequence[int] | Array) -> Bools:
        """Where a variable has one value throughout, and at least `fewest_flat` points."""
        flat = are_equal(self.lowest, self.highest)
        if not flat.any():
            return flat
        return np.asarray(flat & (self.n_present >= fewest_flat(span, holds)))

    def _extreme(self, choose: np.ufunc, values: Array, if_empty: float) -> Array:
        """What a maximum or a minimum picks of each example's points."""
        if values.shape[2] == self.n_points:
            return self._of_rows(choose.reduce(values, axis=2, initial=if_empty))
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

    @property
    def suspect(self) -> Bools:
        """The variables on whose readings no all-clear may rest."""
        return self.stuck | self.above | self.below

    def anywhere(self) -> Bools:
        """The examples with anything odd."""
        return np.asarray((self.absent | self.suspect).any(axis=1))


class Expectations:
    """What a model's record of its training data lets it expect, as arrays with a place for each variable.

    Attributes:
        floor, ceiling: A reading beyond these is wild. They are NaN for a variable that has no range.
        varies: Whether a variable is stuck if it is flat, unless that is at one of its rests.
    """

    def __init__(self, model: Model) -> None:
        """Work out the limits from the model's ranges. The time of day and the day of the week get none."""
        ranges = {name: known for name, known in model.inputs.ranges.items() if name not in CALENDAR}
        # A variable with no range gets limits of NaN, which no reading can pass.
        rows = [ranges.get(name, (np.nan, np.nan, False)) for name in model.variables]
        low, high, varies = np.array(rows, dtype=np.float64).T
        # A reading is wild if it lies further outside the range than the range is wide. A range of a single
        # value has no width, so that value's size serves instead, or 1 if that is more.
        margin = np.where(high > low, high - low, np.maximum(np.abs(low), 1))
        self.floor, self.ceiling = low - margin, high + margin
        self.varies = varies > 0
        self._rests = {model.columns[name]: np.array(rests) for name, rests in model.inputs.rests.items()}
        self._holds = np.array([model.holds.get(name, 0) for name in model.variables])
        # A model of whole series has no window. Its horizon is the number of points that its rules read.
        self._span = model.window or model.horizon
        self._optional = np.array([bool(model.window) and name in model.optional for name in model.variables])
        self._has_any = bool(ranges) or bool(self._optional.any())

    def odd_readings(self, coverage: Coverage) -> OddReadings | None:
        """What is odd in some examples, or None if the model has no record by which to tell."""
        if not self._has_any:
            return None
        if self not in coverage.odd_by:
            above, below = coverage.highest > self.ceiling, coverage.lowest < self.floor
            coverage.odd_by[self] = OddReadings(self._absent(coverage), self._stuck(coverage), above, below)
        return coverage.odd_by[self]

    def _absent(self, coverage: Coverage) -> Bools:
        """Where an optional variable has no points, although another variable has."""
        empty = np.isnan(coverage.highest)
        return np.asarray(empty & self._optional & ~empty.all(axis=1, keepdims=True))

    def _stuck(self, coverage: Coverage) -> Bools:
        """Where a variable that should vary is flat, and not at one of its rests."""
        stuck = coverage.is_flat(self._span, self._holds) & self.varies
        for column, rests in self._rests.items():
            if len(examples := np.flatnonzero(stuck[:, column])):
                levels = coverage.lowest[examples, column, None]
                # Each row of `rests` is a low and a high end, and a level within those is its own nearest
                # value.
                nearest = np.clip(levels, rests[:, 0], rests[:, 1])
                stuck[examples, column] = ~are_equal(levels, nearest).any(axis=1)
        return np.asarray(stuck)


class MissingEvidence:
    """Tells which unknown conditions are *unsettled*, which means that they count against a verdict.

    An unknown leaf is unsettled if it reads a variable that has no points at all, or if the model is one of
    windows, which are meant to be whole, or of clauses. Optional variables are excused from both. Any other
    unknown condition is unsettled if one of its leaves is.

    Args:
        row_of: The row of each condition in a table. Every leaf of a condition has a row too.
    """

    def __init__(self, model: Model, row_of: Mapping[Condition, int]) -> None:
        """Record which of the variables in use each leaf reads, and which leaves each other condition has."""
        used = model.used_variables
        # Under a strict model, any gap that leaves a leaf unknown counts, and not only a variable with no
        # points.
        self._is_strict = bool(model.window or model.clauses)
        self._columns = [model.columns[name] for name in used]
        self._required = np.array([name not in model.optional for name in used], dtype=bool)
        self._row_of = row_of
        self._leaves_of: dict[int, list[int]] = {}  # the rows of the leaves of each condition that is no leaf
        self._reads = np.zeros((len(row_of), len(used)), dtype=bool)  # the variables that each leaf reads
        place = {name: index for index, name in enumerate(used)}
        for condition, row in row_of.items():
            if condition.leaves == (condition,):
                self._reads[row, [place[name] for name in condition.variables]] = True
            else:
                self._leaves_of[row] = [row_of[leaf] for leaf in condition.leaves]

    def without(self, table: Truths, suspect: Bools) -> Truths:
        """The table as it is if each leaf that reads a suspect variable is unknown."""
        table = np.where(_boolean_product(self._reads, suspect[:, self._columns].T), np.int8(0), table)
        for condition, row in self._row_of.items():
            if row in self._leaves_of:
                table[row] = condition.given(lambda leaf: table[self._row_of[leaf]])
        return table

    def unsettled(
        self, n_present: Ints, table: Truths, unfinished: bool, suspect: Bools | None = None
    ) -> Bools:
        """Return the mask of a table's unsettled truths. A required variable with no points is called dead.

        Args:
            n_present: Shape (n_examples, n_variables): how many points each example has of each variable.
            unfinished: Whether the examples are the beginnings of series. A gap may then be a point yet to
                come, so even under a strict model only a dead variable unsettles a leaf.
            suspect: A mask, in the shape of `n_present`, of further variables to count as dead, even if they
                are optional.
        """
        dead = (n_present[:, self._columns] == 0) & self._required
        if suspect is not None:
            dead |= suspect[:, self._columns]
        unsettled = _boolean_product(self._reads, dead.T)
        if self._is_strict and not unfinished:
            reads_an_optional = self._reads[:, ~self._required].any(axis=1)
            unsettled[~reads_an_optional] = True
        unsettled &= table == 0
        for row, leaves in self._leaves_of.items():
            unsettled[row] = (table[row] == 0) & unsettled[leaves].any(axis=0)
        return unsettled

    def blamed(self, gaps: Bools, awaited: Bools, unsettled: Bools, decides_nothing: Bools) -> Bools:
        """Return the mask (n_examples, n_variables) of the variables whose gaps cost an example its class.

        They are the required variables that have a gap and are read by an unsettled leaf of an awaited
        condition.

        Args:
            gaps: Shape (n_examples, n_variables): whether the variable has a missing point.
            awaited: The part of `unsettled` that bears on the scores. It leaves out the leaves within a
                rule's condition, and the tests in branches of a tree that the example does not take.
            unsettled: The mask of all the table's unsettled truths.
            decides_nothing: The examples in which every rule is unknown. There every variable that is in use
                and has a gap is to blame.
        """
        awaited = awaited.copy()
        for row, leaves in self._leaves_of.items():
            awaited[leaves] |= awaited[row] & unsettled[leaves]
        needed = (_boolean_product(self._reads.T, awaited).T & self._required) | decides_nothing[:, None]
        blamed = np.zeros_like(gaps)
        blamed[:, self._columns] = needed & gaps[:, self._columns]
        return blamed


def _boolean_product(left: Array, right: Array) -> Bools:
    """The matrix product of two masks. numpy multiplies floats much faster than booleans."""
    return np.asarray(left.astype(np.float32) @ right.astype(np.float32) > 0)
