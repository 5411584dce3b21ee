"""Groups of examples, and folds in which no example is judged by a model that has seen its like.

A *group* is a set of examples that belong together, such as the windows of one log. A *fold* is one split of
the examples into those to learn from and those to test on. *Targets* are the examples' classes as numbers
from 0. A window's *place* is the number of its log, and its first position there.

A `Layout` has the examples' `groups` and `places`, each None if it has none, and the length of a `window`. A
group that is *cut* is split along time among the folds, and any other stays *whole* in one fold.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_random_state

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import Batch, as_batch
from ilpboost.data.fingerprints import overlaps
from ilpboost.data.layout import Layout
from ilpboost.errors import DataError
from ilpboost.sizes import whole

Fold = tuple[Ints, Ints]  # the rows to learn from, and the rows to test on

# A fold that tests more than this share of a class leaves too little of it to learn from.
_MOST_OF_A_CLASS = 0.6
# In a learner's own checks, a log is cut if it is this many times the size of a fold. More keeps more logs
# whole, and makes the folds less even.
_LONG_LOG_IN_FOLDS = 1.2


def with_groups(batch: Batch, groups: Any) -> Layout:
    """The batch's layout, with the `groups` that a caller gave, if any, in place of its own.

    A blank group is refused. Logs that are partly copies of each other become one log and one group.
    """
    if groups is None:
        return _copies_joined(batch, batch.layout)
    # As objects, because numpy would turn a NaN among text into the group "nan".
    names = batch.per_example(np.asarray(batch.in_order(groups), dtype=object), "groups")
    for row, name in enumerate(names.tolist()):
        if not isinstance(name, str) and _is_blank(name):
            raise DataError(f"example {row} has no group: {name!r}")
    return _copies_joined(batch, replace(batch.layout, groups=names))


def _copies_joined(batch: Batch, layout: Layout) -> Layout:
    """A layout in which logs that have a stretch of readings in common are one log and one group.

    Two exports of one machine may overlap, and a fold could then test on what it has learned from. So the
    later log's windows get places in the earlier log, lined up by the common stretch, where the usual check
    for overlapping windows finds them. Examples that are not whole windows keep their layout.
    """
    if layout.places is None or layout.window != batch.n_points:
        return layout
    log_numbers, log_of_window = np.unique(layout.places[:, 0], return_inverse=True)
    if len(log_numbers) < 2:
        return layout
    log_starts = np.full(len(log_numbers), layout.places[:, 1].max())
    np.minimum.at(log_starts, log_of_window, layout.places[:, 1])
    # Where each window starts, counted from the earliest window of its log.
    firsts = layout.places[:, 1] - log_starts[log_of_window]
    places = layout.places.copy()
    groups = None if layout.groups is None else layout.groups.copy()
    for earlier, later, lag in overlaps(_rebuilt_logs(batch, log_of_window, firsts)):
        # Either log may have been moved already. One of its windows shows where it now lies.
        earlier_window = (log_of_window == earlier).argmax()
        later_window = (log_of_window == later).argmax()
        if groups is not None:
            groups[np.isin(groups, groups[log_of_window == later])] = groups[earlier_window]
        # Both are places (log, position) of the later log's first step: where it belongs, and where it is
        # now. If they are in one log, the two have been joined already.
        new_start = places[earlier_window] - [0, firsts[earlier_window] - lag]
        old_start = places[later_window] - [0, firsts[later_window]]
        if new_start[0] != old_start[0]:
            places[places[:, 0] == old_start[0]] += new_start - old_start
    return replace(layout, places=places, groups=groups)


def _rebuilt_logs(batch: Batch, log_of_window: Ints, firsts: Ints) -> list[Floats]:
    """Each log (n_variables, n_steps) as far as its windows show it, given where each window starts.

    `firsts` counts from the start of each window's log. Steps that no window covers are NaN.
    """
    lengths = np.zeros(log_of_window.max() + 1, dtype=np.int64)
    np.maximum.at(lengths, log_of_window, firsts + batch.n_points)
    ends = np.cumsum(lengths)
    positions = (ends - lengths)[log_of_window] + firsts
    points = np.full((batch.n_variables, lengths.sum()), np.nan)
    for rows, windows in batch.blocks():
        for position, window in zip(positions[rows].tolist(), windows, strict=True):
            points[:, position : position + window.shape[1]] = window
    return np.split(points, ends[:-1], axis=1)


def _is_blank(name: Any) -> bool:
    """Whether a group's name is None, NaN or pandas' NA.

    NaN is unequal to itself. A comparison with NA gives NA again, which cannot be made a bool.
    """
    unequal = name != name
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

    Attributes:
        numbers: Each example's group.
        is_cut: For each group, whether its examples may lie on both sides of a fold.
        classes: Shape (n_groups, n_classes), how many examples of each class each group has.
        layout: That of the examples, which says where windows lie.
    """

    numbers: Ints
    is_cut: Bools
    classes: Ints
    layout: Layout

    @classmethod
    def of(cls, layout: Layout, targets: Ints) -> "Groups | None":
        """The groups of some examples, or None if no examples belong together."""
        numbers = group_numbers(layout)
        if numbers is None:
            return None
        classes = class_counts(numbers, targets)
        in_one_group = np.count_nonzero(classes, axis=0) == 1
        return cls(numbers, classes @ in_one_group > 0, classes, layout)

    def with_long_logs_cut(self, n_folds: int) -> "Groups":
        """These groups, with the logs that would fill much more than a fold marked to be cut too.

        None is cut if some class occurs only in logs that have no other class. A model could then score well
        on the rest of such a log just by recognising the log.
        """
        has_class = self.classes > 0
        has_several_classes = has_class.sum(axis=1) > 1
        every_class_shares_a_log = has_class[has_several_classes].any(axis=0).all()
        if self.layout.places is None or not every_class_shares_a_log:
            return self
        sizes = self.classes.sum(axis=1)
        is_long = sizes > _LONG_LOG_IN_FOLDS * sizes.sum() / n_folds
        return replace(self, is_cut=self.is_cut | is_long)

    def separate(self, rows: Ints, others: Ints) -> Bools:
        """Which of the examples `rows` can be on the other side of a fold from the examples `others`.

        Such an example is none of them, is in no whole group with one, and as a window overlaps none.
        """
        is_other = np.zeros(len(self.numbers), dtype=bool)
        is_other[others] = True
        is_group_taken = (np.bincount(self.numbers, is_other) > 0) & ~self.is_cut
        separate = ~(is_other[rows] | is_group_taken[self.numbers[rows]])
        if self.layout.places is not None and self.layout.window is not None:
            separate &= _apart(self.layout.places, self.layout.window, rows, others)
        return np.asarray(separate)


def class_counts(units: Ints, targets: Ints) -> Ints:
    """Shape (n_units, n_classes): how many examples of each class each unit has."""
    counts = np.zeros((units.max() + 1, targets.max() + 1), dtype=np.int64)
    np.add.at(counts, (units, targets), 1)
    return counts


def _apart(places: Ints, window: int, rows: Ints, others: Ints) -> Bools:
    """Which of the windows `rows` overlap none of the windows `others`."""
    # All logs are laid on one axis, so far apart that no window reaches from one to the next.
    positions = places[:, 0] * (np.ptp(places[:, 1]) + 2 * window) + places[:, 1]
    taken = np.sort(positions[others])
    n_wholly_before = np.searchsorted(taken, positions[rows] - window, side="right")
    n_not_wholly_after = np.searchsorted(taken, positions[rows] + window, side="left")
    return np.asarray(n_wholly_before == n_not_wholly_after)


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
    """The folds of `make_folds`, for examples whose layout and labels are at hand.

    Args:
        layout: That of the examples, with their groups.
        labels: A label for each example.
        n_folds: The most folds.
        random_state: The seed of the shuffle.
        ranks: The order in time of examples to which the layout gives no time.
        inner: Whether the folds are for a learner's own checks, which need enough folds more than they
            need whole logs.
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

    if inner:
        groups = groups.with_long_logs_cut(n_folds)
    # A whole group fills only one fold, so there are no more folds than groups. Cut groups reach every fold,
    # and lift that limit: for inner folds if there is any, and else only if all are cut.
    cut_groups_fill_the_folds = groups.is_cut.any() if inner else groups.is_cut.all()
    if not cut_groups_fill_the_folds:
        n_folds = min(n_folds, len(groups.is_cut))
    # Whole groups are dealt out to the folds. Each cut group is then spread over all of them in order of
    # time.
    fold_of = _dealt(groups, n_folds, check_random_state(random_state))[groups.numbers]
    in_time = _in_time(layout, ranks)
    for group in np.flatnonzero(groups.is_cut):
        rows = in_time[groups.numbers[in_time] == group]
        fold_of[rows] = _stretches(targets[rows], n_folds)
    folds = [_fold(groups, targets, np.flatnonzero(fold_of == fold)) for fold in range(n_folds)]
    folds = [(train, test) for train, test in folds if len(test)]
    if not folds:
        raise DataError(
            "the log is too short to cross-validate: all the windows of a class overlap; "
            "use a shorter `window=`"
        )
    return Folds(folds, _description(groups, folds))


def _dealt(groups: Groups, n_folds: int, rng: np.random.RandomState) -> Ints:
    """The fold of each whole group: largest first, each goes where its classes are scarcest so far.

    A group's size is the largest share that it has of any class. It avoids a fold that would then hold all of
    a class, and a tie goes to the smallest fold. The entries of cut groups are 0, for the caller to replace.

    scikit-learn's StratifiedGroupKFold may leave a fold empty, or put all the groups of a class in one.
    """
    totals = groups.classes.sum(axis=0)
    shares = groups.classes / totals
    in_fold = np.zeros((n_folds, len(totals)), dtype=np.int64)  # the examples of each class so far
    fold_of = np.zeros(len(shares), dtype=np.int64)
    shuffled = rng.permutation(np.flatnonzero(~groups.is_cut))
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        would_hold_a_whole_class = (in_fold + groups.classes[group] == totals).any(axis=1)
        crowding = in_fold / totals @ shares[group]
        # np.lexsort sorts by its last key first.
        fold_of[group] = np.lexsort((in_fold.sum(axis=1), crowding, would_hold_a_whole_class))[0]
        in_fold[fold_of[group]] += groups.classes[group]
    return fold_of


def _in_time(layout: Layout, ranks: Ints) -> Ints:
    """The rows of the examples in the order of their times or places. `ranks` settles ties."""
    times = layout.starts if layout.places is None else layout.places
    keys: Any = [] if times is None else np.atleast_2d(times.T)[::-1]
    return np.asarray(np.lexsort([ranks, *keys]))


def _stretches(targets: Ints, n_folds: int) -> Ints:
    """The fold of each example of one group, given their targets in the order of time.

    Each fold gets one of `n_folds` equal stretches of time. If a fold would then test most of some class,
    each class is split into equal stretches by itself instead.

    A *fault* is a run of consecutive examples of any class but the commonest. Its examples are alike, so they
    all go to the fold of the middle one, unless that fault is most of its class.
    """
    class_sizes = np.bincount(targets)
    run_of = np.cumsum(np.diff(targets, prepend=targets[0]) != 0)
    run_sizes = np.bincount(run_of)
    run_middles = np.cumsum(run_sizes) - 1 - run_sizes // 2
    is_fault = targets != class_sizes.argmax()
    stays_whole = is_fault & (run_sizes[run_of] <= _MOST_OF_A_CLASS * class_sizes[targets])
    # For each example, the one whose fold it takes.
    leaders = np.where(stays_whole, run_middles[run_of], np.arange(len(targets)))
    fold_of = leaders * n_folds // len(targets)
    rows_by_class = [np.flatnonzero(targets == target) for target in np.unique(targets)]
    if any(np.bincount(fold_of[rows]).max() > _MOST_OF_A_CLASS * len(rows) for rows in rows_by_class):
        for rows in rows_by_class:
            fold_of[rows] = np.arange(len(rows)) * n_folds // len(rows)
    return np.asarray(fold_of[leaders])


def _fold(groups: Groups, targets: Ints, test: Ints) -> Fold:
    """The rows to learn from and the rows to test on, given the rows that are meant for the test.

    It learns from all that is separate from the test. While that lacks a class, the test gives up its
    examples of that class and all that are not separate from them, so it may end up empty.
    """
    all_rows = np.arange(len(targets))
    while True:
        train = np.flatnonzero(groups.separate(all_rows, test))
        absent = np.setdiff1d(targets, targets[train])
        if len(absent) == 0:
            return train, test
        test = test[groups.separate(test, np.flatnonzero(targets == absent[0]))]


def _description(groups: Groups, folds: list[Fold]) -> str:
    """A line on how the folds were made, and on what a figure from them does not show."""
    n_groups = len(groups.is_cut)
    n_cut = int(groups.is_cut.sum())
    text = f"{len(folds)} folds" if len(folds) > 1 else "1 fold"
    if n_cut == 0:
        text += f" of {n_groups:,} whole groups: no group is both learned from and tested."
    else:
        verb = "is" if n_cut == 1 else "are"
        which = "the only group is" if n_groups == 1 else f"{n_cut:,} of the {n_groups:,} groups {verb}"
        text += (
            f"; {which} cut along time, since a class lives in a single group. "
            "The figures do not show how such a class fares on a new machine, run or subject."
        )
    if untested := len(groups.numbers) - sum(len(test) for _, test in folds):
        text += f" Never tested, lest a class have nothing to learn from: {untested:,} of the examples."
    return text
