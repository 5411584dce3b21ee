"""The command line. Slow libraries are imported by the commands that need them."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from ilpboost.cli import convert, explain, judging, learning, predict, show, watch
from ilpboost.cli.shared.terminal import flush_or_discard, name_flags_of, say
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
    """Run a command and exit. A user's mistake ends in one line on standard error and the exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Every file that we read is too, whatever the locale.
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *args, **kwargs: say(f"Warning: {message}")
        status = _run(arguments)
    flush_or_discard(sys.stdout)
    flush_or_discard(sys.stderr)
    sys.exit(status)


def _run(arguments: Sequence[str] | None) -> int:
    """Run a command, turn whatever ends it into a message, and return the exit status.

    The status is 2 for a mistake or a failure, 130 for Ctrl-C as in a shell, and 1 for a closed pipe.
    """
    if sys.stdout is None:
        return _failed("standard output is closed")
    try:
        status = commands.main(arguments, prog_name="ilpboost", standalone_mode=False)
        sys.stdout.flush()
    # `ilpboost` with no arguments prints the help, which is no mistake.
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.Abort:
        say("Interrupted.")
        return 130
    except BrokenPipeError:  # The reader has gone, as after `| head`, and needs no message.
        return 1
    except click.ClickException as error:
        return _failed(" ".join(error.format_message().split()))
    except OSError as error:
        return _failed(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _failed("there is not enough memory for this data")
    except IlpboostError as error:
        return _failed(str(error))
    return int(status or 0)  # A command that succeeds returns None.


def _failed(message: str) -> int:
    say(f"Error: {message}")
    return 2
