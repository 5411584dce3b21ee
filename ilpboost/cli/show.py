"""The commands that print rules: `show` and `runtime`."""

import click

from ilpboost.cli.shared.model_options import class_named
from ilpboost.cli.shared.terminal import show_rules, text_width, top_option
from ilpboost.ruleset import RuleSet
from ilpboost.syntax.prolog_file import runtime_text


@click.command()
@click.argument("model")
@click.option(
    "--words", is_flag=True, help="Describe it in sentences, with the strongest signs of each class."
)
@click.option("--class", "only", metavar="NAME", help="Describe only this class.")
@top_option("Signs to give for each class.")
@click.option("--clauses", is_flag=True, help="Put a single tree as clauses, with one for each leaf.")
def show(model: str, words: bool, only: str | None, top: int | None, clauses: bool) -> None:
    """Print a model as table text, or in words."""
    rules = RuleSet.load(model)
    rules = rules.as_clauses() if clauses else rules
    if words or only is not None:
        label = None if only is None else class_named(only, rules.classes, "--class")
        click.echo(rules.describe(label, top, text_width()))
    else:
        show_rules(rules)


@click.command()
@click.option("--name", default="model", show_default=True, help="The prefix of its predicates.")
def runtime(name: str) -> None:
    """Print the literals in Prolog, with no model."""
    click.echo(runtime_text(name), nl=False)
