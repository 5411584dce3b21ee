"""The questions that a predicate asks of an interval: counts, single points and extremes.

An `Interval` answers them at one place of a track, with a value for each example. A `SlidingInterval`
answers them at many places at once, with a row of such values for each place. So a predicate is written
once, and serves a single example, a `somewhere` and every window of a log. The exports to C and SQL give it
an interval that records the questions, so `decide` should do no more with the answers than plain arithmetic.

A *track* holds the points of one signal, with a row for each position from its `first` and a column for each
example. NaN is a missing point, and the track's `gaps` says whether it may have any. A *place* is where a
sliding interval lies at one of its shifts. An *offset* counts from the interval's first position. A *mask*
marks some of an interval's `values`. A *truth* is 1 for true, -1 for false and 0 for unknown.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Truths
from ilpboost.logic.track import Track

_STRETCHES_AT_ONCE = 30_000  # This many, over all the examples, keep the arithmetic within the cache.


class Slide(NamedTuple):
    """How an interval moves along a track.

    Attributes:
        shifts: What is added to its positions, with one shift for each place.
        readable: If a window moves with it, the positions at which the window has points of the signal,
            at the first of the shifts. The track's other points count as missing.
    """

    shifts: range
    readable: range | None = None


class Interval:
    """The positions `begin` to `end` of a track.

    Attributes:
        values: The rows of the track that lie in the interval, of shape (at most n_points, n_examples).
        readable: The offsets that may have a point. All others are missing, whatever the track holds.
    """

    def __init__(self, track: Track, begin: int, end: int) -> None:
        self.track = track
        self.begin = begin
        self.n_points = end - begin + 1
        self.values = track.window(begin, end)
        self.readable = range(self.n_points)
        self._index = min(begin - track.first, 0)  # The row of `values` for offset 0, which may be negative.
        self._is_covered = len(self.values) == self.n_points

    def point(self, offset: int) -> Floats:
        """Return the point at an offset, which is NaN where it is missing."""
        index = self._index + offset
        return self.values[index] if 0 <= index < len(self.values) else np.full(self.values.shape[1], np.nan)

    def count(self, mask: Bools, start: int = 0, stop: int | None = None) -> Array:
        """Return how many points are marked, from the offset `start` and before the offset `stop`."""
        if start or stop is not None:
            mask = mask[max(self._index + start, 0) : None if stop is None else max(self._index + stop, 0)]
        # A sum in the narrowest type that fits is several times faster than numpy's default for booleans.
        dtype = np.uint8 if len(mask) < 2**8 else np.uint16 if len(mask) < 2**16 else np.int32
        counts: Array = np.add.reduce(mask.view(np.uint8), 0, dtype)
        return counts.astype(np.int32)

    def count_steps(self, earlier: Bools, later: Bools) -> Array:
        """Return how often a point marked in `earlier` is followed by one marked in `later`.

        Only present points may be marked, and a gap between two of them is passed over. Such a pair is called
        a step, and counts only if both its points lie within the interval.
        """
        if self.track.gaps:
            earlier = _forward_filled(earlier, ~np.isnan(self.values))
        # The first readable point follows none within the interval.
        return self.count(_follows(earlier) & later, self.readable.start + 1)

    def extreme(self, choose: np.ufunc) -> Floats:
        """Return the present point that np.fmax or np.fmin picks, or NaN if there is none."""
        return np.asarray(choose.reduce(self.values, initial=np.nan))

    def change(self) -> Floats:
        """Return the last point less the first, or NaN if either is missing."""
        return self.point(self.n_points - 1) - self.point(0)

    def spread(self) -> Floats:
        """Return the largest present point less the smallest, or NaN if there is none."""
        return self.extreme(np.fmax) - self.extreme(np.fmin)

    def missing(self) -> Array | int:
        """Return how many of its points are missing."""
        if self.is_whole:
            return 0
        is_present = self.values == self.values  # Only NaN differs from itself.
        return self.n_points - self.count(is_present)

    @property
    def is_whole(self) -> bool:
        """True only if no example can have a point missing."""
        return self._is_covered and not self.track.gaps

    def best(self, test: Callable[[range], Truths], starts: range) -> Truths:
        """Return the greatest truth of the stretches that start at those positions of the track.

        `test` gives a row of truths for each of some such positions.
        """
        return np.asarray(self._tested(test, starts).max(axis=0))

    def _tested(self, test: Callable[[range], Truths], starts: range) -> Truths:
        """Return `test(starts)`, worked out a few rows at a time."""
        n_examples = self.values.shape[1]
        by_start = np.empty((len(starts), n_examples), dtype=np.int8)
        n_at_once = max(1, _STRETCHES_AT_ONCE // max(1, n_examples))
        for first in range(0, len(starts), n_at_once):
            rows = slice(first, first + n_at_once)
            by_start[rows] = test(starts[rows])
        return by_start


class SlidingInterval(Interval):
    """The positions `begin` to `end`, moved by each shift of a slide. Its length hardly changes the cost.

    Its `values` are the rows of the track that it can read at any of its places.
    """

    def __init__(self, track: Track, begin: int, end: int, slide: Slide) -> None:
        """Take the rows from the first readable point of the first place to the last of the last place.

        `begin` becomes the position at which the first place starts. `n_points` and `readable` describe a
        single place, and are the same for all of them.
        """
        self._n_places = len(slide.shifts)
        n_points = end - begin + 1
        begin += slide.shifts[0]
        readable = range(n_points)
        if slide.readable is not None:
            # The slide's readable positions become offsets, cut to those that the interval has.
            start = min(max(slide.readable.start - begin, 0), n_points)
            readable = range(start, max(min(slide.readable.stop - begin, n_points), start))
        last_place = begin + self._n_places - 1
        # The base class takes the rows of all the places together. Its other attributes are then put right.
        super().__init__(track, begin + readable.start, last_place + readable.stop - 1)
        self.begin = begin
        self.n_points = n_points
        self.readable = readable
        self._index -= readable.start
        self._is_covered &= len(readable) == n_points

    def point(self, offset: int) -> Floats:
        edge = np.full((1, self.values.shape[1]), np.nan)
        if offset not in self.readable:
            return edge.repeat(self._n_places, axis=0)
        return self._rows(np.concatenate([edge, self.values, edge]), offset + 1)

    def count(self, mask: Bools, start: int = 0, stop: int | None = None) -> Array:
        """Count at every place, as the difference of a running count at the two ends."""
        running = np.zeros((len(mask) + 1, mask.shape[1]), dtype=np.int32)
        np.cumsum(mask, axis=0, dtype=np.int32, out=running[1:])
        start = max(start, self.readable.start)
        stop = max(start, min(self.n_points if stop is None else stop, self.readable.stop))
        return np.asarray(self._rows(running, stop) - self._rows(running, start))

    def count_steps(self, earlier: Bools, later: Bools) -> Array:
        """Count at every place, without a step across a gap in which the place starts."""
        if not self.track.gaps:
            return super().count_steps(earlier, later)
        # Within a gap, `before` repeats the mark of the last point before it, and `after` that of the next
        # point.
        present = ~np.isnan(self.values)
        before = _forward_filled(earlier, present)
        after = _forward_filled(later[::-1], present[::-1])[::-1]
        on_step = _follows(before) & after  # A step across a gap marks the gap and the point after it.
        first = self.readable.start  # The point at this offset follows none within the interval.
        count = self.count(on_step & later, first + 1)
        # If a place starts in such a gap, the step's earlier point lies before that place, so the step is
        # taken off again. If all the place's points are missing, it was never counted.
        starts_in_gap = self.count(on_step & ~later, first, first + 1)
        return np.asarray(count - starts_in_gap * (self.missing() < self.n_points))

    def extreme(self, choose: np.ufunc) -> Floats:
        """Return, for each place, the present point that np.fmax or np.fmin picks, or NaN if there is none.

        It takes a moving extreme over the values with NaN on both sides, and picks each place's row of that.
        The moving width is cut to the number of values, so that an interval that is far longer than the
        series costs no more than the series.
        """
        n_values, n_examples = self.values.shape
        width = min(len(self.readable), n_values)
        if not width:
            return np.full((self._n_places, n_examples), np.nan)
        edge = np.full((width, n_examples), np.nan)
        extremes = sliding(choose, np.concatenate([edge, self.values, edge]), width)
        # Row r of `extremes` covers the `width` values before the value r. So a place that starts within the
        # values is found from its first row, and one that starts before them from the row at which it ends.
        firsts = self._index + self.readable.start + np.arange(self._n_places)
        rows = np.where(firsts > 0, firsts + width, np.minimum(firsts + len(self.readable), width))
        return np.asarray(extremes.take(rows, axis=0, mode="clip"))

    def best(self, test: Callable[[range], Truths], starts: range) -> Truths:
        starts_at_any_place = range(starts[0], starts[-1] + self._n_places)
        return sliding(np.maximum, self._tested(test, starts_at_any_place), len(starts), starts.step)

    def _rows(self, array: Array, offset: int) -> Array:
        """Return the row at an offset from each place. Past an end of the array, that is the nearest row."""
        first = self._index + offset
        if 0 <= first <= len(array) - self._n_places:
            return array[first : first + self._n_places]
        return np.asarray(array.take(first + np.arange(self._n_places), axis=0, mode="clip"))


def in_bounds(points: Floats, bounds: tuple[float, float]) -> Bools:
    """Return the mask of the present points with low < v <= high."""
    low, high = bounds
    if low == -np.inf:
        return points <= high
    return points > low if high == np.inf else (points > low) & (points <= high)


def sliding(choose: np.ufunc, rows: Array, count: int, stride: int = 1) -> Array:
    """Return a moving maximum or minimum: from each row on, what `choose` picks of `count` rows.

    Those rows lie `stride` apart. The result is shorter than `rows`, since the last ones have too few after
    them. Each pass doubles the number of rows that are covered, so there are log2(count) passes.
    """
    n_covered = 1
    while n_covered < count:
        n_more = min(n_covered, count - n_covered)
        rows = choose(rows[: -n_more * stride], rows[n_more * stride :])
        n_covered += n_more
    return rows


def _follows(mask: Bools) -> Bools:
    """Return the mask of the rows that come just after a marked one."""
    follows = np.zeros_like(mask)
    follows[1:] = mask[:-1]
    return follows


def _forward_filled(mask: Bools, present: Bools) -> Bools:
    """Return the mask with each gap marked as the last present point before it is.

    Each present point gets twice its row number, plus 1 if it is marked. A running maximum then carries the
    latest of those numbers across the gaps, and its parity gives the mark back.
    """
    doubled_rows = 2 * np.arange(1, len(mask) + 1, dtype=np.int32)[:, None]
    return np.asarray(np.maximum.accumulate((doubled_rows + mask) * present, axis=0) % 2 == 1)
