"""Time stamps: numbers, durations, or clock times in their usual spellings."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import Flaws, Notation, OpenQuestion, Place, number, shown, texts_of
from ilpboost.io.options import Options
from ilpboost.io.tables.cell_table import coded, paired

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
_LONGEST = 80  # characters in a stamp
_SAMPLE = 200  # stamps that show how all are written
_HOUR, _DAY = 3600e6, 86_400e6  # in ticks
_NEED_DATES = "the times pass midnight and leap about, so they need their dates; or pass `time=False`"
_NO_TIME, _WEEK = np.datetime64("NaT", "us"), np.timedelta64(7, "D")


@dataclass(frozen=True)
class Stamps:
    """For each row, `ticks` on a clock that never jumps, and the time as it is `written` in the file.

    `per_unit` ticks make a second if the times are `in_seconds`, and else one unit of the numbers.
    A written time is a datetime64, a timedelta64 for a time of day with no date, or a number.
    """

    ticks: Floats
    written: Array
    in_seconds: bool
    per_unit: float = 1.0
    has_offsets: bool = False


@dataclass(frozen=True)
class Clock:
    """How the stamps of a table are written.

    Args:
        kind: "dates", "compact" dates, "formatted" times, "Unix" time, "numbers", "durations" or "daytimes",
            which are times of day with no date. It is "" if no stamp could be read.
        has_offsets: Whether each stamp says how far it is from UTC.
        per_second: The units of Unix time in a second.
        in_seconds: Whether plain numbers are known to be seconds.
    """

    kind: str
    has_offsets: bool = False
    form: str = ""
    day_first: bool | None = None
    per_second: float = 1
    in_seconds: bool = False
    zone: ZoneInfo | None = None
    notation: Notation = field(default_factory=Notation)


def sniff_clock(cells: Array, place: Place, options: Options) -> Clock:
    """`cells` are texts, numbers or times."""
    try:
        zone = ZoneInfo(options.timezone) if options.timezone else None
    except (KeyError, ValueError, OSError):
        raise DataError(f"`timezone=` takes a name such as Europe/Madrid, not {options.timezone!r}") from None
    if cells.dtype.kind in "Mm":
        return Clock("dates" if cells.dtype.kind == "M" else "durations", zone=zone)
    sample, form = texts_of(cells[:_SAMPLE]), options.or_default("time_format")
    if form and (options.time_format or not np.isnat(_formatted(sample, form)).all()):
        return Clock("formatted", form.endswith("%z"), form, zone=zone)
    kinds = Counter(filter(None, map(_kind, sample)))
    clock = replace(max(kinds, key=kinds.__getitem__, default=Clock("")), zone=zone)
    if clock.kind == "numbers":
        return _numeric_clock(cells, clock, place, options)
    if clock.kind != "dates":
        return clock
    return replace(clock, day_first=_day_first(cells, place, options))


def _kind(text: str) -> Clock | None:
    if number(text) is not None:
        return Clock("numbers")
    if DURATION.fullmatch(text):
        return Clock("durations")
    date, _, offset = _split(text)
    if not text or (
        date and np.isnat(_day(date, True)) and np.isnat(_day(date, False)) and not _year_first(date)
    ):
        return None
    return Clock("dates" if date else "daytimes", offset is not None)


def _numeric_clock(cells: Array, clock: Clock, place: Place, options: Options) -> Clock:
    values = Notation().read(cells)[0]
    rows, share = np.flatnonzero(~np.isnan(values)), 1.0 if options.skipped is None else 0.6
    if not len(rows):
        return Clock("")
    values, spread = values[rows], texts_of(cells[rows[:: len(rows) // _SAMPLE + 1]])
    if np.mean([bool(_COMPACT.fullmatch(text)) for text in spread]) >= share:
        return replace(clock, kind="compact")
    if _are_serials(values) and (options.averaging_step is None or options.averaging_step.is_duration):
        raise DataError(
            f"{place(rows[0])}: {shown(spread[0])} looks like a spreadsheet's number for a date; format the "
            "column as dates, or pass `step=` with a bare number to take the numbers as they are"
        )
    for per_second in (1, 1e3, 1e6, 1e9):
        if np.mean((values >= UNIX_TIME[0] * per_second) & (values < UNIX_TIME[1] * per_second)) >= share:
            return Clock("Unix", True, per_second=per_second)
    return clock


def _day_first(cells: Array, place: Place, options: Options) -> bool | None:
    """The order of dates such as 14/03/2024, if there are any."""
    if options.day_first is not None or not any(map(_NUMERIC_DATE.match, cells[:_SAMPLE])):
        return options.day_first
    rows: dict[str, int] = {}  # the first of each date
    for row, match in enumerate(map(_NUMERIC_DATE.match, cells)):
        if match:
            rows.setdefault(match[0], row)
    firsts, signs, seconds, lasts = map(
        set, zip(*(_NUMERIC_DATE.findall(date)[0] for date in rows), strict=True)
    )
    (date, row), default = next(iter(rows.items())), options.defaults.get("day_first")
    # From one day of a log to the next, it is not the year that changes.
    shows_day = len(firsts) >= len(lasts) if "." in signs else len(cells) > len(firsts) > len(lasts)
    if default is None and not shows_day and all(map(_year_first, rows)):
        month = "" if max(map(int, firsts)) > 12 else ", `day_first=False` for the month"
        raise OpenQuestion(
            f"{place(row)}: {shown(date)} may start with its year; pass "
            f"`time_format={_year_first_format(cells[row])!r}` if it does, or `day_first=True` for the "
            f"day{month}"
        )
    if max(map(int, firsts | seconds)) > 12:
        return max(map(int, firsts)) > 12
    if default is not None or "." in signs:
        return default is not False
    for date, row in rows.items():
        if options.is_stream or _day(date, True) != _day(date, False):
            raise OpenQuestion(
                f"{place(row)}: {shown(date)} may start with the day or the month; "
                "pass `day_first=True` or `day_first=False`"
            )
    return None


def _year_first(date: str) -> bool:
    """Whether a date could be one such as 24/03/01."""
    match = _NUMERIC_DATE.fullmatch(date)
    return bool(match and len(match[1]) == 2 and 0 < int(match[3]) <= 12 and 0 < int(match[4]) <= 31)


def _year_first_format(stamp: str) -> str:
    form = _NUMERIC_DATE.sub(r"%y\2%m\2%d", stamp, count=1)
    form = re.sub(r"\d+:\d\d", "%I:%M" if re.search("[AaPp][Mm]", form) else "%H:%M", form, count=1)
    for part, directive in [(r"(?<=%M:)\d\d", "%S"), (r"(?<=%S[.,])\d+", "%f"), ("[AaPp][Mm]", "%p")]:
        form = re.sub(part, directive, form)
    return re.sub(r"(Z|[-+]\d\d:?\d\d)$", "%z", form)


def _written(cells: Array, clock: Clock) -> tuple[Array, Array | None]:
    """The times as they are written, with NaT or NaN for none, and in UTC if they say so themselves."""
    if getattr(cells.dtype, "tz", None):
        local, universal = pd.DatetimeIndex(cells).tz_localize(None), pd.DatetimeIndex(cells).tz_convert(None)
        return np.asarray(local, "M8[us]"), np.asarray(universal, "M8[us]")
    if cells.dtype.kind == "M" and clock.kind not in ("numbers", "durations", "daytimes"):
        return cells.astype("M8[us]"), None
    if cells.dtype.kind == "m" and clock.kind == "durations":
        return cells, None
    if clock.kind in ("numbers", "Unix"):
        values = clock.notation.read(
            np.array(texts_of(cells), object) if cells.dtype.kind in "Mm" else cells
        )[0]
        if clock.kind == "numbers":
            return values, None
        ticks = np.rint(values * (1e6 / clock.per_second))
        return (np.where(np.abs(ticks) < 2.5e17, ticks, np.nan).astype("M8[us]"),) * 2  # up to the year 9999
    texts = cells.tolist() if cells.dtype == object else texts_of(cells)
    if clock.kind == "durations":
        spans = pd.to_timedelta([text if DURATION.fullmatch(text) else "" for text in texts], errors="coerce")
        return np.asarray(spans), None
    if clock.kind == "compact":
        padded = [text.ljust(14, "0") if _COMPACT.fullmatch(text) else "" for text in texts]
        return _formatted(padded, "%Y%m%d%H%M%S"), None
    if clock.kind == "formatted" and clock.has_offsets:
        return _formatted(texts, clock.form[:-2].rstrip(), exact=False), _formatted(texts, clock.form)
    if clock.kind == "formatted":
        return _formatted(texts, clock.form), None
    return _spelled(texts, clock)


def _spelled(texts: list[str], clock: Clock) -> tuple[Array, Array | None]:
    """pandas wants one spelling, and spreadsheets leave out a midnight. So each date is read apart."""
    has_dates = clock.kind == "dates"
    written = np.full(len(texts), "NaT", dtype="M8[us]" if has_dates else "m8[us]")
    if has_dates and not clock.has_offsets:
        plain = [text if _LOCAL_ISO.fullmatch(text) else "NaT" for text in texts]
        try:
            written = np.array(plain, dtype="M8[us]")
        except ValueError:  # such as the 30th of February
            for row, text in enumerate(plain):
                with suppress(ValueError):
                    written[row] = text
    rows = np.isnat(written).nonzero()[0]
    if not len(rows):
        return written, None
    dates, seconds, offsets = zip(*(_split(texts[row]) for row in rows.tolist()), strict=True)
    fits = [
        bool(texts[row]) and bool(date) == has_dates and (offset is not None) == clock.has_offsets
        for row, date, offset in zip(rows.tolist(), dates, offsets, strict=True)
    ]
    times = np.rint(np.where(fits, seconds, np.nan) * 1e6).astype("m8[us]")
    if not has_dates:
        return times, None
    days = {date: _day(date, bool(clock.day_first)) for date in set(dates)}
    if clock.day_first is None:
        days = {date: day if day == _day(date, True) else _NO_TIME for date, day in days.items()}
    written[rows] = np.array([days[date] for date in dates], dtype="M8[us]") + times
    return written, written - np.array(offsets, dtype="m8[s]") if clock.has_offsets else None


def _formatted(cells: Sequence[str], form: str, exact: bool = True) -> Array:
    """The times, in UTC if the format has an offset, and NaT where it does not fit."""
    try:
        times = pd.to_datetime(list(cells), format=form, exact=exact, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise DataError(f"`time_format=` takes a format as for strptime: {error}") from None
    return np.asarray(times.tz_convert(None), dtype="M8[us]")


def _are_serials(values: Floats) -> bool:
    """Whether these are days since 1900, from 1982 to 2064, in whole seconds that make long fractions."""
    if not 30_000 < values.min() <= values.max() < 60_000:
        return False
    in_seconds = np.abs(values * 86_400 - np.rint(values * 86_400)).max() < 0.05
    return bool(in_seconds and np.abs(values - values.round(4)).max() > 1e-6)


def _split(text: str) -> tuple[str, float, int | None]:
    """The date, the seconds since midnight, and the seconds ahead of UTC."""
    if len(text) > _LONGEST:
        return "?", 0.0, None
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


@lru_cache(maxsize=64)
def _day(date: str, day_first: bool) -> np.datetime64:
    form = None
    if match := _NUMERIC_DATE.fullmatch(date):
        form = match[2].join([*(["%d", "%m"] if day_first else ["%m", "%d"]), "%Y" if match[4][2:] else "%y"])
    with warnings.catch_warnings(action="ignore"):
        day = pd.to_datetime(
            date if form or _PLAIN_DATE.fullmatch(date) else "", format=form, errors="coerce"
        )
    return np.datetime64("NaT" if day is pd.NaT or day.tzinfo else day.to_datetime64(), "us")


class Timekeeper:
    """Reads stamps onto a clock that runs on through midnight and the hour that comes twice.

    It goes by the order of each machine's rows, and remembers them from one call to the next. Rows that
    are the `whole` table may also come newest first. `step` is the one that is expected, if any.
    """

    def __init__(self, step: float | None = None, whole: bool = True) -> None:
        self.step, self.whole = step, whole
        self.latest: dict[Any, float] = {}  # each machine's time of day, with the days that have passed
        self.last = math.nan  # and that of the last row of all
        # Each series' time in the repeated hour, and its gap.
        self.nights: dict[Any, tuple[float, float]] = {}
        self.recent = _NO_TIME, _NO_TIME  # the last date of a stream, as written and in UTC

    def read(
        self,
        cells: Array,
        clock: Clock,
        machines: Array,
        tags: Array | None = None,
        skip: Flaws | None = None,
    ) -> tuple[Stamps, Flaws]:
        """`machines` and `tags` say whose each row is. The rows to `skip` have no bearing on the others."""
        written, universal = _written(cells, clock)
        if not self.whole and written.dtype.kind == "M":
            written, universal = self._respelled(cells, clock, written, universal)
        unread = np.isnan(written) if universal is None else np.isnan(written) | np.isnan(universal)
        rows = unread.nonzero()[0].tolist()
        flaws = {row: _no_time(text, clock) for row, text in zip(rows, texts_of(cells[rows]), strict=True)}
        unread[list(skip or ())] = True
        if written.dtype.kind == "f":
            return Stamps(written, written, clock.in_seconds), flaws
        if clock.kind == "durations":
            return Stamps(
                written / np.timedelta64(1, "us"), written / np.timedelta64(1, "s"), True, 1e6
            ), flaws
        ticks, rows = (written if universal is None else universal).astype(np.float64), (~unread).nonzero()[0]
        if clock.kind == "daytimes":
            flaws |= self._pass_midnights(ticks, rows, machines, tags)
            return Stamps(ticks, ticks.astype("m8[us]"), True, 1e6), flaws
        if universal is None and clock.zone:
            flaws |= self._leave_zone(ticks, rows, clock.zone, machines, tags)
        return Stamps(ticks, written, True, 1e6, universal is not None or clock.zone is not None), flaws

    def _respelled(
        self, cells: Array, clock: Clock, written: Array, universal: Array | None
    ) -> tuple[Array, Array | None]:
        """A logger may change how it writes dates. The row before shows the offset and the day's place."""
        times = np.stack([written, written if universal is None else universal], axis=1)
        unread = np.isnat(times).any(axis=1)
        for row, text in zip(unread.nonzero()[0].tolist(), texts_of(cells[unread]), strict=True):
            before = self.recent = (
                tuple(times[row - 1]) if row and not np.isnat(times[row - 1]).any() else self.recent
            )
            date, seconds, offset = _split(text)
            days = {_day(date, True), _day(date, False)} if ":" in text and date != text else set()
            near = [
                day for day in days if abs(day - before[0]) < _WEEK or (len(days) == 1 and date[:4].isdigit())
            ]
            if len(near) == 1 and not np.isnat(time := near[0] + np.timedelta64(round(seconds * 1e6), "us")):
                ahead = before[0] - before[1] if offset is None else np.timedelta64(offset, "s")
                times[row] = time, time - ahead
                if (
                    universal is None
                    and clock.zone
                    and offset is not None
                    and abs(near[0] - before[0]) < _WEEK
                ):
                    times[row] = pd.Timestamp(time - ahead, tz="UTC").tz_convert(clock.zone).tz_localize(None)
        for time in times[~np.isnat(times).any(axis=1)][-1:]:
            self.recent = tuple(time)
        return times[:, 0], None if universal is None else times[:, 1]

    def _pass_midnights(self, ticks: Floats, rows: Ints, machines: Array, tags: Array | None) -> Flaws:
        if self.whole:
            series = machines[rows] if tags is None else paired(machines[rows], coded(tags[rows])[1])
            back, jumps = backward_jumps(ticks[rows], series)
            if not np.any(jumps > _DAY / 2) or ticks[rows].max() > _DAY:
                return {}
            if tags is not None and np.sum(np.diff(series) != 0) == series.max() > 0:  # sorted by tag
                return {rows[back[np.argmax(jumps)]]: _NEED_DATES}
            rows = rows[::-1] if is_newest_first(ticks[rows], series) else rows
        # A row goes to the day that puts it nearest to the one before, so a wrong stamp adds no day.
        for row, machine, time in zip(rows.tolist(), machines[rows], ticks[rows].tolist(), strict=True):
            before = self.latest.get(machine, time if self.whole or math.isnan(self.last) else self.last)
            time += _DAY * math.ceil((before - _DAY / 2 - time) / _DAY)
            ticks[row] = self.latest[machine] = self.last = time
        if not self.whole:
            return {}
        # A gap of over half a day would be taken for a step back.
        back, jumps = backward_jumps(ticks[rows], machines[rows])
        return dict.fromkeys(rows[back[jumps > _HOUR]].tolist(), _NEED_DATES)

    def _leave_zone(
        self, ticks: Floats, rows: Ints, zone: ZoneInfo, machines: Array, tags: Array | None
    ) -> Flaws:
        """Turn local times into universal ones."""
        written = ticks[rows].astype("M8[us]")
        # pandas cannot place every year in a zone, and a mistyped one needs no exact offset.
        near = pd.DatetimeIndex(written.clip(np.datetime64("1700", "us"), np.datetime64("2250", "us")))
        early, late = (
            written
            + np.asarray(near.tz_localize(zone, np.full(len(rows), dst), "NaT").tz_convert(None) - near)
            for dst in (True, False)
        )
        early, late = np.minimum(early, late), np.maximum(early, late)
        flaws = {
            int(rows[at]): f"the clocks of {zone} skipped {written[at].astype('M8[s]')}"
            for at in np.isnat(early).nonzero()[0]
        }
        twice = (early < late).nonzero()[0]
        if self.whole and len(twice) and is_newest_first(ticks[rows], machines[rows]):
            twice = twice[::-1]
        ticks[rows] = early.astype(np.float64)
        for row, second in zip(rows[twice].tolist(), late[twice].astype(np.float64).tolist(), strict=True):
            series = (machines[row], None if tags is None else tags[row], ticks[row] // _DAY)
            first = ticks[row]
            before, gap = self.nights.get(series, (-math.inf, math.inf))
            if (
                first <= before
                and gap == math.inf
                and (self.step or math.inf) >= 3600
                and before - first < 60e6
            ):
                ticks[row] = second  # hourly rows, whose clock stands still
                continue
            # A row of a stream that is only a little behind is late, and not in the second pass.
            lateness = 0 if self.whole else min(max(2.5 * gap, _HOUR / 12), _HOUR / 3)
            ticks[row] = time = second if first < before - lateness else first
            if self.whole and time < before:
                flaws[row] = f"this hour comes twice in {zone}, so its rows must be in order"
            self.nights[series] = (time, time - before if time > before else gap)
        return flaws


def _no_time(text: str, clock: Clock) -> str:
    if not text:
        return "the time is missing"
    if clock.form:
        return f"{shown(text)} is not a time in the format {clock.form}"
    if not clock.kind:
        return (
            f"{shown(text)} is not a time; `time_format=` says how times are written, and `time=` names "
            "their column"
        )
    return (
        f"{shown(text)} is not a time like the others; correct it, or delete the row if it is a summary or "
        "a note"
    )


def read_stamps(texts: Sequence[str], owners: Ints, place: Place, options: Options) -> Stamps:
    """The stamps of a list that has no row to spare. `owners` numbers the series that each belongs to."""
    cells = np.array(texts, dtype=object)
    stamps, flaws = Timekeeper().read(cells, sniff_clock(cells, place, options), owners)
    if flaws:
        raise DataError(f"{place(min(flaws))}: {flaws[min(flaws)]}")
    return as_seconds(stamps)


def as_seconds(stamps: Stamps) -> Stamps:
    """A data set has times of day as numbers."""
    return replace(stamps, written=stamps.ticks / 1e6) if stamps.written.dtype.kind == "m" else stamps


def some_stamps(stamps: Stamps, rows: Array | slice) -> Stamps:
    return replace(stamps, ticks=stamps.ticks[rows], written=stamps.written[rows])


def _gaps(times: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """Each series' rows in turn, and the time from each to the next of its series."""
    order = np.argsort(owners, kind="stable")
    return order, np.where(np.diff(owners[order]) == 0, np.diff(times[order]), 0)


def is_newest_first(times: Floats, owners: Ints) -> bool:
    return bool(np.sign(_gaps(times, owners)[1]).sum() < 0)


def backward_jumps(times: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """If the rows are mostly in order: those that come before the row above them, and by how much."""
    order, gaps = _gaps(times, owners)
    gaps = -gaps if np.sign(gaps).sum() < 0 else gaps
    back = np.flatnonzero(gaps < 0)
    back = back if len(back) <= max(1, len(gaps) // 4) else back[:0]
    return order[back + 1], -gaps[back]
