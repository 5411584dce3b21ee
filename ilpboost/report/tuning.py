"""Set an alarm's bias and `confirm` to a budget of false alarms."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError, ModelError
from ilpboost.model.rules import rounded
from ilpboost.model.state import judge_steps, runs_of, state_of
from ilpboost.prose import amount_text, plain_name, table
from ilpboost.report.caveats import Caveats, caveats_of
from ilpboost.report.events import (
    EventFigures,
    Events,
    LabelledLog,
    labelled_logs,
    log_events,
    share_text,
    summed,
    whole_logs,
)
from ilpboost.report.replay import replay
from ilpboost.ruleset import RuleSet, rules_of
from ilpboost.sizes import MILLION
from ilpboost.time_base import TimeBase

_N_CONFIRMS = 14
_N_SHIFTS = 16
# Seeing no false alarm shows, with 95% confidence, only that fewer than three are to be expected.
_ENOUGH_ALLOWED = 3
_MOST_ROWS = 12


class Setting(NamedTuple):
    """One way to set an alarm, and what it does on the logs.

    Attributes:
        shift: What the normal class gains on every other in the bias. Above 0 the alarm is quieter.
        confirm: The windows in a row that change the state.
        events: The figures.
    """

    shift: float
    confirm: int
    events: EventFigures


def shifted(rules: RuleSet, shift: float) -> RuleSet:
    # Where probabilities are shares no weight may be negative, so a loss is a gain for all the others.
    gains = [max(shift if label == rules.normal else -shift, 0) for label in rules.classes]
    return rules.replace(bias=rounded(np.add(rules.bias, gains)))


def tried_settings(rules: RuleSet, logs: Sequence[LabelledLog]) -> list[Setting]:
    """Every pair of a shift and a count up to two windows, the model's own among them."""
    normal = rules.classes.index(rules.normal)
    every = {shift: shifted(rules, shift).scorer for shift in _shifts(rules, logs, normal)}
    # A model that can never ring would meet any budget, and call a dead sensor normal too.
    shifts = [shift for shift, scorer in every.items() if not (shift and scorer.always_wins(normal))]
    counts = np.geomspace(1, max(2 * logs[0].window, _N_CONFIRMS), _N_CONFIRMS).round().astype(int)
    confirms = sorted({rules.confirm, *counts.tolist()})
    scorers = [every[shift] for shift in shifts]
    judged = [judge_steps(scorers, log.values, np.arange(log.n_steps)) for log in logs]
    settings = []
    for row, shift in enumerate(shifts):
        runs = [runs_of(each.verdicts[row], each.calls) for each in judged]
        for confirm in confirms:
            events = [
                log_events(log, state_of(rules, confirm).follow(own), rules)
                for log, own in zip(logs, runs, strict=True)
            ]
            settings.append(Setting(shift, confirm, summed(events)))
    return settings


def most_in_alarm(before: Setting) -> float:
    """The share of the healthy time for which an alarm may stand: a tenth, or what it was, up to a quarter.

    An alarm that never clears would catch every fault at once, and count as false only once.
    """
    share = before.events.healthy_in_alarm_share or 0
    return share if 0.1 < share <= 0.25 else 0.1


def trade_off(settings: Sequence[Setting], before: Setting) -> list[Setting]:
    """By rising false alarms, each setting that does better than all with fewer."""

    def rank(setting: Setting) -> tuple[float, ...]:
        shift, confirm, events = setting
        if not events.n_caught:
            # Only keenness is left to go by. A longer wait would buy a lower shift, and miss short faults.
            return 0, max(confirm, before.confirm), shift, confirm
        change = abs(confirm - before.confirm), abs(shift)
        return -events.n_caught, sum(events.delays), events.n_false_alarms, *change

    # Chatter during a fault is no false alarm, so the budget does not hold it back.
    most_rings = max(2 * before.events.n_faults, before.events.n_true_alarms)
    best: list[Setting] = []
    for setting in sorted(settings, key=rank):
        clears = (setting.events.healthy_in_alarm_share or 0) <= most_in_alarm(before)
        steady = setting.events.n_true_alarms <= most_rings
        if clears and steady and (not best or setting.events.n_false_alarms < best[-1].events.n_false_alarms):
            best.append(setting)
    return best[::-1]


def _shifts(rules: RuleSet, logs: Sequence[LabelledLog], normal: int) -> list[float]:
    """From one at which half of the healthy windows are taken for faults, to one at which none is."""
    if rules.clauses:  # which hold or fail, with no margin to shift
        return [0.0]
    leads, healthy = [], []
    for log in logs:
        steps = np.arange(log.window - 1, log.n_steps)
        scores = judge_steps([rules.scorer], log.values, steps).scores
        leads.append(np.delete(scores, normal, axis=1).max(axis=1) - scores[:, normal])
        healthy.append(log.healthy[steps])
    lead = np.concatenate(leads)
    calm, found = lead[np.concatenate(healthy)], np.unique(lead)
    # False alarms come from the last few healthy windows, and delays from those on the way to a fault.
    tail = np.quantile(calm, 1 - np.geomspace(0.5, 1 / len(calm), 2 * _N_SHIFTS))
    wanted = np.concatenate(
        [tail, np.linspace(tail[0], calm.max(), _N_SHIFTS), np.linspace(tail[0], found[-1], _N_SHIFTS)]
    )
    # Each goes midway between two leads that occur, so that it does not hang on a tie.
    between = np.append((found[:-1] + found[1:]) // 2, found[-1] + MILLION)
    chosen = between[np.searchsorted(found, wanted, side="right") - 1]
    return sorted({0.0, *(chosen / MILLION).tolist()})


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found. `str` gives the trade-off as a table, and `to_dict` the same for JSON.

    Attributes:
        rules: The tuned model.
        events: What it does on the logs.
        chosen: Its setting.
        before: The setting of the model that was given.
        trade_off: By rising false alarms, each setting that does better than all with fewer.
        allowed: How many false alarms the budget allows in these logs.
        caveats: What may make the figures mislead.
    """

    rules: RuleSet
    events: Events
    chosen: Setting
    before: Setting
    trade_off: tuple[Setting, ...]
    allowed: float
    caveats: Caveats

    def to_dict(self) -> dict[str, Any]:
        def plain(setting: Setting) -> dict[str, Any]:
            return {"shift": setting.shift, "confirm": setting.confirm, **setting.events.to_dict()}

        settings = {"chosen": plain(self.chosen), "before": plain(self.before)}
        others = {"allowed": self.allowed, "caveats": self.caveats.to_dict()}
        return {**settings, "trade_off": list(map(plain, self.trade_off)), **others}

    def __repr__(self) -> str:
        kept = np.linspace(0, len(self.trade_off) - 1, _MOST_ROWS).round()
        shown = [each for at, each in enumerate(self.trade_off) if at in kept or each is self.chosen]
        rows = [_cells("chosen" if each is self.chosen else "", each) for each in shown]
        rows.append(_cells("before", self.before))
        length = self.events.time_text(self.before.events.n_watched * self.events.step)
        return (
            f"False alarms that the budget allows in these {length}: {amount_text(self.allowed)}\n\n"
            f"{table([list(rows[0]), *(list(row.values()) for row in rows)])}\n\n"
            f"The shift is what the normal class, {plain_name(self.events.normal)}, gains in the bias.\n"
            f"An alarm may stand for at most {most_in_alarm(self.before):.1%} of the healthy time.\n"
            "These logs chose the setting, so expect worse figures on others.\n\n"
            f"{self.caveats.table()}"
        ).rstrip()


def _cells(name: str, setting: Setting) -> dict[str, str]:
    """A row of the table, by its headings."""
    shift, confirm, events = setting
    rate, period = events.rate()
    return {
        "": name,
        "false alarms": str(events.n_false_alarms),
        period: rate,
        "caught": f"{events.n_caught} of {events.n_faults}",
        "in alarm": share_text(events.healthy_in_alarm_share),
        "rings": str(events.n_true_alarms),
        "mean delay": events.time_text(events.mean_delay),
        "no class": share_text(events.unclassified_share),
        "shift": f"{shift:+.3g}" if shift else "0",
        "confirm": str(confirm),
    }


def tune(model: Any, data: Dataset, false_alarms: str | float) -> Tuning:
    """Set the bias and `confirm` to catch the most faults, soonest, within a budget of false alarms.

    On logs with no fault it takes the keenest setting that the budget allows. It warns of its `caveats`,
    and of logs that are too short to show the budget.

    Args:
        model: A `RuleSet` or a fitted estimator, with a window.
        data: Labelled logs that the model has not seen, from `read_dataset(..., model=rules)`.
        false_alarms: The budget, such as "2/day", "1/8h", or "1/5000" for one in 5,000 steps.
            A number is so many a day.
    """
    rules = rules_of(model)
    if not rules.window:
        raise ModelError("only a model of windows raises alarms; learn one from a log with `window=`")
    if not whole_logs(data):
        raise DataError("tuning needs whole logs with labels, as read_dataset(..., model=rules) gives them")
    logs = labelled_logs(rules, data)
    per_step = TimeBase(logs[0].step if logs[0].in_seconds else None).allowed_per_step(false_alarms)
    if (normal := logs[0].normal) is None or normal >= len(rules.classes) or len(rules.classes) < 2:
        raise ModelError("the model needs a normal class and another; name the normal one with `normal=`")
    if not any(log.healthy[log.window - 1 :].any() for log in logs):
        raise DataError("no window of these logs is free of faults, so they cannot show a false alarm")
    rules = rules.replace(normal=rules.classes[normal])

    settings = tried_settings(rules, logs)
    before = next(each for each in settings if (each.shift, each.confirm) == (0, rules.confirm))
    best, allowed = trade_off(settings, before), round(per_step * before.events.n_watched, 9)
    # A setting that is blind for longer has less time in which to spend the budget.
    affordable = [
        each
        for each in best
        if each.events.n_false_alarms <= min(allowed, round(per_step * each.events.n_watched, 9))
    ]
    if not affordable:
        raise DataError(
            "no setting that can still ring keeps within the budget of false alarms on these logs"
        )
    chosen = affordable[-1]
    tuned = shifted(rules, chosen.shift).replace(confirm=chosen.confirm)
    events = replay([tuned], logs)[1]
    assert events is not None
    tuning = Tuning(tuned, events, chosen, before, tuple(best), allowed, caveats_of(rules, data, logs))
    for doubt in _doubts(tuning):
        warnings.warn(doubt, stacklevel=2)
    return tuning


def _doubts(tuning: Tuning) -> Iterator[str]:
    events = tuning.events
    yield from tuning.caveats.lines()
    if tuning.allowed < _ENOUGH_ALLOWED:
        length = tuning.before.events.n_watched * events.step
        needed = (
            f"; that takes {events.time_text(length * _ENOUGH_ALLOWED / tuning.allowed)}"
            if tuning.allowed
            else ""
        )
        yield f"{events.time_text(length)} of logs cannot show that the budget holds{needed}"
    if not events.n_faults:
        yield "these logs hold no fault, so nothing shows that this setting, the keenest allowed, catches one"
    elif not events.n_caught:
        yield "within this budget the model catches none of the faults"
