"""Continuous logs on their grid, and the hold that lets a reading stand until the next one."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints

_HEALTHY = {"ok", "okay", "normal", "healthy", "good", "nominal", "none", "nofault", "false", "0", "0.0"}
NORMAL, ABNORMAL = "normal", "abnormal"  # the classes of a model that knows only what is healthy
BAD = -math.inf  # on the way to the hold: a reading that was marked as bad, and so ends a hold of always


@dataclass(frozen=True, eq=False)
class Log:
    """One machine's readings, with a position for each step from its first row to its last.

    Args:
        name: Its id, or None for a lone log that has none.
        values: Shape (n_variables, n_points), before any hold. NaN is a step with no reading.
        times: The stamp of each step as the file's clock shows it, as datetime64 or as a number.
        labels: A label for each step, of which only those that are `labelled` count. None for no labels.
        labelled: Which steps have a label.
        group: What it belongs with. By default that is its name.
        marked: Like `values`, the steps whose last reading was marked as bad. None if there are none.
        machine: Its id, or else the name of its file. The logs of one machine in several files share it.
    """

    name: str | None
    values: Floats
    times: Array
    labels: Array | None = None
    labelled: Bools | None = None
    group: Any = None
    marked: Bools | None = None
    machine: str | None = None

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def standing_labels(self) -> Array | None:
        """For each step the latest label up to it. The steps before the first label take that one."""
        if self.labels is None or self.labelled is None or not self.labelled.any():
            return None
        latest = np.where(self.labelled, np.arange(len(self)), self.labelled.argmax())
        return self.labels.take(np.maximum.accumulate(latest))


def held(values: Floats, holds: Ints | int, age: Ints | int = 0) -> tuple[Floats, Ints]:
    """Points along the last axis, in which each reading fills the next `holds` missing ones, and their ages.

    An age is the number of steps since the last reading. `age` is that of the first point. A point that is
    `BAD` is missing, and so are those that it fills.
    """
    steps = np.arange(values.shape[-1])
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, steps), axis=-1)
    ages = steps - latest + np.where(latest == 0, age, 0)
    readings = np.take_along_axis(values, latest, axis=-1)
    return np.where((ages <= holds) & (readings != BAD), readings, np.nan), ages


def default_holds(logs: Sequence[Log], variables: Sequence[str], window: int) -> Mapping[str, int]:
    """For each variable, enough steps to bridge its ordinary gaps, and at least a tenth of the window."""
    holds = {}
    for row, name in enumerate(variables):
        intervals = np.concatenate([np.diff(np.flatnonzero(~np.isnan(log.values[row]))) for log in logs])
        # Up to two readings in a row may be lost. A longer gap is an outage.
        usual = np.quantile(intervals, 0.9, method="lower") if len(intervals) else 1
        holds[name] = max(int(intervals[intervals <= 3 * usual].max(initial=1)) - 1, math.ceil(window / 10))
    return holds


def normal_class(labels: Sequence[Any], counts: Sequence[float] | Array) -> Any:
    """The class that is no fault, unless the user says otherwise, or None if nothing points to one.

    It is the commonest of those with a healthy name, or else one that is twice as common as any other.
    """
    ranked = sorted(zip(labels, counts, strict=True), key=lambda pair: -pair[1])
    for label, _ in ranked:
        if _plain(label) in _HEALTHY:
            return label
    return ranked[0][0] if len(ranked) == 1 or ranked[0][1] >= 2 * ranked[1][1] else None


def labels_named(labels: Iterable[Any], names: Iterable[Any] = _HEALTHY) -> list[Any]:
    """Those that have one of the names, in any spelling. By default these are the names of health."""
    plain = set(map(_plain, names))
    return [label for label in labels if _plain(label) in plain]


def healthy_labels(counts: Mapping[Any, int]) -> list[Any]:
    """Those that have a healthy name, or else the `normal_class` if there is one."""
    usual = normal_class(list(counts), list(counts.values()))
    return labels_named(counts) or ([] if usual is None else [usual])


def _plain(label: Any) -> str:
    """What the spellings of a label share, such as No-Fault and no_fault, or 1 and 1.0."""
    return re.sub(r"[ _]|-(?![1-9])|(?<=\d)\.0*$", "", str(label).casefold())
