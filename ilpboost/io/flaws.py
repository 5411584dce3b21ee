"""What can be wrong with data: a flaw in one row or cell, a question about a table, or an error in a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ilpboost.errors import DataError
from ilpboost.files import FilePath
from ilpboost.spelling import printable

Place = Callable[[int], str]  # from the index of a cell to words such as "line 4, column 2"

_LONGEST_QUOTE = 60  # characters of a user's text that a message of one line repeats


class Flaw(NamedTuple):
    """Why a row or a cell cannot be used.

    Attributes:
        cause: What is wrong, such as "'x' is not a number".
        hint: What the user can do about it, or "".
        place: Where it is, such as "line 4, column 2". It is "" until a caller who knows adds it.
        hint_edits_file: Whether the hint is to edit the data, which cannot be done to a stream.
    """

    cause: str
    hint: str = ""
    place: str = ""
    hint_edits_file: bool = False

    def __str__(self) -> str:
        return f"{self.without_hint}; {self.hint}" if self.hint else self.without_hint

    @property
    def without_hint(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause

    def at(self, place: str) -> "Flaw":
        return self._replace(place=place)


Flaws = dict[int, Flaw]  # by the index of a cell or a row, or by the number of a line


def placed(flaws: Flaws, place: Place) -> Flaws:
    """The same flaws, each with the place that belongs to its index."""
    return {index: flaw.at(place(index)) for index, flaw in flaws.items()}


def first_flaw(flaws: Flaws) -> Flaw:
    return flaws[min(flaws)]


def in_order(flaws: Flaws) -> list[Flaw]:
    return [flaws[index] for index in sorted(flaws)]


class OpenQuestion(DataError):
    """Something that sound rows leave open, so that a flag must settle it and skipping rows would not."""


class SourceError(DataError):
    """An error in the data of a named file or DataFrame."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.source, self.cause = source, cause

    def __str__(self) -> str:
        return printable(f"{self.source}: {self.cause}")


@contextmanager
def naming_source(source: FilePath) -> Iterator[None]:
    """Put the name of a file before any complaint about its data."""
    try:
        yield
    except DataError as error:
        raise SourceError(str(source), str(error)) from None


def shown(text: object) -> str:
    """A user's text in quotes, cut short to fit a message of one line."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "...")
