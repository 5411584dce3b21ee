"""The signs that the report page shows for each class, with their rates and pictures.

A *sign* is a condition that speaks for a class. It *holds* in the examples of which it is true.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Truths
from ilpboost.explain.bands import Bands
from ilpboost.explain.description import class_title, deadbands, timeline_of
from ilpboost.explain.sections import glossary
from ilpboost.explain.signs import Sign, Signs
from ilpboost.logic.signals import Signal
from ilpboost.prose import class_name
from ilpboost.report.page_examples import JudgedExamples
from ilpboost.report.plots.canvas import embedded
from ilpboost.report.plots.examples import Side, plot_sign
from ilpboost.spelling import Label

_MOST_PICTURES = 72  # in all, which bounds the size of the page
_MOST_CANDIDATES = 100  # of a class's signs, by weight; each costs a pass over the examples
_MOST_SIGNS = 4  # of a class, in a model with too many to list
_MOST_LIMITS = 12  # of a model of limits, beside its table
_MOST_ON_A_SIGNAL = 2  # signs of one class, so that other signals get a turn
_NEAR_REPEAT = 0.9  # a sign repeats another if both hold in this share of the examples in which either does
_N_BEHIND = 10  # other examples of a class, drawn in grey behind a typical one


class ShownSign(NamedTuple):
    """A sign as the page shows it.

    Attributes:
        sign: The sign.
        words: Its condition in words.
        glossary: Sentences on the terms in those words.
        inside: The share of its class's examples in which it holds, if there are any.
        outside: That share among the other examples.
        picture: An embedded image, if it gets one.
    """

    sign: Sign
    words: str
    glossary: list[str]
    inside: float | None
    outside: float | None
    picture: str | None


class ShownClass(NamedTuple):
    """A class as the page shows it.

    Attributes:
        name: What a sentence calls it.
        title: What its heading calls it.
        signs: The signs that are shown.
        n_more: How many others it has.
        is_otherwise: Whether it is the class that is given when no clause is true.
        deadbands: For each of its alarms that has a deadband, the ways in which that ends, in words.
    """

    name: str
    title: str
    signs: list[ShownSign]
    n_more: int
    is_otherwise: bool
    deadbands: dict[str, list[str]]


class _Tried(NamedTuple):
    """A sign with its truth in each example: 1, -1, or 0 for unknown."""

    sign: Sign
    truths: Truths

    @property
    def holds(self) -> Bools:
        return self.truths > 0


def shown_classes(cases: JudgedExamples, signs: Signs, bands: Bands | None) -> Iterator[ShownClass]:
    """Each class with its signs. The normal one comes last, since a reader asks what sets an alarm off.

    `bands` is the model's table of limits, if it has one.
    """
    rules = cases.rules
    timeline = timeline_of(rules)
    pictures = _Pictures(cases)
    n_pictures = int(np.clip(_MOST_PICTURES // len(rules.classes), 1, _MOST_SIGNS))
    for label in sorted(rules.classes, key=lambda label: label == rules.normal):
        in_class = cases.actual == cases.classes.index(label)
        shown = [
            ShownSign(
                sign=tried.sign,
                words=tried.sign.condition.words(timeline, rules.regions),
                glossary=glossary((literal.signal for literal in tried.sign.condition.literals), timeline),
                inside=_share(tried.holds[in_class]),
                outside=_share(tried.holds[~in_class]),
                picture=pictures.of(tried, in_class) if place < n_pictures else None,
            )
            for place, tried in enumerate(_chosen(cases, signs, bands, label, in_class))
        ]
        yield ShownClass(
            name=class_name(label),
            title=class_title(rules, label),
            signs=shown,
            n_more=len(signs.by_class[label]) - len(shown),
            is_otherwise=label == signs.otherwise,
            deadbands=deadbands(rules, label, bands),
        )


def _chosen(
    cases: JudgedExamples, signs: Signs, bands: Bands | None, label: Label, in_class: Bools
) -> list[_Tried]:
    """The signs to show for a class, whose examples are those `in_class`.

    A short model shows all. Otherwise they are the weighed signs that add most to the class's lead, or a
    tree's commonest leaves. Limits have a table, so of those only the ones that broke most often are chosen.
    """
    is_short = signs.otherwise is not None or cases.rules.is_sparse
    candidates = signs.by_class[label] if is_short else signs.by_class[label][:_MOST_CANDIDATES]
    tried_signs = list(map(_Tried, candidates, cases.truths([sign.condition for sign in candidates])))
    if bands:
        broken = [tried for tried in tried_signs if tried.holds.any()]
        return sorted(broken, key=lambda tried: -tried.holds.sum())[:_MOST_LIMITS]
    if is_short:
        return tried_signs

    def gain(tried: _Tried) -> float:
        """How much more the sign adds to the class's score in its own examples than in the others."""
        return float(tried.sign.strength * (tried.truths[in_class].mean() - tried.truths[~in_class].mean()))

    if signs.are_weighed and in_class.any() and not in_class.all():
        tried_signs = _distinct(sorted(tried_signs, key=gain, reverse=True))
    return tried_signs[:_MOST_SIGNS]


def _distinct(tried_signs: list[_Tried]) -> list[_Tried]:
    """The signs without a third on one signal, or a second there that holds in nearly the same examples."""
    kept = []
    kept_by_signals: dict[frozenset[Signal], list[_Tried]] = {}
    for tried in tried_signs:
        signals = frozenset(literal.signal for literal in tried.sign.condition.literals)
        earlier = kept_by_signals.setdefault(signals, [])
        is_repeat = any(
            np.sum(tried.holds & other.holds) >= _NEAR_REPEAT * np.sum(tried.holds | other.holds)
            for other in earlier
        )
        if len(earlier) < _MOST_ON_A_SIGNAL and not is_repeat:
            kept.append(tried)
            earlier.append(tried)
    return kept


class _Pictures:
    """Draws the pictures of signs, until the page has as many as it may."""

    def __init__(self, cases: JudgedExamples) -> None:
        self._cases = cases
        self._example = cache(cases.example)
        self._n_left = _MOST_PICTURES

    def of(self, tried: _Tried, in_class: Bools) -> str | None:
        """An embedded image of an example of the class where a sign holds, and another where it fails."""
        if not self._n_left:
            return None
        cases = self._cases
        holding = cases.typical(in_class & tried.holds)
        failing = ~in_class & (tried.truths < 0)
        # The same machine at another time makes the fairest contrast, and then the commonest class.
        same_log = cases.logs == (-1 if holding is None else cases.logs[holding])
        commonest = cases.actual == np.bincount(cases.actual[failing], minlength=1).argmax()
        rows = {"holds": holding, "fails": cases.typical(failing, same_log, commonest)}
        sides = [self._side(verb, row) for verb, row in rows.items() if row is not None]
        if not sides:
            return None
        self._n_left -= 1
        return embedded(plot_sign(tried.sign.condition, sides, bool(cases.rules.clauses)))

    def _side(self, verb: str, row: int) -> Side:
        """One column of a picture: an example, with others like it behind. `verb` is "holds" or "fails"."""
        cases = self._cases
        is_alike = (cases.actual == cases.actual[row]) & (cases.have_one_label == cases.have_one_label[row])
        peers = np.flatnonzero(is_alike).tolist()
        behind = [self._example(peer) for peer in peers[:: math.ceil(len(peers) / _N_BEHIND)]]
        return Side(f"It {verb}: {class_name(cases.classes[cases.actual[row]])}", self._example(row), behind)


def _share(holds: Bools) -> float | None:
    return float(holds.mean()) if len(holds) else None
