"""On a real cluster of two worker processes, on loopback."""

import re
import runpy

import numpy as np
import pytest
from joblib import parallel_config
from samples import ROOT
from sklearn.model_selection import cross_validate as sklearn_cross_validate

from ilpboost import Dataset, LiteralForestClassifier, LiteralTreeClassifier, cross_validate, make_cbf

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

EXAMPLE = ROOT / "examples" / "dask_blocks.py"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


@pytest.fixture(scope="module")
def client(example):
    with example["local_cluster"]() as cluster, distributed.Client(cluster) as client:
        yield client


def named(n_examples, n_points):
    X, y = make_cbf(n_examples, n_points=n_points, unequal_lengths=True, random_state=0)
    return Dataset(np.stack([X, X[::-1]], axis=1), y, ["level", "Other one"], step=60)


def test_a_forest_is_the_same_on_the_cluster(client):
    data = named(45, 32)
    here = LiteralForestClassifier(8, random_state=0).fit(data)
    with parallel_config(backend="dask"), distributed.get_task_stream(client) as stream:
        there = LiteralForestClassifier(8, n_jobs=-1, random_state=0).fit(data)
    assert any("_grow" in str(task["key"]) for task in stream.data)
    assert (there.rules_, there.oob_score_) == (here.rules_, here.oob_score_)


def test_cross_validation_is_the_same_on_the_cluster(client):
    data, forest = named(45, 32), LiteralForestClassifier(4, derived=False)
    here = cross_validate(forest, data, folds=3)
    with parallel_config(backend="dask"), distributed.get_task_stream(client) as stream:
        there = cross_validate(forest, data, folds=3, n_jobs=-1)
    assert any("_fold" in str(task["key"]) for task in stream.data)
    assert there.to_dict() == here.to_dict()


def test_variables_keep_their_names_on_the_workers(client):
    # joblib scatters any argument of over a kilobyte.
    data, tree = named(24, 4000), LiteralTreeClassifier(predicates=["point_le"], derived=False)
    with parallel_config(backend="dask"):
        found = sklearn_cross_validate(tree, data.X, data.y, cv=2, n_jobs=-1, return_estimator=True)
    assert {(each.rules_.variables, each.rules_.step) for each in found["estimator"]} == {
        (data.variables, 60)
    }


def test_a_scattered_array_keeps_its_layout(client):
    X = named(24, 4000).X
    layout = client.submit(getattr, client.scatter(X), "layout").result()
    assert (layout.variables, layout.step) == (("level", "Other one"), 60)


@pytest.mark.parametrize("chunks", [(7, 2, 32), (20, 1, 10)])
def test_a_dask_array_is_classified_block_by_block(client, example, chunks):
    data = named(45, 32)
    rules = LiteralTreeClassifier(derived=False, random_state=0).fit(data).rules_
    lazy = example["predict_blocks"](rules, da.from_array(np.asarray(data.X), chunks))
    assert lazy.numblocks[0] > 1 and lazy.compute().tolist() == rules.predict(data).tolist()


def test_the_example_classifies_its_series(client, example, capsys):
    example["main"]()
    output = capsys.readouterr().out
    assert float(re.fullmatch(r"accuracy on 3000 series in 6 blocks: (.*)\n", output)[1]) > 0.95
