"""Weights for conditions that are given, by logistic regression with a cross-validated penalty."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ilpboost.arrays import Array, Floats, Truths
from ilpboost.data.batch import Batch
from ilpboost.errors import DataError
from ilpboost.learn.background import Given, read_sketch, warn_of_undecided
from ilpboost.learn.estimator import one_thread
from ilpboost.learn.training import TrainingSet, inner_folds, training_set
from ilpboost.logic.conditions import Condition
from ilpboost.logic.truth import truth_table
from ilpboost.model.alignment import aligned, training_batch
from ilpboost.model.model import Model, conditions_of
from ilpboost.model.rules import Rule, Split, Weights, going_then, rounded
from ilpboost.model.scoring import Scorer
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import atom

_INVERSE_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_TUNING_EXAMPLES = 5000


def refit(
    rules: Given,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    variables: Sequence[str] | None = None,
) -> RuleSet:
    """The same rules in the same order, with weights and a bias learned from the data.

    Comments and declarations stay. The classes become those of `y`, the probabilities a calibrated softmax,
    and the record of the input that of `X`. A stopping table is dropped, since its leads were those of the
    old weights.

    Args:
        rules: A rule set, table text that may leave out the header and the weights, or a list of conditions.
        X: Series in any form that `RuleSet` takes.
        y: A label for each example. A `Dataset` brings its own.
        sample_weight: How much each example counts.
        class_weight: "balanced", or a weight by label.
        groups: A name for each example, the same for those that belong together. By default, those of X.
        variables: Names for the variables of a bare array.
    """
    batch = training_batch(X, variables)
    model = _for_variables(rules, batch, named_here=variables is not None)
    y = getattr(X, "y", None) if y is None else y
    data = training_set(aligned(model, batch), y, sample_weight, class_weight, groups)
    if len(data.classes) < 2:
        raise DataError("every example has the same class, and new weights need two")
    warn_of_undecided(conditions_of(model), data, model.regions)
    table = truth_table(model.scorer.conditions, data.values, data.columns, model.regions)
    features = np.array([row for rule in model for row in _features(rule, model.scorer, table)], np.float32)
    with one_thread():
        weights, bias = logistic_weights(features.reshape(-1, len(data)), data)

    classes = data.classes.tolist()
    columns = [
        classes.index(each) for each in (model.classes if set(model.classes) == set(classes) else classes)
    ]
    decimals = decimals_for(weights)
    vectors = (rounded(row[columns], decimals) for row in weights)
    return model.replace(
        classes=[classes[column] for column in columns],
        rules=[_reweighted(rule, vectors) for rule in model],
        bias=rounded(bias[columns], decimals),
        probabilities="softmax",
        stopping=(),
        **_declarations(model, data),
    )


def _for_variables(given: Given, batch: Batch, named_here: bool) -> RuleSet:
    """The rule set. Where its order of variables is only that of its literals, it takes the data's."""
    given = given if isinstance(given, Model | str | Condition) else list(given)
    rules = read_sketch(given, batch.layout)
    texts = [each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)]
    declared = isinstance(given, Model) or any(re.search(r"(?m)^\s*variables\s", text) for text in texts)
    if set(rules.variables) <= set(batch.variables) and (named_here or not declared):
        return rules.replace(variables=batch.variables, states={**batch.layout.states, **rules.states})
    if not declared and batch.n_variables > 1 and batch.layout.variables is None:
        raise DataError(
            f"the variables have no names; pass `variables=` to say which is {atom(rules.variables[0])}"
        )
    return rules


def _declarations(model: RuleSet, data: TrainingSet) -> dict[str, Any]:
    """What a new model would record of the data, except where this one has declared otherwise."""
    layout = replace(data.layout, columns=model.inputs.columns or data.layout.columns)
    new = replace(data, layout=layout).declarations(model.used_variables)
    is_of_windows = model.window is not None
    return new | {
        "step": model.step or new["step"],
        "window": model.window or new["window"],
        "holds": {**new["holds"], **model.holds},
        "optional": [*model.optional, *new["optional"]],
        "normal": model.normal if model.normal in data.classes.tolist() else new["normal"],
        "confirm": model.confirm if is_of_windows or model.confirm > 1 else new["confirm"],
    }


def _features(part: Rule | Split | Weights, scorer: Scorer, table: Truths) -> Iterator[Array]:
    """For each vector of weights in a rule: how much of it each example gets."""
    if isinstance(part, Rule):
        truth = table[scorer.row_of[part.condition]]
        yield from [truth] if part.otherwise is None else [truth > 0, truth < 0]
    elif isinstance(part, Split):
        share = going_then(table[scorer.row_of[part.literal]], part.share)
        yield from (share * row for row in _features(part.then, scorer, table))
        yield from ((1 - share) * row for row in _features(part.otherwise, scorer, table))
    else:
        yield np.ones(table.shape[1])


def _reweighted(part: Rule | Split | Weights, vectors: Iterator[Weights]) -> Any:
    if isinstance(part, Rule):
        weights, otherwise = next(vectors), None if part.otherwise is None else next(vectors)
        return Rule(part.condition, weights, otherwise, comment=part.comment)
    if isinstance(part, Split):
        branches = _reweighted(part.then, vectors), _reweighted(part.otherwise, vectors)
        return Split(part.literal, part.share, *branches, comment=part.comment)
    return next(vectors)


def logistic_weights(features: Array, data: TrainingSet) -> tuple[Floats, Floats]:
    """Weights (n_features, n_classes) and a bias, with the penalty that has the least held-out log loss."""
    if len(features) == 0 or len(data.classes) == 1:
        return np.zeros((len(features), len(data.classes))), np.array(data.log_priors)
    weights = data.weights / data.weights.mean()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=_best_inverse_penalty(features, data, weights), max_iter=300)
        model.fit(features.T, data.targets, weights)
    fitted = np.vstack([model.coef_.T, model.intercept_]).astype(np.float64)
    if len(data.classes) == 2:  # scikit-learn gives the difference of the two scores
        fitted = np.hstack([-fitted, fitted]) / 2
    return fitted[:-1], fitted[-1] - fitted[-1].mean()


def _best_inverse_penalty(features: Array, data: TrainingSet, weights: Floats) -> float:
    # A training set is sorted by class, so this takes a share of each, and one example at the least.
    rows = np.union1d(
        np.arange(0, len(data), -(-len(data) // _TUNING_EXAMPLES)),
        np.unique(data.targets, return_index=True)[1],
    )
    losses = np.zeros(len(_INVERSE_PENALTIES))
    for fold in inner_folds(data.take(rows)):
        train, test = (rows[part] for part in fold)
        model = LogisticRegression(warm_start=True, tol=1e-3)
        for index, inverse in enumerate(_INVERSE_PENALTIES):
            model.set_params(C=inverse).fit(features[:, train].T, data.targets[train], weights[train])
            likelihoods = model.predict_proba(features[:, test].T)[np.arange(len(test)), data.targets[test]]
            losses[index] -= weights[test] @ np.log(np.maximum(likelihoods, 1e-12))
    return _INVERSE_PENALTIES[losses.argmin()] if losses.any() else 1.0


def decimals_for(weights: Floats) -> int:
    """Enough for two digits of a typical rule's largest weight."""
    typical = np.median(np.abs(weights).max(axis=1)) if len(weights) else 1
    return int(np.clip(1 - np.floor(np.log10(max(typical, 1e-6))), 2, 6))
