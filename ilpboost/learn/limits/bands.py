"""A band around the healthy values of one measure, such as a sensor's average over the window.

Each side of a band is set by itself, from the measure's *peaks*: for each block of one window, the furthest
value that lasted long enough to raise an alarm. The lower side is the upper side of the negated measure. An
*episode* is a run of blocks with high peaks, and an *incident* is a lone episode far beyond all the others.
A limit's *room* is its distance from the usual peaks. A `factor` scales it, and is 1 unless the user gave a
budget of false alarms.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from ilpboost.arrays import Floats
from ilpboost.learn.limits.statistics import n_swings, persistence, present, quantiles, without_outliers
from ilpboost.learn.search.curves import rounded
from ilpboost.logic.regions import AtMost, Between, Inline

# A limit is the further of two estimates. Larger numbers give fewer false alarms, and miss more faults.
_TAIL_STEPS = 4  # One goes on from the high peaks, by so many times their distance from the median peak.
_WIDEST = 2  # That suits a light tail, and overshoots for a rare mode, so it ends at so many times the worst.
_MARGIN = 1.4  # The other suits a heavy tail, and is so many times the worst peak.

_HIGH = 0.9  # The high peaks start at this quantile.
_EDGE = 0.98  # The peaks up to this quantile are the usual ones, which even a generous budget admits.
_RECURS = 0.9  # So are rare high peaks, if three of them reach this share of the worst.
_LONE = 1.5  # An incident passes the others' limit so many times. A lesser episode may well come again.
_LITTLE_OFF = 1.3  # A value is a little off at so many times the high peaks, and past the least room.
_CHANCE = 5e-7  # Student's t is taken at this chance of a false alarm, for one side in one window.
_FEWEST_INDEPENDENT = 5  # With fewer degrees of freedom, Student's t would make a band endless.
_N_FOLDS = 5  # For a budget, the logs are cut into so many stretches, which are held out in turn.
_ROUNDING = 0.1  # A limit may move by this share of its room to become a round number.


class Reach(NamedTuple):
    """How far one side of a band lies from the centre: past the `edge` of the usual peaks, by some `room`.

    A budget of false alarms scales only the room, so none of it is spent on a mode or the top of a cycle.
    """

    edge: float
    room: float

    def at(self, factor: float) -> float:
        return self.edge + factor * self.room


@dataclass(eq=False)
class Side:
    """One side of a band.

    Attributes:
        peaks: For each block, how far its peak lies from the centre, or NaN if it has none.
        least_room: The least distance between the limit and any peak that is not left out.
        allowance: The room that is added because the logs hold few independent windows.
        start: The distance from the centre at which the tail starts, such as that of the outermost mode.
    """

    peaks: Floats
    least_room: float
    allowance: float = 0
    start: float = 0

    def reach_for(self, peaks: Floats) -> Reach:
        """Return the reach that some of the peaks would give. Gaps among them are passed over."""
        peaks = peaks - self.start
        median, high, edge, worst = np.maximum(quantiles(peaks, 0.5, _HIGH, _EDGE, 1), 0).tolist()
        extrapolated = min(high + _TAIL_STEPS * (high - median), _WIDEST * worst) + self.allowance
        third_worst = np.sort(present(peaks))[-3:].min(initial=worst)
        if third_worst > max(_RECURS * worst, _WIDEST * high):  # Such peaks are a machine's changeovers.
            edge = worst / _RECURS
        return Reach(self.start + edge, max(extrapolated, _MARGIN * worst, worst + self.least_room) - edge)

    @cached_property
    def kept(self) -> Floats:
        """The peaks, with gaps for the incident if there was one."""
        others = without_worst_episode(self.peaks)
        is_most = 2 * len(present(others)) > len(present(self.peaks))
        limit = self.reach_for(others).at(1)
        is_incident = is_most and np.nanmax(self.peaks) - self.start > _LONE * (limit - self.start)
        return others if is_incident else self.peaks

    @cached_property
    def reach(self) -> Reach:
        return self.reach_for(self.kept)

    @property
    def little_off(self) -> float:
        """How far from the centre a value is unusual, though not yet worth an alarm by itself."""
        [high] = quantiles(self.kept, _HIGH)
        return self.start + max(_LITTLE_OFF * (float(high) - self.start), self.least_room) + self.allowance

    def held_out_factors(self) -> Floats:
        """Return for each block the factor on the room at which it rings, by the reach of the other folds."""
        factors = np.full(len(self.peaks), np.nan)
        blocks = np.flatnonzero(~np.isnan(self.kept))
        if len(blocks) > 1:
            for fold in np.array_split(blocks, _N_FOLDS):
                edge, room = self.reach_for(np.delete(self.kept, fold))
                factors[fold] = (self.kept[fold] - edge) / room
        return factors

    def release_peaks(self) -> None:
        """Keep only the reach. The peaks of all sensors together would take a tenth as much as the logs."""
        self.reach = self.reach_for(self.kept)
        del self.peaks, self.kept


@dataclass(frozen=True, eq=False)
class Band:
    """The values that a measure may take.

    Attributes:
        centre: The usual value, from which both sides are measured.
        below: The lower side, or None if the band is open there.
        lowest: The lower limit is never under this.
        falls_in_ratios: Whether the lower side is measured in logarithms, as suits a size.
    """

    centre: float
    below: Side | None
    above: Side
    lowest: float = -math.inf
    falls_in_ratios: bool = False

    @property
    def sides(self) -> list[Side]:
        return [self.below, self.above] if self.below else [self.above]

    @property
    def width(self) -> float:
        return self.high() - self.low()

    def low(self, factor: float = 1) -> float:
        """Return the lower limit as a round number, with `factor` times the room."""
        if self.below is None:
            return -math.inf
        distance, tolerance = self.below.reach.at(factor), _ROUNDING * factor * self.below.reach.room
        limit = self.centre - distance
        if self.falls_in_ratios:
            limit = self.centre * math.exp(-distance)
            tolerance = limit * min(tolerance, 2 * _ROUNDING)
        if limit < self.lowest:
            return rounded(self.lowest, 2 * _ROUNDING * abs(self.lowest))
        return rounded(limit, tolerance)

    def high(self, factor: float = 1) -> float:
        """Return the upper limit as a round number, with `factor` times the room."""
        return rounded(self.centre + self.above.reach.at(factor), _ROUNDING * factor * self.above.reach.room)

    def region(self, factor: float = 1) -> Inline:
        return Between(self.low(factor), self.high(factor)) if self.below else AtMost(self.high(factor))

    def inner_region(self) -> Between:
        """Return the values of a band with two sides that are not even a little off."""
        assert self.below is not None
        below, above = self.below.little_off, self.above.little_off
        low = rounded(self.centre - below, _ROUNDING * below)
        return Between(low, rounded(self.centre + above, _ROUNDING * above))


def without_worst_episode(peaks: Floats) -> Floats:
    """Return the peaks with gaps for the run of high ones around the worst.

    The calm block at each end of the run goes too, since an episode fades into an average and out of it.
    """
    worst = int(np.nanargmax(peaks))
    calm = np.flatnonzero(~(peaks > quantiles(peaks, _HIGH)))
    first, last = calm[calm < worst].max(initial=0), calm[calm > worst].min(initial=len(peaks))
    others = peaks.copy()
    others[first : last + 1] = np.nan
    return others


def allowance_for(sample: Floats, peaks: Floats) -> float:
    """Return how much wider a band must be because its measure was seen only a few independent times.

    That is the excess of Student's t over the normal distribution, at the effective sample size. Windows
    count for less the more each resembles the one before, but each swing of a cycle counts in full.

    Args:
        sample: The measure at pairs of steps that lie a window apart.
        peaks: For each block, a value that rises and falls with the measure.
    """
    sample = without_outliers(sample).clip(*quantiles(sample, 1 - _EDGE, _EDGE))
    if not present(sample).any():
        return 0.0
    correlation = persistence(sample)
    n_windows = len(present(peaks))
    n_effective = max(n_windows * (1 - correlation) / (1 + correlation), n_swings(peaks), _FEWEST_INDEPENDENT)
    return float(present(sample).std() * (ndtri(_CHANCE) - stdtrit(n_effective, _CHANCE)))
