"""Words for positions and lengths: clock times, "the last 8 minutes", or plain positions.

A *stamp* is the time of a position as the data gave it, which is a clock time or a plain number.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ilpboost.data.layout import Layout
from ilpboost.spelling import decimal

_TIME_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))  # Largest first.


class _Precision(NamedTuple):
    """How an example's clock times are written.

    Attributes:
        unit: The coarsest unit of numpy's datetime64 that can write every one of them.
        is_one_day: Whether they all lie within one day, so that the time of day is enough.
    """

    unit: str
    is_one_day: bool


@dataclass(frozen=True)
class Timeline:
    """The words for the positions of one series, or of a model's window.

    Each phrase for a time begins with a space, or is empty where no time needs saying.

    Attributes:
        n_points: How many positions there are. A row of attributes has one, and needs no word for it.
        now: The last position, if the series is a window that ends at the present.
        seconds: The time between two points, if it is known. Without it, lengths are counted in `unit`.
        layout: The layout of one example, which may have stamps.
        past: Whether to speak of what happened in an example, and not of what a rule looks for.
        origin: Inside a `somewhere`, the moment T that other times count from.
    """

    n_points: int
    now: int | None = None
    seconds: float | None = None
    unit: str = "point"
    layout: Layout = field(default_factory=Layout)
    past: bool = False
    origin: int | None = None

    def verb(self, present: str, past: str) -> str:
        return past if self.past else present

    def length(self, n_points: int) -> str:
        """Return words such as "8 minutes" for a number of points."""
        [number], unit = self.measured(n_points)
        return f"{number} {unit}" if number == "1" else f"{number} {unit}s"

    @property
    def spacing(self) -> str:
        """The time between two points as it stands after "a point every": "minute", or "5 seconds"."""
        return self.length(1).removeprefix("1 ")

    def adjective(self, n_points: int) -> str:
        """Return a word such as "8-minute" for a number of points."""
        [number], unit = self.measured(n_points)
        return f"{number}-{unit}"

    def at(self, position: int) -> str:
        """Return a phrase for one position, such as " at 09:30", " at position 7" or " as of 5 minutes ago".

        It is empty if there is only one position, or inside a quantifier for the moment T itself, since the
        sentence has named that already.
        """
        if self.n_points == 1 or position == self.origin:
            return ""
        if self.origin is not None:
            return f" as of {self._from_origin(position)}"
        if self._looks_back(position):
            assert self.now is not None
            ago = self.now - position
            return f" as of {self.length(ago)} ago" if ago else self.verb(" now", " at the latest point")
        is_date = self.is_clock and self._precision.unit == "D"
        return f" {'on' if is_date else 'at'} {self.noun}{self.stamp(position)}"

    def during(self, begin: int, end: int) -> str:
        """Return a phrase for the points from `begin` to `end`, such as " in the last 8 minutes"."""
        if begin == end:
            return self.at(begin)
        return f" in {self._last(end - begin + 1)}" if self._ends_now(end) else self._from_to(begin, end)

    def over(self, begin: int, end: int) -> str:
        """Return a phrase for the time that passes from `begin` to `end`, which is one step less."""
        ends_now = begin < end and self._ends_now(end)
        return f" over {self._last(end - begin)}" if ends_now else self.during(begin, end)

    def share(self, count: int, begin: int, end: int, least: bool = False) -> str:
        """Return a phrase for `count` of the points from `begin` to `end`, or for at `least` so many.

        An example is " for 6 of the last 8 minutes". All of the points read as " throughout the last 8
        minutes" or " all the time ...", and at least one of them as " at some time ...".
        """
        n_points = end - begin + 1
        if n_points == 1:
            return self.at(begin)
        if count == n_points:
            if self._ends_now(end):
                return f" throughout {self._last(count)}"
            return f" all the time{self.during(begin, end)}"
        if count == 1 and least:
            return f" at some time{self.during(begin, end)}"
        (part, whole), unit = self.measured(count, n_points)
        amount = f"at least {part}" if least else part
        if self._ends_now(end):
            return f" for {amount} of the last {whole} {unit}s"
        return f" for {amount} of the {whole} {unit}s{self._from_to(begin, end)}"

    def run(self, begin: int, end: int) -> str:
        """Return a phrase for an unbroken stretch with its length, such as " for the last 8 minutes"."""
        if self._ends_now(end):
            return f" for {self._last(end - begin + 1)}"
        return f" for {self.length(end - begin + 1)} in a row{self.during(begin, end)}"

    @cached_property
    def is_timed(self) -> bool:
        """Whether the example has stamps."""
        starts = self.layout.starts
        return bool(self.layout.step) and starts is not None and not np.isnan(starts[0])

    @cached_property
    def is_clock(self) -> bool:
        """Whether the example has stamps, and they are clock times."""
        return self.is_timed and self.layout.times(0).dtype.kind == "M"

    @property
    def noun(self) -> str:
        """The word that goes before a stamp or a position that is a plain number, with a space after it."""
        if self.is_clock:
            return ""
        if not self.is_timed:
            return "position "
        return "time " if self.unit == "point" else f"{self.unit} "

    def stamp(self, position: int, dated: bool = False) -> str:
        """Return a position's stamp as text, or the position itself if the example has no stamps.

        A clock time has its date only if `dated` asks for it, or the example does not lie within one day.
        """
        if not self.is_timed:
            return str(position)
        time = self.layout.times(position)[0]
        if not self.is_clock:
            return f"{time:.15g}"
        unit, is_one_day = self._precision
        text = str(time.astype(f"M8[{unit}]"))
        return text.partition("T")[2] if is_one_day and not dated else text.replace("T", " ")

    def _ends_now(self, end: int) -> bool:
        return end == self.now and self.origin is None

    def _looks_back(self, position: int) -> bool:
        """Return whether a position is told by how long ago it was, for want of a stamp."""
        return self.now is not None and position <= self.now and not self.is_timed

    def _last(self, n_points: int) -> str:
        return f"the last {self.length(n_points).removeprefix('1 ')}"

    def _from_to(self, begin: int, end: int) -> str:
        if self.origin is not None:
            return f" from {self._from_origin(begin)} to {self._from_origin(end)}"
        if self._looks_back(end):
            assert self.now is not None
            (earlier, later), unit = self.measured(self.now - begin, self.now - end)
            return f" from {earlier} to {later} {unit}s ago"
        return f" from {self.noun}{self.stamp(begin)} to {self.stamp(end)}"

    def _from_origin(self, position: int) -> str:
        steps = position - (self.origin or 0)
        if not steps:
            return "then"
        return f"{self.length(abs(steps))} {'later' if steps > 0 else 'earlier'}"

    def measured(self, *lengths: int) -> tuple[list[str], str]:
        """Return numbers of points as texts in one unit, and that unit: the largest that keeps all whole.

        With a point every 30 seconds, 4 and 10 points give (["2", "5"], "minute").
        """
        if not self.seconds:
            return [str(length) for length in lengths], self.unit
        # Twelve digits undo the rounding in a product such as 30 * 0.1.
        spans = [float(f"{length * self.seconds:.12g}") for length in lengths]
        fitting = ((unit, size) for unit, size in _TIME_UNITS if not any(span % size for span in spans))
        unit, size = next(fitting, _TIME_UNITS[-1])
        return [decimal(span / size) for span in spans], unit

    @cached_property
    def _precision(self) -> _Precision:
        times = np.concatenate([self.layout.times(position) for position in (0, 1, self.n_points - 1)])
        exact_units = (unit for unit in ("D", "m", "s", "ms") if (times.astype(f"M8[{unit}]") == times).all())
        unit = next(exact_units, "us")
        return _Precision(unit, is_one_day=unit != "D" and len(set(times.astype("M8[D]"))) == 1)
