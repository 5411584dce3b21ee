"""The stamps of many rows on one scale, which runs on through midnight and a change of clocks.

Times on that scale are *ticks*, which for clock times are microseconds. At the end of daylight saving an hour
comes twice, in a first and a second *pass*, and only the order of the rows tells the two apart.

A *machine* is the source of a row, as its id says. In a table with one reading in each row, the *tag* names
the row's sensor. A *series* is the rows of one machine, or of one machine and tag, and `owners` numbers the
series of each row. A `Clock` says how a column writes its stamps, where "daytimes" are times of day with no
date. A *written* time is as the stamp shows it, and a *universal* one is in UTC. `Flaws` say by row why a
stamp cannot be used. Where a method takes `rows`, they are the indices of the rows that count.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import texts_of
from ilpboost.io.flaws import Flaw, Flaws, Place, first_flaw, placed
from ilpboost.io.options import Options
from ilpboost.io.stamps import (
    NO_TIME,
    Clock,
    Stamps,
    day_of,
    read_times,
    sniff_clock,
    stamp_flaw,
    stamp_parts,
)
from ilpboost.io.tables.cell_table import coded, paired

_SECOND = 1e6  # ticks
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_WEEK = np.timedelta64(7, "D")  # a stream's next date is nearer than this; with day and month swapped, not
_NEED_DATES = Flaw("the times pass midnight and leap about, so they need their dates", "or pass `time=False`")


class _Moment(NamedTuple):
    """One time, as it was written and in UTC. With no offset the two are the same."""

    written: np.datetime64
    universal: np.datetime64


class _Latest(NamedTuple):
    """The latest row of a series in the hour that comes twice, and the last gap between its rows."""

    ticks: float = -math.inf
    gap: float = math.inf


class Timekeeper:
    """Reads stamps by the order of each machine's rows, and remembers those from one call to the next.

    Args:
        step: The step that is expected, in seconds, if there is one.
        is_stream: Whether more rows will come. The rows of a whole table may also come newest first.
    """

    def __init__(self, step: float | None = None, is_stream: bool = False) -> None:
        self.step, self.is_stream = step, is_stream
        self._daytimes: dict[Any, float] = {}  # each machine's latest time of day, with the days that passed
        self._last_daytime = math.nan  # the same for the latest row of any machine
        self._in_repeated_hour: dict[Any, _Latest] = {}  # by machine, tag and day
        self._last_moment = _Moment(NO_TIME, NO_TIME)

    def read(
        self,
        cells: Array,
        clock: Clock,
        machines: Array,
        tags: Array | None = None,
        skip: Flaws | None = None,
    ) -> tuple[Stamps, Flaws]:
        """The stamps of a column of cells, and the flaws of the rows that have none.

        `machines` and `tags` say whose each row is, and `tags` is None if the table has none. The rows to
        `skip` are known to be bad, and have no bearing on the others. Times of day run on over midnight, and
        local times in a known zone get universal ticks.
        """
        written, universal = read_times(cells, clock)
        if self.is_stream and written.dtype.kind == "M":
            written, universal = self._with_new_spellings(cells, clock, written, universal)
        is_unread = np.isnan(written) if universal is None else np.isnan(written) | np.isnan(universal)
        unread = is_unread.nonzero()[0].tolist()
        flaws = {
            row: stamp_flaw(text, clock) for row, text in zip(unread, texts_of(cells[unread]), strict=True)
        }
        if written.dtype.kind == "f":  # plain numbers are their own ticks
            return Stamps(written, written, clock.in_seconds), flaws
        if clock.kind == "durations":
            ticks, seconds = written / np.timedelta64(1, "us"), written / np.timedelta64(1, "s")
            return Stamps(ticks, seconds, in_seconds=True, per_unit=_SECOND), flaws
        is_unread[list(skip or ())] = True
        rows = (~is_unread).nonzero()[0]
        ticks = (written if universal is None else universal).astype(np.float64)
        if clock.kind == "daytimes":
            flaws |= self._pass_midnights(ticks, rows, machines, tags)
            return Stamps(ticks, ticks.astype("m8[us]"), in_seconds=True, per_unit=_SECOND), flaws
        if clock.zone and universal is None:
            flaws |= self._make_universal(ticks, rows, clock.zone, machines, tags)
        elif clock.zone and clock.shows_zone and universal is not None:
            # `shows_zone` asks for the zone's own time, from which the time of day and the weekday follow.
            written = _local_times(universal, clock.zone)
        has_offsets = universal is not None or clock.zone is not None
        return Stamps(ticks, written, in_seconds=True, per_unit=_SECOND, has_offsets=has_offsets), flaws

    def _with_new_spellings(
        self, cells: Array, clock: Clock, written: Array, universal: Array | None
    ) -> tuple[Array, Array | None]:
        """A stream's `written` and `universal` times, with a second try at each stamp that was not read.

        A logger may change how it writes stamps, and a stream must go on. Each such stamp is read with the
        help of the last time that was read before it, which is kept for the next block too. `universal` is
        None, and stays so, if the stream's stamps have no offsets.
        """
        has_offsets = universal is not None
        if universal is None:
            universal = written
        is_read = ~(np.isnat(written) | np.isnat(universal))
        if not is_read.all():
            written, universal = written.copy(), universal.copy()
        unread = (~is_read).nonzero()[0]
        for row, text in zip(unread.tolist(), texts_of(cells[unread]), strict=True):
            if row and is_read[row - 1]:
                self._last_moment = _Moment(written[row - 1], universal[row - 1])
            moment = _respelled(text, self._last_moment, None if has_offsets else clock.zone)
            if moment:
                written[row], universal[row] = moment
                is_read[row] = True
        if is_read.any():
            last = is_read.nonzero()[0][-1]
            self._last_moment = _Moment(written[last], universal[last])
        return written, universal if has_offsets else None

    def _pass_midnights(self, ticks: Floats, rows: Ints, machines: Array, tags: Array | None) -> Flaws:
        """Add, in place, the days that have passed to the `ticks` of some rows, which are times of day.

        So 00:01 after 23:59 becomes 24:01. It gives the flaws of the rows whose day cannot be told.
        """
        if self.is_stream:
            self._add_days(ticks, rows, machines)
            return {}
        series = machines[rows] if tags is None else paired(machines[rows], coded(tags[rows]).codes)
        backward, jumps = backward_jumps(ticks[rows], series)
        # No day is added if no midnight shows as a long jump back, or if the stamps count on past 24 hours.
        if not np.any(jumps > _DAY / 2) or ticks[rows].max() > _DAY:
            return {}
        # If each tag's rows come in one run, the time starts again with each tag, and the days cannot be
        # counted.
        is_sorted_by_tag = tags is not None and np.sum(np.diff(series) != 0) == series.max() > 0
        if is_sorted_by_tag:
            return {rows[backward[np.argmax(jumps)]]: _NEED_DATES}
        if is_newest_first(ticks[rows], series):
            rows = rows[::-1]
        self._add_days(ticks, rows, machines)
        # A large step back that is still there may really be a gap of over half a day, so its day is in
        # doubt.
        backward, jumps = backward_jumps(ticks[rows], machines[rows])
        return dict.fromkeys(rows[backward[jumps > _HOUR]].tolist(), _NEED_DATES)

    def _add_days(self, ticks: Floats, rows: Ints, machines: Array) -> None:
        """Move the `ticks` of each row, in place, by whole days to within 12 hours of its machine's last.

        Taking the nearest day, and not the next, keeps one wrong stamp from adding a day to all later rows. A
        machine's first row stays on day 0, but in a stream it goes by the latest row of any machine.
        """
        for row, machine, time in zip(rows.tolist(), machines[rows], ticks[rows].tolist(), strict=True):
            joins_others = self.is_stream and not math.isnan(self._last_daytime)
            before = self._daytimes.get(machine, self._last_daytime if joins_others else time)
            time += _DAY * math.ceil((before - _DAY / 2 - time) / _DAY)
            ticks[row] = self._daytimes[machine] = self._last_daytime = time

    def _make_universal(
        self, ticks: Floats, rows: Ints, zone: ZoneInfo, machines: Array, tags: Array | None
    ) -> Flaws:
        """Turn the `ticks` of some rows from local times in a `zone` into universal ones, in place.

        It gives the flaws of the rows whose time the clocks skipped, and for a whole table those of rows that
        are out of order in the hour that comes twice.
        """
        written = ticks[rows].astype("M8[us]")
        first_pass, second_pass = _universal_times(written, zone)
        flaws = {
            int(rows[index]): Flaw(f"the clocks of {zone} skipped {written[index].astype('M8[s]')}")
            for index in np.isnat(first_pass).nonzero()[0]
        }
        # The two passes differ only in the hour that comes twice. Its rows are then taken from the oldest on.
        repeated = (first_pass < second_pass).nonzero()[0]
        if not self.is_stream and len(repeated) and is_newest_first(ticks[rows], machines[rows]):
            repeated = repeated[::-1]
        ticks[rows] = first_pass.astype(np.float64)
        later_ticks = second_pass[repeated].astype(np.float64).tolist()
        for row, later in zip(rows[repeated].tolist(), later_ticks, strict=True):
            series = (machines[row], None if tags is None else tags[row], ticks[row] // _DAY)
            before = self._in_repeated_hour.get(series, _Latest())
            ticks[row] = self._choose_pass(series, before, ticks[row], later)
            if not self.is_stream and ticks[row] < before.ticks:
                flaws[row] = Flaw(f"this hour comes twice in {zone}, so its rows must be in order")
        return flaws

    def _choose_pass(self, series: Any, before: _Latest, earlier: float, later: float) -> float:
        """Which of a stamp's two universal times is meant, given the row of its series `before` it.

        It is the `earlier` one, unless that would take the series back in time. The row is remembered as the
        latest of its `series`, unless it only repeats the stamp of the one row before it.
        """
        has_no_gap_yet = before.gap == math.inf  # The series has had at most one row in this hour.
        may_be_hourly = has_no_gap_yet and (not self.step or self.step >= _HOUR / _SECOND)
        # An hourly log shows the second pass by the same stamp twice, and not by a step back. Stamps jitter,
        # so the second may be up to a minute less. With no row before, `before.ticks` is minus infinity.
        if may_be_hourly and 0 <= before.ticks - earlier < _MINUTE:
            # It may be a mere duplicate. Remembering it would move the rest of the first pass an hour on.
            return later
        # A row of a stream that is only a little behind is late, and not in the second pass. A little is two
        # and a half gaps between rows, but from 5 to 20 minutes.
        lateness = min(max(2.5 * before.gap, 5 * _MINUTE), 20 * _MINUTE) if self.is_stream else 0
        time = later if earlier < before.ticks - lateness else earlier
        gap = time - before.ticks if time > before.ticks else before.gap
        self._in_repeated_hour[series] = _Latest(time, gap)
        return time


def _respelled(text: str, before: _Moment, zone: ZoneInfo | None) -> _Moment | None:
    """The time of a stamp that is not spelled as the stream's first was, or None if it cannot be told.

    The row `before` gives a missing offset. It also tells the day from the month, since the date must lie
    within a week of that row, unless it starts with its year. `zone` is None unless the stream has local
    times in a known zone, into which a stamp with an offset is then brought.
    """
    date, seconds, offset = stamp_parts(text)
    if ":" not in text or date == text:  # it ends in no time of day
        return None
    days = {day_of(date, day_first=True), day_of(date, day_first=False)}
    starts_with_year = len(days) == 1 and date[:4].isdigit()
    likely_days = [day for day in days if starts_with_year or abs(day - before.written) < _WEEK]
    if len(likely_days) != 1 or np.isnat(likely_days[0]):
        return None
    written = likely_days[0] + np.timedelta64(round(seconds * 1e6), "us")
    if offset is None:
        return _Moment(written, written - (before.written - before.universal))
    universal = written - np.timedelta64(offset, "s")
    if zone and abs(likely_days[0] - before.written) < _WEEK:
        written = universal = _local_times(np.array([universal]), zone)[0]
    return _Moment(written, universal)


def _within_pandas(times: Array) -> Any:
    """The nearest times that pandas can place in a zone. A mistyped year needs no exact offset."""
    return pd.DatetimeIndex(times.clip(np.datetime64("1700", "us"), np.datetime64("2250", "us")))


def _local_times(universal: Array, zone: ZoneInfo) -> Array:
    near = _within_pandas(universal)
    offsets = near.tz_localize("UTC").tz_convert(zone).tz_localize(None) - near
    return np.asarray(universal + np.asarray(offsets), dtype="M8[us]")


def _universal_times(local: Array, zone: ZoneInfo) -> tuple[Array, Array]:
    """The earliest and the latest universal time that each local one may be, or NaT if it was skipped.

    The two are equal but in the hour that comes twice. pandas gives the offsets for the `near` times, and
    they are added to the true ones.
    """
    near = _within_pandas(local)

    def universal(is_summer: bool) -> Array:
        in_utc = near.tz_localize(zone, np.full(len(local), is_summer), "NaT").tz_convert(None)
        return np.asarray(local + np.asarray(in_utc - near))

    summer, winter = universal(True), universal(False)
    return np.minimum(summer, winter), np.maximum(summer, winter)


def read_stamps(texts: Sequence[str], owners: Ints, place: Place, options: Options) -> Stamps:
    """The stamps of some texts, none of which may be skipped. `owners` numbers the series of each."""
    cells = np.array(texts, dtype=object)
    stamps, flaws = Timekeeper().read(cells, sniff_clock(cells, place, options), owners)
    if flaws:
        raise DataError(str(first_flaw(placed(flaws, place))))
    return stamps.with_daytimes_in_seconds()


def _gaps(times: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """The rows of each series in turn, and the time from each to the next, or 0 where a series ends."""
    order = np.argsort(owners, kind="stable")
    return order, np.where(np.diff(owners[order]) == 0, np.diff(times[order]), 0)


def is_newest_first(times: Floats, owners: Ints) -> bool:
    """Whether the time goes back more often than on, within the series that `owners` numbers."""
    _, gaps = _gaps(times, owners)
    return bool(np.sign(gaps).sum() < 0)


def backward_jumps(times: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """The rows that go against the order of their series, and the size of each jump, as a positive time.

    That order is the way in which most steps go, which may be newest first. If over a quarter of the steps go
    against it, the rows are shuffled and have no order, so none is given.
    """
    order, gaps = _gaps(times, owners)
    if np.sign(gaps).sum() < 0:
        gaps = -gaps
    backward = np.flatnonzero(gaps < 0)
    are_shuffled = len(backward) > max(1, len(gaps) // 4)
    if are_shuffled:
        backward = backward[:0]
    return order[backward + 1], -gaps[backward]
