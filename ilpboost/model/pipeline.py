"""From the steps of many machines to their changes of state: hold, sweep, verdicts, state.

A block may have any number of steps of any machines, and how the steps are cut into blocks changes nothing.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths, grown
from ilpboost.data.logs import held
from ilpboost.model import stopping
from ilpboost.model.evidence import OddReadings
from ilpboost.model.firing import alarm_note
from ilpboost.model.model import Model
from ilpboost.model.notes import notes_on, odd_notes
from ilpboost.model.scoring import Judgement, Observed, Scorer
from ilpboost.model.state import NO_VERDICT, Runs, State, runs_of, verdicts_of
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import Label

Clock = Callable[[int, int], str | None]  # the time of a machine's position, as text

_FOREVER = 2**61  # steps
_BLOCK_VALUES = 2**22
_LONG_OUTAGE = 2**14  # steps; a shorter one is quicker to judge step by step than to skip
_MOST_LISTED = 100_000  # steps of one outage

_scorer_of = lru_cache(maxsize=8)(Scorer)  # the monitors of many machines share one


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
    machine: int
    status: Status
    note: str


class Follower:
    """Follows machines, which are numbered from 0, step by step.

    Args:
        every: Whether there is news at each step, and not only at each change.

    Attributes:
        n_points: For each machine, the steps that it has had.
        asked: For some machines, a position from which their next status is news, changed or not.
        warnings: The steps at which readings became odd, if this was set to a list to gather them.
    """

    def __init__(self, model: Model, clock: Clock, every: bool = False) -> None:
        self.model, self._clock, self._every, self._scorer = model, clock, every, _scorer_of(model)
        self.n_points = np.zeros(0, dtype=np.int64)
        self.asked: dict[int, int] = {}
        self.warnings: list[News] | None = None
        self._ages = np.zeros((0, len(model.variables)), dtype=np.int64)  # the steps since the last reading

    def start(self, machine: int) -> None:
        """Begin to follow a machine, or begin again."""
        self.n_points, self._ages = grown(self.n_points, machine), grown(self._ages, machine)
        self.n_points[machine], self._ages[machine] = 0, _FOREVER
        self.asked.pop(machine, None)

    def restart(self, machine: int) -> None:
        """Begin a machine's log again, as after its clock was set. Its standing alarms are kept."""
        self.start(machine)

    def follow(self, machines: list[int], values: Floats) -> list[News]:
        """Take the next steps (n_machines, n_variables, n_steps), in which NaN is no reading. See `held`."""
        raise NotImplementedError

    def skip(self, machine: int, n_steps: int) -> list[News]:
        """Pass over steps with no readings, at a cost that does not grow with their number."""
        raise NotImplementedError

    def status(self, machine: int) -> Status:
        raise NotImplementedError

    def points(self, machine: int) -> Floats:
        """What was last judged, with a row for each variable."""
        raise NotImplementedError

    def note(self, machine: int) -> str:
        """That on the latest step."""
        raise NotImplementedError

    def advance(self, machines: Ints, positions: Ints, values: Floats) -> list[News]:
        """Take steps (n_variables, n) sorted by machine and position. Those between have no readings.

        Machines with about as many steps to go are followed together.
        """
        nexts = np.flatnonzero(np.diff(machines, prepend=-1))
        own, stops, news = machines[nexts], np.append(nexts[1:], len(machines)), list[News]()
        while len(going := np.flatnonzero(nexts < stops)):
            own, nexts, stops = own[going], nexts[going], stops[going]
            gaps = positions[nexts] - self.n_points[own]
            for at in np.flatnonzero(gaps > (_MOST_LISTED if self._every else _LONG_OUTAGE)):
                news += self.skip(int(own[at]), int(gaps[at]))
            spans = np.minimum(positions[stops - 1] + 1 - self.n_points[own], self._scorer.block_steps)
            chosen = np.flatnonzero(2 * spans > spans.max())
            span = int(spans[chosen].min())
            size = (span + (self.model.window or 0)) * len(values) + span * len(self._scorer.conditions) // 8
            chosen = chosen[: max(1, _BLOCK_VALUES // size)]
            steps = nexts[chosen, None] + np.arange(span)
            offsets = positions.take(steps, mode="clip") - self.n_points[own[chosen], None]
            taken = (steps < stops[chosen, None]) & (offsets < span)
            if taken.all():
                block = values.take(steps, axis=1)
            else:
                block = np.full((len(values), len(chosen), span), np.nan)
                block[:, np.nonzero(taken)[0], offsets[taken]] = values[:, steps[taken]]
            nexts[chosen] += taken.sum(axis=1)
            news += self.follow(own[chosen].tolist(), block.swapaxes(0, 1))
        return news

    def _notes(
        self, observed: Observed, judgement: Judgement, steps: dict[int, tuple[int, int, Ints]]
    ) -> list[str]:
        """steps: for some of the examples, the machine, its number of points then, and the ages then."""

        def since(example: int, name: str) -> str | None:
            machine, n_points, ages = steps[example]
            position = n_points - 1 - int(ages[self.model.variables.index(name)])
            return None if position < 0 else self._clock(machine, position) or f"position {position}"

        n_seen = np.minimum([n_points for _, n_points, _ in steps.values()], observed.coverage.n_points)
        return notes_on(self.model, observed.coverage, judgement, np.array(list(steps)), n_seen, since)


class Pipeline(Follower):
    """For a model of windows. Of each machine it keeps the latest window, and the state."""

    def __init__(self, model: Model, clock: Clock, every: bool = False) -> None:
        super().__init__(model, clock, every)
        assert model.window is not None
        holds = np.array([model.holds.get(name, 0) for name in model.variables])
        self._holds, self._window = np.where(holds == ALWAYS, _FOREVER, holds), model.window
        self._windows = np.zeros((0, len(holds), model.window))
        self._are_odd = np.zeros(0, dtype=bool)
        self._states: dict[int, State] = {}
        quiet = model.otherwise if model.normal is None else model.normal
        self._alarms = {model.classes.index(each.label) for each in model.clauses if each.label != quiet}
        self._titles = lru_cache(maxsize=64)(lambda true: alarm_note(model, true, None))

    def start(self, machine: int) -> None:
        super().start(machine)
        self._windows, self._are_odd = grown(self._windows, machine), grown(self._are_odd, machine)
        self._windows[machine], self._are_odd[machine] = np.nan, False
        self._states[machine] = State(self.model.confirm, self.model.ranking)

    def follow(self, machines: list[int], values: Floats) -> list[News]:
        rows = slice(machines[0], machines[0] + 1) if len(machines) == 1 else np.array(machines)
        n_steps, before = values.shape[2], self.n_points[rows].tolist()
        points, ages = self._held(rows, values)
        observed = self._scorer.sweep(points)
        opening = self._opening(before, n_steps)
        judgement = self._scorer.judge_in_log(observed, opening)
        verdicts = verdicts_of(judgement, opening)
        self.n_points[rows] += n_steps

        told: dict[int, tuple[int, bool]] = {}  # at each window that is news: the state, and if it is new
        uncleared = self._scorer.uncleared(observed.table) if self.model.ranking else None
        for row, machine in enumerate(machines):
            own = slice(row, None, len(machines))
            runs = runs_of(verdicts[own], None if uncleared is None else uncleared[:, own])
            for step, state, is_new in self._news(machine, runs, n_steps, before[row]):
                told[step * len(machines) + row] = state, is_new
        if not told and self.warnings is None:
            return []

        def place(example: int) -> tuple[int, int, Ints]:
            step, row = divmod(example, len(machines))
            return machines[row], before[row] + step + 1, ages[row, :, min(step, ages.shape[2] - 1)]

        if self.warnings is not None and (odd := OddReadings.of(self.model, observed.coverage)):
            are_odd = np.vstack([self._are_odd[rows], odd.anywhere().reshape(n_steps, -1)])
            self._are_odd[rows] = are_odd[-1]
            for example in np.flatnonzero(are_odd[1:] > are_odd[:-1]).tolist():
                machine, n_points, _ = place(example)
                note = "; ".join(odd_notes(self.model, observed.coverage, odd, example))
                self.warnings += [News(machine, Status(None, False, n_points), note)] * (example not in told)
        places = {example: place(example) for example in told}
        notes = self._notes(observed, judgement, places) if told else []
        news = []
        for (example, (state, is_new)), note in zip(told.items(), notes, strict=True):
            (machine, n_points, _), (step, row) = places[example], divmod(example, len(machines))
            window = points[row, :, step : step + self._window] if is_new else None
            rang = self._rang(state, observed.table, example, window)
            news.append(
                News(machine, self._status(state, n_points), self._note(rang, note, state, verdicts[example]))
            )
        return news

    def _held(self, rows: slice | Ints, values: Floats) -> tuple[Floats, Ints]:
        """The points of all the new windows, and the ages at each step, or at one if they are all 0."""
        points = np.concatenate([self._windows[rows], values], axis=2)
        if np.count_nonzero(np.isfinite(values)) < values.size:
            new = points[:, :, self._window - 1 :]
            new[:], ages = held(new, self._holds[:, None], self._ages[rows, :, None])
            ages = ages[:, :, 1:]
        else:
            ages = np.zeros((*values.shape[:2], 1), dtype=np.int64)
        self._windows[rows], self._ages[rows] = points[:, :, -self._window :], ages[:, :, -1]
        return points[:, :, 1:], ages

    def _opening(self, before: list[int], n_steps: int) -> Bools | None:
        if min(before) >= self._window - 1:
            return None
        return np.asarray(np.add.outer(np.arange(n_steps), before) < self._window - 1).ravel()

    def _news(self, machine: int, verdicts: Runs, n_steps: int, before: int) -> list[tuple[int, int, bool]]:
        """The steps that are news, each with the state there, and whether that is more than a repeat."""
        state = self._states[machine]
        standing, changes = state.current, state.follow(verdicts)
        asked = max(self.asked.get(machine, _FOREVER) - before, 0)
        if not self._every and asked >= n_steps:
            return [(*change, True) for change in changes]
        if asked < n_steps:
            del self.asked[machine]
        firsts, states = [step for step, _ in changes], [standing, *(each for _, each in changes)]
        new = {*firsts, asked}
        steps = range(n_steps) if self._every else sorted(new)
        found = [(step, states[bisect_right(firsts, step)], step in new) for step in steps]
        return [each for each in found if self._every or each[1] != NO_VERDICT]

    def skip(self, machine: int, n_steps: int) -> list[News]:
        news, end = [], int(self.n_points[machine]) + n_steps
        while (n_steps := end - int(self.n_points[machine])) > 0:
            standing = self._holds - self._ages[machine]
            alike = int(standing[standing > 0].min(initial=n_steps))  # the steps until a hold runs out
            blanks = np.full((1, len(standing), min(alike, self._window)), np.nan)
            news += self.follow([machine], blanks)
            if (rest := alike - self._window) > 0:  # from here on, each window is like the last
                latest, table, note = self._latest(machine)
                for step, state in self._states[machine].follow(latest._replace(lengths=[rest])):
                    n_points = int(self.n_points[machine]) + step + 1
                    rang = self._rang(state, table, 0, self._windows[machine])
                    news.append(
                        News(machine, self._status(state, n_points), self._note(rang, note, state, state))
                    )
                self.n_points[machine] += rest
                self._ages[machine] += rest
        return news

    def status(self, machine: int) -> Status:
        return self._status(self._states[machine].current, self.n_points.item(machine))

    def points(self, machine: int) -> Floats:
        return np.array(self._windows[machine])

    def note(self, machine: int) -> str:
        (latest, table, note), state = self._latest(machine), self._states[machine].current
        return self._note(self._rang(state, table, 0, self._windows[machine]), note, state, latest.values[0])

    def _latest(self, machine: int) -> tuple[Runs, Truths, str]:
        n_points, observed = int(self.n_points[machine]), self._scorer.observe(self._windows[machine, None])
        opening = self._opening([n_points - 1], 1)
        judgement = self._scorer.judge_in_log(observed, opening)
        [note] = self._notes(observed, judgement, {0: (machine, n_points, self._ages[machine])})
        runs = runs_of(verdicts_of(judgement, opening), self._scorer.uncleared(observed.table))
        return runs, observed.table, note

    def _status(self, state: int, n_points: int) -> Status:
        return Status(self.model.classes[state] if state >= 0 else None, state >= 0, n_points)

    def _rang(self, state: int, table: Truths, example: int, window: Floats | None) -> str:
        """The true clauses of a state that is an alarm."""
        if state not in self._alarms:
            return ""
        true = np.flatnonzero(self._scorer.ringing(table[:, example, None], state)).tolist()
        return self._titles(tuple(true)) if window is None else alarm_note(self.model, true, window)

    def _note(self, rang: str, note: str, state: int, verdict: int) -> str:
        """With the reason, where the state lags behind the verdict."""
        lag = "the class is not confirmed yet" * int(state < 0 <= verdict)
        has_deadband = state >= 0 and any(
            each.label == self.model.classes[state] for each in self.model.clears
        )
        if has_deadband and verdict >= 0 and (verdict > state or verdict not in self.model.ranking):
            lag = f"{self.model.classes[state]} has not cleared yet"
        return "; ".join(filter(None, [lag, rang, note]))


class Prefixes(Follower):
    """For a model of whole series: the best class so far, which stays once it is decided."""

    def __init__(self, model: Model, clock: Clock, every: bool = False) -> None:
        super().__init__(model, clock, every)
        # Past the model's reach it only matters which variables have had a point, so memory stays bounded.
        self._reach = max([model.horizon, *(points for points, _ in model.stopping)])
        self._prefixes: dict[int, Array] = {}
        self._statuses: dict[int, Status] = {}

    def start(self, machine: int) -> None:
        super().start(machine)
        self._prefixes[machine] = np.empty((len(self.model.variables), 0))
        self._statuses[machine] = Status(None, False, 0)

    def follow(self, machines: list[int], values: Floats) -> list[News]:
        news = []
        for machine, own in zip(machines, values, strict=True):
            end = self.n_points[machine] + own.shape[1]
            for point in own.T:
                if self._statuses[machine].decided:
                    break
                if self._lengthen(machine, point).decided or self._every:
                    news.append(News(machine, self.status(machine), self.note(machine)))
            self.n_points[machine] = end
        return news

    def _lengthen(self, machine: int, point: Floats) -> Status:
        at, points = min(int(self.n_points[machine]), self._reach), self._prefixes[machine]
        points = np.pad(points, [(0, 0), (0, at + 1 - points.shape[1])], constant_values=np.nan)
        points[:, at] = np.fmax(points[:, at], point)
        self.n_points[machine] += 1
        self._ages[machine] = np.where(np.isnan(point), self._ages[machine] + 1, 0)
        (winner,), (decided,), (informed,) = stopping.verdicts(self._scorer, points[None])
        status = Status(self.model.classes[winner] if informed else None, bool(decided), 0)
        self._prefixes[machine], self._statuses[machine] = points, status
        return status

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

    def note(self, machine: int) -> str:
        observed = self._scorer.observe(self._prefixes[machine][None])
        judgement = self._scorer.judge(observed)
        judgement.classified[0] = self._statuses[machine].label is not None  # a stop may have decided it
        place = machine, int(self.n_points[machine]), self._ages[machine]
        return self._notes(observed, judgement, {0: place})[0]


def follower_of(model: Model, clock: Clock, every: bool = False) -> Follower:
    return (Pipeline if model.window else Prefixes)(model, clock, every)
