"""The models, labels and file names that reports are given, checked before any slow library is loaded.

A *batch* is the examples in one form, whichever form they were given in.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.batch import as_batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import ABNORMAL, NORMAL, healthy_labels, labels_named
from ilpboost.errors import DataError, IlpboostError
from ilpboost.files import FilePath
from ilpboost.model.model import Model
from ilpboost.prose import abridged, plain_name
from ilpboost.spelling import Label

MAX_UNKNOWN_CLASSES = 1000  # the confusion matrix grows with the square


def labels_of(X: Any, y: Any, model: Model | None = None) -> list[Label]:
    """A plain label for each example, from y or else from the Dataset.

    Given a model, each label becomes the class that is right for it, as `as_judged` says.

    Labels must be all text, or all finite numbers or booleans. A missing one is an error.
    """
    y = X.y if y is None and isinstance(X, Dataset) else y
    if y is None:
        raise DataError("the examples have no labels: pass y, or a Dataset that has them")
    batch = as_batch(X)
    if len(batch) == 0:
        raise DataError("there are no examples")
    # As objects, because numpy would turn a NaN among text into the label "nan".
    # A pandas `y` that is indexed by the examples' ids is put in their order. Each needs one label.
    cells = batch.per_example(np.asarray(batch.in_order(y), dtype=object), "labels")
    labels = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    for index, label in enumerate(labels):
        is_usable = np.isfinite(label) if isinstance(label, float) else isinstance(label, str | int)
        if not is_usable:
            raise DataError(f"example {index} has no usable label: {label!r}")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise DataError(
                f"labels mix text and numbers: example 0 has {labels[0]!r} and example {index} {label!r}"
            )
    judged = {} if model is None else as_judged(model, Counter(labels))
    return [judged.get(label, label) for label in labels]


def as_judged(model: Model, counts: Mapping[Label, int]) -> dict[Label, Label]:
    """The class that is right for each label, given how often each occurs.

    To a model that knows only what is healthy, the data's normal label is normal, and any other that it has
    no class for is abnormal.

    Such a model is one of limits, with the classes normal and abnormal. For any other, a label is its own
    class. The healthy labels are those that the model recorded from --normal, or else those with a name such
    as "ok" (the default of `labels_named`), or else the one that `healthy_labels` picks by the counts.
    """
    if not model.knows_only_health:
        return {label: label for label in counts}
    healthy_names = model.inputs.flags.get(NORMAL, ())
    if healthy_names or len(counts) == 1:
        # The data may then hold only faults, so only a name makes a label healthy, and perhaps none is.
        healthy = labels_named(counts, healthy_names) or labels_named(counts)
    else:
        healthy = healthy_labels(counts)
        if not healthy:
            names = abridged([plain_name(label) for label in counts])
            raise DataError(
                f"nothing shows which of {names} is healthy; call it ok, or name it with --normal"
            )
    as_faults = {label: label if label in model.classes else ABNORMAL for label in counts}
    return as_faults | dict.fromkeys(healthy, NORMAL)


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
    """The place of each label among the classes."""
    index_of = {label: index for index, label in enumerate(classes)}
    return np.array([index_of[label] for label in labels], dtype=np.int64)


def picture_format(path: FilePath) -> str:
    """The format that a picture's name asks for, such as "png". Its folder must exist."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise IlpboostError(f"{path}: a picture's name ends in .png, .svg, .pdf or .jpg")
    if not Path(path).parent.is_dir():
        raise IlpboostError(f"{path}: there is no folder {Path(path).parent}")
    return kind
