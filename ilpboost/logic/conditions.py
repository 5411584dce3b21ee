"""Conditions: trees of literals under and, or and not. A truth is 1, -1, or 0 for unknown."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, Self

import numpy as np

from ilpboost.arrays import Truths
from ilpboost.data.batch import as_batch
from ilpboost.data.layout import default_names
from ilpboost.data.matching import Wanted
from ilpboost.errors import ModelError, ModelWarning
from ilpboost.logic.findings import TRUTHS, Example, Finding, Mark, Seen
from ilpboost.logic.intervals import Interval, Slide, SlidingInterval
from ilpboost.logic.nodes import Node
from ilpboost.logic.positions import Moments, is_relative, position_text, relative_text
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal, checked_signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track
from ilpboost.logic.truth import Found, truth_table
from ilpboost.prose import counted
from ilpboost.sizes import MAX_POINTS, whole
from ilpboost.spelling import number_text

POSITIONS = ("point", "begin", "end")  # the arguments of a literal that are positions


@dataclass(frozen=True, eq=False)
class Condition(Node):
    """Something that is true, false or unknown of an example. `&`, `|` and `~` make new conditions."""

    negated: bool = field(default=False, kw_only=True)

    binding: ClassVar[int] = 3  # how tightly its text holds together, as `,` does more than `;`
    combine: ClassVar[np.ufunc] = np.minimum  # gives its truth from those of its parts

    @property
    def parts(self) -> tuple["Condition", ...]:
        """The conditions that it is made of."""
        return ()

    @property
    def children(self) -> tuple[Node, ...]:
        return self.parts

    @cached_property
    def literals(self) -> tuple["Literal", ...]:
        return tuple(literal for part in self.parts for literal in part.literals)

    @cached_property
    def leaves(self) -> tuple["Condition", ...]:
        """What its ands and ors join: literals, and each `somewhere` as a whole."""
        return tuple(dict.fromkeys(leaf for part in self.parts for leaf in part.leaves)) or (self,)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The measured variables that it reads."""
        return tuple(dict.fromkeys(name for each in self.literals for name in each.signal.variables))

    def tests(self, moments: Moments | None = None) -> Iterator[tuple["Literal", Moments | None]]:
        """Each literal, with the values that T takes for it."""
        for part in self.parts:
            yield from part.tests(moments)

    def points_read(self) -> Iterator[tuple[str, int, int]]:
        """Each stretch of a measured variable that it reads, with its first and last positions."""
        for literal, moments in self.tests():
            earliest, latest = moments[:2] if moments else (0, 0)
            for begin, end in literal.stretches:
                for name, lag in literal.signal.lags.items():
                    yield name, max(earliest + begin - lag, 0), latest + end

    def truth(self, found: Found, moments: Moments | None = None) -> Truths:
        """Its truth, given those of its `tests`."""
        truth = self._affirmed(found, moments)
        return -truth if self.negated else truth

    def _affirmed(self, found: Found, moments: Moments | None) -> Truths:
        raise NotImplementedError

    def given(self, truth_of: Callable[["Condition"], Truths]) -> Truths:
        """Its truth, given those of its `leaves`."""
        if self.leaves == (self,):
            return truth_of(self)
        truth = reduce(self.combine, (part.given(truth_of) for part in self.parts))
        return -truth if self.negated else truth

    def evaluate(
        self, X: Any, regions: Regions | None = None, variables: Sequence[str] | None = None
    ) -> Truths:
        """For each example, 1 if true, -1 if false and 0 if unknown.

        Args:
            X: series, in any form that a `RuleSet` takes.
            regions: declares the numbered and named regions, and any states.
            variables: names those of a bare array.
        """
        batch, names = as_batch(X, variables), self.variables
        names = batch.variables if set(names) <= set(batch.variables) else implied_variables(names)
        regions, unused = regions or Regions(), set(names) - set(self.variables)
        one_point = all(last == 0 for _, _, last in self.points_read())
        batch = batch.matched(Wanted(names, unused, regions.states or None, one_point=one_point))
        regions = regions.with_states(batch.layout.states)
        for literal in checked_condition(self).literals:
            literal.check(regions)
        return truth_table([self], batch, {name: row for row, name in enumerate(names)}, regions).ravel()

    def text(self, prolog: bool = False, now: int | None = None, within: int = 0) -> str:
        """now: the last position of the model's window. within: the `binding` of the text around it."""
        text = self._text(prolog, now)
        if self.binding < (3 if self.negated or (prolog and not within) else within):
            text = f"({text})"
        return (f"not({text})" if prolog else f"not {text}") if self.negated else text

    def _text(self, prolog: bool, now: int | None) -> str:
        raise NotImplementedError

    def words(self, timeline: Timeline, regions: Regions, holds: bool = True) -> str:
        """What is so where it holds, or where it fails, said without a "not" where that can be done."""
        return self._words(timeline, regions, holds != self.negated)

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        raise NotImplementedError

    def findings(self, example: Example) -> Iterator[Finding]:
        """What each of its leaves found."""
        affirmed = example.truth(~self if self.negated else self)
        one_will_do, is_settled = (
            example.brief and affirmed == (1 if self.combine is np.maximum else -1),
            False,
        )
        for part in self.parts:
            decisive = not is_settled and example.truth(part) == affirmed
            is_settled |= decisive and one_will_do
            yield from (replace(each, decisive=decisive and each.decisive) for each in part.findings(example))

    def __and__(self, other: "Condition") -> "Conjunction":
        return Conjunction(self, other)

    def __or__(self, other: "Condition") -> "Disjunction":
        return Disjunction(self, other)

    def __invert__(self) -> Self:
        opposite = object.__new__(type(self))
        opposite.__setstate__(self.__getstate__() | {"negated": not self.negated})
        return opposite

    def __bool__(self) -> bool:
        advice = "Python's and, or and not do not combine conditions; use &, | and ~"
        warnings.warn(advice, ModelWarning, stacklevel=2)
        return True

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True, eq=False)
class Literal(Condition):
    """A predicate of one signal. Its positional fields are the predicate's arguments after E, in order.

    relative: whether its positions count from T. Giving them as `T + 5` sets it.
    """

    signal: Signal
    relative: bool = field(default=False, kw_only=True)

    predicate: ClassVar[str]

    def __post_init__(self) -> None:
        given = {name: getattr(self, name) for name in POSITIONS if hasattr(self, name)}
        relative = {self.relative or is_relative(position) for position in given.values()}
        if len(relative) > 1:
            raise ModelError("Begin and End must both count from T, or neither")
        least = -MAX_POINTS if True in relative else 0
        vars(self).update(
            {name: whole(position, name.capitalize(), least) for name, position in given.items()},
            **self._checked(),
            signal=checked_signal(self.signal),
            relative=True in relative,
        )
        begin, end = self.interval
        if end < begin:
            raise ModelError(f"End ({self._position(end)}) is before Begin ({self._position(begin)})")
        super().__post_init__()

    def _checked(self) -> dict[str, Any]:
        """Its arguments other than the signal and the positions, checked."""
        raise NotImplementedError

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.signal,)

    @cached_property
    def literals(self) -> tuple["Literal", ...]:
        return (self,)

    @cached_property
    def interval(self) -> tuple[int, int]:
        """The first and last positions that the literal speaks of."""
        return vars(self)["begin"], vars(self)["end"]

    @cached_property
    def n_points(self) -> int:
        return self.interval[1] - self.interval[0] + 1

    @property
    def stretches(self) -> list[tuple[int, int]]:
        """The parts of its interval that it reads."""
        return [self.interval]

    @property
    def source(self) -> Signal:
        """The signal whose track `test` takes."""
        return self.signal

    @property
    def fewest_points(self) -> int:
        """How many of its interval's points it takes to make it true, and to make it false."""
        return self.n_points

    def check(self, regions: Regions) -> None:
        """Refuse a literal that has no meaning under these declarations."""
        regions.check_numeric(self.signal)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        """The truth of the predicate, before any negation."""
        raise NotImplementedError

    def test(self, track: Track, regions: Regions, slide: Slide | None = None) -> Truths:
        """`decide` on its interval, or on each place of it if it slides."""
        ends = self.interval
        return self.decide(SlidingInterval(track, *ends, slide) if slide else Interval(track, *ends), regions)

    def tests(self, moments: Moments | None = None) -> Iterator[tuple["Literal", Moments | None]]:
        yield self, moments

    def _affirmed(self, found: Found, moments: Moments | None) -> Truths:
        return found[self, moments]

    def _text(self, prolog: bool, now: int | None) -> str:
        arguments = (
            self._position(value, now) if name in POSITIONS else _argument_text(value, prolog)
            for name in argument_names(type(self))
            for value in [getattr(self, name)]
        )
        return f"{self.predicate}(E, {', '.join(arguments)})"

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        """What the signal does where the predicate is true, or where it is false: "rises by at least 2"."""
        raise NotImplementedError

    def fact(self, seen: Seen) -> str:
        """What the signal did in a series that decides the predicate: "rose by 2.7"."""
        raise NotImplementedError

    def mark(self, seen: Seen) -> Mark:
        """The same for a picture. Any of the points may be missing."""
        raise NotImplementedError

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        return f"{self.signal.words(timeline)} {self.claim(timeline, regions, affirmed)}"

    def findings(self, example: Example) -> Iterator[Finding]:
        timeline, truth = example.timeline, TRUTHS[example.truth(self)]
        (begin, end), *stretches = np.add([self.interval, *self.stretches], timeline.origin or 0).tolist()
        affirmed = (truth is not False) != self.negated
        seen = Seen(example.points(self.signal), begin, end, affirmed, example.regions, timeline)
        gaps = {(n, *stretch): None for stretch in stretches if (n := seen.n_missing(*stretch))}
        if truth is None or not len(seen.positions):
            fact = "was missing" + " and".join(timeline.share(n, first, last) for n, first, last in gaps)
        else:
            fact = self.fact(seen) + "".join(f", with {counted(gap[0], 'point')} missing" for gap in gaps)
        yield Finding(self, truth, f"{self.signal.words(timeline)} {fact}", (self.mark(seen),))

    def _position(self, position: int, now: int | None = None) -> str:
        return relative_text("T", position) if self.relative else position_text(position, now)


@dataclass(frozen=True, eq=False, init=False)
class Junction(Condition):
    joined: tuple[Condition, ...]

    joint: ClassVar[str]
    joint_words: ClassVar[tuple[str, str]]  # where it is false, and where it is true

    def __init__(self, *conditions: Condition, negated: bool = False) -> None:
        if not all(isinstance(condition, Condition) for condition in conditions) or len(conditions) < 2:
            raise ModelError(f"a {type(self).__name__.lower()} joins two or more conditions")
        joined = tuple(part for condition in conditions for part in self.split(condition))
        vars(self).update(joined=joined, negated=negated)
        self.__post_init__()

    @classmethod
    def of(cls, conditions: Sequence[Condition]) -> Condition:
        """One or more conditions, joined."""
        return conditions[0] if len(conditions) == 1 else cls(*conditions)

    @classmethod
    def split(cls, condition: Condition) -> tuple[Condition, ...]:
        """The inverse of `of`."""
        return condition.parts if isinstance(condition, cls) and not condition.negated else (condition,)

    @property
    def parts(self) -> tuple[Condition, ...]:
        return self.joined

    def _affirmed(self, found: Found, moments: Moments | None) -> Truths:
        return reduce(self.combine, (part.truth(found, moments) for part in self.joined))

    def _text(self, prolog: bool, now: int | None) -> str:
        return self.joint.join(part.text(prolog, now, self.binding) for part in self.joined)

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        return self.joint_words[affirmed].join(
            ("({})" if part.parts else "{}").format(part.words(timeline, regions, affirmed))
            for part in self.joined
        )


class Conjunction(Junction):
    """False if any part is false, true if all are true, and else unknown."""

    joint, combine, binding = ", ", np.minimum, 2
    joint_words = ", or ", ", and "


class Disjunction(Junction):
    """True if any part is true, false if all are false, and else unknown."""

    joint, combine, binding = " ; ", np.maximum, 1
    joint_words = ", and ", ", or "


def checked_condition(condition: Condition) -> Condition:
    """A condition that can stand by itself."""
    if not isinstance(condition, Condition):
        raise ModelError(f"expected a literal, not {condition!r}; parse_literal reads one from text")
    for literal, moments in condition.tests():
        if literal.relative and not moments:
            raise ModelError(
                f"T has a value only inside somewhere or everywhere, and {literal} is in neither"
            )
    return condition


def argument_names(kind: Any) -> tuple[str, ...]:
    """The positional arguments of a kind of literal or region."""
    names: tuple[str, ...] = kind.__match_args__
    return names


def implied_variables(used: Iterable[str]) -> tuple[str, ...]:
    """The variables of data in which these are used, in the order of their first use."""
    names = tuple(dict.fromkeys(used))
    # The names that bare arrays get stand for positions, whichever is used first.
    if names and all(re.fullmatch(r"x(0|[1-9][0-9]{0,3})", name) for name in names):
        count = max(int(name[1:]) for name in names) + 1
        return default_names(count) if count > 1 else names
    return names


def _argument_text(value: Any, prolog: bool) -> str:
    return number_text(value, prolog) if isinstance(value, int | float) else str(value.text(prolog))
