"""Hypothesis strategies for series and for rule sets whose thresholds lie on those series' values."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from reference import derived_points

from ilpboost import Above, AtMost, Between, Conjunction, Named, Numbered, Regions, Rule, RuleSet, Split
from ilpboost.logic.literals import PREDICATES, argument_names
from ilpboost.logic.variables import DERIVED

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
    variables: tuple
    X: list  # of arrays (n_variables, n_points)
    scale: float
    regions: Regions = None


@st.composite
def worlds(draw):
    variables = tuple(draw(st.just(["x"]) | st.lists(names, min_size=1, max_size=3, unique=True)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    scale = 10.0 ** draw(st.sampled_from([0, 0, -12, -5, 5, 12]))
    gaps, decimals = draw(st.sampled_from([0, 0, 0.05, 0.3])), draw(st.sampled_from([0, 1, 17]))
    X = []
    for length in [30, 30, 30, *draw(st.lists(st.integers(0, 30), min_size=1, max_size=3))]:
        example = rng.normal(size=(len(variables), length)).round(decimals) * scale
        X.append(np.where(rng.random(example.shape) < gaps, np.nan, example))
    world = World(variables, X, scale)
    declared = draw(st.lists(any_variable(world), min_size=1, max_size=3, unique=True))
    world.regions = Regions(
        {each: sorted(draw(st.sets(levels(world, each), min_size=1, max_size=3))) for each in declared},
        {each: {draw(names): draw(inline_regions(world, each))} for each in declared},
    )
    return world


def any_variable(world):
    base = st.sampled_from(world.variables)
    return base | st.builds(
        lambda kind, *rest: kind(*rest), st.sampled_from(DERIVED), base, st.integers(1, 7)
    )


def points_of(world, variable):
    column = world.variables.index(getattr(variable, "base", variable))
    return [derived_points(example[column].tolist(), variable) for example in world.X]


def near(world, values):
    """Mostly a value exactly, and otherwise any of that scale."""
    anywhere = st.integers(-30, 30).map(lambda tenths: tenths / 10 * world.scale)
    values = [value + 0.0 for value in values if value is not None]
    return st.integers(0, 3).flatmap(lambda kind: st.sampled_from(values) if kind and values else anywhere)


def levels(world, variable, begin=0, end=30):
    return near(world, [value for points in points_of(world, variable) for value in points[begin : end + 1]])


@st.composite
def inline_regions(draw, world, variable, begin=0, end=30):
    low, high = sorted(draw(levels(world, variable, begin, end)) for _ in range(2))
    return draw(st.sampled_from([Above(low), AtMost(high), *([Between(low, high)] if low < high else [])]))


@st.composite
def regions_of(draw, world, variable, begin, end):
    if variable not in world.regions.variables or draw(st.integers(0, 2)) == 0:
        return draw(inline_regions(world, variable, begin, end))
    count = len(world.regions.cuts[variable]) + 1
    first = draw(st.integers(1, count))
    return draw(
        st.sampled_from(
            [Numbered(first, draw(st.integers(first, count))), *map(Named, world.regions.named[variable])]
        )
    )


@st.composite
def literals(draw, world):
    kind = draw(st.sampled_from(list(PREDICATES.values())))
    variable = draw(st.sampled_from(world.regions.variables) | any_variable(world))
    begin = draw(st.integers(0, 29))
    end = begin + draw(st.integers(0, 3) | st.integers(0, 30))
    windows = [[v for v in points[begin : end + 1] if v is not None] for points in points_of(world, variable)]
    amounts = [amount for w in windows if w for amount in (w[-1] - w[0], w[0] - w[-1], max(w) - min(w))]
    arguments = {
        "variable": st.just(variable),
        "point": st.just(begin),
        "begin": st.just(begin),
        "end": st.just(end),
        "threshold": levels(world, variable, begin, begin),
        "amount": near(world, amounts),
        "region": regions_of(world, variable, begin, end),
        "percent": st.sampled_from([25, 50, 75, 100]) | st.integers(1, 100),
    }
    return kind(*(draw(arguments[name]) for name in argument_names(kind)), negated=draw(st.booleans()))


def conditions(world):
    conjunctions = st.lists(literals(world), min_size=2, max_size=3).map(lambda parts: Conjunction(*parts))
    return st.one_of(literals(world), literals(world), conjunctions)


@st.composite
def rule_sets(draw, world):
    classes, shares = draw(labels), draw(st.integers(0, 3)) == 0
    weight = st.builds(
        lambda size, sign: sign * size / 10**6, millionths, st.sampled_from([1] if shares else [1, -1])
    )
    vector = st.lists(weight, min_size=len(classes), max_size=len(classes))
    share = st.sampled_from([0, 1, 0.5]) | st.integers(0, 10**6).map(lambda count: count / 10**6)
    stump = st.builds(Split, literals(world), share, vector, vector)
    tree = st.builds(Split, literals(world), share, vector | stump, vector | stump)
    rule = st.builds(Rule, conditions(world), vector, vector if shares else st.none() | vector)
    stops = st.dictionaries(st.integers(1, 30), millionths.map(lambda count: count / 10**6), max_size=3)
    return RuleSet(
        classes,
        draw(st.lists(st.one_of(rule, rule, tree), max_size=6)),
        variables=world.variables,
        regions=world.regions,
        bias=draw(st.none() | vector),
        probabilities="shares" if shares else "softmax",
        step=draw(st.sampled_from([None, 60, 0.1, 1e-5, 1e22])),
        window=draw(st.sampled_from([None, None, 12])),
        stopping=draw(stops).items(),
    )


# Pairs of a rule set and its series, and triples of an empty rule set, some conditions and series.
models = worlds().flatmap(lambda world: st.tuples(rule_sets(world), st.just(world.X)))
questions = worlds().flatmap(
    lambda world: st.tuples(
        st.just(RuleSet([0], variables=world.variables, regions=world.regions)),
        st.lists(conditions(world), min_size=6, max_size=6),
        st.just(world.X),
    )
)
