"""A column's role follows from a flag, the record or its name, from whichever row it first appears in."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, RuleSet, read_dataset
from ilpboost.io.formats import bulk
from ilpboost.io.stream import Stream
from ilpboost.model.inputs import Inputs

HOT = RuleSet.from_table(
    "variables flow heat\nstep 60\nwindow 1\nhot :- always(E, heat, above(80), now, now).\notherwise ok"
)
START = pd.Timestamp("2025-03-01 10:00")
A, B, C, D = (str(START + pd.Timedelta(minutes=minute)) for minute in range(4))
POISON = 700  # far above all good readings, so it would show in any average
# The column of quality or None, its good cell, the bad cell there or in place of the reading, and the flags.
MARKS = [
    ("quality", "Good", "Bad", {}),
    ("Quality", "Good", "Comm Failure", {}),
    ("heat_quality", "GoodLocalOverride", "UncertainLastUsableValue", {}),
    ("Heat.Quality", "192", "24", {"good": "opc-da"}),
    ("status", "OK", "Bad", {}),
    ("status", "running", "Uncertain", {}),
    ("heat_status", "Good", "Bad", {}),
    ("sensor_status", "OK", "BAD", {}),
    ("StatusCode", "1024", "2156658688", {"good": "opc-ua"}),
    ("StatusCode", "0x0", "0x40900000", {"good": "opc-ua"}),
    ("Heat (quality)", "Good", "Bad", {}),
    ("quality.1", "Good", "Bad", {}),
    ("Status Text", "Good", "BadNoCommunication", {}),
    ("validity", "1", "0", {}),
    ("heat_valid", "true", "false", {}),
    ("quality", "A", "B", {"good": "A"}),
    (None, None, "-9999", {}),
    (None, None, "32767", {}),
    (None, None, "Off", {"missing": "Off"}),
]


def as_csv(records):
    """With another header wherever the keys change."""
    lines, names = [], None
    for record in records:
        if list(record) != names:
            names = list(record)
            lines.append(",".join(names))
        lines.append(",".join(map(str, record.values())))
    return "\n".join(lines) + "\n"


def as_json(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def from_bytes(text, model=HOT, size=10**6, **flags):
    stream, data = Stream(model, **flags), text.encode()
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    return list(filter(None, map(stream.read_bytes, [*pieces, b""])))


def from_frames(records, size, model=HOT, **flags):
    stream = Stream(model, **flags)
    starts = range(0, len(records), size)
    return [stream.read_frame(pd.DataFrame(records[start : start + size])) for start in starts]


def in_all_streams(records, **flags):
    """The blocks of readings that some records give as CSV, as JSON and as frames, whole and in pieces."""
    for text in (as_csv(records), as_json(records)):
        yield from (from_bytes(text, size=size, **flags) for size in (7, 10**6))
    yield from (from_frames(records, size, **flags) for size in (1, 2, 100))


def heat_of(blocks):
    return np.concatenate([block.values[1] for block in blocks])


@settings(max_examples=150, derandomize=True)
@given(
    mark=st.sampled_from(MARKS),
    rows_a_step=st.integers(1, 5),
    first_bad=st.integers(0, 14) | st.just(230),
    first_with_column=st.integers(0, 14),
    is_tall=st.booleans(),
    size=st.integers(1, 20),
)
def test_a_reading_that_is_marked_bad_is_never_taken(
    read, mark, rows_a_step, first_bad, first_with_column, is_tall, size
):
    column, good, bad, flags = mark
    bad_heat = POISON if column else bad
    flags, records = flags | {"step": 60}, []
    if is_tall and column and column.lower().startswith("heat"):
        column = column[len("heat_") :].strip("()")
    for row in range(first_bad + 10):
        heat = 60 + row % 7 if row < first_bad else bad_heat
        cells = {"tag": "heat", "value": heat} if is_tall else {"flow": 9, "heat": heat}
        if column and row >= min(first_with_column, first_bad):
            cells[column] = good if row < first_bad else bad
        records.append({"time": str(START + pd.Timedelta(seconds=row * 60 // rows_a_step))} | cells)
    expected = [60 + row % 7 for row in range(first_bad)] + [nan] * 10
    texts = {"a.csv": as_csv(records), "a.jsonl": as_json(records)}
    streams = [from_bytes(text, size=40 * size, **flags) for text in texts.values()]
    for blocks in (*streams, from_frames(records, size + first_bad // 10, **flags)):
        assert_array_equal(heat_of(blocks), expected)
        assert_array_equal(np.concatenate([block.marked[1] for block in blocks]), np.isnan(expected))
    if bad == "Comm Failure" and first_with_column >= first_bad:
        return  # a file whose column has no known word gets a question
    means = pd.Series(expected).groupby(np.arange(len(expected)) // rows_a_step).mean()
    files = [read(text, name, model=HOT, **flags) for name, text in texts.items()]
    for data in (*files, read_dataset(pd.DataFrame(records), model=HOT, **flags)):
        heat = data.variables.index("heat")
        np.testing.assert_allclose(data.logs[0].values[heat], means)
        assert data.logs[0].marked[heat, -1]


@pytest.mark.parametrize("mark", MARKS)
def test_a_large_block_is_read_as_a_small_one(monkeypatch, mark):
    column, good, bad, flags = mark
    records = with_cells(column, [good, bad]) if column else with_cells("heat", [60, bad])
    monkeypatch.setattr(bulk, "_BULK", 0)
    assert_array_equal(heat_of(from_bytes(as_csv(records), **flags)), [60, nan])


def with_cells(name, cells):
    """A record a minute. Where a cell is None, the record lacks the column."""
    return [
        {"time": str(START + pd.Timedelta(minutes=row)), "flow": 9, "heat": 60}
        | ({} if cell is None else {name: cell})
        for row, cell in enumerate(cells)
    ]


def test_codes_of_no_known_scheme_are_a_question(refusal):
    records = with_cells("StatusCode", [0, 2156658688])
    assert "`good='opc-ua'`" in refusal(as_csv(records), model=HOT)
    for start in (lambda: from_bytes(as_json(records)), lambda: from_frames(records, 2)):
        with pytest.raises(DataError, match=r"'StatusCode'.*`good='opc-ua'`"):
            start()


def test_a_question_in_mid_stream_leaves_the_readings_out():
    for blocks in in_all_streams(with_cells("StatusCode", [None, 0, 2156658688, 0])):
        assert_array_equal(heat_of(blocks), [60, nan, nan, 60])  # the third code can only be of OPC UA
        (question,) = [message for block in blocks for message in block.questions.values()]
        assert "`good='opc-ua'`" in question


@pytest.mark.parametrize(
    ("name", "cells", "flags"),
    [
        ("status", ["running", "stopped"], {}),
        ("status", [0, 1], {"ignore": "status"}),
        ("status", ["Good", "Bad"], {"quality": False}),
        ("flow_quality", ["Good", "Bad"], {}),
        ("air_quality", ["Good", "Bad"], {}),
        ("q", [0, 1.5], {}),
    ],
)
def test_what_marks_no_reading_of_heat(name, cells, flags):
    for blocks in in_all_streams(with_cells(name, cells), **flags):
        assert heat_of(blocks).tolist() == [60, 60]


def test_a_quality_that_is_a_tag_stands_until_its_next_row(read):
    rows = [(A, "heat", 60), (B, "heat_quality", "Bad"), (B, "heat", 61), (B, "flow", 9), (C, "heat", 62)]
    rows += [(D, "heat_quality", "Good"), (D, "heat", 63)]
    records = [dict(zip(("time", "tag", "value"), row, strict=True)) for row in rows]
    for blocks in in_all_streams(records):
        assert np.nansum(heat_of(blocks)) == 60 + 63
    by_tag = as_csv(sorted(records, key=lambda record: record["tag"]))
    assert_array_equal(read(by_tag, model=HOT).logs[0].values, [[nan, 9, nan, nan], [60, nan, nan, 63]])


def test_codes_under_a_quality_tag_are_judged_like_those_of_a_column(read):
    def records(good, bad):
        rows = [(A, "heat_quality", good), (A, "heat", 60), (B, "heat_quality", bad), (B, "heat", 61)]
        rows += [(C, "heat", 62), (D, "heat_quality", good), (D, "heat", 63)]
        return [dict(zip(("time", "tag", "value"), row, strict=True)) for row in rows]

    for blocks in in_all_streams(records(192, 0)):
        assert np.nansum(heat_of(blocks)) == 60 + 63
    in_opc_ua = as_csv(records(0, 2**31))
    with pytest.raises(DataError, match="good='opc-ua'"):
        read(in_opc_ua, model=HOT)
    assert_array_equal(read(in_opc_ua, model=HOT, good="opc-ua").logs[0].values[1], [60, nan, nan, 63])


def test_a_blank_quality_under_its_header_is_bad(read):
    text = as_csv(with_cells("quality", ["", "Good", ""]))
    assert_array_equal(heat_of(from_bytes(text, size=5)), [nan, 60, nan])
    assert_array_equal(read(text, model=HOT).logs[0].values[1], [nan, 60, nan])


def test_each_file_has_its_quality_from_its_own_first_row(write):
    cells = {"a.jsonl": [None, "Bad", "Good"], "b.jsonl": [None, None, None], "c.jsonl": [None, "Good", None]}
    files = [write(as_json(with_cells("quality", words)), name) for name, words in cells.items()]
    logs = read_dataset(files, model=HOT).logs
    assert_array_equal([log.values[1] for log in logs], [[60, nan, 60], [60, 60, 60], [60, 60, nan]])


def test_a_last_header_with_an_id_and_no_rows(read):
    assert np.isnan(
        read(f"time,flow,heat\n{A},,\nid,time,flow,heat\n", "p.csv", model=HOT).logs[0].values
    ).all()


def test_a_status_code_that_is_an_object():
    records = with_cells("StatusCode", [None, {"Code": 2156658688, "Symbol": "BadNoCommunication"}])
    assert_array_equal(heat_of(from_bytes(as_json(records))), [60, nan])


def test_a_log_in_which_a_machine_changes_gets_a_question(refusal):
    assert "`id='machine'`" in refusal(as_csv(with_cells("machine", ["a", "b"])), model=HOT)


def test_a_status_that_the_model_reads_is_a_variable(read):
    text = as_csv(with_cells("status", ["Good", "Bad"]))
    assert read(text, states="status").variables == ("flow", "heat", "status")
    model = RuleSet.from_table(
        "variables heat status\nstates status: 'Good' 'Bad'\nstep 60\nwindow 1\n"
        "hot :- always(E, status, equals('Bad'), now, now).\notherwise ok"
    )
    assert from_bytes(text, model)[0].values.tolist() == [[60, 60], [0, 1]]


def test_an_id_applies_from_the_row_that_first_has_it(read):
    records = with_cells("pump_id", [None, "a", "b"])
    for blocks in in_all_streams(records):
        names = [block.names[machine] for block in blocks for machine in block.machines]
        assert names in ([None, "a", "b"], ["a", "b"])  # in one frame, a blank id is a bad row
        assert len(names) + sum(len(block.bad_rows) for block in blocks) == 3
    for text, name in ((as_csv(records), "p.csv"), (as_json(records), "p.jsonl")):
        assert [log.name for log in read(text, name, model=HOT).logs] == ["p", "a", "b"]


def test_a_note_before_the_first_reading_settles_nothing(read):
    records = [{"time": A, "event": "started"}, *with_cells("id", [1, 1.0, 2])]
    for blocks in (from_bytes(as_json(records)), from_frames(records, 1), from_frames(records, 9)):
        assert [block.names[machine] for block in blocks for machine in block.machines] == ["1", "1", "2"]
        assert not any(block.bad_rows for block in blocks)
    assert [log.name for log in read(as_json(records), "a.jsonl", model=HOT).logs] == ["1", "2"]


@pytest.mark.parametrize(("name", "cell"), [("machine", 7), ("pump", "north")])
def test_a_late_column_that_may_name_machines_is_a_question(name, cell):
    for blocks in in_all_streams(with_cells(name, [None, cell])):
        assert_array_equal(heat_of(blocks), [60, nan])
        assert any(f"`id='{name}'`" in text for block in blocks for text in block.questions.values())


def test_two_late_ids_are_a_question():
    records = with_cells("pump_id", [None, "a", "a"])
    records[1]["site_id"] = records[2]["site_id"] = "north"
    blocks = from_bytes(as_json(records), size=9)
    assert_array_equal(heat_of(blocks), [60, nan, nan])
    assert [line for block in blocks for line, text in block.questions.items() if "`id=`" in text] == [2, 3]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, as_json])
def test_nested_objects_are_flattened(write, convert):
    records = [
        {
            "time": time,
            "data": {"flow": 9},
            "in": {"value": 1, "quality": mark},
            "out": {"value": 2, "quality": "Good"},
        }
        for time, mark in ((A, "Good"), (B, "Bad"))
    ]
    source = write(as_json(records), "a.jsonl") if convert is as_json else convert(records)
    data = read_dataset(source)
    assert data.variables == ("flow", "in.value", "out.value")
    assert_array_equal(data.X[0], [[9, 9], [1, nan], [2, 2]])


def test_a_key_keeps_its_path_while_its_namesake_has_not_come():
    model = RuleSet.from_table(str(HOT).replace("heat", "'in.heat'"))
    records = [
        {"time": A, "in": {"heat": 1}},
        {"time": B, "out": {"heat": 2}},
        {"time": C, "in": {"heat": 3}},
    ]
    assert_array_equal(heat_of(from_bytes(as_json(records), model)), [1, nan, 3])


def test_a_model_records_what_reading_settled(read):
    text = "Zeit;pump_id;flow;heat;quality\n14/03/2025 10:00;a;9;1,5;192\n14/03/2025 10:01;a;9;2,5;0\n"
    flags = read(text, window=1, genuine=9999).layout.flags
    assert flags == {
        "id": ("pump_id",),
        "time": ("Zeit",),
        "quality": ("quality",),
        "good": ("opc-da",),
        "day_first": ("true",),
        "decimal": (",",),
        "genuine": ("9999",),
    }
    # Each of these cells would be a question for a model with no record.
    restart = "Zeit;pump_id;site_id;flow;heat;quality\n01/04/2025 10:00;a;x;9;7;0\n"
    restart += "01/04/2025 10:01;a;x;9999;1,250;192\n"
    (rows,) = [block for block in from_bytes(restart, HOT.replace(inputs=Inputs(flags))) if len(block.lines)]
    assert_array_equal(rows.values, [[nan, 9999], [nan, 1.25]])
    assert (rows.names, str(rows.stamps.written[0])[:10]) == (["a"], "2025-04-01")


def test_the_record_counts_only_where_it_fits(read):
    learned = read(f"time,tag,value,quality\n{A},flow,9,Good\n{A},heat,1,Good\n", window=1)
    model = HOT.replace(inputs=Inputs(learned.layout.flags))
    text = f"timestamp,flow,heat,value\n{A},9,2,5\n"
    assert read(text, model=model).logs[0].values.tolist() == [[9], [2]]
    assert heat_of(from_bytes(text, model)).tolist() == [2]


def test_a_marker_within_the_range_or_declared_genuine_is_a_reading(read):
    text = f"time,flow,heat\n{A},9999,9999\n"
    model = HOT.replace(inputs=Inputs(ranges={"flow": (0, 20_000, True)}))
    assert_array_equal(from_bytes(text, model)[0].values, [[9999], [nan]])
    assert from_bytes(text, model, genuine=9999)[0].values.tolist() == [[9999], [9999]]
    whole = RuleSet.from_table("Literal low high\npoint_le(E, x, 1, 0) 1 -1")
    assert_array_equal(read("t0,t1\n1.5,-9999\n", model=whole).X, [[[1.5, nan]]])


@pytest.mark.parametrize("least", [0, 10**9])
def test_a_file_follows_its_later_headers(read, refusal, monkeypatch, least):
    monkeypatch.setattr(bulk, "_BULK", least)
    block = (
        "#datatype,string,long,dateTime,{0},string\n,result,table,_time,_value,_field\n,,0,{2},{3},{1}\n\n"
    )
    text = block.format("double", "heat", A, 60.5) + block.format("long", "flow", A, 9)
    assert read(text).X.tolist() == [[[60.5], [9]]]
    assert read(f"time,u,v\n{A},1,2\nv,Time,u\n4,{B},3\n").X.tolist() == [[[1, 3], [2, 4]]]
    assert "line 3: this header lacks 'v'" in refusal(f"time,u,v\n{A},1,2\ntime,u\n{B},3\n")


def test_the_line_protocol_is_named(refusal):
    text = "pump,hall=west flow=9i,heat=60.5 1740823200000000000\n" * 2
    assert "line protocol" in refusal(text)
    with pytest.raises(DataError, match=r"line 1 .* line protocol"):
        from_bytes(text)


def test_a_header_in_other_capitals(read):
    records = [{"Time": A, "FLOW": 9, "Heat": 60}]
    assert read(as_csv(records), model=HOT).logs[0].values.tolist() == [[9], [60]]
    assert all(heat_of(blocks).tolist() == [60] for blocks in in_all_streams(records))


@pytest.mark.filterwarnings("error")
def test_a_quoted_line_break_in_a_header(read):
    header = 'time,flow,"speed\n(rpm)",heat,"load\n(%)"\n'
    text = f"{header}{A},9,5,60,1\n{header}{B},9,5,61,1\n"
    for size in (1, 999):
        blocks = from_bytes(text, size=size)
        assert heat_of(blocks).tolist() == [60, 61] and not any(block.bad_rows for block in blocks)
    for bad_rows in ("stop", "skip"):
        assert read(text, bad_rows=bad_rows).variables == ("flow", "speed\n(rpm)", "heat", "load\n(%)")


def test_a_header_after_a_start_with_none_is_followed():
    text = f"{A},9,60\n{B},9,61\ntime,heat,flow,status\n{C},62,9,OK\n{C},63,9,Bad\n"
    assert_array_equal(heat_of(from_bytes(text)), [60, 61, 62, nan])


def test_a_record_batch(read):
    batch = pa.RecordBatch.from_pylist(with_cells("id", ["a"]))
    assert read_dataset(batch).X.tolist() == [[[9], [60]]]
    assert Stream(HOT).read_frame(batch).values.tolist() == [[9], [60]]
