"""Positions in a series, and how they are written.

A position is a whole number that counts from 0. A model of windows writes it from the window's last
position, as `now-5`. Inside a *quantifier*, which is a `somewhere` or an `everywhere`, it is *relative*: it
counts from the moment T that the quantifier moves along the series.
"""

from typing import Any, NamedTuple, cast

from ilpboost.named_numbers import NamedNumber, Origin, named


class Offset(int):
    """A position relative to `T`."""

    def __add__(self, steps: int) -> "Offset":
        return self._moved(steps, 1)

    def __sub__(self, steps: int) -> "Offset":
        return self._moved(steps, -1)

    def _moved(self, steps: int, sign: int) -> "Offset":
        if isinstance(steps, NamedNumber) and self == 0:  # T + span keeps its name, and T + 1 + span cannot.
            return cast(Offset, counted_from("T", sign, steps))
        return Offset(int(self) + sign * steps.__index__())  # Unlike int(), __index__ refuses a fraction.

    __radd__ = __add__

    def __repr__(self) -> str:
        return relative_text("T", int(self))


T = Offset(0)
"""The moment that `Somewhere` and `Everywhere` move along. A position in them is `T` or `T + 5`."""


class Moments(NamedTuple):
    """The values that T takes in a quantifier.

    Attributes:
        begin: The first value of T.
        end: The last value of T.
        lowest: The smallest offset from T at which a literal of the quantifier can find a measured point.
    """

    begin: int
    end: int
    lowest: int

    def shifts(self, n_points: int) -> range:
        """Return the values of T that need testing on a series of `n_points`.

        They stop at the first that reads only past the series' end, since all later ones have its truth.
        """
        last = max(self.begin, min(self.end, n_points - self.lowest))
        return range(self.begin, last + 1)


def counted_from(origin: Origin, sign: int, amount: Any) -> Any:
    """Return `origin + sign * amount`, which keeps the amount's name if it has one."""
    if isinstance(amount, NamedNumber):
        return named(amount.name, amount.meaning, sign * amount.sign, origin)
    if origin == "T":
        return Offset(sign * amount.__index__())
    return (origin or 0) + sign * amount


def is_relative(position: int) -> bool:
    return isinstance(position, Offset) or (isinstance(position, NamedNumber) and position.origin == "T")


def position_text(position: int, now: int | None) -> str:
    """Return text such as `54`, or `now-5` given `now`, the last position of the model's window."""
    if isinstance(position, NamedNumber):
        return position.text
    return str(position) if now is None else relative_text("now", position - now)


def relative_text(origin: str, steps: int) -> str:
    """Return text such as `T`, `T+5` or `now-span`."""
    if isinstance(steps, NamedNumber) and steps.origin == origin:
        return steps.text
    return f"{origin}{steps:+}" if steps else origin
