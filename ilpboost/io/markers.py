"""Conventional markers in data: numbers such as -9999, which stand for a reading that is not there.

In data that is read for a model they are bad readings, unless the model admits them. In data that is read for
learning they are a question, since one such number would shape what is learned.

`options.expected` describes the model for which the data is read, and is false if there is none.
`options.genuine` has the numbers that the user declared to be true readings.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.cells import missing_flags
from ilpboost.io.flaws import Place, shown
from ilpboost.io.options import Options
from ilpboost.model.markers import CONVENTIONAL_MARKERS, numbers_among
from ilpboost.spelling import decimal

_SMALLEST = min(map(abs, CONVENTIONAL_MARKERS))


def may_be_markers(values: Floats) -> Bools:
    """A quick test that rules out most readings."""
    return np.asarray(np.abs(values) >= _SMALLEST)


def are_markers(values: Floats, markers: Sequence[float]) -> Bools:
    """Which of the values are among some conventional markers."""
    marked = may_be_markers(values)
    if marked.any():
        marked[marked] = np.isin(values[marked], markers)
    return marked


def ask_about_markers(values: Floats, place: Place, options: Options) -> None:
    """Refuse a conventional marker that lies far from all other readings of a variable, in training data.

    Far means further than those readings span, and than half the marker's own size. So 999 is refused beside
    readings from 0 to 100, but not beside readings from 900 to 950. The error names the first `place` of the
    marker, and the flags that say what it is.
    """
    if options.expected:
        return
    is_marker = are_markers(values, list(set(CONVENTIONAL_MARKERS) - numbers_among(options.genuine)))
    if not is_marker.any():
        return
    readings = values[~is_marker & ~np.isnan(values)]
    if not len(readings):  # there is no reading for the marker to be far from
        return
    low, high = readings.min(), readings.max()
    for marker in np.unique(values[is_marker]).tolist():
        distance = max(low - marker, marker - high)
        if distance > max(high - low, abs(marker) / 2):
            text = decimal(marker)
            raise DataError(
                f"{place(int(np.argmax(values == marker)))}: {text} is far from the other readings, which go "
                f"from {low:g} to {high:g}; pass {missing_flags(text, options.missing)} if it marks a gap, "
                f"or `genuine={text}` if it is a true reading"
            )


def settle_markers(dataset: Dataset, options: Options) -> None:
    """Turn the markers in a data set into NaN, in place, if it is read for a model, or else ask about them.

    The model has its own list for each variable, without the numbers that it admits as true readings.
    """
    names = dataset.variables
    # If the file names no variables, they are the model's, in its order.
    is_matched_by_order = dataset.layout.variables is None and len(names) == len(options.expected.variables)
    if is_matched_by_order:
        names = options.expected.variables
    for index, name in enumerate(names):
        points = np.asarray(dataset.X)[:, index]
        if options.expected:
            points[are_markers(points, options.expected.markers.get(name, ()))] = np.nan
        else:
            ask_about_markers(points.ravel(), partial(_place_of_point, dataset, name), options)


def _place_of_point(dataset: Dataset, variable: str, index: int) -> str:
    example, position = divmod(index, dataset.n_points)
    return f"example {dataset.ids[example]}, variable {shown(variable)}, position {position}"
