"""The rows that `watch` and `Fleet` write, and which news of the followers becomes one.

A *follower* judges a machine's steps, and gives `News` of some: the status (the class as `label`, whether it
is `decided`, and `n_points`, the steps so far), a note, and the alarms that are on, or *stand*. A *position*
is the index of a step, from 0, so news is about position `n_points - 1`. The `Roster` has the name of each
machine's number. The *reader* is the code that parses the input. It withholds readings that it cannot trust,
and raises a *question* for the user, such as which quality codes are good.
"""

import math
from typing import Any, NamedTuple

from ilpboost.live.roster import OpenQuestions, Roster
from ilpboost.model.firing import Measurement
from ilpboost.model.follower import Clock, News
from ilpboost.spelling import Label

NO_READINGS = "there were no readings"


class Change(NamedTuple):
    """One row of the output. docs/alarms.md describes the columns."""

    id: str | None
    points: int
    time: str | None
    predicted: Label | None
    decided: bool
    note: str
    alarms: tuple[str, ...] = ()
    measurements: tuple[Measurement, ...] = ()

    @classmethod
    def before_any_row(cls, name: str | None, note: str) -> "Change":
        """The row of no class for a machine that has sent nothing."""
        return cls(name, points=0, time=None, predicted=None, decided=False, note=note)

    def cells(self, has_ids: bool) -> list[Any]:
        """The row as a table has it, under `column_names`."""
        decided = "yes" if self.decided else "no"
        cells = [self.points, self.time, self.predicted, decided, self.note, ", ".join(self.alarms)]
        return [self.id, *cells] if has_ids else cells

    def as_json(self, has_ids: bool) -> dict[str, Any]:
        """The row as an object of JSON, which alone has the measurements."""
        fields = self._asdict()
        fields["measurements"] = [_as_json(measurement) for measurement in self.measurements]
        if not has_ids:
            del fields["id"]
        return fields


def _as_json(measurement: Measurement) -> dict[str, Any]:
    """JSON has no infinity, which a signal reaches if its arithmetic overflows. It becomes null."""
    return {
        name: None if isinstance(part, float) and not math.isfinite(part) else part
        for name, part in measurement._asdict().items()
    }


def column_names(has_ids: bool) -> list[str]:
    names = ["points", "time", "predicted", "decided", "note", "alarms"]
    return ["id", *names] if has_ids else names


class ChangeLog:
    """Turns news into rows, and remembers what was last written of each machine.

    Args:
        clock: Gives the time of a machine's position, as text.
        every: Whether news that repeats a machine's last row is written too.

    Attributes:
        questions: What the reader has asked. A row of no class repeats it.
    """

    def __init__(self, roster: Roster, clock: Clock, every: bool) -> None:
        self._roster = roster
        self._clock = clock
        self._every = every
        self._written: dict[int, News] = {}
        self._muted_before: dict[int, int] = {}
        self.questions = OpenQuestions()

    def has_written(self, machine: int) -> bool:
        return machine in self._written

    def shows_no_class(self, machine: int) -> bool:
        """Whether the last row that was written of a machine says that it has no class."""
        return machine in self._written and not self._written[machine].status.decided

    def mute_before(self, machine: int, position: int) -> None:
        """Write nothing of a machine's steps before a position."""
        self._muted_before[machine] = position

    def is_muted(self, news: News) -> bool:
        return news.status.n_points <= self._muted_before.get(news.machine, 0)

    def is_due(self, news: News) -> bool:
        """Whether the news of a step calls for a row, since the state or the standing alarms are new."""
        if self.is_muted(news):
            return False
        last = self._written.get(news.machine)
        if self._every or last is None:
            return True
        is_same_state = last.status.label == news.status.label and last.status.decided == news.status.decided
        return not is_same_state or last.alarms != news.alarms

    def write(self, news: News, cause: int, time: str | None = None) -> Change:
        """Return the row for some news, and remember the news as the last that was written of its machine.

        It prints nothing, which is left to the caller. If there is no class, the note gains any question of
        the reader's that stood at the time.

        Args:
            cause: The number of the input line that brought the news about. The reader may be
                further on, so this tells which question stood then.
            time: The text of the `time` column. By default it is the time of the news's step.
        """
        machine, status, note = news.machine, news.status, news.note
        self._written[machine] = news
        question = self.questions.about(machine, cause) if status.label is None else None
        if question:
            note = f"{note}; {question}" if note else question
        time = time or self._clock(machine, status.n_points - 1)
        alarms = tuple(map(str, news.alarms))
        name = self._roster.names[machine]
        return Change(
            name, status.n_points, time, status.label, status.decided, note, alarms, news.measurements
        )
