"""Quinlan's C4.5 over interval literals. docs/trees-and-bayes.md lists where this departs from it.

A tree grows from the top down, and an example that cannot decide a literal goes down both branches. It is
pruned from the leaves up. The root always stays, because a rule set without a literal gives no class.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import betaincinv

from ilpboost.arrays import Floats, Ints
from ilpboost.data.folds import Fold
from ilpboost.errors import DataError, ModelError, suggestion
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.search.candidates import draw_measures
from ilpboost.learn.search.cuts import WHOLE, Cut, Cutter, MeasureTable, NodeCases, best_cuts
from ilpboost.learn.training import TrainingSet, inner_folds
from ilpboost.model.rules import Split, Weights, going_then, rounded
from ilpboost.progress import OnProgress, silent
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MAX_DEPTH

Tree = Split | Weights
Chooser = Callable[[MeasureTable, NodeCases], Cut | None]
LeafOf = Callable[[Floats], Weights]  # makes a leaf's weights from its totals

DECIMALS = 3  # of shares, which are there to be read
_LEAST_FRACTION = 0.01  # less of an example than this is not worth the time
PRUNINGS = ("auto", "reduced_error", "pessimistic", "none")
_PARTS = 4  # one of them is held back
_ENOUGH_TO_SPARE, _ENOUGH_OF_A_CLASS = 400, 40
_SCREENING_CASES, _SHORTEST_LIST = 100, 100
_CONFIDENCE = 0.25  # C4.5's


@dataclass(frozen=True, eq=False)
class GrownNode:
    """totals: the training weight of each class that arrives here."""

    totals: Floats


@dataclass(frozen=True, eq=False)
class Fork(GrownNode):
    """share: of the weight that decides the cut, the part for which it is true."""

    cut: Cut
    share: float
    then: GrownNode
    otherwise: GrownNode

    def branches(self, rows: Ints, cutter: Cutter) -> list[tuple[GrownNode, Floats]]:
        """Each branch, and how much of each of some examples takes it."""
        going = going_then(cutter.unseen_truth(self.cut, rows), self.share)
        return [(self.then, going), (self.otherwise, 1 - going)]


def grow(
    measured: MeasureTable, cases: NodeCases, n_classes: int, choose: Chooser, report: OnProgress = silent
) -> GrownNode:
    """Split until less than one example is out of place, or `choose` finds nothing.

    Each branch takes at least one whole example, so there are never more leaves than examples.
    """
    n_examples, placed = cases.fractions.sum(), 0.0

    def node(cases: NodeCases, depth: int) -> GrownNode:
        nonlocal placed
        totals = np.asarray(np.bincount(cases.targets, cases.weights, n_classes), dtype=np.float64)
        cut = choose(measured, cases) if len(measured) and depth < MAX_DEPTH and _is_mixed(cases) else None
        if cut is None or np.ptp(cases.targets[(truth := measured.truth(cut, cases.rows)) != 0]) == 0:
            placed += cases.fractions.sum()
            report(placed / n_examples)
            return GrownNode(totals)
        share = round(float(cases.weights[truth > 0].sum() / cases.weights[truth != 0].sum()), DECIMALS)
        going = going_then(truth, share)
        then, otherwise = (node(_part(cases, parts), depth + 1) for parts in (going, 1 - going))
        return Fork(totals, cut, share, then, otherwise)

    return node(cases, 0)


def _is_mixed(cases: NodeCases) -> bool:
    counts = np.bincount(cases.targets, cases.fractions)
    return bool(counts.sum() - counts.max() >= WHOLE)


def _part(cases: NodeCases, parts: Floats) -> NodeCases:
    fractions = cases.fractions * parts
    kept = fractions >= _LEAST_FRACTION
    return NodeCases(cases.rows[kept], cases.targets[kept], (cases.weights * parts)[kept], fractions[kept])


def cuts_of(node: GrownNode) -> Iterator[Cut]:
    if isinstance(node, Fork):
        yield node.cut
        yield from cuts_of(node.then)
        yield from cuts_of(node.otherwise)


def outcome(node: GrownNode, rows: Ints, cutter: Cutter, leaf_of: LeafOf) -> Floats:
    """What a grown tree gives each of some examples. A cut is tested only on those that reach it."""
    if not isinstance(node, Fork):
        return np.tile(leaf_of(node.totals), (len(rows), 1))
    result = np.zeros((len(rows), len(node.totals)))
    for branch, parts in node.branches(rows, cutter):
        if (taken := parts > 0).any():
            result[taken] += parts[taken, None] * outcome(branch, rows[taken], cutter, leaf_of)
    return result


def as_tree(node: GrownNode, cutter: Cutter, leaf_of: LeafOf) -> Tree:
    """The rule for a grown tree."""
    if not isinstance(node, Fork):
        return leaf_of(node.totals)
    then, otherwise = (as_tree(branch, cutter, leaf_of) for branch in (node.then, node.otherwise))
    literal = cutter.literal(node.cut)
    if literal.negated:  # "if not A then B else C" is harder to read than "if A then C else B"
        return Split(~literal, round(1 - node.share, DECIMALS), otherwise, then)
    return Split(literal, node.share, then, otherwise)


@dataclass(eq=False, repr=False, kw_only=True)
class LiteralTreeClassifier(LiteralClassifier, SearchingLearner):
    """One decision tree, whose leaves hold the shares of the classes.

    The parameters that are not listed here are those of `LiteralClassifier`.

    Args:
        pruning: "reduced_error" holds back a quarter of the examples to prune by. "pessimistic" grows on all
            of them and prunes by C4.5's estimate of the error. "auto" is the first from 400 examples with 40
            of every class, and else the second. "none" keeps the whole tree.
        predicates: The names of those that it may use; by default all.
        regions: A number of equally frequent regions, or an expert's `Regions`. By default each literal
            chooses its own bound.
        derived: Whether literals may speak of computed signals, such as slopes, means and sums.
    """

    pruning: str = "auto"

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        if self.pruning not in PRUNINGS:
            advice = suggestion(str(self.pruning), PRUNINGS)
            raise ModelError(f"`pruning=` cannot be {self.pruning!r}; {advice}")
        words = self._vocabulary(data)
        fold = held_back(data, self.pruning, rng)
        cutter = Cutter(data, words, draw_measures(data, words, rng, fold[0] if fold else None))
        cases = NodeCases.whole(fold[0] if fold else np.arange(len(data)), data.targets, data.counts)
        root = grow(cutter.table, cases, len(data.classes), partial(by_gain_ratio, root=cases), report)

        if fold:
            root = _pruned_by_errors(root, data, fold[1], cutter)
        elif self.pruning != "none":
            root = _pruned_by_estimate(root)[0]
        tree = as_tree(root, cutter, class_shares)
        rules, bias = ([tree], None) if isinstance(tree, Split) else ([], tree)
        return data.rule_set(rules, words.regions, bias=bias, probabilities="shares")


def held_back(data: TrainingSet, pruning: str, rng: np.random.Generator) -> Fold | None:
    """The rows to grow on and the rows to prune by, if any are held back."""
    seed = int(rng.integers(2**31))
    can_spare = len(data) >= _ENOUGH_TO_SPARE and np.bincount(data.targets).min() >= _ENOUGH_OF_A_CLASS
    if pruning != "reduced_error" and not (pruning == "auto" and can_spare):
        return None
    folds = inner_folds(data, _PARTS, seed)
    if not folds and pruning != "auto":
        raise DataError("too few separate examples to hold any back; use `pruning='pessimistic'`")
    # Pruning by groups that lack a class would cut that class out of the tree.
    fair = [fold for fold in folds if len(np.unique(data.targets[fold[1]])) == len(data.classes)]
    return next(iter(fair if pruning == "auto" else fair + folds), None)


def by_gain_ratio(measured: MeasureTable, cases: NodeCases, root: NodeCases | None = None) -> Cut | None:
    """Of each measure's best cut, that of the highest gain ratio among those with at least average gain.

    A cut must also gain the bits that it takes to name its threshold, unless that leaves the root unsplit.
    """
    cuts = best_cuts(measured, _shortlist(measured, cases), cases)
    usable = cuts.gain * cases.weights.sum() >= np.log2(np.maximum(cuts.n_cuts, 1)) - 1e-6
    if cases is root and not usable.any():
        usable = cuts.n_cuts > 0
    if not usable.any():
        return None
    eligible = usable & (cuts.gain >= cuts.gain[usable].mean() - 1e-9)
    ratios = np.where(eligible, cuts.gain / np.maximum(cuts.split, 1e-9), -np.inf)
    return cuts.best(ratios, measured)


def _shortlist(measured: MeasureTable, cases: NodeCases) -> Ints:
    """The measures worth a full search: at a large node, those that gain most on a sample of its cases.

    So a large node costs little more than a small one. And since the average gain is then that of good
    measures, the gain ratio cannot peel noisy examples off a few at a time.
    """
    everything = np.arange(len(measured))
    count = max(_SHORTEST_LIST, len(measured) * _SCREENING_CASES // len(cases.rows))
    if 2 * count > len(measured):
        return everything
    gains = best_cuts(measured, everything, cases.thinned(_SCREENING_CASES)).gain
    return np.sort(np.argsort(-np.round(gains, 9), kind="stable")[:count])


def class_shares(totals: Floats) -> Weights:
    """The weights of a leaf."""
    return rounded(totals / totals.sum(), DECIMALS)


def _pruned_by_errors(root: GrownNode, data: TrainingSet, held_out: Ints, cutter: Cutter) -> GrownNode:
    """Makes a leaf of each subtree for which that does not raise the error on held-back examples.

    An example with gaps is classified by several leaves at once, so a subtree cannot be judged alone.
    The scores of the whole tree are kept up to date instead.
    """
    scores_of = partial(outcome, cutter=cutter, leaf_of=class_shares)
    scores = np.zeros((len(data), len(root.totals)))
    scores[held_out] = scores_of(root, held_out)

    def error(own: Floats, rows: Ints) -> float:
        return float(data.weights[rows][np.round(own, 9).argmax(axis=1) != data.targets[rows]].sum())

    def pruned(node: GrownNode, rows: Ints, reach: Floats) -> GrownNode:
        if not isinstance(node, Fork):
            return node
        then, otherwise = (
            pruned(branch, rows[parts > 0], (reach * parts)[parts > 0])
            for branch, parts in node.branches(rows, cutter)
        )
        fork, leaf = replace(node, then=then, otherwise=otherwise), GrownNode(node.totals)
        as_leaf = scores[rows] + reach[:, None] * (scores_of(leaf, rows) - scores_of(fork, rows))
        if node is root or error(as_leaf, rows) > error(scores[rows], rows):
            return fork
        scores[rows] = as_leaf
        return leaf

    return pruned(root, held_out, np.ones(len(held_out)))


def _pruned_by_estimate(node: GrownNode, is_root: bool = True) -> tuple[GrownNode, float]:
    """C4.5's pruning by a pessimistic estimate from the training errors, and the estimate for the result."""
    as_leaf = estimated_errors(node.totals)
    if isinstance(node, Fork):
        then, first = _pruned_by_estimate(node.then, False)
        otherwise, second = _pruned_by_estimate(node.otherwise, False)
        if is_root or first + second < as_leaf:
            return replace(node, then=then, otherwise=otherwise), first + second
    return GrownNode(node.totals), as_leaf


def estimated_errors(totals: Floats) -> float:
    """A leaf's weight, times the upper confidence limit of its error rate."""
    weight, right = totals.sum(), totals.max()
    return float(weight * betaincinv(weight - right + 1, right, 1 - _CONFIDENCE))
