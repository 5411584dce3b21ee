"""Numbers with names. Each works as the number that it stands for, and is written as its name.

A model may declare a number such as `limit`, and use that name in its literals. These classes are subclasses
of int and float, so code that computes needs no case for them, and only code that writes text does.
"""

import math
from typing import Any, Literal

# What a position counts from. An int is the last position of a window, which is written `now`. "T" is the
# moment inside `somewhere`. None is for a number that counts from nothing.
Origin = int | Literal["T"] | None


class NamedNumber:
    """The number `origin + sign * meaning`, written as in `limit`, `-limit`, `now-span` or `T+span`.

    Attributes:
        name: The name, such as "span".
        meaning: The number that the name alone stands for.
        sign: 1 or -1.
        origin: What the number counts from.
    """

    name: str
    meaning: float
    sign: int
    origin: Origin

    @property
    def text(self) -> str:
        if self.origin is None:
            return f"-{self.name}" if self.sign < 0 else self.name
        origin = "T" if self.origin == "T" else "now"
        return f"{origin}{'-' if self.sign < 0 else '+'}{self.name}"

    def as_float(self) -> Any:
        return named(self.name, float(self.meaning), self.sign, self.origin)

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name, self.meaning, self.sign, self.origin)


class _Whole(NamedNumber, int):
    pass


class _Real(NamedNumber, float):
    pass


class Blank(NamedNumber, float):
    """A definition's parameter in the place of a number. It is NaN, so no check of an order objects to it."""

    def __eq__(self, other: object) -> bool:
        """Blanks are compared by how they are written, since as NaN none would equal itself."""
        if not isinstance(other, Blank):
            return False
        return (self.name, self.sign, self.origin) == (other.name, other.sign, other.origin)

    def __hash__(self) -> int:
        return hash(self.text)


def named(name: str, meaning: float, sign: int = 1, origin: Origin = None) -> Any:
    """Return the number `origin + sign * meaning`, which remembers its name and how it was made.

    It is an int or a float as `meaning` is, or a `Blank` if `meaning` is NaN. The origin "T" counts as 0,
    since such a position is stored as its offset from T.
    """
    start = origin if isinstance(origin, int) else 0
    value = start + sign * meaning
    number: NamedNumber
    if math.isnan(meaning):
        number = Blank(value)
    elif isinstance(meaning, int):
        number = _Whole(value)
    else:
        number = _Real(value)
    number.name = name
    number.meaning = meaning
    number.sign = sign
    number.origin = origin
    return number
