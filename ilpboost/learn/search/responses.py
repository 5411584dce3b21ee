"""Responses, for `somewhere`: one signal's peak or dip soon after another signal, the *trigger*, has one.

There are too many pairs, thresholds and delays to try them all. So a first look follows only each example's
highest and lowest point of each trigger, and gives a few *leads*. Those get their threshold and their delays
from an exact search, and are proposed if they tell a class clearly better than either signal does alone.

The tests run on a `Screen`, a sample of the training set. *Evidence* is the log likelihood, in nats, that the
best threshold gains for a class.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple, Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.learn.search.measures import CLEAR_EVIDENCE, Bounds, Measure, Screen, Source
from ilpboost.learn.search.rounding import short_decimal
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.logic.conditions import Condition
from ilpboost.logic.moving import Slope
from ilpboost.logic.positions import T
from ilpboost.logic.predicates.count import Sometimes
from ilpboost.logic.quantifiers import Somewhere
from ilpboost.logic.regions import Above, AtLeast, AtMost, Region
from ilpboost.logic.signals import Signal

# The first look tries these overlapping ranges of delay, and the exact search any two of `_DELAYS`.
_ROUGH_DELAYS = ((0, 1), (1, 3), (2, 5), (2, 8), (5, 10), (8, 16), (12, 24), (16, 32))
_DELAYS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32)
_MOST_TRIGGERS = 32  # the spikiest signals, so that the cost is linear in the number of variables
_MOST_LEADS = 4  # that get an exact search, each of which reads the screen about a hundred times
_TRIGGER_STEPS = 12  # between a trigger's usual extreme and its median; more give longer decimals
_FEWEST_POINTS = 8  # a shorter series has no room for a delay
_POINTS = 5000  # from which the signals' medians and spreads are estimated; more take longer


@dataclass(frozen=True)
class Response(Measure):
    """The least of `sign` times the signal, `soonest` to `latest` points after the trigger was in `region`.

    Attributes:
        sign: 1 for a dip, and -1 for a peak.
        ceiling: The most that it reads, which is also what it reads if the trigger is never in the region.
    """

    trigger: Signal
    region: Region
    soonest: int
    latest: int
    sign: int
    ceiling: float

    n_literals = 2

    @property
    def signals(self) -> tuple[Signal, ...]:
        return self.signal, self.trigger

    @property
    def batch(self) -> Hashable:
        return self.trigger

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        lower, upper = map(np.array, zip(*(measure._bounds(*sources) for measure in batch), strict=True))
        return Bounds(upper if np.array_equal(lower, upper) else lower, upper)

    def _bounds(self, response: Source, trigger: Source) -> tuple[Floats, Floats]:
        """Return the lower and upper bound of each example. A missing point may have fired, or responded."""
        causes = trigger.points(self.begin, self.end - self.latest)
        effects = response.points(self.begin + self.soonest, self.end)
        low, high = trigger.vocabulary.regions.bounds(self.trigger, self.region)
        fired = (causes > low) & (causes <= high)
        upper = self._least(fired, effects, if_missing=np.inf)
        if trigger.is_complete(self.end) and response.is_complete(self.end):
            return upper, upper
        return self._least(fired | np.isnan(causes), effects, if_missing=-np.inf), upper

    def _least(self, fired: Bools, effects: Floats, if_missing: float) -> Floats:
        """Return each example's least signed effect after any firing. Both arrays are by (time, example)."""
        times, examples = np.divmod(np.flatnonzero(fired), fired.shape[1])
        by_firing = np.full(len(times), np.inf)
        for delay in range(self.latest - self.soonest + 1):
            values = self.sign * effects[times + delay, examples]
            np.minimum(by_firing, np.where(np.isnan(values), if_missing, values), out=by_firing)
        by_example = np.full(fired.shape[1], self.ceiling)
        np.minimum.at(by_example, examples, by_firing)
        return by_example

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        threshold = short_decimal(low, high)
        region = AtMost(threshold) if self.sign > 0 else AtLeast(-threshold)
        effect = Sometimes(self.signal, region, T + self.soonest, T + self.latest)
        return Somewhere(
            self.begin, self.end - self.latest, Sometimes(self.trigger, self.region, T, T) & effect
        )


class _Lead(NamedTuple):
    """A pair of signals, by their indices, in which the first look saw a response.

    Attributes:
        gain: The squared correlation with the class `target`, beyond that of what follows any moment.
        after_peak: Whether the effect follows the cause's highest point, and not its lowest.
        sign: 1 if the effect is a dip, and -1 if it is a peak.
    """

    gain: float
    cause: int
    after_peak: bool
    target: int
    effect: int
    sign: int
    soonest: int
    latest: int


def discriminative_responses(screen: Screen) -> list[Response]:
    """Return responses between the variables, and between their steps, which show a spike despite a drift."""
    vocabulary = screen.vocabulary
    _, n_variables, n_points = screen.values.shape
    has_room = n_variables >= 2 and n_points >= _FEWEST_POINTS
    if not vocabulary.allows("somewhere") or vocabulary.fixed or not has_room:
        return []
    of_levels = list(_responses(screen, screen.variables, screen.values, rivals=[]))
    if not vocabulary.derived:
        return of_levels
    steps: list[Signal] = [Slope(variable, 1) for variable in screen.variables]
    return [*of_levels, *_responses(screen, steps, np.diff(screen.values, prepend=np.nan), rivals=of_levels)]


def _responses(
    screen: Screen, signals: list[Signal], values: Floats, rivals: list[Response]
) -> Iterator[Response]:
    """Yield the responses that tell a class clearly better than either signal's extremes and the `rivals`.

    `values` (n_examples, n_signals, n_points) holds the signals' points on the screen's examples.
    """
    lowest, highest = np.fmin.reduce(values, axis=2).T, np.fmax.reduce(values, axis=2).T
    medians, standard = _standardised(values, highest - lowest)
    leads = sorted(_leads(standard, _unit_rows(screen.data.one_hot.T).astype(np.float32)), reverse=True)
    for lead in leads[:_MOST_LEADS]:
        pair = [lead.cause, lead.effect]
        extremes = highest[lead.cause] if lead.after_peak else lowest[lead.cause]
        regions = _trigger_regions(extremes, medians[lead.cause], lead.after_peak)
        end = min(screen.spans[screen.variables[index]].longest for index in pair) - 1
        # A weak correlation r among n examples gains a log likelihood of about n * r**2 / 2.
        rough_evidence = lead.gain * screen.data.independent_share * len(values) / 2
        is_promising = rough_evidence > CLEAR_EVIDENCE + math.log(len(signals))
        if not is_promising or not regions or lead.latest > end // 2:
            continue
        rough = Response(
            signal=signals[lead.effect],
            begin=signals[lead.effect].first,
            end=end,
            trigger=signals[lead.cause],
            region=regions[0],
            soonest=lead.soonest,
            latest=lead.latest,
            sign=lead.sign,
            ceiling=lead.sign * medians[lead.effect],
        )
        response, evidence = _refined(screen, rough, regions, lead.target)
        simpler = screen.evidence(np.vstack([lowest[pair], highest[pair], screen.read(rivals)])).max(axis=0)
        search_cost = 2 * math.log(len(signals) * len(_DELAYS))  # two signals and two delays were chosen
        if evidence > screen.evidence_needed(simpler, search_cost)[lead.target]:
            yield response


def _standardised(values: Floats, ranges: Floats) -> tuple[Floats, Array]:
    """Return each signal's median, and the scaled deviations (n_examples, n_points, n_signals) from it.

    The scale spans 98% of the points. For a signal that is flat but for rare spikes, it is the largest of
    its `ranges` (n_signals, n_examples) instead. Gaps become 0.
    """
    points = values.transpose(1, 0, 2).reshape(len(ranges), -1)
    stride = points.shape[1] // _POINTS | 1  # odd, so that it seldom keeps to one position
    ordered = np.sort(points[:, ::stride])
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    low, medians, high = np.take_along_axis(ordered, n_known * np.array([1, 50, 99]) // 100, axis=1).T
    scales = np.where(high > low, high - low, np.fmax.reduce(ranges, axis=1))
    standard = np.nan_to_num((values - medians[:, None]) / np.where(scales > 0, scales, 1)[:, None])
    return medians, standard.clip(-2, 2).astype(np.float32).transpose(0, 2, 1).copy()


def _leads(standard: Array, indicators: Array) -> Iterator[_Lead]:
    """Yield, for the lowest and the highest point of each trigger, what follows that best tells a class.

    Args:
        standard: Shape (n_examples, n_points, n_signals).
        indicators: Those of the classes, as unit rows of shape (n_classes, n_examples).
    """
    n_examples, n_points, _ = standard.shape
    delays = [(soonest, latest) for soonest, latest in _ROUGH_DELAYS if latest <= n_points // 3]

    def squared_correlations(moments: Ints) -> Floats:
        """Return those (n_delays, 2, n_signals, n_classes) of the dips and the peaks after these moments."""
        later = np.minimum(moments + np.arange(delays[-1][1] + 1)[:, None], n_points - 1)
        following = standard[np.arange(n_examples), later]
        parts = [following[soonest : latest + 1] for soonest, latest in delays]
        extremes = np.array([(part.min(axis=0), part.max(axis=0)) for part in parts]).swapaxes(2, 3)
        return np.asarray((_unit_rows(extremes) @ indicators.T) ** 2)

    # What also follows an arbitrary moment is no response.
    arbitrary = [np.full(n_examples, n_points * quarter // 4) for quarter in range(3)]
    baseline = np.max([squared_correlations(moments) for moments in arbitrary], axis=0)
    spikiest_first = np.argsort(-np.abs(standard).max(axis=1).mean(axis=0), kind="stable")
    for cause in spikiest_first[:_MOST_TRIGGERS]:
        for after_peak, find_moments in ((False, np.argmin), (True, np.argmax)):
            gains = squared_correlations(find_moments(standard[:, :, cause], axis=1)) - baseline
            gains[:, :, cause] = 0
            delay, is_peak, effect, target = map(int, np.unravel_index(gains.argmax(), gains.shape))
            yield _Lead(gains.max(), cause, after_peak, target, effect, -1 if is_peak else 1, *delays[delay])


def _unit_rows(rows: Floats) -> Floats:
    """Centre along the last axis and scale to a length of 1, so that a product of two is a correlation."""
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-6))


def _trigger_regions(extremes: Floats, median: float, are_peaks: bool) -> list[Region]:
    """Return regions beyond round bounds, from the examples' usual extreme most of the way to the median."""
    extremes = extremes[~np.isnan(extremes)]
    usual_extreme = np.quantile(extremes, 0.75 if are_peaks else 0.25) if len(extremes) else median
    edges = np.linspace(usual_extreme, median, _TRIGGER_STEPS + 1)[:-2]
    bounds = [short_decimal(min(pair), max(pair)) for pair in pairwise(edges) if min(pair) < max(pair)]
    return [Above(bound) if are_peaks else AtMost(bound) for bound in bounds]


def _refined(
    screen: Screen, response: Response, regions: list[Region], target: int
) -> tuple[Response, float]:
    """Choose the trigger's region, then the delays, then the region again. Return the evidence too."""

    def best(tried: list[Response]) -> tuple[Response, float]:
        evidence = screen.evidence(screen.read(tried))[:, target]
        tied = np.flatnonzero(evidence >= evidence.max() - 1e-9)
        return tried[tied[len(tied) // 2]], evidence.max()  # the middle of a tie has the widest margin

    response, _ = best([replace(response, region=region) for region in regions])
    longest = min(3 * response.latest, response.end // 2)
    delays = [delay for delay in _DELAYS if response.soonest // 3 <= delay <= longest]
    pairs = combinations_with_replacement(delays, 2)
    response, _ = best([replace(response, soonest=soonest, latest=latest) for soonest, latest in pairs])
    return best([replace(response, region=region) for region in regions])
