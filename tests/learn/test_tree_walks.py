import numpy as np

from ilpboost import PointLe, Rule, Split

A, B, C = (PointLe("x", at, 0.5) for at in range(3))
LOWER = Split(B, 0.5, [4, 0], [0, 4], comment="lower")
TREE = Split(A, 0.25, LOWER, Split(C, 1, [1, 0], [0, 1]))


def test_each_path_has_its_tests_its_share_and_its_leaf():
    assert [(path.tests, path.share, path.weights) for path in TREE.paths()] == [
        ((A, B), 0.125, (4, 0)),
        ((A, ~B), 0.125, (0, 4)),
        ((~A, C), 0.75, (1, 0)),
        ((~A, ~C), 0, (0, 1)),
    ]


def test_rules_and_splits_are_nodes_with_a_condition_and_a_swing():
    nodes = [node for rule in (Rule(C, [1, -1]), TREE) for node in rule.nodes()]
    assert [node.condition for node in nodes] == [C, A, B, C]
    assert [node.swing.tolist() for node in nodes] == [[2, -2], [1, 2], [4, -4], [1, -1]]


def test_only_the_splits_that_something_reaches_are_visited():
    assert [reach for _, reach in TREE.reaches(lambda split: split.share)] == [1, 0.25, 0.75]
    assert [node for node, _ in TREE.reaches(lambda split: np.ones(3))] == [TREE, LOWER]


def test_changed_weights_keep_their_places_and_the_comments():
    doubled = TREE.map_weights(lambda weights: np.multiply(weights, 2))
    assert list(doubled.vectors()) == [(8, 0), (0, 8), (2, 0), (0, 2)]
    assert doubled.then.comment.text == "lower"
    assert Rule(A, [1, 2]).map_weights(reversed) == Rule(A, [2, 1])
    assert Rule(A, [1, 2], [3, 4]).map_weights(reversed) == Rule(A, [2, 1], [4, 3])
