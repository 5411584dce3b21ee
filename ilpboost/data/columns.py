"""Whether the names of a table's columns are positions in time, and where each of them lies.

In a wide table each row is a series, and the header says when each point was taken: t0, t1, t2, or 09:30,
09:45, or Jan, Feb. Each name is read as a *time*, which is a number on any even scale. The *gaps* between
neighbouring times are then counted in steps, which gives each column its *position*.
"""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ilpboost.arrays import Floats, Ints
from ilpboost.errors import DataError

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e[-+]\d+)?")  # such as 3, -0.5 or 1e-05

# The next three are searched for in the `pattern` of a name. Here a dash is a minus: -1, t-1 or flow(t-1).
_HAS_MINUS = re.compile(r"^#$|(?<![a-z])t#")
# Here the number counts back from the present: lag3, flow_lag_3, 3 days ago or tminus3, but not flag3.
_COUNTS_BACK = re.compile(r"(?<![a-z])(lag|ago|t?minus)(?![a-z])")
# Here it may fall as the series goes on, as wavenumbers do, and only the order of the columns can tell.
_MAY_COUNT_DOWN = re.compile(r"^#$|lag|ago|minus|before")

_YEAR = re.compile(r"(19|20)\d\d")  # 2024
_MONTH = re.compile(r"((?:19|20)\d\d)[-/.]?(0[1-9]|1[0-2])")  # 202403
_HOUR = re.compile(r"([01]\d|2[0-4])([0-5][05])")  # 0930
_CLOCK = re.compile(r"(?:(\d+) days? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")  # 9:30 or 1 day 09:30:15
# What is worth giving to pandas as a date: 2024-03-01, 20240301, 9:30 pm, or a month's name as in Dec-23.
_DATE = re.compile(
    r"\d+[-/.]\d+[-/.]\d+|(19|20)\d{6}$|\d+:\d\d ?[ap]m$"
    r"|(\d+\W?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*(\W+\d.*|\d+)?$",
    re.IGNORECASE,
)
_MONTH_FORMATS = ("%b", "%B", "%b-%y", "%b %y", "%I:%M %p")  # which pandas does not guess

# Gaps are whole steps if each is within this much of a multiple of the smallest ...
_STEP_TOLERANCE = 1e-3
# ... and if at least this share of them are a single step. Otherwise 0, 1, 7, 45, 120, 300 would count.
_LEAST_SINGLE_STEPS = 0.25
# Where the spacing drifts, the local step is the median of this many gaps, so that a few may be odd.
_NEARBY = 7
# A gap is odd if it differs from the local step by more than this factor, about half way to double.
_ODD_FACTOR = 1.4
# Columns with more than this share of odd gaps have no step at all.
_MOST_ODD = 0.25
# At most this many positions for each column, so that a stray name such as t9999999 cannot fill the memory.
_SPARSEST = 100


def pattern(name: str) -> str:
    """A name in lower case with # for each of its numbers, so that t0 and T1 are both "t#"."""
    return _NUMBER.sub("#", name).lower()


def are_positions(names: Sequence[str]) -> bool:
    """Whether the names are all numbers, all times, or one stem with a number. Others name attributes."""
    # A lone name such as T50 is more likely a sensor than a time, unless it is only a number.
    is_lone_word = len(names) == 1 and not _NUMBER.fullmatch(names[0])
    return not is_lone_word and _times(names, None) is not None


def column_positions(names: Sequence[str], day_first: bool | None = None, spaced: bool = True) -> Ints:
    """The position of each column, from 0, for names that `are_positions`. They may come in any order.

    Where the names skip a step, so do the positions, unless `spaced` is false. `day_first` says how to read
    a date such as 01/02/2024, and None leaves that to the dates themselves.
    """
    times = _times(names, day_first)
    assert times is not None
    order = np.argsort(times, kind="stable")
    ordered_names = [names[column] for column in order]
    gaps = np.diff(times[order])
    if np.any(gaps == 0):
        twin = int(np.argmax(gaps == 0))
        raise DataError(
            f"the columns {ordered_names[twin]!r} and {ordered_names[twin + 1]!r} name the same position"
        )
    steps = _steps(gaps, ordered_names) if spaced and len(gaps) else np.ones(len(gaps))
    ordered_positions = np.append(0, np.cumsum(steps)).astype(np.int64)
    return ordered_positions[np.argsort(order)]


def placed(values: Floats, names: Sequence[str], positions: Ints) -> tuple[Floats, tuple[str, ...]]:
    """Move each column of `values` (n_rows, n_columns) to its position, and name the positions.

    A position that has no column is filled with NaN, and its name is "".
    """
    if np.array_equal(positions, np.arange(len(names))):
        return values, tuple(names)
    spread = np.full((len(values), positions.max() + 1), np.nan)
    spread[:, positions] = values
    name_at = dict(zip(positions.tolist(), names, strict=True))
    return spread, tuple(name_at.get(position, "") for position in range(spread.shape[1]))


def _steps(gaps: Floats, names: list[str]) -> Floats:
    """How many steps each gap is, or a DataError if the gaps are too uneven to have a step.

    `gaps` are the differences between the times of the `names`, which are in order. The step is the smallest
    gap if the others are multiples of it. If not, it is the usual gap nearby, since the wavelengths of a
    spectrum are rounded and their spacing drifts.
    """
    steps = gaps / gaps.min()
    are_whole = np.abs(steps - np.rint(steps)).max() < _STEP_TOLERANCE
    if are_whole and np.mean(np.rint(steps) == 1) >= _LEAST_SINGLE_STEPS:
        is_odd = np.zeros(len(gaps), dtype=bool)
    else:
        nearby = sliding_window_view(np.pad(gaps, _NEARBY // 2, "symmetric"), _NEARBY)
        steps = gaps / np.median(nearby, axis=1)
        is_odd = np.abs(np.log(steps)) > np.log(_ODD_FACTOR)
    if is_odd.mean() > _MOST_ODD or steps.sum() > _SPARSEST * len(names):
        culprit = int(np.argmax(is_odd if is_odd.any() else steps))  # the first odd gap, or else the widest
        raise DataError(
            f"the columns are unevenly spaced, as from {names[culprit]!r} to {names[culprit + 1]!r}; "
            "`time=False` takes them in order, and `attributes=True` makes each a variable"
        )
    return np.asarray(np.maximum(1, np.rint(steps)))


def _times(names: Sequence[str], day_first: bool | None) -> Floats | None:
    """A number for each name that rises evenly with time, or None if the names are not all times.

    The names may be years, months, times of day, dates, or one stem with a number, such as t0 and t1.
    `day_first` is the order of a date such as 01/02/2024, or None if that is not known.
    """
    if not names:
        return None
    if all(map(_YEAR.fullmatch, names)):
        return np.array([float(name) for name in names])
    if all(map(_MONTH.fullmatch, names)):
        return _in_smallest_unit(_MONTH, names, (12, 1))
    # Only a leading zero, as in 0930, tells times of day from plain numbers such as 1000, 1005.
    if all(map(_HOUR.fullmatch, names)) and min(names).startswith("0"):
        return _in_smallest_unit(_HOUR, names, (60, 1))
    if all(map(_CLOCK.fullmatch, names)):
        return _in_smallest_unit(_CLOCK, names, (86400, 3600, 60, 1))
    dates = _dates(names, day_first) if all(map(_DATE.match, names)) else None
    return _varying_numbers(names) if dates is None else dates


def _varying_numbers(names: Sequence[str]) -> Floats | None:
    """The number in each name that stands for its time, as 5 and 6 do in ch1_t5 and ch1_t6.

    The result is None unless the names differ in exactly one of their numbers, and in nothing else.
    """
    if len(set(map(pattern, names))) > 1:
        return None
    numerals_by_slot = zip(*map(_NUMBER.findall, names), strict=True)
    varying = [numerals for numerals in numerals_by_slot if len(set(numerals)) > 1 or len(names) == 1]
    if len(varying) != 1:
        return None
    [numerals] = varying
    times = _rising_with_time(numerals, pattern(names[0]))
    return times if np.isfinite(times).all() else None


def _rising_with_time(numerals: Sequence[str], stem: str) -> Floats:
    """The numerals of names with the pattern `stem` as numbers, which are negated if they count backwards.

    In lag1, lag2 the numbers always count backwards. In plain 900, 800, 700 they do so only because the
    columns are written in falling order. In day-1, day-2 the dash is a hyphen, while in t-1, t-2 it is a
    minus.
    """
    numbers = np.array([float(numeral.replace(",", ".")) for numeral in numerals])
    has_hyphens = all(numeral.startswith("-") for numeral in numerals) and not _HAS_MINUS.search(stem)
    if has_hyphens:  # as in day-1
        numbers = -numbers
    if np.any(numbers < 0):  # a minus already says which way time runs
        return numbers
    may_count_down = has_hyphens or _MAY_COUNT_DOWN.search(stem)
    is_written_falling = np.all(np.diff(numbers) < 0)
    return -numbers if _COUNTS_BACK.search(stem) or (may_count_down and is_written_falling) else numbers


def _in_smallest_unit(form: re.Pattern[str], names: Sequence[str], unit_sizes: tuple[int, ...]) -> Floats:
    """Each name as one number, as 09:30 is 570 minutes. The groups of `form` count units of these sizes."""
    counts = [[float(group or 0) for group in form.findall(name)[0]] for name in names]
    return np.asarray(np.array(counts) @ unit_sizes)


def are_monthly(dates: Any) -> bool:
    """Whether the stamps of a DatetimeIndex go by months, which differ in length."""
    on_one_day_of_month = dates.day.nunique() == 1 or dates.is_month_end.all()
    return bool(on_one_day_of_month and len(set(dates.time)) == 1)


def _dates(names: Sequence[str], day_first: bool | None) -> Floats | None:
    """Names that are dates as numbers: months if they go by months, and else seconds.

    Several formats are tried, and the result is None if none of them reads every name.
    """
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    starts_with_year = names[0][:4].isdigit()
    # Each order is a value of `day_first`. Both are tried if it is not known and the year does not come
    # first.
    orders = (False, True) if day_first is None and not starts_with_year else (bool(day_first),)
    with warnings.catch_warnings(action="ignore"):  # pandas warns when a date does not fit the given order
        guesses = [guess_datetime_format(name, order) for order in orders for name in (names[0], names[-1])]
    candidates = []
    for date_format in dict.fromkeys([*filter(None, guesses), *_MONTH_FORMATS]):
        dates = pd.to_datetime(list(names), format=date_format, errors="coerce", utc="%z" in date_format)
        if dates.hasnans:
            continue
        times = dates.year * 12 + dates.month if are_monthly(dates) else (dates - dates.min()).total_seconds()
        candidates.append(np.asarray(times, dtype=np.float64))
    # 01/02 may be in January or in February. The reading with the more even spacing is taken.
    return min(candidates, key=_n_distinct_gaps, default=None)


def _n_distinct_gaps(times: Floats) -> int:
    return len(np.unique(np.diff(np.sort(times))))
