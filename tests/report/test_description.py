import numpy as np
import pytest

from ilpboost import ModelError, PointLe, Rule, RuleSet, Split

ALARM = """
step 60
window 30
let rise = outlet - inlet
define hot: lasts(E, rise, above(8), 0, now, 10)
Literal                                                                  ok    fault
not sometimes(E, flow, below(3), now-7, now)                             1     -1
hot(E), increases(E, flow, now-20, now-10, 2)                            -2    2     % from the manual
somewhere(T, 0, 20, (point_le(E, flow, T, 0) ; point_le(E, flow, T+2, 1)))  0.25  -0.25
"""


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()[1:] if line]


def test_each_class_has_its_signs_in_the_positive_with_the_strongest_first():
    assert lines(RuleSet.from_table(ALARM).describe("fault", width=300)) == [
        "Signs of fault:",
        "4.00 (hot: rise is above 8 for 10 minutes in a row in the last 30 minutes), "
        "and flow rises by at least 2 from 20 to 10 minutes ago [from the manual]",
        "2.00 flow is below 3 at some time in the last 8 minutes",
        "0.50 at every moment from 29 to 9 minutes ago, flow is above 0, "
        "and flow is above 1 as of 2 minutes later",
        "rise is outlet minus inlet.",
    ]


def test_rules_on_one_literal_are_one_sign():
    low = PointLe("x", 0, 1)
    rules = RuleSet("abc", [Rule(low, [4, 1, 1]), Rule(~low, [2, 1, 1]), Rule(PointLe("x", 0, 2), [2, 1, 1])])
    assert lines(rules.describe("a", strongest=1))[-2:] == ["2.00 x is at most 1", "and 1 weaker sign"]


def test_a_tree_has_a_sign_for_each_leaf():
    tree = Split(PointLe("a", 0, 1), 0.25, [1, 0], Split(PointLe("b", 0, 2), 0.8, [0, 1], [1, 0]))
    assert lines(RuleSet([0, 1], [tree], probabilities="shares").describe(width=300)) == [
        *["Signs of class 0:", "25% a is at most 1", "15% a is above 1, and b is above 2"],
        *["Signs of class 1:", "60% a is above 1, and b is at most 2"],
    ]


def test_no_clause_is_left_out():
    clauses = "".join(f"low :- point_le(E, x, {point}, 0).\n" for point in range(7))
    described = lines(RuleSet.from_table(f"{clauses}otherwise ok").describe())
    assert len(described) == 10 and described[-2:] == ["Signs of ok:", "- no sign of another class holds"]


def test_an_unknown_class_is_refused():
    with pytest.raises(ModelError, match="the classes are ok, fault"):
        RuleSet.from_table(ALARM).describe("leak")


def test_a_notebook_has_the_words_above_the_table_as_text():
    page = RuleSet(["<b>", "c"], [Rule(PointLe("<i>", 0, 1), np.array([1, 0]))])._repr_html_()
    assert page.index("Signs of &lt;b&gt;") < page.index("<table>")
    assert "<b>" not in page and "<i>" not in page


def test_limits_are_a_table_with_a_row_for_each_sensor_and_no_clause_is_left_out():
    rules = RuleSet.from_table("""
        window 20
        let slip = flow - 2 * speed
        odd :- not always(E, mean(flow, 3), between(1, 9), now, now).
        odd :- not always(E, mean(flow, 20), between(2, 8), now, now).
        odd :- not always(E, mean(abs(slope(speed, 1)), 19), between(0.02, 0.3), now, now).
        odd :- not always(E, mean(slip, 20), between(-1, 1), now, now).
        odd :- always(E, speed, above(3), now, now), not always(E, mean(flow, 20), between(6, 8), now, now).
        odd :- not always(E, door, equals(0), now, now).
        otherwise fine
    """)
    words = rules.describe(width=300)
    assert table_lines(words) == [
        "flow its usual level its 3-point average is outside 1 to 9",
        "its 20-point average is outside 2 to 8",
        "its 20-point average is outside 6 to 8, while speed is above 3 now",
        "speed it moves by under 0.02 or over 0.3 from one reading to the next, on average over 20 points",
        "slip its usual level its 20-point average is outside -1 to 1",
    ]
    assert "6.  door is other than 0 now" in words and words.endswith("slip is flow minus 2 times speed.")


def table_lines(words):
    table = next(part for part in words.split("\n\n") if part.startswith("sensor "))
    return [" ".join(line.split()) for line in table.splitlines()[1:]]


def test_the_row_of_a_sensor_has_its_expected_value_and_every_clause_of_its_alarm_however_edited():
    rules = RuleSet.from_table("""
        step 10min
        window 6
        let slack = 700
        let power_expected = curve(wind, [[3, 0], [9, 2100]]) - 5 * inside(air, above(30))
        trip :- sometimes(E, power, above(4000), now, now).
        abnormal(power) :- not always(E, mean(power - power_expected, 6), between(-slack, 600), now, now).
        abnormal(power) :- not sometimes(E, power - power_expected, between(10, 90), now-5, now).  % says Ann
        abnormal(power) :- not always(E, power - 3 * wind, between(-1, 1), now, now).
        abnormal(power) :- decreases(E, power, now-1, now, 3000).
        clear abnormal(power) :- always(E, mean(power - power_expected, 6), between(-400, 300), now, now).
        otherwise normal
    """)
    words = rules.describe(width=400)
    first, lasting, other_formula, other_kind, deadband = table_lines(words)
    assert first == (
        "power a curve of wind (0 at 3, 2100 at 9), minus 5 while air is above 30 "
        "its 1-hour average is more than 700 too low or 600 too high"
    )
    assert lasting == "it is off by an amount outside 10 to 90 for 1 hour on end [says Ann]"
    assert other_formula.startswith("power minus 3 times wind is") and "3000" in other_kind
    assert deadband == "It then stands until its 1-hour average is at most 400 too low or 300 too high"
    assert "have no limits: wind and air." in words and "Signs of trip" in words


def test_named_alarms_are_named_in_their_signs_and_have_a_deadband_each():
    rules = RuleSet.from_table("""
        window 1
        high(heat) :- always(E, heat, above(80), now, now).
        high(flow) :- always(E, flow, above(9), now, now).
        clear high(heat) :- always(E, heat, below(70), now, now).
        clear high(flow) :- always(E, flow, below(5), now, now).
        clear high(heat) :- always(E, flow, below(0), now, now).
        otherwise ok
    """)
    assert lines(rules.describe("high", width=300)) == [
        *["Signs of high:", "1. high(heat): heat is above 80", "2. high(flow): flow is above 9"],
        *["Once raised, high(heat) stands until:", "- heat is below 70", "- or flow is below 0"],
        *["Once raised, high(flow) stands until:", "- flow is below 5"],
    ]
