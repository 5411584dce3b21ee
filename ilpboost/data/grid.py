"""The time grid: at which position a row lies. Files, panels, streams and Prolog all follow this rule.

A row lies at floor((since + slack) / step), where `since` is its time from the first row, and never
before the row above it. The slack is half the gap since the previous time, and at most half a step.
So rows about a step apart go to the nearest position, and closer ones to the step that they fall in.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.data.columns import are_monthly

OUTAGE = 1.5  # steps; so long a gap says nothing of the rows' spacing, and leaves the slack as it was
_SHORTEST_MONTH = np.timedelta64(28, "D")
_DATES_TO_TRY = 200  # most data shows within so many rows that it does not go by months


class _Candidate(NamedTuple):
    """A step that rows may have, and how far a stamp may then be from a whole number of steps."""

    step: float
    tolerance: float


def grid_positions(since: Floats, step: float) -> Floats:
    """The positions of one log's rows, which are in order. They are floats, since they may pass any limit."""
    gaps = np.append(step, np.diff(since))
    positions, _ = own_positions(since, gaps, step, heads=np.array([0]))
    return np.asarray(np.maximum.accumulate(positions))


def own_positions(since: Floats, gaps: Floats, step: Floats | float, heads: Ints) -> tuple[Floats, Floats]:
    """Where each row would lie by itself, and the gap that gives its slack.

    That is its gap to the row before, unless that is 0 or an outage, and then the latest one that was not.
    The rows at `heads` start a log, and always go by their own.
    """
    shows_spacing = (gaps > 0) & (gaps < OUTAGE * step)
    shows_spacing[heads] = True
    spacing = gaps
    if not shows_spacing.all():
        spacing = gaps[np.maximum.accumulate(np.where(shows_spacing, np.arange(len(gaps)), 0))]
    return np.floor((since + np.minimum(spacing, step) / 2) / step), spacing


def on_steps(values: Floats, positions: Ints, takes_last: bool) -> tuple[Ints, Floats]:
    """The positions that have a value, and at each the mean of its rows, or with `takes_last` the last."""
    present = ~np.isnan(values)
    values, positions = values[present], positions[present]
    ends_step = np.diff(positions, append=-1) != 0
    if takes_last or ends_step.all():
        return positions[ends_step], values[ends_step]
    steps = np.cumsum(ends_step) - ends_step
    # bincount adds from the left, as a stream and Prolog do, so all three round alike.
    return positions[ends_step], np.bincount(steps, values) / np.bincount(steps)


def month_numbers(dates: Any) -> Floats | None:
    """The months since 1970 of a DatetimeIndex, if it goes by calendar months, which differ in length."""
    gaps = np.diff(np.unique(dates[:_DATES_TO_TRY].tz_localize(None)))
    if not len(gaps) or gaps.min() < _SHORTEST_MONTH or not are_monthly(dates):
        return None
    return np.asarray((dates.year - 1970) * 12 + dates.month - 1, dtype=np.float64)


def stamp_noise(stamps: Floats) -> float:
    """How far the difference of two of these stamps may be off, only through the rounding of floats."""
    return 4 * float(np.spacing(np.abs(stamps).max()))


def regular_step(gaps: Floats, since: Floats, noise: float, learned: float | None = None) -> float | None:
    """The shortest gap, if it is a common one and every row is a whole number of them from its first.

    `noise` is the rounding error of the stamps. The result is None if the rows are uneven, and also if their
    step is the one that a model has `learned`.
    """
    single_gaps = gaps[gaps < OUTAGE * gaps.min()]
    # It takes more to overrule a model, since jittered stamps in whole seconds fit a step of 1.
    if len(single_gaps) < len(gaps) * (0.75 if learned else 0.25):
        return None
    error = float(np.ptp(single_gaps)) / len(single_gaps)
    for step, tolerance in _candidates(float(single_gaps.mean()), noise, error):
        if np.abs(since - np.rint(since / step) * step).max() <= tolerance:
            return None if math.isclose(step, learned or 0, rel_tol=1e-3) else step
    return None


def _candidates(mean: float, noise: float, error: float) -> Iterator[_Candidate]:
    """The steps near a mean gap, which has that `error`, with the plainest first."""
    for step in _roundings(mean, noise):
        if float(f"{step:.6g}") == step:
            yield _Candidate(step, noise)
    # A rate such as 30 a second has no short decimal, so its stamps are rounded to milli- or microseconds.
    # The slowest such rate is 3 a second, and a mean gap of over 0.4 rounds to a slower one.
    if 1e-9 < mean < 0.4:
        rate_error = error / mean**2 if mean < 1e-3 else 0
        for rate in dict.fromkeys(map(round, _roundings(1 / mean, 0.5 + rate_error))):
            stamps_a_second = 1000 if rate < 1000 else 1_000_000
            # A rate that divides the stamps' resolution is written exactly, and needs no allowance.
            if rate > 2 and stamps_a_second % rate:
                # The allowance stays well under half a step, since any stamp is that near to some step.
                yield _Candidate(1 / rate, 0.35 / rate)
    tolerance = noise + mean / 1000
    for step in _roundings(mean, tolerance):
        yield _Candidate(step, tolerance)


def usual_step(gaps: Floats) -> float:
    """The plainest number that the usual gap between jittered rows may be, within two standard errors."""
    median = float(np.quantile(gaps, 0.5, method="lower"))
    usual = gaps[np.abs(gaps - median) <= median / 2]
    standard_error = float(usual.std()) / len(usual) ** 0.5
    return next(_roundings(float(usual.mean()), 2 * standard_error + median * 1e-6))


def _roundings(value: float, tolerance: float) -> Iterator[float]:
    """The value to ever more digits, from the first that is within the tolerance."""
    for digits in range(1, 18):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) <= tolerance:
            yield rounded
