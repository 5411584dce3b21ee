"""Run a model over labelled examples, or over logs as `watch` would have. The figures are made from this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.data.batch import lengths
from ilpboost.model import stopping
from ilpboost.model.alignment import blocks
from ilpboost.model.state import NO_CLASS, NO_VERDICT, State, judge_steps, runs_of, state_of
from ilpboost.report.arguments import indices_of
from ilpboost.report.events import NO_LABEL, Events, LabelledLog, log_events, summed
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MILLION
from ilpboost.spelling import Label

TENTHS = 10


class Outcomes(NamedTuple):
    """A row for each example. Classes are indices, or NO_CLASS.

    by_tenth: shape (n, TENTHS), the class after each tenth of the example's own length, for series.
    early: the class where the stopping table stopped, for a model that has one.
    used: the share of the example that was read by then.
    of_logs: whether the examples are the windows at every step of some logs.
    """

    actual: Ints
    predicted: Ints
    probabilities: Floats
    by_tenth: Ints | None = None
    early: Ints | None = None
    used: Floats | None = None
    of_logs: bool = False

    def among(self, own: Sequence[Label], classes: Sequence[Label]) -> "Outcomes":
        """Those of logs, with their `own` classes numbered as they are among more."""
        places = np.append(indices_of(own, classes), NO_CLASS)
        probabilities = np.zeros((len(self.actual), len(classes)))
        probabilities[:, places[:-1]] = self.probabilities
        return Outcomes(places[self.actual], places[self.predicted], probabilities, of_logs=True)


def outcomes_of(rules: RuleSet, X: Any, actual: Ints, classes: Sequence[Label]) -> Outcomes:
    """`classes` holds those of the rules, in any order, and may hold more."""
    scorer, n = rules.scorer, len(actual)
    places = indices_of(rules.classes, classes)
    tenths = [TENTHS] if rules.window else range(1, TENTHS + 1)  # a window is meant to be whole
    predicted, probabilities = np.empty((n, len(tenths)), dtype=np.int64), np.zeros((n, len(classes)))
    n_points, early, needed = np.zeros((3, n), dtype=np.int64)
    stops_early = bool(rules.stopping) and not rules.window
    for rows, values in blocks(rules, X):
        n_points[rows] = lengths(values)
        for column, tenth in enumerate(tenths):
            scores, _, classified, _ = scorer.judge(
                stopping.cut(values, -(-n_points[rows] * tenth // TENTHS))
            )
            predicted[rows, column] = np.where(classified, places[scores.argmax(axis=1)], NO_CLASS)
        probabilities[rows, places] = rules.probabilities_of(scores / MILLION)
        if stops_early:
            winners, needed[rows], is_stopped = stopping.earliest(scorer, values)
            early[rows] = np.where(is_stopped | classified, places[winners], NO_CLASS)
    by_tenth = predicted if len(tenths) > 1 and n_points.max() > 1 else None
    outcomes = Outcomes(actual, predicted[:, -1], probabilities, by_tenth)
    used = np.divide(needed, n_points, out=np.ones(n), where=n_points > 0)
    return outcomes._replace(early=early, used=used) if stops_early else outcomes


def replay(
    models: Sequence[RuleSet], logs: Sequence[LabelledLog], judges: Sequence[Ints] | None = None
) -> tuple[list[Outcomes], Events | None]:
    """The outcomes of each model, in which every labelled window is an example, and the events.

    There are no events if no class is known to be normal.

    Args:
        models: One, or those of the folds. The first says how many windows confirm a change.
        logs: The logs, as these models see them.
        judges: For each step of each log, which model judges it; -1 leaves it with no verdict.
            By default the first judges all.
    """
    confirm, classes = models[0].confirm, logs[0].classes
    examples: list[list[tuple[Ints, Ints, Floats]]] = [[] for _ in models]
    judges = judges or [np.zeros(log.n_steps, dtype=np.int64) for log in logs]
    events = []
    # Folds whose clauses have different heads share no alarms, so only their verdicts can be followed.
    has_alarms = bool(models[0].heads) and all(rules.heads == models[0].heads for rules in models)
    for log, judge_of in zip(logs, judges, strict=True):
        verdicts, counts = np.full(log.n_steps, NO_VERDICT), np.bincount(judge_of + 1, minlength=2)[1:]
        calls = np.zeros((len(models[0].heads), log.n_steps), dtype=np.int8)
        for judge in np.flatnonzero(counts):
            rules, steps = models[judge], np.flatnonzero(judge_of == judge)
            places = indices_of(rules.classes, classes)
            (found,), scores, judges_calls = judge_steps([rules.scorer], log.values, steps)
            if has_alarms and judges_calls is not None:
                calls[:, steps] = judges_calls
            verdicts[steps] = np.where(found >= 0, places[np.maximum(found, 0)], found)
            labelled = log.window_labels[steps] != NO_LABEL
            probabilities = np.zeros((labelled.sum(), len(classes)))
            probabilities[:, places] = rules.probabilities_of(scores[labelled] / MILLION)
            ends = steps[labelled]
            examples[judge].append(
                (log.window_labels[ends], np.maximum(verdicts[ends], NO_CLASS), probabilities)
            )
        state = state_of(models[0]) if has_alarms else State(confirm, models[0] if len(models) == 1 else None)
        changes = state.follow(runs_of(verdicts, calls))
        events.append(log_events(log, changes, models[int(counts.argmax())]))
    joined = (map(np.concatenate, zip(*each, strict=True)) for each in examples)
    parts = [Outcomes(actual, given, chances, of_logs=True) for actual, given, chances in joined]
    if (normal := logs[0].normal) is None:
        return parts, None
    return parts, Events(**vars(summed(events)), normal=classes[normal], confirm=confirm, logs=tuple(events))
