"""The part of `convert` that writes a model as C or SQL, and checks the result on a log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from ilpboost.cli.shared.data_options import Reading
from ilpboost.cli.shared.terminal import say
from ilpboost.data.logs import Log
from ilpboost.data.windows import time_texts
from ilpboost.export.dialects import DIALECTS
from ilpboost.export.program import lowered
from ilpboost.export.saving import header_beside
from ilpboost.export.sql import DEFAULT_TABLE
from ilpboost.io.options import says_none
from ilpboost.prose import abridged, class_name, counted, plain_name
from ilpboost.ruleset import RuleSet, default_name

if TYPE_CHECKING:
    from ilpboost.export.checking import Difference, Outcome

_dialect_option = click.option("--dialect", type=click.Choice(list(DIALECTS)), help="For SQL: the database.")
_table_option = click.option(
    "--table", metavar="NAME", help=f"For SQL: the table or view to read.  [default: {DEFAULT_TABLE}]"
)
_check_option = click.option(
    "--check",
    metavar="DATA",
    multiple=True,
    help="For C and SQL: run the result on these logs, and say whether every step agrees with numpy.",
)


def export_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags `dialect`, `table` and `check`."""
    return _dialect_option(_table_option(_check_option(command)))


@dataclass(frozen=True)
class Export:
    """Where and how a model is to be exported. Each attribute is a flag's value, or None if it was not given.

    The `name` starts each identifier in C. Only SQL has a `dialect`.
    """

    path: str
    name: str | None
    force: bool
    dialect: str | None
    table: str | None

    def run(self, rules: RuleSet, check: Sequence[str], reading: Reading) -> None:
        """Write the model, and run it on the logs at the paths `check`, which `reading` says how to read.

        If any step differs from numpy's, the command ends with the exit status 1.
        """
        name = self.name or default_name(rules, self.path)
        logs = _logs_at(check, rules, reading) if check else []  # If they cannot be read, nothing is written.
        rules.save(self.path, name, force=self.force, dialect=self.dialect, table=self.table)
        quality_columns = [name for name in rules.inputs.flags.get("quality", ()) if not says_none(name)]
        if quality_columns:
            say(
                f"Warning: {self.path} reads no quality, unlike the model ({abridged(quality_columns)}); "
                "give it infinity for a reading whose quality is bad."
            )
        if not check:
            return
        differences = self._differences(rules, name, logs)
        steps = f"{counted(sum(map(len, logs)), 'step')} of {counted(len(logs), 'log')}"
        if not differences:
            say(f"{self.path} gives numpy's class and alarms at all {steps}.")
            return
        n_differing = sum(len(difference.steps) for difference in differences)
        say(f"{self.path} differs from numpy at {n_differing:,} of the {steps}.")
        say(_first_words(differences[0]))
        raise click.exceptions.Exit(1)

    def _differences(self, rules: RuleSet, name: str, logs: Sequence[Log]) -> "list[Difference]":
        from ilpboost.export.checking import check_c, check_sql
        from ilpboost.export.databases import scratch_database

        if self.dialect is None:
            return check_c(rules, logs, name, header_beside(self.path).name)
        with scratch_database(self.dialect) as database:
            return check_sql(rules, logs, database, self.table or DEFAULT_TABLE)


def _logs_at(paths: Sequence[str], rules: RuleSet, reading: Reading) -> list[Log]:
    from ilpboost.export.checking import logs_for  # pandas would slow --help down.

    lowered(rules)  # A model that is not covered is refused as such, and not for what its data lacks.
    return logs_for(rules, reading.read(paths, rules))


def _first_words(difference: "Difference") -> str:
    log = difference.log
    [time] = time_texts(log.times[[difference.steps[0]]])
    place = time if log.name is None else f"{time} in {plain_name(log.name)}"
    exported, expected = _outcome_words(difference.exported), _outcome_words(difference.expected)
    return f"The first is at {place}, where it gives {exported}, and numpy gives {expected}."


def _outcome_words(outcome: "Outcome") -> str:
    label = "no class" if outcome.label is None else class_name(outcome.label)
    return f"{label} with {outcome.alarms} standing" if outcome.alarms else label
