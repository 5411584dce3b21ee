"""Series as columns of truth values, for any scikit-learn model."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ilpboost.arrays import Array, Floats
from ilpboost.data.layout import joined_states
from ilpboost.errors import ModelError
from ilpboost.learn.bayes import LiteralNaiveBayes
from ilpboost.learn.estimator import SearchingLearner
from ilpboost.learn.given import Given, read_given
from ilpboost.logic.regions import Regions
from ilpboost.logic.truth import truth_table
from ilpboost.model.alignment import aligned, training_batch
from ilpboost.model.inputs import Inputs
from ilpboost.model.model import conditions_of
from ilpboost.ruleset import RuleSet


@dataclass(eq=False, repr=False)
class LiteralTransformer(TransformerMixin, SearchingLearner):  # type: ignore[misc]
    """One column for each literal, named by its text: 1 for true, -1 for false and 0 for unknown.

    The parameters that are not listed here are those of `LiteralNaiveBayes`.

    Args:
        n_literals: The most literals, where `fit` chooses them as `LiteralNaiveBayes` does.
        literals: Your own instead: a `RuleSet`, table text, or a list of conditions or of their texts. Then
            `fit` needs no labels, and of the other parameters only `variables` and a `Regions` as
            `regions` apply.

    Attributes:
        literals_: The condition of each column.
    """

    n_literals: int = 100
    _: KW_ONLY
    literals: Given | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the literals. A `Dataset` brings its own labels."""
        self._learner = None
        self.__dict__.pop("feature_names_in_", None)
        if self.literals is None:
            parameters = {name: value for name, value in self.get_params().items() if name != "literals"}
            self._learner = LiteralNaiveBayes(**parameters).fit(X, y, sample_weight, groups)
            self._rules: RuleSet = self._learner.rules_
            self.n_features_in_ = self._learner.n_features_in_
            if hasattr(self._learner, "feature_names_in_"):
                self.feature_names_in_ = self._learner.feature_names_in_
        else:
            self._rules = self._given_rules(self.literals, X)
        self.literals_ = list(dict.fromkeys(conditions_of(self._rules)))
        return self

    def _given_rules(self, literals: Given, X: Any) -> RuleSet:
        """Wrap the user's literals in a rule set, so that data is matched to them as for any model."""
        if isinstance(literals, RuleSet):
            return literals
        if not isinstance(self.regions, Regions | None):
            raise ModelError("with your own literals, `regions=` must be a Regions, or declared in the text")
        batch = training_batch(X, self.variables)
        layout = batch.layout
        rules = read_given(literals, layout, self.regions)
        if len(rules) == 0:
            raise ModelError("`literals` holds no literal; leave it None to have them chosen")
        return rules.replace(
            variables=rules.variables if batch.variables == ("x",) else batch.variables,
            states=joined_states(layout.states, rules.states),
            step=rules.step or layout.step,
            window=rules.window or layout.window,
            inputs=Inputs(columns=layout.columns),
        )

    def transform(self, X: Any) -> Floats:
        """Shape (n_examples, len(literals_))."""
        check_is_fitted(self)
        rules = self._rules
        batch = aligned(rules, X if self._learner is None else self._learner._input(X))
        return truth_table(self.literals_, batch, rules.columns, rules.regions).T.astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The text of each column's literal."""
        check_is_fitted(self)
        return np.array([str(condition) for condition in self.literals_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.literals is None
        return tags
