"""What a report shows of its labelled examples: the signs that set each class apart, and typical cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Ints, Truths
from ilpboost.data.dataset import Dataset
from ilpboost.explain.description import Sign, Signs, class_title
from ilpboost.explain.wording import example_of, glossary, timeline_of
from ilpboost.logic.conditions import Condition
from ilpboost.logic.findings import Example
from ilpboost.logic.signals import Signal
from ilpboost.logic.truth import truth_table
from ilpboost.model.alignment import aligned, blocks
from ilpboost.model.state import NO_CLASS
from ilpboost.prose import class_name
from ilpboost.report.arguments import classes_with, indices_of, labels_of
from ilpboost.report.labelled_logs import whole_logs
from ilpboost.report.plots.canvas import embedded
from ilpboost.report.plots.examples import Side, plot_sign
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label

_MOST_WINDOWS = 20_000

_N_PICTURES = 72  # in all, which bounds the size of the page
_N_CANDIDATES = 100  # of a class's signs, by weight
_N_SIGNS = 4
_N_BEHIND = 10


class JudgedExamples:
    """Classes are indices into `classes`, or NO_CLASS. Logs are cut at every step, unless they are long.

    leads: by how much each example's own class is ahead of the best other, which is negative in a mistake.
    """

    def __init__(self, rules: RuleSet, X: Any, y: Any) -> None:
        self.rules, self.data = rules, X if isinstance(X, Dataset) else Dataset(X)
        if rules.window and whole_logs(X, y):
            self.data, y = X.with_stride(-(-sum(map(len, X.logs)) // _MOST_WINDOWS)), None
        labels = labels_of(self.data, y)
        self.classes = classes_with(rules.classes, labels)
        self.actual = indices_of(labels, self.classes)
        self.predicted, self.leads = np.zeros((2, len(labels)), dtype=np.int64)
        for rows, values in blocks(rules, self.data):
            scores, _, classified, _ = rules.scorer.judge(values)
            self.predicted[rows] = np.where(classified, scores.argmax(axis=1), NO_CLASS)
            own, lowest = (
                self.actual[rows, None] == np.arange(scores.shape[1]),
                scores.min(axis=1, keepdims=True),
            )
            self.leads[rows] = np.where(own, scores, lowest).max(axis=1) - np.where(own, lowest, scores).max(
                axis=1
            )

    @property
    def noun(self) -> str:
        return "window" if self.rules.window else "example"

    @property
    def logs(self) -> Ints:
        """The number of each window's log. Any other example counts as a log of its own."""
        places = self.data.layout.places
        return np.arange(len(self.data)) if places is None else places[:, 0]

    def truths(self, conditions: Sequence[Condition]) -> Truths:
        columns = {name: column for column, name in enumerate(self.rules.variables)}
        return truth_table(conditions, aligned(self.rules, self.data), columns, self.rules.regions)

    def example(self, row: int) -> Example:
        """Without its time stamps, so that examples from different days can share an axis."""
        batch = aligned(self.rules, self.data[row])
        return example_of(self.rules, batch.dense()[0], replace(batch.layout, starts=None))

    @cached_property
    def are_plain(self) -> Bools:
        """Where an example has one label throughout. A window that a fault has just entered shows little."""
        plain, places = np.ones(len(self.data), dtype=bool), self.data.layout.places
        for number, log in enumerate(self.data.logs):
            if places is not None and (labels := log.standing_labels()) is not None:
                stretches = np.cumsum(np.append(False, labels[1:] != labels[:-1]))
                firsts = places[own := places[:, 0] == number, 1]
                plain[own] = stretches[firsts] == stretches.take(firsts + self.data.n_points - 1, mode="clip")
        return plain

    def typical(self, among: Bools, *preferred: Bools) -> int | None:
        """Of some examples, the one whose lead is the median. Those that are plain and right go first."""
        for wanted in (self.are_plain, self.predicted == self.actual, *preferred):
            among = among & wanted if (among & wanted).any() else among
        rows = np.flatnonzero(among)
        return int(rows[np.argsort(self.leads[rows], kind="stable")[len(rows) // 2]]) if len(rows) else None

    def worst(self, most: int) -> list[int]:
        """The surest mistakes, with one of each kind before a second, and no two of a kind from one log."""
        wrong = np.flatnonzero(self.predicted != self.actual)
        wrong = wrong[np.lexsort((self.leads[wrong], ~self.are_plain[wrong]))]
        silent = self.predicted[wrong] == NO_CLASS
        kinds = np.column_stack([self.actual[wrong], self.predicted[wrong]])
        sources = np.column_stack([kinds, self.logs[wrong]])
        kinds[silent], sources[silent] = NO_CLASS, NO_CLASS  # one of those with no class stands for all
        return list(dict.fromkeys([*wrong[_firsts(kinds)].tolist(), *wrong[_firsts(sources)].tolist()]))[
            :most
        ]


def _firsts(rows: Ints) -> Ints:
    return np.sort(np.unique(rows, axis=0, return_index=True)[1])


class ShownSign(NamedTuple):
    """inside and outside: the share of the class, and of the others, in which it holds, if there are any."""

    sign: Sign
    words: str
    glossary: list[str]
    inside: float | None
    outside: float | None
    picture: str | None


class ShownClass(NamedTuple):
    name: str
    title: str
    signs: list[ShownSign]
    n_more: int
    is_otherwise: bool


def shown_classes(cases: JudgedExamples, signs: Signs) -> Iterator[ShownClass]:
    """The normal class comes last, since a reader of an alarm wants to know what sets it off."""
    rules, timeline, pictures = cases.rules, timeline_of(cases.rules), _Pictures(cases)
    n_pictures = int(np.clip(_N_PICTURES // len(rules.classes), 1, 4))
    for label in sorted(rules.classes, key=lambda label: label == rules.normal):
        own, shown = cases.actual == cases.classes.index(label), []
        for place, (sign, truths) in enumerate(_chosen(cases, signs, label, own)):
            each = ShownSign(
                sign=sign,
                words=sign.condition.words(timeline, rules.regions),
                glossary=glossary((literal.signal for literal in sign.condition.literals), timeline),
                inside=_share(truths[own] > 0),
                outside=_share(truths[~own] > 0),
                picture=pictures.of(sign, truths, own) if place < n_pictures else None,
            )
            shown.append(each)
        n_more = len(signs.by_class[label]) - len(shown)
        name, title = class_name(label), class_title(rules, label)
        yield ShownClass(name, title, shown, n_more, label == signs.otherwise)


def _chosen(cases: JudgedExamples, signs: Signs, label: Label, own: Bools) -> list[tuple[Sign, Truths]]:
    """Every clause, a tree's commonest leaves, or the weighed signs that add most to the class's lead."""
    candidates = signs.by_class[label][: _N_CANDIDATES if signs.otherwise is None else None]
    found = list(zip(candidates, cases.truths([sign.condition for sign in candidates]), strict=True))
    if signs.otherwise is not None:
        return found
    if signs.are_weighed and own.any() and not own.all():
        found.sort(key=lambda each: each[0].strength * (each[1][~own].mean() - each[1][own].mean()))
        found = _distinct(found)
    return found[:_N_SIGNS]


def _distinct(found: list[tuple[Sign, Truths]]) -> list[tuple[Sign, Truths]]:
    """Without a third sign on one signal, or a second that holds in nearly the same examples."""
    kept: list[tuple[Sign, Truths]] = []
    earlier: dict[frozenset[Signal], list[Bools]] = {}
    for sign, truths in found:
        alike = earlier.setdefault(frozenset(each.signal for each in sign.condition.literals), [])
        holds = truths > 0
        if len(alike) < 2 and all(np.sum(holds & other) < 0.9 * np.sum(holds | other) for other in alike):
            kept.append((sign, truths))
            alike.append(holds)
    return kept


class _Pictures:
    def __init__(self, cases: JudgedExamples) -> None:
        self._cases, self._example, self._n_left = cases, cache(cases.example), _N_PICTURES

    def of(self, sign: Sign, truths: Truths, own: Bools) -> str | None:
        """An example of the class in which the sign holds, and one of another class in which it fails."""
        cases, failing = self._cases, ~own & (truths < 0)
        holding = cases.typical(own & (truths > 0))
        # The same machine at another time makes the fairest contrast, and then the commonest class.
        same_log = cases.logs == (-1 if holding is None else cases.logs[holding])
        commonest = cases.actual == np.bincount(cases.actual[failing], minlength=1).argmax()
        rows = {"holds": holding, "fails": cases.typical(failing, same_log, commonest)}
        sides = [self._side(verb, row) for verb, row in rows.items() if row is not None]
        if not sides or not self._n_left:
            return None
        self._n_left -= 1
        return embedded(plot_sign(sign.condition, sides))

    def _side(self, verb: str, row: int) -> Side:
        cases = self._cases
        peers = np.flatnonzero(
            (cases.actual == cases.actual[row]) & (cases.are_plain == cases.are_plain[row])
        )
        behind = [self._example(each) for each in peers[:: -(-len(peers) // _N_BEHIND)].tolist()]
        return Side(f"It {verb}: {class_name(cases.classes[cases.actual[row]])}", self._example(row), behind)


def _share(holds: Bools) -> float | None:
    return float(holds.mean()) if len(holds) else None
