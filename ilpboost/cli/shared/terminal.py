"""What commands print, and the flags that shape it.

Results go to standard output, and messages to standard error. Users' text is never markup.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TextIO

import click

from ilpboost.io.formats.table_rows import csv_lines
from ilpboost.prose import counted
from ilpboost.report.arguments import picture_format
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import printable

# The library's messages name an argument in backticks, as in `step=60` or `missing=['n/a', -1]`.
_ARGUMENT = re.compile(r"`([a-z_]+)=([^`]*)`")
# One item of such an argument's value is in single quotes, in double quotes or bare.
_ITEM = re.compile(r"'([^']*)'|\"([^\"]*)\"|([^,\s\[\]()]+)")
_OPTIONS: dict[str | None, click.Option] = {}  # The key is the argument that an option stands for.
_WIDEST_TEXT = 120  # Longer lines are hard to read, however wide the terminal is.

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")


def name_flags_of(commands: click.Group) -> None:
    """From now on, messages name these commands' flags in place of Python's arguments."""
    for command in commands.commands.values():
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                _OPTIONS[parameter.name] = parameter


def with_flags(message: str) -> str:
    """`id=` becomes --id, `step=60` --step 60, `header=False` --no-header and `time=False` --time none.

    An argument that has no flag stays as it is.
    """
    return _ARGUMENT.sub(lambda match: _flag(match[1], match[2]) or match[0], message)


def _flag(name: str, value: str) -> str | None:
    """How an argument and its value, if any, are typed on the command line, or None if they cannot be.

    `value` is Python's spelling, or "" if the message names only the argument. A list becomes the flag
    repeated if it may be, as in `--missing a --missing b`, and else one value with commas.
    """
    option = _OPTIONS.get(name)
    if option is None:
        return None
    flag = option.opts[-1]
    if option.is_flag:
        # A switch takes no value. It sets one truth value, and its opposite, such as --no-header, the other.
        value_of_flag = "False" if option.flag_value is False else "True"
        opposite_flag = next(iter(option.secondary_opts), None)
        return flag if value in ("", value_of_flag) else opposite_flag
    items = ["none"] if value in ("False", "None") else ["".join(groups) for groups in _ITEM.findall(value)]
    if items and not option.multiple:
        items = [",".join(items)]
    # With no value, the flag stands alone.
    return " ".join(f"{flag} {shlex.quote(item)}" for item in items) or flag


def show_rules(rules: RuleSet) -> None:
    """Print table text. A terminal gets it in colour, and a file or a pipe gets it as it would be saved."""
    if not sys.stdout.isatty():
        click.echo(str(rules), nl=False)
        return
    from rich.console import Console
    from rich.text import Text

    text = Text(str(rules))
    # The header is bold. Weights stand between double spaces, and are red if negative and else green.
    text.highlight_regex(r"(?m)^Literal .*", "bold")
    text.highlight_regex(r"(?<=  )-[0-9.]+(?=  |\n)", "red")
    text.highlight_regex(r"(?<=  )[0-9.]+(?=  |\n)", "green")
    Console(soft_wrap=True).print(text, end="")


def source_name(paths: Sequence[str]) -> str:
    return paths[0] if len(paths) == 1 else f"{paths[0]} and {counted(len(paths) - 1, 'other')}"


def say(message: str) -> None:
    """Write to standard error. If that is full or closed, the message is lost and the work goes on."""
    with suppress(OSError):
        click.echo(printable(with_flags(message)), err=True)


def flush_or_discard(stream: TextIO | None) -> None:
    """Empty a standard stream, lest Python fail to at its exit, complain, and change the exit status."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_rows(rows: Iterable[Iterable[Any]]) -> None:
    """Write CSV to standard output, in a form that is safe for a spreadsheet and for a terminal."""
    if sys.stdout.isatty():
        rows = ([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    sys.stdout.writelines(csv_lines(rows))
    sys.stdout.flush()


def top_option(meaning: str) -> Callable[[Any], Any]:
    """The flag --top, whose help starts with `meaning`."""
    return click.option(
        "--top",
        type=click.IntRange(0, 1000),
        metavar="N",
        help=f"{meaning}  [default: 5, or all of a short model]",
    )


def text_width() -> int:
    return min(shutil.get_terminal_size((100, 0)).columns, _WIDEST_TEXT)


def picture_option(flag: str, subject: str) -> Callable[[Any], Any]:
    """A flag that names a picture's file. Its suffix is checked at once, and not after the work is done."""

    def checked(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path is not None:
            picture_format(path)
        return path

    return click.option(
        flag, metavar="FILE", callback=checked, help=f"Draw {subject} (.png, .svg, .pdf or .jpg)."
    )


def json_text(result: dict[str, Any]) -> str:
    return json.dumps(result, indent=2, allow_nan=False)


def show_result(result: Any, as_json: bool) -> None:
    click.echo(json_text(result.to_dict()) if as_json else str(result))
