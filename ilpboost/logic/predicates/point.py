"""`point_le`: the value of a single point, compared with a threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ilpboost.arrays import Truths, truths
from ilpboost.logic.conditions import Literal
from ilpboost.logic.digits import value_texts
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval
from ilpboost.logic.regions import AtMost, Regions
from ilpboost.logic.timeline import Timeline
from ilpboost.sizes import finite


@dataclass(frozen=True, eq=False)
class PointLe(Literal):
    """The value at `point` is at most `threshold`."""

    point: int
    threshold: float
    predicate = "point_le"

    def _checked(self) -> dict[str, Any]:
        return {"threshold": finite(self.threshold, "the threshold")}

    @cached_property
    def interval(self) -> tuple[int, int]:
        return self.point, self.point

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        value = interval.point(0)
        return truths(value <= self.threshold, value > self.threshold)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        side = AtMost(self.threshold).words(self.signal, regions, affirmed)
        return f"{timeline.verb('is', 'was')} {side}{timeline.at(self.point)}"

    def fact(self, seen: Seen) -> str:
        [value] = value_texts([seen.value(seen.begin)], [self.threshold])
        side = AtMost(self.threshold).words(self.signal, seen.regions, seen.affirmed)
        return f"was {value}{seen.timeline.at(seen.begin)}, which is {side}"

    def mark(self, seen: Seen) -> Mark:
        bands = seen.bands(AtMost(self.threshold).bounds)
        return Mark(self.signal, seen.begin, seen.end, bands, tuple(seen.positions))
