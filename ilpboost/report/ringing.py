"""Which clauses caught the faults, and which raised the false alarms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilpboost.arrays import Bools
from ilpboost.model.alignment import observed_blocks
from ilpboost.model.firing import clause_title
from ilpboost.model.state import opened
from ilpboost.prose import counted, plain_name, table
from ilpboost.report.arguments import indices_of
from ilpboost.report.events import LogEvents
from ilpboost.report.replay import Outcomes
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label

_MOST_ROWS = 20


@dataclass(frozen=True)
class ClauseFigures:
    """What one clause rang for. Several clauses may share a fault or a false alarm.

    Without events, the figures count the examples that got its class rightly, and wrongly.

    Attributes:
        number: Its place among the model's clauses, from 1.
        title: That number, with its comment or else its condition.
        label: Its class.
        n_caught: The faults that were caught by an alarm at whose start it was true.
        n_caught_alone: Those of them at which no other clause of its class was.
        n_false_alarms: The false alarms at whose start it was true.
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
    if not rules.clauses:
        return []
    caught, false = [], []
    for log in logs:
        steps = np.array([change.step for change in log.changes if change.alarm], dtype=np.int64)
        labels = [change.label for change in log.changes if change.alarm and change.label is not None]
        given, rang = indices_of(labels, rules.classes), np.zeros((len(rules), len(steps)), dtype=bool)
        for rows, observed in rules.scorer.along(opened(log.values, rules.window or 1), steps):
            rang[:, rows] = rules.scorer.ringing(observed.table, given[rows])
        catches = [fault.caught for fault in log.faults if fault.caught is not None]
        caught.append(rang[:, np.searchsorted(steps, catches, side="right") - 1])
        false.append(rang[:, [change.false for change in log.changes if change.alarm]])
    return _figures(rules, np.hstack(caught), np.hstack(false))


def rang_in_examples(rules: RuleSet, X: Any, outcomes: Outcomes) -> list[ClauseFigures]:
    if not rules.clauses:
        return []
    given, blocks = outcomes.predicted, observed_blocks(rules.scorer, X)
    rang = np.hstack([rules.scorer.ringing(observed.table, given[rows]) for rows, observed in blocks])
    return _figures(rules, rang[:, given == outcomes.actual], rang[:, given != outcomes.actual])


def _figures(rules: RuleSet, caught: Bools, false: Bools) -> list[ClauseFigures]:
    counts = np.array([each.sum(axis=1) for each in (caught, caught[:, caught.sum(axis=0) == 1], false)])
    return [
        ClauseFigures(index + 1, clause_title(rules, index), rules.clauses[index].label, *own)
        for index, own in enumerate(counts.T.tolist())
        if any(own)
    ]


def clause_rows(clauses: Sequence[ClauseFigures], of_events: bool) -> list[list[str]]:
    """Under a row of headings, those with the most false alarms first; or no rows at all."""
    figures = ["caught", "alone", "false alarms"] if of_events else ["right", "alone", "wrong"]
    rows = [["Which clause rang", "class", *figures]]
    for each in sorted(clauses, key=lambda each: (-each.n_false_alarms, -each.n_caught)):
        whose = "" if each.machine is None else f"{plain_name(each.machine)}, "
        counts = each.n_caught, each.n_caught_alone, each.n_false_alarms
        rows.append([whose + each.title, plain_name(each.label), *map(str, counts)])
    return rows if clauses else []


def clause_table(clauses: Sequence[ClauseFigures], of_events: bool) -> str:
    more = len(clauses) - _MOST_ROWS
    rest = f"\n{counted(more, 'other clause')} rang too; the JSON has them all." if more > 0 else ""
    return table(clause_rows(clauses, of_events)[: _MOST_ROWS + 1]) + rest
