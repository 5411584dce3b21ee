"""Notes on examples: why one has no class, and what in it is unlike the training data."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Ints
from ilpboost.data.dataset import Dataset
from ilpboost.data.layout import Layout
from ilpboost.data.windows import time_texts
from ilpboost.model.alignment import aligned, observed_blocks
from ilpboost.model.evidence import Coverage
from ilpboost.model.model import Model
from ilpboost.model.scoring import Judgement, Observed, Scorer
from ilpboost.prose import listed

Since = Callable[[int, str], str | None]  # the time of the last reading, for an example and a variable
_MOST_NAMES = 5


class OddReadings(NamedTuple):
    """Masks (n_examples, n_variables) of what calls for a look, although the example may have a class."""

    absent: Bools  # an optional variable of a model of windows
    stuck: Bools
    above: Bools  # far outside the training range
    below: Bools

    @classmethod
    def of(cls, model: Model, coverage: Coverage) -> "OddReadings | None":
        """None for a model that could find nothing odd."""
        ranges = {name: each for name, each in model.inputs.ranges.items() if name in model.used_variables}
        if not ranges and not (model.window and model.optional):
            return None
        low, high, varies = np.array([ranges.get(name, (np.nan, np.nan, 0)) for name in model.variables]).T
        margin = np.where(high > low, high - low, np.maximum(np.abs(low), 1))
        holds = [model.holds.get(name, 0) for name in model.variables]
        empty, optional = np.isnan(coverage.highest), np.isin(model.variables, model.optional)
        return cls(
            empty & optional & ~empty.all(axis=1, keepdims=True) & bool(model.window),
            coverage.is_flat(model.window or model.horizon, holds) & (varies > 0),
            coverage.highest > high + margin,
            coverage.lowest < low - margin,
        )

    def anywhere(self) -> Bools:
        return np.asarray((self.absent | self.stuck | self.above | self.below).any(axis=1))

    def notes(self, model: Model, coverage: Coverage, example: int) -> Iterator[str]:
        absent, stuck, above, below = (mask[example] for mask in self)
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
            notes += _why_no_class(model, coverage, judgement.lacking[example], example, n_seen[at], since)
        found[at] = "; ".join([*notes, *(() if odd is None else odd.notes(model, coverage, example))])
    return found


def _why_no_class(
    model: Model, coverage: Coverage, lacking: Bools, example: int, n_seen: int, since: Since
) -> list[str]:
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in np.flatnonzero(lacking).tolist():
        name, n_present = model.variables[row], coverage.n_present[example, row]
        if (n_stale := coverage.n_stale[example, row]) or not n_present:
            last = f" after position {coverage.n_points - n_stale - 1}" if n_present else ""
            names["no readings of", f" since {time}" if (time := since(example, name)) else last].append(name)
        elif n_present < n_seen:
            unheld = model.window and not model.holds
            names["gaps in the readings of", ", which a hold would bridge" if unheld else ""].append(name)
    reasons = [f"{what} {_some(each)}{when}" for (what, when), each in names.items()]
    if n_seen < (model.window or 0):
        reasons.append(f"the window has only {n_seen} of its {model.window} points")
    return reasons or ["no rule is decided"]


def _some(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} more"]
    return listed(names, "and")


def notes(model: Model, X: Any) -> list[str]:
    """A note for each example, or "" where there is nothing to say."""
    return [note for _, _, block in judged_blocks(Scorer(model), X) for note in block]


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
