"""Accepting a stretch as healthy, by widening just those limits of a model that rang in it.

This needs only the model's clauses, so it also serves a model that was edited. A clause's *limit* is its last
literal, and any literals before that say when the limit applies. A limit is *broken* where its clause
is true. A *deadband* is a `clear` clause, which must be true for an alarm to end. A variable is *suspect*,
and leaves no all-clear, if it is far outside its recorded range or is flat anywhere but at its recorded
*rests*. `now` is the last position of a window.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, true_runs
from ilpboost.data.logs import ABNORMAL, NORMAL
from ilpboost.errors import DataError, ModelError
from ilpboost.io.reading import read_dataset
from ilpboost.learn.limits.caveats import MISSED, RUNNING
from ilpboost.learn.limits.healthy import Healthy, are_read, healthy_logs, labels_of_health
from ilpboost.learn.search.curves import rounded
from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.logic.derivation import derive
from ilpboost.logic.implication import implies
from ilpboost.logic.intervals import sliding
from ilpboost.logic.predicates.count import Always, Sometimes
from ilpboost.logic.regions import Above, AtLeast, AtMost, Below, Between, Equals, Inline
from ilpboost.logic.signals import Signal
from ilpboost.model.alignment import matched_log
from ilpboost.model.firing import is_size
from ilpboost.model.inputs import Inputs, Range, Rest
from ilpboost.model.rules import Clause
from ilpboost.model.scoring import Observed
from ilpboost.model.state import opened
from ilpboost.prose import abridged, plain_name
from ilpboost.ruleset import RuleSet

_MARGIN = 0.2  # A new limit lies this share further from its band's middle than the accepted values did.
# A forbidden gap that shrinks to a smaller share of its width is no gap, and its clause goes.
_LEAST_GAP = 0.25
_SPIKE = 2  # Values that span so many widths of a band are let through by a delay, if they are brief.
_MOST_RESTS = 3  # A sensor that stood still at more new values than these may do so at any between them.


class _Needed(NamedTuple):
    """The lowest and the highest value that a band must hold."""

    low: float
    high: float


def accept_as_healthy(rules: RuleSet, data: Any) -> RuleSet:
    """Return a model of limits that is quiet on some logs, and otherwise as it was.

    The limits that rang are widened, and their deadbands with them. So is the record of a variable's range,
    where the logs would else have no class. A warning names any clause that rang and cannot be widened.
    The model's own warnings gain one for any sensor whose fall to zero it would now miss.
    """
    if not (rules.window and rules.knows_only_health):
        raise ModelError(
            "`healthy=True` widens a model of limits, whose classes are abnormal and normal; "
            "for any other model, `tune` sets the false alarms"
        )
    stretch = _Stretch(rules, data)
    rang = stretch.ringing(rules)
    clauses, clears = [], list(rules.clears)
    for clause in rules.clauses:
        if clause not in rang or clause.label != ABNORMAL:
            clauses.append(clause)
            continue
        delayed = stretch.delayed(clause.condition)
        condition = stretch.widened(clause.condition, rang[clause]) if delayed is None else delayed
        # A limit that has grown past another of the same alarm would never be the one that rings.
        rivals = [earlier.condition for earlier in clauses if earlier.head == clause.head]
        if condition is not None and not any(implies(condition, rival, rules.regions) for rival in rivals):
            clauses.append(Clause(clause.label, condition, clause.name, comment=clause.comment))
        if delayed is None:
            clears = [stretch.following(clear, clause) for clear in clears]
    heads = {clause.head for clause in clauses}
    widened = rules.replace(
        rules=clauses, clears=[clear for clear in clears if clear.head in heads], inputs=stretch.record()
    )
    sensors = [name for name in rules.variables if name in {clause.name for clause in rang}]
    blinded = [
        name for name in sensors if stretch.sees_zero(rules, name) and not stretch.sees_zero(widened, name)
    ]
    if blinded:
        names = ", ".join(map(plain_name, blinded))
        warning = f"Since logs were accepted as healthy, these could fall to zero without an alarm: {names}."
        widened = widened.replace(warnings=[*widened.warnings, warning])
    if stubborn := [clause.text(rules.now) for clause in stretch.ringing(widened)]:
        warnings.warn(
            f"these clauses still ring, so edit them by hand: {abridged(stubborn, '; ')}", stacklevel=2
        )
    return widened


class _Stretch:
    """The healthy rows of some logs as a model sees them."""

    def __init__(self, rules: RuleSet, data: Any) -> None:
        logs = healthy_logs(data if are_read(data) else read_dataset(data, model=rules), {})
        recorded = rules.inputs.flags.get(NORMAL, ())
        labels = labels_of_health(logs, recorded[0] if recorded and logs.y is not None else None)
        self._rules = rules
        self._healthy = Healthy(logs, labels, rules.regions, rules.confirm)
        if len(self._healthy.read_steps) < (rules.window or 1):
            raise DataError(
                f"a stretch to accept must fill a window of {self._healthy.length_text(rules.window or 1)}"
            )
        names = [*logs.variables, *(name for name in self._healthy.rows if name not in logs.variables)]
        points = np.array([self._healthy.rows[name] for name in names])
        layout = replace(logs.held_logs.layout, variables=tuple(names))
        self._points = matched_log(rules, points, layout)

    def _windows(self, rules: RuleSet, points: Floats) -> Iterator[Observed]:
        """Yield what a model sees in the window that ends at each step, a block of steps at a time."""
        steps = np.arange(points.shape[1])
        for _, observed in rules.scorer.along(opened(points, rules.window or 1), steps):
            yield observed

    def ringing(self, rules: RuleSet) -> dict[Clause, Bools]:
        """Return the clauses that helped to raise an alarm, each with all the steps at which it was true."""
        clauses = [clause for clause in rules.clauses if clause.label != NORMAL]
        rows = [rules.scorer.row_of[clause.condition] for clause in clauses]
        truths = np.hstack([observed.table[rows] > 0 for observed in self._windows(rules, self._points)])
        ringing: dict[Clause, Bools] = {}
        for head in rules.heads:
            members = [index for index, clause in enumerate(clauses) if clause.head == head]
            is_confirmed = self._healthy.throughout(np.logical_or.reduce(truths[members]), rules.confirm)
            is_in_run = sliding(np.maximum, np.pad(is_confirmed, (0, rules.confirm - 1)), rules.confirm)
            ringing |= {
                clauses[index]: truths[index] for index in members if (truths[index] & is_in_run).any()
            }
        return ringing

    def _values(self, signal: Signal) -> Floats:
        rules = self._rules
        [(_, track)] = derive([signal], self._points[None], rules.columns, regions=rules.regions)
        return np.asarray(track.curve(self._points.shape[1])[0])

    def _extremes(self, literal: Always | Sometimes, steps: Bools) -> tuple[Floats, Floats]:
        """Return the lowest and highest point that a literal reads in each window that ends at a step."""
        values = opened(self._values(literal.signal)[None], self._rules.window or 1)[0]
        begin, end = literal.interval
        firsts = np.flatnonzero(steps) + begin
        lowest, highest = (sliding(choose, values, end - begin + 1)[firsts] for choose in (np.fmin, np.fmax))
        return lowest, highest

    def delayed(self, condition: Condition) -> Condition | None:
        """Return a band that must be left for longer, if a brief spike went far beyond it, and else None.

        A band that was widened to hold one glitch would miss every real fault after it.
        """
        if not isinstance(condition, Always | Sometimes) or not isinstance(condition.region, Between):
            return None
        now, (low, high) = self._healthy.now, condition.region.bounds
        is_left_throughout = isinstance(condition, Sometimes) or condition.n_points == 1
        if not (condition.negated and is_left_throughout and condition.end == now):
            return None
        values = self._values(condition.signal)
        if np.nanmax(values) - np.nanmin(values) < _SPIKE * (high - low):
            return None
        starts, stops = true_runs((values <= low) | (values > high)).T
        begin = now - int((stops - starts).max(initial=0))  # One point more than the longest spike.
        fits_the_window = begin >= condition.signal.first
        return ~Sometimes(condition.signal, condition.region, begin, now) if fits_the_window else None

    def sees_zero(self, rules: RuleSet, name: str) -> bool:
        """Return whether a sensor's alarm would nearly always be called for, if it read zero when it ran."""
        column = rules.columns[name]
        readings = np.abs(self._points[column])
        is_running = self._healthy.throughout(readings > RUNNING * np.nanmax(readings), self._healthy.window)
        zeroed = self._points.copy()
        zeroed[column] = 0
        rows = [rules.scorer.row_of[clause.condition] for clause in rules.clauses if clause.name == name]
        is_called = np.hstack([(seen.table[rows] > 0).any(axis=0) for seen in self._windows(rules, zeroed)])
        return bool(np.count_nonzero(is_running & ~is_called) <= MISSED * np.count_nonzero(is_running))

    def widened(self, condition: Condition, is_broken: Bools) -> Condition | None:
        """Return a clause's condition widened to be false at some steps, or None if nothing is left.

        A condition whose limit is of no kind that can be widened is returned as it is.
        """
        *guards, limit = Conjunction.split(condition)
        if not isinstance(limit, Always | Sometimes):
            return condition
        lowest, highest = self._extremes(limit, is_broken)
        if words := self._rules.regions.words_of(limit.signal):
            if not limit.negated or limit.n_points > 1:
                return condition
            seen = [replace(limit, region=Equals(words[int(code)])) for code in np.unique(lowest)]
            return Conjunction.of([*guards, limit, *seen])
        region = limit.region.resolved(limit.signal, self._rules.regions)
        if not limit.negated and isinstance(region, Between | Equals):
            gap = _narrowed_gap(region, float(lowest.min()), float(highest.max()))
            return None if gap is None else Conjunction.of([*guards, replace(limit, region=gap)])
        # Some limits are broken by any point that is too far, and the others only if all points are.
        is_broken_by_any = isinstance(limit, Always) == limit.negated
        if is_broken_by_any:
            needed = _Needed(float(lowest.min()), float(highest.max()))
        else:
            needed = _Needed(float(highest.min()), float(lowest.max()))
        region = _moved(region, needed, limit.negated, is_size(limit.signal), _MARGIN)
        return Conjunction.of([*guards, replace(limit, region=region)])

    def following(self, clear: Clause, clause: Clause) -> Clause:
        """Return a deadband that admits the stretch if it lies on the same signal as a clause that rang.

        Left as it was, it would keep the next alarm standing for as long as the machine runs in this way.
        """
        band, limit = clear.condition, clause.condition.literals[-1]
        if (
            clear.head != clause.head
            or not isinstance(band, Always)
            or band.negated
            or band.signal != limit.signal
        ):
            return clear
        values = self._values(band.signal)
        region = band.region.resolved(band.signal, self._rules.regions)
        low, high = self._rules.regions.bounds(limit.signal, getattr(limit, "region", region))
        # Only a side on which the limit itself was passed moves.
        lowest, highest = float(np.nanmin(values)), float(np.nanmax(values))
        needed = _Needed(lowest if lowest <= low else math.inf, highest if highest > high else -math.inf)
        moved = replace(band, region=_moved(region, needed, True, is_size(band.signal), _MARGIN / 2))
        return Clause(clear.label, moved, clear.name, comment=clear.comment)

    def record(self) -> Inputs:
        """Return the model's record of its input, with room for whatever made a variable suspect here."""
        rules, record = self._rules, self._rules.inputs
        ranges, rests = dict(record.ranges), dict(record.rests)
        flat_at: dict[str, set[float]] = {}
        for observed in self._windows(rules, self._points):
            coverage = observed.coverage
            odd = rules.scorer.expectations.odd_readings(coverage)
            for name in rules.used_variables:
                column = rules.columns[name]
                if odd is None or name not in ranges:
                    continue
                low, high, varies = ranges[name]
                low = coverage.lowest[odd.below[:, column], column].min(initial=low)
                high = coverage.highest[odd.above[:, column], column].max(initial=high)
                ranges[name] = Range(low, high, varies)
                flat_at.setdefault(name, set()).update(coverage.lowest[odd.stuck[:, column], column].tolist())
        for name, levels in flat_at.items():
            new = [Rest(level, level) for level in levels]
            if len(levels) > _MOST_RESTS:
                new = [Rest(min(levels), max(levels))]
            rests[name] = tuple(sorted([*rests.get(name, ()), *new]))
        return replace(record, ranges=ranges, rests=rests)


def _moved(region: Inline, needed: _Needed, is_band: bool, is_size: bool, margin: float) -> Inline:
    """Return a region whose bounds have moved just past the needed values, and are otherwise as they were.

    Args:
        is_band: Whether the region is the healthy one. If not, it is the side of a threshold that rings.
        is_size: Whether the signal cannot be negative, so that a lower bound falls in ratios.
    """
    low, high = region.bounds
    middle = (low + high) / 2 if math.isfinite(low + high) else 0.0

    def past(value: float, sign: int) -> float:
        step = margin * (abs(value - middle) or 1)
        return rounded(value + sign * step, step / 2)

    if isinstance(region, Equals):  # It becomes a band with the same room on both sides.
        room = abs(past(middle + max(abs(end - middle) for end in needed), 1) - middle)
        return Between(rounded(middle - room, room * margin / 4), rounded(middle + room, room * margin / 4))
    if isinstance(region, Between):
        low, high = region.low, region.high  # These may have names, which a bound that stays must keep.
        high = past(needed.high, 1) if needed.high > high else high
        if needed.low > low:
            return Between(low, high)
        if not is_size:
            return Between(past(needed.low, -1), high)
        return Between(rounded(needed.low / 2, needed.low / 4), high) if needed.low > 0 else AtMost(high)
    assert isinstance(region, Above | AtLeast | Below | AtMost)
    bound = low if math.isfinite(low) else high
    is_upper_limit = math.isfinite(high) == is_band
    if is_upper_limit:
        return type(region)(past(needed.high, 1)) if needed.high >= bound else region
    return type(region)(past(needed.low, -1)) if needed.low <= bound else region


def _narrowed_gap(gap: Inline, lowest: float, highest: float) -> Between | None:
    """Return the wider part of a forbidden gap that lies clear of some values, or None if little is left."""
    low, high = gap.bounds
    margin = _MARGIN * (high - low) / 2
    below, above = lowest - margin - low, high - highest - margin
    if max(below, above) < _LEAST_GAP * (high - low) or isinstance(gap, Equals):
        return None
    if below > above:
        return Between(low, rounded(lowest - margin, margin / 2))
    return Between(rounded(highest + margin, margin / 2), high)
