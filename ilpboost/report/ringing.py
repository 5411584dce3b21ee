"""Which clauses caught the faults, and which raised the false alarms.

A clause *rang* an alarm if it is one of that alarm's clauses, and was true as the alarm began.

A clause's *head* is its alarm, such as hot or abnormal(flow). An `AlarmSpan` is one time for which an alarm
was on. A log's `catches` has the spans that caught each fault, and its `false_alarms` the spans that count as
each false alarm. The `table` of a model's scorer has a row for each condition, with 1 where it is true.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilpboost.arrays import Bools
from ilpboost.model.alignment import observed_blocks
from ilpboost.model.firing import clause_title
from ilpboost.model.state import opened
from ilpboost.prose import counted, plain_name, table
from ilpboost.report.events import AlarmSpan, LogEvents
from ilpboost.report.replay import Outcomes
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label

_MOST_ROWS = 20  # of the printed table, so that it fits on a screen


@dataclass(frozen=True)
class ClauseFigures:
    """What one clause rang for. Several clauses may share a fault or a false alarm.

    Without events, the figures count the examples that got its class rightly, and wrongly.

    Attributes:
        number: Its place among the model's clauses, from 1.
        title: That number, with its comment or else its condition.
        label: Its class.
        n_caught: The faults that were caught by an alarm that it rang.
        n_caught_alone: Those of them for which no other clause rang.
        n_false_alarms: The false alarms that it rang.
        machine: Whose model it is in, for a folder of models.
    """

    number: int
    title: str
    label: Label
    n_caught: int
    n_caught_alone: int
    n_false_alarms: int
    machine: str | None = None


def rang_in_logs(rules: RuleSet, logs: Iterable[LogEvents]) -> list[ClauseFigures]:
    """The figures of each clause that caught a fault or raised a false alarm in the logs."""
    if not rules.clauses:
        return []
    for_faults: list[Bools] = []
    for_false_alarms: list[Bools] = []
    for log in logs:
        rang = _clauses_that_rang(rules, log)
        for_faults += [np.any([rang[span] for span in spans], axis=0) for spans in log.catches]
        for_false_alarms += [np.any([rang[span] for span in spans], axis=0) for spans in log.false_alarms]
    # Each fault or false alarm has a row of the clauses that rang for it. The reshape serves if there is
    # none.
    right = np.array(for_faults, dtype=bool).reshape(-1, len(rules))
    wrong = np.array(for_false_alarms, dtype=bool).reshape(-1, len(rules))
    return _figures(rules, right.T, wrong.T)


def _clauses_that_rang(rules: RuleSet, log: LogEvents) -> dict[AlarmSpan, Bools]:
    """For each alarm of a log, which of the model's clauses rang it."""
    begins = np.array([span.begin for span in log.alarms], dtype=np.int64)
    steps, column_of_span = np.unique(begins, return_inverse=True)
    table_rows = [rules.scorer.row_of[clause.condition] for clause in rules.clauses]
    is_true = np.zeros((len(rules), len(steps)), dtype=bool)
    # Only the windows that end where an alarm began are evaluated. `opened` pads the log's start for them.
    for columns, observed in rules.scorer.along(opened(log.values, rules.window or 1), steps):
        is_true[:, columns] = observed.table[table_rows] > 0
    alarms = {span.alarm for span in log.alarms}
    clauses_of = {alarm: np.array([clause.head == alarm for clause in rules.clauses]) for alarm in alarms}
    return {
        span: is_true[:, column] & clauses_of[span.alarm]
        for span, column in zip(log.alarms, column_of_span, strict=True)
    }


def rang_in_examples(rules: RuleSet, X: Any, outcomes: Outcomes) -> list[ClauseFigures]:
    """The figures of each clause that was true of some example that got its class."""
    if not rules.clauses:
        return []
    predicted = outcomes.predicted
    blocks = observed_blocks(rules.scorer, X)
    rang = np.hstack([rules.scorer.ringing(observed.table, predicted[rows]) for rows, observed in blocks])
    is_right = predicted == outcomes.actual
    return _figures(rules, rang[:, is_right], rang[:, ~is_right])


def _figures(rules: RuleSet, right: Bools, wrong: Bools) -> list[ClauseFigures]:
    """Count what each clause rang for. The arrays have a row for each clause, and a column for each case.

    A case in `right` is a fault that was caught or an example that got its own class. One in `wrong` is a
    false alarm or an example that did not. A clause that rang for neither is left out.
    """
    n_right = right.sum(axis=1).tolist()
    n_alone = right[:, right.sum(axis=0) == 1].sum(axis=1).tolist()
    n_wrong = wrong.sum(axis=1).tolist()
    return [
        ClauseFigures(
            index + 1,
            clause_title(rules, index),
            clause.label,
            n_right[index],
            n_alone[index],
            n_wrong[index],
        )
        for index, clause in enumerate(rules.clauses)
        if n_right[index] or n_wrong[index]
    ]


def clause_rows(clauses: Sequence[ClauseFigures], of_events: bool) -> list[list[str]]:
    """A row of headings, and then the clauses with the most false alarms first. No clauses give no rows."""
    if not clauses:
        return []
    figures = ["caught", "alone", "false alarms"] if of_events else ["right", "alone", "wrong"]
    rows = [["Which clause rang", "class", *figures]]
    for clause in sorted(clauses, key=lambda clause: (-clause.n_false_alarms, -clause.n_caught)):
        title = clause.title if clause.machine is None else f"{plain_name(clause.machine)}, {clause.title}"
        counts = clause.n_caught, clause.n_caught_alone, clause.n_false_alarms
        rows.append([title, plain_name(clause.label), *map(str, counts)])
    return rows


def clause_table(clauses: Sequence[ClauseFigures], of_events: bool) -> str:
    """The first of `clause_rows` as text."""
    n_more = len(clauses) - _MOST_ROWS
    rest = f"\n{counted(n_more, 'other clause')} rang too; the JSON has them all." if n_more > 0 else ""
    return table(clause_rows(clauses, of_events)[: _MOST_ROWS + 1]) + rest
