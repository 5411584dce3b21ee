"""Measured values as an explanation shows them.

They have few digits, yet enough that a reader who compares them with a literal's limit reaches the same
truth as the literal did.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Context, Decimal

import numpy as np

from ilpboost.spelling import decimal

_EXACT = Context(prec=1000)  # It holds any float exactly, whatever decimal context the caller has set.
_FEWEST_DIGITS = 3
_MOST_EXTRA_DIGITS = 17  # A float has no more significant digits than this.


def value_texts(values: Sequence[float], limits: Sequence[float]) -> list[str]:
    """Return the values with three digits, or with as many more as keep each on its side of every limit.

    So 80.04 reads "80.0" against a limit of 70, and "80.04" against one of 80. All get the same decimals.
    """
    for rounded in _roundings(values, max(map(abs, values))):
        keeps_sides = all(
            np.sign(float(shown) - limit) == np.sign(value - limit)
            for shown, value in zip(rounded, values, strict=True)
            for limit in limits
        )
        if keeps_sides:
            return [_written(number) for number in rounded]
    return [decimal(value) for value in values]


def difference_texts(first: float, last: float, limit: float, holds: Callable[[float], bool]) -> list[str]:
    """Return texts for two values and for the distance between them, rounded so that they add up.

    They have the fewest digits that do not mislead about the literal's test, or else all their digits.

    Args:
        limit: What the literal compares `last - first` with. The shown difference equals this only if the
            true one does.
        holds: The literal's test of `last - first`. The shown difference gives the same answer to it.
    """
    change = last - first
    # The size of the change sets the first rounding or, if there is no change, the size of the values.
    for shown_first, shown_last in _roundings([first, last], abs(change) or abs(first)):
        shown_change = _EXACT.subtract(shown_last, shown_first)
        falsely_on_limit = float(shown_change) == limit and not math.isclose(change, limit)
        if holds(float(shown_change)) == holds(change) and not falsely_on_limit:
            return [_written(number) for number in (shown_first, shown_last, shown_change.copy_abs())]
    return [decimal(number) for number in (first, last, abs(change))]


def _roundings(values: Sequence[float], scale: float) -> Iterator[list[Decimal]]:
    """Yield the values rounded to ever more decimals: from three digits of `scale` to all that they have.

    For the value 12.345 and a scale of 12, that is 12.3, then 12.34, and then 12.345.
    """
    exact = [Decimal(decimal(value)) for value in values]
    # `finest` and `coarsest` are the exponents of the last digit that is shown, such as -2 for hundredths.
    finest = min(int(number.as_tuple().exponent) for number in exact)
    coarsest = Decimal(decimal(scale)).adjusted() + 1 - _FEWEST_DIGITS
    if scale < 1e15:  # Such a number is written without an exponent, so all its whole digits are shown.
        coarsest = min(coarsest, 0)
    coarsest = max(finest, coarsest)
    exponents = range(coarsest, max(finest, coarsest - _MOST_EXTRA_DIGITS) - 1, -1)
    for power in exponents:
        yield [_EXACT.quantize(number, Decimal(f"1e{power}")) for number in exact]


def _written(number: Decimal) -> str:
    """Return a number with its trailing zeros, or with an exponent if it is very large or very small."""
    if -7 < number.adjusted() < 16:
        return f"{number if number else number.copy_abs():f}"  # Zero is written without a sign.
    return decimal(float(number))
