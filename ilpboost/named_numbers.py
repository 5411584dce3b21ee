"""Numbers with names. Each works as the number that it stands for, and is written as its name."""

import math
from typing import Any, Literal

Origin = int | Literal["T"] | None  # what a position counts from: the last position of a window, or T


class NamedNumber:
    """`origin + sign * meaning`, written as in `limit`, `-limit`, `now-span` or `T+span`."""

    name: str
    meaning: float
    sign: int
    origin: Origin

    @property
    def text(self) -> str:
        start = "" if self.origin is None else "T" if self.origin == "T" else "now"
        return f"{start}{'-' if self.sign < 0 else '+' * bool(start)}{self.name}"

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
        return isinstance(other, Blank) and vars(self) | {"meaning": 0} == vars(other) | {"meaning": 0}

    def __hash__(self) -> int:
        return hash(self.text)


def named(name: str, meaning: float, sign: int = 1, origin: Origin = None) -> Any:
    kind = Blank if math.isnan(meaning) else _Whole if isinstance(meaning, int) else _Real
    number = kind((origin if isinstance(origin, int) else 0) + sign * meaning)
    vars(number).update(name=name, meaning=meaning, sign=sign, origin=origin)
    return number
