"""The factor on the room of all bands at which they ring as often as a budget of false alarms allows.

The alarms are counted on stretches of the logs that are held out, with bands from the other stretches. A
band's *room* is its distance from the usual healthy values, and a *block* is one window's length of the logs.
"""

import math

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.limits.healthy import Healthy
from ilpboost.learn.limits.watches import Watch

# The logs must hold so many alarms to count them. A smaller budget is reached by extrapolation.
_COUNTABLE = 8
_SHOWN = 3  # They must be long enough for so many to show that the budget holds.
_LEAST_FACTOR = 0.01  # A limit stays just outside the usual peaks, however generous the budget is.


class Budget:
    """Gathers, watch by watch, the factor under which each block would ring.

    Args:
        per_step: The false alarms that are allowed in one step, or None if there is no budget.
    """

    def __init__(self, per_step: float | None, healthy: Healthy) -> None:
        self._per_step = per_step
        self._healthy = healthy
        self._block_factors: Floats | None = None

    def add(self, watch: Watch) -> None:
        """Count in the limits of a watch, which must still have its peaks."""
        if self._per_step is None:
            return
        for side in (side for limit in watch.limits if limit.takes_budget for side in limit.band.sides):
            factors = side.held_out_factors()
            earlier = self._block_factors
            self._block_factors = factors if earlier is None else np.fmax(earlier, factors)

    def factor(self) -> tuple[float, list[str]]:
        """Return the factor that keeps the budget, and any warning about it."""
        if self._per_step is None or self._block_factors is None:
            return 1.0, []
        n_allowed = self._per_step * len(self._healthy.read_steps)
        factor = _factor_allowing(n_allowed, _alarm_factors(np.nan_to_num(self._block_factors)))
        if n_allowed >= _SHOWN:
            return factor, []
        needed = self._healthy.length_text(round(_SHOWN / self._per_step))
        return factor, [f"The logs are too short to show that the budget holds; that takes {needed}."]


def _factor_allowing(n_allowed: float, alarms: Floats) -> float:
    """Return the factor that leaves so many alarms, given from high to low those under which each rings."""

    def keenest(count: float) -> float:
        """Return the least factor that leaves no more alarms than `count`."""
        return max(float(alarms[int(count)]), _LEAST_FACTOR) if count < len(alarms) else _LEAST_FACTOR

    if n_allowed >= _COUNTABLE:
        return keenest(n_allowed)
    # Each further step of this size is taken to leave a quarter of the alarms, as in an exponential tail.
    step = keenest(_COUNTABLE) - keenest(4 * _COUNTABLE)
    extrapolated = max(keenest(_COUNTABLE) + step * math.log(_COUNTABLE / n_allowed, 4), keenest(n_allowed))
    # Logs that are too short for a single alarm give no reason to narrow a band.
    return extrapolated if n_allowed >= 1 else max(extrapolated, 1.0)


def _alarm_factors(factors: Floats) -> Floats:
    """Return, from high to low, the factor under which each alarm rings, given that of each block.

    Neighbouring blocks that ring make one alarm, so only the local maxima count.
    """
    padded = np.pad(factors, 1)
    is_maximum = (factors > padded[:-2]) & (factors >= padded[2:])
    return np.sort(factors[is_maximum])[::-1]
