"""Draw the measures from which a learner chooses its literals.

A *measure* is a numeric feature of an interval of a signal, and a signal's *spans* are the lengths of series
over which its intervals are laid out.

There are far more possible measures than a learner can read, so a budget is shared between *families*, such
as the intervals of the measured variables, their slopes, shapes and runs. Most are drawn without a look at
the labels. Sums, motifs and responses are too many for that, so they are proposed only if they pass a
`Screen`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.learn.search.interval_measures import measures_of, random_runs
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.plain import plain_measures, spans_of, variable_spans
from ilpboost.learn.search.responses import discriminative_responses
from ilpboost.learn.search.shapes import discriminative_shapes, random_shapes
from ilpboost.learn.search.sums import discriminative_sums
from ilpboost.learn.search.templates import condition_measures
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, widths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.moving import Bend, Mean, Slope
from ilpboost.logic.signals import Signal

_MOST_MEASURES = 10_000  # for a tree, a forest or naive Bayes, whose time grows in proportion
_MOST_READINGS = 2**25  # bounds the memory: with more examples, there are fewer measures
_MEASURED_LEVELS = 6  # levels of dyadic intervals on a variable; each further one doubles their number
_DERIVED_LEVELS = 2  # the same on a derived signal, which gets fewer because there are so many of those
_SINGLE_POINTS = 128  # the most positions at which a variable is read alone; neighbours say much the same
_POINTS_OF_A_MEAN = 16  # the same for a moving mean, whose neighbouring values are more alike still
_SHAPED_SLOPES = (1, 4, 12)  # the widths of the slopes that shapes are cut from: fine, middling and coarse

# These are shares of the budget of measures. Shapes and runs get few, since they are the slowest to read.
_INTERVAL_BUDGET = 0.75
_SUM_BUDGET = 0.25
_SHAPE_BUDGET = 0.015
_SLOPE_SHAPE_BUDGET = 0.008
_RUN_BUDGET = 0.05

# Each family's share of the literals in a pool. One that the data lacks leaves its share to the others.
_SHARES = {
    "measured": 0.14,
    "derived": 0.27,
    "means": 0.04,
    "shapes": 0.11,
    "shapes of slopes": 0.08,
    "motifs": 0.01,
    "runs": 0.21,
    "sums": 0.15,
    "responses": 0.02,
    "turns": 0.15,
    "lets": 0.15,
    "definitions": 0.15,
}


class Site(NamedTuple):
    """An interval of a signal, with both ends included."""

    signal: Signal
    begin: int
    end: int


class Family(NamedTuple):
    """The measures of one family, and the share of a pool's literals that they should get."""

    measures: Sequence[Measure]
    share: float


def draw_measures(
    data: TrainingSet, vocabulary: Vocabulary, rng: np.random.Generator, rows: Ints | None = None
) -> list[Measure]:
    """Draw as many measures as a table of this data has room for. Only the labels of `rows` are looked at."""
    budget = min(_MOST_MEASURES, _MOST_READINGS // len(data))
    return all_measures(draw_families(data if rows is None else data.take(rows), vocabulary, budget, rng))


def all_measures(families: Sequence[Family]) -> list[Measure]:
    return [measure for family in families for measure in family.measures]


def draw_families(
    data: TrainingSet,
    vocabulary: Vocabulary,
    budget: int,
    rng: np.random.Generator,
    checkpoints: Sequence[int] = (),
    sums: Sequence[Signal] | None = None,
) -> list[Family]:
    """Draw about `budget` measures, and return the families that have any.

    The intervals divide the usual lengths of the series, or the `checkpoints` if there are any. A
    caller that has searched for `sums` already passes them, and they are not sought again.
    """
    variables = variable_spans(data, checkpoints)
    screen = Screen(data, vocabulary, variables, rng)
    numeric = screen.spans
    with_regions = (signal for signal in vocabulary.regions.signals if signal not in variables)
    derived = _derived(numeric, vocabulary) | spans_of(with_regions, variables)
    summed = spans_of(discriminative_sums(screen) if sums is None else sums, variables)

    sites = {
        "measured": _sites(variables, vocabulary),
        "derived": _sites(derived, vocabulary),
        "means": _mean_sites(numeric, vocabulary),
    }
    families: dict[str, Sequence[Measure]] = {}
    families |= _sampled(sites, vocabulary, int(_INTERVAL_BUDGET * budget), rng)
    sum_sites = _sites(summed | _derived(summed, vocabulary), vocabulary) + _mean_sites(summed, vocabulary)
    families |= _sampled({"sums": sum_sites}, vocabulary, int(_SUM_BUDGET * budget), rng)

    shapes = random_shapes(data, numeric, vocabulary, int(_SHAPE_BUDGET * budget), rng)
    families["shapes"] = shapes
    families["motifs"] = discriminative_shapes(screen, shapes)
    slopes: dict[Signal, Spans] = {
        signal: spans
        for signal, spans in derived.items()
        if vocabulary.derived and isinstance(signal, Slope) and signal.width in _SHAPED_SLOPES
    }
    families["shapes of slopes"] = random_shapes(
        data, slopes, vocabulary, int(_SLOPE_SHAPE_BUDGET * budget), rng
    )
    families["runs"] = random_runs(
        data, [variables | summed, derived], vocabulary, int(_RUN_BUDGET * budget), rng
    )
    families["responses"] = discriminative_responses(screen)
    families["turns"] = plain_measures(spans_of(vocabulary.turns, variables), vocabulary)
    families["lets"] = plain_measures(spans_of(vocabulary.lets, variables), vocabulary)
    families["definitions"] = condition_measures(data, vocabulary)
    return [Family(measures, _SHARES[name]) for name, measures in families.items() if measures]


def _derived(signals: dict[Signal, Spans], vocabulary: Vocabulary) -> dict[Signal, Spans]:
    """Return the slopes and bends of some signals at many widths, with the spans of their signal.

    The finest of each also comes as an absolute value, which shows noise and a sensor that sticks.
    """
    if not vocabulary.derived:
        return {}
    derived: dict[Signal, Spans] = {}
    for signal, spans in signals.items():
        for kind in (Slope, Bend):
            by_width = [kind(signal, width) for width in widths(max(1, spans.longest // 4))]
            derived |= dict.fromkeys([*by_width, abs(by_width[0])], spans)
    return derived


def _sites(signals: dict[Signal, Spans], vocabulary: Vocabulary) -> list[Site]:
    """Return the dyadic intervals of each signal, and single points of those that are not derived."""
    sites: list[Site] = []
    for signal, spans in signals.items():
        is_derived = signal.first > 0  # it needs earlier points, as a slope does
        intervals = spans.intervals(signal.first, _DERIVED_LEVELS if is_derived else _MEASURED_LEVELS)
        # `point_le` tests a single point. If there is no other, only an interval's end is of use.
        if vocabulary.predicates == {"point_le"}:
            intervals = [(end, end) for _, end in intervals]
        if vocabulary.allows("point_le") and not is_derived:
            points = spans.points(signal.first, apart=1, most=_SINGLE_POINTS)
            intervals += [(point, point) for point in points]
        sites += [Site(signal, begin, end) for begin, end in dict.fromkeys(intervals)]
    return sites


def _mean_sites(signals: dict[Signal, Spans], vocabulary: Vocabulary) -> list[Site]:
    """Return single points of each signal's moving mean, mean absolute step and slope, at many widths."""
    if not vocabulary.derived or not vocabulary.allows("point_le"):
        return []
    sites: list[Site] = []
    for signal, spans in signals.items():
        steps = abs(Slope(signal, 1))
        for width in dict.fromkeys([*widths(spans.longest), spans.longest - 1, spans.longest]):
            if width <= 1:
                continue
            for summary in (Mean(signal, width), Mean(steps, width), Slope(signal, width)):
                points = spans.points(summary.first, apart=width // 2, most=_POINTS_OF_A_MEAN)
                sites += [Site(summary, point, point) for point in points]
    return sites


def _sampled(
    sites: dict[str, list[Site]], vocabulary: Vocabulary, budget: int, rng: np.random.Generator
) -> dict[str, list[Measure]]:
    """Take random sites of any family until there are `budget` measures, and return those by family.

    A site comes with all its measures, since one sort of the interval serves them all.
    """
    families: dict[str, list[Measure]] = {name: [] for name in sites}
    named_sites = [(name, site) for name in sites for site in sites[name]]
    for index in rng.permutation(len(named_sites)):
        if budget <= 0:
            break
        name, site = named_sites[index]
        measures = list(measures_of(site.signal, site.begin, site.end, vocabulary))
        families[name] += measures
        budget -= len(measures)
    return families
