"""Conditions and numbers that have names, and the search for all the names in a model.

A *definition* is a named condition. A *template* is a definition with parameters, and *filling* it gives each
parameter a value. Until then, an `AnySignal` stands in its tree for each signal, and a `Blank` for each
number or word.

In a model's text, the definition `hot` is used as `hot(E)`, where `E` stands for the example. A *position*
may be written as `now-5`, where `now` is the last position of the model's window. A `Let` is a named signal,
and a `NamedNumber` a number that is written as its name. A blank has a `sign` and an `origin` that say how
its parameter D is used: `-D` has the sign -1 and no origin, `now-D` has the window's last position for its
origin, and `T+D` has "T".
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ilpboost.arrays import Truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Junction, argument_names, argument_text, checked_condition
from ilpboost.logic.findings import TRUTHS, Example, Finding
from ilpboost.logic.nodes import Node, set_fields
from ilpboost.logic.positions import Moments, counted_from, position_text
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.predicates.runs import Enters
from ilpboost.logic.predicates.shape import Shape
from ilpboost.logic.quantifiers import QUANTIFIERS
from ilpboost.logic.regions import Region, Regions
from ilpboost.logic.signals import Constant, Extreme, Let, Signal, Variable
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.truth import LiteralTruths
from ilpboost.named_numbers import Blank, NamedNumber, named
from ilpboost.prose import counted, plain_name
from ilpboost.sizes import finite, whole
from ilpboost.spelling import PLAIN_WORD, atom, checked_name, is_operator

_NO_VARIABLE = "\0"  # A parameter counts as reading this variable, whose name no real one can have.
# Models were saved before `enters` was a predicate, so a definition may still have that name.
_RESERVED = {*PREDICATES, *QUANTIFIERS, "not", "then", "else"} - {Enters.predicate}

ParameterKind = Literal["signal", "number", "count", "offset", "position", "state"]


def named_number(name: str, value: float) -> Any:
    """A number that is written as its name, which a rule set declares once, as in `let limit = 80`."""
    needs_no_quotes = PLAIN_WORD.fullmatch(name) and atom(name) == name
    if not needs_no_quotes or is_operator(name) or name == "now":
        raise ModelError(f"a number's name is a plain word with a small first letter, unlike {atom(name)}")
    number = float(finite(value, f"the number {name}"))
    is_whole = number.is_integer() and abs(number) < 1e15  # Such a number can also be a width or an offset.
    return named(name, int(number) if is_whole else number)


class Parameter(NamedTuple):
    """A parameter of a template. Its kind follows from how the template uses it.

    A "count" is a whole number, such as a width. An "offset" is a whole number that is used only in
    positions, as D is in `now-D`, and a "position" only as a whole Begin or End. A "state" is used only in
    `equals`, and so stands for a word or for a number.
    """

    name: str
    kind: ParameterKind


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
        if name in _RESERVED:
            raise ModelError(f"{name} is a word of the language, and cannot name a condition")
        if not re.match(r"[^\W\d_]", name):
            raise ModelError(f"a condition's name starts with a letter, unlike {atom(name)}")
        set_fields(self, name=name, condition=checked_condition(self.condition))
        super().__post_init__()

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.condition,)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.condition.variables if name != _NO_VARIABLE)

    def fill(self, *arguments: Signal | str | float) -> "Filled":
        """Return the condition that a template gives with a signal, a number or a word for each parameter."""
        if len(arguments) != len(self.parameters) or not arguments:
            raise ModelError(f"{self} takes {counted(len(self.parameters), 'value')}, not {len(arguments)}")
        values = {
            parameter.name: self._checked_argument(parameter, argument)
            for parameter, argument in zip(self.parameters, arguments, strict=True)
        }
        return Filled(self.name, _filled(self.condition, values), (), self, tuple(values.values()))

    def _checked_argument(self, parameter: Parameter, argument: Signal | str | float) -> Signal | str | float:
        """Return an argument as a signal, a word or a plain number, or refuse it for that parameter.

        For a signal, a text is the name of a variable, and a number may stand as it does in arithmetic.
        """
        if isinstance(argument, np.generic):
            argument = argument.item()
        if parameter.kind == "signal":
            # When one template uses another, a number arrives as a constant. It is stored as the bare number.
            if isinstance(argument, Constant):
                return argument.value
            return Variable(argument) if isinstance(argument, str) else argument
        is_word = parameter.kind == "state" and isinstance(argument, str)
        if isinstance(argument, Signal | str) and not is_word:
            expected = "a word or a number" if parameter.kind == "state" else "a number"
            raise ModelError(f"{parameter.name} of {self} is {expected}, not {argument}")
        return argument

    def _affirmed(self, tested: LiteralTruths, moments: Moments | None) -> Truths:
        return self.condition.truth(tested)

    def _text(self, prolog: bool, now: int | None) -> str:
        return f"{atom(self.name, prolog)}({', '.join(['E', *(name for name, _ in self.parameters)])})"

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        return f"{self._title(affirmed)}: {self.condition.words(timeline, regions, affirmed)}"

    def findings(self, example: Example) -> Iterator[Finding]:
        title = self._title(TRUTHS[example.truth(self.condition)])
        for finding in self.condition.findings(example):
            yield replace(finding, sentence=f"{title}: {finding.sentence}")

    def _title(self, affirmed: bool | None) -> str:
        name = plain_name(self.name)
        if affirmed is None:
            return f"{name} is undecided"
        return name if affirmed else f"not {name}"


@dataclass(frozen=True, eq=False)
class Filled(Defined):
    """A use of a template, such as `stays_above(E, left, 80)`."""

    template: Defined | None = None
    arguments: tuple[Signal | str | float, ...] = ()

    def walk(self, seen: set[Node]) -> Iterator[Node]:
        """Yield the template and the filled condition, but not this node, which declares no name."""
        assert self.template is not None
        if self not in seen:
            seen.add(self)
            yield from self.template.walk(seen)
            yield from self.condition.walk(seen)

    def _text(self, prolog: bool, now: int | None) -> str:
        """Return the use of the template as a model writes it, such as `stays_above(E, left, 80)`.

        Args:
            prolog: Whether to spell it for Prolog, and not for table text.
            now: The last position of the model's window. An argument that is a position is then written as in
                `now-5`. With None it is a plain number.
        """
        assert self.template is not None
        arguments: Iterable[tuple[Parameter, Any]] = zip(
            self.template.parameters, self.arguments, strict=True
        )
        texts = (
            position_text(argument, now) if parameter.kind == "position" else argument_text(argument, prolog)
            for parameter, argument in arguments
        )
        return f"{atom(self.name, prolog)}(E, {', '.join(texts)})"


def _filled(part: Any, values: Mapping[str, Any]) -> Any:
    """Return a copy of any part of a template's tree, with each parameter replaced by its value.

    Each node is built again by its constructor, which checks the values in the places where they are used.

    Args:
        part: A condition, a signal, a region, a shape, a number, a word, or a tuple of those.
        values: The value of each parameter, by its name.
    """
    if isinstance(part, AnySignal):
        value = values[part.name]
        return value if isinstance(value, Signal) else Constant(value)
    if isinstance(part, Blank):
        return _filled_blank(part, values[part.name])
    if isinstance(part, tuple):
        return tuple(_filled(item, values) for item in part)
    # This is a use of another template, whose arguments may hold our parameters.
    if isinstance(part, Filled) and part.template is not None:
        filled = part.template.fill(*_filled(part.arguments, values))
        return ~filled if part.negated else filled
    # An and, an or, a `max` and a `min` take their parts as separate arguments, which `replace` cannot give.
    if isinstance(part, Junction):
        return type(part)(*_filled(part.joined, values), negated=part.negated)
    if isinstance(part, Extreme):
        return type(part)(*_filled(part.compared, values))
    # A named condition or signal was declared outside the template, so it has none of its parameters.
    can_hold_parameters = isinstance(part, Node | Region | Shape) and not isinstance(part, Defined | Let)
    if not can_hold_parameters:
        return part
    return replace(part, **{name: _filled(getattr(part, name), values) for name in argument_names(part)})


def _filled_blank(blank: Blank, value: Any) -> Any:
    """Return what a blank such as `L`, `-L` or `now-D` stands for, given the value of its parameter.

    `counted_from` gives origin + sign * value, and keeps the name of a value that has one.
    """
    if blank.origin is None:
        return value if blank.sign > 0 else counted_from(origin=None, sign=-1, amount=value)
    position = counted_from(blank.origin, blank.sign, whole(value, blank.name))
    if isinstance(blank.origin, int) and position < 0:
        raise ModelError(
            f"a window of {blank.origin + 1} points starts at now-{blank.origin}, not now-{value}"
        )
    return position


def named_in(roots: Iterable[Node]) -> tuple[tuple[Let, ...], tuple[Defined, ...]]:
    """Return the named signals and the definitions in some trees, each after those that it uses.

    It is an error if one name has two meanings.
    """
    seen: set[Node] = set()
    nodes = [node for root in roots for node in root.walk(seen)]
    lets = tuple(node for node in nodes if isinstance(node, Let))
    definitions = tuple(
        dict.fromkeys(~node if node.negated else node for node in nodes if isinstance(node, Defined))
    )
    condition_names = [definition.name for definition in definitions]
    # A definition may be called `enters`, but not in a model that also uses the predicate of that name.
    if Enters.predicate in condition_names and any(isinstance(node, Enters) for node in nodes):
        condition_names.append(Enters.predicate)
    for names in ([let.name for let in lets], condition_names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise ModelError(f"the name {atom(repeated[0])} has two different meanings")
    return lets, definitions


def meanings_of(numbers: Iterable[NamedNumber]) -> dict[str, Any]:
    """Return the number that each name stands for. It is an error if one name has two meanings.

    A use such as `-limit` or `now-limit` counts for the plain `limit`, whose value is its `meaning`. Blanks
    are parameters, which have no value, and are left out.
    """
    meanings: dict[str, Any] = {}
    for number in numbers:
        if isinstance(number, Blank):
            continue
        if number.name not in meanings:
            meanings[number.name] = named_number(number.name, number.meaning)
        if meanings[number.name] != number.meaning:
            raise ModelError(f"the name {number.name} has two different meanings")
    return meanings
