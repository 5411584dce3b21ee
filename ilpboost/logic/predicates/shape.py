"""`resembles`: whether some stretch of an interval looks like a given shape, at any level and any scale.

A shape has K values and a width W. A *stretch* is K *blocks* of W points in a row, and the means of those
blocks are compared with the shape's values by Pearson's correlation.

The block means come from the signal's moving mean over W points, whose value at a position is the mean of the
block that ends there. Its `Track` has a row of `values` for each position from `first` to `last`, and a
column for each example. A *truth* is 1 for true, -1 for false and 0 for unknown. A literal is *affirmed*
where its predicate is true, whatever `not` stands before it, and `seen` is its interval in one example.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Truths, truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Literal
from ilpboost.logic.derivation import derive
from ilpboost.logic.digits import value_texts
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval
from ilpboost.logic.moving import Mean
from ilpboost.logic.nodes import set_fields
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track
from ilpboost.sizes import MILLION, finite, whole
from ilpboost.spelling import decimal, number_text

_PERFECT = 0.999999999999  # A correlation from here up counts as 1, so that rounding hides no exact copy.


@dataclass(frozen=True, init=False)
class Shape:
    """From 3 to 32 whole numbers, each of which stands for the mean of a block of `width` points."""

    width: int
    values: tuple[int, ...]

    def __init__(self, width: int, values: Iterable[int]) -> None:
        levels = tuple(whole(value, "a value of a shape", -MILLION, MILLION) for value in values)
        if not 3 <= len(levels) <= 32:
            raise ModelError(f"a shape has from 3 to 32 values, not {len(levels)}")
        if len(set(levels)) == 1:
            raise ModelError("the values of a shape cannot all be equal; stays tests for a flat stretch")
        set_fields(self, width=whole(width, "the width of a shape", least=1), values=levels)

    @property
    def n_points(self) -> int:
        return self.width * len(self.values)

    @property
    def stride(self) -> int:
        """The number of points from the start of one stretch to the start of the next."""
        return max(1, self.width // 2)

    def starts(self, begin: int, end: int) -> range:
        """Return the positions at which the stretches of an interval start."""
        return range(begin, end - self.n_points + 2, self.stride)

    def within(self, means: Track, starts: range) -> range:
        """Return those of the starts whose stretches lie within `means`, the track of the moving mean."""
        earliest = means.first - (self.width - 1)
        latest = means.last - (self.n_points - 1)
        n_too_early = len(range(starts.start, earliest, starts.step))
        return range(starts.start + n_too_early * starts.step, min(starts.stop, latest + 1), starts.step)

    def correlations(self, means: Track, starts: range) -> Floats:
        """Return the correlation (n_starts, n_examples) of each stretch, for starts `within` the track.

        With d for each block's mean less the first block's, and v for the shape's K values, the correlation
        is

            (sum(c * d) / q) / sqrt((K * sum(d * d) - sum(d) ** 2) / q),

        where the `weights` c are K * v - sum(v), and `shape_spread` q is K * sum(v * v) - sum(v) ** 2.

        A stretch with a gap gets NaN, and a flat one gets minus infinity. The order of the arithmetic is that
        of the Prolog runtime, and it is done in place, which saves most of the time.
        """
        n_values = len(self.values)
        shape_sum = sum(self.values)
        weights = [float(n_values * value - shape_sum) for value in self.values]
        shape_spread = float(n_values * sum(value * value for value in self.values) - shape_sum * shape_sum)

        # Each block is taken less the first, so a high level costs no precision and a flat stretch gives 0.
        first, second, *others = self._block_means(means, starts)
        # `total`, `squares` and `products` gather the sums of d, d * d and c * d. The first block's d is 0.
        total = second - first
        squares = np.square(total)
        products = total * weights[1]
        rise = np.empty_like(total)
        scratch = np.empty_like(total)
        for block, weight in zip(others, weights[2:], strict=True):
            total += np.subtract(block, first, out=rise)
            products += np.multiply(rise, weight, out=scratch)
            squares += np.square(rise, out=rise)

        spread = np.multiply(squares, n_values, out=squares)
        spread -= np.square(total, out=total)
        spread /= shape_spread
        products /= shape_spread
        is_flat = spread <= 0
        if np.count_nonzero(is_flat):
            products[is_flat] = -np.inf  # A flat stretch has no correlation, and so matches nothing.
            spread[is_flat] = 1
        products /= np.sqrt(spread, out=spread)
        return products

    def _block_means(self, means: Track, starts: range) -> list[Floats]:
        """Return, for each block of a stretch, its means (n_starts, n_examples) in all the stretches."""
        # These rows run from the end of the first stretch's first block to the end of the last stretch.
        first_row = starts.start + self.width - 1 - means.first
        n_rows = (len(starts) - 1) * starts.step + self.n_points - self.width + 1
        # numpy is faster on rows that lie together, so those that no stretch reads are left out of a copy.
        step = math.gcd(starts.step, self.width)
        rows = means.values[first_row : first_row + n_rows : step]
        if step > 1:
            rows = rows.copy("K")
        offsets = range(0, self.n_points, self.width)
        return [rows[offset // step :: starts.step // step][: len(starts)] for offset in offsets]

    def text(self, prolog: bool = False) -> str:
        return f"shape({number_text(self.width)}, {list(self.values)})"

    @property
    def sketch(self) -> str:
        """The shape as text, with a block character of the right height for each value."""
        low, high = min(self.values), max(self.values)
        return "".join("▁▂▃▄▅▆▇█"[round(7 * (value - low) / (high - low))] for value in self.values)


class _Match(NamedTuple):
    start: int
    correlation: float


@dataclass(frozen=True, eq=False)
class Resembles(Literal):
    """Some whole stretch has a correlation of at least `r` with the shape."""

    shape: Shape
    begin: int
    end: int
    r: float
    predicate = "resembles"

    def _checked(self) -> dict[str, Any]:
        if not isinstance(self.shape, Shape):
            raise ModelError(f"resembles needs a Shape, not {self.shape!r}")
        r = finite(self.r, "R")
        if r <= 0 or r > 1:
            raise ModelError(f"R is a correlation, above 0 and at most 1, not {self.r!r}")
        return {"r": r}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.relative:
            raise ModelError(
                "resembles already looks all along its interval, and does not go inside somewhere"
            )

    @cached_property
    def source(self) -> Signal:
        return Mean(self.signal, self.shape.width)

    @property
    def fewest_points(self) -> int:
        return max(self.n_points, self.shape.n_points)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        """Return, for each example, the greatest truth of any stretch of the interval.

        A stretch is true if its correlation reaches `r`, and unknown if it has a gap or reaches outside the
        series or the window. So the literal is false only if every stretch can be read, and none is like the
        shape.
        """
        means = interval.track
        # `readable` has the interval's offsets that lie within the window.
        readable_end = self.begin + interval.readable.stop - 1
        starts = self.shape.within(means, self.shape.starts(self.begin, readable_end))
        reads_them_all = len(starts) == len(self.shape.starts(self.begin, self.end))
        lowest_truth = -1 if reads_them_all else 0
        if not starts:  # A single point serves to give the shape of the result.
            return np.full(interval.point(0).shape, lowest_truth, dtype=np.int8)

        threshold = min(self.r, _PERFECT)

        def test(tested_starts: range) -> Truths:
            correlations = self.shape.correlations(means, tested_starts)
            return truths(correlations >= threshold, correlations < threshold)

        truth: Truths = np.maximum(interval.best(test, starts), lowest_truth)
        return truth

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        verb = timeline.verb("has", "had") if affirmed else timeline.verb("lacks", "lacked")
        shape = f"the {timeline.adjective(self.shape.n_points)} shape {self.shape.sketch}"
        has_several_stretches = len(self.shape.starts(self.begin, self.end)) > 1
        where = " somewhere" if affirmed and has_several_stretches else ""
        limit = f"{'at least' if affirmed else 'below'} {decimal(self.r)}"
        return f"{verb} {shape}{where}{timeline.during(self.begin, self.end)} (correlation {limit})"

    def fact(self, seen: Seen) -> str:
        """Return words for the best correlation and, if that is enough, for where it was.

        If every stretch was flat or had a gap, they say only that the signal lacked the shape.
        """
        shape = f"the shape {self.shape.sketch}"
        lacked = f"lacked {shape}{seen.timeline.during(seen.begin, seen.end)}"
        best = self._best_match(seen)
        if best is None:
            return lacked
        [correlation] = value_texts([best.correlation], limits=[self.r])
        if not seen.affirmed:
            return f"{lacked}: its best correlation was {correlation}, which is below {decimal(self.r)}"
        during = seen.timeline.during(best.start, best.start + self.shape.n_points - 1)
        return f"had {shape}{during}: its correlation was {correlation}, which is at least {decimal(self.r)}"

    def mark(self, seen: Seen) -> Mark:
        """Return the shape, drawn over the stretch most like it, at that stretch's level and scale.

        The mark spans that stretch if the predicate is true, and else the whole interval. With no stretch to
        compare, it only shades the interval.
        """
        best = self._best_match(seen)
        if best is None:
            return Mark(self.signal, seen.begin, seen.end)
        start = best.start
        width = self.shape.width
        shape = np.array(self.shape.values)
        means = seen.points[start : start + self.shape.n_points].reshape(-1, width).mean(axis=1)
        heights = means.mean() + (shape - shape.mean()) * means.std() / shape.std()
        centres = start + (width - 1) / 2 + width * np.arange(len(shape))
        ends = (start, start + self.shape.n_points - 1) if seen.affirmed else self.interval
        return Mark(self.signal, *ends, path=tuple(zip(centres.tolist(), heights.tolist(), strict=True)))

    def _best_match(self, seen: Seen) -> _Match | None:
        """Return the stretch that is most like the shape, or None if each one has a gap or is flat."""
        # The points pose as one example of a variable x, so that their moving mean is computed as in
        # `decide`.
        [(_, means)] = derive([Mean("x", self.shape.width)], seen.points[None, None], {"x": 0})
        starts = self.shape.within(means, self.shape.starts(self.begin, self.end))
        correlations = self.shape.correlations(means, starts)[:, 0]
        usable = np.isfinite(correlations)
        if not usable.any():
            return None
        best = int(np.where(usable, correlations, -np.inf).argmax())
        return _Match(starts[best], 1.0 if correlations[best] >= _PERFECT else float(correlations[best]))
