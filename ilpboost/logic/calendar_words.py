"""Words for values of `time_of_day` and `day_of_week`, such as "after 18:00" and "Monday to Friday"."""

from collections.abc import Sequence

from ilpboost.data.calendar import DAY_OF_WEEK, TIME_OF_DAY
from ilpboost.logic.signals import Signal
from ilpboost.named_numbers import NamedNumber
from ilpboost.prose import listed, number_words

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# These are the words of regions, and what takes their place for a time of day.
_CLOCK_PATTERNS = {
    "above {}": "after {}",
    "below {}": "before {}",
    "at least {}": "{} or later",
    "at most {}": "{} or earlier",
    "above {} and at most {}": "after {} and up to {}",
    "at most {} or above {}": "up to {} or after {}",
}


def value_words(signal: Signal, value: float) -> str:
    """Return a value of a signal in words. A time of day, which is in hours, reads "06:30" for 6.5.

    One that is no whole minute stays a number. A named number is followed by its name, as in "06:30 (dawn)".
    """
    minutes = value * 60
    is_clock_time = signal == TIME_OF_DAY and 0 <= value <= 24 and abs(minutes - round(minutes)) < 1e-9
    if not is_clock_time:
        return number_words(value)
    hours, minutes = divmod(round(minutes), 60)
    clock_time = f"{hours:02}:{minutes:02}"
    return f"{clock_time} ({value.text})" if isinstance(value, NamedNumber) else clock_time


def region_words(signal: Signal, pattern: str, limits: Sequence[float]) -> str:
    """Return the words of a region, given a pattern such as "above {}" and the numbers that go into it."""
    if signal == TIME_OF_DAY:
        pattern = _CLOCK_PATTERNS.get(pattern, pattern)
    return pattern.format(*(value_words(signal, limit) for limit in limits))


def days_remark(signal: Signal, bounds: tuple[float, float], inside: bool) -> str:
    """Return the days that lie inside some bounds of `day_of_week`, or outside, as " (Monday to Friday)".

    Monday is 1, and the bounds hold the days with low < day <= high. For any other signal the remark is
    empty. It follows the numbers and does not replace them, because a column of that name in the data may
    count its days in another way.
    """
    if signal != DAY_OF_WEEK:
        return ""
    low, high = bounds
    numbers = [number for number in range(1, 8) if (low < number <= high) == inside]
    days = [_DAYS[number - 1] for number in numbers]
    if not days:
        return ""
    is_long_run = len(days) > 2 and numbers[-1] - numbers[0] == len(days) - 1
    return f" ({days[0]} to {days[-1]})" if is_long_run else f" ({listed(days, 'or')})"
