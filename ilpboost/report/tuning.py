"""Set an alarm's bias and `confirm` to a budget of false alarms.

A *setting* is a pair: a *shift*, which the normal class gains on every other in the bias, and a `confirm`.
Every setting on a grid is tried on the logs, and the best one within the budget is chosen.

The *bias* is a weight for each class that is always added to its score, and `confirm` is the number of
windows in a row that it takes to change the state. A lower shift or `confirm` makes an alarm *keener*: it
rings more readily. A *true* alarm is one with a fault near, and an alarm *chatters* if it rings many times
for one fault. *Healthy* time has no fault within its window. A *scorer* evaluates a model, and its *verdicts*
are the classes of single windows, before `confirm` applies.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ilpboost.data.dataset import Dataset
from ilpboost.data.fingerprints import fingerprints_of
from ilpboost.errors import DataError, ModelError
from ilpboost.model.rules import rounded
from ilpboost.model.state import judge_steps, runs_of, state_of
from ilpboost.prose import amount_text, plain_name, table
from ilpboost.report.caveats import Caveats, caveats_of
from ilpboost.report.copies import Copies
from ilpboost.report.events import EventFigures, Events, log_events, share_text, summed
from ilpboost.report.logs import LabelledLog, labelled_logs, whole_logs
from ilpboost.report.replay import replay
from ilpboost.ruleset import RuleSet, rules_of
from ilpboost.sizes import MILLION

_N_CONFIRMS = 14  # values to try; more give a finer choice, and take longer
_N_SHIFTS = 16  # values to try on each of the scales of `_shifts`, with the same trade-off
# Seeing no false alarm shows, with 95% confidence, only that fewer than three are to be expected.
_ENOUGH_ALLOWED = 3
_MOST_IN_ALARM = 0.1  # the share of the healthy time for which a tuned alarm may stand
_MOST_IN_ALARM_AS_GIVEN = 0.25  # a model that stands for longer than that, up to this share, may go on so
_MOST_RINGS_PER_FAULT = 2  # a setting that rings more often chatters
_MOST_ROWS = 12  # of the printed trade-off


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
    """The model with a bias in which the normal class has gained `shift` on every other."""
    # Some models allow no negative weight, so a negative shift is added to all the other classes instead.
    gains = [max(shift if label == rules.normal else -shift, 0) for label in rules.classes]
    return rules.replace(bias=rounded(np.add(rules.bias, gains)))


def tried_settings(rules: RuleSet, logs: Sequence[LabelledLog]) -> list[Setting]:
    """Try each pair of a shift and a `confirm` on the logs, and return the settings with their figures.

    The values of `confirm` rise geometrically from 1 to twice the window's length, or to `_N_CONFIRMS` if
    that is more. The model's own setting, with a shift of 0, is always among them.
    """
    normal = rules.classes.index(rules.normal)
    scorers = {shift: shifted(rules, shift).scorer for shift in _shifts(rules, logs, normal)}
    # A model that can never ring would meet any budget, and call a dead sensor normal too.
    scorers = {
        shift: scorer for shift, scorer in scorers.items() if not shift or not scorer.always_wins(normal)
    }
    counts = np.geomspace(1, max(2 * logs[0].window, _N_CONFIRMS), _N_CONFIRMS).round().astype(int)
    confirms = sorted({rules.confirm, *counts.tolist()})
    # The verdicts do not depend on `confirm`, so they are worked out once, with a row for each shift.
    judged_logs = [judge_steps(list(scorers.values()), log.values, np.arange(log.n_steps)) for log in logs]
    settings = []
    for row, shift in enumerate(scorers):
        runs_by_log = [runs_of(judged.verdicts[row], judged.calls) for judged in judged_logs]
        for confirm in confirms:
            events = [
                log_events(log, state_of(rules, confirm).follow(runs), rules)
                for log, runs in zip(logs, runs_by_log, strict=True)
            ]
            settings.append(Setting(shift, confirm, summed(events)))
    return settings


def most_in_alarm(before: Setting) -> float:
    """The share of the healthy time for which an alarm may stand: a tenth, or what it was, up to a quarter.

    An alarm that never clears would catch every fault at once, and count as false only once.
    """
    share = before.events.healthy_in_alarm_share or 0
    return share if _MOST_IN_ALARM < share <= _MOST_IN_ALARM_AS_GIVEN else _MOST_IN_ALARM


def trade_off(settings: Sequence[Setting], before: Setting) -> list[Setting]:
    """The settings that are worth choosing from, from the fewest false alarms to the most.

    Each ranks better than all that have fewer false alarms, so the last one within a budget is the best. A
    setting is left out if its alarm stands for too much of the healthy time, or chatters. `before` is the
    model's own setting, which sets those two limits, and which wins ties.
    """

    def rank(setting: Setting) -> tuple[float, ...]:
        """A key by which the best setting sorts first.

        The best catches the most faults. Ties go to the least total delay, then to the fewest false alarms,
        and then to the least change from `before`.
        """
        shift, confirm, events = setting
        if not events.n_caught:
            # The 0 puts these after all that catch a fault. Among them the lowest shift is best, as the
            # keenest. But a `confirm` above the model's own counts against a setting first: it would let a
            # lower shift fit the budget, at the price of missing short faults.
            return 0, max(confirm, before.confirm), shift, confirm
        change = abs(confirm - before.confirm), abs(shift)
        return -events.n_caught, sum(events.delays), events.n_false_alarms, *change

    # Ringing again during a fault is no false alarm, so it needs a limit of its own beside the budget.
    most_rings = max(_MOST_RINGS_PER_FAULT * before.events.n_faults, before.events.n_true_alarms)
    best: list[Setting] = []
    for setting in sorted(settings, key=rank):
        # The share is None if there is no healthy time, and none of it is then in alarm.
        is_mostly_off = (setting.events.healthy_in_alarm_share or 0) <= most_in_alarm(before)
        chatters = setting.events.n_true_alarms > most_rings
        # All that are kept so far rank better, so this one is worth keeping only with fewer false alarms.
        is_quieter = not best or setting.events.n_false_alarms < best[-1].events.n_false_alarms
        if is_mostly_off and not chatters and is_quieter:
            best.append(setting)
    return best[::-1]


def _shifts(rules: RuleSet, logs: Sequence[LabelledLog], normal: int) -> list[float]:
    """The shifts to try, from one that takes half the healthy windows for faults, to one that takes none.

    A window's *lead* is how far the best other class is ahead of the normal one, in millionths. The window is
    taken for a fault under any shift that is below its lead.
    """
    if rules.clauses:  # which hold or fail, with no margin to shift
        return [0.0]
    leads_by_log, healthy_by_log = [], []
    for log in logs:
        steps = np.arange(log.window - 1, log.n_steps)
        scores = judge_steps([rules.scorer], log.values, steps).scores
        leads_by_log.append(np.delete(scores, normal, axis=1).max(axis=1) - scores[:, normal])
        healthy_by_log.append(log.healthy[steps])
    leads = np.concatenate(leads_by_log)
    healthy_leads = leads[np.concatenate(healthy_by_log)]
    distinct = np.unique(leads)
    # Three scales are tried. False alarms come from the highest healthy leads, so the quantiles crowd towards
    # the top. Even steps cover the healthy leads, and then all leads, where delays are decided.
    healthy_tail = np.quantile(healthy_leads, 1 - np.geomspace(0.5, 1 / len(healthy_leads), 2 * _N_SHIFTS))
    over_healthy = np.linspace(healthy_tail[0], healthy_leads.max(), _N_SHIFTS)
    over_all = np.linspace(healthy_tail[0], distinct[-1], _N_SHIFTS)
    wanted = np.concatenate([healthy_tail, over_healthy, over_all])
    # Each shift goes midway between two leads that occur, so that it does not hang on a tie.
    # The last lies a whole unit above the highest lead, where no window is taken for a fault.
    midpoints = np.append((distinct[:-1] + distinct[1:]) // 2, distinct[-1] + MILLION)
    chosen = midpoints[np.searchsorted(distinct, wanted, side="right") - 1]
    return sorted({0.0, *(chosen / MILLION).tolist()})


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found. `str` gives the trade-off as a table, and `to_dict` the same for JSON.

    Attributes:
        rules: The tuned model, which knows these logs again.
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
        """A table of evenly spaced rows of the trade-off and the chosen one, with notes on how to read it."""
        shown_places = np.linspace(0, len(self.trade_off) - 1, _MOST_ROWS).round()
        rows = [
            _cells("chosen" if setting is self.chosen else "", setting)
            for place, setting in enumerate(self.trade_off)
            if place in shown_places or setting is self.chosen
        ]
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
    and of logs that are too short to show the budget. The tuned model records the logs, so that a later
    evaluation on them has a caveat.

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
    copies = Copies(rules, data)
    logs = copies.counted_once(labelled_logs(rules, data))
    allowed_per_step = logs[0].time_base.allowed_per_step(false_alarms)
    normal = logs[0].normal
    # An index past the model's classes is a label of the data that the model does not know.
    if normal is None or normal >= len(rules.classes) or len(rules.classes) < 2:
        raise ModelError("the model needs a normal class and another; name the normal one with `normal=`")
    if not any(log.healthy[log.window - 1 :].any() for log in logs):
        raise DataError("no window of these logs is free of faults, so they cannot show a false alarm")
    rules = rules.replace(normal=rules.classes[normal])

    def allowed_under(setting: Setting) -> float:
        # Rounding keeps an allowance of exactly 3 from being 2.999..., which would refuse the third.
        return round(allowed_per_step * setting.events.n_watched, 9)

    settings = tried_settings(rules, logs)
    before = next(setting for setting in settings if setting.shift == 0 and setting.confirm == rules.confirm)
    best = trade_off(settings, before)
    # The budget is for the time watched, which leaves out time with no class. So a setting that has no class
    # for longer than `before` is allowed fewer false alarms.
    affordable = [
        setting
        for setting in best
        if setting.events.n_false_alarms <= min(allowed_under(before), allowed_under(setting))
    ]
    if not affordable:
        raise DataError(
            "no setting that can still ring keeps within the budget of false alarms on these logs"
        )
    chosen = affordable[-1]
    tuned = _with_record_of(shifted(rules, chosen.shift).replace(confirm=chosen.confirm), data)
    _, events = replay([tuned], logs)
    assert events is not None
    caveats = _without_tuned_logs(caveats_of(rules, data, logs, copies.names))
    tuning = Tuning(tuned, events, chosen, before, tuple(best), allowed_under(before), caveats)
    for doubt in _doubts(tuning):
        warnings.warn(doubt, stacklevel=2)
    return tuning


def _with_record_of(rules: RuleSet, data: Dataset) -> RuleSet:
    """The model with the fingerprints of the logs that it was tuned on, beside those that it had."""
    fingerprints = fingerprints_of(data, rules.used_variables, rules.inputs.fingerprints, tuning=True)
    return rules.replace(inputs=replace(rules.inputs, fingerprints=fingerprints))


def _without_tuned_logs(caveats: Caveats) -> Caveats:
    """To tune again on the same logs is no leak, since the figures of a tuning are never a test."""
    learned_logs = [name for name in caveats.seen_logs if name not in caveats.tuned_logs]
    return replace(caveats, seen_logs=learned_logs, tuned_logs=[])


def _doubts(tuning: Tuning) -> Iterator[str]:
    """What to warn of: the caveats, logs that are too short for the budget, and no fault caught.

    A budget that allows fewer than `_ENOUGH_ALLOWED` false alarms in these logs cannot be shown to hold.
    """
    events = tuning.events
    yield from tuning.caveats.lines()
    if tuning.allowed < _ENOUGH_ALLOWED:
        length = tuning.before.events.n_watched * events.step
        doubt = f"{events.time_text(length)} of logs cannot show that the budget holds"
        if tuning.allowed:
            doubt += f"; that takes {events.time_text(length * _ENOUGH_ALLOWED / tuning.allowed)}"
        yield doubt
    if not events.n_faults:
        yield "these logs hold no fault, so nothing shows that this setting, the keenest allowed, catches one"
    elif not events.n_caught:
        yield "within this budget the model catches none of the faults"
