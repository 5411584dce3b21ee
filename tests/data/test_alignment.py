"""Data reaches a model by name: the same scores in any order and any form, or a refusal."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal
from samples import notes

from ilpboost import DataError, Dataset, LiteralTreeClassifier, RuleSet, make_cbf, parse_literal, read_dataset
from ilpboost.model.alignment import aligned
from ilpboost.model.inputs import Inputs

X, Y = make_cbf(60, n_points=40, random_state=0)
WIDE = pd.DataFrame(X, columns=[f"t{column}" for column in range(40)])
TABLE = pd.DataFrame(
    {
        "age": [20.0, 30, 60, 70, 25, 65] * 4,
        "size": [1.0] * 12 + [2.0] * 12,
        "valve": pd.Categorical(["open", "shut", "open", "shut", "open", "open"] * 4),
    }
)
HEADER = "format 2\nvariables flow heat\n"
FLOW = RuleSet.from_table(f"{HEADER}step 60\nwindow 4\nLiteral ok leak\nalways(E, flow, above(3), 0, 3) 1 -1")
VALVE = RuleSet.from_table(
    "format 2\nvariables age valve\nstates valve: shut open\n"
    "Literal no yes\nalways(E, valve, equals(open), 0, 0) -1 1"
)


@pytest.fixture(scope="module")
def wide():
    return LiteralTreeClassifier(random_state=0).fit(WIDE, Y).rules_


@pytest.fixture(scope="module")
def table():
    return LiteralTreeClassifier(random_state=0).fit(TABLE, (TABLE.age > 40) & (TABLE.valve == "open"))


@given(order=st.permutations(range(40)), start=st.integers(0, 30))
def test_columns_in_any_order_and_from_any_start_keep_their_positions(wide, order, start):
    given = WIDE.iloc[:, [column for column in order if column >= start]]
    assert_array_equal(wide.scores(given), wide.scores(np.where(np.arange(40) < start, nan, X)))


def test_a_file_and_a_saved_model_match_by_name_too(wide, tmp_path):
    wide.save(tmp_path / "m.rules")
    WIDE.iloc[:, 10:].to_csv(tmp_path / "late.csv", index=False)
    rules = RuleSet.load(tmp_path / "m.rules")
    expected = wide.scores(np.where(np.arange(40) < 10, nan, X))
    assert_array_equal(rules.scores(read_dataset(tmp_path / "late.csv", model=rules)), expected)
    assert_array_equal(rules.scores(WIDE.iloc[:, 10:].assign(remark="none")), expected)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (WIDE.rename(columns=lambda name: name.replace("t", "s")), "the data has s0, s1"),
        (WIDE.iloc[:, ::2], "spaced otherwise"),
        (WIDE.set_axis([f"t{column / 2:g}" for column in range(40)], axis=1), "spaced otherwise"),
        (TABLE, "the data has age, size"),
    ],
)
def test_other_names_or_another_spacing_are_refused(wide, frame, message):
    with pytest.raises(DataError, match=message):
        wide.predict(frame)


def test_a_model_keeps_its_own_order_of_dated_columns():
    days = ["2024-03-03", "2024-03-02", "2024-03-01"]
    rules = RuleSet.from_table("Literal low high\npoint_le(E, x, 0, 0) 1 -1").replace(
        inputs=Inputs(columns=days)
    )
    frame = pd.DataFrame([[-1, 5, 5], [5, 5, -1]], columns=days)
    assert Dataset(frame).X[0, 0].tolist() == [5, 5, -1]
    assert rules.predict(frame).tolist() == ["low", "high"]
    assert rules.predict(read_dataset(frame, model=rules)).tolist() == ["low", "high"]


def test_words_for_names_are_attributes_in_any_order(table):
    reordered = TABLE[["valve", "age"]].assign(valve=TABLE.valve.cat.reorder_categories(["shut", "open"]))
    truth = (TABLE.age > 40) & (TABLE.valve == "open")
    assert table.rules_.used_variables == ("age", "valve")
    assert (table.rules_.predict(reordered) == truth).all()
    assert (table.predict(TABLE[["valve", "size", "age"]]) == truth).all()
    assert_array_equal(parse_literal("point_le(E, age, 0, 40)").evaluate(reordered) > 0, TABLE.age <= 40)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_frames_of_other_libraries(table, library):
    module = pytest.importorskip(library)
    columns = {"age": [70, 70, None], "size": [1, 2, 3], "valve": ["open", "shut", None]}
    frame = module.DataFrame(columns) if library == "polars" else module.table(columns)
    assert table.rules_.classify(frame).tolist() == [True, False, None]
    assert Dataset(frame).states == {"valve": ("open", "shut")}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"valve": ["ajar"]}), "valve has the value ajar"),
        ([[40, 2]], "as 0 to 1, and not as 2"),
        (pd.DataFrame({"valve": ["open", "1"]}), "must hold numbers"),
    ],
)
def test_a_word_that_is_not_declared_is_an_error(data, message):
    with pytest.raises(DataError, match=message):
        VALVE.predict(data)


@pytest.mark.parametrize("names", [None, ["unit", "time"]])
def test_a_panel_has_an_example_for_each_id(names):
    index = pd.MultiIndex.from_tuples([("b", 1), ("a", 7), ("b", 0), ("b", 3), ("a", 8)], names=names)
    data = Dataset(pd.DataFrame({"flow": [2, 5, 1, 4, 6], "heat": 0}, index=index))
    assert_array_equal(data.X[:, 0], [[1, 2, nan, 4], [5, 6, nan, nan]])
    assert Dataset(WIDE[:5].set_axis(index)).X.shape == (5, 1, 40)


def test_points_before_variables_get_the_way_to_transpose(wide):
    for call in (wide.predict, lambda X: LiteralTreeClassifier().fit(X, Y)):
        with pytest.raises(DataError, match=r"X.transpose\(0, 2, 1\)"):
            call(X[:, :, None])


def test_a_log_is_not_taken_for_attributes():
    with pytest.raises(DataError, match="read_dataset"):
        FLOW.predict(pd.DataFrame({"flow": [5.0] * 9, "heat": 1.0}))


def test_a_model_of_windows_judges_the_latest():
    series = [[[5, 5, 5, 5, 5, 1], [0] * 6], [[1, 5, 5, 5, 5], [0] * 5], [[5] * 4 + [nan] * 4, [0] * 8]]
    assert FLOW.classify(series).tolist() == ["leak", "ok", None]
    dead = [[5] * 4 + [nan] * 4, [0] * 4 + [nan] * 4]
    assert FLOW.classify([dead]).tolist() == FLOW.classify(np.array([dead])).tolist() == [None]
    data = Dataset(series, variables=["flow", "heat"], step=60, starts=[0, 0, 0])
    assert aligned(FLOW, data).layout.starts.tolist() == [120, 60, 240]


def test_a_variable_that_no_rule_uses_need_not_be_there():
    assert FLOW.predict(Dataset([[5, 5, 5, 5]], variables=["flow"])) == ["ok"]
    with pytest.raises(DataError, match="needs the variables flow; the data has heat"):
        FLOW.predict(Dataset([[5, 5, 5, 5]], variables=["heat"]))


def test_a_model_records_ranges_and_what_was_often_absent():
    values = np.random.default_rng(0).uniform(4, 6, size=(40, 2, 8))
    values[:20, 0] += 3
    values[::2, 0] = nan
    values[20:, 1, 0] -= 3
    rules = LiteralTreeClassifier().fit(Dataset(values[:, :1], [0] * 20 + [1] * 20, ["flow"])).rules_
    assert rules.inputs.ranges["flow"] == (np.nanmin(values[:, 0]), np.nanmax(values[:, 0]), True)
    assert rules.optional == ()  # the examples that lack it lack everything
    values[::2, 1, 0] = np.where(np.arange(20) < 10, 5, 2)
    values[1::2, 1] = 5
    assert LiteralTreeClassifier().fit(Dataset(values, [0] * 20 + [1] * 20)).rules_.optional == ("x0",)


@pytest.mark.parametrize(
    ("flow", "note"),
    [
        ([4, 5, 4, 6], ""),
        ([5, 5, 5, 5], "flow is stuck at 5.0"),
        ([4, 5, 99, 6], "flow reaches 99.0, far outside its training range of 2 to 6"),
        ([4, 5, nan, nan], "no readings of flow after position 1"),
        ([4, nan, 5, 6], "gaps in the readings of flow, which a hold would bridge"),
        ([nan] * 4, "no readings of flow"),
        ([5], "the window has only 1 of its 4 points"),
    ],
)
def test_notes(flow, note):
    rules = RuleSet.from_table(str(FLOW).replace("window 4\n", "window 4\nrange flow: 2 6 varies\n"))
    assert notes(rules, [[flow, [0] * len(flow)]]) == [note]


def test_a_note_gives_the_time_of_the_last_true_reading():
    times = pd.date_range("2024-03-14 10:13", periods=8, freq="min")
    log = pd.DataFrame({"time": times, "flow": [5, 6] + [nan] * 6, "heat": [1, 0] * 4})
    rules = FLOW.replace(holds={"flow": 2})
    assert notes(rules, read_dataset(log, model=rules)) == ["", "no readings of flow since 2024-03-14T10:14"]


def test_words_in_lists_and_frames_take_the_declared_order():
    series = [[[40], ["open"]], [[50], ["shut"]], [[60], [None]]]
    assert VALVE.classify(series).tolist() == ["yes", "no", None]
    for form in (np.array(series, dtype=object), pd.DataFrame({"age": 1, "valve": ["open", "shut", None]})):
        data = Dataset(form, variables=["age", "valve"], states=VALVE.states)
        assert_array_equal(data.X[:, 1, 0], [1, 0, nan])


@pytest.mark.parametrize(
    "times", [pd.period_range, lambda *start, **rest: pd.period_range(*start, **rest).end_time]
)
def test_a_panel_may_go_by_months(times):
    index = pd.MultiIndex.from_product([["a", "b"], times("2024-01", periods=3, freq="M")])
    assert Dataset(pd.DataFrame({"sales": range(6)}, index=index)).X.tolist() == [[[0, 1, 2]], [[3, 4, 5]]]


def test_a_numbered_attribute_is_found_by_its_name():
    rules = RuleSet.from_table("variables t2\nLiteral lo hi\npoint_le(E, t2, 0, 0) 1 -1")
    assert_array_equal(rules.predict(WIDE) == "lo", WIDE.t2 <= 0)
    with pytest.raises(DataError, match="needs the variables t2"):
        rules.predict(WIDE.iloc[:, 3:])


def test_a_held_reading_at_the_edge_of_an_outage_is_not_flat():
    flow = np.where(np.arange(200) < 100, 5.0, 2.0) + np.arange(200) % 3 / 10
    flow[40:70] = nan
    log = pd.DataFrame({"time": np.arange(200), "flow": flow, "label": np.arange(200) >= 100})
    rules = LiteralTreeClassifier().fit(read_dataset(log, window=10, stride=1, hold=6)).rules_
    assert set(notes(rules, read_dataset(log.assign(flow=5.0), model=rules))) == {
        "no all-clear without flow; flow is stuck at 5.0"
    }
