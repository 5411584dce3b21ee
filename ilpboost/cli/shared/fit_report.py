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
from ilpboost.prose import abridged, counted
from ilpboost.report.arguments import labels_of
from ilpboost.report.caveats import Caveats
from ilpboost.report.copies import Copies
from ilpboost.report.logs import whole_logs
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label, decimal, label_text

_FEW_CAUGHT = 0.5  # an alarm that catches a smaller share of the held-out faults gets a warning
_MUCH_IN_ALARM = 0.2  # so does one that stands for a larger share of the held-out healthy time
_OFTEN_ABSENT = 0.1  # the share of the windows that must lack a variable for --optional to be offered
_MOST_CLASSES = 30  # that are listed; the rest are counted


def say_what_was_read(examples: Dataset) -> None:
    """Tell of the examples, their variables and their classes, so that a misreading shows."""
    layout = examples.layout
    amount = counted(len(examples), "window" if examples.logs else "example")
    if examples.y is not None:
        amount += f" of {counted(len(classes_of(examples)), 'class')}"
    are_attributes = examples.n_points == 1 and layout.variables and not examples.logs
    variables = counted(len(examples.variables), "attribute" if are_attributes else "variable")
    variables += f" ({abridged(examples.variables)})"
    length = counted(examples.n_points, "point")
    if layout.step is not None:
        length += f" at a step of {decimal(layout.step)}{' s' if layout.time_base.seconds else ''}"
    if examples.logs:
        say(f"Read {counted(len(examples.logs), 'log')} with {variables}.")
        say(f"Cut {amount}, each of {length}.")
    elif are_attributes:
        say(f"Read {amount}, with {variables}.")
    else:
        say(f"Read {amount}, with {variables} and up to {length}.")
    for column, why in layout.left_out.items():
        say(f"Left out the column {column}, which {why}.")
    if examples.y is not None:
        _say_classes(np.asarray(examples.y).tolist())


def _say_classes(labels: Sequence[Label]) -> None:
    counts = Counter(labels).most_common()
    listed = ", ".join(f"{label_text(label)} ({count:,})" for label, count in counts[:_MOST_CLASSES])
    n_more = len(counts) - _MOST_CLASSES
    say(f"Classes: {listed} and {n_more:,} more." if n_more > 0 else f"Classes: {listed}.")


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
    for line in result.caveats.lines():
        say(f"In holding out, {line}.")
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
    doubts = []
    if events.n_caught < _FEW_CAUGHT * events.n_faults:
        doubts.append(caught)
        say(
            "Faults that differ from each other are better caught from healthy running: try --learner limits."
        )
    if (share or 0) > _MUCH_IN_ALARM:
        doubts.append(f"stood {standing}")
    doubt = f"On data held out, the alarm {' and '.join(doubts)}: do not rely on it."
    return rules.replace(warnings=[*rules.warnings, doubt]) if doubts else rules


def save_and_report(rules: RuleSet, output: ModelOutput, train: Dataset, chose_normal: bool) -> None:
    """Write the model, and tell what its user must know of it.

    `chose_normal` says that the normal class was our guess, and not the user's word.
    """
    rules = rules.replace(warnings=[*rules.warnings, *_near_duplicates(rules.classes)])
    output.save_and_say(rules)
    if len(rules) == 0:
        say("No literal told the classes apart, so this model gives no example a class.")
    if rules.optional:
        say(f"The model gives a class without {abridged(rules.optional)}.")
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
    """Tell what was taken for healthy, since a fault among it would be learned as such."""
    labels = rules.inputs.flags.get(NORMAL, ())
    rows = f"the rows labelled {abridged(labels)}" if labels else "every row"
    n_watched = len({head.name for head in rules.heads}.intersection(rules.variables))
    say(f"Took {rows} for healthy, and set limits on {counted(n_watched, 'variable')}.")


def _near_duplicates(classes: Sequence[Label]) -> Iterator[str]:
    """A warning for each class that differs from an earlier one only by case or by spaces."""
    first_by_spelling: dict[str, Label] = {}
    for label in classes:
        first = first_by_spelling.setdefault("".join(str(label).casefold().split()), label)
        if first != label:
            yield f"The classes {first!r} and {label!r} differ only by case or a space, and may be one."


def _often_absent(rules: RuleSet, train: Dataset) -> Iterator[tuple[str, float]]:
    """Each variable that the model needs and that many windows lack, with the share of those windows."""
    absent = np.concatenate([np.isnan(values).all(axis=2) for _, values in train.batch.blocks()])
    # An outage of the whole log says nothing of any one variable.
    shares = (absent & ~absent.all(axis=1, keepdims=True)).mean(axis=0)
    for name, share in zip(train.variables, shares.tolist(), strict=True):
        if share >= _OFTEN_ABSENT and name in rules.used_variables and name not in rules.optional:
            yield name, share


def report_test(rules: RuleSet, train: Dataset, test: Sequence[str], reading: Reading, is_data: bool) -> None:
    """Print the accuracy on the test files, without what they share with the training data or each other.

    `is_data` says that they were named just as the training files were.
    """
    if not test:
        return
    examples = reading.read(test, rules, need_labels=True)
    if examples.logs and not reading.arguments.get("stride"):
        examples = examples.with_stride(1)  # every step, as `evaluate` judges them
    if whole_logs(examples):
        log_copies = Copies(rules, examples)
        examples = log_copies.without_repeats(examples)
        for line in Caveats(copies=log_copies.names).lines():
            say(f"In the test, {line}.")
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
    """Such as "0.950 (19 of 20; 1 got no class)"."""
    labels = rules.classify(examples)
    actual = np.array(labels_of(examples, y=None, model=rules), dtype=object)
    return _share_text(int((labels == actual).sum()), len(labels), labels.tolist().count(None))


def _share_text(right: int, total: int, blank: int) -> str:
    note = f"; {blank} got no class" if blank else ""
    return f"{right / total:.3f} ({right} of {total}{note})"
