"""Time stamps: numbers, durations, or clock times in their usual spellings."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.readings import Stamps
from ilpboost.errors import DataError
from ilpboost.io.cells import Place, number, shown
from ilpboost.io.options import Options
from ilpboost.limits import MAX_MAGNITUDE

UNIX_TIME = (1e9, 4e9)  # seconds, from 2001 to 2096
DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d\d|[A-Z][a-z]{2,8} \d\d?, \d{4}"
)
TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
DURATION = re.compile(r"-?\d{1,5} days?(,? \+?\d\d?:\d\d:\d\d(\.\d+)?)?", re.ASCII)  # as pandas writes one
STAMP = re.compile(f"{DATE.pattern}|{TIME_OF_DAY.pattern}|{DURATION.pattern}")

_LOCAL_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?", re.ASCII)
_CLOCK = re.compile(
    r"(?<![\d:])(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s?([AaPp][Mm])?"
    r"\s?(Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)?$"
)
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?")  # 20240314
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_PLAIN_DATE = re.compile(r"\d{4}([-/.]\d\d?){1,2}|(?=.*[A-Za-z]{3})(?=.*\d+\D+\d\d)[^:]{6,40}")


def read_stamps(cells: Sequence[str] | Array, owners: Ints, place: Place, options: Options) -> Stamps:
    """`cells` are texts, or an array of times. `owners` numbers the series that each row belongs to."""
    if isinstance(cells, np.ndarray):
        for row in np.flatnonzero(np.isnat(cells))[:1]:
            raise DataError(f"{place(row)}: the time is missing")
        if cells.dtype.kind == "M":
            return _local(cells, owners, place, options)
        return Stamps(cells / np.timedelta64(1, "us"), cells / np.timedelta64(1, "s"), True, 1e6)
    form = options.time_format
    if form and (options.given("time_format") or not np.isnat(_formatted(cells[:1], form)[0])):
        times = _formatted(cells, form)
        _check_all(cells, ~np.isnat(times), place, f"a time in the format {form}")
        if form.endswith("%z"):
            return _zoned(_formatted(cells, form[:-2].rstrip(), exact=False), times)
        return _local(times, owners, place, options)
    if all(map(_COMPACT.fullmatch, cells)):
        times = _formatted([cell.ljust(14, "0") for cell in cells], "%Y%m%d%H%M%S")
        _check_all(cells, ~np.isnat(times), place)
        return _local(times, owners, place, options)
    if number(cells[0]) is not None:
        return _numeric(cells, place, options)
    if DURATION.fullmatch(cells[0]):
        _check_all(cells, map(DURATION.fullmatch, cells), place)
        return read_stamps(np.asarray(pd.to_timedelta(list(cells), errors="coerce")), owners, place, options)
    times = np.empty(0)
    with suppress(ValueError):  # the slow way finds the place
        times = np.array(cells, dtype="M8[us]") if all(map(_LOCAL_ISO.fullmatch, cells)) else times
    return _local(times, owners, place, options) if len(times) else _spelled(cells, owners, place, options)


def _check_all(cells: Sequence[str], are_times: Iterable[object], place: Place, what: str = "") -> None:
    for row in [row for row, is_time in enumerate(are_times) if not is_time][:1]:
        what = what or (
            "a time like those above; correct it, or delete the row if it is a summary or a note"
            if row
            else "a time; `time_format=` says how times are written, and `time=` names their column"
        )
        raise DataError(f"{place(row)}: {shown(cells[row])} is not {what}")


def _formatted(cells: Sequence[str], form: str, exact: bool = True) -> Array:
    """The times, in UTC if the format has an offset, and NaT where it does not fit."""
    try:
        times = pd.to_datetime(list(cells), format=form, exact=exact, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise DataError(f"`time_format=` takes a format as for strptime: {error}") from None
    return np.asarray(times.tz_convert(None), dtype="M8[us]")


def _numeric(cells: Sequence[str], place: Place, options: Options) -> Stamps:
    values = np.array(list(map(number, cells)), dtype=np.float64)
    _check_all(cells, np.abs(values) < MAX_MAGNITUDE, place)
    if _are_serials(values) and (options.step is None or options.step.is_duration):
        raise DataError(
            f"{place(0)}: {shown(cells[0])} looks like a spreadsheet's number for a date; format the column "
            "as dates, or pass `step=` with a bare number to take the numbers as they are"
        )
    for per_second in (1, 1e3, 1e6, 1e9):
        if UNIX_TIME[0] <= values.min() / per_second <= values.max() / per_second < UNIX_TIME[1]:
            written = np.rint(values * (1e6 / per_second)).astype(np.int64).astype("M8[us]")
            return _zoned(written, written)
    return Stamps(values, values, False)


def _are_serials(values: Floats) -> bool:
    """Whether these are days since 1900, from 1982 to 2064, in whole seconds that make long fractions."""
    if not 30_000 < values.min() <= values.max() < 60_000:
        return False
    in_seconds = np.abs(values * 86_400 - np.rint(values * 86_400)).max() < 0.05
    return bool(in_seconds and np.abs(values - values.round(4)).max() > 1e-6)


def _spelled(cells: Sequence[str], owners: Ints, place: Place, options: Options) -> Stamps:
    """pandas wants one spelling, and spreadsheets leave out a midnight. So each date is read apart."""
    dates, seconds, offsets = zip(*map(_split, cells), strict=True)
    kinds = [(bool(date), offset is None) for date, offset in zip(dates, offsets, strict=True)]
    _check_all(cells, (cell and kind == kinds[0] for cell, kind in zip(cells, kinds, strict=True)), place)
    clock = np.rint(np.array(seconds) * 1e6).astype("m8[us]")
    if not dates[0]:
        return read_stamps(clock, owners, place, options)
    day_first = options.given("day_first")
    day_first = shown_order(set(dates), options.day_first) if day_first is None else day_first
    days = {date: _day(date, bool(day_first)) for date in set(dates)}
    written = np.array([days[date] for date in dates], dtype="M8[us]") + clock
    _check_all(cells, ~np.isnat(written), place)
    for row, date in enumerate(dates if day_first is None else ()):
        if days[date] != _day(date, True):
            raise DataError(
                f"{place(row)}: {shown(date)} may start with the day or the month; "
                "pass `day_first=True` or `day_first=False`"
            )
    if offsets[0] is None:
        return _local(written, owners, place, options)
    return _zoned(written, written - np.array(offsets, dtype="m8[s]"))


def shown_order(dates: Iterable[str], otherwise: bool | None) -> bool | None:
    """Whether the day comes first, if a date such as 14/03/2024 or one with dots shows it."""
    parts = [match for match in map(_NUMERIC_DATE.match, dates) if match]
    if any(max(int(match[1]), int(match[3])) > 12 for match in parts):
        return any(int(match[1]) > 12 for match in parts)
    return True if otherwise is None and any(match[2] == "." for match in parts) else otherwise


def _split(text: str) -> tuple[str, float, int | None]:
    """The date, the seconds since midnight, and the seconds ahead of UTC."""
    match = _CLOCK.search(text, max(0, len(text) - 40))
    if not match:
        return text, 0.0, None
    hour, minute, second, half, zone = match.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    date = text[: match.start()].rstrip("T ,")
    if date and int(hour) > (12 if half else 24):
        return text, 0.0, None
    digits = re.sub(r"\D", "", zone).ljust(4, "0") if zone else ""
    offset = (int(digits[:2]) * 3600 + int(digits[2:]) * 60) * (-1 if "-" in zone else 1) if zone else None
    return date, hours * 3600 + int(minute) * 60 + float((second or "0").replace(",", ".")), offset


@lru_cache(maxsize=64)  # a stream asks for the same few at every row
def _day(date: str, day_first: bool) -> np.datetime64:
    form = None
    if match := _NUMERIC_DATE.fullmatch(date):
        form = match[2].join([*(["%d", "%m"] if day_first else ["%m", "%d"]), "%Y" if match[4][2:] else "%y"])
    with warnings.catch_warnings(action="ignore"):
        day = pd.to_datetime(
            date if form or _PLAIN_DATE.fullmatch(date) else "", format=form, errors="coerce"
        )
    return np.datetime64("NaT" if day is pd.NaT or day.tzinfo else day.to_datetime64(), "us")


def _local(written: Array, owners: Ints, place: Place, options: Options) -> Stamps:
    """Clock times with no offset."""
    written = written.astype("M8[us]")
    if not options.timezone:
        return Stamps(written.astype(np.float64), written, True, 1e6)
    try:
        zone = ZoneInfo(options.timezone)
    except (KeyError, ValueError, OSError):
        raise DataError(f"`timezone=` takes a name such as Europe/Madrid, not {options.timezone!r}") from None
    local = (
        pd.DatetimeIndex(written).tz_localize(zone, [dst] * len(written), "NaT") for dst in (True, False)
    )
    early, late = (times.tz_convert(None).to_numpy(copy=True) for times in local)
    for row in np.flatnonzero(np.isnat(early))[:1]:
        raise DataError(f"{place(row)}: the clocks of {zone} skipped {written[row].astype('M8[s]')}")
    # In the hour that comes twice, the second pass starts where the clock goes back, or stands if hourly.
    twice = np.flatnonzero(early != late)
    nights = np.stack([owners[twice], written[twice].astype("M8[D]").astype(np.int64)], axis=1)
    for night in np.unique(nights, axis=0):
        rows, own = twice[(nights == night).all(axis=1)], written[owners == night[0]]
        rows = rows[::-1] if own[0] > own[-1] else rows
        gaps = np.diff(written[rows]).astype(np.int64)
        turns = np.flatnonzero(gaps < 0 if gaps.any() or len(gaps) > 1 else gaps == 0) + 1
        for turn in turns[1:2]:
            raise DataError(
                f"{place(rows[turn])}: this hour comes twice in {zone}, so its rows must be in order"
            )
        for turn in turns:
            early[rows[turn:]] = late[rows[turn:]]
    return _zoned(written, early)


def _zoned(written: Array, universal: Array) -> Stamps:
    return Stamps(universal.astype("M8[us]").astype(np.float64), written, True, 1e6, has_offsets=True)


def steady_ticks(stamps: Stamps) -> Floats:
    """Daily stamps keep their hour through a change of clocks, and stay a day apart."""
    written = stamps.written.astype(np.float64)
    is_daily = stamps.has_offsets and np.ptp(written % 86_400e6) == 0 < np.ptp(written)
    return written if is_daily else stamps.ticks
