"""From terms to literals and conditions."""

from collections.abc import Iterator
from typing import Any

from ilpboost.errors import suggestion
from ilpboost.logic.literals import PREDICATES, Condition, Conjunction, Literal, argument_names
from ilpboost.logic.regions import INLINE, Inline, Named, Numbered, Region
from ilpboost.logic.variables import DERIVED, Variable
from ilpboost.syntax import values
from ilpboost.syntax.terms import Term, located, parse

_DERIVED = {kind.functor: kind for kind in DERIVED}
_INLINE = {kind.functor: kind for kind in INLINE}


def parse_literal(text: str) -> Condition:
    """Read a literal such as "not stays(E, x, 10, 42, 0.5)", or several joined by commas."""
    return conjunction([literal for literal, _ in literals(parse(text, "lone_condition"), prolog=False)])


def conjunction(parts: list[Literal]) -> Condition:
    return parts[0] if len(parts) == 1 else Conjunction(*parts)


def literals(term: Term, prolog: bool, example: str = "E") -> Iterator[tuple[Literal, Term]]:
    """The literals of a condition, each with its term. `example` is the variable that they must be about."""
    if term.is_compound(","):
        for part in term.arguments:
            yield from literals(part, prolog, example)
    else:
        yield literal(term, prolog, example), term


def literal(term: Term, prolog: bool, example: str) -> Literal:
    if term.is_compound("not"):
        return ~literal(arguments(term, ["Literal"], prolog)[0], prolog, example)
    if term.kind != "compound" or term.text == ",":
        raise term.error(f"expected one literal, not {'a conjunction' if term.text == ',' else term}")
    if term.text not in PREDICATES:
        raise term.error(f"unknown predicate {term.text!r}; {suggestion(term.text, PREDICATES)}")
    kind = PREDICATES[term.text]
    names = argument_names(kind)
    subject, *rest = arguments(term, ["E", *map(str.capitalize, names)], prolog)
    if subject.text != example:
        raise subject.error(f"the first argument must be {example}, the example, not {subject}")
    readers: dict[str, Any] = {"variable": variable, "region": region}
    read = [readers.get(name, values.number)(part, prolog) for name, part in zip(names, rest, strict=True)]
    with located(term):
        return kind(*read)


def arguments(term: Term, names: list[str], prolog: bool) -> tuple[Term, ...]:
    if prolog and term.spaced:
        raise term.error(f"Prolog allows no space between {term.text} and its bracket")
    if len(term.arguments) != len(names):
        raise term.error(
            f"{term.text}({', '.join(names)}) takes {len(names)} argument{'s' * (len(names) > 1)}, "
            f"not {len(term.arguments)}"
        )
    return term.arguments


def variable(term: Term, prolog: bool) -> Variable:
    if term.kind != "compound":
        return values.name(term, prolog)
    if term.text not in _DERIVED:
        raise term.error(f"unknown derived variable {term.text!r}; {suggestion(term.text, _DERIVED)}")
    base, width = arguments(term, ["Variable", "Width"], prolog)
    kind: Any = _DERIVED[term.text]
    with located(width):
        derived: Variable = kind(values.name(base, prolog), values.number(width, prolog))
    return derived


def region(term: Term, prolog: bool) -> Region:
    with located(term):
        if term.kind in ("number", "union"):
            if prolog:
                raise term.error(
                    f"in Prolog the region {term.text} is region({term.text.replace('_', ', ')})"
                )
            ends = [term._replace(kind="number", text=end) for end in term.text.split("_")]
        elif term.is_compound("region"):
            ends = list(arguments(term, ["First", "Last"][: len(term.arguments)], prolog))
        else:
            return (
                inline_region(term, prolog) if term.kind == "compound" else Named(values.name(term, prolog))
            )
        numbers: list[Any] = [values.number(end, prolog) for end in ends]
        return Numbered(*numbers)


def inline_region(term: Term, prolog: bool) -> Inline:
    if term.kind != "compound" or term.text not in _INLINE:
        raise term.error(f"unknown kind of region {term}; {suggestion(term.text, _INLINE)}")
    kind = _INLINE[term.text]
    bounds = arguments(term, [name.capitalize() for name in argument_names(kind)], prolog)
    with located(term):
        return kind(*(values.number(bound, prolog) for bound in bounds))
