"""An alarm from healthy logs alone: a band on the level and the roughness of each signal and relation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import NORMAL, healthy_labels, labels_named
from ilpboost.errors import DataError, IlpboostError
from ilpboost.io.reading import read_dataset
from ilpboost.learn.estimator import one_thread
from ilpboost.learn.given import Given, read_given
from ilpboost.learn.limits_bands import factor_for
from ilpboost.learn.limits_survey import Healthy, Survey
from ilpboost.learn.training import TrainingSet
from ilpboost.model.comments import digest_of
from ilpboost.model.rules import Clause
from ilpboost.prose import plain_name, some
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import ALWAYS, whole
from ilpboost.spelling import Label

_SHOWN = 3  # false alarms that a budget must allow in the logs, for those to show that it holds
_FROM_BACKGROUND = ("numbers", "lets", "definitions", "clears", "optional", "comments")


def learn_limits(
    data: Any,
    *,
    false_alarms: str | float | None = None,
    background: Given | None = None,
    normal: Label | None = None,
    confirm: int | None = None,
    **reading: Any,
) -> RuleSet:
    """Learn clauses that say `abnormal` where a level, a roughness or a relation leaves its healthy band.

    The model's `warnings` name the variables that had not settled, and those that it cannot watch.

    Args:
        data: Logs of healthy running: a `Dataset` that was read with `window=`, or whatever `read_dataset`
            takes. Of labelled logs only the normal stretches count.
        false_alarms: A budget as `tune` takes it, such as "1/day". Stretches that are held out then set the
            width of the bands.
        background: Table text or a rule set. Its `let` signals are watched too, and its clauses are kept.
        normal: The label of healthy rows; by default one such as ok or 0, or the commonest by far.
        confirm: The windows in a row that change the state; by default a fifth of the window.
        reading: Arguments of `read_dataset`, such as `window="30min"`.
    """
    logs = _logs(data, reading)
    labels, sketch = _healthy_labels(logs, normal), _sketch(background, logs)
    healthy = Healthy(logs, _healthy_points(logs, labels))
    budget = None if false_alarms is None else healthy.logs.layout.time_base.allowed_per_step(false_alarms)
    if budget == 0:
        raise IlpboostError("no log can show that a limit never rings; give `false_alarms=` a budget above 0")
    confirm = max(1, healthy.window // 5) if confirm is None else whole(confirm, "confirm", least=1)
    with one_thread():
        survey = Survey(healthy, sketch, confirm)
        limits, strain = survey.limits(hold_out=budget is not None)
    factor, doubts = 1.0, list(survey.doubts())
    if budget is not None and len(strain):
        factor = factor_for(strain, budget * len(strain), confirm)
        if budget * len(strain) < _SHOWN:
            needed = healthy.length_text(round(_SHOWN / budget))
            doubts.append(f"The logs are too short to show that the budget holds; that takes {needed}.")
    clauses = [*sketch.clauses, *survey.fixed, *(limit.clause(factor, healthy.now) for limit in limits)]
    parts = _declarations(survey, clauses, labels)
    parts.update({name: getattr(sketch, name) for name in _FROM_BACKGROUND}, confirm=confirm, warnings=doubts)
    regions = sketch.regions.with_states({**logs.states, **sketch.states})
    return RuleSet((), clauses, otherwise=NORMAL, variables=logs.variables, regions=regions, **parts)


def _logs(data: Any, reading: dict[str, Any]) -> Dataset:
    if isinstance(data, list | tuple) and data and all(isinstance(each, Dataset) for each in data):
        data = Dataset.concat(data)
    if isinstance(data, Dataset) and reading:
        raise DataError(f"`{next(iter(reading))}=` is for reading files, and this Dataset has been read")
    if not isinstance(data, Dataset) and reading.get("window"):
        data = read_dataset(data, **reading)
    if not isinstance(data, Dataset) or not data.logs:
        raise DataError("limits are learned from logs; say how far they look back, as in `window='30min'`")
    return data


def _healthy_labels(logs: Dataset, normal: Label | None) -> list[Label]:
    if logs.y is None:
        if normal is not None:
            raise DataError(
                "`normal=` names a label, but the logs have none; name their column with `label=`"
            )
        return []
    counts = Counter(logs.y.tolist())
    for log in logs.logs:  # a short stretch may end no window
        counts.update(np.unique(log.labels[log.labelled]).tolist() if log.labels is not None else [])
    found = healthy_labels(counts) if normal is None else labels_named(counts, [normal])
    if not found:
        names = some([plain_name(label) for label in counts])
        raise DataError(f"name the label of healthy rows with `normal=`; the logs have {names}")
    return found


def _healthy_points(logs: Dataset, labels: Sequence[Label]) -> Floats:
    """The held logs end to end, with gaps for the faults and for what the data set has no window of."""
    source, places = logs.held_logs, logs.layout.places
    assert places is not None
    kept, whole_logs = np.zeros(source.points.shape[1], dtype=bool), logs.whole_logs
    for first in [] if whole_logs else source.firsts(places):
        kept[first : first + source.window] = True
    for number, (log, offset) in enumerate(zip(source.logs, source.offsets, strict=False)):
        own = kept[offset : offset + len(log)]
        own |= number in whole_logs
        if labels and (standing := log.standing_labels()) is not None:
            own &= np.isin(standing, labels)
    is_all = kept.sum() == sum(map(len, source.logs))
    return source.points if is_all else np.where(kept, source.points, np.nan)


def _sketch(background: Given | None, logs: Dataset) -> RuleSet:
    sketch = read_given([] if background is None else background, logs.layout)
    if sketch.weighted:
        raise IlpboostError(
            "limits take `let` signals and clauses as `background=`, such as 'abnormal :- ...'"
        )
    for name in [*sketch.used_variables, *(name for let in sketch.lets for name in let.variables)]:
        if name not in logs.variables:
            raise DataError(
                f"the background reads {plain_name(name)}, but the logs have {some(logs.variables)}"
            )
    return sketch


def _declarations(survey: Survey, clauses: Sequence[Clause], labels: Sequence[Label]) -> dict[str, Any]:
    """Those that any learner makes, here from windows that tile the logs, and the labels of health."""
    logs, points, window = survey.healthy.logs, survey.healthy.points, survey.healthy.window
    count = points.shape[1] // window
    tiles = points[:, -count * window :].reshape(-1, count, window).transpose(1, 0, 2)
    zeros, ones = np.zeros(count, dtype=np.int64), np.ones(count)
    layout = replace(logs.layout, places=np.column_stack([zeros, np.arange(count) * window]))
    tiled = TrainingSet(
        tiles, zeros, ones, np.array([NORMAL]), logs.variables, layout, NORMAL, tiles, ones, logs
    )
    declared = tiled.declarations({name for each in clauses for name in each.condition.variables})
    inputs = declared["inputs"]
    # Whatever was seen is healthy, however far off. A counter leaves every range.
    ranges = {
        name: (
            np.nanmin(own),
            np.nanmax(own),
            inputs.ranges[name].varies,
        )
        for name, own in zip(logs.variables, points, strict=True)
        if name in inputs.ranges and name not in survey.counters
    }
    flags = inputs.flags | ({NORMAL: [str(label) for label in labels]} if labels else {})
    flags["comments"] = [digest_of(each.comment.text for each in clauses if each.comment)]
    # A hold would let an unknown word pass for the one before it, so a state that has no gaps gets none.
    gapless = [
        name
        for row, name in enumerate(logs.variables)
        if name in logs.states and not any(np.isnan(log.values[row]).any() for log in logs.logs)
    ]
    holds = {name: hold for name, hold in declared["holds"].items() if name not in gapless or hold == ALWAYS}
    return declared | {"inputs": replace(inputs, ranges=ranges, flags=flags), "holds": holds}
