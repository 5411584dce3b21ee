"""Lengths of time as people type them, such as 30min or 250ms, and the time base that makes steps of them.

A *stamp* is the time of a row, which is a clock time or a plain number such as a cycle. A *hold* is for how
long a reading stands in a gap. It may be 0 or "always", which as a number of steps is `ALWAYS`.
"""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ilpboost.errors import DataError, IlpboostError
from ilpboost.sizes import ALWAYS, MAX_POINTS
from ilpboost.spelling import decimal, printable

SECONDS_IN_A_DAY = 86_400

_SECONDS_IN_UNIT = {
    "us": 1e-6,
    **dict.fromkeys(["ms", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], SECONDS_IN_A_DAY),
    **dict.fromkeys(["w", "week", "weeks"], 604800),
}
# A time column by one of these names counts something. Any other name may be no unit at all.
_COUNTED_NOUNS = ("cycle", "frame", "sample", "scan", "revolution", "month", "year")


@dataclass(frozen=True)
class Span:
    """A duration in seconds, or a bare number."""

    amount: float
    is_duration: bool

    def __str__(self) -> str:
        number = np.format_float_positional(self.amount, trim="-")
        return f"{number}s" if self.is_duration else number


@dataclass(frozen=True)
class TimeBase:
    """What one step of a grid is: so many seconds, or so much of a plain number such as a cycle.

    Attributes:
        step: The distance between two points, or None if the points have no stamps.
        unit: The name of the time column if its stamps are plain numbers, and None for clock times.
        needs_clock: Whether durations were already turned into these steps, as in a model that says
            `now-5min`. Only data with clock times then fits.
    """

    step: float | None = None
    unit: str | None = None
    needs_clock: bool = False

    @property
    def seconds(self) -> float | None:
        """The length of a step, or None if it says nothing of a clock."""
        return None if self.unit else self.step

    @property
    def stated_seconds(self) -> float | None:
        """The length of a step as a sentence may state it, or None if it has to be counted.

        Unlike `seconds`, this also takes plain stamps whose column is named after a unit, such as "ms".
        """
        if not (self.unit and self.step):
            return self.seconds
        seconds_in_unit = seconds_in(f"1{self.unit}")
        return None if math.isnan(seconds_in_unit) else self.step * seconds_in_unit

    @property
    def counted_noun(self) -> str | None:
        """What one step is called, such as "cycle", if the stamps count such things one by one."""
        noun = (self.unit or "").lower().removesuffix("s")
        return noun if noun in _COUNTED_NOUNS and self.step == 1 else None

    def steps(self, value: Any, name: str) -> int:
        """Return a length as a whole number of steps, or refuse it. `name` is the argument that gave it.

        A bare number counts steps already. A duration, such as "5min", needs clock times.
        """
        length = span(value, name)
        if length.amount == math.inf:  # Only a hold of "always" is infinite.
            return ALWAYS
        points = length.amount
        if length.is_duration:
            if not self.seconds:
                raise DataError(
                    f"{self._lack_of_clock()}, so `{name}=` takes a bare number and not a duration"
                )
            points /= self.seconds
        # A rate such as 30 a second has a rounded step, so a duration may be a little off a whole number: by
        # 0.2% of its length, and at most a tenth of a step.
        if points > MAX_POINTS or abs(points - round(points)) > min(0.1, 2e-3 * points):
            raise DataError(
                f"`{name}=` is {points:.6g} points at a step of {decimal(self.step or 1)}, "
                f"and must be a whole number of them, up to {MAX_POINTS:,}"
            )
        return round(points)

    def allowed_per_step(self, budget: str | float) -> float:
        """Return the number of false alarms that a budget allows in one step.

        The budget is a count and a period, as in 2/day or 1/8h. A period with no unit, as in 1/5000, is in
        steps. A count with no period is for a day.
        """
        count, slash, period = str(budget).replace(" ", "").partition("/")
        try:
            amount = float(count)
            # A unit with no number, such as "day", gets a 1 before it.
            length = span(re.sub(r"^(?=[A-Za-z])", "1", period if slash else "day"), "false_alarms")
        except ValueError:
            amount = math.nan  # The check below refuses it.
        if not 0 <= amount < math.inf:
            raise IlpboostError(
                f"`false_alarms=` takes a budget such as 2/day, 1/8h or 1/5000, not {budget!r}"
            )
        if not length.is_duration:
            return amount / length.amount
        if not self.seconds:
            raise DataError(
                "the rows have no clock times, so give the budget in steps, as in `false_alarms='1/5000'`"
            )
        return amount / (length.amount / self.seconds)

    def with_stamps(self, unit: str | None) -> "TimeBase":
        """A model's time base, for data whose stamps are plain numbers in the column `unit`, or times."""
        if unit and self.needs_clock and seconds_in(f"1{unit}") != 1:  # a column called "seconds" will do
            raise DataError(
                f"the model is written with durations, but {printable(unit)} holds plain numbers; "
                "give the column its unit, as in 'Time (s)', or give the model's step one"
            )
        return TimeBase(self.step, unit or self.unit, self.needs_clock)

    def _lack_of_clock(self) -> str:
        if self.unit:
            return f"there are no clock times, since the stamps in {printable(self.unit)} are plain numbers"
        return "there are no clock times"


def span(value: Any, name: str) -> Span:
    """Read a length above 0 from a number, a timedelta, or text such as 30min or 1h30min.

    `name` is the argument that gave it, for the error. The argument "hold" may also be 0, or "always", which
    gives an infinite length.
    """
    if isinstance(value, Span):
        return value
    if name == "hold" and value == "always":
        return Span(math.inf, False)
    length = _unchecked_span(value)
    if not (0 < length.amount < math.inf or (name == "hold" and length.amount == 0)):
        raise DataError(f"`{name}=` takes a number or a duration such as 30s, 5min or 2h, not {value!r}")
    return length


def _unchecked_span(value: Any) -> Span:
    """Return a value as a span of any amount, which is NaN if the value cannot be read."""
    if hasattr(value, "total_seconds"):
        return Span(value.total_seconds(), True)
    # numpy's timedelta64 passes for a number, so numpy's values are read from their text, such as "5
    # minutes".
    if isinstance(value, Real) and not hasattr(value, "dtype"):
        return Span(float(value), False)
    text = str(value).replace(" ", "")
    if re.fullmatch(r"(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", text):  # a bare number, such as 90, .5 or 1e3
        return Span(float(text), False)
    return Span(seconds_in(text), True)


def seconds_in(text: str) -> float:
    """NaN if the text is no duration. A capital M is refused, since to many it means months."""
    parts = re.findall(r"(\d*\.?\d+)([A-Za-z]+)", text)  # 1h30min gives (1, h) and (30, min)
    if not parts or "".join(map("".join, parts)) != text or text.endswith(("M", "MS")):
        return math.nan
    seconds = sum(float(amount) * _SECONDS_IN_UNIT.get(unit.lower(), math.nan) for amount, unit in parts)
    return round(seconds, 9)
