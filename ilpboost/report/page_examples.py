"""The examples that the report page shows: typical ones of each class, and the worst mistakes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Ints, Truths
from ilpboost.data.dataset import Dataset
from ilpboost.explain.description import example_of
from ilpboost.logic.conditions import Condition
from ilpboost.logic.findings import Example
from ilpboost.logic.truth import truth_table
from ilpboost.model.alignment import aligned, blocks
from ilpboost.model.state import NO_CLASS
from ilpboost.report.arguments import classes_with, indices_of, labels_of
from ilpboost.report.copies import Copies
from ilpboost.report.logs import whole_logs
from ilpboost.ruleset import RuleSet

_MOST_WINDOWS = 20_000  # of logs, among which examples are chosen; more would only take longer


class JudgedExamples:
    """Labelled examples with what a model made of them. Logs are cut at every step, unless they are long.

    Attributes:
        rules: The model.
        data: The examples.
        classes: The model's classes, and then the labels that it does not know.
        actual: For each example, the index of its label in `classes`.
        predicted: The index of the class that it got, or NO_CLASS.
        leads: By how much its label's score is ahead of the best other. That is negative in a mistake.
    """

    def __init__(self, rules: RuleSet, X: Any, y: Any) -> None:
        """Judge the examples. Of whole logs, each window that several of them share is taken once."""
        self.rules = rules
        self.data = X if isinstance(X, Dataset) else Dataset(X)
        if rules.window and whole_logs(X, y):
            stride = math.ceil(sum(map(len, X.logs)) / _MOST_WINDOWS)
            self.data = Copies(rules, X).without_repeats(X.with_stride(stride))
            y = None
        labels = labels_of(self.data, y, rules)
        self.classes = classes_with(rules.classes, labels)
        self.actual = indices_of(labels, self.classes)
        self.predicted, self.leads = np.zeros((2, len(labels)), dtype=np.int64)
        for rows, values in blocks(rules, self.data):
            judgement = rules.scorer.judge(values)
            scores = judgement.scores
            self.predicted[rows] = np.where(judgement.classified, scores.argmax(axis=1), NO_CLASS)
            is_label = self.actual[rows, None] == np.arange(scores.shape[1])
            # A label that the model does not know gets the lowest score.
            lowest = scores.min(axis=1, keepdims=True)
            of_label = np.where(is_label, scores, lowest).max(axis=1)
            self.leads[rows] = of_label - np.where(is_label, lowest, scores).max(axis=1)

    @property
    def noun(self) -> str:
        return "window" if self.rules.window else "example"

    @property
    def logs(self) -> Ints:
        """The number of each window's log. Any other example counts as a log of its own."""
        places = self.data.layout.places
        return np.arange(len(self.data)) if places is None else places[:, 0]

    def truths(self, conditions: Sequence[Condition]) -> Truths:
        """Shape (n_conditions, n_examples): 1 for true, -1 for false and 0 for unknown."""
        rules = self.rules
        return truth_table(conditions, aligned(rules, self.data), rules.columns, rules.regions)

    def example(self, row: int) -> Example:
        """One example without its time stamps, so that examples from different days can share an axis."""
        batch = aligned(self.rules, self.data[row])
        return example_of(self.rules, batch.dense()[0], replace(batch.layout, starts=None))

    @cached_property
    def have_one_label(self) -> Bools:
        """Which examples have one label throughout. A window that a fault has just entered shows little."""
        have_one_label = np.ones(len(self.data), dtype=bool)
        places = self.data.layout.places
        for number, log in enumerate(self.data.logs):
            labels = log.standing_labels()
            if places is not None and labels is not None:
                stretch_of_step = np.cumsum(np.append(False, labels[1:] != labels[:-1]))
                in_log = places[:, 0] == number
                firsts = places[in_log, 1]
                lasts = firsts + self.data.n_points - 1
                have_one_label[in_log] = stretch_of_step[firsts.clip(0)] == stretch_of_step[lasts]
        return have_one_label

    def typical(self, among: Bools, *preferred: Bools) -> int | None:
        """The row of the example whose lead is the median among some, or None if there are none.

        As far as any are left, the choice is narrowed to those with one label throughout, then to those that
        the model got right, and then to each of the `preferred` sets in turn.
        """
        for wanted in (self.have_one_label, self.predicted == self.actual, *preferred):
            if (among & wanted).any():
                among = among & wanted
        rows = np.flatnonzero(among)
        return int(rows[np.argsort(self.leads[rows], kind="stable")[len(rows) // 2]]) if len(rows) else None

    def typical_right(self, most: int) -> list[int]:
        """A typical right decision for each of the commonest classes, with alarms before the normal class."""
        is_right = self.predicted == self.actual
        classes = np.argsort(-np.bincount(self.actual[is_right]), kind="stable").tolist()
        classes.sort(key=lambda index: self.classes[index] == self.rules.normal)
        rows = (self.typical(is_right & (self.actual == index)) for index in classes)
        return [row for row in rows if row is not None][:most]

    def worst(self, most: int) -> list[int]:
        """The rows of the surest mistakes.

        A kind of mistake is a pair of an actual and a given class. Each kind comes once before any comes
        again, and never twice from one log.
        """
        wrong = np.flatnonzero(self.predicted != self.actual)
        wrong = wrong[np.lexsort((self.leads[wrong], ~self.have_one_label[wrong]))]
        kinds_and_logs = np.column_stack([self.actual[wrong], self.predicted[wrong], self.logs[wrong]])
        kinds_and_logs[self.predicted[wrong] == NO_CLASS] = NO_CLASS  # one with no class stands for all
        firsts = np.concatenate(
            [_first_occurrences(kinds_and_logs[:, :2]), _first_occurrences(kinds_and_logs)]
        )
        return list(dict.fromkeys(wrong[firsts].tolist()))[:most]


def _first_occurrences(table: Ints) -> Ints:
    """The numbers of the rows of a table that are like no earlier row."""
    return np.sort(np.unique(table, axis=0, return_index=True)[1])
