"""Breiman's random forest over interval literals.

A tree gets a bootstrap sample of the examples, and a stock of measures to choose from.
Relations between variables are found with the labels, so a tree that uses one has seen the examples that
found it. Each half of the data therefore stocks half of the trees, which leaves the other half out of bag.
"""

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from ilpboost.arrays import Floats, Ints
from ilpboost.data.batch import as_batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.folds import Groups, class_counts
from ilpboost.errors import DataError, ModelError
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner, generator, one_thread
from ilpboost.learn.search.candidates import draw_measures
from ilpboost.learn.search.cuts import Cut, Cutter, MeasureTable, NodeCases, best_cuts, best_random_cut
from ilpboost.learn.search.measures import Measure
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet, inner_folds, pieces
from ilpboost.learn.trees.diagnostics import Bags, Forest, Importance, fill_missing, fingerprints
from ilpboost.learn.trees.tree import GrownNode, Tree, as_tree, cuts_of, grow, outcome
from ilpboost.logic.signals import Let
from ilpboost.model.alignment import aligned
from ilpboost.model.rules import Split, Weights, rounded
from ilpboost.progress import OnProgress, part
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import whole

_MOST_OF_A_CLASS = 5000  # in one tree; this bounds the size of the model
_WINDOWS_A_STRETCH = 4  # lengths of a window, so that the overlap at its ends is a small part of it
_FEWEST_STRETCHES = 30
_MOST_TREES, _MOST_FEATURES = 100_000, 1_000_000
_MOST_PROXIMITIES = 20_000**2
_SECOND_TRY = 300  # measures whose every threshold is tried, if no random literal divides a node
_TASKS_A_JOB = 2

Seedling = tuple[NodeCases, int]  # what one tree grows from: its sample and its seed


class Bootstrap:
    """Draws units with replacement, class by class: distinct series, or whole groups, or stretches of one."""

    def __init__(self, data: TrainingSet) -> None:
        self._targets, self._weights = data.targets, data.counts
        self._known, firsts, self._series = np.unique(
            fingerprints(data.values), return_index=True, return_inverse=True
        )
        self._groups = Groups.of(data.layout, data.targets)
        # Numbered in the training set's order, which scaling does not change.
        series = np.argsort(np.argsort(firsts))[self._series]
        units = series if self._groups is None else _units(self._groups, series)
        # A unit with several classes is drawn among those of its rarest.
        has = class_counts(units, data.targets) > 0
        strata = np.where(has, has.sum(axis=0), np.inf).argmin(axis=1)
        self._units = np.argsort(np.argsort(strata, kind="stable"))[units]
        sizes = np.bincount(strata)
        self._ranges = np.repeat([np.cumsum(sizes) - sizes, np.cumsum(sizes)], sizes, axis=1)

    def draw(self, rng: np.random.Generator) -> NodeCases:
        times = np.bincount(rng.integers(*self._ranges), minlength=self._ranges.shape[1])
        for absent in np.flatnonzero(np.bincount(self._targets, times[self._units]) == 0):
            times[rng.choice(self._units[self._targets == absent])] = 1
        weights = self._weights * times[self._units]
        for target in np.flatnonzero(np.bincount(self._targets, weights > 0) > _MOST_OF_A_CLASS):
            drawn = rng.permutation(np.flatnonzero((weights > 0) & (self._targets == target)))
            weights[drawn[:_MOST_OF_A_CLASS]] *= len(drawn) / _MOST_OF_A_CLASS
            weights[drawn[_MOST_OF_A_CLASS:]] = 0
        return NodeCases.whole(np.flatnonzero(weights), self._targets, weights)

    def bags(self, samples: list[Ints]) -> Bags:
        """A tree has seen its sample, the rest of its groups, and every window that overlaps it."""
        seen = np.zeros((len(samples), len(self._known)), dtype=bool)
        for row, sample in zip(seen, samples, strict=True):
            row[self._series[sample]] = True
            if self._groups is not None:
                row[self._series[~self._groups.separate(np.arange(len(self._series)), sample)]] = True
        return Bags(self._known, seen)


def _units(groups: Groups, series: Ints) -> Ints:
    """Each whole group, and the parts of those that are cut.

    The parts of a log are stretches: drawn one by one, overlapping windows would leave nothing out of bag.
    """
    is_cut, places, window = groups.is_cut[groups.numbers], groups.layout.places, groups.layout.window
    parts = series[:, None]
    if places is not None and window is not None:
        logs, firsts = places[np.lexsort(places.T[::-1])].T
        covered = np.minimum(np.diff(firsts)[np.diff(logs) == 0], window).sum()
        parts = places // [1, np.clip(covered // _FEWEST_STRETCHES, 1, _WINDOWS_A_STRETCH * window)]
    keys = np.column_stack([groups.numbers, parts * is_cut[:, None]])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


class Stock(NamedTuple):
    """finders: the rows whose labels found the relations among the measures."""

    measures: list[Measure]
    finders: Ints

    def seen_by(self, tree: GrownNode, sample: Ints) -> Ints:
        """The rows that have had a say in a tree that grew on this sample."""
        relates = any(_is_relation(self.measures[cut.measure]) for cut in cuts_of(tree))
        return np.union1d(sample, self.finders) if relates else sample


def draw_stocks(data: TrainingSet, words: Vocabulary, rng: np.random.Generator) -> list[Stock]:
    """One stock where the data shows no relation, and else two."""
    whole, halves = Stock(draw_measures(data, words, rng), np.arange(len(data))), []
    for rows, _ in inner_folds(data, 2) if any(map(_is_relation, whole.measures)) else ():
        measures = draw_measures(data, words, rng, rows)
        halves.append(Stock(measures, rows))
        nodes = (node for signal in {each.signal for each in measures} for node in signal.walk(set()))
        words = replace(words, taken=words.taken | {node.name for node in nodes if isinstance(node, Let)})
    return halves or [whole]


def _is_relation(measure: Measure) -> bool:
    return len(measure.signals) > 1 or len(measure.signal.variables) > 1


@dataclass(eq=False, repr=False)
class LiteralForestClassifier(LiteralClassifier, SearchingLearner):
    """Unpruned trees on bootstrap samples, with one vote each. `rules_[:k]` is the first k of them.

    The parameters that are not listed here are those of `LiteralTreeClassifier`. With `class_weight`, a vote
    counts by its class.

    Args:
        n_estimators: The number of trees.
        max_features: How many random literals a node chooses from: a number, a share of the number of
            measures, or "sqrt" for its root. By default ten times that root.
        n_jobs: The number of joblib's workers that grow the trees. It changes no result.

    Attributes:
        oob_score_: The accuracy on the training set, each example judged by the trees that have not seen it.
        oob_error_: 1 - `oob_score_`.
    """

    n_estimators: int = 100
    _: KW_ONLY
    max_features: int | float | str | None = None
    n_jobs: int | None = None

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        n_trees = whole(self.n_estimators, "`n_estimators=`", 1, _MOST_TREES)
        words = self._vocabulary(data)
        bootstrap, votes = Bootstrap(data), np.zeros((len(data), len(data.classes)))
        trees: list[Tree] = []
        seen: list[Ints] = []
        vote = partial(_vote, worth=np.ones(len(data.classes)) if self.class_weight is None else _worth(data))
        stocks = draw_stocks(data, words, rng)[:n_trees]
        for number, stock in enumerate(stocks, start=1):
            cutter = Cutter(data, words, stock.measures)
            done, due = len(trees), n_trees * number // len(stocks)
            plans = [(bootstrap.draw(rng), int(rng.integers(2**63))) for _ in range(done, due)]
            own_report = part(report, done / n_trees, due / n_trees)
            roots = self._grown(cutter.table, plans, len(data.classes), own_report)
            trees += [as_tree(root, cutter, vote) for root in roots]
            seen += [stock.seen_by(root, cases.rows) for root, (cases, _) in zip(roots, plans, strict=True)]
            for root, unseen in zip(roots, bootstrap.bags(seen[done:]).out_of(data.values), strict=True):
                votes[unseen] += outcome(root, np.flatnonzero(unseen), cutter, vote)
        constant = [tree for tree in trees if not isinstance(tree, Split)]
        rules = data.rule_set(
            [tree for tree in trees if isinstance(tree, Split)],
            words.regions,
            bias=rounded(np.sum(constant, axis=0)) if constant else None,
            probabilities="shares",
        )
        self._forest = Forest(rules, trees, bootstrap.bags(seen))
        self.oob_score_ = _accuracy(np.round(votes, 6), data)
        self.oob_error_ = 1 - self.oob_score_
        return rules

    def _grown(
        self, measured: MeasureTable, plans: list[Seedling], n_classes: int, report: OnProgress
    ) -> list[GrownNode]:
        count, jobs = _count(self.max_features, len(measured)), effective_n_jobs(self.n_jobs)
        # A task may carry a copy of the table, so with several workers there are few tasks.
        size = 1 if jobs == 1 else math.ceil(len(plans) / (_TASKS_A_JOB * jobs))
        tasks = (
            delayed(_grow)(measured, plans[piece], n_classes, count) for piece in pieces(len(plans), size)
        )
        roots: list[GrownNode] = []
        for grown in Parallel(self.n_jobs, return_as="generator" if self.verbose else "list")(tasks):
            roots += grown
            report(len(roots) / len(plans))
        return roots

    def oob_predict_proba(self, X: Any) -> Floats:
        """Like `predict_proba`, by the trees that have not seen each example; NaN where all have.

        Training examples are recognised by their values, so X may hold them in any order, and new ones too.
        """
        values = self._values(X)
        return self._forest.out_of_bag(values)

    def permutation_importance(self, X: Any, y: Any = None, n_stretches: int = 32) -> Importance:
        """The accuracy that a tree loses on examples it has not seen, when values are shuffled among them.

        `by_variable` shuffles whole variables. `by_position` shuffles each of `n_stretches` equal stretches
        of each variable, and gives every point the figure of its stretch.
        """
        values, n_stretches = self._values(X), whole(n_stretches, "`n_stretches=`", least=1)
        targets = self._targets(X.y if isinstance(X, Dataset) and y is None else y, values)
        return self._forest.importance(values, targets, n_stretches, generator(self.random_state))

    def proximities(self, X: Any, others: Any = None) -> Floats:
        """Shape (len(X), len(others)): the share of the trees in which two examples end in the same leaf.

        By default X is compared with itself. With gaps, it is the chance that they do.
        """
        values = self._values(X)
        second = values if others is None else self._values(others)
        if len(values) * len(second) > _MOST_PROXIMITIES:
            raise DataError(
                f"{len(values):,} by {len(second):,} proximities pass the limit of {_MOST_PROXIMITIES:,}; "
                "take some rows at a time, as in proximities(X[:1000], X)"
            )
        leaves = self._forest.leaves(values)
        result = self._forest.proximities(leaves, leaves if others is None else self._forest.leaves(second))
        if others is None:
            np.fill_diagonal(result, 1)
        return result

    def fill_missing(self, X: Any, donors: Any = None, n_rounds: int = 4) -> Any:
        """A copy of X, with each missing point the mean of the donors' points there, weighted by proximity.

        The donors are by default X itself. A point that no donor has stays missing. Each round after the
        first takes its proximities from the points that the last one filled.
        """
        return fill_missing(X, donors, whole(n_rounds, "`n_rounds=`", least=1), self._leaves)

    def _leaves(self, X: Any) -> Any:
        values = self._values(X)
        return self._forest.leaves(values)

    def _values(self, X: Any) -> Floats:
        batch = self._input(X)
        if len(batch) == 0:
            raise DataError("there are no examples")
        return aligned(self.rules_, batch).dense()

    def _targets(self, y: Any, values: Floats) -> Ints:
        if y is None:
            raise DataError("permutation importance needs the labels, y")
        labels = as_batch(values).per_example(y, "labels").tolist()
        index_of = {label: index for index, label in enumerate(self.classes_.tolist())}
        if index_of.keys().isdisjoint(labels):
            raise DataError(f"no label is one of the forest's classes; the first is {labels[0]!r}")
        return np.array([index_of.get(label, -1) for label in labels])


def _count(max_features: Any, n_measures: int) -> int:
    if max_features is None or max_features == "sqrt":
        return math.ceil(math.sqrt(n_measures) * (10 if max_features is None else 1))
    if isinstance(max_features, Integral):
        return whole(max_features, "`max_features=`", 1, _MOST_FEATURES)
    if isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return math.ceil(float(max_features) * n_measures)
    raise ModelError(f"`max_features=` is a count, a share up to 1.0, 'sqrt' or None, not {max_features!r}")


def _grow(measured: MeasureTable, plans: list[Seedling], n_classes: int, count: int) -> list[GrownNode]:
    """Each tree has a seed of its own, so it is the same on any worker."""
    with one_thread():
        return [
            grow(measured, cases, n_classes, partial(_choose, count=count, rng=np.random.default_rng(seed)))
            for cases, seed in plans
        ]


def _choose(measured: MeasureTable, cases: NodeCases, count: int, rng: np.random.Generator) -> Cut | None:
    if cut := best_random_cut(measured, cases, count, rng):
        return cut
    tried = rng.choice(len(measured), min(len(measured), _SECOND_TRY), replace=False)
    cuts = best_cuts(measured, tried, cases)
    return cuts.best(cuts.gain, measured) if cuts.n_cuts.any() else None


def _vote(totals: Floats, worth: Floats) -> Weights:
    """For the heaviest class. A tie divides the vote."""
    winners = totals >= totals.max() * (1 - 1e-9)
    return rounded(winners * worth / winners.sum())


def _worth(data: TrainingSet) -> Floats:
    """Of a vote for each class. Leaves are pure, so class weights would otherwise do next to nothing."""
    usual = data.usual_weights
    return np.asarray(np.maximum(usual / usual.max(), 1e-6))


def _accuracy(votes: Floats, data: TrainingSet) -> float:
    judged = votes.any(axis=1)
    if not judged.any():
        return math.nan
    return float(np.average((votes.argmax(axis=1) == data.targets)[judged], weights=data.weights[judged]))
