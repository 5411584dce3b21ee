"""The signs of each class, for every kind of model.

A *sign* is a condition that speaks for a class where it is true. It may be a clause, the way to a leaf of a
tree, or the condition of a weighted rule or its opposite. A model of weights is *sparse* if many of its
weights are 0, so that each rule speaks of only some classes.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.model.model import Model
from ilpboost.model.rules import AnyRule, Split
from ilpboost.prose import class_name, listed
from ilpboost.spelling import Label, weight_text

# A smaller lead is only the rounding error of weights that cancel.
_LEAST_LEAD = 1e-9


class Sign(NamedTuple):
    """A condition that speaks for a class where it is true.

    Attributes:
        strength: What the signs of a class are sorted by, which is a weight or a share of the examples.
        tag: What is shown before the sign, which is its strength or the number of its clause.
        comment: The comment that the model has beside the condition, or "".
        alarm: For a clause that names its alarm, the head as it is written, such as "abnormal(flow)".
    """

    condition: Condition
    strength: float
    tag: str
    comment: str
    alarm: str = ""


class Signs(NamedTuple):
    """All the signs of a model.

    Attributes:
        by_class: The signs of each class, with the strongest first.
        reading: The sentences that tell a reader how the signs give a class.
        are_weighed: Whether many signs add up. If not, a single one decides.
        otherwise: For a model of clauses, the class that needs no sign.
    """

    by_class: dict[Label, list[Sign]]
    reading: str
    are_weighed: bool = False
    otherwise: Label | None = None


def signs_of(model: Model) -> Signs:
    """The signs of a model's classes, and how to read them, by the kind of model that it is."""
    if model.clauses:
        reading = "The first class with a sign that holds wins."
        return Signs(_by_class(model, _clause_signs(model)), reading, otherwise=model.otherwise)
    if len(model.rules) == 1 and isinstance(model.rules[0], Split):
        reading = "One sign is enough for its class. Each has its share of the training examples."
        return Signs(_by_class(model, _leaf_signs(model, model.rules[0])), reading)
    reading = (
        "Each sign counts for its class where it holds and against it where it fails, by its weight. "
        "The class with the highest total wins."
    )
    if not model.is_sparse:
        return Signs(_by_class(model, _lead_signs(model)), reading, are_weighed=True)
    # The weights of a sparse model are shown as they are written, so with the bias a reader can add them up.
    if any(model.bias):
        biases = [
            f"{weight_text(bias)} for {class_name(label)}"
            for label, bias in zip(model.classes, model.bias, strict=True)
        ]
        reading += f" The totals start at {listed(biases)}."
    return Signs(_by_class(model, _written_signs(model)), reading, are_weighed=True)


def joined_comments(nodes: Iterable[AnyRule]) -> str:
    """The comments of some rules, or of some splits of a tree, as one text."""
    return "; ".join(node.comment.text for node in nodes if node.comment.text)


def _by_class(model: Model, signs: Iterable[tuple[Label, Sign]]) -> dict[Label, list[Sign]]:
    """The signs of each class, with the strongest first. Signs of equal strength keep their order."""
    by_class: dict[Label, list[Sign]] = {label: [] for label in model.classes}
    for label, sign in sorted(signs, key=lambda pair: -pair[1].strength):
        by_class[label].append(sign)
    return by_class


def _clause_signs(model: Model) -> Iterator[tuple[Label, Sign]]:
    """Each clause is a sign of its class. All are equally strong, and so stay in the model's order."""
    for number, clause in enumerate(model.clauses, start=1):
        alarm = "" if clause.name is None else str(clause.head)
        yield clause.label, Sign(clause.condition, 1, f"{number}.", clause.comment.text, alarm)


def _leaf_signs(model: Model, tree: Split) -> Iterator[tuple[Label, Sign]]:
    """The way to each leaf is a sign of the class that wins there, as strong as its share of the examples."""
    for path in tree.paths():
        winner = model.classes[np.argmax(np.add(path.weights, model.bias))]
        comment = joined_comments(split for split, _ in path.turns)
        yield winner, Sign(Conjunction.of(path.tests), path.share, f"{path.share:.0%}", comment)


def _written_signs(model: Model) -> Iterator[tuple[Label, Sign]]:
    """A sign for each weight of a sparse model that is not 0, as strong as that weight is written.

    A negative weight makes the opposite condition a sign of its class. With only two classes, it makes the
    condition itself a sign of the other class, which is easier to read.
    """
    for rule in model.weighted:
        weights_when_true = next(rule.vectors())
        for index, weight in enumerate(weights_when_true):
            if weight == 0:
                continue
            label = model.classes[index]
            condition = rule.condition
            if weight < 0 and len(model.classes) == 2:
                label = model.classes[1 - index]
            elif weight < 0:
                condition = ~condition
            size = abs(weight)
            # Two decimals line the tags up, but a weight that has more is shown in full.
            tag = f"{size:.2f}" if round(size, 2) == size else weight_text(size)
            yield label, Sign(condition, size, tag, rule.comment.text)


def _lead_signs(model: Model) -> Iterator[tuple[Label, Sign]]:
    """For each condition and class, a sign as strong as the class's lead where the condition is true.

    The *lead* is how far the condition puts the class ahead of the average of the other classes. If it puts
    the class behind, the sign is the opposite condition.
    """
    n_classes = len(model.classes)
    for condition, (swing, comment) in _swings(model).items():
        # Half of the swing, since a rule adds its weights when it is true and takes them away when false.
        # The factor n / (n - 1) turns a lead over the mean of all classes into one over the other classes.
        leads = (swing - swing.mean()) * n_classes / max(n_classes - 1, 1) / 2
        for label, lead in zip(model.classes, leads.tolist(), strict=True):
            size = abs(lead)
            if size > _LEAST_LEAD:
                tag = f"{size:.2f}" if size >= 0.01 else f"{size:.1g}"
                yield label, Sign(condition if lead > 0 else ~condition, size, tag, comment)


def _swings(model: Model) -> dict[Condition, tuple[Floats, str]]:
    """For each condition, its swing and the first comment that it has.

    The *swing* (n_classes,) is the scores where the condition is true less those where it is false. It is
    summed over all the rules that test the condition or its opposite. A test within a tree counts only by
    the share of the training examples that reach it.
    """
    swings: dict[Condition, tuple[Floats, str]] = {}
    for rule in model.weighted:
        for node, share_reaching in rule.reaches(lambda split: split.share):
            condition = node.condition
            swing = share_reaching * node.swing
            if condition.negated:
                condition = ~condition
                swing = -swing
            earlier_swing, earlier_comment = swings.get(condition, (0, ""))
            swings[condition] = earlier_swing + swing, earlier_comment or node.comment.text
    return swings
