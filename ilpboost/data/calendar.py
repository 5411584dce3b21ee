"""The two variables that follow from a stamp's local time, and need no sensor."""

import numpy as np

from ilpboost.arrays import Array, Floats

TIME_OF_DAY = "time_of_day"  # in hours, from 0 to under 24
DAY_OF_WEEK = "day_of_week"  # from 1 for Monday to 7 for Sunday
CALENDAR = (TIME_OF_DAY, DAY_OF_WEEK)
# An outage gets its calendar for so many steps, which are twelve days of seconds or two years of minutes.
# Each must be judged, so without a bound one wrong year could stall the stream.
LONGEST_OUTAGE = 2**20

_A_MONDAY = np.datetime64("2024-01-01")


def calendar_values(name: str, local_times: Array) -> Floats:
    """The values of one of the `CALENDAR` variables at some datetime64 times."""
    days = local_times.astype("M8[D]")
    if name == TIME_OF_DAY:
        return np.asarray((local_times - days) / np.timedelta64(1, "h"))
    return np.asarray((days - _A_MONDAY) / np.timedelta64(1, "D") % 7 + 1)
