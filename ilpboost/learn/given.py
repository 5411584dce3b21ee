"""An expert's background knowledge, and `refit`, which learns new weights for an expert's rules.

A *background* is what the user gives a learner beside the data: conditions and clauses that the model must
keep, and named signals, numbers and definitions that it may try. `read_background` reads and checks it for
every learner. Where the conditions are already chosen, their weights come from a logistic regression whose
L2 penalty is cross-validated.
"""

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
from ilpboost.data.fingerprints import fingerprints_of, joined_fingerprints, seen_logs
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
from ilpboost.time_base import TimeBase

Given = Model | Condition | str | Iterable[Model | Condition | str]
Parts = dict[str, Any]  # the keyword arguments of `RuleSet`

# The values of scikit-learn's C that are tried. Each costs one logistic regression a fold.
_INVERSE_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_TUNING_EXAMPLES = 5000  # C is chosen on at most so many examples, which bounds the time
_MOST_LITERALS = 5000  # the largest `n_literals`, since the search keeps a matrix of this size squared


def read_given(given: Given, layout: Layout, regions: Regions | None = None) -> RuleSet:
    """Read texts, conditions and models into one rule set. Several items lose their weights when joined.

    Text needs no header, no weights, and no declaration of what the layout or `regions` already has.
    The words of a state are those that are declared, and then any others that the data has.
    """
    regions = regions or Regions()
    declared_states = regions.states
    parts_of_items = []
    for item in _items(given):
        # Each item may use the regions and the words of states that the items before it declared.
        parts = _parts(item, layout, regions.with_states(joined_states(declared_states, layout.states)))
        if "inputs" in parts:  # rules that were written with durations are refused on data with no clock
            TimeBase(needs_clock=parts["inputs"].needs_clock).with_stamps(layout.time_unit)
        declared = parts.get("regions", Regions())
        regions = regions.with_states({}) | declared.with_states({})
        declared_states = joined_states(declared_states, declared.states)
        parts_of_items.append(parts)
    parts = parts_of_items[0] if len(parts_of_items) == 1 else _joined(parts_of_items)
    all_states = joined_states(declared_states, layout.states)
    # A rule set has said already which of its variables are states.
    names = declared_states if isinstance(given, Model) else parts.get("variables", all_states)
    states = {name: words for name, words in all_states.items() if name in names}
    parts.update(regions=regions.with_states(states), states=None)
    return RuleSet(**parts)


def _items(given: Given) -> Iterator[Any]:
    """Yield the items of what was given, with each run of one-line texts joined into one text.

    They are joined so that one line may declare a name for another.
    """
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
    return read_table(item, sketch=True, window=layout.window, step=layout.time_base.seconds, regions=regions)


def _joined(parts_of_items: Sequence[Parts]) -> Parts:
    """Join the declarations and the rules of several items into the arguments of one `RuleSet`.

    Clauses stay clauses if all the items agree on `otherwise`. Any other rules become bare conditions.
    """

    def concatenated(name: str) -> list[Any]:
        return [item for parts in parts_of_items for item in parts.get(name, ())]

    joined: Parts = {name: concatenated(name) for name in ("lets", "definitions", "optional")}
    for name in ("step", "window"):
        stated = {parts.get(name) for parts in parts_of_items} - {None}
        if len(stated) > 1:
            raise ModelError(f"the literals are declared with more than one {name}")
        joined[name] = next(iter(stated), None)
    joined["numbers"] = meanings_of(
        number for parts in parts_of_items for number in parts.get("numbers", {}).values()
    )
    comments: dict[str, Comment] = {}
    for parts in parts_of_items:
        for key, comment in parts.get("comments", {}).items():
            comments[key] = comments.get(key, NO_COMMENT) + comment
    joined["comments"] = comments
    fingerprints = (parts["inputs"].fingerprints for parts in parts_of_items if "inputs" in parts)
    joined["inputs"] = Inputs(fingerprints=joined_fingerprints(fingerprints))

    defaults = {parts.get("otherwise") for parts in parts_of_items if parts.get("rules")}
    if len(defaults) == 1 and None not in defaults:
        return joined | {
            "classes": (),
            "rules": concatenated("rules"),
            "clears": concatenated("clears"),
            "otherwise": defaults.pop(),
        }
    nodes = (node for rule in concatenated("rules") for node in rule.nodes())
    return joined | {
        "classes": [0],
        "rules": [Rule(node.condition, [0], comment=node.comment) for node in nodes],
    }


@dataclass(frozen=True)
class Background:
    """An expert's background, checked against the data.

    Attributes:
        conditions: The distinct conditions of its rules, which a learner must keep.
        regions: The expert's regions, the learner's fixed ones, and the words of the states.
        rules: All that was given, with its clauses, named signals, definitions and comments.
    """

    conditions: list[Condition]
    regions: Regions
    rules: RuleSet

    def extend(self, vocabulary: Vocabulary) -> Vocabulary:
        """Return a learner's vocabulary with the expert's signals, definitions and numbers added."""
        return replace(
            vocabulary,
            regions=self.regions,
            taken=vocabulary.taken.union(self.rules.numbers, (let.name for let in self.rules.lets)),
            lets=self.rules.lets,
            conditions=self.rules.definitions,
            numbers=tuple(self.rules.numbers.values()),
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
        """Build a weighted model with rounded weights, the strongest rule first, and the expert's comments.

        Args:
            conditions: The expert's, which stay even if their weights are 0, and then the learned ones.
            weights: Shape (n_conditions, n_classes).
            bias: Shape (n_classes,).
            sparse: Whether each rule has weights for only some classes. Its zeros then stay, and the rules
                are grouped by class. Otherwise each rule's weights are centred, which changes no softmax.
        """
        nodes = (node for rule in self.rules for node in rule.nodes())
        comments = {node.condition: node.comment for node in nodes if node.comment}
        decimals = _decimals_for(weights)
        rules = []
        for index, (condition, row) in enumerate(zip(conditions, weights, strict=True)):
            printed = rounded(row if sparse else row - row.mean(), decimals)
            if index < len(self.conditions) or any(printed):
                rules.append(Rule(condition, printed, comment=comments.get(condition, NO_COMMENT)))
        rules.sort(key=lambda rule: -max(map(abs, rule.weights)))
        if sparse:
            rules.sort(key=lambda rule: int(np.abs(rule.weights).argmax()))
            baseline = bias[np.abs(weights).sum(axis=0).argmin()]  # the class with the least weight gets 0
        else:
            baseline = bias.mean()
        return self.with_names(
            data.rule_set(rules, self.regions, bias=rounded(bias - baseline, decimals)), data
        )

    def with_names(self, learned: RuleSet, data: TrainingSet) -> RuleSet:
        """Return a learned model with the expert's names, comments and optional variables added."""
        fingerprints = self.rules.inputs.fingerprints
        if fingerprints:  # rules that were kept have seen their own training logs, so those stay on record
            fingerprints = fingerprints_of(data.source, learned.used_variables, fingerprints)
        return learned.replace(
            inputs=replace(learned.inputs, fingerprints=fingerprints or learned.inputs.fingerprints),
            lets=[*self.rules.lets, *learned.lets],
            numbers=self.rules.numbers,
            definitions=self.rules.definitions,
            optional={*learned.optional, *self.rules.optional} & set(learned.variables),
            comments=self.rules.comments,
        )

    def warn_of_undecided(self, data: TrainingSet) -> None:
        """Warn of each given literal that is unknown in every example, which is most likely a slip."""
        _warn_of_undecided(self.conditions, data, self.regions)

    def from_labels(self, data: TrainingSet, *learned: Condition) -> RuleSet:
        """Build a model of the expert's conditions and any `learned` ones, by logistic regression."""
        conditions = [*self.conditions, *learned]
        votes = data.truths(conditions, self.regions).astype(np.float32)
        return self.rule_set(data, conditions, *_logistic_weights(votes, data))


def read_background(
    given: Given | None, layout: Layout, variables: Sequence[str], fixed: Regions | None = None
) -> Background:
    """Read a learner's `background=`, and check that it fits data with that layout and those variables.

    `fixed` holds the regions that the learner was given, which the background's text may use.
    """
    rules = read_given([] if given is None else given, layout, fixed)
    for name in ("step", "window"):
        theirs, ours = getattr(rules, name), getattr(layout, name)
        if theirs and ours and not math.isclose(theirs, ours):  # its positions would mean other times
            raise ModelError(f"the background has the {name} {decimal(theirs)}, and the data {decimal(ours)}")
    # The data's words come first, since the data holds each word as its place in that list.
    states = joined_states(layout.states, rules.states)
    regions = rules.regions.with_states({name: states[name] for name in layout.states})
    conditions = list(dict.fromkeys(conditions_of(rules)))
    for condition in conditions:
        try:
            check_condition(condition, variables, regions)
        except ModelError as error:
            hint = "; `variables=` names those of a bare array" if layout.variables is None else ""
            raise ModelError(f"the background literal {condition}: {error}{hint}") from None
    return Background(conditions, regions, rules)


def _warn_of_undecided(conditions: Iterable[Condition], data: TrainingSet, regions: Regions) -> None:
    leaves = list(dict.fromkeys(leaf for condition in conditions for leaf in condition.leaves))
    for leaf, truth in zip(leaves, data.truths(leaves, regions), strict=True):
        if not truth.any():
            warnings.warn(f"no training example decides {leaf}; positions count from 0", stacklevel=2)


def refit(
    rules: Given,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    variables: Sequence[str] | None = None,
    healthy: bool = False,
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
        healthy: Learn no weights, but accept the logs X as healthy for a model of limits. Only the limits
            that rang in them are widened. X is then a `Dataset`, or whatever `read_dataset` takes.
    """
    if healthy:
        if any(given is not None for given in (y, sample_weight, class_weight, groups, variables)):
            raise DataError("`healthy=True` takes only a model of limits and the logs to accept")
        from ilpboost.learn.limits.widening import accept_as_healthy  # which imports this module

        return accept_as_healthy(rules if isinstance(rules, RuleSet) else read_given(rules, Layout()), X)
    batch = training_batch(X, variables)
    model = _for_variables(rules, batch, named_here=variables is not None)
    y = getattr(X, "y", None) if y is None else y
    data = training_set(aligned(model, batch), y, sample_weight, class_weight, groups, X)
    if len(data.classes) < 2:
        raise DataError("every example has the same class, and new weights need two")
    if model.clauses:
        zeros = [0] * len(model.classes)
        unweighted = [Rule(clause.condition, zeros, comment=clause.comment) for clause in model.clauses]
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
    columns = [data.classes.tolist().index(label) for label in classes]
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
    warnings_hold = set(model.classes) == set(classes) and has_seen(model, refitted, X)
    return refitted if warnings_hold else refitted.replace(warnings=())


def has_seen(model: Model, refitted: Model, X: Any) -> bool:
    """Tell whether `model` had learned from X already, given the same model `refitted` to X.

    Logs are recognised by their fingerprints, and other series by the ranges of their values.
    """
    same_ranges = bool(model.inputs.ranges) and model.inputs.ranges == refitted.inputs.ranges
    return same_ranges or bool(seen_logs(model.inputs.fingerprints, X))


def _for_variables(given: Given, batch: Batch, named_here: bool) -> RuleSet:
    """Read the rules to refit, and give them the data's variables unless they declare their own.

    `named_here` says that the caller named the variables, which overrides such a declaration.
    """
    given = given if isinstance(given, Model | str | Condition) else list(given)
    rules = read_given(given, batch.layout)
    texts = [item for item in (given if isinstance(given, list) else [given]) if isinstance(item, str)]
    declares_variables = isinstance(given, Model) or any(
        re.search(r"(?m)^\s*variables\s", text) for text in texts
    )
    if set(rules.variables) <= set(batch.variables) and (named_here or not declares_variables):
        return rules.replace(variables=batch.variables, states={**batch.layout.states, **rules.states})
    if not declares_variables and batch.n_variables > 1 and batch.layout.variables is None:
        raise DataError(
            f"the variables have no names; pass `variables=` to say which is {atom(rules.variables[0])}"
        )
    return rules


def _declarations(model: RuleSet, data: TrainingSet) -> dict[str, Any]:
    """Return what a new model would record of the data, but keep what `model` has declared itself."""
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
    """Yield a feature (n_examples,) for each vector of weights in a rule: how much of it an example gets."""
    if isinstance(rule, Rule):
        truth = truth_of[rule.condition]
        yield from [truth] if rule.otherwise is None else [truth > 0, truth < 0]
        return
    for path in rule.paths():
        shares = []
        for split, takes_then in path.turns:
            then_share = going_then(truth_of[split.literal], split.share)
            shares.append(then_share if takes_then else 1 - then_share)
        yield np.prod(shares, axis=0)


def _logistic_weights(features: Array, data: TrainingSet) -> tuple[Floats, Floats]:
    """Fit a logistic regression. Return its weights (n_features, n_classes) and its centred bias.

    `features` has the shape (n_features, n_examples).
    """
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
    """Return the C of the least held-out log loss, or scikit-learn's default if nothing can be held out."""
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
    """Return the number of decimals that shows two digits of a typical rule's largest weight."""
    typical = np.median(np.abs(weights).max(axis=1)) if len(weights) else 1
    return int(np.clip(1 - np.floor(np.log10(max(typical, 1e-6))), 2, 6))
