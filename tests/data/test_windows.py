import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, Dataset, RuleSet
from ilpboost.data.batch import as_batch
from ilpboost.data.dataset import cut_windows
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log, default_holds, held

START = np.datetime64("2024-03-14T10:00", "us")


def log(name, values, labels=None):
    values = np.atleast_2d(np.asarray(values, dtype=float))
    times = START + np.arange(values.shape[1]) * np.timedelta64(60, "s")
    if labels is None:
        return Log(name, values, times)
    return Log(name, values, times, np.array(list(labels)), np.array(list(labels)) != " ")


def cut(logs, window, stride, hold=0, **options):
    return cut_windows(logs, Layout(("v",), 60, window=window, holds={"v": hold}), stride, **options)


@given(st.lists(st.sampled_from([nan, nan, 1.0, 2.0]), min_size=1, max_size=20), st.integers(0, 5))
def test_a_reading_stands_for_at_most_its_hold(points, hold):
    expected = [
        next((value for value in points[max(0, step - hold) : step + 1][::-1] if value == value), nan)
        for step in range(len(points))
    ]
    assert_array_equal(held(np.array(points), hold)[0], expected)


def test_the_default_hold_bridges_ordinary_gaps_and_no_outage():
    values = np.full((2, 1000), 1.0)
    values[1, np.arange(1000) % 10 > 0] = values[:, 500:700] = nan
    assert default_holds([log("a", values)], ["fast", "slow"], 30) == {"fast": 3, "slow": 9}


def test_windows_are_held_labelled_and_named():
    data = cut([log("a", [1, nan, nan, 4, 5], "oo ff"), log("b", [6, 7], "fo")], 3, 3, hold=1, newest=True)
    assert_array_equal(data.X[:, 0], [[1, 1, nan], [nan, 4, 5], [nan, 6, 7]])
    assert (data.y.tolist(), data.groups.tolist()) == (["o", "f", "o"], ["a", "a", "b"])
    assert data.ids.tolist() == ["a@2024-03-14T10:00", "a@2024-03-14T10:02", "b@2024-03-14T10:00"]
    assert_array_equal(data.ending_at(0, 3).X[0, 0], [1, nan, 4])


def test_no_fault_vanishes_between_the_windows_for_learning():
    labels = ["o"] * 400
    labels[101] = "f"
    data = cut([log(None, np.arange(400), labels)], 50, 50)
    learning = data.overlapping()
    assert "f" not in data.y and len(learning) > 8 * len(data)
    assert learning.X[learning.y == "f"][0, 0, -1] == 101


def test_a_subset_is_cut_again_only_within_its_own_whole_logs():
    data = cut([log("a", range(9), "o" * 9), log("b", range(9), "f" * 9)], 3, 3)
    assert data.whole_logs == (0, 1) and set(data[data.groups == "b"].overlapping().y) == {"f"}
    with pytest.raises(DataError, match="only whole"):
        data[:2].with_stride(1)
    data.X[0, 0, 0] = nan
    assert data.whole_logs == () and np.isnan(as_batch(data).dense()[0, 0, 0])


def test_every_window_of_a_long_log_is_judged_in_little_memory():
    values = np.sin(np.arange(30_000.0))
    rules = RuleSet.from_table("variables v\nwindow 600\nLiteral lo hi\npoint_le(E, v, 599, 0) 1 -1")
    tracemalloc.start()
    predicted = rules.predict(cut([log(None, values)], 600, 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(predicted == "lo", values[599:] <= 0)
    assert peak < 600 * values.nbytes / 10


def test_concat_keeps_logs_apart_and_parts_of_one_log_together():
    first, second = (cut([log(None, range(6), label * 6)], 2, 2) for label in "of")
    both = Dataset.concat([first, second])
    assert both.whole_logs == (0, 1) and len(set(both.groups)) == 2
    assert_array_equal(both.X, np.concatenate([first.X, second.X]))
    assert_array_equal(both.starts, np.tile(first.starts, 2))
    again = Dataset.concat([first[:1], first[1:]])
    assert again.whole_logs == (0,) and len(set(again.groups)) == 1


def test_concat_matches_variables_and_words_by_name():
    first = Dataset(
        [[[0, 1], [5, 6]]], ["a"], ["valve", "flow"], states={"valve": ["shut", "open"]}, groups=[7]
    )
    second = Dataset([[[8], [0]]], ["b"], ["flow", "valve"], states={"valve": ["ajar"]})
    both = Dataset.concat([first, second])
    assert_array_equal(both.X, [[[0, 1], [5, 6]], [[2, nan], [8, nan]]])
    assert both.states == {"valve": ("shut", "open", "ajar")} and both.ids.tolist() == [0, 1]
    assert both.groups[0] == "7" != both.groups[1]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Dataset([[1]], ["a"], ["heat"], step=60), "another has heat"),
        (Dataset([[1]], ["a"], ["flow"], step=30), "step=60"),
        (Dataset([[1]], None, ["flow"], step=60), "some have none"),
        (Dataset([[1]], [1], ["flow"], step=60), "numbers in one data set and text"),
        (Dataset([[0]], ["a"], ["flow"], states={"flow": ["low"]}), "words in one"),
    ],
)
def test_concat_refuses_what_does_not_belong_together(other, message):
    with pytest.raises(DataError, match=message):
        Dataset.concat([Dataset([[1]], ["a"], ["flow"], step=60), other])


@pytest.mark.parametrize(
    "trip", [lambda data: list(data.X), lambda data: pickle.loads(pickle.dumps(data)), lambda data: data[:].X]
)
def test_what_is_known_of_the_examples_survives(trip):
    data = cut([log("a", range(4)), log("b", range(4))], 2, 2, hold=1).with_layout(flags={"id": ("unit",)})
    layout = as_batch(trip(data)).layout
    assert (layout.window, layout.holds, layout.flags) == (2, {"v": 1}, {"id": ("unit",)})
    for name in ("groups", "places", "starts"):
        assert_array_equal(getattr(layout, name), getattr(data.layout, name))


def test_the_calendar_alone_makes_no_window_in_an_outage():
    outage = log(None, [[1, 2, nan, nan, 5, 6], range(6)])
    data = cut_windows([outage], Layout(("flow", "time_of_day"), 60, window=2), 2)
    assert data.layout.places[:, 1].tolist() == [0, 4]
