"""Positions: counted from 0, or from the moment T of a `somewhere` or an `everywhere`."""

from typing import Any, NamedTuple, cast

from ilpboost.named_numbers import NamedNumber, Origin, named


class Offset(int):
    """A position relative to `T`."""

    def __add__(self, steps: int) -> "Offset":
        return self._moved(steps, 1)

    def __sub__(self, steps: int) -> "Offset":
        return self._moved(steps, -1)

    def _moved(self, steps: int, sign: int) -> "Offset":
        if isinstance(steps, NamedNumber) and not self:
            return cast(Offset, counted_from("T", sign, steps))
        return Offset(int(self) + sign * steps.__index__())  # which refuses a fraction, unlike int()

    __radd__ = __add__

    def __repr__(self) -> str:
        return relative_text("T", int(self))


T = Offset(0)
"""The moment that `Somewhere` and `Everywhere` move along. A position in them is `T` or `T + 5`."""


class Moments(NamedTuple):
    """The values that T takes, and the lowest offset from it that is read."""

    begin: int
    end: int
    lowest: int

    def shifts(self, n_points: int) -> range:
        """Those values up to the first that reads nothing of the series, since the rest are all alike."""
        return range(self.begin, max(self.begin, min(self.end, n_points - self.lowest)) + 1)


def counted_from(origin: Origin, sign: int, amount: Any) -> Any:
    """`origin + sign * amount`, which keeps the amount's name if it has one."""
    if isinstance(amount, NamedNumber):
        return named(amount.name, amount.meaning, sign * amount.sign, origin)
    return Offset(sign * amount.__index__()) if origin == "T" else (origin or 0) + sign * amount


def is_relative(position: int) -> bool:
    return isinstance(position, Offset) or (isinstance(position, NamedNumber) and position.origin == "T")


def position_text(position: int, now: int | None) -> str:
    """`now` is the last position of a model's window, if it has one."""
    if isinstance(position, NamedNumber):
        return position.text
    return str(position) if now is None else relative_text("now", position - now)


def relative_text(origin: str, steps: int) -> str:
    if isinstance(steps, NamedNumber) and steps.origin == origin:
        return steps.text
    return f"{origin}{steps:+}" if steps else origin
