"""Several batches as one, matched by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ilpboost.arrays import Array
from ilpboost.data.batch import Batch, as_batch, padded
from ilpboost.data.columns import are_positions, column_positions, placed
from ilpboost.data.layout import Layout, joined_states
from ilpboost.data.matching import Wanted, common_units, match
from ilpboost.data.windows import HeldLogs, Windows
from ilpboost.errors import DataError
from ilpboost.spelling import atom, decimal


def joined_batch(batches: Sequence[Batch]) -> Batch:
    layout = _common_layout(batches)
    want = Wanted(layout.variables or batches[0].variables, states=layout.states, columns=layout.columns)
    layout = replace(layout, **_per_example(batches))
    windows = [batch.examples for batch in batches if isinstance(batch.examples, Windows)]
    if len(windows) == len(batches):
        return _joined_windows(windows, layout, want)
    parts = [batch.matched(want) for batch in batches]
    shape = len(want.variables), max(part.n_points for part in parts)
    values = padded([example for part in parts for example in part.dense()], shape)
    return replace(as_batch(values), layout=layout)


def joined_values(parts: Sequence[Any], what: str | None = None) -> Array:
    """Numbers beside text become text, unless they are `what` must be of one kind."""
    if len({isinstance(value, str) for part in parts for value in part[:1]}) < 2:
        return np.concatenate(parts)
    if what:
        raise DataError(f"the {what} are numbers in one data set and text in another")
    return np.concatenate([part.astype(str) for part in parts])


def _common_layout(batches: Sequence[Batch]) -> Layout:
    layouts, first = [batch.layout for batch in batches], batches[0]
    for batch in batches:
        if set(batch.variables) != set(first.variables):
            own, other = (", ".join(map(atom, each.variables)) for each in (first, batch))
            raise DataError(f"one data set has the variables {own}, and another has {other}")
    steps = sorted({layout.step for layout in layouts if layout.step})
    if steps and not np.isclose(steps[0], steps[-1], rtol=1e-9, atol=0):
        raise DataError(
            f"one data set has a time step of {decimal(steps[0])}, and another of {decimal(steps[-1])}; "
            f"read both with `step={decimal(steps[-1])}`"
        )
    if len({layout.window for layout in layouts}) > 1:
        raise DataError("the data sets must be cut into windows of one length, or none of them")
    states = joined_states(*(layout.states for layout in layouts))
    holds: dict[str, int] = {}
    for layout in layouts:
        holds |= {name: max(hold, holds.get(name, 0)) for name, hold in layout.holds.items()}
    for name in [name for name in states if not all(name in layout.states for layout in layouts)][:1]:
        raise DataError(f"{atom(name)} holds words in one data set and numbers in another")
    return replace(
        first.layout,
        step=steps[0] if steps else None,
        states=states,
        holds=holds,
        units=common_units({f"data set {at}": layout.units for at, layout in enumerate(layouts, 1)}),
        columns=_all_columns(layouts),
        flags={name: given for layout in reversed(layouts) for name, given in layout.flags.items()},
        left_out={name: why for layout in layouts for name, why in layout.left_out.items()},
    )


def _all_columns(layouts: Sequence[Layout]) -> tuple[str, ...] | None:
    named = [layout.columns for layout in layouts if layout.columns]
    names = list(dict.fromkeys(name for columns in named for name in columns if name))
    widest = max(named, key=len, default=None)
    if set(names) <= set(widest or ()) or not are_positions(names):
        return widest
    return placed(np.empty((0, len(names))), names, column_positions(names))[1]


def _per_example(batches: Sequence[Batch]) -> dict[str, Any]:
    """Logs are numbered on from one batch to the next. Without groups, each log or example is its own."""
    places, groups, n_logs = [], [], 0
    first_logs: dict[object, int] = {}  # parts of one data set share their logs
    for batch in batches:
        layout, source = batch.layout, batch.examples.source if isinstance(batch.examples, Windows) else None
        own = np.arange(len(batch)) if layout.places is None else layout.places[:, 0]
        first = first_logs.setdefault(source or object(), n_logs)
        n_logs = max(n_logs, first + (len(source.logs) if source else int(own.max(initial=0)) + 1))
        if layout.places is not None:
            places.append(np.column_stack([own + first, layout.places[:, 1]]))
        groups.append(np.char.add("#", (own + first).astype(str)) if layout.groups is None else layout.groups)
    starts = [batch.layout.starts for batch in batches]
    grouped = places or any(batch.layout.groups is not None for batch in batches)
    timed = [each for each in starts if each is not None]
    same_clock = len(timed) == len(batches) and len({each.dtype.kind == "M" for each in timed}) == 1
    return {
        "starts": np.concatenate(timed) if same_clock else None,
        "places": np.concatenate(places) if len(places) == len(batches) else None,
        "groups": joined_values(groups) if grouped else None,
    }


def _joined_windows(parts: Sequence[Windows], layout: Layout, want: Wanted) -> Batch:
    logs = []
    n_cut = {part.source: part.n_cut for part in parts}
    for source in n_cut:
        matched = match(source.layout, len(want.variables), source.window, want)
        for log in source.logs:
            marked = None if log.marked is None else log.marked[matched.variables]
            logs.append(replace(log, values=matched(log.values[None])[0], marked=marked))
    counts = [each for each in n_cut.values() if each is not None]
    assert layout.places is not None
    all_cut = np.concatenate(counts) if len(counts) == len(n_cut) else None
    return Batch.of_windows(Windows(HeldLogs(tuple(logs), layout), layout.places, all_cut), layout)
