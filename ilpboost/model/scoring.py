"""What a model says of blocks of examples, and whether the evidence is enough for that."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import TruthPlan
from ilpboost.model.deciding import ByClauses, ByWeights
from ilpboost.model.evidence import Coverage, MissingEvidence, OddReadings
from ilpboost.model.model import Model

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
        tested = dict.fromkeys(model.conditions)
        self.conditions = list(tested | dict.fromkeys(leaf for each in tested for leaf in each.leaves))
        self.row_of: dict[Condition, int] = {each: row for row, each in enumerate(self.conditions)}
        self._plan = TruthPlan(self.conditions, model.regions)
        self._evidence = MissingEvidence(model, self.row_of)
        self.weights = ByWeights(model, self.row_of)
        self.decision = ByClauses(model, self.row_of) if model.clauses else self.weights
        self.scores = self.decision.scores
        all_clear = model.otherwise if model.normal is None else model.normal
        self._normal = model.classes.index(all_clear) if model.window and all_clear is not None else None
        self._is_used = np.array([name in model.used_variables for name in model.variables])
        self.block_steps = max(model.window or 1, min(_BLOCK_STEPS, 2**22 // (len(self.conditions) + 1)))

    def table(self, values: Floats) -> Truths:
        """The truths (n_conditions, n_examples) of `conditions`."""
        return self._plan.table(values[:, :, : self._horizon], self.model.columns)

    def observe(self, values: Floats) -> Observed:
        """Of examples (n_examples, n_variables, n_points)."""
        return Observed(self.table(values), Coverage(values, values.shape[2]))

    def sweep(self, values: Floats) -> Observed:
        """Of every window of logs (n_logs, n_variables, n_points): the first of each log, then the second."""
        assert self.model.window is not None
        table = self._plan.sweep(values, self.model.columns, self.model.window)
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

    def judge(
        self, examples: Floats | Observed, unfinished: bool = False, scored: tuple[Ints, Ints] | None = None
    ) -> Judgement:
        """The scores, and whether the evidence is enough for a class.

        unfinished: whether these are the beginnings of series, of which no whole window is expected.
        scored: what `scores` gives for them, if that is known already.
        """
        table, coverage = observed = examples if isinstance(examples, Observed) else self.observe(examples)
        scores, n_decided = scored or self.scores(table)
        classified, lacking = n_decided > 0, np.zeros((len(scores), len(self.model.columns)), dtype=bool)
        if np.count_nonzero(table) < table.size:
            doubtful = np.flatnonzero(~table.all(axis=0))
            n_present, table = coverage.n_present[doubtful], table[:, doubtful]
            unsettled = self._evidence.unsettled(n_present, table, unfinished)
            classified[doubtful] &= self.decision.stands(scores[doubtful].argmax(axis=1), table, unsettled)
            if (lost := ~classified[doubtful]).any():
                gaps = n_present[lost] < max(coverage.n_points, self.model.window or 1)
                silent = n_decided[doubtful[lost]] == 0
                counting = unsettled[:, lost] & self.decision.reached(table[:, lost])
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
        lost = rows[~self.decision.holds_out(winners[rows], table, unsettled)]
        judgement.classified[lost], judgement.lacking[lost] = False, suspect[lost]

    def judge_in_log(
        self, windows: Observed, opening: Bools | None, scored: tuple[Ints, Ints] | None = None
    ) -> Judgement:
        """A window that is `opening`, and so starts before its log, has a class only if that is proven."""
        judgement = self.judge(windows, scored=scored)
        if opening is not None and opening.any():
            table, winners = windows.table[:, opening], judgement.scores[opening].argmax(axis=1)
            judgement.classified[opening] &= self.decision.stands(winners, table, table == 0)
        return judgement

    def proven(self, table: Truths) -> Bools:
        """Where the winner beats every rival with each undecided rule at its worst."""
        scores, n_decided = self.scores(table)
        return (n_decided > 0) & self.decision.holds_out(scores.argmax(axis=1), table, table == 0)

    def uncleared(self, table: Truths) -> Bools:
        """A row for each of the model's `ranking`: where that class has a `clear`, and none is true."""
        ranking, clears = [self.model.classes[each] for each in self.model.ranking], self.model.clears
        rows = np.zeros((len(ranking), table.shape[1]), dtype=bool)
        for row, label in zip(rows, ranking, strict=True):
            if own := [self.row_of[clear.condition] for clear in clears if clear.label == label]:
                row[:] = (table[own] <= 0).all(axis=0)
        return rows

    def ringing(self, table: Truths, given: Ints | int) -> Bools:
        """Shape (n_clauses, n_examples): where a clause is true, and of the class that was given."""
        assert isinstance(self.decision, ByClauses)
        return np.asarray((table[self.decision.rows] > 0) & (self.decision.classes[:, None] == given))

    def always_wins(self, winner: int) -> bool:
        """Whether no truths of the conditions could put another class ahead of this one."""
        unknown = np.zeros((len(self.conditions), 1), dtype=np.int8)
        return bool(self.decision.holds_out(np.array([winner]), unknown, unknown == 0)[0])


def lead(scores: Ints) -> Ints:
    """By how much each example's winner is ahead of its runner-up; 0 with a single class."""
    top = np.sort(scores, axis=1)[:, -2:]
    return top[:, -1] - top[:, 0]
