"""`lasts`, `episodes` and `enters`: how long the points stay inside a region, and how often they get there.

A *run* is a stretch of neighbouring points that are all inside. An *episode* is the same among the points
that are present, so a gap does not end it. An *entry* is a point inside that follows a point outside.

`decide` gives each example a truth: true, false, or unknown if missing points could make it either. It is
given an `Interval`, whose `values` have a row for each point that the computed signal, its *track*, has
there. NaN is a missing point, and so is any point past an end of the track. An *offset* counts from the
interval's first position. `count(mask, start, stop)` counts the marked rows from the offset `start` and
before `stop`. `readable` is the range of offsets that lie within the window, and `is_whole` says that no
point is missing.

The other methods give words and marks for a picture. A literal is *affirmed* where its predicate is true,
whatever `not` stands before it. `seen` is its interval in one example, with the `positions` of the points
that are present. `side` gives the words for the region, such as "above 3", and `tally` words for how many
points lay inside it or outside.
"""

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
    """A literal on a region whose last argument is a length or a count, `n`."""

    n: int

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"n": whole(self.n, "N", least=1)}

    def picked(self, seen: Seen) -> Ints:
        """Return the positions that its sentence speaks of."""
        return self.positions(seen)

    def mark(self, seen: Seen) -> Mark:
        """Return the region with dots at the `picked` points or, if there are none, its other side."""
        picked = tuple(self.picked(seen))
        bands = replace(seen, affirmed=bool(picked)).bands(seen.regions.bounds(self.signal, self.region))
        return Mark(self.signal, seen.begin, seen.end, bands, picked or tuple(seen.positions))

    def _limit(self, affirmed: bool) -> str:
        return f"{'at least' if affirmed else 'fewer than'} {self.n}"


class Lasts(RunLiteral):
    """`n` points in a row are inside the region."""

    predicate = "lasts"

    @property
    def fewest_points(self) -> int:
        return max(self.n, self.n_points - self.n + 1)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        """Return true if `n` points in a row are inside, and false if no filling of gaps could do that."""
        inside = self.inside(interval, regions)
        # `n_starts` counts the offsets at which a run of `n` points could start and still fit in the
        # interval. `n_readable_starts` counts those from which it would also end within the window.
        n_starts = max(0, self.n_points - self.n + 1)
        n_readable_starts = max(0, interval.readable.stop - self.n + 1)

        def has_run(mask: Bools) -> Bools:
            starts_a_run = sliding(np.logical_and, mask, self.n)  # This row and the next n - 1 are marked.
            return interval.count(starts_a_run, 0, n_readable_starts) > 0

        is_true = has_run(inside)
        # Nothing is unknown if the interval is too short for any run, or if it has no missing point.
        if not n_starts or interval.is_whole:
            return truths(is_true, ~is_true)
        not_outside = inside | np.isnan(interval.values)
        # `has_run` sees only the track. If a run could reach past an end of that, then the points beyond
        # are missing, so the first or the last `n` points of the interval could be a run as well.
        could_start = interval.count(~not_outside, 0, self.n) == 0
        could_end = interval.count(~not_outside, n_starts - 1) == 0
        return truths(is_true, ~(has_run(not_outside) | could_start | could_end))

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        verb = timeline.verb("is", "was") if affirmed else timeline.verb("is never", "was never")
        during = timeline.during(self.begin, self.end)
        return f"{verb} {self.side(regions)} for {timeline.length(self.n)} in a row{during}"

    def picked(self, seen: Seen) -> Ints:
        """Return the positions of the longest run."""
        inside = self.positions(seen)
        return max(np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1), key=len)

    def fact(self, seen: Seen) -> str:
        """Return words for the longest run or, if no point was inside, for the points outside.

        Where the run was too short, they read as "was above 3 for only 2 minutes in a row ..., which is less
        than 5 minutes".
        """
        run = self.picked(seen).tolist()
        if not run:
            return self.tally(seen, inside=False)
        timeline = seen.timeline
        side = self.side(seen.regions)
        if seen.affirmed:
            return f"was {side}{timeline.run(run[0], run[-1])}"
        length = timeline.length(len(run))
        during = timeline.during(seen.begin, seen.end)
        return f"was {side} for only {length} in a row{during}, which is less than {timeline.length(self.n)}"


class Episodes(RunLiteral):
    """The points that are present have at least `n` separate stretches inside the region."""

    predicate = "episodes"

    @property
    def fewest_points(self) -> int:
        return max(2 * self.n - 1, self.n_points - self.n + 1)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        count = _count_episodes(interval, self.inside(interval, regions))
        return truths(count >= self.n, count + interval.missing() < self.n)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        times = f"on {'at least' if affirmed else 'fewer than'} {_occasions(self.n)}"
        during = timeline.during(self.begin, self.end)
        return f"{timeline.verb('is', 'was')} {self.side(regions)} {times}{during}"

    def fact(self, seen: Seen) -> str:
        """Return words such as "was above 3 on 2 separate occasions ..., which is at least 2".

        If all the points lay on one side of the region, they say that instead.
        """
        n_inside = len(self.positions(seen))
        if n_inside in (0, len(seen.positions)):
            return self.tally(seen, inside=n_inside > 0)
        # The one series becomes a track, so that the episodes are counted just as `decide` counts them.
        interval = Interval(measured(seen.points[:, None]), seen.begin, seen.end)
        [count] = _count_episodes(interval, self.inside(interval, seen.regions)).tolist()
        times = _occasions(count) if seen.affirmed else f"only {_occasions(count)}"
        during = seen.timeline.during(seen.begin, seen.end)
        return f"was {self.side(seen.regions)} on {times}{during}, which is {self._limit(seen.affirmed)}"


class Enters(RunLiteral):
    """At least `n` of the interval's points are inside the region and follow a point that is outside.

    So it also reads the point before `begin`, unless `begin` is the position 0.
    """

    predicate = "enters"

    @property
    def n_leading(self) -> int:
        return 1 if self.relative or self.begin != 0 else 0

    @property
    def fewest_points(self) -> int:
        return max(2 * self.n, self.n_points - self.n)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        """It is true if `n` entries are certain, and false if fewer than `n` points could be entries."""
        inside = self.inside(interval, regions)
        outside = ~(inside | np.isnan(interval.values))
        n_certain = interval.count_steps(outside, inside)
        n_possible = n_certain if interval.is_whole else _count_possible_entries(interval, inside, outside)
        return truths(n_certain >= self.n, n_possible < self.n)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        side = self.side(regions)
        during = timeline.during(self.begin, self.end)
        if self.n == 1 and not affirmed:
            return f"{timeline.verb('does', 'did')} not change to {side}{during}"
        times = f" {self._limit(affirmed)} times" if self.n > 1 else ""
        return f"{timeline.verb('changes', 'changed')} to {side}{times}{during}"

    def picked(self, seen: Seen) -> Ints:
        """Return the positions of the entries. One within a gap is put at the first point after it."""
        is_inside = np.isin(seen.positions, self.positions(seen))
        return seen.positions[1:][is_inside[1:] & ~is_inside[:-1]]

    def fact(self, seen: Seen) -> str:
        """Return words such as "changed to above 3 only 1 time ..., which is fewer than 2".

        The count and the limit are left out if there was no entry, or just the one that was asked for.
        """
        count = len(self.picked(seen))
        side = self.side(seen.regions)
        # `seen` starts at the point before Begin if that is read, but the sentence speaks from Begin on.
        during = seen.timeline.during(seen.begin + self.n_leading, seen.end)
        if count == 0:
            return f"did not change to {side}{during}"
        if count == self.n == 1:
            return f"changed to {side}{during}"
        times = counted(count, "time") if seen.affirmed else f"only {counted(count, 'time')}"
        return f"changed to {side} {times}{during}, which is {self._limit(seen.affirmed)}"

    def mark(self, seen: Seen) -> Mark:
        """Return the region, with a dot at each entry."""
        bands = (seen.regions.bounds(self.signal, self.region),)
        return Mark(self.signal, seen.begin, seen.end, bands, tuple(self.picked(seen)))


def _occasions(count: int) -> str:
    return counted(count, "separate occasion" if count > 1 else "occasion")


def _count_episodes(interval: Interval, inside: Bools) -> Array:
    """Return the number of episodes: the points inside, less those that continue an episode."""
    n_episodes: Array = interval.count(inside) - interval.count_steps(inside, inside)
    return n_episodes


def _count_possible_entries(interval: Interval, inside: Bools, outside: Bools) -> Array:
    """Return how many points after an interval's first are not outside, and follow one that is not inside."""
    # Of all pairs of neighbours, those are no entry that start inside or end outside. Some do both.
    n_steps = interval.n_points - 1
    n_from_inside = interval.count(inside, 0, n_steps)
    n_to_outside = interval.count(outside, 1)
    n_both = interval.count(inside[:-1] & outside[1:], 0, max(0, interval.readable.stop - 1))
    n_possible: Array = n_steps - (n_from_inside + n_to_outside - n_both)
    return n_possible
