"""What a learner may say: its predicates, its variables and its regions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import ModelError, suggestion
from ilpboost.learn.search.thresholds import noise_floor, short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.limits import whole
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.regions import Equals, Named, Numbered, Region, Regions
from ilpboost.logic.signals import Signal
from ilpboost.model.checks import check_variables
from ilpboost.syntax.table_text import read_literals

EVERYTHING = (*PREDICATES, "somewhere")
CHAPTER = ("point_le", "increases", "decreases", "stays", "always", "sometimes", "true_percentage")
_MAX_REGIONS = 100


@dataclass(frozen=True)
class Vocabulary:
    """The words of a learner.

    derived: whether it may compute signals from the measured variables.
    regions: those that are declared, and the words of the states.
    fixed: whether those are the only regions. Otherwise each literal chooses its own bound.
    taken: names that a new signal must not have.
    """

    predicates: frozenset[str]
    derived: bool
    regions: Regions
    fixed: bool
    taken: frozenset[str]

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
    count = whole(given, "the number of regions", 2, _MAX_REGIONS)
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
