import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import cross_val_predict

from ilpboost import (
    DataError,
    Dataset,
    IlpboostError,
    LiteralAdaBoostClassifier,
    PointLe,
    Rule,
    RuleSet,
    cross_validate,
    evaluate,
    make_cbf,
)
from ilpboost.data.folds import make_folds
from ilpboost.prose import figure_text

nan = np.nan
SIGN = RuleSet(["low", "high"], [Rule(PointLe("x", 0, 0), [1, -1])])


def small(**parameters):
    return LiteralAdaBoostClassifier(n_literals=3, **parameters)


@pytest.fixture(scope="module")
def cbf():
    return make_cbf(36, n_points=24, random_state=0)


def test_the_figures_match_scikit_learn(pump_rules, pumps):
    data, classes = pumps[:-1], list(pump_rules.classes)
    result, predicted = evaluate(pump_rules, data), pump_rules.predict(data)
    assert result.accuracy == metrics.accuracy_score(data.y, predicted)
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(data.y, predicted))
    assert (result.confusion == metrics.confusion_matrix(data.y, predicted, labels=classes)).all()
    for label, probability in zip(classes, pump_rules.predict_proba(data).T, strict=True):
        actual, given, figures = data.y == label, predicted == label, result.per_class[label]
        assert figures.precision == metrics.precision_score(actual, given)
        assert figures.recall == metrics.recall_score(actual, given)
        assert figures.specificity == metrics.recall_score(~actual, ~given)
        assert figures.auc == pytest.approx(metrics.roc_auc_score(actual, probability))


def test_an_example_with_no_class_is_never_correct():
    X, y = [[-1], [nan], [1], [nan]], ["low", "low", "high", "high"]
    assert SIGN.predict(X)[1] == "low"
    result = evaluate(SIGN, X, y)
    assert (result.accuracy, result.n_examples, result.unclassified.tolist()) == (0.5, 4, [1, 1])
    assert result.confusion.tolist() == [[1, 0], [0, 1]]
    low = result.per_class["low"]
    assert (low.precision, low.recall, low.specificity) == (1, 0.5, 0.5)
    assert "counted as wrong: 2 examples" in str(result)
    assert "(no class)" in str(result)


def test_absent_and_unknown_classes():
    result = evaluate(SIGN, [[-1], [-1], [-1]], ["low", "low", "new"])
    assert (result.classes, result.unknown_classes) == (("low", "high", "new"), ("new",))
    assert result.confusion.tolist() == [[2, 0, 0], [0, 0, 0], [1, 0, 0]]
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    high, new = plain["per_class"][1:]
    assert (high["precision"], high["recall"], high["specificity"], high["auc"]) == (None, None, 1, None)
    assert (new["precision"], new["recall"]) == (None, 0)
    assert "does not know, counted as wrong: new" in str(result)


def test_a_single_class():
    result = evaluate(RuleSet([7], [Rule(PointLe("x", 0, 0), [1])]), [[1], [2]], [7.0, 7.0])
    assert (result.accuracy, result.auc, result.per_class[7].specificity) == (1, None, None)
    assert result.by_share_seen == ()


def test_each_series_is_cut_to_a_share_of_its_own_length():
    rules = RuleSet(["low", "high"], [Rule(PointLe("x", 4, 0), [1, -1])])
    result = evaluate(rules, [np.ones(5), np.ones(10), np.ones(50)], ["high"] * 3)
    assert [round(3 * prefix.accuracy) for prefix in result.by_share_seen] == [1, 1, 1, 1, 2, 2, 2, 2, 3, 3]
    assert [prefix.n_unclassified for prefix in result.by_share_seen] == [2, 2, 2, 2, 1, 1, 1, 1, 0, 0]
    assert result.by_share_seen[-1].share == 1


def test_a_stopping_table_is_judged_at_its_stops():
    rules = SIGN.replace(rules=[*SIGN, Rule(PointLe("x", 3, 0), [5, -5])], stopping=[(1, 1)])
    result = evaluate(rules, [[-1, 0, 0, 1], [1, 0, 0, 1]], ["high", "high"])
    assert (result.accuracy, result.early.accuracy, result.early.share) == (1, 0.5, 0.25)
    assert evaluate(SIGN, [[1]], ["high"]).early is None


def test_blocks_of_examples_are_joined_in_order():
    X = np.random.default_rng(0).normal(size=(700, 300))
    result = evaluate(SIGN, X, np.where(X[:, 0] > 0, "high", "low"))
    assert (result.accuracy, result.auc) == (1, 1)


def test_wide_tables_keep_every_label_and_digit():
    classes = [f"a long name for the class {number}" for number in range(25)]
    rules = RuleSet(classes, [Rule(PointLe("x", 0, 0), range(25))])
    text = str(evaluate(rules, np.zeros((1234, 1)), [classes[3]] * 1234))
    row = next(line for line in text.splitlines() if line.startswith("#4 "))
    assert row.split() == ["#4", *classes[3].split(), *["0"] * 24, "1234"]


def test_only_a_perfect_figure_reads_as_one():
    assert list(map(figure_text, [1, 0.99999, 0.00001, 0, None])) == [
        "1.0000",
        "0.9999",
        "0.0001",
        "0.0000",
        "-",
    ]


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (SIGN, [[1]], None, "no labels"),
        (SIGN, [], [], "no examples"),
        (SIGN, [[1], [2]], ["low"], "2 examples need 2 labels"),
        (SIGN, [[1], [2]], ["low", nan], "example 1 has no usable label"),
        (SIGN, [[1], [2]], pd.Series(["low", None], dtype="string"), "example 1 has no usable label"),
        (SIGN, [[1], [2]], ["low", 1], "mix text and numbers"),
        (SIGN, [[1]], [1], "text never matches a number"),
        (SIGN.replace(classes=[0, 1]), np.zeros((2000, 1)), np.arange(2000) / 7, "the limit is 1,000"),
        (LiteralAdaBoostClassifier(), [[1]], ["low"], "fitted estimator"),
    ],
)
def test_bad_input_is_refused(model, X, y, message):
    with pytest.raises(IlpboostError, match=message):
        evaluate(model, X, y)


def test_cross_validation_matches_scikit_learn_on_the_same_folds(cbf):
    X, y = cbf
    estimator, folds = small(random_state=5), make_folds(X, y, 3, 1)
    result = cross_validate(estimator, X, y, folds=3, random_state=1)
    predicted = cross_val_predict(estimator, X, y, cv=folds)
    assert (result.confusion == metrics.confusion_matrix(y, predicted)).all()
    assert result.fold_accuracies == tuple(np.mean(predicted[test] == y[test]) for _, test in folds)
    assert not hasattr(estimator, "rules_")


def test_results_are_the_same_for_any_jobs_and_any_form_of_data(cbf):
    X, y = cbf
    expected = cross_validate(small(), X, y, folds=3).to_dict()
    assert cross_validate(small(), Dataset(X, y), folds=3, n_jobs=2).to_dict() == expected
    with joblib.parallel_config(backend="threading"):
        assert cross_validate(small(), list(X), list(y), folds=3, n_jobs=2).to_dict() == expected
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1])
    assert cross_validate(small(), frame, pd.Series(y, frame.index), folds=3).to_dict() == expected


def test_learners_are_compared_on_the_same_folds(cbf):
    done = []
    result = cross_validate([small(), small()], *cbf, folds=2, random_state=None, report=done.append)
    assert list(result) == ["LiteralAdaBoostClassifier 1", "LiteralAdaBoostClassifier 2"]
    first, second = result.to_dict()["learners"].values()
    assert first == second
    assert done == [0.25, 0.5, 0.75, 1]
    assert "All on the same folds" in str(result)


def test_a_small_class_gives_fewer_folds_and_a_lone_example_is_still_judged(cbf):
    y = np.array(["common"] * 32 + ["rare"] * 3 + ["alone"])
    result = cross_validate(small(), cbf[0], y)
    assert (len(result.fold_accuracies), result.n_examples, result.per_class["alone"].recall) == (3, 36, 0)


def test_cross_validation_refuses_what_cannot_learn_and_names_a_bad_point(cbf):
    X, y = cbf
    for estimators in (SIGN, [], LiteralAdaBoostClassifier):
        with pytest.raises(IlpboostError, match="cross-validation needs"):
            cross_validate(estimators, X, y)
    with pytest.raises(DataError, match="example 35, variable x, position 0"):
        cross_validate(small(), np.vstack([X[:-1], np.full(24, np.inf)]), y)
