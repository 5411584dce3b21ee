"""What a model says of blocks of examples, and whether the evidence is enough for that.

A *table* has the truth of each condition (a row) in each example (a column): 1, -1, or 0 for unknown. A
*leaf* is a literal, or a whole `somewhere` or `everywhere`, within a condition. An unknown condition is
*unsettled* if it counts as missing evidence; `MissingEvidence` says when it does. A `Coverage` says how many
points each example has of each variable. A variable is *suspect* where it is stuck at one value or is *wild*,
which means far outside its training range.

An example's *winner* is the class with the highest score. It *holds out* if it would win however the
unsettled conditions turned out. It *stands*, and so is given as the class, if it holds out or is an alarm
with a true clause. The *all-clear* is the class that is no alarm. A clause's *head* is its class, perhaps
with a name, and each head is an alarm of its own. To *sweep* a log is to find the truths of all its windows
in one pass.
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
        """Give each condition and each leaf a row, and plan once all that does not depend on the examples."""
        self.model = model
        leaves = [leaf for condition in model.conditions for leaf in condition.leaves]
        self.conditions = list(dict.fromkeys([*model.conditions, *leaves]))
        self.row_of: dict[Condition, int] = {condition: row for row, condition in enumerate(self.conditions)}
        self.expectations = Expectations(model)
        self.weights = ByWeights(model, self.row_of)
        self.decision = ByClauses(model, self.row_of) if model.clauses else self.weights
        self.scores = self.decision.scores
        # A block has as many steps as its table has room for, but at least a window of them.
        affordable = _BLOCK_TRUTHS // (len(self.conditions) + 1)
        self.block_steps = max(model.window or 1, min(_BLOCK_STEPS, affordable))
        self._plan = TruthPlan(self.conditions, model.regions)
        self._evidence = MissingEvidence(model, self.row_of)
        self._is_used = np.array([name in model.used_variables for name in model.variables])
        # The index of the all-clear, or None if it needs no guard. Only a model of windows guards it against
        # suspect variables.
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

        It yields a block of them at a time, after the slice of `firsts` that the block stands for. The
        windows of one block start within `block_steps` of each other, which bounds the memory.
        """
        assert self.model.window is not None
        blocks = (firsts - firsts[:1]) // self.block_steps
        # These are the indices in `firsts` at which a block begins, and then the length of `firsts`.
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
        """Return the scores of some examples, and whether the evidence is enough to give each a class.

        An example has no class if it decides no rule, if its winner does not stand, or if its winner is an
        all-clear that rests on a suspect variable.

        Args:
            examples: Values (n_examples, n_variables, n_points), or what `observe` or `sweep` made of them.
            unfinished: Whether these are the beginnings of series, of which no whole window is expected.
            scored: What `scores` gives for them, if that is known already.
        """
        observed = examples if isinstance(examples, Observed) else self.observe(examples)
        scores, n_decided = scored or self.scores(observed.table)
        lacking = np.zeros((len(scores), len(self.model.columns)), dtype=bool)
        judgement = Judgement(scores, n_decided, n_decided > 0, lacking)
        has_unknowns = np.count_nonzero(observed.table) < observed.table.size
        if has_unknowns:
            self._doubt_gaps(judgement, observed, unfinished)
        if self._all_clear is not None:
            self._doubt_all_clears(judgement, observed, unfinished)
        return judgement

    def _doubt_gaps(self, judgement: Judgement, observed: Observed, unfinished: bool) -> None:
        """Take the class from each example whose winner does not stand, and mark the variables to blame.

        It changes the judgement's `classified` and `lacking` in place, for the examples with an unknown
        truth.
        """
        doubtful = np.flatnonzero(~observed.table.all(axis=0))
        n_present, table = observed.coverage.n_present[doubtful], observed.table[:, doubtful]
        unsettled = self._evidence.unsettled(n_present, table, unfinished)
        winners = judgement.scores[doubtful].argmax(axis=1)
        judgement.classified[doubtful] &= self.decision.stands(winners, table, unsettled)
        lost = ~judgement.classified[doubtful]
        if lost.any():
            # An example that is shorter than the model's window lacks points of every variable.
            gaps = n_present[lost] < max(observed.coverage.n_points, self.model.window or 1)
            decides_nothing = judgement.n_decided[doubtful[lost]] == 0
            # Of a tree's tests, only those on the example's way through it could have changed the scores.
            awaited = unsettled[:, lost] & self.decision.reached(table[:, lost])
            blamed = self._evidence.blamed(gaps, awaited, unsettled[:, lost], decides_nothing)
            judgement.lacking[doubtful[lost]] = blamed

    def _doubt_all_clears(self, judgement: Judgement, observed: Observed, unfinished: bool) -> None:
        """Take the class from each example whose all-clear rests on a suspect variable, and blame those.

        Each leaf that reads such a variable is made unknown, and the all-clear must still hold out. Any other
        class is kept. It changes the judgement's `classified` and `lacking` in place.
        """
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
        """Like `judge`, but stricter with the windows that start before their log, which `opening` marks.

        For those every unknown condition counts as unsettled, even one on an optional variable.
        """
        judgement = self.judge(windows, scored=scored)
        if opening is not None and opening.any():
            table, winners = windows.table[:, opening], judgement.scores[opening].argmax(axis=1)
            judgement.classified[opening] &= self.decision.stands(winners, table, table == 0)
        return judgement

    def calls(self, windows: Observed, verdicts: Ints) -> Truths | None:
        """Return what each window asks of each head's alarm: 1 to raise it, -1 to end it, and 0 for neither.

        The shape is (n_heads, n_windows). Any true clause raises its alarm, but a clause that is unknown, or
        false only on a suspect variable, does not end it. A table of weights has no heads, and gives None.

        Args:
            verdicts: The index of each window's class, or a negative number for none.
        """
        if not isinstance(self.decision, ByClauses):
            return None
        suspect = self._suspect(windows.coverage)
        # In the sound table, each leaf that reads a suspect variable is unknown.
        sound = windows.table if suspect is None else self._evidence.without(windows.table, suspect)
        excused = None
        if self.model.optional:
            # In a window with a class, a clause that is unknown only because an optional variable is missing
            # is excused: it counts as false.
            n_present = windows.coverage.n_present
            unsettled = self._evidence.unsettled(n_present, sound, unfinished=False, suspect=suspect)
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
