"""The meaning of literals and rules in the slowest and plainest Python, with None for a missing point."""

import math
from fractions import Fraction

from ilpboost import Split


def derived_points(values, variable):
    points = [None if math.isnan(value) else value for value in values]
    if isinstance(variable, str):
        return points

    def total(width, t):
        if width == 1:
            return points[t] if t >= 0 else None
        later = 1 if width % 2 else width // 2
        parts = total(width - later, t - later), total(later, t)
        return None if None in parts else parts[0] + parts[1]

    width = variable.width
    result = [None if (s := total(width, t)) is None else s / width for t in range(len(points))]
    for _ in range(["mean", "slope", "bend", "jerk"].index(variable.functor)):
        pairs = zip(result, [None] * width + result, strict=False)
        result = [None if None in (now, before) else now - before for now, before in pairs]
    return result


def truth(condition, example, rules):
    return min(literal_truth(literal, example, rules) for literal in condition.literals)


def literal_truth(literal, example, rules):
    column = rules.variables.index(getattr(literal.variable, "base", literal.variable))
    points = derived_points(example[column].tolist(), literal.variable)
    begin, end = literal.interval
    window = [points[t] if t < len(points) else None for t in range(begin, end + 1)]
    present = [value for value in window if value is not None]
    n, missing, ends_known = len(window), window.count(None), None not in (window[0], window[-1])
    if literal.predicate == "point_le":
        true, false = (
            ends_known and window[0] <= literal.threshold,
            ends_known and window[0] > literal.threshold,
        )
    elif literal.predicate in ("increases", "decreases"):
        first, last = (window[0], window[-1])[:: 1 if literal.predicate == "increases" else -1]
        true, false = (
            ends_known and last - first >= literal.amount,
            ends_known and last - first < literal.amount,
        )
    elif literal.predicate == "stays":
        false = bool(present) and max(present) - min(present) > literal.amount
        true = not missing and not false
    else:
        low, high = rules.regions.bounds(literal.variable, literal.region)
        inside = sum(low < value <= high for value in present)
        if literal.predicate == "always":
            true, false = inside == n, inside < len(present)
        elif literal.predicate == "sometimes":
            true, false = inside > 0, not missing and inside == 0
        else:
            true, false = 100 * inside >= literal.percent * n, 100 * (inside + missing) < literal.percent * n
    return (int(true) - int(false)) * (-1 if literal.negated else 1)


def scores(rules, example):
    def outcome(node):
        if isinstance(node, tuple):
            return [round(weight * 10**6) for weight in node]
        if not isinstance(node, Split):
            otherwise = node.otherwise or tuple(-weight for weight in node.weights)
            return outcome(
                {1: node.weights, -1: otherwise, 0: (0,) * len(otherwise)}[
                    truth(node.condition, example, rules)
                ]
            )
        share = {1: 1, -1: 0, 0: Fraction(str(node.share))}[truth(node.literal, example, rules)]
        pairs = zip(outcome(node.then), outcome(node.otherwise), strict=True)
        return [math.floor(share * then + (1 - share) * otherwise) for then, otherwise in pairs]

    return [sum(column) / 10**6 for column in zip(*map(outcome, (rules.bias, *rules)), strict=True)]
