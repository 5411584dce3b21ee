"""The meaning of signals, conditions and rules in the plainest Python. None is a missing point."""

import math
import operator
from fractions import Fraction
from itertools import groupby, pairwise

from ilpboost import Conjunction, Defined, Disjunction, Everywhere, Lag, Named, Numbered, Somewhere, Split

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def signal_points(signal, example, variables, regions=None):
    """The points from position 0 of a signal on an example (n_variables, n_points).

    They go on past the end of the example for as long as a lag can still give a value.
    """
    n_past = sum(node.width for node in lags_in(signal))
    padded = [[None if math.isnan(v) else v for v in row] + [None] * n_past for row in example.tolist()]
    return points_along(signal, dict(zip(variables, padded, strict=True)), regions)


def lags_in(signal):
    below = [lag for operand in signal.operands for lag in lags_in(operand)]
    return [signal, *below] if isinstance(signal, Lag) else below


def points_along(signal, series, regions):
    operands = [points_along(operand, series, regions) for operand in signal.operands]
    match type(signal).__name__:
        case "Variable":
            return series[signal.name]
        case "Constant":
            return [signal.value] * max(map(len, series.values()))
        case "Let":
            return operands[0]
        case "Absolute" | "Inside" | "Curve" | "Wrap":
            return [None if value is None else mapped(signal, value, regions) for value in operands[0]]
        case "Max" | "Min":
            choose = {"max": max, "min": min}[signal.functor]
            return [None if None in values else choose(values) for values in zip(*operands, strict=True)]
        case "Arithmetic":
            return [computed(signal.operator, a, b) for a, b in zip(*operands, strict=True)]
    return moving(signal.functor, operands[0], signal.width)


def mapped(signal, value, regions):
    match type(signal).__name__:
        case "Absolute":
            return abs(value)
        case "Inside":
            return float(is_inside(value, signal.region, signal.base, regions))
        case "Wrap":
            return float(180 - (180 - Fraction(value)) % 360) if abs(value) <= 1e15 else None
    for (x, y), (next_x, next_y) in pairwise(signal.knots):
        if x <= value < next_x:
            return computed("+", y, (value - x) / (next_x - x) * (next_y - y))
    return signal.knots[0][1] if value < signal.knots[0][0] else signal.knots[-1][1]


def moving(functor, points, width):
    positions = range(len(points))
    match functor:
        case "lag":
            return [at(points, t - width) for t in positions]
        case "highest" | "lowest":
            choose = max if functor == "highest" else min
            windows = [[at(points, t - back) for back in range(width)] for t in positions]
            return [None if None in window else choose(window) for window in windows]
        case "total":
            return [computed("+", total(points, width, t), 0.0) for t in positions]
    points = means(points, width)
    for _ in range(["mean", "slope", "bend", "jerk"].index(functor)):
        points = [computed("-", points[t], at(points, t - width)) for t in positions]
    return points


def computed(sign, a, b):
    if a is None or b is None or (sign == "/" and b == 0):
        return None
    value = OPERATORS[sign](a, b)
    return value if abs(value) <= 1e150 else None


def total(points, width, t):
    if width == 1:
        return at(points, t)
    later = 1 if width % 2 else width // 2
    parts = total(points, width - later, t - later), total(points, later, t)
    return None if None in parts else parts[0] + parts[1]


def means(points, width):
    sums = [total(points, width, t) for t in range(len(points))]
    return [None if value is None else value / width for value in sums]


def correlations(shape, points, begin, end):
    """For each stretch: None if it is not whole, and minus infinity if it is flat."""
    width, size, level = shape.width, len(shape.values), sum(shape.values)
    scale = float(size * sum(value * value for value in shape.values) - level * level)
    averages = means(points, width)
    for start in range(begin, end - size * width + 2, max(1, width // 2)):
        blocks = [at(averages, start + (k + 1) * width - 1) for k in range(size)]
        if None in blocks:
            yield None
            continue
        total = squares = cross = 0.0
        for block, value in zip(blocks, shape.values, strict=True):
            rise = block - blocks[0]
            total, squares, cross = total + rise, squares + rise * rise, cross + (size * value - level) * rise
        spread = (size * squares - total * total) / scale
        yield cross / scale / math.sqrt(spread) if spread > 0 else -math.inf


def at(points, position):
    return points[position] if 0 <= position < len(points) else None


def is_inside(value, region, signal, regions):
    if isinstance(region, Named):
        region = regions.named[signal][region.name]
    if isinstance(region, Numbered):
        return region.first <= 1 + sum(value > cut for cut in regions.cuts[signal]) <= region.last
    return {
        "above": lambda: value > region.low,
        "at_least": lambda: value >= region.low,
        "below": lambda: value < region.high,
        "at_most": lambda: value <= region.high,
        "between": lambda: region.low < value <= region.high,
        "equals": lambda: (
            region.value == (regions.states[signal][int(value)] if signal in regions.states else value)
        ),
    }[region.functor]()


def truth(condition, example, rules, moment=0, known=None):
    known = {} if known is None else known  # the points of each signal
    if isinstance(condition, Somewhere | Everywhere):
        moments = range(condition.begin, condition.end + 1)
        parts = [truth(condition.condition, example, rules, t, known) for t in moments]
    elif isinstance(condition, Conjunction | Disjunction | Defined):
        parts = [truth(part, example, rules, moment, known) for part in condition.parts]
    else:
        if condition.signal not in known:
            known[condition.signal] = signal_points(condition.signal, example, rules.variables, rules.regions)
        true, false = true_and_false(condition, known[condition.signal], rules, moment)
        parts = [int(true) - int(false)]
    value = max(parts) if isinstance(condition, Somewhere | Disjunction) else min(parts)
    return -value if condition.negated else value


def true_and_false(literal, points, rules, moment):
    """Whether a literal's predicate is true, and whether it is false."""
    begin, end = (literal.point,) * 2 if literal.predicate == "point_le" else (literal.begin, literal.end)
    if literal.predicate == "enters" and (literal.relative or begin > 0):
        begin -= 1
    window = [at(points, moment + position) for position in range(begin, end + 1)]
    if hasattr(literal, "region"):
        signal, region = literal.signal, literal.region
        marks = [
            None if value is None else is_inside(value, region, signal, rules.regions) for value in window
        ]
        return true_and_false_of_marks(literal, marks)
    present = [value for value in window if value is not None]
    ends_known = None not in (window[0], window[-1])
    match literal.predicate:
        case "point_le":
            return ends_known and window[0] <= literal.threshold, ends_known and window[0] > literal.threshold
        case "increases" | "decreases":
            first, last = (
                (window[0], window[-1]) if literal.predicate == "increases" else (window[-1], window[0])
            )
            return ends_known and last - first >= literal.amount, ends_known and last - first < literal.amount
        case "stays":
            false = bool(present) and max(present) - min(present) > literal.amount
            return None not in window and not false, false
        case "resembles":
            by_stretch = list(correlations(literal.shape, points, begin, end))
            true = any(r is not None and r >= min(literal.r, 0.999999999999) for r in by_stretch)
            return true, not true and None not in by_stretch


def true_and_false_of_marks(literal, marks):
    """The same for a literal on a region. A mark is True for inside, False for outside and None for a gap."""
    n, inside, missing = len(marks), marks.count(True), marks.count(None)
    present = [mark for mark in marks if mark is not None]
    match literal.predicate:
        case "always":
            return inside == n, False in marks
        case "sometimes":
            return inside > 0, not missing and inside == 0
        case "true_percentage":
            return 100 * inside >= literal.percent * n, 100 * (inside + missing) < literal.percent * n
        case "lasts":
            runs = [marks[start : start + literal.n] for start in range(n - literal.n + 1)]
            return any(all(run) for run in runs), all(False in run for run in runs)
        case "episodes":
            count = sum(mark for mark, _ in groupby(present))
            return count >= literal.n, count + missing < literal.n
        case "enters":
            certain = list(pairwise(present)).count((False, True))
            possible = sum(before is not True and mark is not False for before, mark in pairwise(marks))
            return certain >= literal.n, possible < literal.n


def latest_window(rules, example):
    return example[:, -rules.window :] if rules.window else example


def outcome(node, example, rules, blind=frozenset()):
    """What a rule, a tree or a leaf adds, in millionths."""
    if isinstance(node, tuple):
        return [round(weight * 10**6) for weight in node]
    if not isinstance(node, Split):
        otherwise = node.otherwise or tuple(-weight for weight in node.weights)
        by_truth = {1: node.weights, -1: otherwise, 0: (0,) * len(otherwise)}
        return outcome(by_truth[blinded(node.condition, example, rules, blind)], example, rules)
    share = {1: 1, -1: 0, 0: Fraction(str(node.share))}[blinded(node.literal, example, rules, blind)]
    pairs = zip(
        outcome(node.then, example, rules, blind), outcome(node.otherwise, example, rules, blind), strict=True
    )
    return [math.floor(share * then + (1 - share) * otherwise) for then, otherwise in pairs]


def scores(rules, example):
    example = latest_window(rules, example)
    if rules.clauses:
        ranked = list(dict.fromkeys(clause.label for clause in rules))[::-1]
        true = [clause.label for clause in rules if truth(clause.condition, example, rules) > 0]
        return [
            (100 * (ranked.index(label) + 1) if label in true else 0) + 50 * (label == rules.otherwise)
            for label in rules.classes
        ]
    added = [outcome(node, example, rules) for node in (rules.bias, *rules)]
    return [sum(column) / 10**6 for column in zip(*added, strict=True)]


def blinded(condition, example, rules, blind):
    """Its truth with each leaf that reads one of the variables `blind` unknown."""
    if not blind & set(condition.variables):
        return truth(condition, example, rules)
    if not isinstance(condition, Conjunction | Disjunction | Defined):
        return 0
    parts = [blinded(part, example, rules, blind) for part in condition.parts]
    value = max(parts) if isinstance(condition, Disjunction) else min(parts)
    return -value if condition.negated else value


def is_suspect(rules, name, points):
    low, high, varies = rules.inputs.ranges.get(name, (-math.inf, math.inf, False))
    present, margin = [value for value in points if value == value], (high - low) or max(abs(low), 1)
    fewest = max(3, rules.window // 2, min(rules.holds.get(name, 0) + 2, rules.window))
    lowest, highest = min(present, default=0), max(present, default=0)
    is_flat = len(present) >= fewest and highest - lowest <= 1e-10 * abs(highest)
    nearest = [min(max(lowest, rest.low), rest.high) for rest in rules.inputs.rests.get(name, ())]
    is_stuck = varies and is_flat and not any(abs(level - lowest) <= 1e-10 * abs(level) for level in nearest)
    return is_stuck or any(value > high + margin or value < low - margin for value in present)


def classify(rules, example):
    """The winner, or None if missing evidence, or suspect readings in an all-clear, could overturn it."""
    totals, example = scores(rules, example), latest_window(rules, example)
    winner, blinds = totals.index(max(totals)), [set()]
    if rules.window and rules.classes[winner] == (rules.otherwise if rules.normal is None else rules.normal):
        rows = zip(rules.variables, example, strict=True)
        blinds.append({name for name, points in rows if is_suspect(rules, name, points)})
    return rules.classes[winner] if all(holds_out(rules, example, winner, each) for each in blinds) else None


def holds_out(rules, example, winner, blind):
    dead = {name for name, row in zip(rules.variables, example, strict=True) if all(v != v for v in row)}

    def is_unsettled(condition):
        return blinded(condition, example, rules, blind) == 0 and any(
            blinded(leaf, example, rules, blind) == 0
            and (
                (dead - set(rules.optional) | blind) & set(leaf.variables)
                or ((rules.window or rules.clauses) and not set(rules.optional) & set(leaf.variables))
            )
            for leaf in condition.leaves
        )

    def branches(node):
        found = blinded(node.literal, example, rules, blind)
        return [branch for branch, taken in ((node.then, found >= 0), (node.otherwise, found <= 0)) if taken]

    def on_the_way(node):
        if not isinstance(node, Split):
            return [] if isinstance(node, tuple) else [node.condition]
        return [node.literal, *(test for branch in branches(node) for test in on_the_way(branch))]

    def least_leads(node):
        if not any(map(is_unsettled, on_the_way(node))):
            weights = outcome(node, example, rules, blind)
            return [weights[winner] - weight for weight in weights]
        ends = branches(node) if isinstance(node, Split) else [*node.vectors(), (0,) * len(rules.classes)]
        return [min(leads) for leads in zip(*map(least_leads, ends), strict=True)]

    decided = any(truth(test, example, rules) for rule in rules for test in on_the_way(rule))
    if rules.clauses:
        label, others = rules.classes[winner], [each for each in rules if each.label != rules.classes[winner]]
        if any(blinded(each.condition, example, rules, blind) > 0 for each in rules if each.label == label):
            higher = [each for each in others if rules.classes.index(each.label) < winner]
            return (label != rules.normal and not blind & set(rules.used_variables)) or not any(
                is_unsettled(each.condition) for each in higher
            )
        return (
            decided and label == rules.otherwise and not any(is_unsettled(each.condition) for each in others)
        )
    leads = [sum(column) for column in zip(*map(least_leads, (rules.bias, *rules)), strict=True)]
    safe = all(lead > 0 if rival < winner else lead >= 0 for rival, lead in enumerate(leads))
    return safe and (decided or bool(blind))
