"""How far the points of an interval lie apart."""

from dataclasses import dataclass
from typing import Any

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
class Stays(Literal):
    """The largest point less the smallest is at most `amount`."""

    begin: int
    end: int
    amount: float
    predicate = "stays"

    def _checked(self) -> dict[str, Any]:
        return {"amount": finite(self.amount, "the amount")}

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        spread = interval.spread()
        return truths((spread <= self.amount) & (interval.missing() == 0), spread > self.amount)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        during = timeline.during(self.begin, self.end)
        return f"{timeline.verb('varies', 'varied')} by {self._limit(affirmed)}{during}"

    def fact(self, seen: Seen) -> str:
        lowest, highest = float(seen.values.min()), float(seen.values.max())
        low, high, size = difference_texts(lowest, highest, self.amount, lambda spread: spread <= self.amount)
        during = seen.timeline.during(seen.begin, seen.end)
        if lowest == highest:
            return f"stayed at {low}{during}"
        amount = f"{'only ' * seen.affirmed}{size}"
        return f"varied by {amount}{during} (between {low} and {high}), which is {self._limit(seen.affirmed)}"

    def mark(self, seen: Seen) -> Mark:
        """A band as high as the spread allowed, and the lowest and highest points."""
        if not len(seen.positions):
            return Mark(self.signal, seen.begin, seen.end)
        extremes = seen.positions[[seen.values.argmin(), seen.values.argmax()]]
        middle, half = float(seen.points[extremes].mean()), abs(self.amount) / 2
        return Mark(self.signal, seen.begin, seen.end, ((middle - half, middle + half),), tuple(extremes))

    def _limit(self, affirmed: bool) -> str:
        return f"{'at most' if affirmed else 'more than'} {number_words(self.amount)}"
