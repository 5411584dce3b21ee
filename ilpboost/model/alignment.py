"""The one way by which data reaches a model, to be learned from or to be judged.

Data is *aligned* when it has the model's variables in the model's order, the model's numbers for the words of
state variables, and at most one window of points in each example. A `Batch` holds examples, and copies out a
few at a time as an array. An `Observed` holds the truths of a model's conditions on some examples, and their
`coverage`, which says how many readings each variable has there. To *sweep* a log is to find the truths of
all its windows in one pass, without cutting the windows out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.batch import Batch, as_batch, lengths
from ilpboost.data.calendar_rows import with_calendar
from ilpboost.data.layout import Layout
from ilpboost.data.matching import Wanted
from ilpboost.data.windows import Windows
from ilpboost.errors import DataError
from ilpboost.model.model import Model
from ilpboost.model.scoring import Observed, Scorer

_TABLE_CELLS = 2**23  # This bounds, roughly in bytes, the truths and the scores of one block of examples.
# A sweep pays only if a point lies in more than this many windows. Fewer windows are quicker to cut out.
_OVERLAP_TO_SWEEP = 4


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
    """Return what the model asks of data: its variables, state words, column names, time step and units.

    The data may lack the variables that no rule reads.
    """
    unused = set(model.variables) - set(model.used_variables)
    return Wanted(
        model.variables,
        unused=unused,
        states=model.states,
        columns=model.inputs.columns,
        step=model.step,
        one_point=model.horizon <= 1,  # No rule reads past position 0.
        units=model.inputs.units,
    )


def matched_log(model: Model, values: Floats, layout: Layout) -> Floats:
    """Return a whole log (n_variables, n_steps) with the model's variables and its numbers for state words.

    `layout` describes the log as it is given.
    """
    batch = Batch(values[None], len(values), values.shape[1], layout)
    return np.asarray(batch.matched(wanted(model)).dense()[0])


def aligned(model: Model, X: Any) -> Batch:
    """Return the examples of X aligned with the model, each cut to its latest window if the model has one.

    A table that was read as `attributes`, with one point of each variable in a row, is refused if the rules
    read more than one point. The model's `horizon` is the number of points that they read.
    """
    batch = as_batch(X)
    # Empty data has no variables to match, and gets the model's.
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
    # For each example, a literal's truth takes one byte. A rule is scored in floats, and is reckoned at 8.
    return aligned(model, X).blocks(_TABLE_CELLS // (n_literals + 8 * len(model.rules) + 1))


def observed_blocks(scorer: Scorer, X: Any, cut: bool = False) -> Iterator[tuple[slice, Observed]]:
    """Yield what the model sees in the examples of X, a block at a time, with the slice of X that it is for.

    Windows of logs are swept if they are in order and overlap much. All other examples are cut out.

    Args:
        cut: Whether to cut out every window even so. The coverage's `values` then have a row for each
            example, where after a sweep they hold a stretch of the log.
    """
    batch = aligned(scorer.model, X)
    windows = batch.examples
    if not cut and isinstance(windows, Windows) and 1 < batch.n_points == scorer.model.window:
        # `source.points` has all the logs end to end, and `firsts` says where each window starts in that.
        firsts = windows.source.firsts(windows.places)
        are_rising = np.all(np.diff(firsts) > 0)
        if are_rising and len(firsts) * batch.n_points > _OVERLAP_TO_SWEEP * np.ptp(firsts) > 0:
            # The joined logs pass through the batch as one long example, which aligns their variables.
            joined_logs = replace(batch, examples=windows.source.points[None]).dense()[0]
            return scorer.along(joined_logs, firsts)
    return ((rows, scorer.observe(values)) for rows, values in blocks(scorer.model, batch))


def _latest_windows(batch: Batch, window: int) -> Batch:
    """Return the batch with each example cut to its last `window` points, and its start time moved to match.

    Missing points at the end count as part of the example. Otherwise, after the sensors died, the last window
    with readings would be judged as if it were the present. Only if the layout is `padded` are they dropped,
    since they then just fill a short example up. An example shorter than the window is kept whole.
    """
    if batch.n_points <= window:
        return batch
    # `ends` is the length of each example. Those in a list may differ in length.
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
