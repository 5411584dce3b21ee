"""The `explain` command, and the one example or moment of a log that --example, --at and --points name."""

import re
from contextlib import suppress
from datetime import datetime
from functools import partial

import click
import numpy as np

from ilpboost.arrays import Array
from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.model_options import class_named
from ilpboost.cli.shared.terminal import json_option, json_text, picture_option, text_width, top_option
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import Log
from ilpboost.data.windows import time_texts
from ilpboost.errors import DataError, naming
from ilpboost.live.folder import ModelFolder, logs_by_machine, models_in
from ilpboost.prose import plain_name, some
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label

_some = partial(some, most=4)


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--example",
    metavar="ID",
    help="The example's id, as predict prints it, or the name of a log. A file of one needs none.",
)
@click.option(
    "--at", metavar="TIME", help="Explain the window of a log that ends then.  [default: the latest]"
)
@click.option(
    "--points",
    type=click.IntRange(min=1),
    metavar="N",
    help="Explain the row that watch writes for DATA after N points.",
)
@click.option("--why-not", metavar="CLASS", help="Say why the class is not this one.")
@top_option("Reasons to spell out.")
@json_option
@picture_option("--plot", "the example with its deciding literals")
@data_options
def explain(
    model: str,
    data: tuple[str, ...],
    example: str | None,
    at: str | None,
    points: int | None,
    why_not: str | None,
    top: int | None,
    as_json: bool,
    plot: str | None,
    reading: Reading,
) -> None:
    """Say why MODEL gives one example its class. DATA is one or more files, folders or patterns."""
    if at is not None and points is not None:
        raise click.UsageError("--at and --points each name a moment; give only one")
    rules = models_in(model)
    dataset = reading.read(data, model=rules)
    with naming(data[0] if len(data) == 1 else "the data"):
        if isinstance(rules, ModelFolder):
            rules, dataset, example = pick_machine(rules, dataset, example)
        if dataset.logs:
            (one, label), points = pick_window(dataset, example, at, points), None
        elif at is None:
            one, label = pick_example(dataset, example)
        else:
            raise click.UsageError("--at is for a log that is cut into windows; --points cuts a series short")
        explanation = rules.explain(one if points is None else one.X[0][:, :points])
    if why_not is not None:
        explanation = explanation.why_not(class_named(why_not, rules.classes, "--why-not"))
    name = str(one.ids[0])
    if as_json:
        click.echo(json_text({"example": name, "label": label, **explanation.to_dict()}))
    else:
        click.echo(f"Example {plain_name(name)}{'' if label is None else f', labelled {plain_name(label)}'}")
        click.echo(explanation.report(top, text_width()))
    if plot:
        from ilpboost.report.plots import plot_explanation

        plot_explanation(explanation, top).save(plot)


def pick_example(dataset: Dataset, name: str | None) -> tuple[Dataset, Label | None]:
    """The example of that id, and its label."""
    ids = [str(each) for each in dataset.ids]
    rows = [row for row, each in enumerate(ids) if name in (each, None)]
    if len(rows) == 1:
        return dataset[rows], None if dataset.y is None else dataset.y[rows].tolist()[0]
    if name is not None and rows:
        raise DataError(f"{len(rows)} examples have the id {name!r}")
    cause = "name an example with --example" if name is None else f"no example has the id {name!r}"
    raise DataError(f"{cause}; the ids are {_some(ids)}")


def pick_machine(
    folder: ModelFolder, dataset: Dataset, name: str | None
) -> tuple[RuleSet, Dataset, str | None]:
    """The model and the logs of the machine that a name belongs to, and the name if it says more."""
    machines = logs_by_machine(dataset)
    if name is None or name in machines:
        chosen, name = [each for each in machines if name in (each, None)], None
    else:
        [log, *_] = _named(dict(enumerate(dataset.logs)), name)[0].values()
        chosen = [each for each, logs in machines.items() if log in logs]
    if len(chosen) > 1:
        raise DataError(f"name a machine with --example; there are {_some(chosen)}")
    if (rules := folder.model_of(chosen[0])) is None:
        raise DataError(f"the machine {chosen[0]!r} has no model, and so no class")
    return rules, next(own for machine, _, own in folder.split(dataset) if machine == chosen[0]), name


def pick_window(
    dataset: Dataset, name: str | None, at: str | None, points: int | None
) -> tuple[Dataset, Label | None]:
    """The one window that is built, and the label of its last row.

    name: that of a log, or the id of a window, which is its start after the name of its log.
    """
    logs, window = dict(enumerate(dataset.logs)), dataset.n_points
    logs, start = (logs, None) if name is None else _named(logs, name)

    def last_steps(log: Log) -> list[int]:
        if at is not None:
            return _steps_at(log, at, dataset.step or 1)
        if points is not None:
            return [points - 1] * (points <= len(log))
        firsts = [len(log)] if start is None else _starts(log, start, window)
        return [min(first + window, len(log)) - 1 for first in firsts]

    ends = {number: steps for number, log in logs.items() if (steps := last_steps(log))}
    if not ends:
        moment = f"at {at}" if at is not None else f"after {points:,} points" if points else None
        cause = f"no window ends {moment}" if moment else f"no example has the id {name!r}"
        raise DataError(f"{cause}; {_some([_extent(log) for log in logs.values()], '; ')}")
    if len(ends) > 1:
        raise DataError(
            f"name a log with --example; there are {_some([str(logs[each].name) for each in ends])}"
        )
    [(number, [end, *others])] = ends.items()
    if others:
        choices = _some([f"--points {step + 1}" for step in (end, *others)])
        raise DataError(f"{at} comes more than once in the log; give its date, or pass one of {choices}")
    labels = logs[number].standing_labels()
    label = None if labels is None else labels[[end]].tolist()[0]
    return dataset.ending_at(number, end), label


def _named(logs: dict[int, Log], name: str) -> tuple[dict[int, Log], str | None]:
    """The log that a name belongs to, and the start of a window if it gives one."""
    prefix, at_sign, start = name.rpartition("@")
    for wanted, rest in ((name, None), (prefix if at_sign else None, start)):
        if found := {number: log for number, log in logs.items() if log.name == wanted}:
            return found, rest
    if len(logs) == 1 and not at_sign:
        return logs, start
    names = _some([str(log.name) for log in logs.values()])
    raise DataError(f"no example has the id {name!r}; the logs are {names}")


def _starts(log: Log, text: str, window: int) -> list[int]:
    """The first step of the window with that id, if there is one. An hour may come twice, and then has _2."""
    text, repeat = (
        (match[1], int(match[2])) if (match := re.fullmatch(r"(.*)_([1-9][0-9]*)", text)) else (text, 1)
    )
    with suppress(DataError):
        steps = _steps_at(log, text)[repeat - 1 : repeat]
        return [step for step in steps if step <= max(len(log) - window, 0)]
    return []


def _steps_at(log: Log, text: str, step: float = 0) -> list[int]:
    """The steps that start at a time, or less than `step` before. A time of day may come on several days."""
    try:
        offsets = _since(log.times, text) if log.times.dtype.kind == "M" else float(text) - log.times
    except ValueError:
        raise DataError(f"--at takes a time such as {time_texts(log.times[-1:])[0]}, not {text!r}") from None
    offsets = np.round(offsets, 9)
    return list(np.flatnonzero((offsets == 0) | ((offsets > 0) & (offsets < step))).tolist())


def _since(times: Array, text: str) -> Array:
    """The seconds from each stamp to a date and time, or to the next time of day, on the file's clock."""
    is_daily = bool(re.match(r"\d\d:", text))
    moment = datetime.fromisoformat(f"1970-01-01T{text}" if is_daily else text)
    if moment.tzinfo:  # the log keeps only what its own clock showed
        raise ValueError(text)
    seconds = np.divide(np.subtract(np.datetime64(moment), times), np.timedelta64(1, "s"))
    return np.asarray(seconds % 86400 if is_daily else seconds)


def _extent(log: Log) -> str:
    first, last = time_texts(log.times[[0, -1]])
    return f"{'the log' if log.name is None else log.name} has {len(log):,} points, from {first} to {last}"
