"""The numbers that loggers write by convention for a reading that they do not have."""

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.cells import Place, number, shown
from ilpboost.io.options import Options
from ilpboost.spelling import decimal

_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
MARKERS = (*_NINES, *(-each for each in _NINES), -999.25, 32767, -32767, -32768, 65535)


def ask_about_markers(values: Floats, place: Place, options: Options) -> None:
    """Before learning, since one such reading would shape the thresholds and the variable's range."""
    if options.expected or not np.any(np.abs(values) >= min(_NINES)):
        return
    is_marker = np.isin(values, [each for each in MARKERS if each not in map(number, options.genuine)])
    others = values[~is_marker & ~np.isnan(values)]
    for marker in np.unique(values[is_marker]).tolist() if len(others) else ():
        low, high, text = others.min(), others.max(), decimal(marker).removesuffix(".0")
        if max(low - marker, marker - high) > max(high - low, abs(marker) / 2):
            markers = " and ".join(f"`missing={shown(each)}`" for each in (text, *options.missing))
            raise DataError(
                f"{place(int(np.argmax(values == marker)))}: {text} is far from the other readings, which go "
                f"from {low:g} to {high:g}; pass {markers} if it marks a gap, or `genuine={text}` if it is a "
                "true reading"
            )


def ask_about_markers_in(dataset: Dataset, options: Options) -> None:
    """The same for examples that have no row for each point."""
    for row, name in enumerate(() if options.expected else dataset.variables):

        def place(at: int, name: str = name) -> str:
            example, position = divmod(at, dataset.n_points)
            return f"example {dataset.ids[example]}, variable {shown(name)}, position {position}"

        ask_about_markers(np.asarray(dataset.X)[:, row].ravel(), place, options)
