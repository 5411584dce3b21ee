"""A learner's language bias: the predicates, regions and intervals from which it may build literals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.errors import ModelError, suggestion
from ilpboost.learn.search.angles import turns
from ilpboost.learn.search.rounding import noise_floor, short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.regions import Equals, Named, Numbered, Region, Regions
from ilpboost.logic.signals import Signal
from ilpboost.model.checks import check_variables
from ilpboost.sizes import whole
from ilpboost.syntax.table_text import read_literals

LEARNABLE = tuple(name for name in PREDICATES if name != "enters")  # no measure stands for `enters`
EVERYTHING = (*LEARNABLE, "somewhere")
# The predicates of the book chapter that `adaboost.py` follows.
CHAPTER = ("point_le", "increases", "decreases", "stays", "always", "sometimes", "true_percentage")
_MAX_REGIONS = 100  # of one variable; each adds two measures to every interval
_MAX_WIDTHS = 16  # of a mean or a slope, so that the cost stays linear in the length of the series
_SAME_LENGTH = 0.85  # series within this ratio share their intervals; a higher one gives more measures


@dataclass(frozen=True)
class Vocabulary:
    """What a learner's literals may be made of.

    Attributes:
        predicates: The names of those that it may use.
        derived: Whether it may compute signals, such as slopes and sums, from the measured variables.
        regions: The declared regions, and the words of the variables that are states.
        fixed: Whether those are the only regions. Otherwise each literal chooses its own bound.
        taken: The names that a new signal must not have.
        angles: The names of the variables that are in degrees.
        turns: The signals through which those may be used, from `angles.turns`.
        lets: The user's named signals, to be tried like variables.
        conditions: The user's conditions, to be tried like literals. They may have parameters.
        numbers: The user's named numbers, to be tried for those parameters.
    """

    predicates: frozenset[str]
    derived: bool
    regions: Regions
    fixed: bool
    taken: frozenset[str]
    angles: tuple[str, ...] = ()
    turns: tuple[Signal, ...] = ()
    lets: tuple[Signal, ...] = ()
    conditions: tuple[Condition, ...] = ()
    numbers: tuple[float, ...] = ()

    def allows(self, *predicates: str) -> bool:
        """Tell whether any of those predicates may be used."""
        return not self.predicates.isdisjoint(predicates)

    def is_state(self, signal: Signal | str) -> bool:
        return signal in self.regions.states

    def has_level(self, signal: Signal | str) -> bool:
        """Tell whether a signal's values may be ordered and averaged. A state's and an angle's may not.

        A literal on one of those can only ask whether it is in a declared region.
        """
        return not self.is_state(signal) and signal not in self.angles

    def regions_of(self, signal: Signal) -> list[Region]:
        """Return a state's words, or else a signal's numbered regions, unions 1..i and named regions."""
        if self.is_state(signal):
            return [Equals(word) for word in self.regions.states[signal.variables[0]]]
        count = len(self.regions.cuts.get(signal, ())) + 1
        return [*_numbered_regions(count), *map(Named, self.regions.named.get(signal, ()))]


@cache
def _numbered_regions(count: int) -> tuple[Region, ...]:
    """Return each of `count` regions, and their unions 1..i. They are asked for at every interval."""
    singles = [Numbered(number) for number in range(1, count + 1) if count > 1]
    unions = [Numbered(1, last) for last in range(2, count)]
    return *singles, *unions


def make_vocabulary(
    data: TrainingSet,
    predicates: Iterable[str] | None,
    regions: Any,
    derived: bool,
    known: Sequence[str] = EVERYTHING,
) -> Vocabulary:
    """Check an estimator's `predicates`, `regions` and `derived`, and build its vocabulary.

    Args:
        regions: None, a number of equally frequent regions, a `Regions`, its declarations as table text, a
            list of cut points for every variable, or by variable either cut points or {name: inline region}.
        known: The predicates that this learner has.
    """
    if isinstance(predicates, str):
        predicates = [predicates]
    names = list(known if predicates is None else predicates)
    for name in names or ["nothing"]:  # an empty list is refused in the same words
        if name not in known:
            cause = "which the published method lacks" if name in EVERYTHING else "which is not known"
            raise ModelError(f"`predicates=` names {name!r}, {cause}; {suggestion(str(name), known)}")
    declared = (Regions() if regions is None else _regions(regions, data)).with_states(data.layout.states)
    for signal in declared.signals:
        check_variables(signal.variables, data.variables)
        declared.check_numeric(signal)
    taken = frozenset(data.variables).union(map(str, declared.signals))
    angles = [name for name in data.variables if name in data.layout.angles]
    return Vocabulary(
        predicates=frozenset(names),
        derived=bool(derived),
        regions=declared,
        fixed=regions is not None,
        taken=taken,
        angles=tuple(angles),
        turns=tuple(turns(data, angles)) if derived else (),
    )


def _regions(given: Any, data: TrainingSet) -> Regions:
    """Turn any form of `regions=` that `make_vocabulary` lists into a `Regions`."""
    if isinstance(given, Regions):
        return given
    if isinstance(given, str):
        return read_literals(given)[1]
    if isinstance(given, Mapping):
        named = {variable: value for variable, value in given.items() if isinstance(value, Mapping)}
        return Regions({variable: value for variable, value in given.items() if variable not in named}, named)
    without_level = {*data.layout.states, *data.layout.angles}
    numeric = {name: column for name, column in data.columns.items() if name not in without_level}
    if isinstance(given, Iterable) and not isinstance(given, Integral):
        return Regions(dict.fromkeys(numeric, tuple(given)))
    count = whole(given, "`regions=`, if it is a number,", 2, _MAX_REGIONS)
    cuts = {name: equal_cuts(data.values[:, column], count) for name, column in numeric.items()}
    return Regions({name: points for name, points in cuts.items() if points})


def equal_cuts(values: Floats, count: int) -> list[float]:
    """Return round cut points for `count` regions, as equally frequent as repeated values allow."""
    points = np.sort(values[~np.isnan(values)])
    # A cut can go only between two different values. Each such gap is given by the number of points below it.
    gaps = np.flatnonzero(np.diff(points) > noise_floor(points)) + 1
    cuts: list[float] = []
    n_below = 0
    for n_regions_left in range(count, 1, -1):
        if len(gaps) == 0:
            break
        # A much repeated value overfills its region, so each cut shares out what is left.
        ideal_size = (len(points) - n_below) / n_regions_left
        usable = gaps[: max(1, len(gaps) - n_regions_left + 2)]  # the later cuts need a gap each
        misses = np.abs(usable - n_below - ideal_size)
        near = usable[misses <= max(misses.min(), ideal_size / 100)]  # 1% of slack gives a rounder cut
        cuts.append(short_decimal(points[near[0] - 1], points[near[-1]]))
        n_below = int(np.searchsorted(points, cuts[-1], side="right"))
        gaps = gaps[gaps > n_below]
    return cuts


def unnegated(condition: Condition) -> Condition:
    """Return the condition without a leading `not`. A rule needs none, since its weights can change sign."""
    return ~condition if condition.negated else condition


class Spans(NamedTuple):
    """The lengths of series over which a signal's intervals are laid out.

    Attributes:
        lengths: A few usual lengths of the series, or the checkpoints of an early model.
        windows: Whether the series are windows of a log, whose last point is "now".
    """

    lengths: Sequence[int]
    windows: bool

    @property
    def longest(self) -> int:
        return max(self.lengths)

    def intervals(self, first: int, levels: int) -> list[tuple[int, int]]:
        """Return dyadic intervals (begin, end), for a signal whose first position is `first`.

        Each length gives the whole, its halves, its quarters and so on for `levels` levels, with
        half-overlapping intervals between them. A window also has intervals of many widths that end now.
        """
        intervals = []
        for length in self.lengths:
            for level in range(levels):
                n_halves = 2 ** (level + 1)  # each interval covers two of these
                edges = [first + (length - first) * half // n_halves for half in range(n_halves + 1)]
                intervals += [
                    (begin, stop - 1) for begin, stop in zip(edges, edges[2:], strict=False) if stop > begin
                ]
        if self.windows:
            intervals += [(self.longest - width, self.longest - 1) for width in widths(self.longest - first)]
        return list(dict.fromkeys(intervals))

    def points(self, first: int, apart: int, most: int) -> list[int]:
        """Return up to `most` evenly spread positions at least `apart` apart, and the last of each length."""
        count = min(most, max(0, self.longest - 1 - first) // apart + 1)
        positions = set(np.linspace(self.longest - 1, first, count).round().astype(int).tolist())
        positions.update(length - 1 for length in self.lengths)
        return sorted(position for position in positions if first <= position < self.longest)


def usual_lengths(lengths: Ints) -> list[int]:
    """Return up to six clearly different quantiles of the series' lengths, longest first."""
    usual: list[int] = []
    for length in np.quantile(lengths, [0.99, 0.8, 0.6, 0.4, 0.2, 0.01], method="higher"):
        if not usual or length < _SAME_LENGTH * usual[-1]:
            usual.append(int(length))
    return usual


def widths(most: int) -> list[int]:
    """Return widths up to `most` from 1, 2, 3, 4, 6, 8, 12 and so on, whose moving means share their sums."""
    ladder = sorted(width for power in range(24) for width in (2**power, 3 * 2**power) if width <= most)
    if len(ladder) <= _MAX_WIDTHS:
        return ladder
    return [ladder[round(index)] for index in np.linspace(0, len(ladder) - 1, _MAX_WIDTHS)]
