"""What a new model records of its training data."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.data.layout import Layout
from ilpboost.model.evidence import FEWEST_FLAT, Coverage
from ilpboost.model.inputs import Inputs

_OFTEN = 0.1  # the share of series that must lack a variable for it to be optional
_FLAT_SPELLS = 3  # fewer may be freezes of the sensor, and not the way of the machine
_FAR = 10  # widths of the other readings' range; so far from them lie only markers and glitches
_FEW_VALUES, _FEW_POINTS, _COMMON = 3, 0.001, 0.05


def recorded(
    values: Floats, counts: Floats, variables: Sequence[str], layout: Layout, used: Collection[str]
) -> dict[str, Any]:
    """A model's `optional` and `inputs`, from training examples (n, n_variables, n_points).

    `counts` says how often each example occurred, and `used` are the variables that its rules read.
    """
    coverage = Coverage(values, values.shape[2])
    absent = np.isnan(coverage.highest)
    # An outage of the whole log says nothing of any one variable.
    counts = np.where(absent.all(axis=1), 0, counts)
    # In a log a dead sensor soon makes up any share, and that must not excuse its death in service.
    often = np.inf if layout.window else _OFTEN * counts.sum()
    optional = [name for row, name in enumerate(variables) if counts[absent[:, row]].sum() >= often]
    flat = coverage.is_flat(layout.window or 0, [layout.holds.get(name, 0) for name in variables])
    ranges = {
        name: (
            *_usual_range(coverage.lowest[:, row], coverage.highest[:, row], values[:, row]),
            values.shape[2] >= FEWEST_FLAT
            and not _is_often_flat(flat[:, row], coverage.lowest[:, row], counts, layout),
        )
        for row, name in enumerate(variables)
        if name not in layout.states and not absent[:, row].all()
    }
    units = {name: unit for name, unit in layout.units.items() if name in variables}
    return {
        "optional": [name for name in optional if name in used],
        "inputs": Inputs(layout.flags, layout.columns, ranges, layout.time_unit, units),
    }


def _usual_range(lows: Floats, highs: Floats, series: Floats) -> tuple[float, float]:
    """That of the readings, without a few, or a few distinct ones, that lie very far from all the rest."""
    low, high = float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
    sample = series.ravel()[:: max(1, series.size // 20_000) | 1]
    sample = sample[~np.isnan(sample)]
    distinct, repeats = np.unique(sample, return_counts=True)
    if len(distinct) <= 4 * _FEW_VALUES:
        return low, high
    ends = np.quantile(sample, [_FEW_POINTS, 1 - _FEW_POINTS], method="nearest")
    least, most = max(ends[0], distinct[_FEW_VALUES]), min(ends[1], distinct[-1 - _FEW_VALUES])
    # A far value that is common is a mode of running, and so is a 0 that is more than a glitch.
    modes = distinct[repeats > len(sample) * np.where(distinct == 0, _FEW_POINTS, _COMMON)]
    least, most = modes.min(initial=least), modes.max(initial=most)
    floor, ceiling = least - _FAR * (most - least), most + _FAR * (most - least)
    if most <= least or (floor <= low and high <= ceiling):
        return low, high
    usual = series[(series >= floor) & (series <= ceiling)]
    return float(usual.min()), float(usual.max())


def _is_often_flat(flat: Bools, levels: Floats, counts: Floats, layout: Layout) -> bool:
    """Whether flat examples are many, come in several spells, or come back to one level."""
    rows = np.flatnonzero(flat)
    if layout.places is not None and layout.window and len(layout.places) == len(flat):
        rows = rows[np.lexsort(layout.places[rows].T[::-1])]
        logs, firsts = np.diff(layout.places[rows], axis=0, prepend=-1).T
        rows = rows[(logs != 0) | (firsts > layout.window)]  # the first of each spell
    return bool(
        counts[flat].sum() > counts.sum() / 2
        or len(rows) >= _FLAT_SPELLS
        or len(np.unique(levels[rows])) < len(rows)
    )
