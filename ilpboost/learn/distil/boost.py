"""The default learner: a short rule set that learns from a long one.

1. Draw a large pool of literals.
2. Fit a teacher to thousands of them, and calibrate it on examples that it has not seen.
3. Make up series near the training set, and let the teacher score them.
4. Boost a few literals, the student, to match those scores and the real labels.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ilpboost.arrays import Bools, Floats, Truths
from ilpboost.errors import ModelError
from ilpboost.learn.distil import capped
from ilpboost.learn.distil.pool import POOL_SIZE, Pool, draw_pool, single_rule
from ilpboost.learn.distil.selection import PENALTY, SIZES, Selection, literal_price, regret_of
from ilpboost.learn.distil.teacher import Check, Teacher, blends, sharpened, teach
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.given import Background, read_background
from ilpboost.learn.search.vocabulary import Vocabulary, affirmed
from ilpboost.learn.training import AT_CHANCE, TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import truth_table
from ilpboost.progress import OnProgress, part
from ilpboost.prose import counted
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import whole

MAX_EXAMPLES = 20_000  # a larger set is sampled, which bounds the memory
# How many there are, and how many more for each literal that the student is likely to have.
_BLENDS, _BLENDS_EACH = 600, 3
_TEACHER_LITERALS, _TEACHER_LITERALS_EACH = 2500, 4
_MANY = 1000  # examples, beyond which they can tell the weights of a longer teacher
_RICH = 50_000  # examples times classes, from which a larger pool and teacher pay
_LITERALS_PER_CLASS = 40  # what "auto" is likely to choose at most

REAL_WEIGHT = 2  # of a real example beside a made-up one
_WINDOW_RULES = 12  # for each class
_USUAL_SIZE = 30  # stands in for a size that is yet to be chosen
_WINDOW_PRICE = 0.12  # few windows of a log hold a fault, so a small gain in accuracy matters more
_FAR_BEHIND = 2.5  # in logits
_WEIGHT_PENALTY = 0.0015  # on the squared weights, beside a mean log loss
_ITERATIONS = 20


@dataclass(frozen=True)
class Request:
    """room: the most literals that the learner may add to `background`.
    auto: whether it should add only as many as are worth reading.
    """

    words: Vocabulary
    background: Background
    room: int
    auto: bool
    cap: capped.Cap | None

    def horizon(self, pool: Pool) -> int:
        """How many points of a series the model could come to read."""
        given = (last for each in self.background.conditions for _, _, last in each.points_read())
        return 1 + max([*given, *(measure.end for measure in pool.measures)])


class Lessons(NamedTuple):
    """Series, and what the student should say of them.

    series: makes the same blocks at each call, since so many long series might not fit in memory at once.
    votes: the pool's, of shape (n_literals, n_series).
    made_up: which series the teacher has not seen.
    checks: those of the teachers. The last saw whole series.
    """

    series: Callable[[], Iterable[Floats]]
    votes: Truths
    logits: Floats
    weights: Floats
    made_up: Bools
    checks: list[Check]


@dataclass(eq=False, repr=False)
class LiteralBoostClassifier(LiteralClassifier, SearchingLearner):
    """A short list of weighted literals, strongest first, with calibrated probabilities.

    The parameters that are not listed here are those of `LiteralClassifier`.

    Args:
        n_literals: The most literals in the model, the background's included. "auto" adds up to 400: as
            many as are worth reading.
        per_class: The most rules that may speak of one class, or of both if there are two. "auto" is 12 for
            a model of windows whose `n_literals` is "auto" too, and otherwise None, which is no cap.
        background: An expert's conditions, as text or objects. They are always kept. Each `let` in it is
            also a signal to try, and each `define` a literal to try.
        predicates: The names of those that it may use, with "somewhere" for responses; by default all.
        regions: A number of equally frequent regions, or an expert's `Regions`. By default each literal
            chooses its own bound.
        derived: Whether literals may speak of computed signals, such as slopes, means and sums.

    Attributes:
        size_note_: With "auto", the size that was chosen and what half of it would lose. Otherwise None.
    """

    n_literals: int | str = "auto"
    _: KW_ONLY
    per_class: int | str | None = "auto"
    background: Any = None

    def _request(self, data: TrainingSet) -> Request:
        words = self._vocabulary(data)
        background = read_background(self.background, data, words.regions)
        room = background.room(self.n_literals)
        per_class, cap, n_given = self.per_class, None, len(background.conditions)
        if isinstance(per_class, str) and per_class == "auto":
            per_class = (
                max(_WINDOW_RULES, n_given + _WINDOW_RULES // 2)
                if data.layout.window and room is None
                else None
            )
        if per_class is not None:
            per_class = whole(per_class, "`per_class=`, unless it is 'auto' or None,", 1, SIZES[-1] + n_given)
            if per_class < n_given:
                raise ModelError(f"the background has {n_given} rules, and `per_class=` allows {per_class}")
            cap = capped.Cap(per_class, 2 * per_class * len(data.classes) if room is None else room)
        return Request(
            background.vocabulary(words), background, SIZES[-1] if room is None else room, room is None, cap
        )

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        request, self.size_note_ = self._request(data), None
        data = data.sample(MAX_EXAMPLES, rng)
        if request.room == 0 or len(data.classes) == 1:
            return request.background.from_labels(data)
        if request.cap and data.layout.window:
            rules = capped.from_labels(data, request.words, request.background, request.cap, report)
            self.size_note_ = _size_note(rules, _within(request.cap, rules))
            return rules
        scale = float(np.clip(len(data) * data.independent_share * len(data.classes) / _RICH, 1, 2))
        pool = draw_pool(data, request.words, rng, scale=scale)
        report(0.15)
        if (n_random := len(pool)) == 0:
            return request.background.from_labels(data)
        is_free = request.auto and not (request.cap or request.background.conditions)
        if is_free and (condition := single_rule(pool, data)) is not None:
            rules = request.background.from_labels(data, condition)
            self.size_note_ = _size_note(rules, "It tells the classes apart in every training example.")
            return rules
        likely = min(request.room, _LITERALS_PER_CLASS * len(data.classes)) if request.auto else request.room
        growth = max(1, scale * len(pool) / POOL_SIZE) ** 0.5
        size = _TEACHER_LITERALS * growth + _TEACHER_LITERALS_EACH * likely
        size *= np.clip(len(data) / _MANY, 1, 1.6)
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
    made_up = blends(data, horizon, count, np.random.default_rng(rng.integers(2**63)))
    votes = np.hstack([pool.vote_on_blends(block) for block in made_up()])
    # Halfway to the teacher's scores, which know the likelier rivals and doubt a wrong label.
    real = (teacher.check.scale * data.one_hot + teacher.logits(teacher.votes)) / 2
    # Overlapping windows repeat their points, but each still shows where in time the label changes.
    real_weights = REAL_WEIGHT * data.independent_share**0.5 * data.weights_within_classes()[0]
    return Lessons(
        lambda: chain([data.values[:, :, :horizon]], made_up()),
        np.hstack([teacher.votes, votes]),
        np.vstack([real, teacher.logits(votes)]),
        np.append(real_weights, np.ones(count)),
        np.arange(len(data) + count) >= len(data),
        [teacher.check],
    )


def imitate(
    request: Request,
    data: TrainingSet,
    pool: Pool,
    lessons: Lessons,
    report: OnProgress,
    price_share: float = 1,
) -> tuple[RuleSet, str | None]:
    """The rule set whose probabilities best follow the lessons, and a note on its size if it chose that."""
    background, regions = request.background.conditions, request.background.regions
    # The last lesson is a series with no points: see `_dead_share`.
    priors = np.average(softmax(lessons.logits, axis=1), axis=0, weights=lessons.weights)
    logits, dead_column = np.vstack([lessons.logits, np.log(priors)]), ((0, 0), (0, 1))
    logits -= logits.mean(axis=1, keepdims=True)

    def weights(size: int) -> Floats:
        return np.append(lessons.weights, _dead_share(data, size) * lessons.weights.sum())

    def exact_votes(conditions: Sequence[Condition]) -> Truths:
        blocks = [truth_table(conditions, each, data.columns, regions) for each in lessons.series()]
        return np.pad(np.hstack(blocks), dead_column)

    votes = np.pad(lessons.votes, dead_column)
    if request.cap:
        taught = votes, softmax(logits, axis=1), weights(request.cap.per_class)
        rules = capped.from_lessons(data, pool, request.background, request.cap, taught, exact_votes, report)
        rules = rules.replace(warnings=[AT_CHANCE]) if lessons.checks[-1].at_chance else rules
        return rules, _size_note(rules, _within(request.cap, rules))
    votes = np.vstack([exact_votes(background), votes]) if background else votes
    plainness = np.append(np.ones(len(background)), pool.each(lambda each: each.plainness))
    costs = np.append([len(each.literals) for each in background], pool.each(lambda each: each.n_literals))
    expected = weights(_USUAL_SIZE if request.auto else request.room)
    selection = Selection(votes, _contenders(logits), expected, plainness, costs, len(background))
    at_chance = request.auto and lessons.checks[-1].at_chance
    if request.auto and not at_chance:
        regret = regret_of(logits, expected * np.append(lessons.made_up, False))
        held_out = np.vstack([each.held_out for each in lessons.checks])
        price = price_share * literal_price(held_out) * (_WINDOW_PRICE if data.layout.window else 1)
        rows, loss = selection.worthwhile(regret, price, report)
    else:
        rows, loss = selection.filled(SIZES[0] if at_chance else request.room, report), None
    found = [affirmed(pool.literal(row - len(background))) for row in rows[len(background) :]]
    conditions = list(dict.fromkeys([*background, *(each for each in found if ~each not in background)]))

    # Their thresholds are now short decimals, so the weights are fitted to the literals as printed.
    coefficients, bias = imitating_weights(exact_votes(conditions), logits, weights(len(found)))
    rules = request.background.rule_set(
        data, conditions, coefficients, bias + data.weights_within_classes()[1]
    )
    if lessons.checks[-1].at_chance:
        rules = rules.replace(warnings=[AT_CHANCE])
    if at_chance:
        return rules, _size_note(rules, "More would do no better than chance.")
    return rules, None if loss is None else _size_note(rules, _half_loses(rules, loss))


def _contenders(logits: Floats) -> Floats:
    """Centred, with no class far behind the runner-up, so that no literal is spent on ranking the losers."""
    raised = np.maximum(logits, np.sort(logits, axis=1)[:, -2:-1] - _FAR_BEHIND)
    return np.asarray(raised - raised.mean(axis=1, keepdims=True))


def _dead_share(data: TrainingSet, size: int) -> float:
    """The weight, beside all the others, of a series with no points that should get the classes' priors.

    Without it a large bias would offset lopsided literals, and decide the class once gaps silence them.
    A very short model needs such a bias, and so gets less of this. Where most examples lack points,
    they teach what an unknown means themselves. A model of windows gives no class that gaps leave unproven.
    """
    mostly_whole = np.isnan(data.values).any(axis=(1, 2)).mean() < 0.5
    return min(0.3, size / 300) if mostly_whole and not data.layout.window else 0.0


def _size_note(rules: RuleSet, remark: str) -> str:
    size = sum(len(rule.literals) for rule in rules)
    within = f" in {counted(len(rules), 'rule')}" if size != len(rules) else ""
    return f"Chose {counted(size, 'literal')}{within}. {remark}".rstrip()


def _within(cap: capped.Cap, rules: RuleSet) -> str:
    whom = "a class" if len(rules.classes) > 2 else "the model"
    return f"`per_class=` allows {whom} {counted(cap.per_class, 'rule')}."


def _half_loses(rules: RuleSet, loss: float) -> str:
    points = f"about {100 * loss:.1f}" if loss >= 0.0005 else "under 0.1"
    return f"Half as many would lose {points} percentage points of accuracy." if len(rules) > 1 else ""


def imitating_weights(votes: Truths, logits: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weights (n_literals, n_classes) and bias whose softmax is nearest to that of `logits`.

    Where few literals cannot follow the logits, the log loss makes them less sure, as they should be.
    """
    shares = weights / weights.sum()
    means = votes @ shares
    centred = votes - means[:, None]
    # On whitened features the search needs few steps, and least squares is one product.
    whiten = np.linalg.inv(np.linalg.cholesky((centred * shares) @ centred.T + PENALTY * np.eye(len(votes))))
    features = np.vstack([whiten @ centred, np.ones(len(shares))]).astype(np.float32)
    wanted = np.ascontiguousarray(softmax(logits, axis=1).T * shares, dtype=np.float32)
    start = (logits.T * shares) @ features.T

    def loss(flat: Floats) -> tuple[float, Floats]:
        whitened = flat.reshape(start.shape)
        coefficients = whitened[:, :-1] @ whiten
        logs = log_softmax(whitened.astype(np.float32) @ features, axis=0)
        slope = ((np.exp(logs) * shares.astype(np.float32) - wanted) @ features.T).astype(np.float64)
        slope[:, :-1] += 2 * _WEIGHT_PENALTY * coefficients @ whiten.T
        penalty = _WEIGHT_PENALTY * (coefficients**2).sum()
        return penalty - (wanted * logs).sum(dtype=np.float64), slope.ravel()

    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    whitened = found.x.reshape(start.shape)
    coefficients = (whitened[:, :-1] @ whiten).T
    return coefficients, whitened[:, -1] - means @ coefficients
