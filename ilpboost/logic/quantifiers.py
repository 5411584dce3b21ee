"""Conditions that may hold at any moment T of an interval, or must hold at all of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ilpboost.arrays import Truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.findings import TRUTHS, Example, Finding, Mark
from ilpboost.logic.positions import Moments, is_relative, position_text
from ilpboost.logic.regions import Regions
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.truth import Found
from ilpboost.sizes import whole


@dataclass(frozen=True, eq=False)
class Quantifier(Condition):
    begin: int
    end: int
    condition: Condition

    functor: ClassVar[str]
    settled_by: ClassVar[bool]  # the truth that a single moment is enough for

    def __post_init__(self) -> None:
        if not isinstance(self.condition, Condition):
            raise ModelError(f"{self.functor} needs a condition, not {self.condition!r}")
        nested = any(moments for _, moments in self.condition.tests())
        if nested or is_relative(self.begin) or is_relative(self.end):
            raise ModelError("somewhere and everywhere do not go inside each other")
        for literal in self.literals:
            if not literal.relative:
                raise ModelError(
                    f"inside {self.functor} a position is T, T+k or T-k, unlike those of {literal}"
                )
        vars(self).update(begin=whole(self.begin, "Begin"), end=whole(self.end, "End"))
        if self.end < self.begin:
            raise ModelError(f"End ({self.end}) is before Begin ({self.begin})")
        super().__post_init__()

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.condition,)

    @cached_property
    def leaves(self) -> tuple[Condition, ...]:
        return (self,)

    @cached_property
    def moments(self) -> Moments:
        lowest = min(literal.interval[0] - literal.signal.overhang for literal in self.literals)
        return Moments(self.begin, self.end, lowest)

    def tests(self, moments: Moments | None = None) -> Iterator[tuple[Literal, Moments | None]]:
        return self.condition.tests(self.moments)

    def _affirmed(self, found: Found, moments: Moments | None) -> Truths:
        return found.over(self.moments, self.condition, self.combine)

    def _text(self, prolog: bool, now: int | None) -> str:
        begin, end = position_text(self.begin, now), position_text(self.end, now)
        return f"{self.functor}(T, {begin}, {end}, {self.condition.text(prolog, within=3)})"

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        when = f"at {'some' if affirmed == self.settled_by else 'every'} moment" * (self.begin < self.end)
        inner = self.condition.words(replace(timeline, origin=0), regions, affirmed)
        return _opening(when + timeline.during(self.begin, self.end)) + inner

    def findings(self, example: Example) -> Iterator[Finding]:
        """One finding: what happened at the first moment that settles it, or what was so at all of them."""
        truth = example.truth(self)
        affirmed = -truth if self.negated else truth
        if TRUTHS[affirmed] is (not self.settled_by):
            sentence = self._words(example.timeline, example.regions, affirmed > 0)
            marks = [
                Mark(each.signal, self.begin + each.interval[0], self.end + each.interval[1])
                for each in self.literals
            ]
        else:
            moment = self.begin + int(np.argmax(example.truths(self.condition, self.moments) == affirmed))
            found = [each for each in self.condition.findings(example.at(moment)) if each.decisive]
            sentence = _opening(example.timeline.at(moment)) + "; and ".join(each.sentence for each in found)
            marks = [mark for each in found for mark in each.marks]
        yield Finding(self, TRUTHS[truth], sentence, tuple(marks))


def _opening(when: str) -> str:
    return f"{when.strip()}, " if when else ""


class Somewhere(Quantifier):
    """True if `condition` is true for some `T` from `begin` to `end`, and false if it is false for all."""

    functor, combine, settled_by = "somewhere", np.maximum, True


class Everywhere(Quantifier):
    """True if `condition` is true for every `T` from `begin` to `end`, and false if it is false for some."""

    functor, combine, settled_by = "everywhere", np.minimum, False


QUANTIFIERS: dict[str, type[Quantifier]] = {kind.functor: kind for kind in (Somewhere, Everywhere)}
