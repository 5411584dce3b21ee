import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from ilpboost import (
    DataError,
    Dataset,
    LiteralTransformer,
    LiteralTreeClassifier,
    ModelError,
    PointLe,
    make_cbf,
    parse_literal,
)

X, Y = make_cbf(60, n_points=48, random_state=0)
FEW = np.array([[0.0, 1, 5], [3, 2, 1], [0, np.nan, np.nan]])


def test_each_column_is_the_truth_of_the_literal_that_names_it():
    transformer = LiteralTransformer(12, random_state=0).set_output(transform="pandas").fit(X, Y)
    short = [series[:30] for series in X]
    frame = transformer.transform(short)
    assert frame.shape == (60, 12) and set(np.unique(frame)) == {-1, 0, 1}
    for name in frame:
        assert frame[name].tolist() == parse_literal(name).evaluate(short).tolist()


def test_it_feeds_any_model_in_a_pipeline():
    pipeline = make_pipeline(LiteralTransformer(30, random_state=0), LogisticRegression()).fit(X, Y)
    assert pipeline.score(*make_cbf(150, n_points=48, random_state=1)) > 0.9


def test_literals_of_ones_own_need_no_labels():
    rising = "increases(E, x, 0, 2, 1)"
    literals = [rising, ~PointLe("x", 0, 1.0), f"{rising}, point_le(E, x, 0, -1)", rising]
    transformer = clone(LiteralTransformer(literals=literals))
    assert transformer.fit_transform(FEW).tolist() == [[1, -1, -1], [-1, 1, -1], [0, -1, -1]]
    assert transformer.get_feature_names_out()[0] == rising


def test_text_may_declare_regions():
    transformer = LiteralTransformer(literals="region x hot: above(4)\nsometimes(E, x, hot, 0, 2)")
    assert transformer.fit_transform(FEW).ravel().tolist() == [1, -1, 0]


def test_a_rule_set_lends_its_literals():
    rules = LiteralTreeClassifier(regions=4, random_state=0).fit(X, Y).rules_
    columns = clone(LiteralTransformer(literals=rules)).fit_transform(X)
    assert columns.T.tolist() == [
        literal.evaluate(X, rules.regions).tolist() for literal in rules[0].literals
    ]


def test_variables_are_matched_by_name():
    both = np.stack([FEW, -FEW], axis=1)
    transformer = LiteralTransformer(literals="point_le(E, down, 0, -1)").fit(
        Dataset(both, variables=["up", "down"])
    )
    assert transformer.transform(Dataset(both[:, ::-1], variables=["down", "up"])).ravel().tolist() == [
        -1,
        1,
        -1,
    ]
    with pytest.raises(DataError, match="needs the variables"):
        transformer.transform(Dataset(both, variables=["left", "right"]))


def test_own_literals_read_a_plain_table_and_unnamed_variables():
    frame = pd.DataFrame({"age": [20.0, 70], "height": [1.8, 1.6]})
    named = LiteralTransformer(literals="point_le(E, age, 0, 50)", variables=["age", "height"])
    assert named.fit_transform(frame).ravel().tolist() == [1, -1]
    unnamed = LiteralTransformer(literals="point_le(E, x0, 0, 1)")
    assert unnamed.fit_transform(np.stack([FEW, -FEW, FEW], axis=1)).ravel().tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"literals": []}, "holds no literal"),
        ({"literals": "point_le(E, x, 0, 1)", "regions": 5}, "`regions=` must be"),
        ({"literals": "point_le(E, y, 0, 1)", "variables": ["z"]}, "unknown variable y"),
    ],
)
def test_mistakes_are_named(parameters, message):
    with pytest.raises(ModelError, match=message):
        LiteralTransformer(**parameters).fit(FEW)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    results = check_estimator(LiteralTransformer(5, random_state=0), on_fail=None)
    assert results and [result["check_name"] for result in results if result["status"] == "failed"] == []
