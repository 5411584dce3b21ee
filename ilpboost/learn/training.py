"""A training set, and the folds on which a learner checks itself.

The set has one canonical form: its examples are distinct and sorted. So neither the order of the rows nor
giving a row twice in place of a weight of 2 changes a model.
"""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ilpboost.arrays import Array, Floats, Ints, Truths
from ilpboost.data.batch import Batch, lengths
from ilpboost.data.fingerprints import fingerprints_of
from ilpboost.data.folds import Fold, folds_of, group_numbers, with_groups
from ilpboost.data.layout import Layout
from ilpboost.data.logs import normal_class
from ilpboost.errors import DataError
from ilpboost.logic.conditions import Condition
from ilpboost.logic.regions import Regions
from ilpboost.logic.truth import truth_table
from ilpboost.model.model import conditions_of
from ilpboost.model.recording import recorded
from ilpboost.model.rules import AnyRule, Weights, rounded
from ilpboost.model.state import default_confirm
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label, checked_labels, labels_text

AT_CHANCE = "On examples held out, no model did better than chance: do not rely on it."
_VALUES_A_PIECE = 2**20  # values that are copied at once while sorting, which bounds the extra memory


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Distinct examples, sorted by class and then by value.

    Attributes:
        values: Shape (n_examples, n_variables, n_points), NaN where missing.
        targets: The index of each example's class in `classes`.
        weights: Positive. An example that was given twice in one group has the sum of both weights.
        normal: The class that means "no fault", if any stands out.
        all_values: The `values` of the whole set, of which this may be a sample or a fold.
        all_counts: How often each example of the whole set occurred, before any class weights.
        all_layout: The `layout` of the whole set.
        source: The X that the caller gave, from whose logs the model's fingerprints are taken.
    """

    values: Floats
    targets: Ints
    weights: Floats
    classes: Array
    variables: tuple[str, ...]
    layout: Layout
    normal: Label | None
    all_values: Floats
    all_counts: Floats
    all_layout: Layout
    source: Any = None

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.variables)}

    @property
    def one_hot(self) -> Floats:
        return np.eye(len(self.classes))[self.targets]

    @property
    def class_totals(self) -> Floats:
        return np.asarray(np.bincount(self.targets, self.weights, len(self.classes)), dtype=np.float64)

    @property
    def log_priors(self) -> Weights:
        """The bias of a model that knows only how frequent each class is."""
        return rounded(np.log(self.class_totals / self.weights.sum()))

    @property
    def counts(self) -> Floats:
        """The weights as numbers of examples. Small ones, such as those that sum to 1, get a mean of 1."""
        return self.weights / min(1.0, float(self.weights.mean()))

    @property
    def usual_weights(self) -> Floats:
        """For each class, the median weight of its examples: its class weight, whatever a few repeats add."""
        return np.array(
            [np.median(self.weights[self.targets == target]) for target in range(len(self.classes))]
        )

    @cached_property
    def independent_share(self) -> float:
        """The effective sample size divided by the number of examples, which is 1 if they are independent.

        A window counts only for the share of its points that the window before it lacks. If every group has
        a single class, each group counts as one example, since its examples may be alike for other reasons.
        """
        layout = self.layout
        effective_size = float(len(self))
        if layout.places is not None and layout.window:
            logs, starts = layout.places[np.lexsort(layout.places.T[::-1])].T
            new_shares = np.minimum(np.diff(starts) / layout.window, 1)
            effective_size = 1 + np.where(np.diff(logs) != 0, 1, new_shares).sum()
        if layout.groups is not None:
            names, groups = np.unique(layout.groups, return_inverse=True)
            groups_are_pure = len(np.unique(groups * len(self.classes) + self.targets)) == len(names)
            if groups_are_pure and len(names) > len(self.classes):
                effective_size = min(effective_size, len(names))
        return effective_size / len(self)

    @property
    def weights_within_classes(self) -> Floats:
        """The weights, scaled to average 1 in each class. `log_class_weights` holds what that takes out."""
        return self.weights / self._mean_weights[self.targets]

    @property
    def log_class_weights(self) -> Floats:
        """The logarithm of each class's mean weight.

        A calibrated model that was fitted with `weights_within_classes` adds this to its bias, and so
        gets the effect of the class weights.
        """
        return np.log(self._mean_weights)

    @property
    def _mean_weights(self) -> Floats:
        return self.class_totals / np.bincount(self.targets)

    def truths(self, conditions: Sequence[Condition], regions: Regions) -> Truths:
        """Evaluate conditions on the examples. The result has the shape (n_conditions, n_examples)."""
        return truth_table(conditions, self.values, self.columns, regions)

    def take(self, rows: Ints) -> "TrainingSet":
        parts: dict[str, Any] = {name: getattr(self, name)[rows] for name in ("values", "targets", "weights")}
        return replace(self, layout=self.layout.of_examples(rows), **parts)

    def sample(self, size: int, rng: np.random.Generator) -> "TrainingSet":
        """Draw at most about `size` examples. Small classes stay whole, and each keeps its total weight."""
        if len(self) <= size:
            return self
        counts = np.bincount(self.targets, minlength=len(self.classes))
        # Every class gets the same quota: the largest at which the sample is no larger than `size`.
        quotas = np.arange(1, size + 1)
        quota = max(1, np.count_nonzero(sum(np.minimum(quotas, count) for count in counts) <= size))
        members = (np.flatnonzero(self.targets == target) for target in range(len(counts)))
        sample = self.take(np.sort(np.concatenate([rng.permutation(rows)[:quota] for rows in members])))
        scale = self.class_totals[sample.targets] / sample.class_totals[sample.targets]
        return replace(sample, weights=sample.weights * scale)

    def trimmed(self) -> "TrainingSet":
        """Cut off the far end of the few series that are over twice as long as 99% of them."""
        usual = int(np.quantile(lengths(self.values), 0.99, method="lower"))
        return replace(self, values=self.values[:, :, : 2 * usual]) if usual else self

    def rule_set(self, rules: Iterable[AnyRule], regions: Regions | None = None, **parts: Any) -> RuleSet:
        """Build a rule set for this data's classes and variables. `parts` override its `declarations`."""
        rules, regions = list(rules), regions or Regions()
        used = {
            name
            for condition in conditions_of([*rules, *parts.get("clears", ())])
            for name in condition.variables
        }
        return RuleSet(
            self.classes.tolist(),
            rules,
            variables=self.variables,
            regions=regions.with_states({**self.layout.states, **regions.states}),
            **self.declarations(used) | parts,
        )

    def declarations(self, used: Collection[str], seen: Sequence[str] = ()) -> dict[str, Any]:
        """Return the arguments of `RuleSet` by which a new model describes its input and its alarm.

        Args:
            used: The variables that the model reads.
            seen: The fingerprints of the logs that it has learned from before. A model keeps those of all its
                training logs, so that a later test on one of them is recognised as a leak.
        """
        window = self.layout.window
        # The record says how the data was read, and what range each variable had.
        record = recorded(self.all_values, self.all_counts, self.variables, self.all_layout, used)
        return record | {
            "inputs": replace(record["inputs"], fingerprints=fingerprints_of(self.source, used, seen)),
            "step": self.layout.step,
            "window": window,
            "holds": self.layout.holds,  # for how many steps each variable's last reading stands
            "normal": self.normal if window else None,
            "confirm": default_confirm(window or 0),  # the windows in a row that change the state
        }


def training_set(
    batch: Batch,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    source: Any = None,
) -> TrainingSet:
    """Check the labels and weights, drop the examples of weight 0, and merge and sort the rest."""
    if len(batch) == 0:
        raise DataError("there are no examples to learn from")
    labels = _labels(y, batch)
    counts = _weights(sample_weight, batch)
    weights = counts * _class_weights(class_weight, labels, counts)
    kept = np.flatnonzero(weights > 0)
    if len(kept) == 0:
        raise DataError("every example has the weight zero; at least one needs a weight above zero")
    classes, targets = np.unique(labels[kept], return_inverse=True)
    checked_labels(classes)

    values = batch.dense() if len(kept) == len(batch) else batch.dense()[kept]
    values = values[:, :, : lengths(values).max()]
    if values.shape[2] == 0:
        raise DataError("every point of every example is missing")
    layout = with_groups(batch, groups).of_examples(kept)
    firsts, merged = _distinct(values, targets, group_numbers(layout))
    values, layout = values[firsts], layout.of_examples(firsts)
    return TrainingSet(
        values,
        targets[firsts],
        np.asarray(np.bincount(merged, weights[kept]), dtype=np.float64),
        classes,
        batch.variables,
        layout,
        normal_class(classes.tolist(), np.bincount(targets, counts[kept])),
        values,
        np.asarray(np.bincount(merged, counts[kept]), dtype=np.float64),
        layout,
        source,
    )


def _labels(y: Any, batch: Batch) -> Array:
    """Return one label for each example, or raise a `DataError` that names the first unusable one."""
    if y is None:
        raise DataError("learning requires y to be passed, but the target y is None")
    y = batch.in_order(y)
    labels = batch.per_example(column_or_1d(np.asarray(y), warn=True), "labels")
    if labels.dtype == object or isinstance(y, list | tuple):
        # numpy would quietly turn a mix of numbers and text into text.
        given = np.asarray(y, dtype=object).ravel().tolist()
        for row, label in enumerate(given):
            is_scalar = isinstance(label, str | int | float | np.generic)
            if not is_scalar or label != label:  # only NaN and NaT differ from themselves
                raise DataError(f"example {row} has no usable label: {label!r}")
        if len({isinstance(label, str) for label in given}) > 1:
            checked_labels(dict.fromkeys(given))
        labels = labels if isinstance(given[0], str) else np.array(given)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(np.argmin(np.isfinite(labels)))
        raise DataError(
            f"example {row} has no usable label: {labels[row]}; y must not contain NaN or infinity"
        )
    try:
        check_classification_targets(labels)
    except ValueError as error:
        raise DataError(str(error)) from None
    return labels


def _weights(sample_weight: Any, batch: Batch) -> Floats:
    """Return one weight for each example, from None, a single number or a sequence."""
    if sample_weight is None:
        return np.ones(len(batch))
    weights = np.asarray(sample_weight, dtype=np.float64)
    weights = batch.per_example(np.full(len(batch), weights) if weights.ndim == 0 else weights, "weights")
    is_invalid = ~np.isfinite(weights) | (weights < 0)
    if is_invalid.any():
        row = is_invalid.argmax()
        raise DataError(f"`sample_weight=` must be finite and not negative; example {row} has {weights[row]}")
    return weights


def _class_weights(class_weight: Any, labels: Array, weights: Floats) -> Floats | float:
    """Return the factor that `class_weight` puts on each example. "balanced" makes the totals equal."""
    if class_weight is None:
        return 1.0
    classes, targets = np.unique(labels, return_inverse=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(targets, weights)
        even = totals.sum() / max(1, np.count_nonzero(totals))
        return np.asarray(even / np.where(totals, totals, 1)[targets])
    if not isinstance(class_weight, Mapping):
        raise DataError(f"`class_weight=` is 'balanced' or a weight for each label, not {class_weight!r}")
    known = classes.tolist()
    for label, weight in class_weight.items():
        # A fold of a cross-validation may lack a class, but then every class that it has is named.
        if label not in known and not set(known) <= set(class_weight):
            raise DataError(f"`class_weight=` names {label!r}, but the classes are {labels_text(known)}")
        if not 0 <= weight < np.inf:
            raise DataError(f"the class weight of {label!r} must be finite and not negative, not {weight}")
    return np.array([class_weight.get(label, 1.0) for label in known], dtype=np.float64)[targets]


def _distinct(values: Floats, targets: Ints, groups: Ints | None) -> tuple[Ints, Ints]:
    """Sort the examples by class, values and group, and find those that are the same in all three.

    Returns:
        The first row of each distinct example in that order, and each row's index among those.
    """
    keys = np.empty((len(values), 2 + values[0].size), dtype=">i8")
    # In pieces, so that the keys are the only copy of the data.
    for rows in pieces(len(keys), _VALUES_A_PIECE // keys.shape[1]):
        # Adding 0.0 turns -0.0 into 0.0, so that equal values have equal bits.
        points = np.nan_to_num(values[rows] + 0.0, copy=False, nan=sys.float_info.max)
        bits = points.reshape(len(points), -1).view(np.int64)
        # With the sign bit flipped, and every bit of a negative number, the bytes sort as the numbers do.
        # So scaling or shifting the data leaves the order as it is.
        keys[rows, 1:-1] = bits ^ ((bits >> 63) | np.iinfo(np.int64).min)
    keys[:, 0] = targets
    keys[:, -1] = 0 if groups is None else groups
    order = np.argsort(keys.view(np.dtype((np.void, 8 * keys.shape[1]))).ravel(), kind="stable")
    is_first = np.ones(len(order), dtype=bool)
    for rows in pieces(len(order) - 1, _VALUES_A_PIECE // keys.shape[1]):
        is_first[1:][rows] = (keys[order[1:][rows]] != keys[order[rows]]).any(axis=1)
    places = np.empty(len(order), dtype=np.int64)
    places[order] = np.cumsum(is_first) - 1
    return order[is_first], places


def inner_folds(data: TrainingSet, n_folds: int = 5, seed: int = 0) -> list[Fold]:
    """Return (train, test) rows for a learner's own cross-validation, or none if no example can be spared.

    Every training part has every class, so the only example of a class is never tested. Groups stay whole,
    except that long logs are cut into stretches, so that there are enough folds and they are alike.
    """
    # A training set is sorted by value, which says nothing of time.
    ranks = np.random.default_rng(seed).permutation(len(data))
    try:
        folds = folds_of(data.layout, data.targets, n_folds, seed, ranks, inner=True)
    except DataError:
        return []
    alone = np.flatnonzero(np.bincount(data.targets)[data.targets] == 1)
    return [(np.union1d(train, alone), np.setdiff1d(test, alone)) for train, test in folds]


def class_contrasts(one_hot: Floats, shares: Floats) -> Floats:
    """Standardise each class's indicator, and multiply it by the examples' `shares`, which sum to 1.

    The result has the shape (n_examples, n_classes). A feature's product with it, divided by the feature's
    standard deviation, is the feature's weighted correlation with each class.
    """
    priors = shares @ one_hot
    return np.asarray(
        (one_hot - priors) * shares[:, None] / np.sqrt(np.maximum(priors * (1 - priors), 1e-12))
    )


def pieces(count: int, size: int) -> Iterator[slice]:
    """Cut `range(count)` into slices of `size` items, or of one item if `size` is 0."""
    size = max(1, size)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
