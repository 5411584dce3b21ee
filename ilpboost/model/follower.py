"""Following machines step by step: what every follower does, and the one for a model of whole series.

`pipeline.py` has the follower for a model of windows.

A *machine* is one source of readings, and a *step* is one point of its time grid. A machine's *position*
counts its steps from 0. An *outage* is a stretch of steps with no readings, and a variable's *age* is the
number of steps since its last reading. *News* is what is to be reported of a step, such as a change of class.
Its *note* says in words which readings are missing or *odd*, which means unlike the training data.

A model of whole series classifies a machine once. The class is *decided* as soon as no later point could
change it, or a row of the model's `stopping` table accepts its lead over the other classes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints, grown
from ilpboost.model import stopping
from ilpboost.model.firing import Measurement
from ilpboost.model.model import Model
from ilpboost.model.notes import notes_on
from ilpboost.model.rules import Alarm
from ilpboost.model.scoring import Judgement, Observed, Scorer
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import Label

Clock = Callable[[int, int], str | None]  # the time of a machine's position, as text

FOREVER = 2**61  # steps; adding any real count to it cannot overflow
_BLOCK_VALUES = 2**22  # bounds the memory of the machines that are followed together
_LONG_OUTAGE = 2**14  # steps; a shorter one is quicker to judge step by step than to skip
_MOST_LISTED = 100_000  # steps of one outage, where every step is news

_scorer_of = lru_cache(maxsize=8)(Scorer)  # the monitors of many machines share one


def held_always(model: Model) -> list[str]:
    """The variables whose readings stand until the next one, or until one is marked as bad."""
    return [name for name, hold in model.holds.items() if model.window and hold == ALWAYS]


class Status(NamedTuple):
    """Where a `Monitor` stands.

    Attributes:
        label: The best class so far, or the state of a model of windows. None is no class.
        decided: Whether the class is decided. A state is, unless it is no class.
        n_points: How many points have arrived or been skipped.
    """

    label: Label | None
    decided: bool
    n_points: int


class News(NamedTuple):
    """What is told of one step of a machine. `measurements` are the values and limits that its note names."""

    machine: int
    status: Status
    note: str
    alarms: tuple[Alarm, ...] = ()
    measurements: tuple[Measurement, ...] = ()


class Place(NamedTuple):
    """One step of a machine: how many steps it had had by then, and how long ago each variable was read."""

    machine: int
    n_points: int
    ages: Ints


class Follower(ABC):
    """Follows machines, which are numbered from 0, step by step.

    Args:
        every: Whether there is news at each step, and not only at each change.

    Attributes:
        n_points: For each machine, the steps that it has had.
        asked: For some machines, a position whose status a model of windows is to report, changed or not.
        warnings: The steps at which readings became odd. It is None unless a caller sets it to a list.
        measures: Whether news carries the numbers of its note, which take time to gather.
    """

    def __init__(self, model: Model, clock: Clock, every: bool = False) -> None:
        """Start with no machines. `clock` gives the time of a machine's position, for the notes."""
        self.model = model
        self.n_points = np.zeros(0, dtype=np.int64)
        self.asked: dict[int, int] = {}
        self.warnings: list[News] | None = None
        self.measures = True
        self._clock, self._every = clock, every
        self._scorer = _scorer_of(model)
        self._ages = np.zeros((0, len(model.variables)), dtype=np.int64)  # the steps since the last reading

    def start(self, machine: int) -> None:
        """Begin to follow a machine."""
        self.n_points, self._ages = grown(self.n_points, machine), grown(self._ages, machine)
        self.n_points[machine], self._ages[machine] = 0, FOREVER
        self.asked.pop(machine, None)

    def restart(self, machine: int) -> None:
        """Begin a machine's log again, as after its clock was set. The alarms of clauses go on standing."""
        self.start(machine)

    @abstractmethod
    def follow(self, machines: list[int], values: Floats) -> list[News]:
        """Take the next steps (n_machines, n_variables, n_steps), with NaN for a gap, and return the news."""

    @abstractmethod
    def skip(self, machine: int, n_steps: int) -> list[News]:
        """Pass over steps with no readings, at a cost that does not grow with their number."""

    @abstractmethod
    def status(self, machine: int) -> Status:
        """Where a machine stands after its latest step."""

    @abstractmethod
    def points(self, machine: int) -> Floats:
        """What was last judged, with a row for each variable."""

    @abstractmethod
    def latest(self, machine: int) -> News:
        """All there is to tell of a machine's latest step, whether or not it changed anything."""

    def note(self, machine: int) -> str:
        """The note on a machine's latest step."""
        return self.latest(machine).note

    def alarms(self, machine: int) -> tuple[Alarm, ...]:
        """The alarms that stand. A model of whole series has none."""
        return ()

    def advance(self, machines: Ints, positions: Ints, values: Floats) -> list[News]:
        """Take the readings of many machines at scattered positions, and return the news that they bring.

        A position that is left out, before a machine's last given one, is a step with no readings. numpy is
        quick only on blocks, so machines with about as many steps to go are followed together, in rounds,
        until all have reached their last position.

        Args:
            machines, positions: The machine and the position of each given step, sorted by both in that
                order.
            values: Shape (n_variables, n_given_steps): a column for each given step.
        """
        # Each machine that is still `going` has yet to take the columns from its `nexts` up to its `stops`.
        nexts = np.flatnonzero(np.diff(machines, prepend=-1))
        stops = np.append(nexts[1:], len(machines))
        going, news = machines[nexts], list[News]()
        while len(unfinished := np.flatnonzero(nexts < stops)):
            going, nexts, stops = going[unfinished], nexts[unfinished], stops[unfinished]
            outages = positions[nexts] - self.n_points[going]
            # A long outage before a machine's next column is skipped, and not followed step by step.
            for row in np.flatnonzero(outages > (_MOST_LISTED if self._every else _LONG_OUTAGE)):
                news += self.skip(int(going[row]), int(outages[row]))
            chosen, n_steps = self._next_round(positions[stops - 1] + 1 - self.n_points[going])
            # A chosen machine takes at most `n_steps` columns: those that are its own and whose positions lie
            # within this round. An offset is a column's step within the round.
            columns = nexts[chosen, None] + np.arange(n_steps)
            offsets = positions.take(columns, mode="clip") - self.n_points[going[chosen], None]
            taken = (columns < stops[chosen, None]) & (offsets < n_steps)
            if taken.all():
                block = values.take(columns, axis=1)
            else:  # Some steps of the round have no readings.
                block = np.full((len(values), len(chosen), n_steps), np.nan)
                block[:, np.nonzero(taken)[0], offsets[taken]] = values[:, columns[taken]]
            nexts[chosen] += taken.sum(axis=1)
            news += self.follow(going[chosen].tolist(), block.swapaxes(0, 1))
        return news

    def _next_round(self, n_to_go: Ints) -> tuple[Ints, int]:
        """Return which machines to follow next, as indices into `n_to_go`, and for how many steps.

        They are those that have over half as many steps to go as the furthest, and only as many as fit in
        memory.
        """
        n_to_go = np.minimum(n_to_go, self._scorer.block_steps)
        chosen = np.flatnonzero(2 * n_to_go > n_to_go.max())
        n_steps = int(n_to_go[chosen].min())
        n_values = (n_steps + (self.model.window or 0)) * len(self.model.variables)
        n_values += n_steps * len(self._scorer.conditions) // 8  # a truth takes an eighth of a float
        return chosen[: max(1, _BLOCK_VALUES // n_values)], n_steps

    def _notes(self, observed: Observed, judgement: Judgement, places: dict[int, Place]) -> list[str]:
        """Return the note on each of some judged examples, which says what readings are missing or odd.

        Args:
            observed, judgement: What the model saw in a block of examples, and what it made of them.
            places: For each example that needs a note, its number in that block, and the step at which it
                ends.
        """

        def since(example: int, name: str) -> str | None:
            """Return when a variable was last read, or None if it never was."""
            machine, n_points, ages = places[example]
            position = n_points - 1 - int(ages[self.model.columns[name]])
            if position < 0:
                return None
            return self._clock(machine, position) or f"position {position}"

        # Early in a log, a machine has had fewer steps than a window has points.
        n_seen = np.minimum([place.n_points for place in places.values()], observed.coverage.n_points)
        return notes_on(self._scorer, observed.coverage, judgement, np.array(list(places)), n_seen, since)


class Prefixes(Follower):
    """Follows machines by a model of whole series: each has its best class so far, until it is decided."""

    def __init__(self, model: Model, clock: Clock, every: bool = False) -> None:
        super().__init__(model, clock, every)
        # Past the model's reach it only matters which variables have had a point, so memory stays bounded.
        self._reach = max([model.horizon, *(points for points, _ in model.stopping)])
        self._prefixes: dict[int, Floats] = {}
        self._statuses: dict[int, Status] = {}

    def start(self, machine: int) -> None:
        super().start(machine)
        self._prefixes[machine] = np.empty((len(self.model.variables), 0))
        self._statuses[machine] = Status(None, False, 0)

    def follow(self, machines: list[int], values: Floats) -> list[News]:
        """Judge each machine's series again after each new point, and return news when its class is decided.

        With `every`, each point up to then is news. Later points are only counted.
        """
        news = []
        for machine, series in zip(machines, values, strict=True):
            end = self.n_points[machine] + series.shape[1]
            for point in series.T:
                if self._statuses[machine].decided:
                    break
                self._lengthen(machine, point)
                if self._statuses[machine].decided or self._every:
                    news.append(self.latest(machine))
            self.n_points[machine] = end
        return news

    def _lengthen(self, machine: int, point: Floats) -> None:
        """Add a point (n_variables) to a machine's series, judge the longer series, and store its status.

        No rule or stop reads past the reach, so all later points share one column. That keeps each variable's
        largest value, only to show that the variable has had a reading.
        """
        column, points = min(int(self.n_points[machine]), self._reach), self._prefixes[machine]
        points = np.pad(points, [(0, 0), (0, column + 1 - points.shape[1])], constant_values=np.nan)
        points[:, column] = np.fmax(points[:, column], point)
        self.n_points[machine] += 1
        self._ages[machine] = np.where(np.isnan(point), self._ages[machine] + 1, 0)
        (winner,), (decided,), (has_class,) = stopping.verdicts(self._scorer, points[None])
        self._prefixes[machine] = points
        # The count of points is left at 0, since `status` fills it in.
        self._statuses[machine] = Status(self.model.classes[winner] if has_class else None, bool(decided), 0)

    def skip(self, machine: int, n_steps: int) -> list[News]:
        if not n_steps:
            return []
        self.n_points[machine] += n_steps - 1
        self._ages[machine] += n_steps - 1
        return self.follow([machine], np.full((1, len(self.model.variables), 1), np.nan))

    def status(self, machine: int) -> Status:
        return self._statuses[machine]._replace(n_points=self.n_points.item(machine))

    def points(self, machine: int) -> Floats:
        return self._prefixes[machine].copy()

    def latest(self, machine: int) -> News:
        observed = self._scorer.observe(self._prefixes[machine][None])
        judgement = self._scorer.judge(observed)
        judgement.classified[0] = self._statuses[machine].label is not None  # a stop may have decided it
        place = Place(machine, self.n_points.item(machine), self._ages[machine])
        [note] = self._notes(observed, judgement, {0: place})
        return News(machine, self.status(machine), note)
