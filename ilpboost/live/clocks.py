"""What the stamps of a stream mean, and how a time on the grid is written.

A *tick* is the unit in which stamps are counted: a microsecond for dates and times of day, and else the unit
of the numbers. Rows with no stamps are one tick apart.

A *stamp* is the time that a row gives. `Stamps` has those of some rows twice: `written` as the data has them,
and `ticks` as numbers. It `has_offsets` if the stamps' offsets from UTC are known, and its ticks are then
UTC. A `TimeBase` has the length of a `step`, or None if that is unknown, and a `unit`, such as "cycle", only
if the stamps are plain numbers. `from_=` is the argument of `Fleet` before whose time rows only warm up.
"""

import math
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.windows import time_text
from ilpboost.errors import DataError
from ilpboost.io.stamps import EARLIEST_UNIX_TIME, LATEST_UNIX_TIME, Stamps
from ilpboost.live.open_steps import LocalTime
from ilpboost.time_base import SECONDS_IN_A_DAY, TimeBase

Moment = datetime | timedelta | float  # a date and time, a time of day, or a plain number

# These are the kinds of stamps, under the letters that numpy has for their types.
DATES = "M"
TIMES_OF_DAY = "m"
NUMBERS = "f"
NO_STAMPS = ""

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_SECONDS_IN_HALF_HOUR = 1800


def moment_of(given: Any) -> Moment:
    """Read the time that `from_=` gives: a time of day such as 9:30, an ISO date and time, or a number."""
    text = str(given).strip()
    try:
        is_time_of_day = ":" in text[:3]
        if is_time_of_day:  # The padding makes 9:30 into 09:30, as ISO needs.
            return datetime.fromisoformat(f"1970-01-01T{text.zfill(5)}") - _EPOCH
        starts_with_year = text[4:5] == "-"
        return datetime.fromisoformat(text) if starts_with_year else float(text)
    except ValueError:
        raise DataError(f"`from_=` takes now, or a time such as 2025-03-01T10:00, not {given!r}") from None


def kind_of(stamps: Stamps | None) -> str:
    return stamps.written.dtype.kind if stamps else NO_STAMPS


class Instant(NamedTuple):
    """A time in ticks. It is either universal, or local, which means as the rows would write it."""

    tick: float
    is_universal: bool

    def ticks_for(self, offsets: Floats) -> Floats:
        """This time on the clock of `Rows.ticks`, for rows with the given offsets from UTC."""
        return np.full(len(offsets), self.tick) if self.is_universal else self.tick - offsets


class Timescale:
    """The kind of time that the first rows of a stream showed.

    Args:
        stamps: Those of the first rows, or None if there is no time column.
        time_base: That of the stream, which knows by now whether the stamps are plain numbers.
        zone: The time zone of the stamps, if it was given.

    Attributes:
        kind: `DATES`, `TIMES_OF_DAY`, `NUMBERS` or `NO_STAMPS`.
        per_unit: The ticks in a second, or in one unit of plain numbers.
        step: The ticks in a step, or None if each machine's step must be guessed.
        second: The ticks in a second, or NaN if the stamps are plain numbers.
        half_hour: The ticks in half an hour, or infinity if daylight saving cannot touch the stamps.
    """

    def __init__(self, stamps: Stamps | None, time_base: TimeBase, zone: ZoneInfo | None) -> None:
        """Work out how many ticks a step, a second and half an hour have in this stream."""
        self.kind = kind_of(stamps)
        self.step: float | None
        if stamps is None:
            # Each row is then one tick and one step. A step of unknown length is taken to be a second.
            self.per_unit = 1.0
            self.step = 1.0
            self.second = 1 / (time_base.step or 1)
        else:
            self.per_unit = stamps.per_unit
            self.step = time_base.step and time_base.step * self.per_unit
            self.second = self.per_unit
        if time_base.unit:
            self.second = math.nan
        has_clock = stamps is not None and not time_base.unit
        self.half_hour = _SECONDS_IN_HALF_HOUR * self.per_unit if has_clock else math.inf
        self._zone = zone
        self._has_offsets = stamps is not None and stamps.has_offsets
        self._is_daily = (time_base.seconds or 1) % SECONDS_IN_A_DAY == 0  # False if the step is unknown

    def ticks_and_offsets(self, stamps: Stamps) -> tuple[Floats, Floats]:
        """For each row, its time on a clock that never jumps, and how far its stamp is ahead of that."""
        if not stamps.has_offsets:
            return stamps.ticks, np.zeros(len(stamps.ticks))
        written = stamps.written.astype("M8[us]").astype(np.float64)
        # Daily stamps keep their hour through a change of clocks, and stay a day apart.
        ticks = written if self._is_daily else stamps.ticks
        return ticks, written - ticks

    def text(self, time: LocalTime, step: float) -> str | None:
        """A time as the `time` column has it, or None if the rows have no stamps. `step` is in ticks.

        A local time that may come twice, as when daylight saving ends, gets its offset, such as +02:00.
        """
        if self.kind == NO_STAMPS:
            return None
        if self.kind == NUMBERS:
            return time_text(time.written / self.per_unit, step, self.kind)
        text = time_text(time.written, step, self.kind)
        if self.kind != DATES or not self._may_come_twice(time):
            return text
        hours, minutes = divmod(round(abs(time.offset) / self.per_unit / 60), 60)
        return f"{text}{'-' if time.offset < 0 else '+'}{hours:02}:{minutes:02}"

    def _may_come_twice(self, time: LocalTime) -> bool:
        """Whether a local time is ambiguous without its offset. Only a zone can say which hours are.

        With no zone, any time of a machine that has had an offset other than 0 (`is_zoned`) may be. Steps of
        whole days never are.
        """
        if self._is_daily:
            return False
        if self._zone is None:
            return time.is_zoned
        local = np.datetime64(round(time.written), "us").item()
        if not isinstance(local, datetime):  # Its year is beyond those that Python has.
            return False
        # `fold=1` is the second occurrence of a local time, whose offset differs only around a change.
        return self._zone.utcoffset(local) != self._zone.utcoffset(local.replace(fold=1))

    def instant_of(self, moment: Moment) -> Instant:
        """Convert the time that `from_=` gave into ticks. It must be of the kind that the rows have.

        A date with no offset, or a time of day, is local. A date with an offset needs rows whose offsets are
        known. A number serves rows with numbers or no stamps, and as Unix seconds it serves rows with
        offsets.
        """
        if isinstance(moment, datetime):
            if self.kind == DATES and moment.tzinfo is None:
                return Instant((moment - _EPOCH) / _MICROSECOND, is_universal=False)
            if self._has_offsets:
                return Instant(moment.timestamp() * self.per_unit, is_universal=True)
        elif isinstance(moment, timedelta):
            if self.kind == TIMES_OF_DAY:
                return Instant(moment / _MICROSECOND, is_universal=False)
        else:
            is_unix_time = self._has_offsets and EARLIEST_UNIX_TIME < moment < LATEST_UNIX_TIME
            if self.kind in (NUMBERS, NO_STAMPS) or is_unix_time:
                return Instant(moment * self.per_unit, is_universal=True)
        example = {DATES: "2025-03-01T10:00", TIMES_OF_DAY: "10:00"}.get(self.kind, "100")
        raise DataError(f"`from_=` takes a time as the rows have it, such as {example}")

    def instant_of_wall_time(self, wall_time: datetime) -> Instant | None:
        """A time of this computer's clock, which has its zone. It is None if the stamps have no dates."""
        if self.kind != DATES:
            return None
        return self.instant_of(wall_time if self._has_offsets else wall_time.replace(tzinfo=None))
