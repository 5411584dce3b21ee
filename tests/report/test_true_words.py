"""Sentences are read back as a person would read them, and checked against the plain reference."""

import operator
import re
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from strategies import models, questions

from ilpboost import Split
from ilpboost.data.layout import Layout
from ilpboost.explain.description import example_of
from ilpboost.logic.quantifiers import Quantifier
from ilpboost.prose import listed, plain_name
from ilpboost.report import plots
from ilpboost.report.importance import importance

NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"
COMPARISONS = {
    **dict.fromkeys(["above", "more than"], operator.gt),
    **dict.fromkeys(["below", "less than", "fewer than"], operator.lt),
    "at most": operator.le,
    "at least": operator.ge,
    "exactly": operator.eq,
    "other than": operator.ne,
}


class Reader:
    """Says whether the words after a sentence's subject are true of a signal's points."""

    def __init__(self, literal, example, rules):
        self.literal, self.states = literal, rules.regions.words_of(literal.signal)
        self.all_points = reference.signal_points(literal.signal, example, rules.variables, rules.regions)

    def points(self, begin, end=None):
        return [reference.at(self.all_points, t) for t in range(int(begin), int(end or begin) + 1)]

    def is_so(self, value, side):
        if value is None or side == "missing":
            return value is None and side == "missing"
        if self.states:
            return f" or {plain_name(self.states[int(value)])} or " in f" or {side} or "
        return self.compares(value, side)

    def compares(self, value, side):
        pairs = re.findall(rf"({'|'.join(COMPARISONS)}) {NUMBER}", side)
        assert pairs, side
        return (any if " or " in side else all)(
            COMPARISONS[word](value, float(limit)) for word, limit in pairs
        )

    def runs(self, side, points):
        return [len(list(run)) for so, run in groupby(self.is_so(value, side) for value in points) if so]

    def correlations(self, begin, end):
        found = reference.correlations(self.literal.shape, self.all_points, int(begin), int(end))
        return [1 if r > 1 - 1e-12 else r for r in found if r is not None]

    def read(self, words):
        if match := re.fullmatch(r"(.*), with ([\d,]+) points? missing", words):
            return self.points(*self.literal.interval).count(None) == int(match[2]) and self.read(match[1])
        if match := re.fullmatch(r"(was missing) (at position \d+) and (at position \d+)", words):
            return all(self.read(f"{match[1]} {when}") for when in match.groups()[1:])
        words, _, limit = words.partition(", which is ")
        span = re.search(r" (?:from position (\d+) to (\d+)|at position (\d+))", words)
        ends = span.groups()[:2] if span[1] else span.group(3, 3)
        words, points = words.replace(span[0], ""), self.points(*ends)
        present = [value for value in points if value is not None]
        stretch = points, present, limit, ends
        for pattern, check in [*self.forms_of_changes(*stretch), *self.forms(*stretch)]:
            if match := re.fullmatch(pattern, words):
                return check(*match.groups())
        raise AssertionError(f"these words have no known form: {words}")

    def forms_of_changes(self, points, present, limit, ends):
        def entries(side):
            before = self.points(int(ends[0]) - 1) if self.literal.n_leading else []
            marks = [self.is_so(value, side) for value in before + points if value is not None]
            return list(pairwise(marks)).count((False, True))

        def states_taken():
            return [plain_name(self.states[int(value)]) for value in dict.fromkeys(present)]

        # What a state did, or is to do.
        if self.states:
            yield r"stay(?:s|ed) the same", lambda: len(set(present)) == 1
            yield r"changes", lambda: len(set(present)) > 1
            yield r"stayed (.*)", lambda word: states_taken() == [word]
            yield (
                r"changed between (.*)",
                lambda words: len(set(present)) > 1 and words == listed(states_taken()),
            )
        # Entries.
        yield r"(?:does|did) not change to (.*)", lambda side: entries(side) == 0
        yield (
            r"changes to (.*) (at least|fewer than) (\d+) times",
            lambda side, word, n: COMPARISONS[word](entries(side), int(n)),
        )
        if limit:
            yield (
                r"changed to (.*?) (?:only )?(\d+) times?",
                lambda side, n: int(n) == entries(side) and self.compares(int(n), limit),
            )
        yield r"change[sd] to (.*)", lambda side: entries(side) > 0

    def forms(self, points, present, limit, ends):
        def shows(text, value):
            return float(text) == pytest.approx(value, rel=0.02, abs=0) and (
                not limit or self.compares(value, limit)
            )

        def change(verb):
            return (points[-1] - points[0]) * (1 if verb in ("rose", "rises") else -1)

        def count(side):
            return sum(self.is_so(value, side) for value in points)

        def longest(side):
            return max(self.runs(side, points), default=0)

        def best():
            return max(self.correlations(*ends), default=-np.inf)

        # What happened.
        yield r"(rose|fell) by (?:only )?(\S+) \(.*", lambda verb, size: shows(size, change(verb))
        yield r"showed no net change .*", lambda: points[0] == points[-1]
        yield r"varied by (?:only )?(\S+) \(.*", lambda size: shows(size, max(present) - min(present))
        yield r"stayed at (\S+)", lambda value: len(set(present)) == 1 and shows(value, present[0])
        yield r"(?:had|lacked) the shape \S+: .* was (\S+)", lambda r: shows(r, best())
        yield r"lacked the shape \S+", lambda: best() == -np.inf
        yield r"was (.*) for (?:only )?(\d+) points? in a row", lambda side, n: shows(n, longest(side))
        yield (
            r"was (.*) on (?:only )?(\d+) .*occasions?",
            lambda side, n: shows(n, len(self.runs(side, present))),
        )
        yield (
            r"was (.*) for (\d+) of the (\d+) points",
            lambda side, k, n: (count(side), len(points)) == (int(k), int(n)),
        )
        if limit:
            yield rf"was {NUMBER}", lambda value: shows(value, points[0])
        # What a rule looks for.
        yield r"(rises|falls) by (.*?)(?: \(or \w+\))?", lambda verb, side: self.is_so(change(verb), side)
        yield (
            r"(rises|falls)( or stays level)?",
            lambda verb, level: change(verb) >= 0 if level else change(verb) > 0,
        )
        yield r"varies by (.*)", lambda side: self.is_so(max(present) - min(present), side)
        yield r"(?:has|lacks) the .* \(correlation (.*)\)", lambda side: self.is_so(best(), side)
        yield (
            r"is (never )?(.*) for (\d+) points? in a row",
            lambda never, side, n: (longest(side) >= int(n)) != bool(never),
        )
        yield (
            r"is (.*) on (at least|fewer than) (\d+) .*",
            lambda side, word, n: COMPARISONS[word](len(self.runs(side, present)), int(n)),
        )
        yield r"is (.*) for at least (\d+) of the \d+ points", lambda side, k: count(side) >= int(k)
        yield r"is (.*) at some time", lambda side: count(side) > 0
        yield r"(?:is|was) (.*?)(?: all the time)?", lambda side: count(side) == len(points)


@settings(max_examples=60)
@given(questions)
def test_every_sentence_is_true_of_the_data(question):
    rules, conditions, X = question
    for series in X:
        example = example_of(rules, np.pad(series, [(0, 0), (0, 2)], constant_values=np.nan), Layout())
        timeline, regions = example.timeline, rules.regions
        for leaf in {leaf for condition in conditions for leaf in condition.leaves}:
            [finding], truth = leaf.findings(example), reference.truth(leaf, series, rules)
            assert finding.truth == {1: True, -1: False, 0: None}[truth] and finding.marks
            if isinstance(leaf, Quantifier):
                moment = re.match(r"at position (\d+), ", finding.sentence)
                moments = [int(moment[1])] if moment else range(leaf.begin, leaf.end + 1)
                inner = {reference.truth(leaf.condition, series, rules, each) for each in moments}
                assert inner == {-truth if leaf.negated else truth}, finding.sentence
                continue
            reader, subject = Reader(leaf, series, rules), f"{leaf.signal.words(timeline)} "
            assert reader.read(finding.sentence.removeprefix(subject)), finding.sentence
            for holds in (True, False) if None not in reader.points(*leaf.interval) else ():
                claim = leaf.words(replace(timeline, past=False), regions, holds)
                assert reader.read(claim.removeprefix(subject)) == (finding.truth == holds), claim


@settings(max_examples=40)
@given(models)
def test_every_model_explains_and_describes_itself(model):
    rules, X = model
    for series, label in zip(X, rules.classify(X), strict=True):
        explanation = rules.explain(series)
        assert explanation.winner == label
        parts = explanation.bias_millionths + sum(each.millionths for each in explanation.reasons)
        assert parts == explanation.margin_millionths
        assert all(each.sentence for each in explanation.reasons)
        assert all(line.isprintable() for line in f"{explanation}{rules.describe()}".split("\n"))
    assert importance(rules, X).sum() in (0, pytest.approx(1))


@settings(max_examples=10)
@given(questions)
def test_every_reason_is_drawn(question):
    empty, conditions, X = question
    # In a tree even an unknown condition is a reason.
    trees = [Split(each, 0.5, [2, 0], [1, 0]) for each in conditions]
    explanation = empty.replace(classes=[0, 1], bias=None, rules=trees).explain(X[0])
    picture = plots.plot_explanation(explanation, len(trees))
    picture.draw_without_rendering()
    *panels, notes = (
        {each.get_text() for each in axes.texts if each.get_bbox_patch()} for axes in picture.axes
    )
    assert set().union(*panels) == notes
    assert len(notes) >= max(len(explanation.reasons), 1)
