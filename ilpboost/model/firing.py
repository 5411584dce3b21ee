"""Which clauses are true of one example, with the worst of each class first."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.logic.conditions import Condition
from ilpboost.logic.digits import value_texts
from ilpboost.logic.findings import Example, Finding
from ilpboost.logic.moving import Mean
from ilpboost.logic.predicates.count import Always, Count
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Absolute, Let, Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model
from ilpboost.prose import number_words

TALLY = r"(; )?right on [\d,]+ and wrong on [\d,]+ in training"  # in the comment of a learned clause
_MOST_NAMED = 3  # clauses in a note


def true_clauses(model: Model, window: Floats, among: Sequence[int] | None = None) -> list[int]:
    """Indices into `model.clauses`, by class, and within a class by how far a limit is broken.

    window: one aligned example, (n_variables, n_points). among: the only clauses to try.
    """
    example, places = _example(model, window), {}
    for index in range(len(model.clauses)) if among is None else among:
        clause = model.clauses[index]
        if example.truth(clause.condition) > 0:
            found = [each for each in clause.condition.findings(example) if each.decisive]
            # Beside a band, any other threshold only says when that band applies.
            found = [each for each in found if is_band(each.literal)] or found
            places[index] = model.classes.index(clause.label), -max(_excess(each, example) for each in found)
    return sorted(places, key=places.__getitem__)


def clause_title(model: Model, index: int) -> str:
    """Such as "clause 3 (flow follows speed)". One with no comment has its text in the brackets."""
    clause = model.clauses[index]
    return f"clause {index + 1} ({_remark(model, index) or clause.condition.text(now=model.now)})"


def alarm_note(model: Model, true: Sequence[int], window: Floats | None) -> str:
    """A few true clauses. Given their window, which is slower, they are the worst, with their facts."""
    if window is None:
        parts = [clause_title(model, index) for index in true[:_MOST_NAMED]]
    else:
        example, parts = _example(model, window), []
        for index in (true_clauses(model, window, true) if true[1:] else true)[:_MOST_NAMED]:
            found = limit_findings(model.clauses[index].condition, example)
            facts = (each.sentence for each in found if each.decisive)
            title = clause_title(model, index) if _remark(model, index) else f"clause {index + 1}"
            parts.append(f"{title}: {', and '.join(facts)}")
    return "; ".join(parts + [f"and {len(true) - _MOST_NAMED} more"] * (len(true) > _MOST_NAMED))


def limit_findings(condition: Condition, example: Example) -> Iterator[Finding]:
    """A clause's thresholds are limits, so each is given with the values, and a band is marked all along."""
    for finding in condition.findings(example):
        if isinstance(literal := finding.literal, Count) and finding.truth is not None:
            [mark], sentence = finding.marks, _with_values(literal, finding, example)
            if is_band(literal):
                band = example.regions.bounds(literal.signal, literal.region)
                mark = replace(mark, begin=0, end=example.values.shape[1] - 1, bands=(band,))
            finding = replace(finding, sentence=sentence, marks=(mark,))
        yield finding


def _with_values(literal: Count, finding: Finding, example: Example) -> str:
    signal, region, regions = literal.signal, literal.region, example.regions
    values = example.points(signal)[list(finding.marks[0].dots)].tolist()
    if not values or regions.words_of(signal):
        return finding.sentence
    if literal.n_points > 1:
        ends = dict.fromkeys(value_texts([min(values), max(values)], region.limits(signal, regions)))
        return f"{finding.sentence}, at {' to '.join(ends)}"
    # A value on the lower bound lies outside, which only the exact words make clear.
    if isinstance(region, Between) and not math.isclose(values[0], region.low):
        side = "below" if values[0] < region.low else "above" if values[0] > region.high else "within"
        band = f"{side} its band of {number_words(region.low)} to {number_words(region.high)}"
        return f"{finding.sentence.rpartition(', which is ')[0]}, {band}"
    return finding.sentence


def _remark(model: Model, index: int) -> str:
    """A clause's comment, without its figures from training, which say nothing of what it tests."""
    return re.sub(TALLY, "", model.clauses[index].comment.text).strip()


def _example(model: Model, window: Floats) -> Example:
    seconds = model.time_base.seconds
    timeline = Timeline(window.shape[1], model.now, seconds, past=True)
    return Example(window, model.columns, model.regions, timeline)


def _excess(finding: Finding, example: Example) -> float:
    """How far the furthest point lies past a band or a threshold, in widths of the band. Else it is 0."""
    literal = finding.literal
    if not isinstance(literal, Count):
        return 0.0
    low, high = example.regions.bounds(literal.signal, literal.region)
    if finding.truth != literal.negated:  # the points lie inside the region, so the band is all the rest
        if math.isfinite(low) == math.isfinite(high):
            return 0.0
        low, high = (-math.inf, low) if math.isfinite(low) else (high, math.inf)
    values = example.points(literal.signal)[list(finding.marks[0].dots)]
    if not len(values):
        return 0.0
    least, most = float(np.min(values)), float(np.max(values))
    if is_size(literal.signal):
        if least < low:  # a size has no room to fall by many widths, so its fall is measured in ratios
            span = math.log(high) - math.log(low) if low < high < math.inf else 1.0
            return math.log(low / least) / span if least and span else math.inf
        low = max(low, 0.0)
    # A lone threshold has no width, and its own size is the only scale at hand.
    width = high - low if math.isfinite(high - low) else min(abs(low), abs(high)) or 1.0
    return max(low - least, most - high) / width if high > math.nextafter(low, math.inf) else math.inf


def is_band(condition: object) -> TypeGuard[Always]:
    """Whether it says that a signal leaves a region."""
    return isinstance(condition, Always) and condition.negated


def is_size(signal: Signal) -> bool:
    """Whether it is an `abs`, or an average of one, as a roughness is."""
    return is_size(signal.operands[0]) if isinstance(signal, Mean | Let) else isinstance(signal, Absolute)
