import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_iris

from ilpboost import DataError, Dataset, LiteralTreeClassifier, ModelError, PointLe, Split, make_cbf
from ilpboost.data.batch import as_batch
from ilpboost.learn.estimator import generator
from ilpboost.learn.search.cuts import MeasureTable, NodeCases, best_cuts, best_random_cut
from ilpboost.learn.search.measures import Bounds
from ilpboost.learn.training import training_set
from ilpboost.learn.trees.tree import by_gain_ratio, estimated_errors, held_back

NAN = np.nan
NAMES = list("abcdefghijklmnopqrst")


def table(columns, targets):
    """A measured with a measure for each column, and all its examples."""
    columns = np.array(columns, dtype=float)
    gaps = np.isnan(columns)
    bounds = (
        (np.where(gaps, -np.inf, columns), np.where(gaps, np.inf, columns)) if gaps.any() else [columns] * 2
    )
    rows = np.arange(len(targets))
    return MeasureTable(Bounds(*bounds), np.zeros(len(columns)), np.ones(len(columns))), NodeCases.whole(
        rows, np.array(targets), rows * 0 + 1.0
    )


def cuts_of(columns, targets):
    measured, cases = table(columns, targets)
    return best_cuts(measured, np.arange(len(measured)), cases)


def gappy(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, NAN, X)


def noisy_table(n_examples, seed):
    """The first attribute decides the class, and a fifth of the labels are wrong."""
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n_examples, len(NAMES))).astype(float)
    return X, (X[:, 0] > 0) ^ (rng.random(n_examples) < 0.2)


def size(tree):
    return sum(len(rule.literals) for rule in tree.rules_)


def test_gain_ratios_match_those_worked_out_on_paper():
    # H(4, 4) = 1, H(4, 1) = 0.721928, H(3, 1) = 0.811278 and H(5, 3) = 0.954434.
    targets = [0, 0, 0, 0, 1, 1, 1, 1]
    cuts = cuts_of([[0, 0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1], [0, 1, 0, 1, 0, 1, 0, 1]], targets)
    assert cuts.gain == pytest.approx([1 - 5 / 8 * 0.721928, 1 - 0.811278, 0], abs=1e-6)
    assert cuts.gain / cuts.split_info == pytest.approx([0.574995, 0.188722, 0], abs=1e-6)


def test_gain_with_gaps_matches_that_worked_out_on_paper():
    # Six decide it, (3, 1) against (0, 2): 6/8 * (1 - 4/6 * 0.811278). The outcomes are 4, 2 and 2 unknown.
    cuts = cuts_of([[0, 0, 0, NAN, 0, 1, 1, NAN]], [0, 0, 0, 0, 1, 1, 1, 1])
    assert (cuts.gain[0], cuts.split_info[0]) == pytest.approx((0.344361, 1.5), abs=1e-6)


def plain_gain(lower, upper, cases, threshold):
    true, false = (
        np.bincount(cases.targets, cases.weights * side) for side in (upper <= threshold, lower > threshold)
    )
    if not (true.any() and false.any()):
        return -np.inf
    spread = [side.sum() * entropy(side, base=2) for side in (true + false, true, false)]
    return (spread[0] - spread[1] - spread[2]) / cases.weights.sum()


@pytest.mark.parametrize("seed", range(6))
def test_both_searches_find_the_gain_of_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    lower = upper = rng.integers(8, size=(3, 25)).astype(float)
    if seed % 2:
        upper = lower + rng.choice([0, 0, 0, 2, np.inf], lower.shape)
        lower = lower - rng.choice([0, 0, 0, 1, np.inf], lower.shape)
    measured = MeasureTable(Bounds(lower, upper), np.zeros(3), np.ones(3))
    cases = NodeCases.whole(np.arange(25), rng.choice([0, 1, 3, 4], 25), rng.uniform(0.5, 3, 25))
    expected = [
        max(plain_gain(*pair, cases, at) for at in range(-2, 10)) for pair in zip(lower, upper, strict=True)
    ]
    assert best_cuts(measured, np.arange(3), cases).gain == pytest.approx(expected)
    cut = best_random_cut(measured, cases, 2000, rng)
    assert plain_gain(lower[cut.measure], upper[cut.measure], cases, cut.low) == pytest.approx(max(expected))


def test_the_highest_ratio_needs_at_least_average_gain():
    targets = [0] * 10 + [1] * 10
    lopsided, even = [0] * 2 + [1] * 18, [0] * 7 + [1] * 3 + [0] * 3 + [1] * 7
    cuts = cuts_of([lopsided, even], targets)
    assert (cuts.gain / cuts.split_info).argmax() == 0 and cuts.gain.argmax() == 1
    assert by_gain_ratio(*table([lopsided, even], targets)).measure == 1
    assert by_gain_ratio(*table([lopsided, even, [0, 1] * 10], targets)).measure == 0


def test_an_undecided_example_goes_down_both_branches_in_training_and_prediction():
    X = np.array([[1.0], [2], [3], [7], [NAN]])
    tree = LiteralTreeClassifier().fit(X, list("aaabb"))
    # Three quarters of the last example join the three a's.
    assert tree.rules_[0] == Split(PointLe("x", 0, 5.0), 0.75, (0.8, 0.2), (0, 1))
    assert tree.predict_proba([[NAN]])[0] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_pruning_never_raises_the_error_on_the_held_back_examples(seed, gaps):
    X, y = noisy_table(300, seed)
    X = gappy(X, gaps, seed)
    data = training_set(as_batch(X, NAMES), y)
    growing, held = (data.take(rows) for rows in held_back(data, "reduced_error", generator(seed)))
    whole = LiteralTreeClassifier(pruning="none", variables=NAMES)
    whole.fit(growing.values, growing.targets, growing.weights)
    pruned = LiteralTreeClassifier(pruning="reduced_error", variables=NAMES, random_state=seed).fit(X, y)
    assert pruned.rules_[0].literal == whole.rules_[0].literal
    assert size(pruned) < size(whole)
    scores = [tree.score(held.values, held.targets, held.weights) for tree in (whole, pruned)]
    assert scores[1] >= scores[0]


@pytest.mark.parametrize("pruning", ["reduced_error", "pessimistic"])
def test_pruning_helps_where_labels_are_noisy(pruning):
    train, test = noisy_table(600, 0), noisy_table(3000, 1)
    whole, pruned = (
        LiteralTreeClassifier(pruning=kind, variables=NAMES, random_state=0).fit(*train)
        for kind in ("none", pruning)
    )
    assert size(pruned) < size(whole) / 2
    assert pruned.score(*test) > whole.score(*test)


def test_a_threshold_that_gains_less_than_it_costs_to_name_is_not_used():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1))
    assert size(LiteralTreeClassifier(pruning="none").fit(X, (X[:, 0] > 0) ^ (rng.random(600) < 0.2))) == 1


def test_pessimistic_estimates_match_quinlans():
    # With no errors among N, the limit is 1 - 0.25 ** (1 / N).
    rates = [estimated_errors(np.array([count, 0.0])) / count for count in (6, 9, 1)]
    assert rates == pytest.approx([0.206, 0.143, 0.750], abs=5e-4)


def test_only_a_set_that_can_spare_examples_holds_any_back():
    X, y = noisy_table(400, 0)
    rng = np.random.default_rng(0)
    assert len(held_back(training_set(as_batch(X), y), "auto", rng)[1]) == 100
    assert held_back(training_set(as_batch(X[:399]), y[:399]), "auto", rng) is None
    assert held_back(training_set(as_batch(X), np.arange(400) < 39), "auto", rng) is None


def test_held_back_windows_overlap_none_that_the_tree_grows_on():
    log, firsts = np.random.default_rng(0).normal(size=1000), np.arange(0, 990, 2)
    X = Dataset([log[at : at + 10] for at in firsts], window=10, places=[(0, at) for at in firsts]).X
    data = training_set(as_batch(X), firsts // 20 % 2)
    growing, held = (
        data.layout.places[rows, 1] for rows in held_back(data, "auto", np.random.default_rng(0))
    )
    assert np.abs(growing[:, None] - held).min() >= 10


@pytest.mark.parametrize("pruning", ["reduced_error", "pessimistic"])
def test_the_root_survives_pruning_so_that_examples_get_a_class(pruning):
    X = np.random.default_rng(0).normal(size=(80, 1))
    tree = LiteralTreeClassifier(pruning=pruning, random_state=0).fit(X, np.arange(80) % 10 == 0)
    assert None not in tree.rules_.classify(X).tolist()


@pytest.mark.parametrize("regions", [None, 4])
def test_an_unpruned_tree_gives_its_training_examples_their_classes(regions):
    X, _ = make_cbf(60, n_points=32, random_state=0)
    y = np.random.default_rng(0).integers(3, size=60)
    assert LiteralTreeClassifier(pruning="none", regions=regions, random_state=0).fit(X, y).score(X, y) == 1


def test_a_split_of_no_gain_opens_the_way_to_exclusive_or():
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1)), [0, 1, 1, 0] * 20
    assert LiteralTreeClassifier(variables=["a", "b"]).fit(X, y).score(X, y) == 1


def test_fractions_of_examples_do_not_outnumber_the_examples():
    rng = np.random.default_rng(0)
    X, y = gappy(rng.normal(size=(80, 12)), 0.6), rng.integers(3, size=80)
    assert 1 < size(LiteralTreeClassifier(pruning="none", derived=False, random_state=0).fit(X, y)) < 80


def test_growth_stops_at_the_deepest_nesting_that_a_rule_may_have():
    X, y = np.vstack([np.eye(110), np.zeros(110)]), np.arange(111) == 110  # each split sets one example apart
    tree = LiteralTreeClassifier(pruning="none", variables=[f"a{index}" for index in range(110)]).fit(X, y)
    assert tree.rules_[0].depth == 100


def test_the_scale_of_small_weights_changes_nothing():
    X, y = noisy_table(100, 0)
    plain, scaled = (
        LiteralTreeClassifier(variables=NAMES, random_state=0).fit(X, y, weight) for weight in (None, 1 / 128)
    )
    assert plain.rules_ == scaled.rules_


def test_it_learns_series_with_gaps():
    (X, y), (X_test, y_test) = (make_cbf(150, n_points=64, random_state=seed) for seed in (0, 1))
    assert (
        LiteralTreeClassifier(random_state=0).fit(gappy(X, 0.05), y).score(gappy(X_test, 0.05), y_test) > 0.75
    )


def test_a_plain_table_gives_rules_in_the_names_of_its_attributes():
    iris = load_iris(as_frame=True)
    tree = LiteralTreeClassifier(variables=iris.feature_names, random_state=0).fit(iris.data, iris.target)
    assert {literal.predicate for literal in tree.rules_[0].literals} == {"point_le"}
    assert "'petal width (cm)'" in str(tree.rules_)
    assert (tree.rules_.predict(iris.data[iris.feature_names[::-1]]) == iris.target).mean() > 0.95


def test_examples_of_next_to_no_weight_get_no_leaf():
    X, y = np.arange(6.0)[:, None], list("aabbcc")
    tree = LiteralTreeClassifier(pruning="none", class_weight={"a": 5, "c": 1e-4}).fit(X, y)
    assert tree.predict(X).tolist() == list("aabbbb")


def test_holding_back_from_too_few_examples_is_refused():
    with pytest.raises(DataError, match="too few separate examples"):
        LiteralTreeClassifier(pruning="reduced_error").fit([[0], [1]], [0, 1])


def test_an_unknown_pruning_is_refused():
    with pytest.raises(ModelError, match="did you mean reduced_error"):
        LiteralTreeClassifier(pruning="reduced").fit(*noisy_table(10, 0))
