"""Whether some stretch of an interval looks like a given shape, at any level and any scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ilpboost.arrays import Floats, Truths, truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Literal
from ilpboost.logic.derivation import derive
from ilpboost.logic.digits import value_texts
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval
from ilpboost.logic.moving import Mean
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track
from ilpboost.sizes import MILLION, finite, whole
from ilpboost.spelling import decimal, number_text

_PERFECT = 0.999999999999  # rounding must not keep an exact copy of a shape from reaching 1
_STRETCHES_AT_ONCE = 30_000  # of all the examples together, so that the arithmetic stays in the cache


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
        vars(self).update(width=whole(width, "the width of a shape", least=1), values=levels)

    @property
    def n_points(self) -> int:
        return self.width * len(self.values)

    @property
    def stride(self) -> int:
        return max(1, self.width // 2)

    def starts(self, begin: int, end: int) -> range:
        """Where the stretches of an interval start."""
        return range(begin, end - self.n_points + 2, self.stride)

    def within(self, means: Track, starts: range) -> range:
        """Those of the starts whose stretches lie within the track of `Mean(signal, width)`."""
        offset = self.width - 1 - means.first
        first = starts.start + max(0, -((starts.start + offset) // starts.step)) * starts.step
        stop = len(means.values) - offset - self.n_points + self.width
        return range(first, min(starts.stop, stop), starts.step)

    def correlations(self, means: Track, starts: range) -> Floats:
        """Shape (n_starts, n_examples), for starts `within` the track. The order of arithmetic is Prolog's.

        A stretch with a gap gets NaN, and a flat one minus infinity.
        """
        size, level, at = len(self.values), sum(self.values), starts.start + self.width - 1 - means.first
        # numpy is faster on points that lie together, so those that no stretch reads are left out.
        step, span = math.gcd(starts.step, self.width), (len(starts) - 1) * starts.step + 1
        points = means.values[at : at + self.n_points - self.width + span : step]
        points = points.copy("K") if step > 1 else points
        first, second, *rest = (
            points[k // step :: starts.step // step][: len(starts)]
            for k in range(0, self.n_points, self.width)
        )
        weights = [float(size * value - level) for value in self.values]
        # From the first block, so that a high level costs no precision and a flat stretch is exactly 0.
        total = second - first
        squares, cross = np.square(total), total * weights[1]
        rise = np.empty_like(total)
        scratch = np.empty_like(total)
        for block, weight in zip(rest, weights[2:], strict=True):
            total += np.subtract(block, first, out=rise)
            cross += np.multiply(rise, weight, out=scratch)
            squares += np.square(rise, out=rise)
        scale = float(size * sum(value * value for value in self.values) - level * level)
        squares *= size
        squares -= np.square(total, out=total)
        squares /= scale
        cross /= scale
        if np.count_nonzero(flat := squares <= 0):
            cross[flat], squares[flat] = -np.inf, 1
        cross /= np.sqrt(squares, out=squares)
        return cross

    def text(self, prolog: bool = False) -> str:
        return f"shape({number_text(self.width)}, {list(self.values)})"

    @property
    def sketch(self) -> str:
        """A block character for each value."""
        low, high = min(self.values), max(self.values)
        return "".join("▁▂▃▄▅▆▇█"[round(7 * (value - low) / (high - low))] for value in self.values)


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
        if (r := finite(self.r, "R")) <= 0 or r > 1:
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
        means, least = interval.track, min(self.r, _PERFECT)
        every, n_examples = self.shape.starts(self.begin, self.end), means.values.shape[1]
        starts = self.shape.within(
            means, self.shape.starts(self.begin, self.begin + interval.readable.stop - 1)
        )
        at_worst = -1 if len(starts) == len(every) else 0  # a stretch that cannot be read may have the shape
        if not starts:
            return np.full(interval.point(0).shape, at_worst, dtype=np.int8)
        tried, size = interval.tried(starts), max(1, _STRETCHES_AT_ONCE // max(1, n_examples))
        found = np.empty((len(tried), n_examples), dtype=np.int8)
        for at in range(0, len(tried), size):
            correlations = self.shape.correlations(means, tried[at : at + size])
            found[at : at + size] = truths(correlations >= least, correlations < least)
        return np.asarray(np.maximum(interval.best(found, starts), at_worst))

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        verb = timeline.verb("has", "had") if affirmed else timeline.verb("lacks", "lacked")
        shape = f"the {timeline.adjective(self.shape.n_points)} shape {self.shape.sketch}"
        where = " somewhere" * (affirmed and len(self.shape.starts(self.begin, self.end)) > 1)
        limit = f"{'at least' if affirmed else 'below'} {decimal(self.r)}"
        return f"{verb} {shape}{where}{timeline.during(self.begin, self.end)} (correlation {limit})"

    def fact(self, seen: Seen) -> str:
        timeline, shape = seen.timeline, f"the shape {self.shape.sketch}"
        lacked = f"lacked {shape}{timeline.during(seen.begin, seen.end)}"
        if not (best := self._best(seen)):
            return lacked
        start, [r] = best[0], value_texts([best[1]], [self.r])
        if not seen.affirmed:
            return f"{lacked}: its best correlation was {r}, which is below {decimal(self.r)}"
        during = timeline.during(start, start + self.shape.n_points - 1)
        return f"had {shape}{during}: its correlation was {r}, which is at least {decimal(self.r)}"

    def mark(self, seen: Seen) -> Mark:
        """The shape over the stretch that is most like it, at the level and the scale of that stretch."""
        if not (best := self._best(seen)):
            return Mark(self.signal, seen.begin, seen.end)
        start, shape, width = best[0], np.array(self.shape.values), self.shape.width
        means = seen.points[start : start + self.shape.n_points].reshape(-1, width).mean(axis=1)
        heights = means.mean() + (shape - shape.mean()) * means.std() / shape.std()
        centres = start + (width - 1) / 2 + width * np.arange(len(shape))
        ends = (start, start + self.shape.n_points - 1) if seen.affirmed else self.interval
        return Mark(self.signal, *ends, path=tuple(zip(centres.tolist(), heights.tolist(), strict=True)))

    def _best(self, seen: Seen) -> tuple[int, float] | None:
        """The start and the correlation of the likest stretch, if any is whole and not flat."""
        [(_, means)] = derive([Mean("x", self.shape.width)], seen.points[None, None], {"x": 0})
        starts = self.shape.within(means, self.shape.starts(self.begin, self.end))
        correlations = self.shape.correlations(means, starts)
        if not (usable := np.isfinite(correlations[:, 0])).any():
            return None
        best = int(np.where(usable, correlations[:, 0], -np.inf).argmax())
        return starts[best], 1.0 if correlations[best, 0] >= _PERFECT else float(correlations[best, 0])
