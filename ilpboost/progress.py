"""Progress of a long job, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

OnProgress = Callable[[float], None]  # takes the share that is done

_SECONDS_BETWEEN_LINES = 5  # often enough to show life in a log file, and seldom enough not to fill it


def silent(done: float) -> None:
    """Take a report of progress, and show nothing."""


def part(report: OnProgress, start: float, end: float) -> OnProgress:
    """The reporter for one stage of a job, which turns the stage's 0 to 1 into the job's `start` to `end`."""
    return lambda done: report(start + done * (end - start))


@contextmanager
def progress(description: str, shown: bool = True) -> Iterator[OnProgress]:
    """Give a function to call with the share that is done, and show that while the block runs.

    A terminal gets a bar. Anything else gets a line every few seconds, so that a short job writes nothing.
    """
    if not shown:
        yield silent
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        # The defaults are the description, the bar, the percentage, and a time remaining that we replace.
        columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=1)
            yield lambda done: bar.update(task, completed=done)
    else:
        last_line_time = time.monotonic()

        def report(done: float) -> None:
            nonlocal last_line_time
            if time.monotonic() - last_line_time > _SECONDS_BETWEEN_LINES:
                last_line_time = time.monotonic()
                print(f"{description}: {done:.0%}", file=sys.stderr, flush=True)

        yield report
