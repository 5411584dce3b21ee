"""Notes on examples: why one has no class, and what in it is unlike the training data.

An example has no class if missing or suspect readings leave its best class in doubt. A `Judgement` says which
examples are `classified`, and for the others which variables are `lacking`, or to blame. A variable is
*suspect* if it is `stuck` at one value, or far `above` or `below` its range in training. `OddReadings` has
those masks, and one for optional variables that are `absent`. A `Coverage` gives, for each example and
variable, its `lowest` and `highest` point, how many points are present, and how many are *stale*, which means
missing at the end. The *all-clear* is the class that is no alarm, and may not rest on a suspect variable. A
*hold* fills a short gap in a log with the reading before it.
"""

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
from ilpboost.prose import abridged, listed

Since = Callable[[int, str], str | None]  # the time of the last reading, for an example and a variable

_MOST_LISTED = 5  # variables in one reason


def odd_measurements(
    model: Model, coverage: Coverage, odd: OddReadings, example: int
) -> tuple[Measurement, ...]:
    """Return, for each suspect variable of an example, its odd value and its range in training.

    The value is its highest point if it is far above the range, and else its lowest.
    """
    measurements = []
    for row in np.flatnonzero(odd.stuck[example] | odd.above[example] | odd.below[example]):
        name = model.variables[row]
        known = model.inputs.ranges[name]
        extremes = coverage.highest if odd.above[example, row] else coverage.lowest
        measurements.append(Measurement(name, extremes.item(example, row), known.low, known.high))
    return tuple(measurements)


def odd_notes(model: Model, coverage: Coverage, odd: OddReadings, example: int) -> Iterator[str]:
    """Yield a phrase for each variable of an example that is absent though optional, stuck, or far out.

    An example is "heat reaches 950, far outside its training range of 20 to 95".
    """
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
    """Return the note on each of some examples, which is empty if it has a class and no odd readings.

    A note first says why there is no class, if there is none, and then which readings are odd.

    Args:
        examples: Their numbers in the coverage and the judgement.
        n_seen: For each of them, how many of its points lie within its log or its series. A window that
            starts before its log has fewer than the model's `window`.
        since: Gives the time of a variable's last reading in an example, or None if that is not known.
    """
    notes = [""] * len(examples)
    odd = scorer.expectations.odd_readings(coverage)  # None if the model has no record to compare with.
    classless = ~judgement.classified[examples]
    noteworthy = classless if odd is None else classless | odd.anywhere()[examples]
    for index in np.flatnonzero(noteworthy).tolist():
        example, phrases = int(examples[index]), []
        if classless[index]:
            lacking = judgement.lacking[example]
            phrases = _gap_notes(scorer.model, coverage, lacking, example, n_seen[index], since)
            # Other causes are given only where no gap explains it.
            phrases = phrases or _other_causes(scorer.model, lacking, coverage.points(example))
        if odd is not None:
            phrases += odd_notes(scorer.model, coverage, odd, example)
        notes[index] = "; ".join(phrases)
    return notes


def _gap_notes(
    model: Model, coverage: Coverage, lacking: Bools, example: int, n_seen: int, since: Since
) -> list[str]:
    """Return phrases on the missing points of an example's `lacking` variables, and on a window not yet full.

    A variable whose readings have stopped gets "no readings of flow since 10:15", and one that lacks only
    earlier points "gaps in the readings of flow". Variables with the same wording share a phrase. The result
    is empty if no such point is missing. `n_seen` and `since` are as in `notes_on`.
    """
    names_by_wording: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in np.flatnonzero(lacking).tolist():
        name = model.variables[row]
        n_present, n_stale = coverage.n_present[example, row], coverage.n_stale[example, row]
        if n_stale or not n_present:
            ending = f" after position {coverage.n_points - n_stale - 1}" if n_present else ""
            if time := since(example, name):
                ending = f" since {time}"
            # This variable's values are words, and an unknown word may have been read as a missing point.
            if name in model.states:
                ending += ", or only words that the model does not know"
            names_by_wording["no readings of", ending].append(name)
        elif n_present < n_seen:
            ending = ", which a hold would bridge" if model.window and not model.holds else ""
            names_by_wording["gaps in the readings of", ending].append(name)
    phrases = [
        f"{opening} {listed(names) if len(names) <= _MOST_LISTED else abridged(names)}{ending}"
        for (opening, ending), names in names_by_wording.items()
    ]
    if n_seen < (model.window or 0):
        phrases.append(f"the window has only {n_seen} of its {model.window} points")
    return phrases


def _other_causes(model: Model, lacking: Bools, points: Floats) -> list[str]:
    """Why an example with all its readings has no class: a suspect variable, or a division by zero."""
    if lacking.any() and model.inputs.ranges:
        return [f"no all-clear without {abridged(np.compress(lacking, model.variables).tolist())}"]
    undefined = undefined_signals(model.conditions, points, model.columns, model.regions)
    return list(undefined.values()) or ["no rule is decided"]


def judged_blocks(
    scorer: Scorer, X: Any, cut: bool = False
) -> Iterator[tuple[Observed, Judgement, list[str]]]:
    """Yield, for each block of the examples of X, what the model sees, how it judges them, and their notes.

    Windows that come with their logs get better notes than bare examples do. It is known whether they start
    before their log, and when a variable was last read, even if that was before the window.

    Args:
        cut: Whether to copy out each window's values. Otherwise windows that overlap much are judged along
            their log, which is quicker.
    """
    model, batch = scorer.model, aligned(scorer.model, X)
    are_windows = isinstance(X, Dataset) and X.logs and X.n_points == model.window and X.layout.variables
    since_in_logs = _since_in_logs(X) if are_windows else None
    for rows, observed in observed_blocks(scorer, batch, cut):
        coverage, layout = observed.coverage, batch.layout.of_examples(rows)
        n_seen = np.full(observed.table.shape[1], coverage.n_points)
        if are_windows and layout.places is not None:
            # A place is a log's number and the window's first position in it, which is negative if the window
            # starts before the log.
            n_seen += np.minimum(layout.places[:, 1], 0)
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
    """Return a function that gives the time of a variable's last reading up to the end of a window.

    Unlike `_since`, it looks in the log itself. So it finds a reading before the window, and does not take a
    held copy for a reading. It gives None if there was none, or if the data lacks the variable. Its `layout`
    is that of a block of windows, whose `places` give each one's log and first position.
    """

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
