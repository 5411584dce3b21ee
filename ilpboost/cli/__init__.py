"""The command line. Slow libraries are imported by the commands that need them."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from ilpboost.cli import convert, explain, judging, learning, predict, show, watch
from ilpboost.cli.shared.terminal import name_flags_of, say
from ilpboost.errors import IlpboostError


@click.group(
    commands=[
        learning.demo,
        learning.fit,
        learning.refit,
        predict.predict,
        watch.watch,
        judging.evaluate,
        learning.cross_validate,
        judging.tune,
        explain.explain,
        judging.report,
        show.show,
        convert.convert,
        show.runtime,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="ilpboost")
def commands() -> None:
    """Classify time series with a short list of logical literals. Try `ilpboost demo` first."""


name_flags_of(commands)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """A user's mistake ends in one line on standard error and the exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # like every file that we read, whatever the locale
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *args, **kwargs: say(f"Warning: {message}")
        sys.exit(_run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    try:
        status = commands.main(arguments, prog_name="ilpboost", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.Abort:
        say("Interrupted.")
        return 130
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except click.ClickException as error:
        return _failed(" ".join(error.format_message().split()))
    except OSError as error:
        return _failed(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _failed("there is not enough memory for this data")
    except IlpboostError as error:
        return _failed(str(error))
    return int(status or 0)


def _failed(message: str) -> int:
    say(f"Error: {message}")
    return 2
