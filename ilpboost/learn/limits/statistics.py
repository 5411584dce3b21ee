"""Statistics of values that may have gaps, which are NaN."""

import numpy as np

from ilpboost.arrays import Floats

_FENCE = 3  # An outlier lies so many widths outside the middle 90% of the values.


def present(values: Floats) -> Floats:
    return np.asarray(values[~np.isnan(values)])


def quantiles(values: Floats, *shares: float) -> Floats:
    """Return quantiles of the values that are present, or zeros if none is. numpy's own take far longer."""
    ordered = np.sort(present(values))
    if not len(ordered):
        return np.zeros(len(shares))
    return np.asarray(np.interp(np.multiply(shares, len(ordered) - 1), np.arange(len(ordered)), ordered))


def n_swings(values: Floats) -> int:
    """Return how often values in order of time pass from their lowest quarter to their highest, or back."""
    values = present(values)
    low, high = quantiles(values, 0.25, 0.75)
    if low == high:  # Most are equal, so this is no drift.
        return len(values)
    is_high = values[(values <= low) | (values >= high)] >= high
    return int(np.count_nonzero(np.diff(is_high)))


def persistence(pairs: Floats) -> float:
    """Return the correlation, from 0 to 1, between the two values of pairs that lie one after the other.

    It is near 0 for noise and near 1 for a drift.
    """
    changes = present(pairs[1::2] - pairs[::2])
    if not changes.any():
        return 0.0
    return max(1 - float(np.mean(changes**2) / (2 * present(pairs).var())), 0.0)


def fence(values: Floats) -> tuple[float, float]:
    """Return the bounds beyond which a value is an outlier. They are equal if nearly all the values are."""
    low, high = quantiles(values, 0.05, 0.95).tolist()
    return low - _FENCE * (high - low), high + _FENCE * (high - low)


def without_outliers(values: Floats) -> Floats:
    """Return the values with gaps for any so far out that they would rule a variance or a fit."""
    low, high = fence(values)
    return values if low == high else np.where((values >= low) & (values <= high), values, np.nan)
