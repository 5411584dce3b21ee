"""What the stamps mean: durations, the calendar, angles, and the step of a log that is written on change."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, RuleSet
from ilpboost.cli.convert import convert
from ilpboost.io.stream import Stream

IN_STEPS = RuleSet.from_table(
    "step 100\nwindow 4\nhot :- always(E, heat, above(80), now-3, now).\notherwise ok"
)
DOOR = RuleSet.from_table(
    "variables door time_of_day day_of_week\nstep 60\nwindow 1\nhold door: always\n"
    "late :- always(E, door, above(0), now, now), always(E, time_of_day, above(18), now, now), "
    "always(E, day_of_week, below(6), now, now).\notherwise ok"
)
COUNTED = "time_ms,heat\n0,1\n100,2\n"
# From a Sunday into a Monday, with two rows in the step that holds midnight, and then an outage.
NIGHT = (
    "time,door\n2025-03-02 23:58:30,1\n2025-03-02 23:59:30,1\n2025-03-03 00:00:05,0\n2025-03-03 00:02:30,1\n"
)


@pytest.mark.parametrize(
    ("model", "flags", "part"),
    [
        (IN_STEPS, {"hold": "5min"}, "`hold=` takes a bare number"),
        (RuleSet.from_table(str(IN_STEPS).replace("now-3", "now-5min")), {}, "written with durations"),
    ],
)
def test_durations_do_not_fit_plain_numbers(refusal, read, model, flags, part):
    assert part in refusal(COUNTED, model=model, **flags)
    with pytest.raises(DataError, match=part):
        Stream(model, **flags).read_bytes(COUNTED.encode())
    with pytest.raises(DataError, match=part):
        Stream(model, **flags).read_frame(pd.DataFrame({"time_ms": [0], "heat": [1]}))
    assert read(COUNTED.replace("time_ms", "Time (s)"), model=model, **flags).step == 100


def test_a_stream_learns_that_its_stamps_are_plain():
    stream = Stream(IN_STEPS)
    assert stream.time_base.seconds == 100
    stream.read_bytes(COUNTED.encode())
    assert (stream.time_base.seconds, stream.time_base.unit) == (None, "time_ms")


def test_a_panel_with_another_step_is_refused():
    model = RuleSet.from_table("step 1\nLiteral low high\npoint_le(E, heat, 1, 0) 1 -1")

    def panel(step):
        return pd.DataFrame({"heat": [1, 2, 3]}, pd.MultiIndex.from_product([["p"], np.arange(3) * step]))

    assert len(model.predict(panel(1))) == 1
    with pytest.raises(DataError, match="step of 1 and the data has 10"):
        model.predict(panel(10))


def test_the_calendar_is_that_of_each_step(read):
    hours = np.array([-1.5, -0.5, 0.5, 1.5, 2.5]) / 60 % 24
    for flags in ({"model": DOOR}, {"variables": "door,time_of_day,day_of_week", "window": 1}):
        values = read(NIGHT, step=60, **flags).logs[0].values
        np.testing.assert_allclose(values[1:], [hours, [7, 7, 1, 1, 1]])
        assert np.isnan(values[0, 3])
    assert read(NIGHT, step=60).variables == ("door",)


def test_the_calendar_ends_with_each_example(read):
    text = "id,time,v\np,10:00,1\np,10:30,2\nq,23:00,3\n"
    assert_array_equal(read(text, variables="v,time_of_day").X[:, 1], [[10, 10.5], [23, nan]])


def test_the_calendar_of_universal_stamps_is_local_if_a_zone_is_given(read):
    text = "time,door\n1740956400,1\n"  # 23:00 on a Sunday in UTC
    assert read(text, model=DOOR).logs[0].values[1:, 0].tolist() == [23, 7]
    assert read(text, model=DOOR, timezone="Europe/Madrid").logs[0].values[1:, 0].tolist() == [0, 1]


def test_a_column_wins_over_the_calendar(read):
    text = "time,door,time_of_day\n2025-03-03 10:00,1,5\n"
    assert read(text, model=DOOR).logs[0].values.tolist() == [[1], [5], [1]]
    stream = Stream(DOOR)
    stream.read_bytes(text.encode())
    assert stream.calendar == ("day_of_week",)


@pytest.mark.parametrize(
    ("text", "part"), [("time,door\n0,1\n", "no clock times"), ("time,door\n10:00,1\n", "no dates")]
)
def test_the_calendar_needs_a_clock(refusal, text, part):
    assert part in refusal(text, model=DOOR)
    with pytest.raises(DataError, match=part):
        Stream(DOOR).read_bytes(text.encode())


def test_readings_for_prolog_have_the_calendar(write, tmp_path):
    DOOR.save(tmp_path / "door.rules")
    arguments = [
        write(NIGHT),
        tmp_path / "a.pl",
        "--readings",
        "--step",
        "60",
        "--model",
        tmp_path / "door.rules",
    ]
    assert CliRunner().invoke(convert, list(map(str, arguments))).exit_code == 0
    days = re.findall(r"day_of_week, \d+, (\d)", (tmp_path / "a.pl").read_text())
    assert days == list("77111")


@pytest.mark.parametrize(
    "head", ["time,yaw,wind\n0,358,4\n20,2,6\n", "time,tag,value\n0,yaw,358\n0,wind,4\n20,yaw,2\n20,wind,6\n"]
)
def test_an_angle_is_never_averaged(read, refusal, head):
    data = read(head, step=60, angles="yaw")
    assert (data.X.tolist(), data.layout.angles) == ([[[2], [5]]], ("yaw",))
    assert "'jaw'" in refusal(head, step=60, angles="jaw")


def test_the_hint_for_a_log_that_is_written_on_change_works(read, refusal):
    seconds = np.random.default_rng(0).exponential(80, 200).cumsum().round()
    times = pd.Timestamp("2025-03-01") + pd.to_timedelta(np.unique(seconds), "s")
    text = pd.DataFrame({"time": times, "v": np.arange(len(times)) % 3}).to_csv(index=False)
    message = refusal(text, window="10min")
    assert "`hold='always'`" in message
    data = read(text, window="10min", step=re.search(r"`step='(.*?)'`", message)[1], hold="always")
    assert not np.isnan(data.X).any()


def test_what_has_no_label_is_left_out_and_counted(read, refusal):
    labels = ["ok"] * 4 + [""] * 6 + ["hot"] * 2
    text = "time,v,label\n" + "".join(f"{row},{row % 5},{label}\n" for row, label in enumerate(labels))
    assert "`bad_rows='skip'`" in refusal(text, window=2)
    with pytest.warns(UserWarning, match="6 bad rows.*line 6"):
        data = read(text, window=2, hold=0, bad_rows="skip")
    assert (data.y.tolist(), data.X.ravel().tolist()) == (["ok", "ok", "hot"], [0, 1, 2, 3, 0, 1])
    for examples in ("id,time,v,label\np,0,1,a\np,1,1,\nq,0,2,\n", "id,t0,t1,label\np,1,1,a\nq,2,2,\n"):
        with pytest.warns(UserWarning, match="1 bad row"):
            assert read(examples, bad_rows="skip").ids.tolist() == ["p"]
