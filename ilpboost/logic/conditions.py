"""Conditions: trees of literals under and, or and not.

A *literal* applies a *predicate*, such as `always`, to an interval of one signal. A *truth* is 1 for true,
-1 for false and 0 for unknown, so "and" is a minimum, "or" is a maximum, and "not" changes the sign. Any
condition may be `negated`, and it is *affirmed* where it would be true without that negation.

A *quantifier* is a `somewhere` or an `everywhere`, and its *moments* are the values that its T takes.

A condition has two spellings. Its `text` is for a model's file, such as `always(E, flow, above(3), now-4,
now)`, in which `E` stands for the example and `now` for the last position of the model's window. Its `words`
are for a person, and take their phrases for times from a `Timeline`. A *finding* is a sentence on what a
literal found in one example, with a mark for a picture. It is *decisive* if the truth of the whole condition
rests on it. A *track* holds the computed points of a signal, and `Regions` a model's declared regions and
state words.
"""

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
from ilpboost.logic.nodes import Node, set_fields
from ilpboost.logic.positions import Moments, is_relative, position_text, relative_text
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal, checked_signal
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track
from ilpboost.logic.truth import LiteralTruths, truth_table
from ilpboost.prose import counted
from ilpboost.sizes import MAX_POINTS, whole
from ilpboost.spelling import atom, number_text

POSITIONS = ("point", "begin", "end")  # These arguments of a literal are positions.
_TIGHTEST = 3  # The precedence of a condition whose text never needs brackets.


@dataclass(frozen=True, eq=False)
class Condition(Node):
    """Something that is true, false or unknown of an example. `&`, `|` and `~` make new conditions."""

    negated: bool = field(default=False, kw_only=True)

    binding: ClassVar[int] = _TIGHTEST  # The precedence of its text: 1 for `;` and 2 for `,`.
    combine: ClassVar[np.ufunc] = np.minimum  # It gives the truth from those of the parts.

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
        """The conditions that its ands and ors join: literals, and each quantifier as a whole."""
        return tuple(dict.fromkeys(leaf for part in self.parts for leaf in part.leaves)) or (self,)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The measured variables that it reads."""
        return tuple(dict.fromkeys(name for literal in self.literals for name in literal.signal.variables))

    def tests(self, moments: Moments | None = None) -> Iterator[tuple["Literal", Moments | None]]:
        """Yield each literal with its moments, which are None outside a quantifier."""
        for part in self.parts:
            yield from part.tests(moments)

    def signals_read(self) -> Iterator[tuple[Signal, int, int]]:
        """Yield the signal, the first position and the last of each stretch that its literals may read."""
        for literal, moments in self.tests():
            earliest, latest = (moments.begin, moments.end) if moments else (0, 0)
            for begin, end in literal.stretches:
                yield literal.signal, earliest + begin, latest + end

    def points_read(self) -> Iterator[tuple[str, int, int]]:
        """Yield the name, the first position and the last of each stretch of a variable that it may read."""
        for signal, first, last in self.signals_read():
            for name, lag in signal.lags.items():
                yield name, max(first - lag, 0), last

    def truth(self, tested: LiteralTruths, moments: Moments | None = None) -> Truths:
        """Return its truth, given those of its `tests`."""
        truth = self._affirmed(tested, moments)
        return -truth if self.negated else truth

    def _affirmed(self, tested: LiteralTruths, moments: Moments | None) -> Truths:
        """Return its truth before any negation."""
        raise NotImplementedError

    def given(self, truth_of: Callable[["Condition"], Truths]) -> Truths:
        """Return its truth, given a function for those of its `leaves`."""
        if self.leaves == (self,):
            return truth_of(self)
        truth = reduce(self.combine, (part.given(truth_of) for part in self.parts))
        return -truth if self.negated else truth

    def evaluate(
        self, X: Any, regions: Regions | None = None, variables: Sequence[str] | None = None
    ) -> Truths:
        """Return, for each example, 1 if the condition is true, -1 if it is false and 0 if it is unknown.

        Args:
            X: Series, in any form that a `RuleSet` takes.
            regions: Declares the numbered and named regions, and any states.
            variables: Names those of a bare array.
        """
        batch = as_batch(X, variables)
        regions = regions or Regions()
        # If the data lacks the condition's names, as a bare array does, they are matched as a model's would
        # be.
        has_names = set(self.variables) <= set(batch.variables)
        names = batch.variables if has_names else implied_variables(self.variables)
        unused = set(names) - set(self.variables)
        # If only position 0 is read, a row of a table may be taken for one point of each variable.
        one_point = all(last == 0 for _, _, last in self.points_read())
        batch = batch.matched(Wanted(names, unused, regions.states or None, one_point=one_point))
        # If `regions` declares no words for the state variables, those of the data serve.
        regions = regions.with_states(batch.layout.states)
        for literal in checked_condition(self).literals:
            literal.check(regions)
        return truth_table([self], batch, {name: row for row, name in enumerate(names)}, regions).ravel()

    def text(self, prolog: bool = False, now: int | None = None, within: int = 0) -> str:
        """Return the condition as table text or Prolog writes it, in brackets if its surroundings need them.

        Args:
            now: The last position of the model's window, if positions are to be written as `now-5`.
            within: The `binding` of the text around it, or 0 if it stands alone.
        """
        text = self._text(prolog, now)
        is_prolog_argument = prolog and not within  # There a bare comma would start the next argument.
        if self.binding < (_TIGHTEST if self.negated or is_prolog_argument else within):
            text = f"({text})"
        if self.negated:
            return f"not({text})" if prolog else f"not {text}"
        return text

    def _text(self, prolog: bool, now: int | None) -> str:
        raise NotImplementedError

    def words(self, timeline: Timeline, regions: Regions, holds: bool = True) -> str:
        """Return words for what is so where it holds, or where it fails, with no "not" if possible."""
        return self._words(timeline, regions, holds != self.negated)

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        raise NotImplementedError

    def findings(self, example: Example) -> Iterator[Finding]:
        """Yield a finding for each literal or quantifier in it, and say which of them are decisive.

        A part is decisive if it has the same truth as the whole has before any negation. So a true "A or B"
        rests on its true parts, and a false one on both. If the example is `brief`, and one part is enough to
        settle the whole, only the first such part is decisive.
        """
        affirmed = example.truth(~self if self.negated else self)
        settling_truth = 1 if self.combine is np.maximum else -1  # One part with this truth is enough.
        first_is_enough = example.brief and affirmed == settling_truth
        is_settled = False
        for part in self.parts:
            is_decisive = not is_settled and example.truth(part) == affirmed
            is_settled |= is_decisive and first_is_enough
            for finding in part.findings(example):
                yield replace(finding, decisive=is_decisive and finding.decisive)

    def __and__(self, other: "Condition") -> "Conjunction":
        return Conjunction(self, other)

    def __or__(self, other: "Condition") -> "Disjunction":
        return Disjunction(self, other)

    def __invert__(self) -> Self:
        opposite = object.__new__(type(self))  # Its arguments have been checked, so `__init__` is skipped.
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

    Attributes:
        relative: Whether its positions count from T. Giving them as `T + 5` sets it.
    """

    signal: Signal
    relative: bool = field(default=False, kw_only=True)

    predicate: ClassVar[str]

    def __post_init__(self) -> None:
        """Check and store the arguments, and note whether the positions count from T."""
        positions = {name: getattr(self, name) for name in POSITIONS if hasattr(self, name)}
        are_relative = [self.relative or is_relative(position) for position in positions.values()]
        relative = any(are_relative)
        if relative and not all(are_relative):
            raise ModelError("Begin and End must both count from T, or neither")
        least = -MAX_POINTS if relative else 0  # T-5 is stored as -5.
        positions = {name: whole(position, name.capitalize(), least) for name, position in positions.items()}
        set_fields(
            self, **positions, **self._checked(), signal=checked_signal(self.signal), relative=relative
        )
        # A literal on a single `point` has neither, and passes.
        begin, end = positions.get("begin", 0), positions.get("end", 0)
        if end < begin:
            raise ModelError(f"End ({self._position(end)}) is before Begin ({self._position(begin)})")
        super().__post_init__()

    def _checked(self) -> dict[str, Any]:
        """Return its arguments other than the signal and the positions, checked, by their names."""
        raise NotImplementedError

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.signal,)

    @cached_property
    def literals(self) -> tuple["Literal", ...]:
        return (self,)

    @property
    def n_leading(self) -> int:
        """How many points it reads before its Begin."""
        return 0

    @cached_property
    def interval(self) -> tuple[int, int]:
        """The first and the last position that it reads. Most kinds declare `begin` and `end` as fields."""
        begin, end = vars(self)["begin"], vars(self)["end"]
        return begin - self.n_leading if self.n_leading else begin, end  # Arithmetic would lose a name.

    @cached_property
    def n_points(self) -> int:
        return self.interval[1] - self.interval[0] + 1

    @property
    def stretches(self) -> list[tuple[int, int]]:
        """The parts of its interval that it reads, each as a first and a last position."""
        return [self.interval]

    @property
    def source(self) -> Signal:
        """The signal whose track `test` takes."""
        return self.signal

    @property
    def fewest_points(self) -> int:
        """The fewest present points of its interval with which it could be true and could be false."""
        return self.n_points

    def check(self, regions: Regions) -> None:
        """Refuse a literal that has no meaning under these declarations."""
        regions.check_numeric(self.signal)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        """Return the truth of the predicate on an interval of its `source`, before any negation."""
        raise NotImplementedError

    def test(self, track: Track, regions: Regions, slide: Slide | None = None) -> Truths:
        """Return what `decide` gives on its interval of a track, or on each place of it if it slides."""
        begin, end = self.interval
        interval = SlidingInterval(track, begin, end, slide) if slide else Interval(track, begin, end)
        return self.decide(interval, regions)

    def tests(self, moments: Moments | None = None) -> Iterator[tuple["Literal", Moments | None]]:
        yield self, moments

    def _affirmed(self, tested: LiteralTruths, moments: Moments | None) -> Truths:
        return tested[self, moments]

    def _text(self, prolog: bool, now: int | None) -> str:
        arguments = []
        for name in argument_names(type(self)):
            value = getattr(self, name)
            arguments.append(
                self._position(value, now) if name in POSITIONS else argument_text(value, prolog)
            )
        return f"{self.predicate}(E, {', '.join(arguments)})"

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        """Return what the signal does where the predicate is true, or false: "rises by at least 2"."""
        raise NotImplementedError

    def fact(self, seen: Seen) -> str:
        """Return what the signal did in a series that decides the predicate: "rose by 2.7"."""
        raise NotImplementedError

    def mark(self, seen: Seen) -> Mark:
        """Return what to draw over the signal to show that. Any of the points may be missing."""
        raise NotImplementedError

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        return f"{self.signal.words(timeline)} {self.claim(timeline, regions, affirmed)}"

    def findings(self, example: Example) -> Iterator[Finding]:
        """Yield its one finding: what the signal did if that decides it, and else which points it lacks.

        The sentence reads as "flow rose by 2.7 ...", or as "flow was missing for 3 of the last 8 minutes".
        """
        timeline = example.timeline
        truth = TRUTHS[example.truth(self)]  # True, False, or None for unknown.
        origin = timeline.origin or 0  # Inside a quantifier, this is the value of T.
        begin, end = (origin + position for position in self.interval)
        # An unknown literal is marked as if it were true, which shows what it looks for.
        affirmed = (truth is not False) != self.negated
        seen = Seen(example.points(self.signal), begin, end, affirmed, example.regions, timeline)

        stretches = [(origin + first, origin + last) for first, last in self.stretches]
        gaps = {stretch: seen.n_missing(*stretch) for stretch in stretches if seen.n_missing(*stretch)}
        # A literal can be false with no point present, if its interval is too short for it ever to be true.
        if truth is None or not len(seen.positions):
            times = (timeline.share(count, *stretch) for stretch, count in gaps.items())
            fact = "was missing" + " and".join(times)
        else:
            caveats = (f", with {counted(count, 'point')} missing" for count in gaps.values())
            fact = self.fact(seen) + "".join(caveats)
        yield Finding(self, truth, f"{self.signal.words(timeline)} {fact}", (self.mark(seen),))

    def _position(self, position: int, now: int | None = None) -> str:
        return relative_text("T", position) if self.relative else position_text(position, now)


@dataclass(frozen=True, eq=False, init=False)
class Junction(Condition):
    """Two or more conditions, joined by "and" or by "or". Parts of the same kind are merged into it."""

    joined: tuple[Condition, ...]

    joint: ClassVar[str]  # It stands between the texts of the parts.
    true_joint: ClassVar[str]  # It stands between their words where the whole is true.
    false_joint: ClassVar[str]

    def __init__(self, *conditions: Condition, negated: bool = False) -> None:
        if not all(isinstance(condition, Condition) for condition in conditions) or len(conditions) < 2:
            raise ModelError(f"a {type(self).__name__.lower()} joins two or more conditions")
        joined = tuple(part for condition in conditions for part in self.split(condition))
        set_fields(self, joined=joined, negated=negated)
        self.__post_init__()

    @classmethod
    def of(cls, conditions: Sequence[Condition]) -> Condition:
        """Return the conditions joined, or the condition itself if there is only one."""
        return conditions[0] if len(conditions) == 1 else cls(*conditions)

    @classmethod
    def split(cls, condition: Condition) -> tuple[Condition, ...]:
        """Return the parts of a junction of this kind, or else the condition alone. It undoes `of`."""
        return condition.parts if isinstance(condition, cls) and not condition.negated else (condition,)

    @property
    def parts(self) -> tuple[Condition, ...]:
        return self.joined

    def _affirmed(self, tested: LiteralTruths, moments: Moments | None) -> Truths:
        return reduce(self.combine, (part.truth(tested, moments) for part in self.joined))

    def _text(self, prolog: bool, now: int | None) -> str:
        return self.joint.join(part.text(prolog, now, self.binding) for part in self.joined)

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        phrases = []
        for part in self.joined:
            words = part.words(timeline, regions, affirmed)
            phrases.append(f"({words})" if part.parts else words)
        return (self.true_joint if affirmed else self.false_joint).join(phrases)


class Conjunction(Junction):
    """False if any part is false, true if all are true, and else unknown."""

    combine = np.minimum
    binding = 2
    joint = ", "
    true_joint = ", and "
    false_joint = ", or "


class Disjunction(Junction):
    """True if any part is true, false if all are false, and else unknown."""

    combine = np.maximum
    binding = 1
    joint = " ; "
    true_joint = ", or "
    false_joint = ", and "


def checked_condition(condition: Condition) -> Condition:
    """Return the condition, or refuse it if it is none, or if it uses T outside any quantifier."""
    if not isinstance(condition, Condition):
        raise ModelError(f"expected a literal, not {condition!r}; parse_literal reads one from text")
    for literal, moments in condition.tests():
        if literal.relative and not moments:
            raise ModelError(
                f"T has a value only inside somewhere or everywhere, and {literal} is in neither"
            )
    return condition


def argument_names(kind: Any) -> tuple[str, ...]:
    """Return the names of the positional fields of a class of literals, signals or regions."""
    names: tuple[str, ...] = kind.__match_args__
    return names


def implied_variables(used: Iterable[str]) -> tuple[str, ...]:
    """Return the variables that data must have, given the names that some conditions use.

    They come in the order of their first use. But names such as x0 and x2 are those of the rows of a bare
    array, so they imply x0, x1 and x2, in that order.
    """
    names = tuple(dict.fromkeys(used))
    if names and all(re.fullmatch(r"x(0|[1-9][0-9]{0,3})", name) for name in names):
        count = max(int(name[1:]) for name in names) + 1
        # The default name of a single variable is x, but here it has been called x0.
        return default_names(count) if count > 1 else names
    return names


def argument_text(value: Any, prolog: bool) -> str:
    """Return the text of a number, a state's word, a signal, a region or a shape."""
    if isinstance(value, str):
        return atom(value, prolog)
    return number_text(value, prolog) if isinstance(value, int | float) else str(value.text(prolog))
