"""Warnings of literals that can never be true, or never false, because they read where no point can be.

That is so before the first position of a signal, such as the first four for `mean(x, 5)`, and past the end
of the model's window.
"""

from collections.abc import Iterator

from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.positions import Moments, position_text
from ilpboost.sizes import MAX_POINTS


def blind_spots(condition: Condition, window: int | None) -> Iterator[str]:
    """Yield a sentence on each such literal of a condition, which gives the positions that would work."""
    now = None if window is None else window - 1
    for literal, moments in condition.tests():
        first = literal.signal.first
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
    """Return words for the range in which T, or else the literal's own positions, would have to stay."""
    # These are the offsets of the first and the last point that is read, from what the advice is about.
    begin, end = literal.interval if moments else (-literal.n_leading, 0)
    subject = "T" if moments else "its positions"
    first = max(literal.signal.first - begin, 0)
    if now is None:
        return f"let {subject} start at {first} or later"
    if first > now - end:
        return f"it needs a window of at least {first + end + 1} points"
    return f"keep {subject} from {position_text(first, now)} to {position_text(now - end, now)}"
