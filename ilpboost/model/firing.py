"""Which clauses are true of one example, how far each one's limit is broken, and the note that says so.

A *band* is a literal such as `not always(E, flow, between(3, 9), now, now)`, which is true where a signal
leaves a region. A *finding* is what one literal found in the example, with a sentence that says so. It is
*decisive* if the truth of its clause rests on it, and its mark's *dots* are the positions of the points that
settle it. A *size* is a signal that cannot be negative because it is an `abs`, or an average of one.

A `Count` is a literal that counts the points inside a region: `always`, `sometimes` or `true_percentage`.
`regions.bounds` gives a region's low and high end, of which an open one is infinite. `regions.words_of` gives
the words of a state variable, such as open and closed, and is empty for a signal of numbers.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.digits import value_texts
from ilpboost.logic.findings import Example, Finding
from ilpboost.logic.moving import Mean
from ilpboost.logic.predicates.change import Change
from ilpboost.logic.predicates.count import Always, Count, RegionLiteral
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.predicates.spread import Stays
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Absolute, Let, Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model
from ilpboost.model.rules import Clause
from ilpboost.prose import number_words

TALLY = r"(; )?right on [\d,]+ and wrong on [\d,]+ in training"  # in the comment of a learned clause
_MOST_NAMED = 3  # clauses in a note


class Measurement(NamedTuple):
    """A value that a note names, with the limits that it was compared with. An open side is None.

    Attributes:
        signal: The text of the variable or the signal.
        alarm, clause: The head and the number, from 1, of the clause that it is in. A suspect variable has
            neither, and its limits are its range in training.
    """

    signal: str
    value: float
    low: float | None
    high: float | None
    alarm: str | None = None
    clause: int | None = None


def true_clauses(model: Model, window: Floats) -> list[int]:
    """The indices of the true clauses, by class, and within a class by how far a limit is broken.

    Args:
        window: One aligned example, (n_variables, n_points).
    """
    return _worst_first(model, _example(model, window), range(len(model.clauses)))


def _worst_first(model: Model, example: Example, among: Sequence[int]) -> list[int]:
    """Return the true clauses of those `among`, by class and then with the largest `_excess` first."""
    order = {}
    for index in among:
        clause = model.clauses[index]
        if example.truth(clause.condition) > 0:
            decisive = [finding for finding in clause.condition.findings(example) if finding.decisive]
            # In a clause that has a band, the other literals only say when the band applies, such as while
            # the pump is running. So only the band's excess counts.
            limits = [finding for finding in decisive if is_band(finding.literal)] or decisive
            excess = max(_excess(finding, example) for finding in limits)
            order[index] = model.classes.index(clause.label), -excess
    return sorted(order, key=order.__getitem__)


def clause_title(model: Model, index: int) -> str:
    """Such as "clause 3 (flow follows speed)". One with no comment has its text in the brackets."""
    clause = model.clauses[index]
    return f"clause {index + 1} ({remark(clause) or clause.condition.text(now=model.now)})"


def true_clause_note(model: Model, true: Sequence[int]) -> str:
    """A quick note that names the first few of some true clauses."""
    return _with_the_rest([clause_title(model, index) for index in true[:_MOST_NAMED]], len(true))


def worst_clauses(
    model: Model, true: Sequence[int], window: Floats, measures: bool
) -> tuple[str, list[Measurement]]:
    """Return a note on the worst few of some true clauses, and the values and limits that the note names.

    The note reads as "clause 2: heat was 85, which is above 80", and counts the clauses that it leaves out.

    Args:
        true: The indices of the clauses, all of which are true of the window.
        window: Shape (n_variables, n_points).
        measures: Whether to gather the values and limits, which takes time. If not, their list is empty.
    """
    example = _example(model, window)
    worst = _worst_first(model, example, true) if len(true) > 1 else true
    parts, measurements = [], []
    for index in worst[:_MOST_NAMED]:
        clause = model.clauses[index]
        decisive = [finding for finding in limit_findings(clause.condition, example) if finding.decisive]
        title = clause_title(model, index) if remark(clause) else f"clause {index + 1}"
        parts.append(f"{title}: {', and '.join(finding.sentence for finding in decisive)}")
        for finding in decisive if measures else ():
            measured = _measurement(finding, example)
            if measured is not None:
                measurements.append(measured._replace(alarm=str(clause.head), clause=index + 1))
    return _with_the_rest(parts, len(true)), measurements


def _with_the_rest(parts: list[str], n_true: int) -> str:
    rest = [f"and {n_true - len(parts)} more"] if n_true > len(parts) else []
    return "; ".join([*parts, *rest])


def _measurement(finding: Finding, example: Example) -> Measurement | None:
    """Return the number that a literal compared, with its limits, or None if there is no single such number.

    For `increases` and `decreases` it is the rise or the fall, for `stays` the highest point less the lowest,
    and for `point_le` the point. For a literal on a region it is the latest of the points that settle it.
    There is none for a quantifier, a state variable or a shape.
    """
    literal = finding.literal
    if not isinstance(literal, Literal) or example.regions.words_of(literal.signal):
        return None
    name, points = literal.signal.text(), example.points(literal.signal)
    begin, end = literal.interval
    if isinstance(literal, Change):
        change = literal.sign * float(points[end] - points[begin])
        return Measurement(f"{literal.predicate}({name})", change, float(literal.amount), None)
    if isinstance(literal, Stays):
        spread = float(np.nanmax(points[begin : end + 1]) - np.nanmin(points[begin : end + 1]))
        return Measurement(f"{literal.predicate}({name})", spread, None, float(literal.amount))
    if isinstance(literal, PointLe):
        return Measurement(name, float(points[begin]), None, float(literal.threshold))
    if not isinstance(literal, RegionLiteral) or not finding.marks[0].dots:
        return None
    low, high = example.regions.bounds(literal.signal, literal.region)
    # `below(3)` has the float just under 3 for its bound. Rounding to 15 digits gives the 3 back.
    limits = [float(f"{bound:.15g}") if math.isfinite(bound) else None for bound in (low, high)]
    return Measurement(name, float(points[max(finding.marks[0].dots)]), limits[0], limits[1])


def limit_findings(condition: Condition, example: Example) -> Iterator[Finding]:
    """Yield the findings of a clause's condition, in the form that suits the limits of an alarm.

    The sentence of each decided `Count` gets the measured values. The mark of a band is changed to shade the
    allowed region along the whole example, so that a picture shows where the signal left it.
    """
    for finding in condition.findings(example):
        if isinstance(literal := finding.literal, Count) and finding.truth is not None:
            [mark], sentence = finding.marks, _with_values(literal, finding, example)
            if is_band(literal):
                band = example.regions.bounds(literal.signal, literal.region)
                mark = replace(mark, begin=0, end=example.values.shape[1] - 1, bands=(band,))
            finding = replace(finding, sentence=sentence, marks=(mark,))
        yield finding


def _with_values(literal: Count, finding: Finding, example: Example) -> str:
    """Return a finding's sentence, with the values that settle it or the side on which it left a band.

    For several points it adds their extremes, as in ", at 81 to 85". For one point and a `between`, an ending
    such as ", which is at most 3 or above 9" becomes ", above its band of 3 to 9". Any other sentence has its
    value already, or has none to give.
    """
    signal, region, regions = literal.signal, literal.region, example.regions
    values = example.points(signal)[list(finding.marks[0].dots)].tolist()
    if not values or regions.words_of(signal):
        return finding.sentence
    if literal.n_points > 1:
        ends = dict.fromkeys(value_texts([min(values), max(values)], region.limits(signal, regions)))
        return f"{finding.sentence}, at {' to '.join(ends)}"
    # `between(3, 9)` leaves out 3 itself. "Below its band of 3 to 9" would be untrue of a 3, so that keeps
    # the exact words.
    if isinstance(region, Between) and not math.isclose(values[0], region.low):
        side = "below" if values[0] < region.low else "above" if values[0] > region.high else "within"
        band = f"{side} its band of {number_words(region.low)} to {number_words(region.high)}"
        return f"{finding.sentence.rpartition(', which is ')[0]}, {band}"
    return finding.sentence


def remark(clause: Clause) -> str:
    """A clause's comment, without its figures from training, which say nothing of what it tests."""
    return re.sub(TALLY, "", clause.comment.text).strip()


def _example(model: Model, window: Floats) -> Example:
    seconds = model.time_base.seconds
    timeline = Timeline(window.shape[1], model.now, seconds, past=True)
    return Example(window, model.columns, model.regions, timeline)


def _excess(finding: Finding, example: Example) -> float:
    """Return how far the furthest of a finding's points lies outside the allowed values, to rank clauses by.

    The allowed values are those on the other side of the literal's region from the points that settle it. The
    distance is in widths of the allowed range, so 12 against a band of 3 to 9 gives 0.5. It is 0 for a
    literal that has no such range, and infinite if the range is a single value.
    """
    literal = finding.literal
    if not isinstance(literal, Count):
        return 0.0
    low, high = example.regions.bounds(literal.signal, literal.region)
    points_are_inside = finding.truth != literal.negated
    if points_are_inside:
        # What is allowed is then the rest, which is one range only if the region has exactly one open side.
        if math.isfinite(low) == math.isfinite(high):
            return 0.0
        low, high = (-math.inf, low) if math.isfinite(low) else (high, math.inf)
    values = example.points(literal.signal)[list(finding.marks[0].dots)]
    if not len(values):
        return 0.0
    least, most = float(np.min(values)), float(np.max(values))
    if is_size(literal.signal):
        # A size cannot fall below 0, which may be only a small part of a width away. So its fall is measured
        # on a logarithmic scale, on which 0 is infinitely far.
        if least < low:
            span = math.log(high) - math.log(low) if low < high < math.inf else 1.0
            return math.log(low / least) / span if least and span else math.inf
        low = max(low, 0.0)  # The allowed range of a size starts at 0, even if it has no lower limit.
    # A lone threshold has no width, and its own size is the only scale at hand.
    width = high - low if math.isfinite(high - low) else min(abs(low), abs(high)) or 1.0
    # The bounds of `equals` are adjacent floats.
    allows_several_values = high > math.nextafter(low, math.inf)
    return max(low - least, most - high) / width if allows_several_values else math.inf


def is_band(condition: object) -> TypeGuard[Always]:
    """Whether a condition says that a signal leaves a region."""
    return isinstance(condition, Always) and condition.negated


def is_size(signal: Signal) -> bool:
    """Whether a signal is an `abs`, or an average of one, as a roughness is."""
    return is_size(signal.operands[0]) if isinstance(signal, Mean | Let) else isinstance(signal, Absolute)
