"""Terms that remember their place in a text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ilpboost.errors import IlpboostError, ParseError


class Term(NamedTuple):
    """kind: word, quoted, symbol, number, union, duration, list, compound or operation.
    text: its spelling, or its functor or operator.
    not_prolog: why Prolog would not read it as table text does, if it would not.
    """

    kind: str
    text: str
    arguments: tuple["Term", ...]
    line: int
    column: int
    depth: int = 0
    not_prolog: str | None = None

    def error(self, cause: str) -> ParseError:
        return ParseError(cause, self.line, self.column)

    def is_compound(self, functor: str) -> bool:
        return self.kind == "compound" and self.text == functor

    def is_operation(self, operators: str) -> bool:
        return self.kind == "operation" and self.text in operators

    @property
    def is_negation(self) -> bool:
        """Whether it is a minus sign before a term, which is read as -1 times that term."""
        return self.is_operation("*") and self.arguments[0].text == "-1"

    @property
    def is_variable(self) -> bool:
        return self.kind == "word" and (self.text[0] == "_" or self.text[0].isupper())

    def checked_arguments(self, names: list[str], prolog: bool) -> tuple["Term", ...]:
        if prolog and self.not_prolog:
            raise self.error(self.not_prolog)
        if len(self.arguments) != len(names):
            count = f"{len(names)} argument{'s' * (len(names) > 1)}, not {len(self.arguments)}"
            joined = names[-1] == "Condition" and len(self.arguments) > len(names)
            advice = "; literals that are joined by commas go in brackets of their own" * joined
            raise self.error(f"{self.text}({', '.join(names)}) takes {count}{advice}")
        return self.arguments

    def alternatives(self) -> list["Term"]:
        """What it joins with `;`, or else itself."""
        if not self.is_operation(";"):
            return [self]
        return [each for part in self.arguments for each in part.alternatives()]

    def __str__(self) -> str:
        if self.kind == "list":
            return "a list"
        if self.kind == "operation":
            return f"terms joined by {self.text!r}"
        return ascii(self.text[:40] + "(...)" if self.arguments else self.text[:40])


@contextmanager
def located(term: Term) -> Iterator[None]:
    """Give the place of `term` to any error that has none."""
    try:
        yield
    except ParseError:
        raise
    except IlpboostError as error:
        raise term.error(str(error)) from None
