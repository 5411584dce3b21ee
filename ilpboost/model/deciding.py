"""From the truths of conditions to scores, for a table of weights and for a list of clauses.

Weights are summed as whole millionths, so scores are exact. A *table* has the truth of each condition (a row)
in each example (a column): 1, -1, or 0 for unknown. A mask of it marks the *unsettled* truths, which are the
unknown ones that count as missing evidence. A winner's *leads* are its score less that of each class.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ilpboost.arrays import Bools, Ints, Truths
from ilpboost.logic.conditions import Condition
from ilpboost.model.model import Model
from ilpboost.model.rules import Clause, Rule, Split, Weights, going_then, millionths
from ilpboost.sizes import MILLION

RANK = 100  # the score between one class of clauses and the next, which makes the winner's probability 1


class _Groups:
    """Some clauses, grouped by their heads.

    Attributes:
        heads: The index in the model's heads of each head that has any of these clauses.
    """

    def __init__(self, model: Model, clauses: Sequence[Clause], row_of: Mapping[Condition, int]) -> None:
        index_of = {head: index for index, head in enumerate(model.heads)}
        clauses = sorted(clauses, key=lambda clause: index_of[clause.head])
        self.heads, self._firsts = np.unique([index_of[clause.head] for clause in clauses], return_index=True)
        self._rows = np.array([row_of[clause.condition] for clause in clauses], dtype=np.int64)

    def any_true(self, table: Truths) -> Truths:
        """Shape (len(heads), n_examples): the "or" of each head's clauses."""
        return np.maximum.reduceat(table.take(self._rows, axis=0), self._firsts)


class ByClauses:
    """The first class with a true clause wins. Apart from `calls`, the methods are those of `ByWeights`.

    Attributes:
        rows, classes: For each clause, its row in a table, and the index of its class.
    """

    def __init__(self, model: Model, row_of: Mapping[Condition, int]) -> None:
        self.rows = np.array([row_of[clause.condition] for clause in model.clauses])
        self.classes = np.array([model.classes.index(clause.label) for clause in model.clauses])
        self._firsts = np.flatnonzero(np.diff(self.classes, prepend=-1))  # the first clause of each class
        self._otherwise = model.classes.index(model.otherwise)
        self._n_classes = len(model.classes)
        self._are_alarms = np.array([label != model.normal for label in model.classes])
        self._ranks = (len(self._firsts) - np.arange(self._n_classes)) * RANK * MILLION
        self._raising = _Groups(model, model.clauses, row_of)
        self._clearing = _Groups(model, model.clears, row_of) if model.clears else None
        self._all_clear = model.classes.index(model.all_clear)
        self._all_clear_heads = np.flatnonzero(np.equal(model.head_classes, self._all_clear))

    def _raised(self, table: Truths) -> Bools:
        """Shape (n_examples, n_classes): where a class has a true clause."""
        raised = np.zeros((self._n_classes, table.shape[1]), dtype=bool)
        raised[: len(self._firsts)] = np.logical_or.reduceat(table.take(self.rows, axis=0) > 0, self._firsts)
        return raised.T

    def scores(self, table: Truths) -> tuple[Ints, Ints]:
        """Scores that only put the classes in order, with `otherwise` below any that has a true clause."""
        scores = self._raised(table) * self._ranks
        scores[:, self._otherwise] += RANK * MILLION // 2
        return scores, (table.take(self.rows, axis=0) != 0).sum(axis=0)

    def holds_out(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
        """Where no unsettled clause could win: none of a higher class, and for `otherwise` none at all."""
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

    def calls(self, table: Truths, sound: Truths, excused: Bools | None, verdicts: Ints) -> Truths:
        """Shape (n_heads, n_examples): 1 where a head has a true clause, -1 where its alarm may end, else 0.

        An alarm may end where all its clauses are false, and one of its `clear`s is true if it has any.

        Args:
            sound: The table without what rests on suspect variables. Only this can end an alarm.
            excused: The truths that are unknown only for want of an optional variable. They count as false.
            verdicts: The index of each example's class, or a negative number for none.
        """
        calls = self._raising.any_true(table)
        if sound is not table or excused is not None:
            settled = sound if excused is None else np.where(excused, np.int8(-1), sound)
            calls = np.where(calls > 0, calls, np.minimum(self._raising.any_true(settled), 0))
        if len(heads := self._all_clear_heads):
            # A head of the normal class stands only while it wins, lest a gap keep an all-clear standing.
            calls[heads] = np.where((calls[heads] > 0) & (verdicts == self._all_clear), 1, -1)
        if self._clearing:
            heads, is_cleared = self._clearing.heads, self._clearing.any_true(sound) > 0
            calls[heads] = np.where(is_cleared, calls[heads], np.maximum(calls[heads], 0))
        return calls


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
        # A last row of ones lets the same product count the decided rules.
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
        """What a tree adds for some examples (columns of the table), and whether they decided a test in it.

        An example for which a test is unknown takes both branches, and gets a blend of their weights.
        """
        weights = np.zeros((len(examples), len(self._bias)), dtype=np.int64)
        if not isinstance(node, Split):
            return weights + millionths(node), np.zeros(len(examples), dtype=bool)
        truth = table[self.row_of[node.literal], examples]
        informed, unknown = truth != 0, truth == 0
        to_blend = []
        for branch, taken in ((node.then, truth >= 0), (node.otherwise, truth <= 0)):
            if taken.any():
                weights[taken], below = self.outcome(branch, table, examples[taken])
                informed[taken] |= below
                to_blend.append(weights[unknown])
        if unknown.any():
            weights[unknown] = node.blend(*to_blend)
        return weights, informed

    def holds_out(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
        """Where the winner beats every rival with each `unsettled` condition at its worst."""
        holds, at_risk = np.ones(len(winners), dtype=bool), unsettled.any(axis=0)
        for winner in np.unique(winners[at_risk]):
            examples = np.flatnonzero(at_risk & (winners == winner))
            truths, doubts = table[:, examples], unsettled[:, examples]
            if_true, if_false = _leads(self._when_true, winner), _leads(self._when_false, winner)
            worst = np.minimum(np.minimum(if_true, if_false), 0)  # 0, because it may stay unknown
            of_rules = truths[self._rows]
            leads = _total(of_rules > 0, if_true) + _total(of_rules < 0, if_false)
            leads += _total(doubts[self._rows], worst)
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
        """The least that a tree can add to the winner's leads, and where an unsettled test is on the way.

        An unsettled test may go either way, so it gives the worse of its branches. An unknown test that is
        settled, with none unsettled below it, gives the usual blend.
        """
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
    """For each example, the sum of the weights (n_rules, n_classes) of the rules that apply to it."""
    # Floats are faster to multiply, and exact here: the limit on weights keeps each sum below 2**53.
    return (applies.astype(np.float64).T @ weights.astype(np.float64)).astype(np.int64)
