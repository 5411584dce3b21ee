"""What a rule set is made of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from warnings import warn

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import checked_variables
from ilpboost.errors import ModelError, ModelWarning
from ilpboost.limits import whole
from ilpboost.logic.blind_spots import blind_spots
from ilpboost.logic.conditions import Condition, implied_variables
from ilpboost.logic.definitions import Defined, named_in
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Let
from ilpboost.model import checks
from ilpboost.model.comments import Comment
from ilpboost.model.inputs import Inputs, checked_texts
from ilpboost.model.rules import Rule, Split, Weights, checked_weights
from ilpboost.spelling import Label, checked_labels

FORMAT = 3


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model:
    """The parts of a rule set. `RuleSet` documents them, and adds what can be done with them."""

    classes: tuple[Label, ...]
    rules: tuple[Rule | Split, ...]
    variables: tuple[str, ...]
    regions: Regions
    states: dict[str, tuple[str, ...]]
    lets: tuple[Let, ...]
    definitions: tuple[Defined, ...]
    optional: tuple[str, ...]
    bias: Weights
    probabilities: str
    step: float | None
    window: int | None
    holds: dict[str, int]
    normal: Label | None
    confirm: int
    stopping: checks.Stopping
    inputs: Inputs
    warnings: tuple[str, ...]
    comments: dict[str, Comment]
    name: str | None

    def __init__(
        self,
        classes: Iterable[Label],
        rules: Iterable[Rule | Split] = (),
        *,
        variables: Sequence[str] | None = None,
        regions: Regions | None = None,
        states: Mapping[str, Iterable[str]] | None = None,
        lets: Iterable[Let] = (),
        definitions: Iterable[Defined] = (),
        optional: Iterable[str] = (),
        bias: Iterable[float] | None = None,
        probabilities: str = "softmax",
        step: float | None = None,
        window: int | None = None,
        holds: Mapping[str, int | str] | None = None,
        normal: Label | None = None,
        confirm: int = 1,
        stopping: Iterable[tuple[int, float]] = (),
        inputs: Inputs | None = None,
        warnings: Iterable[str] = (),
        comments: Mapping[str, Comment] | None = None,
        name: str | None = None,
    ) -> None:
        classes, rules, regions = checked_labels(classes), tuple(rules), regions or Regions()
        if not all(isinstance(rule, Rule | Split) for rule in rules):
            raise ModelError("each rule must be a Rule or a Split")
        regions = regions.with_states(states) if states else regions
        conditions, holds = conditions_of(rules), holds or {}
        lets, definitions = named_in([*lets, *definitions, *regions.signals, *conditions])
        if variables is None:
            variables = variables_in([*conditions, *definitions, *lets], regions)
        variables, optional = (
            checked_variables(variables),
            [optional] if isinstance(optional, str) else [*optional],
        )
        inputs = inputs or Inputs()
        checks.check_variables([*optional, *holds, *inputs.ranges, *inputs.units], variables)
        vars(self).update(
            classes=classes,
            rules=rules,
            variables=variables,
            regions=regions,
            states=regions.states,
            lets=lets,
            definitions=definitions,
            optional=tuple(each for each in variables if each in optional),
            bias=(0.0,) * len(classes) if bias is None else checked_weights(bias),
            probabilities=checks.checked_probabilities(probabilities),
            step=None if step is None else checks.checked_step(step),
            window=None if window is None else whole(window, "the window", least=1),
            holds={each: steps for each in variables if (steps := checks.checked_hold(holds.get(each, 0)))},
            normal=None if normal is None else checks.checked_normal(normal, classes),
            confirm=whole(confirm, "confirm", least=1),
            stopping=checks.checked_stopping(stopping),
            inputs=inputs,
            warnings=tuple(dict.fromkeys(checked_texts(warnings, "a warning"))),
            comments={key: comment for key, comment in (comments or {}).items() if comment},
            name=None if name is None else checks.checked_model_name(name),
        )
        self._check()

    def _check(self) -> None:
        checks.check_variables(self.regions.variables, self.variables)
        for let in self.lets:
            checks.check_let(let, self.variables, self.regions)
        for definition in self.definitions:
            checks.check_condition(definition, self.variables, self.regions)
        budget = checks.WeightBudget(self.classes, self.probabilities)
        budget.add([self.bias])
        for number, rule in enumerate(self.rules, start=1):
            try:
                budget.add(list(rule.vectors()))
                for condition in rule.conditions:
                    checks.check_condition(condition, self.variables, self.regions)
            except ModelError as error:
                raise ModelError(f"rule {number}: {error}") from None
        for condition in dict.fromkeys(conditions_of(self.rules)):
            for sentence in blind_spots(condition, self.window):
                warn(sentence, ModelWarning, stacklevel=1)  # from here, so that each shows once

    @cached_property
    def used_variables(self) -> tuple[str, ...]:
        """Those that some rule reads, in the model's order. Data needs no others."""
        used = {name for condition in conditions_of(self.rules) for name in condition.variables}
        return tuple(name for name in self.variables if name in used)

    @cached_property
    def horizon(self) -> int:
        """No rule reads a later point than this many."""
        read = (last for each in set(conditions_of(self.rules)) for _, _, last in each.points_read())
        return max(0, max(read, default=-1) + 1)

    @cached_property
    def expectations(self) -> Floats:
        """A column for each variable: the parts of its range or NaN, its hold, and 1 if it is optional."""
        ranges, optional = self.inputs.ranges, set(self.optional)
        rows = [
            (*ranges.get(name, (np.nan,) * 3), self.holds.get(name, 0), name in optional)
            for name in self.variables
        ]
        return np.array(rows, dtype=np.float64).T

    def labels(self, indices: Ints, known: Bools | None = None) -> Array:
        """The classes at those indices. Given `known`, objects, with None where it is false."""
        if known is None:
            return np.array(self.classes).take(indices)
        return np.array([*self.classes, None], dtype=object).take(np.where(known, indices, -1))

    def probabilities_of(self, scores: Floats) -> Floats:
        if self.probabilities == "softmax":
            parts = np.exp(scores - scores.max(axis=1, keepdims=True))
        else:
            parts = np.where(scores.any(axis=1, keepdims=True), scores, 1.0)
        return np.asarray(parts / parts.sum(axis=1, keepdims=True))

    def parts(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in Model.__dataclass_fields__}

    def _identity(self) -> dict[str, Any]:
        # Python holds that 1, 1.0 and True are equal. As labels they are not.
        kinds = [type(label) for label in self.classes]
        unordered = {"lets": set(self.lets), "definitions": set(self.definitions)}
        return self.parts() | unordered | {"kinds": kinds, "name": None, "comments": None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.classes, self.rules, self.bias))


def conditions_of(rules: Iterable[Rule | Split]) -> list[Condition]:
    """The condition of each rule, and each test of each tree."""
    return [condition for rule in rules for condition in rule.conditions]


def variables_in(parts: Iterable[Condition | Let], regions: Regions) -> tuple[str, ...]:
    """The variables of a model that does not list them."""
    names = implied_variables(name for part in parts for name in part.variables)
    return tuple(dict.fromkeys([*names, *regions.variables])) or ("x",)
