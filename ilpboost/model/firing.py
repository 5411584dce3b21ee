"""Which clauses are true of one example, with the worst of each class first."""

import math

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.logic.findings import Example, Finding
from ilpboost.logic.moving import Mean
from ilpboost.logic.predicates.count import Count
from ilpboost.logic.signals import Absolute, Let, Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model


def true_clauses(model: Model, window: Floats) -> list[int]:
    """Indices into `model.clauses`, by class, and within a class by how far a limit is broken.

    window: one aligned example, (n_variables, n_points).
    """
    columns = {name: row for row, name in enumerate(model.variables)}
    example = Example(window, columns, model.regions, Timeline(window.shape[1]))
    places = {}
    for index, clause in enumerate(model.clauses):
        if example.truth(clause.condition) > 0:
            found = (each for each in clause.condition.findings(example) if each.decisive)
            places[index] = model.classes.index(clause.label), -max(_excess(each, example) for each in found)
    return sorted(places, key=places.__getitem__)


def clause_title(model: Model, index: int) -> str:
    """Such as "clause 3 (flow follows speed)". One with no comment has its text in the brackets."""
    clause = model.clauses[index]
    return f"clause {index + 1} ({clause.comment.text or clause.condition.text(now=model.now)})"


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


def is_size(signal: Signal) -> bool:
    """Whether it is an `abs`, or an average of one, as a roughness is."""
    return is_size(signal.operands[0]) if isinstance(signal, Mean | Let) else isinstance(signal, Absolute)
