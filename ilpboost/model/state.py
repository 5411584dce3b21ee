"""The state of a model of windows along a log. `Pipeline`, `evaluate` and `tune` all follow it from here.

Each step of the log has a verdict: the index of a class, or one of the constants below.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.model.rules import millionths
from ilpboost.model.scoring import Judgement, Scorer

NO_CLASS = -1
NO_VERDICT = -2  # a step that no model judged, and the state before the first
UNPROVEN = -3  # the first window is not full yet, and proves no class


class Runs(NamedTuple):
    """Stretches of steps with one value: the first step of each, its length, and the value.

    uncleared: for a model with deadbands, the column of `Scorer.uncleared` that each stretch has.
    """

    firsts: list[int]
    lengths: list[int]
    values: list[int]
    uncleared: list[list[bool]] | None = None


def runs_of(values: Ints, uncleared: Bools | None = None) -> Runs:
    if uncleared is not None and len(uncleared):
        differs = (values[1:] != values[:-1]) | (uncleared[:, 1:] != uncleared[:, :-1]).any(axis=0)
    elif len(values) == 1:  # as for each machine at each step of a live stream
        return Runs([0], [1], values.tolist())
    else:
        differs, uncleared = values[1:] != values[:-1], None
    firsts = np.flatnonzero(np.append(len(values) > 0, differs))
    columns = None if uncleared is None else uncleared[:, firsts].T.tolist()
    return Runs(
        firsts.tolist(), np.diff(firsts, append=len(values)).tolist(), values[firsts].tolist(), columns
    )


class State:
    """It changes once `confirm` verdicts in a row disagree with it, and becomes the latest of them.

    It starts as NO_VERDICT, with which every verdict disagrees, so a sensor that never worked is news too.
    An unproven step is passed over until then. Later it is no class, lest a state outlast its evidence.

    A class with a deadband is latched from when it is the state until a lower class is. Meanwhile it takes
    the place of any lower verdict, unless its `clear` is true.

    Args:
        ranking: That of the model.
    """

    def __init__(self, confirm: int, ranking: Sequence[int] = ()) -> None:
        self.current = NO_VERDICT
        self.disagreeing = 0
        self._confirm, self._ranking = confirm, ranking
        self._latched: set[int] = set()

    def follow(self, verdicts: Runs) -> list[tuple[int, int]]:
        """Take the next verdicts. Gives the step and the new state of each change."""
        changes = []
        for run, (first, length, verdict) in enumerate(zip(*verdicts[:3], strict=True)):
            if verdict == UNPROVEN:
                verdict = NO_VERDICT if self.current == NO_VERDICT else NO_CLASS
            if verdict == NO_VERDICT:
                continue
            if verdicts.uncleared and verdict >= 0:
                standing = compress(self._above(verdict), verdicts.uncleared[run])
                verdict = next((each for each in standing if each in self._latched), verdict)
            wanting = self._confirm - self.disagreeing
            self.disagreeing = 0 if verdict == self.current else self.disagreeing + length
            if self.disagreeing >= self._confirm:
                self.current, self.disagreeing = verdict, 0
                changes.append((first + wanting - 1, verdict))
                if self._ranking and verdict >= 0:
                    self._latched = self._latched.difference(self._above(verdict)) | {verdict}
        return changes

    def _above(self, verdict: int) -> Iterator[int]:
        return takewhile(lambda each: each != verdict, self._ranking)


def verdicts_of(judgement: Judgement, opening: Bools | None) -> Ints:
    """opening: the windows that start before their log does."""
    lost = NO_CLASS if opening is None else np.where(opening, UNPROVEN, NO_CLASS)
    return np.where(judgement.classified, judgement.scores.argmax(axis=1), lost)


class Judged(NamedTuple):
    """verdicts: (n_scorers, n_steps). scores: (n_steps, n_classes) in millionths, by the first scorer."""

    verdicts: Ints
    scores: Ints
    uncleared: Bools


def judge_steps(scorers: Sequence[Scorer], values: Floats, steps: Ints) -> Judged:
    """Judge the windows that end at some rising steps of the held values (n_variables, n_points) of a log.

    The scorers differ only in their bias, so the literals and the sums are worked out once for all.
    """
    window, n_classes = scorers[0].model.window or 1, len(scorers[0].model.classes)
    verdicts = np.empty((len(scorers), len(steps)), dtype=np.min_scalar_type(-n_classes - 1))
    scores = np.empty((len(steps), n_classes), dtype=np.int64)
    uncleared = np.empty((len(scorers[0].model.ranking), len(steps)), dtype=bool)
    biases = [millionths(scorer.model.bias) for scorer in scorers]
    for rows, observed in scorers[0].along(opened(values, window), steps):
        uncleared[:, rows] = scorers[0].uncleared(observed.table)
        opening = steps[rows] < window - 1
        first, n_decided = scorers[0].scores(observed.table)
        scores[rows] = first
        for own, scorer, bias in zip(verdicts, scorers, biases, strict=True):
            judgement = scorer.judge_in_log(observed, opening, (first + (bias - biases[0]), n_decided))
            own[rows] = verdicts_of(judgement, opening)
    return Judged(verdicts, scores, uncleared)


def opened(values: Floats, window: int) -> Floats:
    """A log after the missing points of its first window. A step's window then starts at that step."""
    return np.pad(values, [(0, 0), (window - 1, 0)], constant_values=np.nan)
