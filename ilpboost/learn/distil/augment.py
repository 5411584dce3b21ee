"""Data augmentation: synthetic series near the training set, on which the teacher shows what it knows.

A training series is warped in time, and then blended with another, as in mixup.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.batch import lengths
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.sizes import MAX_MAGNITUDE

# Larger changes show more of the teacher's boundaries, but on series less like the real ones.
_SHIFT = 0.035  # the standard deviation of a shift in time, as a share of the length
_STRETCH = 0.06  # the standard deviation of a change of pace
_MOST_BLEND = 0.5  # the largest share of the partner, so that a series stays nearer to its parent
_MOST_RESCALING = 2  # of a blend's spread, since two opposite series leave little but noise
_BLOCK_VALUES = 2**21  # the values that are made at once, which bounds the memory


def synthetic_series(
    data: TrainingSet, n_points: int, count: int, rng: np.random.Generator
) -> Callable[[], Iterator[Floats]]:
    """Plan `count` series of up to `n_points`. Half of them are warped, and each is blended with another.

    Returns:
        A function that gives the same blocks (n_series, n_variables, n_points) at each call. Only the
        latest block is kept in memory, since all of them might not fit.
    """
    values = data.values[:, :, :n_points]
    # Systematic sampling makes each example a parent in proportion to its weight.
    totals = np.cumsum(data.weights)
    parents = np.searchsorted(totals, (rng.permutation(count) + 0.5) / count * totals[-1])
    partners = rng.permutation(parents)
    warps = rng.standard_normal((2, count))
    warps[:, rng.random(count) >= 0.5] = 0
    shifts, stretches = _SHIFT * warps[0], _STRETCH * warps[1]
    amounts = rng.uniform(0, _MOST_BLEND, count)
    # There is no part way between two words, and that between 359 degrees and 1 is not 180.
    never_blended = {*data.layout.states, *data.layout.angles}
    is_numeric = np.array([name not in never_blended for name in data.variables])

    @lru_cache(maxsize=1)
    def block(start: int, stop: int) -> Floats:
        rows = slice(start, stop)
        series = warped(values[parents[rows]], shifts[rows], stretches[rows])
        if is_numeric.any():
            others = values[partners[rows]][:, is_numeric]
            series[:, is_numeric] = blended(series[:, is_numeric], others, amounts[rows])
        return series

    return lambda: (block(rows.start, rows.stop) for rows in pieces(count, _BLOCK_VALUES // values[0].size))


def warped(series: Floats, shifts: Floats, stretches: Floats) -> Floats:
    """Read each series from further on, by a share of its length, and at a faster pace about its middle."""
    times = np.arange(series.shape[2])
    ends = lengths(series)[:, None]
    moved = times + shifts[:, None] * ends + stretches[:, None] * (times - ends / 2)
    # The nearest point is taken, since interpolation would smooth the noise that some literals measure.
    sources = np.where(times < ends, np.clip(np.rint(moved), 0, ends - 1), times).astype(np.int64)
    return np.take_along_axis(series, sources[:, None, :], axis=2)


def blended(series: Floats, partners: Floats, amounts: Floats) -> Floats:
    """Move each series, and its spread, that share of the way to its partner, where that has points."""
    change = (partners - series) * amounts[:, None, None]
    mixed = series + np.where(np.isnan(change), 0, change)
    # An average is flatter than either series, so it is scaled up about its mean.
    _, parent_spreads = _means_and_spreads(series)
    _, partner_spreads = _means_and_spreads(partners)
    means, spreads = _means_and_spreads(mixed)
    wanted = parent_spreads + (partner_spreads - parent_spreads) * amounts[:, None]
    ratios = np.divide(wanted, spreads, out=np.ones_like(wanted), where=spreads > 0).clip(1, _MOST_RESCALING)
    # One factor for all the variables keeps their linear relations.
    mixed += (mixed - means[:, :, None]) * (ratios.mean(axis=1) - 1)[:, None, None]
    return np.asarray(mixed.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))


def _means_and_spreads(series: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the standard deviation (n_series, n_variables) of the present points, or 0."""
    present = ~np.isnan(series)
    counts = np.maximum(1, present.sum(axis=2))
    means = np.where(present, series, 0).sum(axis=2) / counts
    deviations = np.where(present, series - means[:, :, None], 0)
    return means, np.sqrt(np.einsum("evp,evp->ev", deviations, deviations) / counts)
