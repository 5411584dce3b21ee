"""Groups of examples, and folds in which no example is judged by a model that has seen its like."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_random_state

from ilpboost.arrays import Array, Bools, Ints
from ilpboost.data.batch import Batch, as_batch
from ilpboost.data.fingerprints import overlaps
from ilpboost.data.layout import Layout
from ilpboost.errors import DataError
from ilpboost.sizes import whole

Fold = tuple[Ints, Ints]  # the rows to learn from, and the rows to test on

_MOST_OF_A_CLASS = 0.6  # in one stretch of a group that is cut
_LONG = 1.2  # folds


def with_groups(batch: Batch, groups: Any) -> Layout:
    """The batch's layout, with the groups that a caller gave in place of its own, and copies joined."""
    if groups is None:
        return _copies_joined(batch, batch.layout)
    # As objects, because numpy would turn a NaN among text into the group "nan".
    names = batch.per_example(np.asarray(batch.in_order(groups), dtype=object), "groups")
    for row, name in enumerate(names.tolist()):
        if not isinstance(name, str) and _is_blank(name):
            raise DataError(f"example {row} has no group: {name!r}")
    return _copies_joined(batch, replace(batch.layout, groups=names))


def _copies_joined(batch: Batch, layout: Layout) -> Layout:
    """Logs that share a stretch become one log, in which their windows overlap, and so one group."""
    if layout.places is None or layout.window != batch.n_points:
        return layout
    numbers, logs = np.unique(layout.places[:, 0], return_inverse=True)
    if len(numbers) < 2:
        return layout
    starts, sizes = np.full(len(numbers), layout.places[:, 1].max()), np.zeros(len(numbers), dtype=np.int64)
    np.minimum.at(starts, logs, layout.places[:, 1])
    firsts = layout.places[:, 1] - starts[logs]
    np.maximum.at(sizes, logs, firsts + batch.n_points)
    points, ends = np.full((batch.n_variables, sizes.sum()), np.nan), np.cumsum(sizes)
    for rows, values in batch.blocks():
        for first, window in zip(((ends - sizes)[logs[rows]] + firsts[rows]).tolist(), values, strict=True):
            points[:, first : first + window.shape[1]] = window
    places, groups = layout.places.copy(), None if layout.groups is None else layout.groups.copy()
    for earlier, later, lag in overlaps(np.split(points, ends[:-1], axis=1)):
        one, other = (logs == earlier).argmax(), (logs == later).argmax()
        if groups is not None:
            groups[np.isin(groups, groups[logs == later])] = groups[one]
        moves = places[[one, other]] - [[0, firsts[one] - lag], [0, firsts[other]]]
        if moves[0, 0] != moves[1, 0]:
            places[places[:, 0] == moves[1, 0]] += moves[0] - moves[1]
    return replace(layout, places=places, groups=groups)


def _is_blank(name: Any) -> bool:
    unequal = name != name  # pandas' NA answers with itself
    return name is None or unequal is name or bool(unequal)


def group_numbers(layout: Layout) -> Ints | None:
    """Each example's group, from 0; by default a window's log. None if no examples belong together."""
    names = layout.groups if layout.groups is not None or layout.places is None else layout.places[:, 0]
    if names is None:
        return None
    distinct, numbers = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)
    return None if len(distinct) == len(names) and layout.places is None else numbers


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups stay whole, except one that is the only home of a class: that one is cut along time.

    numbers: each example's group. is_cut: for each group. classes: for each group, its count of each class.
    """

    numbers: Ints
    is_cut: Bools
    classes: Ints
    layout: Layout

    @classmethod
    def of(cls, layout: Layout, targets: Ints) -> "Groups | None":
        numbers = group_numbers(layout)
        if numbers is None:
            return None
        classes = class_counts(numbers, targets)
        in_one_group = np.count_nonzero(classes, axis=0) == 1
        return cls(numbers, classes @ in_one_group > 0, classes, layout)

    def with_long_logs_cut(self, n_folds: int) -> "Groups":
        """Logs that would fill much more than a fold are cut too, unless that would give a class away.

        It would for a class whose logs have no other, since to recognise such a log is to know its class.
        """
        has, sizes = self.classes > 0, self.classes.sum(axis=1)
        is_mixed = has[has.sum(axis=1) > 1].any(axis=0)
        is_long = (sizes > _LONG * sizes.sum() / n_folds) & (self.layout.places is not None)
        return replace(self, is_cut=self.is_cut | (is_long & is_mixed.all()))

    def separate(self, rows: Ints, others: Ints) -> Bools:
        """Which of `rows` share neither a whole group nor a point with any of `others`."""
        taken = np.zeros(len(self.numbers), dtype=bool)
        taken[others] = True
        touched = np.bincount(self.numbers, taken) > 0
        separate = ~(taken[rows] | (touched & ~self.is_cut)[self.numbers[rows]])
        if self.layout.places is not None and self.layout.window is not None:
            separate &= _apart(self.layout.places, self.layout.window, rows, others)
        return np.asarray(separate)


def class_counts(units: Ints, targets: Ints) -> Ints:
    """Shape (n_units, n_classes): how many examples of each class each unit has."""
    counts = np.zeros((units.max() + 1, targets.max() + 1), dtype=np.int64)
    np.add.at(counts, (units, targets), 1)
    return counts


def _apart(places: Ints, window: int, rows: Ints, others: Ints) -> Bools:
    position = places[:, 0] * (np.ptp(places[:, 1]) + 2 * window) + places[:, 1]
    taken = np.sort(position[others])
    first, last = position[rows] - window, position[rows] + window
    return np.asarray(
        np.searchsorted(taken, first, side="right") == np.searchsorted(taken, last, side="left")
    )


class Folds(list[Fold]):
    """Pairs of the rows to learn from and the rows to test on.

    Attributes:
        description: one line on how they were made, and on what a figure from them does not show.
    """

    def __init__(self, folds: Iterable[Fold] = (), description: str = "") -> None:
        super().__init__(folds)
        self.description = description


def make_folds(
    X: Any, y: Any = None, n_folds: int = 10, random_state: int | None = 0, groups: Any = None
) -> Folds:
    """Stratified folds that keep groups whole. They serve as scikit-learn's `cv=`.

    A group is cut, along time, only if some class has no other. A window that overlaps a fold's test windows
    is left out of that fold's training.

    Args:
        X: the examples, in any form that a learner takes.
        y: their labels. A `Dataset` brings its own.
        n_folds: the most folds. There are fewer where the groups are few or a class is small.
        random_state: the seed of the shuffle.
        groups: a name for each example, the same for those that belong together. By default, those of X.
    """
    batch, y = as_batch(X), getattr(X, "y", None) if y is None else y
    if y is None:
        raise DataError("the examples have no labels: pass `y`, or a Dataset that has them")
    labels = batch.per_example(np.ravel(batch.in_order(y)), "labels")
    return folds_of(with_groups(batch, groups), labels, n_folds, random_state, np.arange(len(batch)))


def folds_of(
    layout: Layout, labels: Array, n_folds: int, random_state: int | None, ranks: Ints, inner: bool = False
) -> Folds:
    """ranks: the order in time of examples that the layout gives no time.

    inner: whether they are for a learner's own checks, which need enough folds more than whole logs.
    """
    _, targets, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if counts.max(initial=0) < 2:
        raise DataError("cross-validation needs a class with at least two examples")
    # A class of one example cannot be on both sides, however few the folds.
    n_folds = min(whole(n_folds, "the number of folds", least=2), int(counts[counts > 1].min()))
    groups = Groups.of(layout, targets)
    if groups is None:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of that class of one
            splitter = StratifiedKFold(n_folds, shuffle=True, random_state=random_state)
            return Folds(
                splitter.split(targets, targets), f"{n_folds} stratified folds of shuffled examples."
            )

    groups = groups.with_long_logs_cut(n_folds) if inner else groups
    n_folds = (
        n_folds
        if groups.is_cut.all() or (inner and groups.is_cut.any())
        else min(n_folds, len(groups.is_cut))
    )
    fold_of = _dealt(groups, n_folds, check_random_state(random_state))[groups.numbers]
    in_time = _in_time(layout, ranks)
    for group in np.flatnonzero(groups.is_cut):
        rows = in_time[groups.numbers[in_time] == group]
        fold_of[rows] = _stretches(targets[rows], n_folds)
    folds = [_fold(groups, targets, np.flatnonzero(fold_of == fold)) for fold in range(n_folds)]
    folds = [fold for fold in folds if len(fold[1])]
    if not folds:
        raise DataError(
            "the log is too short to cross-validate: all the windows of a class overlap; "
            "use a shorter `window=`"
        )
    return Folds(folds, _description(groups, folds))


def _dealt(groups: Groups, n_folds: int, rng: np.random.RandomState) -> Ints:
    """The fold of each whole group: largest first, each goes where its classes are scarcest so far.

    scikit-learn's StratifiedGroupKFold may leave a fold empty, or put all the groups of a class in one.
    """
    totals = groups.classes.sum(axis=0)
    shares, held = groups.classes / totals, np.zeros((n_folds, len(totals)), dtype=np.int64)
    fold_of = np.zeros(len(shares), dtype=np.int64)
    order = rng.permutation(np.flatnonzero(~groups.is_cut))
    for group in order[np.argsort(-shares[order].max(axis=1), kind="stable")]:
        takes_a_class = (held + groups.classes[group] == totals).any(axis=1)
        fold_of[group] = np.lexsort((held.sum(axis=1), held / totals @ shares[group], takes_a_class))[0]
        held[fold_of[group]] += groups.classes[group]
    return fold_of


def _in_time(layout: Layout, ranks: Ints) -> Ints:
    times = layout.starts if layout.places is None else layout.places
    keys: Any = [] if times is None else np.atleast_2d(times.T)[::-1]
    return np.asarray(np.lexsort([ranks, *keys]))


def _stretches(targets: Ints, n_folds: int) -> Ints:
    """The folds of one group's examples, given in the order of time.

    One stretch each, unless that would take most of a class: then each class is cut by itself.
    A fault goes whole to the fold of its middle, unless it is most of its class.
    """
    counts, runs = np.bincount(targets), np.cumsum(np.diff(targets, prepend=targets[0]) != 0)
    sizes, steps = np.bincount(runs), np.arange(len(targets))
    is_whole = (targets != counts.argmax()) & (sizes[runs] <= _MOST_OF_A_CLASS * counts[targets])
    leaders = np.where(is_whole, (np.cumsum(sizes) - 1 - sizes // 2)[runs], steps)
    fold_of = leaders * n_folds // len(targets)
    members = [np.flatnonzero(targets == target) for target in np.unique(targets)]
    if any(np.bincount(fold_of[rows]).max() > _MOST_OF_A_CLASS * len(rows) for rows in members):
        for rows in members:
            fold_of[rows] = np.arange(len(rows)) * n_folds // len(rows)
    return np.asarray(fold_of[leaders])


def _fold(groups: Groups, targets: Ints, test: Ints) -> Fold:
    """The fold for those test rows, less any that would leave a class with nothing to learn from."""
    everyone = np.arange(len(targets))
    while True:
        train = np.flatnonzero(groups.separate(everyone, test))
        absent = np.setdiff1d(targets, targets[train])
        if len(absent) == 0:
            return train, test
        test = test[groups.separate(test, np.flatnonzero(targets == absent[0]))]


def _description(groups: Groups, folds: list[Fold]) -> str:
    n_groups, n_cut = len(groups.is_cut), int(groups.is_cut.sum())
    text = f"{len(folds)} folds" if len(folds) > 1 else "1 fold"
    if n_cut == 0:
        text += f" of {n_groups:,} whole groups: no group is both learned from and tested."
    else:
        which = "the only group is" if n_groups == 1 else f"{n_cut:,} of the {n_groups:,} groups "
        which += "" if n_groups == 1 else "is" if n_cut == 1 else "are"
        text += (
            f"; {which} cut along time, since a class lives in a single group. "
            "The figures do not show how such a class fares on a new machine, run or subject."
        )
    if untested := len(groups.numbers) - sum(len(test) for _, test in folds):
        text += f" Never tested, lest a class have nothing to learn from: {untested:,} of the examples."
    return text
