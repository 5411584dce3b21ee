"""The `predict` command, which writes a row of CSV for each example, a block of examples at a time.

A *judgement* has each example's `scores` in millionths, whether it is `classified` (has enough evidence for a
class), and how many rules it decides. A *note* says why an example has no class, or what is odd in it.
`judged_blocks` gives those for each block, with its readings in `observed.coverage.values`. `rules.labels`
turns the indices of classes into labels, with None where there is no class.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import click

from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.terminal import source_name, write_rows
from ilpboost.data.batch import lengths
from ilpboost.data.dataset import Dataset
from ilpboost.errors import IlpboostError, naming
from ilpboost.live.folder import NO_MODEL, ModelFolder, all_models, models_in
from ilpboost.model import stopping
from ilpboost.model.notes import judged_blocks
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MILLION
from ilpboost.swi import PrologEngine

Columns = dict[str, list[Any]]  # the cells of a block of examples, by heading


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("--engine", type=click.Choice(["numpy", "prolog"]), default="numpy", show_default=True)
@click.option("--early", is_flag=True, help="Read each series only until its class is decided.")
@data_options
def predict(model: str, data: tuple[str, ...], engine: str, early: bool, reading: Reading) -> None:
    """Write each example's class as CSV. DATA is one or more files, folders or patterns.

    The class is blank where the evidence is missing, and the last column then says why.
    MODEL may be a folder that `fit --each` wrote.
    """
    if early and engine == "prolog":
        raise IlpboostError("--early runs in numpy only; in Prolog, ask NAME_early(Example, Class)")
    models = models_in(model)
    examples = reading.read(data, models)
    headings = ["predicted", *(["points_used"] if early else _evidence_headings(models)), "note"]
    judge = _early if early else partial(_whole, engine=engine)
    rows: Iterator[Sequence[Any]]
    if isinstance(models, ModelFolder):
        machines = models.split(examples, reading.stride(examples))
        rows = chain.from_iterable(_rows(rules, windows, judge, headings) for _, rules, windows in machines)
    else:
        rows = _rows(models, examples, judge, headings)
    with naming(source_name(data)):
        # The first block is judged before the headings are written, so that a refusal writes nothing.
        first_row = list(islice(rows, 1))
        write_rows(chain([["id", *headings]], first_row, rows))


def _evidence_headings(models: RuleSet | ModelFolder) -> list[str]:
    """The headings of each class's probability, which clauses do not give, and of the rules decided."""
    classes = [label for rules in all_models(models) if not rules.clauses for label in rules.classes]
    return [*dict.fromkeys(f"p_{label}" for label in classes), "rules_decided"]


def _rows(
    rules: RuleSet | None,
    examples: Dataset,
    judge: Callable[[RuleSet, Dataset], Iterator[Columns]],
    headings: Sequence[str],
) -> Iterator[Sequence[Any]]:
    """The id and the cells of each example. A cell that this model does not give is blank.

    `rules` is None for a machine that has no model in its folder, whose examples get only a note of that.
    """
    blocks: Iterable[Columns] = (
        [{"note": [NO_MODEL] * len(examples)}] if rules is None else judge(rules, examples)
    )
    ids = map(str, examples.ids)
    for columns in blocks:
        blanks = [None] * len(columns["note"])
        cells = [columns.get(heading, blanks) for heading in headings]
        yield from zip(islice(ids, len(blanks)), *cells, strict=True)


def _whole(rules: RuleSet, examples: Dataset, engine: str) -> Iterator[Columns]:
    """Judge whole examples. With the engine "prolog", only the notes come from numpy."""
    prolog = PrologEngine(rules) if engine == "prolog" else None
    for observed, by_numpy, notes in judged_blocks(rules.scorer, examples, cut=prolog is not None):
        judgement = prolog.judge(observed.coverage.values) if prolog else by_numpy
        columns = {
            "predicted": rules.labels(judgement.scores.argmax(axis=1), judgement.classified).tolist(),
            "rules_decided": judgement.n_decided.tolist(),
            "note": notes,
        }
        if not rules.clauses:
            probabilities = rules.probabilities_of(judgement.scores / MILLION).round(6).T.tolist()
            columns |= {
                f"p_{label}": cells for label, cells in zip(rules.classes, probabilities, strict=True)
            }
        yield columns


def _early(rules: RuleSet, examples: Dataset) -> Iterator[Columns]:
    """Yield the columns of each block, judging each series only until its class is decided."""
    for observed, judgement, notes in judged_blocks(rules.scorer, examples, cut=True):
        values = observed.coverage.values
        winners, used, is_stopped = stopping.earliest(rules.scorer, values)
        # A series has a class if it was decided before its end, or by a stop of the model, or as a whole.
        classified = (used < lengths(values)) | is_stopped | judgement.classified
        yield {
            "predicted": rules.labels(winners, classified).tolist(),
            "points_used": used.tolist(),
            "note": notes,
        }
