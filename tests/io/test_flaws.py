"""Files with a flaw are read rightly, or get a question whose answer leads to the right result."""

import json
import subprocess
from pathlib import PureWindowsPath
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, Dataset, RuleSet, read_dataset, write_dataset
from ilpboost.cli.convert import convert
from ilpboost.io.sources import _names

A, B, C = (f"2025-03-17 10:0{minute}:00" for minute in range(3))
PANEL = "Name;TimeString;Size;Validity;Time_ms\n" + "".join(
    f"{tag};17.03.2025 10:0{minute}:00;{minute + 2 * index},5;1;4573341{minute}666,7\n"
    for minute in range(2)
    for index, tag in enumerate("uv")
)
MODEL = RuleSet.from_table(
    "variables v\nstep 60\nwindow 2\nhold v: 1\nLiteral ok high\nalways(E, v, above(5), now-1, now) -1 1"
)


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (PANEL, None, {"tag": "Name", "value": "Size"}),
        (f"time,u,v\n{A},0.5,2.5\n{B},1.5,3.5\n\0\0\0\0", None, {}),
        (f"time,u,v\n{A},+ 0.5,+ 2.5\n{B},1.5,+3.5\n", None, {}),
        (f"time,u,v\n{A},0.5,2.5\n\ufefftime,u,v\n{B},1.5,3.5\n", None, {}),
        (f"u time,u,v time,v\n{A},0.5,{A},2.5\n{B},1.5,{B},3.5\n", None, {"time": 1}),
        ("10:00:00.141 -> 0.5,2.5\n10:00:01.141 -> 1.5,3.5\n", "`time=1`", {"time": 1}),
        (
            f"Series,Time,Value\nu,{A},0.5\nu,{B},1.5\nv,{A},2.5\nv,{B},3.5",
            "`tag='Series'`",
            {"tag": "Series"},
        ),
        (
            "run,axis,0,1,2\n1,u,0.5,1.5,\n1,v,2.5,3.5,\n",
            "`id='run'` and `tag='axis'`",
            {"id": "run", "tag": "axis"},
        ),
        ("time,u,v\n23:59,0.5,2.5\n00:00,1.5,3.5\n00:01,,\n00:02,,\n", None, {}),
        (f'{{"time": "{A}", "u": 0.5, "v": 2.5}}\n\n{{"v": 3.5, "u": 1.5, "time": "{B}"}}', None, {}),
    ],
)
def test_two_variables(read, refusal, text, question, answer):
    assert question is None or question in refusal(text)
    assert read(text, **answer).X[:, :, :2].tolist() == [[[0.5, 1.5], [2.5, 3.5]]]


@pytest.mark.parametrize(
    ("text", "options", "part"),
    [
        (f"u time,u,v time,v\n{A},1,{A},2\n{B},1,{C},3\n", {}, "two clocks"),
        (f"u time,u,v time,v\n{A},1,{A},2\n{B},1,{C},3\n", {"time": 1, "model": MODEL}, "two clocks"),
        ("time,v\n" + "".join(f"2011-11-06 0{hour}:00,1\n" for hour in (0, 1, 1, 2)), {}, "`timezone=`"),
        (f"time,v\n{A},1\n{B},2\0\0\0", {}, "line 3 holds NUL characters"),
        (f"time,u,v\n{A},1,2\n{B},2\n", {}, "line 3 ends after 2 cells"),
        ("@attribute a real\n@attribute k {x}\n@data\n1,x {3}\n", {"name": "a.arff"}, "instance weights"),
        ('{"time": 0, "v": 1}\n{"time": 1, "v"', {"name": "a.jsonl"}, "line 2: it is not one whole object"),
        ("id,time,v\n" + "".join(f"p,{t}:00,1\n" for t in (22, 23, 0, 1, 15, 16)), {}, "need their dates"),
        (f"time,v\n{A},1\n", {"bad_rows": "ignore"}, "stop or skip"),
    ],
)
def test_what_would_be_misread_is_refused(refusal, text, options, part):
    assert part in refusal(text, **options)


@pytest.mark.parametrize(
    ("stamps", "form"),
    [
        (["24/03/01", "24/03/02"], "%y/%m/%d"),
        (["24-03-01 10:00:00.5", "24-03-01 10:00:01.5"], "%y-%m-%d %H:%M:%S.%f"),
        (["24.03.01 11:59 PM", "24.03.02 12:00 AM"], "%y.%m.%d %I:%M %p"),
    ],
)
def test_a_date_that_may_start_with_its_year_is_a_question(read, refusal, stamps, form):
    text = f"time,v\n{stamps[0]},1\n{stamps[1]},2\n"
    assert f"`time_format={form!r}`" in refusal(text)
    assert str(read(text, time_format=form).starts[0]).startswith("2024-03-01")
    assert str(read(text, day_first=True, step="1000d").starts[0]).startswith("2001-03-24")


@pytest.mark.parametrize("rate", [12_000, 16_000, 44_100, 48_000])
@pytest.mark.parametrize("n_rows", [300, 5000])
def test_fast_stamps_that_are_rounded_to_microseconds(rate, n_rows):
    frame = pd.DataFrame({"time": (np.arange(n_rows) / rate).round(6), "v": np.arange(n_rows) % 7})
    data = read_dataset(frame)
    assert_array_equal(data.X[0, 0], frame["v"])
    assert data.step == pytest.approx(1 / rate, rel=1e-3 if n_rows < 1000 else 1e-12)


def test_json_lines_in_a_folder(write, tmp_path):
    for name in ("a.jsonl", "b.ndjson"):
        rows = [{"time": A, "v": 1, "on": True}, {"time": B, "v": None}, {"time": C, "on": False, "v": 3}]
        write("\n".join(map(json.dumps, rows)), name)
    assert_array_equal(read_dataset(tmp_path).X, [[[1, nan, 3], [1, nan, 0]]] * 2)


def test_bad_rows_are_skipped_with_one_warning(read):
    lines = [f"2025-03-17 10:{minute:02},{minute},{minute % 2}".encode() for minute in range(16)]
    lines[1], lines[2], lines[3] = lines[1][:9], lines[2].replace(b",2,", b",Bad,"), lines[3] + b',"x'
    lines[5], lines[7] = lines[5].replace(b"2025", b"2052"), lines[7] + b"\xff"
    lines[10], lines[11] = lines[11], lines[10]
    lines[15] = b"v,time,u\n1,2025-03-17 10:15,15"
    with pytest.warns(UserWarning, match="6 bad rows") as caught:
        data = read(b"\n".join([b"time,u,v", *lines]), bad_rows="skip")
    assert len(caught) == 1 and "bad_rows" not in data.layout.flags
    assert_array_equal(data.X[0, 0], [0, nan, nan, nan, 4, nan, 6, nan, 8, 9, nan, 11, 12, 13, 14, 15])
    assert data.X[0, 1, 2] == 0


def test_a_clock_that_starts_again_starts_another_run(read, refusal):
    text = "time,v\n2,1\n5,2\n8,3\n0,7\n3,8\n6,9\n"
    assert "`bad_rows='skip'`" in refusal(text)
    with pytest.warns(UserWarning, match="line 5.*starts again"):
        assert read(text, bad_rows="skip").X.tolist() == [[[1, 2, 3]], [[7, 8, 9]]]


def test_a_far_stamp_is_skipped(read):
    text = "id,time,v\np,0,1\np,1,2\np,2,3\np,900000,4\n"
    with pytest.warns(UserWarning, match="line 5"):
        assert read(text, bad_rows="skip").X.tolist() == [[[1, 2, 3]]]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("is_tall", [False, True])
def test_another_sensor_changes_no_answer(read, seed, is_tall):
    rng = np.random.default_rng(seed)
    lone = pd.DataFrame(
        {"time": 600 + np.arange(20) * 60 + rng.integers(-9, 9, 20), "v": rng.integers(9, size=20)}
    )
    times = [*rng.integers(0, 1700, 60), lone["time"][3]]
    both = pd.concat([lone, pd.DataFrame({"time": times, "other": 1.5})]).sort_values("time", kind="stable")
    both = both.melt("time", var_name="tag").dropna() if is_tall else both
    (alone,), (mixed,) = (read(frame.to_csv(index=False), model=MODEL).logs for frame in (lone, both))
    assert_array_equal(mixed.values, alone.values)
    assert_array_equal(mixed.times, alone.times)


def test_another_sensor_shows_that_time_passes(read):
    text = "time,v,other,label\n-7,,1,ok\n0,1,,ok\n60,2,,ok\n179,,1,high\n250,,1,high\n"
    (log,) = read(text, model=MODEL, need_labels=True).logs
    assert_array_equal(log.values, [[1, 2, nan, nan, nan]])
    assert log.standing_labels().tolist() == ["ok", "ok", "high", "high", "high"]


def test_a_file_name_with_a_decomposed_accent_has_its_events(write):
    logs = [write("time,v\n0,1\n1,3\n", normalize("NFD", name)) for name in ("é.csv", "b.csv")]
    events = pd.DataFrame({"id": ["é", "b"], "start": [1, 0], "end": [1, 0], "label": "leak"})
    assert read_dataset(logs, window=1, events=events).y.tolist() == ["normal", "leak", "leak", "normal"]
    assert read_dataset(logs[0], window=1, events=events).y.tolist() == ["normal", "leak"]


@pytest.mark.parametrize("columns", [["id"], ["label", "id"], ["id", "time"]])
def test_a_partitioned_folder_is_one_table(tmp_path, columns):
    frame = pd.DataFrame(
        {"id": ["a b", "a b", "c", "c"], "time": [0, 1] * 2, "v": [1, 5, 3, 2], "label": list("xxyy")}
    )
    frame.to_parquet(tmp_path / "data", partition_cols=columns)
    data = read_dataset(tmp_path / "data")
    assert (data.ids.tolist(), data.y.tolist(), data.X.tolist()) == (
        ["a b", "c"],
        ["x", "y"],
        [[[1, 5]], [[3, 2]]],
    )


def test_a_dictionary_of_numbers_holds_numbers():
    table = pa.table({"time": [0, 1, 2], "v": pa.array([7.5, None, 2.5]).dictionary_encode()})
    assert_array_equal(read_dataset(table).X, [[[7.5, nan, 2.5]]])
    assert not read_dataset(table).states and not Dataset(table.select(["v"])).states


@pytest.mark.parametrize(
    "times", [pd.period_range("2024-01", periods=4, freq="M"), pd.date_range("2024-01", periods=4, freq="ME")]
)
def test_a_monthly_panel_is_the_same_through_either_door(times):
    frame = pd.DataFrame(
        {"v": [1.5, 0.5, 4, 2, 7, 3]}, pd.MultiIndex.from_product([["p", "q"], times.delete(2)])
    )
    for data in (read_dataset(frame), Dataset(frame)):
        assert_array_equal(data.X, [[[1.5, 0.5, nan, 4]], [[2, 7, nan, 3]]])
        assert data.step is None


def test_files_on_two_drives_have_names():
    class OnWindows(PureWindowsPath):
        def absolute(self):
            return self

    assert _names([OnWindows("C:/logs/a.csv"), OnWindows("D:/b.csv")]) == ["a", "b"]
    assert _names([OnWindows("C:/a.csv"), OnWindows("D:/a.csv")]) == ["C:/a", "D:/a"]


@pytest.mark.parametrize("first", ["time", "label"])
def test_too_many_variables_are_refused_before_they_are_read(refusal, monkeypatch, first):
    for module in ("options", "tables.wide"):
        monkeypatch.setattr(f"ilpboost.io.{module}.MAX_VARIABLES", 2)
    assert "3 variables" in refusal(f"{first},a,b,c\n0,1,2,3\n1,Bad,2,3\n")


@pytest.mark.parametrize("system", ["swipl", "gprolog"])
def test_prolog_gives_the_changes_of_state_from_a_converted_log(request, write, tmp_path, system):
    rows = [(0, ""), (61, 1), (118, 2), (180, 9), (243, 8), (300, 7), (900, 1), (960, 1)]
    log = write("id,time,v\n" + "".join(f"Pump 1,{time},{value}\n" for time, value in rows))
    MODEL.replace(name="m").save(tmp_path / "m.pl")
    for _ in range(2):  # the second replaces the first
        arguments = [log, tmp_path / "log.pl", "--readings", "--model", tmp_path / "m.pl"]
        assert CliRunner().invoke(convert, list(map(str, arguments))).exit_code == 0
    goal = "consult('m.pl'), m_load('log.pl'), m_events('Pump 1', Events), write(Events), nl, halt"
    command = [request.getfixturevalue(system), "-g" if system == "swipl" else "--init-goal", goal]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, input="", timeout=60)
    assert "[60-ok,240-high,420-unknown([v]),900-ok]" in done.stdout


def test_readings_are_those_of_a_log_in_prolog(read, tmp_path):
    data = read(f"time,valve\n{A},open\n{B},\n{C},shut\n", states="valve", window=1)
    write_dataset(data, tmp_path / "a.pl", readings=True)
    facts = "reading(log, valve, 1742205600, open).\nreading(log, valve, 1742205720, shut).\n"
    assert (tmp_path / "a.pl").read_text() == facts
    for dataset, name, part in [(data, "a.csv", "end in .pl"), (Dataset([[1, 2]]), "b.pl", "logs with time")]:
        with pytest.raises(DataError, match=part):
            write_dataset(dataset, tmp_path / name, readings=True)
