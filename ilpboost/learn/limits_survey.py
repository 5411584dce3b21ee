"""What to watch in some healthy logs, and the limits on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import ABNORMAL
from ilpboost.errors import DataError
from ilpboost.learn.limits_bands import Band, Gauge, has_settled, rounded
from ilpboost.learn.limits_structure import (
    UNEXPLAINED,
    gaps_between_modes,
    is_counter,
    relations,
    resolution,
)
from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.logic.derivation import derive
from ilpboost.logic.intervals import sliding
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.predicates.count import Always
from ilpboost.logic.regions import Above, AtMost, Between, Equals, Region, Regions
from ilpboost.logic.signals import Let, Max, Signal, Variable
from ilpboost.model.comments import Comment
from ilpboost.model.rules import Clause
from ilpboost.prose import counted, duration_text, listed, plain_name, some
from ilpboost.ruleset import RuleSet

_FEWEST_WINDOWS, _FEWEST_STEPS = 8, 50
_SAMPLE = 20_000  # steps, from which modes and relations are found
_CHANCE = 1e-4  # that normal readings break any limit on one side, at one look
_QUICK = 6  # the quick average is over this part of the window
_FINEST = 0.05  # of a signal's spread
_TRUST = 0.002  # of a sensor's level: no relation and no mode leans on finer digits
_NARROWER = 0.25  # the share of a signal's variance that its modes may leave
_SPIKE = 3  # times the range of nine readings in ten
_FRINGE = 0.15  # the share of a gap that still belongs to the mode beside it

Named = Variable | Let


@dataclass(frozen=True)
class Healthy:
    """points: shape (n_variables, n_steps), with a gap between one log and the next."""

    logs: Dataset
    points: Floats

    @property
    def window(self) -> int:
        return self.logs.n_points

    @property
    def now(self) -> int:
        return self.window - 1

    @property
    def seconds(self) -> float | None:
        """Those of a step, if the logs have a clock."""
        return self.logs.layout.time_base.seconds

    @property
    def fewest(self) -> int:
        """The steps that a limit must be learned from."""
        return max(_FEWEST_WINDOWS * self.window, _FEWEST_STEPS)

    def values(self, signal: Signal) -> Floats:
        columns = {name: column for column, name in enumerate(self.logs.variables)}
        [(_, track)] = derive([signal], self.points[None], columns)
        values: Floats = np.concatenate([np.full(track.first, np.nan), track.values[:, 0]])
        return values[: self.points.shape[1]]

    def throughout(self, inside: Bools) -> Bools:
        """The steps whose whole window is inside."""
        return np.asarray(np.pad(sliding(np.minimum, inside, self.window), (self.now, 0)))

    def length_text(self, n_steps: int) -> str:
        step = self.seconds
        return counted(n_steps, "step") + (f" ({duration_text(n_steps * step)})" if step else "")


class Mode(NamedTuple):
    """test: that the machine was in it for the whole window. steps: where that is true."""

    test: Condition
    words: str
    steps: Bools


class Watched(NamedTuple):
    """A signal that gets bands.

    sample: of the sensor that it is about. follows: for a relation, that in words.
    doubt: by how much the sensors of a relation may put it off.
    """

    signal: Named
    sample: Floats
    follows: str = ""
    doubt: float = 0


class Limit(NamedTuple):
    """side: 1 or -1 if only a whole window above the band, or below it, breaks the limit."""

    measure: Signal
    band: Band
    claim: str
    mode: Mode | None = None
    side: int = 0

    def clause(self, factor: float, now: int) -> Clause:
        band = self.band.region(factor)
        broken = ~Always(self.measure, band, now, now)
        if self.side:
            beyond = Above(band.high) if self.side > 0 else AtMost(band.low)
            broken = Always(self.measure, beyond, self.measure.first, now)
        if self.mode:
            return _clause(self.mode.test & broken, f"{self.claim}, while {self.mode.words}")
        return _clause(broken, self.claim)


def _clause(condition: Condition, claim: str) -> Clause:
    return Clause(ABNORMAL, condition, comment=Comment(beside=claim))


class Survey:
    """Of the variables of some healthy logs, and of the signals that a background names.

    Attributes:
        fixed: The clauses that have no band.
        counters: The names of the signals that only rise.
        modal: The names of those that have modes, or whose level a mode tells.
    """

    def __init__(self, healthy: Healthy, background: RuleSet, confirm: int) -> None:
        steps = np.flatnonzero(~np.isnan(healthy.points).all(axis=0))
        needed = f"limits need {healthy.length_text(healthy.fewest)} of healthy readings"
        if len(steps) < healthy.fewest:
            found = healthy.length_text(len(steps))
            raise DataError(f"{needed}, and the logs have {found}; give more, or a shorter `window=`")
        signals: list[Named] = [*map(Variable, healthy.logs.variables), *background.lets]
        self.healthy, self.fixed, self.counters, self.modal = healthy, list[Clause](), set[str](), set[str]()
        self._confirm, self._names = confirm, {*(each.name for each in signals), *background.numbers}
        self._unwatched, self._switches, self._watched = list[str](), list[list[Mode]](), list[Watched]()
        self._changing = np.zeros(healthy.points.shape[1], dtype=bool)  # the steps near a changeover
        # At random, since every nth step could fall in time with a cycle.
        self._sampled = np.sort(np.random.default_rng(0).permutation(steps)[:_SAMPLE])
        for signal in signals:
            self._add(signal)
        if len(self._unwatched) == len(signals):
            raise DataError(f"{needed} in windows with no gap; give more, or a longer `hold=`")
        self._modes_of = {each.signal: self._telling_modes(each.sample) for each in self._watched}
        self.modal.update(signal.name for signal, modes in self._modes_of.items() if modes)
        plain = (signal for signal, modes in self._modes_of.items() if not modes)
        self._unsettled = [signal.name for signal in plain if self._drifts(signal)]
        self._add_relations([each for each in self._watched if each.signal not in background.lets])

    def _add(self, signal: Named) -> None:
        healthy, name, now = self.healthy, plain_name(signal.name), self.healthy.now
        values = healthy.values(signal)
        present = ~np.isnan(values)
        if signal.first > now or healthy.throughout(present).sum() + now < healthy.fewest / 2:
            self._unwatched.append(signal.name)
        elif words := healthy.logs.states.get(signal.name):
            seen = [words[int(code)] for code in np.unique(values[present])]
            other = Conjunction.of([~Always(signal, Equals(word), now, now) for word in seen])
            self.fixed.append(_clause(other, f"{name} is {listed([*map(plain_name, seen)], 'or')}"))
            self._add_switch(signal, values, [Equals(word) for word in seen])
        elif (level := float(np.nanmin(values))) == np.nanmax(values):
            since = max(healthy.window - self._confirm, signal.first)  # so that a single step is confirmed
            self.fixed.append(_clause(~Always(signal, Equals(level), since, now), f"{name} never changes"))
        elif not signal.first and is_counter(values):
            self.counters.add(signal.name)
            self._add(self._let(f"{signal.name}_rise", Max(Slope(signal, 1), 0)))  # a reset is no fall
        else:
            self._watched.append(Watched(signal, values[self._sampled]))
            self._find_modes(signal, values)

    def _find_modes(self, signal: Named, values: Floats) -> None:
        gaps = gaps_between_modes(values[self._sampled])
        gaps = [(low, high) for low, high in gaps if high - low > 5 * _TRUST * abs(high)]
        if signal.first or not gaps:
            return
        self.modal.add(signal.name)
        shares = _FRINGE, 1 - _FRINGE
        cuts = [rounded(low + share * (high - low), high - low) for low, high in gaps for share in shares]
        inner = map(Between, cuts[1:-1:2], cuts[2::2])
        is_switch = self._add_switch(signal, values, [AtMost(cuts[0]), *inner, Above(cuts[-1])])
        step = resolution(values)
        for low, high in gaps:
            if not step or (not is_switch and high - low < 2 * step):  # the steps of a coarse sensor
                continue
            # It overlaps the modes, or a noisy signal on a border would be neither in one nor between them.
            fringe = _FRINGE / 2 * (high - low)
            gap = Between(rounded(low + fringe, 2 * fringe), rounded(high - fringe, 2 * fringe))
            self._forbid_staying(signal, values, gap)

    def _forbid_staying(self, signal: Named, values: Floats, gap: Between) -> None:
        """For a whole window. Where a changeover took that long, it must keep half of the slowest pace."""
        now = self.healthy.now
        staying: Condition = Always(signal, gap, 0, now)
        if (passing := self.healthy.throughout((values > gap.low) & (values <= gap.high))).any():
            pace = abs(Slope(signal, max(self.healthy.window // 2, 1)))
            if not now or not (least := float(self.healthy.values(pace)[passing].min()) / 2):
                return
            staying &= Always(pace, AtMost(rounded(least, least)), now, now)
        self.fixed.append(_clause(staying, f"{plain_name(signal.name)} does not stay between its modes"))

    def _add_switch(self, signal: Named, values: Floats, regions: Sequence[Region]) -> bool:
        """Take regions for modes if the signal stays in two or more, and does so for most of the time."""
        declared, modes = Regions().with_states(self.healthy.logs.states), []
        changes, window = np.zeros(len(values), dtype=bool), self.healthy.window
        for region in regions:
            low, high = declared.bounds(signal, region)
            inside = (values > low) & (values <= high)
            changes |= np.diff(np.where(np.isnan(values), np.nan, inside), prepend=np.nan) ** 2 == 1
            if (steps := self.healthy.throughout(inside)).any():
                words = f"{plain_name(signal.name)} is {region.words(signal, declared)}"
                modes.append(Mode(Always(signal, region, 0, self.healthy.now), words, steps))
        if sum(each.steps[self._sampled].mean() for each in modes) < 0.5:
            return False
        # A window to set off, one that holds the change, and one to settle.
        self._changing |= sliding(np.maximum, np.pad(changes, (2 * window, window)), 3 * window + 1)
        if len(modes) > 1:
            self._switches.append(modes)
        return len(modes) > 1

    def _telling_modes(self, sample: Floats) -> list[Mode]:
        """Those of the switch that says the most about a signal, if it says much."""
        best, least, present = [], _NARROWER, ~np.isnan(sample)
        for modes in self._switches:
            parts = [own for each in modes if len(own := sample[each.steps[self._sampled] & present])]
            if len(parts) > 1 and np.ptp(steady := np.concatenate(parts)):
                left = sum(own.var() * len(own) for own in parts) / (steady.var() * len(steady))
                if left < least:
                    best, least = modes, 0.9 * left  # of switches that agree, the first serves all
        return best

    def _drifts(self, signal: Signal) -> bool:
        width = self.healthy.window - signal.first
        levels = self.healthy.values(Mean(signal, width))
        return not has_settled(levels[~np.isnan(levels)], width)

    def _add_relations(self, among: Sequence[Watched]) -> None:
        among = [each for each in among if np.nanstd(each.sample) > 1e-9 * np.nanmax(np.abs(each.sample))]
        if len(among) < 2:
            return
        signals, samples = [each.signal for each in among], np.array([each.sample for each in among])
        doubts = _TRUST * np.abs(np.nanmean(samples, axis=1))
        for target, terms in sorted(relations(samples, doubts / 2)):
            rest: Signal = signals[target]
            for term, slope in terms.items():
                part = signals[term] if abs(slope) == 1 else abs(slope) * signals[term]
                rest = rest - part if slope > 0 else rest + part
            names = [signals[row].name for row in (target, *terms)]
            if set(names).isdisjoint(self._unsettled) or self._moves_less(rest, signals[target]):
                follows = f"{plain_name(names[0])} follows {listed([*map(plain_name, names[1:])])}"
                doubt = max(doubts[target], *(abs(slope) * doubts[term] for term, slope in terms.items()))
                let = self._let(f"{names[0]}_vs_{names[1]}", rest)
                self._watched.append(Watched(let, samples[target], follows, doubt))

    def _moves_less(self, rest: Signal, signal: Signal) -> bool:
        """Any two drifts fit each other, so a relation must explain the changes between windows too."""
        changes = (self.healthy.values(Slope(each, self.healthy.window)) for each in (rest, signal))
        left, whole = map(np.nanvar, changes)
        return bool(left < UNEXPLAINED * whole)

    def _let(self, name: str, signal: Signal) -> Let:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return Let(name, signal)

    def limits(self, hold_out: bool) -> tuple[list[Limit], Floats]:
        """The limits, and if asked the worst strain on any of them at each step, when that is held out."""
        limits, strain = [], np.full(self.healthy.points.shape[1], np.nan)
        for watched in self._watched:
            for limit, gauge, values, steps in chain(self._bands(watched), self._lasting(watched)):
                limits.append(limit)
                if hold_out:
                    strain[steps] = np.fmax(
                        strain[steps], gauge.held_out_strain(values, self._changing[steps], limit.side)
                    )
        return limits, strain[~np.isnan(strain)]

    def _bands(self, watched: Watched) -> Iterator[tuple[Limit, Gauge, Floats, Bools]]:
        """Each limit, with the gauge and the values that set it, and the steps of those."""
        healthy, modes = self.healthy, self._modes_of.get(watched.signal, [])
        for measure, gauge, claim in self._measures(watched):
            values = healthy.values(measure)
            # How rough a changeover is depends on the modes that it joins, and on when the next comes.
            for mode in modes if modes and gauge.is_roughness else [None, *modes]:
                steps = ~np.isnan(values) & (mode.steps if mode else True)
                if steps.sum() + healthy.now >= healthy.fewest / (1 if mode else 2):
                    level = np.nanmean(watched.sample[steps[self._sampled]]) if mode else 0
                    own = gauge._replace(slack=max(gauge.slack, watched.doubt, _TRUST * abs(level)))
                    band = own.band(values[steps], self._changing[steps])
                    yield Limit(measure, band, claim, mode), own, values[steps], steps

    def _lasting(self, watched: Watched) -> Iterator[tuple[Limit, Gauge, Floats, Bools]]:
        """Spikes widen the band of every average, so a spiky signal gets a limit that they do not move."""
        signal, gauge = watched.signal, next(self._measures(watched))[1]
        least, low, middle, high, most = np.nanquantile(watched.sample, [0, 0.05, 0.5, 0.95, 1])
        for side, reach, choose in [(-1, middle - least, np.maximum), (1, most - middle, np.minimum)]:
            if not watched.follows and gauge.width >= _QUICK and reach > _SPIKE * (high - low) > 0:
                values = sliding(choose, self.healthy.values(signal), gauge.width)
                values = np.pad(values, (gauge.width - 1, 0), constant_values=np.nan)
                steps, own = ~np.isnan(values), gauge._replace(slack=max(gauge.slack, high - low))
                claim = f"{plain_name(signal.name)} {'rises' if side > 0 else 'falls'} only in spikes"
                band = own.band(values[steps], self._changing[steps])
                yield Limit(signal, band, claim, side=side), own, values[steps], steps

    def _measures(self, watched: Watched) -> Iterator[tuple[Signal, Gauge, str]]:
        """The level over the window, the level over a part of it, and the roughness."""
        signal, sample, follows, _ = watched
        name, width = plain_name(signal.name), self.healthy.window - signal.first
        step = max(resolution(sample), 1e-6 * float(np.nanmax(np.abs(sample))), 1e-100)
        slack, chance = max(step, _FINEST * float(np.nanstd(sample))), _CHANCE / (3 * len(self._watched))
        for span in dict.fromkeys([width, max(width // _QUICK, 1)]):
            claim = (follows or f"{name} keeps its usual level") + " from moment to moment" * (span < width)
            yield Mean(signal, span) if span > 1 else signal, Gauge(span, False, slack, chance), claim
        if width > 1:
            claim = f"{follows} as smoothly as usual" if follows else f"{name} moves as much as usual"
            gauge = Gauge(width, True, 2 * step / (width - 1), chance)  # a flicker of the last digit
            yield Mean(abs(Slope(signal, 1)), width - 1), gauge, claim

    def doubts(self) -> Iterator[str]:
        for names, doubt in [
            (self._unwatched, "These have too few readings, and are not watched"),
            (self._unsettled, "These had not settled, so their bands are wide"),
        ]:
            if names:
                yield f"{doubt}: {some([*map(plain_name, names)], most=20)}."
