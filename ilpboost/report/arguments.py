"""The models, labels and file names that reports are given, checked before any slow library is loaded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.batch import as_batch
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError, IlpboostError
from ilpboost.files import FilePath
from ilpboost.spelling import Label

MAX_UNKNOWN_CLASSES = 1000  # the confusion matrix grows with the square


def labels_of(X: Any, y: Any) -> list[Label]:
    """A plain label for each example, from y or else from the Dataset."""
    y = X.y if y is None and isinstance(X, Dataset) else y
    if y is None:
        raise DataError("the examples have no labels: pass y, or a Dataset that has them")
    batch = as_batch(X)
    if len(batch) == 0:
        raise DataError("there are no examples")
    # As objects, because numpy would turn a NaN among text into the label "nan".
    cells = batch.per_example(np.asarray(batch.in_order(y), dtype=object), "labels")
    labels = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    for index, label in enumerate(labels):
        if not isinstance(label, str | int | float) or (isinstance(label, float) and not np.isfinite(label)):
            raise DataError(f"example {index} has no usable label: {label!r}")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise DataError(
                f"labels mix text and numbers: example 0 has {labels[0]!r} and example {index} {label!r}"
            )
    return labels


def classes_with(classes: tuple[Label, ...], labels: Sequence[Label]) -> tuple[Label, ...]:
    """A model's classes, followed by the labels that it does not know."""
    if isinstance(classes[0], str) != isinstance(labels[0], str):
        raise DataError(
            f"the model has classes such as {classes[0]!r} and the data has labels such as {labels[0]!r}: "
            "text never matches a number"
        )
    unknown = sorted(set(labels) - set(classes))
    if len(unknown) > MAX_UNKNOWN_CLASSES:
        raise DataError(
            f"the data has {len(unknown):,} labels that the model does not know, such as {unknown[0]!r}, "
            f"and the limit is {MAX_UNKNOWN_CLASSES:,}"
        )
    return (*classes, *unknown)


def indices_of(labels: Sequence[Label], classes: Sequence[Label]) -> Ints:
    index_of = {label: index for index, label in enumerate(classes)}
    return np.array([index_of[label] for label in labels], dtype=np.int64)


def picture_format(path: FilePath) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise IlpboostError(f"{path}: a picture's name ends in .png, .svg, .pdf or .jpg")
    if not Path(path).parent.is_dir():
        raise IlpboostError(f"{path}: there is no folder {Path(path).parent}")
    return kind
