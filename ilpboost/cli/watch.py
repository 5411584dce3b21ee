"""The `watch` command."""

import json
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from queue import Empty, Queue
from threading import Thread
from typing import TYPE_CHECKING

import click

from ilpboost.cli.shared.data_options import Reading, stream_options
from ilpboost.cli.shared.terminal import write_rows
from ilpboost.errors import naming

if TYPE_CHECKING:
    from ilpboost.live.fleet import Fleet, Row

_PIECE, _MOST_PIECES = 2**18, 16  # bytes in one read, and reads in one block
_SECONDS_TO_WAIT = 0.25  # for input, before a look at the wall clock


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
    """Read rows from standard input as they arrive, and write a row of CSV whenever a state changes.

    With an id column, each machine is followed by itself, and MODEL may be a folder that `fit --each` wrote.
    Rows that cannot be used are skipped, and told of on standard error.
    For a model without a window, it writes the decision on each series when that comes.
    """
    from ilpboost.live.fleet import Fleet

    fleet = Fleet(model, every=every, silence=silence, from_=from_, **reading.arguments)
    output = _Output(fleet, as_json)
    try:
        with naming("standard input"):
            for block, is_all in _blocks():
                if block is not None:
                    output.write(fleet.take(fleet.stream.read_bytes(block)))
                if block == b"" or fleet.is_done:
                    break
                if is_all:
                    output.write(fleet.overdue())
            output.write(fleet.last_rows())
    finally:
        fleet.tell_total()


class _Output:
    def __init__(self, fleet: "Fleet", as_json: bool) -> None:
        self._fleet, self._as_json, self._has_header = fleet, as_json, False

    def write(self, rows: Iterator["Row"]) -> None:
        """The header of CSV comes as soon as it is known whether there are ids."""
        first, names = list(islice(rows, 1)), self._fleet.columns
        if self._as_json:
            for row in chain(first, rows):
                print(json.dumps(dict(zip(names, row, strict=True)) | {"decided": row[-2] == "yes"}))
            sys.stdout.flush()
        elif first or self._fleet.has_machines:
            write_rows(chain([] if self._has_header else [names], first, rows))
            self._has_header = True


def _blocks() -> Iterator[tuple[bytes | None, bool]]:
    """The bytes that are waiting on standard input, and whether that was all of them.

    There is None after a wait for nothing, and no bytes at the end.
    """
    # Without its buffer, whose lock a thread that is still waiting would hold at the exit.
    source, pieces = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), Queue[bytes](_MOST_PIECES)

    def read() -> None:
        try:
            while (piece := source.read(_PIECE)) != b"":
                pieces.put(piece) if piece else time.sleep(_SECONDS_TO_WAIT)
        finally:
            pieces.put(b"")

    Thread(target=read, daemon=True).start()
    while True:
        try:
            block = [pieces.get(timeout=_SECONDS_TO_WAIT)]
        except Empty:
            yield None, True
            continue
        block += [pieces.get() for _ in range(pieces.qsize())]
        if block[0]:
            yield b"".join(block), pieces.empty() and bool(block[-1])
        if not block[-1]:
            yield b"", True
