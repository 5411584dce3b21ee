"""Readings that are marked as bad, in another unit, or in single precision."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import Dataset, RuleSet, read_dataset, to_facts
from ilpboost.io.formats import delimited
from ilpboost.io.formats.facts import reading_facts
from ilpboost.io.stream import Stream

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
@pytest.mark.parametrize("bulk", [0, 10**9])
def test_a_marker_is_a_mark_and_a_blank_is_none(read, monkeypatch, layout, bulk):
    monkeypatch.setattr(delimited, "_BULK", bulk)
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
        assert [rows.stamps.ticks[own].tolist() for own in rows.marked] == [[120, 180], [60]]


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
