"""What `fit` and `refit` say: what they read, how the model did when tested, and what to beware of."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import click
import numpy as np

from ilpboost.cli.shared.data_options import Reading
from ilpboost.cli.shared.model_options import ModelOutput, classes_of
from ilpboost.cli.shared.terminal import say, source_name
from ilpboost.data.dataset import Dataset
from ilpboost.data.fingerprints import copies, seen_logs
from ilpboost.data.logs import NORMAL
from ilpboost.errors import DataError, naming
from ilpboost.progress import progress
from ilpboost.prose import counted, some
from ilpboost.report.arguments import labels_of
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label, decimal, label_text

_FEW_CAUGHT, _MUCH_IN_ALARM, _OFTEN_ABSENT = 0.5, 0.2, 0.1  # shares of the faults, healthy time and windows
_MOST_CLASSES = 30  # that are listed


def say_what_was_read(examples: Dataset) -> None:
    """So that a misreading shows."""
    layout, amount = examples.layout, counted(len(examples), "window" if examples.logs else "example")
    amount += "" if examples.y is None else f" of {counted(len(classes_of(examples)), 'class')}"
    are_attributes = examples.n_points == 1 and layout.variables and not examples.logs
    variables = counted(len(examples.variables), "attribute" if are_attributes else "variable")
    variables += f" ({some(examples.variables)})"
    points = counted(examples.n_points, "point")
    clock = not layout.time_unit
    step = "" if layout.step is None else f" at a step of {decimal(layout.step)}{' s' * clock}"
    if examples.logs:
        say(f"Read {counted(len(examples.logs), 'log')} with {variables}.")
        say(f"Cut {amount}, each of {points}{step}.")
    else:
        say(f"Read {amount}, with {variables}{'' if are_attributes else f' and up to {points}{step}'}.")
    for column, why in layout.left_out.items():
        say(f"Left out the column {column}, which {why}.")
    if examples.y is None:
        return
    counts = Counter(np.asarray(examples.y).tolist()).most_common()
    listed = ", ".join(f"{label_text(label)} ({count:,})" for label, count in counts[:_MOST_CLASSES])
    more = len(counts) - _MOST_CLASSES
    say(f"Classes: {listed}{f' and {more:,} more' if more > 0 else ''}.")


def with_held_out(rules: RuleSet, learn: Callable[[Dataset], RuleSet], train: Dataset, seed: int) -> RuleSet:
    """Print how `learn` does on examples that it has not seen, and give its model any warning of that."""
    from ilpboost.report.evaluation import held_out

    try:
        # Whatever a fold would warn of, the whole has warned of already.
        with progress("Holding out") as report, warnings.catch_warnings(action="ignore"):
            result = held_out(learn, train, rules, seed, report)
    except DataError as error:
        say(f"There is too little data to hold any out, so the model is untested: {error}.")
        return rules
    click.echo(f"Held out by {result.folds}")
    click.echo(
        f"Held-out accuracy: {_share_text(result.n_correct, result.n_examples, result.n_unclassified)}"
    )
    if (events := result.events) is None or rules.normal is None:
        return rules
    caught = f"caught {events.n_caught:,} of {counted(events.n_faults, 'fault')}"
    share = events.healthy_in_alarm_share
    standing = (
        "no healthy time to judge" if share is None else f"in alarm for {share:.1%} of the healthy time"
    )
    click.echo(f"Held-out alarm: {caught}, {counted(events.n_false_alarms, 'false alarm')}, {standing}")
    doubts = [caught] * (events.n_caught < _FEW_CAUGHT * events.n_faults)
    if doubts:
        say(
            "Faults that differ from each other are better caught from healthy running: try --learner limits."
        )
    doubts += [f"stood {standing}"] * ((share or 0) > _MUCH_IN_ALARM)
    doubt = f"On data held out, the alarm {' and '.join(doubts)}: do not rely on it."
    return rules.replace(warnings=[*rules.warnings, doubt]) if doubts else rules


def save_and_report(rules: RuleSet, output: ModelOutput, train: Dataset, chose_normal: bool) -> None:
    rules = rules.replace(warnings=[*rules.warnings, *_twins(rules.classes)])
    output.save_and_say(rules)
    if len(rules) == 0:
        say("No literal told the classes apart, so this model gives no example a class.")
    if rules.optional:
        say(f"The model gives a class without {some(rules.optional)}.")
        say("If their loss must mean no class, delete the model's `optional` declaration.")
    for name, share in _often_absent(rules, train) if rules.window else ():
        say(f"{share:.0%} of the windows lack {name}. To give a class without it, pass `optional={name!r}`.")
    if rules.normal is not None:
        change = counted(rules.confirm, "window")
        say(f"The normal class is {label_text(rules.normal)}, and the state changes after {change} in a row.")
        if chose_normal:
            say("If another class is the healthy one, name it with --normal.")
    elif rules.window:
        say("No class has a healthy name or is clearly the commonest, so there is no normal class.")
        say("To count faults and false alarms, name the healthy one with --normal.")
    for warning in rules.warnings:
        say(f"Warning: {warning}")


def say_limits(rules: RuleSet) -> None:
    """What was taken for healthy, since a fault among it would be learned as such."""
    labels = rules.inputs.flags.get(NORMAL, ())
    rows = f"the rows labelled {some(labels)}" if labels else "every row"
    say(f"Took {rows} for healthy, and set limits on {counted(len(rules.used_variables), 'variable')}.")


def _twins(classes: Sequence[Label]) -> Iterator[str]:
    firsts: dict[str, Label] = {}
    for label in classes:
        if (first := firsts.setdefault("".join(str(label).casefold().split()), label)) != label:
            yield f"The classes {first!r} and {label!r} differ only by case or a space, and may be one."


def _often_absent(rules: RuleSet, train: Dataset) -> Iterator[tuple[str, float]]:
    absent = np.concatenate([np.isnan(values).all(axis=2) for _, values in train.batch.blocks()])
    # An outage of the whole log says nothing of any one variable.
    shares = (absent & ~absent.all(axis=1, keepdims=True)).mean(axis=0)
    for name, share in zip(train.variables, shares.tolist(), strict=True):
        if share >= _OFTEN_ABSENT and name in rules.used_variables and name not in rules.optional:
            yield name, share


def report_test(rules: RuleSet, train: Dataset, test: Sequence[str], reading: Reading, is_data: bool) -> None:
    """The accuracy on the test files, without what they share with the training data."""
    if not test:
        return
    examples = reading.read(test, rules, need_labels=True)
    if examples.logs and not reading.arguments.get("stride"):
        examples = examples.with_stride(1)  # every step, as `evaluate` judges them
    if examples.layout.places is not None and examples.logs:
        seen = np.isin(examples.layout.places[:, 0], seen_logs(rules.inputs.fingerprints, examples))
    else:
        seen = copies(np.asarray(examples.X), np.asarray(train.X))
    with naming(source_name(test)):
        if is_data or seen.all():
            click.echo(f"This is no test, since the model learned from it: {accuracy_text(rules, examples)}")
            return
        if seen.any():
            say(f"The test leaves out {counted(int(seen.sum()), 'example')} of the training data.")
            examples = examples[~seen]
        click.echo(f"Test accuracy: {accuracy_text(rules, examples)}")
        if rules.stopping:
            labels, used = rules.predict_early(examples)
            accuracy = np.mean(labels == examples.y)
            click.echo(f"Stopping early: {accuracy:.3f}, after {used.mean():.1f} points on average")


def accuracy_text(rules: RuleSet, examples: Dataset) -> str:
    labels, actual = rules.classify(examples), np.array(labels_of(examples, None, rules), dtype=object)
    return _share_text(int((labels == actual).sum()), len(labels), labels.tolist().count(None))


def _share_text(right: int, total: int, blank: int) -> str:
    note = f"; {blank} got no class" if blank else ""
    return f"{right / total:.3f} ({right} of {total}{note})"
