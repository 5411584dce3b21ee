"""The clause learner: a short list of clauses, of which the first true one gives the class.

1. Rank the classes, the easiest first. Each has to be told only from those below it.
2. Find each one's clauses at every length, from the plain measures and the user's own words.
3. Do the same without each fold in turn, to find what a literal must gain to hold on new examples.
4. Try again with fitted sums, and then with the whole language. Each must do clearly better on those folds.
"""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.errors import ModelError
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.given import Background, read_background
from ilpboost.learn.search.candidates import candidate_groups
from ilpboost.learn.search.covering import PRICES, Covering, Option
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.plain import TestTable, first_measures, plain_measures, spans_of, variable_spans
from ilpboost.learn.search.relations import like_differences, telling_sums
from ilpboost.learn.search.templates import Falsity
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import AT_CHANCE, TrainingSet, inner_folds
from ilpboost.logic.conditions import Conjunction
from ilpboost.logic.signals import Let, Signal
from ilpboost.model.comments import Comment
from ilpboost.model.firing import TALLY
from ilpboost.model.rules import Clause
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import label_text, labels_text

_MOST_EXAMPLES = 6000  # a larger set is sampled
_RICH_MEASURES, _RICH_READINGS = 5000, 2**21
_FOLDS, _FEWEST_TO_FOLD, _MANY = 4, 12, 800
_MOST_REPEATS = 25  # that count as evidence, since a large sample weight may mean nothing of the kind
_USUAL_PRICE = 0.3  # where nothing can be held out, and the most that a class's only clauses must pay
_TOLERANCE = 0.4  # in standard errors: a loss on the folds that is as good as the least
_BY_LUCK = 0.7  # times the root of the loss: what the best of many idle literals gains among so many errors
_CLEARLY_BETTER = 0.95  # the errors of a wider search, beside those of a plainer one
_SURCHARGE = 0.3  # on the cost of a measure that is not plain
_CONTEXTS = 6  # literals under which to look for sums


@dataclass(eq=False, repr=False)
class LiteralClauseClassifier(LiteralClassifier, SearchingLearner):
    """A short list of clauses. The first class with a true one wins, so its probabilities are 0 and 1.

    The parameters that are not listed here are those of `LiteralClassifier`. `random_state` has no effect.

    Args:
        n_literals: The most literals in the model, the background's included. It has no more than examples
            that were held out call for, which is all that "auto" asks.
        background: An expert's words, as text or a `RuleSet`. Each `let` is a signal to try, and each
            `define` a literal to try. Clauses are always kept.
        predicates: The names of those that it may use, with "somewhere" for responses; by default all.
        regions: A number of equally frequent regions, or an expert's `Regions`. By default each literal
            chooses its own bound.
        derived: Whether literals may speak of computed signals, such as slopes, means and sums.
    """

    n_literals: int | str = "auto"
    _: KW_ONLY
    background: Any = None

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        words = self._vocabulary(data)
        background = read_background(self.background, data, words.regions)
        words = background.vocabulary(words)
        if not background.sketch.clauses:  # a condition that names no class is one more literal to try
            words = replace(words, conditions=(*background.conditions, *words.conditions))
            background = replace(background, conditions=[])
        room = background.room(self.n_literals)
        search = _Search(data.sample(_MOST_EXAMPLES, np.random.default_rng(0)), words, background.sketch)
        trial = search.tried()
        for done, widened in enumerate((_Search.with_sums, _Search.with_everything), start=1):
            report(done / 4)
            if (trial.loss or not search.table) and len((wider := widened(search)).table) > len(search.table):
                other = wider.tried(trial)
                if not search.table or other.loss < trial.to_beat:
                    search, trial = wider, other
        rules = _rule_set(data, background, search.clauses(trial.price, room), search.order[-1])
        return rules.replace(warnings=[AT_CHANCE]) if trial.at_chance else rules


class _Trial(NamedTuple):
    """What the folds show. loss: 1 less kappa, at the better half of the prices. errors: of each fold."""

    price: float = _USUAL_PRICE
    loss: float = 0
    to_beat: float = 0
    at_chance: bool = False
    errors: Sequence[float] = ()


class _Search:
    """order: the classes by rank. The last is `otherwise`."""

    def __init__(self, data: TrainingSet, words: Vocabulary, sketch: RuleSet) -> None:
        self.data, self.words, self._sketch, self._spans = data, words, sketch, variable_spans(data)
        self._every = np.ones(len(data), dtype=bool)
        # A small set is dealt several times, since one deal says little.
        rounds = min(1 + _MANY // 5 // len(data), 4) if len(data) >= _FEWEST_TO_FOLD else 0
        self._folds = [fold for seed in range(rounds) for fold in inner_folds(data, _FOLDS, seed)]
        self._given = np.zeros((len(data.classes), len(data)), dtype=bool)
        for clause in sketch.clauses:
            self._given[_target(clause.label, data)] |= data.truths([clause.condition], words.regions)[0] > 0
        self.table = TestTable(data, words)
        self._add(first_measures(data, words, self._spans, like_differences(self._screen(data))))

    def _screen(self, data: TrainingSet) -> Screen:
        return Screen(data, self.words, self._spans, np.random.default_rng(0))

    def _add(self, measures: list[Measure], surcharge: float = 0) -> Self:
        self.table = self.table.extended(measures, lambda each: self._cost(each) + surcharge)
        self.order = self._ranked()
        vars(self).pop("options", None)
        return self

    @cached_property
    def options(self) -> list[list[Option]]:
        return self._options(self._every)

    def with_sums(self) -> "_Search":
        """A sum may tell a class only among the examples of which some literal of its clauses is true."""
        data, wider, sums = self.data, copy(self), list[Signal]()
        parts = [data]
        for target, own in zip(self.order, self.options, strict=False):
            for test in (
                test for body in _chosen(own, _USUAL_PRICE).bodies if len(body) > 1 for test in body
            ):
                rows = np.flatnonzero(self.table.packing.unpack(test.true))
                if len(parts) <= _CONTEXTS and np.ptp(targets := (data.targets[rows] == target) * 1):
                    parts.append(replace(data.take(rows), targets=targets, classes=np.arange(2)))
        for part in parts:
            sums += telling_sums(wider._screen(part))
            wider.words = replace(
                self.words, taken=self.words.taken.union(each.name for each in sums if isinstance(each, Let))
            )
        return wider._add(plain_measures(spans_of(sums, self._spans), self.words))

    def with_everything(self) -> "_Search":
        words, most = replace(self.words, lets=(), conditions=()), _RICH_READINGS // len(self.data)
        groups = candidate_groups(self.data, words, min(most, _RICH_MEASURES), np.random.default_rng(0))
        return copy(self)._add([each for group in groups for each in group.measures], _SURCHARGE)

    def _cost(self, measure: Measure) -> float:
        """The user's own words are the easiest to read, and each term of a sum adds to the effort."""
        if isinstance(measure, Falsity):
            return 0.5 / measure.plainness
        if any(each in self.words.lets for each in measure.signal.walk(set())):
            return 0.9 / measure.plainness
        return measure.n_literals / measure.plainness + 0.15 * (len(measure.signal.variables) - 1)

    def _ranked(self) -> list[int]:
        """The background's classes stay first. Where none is normal, the hardest needs no clause."""
        data, every = self.data, range(len(self.data.classes))
        last = self._sketch.otherwise if self._sketch.clauses else data.normal
        if last is None and (data.layout.window or len(every) == 2):
            last = data.classes[np.bincount(data.targets).argmax()]
        lasts = [] if last is None else [_target(last, data)]
        ease = [self._covering(each, data.targets != each, self._every).ease() for each in every]
        given = [_target(clause.label, data) for clause in self._sketch.clauses]
        order = dict.fromkeys([*given, *sorted(every, key=lambda each: -round(ease[each], 6))])
        return [each for each in order if each not in lasts] + lasts

    def _covering(self, target: int, others: Bools, rows: Bools) -> Covering:
        marks = np.array([rows & (self.data.targets == target), rows & others, self._given[target]])
        members, rest, given = self.table.packing.pack(marks)
        return Covering(
            self.table, members, rest, given, np.clip(self.data.all_counts.mean(), 1, _MOST_REPEATS)
        )

    def _options(self, rows: Bools) -> list[list[Option]]:
        """For each class but the last."""
        return [
            self._covering(target, np.isin(self.data.targets, self.order[rank + 1 :]), rows).options()
            for rank, target in enumerate(self.order[:-1])
        ]

    def _predicted(self, options: list[list[Option]], price: float) -> Ints:
        predicted = np.full(len(self.data), self.order[-1])
        for target, own in zip(self.order[-2::-1], options[::-1], strict=True):
            predicted[self._given[target]] = target
            for body in _chosen(own, price).bodies:
                covered = np.bitwise_and.reduce([test.true for test in body])
                predicted[self.table.packing.unpack(covered)] = target
        return predicted

    def tried(self, rival: _Trial | None = None) -> _Trial:
        """A price among those that do about as well as any on the examples that were held out."""
        data, parts, own = self.data, [], list[float]()
        if not self._folds or len(data.classes) == 1:
            return _Trial()
        for train, test in self._folds:
            options = self._options(np.isin(np.arange(len(data)), train))
            parts.append(np.array([self._predicted(options, price)[test] for price in PRICES]))
            own.append(((parts[-1] != data.targets[test]) @ data.weights[test]).mean())
            if rival and len(data) > _MANY and len(own) > 1 and sum(own) >= sum(rival.errors[: len(own)]):
                return _Trial(loss=np.inf)  # it is behind, and the other folds would take long
        predicted, rows = np.hstack(parts), np.concatenate([test for _, test in self._folds])
        shares = data.weights[rows] / data.weights[rows].sum()
        errors = (predicted != data.targets[rows]) @ shares
        by_chance = np.maximum(1 - (shares @ data.one_hot[rows])[predicted] @ shares, 1e-9)
        losses = errors / by_chance
        best, count = losses.argmin(), max(1, len(np.unique(rows)) * data.independent_share)
        doubt = np.sqrt(errors[best] * max(1 - errors[best], 0) / count) / by_chance[best]
        good = np.flatnonzero(losses <= losses[best] + _TOLERANCE * doubt + 1e-9)
        price = PRICES[good[len(good) // 2]]  # the highest lies next to one that drops a needed literal
        loss = np.sort(losses)[: len(PRICES) // 2].mean()
        # The windows of one fault are alike, so luck weighs more among them.
        to_beat = _CLEARLY_BETTER * loss - (1.5 * doubt if data.layout.window else 0)
        return _Trial(max(price, _BY_LUCK * loss**0.5), loss, to_beat, bool(loss + 2 * doubt >= 1), own)

    def clauses(self, price: float, room: int | None) -> list[Clause]:
        """The background's and those that are worth the price, with `room` new literals at most."""
        lists = [own[own.index(_chosen(own, price)) :] for own in self.options]
        while room is not None and sum(_size(own[0]) for own in lists) > room:
            own = min(
                (own for own in lists if len(own) > 1),
                key=lambda own: (own[0].merit - own[1].merit) / (_size(own[0]) - _size(own[1]) or 1),
            )
            del own[0]
        labels = self.data.classes.tolist()
        return [
            Clause(labels[target], Conjunction.of([test.literal(self.words) for test in body]))
            for target, own in zip(self.order, lists, strict=False)
            for body in own[0].bodies
        ]


def _target(label: Any, data: TrainingSet) -> int:
    labels = data.classes.tolist()
    if label not in labels:
        names = labels_text(labels)
        raise ModelError(
            f"the background has the class {label_text(label)}, but those of the data are {names}"
        )
    return int(labels.index(label))


def _chosen(options: list[Option], price: float) -> Option:
    """A high price makes a list short, but it should not leave a small class with no clause at all."""
    *longer, none = options
    best = max(reversed(longer), key=lambda each: each.worth(price), default=none)
    return best if best.worth(min(price, _USUAL_PRICE)) > none.merit else none


def _size(option: Option) -> int:
    measures = (test.measure for body in option.bodies for test in body)
    return sum(
        len(each.condition.literals) if isinstance(each, Falsity) else each.n_literals for each in measures
    )


def _rule_set(data: TrainingSet, background: Background, learned: list[Clause], otherwise: int) -> RuleSet:
    """Each clause gets its tally. One that is never the first to be true is left out, unless it was given."""
    given = background.sketch.clauses
    labels = list(dict.fromkeys(clause.label for clause in (*given, *learned)))
    counts: Floats = np.ones(len(data)) if (data.all_counts % 1).any() else data.all_counts
    clauses, undecided = [], np.ones(len(data), dtype=bool)
    for label in labels:
        reached, members = undecided.copy(), data.targets == _target(label, data)
        for clause in (each for each in (*given, *learned) if each.label == label):
            fired = reached & (data.truths([clause.condition], background.regions)[0] > 0)
            if (fired & undecided).any() or any(clause is each for each in given):
                right, wrong = counts @ (fired & members), counts @ (fired & ~members)
                own = Comment(clause.comment.above, re.sub(TALLY, "", clause.comment.beside or "") or None)
                tally = Comment(beside=f"right on {right:,.0f} and wrong on {wrong:,.0f} in training")
                clauses.append(Clause(label, clause.condition, clause.name, comment=own + tally))
            undecided &= ~fired
    if not clauses:
        return background.with_names(data.rule_set([], background.regions, bias=data.log_priors), data)
    last = data.classes.tolist()[otherwise]
    parts = {"normal": last} if data.layout.window else {}
    rules = data.rule_set(
        clauses, background.regions, otherwise=last, clears=background.sketch.clears, **parts
    )
    return background.with_names(rules, data)
