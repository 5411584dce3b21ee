"""Continuous logs on their grid, the hold that fills their gaps, and which of their labels mean health.

A *log* is one machine's readings at evenly spaced steps. A variable's *hold* is the number of steps for which
a reading stands when no newer one has come, which is a forward fill with a limit.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints

# The two classes of a model that knows only what is healthy.
NORMAL = "normal"
ABNORMAL = "abnormal"

# Before the hold, this stands for a reading that was marked as bad. Unlike NaN, it ends the hold of the
# reading before it.
BAD = -math.inf

# Labels that mean health, as `_canonical` spells them.
_HEALTHY = {"ok", "okay", "normal", "healthy", "good", "nominal", "none", "nofault", "false", "0", "0.0"}

# A variable's usual interval between readings is this quantile of them all, so that outages do not count.
_USUAL_INTERVAL_QUANTILE = 0.9
# An ordinary gap is at most this many usual intervals, which is two lost readings. A longer one is an outage.
_LONGEST_ORDINARY_GAP = 3


@dataclass(frozen=True, eq=False)
class Log:
    """One machine's readings, with a position for each step from its first row to its last.

    Args:
        name: Its id, or None for a lone log that has none.
        values: Shape (n_variables, n_points), before any hold. NaN is a step with no reading.
        times: The stamp of each step as the file's clock shows it, as datetime64 or as a number.
        labels: A label for each step, of which only those that are `labelled` count. None for no labels.
        labelled: Which steps have a label.
        group: The group that no fold may split, such as its site. None makes the log a group of its own.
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
        """For each step, the latest label up to it, or None if the log has no labels.

        The steps before the first label take that first label.
        """
        if self.labels is None or self.labelled is None or not self.labelled.any():
            return None
        labelled_steps = np.where(self.labelled, np.arange(len(self)), self.labelled.argmax())
        return self.labels.take(np.maximum.accumulate(labelled_steps))


def held(values: Floats, holds: Ints | int, age: Ints | int = 0) -> tuple[Floats, Ints]:
    """Fill gaps forward along the last axis, so that each reading stands for up to `holds` more steps.

    Returns the filled points and their ages, both in the shape of `values`. A point's age is the number of
    steps since the last reading. `age` is the age of the first point, which an earlier block may have filled.
    A reading that is `BAD` becomes missing, and so does the gap after it.
    """
    steps = np.arange(values.shape[-1])
    last_read = np.maximum.accumulate(np.where(np.isnan(values), 0, steps), axis=-1)
    ages = steps - last_read + np.where(last_read == 0, age, 0)
    readings = np.take_along_axis(values, last_read, axis=-1)
    return np.where((ages <= holds) & (readings != BAD), readings, np.nan), ages


def default_holds(logs: Sequence[Log], variables: Sequence[str], window: int) -> Mapping[str, int]:
    """For each variable, enough steps to bridge its ordinary gaps, and at least a tenth of the window.

    An ordinary gap comes from a slow sensor or a few lost readings. A longer one is an outage, which the hold
    is not meant to hide.
    """
    holds = {}
    for row, name in enumerate(variables):
        intervals = np.concatenate([np.diff(np.flatnonzero(~np.isnan(log.values[row]))) for log in logs])
        usual = np.quantile(intervals, _USUAL_INTERVAL_QUANTILE, method="lower") if len(intervals) else 1
        ordinary = intervals[intervals <= _LONGEST_ORDINARY_GAP * usual]
        most_missing = int(ordinary.max(initial=1)) - 1
        holds[name] = max(most_missing, math.ceil(window / 10))
    return holds


def normal_class(labels: Sequence[Any], counts: Sequence[float] | Array) -> Any:
    """The class that is no fault, unless the user says otherwise, or None if nothing points to one.

    It is the commonest label with a healthy name, or else a label that is twice as common as any other.
    """
    ranked = sorted(zip(labels, counts, strict=True), key=lambda pair: -pair[1])
    for label, _ in ranked:
        if _canonical(label) in _HEALTHY:
            return label
    (commonest, top_count), *others = ranked
    return commonest if all(top_count >= 2 * count for _, count in others) else None


def labels_named(labels: Iterable[Any], names: Iterable[Any] = _HEALTHY) -> list[Any]:
    """The labels that are one of the names, in any spelling. The default names are those that mean health."""
    wanted = set(map(_canonical, names))
    return [label for label in labels if _canonical(label) in wanted]


def healthy_labels(counts: Mapping[Any, int]) -> list[Any]:
    """Given the count of each label, the labels with a healthy name, or else the `normal_class` if any."""
    normal = normal_class(list(counts), list(counts.values()))
    return labels_named(counts) or ([] if normal is None else [normal])


def _canonical(label: Any) -> str:
    """One form for all the spellings of a label, such as No-Fault and no_fault, or 1 and 1.0.

    It drops case, spaces, underscores, a dash that is no minus sign, and a fraction of only zeros.
    """
    return re.sub(r"[ _]|-(?![1-9])|(?<=\d)\.0*$", "", str(label).casefold())
