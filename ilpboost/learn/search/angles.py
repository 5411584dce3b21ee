"""The signals through which a learner may use an angle.

An angle has no level: 359 degrees lie next to 1, so its mean, its trend and any threshold on it would change
with the choice of north. What does not change is a *turn*, the difference of two angles taken the short way
round. That is either between two variables, or between one variable and its own earlier value.
"""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from ilpboost.learn.training import TrainingSet
from ilpboost.logic.moving import Lag
from ilpboost.logic.pointwise import Wrap
from ilpboost.logic.signals import Signal, Variable

_MOST_PAIRS = 10  # of angles, since each brings twice as many measures as a variable
_EXAMPLES = 200  # the examples that show which angles follow each other; more take longer


def turns(data: TrainingSet, angles: list[str]) -> list[Signal]:
    """Return the turns of those variables, each with its sign and as a size.

    An angle is set against its value one step, a quarter of the series and half of the series earlier, and
    against the other angles that it follows most closely.
    """
    n_points = data.values.shape[2]
    lags = sorted(lag for lag in {1, n_points // 4, n_points // 2} if 0 < lag < n_points)
    differences = [Variable(name) - Lag(name, lag) for name in angles for lag in lags]
    differences += [Variable(first) - second for first, second in _closest_pairs(data, angles)]
    return [turn for difference in differences for turn in (Wrap(difference), abs(Wrap(difference)))]


def _closest_pairs(data: TrainingSet, angles: list[str]) -> list[tuple[str, str]]:
    """Return the pairs of angles whose difference is steadiest, by the length of its mean direction."""
    if len(angles) < 2:
        return []
    values = data.values[:: max(1, len(data) // _EXAMPLES)]
    radians = {name: np.radians(values[:, data.columns[name]]) for name in angles}

    def steadiness(pair: tuple[str, str]) -> float:
        difference = radians[pair[0]] - radians[pair[1]]
        return float(np.hypot(np.nansum(np.cos(difference)), np.nansum(np.sin(difference))))

    return sorted(combinations(angles, 2), key=steadiness, reverse=True)[:_MOST_PAIRS]


def reads_level(signal: Signal, angles: Collection[str]) -> bool:
    """Tell whether a signal reads any of those angles outside every `wrap`."""
    if isinstance(signal, Variable):
        return signal.variables[0] in angles
    return not isinstance(signal, Wrap) and any(reads_level(operand, angles) for operand in signal.operands)
