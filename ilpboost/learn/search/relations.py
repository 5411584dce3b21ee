"""Relations between variables, which are proposed only where they tell a class better than their parts do.

A sum is a difference, or a short weighted sum. A response, for `somewhere`, is one variable's peak or dip
soon after another's. A first look for those follows only each example's highest and lowest point of each
signal. The few pairs that show something get their threshold and their delays from an exact search.
"""

import math
import re
import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, count, pairwise, permutations
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.learn.search.measures import CLEARLY, Bounds, Measure, Screen, Source
from ilpboost.learn.search.vocabulary import Vocabulary, short_decimal
from ilpboost.logic.conditions import Condition
from ilpboost.logic.moving import Slope
from ilpboost.logic.positions import T
from ilpboost.logic.predicates.count import Sometimes
from ilpboost.logic.quantifiers import Somewhere
from ilpboost.logic.regions import Above, AtLeast, AtMost, Region
from ilpboost.logic.signals import Let, Signal

_MOST_TERMS = 4
_MOST_VARIABLES = 256  # the most telling ones; their correlations are the only cost that is quadratic
_MOST_DIFFERENCES, _MOST_SUMS, _LIKE_DIFFERENCES = 32, 12, 10
_POINTS = 5000  # from which the variables' usual levels and correlations are estimated
_ROUNDING_LOSS = 1.03  # the variance of a sum with short coefficients, beside that with exact ones

Terms = tuple[tuple[int, float], ...]  # variables by their place in the screen, with their coefficients
_DELAYS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32)
_ROUGH_DELAYS = ((0, 1), (1, 3), (2, 5), (2, 8), (5, 10), (8, 16), (12, 24), (16, 32))
_MOST_TRIGGERS, _MOST_PAIRS = 32, 4  # so that the cost is linear in the number of variables
_THRESHOLDS = 12


def telling_sums(screen: Screen) -> list[Signal]:
    """For each class, the best sum and the best of two terms, if they clearly beat their terms."""
    if not screen.words.derived or len(screen.variables) < 2:
        return []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of examples with no points
        alone = np.array([_evidence(screen, ((column, 1.0),)) for column in range(len(screen.variables))])
        columns = np.argsort(-alone.max(axis=1), kind="stable")[:_MOST_VARIABLES].tolist()
        tried = [*_differences(screen, columns), *_weighted_sums(screen, columns)]
        candidates = [terms for terms in dict.fromkeys(tried) if len(terms) > 1]
        margins = np.array([_margins(screen, terms, alone) for terms in candidates])
    gains: dict[Terms, float] = {}
    pairs = np.array([len(terms) == 2 for terms in candidates])
    for own in (*margins.T, *(margins.T * pairs)):
        if own.max() > 0:
            gains[candidates[own.argmax()]] = own.max()
    return _named(sorted(gains, key=lambda terms: -gains[terms])[:_MOST_SUMS], screen.variables, screen.words)


def like_differences(screen: Screen) -> list[Signal]:
    """Of variables that move together and seem to be of one kind, such as two temperatures."""
    if not screen.words.derived or not 2 <= len(screen.variables) <= _MOST_VARIABLES:
        return []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        correlations, means, scales = _moments(screen.values)
    pairs = [
        (a, b)
        for a, b in permutations(range(len(means)), 2)
        if (means[a], b) > (means[b], a)
        and max(scales[a], scales[b]) < 3 * min(scales[a], scales[b])
        and means[a] - means[b] < 4 * max(scales[a], scales[b])
        and correlations[a, b] > 0.3
    ]
    pairs.sort(key=lambda pair: -correlations[pair])
    return [screen.variables[a] - screen.variables[b] for a, b in pairs[:_LIKE_DIFFERENCES]]


def _margins(screen: Screen, terms: Terms, alone: Floats) -> Floats:
    """For each class, the evidence beyond that of the best term, less a price for each choice made."""
    fitted = sum(abs(coefficient) != 1 for _, coefficient in terms)
    price = (len(terms) - 1) * math.log(len(alone)) + 2 * fitted
    return _evidence(screen, terms) - screen.needed(alone[[column for column, _ in terms]].max(axis=0), price)


def _evidence(screen: Screen, terms: Terms) -> Floats:
    """For each class, that of the best of a few plain statistics of the sum."""
    points = sum(coefficient * screen.values[:, column] for column, coefficient in terms)
    assert isinstance(points, np.ndarray)
    lowest, highest = np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)
    means = [np.nanmean(part, axis=1) for part in (points, points[:, 3 * points.shape[1] // 4 :])]
    return np.asarray(screen.evidence(np.array([lowest, highest, highest - lowest, *means])).max(axis=0))


def _differences(screen: Screen, columns: list[int]) -> Iterator[Terms]:
    """a - b and a - k * b, for the pairs that move together most. k is from least squares."""
    correlations, means, scales = _moments(screen.values[:, columns])
    firsts, seconds = np.triu_indices(len(columns), 1)
    for index in np.argsort(-np.abs(correlations[firsts, seconds]), kind="stable")[:_MOST_DIFFERENCES]:
        a, b = sorted((firsts[index], seconds[index]), key=lambda each: -means[each])
        yield (columns[a], 1.0), (columns[b], -1.0)
        # The smaller follows the larger, as in flow - 0.05 * speed.
        pair = sorted((a, b), key=lambda each: scales[each])
        exact = np.array([1, -correlations[a, b]])
        if abs(correlations[a, b]) > 0.3:
            own = correlations[np.ix_(pair, pair)]
            yield _short([columns[each] for each in pair], exact, scales[pair], own)


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The correlations, means and scales of the variables of (n_examples, n_variables, n_points)."""
    points = values.transpose(1, 0, 2).reshape(values.shape[1], -1)
    standard, means, scales = _standard_rows(points[:, :: points.shape[1] // _POINTS | 1])
    return standard @ standard.T / standard.shape[1], means, scales


def _weighted_sums(screen: Screen, columns: list[int]) -> Iterator[Terms]:
    """For each class, least squares on the examples' recent means, with four terms, three and two."""
    values = screen.values[:, columns]
    recent = values[:, :, values.shape[2] // 2 :] if screen.data.layout.window else values
    standard, _, scales = _standard_rows(np.nanmean(recent, axis=2).T)
    for member in screen.data.one_hot.T:
        target = (member - member.mean()) / (member.std() or 1)
        chosen = _best_terms(standard, target)
        # The first term to be added may have been the best of a bad lot, so the weakest is dropped in turn.
        while len(chosen) > 1:
            exact = np.linalg.lstsq(standard[chosen].T, target)[0]
            order = np.argsort(-np.abs(exact), kind="stable")
            chosen, own = chosen[order], standard[chosen[order]]
            within = own - np.outer(own @ target, target) / len(target)
            yield _short([columns[each] for each in chosen], exact[order], scales[chosen], within @ within.T)
            chosen = chosen[:-1]


def _best_terms(standard: Floats, target: Floats) -> Ints:
    """The rows that least squares would add first, one after another."""
    left, chosen = standard.copy(), []
    for _ in range(_MOST_TERMS):
        sizes = np.einsum("ij,ij->i", left, left)
        gains = (left @ target) ** 2 / np.where(sizes > 1e-6 * len(target), sizes, np.inf)
        if not gains.any():
            break
        chosen.append(best := int(gains.argmax()))
        left -= np.outer(left @ left[best], left[best]) / sizes[best]
    return np.array(chosen, dtype=np.int64)


def _standard_rows(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Rows with a mean of 0 and a variance of 1, and their means and scales. Gaps and wild points are 0."""
    low, high = np.nanquantile(points, [0.01, 0.99], axis=1, keepdims=True)
    points = np.where(np.abs(points - (low + high) / 2) <= 3 * (high - low), points, np.nan)
    means, scales = np.nan_to_num([np.nanmean(points, axis=1), np.nanstd(points, axis=1)])
    scales = np.where(scales > 0, scales, 1)
    return np.nan_to_num((points - means[:, None]) / scales[:, None]), means, scales


def _short(columns: list[int], exact: Floats, scales: Floats, covariance: Floats) -> Terms:
    """Terms in the variables' own units, the first with the coefficient 1 and the rest with few digits.

    exact, covariance: of the standardised variables.
    """
    exact = exact / (exact[0] or 1)
    unit = scales / scales[0]
    for digits in (1, 2, 3):
        short = np.array([float(f"{each:.{digits}g}") for each in np.clip(exact / unit, -1e100, 1e100)])
        error = short * unit - exact
        if error @ covariance @ error <= (_ROUNDING_LOSS - 1) * (exact @ covariance @ exact):
            break
    return tuple((column, each) for column, each in zip(columns, short.tolist(), strict=True) if each)


def _named(sums: list[Terms], variables: list[Signal], words: Vocabulary) -> list[Signal]:
    """A plain difference speaks for itself. Any other sum is named after its first variable."""
    signals, taken = [], set(words.taken)
    firsts: dict[frozenset[int], Terms] = {}  # of the sums of the same variables
    for terms in sums:
        firsts.setdefault(frozenset(column for column, _ in terms), terms)
    for terms in firsts.values():
        signal = variables[terms[0][0]]
        for column, coefficient in terms[1:]:
            term = variables[column] if abs(coefficient) == 1 else abs(coefficient) * variables[column]
            signal = signal + term if coefficient > 0 else signal - term
        if len(terms) > 2 or abs(terms[1][1]) != 1:
            first, second, *rest = signal.variables
            stem = f"{first}_mix" if rest else f"{first}_vs_{second}"
            stem = re.sub(r"[\W_]+", "_", stem).strip("_").lower()  # to need no quotes, if its letters allow
            names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
            signal = Let(next(name for name in names if name not in taken), signal)
            taken.add(signal.name)
        signals.append(signal)
    return signals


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


def telling_responses(screen: Screen) -> list[Response]:
    """Between the variables, and between their steps, which show a spike on a drifting level."""
    words, (_, n_variables, n_points) = screen.words, screen.values.shape
    if not words.allows("somewhere") or words.fixed or n_variables < 2 or n_points < 8:
        return []
    found = list(_responses(screen, screen.variables, screen.values, []))
    if words.derived:
        steps = np.diff(screen.values, prepend=np.nan)
        found += _responses(screen, [Slope(each, 1) for each in screen.variables], steps, found[:])
    return found


def _responses(
    screen: Screen, signals: list[Signal], values: Floats, rivals: list[Response]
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
            response, evidence = _refined(screen, rough, regions, target)
            plainer = np.vstack([*extremes[[cause, effect]], screen.read(rivals)])
            alone = screen.evidence(plainer).max(axis=0)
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
    screen: Screen, response: Response, regions: list[Region], target: int
) -> tuple[Response, float]:
    """The best trigger for these delays, then the best delays for that trigger, and the trigger again."""

    def best(tried: list[Response]) -> tuple[Response, float]:
        evidence = screen.evidence(screen.read(tried))[:, target]
        tied = np.flatnonzero(evidence >= evidence.max() - 1e-9)
        return tried[tied[len(tied) // 2]], evidence.max()

    response, _ = best([replace(response, region=region) for region in regions])
    most = min(3 * response.latest, response.end // 2)
    delays = [each for each in _DELAYS if response.soonest // 3 <= each <= most]
    pairs = combinations_with_replacement(delays, 2)
    response, _ = best([replace(response, soonest=soonest, latest=latest) for soonest, latest in pairs])
    return best([replace(response, region=region) for region in regions])
