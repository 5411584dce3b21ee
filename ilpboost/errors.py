"""The errors that a user's input can cause. Each message is one line with the cause and the place."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class IlpboostError(ValueError):
    """Any mistake in what a user gave us."""


class DataError(IlpboostError):
    """Series or labels that cannot be used."""


class ModelError(IlpboostError):
    """A literal, a rule or a rule set that has no meaning."""


class ModelWarning(UserWarning):
    """A model that has a meaning, but most likely not the one that its author had in mind."""


class DataWarning(UserWarning):
    """Rows of a stream that were skipped, or readings that call for a look."""


class PrologError(IlpboostError):
    """SWI-Prolog is missing, or refused a goal."""


class ParseError(ModelError):
    """A mistake in text, at a line and a column that count from 1."""

    def __init__(self, cause: str, line: int, column: int, source: str | None = None) -> None:
        super().__init__(cause, line, column, source)
        self.cause, self.line, self.column, self.source = cause, line, column, source

    def __str__(self) -> str:
        source = f"{self.source}: " if self.source else ""
        return f"{source}line {self.line}, column {self.column}: {self.cause}"


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the name of a file before any complaint about its data."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{source}: {error}") from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"the choices are {', '.join(choices)}"
