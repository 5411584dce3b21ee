"""Models without weights of their own: the first class that has a true condition wins."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Conjunction, Disjunction
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.model import Model
from ilpboost.model.rules import Rule, Split
from ilpboost.spelling import Label

Clause = tuple[Condition, Comment]

_RANK = 100.0  # between one class and the next, so that the winner is certain and no cost can overturn it


def ranked_parts(clauses: Mapping[Label, Sequence[Clause]], otherwise: Label) -> dict[str, Any]:
    """The parts of a model in which the first class with a true clause wins, or else `otherwise`."""
    classes = tuple(dict.fromkeys([*clauses, otherwise]))
    rules = []
    for index, own in enumerate(clauses.values()):
        weights = [_RANK * (len(clauses) - index) * (each == index) for each in range(len(classes))]
        first, *others = (comment for _, comment in own)
        comment = Comment(first.above, first.beside, others)
        rules.append(
            Rule(Disjunction.of([each for each, _ in own]), weights, [0] * len(classes), comment=comment)
        )
    bias = tuple(_RANK / 2 * (label == otherwise) for label in classes)
    return {"classes": classes, "rules": tuple(rules), "bias": bias, "probabilities": "softmax"}


def clauses_of(model: Model) -> tuple[dict[Label, list[Clause]], Label] | None:
    """The inverse of `ranked_parts`, or None for a model that it does not make."""
    rules = [rule for rule in model.rules if isinstance(rule, Rule) and rule.otherwise]
    if not rules or len(model.rules) > len(model.classes):
        return None
    clauses = {label: _alternatives(rule) for label, rule in zip(model.classes, rules, strict=False)}
    otherwise = model.classes[np.argmax(model.bias)]
    same = all(getattr(model, name) == part for name, part in ranked_parts(clauses, otherwise).items())
    return (clauses, otherwise) if same else None


def _alternatives(rule: Rule) -> list[Clause]:
    conditions, comments = Disjunction.split(rule.condition), [rule.comment.own, *rule.comment.alternatives]
    if len(comments) != len(conditions):
        comments = [rule.comment + NO_COMMENT, *[NO_COMMENT] * (len(conditions) - 1)]
    return list(zip(conditions, comments, strict=True))


def tree_as_clauses(model: Model) -> dict[str, Any]:
    """The parts of a model with a clause for each leaf of this one's tree."""
    if len(model.rules) != 1 or not isinstance(tree := model.rules[0], Split):
        raise ModelError(
            "only a single tree can be put as clauses; in this model several rules add up their weights"
        )
    clauses: dict[Label, list[Clause]] = {}
    for path in tree.paths():
        label = model.classes[np.argmax(np.add(path.weights, model.bias))]
        # A split's comment goes to the first leaf below it.
        firsts = list(takewhile(lambda turn: turn[1], reversed(path.turns)))
        comment = sum((split.comment for split, _ in reversed(firsts)), NO_COMMENT)
        clauses.setdefault(label, []).append((Conjunction.of(path.tests), comment))
    usual = max(clauses, key=lambda label: len(clauses[label])) if model.normal is None else model.normal
    return ranked_parts(clauses, usual) | {"stopping": ()}
