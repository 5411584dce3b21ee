"""The student: a short rule set that imitates a teacher. The default and the early learner share it.

It learns what the teacher knows from made-up series near the training set.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ilpboost.arrays import Bools, Floats, Truths
from ilpboost.data.batch import lengths
from ilpboost.errors import ModelError
from ilpboost.learn.background import Background, read_background
from ilpboost.learn.distil.pool import Pool
from ilpboost.learn.distil.selection import (
    PENALTY,
    SIZES,
    Selection,
    doubt_of,
    filled,
    literal_price,
    regret_of,
    worthwhile,
)
from ilpboost.learn.distil.teacher import Check
from ilpboost.learn.estimator import LiteralClassifier
from ilpboost.learn.search.vocabulary import Vocabulary, affirmed, vocabulary
from ilpboost.learn.training import TrainingSet, pieces
from ilpboost.learn.weights import decimals_for, logistic_weights
from ilpboost.limits import MAX_MAGNITUDE, whole
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import truth_table
from ilpboost.model.rules import Rule, Weights, rounded
from ilpboost.progress import OnProgress
from ilpboost.prose import counted
from ilpboost.ruleset import RuleSet

MAX_LITERALS = 5000
MAX_EXAMPLES = 20_000  # a larger set is sampled, which bounds the memory
REAL_WEIGHT = 2  # of a real example beside a made-up one
_USUAL_SIZE = 30  # stands in for a size that is yet to be chosen
_WINDOW_PRICE = 0.24  # few windows of a log hold a fault, so a small gain in accuracy matters more
_FAR_BEHIND = 2.5  # in logits
_WEIGHT_PENALTY = 0.0015  # on the squared weights, beside a mean log loss
_ITERATIONS = 20
_SHIFT, _STRETCH = 0.035, 0.06  # standard deviations, as shares of the length
_BLEND, _MOST_GAIN = 0.5, 2
_BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class Request:
    """room: the most literals that the learner may add to `background`.
    auto: whether it should add only as many as are worth reading.
    """

    words: Vocabulary
    background: Background
    room: int
    auto: bool

    def horizon(self, pool: Pool) -> int:
        """How many points of a series the model could come to read."""
        given = (last for each in self.background.conditions for _, _, last in each.points_read())
        return 1 + max([*given, *(measure.end for measure in pool.measures)])


class StudentClassifier(LiteralClassifier):
    """The parameters that both learners have."""

    n_literals: int | str
    predicates: Iterable[str] | None
    regions: Any
    derived: bool
    background: Any

    def _request(self, data: TrainingSet) -> Request:
        words = vocabulary(data, self.predicates, self.regions, self.derived)
        background = read_background(self.background, data, words.regions)
        words = replace(words, taken=words.taken | {let.name for let in background.lets})
        if isinstance(self.n_literals, str) and self.n_literals == "auto":
            return Request(words, background, SIZES[-1], auto=True)
        given = sum(len(condition.literals) for condition in background.conditions)
        room = whole(self.n_literals, "`n_literals=`, unless it is 'auto',", 1, MAX_LITERALS) - given
        if room < 0:
            raise ModelError(
                f"the background has {given} literals, and `n_literals=` allows {self.n_literals}"
            )
        return Request(words, background, room, auto=False)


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
        return np.hstack([truth_table(conditions, each, data.columns, regions) for each in lessons.series()])

    votes = np.vstack([exact_votes(background), lessons.votes]) if background else lessons.votes
    plainness = np.append(np.ones(len(background)), pool.each(lambda each: each.plainness))
    costs = np.append([len(each.literals) for each in background], pool.each(lambda each: each.n_literals))
    expected = weights(_USUAL_SIZE if request.auto else request.room)
    selection = Selection(
        np.pad(votes, dead_column), _contenders(logits), expected, plainness, costs, len(background)
    )
    at_chance = request.auto and lessons.checks[-1].at_chance
    if request.auto and not at_chance:
        regret = regret_of(logits, expected * np.append(lessons.made_up, False))
        doubt = doubt_of(np.vstack([each.held_out for each in lessons.checks]))
        price = price_share * literal_price(doubt) * (_WINDOW_PRICE if data.layout.window else 1)
        sized = worthwhile(selection, regret, price, report)
    else:
        sized = filled(selection, SIZES[0] if at_chance else request.room, report)
    found = [affirmed(pool.literal(row - len(background))) for row in sized.rows[len(background) :]]
    conditions = list(dict.fromkeys([*background, *(each for each in found if ~each not in background)]))

    # Their thresholds are now short decimals, so the weights are fitted to the literals as printed.
    votes = np.pad(exact_votes(conditions), dead_column)
    coefficients, bias = imitating_weights(votes, logits, weights(len(found)))
    rules = _rule_set(request, data, conditions, coefficients, bias + data.weights_within_classes()[1])
    if at_chance:
        return rules, size_note(
            rules, "On examples held out, no model did better than chance: do not rely on it."
        )
    return rules, None if sized.loss is None else size_note(rules, _half_loses(rules, sized.loss))


def from_labels(request: Request, data: TrainingSet, *found: Condition) -> RuleSet:
    """The rule set of the background and what was `found` without a teacher. The labels give its weights."""
    conditions = [*request.background.conditions, *found]
    votes = truth_table(conditions, data.values, data.columns, request.background.regions)
    return _rule_set(request, data, conditions, *logistic_weights(votes.astype(np.float32), data))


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


def _rule_set(
    request: Request, data: TrainingSet, conditions: Sequence[Condition], weights: Floats, bias: Floats
) -> RuleSet:
    rules, short_bias = strongest_first(conditions, weights, bias, len(request.background.conditions))
    return request.background.annotated(data.rule_set(rules, request.background.regions, bias=short_bias))


def size_note(rules: RuleSet, remark: str) -> str:
    size = sum(len(rule.literals) for rule in rules)
    within = f" in {counted(len(rules), 'rule')}" if size != len(rules) else ""
    return f"Chose {counted(size, 'literal')}{within}. {remark}".rstrip()


def _half_loses(rules: RuleSet, loss: float) -> str:
    points = f"about {100 * loss:.1f}" if loss >= 0.0005 else "under 0.1"
    return f"Half as many would lose {points} percentage points of accuracy." if len(rules) > 1 else ""


def strongest_first(
    conditions: Sequence[Condition], weights: Floats, bias: Floats, n_kept: int
) -> tuple[list[Rule], Weights]:
    """Rules in the order of their largest weight, and the bias. The first `n_kept` stay even if idle."""
    decimals = decimals_for(weights)
    rules = [
        Rule(each, rounded(row - row.mean(), decimals)) for each, row in zip(conditions, weights, strict=True)
    ]
    rules = rules[:n_kept] + [rule for rule in rules[n_kept:] if any(rule.weights)]
    return sorted(rules, key=lambda rule: -max(map(abs, rule.weights))), rounded(bias - bias.mean(), decimals)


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
        return _WEIGHT_PENALTY * (coefficients**2).sum() - (wanted * logs).sum(
            dtype=np.float64
        ), slope.ravel()

    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    whitened = found.x.reshape(start.shape)
    coefficients = (whitened[:, :-1] @ whiten).T
    return coefficients, whitened[:, -1] - means @ coefficients


def blends(data: TrainingSet, n_points: int, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """In blocks: training series up to `n_points`, half of them warped, each blended with another."""
    totals, values = np.cumsum(data.weights), data.values[:, :, :n_points]
    parents = np.searchsorted(totals, (rng.permutation(count) + 0.5) / count * totals[-1])
    partners = rng.permutation(parents)
    shifts, stretches = rng.standard_normal((2, count)) * (rng.random(count) < 0.5) * [[_SHIFT], [_STRETCH]]
    amounts = rng.uniform(0, _BLEND, count)
    states = np.array([name in data.layout.states for name in data.variables])
    for rows in pieces(count, _BLOCK_VALUES // values[0].size):
        series = warped(values[parents[rows]], shifts[rows], stretches[rows])
        if not states.all():  # there is no part way between two words
            series[:, ~states] = blended(
                series[:, ~states], values[partners[rows]][:, ~states], amounts[rows]
            )
        yield series


def warped(series: Floats, shifts: Floats, stretches: Floats) -> Floats:
    """Each series read from further on, by a share of its length, and at a faster pace about its middle."""
    times, ends = np.arange(series.shape[2]), lengths(series)[:, None]
    moved = times + shifts[:, None] * ends + stretches[:, None] * (times - ends / 2)
    # To the nearest point, since interpolation would smooth the noise that some literals measure.
    sources = np.where(times < ends, np.clip(np.rint(moved), 0, ends - 1), times).astype(np.int64)
    return np.take_along_axis(series, sources[:, None, :], axis=2)


def blended(series: Floats, partners: Floats, amounts: Floats) -> Floats:
    """Each series moved part of the way to its partner, and its spread part of the way to the partner's."""
    change = (partners - series) * amounts[:, None, None]
    mixed = series + np.where(np.isnan(change), 0, change)
    # An average is flatter than either series. One factor for all variables keeps their linear relations.
    (_, own), (_, other), (levels, spreads) = map(_moments, (series, partners, mixed))
    wanted = own + (other - own) * amounts[:, None]
    ratios = np.divide(wanted, spreads, out=np.ones_like(wanted), where=spreads > 0).clip(1, _MOST_GAIN)
    mixed += (mixed - levels[:, :, None]) * (ratios.mean(axis=1) - 1)[:, None, None]
    return np.asarray(mixed.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))


def _moments(series: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each variable's present points, or 0."""
    present = ~np.isnan(series)
    counts = np.maximum(1, present.sum(axis=2))
    means = np.where(present, series, 0).sum(axis=2) / counts
    deviations = np.where(present, series - means[:, :, None], 0)
    return means, np.sqrt(np.einsum("evp,evp->ev", deviations, deviations) / counts)
