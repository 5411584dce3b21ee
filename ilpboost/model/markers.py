"""Markers: numbers such as -9999, which a logger writes in place of a reading that it does not have."""

import math
from collections.abc import Iterable

from ilpboost.model.model import Model

_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
_ENDS_OF_16_BITS = (32767, -32767, -32768, 65535)
_WELL_LOG_NULL = -999.25
# prolog/readings.pl lists the same numbers.
CONVENTIONAL_MARKERS = (*_NINES, *(-nines for nines in _NINES), _WELL_LOG_NULL, *_ENDS_OF_16_BITS)


def markers_of(model: Model, genuine: Iterable[str] = ()) -> dict[str, tuple[float, ...]]:
    """Return, for each variable of numbers, the conventional markers that count as bad readings of it.

    A marker is a true reading instead if it lies within the variable's range in training, or if the user
    declared it genuine. Variables whose values are words, the model's `states`, are left out.

    Args:
        genuine: Texts such as "999" that are declared genuine now, beside those that the model records from
            its fit.
    """
    admitted = numbers_among([*genuine, *model.inputs.flags.get("genuine", ())])
    doubted = [float(marker) for marker in CONVENTIONAL_MARKERS if marker not in admitted]
    markers = {}
    for name in model.variables:
        if name in model.states:
            continue
        known = model.inputs.ranges.get(name)
        markers[name] = tuple(
            marker for marker in doubted if not (known and known.low <= marker <= known.high)
        )
    return markers


def numbers_among(texts: Iterable[str]) -> set[float]:
    """Return the finite numbers that some texts spell. Words among them are passed over."""
    numbers = set()
    for text in texts:
        try:
            number = float(text)
        except ValueError:
            continue
        if math.isfinite(number):
            numbers.add(number)
    return numbers
