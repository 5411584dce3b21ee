"""Literals that can never be true, or never false, because they read where no point can be."""

from collections.abc import Iterator

from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.positions import Moments, position_text
from ilpboost.sizes import MAX_POINTS


def blind_spots(condition: Condition, window: int | None) -> Iterator[str]:
    """A sentence on each such literal, with the positions that would work."""
    now = None if window is None else window - 1
    for literal, moments in condition.tests():
        first, last = literal.signal.first, 2 * MAX_POINTS if now is None else now + literal.signal.overhang
        begin, end = literal.interval
        shifts = moments[:2] if moments else [0]
        readable = min(min(end + shift, last) - max(begin + shift, first) + 1 for shift in shifts)
        if readable >= literal.fewest_points:
            continue
        text = literal.text(now=now)
        if literal.fewest_points > literal.n_points:
            yield f"{text} can never be true: its interval would need {literal.fewest_points} points"
        else:
            where = "past the window" if end + shifts[-1] > last else f"before {literal.signal} has a value"
            advice = _advice(literal, moments, now)
            yield f"{text} reads {where}, so it can never be true, or never false; {advice}"


def _advice(literal: Literal, moments: Moments | None, now: int | None) -> str:
    begin, end = literal.interval if moments else (0, 0)
    first, subject = max(literal.signal.first - begin, 0), "T" if moments else "its positions"
    if now is None:
        return f"let {subject} start at {first} or later"
    if first > now - end:
        return f"it needs a window of at least {first + end + 1} points"
    return f"keep {subject} from {position_text(first, now)} to {position_text(now - end, now)}"
