"""The `convert` command."""

import re
from collections.abc import Collection
from pathlib import Path

import click
from click.core import ParameterSource

from ilpboost.cli.exporting import Export, export_options
from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.model_options import (
    ModelOutput,
    confirm_option,
    costs_option,
    normal_option,
    output_options,
    with_costs,
    with_state,
)
from ilpboost.errors import IlpboostError
from ilpboost.files import read_text
from ilpboost.io.options import MAX_DATA_BYTES
from ilpboost.io.sources import find_files
from ilpboost.ruleset import EXPORT_SUFFIXES, RuleSet, check_save_path

_FOR_MODELS = ("name", "module", "costs", "normal", "confirm", "dialect", "table", "check")


@click.command()
@click.argument("sources", metavar="IN...", nargs=-1, required=True)
@click.argument("target", metavar="OUT")
@output_options
@costs_option
@normal_option
@confirm_option
@export_options
@click.option("--model", metavar="MODEL", help="For data: read it as this model's training data was read.")
@click.option("--readings", is_flag=True, help="For logs: write reading/4 facts, which NAME_events/2 takes.")
@data_options
def convert(
    sources: tuple[str, ...],
    target: str,
    name: str | None,
    module: bool,
    force: bool,
    costs: str | None,
    normal: str | None,
    confirm: str | None,
    dialect: str | None,
    table: str | None,
    check: tuple[str, ...],
    model: str | None,
    readings: bool,
    reading: Reading,
) -> None:
    """Convert a model to a model, C or SQL, or data to data, by extension."""
    is_export = Path(target).suffix.lower() in EXPORT_SUFFIXES
    if len(sources) > 1 or not _is_model(sources[0]):
        if is_export:
            raise IlpboostError(
                f"{target}: C and SQL are made from the .rules or .pl file of one model; "
                "of a folder of models, export each by itself"
            )
        _refuse(_FOR_MODELS, f"is for models, and {sources[0]} is data")
        _convert_data(sources, target, force, model, readings, reading)
        return
    data_flags = [] if check else reading.arguments  # With --check, they say how to read its logs.
    _refuse(["model", "readings", *data_flags], f"is for data, and {sources[0]} is a model")
    rules = RuleSet.load(sources[0])
    if is_export:
        _refuse(["module"], "is for a .pl file")
        if dialect:
            _refuse(["name"], "is for a .pl or .c file")
        rules = with_costs(with_state(rules, normal, confirm), costs)
        Export(target, name, force, dialect, table).run(rules, check, reading)
        return
    check_save_path(target)
    _refuse(["dialect", "table", "check"], f"is for C and SQL, and {target} is neither")
    output = ModelOutput(target, name, module, force)
    output.check(rules)
    if not output.is_prolog:
        _refuse(["name"], f"is for a .pl file, and {target} is table text")
    output.save(with_costs(with_state(rules, normal, confirm), costs))


def _convert_data(
    sources: tuple[str, ...], target: str, force: bool, model: str | None, readings: bool, reading: Reading
) -> None:
    """Read data and write it in the format of `target`, which must not be one of the inputs."""
    from ilpboost.io.writing import check_data_target, write_dataset

    inputs = [*find_files(sources).values(), *filter(None, [reading.arguments["events"]])]
    if Path(target).exists() and any(map(Path(target).samefile, inputs)):
        raise IlpboostError(f"{target}: the data would overwrite itself; choose another name")
    # `convert logs/*.csv`, with the output forgotten, would write over the last log.
    if len(sources) > 1 and Path(target).exists() and not force:
        raise IlpboostError(
            f"{target}: the last name is the output, and it exists; pass --force to replace it"
        )
    check_data_target(target, force, readings)
    rules = None if model is None else RuleSet.load(model)
    if readings and not reading.arguments["window"] and (rules is None or not rules.window):
        reading = Reading(reading.arguments | {"window": 1})  # which reads the rows as a log
    write_dataset(reading.read(sources, rules), target, force=force, readings=readings)


def _is_model(path: str) -> bool:
    """Whether a file is a model. A .pl file is one if it has NAME_classes, unless it is only data."""
    suffix = Path(path).suffix.lower()
    if suffix != ".pl" or not Path(path).is_file():
        return suffix == ".rules"
    heads = set(re.findall(r"^[ \t]*([a-z]\w*)\(", read_text(path, MAX_DATA_BYTES), re.MULTILINE))
    names = [head.removesuffix("_classes") for head in heads if head.endswith("_classes")]
    return any("series" not in heads or f"{name}_variables" in heads for name in names)


def _refuse(names: Collection[str], why: str) -> None:
    """Refuse any of these flags that was given, since it would be passed over in silence."""
    context = click.get_current_context()
    for flag in context.command.params:
        if flag.name in names and context.get_parameter_source(str(flag.name)) is ParameterSource.COMMANDLINE:
            raise IlpboostError(f"{'/'.join([*flag.opts, *flag.secondary_opts])} {why}")
