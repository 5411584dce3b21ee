"""The default model of a log: a capped student of a teacher, as for other series, but fit to be an alarm.

Three things set the windows of a log apart from other series.

- An engineer has to check each rule by eye, so the pool is mostly of plain measures that end now.
- No synthetic series are made, since a blend of two moments is none that the machine could have. The student
  learns from the real windows, whose labels the teacher softens.
- The rules must not change with the seed, so every draw here comes from a fixed one.

The *pool* holds the candidate literals. A literal's *votes* are its truths on some windows: 1 for true, -1
for false and 0 for unknown.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.metrics import f1_score

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.data.folds import class_counts
from ilpboost.learn.distil.capped import Cap, SoftLabels, capped_student, held_out_classes
from ilpboost.learn.distil.pool import POOL_SIZE, Pool, empty_pool
from ilpboost.learn.distil.teacher import Teacher, fit_teacher, with_finer_thresholds
from ilpboost.learn.given import Background
from ilpboost.learn.search.candidates import all_measures, draw_families
from ilpboost.learn.search.departures import curve_departures
from ilpboost.learn.search.measures import Screen
from ilpboost.learn.search.modes import mode_measures
from ilpboost.learn.search.plain import first_measures, variable_spans
from ilpboost.learn.search.resolution import Resolutions
from ilpboost.learn.search.signed import correlations
from ilpboost.learn.search.sums import discriminative_sums
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import AT_CHANCE, TrainingSet, inner_folds
from ilpboost.progress import OnProgress, part
from ilpboost.ruleset import RuleSet

_MOST_WINDOWS = 6000  # a larger set is sampled, which bounds the time
_THRESHOLDS = 12  # of each plain measure; more come nearer to the best one, and take longer
_OTHER_MEASURES = 1000  # drawn from the whole language
_OTHER_THRESHOLDS = 3  # of each of those, which seldom win, and of a measure that takes only a few values
_SHARE_WITHIN_LOGS = 0.75  # of its correlation with the classes, that a literal must keep within logs
_TEACHER_LITERALS = 3500  # the student chooses among these; more take longer
_VALIDATED_LITERALS = 1200  # enough to calibrate the teacher, at a fraction of the time
_FITTING_ROUNDS = 20  # of the teacher's bias; each is one pass over the windows, and more change little
_CLEAR_LOSS = 0.03  # of macro F1; on one log, a smaller difference is noise


class CapCost(NamedTuple):
    """The macro F1 of a teacher and of a capped model, on windows that neither had learned from."""

    uncapped: float
    capped: float


def learn_from_log(
    data: TrainingSet, vocabulary: Vocabulary, background: Background, cap: Cap, report: OnProgress
) -> tuple[RuleSet, CapCost | None]:
    """Return the capped model of some windows, and what the cap costs if that is clearly something."""
    rng = np.random.default_rng(0)
    data = data.sample(_MOST_WINDOWS, rng)
    pool = _plain_pool(data, vocabulary, rng)
    if len(pool) == 0:
        return background.from_labels(data), None
    report(0.25)
    n_validated = min(len(pool), _VALIDATED_LITERALS)
    pool = with_finer_thresholds(pool, rng)
    pool = pool.take(_holds_within_logs(pool.votes, pool.data))
    teacher = fit_teacher(pool, n_validated, np.arange(len(pool)), pool.data, _TEACHER_LITERALS, rng)
    pool = pool.take(teacher.rows)
    report(0.5)
    labels = _soft_labels(teacher, pool.vote(data.values), data)
    rules = capped_student(data, pool, background, cap, labels, part(report, 0.6, 0.85))
    if teacher.validation.at_chance:
        return rules.replace(warnings=[AT_CHANCE]), None
    return rules, _cap_cost(pool, teacher, cap)


def _plain_pool(data: TrainingSet, vocabulary: Vocabulary, rng: np.random.Generator) -> Pool:
    """Draw literals on every plain measure, and on a sample of the others."""
    spans = variable_spans(data)
    screen = Screen(data, vocabulary, spans, rng)
    relations = [*discriminative_sums(screen), *curve_departures(screen)]
    plain = dict.fromkeys(
        [*first_measures(data, vocabulary, spans, relations), *mode_measures(data, vocabulary)]
    )
    others = all_measures(draw_families(screen.data, vocabulary, _OTHER_MEASURES, rng, sums=()))
    measures = list(plain | dict.fromkeys(map(Resolutions(data).clear, others)))
    odds = np.full(len(measures), float(_OTHER_THRESHOLDS))
    odds[: len(plain)] = [_OTHER_THRESHOLDS if measure.discrete else _THRESHOLDS for measure in plain]
    pool = replace(empty_pool(data, vocabulary, measures, rng), n_plain=len(plain))
    return pool.extended(odds, int(min(odds.sum(), POOL_SIZE)), rng)


def _holds_within_logs(votes: Truths, data: TrainingSet) -> Bools:
    """Mark the literals that tell a class within the logs whose label changes, and not only between logs.

    If one file holds the faults and another is all healthy, anything that differs between the files seems
    to tell a fault. Such a literal loses most of its correlation once the healthy file is left out.
    """
    every_literal = np.ones(len(votes), dtype=bool)
    if data.layout.places is None:
        return every_literal
    logs = data.layout.places[:, 0]
    in_changing_log = np.count_nonzero(class_counts(logs, data.targets), axis=1)[logs] > 1
    # Those logs can judge if they hold some of every class, and half of each but one, the healthy one.
    counts = in_changing_log @ data.one_hot
    can_judge = counts.all() and np.sum(counts < data.one_hot.sum(axis=0) / 2) <= 1
    if in_changing_log.all() or not can_judge:
        return every_literal
    weights = data.weights_within_classes
    overall = correlations(votes, data.one_hot, weights)
    within = correlations(votes, data.one_hot, weights * in_changing_log)
    return np.asarray((within * overall).sum(axis=1) >= _SHARE_WITHIN_LOGS * (overall**2).sum(axis=1))


def _soft_labels(teacher: Teacher, votes: Truths, data: TrainingSet) -> SoftLabels:
    """Return targets halfway from the windows' labels to the teacher's probabilities.

    The teacher doubts a label that the window does not bear out, such as that of a fault's first moments.
    One that does no better than chance has nothing to teach, and the labels then stand alone.
    """
    weights = data.weights_within_classes
    if teacher.validation.at_chance:
        return SoftLabels(votes, data.one_hot, weights)
    # An unsure teacher tends to even odds, and so makes a rare fault common. Its mean is brought back to the
    # classes' shares by iterative proportional fitting.
    logits = teacher.logits(votes)
    for _ in range(_FITTING_ROUNDS):
        logits += np.log(weights @ data.one_hot / (weights @ softmax(logits, axis=1)))
    probabilities: Floats = (data.one_hot + softmax(logits, axis=1)) / 2
    return SoftLabels(votes, probabilities, weights)


def _cap_cost(pool: Pool, teacher: Teacher, cap: Cap) -> CapCost | None:
    """Cross-validate the student on the teacher's folds, and return both scores if it clearly loses.

    It clearly loses if it does so over all the folds together, and is also behind on most of them.
    """
    data, validation = pool.data, teacher.validation
    folds = inner_folds(data)
    if not folds:
        return None
    of_student = held_out_classes(pool, cap, _soft_labels(teacher, pool.votes, data), folds)
    of_teacher = np.zeros_like(of_student)
    of_teacher[validation.tested] = (validation.held_out + data.log_class_weights).argmax(axis=1)

    def scores(rows: Ints) -> CapCost:
        options = {"y_true": data.targets[rows], "average": "macro", "sample_weight": data.weights[rows]}
        return CapCost(
            uncapped=float(f1_score(y_pred=of_teacher[rows], **options)),
            capped=float(f1_score(y_pred=of_student[rows], **options)),
        )

    overall, by_fold = scores(validation.tested), [scores(test) for _, test in folds if len(test)]
    is_mostly_behind = sum(fold.capped < fold.uncapped for fold in by_fold) > len(by_fold) / 2
    return overall if is_mostly_behind and overall.uncapped - overall.capped >= _CLEAR_LOSS else None
