"""What conditions find in one example, as sentences and as marks for a picture."""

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
from ilpboost.logic.truth import Formula, Found, Test

TRUTHS = {1: True, -1: False, 0: None}


@dataclass(frozen=True)
class Mark:
    """What to draw over a signal.

    bands: the heights to shade from `begin` to `end`. Their sides may be infinite.
    dots: the positions of the points to pick out.
    path: the corners of a line, each a position and a height. It may end in an `arrow`.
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

    points: the whole series of the literal's signal, from position 0.
    affirmed: whether to speak of the predicate as true, or as false. Any `not` before it plays no part.
    """

    points: Floats
    begin: int
    end: int
    affirmed: bool
    regions: Regions
    timeline: Timeline

    @cached_property
    def positions(self) -> Ints:
        """Those of the interval's points that are present."""
        first = max(self.begin, 0)
        return first + np.flatnonzero(~np.isnan(self.points[first : max(self.end + 1, 0)]))

    @property
    def values(self) -> Floats:
        return self.points[self.positions]

    def value(self, position: int) -> float:
        return float(self.points[position]) if 0 <= position < len(self.points) else math.nan

    def bands(self, bounds: Bounds) -> tuple[Bounds, ...]:
        """The heights within some bounds if the predicate is affirmed, and else all others."""
        low, high = bounds
        sides = [bounds] if self.affirmed else [(-math.inf, low), (high, math.inf)]
        return tuple(side for side in sides if side[0] < side[1])

    def n_missing(self, begin: int, end: int) -> int:
        return end - begin + 1 - int(np.count_nonzero((self.positions >= begin) & (self.positions <= end)))


@dataclass(frozen=True)
class Example:
    """One example (n_variables, n_points), whose signals and literals are worked out when they are asked for.

    Inside `somewhere`, T is the origin of the timeline.

    brief: where any one of several parts would settle a condition, whether only the first is decisive.
    """

    values: Floats
    columns: Mapping[str, int]
    regions: Regions
    timeline: Timeline
    brief: bool = False
    _tracks: dict[Signal, Track] = field(default_factory=dict)

    def at(self, moment: int) -> "Example":
        return replace(self, timeline=replace(self.timeline, origin=moment))

    def points(self, signal: Signal) -> Floats:
        """A signal from position 0, with NaN where it is missing."""
        return np.asarray(self._track(signal).curve(self.values.shape[1] + signal.overhang)[0])

    def truths(self, condition: Formula, moments: Moments | None = None) -> Truths:
        """The one truth of a condition, or given its moments, one for each value of T."""
        found, moment = Found(), self.timeline.origin
        for test, own in condition.tests(moments):
            shifts = None if moment is None else range(moment, moment + 1)
            found[test, own] = self._test(test, own.shifts(self.values.shape[1]) if own else shifts)
        return condition.truth(found, moments).ravel()

    def truth(self, condition: Formula) -> int:
        return int(self.truths(condition)[0])

    def _test(self, test: Test, shifts: range | None) -> Truths:
        return test.test(self._track(test.source), self.regions, Slide(shifts) if shifts else None)

    def _track(self, signal: Signal) -> Track:
        if signal not in self._tracks:
            self._tracks.update(derive([signal], self.values[None], self.columns, regions=self.regions))
        return self._tracks[signal]
