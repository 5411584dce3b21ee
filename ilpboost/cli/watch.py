"""The `watch` command, which is made to be left running as a service.

A thread reads standard input, so that the wall clock can be looked at while nothing arrives. Whether the
input ends, fails or is cut short by a signal, the steps that are open are judged and written first.

A `Fleet` follows the machines. It gives a `Change`, which is a row of output, for bytes of input
(`take_bytes`), for time that has passed (`overdue`) and for the end (`last_changes`). A step is *open* while
more rows may fall into it. The fleet `is_done` once the only series of a model without a window is decided.
"""

import json
import select
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from queue import Empty, Queue
from threading import Thread, current_thread, main_thread
from types import FrameType
from typing import TYPE_CHECKING, Any

import click

from ilpboost.cli.shared.data_options import Reading, stream_options
from ilpboost.cli.shared.terminal import with_flags, write_rows
from ilpboost.errors import DataError, DataWarning, naming

if TYPE_CHECKING:
    from ilpboost.live.changes import Change
    from ilpboost.live.fleet import Fleet

_BYTES_IN_PIECE = 2**18  # One read asks for so many.
_MOST_PIECES = 16  # So many wait at most, and then go on as one block. More are no quicker, and take memory.
_SECONDS_TO_WAIT = 0.25  # Input is waited for so long before a look at the wall clock and for a signal.
_SECONDS_TO_STOP = 2  # A signal that is repeated after so long ends `watch` at once, even if it is blocked.
_STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK")  # Not every system has them all.


@click.command()
@click.argument("model")
@click.option("--every", is_flag=True, help="Write a row for each point, and not only for each decision.")
@click.option(
    "--silence",
    metavar="SPAN",
    help="How long a machine may send nothing before it has no class, or never.  [default: the longest "
    "hold and ten steps, and at least a minute]",
)
@click.option("--from", "from_", metavar="TIME", help="Let rows before this time, or now, only warm up.")
@click.option("--json", "as_json", is_flag=True, help="Write each row as a line of JSON.")
@stream_options
def watch(
    model: str, every: bool, silence: str | None, from_: str | None, as_json: bool, reading: Reading
) -> None:
    """Read rows from standard input as they arrive, and write a row of CSV at each change of state or alarm.

    With an id column, each machine is followed by itself, and MODEL may be a folder that `fit --each` wrote.
    Rows that cannot be used are skipped, and told of on standard error.
    For a model without a window, it writes the decision on each series when that comes.
    """
    from ilpboost.live.fleet import Fleet

    fleet = Fleet(model, every=every, silence=silence, from_=from_, **reading.arguments)
    if as_json:
        fleet.keep_measurements()
    with _signals_deferred() as stop, _warnings_that_never_block(), naming("standard input"):
        try:
            _follow(fleet, _Input(), _Output(fleet, as_json), stop)
        finally:
            fleet.tell_total()


def _follow(fleet: "Fleet", source: "_Input", output: "_Output", stop: "_Stop") -> None:
    """Write the changes that the input brings, until it ends or fails, or a signal asks to stop."""
    is_stopping = False
    while not (source.has_ended or is_stopping or fleet.is_done):
        is_stopping = stop.signal is not None  # What has been read by now still counts.
        block = source.next_block()
        if block:
            output.write(fleet.take_bytes(block))
        if source.is_up_to_date and not fleet.is_done:
            output.write(fleet.overdue())
    # A last line with no line break is whole only if the input came to its proper end.
    if source.has_ended and source.error is None and stop.signal is None and not fleet.is_done:
        output.write(fleet.take_bytes(b""))  # No bytes mark the end, which completes that line.
    output.write(fleet.last_changes())
    if source.error is not None:
        raise DataError(f"it cannot be read: {source.error.strerror or source.error}")


class _Input:
    """Standard input, in blocks of whatever has arrived.

    Attributes:
        has_ended: Whether the last block has been handed out.
        error: What ended the input, if it did not come to its proper end.
    """

    def __init__(self) -> None:
        """Start the thread that reads standard input into a queue."""
        if sys.stdin is None:
            raise DataError("it is closed; give `watch` its rows through a pipe, or with < FILE")
        # The buffer is left out, since a thread that is still waiting would hold its lock at the exit.
        self._source = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        self._pieces: Queue[bytes] = Queue(_MOST_PIECES)  # An empty piece is the last.
        self._emptied_at = time.monotonic()
        self.has_ended = False
        self.error: OSError | None = None
        Thread(target=self._read, daemon=True).start()

    @property
    def is_up_to_date(self) -> bool:
        """Whether more may come, and nothing that has arrived has been kept waiting for long.

        Only then can the wall clock show a machine to be silent.
        """
        is_recent = time.monotonic() - self._emptied_at < _SECONDS_TO_WAIT
        return not self.has_ended and (is_recent or self._pieces.empty())

    def next_block(self) -> bytes:
        """All the bytes that have arrived. There are none if a short wait brought nothing."""
        try:
            pieces = [self._pieces.get(timeout=_SECONDS_TO_WAIT)]
        except Empty:
            return b""
        pieces += [self._pieces.get() for _ in range(self._pieces.qsize())]
        self._emptied_at = time.monotonic()
        self.has_ended = not pieces[-1]
        return b"".join(pieces)

    def _read(self) -> None:
        """In the thread, queue the pieces of the input, and an empty one when it ends or fails."""
        try:
            while (piece := self._source.read(_BYTES_IN_PIECE)) != b"":
                if piece is None:  # The input does not block, and has nothing yet.
                    time.sleep(_SECONDS_TO_WAIT)
                else:
                    self._pieces.put(piece)
        except OSError as error:
            self.error = error
        finally:
            self._pieces.put(b"")


class _Output:
    """Writes changes to standard output as CSV or JSON Lines, and flushes them at once."""

    def __init__(self, fleet: "Fleet", as_json: bool) -> None:
        self._fleet = fleet
        self._as_json = as_json
        self._header: list[str] | None = None

    def write(self, changes: Iterator["Change"]) -> None:
        """Write changes as the fleet yields them. It may meet its first id between any two."""
        for has_ids, run in groupby(map(_with_flags, changes), key=lambda _: self._fleet.has_ids):
            if self._as_json:
                sys.stdout.writelines(f"{json.dumps(change.as_json(has_ids))}\n" for change in run)
                sys.stdout.flush()
            else:
                self._write_header()
                write_rows(change.cells(has_ids) for change in run)
        # The header comes as soon as a row has been read, even if nothing has changed yet.
        if self._fleet.has_machines and not self._as_json:
            self._write_header()

    def _write_header(self) -> None:
        """Write it once, and again if the input gains an id column, since rows then name their machine."""
        if self._fleet.columns == self._header:
            return
        if self._header is not None:
            warnings.warn(
                "the rows now have ids, so a new header follows, with the column id", DataWarning, 1
            )
        self._header = self._fleet.columns
        write_rows([self._header])


def _with_flags(change: "Change") -> "Change":
    """The note on no class may name an argument of Python, for which a user of the command needs the flag."""
    return change if change.decided else change._replace(note=with_flags(change.note))


class _Stop:
    """Notes the first signal that asks `watch` to stop."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._asked_at = 0.0

    def handle(self, number: int, frame: FrameType | None) -> None:
        """A repeat that comes at once is passed over, since `timeout` and others send each signal twice."""
        if self.signal is None:
            self.signal = number
            self._asked_at = time.monotonic()
        elif time.monotonic() - self._asked_at > _SECONDS_TO_STOP:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


@contextmanager
def _signals_deferred() -> Iterator[_Stop]:
    """Within the `with` block, only note a signal to stop, and raise it again once the block has ended.

    The block must watch `signal` of the `_Stop` that it gets, and finish its work when that is set.
    """
    stop = _Stop()
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    if current_thread() is not main_thread():  # Only the main thread may handle signals.
        numbers = []
    # A signal that is ignored, as under nohup, stays so.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    usual_handlers = {number: signal.signal(number, stop.handle) for number in heeded}
    try:
        yield stop
    finally:
        for number, handler in usual_handlers.items():
            signal.signal(number, handler)
    if stop.signal is not None:
        signal.raise_signal(stop.signal)


@contextmanager
def _warnings_that_never_block() -> Iterator[None]:
    """Drop warnings while standard error is a full pipe that nobody reads, lest they hold up the alarms."""
    show = warnings.showwarning

    def show_if_there_is_room(*arguments: Any, **keywords: Any) -> None:
        if _has_room(sys.stderr):
            show(*arguments, **keywords)

    warnings.showwarning = show_if_there_is_room
    try:
        yield
    finally:
        warnings.showwarning = show


def _has_room(stream: Any) -> bool:
    """Whether a stream would take a line without blocking. One that cannot be asked is taken to."""
    try:
        _, writable, _ = select.select([], [stream], [], 0)
    except (OSError, TypeError, ValueError):
        return True
    return bool(writable)
