"""The default learner: a short rule set that learns from a long one.

1. Draw a large pool of literals.
2. Fit a teacher to thousands of them, and calibrate it on examples that it has not seen.
3. Make up series near the training set, and let the teacher score them.
4. Boost a few literals to match those scores and the real labels.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.distil.pool import POOL_SIZE, Pool, draw_pool, single_rule
from ilpboost.learn.distil.student import (
    MAX_EXAMPLES,
    REAL_WEIGHT,
    Lessons,
    StudentClassifier,
    blends,
    from_labels,
    imitate,
    size_note,
)
from ilpboost.learn.distil.teacher import Teacher, sharpened, teach
from ilpboost.learn.training import TrainingSet, independent_share
from ilpboost.progress import OnProgress, part
from ilpboost.ruleset import RuleSet

# How many there are, and how many more for each literal that the student is likely to have.
_BLENDS, _BLENDS_EACH = 600, 3
_TEACHER_LITERALS, _TEACHER_LITERALS_EACH = 4000, 6
_RICH = 50_000  # examples times classes, from which a larger pool and teacher pay
_LITERALS_PER_CLASS = 40  # what "auto" is likely to choose at most


class LiteralBoostClassifier(StudentClassifier):
    """A short list of weighted literals, strongest first, with calibrated probabilities.

    The parameters that are not listed here are those of `LiteralClassifier`.

    Args:
        n_literals: The most literals in the model, the background's included. "auto" adds up to 400: as
            many as are worth reading.
        background: An expert's conditions, as text or objects. They are always kept.
        predicates: The names of those that it may use, with "somewhere" for responses; by default all.
        regions: A number of equally frequent regions, or an expert's `Regions`. By default each literal
            chooses its own bound.
        derived: Whether literals may speak of computed signals, such as slopes, means and sums.

    Attributes:
        size_note_: With "auto", the size that was chosen and what half of it would lose. Otherwise None.
    """

    def __init__(
        self,
        n_literals: int | str = "auto",
        *,
        background: Any = None,
        predicates: Iterable[str] | None = None,
        regions: Any = None,
        derived: bool = True,
        variables: Sequence[str] | None = None,
        class_weight: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_literals = n_literals
        self.background = background
        self.predicates = predicates
        self.regions = regions
        self.derived = derived
        self.variables = variables
        self.class_weight = class_weight
        self.random_state = random_state
        self.verbose = verbose

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        request, self.size_note_ = self._request(data), None
        data = data.sample(MAX_EXAMPLES, rng)
        if request.room == 0 or len(data.classes) == 1:
            return from_labels(request, data)
        scale = float(np.clip(len(data) * independent_share(data) * len(data.classes) / _RICH, 1, 2))
        pool = draw_pool(data, request.words, rng, scale=scale)
        report(0.15)
        if (n_random := len(pool)) == 0:
            return from_labels(request, data)
        condition = single_rule(pool, data) if request.auto and not request.background.conditions else None
        if condition is not None:
            rules = from_labels(request, data, condition)
            self.size_note_ = size_note(rules, "It tells the classes apart in every training example.")
            return rules
        likely = min(request.room, _LITERALS_PER_CLASS * len(data.classes)) if request.auto else request.room
        size = (
            _TEACHER_LITERALS * max(1, scale * len(pool) / POOL_SIZE) ** 0.5 + _TEACHER_LITERALS_EACH * likely
        )
        pool = sharpened(pool, rng)
        teacher = teach(pool, n_random, np.arange(len(pool)), data, int(size), rng)
        report(0.4)
        pool, count = pool.take(teacher.rows), _BLENDS + _BLENDS_EACH * likely
        lessons = _lessons(data, pool, teacher, request.horizon(pool), count, rng)
        report(0.7)
        rules, self.size_note_ = imitate(request, data, pool, lessons, part(report, 0.7, 1))
        return rules


def _lessons(
    data: TrainingSet, pool: Pool, teacher: Teacher, horizon: int, count: int, rng: np.random.Generator
) -> Lessons:
    """The real series with their labels, and `count` made-up ones with the teacher's scores."""
    seed = rng.integers(2**63)

    def made_up() -> Iterator[Floats]:
        return blends(data, horizon, count, np.random.default_rng(seed))

    votes = np.hstack([pool.vote_on_blends(block) for block in made_up()])
    # Halfway to the teacher's scores, which know the likelier rivals and doubt a wrong label.
    real = (teacher.check.scale * data.one_hot + teacher.logits(teacher.votes)) / 2
    # Overlapping windows repeat their points, but each still shows where in time the label changes.
    real_weights = REAL_WEIGHT * independent_share(data) ** 0.5 * data.weights_within_classes()[0]
    return Lessons(
        lambda: chain([data.values[:, :, :horizon]], made_up()),
        np.hstack([teacher.votes, votes]),
        np.vstack([real, teacher.logits(votes)]),
        np.append(real_weights, np.ones(count)),
        np.arange(len(data) + count) >= len(data),
        [teacher.check],
    )
