"""`always`, `sometimes` and `true_percentage`: how many points of an interval lie in a region.

A present point is *inside* the region or *outside* it, and those are its two *sides*. A missing point is on
neither side.

A literal is *affirmed* where its predicate is true, whatever `not` stands before it. `seen` is the literal's
interval in one example, with the `positions` and the `values` of the points that are present.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ilpboost.arrays import Bools, Ints, Truths, truths
from ilpboost.logic.conditions import Literal
from ilpboost.logic.digits import value_texts
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval, in_bounds
from ilpboost.logic.regions import Bounds, Inline, Region, Regions, checked_region
from ilpboost.logic.timeline import Timeline
from ilpboost.sizes import whole


@dataclass(frozen=True, eq=False)
class RegionLiteral(Literal):
    """A literal that asks of each point only whether it is inside a region."""

    region: Region
    begin: int
    end: int

    def _checked(self) -> dict[str, Any]:
        return {"region": checked_region(self.region)}

    def check(self, regions: Regions) -> None:
        regions.bounds(self.signal, self.region)

    def inside(self, interval: Interval, regions: Regions) -> Bools:
        """Return the mask of the interval's values that lie inside the region."""
        return in_bounds(interval.values, self._inline_bounds or regions.bounds(self.signal, self.region))

    @cached_property
    def _inline_bounds(self) -> Bounds | None:
        """The region's bounds if it needs no declaration, which saves looking them up at each test."""
        return self.region.bounds if isinstance(self.region, Inline) and self.region.state is None else None

    def side(self, regions: Regions, inside: bool = True) -> str:
        """Return the words for a value on one side of the region, such as "above 3"."""
        return self.region.words(self.signal, regions, inside)

    def positions(self, seen: Seen, inside: bool = True) -> Ints:
        """Return the positions of the points that lie on one side of the region."""
        bounds = seen.regions.bounds(self.signal, self.region)
        return seen.positions.compress(in_bounds(seen.values, bounds) == inside)

    def tally(self, seen: Seen, inside: bool) -> str:
        """Return words for how many points lay on one side or, for a single point, for its value."""
        side = self.side(seen.regions, inside)
        timeline = seen.timeline
        if self.n_points > 1 or seen.regions.words_of(self.signal):
            return f"was {side}{timeline.share(len(self.positions(seen, inside)), seen.begin, seen.end)}"
        [value] = value_texts(seen.values.tolist(), self.region.limits(self.signal, seen.regions))
        return f"was {value}{timeline.at(seen.begin)}, which is {side}"


class Count(RegionLiteral):
    """At least `needed` of the interval's points are inside the region."""

    @property
    def needed(self) -> int:
        """The fewest points inside the region that make it true."""
        raise NotImplementedError

    @property
    def fewest_points(self) -> int:
        return max(self.needed, self.n_points - self.needed + 1)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        n_inside = interval.count(self.inside(interval, regions))
        needed = self.needed
        return truths(n_inside >= needed, n_inside < needed - interval.missing())

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        needed = self.needed if affirmed else self.n_points - self.needed + 1
        share = timeline.share(needed, self.begin, self.end, least=True)
        return f"{timeline.verb('is', 'was')} {self.side(regions, affirmed)}{share}"

    def fact(self, seen: Seen) -> str:
        return self.tally(seen, seen.affirmed)

    def mark(self, seen: Seen) -> Mark:
        bands = seen.bands(seen.regions.bounds(self.signal, self.region))
        return Mark(self.signal, seen.begin, seen.end, bands, tuple(self.positions(seen, seen.affirmed)))


class Always(Count):
    """Every point is in the region."""

    predicate = "always"

    @property
    def needed(self) -> int:
        return self.n_points


class Sometimes(Count):
    """At least one point is in the region."""

    predicate = "sometimes"

    @property
    def needed(self) -> int:
        return 1


@dataclass(frozen=True, eq=False)
class TruePercentage(Count):
    """At least `percent` in a hundred of the points are in the region."""

    percent: int
    predicate = "true_percentage"

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"percent": whole(self.percent, "the percentage", 1, 100)}

    @property
    def needed(self) -> int:
        return points_needed(self.percent, self.n_points)


def points_needed(percent: int, n_points: int) -> int:
    """Return the fewest points that make up a percentage, and never fewer than one."""
    return max(1, (percent * n_points + 99) // 100)
