"""Warnings of literals that can never be true, or never false, because they read where no point can be.

That is so before the first position of a signal, such as the first four for `mean(x, 5)`, and past the end
of the model's window.

An *interval* is a literal's first and last position. A signal has values from its position `first`, and for
`overhang` positions past the window's end, as a `lag` does. `now` is the last position of the window. Inside
a `somewhere` or an `everywhere`, positions count from T, and the literal's *moments* are the first and the
last value of T. Elsewhere they are None. A literal's `fewest_points` is how many points of its interval must
be present for both truths to be possible, and `n_leading` how many points it reads before its Begin.
"""

from collections.abc import Iterator

from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.positions import Moments, position_text
from ilpboost.sizes import MAX_POINTS


def blind_spots(condition: Condition, window: int | None) -> Iterator[str]:
    """Yield a warning for each literal of a condition that can never be true, or never false.

    One that reads where no point can be is told the positions that would work. One whose interval is too
    short for what it asks, such as a run of 10 points within 5, is told the length that it needs.

    Args:
        window: The number of points in the model's window, or None for a model of series of any length.
    """
    now = None if window is None else window - 1
    for literal, moments in condition.tests():
        first = literal.signal.first
        # With no window there is no last position. Neither T nor an offset from it can pass MAX_POINTS.
        last = 2 * MAX_POINTS if now is None else now + literal.signal.overhang
        begin, end = literal.interval
        # A sliding interval loses the most points at one of its two outermost places.
        shifts = (moments.begin, moments.end) if moments else (0,)
        n_readable = min(min(end + shift, last) - max(begin + shift, first) + 1 for shift in shifts)
        if n_readable >= literal.fewest_points:
            continue
        text = literal.text(now=now)
        if literal.fewest_points > literal.n_points:
            needed = literal.fewest_points - literal.n_leading
            yield f"{text} can never be true: its interval would need {needed} points"
        else:
            where = "past the window" if end + shifts[-1] > last else f"before {literal.signal} has a value"
            advice = _advice(literal, moments, now)
            yield f"{text} reads {where}, so it can never be true, or never false; {advice}"


def _advice(literal: Literal, moments: Moments | None, now: int | None) -> str:
    """Return words for the range in which T, or outside a quantifier the literal's positions, must stay.

    An example is "keep its positions from now-55 to now". If nothing fits, they give the window that it
    needs.
    """
    # The first and the last point that is read, as offsets from T, or else from one of the literal's
    # positions.
    begin, end = literal.interval if moments else (-literal.n_leading, 0)
    subject = "T" if moments else "its positions"
    first = max(literal.signal.first - begin, 0)
    if now is None:
        return f"let {subject} start at {first} or later"
    if first > now - end:
        return f"it needs a window of at least {first + end + 1} points"
    return f"keep {subject} from {position_text(first, now)} to {position_text(now - end, now)}"
