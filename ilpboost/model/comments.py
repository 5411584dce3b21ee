"""The comments of a model's file. They are kept with the model, and are no part of its meaning."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from ilpboost.spelling import printable


@dataclass(frozen=True, init=False)
class Comment:
    """What is written with one rule or declaration, without the percent signs.

    Args:
        above: the lines before it.
        beside: the text at the end of its line.
        alternatives: for a rule that joins alternatives with `;`, the comments of those after the first.
    """

    above: tuple[str, ...]
    beside: str | None
    alternatives: tuple["Comment", ...]

    def __init__(
        self, above: Iterable[str] = (), beside: str | None = None, alternatives: Iterable["Comment"] = ()
    ) -> None:
        """Store the texts as single printable lines. `above` may be one string, and may hold line breaks."""
        lines = [above] if isinstance(above, str) else above
        alternatives = tuple(alternatives)
        # The class is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(
            # An empty text has no lines to split, and stays as one empty line.
            above=tuple(_plain(line) for text in lines for line in text.splitlines() or [""]),
            beside=None if beside is None else _plain(beside),
            # They are kept only if one of them has a comment.
            alternatives=alternatives if any(alternatives) else (),
        )

    @property
    def first(self) -> "Comment":
        """The comment of the first alternative alone."""
        return Comment(self.above, self.beside)

    @property
    def text(self) -> str:
        """All of it as one line."""
        whole = self + Comment()
        return " ".join(" ".join([*whole.above, whole.beside or ""]).split())

    def __add__(self, other: "Comment") -> "Comment":
        """Both, and those of their alternatives, as the comment of a single line."""
        parts = [self, *self.alternatives, other, *other.alternatives]
        beside = [part.beside for part in parts if part.beside is not None]
        return Comment([line for part in parts for line in part.above], "; ".join(beside) if beside else None)

    def __bool__(self) -> bool:
        return bool(self.above or self.beside is not None or self.alternatives)


NO_COMMENT = Comment()


def digest_of(lines: Iterable[str]) -> str:
    """Return a checksum of some comments, whatever their order.

    A learner records it for the comments that it wrote, so that they can be told from any that a user adds.
    """
    text = "\n".join(sorted({line.strip() for line in lines}))
    return f"{zlib.crc32(text.encode()):08x}"


def _plain(text: str) -> str:
    """Text that cannot end its comment, or do anything to a terminal."""
    return printable("".join(" " if char.isspace() else char for char in text)).rstrip()
