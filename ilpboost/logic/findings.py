"""What conditions find in one example, as sentences and as marks for a picture.

An `Example` computes signals and truths on demand. A literal gets its own interval of that example as a
`Seen`, and reports on it with a `Finding`, which holds a sentence and the `Mark`s to draw.

A *truth* is 1 for true, -1 for false and 0 for unknown. A *quantifier* is a `somewhere` or an `everywhere`,
and its *moments* are the values that its T takes. A *track* holds the computed points of one signal.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ilpboost.arrays import Floats, Ints, Truths
from ilpboost.logic.derivation import derive
from ilpboost.logic.intervals import Slide
from ilpboost.logic.positions import Moments
from ilpboost.logic.regions import Bounds, Regions
from ilpboost.logic.signals import Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track
from ilpboost.logic.truth import Formula, LiteralTruths, Test

TRUTHS = {1: True, -1: False, 0: None}  # The evaluator's truths, as users are given them.


@dataclass(frozen=True)
class Mark:
    """What to draw over a signal.

    Attributes:
        bands: The ranges of heights to shade from `begin` to `end`. Their sides may be infinite.
        dots: The positions of the points to pick out.
        path: The corners of a line, each a position and a height.
        arrow: Whether that line ends in an arrowhead.
    """

    signal: Signal
    begin: int
    end: int
    bands: tuple[Bounds, ...] = ((-math.inf, math.inf),)
    dots: tuple[int, ...] = ()
    path: tuple[tuple[float, float], ...] = ()
    arrow: bool = False


@dataclass(frozen=True, repr=False)
class Finding:
    """What one literal, or one whole `somewhere` or `everywhere`, found in an example.

    Attributes:
        truth: True, False, or None for unknown.
        sentence: The fact that holds, with the measured values.
        decisive: Whether the truth of its rule rests on it. That of "A or B" rests on those that are true.
    """

    literal: Formula
    truth: bool | None
    sentence: str
    marks: tuple[Mark, ...]
    decisive: bool = True

    def __repr__(self) -> str:
        return f"<Finding: {self.sentence}>"


@dataclass(frozen=True)
class Seen:
    """The interval of a literal in one series.

    Attributes:
        points: The whole series of the literal's signal from position 0, with NaN where it is missing.
        affirmed: Whether to speak of the predicate as true, or as false. A `not` before it plays no part.
    """

    points: Floats
    begin: int
    end: int
    affirmed: bool
    regions: Regions
    timeline: Timeline

    @cached_property
    def positions(self) -> Ints:
        """The positions of the interval's points that are present."""
        first = max(self.begin, 0)
        return first + np.flatnonzero(~np.isnan(self.points[first : max(self.end + 1, 0)]))

    @property
    def values(self) -> Floats:
        """The values at `positions`."""
        return self.points[self.positions]

    def value(self, position: int) -> float:
        return float(self.points[position]) if 0 <= position < len(self.points) else math.nan

    def bands(self, bounds: Bounds) -> tuple[Bounds, ...]:
        """Return the heights to shade: those within the bounds if it is affirmed, and else all others."""
        low, high = bounds
        sides = [bounds] if self.affirmed else [(-math.inf, low), (high, math.inf)]
        return tuple((bottom, top) for bottom, top in sides if bottom < top)

    def n_missing(self, begin: int, end: int) -> int:
        """Return how many points are missing from `begin` to `end`, which lie within the interval."""
        return end - begin + 1 - int(np.count_nonzero((self.positions >= begin) & (self.positions <= end)))


@dataclass(frozen=True)
class Example:
    """One example, whose signals and truths are computed when they are asked for.

    Attributes:
        values: Shape (n_variables, n_points).
        columns: The row of each variable in `values`.
        timeline: It gives the words for positions. Inside a quantifier, its origin is the value of T.
        brief: Where any one of several parts would settle a condition, whether only the first is decisive.
    """

    values: Floats
    columns: Mapping[str, int]
    regions: Regions
    timeline: Timeline
    brief: bool = False
    _tracks: dict[Signal, Track] = field(default_factory=dict)
    _truths: dict[tuple[Formula, int | None], int] = field(default_factory=dict)

    def at(self, moment: int) -> "Example":
        """Return the same example with T fixed at that moment."""
        return replace(self, timeline=replace(self.timeline, origin=moment))

    def points(self, signal: Signal) -> Floats:
        """Return a signal from position 0 to the last at which it can be present, with NaN where missing."""
        return np.asarray(self._track(signal).curve(self.values.shape[1] + signal.overhang)[0])

    def truths(self, condition: Formula, moments: Moments | None = None) -> Truths:
        """Return the one truth of a condition or, given its moments, one for each value of T."""
        tested = LiteralTruths()
        for test, test_moments in condition.tests(moments):
            tested[test, test_moments] = self._test(test, test_moments)
        return condition.truth(tested, moments).ravel()

    def truth(self, condition: Formula) -> int:
        key = condition, self.timeline.origin
        if key not in self._truths:
            self._truths[key] = int(self.truths(condition)[0])
        return self._truths[key]

    def _test(self, test: Test, moments: Moments | None) -> Truths:
        """Test a literal at each of its moments, or else at the one moment at which T is fixed, if it is."""
        slide = None
        if moments:
            slide = Slide(moments.shifts(self.values.shape[1]))
        elif self.timeline.origin is not None:
            slide = Slide(range(self.timeline.origin, self.timeline.origin + 1))
        return test.test(self._track(test.source), self.regions, slide)

    def _track(self, signal: Signal) -> Track:
        if signal not in self._tracks:
            self._tracks.update(derive([signal], self.values[None], self.columns, regions=self.regions))
        return self._tracks[signal]
