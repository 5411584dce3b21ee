"""A model that fits on a page: a few rules for each class, with round thresholds and honest signs.

The rules are chosen stepwise for a logistic regression in which each weight keeps the sign that its literal
has on its own (`search/signed.py`). A model of windows learns from its labels, in `from_labels`. What a log
can support is set by its runs and its faults, which a teacher would only learn by heart. A model of other
series is distilled from a teacher, in `from_teacher`.

The *pool* holds the candidate literals, with raw thresholds. A literal's *votes* are its truths on some
series: 1 for true, -1 for false and 0 for unknown.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints, Truths
from ilpboost.learn.distil.pool import Pool, empty_pool
from ilpboost.learn.distil.teacher import validate
from ilpboost.learn.given import Background
from ilpboost.learn.search.candidates import all_measures, draw_families
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.modes import mode_measures
from ilpboost.learn.search.plain import first_measures, variable_spans, without_not
from ilpboost.learn.search.resolution import Resolutions
from ilpboost.learn.search.signed import SignedCandidates, SignedSelection, correlation_signs
from ilpboost.learn.search.sums import discriminative_sums
from ilpboost.learn.search.templates import ConditionMeasure
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import AT_CHANCE, TrainingSet, inner_folds
from ilpboost.logic.conditions import Condition
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet

_MOST_WINDOWS = 6000  # a larger set is sampled
_MOST_LITERALS = 30_000  # in the pool, which bounds the time
_THRESHOLDS = 16  # of each plain measure
_RICH_MEASURES = 1000  # drawn from the whole language
_RICH_THRESHOLDS = 3  # of each of those, which seldom win
_HEALTHY = 0.75  # the least weight of the normal class, beside that of all the others
_RARE = 0.3  # the least weight of a class, as a share of an even one
_FOLDS = 20  # on which a literal's gain is judged; they cost no refit
_CHECKED = 1500  # the literals that show whether there is anything to learn
_PRIOR = 2  # 1 over the variance that a weight is expected to have
_BEYOND_CHANCE = 2.5  # standard errors of a literal's correlation with a class
_STRONG = 0.3  # a correlation that is enough, however few the examples
_PRICE = 0.2  # the nats that a plain literal must gain on the folds
_RICH_PRICE = 8  # the same for any other, which is harder to read and had more chances to fit noise
_DOUBT = 0.02  # label smoothing, since a fault's first windows look healthy

_SLACK = 0.015  # the share of the examples that a threshold may pass on its way to a round number
_TERM_READABILITY = 0.97  # a factor on a literal's gain for each further variable in its sum
_MOST_SWAPS = (
    20  # rounds in which each class's oldest literal is chosen again; each costs as much as a new one
)
_STUDENT_PENALTY = 0.01  # L2, beside a mean log loss, for two classes; with more, each class has less loss
_STUDENT_PRICE = 2e-4  # the log loss that a literal must remove, divided by the number of classes


class Cap(NamedTuple):
    """The most rules for a class, and the most literals that may be added in all."""

    per_class: int
    room: int


class SoftLabels(NamedTuple):
    """A teacher's probabilities (n_series, n_classes) for some series, and the series' weights.

    Attributes:
        votes: The pool's estimates of its literals' truths, of shape (n_literals, n_series).
        exact_votes: Gives the truths of any conditions on those series.
    """

    votes: Truths
    probabilities: Floats
    weights: Floats
    exact_votes: Callable[[Sequence[Condition]], Truths]


def from_labels(
    data: TrainingSet, vocabulary: Vocabulary, background: Background, cap: Cap, report: OnProgress
) -> RuleSet:
    """Each literal must gain its price on folds that had no say in its weight. The seed has none at all."""
    rng = np.random.default_rng(0)
    data = data.sample(_MOST_WINDOWS, rng)
    pool, n_plain = _pool(data, vocabulary, rng)
    if len(pool) == 0:
        return background.from_labels(data)
    report(0.4)
    effective_size, weights = len(data) * data.independent_share, _weights(data)
    # A rare class would pay the full penalty out of a small loss. It is weighted up, and the bias undoes it.
    class_weights = np.maximum(1, _RARE / len(data.classes) * weights.sum() / (weights @ data.one_hot))
    weights *= class_weights[data.targets]
    at_chance = validate(pool.votes[:_CHECKED], pool.data).at_chance
    literals = RoundLiterals(pool, data, background)
    prices = np.where(pool.index < n_plain, _PRICE, _RICH_PRICE) / effective_size
    min_correlation = min(_BEYOND_CHANCE / effective_size**0.5, _STRONG)
    candidates = literals.candidates(pool.vote(data.values), prices, min_correlation)
    candidates.round_threshold = lambda row: literals.round_threshold(candidates, row, min_correlation)
    folds = np.zeros(len(data), dtype=np.int64)
    for fold, (_, test) in enumerate(inner_folds(data, _FOLDS)):
        folds[test] = fold
    targets = data.one_hot * (1 - _DOUBT) + _DOUBT * np.average(data.one_hot, axis=0, weights=weights)
    penalty = float(np.clip(_PRIOR / effective_size, 0.001, 0.03))
    selection = SignedSelection(candidates, targets, weights, penalty, _fault(data), folds, literals.n_kept)
    _fill(selection, literals, cap, report)
    rules = literals.rule_set(selection, -np.log(class_weights))
    return rules.replace(warnings=[AT_CHANCE]) if at_chance else rules


def _weights(data: TrainingSet) -> Floats:
    """A record of many faults may hold little healthy running, which is most of what an alarm will see."""
    weights = data.weights_within_classes
    if len(data.classes) <= 2 or data.normal is None:
        return weights
    healthy = data.targets == data.classes.tolist().index(data.normal)
    weights[healthy] *= max(1, _HEALTHY * weights[~healthy].sum() / weights[healthy].sum())
    return weights


def _pool(data: TrainingSet, vocabulary: Vocabulary, rng: np.random.Generator) -> tuple[Pool, int]:
    """Return a pool, and how many of its first measures are plain ones or the user's own."""
    spans = variable_spans(data)
    rich = all_measures(
        draw_families(data, vocabulary, _RICH_MEASURES, rng, sums=())
    )  # sums get only plain ones
    sums = discriminative_sums(Screen(data, vocabulary, spans, rng))
    plain = dict.fromkeys([*first_measures(data, vocabulary, spans, sums), *mode_measures(data, vocabulary)])
    measures: list[Measure] = list(plain | dict.fromkeys(map(Resolutions(data).clear, rich)))
    odds = np.where(np.arange(len(measures)) < len(plain), _THRESHOLDS, _RICH_THRESHOLDS).astype(float)
    # A user's condition has only one threshold, so a few draws are enough.
    odds[[isinstance(measure, ConditionMeasure) for measure in measures]] = _RICH_THRESHOLDS
    pool = empty_pool(data, vocabulary, measures, rng).extended(
        odds, int(min(odds.sum(), _MOST_LITERALS)), rng
    )
    return pool, len(plain)


def from_teacher(
    data: TrainingSet, pool: Pool, background: Background, cap: Cap, labels: SoftLabels, report: OnProgress
) -> RuleSet:
    """Return the capped model whose probabilities best follow a teacher's."""
    n_classes = len(data.classes)
    literals = RoundLiterals(pool, data, background, labels.exact_votes)
    candidates = literals.candidates(
        labels.votes, np.full(len(pool), _STUDENT_PRICE / n_classes), min_correlation=0
    )
    penalty = _STUDENT_PENALTY / max(1, n_classes / 2)
    selection = SignedSelection(
        candidates, labels.probabilities, labels.weights, penalty, _fault(data), n_kept=literals.n_kept
    )
    _fill(selection, literals, cap, report)
    # The search saw estimated votes. With the exact ones in their place, `rule_set` fits the final weights.
    rows = selection.used
    candidates.votes[rows], candidates.signs[rows] = literals.exact(rows, min_correlation=0)
    return literals.rule_set(selection)


def _signs(votes: Truths, data: TrainingSet, min_correlation: float) -> Floats:
    """Return the sign (n_literals, n_classes) that each literal's weight may have, or 0 for none.

    It must also hold within the logs whose label changes, or the literal may only tell one log from another.
    """
    weights = data.weights_within_classes
    signs = correlation_signs(votes, data.one_hot, weights, min_correlation)
    if data.layout.places is None:
        return signs
    logs = data.layout.places[:, 0]
    n_classes_by_log = np.bincount(np.unique([logs, data.targets], axis=1)[0])
    in_changing_log = n_classes_by_log[logs] > 1
    # Those logs can judge if they hold some of every class, and half of each but one, the healthy one.
    counts = in_changing_log @ data.one_hot
    can_judge = counts.all() and np.sum(counts < data.one_hot.sum(axis=0) / 2) <= 1
    if can_judge and not in_changing_log.all():
        min_correlation = min(min_correlation / in_changing_log.mean() ** 0.5, _STRONG)
        signs *= signs == correlation_signs(votes, data.one_hot, weights * in_changing_log, min_correlation)
    return signs


def _fault(data: TrainingSet) -> int:
    """Return the index of the one of two classes that gets the rules: the second, unless that is normal."""
    return 0 if data.normal is not None and data.classes.tolist().index(data.normal) == 1 else 1


def _fill(selection: SignedSelection, literals: "RoundLiterals", cap: Cap, report: OnProgress) -> None:
    """Grow each class's rules up to the cap, and then choose the oldest ones again, given the later ones."""

    def has_room(row: int) -> bool:
        return literals.n_learned(np.union1d(selection.used, [row])) <= cap.room

    growing = list(selection.rows)
    for done in range(
        min(2 * cap.per_class, 4 * cap.room)
    ):  # a refit may drop a literal, so allow spare rounds
        unfinished = [
            target
            for target in growing
            if len(selection.rows[target]) < cap.per_class and not selection.is_perfect(target)
        ]
        growing = selection.grow(unfinished, has_room) if unfinished else []
        if not growing:
            break
        report(0.6 + 0.3 * min(done / cap.per_class, 1))
    for _ in range(min(cap.per_class, _MOST_SWAPS)):
        with_several = [target for target, rows in selection.rows.items() if len(rows) > literals.n_kept + 1]
        if not with_several:
            break
        for target in with_several:
            selection.drop_oldest(target)
        selection.grow(with_several, has_room)


class RoundLiterals:
    """The literals of a selection by row: the background's `n_kept` conditions, and then those of a pool.

    A pool's literal gets its round threshold when it is first asked for.

    Args:
        exact_votes: Gives the truths of any conditions on the series that the selection learns from, if
            those are not the data's own.
    """

    def __init__(
        self,
        pool: Pool,
        data: TrainingSet,
        background: Background,
        exact_votes: Callable[[Sequence[Condition]], Truths] | None = None,
    ) -> None:
        self.n_kept = len(background.conditions)
        self._pool = pool
        self._data = data
        self._background = background
        self._exact_votes = exact_votes
        self._resolutions = Resolutions(pool.data)
        self._conditions = dict(enumerate(background.conditions))

    def candidates(self, votes: Truths, prices: Floats, min_correlation: float) -> SignedCandidates:
        """Return all the rows as candidates, given the votes and the prices of the pool's.

        A pool's literal needs `min_correlation` with a class to get a sign for it.
        """
        signs = _signs(self._pool.votes, self._pool.data, min_correlation)
        preferences = self._pool.by_literal(_preference)
        if not self.n_kept:
            return SignedCandidates(votes.copy(), signs, preferences, prices)
        kept_votes, kept_signs = self.exact(np.arange(self.n_kept), min_correlation=0)
        zeros = np.zeros(self.n_kept)  # the background's rows are in the model already, and do not compete
        return SignedCandidates(
            np.vstack([kept_votes, votes]),
            np.vstack([kept_signs, signs]),
            np.append(zeros, preferences),
            np.append(zeros, prices),
        )

    def condition(self, row: int) -> Condition:
        if row not in self._conditions:
            pool, pool_row = self._pool, row - self.n_kept
            measure = pool.measures[pool.index[pool_row]]
            readings = pool.readings.take(pool.index[[pool_row]]).ends()[0]
            gap = self._resolutions.gap_near(measure, readings, pool.thresholds[pool_row], _SLACK)
            self._conditions[row] = measure.literal(*gap, pool.reader.vocabulary)
        return self._conditions[row]

    def exact(self, rows: Ints, min_correlation: float) -> tuple[Truths, Floats]:
        """Return the votes and the signs of some literals as they would be printed."""
        conditions = [self.condition(row) for row in rows.tolist()]
        truths = self._data.truths(conditions, self._background.regions)
        votes = truths if self._exact_votes is None else self._exact_votes(conditions)
        return votes, _signs(truths, self._data, min_correlation)

    def round_threshold(self, candidates: SignedCandidates, row: int, min_correlation: float) -> bool:
        """Give a candidate the votes and signs of its printed literal. Return False if it had them already.

        A literal may owe its gain to a threshold within a sensor's noise, which rounding takes away.
        """
        if row in self._conditions:
            return False
        candidates.votes[[row]], candidates.signs[[row]] = self.exact(np.array([row]), min_correlation)
        return True

    def n_learned(self, rows: Ints) -> int:
        """Count the literals in those rows, without the background's."""
        learned = self._pool.take(rows[rows >= self.n_kept] - self.n_kept)
        return int(learned.by_literal(lambda measure: measure.n_literals).sum())

    def rule_set(self, selection: SignedSelection, bias_shift: Floats | float = 0) -> RuleSet:
        """Build the model. Rows that round to the same literal become one rule."""
        rules: dict[Condition, Floats] = {}
        all_weights = selection.weights()  # this may drop rows, so it comes before `used`
        for row, weights in zip(selection.used.tolist(), all_weights, strict=True):
            condition = self.condition(row)
            if row >= self.n_kept:
                condition, weights = _turned(condition, weights, self._pool.reader.vocabulary)
            rules[condition] = rules.get(condition, 0) + weights
        table = np.reshape(list(rules.values()), (len(rules), len(selection.bias)))
        bias = selection.bias + bias_shift + self._data.log_class_weights
        return self._background.rule_set(self._data, list(rules), table, bias, sparse=True)


def _preference(measure: Measure) -> float:
    """Return the factor on a literal's gain, by which one that is easier to read wins among near equals."""
    return measure.readability * _TERM_READABILITY ** (len(measure.signal.variables) - 1) / measure.n_literals


def _turned(condition: Condition, weights: Floats, vocabulary: Vocabulary) -> tuple[Condition, Floats]:
    """Return the same rule, worded so that its largest weight is positive, unless that takes a `not`."""
    if weights[np.abs(weights).argmax()] < 0:
        condition, weights = ~condition, -weights
    condition = without_not(condition, vocabulary)
    return (~condition, -weights) if condition.negated else (condition, weights)
