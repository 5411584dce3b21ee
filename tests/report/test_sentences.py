import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilpboost import Above, Dataset, Increases, PointLe, Regions, Rule, RuleSet, Split, Stays, parse_literal
from ilpboost.logic.timeline import Timeline

nan = np.nan
REGIONS = Regions({"x": [1, 3]}, {"x": {"high": Above(2)}})


def evidence(literal, series, regions=REGIONS):
    """Inside a tree, a literal is reported even when it is unknown."""
    literal = parse_literal(literal) if isinstance(literal, str) else literal
    anchor = Rule(PointLe(literal.variables[0], 0, 1e150), [0, 0])
    rules = RuleSet(["a", "b"], [Split(literal, 0.5, [2, 0], [1, 0]), anchor], regions=regions)
    return rules.explain(series).reasons[0].evidence[0]


SERIES = [1.0, 5.1, 2.79, 2.79, nan, 0.123456]
SENTENCES = {
    "point_le(E, x, 5, 1)": "x was 0.123 at position 5, which is at most 1",
    "point_le(E, x, 5, 0.1234)": "x was 0.1235 at position 5, which is above 0.1234",
    "point_le(E, x, 9, 1)": "x was missing at position 9",
    "decreases(E, x, 1, 2, 1.2)": "x fell by 2.31 from position 1 to 2 (5.10 to 2.79), which is at least 1.2",
    "increases(E, x, 0, 1, 5)": "x rose by only 4.1 from position 0 to 1 (1.0 to 5.1), which is less than 5",
    "decreases(E, x, 0, 1, 5)": "x rose by 4.1 from position 0 to 1 (1.0 to 5.1)",
    "increases(E, x, 2, 3, 1)": "x showed no net change from position 2 to 3 (2.79 at both ends)",
    "increases(E, x, 4, 7, 1)": "x was missing at position 4 and at position 7",
    "stays(E, x, 1, 4, 2)": (
        "x varied by 2.31 from position 1 to 4 (between 2.79 and 5.10), which is more than 2, "
        "with 1 point missing"
    ),
    "always(E, x, high, 1, 3)": "x was high (above 2) all the time from position 1 to 3",
    "always(E, x, high, 0, 3)": "x was at most 2 (not high) for 1 of the 4 points from position 0 to 3",
    "sometimes(E, x, 2, 0, 1)": "x was at most 1 or above 3 all the time from position 0 to 1",
    "always(E, x, above(0), 0, 5)": "x was missing for 1 of the 6 points from position 0 to 5",
    "lasts(E, x, above(2), 0, 5, 2)": (
        "x was above 2 for 3 points in a row from position 1 to 3, with 1 point missing"
    ),
    "episodes(E, x, below(3), 0, 3, 3)": (
        "x was below 3 on only 2 separate occasions from position 0 to 3, which is fewer than 3"
    ),
    "resembles(E, x, shape(1, [7, 0, 0]), 0, 3, 1)": (
        "x had the shape █▁▁ from position 1 to 3: its correlation was 1, which is at least 1"
    ),
    "enters(E, x, above(2), 1, 1, 1)": "x changed to above 2 at position 1",
    "enters(E, x, above(2), 2, 3, 1)": "x did not change to above 2 from position 2 to 3",
    "enters(E, x, below(2), 0, 5, 3)": (
        "x changed to below 2 only 1 time from position 0 to 5, which is fewer than 3, with 1 point missing"
    ),
    "point_le(E, x - lag(x, 2), 2, 0)": (
        "x minus (x 2 points earlier) was 1.79 at position 2, which is above 0"
    ),
    "point_le(E, x - highest(x, 3), 2, 0)": (
        "x minus (the 3-point maximum of x) was -2.31 at position 2, which is at most 0"
    ),
    "point_le(E, 1 + 3 * inside(x, high), 1, 0)": (
        "1 plus (3 while x is high) was 4 at position 1, which is above 0"
    ),
    "point_le(E, curve(x, [[0, 10], [2, 20]]), 0, 0)": (
        "a curve of x (10 at 0 and 20 at 2) was 15 at position 0, which is above 0"
    ),
    "point_le(E, wrap(x - 358), 0, 9)": "the angle of (x minus 358) was 3 at position 0, which is at most 9",
    "point_le(E, slope(x, 2), 3, 0)": "the 2-point trend of x was -0.260 at position 3, which is at most 0",
    "point_le(E, abs(2 * x - 7), 0, 9)": (
        "the size of (2 times x minus 7) was 5 at position 0, which is at most 9"
    ),
    "somewhere(T, 0, 3, (sometimes(E, x, above(5), T, T), decreases(E, x, T, T+2, 2)))": (
        "at position 1, x was 5.1, which is above 5; "
        "and x fell by 2.31 from then to 2 points later (5.10 to 2.79), which is at least 2"
    ),
    "somewhere(T, 0, 3, sometimes(E, x, above(6), T, T))": (
        "at every moment from position 0 to 3, x was at most 6"
    ),
}


@pytest.mark.parametrize("literal", SENTENCES)
def test_each_literal_has_the_same_words_with_and_without_a_not(literal):
    assert evidence(literal, SERIES).sentence == SENTENCES[literal]
    assert evidence(f"not {literal}", SERIES).sentence == SENTENCES[literal]


@pytest.mark.parametrize(
    ("declarations", "span"),
    [
        ("step 1\nread unit: cycle", "6 of the last 8 cycles"),
        ("step 1\nread unit: ms", "0.006 of the last 0.008 seconds"),
        ("step 5\nread unit: t", "6 of the last 8 points"),
        ("step 180", "18 of the last 24 minutes"),
        ("", "6 of the last 8 points"),
    ],
)
def test_a_window_speaks_of_its_last_stretch(declarations, span):
    table = "window 10\nLiteral ok worn\ntrue_percentage(E, 'T50', at_most(1416.6), now-7, now, 75) 1 -1"
    explanation = RuleSet.from_table(f"{declarations}\n{table}").explain([1400] * 4 + [1420] * 6)
    assert explanation.reasons[0].sentence == f"T50 was above 1416.6 for {span}"


def test_an_unfinished_window_does_not_end_now():
    rules = RuleSet.from_table("step 60\nwindow 4\nLiteral a b\nsometimes(E, x, above(1), 0, now) 1 -1")
    assert "the last" not in rules.explain([2, 0]).reasons[0].sentence


@pytest.mark.parametrize(
    ("start", "step", "first", "last"),
    [
        ("2024-03-01T09:34", 60, "09:34", "09:50"),
        ("2024-03-01T09:34:05", 60, "09:34:05", "09:50:05"),
        ("2024-03-01T09:34", 0.25, "09:34:00.000", "09:34:04.000"),
        ("2024-03-01T23:50", 60, "2024-03-01 23:50", "2024-03-02 00:06"),
        ("2024-03-01", 86400, "2024-03-01", "2024-03-17"),
        (0.1, 0.1, "time 0.1", "1.7"),
        (1_700_000_000, 2, "time 1700000000", "1700000032"),
        ("NaT", 60, "position 0", "16"),
    ],
)
def test_times_are_as_precise_as_the_data(start, step, first, last):
    starts = [np.datetime64(start, "us") if isinstance(start, str) else start]
    data = Dataset([np.linspace(5.1, 2.79, 17)], variables=["pressure"], step=step, starts=starts)
    assert evidence("decreases(E, pressure, 0, 16, 1.2)", data.X[0], None).sentence == (
        f"pressure fell by 2.31 from {first} to {last} (5.10 to 2.79), which is at least 1.2"
    )


def test_a_derived_variable_has_its_width_in_clock_time():
    data = Dataset([np.arange(9.0)], step=1800, starts=[np.datetime64("2024-03-01T08:00")])
    found = evidence("point_le(E, slope(x, 4), 8, 9)", data.X[0]).sentence
    assert found.startswith("the 2-hour trend of x was 4 at 12:00")


def numbers(sentence):
    return [float(text) for text in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", sentence)]


values = st.floats(-1e149, 1e149) | st.floats(-10, 10)
nudges = st.sampled_from([0, 1e-3, -1e-3, 1e-9, -1e-9, 3e-16, -3e-16, 0.5])


@given(values, nudges)
def test_a_shown_value_is_on_its_own_side_of_the_threshold(value, nudge):
    threshold = value * (1 + nudge)
    shown = numbers(evidence(PointLe("x", 0, threshold), [value]).sentence)[0]
    assert np.sign(shown - threshold) == np.sign(value - threshold)
    assert shown == pytest.approx(value, rel=0.01)


@given(values, values, nudges)
def test_a_shown_change_passes_the_same_test_as_the_measured_one(first, last, nudge):
    low, high = sorted([first, last])
    amount = (high - low) * (1 + nudge)
    spread = evidence(Stays("x", 0, 1, amount), [first, last])
    if low < high:
        assert (numbers(spread.sentence)[0] <= amount) == spread.truth
        rise = evidence(Increases("x", 0, 1, amount), [low, high])
        assert (numbers(rise.sentence)[0] >= amount) == rise.truth
        assert numbers(rise.sentence)[0] == pytest.approx(high - low, rel=0.02)


@pytest.mark.parametrize(
    ("signal", "region", "true", "false"),
    [
        ("time_of_day", "above(18)", "after 18:00", "18:00 or earlier"),
        ("time_of_day", "between(6.5, 18)", "after 06:30 and up to 18:00", "up to 06:30 or after 18:00"),
        ("time_of_day", "below(6.123)", "before 6.123", "6.123 or later"),
        ("day_of_week", "at_most(5)", "at most 5 (Monday to Friday)", "above 5 (Saturday or Sunday)"),
        ("day_of_week", "equals(7)", "exactly 7 (Sunday)", "other than 7 (Monday to Saturday)"),
    ],
)
def test_the_calendar_is_told_by_the_clock_and_by_its_days(signal, region, true, false):
    literal = parse_literal(f"always(E, {signal}, {region}, 0, 0)")
    words = [literal.words(Timeline(1), Regions(), holds) for holds in (True, False)]
    assert words == [f"{signal} is {true}", f"{signal} is {false}"]
