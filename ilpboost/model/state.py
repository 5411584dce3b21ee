"""The state of a model of windows along a log. `Pipeline`, `evaluate` and `tune` all follow it from here.

The window that ends at each step has a *verdict*: the index of a class, or one of the negative constants
below. The *state* is the verdict without its blips: it changes only after `confirm` windows in a row disagree
with it. A *run* is a stretch of windows that are all alike, and is taken at once however long it is.

In a list of clauses, a *head* is a clause's class, perhaps with a name, as in `abnormal(flow)`. A head
*stands* from when its alarm begins until that ends. Each window makes a *call* on each head: that it should
stand (1), that it should end (-1), or neither (0). The state then follows from the heads that stand, which
are numbered with the highest class first. `otherwise` is the class for when none stands, and the *all-clear*
is the class that is no alarm: the model's `normal` class if it has one, and else `otherwise`.

prolog/state.pl does the same.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.model.model import Model
from ilpboost.model.rules import Alarm, millionths
from ilpboost.model.scoring import Judgement, Scorer

NO_CLASS = -1
NO_VERDICT = -2  # a step that no model judged, and the state before the first
UNPROVEN = -3  # the first window is not full yet, and proves no class


class Runs(NamedTuple):
    """Stretches of steps that are all alike: the first step of each, its length, and its value.

    For a list of clauses, `calls` has each stretch's call on each head.
    """

    firsts: list[int]
    lengths: list[int]
    values: list[int]
    calls: list[list[int]] | None = None


class Change(NamedTuple):
    """From this step on, the state is a class's index or NO_CLASS, and these alarms stand."""

    step: int
    state: int
    alarms: tuple[Alarm, ...]


def default_confirm(window: int) -> int:
    """The `confirm` of a learned model: enough windows to pass over a flicker, with little delay."""
    return max(1, window // 5)


def runs_of(values: Ints, calls: Truths | None = None) -> Runs:
    """Return the runs in which neither the values (n_steps) nor the calls (n_heads, n_steps) change."""
    # This shortcut is for speed, since a live stream comes here with one step of each machine at a time.
    if len(values) == 1:
        return Runs([0], [1], values.tolist(), None if calls is None else calls.T.tolist())
    differs = values[1:] != values[:-1]
    if calls is not None:
        differs |= (calls[:, 1:] != calls[:, :-1]).any(axis=0)
    # The first step starts a run, if there is any step.
    firsts = np.flatnonzero(np.append(len(values) > 0, differs))
    lengths = np.diff(firsts, append=len(values))
    first_calls = None if calls is None else calls[:, firsts].T.tolist()
    return Runs(firsts.tolist(), lengths.tolist(), values[firsts].tolist(), first_calls)


class State:
    """A state that changes once `confirm` verdicts in a row disagree with it, and becomes the latest of them.

    It starts as NO_VERDICT, with which every verdict disagrees, so a sensor that never worked is news too.

    Args:
        model: It names the alarms. Without one, only the verdicts are followed.

    Attributes:
        current: The index of a class, NO_CLASS or NO_VERDICT.
        alarms: The alarms that stand. With weights, that is the state's class unless it is the normal one.
    """

    def __init__(self, confirm: int, model: Model | None = None) -> None:
        self.current = NO_VERDICT
        self.alarms: tuple[Alarm, ...] = ()
        self._confirm = confirm
        self._class_alarms = {} if model is None else model.class_alarms
        self._n_disagreeing = 0

    def restart(self) -> None:
        """Begin a new log of the same machine."""
        self.current, self._n_disagreeing = NO_VERDICT, 0
        self.alarms = self._listed_alarms()

    def follow(self, verdicts: Runs) -> list[Change]:
        """Take the next runs of verdicts, and return the changes of state that they bring.

        The count of disagreeing windows carries over from run to run, and from call to call. A change is
        dated to the window that completes the count, by the same numbering of steps as the runs have.
        """
        changes = []
        for first, length, verdict in zip(verdicts.firsts, verdicts.lengths, verdicts.values, strict=True):
            verdict = self._counted(verdict)
            if verdict == NO_VERDICT:
                continue
            n_still_needed = self._confirm - self._n_disagreeing
            self._n_disagreeing = 0 if verdict == self.current else self._n_disagreeing + length
            if self._n_disagreeing >= self._confirm:
                self.current, self._n_disagreeing = verdict, 0
                self.alarms = self._listed_alarms()
                changes.append(Change(first + n_still_needed - 1, verdict, self.alarms))
        return changes

    def _counted(self, verdict: int) -> int:
        """Return the verdict as it counts, where NO_VERDICT means that the step is passed over.

        An UNPROVEN step is passed over until there is a first state. After that it counts as no class, so
        that the state does not outlast its evidence.
        """
        if verdict != UNPROVEN:
            return verdict
        return NO_VERDICT if self.current == NO_VERDICT else NO_CLASS

    def _listed_alarms(self) -> tuple[Alarm, ...]:
        return self._class_alarms.get(self.current, ())


class AlarmState(State):
    """The state of a list of clauses: the first class with a head that stands, and else `otherwise`.

    A head begins to stand once `confirm` windows in a row call for that, and ends in the same way. Windows
    that have no class change the state to NO_CLASS, as they do for weights, but the heads go on standing
    meanwhile.
    """

    def __init__(self, confirm: int, model: Model) -> None:
        super().__init__(confirm, model)
        self._heads, self._classes = model.heads, model.head_classes
        self._otherwise = model.classes.index(model.otherwise)
        self._all_clear = model.classes.index(model.all_clear)
        self._awaited = [1] * len(model.heads)  # the call that would change each head: -1 if it stands
        self._n_calls: dict[int, int] = {}  # for some heads, the windows in a row that have made that call
        self._standing: list[int] = []

    def restart(self) -> None:
        """Begin a new log of the same machine. The alarms go on standing until that log ends them."""
        self._n_calls = {}
        super().restart()

    def follow(self, verdicts: Runs) -> list[Change]:
        """Take the next runs of verdicts and calls, and return the changes of the state or of the alarms."""
        assert verdicts.calls is not None
        changes = []
        for first, length, verdict, calls in zip(
            verdicts.firsts, verdicts.lengths, verdicts.values, verdicts.calls, strict=True
        ):
            verdict = self._counted(verdict)
            if verdict == NO_VERDICT:
                continue
            # These are the heads that this run would raise or end. The count of any other head starts again.
            called = [head for head, call in enumerate(calls) if call == self._awaited[head]]
            self._n_calls = {head: self._n_calls.get(head, 0) for head in called}
            if called or verdict != self.current:
                changes += self._follow_run(first, length, verdict)
            else:  # The run agrees with the state and with every head, so nothing can change in it.
                self._n_disagreeing = 0
        return changes

    def _follow_run(self, first: int, length: int, verdict: int) -> list[Change]:
        """Take a run of `length` windows that starts at the step `first`, and return the changes in it.

        Something can change only at the run's first window, or at one that brings a count up to `confirm`. So
        it jumps from one such window to the next. There is a count for each head that the run would raise or
        end, and one of the windows that disagree with the state.
        """
        changes = []
        n_taken, n_next = 0, 1  # The windows taken so far, and those in the next jump: 0 at the run's end.
        while n_next:
            before = self.current, self.alarms
            self._take(n_next, verdict)
            n_taken += n_next
            if (self.current, self.alarms) != before:
                changes.append(Change(first + n_taken - 1, self.current, self.alarms))
            counts = list(self._n_calls.values())
            if not self._agrees(verdict) and self._n_disagreeing < self._confirm:
                counts.append(self._n_disagreeing)
            n_next = min([length - n_taken, *(self._confirm - count for count in counts)])
        return changes

    def _take(self, n_windows: int, verdict: int) -> None:
        """Add some windows to the counts, raise or end each head whose count is full, and update the state.

        The caller sees to it that only the last of the windows can bring a count up to `confirm`.
        """
        self._n_disagreeing = 0 if self._agrees(verdict) else self._n_disagreeing + n_windows
        for head in list(self._n_calls):
            self._n_calls[head] += n_windows
            if self._n_calls[head] >= self._confirm:
                del self._n_calls[head]
                self._awaited[head] = -self._awaited[head]
                # A head that stood is removed, and any other is added.
                self._standing = sorted(set(self._standing) ^ {head})
        state = self._next_state(verdict)
        if state != self.current:
            self.current, self._n_disagreeing = state, 0
        self.alarms = self._listed_alarms()

    def _agrees(self, verdict: int) -> bool:
        """Whether a verdict supports the state. Any class supports an alarm, which only its calls end."""
        is_alarm = bool(self._standing) and self.current >= 0 and self.current != self._all_clear
        return verdict == self.current or (is_alarm and verdict >= 0)

    def _next_state(self, verdict: int) -> int:
        """Return the state after a window with this verdict, which has been counted already."""
        first_class = self._classes[self._standing[0]] if self._standing else self._otherwise
        is_confirmed = self._n_disagreeing >= self._confirm
        if verdict == NO_CLASS:
            # The state stays until no class is confirmed. But if the heads now give another class, as when
            # the last alarm ends, it becomes no class at once: such a window is no evidence for an all-clear.
            return NO_CLASS if is_confirmed or first_class != self.current else self.current
        # From one class to another there is no further wait, since each head has been confirmed by itself.
        if self.current >= 0:
            return first_class
        # There is no class yet. If the window has an alarm whose head does not stand yet, `first_class` is
        # still `otherwise`, which would be a false all-clear.
        has_grounds = bool(self._standing) or verdict == self._otherwise
        return first_class if is_confirmed and has_grounds else self.current

    def _listed_alarms(self) -> tuple[Alarm, ...]:
        """The heads that stand. One of the normal class is no alarm, and silences those below it."""
        alarms = []
        for head in self._standing:
            if self._classes[head] == self._all_clear:
                break
            alarms.append(self._heads[head])
        return tuple(alarms) if self._standing else super()._listed_alarms()


def state_of(model: Model, confirm: int | None = None) -> State:
    """The state of one machine before its first step. By default it has the model's `confirm`."""
    confirm = confirm or model.confirm
    return AlarmState(confirm, model) if model.clauses else State(confirm, model)


def verdicts_of(judgement: Judgement, opening: Bools | None) -> Ints:
    """The verdict on each window. `opening` marks those that start before their log does."""
    if_no_class = NO_CLASS if opening is None else np.where(opening, UNPROVEN, NO_CLASS)
    return np.where(judgement.classified, judgement.scores.argmax(axis=1), if_no_class)


class Judged(NamedTuple):
    """What some scorers say of the windows of one log.

    Attributes:
        verdicts: Shape (n_scorers, n_steps).
        scores: Shape (n_steps, n_classes), in millionths, by the first scorer.
        calls: Shape (n_heads, n_steps), or None for a table of weights.
    """

    verdicts: Ints
    scores: Ints
    calls: Truths | None


def judge_steps(scorers: Sequence[Scorer], values: Floats, steps: Ints) -> Judged:
    """Judge the windows of one log that end at some steps, by each of several scorers.

    The scorers' models differ only in their bias, as when `tune` tries shifts of it. So the truths and the
    sums of the weights are worked out once, by the first, and each scorer adds its own difference in bias.

    Args:
        values: The log (n_variables, n_points), whose gaps have been filled as far as the model's holds
            allow.
        steps: The positions at which the windows end, in rising order.
    """
    leader, model = scorers[0], scorers[0].model
    # A model with no window judges each step by itself.
    window, n_classes = model.window or 1, len(model.classes)
    # The smallest signed type that holds every class's index saves memory on a long log.
    verdicts = np.empty((len(scorers), len(steps)), dtype=np.min_scalar_type(-n_classes - 1))
    scores = np.empty((len(steps), n_classes), dtype=np.int64)
    calls = np.empty((len(model.heads), len(steps)), dtype=np.int8) if model.clauses else None
    shifts = [millionths(scorer.model.bias) - millionths(model.bias) for scorer in scorers]
    for rows, observed in leader.along(opened(values, window), steps):
        opening = steps[rows] < window - 1  # These windows start before the log does.
        scores[rows], n_decided = leader.scores(observed.table)
        for number, (scorer, shift) in enumerate(zip(scorers, shifts, strict=True)):
            judgement = scorer.judge_in_log(observed, opening, (scores[rows] + shift, n_decided))
            verdicts[number, rows] = verdicts_of(judgement, opening)
        block_calls = leader.calls(observed, verdicts[0, rows])
        if calls is not None and block_calls is not None:
            calls[:, rows] = block_calls
    return Judged(verdicts, scores, calls)


def opened(values: Floats, window: int) -> Floats:
    """Return a log with `window - 1` missing points before it, so that every step has a whole window.

    The window that ends at step s of the log starts at position s of the result.
    """
    return np.pad(values, [(0, 0), (window - 1, 0)], constant_values=np.nan)
