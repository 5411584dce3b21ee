"""From the truths of conditions to scores, for a table of weights and for a list of clauses.

Weights are summed as whole millionths, so scores are exact. A *table* has the truth of each condition (a row)
in each example (a column): 1, -1, or 0 for unknown. `row_of` gives each condition's row. A mask of the table
marks the *unsettled* truths, which are the unknown ones that count as missing evidence. `winners` has the
index of each example's best class, and a winner's *leads* are its score less that of each class.

In a list of clauses, the classes are in their order of rank, so a lower index is a *higher* class. The first
class with a true clause wins, or `otherwise` if there is none. A clause's *head* is its class, perhaps with a
name, as in `abnormal(flow)`, and each head is an alarm that begins and ends by itself. A `clear` is a further
condition for that end. The *all-clear* is the class that is no alarm: the model's `normal` class if it
declares one, and else `otherwise`. A variable is *suspect* where it is stuck or far out of its range.

A *tree* is a rule made of `Split`s. Each tests a condition, its `literal`, and goes on to its `then` or its
`otherwise` branch, which is another split or a row of weights.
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
        """Lay the clauses out as arrays. The model has them grouped by class, the highest first."""
        self.rows = np.array([row_of[clause.condition] for clause in model.clauses])
        self.classes = np.array([model.classes.index(clause.label) for clause in model.clauses])
        self._firsts = np.flatnonzero(np.diff(self.classes, prepend=-1))  # the first clause of each class
        self._otherwise = model.classes.index(model.otherwise)
        self._n_classes = len(model.classes)
        self._are_alarms = np.array([label != model.normal for label in model.classes])
        # The score of each class while it has a true clause, which falls by `RANK` from one class to the
        # next.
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
        """Return, for each example, whether its winner would win however the `unsettled` clauses turned out.

        A winner with a true clause can lose only to a higher class. `otherwise` can lose to any other class.
        """
        is_raised = self._raised(table)[np.arange(len(winners)), winners]
        rivals = np.where(is_raised, self.classes[:, None] < winners, self.classes[:, None] != winners)
        threatened = (unsettled[self.rows] & rivals).any(axis=0)
        return np.asarray((is_raised | (winners == self._otherwise)) & ~threatened)

    def stands(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
        """Return, for each example, whether the evidence is enough to give its winner as the class.

        A true clause is enough, whatever else is unknown, except that the `normal` class must hold out.
        """
        rings = self._raised(table)[np.arange(len(winners)), winners] & self._are_alarms[winners]
        return np.asarray(rings | self.holds_out(winners, table, unsettled))

    def reached(self, table: Truths) -> Bools:
        reached = np.zeros(table.shape, dtype=bool)
        reached[self.rows] = True
        return reached

    def calls(self, table: Truths, sound: Truths, excused: Bools | None, verdicts: Ints) -> Truths:
        """Return what each window of a log asks of each head's alarm, in the shape (n_heads, n_examples).

        It is 1 to raise the alarm, where one of the head's clauses is true. It is -1 to end the alarm, where
        all of them are false, and one of its `clear`s is true if it has any. It is 0 to leave the alarm as it
        is.

        Args:
            sound: The table with each literal that reads a suspect variable made unknown. Only this can end
                an alarm. It is `table` itself if no variable is suspect.
            excused: A mask of the truths that are unknown only because an optional variable is missing. They
                count as false. It is None if the model has no optional variable.
            verdicts: The index of each example's class, or a negative number for none.
        """
        calls = self._raising.any_true(table)
        if sound is not table or excused is not None:
            settled = sound if excused is None else np.where(excused, np.int8(-1), sound)
            # A true clause raises its alarm even on suspect readings. Elsewhere `settled` chooses -1 or 0.
            calls = np.where(calls > 0, calls, np.minimum(self._raising.any_true(settled), 0))
        if len(heads := self._all_clear_heads):
            # A head of the all-clear class ends in any window where that class is not the verdict. If it were
            # left as it is, like other heads, an all-clear would go on standing while the readings are
            # missing.
            calls[heads] = np.where((calls[heads] > 0) & (verdicts == self._all_clear), 1, -1)
        if self._clearing:
            # Until one of a head's `clear`s is true, its call of -1 becomes 0.
            heads, is_cleared = self._clearing.heads, self._clearing.any_true(sound) > 0
            calls[heads] = np.where(is_cleared, calls[heads], np.maximum(calls[heads], 0))
        return calls


class ByWeights:
    """Each rule adds to the score of each class, and the highest wins."""

    def __init__(self, model: Model, row_of: Mapping[Condition, int]) -> None:
        """Put the weights of the plain rules into one matrix, so that one product scores all the examples.

        The matrix has a row for each class. It has a column for each rule's being true, and then one for each
        rule's being false. Trees are kept apart, and are walked one by one.
        """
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
        """Return the scores (n_examples, n_classes) in millionths, and how many rules each example decides.

        An example decides a rule whose condition is true or false in it, and a tree if it decides any test on
        its way through the tree.
        """
        truth = table.take(self._rows, axis=0)
        sides = np.concatenate([truth > 0, truth < 0]).astype(np.float64)
        # The last column of the totals comes from the matrix's row of ones, and so counts the decided rules.
        totals = (self._weights @ sides).astype(np.int64).T
        scores, decided = totals[:, :-1] + self._bias, totals[:, -1]
        for tree in self._trees:
            weights, informed = self.outcome(tree, table, np.arange(table.shape[1]))
            scores += weights
            decided += informed
        return scores, decided

    def outcome(self, node: Split | Weights, table: Truths, examples: Ints) -> tuple[Ints, Bools]:
        """Return what a tree adds to some examples' scores, and whether each decided a test on its way.

        An example for which a test is unknown takes both branches. It gets their `blend`, which is the mean
        of their weights, weighted by the split's share.

        Args:
            node: A split, or the weights of a leaf.
            examples: The indices of the examples among the table's columns. Both results have a row for each.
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
        """Return where the winner would win however the `unsettled` conditions turned out.

        Each unsettled rule is given the outcome that is worst for the winner's lead over each rival. The
        examples with the same winner are worked out together, and those with nothing unsettled always hold
        out.
        """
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
                tree_leads, _ = self._worst_leads(tree, truths, doubts, winner)
                leads += tree_leads
            # A rival that is listed earlier would win a tie, so the lead over it must be at least 1 (True).
            # Over any other class, 0 (False) is enough.
            holds[examples] = (leads >= (np.arange(len(self._bias)) < winner)).all(axis=1)
        return holds

    stands = holds_out  # whether the evidence is enough to give the winner as the class

    def _worst_leads(
        self, node: Split | Weights, table: Truths, unsettled: Bools, winner: int
    ) -> tuple[Ints, Bools]:
        """Return the least that a tree can add to the winner's leads, and where it has an unsettled test.

        An unsettled test may go either way, so it gives the worse of its branches. So does any other unknown
        test that has an unsettled one below it. An unknown test with none gives the usual blend of its
        branches.

        The results have the shapes (n_examples, n_classes) and (n_examples, 1), or at a leaf broadcast to
        those.
        """
        if not isinstance(node, Split):
            return _leads(millionths(node), winner), np.zeros((1, 1), dtype=bool)
        row = self.row_of[node.literal]
        truth = table[row, :, None]
        # If all the examples take one branch, the other need not be walked.
        if (truth > 0).all() or (truth < 0).all():
            return self._worst_leads(node.then if truth[0] > 0 else node.otherwise, table, unsettled, winner)
        then, then_doubt = self._worst_leads(node.then, table, unsettled, winner)
        otherwise, otherwise_doubt = self._worst_leads(node.otherwise, table, unsettled, winner)
        doubt = unsettled[row, :, None] | ((truth >= 0) & then_doubt) | ((truth <= 0) & otherwise_doubt)
        leads = np.where(truth > 0, then, np.where(truth < 0, otherwise, np.minimum(then, otherwise)))
        if len(blended := np.flatnonzero((truth == 0) & ~doubt)):
            weights, _ = self.outcome(node, table, blended)
            leads[blended] = _leads(weights, winner)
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
