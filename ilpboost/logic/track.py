"""Tracks. A *track* holds the computed points of one signal for a block of examples."""

import math
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.sizes import MAX_MAGNITUDE

ROUNDING_ROOM = 1.001  # A track's bound is widened by this factor, so that rounding cannot break it.


class Track(NamedTuple):
    """The points of one signal.

    Attributes:
        values: Shape (n_points, n_examples), so that an interval is a slice of rows. NaN is a missing point.
        first: The position of `values[0]`. The points before the first row and after the last are missing.
        gaps: Whether `values` may hold NaN.
        bound: No value is larger in size. It saves looking for an overflow where there can be none.
    """

    values: Floats
    first: int
    gaps: bool
    bound: float

    @property
    def last(self) -> int:
        """The position of the last row. That of a `lag` lies past the end of the examples."""
        return self.first + len(self.values) - 1

    def window(self, begin: int, end: int) -> Floats:
        """Return the rows for those of the positions `begin` to `end` that lie within the track."""
        return self.values[max(begin - self.first, 0) : max(end + 1 - self.first, 0)]

    def curve(self, n_points: int) -> Floats:
        """Return the points from position 0 in the shape (n_examples, n_points), with NaN where missing."""
        points = np.full((self.values.shape[1], n_points), np.nan)
        known = self.window(0, n_points - 1)
        points[:, self.first : self.first + len(known)] = known.T
        return points

    def limited(self) -> "Track":
        """Return the track with each point that is over 1e150 in size made missing."""
        if self.bound <= MAX_MAGNITUDE:
            return self
        usable = np.abs(self.values) <= MAX_MAGNITUDE
        return Track(np.where(usable, self.values, np.nan), self.first, not usable.all(), MAX_MAGNITUDE)


def measured(points: Floats) -> Track:
    """Return the track of a measured variable, whose points have the shape (n_points, n_examples)."""
    flat = points.ravel("K")
    # The Euclidean norm bounds every value. It takes one quick pass, and a gap turns it into NaN.
    bound = float(np.vdot(flat, flat)) ** 0.5 + 1
    gaps = math.isnan(bound)
    if gaps:
        bound = max(np.fmax.reduce(flat, initial=0), -np.fmin.reduce(flat, initial=0))
    return Track(points, 0, gaps, min(float(bound) * ROUNDING_ROOM, MAX_MAGNITUDE))
