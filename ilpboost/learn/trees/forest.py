"""The forest: Breiman's random forest over interval literals.

Each tree grows unpruned on a bootstrap sample, and each node takes the best of some random cuts. The examples
that a tree has not seen, its *out-of-bag* ones, give an estimate of accuracy. A *cut* is a threshold on a
*measure*, which is a numeric feature of a series.

Relations between variables are found with the labels, so a tree that uses one has seen the examples that
found it. Each half of the data therefore finds the measures of half of the trees, which leaves the other half
out of bag.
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
from ilpboost.learn.search.cuts import Cut, CutReader, MeasureTable, NodeCases, best_cuts, best_random_cut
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

_MOST_OF_A_CLASS = 5000  # examples in one tree; this bounds the size of the model
_WINDOWS_A_STRETCH = 4  # a stretch's length in windows, so that the overlap at its ends is a small part of it
_FEWEST_STRETCHES = 30  # short logs get shorter stretches, so that the samples still differ
_MOST_TREES = 100_000  # a larger `n_estimators` is refused as a slip
_MOST_FEATURES = 1_000_000  # and so is a larger `max_features`
_MOST_PROXIMITIES = 20_000**2  # a matrix of 3.2 GB
_SECOND_TRY = 300  # measures whose every threshold is tried, if no random literal divides a node
_TASKS_A_JOB = 2  # more would even out the workers' loads, but each task may carry a copy of the table


class _TreePlan(NamedTuple):
    """What one tree grows from. It has a seed of its own, so it is the same on any worker."""

    sample: NodeCases
    seed: int


class Bootstrap:
    """A stratified block bootstrap, which draws *units* with replacement, class by class.

    A unit is a distinct series, or a whole group, or a stretch of a log.
    """

    def __init__(self, data: TrainingSet) -> None:
        self._targets = data.targets
        self._weights = data.counts
        # Examples with the same values are one series, even if their labels or groups differ.
        self._fingerprints, first_rows, self._series = np.unique(
            fingerprints(data.values), return_index=True, return_inverse=True
        )
        self._groups = Groups.of(data.layout, data.targets)
        # The series are numbered in the training set's order, which scaling does not change.
        series = _ranks(first_rows)[self._series]
        units = series if self._groups is None else _units(self._groups, series)
        # A unit with several classes is drawn among those of its rarest.
        has_class = class_counts(units, data.targets) > 0
        strata = np.where(has_class, has_class.sum(axis=0), np.inf).argmin(axis=1)
        # The units are renumbered by stratum, so that each draw is from a range of numbers.
        self._units = _ranks(strata)[units]
        sizes = np.bincount(strata)
        self._draw_stops = np.repeat(np.cumsum(sizes), sizes)
        self._draw_starts = self._draw_stops - np.repeat(sizes, sizes)

    def draw(self, rng: np.random.Generator) -> NodeCases:
        """Draw one tree's sample. It has every class, and at most `_MOST_OF_A_CLASS` examples of each."""
        times = np.bincount(
            rng.integers(self._draw_starts, self._draw_stops), minlength=len(self._draw_stops)
        )
        for absent in np.flatnonzero(np.bincount(self._targets, times[self._units]) == 0):
            times[rng.choice(self._units[self._targets == absent])] = 1
        weights = self._weights * times[self._units]
        for target in np.flatnonzero(np.bincount(self._targets, weights > 0) > _MOST_OF_A_CLASS):
            drawn = rng.permutation(np.flatnonzero((weights > 0) & (self._targets == target)))
            weights[drawn[:_MOST_OF_A_CLASS]] *= len(drawn) / _MOST_OF_A_CLASS
            weights[drawn[_MOST_OF_A_CLASS:]] = 0
        return NodeCases.whole(np.flatnonzero(weights), self._targets, weights)

    def bags(self, samples: list[Ints]) -> Bags:
        """Record what each tree has seen: its sample, the rest of those groups, and overlapping windows."""
        seen = np.zeros((len(samples), len(self._fingerprints)), dtype=bool)
        for row, sample in zip(seen, samples, strict=True):
            row[self._series[sample]] = True
            if self._groups is not None:
                row[self._series[~self._groups.separate(np.arange(len(self._series)), sample)]] = True
        return Bags(self._fingerprints, seen)


def _ranks(values: Ints) -> Ints:
    return np.argsort(np.argsort(values, kind="stable"))


def _units(groups: Groups, series: Ints) -> Ints:
    """Return each example's unit: its group, or a part of that if the group is one that folds may cut.

    The parts of a log are stretches: drawn one by one, overlapping windows would leave nothing out of bag.
    """
    places, window = groups.layout.places, groups.layout.window
    if places is None or window is None:
        parts = series[:, None]
    else:
        logs, starts = places[np.lexsort(places.T[::-1])].T
        n_steps_covered = np.minimum(np.diff(starts)[np.diff(logs) == 0], window).sum()
        stretch = np.clip(n_steps_covered // _FEWEST_STRETCHES, 1, _WINDOWS_A_STRETCH * window)
        parts = np.column_stack([places[:, 0], places[:, 1] // stretch])
    is_cut = groups.is_cut[groups.numbers]
    keys = np.column_stack([groups.numbers, np.where(is_cut[:, None], parts, 0)])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


class MeasureSet(NamedTuple):
    """The measures that some trees choose from, and the rows whose labels found the relations among them."""

    measures: list[Measure]
    screened_rows: Ints

    def seen_by(self, tree: GrownNode, sample: Ints) -> Ints:
        """Return the rows that have had a say in a tree that grew on this sample."""
        relates = any(_is_relation(self.measures[cut.measure]) for cut in cuts_of(tree))
        return np.union1d(sample, self.screened_rows) if relates else sample


def draw_measure_sets(
    data: TrainingSet, vocabulary: Vocabulary, rng: np.random.Generator
) -> list[MeasureSet]:
    """Return one set of measures if the data shows no relation, and else one from each half of the data."""
    of_all = MeasureSet(draw_measures(data, vocabulary, rng), np.arange(len(data)))
    if not any(map(_is_relation, of_all.measures)):
        return [of_all]
    of_halves = []
    for rows, _ in inner_folds(data, 2):
        measures = draw_measures(data, vocabulary, rng, rows)
        of_halves.append(MeasureSet(measures, rows))
        # The second half must not give the name of one of these sums to another.
        nodes = (node for signal in {measure.signal for measure in measures} for node in signal.walk(set()))
        names = {node.name for node in nodes if isinstance(node, Let)}
        vocabulary = replace(vocabulary, taken=vocabulary.taken | names)
    return of_halves or [of_all]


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
        """Grow an equal part of the trees on each set of measures, and gather their out-of-bag votes."""
        n_trees = whole(self.n_estimators, "`n_estimators=`", 1, _MOST_TREES)
        vocabulary = self._make_vocabulary(data)
        bootstrap = Bootstrap(data)
        vote_weights = np.ones(len(data.classes)) if self.class_weight is None else _vote_weights(data)
        vote = partial(_vote, vote_weights=vote_weights)
        trees: list[Tree] = []
        seen_rows: list[Ints] = []
        oob_votes = np.zeros((len(data), len(data.classes)))
        measure_sets = draw_measure_sets(data, vocabulary, rng)[:n_trees]
        for number, measure_set in enumerate(measure_sets, start=1):
            reader = CutReader(data, vocabulary, measure_set.measures)
            start, stop = len(trees), n_trees * number // len(measure_sets)
            plans = [_TreePlan(bootstrap.draw(rng), int(rng.integers(2**63))) for _ in range(start, stop)]
            roots = self._grown(
                reader.table, plans, len(data.classes), part(report, start / n_trees, stop / n_trees)
            )
            for root, plan in zip(roots, plans, strict=True):
                trees.append(as_tree(root, reader, vote))
                seen_rows.append(measure_set.seen_by(root, plan.sample.rows))
            for root, unseen in zip(
                roots, bootstrap.bags(seen_rows[start:]).out_of(data.values), strict=True
            ):
                oob_votes[unseen] += outcome(root, np.flatnonzero(unseen), reader, vote)
        single_leaves = [tree for tree in trees if not isinstance(tree, Split)]
        rules = data.rule_set(
            [tree for tree in trees if isinstance(tree, Split)],
            vocabulary.regions,
            bias=rounded(np.sum(single_leaves, axis=0)) if single_leaves else None,
            probabilities="shares",
        )
        self._forest = Forest(rules, trees, bootstrap.bags(seen_rows))
        self.oob_score_ = _accuracy(np.round(oob_votes, 6), data)
        self.oob_error_ = 1 - self.oob_score_
        return rules

    def _grown(
        self, table: MeasureTable, plans: list[_TreePlan], n_classes: int, report: OnProgress
    ) -> list[GrownNode]:
        """Grow a tree for each plan, on `n_jobs` workers, and return their roots in the same order."""
        count = _n_random_cuts(self.max_features, len(table))
        jobs = effective_n_jobs(self.n_jobs)
        size = 1 if jobs == 1 else math.ceil(len(plans) / (_TASKS_A_JOB * jobs))
        tasks = (delayed(_grow)(table, plans[piece], n_classes, count) for piece in pieces(len(plans), size))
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
        values = self._values(X)
        n_stretches = whole(n_stretches, "`n_stretches=`", least=1)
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
        """Return each label's index among the classes, or -1 for a label that the forest never saw."""
        if y is None:
            raise DataError("permutation importance needs the labels, y")
        labels = as_batch(values).per_example(y, "labels").tolist()
        index_of = {label: index for index, label in enumerate(self.classes_.tolist())}
        if index_of.keys().isdisjoint(labels):
            raise DataError(f"no label is one of the forest's classes; the first is {labels[0]!r}")
        return np.array([index_of.get(label, -1) for label in labels])


def _n_random_cuts(max_features: Any, n_measures: int) -> int:
    if max_features is None or max_features == "sqrt":
        return math.ceil(math.sqrt(n_measures) * (10 if max_features is None else 1))
    if isinstance(max_features, Integral):
        return whole(max_features, "`max_features=`", 1, _MOST_FEATURES)
    if isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return math.ceil(float(max_features) * n_measures)
    raise ModelError(f"`max_features=` is a count, a share up to 1.0, 'sqrt' or None, not {max_features!r}")


def _grow(table: MeasureTable, plans: list[_TreePlan], n_classes: int, count: int) -> list[GrownNode]:
    """Grow some trees, as one task of a worker. Each node chooses from `count` random cuts."""
    with one_thread():
        return [
            grow(table, cases, n_classes, partial(_choose, count=count, rng=np.random.default_rng(seed)))
            for cases, seed in plans
        ]


def _choose(table: MeasureTable, cases: NodeCases, count: int, rng: np.random.Generator) -> Cut | None:
    """Return the best of `count` random cuts or, if none divides the cases, the best of a full search."""
    if cut := best_random_cut(table, cases, count, rng):
        return cut
    tried = rng.choice(len(table), min(len(table), _SECOND_TRY), replace=False)
    cuts = best_cuts(table, tried, cases)
    return cuts.best(cuts.gain, table) if cuts.n_cuts.any() else None


def _vote(totals: Floats, vote_weights: Floats) -> Weights:
    """Return the weights of a leaf: one vote for its heaviest class, which a tie divides."""
    winners = totals >= totals.max() * (1 - 1e-9)
    return rounded(winners * vote_weights / winners.sum())


def _vote_weights(data: TrainingSet) -> Floats:
    """Return what a vote for each class counts. Leaves are pure, so class weights would else do little."""
    usual = data.usual_weights
    return np.asarray(np.maximum(usual / usual.max(), 1e-6))


def _accuracy(votes: Floats, data: TrainingSet) -> float:
    """Return the weighted accuracy on the examples that got any vote, or NaN if none did."""
    judged = votes.any(axis=1)
    if not judged.any():
        return math.nan
    return float(np.average((votes.argmax(axis=1) == data.targets)[judged], weights=data.weights[judged]))
