"""The commands that judge a model on labelled data: `evaluate`, `tune` and `report`.

A command's docstring is its help text. `reading` has the flags that say how to read the data. `models_in`
loads one model, or a folder with one for each machine, and `changed` applies a change to each. `with_state`
sets a model's normal class or its `confirm`, the windows in a row that change its state, and leaves alone
what is None. `naming` puts the data's name before any complaint about it.
"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.model_options import (
    ModelOutput,
    confirm_option,
    normal_option,
    output_options,
    path_option,
    with_state,
)
from ilpboost.cli.shared.terminal import json_option, picture_option, say, show_result, source_name
from ilpboost.errors import naming
from ilpboost.live.folder import changed, models_in
from ilpboost.prose import counted, listed
from ilpboost.ruleset import RuleSet

_MOST_FILES_NAMED = 3  # on the report page; more are only counted


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@json_option
@picture_option(
    "--plot", "the confusion matrix, ROC curves, and each log's timeline or accuracy by share seen"
)
@picture_option("--plot-model", "the strongest literals over the class means")
@picture_option("--plot-importance", "importance along time")
@normal_option
@confirm_option
@data_options
def evaluate(
    model: str,
    data: tuple[str, ...],
    as_json: bool,
    plot: str | None,
    plot_model: str | None,
    plot_importance: str | None,
    normal: str | None,
    confirm: str | None,
    reading: Reading,
) -> None:
    """Judge MODEL on the labelled examples in DATA, which is one or more files, folders or patterns.

    A model of windows judges every step of a log, and reports the faults caught and the false alarms.
    MODEL may be a folder that `fit --each` wrote.
    """
    from ilpboost.report import evaluation

    paths = [Path(path).resolve() for path in (plot, plot_model, plot_importance) if path]
    if len(set(paths)) < len(paths):
        raise click.UsageError("each picture needs a file of its own")
    rules = models_in(model)
    if (plot_model or plot_importance) and not isinstance(rules, RuleSet):
        raise click.UsageError("--plot-model and --plot-importance draw one model, and not a folder")
    if normal is not None:  # before the data is read, since --healthy labels it with the normal class
        rules = changed(rules, partial(with_state, normal=normal, confirm=None))
    dataset = reading.read(data, model=rules, need_labels=True)
    if confirm is not None:  # after that, since only the data may show that the stamps are plain numbers
        rules = changed(rules, partial(with_state, normal=None, confirm=confirm, data=dataset))
    with naming(source_name(data)):
        result = evaluation.evaluate(rules, dataset)
    if result.of_logs and reading.arguments.get("stride"):
        say("Every step of a log is judged, whatever --stride says.")
    show_result(result, as_json)
    if not paths:
        return
    from ilpboost.report import plots

    if plot:
        plots.plot_evaluation(result).save(plot)
    if plot_model:
        plots.plot_model(rules, dataset).save(plot_model)
    if plot_importance:
        plots.plot_importance(rules, dataset).save(plot_importance)


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--false-alarms",
    required=True,
    metavar="BUDGET",
    help="How many to allow: 2/day, 1/8h, or 1/5000 for one in 5,000 steps.",
)
@path_option
@output_options
@normal_option
@json_option
@data_options
def tune(
    model: str,
    data: tuple[str, ...],
    false_alarms: str,
    normal: str | None,
    as_json: bool,
    reading: Reading,
    **output: Any,
) -> None:
    """Set an alarm to catch the most faults, soonest, within a budget of false alarms.

    MODEL is a model of windows. DATA is one or more labelled logs that it has not seen. If they hold
    no fault, the alarm is made as keen as the budget allows.
    """
    from ilpboost.report import tuning

    rules = RuleSet.load(model)
    target = ModelOutput(**output)
    # A file that cannot be written is refused now, and not after the tuning.
    target.check(rules)
    rules = with_state(rules, normal=normal, confirm=None)
    logs = reading.read(data, rules, need_labels=True)
    with naming(source_name(data)):
        result = tuning.tune(rules, logs, false_alarms)
    target.save_and_say(result.rules)
    show_result(result, as_json)


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The page to write, which ends in .html.")
@click.option("--title", help="The model's name on the page.  [default: that of its file]")
@data_options
def report(model: str, data: tuple[str, ...], output: str, title: str | None, reading: Reading) -> None:
    """Write a page that shows a reviewer what MODEL looks for, and how it does on the labelled DATA.

    DATA is one or more files, folders or patterns. The page needs no other file and no network.
    """
    from ilpboost.report.page import check_page_path, write_report

    check_page_path(output)
    rules = RuleSet.load(model)
    dataset = reading.read(data, model=rules, need_labels=True)
    # The page is mailed to others, who need not learn the folders of this machine.
    names = [Path(path).resolve().name for path in data]
    source = listed(names) if len(names) <= _MOST_FILES_NAMED else counted(len(names), "file")
    with naming(source):
        write_report(rules, dataset, output, title=title or Path(model).stem, source=source)
    say(f"Wrote {output}.")
