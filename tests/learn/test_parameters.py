import inspect

import numpy as np
import pytest

import ilpboost

X, Y = np.arange(24.0).reshape(6, 4), [0, 1] * 3


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        ("LiteralBoostClassifier", "n_literals", 5001),
        ("LiteralBoostClassifier", "regions", 1),
        ("LiteralBoostClassifier", "predicates", ["often"]),
        ("LiteralBoostClassifier", "class_weight", "even"),
        ("LiteralAdaBoostClassifier", "n_literals", "auto"),
        ("LiteralNaiveBayes", "n_literals", "auto"),
        ("LiteralNaiveBayes", "alpha", 0),
        ("EarlyLiteralClassifier", "waiting_cost", -1),
        ("EarlyLiteralClassifier", "waiting_cost", np.inf),
        ("LiteralTreeClassifier", "pruning", "hard"),
        ("LiteralForestClassifier", "n_estimators", 100_001),
        ("LiteralForestClassifier", "max_features", 0),
        ("LiteralForestClassifier", "max_features", "all"),
    ],
)
def test_a_refusal_names_the_parameter_in_the_form_that_becomes_a_flag(learner, name, value):
    with pytest.raises(ilpboost.IlpboostError, match=f"`{name}=`"):
        getattr(ilpboost, learner)(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("learner", "positional"),
    [
        ("LiteralBoostClassifier", {"n_literals": "auto"}),
        ("EarlyLiteralClassifier", {"n_literals": "auto"}),
        ("LiteralAdaBoostClassifier", {"n_literals": 100}),
        ("LiteralNaiveBayes", {"n_literals": 100}),
        ("LiteralTransformer", {"n_literals": 100}),
        ("LiteralForestClassifier", {"n_estimators": 100}),
        ("LiteralTreeClassifier", {}),
    ],
)
def test_only_the_size_may_be_given_without_its_name(learner, positional):
    parameters = inspect.signature(getattr(ilpboost, learner)).parameters.values()
    assert {each.name: each.default for each in parameters if each.kind != each.KEYWORD_ONLY} == positional
