"""The commands that judge and explain a model: evaluate, cross-validate and explain."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ilpboost.cli.data_options import Reading, data_options
from ilpboost.cli.learners import LEARNERS, Settings, learner_options
from ilpboost.errors import DataError
from ilpboost.logic.dataset import Dataset
from ilpboost.logic.spelling import printable
from ilpboost.progress import progress
from ilpboost.report.formats import picture_format
from ilpboost.ruleset import RuleSet

_START = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?)?(_\d+)?$")
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")


def _picture_option(flag: str, subject: str) -> Callable[[Any], Any]:
    def checked(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path is not None:
            picture_format(path)
        return path

    return click.option(
        flag, metavar="FILE", callback=checked, help=f"Draw {subject} (.png, .svg, .pdf or .jpg)."
    )


@click.command()
@click.argument("model")
@click.argument("data")
@_json_option
@_picture_option("--plot", "the confusion matrix, ROC curves and accuracy against the share seen")
@_picture_option("--plot-model", "the strongest literals over the class means")
@_picture_option("--plot-importance", "importance along time")
@data_options
def evaluate(
    model: str,
    data: str,
    as_json: bool,
    plot: str | None,
    plot_model: str | None,
    plot_importance: str | None,
    reading: Reading,
) -> None:
    """Judge MODEL on the labelled examples in DATA."""
    from ilpboost.report import evaluation

    paths = [Path(path).resolve() for path in (plot, plot_model, plot_importance) if path]
    if len(set(paths)) < len(paths):
        raise click.UsageError("each picture needs a file of its own")
    rules = RuleSet.load(model)
    dataset = reading.read(data, model=rules, need_labels=True)
    result = evaluation.evaluate(rules, dataset)
    click.echo(_json(result.to_dict()) if as_json else str(result))
    if not paths:
        return
    from ilpboost.report import plots

    if plot:
        plots.plot_evaluation(result).save(plot)
    if plot_model:
        plots.plot_model(rules, dataset).save(plot_model)
    if plot_importance:
        plots.plot_importance(rules, dataset).save(plot_importance)


@click.command("cross-validate")
@click.argument("data")
@click.option(
    "--learner",
    "learners",
    type=click.Choice(list(LEARNERS)),
    multiple=True,
    default=["boost"],
    show_default=True,
    help="Repeat it to compare learners on the same folds.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    default=10,
    show_default=True,
    help="Stratified folds; fewer where a class is small.",
)
@_json_option
@_picture_option("--plot", "each learner's confusion matrix, ROC curves and accuracy against the share seen")
@learner_options
@data_options
def cross_validate(
    data: str,
    learners: tuple[str, ...],
    folds: int,
    as_json: bool,
    plot: str | None,
    settings: Settings,
    reading: Reading,
) -> None:
    """Judge learners on DATA. Each example is predicted by a model learned without it."""
    from ilpboost.report import evaluation

    settings.check(list(learners))
    dataset = reading.read(data, need_labels=True)
    estimators = {name: settings.build(name, dataset) for name in learners}
    with progress("Cross-validating") as report:
        result = evaluation.cross_validate(
            estimators, dataset, folds=folds, random_state=settings.seed, n_jobs=settings.jobs, report=report
        )
    click.echo(_json(result.to_dict()) if as_json else str(result))
    if plot:
        from ilpboost.report.plots import plot_evaluation

        plot_evaluation(result).save(plot)


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--example", metavar="ID", help="The example's id, as predict prints it. A file of one needs none."
)
@click.option(
    "--points",
    type=click.IntRange(min=1),
    metavar="N",
    help="Explain the row that watch writes for DATA after N points.",
)
@click.option(
    "--top",
    type=click.IntRange(0, 1000),
    metavar="N",
    default=5,
    show_default=True,
    help="Reasons to spell out.",
)
@_json_option
@_picture_option("--plot", "the example with its deciding literals")
@data_options
def explain(
    model: str,
    data: str,
    example: str | None,
    points: int | None,
    top: int,
    as_json: bool,
    plot: str | None,
    reading: Reading,
) -> None:
    """Say why MODEL gives one example in DATA its class."""
    from ilpboost.sentences import plain_name

    rules = RuleSet.load(model)
    if points and rules.window:
        dataset = Reading(reading.arguments | {"stride": 1}).read(data, model=rules)
        dataset = _windows_ending(points, dataset, data)
    else:
        dataset = reading.read(data, model=rules)
    row = _row_of(example, dataset, data)
    name, label = str(dataset.ids[row]), None if dataset.y is None else dataset.y.tolist()[row]
    explanation = rules.explain(dataset.X[row][:, :points])
    if as_json:
        click.echo(_json({"example": name, "label": label, **explanation.to_dict()}))
    else:
        click.echo(f"Example {plain_name(name)}{'' if label is None else f', labelled {plain_name(label)}'}")
        click.echo(explanation.report(top, width=min(shutil.get_terminal_size((100, 0)).columns, 120)))
    if plot:
        from ilpboost.report.plots import plot_explanation

        plot_explanation(explanation, top).save(plot)


def _windows_ending(points: int, dataset: Dataset, path: str) -> Dataset:
    """The latest window of each log, once that many points have come."""
    places, start = dataset.layout.places, max(points - dataset.X.shape[2], 0)
    if places is None or start not in places[:, 1]:
        raise DataError(f"{path}: no window with a value ends after {points:,} points")
    return dataset[places[:, 1] == start]


def _instant(name: str) -> str:
    """An id, with the clock time that ends it in one spelling."""
    match = _START.search(name)
    if not match:
        return name
    day, minute, second, fraction, repeat = match.groups("")
    return f"{name[: match.start()]}{day}T{minute or '00:00'}{second or ':00'}{fraction.rstrip('.0')}{repeat}"


def _row_of(example: str | None, dataset: Dataset, path: str) -> int:
    ids = [str(name) for name in dataset.ids]
    rows = [row for row, name in enumerate(ids) if example in (name, None)]
    rows = rows or [row for row, name in enumerate(ids) if _instant(name) == _instant(example or "")]
    if len(rows) == 1:
        return rows[0]
    if example is not None and rows:
        raise DataError(f"{path}: {len(rows)} examples have the id {example!r}")
    listed = printable(", ".join(ids if len(ids) <= 4 else [*ids[:3], "...", ids[-1]]))
    cause = "name an example with --example" if example is None else f"no example has the id {example!r}"
    raise DataError(f"{path}: {cause}; the ids are {listed}")


def _json(result: dict[str, Any]) -> str:
    return json.dumps(result, indent=2, allow_nan=False)
