"""`from_=` replays no old alarm, and loses no new one, whatever the logger's clock says."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from ilpboost import Fleet, RuleSet
from ilpboost.live import warm_up
from ilpboost.model.inputs import Inputs

pytestmark = pytest.mark.filterwarnings("ignore::ilpboost.errors.DataWarning")

HOT = RuleSet.from_table("step 60\nwindow 2\nhot :- always(E, heat, above(80), now, now).\notherwise ok")
NOW = datetime(2025, 3, 17, 12, 0, 30)
BACKLOG = np.repeat([50, 90, 50, 90, 50, 90], 10)  # Its last alarm still stands.


@pytest.fixture(autouse=True)
def _now(monkeypatch):
    class Frozen(datetime):
        @classmethod
        def now(cls):
            return NOW

    monkeypatch.setattr(warm_up, "datetime", Frozen)


def log(heat, last, step=60):
    return pd.DataFrame({"time": pd.date_range(end=last, periods=len(heat), freq=f"{step}s"), "heat": heat})


def predicted(*frames):
    return pd.concat(frames)["predicted"].tolist()


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("minutes_ahead", [-100_000, -30, 0, 30, 120])
@pytest.mark.parametrize("wrong_year", [None, 1999, 2035])
def test_now_gives_the_state_after_the_backlog_and_then_the_changes(wall, size, minutes_ahead, wrong_year):
    rows = log([*BACKLOG, 90, 50, 50], NOW + timedelta(minutes=minutes_ahead + 3, seconds=-30))
    if wrong_year:
        rows.loc[3:4, "time"] = [time.replace(year=wrong_year) for time in rows["time"][3:5]]
    fleet = Fleet(HOT, from_="now")
    written = [fleet.update(rows[:60][start : start + size]) for start in range(0, 60, size)]
    for row in range(60, 63):
        wall.seconds += 60
        written.append(fleet.update(rows[row : row + 1]))
    assert predicted(*written) == ["hot", "ok"]


def test_a_backlog_that_comes_slowly_is_still_a_backlog(wall):
    rows, fleet = log(np.tile(BACKLOG, 10), NOW - timedelta(days=1)), Fleet(HOT, from_="now")
    for start in range(0, 600, 50):
        wall.seconds += 1
        assert fleet.update(rows[start : start + 50]).empty
    assert predicted(fleet.finish()) == ["hot"]


def test_rows_that_trickle_in_are_live_whatever_their_stamps_say(wall):
    rows, fleet, written = log(BACKLOG, NOW), Fleet(HOT, from_="now"), []
    for row in range(60):
        wall.seconds += 0.15
        written.append(fleet.update(rows[row : row + 1]))
    assert predicted(*written) == ["hot", "ok", "hot", "ok", "hot"]


def test_a_live_stream_that_never_pauses_ends_the_warm_up(wall):
    rows = log(np.repeat([50, 90, 50], 50), NOW + timedelta(hours=1), step=0.1)
    fleet, written = Fleet(HOT.replace(step=0.1), from_="now"), []
    for start in range(0, 150, 5):
        wall.seconds += 0.5
        written.append(fleet.update(rows[start : start + 5]))
    assert predicted(*written) == ["ok", "hot", "ok"]


def test_an_alarm_that_comes_and_goes_while_the_backlog_is_read_is_written(wall):
    rows = log([*[90] * 900, *[50] * 92, 90, 90, *[50] * 6], NOW + timedelta(seconds=10), step=1)
    fleet = Fleet(HOT.replace(step=1), from_="now")
    for start in range(0, 1000, 100):
        wall.seconds += 1
        assert fleet.update(rows[start : start + 100]).empty
    wall.seconds += 2.5
    written = fleet.update(None)
    assert list(zip(written["time"].str[-8:], written["predicted"], strict=True)) == [
        ("12:00:30", "ok"),
        ("12:00:33", "hot"),
        ("12:00:35", "ok"),
    ]


def test_cycles_end_the_warm_up_by_the_time_spent_waiting(wall):
    rules = HOT.replace(step=1, inputs=Inputs(time_unit="cycle"))
    rows = pd.DataFrame({"cycle": range(60), "heat": BACKLOG})
    fleet = Fleet(rules, from_="now", time="cycle")
    assert fleet.update(rows[:35]).empty
    wall.seconds += 3
    assert predicted(fleet.update(rows[35:])) == ["hot", "ok", "hot"]


@pytest.mark.parametrize("size", [1, 100])
def test_the_warm_up_to_a_time_goes_on_after_rows_with_a_wrong_year(size):
    rows = log(BACKLOG, "2025-03-17 12:00")
    rows.loc[3:4, "time"] = [time.replace(year=2035) for time in rows["time"][3:5]]
    fleet = Fleet(HOT, from_="2025-03-17 11:55")
    written = pd.concat([fleet.update(rows[start : start + size]) for start in range(0, 60, size)])
    assert written[written["predicted"] == "hot"]["time"].tolist() == ["2025-03-17T11:55"]


def test_a_live_machine_stays_live_when_its_clock_is_reset():
    fleet = Fleet(HOT, from_="2025-03-17 11:55")
    written = [fleet.update(log([50] * 10, "2025-03-17 12:00")), fleet.update(log([90] * 9, "1990-01-01"))]
    assert predicted(*written) == ["ok", None, "hot"]
