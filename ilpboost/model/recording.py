"""What a new model records of its training data."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.layout import Layout
from ilpboost.model.evidence import FEWEST_FLAT, Coverage
from ilpboost.model.inputs import Inputs

# The share of examples that must lack a variable for it to be optional. In logs, one dead sensor in training
# soon makes up a tenth, and that must not excuse its death in service.
_OFTEN, _OFTEN_IN_LOGS = 0.1, 0.3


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
    often = (_OFTEN_IN_LOGS if layout.window else _OFTEN) * counts.sum()
    optional = [name for row, name in enumerate(variables) if counts[absent[:, row]].sum() >= often]
    flat = coverage.is_flat(layout.window or 0, [layout.holds.get(name, 0) for name in variables])
    lows, highs = np.fmin.reduce(coverage.lowest), np.fmax.reduce(coverage.highest)
    ranges = {
        name: (float(lows[row]), float(highs[row]), values.shape[2] >= FEWEST_FLAT and not flat[:, row].any())
        for row, name in enumerate(variables)
        if name in used and name not in layout.states and not absent[:, row].all()
    }
    units = {name: unit for name, unit in layout.units.items() if name in variables}
    return {
        "optional": [name for name in optional if name in used],
        "inputs": Inputs(layout.flags, layout.columns, ranges, layout.time_unit, units),
    }
