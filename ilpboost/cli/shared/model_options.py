"""The flags that adjust a model, such as its costs and its normal class, and those that write it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ilpboost.errors import IlpboostError
from ilpboost.io.options import steps_of
from ilpboost.model.checks import checked_model_name
from ilpboost.ruleset import RuleSet, check_model_path
from ilpboost.spelling import Label, label_text
from ilpboost.syntax.overwriting import check_model_target

normal_option = click.option(
    "--normal",
    metavar="CLASS",
    help="For windows: the class that is no alarm.  [default: the model's, or the commonest]",
)
confirm_option = click.option(
    "--confirm",
    metavar="SPAN",
    help="For windows: how long they must disagree with the state before it changes, as a duration or a "
    "number of steps.  [default: the model's, or a fifth of the window for a new one]",
)

name_option = click.option(
    "--name", help="The prefix of the Prolog predicates.  A new model takes the file's stem."
)
module_option = click.option("--module", is_flag=True, help="Write the model as an SWI-Prolog module.")
force_option = click.option(
    "--force", is_flag=True, help="Replace the output even if it is read-only, or holds text of your own."
)


def joined(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """A list may be given with commas, or by repeating its flag."""
    return ",".join(values) if values else None


LIST: dict[str, Any] = {"multiple": True, "callback": joined}
costs_option: Callable[..., Any] = click.option(
    "--costs",
    **LIST,
    metavar="CLASS=COST,...",
    help="The cost of missing each class, such as fault=20; 1 for the rest.",
)


def numbers_by_class(text: str, classes: Sequence[Label], flag: str) -> dict[Label, float]:
    # A label may itself hold commas and equals signs, so a pair ends only after a number.
    pair = r"\s*(.+?)\s*=\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*(?:,|$)"
    if re.sub(pair, "", text) or not text:
        balanced = "balanced, or " if flag == "--class-weight" else ""
        raise IlpboostError(f"{flag} takes {balanced}pairs such as fault=20,worn=5, not {text!r}")
    return {class_named(name, classes, flag): float(number) for name, number in re.findall(pair, text)}


def with_costs(rules: RuleSet, text: str | None) -> RuleSet:
    return rules if text is None else rules.with_costs(numbers_by_class(text, rules.classes, "--costs"))


def class_named(name: str, classes: Sequence[Label], flag: str) -> Label:
    for spelling in (str, label_text, lambda label: label_text(label, prolog=True)):
        for label in classes:
            if spelling(label) == name:
                return label
    raise IlpboostError(f"{flag} names {name!r}, but the classes are {', '.join(map(label_text, classes))}")


def with_state(rules: RuleSet, normal: str | None, confirm: str | None) -> RuleSet:
    return rules.replace(**state_parts(normal, confirm, list(rules.classes), rules.step, rules.window))


def state_parts(
    normal: str | None, confirm: str | None, classes: list[Label], step: float | None, window: int | None
) -> dict[str, Label]:
    """The model's arguments for those of the flags that were given."""
    if window is None and (normal is not None or confirm is not None):
        raise IlpboostError("--normal and --confirm are for a model of windows, which --window makes")
    parts = {} if normal is None else {"normal": class_named(normal, classes, "--normal")}
    if confirm is not None:
        parts["confirm"] = steps_of(confirm, "confirm", step)
    return parts


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return name_option(module_option(force_option(command)))


@dataclass(frozen=True)
class ModelOutput:
    path: str
    name: str | None = None
    module: bool = False
    force: bool = False

    @property
    def is_prolog(self) -> bool:
        return Path(self.path).suffix.lower() == ".pl"

    def check(self, source: RuleSet | None = None) -> None:
        """Find before a long fit what would fail after it. The new model keeps the comments of `source`."""
        check_model_path(self.path)
        if self.name is not None:
            checked_model_name(self.name)
        if self.module and not self.is_prolog:
            raise IlpboostError(f"--module is for a .pl file, and {self.path} is table text")
        check_model_target(self.path, "" if source is None else str(source), self.force)

    def save(self, rules: RuleSet) -> None:
        rules.save(self.path, self.name, module=self.module, force=self.force)
