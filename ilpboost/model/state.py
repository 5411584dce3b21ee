"""The state of a model of windows along a log. `Pipeline`, `evaluate` and `tune` all follow it from here.

The window that ends at each step has a *verdict*: the index of a class, or one of the constants below. The
state is the verdict without its blips. In a list of clauses the window also makes a *call* on each head: that
its alarm should stand (1), that it should end (-1), or neither (0). There the state follows from the alarms.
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


def runs_of(values: Ints, calls: Truths | None = None) -> Runs:
    """The stretches in which neither the values (n_steps) nor the calls (n_heads, n_steps) change."""
    if len(values) == 1:  # as for each machine at each step of a live stream
        return Runs([0], [1], values.tolist(), None if calls is None else calls.T.tolist())
    differs = values[1:] != values[:-1]
    if calls is not None:
        differs |= (calls[:, 1:] != calls[:, :-1]).any(axis=0)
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
        """Take the next verdicts, and give the changes that they bring."""
        changes = []
        for first, length, verdict in zip(verdicts.firsts, verdicts.lengths, verdicts.values, strict=True):
            verdict = self._counted(verdict)
            if verdict == NO_VERDICT:
                continue
            n_wanting = self._confirm - self._n_disagreeing
            self._n_disagreeing = 0 if verdict == self.current else self._n_disagreeing + length
            if self._n_disagreeing >= self._confirm:
                self.current, self._n_disagreeing = verdict, 0
                self.alarms = self._listed_alarms()
                changes.append(Change(first + n_wanting - 1, verdict, self.alarms))
        return changes

    def _counted(self, verdict: int) -> int:
        """An unproven step is passed over at first, and later is no class, lest a state outlast its proof."""
        if verdict != UNPROVEN:
            return verdict
        return NO_VERDICT if self.current == NO_VERDICT else NO_CLASS

    def _listed_alarms(self) -> tuple[Alarm, ...]:
        return self._class_alarms.get(self.current, ())


class AlarmState(State):
    """The state of a list of clauses: the first class with a head that stands, and else `otherwise`.

    A head begins to stand once `confirm` windows in a row call for that, and ends in the same way. No class
    interrupts the state as it does that of weights, but it ends no alarm.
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
        assert verdicts.calls is not None
        changes = []
        for first, length, verdict, calls in zip(
            verdicts.firsts, verdicts.lengths, verdicts.values, verdicts.calls, strict=True
        ):
            verdict = self._counted(verdict)
            if verdict == NO_VERDICT:
                continue
            called = [head for head, call in enumerate(calls) if call == self._awaited[head]]
            self._n_calls = {head: self._n_calls.get(head, 0) for head in called}
            if called or verdict != self.current:
                changes += self._follow_run(first, length, verdict)
            else:
                self._n_disagreeing = 0
        return changes

    def _follow_run(self, first: int, length: int, verdict: int) -> list[Change]:
        """Take windows that are all alike. After the first, only one that completes a count can matter."""
        changes = []
        n_taken, n_next = 0, 1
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
        """Count some windows, of which only the last may complete a count, and act on that."""
        self._n_disagreeing = 0 if self._agrees(verdict) else self._n_disagreeing + n_windows
        for head in list(self._n_calls):
            self._n_calls[head] += n_windows
            if self._n_calls[head] >= self._confirm:
                del self._n_calls[head]
                self._awaited[head] = -self._awaited[head]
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
        """The state after a window with this verdict, which has been counted already."""
        first_class = self._classes[self._standing[0]] if self._standing else self._otherwise
        is_confirmed = self._n_disagreeing >= self._confirm
        if verdict == NO_CLASS:
            # A window with no class cannot vouch for another class, least of all for an all-clear.
            return NO_CLASS if is_confirmed or first_class != self.current else self.current
        if self.current >= 0:
            return first_class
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
    """Judge the windows that end at some rising steps of the held values (n_variables, n_points) of a log.

    The scorers differ only in their bias, so the literals and the sums are worked out once for all.
    """
    leader, model = scorers[0], scorers[0].model
    window, n_classes = model.window or 1, len(model.classes)
    verdicts = np.empty((len(scorers), len(steps)), dtype=np.min_scalar_type(-n_classes - 1))
    scores = np.empty((len(steps), n_classes), dtype=np.int64)
    calls = np.empty((len(model.heads), len(steps)), dtype=np.int8) if model.clauses else None
    shifts = [millionths(scorer.model.bias) - millionths(model.bias) for scorer in scorers]
    for rows, observed in leader.along(opened(values, window), steps):
        opening = steps[rows] < window - 1
        scores[rows], n_decided = leader.scores(observed.table)
        for number, (scorer, shift) in enumerate(zip(scorers, shifts, strict=True)):
            judgement = scorer.judge_in_log(observed, opening, (scores[rows] + shift, n_decided))
            verdicts[number, rows] = verdicts_of(judgement, opening)
        block_calls = leader.calls(observed, verdicts[0, rows])
        if calls is not None and block_calls is not None:
            calls[:, rows] = block_calls
    return Judged(verdicts, scores, calls)


def opened(values: Floats, window: int) -> Floats:
    """A log after the missing points of its first window. A step's window then starts at that step."""
    return np.pad(values, [(0, 0), (window - 1, 0)], constant_values=np.nan)
