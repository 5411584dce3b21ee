"""The flags that make a model: those of its learner, its costs and its state, and those that write it."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import click

import ilpboost
from ilpboost.cli.shared.terminal import say
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import NORMAL
from ilpboost.errors import IlpboostError, ParseError
from ilpboost.files import read_text
from ilpboost.io.cells import number
from ilpboost.logic.regions import Regions
from ilpboost.model.checks import checked_model_name
from ilpboost.prose import counted
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet, check_model_path
from ilpboost.sizes import MAX_MODEL_BYTES
from ilpboost.spelling import Label, label_text, labels_text
from ilpboost.syntax.overwriting import check_model_target
from ilpboost.syntax.table_text import read_literals
from ilpboost.time_base import TimeBase

LEARNERS = {
    "boost": "LiteralBoostClassifier",
    "clauses": "LiteralClauseClassifier",
    "adaboost": "LiteralAdaBoostClassifier",
    "tree": "LiteralTreeClassifier",
    "forest": "LiteralForestClassifier",
    "bayes": "LiteralNaiveBayes",
    "early": "EarlyLiteralClassifier",
}


class TableText(NamedTuple):
    """Table text that a flag gave in place or in a file, and that flag or file, for errors to name."""

    text: str
    source: str


def read_table_text(given: str, flag: str) -> TableText:
    """The text that a flag's value stands for. It is a file's name unless it looks like a literal."""
    suffix = Path(given).suffix.lower()
    if suffix == ".pl":
        return TableText(str(RuleSet.load(given)), given)
    if suffix not in (*MODEL_SUFFIXES, ".txt") and any(mark in given for mark in "(:="):
        return TableText(given, flag)
    return TableText(read_text(given, MAX_MODEL_BYTES), given)


def _read_backgrounds(_: click.Context, __: click.Parameter, values: Sequence[str]) -> tuple[TableText, ...]:
    return tuple(read_table_text(value, "--background") for value in values)


def _size(text: str) -> int | str:
    """A number of literals, or "auto"."""
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"{text!r} is neither a whole number above 0 nor auto")
    return text if text == "auto" else int(text)


def _cap(text: str) -> int | str:
    """A size, or "none" for no cap."""
    return text if text == "none" else _size(text)


class _Flag(NamedTuple):
    """The flag of an estimator's parameter: how it is spelled, its help, and its settings in click."""

    name: str
    meaning: str
    settings: dict[str, Any]


_COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N"}
# A list may be given with commas, or by repeating its flag.
_LIST: dict[str, Any] = {
    "multiple": True,
    "callback": lambda _, __, texts: ",".join(texts) if texts else None,
}
_FLAGS = {
    "n_literals": _Flag(
        "--literals",
        "The most literals, or as many as are worth it.",
        {"type": _size, "metavar": "N|auto"},
    ),
    "per_class": _Flag(
        "--per-class",
        "The most rules for one class, or none.  [default: 12 for windows]",
        {"type": _cap, "metavar": "N|none"},
    ),
    "n_estimators": _Flag("--trees", "The number of trees in a forest.", _COUNT),
    "class_weight": _Flag(
        "--class-weight",
        "balanced, or weights such as fault=20.",
        {**_LIST, "metavar": "TEXT"},
    ),
    "predicates": _Flag("--predicates", "Use only these predicates.", {**_LIST, "metavar": "P,Q"}),
    "regions": _Flag(
        "--regions",
        "N equally frequent regions, cuts such as 0,2.5, or a file.",
        {"metavar": "N|CUTS|FILE"},
    ),
    "derived": _Flag(
        "--no-derived", "No means, slopes, bends or sums.", {"flag_value": False, "default": None}
    ),
    "background": _Flag(
        "--background",
        "A literal to keep, a let or a define to try, or a file of them.",
        {"metavar": "LITERAL|FILE", "multiple": True, "callback": _read_backgrounds},
    ),
    "waiting_cost": _Flag(
        "--waiting-cost",
        "For an early model: a whole series' wait, in mistakes.",
        {"type": click.FloatRange(min=0)},
    ),
    "random_state": _Flag(
        "--seed",
        "[default: 0]",
        {"type": click.IntRange(0, 2**32 - 1), "default": 0, "metavar": "N"},
    ),
    "n_jobs": _Flag("--jobs", "Processes for a forest's trees, or for folds.", _COUNT),
}

costs_option = click.option(
    "--costs",
    **_LIST,
    metavar="CLASS=COST,...",
    help="The cost of missing each class, such as fault=20; 1 for the rest.",
)
normal_option = click.option(
    "--normal",
    metavar="CLASS",
    help="For windows: the class that is no alarm.  "
    "[default: the model's, one such as ok, or the commonest by far]",
)
confirm_option = click.option(
    "--confirm",
    metavar="SPAN",
    help="For windows: how long they must disagree with the state before it changes, as a duration or a "
    "number of steps.  [default: the model's, or a fifth of the window for a new one]",
)
optional_option = click.option(
    "--optional",
    multiple=True,
    metavar="NAME",
    help="A variable whose absence need not stop the model from giving a class. May be repeated.",
)
path_option = click.option(
    "-o", "--output", "path", required=True, metavar="MODEL", help="A .pl or .rules file to write."
)
_name_option = click.option(
    "--name", help="The prefix of the names in Prolog or C.  A new model takes the file's stem."
)
_module_option = click.option("--module", is_flag=True, help="Write the model as an SWI-Prolog module.")
_force_option = click.option(
    "--force", is_flag=True, help="Replace the output even if it is read-only, or holds text of your own."
)


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that say how a model is written, which `ModelOutput` takes."""
    return _name_option(_module_option(_force_option(command)))


@dataclass(frozen=True)
class ModelOutput:
    """The values of `path_option` and `output_options`."""

    path: str
    name: str | None = None
    module: bool = False
    force: bool = False

    @property
    def is_prolog(self) -> bool:
        return Path(self.path).suffix.lower() == ".pl"

    def check(self, source: RuleSet | str | None = None) -> None:
        """Find before a long fit what would fail after it. The new model keeps the comments of `source`."""
        check_model_path(self.path)
        if self.name is not None:
            checked_model_name(self.name)
        if self.module and not self.is_prolog:
            raise IlpboostError(f"--module is for a .pl file, and {self.path} is table text")
        check_model_target(self.path, "" if source is None else str(source), self.force)

    def save(self, rules: RuleSet) -> None:
        rules.save(self.path, self.name, module=self.module, force=self.force)

    def save_and_say(self, rules: RuleSet) -> None:
        self.save(rules)
        kept_name = rules.name and not self.name and self.is_prolog
        goal = f", still as {rules.name}_classify/2; --name changes that" if kept_name else ""
        say(f"Wrote {counted(len(rules), 'rule')} to {self.path}{goal}")


def classes_of(dataset: Dataset) -> list[Label]:
    assert dataset.y is not None
    return sorted(set(dataset.y.tolist()))


def class_named(name: str, classes: Sequence[Label], flag: str) -> Label:
    """The class that a flag names, as plain text or as either form of model file spells it."""
    for spelling in (str, label_text, lambda label: label_text(label, prolog=True)):
        for label in classes:
            if spelling(label) == name:
                return label
    raise IlpboostError(f"{flag} names {name!r}, but the classes are {labels_text(classes)}")


def numbers_by_class(text: str, classes: Sequence[Label], flag: str) -> dict[Label, float]:
    """Read a flag's list of pairs, such as fault=20,worn=5."""
    # A label may itself hold commas and equals signs, so a pair ends only after a number.
    pair = r"\s*(.+?)\s*=\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*(?:,|$)"
    if re.sub(pair, "", text) or not text:
        balanced = "balanced, or " if flag == "--class-weight" else ""
        raise IlpboostError(f"{flag} takes {balanced}pairs such as fault=20,worn=5, not {text!r}")
    return {class_named(name, classes, flag): float(number) for name, number in re.findall(pair, text)}


def with_costs(rules: RuleSet, text: str | None) -> RuleSet:
    return rules if text is None else rules.with_costs(numbers_by_class(text, rules.classes, "--costs"))


def with_state(
    rules: RuleSet, normal: str | None, confirm: str | None, data: Dataset | None = None
) -> RuleSet:
    """The model with the values of --normal and --confirm, where they were given.

    Pass the data that it is about to judge, since only that may show what a step is.
    """
    time_base = rules.time_base
    if data is not None:
        time_base = replace(time_base.with_stamps(data.layout.time_base.unit), step=rules.step or data.step)
    if normal is not None and rules.knows_only_health:  # then it is a label of the data, and not a class
        inputs = replace(rules.inputs, flags={**rules.inputs.flags, NORMAL: (normal,)})
        rules, normal = rules.replace(inputs=inputs), NORMAL
    return rules.replace(**state_parts(normal, confirm, rules.classes, time_base, rules.window))


def state_parts(
    normal: str | None, confirm: str | None, classes: Sequence[Label], time_base: TimeBase, window: int | None
) -> dict[str, Any]:
    """The model's arguments for those of the flags that were given."""
    if window is None and (normal is not None or confirm is not None):
        raise IlpboostError("--normal and --confirm are for a model of windows, which --window makes")
    parts = {} if normal is None else {"normal": class_named(normal, classes, "--normal")}
    if confirm is not None:
        parts["confirm"] = time_base.steps(confirm, "confirm")
    return parts


def learner_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the learner flags to a command, which gets those that were set as one argument, `settings`."""

    @functools.wraps(command)
    def with_settings(*args: Any, **kwargs: Any) -> Any:
        given = {name: value for name in _FLAGS if (value := kwargs.pop(name)) not in (None, ())}
        return command(*args, settings=given, **kwargs)

    for name in reversed(_FLAGS):
        learner_option(name)(with_settings)
    return with_settings


def learner_option(name: str) -> Callable[..., Any]:
    """The flag of one parameter."""
    flag, meaning, settings = _FLAGS[name]
    return click.option(flag, name, help=meaning, **settings)


def new_estimators(learners: Sequence[str], settings: dict[str, Any]) -> dict[str, Any]:
    """An estimator for each learner. A flag that none of them would use is refused."""
    estimators = {learner: getattr(ilpboost, LEARNERS[learner])() for learner in learners}
    refuse_unused(
        settings, [name for estimator in estimators.values() for name in estimator.get_params()], learners
    )
    return estimators


def refuse_unused(settings: dict[str, Any], known: Sequence[str], learners: Sequence[str]) -> None:
    """Refuse a learner flag that is for none of the `known` parameters."""
    for name in settings:
        if name not in ("random_state", "n_jobs", *known):
            raise IlpboostError(f"{_FLAGS[name].name} does not apply to --learner {', '.join(learners)}")


def configured(estimator: Any, settings: dict[str, Any], dataset: Dataset) -> Any:
    """The estimator, with those of the flags that it takes."""
    taken = [name for name in settings if name in estimator.get_params()]
    return estimator.set_params(**{name: parameter(name, settings[name], dataset) for name in taken})


def parameter(name: str, value: Any, dataset: Dataset) -> Any:
    """A flag's text, as the estimator takes it."""
    if name == "class_weight" and value not in (None, "balanced"):
        return numbers_by_class(value, classes_of(dataset), "--class-weight")
    if name == "per_class" and value == "none":
        return None
    if name == "predicates":
        return value.replace(",", " ").split()
    if name == "regions":
        return _regions(value, dataset)
    if name == "background":
        for background in value:
            _declared_regions(background, dataset)  # only so that a mistake in the text names its source
        return [background.text for background in value]
    return value


def _regions(given: str, dataset: Dataset) -> Any:
    """The value of --regions: a number of regions, a list of cuts, or those that table text declares."""
    if given.isdecimal():
        return int(given)
    cuts = [number(cut.strip()) for cut in given.split(",")]
    return cuts if None not in cuts else _declared_regions(read_table_text(given, "--regions"), dataset)


def _declared_regions(table: TableText, dataset: Dataset) -> Regions:
    """Parse table text as it applies to the data, and give its regions. An error names the text's source."""
    try:
        _, regions = read_literals(table.text, dataset.layout.window, dataset.layout.time_base.seconds)
    except ParseError as error:
        raise ParseError(error.cause, error.line, error.column, table.source) from None
    return regions
