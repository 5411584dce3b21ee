"""The `explain` command, and the one example or moment of a log that --example, --at and --points name.

A *log* is one machine's readings, with a *step* for each time on its grid. An example of a log is a *window*
of `n_points` steps, whose id is LOG@START, such as pump@2025-03-01T10:00. A log's `times` are the stamps of
its steps, and its `standing_labels` give each step the latest label up to it.
"""

import re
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
from ilpboost.live.folder import ModelFolder, logs_by_machine, models_in, windows_for
from ilpboost.prose import abridged, plain_name
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import Label
from ilpboost.time_base import SECONDS_IN_A_DAY

_first_few = partial(abridged, most=4)  # as many names as an error of one line has room for


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--example",
    metavar="ID",
    help="The example's id, as predict prints it, or the name of a log. A file of one needs none.",
)
@click.option(
    "--at",
    "end_time",
    metavar="TIME",
    help="Explain the window of a log that ends then.  [default: the latest]",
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
    end_time: str | None,
    points: int | None,
    why_not: str | None,
    top: int | None,
    as_json: bool,
    plot: str | None,
    reading: Reading,
) -> None:
    """Say why MODEL gives one example its class. DATA is one or more files, folders or patterns."""
    if end_time is not None and points is not None:
        raise click.UsageError("--at and --points each name a moment; give only one")
    rules = models_in(model)
    dataset = reading.read(data, model=rules)
    # `naming` puts the file's name before any complaint about its data.
    with naming(data[0] if len(data) == 1 else "the data"):
        if isinstance(rules, ModelFolder):
            rules, dataset, example = pick_machine(rules, dataset, example)
        if dataset.logs:
            one, label = pick_window(dataset, example, end_time, points)
            explanation = rules.explain(one)
        elif end_time is None:
            one, label = pick_example(dataset, example)
            explanation = rules.explain(one if points is None else one.X[0][:, :points])
        else:
            raise click.UsageError("--at is for a log that is cut into windows; --points cuts a series short")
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
    """The example with that id, or with no name the only example, and its label."""
    ids = list(map(str, dataset.ids))
    rows = [row for row, example_id in enumerate(ids) if name is None or example_id == name]
    if len(rows) == 1:
        return dataset[rows], None if dataset.y is None else dataset.y[rows].tolist()[0]
    if name is not None and rows:
        raise DataError(f"{len(rows)} examples have the id {name!r}")
    cause = "name an example with --example" if name is None else f"no example has the id {name!r}"
    raise DataError(f"{cause}; the ids are {_first_few(ids)}")


def pick_machine(
    folder: ModelFolder, dataset: Dataset, name: str | None
) -> tuple[RuleSet, Dataset, str | None]:
    """The model and the logs of the machine that --example names, and what is left to pick among those logs.

    The name is that of a machine, which leaves nothing to pick, or that of one of its logs or windows.

    It returns the model, the machine's windows, and the name, or None if the name is used up. With no name,
    the data must have only one machine.
    """
    machines = logs_by_machine(dataset)
    if name is None:
        chosen = list(machines)
    elif name in machines:
        chosen = [name]
        name = None
    else:
        named_logs, _ = _logs_named(dict(enumerate(dataset.logs)), name)
        first_log = next(iter(named_logs.values()))
        chosen = [machine for machine, logs in machines.items() if first_log in logs]
    if len(chosen) > 1:
        raise DataError(f"name a machine with --example; there are {_first_few(chosen)}")
    if (rules := folder.model_of(chosen[0])) is None:
        raise DataError(f"the machine {chosen[0]!r} has no model, and so no class")
    return rules, windows_for(rules, machines[chosen[0]], dataset), name


def pick_window(
    dataset: Dataset, name: str | None, time: str | None, points: int | None
) -> tuple[Dataset, Label | None]:
    """The one window that the flags name, and the label of its last row. By default it is a log's latest.

    Args:
        dataset: Windows of logs.
        name: That of a log, or the id of a window, which is its start after the name of its log.
        time: When the window ends.
        points: How many steps its log has had when the window ends.
    """
    logs = dict(enumerate(dataset.logs))
    start = None
    if name is not None:
        logs, start = _logs_named(logs, name)

    def last_steps(log: Log) -> list[int]:
        """The steps of a log at which a window that fits the flags ends."""
        if time is not None:
            return _steps_at(log, time, dataset.step or 1)
        if points is not None:
            return [points - 1] if points <= len(log) else []
        if start is None:
            return [len(log) - 1]
        first = _first_step(log, start, dataset.n_points)
        return [] if first is None else [min(first + dataset.n_points, len(log)) - 1]

    ends_by_log = {number: steps for number, log in logs.items() if (steps := last_steps(log))}
    if not ends_by_log:
        extents = _first_few([_extent(log) for log in logs.values()], "; ")
        raise DataError(f"{_why_no_window(name, time, points)}; {extents}")
    if len(ends_by_log) > 1:
        names = _first_few([str(logs[number].name) for number in ends_by_log])
        raise DataError(f"name a log with --example; there are {names}")
    [(number, ends)] = ends_by_log.items()
    if len(ends) > 1:
        choices = _first_few([f"--points {step + 1}" for step in ends])
        raise DataError(f"{time} comes more than once in the log; give its date, or pass one of {choices}")
    labels = logs[number].standing_labels()
    label = None if labels is None else labels[ends].tolist()[0]
    return dataset.ending_at(number, ends[0]), label


def _why_no_window(name: str | None, time: str | None, points: int | None) -> str:
    if time is not None:
        return f"no window ends at {time}"
    if points is not None:
        return f"no window ends after {points:,} points"
    return f"no example has the id {name!r}"


def _logs_named(logs: dict[int, Log], name: str) -> tuple[dict[int, Log], str | None]:
    """The logs that a name belongs to, by their numbers, and the start of a window if the name gives one.

    The name is LOG or LOG@START. If there is only one log, or one with no name, it may be START alone.
    """

    def called(log_name: str | None) -> dict[int, Log]:
        return {number: log for number, log in logs.items() if log.name == log_name}

    if called(name):
        return called(name), None
    prefix, at_sign, start = name.rpartition("@")
    if named_logs := called(prefix if at_sign else None):
        return named_logs, start
    if len(logs) == 1 and not at_sign:
        return logs, start
    names = _first_few([str(log.name) for log in logs.values()])
    raise DataError(f"no example has the id {name!r}; the logs are {names}")


def _first_step(log: Log, start: str, window: int) -> int | None:
    """The first step of the window whose id gives that start, or None if no whole window starts there.

    An hour comes twice when daylight saving ends, and the ids of the second then end in _2. A log that is
    shorter than the `window` has one, which starts at its first step.
    """
    occurrence = 1
    if numbered := re.fullmatch(r"(.*)_([1-9][0-9]*)", start):
        start = numbered[1]
        occurrence = int(numbered[2])
    try:
        step = _steps_at(log, start)[occurrence - 1]
    except (DataError, IndexError):
        return None
    return step if step <= max(len(log) - window, 0) else None


def _steps_at(log: Log, text: str, step: float = 0) -> list[int]:
    """The steps that start at a time, or less than `step` before. A time of day may come on several days."""
    try:
        offsets = _seconds_until(log.times, text) if log.times.dtype.kind == "M" else float(text) - log.times
    except ValueError:
        raise DataError(f"--at takes a time such as {time_texts(log.times[-1:])[0]}, not {text!r}") from None
    # Rounding lets a stamp such as 0.1 + 0.2 equal the 0.3 that was typed.
    offsets = np.round(offsets, 9)
    return list(np.flatnonzero((offsets == 0) | ((offsets > 0) & (offsets < step))).tolist())


def _seconds_until(times: Array, text: str) -> Array:
    """The seconds from each stamp to a date and time, or to the next time of day, on the file's clock."""
    is_daily = bool(re.match(r"\d\d:", text))  # a time of day with no date, such as 09:30
    moment = datetime.fromisoformat(f"1970-01-01T{text}" if is_daily else text)
    if moment.tzinfo:  # the log keeps only what its own clock showed
        raise ValueError(text)
    seconds = np.divide(np.subtract(np.datetime64(moment), times), np.timedelta64(1, "s"))
    return np.asarray(seconds % SECONDS_IN_A_DAY if is_daily else seconds)


def _extent(log: Log) -> str:
    """How long a log is, and when it starts and ends, in words."""
    first, last = time_texts(log.times[[0, -1]])
    return f"{'the log' if log.name is None else log.name} has {len(log):,} points, from {first} to {last}"
