"""The state of a model of windows along a log. `Pipeline`, `evaluate` and `tune` all follow it from here.

Each step of the log has a verdict: the index of a class, or one of the constants below.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.model.scoring import Judgement, Scorer

NO_CLASS = -1
NO_VERDICT = -2  # a step that no model judged, and the state before the first
UNPROVEN = -3  # the first window is not full yet, and proves no class


class Runs(NamedTuple):
    """Stretches of steps with one value: the first step of each, its length, and the value."""

    firsts: list[int]
    lengths: list[int]
    values: list[int]


def runs_of(values: Ints) -> Runs:
    if len(values) == 1:  # as for each machine at each step of a live stream
        return Runs([0], [1], values.tolist())
    firsts = np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))
    return Runs(firsts.tolist(), np.diff(firsts, append=len(values)).tolist(), values[firsts].tolist())


class State:
    """It changes once `confirm` verdicts in a row disagree with it, and becomes the latest of them.

    It starts as NO_VERDICT, with which every verdict disagrees, so a sensor that never worked is news too.
    An unproven step is passed over until then. Later it is no class, lest a state outlast its evidence.
    """

    def __init__(self, confirm: int) -> None:
        self.current = NO_VERDICT
        self.disagreeing = 0
        self._confirm = confirm

    def follow(self, verdicts: Runs) -> list[tuple[int, int]]:
        """Take the next verdicts. Gives the step and the new state of each change."""
        changes = []
        for first, length, verdict in zip(*verdicts, strict=True):
            if verdict == UNPROVEN:
                verdict = NO_VERDICT if self.current == NO_VERDICT else NO_CLASS
            if verdict == NO_VERDICT:
                continue
            wanting = self._confirm - self.disagreeing
            self.disagreeing = 0 if verdict == self.current else self.disagreeing + length
            if self.disagreeing >= self._confirm:
                self.current, self.disagreeing = verdict, 0
                changes.append((first + wanting - 1, verdict))
        return changes


def verdicts_of(judgement: Judgement, opening: Bools | None) -> Ints:
    """opening: the windows that start before their log does."""
    lost = NO_CLASS if opening is None else np.where(opening, UNPROVEN, NO_CLASS)
    return np.where(judgement.classified, judgement.scores.argmax(axis=1), lost)


class Judged(NamedTuple):
    """verdicts: (n_scorers, n_steps). scores: (n_steps, n_classes) in millionths, by the first scorer."""

    verdicts: Ints
    scores: Ints


def judge_steps(scorers: Sequence[Scorer], values: Floats, steps: Ints) -> Judged:
    """Judge the windows that end at some rising steps of the held values (n_variables, n_points) of a log.

    The scorers differ only in their bias, so each literal is worked out once for all of them.
    """
    window, n_classes = scorers[0].model.window or 1, len(scorers[0].model.classes)
    verdicts = np.empty((len(scorers), len(steps)), dtype=np.min_scalar_type(-n_classes - 1))
    scores = np.empty((len(steps), n_classes), dtype=np.int64)
    for rows, observed in scorers[0].along(opened(values, window), steps):
        opening = steps[rows] < window - 1
        for own, scorer in zip(verdicts[::-1], scorers[::-1], strict=True):
            judgement = scorer.judge_in_log(observed, opening)
            own[rows], scores[rows] = verdicts_of(judgement, opening), judgement.scores
    return Judged(verdicts, scores)


def opened(values: Floats, window: int) -> Floats:
    """A log after the missing points of its first window. A step's window then starts at that step."""
    return np.pad(values, [(0, 0), (window - 1, 0)], constant_values=np.nan)
