"""The largest series and models that are taken, and the checks of single values against those sizes.

Each check returns the value in its plain form, or raises a `ModelError` that calls it `what`. A `NamedNumber`
keeps its name. A `Blank` is a template's parameter, which passes until it is given a value.
"""

import math
from numbers import Integral, Real
from typing import Any, cast

from ilpboost.errors import ModelError
from ilpboost.named_numbers import Blank, NamedNumber

MAX_MAGNITUDE = 1e150  # no sum or difference of such values overflows
MAX_POINTS = 10_000_000
ALWAYS = MAX_POINTS  # a hold that never runs out
MAX_DEPTH = 100  # splits within splits
MAX_NESTING = 120  # terms within terms
MAX_SIZE = 10_000  # terms in a condition or a signal, with every name written out
MAX_MODEL_BYTES = 100_000_000
MAX_WEIGHT = 1_000_000_000  # whole millionths up to here are exact in a float and in GNU Prolog
MILLION = 1_000_000


def whole(value: Any, what: str, least: int = 0, most: int = MAX_POINTS) -> int:
    if isinstance(value, Blank):
        return value  # type: ignore[return-value]
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ModelError(f"{what} must be a whole number from {least} to {most:,}, not {value!r}")
    return value if isinstance(value, NamedNumber) and isinstance(value, int) else int(value)


def finite(value: Any, what: str) -> float:
    if isinstance(value, NamedNumber):
        return cast(float, value.as_float())
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ModelError(f"{what} must be a finite number, not {value!r}")
    return float(value) + 0.0  # adding zero turns -0.0, which Prolog systems read differently, into 0.0


def six_decimals(value: Any, what: str) -> float:
    number = finite(value, what)
    if abs(number) > MAX_WEIGHT:
        raise ModelError(f"{what} is {number!r}, and the limit is 1e9")
    if round(number * MILLION) / MILLION != number:
        raise ModelError(f"{what} has at most six decimals, and {number!r} has more")
    return number
