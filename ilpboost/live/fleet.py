"""`Fleet`, which is `watch` for Python: from the rows of any machines to their changes of state.

It checks the arguments, has the input read, and hands it to a `Watcher`. What must be told before there is
any row, such as that a machine has never sent one, is told from here.

The `Stream` parses the input into `Readings`, the `Roster` numbers the machines, and `Notices` gives the
warnings. A *model of windows* has a `window`, and follows a log without end. Any other model classifies each
series once. A *hold* is the number of steps for which a reading stands in for missing ones. A `ModelFolder`
has a model for each machine, and the roster's `awaited` are those whose machines have not sent a row yet.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from ilpboost.errors import DataError
from ilpboost.files import FilePath
from ilpboost.io.stream import Readings, Stream
from ilpboost.live.changes import NO_READINGS, Change, column_names
from ilpboost.live.folder import ModelFolder, all_models, changed, models_in
from ilpboost.live.followers import Detail, StepLayout
from ilpboost.live.notices import Notices, warn
from ilpboost.live.roster import Roster
from ilpboost.live.silence import seconds_for_first_row, wall_seconds_in_step
from ilpboost.live.warm_up import warm_up_of
from ilpboost.live.watcher import Settings, Watcher
from ilpboost.model.follower import held_always
from ilpboost.ruleset import RuleSet

_NEVER_HEARD = "this machine has a model, and has sent no row"


class Fleet:
    """Follows any number of machines as their rows arrive, as `ilpboost watch` does.

    Args:
        rules: The model; or one for each machine, as a folder or as a mapping from the machines' names.
        silence: How long a machine may send nothing before it has no class: a duration, a number of steps,
            or "never". By default it is the longest finite hold and ten steps more, and at least a minute.
        from_: A time, or "now". Earlier rows only warm the state up.
        every: Give a row for each step, and not only for each change of state.
        bad_rows: "skip" passes over what cannot be used, with a `DataWarning`, and "stop" raises an error.
        flags: Those arguments of `read_dataset` that apply to a stream.
    """

    def __init__(
        self,
        rules: RuleSet | ModelFolder | FilePath | Mapping[Any, RuleSet],
        *,
        silence: Any = None,
        from_: Any = None,
        every: bool = False,
        bad_rows: str | None = "skip",
        **flags: Any,
    ) -> None:
        """Check the arguments, gather the watcher's settings, and start the wait for the first rows."""
        rules = models_in(rules)
        if not rules.window and (silence is not None or from_ is not None):
            raise DataError("`silence=` and `from_=` are for a model of windows")
        self._stream = Stream(rules, **flags)
        self._notices = Notices(bad_rows, monotonic)
        if flags.get("hold") is not None:
            rules = _with_holds(rules, self._stream.holds)
        self.rules = rules
        self._roster = Roster(rules)
        self._watcher: Watcher | None = None  # It is made when the first row arrives.

        now = monotonic()
        time_base = self._stream.time_base
        wall_step = wall_seconds_in_step(time_base)
        # A hold of `always` ends only at a bad reading, so for such variables each step also marks those.
        marked = sorted({name for model in all_models(rules) for name in held_always(model)})
        warm_up = warm_up_of(from_, time_base, now)
        layout = StepLayout(rules, marked)
        self._settings = Settings(layout, silence, Detail(every), warm_up, wall_step, monotonic)
        # By these times on the wall clock, the stream and each machine of a folder should have sent a row.
        self._deadline = now + seconds_for_first_row(rules, silence, wall_step)
        self._deadlines = {
            name: now + seconds_for_first_row(model, silence, wall_step)
            for name, model in self._roster.awaited.items()
        }

    def update(self, frame: Any) -> Any:
        """Take new rows of any machines, laid out as in a file. Gives a DataFrame with `watch`'s columns.

        A step is judged once a later row of its machine has arrived. While nothing arrives, call this now
        and then with None, so that silence is noticed.
        """
        changes: list[Change] = []
        if frame is not None and len(frame):
            changes += self._catch_up()
            changes += self._take(self._stream.read_frame(frame))
        changes += self.overdue()
        return self._frame(changes)

    def finish(self) -> Any:
        """The last rows: those of the steps that are open, and one for each machine that has had none."""
        changes = list(self.last_changes())
        self.tell_total()
        return self._frame(changes)

    @property
    def n_bad_rows(self) -> int:
        """How many rows were skipped, or lost a cell."""
        return self._notices.n_bad_rows

    @property
    def has_machines(self) -> bool:
        """Whether any row has been read."""
        return len(self._roster) > 0

    @property
    def has_ids(self) -> bool:
        """Whether the output has the column `id`, which it gains with the first machine that has a name."""
        return self._roster.has_ids

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the output has by now."""
        return column_names(self.has_ids)

    @property
    def is_done(self) -> bool:
        """Whether the only series of a model without a window is decided."""
        return self._watcher is not None and self._watcher.is_done

    def keep_measurements(self) -> None:
        """Have each `Change` carry the numbers of its note, which takes time. Call it before any row."""
        self._settings = self._settings._replace(detail=self._settings.detail._replace(measures=True))

    def take_bytes(self, data: bytes) -> Iterator[Change]:
        """Yield the changes that a piece of CSV or JSON Lines brings. No bytes mark the end of the input."""
        yield from self._catch_up()
        readings = self._stream.read_bytes(data)
        if readings is not None:
            yield from self._take(readings)

    def overdue(self) -> Iterator[Change]:
        """Yield the changes that the wall clock calls for. Ask only when no input is waiting.

        They come from steps that have waited too long for more rows, and from machines that have fallen
        silent or have never sent a row. Only a model of windows has such deadlines.
        """
        if not self.rules.window:
            return
        now = monotonic()
        if self._watcher is not None:
            yield from self._watcher.overdue()
        elif now > self._deadline:
            self._deadline = math.inf  # The warning is given only once.
            warn("no row has arrived yet, so no machine is being watched")
        yield from self._never_heard([name for name in self._roster.awaited if now > self._deadlines[name]])

    def last_changes(self) -> Iterator[Change]:
        """Yield the changes that the end of the input brings."""
        if self._watcher is not None:
            yield from self._watcher.finish()
        elif not self.has_ids:
            yield Change.before_any_row(name=None, note=NO_READINGS)
        yield from self._never_heard(list(self._roster.awaited))

    def tell_total(self) -> None:
        """Warn of the number of bad rows, if there were any."""
        self._notices.tell_total()

    def _catch_up(self) -> Iterable[Change]:
        """End the warm-up of `from_="now"` if the input has slowed to a live pace, so old rows are over.

        This comes before new input is parsed, so that the time for parsing does not pass for a pause.
        """
        return () if self._watcher is None else self._watcher.catch_up()

    def _take(self, readings: Readings) -> Iterator[Change]:
        """Yield the changes that some readings bring. If they have no usable row, report the bad ones."""
        if self._watcher is None and len(readings.lines):
            self._watcher = Watcher(
                self._stream, readings.stamps, self._settings, self._roster, self._notices
            )
        if self._watcher is not None and len(readings.lines):
            yield from self._watcher.take(readings)
        elif not self.is_done:
            for _, message in readings.bad_rows:
                self._notices.refuse(message)

    def _never_heard(self, names: list[str]) -> Iterator[Change]:
        for name in names:
            del self._roster.awaited[name]
            yield Change.before_any_row(name, _NEVER_HEARD)

    def _frame(self, changes: list[Change]) -> Any:
        """The changes as a DataFrame, whose cells are objects so that labels keep their types, and None."""
        names = self.columns
        rows = [change.cells(self.has_ids) for change in changes]
        cells = np.array(rows, dtype=object).reshape(-1, len(names))
        frame = pd.DataFrame(cells, columns=names, dtype=object, copy=False)
        points = names.index("points")
        frame.isetitem(points, cells[:, points].astype(np.int64))
        return frame


def _with_holds(rules: RuleSet | ModelFolder, holds: Mapping[str, int]) -> RuleSet | ModelFolder:
    return changed(rules, lambda model: model.replace(holds={name: holds[name] for name in model.variables}))
