"""The points of one signal in a block of examples."""

from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.sizes import MAX_MAGNITUDE


class Track(NamedTuple):
    """values: shape (n_points, n_examples), so that an interval is one stretch of memory.
    first: the position of values[0]. Points before it, and after the last, are missing.
    gaps: whether values may hold NaN.
    bound: no value is larger in size. It saves looking for an overflow where none can be.
    """

    values: Floats
    first: int
    gaps: bool
    bound: float

    def window(self, begin: int, end: int) -> Floats:
        """The points of an interval that lie within the track."""
        return self.values[max(begin - self.first, 0) : max(end + 1 - self.first, 0)]

    def curve(self, n_points: int) -> Floats:
        """Shape (n_examples, n_points) from position 0, with NaN where a point is missing."""
        points, known = np.full((self.values.shape[1], n_points), np.nan), self.window(0, n_points - 1)
        points[:, self.first : self.first + len(known)] = known.T
        return points

    def limited(self) -> "Track":
        """The track with each point over the limit made missing."""
        if self.bound <= MAX_MAGNITUDE:
            return self
        usable = np.abs(self.values) <= MAX_MAGNITUDE
        return Track(np.where(usable, self.values, np.nan), self.first, not usable.all(), MAX_MAGNITUDE)


def measured(points: Floats) -> Track:
    """The track of a measured variable."""
    flat = points.ravel("K")
    bound = float(np.vdot(flat, flat)) ** 0.5 + 1  # one quick pass, which a gap turns into NaN
    if gaps := bound != bound:
        bound = max(np.fmax.reduce(flat, initial=0), -np.fmin.reduce(flat, initial=0))
    return Track(points, 0, gaps, min(float(bound) * 1.001, MAX_MAGNITUDE))
