"""The `predict` command."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import click

from ilpboost.cli.shared.data_options import Reading, data_options
from ilpboost.cli.shared.terminal import source_name, write_rows
from ilpboost.data.batch import lengths
from ilpboost.data.dataset import Dataset
from ilpboost.errors import IlpboostError, naming
from ilpboost.limits import MILLION
from ilpboost.model import stopping
from ilpboost.model.notes import judged_blocks
from ilpboost.ruleset import RuleSet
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
    """
    if early and engine == "prolog":
        raise IlpboostError("--early runs in numpy only; in Prolog, ask NAME_early(Example, Class)")
    rules = RuleSet.load(model)
    examples = reading.read(data, rules)
    found = _early(rules, examples) if early else _whole(rules, examples, engine)
    with naming(source_name(data)):
        first, ids = next(found), iter(examples.ids)
        write_rows([["id", *first]])
        for columns in chain([first], found):
            write_rows(zip(map(str, islice(ids, len(columns["note"]))), *columns.values(), strict=True))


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
