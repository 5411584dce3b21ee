"""What a model says of blocks of examples, and whether the evidence is enough for that.

A *table* has the truth of each condition (a row) in each example (a column): 1, -1, or 0 for unknown. An
unknown condition is *unsettled* if it counts as missing evidence; `MissingEvidence` says when it does.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import TruthPlan
from ilpboost.model.deciding import ByClauses, ByWeights
from ilpboost.model.evidence import Coverage, Expectations, MissingEvidence
from ilpboost.model.model import Model

_BLOCK_STEPS = 2**15  # enough to repay the calls that each literal costs, yet within the cache
_BLOCK_TRUTHS = 2**22  # bounds the table of a model with many conditions


class Observed(NamedTuple):
    """All that a model needs of some examples: the truths of its conditions, and their `Coverage`."""

    table: Truths
    coverage: Coverage


class Judgement(NamedTuple):
    """What a model says of some examples.

    Attributes:
        scores: Shape (n_examples, n_classes), in millionths.
        n_decided: How many rules each example decides.
        classified: Whether it has a class, which then is the one with the highest score.
        lacking: Shape (n_examples, n_variables). For an example with no class, the variables to blame.
    """

    scores: Ints
    n_decided: Ints
    classified: Bools
    lacking: Bools


class Scorer:
    """A model, laid out for evaluation on blocks of examples.

    Attributes:
        conditions: The conditions of its rules, and then their leaves. A table has a row for each.
        decision: What turns truths into scores, by weights or by clauses.
        block_steps: How many steps of a log to judge at once.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        leaves = [leaf for condition in model.conditions for leaf in condition.leaves]
        self.conditions = list(dict.fromkeys([*model.conditions, *leaves]))
        self.row_of: dict[Condition, int] = {condition: row for row, condition in enumerate(self.conditions)}
        self.expectations = Expectations(model)
        self.weights = ByWeights(model, self.row_of)
        self.decision = ByClauses(model, self.row_of) if model.clauses else self.weights
        self.scores = self.decision.scores
        affordable = _BLOCK_TRUTHS // (len(self.conditions) + 1)
        self.block_steps = max(model.window or 1, min(_BLOCK_STEPS, affordable))
        self._plan = TruthPlan(self.conditions, model.regions)
        self._evidence = MissingEvidence(model, self.row_of)
        self._is_used = np.array([name in model.used_variables for name in model.variables])
        self._all_clear = None
        if model.window and model.all_clear is not None:
            self._all_clear = model.classes.index(model.all_clear)

    def table(self, values: Floats) -> Truths:
        """The truths (n_conditions, n_examples) of `conditions`."""
        return self._plan.table(values[:, :, : self.model.horizon], self.model.columns)

    def observe(self, values: Floats) -> Observed:
        """What the model sees in examples (n_examples, n_variables, n_points)."""
        return Observed(self.table(values), Coverage(values, values.shape[2]))

    def sweep(self, values: Floats) -> Observed:
        """The same for every window of logs (n_logs, n_variables, n_points): the first of each, and so on."""
        assert self.model.window is not None
        table = self._plan.sweep(values, self.model.columns, self.model.window)
        n_windows = table.shape[1] * table.shape[2]
        return Observed(table.reshape(len(table), n_windows), Coverage(values, self.model.window))

    def along(self, values: Floats, firsts: Ints) -> Iterator[tuple[slice, Observed]]:
        """Sweep one log (n_variables, n_points) for the windows that start at the rising positions `firsts`.

        It yields a block of them at a time, with the slice of `firsts` that the block stands for.
        """
        assert self.model.window is not None
        blocks = (firsts - firsts[:1]) // self.block_steps
        edges = np.flatnonzero(np.diff(blocks, prepend=-1, append=-1))
        for start, stop in pairwise(edges.tolist()):
            first, last = firsts[start], firsts[stop - 1]
            table, coverage = self.sweep(values[None, :, first : last + self.model.window])
            if table.shape[1] > stop - start:  # only some of the swept windows were asked for
                coverage.rows = firsts[start:stop] - first
                table = table[:, coverage.rows]
            yield slice(start, stop), Observed(table, coverage)

    def judge(
        self, examples: Floats | Observed, unfinished: bool = False, scored: tuple[Ints, Ints] | None = None
    ) -> Judgement:
        """The scores of some examples, and whether the evidence is enough for a class.

        Args:
            unfinished: Whether these are the beginnings of series, of which no whole window is expected.
            scored: What `scores` gives for them, if that is known already.
        """
        observed = examples if isinstance(examples, Observed) else self.observe(examples)
        scores, n_decided = scored or self.scores(observed.table)
        lacking = np.zeros((len(scores), len(self.model.columns)), dtype=bool)
        judgement = Judgement(scores, n_decided, n_decided > 0, lacking)
        if np.count_nonzero(observed.table) < observed.table.size:
            self._doubt_gaps(judgement, observed, unfinished)
        if self._all_clear is not None:
            self._doubt_all_clears(judgement, observed, unfinished)
        return judgement

    def _doubt_gaps(self, judgement: Judgement, observed: Observed, unfinished: bool) -> None:
        """Take the class from examples whose unsettled conditions could overturn it, and lay the blame."""
        doubtful = np.flatnonzero(~observed.table.all(axis=0))
        n_present, table = observed.coverage.n_present[doubtful], observed.table[:, doubtful]
        unsettled = self._evidence.unsettled(n_present, table, unfinished)
        winners = judgement.scores[doubtful].argmax(axis=1)
        judgement.classified[doubtful] &= self.decision.stands(winners, table, unsettled)
        lost = ~judgement.classified[doubtful]
        if lost.any():
            gaps = n_present[lost] < max(observed.coverage.n_points, self.model.window or 1)
            decides_nothing = judgement.n_decided[doubtful[lost]] == 0
            awaited = unsettled[:, lost] & self.decision.reached(table[:, lost])
            blamed = self._evidence.blamed(gaps, awaited, unsettled[:, lost], decides_nothing)
            judgement.lacking[doubtful[lost]] = blamed

    def _doubt_all_clears(self, judgement: Judgement, observed: Observed, unfinished: bool) -> None:
        """Take the normal class from each example where it rests on a suspect variable. An alarm stands."""
        suspect = self._suspect(observed.coverage)
        if suspect is None:
            return
        winners = judgement.scores.argmax(axis=1)
        rows = np.flatnonzero(suspect.any(axis=1) & judgement.classified & (winners == self._all_clear))
        table = self._evidence.without(observed.table[:, rows], suspect[rows])
        n_present = observed.coverage.n_present[rows]
        unsettled = self._evidence.unsettled(n_present, table, unfinished, suspect[rows])
        lost = rows[~self.decision.holds_out(winners[rows], table, unsettled)]
        judgement.classified[lost] = False
        judgement.lacking[lost] = suspect[lost]

    def _suspect(self, coverage: Coverage) -> Bools | None:
        """Shape (n_examples, n_variables): the stuck or wild variables that rules read, if any."""
        odd = self.expectations.odd_readings(coverage)
        if odd is None:
            return None
        suspect = odd.suspect & self._is_used
        return suspect if suspect.any() else None

    def judge_in_log(
        self, windows: Observed, opening: Bools | None, scored: tuple[Ints, Ints] | None = None
    ) -> Judgement:
        """Like `judge`, but a window that is `opening`, or starts before its log, must prove its class."""
        judgement = self.judge(windows, scored=scored)
        if opening is not None and opening.any():
            table, winners = windows.table[:, opening], judgement.scores[opening].argmax(axis=1)
            judgement.classified[opening] &= self.decision.stands(winners, table, table == 0)
        return judgement

    def calls(self, windows: Observed, verdicts: Ints) -> Truths | None:
        """Shape (n_heads, n_windows): 1 where a window calls for a head's alarm, and -1 for its end.

        Any true clause calls for its alarm, but only sound evidence calls for an end: neither a gap nor a
        suspect variable does. A table of weights has no heads, and gives None.

        Args:
            verdicts: The index of each window's class, or a negative number for none.
        """
        if not isinstance(self.decision, ByClauses):
            return None
        suspect = self._suspect(windows.coverage)
        sound = windows.table if suspect is None else self._evidence.without(windows.table, suspect)
        excused = None
        if self.model.optional:
            unsettled = self._evidence.unsettled(windows.coverage.n_present, sound, False, suspect)
            excused = (sound == 0) & ~unsettled & (verdicts >= 0)
        return self.decision.calls(windows.table, sound, excused, verdicts)

    def proven(self, table: Truths) -> Bools:
        """Where the winner beats every rival with each undecided rule at its worst."""
        scores, n_decided = self.scores(table)
        return (n_decided > 0) & self.decision.holds_out(scores.argmax(axis=1), table, table == 0)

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
