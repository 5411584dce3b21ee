"""Runs of points inside a region: how long they last, and how many there are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Bools, Ints, Truths, truths
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval, sliding
from ilpboost.logic.predicates.count import RegionLiteral
from ilpboost.logic.regions import Regions
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import measured
from ilpboost.prose import counted
from ilpboost.sizes import whole


@dataclass(frozen=True, eq=False)
class RunLiteral(RegionLiteral):
    n: int

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"n": whole(self.n, "N", least=1)}

    def picked(self, seen: Seen) -> Ints:
        """The positions that its sentence speaks of."""
        return self.positions(seen)

    def mark(self, seen: Seen) -> Mark:
        """The region, or the other side if no point lay in it."""
        picked = tuple(self.picked(seen))
        bands = replace(seen, affirmed=bool(picked)).bands(seen.regions.bounds(self.signal, self.region))
        return Mark(self.signal, seen.begin, seen.end, bands, picked or tuple(seen.positions))


class Lasts(RunLiteral):
    """`n` points in a row are inside the region."""

    predicate = "lasts"

    @property
    def fewest_points(self) -> int:
        return max(self.n, self.n_points - self.n + 1)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        inside, starts = self.inside(interval, regions), max(0, self.n_points - self.n + 1)
        fitting = max(0, interval.readable.stop - self.n + 1)  # the starts from which a run can be read whole
        true = interval.count(sliding(np.logical_and, inside, self.n), 0, fitting) > 0
        if not starts or interval.is_whole:
            return truths(true, ~true)
        hopeful = inside | np.isnan(interval.values)
        possible = interval.count(sliding(np.logical_and, hopeful, self.n), 0, fitting) > 0
        # A run that reaches past an end of the track can be moved to that end of the interval.
        possible |= (interval.count(~hopeful, 0, self.n) == 0) | (interval.count(~hopeful, starts - 1) == 0)
        return truths(true, ~possible)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        verb = timeline.verb("is", "was") + " never" * (not affirmed)
        during = timeline.during(self.begin, self.end)
        return f"{verb} {self.side(regions)} for {timeline.length(self.n)} in a row{during}"

    def picked(self, seen: Seen) -> Ints:
        """The longest run."""
        inside = self.positions(seen)
        return max(np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1), key=len)

    def fact(self, seen: Seen) -> str:
        run, timeline, side = self.picked(seen).tolist(), seen.timeline, self.side(seen.regions)
        if not run:
            return self.tally(seen, inside=False)
        if seen.affirmed:
            return f"was {side}{timeline.run(run[0], run[-1])}"
        length, during = timeline.length(len(run)), timeline.during(seen.begin, seen.end)
        return f"was {side} for only {length} in a row{during}, which is less than {timeline.length(self.n)}"


class Episodes(RunLiteral):
    """The points that are present have at least `n` separate stretches inside the region."""

    predicate = "episodes"

    @property
    def fewest_points(self) -> int:
        return max(2 * self.n - 1, self.n_points - self.n + 1)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        count = count_episodes(interval, self.inside(interval, regions))
        return truths(count >= self.n, count + interval.missing() < self.n)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        times = f"on {'at least' if affirmed else 'fewer than'} {_occasions(self.n)}"
        during = timeline.during(self.begin, self.end)
        return f"{timeline.verb('is', 'was')} {self.side(regions)} {times}{during}"

    def fact(self, seen: Seen) -> str:
        interval = Interval(measured(seen.points[:, None]), seen.begin, seen.end)
        [count] = count_episodes(interval, self.inside(interval, seen.regions)).tolist()
        if len(self.positions(seen)) in (0, len(seen.positions)):
            return self.tally(seen, inside=bool(count))
        times = f"on {'only ' * (not seen.affirmed)}{_occasions(count)}"
        during = seen.timeline.during(seen.begin, seen.end)
        limit = f"{'at least' if seen.affirmed else 'fewer than'} {self.n}"
        return f"was {self.side(seen.regions)} {times}{during}, which is {limit}"


def count_episodes(interval: Interval, inside: Bools) -> Array:
    before = after = inside
    if interval.track.gaps:
        present = ~np.isnan(interval.values)
        before, after = _carried(inside, present), _carried(inside[::-1], present[::-1])[::-1]
    continued = np.empty_like(inside)  # where an episode goes on from an earlier point
    continued[:1] = False
    np.logical_and(before[:-1], after[1:], out=continued[1:])
    count = interval.count(inside > continued)
    if count.ndim == 1:
        return count
    # An episode that began before a sliding interval counts too, if the interval has a point of it.
    first, has_points = interval.readable.start, interval.missing() < interval.n_points
    return np.asarray(count + interval.count(continued, first, first + 1) * has_points)


def _occasions(count: int) -> str:
    return counted(count, "separate " * (count > 1) + "occasion")


def _carried(mask: Bools, present: Bools) -> Bools:
    """The mask, with each gap marked as the last present point is."""
    stamps = 2 * np.arange(1, len(mask) + 1, dtype=np.int32)[:, None]
    return np.asarray(np.maximum.accumulate((stamps + mask) * present, axis=0) % 2 == 1)
