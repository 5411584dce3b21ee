"""Which measures the learners choose their literals from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.learn.search.interval_measures import measures_of, random_runs
from ilpboost.learn.search.measures import Measure, Screen
from ilpboost.learn.search.plain import plain_measures, spans_of, variable_spans
from ilpboost.learn.search.relations import telling_responses, telling_sums
from ilpboost.learn.search.shapes import random_shapes, telling_shapes
from ilpboost.learn.search.templates import named_measures
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, widths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.moving import Bend, Mean, Slope
from ilpboost.logic.signals import Signal

_MOST_MEASURES = 10_000
_MOST_READINGS = 2**25  # bounds the memory: with more examples, there are fewer measures
_MEASURED_LEVELS, _DERIVED_LEVELS = 6, 2
_SINGLE_POINTS, _POINTS_OF_A_MEAN = 128, 16
_SHAPES, _SLOPE_SHAPES, _RUNS = 0.015, 0.008, 0.05  # how many are drawn, beside the most measures
_SHAPED_SLOPES = (1, 4, 12)
# Of a pool. Sorts that the data does not have leave their share to the others.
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
    "lets": 0.15,
    "definitions": 0.15,
}

Site = tuple[Signal, int, int]  # with the first and last positions of an interval


class Candidates(NamedTuple):
    """Measures of one sort, and the share of a learner's attention that they deserve."""

    measures: Sequence[Measure]
    share: float


def draw_measures(
    data: TrainingSet, words: Vocabulary, rng: np.random.Generator, rows: Ints | None = None
) -> list[Measure]:
    """As many as a table of this data has room for. Labels choose some: only those of `rows`, if given."""
    most = min(_MOST_MEASURES, _MOST_READINGS // len(data))
    groups = candidate_groups(data if rows is None else data.take(rows), words, most, rng)
    return [measure for group in groups for measure in group.measures]


def candidate_groups(
    data: TrainingSet, words: Vocabulary, most: int, rng: np.random.Generator, checkpoints: Sequence[int] = ()
) -> list[Candidates]:
    """About `most` measures, by sort. Intervals divide the series' usual lengths, or the `checkpoints`."""
    measured = variable_spans(data, checkpoints)
    screen = Screen(data, words, measured, rng)
    numeric, declared = screen.spans, (each for each in words.regions.signals if each not in measured)
    derived = _derived(numeric, words) | spans_of(declared, measured)
    sums = spans_of(telling_sums(screen), measured)

    sites = {
        "measured": _sites(measured, words),
        "derived": _sites(derived, words),
        "means": _mean_sites(numeric, words),
    }
    found: dict[str, Sequence[Measure]] = {**_sampled(sites, words, int(0.75 * most), rng)}
    sum_sites = _sites(sums | _derived(sums, words), words) + _mean_sites(sums, words)
    found |= _sampled({"sums": sum_sites}, words, most // 4, rng)
    found["shapes"] = shapes = random_shapes(data, numeric, words, int(_SHAPES * most), rng)
    found["motifs"] = telling_shapes(screen, shapes)
    slopes: dict[Signal, Spans] = {
        each: own
        for each, own in derived.items()
        if isinstance(each, Slope) and each.width in _SHAPED_SLOPES and words.derived
    }
    found["shapes of slopes"] = random_shapes(data, slopes, words, int(_SLOPE_SHAPES * most), rng)
    found["runs"] = random_runs(data, [measured | sums, derived], words, int(_RUNS * most), rng)
    found["responses"] = telling_responses(screen)
    found["lets"] = plain_measures(spans_of(words.lets, measured), words)
    found["definitions"] = named_measures(data, words)
    return [Candidates(measures, _SHARES[name]) for name, measures in found.items() if measures]


def _derived(signals: dict[Signal, Spans], words: Vocabulary) -> dict[Signal, Spans]:
    """Slopes and bends, and the size of the finest ones, which shows noise and a sensor that sticks."""
    derived: dict[Signal, Spans] = {}
    for signal, spans in signals.items() if words.derived else ():
        for kind in (Slope, Bend):
            own = [kind(signal, width) for width in widths(max(1, spans.longest // 4))]
            derived |= dict.fromkeys([*own, abs(own[0])], spans)
    return derived


def _sites(signals: dict[Signal, Spans], words: Vocabulary) -> list[Site]:
    sites: list[Site] = []
    for signal, spans in signals.items():
        derived = signal.first > 0
        intervals = spans.intervals(signal.first, _DERIVED_LEVELS if derived else _MEASURED_LEVELS)
        if words.predicates == {"point_le"}:
            intervals = [(end, end) for _, end in intervals]
        if words.allows("point_le") and not derived:
            intervals += [(point, point) for point in spans.points(signal.first, 1, _SINGLE_POINTS)]
        sites += [(signal, *interval) for interval in dict.fromkeys(intervals)]
    return sites


def _mean_sites(signals: dict[Signal, Spans], words: Vocabulary) -> list[Site]:
    """Single points of the mean, of the roughness, and of the mean less the one before it."""
    sites: list[Site] = []
    for signal, spans in signals.items() if words.derived and words.allows("point_le") else ():
        steps = abs(Slope(signal, 1))
        for width in dict.fromkeys([*widths(spans.longest), spans.longest - 1, spans.longest]):
            for mean in (Mean(signal, width), Mean(steps, width), Slope(signal, width)) if width > 1 else ():
                sites += [(mean, at, at) for at in spans.points(mean.first, width // 2, _POINTS_OF_A_MEAN)]
    return sites


def _sampled(
    sites: dict[str, list[Site]], words: Vocabulary, most: int, rng: np.random.Generator
) -> dict[str, list[Measure]]:
    """Whole intervals are dropped, not single measures, since one sort serves all of an interval's."""
    found: dict[str, list[Measure]] = {name: [] for name in sites}
    every = [(found[name], site) for name, own in sites.items() for site in own]
    for index in rng.permutation(len(every)):
        if most <= 0:
            break
        measures, (signal, begin, end) = every[index]
        new = list(measures_of(signal, begin, end, words))
        measures += new
        most -= len(new)
    return found
