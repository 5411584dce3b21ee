"""What a stream has to tell beside its changes of state: bad rows, and readings that call for a look."""

import warnings
from collections.abc import Callable, Iterable

from ilpboost.errors import DataError, DataWarning
from ilpboost.live.rows import NEVER
from ilpboost.prose import counted

_FREE_WARNINGS = 10  # So many come at once, which is enough to show what is wrong.
_SECONDS_A_WARNING = 60  # Later ones come at this pace, so that a broken logger fills no disk.


class Notices:
    """Gives warnings at a bounded rate, and counts the rows that could not be used.

    Args:
        bad_rows: "stop" makes the first bad row an error, and "skip" or None a warning.
        wall_clock: Gives the time in seconds.
    """

    def __init__(self, bad_rows: str | None, wall_clock: Callable[[], float]) -> None:
        if bad_rows not in ("skip", "stop", None):
            raise DataError(f"`bad_rows=` takes skip or stop, not {bad_rows!r}")
        self._stops = bad_rows == "stop"
        self._wall_clock = wall_clock
        self._credit = float(_FREE_WARNINGS)  # This is the number of warnings that may be given now.
        self._credited_at = wall_clock()
        self._n_untold = 0
        self.n_bad_rows = 0

    def stopping_line(self, bad_lines: Iterable[int]) -> int:
        """The line from which nothing counts any more. It is `NEVER` unless a bad row is an error."""
        return min(bad_lines, default=NEVER) if self._stops else NEVER

    def refuse(self, message: str) -> None:
        """Count a bad row and tell of it, or else raise its error."""
        if self._stops:
            raise DataError(message)
        self.n_bad_rows += 1
        self.tell(message)

    def tell(self, message: str) -> None:
        """Give a warning, unless there have been too many of late. The next one then counts it.

        Each warning costs one credit. Credit comes back with time, up to `_FREE_WARNINGS`.
        """
        now = self._wall_clock()
        self._credit = min(self._credit + (now - self._credited_at) / _SECONDS_A_WARNING, _FREE_WARNINGS)
        self._credited_at = now
        if self._credit < 1:
            self._n_untold += 1
            return
        if self._n_untold:
            message += f" (and {self._n_untold:,} more since the last warning)"
        self._credit -= 1
        self._n_untold = 0
        warn(message)

    def tell_total(self) -> None:
        if self.n_bad_rows:
            warn(f"in all, {counted(self.n_bad_rows, 'row')} could not be used, or not in full")


def warn(message: str) -> None:
    """Give a `DataWarning`. `warnings.warn` would keep every message in a registry, for good."""
    warnings.warn_explicit(message, DataWarning, "Fleet", 0)
