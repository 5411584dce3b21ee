import json
import re
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from ilpboost import DataError, ModelError, Monitor, PointLe, Rule, RuleSet, Split, read_dataset
from ilpboost.report.plots import plot_explanation


def printed_parts(report):
    return [Decimal(part) for part in re.findall(r"^ *([-+][\d.]+)  ", report, re.MULTILINE)]


def test_the_parts_add_up_to_the_margin_exactly(pump_rules, pumps):
    for series, scores in zip(pumps.X[:-1], pump_rules.scores(pumps.X[:-1]), strict=True):
        explanation = pump_rules.explain(series)
        second, first = np.sort(np.rint(scores * 1e6))[-2:]
        assert explanation.margin_millionths == first - second
        assert explanation.bias_millionths + sum(r.millionths for r in explanation.reasons) == first - second
        assert sum(printed_parts(str(explanation))) == Decimal(int(first - second)) / 10**6


def test_it_agrees_with_the_rule_set(pump_rules, pumps):
    explanations = [pump_rules.explain(series) for series in pumps.X]
    assert [explained.winner for explained in explanations] == pump_rules.classify(pumps).tolist()
    assert [explained.n_undecided for explained in explanations] == (7 - pump_rules.n_decided(pumps)).tolist()


def test_each_part_is_what_that_rule_scores_alone(pump_rules, pumps):
    alone = [pump_rules.replace(rules=[rule], bias=None).scores(pumps) for rule in pump_rules]
    for row in range(len(pumps) - 1):
        explanation = pump_rules.explain(pumps.X[row])
        winner, rival = map(pump_rules.classes.index, (explanation.winner, explanation.runner_up))
        leads = [round(scores[row, winner] - scores[row, rival], 6) for scores in alone]
        expected = {number: lead for number, lead in enumerate(leads, start=1) if lead}
        assert {reason.number: reason.weight for reason in explanation.reasons} == expected
        sizes = [abs(reason.weight) for reason in explanation.reasons]
        assert sizes == sorted(sizes, reverse=True)


def test_the_reasons_for_the_winner_come_first_and_are_never_crowded_out():
    weights = [1, 2, -6, -7, -8, -9, -10, 3, 4]
    rules = [Rule(PointLe("x", point, 1), [weight + 20, 20]) for point, weight in enumerate(weights)]
    report = str(
        RuleSet(["a", "b"], [*rules, Rule(PointLe("x", 99, 1), [1, 0])], bias=[31, 0]).explain([0] * 9)
    )
    assert [re.sub(r"x was .*\[|]", "", line).strip() for line in report.splitlines() if line] == [
        "a beats b by a margin of 1.",
        "For a:",
        *["+4  rule 9", "+3  rule 8", "+2  rule 2", "+1  1 other rule"],
        "+31  the bias, which is added whatever happens",
        "Against a, and for b:",
        *["-10  rule 7", "-9  rule 6", "-21  3 other rules"],
        "Undecided: 1 of 10 rules.",
    ]


NAMED = """
variables inlet outlet valve
states valve: closed open
let rise = outlet - inlet
define hot: always(E, rise, above(8), 0, 1)
Literal ok fault
hot(E) ; always(E, valve, equals(open), 0, 1)  -1 1  % from the manual
"""


def test_a_reason_has_the_names_the_comment_and_only_the_facts_that_decide_it():
    rules = RuleSet.from_table(NAMED)
    hot = rules.explain([[0, 0], [9, 9], [0, 1]])
    assert "hot: rise was above 8 all the time from position 0 to 1 [rule 1: from the manual]" in str(hot)
    assert "rise is outlet minus inlet." in str(hot) and "valve" not in str(hot)
    assert [item.truth for item in hot.reasons[0].evidence] == [True, False]
    assert rules.explain([[0, 0], [1, 1], [0, 0]]).reasons[0].sentence == (
        "not hot: rise was at most 8 all the time from position 0 to 1; "
        "valve was closed all the time from position 0 to 1"
    )


CLAUSES = """
leak :- not point_le(E, x, 0, 9).
leak :- point_le(E, x, 0, 1).  % drained
worn :- point_le(E, x, 1, 1).
otherwise ok
"""


@pytest.mark.parametrize(
    ("series", "headings"),
    [
        ([0, 0], ["For leak", "Also true, for worn"]),
        ([5, 0], ["For worn", "Not leak"]),
        ([5, 5], ["Not leak", "Not worn"]),
    ],
)
def test_clauses_are_explained_without_weights(series, headings):
    explanation = RuleSet.from_table(CLAUSES).explain(series)
    report = str(explanation)
    assert re.findall(r"(?m)^(.*):$", report) == headings
    assert "[clause 2: drained]" in report
    assert not re.search("margin|score|probab|weight|bias", report + json.dumps(explanation.to_dict()))


def test_why_not_gives_a_failing_literal_or_the_clause_that_came_first():
    rules = RuleSet.from_table(CLAUSES.replace("1, 1).", "1, 1), point_le(E, x, 0, 2)."))
    [failed] = rules.why_not([5, 5], "worn").reasons
    assert (failed.number, failed.truth, failed.sentence) == (
        3,
        False,
        "x was 5 at position 1, which is above 1",
    )
    outranked = rules.why_not([0, 0], "worn")
    assert [(reason.number, reason.truth) for reason in outranked.reasons] == [(3, True), (2, True)]
    assert outranked.headline == "It is leak and not worn, because leak has a true clause, and comes first."
    with pytest.raises(ModelError, match="'laek' is no class"):
        rules.why_not([0, 0], "laek")


def test_why_not_weighs_the_winner_against_that_class():
    rules = RuleSet("abc", [Rule(PointLe("x", 0, 1), [3, 2, 0]), Rule(PointLe("x", 1, 1), [0, 0, 1])])
    against = rules.why_not([0, 0], "c")
    assert (against.runner_up, against.margin) == ("c", 2)
    assert [reason.weight for reason in against.reasons] == [3, -1]


def limits(n_sensors):
    clause = "abnormal :- not always(E, s{0}, between(-1, 1), now, now).  % level of s{0}\n"
    return RuleSet.from_table(f"window 4\n{''.join(map(clause.format, range(n_sensors)))}otherwise normal")


def test_every_broken_limit_is_named_worst_first_and_drawn_as_a_band():
    window = np.zeros((20, 4))
    window[:8, -1] = np.arange(2, 10)
    explanation = limits(20).explain(window)
    assert re.findall(r"level of s(\d+)", explanation.report(width=200)) == list("76543210")
    assert explanation.reasons[0].sentence == "s7 was 9 at the latest point, above its band of -1 to 1"
    [band] = plot_explanation(explanation, 1).axes[0].patches
    assert (band.get_y(), band.get_height()) == (-1, 2) and band.get_width() > 3


def test_many_limits_that_hold_are_folded_in_the_text_alone():
    explanation = limits(150).explain(np.zeros((150, 4)))
    assert str(explanation).count("\n") < 12 and "145 other clauses, of which none is true" in str(
        explanation
    )
    assert len(explanation.to_dict()["reasons"]) == 150


DEADBAND = """
step 1min
window 3
hot :- always(E, t, above(80), now, now).
clear hot :- always(E, t, below(75), now-1, now).
otherwise ok
"""


def test_a_deadband_that_holds_the_state_is_told_of_live_and_in_a_log():
    rules, values = RuleSet.from_table(DEADBAND), [78, 78, 78, 85, *[78] * 20, 70, 70]
    times = pd.date_range("2025-01-01", periods=len(values), freq="min")
    log, monitor = read_dataset(pd.DataFrame({"time": times, "t": values}), model=rules), Monitor(rules)
    for step, value in enumerate(values):
        state = monitor.update(value).label
        for explanation in (monitor.explain(), rules.explain(log.ending_at(0, step))):
            assert explanation.state == state
            assert str(explanation).startswith("The state is still hot, as it has not") == (3 < step < 25)
            assert ("t was at least 75" in str(explanation)) == (3 < step < 25)
    assert "Once raised, hot stands until:\n   -  t is below 75 throughout" in rules.describe()


def test_an_example_with_no_class_names_the_silent_sensor_and_gives_no_reason_for_any():
    rules = RuleSet(["a", "b"], [Rule(PointLe("temp", 0, 1), [1, 0]), Rule(PointLe("flow", 1, 1), [0, 5])])
    explanation = rules.explain([[0, 0], [np.nan, np.nan]])
    assert str(explanation).startswith("No class: no readings of flow.")
    assert "flow was missing at position 1" in str(explanation) and "temp" not in str(explanation)
    assert (explanation.lacking, explanation.to_dict()["note"]) == (("flow",), "no readings of flow")


def test_a_tree_shows_its_path_and_both_branches_of_an_unknown_test():
    left, right = (Split(PointLe("x", point, 0), 0.5, [1, 0], [0, 1]) for point in (1, 2))
    rules = RuleSet(["a", "b"], [Split(PointLe("x", 0, 0), 0.75, left, right)], probabilities="shares")
    path = rules.explain([1, -1, 1]).reasons[0].evidence
    assert [(item.literal.point, item.truth) for item in path] == [(0, False), (2, False)]
    both = rules.explain([np.nan, -1, 1])
    assert [item.truth for item in both.reasons[0].evidence] == [None, True, False]
    assert both.probabilities == {"a": 0.75, "b": 0.25}
    assert both.reasons[0].sentence.startswith("x was missing at position 0; x was -1")


def test_an_example_that_decides_no_rule_has_no_class(pump_rules, pumps):
    for explanation in (pump_rules.explain(pumps.X[-1]), pump_rules.explain(np.empty((2, 0)))):
        assert (explanation.winner, explanation.runner_up, explanation.reasons) == (None, None, ())
        assert str(explanation).startswith("No class")
        assert explanation.to_dict()["margin"] is None


def test_a_single_class_has_no_runner_up():
    explanation = RuleSet([0], [Rule(PointLe("x", 0, 1), [1])]).explain([0.0])
    assert (explanation.winner, explanation.runner_up) == (0, None)
    assert str(explanation).startswith("class 0 is the only class.")


def test_a_tie_goes_to_the_first_class_and_has_no_shares():
    explanation = RuleSet([False, True], [Rule(PointLe("x", 0, 1), [0, 1])], bias=[1, 0]).explain([0.0])
    assert explanation.headline == "class False ties with class True, and wins because it is listed first."
    assert explanation.reasons[0].share is None


@pytest.mark.parametrize("form", [list, pd.Series, lambda row: pd.DataFrame([row])])
def test_attributes_have_no_position(form):
    rules = RuleSet(
        ["a", "b"], [Rule(PointLe("petal width", 0, 0.8), [1, 0])], variables=["size", "petal width"]
    )
    row = form([9.0, 0.2] if form is list else {"petal width": 0.2, "size": 9.0})
    assert rules.explain(row).reasons[0].sentence == "petal width was 0.2, which is at most 0.8"


def test_the_structured_form_is_json_with_every_reason(pump_rules, pumps):
    explanation = pump_rules.explain(pumps.X[0])
    fields = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
    assert fields["winner"] == explanation.winner
    assert sum(reason["weight"] for reason in fields["reasons"]) + fields["bias"] == pytest.approx(
        fields["margin"]
    )
    assert any("09:2" in item["sentence"] for reason in fields["reasons"] for item in reason["literals"])


def test_control_characters_are_spelled_out():
    report = str(RuleSet(["\x1b[31m", ""], [Rule(PointLe("a\nb", 0, 1), [1, 0])]).explain([0.0]))
    assert report.startswith("\\x1b[31m beats '' by")
    assert "a\\nb was 0" in report


def test_several_examples_are_refused(pump_rules, pumps):
    with pytest.raises(DataError, match="expected one example"):
        pump_rules.explain(pumps.X[:2])


def test_explaining_imports_no_slow_library():
    code = (
        "import sys, ilpboost as i;"
        "str(i.RuleSet('ab', [i.Rule(i.PointLe('x', 0, 1), [1, 0])]).explain([0]));"
        "print({'sklearn', 'matplotlib', 'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


NAMED_ALARMS = """
step 1
window 1
high(heat) :- always(E, heat, above(80), now, now).
high(flow) :- always(E, flow, above(9), now, now).  % the pipe's limit
clear high(heat) :- always(E, heat, below(70), now, now).
clear high(flow) :- always(E, flow, below(5), now, now).
otherwise ok
"""


def explained_log(text, heat, flow):
    """The explanation of each window of a log."""
    rules = RuleSet.from_table(text)
    windows = read_dataset(pd.DataFrame({"time": range(len(heat)), "heat": heat, "flow": flow}), model=rules)
    return [rules.explain(windows[index]) for index in range(len(windows))]


def test_each_named_alarm_stands_until_its_own_clear():
    explanations = explained_log(NAMED_ALARMS, heat=[60, 85, 75, 75, 60], flow=[1, 1, 10, 1, 1])
    heat, flow = "high(heat)", "high(flow)"
    assert [explained.alarms for explained in explanations] == [(), (heat,), (heat, flow), (heat,), ()]
    held = [[reason.alarm for reason in explained.uncleared] for explained in explanations]
    assert held == [[], [], [heat], [heat], []]
    assert explanations[3].headline.startswith("The state is still high, as it has not cleared.")

    report, fields = explanations[2].report(width=300), explanations[2].to_dict()
    assert "These alarms stand: high(heat) and high(flow)." in report
    assert re.findall(r"(?m)^(.*):$", report) == ["Why high(heat) has not cleared", "For high"]
    assert "[clause 2, high(flow): the pipe's limit]" in report
    assert (fields["alarms"], fields["reasons"][0]["alarm"]) == ([heat, flow], flow)


def test_an_alarm_with_no_deadband_is_listed_while_its_sensor_is_silent():
    text = re.sub(r"(?m)^clear .*\n", "", NAMED_ALARMS)
    last = explained_log(text, heat=[85, np.nan], flow=[1, 1])[-1]
    assert (last.winner, last.alarms) == (None, ("high(heat)",))
    assert "This alarm stands: high(heat)." in str(last) and last.to_dict()["alarms"] == ["high(heat)"]
