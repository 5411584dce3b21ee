"""The quantifiers `somewhere` and `everywhere`.

Each moves a *moment* T from one position to another, and tests at each moment a condition whose positions
count from T. `somewhere` asks that it hold at some moment, and `everywhere` that it hold at all of them.

A *truth* is 1 for true, -1 for false and 0 for unknown, and `TRUTHS` turns it into True, False or None. A
condition is *affirmed* where it would be true without any `not` before it. A *finding* is a sentence on what
a condition found in one example, with the marks that show it in a picture. It is *decisive* if the truth of
the whole rests on it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ilpboost.arrays import Truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.findings import TRUTHS, Example, Finding, Mark
from ilpboost.logic.nodes import set_fields
from ilpboost.logic.positions import Moments, is_relative, position_text
from ilpboost.logic.regions import Regions
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.truth import LiteralTruths
from ilpboost.sizes import whole


@dataclass(frozen=True, eq=False)
class Quantifier(Condition):
    """A condition that is tested at each moment from `begin` to `end`."""

    begin: int
    end: int
    condition: Condition

    functor: ClassVar[str]
    settled_by: ClassVar[bool]  # One moment with this truth gives it to the whole.

    def __post_init__(self) -> None:
        """Refuse nested quantifiers, a literal that does not count from T, and an End before Begin."""
        if not isinstance(self.condition, Condition):
            raise ModelError(f"{self.functor} needs a condition, not {self.condition!r}")
        # `tests` gives each literal with its quantifier's moments, or None. A Begin or an End that counts
        # from T could only be that of an inner quantifier.
        holds_another = any(moments for _, moments in self.condition.tests())
        if holds_another or is_relative(self.begin) or is_relative(self.end):
            raise ModelError("somewhere and everywhere do not go inside each other")
        for literal in self.literals:
            if not literal.relative:
                raise ModelError(
                    f"inside {self.functor} a position is T, T+k or T-k, unlike those of {literal}"
                )
        set_fields(self, begin=whole(self.begin, "Begin"), end=whole(self.end, "End"))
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

    def _affirmed(self, tested: LiteralTruths, moments: Moments | None) -> Truths:
        return tested.over(self.moments, self.condition, self.combine)

    def _text(self, prolog: bool, now: int | None) -> str:
        begin, end = position_text(self.begin, now), position_text(self.end, now)
        return f"{self.functor}(T, {begin}, {end}, {self.condition.text(prolog, within=self.binding)})"

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        when = timeline.during(self.begin, self.end)
        if self.begin < self.end:
            when = f"at {'some' if affirmed == self.settled_by else 'every'} moment{when}"
        return _opening(when) + self.condition.words(replace(timeline, origin=0), regions, affirmed)

    def findings(self, example: Example) -> Iterator[Finding]:
        """Yield its one finding.

        The truth of a false `somewhere` or a true `everywhere` rests on all the moments, and the finding says
        what was so at all of them. Otherwise it says what happened at the first moment that settles the
        truth, or that leaves it unknown.
        """
        truth = example.truth(self)
        affirmed = -truth if self.negated else truth
        rests_on_all = TRUTHS[affirmed] is (not self.settled_by)
        if rests_on_all:
            sentence = self._words(example.timeline, example.regions, affirmed > 0)
            marks = [
                Mark(literal.signal, self.begin + literal.interval[0], self.end + literal.interval[1])
                for literal in self.literals
            ]
        else:
            moment = self.begin + int(np.argmax(example.truths(self.condition, self.moments) == affirmed))
            decisive = [
                finding for finding in self.condition.findings(example.at(moment)) if finding.decisive
            ]
            facts = "; and ".join(finding.sentence for finding in decisive)
            sentence = _opening(example.timeline.at(moment)) + facts
            marks = [mark for finding in decisive for mark in finding.marks]
        yield Finding(self, TRUTHS[truth], sentence, tuple(marks))


def _opening(when: str) -> str:
    """Return a phrase for a time as the start of a sentence, such as "at 09:30, "."""
    return f"{when.strip()}, " if when else ""


class Somewhere(Quantifier):
    """True if `condition` is true for some `T` from `begin` to `end`, and false if it is false for all."""

    functor = "somewhere"
    combine = np.maximum
    settled_by = True


class Everywhere(Quantifier):
    """True if `condition` is true for every `T` from `begin` to `end`, and false if it is false for some."""

    functor = "everywhere"
    combine = np.minimum
    settled_by = False


QUANTIFIERS: dict[str, type[Quantifier]] = {kind.functor: kind for kind in (Somewhere, Everywhere)}
