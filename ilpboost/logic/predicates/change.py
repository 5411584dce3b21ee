"""`increases` and `decreases`: the change from the first point of an interval to its last.

The amount may be negative. So `increases` by -2 says that the signal falls by at most 2, or rises.

A literal is *affirmed* where its predicate is true, whatever `not` stands before it. Its `claim` says what
the signal does in general, and its `fact` what it did in one example, whose interval is given as `seen`. A
`Timeline` gives the phrases for times, and picks a verb's present or past tense.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from ilpboost.arrays import Truths, truths
from ilpboost.logic.conditions import Literal
from ilpboost.logic.digits import difference_texts
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval
from ilpboost.logic.regions import Regions
from ilpboost.logic.timeline import Timeline
from ilpboost.prose import number_words
from ilpboost.sizes import finite


@dataclass(frozen=True, eq=False)
class Change(Literal):
    """The last point less the first, times `sign`, is at least `amount`."""

    begin: int
    end: int
    amount: float

    sign: ClassVar[int]

    def _checked(self) -> dict[str, Any]:
        return {"amount": finite(self.amount, "the amount")}

    @property
    def stretches(self) -> list[tuple[int, int]]:
        return [(self.begin, self.begin), (self.end, self.end)]

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        change = self.sign * interval.change()
        return truths(change >= self.amount, change < self.amount)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        """Return words for what the signal does where the predicate is true or, if not `affirmed`, false.

        The amount in them is never negative. So `increases` by 2 reads "rises by at least 2", or "rises by
        less than 2 (or falls)" where it is false, and `increases` by -2 reads "falls by at most 2 (or
        rises)".
        """
        rises, falls = timeline.verb("rises", "rose"), timeline.verb("falls", "fell")
        over = timeline.over(self.begin, self.end)
        if self.amount == 0:
            way, other_way = (rises, falls) if self.sign > 0 else (falls, rises)
            return (
                f"{way} or {timeline.verb('stays', 'stayed')} level{over}" if affirmed else other_way + over
            )
        limit_is_a_rise = (self.sign > 0) == (self.amount > 0)
        way, other_way = (rises, falls) if limit_is_a_rise else (falls, rises)
        alternative = f" (or {other_way})" if self._is_ceiling(affirmed) else ""
        return f"{way} by {self._limit_words(affirmed)}{alternative}{over}"

    def fact(self, seen: Seen) -> str:
        """Return words such as "rose by 2.7 (4.1 to 6.8), which is at least 2", with the time that it took.

        The limit is left out where the direction alone settles the truth.
        """
        first, last = seen.value(seen.begin), seen.value(seen.end)
        limit = self.sign * self.amount  # The limit as a rise, which is negative for a fall.
        over = seen.timeline.over(seen.begin, seen.end)
        start, stop, size = difference_texts(first, last, limit, lambda rise: self.sign * rise >= self.amount)
        if first == last:
            return f"showed no net change{over} ({start} at both ends)"
        verb = "rose" if last > first else "fell"
        ends = f"({start} to {stop})"
        went_the_other_way = (limit > 0) != (last > first)
        if limit == 0 or went_the_other_way:
            return f"{verb} by {size}{over} {ends}"
        amount = f"only {size}" if self._is_ceiling(seen.affirmed) else size
        return f"{verb} by {amount}{over} {ends}, which is {self._limit_words(seen.affirmed)}"

    def mark(self, seen: Seen) -> Mark:
        """Return an arrow from end to end, and at its tip a band of the heights that give the same truth."""
        first, last = seen.value(seen.begin), seen.value(seen.end)
        if math.isnan(first) or math.isnan(last):
            return Mark(self.signal, seen.begin, seen.end)
        limit = first + self.sign * self.amount
        bands = seen.bands((limit, math.inf) if self.sign > 0 else (-math.inf, limit))
        path = (seen.begin, first), (seen.end, last)
        return Mark(self.signal, seen.end, seen.end, bands, (seen.begin,), path, arrow=True)

    def _is_ceiling(self, affirmed: bool) -> bool:
        """Return whether that truth needs the change to stay short of the limit, and not to reach it."""
        return affirmed != (self.amount > 0)

    def _limit_words(self, affirmed: bool) -> str:
        if self.amount > 0:
            return f"{'at least' if affirmed else 'less than'} {number_words(self.amount)}"
        return f"{'at most' if affirmed else 'more than'} {number_words(-self.amount)}"


class Increases(Change):
    """The last point less the first is at least `amount`."""

    predicate = "increases"
    sign = 1


class Decreases(Change):
    """The first point less the last is at least `amount`."""

    predicate = "decreases"
    sign = -1
