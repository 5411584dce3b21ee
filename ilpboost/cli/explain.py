"""The `explain` command."""

import click

from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.model_options import class_named
from ilpboost.cli.shared.picking import pick_example, pick_machine, pick_window
from ilpboost.cli.shared.terminal import json_option, json_text, picture_option, text_width, top_option
from ilpboost.errors import naming
from ilpboost.live.folder import ModelFolder, models_in
from ilpboost.prose import plain_name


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
