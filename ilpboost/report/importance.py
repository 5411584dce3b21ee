"""Which literals and which points a rule set's decisions rest on, for some data."""

from typing import Any

import numpy as np

from ilpboost.errors import DataError
from ilpboost.logic.arrays import Floats, Truths
from ilpboost.logic.limits import MILLION
from ilpboost.logic.literals import Decreases, Increases, Literal
from ilpboost.logic.rules import Rule, Split, Weights
from ilpboost.logic.scoring import Scorer
from ilpboost.logic.variables import base_of, first_position
from ilpboost.report.inputs import rules_of


def importance(model: Any, X: Any) -> Floats:
    """Shape (n_variables, n_points): each point's share of what the literals do to the margins in X.

    A literal's credit is spread evenly over the measured points that it reads. The shares add up to 1,
    unless no rule is decided.
    """
    rules = rules_of(model)
    shares = np.zeros((len(rules.variables), rules.scorer.batch(X).n_points))
    for literal, credit in literal_credits(rules, X).items():
        row = shares[rules.variables.index(base_of(literal.variable))]
        for stretch in (stretches := _stretches_read(literal)):
            if points := len(row[stretch]):
                row[stretch] += credit / points / len(stretches)
    return shares / (shares.sum() or 1)


def literal_credits(model: Any, X: Any) -> dict[Literal, float]:
    """How far each literal moves the winner's lead over the runner-up, either way, on average.

    The literals of a conjunction share its credit. In a tree, a literal moves the outcome from the blend
    of its two branches to one of them.
    """
    scorer = rules_of(model).scorer
    batch = scorer.batch(X)
    if len(batch) == 0:
        raise DataError("there are no examples")
    credits = dict.fromkeys(scorer.literals, 0.0)
    for _, values in scorer.blocks(batch):
        table = scorer.table(values)
        contrast = _contrast(scorer.scores(table)[0] / MILLION)
        for rule in scorer.model.rules:
            if isinstance(rule, Rule):
                _credit_rule(rule, scorer, table, contrast, credits)
            else:
                _credit_tree(rule, np.ones(len(values)), scorer, table, contrast, credits)
    return {literal: credit / len(batch) for literal, credit in credits.items()}


def _contrast(scores: Floats) -> Floats:
    """For each example, 1 at its winner and -1 at its runner-up."""
    contrast = np.zeros(scores.shape)
    if scores.shape[1] > 1:
        np.put_along_axis(contrast, np.argsort(-scores, axis=1, kind="stable")[:, :2], [1, -1], axis=1)
    return contrast


def _credit_rule(
    rule: Rule, scorer: Scorer, table: Truths, contrast: Floats, credits: dict[Literal, float]
) -> None:
    truth = table[[scorer.row_of[literal] for literal in rule.literals]].min(axis=0)
    moved = (
        np.abs(contrast[truth > 0] @ rule.weights).sum() + np.abs(contrast[truth < 0] @ rule.when_false).sum()
    )
    for literal in rule.literals:
        credits[literal] += float(moved) / len(rule.literals)


def _credit_tree(
    node: Split | Weights,
    reach: Floats,
    scorer: Scorer,
    table: Truths,
    contrast: Floats,
    credits: dict[Literal, float],
) -> Floats:
    """Credit the literals from a node down, and give its outcome with all of them unknown.

    reach: how much of each example arrives at the node.
    """
    if not isinstance(node, Split):
        return np.array(node)
    truth = table[scorer.row_of[node.literal]]
    goes_on = np.where(truth == 0, node.share, truth > 0)
    then = _credit_tree(node.then, reach * goes_on, scorer, table, contrast, credits)
    otherwise = _credit_tree(node.otherwise, reach * (1 - goes_on), scorer, table, contrast, credits)
    credits[node.literal] += float(reach @ np.abs((goes_on - node.share) * (contrast @ (then - otherwise))))
    return node.share * then + (1 - node.share) * otherwise


def _stretches_read(literal: Literal) -> list[slice]:
    """A change reads its two ends alone, and a derived point reads the measured ones before it."""
    begin, end = literal.interval
    pairs = [(begin, begin), (end, end)] if isinstance(literal, Increases | Decreases) else [(begin, end)]
    return [slice(max(first - first_position(literal.variable), 0), last + 1) for first, last in pairs]
