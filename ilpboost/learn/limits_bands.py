"""How far a healthy measure may stray, and how much further or less far for a budget of false alarms."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ilpboost.arrays import Floats
from ilpboost.logic.regions import Between
from ilpboost.model.state import State, runs_of

FEWEST_LOOKS = 4  # degrees of freedom; with fewer, Student's t would make a band endless
_MARGIN = 1.25  # times the furthest that was seen
_N_BLOCKS, _TAIL_SCALES = 20, 4  # an exponential tail passes four more of its scales once in 55 such logs
_CALMEST = 0.1  # of the least roughness that was seen; under it a sensor is stuck
_N_STRETCHES = 5
_COUNTABLE = 8  # false alarms; a smaller budget is reached by extrapolation


class Band(NamedTuple):
    """A centre, and the room below and above it, for the measure's `root`."""

    centre: float
    below: float
    above: float
    root: int

    def strain(self, values: Floats) -> Floats:
        """The share of the room that each value takes."""
        offsets = values ** (1 / self.root) - self.centre
        return np.asarray(np.maximum(offsets / self.above, -offsets / self.below))

    def region(self, factor: float) -> Between:
        """With round bounds, and `factor` times the room."""
        centre = self.centre**self.root
        low, high = ((self.centre + factor * room) ** self.root for room in (-self.below, self.above))
        high = rounded(high, high - centre)
        if self.root == 1:
            return Between(rounded(low, centre - low), high)
        if low <= 0:  # a band leaves its lower bound out, so to admit stillness it starts just below 0
            return Between(-(10.0 ** math.floor(math.log10(high / 10))), high)
        return Between(rounded(low, min(low, centre - low)), high)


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

    def band(self, values: Floats) -> Band:
        """The widest that Student's t, the tails and the slack ask for, from values in order of time."""
        root = 3 if self.is_roughness else 1
        ends = np.array([values.min() - self.slack, values.max() + self.slack])
        floor, ceiling = np.cbrt(ends) if self.is_roughness else ends
        values = values ** (1 / root)
        centre, looks = float(values.mean()), max(looks_in(values, self.width), FEWEST_LOOKS)
        usual = -stdtrit(looks, self.chance) * values.std()
        below = max(usual, _reach(centre - values, self.width), centre - floor)
        above = max(usual, _reach(values - centre, self.width), ceiling - centre)
        if self.is_roughness and floor > 0:
            below = min(below, centre - floor * np.cbrt(_CALMEST))
        return Band(centre, float(below), float(above), root)

    def held_out_strain(self, values: Floats) -> Floats:
        """The strain of each stretch on the band of the others."""
        edges = np.linspace(0, len(values), _N_STRETCHES + 1).astype(int)
        stretches = map(slice, edges, edges[1:])
        return np.concatenate([self.band(np.delete(values, each)).strain(values[each]) for each in stretches])


def rounded(value: float, scale: float) -> float:
    """To within a fortieth of the scale."""
    return round(value, -math.floor(math.log10(scale / 20)))


def looks_in(values: Floats, width: int) -> float:
    """The stretches that share no point, and fewer as far as each resembles the one before."""
    spread = 2 * float(values.var())
    if not spread or len(values) <= width:
        return len(values) / width
    likeness = max(1 - float(np.mean((values[width:] - values[:-width]) ** 2)) / spread, 0)
    return (len(values) / width + 1) * (1 - likeness**2) / (1 + likeness**2)


def _reach(offsets: Floats, width: int) -> float:
    """Past the furthest offset, by more where the peaks of the worst stretches differ much, as spikes do."""
    n_blocks = min(max(len(offsets) // width, 2), _N_BLOCKS)
    peaks = np.sort(np.maximum.reduceat(offsets, np.arange(n_blocks) * len(offsets) // n_blocks))
    worst = peaks[-max(n_blocks // 4, 1) - 1 :]
    return float(max(_MARGIN * peaks[-1], peaks[-1] + _TAIL_SCALES * np.mean(worst[1:] - worst[0])))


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
    """Falling factors with their alarms, until those are over `most` or stand for a quarter of the time."""
    for factor in np.quantile(strain, 1 - np.geomspace(1 / len(strain), 0.25, 200)).tolist():
        changes = State(confirm).follow(runs_of((strain > factor).astype(np.int64)))
        n_alarms = sum(state for _, state in changes)
        yield factor, n_alarms
        if n_alarms > most:
            return
