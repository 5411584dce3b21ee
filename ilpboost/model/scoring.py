"""From the truths of conditions to scores. Weights are summed as whole millionths, so scores are exact."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import TruthPlan
from ilpboost.model.evidence import Coverage, MissingEvidence, OddReadings
from ilpboost.model.model import Model, conditions_of
from ilpboost.model.rules import Rule, Split, Weights, going_then, millionths

_BLOCK_STEPS = 2**15  # enough to repay the calls that each literal costs, yet within the cache


class Observed(NamedTuple):
    """All that a model needs of some examples: the truths of its conditions, and their `Coverage`."""

    table: Truths
    coverage: Coverage


class Judgement(NamedTuple):
    """What a model says of some examples.

    scores: shape (n_examples, n_classes), in millionths.
    n_decided: how many rules each example decides.
    classified: whether it has a class, which then is the one with the highest score.
    lacking: shape (n_examples, n_variables). For an example with no class, the variables to blame.
    """

    scores: Ints
    n_decided: Ints
    classified: Bools
    lacking: Bools


class Scorer:
    """A model, laid out for evaluation on blocks of examples.

    conditions: those of its rules, and then their leaves. A table of truths has a row for each.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._horizon = model, model.horizon
        tested = dict.fromkeys(conditions_of(model.rules))
        self.conditions = list(tested | dict.fromkeys(leaf for each in tested for leaf in each.leaves))
        self.row_of: dict[Condition, int] = {each: row for row, each in enumerate(self.conditions)}
        self._plan = TruthPlan(self.conditions, model.regions)
        self._evidence = MissingEvidence(model, self.row_of)
        self._columns = {name: column for column, name in enumerate(model.variables)}
        self._bias = millionths(model.bias)
        self._normal = (
            model.classes.index(model.normal) if model.window and model.normal is not None else None
        )
        self._is_used = np.array([name in model.used_variables for name in model.variables])
        self._trees = [rule for rule in model.rules if isinstance(rule, Split)]

        plain = [rule for rule in model.rules if isinstance(rule, Rule)]
        self._rows = np.array([self.row_of[rule.condition] for rule in plain], dtype=np.int64)
        shape = (len(plain), len(model.classes))
        self._when_true = millionths([rule.weights for rule in plain]).reshape(shape)
        self._when_false = millionths([rule.when_false for rule in plain]).reshape(shape)
        # With a last row that counts the decided rules.
        weights = np.vstack([self._when_true, self._when_false])
        self._weights = np.column_stack([weights, np.ones(len(weights))]).T.copy()
        self.block_steps = max(model.window or 1, min(_BLOCK_STEPS, 2**22 // (len(self.conditions) + 1)))

    def table(self, values: Floats) -> Truths:
        """The truths (n_conditions, n_examples) of `conditions`."""
        return self._plan.table(values[:, :, : self._horizon], self._columns)

    def observe(self, values: Floats) -> Observed:
        """Of examples (n_examples, n_variables, n_points)."""
        return Observed(self.table(values), Coverage(values, values.shape[2]))

    def sweep(self, values: Floats) -> Observed:
        """Of every window of logs (n_logs, n_variables, n_points): the first of each log, then the second."""
        assert self.model.window is not None
        table = self._plan.sweep(values, self._columns, self.model.window)
        n_windows = table.shape[1] * table.shape[2]
        return Observed(table.reshape(len(table), n_windows), Coverage(values, self.model.window))

    def along(self, values: Floats, firsts: Ints) -> Iterator[tuple[slice, Observed]]:
        """Of the windows that start at some rising positions of one log, a block at a time."""
        assert self.model.window is not None
        edges = np.flatnonzero(np.diff((firsts - firsts[:1]) // self.block_steps, prepend=-1, append=-1))
        for start, stop in pairwise(edges.tolist()):
            first, last = firsts[start], firsts[stop - 1]
            table, coverage = self.sweep(values[None, :, first : last + self.model.window])
            if table.shape[1] > stop - start:
                coverage.rows = firsts[start:stop] - first
                table = table[:, coverage.rows]
            yield slice(start, stop), Observed(table, coverage)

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

    def judge(self, examples: Floats | Observed, unfinished: bool = False) -> Judgement:
        """The scores, and whether the evidence is enough for a class.

        unfinished: whether these are the beginnings of series, of which no whole window is expected.
        """
        table, coverage = observed = examples if isinstance(examples, Observed) else self.observe(examples)
        scores, n_decided = self.scores(table)
        classified, lacking = n_decided > 0, np.zeros((len(scores), len(self._columns)), dtype=bool)
        if np.count_nonzero(table) < table.size:
            doubtful = np.flatnonzero(~table.all(axis=0))
            n_present, table = coverage.n_present[doubtful], table[:, doubtful]
            unsettled = self._evidence.unsettled(n_present, table, unfinished)
            classified[doubtful] &= self._holds_out(scores[doubtful].argmax(axis=1), table, unsettled)
            if (lost := ~classified[doubtful]).any():
                gaps = n_present[lost] < max(coverage.n_points, self.model.window or 1)
                silent = n_decided[doubtful[lost]] == 0
                counting = unsettled[:, lost] & self._reached(table[:, lost])
                lacking[doubtful[lost]] = self._evidence.blamed(gaps, counting, unsettled[:, lost], silent)
        judgement = Judgement(scores, n_decided, classified, lacking)
        if self._normal is not None:
            self._doubt_all_clears(judgement, observed, unfinished)
        return judgement

    def _doubt_all_clears(self, judgement: Judgement, observed: Observed, unfinished: bool) -> None:
        """The normal class must be proven with the rules on suspect variables unknown. An alarm stands."""
        table, coverage = observed
        odd = OddReadings.of(self.model, coverage)
        if odd is None or not (suspect := odd.suspect & self._is_used).any():
            return
        winners = judgement.scores.argmax(axis=1)
        rows = np.flatnonzero(suspect.any(axis=1) & judgement.classified & (winners == self._normal))
        table = self._evidence.without(table[:, rows], suspect[rows])
        unsettled = self._evidence.unsettled(coverage.n_present[rows], table, unfinished, suspect[rows])
        lost = rows[~self._holds_out(winners[rows], table, unsettled)]
        judgement.classified[lost], judgement.lacking[lost] = False, suspect[lost]

    def judge_in_log(self, windows: Observed, opening: Bools | None) -> Judgement:
        """A window that is `opening`, and so starts before its log, has a class only if that is proven."""
        judgement = self.judge(windows)
        if opening is not None and opening.any():
            judgement.classified[opening] &= self.proven(windows.table[:, opening])
        return judgement

    def proven(self, table: Truths) -> Bools:
        """Where the winner beats every rival with each undecided rule at its worst."""
        scores, n_decided = self.scores(table)
        return (n_decided > 0) & self._holds_out(scores.argmax(axis=1), table, table == 0)

    def always_wins(self, winner: int) -> bool:
        """Whether no truths of the conditions could put another class ahead of this one."""
        unknown = np.zeros((len(self.conditions), 1), dtype=np.int8)
        return bool(self._holds_out(np.array([winner]), unknown, unknown == 0)[0])

    def _holds_out(self, winners: Ints, table: Truths, unsettled: Bools) -> Bools:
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

    def _reached(self, table: Truths) -> Bools:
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


def lead(scores: Ints) -> Ints:
    """By how much each example's winner is ahead of its runner-up; 0 with a single class."""
    top = np.sort(scores, axis=1)[:, -2:]
    return top[:, -1] - top[:, 0]
