from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, PointLe, Rule, read_dataset
from ilpboost.model.model import Model

LONG = "id,time,Débit (l/s),y,x,label\nb,30,3,,0,ok\na,10,5,6,0,\nb,0,1,2,0,ok\na,20,7,8,0,worn\n"


def log(stamps, header="timestamp,temp,label", cells=lambda row: f"{row},ok"):
    return header + "\n" + "".join(f"{stamp},{cells(row)}\n" for row, stamp in enumerate(stamps))


def minutes(n, start="2024-03-14 10:00", **options):
    return pd.date_range(start, periods=n, freq="min", **options)


def model(**parts):
    return Model(["ok", "worn"], [Rule(PointLe("temp", 1, 0.5), (1, -1))], **parts)


@pytest.mark.parametrize("as_frame", [False, True])
def test_rows_in_any_order_with_gaps(read, tmp_path, as_frame):
    data = read(LONG)
    data = read_dataset(pd.read_csv(tmp_path / "data.csv")) if as_frame else data
    assert data.variables == ("Débit (l/s)", "y", "x")
    assert (data.ids.tolist(), data.y.tolist()) == (["b", "a"], ["ok", "worn"])
    assert (data.step, data.starts.tolist()) == (10, [0, 10])
    assert_array_equal(
        data.X[:, :2], [[[1, nan, nan, 3], [2, nan, nan, nan]], [[5, 7, nan, nan], [6, 8, nan, nan]]]
    )


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M+05:30",
        "%Y/%m/%d %H:%M",
        "%Y%m%d%H%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S",
        '"%b %d, %Y %H:%M"',
    ],
)
def test_spellings_of_a_time(read, form):
    data = read(log(minutes(5, "2024-03-14 23:58").delete(3).strftime(form)))
    assert (data.step, data.starts[0]) == (60, np.datetime64("2024-03-14T23:58"))
    assert_array_equal(data.X[0, 0], [0, 1, 2, nan, 3])


def test_date_and_time_in_two_columns(read):
    data = read(log(minutes(3, "2024-03-14 23:59").strftime("%d/%m/%Y,%H:%M"), "Date,Time,temp,label"))
    assert (data.variables, data.step, data.X.tolist()) == (("temp",), 60, [[[0, 1, 2]]])


def test_an_ambiguous_date_needs_a_flag(read, refusal):
    text = log(["01/02/2024 10:00", "01/02/2024 10:01"])
    assert "day_first=" in refusal(text)
    assert read(text, day_first=True).starts[0] == np.datetime64("2024-02-01T10:00")
    assert read(text, day_first=False).starts[0] == np.datetime64("2024-01-02T10:00")


@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_daylight_saving_moves_no_point(read, day):
    stamps = minutes(300, day, tz="Europe/Madrid")
    frame = pd.DataFrame({"temp": np.arange(300.0)}, index=stamps)
    for data in (
        read(log(stamps), window="1h"),
        read(log(stamps.tz_localize(None)), window="1h", timezone="Europe/Madrid"),
        read_dataset(frame, window="1h"),
    ):
        assert_array_equal(data.X.ravel(), np.arange(300))
        assert_array_equal(data.starts, stamps.tz_localize(None)[::60])
        assert len(set(data.ids)) == 5


def test_an_hour_that_comes_twice_is_not_averaged(refusal):
    text = log(minutes(300, "2024-10-27", tz="Europe/Madrid").tz_localize(None))
    assert "line 182" in refusal(text, step="1min") and "timezone=" in refusal(text)


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_frame_indexed_by_time(unit):
    data = read_dataset(pd.DataFrame({"temp": [1, 2, 3]}, index=minutes(3).as_unit(unit)))
    assert (data.step, data.X.tolist()) == (60, [[[1, 2, 3]]])


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("options", [{}, {"step": 60}, {"model": model(step=60)}])
def test_unix_time_is_clock_time(read, per_second, options):
    data = read(log((1_710_410_400 + 60 * row) * per_second for row in (0, 1, 3)), **options)
    assert (data.step, data.starts[0]) == (60, np.datetime64("2024-03-14T10:00"))
    assert_array_equal(data.X[0, 0], [0, 1, nan, 2])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_durations_and_an_index_of_two_levels_as_pandas_saves_them(tmp_path, name):
    index = pd.MultiIndex.from_product([["p", "q"], pd.to_timedelta([0, 5, 15], "s")], names=["id", "time"])
    frame = pd.DataFrame({"temp": np.arange(6) / 7}, index=index)
    (frame.to_csv if name == "a.csv" else frame.to_excel)(tmp_path / name)
    data = read_dataset(tmp_path / name)
    assert (data.step, data.ids.tolist()) == (5, ["p", "q"])
    np.testing.assert_allclose(data.X[:, 0] * 7, [[0, 1, nan, 2], [3, 4, nan, 5]])
    assert read_dataset(tmp_path / name, window="10s").X.shape == (4, 1, 2)


def test_a_weak_name_is_the_time_only_if_it_counts_the_rows(read):
    assert_array_equal(read("id,step,temp\na,1,5\na,2,6\na,4,7").X, [[[5, 6, nan, 7]]])
    assert read("id,position,temp\na,10,5\na,30,6\na,20,7", time="none").X.tolist() == [
        [[10, 30, 20], [5, 6, 7]]
    ]
    data = read(log(minutes(3), "when,position,label", lambda row: f"{(10, 30, 20)[row]},ok"))
    assert (data.step, data.X.tolist()) == (60, [[[10, 30, 20]]])


def test_a_tall_export_gets_a_variable_for_each_tag(read):
    assert read("time,TagIndex,Value\n0,1,5\n0,2,7\n1,1,6\n1,2,8").X.tolist() == [[[5, 6], [7, 8]]]
    tags = {"temp": [1, 2, 3, 4], "flow": [5, None, 7, 8], "State": ["ok", "ok", "ok", "worn"]}
    tall = pd.DataFrame({"Timestamp": minutes(4), **tags}).melt(
        "Timestamp", var_name="TagName", value_name="Value"
    )
    tall = tall.dropna()
    for source in (tall, tall.sort_values("Timestamp")[::-1]):
        for reader in (partial(read, source.to_csv(index=False)), partial(read_dataset, source)):
            data = reader(label="State", window=2, hold=0)
            assert data.y.tolist() == ["ok", "worn"]
            assert_array_equal(data.X[:, data.variables.index("flow")], [[5, nan], [7, 8]])
            assert reader(model=model(step=60)).X.tolist() == [[[1, 2, 3, 4]]]
    assert read("time,sensor,value\n0,a,1\n0,b,2\n1,a,3\n1,b,4", id="sensor").X.tolist() == [
        [[1, 3]],
        [[2, 4]],
    ]


@pytest.mark.parametrize("start", [0, 1.7e9])
def test_decimal_stamps_are_regular(read, start):
    assert read(log([f"{start + row / 10:.1f}" for row in range(500)])).step == 0.1


def test_jitter_needs_a_step_which_a_model_supplies(read, refusal):
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-9, 10, 40), "s")
    text = log(minutes(40) + jitter)
    assert "step='60s'" in refusal(text)
    for options in ({"step": "1min", "window": "10min"}, {"model": model(step=60, window=10)}):
        data = read(text, **options)
        assert (data.step, data.layout.window) == (60, 10)
        assert_array_equal(data.X.ravel(), np.arange(40))


def test_a_step_averages_and_a_model_does_not_resample_regular_data(read):
    assert read(log(minutes(6)), step=180).X.tolist() == [[[1, 4]]]
    assert read(log(minutes(6)), model=model(step=180)).step == 60


def test_windows_take_the_label_of_their_last_row(read):
    stamps = minutes(12).delete([4, 5, 6, 7])
    text = log(stamps, "time,pump id,temp,label", lambda row: f"p1,{row},{'worn' if row > 2 else 'ok'}")
    data = read(text + "2024-03-14 10:00:00,p2,9,ok\n", window="3min", stride=2, hold=0)
    assert data.ids.tolist() == [f"p1@2024-03-14T10:0{m}" for m in (0, 2, 6, 8)] + ["p2@2024-03-14T10:00"]
    assert data.y.tolist() == ["ok", "worn", "worn", "worn", "ok"]
    assert data.layout.places.tolist() == [[0, 0], [0, 2], [0, 6], [0, 8], [1, -2]]
    assert_array_equal(data.X[:, 0], [[0, 1, 2], [2, 3, nan], [nan, nan, 4], [4, 5, 6], [nan, nan, 9]])


def test_rows_in_order_need_no_stamps(read, refusal):
    text = "temp,label\n3,a\n1,a\n4,b\n2,b\n"
    data = read(text, window=2)
    assert (data.X.tolist(), data.y.tolist(), data.step) == ([[[3, 1]], [[4, 2]]], ["a", "b"], None)
    assert "line 5" in refusal(text.replace("4,b", "\n4,b"), window=2)
    assert "time='elapsed'" in refusal(log(range(4), "elapsed,temp,label"), window=2)


def test_a_model_picks_its_columns_and_does_not_merge_machines(read, refusal):
    stamps = minutes(20).repeat(2) + pd.to_timedelta(np.arange(40) % 2 * 7, "s")
    text = log(stamps, "time,machine,temp", lambda row: f"m{row % 2},{row % 2}")
    assert "id='machine'" in refusal(text, model=model(step=60, window=20))
    assert read(text, model=model(step=60, window=20), id="machine").X.mean(axis=2).tolist() == [[0], [1]]
    assert "time=" in refusal("temp,flow\n1.5,2\n2.5,3\n", model=model(step=60))


@pytest.mark.parametrize(
    ("text", "options", "parts"),
    [
        (LONG.replace("b,30", "b,0"), {}, ["line 4, column 'time'", "repeated", "step="]),
        (LONG.replace("b,30", "b,33"), {}, ["line 2, column 'time'", "uneven", "step="]),
        (LONG.replace("6,0,", "6,0,ok"), {}, ["line 5, column 'label'", "two labels", "window="]),
        (LONG.replace("b,30", "b,soon"), {}, ["line", "column 'time'"]),
        (LONG.replace("b,30", "b,1e12"), {}, ["line 2", "limit"]),
        (LONG.replace("a,10", ",10"), {}, ["line 3", "id is missing"]),
        (LONG, {"window": "5min"}, ["bare number"]),
        (LONG, {"stride": 2}, ["needs `window="]),
        (LONG, {"time": "tme"}, ["did you mean time"]),
        (log(minutes(4)), {"window": "90s"}, ["1.5 points"]),
        (log(minutes(4)), {"window": 9}, ["longest log has 4"]),
        (log(minutes(3), "time,id,temp,flow", lambda row: f"{row},1.5,2.5"), {}, ["id=False"]),
        (log(["2024-02-28", "2024-02-30"]), {}, ["line 3"]),
        (log(["2024-02-28 10:00Z", "2024-02-28 10:01"]), {}, ["line 3"]),
        (log([*minutes(3), "Average"]), {}, ["line 5", "delete the row"]),
        (log(minutes(3), "time,temp,state"), {}, ["column 'state'", "`states='state'`", "`ignore='state'`"]),
        (
            log(minutes(4), cells=lambda row: f"{row},{'' if row else 'ok'}"),
            {"window": 2},
            ["line 3", "fill it"],
        ),
        ("batch_id,position,temp\na,10,1.5\na,30,2.5\na,20,3.5", {}, ["time='position'", "time=False"]),
        ("id,Step,temp\na,1,1.5\na,1,2.5\na,2,3.5", {}, ["time or a variable"]),
        ("time,tag,value,label\n0,a,1,ok\n0,b,2,worn", {}, ["line 3", "'ok' and 'worn'"]),
        ("time,tag,value\n0,a,1\n0,b,2\n0,a,3", {}, ["line 4", "repeated"]),
        (log(45000 + np.arange(3) / 1440), {}, ["spreadsheet"]),
    ],
)
def test_a_mistake_gets_its_place_and_its_flag(refusal, text, options, parts):
    message = refusal(text, **options)
    assert all(part in message for part in parts), message


@pytest.mark.parametrize("window", ["", "0", "-3", "soon", "1M", "nan"])
def test_a_span_is_checked(window):
    with pytest.raises(DataError, match="window=` takes"):
        read_dataset(pd.DataFrame({"temp": [1.0]}), window=window)
