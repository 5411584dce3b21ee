"""How far a healthy measure may stray, and how much further or less far for a budget of false alarms."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ilpboost.arrays import Bools, Floats
from ilpboost.logic.regions import Between
from ilpboost.model.state import State, runs_of

FEWEST_LOOKS = 4  # degrees of freedom; with fewer, Student's t would make a band endless
_MARGIN, _CYCLE_MARGIN, _WIDEST_MARGIN = 1.25, 1.5, 5  # times the furthest that was seen
_N_BLOCKS, _TAIL_SCALES = 20, 4  # an exponential tail passes four more of its scales once in 55 such logs
_POWER_SCALES = 2  # the same in ratios, for a tail that falls as a power
_CALMEST = 0.1  # of the least roughness that was seen; under it a sensor is stuck
_OUTSIDE = 0.01  # the share of the values on each side of their bulk
_ON_TIME, _JITTER = 0.75, 0.1  # the share of swings that make a cycle, if they are so near to one period
_N_STRETCHES = 5
_COUNTABLE = 8  # false alarms; a smaller budget is reached by extrapolation


class Band(NamedTuple):
    """The bulk of a measure's `root`, from `low` to `high`, and the room below and above that.

    A budget scales only the room, so that no budget is spent on a mode, a changeover or the top of a cycle.
    """

    low: float
    high: float
    below: float
    above: float
    root: int

    def strain(self, values: Floats, side: int) -> Floats:
        """The share of the room that each value takes. A `side` of 1 or -1 leaves the other side out."""
        values = values ** (1 / self.root)
        over, under = (values - self.high) / self.above, (self.low - values) / self.below
        return np.asarray(over if side > 0 else under if side < 0 else np.maximum(over, under))

    def region(self, factor: float) -> Between:
        """With round bounds, and `factor` times the room."""
        low = (self.low - factor * self.below) ** self.root
        high = (self.high + factor * self.above) ** self.root
        below, high = self.low**self.root - low, rounded(high, high - self.high**self.root)
        if self.root == 1:
            return Between(rounded(low, below), high)
        if low <= 0:  # a band leaves its lower bound out, so to admit stillness it starts just below 0
            return Between(-(10.0 ** math.floor(math.log10(high / 10))), high)
        return Between(rounded(low, min(low, below)), high)


class Gauge(NamedTuple):
    """How to set the band of one measure.

    width: the points that each of its values reads.
    is_roughness: then the band is set on its cube root, which is about normal.
    slack: the least room beyond what was seen.
    chance: that of a normal value leaving the band on one side.
    """

    width: int
    is_roughness: bool
    slack: float
    chance: float

    def band(self, values: Floats, changing: Bools) -> Band:
        """The widest that Student's t, the tails and the slack ask for, from values in order of time.

        changing: the values near a changeover, which belong to the bulk however few they are.
        """
        root = 3 if self.is_roughness else 1
        ends = np.array([values.min() - self.slack, values.max() + self.slack])
        floor, ceiling = np.cbrt(ends) if self.is_roughness else ends
        values = values ** (1 / root)
        centre, looks = float(values.mean()), max(_looks(values, self.width), FEWEST_LOOKS)
        bottom = min(centre - self._reach(centre - values, looks), floor)
        top = max(centre + self._reach(values - centre, looks), ceiling)
        if self.is_roughness and floor > 0:
            bottom = max(bottom, floor * np.cbrt(_CALMEST))
        low, high = np.quantile(values, [_OUTSIDE, 1 - _OUTSIDE]).tolist()
        low, high = float(values[changing].min(initial=low)), float(values[changing].max(initial=high))
        return Band(low, high, float(low - bottom), float(top - high), root)

    def _reach(self, offsets: Floats, looks: float) -> float:
        """From the centre, on one side. A cycle that always turns at about one height needs less."""
        peaks = _cycle_peaks(offsets)
        reach = -stdtrit(max(looks, len(peaks)), self.chance) * offsets.std()
        if len(peaks):  # which have a long tail, and so count with twice their spread
            cyclic = peaks.mean() - stdtrit(len(peaks) - 1, self.chance) * 2 * peaks.std(ddof=1)
            reach = min(reach, max(cyclic, _CYCLE_MARGIN * peaks.max()))
        return max(float(reach), _tail(offsets, self.width))

    def held_out_strain(self, values: Floats, changing: Bools, side: int) -> Floats:
        """The strain of each stretch on the band of the others."""
        edges = np.linspace(0, len(values), _N_STRETCHES + 1).astype(int)
        return np.concatenate(
            [
                self.band(np.delete(values, each), np.delete(changing, each)).strain(values[each], side)
                for each in map(slice, edges, edges[1:])
            ]
        )


def rounded(value: float, scale: float) -> float:
    """To within a twentieth of the scale."""
    return round(value, -math.floor(math.log10(scale / 10)))


def has_settled(levels: Floats, width: int) -> bool:
    """Whether a level forgets its past, or else comes back in cycles."""
    return _looks(levels, width) >= FEWEST_LOOKS or len(_cycle_peaks(levels - levels.mean())) > 0


def _cycle_peaks(offsets: Floats) -> Floats:
    """The peak of each swing from the centre to half a standard deviation, if several come regularly."""
    starts = np.flatnonzero(np.diff(offsets > 0, prepend=False) & (offsets > 0))
    peaks = np.maximum.reduceat(offsets, starts)
    are_swings = peaks > offsets.std() / 2
    periods = np.diff(starts[are_swings])
    if (
        len(periods) + 1 < FEWEST_LOOKS
        or np.mean(np.abs(periods / np.median(periods) - 1) < _JITTER) < _ON_TIME
    ):
        return np.empty(0)
    return np.asarray(peaks[are_swings])


def _looks(values: Floats, width: int) -> float:
    """The stretches that share no point, and fewer as far as each resembles the one before."""
    spread = 2 * float(values.var())
    if not spread or len(values) <= width:
        return len(values) / width
    likeness = max(1 - float(np.mean((values[width:] - values[:-width]) ** 2)) / spread, 0)
    return (len(values) / width + 1) * (1 - likeness**2) / (1 + likeness**2)


def _tail(offsets: Floats, width: int) -> float:
    """Past the furthest offset, by more where the peaks of the worst stretches differ much, as spikes do."""
    n_blocks = min(max(len(offsets) // width, 2), _N_BLOCKS)
    peaks = np.sort(np.maximum.reduceat(offsets, np.arange(n_blocks) * len(offsets) // n_blocks))
    worst = peaks[-max(n_blocks // 4, 1) - 1 :]
    light = peaks[-1] + _TAIL_SCALES * np.mean(worst[1:] - worst[0])
    heavy = np.exp(_POWER_SCALES * np.mean(np.log(worst[1:] / worst[0]))) if worst[0] > 0 else 1
    return float(max(light, peaks[-1] * np.clip(heavy, _MARGIN, _WIDEST_MARGIN)))


def factor_for(strain: Floats, allowed: float, confirm: int) -> float:
    """The factor on every band's room at which the worst strain of each step rings `allowed` times."""
    wanted = max(allowed, _COUNTABLE)
    rung = list(_rings(strain, confirm, 4 * wanted if allowed < wanted else wanted))

    def keenest(count: float) -> float:
        return next((factor for factor, n_alarms in rung if n_alarms > count), rung[-1][0])

    if allowed >= wanted:
        return keenest(allowed)
    # Each further step of this size is taken to leave a quarter of the alarms.
    step = keenest(wanted) - keenest(4 * wanted)
    extrapolated = keenest(wanted) + step * math.log(wanted / allowed, 4)
    # Logs that are too short for a single alarm give no reason to narrow a band.
    return max(extrapolated, keenest(allowed), 1 if allowed < 1 else 0)


def _rings(strain: Floats, confirm: int, most: float) -> Iterator[tuple[float, int]]:
    """Falling factors with their alarms, until those are over `most` or stand for a tenth of the time."""
    for factor in np.quantile(strain, 1 - np.geomspace(1 / len(strain), 0.1, 200)).clip(0.01).tolist():
        changes = State(confirm).follow(runs_of((strain > factor).astype(np.int64)))
        n_alarms = sum(change.state for change in changes)
        yield factor, n_alarms
        if n_alarms > most:
            return
