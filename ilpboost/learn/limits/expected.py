"""What each sensor is expected to read, given the others and the clock.

An expected value is a sum of a few terms, which are chosen by forward selection. In each round every sensor
may take one more term, if that clearly lowers its error on stretches that are held out. A sensor never takes
a leader that follows it, however indirectly, so sensors that all fall together cannot excuse each other.

A *leader* is what a term reads, and a *follower* is a sensor that gets terms. A leader is from *outside* if
it follows nothing, as the clock, an input or a state. Its *promise* is a quick estimate of the share of a
follower's error that it would explain. An *input* is a variable that the user named as a cause. All fits are
to a *sample* of the steps, which comes in pairs that lie a window apart. A term is linear in its *features*.
"""

import heapq
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, sub
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.learn.limits.healthy import Healthy
from ilpboost.learn.limits.sensors import Kind, Sensor
from ilpboost.learn.limits.statistics import present, without_outliers
from ilpboost.learn.limits.terms import Product, Term, calendar_terms, terms_of
from ilpboost.learn.search.curves import rounded
from ilpboost.logic.signals import Constant, Max, Min, Signal

_MOST_TERMS = 3  # A longer sum is hard to check by hand.
_N_FOLDS = 4  # The logs are cut into so many stretches, which are held out in turn.
_CHANGE_GAIN = 0.9  # A term must also bring the error of the changes between windows down to this share.
_WHOLE_GAIN = 0.75  # The whole sum must bring the mean absolute error down to this share of a constant's.
_ANGLE_GAIN = 0.7  # An angle follows another if that brings its deviation down to this share.
_LATE_CLOCK_GAIN = 0.7  # Beside an input, the clock must gain so much more, or it only mimics a lag.
_SENSOR_PRICE = 1.3  # A sensor must lead so many times as well as a cause from outside, to be preferred.
_N_TRIED = 3  # So many of the most promising leaders get a real fit.
_LEAST_PROMISE = 0.1  # A leader that seems to explain a smaller share of what is left gets none.
_BEST_PROMISE = 0.999  # Leaders that explain more than this share are taken to be equally good.
_ORDER_BONUS = 0.05  # Of two sensors that explain each other about equally well, the later one follows.
_MOST_MISSING = 0.05  # A leader may lack this share of a sensor's readings, for which it leaves no class.
_FEWEST_ROWS = 40  # Fewer sampled steps than these cannot show a relation.
_RIDGE = 0.1  # In rows. It keeps a curve flat where there are no readings, and does little else.
_ROBUST_ROUNDS = 6  # Reweighting has settled by then.
_ROUNDING = 0.35  # Round numbers may move an expected value by this share of its error.


class _Leader(NamedTuple):
    """What terms may read. `sensor` is None for the clock."""

    sensor: Sensor | None
    terms: list[Term]


class _Fit(NamedTuple):
    """A least-squares fit of one sensor.

    Attributes:
        weights: The constant, and then a weight for each feature of each term.
        residuals: What it leaves of the sample, with NaN for gaps.
        error: Its mean absolute error on stretches that were held out. Squares would let a few faults decide.
    """

    terms: tuple[Term, ...]
    weights: Floats
    residuals: Floats
    error: float

    @property
    def change_error(self) -> float:
        """The standard deviation of the residuals' changes from one window to the next."""
        changes = present(self.residuals[1::2] - self.residuals[::2])
        return float(changes.std()) if len(changes) else np.inf


class _Offer(NamedTuple):
    """A fit with one more term, the index of that term's leader, and its error times its price."""

    cost: float
    leader: int
    fit: _Fit


@dataclass(eq=False)
class _Follower:
    """A sensor that may get an expected value, with its sample less the outliers, and its best fit so far."""

    sensor: Sensor
    targets: Floats
    fit: _Fit
    has_input: bool = False  # Whether one of its terms reads an input.

    @property
    def good_enough(self) -> float:
        """The error at which the sensor's least room, and no longer the fit, decides how wide its band is."""
        return self.sensor.least_room / 5


def expected_values(
    healthy: Healthy, sensors: Sequence[Sensor], barred: Collection[str]
) -> dict[str, Signal]:
    """Return the expected value of each sensor that has a better one than a constant.

    The sensors that `barred` names explain no others.
    """
    followers = []
    for sensor in sensors:
        if sensor.kind is Kind.NUMBER and not sensor.is_input:
            targets = without_outliers(sensor.sample)
            followers.append(_Follower(sensor, targets, _fitted((), targets)))
    leaders = [_Leader(sensor, terms_of(sensor, healthy)) for sensor in sensors if sensor.name not in barred]
    leaders = [leader for leader in [*leaders, _Leader(None, calendar_terms(healthy))] if leader.terms]
    if leaders and followers:
        search = _Search(leaders, followers, sensors)
        growing = list(range(len(followers)))
        for _ in range(_MOST_TERMS):
            growing = search.add_terms(growing)
        search.prefer_feedback()
    written = {follower.sensor.name: _written(follower) for follower in followers if follower.fit.terms}
    expected = {name: signal for name, signal in written.items() if signal is not None and signal.variables}
    return expected | _expected_angles(sensors, barred)


class _Search:
    """The state of the forward selection. Leaders and followers go by their indices in those lists.

    Attributes:
        _bases: For each leader, orthonormal rows that span its most flexible term, from `_first_rows` on.
        _lines: For each leader, one such row for its plainest term.
        _is_earlier: Shape (n_leaders, n_followers). The leader comes before the follower among the sensors.
        _depends: The same shape. The leader is that follower, or follows it through any others.
        _is_open: The same shape. The follower may take the leader, and has not done so yet.
    """

    def __init__(
        self, leaders: Sequence[_Leader], followers: Sequence[_Follower], sensors: Sequence[Sensor]
    ) -> None:
        self._leaders = leaders
        self._followers = followers
        flexible = [leader.terms[-1].features for leader in leaders]
        ends = np.cumsum([0, *map(len, flexible)])
        self._first_rows = ends[:-1]
        self._bases = np.empty((ends[-1], flexible[0].shape[1]), dtype=np.float32)
        for first, features in zip(self._first_rows, flexible, strict=True):
            self._bases[first : first + len(features)] = _orthonormal(features)
        self._lines = np.vstack([_orthonormal(leader.terms[0].features[:1]) for leader in leaders])

        places: dict[Sensor | None, int] = {sensor: place for place, sensor in enumerate(sensors)}
        places[None] = -1  # The clock comes before every sensor.
        leader_places = np.array([places[leader.sensor] for leader in leaders])
        follower_places = np.array([places[follower.sensor] for follower in followers])
        self._is_earlier = leader_places[:, None] < follower_places
        self._depends = leader_places[:, None] == follower_places
        self._is_open = _may_lead(leaders, followers)
        self._is_outside = ~np.isin(leader_places, follower_places)
        self._is_input = [leader.sensor is not None and leader.sensor.is_input for leader in leaders]

    def add_terms(self, growing: Sequence[int]) -> list[int]:
        """Let each of some followers take one more term, and return those that did.

        Whoever takes a leader keeps that leader from taking it in turn. So the first to choose is the one
        that would lose most if it had only the clock and the inputs to choose from.
        """
        promises = {index: self._promises(index) for index in growing}
        queue = [(-self._regret(index, promises[index]), index) for index in growing]
        heapq.heapify(queue)
        grown = []
        while queue:
            _, index = heapq.heappop(queue)
            entry = -self._regret(index, promises[index]), index  # Earlier choices may have lowered it.
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            elif self._add_term(index, promises[index]):
                grown.append(index)
        return grown

    def prefer_feedback(self) -> None:
        """Let sensors follow the feedback of a command in place of the command, if that fits about as well.

        A feedback is a switch that follows just one input, as a fan's status does its schedule. A fan that
        then runs out of hours raises its own alarm, and not one more for everything that it moves.
        """
        leader_of = {term: index for index, leader in enumerate(self._leaders) for term in leader.terms}
        index_of = {leader.sensor: index for index, leader in enumerate(self._leaders)}
        feedbacks: dict[int, list[int]] = {}  # For each command, the leaders that are its feedback.
        for follower in self._followers:
            is_leading_switch = follower.sensor.is_switch and follower.sensor in index_of
            if is_leading_switch and follower.has_input and len(follower.fit.terms) == 1:
                command = leader_of[follower.fit.terms[0]]
                feedbacks.setdefault(command, []).append(index_of[follower.sensor])
        for index, follower in enumerate(self._followers):
            if follower.sensor.is_switch:
                continue
            for place, term in enumerate(follower.fit.terms):
                self._replace_term(index, place, feedbacks.get(leader_of[term], []))

    def _replace_term(self, index: int, place: int, switches: Sequence[int]) -> None:
        """Put the first of some switches that fits about as well in place of one of a follower's terms."""
        follower = self._followers[index]
        candidates = [(switch, term) for switch in switches for term in self._leaders[switch].terms]
        for switch, term in candidates:
            terms = list(follower.fit.terms)
            terms[place] = term
            fit = _fitted(tuple(terms), follower.targets)
            if self._is_open[switch, index] and term.gain * fit.error <= follower.fit.error:
                follower.fit = fit
                self._is_open[switch, index] = False
                return

    def _promises(self, index: int) -> Floats:
        """Return for each leader an estimate of the share of a follower's residuals that it would explain."""
        fit = self._followers[index].fit
        residuals = np.nan_to_num(fit.residuals)
        residuals = (residuals / (np.linalg.norm(residuals) or 1)).astype(np.float32)
        promises = np.add.reduceat((self._bases @ residuals) ** 2, self._first_rows)
        if fit.terms:
            # A leader that resembles those already taken counts only with the part of it that is new.
            taken = _orthonormal(np.vstack([term.features for term in fit.terms]))
            new_shares = 1 - ((self._lines @ taken.T) ** 2).sum(axis=1)
            promises = np.maximum(promises, (self._lines @ residuals) ** 2 / np.maximum(new_shares, 1e-3))
        return np.asarray(np.minimum(promises, _BEST_PROMISE), dtype=np.float64)

    def _allowed(self, index: int) -> Bools:
        """Return the leaders that a follower may take now without closing a circle."""
        return np.asarray(self._is_open[:, index] & ~self._depends[:, index])

    def _regret(self, index: int, promises: Floats) -> float:
        """Return the logarithm of how much a follower's best leader beats its best from outside."""
        gains = -np.log1p(-promises) + _ORDER_BONUS * self._is_earlier[:, index]
        allowed = self._allowed(index)
        return float(gains[allowed].max(initial=0) - gains[allowed & self._is_outside].max(initial=0))

    def _most_promising(self, index: int, promises: Floats) -> list[int]:
        """Return the leaders to try for a follower: the best few, and the best few from outside."""
        hopeful = np.flatnonzero(self._allowed(index) & (promises >= _LEAST_PROMISE))
        ranked = hopeful[np.argsort(-promises[hopeful], kind="stable")]
        from_outside = ranked[self._is_outside[ranked]]
        return list(dict.fromkeys([*ranked[:_N_TRIED].tolist(), *from_outside[:_N_TRIED].tolist()]))

    def _offers(self, follower: _Follower, leader: int) -> Iterator[_Offer]:
        """Yield each term of a leader that would be worth adding to a follower's fit."""
        is_outside = bool(self._is_outside[leader])
        is_late_clock = follower.has_input and self._leaders[leader].sensor is None
        for term in self._leaders[leader].terms:
            fit = _fitted((*follower.fit.terms, term), follower.targets)
            error = max(fit.error, follower.good_enough)
            gain = term.gain * (_LATE_CLOCK_GAIN if is_late_clock else 1)
            if error < gain * follower.fit.error and _is_credible(fit, follower.fit, is_outside):
                yield _Offer(error * term.price * (1 if is_outside else _SENSOR_PRICE), leader, fit)

    def _add_term(self, index: int, promises: Floats) -> bool:
        """Give a follower the best term of its most promising leaders, if any is worth it."""
        follower = self._followers[index]
        if follower.fit.error <= follower.good_enough:  # A closer fit would not narrow a band.
            return False
        offers = [
            offer
            for leader in self._most_promising(index, promises)
            for offer in self._offers(follower, leader)
        ]
        # The clock only stands in for causes that are not known, so it must never displace a known one.
        if any(self._is_input[offer.leader] for offer in offers):
            offers = [offer for offer in offers if self._leaders[offer.leader].sensor is not None]
        if not offers:
            return False
        _, best_leader, follower.fit = min(offers, key=lambda offer: offer.cost)
        follower.has_input |= bool(self._is_input[best_leader])
        self._is_open[best_leader, index] = False
        # Whatever depends on this follower now also depends on all that its new leader does.
        self._depends[self._depends[:, index]] |= self._depends[best_leader]
        return True


def _is_credible(fit: _Fit, before: _Fit, is_outside: bool) -> bool:
    """Return whether a fit's newest term has a plausible shape, and is more than a drift that fits another.

    Any two drifts fit each other, so a sensor must also explain the changes from one window to the next. A
    leader from outside is known to be a cause.
    """
    explains_changes = is_outside or fit.change_error < _CHANGE_GAIN * before.change_error
    return explains_changes and fit.terms[-1].is_plausible(fit.weights[len(before.weights) :])


def _may_lead(leaders: Sequence[_Leader], followers: Sequence[_Follower]) -> Bools:
    """Return which leaders each follower may take at all, in the shape (n_leaders, n_followers).

    A leader must be there nearly whenever the follower is. A switch is a cause of what the other sensors
    read, so it follows only other switches and states.
    """
    is_read = np.array([~np.isnan(follower.sensor.sample) for follower in followers], dtype=np.float32)
    may_lead = np.ones((len(leaders), len(followers)), dtype=bool)
    are_switches = np.array([follower.sensor.is_switch for follower in followers])
    for row, (sensor, _) in enumerate(leaders):
        if sensor:
            may_lead[row] = is_read[:, np.isnan(sensor.sample)].sum(axis=1) <= _MOST_MISSING * is_read.sum(
                axis=1
            )
        if not (sensor and (sensor.is_switch or sensor.kind is Kind.STATE)):
            may_lead[row, are_switches] = False
    return may_lead


def _orthonormal(features: Floats) -> Floats:
    """Return orthonormal rows that span the centred features, in which a gap counts as 0."""
    centred = np.nan_to_num(features - np.nanmean(features, axis=1, keepdims=True), copy=False)
    squares, directions = np.linalg.eigh(centred @ centred.T)
    return np.asarray((directions / np.sqrt(np.abs(squares) + _RIDGE)).T @ centred, dtype=np.float32)


def _design(terms: Sequence[Term], targets: Floats) -> tuple[Floats, Bools]:
    """Return the rows of a regression, and the sampled steps that have no gap. The others are set to 0.

    The first row is all ones, the features follow, and the targets come last.
    """
    rows = np.vstack([np.ones(len(targets)), *(term.features for term in terms), targets])
    is_whole = ~np.isnan(rows.sum(axis=0))
    rows[:, ~is_whole] = 0
    return rows, is_whole


def _solved(products: Floats) -> Floats:
    """Return the weights of ridge regressions, given products (..., n_rows, n_rows) of a design's rows."""
    ridge = np.diag([1e-12, *[_RIDGE] * (products.shape[-1] - 2)])
    return np.asarray(np.linalg.solve(products[..., :-1, :-1] + ridge, products[..., :-1, -1:])[..., 0])


def _fitted(terms: tuple[Term, ...], targets: Floats) -> _Fit:
    """Fit the terms by least squares, and judge them on each stretch with the weights from the others."""
    rows, is_whole = _design(terms, targets)
    n_whole = np.count_nonzero(is_whole)
    if n_whole < _FEWEST_ROWS:
        return _Fit(terms, np.empty(0), np.full(len(targets), np.nan), np.inf)
    cuts = np.flatnonzero(is_whole)[np.arange(1, _N_FOLDS) * n_whole // _N_FOLDS]
    folds = np.split(rows, cuts, axis=1)
    products = np.array([fold @ fold.T for fold in folds])
    total = products.sum(axis=0)
    errors = [
        fold[-1] - weights @ fold[:-1] for fold, weights in zip(folds, _solved(total - products), strict=True)
    ]
    weights = _solved(total)
    residuals = np.where(is_whole, rows[-1] - weights @ rows[:-1], np.nan)
    return _Fit(terms, weights, residuals, float(np.abs(np.concatenate(errors)).sum() / n_whole))


def _robust_weights(rows: Floats) -> Floats:
    """Return the weights for a design by Huber's regression, which a few faulty stretches barely move."""
    weights = _solved(rows @ rows.T)
    for _ in range(_ROBUST_ROUNDS):
        sizes = np.abs(rows[-1] - weights @ rows[:-1])
        usual = float(np.quantile(sizes, 0.75))
        if not usual:  # Most readings are met exactly, so no weighting could do better.
            break
        weighted = rows * np.sqrt(usual / np.maximum(sizes, usual))
        weights = _solved(weighted @ weighted.T)
    return weights


def _written(follower: _Follower) -> Signal | None:
    """Return a follower's expected value with round numbers, or None if a constant does about as well."""
    terms = _without_idle_terms(follower)
    rows, is_whole = _design(terms, follower.targets)
    rows = rows[:, is_whole]
    weights = _robust_weights(rows)
    error = float(np.abs(rows[-1] - weights @ rows[:-1]).mean())
    if error > _WHOLE_GAIN * np.abs(rows[-1] - np.median(rows[-1])).mean():
        return None
    tolerance = _ROUNDING * max(error, follower.good_enough)
    constant = float(weights[0])
    parts = np.split(weights[1:], np.cumsum([len(term.features) for term in terms[:-1]], dtype=np.int64))
    products: dict[Term, list[Product]] = {}
    # A curve comes last, so that it takes up the constant which the other terms leave.
    for term, part in sorted(zip(terms, parts, strict=True), key=lambda pair: pair[0].takes_constant):
        products[term], constant = term.written(part, constant, tolerance)
    total = _sum([product for term in terms for product in products[term]], rounded(constant, tolerance))
    return _within_stops(total, weights @ rows[:-1], follower.sensor)


def _within_stops(total: Signal, fitted: Floats, sensor: Sensor) -> Signal:
    """Return an expected value that does not pass an end at which its sensor stops, as a shut valve does.

    `fitted` holds its sampled values.
    """
    if not total.variables:
        return total
    if sensor.stops_at_bottom and fitted.min() < sensor.bottom - sensor.least_room:
        total = Max(total, sensor.bottom)
    if sensor.stops_at_top and fitted.max() > sensor.top + sensor.least_room:
        total = Min(total, sensor.top)
    return total


def _without_idle_terms(follower: _Follower) -> tuple[Term, ...]:
    """Return a follower's terms without the earlier ones that the later ones have made needless."""
    terms = follower.fit.terms
    for term in terms[:-1]:
        others = tuple(other for other in terms if other is not term)
        if term.gain * _fitted(others, follower.targets).error <= follower.fit.error:
            terms = others
    return terms


def _sum(products: Sequence[Product], constant: float) -> Signal:
    """Return a sum as one would write it: with no factor of 1, no term of 0, and what is added first."""
    added = [_scaled(factor, signal) for factor, signal in products if factor > 0]
    taken = [_scaled(-factor, signal) for factor, signal in products if factor < 0]
    if constant > 0 or not added:
        added.append(Constant(constant))
    elif constant < 0:
        taken.append(Constant(-constant))
    return reduce(sub, taken, reduce(add, added))


def _scaled(factor: float, signal: Signal) -> Signal:
    return signal if factor == 1 else factor * signal


class Direction(NamedTuple):
    """The circular mean of some angles, and their circular standard deviation, both in degrees."""

    mean: float
    deviation: float


def mean_direction(degrees: Floats) -> Direction:
    """Return the direction around which some angles lie. Too few of them have an infinite deviation."""
    radians = np.radians(present(degrees))
    if len(radians) < _FEWEST_ROWS:
        return Direction(0.0, np.inf)
    sine, cosine = float(np.sin(radians).mean()), float(np.cos(radians).mean())
    # The logarithm needs a length between 0 and 1, and equal angles would give a deviation of 0.
    length = np.clip(np.hypot(sine, cosine), 1e-9, 1 - 1e-12)
    return Direction(*np.degrees([np.arctan2(sine, cosine), np.sqrt(-2 * np.log(length))]).tolist())


def _expected_angles(sensors: Sequence[Sensor], barred: Collection[str]) -> dict[str, Signal]:
    """Return expected values such as `vane + 170` for the angles that keep close to another.

    An angle may follow an input or an earlier angle, unless `barred` names that one.
    """
    angles = sorted(
        (sensor for sensor in sensors if sensor.kind is Kind.ANGLE), key=lambda angle: not angle.is_input
    )
    expected = {}
    for place, angle in enumerate(angles):
        least = _ANGLE_GAIN * mean_direction(angle.sample).deviation
        for leader in angles[:place]:
            offset, deviation = mean_direction(angle.sample - leader.sample)
            if deviation < least and not angle.is_input and leader.name not in barred:
                least = deviation
                expected[angle.name] = _sum([(1.0, leader.signal)], rounded(offset, _ROUNDING * deviation))
    return expected
