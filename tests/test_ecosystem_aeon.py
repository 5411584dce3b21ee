import importlib
import sys

import numpy as np
import pytest

from ilpboost import LiteralNaiveBayes, LiteralTreeClassifier, make_cbf


@pytest.fixture
def adapter():
    pytest.importorskip("aeon")
    return importlib.import_module("ilpboost.aeon").AeonLiteralClassifier


def test_the_adapter_passes_aeons_checks(adapter):
    from aeon.testing.estimator_checking import check_estimator

    results = check_estimator(adapter(LiteralNaiveBayes(5, derived=False)), raise_exceptions=False)
    assert len(results) > 15
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


def test_it_gives_the_learners_own_results_on_ragged_series_with_gaps(adapter):
    X, y = make_cbf(30, n_points=32, random_state=0)
    X[::3, 5] = np.nan
    ragged = [np.stack([series, -series])[:, : 20 + index % 12] for index, series in enumerate(X)]
    wrapped = adapter(LiteralTreeClassifier(), random_state=3).fit(ragged, y)
    plain = LiteralTreeClassifier(random_state=3).fit(ragged, y)
    assert wrapped.rules_ == plain.rules_
    assert (wrapped.predict_proba(ragged) == plain.predict_proba(ragged)).all()
    assert (wrapped.predict(ragged) == plain.predict(ragged)).all()


def test_a_class_of_weight_zero_keeps_its_column(adapter):
    X, y = make_cbf(30, n_points=32, random_state=0)
    wrapped = adapter(LiteralTreeClassifier(class_weight={"Cylinder": 0}), random_state=0).fit(X, y)
    assert wrapped.predict_proba(X).any(axis=0).tolist() == [True, False, True]


def test_without_aeon_the_error_says_what_to_install(monkeypatch):
    for name in ("aeon", "aeon.classification"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, "ilpboost.aeon", raising=False)
    with pytest.raises(ModuleNotFoundError, match="pip install aeon"):
        importlib.import_module("ilpboost.aeon")
