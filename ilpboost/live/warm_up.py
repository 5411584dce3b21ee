"""`from_=`: the rows before a start only warm the state up, so that a restart replays no old alarms.

A machine is *warming* until it reaches the start, and its changes of state are not written meanwhile. The
*backlog* is the rows that were logged before this program began.

A *position* is the index of a step on a machine's grid. `News` is a machine's state at one step, which is the
position `status.n_points - 1`. A *tick* is the unit in which stamps are counted, and `Instant.ticks_for`
gives a time in ticks for rows with some offsets from UTC.
"""

import math
from collections import deque
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools
from ilpboost.live.clocks import NO_STAMPS, Instant, Timescale, moment_of
from ilpboost.live.open_steps import StreamGrid
from ilpboost.live.rows import Rows, first_rows
from ilpboost.model.follower import News
from ilpboost.time_base import TimeBase

_SECONDS_TO_CATCH_UP = 2  # A shorter pause may be a hiccup in the backlog, and a longer one delays alarms.
_LIVE_PACE = 2  # Live rows bring at most so many steps in the time of one, which allows for jitter.
_SLOWEST_BACKLOG = 20  # Fewer steps a second are live whatever their stamps say, as from a simulation.


class Release(NamedTuple):
    """How a machine's warm-up ends: the position of its start, and the news that is still to be written."""

    machine: int
    position: int
    news: list[News]


class WarmUp:
    """The warm-up of a stream with no `from_=`, in which no machine ever warms. The others build on it.

    Attributes:
        warming: The machines that have not reached the start.
        has_begun: Whether the stream as a whole has reached it, so that a silence is news.
    """

    def __init__(self) -> None:
        self.warming: set[int] = set()
        self.has_begun = True

    def set_timescale(self, timescale: Timescale) -> None:
        """Learn what kind of stamps the rows have."""

    def add(self, machine: int) -> None:
        """Take on a new machine."""

    def first_live_row(self, rows: Rows) -> int | None:
        """The index of the row with which the stream as a whole reaches the start, if it is among these."""
        return None

    def release_by_stamps(self, rows: Rows, grid: StreamGrid) -> list[Release]:
        """End the warm-up of the machines that some rows, which are on the grid, bring to the start."""
        return []

    def hold(self, news: News) -> None:
        """Take the news of a warming machine, which is not written."""

    def restart(self, machine: int, row: Rows) -> None:
        """Learn that a machine's clock was set, and that it starts afresh with the one given row."""

    def note_work(self, began: float, ended: float, n_steps: int) -> None:
        """Learn when a block of rows was worked on, and how many steps all machines have had so far."""

    def has_caught_up(self, now: float) -> bool:
        """Whether the wall clock shows that the backlog is over, so that `release_all` is due."""
        return False

    def release_all(self, grid: StreamGrid) -> list[Release]:
        """End the backlog."""
        return []


class FromTime(WarmUp):
    """A warm-up that ends for each machine when its stamps reach a given time."""

    def __init__(self, given: Any) -> None:
        super().__init__()
        self.has_begun = False
        self._moment = moment_of(given)
        self._start = Instant(math.inf, is_universal=True)
        self._n_machines = 0
        self._overshoots: dict[int, float] = {}  # The ticks from the start to each machine's first live row.

    def set_timescale(self, timescale: Timescale) -> None:
        self._start = timescale.instant_of(self._moment)

    def add(self, machine: int) -> None:
        self._n_machines += 1
        self.warming.add(machine)

    def first_live_row(self, rows: Rows) -> int | None:
        if self.has_begun:
            return None
        is_live = self._is_live(rows)
        return int(is_live.argmax()) if is_live.any() else None

    def release_by_stamps(self, rows: Rows, grid: StreamGrid) -> list[Release]:
        """End the warm-up of each machine that has a row at or after the start among these.

        Each release has the machine's first position that is not before the start. No news was held for it.
        """
        if not self.warming:
            return []
        starts = self._start.ticks_for(rows.offsets)
        releases = []
        for machine, row in first_rows(rows.machines, self._is_live(rows), self.warming).items():
            self.warming.remove(machine)
            self._overshoots[machine] = rows.ticks[row] - starts[row]
            releases.append(Release(machine, grid.position_at(machine, starts[row]), []))
        return releases

    def restart(self, machine: int, row: Rows) -> None:
        """A machine warms again if it had only passed the start by a wrong leap, as with a wrong year.

        The leap was wrong if the clock is now before the start, and nearer to it. A machine that had truly
        reached the start stays live, even if its clock is set back to 1970.
        """
        shortfall = (self._start.ticks_for(row.offsets) - row.ticks).item()
        if machine not in self.warming and 0 < shortfall < self._overshoots[machine]:
            self.warming.add(machine)
            self.has_begun = len(self.warming) < self._n_machines

    def _is_live(self, rows: Rows) -> Bools:
        return rows.ticks >= self._start.ticks_for(rows.offsets)


class FromNow(WarmUp):
    """A warm-up that ends once the backlog has been read.

    The stamps cannot show when that is, since the logger's clock may be ahead or behind, or wrong in a few
    rows. So it goes by their pace: a backlog comes much faster than it was logged, and live rows do not.
    Where stamps say nothing of a clock, it goes by the time that was spent in waiting for rows.

    Reading a backlog takes time, in which new alarms may come and go. So the latest news of each machine is
    held, and whatever turns out to have come after the program's own start is written in the end.

    Args:
        time_base: That of the model.
        now: The wall clock's seconds at the program's start.
    """

    def __init__(self, time_base: TimeBase, now: float) -> None:
        super().__init__()
        self.has_begun = False
        self._step_seconds = time_base.seconds
        self._started_at = now
        self._wall_start = datetime.now().astimezone()
        self._start: Instant | None = None  # This is the same time in ticks, if the stamps have dates.
        self._held: dict[int, deque[News]] = {}
        self._n_new_steps = 0  # So many steps have had the time to pass since the program's start.
        # The rows have kept a live pace since this time, at which all machines had had so many steps.
        self._calm_since = math.inf
        self._n_steps_then = 0

    def set_timescale(self, timescale: Timescale) -> None:
        self._start = timescale.instant_of_wall_time(self._wall_start)
        if timescale.kind == NO_STAMPS or math.isnan(timescale.second):
            self._step_seconds = None

    def add(self, machine: int) -> None:
        if not self.has_begun:
            self.warming.add(machine)
            self._held[machine] = deque()

    def hold(self, news: News) -> None:
        held = self._held[news.machine]
        held.append(news)
        # Of the news that is surely old, the last is kept, since it has the state at the start.
        surely_old = news.status.n_points - self._n_new_steps - 1
        while len(held) > 1 and held[1].status.n_points <= surely_old:
            held.popleft()

    def restart(self, machine: int, row: Rows) -> None:
        if machine in self.warming:
            self._held[machine].clear()

    def note_work(self, began: float, ended: float, n_steps: int) -> None:
        """Restart the count of calm time if rows still come at the pace of a backlog.

        `began` and `ended` are the wall clock's seconds around one block of rows. `n_steps` counts the steps
        of all machines so far. `has_caught_up` ends the warm-up once the calm has lasted long enough.
        """
        if self._calm_since == math.inf:  # This is the first block.
            is_backlog = True
        elif self._step_seconds is None:
            # With no step in seconds there is no pace to compare with, so time spent waiting is the calm.
            is_backlog = False
            self._calm_since += ended - began  # Only the time between two blocks counts.
        else:
            seconds = ended - self._calm_since
            # This is the most steps that the machines could have sent in that time if they were live.
            live_steps = len(self.warming) * (1 + _LIVE_PACE * seconds / self._step_seconds)
            is_backlog = n_steps - self._n_steps_then > max(live_steps, _SLOWEST_BACKLOG * seconds)
        if is_backlog:
            self._calm_since = ended
            self._n_steps_then = n_steps

    def has_caught_up(self, now: float) -> bool:
        if self.has_begun:
            return False
        if self._step_seconds is not None:
            self._n_new_steps = int((now - self._started_at) / self._step_seconds)
        return now - self._calm_since > _SECONDS_TO_CATCH_UP

    def release_all(self, grid: StreamGrid) -> list[Release]:
        releases = [
            self._release(machine, grid) for machine in sorted(self.warming) if grid.has_begun(machine)
        ]
        self.has_begun = True
        self.warming.clear()
        self._held.clear()
        return releases

    def _release(self, machine: int, grid: StreamGrid) -> Release:
        """Find the program's start on a machine's grid, and the held news from there on.

        The wall clock's time is taken only within what is possible: the start is not after the machine's
        latest step, and no further before it than the program has been running.
        """
        position = latest = grid.latest_position(machine)
        if self._start is not None:
            start = self._start.ticks_for(np.array([grid.latest_offset(machine)])).item()
            position = min(max(grid.position_at(machine, start), latest - self._n_new_steps), latest)
        held = self._held[machine]
        older = [news for news in held if news.status.n_points <= position + 1]
        newer = [news for news in held if news.status.n_points > position + 1]
        # The last news up to the start has the state at the start, so it is given again, dated there.
        if older:
            status = older[-1].status._replace(n_points=position + 1)
            newer.insert(0, older[-1]._replace(status=status))
        return Release(machine, position, newer)


def warm_up_of(from_: Any, time_base: TimeBase, now: float) -> WarmUp:
    """The warm-up that the argument `from_=` asks for."""
    if from_ is None:
        return WarmUp()
    return FromNow(time_base, now) if str(from_).strip() == "now" else FromTime(from_)
