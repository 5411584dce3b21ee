"""Hypothesis strategies for series and for rule sets whose thresholds lie on those series' values."""

import zlib
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from reference import correlations, signal_points

from ilpboost import (
    Above,
    AtLeast,
    AtMost,
    Below,
    Between,
    Clause,
    Conjunction,
    Curve,
    Defined,
    Disjunction,
    Equals,
    Everywhere,
    Inside,
    Lag,
    Let,
    Max,
    Min,
    Named,
    Numbered,
    Regions,
    Resembles,
    Rule,
    RuleSet,
    Shape,
    Somewhere,
    Split,
    Stays,
    T,
    Variable,
    Wrap,
    named_number,
)
from ilpboost.logic.conditions import argument_names
from ilpboost.logic.moving import MOVING
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.signals import Arithmetic, Constant
from ilpboost.model.comments import Comment
from ilpboost.model.inputs import Inputs

AWKWARD = [
    *[
        "Bell",
        "it's",
        "故障",
        "température",
        "a b",
        "",
        "[]",
        "{}",
        "1",
        "1_4",
        "true",
        "false",
        "True",
        "E",
        "_",
    ],
    *[
        "not",
        "else",
        "bias",
        "share",
        "if",
        "is",
        "-",
        "=1+1",
        "a\\b",
        "x\ny",
        "\t",
        "\r",
        "\x1b[31m",
        "%",
        "/*",
    ],
    *[
        "end_of_file",
        "missing",
        "slope(x, 2)",
        "'). :- halt. %",
        '"',
        "°C",
        "\u2028",
        "😀",
        "model_rule",
        "a.",
        ",",
    ],
]
names = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cs", "Cn"], exclude_characters="\0"), max_size=4
)
labels = st.one_of(
    st.lists(names, min_size=1, max_size=4, unique=True),
    st.lists(names, min_size=2, max_size=3, unique=True),
    st.lists(
        st.integers(-(2**59), 2**59) | st.floats(-1e22, 1e22, allow_subnormal=False),
        min_size=2,
        max_size=3,
        unique=True,
    ),
    st.permutations([False, True]),
    st.permutations(["true", "false"]),
)
# Few distinct weights make ties; large ones would overflow a careless blend.
millionths = st.sampled_from([0, 1, 10**6, 5 * 10**5, 10**14]) | st.integers(0, 10**7)


@dataclass
class World:
    """Some series, and the names that conditions on them may use."""

    variables: tuple
    X: list  # of arrays (n_variables, n_points), in which a state is the number of its word
    scale: float
    states: dict
    lets: tuple = ()
    regions: Regions = None
    definitions: tuple = ()


TEMPLATES = RuleSet.from_table(
    """
    define over(V, L, N): lasts(E, mean(V, N), above(L), N, 20, N)
    define apart(A, B, L): somewhere(T, 2, 9, not always(E, A - B * L, at_most(-L), T, T)) ; over(E, B, -L, 2)
    define moves(V, K): everywhere(T, K, 12, not stays(E, max(V, K), T-K, T+K, 0))
    define turns(V, S, B): enters(E, V, equals(S), B, 25, 1) ; stays(E, inside(V, equals(S)), B, 25, 0)
    define turned(V, S, D): turns(E, V, S, 2), somewhere(T, 9, 12, always(E, V, equals(S), T-D, T))
    """,
    sketch=True,
).definitions


def at_times_named(numbers):
    """The name follows from the value, so that none has two meanings."""
    named = numbers.map(lambda value: named_number(f"n{zlib.crc32(repr(value + 0.0).encode())}", value))
    return st.integers(0, 4).flatmap(lambda kind: numbers if kind else named)


@st.composite
def worlds(draw):
    variables = tuple(draw(st.just(["x"]) | st.lists(names, min_size=1, max_size=3, unique=True)))
    words = st.lists(names.filter(lambda word: word != "missing"), min_size=2, max_size=3, unique=True)
    states = {name: tuple(draw(words)) for name in variables[1:2] if draw(st.booleans())}
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    scale = 10.0 ** draw(
        st.sampled_from([0, 0, 0, -12, -5, 5, 12, 75, 149, -160])
    )  # products pass both limits
    gaps, decimals = draw(st.sampled_from([0, 0, 0.05, 0.3])), draw(st.sampled_from([0, 1, 17]))
    X = []
    for length in [30, 30, 30, *draw(st.lists(st.integers(0, 30), min_size=1, max_size=3))]:
        example = rng.normal(size=(len(variables), length)).round(decimals) * scale
        for name, vocabulary in states.items():
            example[variables.index(name)] = np.repeat(rng.integers(len(vocabulary), size=length), 3)[:length]
        X.append(np.where(rng.random(example.shape) < gaps, np.nan, example))
    X[2][rng.random(len(variables)) < 0.3] = np.nan  # dead sensors
    X[1][rng.random(len(variables)) < 0.3] = 0  # and stuck ones
    world = World(variables, X, scale, states, regions=Regions(states=states))
    for name in draw(st.lists(names.filter(lambda name: name not in variables), max_size=2, unique=True)):
        world.lets += (Let(name, draw(signals(world))),)
    declared = draw(st.lists(signals(world), min_size=1, max_size=2, unique=True))
    world.regions = Regions(
        {signal: sorted(draw(st.sets(levels(world, signal), min_size=1, max_size=3))) for signal in declared},
        {signal: {draw(names): draw(inline_regions(world, signal))} for signal in declared},
        states,
    )
    for name in draw(st.lists(st.sampled_from(["hot", "hold", "Too hot", "故障"]), max_size=2, unique=True)):
        world.definitions += (Defined(name, draw(conditions(world))),)
    return world


SIGNAL_KINDS = ["plain", "moving", "arithmetic"] * 3 + ["abs", "max", "lag", "inside", "curve", "wrap"]


@st.composite
def signals(draw, world, depth=2):
    kind = draw(st.sampled_from(SIGNAL_KINDS))
    if kind == "plain" or depth == 0:
        return draw(
            st.sampled_from([*(Variable(v) for v in world.variables if v not in world.states), *world.lets])
        )
    base = draw(signals(world, depth - 1))
    widths = at_times_named(st.integers(1, 7 if depth == 2 else 2))
    numbers = at_times_named(st.sampled_from([0, 2, -1.5, 0.1, 1e150, 1e-200])).map(Constant)
    others = signals(world, depth - 1) | numbers
    match kind:
        case "moving":
            return draw(st.sampled_from(MOVING))(base, draw(widths))
        case "lag":
            return Lag(base, draw(widths))
        case "abs":
            return abs(base)
        case "wrap":
            return Wrap(base * draw(st.sampled_from([1, 180, 1000])))
        case "inside":
            tested = draw(st.sampled_from([*map(Variable, world.states), *world.regions.signals, base]))
            return Inside(tested, draw(regions_of(world, tested, 0, 30)))
        case "curve":
            usable = levels(world, base).filter(lambda level: abs(level) <= 1e150)
            xs = sorted({0.0, world.scale, *draw(st.lists(usable, max_size=5))})
            return Curve(base, [(x, draw(numbers).value) for x in xs])
        case "max":
            return draw(st.sampled_from([Max, Min]))(base, *draw(st.lists(others, min_size=1, max_size=2)))
    return Arithmetic(draw(st.sampled_from("+-*/")), *draw(st.permutations([base, draw(others)])))


def points_of(world, signal):
    return [signal_points(signal, example, world.variables, world.regions) for example in world.X]


def near(world, values):
    """Mostly a value exactly, and otherwise any of that scale."""
    anywhere = st.integers(-30, 30).map(lambda tenths: tenths / 10 * world.scale)
    values = [value + 0.0 for value in values if value is not None]
    return at_times_named(
        st.integers(0, 3).flatmap(lambda kind: st.sampled_from(values) if kind and values else anywhere)
    )


def levels(world, signal, begin=0, end=30):
    return near(world, [value for points in points_of(world, signal) for value in points[begin : end + 1]])


@st.composite
def inline_regions(draw, world, signal, begin=0, end=30):
    low, high = sorted(draw(st.lists(levels(world, signal, begin, end), min_size=2, max_size=2)))
    sides = [Above(low), AtLeast(low), Below(high), AtMost(high), Equals(low)]
    return draw(st.sampled_from([*sides, *([Between(low, high)] if low < high else [])]))


@st.composite
def regions_of(draw, world, signal, begin, end):
    if signal in world.states:
        return Equals(draw(st.sampled_from(world.states[signal])))
    if signal not in world.regions.signals or draw(st.integers(0, 2)) == 0:
        return draw(inline_regions(world, signal, begin, end))
    count = len(world.regions.cuts[signal]) + 1
    first = draw(st.integers(1, count))
    union = Numbered(first, draw(st.integers(first, count)))
    return draw(st.sampled_from([union, *map(Named, world.regions.named[signal])]))


@st.composite
def literals(draw, world, moment=None):
    """moment: for a literal inside `somewhere`, a value of T at which its thresholds lie on the data."""
    kind = draw(
        st.sampled_from([kind for kind in PREDICATES.values() if moment is None or kind is not Resembles])
    )
    names = argument_names(kind)
    states = [Variable(name) for name in world.states if "region" in names or kind is Stays]
    signal = draw(st.sampled_from([*world.regions.signals, *states]) | signals(world))
    if moment is None:
        begin = draw(at_times_named(st.integers(0, 9) | st.integers(0, 29)))
        end = begin + draw(st.integers(0, 3) | st.integers(0, 12) | st.integers(0, 30))
        ends = begin, end
    else:
        offset, span = draw(st.integers(-3, 3)), draw(st.integers(0, 5) | st.just(35))
        begin, end, ends = (
            max(moment + offset, 0),
            max(moment + offset + span, 0),
            (T + offset, T + offset + span),
        )
    points = points_of(world, signal)
    windows = [[v for v in series[begin : end + 1] if v is not None] for series in points]
    amounts = [amount for w in windows if w for amount in (w[-1] - w[0], w[0] - w[-1], max(w) - min(w))]
    arguments = {
        **dict.fromkeys(["point", "begin"], lambda: ends[0]),
        "end": lambda: ends[1],
        "signal": lambda: signal,
        "threshold": lambda: draw(levels(world, signal, begin, begin)),
        "amount": lambda: 0 if signal in world.states else draw(near(world, amounts)),
        "region": lambda: draw(regions_of(world, signal, begin, end)),
        "percent": lambda: draw(st.sampled_from([25, 50, 75, 100]) | st.integers(1, 100)),
        "n": lambda: draw(at_times_named(st.integers(1, 3) | st.integers(1, 8))),
        "shape": lambda: draw(shapes),
        "r": lambda: draw(st.sampled_from([0.5, 1, *best_correlations(drawn["shape"], points, begin, end)])),
    }
    drawn = {}
    for name in names:
        drawn[name] = arguments[name]()
    return kind(*drawn.values(), negated=draw(st.booleans()))


shapes = st.builds(
    Shape,
    st.sampled_from([1, 1, 2, 3, 4, 5]),
    st.lists(st.integers(-2, 7), min_size=3, max_size=5).filter(lambda values: len(set(values)) > 1),
)


def best_correlations(shape, series, begin, end):
    best = [max((r or 0 for r in correlations(shape, points, begin, end)), default=0) for points in series]
    return [r for r in best if 0 < r <= 1]


@st.composite
def filled_templates(draw, world):
    template, signal = draw(st.sampled_from(TEMPLATES)), draw(signals(world, 1))
    numbers = levels(world, signal).filter(lambda level: abs(level) <= 1e150)
    values = {
        "signal": st.just(signal) | signals(world, 0),
        "number": numbers,
        "state": numbers,
        "count": at_times_named(st.integers(1, 4)),
        "offset": at_times_named(st.integers(0, 4)),
        "position": at_times_named(st.integers(0, 11)),
    }
    kinds = [parameter.kind for parameter in template.parameters]
    if "state" in kinds and world.states:
        [(name, words)] = world.states.items()
        values |= {"signal": st.just(name), "state": st.sampled_from(words)}
    return template.fill(*(draw(values[kind]) for kind in kinds))


@st.composite
def conditions(draw, world, depth=2, moment=None):
    kind = draw(st.sampled_from([*[None] * 4, Conjunction, Disjunction, Somewhere, Everywhere, Defined]))
    if depth and kind in (Conjunction, Disjunction):
        condition = kind(*draw(st.lists(conditions(world, depth - 1, moment), min_size=2, max_size=3)))
    elif depth and kind in (Somewhere, Everywhere) and moment is None:
        begin = draw(st.integers(0, 29))
        end = begin + draw(st.integers(0, 4) | st.integers(0, 40))
        condition = kind(begin, end, draw(conditions(world, 1, begin)))
    elif kind is Defined and moment is None and draw(st.booleans()):
        condition = draw(filled_templates(world))
    elif kind is Defined and world.definitions and moment is None:
        condition = draw(st.sampled_from(world.definitions))
    else:
        return draw(literals(world, moment))
    return ~condition if draw(st.integers(0, 3)) == 0 else condition


comments = st.just(Comment()) | st.builds(Comment, st.lists(names, max_size=2), st.none() | names)


@st.composite
def clause_lists(draw, world, classes, with_clears):
    """The arguments of a `RuleSet` of clauses. Only a class that is text can name its alarms."""
    alarm_names = (
        st.none() | st.sampled_from(["flow", "a b"]) | names if isinstance(classes[0], str) else st.none()
    )
    clause = st.builds(Clause, st.sampled_from(classes), conditions(world), alarm_names, comment=comments)
    parts = {"rules": draw(st.lists(clause, min_size=1, max_size=4)), "otherwise": classes[-1]}
    alarms = [clause.head for clause in parts["rules"] if clause.label != classes[-1]]
    if with_clears and alarms:
        clear = st.builds(
            lambda alarm, condition, comment: Clause(alarm.label, condition, alarm.name, comment=comment),
            *(st.sampled_from(alarms), conditions(world, 1), comments),
        )
        parts["clears"] = draw(st.lists(clear, max_size=2, unique=True))
    return parts


@st.composite
def rule_sets(draw, world):
    classes, shares = draw(labels), draw(st.integers(0, 3)) == 0
    weight = st.builds(
        lambda size, sign: sign * size / 10**6, millionths, st.sampled_from([1] if shares else [1, -1])
    )
    vector = st.lists(weight, min_size=len(classes), max_size=len(classes))
    share = st.sampled_from([0, 1, 0.5]) | st.integers(0, 10**6).map(lambda count: count / 10**6)
    stump = st.builds(Split, conditions(world, 1), share, vector, vector, comment=comments)
    tree = st.builds(Split, conditions(world, 1), share, vector | stump, vector | stump, comment=comments)
    rule = st.builds(
        Rule, conditions(world), vector, vector if shares else st.none() | vector, comment=comments
    )
    stops = st.dictionaries(st.integers(1, 30), millionths.map(lambda count: count / 10**6), max_size=3)
    variable = st.sampled_from(world.variables)
    ranges = st.dictionaries(
        variable, st.tuples(st.just(-world.scale / 4), st.sampled_from([0.5, 0]), st.booleans()), max_size=3
    )
    rests = st.lists(st.sampled_from([(0, 0), (0.5, 0.5), (-world.scale, 0), (1, 2.5)]), max_size=2)
    columns = st.sampled_from([None, None, [f"t{n:02}" for n in range(30)], [f"{n * n}" for n in range(30)]])
    window = draw(st.sampled_from([None, None, 12, 30, 30]))
    if draw(st.integers(0, 2)):
        kind = {
            "rules": draw(st.lists(st.one_of(rule, rule, tree), max_size=5)),
            "bias": draw(st.none() | vector),
            "probabilities": "shares" if shares else "softmax",
        }
    else:
        kind = draw(clause_lists(world, classes, with_clears=bool(window)))
        classes = [*(clause.label for clause in kind["rules"] if clause.label != classes[-1]), classes[-1]]
    return RuleSet(
        classes,
        **kind,
        variables=world.variables,
        regions=world.regions,
        step=draw(st.sampled_from([None, 60, 0.1, 1e-5, 1e22])),
        window=window,
        stopping=draw(stops).items(),
        lets=world.lets,
        definitions=world.definitions,
        optional=draw(st.lists(variable, max_size=1)),
        holds=draw(st.dictionaries(variable, st.sampled_from([1, 3, "always"]))),
        normal=draw(st.none() | st.sampled_from(classes)),
        confirm=draw(st.integers(1, 3)),
        inputs=Inputs(
            {"missing": draw(st.lists(names, min_size=1, max_size=2))},
            draw(columns),
            draw(ranges),
            draw(st.none() | st.just("cycle")),
            draw(st.dictionaries(variable, names)),
            draw(st.lists(names, max_size=14)),
            draw(st.dictionaries(variable, rests)),
        ),
        warnings=draw(st.lists(names, max_size=2)),
    )


# Pairs of a rule set and its series, and triples of an empty rule set, some conditions and series.
models = worlds().flatmap(lambda world: st.tuples(rule_sets(world), st.just(world.X)))


@st.composite
def _questions(draw):
    world = draw(worlds())
    asked = draw(st.lists(conditions(world), min_size=6, max_size=6))
    rules = RuleSet(
        [0],
        [Rule(condition, [0]) for condition in asked],  # so that it declares their names
        variables=world.variables,
        regions=world.regions,
        lets=world.lets,
        definitions=world.definitions,
    )
    return rules[:0], asked, world.X


questions = _questions()
