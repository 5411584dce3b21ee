"""From the truths of conditions to scores, for a table of weights and for a list of clauses.

Weights are summed as whole millionths, so scores are exact. A table of truths has a row for each condition,
and a column for each example.
"""

from collections.abc import Mapping

import numpy as np

from ilpboost.arrays import Bools, Ints, Truths
from ilpboost.logic.conditions import Condition
from ilpboost.model.model import Model
from ilpboost.model.rules import Rule, Split, Weights, going_then, millionths
from ilpboost.sizes import MILLION

RANK = 100  # the score between one class of clauses and the next, which makes the winner's probability 1


class ByClauses:
    """The first class with a true clause wins. The methods are those of `ByWeights`."""

    def __init__(self, model: Model, row_of: Mapping[Condition, int]) -> None:
        self.rows = np.array([row_of[clause.condition] for clause in model.clauses])
        self.classes = np.array([model.classes.index(clause.label) for clause in model.clauses])
        self._firsts = np.flatnonzero(np.diff(self.classes, prepend=-1))
        self._otherwise, self._n_classes = model.classes.index(model.otherwise), len(model.classes)
        self._are_alarms = np.array([label != model.normal for label in model.classes])

    def _raised(self, table: Truths) -> Bools:
        """Shape (n_examples, n_classes): where a class has a true clause."""
        raised = np.zeros((self._n_classes, table.shape[1]), dtype=bool)
        raised[: len(self._firsts)] = np.logical_or.reduceat(table[self.rows] > 0, self._firsts)
        return raised.T

    def scores(self, table: Truths) -> tuple[Ints, Ints]:
        scores = self._raised(table) * ((len(self._firsts) - np.arange(self._n_classes)) * RANK * MILLION)
        scores[:, self._otherwise] += RANK * MILLION // 2
        return scores, np.count_nonzero(table[self.rows], axis=0)

    def holds_out(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
        is_raised = self._raised(table)[np.arange(len(winners)), winners]
        rivals = np.where(is_raised, self.classes[:, None] < winners, self.classes[:, None] != winners)
        threatened = (unsettled[self.rows] & rivals).any(axis=0)
        return np.asarray((is_raised | (winners == self._otherwise)) & ~threatened)

    def stands(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
        """No unknown clause silences a true one, unless that would give the all-clear."""
        rings = self._raised(table)[np.arange(len(winners)), winners] & self._are_alarms[winners]
        return np.asarray(rings | self.holds_out(winners, table, unsettled))

    def reached(self, table: Truths) -> Bools:
        reached = np.zeros(table.shape, dtype=bool)
        reached[self.rows] = True
        return reached


class ByWeights:
    """Each rule adds to the score of each class, and the highest wins."""

    def __init__(self, model: Model, row_of: Mapping[Condition, int]) -> None:
        self.row_of, self._bias = row_of, millionths(model.bias)
        self._trees = [rule for rule in model.weighted if isinstance(rule, Split)]

        plain = [rule for rule in model.weighted if isinstance(rule, Rule)]
        self._rows = np.array([self.row_of[rule.condition] for rule in plain], dtype=np.int64)
        shape = (len(plain), len(model.classes))
        self._when_true = millionths([rule.weights for rule in plain]).reshape(shape)
        self._when_false = millionths([rule.when_false for rule in plain]).reshape(shape)
        # With a last row that counts the decided rules.
        weights = np.vstack([self._when_true, self._when_false])
        self._weights = np.column_stack([weights, np.ones(len(weights))]).T.copy()

    def scores(self, table: Truths) -> tuple[Ints, Ints]:
        """The scores (n_examples, n_classes) in millionths, and how many rules each example decides."""
        truth = table.take(self._rows, axis=0)
        sides = np.concatenate([truth > 0, truth < 0]).astype(np.float64)
        totals = (self._weights @ sides).astype(np.int64).T
        scores, decided = totals[:, :-1] + self._bias, totals[:, -1]
        for tree in self._trees:
            weights, informed = self.outcome(tree, table, np.arange(table.shape[1]))
            scores += weights
            decided += informed
        return scores, decided

    def outcome(self, node: Split | Weights, table: Truths, examples: Ints) -> tuple[Ints, Bools]:
        """What a tree adds for some examples, and whether they decided any test on their way."""
        weights = np.zeros((len(examples), len(self._bias)), dtype=np.int64)
        if not isinstance(node, Split):
            return weights + millionths(node), np.zeros(len(examples), dtype=bool)
        truth = table[self.row_of[node.literal], examples]
        informed, unknown = truth != 0, truth == 0
        mixed = []
        for branch, taken in ((node.then, truth >= 0), (node.otherwise, truth <= 0)):
            if taken.any():
                weights[taken], below = self.outcome(branch, table, examples[taken])
                informed[taken] |= below
                mixed.append(weights[unknown])
        if unknown.any():
            weights[unknown] = node.blend(*mixed)
        return weights, informed

    def holds_out(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
        """Where the winner beats every rival with each `unsettled` condition at its worst."""
        holds, at_risk = np.ones(len(winners), dtype=bool), unsettled.any(axis=0)
        for winner in np.unique(winners[at_risk]):
            examples = np.flatnonzero(at_risk & (winners == winner))
            truths, doubts = table[:, examples], unsettled[:, examples]
            if_true, if_false = _leads(self._when_true, winner), _leads(self._when_false, winner)
            worst = np.minimum(np.minimum(if_true, if_false), 0)  # 0, because it may stay unknown
            own = truths[self._rows]
            leads = _total(own > 0, if_true) + _total(own < 0, if_false) + _total(doubts[self._rows], worst)
            leads += _leads(self._bias, winner)
            for tree in self._trees:
                leads += self._worst_leads(tree, truths, doubts, winner)[0]
            # A rival that is listed earlier would win a tie.
            holds[examples] = (leads >= (np.arange(len(self._bias)) < winner)).all(axis=1)
        return holds

    stands = holds_out  # whether the evidence is enough to give the winner as the class

    def _worst_leads(
        self, node: Split | Weights, table: Truths, unsettled: Bools, winner: int
    ) -> tuple[Ints, Bools]:
        """The least that a tree can add to the winner's leads, and where an unsettled test is on the way."""
        if not isinstance(node, Split):
            return _leads(millionths(node), winner), np.zeros((1, 1), dtype=bool)
        row = self.row_of[node.literal]
        truth = table[row, :, None]
        if (truth > 0).all() or (truth < 0).all():
            return self._worst_leads(node.then if truth[0] > 0 else node.otherwise, table, unsettled, winner)
        then, then_doubt = self._worst_leads(node.then, table, unsettled, winner)
        otherwise, otherwise_doubt = self._worst_leads(node.otherwise, table, unsettled, winner)
        doubt = unsettled[row, :, None] | ((truth >= 0) & then_doubt) | ((truth <= 0) & otherwise_doubt)
        leads = np.where(truth > 0, then, np.where(truth < 0, otherwise, np.minimum(then, otherwise)))
        if len(blended := np.flatnonzero((truth == 0) & ~doubt)):
            leads[blended] = _leads(self.outcome(node, table, blended)[0], winner)
        return leads, doubt

    def reached(self, table: Truths) -> Bools:
        """For each condition, where it is a rule's or lies on an example's way through a tree."""
        reached = np.zeros(table.shape, dtype=bool)
        reached[self._rows] = True
        for tree in self._trees:
            # Both branches of an unknown test are reached.
            for split, part in tree.reaches(lambda split: going_then(table[self.row_of[split.literal]], 0.5)):
                reached[self.row_of[split.literal]] |= part > 0
        return reached


def _leads(weights: Ints, winner: int) -> Ints:
    return weights[..., [winner]] - weights


def _total(applies: Bools, weights: Ints) -> Ints:
    # Floats are faster to multiply, and exact here: the limit on weights keeps each sum below 2**53.
    return (applies.astype(np.float64).T @ weights.astype(np.float64)).astype(np.int64)
