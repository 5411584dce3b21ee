"""Rules, trees and clauses: what the truth of a condition says of the classes.

A condition is true, false or unknown of an example. *Weights* have a number for each class, which is added to
that class's score. A *tree* is a `Split`, each of whose two branches is another split or a *leaf* of weights.
The classes here are frozen, so their constructors set the fields through `vars(self)`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from ilpboost.arrays import Floats, Ints, Truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Literal, checked_condition
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.sizes import MAX_DEPTH, MILLION, six_decimals
from ilpboost.spelling import Label, atom, checked_labels, checked_name, label_text

Weights = tuple[float, ...]


def checked_weights(weights: Iterable[float]) -> Weights:
    return tuple(six_decimals(weight, "a weight") for weight in weights)


def rounded(weights: Any, decimals: int = 6) -> Weights:
    """Computed weights, cut to what a rule can hold."""
    return tuple(round(float(weight), decimals) + 0.0 for weight in weights)


def millionths(weights: Any) -> Ints:
    return np.asarray(np.rint(np.asarray(weights, dtype=np.float64) * MILLION), dtype=np.int64)


def going_then(truth: Truths, share: float) -> Floats:
    """How much of each example takes a split's first branch."""
    return np.where(truth == 0, share, truth > 0)


def _comment(given: Comment | str) -> Comment:
    return given if isinstance(given, Comment) else Comment(beside=given)


class _Plain:
    """What a rule or a clause has in common with a tree, of which it is like a single node."""

    condition: Condition

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return (self.condition,)

    @property
    def literals(self) -> tuple[Literal, ...]:
        return self.condition.literals

    def nodes(self) -> Iterator[Self]:
        yield self

    def reaches(self, going: Callable[["Split"], Any]) -> Iterator[tuple[Self, Any]]:
        """Like `Split.reaches`. All of each example arrives here."""
        yield self, 1.0


class Alarm(NamedTuple):
    """The head of a clause: a class, and perhaps a name that tells it from other alarms of that class."""

    label: Label
    name: str | None = None

    def text(self, prolog: bool = False) -> str:
        """As a model writes it, such as hot or abnormal(flow)."""
        label = label_text(self.label, prolog)
        return label if self.name is None else f"{label}({atom(self.name, prolog)})"

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True, init=False)
class Clause(_Plain):
    """Where `condition` is true, the class is `label`, unless an earlier class has a true clause too.

    A `name` makes its head an alarm of its own, such as abnormal(flow), which begins and ends by itself.
    """

    label: Label
    condition: Condition
    name: str | None
    comment: Comment = field(compare=False, repr=False)

    def __init__(
        self,
        label: Label,
        condition: Condition,
        name: str | None = None,
        *,
        comment: Comment | str = NO_COMMENT,
    ) -> None:
        """Check the label, the condition and the name, and store them. A text as `comment` goes beside it."""
        [label] = checked_labels([label])
        # A named head is written as the term abnormal(flow), and a number cannot stand before the bracket.
        if name is not None and not isinstance(label, str):
            raise ModelError(f"only a class that is text can name its alarms, unlike {label_text(label)}")
        vars(self).update(
            label=label,
            condition=checked_condition(condition),
            name=None if name is None else checked_name(name, "the name of an alarm"),
            comment=_comment(comment),
        )

    @cached_property
    def head(self) -> Alarm:
        return Alarm(self.label, self.name)

    def text(self, now: int | None = None) -> str:
        """The clause as table text has it. `now` is the last position of the model's window."""
        return f"{self.head} :- {self.condition.text(now=now)}"

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True, init=False)
class Rule(_Plain):
    """Adds `weights` when true, `otherwise` (by default -weights) when false, and nothing when unknown."""

    condition: Condition
    weights: Weights
    otherwise: Weights | None
    comment: Comment = field(compare=False, repr=False)

    def __init__(
        self,
        condition: Condition,
        weights: Iterable[float],
        otherwise: Iterable[float] | None = None,
        *,
        comment: Comment | str = NO_COMMENT,
    ) -> None:
        """Check the condition and the weights, and store them. A text as `comment` goes beside the rule."""
        vars(self).update(
            condition=checked_condition(condition),
            weights=checked_weights(weights),
            otherwise=None if otherwise is None else checked_weights(otherwise),
            comment=_comment(comment),
        )

    @property
    def when_false(self) -> Weights:
        return tuple(0.0 - weight for weight in self.weights) if self.otherwise is None else self.otherwise

    def vectors(self) -> Iterator[Weights]:
        yield self.weights
        yield self.when_false

    @property
    def swing(self) -> Floats:
        """What it adds when its condition is true, less what it adds when that is false."""
        return np.subtract(self.weights, self.when_false)

    def map_weights(self, change: Callable[[Weights], Weights]) -> "Rule":
        """The rule with `weights` changed, and then `otherwise` if it has them."""
        weights = change(self.weights)
        otherwise = None if self.otherwise is None else change(self.otherwise)
        return Rule(self.condition, weights, otherwise, comment=self.comment)


class Route(NamedTuple):
    """The way from a tree's root to a leaf. turns: each split, and whether the way takes its first branch."""

    turns: tuple[tuple["Split", bool], ...]
    weights: Weights

    @property
    def tests(self) -> tuple[Condition, ...]:
        """What is true of an example that goes this way."""
        return tuple(split.literal if then else ~split.literal for split, then in self.turns)

    @property
    def share(self) -> float:
        """The part of the training examples that went this way."""
        return prod(split.share if then else 1 - split.share for split, then in self.turns)


@dataclass(frozen=True, init=False)
class Split:
    """A tree: `then` when `literal`, which may be any condition, is true, and `otherwise` when it is false.

    When it is unknown: share * then + (1 - share) * otherwise, rounded down to a millionth.
    """

    literal: Condition
    share: float
    then: "Split | Weights"
    otherwise: "Split | Weights"
    depth: int
    comment: Comment = field(compare=False, repr=False)

    def __init__(
        self,
        literal: Condition,
        share: float,
        then: "Split | Iterable[float]",
        otherwise: "Split | Iterable[float]",
        *,
        comment: Comment | str = NO_COMMENT,
    ) -> None:
        """Check the parts and the depth of the tree, and store them.

        Args:
            share: The part of the training examples that took `then`, from 0 to 1.
            then, otherwise: Each is a further split, or the weights of a leaf.
            comment: A text goes beside the split's line.
        """
        if not 0 <= six_decimals(share, "a share") <= 1:
            raise ModelError(f"a share lies between 0 and 1, and {share!r} does not")
        depth = 1 + max(getattr(then, "depth", 0), getattr(otherwise, "depth", 0))  # A leaf has no depth.
        if depth > MAX_DEPTH:
            raise ModelError(f"splits are nested more than {MAX_DEPTH} deep")
        vars(self).update(
            literal=checked_condition(literal),
            share=float(share) + 0.0,  # Adding zero turns -0.0 into 0.0.
            then=then if isinstance(then, Split) else checked_weights(then),
            otherwise=otherwise if isinstance(otherwise, Split) else checked_weights(otherwise),
            depth=depth,
            comment=_comment(comment),
        )

    @property
    def condition(self) -> Condition:
        """The test at the root, by the name that a `Rule` has for it."""
        return self.literal

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What it and each split below it test."""
        return tuple(node.literal for node in self.nodes())

    @property
    def literals(self) -> tuple[Literal, ...]:
        return tuple(literal for condition in self.conditions for literal in condition.literals)

    def vectors(self) -> Iterator[Weights]:
        for outcome in (self.then, self.otherwise):
            yield from outcome.vectors() if isinstance(outcome, Split) else (outcome,)

    @property
    def swing(self) -> Floats:
        """What it adds when its test is true, less when that is false, with all the tests below unknown."""
        return _expected(self.then) - _expected(self.otherwise)

    def nodes(self) -> Iterator["Split"]:
        """This split and each one below it, in the order in which they print."""
        yield self
        for outcome in (self.then, self.otherwise):
            yield from outcome.nodes() if isinstance(outcome, Split) else ()

    def reaches(self, going: Callable[["Split"], Any], reach: Any = 1.0) -> Iterator[tuple["Split", Any]]:
        """Yield this split and each one below it that some example arrives at, with the part that arrives.

        A part is a fraction from 0 to 1, either one number or an array with one for each example. It can lie
        between the two because an example whose test is unknown is divided between both branches.

        Args:
            going: Gives, for a split, the part of what arrives there that takes its `then` branch.
            reach: The part that arrives at this split.
        """
        yield self, reach
        part = going(self)
        for outcome, arriving in ((self.then, reach * part), (self.otherwise, reach * (1 - part))):
            if isinstance(outcome, Split) and np.any(arriving):
                yield from outcome.reaches(going, arriving)

    def paths(self, above: tuple[tuple["Split", bool], ...] = ()) -> Iterator[Route]:
        """The way to each leaf, in the order of `vectors`."""
        for outcome, then in ((self.then, True), (self.otherwise, False)):
            turns = (*above, (self, then))
            yield from outcome.paths(turns) if isinstance(outcome, Split) else [Route(turns, outcome)]

    def map_weights(self, change: Callable[[Weights], Weights]) -> "Split":
        """The tree with each leaf changed, in the order of `vectors`."""
        then, otherwise = (
            outcome.map_weights(change) if isinstance(outcome, Split) else change(outcome)
            for outcome in (self.then, self.otherwise)
        )
        return Split(self.literal, self.share, then, otherwise, comment=self.comment)

    def blend(self, then: Ints, otherwise: Ints) -> Ints:
        """The outcome for an unknown literal, in millionths, in steps that cannot overflow."""
        share = round(self.share * MILLION)
        units, rest = np.divmod(then - otherwise, MILLION)
        return np.asarray(otherwise + share * units + share * rest // MILLION)


AnyRule = Rule | Split | Clause


def _expected(outcome: Split | Weights) -> Floats:
    """The weights of a branch if all its tests are unknown."""
    if not isinstance(outcome, Split):
        return np.array(outcome)
    return outcome.share * _expected(outcome.then) + (1 - outcome.share) * _expected(outcome.otherwise)
