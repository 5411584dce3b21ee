"""The stages from healthy logs to a model of limits.

A *sensor* is a variable, or a signal that the user's background names with `let`. It gets an expected value,
and a *watch*, which holds the limits on how far off it may be. `Several` counts the sensors that are a little
off at once. The *record* is what the model keeps of its training data, such as each variable's range and the
values at which it *rested*, or stood still. A *hold* is how long a reading stands when no newer one comes.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ilpboost.data.calendar import CALENDAR
from ilpboost.data.dataset import Dataset
from ilpboost.data.fingerprints import fingerprints_of
from ilpboost.data.logs import NORMAL
from ilpboost.errors import DataError, IlpboostError
from ilpboost.explain.bands import EXPECTED
from ilpboost.learn.estimator import one_thread
from ilpboost.learn.given import Given, read_background
from ilpboost.learn.limits.alarms import watch_of
from ilpboost.learn.limits.budget import Budget
from ilpboost.learn.limits.caveats import OddStretches, caveats
from ilpboost.learn.limits.expected import expected_values
from ilpboost.learn.limits.healthy import Healthy, has_clock, healthy_logs, labels_of_health
from ilpboost.learn.limits.sensors import Kind, Names, Sensor, find_sensors
from ilpboost.learn.limits.several import Several
from ilpboost.learn.limits.watches import Watch
from ilpboost.logic.signals import Let, Variable
from ilpboost.model.comments import digest_of
from ilpboost.model.inputs import Inputs
from ilpboost.model.recording import recorded
from ilpboost.model.rules import Clause
from ilpboost.model.state import default_confirm
from ilpboost.prose import abridged, plain_name
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import ALWAYS, whole
from ilpboost.spelling import Label

_RECORDED_POINTS = 5_000_000  # Windows overlap until they hold so many points, to find every short rest.


def learn_limits(
    data: Any,
    *,
    inputs: str | Iterable[str] = (),
    false_alarms: str | float | None = None,
    background: Given | None = None,
    normal: Label | None = None,
    confirm: int | None = None,
    optional: str | Iterable[str] = (),
    **reading: Any,
) -> RuleSet:
    """Learn what each sensor should read, and clauses that say `abnormal(sensor)` where it is too far off.

    The model's `warnings` name the stretches that were left out, those that widen a band most, and the
    sensors that could fail without an alarm.

    Args:
        data: Logs of healthy running: a `Dataset` that was read with `window=`, or whatever `read_dataset`
            takes. Of labelled logs only the normal stretches count.
        inputs: The weather, set points and commands. They explain other sensors, and get no alarm.
        false_alarms: A budget as `tune` takes it, such as "1/day". Stretches that are held out then set the
            width of the bands.
        background: Table text or a rule set. Its `let` signals are watched too, and its clauses are kept.
        normal: The label of healthy rows; by default one such as ok or 0, or the commonest by far.
        confirm: The windows in a row that change the state; by default a fifth of the window.
        optional: The variables that may be absent. No other sensor's alarm depends on them.
        reading: Arguments of `read_dataset`, such as `window="30min"`.
    """
    logs = healthy_logs(data, reading)
    labels = labels_of_health(logs, normal)
    given = _checked_background(background, logs)
    inputs = _variables_named(inputs, "inputs", logs)
    optional = [*given.optional, *_variables_named(optional, "optional", logs)]
    allowed = None if false_alarms is None else logs.layout.time_base.allowed_per_step(false_alarms)
    if allowed == 0:
        raise IlpboostError("no log can show that a limit never rings; give `false_alarms=` a budget above 0")
    confirm = default_confirm(logs.n_points) if confirm is None else whole(confirm, "confirm", least=1)
    healthy = Healthy(logs, labels, given.regions.with_states({**logs.states, **given.states}), confirm)
    if len(healthy.read_steps) < healthy.fewest_steps:
        length = healthy.length_text(len(healthy.read_steps))
        raise DataError(f"{_needed(healthy)}, and the logs have {length}; give more, or a shorter `window=`")

    # This comes first, since it needs the most memory, and the watches then need not be held beside it.
    ranges_and_rests = _recorded(healthy)
    budget, odd_stretches = Budget(allowed, healthy), OddStretches(healthy)
    with one_thread():
        sensors, watches, several = _survey(healthy, given, inputs, optional, budget, odd_stretches)
    factor, budget_warnings = budget.factor()
    learned = [clause for watch in watches for clause in watch.clauses(factor, healthy.now)]
    learned += several.clauses(factor)
    clauses = [*given.clauses, *learned]
    clears = [*given.clears, *(clear for watch in watches for clear in watch.clears(factor, healthy.now))]
    if not clauses:
        raise DataError(
            "each sensor took every value that it can, so no limit could ever ring; give a longer `window=`"
        )
    used = {name for clause in [*clauses, *clears] for name in clause.condition.variables}
    named = used.union(
        *(let.variables for let in given.lets), *(part.variables for part in given.definitions)
    )
    record = _record(ranges_and_rests, sensors, learned, labels)
    record = replace(record, fingerprints=fingerprints_of(logs, used))
    warnings = [*caveats(odd_stretches, sensors, watches, several, factor, record), *budget_warnings]
    return RuleSet(
        (),
        clauses,
        otherwise=NORMAL,
        normal=NORMAL,
        clears=clears,
        variables=list(dict.fromkeys([*logs.variables, *(name for name in CALENDAR if name in named)])),
        regions=healthy.regions,
        numbers=given.numbers,
        lets=given.lets,
        definitions=given.definitions,
        optional=optional,
        step=logs.step,
        window=healthy.window,
        holds=_holds(logs),
        confirm=confirm,
        inputs=record,
        warnings=warnings,
        comments=given.comments,
    )


def _checked_background(background: Given | None, logs: Dataset) -> RuleSet:
    """Return the user's background as a model, which is empty if there is none. It must fit the logs."""
    known = [*logs.variables, *(CALENDAR if has_clock(logs) else ())]
    rules = read_background(background, logs.layout, known).rules
    if rules.weighted:
        raise IlpboostError(
            "limits take `let` signals and clauses as `background=`, such as 'abnormal :- ...'"
        )
    unknown = [name for let in rules.lets for name in let.variables if name not in known]
    if unknown:
        raise DataError(
            f"the background reads {plain_name(unknown[0])}, but the logs have {abridged(logs.variables)}"
        )
    return rules


def _variables_named(names: str | Iterable[str], argument: str, logs: Dataset) -> list[str]:
    """Return the names that an argument gave, which must be those of variables."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in logs.variables:
            raise DataError(f"`{argument}=` names {name!r}, but the variables are {abridged(logs.variables)}")
    return names


def _needed(healthy: Healthy) -> str:
    return f"limits need {healthy.length_text(healthy.fewest_steps)} of healthy readings"


def _survey(
    healthy: Healthy,
    given: RuleSet,
    inputs: Collection[str],
    optional: Collection[str],
    budget: Budget,
    odd_stretches: OddStretches,
) -> tuple[list[Sensor], list[Watch], Several]:
    """Return all the sensors, a watch for each that is no input, and the count of those that are off.

    Each watch is added to `budget` and `odd_stretches` as soon as it is made, so that its peaks can be freed.
    """
    signals: list[Variable | Let] = [
        Variable(name) for name in healthy.logs.variables if name not in CALENDAR
    ]
    let_names = [let.name for let in given.lets]
    names = Names([*healthy.logs.variables, *let_names, *given.numbers])
    sensors = find_sensors(healthy, [*signals, *given.lets], inputs, names)
    if all(sensor.is_input for sensor in sensors):
        raise DataError("`inputs=` names every variable, which leaves none to watch")
    readable = [sensor for sensor in sensors if sensor.kind is not Kind.UNREAD]
    if all(sensor.is_input for sensor in readable):
        raise DataError(f"{_needed(healthy)} in windows with no gap; give more, or a longer `hold=`")

    # A signal of the background is made of variables, so it would explain them by themselves.
    expected = expected_values(
        healthy, [sensor for sensor in readable if sensor.name not in let_names], optional
    )
    watches, several = [], Several(healthy, names)
    for sensor in readable:
        if sensor.is_input:
            continue
        formula = expected.get(sensor.name)
        named = None if formula is None else names.let(sensor.signal.name + EXPECTED, formula)
        watch, quick_values = watch_of(sensor, named, healthy)
        watches.append(watch)
        # A switch is never just a little off, and the others would count twice or may be absent.
        is_counted = not sensor.is_switch and sensor.name not in [*let_names, *optional]
        if quick_values is not None and is_counted:
            several.add(watch.averages[-1], quick_values)
        budget.add(watch)
        odd_stretches.add(watch)
        watch.release_peaks()
    return sensors, watches, several


def _holds(logs: Dataset) -> dict[str, int]:
    """Return the logs' holds, but none for a state with no gap, lest a new word pass for the last."""
    holds = dict(logs.layout.holds)
    for row, name in enumerate(logs.variables):
        is_gapless_state = name in logs.states and not any(
            np.isnan(log.values[row]).any() for log in logs.logs
        )
        if is_gapless_state and holds.get(name) != ALWAYS:
            holds.pop(name, None)
    return holds


def _recorded(healthy: Healthy) -> Inputs:
    """Return what any learner records of its input, such as the ranges, from windows all along the logs."""
    logs, window = healthy.logs, healthy.window
    # A rest that falls between two windows must be too brief to be confirmed, as far as time allows.
    stride = int(np.clip(healthy.points.size * window // _RECORDED_POINTS, healthy.confirm, window))
    points = healthy.points[:, logs.held_logs.offsets[0] :]  # The gap before the first log shows nothing.
    windows = sliding_window_view(points, window, axis=1)[:, ::stride].transpose(1, 0, 2)
    firsts = stride * np.arange(len(windows))
    layout = replace(logs.layout, places=np.column_stack([np.zeros_like(firsts), firsts]))
    record: Inputs = recorded(windows, np.ones(len(windows)), logs.variables, layout, used=())["inputs"]
    return record


def _record(
    record: Inputs, sensors: Sequence[Sensor], learned: Sequence[Clause], labels: Sequence[Label]
) -> Inputs:
    """Return the usual record as it suits counters and inputs, and with the `labels` of the healthy rows."""
    ranges = dict(record.ranges)
    for sensor in sensors:
        if sensor.is_counter:  # It leaves every range.
            ranges.pop(sensor.name, None)
        elif sensor.is_input and sensor.name in record.rests:  # A command that rests may be set to any value.
            ranges[sensor.name] = ranges[sensor.name]._replace(varies=False)
    flags = dict(record.flags)
    if labels:
        flags[NORMAL] = tuple(map(str, labels))
    # The digest tells the learned comments from a user's, which a later fit must not overwrite.
    flags["comments"] = (digest_of(clause.comment.text for clause in learned),)
    return replace(record, flags=flags, ranges=ranges)
