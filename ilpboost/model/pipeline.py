"""From the steps of many machines to their changes of state: hold, sweep, verdicts, state.

A block may have any number of steps of any machines, and how the steps are cut into blocks changes nothing.

A *machine* is one source of readings, and a *step* is one point of its time grid. The stages are these:

- The *hold* repeats a reading through the gap after it, for up to the variable's `hold` steps. A variable's
  *age* is the number of steps since its last reading.
- The *sweep* finds the truths of the model's conditions in the window that ends at each step.
- Each window gets a *verdict*, which is the index of a class, or negative for none. Under a list of clauses
  it also makes a *call* on each alarm: 1 to raise it, -1 to end it, and 0 for neither.
- The *state* follows the verdicts and calls once enough windows in a row confirm them. It is the index of a
  class, or negative for none. It is `NO_VERDICT` until the machine has had a first state.

A step is *told* when it is returned as `News`. That happens at each change of the state or the alarms, at a
position that a caller put in `asked`, and with `every` at all steps. Readings are *odd* if they are unlike
the training data, as when a sensor is stuck. Classes of clauses are in their order of rank, the highest
first.
"""

from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths, grown
from ilpboost.data.logs import held
from ilpboost.model.firing import Measurement, true_clause_note, worst_clauses
from ilpboost.model.follower import FOREVER, Clock, Follower, News, Place, Prefixes, Status
from ilpboost.model.model import Model
from ilpboost.model.notes import odd_measurements, odd_notes
from ilpboost.model.rules import Alarm
from ilpboost.model.scoring import Judgement, Observed
from ilpboost.model.state import NO_VERDICT, Change, Runs, State, runs_of, state_of, verdicts_of
from ilpboost.sizes import ALWAYS


class _Due(NamedTuple):
    """A step that is to be told, with the state and the alarms there.

    Attributes:
        now: The step's number within its block, with the state and the alarms there.
        before: The state and the alarms of the step before.
        is_repeat: Whether it is told only because every step is. It then gets a quicker note, with no values.
    """

    now: Change
    before: Change
    is_repeat: bool


class _Window(NamedTuple):
    """One judged window: its points, its verdict, the truths of the conditions, and what is odd about it."""

    points: Floats
    verdict: int
    truths: Truths
    note: str
    measurements: tuple[Measurement, ...]


class _Block(NamedTuple):
    """The judged steps of some machines. Their windows are numbered step by step, and within that by machine.

    Attributes:
        n_before: For each machine, the steps that it had had before these.
        points: Shape (n_machines, n_variables, n_points): the held points of all the windows.
        ages: Shape (n_machines, n_variables, n_steps), or with one step for all: the steps since a reading.
    """

    machines: list[int]
    n_before: list[int]
    points: Floats
    ages: Ints
    observed: Observed
    judgement: Judgement
    verdicts: Ints
    calls: Truths | None

    def runs(self, row: int) -> Runs:
        """The verdicts and calls of the machine at this place among `machines`."""
        windows = slice(row, None, len(self.machines))
        return runs_of(self.verdicts[windows], None if self.calls is None else self.calls[:, windows])

    def place(self, window: int) -> Place:
        step, row = divmod(window, len(self.machines))
        ages = self.ages[row, :, min(step, self.ages.shape[2] - 1)]
        return Place(self.machines[row], self.n_before[row] + step + 1, ages)


class Pipeline(Follower):
    """Follows machines by a model of windows. Of each it keeps the latest window, and the state."""

    def __init__(self, model: Model, clock: Clock, every: bool = False) -> None:
        """Start with no machines. The arrays grow to have a row for each machine that is started."""
        super().__init__(model, clock, every)
        assert model.window is not None
        holds = np.array([model.holds.get(name, 0) for name in model.variables])
        self._holds = np.where(holds == ALWAYS, FOREVER, holds)
        self._window = model.window
        self._windows = np.zeros((0, len(holds), model.window))
        self._are_odd = np.zeros(0, dtype=bool)  # whether the latest window of each machine had odd readings
        self._states: dict[int, State] = {}
        self._clause_rows = np.array([self._scorer.row_of[clause.condition] for clause in model.clauses], int)
        # This gives the short note on some true clauses. With `every`, the same ones come step after step.
        self._titles = lru_cache(maxsize=64)(lambda true: true_clause_note(model, true))

    def start(self, machine: int) -> None:
        super().start(machine)
        self._windows, self._are_odd = grown(self._windows, machine), grown(self._are_odd, machine)
        self._windows[machine], self._are_odd[machine] = np.nan, False
        self._states[machine] = state_of(self.model)

    def restart(self, machine: int) -> None:
        state = self._states[machine]
        self.start(machine)
        state.restart()
        self._states[machine] = state

    def follow(self, machines: list[int], values: Floats) -> list[News]:
        """Take the next steps of some machines through all the stages, and return their news.

        `values` has the shape (n_machines, n_variables, n_steps), with NaN for no reading. If `warnings` is a
        list, the steps at which readings become odd are added to it.
        """
        # A slice of one machine is quicker to index with than an array.
        rows = slice(machines[0], machines[0] + 1) if len(machines) == 1 else np.array(machines)
        n_steps, n_before = values.shape[2], self.n_points[rows].tolist()
        block = self._judge(machines, n_before, *self._hold(rows, values))
        self.n_points[rows] += n_steps

        due: dict[int, _Due] = {}  # The steps to tell, by the number of their window in the block.
        for row, machine in enumerate(machines):
            for step in self._steps_to_tell(machine, block.runs(row), n_steps, n_before[row]):
                due[step.now.step * len(machines) + row] = step
        if self.warnings is not None:
            self.warnings += self._new_oddities(block, rows, due)
        if not due:
            return []
        windows = self._described(block, list(due))
        return [
            self._news(block.place(number), step, window)
            for (number, step), window in zip(due.items(), windows, strict=True)
        ]

    def _hold(self, rows: slice | Ints, values: Floats) -> tuple[Floats, Ints]:
        """Fill the gaps of new steps with held readings, and store each machine's last window and ages.

        It returns the `points` and the `ages` of a `_Block`. The points are the new steps, after as many old
        ones as the first new window needs. `rows` picks the machines, and `values` is as in `follow`.
        """
        points = np.concatenate([self._windows[rows], values], axis=2)
        # NaN is a gap, and an infinite value marks a bad reading, which `held` turns into a gap.
        if np.count_nonzero(np.isfinite(values)) < values.size:
            # The last old point goes in too, with its age, since it may have to be held into the new steps.
            from_last_old = points[:, :, self._window - 1 :]
            from_last_old[:], ages = held(from_last_old, self._holds[:, None], self._ages[rows, :, None])
            ages = ages[:, :, 1:]
        else:
            ages = np.zeros((*values.shape[:2], 1), dtype=np.int64)
        self._windows[rows], self._ages[rows] = points[:, :, -self._window :], ages[:, :, -1]
        return points[:, :, 1:], ages

    def _judge(self, machines: list[int], n_before: list[int], points: Floats, ages: Ints) -> _Block:
        observed = self._scorer.sweep(points)
        opening = self._opening(n_before, points.shape[2] - self._window + 1)
        judgement = self._scorer.judge_in_log(observed, opening)
        verdicts = verdicts_of(judgement, opening)
        calls = self._scorer.calls(observed, verdicts)
        return _Block(machines, n_before, points, ages, observed, judgement, verdicts, calls)

    def _opening(self, n_before: list[int], n_steps: int) -> Bools | None:
        """Which windows of a block start before their log does, or None if none does."""
        if min(n_before) >= self._window - 1:
            return None
        return np.asarray(np.add.outer(np.arange(n_steps), n_before) < self._window - 1).ravel()

    def _steps_to_tell(self, machine: int, verdicts: Runs, n_steps: int, n_before: int) -> list[_Due]:
        """Move a machine's state on through a block, and return the steps that are to be told, in order.

        Args:
            verdicts: The verdicts and calls of the machine's `n_steps` new windows, in runs of equal ones.
            n_before: How many steps the machine had had before this block.
        """
        state = self._states[machine]
        current, alarms = state.current, state.alarms
        changes = state.follow(verdicts)
        # The step of this block that was asked for. A position that has passed is answered at the first step.
        asked = max(self.asked.get(machine, FOREVER) - n_before, 0)
        if not changes and not self._every and asked >= n_steps:  # no step has a change or was asked for
            return []
        # The state from before the block stands as a change at step -1, so every step has a latest change.
        history = [Change(-1, current, alarms), *changes]
        firsts = [change.step for change in history]
        changed_or_asked = set(firsts[1:])
        if asked < n_steps:
            del self.asked[machine]
            changed_or_asked.add(asked)
        due = []
        for step in range(n_steps) if self._every else sorted(changed_or_asked):
            latest = bisect_right(firsts, step) - 1
            now = history[latest]
            before = history[latest - 1] if now.step == step else now
            # A step that was asked for before the first state has nothing to tell. That state will be news.
            if self._every or now.state != NO_VERDICT:
                is_repeat = step not in changed_or_asked
                due.append(_Due(Change(step, now.state, now.alarms), before, is_repeat))
        return due

    def _new_oddities(self, block: _Block, rows: slice | Ints, due: dict[int, _Due]) -> list[News]:
        """Return a warning for each window that has odd readings where the machine's window before had none.

        The windows in `due` are left out, since their news has the same note. A warning's status has no
        class, and serves only to say at which step it was. `rows` picks the block's machines.
        """
        coverage = block.observed.coverage
        odd = self._scorer.expectations.odd_readings(coverage)
        if odd is None:  # The model has no record of its training data to compare with.
            return []
        # A row for each step and a column for each machine, under a row for the window before this block.
        are_odd = np.vstack([self._are_odd[rows], odd.anywhere().reshape(-1, len(block.machines))])
        self._are_odd[rows] = are_odd[-1]
        warnings = []
        for window in np.flatnonzero(are_odd[1:] > are_odd[:-1]).tolist():
            if window not in due:
                place, note = block.place(window), "; ".join(odd_notes(self.model, coverage, odd, window))
                warnings.append(News(place.machine, Status(None, False, place.n_points), note))
        return warnings

    def _described(self, block: _Block, numbers: list[int]) -> list[_Window]:
        """Return the block's windows of these numbers, with their notes on missing and odd readings."""
        table, coverage = block.observed
        notes = self._notes(
            block.observed, block.judgement, {number: block.place(number) for number in numbers}
        )
        odd = self._scorer.expectations.odd_readings(coverage)
        windows = []
        for number, note in zip(numbers, notes, strict=True):
            step, row = divmod(number, len(block.machines))
            points = block.points[row, :, step : step + self._window]
            measurements: tuple[Measurement, ...] = ()
            if note and odd is not None:  # A window with odd readings always has a note.
                measurements = odd_measurements(self.model, coverage, odd, number)
            windows.append(_Window(points, block.verdicts.item(number), table[:, number], note, measurements))
        return windows

    def _news(self, place: Place, due: _Due, window: _Window) -> News:
        """Return the news of one step, given its machine and position, its state, and its judged window.

        The note has up to four parts: the alarms that ended, why the state differs from the window's own
        class, the true clauses that raise the alarm, and the readings that are missing or odd.
        """
        now, before = due.now, due.before
        began = [alarm for alarm in now.alarms if alarm not in before.alarms]
        # Where the state changes too, the row shows by itself that an alarm has ended.
        ended = [alarm for alarm in before.alarms if alarm not in now.alarms and now.state == before.state]
        true_clauses = self._true_clauses(window.truths, began, now.state)
        clause_note, measurements = "", list[Measurement]()
        if true_clauses and due.is_repeat:
            clause_note = self._titles(true_clauses)
        elif true_clauses:
            clause_note, measurements = worst_clauses(self.model, true_clauses, window.points, self.measures)
        lag = self._lag(now.state, window.verdict)
        parts = [*(f"{alarm} has ended" for alarm in ended), lag, clause_note, window.note]
        status, note = self._status(now.state, place.n_points), "; ".join(filter(None, parts))
        return News(place.machine, status, note, now.alarms, (*measurements, *window.measurements))

    def _true_clauses(self, truths: Truths, began: list[Alarm], state: int) -> tuple[int, ...]:
        """Return the indices of the true clauses that a note should name, given the truths of one window.

        They are those of the alarms that `began` at this step or, if none did, those of the state's class.
        There are none for no class, nor for the class that is no alarm, the `all_clear`, unless an alarm
        began.
        """
        model = self.model
        if not model.clauses or state < 0 or (model.classes[state] == model.all_clear and not began):
            return ()
        true = np.flatnonzero(truths[self._clause_rows] > 0).tolist()
        if began:
            return tuple(index for index in true if model.clauses[index].head in began)
        return tuple(index for index in true if model.clauses[index].label == model.classes[state])

    def _lag(self, state: int, verdict: int) -> str:
        """Return why the state is not the class of the window's own verdict, or "" if that needs no words.

        One reason is that the class has not been confirmed yet. The other is a deadband: the window alone
        would give a lower class, but the alarm stands until one of the model's `clear` clauses for it is
        true.
        """
        if verdict < 0 or verdict == state:
            return ""
        if state < 0:
            return "the class is not confirmed yet"
        label = self.model.classes[state]
        is_lower = verdict > state or self.model.classes[verdict] == self.model.otherwise
        has_deadband = any(clear.label == label for clear in self.model.clears)
        return f"{label} has not cleared yet" if is_lower and has_deadband else ""

    def skip(self, machine: int, n_steps: int) -> list[News]:
        """Take `n_steps` with no readings, at a cost that does not grow with them, and return the news.

        Until the next hold runs out, every step has the same values. So after one window's length of them the
        windows are all alike, and `_repeat` takes the rest without judging each.
        """
        news: list[News] = []
        end = int(self.n_points[machine]) + n_steps
        while (n_left := end - int(self.n_points[machine])) > 0:
            # For how many more steps each variable's reading stands. It is 0 or less once its hold is over.
            still_held = self._holds - self._ages[machine]
            n_alike = int(still_held[still_held > 0].min(initial=n_left))  # the steps until a hold runs out
            blanks = np.full((1, len(still_held), min(n_alike, self._window)), np.nan)
            news += self.follow([machine], blanks)
            if n_alike > self._window:
                news += self._repeat(machine, n_alike - self._window)
        return news

    def _repeat(self, machine: int, n_steps: int) -> list[News]:
        """Take steps with no readings whose windows all equal the latest one, and return the changes as news.

        That window is judged once, and the state takes its verdict as one run of `n_steps`.
        """
        block, state = self._latest_block(machine), self._states[machine]
        [window] = self._described(block, [0])
        before, news = Change(-1, state.current, state.alarms), []
        for change in state.follow(block.runs(0)._replace(lengths=[n_steps])):
            place = Place(machine, self.n_points.item(machine) + change.step + 1, self._ages[machine])
            news.append(self._news(place, _Due(change, before, is_repeat=False), window))
            before = change
        self.n_points[machine] += n_steps
        self._ages[machine] += n_steps
        return news

    def _latest_block(self, machine: int) -> _Block:
        """A machine's latest window, judged again."""
        n_before, ages = self.n_points.item(machine) - 1, self._ages[machine, None, :, None]
        return self._judge([machine], [n_before], self._windows[machine, None], ages)

    def status(self, machine: int) -> Status:
        return self._status(self._states[machine].current, self.n_points.item(machine))

    def alarms(self, machine: int) -> tuple[Alarm, ...]:
        return self._states[machine].alarms

    def points(self, machine: int) -> Floats:
        return np.array(self._windows[machine])

    def latest(self, machine: int) -> News:
        block, state = self._latest_block(machine), self._states[machine]
        [window] = self._described(block, [0])
        now = Change(0, state.current, state.alarms)
        return self._news(block.place(0), _Due(now, now, is_repeat=False), window)

    def _status(self, state: int, n_points: int) -> Status:
        return Status(self.model.classes[state] if state >= 0 else None, state >= 0, n_points)


def follower_of(model: Model, clock: Clock, every: bool = False) -> Follower:
    return Pipeline(model, clock, every) if model.window else Prefixes(model, clock, every)
