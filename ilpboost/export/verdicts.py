"""From the truths of a model's conditions to its judgement of a window, as operators of a program.

This is what `model/scoring.py` does with whole tables, put for one window. Every value here is a *trace*,
which acts like an array and records what is done with it. `where` is np.where for traces.

A *truth* is 1, -1, or 0 for unknown. A *leaf* is a condition that is not an "and" or an "or" of others. An
unknown truth is *unsettled* if it counts as missing evidence, which it does unless only an optional variable
is to blame. A variable is *suspect* if it is stuck, or far outside its range in training. The *all-clear* is
the class that is no alarm. A window is *opening* if it starts before its machine's first step.

The window's *verdict* is its class, if the evidence is enough for one. In a list of clauses, it also makes a
*call* on each *head*, such as abnormal(flow): that the head's alarm should stand, should end, or neither.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from ilpboost.export.operators import Graph, Kind, Opening
from ilpboost.export.tracing import Trace, joined, traced, where
from ilpboost.export.truths import TracedTruths
from ilpboost.logic.conditions import Condition
from ilpboost.model.evidence import Expectations, are_equal, fewest_flat
from ilpboost.model.model import Model
from ilpboost.model.rules import Alarm, Clause, Rule, millionths
from ilpboost.model.state import NO_CLASS, UNPROVEN


class Evidence(NamedTuple):
    """The truth of each of a model's conditions, and whether it is unsettled."""

    truths: dict[Condition, Trace]
    unsettled: dict[Condition, Trace]


class Judge:
    """Records how a model judges a window. A subclass decides by weights or by clauses.

    Args:
        windows: For each variable that the model uses, the trace of the held points of its window.

    Attributes:
        evidence: What the window shows.
        sound: What it shows if each leaf that reads a suspect variable is taken for unknown. Only this can
            give the all-clear, or end an alarm.
    """

    def __init__(self, graph: Graph, model: Model, windows: Mapping[str, Trace]) -> None:
        assert model.window is not None
        self._graph = graph
        self._model = model
        self._windows = windows
        self._false = traced(graph, False)
        self._is_opening = Trace(graph, graph.add(Opening(Kind.FLAG, ())))
        expectations = Expectations(model)
        self._suspects = {name: self._is_suspect(name, expectations) for name in windows}
        literals = TracedTruths(graph, windows, model.window, model.regions)
        leaves = {leaf: literals.of(leaf) for condition in model.conditions for leaf in condition.leaves}
        self.evidence = self._evidence_of(leaves, suspects={})
        trusted = {
            leaf: where(self._any(self._suspects[name] for name in leaf.variables), 0, truth)
            for leaf, truth in leaves.items()
        }
        self.sound = self._evidence_of(trusted, self._suspects)

    @cached_property
    def verdict(self) -> Trace:
        """The index of the window's class. Without one it is NO_CLASS, or UNPROVEN in an opening window."""
        model = self._model
        truths = self.evidence.truths
        # An opening window must prove its class, so there every unknown truth counts against it.
        unsettled = {
            condition: where(self._is_opening, truth == 0, self.evidence.unsettled[condition])
            for condition, truth in truths.items()
        }
        decides_a_rule = self._any(
            truths[condition] != 0 for rule in model.rules for condition in rule.conditions
        )
        has_class = decides_a_rule & self._stands(Evidence(truths, unsettled))
        if model.all_clear is not None:  # It must not rest on a suspect variable, although an alarm may.
            all_clear = model.classes.index(model.all_clear)
            is_doubted = self._any(self._suspects.values()) & (self._winner == all_clear)
            has_class = has_class & (~is_doubted | self._holds_out(all_clear, self.sound))
        return where(has_class, self._winner, where(self._is_opening, UNPROVEN, NO_CLASS))

    def calls(self) -> list[Trace]:
        """Return the window's call on each of the model's heads. A table of weights has none."""
        return []

    @cached_property
    def _winner(self) -> Trace:
        """The index of the class with the highest score."""
        raise NotImplementedError

    def _stands(self, evidence: Evidence) -> Trace:
        """Return whether the evidence is enough to give the winner as the class."""
        raise NotImplementedError

    def _holds_out(self, winner: int, evidence: Evidence) -> Trace:
        """Return whether a class wins whatever the unsettled conditions turn out to be."""
        raise NotImplementedError

    def _any(self, flags: Iterable[Trace]) -> Trace:
        return joined(np.logical_or, flags, if_none=self._false)

    def _n_present(self, name: str) -> Trace:
        return cast(Trace, ~np.isnan(self._windows[name])).count()

    def _is_suspect(self, name: str, expectations: Expectations) -> Trace:
        """Return whether a variable is stuck in the window, or has a point beyond its floor or its ceiling.

        Only a variable that is expected to vary can be stuck. It then is if enough of its points are equal,
        unless that is at a *rest*: a stretch of values, such as 0 when idle, at which it may stay.
        """
        model = self._model
        column = model.columns[name]
        points = self._windows[name]
        floor, ceiling = expectations.floor[column], expectations.ceiling[column]
        if not expectations.varies[column]:  # With no range, both limits are NaN and no point is beyond.
            return cast(Trace, ((points < floor) | (points > ceiling)).count() > 0)
        lowest: Any = points.extreme(np.fmin)
        highest: Any = points.extreme(np.fmax)
        n_needed = int(fewest_flat(len(points), model.holds.get(name, 0)))
        is_flat = are_equal(lowest, highest) & (self._n_present(name) >= n_needed)
        rests = model.inputs.rests.get(name, ())
        nearest_in_rests = [np.minimum(np.maximum(lowest, low), high) for low, high in rests]
        is_at_rest = self._any(cast(Trace, are_equal(lowest, level)) for level in nearest_in_rests)
        return cast(Trace, (lowest < floor) | (highest > ceiling) | (is_flat & ~is_at_rest))

    def _evidence_of(self, leaves: Mapping[Condition, Trace], suspects: Mapping[str, Trace]) -> Evidence:
        """Return the evidence that follows from the truths of the leaves.

        An unknown leaf that reads an optional variable is excused, unless it also reads a required one that
        has no points at all, or one of the `suspects` while that is suspect. Any other unknown condition is
        unsettled if one of its leaves is.
        """
        optional = set(self._model.optional)

        def is_unsettled(leaf: Condition) -> Any:
            if optional.isdisjoint(leaf.variables):
                return leaves[leaf] == 0
            dead = [self._n_present(name) == 0 for name in leaf.variables if name not in optional]
            doubted = [suspects[name] for name in leaf.variables if name in suspects]
            return (leaves[leaf] == 0) & self._any([*dead, *doubted])

        evidence = Evidence({}, {})
        for condition in self._model.conditions:
            truth = cast(Trace, condition.given(cast(Any, leaves.__getitem__)))
            unsettled = truth == 0
            if not optional.isdisjoint(condition.variables):
                unsettled = unsettled & self._any(map(is_unsettled, condition.leaves))
            evidence.truths[condition] = truth
            evidence.unsettled[condition] = unsettled
        return evidence


class WeightsJudge(Judge):
    """The class with the highest sum of weights wins. `ByWeights` does the same in numpy.

    A rule adds its `weights` to the scores if it is true, its `when_false` if it is false, and else nothing.
    """

    @cached_property
    def _rules(self) -> list[Rule]:
        return [rule for rule in self._model.rules if isinstance(rule, Rule)]

    def _sum(self, scores: Iterable[Trace]) -> Trace:
        return joined(np.add, scores, if_none=traced(self._graph, np.int64(0)))

    def _scores(self, evidence: Evidence) -> list[Trace]:
        """Return the score of each class, in millionths."""
        terms = [[traced(self._graph, bias)] for bias in millionths(self._model.bias)]
        for rule in self._rules:
            truth = evidence.truths[rule.condition]
            weights = zip(terms, millionths(rule.weights), millionths(rule.when_false), strict=True)
            for class_terms, if_true, if_false in weights:
                if if_true or if_false:
                    class_terms.append(where(truth > 0, if_true, where(truth < 0, if_false, 0)))
        return [self._sum(class_terms) for class_terms in terms]

    @cached_property
    def _winner(self) -> Trace:
        scores = self._scores(self.evidence)
        highest = joined(np.maximum, scores, if_none=scores[0])
        winner = traced(self._graph, len(scores) - 1)  # Of several with the highest score, the first wins.
        for index in reversed(range(len(scores) - 1)):
            winner = where(scores[index] == highest, index, winner)
        return winner

    def _stands(self, evidence: Evidence) -> Trace:
        scores = self._scores(evidence)
        return self._beats_all(self._winner, joined(np.maximum, scores, if_none=scores[0]), evidence)

    def _holds_out(self, winner: int, evidence: Evidence) -> Trace:
        return self._beats_all(traced(self._graph, winner), self._scores(evidence)[winner], evidence)

    def _beats_all(self, winner: Trace, winning_score: Trace, evidence: Evidence) -> Trace:
        """Return whether the winner stays ahead of each rival with each unsettled rule at its worst.

        `winner` is the index of a class, by which `pick` looks up a table. A rule's *loss* is the most that
        it could take off the winner's lead over a rival. That is the same for most rivals, so each rule's
        usual loss is summed once for all, and only a rival with another loss gets a further term.
        """
        n_classes = len(self._model.classes)
        usual_losses = []
        further_losses: list[list[Trace]] = [[] for _ in range(n_classes)]
        for rule in self._rules:
            is_unsettled = evidence.unsettled[rule.condition]
            losses = _worst_losses(rule)
            [(usual, _)] = Counter(map(tuple, losses.tolist())).most_common(1)
            usual_losses.append(where(is_unsettled, winner.pick(np.array(usual)), 0))
            for rival_losses, further in zip(further_losses, losses - usual, strict=True):
                if further.any():
                    rival_losses.append(where(is_unsettled, winner.pick(further), 0))
        at_worst = winning_score - self._sum(usual_losses)
        overtakes = []
        for rival, score in enumerate(self._scores(evidence)):
            lead = at_worst - self._sum(further_losses[rival]) - score
            # A rival that is listed earlier would win a tie.
            lead_needed = where(winner > rival, np.int64(1), 0)
            overtakes.append(lead < lead_needed)
        return cast(Trace, ~self._any(overtakes))


def _worst_losses(rule: Rule) -> Any:
    """Return, by rival (rows) and winner (columns), the most that a rule can take off the winner's lead."""
    if_true, if_false = millionths(rule.weights), millionths(rule.when_false)
    losses = np.maximum(np.subtract.outer(if_true, if_true), np.subtract.outer(if_false, if_false))
    return np.maximum(losses, 0)  # The rule may also stay unknown, and add nothing.


class ClausesJudge(Judge):
    """The first class with a true clause wins, and else `otherwise`. `ByClauses` does the same in numpy.

    A class is known by its index, and is *raised* if it has a true clause.
    """

    @cached_property
    def _otherwise(self) -> int:
        return self._model.classes.index(self._model.otherwise)

    def _clauses_of(self, index: int) -> list[Clause]:
        return [clause for clause in self._model.clauses if clause.label == self._model.classes[index]]

    def _is_raised(self, index: int, evidence: Evidence) -> Trace:
        return self._any(evidence.truths[clause.condition] > 0 for clause in self._clauses_of(index))

    @cached_property
    def _winner(self) -> Trace:
        winner = traced(self._graph, self._otherwise)
        for index in reversed(range(len(self._model.classes))):
            winner = where(self._is_raised(index, self.evidence), index, winner)
        return winner

    def _stands(self, evidence: Evidence) -> Trace:
        standing = []
        for index, label in enumerate(self._model.classes):
            # No unknown clause silences a true one, unless that would give the all-clear.
            rings = self._false if label == self._model.normal else self._is_raised(index, evidence)
            standing.append((self._winner == index) & (rings | self._holds_out(index, evidence)))
        return self._any(standing)

    def _holds_out(self, winner: int, evidence: Evidence) -> Trace:
        """An unsettled clause of an earlier class is a threat. So is any, if `otherwise` wins by default."""
        threats = [
            self._any(evidence.unsettled[clause.condition] for clause in self._clauses_of(index))
            for index in range(len(self._model.classes))
        ]
        is_raised = self._is_raised(winner, evidence)
        is_unthreatened = ~self._any(threats[:winner])
        if winner != self._otherwise:
            return cast(Trace, is_raised & is_unthreatened)
        return cast(Trace, is_unthreatened & (is_raised | ~self._any(threats[winner + 1 :])))

    def calls(self) -> list[Trace]:
        return [self._call(head) for head in self._model.heads]

    def _call(self, head: Alarm) -> Trace:
        """Return 1 if the window calls for a head's alarm, -1 if it calls for its end, and else 0.

        It may end once all its clauses are false, and one of its `clear` clauses is true if it has any.
        """
        model = self._model
        conditions = [clause.condition for clause in model.clauses if clause.head == head]
        rings = self._any(self.evidence.truths[condition] > 0 for condition in conditions)
        if head.label == model.all_clear:
            # Such a head stands only while it wins, lest a gap keep an all-clear standing.
            rings = rings & (self.verdict == model.classes.index(head.label))
            may_end = traced(self._graph, True)
        else:
            may_end = ~self._any(~self._counts_as_false(condition) for condition in conditions)
        clears = [self.sound.truths[clear.condition] > 0 for clear in model.clears if clear.head == head]
        if clears:
            may_end = may_end & self._any(clears)
        return where(rings, 1, where(may_end, -1, 0))

    def _counts_as_false(self, condition: Condition) -> Trace:
        """Return whether sound evidence shows a condition false, or it lacks only an optional variable.

        The latter counts only in a window that has a class.
        """
        truth = self.sound.truths[condition]
        if set(self._model.optional).isdisjoint(condition.variables):
            return cast(Trace, truth < 0)
        is_excused = (truth == 0) & ~self.sound.unsettled[condition] & (self.verdict >= 0)
        return cast(Trace, (truth < 0) | is_excused)
