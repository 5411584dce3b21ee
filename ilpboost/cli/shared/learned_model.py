"""What `fit` and `refit` share: reading data to learn from, and saving and reporting the model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from ilpboost.cli.shared.data_options import Reading
from ilpboost.cli.shared.outputs import ModelOutput
from ilpboost.cli.shared.terminal import say
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError, naming
from ilpboost.io.sources import find_files
from ilpboost.model.model import Model
from ilpboost.prose import counted
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import decimal, label_text

_MOST_NAMES = 6

output_option = click.option(
    "-o", "--output", required=True, metavar="MODEL", help="A .pl or .rules file to write."
)
test_option: Callable[..., Any] = click.option(
    "--test", multiple=True, metavar="DATA...", help="Report the accuracy on these files too."
)


class LearningCommand(click.Command):
    """The files that a shell makes of `--test test/*.csv` are all for the test, and none is learned from."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            follows = spread[-2:-1] == ["--test"] or (bool(spread) and spread[-1].startswith("--test="))
            spread += ["--test", word] if follows and not word.startswith("-") else [word]
        try:
            return super().parse_args(ctx, spread.copy())
        except click.MissingParameter:
            if len(spread) - len(args) > sum(isinstance(each, click.Argument) for each in self.params):
                raise
        return super().parse_args(ctx, args)  # as in `fit --test test.tsv train.tsv`


def check_test_files(data: Sequence[str], test: Sequence[str]) -> None:
    """Find before a long fit a test file that is absent, or that a folder or a pattern of DATA takes in."""
    if not test:
        return
    taken_in = {path.resolve() for path in find_files(data).values()} - {
        Path(each).resolve() for each in data
    }
    for path in find_files(test).values():
        if path.resolve() in taken_in and test != data:
            raise DataError(f"{path}: this test file is among the files to learn from; name those without it")


def read_for_learning(reading: Reading, paths: Sequence[str], model: Model | None = None) -> Dataset:
    """Labelled examples. Unless a stride is given, the windows of logs overlap."""
    examples = reading.read(paths, model, need_labels=True)
    return examples.overlapping() if examples.logs and not reading.arguments.get("stride") else examples


def say_what_was_read(examples: Dataset) -> None:
    """So that a misreading shows."""
    assert examples.y is not None
    layout, classes = examples.layout, counted(len(set(examples.y.tolist())), "class")
    amount = f"{counted(len(examples), 'window' if examples.logs else 'example')} of {classes}"
    variables = f"{counted(len(examples.variables), 'variable')} ({_some(examples.variables)})"
    points = counted(examples.n_points, "point")
    clock = not layout.time_unit
    step = "" if layout.step is None else f" at a step of {decimal(layout.step)}{' s' * clock}"
    if examples.logs:
        say(f"Read {counted(len(examples.logs), 'log')} with {variables}.")
        say(f"Cut {amount}, each of {points}{step}.")
    elif examples.n_points == 1 and layout.variables:
        attributes = f"{counted(len(examples.variables), 'attribute')} ({_some(examples.variables)})"
        say(f"Read {amount}, with {attributes}.")
    else:
        say(f"Read {amount}, with {variables} and up to {points}{step}.")
    for column, why in layout.left_out.items():
        say(f"Left out the column {column}, which {why}.")


def source_name(paths: Sequence[str]) -> str:
    return paths[0] if len(paths) == 1 else f"{paths[0]} and {counted(len(paths) - 1, 'other')}"


def _some(names: Sequence[str]) -> str:
    return ", ".join([*names[:_MOST_NAMES], *["..."] * (len(names) > _MOST_NAMES)])


def save(rules: RuleSet, output: ModelOutput) -> None:
    output.save(rules)
    kept_name = rules.name and not output.name and output.is_prolog
    goal = f", still as {rules.name}_classify/2; --name changes that" if kept_name else ""
    say(f"Wrote {counted(len(rules), 'rule')} to {output.path}{goal}")


def save_and_report(
    rules: RuleSet, output: ModelOutput, train: Dataset, test: Sequence[str], reading: Reading
) -> None:
    save(rules, output)
    if len(rules) == 0:
        say("No literal told the classes apart, so this model gives no example a class.")
    if rules.optional:
        say(f"Examples often lacked {_some(rules.optional)}, so the model gives a class without them.")
        say("If their loss must mean no class, delete the model's `optional` declaration.")
    if rules.normal is not None:
        change = counted(rules.confirm, "window")
        say(f"The normal class is {label_text(rules.normal)}, and the state changes after {change} in a row.")
        say("If another class is the healthy one, name it with --normal.")
    click.echo(f"Training accuracy: {accuracy_text(rules, train)}")
    if test:
        _report_test(rules, test, reading)


def _report_test(rules: RuleSet, test: Sequence[str], reading: Reading) -> None:
    examples = reading.read(test, rules, need_labels=True)
    if examples.logs and not reading.arguments.get("stride"):
        examples = examples.with_stride(1)  # every step, as `evaluate` judges them
    with naming(source_name(test)):
        click.echo(f"Test accuracy: {accuracy_text(rules, examples)}")
        if rules.stopping:
            labels, used = rules.predict_early(examples)
            accuracy = np.mean(labels == examples.y)
            click.echo(f"Stopping early: {accuracy:.3f}, after {used.mean():.1f} points on average")


def accuracy_text(rules: RuleSet, examples: Dataset) -> str:
    labels = rules.classify(examples)
    right, blank = int((labels == examples.y).sum()), labels.tolist().count(None)
    note = f"; {blank} got no class" if blank else ""
    return f"{right / len(labels):.3f} ({right} of {len(labels)}{note})"
