"""Notes on examples: why one has no class, and what in it is unlike the training data."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.data.dataset import Dataset
from ilpboost.data.layout import Layout
from ilpboost.data.windows import time_texts
from ilpboost.logic.undefined import undefined_signals
from ilpboost.model.alignment import aligned, observed_blocks
from ilpboost.model.evidence import Coverage, OddReadings
from ilpboost.model.firing import Measurement
from ilpboost.model.model import Model
from ilpboost.model.scoring import Judgement, Observed, Scorer
from ilpboost.prose import listed, some

Since = Callable[[int, str], str | None]  # the time of the last reading, for an example and a variable

_MOST_LISTED = 5  # variables in one reason


def odd_measurements(
    model: Model, coverage: Coverage, odd: OddReadings, example: int
) -> tuple[Measurement, ...]:
    """For each suspect variable of an example, its odd value and its range in training."""
    measurements = []
    for row in np.flatnonzero(odd.stuck[example] | odd.above[example] | odd.below[example]):
        name = model.variables[row]
        known = model.inputs.ranges[name]
        extremes = coverage.highest if odd.above[example, row] else coverage.lowest
        measurements.append(Measurement(name, extremes.item(example, row), known.low, known.high))
    return tuple(measurements)


def odd_notes(model: Model, coverage: Coverage, odd: OddReadings, example: int) -> Iterator[str]:
    """A phrase for each variable of an example that is absent though optional, stuck, or far out of range."""
    for row in np.flatnonzero(odd.absent[example]):
        yield f"judged without {model.variables[row]}, which is optional"
    for measured in odd_measurements(model, coverage, odd, example):
        cell = example, model.columns[measured.signal]
        verb = "is" if coverage.n_points == 1 else "reaches"
        if odd.stuck[cell]:
            verb = "is stuck at"
        note = f"{measured.signal} {verb} {float(f'{measured.value:.6g}')}"
        if odd.above[cell] or odd.below[cell]:
            note += f", far outside its training range of {measured.low:g} to {measured.high:g}"
        yield note


def notes_on(
    scorer: Scorer, coverage: Coverage, judgement: Judgement, examples: Ints, n_seen: Ints, since: Since
) -> list[str]:
    """The note on each of some examples, which is empty if it has a class and nothing odd.

    Args:
        examples: Their numbers in the coverage and the judgement.
        n_seen: For each of them, how many of its points lie within its log or its series.
    """
    notes = [""] * len(examples)
    odd = scorer.expectations.odd_readings(coverage)
    classless = ~judgement.classified[examples]
    noteworthy = classless if odd is None else classless | odd.anywhere()[examples]
    for index in np.flatnonzero(noteworthy).tolist():
        example, phrases = int(examples[index]), []
        if classless[index]:
            lacking = judgement.lacking[example]
            phrases = _gap_notes(scorer.model, coverage, lacking, example, n_seen[index], since)
            phrases = phrases or _other_causes(scorer.model, lacking, coverage.points(example))
        if odd:
            phrases += odd_notes(scorer.model, coverage, odd, example)
        notes[index] = "; ".join(phrases)
    return notes


def _gap_notes(
    model: Model, coverage: Coverage, lacking: Bools, example: int, n_seen: int, since: Since
) -> list[str]:
    """Phrases on the missing points of the `lacking` variables. Variables with the same fate share one."""
    names_by_wording: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in np.flatnonzero(lacking).tolist():
        name = model.variables[row]
        n_present, n_stale = coverage.n_present[example, row], coverage.n_stale[example, row]
        if n_stale or not n_present:
            ending = f" after position {coverage.n_points - n_stale - 1}" if n_present else ""
            if time := since(example, name):
                ending = f" since {time}"
            if name in model.states:
                ending += ", or only words that the model does not know"
            names_by_wording["no readings of", ending].append(name)
        elif n_present < n_seen:
            ending = ", which a hold would bridge" if model.window and not model.holds else ""
            names_by_wording["gaps in the readings of", ending].append(name)
    phrases = [
        f"{opening} {listed(names) if len(names) <= _MOST_LISTED else some(names)}{ending}"
        for (opening, ending), names in names_by_wording.items()
    ]
    if n_seen < (model.window or 0):
        phrases.append(f"the window has only {n_seen} of its {model.window} points")
    return phrases


def _other_causes(model: Model, lacking: Bools, points: Floats) -> list[str]:
    """Why an example with all its readings has no class: a suspect variable, or a division by zero."""
    if lacking.any() and model.inputs.ranges:
        return [f"no all-clear without {some(np.compress(lacking, model.variables).tolist())}"]
    undefined = undefined_signals(model.conditions, points, model.columns, model.regions)
    return list(undefined.values()) or ["no rule is decided"]


def judged_blocks(
    scorer: Scorer, X: Any, cut: bool = False
) -> Iterator[tuple[Observed, Judgement, list[str]]]:
    """In one pass, a few examples at a time: what the model sees, how it judges them, and their notes.

    `cut` is as for `observed_blocks`. Windows of logs know more than bare examples do: whether they start
    before their log, and when a variable was last read.
    """
    model, batch = scorer.model, aligned(scorer.model, X)
    are_windows = isinstance(X, Dataset) and X.logs and X.n_points == model.window and X.layout.variables
    since_in_logs = _since_in_logs(X) if are_windows else None
    for rows, observed in observed_blocks(scorer, batch, cut):
        coverage, layout = observed.coverage, batch.layout.of_examples(rows)
        n_seen = np.full(observed.table.shape[1], coverage.n_points)
        if are_windows and layout.places is not None:
            n_seen += np.minimum(layout.places[:, 1], 0)  # a window that starts early has a negative place
        judgement = scorer.judge_in_log(observed, n_seen < coverage.n_points)
        since = partial(since_in_logs, layout) if since_in_logs else partial(_since, layout, coverage)
        examples = np.arange(len(n_seen))
        yield observed, judgement, notes_on(scorer, coverage, judgement, examples, n_seen, since)


def _since(layout: Layout, coverage: Coverage, example: int, name: str) -> str | None:
    """The time of a variable's last point in an example, if the example has times."""
    assert layout.variables is not None
    last = coverage.n_points - coverage.n_stale[example, layout.variables.index(name)] - 1
    if layout.starts is None or layout.step is None or last < 0:
        return None
    return time_texts(layout.of_examples(example).times(last))[0]


def _since_in_logs(windows: Dataset) -> Callable[[Layout, int, str], str | None]:
    """Like `_since` for windows of logs, which know the last true reading, even one before the window."""

    @cache
    def steps_read(log: int, name: str) -> Ints:
        return np.flatnonzero(~np.isnan(windows.logs[log].values[windows.variables.index(name)]))

    def since(layout: Layout, example: int, name: str) -> str | None:
        assert layout.places is not None and layout.window is not None
        if name not in windows.variables:
            return None
        log, first = layout.places[example].tolist()
        steps = steps_read(log, name)
        earlier = steps[: np.searchsorted(steps, first + layout.window)]
        return time_texts(windows.logs[log].times[earlier[-1:]])[0] if len(earlier) else None

    return since
