"""The change from the first point of an interval to its last."""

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
        verbs = timeline.verb("rises", "rose"), timeline.verb("falls", "fell")
        way, other_way = verbs[:: self.sign]
        if self.amount == 0:
            change = f"{way} or {timeline.verb('stays', 'stayed')} level" if affirmed else other_way
        else:
            way, other_way = (way, other_way) if self.amount > 0 else (other_way, way)
            change = f"{way} by {self._limit(affirmed)}" + f" (or {other_way})" * self._is_ceiling(affirmed)
        return change + timeline.over(self.begin, self.end)

    def fact(self, seen: Seen) -> str:
        first, last = seen.value(seen.begin), seen.value(seen.end)
        limit, over = self.sign * self.amount, seen.timeline.over(seen.begin, seen.end)
        start, stop, size = difference_texts(first, last, limit, lambda rise: self.sign * rise >= self.amount)
        if first == last:
            return f"showed no net change{over} ({start} at both ends)"
        verb, ends = "rose" if last > first else "fell", f"({start} to {stop})"
        if limit == 0 or (limit > 0) != (last > first):  # the direction settles it
            return f"{verb} by {size}{over} {ends}"
        only = "only " * self._is_ceiling(seen.affirmed)
        return f"{verb} by {only}{size}{over} {ends}, which is {self._limit(seen.affirmed)}"

    def mark(self, seen: Seen) -> Mark:
        """An arrow, and at its end a band of the heights that give the same truth."""
        first, last = seen.value(seen.begin), seen.value(seen.end)
        if math.isnan(first + last):
            return Mark(self.signal, seen.begin, seen.end)
        limit = first + self.sign * self.amount
        bands = seen.bands((limit, math.inf) if self.sign > 0 else (-math.inf, limit))
        path = (seen.begin, first), (seen.end, last)
        return Mark(self.signal, seen.end, seen.end, bands, (seen.begin,), path, arrow=True)

    def _is_ceiling(self, affirmed: bool) -> bool:
        """Whether that truth takes a small change in the direction of the limit, rather than a large one."""
        return affirmed != (self.amount > 0)

    def _limit(self, affirmed: bool) -> str:
        sides = ("less than", "at least") if self.amount > 0 else ("more than", "at most")
        return f"{sides[affirmed]} {number_words(self.amount if self.amount > 0 else -self.amount)}"


class Increases(Change):
    """The last point less the first is at least `amount`."""

    predicate, sign = "increases", 1


class Decreases(Change):
    """The first point less the last is at least `amount`."""

    predicate, sign = "decreases", -1
