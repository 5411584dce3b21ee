"""The flags that configure a learner, shared by `fit` and `cross-validate`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import ilpboost
from ilpboost.cli.shared.model_options import LIST, numbers_by_class
from ilpboost.data.dataset import Dataset
from ilpboost.errors import IlpboostError, ParseError
from ilpboost.files import read_text
from ilpboost.io.cells import number
from ilpboost.limits import MAX_MODEL_BYTES
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet
from ilpboost.syntax.table_text import read_literals

LEARNERS = {
    "boost": "LiteralBoostClassifier",
    "adaboost": "LiteralAdaBoostClassifier",
    "tree": "LiteralTreeClassifier",
    "forest": "LiteralForestClassifier",
    "bayes": "LiteralNaiveBayes",
    "early": "EarlyLiteralClassifier",
}

_COUNT = click.IntRange(min=1)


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
