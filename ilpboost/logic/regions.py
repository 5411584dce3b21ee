"""Regions: the sets of values that literals count points in. Each comes down to Low < v <= High."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, fields
from itertools import pairwise
from typing import Any, ClassVar

from ilpboost.errors import ModelError, suggestion
from ilpboost.logic.signals import Signal, Variable, checked_signal
from ilpboost.prose import listed, number_words, plain_name
from ilpboost.sizes import finite, whole
from ilpboost.spelling import atom, checked_name, number_text

Bounds = tuple[float, float]  # Low and High, which may be infinite


@dataclass(frozen=True)
class Region:
    def resolved(self, signal: Signal, declared: "Regions") -> "Inline":
        """The inline region that it stands for."""
        raise NotImplementedError

    def text(self, prolog: bool = False) -> str:
        raise NotImplementedError

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        """What a value is that lies inside it, or outside: "above 3", or "at most 3"."""
        return self.resolved(signal, declared).words(signal, declared, inside)

    def limits(self, signal: Signal, declared: "Regions") -> list[float]:
        """The numbers in its words."""
        return list(astuple(self.resolved(signal, declared)))

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True)
class Inline(Region):
    """A region that states its own bounds."""

    functor: ClassVar[str]
    sides: ClassVar[tuple[str, str]]  # the words for outside and for inside, with a place for each bound

    def __post_init__(self) -> None:
        for field in fields(self):
            vars(self)[field.name] = finite(getattr(self, field.name), f"a bound of {self.functor}")

    @property
    def bounds(self) -> Bounds:
        raise NotImplementedError

    def resolved(self, signal: Signal, declared: "Regions") -> "Inline":
        return self

    def text(self, prolog: bool = False) -> str:
        bounds = (getattr(self, field.name) for field in fields(self))
        texts = (
            atom(each, prolog) if isinstance(each, str) else number_text(each, prolog) for each in bounds
        )
        return f"{self.functor}({', '.join(texts)})"

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        return self.sides[inside].format(*map(number_words, self.limits(signal, declared)))


@dataclass(frozen=True)
class Above(Inline):
    """The values over `low`."""

    low: float
    functor, sides = "above", ("at most {}", "above {}")

    @property
    def bounds(self) -> Bounds:
        return self.low, math.inf


@dataclass(frozen=True)
class AtLeast(Inline):
    """`low` and the values over it."""

    low: float
    functor, sides = "at_least", ("below {}", "at least {}")

    @property
    def bounds(self) -> Bounds:
        return _just_under(self.low), math.inf


@dataclass(frozen=True)
class Below(Inline):
    """The values under `high`."""

    high: float
    functor, sides = "below", ("at least {}", "below {}")

    @property
    def bounds(self) -> Bounds:
        return -math.inf, _just_under(self.high)


@dataclass(frozen=True)
class AtMost(Inline):
    """`high` and the values under it."""

    high: float
    functor, sides = "at_most", ("above {}", "at most {}")

    @property
    def bounds(self) -> Bounds:
        return -math.inf, self.high


@dataclass(frozen=True)
class Between(Inline):
    """The values over `low`, up to and including `high`."""

    low: float
    high: float
    functor, sides = "between", ("at most {} or above {}", "above {} and at most {}")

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
    functor, sides = "equals", ("other than {}", "exactly {}")

    def __post_init__(self) -> None:
        if isinstance(self.value, str):
            vars(self).update(value=checked_name(self.value, "a state"))
        else:
            super().__post_init__()

    @property
    def bounds(self) -> Bounds:
        assert not isinstance(self.value, str)  # `Regions.bounds` knows the numbers of words
        return _just_under(self.value), self.value

    def words(self, signal: Signal, declared: "Regions", inside: bool = True) -> str:
        if not isinstance(self.value, str):
            return super().words(signal, declared, inside)
        words = [word for word in declared.words_of(signal) if (word == self.value) == inside]
        if 1 <= len(words) <= 3:
            return listed([plain_name(word) for word in words], "or")
        return f"other than {plain_name(self.value)}"


INLINE: tuple[type[Inline], ...] = (Above, AtLeast, Below, AtMost, Between, Equals)


@dataclass(frozen=True, init=False)
class Numbered(Region):
    """The union of the regions `first` to `last` that a signal's cut points make, counted from 1."""

    first: int
    last: int

    def __init__(self, first: int, last: int | None = None) -> None:
        first = whole(first, "a region's number", least=1)
        last = whole(first if last is None else last, "the last region of a union", least=first)
        vars(self).update(first=first, last=last)

    def resolved(self, signal: Signal, declared: "Regions") -> Inline:
        cuts = declared.cuts.get(signal, ())
        if not cuts or self.last > len(cuts) + 1:
            needed = f"it needs cut points, as in 'regions {signal}: 0 1 2'; a threshold is as in above(8)"
            cause = f"its cut points make the regions 1 to {len(cuts) + 1}" if cuts else needed
            raise ModelError(f"the region {self} of {signal} is not declared: {cause}")
        if self.last > len(cuts):
            return Above(cuts[self.first - 2]) if self.first > 1 else ANY_VALUE
        high = cuts[self.last - 1]
        return Between(cuts[self.first - 2], high) if self.first > 1 else AtMost(high)

    def text(self, prolog: bool = False) -> str:
        numbers = [str(number) for number in sorted({self.first, self.last})]
        # Prolog would read 1_4 as the integer 14.
        return f"region({', '.join(numbers)})" if prolog else "_".join(numbers)


ANY_VALUE = Above(-1e300)  # no point comes near it


@dataclass(frozen=True)
class Named(Region):
    """A region that the rule set declares under this name."""

    name: str

    def __post_init__(self) -> None:
        vars(self).update(name=checked_name(self.name, "a region's name"))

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
        name, meaning = plain_name(self.name), super().words(signal, declared, inside)
        return f"{name} ({meaning})" if inside else f"{meaning} (not {name})"


def checked_region(region: Region | str | int) -> Region:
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
    checked = tuple(checked_name(word, "a state") for word in ([words] if isinstance(words, str) else words))
    if not checked or len(set(checked)) < len(checked):
        raise ModelError(f"states are one or more different words, not {list(checked)}")
    if "missing" in checked:
        raise ModelError(
            "a state cannot be called missing, which stands for a gap; rename it, or make it one"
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
        self.cuts = {checked_signal(signal): checked_cuts(each) for signal, each in (cuts or {}).items()}
        self.named = {
            checked_signal(signal): {Named(name).name: region for name, region in regions.items()}
            for signal, regions in (named or {}).items()
            if regions
        }
        self.states = {Variable(name).name: checked_words(words) for name, words in (states or {}).items()}
        for regions in self.named.values():
            for name, region in regions.items():
                if not isinstance(region, Inline) or isinstance(getattr(region, "value", 0), str):
                    raise ModelError(f"the region {name!r} must have numbers for bounds, as above(1) has")

    @property
    def signals(self) -> list[Signal]:
        """Those that have numbered or named regions."""
        return sorted({*self.cuts, *self.named}, key=str)

    @property
    def variables(self) -> list[str]:
        """The measured variables that the declarations speak of."""
        return [*(name for signal in self.signals for name in signal.variables), *self.states]

    def bounds(self, signal: Signal | str, region: Region) -> Bounds:
        """Low and High. It is an error if the region is not declared, or does not suit the signal."""
        signal = checked_signal(signal)
        word = region.value if isinstance(region, Equals) and isinstance(region.value, str) else None
        words = self.words_of(signal)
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
        """The words of a state variable. Any other signal has none."""
        return self.states.get(signal.name, ()) if isinstance(signal, Variable) else ()

    def check_numeric(self, signal: Signal) -> None:
        for name in self.states.keys() & signal.variables if self.states else ():
            example = f"always(E, {atom(name)}, {Equals(self.states[name][0])}, Begin, End)"
            raise ModelError(
                f"the values of {atom(name)} are words, so only equals tests it, as in {example}"
            )

    def with_states(self, states: Mapping[str, Iterable[str]]) -> "Regions":
        return Regions(self.cuts, self.named, states)

    def __or__(self, other: "Regions") -> "Regions":
        """The declarations of both, which must not contradict each other."""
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


def _merged(own: dict[Any, Any], other: dict[Any, Any], signal: Signal | None = None) -> dict[Any, Any]:
    for key in own.keys() & other.keys():
        if own[key] != other[key]:
            raise ModelError(f"the regions of {signal or key} are declared in two ways")
    return own | other
