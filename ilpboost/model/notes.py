"""Notes on examples: why one has no class, and what in it is unlike the training data."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from ilpboost.arrays import Bools, Ints
from ilpboost.data.dataset import Dataset
from ilpboost.data.layout import Layout
from ilpboost.data.windows import time_texts
from ilpboost.model.alignment import aligned, observed_blocks
from ilpboost.model.evidence import Coverage, OddReadings
from ilpboost.model.model import Model
from ilpboost.model.scoring import Judgement, Observed, Scorer
from ilpboost.prose import listed, some

Since = Callable[[int, str], str | None]  # the time of the last reading, for an example and a variable


def odd_notes(model: Model, coverage: Coverage, odd: OddReadings, example: int) -> Iterator[str]:
    absent, stuck, above, below = (mask[example] for mask in odd)
    for row in np.flatnonzero(absent):
        yield f"judged without {model.variables[row]}, which is optional"
    for row in np.flatnonzero(stuck | above | below):
        name = model.variables[row]
        low, high, _ = model.inputs.ranges[name]
        value = float(f"{(coverage.highest if above[row] else coverage.lowest)[example, row]:.6g}")
        verb = "is stuck at" if stuck[row] else "is" if coverage.n_points == 1 else "reaches"
        far = f", far outside its training range of {low:g} to {high:g}"
        yield f"{name} {verb} {value}{far if above[row] or below[row] else ''}"


def notes_on(
    model: Model, coverage: Coverage, judgement: Judgement, examples: Ints, n_seen: Ints, since: Since
) -> list[str]:
    """The notes on some examples. n_seen: the points of each that lie within its log or its series."""
    found, odd = [""] * len(examples), OddReadings.of(model, coverage)
    classless = ~judgement.classified[examples]
    for at in np.flatnonzero(classless if odd is None else classless | odd.anywhere()[examples]).tolist():
        example, notes = int(examples[at]), []
        if classless[at]:
            lacking = judgement.lacking[example]
            notes += _why_no_class(model, coverage, lacking, example, n_seen[at], since)
            if odd and not notes and (names := np.compress(lacking, model.variables).tolist()):
                notes.append(f"no all-clear without {some(names)}")
            notes = notes or ["no rule is decided"]
        found[at] = "; ".join([*notes, *(odd_notes(model, coverage, odd, example) if odd else ())])
    return found


def _why_no_class(
    model: Model, coverage: Coverage, lacking: Bools, example: int, n_seen: int, since: Since
) -> list[str]:
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in np.flatnonzero(lacking).tolist():
        name, n_present = model.variables[row], coverage.n_present[example, row]
        if (n_stale := coverage.n_stale[example, row]) or not n_present:
            last = f" after position {coverage.n_points - n_stale - 1}" if n_present else ""
            when = f" since {time}" if (time := since(example, name)) else last
            unknown = ", or only words that the model does not know" if name in model.states else ""
            names["no readings of", when + unknown].append(name)
        elif n_present < n_seen:
            unheld = model.window and not model.holds
            names["gaps in the readings of", ", which a hold would bridge" if unheld else ""].append(name)
    reasons = [
        f"{what} {listed(each) if len(each) <= 5 else some(each)}{when}"
        for (what, when), each in names.items()
    ]
    if n_seen < (model.window or 0):
        reasons.append(f"the window has only {n_seen} of its {model.window} points")
    return reasons


def judged_blocks(
    scorer: Scorer, X: Any, cut: bool = False
) -> Iterator[tuple[Observed, Judgement, list[str]]]:
    """In one pass, a few examples at a time: what the model sees, how it judges them, and their notes."""
    model, batch = scorer.model, aligned(scorer.model, X)
    are_logs = isinstance(X, Dataset) and X.logs and X.n_points == model.window and X.layout.variables
    since_in_logs = _since_in_logs(X) if are_logs else None
    for rows, observed in observed_blocks(scorer, batch, cut):
        coverage, layout = observed.coverage, batch.layout.of_examples(rows)
        n_seen = np.full(observed.table.shape[1], coverage.n_points)
        if are_logs and layout.places is not None:
            n_seen += np.minimum(layout.places[:, 1], 0)
        judgement = scorer.judge_in_log(observed, n_seen < coverage.n_points)
        since = partial(since_in_logs, layout) if since_in_logs else partial(_since, layout, coverage)
        yield observed, judgement, notes_on(model, coverage, judgement, np.arange(len(n_seen)), n_seen, since)


def _since(layout: Layout, coverage: Coverage, example: int, name: str) -> str | None:
    assert layout.variables is not None
    last = coverage.n_points - coverage.n_stale[example, layout.variables.index(name)] - 1
    if layout.starts is None or layout.step is None or last < 0:
        return None
    return time_texts(layout.of_examples(example).times(last))[0]


def _since_in_logs(windows: Dataset) -> Callable[[Layout, int, str], str | None]:
    """A log knows a variable's last true reading, which may be held or lie before the window."""

    @cache
    def readings(log: int, name: str) -> Ints:
        return np.flatnonzero(~np.isnan(windows.logs[log].values[windows.variables.index(name)]))

    def since(layout: Layout, example: int, name: str) -> str | None:
        assert layout.places is not None and layout.window is not None
        if name not in windows.variables:
            return None
        log, first = layout.places[example].tolist()
        earlier = readings(log, name)[: np.searchsorted(readings(log, name), first + layout.window)]
        return time_texts(windows.logs[log].times[earlier[-1:]])[0] if len(earlier) else None

    return since
