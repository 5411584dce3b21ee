"""Why and why not, in the three Prolog systems."""

import prologs
import pytest
import strategies

from ilpboost import Monitor, RuleSet
from ilpboost.logic.quantifiers import Quantifier
from ilpboost.swi import example_text

pytestmark = pytest.mark.filterwarnings("ignore::ilpboost.errors.ModelWarning")

SURGE = """
window 6
let limit = 80
define over(V, L): always(E, V, above(L), now-1, now)
define spike: somewhere(T, 0, 4, (sometimes(E, a, above(90), T, T), decreases(E, a, T, T+1, 5)))
surge :- spike(E), not over(E, b, limit).
hot :- over(E, a, limit), over(E, a, 70).
otherwise ok
"""
DATA = """
series(p1, a, [0, 0, 99, 85, 85, 85]).  series(p1, b, [0, 0, 0, 0, 0, 0]).
series(p2, a, [0, 0, 0, 0, 0, 0]).      series(p2, b, [0, 0, 0, 0, 0, missing]).
series(p3, a, [missing]).               series(p3, b, [0, 0, 0, 0, 0, 0]).
"""


def test_the_terms_name_the_clauses_the_facts_and_the_time_but_hold_no_data(program, tmp_path):
    (tmp_path / "m.pl").write_text(RuleSet.from_table(SURGE).to_prolog("m"), encoding="utf-8")
    (tmp_path / "data.pl").write_text(DATA)
    checks = [
        "m_why(p1, [clause(1, surge, true, [because(spike(p1), [at(now-3, [_, Fell])]), Low]), Hot])",
        "Fell = decreases(p1, a, now-3, now-2, _), m_holds(Fell), Low == not(over(p1, b, limit))",
        "Hot = clause(2, hot, true, [over(p1, a, limit), _])",
        "m_why_not(p1, hot, [Hot, clause(1, surge, true, _)]), \\+ m_why_not(p1, surge, _)",
        "m_why(p3, [no_class([a])]), findall(E, m_why(E, _), [p1, p2, p3])",
        "m_why_not(p2, hot, [clause(2, hot, false, [not(over(p2, a, limit))])])",
        "series(p2, a, A), m_why_not([a-A, b-A], hot, [clause(_, _, _, [not(over(example, a, limit))])])",
        "error_of(m_why_not(p1, hto, _), domain_error), error_of(m_why_not(p1, _, _), instantiation_error)",
    ]
    goal = ", ".join(f"{check}, say({number})" for number, check in enumerate(checks))
    said = prologs.run(program, [tmp_path / "m.pl", tmp_path / "data.pl"], goal, tmp_path)
    assert said == [str(number) for number in range(len(checks))]


# Each reason as whole numbers: a clause's number and truth, or a rule's part, and then how many facts it has.
SUMMARY = """
brief([no_class(_)], []) :- !.
brief(Why, Rows) :- findall(Row, ( member(Reason, Why), row(Reason, Row) ), Rows).
row(clause(N, _, Truth, Facts), [N, T, Count]) :-
    place(Truth, [false, unknown, true], T), count(Facts, Count).
row(rule(Margin, Facts), [Part, Count]) :- Part is round(Margin * 1000000), count(Facts, Count).
count(Facts, Count) :- findall(x, leaf(Facts), Leaves), length(Leaves, Count).
leaf(Facts) :- member(Fact, Facts), ( Fact = because(_, Inner) -> leaf(Inner) ; true ).
"""


def summary(explanation):
    if explanation.rules.clauses:
        reasons = explanation.reasons if explanation.winner is not None else ()
        return [[each.number, [False, None, True].index(each.truth), len(each.facts)] for each in reasons]
    return [[each.millionths, len(each.facts)] for each in explanation.reasons if each.millionths > 0]


def test_they_agree_with_python(program, tmp_path):
    cases, expected, models = [], [], prologs.share(program, prologs.drawn(strategies.models, 60))
    for rules, X in models:
        goals = []
        for example in X[:3]:
            explanation, given = rules.explain(example), f"E = {example_text(rules, example)}"
            goals.append(f"{given}, m_why(E, Why), brief(Why, Rows), say(Rows)")
            expected.append(summary(explanation))
            for place, label in enumerate(rules.classes):
                if explanation.winner is None or label != explanation.winner:
                    asked = f"m_classes(Classes), nth0({place}, Classes, Class), m_why_not(E, Class, Why)"
                    goals.append(f"{given}, {asked}, brief(Why, Rows), say(Rows)")
                    expected.append(summary(explanation.why_not(label)))
        cases.append((rules, "" if cases else SUMMARY, goals))
    assert {bool(rules.clauses) for rules, _ in models} == {True, False}
    assert any(isinstance(leaf, Quantifier) for rules, _ in models for leaf in rules.scorer.conditions)
    # Only Python puts the true clauses of a class worst first.
    assert list(map(sorted, prologs.answers(program, cases, tmp_path))) == list(map(sorted, expected))


def test_long_labels_survive_ranking_and_deadbands(ask):
    hot, warm = "far too hot for the bearing", "rather warm for the bearing"
    text = f"""
        step 60
        window 1
        '{hot}' :- sometimes(E, x, above(9), now, now).
        '{warm}' :- sometimes(E, x, above(5), now, now).
        clear '{warm}' :- always(E, x, below(2), now, now).
        otherwise 'nothing to worry about at all'
    """
    own = "".join(f"reading(s, x, {60 * at}, {x}). " for at, x in enumerate([0, 6, 10, 3, 3, 1]))
    goal = (
        "m_events(s, Events), forall(member(_-Class, Events), (sub_atom(Class, 0, 3, _, Start), say(Start)))"
    )
    answers = ask({"m": RuleSet.from_table(text).to_prolog("m"), "own": own + "\n"}, goal)
    assert answers == ["not", "rat", "far", "rat", "not"]


def test_long_labels_survive_many_questions(ask):
    labels = [f"a long name for the class {number}" for number in range(3)]
    clauses = "".join(f"'{label}' :- point_le(E, x, 0, {at}).\n" for at, label in enumerate(labels))
    model = RuleSet.from_table(f"{clauses}otherwise '{labels[2]}'").to_prolog("m")
    asked = "m_classify([0.5], C), m_why([0.5], _), m_classes([First|_]), m_why_not([0.5], First, _)"
    goal = f"forall(between(1, 40, _), ({asked}, sub_atom(C, _, 1, 0, Last), say(Last)))"
    assert ask({"m": model}, goal) == ["1"] * 40


def test_a_division_by_zero_is_named_as_the_cause_of_no_class(ask):
    rules = RuleSet.from_table("""
        step 1
        window 2
        let lift = power / (flow - 1)
        define worn: always(E, mean(lift, 2), above(9), now, now)
        bad :- worn(E).
        otherwise ok
    """)
    monitor = Monitor(rules)
    for flow in (3, 3, 1):
        monitor.update({"power": 4, "flow": flow})
    assert [(status.label, note) for status, note in monitor.changes] == [
        (None, "power / (flow - 1) divides by zero")
    ]
    assert rules.explain([[4, 4], [3, 1]]).note == "power / (flow - 1) divides by zero"
    goal = "m_why([power-[4, 4], flow-[3, 1]], Why), say(Why)"
    assert ask({"m": rules.to_prolog("m")}, goal) == ["[no_class([power/(flow-1.0)])]"]


def test_every_fact_of_a_moment_can_be_asked_again(ask):
    text = "window 30\nbad :- somewhere(T, 0, now, sometimes(E, x, above(5), T-1, T)).\notherwise ok"
    goal = (
        "forall(member(N, [0, 4]), ( findall(V, ( between(0, 29, P), ( P =:= N -> V = 9 ; V = 0 ) ), Vs), "
        "assertz(series(N, x, Vs)), m_why(N, [clause(_, _, _, [at(At, [Fact])])]), m_holds(Fact), say(At) ))"
    )
    assert ask({"m": RuleSet.from_table(text).to_prolog("m")}, goal) == ["now-29", "now-25"]
