"""The factor on the room of all bands at which they ring as often as a budget of false alarms allows.

The alarms are counted on stretches of the logs that are held out, with bands from the other stretches. A
band's *room* is its distance from the usual healthy values, and a *block* is one window's length of the logs.
"""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.limits.healthy import Healthy
from ilpboost.learn.limits.watches import Watch

_COUNTABLE = (
    8  # The logs must hold so many alarms to count them. A smaller budget is reached by extrapolation.
)
_SHOWN = 3  # They must be long enough for so many to show that the budget holds.
_LEAST_FACTOR = 0.01  # A limit stays just outside the usual peaks, however generous the budget is.


def factor_for(budget: float, watches: Iterable[Watch], healthy: Healthy) -> tuple[float, list[str]]:
    """Return the factor for a budget of false alarms in one step, and any warning about it."""
    limits = [limit for watch in watches for limit in watch.limits if limit.takes_budget]
    sides = [side for limit in limits for side in limit.band.sides]
    if not sides:
        return 1.0, []
    n_allowed = budget * len(healthy.read_steps)
    block_factors = reduce(np.fmax, (side.held_out_factors() for side in sides))
    factor = _factor_allowing(n_allowed, _alarm_factors(np.nan_to_num(block_factors)))
    if n_allowed >= _SHOWN:
        return factor, []
    needed = healthy.length_text(round(_SHOWN / budget))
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
