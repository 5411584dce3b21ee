"""Which literals and which points a rule set's decisions rest on, for some data.

An example's *margin* is its winner's lead over the runner-up. A *leaf* is a literal, or a `somewhere` taken
as a whole. Its *credit* is how far it moves the margin on average. A truth is 1, -1, or 0 for unknown.

A rule's *node* is the rule itself or, in a tree, each `Split`. A node's *reach* is the part of an example
that arrives at it: all or none, or a fraction below a test that is unknown. A split's `share` is the part of
the training examples for which its test was true. The model's `scorer` lists the rules' `conditions`, and its
`table` (n_conditions, n_examples) has their truths. `blocks` gives the examples a block at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.errors import DataError
from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.truth import TruthPlan
from ilpboost.model.alignment import aligned, blocks
from ilpboost.model.rules import AnyRule, Clause, Split, going_then
from ilpboost.ruleset import RuleSet, rules_of


def importance(model: Any, X: Any) -> Floats:
    """Each point's share of what the literals do to the margins in X.

    A literal reads a stretch of each variable behind its signal. Its credit is split equally among those
    stretches, and within each among the points.

    Args:
        model: A `RuleSet` or a fitted estimator.
        X: The examples. They need no labels.

    Returns:
        Shape (n_variables, n_points). It adds up to 1, unless no literal tells the examples apart.
    """
    rules = rules_of(model)
    shares = np.zeros((len(rules.variables), aligned(rules, X).n_points))
    for leaf, credit in leaf_credits(rules, X).items():
        stretches = list(leaf.points_read())
        for name, first, last in stretches:  # `first` is never negative, but `last` may be.
            # The slice is a view, so adding to it adds to `shares`. It is empty if the stretch is outside the
            # data.
            points = shares[rules.variables.index(name), first : max(last + 1, 0)]
            points += credit / max(len(points), 1) / len(stretches)
    return shares / (shares.sum() or 1)  # With no credit at all, the shares stay 0.


def literal_credits(model: Any, X: Any) -> dict[Literal, float]:
    """How far each literal moves the winner's lead over the runner-up, either way, on average over X.

    The move is from the rule's usual outcome, so a rule that says the same of all X is a mere bias and gets
    nothing. In a tree the usual outcome is the blend of two branches. In each example, a condition's move is
    shared by the literals that its truth rests on: for a true "A or B", by those that are true.
    """
    credits: dict[Literal, float] = {}
    for leaf, credit in leaf_credits(rules_of(model), X).items():
        for literal in leaf.literals:
            credits[literal] = credits.get(literal, 0.0) + credit / len(leaf.literals)
    return credits


def leaf_credits(rules: RuleSet, X: Any) -> dict[Condition, float]:
    """The credit of each leaf, worked out as `literal_credits` describes."""
    n_examples = len(aligned(rules, X))
    if not n_examples:
        raise DataError("there are no examples")
    scorer = rules.scorer
    parts = (node for condition in scorer.conditions for node in _nodes(condition))
    # The scorer's own conditions come first, so that it can read the same table.
    # The parts follow, since their truths show which leaves a condition's truth rests on.
    nodes = list(dict.fromkeys([*scorer.conditions, *parts]))
    plan = TruthPlan(nodes, rules.regions)
    shares = dict(zip(scorer.conditions, _true_shares(rules, X), strict=True))
    credits = {leaf: 0.0 for condition in scorer.conditions for leaf in condition.leaves}
    for _, values in blocks(rules, X):
        table = plan.table(values, rules.columns)
        truths = dict(zip(nodes, table, strict=True))
        scores, _ = scorer.scores(table)
        for leaf, credit in _credits(rules, truths, scores, shares):
            credits[leaf] += credit / n_examples
    return credits


def _credits(
    rules: RuleSet, truths: dict[Condition, Truths], scores: Ints, shares: dict[Condition, float]
) -> Iterator[tuple[Condition, float]]:
    """What some examples add to the credits of the leaves.

    It yields a leaf with its summed move, once for each node that has the leaf. A node's move in an example
    is its reach, times how far its truth (1 or 0) is from its usual share, times its effect on the margin. An
    unknown truth moves nothing. The move is split evenly among the leaves that decide the node.

    Args:
        rules: The model.
        truths: Those of each condition and each of its parts, with an entry for each example.
        scores: Shape (n_examples, n_classes).
        shares: How often each condition is true in all the data.
    """
    contrast = np.zeros(scores.shape)  # 1 at each example's winner, and -1 at its runner-up
    if scores.shape[1] > 1:
        np.put_along_axis(contrast, np.argsort(-scores, kind="stable")[:, :2], [1, -1], axis=1)
    for rule in rules:
        for node, reach in rule.reaches(lambda split: going_then(truths[split.literal], split.share)):
            truth = truths[node.condition]
            share = node.share if isinstance(node, Split) else shares[node.condition]
            surprise = np.where(truth == 0, 0, (truth > 0) - share)  # how far it is from its usual outcome
            moves = reach * np.abs(surprise * (contrast @ _swing(node, rules)))
            deciding = list(_deciding(node.condition, truths, np.ones(len(truth), dtype=bool)))
            moves /= np.sum([where for _, where in deciding], axis=0)
            yield from ((leaf, float(moves @ where)) for leaf, where in deciding)


def _swing(node: AnyRule, rules: RuleSet) -> Floats:
    """What each class gains if a node's condition is true and not false. A clause is a vote for its class."""
    if isinstance(node, Clause):
        return np.array([float(label == node.label) for label in rules.classes])
    return node.swing


def _deciding(
    condition: Condition, truths: dict[Condition, Truths], where: Bools
) -> Iterator[tuple[Condition, Bools]]:
    """Each leaf, with the examples in which the condition's truth rests on it.

    A part decides if its truth is that of the whole, before any `not`: the true parts of a true "or", or the
    false parts of a false "and". `where` masks the examples in which this condition itself decides.
    """
    if _is_leaf(condition):
        yield condition, where
        return
    affirmed = -truths[condition] if condition.negated else truths[condition]
    for part in condition.parts:
        yield from _deciding(part, truths, where & (truths[part] == affirmed))


def _is_leaf(condition: Condition) -> bool:
    return condition.leaves == (condition,)


def _nodes(condition: Condition) -> Iterator[Condition]:
    """A condition and all its parts, down to the leaves."""
    yield condition
    if not _is_leaf(condition):
        for part in condition.parts:
            yield from _nodes(part)


def _true_shares(rules: RuleSet, X: Any) -> Floats:
    """How often each of the scorer's conditions is true, among the examples that decide it."""
    n_true, n_decided = np.zeros((2, len(rules.scorer.conditions)))
    if all(isinstance(rule, Split) for rule in rules):  # a split has its share from training
        return np.asarray(n_true)
    for _, values in blocks(rules, X):
        table = rules.scorer.table(values)
        n_true += np.count_nonzero(table > 0, axis=1)
        n_decided += np.count_nonzero(table, axis=1)
    return np.asarray(n_true / np.maximum(n_decided, 1))
