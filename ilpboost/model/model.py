"""What a rule set is made of.

A model is either a *table of weights*, whose `Rule`s and trees (`Split`s) add to the score of each class, or
a *list of clauses*, in which the first class with a true `Clause` wins and `otherwise` wins if none has one.
A clause's *head* is its class, perhaps with a name, as in `abnormal(flow)`. A `clear` is a condition that
must be true before a head's alarm ends. A model may give names to numbers, to signals (`lets`) and to
conditions (`definitions`). A definition with parameters is a *template*.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from warnings import warn

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import checked_variables
from ilpboost.data.logs import ABNORMAL, NORMAL
from ilpboost.errors import ModelError, ModelWarning
from ilpboost.logic.blind_spots import blind_spots
from ilpboost.logic.conditions import Condition, implied_variables
from ilpboost.logic.definitions import Defined, meanings_of, named_in, named_number
from ilpboost.logic.nodes import numbers_in
from ilpboost.logic.pointwise import wrapped_variables
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Let
from ilpboost.model import checks
from ilpboost.model.clauses import check_clear, covered, ranked
from ilpboost.model.comments import Comment
from ilpboost.model.inputs import Inputs, checked_texts
from ilpboost.model.rules import Alarm, AnyRule, Clause, Rule, Split, Weights, checked_weights
from ilpboost.sizes import whole
from ilpboost.spelling import Label, checked_labels
from ilpboost.time_base import TimeBase

FORMAT = 4


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model:
    """The parts of a rule set. `RuleSet` documents them, and adds what can be done with them."""

    classes: tuple[Label, ...]
    rules: tuple[AnyRule, ...]
    otherwise: Label | None
    clears: tuple[Clause, ...]
    variables: tuple[str, ...]
    regions: Regions
    states: dict[str, tuple[str, ...]]
    numbers: dict[str, float]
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
        rules: Iterable[AnyRule] = (),
        *,
        otherwise: Label | None = None,
        clears: Iterable[Clause] = (),
        variables: Sequence[str] | None = None,
        regions: Regions | None = None,
        states: Mapping[str, Iterable[str]] | None = None,
        numbers: Mapping[str, float] | None = None,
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
        """Check each part, and fill in what follows from the others. `RuleSet` describes the arguments.

        The variables default to those that the rules use. The named numbers, signals and conditions that the
        rules use are added to those that are given. A list of clauses takes its classes from the clauses.
        """
        rules, clears, regions = tuple(rules), ranked(clears), regions or Regions()
        bias = None if bias is None else checked_weights(bias)
        # Only a list of clauses has `otherwise`. It is stored as the class that it equals, so 1.0 becomes 1.
        if otherwise is not None:
            rules, classes = checks.checked_clauses(rules, otherwise, classes, bias, probabilities)
            otherwise, bias = classes[classes.index(otherwise)], None
        elif clears or any(isinstance(rule, Clause) for rule in rules):
            raise ModelError("clauses need `otherwise`, the class for when none of them is true")
        elif not all(isinstance(rule, Rule | Split) for rule in rules):
            raise ModelError("each rule must be a Rule, a Split or a Clause")
        classes = checked_labels(classes)
        regions = regions.with_states(states) if states else regions
        conditions, holds = conditions_of([*rules, *clears]), holds or {}
        lets, definitions = named_in([*lets, *definitions, *regions.signals, *conditions])
        declared = [named_number(word, number) for word, number in (numbers or {}).items()]
        named_regions = [region for by_name in regions.named.values() for region in by_name.values()]
        used_numbers = list(numbers_in((*lets, *definitions, *regions.signals, *named_regions, *conditions)))
        checks.check_origins(used_numbers, window)  # A position such as now-span must be for this window.
        if variables is None:
            variables = variables_in([*conditions, *definitions, *lets], regions)
        variables = checked_variables(variables)
        optional = [optional] if isinstance(optional, str) else [*optional]
        inputs = inputs or Inputs()
        inputs = _with_wrapped_angles(inputs, conditions)
        checks.check_variables([*optional, *holds, *inputs.ranges, *inputs.units], variables)
        # The class is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(
            classes=classes,
            rules=rules,
            otherwise=otherwise,
            clears=clears,
            variables=variables,
            regions=regions,
            states=regions.states,
            numbers=meanings_of([*declared, *used_numbers]),
            lets=lets,
            definitions=definitions,
            optional=tuple(variable for variable in variables if variable in optional),
            bias=(0.0,) * len(classes) if bias is None else bias,
            probabilities=checks.checked_probabilities(probabilities),
            step=None if step is None else checks.checked_step(step),
            window=None if window is None else whole(window, "the window", least=1),
            holds=_checked_holds(holds, variables),
            normal=None if normal is None else checks.checked_normal(normal, classes),
            confirm=whole(confirm, "confirm", least=1),
            stopping=checks.checked_stopping(stopping),
            inputs=inputs,
            warnings=tuple(dict.fromkeys(checked_texts(warnings, "a warning"))),
            comments={key: comment for key, comment in (comments or {}).items() if comment},
            name=None if name is None else checks.checked_model_name(name),
        )
        self._check_names()
        self._check_rules()
        self._warn_of_idle_rules()

    def _check_names(self) -> None:
        """Refuse a declaration that uses an unknown variable or region, or takes a name that is in use."""
        checks.check_variables(self.regions.variables, self.variables)
        for let in self.lets:
            checks.check_let(let, self.variables, self.regions)
        for name in self.numbers:
            checks.check_number_name(name, [*self.variables, *(let.name for let in self.lets)], self.regions)
        for definition in self.definitions:
            # A template's literals can be checked only where a rule gives values to its parameters.
            if definition.parameters:
                checks.check_variables(definition.variables, self.variables)
            else:
                checks.check_condition(definition, self.variables, self.regions)

    def _check_rules(self) -> None:
        """Refuse a `clear` for no alarm, and a rule with bad weights or an unknown variable or region.

        An error in a rule gives its number, counted from 1, with the `clear`s after the rules.
        """
        for clear in self.clears:
            check_clear(clear, self.rules, self.otherwise)
        # The budget sums the largest weights of the bias and all rules, so that no score can be too large.
        budget = checks.WeightBudget(self.classes, self.probabilities)
        budget.add([self.bias])
        for number, rule in enumerate([*self.rules, *self.clears], start=1):
            try:
                if not isinstance(rule, Clause):
                    budget.add(list(rule.vectors()))
                for condition in rule.conditions:
                    checks.check_condition(condition, self.variables, self.regions)
            except ModelError as error:
                raise ModelError(f"rule {number}: {error}") from None

    def _warn_of_idle_rules(self) -> None:
        """Warn of a literal that reads where no point can be, and of a clause that an earlier one covers."""
        doubts = [doubt for condition in self.conditions for doubt in blind_spots(condition, self.window)]
        for sentence in [*doubts, *covered(self.clauses, self.regions, self.now)]:
            warn(sentence, ModelWarning, stacklevel=1)  # from here, so that each shows once

    @cached_property
    def clauses(self) -> tuple[Clause, ...]:
        """The rules of a list of clauses. A table of weights has none."""
        return tuple(rule for rule in self.rules if isinstance(rule, Clause))

    @cached_property
    def weighted(self) -> tuple[Rule | Split, ...]:
        """The rules of a table of weights. A list of clauses has none."""
        return tuple(rule for rule in self.rules if not isinstance(rule, Clause))

    @cached_property
    def is_sparse(self) -> bool:
        """Whether all the rules are plain ones with no `else`, and at least a third of their weights are 0.

        Each rule then speaks of only some classes, as under `per_class`, so a description lists all the
        rules.
        """
        weights = [rule.weights for rule in self.rules if isinstance(rule, Rule) and rule.otherwise is None]
        return len(weights) == len(self.rules) > 0 and bool(np.mean(np.equal(weights, 0)) >= 1 / 3)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """Each condition that a rule, a split, a clause or a `clear` tests."""
        return tuple(dict.fromkeys(conditions_of([*self.rules, *self.clears])))

    @cached_property
    def heads(self) -> tuple[Alarm, ...]:
        """The distinct heads of the clauses, the highest class first."""
        return tuple(dict.fromkeys(clause.head for clause in self.clauses))

    @cached_property
    def head_classes(self) -> tuple[int, ...]:
        """The index of each head's class."""
        return tuple(self.classes.index(head.label) for head in self.heads)

    @cached_property
    def class_alarms(self) -> dict[int, tuple[Alarm]]:
        """By its index, each class but the all-clear as an alarm. With no all-clear there are none."""
        if self.all_clear is None:
            return {}
        return {index: (Alarm(label),) for index, label in enumerate(self.classes) if label != self.all_clear}

    @property
    def all_clear(self) -> Label | None:
        """The class that is no alarm: the normal one, or else that of `otherwise`."""
        return self.otherwise if self.normal is None else self.normal

    @cached_property
    def columns(self) -> dict[str, int]:
        """The place of each variable in an aligned example."""
        return {name: column for column, name in enumerate(self.variables)}

    @property
    def knows_only_health(self) -> bool:
        """Whether it calls every kind of fault abnormal, as a model of limits does."""
        return self.otherwise == NORMAL and ABNORMAL in self.classes

    @property
    def time_base(self) -> TimeBase:
        return TimeBase(self.step, self.inputs.time_unit, self.inputs.needs_clock)

    @property
    def angles(self) -> tuple[str, ...]:
        """The variables that were declared to be in degrees."""
        return tuple(name for name in self.variables if name in self.inputs.flags.get("angles", ()))

    @property
    def now(self) -> int | None:
        """The last position of the window."""
        return None if self.window is None else self.window - 1

    @cached_property
    def used_variables(self) -> tuple[str, ...]:
        """The variables that some rule reads, in the model's order. Data needs no others."""
        used = {name for condition in self.conditions for name in condition.variables}
        return tuple(name for name in self.variables if name in used)

    @cached_property
    def required_variables(self) -> tuple[str, ...]:
        """The variables that a table must have. A folder of models needs fewer than it uses."""
        return self.used_variables

    @cached_property
    def horizon(self) -> int:
        """How many points of an example the rules can read: the last position that any reads, plus 1."""
        read = (last for condition in self.conditions for _, _, last in condition.points_read())
        return max(0, max(read, default=-1) + 1)

    def labels(self, indices: Ints, known: Bools | None = None) -> Array:
        """The classes at those indices. Given `known`, objects, with None where it is false."""
        if known is None:
            return np.array(self.classes).take(indices)
        return np.array([*self.classes, None], dtype=object).take(np.where(known, indices, -1))

    def probabilities_of(self, scores: Floats) -> Floats:
        """Return the probabilities for scores (n_examples, n_classes). Shares of a sum of 0 are equal."""
        if self.probabilities == "softmax":
            parts = np.exp(scores - scores.max(axis=1, keepdims=True))
        else:
            parts = np.where(scores.any(axis=1, keepdims=True), scores, 1.0)
        return np.asarray(parts / parts.sum(axis=1, keepdims=True))

    def parts(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in Model.__dataclass_fields__}

    def _identity(self) -> dict[str, Any]:
        """The parts that two equal models share."""
        # Python holds that 1, 1.0 and True are equal. As labels they are not.
        kinds = [type(label) for label in self.classes]
        unordered = {"lets": set(self.lets), "definitions": set(self.definitions)}
        return self.parts() | unordered | {"kinds": kinds, "name": None, "comments": None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.classes, self.rules, self.bias))


def _with_wrapped_angles(inputs: Inputs, conditions: Iterable[Condition]) -> Inputs:
    """The record, with each variable that some `wrap` takes for degrees among its angles.

    Otherwise a model that is written by hand would have 358 and 2 averaged to 180.
    """
    declared = inputs.flags.get("angles", ())
    signals = dict.fromkeys(literal.signal for condition in conditions for literal in condition.literals)
    wrapped = [name for signal in signals for name in wrapped_variables(signal)]
    angles = tuple(dict.fromkeys([*declared, *wrapped]))
    return inputs if angles == declared else replace(inputs, flags=inputs.flags | {"angles": angles})


def _checked_holds(holds: Mapping[str, int | str], variables: Sequence[str]) -> dict[str, int]:
    """The holds as numbers of steps, in the order of the variables, and without those of 0."""
    steps = {name: checks.checked_hold(holds.get(name, 0)) for name in variables}
    return {name: length for name, length in steps.items() if length}


def conditions_of(rules: Iterable[AnyRule]) -> list[Condition]:
    """The condition of each rule, and each test of each tree."""
    return [condition for rule in rules for condition in rule.conditions]


def variables_in(parts: Iterable[Condition | Let], regions: Regions) -> tuple[str, ...]:
    """The variables of a model that does not list them."""
    names = implied_variables(name for part in parts for name in part.variables)
    return tuple(dict.fromkeys([*names, *regions.variables])) or ("x",)
