"""Lists of clauses: their order, the clauses of a tree, and those that others keep from ever deciding."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Conjunction, Disjunction
from ilpboost.logic.implication import implies
from ilpboost.logic.regions import Regions
from ilpboost.model.comments import NO_COMMENT
from ilpboost.model.rules import AnyRule, Clause, Split, Weights
from ilpboost.spelling import Label, label_text, labels_text

_MOST_COMPARED = 200  # clauses; the work grows with the square, and a longer list was not written by hand


def ranked(clauses: Iterable[AnyRule]) -> tuple[Clause, ...]:
    """By class, in the order of each one's first clause. Alternatives become clauses of their own."""
    by_class: dict[Label, list[Clause]] = {}
    for clause in clauses:
        if not isinstance(clause, Clause):
            raise ModelError("a model is either a table of weights or a list of clauses")
        first, *others = Disjunction.split(clause.condition)
        comments = clause.comment.alternatives
        if len(comments) == len(others):
            found = [clause.comment.own, *comments]
        else:
            found = [clause.comment + NO_COMMENT, *[NO_COMMENT] * len(others)]
        by_class.setdefault(clause.label, []).extend(
            Clause(clause.label, condition, comment=comment)
            for condition, comment in zip([first, *others], found, strict=True)
        )
    return tuple(clause for own in by_class.values() for clause in own)


def check_clear(label: Label, classes: Sequence[Label], otherwise: Label | None) -> None:
    if label == otherwise or label not in classes:
        names = labels_text(each for each in classes if each != otherwise)
        raise ModelError(f"clear is for a class that a clause raises ({names}), unlike {label_text(label)}")


def covered(clauses: Sequence[Clause], regions: Regions, now: int | None) -> Iterator[str]:
    """A sentence on each clause that is true only where an earlier one is."""
    for place, clause in enumerate(clauses[:_MOST_COMPARED]):
        for earlier in clauses[:place]:
            if implies(clause.condition, earlier.condition, regions):
                yield (
                    f"{clause.text(now)} can never be the clause that fires: wherever it is true, so is the "
                    f"earlier {earlier.text(now)}"
                )
                break


def leaf_clauses(tree: Split, classes: Sequence[Label], bias: Weights) -> Iterator[Clause]:
    for path in tree.paths():
        # A split's comment goes to the first leaf below it.
        firsts = list(takewhile(lambda turn: turn[1], reversed(path.turns)))
        comment = sum((split.comment for split, _ in reversed(firsts)), NO_COMMENT)
        label = classes[int(np.argmax(np.add(path.weights, bias)))]
        yield Clause(label, Conjunction.of(path.tests), comment=comment)
