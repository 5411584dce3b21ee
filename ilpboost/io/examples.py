"""What the formats with an example a line have in common."""

from collections.abc import Iterator, Sequence

import numpy as np

from ilpboost.errors import DataError
from ilpboost.io.options import check_shape
from ilpboost.logic.arrays import Floats


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, with its number."""
    for line, row in enumerate(map(str.strip, text.split("\n")), start=1):
        if row and row[0] not in "#%":
            yield line, row


def stacked(examples: Sequence[Sequence[Floats]]) -> Floats:
    """Examples with one count of variables, padded to one length."""
    if not examples:
        raise DataError("there are no examples")
    shape = len(examples), len(examples[0]), max(len(series) for example in examples for series in example)
    check_shape(*shape)
    X = np.full(shape, np.nan)
    for target, example in zip(X, examples, strict=True):
        for row, series in zip(target, example, strict=True):
            row[: len(series)] = series
    return X
