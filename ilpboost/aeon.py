"""Any of the learners as a classifier of the aeon toolkit, which is optional."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

import ilpboost
from ilpboost.arrays import Array, Floats

try:
    from aeon.classification import BaseClassifier
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "ilpboost.aeon needs the aeon toolkit: pip install aeon 'numba>=0.63'", name=error.name
    ) from None


class AeonLiteralClassifier(BaseClassifier):  # type: ignore[misc]
    """A learner as an aeon classifier. It takes several variables, unequal lengths and missing points.

    Args:
        estimator: The learner, which is cloned; by default `LiteralBoostClassifier()`.
        random_state: Unless None, it replaces the learner's seed.

    Attributes:
        estimator_: The fitted learner.
        rules_: Its `RuleSet`.
    """

    _tags: ClassVar[dict[str, Any]] = {
        "X_inner_type": ["numpy3D", "np-list"],
        "algorithm_type": "interval",
        "capability:missing_values": True,
        "capability:multivariate": True,
        "capability:unequal_length": True,
    }

    def __init__(self, estimator: Any = None, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state
        super().__init__()

    def _fit(self, X: Any, y: Array) -> Self:
        """Fit a copy of the learner. aeon's `fit` calls this after it has checked and converted the data."""
        learner = ilpboost.LiteralBoostClassifier() if self.estimator is None else clone(self.estimator)
        if self.random_state is not None:
            learner.set_params(random_state=self.random_state)
        self.estimator_ = learner.fit(X, y)
        self.rules_ = learner.rules_
        return self

    def _predict(self, X: Any) -> Array:
        labels: Array = self.estimator_.predict(X)
        return labels

    def _predict_proba(self, X: Any) -> Floats:
        # The learner leaves out a class of weight zero, and aeon wants a column for it.
        probabilities = np.zeros((len(X), self.n_classes_))
        probabilities[:, np.isin(self.classes_, self.estimator_.classes_)] = self.estimator_.predict_proba(X)
        return probabilities
