"""Streams with every kind of flaw, through `Fleet` and through the bytes that `watch` reads."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilpboost import DataError, DataWarning, Fleet, RuleSet, evaluate, read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::ilpboost.errors.DataWarning")

PUMP = RuleSet.from_table("""
variables flow heat valve
states valve: shut open
step 60
window 4
hold flow heat: 1
hold valve: always
confirm 2
Literal                                   ok  blocked
always(E, flow, above(5), now-1, now)      2  -2
sometimes(E, mean(heat, 2), above(80), 1, now), always(E, valve, equals(open), now, now)  -1   1
""")
START = pd.Timestamp("2025-03-17 10:00")


def log(minutes, flow=9, **columns):
    times = START + pd.to_timedelta(np.asarray(minutes, dtype=float), "min")
    return pd.DataFrame({"time": times, "flow": flow, "heat": 60.0, "valve": "open", **columns})


def followed(*frames, rules=PUMP, **flags):
    fleet = Fleet(rules, **flags)
    return pd.concat([*map(fleet.update, frames), fleet.finish()], ignore_index=True)


def states(rows):
    return [(row.time[-5:], row.predicted) for row in rows.itertuples()]


def streamed(pieces, rules=PUMP, **flags):
    fleet = Fleet(rules, **flags)
    changes = [change for piece in [*filter(None, pieces), b""] for change in fleet.take_bytes(piece)]
    return [change.cells(fleet.has_ids) for change in [*changes, *fleet.last_changes()]]


def plant(rng, flawed=True, n=70):
    """Three machines with jitter, gaps and outages, and perhaps with late, wrong and reset clocks."""
    parts = []
    for name in "abc":
        seconds = np.cumsum(rng.choice([0, 25, 60, 120, 1500], n, p=[0.03, 0.05, 0.8, 0.09, 0.03]))
        seconds = np.sort(seconds + rng.integers(-5, 6, n))
        slips = rng.choice([0, -20, -100, -4000, 90_000], n, p=[0.88, 0.03, 0.03, 0.03, 0.03])
        stamps = seconds + flawed * (slips - 3600 * np.cumsum(rng.random(n) < 0.02))
        flow = rng.choice([2, 9, np.nan], n // 5, p=[0.45, 0.45, 0.1]).repeat(5) + rng.random(n).round(2)
        valve = rng.choice(["shut", "open", None], n)
        parts.append(log(stamps / 60, flow, id=name, arrival=seconds).assign(valve=valve))
    rows = pd.concat(parts).sort_values("arrival", kind="stable").drop(columns="arrival")
    return rows.assign(time=rows["time"].dt.round("s"))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    flags=st.sampled_from(
        [{}, {"step": 60}, {"every": True}, {"silence": "4min"}, {"from_": "2025-03-17 10:40"}]
    ),
    layout=st.sampled_from(["wide", "wide", "tall", "no time"]),
    rules=st.sampled_from([PUMP, PUMP, PUMP.replace(step=None), PUMP.replace(window=None)]),
)
def test_however_a_stream_is_cut_the_rows_are_the_same(seed, flags, layout, rules):
    rng = np.random.default_rng(seed)
    frame = plant(rng, n=40)
    if layout == "tall":
        frame = frame.reset_index(drop=True).melt(["id", "time"], var_name="tag", ignore_index=False)
        frame = frame.sort_index(kind="stable")
    if layout == "no time":
        frame, flags = frame.drop(columns="time"), {"time": False}
    flags = flags if rules.window else {}
    data = frame.to_csv(index=False).encode()
    cuts = [0, *np.sort(rng.integers(len(data), size=rng.choice([3, 60]))), len(data)]
    whole = streamed([data], rules, **flags)
    assert whole and streamed([data[a:b] for a, b in itertools.pairwise(cuts)], rules, **flags) == whole
    frames = [frame[start : start + 7] for start in range(0, len(frame), 7)]
    assert followed(*frames, rules=rules, **flags).to_numpy().tolist() == whole


@pytest.mark.parametrize("seed", range(10))
def test_a_stream_has_the_states_of_its_file(seed):
    frame = plant(np.random.default_rng(seed), flawed=False)
    rows = followed(frame, step=60, silence="never")
    for machine in evaluate(PUMP, read_dataset(frame.assign(label="ok"), model=PUMP, step=60)).events.logs:
        written = rows[rows["id"] == machine.name]
        assert [(change.step + 1, change.label) for change in machine.changes] == [
            *zip(written["points"], written["predicted"], strict=True)
        ]
        assert (machine.times[written["points"] - 1] == pd.to_datetime(written["time"])).all()


SPOILERS = [b'"', b"\xff\xfe", b"\0", b",", b"I/O Timeout", b"9", b"-", b"1e999", b"\xef\xbb\xbf", b";", b" "]


@settings(max_examples=80)
@given(seed=st.integers(0, 10**6), share=st.sampled_from([0.05, 0.3, 1]))
def test_spoiling_one_machine_ends_nothing_and_changes_no_other(seed, share):
    rng = np.random.default_rng(seed)
    flows = rng.choice([2, 9], (3, 8)).repeat(5, axis=1)
    frame = pd.concat(
        log(range(40), flow, id=name) for name, flow in zip(["p1", "q2", "r3"], flows, strict=True)
    )
    lines = frame.sort_values("time", kind="stable").to_csv(index=False).encode().splitlines()

    def spoiled(line):
        for _ in range(rng.integers(1, 4)):
            place = rng.integers(len(line) + 1)
            line = (
                line[:place] + SPOILERS[rng.integers(len(SPOILERS))] + line[place + rng.choice([0, 1, 99]) :]
            )
        return line

    dirty = [spoiled(line) if line.endswith(b"q2") and rng.random() < share else line for line in lines]
    clean, despite_spoiling = (
        [row for row in streamed([b"\n".join(stream)]) if row[0] in ("p1", "r3")] for stream in (lines, dirty)
    )
    assert despite_spoiling == clean


def test_a_late_row_counts_only_while_its_step_is_open():
    flow = [9, 9, 9, 9, 0, 9, 9]
    assert (
        states(followed(log([0, 1, 2, 3, 2.9, 4, 5], flow).assign(flow=[9, 9, 9, 9, -9, 9, 9])))[1][1]
        == "blocked"
    )
    with pytest.warns(DataWarning) as told:
        assert states(followed(log([0, 1, 2, 3, 2, 4, 5], flow))) == [("10:02", "ok")]
    assert [str(warning.message) for warning in told] == [
        "line 5: the row is late, and its step has passed",
        "in all, 1 row could not be used, or not in full",
    ]


@pytest.mark.parametrize("wrong", [[5000], [-5000], [5000, 5000], [-90, -89], [1, 2, 3], [14]])
def test_a_few_rows_with_wrong_stamps_change_nothing(wrong):
    minutes = [*range(6), *wrong, *range(6, 12)]
    rows = followed(log(minutes, np.where(np.array(minutes) > 7, 2, 9)))
    assert states(rows) == [("10:02", "ok"), ("10:09", "blocked")]


@pytest.mark.parametrize(("step", "end"), [(1, 120), (15, 120), (1, 69)])
def test_a_clock_that_is_set_back_starts_its_machine_afresh(step, end):
    minutes = [*range(0, end, step), *range(60, 60 + end, step)]
    flow = np.where(np.arange(len(minutes)) < len(minutes) // 2, 9, 2)
    rows = followed(log(minutes, flow), rules=PUMP.replace(step=60 * step))
    assert rows["predicted"].tolist() == ["ok", None, "blocked"]
    assert rows["time"][1] == "2025-03-17T11:00" and "starts afresh" in rows["note"][1]


def test_bad_rows_may_be_an_error():
    with pytest.raises(DataError, match="line 4: the row is late"):
        followed(log([0, 1, 2, 0]), bad_rows="stop")


def test_warnings_come_at_a_bounded_rate():
    with pytest.warns(DataWarning) as told:
        followed(log(range(500), "Bad").assign(flow=["9"] + ["Bad"] * 499))
    assert len(told) == 11 and "499 rows" in str(told[-1].message)


def two_machines(minutes_of_a, skew=0):
    both = pd.concat(
        [
            log(minutes_of_a, id="a", arrival=minutes_of_a),
            log(np.arange(40) + skew, id="b", arrival=range(40)),
        ]
    )
    return both.sort_values("arrival", kind="stable").drop(columns="arrival")


@pytest.mark.parametrize("skew", [0, -600, 600])
def test_a_silent_machine_has_no_class_until_its_rows_come_again(skew):
    rows = followed(two_machines([*range(6), *range(30, 40)], skew))
    assert states(rows[rows["id"] == "a"]) == [("10:02", "ok"), ("10:16", None), ("10:32", "ok")]
    assert rows[rows["id"] == "b"]["predicted"].tolist() == ["ok"]
    assert "silent, with no readings since 2025-03-17T10:05" in rows["note"].tolist()


def test_a_state_that_outlasts_a_silence_is_written_again():
    frame = two_machines([*range(6), *range(30, 40)])
    assert followed(frame, hold="always")["predicted"].tolist() == ["ok", "ok"]
    rows = followed(frame, hold="always", silence="5min")
    assert states(rows[rows["id"] == "a"]) == [("10:02", "ok"), ("10:10", None), ("10:30", "ok")]


def test_a_stuck_clock_is_silence():
    frame = two_machines(range(40))
    frame.loc[frame["id"] == "a", "time"] = frame["time"].clip(upper=START + pd.Timedelta("5min"))[
        frame["id"] == "a"
    ]
    assert followed(frame)["predicted"].tolist() == ["ok", "ok", None]


def test_a_file_that_is_sorted_by_machine_shows_no_silence():
    assert (
        followed(two_machines(range(40)).sort_values("id", kind="stable"))["predicted"].tolist() == ["ok"] * 2
    )


def test_the_wall_clock_closes_the_last_step_and_then_finds_silence(wall):
    fleet = Fleet(PUMP)
    assert states(fleet.update(log(range(6), [9, 9, 9, 9, 2, 2]))) == [("10:02", "ok")]
    written = []
    for wall.seconds in (100, 130, 650, 670, 5000):
        written.append(states(fleet.update(None)))
    assert written == [[], [("10:05", "blocked")], [], [("10:16", None)], []]


def test_a_logger_that_never_starts_is_told_of(wall):
    fleet = Fleet(PUMP)
    wall.seconds = 700
    with pytest.warns(DataWarning, match="no row has arrived"):
        fleet.update(None)


def test_rows_before_the_start_only_warm_up():
    frame = log(range(30), np.repeat([9, 2, 9, 2, 2, 9], 5))
    assert states(followed(frame, from_="2025-03-17 10:20")) == [("10:20", "blocked"), ("10:27", "ok")]
    assert states(followed(frame, from_="now")) == [("10:29", "ok")]
    with pytest.raises(DataError, match="such as 2025-03-01T10:00"):
        followed(frame, from_=7)


@pytest.mark.parametrize("is_tall", [False, True])
def test_another_sensor_changes_no_answer(is_tall):
    alone = log(np.arange(20) + np.tile([0, -0.1], 10), np.repeat([9, 2], 10))
    other = pd.DataFrame({"time": START + pd.to_timedelta(np.arange(-100, 1140, 7), "s"), "noise": 1.5})
    frames = [alone, pd.concat([alone, other]).sort_values("time", kind="stable")]
    if is_tall:
        frames = [frame.melt("time", var_name="tag").dropna().sort_values("time") for frame in frames]
    assert followed(frames[0]).equals(followed(frames[1]))
    files = [evaluate(PUMP, read_dataset(frame.assign(label="ok"), model=PUMP)) for frame in frames]
    assert files[0].events.logs[0].changes == files[1].events.logs[0].changes


def test_memory_stays_flat():
    fleet, sizes = Fleet(PUMP), []
    tracemalloc.start()
    for block in range(60):
        fleet.update(log(np.arange(200) + 200 * block, np.tile(np.repeat([2, 9], 10), 10)))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[20] < 100_000
