"""What a model records of the data that it was learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ilpboost.errors import ModelError
from ilpboost.sizes import finite
from ilpboost.spelling import checked_name


class Range(NamedTuple):
    """A variable's lowest and highest values in training, and whether it is expected to keep changing.

    A variable that `varies` is stuck if it is flat, unless that is at one of its `Rest`s.
    """

    low: float
    high: float
    varies: bool


class Rest(NamedTuple):
    """The values at which a variable may stay flat, such as 0 when the machine is idle. Both ends count."""

    low: float
    high: float


@dataclass(frozen=True, init=False)
class Inputs:
    """How a model's training data was read, and what it held.

    Args:
        flags: All that reading settled, as arguments of `read_dataset`, each with a list of texts.
        columns: The names of a wide table's positions.
        ranges: A `Range` for each variable.
        time_unit: The name of the time column, such as "cycle", if its stamps were plain numbers.
        units: The unit of each variable whose cells, or a row of units, named one.
        fingerprints: Short digests by which the training logs can be known again.
        rests: For some of the variables that vary, the `Rest`s at which they may be flat all the same.
        needs_clock: Whether the model was written with durations, so that its data must have clock times.
            It is no part of equality.
    """

    flags: dict[str, tuple[str, ...]]
    columns: tuple[str, ...] | None
    ranges: dict[str, Range]
    time_unit: str | None
    units: dict[str, str]
    fingerprints: tuple[str, ...]
    rests: dict[str, tuple[Rest, ...]]
    needs_clock: bool = field(compare=False)

    def __init__(
        self,
        flags: Mapping[str, Sequence[str]] | None = None,
        columns: Sequence[str] | None = None,
        ranges: Mapping[str, tuple[float, float, bool]] | None = None,
        time_unit: str | None = None,
        units: Mapping[str, str] | None = None,
        fingerprints: Iterable[str] = (),
        rests: Mapping[str, Iterable[tuple[float, float]]] | None = None,
        needs_clock: bool = False,
    ) -> None:
        """Check each part, and store it in its plain form. The class's docstring describes the arguments.

        Rests are kept only for a variable whose range `varies`, since any other may be flat at every value.
        """
        checked_ranges = {name: checked_range(*parts) for name, parts in (ranges or {}).items()}
        checked_rests = {
            name: tuple(checked_rest(*ends) for ends in stretches)
            for name, stretches in (rests or {}).items()
            if name in checked_ranges and checked_ranges[name].varies
        }
        # The class is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(
            flags={
                checked_name(name, "a flag"): checked_texts(texts, name)
                for name, texts in (flags or {}).items()
            },
            columns=checked_texts(columns, "a column's name") if columns else None,
            ranges=checked_ranges,
            time_unit=None if time_unit is None else checked_name(time_unit, "the unit of time"),
            units={name: checked_name(unit, "a unit") for name, unit in (units or {}).items()},
            fingerprints=checked_texts(fingerprints, "a fingerprint"),
            rests={name: stretches for name, stretches in checked_rests.items() if stretches},
            needs_clock=bool(needs_clock),
        )


def checked_range(low: float, high: float, varies: bool) -> Range:
    return Range(*_checked_ends(low, high), bool(varies))


def checked_rest(low: float, high: float) -> Rest:
    return Rest(*_checked_ends(low, high))


def _checked_ends(low: float, high: float) -> tuple[float, float]:
    ends = finite(low, "the start of a range"), finite(high, "the end of a range")
    if ends[0] > ends[1]:
        raise ModelError(f"a range goes from low to high, and not from {low} to {high}")
    return ends


def checked_texts(texts: Iterable[str], what: str) -> tuple[str, ...]:
    """Some texts, of which a lone string is one."""
    return tuple(checked_name(text, what) for text in ([texts] if isinstance(texts, str) else texts))
