"""Time stamps: how a column writes them, and the time that each one spells.

A stamp is a number, a duration, or a clock time in one of the usual spellings. A column's way of writing them
is its `Clock`. Putting the times of many rows on one scale is the job of `timekeeper`.

A *tick* is a microsecond, or one unit of stamps that are plain numbers. *Universal* time is UTC. A *compact*
date has only digits, as 20240314 has. A *flag* is an argument in `options`, and the *record* is what a model
keeps of how its training data was read: `options.or_recorded` gives the flag, or else the record. An
`OpenQuestion` is an error that asks the user for a flag, and `place` words a row's place for a message. In
numpy, the dtype kind "M" is a datetime and "m" a timedelta.
"""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Floats
from ilpboost.errors import DataError
from ilpboost.io.cells import Notation, number, texts_of
from ilpboost.io.flaws import Flaw, OpenQuestion, Place, shown
from ilpboost.io.options import Options
from ilpboost.time_base import SECONDS_IN_A_DAY

EARLIEST_UNIX_TIME, LATEST_UNIX_TIME = 1e9, 4e9  # seconds, from 2001 to 2096
# The start of a date, such as 2024-03-14, 14/03/24, 14 Mar 2024 or March 14, 2024.
DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d\d|[A-Z][a-z]{2,8} \d\d?, \d{4}"
)
TIME_OF_DAY = re.compile(r"\d\d?:\d\d")  # 9:30
# A duration as pandas writes it, such as 2 days 09:30:00.
DURATION = re.compile(r"-?\d{1,5} days?(,? \+?\d\d?:\d\d:\d\d(\.\d+)?)?", re.ASCII)
STAMP = re.compile(f"{DATE.pattern}|{TIME_OF_DAY.pattern}|{DURATION.pattern}")
NO_TIME = np.datetime64("NaT", "us")

# An ISO date with no offset, such as 2024-03-14 or 2024-03-14T09:30:15.5.
_LOCAL_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?", re.ASCII)
# The hour, minute, second, AM or PM, and zone that end a stamp, as in 9:30 pm or 09:30:15,5+01:00.
_TIME_AT_END = re.compile(
    r"(?<![\d:])(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s?([AaPp][Mm])?"
    r"\s?(Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)?$"
)
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?")  # such as 20240314
# A date such as 14/03/2024 or 3.14.24, whose first two parts may be in either order.
_NUMERIC_DATE = re.compile(r"(?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)\2(?P<last>\d{4}|\d\d)(?!\d)")
# A date whose order is plain, since it starts with its year or names its month: 2024-03-14 or 14 Mar 2024.
_PLAIN_DATE = re.compile(r"\d{4}([-/.]\d\d?){1,2}|(?=.*[A-Za-z]{3})(?=.*\d+\D+\d\d)[^:]{6,40}")
_LONGEST_STAMP = 80  # characters; a longer cell is not searched for a time
_LONGEST_TIME = 40  # characters in a time of day with its offset
_SAMPLE = 200  # stamps that show how all are written
_LAST_TICK = 2.5e17  # microseconds from 1970 to about the year 9999


@dataclass(frozen=True)
class Stamps:
    """The times of some rows.

    Args:
        ticks: Each row's time on a scale that never jumps, not even at a change of clocks.
        written: Each row's time as the data has it: a datetime64, a timedelta64 for a time of day with no
            date, or a number.
        in_seconds: Whether the stamps measure time, and are not plain numbers such as cycles.
        per_unit: The ticks in a second, or in one unit of plain numbers.
        has_offsets: Whether the ticks are universal time.
    """

    ticks: Floats
    written: Array
    in_seconds: bool
    per_unit: float = 1.0
    has_offsets: bool = False

    def of_rows(self, rows: Array | slice) -> "Stamps":
        return replace(self, ticks=self.ticks[rows], written=self.written[rows])

    def with_daytimes_in_seconds(self) -> "Stamps":
        """The stamps as a data set keeps them, in which a time of day with no date is a number."""
        return replace(self, written=self.ticks / 1e6) if self.written.dtype.kind == "m" else self


@dataclass(frozen=True)
class Clock:
    """How the stamps of a table are written.

    Args:
        kind: "dates", "compact" dates, "formatted" times, "Unix" time, "numbers", "durations" or "daytimes",
            which are times of day with no date. It is "" if no stamp could be read.
        has_offsets: Whether each stamp says how far it is from UTC.
        form: The format of "formatted" times, as for strptime.
        day_first: The order of a date such as 01/02/2024, or None if nothing has settled it.
        per_second: The units of Unix time in a second.
        in_seconds: Whether plain numbers are known to be seconds.
        zone: Where the stamps were taken.
        shows_zone: Whether stamps in universal time are to be given in the local time of that zone.
    """

    kind: str
    has_offsets: bool = False
    form: str = ""
    day_first: bool | None = None
    per_second: float = 1
    in_seconds: bool = False
    zone: ZoneInfo | None = None
    shows_zone: bool = False
    notation: Notation = field(default_factory=Notation)

    @property
    def has_plain_numbers(self) -> bool:
        """Whether the stamps count something whose length in seconds is not known."""
        return self.kind == "numbers" and not self.in_seconds


class StampParts(NamedTuple):
    """The text of a stamp, taken apart."""

    date: str  # "" for none, or all of a text that ends in no time of day
    seconds: float = 0.0  # since midnight
    offset: int | None = None  # seconds ahead of UTC


def zone_named(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise DataError(f"`timezone=` takes a name such as Europe/Madrid, not {name!r}") from None


def sniff_clock(cells: Array, place: Place, options: Options) -> Clock:
    """How a column of texts, numbers or times is written: by the flags, or else as most stamps are.

    It raises if the stamps leave open how to read them, as 01/02/2024 may.
    """
    zone = zone_named(options.timezone)
    if cells.dtype.kind in "Mm":
        return Clock("dates" if cells.dtype.kind == "M" else "durations", zone=zone)
    sample, form = texts_of(cells[:_SAMPLE]), options.or_recorded("time_format")
    # A format that was given always counts, and a recorded one only if it reads some of these stamps.
    if form and (options.time_format or not np.isnat(_formatted(sample, form)).all()):
        return Clock("formatted", form.endswith("%z"), form, zone=zone)
    clocks = Counter(filter(None, map(_clock_of, sample)))
    clock = replace(clocks.most_common(1)[0][0] if clocks else Clock(""), zone=zone)
    if clock.kind == "numbers":
        return _numeric_clock(cells, clock, place, options)
    if clock.kind == "dates":
        return replace(clock, day_first=_day_first(cells, place, options))
    return clock


def _clock_of(text: str) -> Clock | None:
    """How one stamp is written, or None if the text is no stamp."""
    if not text:
        return None
    if number(text) is not None:
        return Clock("numbers")
    if DURATION.fullmatch(text):
        return Clock("durations")
    date, _, offset = stamp_parts(text)
    if not date:
        return Clock("daytimes", offset is not None)
    # A date such as 31/02/28 is no day in either order, but it is one if its year comes first.
    has_no_reading = np.isnat(day_of(date, True)) and np.isnat(day_of(date, False))  # day or month first
    if has_no_reading and not _may_start_with_year(date):
        return None
    return Clock("dates", offset is not None)


def _numeric_clock(cells: Array, clock: Clock, place: Place, options: Options) -> Clock:
    """The `clock` of stamps that are numbers, with its kind changed if they are compact dates or Unix time.

    Unix time may be in seconds, or in milli-, micro- or nanoseconds. A spreadsheet's numbers for dates, such
    as 45365.4166667, are refused, unless a step with no unit says to take them as plain numbers.
    """
    values, _ = Notation().read(cells)
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        return Clock("")
    values = values[rows]
    sample = texts_of(cells[rows[:: len(rows) // _SAMPLE + 1]])
    # All stamps must fit a kind, but if bad rows are skipped, most will do.
    share_needed = 0.6 if options.skips_bad_rows else 1.0
    if np.mean([bool(_COMPACT.fullmatch(text)) for text in sample]) >= share_needed:
        return replace(clock, kind="compact")
    has_bare_step = options.averaging_step is not None and not options.averaging_step.is_duration
    if _are_spreadsheet_days(values) and not has_bare_step:
        raise DataError(
            f"{place(rows[0])}: {shown(sample[0])} looks like a spreadsheet's number for a date; format the "
            "column as dates, or pass `step=` with a bare number to take the numbers as they are"
        )
    for per_second in (1, 1e3, 1e6, 1e9):
        in_range = (values >= EARLIEST_UNIX_TIME * per_second) & (values < LATEST_UNIX_TIME * per_second)
        if np.mean(in_range) >= share_needed:
            return replace(clock, kind="Unix", has_offsets=True, per_second=per_second)
    return clock


def _are_spreadsheet_days(values: Floats) -> bool:
    """Whether these are days since 1900, from 1982 to 2064, in whole seconds that make long fractions."""
    if not 30_000 < values.min() <= values.max() < 60_000:
        return False
    as_seconds = values * SECONDS_IN_A_DAY
    are_whole_seconds = np.abs(as_seconds - np.rint(as_seconds)).max() < 0.05
    have_long_fractions = np.abs(values - values.round(4)).max() > 1e-6
    return bool(are_whole_seconds and have_long_fractions)


def _day_first(cells: Array, place: Place, options: Options) -> bool | None:
    """Whether dates such as 14/03/2024 start with the day, or None if their order does not matter.

    The flag decides, then a date that allows only one order, then the record. After those, dates with dots
    start with the day, as is the custom where they are used. Otherwise it is a question.
    """
    if options.day_first is not None or not any(map(_NUMERIC_DATE.match, cells[:_SAMPLE])):
        return options.day_first
    first_rows: dict[str, int] = {}  # for each different date, the first row that has it
    for row, match in enumerate(map(_NUMERIC_DATE.match, cells)):
        if match:
            first_rows.setdefault(match[0], row)
    recorded = options.recorded.get("day_first")
    if recorded is None:
        _ask_about_years(first_rows, cells, place)
    highest_first = max(map(int, _parts_of(first_rows, "first")))
    highest_second = max(map(int, _parts_of(first_rows, "second")))
    if max(highest_first, highest_second) > 12:
        return highest_first > 12
    if recorded is not None:
        return bool(recorded)
    if "." in _parts_of(first_rows, "sign"):  # dates with dots, such as 01.02.2024, start with the day
        return True
    for date, row in first_rows.items():
        # 01/01/2024 is the same day in both orders, but a stream will go on to dates that are not.
        if options.is_stream or day_of(date, True) != day_of(date, False):
            raise OpenQuestion(
                f"{place(row)}: {shown(date)} may start with the day or the month; "
                "pass `day_first=True` or `day_first=False`"
            )
    return None


def _parts_of(dates: dict[str, int], part: str) -> set[str]:
    """The different texts that numeric dates have in one of their parts."""
    return {match[part] for match in map(_NUMERIC_DATE.match, dates) if match}


def _ask_about_years(first_rows: dict[str, int], cells: Array, place: Place) -> None:
    """Refuse dates such as 24/03/01, which may start with a year of two digits as well as end with one.

    `first_rows` has the first row of each different date in `cells`. The dates pass if one of them cannot
    start with a year, or if the first part varies as a day would.
    """
    firsts, n_lasts = _parts_of(first_rows, "first"), len(_parts_of(first_rows, "last"))
    # In a log the day takes more values than the year. Dates with dots usually start with the day, so a tie
    # is enough for them. Others must also repeat their first part, since a table may have a row a year.
    if "." in _parts_of(first_rows, "sign"):
        first_is_day = len(firsts) >= n_lasts
    else:
        first_is_day = len(cells) > len(firsts) > n_lasts
    if first_is_day or not all(map(_may_start_with_year, first_rows)):
        return
    date, row = next(iter(first_rows.items()))
    or_month = "" if max(map(int, firsts)) > 12 else ", `day_first=False` for the month"
    raise OpenQuestion(
        f"{place(row)}: {shown(date)} may start with its year; pass "
        f"`time_format={_year_first_format(cells[row])!r}` if it does, or `day_first=True` for the "
        f"day{or_month}"
    )


def _may_start_with_year(date: str) -> bool:
    """Whether a date could be one such as 24/03/01."""
    match = _NUMERIC_DATE.fullmatch(date)
    if not match:
        return False
    return len(match["first"]) == 2 and 0 < int(match["second"]) <= 12 and 0 < int(match["last"]) <= 31


def _year_first_format(stamp: str) -> str:
    """The format for strptime that reads this stamp with its year first.

    So 24/03/14 09:30:15+01:00 gives %y/%m/%d %H:%M:%S%z.
    """
    form = _NUMERIC_DATE.sub(r"%y\2%m\2%d", stamp, count=1)
    form = re.sub(r"\d+:\d\d", "%I:%M" if re.search("[AaPp][Mm]", form) else "%H:%M", form, count=1)
    for part, directive in [(r"(?<=%M:)\d\d", "%S"), (r"(?<=%S[.,])\d+", "%f"), ("[AaPp][Mm]", "%p")]:
        form = re.sub(part, directive, form)
    return re.sub(r"(Z|[-+]\d\d:?\d\d)$", "%z", form)


def read_times(cells: Array, clock: Clock) -> tuple[Array, Array | None]:
    """A column's times as they are written, and the same in UTC, or None if the stamps do not give that.

    The written times are floats for plain numbers, timedelta64 for durations and for times of day, and else
    datetime64. A cell that does not fit the `clock` gives NaN or NaT.
    """
    if getattr(cells.dtype, "tz", None):
        times = pd.DatetimeIndex(cells)
        return np.asarray(times.tz_localize(None), "M8[us]"), np.asarray(times.tz_convert(None), "M8[us]")
    # Typed cells are taken as they are if they suit the clock, which an earlier block of a stream may have
    # set.
    if cells.dtype.kind == "M" and clock.kind not in ("numbers", "durations", "daytimes"):
        return cells.astype("M8[us]"), None
    if cells.dtype.kind == "m" and clock.kind == "durations":
        return cells, None
    if clock.kind in ("numbers", "Unix"):
        return _times_of_numbers(cells, clock)
    return _times_of_texts(cells.tolist() if cells.dtype == object else texts_of(cells), clock)


def _times_of_numbers(cells: Array, clock: Clock) -> tuple[Array, Array | None]:
    """What `read_times` gives, for plain numbers and for Unix time, which is in UTC as it is written."""
    if cells.dtype.kind in "Mm":  # as text, dates and durations cannot pass for numbers
        cells = np.array(texts_of(cells), dtype=object)
    values, _ = clock.notation.read(cells)
    if clock.kind == "numbers":
        return values, None
    ticks = np.rint(values * (1e6 / clock.per_second))
    # A time that is out of range becomes NaN, which the cast turns into NaT.
    universal = np.where(np.abs(ticks) < _LAST_TICK, ticks, np.nan).astype("M8[us]")
    return universal, universal


def _times_of_texts(texts: list[str], clock: Clock) -> tuple[Array, Array | None]:
    """The written times and those in UTC, as `read_times` gives them, for each kind of stamp that is text."""
    if clock.kind == "durations":
        durations = [text if DURATION.fullmatch(text) else "" for text in texts]
        return np.asarray(pd.to_timedelta(durations, errors="coerce")), None
    if clock.kind == "compact":
        # Zeros fill in the hours, minutes and seconds that a stamp leaves out.
        padded = [text.ljust(14, "0") if _COMPACT.fullmatch(text) else "" for text in texts]
        return _formatted(padded, "%Y%m%d%H%M%S"), None
    if clock.kind == "formatted" and clock.has_offsets:
        # The written time is read without the offset at its end, and the universal time with it.
        local_form = clock.form.removesuffix("%z").rstrip()
        return _formatted(texts, local_form, exact=False), _formatted(texts, clock.form)
    if clock.kind == "formatted":
        return _formatted(texts, clock.form), None
    if clock.kind != "dates" or clock.has_offsets:
        return _freely_spelled(texts, clock)
    # Dates with no offset are mostly in ISO form, so the slow way is taken only for the rest.
    written = _local_iso(texts)
    others = np.isnat(written).nonzero()[0].tolist()
    if others:
        written[others], _ = _freely_spelled([texts[row] for row in others], clock)
    return written, None


def _local_iso(texts: list[str]) -> Array:
    """The times of stamps such as 2024-03-14 10:00, which numpy reads quickly, and NaT for all others."""
    if not all(map(_LOCAL_ISO.fullmatch, texts)):
        texts = [text if _LOCAL_ISO.fullmatch(text) else "NaT" for text in texts]
    with suppress(ValueError):
        return np.array(texts, dtype="M8[us]")
    times = np.full(len(texts), NO_TIME)  # one of them is no day, such as the 30th of February
    for row, text in enumerate(texts):
        with suppress(ValueError):
            times[row] = text
    return times


def _freely_spelled(texts: list[str], clock: Clock) -> tuple[Array, Array | None]:
    """The written times and those in UTC, as in `read_times`, for dates or times of day in any spelling.

    pandas wants one spelling for a whole column, but spreadsheets write a midnight as the date alone. So each
    date is read apart from its time of day. A stamp must match the `clock` in having a date and in having an
    offset, or else it gives NaT.
    """
    has_dates = clock.kind == "dates"
    stamps = list(map(stamp_parts, texts))
    fits_clock = [
        bool(text) and bool(stamp.date) == has_dates and (stamp.offset is not None) == clock.has_offsets
        for text, stamp in zip(texts, stamps, strict=True)
    ]
    seconds = np.where(fits_clock, [stamp.seconds for stamp in stamps], np.nan)
    daytimes = np.rint(seconds * 1e6).astype("m8[us]")
    if not has_dates:
        return daytimes, None
    days = {date: day_of(date, bool(clock.day_first)) for date in {stamp.date for stamp in stamps}}
    if clock.day_first is None:  # then a date counts only if both orders agree
        days = {date: day if day == day_of(date, True) else NO_TIME for date, day in days.items()}
    written = np.array([days[stamp.date] for stamp in stamps], dtype="M8[us]") + daytimes
    if not clock.has_offsets:
        return written, None
    return written, written - np.array([stamp.offset for stamp in stamps], dtype="m8[s]")


def _formatted(cells: Sequence[str], form: str, exact: bool = True) -> Array:
    """The times, in UTC if the format has an offset, and NaT where it does not fit."""
    try:
        times = pd.to_datetime(list(cells), format=form, exact=exact, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise DataError(f"`time_format=` takes a format as for strptime: {error}") from None
    return np.asarray(times.tz_convert(None), dtype="M8[us]")


def stamp_parts(text: str) -> StampParts:
    """Take the time of day and the offset from the end of a stamp. The date is left as text, and not checked.

    "14/03/2024 10:00+01:00" gives ("14/03/2024", 36000.0, 3600). A text that ends in no time is all date.
    """
    if len(text) > _LONGEST_STAMP:
        return StampParts("?")  # a date that cannot be read
    match = _TIME_AT_END.search(text, max(0, len(text) - _LONGEST_TIME))
    if not match:
        return StampParts(text)
    hour, minute, second, am_or_pm, zone = match.groups()
    date, hours = text[: match.start()].rstrip("T ,"), int(hour)
    # With no date the hours may count on past a day, as in 36:00:00, but after a date they may not.
    if date and hours > (12 if am_or_pm else 24):
        return StampParts(text)
    if am_or_pm:
        hours = hours % 12 + (12 if am_or_pm.lower() == "pm" else 0)
    seconds = hours * 3600 + int(minute) * 60 + float((second or "0").replace(",", "."))
    return StampParts(date, seconds, _offset_of(zone) if zone else None)


@lru_cache(maxsize=64)
def _offset_of(zone: str) -> int:
    """The seconds by which Z, +02 or GMT-03:30 is ahead of UTC."""
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    seconds = int(digits[:2]) * 3600 + int(digits[2:]) * 60
    return -seconds if "-" in zone else seconds


@lru_cache(maxsize=64)
def day_of(date: str, day_first: bool) -> np.datetime64:
    """The midnight at which a date starts, or NaT if the text is no date in that order.

    `day_first` matters only for a date of numbers that ends with its year, such as 01/02/2024.
    """
    form = None
    if match := _NUMERIC_DATE.fullmatch(date):
        day_and_month = ["%d", "%m"] if day_first else ["%m", "%d"]
        form = match["sign"].join([*day_and_month, "%Y" if len(match["last"]) == 4 else "%y"])
    elif not _PLAIN_DATE.fullmatch(date):  # pandas would guess at any other text
        return NO_TIME
    with warnings.catch_warnings(action="ignore"):
        day = pd.to_datetime(date, format=form, errors="coerce")
    return NO_TIME if day is pd.NaT or day.tzinfo else np.datetime64(day.to_datetime64(), "us")


def stamp_flaw(text: str, clock: Clock) -> Flaw:
    """Why a cell gave no time under a `clock`, with a hint where the user can do something about it."""
    if not text:
        return Flaw("the time is missing")
    if clock.form:
        return Flaw(f"{shown(text)} is not a time in the format {clock.form}")
    if not clock.kind:
        hint = "`time_format=` says how times are written, and `time=` names their column"
        return Flaw(f"{shown(text)} is not a time", hint)
    hint = "correct it, or delete the row if it is a summary or a note"
    return Flaw(f"{shown(text)} is not a time like the others", hint, hint_edits_file=True)
