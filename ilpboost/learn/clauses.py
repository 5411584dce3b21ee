"""The clause learner: a decision list, in which the first true clause gives the class.

It is a rule learner of the family of Quinlan's FOIL, with cost-complexity pruning:

1. Rank the classes, the easiest first. Each has to be told only from those below it, and the last needs no
   clause.
2. For each class, grow clauses by sequential covering, and prune them back to nothing (`search/covering.py`).
3. Cross-validate that, to find the *price*: the merit that a literal must add to hold on new examples.
4. The search starts with the plain measures and the user's own. Widen it to fitted sums and curves, and then
   to the whole language, and keep a wider search only if it does clearly better on the same folds.

A *measure* is a numeric feature of a series, and a literal is a threshold on one. A class's *pruning path*
lists its clauses at every length, longest first, each with its *merit*, which is a scaled Cohen's kappa.
"""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.errors import ModelError
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.given import Background, read_background
from ilpboost.learn.search.candidates import all_measures, draw_families
from ilpboost.learn.search.covering import PRICES, Candidate, Covering
from ilpboost.learn.search.departures import curve_departures, is_absolute_level
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.packed import TestTable
from ilpboost.learn.search.plain import first_measures, plain_measures, spans_of, variable_spans
from ilpboost.learn.search.sums import discriminative_sums, like_kind_differences
from ilpboost.learn.search.templates import ConditionMeasure
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import AT_CHANCE, TrainingSet, inner_folds
from ilpboost.logic.conditions import Conjunction
from ilpboost.logic.signals import Let
from ilpboost.model.comments import Comment
from ilpboost.model.firing import TALLY
from ilpboost.model.rules import Clause
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import label_text, labels_text

_MOST_EXAMPLES = 6000  # a larger set is sampled, which bounds the time
_WIDEST_MEASURES = 5000  # drawn from the whole language, in the widest search
_WIDEST_READINGS = 2**21  # bounds that search's time: with more examples, it has fewer measures
_MOST_CONTEXTS = 6  # literals under which sums are sought, each at the cost of one screening
_MOST_REPEATS = 25  # that count as evidence, since a large sample weight may mean nothing of the kind

_FOLDS = 4  # each takes as long as the fit itself
_FEWEST_TO_FOLD = 12  # examples; with fewer, the folds would show only noise
_EXAMPLES_A_REPEAT = 160  # a smaller set is cross-validated several times, since one split says little
_MOST_FOLD_REPEATS = 4  # bounds the time of that
_EXAMPLES_TO_GIVE_UP = 800  # with more, two folds are enough to show that a wider search is no better

_USUAL_PRICE = 0.3  # where nothing can be held out, and the most that a class's only clauses must pay
_TOLERANCE = 0.4  # a loss within so many standard errors of the least is as good
_LUCK = 0.7  # times the root of the loss, this is what the best of many useless literals gains by chance
_CLEARLY_BETTER = 0.95  # the most loss of a wider search, beside that of a narrower one
_WINDOW_ERRORS = 1.5  # standard errors more that it must gain on windows, since those of a fault are alike

# The cost of a literal, where the level of a measured variable costs 1.
_USERS_CONDITION_COST = 0.5  # the user knows it already, and hopes to see it used
_USERS_SIGNAL_COST = 0.9  # a little under a variable's, for the same reason
_TERM_COST = 0.15  # for each further variable in a sum
_WIDEST_SURCHARGE = 0.3  # on a measure that is not plain
# On an absolute level in a log, which may be another on the next day or machine. It stays under the surcharge
# above, so that a plain level still comes before a measure that is hard to check.
_LEVEL_SURCHARGE = 0.25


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
        """Cross-validate the plain search and then two wider ones, and take the clauses of the best."""
        vocabulary = self._make_vocabulary(data)
        background = read_background(self.background, data.layout, data.variables, vocabulary.regions)
        background.warn_of_undecided(data)
        vocabulary = background.extend(vocabulary)
        if not background.rules.clauses:  # a condition that names no class is one more literal to try
            vocabulary = replace(vocabulary, conditions=(*background.conditions, *vocabulary.conditions))
            background = replace(background, conditions=[])
        room = background.room(self.n_literals)

        search = _Search(data.sample(_MOST_EXAMPLES, np.random.default_rng(0)), vocabulary, background.rules)
        validation = search.cross_validate()
        for stage, widen in enumerate((_Search.with_sums, _Search.with_everything), start=1):
            report(stage / 4)
            has_measures = len(search.table) > 0
            if has_measures and validation.loss == 0:
                continue
            wider = widen(search)
            if len(wider.table) > len(search.table):
                wider_validation = wider.cross_validate(rival=validation)
                if not has_measures or wider_validation.loss < validation.loss_to_beat:
                    search, validation = wider, wider_validation
        rules = _rule_set(data, background, search.clauses(validation.price, room), search.order[-1])
        return rules.replace(warnings=[AT_CHANCE]) if validation.at_chance else rules


class _Validation(NamedTuple):
    """What cross-validation shows of one search. The defaults stand where nothing can be held out.

    Attributes:
        price: The merit that a literal must add to be kept.
        loss: 1 less kappa, averaged over the better half of the prices.
        loss_to_beat: What a wider search must get under to be preferred.
        at_chance: Whether kappa is within two standard errors of 0.
        fold_errors: The weight of the mistakes on each fold, averaged over the prices.
    """

    price: float = _USUAL_PRICE
    loss: float = 0
    loss_to_beat: float = 0
    at_chance: bool = False
    fold_errors: Sequence[float] = ()


class _Search:
    """The search for clauses among one table of measures. Widening it gives a new search with the same folds.

    Attributes:
        order: The indices of the classes by rank. The last is the `otherwise` class, which has no clause.
    """

    def __init__(self, data: TrainingSet, vocabulary: Vocabulary, given: RuleSet) -> None:
        self.data = data
        self.vocabulary = vocabulary
        self._given = given
        self._spans = variable_spans(data)
        self._all_rows = np.ones(len(data), dtype=bool)
        n_repeats = (
            min(1 + _EXAMPLES_A_REPEAT // len(data), _MOST_FOLD_REPEATS)
            if len(data) >= _FEWEST_TO_FOLD
            else 0
        )
        self._folds = [fold for seed in range(n_repeats) for fold in inner_folds(data, _FOLDS, seed)]
        self._covered_by_given = np.zeros((len(data.classes), len(data)), dtype=bool)
        for clause in given.clauses:
            [truth] = data.truths([clause.condition], vocabulary.regions)
            self._covered_by_given[_target(clause.label, data)] |= truth > 0
        self.table = TestTable(data, vocabulary)
        self._add(first_measures(data, vocabulary, self._spans, like_kind_differences(self._screen(data))))

    def _screen(self, data: TrainingSet) -> Screen:
        return Screen(data, self.vocabulary, self._spans, np.random.default_rng(0))

    def _add(self, measures: list[Measure], surcharge: float = 0) -> None:
        self.table = self.table.extended(measures, lambda measure: self._cost(measure) + surcharge)
        self.order = self._ranked_classes()
        self._full_paths: list[list[Candidate]] | None = None

    def _paths_on_all_rows(self) -> list[list[Candidate]]:
        if self._full_paths is None:
            self._full_paths = self._pruning_paths(self._all_rows)
        return self._full_paths

    def with_sums(self) -> "_Search":
        """Return a search that also has the plain measures of any sums and curves that tell a class."""
        samples = [self.data, *islice(self._contexts(), _MOST_CONTEXTS)]
        wider = copy(self)
        sums = curve_departures(self._screen(self.data))
        for sample in samples:
            sums += discriminative_sums(wider._screen(sample))
            names = {signal.name for signal in sums if isinstance(signal, Let)}
            wider.vocabulary = replace(self.vocabulary, taken=self.vocabulary.taken | names)
        wider._add(plain_measures(spans_of(sums, self._spans), self.vocabulary))
        return wider

    def _contexts(self) -> Iterator[TrainingSet]:
        """Yield the examples that pass each literal of the longer clauses, as the clause's class or not.

        A sum may tell a class only among those, as when a relation holds in just one mode of running.
        """
        for target, path in zip(self.order[:-1], self._paths_on_all_rows(), strict=True):
            bodies = _chosen(path, _USUAL_PRICE).bodies
            for test in (test for body in bodies if len(body) > 1 for test in body):
                rows = np.flatnonzero(self.table.packing.unpack(test.true))
                is_member = self.data.targets[rows] == target
                if is_member.any() and not is_member.all():
                    yield replace(
                        self.data.take(rows), targets=is_member.astype(np.int64), classes=np.arange(2)
                    )

    def with_everything(self) -> "_Search":
        """Return a search that also has measures drawn from the whole language, at a surcharge."""
        vocabulary = replace(self.vocabulary, lets=(), conditions=())  # the table has those already
        budget = min(_WIDEST_READINGS // len(self.data), _WIDEST_MEASURES)
        wider = copy(self)
        wider._add(
            all_measures(draw_families(self.data, vocabulary, budget, np.random.default_rng(0))),
            _WIDEST_SURCHARGE,
        )
        return wider

    def _cost(self, measure: Measure) -> float:
        """Return how hard a literal on this measure is to read, and to trust on another log."""
        if isinstance(measure, ConditionMeasure):
            return _USERS_CONDITION_COST / measure.readability
        if any(signal in self.vocabulary.lets for signal in measure.signal.walk(set())):
            return _USERS_SIGNAL_COST / measure.readability
        cost = measure.n_literals / measure.readability + _TERM_COST * (len(measure.signal.variables) - 1)
        may_not_travel = self.data.layout.window and is_absolute_level(measure, self.vocabulary)
        return cost + _LEVEL_SURCHARGE if may_not_travel else cost

    def _ranked_classes(self) -> list[int]:
        """Rank the background's classes first, then the others from easy to hard, and the default last.

        The default is the background's `otherwise`, or the normal class, or for windows and for two classes
        the commonest. Where there is none of those, the hardest class comes last, and so needs no clause.
        """
        data, targets = self.data, range(len(self.data.classes))
        default = self._given.otherwise if self._given.clauses else data.normal
        if default is None and (data.layout.window or len(targets) == 2):
            default = data.classes[np.bincount(data.targets).argmax()]
        last = [] if default is None else [_target(default, data)]
        kappas = [
            self._covering(target, data.targets != target, self._all_rows).best_single_kappa()
            for target in targets
        ]
        given = [_target(clause.label, data) for clause in self._given.clauses]
        order = dict.fromkeys([*given, *sorted(targets, key=lambda target: -round(kappas[target], 6))])
        return [target for target in order if target not in last] + last

    def _covering(self, target: int, is_rival: Bools, rows: Bools) -> Covering:
        marks = np.array(
            [rows & (self.data.targets == target), rows & is_rival, self._covered_by_given[target]]
        )
        positives, negatives, given = self.table.packing.pack(marks)
        repeats = np.clip(self.data.all_counts.mean(), 1, _MOST_REPEATS)
        return Covering(self.table, positives, negatives, given, repeats)

    def _pruning_paths(self, rows: Bools) -> list[list[Candidate]]:
        """Learn from these rows a path for each class but the last, against the classes ranked below it."""
        return [
            self._covering(target, np.isin(self.data.targets, self.order[rank + 1 :]), rows).pruning_path()
            for rank, target in enumerate(self.order[:-1])
        ]

    def _predicted(self, paths: list[list[Candidate]], price: float) -> Ints:
        """Return every example's class under the clauses that this price picks from the paths."""
        predicted = np.full(len(self.data), self.order[-1])
        # From the lowest rank up, so that a higher class overwrites a lower one.
        for target, path in zip(reversed(self.order[:-1]), reversed(paths), strict=True):
            predicted[self._covered_by_given[target]] = target
            for body in _chosen(path, price).bodies:
                covered = np.bitwise_and.reduce([test.true for test in body])
                predicted[self.table.packing.unpack(covered)] = target
        return predicted

    def cross_validate(self, rival: _Validation | None = None) -> _Validation:
        """Learn without each fold, and judge every price on it. On a large set, stop once behind `rival`."""
        data = self.data
        if not self._folds or len(data.classes) == 1:
            return _Validation()
        predictions = []
        fold_errors: list[float] = []
        for train, test in self._folds:
            paths = self._pruning_paths(np.isin(np.arange(len(data)), train))
            by_price = np.array([self._predicted(paths, price)[test] for price in PRICES])
            predictions.append(by_price)
            fold_errors.append(((by_price != data.targets[test]) @ data.weights[test]).mean())
            may_give_up = len(data) > _EXAMPLES_TO_GIVE_UP and len(fold_errors) > 1
            if rival and may_give_up and sum(fold_errors) >= sum(rival.fold_errors[: len(fold_errors)]):
                return _Validation(loss=np.inf)
        rows = np.concatenate([test for _, test in self._folds])
        return _validation(data, rows, np.hstack(predictions), fold_errors)

    def clauses(self, price: float, room: int | None) -> list[Clause]:
        """Return the learned clauses that are worth the price, pruned further to at most `room` literals."""
        # Each path now starts at its present choice.
        paths = [path[path.index(_chosen(path, price)) :] for path in self._paths_on_all_rows()]
        while room is not None and sum(_n_literals(path[0]) for path in paths) > room:
            cheapest = min((path for path in paths if len(path) > 1), key=_merit_lost_per_literal)
            del cheapest[0]
        labels = self.data.classes.tolist()
        return [
            Clause(labels[target], Conjunction.of([test.literal(self.vocabulary) for test in body]))
            for target, path in zip(self.order[:-1], paths, strict=True)
            for body in path[0].bodies
        ]


def _validation(data: TrainingSet, rows: Ints, predicted: Ints, fold_errors: list[float]) -> _Validation:
    """Choose a price, from the held-out predictions (n_prices, len(rows)) for those rows of the data."""
    shares = data.weights[rows] / data.weights[rows].sum()
    errors = (predicted != data.targets[rows]) @ shares
    class_shares = shares @ data.one_hot[rows]
    chance_errors = np.maximum(1 - class_shares[predicted] @ shares, 1e-9)
    losses = errors / chance_errors  # 1 less kappa
    best = losses.argmin()
    effective_size = max(1, len(np.unique(rows)) * data.independent_share)
    standard_error = np.sqrt(errors[best] * max(1 - errors[best], 0) / effective_size) / chance_errors[best]
    good = np.flatnonzero(losses <= losses[best] + _TOLERANCE * standard_error + 1e-9)
    price = PRICES[good[len(good) // 2]]  # the highest lies next to one that drops a needed literal
    loss = np.sort(losses)[: len(PRICES) // 2].mean()
    return _Validation(
        price=max(price, _LUCK * loss**0.5),
        loss=loss,
        loss_to_beat=_CLEARLY_BETTER * loss - (_WINDOW_ERRORS * standard_error if data.layout.window else 0),
        at_chance=bool(loss + 2 * standard_error >= 1),
        fold_errors=fold_errors,
    )


def _target(label: Any, data: TrainingSet) -> int:
    """Return a label's index among the data's classes. Only a background can name one that is not there."""
    labels = data.classes.tolist()
    if label not in labels:
        names = labels_text(labels)
        raise ModelError(
            f"the background has the class {label_text(label)}, but those of the data are {names}"
        )
    return int(labels.index(label))


def _chosen(path: list[Candidate], price: float) -> Candidate:
    """Return the candidate of a pruning path with the most merit at this price, the shortest of equals.

    A high price should not leave a small class with no clause, so the empty one competes at the usual price.
    """
    *with_clauses, empty = path
    best = max(reversed(with_clauses), key=lambda candidate: candidate.net_merit(price), default=empty)
    return best if best.net_merit(min(price, _USUAL_PRICE)) > empty.merit else empty


def _n_literals(candidate: Candidate) -> int:
    measures = (test.measure for body in candidate.bodies for test in body)
    return sum(
        len(measure.condition.literals) if isinstance(measure, ConditionMeasure) else measure.n_literals
        for measure in measures
    )


def _merit_lost_per_literal(path: list[Candidate]) -> float:
    """Return what the next step along a pruning path loses, for each literal that it saves."""
    longer, shorter = path[:2]
    return (longer.merit - shorter.merit) / (_n_literals(longer) - _n_literals(shorter) or 1)


def _rule_set(
    data: TrainingSet, background: Background, learned: list[Clause], default_target: int
) -> RuleSet:
    """Build the model from the given and the learned clauses, or with none from the classes' priors.

    It keeps what the expert wrote in the background: the named signals and numbers, and the `clear` lines,
    which say when an alarm ends.
    """
    clauses = _tallied(data, background, learned)
    if not clauses:
        return background.with_names(data.rule_set([], background.regions, bias=data.log_priors), data)
    default = data.classes.tolist()[default_target]
    parts = {"normal": default} if data.layout.window else {}
    rules = data.rule_set(
        clauses, background.regions, otherwise=default, clears=background.rules.clears, **parts
    )
    return background.with_names(rules, data)


def _tallied(data: TrainingSet, background: Background, learned: list[Clause]) -> list[Clause]:
    """Group the clauses by class, and add to each a comment on how often it was right and wrong.

    A learned clause that is never the first to be true is left out.
    """
    given = background.rules.clauses
    by_label: dict[Any, list[Clause]] = {}
    for clause in (*given, *learned):
        by_label.setdefault(clause.label, []).append(clause)
    are_counts_whole = not (data.all_counts % 1).any()
    counts: Floats = data.all_counts if are_counts_whole else np.ones(len(data))
    tallied = []
    undecided = np.ones(len(data), dtype=bool)
    for label, clauses in by_label.items():
        reached = undecided.copy()  # no higher class has taken these
        is_member = data.targets == _target(label, data)
        for clause in clauses:
            fired = reached & (data.truths([clause.condition], background.regions)[0] > 0)
            if (fired & undecided).any() or any(clause is kept for kept in given):
                comment = _with_tally(
                    clause.comment, counts @ (fired & is_member), counts @ (fired & ~is_member)
                )
                tallied.append(Clause(label, clause.condition, clause.name, comment=comment))
            undecided &= ~fired
    return tallied


def _with_tally(comment: Comment, right: float, wrong: float) -> Comment:
    """Return a clause's comment with this tally in place of any earlier one."""
    users_part = Comment(comment.above, re.sub(TALLY, "", comment.beside or "") or None)
    return users_part + Comment(beside=f"right on {right:,.0f} and wrong on {wrong:,.0f} in training")
