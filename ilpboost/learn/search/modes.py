"""Levels within one mode of running.

A pump that runs at a flow of 32 or of 77 is faulty at 74, and no single threshold on the flow can say so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.vocabulary import Vocabulary, short_decimal
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.moving import Mean
from ilpboost.logic.predicates.count import Always
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Signal, Variable

_PARTS = 40  # of the readings, by rank
_MARGINS = (0.85, 0.97)  # how far across the gap below a mode its bands begin
_GAP = 0.15  # the share of the range that one part must span, to lie between two modes


@dataclass(frozen=True)
class WithinMode(Measure):
    """The last point times `sign`, for a mode whose ends, times `sign` too, are `first` and `last`.

    Outside that mode it is `last`, so that "at most the threshold" is a band at one end of the mode.
    """

    sign: int
    first: float
    last: float

    @property
    def plainness(self) -> float:
        return super().plainness * 0.9

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [points] = sources[0].points(batch[0].end, batch[0].end)
        signs, firsts, lasts = np.array([(each.sign, each.first, each.last) for each in batch]).T[:, :, None]
        return Bounds.of(np.where(signs * points <= firsts, lasts, np.minimum(signs * points, lasts)))

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        ends = sorted([self.sign * self.first, self.sign * short_decimal(low, high)])
        return Always(self.signal, Between(*ends), self.end, self.end)


def mode_measures(data: TrainingSet, words: Vocabulary) -> Iterator[Measure]:
    """Of windows. A band that would be open at one end is left out, since a threshold says as much."""
    window = data.values.shape[2]
    for name, column in data.columns.items() if words.allows("always") and not words.fixed else ():
        points = data.values[:, column, -1]
        if words.is_state(name) or np.isnan(points).all():
            continue
        edges = np.nanquantile(points, np.linspace(0, 1, _PARTS + 1))
        gaps = np.flatnonzero(np.diff(edges[1:-1]) > _GAP * (edges[-2] - edges[1])) + 1
        widths = {1, max(1, window // 10), max(1, window // 4)} if words.derived else {1}
        signals: list[Signal] = [
            Mean(name, width) if width > 1 else Variable(name) for width in sorted(widths)
        ]
        for sign, ordered, own in ((1, edges, gaps), (-1, -edges[::-1], _PARTS - 1 - gaps[::-1])):
            for at, following in pairwise([*own, _PARTS]):
                # A band ends close to its mode, so that it vouches for no level that was never seen.
                first = short_decimal(*np.interp(at + np.array(_MARGINS), range(_PARTS + 1), ordered))
                yield from (
                    WithinMode(each, window - 1, window - 1, sign, first, ordered[following])
                    for each in signals
                )
