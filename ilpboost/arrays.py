"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Truths = NDArray[np.int8]  # 1 true, -1 false, 0 unknown


def truths(true: Bools, false: Bools) -> Truths:
    """Three-valued truth from two masks that never both hold."""
    return true.view(np.int8) - false.view(np.int8)


def grown(array: Array, row: int) -> Array:
    """An array that has that row. It grows by half at a time, with zeros, so that little is copied."""
    if row < len(array):
        return array
    return np.concatenate([array, np.zeros((row - len(array) + 1 + row // 2, *array.shape[1:]), array.dtype)])
