"""What is wrong in a model or a question throws an ISO error, and never just fails."""

import pytest

from ilpboost import RuleSet
from ilpboost.errors import ParseError
from ilpboost.syntax.prolog_file import runtime_text

MODEL = RuleSet.from_table("Literal low high\npoint_le(E, x, 0, 0) 1 -1").to_prolog("m")


def rule(condition):
    return f"m_rule(E, {condition}, [1, 0])"


def doubling(first, step, count=40):
    return [first, *(step.format(new=n + 1, old=n) for n in range(count))]


FAULTY_FACTS = [
    (["m_rule(E, stays(E, x, 0, 1, 1), [1])"], "domain_error"),
    (["m_rule(E, stays(E, x, 0, 1, 1), [1, 0.1234567])"], "domain_error"),
    (["m_rule(e, stays(e, x, 0, 1, 1), [1, 0])"], "domain_error"),
    (["(m_rule(E, stays(E, x, 0, 1, 1), [1, 0]) :- fail)"], "domain_error"),
    ([rule("stays(_, x, 0, 1, 1)")], "domain_error"),
    ([rule("stay(E, x, 0, 1, 1)")], "domain_error"),
    ([rule("stays(E, x, 1, 0, 1)")], "domain_error"),
    ([rule("stays(E, x, 0, 1, 4/2)")], "type_error"),
    ([rule("stays(E, y, 0, 1, 1)")], "existence_error"),
    ([rule("stays(E, 2 * 3, 0, 1, 1)")], "domain_error"),
    ([rule("stays(E, sqrt(x), 0, 1, 1)")], "type_error"),
    ([rule("stays(E, x + lag(2, 3), 0, 1, 1)")], "domain_error"),
    ([rule("stays(E, highest(x, 0), 0, 1, 1)")], "domain_error"),
    ([rule("stays(E, curve(x, [[1, 2], [1, 3]]), 0, 1, 1)")], "type_error"),
    ([rule("stays(E, curve(x, [1, 2]), 0, 1, 1)")], "type_error"),
    ([rule("stays(E, inside(x, hot), 0, 1, 1)")], "existence_error"),
    ([rule("enters(E, x, above(0), 0, 1, 0)")], "domain_error"),
    ([rule("always(E, x, 14, 0, 1)")], "type_error"),
    ([rule("always(E, x, hot, 0, 1)")], "existence_error"),
    ([rule("always(E, x, region(1), 0, 1)")], "existence_error"),
    ([rule("always(E, x, equals(open), 0, 1)")], "type_error"),
    ([rule("lasts(E, x, above(0), 0, 1, 0)")], "domain_error"),
    ([rule("resembles(E, x, shape(1, [1, 1, 1]), 0, 9, 0.5)")], "domain_error"),
    ([rule("resembles(E, x, shape(1, [1, 2, 1]), 0, 9, 0)")], "domain_error"),
    ([rule("somewhere(T, 0, 9, stays(E, x, 0, T, 1))")], "type_error"),
    ([rule("somewhere(T, 0, 9, resembles(E, x, shape(1, [1, 2, 1]), T, T+5, 1))")], "type_error"),
    ([rule("somewhere(T, 0, 9, somewhere(U, 0, 9, stays(E, x, T, U, 1)))")], "permission_error"),
    (["m_states(x, [shut, open])"], "type_error"),
    (["m_bias([1, 0])"], "permission_error"),
    (["m_let(a, b + 1)", "m_let(b, abs(a))"], "permission_error"),
    (["m_define(hot(E), (stays(E, x, 0, 1, 1) ; not(hot(E))))"], "permission_error"),
    (doubling("m_let(s0, x)", "m_let(s{new}, s{old} + s{old})"), "domain_error"),
    (
        doubling("m_define(d0(E), stays(E, x, 0, 1, 1))", "m_define(d{new}(E), (d{old}(E), d{old}(E)))"),
        "domain_error",
    ),
    (["m_let(x, 2 * x)"], "domain_error"),
    (["m_normal(lwo)"], "domain_error"),
    (["m_optional(y)"], "domain_error"),
    (["m_window(0)"], "domain_error"),
    (["m_hold(x, forever)"], "type_error"),
]
FAULTY_GOALS = {
    "m_classify(nobody, _)": "existence_error",
    "m_classify(_, high)": "existence_error",
    "m_holds(stays(_, x, 0, 1, 1))": "existence_error",
    "m_classify([0], hihg)": "domain_error",
    "m_early([0], hihg)": "domain_error",
    "m_final([0], hihg)": "domain_error",
    "m_truth(stays([1], x, 0, 1, 1), yes)": "domain_error",
    "m_classify([y-[1]], _)": "existence_error",
    "m_classify([1, high], _)": "type_error",
    "m_classify([1.0e200], _)": "domain_error",
    "m_classify([1|_], _)": "instantiation_error",
    "m_classify([_], _)": "instantiation_error",
    "m_truth(_, _)": "instantiation_error",
    "m_holds(stays([1], x, 0, _, 1))": "instantiation_error",
    "m_holds(always([1], _, above(0), 0, 1))": "instantiation_error",
    "m_holds((point_le([1], a, 0, 1), point_le([1], b, 0, 1)))": "domain_error",
    "m_events(pump, _)": "existence_error",
    "(assertz(series(a, other, [1])), m_classify(_, high))": "existence_error",
}


def test_a_faulty_fact_throws(ask, tmp_path):
    (tmp_path / "cases.pl").write_text("".join(f"case([{', '.join(facts)}]).\n" for facts, _ in FAULTY_FACTS))
    goal = (
        "m_load('cases.pl'), forall(case(Facts), (forall(member(F, Facts), assertz(F)), "
        "error_of(m_classify([0], _), Name), say(Name), forall(member(F, Facts), retract(F))))"
    )
    assert ask({"m": MODEL}, goal) == [error for _, error in FAULTY_FACTS]


def test_a_faulty_question_throws(ask):
    goal = ", ".join(f"\\+ \\+ (error_of({goal}, N), say(N))" for goal in FAULTY_GOALS)
    assert ask({"m": MODEL}, goal) == list(FAULTY_GOALS.values())


def test_an_error_names_the_goal_and_the_rule(ask):
    goal = "catch(m_scores([0], _), error(_, context(Goal, fact(N, Kind))), (say(Goal), say(N), say(Kind)))"
    assert ask({"m": f"{MODEL}{rule('stay(E, x, 0, 1, 1)')}.\n"}, goal) == ["m_scores/2", "2", "m_rule/3"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("m_format(4)", "m_format(5)"),
        ("m_classes([low, high])", "m_classes([low, low])"),
        ("m_classes([low, high])", "m_classes([1, 1.0])"),
        ("m_variables([x])", "m_variables([x, x])"),
        ("m_probabilities(softmax)", "m_probabilities(shares)"),
        ("m_bias([0.0, 0.0])", "m_bais([0.0, 0.0])"),
        ("m_bias([0.0, 0.0])", "m_bias(0.0, 0.0)"),
    ],
)
def test_prolog_refuses_the_edits_that_python_does(ask, tmp_path, old, new):
    text = MODEL.replace(f"\n{old}.", f"\n{new}.")
    with pytest.raises(ParseError):
        RuleSet.from_prolog(text)
    assert ask({"m": text}, "error_of(m_classify([0], _), N), say(N)") == ["domain_error"]
    loaded = "error_of((ts_load('m.pl'), m_classify([0], _)), N), say(N)"
    assert ask({"ts": runtime_text("ts")}, loaded) == ["domain_error"]


def test_the_users_own_facts_may_share_the_prefix(ask):
    assert ask({"own": "m_state(a, b).\n", "m": MODEL}, "m_classify([0], C), say(C)") == ["low"]
