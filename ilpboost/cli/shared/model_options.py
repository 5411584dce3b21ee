"""The flags that make a model: those of its learner, its costs and its state, and those that write it."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import ilpboost
from ilpboost.data.dataset import Dataset
from ilpboost.errors import IlpboostError, ParseError
from ilpboost.files import read_text
from ilpboost.io.cells import number
from ilpboost.io.options import steps_of
from ilpboost.limits import MAX_MODEL_BYTES
from ilpboost.model.checks import checked_model_name
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet, check_model_path
from ilpboost.spelling import Label, label_text
from ilpboost.syntax.overwriting import check_model_target
from ilpboost.syntax.table_text import read_literals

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

LEARNERS = {
    "boost": "LiteralBoostClassifier",
    "adaboost": "LiteralAdaBoostClassifier",
    "tree": "LiteralTreeClassifier",
    "forest": "LiteralForestClassifier",
    "bayes": "LiteralNaiveBayes",
    "early": "EarlyLiteralClassifier",
}

_COUNT = click.IntRange(min=1)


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


def _size(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"{text!r} is neither a whole number above 0 nor auto")
    return text if text == "auto" else int(text)


# For each parameter of an estimator: its flag, and that flag's settings.
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "n_literals": (
        "--literals",
        {"type": _size, "metavar": "N|auto", "help": "The most literals, or as many as are worth it."},
    ),
    "n_estimators": ("--trees", {"type": _COUNT, "metavar": "N", "help": "The number of trees in a forest."}),
    "class_weight": (
        "--class-weight",
        {**LIST, "metavar": "TEXT", "help": "balanced, or weights such as fault=20."},
    ),
    "predicates": ("--predicates", {**LIST, "metavar": "P,Q", "help": "Use only these predicates."}),
    "regions": (
        "--regions",
        {"metavar": "N|CUTS|FILE", "help": "N equally frequent regions, cuts such as 0,2.5, or a file."},
    ),
    "derived": (
        "--no-derived",
        {"flag_value": False, "default": None, "help": "No means, slopes, bends or sums."},
    ),
    "background": (
        "--background",
        {"metavar": "LITERAL|FILE", "multiple": True, "help": "A literal to keep, or a file of them."},
    ),
    "waiting_cost": (
        "--waiting-cost",
        {"type": click.FloatRange(min=0), "help": "For an early model: a whole series' wait, in mistakes."},
    ),
}


@dataclass(frozen=True)
class Settings:
    """The learner flags that a command was given. `parameters` has only those that the user set."""

    parameters: dict[str, Any]
    seed: int
    jobs: int | None

    def check(self, learners: list[str]) -> None:
        """Refuse a flag that none of these learners would use."""
        known = {name for learner in learners for name in _estimator(learner).get_params()}
        for name in self.parameters:
            if name not in known:
                raise IlpboostError(f"{_FLAGS[name][0]} does not apply to --learner {', '.join(learners)}")

    def build(self, learner: str, dataset: Dataset) -> Any:
        """The estimator, with those of the flags that it takes."""
        estimator = _estimator(learner)
        given = self.parameters | {"random_state": self.seed, "n_jobs": self.jobs}
        return estimator.set_params(
            **{
                name: parameter(name, value, dataset)
                for name, value in given.items()
                if name in estimator.get_params()
            }
        )


def learner_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the learner flags to a command, which gets them as one keyword argument, `settings`."""

    @click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="[default: 0]")
    @click.option("--jobs", type=_COUNT, metavar="N", help="Processes for a forest's trees, or for folds.")
    @functools.wraps(command)
    def with_settings(*args: Any, seed: int, jobs: int | None, **kwargs: Any) -> Any:
        given = {name: value for name in _FLAGS if (value := kwargs.pop(name)) not in (None, ())}
        return command(*args, settings=Settings(given, seed, jobs), **kwargs)

    for name in reversed(_FLAGS):
        option(name)(with_settings)
    return with_settings


def option(name: str) -> Callable[..., Any]:
    """The flag of one parameter."""
    flag, settings = _FLAGS[name]
    return click.option(flag, name, **settings)


def parameter(name: str, value: Any, dataset: Dataset) -> Any:
    """A flag's text, as the estimator takes it."""
    if name == "class_weight" and value not in (None, "balanced"):
        assert dataset.y is not None
        return numbers_by_class(value, sorted(set(dataset.y.tolist())), "--class-weight")
    if name == "predicates":
        return value.replace(",", " ").split()
    if name == "regions":
        return _regions(value, dataset)
    if name == "background":
        return [_table_text(item, "--background", dataset) for item in value]
    return value


def _regions(given: str, dataset: Dataset) -> Any:
    if given.isdecimal():
        return int(given)
    cuts = [number(cut.strip()) for cut in given.split(",")]
    return cuts if None not in cuts else read_literals(_table_text(given, "--regions", dataset))[1]


def _estimator(learner: str) -> Any:
    return getattr(ilpboost, LEARNERS[learner])()


def _table_text(given: str, flag: str, dataset: Dataset) -> str:
    """Table text that is given in place or in a file, checked here so that an error names its source."""
    suffix = Path(given).suffix.lower()
    in_place = suffix not in (*MODEL_SUFFIXES, ".txt") and any(mark in given for mark in "(:")
    if suffix == ".pl":
        return str(RuleSet.load(given))
    text = given if in_place else read_text(given, MAX_MODEL_BYTES)
    try:
        read_literals(text, dataset.layout.window, dataset.step)
    except ParseError as error:
        raise ParseError(error.cause, error.line, error.column, flag if in_place else given) from None
    return text
