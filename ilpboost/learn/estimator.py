"""The base classes of the learners, which keep scikit-learn's contract around a `RuleSet`.

`LiteralClassifier.fit` turns any input into a `TrainingSet`, and hands it to the learner's `_learn`.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data
from threadpoolctl import ThreadpoolController

from ilpboost.arrays import Array, Floats
from ilpboost.data.batch import Batch, as_batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.frames import as_pandas, is_frame
from ilpboost.data.layout import SeriesArray
from ilpboost.errors import DataError
from ilpboost.learn.search.vocabulary import Vocabulary, make_vocabulary
from ilpboost.learn.training import TrainingSet, training_set
from ilpboost.model.alignment import training_batch
from ilpboost.progress import OnProgress, progress
from ilpboost.ruleset import RuleSet


@dataclass(eq=False, repr=False, kw_only=True)
class Learner(BaseEstimator):  # type: ignore[misc]
    """The parameters of every estimator. A dataclass sets them as scikit-learn asks, and does no more."""

    variables: Sequence[str] | None = None
    class_weight: Any = None
    random_state: Any = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class SearchingLearner(Learner):
    """An estimator that looks for its literals in the whole language, or in the part that the user allows."""

    predicates: Iterable[str] | None = None
    regions: Any = None
    derived: bool = True

    def _make_vocabulary(self, data: TrainingSet) -> Vocabulary:
        return make_vocabulary(data, self.predicates, self.regions, self.derived)


class LiteralClassifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """What every learner shares. Each supplies `_learn`, and its predictions are those of `rules_`, always.

    Args:
        variables: Names for the variables of a bare array, or for the columns of a plain table.
        class_weight: "balanced", or a weight by label.
        random_state: A seed. The same one gives the same rules on one machine.
        verbose: Whether a long fit shows progress on standard error.

    Attributes:
        rules_: The `RuleSet` that `fit` learned.
        classes_: The sorted labels, without those whose examples all have the weight zero.
    """

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn `rules_`.

        Args:
            X: series in any form that `RuleSet` takes.
            y: a label for each example. A `Dataset` brings its own.
            sample_weight: how much each example counts.
            groups: a name for each example, the same for those that belong together, such as one
                subject's. The learner's checks of itself keep them together. By default, those of X.
        """
        y = X.y if isinstance(X, Dataset) and y is None else y
        given, width = _checked(X)
        batch = training_batch(given, self.variables)
        data = training_set(batch, y, sample_weight, self.class_weight, groups, X)
        with one_thread(), progress("Learning", self.verbose) as report:
            self.rules_ = self._learn(data, generator(self.random_state), report)
        _ = self.rules_.scorer  # laid out now, so that the first prediction is as quick as the rest
        self.classes_ = data.classes
        self.n_features_in_ = batch.n_points if width is None else width
        self.__dict__.pop("feature_names_in_", None)
        if _has_names(given):
            self.feature_names_in_ = np.array(given.columns, dtype=object)
        self._columns_are_positions = batch.layout.columns is not None
        # scikit-learn takes nested lists of one length for a 2-D array, and so expects its width checked.
        is_table = isinstance(X, list) and all(
            isinstance(row, list) and len(row) == given.n_points for row in X
        )
        self._width = given.n_points if is_table else width
        return self

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        winners = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> Floats:
        """Shape (n_examples, n_classes)."""
        scores = self._scores(X)
        return self.rules_.probabilities_of(scores)

    def decision_function(self, X: Any) -> Floats:
        """The scores (n_examples, n_classes); for two classes, the second score less the first."""
        scores = self._scores(X)
        return np.round(scores[:, 1] - scores[:, 0], 6) if len(self.classes_) == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the examples whose predicted class is their label."""
        batch = self._input(X)
        return float(super().score(X, batch.in_order(y), batch.in_order(sample_weight)))

    def _scores(self, X: Any) -> Floats:
        """Return the scores (n_examples, n_classes), with the classes in the order of `classes_`."""
        batch = self._input(X)
        # Clauses put their classes in order of rank, and lack any that has no clause.
        columns = [self.classes_.tolist().index(label) for label in self.rules_.classes]
        scores = np.zeros((len(batch), len(self.classes_)))
        scores[:, columns] = self.rules_.scores(batch)
        return scores

    def _input(self, X: Any) -> Batch:
        """Return X as a batch, after scikit-learn's checks. Matching its variables is left to `rules_`."""
        check_is_fitted(self)
        batch, width = _checked(X)
        if hasattr(self, "feature_names_in_") and _has_names(batch):
            if self._columns_are_positions:
                _check_names(self, X)
        elif None not in (width, self._width) and width != self._width:
            raise DataError(
                f"X has {width} features, but {type(self).__name__} is expecting {self._width} features as "
                "input. For series of another length pass a list, as in predict(list(X)), or use rules_"
            )
        return batch


def _checked(X: Any) -> tuple[Batch, int | None]:
    """Return X as a batch, and its width if it is a 2-D table, to which scikit-learn's checks apply."""
    if is_frame(X) or isinstance(X, SeriesArray | np.ma.MaskedArray) or not hasattr(X, "__array__"):
        batch = as_batch(X)
        return batch, None if batch.columns is None else len(batch.columns)
    array = np.asarray(X)
    if array.ndim != 2:
        return as_batch(array), None
    return as_batch(check_array(array, ensure_all_finite=False)), array.shape[1]


def _has_names(batch: Batch) -> bool:
    """Tell whether the batch came from a DataFrame with what scikit-learn calls feature names."""
    return batch.columns is not None and all(isinstance(name, str) for name in batch.columns)


def _check_names(estimator: LiteralClassifier, frame: Any) -> None:
    try:
        validate_data(estimator, as_pandas(frame), reset=False, skip_check_array=True)
    except ValueError as error:
        raise DataError(
            f"{error}To have the columns matched by name, use rules_ or pass Dataset(X)"
        ) from None


def generator(random_state: Any) -> np.random.Generator:
    """Turn any `random_state` that scikit-learn accepts, or a `Generator`, into a `Generator`."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


_LOCK = threading.Lock()
_RUNNING_FITS: list[ExitStack] = []


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread, since the order of its sums could tip a choice between literals.

    The limit holds for the whole process. Of fits that run at once, the first sets it and the last lifts it.
    """
    with _LOCK:
        _RUNNING_FITS.append(ExitStack())
        if len(_RUNNING_FITS) == 1:
            _RUNNING_FITS[0].enter_context(_thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _LOCK:
            _RUNNING_FITS.pop().close()
