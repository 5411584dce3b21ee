"""The one way by which data reaches a model, to be learned from or to be judged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.batch import Batch, as_batch, lengths
from ilpboost.data.calendar_rows import with_calendar
from ilpboost.data.matching import Wanted
from ilpboost.data.windows import Windows
from ilpboost.errors import DataError
from ilpboost.model.model import Model
from ilpboost.model.scoring import Observed, Scorer

_TABLE_CELLS = 2**23
_OVERLAP_TO_SWEEP = 4  # windows to a point; fewer are quicker to cut out


def training_batch(X: Any, variables: Sequence[str] | None = None) -> Batch:
    """Series to learn from. With no model to say what they are, a shape that may be misread is refused."""
    batch = as_batch(X, variables)
    if batch.n_points == 1 and batch.n_variables > 1 and batch.layout.variables is None:
        raise DataError(
            f"X has {batch.n_variables} variables of one point each. If its shape is (examples, points, 1), "
            "pass X.transpose(0, 2, 1); if they are attributes, name them with `variables=`"
        )
    return batch


def wanted(model: Model) -> Wanted:
    """What data must be matched with, so that the model can read it."""
    unused = set(model.variables) - set(model.used_variables)
    return Wanted(
        model.variables,
        unused,
        model.states,
        model.inputs.columns,
        model.step,
        model.horizon <= 1,
        model.inputs.units,
    )


def aligned(model: Model, X: Any) -> Batch:
    """The examples with the model's variables, positions and words, and each cut to its latest window."""
    batch = as_batch(X)
    if len(batch) == 0:
        return Batch(np.empty((0, len(model.variables), 0)), len(model.variables), 0, batch.layout)
    matched = with_calendar(batch, model.used_variables).matched(wanted(model))
    if matched.layout.attributes and model.horizon > 1:
        raise DataError(
            "each row would be an example of one point, and the model reads series. If they run down the "
            "rows, read the table with `time=` naming its column of times, or `time=False` for rows in order"
            + ("; a DataFrame goes through read_dataset(frame, model=rules)" if batch.columns else "")
        )
    return _latest_windows(matched, model.window) if model.window else matched


def blocks(model: Model, X: Any) -> Iterator[tuple[slice, Floats]]:
    """The aligned examples a few at a time: their rows, and their values (n, n_variables, n_points)."""
    n_literals = sum(len(rule.literals) for rule in model.rules)
    return aligned(model, X).blocks(_TABLE_CELLS // (n_literals + 8 * len(model.rules) + 1))


def observed_blocks(scorer: Scorer, X: Any, cut: bool = False) -> Iterator[tuple[slice, Observed]]:
    """What the model sees in the examples, a few at a time. Windows that overlap much are swept.

    cut: whether to cut out every window all the same, so that the coverage has each one's values.
    """
    batch = aligned(scorer.model, X)
    windows = batch.examples
    if not cut and isinstance(windows, Windows) and 1 < batch.n_points == scorer.model.window:
        firsts = windows.source.firsts(windows.places)
        are_rising = np.all(np.diff(firsts) > 0)
        if are_rising and len(firsts) * batch.n_points > _OVERLAP_TO_SWEEP * np.ptp(firsts) > 0:
            return scorer.along(replace(batch, examples=windows.source.points[None]).dense()[0], firsts)
    return ((rows, scorer.observe(values)) for rows, values in blocks(scorer.model, batch))


def _latest_windows(batch: Batch, window: int) -> Batch:
    """Each example cut to its last `window` points.

    Gaps at the end stay in the window, lest dead sensors show an old one, unless they are only padding.
    """
    if batch.n_points <= window:
        return batch
    ends = np.full(len(batch), batch.n_points)
    if isinstance(batch.examples, list):
        ends[:] = [example.shape[1] for example in batch.examples]
    latest, firsts = np.full((len(batch), batch.n_variables, window), np.nan), np.zeros_like(ends)
    for rows, values in batch.blocks():
        firsts[rows] = np.maximum((lengths(values) if batch.layout.padded else ends[rows]) - window, 0)
        points = firsts[rows, None, None] + np.arange(min(window, values.shape[2]))
        latest[rows, :, : points.shape[2]] = np.take_along_axis(values, points, axis=2)
    layout = batch.layout
    starts = None if layout.starts is None or layout.step is None else layout.times(firsts)
    return Batch(
        latest, batch.n_variables, window, replace(layout, starts=starts, window=window, columns=None)
    )
