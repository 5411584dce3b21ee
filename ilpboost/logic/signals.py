"""Signals: measured variables, and arithmetic on them. A signal looks only backwards."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import ClassVar, NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import ModelError
from ilpboost.logic.nodes import Node
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.track import Track, measured
from ilpboost.prose import listed, number_words, plain_name
from ilpboost.sizes import MAX_MAGNITUDE, finite
from ilpboost.spelling import atom, checked_name, is_operator, number_text


class Block(NamedTuple):
    """Examples (n_examples, n_variables, n_points), and the column of each variable.

    by_example: whether each example's points lie together in a track, as a sort wants them.
    """

    values: Floats
    columns: Mapping[str, int]
    by_example: bool


class Signal(Node):
    """A series of values that a literal can speak of. `+`, `-`, `*`, `/` and `abs` make new signals."""

    binding: ClassVar[int] = 3  # how tightly its text holds together, as `*` does more than `+`
    is_phrase: ClassVar[bool] = False  # whether its words end in "of" something, as those of a mean do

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
        """How far back it reads its operands."""
        return 0

    @cached_property
    def lags(self) -> dict[str, int]:
        """How far back it reads each measured variable."""
        lags: dict[str, int] = {}
        for operand in self.operands:
            for name, lag in operand.lags.items():
                lags[name] = max(lags.get(name, 0), lag + self.lag)
        return lags

    @property
    def variables(self) -> tuple[str, ...]:
        """The measured variables that it is computed from."""
        return tuple(self.lags)

    @property
    def first(self) -> int:
        """The first position at which it can be present."""
        return max(self.lags.values(), default=0)

    def compute(self, block: Block, *sources: Track) -> Track:
        raise NotImplementedError

    def text(self, prolog: bool = False) -> str:
        raise NotImplementedError

    def words(self, timeline: Timeline) -> str:
        """What a sentence calls it, such as "the 5-minute average of flow"."""
        raise NotImplementedError

    def glossary(self, timeline: Timeline) -> list[str]:
        """Sentences that say what its words mean."""
        return [sentence for operand in self.operands for sentence in operand.glossary(timeline)]

    def term(self, timeline: Timeline) -> str:
        """Its words, as they stand after "of"."""
        return f"({self.words(timeline)})" if self.binding < Signal.binding else self.words(timeline)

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
    """A signal that reads some variable. A name stands for that variable."""
    if not isinstance(signal, Signal):
        return Variable(signal)
    if not signal.variables:
        raise ModelError(f"a signal needs a variable, and {signal} has only numbers")
    return signal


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
        vars(self).update(name=checked_name(self.name, "a variable"))
        super().__post_init__()

    @cached_property
    def lags(self) -> dict[str, int]:
        return {self.name: 0}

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
    value: float

    def __post_init__(self) -> None:
        vars(self).update(value=finite(self.value, "a number in a signal"))
        if abs(self.value) > MAX_MAGNITUDE:
            raise ModelError(f"a number in a signal is at most 1e150 in size, not {self.value!r}")
        super().__post_init__()

    def compute(self, block: Block, *sources: Track) -> Track:
        n_examples, _, n_points = block.values.shape
        return Track(np.broadcast_to(self.value, (n_points, n_examples)), 0, False, abs(self.value))

    def text(self, prolog: bool = False) -> str:
        text = number_text(self.value, prolog)
        return f"({text})" if prolog and text.startswith("-") else text

    def words(self, timeline: Timeline) -> str:
        return number_words(self.value)


@dataclass(frozen=True, eq=False)
class Arithmetic(Signal):
    """`operator` is one of + - * /."""

    operator: str
    left: Signal
    right: Signal

    @property
    def binding(self) -> int:  # type: ignore[override]
        return 1 if self.operator in "+-" else 2

    @property
    def operands(self) -> tuple[Signal, ...]:
        return self.left, self.right

    def compute(self, block: Block, *sources: Track) -> Track:
        left, right = sources
        operation, bound = {
            "+": (np.add, left.bound + right.bound),
            "-": (np.subtract, left.bound + right.bound),
            "*": (np.multiply, left.bound * right.bound),
            "/": (np.divide, math.inf),  # a division by zero then counts as past the limit
        }[self.operator]
        first = max(left.first, right.first)
        with np.errstate(all="ignore"):
            values = operation(left.values[first - left.first :], right.values[first - right.first :])
        return Track(values, first, left.gaps or right.gaps, bound).limited()

    def text(self, prolog: bool = False) -> str:
        texts = (each.text(prolog) for each in self.operands)
        left, right = (
            f"({text})" if bracketed or (prolog and is_operator(text)) else text
            for text, bracketed in zip(texts, self._brackets, strict=True)
        )
        return f"{left} {self.operator} {right}"

    def words(self, timeline: Timeline) -> str:
        left, right = (
            f"({each.words(timeline)})" if each.is_phrase or bracketed else each.words(timeline)
            for each, bracketed in zip(self.operands, self._brackets, strict=True)
        )
        operator = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}[self.operator]
        return f"{left} {operator} {right}"

    @property
    def _brackets(self) -> tuple[bool, bool]:
        return self.left.binding < self.binding, self.right.binding <= self.binding  # floats do not associate


@dataclass(frozen=True, eq=False)
class Absolute(Signal):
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
    compared: tuple[Signal, ...]

    functor: ClassVar[str]
    choose: ClassVar[np.ufunc]
    adjectives: ClassVar[tuple[str, str]]  # for two signals, and for more
    is_phrase = True

    def __init__(self, *signals: Operand) -> None:
        if len(signals) < 2:
            raise ModelError(
                f"{self.functor} joins two or more signals, as in {self.functor}(left, right); "
                "sometimes and always test the extremes of one signal over time"
            )
        vars(self).update(compared=tuple(map(_operand, signals)))
        self.__post_init__()

    @property
    def operands(self) -> tuple[Signal, ...]:
        return self.compared

    def compute(self, block: Block, *sources: Track) -> Track:
        first = max(each.first for each in sources)
        values = reduce(self.choose, (each.values[first - each.first :] for each in sources))
        return Track(values, first, any(each.gaps for each in sources), max(each.bound for each in sources))

    def text(self, prolog: bool = False) -> str:
        return f"{self.functor}({', '.join(each.text(prolog) for each in self.compared)})"

    def words(self, timeline: Timeline) -> str:
        terms = [each.term(timeline) for each in self.compared]
        return f"the {self.adjectives[len(terms) > 2]} of {listed(terms)}"


class Max(Extreme):
    """The highest of some signals at each point. It is missing wherever one of them is."""

    functor, choose, adjectives = "max", np.maximum, ("higher", "highest")


class Min(Extreme):
    """The lowest of some signals at each point. It is missing wherever one of them is."""

    functor, choose, adjectives = "min", np.minimum, ("lower", "lowest")


@dataclass(frozen=True, eq=False, init=False)
class Let(Signal):
    """A signal with a name. A rule set declares it once, and its literals then use the name."""

    name: str
    signal: Signal

    def __init__(self, name: str, signal: Signal | str) -> None:
        vars(self).update(name=checked_name(name, "a signal's name"), signal=checked_signal(signal))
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
