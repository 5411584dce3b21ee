"""The decision tree: Quinlan's C4.5 over interval literals. docs/trees-and-bayes.md lists the departures.

A tree grows from the top down, by the gain ratio, and an example that cannot decide a literal goes down both
branches in parts. It is then pruned from the leaves up, by held-back examples or by a pessimistic estimate.
The root always stays, because a rule set without a literal gives no class.

A *measure* is a numeric feature of a series, and a *cut* is a threshold on one, which makes a literal. A
node's *cases* are the examples that reach it, each with the fraction of it that does.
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
from ilpboost.learn.search.cuts import WHOLE, Cut, CutReader, MeasureTable, NodeCases, best_cuts
from ilpboost.learn.training import TrainingSet, inner_folds
from ilpboost.model.rules import Split, Weights, going_then, rounded
from ilpboost.progress import OnProgress, silent
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MAX_DEPTH

Tree = Split | Weights
Chooser = Callable[[MeasureTable, NodeCases], Cut | None]
LeafOf = Callable[[Floats], Weights]  # makes a leaf's weights from its totals

PRUNINGS = ("auto", "reduced_error", "pessimistic", "none")
DECIMALS = 3  # of shares, which are there to be read
_LEAST_FRACTION = 0.01  # less of an example than this is not worth the time
_PARTS = 4  # one of them is held back to prune by, and the tree grows on the others
_ENOUGH_TO_SPARE = 400  # examples; a smaller set loses more by holding some back than the pruning gains
_ENOUGH_OF_A_CLASS = 40  # with fewer, the held-back part could prune a class away by chance
_SCREENING_CASES = 100  # the sample on which a large node shortlists its measures; more take longer
_SHORTEST_LIST = 100  # the fewest measures that then get a full search, since the sample is noisy
_CONFIDENCE = 0.25  # C4.5's default; a lower one prunes more


@dataclass(frozen=True, eq=False)
class GrownNode:
    """A leaf, or the base of a `Fork`. `totals` is the training weight of each class that arrives here."""

    totals: Floats


@dataclass(frozen=True, eq=False)
class Fork(GrownNode):
    """A node with a cut. `share` is the part of the weight that decides the cut for which it is true."""

    cut: Cut
    share: float
    then: GrownNode
    otherwise: GrownNode

    def branches(self, rows: Ints, reader: CutReader) -> list[tuple[GrownNode, Floats]]:
        """Return each branch, with the fraction of each of those examples that takes it."""
        going = going_then(reader.unseen_truth(self.cut, rows), self.share)
        return [(self.then, going), (self.otherwise, 1 - going)]


def grow(
    table: MeasureTable, cases: NodeCases, n_classes: int, choose: Chooser, report: OnProgress = silent
) -> GrownNode:
    """Split until less than one example is out of place, or `choose` finds no cut.

    Each branch takes at least one whole example, so there are never more leaves than examples.
    """
    n_examples = cases.fractions.sum()
    n_in_leaves = 0.0

    def leaf(cases: NodeCases, totals: Floats) -> GrownNode:
        nonlocal n_in_leaves
        n_in_leaves += cases.fractions.sum()
        report(n_in_leaves / n_examples)
        return GrownNode(totals)

    def subtree(cases: NodeCases, depth: int) -> GrownNode:
        """Grow the node for these cases, and all that lies below it."""
        totals = np.asarray(np.bincount(cases.targets, cases.weights, n_classes), dtype=np.float64)
        may_split = len(table) > 0 and depth < MAX_DEPTH and _is_mixed(cases)
        cut = choose(table, cases) if may_split else None
        if cut is None:
            return leaf(cases, totals)
        truth = table.truth(cut, cases.rows)
        if np.ptp(cases.targets[truth != 0]) == 0:  # the examples that decide it all have one class
            return leaf(cases, totals)
        share = round(float(cases.weights[truth > 0].sum() / cases.weights[truth != 0].sum()), DECIMALS)
        then_parts = going_then(truth, share)
        then = subtree(_part(cases, then_parts), depth + 1)
        otherwise = subtree(_part(cases, 1 - then_parts), depth + 1)
        return Fork(totals, cut, share, then, otherwise)

    return subtree(cases, 0)


def _is_mixed(cases: NodeCases) -> bool:
    """Tell whether at least one whole example lies outside the commonest class."""
    counts = np.bincount(cases.targets, cases.fractions)
    return bool(counts.sum() - counts.max() >= WHOLE)


def _part(cases: NodeCases, parts: Floats) -> NodeCases:
    """Return the cases of a branch, which takes that part of each."""
    fractions = cases.fractions * parts
    kept = fractions >= _LEAST_FRACTION
    return NodeCases(cases.rows[kept], cases.targets[kept], (cases.weights * parts)[kept], fractions[kept])


def cuts_of(node: GrownNode) -> Iterator[Cut]:
    if isinstance(node, Fork):
        yield node.cut
        yield from cuts_of(node.then)
        yield from cuts_of(node.otherwise)


def outcome(node: GrownNode, rows: Ints, reader: CutReader, leaf_of: LeafOf) -> Floats:
    """Return the scores (len(rows), n_classes) of a grown tree. A cut is tested only on what reaches it."""
    if not isinstance(node, Fork):
        return np.tile(leaf_of(node.totals), (len(rows), 1))
    result = np.zeros((len(rows), len(node.totals)))
    for branch, parts in node.branches(rows, reader):
        if (taken := parts > 0).any():
            result[taken] += parts[taken, None] * outcome(branch, rows[taken], reader, leaf_of)
    return result


def as_tree(node: GrownNode, reader: CutReader, leaf_of: LeafOf) -> Tree:
    """Turn a grown tree into a rule, with a literal for each cut and weights for each leaf."""
    if not isinstance(node, Fork):
        return leaf_of(node.totals)
    then, otherwise = (as_tree(branch, reader, leaf_of) for branch in (node.then, node.otherwise))
    literal = reader.literal(node.cut)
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
        """Grow one tree, on all the examples or on those that are not held back, and prune it."""
        if self.pruning not in PRUNINGS:
            advice = suggestion(str(self.pruning), PRUNINGS)
            raise ModelError(f"`pruning=` cannot be {self.pruning!r}; {advice}")
        vocabulary = self._make_vocabulary(data)
        growing_rows, pruning_rows = held_back(data, self.pruning, rng) or (None, None)
        reader = CutReader(data, vocabulary, draw_measures(data, vocabulary, rng, growing_rows))
        rows = np.arange(len(data)) if growing_rows is None else growing_rows
        cases = NodeCases.whole(rows, data.targets, data.counts)
        root = grow(reader.table, cases, len(data.classes), partial(by_gain_ratio, root=cases), report)

        if pruning_rows is not None:
            root = _pruned_by_errors(root, data, pruning_rows, reader)
        elif self.pruning != "none":
            root, _ = _pruned_by_estimate(root)
        tree = as_tree(root, reader, class_shares)
        if isinstance(tree, Split):
            return data.rule_set([tree], vocabulary.regions, probabilities="shares")
        return data.rule_set([], vocabulary.regions, bias=tree, probabilities="shares")


def held_back(data: TrainingSet, pruning: str, rng: np.random.Generator) -> Fold | None:
    """Return the rows to grow on and the rows to prune by, or None if none are held back."""
    seed = int(rng.integers(2**31))
    can_spare = len(data) >= _ENOUGH_TO_SPARE and np.bincount(data.targets).min() >= _ENOUGH_OF_A_CLASS
    if pruning != "reduced_error" and not (pruning == "auto" and can_spare):
        return None
    folds = inner_folds(data, _PARTS, seed)
    if not folds and pruning != "auto":
        raise DataError("too few separate examples to hold any back; use `pruning='pessimistic'`")
    # Pruning by groups that lack a class would cut that class out of the tree.
    with_every_class = [fold for fold in folds if len(np.unique(data.targets[fold[1]])) == len(data.classes)]
    return next(iter(with_every_class if pruning == "auto" else with_every_class + folds), None)


def by_gain_ratio(table: MeasureTable, cases: NodeCases, root: NodeCases | None = None) -> Cut | None:
    """Choose as C4.5 does: of the measures' best cuts with at least average gain, that of the best ratio.

    A cut must also gain the bits that it takes to name its threshold, unless that leaves `root` unsplit.
    """
    cuts = best_cuts(table, _shortlist(table, cases), cases)
    usable = cuts.gain * cases.weights.sum() >= np.log2(np.maximum(cuts.n_cuts, 1)) - 1e-6
    if cases is root and not usable.any():
        usable = cuts.n_cuts > 0
    if not usable.any():
        return None
    eligible = usable & (cuts.gain >= cuts.gain[usable].mean() - 1e-9)
    ratios = np.where(eligible, cuts.gain / np.maximum(cuts.split_info, 1e-9), -np.inf)
    return cuts.best(ratios, table)


def _shortlist(table: MeasureTable, cases: NodeCases) -> Ints:
    """Return the measures to search in full: at a large node, those that gain most on a sample of it.

    So a large node costs little more than a small one. And since the average gain is then that of good
    measures, the gain ratio cannot peel noisy examples off a few at a time.
    """
    everything = np.arange(len(table))
    count = max(_SHORTEST_LIST, len(table) * _SCREENING_CASES // len(cases.rows))
    if 2 * count > len(table):
        return everything
    gains = best_cuts(table, everything, cases.thinned(_SCREENING_CASES)).gain
    return np.sort(np.argsort(-np.round(gains, 9), kind="stable")[:count])


def class_shares(totals: Floats) -> Weights:
    """Return the weights of a leaf, which are the shares of the classes in it."""
    return rounded(totals / totals.sum(), DECIMALS)


def _pruned_by_errors(root: GrownNode, data: TrainingSet, held_out: Ints, reader: CutReader) -> GrownNode:
    """Prune by reduced error: make a leaf of each subtree if that adds no error on the held-out rows.

    An example with gaps is classified by several leaves at once, so a subtree cannot be judged alone.
    The scores of the whole tree are kept up to date instead.
    """
    scores_of = partial(outcome, reader=reader, leaf_of=class_shares)
    scores = np.zeros((len(data), len(root.totals)))
    scores[held_out] = scores_of(root, held_out)

    def error(row_scores: Floats, rows: Ints) -> float:
        return float(data.weights[rows][np.round(row_scores, 9).argmax(axis=1) != data.targets[rows]].sum())

    def pruned(node: GrownNode, rows: Ints, reach: Floats) -> GrownNode:
        """Prune below a node, which the fraction `reach` of each of those rows arrives at."""
        if not isinstance(node, Fork):
            return node
        then, otherwise = (
            pruned(branch, rows[parts > 0], (reach * parts)[parts > 0])
            for branch, parts in node.branches(rows, reader)
        )
        fork, leaf = replace(node, then=then, otherwise=otherwise), GrownNode(node.totals)
        as_leaf = scores[rows] + reach[:, None] * (scores_of(leaf, rows) - scores_of(fork, rows))
        if node is root or error(as_leaf, rows) > error(scores[rows], rows):
            return fork
        scores[rows] = as_leaf
        return leaf

    return pruned(root, held_out, np.ones(len(held_out)))


def _pruned_by_estimate(node: GrownNode, is_root: bool = True) -> tuple[GrownNode, float]:
    """Prune by C4.5's pessimistic estimate from the training errors. Return the result and its estimate."""
    as_leaf = estimated_errors(node.totals)
    if isinstance(node, Fork):
        then, then_errors = _pruned_by_estimate(node.then, False)
        otherwise, otherwise_errors = _pruned_by_estimate(node.otherwise, False)
        if is_root or then_errors + otherwise_errors < as_leaf:
            return replace(node, then=then, otherwise=otherwise), then_errors + otherwise_errors
    return GrownNode(node.totals), as_leaf


def estimated_errors(totals: Floats) -> float:
    """Return a leaf's weight times the upper binomial confidence limit of its error rate."""
    weight, right = totals.sum(), totals.max()
    return float(weight * betaincinv(weight - right + 1, right, 1 - _CONFIDENCE))
