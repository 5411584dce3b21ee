"""Terms, which are what the parser makes of both text forms. Each knows its place, for error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ilpboost.errors import IlpboostError, ParseError
from ilpboost.prose import counted


class Term(NamedTuple):
    """A parsed piece of text, which has no meaning yet.

    Attributes:
        kind: For a single token it is word, quoted, symbol, number, duration or union (as `1_3` is). For a
            term with arguments it is list, compound (as `f(x)` is) or operation (as `a + b` and `a, b` are).
        text: A token's spelling, a compound's functor, or an operation's operator.
        depth: How many levels of arguments lie below it.
        not_prolog: If Prolog would not read it as table text does, the message that says why.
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
        """Return whether it is an operation whose operator is one of these characters."""
        return self.kind == "operation" and self.text in operators

    @property
    def is_negation(self) -> bool:
        """Whether it is a minus sign before a term, which is read as -1 times that term."""
        return self.is_operation("*") and self.arguments[0].text == "-1"

    @property
    def is_variable(self) -> bool:
        """Whether Prolog would read it as a variable."""
        return self.kind == "word" and (self.text[0] == "_" or self.text[0].isupper())

    def checked_arguments(self, names: list[str], prolog: bool) -> tuple["Term", ...]:
        """Return its arguments, which must be as many as `names`. In Prolog it must be valid Prolog too.

        The names serve only the error message, as in "always(E, Signal, ...) takes 5 arguments, not 4".
        """
        if prolog and self.not_prolog:
            raise self.error(self.not_prolog)
        if len(self.arguments) != len(names):
            count = f"{counted(len(names), 'argument')}, not {len(self.arguments)}"
            # A condition `A, B` with no brackets around it is parsed as several arguments.
            lacks_brackets = names[-1] == "Condition" and len(self.arguments) > len(names)
            advice = (
                "; literals that are joined by commas go in brackets of their own" if lacks_brackets else ""
            )
            raise self.error(f"{self.text}({', '.join(names)}) takes {count}{advice}")
        return self.arguments

    def alternatives(self) -> list["Term"]:
        """Return the terms that it joins with `;`, or else itself alone."""
        if not self.is_operation(";"):
            return [self]
        return [alternative for part in self.arguments for alternative in part.alternatives()]

    def __str__(self) -> str:
        """Return a short description for an error message, which is safe to print whatever the text."""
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
