"""Finding why a literal is unknown although its sensors have readings.

A signal is *undefined* at a position if it is missing there although every point that it is computed from
is present. That happens where it divides by zero, or where its value would be too large.

A signal's *operands* are the signals that it is computed from. For its value at position t, it reads their
points from t - `lag` to t - `least_lag`. It can have values from its position `first`, and for `overhang`
positions past the end of the series. A truth of 0 is unknown.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.logic.conditions import Condition
from ilpboost.logic.findings import Example
from ilpboost.logic.intervals import sliding
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Arithmetic, Signal
from ilpboost.logic.timeline import Timeline


def undefined_signals(
    conditions: Iterable[Condition], values: Floats, columns: Mapping[str, int], regions: Regions
) -> dict[Signal, str]:
    """Return each signal that is undefined where an unknown literal needs it, with a note that says why.

    The notes read as "power / flow divides by zero".

    Args:
        conditions: Those that are decided are passed over, as are the decided parts of the others.
        values: One example, of shape (n_variables, n_points).
        columns: The row of each variable in `values`.
    """
    example = Example(values, columns, regions, Timeline(values.shape[1]))
    notes: dict[Signal, str] = {}
    for condition in conditions:
        for leaf in _unknown_leaves(condition, example):
            for signal, begin, end in leaf.signals_read():
                notes.update(_undefined_in(signal, begin, end, example))
    return notes


def _unknown_leaves(condition: Condition, example: Example) -> Iterator[Condition]:
    """Yield the literals and quantifiers that keep a condition unknown."""
    if example.truth(condition) != 0:
        return
    if condition.leaves == (condition,):
        yield condition
    else:
        for part in condition.parts:
            yield from _unknown_leaves(part, example)


def _undefined_in(signal: Signal, begin: int, end: int, example: Example) -> Iterator[tuple[Signal, str]]:
    """Yield each part of a signal that is undefined where the points `begin` to `end` need it, with a note.

    The operands are searched first, each at the positions that the signal reads of it. A variable or a number
    has no operands, and is never undefined.
    """
    if not signal.operands:
        return
    for operand in signal.operands:
        yield from _undefined_in(operand, begin - signal.lag, end - signal.least_lag, example)
    positions = range(max(begin, signal.first), min(end + 1, example.values.shape[1] + signal.overhang))
    if not positions:  # the signal cannot be present in this stretch
        return
    is_undefined = np.isnan(_points(signal, positions, example))
    for operand in signal.operands:
        is_undefined &= _is_present_for(signal, operand, positions, example)
    if is_undefined.any():
        is_division = isinstance(signal, Arithmetic) and signal.operator == "/"
        by_zero = is_division and (_points(signal.operands[1], positions, example)[is_undefined] == 0).any()
        yield signal, f"{signal} {'divides by zero' if by_zero else 'is too large to compute'}"


def _is_present_for(signal: Signal, operand: Signal, positions: range, example: Example) -> Bools:
    """Return, for each of a signal's positions, whether all the points are present that it reads there."""
    read = range(positions.start - signal.lag, positions.stop - signal.least_lag)
    is_present = ~np.isnan(_points(operand, read, example))
    return sliding(np.logical_and, is_present, signal.lag - signal.least_lag + 1)


def _points(signal: Signal, positions: range, example: Example) -> Floats:
    """Return a signal's points at some positions. One that reads no variable has the same value at all."""
    if not signal.variables:
        return np.full(len(positions), example.points(signal)[0])
    return example.points(signal)[positions.start : positions.stop]
