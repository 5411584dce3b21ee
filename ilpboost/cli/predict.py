"""The `predict` command."""

from collections.abc import Iterable, Iterator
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

Columns = dict[str, list[Any]]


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
    chances = dict.fromkeys(f"p_{label}" for rules in all_models(models) for label in rules.classes)
    names = ["predicted", *(["points_used"] if early else [*chances, "rules_decided"]), "note"]

    def blocks() -> Iterator[Iterator[Any]]:
        for _, rules, own in (
            models.split(examples, reading.stride(examples))
            if isinstance(models, ModelFolder)
            else [(None, models, examples)]
        ):
            if rules is None:
                found: Iterable[Columns] = [{"note": [NO_MODEL] * len(own)}]
            else:
                found = _early(rules, own) if early else _whole(rules, own, engine)
            ids = map(str, own.ids)
            for columns in found:
                blanks = [None] * len(columns["note"])
                yield zip(
                    islice(ids, len(blanks)), *(columns.get(name, blanks) for name in names), strict=True
                )

    with naming(source_name(data)):
        first = next(rest := blocks())
        write_rows(chain([["id", *names]], first, chain.from_iterable(rest)))


def _whole(rules: RuleSet, examples: Dataset, engine: str) -> Iterator[Columns]:
    prolog = PrologEngine(rules) if engine == "prolog" else None
    for observed, judgement, notes in judged_blocks(rules.scorer, examples, cut=prolog is not None):
        scores, n_decided, classified, _ = prolog.judge(observed.coverage.values) if prolog else judgement
        probabilities = rules.probabilities_of(scores / MILLION).round(6).T.tolist()
        yield {
            "predicted": rules.labels(scores.argmax(axis=1), classified).tolist(),
            **{f"p_{label}": column for label, column in zip(rules.classes, probabilities, strict=True)},
            "rules_decided": n_decided.tolist(),
            "note": notes,
        }


def _early(rules: RuleSet, examples: Dataset) -> Iterator[Columns]:
    for observed, judgement, notes in judged_blocks(rules.scorer, examples, cut=True):
        values = observed.coverage.values
        winners, used, is_stopped = stopping.earliest(rules.scorer, values)
        classified = (used < lengths(values)) | is_stopped | judgement.classified
        yield {
            "predicted": rules.labels(winners, classified).tolist(),
            "points_used": used.tolist(),
            "note": notes,
        }
