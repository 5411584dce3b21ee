"""Modes of running, and measures of the level within one mode.

A *mode* is a crowd of values that a signal keeps to, with a nearly empty gap between it and the next. A pump
that runs at a flow of 32 or of 77 is faulty at 74, and no single threshold on the flow can say so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.search.departures import present_values
from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.rounding import short_decimal
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.predicates.count import Always
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Variable

_N_PARTS = 40  # equally frequent parts of the values; more find rarer modes, and mistake more tails for them
_GAP_SHARE = 0.15  # the share of the range that one part must span, to count as a gap between modes
# A band starts between these shares of the way across the gap before its mode. That is close to the mode, so
# that the band vouches for no level that was never seen.
_BAND_START = (0.85, 0.97)


class Mode(NamedTuple):
    """The range of the values in one mode."""

    low: float
    high: float


def find_modes(values: Floats) -> list[Mode]:
    """Return the modes of a signal's values from low to high, or a single one if they form one crowd.

    The values, of which some must be present, are cut into equally frequent parts. A part that spans much
    of the range is a gap between two modes, unless it is the first or the last, which are tails.
    """
    edges = np.nanquantile(values, np.linspace(0, 1, _N_PARTS + 1))
    inner = edges[1:-1]
    gaps = np.flatnonzero(np.diff(inner) > _GAP_SHARE * (inner[-1] - inner[0]))
    return list(map(Mode, [edges[0], *inner[gaps + 1]], [*inner[gaps], edges[-1]]))


@dataclass(frozen=True)
class WithinMode(Measure):
    """The value at `end` times `sign`, clipped so that "at most T" means a band at one end of a mode.

    Attributes:
        sign: 1 for a band at the mode's lower end, and -1 for one at its upper end.
        first: Where the band starts, times `sign`.
        last: The other end of the mode, times `sign`. Any value outside the mode reads as this.
    """

    sign: int
    first: float
    last: float

    @property
    def readability(self) -> float:
        return super().readability * 0.9

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [points] = sources[0].points(batch[0].end, batch[0].end)
        signs, firsts, lasts = np.array([(measure.sign, measure.first, measure.last) for measure in batch]).T[
            :, :, None
        ]
        return Bounds.of(np.where(signs * points <= firsts, lasts, np.minimum(signs * points, lasts)))

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        ends = sorted([self.sign * self.first, self.sign * short_decimal(low, high)])
        return Always(self.signal, Between(*ends), self.end, self.end)


def mode_measures(data: TrainingSet, vocabulary: Vocabulary) -> Iterator[Measure]:
    """Yield measures of a window's last value, and of two short means, within each mode of each variable.

    The outer ends of the lowest and the highest mode get no band, since a plain threshold says as much.
    """
    if not vocabulary.allows("always") or vocabulary.fixed:
        return
    window = data.values.shape[2]
    for name, column in data.columns.items():
        points = data.values[:, column, -1]
        if not vocabulary.has_level(name) or np.isnan(points).all():
            continue
        signals = present_values(Variable(name), window) if vocabulary.derived else [Variable(name)]
        modes = find_modes(points)
        mirrored = [Mode(-mode.high, -mode.low) for mode in reversed(modes)]
        for sign, signed_modes in ((1, modes), (-1, mirrored)):
            for previous, mode in pairwise(signed_modes):
                first = short_decimal(*np.interp(_BAND_START, (0, 1), (previous.high, mode.low)))
                for signal in signals:
                    yield WithinMode(signal, window - 1, window - 1, sign, first, mode.high)
