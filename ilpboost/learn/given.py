"""An expert's conditions: read against the data that they are meant for, and given weights by its labels."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ilpboost.arrays import Array, Floats, Truths
from ilpboost.data.batch import Batch
from ilpboost.data.fingerprints import fingerprints_of, seen_logs
from ilpboost.data.layout import Layout, joined_states
from ilpboost.errors import DataError, ModelError
from ilpboost.learn.estimator import one_thread
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet, inner_folds, training_set
from ilpboost.logic.conditions import Condition
from ilpboost.logic.definitions import meanings_of
from ilpboost.logic.regions import Regions
from ilpboost.model.alignment import aligned, training_batch
from ilpboost.model.checks import check_condition
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.inputs import Inputs
from ilpboost.model.model import Model, conditions_of
from ilpboost.model.rules import Rule, Split, going_then, rounded
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet
from ilpboost.sizes import whole
from ilpboost.spelling import atom, decimal
from ilpboost.syntax.table_text import read_table

Given = Model | Condition | str | Iterable[Model | Condition | str]
Parts = dict[str, Any]  # arguments of `RuleSet`
_INVERSE_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_TUNING_EXAMPLES = 5000
_MOST_LITERALS = 5000


def read_sketch(given: Given, layout: Layout, regions: Regions | None = None) -> RuleSet:
    """One rule set that says it all. Several items become a list of conditions, with no weights.

    Text needs no header, no weights, and no declaration of what the layout or `regions` already has.
    The words of a state are those that are declared, and then any others that the data has.
    """
    regions = regions or Regions()
    states, found = regions.states, []
    for item in _items(given):
        parts = _parts(item, layout, regions.with_states(joined_states(states, layout.states)))
        declared = parts.get("regions", Regions())
        regions = regions.with_states({}) | declared.with_states({})
        states = joined_states(states, declared.states)
        found.append(parts)
    parts = found[0] if len(found) == 1 else _joined(found)
    words = joined_states(states, layout.states)
    # A rule set has said already which of its variables are states.
    names = states if isinstance(given, Model) else parts.get("variables", words)
    states = {name: each for name, each in words.items() if name in names}
    parts.update(regions=regions.with_states(states), states=None)
    return RuleSet(**parts)


def _warn_of_undecided(conditions: Iterable[Condition], data: TrainingSet, regions: Regions) -> None:
    """A given literal that no example decides is most likely a slip."""
    leaves = list(dict.fromkeys(leaf for condition in conditions for leaf in condition.leaves))
    for leaf, truth in zip(leaves, data.truths(leaves, regions), strict=True):
        if not truth.any():
            warnings.warn(f"no training example decides {leaf}; positions count from 0", stacklevel=2)


def _items(given: Given) -> Iterator[Any]:
    """One-line texts that follow each other are the lines of one text, so one may declare for another."""
    items = [given] if isinstance(given, str | Model) or not isinstance(given, Iterable) else list(given)
    for item in items:
        is_path = isinstance(item, str) and "\n" not in item and item.endswith(MODEL_SUFFIXES)
        if is_path or not isinstance(item, Model | Condition | str):
            raise ModelError(f"expected literals, as text or objects, not {item!r}; pass a file's text")
    for are_lines, run in groupby(items, lambda item: isinstance(item, str) and "\n" not in item):
        together = list(run)
        yield from ["\n".join(map(str, together))] if are_lines else together


def _parts(item: Model | Condition | str, layout: Layout, regions: Regions) -> Parts:
    if isinstance(item, Condition):
        return {"classes": [0], "rules": [Rule(item, [0])]}
    if isinstance(item, Model):
        return item.parts()
    return read_table(item, True, layout.window, layout.step, regions)


def _joined(found: Sequence[Parts]) -> Parts:
    def every(name: str) -> list[Any]:
        return [item for parts in found for item in parts.get(name, ())]

    joined: Parts = {name: every(name) for name in ("lets", "definitions", "optional")}
    for name in ("step", "window"):
        if len(stated := {parts.get(name) for parts in found} - {None}) > 1:
            raise ModelError(f"the literals are declared with more than one {name}")
        joined[name] = next(iter(stated), None)
    joined["numbers"] = meanings_of(each for parts in found for each in parts.get("numbers", {}).values())
    comments: dict[str, Comment] = {}
    for parts in found:
        comments |= {
            key: comments.get(key, NO_COMMENT) + each for key, each in parts.get("comments", {}).items()
        }
    joined["comments"] = comments
    seen = (parts["inputs"].fingerprints for parts in found if "inputs" in parts)
    joined["inputs"] = Inputs(fingerprints=next(filter(None, seen), ()))
    lasts = {parts.get("otherwise") for parts in found if parts.get("rules")}
    if len(lasts) == 1 and None not in lasts:
        return joined | {
            "classes": (),
            "rules": every("rules"),
            "clears": every("clears"),
            "otherwise": lasts.pop(),
        }
    nodes = (node for rule in every("rules") for node in rule.nodes())
    return joined | {
        "classes": [0],
        "rules": [Rule(node.condition, [0], comment=node.comment) for node in nodes],
    }


@dataclass(frozen=True)
class Background:
    """conditions: the distinct ones. regions: the expert's, the learner's fixed ones and the states."""

    conditions: list[Condition]
    regions: Regions
    sketch: RuleSet

    def vocabulary(self, words: Vocabulary) -> Vocabulary:
        """A learner's words, and the expert's names to try beside them."""
        sketch = self.sketch
        return replace(
            words,
            regions=self.regions,
            taken=words.taken.union(sketch.numbers, (let.name for let in sketch.lets)),
            lets=sketch.lets,
            conditions=sketch.definitions,
            numbers=tuple(sketch.numbers.values()),
        )

    def room(self, n_literals: int | str) -> int | None:
        """How many literals a learner may add, or None if it may choose."""
        if isinstance(n_literals, str) and n_literals == "auto":
            return None
        given = sum(len(condition.literals) for condition in self.conditions)
        room = whole(n_literals, "`n_literals=`, unless it is 'auto',", 1, _MOST_LITERALS) - given
        if room < 0:
            raise ModelError(f"the background has {given} literals, and `n_literals=` allows {given + room}")
        return room

    def rule_set(
        self,
        data: TrainingSet,
        conditions: Sequence[Condition],
        weights: Floats,
        bias: Floats,
        sparse: bool = False,
    ) -> RuleSet:
        """Rules with the largest weight first, and with the expert's comments, names and optional variables.

        conditions: the expert's, which stay even if idle, and then those that were learned.
        sparse: whether a rule speaks only of some classes. Its zeros then stay, and it stands with its class.
        """
        nodes = (node for rule in self.sketch for node in rule.nodes())
        comments = {node.condition: node.comment for node in nodes if node.comment}
        decimals, n_given = _decimals_for(weights), len(self.conditions)
        rules = [
            Rule(
                each,
                rounded(row if sparse else row - row.mean(), decimals),
                comment=comments.get(each, NO_COMMENT),
            )
            for each, row in zip(conditions, weights, strict=True)
        ]
        rules = rules[:n_given] + [rule for rule in rules[n_given:] if any(rule.weights)]
        rules.sort(key=lambda rule: (sparse * np.abs(rule.weights).argmax(), -max(map(abs, rule.weights))))
        level = bias[np.abs(weights).sum(axis=0).argmin()] if sparse else bias.mean()
        return self.with_names(data.rule_set(rules, self.regions, bias=rounded(bias - level, decimals)), data)

    def with_names(self, learned: RuleSet, data: TrainingSet) -> RuleSet:
        """Rules that were kept have seen their own training logs, so the record of those stays too."""
        if seen := self.sketch.inputs.fingerprints:
            seen = fingerprints_of(data.source, learned.used_variables, seen)
        return learned.replace(
            inputs=replace(learned.inputs, fingerprints=seen or learned.inputs.fingerprints),
            lets=[*self.sketch.lets, *learned.lets],
            numbers=self.sketch.numbers,
            definitions=self.sketch.definitions,
            optional={*learned.optional, *self.sketch.optional} & set(learned.variables),
            comments=self.sketch.comments,
        )

    def from_labels(self, data: TrainingSet, *found: Condition) -> RuleSet:
        """These conditions and any that were `found` without a teacher, with weights from the labels."""
        conditions = [*self.conditions, *found]
        votes = data.truths(conditions, self.regions).astype(np.float32)
        return self.rule_set(data, conditions, *_logistic_weights(votes, data))


def read_background(given: Given | None, data: TrainingSet, fixed: Regions | None) -> Background:
    sketch = read_sketch([] if given is None else given, data.layout, fixed)
    for name in ("step", "window"):
        theirs, ours = getattr(sketch, name), getattr(data.layout, name)
        if theirs and ours and not math.isclose(theirs, ours):  # its positions would mean other times
            raise ModelError(f"the background has the {name} {decimal(theirs)}, and the data {decimal(ours)}")
    # The data holds the numbers of its own words.
    states = joined_states(data.layout.states, sketch.states)
    regions = sketch.regions.with_states({name: states[name] for name in data.layout.states})
    conditions = list(dict.fromkeys(conditions_of(sketch)))
    for condition in conditions:
        try:
            check_condition(condition, data.variables, regions)
        except ModelError as error:
            unnamed = "; `variables=` names those of a bare array" * (data.layout.variables is None)
            raise ModelError(f"the background literal {condition}: {error}{unnamed}") from None
    _warn_of_undecided(conditions, data, regions)
    return Background(conditions, regions, sketch)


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
    old weights. So are its warnings, unless the classes and the data are those that it had learned from.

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
    data = training_set(aligned(model, batch), y, sample_weight, class_weight, groups, X)
    if len(data.classes) < 2:
        raise DataError("every example has the same class, and new weights need two")
    if model.clauses:
        zeros = [0] * len(model.classes)
        unweighted = [Rule(each.condition, zeros, comment=each.comment) for each in model.clauses]
        model = model.replace(rules=unweighted, otherwise=None, clears=())
    conditions = list(model.conditions)
    _warn_of_undecided(conditions, data, model.regions)
    truth_of = dict(zip(conditions, data.truths(conditions, model.regions), strict=True))
    features = np.array([row for rule in model.weighted for row in _features(rule, truth_of)], np.float32)
    with one_thread():
        weights, bias = _logistic_weights(features.reshape(-1, len(data)), data)

    classes = data.classes.tolist()
    if set(model.classes) == set(classes):  # they keep their order, which settles ties
        classes = list(model.classes)
    columns = [data.classes.tolist().index(each) for each in classes]
    decimals = _decimals_for(weights)
    vectors = (rounded(row[columns], decimals) for row in weights)
    refitted = model.replace(
        classes=data.classes[columns].tolist(),
        rules=[rule.map_weights(lambda _: next(vectors)) for rule in model.weighted],
        bias=rounded(bias[columns], decimals),
        probabilities="softmax",
        stopping=(),
        **_declarations(model, data),
    )
    still_hold = set(model.classes) == set(classes) and has_seen(model, refitted, X)
    return refitted if still_hold else refitted.replace(warnings=())


def has_seen(model: Model, refitted: Model, X: Any) -> bool:
    """Whether a model had learned from X already. Series are known by the ranges that they gave."""
    same_ranges = bool(model.inputs.ranges) and model.inputs.ranges == refitted.inputs.ranges
    return same_ranges or bool(seen_logs(model.inputs.fingerprints, X))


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
    new = replace(data, layout=layout).declarations(model.used_variables, model.inputs.fingerprints)
    is_of_windows = model.window is not None
    return new | {
        "step": model.step or new["step"],
        "window": model.window or new["window"],
        "holds": {**new["holds"], **model.holds},
        "optional": [*model.optional, *new["optional"]],
        "normal": model.normal if model.normal in data.classes.tolist() else new["normal"],
        "confirm": model.confirm if is_of_windows or model.confirm > 1 else new["confirm"],
    }


def _features(rule: Rule | Split, truth_of: Mapping[Condition, Truths]) -> Iterator[Array]:
    """For each vector of weights in a rule: how much of it each example gets."""
    if isinstance(rule, Rule):
        truth = truth_of[rule.condition]
        yield from [truth] if rule.otherwise is None else [truth > 0, truth < 0]
        return
    for path in rule.paths():
        parts = ((going_then(truth_of[split.literal], split.share), then) for split, then in path.turns)
        yield np.prod([going if then else 1 - going for going, then in parts], axis=0)


def _logistic_weights(features: Array, data: TrainingSet) -> tuple[Floats, Floats]:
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


def _decimals_for(weights: Floats) -> int:
    """Enough for two digits of a typical rule's largest weight."""
    typical = np.median(np.abs(weights).max(axis=1)) if len(weights) else 1
    return int(np.clip(1 - np.floor(np.log10(max(typical, 1e-6))), 2, 6))
