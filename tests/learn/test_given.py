"""`refit`, `background=` and `LiteralTransformer` take every construct that an expert can write."""

import numpy as np
import pandas as pd
import pytest

import ilpboost
from ilpboost import (
    Above,
    Always,
    Dataset,
    Equals,
    LiteralBoostClassifier,
    LiteralTransformer,
    ModelError,
    Regions,
    RuleSet,
    Sometimes,
    Variable,
    refit,
)
from ilpboost.data.layout import Layout
from ilpboost.learn.given import read_given
from ilpboost.logic.signals import Let

HAND_WRITTEN = """\
% The pump, by hand
let rise = outlet - inlet  % across the pump
let spare = abs(inlet)
define hot: lasts(E, rise, above(1), now-5, now, 2)  % from the manual
optional inlet
normal ok
% either will do
sometimes(E, outlet, above(2), 0, now) ; always(E, valve, equals(shut), now-1, now)
hot(E)  % beside
not (episodes(E, inlet, at_least(0), 0, now, 3), resembles(E, inlet, shape(2, [0, 3, 1]), 0, now, 0.8))
somewhere(T, 0, 8, (sometimes(E, inlet, above(1), T, T), decreases(E, outlet, T, T+2, 1)))
"""
COMMENTS = ["The pump, by hand", "across the pump", "from the manual", "either will do", "beside"]


def pumps(words=("open", "shut"), n_examples=150):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_examples, 3, 12))
    shut = rng.random((n_examples, 12)) < 0.5
    X[:, 2] = np.where(shut, words.index("shut"), words.index("open"))
    y = np.where((X[:, 1] > 2).any(axis=1) | shut[:, -2:].all(axis=1), "fault", "ok")
    return Dataset(X, y, ["inlet", "outlet", "valve"], step=60, window=12, states={"valve": words})


DATA = pumps()


def assert_kept(rules):
    assert all(f"% {comment}" in str(rules) for comment in COMMENTS)
    assert {"rise", "spare"} <= {let.name for let in rules.lets} and "inlet" in rules.optional
    assert [each.name for each in rules.definitions] == ["hot"]
    assert (rules.predict(DATA) == DATA.y).all()
    assert RuleSet.from_table(str(rules)) == rules


@pytest.mark.parametrize("given", [HAND_WRITTEN, HAND_WRITTEN.splitlines()], ids=["text", "lines"])
def test_refit_weighs_every_construct_and_keeps_what_was_written(given):
    rules = refit(given, DATA)
    assert_kept(rules)
    assert (len(rules), rules.window, rules.normal, rules.confirm) == (4, 12, "ok", 2)
    assert str(refit(rules, DATA)) == str(rules)


def test_a_background_keeps_what_was_written():
    assert_kept(LiteralBoostClassifier(10, background=HAND_WRITTEN, random_state=0).fit(DATA).rules_)


def test_each_column_of_the_transformer_is_a_whole_condition():
    transformer = LiteralTransformer(literals=HAND_WRITTEN)
    columns = transformer.fit_transform(DATA)
    assert ((columns[:, 0] > 0) == (DATA.y == "fault")).all()
    assert columns.T.tolist() == [each.evaluate(DATA).tolist() for each in transformer.literals_]
    assert transformer.get_feature_names_out()[1] == "hot(E)"


def test_objects_keep_their_names_and_mix_with_text():
    gap = Let("gap", Variable("outlet") - Variable("inlet"))
    either = Sometimes("outlet", Above(2), 0, 11) | Always("valve", Equals("shut"), 10, 11)
    rules = refit([either, "stays(E, inlet, 0, now, 3)  % calm", Sometimes(gap, Above(0), 0, 3)], DATA)
    assert (rules.lets, rules[1].comment.beside, rules.variables) == ((gap,), "calm", DATA.variables)
    assert (rules.predict(DATA) == DATA.y).all()


def test_states_go_by_their_words_whatever_their_order():
    old, other = refit(HAND_WRITTEN, DATA), pumps(("half", "shut", "open"))
    new = refit(old, other)
    assert new.states == {"valve": ("open", "shut", "half")} and new.rules == old.rules
    learned = LiteralBoostClassifier(7, background=old, random_state=0).fit(other).rules_
    assert (learned.predict(DATA) == DATA.y).all()


def test_refit_records_the_new_input_and_keeps_the_declared_alarm():
    old = refit(HAND_WRITTEN, DATA.with_layout(flags={"missing": ("-1",)}))
    old = old.replace(holds={"inlet": "always"}, confirm=7, normal="fault")
    moved = Dataset(DATA.X * np.array([2, 1, 1])[:, None], DATA.y)
    new = refit(old, moved.with_layout(flags={"encoding": ("cp1252",)}, holds={"inlet": 1, "outlet": 2}))
    assert new.inputs.flags == {"encoding": ("cp1252",)}
    assert new.inputs.ranges["inlet"].high == 2 * old.inputs.ranges["inlet"].high
    assert (new.holds, new.confirm, new.normal) == ({**old.holds, "outlet": 2}, 7, "fault")


def test_refit_turns_clauses_into_a_table_with_their_comments():
    clauses = """
        fault :- sometimes(E, outlet, above(2), 0, 11).  % too hot
        fault :- always(E, valve, equals(shut), 10, 11).  % closed
        otherwise ok
    """
    rules = refit(clauses, DATA)
    assert (rules.predict(DATA) == DATA.y).all() and [rule.comment.text for rule in rules] == [
        "too hot",
        "closed",
    ]


def test_the_columns_of_a_wide_table_are_recorded():
    frame = pd.DataFrame(np.asarray(DATA.X[:, 1])).add_prefix("t")
    literal, y, backwards = "point_le(E, x, 2, 0)", frame.t2 > 0, frame.iloc[:, ::-1]
    rules = refit(literal, frame, y)
    assert refit(rules, backwards, y) == rules and (rules.predict(backwards) == y).all()
    assert ((LiteralTransformer(literals=literal).fit(frame).transform(backwards)[:, 0] < 0) == y).all()


def test_regions_in_the_text_join_those_that_are_given():
    text = "region x hot: above(4)\nsometimes(E, x, hot, 0, 1)\nsometimes(E, x, warm, 0, 1)"
    transformer = LiteralTransformer(literals=text, regions=Regions(named={"x": {"warm": Above(2)}}))
    assert transformer.fit_transform([[0, 3], [5, 0]]).tolist() == [[-1, 1], [1, 1]]
    with pytest.raises(ModelError, match="declared in two ways"):
        transformer.set_params(regions=Regions(named={"x": {"hot": Above(2), "warm": Above(1)}})).fit(
            [[0, 3]]
        )


def test_a_background_for_another_step_is_refused():
    with pytest.raises(ModelError, match="the background has the step 1, and the data 60"):
        LiteralBoostClassifier(background="step 1\nstays(E, inlet, 0, 5s, 1)").fit(DATA)


def test_a_background_keeps_its_record_of_the_logs_that_it_learned_from(tmp_path):
    rng, logs = np.random.default_rng(0), []
    for name in "ab":
        rows = [f"{at},{rng.normal() + 5 * (at % 100 > 70):.3f},{int(at % 100 > 70)}" for at in range(400)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["time,x,label", *rows]))
        logs.append(ilpboost.read_dataset(tmp_path / f"{name}.csv", window=5))
    first = ilpboost.LiteralClauseClassifier().fit(logs[0]).rules_
    second = ilpboost.LiteralClauseClassifier(background=first).fit(logs[1]).rules_
    assert all(ilpboost.evaluate(second, log).caveats.seen_logs for log in logs)


@pytest.mark.parametrize("learner", [LiteralBoostClassifier, ilpboost.LiteralClauseClassifier])
def test_a_background_signal_may_read_a_state_or_a_lag(learner):
    background = "let felt = outlet + 3 * inside(valve, equals(shut))\nlet before = lag(inlet, 3)\n"
    X = np.random.default_rng(0).normal(size=(150, 3, 12))
    X[:, 2] = X[:, 2] > 0
    y = (X[:, 1, -1] + 3 * X[:, 2, -1] > 2.5).astype(int)
    data = Dataset(X, y, ["inlet", "outlet", "valve"], states={"valve": ("open", "shut")})
    fitted = learner(2, background=background, random_state=0).fit(data)
    assert any("felt" in str(rule.condition) for rule in fitted.rules_)
    assert fitted.score(data, y) > 0.95


def test_durations_in_a_background_are_refused_on_stamps_that_are_plain_numbers():
    layout = Layout(step=1, window=10, time_unit="time_ms")
    literal = "always(E, x, above(1), now-5s, now)"
    for given in (literal, "step 1\nwindow 10\n" + literal):
        with pytest.raises(ilpboost.IlpboostError, match=r"duration|step"):
            read_given(given, layout)
    assert len(read_given(literal, Layout(step=1, window=10))) == 1


def test_a_template_is_filled_with_a_states_word_and_an_offset():
    X = np.random.default_rng(0).normal(size=(200, 2, 12))
    X[:, 1] = X[:, 1] > -0.8
    y = np.where(X[:, 1, -4:].all(axis=1), "fault", "ok")
    data = Dataset(X, y, ["flow", "valve"], step=60, window=12, states={"valve": ("open", "shut")})
    background = "define long(V, S, D): always(E, V, equals(S), now-D, now)"
    rules = ilpboost.LiteralClauseClassifier(background=background).fit(data).rules_
    assert [str(clause.condition) for clause in rules.clauses] == ["long(E, valve, shut, 3)"]
