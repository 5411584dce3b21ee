import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ilpboost import RuleSet
from ilpboost.model.inputs import Inputs

HEADER = "points,time,predicted,decided,note,alarms"


@pytest.mark.parametrize(
    ("stdin", "row"),
    [
        ("5\n-1\nnot read\n", "2,,low,yes,"),
        ("\n-1\n", "2,,low,yes,"),
        ("\ufeffvalue\r\n?\r\n-1\r\n", "2,,low,yes,"),
        ("time;level\n1;0,5\n2;-0,5\n", "2,2,low,yes,"),
        ("time,level\n1,5\n2,\n4,-1\n", "4,4,,no,gaps in the readings of x"),
        (",level\n0,5\n1,-1\n", "2,,low,yes,"),
        ("5\n\n3\n", "3,,,no,gaps in the readings of x"),
        ("value\n", "0,,,no,there were no readings"),
        ("", "0,,,no,there were no readings"),
    ],
)
def test_watch_writes_the_decision_or_else_the_best_class_at_the_end(run, stdin, row):
    assert run("watch", "sign.rules", stdin=stdin).splitlines() == [HEADER, f"{row},"]


@pytest.mark.parametrize(
    ("stdin", "message"),
    [
        ("1,2\n", "2 cells"),
        ("a,b\n1,2\n", "header"),
        ("time;x\n0;1,234\n", "--decimal"),
    ],
)
def test_watch_asks_at_the_start_about_what_it_might_misread(run, stdin, message):
    assert message in run("watch", "sign.rules", stdin=stdin, status=2)


@pytest.mark.parametrize(
    ("stdin", "message"),
    [
        ("1\nBad\n", "line 2, column 1: 'Bad' is not a number"),
        ("time,x\n0,1\n0,2\n", "line 3: this step has such a reading already; --id names"),
        ("time,x\n1,1\n0,2\n", "line 3: the row is late"),
    ],
)
def test_a_bad_row_is_told_of_and_ends_watch_only_if_asked(run, stdin, message):
    assert message in run("watch", "sign.rules", stdin=stdin, both=True)
    assert message in run("watch", "sign.rules", "--bad-rows", "stop", stdin=stdin, status=2)


def test_rows_that_are_averaged_unasked_are_told_of(run):
    Path("m.rules").write_text("step 60\nwindow 1\nLiteral low high\npoint_le(E, x, now, 0) 1 -1")
    text = "time,x\n" + "".join(f"{30 * row},1\n" for row in range(40))
    assert "--step" in run("watch", "m.rules", stdin=text, both=True)
    assert "Warning" not in run("watch", "m.rules", "--step", "60", stdin=text, both=True)


def test_rows_may_be_json(run):
    Path("m.rules").write_text("step 60\nwindow 1\nLiteral 0 1\npoint_le(E, x, now, 0) 1 -1")
    text = '{"id": "a", "time": 0, "x": 5}\n{"id": "a", "time": 60, "x": null}\n'
    no_alarms = {"alarms": [], "measurements": []}
    assert [*map(json.loads, run("watch", "m.rules", "--json", stdin=text).splitlines())] == [
        {"id": "a", "points": 1, "time": "0", "predicted": 1, "decided": True, "note": "", **no_alarms},
        {
            "id": "a",
            "points": 2,
            "time": "60",
            "predicted": None,
            "decided": False,
            "note": "no readings of x since 0",
            **no_alarms,
        },
    ]


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r", "utf-8"), ("\r\n", "utf-16")])
def test_live_rows_are_answered_at_once_and_silence_by_the_wall_clock(run, end, encoding):
    Path("m.rules").write_text("step 60\nwindow 1\nLiteral low high\npoint_le(E, x, now, 0) 1 -1")
    command = [sys.executable, "-m", "ilpboost", "watch", "m.rules", "--silence", "0.5s"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watch:
        watch.stdin.write(end.join(["time,x", "0,0", "60,1", ""]).encode(encoding))
        watch.stdin.flush()
        lines = [watch.stdout.readline().decode() for _ in range(4)]
        watch.stdin.close()
        assert watch.wait(timeout=60) == 0
    assert [row["predicted"] for row in rows_of("".join(lines))] == ["low", "high", ""]


def test_watch_slides_the_window_and_reports_each_change(run):
    Path("m.rules").write_text("window 2\nLiteral low high\npoint_le(E, x, 1, 0) 1 -1")
    rows = run("watch", "m.rules", stdin="0\n0\n0\n1\n1\nNaN\n0\n").splitlines()[1:]
    assert rows == [
        "1,,low,yes,,",
        "4,,high,yes,,",
        "6,,,no,no readings of x since position 4,",
        "7,,low,yes,,",
    ]


@pytest.mark.parametrize("lines", [b"0\n-1\n", b"time,x\ns,V\n0,0\n1,-1\n"])
def test_watch_answers_before_its_input_ends(run, lines):
    command = [sys.executable, "-m", "ilpboost", "watch", "sign.rules"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watch:
        watch.stdin.write(lines)
        watch.stdin.flush()
        assert watch.wait(timeout=60) == 0
        assert watch.stdout.read().endswith(b",low,yes,,\n")


ALARM = """
variables heat flow valve spare
states valve: shut open
step 60
window 4
hold heat: 1
hold valve: always
normal ok
confirm 2
stop at 2 lead 3
Literal                                        ok  hot  dry
point_le(E, mean(heat, 2), 1, 0)               2   -2   0
sometimes(E, flow, above(0), now-1, now)       1   0    -2
always(E, valve, equals(open), now, now)       0   0.5  -0.5
"""


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def plant(seed):
    """Three machines with jitter, lost rows, doubled rows, dead sensors and outages, in the order of time."""
    rng, parts = np.random.default_rng(seed), []
    for name, n in (("a", 60), ("b", 40), ("c", 3)):
        seconds = np.cumsum(rng.choice([25, 60, 120, 900], n, p=[0.05, 0.82, 0.1, 0.03])) + rng.integers(
            -9, 9, n
        )
        levels = rng.choice([-1, 1], (2, n // 5 + 1)).repeat(5, axis=1)[:, :n] + rng.normal(size=(2, n)) / 2
        levels[rng.random((2, n // 4 + 1)).repeat(4, axis=1)[:, :n] < 0.2] = np.nan
        columns = {"id": name, "time": np.datetime64("2025-03-01T23:30:00") + seconds}
        valve = rng.choice(["shut", "open", None, None], n)
        parts.append(
            pd.DataFrame(columns | {"heat": levels[0], "flow": levels[1], "valve": valve, "label": "ok"})
        )
    return pd.concat(parts).sort_values("time")


@pytest.mark.parametrize("seed", range(8))
def test_watch_and_evaluate_give_the_same_changes_of_state(run, seed):
    Path("m.rules").write_text(ALARM)
    plant(seed).to_csv("log.csv", index=False)
    flags = ["--step", "60", *(["--hold", "3min"] if seed % 4 == 3 else [])]
    logs = json.loads(run("evaluate", "m.rules", "log.csv", "--json", *flags))["events"]["logs"]
    expected = {
        (log["name"], str(change["points"]), pd.Timestamp(change["time"]), change["class"] or "")
        for log in logs
        for change in log["changes"]
    }
    rows = rows_of(run("watch", "m.rules", "--silence", "never", *flags, stdin=Path("log.csv").read_text()))
    changed = {log["name"] for log in logs if log["changes"]}
    assert len(expected) > 8 and {row["id"] for row in rows} == {"a", "b", "c"}
    assert expected == {
        (row["id"], row["points"], pd.Timestamp(row["time"]), row["predicted"])
        for row in rows
        if row["id"] in changed
    }
    assert all(row["note"] for row in rows if not row["predicted"])


def test_a_tall_table_gives_the_rows_of_the_wide_one(run):
    Path("m.rules").write_text(ALARM)
    wide = plant(0).drop(columns="label")
    tall = wide.melt(["id", "time"], var_name="tag").sort_values("time", kind="stable")
    outputs = [
        run("watch", "m.rules", "--step", "60", stdin=table.to_csv(index=False)) for table in (wide, tall)
    ]
    assert outputs[0] == outputs[1]


OUTAGE = "time,x\n2025-03-01 10:00,0\n2025-03-01 10:01,0\n2025-03-01 10:02,0\n{},1\n"


def test_an_outage_is_one_change_with_its_time_and_its_cause(run):
    Path("m.rules").write_text("step 60\nwindow 2\nhold x: 2\nLiteral low high\npoint_le(E, x, now, 0) 1 -1")
    assert run("watch", "m.rules", stdin=OUTAGE.format("2125-03-01 10:00")).splitlines()[1:] == [
        "1,2025-03-01T10:00,low,yes,,",
        "6,2025-03-01T10:05,,no,no readings of x since 2025-03-01T10:02,",
        "52594561,2125-03-01T10:00,high,yes,,",
    ]
    rows = rows_of(run("watch", "m.rules", "--every", stdin=OUTAGE.format("2025-03-01 10:09")))
    assert [row["time"][-2:] for row in rows] == [f"0{minute}" for minute in range(10)]
    assert [row["predicted"] for row in rows] == [*["low"] * 5, *[""] * 4, "high"]


def test_each_series_of_a_stream_gets_one_decision(run):
    text = "id,x\na,0\nb,0\nc,0\nb,1\na,-1\nb,-1\n"
    rows = rows_of(run("watch", "sign.rules", stdin=text))
    assert [(row["id"], row["predicted"], row["decided"]) for row in rows] == [
        ("b", "'=cmd()", "yes"),
        ("a", "low", "yes"),
        ("c", "", "no"),
    ]


def test_a_wild_sensor_is_told_of_once_although_the_state_stays(run):
    rules = RuleSet.from_table("window 4\nLiteral ok low\npoint_le(E, x, now, 0) -1 1")
    rules.replace(inputs=Inputs(ranges={"x": (0, 9, False)})).save("wild.rules")
    told = run("watch", "wild.rules", stdin="5\n" * 6 + "5000\n" * 6, both=True)
    assert told.splitlines() == [
        "Warning: point 7: x reaches 5000.0, far outside its training range of 0 to 9",
        HEADER,
        "1,,ok,yes,,",
    ]
