"""Lists of clauses: their order, the clauses of a tree, and those that others keep from ever deciding.

A *clause* gives a class where its condition is true. Its *head* is that class, perhaps with a name, as in
`abnormal(flow)`, and each distinct head is an alarm of its own. Of the classes with a true clause, the one
that is listed first wins. A `clear` clause is a *deadband*: its head's alarm ends only once it is true.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Conjunction, Disjunction
from ilpboost.logic.implication import implies
from ilpboost.logic.regions import Regions
from ilpboost.model.comments import NO_COMMENT
from ilpboost.model.rules import AnyRule, Clause, Split, Weights
from ilpboost.prose import abridged
from ilpboost.spelling import Label

_MOST_COMPARED = 200  # clauses; the work grows with the square, and a longer list was not written by hand
_MOST_NAMED = 12  # heads in a message


def ranked(clauses: Iterable[AnyRule]) -> tuple[Clause, ...]:
    """Return the clauses grouped by class, with the classes in the order of their first clauses.

    A clause `hot :- A ; B` becomes the two clauses `hot :- A` and `hot :- B`.
    """
    by_class: dict[Label, list[Clause]] = {}
    for clause in clauses:
        if not isinstance(clause, Clause):
            raise ModelError("a model is either a table of weights or a list of clauses")
        by_class.setdefault(clause.label, []).extend(_alternatives(clause))
    return tuple(clause for group in by_class.values() for clause in group)


def _alternatives(clause: Clause) -> Iterator[Clause]:
    """A clause for each part of "A ; B", with the comment that was written beside that part."""
    conditions = Disjunction.split(clause.condition)
    comments = [clause.comment.first, *clause.comment.alternatives]
    # The comments cannot be matched with the parts, so the first part gets them all. Adding an empty comment
    # merges those of the alternatives into one.
    if len(comments) != len(conditions):
        comments = [clause.comment + NO_COMMENT, *[NO_COMMENT] * (len(conditions) - 1)]
    for condition, comment in zip(conditions, comments, strict=True):
        yield Clause(clause.label, condition, clause.name, comment=comment)


def check_clear(clear: Clause, clauses: Sequence[AnyRule], otherwise: Label | None) -> None:
    """A deadband must be that of an alarm which some clause raises."""
    heads = [clause.head for clause in clauses if isinstance(clause, Clause) and clause.label != otherwise]
    if clear.head not in heads:
        kind = "an alarm" if any(head.name is not None for head in [*heads, clear.head]) else "a class"
        names = abridged([str(head) for head in dict.fromkeys(heads)], most=_MOST_NAMED)
        raise ModelError(f"clear is for {kind} that a clause raises ({names}), unlike {clear.head}")


def covered(clauses: Sequence[Clause], regions: Regions, now: int | None) -> Iterator[str]:
    """Yield a warning for each clause that adds nothing, since an earlier one is true wherever it is.

    `now` is the last position of the model's window, or None. It serves to write positions as in `now-5`.
    """
    for place, clause in enumerate(clauses[:_MOST_COMPARED]):
        for earlier in clauses[:place]:
            # A clause with a named head still raises its own alarm, unless the earlier one has that head too.
            is_rival = clause.name is None or clause.head == earlier.head
            if is_rival and implies(clause.condition, earlier.condition, regions):
                yield (
                    f"{clause.text(now)} can never be the clause that fires: wherever it is true, so is the "
                    f"earlier {earlier.text(now)}"
                )
                break


def leaf_clauses(tree: Split, classes: Sequence[Label], bias: Weights) -> Iterator[Clause]:
    """A clause for each leaf of a tree: the tests on the way there, and the class that wins there."""
    for path in tree.paths():
        # A split's comment goes to the first leaf below it, which is reached from there by `then` branches
        # alone. A turn is a pair: a split, and whether the path takes its `then` branch.
        firsts = list(takewhile(lambda turn: turn[1], reversed(path.turns)))
        comment = sum((split.comment for split, _ in reversed(firsts)), NO_COMMENT)
        label = classes[int(np.argmax(np.add(path.weights, bias)))]
        yield Clause(label, Conjunction.of(path.tests), comment=comment)
