"""Signals over a moving stretch of another: its mean, and the differences of that mean.

Sums are added in the same order as in the Prolog runtime, so that both agree to the last bit.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar

from ilpboost.logic.signals import Block, Signal, checked_signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track
from ilpboost.sizes import whole
from ilpboost.spelling import number_text


@dataclass(frozen=True, eq=False, init=False)
class Derived(Signal):
    """The mean of the last `width` points of `base`, differenced `order` times at that distance."""

    base: Signal
    width: int

    functor: ClassVar[str]
    order: ClassVar[int]
    noun: ClassVar[str]
    sense: ClassVar[str] = ""  # what its sign tells
    is_phrase = True

    def __init__(self, base: Signal | str, width: int) -> None:
        width = whole(width, f"the width of {self.functor}", least=1)
        vars(self).update(base=checked_signal(base), width=width)
        self.__post_init__()

    @property
    def operands(self) -> tuple[Signal, ...]:
        return (self.base,)

    @property
    def sources(self) -> tuple[Signal, ...]:
        return (DERIVED[self.order - 1](self.base, self.width),)

    @property
    def lag(self) -> int:
        return (self.order + 1) * self.width - 1

    def compute(self, block: Block, *sources: Track) -> Track:
        [lower] = sources
        changes = lower.values[self.width :] - lower.values[: -self.width]
        return Track(changes, lower.first + self.width, lower.gaps, 2 * lower.bound).limited()

    def text(self, prolog: bool = False) -> str:
        return f"{self.functor}({self.base.text(prolog)}, {number_text(self.width)})"

    def words(self, timeline: Timeline) -> str:
        return f"the {timeline.adjective(self.width)} {self.noun} of {self.base.term(timeline)}"

    def glossary(self, timeline: Timeline) -> list[str]:
        own = [
            f"A {kind.noun} is the change in the {lower.noun} from one stretch to the next{kind.sense}."
            for lower, kind in pairwise(DERIVED[: self.order + 1])
        ]
        return [*own, *super().glossary(timeline)]


class Mean(Derived):
    """The level of a signal: the mean of its last `width` points."""

    functor, order, noun = "mean", 0, "average"

    @property
    def sources(self) -> tuple[Signal, ...]:
        return (_sum(self.base, self.width),)

    def compute(self, block: Block, *sources: Track) -> Track:
        [sums] = sources
        if self.width == 1:
            return sums
        return Track(sums.values / self.width, sums.first, sums.gaps, sums.bound / self.width)


class Slope(Derived):
    """The trend of a signal: its `Mean` now, less the same `width` points earlier."""

    functor, order, noun = "slope", 1, "trend"
    sense = ": it is above 0 on the way up"


class Bend(Derived):
    """The curvature of a signal: its `Slope` now, less the same `width` points earlier."""

    functor, order, noun = "bend", 2, "curvature"
    sense = ": it is above 0 in a trough, and below 0 at a peak"


class Jerk(Derived):
    """The swing of a signal: its `Bend` now, less the same `width` points earlier."""

    functor, order, noun = "jerk", 3, "change in curvature"


DERIVED: tuple[type[Derived], ...] = (Mean, Slope, Bend, Jerk)


class _Sum(Derived):
    """A step on the way to a mean. It adds two narrower sums, which other widths share."""

    functor, order, noun = "sum", 0, "sum"

    @property
    def _later(self) -> int:
        return 1 if self.width % 2 else self.width // 2

    @property
    def sources(self) -> tuple[Signal, ...]:
        return _sum(self.base, self.width - self._later), _sum(self.base, self._later)

    def compute(self, block: Block, *sources: Track) -> Track:
        earlier, later = sources
        sums = earlier.values[: -self._later] + later.values[self.width - self._later :]
        bound = 1.001 * (earlier.bound + later.bound)  # with room for rounding
        return Track(sums, earlier.first + self._later, earlier.gaps, bound)


@lru_cache(maxsize=4096)
def _sum(base: Signal, width: int) -> Signal:
    return base if width == 1 else _Sum(base, width)
