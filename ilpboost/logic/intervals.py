"""An interval of a track, and the same interval slid along it. A predicate is written once, for both.

A result has a value for each example, and for a sliding interval a row of them for each of its places.
"""

from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats
from ilpboost.logic.track import Track


class Slide(NamedTuple):
    """How an interval moves.

    shifts: what is added to its positions.
    readable: if a window moves with it, the positions that the window has, at the first of the shifts.
    """

    shifts: range
    readable: range | None = None


class Interval:
    """The positions `begin` to `end` of a track. An offset counts from `begin`.

    values: those of its points that lie within the track. A mask starts where they do.
    readable: the offsets that may have a point. All others are missing, whatever the track holds.
    """

    def __init__(self, track: Track, begin: int, end: int) -> None:
        self.track, self.begin, self.n_points = track, begin, end - begin + 1
        self.values, self.readable = track.window(begin, end), range(self.n_points)
        self._index = min(begin - track.first, 0)  # of `begin` in `values`
        self._is_covered = len(self.values) == self.n_points

    def point(self, offset: int) -> Floats:
        index = self._index + offset
        return self.values[index] if 0 <= index < len(self.values) else np.full(self.values.shape[1], np.nan)

    def count(self, mask: Bools, start: int = 0, stop: int | None = None) -> Array:
        """How many points are marked, from the offset `start` and before the offset `stop`."""
        if start or stop is not None:
            mask = mask[max(self._index + start, 0) : None if stop is None else max(self._index + stop, 0)]
        # Narrow sums are several times faster than numpy's default for booleans.
        dtype = np.uint8 if len(mask) < 2**8 else np.uint16 if len(mask) < 2**16 else np.int32
        counts: Array = np.add.reduce(mask.view(np.uint8), 0, dtype)
        return counts.astype(np.int32)

    def extreme(self, choose: np.ufunc) -> Floats:
        """The present point that np.fmax or np.fmin picks, and NaN if there is none."""
        return np.asarray(choose.reduce(self.values, initial=np.nan))

    def change(self) -> Floats:
        """The last point less the first, and NaN if either is missing."""
        return self.point(self.n_points - 1) - self.point(0)

    def spread(self) -> Floats:
        """The largest present point less the smallest, and NaN if there is none."""
        return self.extreme(np.fmax) - self.extreme(np.fmin)

    def missing(self) -> Array | int:
        return 0 if self.is_whole else self.n_points - self.count(self.values == self.values)

    @property
    def is_whole(self) -> bool:
        """True only if no example can have a point missing."""
        return self._is_covered and not self.track.gaps

    def tried(self, starts: range) -> range:
        """The positions at which to test something that the interval asks about at `starts`."""
        return starts

    def best(self, found: Array, starts: range) -> Array:
        """The greatest result at `starts`, given a row of results for each position that was `tried`."""
        return np.asarray(found.max(axis=0))


class SlidingInterval(Interval):
    """The positions T + `begin` to T + `end` for each shift T. Their span hardly changes the cost."""

    def __init__(self, track: Track, begin: int, end: int, slide: Slide) -> None:
        begin, n_points, self._n_places = begin + slide.shifts[0], end - begin + 1, len(slide.shifts)
        low, high = 0, n_points
        if slide.readable is not None:
            low = min(max(slide.readable.start - begin, 0), n_points)
            high = max(min(slide.readable.stop - begin, n_points), low)
        super().__init__(track, begin + low, begin + high + self._n_places - 2)
        self.begin, self.n_points, self.readable = begin, n_points, range(low, high)
        self._index -= low
        self._is_covered &= high - low == n_points

    def point(self, offset: int) -> Floats:
        edge = np.full((1, self.values.shape[1]), np.nan)
        if offset not in self.readable:
            return edge.repeat(self._n_places, axis=0)
        return self._rows(np.concatenate([edge, self.values, edge]), offset + 1)

    def count(self, mask: Bools, start: int = 0, stop: int | None = None) -> Array:
        running = np.zeros((len(mask) + 1, mask.shape[1]), dtype=np.int32)
        np.cumsum(mask, axis=0, dtype=np.int32, out=running[1:])
        start = max(start, self.readable.start)
        stop = max(start, min(self.n_points if stop is None else stop, self.readable.stop))
        return np.asarray(self._rows(running, stop) - self._rows(running, start))

    def extreme(self, choose: np.ufunc) -> Floats:
        n_values, n_examples = self.values.shape
        size = min(len(self.readable), n_values)
        if not size:
            return np.full((self._n_places, n_examples), np.nan)
        edge = np.full((size, n_examples), np.nan)
        stretches = sliding(choose, np.concatenate([edge, self.values, edge]), size)
        # An interval that starts before the track ends within it, and any other starts within it.
        firsts = self._index + self.readable.start + np.arange(self._n_places)
        chosen = np.where(firsts > 0, firsts + size, np.minimum(firsts + len(self.readable), size))
        return np.asarray(stretches.take(chosen, axis=0, mode="clip"))

    def tried(self, starts: range) -> range:
        return range(starts[0], starts[-1] + self._n_places)

    def best(self, found: Array, starts: range) -> Array:
        return sliding(np.maximum, found, len(starts), starts.step)

    def _rows(self, array: Array, offset: int) -> Array:
        """The row at an offset from each place, or the first or the last row where there is none."""
        first = self._index + offset
        if 0 <= first <= len(array) - self._n_places:
            return array[first : first + self._n_places]
        return np.asarray(array.take(first + np.arange(self._n_places), axis=0, mode="clip"))


def in_bounds(points: Floats, bounds: tuple[float, float]) -> Bools:
    """The mask of the present points with low < v <= high."""
    low, high = bounds
    if low == -np.inf:
        return points <= high
    return points > low if high == np.inf else (points > low) & (points <= high)


def sliding(choose: np.ufunc, rows: Array, count: int, stride: int = 1) -> Array:
    """From each row on, what a maximum or a minimum picks of `count` rows that lie `stride` apart.

    The last rows, which too few follow, are left off.
    """
    known = 1  # each pass doubles the count that is known
    while known < count:
        more = min(known, count - known)
        rows, known = choose(rows[: -more * stride], rows[more * stride :]), known + more
    return rows
