"""Names for the array types in signatures, and a few small helpers for arrays."""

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


def true_runs(mask: Bools) -> Ints:
    """Shape (n_runs, 2): for each run of true values, its first index and the index after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def grown(array: Array, row: int) -> Array:
    """The array itself if it has the index `row`, and else a longer copy whose new rows are zeros.

    It grows by half at a time, so that adding rows one by one copies little in all.
    """
    if row < len(array):
        return array
    new_length = row + 1 + row // 2
    new_rows = np.zeros((new_length - len(array), *array.shape[1:]), array.dtype)
    return np.concatenate([array, new_rows])
