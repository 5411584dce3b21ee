"""numpy, the plain reference and three Prolog systems give the same answers."""

import os
import pickle
import subprocess
import sys
import threading
from functools import cache

import numpy as np
import prologs
import pytest
import reference
import strategies
from samples import TABLE_1

from ilpboost import (
    Above,
    Always,
    AtLeast,
    Below,
    Curve,
    Enters,
    Episodes,
    Equals,
    Everywhere,
    Highest,
    Increases,
    Lag,
    Lasts,
    Let,
    PrologError,
    Resembles,
    Rule,
    RuleSet,
    Shape,
    Sometimes,
    Somewhere,
    Stays,
    T,
    TruePercentage,
    Variable,
    make_cbf,
)
from ilpboost.logic.pointwise import MAX_KNOTS
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.signals import Constant
from ilpboost.logic.truth import truth_table
from ilpboost.model.alignment import blocks
from ilpboost.swi import PrologEngine, _solve, example_text
from ilpboost.syntax.prolog_file import FACTS, prolog_facts

pytestmark = pytest.mark.filterwarnings("ignore::ilpboost.errors.ModelWarning")

PLAIN = RuleSet([0])


@cache
def questions():
    return prologs.drawn(strategies.questions, 120)


@cache
def models():
    return prologs.drawn(strategies.models, 120)


def check_truths(program, questions, folder):
    cases, expected = [], []
    for rules, conditions, X in questions:
        columns = {name: column for column, name in enumerate(rules.variables)}
        asked = ", ".join(f"c({condition.text(prolog=True)})" for condition in conditions)
        ask = f"findall(N, (member(c(C), [{asked}]), m_truth(C, A), place(A, [false, unknown, true], N)), "
        ask += "Ns), say(Ns)"
        cases.append((rules, "", [f"E = {example_text(rules, example)}, {ask}" for example in X]))
        for example in X:
            truths = truth_table(conditions, example[None], columns, rules.regions)[:, 0].tolist()
            assert truths == [reference.truth(condition, example, rules) for condition in conditions]
            expected.append([truth + 1 for truth in truths])
    assert {truth for truths in expected for truth in truths} == {0, 1, 2}
    assert prologs.answers(program, cases, folder) == expected


def test_truths(program, tmp_path):
    check_truths(program, prologs.share(program, questions()), tmp_path)
    nodes = {node for _, conditions, _ in questions() for each in conditions for node in each.walk(set())}
    kinds = {type(node).__name__ for node in nodes}
    assert kinds >= {kind.__name__ for kind in PREDICATES.values()}
    assert kinds >= {
        "Disjunction",
        "Somewhere",
        "Everywhere",
        "Defined",
        "Let",
        "Arithmetic",
        "Absolute",
        *("Jerk", "Lag", "Highest", "Lowest", "Total", "Inside", "Curve", "Wrap"),
    }
    assert len({type(node.region) for node in nodes if hasattr(node, "region")}) == 8


def test_each_moment_inside_somewhere(program, tmp_path):
    """A wrong moment can hide in a long search, so these have one each."""
    rng = np.random.default_rng(0)
    X = [np.where(rng.random((1, 12)) < gaps, np.nan, rng.integers(0, 3, (1, 12))) for gaps in (0, 0.2, 0.5)]
    literals = [
        literal
        for begin, end in [(T, T), (T - 2, T + 1), (T + 1, T + 7), (T - 20, T + 2)]
        for literal in [
            *(kind("x", Above(0), begin, end, n) for kind in (Lasts, Episodes, Enters) for n in (1, 2, 3, 5)),
            *(kind("x", begin, end, amount) for kind in (Stays, Increases) for amount in (-1, 0, 1)),
            TruePercentage("x", Above(0), begin, end, 50),
        ]
    ]
    questions = [(PLAIN, [Somewhere(t, t, literal) for t in range(15)], X) for literal in literals]
    check_truths(program, questions, tmp_path)


def test_shapes_of_every_length_at_their_exact_correlation(program, tmp_path):
    rng, questions = np.random.default_rng(0), []
    for size in range(3, 33):
        shape, series = Shape(1 + size % 5, rng.permutation(size).tolist()), rng.normal(size=(1, 200))
        best = max(reference.correlations(shape, series[0].tolist(), 3, 199))
        thresholds = [best, np.nextafter(best, 1)] if 0 < best < 1 else [0.5]
        X = [series, np.where(np.arange(200) == 100, np.nan, series)]
        questions.append((PLAIN, [Resembles("x", shape, 3, 199, r) for r in thresholds], X))
    check_truths(program, questions, tmp_path)


def test_closed_bounds_tell_neighbouring_floats_apart(program, tmp_path):
    questions = []
    for bound in [0, 1, -1, 0.1, 2.0**-1021, -(2.0**-1010), 1e-300, 1e-290, 2.0**400, -1e149]:
        conditions = [
            Sometimes("x", region(bound), point, point)
            for region in (AtLeast, Below, Equals)
            for point in range(4)
        ]
        near = [np.nextafter(bound, -np.inf), bound, np.nextafter(bound, np.inf)]
        questions.append((PLAIN, conditions, [np.array([near])]))
    check_truths(program, questions, tmp_path)


def test_intervals_of_millions_of_points_cost_nothing_beyond_the_series(ask):
    far = 9_000_000
    searches = [
        Somewhere(0, far, Lasts("x", Above(0), T - far, T + far, 2)),
        Everywhere(0, far, Stays("x", T - far, T, 0)),
        Somewhere(0, far, Episodes("x", Above(0), T, T + far, far)),
    ]
    goal = ", ".join(
        f"\\+ \\+ (E = [0, 1, 1], m_truth({each.text(prolog=True)}, A), say(A))" for each in searches
    )
    assert ask({"m": PLAIN.to_prolog("m")}, goal) == ["true", "false", "unknown"]


def test_scores_classes_and_early_decisions(program, tmp_path):
    cases, expected = [], []
    ask = (
        "m_scores(E, Pairs), scaled(Pairs, 1000000.0, Scores), class_of(m_classify(E, A), A, Class), "
        "class_of(m_early(E, B), B, Early), class_of(m_final(E, C), C, Final), "
        "say([Scores, Class, Early, Final]), m_proba(E, Shares), scaled(Shares, 1.0e15, Proba), say(Proba)"
    )
    for rules, X in prologs.share(program, models()):
        X = [*X, X[0][:, :5], X[0][:, :11]]
        cases.append((rules, "", [f"E = {example_text(rules, example)}, {ask}" for example in X]))
        place = {None: -1} | {label: number for number, label in enumerate(rules.classes)}
        finals = np.where(rules.is_final(X), rules.scores(X).argmax(axis=1), -1)
        found = rules.scores(X), rules.classify(X), rules.classify_early(X), finals, rules.predict_proba(X)
        for example, scores, label, early, final, proba in zip(X, *found, strict=True):
            assert label == reference.classify(rules, example)
            expected.append([[round(score * 1e6) for score in scores], place[label], place[early], final])
            expected.append(pytest.approx((proba * 1e15).tolist(), abs=4))
    assert prologs.answers(program, cases, tmp_path) == expected


def test_a_variable_may_be_named_like_an_operator(program, tmp_path):
    questions = []
    for name in ["-", ":", "\\+", ",", "|", "div", "mod", "table", "dynamic", "xor", "public"]:
        signal = 2 * Variable(name) - Variable(name) / abs(Variable(name))
        conditions = [Sometimes(signal, Above(0), point, point) for point in range(3)]
        questions.append((RuleSet([0], variables=[name]), conditions, [np.array([[1.0, -1.0]])]))
    check_truths(program, questions, tmp_path)


def test_the_first_of_many_tied_classes_wins(program, tmp_path):
    rules = RuleSet(range(40), [Rule(Stays("x", 0, 0, 0), [number % 2 * 3000 for number in range(40)])])
    assert prologs.answers(program, [(rules, "", ["m_classify([0], Class), say(Class)"])], tmp_path) == [1]


def test_the_engine_answers_as_the_rule_set_does(swipl):
    for rules, X in models()[::4]:
        engine = PrologEngine(rules)
        for _, values in blocks(rules, X):
            for ours, theirs in zip(rules.scorer.judge(values), engine.judge(values), strict=True):
                assert ours.tolist() == theirs.tolist()
        prefixes = [X[0][:, :length] for length in range(0, 31, 3)]
        for method in ("scores", "predict", "classify", "classify_early"):
            assert getattr(engine, method)(prefixes).tolist() == getattr(rules, method)(prefixes).tolist()
    for rules, conditions, X in questions()[::12]:
        expected = [reference.truth(conditions[0], example, rules) for example in X]
        assert PrologEngine(rules).truth(conditions[0], X).tolist() == expected


def test_table_1_agrees_when_consulted(program, tmp_path):
    rules, (X, _) = RuleSet.load(TABLE_1), make_cbf(150, random_state=0)
    rules.save(tmp_path / "cbf.pl")
    (tmp_path / "data.pl").write_text(
        "".join(f"series({n}, x, {prologs.values(row)}).\n" for n, row in enumerate(X))
    )
    goal = "cbf_load('data.pl'), \\+ (cbf_classify(E, C), cbf_scores(E, [_-S|_]), \\+ (say(C), say(S)))"
    answers = prologs.run(program, [tmp_path / "cbf.pl"], goal, tmp_path)
    assert answers[::2] == rules.predict(X).tolist()
    assert list(map(float, answers[1::2])) == rules.scores(X)[:, 0].tolist()


def test_what_listing_prints_reads_back(swipl, tmp_path):
    # listing would rename the parameters of a template
    saved = [rules for rules, _ in models()[:60] if not any(each.parameters for each in rules.definitions)]
    saved.append(RuleSet(strategies.AWKWARD, variables=strategies.AWKWARD))
    indicators = ", ".join(f"m_{fact}" for fact in FACTS)
    for index, rules in enumerate(saved):
        own = indicators.replace("m_", f"m{index}_")
        text = f":- encoding(utf8).\n:- dynamic([{own}]).\n:- style_check(-discontiguous).\n"
        (tmp_path / f"m{index}.pl").write_text(text + prolog_facts(rules, f"m{index}"), encoding="utf-8")
    goal = ", ".join(
        f"open('out{index}.pl', write, S{index}, [encoding(utf8)]), "
        f"with_output_to(string(T{index}), "
        f"listing([{indicators.replace('m_', f'm{index}_')}], [variable_names(generated)])), "
        f"write(S{index}, T{index}), close(S{index})"
        for index in range(len(saved))
    )
    prologs.run(swipl, [tmp_path / f"m{index}.pl" for index in range(len(saved))], goal, tmp_path)
    for index, rules in enumerate(saved):
        # listing groups the clauses of each predicate
        grouped = sorted(
            rules, key=lambda rule: (hasattr(rule, "share"), bool(getattr(rule, "otherwise", 0)))
        )
        assert RuleSet.load(tmp_path / f"out{index}.pl") == rules.replace(rules=grouped)


def test_engines_keep_apart_and_survive_pickling(swipl):
    low = RuleSet.from_table("Literal a b\npoint_le(E, x, 0, 0) 1 0")
    first, second = PrologEngine(low), PrologEngine(low.replace(classes=["'). :- halt. %", "d"], bias=[0, 5]))
    assert (first.predict([[0]]), pickle.loads(pickle.dumps(second)).predict([[0]])) == ("a", "d")
    assert first.classify([[np.nan], [5e-324], [1e150]]).tolist() == [None, "b", "b"]
    assert sys.exit.__module__ == "sys"


def test_a_thread_leaves_no_engine_behind(swipl):
    engine, answers = PrologEngine(RuleSet.from_table("Literal a b\npoint_le(E, x, 0, 0) 1 0")), []

    def ask(point):
        answers.extend(engine.predict([[point]]))
        with pytest.raises(PrologError):
            _solve("throw(oops)")

    # Prolog starts a thread of its own, gc, when it sees fit.
    count = "aggregate_all(count, (thread_property(_T, status(_)), _T \\== gc), N)"
    before = _solve(count)["N"]
    for point in (0, 1, 0):
        (thread := threading.Thread(target=ask, args=[point])).start()
        thread.join()
    assert answers == ["a", "b", "a"] and _solve(count)["N"] == before


def test_the_engine_does_not_run_the_users_init_file(swipl, tmp_path):
    init = tmp_path / ".config" / "swi-prolog" / "init.pl"
    init.parent.mkdir(parents=True)
    init.write_text(":- write(hello), nl.\n")
    code = (
        "import os; from ilpboost import RuleSet; from ilpboost.swi import PrologEngine\n"
        "print(PrologEngine(RuleSet([1, 2])).predict([[0]]), os.environ['XDG_CONFIG_HOME'])"
    )
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ | home)
    assert printed == f"[1] {tmp_path / '.config'}\n"


def test_without_swi_prolog_the_engine_says_how_to_install_it():
    code = (
        "import sys; sys.modules['pyswip'] = None\n"
        "from ilpboost import RuleSet; from ilpboost.swi import PrologEngine\n"
        "print(RuleSet.from_prolog(RuleSet([1, 2]).to_prolog()).predict([[0]])); PrologEngine(RuleSet([1]))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert result.stdout == "[1]\n"
    assert "apt install swi-prolog-nox" in result.stderr


def test_integers_past_32_bits_serve_as_numbers_and_as_data(program, tmp_path):
    text = "let low = -1700000000000\nodd :- always(E, x + low, at_most(0), 0, 0).\notherwise ok"
    goals = [f"class_of(m_classify([{x}], C), C, Place), say(Place)" for x in ("1.0e12", "2000000000000")]
    assert prologs.answers(program, [(RuleSet.from_table(text), "", goals)], tmp_path) == [0, 1]


def test_the_longest_curve_loads_and_agrees_at_and_between_its_points(program, tmp_path):
    rng = np.random.default_rng(0)
    knots = np.column_stack([np.sort(rng.normal(size=MAX_KNOTS)), rng.normal(size=MAX_KNOTS)])
    expected = Let("expected", Curve("x", knots.tolist()))
    x = np.concatenate([knots[:, 0], rng.normal(0, 2, size=100)])
    y = reference.signal_points(expected, x[None], ["x"])
    agrees = Always(expected - "y", Equals(0), 0, len(x) - 1)
    rules = RuleSet(["no", "yes"], [Rule(agrees, [0, 1])], variables=["x", "y"])
    assert rules.classify(np.array([[x, y]])).tolist() == ["yes"]
    rules.save(tmp_path / "m.pl")
    (tmp_path / "data.pl").write_text(
        f"series(1, x, {prologs.values(x)}).\nseries(1, y, {prologs.values(y)}).\n"
    )
    goal = "m_load('data.pl'), m_classify(1, Class), say(Class)"
    assert prologs.run(program, [tmp_path / "m.pl"], goal, tmp_path) == ["yes"]


def test_a_lag_is_present_past_the_end_as_if_the_series_were_padded(program, tmp_path):
    X = [np.array([[1.0, -1.0, 1.0, *padding]]) for padding in ([], [np.nan] * 2, [np.nan] * 9)]
    signals = [Lag("x", 3), 2 * Lag("x", 3) + abs(Constant(-1) + 1), Highest(Lag("x", 2), 2) - Lag("x", 1)]
    questions = [
        (PLAIN, [Somewhere(t, t, Sometimes(signal, Above(0), T, T)) for t in range(8)], X)
        for signal in signals
    ]
    check_truths(program, questions, tmp_path)


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("enters: sometimes(E, lag, above(1), 0, 1)", "enters(E)"),
        ("enters(V, A, B, C, D): lasts(E, V, above(A), B, C, D)", "enters(E, lag, 1, 0, 1, 1)"),
    ],
)
def test_a_model_may_use_the_newer_words_of_the_language_as_names(program, definition, use, tmp_path):
    rules = RuleSet.from_table(f"""
        format 3
        let highest = 0
        let lag = total - inside + highest
        define {definition}
        define curve: {use}, not stays(E, wrap, 0, 1, 0)
        lowest :- curve(E).
        otherwise ok
    """)
    assert RuleSet.from_prolog(rules.to_prolog()) == RuleSet.from_table(str(rules)) == rules
    X = [np.array([[total, 0.0], [0, 0], [1, 2]]) for total in (2, 1)]
    assert rules.classify(X).tolist() == ["lowest", "ok"]
    goals = [
        f"class_of(m_classify({example_text(rules, example)}, C), C, Place), say(Place)" for example in X
    ]
    assert prologs.answers(program, [(rules, "", goals)], tmp_path) == [0, 1]
