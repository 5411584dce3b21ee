"""A learner for unfinished series: one rule set for prefixes of every length, and a table of when to stop.

Each of seven checkpoints has a teacher, over the literals that end before it. The student imitates them all
at once, on series cut at the checkpoints, so its later literals learn to correct its earlier ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any

import numpy as np
from scipy.special import softmax

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.batch import lengths
from ilpboost.errors import ModelError
from ilpboost.learn.distil.boost import MAX_EXAMPLES, REAL_WEIGHT, Lessons, LiteralBoostClassifier, imitate
from ilpboost.learn.distil.pool import Pool, draw_pool
from ilpboost.learn.distil.teacher import Teacher, blends, teach
from ilpboost.learn.training import TrainingSet
from ilpboost.model.checks import Stopping
from ilpboost.progress import OnProgress, part
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import finite

_CHECKPOINTS = (0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)  # as shares of the usual length
_WHOLE_WEIGHT = 2  # of the last checkpoint, beside 1 for each other
_PRICE_SHARE = 0.16  # a literal serves only the checkpoints after it, so it is asked to gain less
_POOL_SCALE = 2
_TEACHER_LITERALS = 1200
_BLENDS = 5000
_REAL_PREFIXES = 3000
# Two numbers set the whole table. A free lead for each row would fit the chances of a small set.
_FIRST_LEADS = np.geomspace(16, 0.1, 40)
_DECLINES = (0.0, 0.5, 0.9)
_EXPECTED_SHARE = 0.3


@dataclass(eq=False, repr=False, kw_only=True)
class EarlyLiteralClassifier(LiteralBoostClassifier):
    """Classifies prefixes, and learns when to stop waiting for more.

    The parameters that are not listed here are those of `LiteralBoostClassifier`.

    Args:
        waiting_cost: The cost of waiting for a whole series, where one mistake costs 1. More decides sooner.
    """

    waiting_cost: float = 0.15

    def predict_early(self, X: Any) -> tuple[Array, Ints]:
        """The classes, and how many points of each series it took to decide them."""
        X = self._input(X)
        return self.rules_.predict_early(X)

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        if finite(self.waiting_cost, "`waiting_cost=`") < 0:
            raise ModelError(f"`waiting_cost=` cannot be negative, and {self.waiting_cost} is")
        request, self.size_note_ = self._request(data), None
        data = data.sample(MAX_EXAMPLES, rng)
        ends = lengths(data.values)
        usual = np.quantile(ends[ends > 0], 0.95, method="higher")
        checkpoints = np.unique(np.maximum(1, np.floor(usual * np.array(_CHECKPOINTS)))).astype(np.int64)
        pool = draw_pool(data, request.words, rng, checkpoints.tolist(), _POOL_SCALE)
        if len(pool) == 0 or len(data.classes) == 1:
            return request.background.from_labels(data)

        teachers, lasts = [], pool.each(lambda measure: measure.end)
        for points in checkpoints:
            allowed = np.flatnonzero(lasts < points)
            teachers.append(teach(pool, len(pool), allowed, data, _TEACHER_LITERALS, rng))
            report(0.4 * len(teachers) / len(checkpoints))
        used = np.unique(np.concatenate([teacher.rows for teacher in teachers]))
        teachers = [replace(each, rows=np.searchsorted(used, each.rows)) for each in teachers]
        pool = pool.take(used)
        lessons = _lessons(data, pool, checkpoints, teachers, rng)
        rules, self.size_note_ = imitate(request, data, pool, lessons, part(report, 0.8, 1), _PRICE_SHARE)

        held_out = np.array([each.check.held_out for each in teachers]) + data.weights_within_classes()[1]
        tested = pool.data.take(teachers[0].check.tested)
        return rules.replace(stopping=stopping_table(checkpoints, held_out, tested, self.waiting_cost))


def _lessons(
    data: TrainingSet, pool: Pool, checkpoints: Ints, teachers: list[Teacher], rng: np.random.Generator
) -> Lessons:
    """For each checkpoint, real and made-up series that are cut there, with the scores of its teacher."""
    emphasis = np.append(np.ones(len(checkpoints) - 1), _WHOLE_WEIGHT)
    counts = np.ceil(_BLENDS * emphasis / emphasis.sum()).astype(np.int64)
    reals = [rng.permutation(len(data))[: _REAL_PREFIXES // len(checkpoints)] for _ in checkpoints]
    seed, n_points = int(rng.integers(2**63)), int(checkpoints[-1])

    def prefixes(stage: int) -> Iterator[Floats]:
        made_up = blends(data, n_points, counts[stage], np.random.default_rng([seed, stage]))()
        first = np.concatenate([data.values[reals[stage], :, :n_points], next(made_up)])
        return (block[:, :, : checkpoints[stage]] for block in chain([first], made_up))

    real_weights = REAL_WEIGHT * data.independent_share * data.weights_within_classes()[0]
    votes, logits, weights, is_made_up = [], [], [], []
    for stage, (teacher, rows, count) in enumerate(zip(teachers, reals, counts, strict=True)):
        votes.append(np.hstack([pool.vote(block) for block in prefixes(stage)]))
        logits.append(teacher.logits(votes[-1][teacher.rows]))
        weights += [real_weights[rows] * emphasis[stage] / emphasis.mean(), np.ones(count)]
        is_made_up.append(np.arange(len(rows) + count) >= len(rows))
    return Lessons(
        lambda: chain.from_iterable(map(prefixes, range(len(checkpoints)))),
        np.hstack(votes),
        np.vstack(logits),
        np.concatenate(weights),
        np.concatenate(is_made_up),
        [teacher.check for teacher in teachers],
    )


def stopping_table(checkpoints: Ints, logits: Floats, data: TrainingSet, waiting_cost: float) -> Stopping:
    """The table of the least expected cost. The last checkpoint always stops.

    logits: held-out and calibrated, of shape (n_checkpoints, n_examples, n_classes).
    """
    top = np.sort(logits, axis=2)
    leads, waited = top[:, :, -1] - top[:, :, -2], checkpoints / checkpoints[-1]
    # Mistakes that were made are noisy, and those that the probabilities expect are biased: take both.
    made, expected = logits.argmax(axis=2) != data.targets, 1 - softmax(logits, axis=2).max(axis=2)
    risks = made + _EXPECTED_SHARE * (expected - made)
    costs = risks + waiting_cost * waited[:, None]

    def expected_cost(needed: Floats) -> float:
        stops = (leads >= needed[:, None]).argmax(axis=0)
        return float(data.weights @ costs[stops, np.arange(len(data))])

    tables = [
        np.append(first * (1 - decline * waited[:-1]), 0)
        for first, decline in product(_FIRST_LEADS, _DECLINES)
    ]
    best = min(tables, key=expected_cost)
    reachable = np.flatnonzero(leads.max(axis=1) >= best)
    return tuple((int(checkpoints[row]), round(float(best[row]), 2)) for row in reachable)
