"""Readings that are marked as bad, in another unit, or in single precision."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, Dataset, RuleSet, read_dataset, to_facts
from ilpboost.data.frames import widened
from ilpboost.io.formats import bulk
from ilpboost.io.formats.facts import reading_facts
from ilpboost.io.stream import Stream
from ilpboost.model.inputs import Inputs

PUMP = RuleSet.from_table(
    "variables flow valve\nstates valve: open shut\nstep 60\nwindow 1\nhold flow: always\nLiteral ok low\n"
    "point_le(E, flow, 0, 5) -1 1\nalways(E, valve, equals(open), 0, 0) 0.1 0"
)
MARKED = pd.DataFrame(
    {"time": [0, 60, 120, 180], "flow": ["9", "", "Off", "-999"], "valve": ["open", "Off", "", "shut"]}
)


def tall(frame):
    return frame.melt("time", var_name="tag").sort_values("time", kind="stable")


@pytest.mark.parametrize("layout", [pd.DataFrame, tall])
@pytest.mark.parametrize("least", [0, 10**9])
def test_a_marker_is_a_mark_and_a_blank_is_none(read, monkeypatch, layout, least):
    monkeypatch.setattr(bulk, "_BULK", least)
    frame, flags = layout(MARKED), {"missing": ["Off", -999]}
    text, marks = frame.to_csv(index=False), [[0, 0, 1, 1], [0, 1, 0, 0]]
    for data in (
        read(text, model=PUMP, **flags),
        read(text, window=1, states="valve", **flags),
        read_dataset(frame, model=PUMP, **flags),
    ):
        assert_array_equal(data.logs[0].marked, marks)
        assert_array_equal(data.logs[0].values[0], [9, nan, nan, nan])
    for rows in (Stream(PUMP, **flags).read_bytes(text.encode()), Stream(PUMP, **flags).read_frame(frame)):
        assert [rows.stamps.ticks[marks].tolist() for marks in rows.marked] == [[120, 180], [60]]


def test_a_step_is_marked_if_its_last_reading_is(read):
    data = read("time,flow\n0,9\n10,Off\n20,\n60,Off\n70,8\n", window=1, step=60, missing="Off")
    assert data.logs[0].marked.tolist() == [[True, False]]


def test_a_cell_that_a_stream_cannot_read_is_marked():
    rows = Stream(PUMP).read_bytes(b"time,flow,valve\n0,9,open\n60,I/O Timeout,ajar\n120,,\n")
    assert rows.marked.tolist() == [[False, True, False]] * 2


def test_readings_are_missing_only_where_they_are_marked(read):
    data = read("time,flow\n0,9\n60,Off\n120,8\n180,\n240,\n", window=1, hold="always", missing="Off")
    assert reading_facts(data).splitlines() == [
        f"reading(log, flow, {fact})." for fact in ("0, 9.0", "60, missing", "120, 8.0", "240, 8.0")
    ]


def test_facts_keep_gaps_at_the_end_unless_they_are_padding():
    series = [[1, nan], [2, 3, nan]]
    assert to_facts(series) == "series(0, x, [1.0, missing]).\nseries(1, x, [2.0, 3.0, missing]).\n"
    assert to_facts(np.array(series[:1])) == "series(0, x, [1.0, missing]).\n"
    assert to_facts(Dataset(series)) == "series(0, x, [1.0]).\nseries(1, x, [2.0, 3.0]).\n"


@pytest.mark.parametrize(
    ("name", "good", "bad", "flags"),
    [
        ("Quality", "Good", "Bad", {}),
        ("quality", "GoodLocalOverride", "Uncertain", {}),
        ("quality", "Good", "Comm Failure", {}),
        ("quality", "192", "0", {}),
        ("quality", "216", "24", {}),
        ("Validity", "1", "0", {}),
        ("quality", "0", "1", {"good": 0}),
        ("status", "A", "", {"quality": "status", "good": ["a", "b"]}),
    ],
)
@pytest.mark.parametrize("head", ["time,flow,{}\n", "time,tag,value,{}\n"])
@pytest.mark.parametrize("starts_bad", [False, True])
def test_a_reading_of_bad_quality_is_a_marked_gap(read, name, good, bad, flags, head, starts_bad):
    model = RuleSet.from_table(
        "variables flow\nstep 60\nwindow 1\nLiteral ok low\npoint_le(E, flow, 0, 5) -1 1"
    )
    marks, tag = [starts_bad, not starts_bad, False], "flow," * ("tag" in head)
    text = head.format(name) + "".join(
        f"{60 * row},{tag}9,{bad if mark else good}\n" for row, mark in enumerate(marks)
    )
    learned, given = read(text, window=1, **flags), read(text, model=model, **flags)
    assert learned.variables == ("flow",) and set(flags) <= set(learned.layout.flags)
    recorded = model.replace(inputs=Inputs(learned.layout.flags))
    for rows in (learned.logs[0], given.logs[0], Stream(recorded).read_bytes(text.encode())):
        assert rows.marked.tolist() == np.isnan(rows.values).tolist() == [marks]


def test_a_log_for_a_model_may_be_bad_throughout(read, refusal):
    text = "time,flow,valve,quality\n0,9,open,0\n60,9,open,0\n"
    assert read(text, model=PUMP, good="opc-da").logs[0].marked.all()
    assert "`good='opc-da'`" in refusal(text, model=PUMP)
    assert "`good=`" in refusal(text.replace(",0\n", ",100\n"), model=PUMP)


def test_a_quality_that_is_named_after_a_sensor(read):
    data = read("time,flow,flow_quality,heat\n0,9,Good,1\n1,Timeout,Bad,2\n")
    assert_array_equal(data.X[0], [[9, nan], [1, 2]])


def test_a_quality_with_unknown_values(read, refusal):
    message = refusal("time,tag,value,quality\n0,flow,9,A\n1,flow,9,B\n")
    assert "`good=`" in message and "ignore" not in message
    assert read("time,quality\n0,41\n1,192\n").variables == ("quality",)
    assert read("time,flow,quality\n0,9,41.5\n1,8,192\n").variables == ("flow", "quality")
    assert "`good=`" in refusal("time,tag,value,quality\n0,flow,9,0\n")


@pytest.mark.parametrize("marker", [-9999, -999, 9999, 32767])
def test_learning_asks_about_a_marker(read, refusal, marker):
    text = f"time,flow,valve\n0,9,open\n60,{marker},open\n120,8,open\n"
    message = refusal(text, states="valve")
    assert all(part in message for part in ("line 3, column 'flow'", "`missing=", f"`genuine={marker}`"))
    assert read(text, states="valve", genuine=marker).X[0, 0, 1] == marker
    learned = PUMP.replace(inputs=Inputs(ranges={"flow": (0, 10, True)}))
    assert read(text, model=learned).logs[0].marked[0].tolist() == [False, True, False]
    assert read(text, model=learned, genuine=marker).logs[0].values[0, 1] == marker
    assert "position 1" in refusal(f"t0,t1,t2\n1.5,{marker},2.5\n")
    assert read(text.replace(",8,", f",{marker * 0.9},"), states="valve").X[0, 0, 1] == marker


METRIC = PUMP.replace(inputs=Inputs(units={"flow": "l/min"}))
WITH_UNITS = [
    "time,flow,valve\n0,9 {0},open\n60,8 {0},open\n",
    "time,flow,valve\ns,[{0}],\n0,9,open\n60,8,open\n",
    "time,tag,value,unit\n0,flow,9,{0}\n60,flow,8,{0}\n0,valve,open,\n",
]


@pytest.mark.parametrize("form", WITH_UNITS)
def test_another_unit_is_refused(read, write, form):
    litres, gallons = form.format("l/min"), form.format("gal/min")
    data, other = (read(text, states="valve") for text in (litres, gallons))
    assert data.layout.units == {"flow": "l/min"}
    for action in (
        lambda: read(gallons, model=METRIC),
        lambda: METRIC.scores(other),
        lambda: read(litres + gallons.replace("\n0,", "\n120,").replace("\n60,", "\n180,"), states="valve"),
        lambda: Dataset.concat([data, other]),
        lambda: read_dataset([write(litres, "a.csv"), write(gallons, "b.csv")], states="valve"),
        lambda: Stream(METRIC).read_bytes(gallons.encode()),
    ):
        with pytest.raises(DataError, match=r"(?=.*'l/min')(?=.*gal/min')"):
            action()
    for text in (form.format("L/min"), "time,flow,valve\n0,9,open\n60,8,open\n"):
        assert read(text, model=METRIC).logs[0].values[0].tolist() == [9, 8]
    rows = Stream(METRIC).read_bytes((litres + gallons + litres).encode())
    assert rows.marked[0].sum() == 2 and np.nansum(rows.values[0]) == 34
    assert "gal/min" in rows.bad_rows[0][1]


def test_single_precision_is_widened_to_the_shortest_decimal():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-20, 20, 20_000)).astype(np.float32)
    values[:4] = 0, nan, np.inf, 0.3
    assert_array_equal(widened(values), values.astype(str).astype(float))


@pytest.mark.parametrize("convert", [pd.DataFrame, pd.DataFrame.convert_dtypes, pl.from_pandas, pa.table])
def test_single_precision_gives_what_its_text_gives(convert):
    frame = pd.DataFrame({"time": [0, 60, 120], "flow": np.float32([0.3, -999.9, nan]), "valve": "open"})
    assert_array_equal(
        read_dataset(convert(frame), model=PUMP, missing=-999.9).logs[0].values[0], [0.3, nan, nan]
    )
    assert_array_equal(Stream(PUMP, missing=-999.9).read_frame(convert(frame)).values[0], [0.3, nan, nan])
    for columns in (["flow"], ["flow", "time"]):
        assert Dataset(convert(frame[columns])).X[0, 0, 0] == 0.3


def test_the_notes_of_wincc_are_no_tags(read):
    text = "time;tag;value;Validity\n0;flow;9;1\n1;flow;0;0\n2;flow;8;1\n2;$RT_OFF$;0;2\n14;$RT_COUNT$;;\n"
    assert_array_equal(read(text).X, [[[9, nan, 8]]])


def test_a_status_of_good_and_bad_is_never_to_be_ignored(read):
    text = "time,flow,valve,status\n0,9,open,Good\n60,9,open,Bad\n"
    for flags in ({"states": "valve", "window": 1}, {"model": PUMP}, {"model": PUMP, "ignore": "status"}):
        assert read(text, **flags).logs[0].marked.tolist() == [[False, True]] * 2
    assert read(text, model=PUMP, quality=False).logs[0].marked is None
