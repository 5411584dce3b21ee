"""Run eight hand-written alarms on a log where each must ring, and on a near miss where it must not."""

from pathlib import Path

import numpy as np
import pandas as pd

from ilpboost import Fleet, RuleSet

rules = RuleSet.load(Path(__file__).with_name("plant.rules"))
# A row comes every 15 seconds, from Thursday noon to Friday evening. So each step of the model has two rows.
TIMES = pd.date_range("2025-03-06 12:00", "2025-03-07 20:00", freq="15s", name="time")
HEALTHY = {
    "door": "shut",
    "pump": "off",
    "flow": 0.0,
    "demand": 100 + 40 * np.sin(2 * np.pi * np.arange(len(TIMES)) / 5760),  # It repeats itself each day.
    "furnace": 850.0,
    "command": "shut",
    "feedback": "shut",
    "power": 40.0,
    "wind": np.resize([358.0, 2.0], len(TIMES)),  # A mean of these would be south, and not north.
    "nacelle": 359.0,
}


def log(*changes):
    """A healthy log. Each change sets some variables on Friday, from a time for some minutes."""
    frame = pd.DataFrame(HEALTHY, index=TIMES)
    for start, minutes, values in changes:
        since = frame.index - pd.Timestamp(f"2025-03-07 {start}")
        rows = (since >= pd.Timedelta(0)) & (since < pd.Timedelta(minutes=minutes))
        for name, value in values.items():
            frame.loc[rows, name] = value
    return frame.reset_index()


def starts(count):
    return [(f"15:{8 * number:02}", 4, {"pump": "on", "flow": 9}) for number in range(count)]


RUNNING = ("15:00", 10, {"pump": "on", "flow": 9})
OPENING = ("15:00", 30, {"command": "open", "feedback": "open"})
CASES = {
    "door": (log(("18:30", 5, {"door": "open"})), log(("17:30", 5, {"door": "open"}))),
    "starts": (log(*starts(7)), log(*starts(6))),
    "flow": (log(RUNNING, ("15:00", 1, {"flow": 1})), log(RUNNING, ("15:00", 0.5, {"flow": 1}))),
    # The demand is 140 at 18:00 and 100 at noon, so 150 is high only at noon.
    "demand": (log(("12:30", 5, {"demand": 150})), log(("18:00", 5, {"demand": 150}))),
    "furnace": (log(("15:00", 5, {"furnace": 848.5})), log(("15:00", 5, {"furnace": 849.5}))),
    "valve": (
        log(OPENING, ("15:00", 3, {"feedback": "shut"})),
        log(OPENING, ("15:00", 1, {"feedback": "shut"})),
    ),
    "energy": (log(("15:00", 40, {"power": 60})), log(("15:00", 5, {"power": 120}))),
    "yaw": (log(("15:00", 10, {"nacelle": 345})), log(("15:00", 10, {"nacelle": 355}))),
}


def outcome(frame):
    """Words for the first alarm of a log or, if there is none, for the state in which it ends."""
    fleet = Fleet(rules, step="30s")
    rows = pd.concat([fleet.update(frame), fleet.finish()])
    ringing = rows[rows["alarms"].astype(bool)]
    if ringing.empty:
        return f"no alarm, and ends {rows['predicted'].iloc[-1]}"
    first = ringing.iloc[0]
    return f"{first['alarms']} at {pd.Timestamp(first['time']):%H:%M:%S}"


for name, (faulty, near_miss) in CASES.items():
    print(f"{name:<8} gives {outcome(faulty):<27} and its near miss gives {outcome(near_miss)}")
