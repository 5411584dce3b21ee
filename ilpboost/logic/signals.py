"""Signals: measured variables, arithmetic on them, and the base class of all other kinds.

A *signal* is a series of values that a literal can speak of. It is a tree whose leaves are variables and
constants, and it looks only backwards. Its *operands* are the signals that it is written with, and its
*track* is its computed points. It has two spellings: `text` is for a model's file, and `words` for a person.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import ModelError
from ilpboost.logic.nodes import Node, set_fields
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track, measured
from ilpboost.prose import listed, number_words, plain_name
from ilpboost.sizes import MAX_MAGNITUDE, finite
from ilpboost.spelling import atom, checked_name, is_operator, number_text

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OPERATOR_WORDS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}


class Block(NamedTuple):
    """Some examples, with all else that is needed to compute a signal on them.

    Attributes:
        values: Shape (n_examples, n_variables, n_points).
        columns: The index of each variable along the second axis of `values`.
        by_example: Whether a track is to keep each example's points together in memory, which suits a sort.
        bounds: The model's `Regions.bounds`, which gives the lower and upper bound of a region of a signal.
    """

    values: Floats
    columns: Mapping[str, int]
    by_example: bool
    bounds: Callable[["Signal", Any], tuple[float, float]]


class Signal(Node):
    """A series of values that a literal can speak of. `+`, `-`, `*`, `/` and `abs` make new signals."""

    binding: ClassVar[int] = 3  # The precedence of its text: 1 for a sum, 2 for a product, and else 3.
    is_phrase: ClassVar[bool] = False  # A phrase, such as "the size of x", needs brackets inside arithmetic.
    is_indicator: ClassVar[bool] = False  # An indicator is 1 while something is so, and else 0.

    @property
    def operands(self) -> tuple["Signal", ...]:
        """The signals that it is written with."""
        return ()

    @property
    def children(self) -> tuple["Signal", ...]:
        return self.operands

    @property
    def sources(self) -> tuple["Signal", ...]:
        """The signals whose tracks `compute` takes."""
        return self.operands

    @property
    def lag(self) -> int:
        """How many points back the earliest point lies that it reads of its operands."""
        return 0

    @property
    def least_lag(self) -> int:
        """How many points back the latest point lies that it reads of its operands."""
        return 0

    @cached_property
    def lags(self) -> dict[str, int]:
        """For each measured variable, how many points back the earliest point lies that it reads."""
        lags: dict[str, int] = {}
        for operand in self.operands:
            for name, lag in operand.lags.items():
                lags[name] = max(lags.get(name, 0), lag + self.lag)
        return lags

    @property
    def variables(self) -> tuple[str, ...]:
        """The measured variables that it is computed from."""
        return tuple(self.lags)

    @cached_property
    def numeric_variables(self) -> frozenset[str]:
        """The variables that must hold numbers, because it reads them outside any `inside`."""
        return frozenset(name for operand in self.operands for name in operand.numeric_variables)

    @cached_property
    def region_tests(self) -> tuple[tuple["Signal", Any], ...]:
        """The signal and the region of each `inside` in it that does not lie within another."""
        return tuple(dict.fromkeys(test for operand in self.operands for test in operand.region_tests))

    @cached_property
    def first(self) -> int:
        """The first position at which it can be present."""
        return max(self.lags.values(), default=0)

    @cached_property
    def overhang(self) -> int:
        """For how many positions past the end of a series it can still be present, as a `lag` can."""
        overhangs = (operand.overhang for operand in self.operands if operand.lags)
        return self.least_lag + min(overhangs, default=0)

    def compute(self, block: Block, *sources: Track) -> Track:
        """Return its track on a block of examples, given the tracks of its `sources`."""
        raise NotImplementedError

    @cached_property
    def _trims(self) -> list[slice]:
        """For each operand, the rows of its track at the positions where all the operands can be present.

        Tracks differ in where they start and end: that of `mean(x, 5)` starts at position 4, and that of
        `lag(x, 2)` ends two past the series. Cut to these rows, they line up. An operand that reads no
        variable has a single row, which is left for numpy to broadcast.
        """
        trims = []
        for operand in self.operands:
            n_beyond = operand.overhang - self.overhang  # Its rows past the last position of this signal.
            trims.append(
                # A stop of -0 would keep no row, so it becomes None.
                slice(self.first - operand.first, -n_beyond or None) if operand.lags else slice(None)
            )
        return trims

    def text(self, prolog: bool = False) -> str:
        """Return it as table text or Prolog writes it, such as `mean(flow, 5)`."""
        raise NotImplementedError

    def words(self, timeline: Timeline) -> str:
        """Return what a sentence calls it, such as "the 5-minute average of flow"."""
        raise NotImplementedError

    def term(self, timeline: Timeline) -> str:
        """Return its words as they stand after "of", where arithmetic needs brackets."""
        return f"({self.words(timeline)})" if self.binding < Signal.binding else self.words(timeline)

    def enclosed_words(self, timeline: Timeline) -> str:
        """Return its words, in brackets unless they are a single name or number."""
        is_single = self.binding == Signal.binding and not self.is_phrase
        return self.words(timeline) if is_single else f"({self.words(timeline)})"

    def indicated(self, timeline: Timeline) -> str:
        """Return what is so where an indicator is 1, such as "mode is high"."""
        raise NotImplementedError

    def glossary(self, timeline: Timeline) -> list[str]:
        """Return sentences that say what its words mean."""
        return [sentence for operand in self.operands for sentence in operand.glossary(timeline)]

    def __str__(self) -> str:
        return self.text()

    def __add__(self, other: "Operand") -> "Signal":
        return Arithmetic("+", self, _operand(other))

    def __sub__(self, other: "Operand") -> "Signal":
        return Arithmetic("-", self, _operand(other))

    def __mul__(self, other: "Operand") -> "Signal":
        return Arithmetic("*", self, _operand(other))

    def __truediv__(self, other: "Operand") -> "Signal":
        return Arithmetic("/", self, _operand(other))

    def __radd__(self, other: "Operand") -> "Signal":
        return _operand(other) + self

    def __rsub__(self, other: "Operand") -> "Signal":
        return _operand(other) - self

    def __rmul__(self, other: "Operand") -> "Signal":
        return _operand(other) * self

    def __rtruediv__(self, other: "Operand") -> "Signal":
        return _operand(other) / self

    def __neg__(self) -> "Signal":
        return -1 * self

    def __abs__(self) -> "Signal":
        return Absolute(self)


Operand = Signal | str | float


def checked_signal(signal: Signal | str) -> Signal:
    """Return the signal, or the variable of that name. A signal that reads no variable is refused."""
    if not isinstance(signal, Signal):
        return Variable(signal)
    if not signal.variables:
        raise ModelError(f"a signal needs a variable, and {signal} has only numbers")
    return signal


def checked_number(value: float) -> float:
    """Return a number that is written in a signal as a float, or refuse it."""
    number = finite(value, "a number in a signal")
    if abs(number) > MAX_MAGNITUDE:
        raise ModelError(f"a number in a signal is at most 1e150 in size, not {number!r}")
    return number


def _operand(value: Operand) -> Signal:
    if isinstance(value, Signal):
        return value
    return Variable(value) if isinstance(value, str) else Constant(value)


@dataclass(frozen=True, eq=False)
class Variable(Signal):
    """A measured variable, to do arithmetic with: `Variable("outlet") - Variable("inlet")`.

    It is equal to its name, which serves as well wherever a signal is asked for.
    """

    name: str

    def __post_init__(self) -> None:
        set_fields(self, name=checked_name(self.name, "a variable"))
        super().__post_init__()

    @cached_property
    def lags(self) -> dict[str, int]:
        return {self.name: 0}

    @cached_property
    def numeric_variables(self) -> frozenset[str]:
        return frozenset([self.name])

    def compute(self, block: Block, *sources: Track) -> Track:
        points = block.values[:, block.columns[self.name]].T
        return measured(np.asarray(points, order="F" if block.by_example else "C"))

    def text(self, prolog: bool = False) -> str:
        return atom(self.name, prolog)

    def words(self, timeline: Timeline) -> str:
        return plain_name(self.name)

    def __eq__(self, other: object) -> bool:
        return self.name == (other.name if isinstance(other, Variable) else other)

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True, eq=False)
class Constant(Signal):
    """A number in arithmetic. Its track is a single value, which stands for every position and example."""

    value: float

    def __post_init__(self) -> None:
        set_fields(self, value=checked_number(self.value))
        super().__post_init__()

    def compute(self, block: Block, *sources: Track) -> Track:
        return Track(np.array(self.value, ndmin=2), 0, False, abs(self.value))

    def text(self, prolog: bool = False) -> str:
        text = number_text(self.value, prolog)
        return f"({text})" if prolog and text.startswith("-") else text

    def words(self, timeline: Timeline) -> str:
        return number_words(self.value)


@dataclass(frozen=True, eq=False)
class Arithmetic(Signal):
    """Two signals, combined at each position by `operator`, which is one of + - * /."""

    operator: str
    left: Signal
    right: Signal

    @property
    def binding(self) -> int:  # type: ignore[override]
        return 1 if self.operator in "+-" else 2

    @property
    def is_phrase(self) -> bool:  # type: ignore[override]
        return self._is_switched

    @property
    def operands(self) -> tuple[Signal, ...]:
        return self.left, self.right

    def compute(self, block: Block, *sources: Track) -> Track:
        left, right = sources
        left_trim, right_trim = self._trims
        with np.errstate(all="ignore"):
            values = _OPERATIONS[self.operator](left.values[left_trim], right.values[right_trim])
        bound = self._bound(left.bound, right.bound)
        return Track(values, self.first, left.gaps or right.gaps, bound).limited()

    def _bound(self, left: float, right: float) -> float:
        """Return how large the result can be, given how large the operands can be."""
        if self.operator == "/":
            return math.inf  # So `limited` looks at each point, and makes a division by zero missing.
        return left * right if self.operator == "*" else left + right

    def text(self, prolog: bool = False) -> str:
        texts = []
        for operand, needs_brackets in zip(self.operands, self._brackets, strict=True):
            text = operand.text(prolog)
            is_read_as_operator = prolog and is_operator(text)
            texts.append(f"({text})" if needs_brackets or is_read_as_operator else text)
        return f" {self.operator} ".join(texts)

    def words(self, timeline: Timeline) -> str:
        """Return words such as "outlet minus inlet". A phrase, such as "the size of x", goes in brackets.

        An `inside` is 1 while a signal lies in a region, and else 0. So a product with one switches a value
        on and off, and reads as "3.2 while mode is high".
        """
        if self._is_switched:
            value, switch = self._value_and_switch
            return f"{value.term(timeline)} while {switch.indicated(timeline)}"
        words = [
            operand.enclosed_words(timeline)
            if operand.is_phrase or needs_brackets
            else operand.words(timeline)
            for operand, needs_brackets in zip(self.operands, self._brackets, strict=True)
        ]
        return f" {_OPERATOR_WORDS[self.operator]} ".join(words)

    def glossary(self, timeline: Timeline) -> list[str]:
        if not self._is_switched:
            return super().glossary(timeline)
        value, switch = self._value_and_switch
        meaning = 'A value that counts "while" something is so is 0 at all other times.'
        return [meaning, *value.glossary(timeline), *switch.operands[0].glossary(timeline)]

    @property
    def _is_switched(self) -> bool:
        """Whether it multiplies a value by an `inside`, which so switches that value on and off."""
        return self.operator == "*" and (self.left.is_indicator or self.right.is_indicator)

    @property
    def _value_and_switch(self) -> tuple[Signal, Signal]:
        return (self.left, self.right) if self.right.is_indicator else (self.right, self.left)

    @property
    def _brackets(self) -> tuple[bool, bool]:
        """Whether each operand needs brackets. In floating point, a + (b + c) is not a + b + c."""
        return self.left.binding < self.binding, self.right.binding <= self.binding


@dataclass(frozen=True, eq=False)
class Absolute(Signal):
    """The absolute value of a signal."""

    base: Signal
    is_phrase = True

    @property
    def operands(self) -> tuple[Signal, ...]:
        return (self.base,)

    def compute(self, block: Block, *sources: Track) -> Track:
        [base] = sources
        return Track(np.abs(base.values), base.first, base.gaps, base.bound)

    def text(self, prolog: bool = False) -> str:
        return f"abs({self.base.text(prolog)})"

    def words(self, timeline: Timeline) -> str:
        return f"the size of {self.base.term(timeline)}"


@dataclass(frozen=True, eq=False, init=False)
class Extreme(Signal):
    """The highest or the lowest of several signals at each position."""

    compared: tuple[Signal, ...]

    functor: ClassVar[str]
    choose: ClassVar[np.ufunc]
    comparative: ClassVar[str]
    superlative: ClassVar[str]  # This is also the functor of the signal that takes the extreme over time.
    is_phrase = True

    def __init__(self, *signals: Operand) -> None:
        if len(signals) < 2:
            raise ModelError(
                f"{self.functor} joins two or more signals, as in {self.functor}(left, right); "
                f"for one signal over time, write {self.superlative}(Signal, Width)"
            )
        set_fields(self, compared=tuple(map(_operand, signals)))
        self.__post_init__()

    @property
    def operands(self) -> tuple[Signal, ...]:
        return self.compared

    def compute(self, block: Block, *sources: Track) -> Track:
        rows = [track.values[trim] for track, trim in zip(sources, self._trims, strict=True)]
        gaps = any(track.gaps for track in sources)
        return Track(reduce(self.choose, rows), self.first, gaps, max(track.bound for track in sources))

    def text(self, prolog: bool = False) -> str:
        return f"{self.functor}({', '.join(signal.text(prolog) for signal in self.compared)})"

    def words(self, timeline: Timeline) -> str:
        terms = [signal.term(timeline) for signal in self.compared]
        return f"the {self.superlative if len(terms) > 2 else self.comparative} of {listed(terms)}"


class Max(Extreme):
    """The highest of some signals at each point. It is missing wherever one of them is."""

    functor = "max"
    choose = np.maximum
    comparative = "higher"
    superlative = "highest"


class Min(Extreme):
    """The lowest of some signals at each point. It is missing wherever one of them is."""

    functor = "min"
    choose = np.minimum
    comparative = "lower"
    superlative = "lowest"


@dataclass(frozen=True, eq=False, init=False)
class Let(Signal):
    """A signal with a name. A rule set declares it once, and its literals then use the name."""

    name: str
    signal: Signal

    def __init__(self, name: str, signal: Signal | str) -> None:
        set_fields(self, name=checked_name(name, "a signal's name"), signal=checked_signal(signal))
        self.__post_init__()

    @property
    def operands(self) -> tuple[Signal, ...]:
        return (self.signal,)

    def compute(self, block: Block, *sources: Track) -> Track:
        return sources[0]

    def text(self, prolog: bool = False) -> str:
        return atom(self.name, prolog)

    def words(self, timeline: Timeline) -> str:
        return plain_name(self.name)

    def glossary(self, timeline: Timeline) -> list[str]:
        return [f"{self.words(timeline)} is {self.signal.words(timeline)}.", *super().glossary(timeline)]
