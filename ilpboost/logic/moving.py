"""Signals that look back along another signal, their *base*, by a number of points, their *width*.

They are the lag, the moving extremes, the moving total, the moving mean, and the differences of that mean.
Sums are added in the same order as in the Prolog runtime, so that both agree to the last bit.

A `Track` holds a signal's computed `values` with a row for each position, the position of the `first` row,
whether it may have `gaps`, and a `bound` on the size of its values.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar

import numpy as np

from ilpboost.logic.intervals import sliding
from ilpboost.logic.nodes import set_fields
from ilpboost.logic.signals import Block, Signal, checked_signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import ROUNDING_ROOM, Track
from ilpboost.sizes import whole
from ilpboost.spelling import number_text


@dataclass(frozen=True, eq=False, init=False)
class Moving(Signal):
    """A signal that is written `functor(base, width)`. Most read the last `width` points of `base`."""

    base: Signal
    width: int

    functor: ClassVar[str]
    noun: ClassVar[str]  # A sentence says "the 5-minute NOUN of flow".
    is_phrase = True

    def __init__(self, base: Signal | str, width: int) -> None:
        width = whole(width, f"the width of {self.functor}", least=1)
        set_fields(self, base=checked_signal(base), width=width)
        self.__post_init__()

    @property
    def operands(self) -> tuple[Signal, ...]:
        return (self.base,)

    @property
    def lag(self) -> int:
        return self.width - 1

    def text(self, prolog: bool = False) -> str:
        return f"{self.functor}({self.base.text(prolog)}, {number_text(self.width)})"

    def words(self, timeline: Timeline) -> str:
        return f"the {timeline.adjective(self.width)} {self.noun} of {self.base.term(timeline)}"


class Lag(Moving):
    """The value that a signal had `width` points earlier."""

    functor = "lag"
    noun = "lag"

    @property
    def lag(self) -> int:
        return self.width

    @property
    def least_lag(self) -> int:
        return self.width

    def compute(self, block: Block, *sources: Track) -> Track:
        [base] = sources
        return Track(base.values, base.first + self.width, base.gaps, base.bound)

    def words(self, timeline: Timeline) -> str:
        return f"{self.base.enclosed_words(timeline)} {timeline.length(self.width)} earlier"

    def term(self, timeline: Timeline) -> str:
        return self.enclosed_words(timeline)


class _MovingExtreme(Moving):
    choose: ClassVar[np.ufunc]

    def compute(self, block: Block, *sources: Track) -> Track:
        [base] = sources
        extremes = sliding(self.choose, base.values, self.width)
        return Track(extremes, base.first + self.lag, base.gaps, base.bound)


class Highest(_MovingExtreme):
    """The highest of the last `width` points of a signal. It is missing if any of them is."""

    functor = "highest"
    noun = "maximum"
    choose = np.maximum


class Lowest(_MovingExtreme):
    """The lowest of the last `width` points of a signal. It is missing if any of them is."""

    functor = "lowest"
    noun = "minimum"
    choose = np.minimum


class Total(Moving):
    """The sum of the last `width` points of a signal. It is missing if any of them is."""

    functor = "total"
    noun = "total"

    @property
    def sources(self) -> tuple[Signal, ...]:
        return (_sum(self.base, self.width),)

    def compute(self, block: Block, *sources: Track) -> Track:
        [sums] = sources
        return sums.limited()


class Derived(Moving):
    """The mean of the last `width` points of `base`, differenced `order` times at a distance of `width`."""

    order: ClassVar[int]
    sign_words: ClassVar[str] = ""  # These end its sentence in the glossary, and say what its sign tells.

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

    def glossary(self, timeline: Timeline) -> list[str]:
        meanings = [
            f"A {kind.noun} is the change in the {lower.noun} from one stretch to the next{kind.sign_words}."
            for lower, kind in pairwise(DERIVED[: self.order + 1])
        ]
        return [*meanings, *super().glossary(timeline)]


class Mean(Derived):
    """The level of a signal: the mean of its last `width` points."""

    functor = "mean"
    noun = "average"
    order = 0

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

    functor = "slope"
    noun = "trend"
    order = 1
    sign_words = ": it is above 0 on the way up"


class Bend(Derived):
    """The curvature of a signal: its `Slope` now, less the same `width` points earlier."""

    functor = "bend"
    noun = "curvature"
    order = 2
    sign_words = ": it is above 0 in a trough, and below 0 at a peak"


class Jerk(Derived):
    """The swing of a signal: its `Bend` now, less the same `width` points earlier."""

    functor = "jerk"
    noun = "change in curvature"
    order = 3


DERIVED: tuple[type[Derived], ...] = (Mean, Slope, Bend, Jerk)  # The index of each is its order.
MOVING: tuple[type[Moving], ...] = (*DERIVED, Lag, Highest, Lowest, Total)


class _Sum(Moving):
    """A moving sum on the way to a mean or a total. It adds two narrower sums, which other widths share.

    An even width is split in halves, and an odd one into its latest point and the rest. So a sum takes at
    most 2 log2(width) passes, and unlike a running sum it does not depend on where the series starts.
    """

    functor = "sum"
    noun = "sum"

    @property
    def _later_width(self) -> int:
        return 1 if self.width % 2 else self.width // 2

    @property
    def sources(self) -> tuple[Signal, ...]:
        return _sum(self.base, self.width - self._later_width), _sum(self.base, self._later_width)

    def compute(self, block: Block, *sources: Track) -> Track:
        earlier, later = sources
        shift = self._later_width
        sums = earlier.values[:-shift] + later.values[self.width - shift :]
        return Track(sums, earlier.first + shift, earlier.gaps, ROUNDING_ROOM * (earlier.bound + later.bound))


@lru_cache(maxsize=4096)
def _sum(base: Signal, width: int) -> Signal:
    return base if width == 1 else _Sum(base, width)
