"""The rows of a stream once they are read, and before they are put on the grid."""

from collections.abc import Sequence
from dataclasses import dataclass

from ilpboost.arrays import Array, Bools, Floats, Ints

BadRow = tuple[int, str]  # the number of its line, and a message that names the place and the cause


@dataclass(frozen=True)
class Stamps:
    """For each row, `ticks` on a clock that never jumps, and the time as it is `written` in the file.

    `per_unit` ticks make a second if the times are `in_seconds`, and else one unit of the numbers.
    A written time is a datetime64, a timedelta64 for a time of day with no date, or a number.
    """

    ticks: Floats
    written: Array
    in_seconds: bool
    per_unit: float = 1.0
    has_offsets: bool = False


@dataclass(frozen=True)
class Readings:
    """Rows of any machines, in the order of their arrival. There may be none.

    Args:
        lines: The number of each row in the whole stream. They rise.
        names: The machines that have rows here. Without an id column, the only one is None.
        machines: For each row, the index of its name.
        stamps: None if there is no time column.
        values: Shape (n_variables, n_rows), for the model's variables, with NaN for no reading.
        foreign: The rows that hold a reading of some other sensor, and a blank for each of the model's.
        bad_rows: The lines that were skipped, or in which a cell became a gap, in order.
        marked: Like `values`, the gaps that were marked as bad, by a quality or a marker. None if none is.
    """

    lines: Ints
    names: Sequence[str | None]
    machines: Ints
    stamps: Stamps | None
    values: Floats
    foreign: Bools
    bad_rows: Sequence[BadRow] = ()
    marked: Bools | None = None
