"""Series together with their labels and ids.

A data set holds either an array of examples, or *windows*, which are examples cut from continuous logs.
Windows overlap, so such a data set keeps only the logs and the place of each window, until `X` is used.

A window's *place* is the number of its log and its first position there. The *hold* lets each reading of a
log fill a few missing steps after it. A `Batch` serves examples block by block without copying them, and its
`matches` are the conversions, of names or words, that each block goes through. *States* are the words of a
variable that holds words.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Ints
from ilpboost.data.batch import Batch, as_batch
from ilpboost.data.joining import joined_batch, joined_values
from ilpboost.data.layout import Layout, SeriesArray
from ilpboost.data.logs import Log
from ilpboost.data.matching import Wanted, word_at
from ilpboost.data.windows import HeldLogs, Windows
from ilpboost.errors import DataError
from ilpboost.sizes import whole
from ilpboost.spelling import atom, checked_name


class Dataset:
    """Examples with their labels, names and times, as `read_dataset` gives them.

    Args:
        X: The series, in any form that `RuleSet` takes.
        y: A label for each example.
        variables: A name for each variable.
        ids: A name for each example; by default its number, from 0.
        step: The time between two points.
        starts: The time of each example's first point.
        window: The number of points in an example, if the examples were cut from a log.
        places: For windows, the number of each one's log and its first position there.
        groups: For each example, what it belongs with, such as its subject. No fold splits a group.
        states: For each variable whose values are words, those words. `X` holds a word's index.

    Attributes:
        X: A float64 array (n_examples, n_variables, n_points), with NaN where a point is missing.
            Windows of logs are copied into it only when it is first used.
        y: The labels, or None.
        layout: All that is known of the three axes of `X`.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        variables: Sequence[str] | None = None,
        ids: Any = None,
        *,
        step: float | None = None,
        starts: Any = None,
        window: int | None = None,
        places: Any = None,
        groups: Any = None,
        states: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """What `X` knows of itself, such as its step, is kept unless an argument says otherwise."""
        batch = _with_states(as_batch(X, variables), states or {})
        arguments: dict[str, Any] = {
            "step": None if step is None else float(step),
            "starts": None if starts is None else batch.per_example(starts, "starts"),
            "window": window,
            "places": None if places is None else np.asarray(places, dtype=np.int64),
            "groups": None if groups is None else batch.per_example(groups, "groups"),
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        # Examples share one array, so gaps at the end of all variables only fill a short example up.
        self.layout = replace(batch.layout, padded=True, **given)
        self.y: Array | None = None if y is None else batch.per_example(y, "labels")
        if ids is not None:
            self.ids = batch.per_example(ids, "ids")
        self._windows: Windows | None = None
        # Windows are left uncopied, unless they need a conversion and so no longer equal their logs.
        if isinstance(batch.examples, Windows) and not batch.matches:
            self._windows = batch.examples
        else:
            self.X = SeriesArray(batch.dense(), self.layout)

    @classmethod
    def of_windows(cls, windows: Windows) -> "Dataset":
        return cls(Batch.of_windows(windows, windows.layout()), windows.labels())

    @classmethod
    def concat(cls, datasets: Iterable["Dataset"]) -> "Dataset":
        """The examples of several data sets in turn, with their names, times, states and groups.

        Variables and the columns of wide tables are matched by name.

        Either all the data sets have labels or none does. If all are unchanged windows, the result keeps
        their logs.
        """
        parts = list(datasets)
        if not parts or not all(isinstance(part, Dataset) for part in parts):
            raise DataError("Dataset.concat takes a list of one or more data sets")
        if len({part.y is None for part in parts}) > 1:
            raise DataError("some of the data sets have labels, and some have none")
        batch = joined_batch([part._to_join() for part in parts])
        y = None if parts[0].y is None else joined_values([part.y for part in parts], "labels")
        # Ids that only number the examples would repeat, so the joined examples are numbered afresh.
        are_numbered = all(np.array_equal(part.ids, np.arange(len(part))) for part in parts)
        return cls(batch, y, ids=None if are_numbered else joined_values([part.ids for part in parts]))

    @cached_property
    def X(self) -> SeriesArray:
        return SeriesArray(self.batch.dense(), self.layout)

    @cached_property
    def ids(self) -> Array:
        """A name for each example. A window's is its start, after the name of its log."""
        return np.arange(len(self)) if self._windows is None else self._windows.ids()

    @property
    def _has_array(self) -> bool:
        """Whether `X` has been made. From then on, the user may have changed its values."""
        return "X" in vars(self)  # where `cached_property` keeps it

    @property
    def batch(self) -> Batch:
        """The examples block by block, with nothing copied."""
        if self._windows is None or self._has_array:
            return as_batch(self.X)
        return Batch.of_windows(self._windows, self.layout)

    def _unchanged_windows(self) -> Windows | None:
        """The windows of logs, or None if these examples are not windows or `X` no longer equals them."""
        windows = self._windows
        if windows is None or not self._has_array:
            return windows
        return windows if np.array_equal(self.X, windows[:], equal_nan=True) else None

    def _to_join(self) -> Batch:
        """The batch for `concat`. It has windows wherever it can, so that the result keeps the logs."""
        windows = self._unchanged_windows()
        return self.batch if windows is None else Batch.of_windows(windows, self.layout)

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables. If they were given none, they are x, or x0, x1 and so on."""
        return self.batch.variables

    @property
    def n_points(self) -> int:
        return self.batch.n_points

    @property
    def step(self) -> float | None:
        return self.layout.step

    @property
    def starts(self) -> Array | None:
        return self.layout.starts

    @property
    def groups(self) -> Array | None:
        """The group of each example, which comes from the `group` column or else is its log."""
        return self.layout.groups

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        return self.layout.states

    @property
    def logs(self) -> tuple[Log, ...]:
        """The logs that the windows were cut from, before any hold. Other data has none."""
        return () if self._windows is None else self._windows.source.logs

    @property
    def held_logs(self) -> HeldLogs:
        """The logs with their gaps filled by the hold, from which more windows can be cut."""
        if self._windows is None:
            raise DataError("these examples are not windows of a log; read one with `window=`")
        return self._windows.source

    @property
    def whole_logs(self) -> tuple[int, ...]:
        """The numbers of the logs that these windows stand for, from end to end.

        There are none if only part of a log is here, or if `X` or `y` was changed.
        """
        windows = self._unchanged_windows()
        if windows is None or not np.array_equal(np.asarray(self.y), np.asarray(windows.labels())):
            return ()
        return windows.whole_logs()

    def overlapping(self) -> "Dataset":
        """Windows to learn from: the same logs, cut so that windows overlap and every fault ends one."""
        source = self.held_logs
        return self._cut_again(source.places(source.learning_stride(), every_label=True))

    def with_stride(self, stride: int, newest: bool = False) -> "Dataset":
        """The same logs cut again. `newest` adds the window that ends at each log's last row."""
        return self._cut_again(self.held_logs.places(whole(stride, "the stride", least=1), newest))

    def ending_at(self, log: int, steps: Any) -> "Dataset":
        """The windows of one log that end at those steps. An early one starts with missing points."""
        firsts = np.atleast_1d(steps) - self.held_logs.window + 1
        places = np.column_stack([np.full(len(firsts), log), firsts])
        return self._with_windows(Windows(self.held_logs, places))

    def _cut_again(self, places: Ints) -> "Dataset":
        """The windows at those places (n, 2), but only in the logs that this data set stands for."""
        logs = self.whole_logs
        if not logs:
            raise DataError("only whole, unchanged logs can be cut again; cut first, and then pick windows")
        return self._with_windows(Windows.throughout(self.held_logs, places[np.isin(places[:, 0], logs)]))

    def _with_windows(self, windows: Windows) -> "Dataset":
        """Other windows of the same logs, which keep the record of how those logs were read."""
        return Dataset.of_windows(windows).with_layout(flags=self.layout.flags, left_out=self.layout.left_out)

    def with_layout(self, **changes: Any) -> "Dataset":
        """The same examples, with some fields of `layout` changed. Nothing is copied."""
        changed = copy.copy(self)
        changed.layout = replace(replace(self.layout, **changes), padded=True)
        if self._has_array:
            changed.X = SeriesArray(self.X, changed.layout)
        return changed

    def __len__(self) -> int:
        return len(self.X if self._windows is None else self._windows)

    def __getitem__(self, key: Any) -> "Dataset":
        """The examples that an index, a slice, a list or a mask picks. Even one is still a data set."""
        rows = np.atleast_1d(np.arange(len(self))[key])
        subset = copy.copy(self)
        subset.layout = self.layout.of_examples(rows)
        subset.ids = self.ids[rows]
        subset.y = None if self.y is None else self.y[rows]
        if self._windows is not None:
            subset._windows = replace(self._windows, places=self._windows.places[rows])
        if self._has_array:
            subset.X = self.X[rows]
        return subset

    def __repr__(self) -> str:
        labels = "no labels" if self.y is None else f"{len(set(self.y.tolist()))} classes"
        return f"<Dataset: {len(self)} examples of {self.n_points} points, {self.variables}, {labels}>"


def cut_windows(logs: Sequence[Log], layout: Layout, stride: int, newest: bool = False) -> Dataset:
    """Hold the logs and cut them, by the `variables`, `step`, `window` and `holds` of the layout.

    A window takes the label of its last row. `newest` adds the window that ends at each log's last row.
    """
    source = HeldLogs(tuple(logs), layout)
    return Dataset.of_windows(Windows.throughout(source, source.places(stride, newest)))


def _with_states(batch: Batch, states: Mapping[str, Sequence[str]]) -> Batch:
    """The batch with the words that a user gave for some variables as their states.

    Words in the data are coded again as indices into these. Numbers must be such indices already.
    """
    in_data = batch.layout.states
    given = {name: tuple(checked_name(word, "a state") for word in words) for name, words in states.items()}
    for name, words in given.items():
        if name not in batch.variables:
            raise DataError(f"there are states for {name!r}, which is not one of the variables")
        if not words or len(set(words)) < len(words):
            raise DataError(f"the states of {atom(name)} must be distinct words, not {list(words)}")
        if name not in in_data:
            _check_indices(batch, name, words)
    # States are kept by the variable's name, so a batch that has any must name its variables.
    needs_names = bool(in_data) and not batch.layout.variables
    if not given and not needs_names:
        return batch
    # The layout says how the values are coded now, where the data's own words win. The match then recodes
    # them to the wanted words, where the given ones win.
    layout = replace(batch.layout, variables=batch.variables, states={**given, **in_data})
    return replace(batch, layout=layout).matched(Wanted(batch.variables, states={**in_data, **given}))


def _check_indices(batch: Batch, variable: str, words: tuple[str, ...]) -> None:
    """Refuse a variable that has a value which is not the index of one of its words."""
    for _, values in batch.blocks():
        indices = values[:, batch.variables.index(variable)]
        for index in np.unique(indices[~np.isnan(indices)]).tolist():
            word_at(index, words, variable)  # raises for a bad index
