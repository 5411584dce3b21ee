"""What a model records of the data that it was learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ilpboost.errors import ModelError
from ilpboost.sizes import finite
from ilpboost.spelling import checked_name


class Range(NamedTuple):
    """A variable's lowest and highest values in training, and whether it changed within every example."""

    low: float
    high: float
    varies: bool


@dataclass(frozen=True, init=False)
class Inputs:
    """How a model's training data was read, and what it held.

    Args:
        flags: the arguments that `read_dataset` was given, each as a list of texts.
        columns: the names of a wide table's positions.
        ranges: a `Range` for each variable.
        time_unit: the name of the time column, such as "cycle", if its stamps were plain numbers.
        units: that of each variable whose cells, or a row of units, named one.
        fingerprints: short digests by which the training logs can be known again.
    """

    flags: dict[str, tuple[str, ...]]
    columns: tuple[str, ...] | None
    ranges: dict[str, Range]
    time_unit: str | None
    units: dict[str, str]
    fingerprints: tuple[str, ...]

    def __init__(
        self,
        flags: Mapping[str, Sequence[str]] | None = None,
        columns: Sequence[str] | None = None,
        ranges: Mapping[str, tuple[float, float, bool]] | None = None,
        time_unit: str | None = None,
        units: Mapping[str, str] | None = None,
        fingerprints: Iterable[str] = (),
    ) -> None:
        vars(self).update(
            flags={
                checked_name(name, "a flag"): checked_texts(texts, name)
                for name, texts in (flags or {}).items()
            },
            columns=checked_texts(columns, "a column's name") if columns else None,
            ranges={name: checked_range(*each) for name, each in (ranges or {}).items()},
            time_unit=None if time_unit is None else checked_name(time_unit, "the unit of time"),
            units={name: checked_name(unit, "a unit") for name, unit in (units or {}).items()},
            fingerprints=checked_texts(fingerprints, "a fingerprint"),
        )


def checked_range(low: float, high: float, varies: bool) -> Range:
    if finite(low, "the start of a range") > finite(high, "the end of a range"):
        raise ModelError(f"a range goes from low to high, and not from {low} to {high}")
    return Range(float(low) + 0.0, float(high) + 0.0, bool(varies))


def checked_texts(texts: Iterable[str], what: str) -> tuple[str, ...]:
    return tuple(checked_name(text, what) for text in ([texts] if isinstance(texts, str) else texts))
