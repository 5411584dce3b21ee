"""What a new model records of its training data."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.data.layout import Layout
from ilpboost.model.inputs import Inputs, Range

# The share of examples that must lack a variable for it to be optional. In logs, one dead sensor in training
# soon makes up a tenth, and that must not excuse its death in service.
_OFTEN, _OFTEN_IN_LOGS = 0.1, 0.3
_FEWEST_FLAT = 3  # points


def recorded(
    values: Floats, counts: Floats, variables: Sequence[str], layout: Layout, used: Collection[str]
) -> dict[str, Any]:
    """A model's `optional` and `inputs`, from training examples (n, n_variables, n_points).

    `counts` says how often each example occurred, and `used` are the variables that its rules read.
    """
    highs = np.fmax.reduce(values, axis=2)
    absent = np.isnan(highs)
    # An outage of the whole log says nothing of any one variable.
    counts = np.where(absent.all(axis=1), 0, counts)
    often = (_OFTEN_IN_LOGS if layout.window else _OFTEN) * counts.sum()
    optional = [name for row, name in enumerate(variables) if counts[absent[:, row]].sum() >= often]
    ranges = {
        name: _range(values[:, row], layout.window, layout.holds.get(name, 0))
        for row, name in enumerate(variables)
        if name in used and name not in layout.states and not absent[:, row].all()
    }
    return {
        "optional": [name for name in optional if name in used],
        "inputs": Inputs(layout.flags, layout.columns, ranges, layout.time_unit),
    }


def is_flat(series: Floats, span: int, hold: int) -> Bools:
    """Which of the series (n, n_points) have one value throughout.

    A few equal points say nothing: they must fill half of `span`, and be more than one reading and its hold.
    """
    fewest = max(_FEWEST_FLAT, span // 2, min(hold + 2, span))
    flat = np.fmin.reduce(series, axis=1, initial=np.inf) == np.fmax.reduce(series, axis=1, initial=-np.inf)
    flat[flat] = np.count_nonzero(~np.isnan(series[flat]), axis=1) >= fewest
    return np.asarray(flat)


def _range(series: Floats, window: int | None, hold: int) -> Range:
    varies = series.shape[1] >= _FEWEST_FLAT and not is_flat(series, window or 0, hold).any()
    return Range(float(np.fmin.reduce(series, axis=None)), float(np.fmax.reduce(series, axis=None)), varies)
