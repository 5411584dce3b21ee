"""Joining the examples of several data sets into one, for `Dataset.concat`.

Each data set comes as a `Batch`. Their variables, the columns of wide tables and the words of states are
matched by name, since each may have them in another order. An example may be a *window* of a log. Its
*place* is then the number of its log and its first position there, and its *source* holds the logs.

A `Layout` says what the axes of a batch stand for. Its *states* are the words of each variable that holds
words, its *columns* name the positions of a wide table, and a variable's *hold* is the number of steps for
which a reading fills the gap after it. `Wanted` names the variables, words and columns to convert a batch to.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Ints
from ilpboost.data.batch import Batch, as_batch, padded
from ilpboost.data.columns import are_positions, column_positions, placed
from ilpboost.data.layout import Layout, joined_states
from ilpboost.data.matching import Wanted, common_units, match
from ilpboost.data.windows import HeldLogs, Windows
from ilpboost.errors import DataError
from ilpboost.spelling import atom, decimal


def joined_batch(batches: Sequence[Batch]) -> Batch:
    """The examples of all the batches in turn. If all are windows of logs, the result keeps the logs."""
    layout = _with_example_fields(_common_layout(batches), batches)
    want = Wanted(layout.variables or batches[0].variables, states=layout.states, columns=layout.columns)
    windows = [batch.examples for batch in batches if isinstance(batch.examples, Windows)]
    if len(windows) == len(batches):
        return _joined_windows(windows, layout, want)
    parts = [batch.matched(want) for batch in batches]
    shape = len(want.variables), max(part.n_points for part in parts)
    values = padded([example for part in parts for example in part.dense()], shape)
    return replace(as_batch(values), layout=layout)


def joined_values(parts: Sequence[Any], what: str | None = None) -> Array:
    """Arrays of labels, ids or groups, end to end.

    If some hold numbers and others text, all become text. Given `what`, such as "labels", that mix is
    refused instead, with an error that names them so.
    """
    are_text = [isinstance(part[0], str) for part in parts if len(part)]
    if all(are_text) or not any(are_text):
        return np.concatenate(parts)
    if what:
        raise DataError(f"the {what} are numbers in one data set and text in another")
    return np.concatenate([part.astype(str) for part in parts])


def _common_layout(batches: Sequence[Batch]) -> Layout:
    """A layout that suits all the batches, or a DataError that says how they differ.

    It has the variables in the first batch's order, all the words and columns of any, and the longest hold
    of each variable. Where the batches were read with different flags, the earliest batch wins.
    """
    layouts = [batch.layout for batch in batches]
    _check_same_variables(batches)
    step = _common_step(layouts)
    if len({layout.window for layout in layouts}) > 1:
        raise DataError("the data sets must be cut into windows of one length, or none of them")
    states = joined_states(*(layout.states for layout in layouts))
    for name in states:
        if not all(name in layout.states for layout in layouts):
            raise DataError(f"{atom(name)} holds words in one data set and numbers in another")
    holds: dict[str, int] = {}
    for layout in layouts:
        holds |= {name: max(hold, holds.get(name, 0)) for name, hold in layout.holds.items()}
    return replace(
        layouts[0],
        step=step,
        states=states,
        holds=holds,
        units=common_units({f"data set {number}": layout.units for number, layout in enumerate(layouts, 1)}),
        columns=_all_columns(layouts),
        flags={name: given for layout in reversed(layouts) for name, given in layout.flags.items()},
        left_out={name: why for layout in layouts for name, why in layout.left_out.items()},
    )


def _check_same_variables(batches: Sequence[Batch]) -> None:
    first = batches[0]
    for batch in batches:
        if set(batch.variables) != set(first.variables):
            raise DataError(
                f"one data set has the variables {', '.join(map(atom, first.variables))}, "
                f"and another has {', '.join(map(atom, batch.variables))}"
            )


def _common_step(layouts: Sequence[Layout]) -> float | None:
    """The time step of the layouts that have one, which must agree to within a rounding error."""
    steps = [layout.step for layout in layouts if layout.step]
    if not steps:
        return None
    shortest, longest = min(steps), max(steps)
    if not np.isclose(shortest, longest, rtol=1e-9, atol=0):
        raise DataError(
            f"one data set has a time step of {decimal(shortest)}, and another of {decimal(longest)}; "
            f"read both with `step={decimal(longest)}`"
        )
    return shortest


def _all_columns(layouts: Sequence[Layout]) -> tuple[str, ...] | None:
    """The names of the positions in the joined wide tables, or None if no layout has any.

    They are those of the widest table, unless the others add more times, which then all get a position.

    So t0, t1 and t1, t2 give t0, t1, t2. A name that is "" stands for a position that has no column.
    """
    namings = [layout.columns for layout in layouts if layout.columns]
    names = list(dict.fromkeys(name for columns in namings for name in columns if name))
    widest = max(namings, key=len, default=None)
    if set(names) <= set(widest or ()) or not are_positions(names):
        return widest
    no_rows = np.empty((0, len(names)))
    _, columns = placed(no_rows, names, column_positions(names))
    return columns


def _with_example_fields(layout: Layout, batches: Sequence[Batch]) -> Layout:
    """The layout with the starts, the places in logs and the groups of all the batches' examples.

    Starts and places are kept only if every batch has them. If any batch has groups or logs, then in a batch
    with no groups each log, or else each example, becomes a group of its own with a name such as "#3".
    """
    places = []
    groups = []
    for batch, log_numbers in zip(batches, _log_numbers(batches), strict=True):
        if batch.layout.places is not None:
            places.append(np.column_stack([log_numbers, batch.layout.places[:, 1]]))
        given_groups = batch.layout.groups
        groups.append(np.char.add("#", log_numbers.astype(str)) if given_groups is None else given_groups)
    needs_groups = bool(places) or any(batch.layout.groups is not None for batch in batches)
    return replace(
        layout,
        starts=_joined_starts(batches),
        places=np.concatenate(places) if len(places) == len(batches) else None,
        groups=joined_values(groups) if needs_groups else None,
    )


def _log_numbers(batches: Sequence[Batch]) -> Iterator[Ints]:
    """For each batch, the number of each example's log, counted on from one batch to the next.

    An example that is no window counts as a log of its own. Batches that are parts of one data set share
    their logs, and so those numbers too.
    """
    n_logs = 0
    first_number_of: dict[HeldLogs, int] = {}
    for batch in batches:
        places = batch.layout.places
        numbers = np.arange(len(batch)) if places is None else places[:, 0]
        if isinstance(batch.examples, Windows):
            source = batch.examples.source
            first_number = first_number_of.setdefault(source, n_logs)
            n_logs = max(n_logs, first_number + len(source.logs))
        else:
            first_number = n_logs
            n_logs += int(numbers.max(initial=0)) + 1
        yield first_number + numbers


def _joined_starts(batches: Sequence[Batch]) -> Array | None:
    """The starts of all the examples, or None unless they are all clock times or all plain numbers."""
    starts = [batch.layout.starts for batch in batches if batch.layout.starts is not None]
    are_of_one_kind = len({stamps.dtype.kind == "M" for stamps in starts}) == 1
    return np.concatenate(starts) if len(starts) == len(batches) and are_of_one_kind else None


def _joined_windows(parts: Sequence[Windows], layout: Layout, want: Wanted) -> Batch:
    """One batch of windows over the logs of all the parts, at the places that the joined `layout` gives.

    Each log is converted to the variables and words in `want`, so that more windows can be cut from it later.
    """
    assert layout.places is not None
    # `n_cut` is how many windows each log of a source gave, which tells later whether the log is still whole.
    # Parts of one data set have the same source, which the dict keeps once.
    n_cut_of = {part.source: part.n_cut for part in parts}
    logs = []
    for source in n_cut_of:
        convert = match(source.layout, len(want.variables), source.window, want)
        for log in source.logs:
            [values] = convert(log.values[None])
            # The mask of bad readings has a row for each variable, and so is put in the new order too.
            marked = None if log.marked is None else log.marked[convert.variables]
            logs.append(replace(log, values=values, marked=marked))
    known_counts = [counts for counts in n_cut_of.values() if counts is not None]
    n_cut = np.concatenate(known_counts) if len(known_counts) == len(n_cut_of) else None
    return Batch.of_windows(Windows(HeldLogs(tuple(logs), layout), layout.places, n_cut), layout)
