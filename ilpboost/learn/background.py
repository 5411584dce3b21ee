"""An expert's conditions, as text, objects or rule sets, read against the data that they are meant for."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ilpboost.data.layout import Layout, States
from ilpboost.errors import ModelError
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Let
from ilpboost.logic.truth import truth_table
from ilpboost.model.checks import check_condition
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.model import Model, conditions_of
from ilpboost.model.rules import Rule, Split, Weights
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet
from ilpboost.spelling import decimal
from ilpboost.syntax.table_text import read_table

Given = Model | Condition | str | Iterable[Model | Condition | str]
Parts = dict[str, Any]  # arguments of `RuleSet`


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


def joined_states(first: States, second: States) -> dict[str, tuple[str, ...]]:
    """The words of both. Those of the first keep their numbers."""
    names = {**first, **second}
    return {name: tuple(dict.fromkeys([*first.get(name, ()), *second.get(name, ())])) for name in names}


def commented_conditions(parts: Iterable[Rule | Split | Weights]) -> Iterator[tuple[Condition, Comment]]:
    """The condition of each rule and each test of each tree, with its comment."""
    for part in parts:
        if isinstance(part, Split):
            yield part.literal, part.comment
            yield from commented_conditions([part.then, part.otherwise])
        elif isinstance(part, Rule):
            yield part.condition, part.comment


def warn_of_undecided(conditions: Iterable[Condition], data: TrainingSet, regions: Regions) -> None:
    """A given literal that no example decides is most likely a slip."""
    leaves = list(dict.fromkeys(leaf for condition in conditions for leaf in condition.leaves))
    for leaf, truth in zip(leaves, truth_table(leaves, data.values, data.columns, regions), strict=True):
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
    comments: dict[str, Comment] = {}
    for parts in found:
        comments |= {
            key: comments.get(key, NO_COMMENT) + each for key, each in parts.get("comments", {}).items()
        }
    rules = [Rule(each, [0], comment=comment) for each, comment in commented_conditions(every("rules"))]
    return joined | {"classes": [0], "rules": rules, "comments": comments}


@dataclass(frozen=True)
class Background:
    """conditions: the distinct ones. regions: the expert's, the learner's fixed ones and the states."""

    conditions: list[Condition]
    regions: Regions
    sketch: RuleSet

    @property
    def lets(self) -> tuple[Let, ...]:
        return self.sketch.lets

    def annotated(self, learned: RuleSet) -> RuleSet:
        """The learned rules with the expert's comments, names and optional variables."""
        comments = {each: comment for each, comment in commented_conditions(self.sketch) if comment}
        return learned.replace(
            rules=[
                Rule(
                    rule.condition,
                    rule.weights,
                    rule.otherwise,
                    comment=comments.get(rule.condition, NO_COMMENT),
                )
                if isinstance(rule, Rule)
                else rule
                for rule in learned
            ],
            lets=[*self.sketch.lets, *learned.lets],
            definitions=self.sketch.definitions,
            optional={*learned.optional, *self.sketch.optional} & set(learned.variables),
            comments=self.sketch.comments,
        )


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
    warn_of_undecided(conditions, data, regions)
    return Background(conditions, regions, sketch)
