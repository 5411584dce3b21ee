"""Positions: counted from 0, or from the moment T of a `somewhere` or an `everywhere`."""

from typing import NamedTuple


class Offset(int):
    """A position relative to `T`."""

    def __add__(self, steps: int) -> "Offset":
        return Offset(int(self) + _steps(steps))

    def __sub__(self, steps: int) -> "Offset":
        return Offset(int(self) - _steps(steps))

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


def position_text(position: int, now: int | None) -> str:
    """`now` is the last position of a model's window, if it has one."""
    return str(position) if now is None else relative_text("now", position - now)


def relative_text(origin: str, steps: int) -> str:
    return f"{origin}{steps:+}" if steps else origin


def _steps(steps: int) -> int:
    return steps.__index__()  # a TypeError for a fraction, which int() would cut off in silence
