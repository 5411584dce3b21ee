"""Conditions, signals and numbers that have names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ilpboost.arrays import Truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Junction, argument_names, checked_condition
from ilpboost.logic.findings import TRUTHS, Example, Finding
from ilpboost.logic.nodes import Node
from ilpboost.logic.positions import Moments, counted_from
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.predicates.shape import Shape
from ilpboost.logic.quantifiers import QUANTIFIERS
from ilpboost.logic.regions import Region, Regions
from ilpboost.logic.signals import Constant, Extreme, Let, Signal, Variable
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.truth import Found
from ilpboost.named_numbers import Blank, NamedNumber, named
from ilpboost.prose import counted, plain_name
from ilpboost.sizes import finite, whole
from ilpboost.spelling import PLAIN_WORD, atom, checked_name, is_operator, number_text

_NO_VARIABLE = "\0"  # what a parameter reads; no name can hold this character


def named_number(name: str, value: float) -> Any:
    """A number that is written as its name, which a rule set declares once, as in `let limit = 80`."""
    if not PLAIN_WORD.fullmatch(name) or atom(name) != name or is_operator(name) or name == "now":
        raise ModelError(f"a number's name is a plain word with a small first letter, unlike {atom(name)}")
    number = float(finite(value, f"the number {name}"))
    return named(name, int(number) if number.is_integer() and abs(number) < 1e15 else number)


class Parameter(NamedTuple):
    """A count is a whole number, such as a width or a number of steps."""

    name: str
    kind: Literal["signal", "number", "count"]


@dataclass(frozen=True, eq=False)
class AnySignal(Signal):
    """A definition's parameter in the place of a signal."""

    name: str

    @cached_property
    def lags(self) -> dict[str, int]:
        return {_NO_VARIABLE: 0}

    def text(self, prolog: bool = False) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Defined(Condition):
    """A condition with a name. A rule set declares it once, and its rules then say `name(E)`.

    One with `parameters` is a template, of which `fill` makes conditions.
    """

    name: str
    condition: Condition
    parameters: tuple[Parameter, ...] = ()

    def __post_init__(self) -> None:
        name = checked_name(self.name, "a condition's name")
        if name in (*PREDICATES, *QUANTIFIERS, "not", "then", "else"):
            raise ModelError(f"{name} is a word of the language, and cannot name a condition")
        if not re.match(r"[^\W\d_]", name):
            raise ModelError(f"a condition's name starts with a letter, unlike {atom(name)}")
        vars(self).update(name=name, condition=checked_condition(self.condition))
        super().__post_init__()

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.condition,)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.condition.variables if name != _NO_VARIABLE)

    def fill(self, *arguments: Signal | str | float) -> "Filled":
        """With a signal or a number for each parameter."""
        if len(arguments) != len(self.parameters) or not arguments:
            raise ModelError(f"{self} takes {counted(len(self.parameters), 'value')}, not {len(arguments)}")
        given = {}
        for (name, kind), value in zip(self.parameters, arguments, strict=True):
            if kind != "signal" and isinstance(value, Signal | str):
                raise ModelError(f"{name} of {self} is a number, not {value}")
            value = value.item() if isinstance(value, np.generic) else value
            value = value.value if isinstance(value, Constant) else value
            given[name] = Variable(value) if isinstance(value, str) else value
        return Filled(self.name, _filled(self.condition, given), (), self, tuple(given.values()))

    def _affirmed(self, found: Found, moments: Moments | None) -> Truths:
        return self.condition.truth(found)

    def _text(self, prolog: bool, now: int | None) -> str:
        return f"{atom(self.name, prolog)}({', '.join(['E', *(name for name, _ in self.parameters)])})"

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        return f"{self._title(affirmed)}: {self.condition.words(timeline, regions, affirmed)}"

    def findings(self, example: Example) -> Iterator[Finding]:
        title = self._title(TRUTHS[example.truth(self.condition)])
        for each in self.condition.findings(example):
            yield replace(each, sentence=f"{title}: {each.sentence}")

    def _title(self, affirmed: bool | None) -> str:
        return {True: "{}", False: "not {}", None: "{} is undecided"}[affirmed].format(plain_name(self.name))


@dataclass(frozen=True, eq=False)
class Filled(Defined):
    """A use of a template, such as `stays_above(E, left, 80)`."""

    template: Defined | None = None
    arguments: tuple[Signal | float, ...] = ()

    def walk(self, seen: set[Node]) -> Iterator[Node]:
        assert self.template is not None
        if self not in seen:
            seen.add(self)
            yield from self.template.walk(seen)
            yield from self.condition.walk(seen)

    def _text(self, prolog: bool, now: int | None) -> str:
        texts = (
            each.text(prolog) if isinstance(each, Signal) else number_text(each, prolog)
            for each in self.arguments
        )
        return f"{atom(self.name, prolog)}(E, {', '.join(texts)})"


def _filled(part: Any, given: Mapping[str, Any]) -> Any:
    """A part of a template, built again with the values of its parameters, and so checked again."""
    if isinstance(part, AnySignal):
        return given[part.name] if isinstance(given[part.name], Signal) else Constant(given[part.name])
    if isinstance(part, Blank):
        amount = given[part.name] if part.origin is None else whole(given[part.name], part.name)
        return counted_from(part.origin, part.sign, amount)
    if isinstance(part, tuple):
        return tuple(_filled(each, given) for each in part)
    if isinstance(part, Filled) and part.template is not None:
        filled = part.template.fill(*_filled(part.arguments, given))
        return ~filled if part.negated else filled
    if isinstance(part, Junction):
        return type(part)(*_filled(part.joined, given), negated=part.negated)
    if isinstance(part, Extreme):
        return type(part)(*_filled(part.compared, given))
    if isinstance(part, Defined | Let) or not isinstance(part, Node | Region | Shape):
        return part
    return replace(part, **{name: _filled(vars(part)[name], given) for name in argument_names(part)})


def named_in(roots: Iterable[Node]) -> tuple[tuple[Let, ...], tuple[Defined, ...]]:
    """The named signals and conditions in some trees, each after those that it uses."""
    seen: set[Node] = set()
    nodes = [node for root in roots for node in root.walk(seen)]
    lets = tuple(node for node in nodes if isinstance(node, Let))
    definitions = dict.fromkeys(
        ~node if node.negated else node for node in nodes if isinstance(node, Defined)
    )
    for declared in (lets, definitions):
        names = set()
        for each in declared:
            if each.name in names:
                raise ModelError(f"the name {atom(each.name)} has two different meanings")
            names.add(each.name)
    return lets, tuple(definitions)


def meanings_of(numbers: Iterable[NamedNumber]) -> dict[str, Any]:
    """The number that each name stands for."""
    meanings: dict[str, Any] = {}
    for each in numbers:
        if not isinstance(each, Blank):
            if each.name not in meanings:
                meanings[each.name] = named_number(each.name, each.meaning)
            if meanings[each.name] != each.meaning:
                raise ModelError(f"the name {each.name} has two different meanings")
    return meanings
