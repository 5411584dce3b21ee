"""The early learner: one rule set for prefixes of every length, and a table of when to stop waiting.

It distils as `boost.py` does. A *checkpoint* is a length of prefix, and each of seven has its own teacher,
over the literals that end before it. The student imitates them all at once, on series cut at the checkpoints,
so its later literals learn to correct its earlier ones. The stopping table gives, for each checkpoint, the
*lead* of the best class's score over the second that is enough to decide. It is chosen on held-out scores, to
minimise the cost of mistakes plus that of waiting.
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
from ilpboost.learn.distil.augment import synthetic_series
from ilpboost.learn.distil.boost import MAX_EXAMPLES, REAL_WEIGHT, LiteralBoostClassifier, TransferSet, distil
from ilpboost.learn.distil.pool import Pool, draw_pool
from ilpboost.learn.distil.teacher import Teacher, fit_teacher
from ilpboost.learn.training import TrainingSet
from ilpboost.model.checks import Stopping
from ilpboost.progress import OnProgress, part
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import finite

_CHECKPOINTS = (0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)  # as shares of the usual length; each costs a teacher
_WHOLE_WEIGHT = 2  # of the last checkpoint beside 1 for each other, since every hard series ends up there
_PRICE_SHARE = 0.16  # a literal serves only the checkpoints after it, so it is asked to gain less
_POOL_SCALE = 2  # the pool is larger than usual, since a short prefix can use only a small part of it
_TEACHER_LITERALS = 1200  # about half as many as usual, since there are seven teachers to fit
_SYNTHETIC_SERIES = 5000  # of all the checkpoints together; each costs an evaluation of the pool
_REAL_PREFIXES = 3000  # the most of all the checkpoints together, for the same reason
# Two numbers set the whole stopping table, since a free lead for each row would overfit a small set.
_FIRST_LEADS = np.geomspace(16, 0.1, 40)  # the lead that is needed at the start, in logits
_DECLINES = (0.0, 0.5, 0.9)  # the share by which it falls by the end of the series
_EXPECTED_SHARE = 0.3  # the weight of predicted mistakes, which are biased, beside real ones, which are noisy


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
        """Fit a teacher for each checkpoint, distil them into one student, and add the stopping table."""
        if finite(self.waiting_cost, "`waiting_cost=`") < 0:
            raise ModelError(f"`waiting_cost=` cannot be negative, and {self.waiting_cost} is")
        request = self._request(data)
        self.size_note_ = self.cap_cost_ = None
        data = data.sample(MAX_EXAMPLES, rng)
        ends = lengths(data.values)
        usual_length = np.quantile(ends[ends > 0], 0.95, method="higher")
        checkpoints = np.unique(np.maximum(1, np.floor(usual_length * np.array(_CHECKPOINTS)))).astype(
            np.int64
        )
        pool = draw_pool(data, request.vocabulary, rng, checkpoints.tolist(), _POOL_SCALE)
        if len(pool) == 0 or len(data.classes) == 1:
            return request.background.from_labels(data)

        last_positions = pool.by_literal(lambda measure: measure.end)
        teachers = []
        for n_points in checkpoints:
            allowed = np.flatnonzero(last_positions < n_points)
            teachers.append(fit_teacher(pool, len(pool), allowed, data, _TEACHER_LITERALS, rng))
            report(0.4 * len(teachers) / len(checkpoints))
        # The student chooses among the literals that some teacher has.
        used = np.unique(np.concatenate([teacher.rows for teacher in teachers]))
        teachers = [replace(teacher, rows=np.searchsorted(used, teacher.rows)) for teacher in teachers]
        pool = pool.take(used)
        transfer = _transfer_set(data, pool, checkpoints, teachers, rng)
        rules, self.size_note_ = distil(request, data, pool, transfer, part(report, 0.8, 1), _PRICE_SHARE)

        held_out = np.array([teacher.validation.held_out for teacher in teachers]) + data.log_class_weights
        tested = pool.data.take(teachers[0].validation.tested)  # all the teachers had the same folds
        return rules.replace(stopping=stopping_table(checkpoints, held_out, tested, self.waiting_cost))


def _transfer_set(
    data: TrainingSet, pool: Pool, checkpoints: Ints, teachers: list[Teacher], rng: np.random.Generator
) -> TransferSet:
    """Return real and synthetic series cut at each checkpoint, with the logits of that one's teacher."""
    emphasis = np.append(np.ones(len(checkpoints) - 1), _WHOLE_WEIGHT)
    counts = np.ceil(_SYNTHETIC_SERIES * emphasis / emphasis.sum()).astype(np.int64)
    real_rows = [rng.permutation(len(data))[: _REAL_PREFIXES // len(checkpoints)] for _ in checkpoints]
    seed = int(rng.integers(2**63))
    n_points = int(checkpoints[-1])

    def prefixes(stage: int) -> Iterator[Floats]:
        """Yield one checkpoint's series in blocks, with the real ones at the head of the first."""
        synthetic = synthetic_series(data, n_points, counts[stage], np.random.default_rng([seed, stage]))()
        first = np.concatenate([data.values[real_rows[stage], :, :n_points], next(synthetic)])
        return (block[:, :, : checkpoints[stage]] for block in chain([first], synthetic))

    real_weights = REAL_WEIGHT * data.independent_share * data.weights_within_classes
    votes, logits, weights, is_synthetic = [], [], [], []
    for stage, (teacher, rows, count) in enumerate(zip(teachers, real_rows, counts, strict=True)):
        votes.append(np.hstack([pool.vote(block) for block in prefixes(stage)]))
        logits.append(teacher.logits(votes[-1][teacher.rows]))
        weights += [real_weights[rows] * emphasis[stage] / emphasis.mean(), np.ones(count)]
        is_synthetic.append(np.arange(len(rows) + count) >= len(rows))
    return TransferSet(
        lambda: chain.from_iterable(map(prefixes, range(len(checkpoints)))),
        np.hstack(votes),
        np.vstack(logits),
        np.concatenate(weights),
        np.concatenate(is_synthetic),
        [teacher.validation for teacher in teachers],
    )


def stopping_table(checkpoints: Ints, logits: Floats, data: TrainingSet, waiting_cost: float) -> Stopping:
    """Return the (checkpoint, lead needed) pairs of the least expected cost. The last always stops.

    `logits` are held out and calibrated, of shape (n_checkpoints, n_examples, n_classes). A checkpoint at
    which no example would stop is left out.
    """
    ordered = np.sort(logits, axis=2)
    leads = ordered[:, :, -1] - ordered[:, :, -2]
    waited = checkpoints / checkpoints[-1]
    mistakes = logits.argmax(axis=2) != data.targets
    expected_mistakes = 1 - softmax(logits, axis=2).max(axis=2)
    risks = mistakes + _EXPECTED_SHARE * (expected_mistakes - mistakes)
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
