"""Alarms in a stream: through changes of the clock, silences and outages, and for absent machines."""

import numpy as np
import pandas as pd
import pytest

from ilpboost import DataError, Fleet, RuleSet, evaluate, read_dataset
from ilpboost.model.inputs import Inputs

pytestmark = pytest.mark.filterwarnings("ignore::ilpboost.errors.DataWarning")

PLANT = RuleSet.from_table("""
variables flow heat
step 60
window 2
bad(flow) :- always(E, flow, below(3), now, now).
bad(heat) :- always(E, heat, above(80), now, now).
clear bad(heat) :- always(E, heat, below(70), now, now).
otherwise ok
""")


def log(start, heat, flow=9, freq="min", tz=None, **columns):
    times = pd.date_range(start, periods=len(heat), freq=freq, tz=tz)
    return pd.DataFrame({"time": times, "flow": flow, "heat": heat, **columns})


def followed(frame, rules=PLANT, size=1000, **flags):
    fleet = Fleet(rules, **flags)
    parts = [fleet.update(frame[start : start + size]) for start in range(0, len(frame), size)]
    return pd.concat([*parts, fleet.finish()], ignore_index=True)


def alarms(rows):
    return list(zip(rows["predicted"], rows["alarms"], strict=True))


def test_a_standing_alarm_hides_no_other():
    rows = followed(log("2025-03-01", [50, 90, 90, 75, 60, 60], flow=[9, 9, 1, 1, 1, 9]))
    assert alarms(rows) == [
        ("ok", ""),
        ("bad", "bad(heat)"),
        ("bad", "bad(flow), bad(heat)"),
        ("bad", "bad(flow)"),
        ("ok", ""),
    ]


@pytest.mark.parametrize("size", [1, 1000])
def test_a_clock_that_is_set_keeps_an_alarm_within_its_deadband(size):
    frame = pd.concat([log("2025-10-26 02:52", [90] * 8), log("2025-10-26 02:00", [*[75] * 8, 60])])
    rows = followed(frame, size=size)
    assert alarms(rows) == [("bad", "bad(heat)"), (None, "bad(heat)"), ("bad", "bad(heat)"), ("ok", "")]
    assert rows["time"].iloc[-1] == "2025-10-26T02:08"


def test_a_silent_machine_keeps_its_alarm(wall):
    fleet = Fleet(PLANT)
    fleet.update(log("2025-03-01", [90, 90]))
    wall.seconds = 1000
    assert alarms(fleet.update(None)) == [(None, "bad(heat)")]


def test_the_hour_that_comes_twice_keeps_its_offset():
    frame = log("2025-10-26 01:30", [50] * 6, freq="30min", tz="Europe/Berlin")
    rules, local = PLANT.replace(step=1800), frame.assign(time=frame["time"].dt.tz_localize(None))
    in_zone = followed(local, rules, every=True, timezone="Europe/Berlin")["time"].str[11:].tolist()
    assert in_zone == ["01:30", "02:00+02:00", "02:30+02:00", "02:00+01:00", "02:30+01:00", "03:00"]


@pytest.mark.parametrize("zone", ["Europe/London", "America/St_Johns"])
def test_stamps_with_offsets_give_times_that_name_the_same_instants(zone):
    frame = log("2025-10-25", [50] * 500, freq="30min", tz=zone)
    texts = frame.assign(time=frame["time"].map(pd.Timestamp.isoformat))
    times = followed(texts, PLANT.replace(step=1800), every=True)["time"]
    assert [pd.Timestamp(time) for time in times] == frame["time"].tolist()


def test_an_angle_is_not_averaged_across_north():
    rules = RuleSet.from_table(
        "step 60\nwindow 1\nsouth :- always(E, heat, between(90, 270), now, now).\notherwise ok"
    )
    frame = log("2025-03-01", [358, 2] * 4, freq="30s")
    as_angle = rules.replace(inputs=Inputs({"angles": ["heat"]}))
    assert "south" in followed(frame, rules, step=60)["predicted"].tolist()
    assert followed(frame, as_angle, step=60)["predicted"].tolist() == ["ok"]


@pytest.mark.parametrize("silence", [None, "5min"])
def test_plain_numbers_are_not_taken_for_seconds_of_silence(silence):
    """Machine a pauses for six steps, which are 600 ms and not ten minutes."""
    ticks = {"a": [*range(5), *range(11, 15)], "b": range(15)}
    rows = [(name, 100 * tick, 9, 50) for name in ticks for tick in ticks[name]]
    frame = pd.DataFrame(rows, columns=["id", "time_ms", "flow", "heat"]).sort_values(
        "time_ms", kind="stable"
    )
    rules = PLANT.replace(step=100, holds={"flow": 8, "heat": 8})
    assert followed(frame, rules, silence=silence)["predicted"].tolist() == ["ok", "ok"]
    assert None in followed(frame, rules, silence=3)["predicted"].tolist()
    with pytest.raises(DataError, match="plain numbers"):
        followed(frame, rules, hold="5min")


def test_a_machine_that_never_sends_a_row_is_reported_once(wall):
    on_change = PLANT.replace(holds={"flow": "always", "heat": "always"})
    fleet = Fleet({"a": PLANT, "b": PLANT, "c": on_change})
    reported = []
    for wall.seconds in (0, 100, 500, 700, 800):
        rows = fleet.update(log(pd.Timestamp(wall.seconds, unit="s"), [50], id="a"))
        reported.append(rows[rows["note"].str.contains("has sent no row")]["id"].tolist())
    assert reported == [[], ["c"], [], ["b"], []]
    assert alarms(fleet.update(log("2025-03-01", [90, 90], id="b"))) == [("bad", "bad(heat)")]


@pytest.mark.parametrize("n_rows", [0, 3])
def test_the_end_of_the_input_names_each_machine_that_sent_nothing(n_rows):
    rows = followed(log("2025-03-01", [50] * n_rows, id="a"), {"a": PLANT, "b": PLANT}, silence="never")
    assert dict(zip(rows["id"], rows["decided"], strict=True)) == {"a": "yes" if n_rows else "no", "b": "no"}


DOOR = """
variables door time_of_day day_of_week
states door: shut open
step 600
window 2
hold door: always
alarm(night) :- always(E, door, equals(open), now, now), always(E, time_of_day, at_least(18), now, now).
alarm(weekend) :- always(E, door, equals(open), now, now), always(E, day_of_week, above(5), now, now).
otherwise ok
"""


def test_the_calendar_runs_on_through_an_outage():
    times = ["2025-03-07 09:00", "2025-03-07 16:00", "2025-03-08 09:00"]  # from a Friday
    rows = followed(pd.DataFrame({"time": times, "door": ["shut", "open", "shut"]}), RuleSet.from_table(DOOR))
    assert list(zip(rows["time"].str[8:], rows["alarms"], strict=True)) == [
        ("07T09:00", ""),
        ("07T18:00", "alarm(night)"),
        ("08T00:00", "alarm(weekend)"),
        ("08T09:00", ""),
    ]


def test_the_calendar_does_not_make_a_machine_that_reports_only_changes_silent(wall):
    fleet = Fleet(RuleSet.from_table(DOOR))
    fleet.update(pd.DataFrame({"time": ["2025-03-07 09:00"], "door": ["shut"]}))
    wall.seconds = 1e6
    assert alarms(fleet.update(None)) == [("ok", "")]


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("flags", [{}, {"timezone": "Europe/Berlin"}])
def test_a_stream_has_the_calendar_of_its_file(size, flags):
    rng, rules = np.random.default_rng(0), RuleSet.from_table(DOOR)
    minutes = np.sort(rng.choice(np.arange(0, 14_400, 10), 40, replace=False))
    times = pd.Timestamp("2025-10-20") + pd.to_timedelta(minutes, "min")
    doors = {"door": rng.choice(["shut", "open"], 40, p=[0.2, 0.8]), "id": rng.choice(["a", "b"], 40)}
    frame = pd.DataFrame({"time": times, **doors})
    rows = followed(frame, rules, size, step=600, **flags)
    data = read_dataset(frame.assign(label="ok"), model=rules, step=600, **flags)
    for machine in evaluate(rules, data).events.logs:
        points = rows[rows["id"] == machine.name]["points"].tolist()
        assert len(points) > 8 and points == [change.step + 1 for change in machine.changes]


@pytest.mark.parametrize("size", [1, 4, 1000])
def test_a_question_in_mid_stream_is_the_note_of_no_class(size):
    frames = [
        log("2025-03-01 10:00", [50] * 4, quality="Good"),
        log("2025-03-01 10:04", [50] * 4, quality="0"),
    ]
    frames.append(log("2025-03-01 10:08", [50, 50, np.nan, np.nan], quality="Good"))
    rows = followed(pd.concat(frames), size=size)
    assert rows["predicted"].tolist() == ["ok", None, "ok", None]
    assert ["`good=" in note for note in rows["note"]] == [False, True, False, False]
