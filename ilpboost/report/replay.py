"""Run a model over labelled examples, or over logs as `watch` would have. The figures are made from this.

Along a log, a *verdict* is the class of the window that ends at a step, as an index, or is negative for none.
The *state* follows the verdicts once `confirm` of them in a row disagree with it. In a model of clauses, each
distinct *head* is an alarm of its own, and a *call* says whether a window asks for that alarm (1), for its
end (-1) or for neither (0). *Events* are the faults caught and the false alarms. A *stopping table* lets a
model decide a series before its end.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.data.batch import lengths
from ilpboost.model import stopping
from ilpboost.model.alignment import blocks
from ilpboost.model.state import NO_CLASS, NO_VERDICT, State, judge_steps, runs_of, state_of
from ilpboost.report.arguments import indices_of
from ilpboost.report.events import Events, log_events
from ilpboost.report.logs import NO_LABEL, LabelledLog
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MILLION
from ilpboost.spelling import Label

TENTHS = 10
NO_JUDGE = -1


class Outcomes(NamedTuple):
    """What a model made of some examples, with a row for each. Classes are indices, or NO_CLASS.

    Attributes:
        actual: The class of each example's label.
        predicted: The class that it got.
        probabilities: Shape (n_examples, n_classes). Clauses have none.
        by_tenth: For series, shape (n_examples, TENTHS): the class after each tenth of its own length.
        early: For a model with a stopping table, the class where it stopped.
        share_read: The share of the example that had been read by then.
        of_logs: Whether the examples are the windows at every step of some logs.
    """

    actual: Ints
    predicted: Ints
    probabilities: Floats | None
    by_tenth: Ints | None = None
    early: Ints | None = None
    share_read: Floats | None = None
    of_logs: bool = False

    def renumbered(self, old_classes: Sequence[Label], classes: Sequence[Label]) -> "Outcomes":
        """The outcomes of logs, with indices into `classes`, which has at least the `old_classes`."""
        places = indices_of(old_classes, classes)
        new_index = np.append(places, NO_CLASS)  # NO_CLASS is -1, and so picks the last
        probabilities = None if self.probabilities is None else _widened(self.probabilities, places, classes)
        return Outcomes(new_index[self.actual], new_index[self.predicted], probabilities, of_logs=True)


def joined_outcomes(parts: Sequence[Outcomes]) -> Outcomes:
    """The classes and probabilities of several parts in turn. If any has no probabilities, there are none."""
    probabilities = [part.probabilities for part in parts if part.probabilities is not None]
    return Outcomes(
        actual=np.concatenate([part.actual for part in parts]),
        predicted=np.concatenate([part.predicted for part in parts]),
        probabilities=np.concatenate(probabilities) if len(probabilities) == len(parts) else None,
        of_logs=parts[0].of_logs,
    )


def outcomes_of(rules: RuleSet, X: Any, actual: Ints, classes: Sequence[Label]) -> Outcomes:
    """Run a model over examples. `classes` holds those of the rules, in any order, and may hold more.

    `actual` has each example's index into `classes`. A series is judged after each tenth of its own length,
    with the rest made missing, and also where the stopping table stops, if the model has one.
    """
    n_examples = len(actual)
    # This turns an index into the model's classes into one into `classes`.
    places = indices_of(rules.classes, classes)
    tenths = [TENTHS] if rules.window else range(1, TENTHS + 1)  # a window is meant to be whole
    predicted = np.empty((n_examples, len(tenths)), dtype=np.int64)
    scores = np.empty((n_examples, len(rules.classes)), dtype=np.int64)
    n_points, early, n_points_read = np.zeros((3, n_examples), dtype=np.int64)
    stops_early = bool(rules.stopping) and not rules.window
    for rows, values in blocks(rules, X):
        n_points[rows] = lengths(values)
        for column, tenth in enumerate(tenths):
            n_seen = (n_points[rows] * tenth + TENTHS - 1) // TENTHS  # rounded up
            judgement = rules.scorer.judge(stopping.cut(values, n_seen))
            winners = places[judgement.scores.argmax(axis=1)]
            predicted[rows, column] = np.where(judgement.classified, winners, NO_CLASS)
        # The last judgement is that of the whole series.
        scores[rows] = judgement.scores
        if stops_early:
            early_winners, n_points_read[rows], is_stopped = stopping.earliest(rules.scorer, values)
            # A series has an early class if a stop decided it, or if the whole of it has a class.
            early[rows] = np.where(is_stopped | judgement.classified, places[early_winners], NO_CLASS)
    # Windows are judged only whole, and examples of one point have no tenths.
    by_tenth = predicted if len(tenths) > 1 and n_points.max() > 1 else None
    outcomes = Outcomes(actual, predicted[:, -1], _probabilities(rules, scores, classes), by_tenth)
    if not stops_early:
        return outcomes
    share_read = np.divide(n_points_read, n_points, out=np.ones(n_examples), where=n_points > 0)
    return outcomes._replace(early=early, share_read=share_read)


def replay(
    models: Sequence[RuleSet], logs: Sequence[LabelledLog], judges: Sequence[Ints] | None = None
) -> tuple[list[Outcomes], Events | None]:
    """Follow some logs step by step.

    Args:
        models: One, or those of the folds. The first says how many windows confirm a change.
        logs: The logs, as these models see them.
        judges: For each step of each log, the index of the model that judges it. NO_JUDGE leaves the step
            with no verdict. By default the first model judges all.

    Returns:
        The outcomes of each model that judged a step, in which every labelled window is an example, and the
        events. There are no events if no class is known to be normal.
    """
    first = models[0]
    # Folds whose clauses have different heads share no alarms, so only their verdicts can be followed.
    share_alarms = all(rules.heads == first.heads and rules.otherwise == first.otherwise for rules in models)
    classes, normal = logs[0].classes, logs[0].normal
    judges = judges or [np.zeros(log.n_steps, dtype=np.int64) for log in logs]
    outcomes_by_model: list[list[Outcomes]] = [[] for _ in models]
    events_by_log = []
    for log, judge_of_step in zip(logs, judges, strict=True):
        verdicts = np.full(log.n_steps, NO_VERDICT)
        calls = (
            np.zeros((len(first.heads), log.n_steps), dtype=np.int8)
            if first.clauses and share_alarms
            else None
        )
        n_judged = np.bincount(judge_of_step[judge_of_step != NO_JUDGE], minlength=1)
        for judge in np.flatnonzero(n_judged):
            rules, steps = models[judge], np.flatnonzero(judge_of_step == judge)
            judged = judge_steps([rules.scorer], log.values, steps)
            verdicts[steps] = _renumbered(judged.verdicts[0], indices_of(rules.classes, classes))
            if calls is not None and judged.calls is not None:
                calls[:, steps] = judged.calls
            outcomes_by_model[judge].append(
                _window_outcomes(rules, log, steps, verdicts[steps], judged.scores)
            )
        state = state_of(first) if share_alarms else State(first.confirm)
        changes = state.follow(runs_of(verdicts, calls))
        # A log's events record the model that judged most of its steps.
        events_by_log.append(log_events(log, changes, models[int(n_judged.argmax())]))
    outcomes = [joined_outcomes(parts) for parts in outcomes_by_model if parts]
    return outcomes, None if normal is None else Events.of_logs(events_by_log, classes[normal], first.confirm)


def _renumbered(verdicts: Ints, places: Ints) -> Ints:
    """Verdicts in which class i has become `places[i]`. The negative ones are no class, and stay."""
    return np.where(verdicts >= 0, places[np.maximum(verdicts, 0)], verdicts)


def _window_outcomes(rules: RuleSet, log: LabelledLog, steps: Ints, verdicts: Ints, scores: Ints) -> Outcomes:
    """The outcomes of the windows that end at some steps and are examples, from their verdicts."""
    labels = log.window_labels[steps]
    is_example = labels != NO_LABEL
    predicted = np.where(verdicts >= 0, verdicts, NO_CLASS)
    probabilities = _probabilities(rules, scores[is_example], log.classes)
    return Outcomes(labels[is_example], predicted[is_example], probabilities, of_logs=True)


def _probabilities(rules: RuleSet, scores: Ints, classes: Sequence[Label]) -> Floats | None:
    """A column for each of `classes`, from scores in millionths. Clauses are true or false, and give None."""
    if rules.clauses:
        return None
    return _widened(rules.probabilities_of(scores / MILLION), indices_of(rules.classes, classes), classes)


def _widened(probabilities: Floats, places: Ints, classes: Sequence[Label]) -> Floats:
    """The columns moved to their places among `classes`. Any other class has a probability of 0."""
    widened = np.zeros((len(probabilities), len(classes)))
    widened[:, places] = probabilities
    return widened
