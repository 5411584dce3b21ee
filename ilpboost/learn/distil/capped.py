"""A model that fits on a page: a few rules for each class, with round thresholds and honest signs.

The rules are chosen stepwise, so that their probabilities follow a teacher's. They form a logistic regression
in which each weight keeps the sign that its literal has on its own (`search/signed.py`).

The *pool* holds the candidate literals, with raw thresholds. A literal's *votes* are its truths on some
series: 1 for true, -1 for false and 0 for unknown.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints, Truths
from ilpboost.data.folds import Fold
from ilpboost.learn.distil.pool import Pool
from ilpboost.learn.given import Background
from ilpboost.learn.search.departures import is_absolute_level
from ilpboost.learn.search.measures import Measure
from ilpboost.learn.search.plain import without_not
from ilpboost.learn.search.resolution import Resolutions
from ilpboost.learn.search.signed import SignedCandidates, SignedSelection, Thrift, correlations
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet

# These are for two classes. With more, each class has less of the loss, and so pays less.
_SERIES_THRIFT = Thrift(price=1e-4, penalty=0.01, near_repeat=0.9)
# Overlapping windows are much alike, so more literals gain a little by chance, or say the same.
_WINDOW_THRIFT = Thrift(price=2e-3, penalty=0.004, near_repeat=0.8)

# These are factors on a literal's gain, so that it wins only where it does so much better than its rivals.
_TERM_PREFERENCE = 0.97  # for each further variable in a sum
_LEVEL_PREFERENCE = 0.8  # for an absolute level in a log, which may be another on the next day or machine
_UNPLAIN_PREFERENCE = 0.7  # for a measure that is not plain, and so is harder to check by eye

_HEALTHY = 0.75  # the least weight of a log's normal class, beside that of all the others
_RARE = 0.3  # the least weight of a log's class, as a share of an even one
_SLACK = 0.015  # the share of the examples that a threshold may pass on its way to a round number
_MOST_SWAPS = 20  # rounds in which each class's oldest literal is chosen again, at the cost of a new one


class Cap(NamedTuple):
    """The most rules for a class, and the most literals that may be added in all."""

    per_class: int
    room: int


class SoftLabels(NamedTuple):
    """A teacher's probabilities (n_series, n_classes) for some series, and the series' weights.

    Attributes:
        votes: The pool's estimates of its literals' truths, of shape (n_literals, n_series).
        exact_votes: Gives the truths of any conditions on those series. It is needed only if they are
            not the training set's own.
    """

    votes: Truths
    probabilities: Floats
    weights: Floats
    exact_votes: Callable[[Sequence[Condition]], Truths] | None = None


def capped_student(
    data: TrainingSet, pool: Pool, background: Background, cap: Cap, labels: SoftLabels, report: OnProgress
) -> RuleSet:
    """Return the capped model whose probabilities best follow a teacher's."""
    literals = RoundLiterals(pool, data, background, labels.exact_votes)
    candidates = literals.candidates(labels.votes)
    if labels.exact_votes is None:  # with synthetic series to evaluate, this would take too long
        candidates.round_threshold = lambda row: literals.round_threshold(candidates, row)
    selection, bias_shift = _selection(
        candidates, labels.probabilities, labels.weights, data, literals.n_kept
    )

    def has_room(row: int) -> bool:
        return literals.n_learned(np.union1d(selection.used, [row])) <= cap.room

    _grow(selection, cap, has_room, report)
    for _ in range(min(cap.per_class, _MOST_SWAPS)):
        with_several = [target for target, rows in selection.rows.items() if len(rows) > literals.n_kept + 1]
        if not with_several:
            break
        for target in with_several:
            selection.drop_oldest(target)
        selection.grow(with_several, has_room)
    # The search may have seen estimated votes. With the exact ones, `rule_set` fits the final weights.
    rows = selection.used
    candidates.votes[rows], candidates.signs[rows] = literals.exact(rows)
    return literals.rule_set(selection, bias_shift)


def _selection(
    candidates: SignedCandidates, probabilities: Floats, weights: Floats, data: TrainingSet, n_kept: int = 0
) -> tuple[SignedSelection, Floats]:
    """Set up the search for some examples of the kind of `data`. Return it, and what to add to its bias.

    For windows, some classes get more weight. An example shares its weight between the classes by its
    `probabilities`, so a factor on a class changes both the example's weight and those probabilities.
    """
    n_classes = len(data.classes)
    normal = None if data.normal is None else data.classes.tolist().index(data.normal)
    thrift, bias_shift = _SERIES_THRIFT, np.zeros(n_classes)
    if data.layout.window:
        thrift = _WINDOW_THRIFT
        totals = weights @ probabilities
        factors = np.ones(n_classes)
        if normal is not None:
            # A record of faults may hold little healthy running, which is most of what an alarm sees.
            factors[normal] = max(1, _HEALTHY * (totals.sum() - totals[normal]) / totals[normal])
        # A rare class would pay the full price out of a small loss. The bias undoes its added weight.
        for_rarity = np.maximum(1, _RARE / n_classes * (totals @ factors) / (totals * factors))
        bias_shift = -np.log(for_rarity)
        tilted = probabilities * factors * for_rarity
        probabilities, weights = tilted / tilted.sum(axis=1, keepdims=True), weights * tilted.sum(axis=1)
    share = 2 / n_classes  # of the loss that each class has, beside one of two classes
    thrift = thrift._replace(price=share * thrift.price, penalty=share * thrift.penalty)
    fault = 0 if normal == 1 else 1  # of two classes, the second gets the rules, unless it is the normal one
    return SignedSelection(candidates, probabilities, weights, thrift, fault, n_kept), bias_shift


def _grow(selection: SignedSelection, cap: Cap, has_room: Callable[[int], bool], report: OnProgress) -> None:
    """Add a literal to each class in turn, until it has its fill or none is worth its price."""
    growing = list(selection.rows)
    n_rounds = min(2 * cap.per_class, 4 * cap.room)  # a refit may drop a literal, so some are spare
    for done in range(n_rounds):
        unfinished = [
            target
            for target in growing
            if len(selection.rows[target]) < cap.per_class and not selection.is_perfect(target)
        ]
        growing = selection.grow(unfinished, has_room) if unfinished else []
        if not growing:
            break
        report(min(done / cap.per_class, 1))


def held_out_classes(pool: Pool, cap: Cap, labels: SoftLabels, folds: list[Fold]) -> Ints:
    """Return the class that each example of `pool.data` gets from a model that was chosen without its fold.

    The folds cover every example, so this estimates how a capped model does on new data. To save time,
    those models have raw thresholds and no swaps, and only the count of their rules is limited.
    """
    data, preferences = pool.data, _preferences(pool)
    classes = np.zeros(len(data), dtype=np.int64)
    for train, test in folds:
        votes = labels.votes.take(train, axis=1)
        candidates = SignedCandidates(votes, _signs(votes, data.take(train)), preferences, _families(pool))
        selection, bias_shift = _selection(
            candidates, labels.probabilities[train], labels.weights[train], data
        )
        _grow(selection, cap, has_room=lambda row: True, report=lambda done: None)
        weights = selection.weights()
        scores = labels.votes[selection.used][:, test].T @ weights + selection.bias + bias_shift
        classes[test] = (scores + data.log_class_weights).argmax(axis=1)
    return classes


def _signs(votes: Truths, data: TrainingSet) -> Floats:
    """Return the sign (n_literals, n_classes) that each literal's weight may have, or 0 for none."""
    return np.asarray(np.sign(correlations(votes, data.one_hot, data.weights_within_classes)))


def _families(pool: Pool) -> Ints:
    """Number the literals, with one number for all the thresholds of a measure in a log.

    A model of other series may take several thresholds of one measure, to follow its teacher more closely.
    """
    return pool.index if pool.data.layout.window else np.arange(len(pool))


def _preferences(pool: Pool) -> Floats:
    """Return the factor on each literal's gain. It favours those that read well and hold on other logs."""
    is_log, vocabulary = bool(pool.data.layout.window), pool.reader.vocabulary

    def preference(measure: Measure) -> float:
        n_further_terms = len(measure.signal.variables) - 1
        readability = measure.readability * _TERM_PREFERENCE**n_further_terms / measure.n_literals
        is_level = is_log and is_absolute_level(measure, vocabulary)
        return readability * _LEVEL_PREFERENCE if is_level else readability

    return np.asarray(
        pool.by_literal(preference) * np.where(pool.index < pool.n_plain, 1, _UNPLAIN_PREFERENCE)
    )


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
        exact_votes: Callable[[Sequence[Condition]], Truths] | None,
    ) -> None:
        self.n_kept = len(background.conditions)
        self._pool = pool
        self._data = data
        self._background = background
        self._exact_votes = exact_votes
        self._resolutions = Resolutions(pool.data)
        self._conditions = dict(enumerate(background.conditions))

    def candidates(self, votes: Truths) -> SignedCandidates:
        """Return all the rows as candidates, given the votes of the pool's."""
        signs = _signs(self._pool.votes, self._pool.data)
        preferences, families = _preferences(self._pool), _families(self._pool)
        if not self.n_kept:
            return SignedCandidates(votes.copy(), signs, preferences, families)
        kept_votes, kept_signs = self.exact(np.arange(self.n_kept))
        zeros = np.zeros(self.n_kept)  # the background's rows are in the model already, and do not compete
        return SignedCandidates(
            np.vstack([kept_votes, votes]),
            np.vstack([kept_signs, signs]),
            np.append(zeros, preferences),
            np.append(np.full(self.n_kept, -1), families),
        )

    def condition(self, row: int) -> Condition:
        if row not in self._conditions:
            pool, pool_row = self._pool, row - self.n_kept
            measure = pool.measures[pool.index[pool_row]]
            readings = pool.readings.take(pool.index[[pool_row]]).ends()[0]
            gap = self._resolutions.gap_near(measure, readings, pool.thresholds[pool_row], _SLACK)
            self._conditions[row] = measure.literal(*gap, pool.reader.vocabulary)
        return self._conditions[row]

    def exact(self, rows: Ints) -> tuple[Truths, Floats]:
        """Return the votes and the signs of some literals as they would be printed."""
        conditions = [self.condition(row) for row in rows.tolist()]
        truths = self._data.truths(conditions, self._background.regions)
        votes = truths if self._exact_votes is None else self._exact_votes(conditions)
        return votes, _signs(truths, self._data)

    def round_threshold(self, candidates: SignedCandidates, row: int) -> bool:
        """Give a candidate the votes and signs of its printed literal. Return False if it had them already.

        A literal may owe its gain to a threshold within a sensor's noise, which rounding takes away.
        """
        if row in self._conditions:
            return False
        candidates.votes[[row]], candidates.signs[[row]] = self.exact(np.array([row]))
        return True

    def n_learned(self, rows: Ints) -> int:
        """Count the literals in those rows, without the background's."""
        learned = self._pool.take(rows[rows >= self.n_kept] - self.n_kept)
        return int(learned.by_literal(lambda measure: measure.n_literals).sum())

    def rule_set(self, selection: SignedSelection, bias_shift: Floats) -> RuleSet:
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


def _turned(condition: Condition, weights: Floats, vocabulary: Vocabulary) -> tuple[Condition, Floats]:
    """Return the same rule, worded so that its largest weight is positive, unless that takes a `not`."""
    if weights[np.abs(weights).argmax()] < 0:
        condition, weights = ~condition, -weights
    condition = without_not(condition, vocabulary)
    return (~condition, -weights) if condition.negated else (condition, weights)
