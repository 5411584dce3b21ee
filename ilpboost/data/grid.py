"""The time grid: at which position a row lies. Files, streams and Prolog all follow this rule.

A row lies at floor((since + slack) / step), where `since` is its time from the first row, and never
before the row above it. The slack is half the gap since the previous time, and at most half a step.
So rows about a step apart go to the nearest position, and closer ones to the step that they fall in.
"""

import math
from collections.abc import Iterator

import numpy as np

from ilpboost.arrays import Floats, Ints

_OUTAGE = 1.5  # steps; so long a gap says nothing of the rows' spacing, and leaves the slack as it was


def grid_positions(since: Floats, step: float) -> Floats:
    """The positions of one log's rows, which are in order. Floats, since they may pass any limit."""
    gaps = np.append(step, np.diff(since))
    return np.asarray(np.maximum.accumulate(own_positions(since, gaps, step, np.array([0]))[0]))


def own_positions(since: Floats, gaps: Floats, step: Floats | float, heads: Ints) -> tuple[Floats, Floats]:
    """Where each row would lie by itself, and the gap that gives its slack. Those at `heads` always do."""
    telling = (gaps > 0) & (gaps < _OUTAGE * step)
    telling[heads] = True
    spacing = gaps if telling.all() else gaps[np.maximum.accumulate(telling * np.arange(len(gaps)))]
    return np.floor((since + np.minimum(spacing, step) / 2) / step), spacing


def on_steps(values: Floats, positions: Ints, is_state: bool) -> tuple[Ints, Floats]:
    """The positions that have a value, and at each the mean of its rows, or the last of a state's."""
    present = ~np.isnan(values)
    values, positions = values[present], positions[present]
    ends = np.diff(positions, append=-1) != 0
    if is_state or ends.all():
        return positions[ends], values[ends]
    steps = np.cumsum(ends) - ends
    return positions[ends], np.bincount(steps, values) / np.bincount(steps)  # sums from the left


def regular_step(gaps: Floats, since: Floats, noise: float, learned: float | None = None) -> float | None:
    """The shortest gap, if it is a common one and every row is a whole number of them from its first.

    `noise` is the rounding error of the stamps. None also stands for a model's `learned` step.
    """
    single = gaps[gaps < _OUTAGE * gaps.min()]
    mean = float(single.mean())
    # It takes more to overrule a model, since jittered stamps in whole seconds fit a step of 1.
    if len(single) < len(gaps) * (0.75 if learned else 0.25):
        return None
    for step, tolerance in _likely_steps(mean, noise, float(np.ptp(single)) / len(single)):
        if np.abs(since - np.rint(since / step) * step).max() <= tolerance:
            return None if math.isclose(step, learned or 0, rel_tol=1e-3) else step
    return None


def _likely_steps(mean: float, noise: float, error: float) -> Iterator[tuple[float, float]]:
    """Steps near a mean gap, which has that `error`: the plainest first, with how far a stamp may be off."""
    yield from ((step, noise) for step in _roundings(mean, noise) if float(f"{step:.6g}") == step)
    # A rate such as 30 a second has no short decimal, so its stamps are rounded.
    rates = _roundings(1 / mean, 0.5 + (error / mean**2 if mean < 1e-3 else 0)) if 1e-9 < mean < 0.4 else ()
    for rate in dict.fromkeys(map(round, rates)):
        if rate > 2 and (1000 if rate < 1000 else 1_000_000) % rate:
            yield 1 / rate, 0.35 / rate
    yield from ((step, noise + mean / 1000) for step in _roundings(mean, noise + mean / 1000))


def usual_step(gaps: Floats) -> float:
    """The plainest number that the usual gap between jittered rows may be."""
    median = float(np.quantile(gaps, 0.5, method="lower"))
    usual = gaps[np.abs(gaps - median) <= median / 2]
    return next(_roundings(float(usual.mean()), 2 * float(usual.std()) / len(usual) ** 0.5 + median * 1e-6))


def _roundings(value: float, tolerance: float) -> Iterator[float]:
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return (each for each in rounded if abs(each - value) <= tolerance)
