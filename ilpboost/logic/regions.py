"""Regions: the sets of values that literals count points in.

An *inline* region states its own bounds, as `above(3)` does. A *named* or *numbered* region refers to a
declaration of the model, and `Regions` holds those declarations. Every region comes down to two *bounds*,
and holds the values v with low < v <= high. So the other kinds of bound are moved to the next float down.

A signal's *cut points* divide its values into numbered regions: the cut points 0 and 5 make region 1 up to 0,
region 2 up to 5, and region 3 above that. A *state variable* has words for its values, such as open and
closed, and an array holds each word's number, from 0.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, ClassVar

from ilpboost.errors import ModelError, suggestion
from ilpboost.logic.calendar_words import days_remark, region_words
from ilpboost.logic.nodes import set_fields
from ilpboost.logic.signals import Signal, Variable, checked_signal
from ilpboost.prose import listed, plain_name
from ilpboost.sizes import finite, whole
from ilpboost.spelling import atom, checked_name, number_text

Bounds = tuple[float, float]  # The lower and the upper bound. Either may be infinite.

_MOST_STATES_IN_WORDS = 3  # In place of a longer list of states, a sentence says "other than open".


@dataclass(frozen=True)
class Region:
    """A set of values of a signal."""

    def resolved(self, signal: Signal, declared: "Regions") -> "Inline":
        """Return the inline region that it stands for."""
        raise NotImplementedError

    def text(self, prolog: bool = False) -> str:
        raise NotImplementedError

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        """Return the words for a value that lies inside it, or outside: "above 3", or "at most 3"."""
        return self.resolved(signal, declared).words(signal, declared, inside)

    def short_words(self, signal: Signal) -> str:
        """Return the words for a value that lies inside it, without looking up any declaration."""
        raise NotImplementedError

    def limits(self, signal: Signal, declared: "Regions") -> list[float]:
        """Return the numbers that its words mention."""
        region = self.resolved(signal, declared)
        return [getattr(region, part.name) for part in fields(region)]

    @property
    def state(self) -> str | None:
        """The word that it tests a state variable for, or None if it is a region of numbers."""
        return None

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True)
class Inline(Region):
    """A region that states its own bounds."""

    functor: ClassVar[str]
    inside_words: ClassVar[str]  # Both of these have a {} for each of the region's numbers.
    outside_words: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            set_fields(self, **{field.name: finite(getattr(self, field.name), f"a bound of {self.functor}")})

    @property
    def bounds(self) -> Bounds:
        raise NotImplementedError

    def resolved(self, signal: Signal, declared: "Regions") -> "Inline":
        return self

    def text(self, prolog: bool = False) -> str:
        numbers = (number_text(getattr(self, field.name), prolog) for field in fields(self))
        return f"{self.functor}({', '.join(numbers)})"

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        pattern = self.inside_words if inside else self.outside_words
        words = region_words(signal, pattern, self.limits(signal, declared))
        return words + days_remark(signal, self.bounds, inside)

    def short_words(self, signal: Signal) -> str:
        return self.words(signal, Regions())


@dataclass(frozen=True)
class Above(Inline):
    """The values over `low`."""

    low: float
    functor = "above"
    inside_words = "above {}"
    outside_words = "at most {}"

    @property
    def bounds(self) -> Bounds:
        return self.low, math.inf


@dataclass(frozen=True)
class AtLeast(Inline):
    """`low` and the values over it."""

    low: float
    functor = "at_least"
    inside_words = "at least {}"
    outside_words = "below {}"

    @property
    def bounds(self) -> Bounds:
        return _just_under(self.low), math.inf


@dataclass(frozen=True)
class Below(Inline):
    """The values under `high`."""

    high: float
    functor = "below"
    inside_words = "below {}"
    outside_words = "at least {}"

    @property
    def bounds(self) -> Bounds:
        return -math.inf, _just_under(self.high)


@dataclass(frozen=True)
class AtMost(Inline):
    """`high` and the values under it."""

    high: float
    functor = "at_most"
    inside_words = "at most {}"
    outside_words = "above {}"

    @property
    def bounds(self) -> Bounds:
        return -math.inf, self.high


@dataclass(frozen=True)
class Between(Inline):
    """The values over `low`, up to and including `high`."""

    low: float
    high: float
    functor = "between"
    inside_words = "above {} and at most {}"
    outside_words = "at most {} or above {}"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise ModelError(f"{self} is empty: its first bound must be below its second")

    @property
    def bounds(self) -> Bounds:
        return self.low, self.high


@dataclass(frozen=True)
class Equals(Inline):
    """One number, or one of the words of a state variable."""

    value: float | str
    functor = "equals"
    inside_words = "exactly {}"
    outside_words = "other than {}"

    def __post_init__(self) -> None:
        if isinstance(self.value, str):
            set_fields(self, value=checked_name(self.value, "a state"))
        else:
            super().__post_init__()

    @property
    def state(self) -> str | None:
        return self.value if isinstance(self.value, str) else None

    @property
    def bounds(self) -> Bounds:
        assert not isinstance(self.value, str)  # Only `Regions.bounds` knows the number of a word.
        return _just_under(self.value), self.value

    def text(self, prolog: bool = False) -> str:
        return super().text(prolog) if self.state is None else f"equals({atom(self.state, prolog)})"

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        """Return the words for a value inside or outside. Outside a state, they list the few others."""
        if self.state is None:
            return super().words(signal, declared, inside)
        if inside:
            return plain_name(self.state)
        others = [plain_name(word) for word in declared.words_of(signal) if word != self.state]
        if 1 <= len(others) <= _MOST_STATES_IN_WORDS:
            return listed(others, "or")
        return f"other than {plain_name(self.state)}"


INLINE: tuple[type[Inline], ...] = (Above, AtLeast, Below, AtMost, Between, Equals)
ANY_VALUE = Above(-1e300)  # Every point lies above this bound, since none is over 1e150 in size.


@dataclass(frozen=True, init=False)
class Numbered(Region):
    """The union of the regions `first` to `last` that a signal's cut points make, counted from 1."""

    first: int
    last: int

    def __init__(self, first: int, last: int | None = None) -> None:
        first = whole(first, "a region's number", least=1)
        last = whole(first if last is None else last, "the last region of a union", least=first)
        set_fields(self, first=first, last=last)

    def resolved(self, signal: Signal, declared: "Regions") -> Inline:
        """Return the inline region between the cut points around it, or refuse it if the signal has too few.

        Region k lies above `cuts[k - 2]`, and up to `cuts[k - 1]`. The first region has no lower bound, and
        the last has no upper one.
        """
        cuts = declared.cuts.get(signal, ())
        if not cuts or self.last > len(cuts) + 1:
            advice = f"it needs cut points, as in 'regions {signal}: 0 1 2'; a threshold is as in above(8)"
            cause = f"its cut points make the regions 1 to {len(cuts) + 1}" if cuts else advice
            raise ModelError(f"the region {self} of {signal} is not declared: {cause}")
        if self.last > len(cuts):
            return Above(cuts[self.first - 2]) if self.first > 1 else ANY_VALUE
        high = cuts[self.last - 1]
        return Between(cuts[self.first - 2], high) if self.first > 1 else AtMost(high)

    def text(self, prolog: bool = False) -> str:
        numbers = [str(number) for number in sorted({self.first, self.last})]
        # Prolog would read 1_4 as the integer 14.
        return f"region({', '.join(numbers)})" if prolog else "_".join(numbers)

    def short_words(self, signal: Signal) -> str:
        if self.first == self.last:
            return f"in its region {self.first}"
        return f"in its regions {self.first} to {self.last}"


@dataclass(frozen=True)
class Named(Region):
    """A region that the rule set declares under this name."""

    name: str

    def __post_init__(self) -> None:
        set_fields(self, name=checked_name(self.name, "a region's name"))

    def resolved(self, signal: Signal, declared: "Regions") -> Inline:
        if self.name in declared.named.get(signal, ()):
            return declared.named[signal][self.name]
        raise ModelError(
            f"the region {self} of {signal} is not declared, as in 'region {signal} {self}: above(1)' "
            f"or the fact NAME_region({signal}, {self}, above(1))"
        )

    def text(self, prolog: bool = False) -> str:
        return atom(self.name, prolog)

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        name = plain_name(self.name)
        meaning = super().words(signal, declared, inside)
        return f"{name} ({meaning})" if inside else f"{meaning} (not {name})"

    def short_words(self, signal: Signal) -> str:
        return plain_name(self.name)


def checked_region(region: Region | str | int) -> Region:
    """Return the region itself, or the named or numbered region that a name or a number stands for."""
    if isinstance(region, Region):
        return region
    return Named(region) if isinstance(region, str) else Numbered(region)


def _just_under(value: float) -> float:
    return math.nextafter(value, -math.inf)


def checked_cuts(cuts: Iterable[float]) -> tuple[float, ...]:
    points = tuple(finite(cut, "a cut point") for cut in cuts)
    if not points or any(low >= high for low, high in pairwise(points)):
        raise ModelError(f"cut points must be one or more rising numbers, not {list(points)}")
    return points


def checked_words(words: Iterable[str]) -> tuple[str, ...]:
    """Return the words of a state variable as a tuple, or refuse them. A lone string is one word."""
    checked = tuple(checked_name(word, "a state") for word in ([words] if isinstance(words, str) else words))
    if not checked or len(set(checked)) < len(checked):
        raise ModelError(f"states are one or more different words, not {list(checked)}")
    # Prolog's data has the word missing where a point is missing.
    if "missing" in checked:
        raise ModelError(
            "a state cannot be called missing, which stands for a gap; rename it, or leave such cells blank"
        )
    return checked


class Regions:
    """The declared regions of a rule set.

    Args:
        cuts: for each signal, r - 1 rising cut points, which make the regions 1 to r.
        named: for each signal, names for inline regions, such as `{"temp": {"hot": Above(85)}}`.
        states: for each variable whose values are words, those words. An array holds their numbers, from 0.
    """

    def __init__(
        self,
        cuts: Mapping[Any, Iterable[float]] | None = None,
        named: Mapping[Any, Mapping[str, Inline]] | None = None,
        states: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        """Check the declarations, and store them by signal. A variable's name may stand for its signal."""
        # Making a `Named` or a `Variable` of a name serves to check it.
        self.cuts = {checked_signal(signal): checked_cuts(points) for signal, points in (cuts or {}).items()}
        self.named = {
            checked_signal(signal): {Named(name).name: region for name, region in regions.items()}
            for signal, regions in (named or {}).items()
            if regions
        }
        self.states = {Variable(name).name: checked_words(words) for name, words in (states or {}).items()}
        for regions in self.named.values():
            for name, region in regions.items():
                if not isinstance(region, Inline) or region.state is not None:
                    raise ModelError(f"the region {name!r} must have numbers for bounds, as above(1) has")

    @property
    def signals(self) -> list[Signal]:
        """The signals that have numbered or named regions."""
        return sorted({*self.cuts, *self.named}, key=str)

    @property
    def variables(self) -> list[str]:
        """The measured variables that the declarations speak of."""
        return [*(name for signal in self.signals for name in signal.variables), *self.states]

    def bounds(self, signal: Signal | str, region: Region) -> Bounds:
        """Return the bounds of a region of a signal. Those of a state's word enclose only its number.

        It is an error if the region is not declared, or does not suit the signal: a state variable takes only
        `equals` with one of its words, and a signal of numbers takes no word.
        """
        signal = checked_signal(signal)
        word = region.state  # It is "open" for equals(open), and None for a region of numbers.
        words = self.words_of(signal)  # It is empty unless the signal is a state variable.
        if words and word is not None:
            if word not in words:
                raise ModelError(f"{signal} has no state {atom(word)}; {suggestion(word, map(atom, words))}")
            return Equals(words.index(word)).bounds
        self.check_numeric(signal)
        if word is not None:
            raise ModelError(
                f"{region} needs a variable of words, as 'states {signal}: {atom(word)}' declares"
            )
        return region.resolved(signal, self).bounds

    def words_of(self, signal: Signal) -> tuple[str, ...]:
        """Return the words of a state variable. Any other signal has none."""
        return self.states.get(signal.name, ()) if isinstance(signal, Variable) else ()

    def check_numeric(self, signal: Signal) -> None:
        """Refuse a signal that takes a state variable for a number, or has an `inside` with no meaning.

        Only `inside(valve, equals(open))` makes a number of a state. A signal's `numeric_variables` are those
        that it reads in any other way, and its `region_tests` are the signal and the region of each `inside`.
        """
        if self.states and not self.states.keys().isdisjoint(signal.numeric_variables):
            name = min(self.states.keys() & signal.numeric_variables)
            test = f"{atom(name)}, {Equals(self.states[name][0])}"
            raise ModelError(
                f"the values of {atom(name)} are words, so only equals tests it, as in "
                f"always(E, {test}, Begin, End); inside({test}) makes a number of it"
            )
        # `bounds` refuses a region that is not declared, or does not suit its signal.
        for tested, region in signal.region_tests:
            self.bounds(tested, region)

    def with_states(self, states: Mapping[str, Iterable[str]]) -> "Regions":
        return Regions(self.cuts, self.named, states)

    def __or__(self, other: "Regions") -> "Regions":
        """Return the declarations of both, which must not contradict each other."""
        named = {
            signal: _merged(self.named.get(signal, {}), other.named.get(signal, {}), signal)
            for signal in self.named | other.named
        }
        return Regions(_merged(self.cuts, other.cuts), named, _merged(self.states, other.states))

    def __bool__(self) -> bool:
        return bool(self.cuts or self.named or self.states)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Regions) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(self.cuts.items()))

    def __repr__(self) -> str:
        return f"Regions({self.cuts!r}, {self.named!r}, {self.states!r})"


def _merged(first: dict[Any, Any], second: dict[Any, Any], signal: Signal | None = None) -> dict[Any, Any]:
    """Join two sets of declarations. `signal` names their subject in an error, if the keys do not."""
    for key in first.keys() & second.keys():
        if first[key] != second[key]:
            raise ModelError(f"the regions of {signal or key} are declared in two ways")
    return first | second
