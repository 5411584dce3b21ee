"""The flags that say how to read data, shared by every command that takes some."""

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from ilpboost.data.dataset import Dataset
from ilpboost.files import FilePath
from ilpboost.io.options import NOT_FOR_STREAMS
from ilpboost.model.model import Model

_COLUMN = "a name, a number from 1, first, last or none"
# Each flag's first word is an argument of read_dataset.
_FLAGS: dict[str, dict[str, Any]] = {
    "--label": {
        "metavar": "COLUMN",
        "help": f"The column of classes: {_COLUMN}. Or folder, for each file's.",
    },
    "--id": {"metavar": "COLUMN", "help": "The column that names each example or log."},
    "--time": {"metavar": "COLUMN", "help": "The column of time stamps; none takes the rows in order."},
    "--group": {"metavar": "COLUMN", "help": "Examples that belong together, such as one subject's."},
    "--tag": {"metavar": "COLUMN", "help": "The column that names the variable of each row."},
    "--value": {"metavar": "COLUMN", "help": "The column of values, in a tall table."},
    "--ignore": {"metavar": "COLUMN", "multiple": True, "help": "Leave out a column. May be repeated."},
    "--variables": {"metavar": "A,B", "help": "Read these columns as variables, and no others."},
    "--states": {"metavar": "COLUMN", "multiple": True, "help": "A column of words. May be repeated."},
    "--angles": {"metavar": "NAME", "multiple": True, "help": "A variable in degrees. May be repeated."},
    "--attributes/--no-attributes": {"default": None, "help": "Whether columns are variables or positions."},
    "--window": {"metavar": "SPAN", "help": "Cut a log into examples: a duration (30min) or points (30)."},
    "--stride": {"metavar": "SPAN", "help": "From one window's start to the next."},
    "--step": {"metavar": "SPAN", "help": "Average the rows onto a grid: a duration (1min) or a number."},
    "--hold": {"metavar": "SPAN", "help": "How long a reading stands in a gap of a log; or 0, or always."},
    "--events": {"metavar": "FILE", "help": "Label logs by a table of start, end, label and perhaps id."},
    "--ahead": {"metavar": "SPAN", "help": "Label this span before each event instead of the event."},
    "--healthy": {"is_flag": True, "default": None, "help": "Logs with no labels hold no fault."},
    "--missing": {"metavar": "TEXT", "multiple": True, "help": "A marker of a gap. May be repeated."},
    "--genuine": {"metavar": "NUMBER", "multiple": True, "help": "A true reading that looks like a marker."},
    "--quality": {"metavar": "COLUMN", "multiple": True, "help": "A column that says if readings are good."},
    "--good": {
        "metavar": "VALUE",
        "multiple": True,
        "help": "A good quality, or opc-ua or opc-da. May be repeated.",
    },
    "--header/--no-header": {"default": None, "help": "Whether a row names the columns."},
    "--header-line": {"metavar": "N", "help": "The line that names the columns."},
    "--columns": {"metavar": "A,B,C", "help": "Names for the columns of a file that has none."},
    "--encoding": {"metavar": "NAME", "help": "Of text that is not UTF-8, such as cp1252."},
    "--sheet": {"metavar": "NAME", "help": "The sheet of a workbook."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "--day-first/--month-first": {"default": None, "help": "How to read a date such as 01/02/2024."},
    "--time-format": {"metavar": "FORMAT", "help": "How the stamps are written, such as '%d/%m/%y %H'."},
    "--timezone": {"metavar": "ZONE", "help": "Where the stamps were taken, such as Europe/Madrid."},
    "--bad-rows": {
        "type": click.Choice(["stop", "skip"]),
        "help": "What a row that cannot be read does. Files stop by default, and streams skip.",
    },
}


@dataclass(frozen=True)
class Reading:
    """The data flags that a command was given, as arguments of `read_dataset`."""

    arguments: dict[str, Any] = field(default_factory=dict)

    def read(
        self, paths: FilePath | Sequence[FilePath], model: Model | None = None, need_labels: bool = False
    ) -> Dataset:
        from ilpboost.io.reading import read_dataset  # pandas would slow --help down

        return read_dataset(paths, model=model, need_labels=need_labels, **self.arguments)

    def stride(self, data: Dataset) -> int | None:
        """The stride in steps of the data, or None if none was given."""
        given = self.arguments.get("stride")
        return data.layout.time_base.steps(given, "stride") if given else None


def data_options(command: Callable[..., Any], without: Collection[str] = ()) -> Callable[..., Any]:
    """Add the data flags to a command, which gets them as one keyword argument, `reading`.

    `without` names arguments of `read_dataset` whose flags the command does not get.
    """
    # "--day-first/--month-first" stands for the argument day_first.
    names = {flag: flag.split("/")[0].removeprefix("--").replace("-", "_") for flag in _FLAGS}
    names = {flag: name for flag, name in names.items() if name not in without}

    @functools.wraps(command)
    def with_reading(*args: Any, **kwargs: Any) -> Any:
        reading = Reading({name: kwargs.pop(name) for name in names.values()})
        return command(*args, reading=reading, **kwargs)

    # click lists options in the reverse of the order in which they are added.
    for flag in reversed(names):
        click.option(flag, **_FLAGS[flag])(with_reading)
    return with_reading


def stream_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those of the data flags that apply to a stream."""
    return data_options(command, without=NOT_FOR_STREAMS)
