import warnings

import numpy as np
import pytest
from samples import CLAUSE_FORM, EVERY_FORM, FORMAT_2

from ilpboost import ModelError, ModelWarning, ParseError, RuleSet

NAN = np.nan


def squeezed(text):
    return [" ".join(line.split()) for line in str(text).splitlines()]


def through_both_forms(rules):
    return RuleSet.from_table(str(RuleSet.from_prolog(rules.to_prolog())))


def test_comments_stay_with_their_lines_and_are_no_part_of_equality():
    rules = through_both_forms(RuleSet.from_table(FORMAT_2)).with_costs({"fault": 2})
    lines = squeezed(rules)
    assert lines[0] == "% A cooling circuit." and lines[-1] == "% The end."
    assert "hold valve: always % logged when it changes" in lines
    assert lines[lines.index("% From the maker's manual.") + 1].startswith("define overheating")
    assert lines[lines.index("% A dip after a spike.") + 1].startswith("if somewhere")
    assert rules[0].comment.text == "the main sign" and rules[4].otherwise.comment.text == "seldom false"
    assert "% the main sign" in str(rules[::-1]).partition("now) ")[2]
    bare = "\n".join(line.partition("%")[0] for line in FORMAT_2.splitlines())
    assert RuleSet.from_table(bare) == RuleSet.from_table(FORMAT_2)


@pytest.mark.parametrize(
    "comment", ["---- ilpboost runtime: begin ----", "*/ :- halt. /*", "it's \x1b[31m", "%"]
)
def test_a_comment_stays_a_comment(comment):
    rules = RuleSet.from_table(f"Literal a b\n% {comment}\nstays(E, x, 0, 1, 1) 1 0 % {comment}\n")
    again = through_both_forms(rules)
    assert again == rules and again[0].comment.text == rules[0].comment.text
    assert "\x1b" not in str(again)


def test_a_comment_inside_a_rule_stays_with_that_rule():
    text = "f :- stays(E, a, 0, 1, 1),\n  % about b\n  stays(E, b, 0, 1, 1).\n"
    text += "% about g\ng :- stays(E, a, 0, 1, 0).\n"
    rules = RuleSet.from_table(text + "otherwise ok")
    assert [rule.comment.text for rule in rules] == ["about b", "about g"]


def test_no_cost_overturns_a_clause():
    costly = RuleSet.from_table(CLAUSE_FORM).with_costs({"leak": 1e9})
    assert costly.classify([[[5, 5, 5], [5, 5, 5]]]).tolist() == ["normal"]


def test_durations_and_now_are_only_spellings():
    spelled = "step 30s\nwindow 10min\nhold 1min\nconfirm 90s\nLiteral a b\n"
    spelled += "lasts(E, mean(x, 1.5min), above(1), now-5min, now, 2min) 1 0"
    plain = "step 30\nwindow 20\nhold 2\nconfirm 3\nLiteral a b\nlasts(E, mean(x, 3), above(1), 9, 19, 4) 1 0"
    assert RuleSet.from_table(spelled) == RuleSet.from_table(plain)
    assert "now-10, now, 4)" in str(RuleSet.from_table(plain))
    with pytest.raises(ParseError, match="not a whole number of steps of 30 s"):
        RuleSet.from_table(spelled.replace("2min", "45s"))


def test_names_may_be_declared_after_their_use():
    lines = FORMAT_2.partition("% A dip")[0].splitlines()
    rules = [line for line in lines if line.split(" ")[0].endswith(("(E),", "(E,", "not"))]
    others = [line for line in lines if line not in rules]
    assert RuleSet.from_table("\n".join([*rules, *others[::-1]])) == RuleSet.from_table("\n".join(lines))


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("always(E, valve, equals(opn), 0, 1)", "no state opn; did you mean open"),
        ("always(E, valve, open, 0, 1)", r"only equals tests it, as in always\(E, valve, equals\(closed\)"),
        ("always(E, valve, equals(1), 0, 1)", "only equals tests it"),
        ("stays(E, valve, 0, 1, 1)", "only equals tests it"),
        ("always(E, flow * valve, above(0), 0, 1)", "only equals tests it"),
    ],
)
def test_a_state_is_tested_only_by_a_declared_word(use, cause):
    with pytest.raises(ParseError, match=f"line 3, column 1: .*{cause}"):
        RuleSet.from_table(f"states valve: closed open\nLiteral a b\n{use} 1 0")


@pytest.mark.parametrize(
    ("first", "template", "cause"),
    [
        ("let a0 = x", "let a{1} = a{0} + a{0}", "the limit is 10,000"),
        ("define a0: stays(E, x, 0, 1, 1)", "define a{1}: a{0}(E) ; not a{0}(E)", "the limit is 10,000"),
        ("let a300 = x", "let a{0} = a{1}", "nested more than 120"),
    ],
)
def test_names_that_grow_past_the_limit_are_refused(first, template, cause):
    with pytest.raises(ParseError, match=cause):
        RuleSet.from_table(
            "\n".join(["Literal a b", first, *(template.format(n, n + 1) for n in range(300))])
        )


@pytest.mark.parametrize(
    ("literal", "advice"),
    [
        ("always(E, slope(x, 2), above(0), 0, now)", "before slope.* keep its positions from now-6 to now"),
        ("sometimes(E, x, above(0), 5, 10)", "past the window.* from now-9 to now"),
        ("somewhere(T, 0, now, increases(E, x, T, T+3, 1))", "keep T from now-9 to now-3"),
        ("point_le(E, mean(x, 12), now, 0)", "a window of at least 12 points"),
        ("lasts(E, x, above(0), 0, 3, 5)", "would need 5 points"),
        ("lasts(E, slope(x, 1), above(0), 0, now, 3)", None),
        ("true_percentage(E, slope(x, 1), above(0), 0, now, 50)", None),
    ],
)
def test_a_literal_that_can_never_be_true_or_never_false_gets_a_warning(literal, advice):
    with pytest.warns(ModelWarning, match=advice) if advice else warnings.catch_warnings(action="error"):
        RuleSet.from_table(f"window 10\nLiteral a b\n{literal} 1 0")


def test_the_first_class_with_a_true_clause_wins():
    rules = RuleSet.from_table(CLAUSE_FORM)
    steady, falling, rising = [5, 5, 5], [5, 4, 3], [3, 4, 5]
    X = [[steady, steady], [falling, falling], [[1, 1, 1], [0, 0, 0]], [rising, steady], [steady, [NAN] * 3]]
    assert rules.classify(X).tolist() == ["normal", "leak", "leak", "blockage", None]
    assert rules.classes == ("leak", "blockage", "normal") and len(rules) == 4


def test_clauses_print_as_clauses_again_with_their_comments():
    expected = CLAUSE_FORM.replace(" ; ", ".\nblockage :- ")
    assert str(through_both_forms(RuleSet.from_table(CLAUSE_FORM))) == expected
    assert "% once it is empty" in str(RuleSet.from_table(CLAUSE_FORM).with_costs({"leak": 2}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a :- stays(E, x, 0, 1, 1).", "a line such as 'otherwise ok'"),
        ("otherwise a", "no clause before it"),
        ("a :- stays(E, x, 0, 1, 1).\notherwise b\nbias 1 0", "line 3, column 1: a model is either"),
        ("a :- stays(E, x, 0, 1, 1).\notherwise 0.", "all numbers, all booleans or all text"),
    ],
)
def test_a_mistake_in_clauses_is_named(text, cause):
    with pytest.raises(ParseError, match=cause):
        RuleSet.from_table(text)


def test_a_tree_as_clauses_gives_the_same_classes():
    every = RuleSet.from_table(EVERY_FORM)
    tree, X = every[3:].replace(bias=None), np.random.default_rng(0).integers(15, 45, size=(200, 2, 6))
    assert len(set(tree.predict(X))) == 2 and str(tree.as_clauses()).count(":-") == 3
    assert tree.as_clauses().predict(X).tolist() == tree.predict(X).tolist()
    with pytest.raises(ModelError, match="only a single tree"):
        every.as_clauses()


def test_a_templates_parameters_stand_for_words_offsets_and_positions():
    rules = RuleSet.from_table("""
        states valve: closed open
        step 1min
        window 10
        define held(V, S, D): always(E, V, equals(S), now-D, now)
        define since(S, B): enters(E, valve, equals(S), B, now, 1), held(E, valve, S, 1)
        shut :- held(E, valve, closed, 3min).
        opened :- since(E, open, now-4min).
        otherwise ok
    """)
    kinds = [[parameter.kind for parameter in template.parameters] for template in rules.definitions]
    assert kinds == [["signal", "state", "offset"], ["state", "position"]]
    assert "shut :- held(E, valve, closed, 3).\nopened :- since(E, open, now-4)." in str(rules)
    X = [[1] * 6 + [0] * 4, [1] * 7 + [0] * 3, [0] * 5 + [1] * 5, [0] * 4 + [1] * 6]
    assert rules.classify(X).tolist() == ["shut", "ok", "opened", "ok"]
    with pytest.raises(ParseError, match="has no state shut"):
        RuleSet.from_table(str(rules).replace("valve, closed, 3", "valve, shut, 3"))
    with pytest.raises(ParseError, match="starts at now-9, not now-10"):
        RuleSet.from_table(str(rules).replace("valve, closed, 3", "valve, closed, 10"))


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        ("max(x, 10min)", r"write highest\(Signal, 10min\)"),
        ("min(x, 1h)", r"write lowest\(Signal, 1h\)"),
        ("lag(x, 0)", "the width of lag must be a whole number from 1"),
        ("total(3, 2)", "a signal needs a variable"),
        ("curve(x, [[1, 2]])", "from 2 to 100 points, not 1"),
        ("curve(x, [1, 2])", r"a pair \[X, Y\]"),
        ("curve(x, [[1, 2], [1, 3]])", "must rise from each point to the next, but 1 follows 1"),
        ("inside(x, hot)", "the region hot of x is not declared"),
    ],
)
def test_a_signal_that_has_no_meaning_is_refused_on_its_line(signal, cause):
    with pytest.raises(ParseError, match=f"line 2.*{cause}"):
        RuleSet.from_table(f"step 60\nodd :- sometimes(E, {signal}, above(1), 0, 99).\notherwise ok")


def test_a_long_curve_is_printed_on_several_lines_and_keeps_its_comment():
    knots = [[half / 2, half % 7] for half in range(48)]
    rules = RuleSet.from_table(f"""
        variables 'a], [b' time_of_day
        let usual = 'a], [b' + curve(time_of_day, {knots}) + 'a], [b'  % by the clock
        odd :- always(E, usual, above(9), 0, 0).
        otherwise ok
    """)
    assert max(map(len, str(rules).splitlines())) < 130
    assert str(RuleSet.from_table(str(rules))) == str(rules) and "% by the clock" in str(rules)
