"""What a learner may say: its predicates, its regions, its thresholds and its intervals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.errors import ModelError, suggestion
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.regions import Equals, Named, Numbered, Region, Regions
from ilpboost.logic.signals import Signal
from ilpboost.model.checks import check_variables
from ilpboost.sizes import whole
from ilpboost.syntax.table_text import read_literals

EVERYTHING = (*PREDICATES, "somewhere")
CHAPTER = ("point_le", "increases", "decreases", "stays", "always", "sometimes", "true_percentage")
_MAX_REGIONS = 100
_MAX_WIDTHS = 16  # so that the cost stays linear in the length


@dataclass(frozen=True)
class Vocabulary:
    """The words of a learner.

    derived: whether it may compute signals from the measured variables.
    regions: those that are declared, and the words of the states.
    fixed: whether those are the only regions. Otherwise each literal chooses its own bound.
    taken: names that a new signal must not have.
    lets, conditions, numbers: the user's own, to be tried. A condition may have parameters.
    """

    predicates: frozenset[str]
    derived: bool
    regions: Regions
    fixed: bool
    taken: frozenset[str]
    lets: tuple[Signal, ...] = ()
    conditions: tuple[Condition, ...] = ()
    numbers: tuple[float, ...] = ()

    def allows(self, *predicates: str) -> bool:
        """Whether it has any of those."""
        return not self.predicates.isdisjoint(predicates)

    def is_state(self, signal: Signal | str) -> bool:
        return signal in self.regions.states

    def regions_of(self, signal: Signal) -> list[Region]:
        """Each word of a state. For a number, each numbered region, the unions 1..i and each named one."""
        if self.is_state(signal):
            return [Equals(word) for word in self.regions.states[signal.variables[0]]]
        count = len(self.regions.cuts.get(signal, ())) + 1
        singles = [Numbered(number) for number in range(1, count + 1) if count > 1]
        unions = [Numbered(1, last) for last in range(2, count)]
        return [*singles, *unions, *map(Named, self.regions.named.get(signal, ()))]


def vocabulary(
    data: TrainingSet,
    predicates: Iterable[str] | None,
    regions: Any,
    derived: bool,
    known: Sequence[str] = EVERYTHING,
) -> Vocabulary:
    """From an estimator's parameters, and the predicates that are `known` to it.

    regions: None, a number of equally frequent regions, a `Regions`, its declarations as table text, a list
    of cut points for every variable, or by variable either cut points or {name: inline region}.
    """
    names = list(known if predicates is None else [predicates] if isinstance(predicates, str) else predicates)
    for name in names or ["nothing"]:
        if name not in known:
            cause = "which the published method lacks" if name in EVERYTHING else "which is not known"
            raise ModelError(f"`predicates=` names {name!r}, {cause}; {suggestion(str(name), known)}")
    declared = (Regions() if regions is None else _regions(regions, data)).with_states(data.layout.states)
    for signal in declared.signals:
        check_variables(signal.variables, data.variables)
        declared.check_numeric(signal)
    taken = frozenset(data.variables).union(map(str, declared.signals))
    return Vocabulary(frozenset(names), bool(derived), declared, regions is not None, taken)


def _regions(given: Any, data: TrainingSet) -> Regions:
    if isinstance(given, Regions):
        return given
    if isinstance(given, str):
        return read_literals(given)[1]
    if isinstance(given, Mapping):
        named = {variable: value for variable, value in given.items() if isinstance(value, Mapping)}
        return Regions({variable: value for variable, value in given.items() if variable not in named}, named)
    numeric = {name: column for name, column in data.columns.items() if name not in data.layout.states}
    if isinstance(given, Iterable) and not isinstance(given, Integral):
        return Regions(dict.fromkeys(numeric, tuple(given)))
    count = whole(given, "`regions=`, if it is a number,", 2, _MAX_REGIONS)
    cuts = {name: equal_cuts(data.values[:, column], count) for name, column in numeric.items()}
    return Regions({name: points for name, points in cuts.items() if points})


def equal_cuts(values: Floats, count: int) -> list[float]:
    """Short decimals that make `count` regions, as equally frequent as repeated values allow."""
    points = np.sort(values[~np.isnan(values)])
    gaps = np.flatnonzero(np.diff(points) > noise_floor(points)) + 1  # as counts of the points below
    cuts: list[float] = []
    below = 0
    for remaining in range(count, 1, -1):
        if len(gaps) == 0:
            break
        # A much repeated value overfills its region, so each cut shares out what is left.
        share = (len(points) - below) / remaining
        misses = np.abs(gaps[: max(1, len(gaps) - remaining + 2)] - below - share)
        near = gaps[: len(misses)][misses <= max(misses.min(), share / 100)]
        cuts.append(short_decimal(points[near[0] - 1], points[near[-1]]))
        below = int(np.searchsorted(points, cuts[-1], side="right"))
        gaps = gaps[gaps > below]
    return cuts


def short_decimal(low: float, high: float) -> float:
    """The number of the fewest digits with low <= it < high, clear of both ends where floats allow."""
    low, high = float(low), float(high)
    middle, reach = (low + high) / 2, (high - low) * 0.4
    if abs(middle) <= reach:
        return 0.0
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for decimals in range(coarsest, coarsest + 18):
        candidate = round(middle, decimals)
        if abs(candidate - middle) <= reach and low < candidate < high:
            return candidate
    return low


def noise_floor(points: Floats) -> float:
    """Measurements of these points that differ by less than this differ by rounding alone."""
    sample = np.abs(points.ravel()[:: max(1, points.size // 10_000) | 1])
    sample = sample[sample > 0]
    # Not the largest value, or a single wild one would hide the differences between all the others.
    return 16 * float(np.spacing(np.quantile(sample, 0.9))) if len(sample) else 0.0


def affirmed(condition: Condition) -> Condition:
    """A rule needs no `not`, since it has weights for both truths."""
    return ~condition if condition.negated else condition


class Spans(NamedTuple):
    """lengths: of the series to be judged. windows: whether they are, so that their last point is now."""

    lengths: Sequence[int]
    windows: bool

    @property
    def longest(self) -> int:
        return max(self.lengths)

    def intervals(self, first: int, levels: int) -> list[tuple[int, int]]:
        """Each span from `first` on, its halves, its quarters and so on, with half-overlapping ones between.

        A window also has intervals of many lengths that end at its last point.
        """
        found = []
        for length in self.lengths:
            for level in range(levels):
                halves = 2 ** (level + 1)
                edges = [first + (length - first) * half // halves for half in range(halves + 1)]
                found += [
                    (begin, end - 1) for begin, end in zip(edges, edges[2:], strict=False) if end > begin
                ]
        if self.windows:
            found += [(self.longest - width, self.longest - 1) for width in widths(self.longest - first)]
        return list(dict.fromkeys(found))

    def points(self, first: int, apart: int, most: int) -> list[int]:
        """Evenly spread positions from `first` on, and the last of each span."""
        count = min(most, max(0, self.longest - 1 - first) // apart + 1)
        spread = np.linspace(self.longest - 1, first, count).round().astype(int).tolist()
        return sorted(
            {at for at in [*spread, *(each - 1 for each in self.lengths)] if first <= at < self.longest}
        )


def usual_lengths(ends: Ints) -> list[int]:
    """One length for series of about equal lengths, and else up to six, longest first."""
    spans: list[int] = []
    for length in np.quantile(ends, [0.99, 0.8, 0.6, 0.4, 0.2, 0.01], method="higher"):
        if not spans or length < 0.85 * spans[-1]:
            spans.append(int(length))
    return spans


def widths(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12 and so on. The means of such widths share their sums."""
    found = sorted(width for power in range(24) for width in (2**power, 3 * 2**power) if width <= most)
    if len(found) <= _MAX_WIDTHS:
        return found
    return [found[round(index)] for index in np.linspace(0, len(found) - 1, _MAX_WIDTHS)]
