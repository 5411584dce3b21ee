"""Results go to standard output, and messages to standard error. Users' text is never markup."""

from typing import TYPE_CHECKING

import click

from ilpboost.logic.spelling import printable
from ilpboost.progress import progress

if TYPE_CHECKING:
    from rich.console import Console

__all__ = ["progress", "results", "say"]


def results() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    click.echo(printable(message), err=True)
