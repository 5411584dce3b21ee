"""The `watch` command."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from ilpboost.cli.shared.data_options import Reading, stream_options
from ilpboost.cli.shared.terminal import say, write_rows
from ilpboost.model.monitor import Monitor, Status
from ilpboost.model.notes import odd_readings
from ilpboost.ruleset import RuleSet

if TYPE_CHECKING:
    from ilpboost.io.stream import Point

_HEADER = ["points", "time", "predicted", "decided", "note"]


@click.command()
@click.argument("model")
@click.option("--every", is_flag=True, help="Write a row for each point, and not only for each decision.")
@stream_options
def watch(model: str, every: bool, reading: Reading) -> None:
    """Read points from standard input, one a line, and write the decision as CSV when it comes.

    A model of windows keeps watching, and writes a row whenever its state changes. With an id column, each
    machine is followed by itself.
    """
    rules = RuleSet.load(model)
    rules = rules.replace(holds=reading.holds(rules))
    points = iter(reading.stream(rules))
    first = next(points, None)
    write_rows([_HEADER if first is None or first.id is None else ["id", *_HEADER]])
    if first is None:
        write_rows([[0, None, None, "no", "there were no readings"]])
        return
    for row in _rows(rules, chain([first], points), every):
        write_rows([row])


def _rows(rules: RuleSet, points: Iterable["Point"], every: bool) -> Iterator[list[Any]]:
    monitors: dict[str | None, Monitor] = {}
    untold: dict[str | None, Point] = {}  # the latest point of each machine that has had no row
    noted: set[str | None] = set()  # the machines whose state stands on odd readings
    for point in points:
        if point.id not in monitors:
            monitors[point.id], untold[point.id] = Monitor(rules), point
        monitor = monitors[point.id]
        monitor.clock = point.clock  # which follows daylight saving
        if monitor.status.decided and not rules.window:
            continue
        if point.id in untold:
            untold[point.id] = point
        for status, note in _news(monitor, point, every):
            untold.pop(point.id, None)
            yield _row(point, status, note)
        if rules.window and not every and point.position % max(1, rules.window // 4) == 0:
            _tell_of_odd_readings(monitor, point, noted)
        if monitor.status.decided and not rules.window and point.id is None:
            return
    for name, point in untold.items():
        yield _row(point, monitors[name].status, monitors[name].note)


def _tell_of_odd_readings(monitor: Monitor, point: "Point", noted: set[str | None]) -> None:
    """A stuck sensor changes no state and so has no row. It must not pass in silence either."""
    odd = "; ".join(note for _, note in odd_readings(monitor.rules, monitor.window[None]))
    if not odd:
        noted.discard(point.id)
    elif point.id not in noted:
        noted.add(point.id)
        time = point.clock(point.position) if point.clock else f"point {point.position + 1}"
        say(f"Warning: {'' if point.id is None else f'{point.id}, '}{time}: {odd}")


def _news(monitor: Monitor, point: "Point", every: bool) -> Iterator[tuple[Status, str]]:
    """What there is to tell of the steps that were skipped before a point, and of the point itself."""
    while monitor.status.n_points <= point.position:
        gap = point.position - monitor.status.n_points
        status = monitor.skip(1 if every else gap) if gap else monitor.update(point.values)
        yield from [(status, monitor.note)] if every else monitor.changes


def _row(point: "Point", status: Status, note: str) -> list[Any]:
    time = point.clock(status.n_points - 1) if point.clock else None
    cells = [status.n_points, time, status.label, "yes" if status.decided else "no", note]
    return cells if point.id is None else [point.id, *cells]
