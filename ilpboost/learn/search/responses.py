"""Measures for `somewhere`: one variable's peaks or dips that come soon after another's, in some class.

A first look follows only each example's highest and lowest point of each signal. The few pairs that show
something get their threshold and their delays from an exact search.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, pairwise
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.screen import CLEARLY, Screen
from ilpboost.learn.search.vocabulary import Vocabulary, short_decimal
from ilpboost.logic.conditions import Condition
from ilpboost.logic.moving import Slope
from ilpboost.logic.positions import T
from ilpboost.logic.predicates.count import Sometimes
from ilpboost.logic.quantifiers import Somewhere
from ilpboost.logic.regions import Above, AtLeast, AtMost, Region
from ilpboost.logic.signals import Signal

_DELAYS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32)
_ROUGH_DELAYS = ((0, 1), (1, 3), (2, 5), (2, 8), (5, 10), (8, 16), (12, 24), (16, 32))
_MOST_TRIGGERS, _MOST_PAIRS = 32, 4  # so that the cost is linear in the number of variables
_THRESHOLDS = 12
_POINTS = 5000  # that show a signal's usual level


@dataclass(frozen=True)
class Response(Measure):
    """The least of `sign` times the signal, `soonest` to `latest` points after the trigger was in `region`.

    sign: 1 for a dip, and -1 for a peak.
    ceiling: the most that it reads, which is also what it reads if the trigger is never in the region.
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
        lower, upper = map(np.array, zip(*(each._bounds(*sources) for each in batch), strict=True))
        return Bounds(upper if np.array_equal(lower, upper) else lower, upper)

    def _bounds(self, response: Source, trigger: Source) -> tuple[Floats, Floats]:
        causes = trigger.points(self.begin, self.end - self.latest)
        effects = response.points(self.begin + self.soonest, self.end)
        low, high = trigger.words.regions.bounds(self.trigger, self.region)
        fired = (causes > low) & (causes <= high)
        upper = self._least(fired, effects, np.inf)
        if trigger.whole(self.end) and response.whole(self.end):
            return upper, upper
        return self._least(fired | np.isnan(causes), effects, -np.inf), upper

    def _least(self, fired: Bools, effects: Floats, if_missing: float) -> Floats:
        times, examples = np.divmod(np.flatnonzero(fired), fired.shape[1])
        found = np.full(len(times), np.inf)
        for delay in range(self.latest - self.soonest + 1):
            values = self.sign * effects[times + delay, examples]
            np.minimum(found, np.where(np.isnan(values), if_missing, values), out=found)
        least = np.full(fired.shape[1], self.ceiling)
        np.minimum.at(least, examples, found)
        return least

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        threshold = short_decimal(low, high)
        region = AtMost(threshold) if self.sign > 0 else AtLeast(-threshold)
        effect = Sometimes(self.signal, region, T + self.soonest, T + self.latest)
        return Somewhere(
            self.begin, self.end - self.latest, Sometimes(self.trigger, self.region, T, T) & effect
        )


def telling_responses(screen: Screen, words: Vocabulary) -> list[Response]:
    """Between the variables, and between their steps, which show a spike on a drifting level."""
    if (
        not words.allows("somewhere")
        or words.fixed
        or len(screen.variables) < 2
        or screen.values.shape[2] < 8
    ):
        return []
    found = list(_responses(screen, words, screen.variables, screen.values, []))
    if words.derived:
        steps = np.diff(screen.values, prepend=np.nan)
        found += _responses(screen, words, [Slope(each, 1) for each in screen.variables], steps, found[:])
    return found


def _responses(
    screen: Screen, words: Vocabulary, signals: list[Signal], values: Floats, rivals: list[Response]
) -> Iterator[Response]:
    """Those that tell a class clearly better than either signal's own extremes do, and than the `rivals`."""
    extremes = np.stack([choose.reduce(values, axis=2).T for choose in (np.fmin, np.fmax)], axis=1)
    middles, standard = _standardised(values, extremes)
    leads = sorted(_leads(standard, _unit(screen.data.one_hot.T).astype(np.float32)), reverse=True)
    for gain, cause, high, target, effect, sign, soonest, latest in leads[:_MOST_PAIRS]:
        regions = _regions(extremes[cause, high], middles[cause], high)
        end = min(screen.spans[screen.variables[each]].longest for each in (cause, effect)) - 1
        promising = gain * screen.worth * len(values) / 2 > CLEARLY + math.log(len(signals))
        if promising and regions and latest <= end // 2:
            signal, trigger = signals[effect], signals[cause]
            rough = Response(
                signal, signal.first, end, trigger, regions[0], soonest, latest, sign, sign * middles[effect]
            )
            response, evidence = _refined(screen, words, rough, regions, target)
            alone = screen.evidence(np.vstack([*extremes[[cause, effect]], screen.read(rivals, words)])).max(
                axis=0
            )
            if evidence > screen.needed(alone, 2 * math.log(len(signals) * len(_DELAYS)))[target]:
                yield response


def _standardised(values: Floats, extremes: Floats) -> tuple[Floats, Array]:
    """Each signal's median, and the values (n_examples, n_points, n_signals) about it, with gaps at 0."""
    points = values.transpose(1, 0, 2).reshape(len(extremes), -1)
    ordered = np.sort(points[:, :: points.shape[1] // _POINTS | 1])
    known = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    low, middles, high = np.take_along_axis(ordered, known * [1, 50, 99] // 100, axis=1).T
    reach = np.where(high > low, high - low, np.fmax.reduce(np.ptp(extremes, axis=1), axis=1))
    standard = np.nan_to_num((values - middles[:, None]) / np.where(reach > 0, reach, 1)[:, None])
    return middles, standard.clip(-2, 2).astype(np.float32).transpose(0, 2, 1).copy()


def _leads(standard: Array, contrasts: Array) -> Iterator[tuple[float, int, int, int, int, int, int, int]]:
    """For the lowest and the highest point of each trigger, what follows that best correlates with a class.

    A lead is the gain in squared correlation, the trigger, 1 for its highest point, the class, the signal
    that follows, the response's sign, and the soonest and latest delays.
    """
    n_examples, n_points, _ = standard.shape
    delays = [pair for pair in _ROUGH_DELAYS if pair[1] <= n_points // 3]

    def explained(starts: Ints) -> Floats:
        """Shape (n_delays, 2, n_signals, n_classes), for the lowest and for the highest that follows."""
        later = np.minimum(starts + np.arange(delays[-1][1] + 1)[:, None], n_points - 1)
        following = standard[np.arange(n_examples), later]
        parts = [following[soonest : latest + 1] for soonest, latest in delays]
        found = np.array([(part.min(axis=0), part.max(axis=0)) for part in parts]).swapaxes(2, 3)
        return np.asarray((_unit(found) @ contrasts.T) ** 2)

    # What follows any moment at all is no response.
    anyway = np.max([explained(np.full(n_examples, n_points * at // 4)) for at in range(3)], axis=0)
    for cause in np.argsort(-np.abs(standard).max(axis=1).mean(axis=0), kind="stable")[:_MOST_TRIGGERS]:
        for high, choose in enumerate((np.argmin, np.argmax)):
            gains = explained(choose(standard[:, :, cause], axis=1)) - anyway
            gains[:, :, cause] = 0
            delay, peak, effect, target = map(int, np.unravel_index(gains.argmax(), gains.shape))
            yield gains.max(), cause, high, target, effect, -1 if peak else 1, *delays[delay]


def _unit(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-6))


def _regions(extremes: Floats, middle: float, high: int) -> list[Region]:
    """Beyond thresholds from the usual extreme most of the way in to the usual level."""
    extremes = extremes[~np.isnan(extremes)]
    far = np.quantile(extremes, 0.75 if high else 0.25) if len(extremes) else middle
    edges = np.linspace(far, middle, _THRESHOLDS + 1)[:-2]
    bounds = [short_decimal(min(pair), max(pair)) for pair in pairwise(edges) if min(pair) < max(pair)]
    return [Above(bound) if high else AtMost(bound) for bound in bounds]


def _refined(
    screen: Screen, words: Vocabulary, response: Response, regions: list[Region], target: int
) -> tuple[Response, float]:
    """The best trigger for these delays, then the best delays for that trigger, and the trigger again."""

    def best(tried: list[Response]) -> tuple[Response, float]:
        evidence = screen.evidence(screen.read(tried, words))[:, target]
        tied = np.flatnonzero(evidence >= evidence.max() - 1e-9)
        return tried[tied[len(tied) // 2]], evidence.max()

    response, _ = best([replace(response, region=region) for region in regions])
    most = min(3 * response.latest, response.end // 2)
    pairs = combinations_with_replacement(
        [each for each in _DELAYS if response.soonest // 3 <= each <= most], 2
    )
    response, _ = best([replace(response, soonest=soonest, latest=latest) for soonest, latest in pairs])
    return best([replace(response, region=region) for region in regions])
