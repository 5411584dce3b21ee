"""A model that fits on a page: a few rules for each class, with round thresholds and honest signs.

A model of windows learns from its labels. What a log can support is set by its runs and its faults, which a
teacher would only learn by heart. A model of other series imitates a teacher, as a long one does.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints, Truths
from ilpboost.learn.distil.pool import Pool, empty_pool
from ilpboost.learn.distil.teacher import check
from ilpboost.learn.given import Background
from ilpboost.learn.search.candidates import candidate_groups
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.modes import mode_measures
from ilpboost.learn.search.plain import first_measures, variable_spans, without_not
from ilpboost.learn.search.relations import telling_sums
from ilpboost.learn.search.rounding import Resolutions
from ilpboost.learn.search.signed import Offer, SignedSelection, own_signs
from ilpboost.learn.search.templates import Falsity
from ilpboost.learn.search.vocabulary import Vocabulary, affirmed
from ilpboost.learn.training import AT_CHANCE, TrainingSet, inner_folds
from ilpboost.logic.conditions import Condition
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet

_MOST_WINDOWS = 6000  # a larger set is sampled
_THRESHOLDS, _MOST_LITERALS = 16, 30_000  # of each plain measure, and in all
_RICH_MEASURES, _RICH_THRESHOLDS = 1000, 3
_HEALTHY = 0.75  # the least weight of the normal class, beside that of all the others
_RARE = 0.3  # the least weight of a class, as a share of an even one
_FOLDS = 20
_CHECKED = 1500  # the literals that show whether there is anything to learn
_PRIOR = 2  # 1 over the variance that a weight is expected to have
_BEYOND_CHANCE = 2.5  # standard errors of a literal's correlation with a class
_STRONG = 0.3  # a correlation that is enough, however few the examples
_PRICE, _RICH_PRICE = 0.2, 8  # in nats on the folds
_DOUBT = 0.02  # of each label, since a fault's first windows look healthy
_SLACK = 0.015  # the share of the examples that a threshold may pass on its way to a round number
_SERIES_PENALTY, _SERIES_PRICE = 0.01, 2e-4


class Cap(NamedTuple):
    """The most rules for a class, and the most literals that may be added in all."""

    per_class: int
    room: int


def from_labels(
    data: TrainingSet, words: Vocabulary, background: Background, cap: Cap, report: OnProgress
) -> RuleSet:
    """Each literal must gain its price on folds that had no say in its weight. The seed has none at all."""
    rng = np.random.default_rng(0)
    data = data.sample(_MOST_WINDOWS, rng)
    pool, n_plain = _pool(data, words, rng)
    if len(pool) == 0:
        return background.from_labels(data)
    report(0.4)
    worth, weights = len(data) * data.independent_share, _weights(data)
    # A rare class would pay the full penalty out of a small loss. It is stressed, and the bias undoes that.
    stress = np.maximum(1, _RARE / len(data.classes) * weights.sum() / (weights @ data.one_hot))
    weights *= stress[data.targets]
    at_chance = check(pool.votes[:_CHECKED], pool.data).at_chance
    candidates = RoundLiterals(pool, data, background)
    prices = np.where(pool.index < n_plain, _PRICE, _RICH_PRICE) / worth
    least = min(_BEYOND_CHANCE / worth**0.5, _STRONG)
    offer = candidates.offer(pool.vote(data.values), prices, least)
    offer.settle = lambda row: candidates.settle(offer, row, least)
    folds = np.zeros(len(data), dtype=np.int64)
    for fold, (_, test) in enumerate(inner_folds(data, _FOLDS)):
        folds[test] = fold
    targets = data.one_hot * (1 - _DOUBT) + _DOUBT * np.average(data.one_hot, axis=0, weights=weights)
    penalty = float(np.clip(_PRIOR / worth, 0.001, 0.03))
    selection = SignedSelection(offer, targets, weights, penalty, _fault(data), folds, candidates.n_kept)
    _fill(selection, candidates, cap, report)
    rules = candidates.rule_set(selection, -np.log(stress))
    return rules.replace(warnings=[AT_CHANCE]) if at_chance else rules


def _weights(data: TrainingSet) -> Floats:
    """A record of many faults may hold little healthy running, which is most of what an alarm will see."""
    weights = data.weights_within_classes()[0]
    if len(data.classes) <= 2 or data.normal is None:
        return weights
    healthy = data.targets == data.classes.tolist().index(data.normal)
    weights[healthy] *= max(1, _HEALTHY * weights[~healthy].sum() / weights[healthy].sum())
    return weights


def _pool(data: TrainingSet, words: Vocabulary, rng: np.random.Generator) -> tuple[Pool, int]:
    """Its first measures are the plain ones and the user's own, whose number is given too."""
    spans = variable_spans(data)
    rich = [each for group in candidate_groups(data, words, _RICH_MEASURES, rng) for each in group.measures]
    sums = telling_sums(Screen(data, words, spans, rng))
    plain = dict.fromkeys([*first_measures(data, words, spans, sums), *mode_measures(data, words)])
    # Sums that were found apart from these might take one name for two meanings.
    rich = [each for each in rich if len(each.signal.variables) == 1]
    measures: list[Measure] = list(plain | dict.fromkeys(map(Resolutions(data).clear, rich)))
    odds = np.where(np.arange(len(measures)) < len(plain), _THRESHOLDS, _RICH_THRESHOLDS).astype(float)
    odds[[isinstance(each, Falsity) for each in measures]] = 3  # which has only one
    pool = empty_pool(data, words, measures, rng).extended(odds, int(min(odds.sum(), _MOST_LITERALS)), rng)
    return pool, len(plain)


def from_lessons(
    data: TrainingSet,
    pool: Pool,
    background: Background,
    cap: Cap,
    lessons: tuple[Truths, Floats, Floats],
    exact_votes: Callable[[Sequence[Condition]], Truths],
    report: OnProgress,
) -> RuleSet:
    """lessons: the pool's votes on some series, a teacher's probabilities for those, and their weights."""
    votes, targets, weights = lessons
    candidates = RoundLiterals(pool, data, background, exact_votes)
    offer = candidates.offer(votes, np.full(len(pool), _SERIES_PRICE / len(data.classes)), 0)
    penalty = _SERIES_PENALTY / max(1, len(data.classes) / 2)
    selection = SignedSelection(offer, targets, weights, penalty, _fault(data), None, candidates.n_kept)
    _fill(selection, candidates, cap, report)
    # The search saw estimates, so the weights are fitted to the literals as printed.
    rows = selection.used
    offer.votes[rows], offer.signs[rows] = candidates.exact(rows, 0)
    return candidates.rule_set(selection)


def _signs(votes: Truths, data: TrainingSet, least: float) -> Floats:
    """A sign must also hold in the logs whose label changes, lest it only tell one log from another."""
    weights = data.weights_within_classes()[0]
    signs = own_signs(votes, data.one_hot, weights, least)
    if data.layout.places is not None:
        logs = data.layout.places[:, 0]
        changing = np.bincount(np.unique([logs, data.targets], axis=1)[0])[logs] > 1
        # Those logs may lack most of one class, the healthy one.
        if (
            not changing.all()
            and np.sum(changing @ data.one_hot < data.one_hot.sum(axis=0) / 2) <= 1
            and (changing @ data.one_hot).all()
        ):
            least = min(least / changing.mean() ** 0.5, _STRONG)
            signs *= signs == own_signs(votes, data.one_hot, weights * changing, least)
    return signs


def _fault(data: TrainingSet) -> int:
    """Of two classes, the one that gets the rules."""
    return 0 if data.normal is not None and data.classes.tolist().index(data.normal) == 1 else 1


def _fill(selection: SignedSelection, candidates: "RoundLiterals", cap: Cap, report: OnProgress) -> None:
    def has_room(row: int) -> bool:
        return candidates.size(np.union1d(selection.used, [row])) <= cap.room

    growing = list(selection.rows)
    for done in range(min(2 * cap.per_class, 4 * cap.room)):
        growing = [
            each
            for each in growing
            if len(selection.rows[each]) < cap.per_class and not selection.is_perfect(each)
        ]
        if not (growing := growing and selection.grow(growing, has_room)):
            break
        report(0.6 + 0.3 * min(done / cap.per_class, 1))
    for _ in range(min(cap.per_class, 20)):
        if full := [each for each, rows in selection.rows.items() if len(rows) > candidates.n_kept + 1]:
            for each in full:
                selection.drop_oldest(each)
            selection.grow(full, has_room)


class RoundLiterals:
    """The background's conditions, and then a pool's literals, which get round thresholds when asked for.

    exact_votes: gives those of any conditions on the series that the selection learns from, if
    those are other than the data's own.
    """

    def __init__(
        self,
        pool: Pool,
        data: TrainingSet,
        background: Background,
        exact_votes: Callable[[Sequence[Condition]], Truths] | None = None,
    ) -> None:
        self._pool, self._data, self._background, self._exact_votes = pool, data, background, exact_votes
        self.n_kept, self._resolutions = len(background.conditions), Resolutions(pool.data)
        self._conditions = dict(enumerate(background.conditions))

    def offer(self, votes: Truths, prices: Floats, least: float) -> Offer:
        """least: the smallest correlation that gives a literal a sign."""
        pool, kept = self._pool, np.arange(self.n_kept)
        signs = _signs(pool.votes, pool.data, least)
        merits = pool.each(
            lambda each: each.plainness * 0.97 ** (len(each.signal.variables) - 1) / each.n_literals
        )
        if not self.n_kept:
            return Offer(votes.copy(), signs, merits, prices)
        given, own = self.exact(kept, 0)
        return Offer(
            np.vstack([given, votes]),
            np.vstack([own, signs]),
            np.append(kept * 0, merits),
            np.append(kept * 0, prices),
        )

    def condition(self, row: int) -> Condition:
        if row not in self._conditions:
            pool, place = self._pool, row - self.n_kept
            measure = pool.measures[pool.index[place]]
            ends = pool.readings.take(pool.index[[place]]).ends()[0]
            gap = self._resolutions.gap_near(measure, ends, pool.thresholds[place], _SLACK)
            self._conditions[row] = measure.literal(*gap, pool.reader.words)
        return self._conditions[row]

    def exact(self, rows: Ints, least: float) -> tuple[Truths, Floats]:
        """The votes and the signs of some literals as they would be printed."""
        data, conditions = self._data, [self.condition(row) for row in rows.tolist()]
        truths = data.truths(conditions, self._background.regions)
        votes = truths if self._exact_votes is None else self._exact_votes(conditions)
        return votes, _signs(truths, data, least)

    def settle(self, offer: Offer, row: int, least: float) -> bool:
        """A literal may owe its gain to a threshold within a sensor's noise, which rounding takes away."""
        if is_new := row not in self._conditions:
            offer.votes[[row]], offer.signs[[row]] = self.exact(np.array([row]), least)
        return is_new

    def size(self, rows: Ints) -> int:
        return int(
            self._pool.take(rows[rows >= self.n_kept] - self.n_kept).each(lambda each: each.n_literals).sum()
        )

    def rule_set(self, selection: SignedSelection, shift: Floats | float = 0) -> RuleSet:
        """Each new literal is turned so that its largest weight is positive, unless that takes a `not`."""
        weights, rules = selection.weights(), dict[Condition, Floats]()
        for row, own in zip(selection.used.tolist(), weights, strict=True):
            condition = self.condition(row)
            if row >= self.n_kept:
                is_against = own[np.abs(own).argmax()] < 0
                condition = without_not(~condition if is_against else condition, self._pool.reader.words)
                condition, own = affirmed(condition), -own if is_against != condition.negated else own
            rules[condition] = rules.get(condition, 0) + own
        table = np.reshape(list(rules.values()), (len(rules), len(selection.bias)))
        bias = selection.bias + shift + self._data.weights_within_classes()[1]
        return self._background.rule_set(self._data, list(rules), table, bias, sparse=True)
