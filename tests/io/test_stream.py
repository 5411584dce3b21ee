"""A stream gives what its file gives, and a table gives the same in every layout."""

import gc
import json
import tracemalloc
from itertools import pairwise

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
from ilpboost.data.grid import grid_positions, on_steps
from ilpboost.io.formats import bulk
from ilpboost.io.stream import Stream
from ilpboost.model.inputs import Inputs

MODEL = RuleSet.from_table(
    "variables a b valve\nstates valve: open shut\nstep 60\nwindow 2\nLiteral low high\n"
    "point_le(E, a, 1, 0), always(E, valve, equals(open), 0, 0) 1 -1\npoint_le(E, b, 0, 0.5) -2 2"
).replace(inputs=Inputs({"step": ["60"]}))
PLAIN = RuleSet.from_table("Literal low high\npoint_le(E, x, 1, 0) 1 -1")
NOTATIONS = [
    {},
    {"sep": ";", "decimal": ","},
    {"sep": "\t"},
    {"quoting": 1},
    {"sep": "|", "lineterminator": "\r\n"},
]
TIMES = [None, "%d/%m/%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00", "%m/%d/%y %I:%M:%S %p"]


@st.composite
def logs(draw):
    """The rows of one to three machines, in the order of time, with jitter, outages and gaps."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows = draw(st.integers(2, 25))
    frame = pd.DataFrame({"id": rng.choice(["p", "q", "r"][: draw(st.integers(1, 3))], n_rows)})
    seconds = rng.choice([1, 19, 20, 58, 60, 60, 63, 120, 600], n_rows).cumsum()
    frame["time"] = pd.Timestamp("2024-05-14 23:30") + pd.to_timedelta(seconds, "s")
    for name in "ab":
        frame[name] = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows).round(2))
    return frame.assign(valve=rng.choice(["open", "shut", None], n_rows))


@st.composite
def layouts(draw, frame, shuffle):
    if draw(st.booleans()):
        frame = frame.melt(["id", "time"], var_name="tag").sort_values("time", kind="stable")
    frame = frame[draw(st.permutations(list(frame)))]
    frame = frame.sample(frac=1, random_state=draw(st.integers(0, 99))) if shuffle else frame
    text = frame.to_csv(
        index=False, date_format=draw(st.sampled_from(TIMES)), **draw(st.sampled_from(NOTATIONS))
    )
    return draw(st.sampled_from(["", "Line 4\n\n", "Exported\nRate,60\n"])) + text


PUMP = RuleSet.from_table(
    "variables flow heat spare\nstep 60\nwindow 2\nLiteral low high\npoint_le(E, flow - heat, 1, 0) 1 -1"
)
A, B, C = (f"2025-03-17 10:0{minute}:00" for minute in range(3))
HEADER = "time,flow,heat\n"


def frame_of(parts):
    """A row for each reading, with its variables as 0, 1 and so on, and the bad rows."""
    rows, bad = [], []
    for part in filter(None, parts):
        bad += part.bad_rows
        assert sorted(set(part.machines.tolist())) == list(range(len(part.names)))
        for index, line in enumerate(part.lines.tolist()):
            row = {"line": line, "id": part.names[part.machines[index]], "foreign": part.foreign[index]}
            if part.stamps:
                row |= {
                    "seconds": part.stamps.ticks[index] / part.stamps.per_unit,
                    "time": part.stamps.written[index],
                }
            rows.append(row | dict(enumerate(part.values[:, index])))
    return pd.DataFrame(rows), bad


def streamed(text, model=PUMP, cuts=(), **flags):
    data, stream = text if isinstance(text, bytes) else text.encode(), Stream(model, **flags)
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), len(data)])]
    return frame_of([stream.read_bytes(piece) for piece in [*filter(None, pieces), b""]])


@settings(max_examples=60)
@given(frame=logs(), data=st.data())
def test_a_stream_gives_what_its_file_gives(read, frame, data):
    text = data.draw(layouts(frame, shuffle=False))
    rows, bad = streamed(text, MODEL, range(0, len(text), 7), decimal="," if ";" in text else None)
    assert not bad
    for log in read(text, model=MODEL).logs:
        log_rows = rows[rows["id"] == log.name]
        positions = grid_positions(np.asarray(log_rows["seconds"] - log_rows["seconds"].min()), 60).astype(
            int
        )
        values = np.full_like(log.values, nan)
        for variable in range(3):
            steps, points = on_steps(np.asarray(log_rows[variable]), positions, takes_last=variable == 2)
            values[variable, steps] = points
        assert_array_equal(values, log.values)
        assert log_rows["time"].iloc[0] == log.times[0]


@settings(max_examples=60)
@given(frame=logs(), data=st.data())
def test_a_log_gives_the_same_scores_in_any_layout_and_order(read, frame, data):
    def scores(dataset):
        return dict(zip(dataset.ids.tolist(), MODEL.scores(dataset).tolist(), strict=True))

    assert scores(read(data.draw(layouts(frame, shuffle=True)), model=MODEL)) == scores(
        read_dataset(frame, model=MODEL)
    )


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    layout=st.sampled_from(["wide", "long", "tall", "by variable"]),
    notation=st.sampled_from(NOTATIONS),
)
def test_examples_are_the_same_in_any_layout_and_order(read, seed, layout, notation):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4, 1 if layout == "wide" else 2, 11)) * 10.0 ** rng.integers(-12, 12)
    index = pd.MultiIndex.from_product(
        [list("pqrs"), ["u", "v"][: X.shape[1]], list(range(11))], names=["id", "tag", "time"]
    )
    cells = pd.Series(X.ravel(), index, name="value")
    frame = {
        "wide": cells.xs("u", level="tag").unstack().add_prefix("t"),
        "long": cells.unstack("tag"),
        "tall": cells,
        "by variable": cells.unstack("time"),
    }[layout].reset_index()
    frame = (
        frame.assign(label=frame["id"].str.upper())
        .sample(frac=1, random_state=seed)
        .sample(frac=1, axis=1, random_state=seed)
    )
    for least in (0, 10**9):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(bulk, "_BULK", least)
            data = read(
                frame.to_csv(index=False, **notation), **({"tag": "tag"} if layout == "by variable" else {})
            )
        assert_array_equal(data.X[np.argsort(data.ids)][:, np.argsort(data.variables)], X)
        assert data.y.tolist() == [name.upper() for name in data.ids]


@pytest.mark.parametrize("digits", [3, 14, 17])
@pytest.mark.parametrize("has_arrow", [True, False])
def test_reading_in_bulk_is_exact(read, monkeypatch, digits, has_arrow):
    monkeypatch.setattr(bulk, "_BULK", 0)
    monkeypatch.setattr(bulk, "find_spec", lambda _: has_arrow)
    X = np.random.default_rng(0).normal(size=(30, 40)).round(digits)
    X[3, 4] = np.nan
    text = pd.DataFrame(X).add_prefix("t").assign(label="007").to_csv(index=False, na_rep="Bad")
    data = read(text + "\n" + text, missing="Bad")
    assert_array_equal(data.X[:, 0], np.vstack([X, X]))
    assert set(data.y) == {"007"}
    with pytest.raises(DataError, match="line 5, column 't4'"):
        read(text)
    assert_array_equal(read("label,t0,t1,t2\na,1,2,3\nb,4,5\n").X[1, 0], [4, 5, np.nan])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("true\nfalse\n", [1, 0]),
        ("?\n2\n", [nan, 2]),
        ("\n2\n\n", [nan, 2, nan]),
        ("1\nBad\n3\t4\n\0\n5", [1, nan, nan, nan, 5]),
        (",level\n0,5\n1,-1\n", [5, -1]),
        ("time;level\n0;1\n0,5;-0,5\n", [1, -0.5]),
        ("time,Flow Rate\n0,1.5 l/s\n1,2 l/s\n2,3 gal/s", [1.5, 2, nan]),
        ("Rig 4\nRate,60\ntime,level\ns,m\n0,1\ntime,level\n1,2\n", [1, 2]),
        ('{"time": 0, "level": 4}\n{"time": 1, "level": null}\n{"time": 2}', [4, nan, nan]),
    ],
)
def test_the_start_of_a_stream(text, values):
    assert_array_equal(streamed(text, PLAIN)[0][0], values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_a_row_comes_as_soon_as_its_line_ends(encoding, end):
    data, stream, seen = f"time,flow,heat{end}{A},1,2{end}{B},3,4{end}".encode(encoding), Stream(PUMP), []
    for byte in range(len(data)):
        if (part := stream.read_bytes(data[byte : byte + 1])) and len(part.lines):
            seen.append((part.lines.tolist(), data[: byte + 1].decode(encoding)[-4:]))
    assert seen == [([2], f"1,2{end[0]}"), ([3], f"3,4{end[0]}")]


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (f"time,flow\n{A},1\n", "needs a column 'heat'"),
        (HEADER + "01/02/2025 10:00,1,2\n", "`day_first=True`"),
        (HEADER + "03/03/2025 10:00,1,2\n", "`day_first=True`"),
        (HEADER + "24/03/01 10:00,1,2\n", "`time_format='%y/%m/%d %H:%M'`"),
        (f"time;flow;heat\n{A};1,234;2\n", "`decimal=','`"),
        (f"time,flow,heat,°C\n{A},1,2,3\n", "`encoding=`"),
        ("time,a,b\n" + f"{A},1,2\n" * 4, "one for each of flow, heat, spare"),
    ],
)
def test_a_question_comes_at_the_start(text, part):
    with pytest.raises(DataError, match=part):
        Stream(PUMP).read_bytes(text.encode("cp1252"))


@pytest.mark.parametrize(
    ("flags", "part"),
    [({"window": 3}, "does not apply"), ({"lable": 1}, "lable"), ({"step": 30}, "needs 60")],
)
def test_flags_that_do_not_suit_a_stream(flags, part):
    with pytest.raises(DataError, match=part):
        Stream(PUMP, **flags)


def test_the_step_and_the_holds():
    stream = Stream(PLAIN, step="30s", hold="2min", bad_rows="stop", window=None, states=())
    assert (stream.step, stream.averages, stream.holds) == (30, True, {"x": 4})
    assert (Stream(PUMP).averages, Stream(MODEL).averages) == (False, True)


SKIPPED = [
    b"2025-03-17 10:0",
    b"9",
    b"I/O error",
    b"tim",
    f"{B},60".encode(),
    f"{B},9,60,{B},9,60".encode(),
    f'{B},9,"60'.encode(),
    f"{B},9\0,60".encode(),
    f"{B},9,6\xff".encode("latin-1"),
    b"soon,9,60",
    b",9,60",
    b"2025-02-30 10:00:00,9,60",
    b"9" * 300,
]


@pytest.mark.parametrize("line", SKIPPED)
@pytest.mark.parametrize("is_first", [False, True])
def test_a_spoiled_row_is_skipped_and_told(line, is_first):
    lines = [HEADER.strip().encode(), f"{A},1,2".encode(), f"{C},3,4".encode()]
    lines.insert(1 if is_first else 2, line)
    rows, bad = streamed(b"\n".join(lines))
    assert rows[[0, 1]].to_numpy().tolist() == [[1, 2], [3, 4]]
    assert [number for number, _ in bad] == [2 if is_first else 3]


@pytest.mark.parametrize("cell", ["I/O Timeout", "inf", "1e999", "9x", "1_2"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_spoiled_cell_is_a_gap_in_its_variable_alone(cell, is_first):
    lines = [f"{A},1,2,{cell}", f"{B},{cell},4,5"][:: -1 if is_first else 1]
    rows, bad = streamed("\n".join(["time,flow,heat,spare", *lines, f"{C},6,7,8"]))
    assert_array_equal(rows[1], [4, 2, 7] if is_first else [2, 4, 7])
    assert rows[0].iloc[-1] == 6
    if not (is_first and cell == "9x"):  # which is a number with a unit
        assert rows[0].isna().sum() == 1 and [line for line, _ in bad] == [2 if is_first else 3]


def test_a_header_that_comes_again():
    head = "\ufeffPlant 4, file {}\ntime,flow,heat\n,l/s,degC\n"
    text = head.format(9) + f"{A},1,2\n" + head.format(10) + f"{B},3,4\n"
    text += f"heat,other,timestamp,flow\ndegC,m,,l/s\n6,0,{C},5\ntime,heat\n{C},8\n"
    text += f"{HEADER}time,flow\n{C},9,10\n"  # a row that is too long for its header
    rows, bad = streamed(text)
    assert_array_equal(rows[[0, 1]], [[1, 2], [3, 4], [5, 6], [nan, 8]])
    assert bad[:1] == [(12, "line 12: this header lacks 'flow', which is all gaps under it")]


def test_a_line_over_the_limit_is_not_held():
    stream = Stream(PUMP)
    stream.read_bytes(f"{HEADER}{A},1,2\n".encode())
    tracemalloc.start()
    for _ in range(15):
        stream.read_bytes(b"9" * 4_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows, bad = frame_of([stream.read_bytes(f"\n{B},3,4\n".encode())])
    assert peak < 40_000_000 and rows["line"].tolist() == [4] and "the limit" in bad[0][1]


def test_a_lost_byte_of_utf16_costs_one_row():
    data = f"{HEADER}{A},1,2\n{B},3,4\n{C},5,6\n".encode("utf-16")
    assert streamed(data[:-60] + data[-59:])[0][0].tolist() == [1, 5]


def test_without_times_a_skipped_row_is_a_row_of_gaps_of_its_machine():
    rows, bad = streamed("id,x\np,1\np,2,3\nq\n,4\np,5\n", PLAIN)
    assert rows["id"].tolist() == ["p"] * 3 and len(bad) == 3
    assert_array_equal(rows[0], [1, nan, 5])


def test_other_sensors():
    rows, _ = streamed(f"time,flow,heat,other\n{A},1,2,3\n{B},,,4\n{B},,,\n{C},Bad,,5\n", missing="Bad")
    assert rows["foreign"].tolist() == [False, True, False, False]
    rows, bad = streamed(f"time,tag,value\n{A},other,on\n{A},heat,2\n{B},other,3\n{B},flow,\n")
    assert rows["line"].tolist() == [3, 5] and not bad
    objects = [
        {"time": A, "id": 7, "flow": 1},
        {"id": 7, "time": B, "other": 2},
        {"time": C, "id": 7, "heat": 3},
    ]
    rows, bad = streamed("\n".join(map(json.dumps, objects)) + '\n{"time": ')
    assert (rows["foreign"].tolist(), set(rows["id"]), bad[0][0]) == ([False, True, False], {"7"}, 4)
    assert_array_equal(rows[[0, 1]], [[1, nan], [nan, nan], [nan, 3]])


@pytest.mark.parametrize("minutes", [1, 30, 60])
@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_time_runs_on_through_a_change_of_clocks(minutes, day):
    times = pd.date_range(day, periods=300 // minutes, freq=f"{minutes}min", tz="Europe/Berlin")
    lines = [
        f"{time},{name},{tag},1"
        for time in times.tz_localize(None)
        for name in "pq"
        for tag in ("flow", "heat")
    ]
    text = "\n".join(["time,id,tag,value", *lines])
    rows, _ = streamed(
        text, PUMP.replace(step=60 * minutes), range(0, len(text), 99), timezone="Europe/Berlin"
    )
    assert rows["seconds"].tolist() == [time.timestamp() for time in times.repeat(4)]


def test_a_late_row_does_not_start_the_second_pass():
    text = HEADER + "".join(f"2024-10-27 02:{minute:02},1,2\n" for minute in (9, 10, 12, 11, 13, 59, 0, 1))
    seconds = streamed(text, timezone="Europe/Berlin")[0]["seconds"]
    assert ((seconds - seconds[0]) / 60 + 9).tolist() == [9, 10, 12, 11, 13, 59, 60, 61]


def test_time_runs_on_over_midnight():
    text = "id," + HEADER + "p,23:59,1,2\np,00:00,1,2\nq,00:00,1,2\np,23:58,1,2\np,00:01,1,2\n"
    rows, _ = streamed(text, cuts=range(len(text)))
    assert (rows["seconds"] / 60).tolist() == [1439, 1440, 1440, 1438, 1441]
    assert rows["time"].iloc[-1] == pd.Timedelta(days=1, minutes=1)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_frames(convert):
    frame = pd.DataFrame(
        {"id": list("pqp"), "time": pd.to_datetime([A, A, None]), "heat": [1, np.inf, 3], "flow": 4}
    )
    stream = Stream(PUMP)
    parts = [frame[:0], frame[:1], frame[1:], frame[["flow", "time", "heat", "id"]][:1]]
    rows, bad = frame_of([stream.read_frame(convert(part)) for part in parts])
    assert (rows["line"].tolist(), rows["id"].tolist()) == ([1, 2, 4], list("pqp"))
    assert_array_equal(rows[[0, 1]], [[4, 1], [4, nan], [4, 1]])
    assert [line for line, _ in bad] == [2, 3]


FORMS = {
    "csv": ("id,time,flow,heat,note\n", "{},{},{},{},\n"),
    "european": ("Plant 4\r\nid;time;flow;heat\r\n;;l/s;K\r\n", '"{}";{};{},5;{}\r\n'),
    "tall": ("id\ttime\ttag\tvalue\r", "{}\t{}\tflow\t{}\r"),
    "json": ("", '{{"id": "{}", "time": "{}", "flow": {}, "heat": {}}}\n'),
}
NOISE = [*'\0",;\t {}[]-:.e9é\ufeff', "", "inf", "time", "flow", "9" * 30, "\\ud800", "1,234", "24/03/01"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(80))
def test_spoiled_lines_and_any_cut_change_no_other_machine(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    (head, form), encoding = list(FORMS.values())[seed % 4], ["utf-8", "utf-16"][seed % 5 == 0]
    times = pd.date_range("2024-10-27 02:50", periods=30, freq="min").strftime(
        [*TIMES[1:3], "%F %T", "%T"][rng.integers(4)]
    )
    lines = [form.format("pq"[row % 2], time, row, -row) for row, time in enumerate(times)]
    flags = {"timezone": "Europe/Berlin"} if seed % 3 == 0 else {}
    clean, _ = streamed((head + "".join(lines)).encode(encoding), **flags)
    for row in rng.choice(range(1, 30, 2), 12):
        body = lines[row].rstrip("\r\n")
        cut = rng.integers(len(body) + 1)
        lines[row] = (
            body[:cut]
            + NOISE[rng.integers(len(NOISE))]
            + body[cut + rng.choice([0, 1, 5, 99]) :]
            + lines[row][len(body) :]
        )
    data = (head + "".join(lines)).encode(encoding)
    rows, bad = streamed(data, PUMP, **flags)
    monkeypatch.setattr(bulk, "_BULK", 0 if seed % 8 < 4 else 10**9)
    cut, cut_bad = streamed(data, PUMP, rng.integers(len(data), size=60), **flags)
    assert rows.equals(cut) and bad == cut_bad and all(message.isprintable() for _, message in bad)
    assert (
        rows[rows["id"] == "p"]
        .reset_index(drop=True)
        .equals(clean[clean["id"] == "p"].reset_index(drop=True))
    )


def test_memory_does_not_grow_with_the_rows():
    stream, sizes = Stream(PUMP), []
    stream.read_bytes(HEADER.encode())
    tracemalloc.start()
    for piece in range(12):
        lines = (f"{60 * (1000 * piece + row)},{row}.5,{row % 99 or 'Bad'}\n" for row in range(1000))
        assert len(stream.read_bytes("".join(lines).encode()).lines) == 1000
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 20_000


@pytest.mark.parametrize(
    "later",
    [
        f"2025-03-17 1time,flow,heat\n{C},3.5,4",
        f"{B},1,2time,flow,heat\n{C},3.5,4",
        f"time,fl\n{C},3.5,4",
        f"Time,Heat,Flow\n{C},4,3.5",
        f"Zeit,heat,flow\n{C},4,3.5",
        f"time;heat;flow\n{C};4;3,5",
        "time\theat\tflow\n17.03.2025 10:02\t4\t3,5",
        f"{C}Z,3.5,4",
        f"Error, no reply, retrying\n{C},3.5,4",
    ],
)
def test_a_later_file_is_followed(later):
    text = f"{HEADER}{A},1.5,2\n{later}\n{HEADER}{C},5.5,6\n"
    for cuts in ((), range(len(text))):
        rows, _ = streamed(text, cuts=cuts)
        assert rows[[0, 1]].to_numpy().tolist() == [[1.5, 2], [3.5, 4], [5.5, 6]]
        assert rows["time"][1] == pd.Timestamp(C)


@pytest.mark.parametrize(
    "later",
    [
        f"2025-03-17 1time,heat,flow\n{C},4,3.5",
        f"{B},1,time,heat,flow\n{C},4,3.5",
        f"{B},1,2time,heat,flow,rpm\n{C},4,3.5,0",
        f"{B},1.rpm,time,heat,flow\n0,{C},4,3.5",
        f'2025-0"time","heat","flow"\n{C},4,3.5',
        f"{B},1,2heat;time;flow\n4;{C};3,5",
        f"2025-03-17 1time,flow,rpm\n{C},3.5,4",
    ],
)
def test_nothing_under_a_damaged_header_is_a_reading(later):
    text = f"{HEADER}{A},1.5,2\n{later}\n{HEADER}{C},5.5,6\n"
    for cuts in ((), range(len(text))):
        rows, bad = streamed(text, cuts=cuts)
        assert rows[[0, 1]].dropna(how="all").to_numpy().tolist() == [[1.5, 2], [5.5, 6]]
        assert bad[0].line == 3 and "damaged" in bad[0].message


def test_rows_under_a_strange_header_are_marked_gaps():
    rows = Stream(PUMP).read_bytes(f"{HEADER}{A},1,2\nZeit,Hitze,Fluss\n{B},4,3\n".encode())
    assert rows.marked[:2].tolist() == [[False, True]] * 2 and "lacks 'flow', 'heat'" in rows.bad_rows[0][1]


def test_stamps_that_lose_their_offset_keep_the_last_one():
    seconds = streamed(f"{HEADER}{A}+02:00,1,2\n{B},1,2\n{C},1,2\n")[0]["seconds"]
    assert np.diff(seconds).tolist() == [60, 60]


@pytest.mark.parametrize("torn", ["0:00", "00", "10:00:00", "25-03-17 10:00:00"])
def test_a_first_row_that_is_torn_at_its_front(torn):
    text = f"{HEADER}{torn},1,2\n{B},3,4\n{C},5,6\n"
    for cuts in ((), range(len(text))):
        rows, bad = streamed(text, cuts=cuts)
        assert rows[0].tolist() == [3, 5]
        assert [message.endswith("so this row is not used") for _, message in bad] == [True]


def test_a_first_row_that_lost_its_time_with_no_header():
    assert streamed(f"1,2,0\n{B},3,4,0\n{C},5,6,0\n")[0][0].tolist() == [3, 5]


def test_rows_under_a_header_that_runs_on_from_an_id_are_skipped():
    assert streamed(f"id,{HEADER}p,{A},1,2\np,id,time,heat,flow\np,{B},4,3\n")[0][0].tolist() == [1]


def test_a_column_that_a_later_frame_lacks_is_a_gap():
    stream = Stream(PUMP)
    records = [{"time": A, "flow": 1, "heat": 2}, {"time": B, "heat": 3}, {"flow": 4, "time": C}]
    rows, bad = frame_of([stream.read_frame(pd.DataFrame([record])) for record in records])
    assert_array_equal(rows[[0, 1]], [[1, 2], [nan, 3], [4, nan]])
    assert not bad


def test_a_column_that_is_named_like_a_machine_gets_a_question():
    text = f"time,machine,flow,heat\n{A},p,1,2\n"
    with pytest.raises(DataError, match="`id='machine'`"):
        streamed(text)
    assert streamed(text, id=False)[0][0].tolist() == [1]
