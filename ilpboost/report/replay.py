"""Run an alarm over recorded logs, step by step, as `watch` would have."""

from collections.abc import Sequence

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.limits import MILLION
from ilpboost.model.state import NO_CLASS, NO_VERDICT, State, judge_steps, runs_of
from ilpboost.report.arguments import indices_of
from ilpboost.report.events import Events, log_events, summed
from ilpboost.report.labelled_logs import NO_LABEL, LabelledLog
from ilpboost.report.outcomes import Outcomes
from ilpboost.ruleset import RuleSet


def replay(
    models: Sequence[RuleSet], logs: Sequence[LabelledLog], judges: Sequence[Ints] | None = None
) -> tuple[list[Outcomes], Events]:
    """The outcomes of each model, in which every labelled window is an example, and the events.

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
    for log, judge_of in zip(logs, judges, strict=True):
        verdicts, counts = np.full(log.n_steps, NO_VERDICT), np.bincount(judge_of + 1, minlength=2)[1:]
        for judge in np.flatnonzero(counts):
            rules, steps = models[judge], np.flatnonzero(judge_of == judge)
            places = indices_of(rules.classes, classes)
            (found,), scores = judge_steps([rules.scorer], log.values, steps)
            verdicts[steps] = np.where(found >= 0, places[np.maximum(found, 0)], found)
            labelled = log.window_labels[steps] != NO_LABEL
            probabilities = np.zeros((labelled.sum(), len(classes)))
            probabilities[:, places] = rules.probabilities_of(scores[labelled] / MILLION)
            ends = steps[labelled]
            examples[judge].append(
                (log.window_labels[ends], np.maximum(verdicts[ends], NO_CLASS), probabilities)
            )
        events.append(log_events(log, State(confirm).follow(runs_of(verdicts)), models[int(counts.argmax())]))
    parts = [Outcomes(*map(np.concatenate, zip(*each, strict=True))) for each in examples]
    return parts, Events(
        **vars(summed(events)), normal=classes[logs[0].normal], confirm=confirm, logs=tuple(events)
    )
