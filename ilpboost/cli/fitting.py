"""The commands that learn: `fit` and `refit`."""

import errno
import os
from pathlib import Path

import click

import ilpboost
from ilpboost.cli.by_class import costs_option, numbers_by_class, with_costs
from ilpboost.cli.data_options import Reading, data_options
from ilpboost.cli.learners import LEARNERS, Settings, learner_options, option, parameter
from ilpboost.cli.outputs import check_target
from ilpboost.cli.terminal import say
from ilpboost.errors import DataError, IlpboostError, naming
from ilpboost.logic.dataset import Dataset
from ilpboost.logic.model import checked_model_name
from ilpboost.logic.spelling import label_text
from ilpboost.ruleset import RuleSet, check_model_path

_FEW_POINTS = 16

_output = click.option(
    "-o", "--output", required=True, metavar="MODEL", help="A .pl or .rules file to write."
)
_test = click.option("--test", metavar="DATA", help="Report the accuracy on this file too.")
_name = click.option(
    "--name", help="The prefix of the Prolog predicates.  A new model takes the file's stem."
)


@click.command()
@click.argument("data")
@_output
@click.option("--learner", type=click.Choice(list(LEARNERS)), help="[default: boost]")
@click.option("--early", is_flag=True, help="Learn to decide before a series ends; --learner early.")
@_test
@_name
@costs_option
@learner_options
@data_options
def fit(
    data: str,
    output: str,
    learner: str | None,
    early: bool,
    test: str | None,
    name: str | None,
    costs: str | None,
    settings: Settings,
    reading: Reading,
) -> None:
    """Learn a model from labelled series."""
    if early and learner not in (None, "boost", "early"):
        raise IlpboostError(f"--early is a learner of its own, and does not go with --learner {learner}")
    learner = "early" if early else learner or "boost"
    _check_output(output, name, test)
    settings.check([learner])
    train = reading.read(data, need_labels=True)
    assert train.y is not None
    classes = sorted(set(train.y.tolist()))
    if len(classes) < 2:
        raise DataError(f"{data}: every example has the class {label_text(classes[0])}; learning needs two")
    if costs is not None:
        numbers_by_class(costs, classes, "--costs")
    estimator = settings.build(learner, train).set_params(verbose=True)
    say(_description(train, len(classes)))
    with naming(data):
        rules = with_costs(estimator.fit(train.X, train.y).rules_, costs)
    _finish(rules, output, name, train, test, reading)


@click.command()
@click.argument("model")
@click.argument("data")
@_output
@_test
@_name
@costs_option
@option("class_weight")
@data_options
def refit(
    model: str,
    data: str,
    output: str,
    test: str | None,
    name: str | None,
    costs: str | None,
    class_weight: str | None,
    reading: Reading,
) -> None:
    """Learn new weights for a hand-written or edited model."""
    _check_output(output, name, test)
    rules = RuleSet.load(model, sketch=True)
    train = reading.read(data, rules, need_labels=True)
    with naming(data):
        rules = ilpboost.refit(
            rules, train.X, train.y, class_weight=parameter("class_weight", class_weight, train)
        )
    _finish(with_costs(rules, costs), output, name, train, test, reading)


def _description(examples: Dataset, n_classes: int) -> str:
    """What the file was taken for, so that a misreading shows."""
    _, n_variables, n_points = examples.X.shape
    names = ", ".join([*examples.variables[:6], *["..."] * (n_variables > 6)])
    shape = f"{_count(n_variables, 'variable')} ({names}) and up to {_count(n_points, 'point')}"
    unnamed_and_short = examples.layout.variables is None and 1 < n_points <= _FEW_POINTS
    hint = " If the columns are not positions in time, pass --attributes." if unnamed_and_short else ""
    return f"Read {len(examples):,} examples of {n_classes} classes, with {shape}.{hint}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _check_output(output: str, name: str | None, test: str | None) -> None:
    """Find before the fit what would fail after it."""
    check_model_path(output)
    if name is not None:
        checked_model_name(name)
    for path in filter(None, (str(Path(output).parent), test)):
        if not Path(path).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    check_target(output, "a model")


def _finish(
    rules: RuleSet, output: str, name: str | None, train: Dataset, test: str | None, reading: Reading
) -> None:
    rules.save(output, name)
    kept_name = rules.name and not name and Path(output).suffix.lower() == ".pl"
    goal = f", still as {rules.name}_classify/2; --name changes that" if kept_name else ""
    say(f"Wrote {_count(len(rules), 'rule')} to {output}{goal}")
    if len(rules) == 0:
        say("No literal told the classes apart, so this model gives no example a class.")
    click.echo(f"Training accuracy: {accuracy_text(rules, train)}")
    if test is not None:
        examples = reading.read(test, rules, need_labels=True)
        with naming(test):
            click.echo(f"Test accuracy: {accuracy_text(rules, examples)}")
            if rules.stopping:
                labels, used = rules.predict_early(examples)
                accuracy = (labels == examples.y).mean()
                click.echo(f"Stopping early: {accuracy:.3f}, after {used.mean():.1f} points on average")


def accuracy_text(rules: RuleSet, examples: Dataset) -> str:
    labels = rules.classify(examples)
    right, blank = int((labels == examples.y).sum()), labels.tolist().count(None)
    note = f"; {blank} decided no rule" if blank else ""
    return f"{right / len(labels):.3f} ({right} of {len(labels)}{note})"
