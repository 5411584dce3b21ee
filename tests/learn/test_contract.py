"""What every learner promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from threadpoolctl import threadpool_limits

import ilpboost
from ilpboost import DataError, Dataset, ModelError, RuleSet, make_cbf
from ilpboost.learn.search.vocabulary import CHAPTER, LEARNABLE
from ilpboost.swi import PrologEngine

LEARNERS = [
    ilpboost.LiteralBoostClassifier(12),
    ilpboost.LiteralAdaBoostClassifier(12),
    ilpboost.EarlyLiteralClassifier(12),
    ilpboost.LiteralClauseClassifier(),
    ilpboost.LiteralTreeClassifier(),
    ilpboost.LiteralForestClassifier(8),
    ilpboost.LiteralNaiveBayes(12),
]


@pytest.fixture(params=LEARNERS, ids=lambda learner: type(learner).__name__)
def learner(request):
    return clone(request.param).set_params(random_state=0)


def gappy(n_examples, seed):
    """Two named variables, of which one is noise, with gaps and unequal lengths."""
    X, y = make_cbf(n_examples, n_points=32, unequal_lengths=True, random_state=seed)
    rng = np.random.default_rng(seed)
    X = np.stack([rng.normal(size=X.shape) + 0 * X, X], axis=1)
    X[rng.random(X.shape) < 0.04] = np.nan
    return Dataset(X, y, ["Noise Level", "température"], step=60)


def literals(rules):
    return [literal for rule in rules for literal in rule.literals]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(learner):
    results = check_estimator(learner, on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    check_dataframe_column_names_consistency(type(learner).__name__, learner)


def test_estimator_rules_files_and_prolog_agree_on_gappy_data(learner, swipl, tmp_path):
    train, test = gappy(120, 0), gappy(60, 1)
    rules = learner.fit(train).rules_
    assert learner.score(test.X, test.y) > 0.6
    assert (rules.variables, rules.step) == (train.variables, 60)
    for name in ("m.pl", "m.rules"):
        rules.save(tmp_path / name)
        assert RuleSet.load(tmp_path / name) == rules
    engine = PrologEngine(rules)
    assert (engine.scores(test) == rules.scores(test)).all()
    for other in (rules, engine, pickle.loads(pickle.dumps(learner))):
        assert (other.predict(test.X) == learner.predict(test.X)).all()
        in_order = np.argsort(getattr(other, "classes_", rules.classes))  # clauses rank their classes
        assert other.predict_proba(test.X)[:, in_order] == pytest.approx(
            learner.predict_proba(test.X), abs=1e-15
        )


def test_one_seed_gives_one_model_in_any_order_and_with_any_threads(learner):
    X, y = make_cbf(60, n_points=32, random_state=0)
    with threadpool_limits(1):
        rules = learner.fit(X, y).rules_
    with threadpool_limits(4):
        assert learner.fit(X[::-1], y[::-1]).rules_ == rules


def test_the_scale_of_the_data_leaves_accuracy_where_it_was(learner):
    (X, y), (X_test, y_test) = (make_cbf(n, n_points=32, random_state=n) for n in (90, 600))
    before = learner.fit(X, y).score(X_test, y_test)
    for factor, offset in [(1e-6, 0), (1e6, 0), (1, 1e9)]:
        after = learner.fit(X * factor + offset, y).score(X_test * factor + offset, y_test)
        assert after == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("form", ["2-D", "3-D", "ragged"])
def test_in_a_pipeline_under_search_and_cross_validation(form):
    learner = ilpboost.LiteralNaiveBayes(12, random_state=0)  # the forms are handled by what all share
    X, y = make_cbf(48, n_points=16, unequal_lengths=form == "ragged", random_state=0)
    X = {"2-D": X, "3-D": np.stack([X, -X], axis=1), "ragged": [row[~np.isnan(row)] for row in X]}[form]
    pipeline = make_pipeline(FunctionTransformer(), learner)
    grid = {f"{pipeline.steps[-1][0]}__predicates": [["point_le"], None]}
    assert len(GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y).predict(X)) == len(y)
    assert cross_val_score(pipeline, X, y, cv=2, error_score="raise").mean() > 0.4


def predicates_used(learner, allowed):
    rules = learner.set_params(predicates=allowed).fit(*make_cbf(30, n_points=16, random_state=0)).rules_
    return {literal.predicate for literal in literals(rules)}


def test_predicates_restrict_every_learner(learner):
    assert predicates_used(learner, ["sometimes"]) == {"sometimes"}


@pytest.mark.parametrize("predicate", LEARNABLE)
def test_each_predicate_can_be_the_only_one(predicate):
    assert predicates_used(ilpboost.LiteralNaiveBayes(30, random_state=0), [predicate]) == {predicate}


@pytest.mark.parametrize("predicate", LEARNABLE)
def test_adaboost_keeps_to_the_chapters_predicates(predicate):
    learner = ilpboost.LiteralAdaBoostClassifier(5, random_state=0)
    if predicate in CHAPTER:
        assert predicates_used(learner, [predicate]) == {predicate}
    else:
        with pytest.raises(ModelError, match="the published method lacks"):
            predicates_used(learner, [predicate])


@pytest.mark.parametrize(
    "regions", [4, "regions x: 1 3\nregion x high: above(4)", {"x": {"high": ilpboost.Above(4)}}]
)
def test_fixed_regions_are_the_only_ones(learner, regions):
    learner.set_params(regions=regions, predicates=["always", "sometimes", "true_percentage"])
    rules = learner.fit(*make_cbf(60, n_points=16, unequal_lengths=True, random_state=0)).rules_
    assert {type(literal.region).__name__ for literal in literals(rules)} in (
        {"Numbered"},
        {"Named"},
        {"Numbered", "Named"},
    )


RAMPS = np.arange(6.0)[:, None] * np.ones(5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        (np.ones((5, 8)), [0, 1, 1, 1, 0], [1] * 5),
        ([[0, 0], [1, 5]], ["a", "b"], ["a", "b"]),
        (RAMPS, [0, 0, 0, 1, 1, 2], [0, 0, 0, 1, 1]),
        (RAMPS[:, :1], [False] * 3 + [True] * 3, [False] * 3 + [True] * 3),
        (np.stack([RAMPS * np.nan, RAMPS], axis=1), [0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]),
        (np.vstack([RAMPS * 1e149, RAMPS[:1] * np.nan]), [0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1]),
        (RAMPS, ["only"] * 6, ["only"] * 6),
    ],
    ids=[
        "constant",
        "two examples",
        "class of one",
        "one point",
        "dead variable",
        "dead example",
        "one class",
    ],
)
def test_degenerate_data_gives_a_sound_model(learner, X, y, expected):
    rules = learner.fit(X, y).rules_
    assert learner.predict(X)[: len(expected)].tolist() == expected
    assert np.allclose(learner.predict_proba(X).sum(axis=1), 1)
    assert RuleSet.from_prolog(rules.to_prolog()) == rules


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (RAMPS * np.nan, [0, 1] * 3, {}, "every point of every example is missing"),
        (RAMPS, [0, 1], {}, "6 examples need 6 labels"),
        (RAMPS, [0, 1, 0, 1, 0, "1"], {}, "all numbers, all booleans or all text"),
        (RAMPS, pd.Series(["a", "b", None, "a", "b", "a"]), {}, "example 2 has no usable label"),
        (RAMPS, np.arange(6) / 7, {}, "continuous"),
        (RAMPS, [0, 1] * 3, {"class_weight": {2: 5}}, "`class_weight=` names 2"),
        (RAMPS, [0, 1] * 3, {"predicates": ["allways"]}, "did you mean always"),
        (RAMPS, [0, 1] * 3, {"regions": {"y": [1, 2]}}, "unknown variable y"),
    ],
)
def test_unusable_input_gets_a_clear_error(learner, X, y, options, message):
    with pytest.raises((DataError, ModelError), match=message):
        learner.set_params(**options).fit(X, y)


def test_another_width_is_refused_only_for_a_2d_array():
    X, y = make_cbf(30, n_points=16, random_state=0)
    learner = ilpboost.LiteralAdaBoostClassifier(5, random_state=0).fit(X, y)
    with pytest.raises(DataError, match=r"predict\(list\(X\)\)"):
        learner.predict(X[:, :9])
    assert (learner.predict(list(X[:, :9])) == learner.rules_.predict(X[:, :9])).all()


def test_reordered_positions_are_refused_by_the_estimator_and_matched_by_its_rules():
    X, y = make_cbf(30, n_points=16, random_state=0)
    frame = pd.DataFrame(X).add_prefix("t")
    learner = ilpboost.LiteralAdaBoostClassifier(5, random_state=0).fit(frame, y)
    expected, reordered = learner.predict_proba(X), frame[sorted(frame)]
    with pytest.raises(DataError, match=r"(?s)in the same order.*Dataset\(X\)"):
        learner.predict(reordered)
    assert (learner.rules_.predict_proba(reordered) == expected).all()
    assert (learner.predict_proba(Dataset(reordered)) == expected).all()
    late = frame.iloc[:, 4:]
    assert (
        learner.predict_proba(Dataset(late))
        == learner.predict_proba(frame.mask(frame.notna() & (np.arange(16) < 4)))
    ).all()


def test_the_estimator_its_rules_and_evaluate_agree_on_reordered_attributes():
    iris = load_iris(as_frame=True)
    tree, reordered = ilpboost.LiteralTreeClassifier().fit(iris.data, iris.target), iris.data.iloc[:, ::-1]
    expected = tree.predict(iris.data)
    assert (tree.predict(reordered) == expected).all() and (tree.rules_.predict(reordered) == expected).all()
    assert (
        ilpboost.evaluate(tree, reordered, iris.target).accuracy == tree.score(iris.data, iris.target) > 0.95
    )
    assert (tree.predict(iris.data[list(tree.rules_.used_variables)]) == expected).all()


def test_a_table_of_categories_needs_no_dummies(learner):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=90), "colour": rng.choice(["blue", "green", "red"], 90)})
    y = frame.colour == "green"
    rules = learner.fit(frame, y).rules_
    assert rules.states == {"colour": ("blue", "green", "red")} and "equals(green)" in str(rules)
    assert (learner.predict(frame[frame.colour != "blue"]) == y[frame.colour != "blue"]).all()


def test_a_model_of_windows_records_its_input_and_its_alarm():
    rng = np.random.default_rng(0)
    y = np.array(["fault"] * 20 + ["ok"] * 40)
    X = rng.normal(size=(60, 2, 12)) + 5 * (y == "fault")[:, None, None]
    X[::3, 0], X[1, 1] = np.nan, np.nan
    data = Dataset(X, y, ["flow", "temp"], step=2, window=12)
    data = data.with_layout(holds={"flow": 3}, flags={"missing": ("-999",)})
    learner = ilpboost.LiteralNaiveBayes(30, class_weight={"fault": 9}, random_state=0)
    rules = learner.fit(data).rules_
    assert (rules.window, rules.holds, rules.normal, rules.confirm) == (12, {"flow": 3}, "ok", 2)
    assert (rules.optional, rules.inputs.flags) == ((), {"missing": ("-999",)})
    assert rules.inputs.ranges["temp"] == (np.nanmin(X[:, 1]), np.nanmax(X[:, 1]), True)
    plain = learner.fit(X, y).rules_
    assert (plain.normal, plain.confirm) == (None, 1)


def test_names_survive_cross_validation_in_other_processes():
    data = gappy(30, 0)
    folds = cross_validate(LEARNERS[1], data.X, data.y, cv=2, n_jobs=2, return_estimator=True)
    assert {each.rules_.variables for each in folds["estimator"]} == {data.variables}
