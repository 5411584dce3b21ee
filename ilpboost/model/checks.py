"""The checks of a model's single parts. The readers of text use them too, to give an error its place.

Each raises a `ModelError` for a part that it refuses. A `checked_` function also returns the part in its
plain form. A model is either a table of weights, in which each rule adds a weight to each class's score, or a
list of clauses, in which the first class with a true clause wins and `otherwise` wins if none has one.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ilpboost.errors import ModelError, suggestion
from ilpboost.logic.conditions import Condition
from ilpboost.logic.definitions import Defined
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Let
from ilpboost.model.clauses import ranked
from ilpboost.model.rules import AnyRule, Clause, Weights, millionths
from ilpboost.named_numbers import NamedNumber
from ilpboost.sizes import ALWAYS, MAX_WEIGHT, MILLION, finite, six_decimals, whole
from ilpboost.spelling import PLAIN_WORD, Label, atom, checked_labels, label_text, labels_text

PROBABILITIES = ("softmax", "shares")

Stopping = tuple[tuple[int, float], ...]


class WeightBudget:
    """Checks the weights of one rule after another, so that an error can name the rule."""

    def __init__(self, classes: tuple[Label, ...], probabilities: str) -> None:
        self._classes, self._probabilities = classes, probabilities
        self._total = np.zeros(len(classes), dtype=np.int64)

    def add(self, vectors: list[Weights]) -> None:
        """Check one rule's weights, and add the most that it can change each class's score to a total.

        Weights are summed as whole millionths, which is exact only while that total stays within
        `MAX_WEIGHT`.

        Args:
            vectors: A row for each outcome of the rule, such as true and false, with a weight for each class.
        """
        for vector in vectors:
            if len(vector) != len(self._classes):
                amount = "few" if len(vector) < len(self._classes) else "many"
                raise ModelError(f"too {amount} weights: {len(vector)} for {len(self._classes)} classes")
        weights = millionths(vectors)
        # A share is a score over the sum of the scores. With no `else`, a false rule subtracts its weights.
        if self._probabilities == "shares" and weights.min() < 0:
            raise ModelError(
                "with probabilities as shares no weight may be negative, and a rule needs 'else' weights"
            )
        self._total += np.abs(weights).max(axis=0)
        if self._total.max() > MAX_WEIGHT * MILLION:
            label = label_text(self._classes[int(self._total.argmax())])
            raise ModelError(f"the absolute weights of the class {label} sum past 1e9")


def check_variables(names: Iterable[str], variables: Sequence[str]) -> None:
    for name in names:
        if name not in variables:
            raise ModelError(f"unknown variable {atom(name)}; {suggestion(name, map(atom, variables))}")


def check_condition(condition: Condition, variables: Sequence[str], regions: Regions) -> None:
    check_variables(condition.variables, variables)
    if isinstance(condition, Defined) and condition.parameters:
        raise ModelError(f"{condition} is a template; `fill` gives its parameters their values")
    for literal in condition.literals:
        literal.check(regions)


def check_let(let: Let, variables: Sequence[str], regions: Regions) -> None:
    if let.name in variables:
        raise ModelError(f"{let} is a variable, so let cannot give that name to a signal")
    check_variables(let.variables, variables)
    regions.check_numeric(let)


def check_number_name(name: str, signals: Sequence[str], regions: Regions) -> None:
    """Refuse a named number, as in `let limit = 80`, whose name a signal, a state or a region has too.

    Each of those may stand where a number does, so the text could not be read back.
    """
    for kind, names in (
        ("a signal", signals),
        ("a state", [word for words in regions.states.values() for word in words]),
        ("a region", [region for by_name in regions.named.values() for region in by_name]),
    ):
        if name in names:
            raise ModelError(f"{name} is the name of {kind}, so let cannot give it to a number")


def check_origins(numbers: Iterable[NamedNumber], window: int | None) -> None:
    """A position such as now-limit means what it says only in the window that it was read for."""
    for number in numbers:
        if isinstance(number.origin, int) and window is not None and number.origin != window - 1:
            raise ModelError(
                f"{number.text} was read for a window of {number.origin + 1} points, not {window}"
            )


def checked_clauses(
    rules: Iterable[AnyRule], otherwise: Label, given: Iterable[Label], bias: Weights | None, kind: str
) -> tuple[tuple[Clause, ...], tuple[Label, ...]]:
    """Return a model's clauses, grouped by class, and its classes in their order of rank.

    Classes rank by their first clause, and `otherwise` comes last unless it has a clause itself.

    Args:
        given: The classes that the caller listed. If there are any, they must include all that are returned.
        bias: It must be None or all zeros, since clauses have no weights.
        kind: The kind of probabilities. For the same reason it must be the default, "softmax".
    """
    clauses, given = ranked(rules), list(given)
    if not clauses:
        raise ModelError("a list of clauses needs at least one")
    if any(bias or ()) or kind != "softmax":
        raise ModelError("a list of clauses has no weights, so it takes no bias and no kind of probabilities")
    classes = checked_labels(dict.fromkeys([*(clause.label for clause in clauses), otherwise]))
    for label in classes:
        if given and label not in given:
            raise ModelError(f"{label_text(label)} is not among the classes {labels_text(given)}")
    return clauses, classes


def checked_normal(label: Label, classes: Sequence[Label]) -> Label:
    if label not in classes:
        names = labels_text(classes)
        raise ModelError(f"the normal class is {label_text(label)}, but the classes are {names}")
    return classes[classes.index(label)]


def checked_hold(steps: int | str) -> int:
    return ALWAYS if steps == "always" else whole(steps, "a hold")


def checked_probabilities(kind: str) -> str:
    if kind not in PROBABILITIES:
        raise ModelError(f"unknown kind of probabilities {kind!r}; {suggestion(str(kind), PROBABILITIES)}")
    return kind


def checked_step(step: float) -> float:
    if finite(step, "the time step") <= 0:
        raise ModelError(f"the time step must be above 0, not {step!r}")
    return float(step)


def checked_stop(points: int, lead: float) -> tuple[int, float]:
    if six_decimals(lead, "the lead of a stop") < 0:
        raise ModelError(f"the lead of a stop cannot be negative, and {lead!r} is")
    return whole(points, "the number of points of a stop", least=1), float(lead) + 0.0


def checked_stopping(rows: Iterable[tuple[int, float]]) -> Stopping:
    stopping = tuple(sorted(checked_stop(*row) for row in rows))
    for (points, _), (following, _) in pairwise(stopping):
        if points == following:
            raise ModelError(f"there are two stops at {points} points")
    return stopping


def checked_model_name(name: str) -> str:
    if not isinstance(name, str) or not PLAIN_WORD.fullmatch(name):
        raise ModelError(
            f"a model's name starts with a small letter and has only letters, digits and _, unlike {name!r}"
        )
    return name
