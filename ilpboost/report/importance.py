"""Which literals and which points a rule set's decisions rest on, for some data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Floats, Truths
from ilpboost.errors import DataError
from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.truth import TruthPlan
from ilpboost.model.alignment import aligned, blocks
from ilpboost.model.rules import Rule, Split, Weights
from ilpboost.report.arguments import rules_of
from ilpboost.ruleset import RuleSet


def importance(model: Any, X: Any) -> Floats:
    """Each point's share of what the literals do to the margins in X.

    A literal's credit is spread evenly over the measured points that it reads.

    Args:
        model: A `RuleSet` or a fitted estimator.
        X: The examples. They need no labels.

    Returns:
        Shape (n_variables, n_points). It adds up to 1, unless no literal tells the examples apart.
    """
    rules = rules_of(model)
    shares = np.zeros((len(rules.variables), aligned(rules, X).n_points))
    for leaf, credit in leaf_credits(rules, X).items():
        for name, first, last in (stretches := list(leaf.points_read())):
            points = shares[rules.variables.index(name), first : max(last + 1, 0)]
            points += credit / max(len(points), 1) / len(stretches)
    return shares / (shares.sum() or 1)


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
    """The same, with each `somewhere` as a whole."""
    if not (n_examples := len(aligned(rules, X))):
        raise DataError("there are no examples")
    scorer = rules.scorer
    # The scorer's own conditions come first, so that it can read the same table.
    nodes = list(
        dict.fromkeys([*scorer.conditions, *(n for each in scorer.conditions for n in _nodes(each))])
    )
    plan, columns = TruthPlan(nodes, rules.regions), {name: row for row, name in enumerate(rules.variables)}
    shares = _true_shares(rules, X)
    credits = {leaf: 0.0 for condition in scorer.conditions for leaf in condition.leaves}
    for _, values in blocks(rules, X):
        table = plan.table(values, columns)
        block = _Block(dict(zip(nodes, table, strict=True)), scorer.scores(table)[0], credits)
        for rule in rules:
            if isinstance(rule, Rule):
                difference = np.subtract(rule.weights, rule.when_false)
                block.credit(rule.condition, shares[scorer.row_of[rule.condition]], difference)
            else:
                block.credit_tree(rule, np.ones(len(values)))
    return {leaf: credit / n_examples for leaf, credit in credits.items()}


class _Block:
    """Some examples, which add to the credits of the leaves."""

    def __init__(self, truths: dict[Condition, Truths], scores: Any, credits: dict[Condition, float]) -> None:
        self._truths, self._credits = truths, credits
        self._contrast = np.zeros(scores.shape)  # 1 at each example's winner, and -1 at its runner-up
        if scores.shape[1] > 1:
            np.put_along_axis(self._contrast, np.argsort(-scores, kind="stable")[:, :2], [1, -1], axis=1)

    def credit(self, condition: Condition, share: float, difference: Floats, reach: Floats | int = 1) -> None:
        """share: how often it is true. difference: the scores if it is, less those if it is false."""
        truth = self._truths[condition]
        moves = reach * np.abs(truth * ((truth > 0) - share) * (self._contrast @ difference))
        deciding = list(self._deciding(condition, np.ones(len(truth), dtype=bool)))
        moves /= np.sum([where for _, where in deciding], axis=0)
        for leaf, where in deciding:
            self._credits[leaf] += float(moves @ where)

    def credit_tree(self, node: Split | Weights, reach: Floats) -> Floats:
        """Credit the tests from a node down, and give its outcome with all of them unknown.

        reach: how much of each example arrives at the node.
        """
        if not isinstance(node, Split):
            return np.array(node)
        truth = self._truths[node.literal]
        passing = np.where(truth == 0, node.share, truth > 0)
        then = self.credit_tree(node.then, reach * passing)
        otherwise = self.credit_tree(node.otherwise, reach * (1 - passing))
        self.credit(node.literal, node.share, then - otherwise, reach)
        return node.share * then + (1 - node.share) * otherwise

    def _deciding(self, condition: Condition, where: Bools) -> Iterator[tuple[Condition, Bools]]:
        """Each leaf, with the examples in which the condition's truth rests on it."""
        if _is_leaf(condition):
            yield condition, where
            return
        affirmed = -self._truths[condition] if condition.negated else self._truths[condition]
        for part in condition.parts:
            yield from self._deciding(part, where & (self._truths[part] == affirmed))


def _is_leaf(condition: Condition) -> bool:
    return condition.leaves == (condition,)


def _nodes(condition: Condition) -> Iterator[Condition]:
    yield condition
    for part in () if _is_leaf(condition) else condition.parts:
        yield from _nodes(part)


def _true_shares(rules: RuleSet, X: Any) -> Floats:
    """How often each of the scorer's conditions is true, among the examples that decide it."""
    true, decided = np.zeros((2, len(rules.scorer.conditions)))
    for _, values in blocks(rules, X) if any(isinstance(rule, Rule) for rule in rules) else ():
        table = rules.scorer.table(values)
        true += np.count_nonzero(table > 0, axis=1)
        decided += np.count_nonzero(table, axis=1)
    return np.asarray(true / np.maximum(decided, 1))
