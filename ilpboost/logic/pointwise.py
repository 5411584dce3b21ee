"""Signals that map each point of another signal, their *base*, to a new value: `inside`, `curve` and `wrap`.

Each is missing wherever its base is. The arithmetic is done in the same order as in the Prolog runtime.

A `Track` holds a signal's computed `values`, the position of the `first` of them, whether it may have `gaps`,
and a `bound` on their size. Its `limited` makes each point over 1e150 in size missing. A curve's *knots* are
the points (x, y) that it passes through.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import ModelError
from ilpboost.logic.calendar_words import value_words
from ilpboost.logic.intervals import in_bounds
from ilpboost.logic.moving import Lag
from ilpboost.logic.nodes import set_fields
from ilpboost.logic.regions import Region, checked_region
from ilpboost.logic.signals import Arithmetic, Block, Let, Signal, Variable, checked_number, checked_signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import ROUNDING_ROOM, Track
from ilpboost.prose import listed, number_words
from ilpboost.spelling import number_text

MAX_KNOTS = 100  # GNU Prolog cannot consult a fact with many more numbers.
MAX_ANGLE = 1e15  # Up to this size, whole turns can be taken off an angle with no rounding.
_MOST_KNOTS_IN_WORDS = 5  # A longer list is hard to read, so a sentence gives only the curve's extremes.


@dataclass(frozen=True, eq=False, init=False)
class Pointwise(Signal):
    """A signal whose value at a position depends only on the value of `base` there."""

    base: Signal
    is_phrase = True

    @property
    def operands(self) -> tuple[Signal, ...]:
        return (self.base,)


@dataclass(frozen=True, eq=False, init=False)
class Inside(Pointwise):
    """1 where a signal is in a region, and 0 where it is not. The signal may be a state variable."""

    region: Region
    is_indicator = True

    def __init__(self, base: Signal | str, region: Region | str | int) -> None:
        set_fields(self, base=checked_signal(base), region=checked_region(region))
        self.__post_init__()

    def _comparison_key(self) -> tuple[Any, ...]:
        return self.base, self.region, self.region.text()  # The text has the names of the numbers.

    @cached_property
    def numeric_variables(self) -> frozenset[str]:
        return frozenset()

    @cached_property
    def region_tests(self) -> tuple[tuple[Signal, Region], ...]:
        return ((self.base, self.region),)

    def compute(self, block: Block, *sources: Track) -> Track:
        [base] = sources
        indicator = in_bounds(base.values, block.bounds(self.base, self.region)).astype(np.float64)
        if base.gaps:
            np.copyto(indicator, np.nan, where=np.isnan(base.values))
        return Track(indicator, base.first, base.gaps, 1.0)

    def text(self, prolog: bool = False) -> str:
        return f"inside({self.base.text(prolog)}, {self.region.text(prolog)})"

    def indicated(self, timeline: Timeline) -> str:
        return f"{self.base.words(timeline)} is {self.region.short_words(self.base)}"

    def words(self, timeline: Timeline) -> str:
        return f"the indicator that {self.indicated(timeline)}"

    def glossary(self, timeline: Timeline) -> list[str]:
        return ["An indicator is 1 while what it says is so, and else 0.", *super().glossary(timeline)]


class Segments(NamedTuple):
    """The straight pieces of a curve, with one entry for each knot. The last piece is flat."""

    xs: Floats
    ys: Floats
    widths: Floats
    rises: Floats


@dataclass(frozen=True, eq=False, init=False)
class Curve(Pointwise):
    """A signal, looked up on the straight lines through some points. It is flat beyond the first and last.

    Args:
        knots: From 2 to 100 pairs (x, y), in which x rises.
    """

    knots: tuple[tuple[float, float], ...]

    def __init__(self, base: Signal | str, knots: Iterable[Iterable[float]]) -> None:
        set_fields(self, base=checked_signal(base), knots=_checked_knots(knots))
        self.__post_init__()

    def _comparison_key(self) -> tuple[Any, ...]:
        return self.base, self.knots, self._knots_text()  # The text has the names of the numbers.

    @cached_property
    def segments(self) -> Segments:
        xs, ys = np.array(self.knots, dtype=np.float64).T.copy()
        return Segments(xs, ys, np.append(np.diff(xs), 1.0), np.append(np.diff(ys), 0.0))

    def compute(self, block: Block, *sources: Track) -> Track:
        """Return the curve's height at each point of the base. It is flat beyond the outer knots.

        It is y + (value - x) / width * rise, from the last knot (x, y) at or below the value, where width and
        rise lead to the next knot. np.interp would round differently on a processor that fuses a
        multiplication with an addition, and so could disagree with Prolog.
        """
        [base] = sources
        xs, ys, widths, rises = self.segments
        values = np.minimum(np.maximum(base.values, xs[0]), xs[-1])
        segment = xs[1:].searchsorted(values, side="right")
        values -= xs.take(segment)
        values /= widths.take(segment)
        values *= rises.take(segment)
        values += ys.take(segment)
        return Track(values, base.first, base.gaps, ROUNDING_ROOM * float(np.abs(ys).max())).limited()

    def text(self, prolog: bool = False) -> str:
        return f"curve({self.base.text(prolog)}, {self._knots_text(prolog)})"

    def _knots_text(self, prolog: bool = False) -> str:
        pairs = (f"[{number_text(x, prolog)}, {number_text(y, prolog)}]" for x, y in self.knots)
        return f"[{', '.join(pairs)}]"

    def words(self, timeline: Timeline) -> str:
        if len(self.knots) <= _MOST_KNOTS_IN_WORDS:
            outline = listed([self._knot_words(knot) for knot in self.knots])
        else:
            lowest = self._knot_words(min(self.knots, key=lambda knot: knot[1]))
            highest = self._knot_words(max(self.knots, key=lambda knot: knot[1]))
            outline = f"{len(self.knots)} values, between {lowest} and {highest}"
        return f"a curve of {self.base.term(timeline)} ({outline})"

    def _knot_words(self, knot: tuple[float, float]) -> str:
        x, y = knot
        return f"{number_words(y)} at {value_words(self.base, x)}"

    def glossary(self, timeline: Timeline) -> list[str]:
        meaning = "A curve joins its values by straight lines, and is flat beyond the first and the last."
        return [meaning, *super().glossary(timeline)]


def _checked_knots(knots: Iterable[Iterable[float]]) -> tuple[tuple[float, float], ...]:
    """Return the knots of a curve as pairs of floats. There must be 2 to 100, and their x must rise."""
    try:
        pairs = [(x, y) for x, y in knots]
    except (TypeError, ValueError):
        raise ModelError("the points of a curve are pairs [X, Y], as in [[3, 0], [9, 2100]]") from None
    if not 2 <= len(pairs) <= MAX_KNOTS:
        raise ModelError(f"a curve has from 2 to {MAX_KNOTS} points, not {len(pairs)}")
    checked = tuple((checked_number(x), checked_number(y)) for x, y in pairs)
    for (x, _), (next_x, _) in pairwise(checked):
        if next_x <= x:
            order = f"{number_text(next_x)} follows {number_text(x)}"
            raise ModelError(f"the X of a curve must rise from each point to the next, but {order}")
    return checked


class Wrap(Pointwise):
    """An angle in degrees, brought by whole turns to above -180 and at most 180."""

    def __init__(self, base: Signal | str) -> None:
        set_fields(self, base=checked_signal(base))
        self.__post_init__()

    def compute(self, block: Block, *sources: Track) -> Track:
        """Return the base's angles, brought to above -180 and at most 180, with no rounding at any step.

        It takes off the whole turns, and then at most one more. An angle over `MAX_ANGLE` in size becomes
        missing, and is looked for only if the base's bound allows one.
        """
        [base] = sources
        angles = base.values - 360 * np.trunc(base.values / 360)
        angles -= 360.0 * (angles > 180)
        angles += 360.0 * (angles <= -180)
        if base.bound <= MAX_ANGLE:
            return Track(angles, base.first, base.gaps, 180.0)
        usable = np.abs(base.values) <= MAX_ANGLE
        return Track(np.where(usable, angles, np.nan), base.first, not usable.all(), 180.0)

    def text(self, prolog: bool = False) -> str:
        return f"wrap({self.base.text(prolog)})"

    def words(self, timeline: Timeline) -> str:
        return f"the angle of {self.base.term(timeline)}"

    def glossary(self, timeline: Timeline) -> list[str]:
        meaning = "An angle is in degrees, and is taken the short way round, from -180 to 180."
        return [meaning, *super().glossary(timeline)]


def wrapped_variables(signal: Signal, is_angle: bool = False) -> Iterator[str]:
    """Yield the variables that a signal takes for degrees: those added or subtracted within a `wrap`.

    `is_angle` says whether the signal itself is taken for degrees. In `wrap(yaw - 0.5 * rpm)` only yaw is.
    """
    if isinstance(signal, Variable) and is_angle:
        yield signal.name
    is_sum = isinstance(signal, Arithmetic) and signal.operator in "+-"
    passes_on = is_angle and (is_sum or isinstance(signal, Let | Lag))
    for operand in signal.operands:
        yield from wrapped_variables(operand, passes_on or isinstance(signal, Wrap))
