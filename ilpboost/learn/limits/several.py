"""The alarm for a fault that moves many sensors a little, and none of them past its own limit.

A sensor is *a little off* where one of its averages has left the `inner_region` of its band. A *block* is a
window's length of the logs, and its *peak* is the highest count that lasted long enough to raise an alarm. An
*episode* is a run of blocks with high peaks. A `factor` scales the bands for a budget of false alarms.
"""

import math
from dataclasses import dataclass, field
from functools import reduce
from operator import sub

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.explain.bands import SEVERAL_ARE_OFF
from ilpboost.learn.limits.bands import without_worst_episode
from ilpboost.learn.limits.healthy import Healthy
from ilpboost.learn.limits.sensors import Names
from ilpboost.learn.limits.statistics import present
from ilpboost.learn.limits.watches import Breach, Limit
from ilpboost.logic.pointwise import Inside
from ilpboost.logic.predicates.count import Always
from ilpboost.logic.regions import AtLeast
from ilpboost.logic.signals import Constant, Signal
from ilpboost.model.rules import Clause

SEVERAL = "several"
_FEWEST_OFF = 4  # Fewer sensors are often off together by chance, or through one leader.
_CHANCE_SHARE = 1 / 8  # Of many sensors, this share may be off by chance.
_MOST_IN_A_GROUP = 80  # A longer sum would nest more deeply than a signal may.


@dataclass(eq=False)
class _Group:
    """Some sensors that are counted together.

    Attributes:
        n_off: At each step, how many of them are a little off, or NaN if that is not known of each.
        tests: For each, the indicator that it is not.
    """

    n_off: Floats
    tests: list[Signal] = field(default_factory=list)


class Several:
    """Counts at each step the sensors that are a little off, and sets a limit on that count."""

    def __init__(self, healthy: Healthy, names: Names) -> None:
        self._healthy = healthy
        self._names = names
        self._groups: list[_Group] = []

    def add(self, average: Limit, values: Floats) -> None:
        """Count one more sensor, by the limit on one of its averages, which has these values."""
        if not self._groups or len(self._groups[-1].tests) == _MOST_IN_A_GROUP:
            self._groups.append(_Group(np.zeros(len(values), dtype=np.float32)))
        group, region = self._groups[-1], average.band.inner_region()
        group.tests.append(Inside(average.measure, region))
        group.n_off += (values <= region.low) | (values > region.high)
        group.n_off[np.isnan(values)] = np.nan

    def _limit(self, group: _Group, factor: float) -> int | None:
        """Return how many of a group must be off to ring, or None if it has too few sensors for that.

        That is one more than in the second worst episode. A `factor` that widens the bands raises it too.
        """
        peaks = self._healthy.peaks(group.n_off)
        if not len(present(peaks)):
            return None
        seen = present(without_worst_episode(peaks)).max(initial=0)
        most = max(seen, _FEWEST_OFF - 1, _CHANCE_SHARE * len(group.tests))
        limit = math.floor(most * max(factor, 1)) + 1
        return limit if limit <= len(group.tests) else None

    def clauses(self, factor: float) -> list[Clause]:
        """Return a clause for each group that is large enough."""
        clauses = []
        for group in self._groups:
            if limit := self._limit(group, factor):
                count = self._names.let("sensors_off", reduce(sub, group.tests, Constant(len(group.tests))))
                too_many = Always(count, AtLeast(limit), self._healthy.now, self._healthy.now)
                clauses.append(Breach(too_many, SEVERAL_ARE_OFF).clause(SEVERAL))
        return clauses

    def left_out(self, factor: float) -> list[Bools]:
        """Return for each group that has a clause the blocks of the logs in which it would ring."""
        limits = [(group, self._limit(group, factor)) for group in self._groups]
        return [self._healthy.peaks(group.n_off) >= limit for group, limit in limits if limit]
