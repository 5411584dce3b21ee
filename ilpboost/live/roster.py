"""The machines of a stream: their numbers, their models, and the questions that their rows leave open.

A *question* is the reader's message that an argument must settle something before a row's readings can be
used, such as which quality codes are good. A row's *line* is its number in the input. A row is *foreign* if
it holds only readings of sensors that the model does not read.
"""

from bisect import bisect_left
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ilpboost.data.batch import MAX_VALUES
from ilpboost.errors import DataError
from ilpboost.live.folder import UNNAMED, ModelFolder, key_of
from ilpboost.live.rows import Rows
from ilpboost.ruleset import RuleSet

MAX_MACHINES = 100_000
NO_ROOM = -1  # This stands for the number of a machine that is over the limit.


class Roster:
    """Numbers the machines from 0, in the order of their first rows.

    Attributes:
        names: The id of each machine. Rows that have no id are of one machine, whose name is None.
        models: The model of each, or None if a folder has none for it.
        awaited: The models in a folder whose machines have sent no row, and have not been reported for it.
        has_ids: Whether any machine has a name.
    """

    def __init__(self, rules: RuleSet | ModelFolder) -> None:
        self._rules = rules
        self._numbers: dict[str | None, int] = {}
        self.names: list[str | None] = []
        self.models: list[RuleSet | None] = []
        self.awaited = dict(rules.models) if isinstance(rules, ModelFolder) else {}
        self.has_ids = isinstance(rules, ModelFolder)

    def __len__(self) -> int:
        return len(self.names)

    def number(self, name: str | None) -> int:
        """The number of a machine, which is enrolled if it is new. It is `NO_ROOM` beyond the limit.

        There are two limits: on the machines, and on the values that all their windows keep in memory. With a
        folder of models, a machine that has no name is an error, since its model cannot be chosen.
        """
        if name in self._numbers:
            return self._numbers[name]
        machine = len(self.names)
        values_kept = machine * len(self._rules.variables) * (self._rules.window or 1)
        if machine >= MAX_MACHINES or values_kept > MAX_VALUES:
            return NO_ROOM
        if not isinstance(self._rules, ModelFolder):
            self.models.append(self._rules)
        elif name is None:
            raise DataError(UNNAMED)
        else:
            self.models.append(self._rules.model_of(name))
            self.awaited.pop(key_of(name), None)
        self._numbers[name] = machine
        self.names.append(name)
        self.has_ids |= name is not None
        return machine


class _Turn(NamedTuple):
    """From this line on, a machine's rows raise this question, or none."""

    line: int
    question: str | None


class OpenQuestions:
    """Why the reader withholds a machine's readings, such as for quality codes of no known scheme.

    A question stands from the row that raises it until the machine's next row that raises none.
    """

    def __init__(self) -> None:
        self._turns: dict[int, list[_Turn]] = {}  # Only machines that have had a question are here.

    def note(self, rows: Rows, questions: Mapping[int, str]) -> list[tuple[int, str]]:
        """Record the lines at which each machine's question changes, for `about` to look up.

        `questions` has the question of each of the new `rows` that raises one, by its line. It returns a pair
        (machine, question) wherever a machine's question is new, so that the caller warns of it once.
        """
        if not questions and not self._turns:
            return []
        for turns in self._turns.values():
            # Earlier steps have been written, so `about` can only be asked of the latest turns.
            del turns[:-2]
        # Only two kinds of row can change a question: one that asks, and one of a machine that has asked. A
        # foreign row says nothing of the model's sensors, and so ends no question.
        asks = np.isin(rows.lines, list(questions))
        asking = [machine for machine, turns in self._turns.items() if turns[-1].question is not None]
        may_answer = np.isin(rows.machines, [*asking, *rows.machines[asks]]) & ~rows.foreign
        may_turn = asks | may_answer
        raised = []
        for line, machine in zip(
            rows.lines[may_turn].tolist(), rows.machines[may_turn].tolist(), strict=True
        ):
            question = questions.get(line)
            turns = self._turns.setdefault(machine, [_Turn(0, None)])
            if question != turns[-1].question:
                turns.append(_Turn(line, question))
                if question is not None:
                    raised.append((machine, question))
        return raised

    def about(self, machine: int, cause: int) -> str | None:
        """The question that bears on a step which the line `cause` closed: one that stood before or at it."""
        if machine not in self._turns:
            return None
        turns = self._turns[machine]
        before = max(bisect_left(turns, cause, key=attrgetter("line")) - 1, 0)
        standing = [turn.question for turn in turns[before : before + 2] if turn.line <= cause]
        return next(filter(None, standing), None)
