"""A table's rows in order and on the grid, with the checks of their clock."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.grid import grid_positions, on_steps, regular_step, usual_step
from ilpboost.data.readings import Stamps
from ilpboost.errors import DataError
from ilpboost.io.cells import Place
from ilpboost.io.options import Options, check_shape, says_none
from ilpboost.io.tables.roles import Roles
from ilpboost.io.tables.stamps import read_stamps, steady_ticks
from ilpboost.io.tables.table import Table, coded
from ilpboost.io.tables.variables import wanted_columns
from ilpboost.limits import MAX_POINTS
from ilpboost.spelling import decimal

_IN_SECONDS = re.compile(r"[\W_](s|secs?|seconds)\W?$", re.IGNORECASE)
_FAR = 1000  # steps; no shorter gap is taken for a slip of the pen


@dataclass(frozen=True)
class Grid:
    """`rows` sorts a table by series and time. `owners`, `since` and `positions` are in that order."""

    stamps: Stamps
    rows: Ints
    owners: Ints
    since: Floats
    positions: Ints
    step: float | None

    def series(self) -> list[slice]:
        return _slices(self.owners)

    def part(self, series: slice) -> "Grid":
        rows = self.rows[series]
        return Grid(
            self.stamps, rows, np.zeros_like(rows), self.since[series], self.positions[series], self.step
        )

    def starts(self) -> Array:
        return np.asarray(self.stamps.written[self.rows[np.diff(self.owners, prepend=-1) != 0]])

    def examples(self, columns: Sequence[Floats], states: Container[int] = ()) -> Floats:
        """Each series as one example."""
        n_examples, n_points = int(self.owners[-1]) + 1, int(self.positions.max()) + 1
        check_shape(n_examples, len(columns), n_points)
        X = np.full((n_examples, len(columns), n_points), np.nan)
        slots = self.owners * n_points + self.positions
        for at, column in enumerate(columns):
            filled, values = on_steps(column[self.rows], slots, at in states)
            X[filled // n_points, at, filled % n_points] = values
        return X

    def times(self) -> Array:
        """The time of each step of a single series, on the clock of the latest row."""
        written, steps = self.stamps.written[self.rows], np.arange(self.positions[-1] + 1)
        latest = np.searchsorted(self.positions, steps, "right") - 1
        return step_time(written[latest], self.since[latest], steps * (self.step or 1))


def step_time(written: Array, since: Floats | float, wanted: Floats | float) -> Array:
    """The time `wanted` into a log, on the clock that showed `written` at `since` into it."""
    if written.dtype.kind != "M":
        return np.asarray(written - since + wanted)
    return np.asarray(written + np.rint((wanted - since) * 1e6).astype("m8[us]"))


def _slices(owners: Ints) -> list[slice]:
    return [slice(*ends) for ends in pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)), len(owners)])]


def table_grid(table: Table, roles: Roles, owners: Ints, options: Options) -> Grid:
    if roles.time is None:
        return _in_order(table, owners, options)
    grid = on_grid(table_stamps(table, roles, owners, options), owners, table.place(roles.time), options)
    if roles.id is None and options.id is None:
        read = set(wanted_columns(table, roles, options).values())
        others = roles.values + roles.spare
        _check_one_series(table, grid, [column for column in others if column not in read], others)
    return grid


def dated(day: str, time: str) -> str:
    """One stamp from a column of dates and a column of times."""
    return f"{day.removesuffix(' 00:00:00')} {time or '?'}"


def table_stamps(table: Table, roles: Roles, owners: Ints, options: Options) -> Stamps:
    """The stamps, which must not run back where that shows several runs or a change of clocks."""
    assert roles.time is not None
    cells: list[str] | Array = table.columns[roles.time]
    cells = cells if table.columns[roles.time].dtype.kind in "Mm" else table.texts(roles.time)
    if roles.date is not None:
        cells = list(map(dated, table.texts(roles.date), cells))
    place = table.place(roles.time)
    stamps = read_stamps(cells, owners, place, options)
    rows, jumps = _backward_jumps(stamps.ticks / stamps.per_unit, owners)
    if stamps.written.dtype.kind == "M" and not stamps.has_offsets:
        hours = stamps.written[rows].astype("M8[h]").astype(np.int64) % 24
        for row in rows[(jumps >= 1800) & (jumps <= 3600) & ((hours < 4) | (hours == 23))][:1]:
            raise DataError(
                f"{place(row)}: the clock goes back an hour, as at the end of daylight saving; "
                "name the zone with `timezone=`, such as Europe/Madrid, or UTC if it has none"
            )
    if stamps.in_seconds and stamps.written.dtype.kind != "M" and stamps.written.max() <= 24 * 3600:
        for row in rows[jumps > 12 * 3600][:1]:
            raise DataError(
                f"{place(row)}: the times pass midnight, so they need their dates; or pass `time=False`"
            )
    if len(rows) and len(table) > 3 and roles.id is None and options.id is None:
        raise DataError(
            f"{place(rows[0])}: the time goes back, so the file holds several runs or a wrong stamp; name "
            "the column that tells runs apart with `id=`, or pass `id=False` to sort the rows of a single one"
        )
    return replace(stamps, in_seconds=True) if _IN_SECONDS.search(table.name(roles.time)) else stamps


def _backward_jumps(times: Floats, owners: Ints) -> tuple[Ints, Floats]:
    """If the rows are mostly in order: those that come before the row above them, and by how much."""
    order = np.argsort(owners, kind="stable")
    gaps = np.where(np.diff(owners[order]) == 0, np.diff(times[order]), 0)
    if np.sum(gaps < 0) > np.sum(gaps > 0):  # newest first
        gaps = -gaps
    back = np.flatnonzero(gaps < 0)
    back = back if len(back) <= max(1, len(gaps) // 4) else back[:0]
    return order[back + 1], -gaps[back]


def on_grid(stamps: Stamps, owners: Ints, place: Place, options: Options) -> Grid:
    """`owners` numbers the series of each row from 0, with none left out."""
    ticks = steady_ticks(stamps)
    rows = np.lexsort((ticks, owners))
    owners, ticks = owners[rows], ticks[rows]
    is_first = np.diff(owners, prepend=-1) != 0
    since = (ticks - ticks[is_first][owners]) / stamps.per_unit
    gaps, later = np.diff(since)[~is_first[1:]], rows[~is_first]
    learned = options.model.step if options.model else None
    noise = 4 * float(np.spacing(np.abs(ticks).max())) / stamps.per_unit
    if options.step and options.step.is_duration and not stamps.in_seconds:
        raise DataError("the rows have no clock times, so `step=` takes a bare number and not a duration")
    if options.step:
        step = options.step.amount
    elif np.any(gaps == 0):
        raise repeated(place(later[np.argmax(gaps == 0)]))
    elif not len(gaps):
        return Grid(stamps, rows, owners, since, np.zeros_like(owners), learned)
    else:
        step = (
            regular_step(gaps, since, noise, learned) or learned or _refuse_uneven(gaps, later, stamps, place)
        )
    positions = np.concatenate([grid_positions(since[series], step) for series in _slices(owners)])
    for series in _slices(owners):
        _check_length(positions[series], rows[series], len(rows), step, place, options.cuts_logs)
    return Grid(stamps, rows, owners, since, positions.astype(np.int64), step)


def repeated(place: str) -> DataError:
    return DataError(
        f"{place}: this time is repeated within one series; name the column that tells series apart with "
        "`id=`, or that of the variables' names with `tag=`, or average the repeats with `step=`"
    )


def _refuse_uneven(gaps: Floats, later: Ints, stamps: Stamps, place: Place) -> float:
    step, unit = usual_step(gaps), "s" if stamps.written.dtype.kind == "M" else ""
    odd = int(np.argmax(np.abs(gaps / step - np.maximum(1, np.rint(gaps / step))) > 1e-3))
    raise DataError(
        f"{place(later[odd])}: the time stamps are uneven, with a gap of {gaps[odd]:.9g}{unit} here and "
        f"usually {decimal(step)}{unit}; `step={repr(decimal(step) + unit) if unit else decimal(step)}` "
        "averages them onto a grid, and `time=False` takes the rows in order"
    )


def _check_length(
    positions: Floats, rows: Ints, n_rows: int, step: float, place: Place, is_log: bool
) -> None:
    """One mistyped year would make a series of millions of gaps. `n_rows` are those of the whole table."""
    if positions[-1] < _FAR:
        return
    gaps = np.diff(positions)
    at = int(np.argmax(gaps))
    lone = rows[0] if at == 0 and len(gaps) > 1 else rows[at + 1]
    where = (
        f"{place(lone)}: this time is {gaps[at]:,.0f} steps of {decimal(step)} from the others of its series"
    )
    if positions[-1] >= MAX_POINTS:
        raise DataError(
            f"{where}, and the limit is {MAX_POINTS:,} in all; check it, or pass a longer `step=`"
        )
    # In a log, a row that stands where its time says may be the first after an outage.
    after_outage = is_log and lone in (rows.min(), rows.max()) and gaps[at] < _FAR**2
    is_far = gaps[at] > 100 * max(n_rows, positions[-1] - gaps[at])
    if at in (0, len(gaps) - 1) and is_far and not after_outage:
        raise DataError(f"{where}, far more than those span; correct it, or delete the row")


def _in_order(table: Table, owners: Ints, options: Options) -> Grid:
    """Rows with no stamps, each one step after the last."""
    if options.given("step"):
        raise DataError("`step=` needs a column of time stamps")
    if options.model and options.model.step and not says_none(options.time):
        raise DataError(
            "no column has the time; name it with `time=`, or pass `time=False` for rows in order"
        )
    if isinstance(table.rows, np.ndarray) and table.rows.dtype.kind == "i":  # lines, and not a frame's index
        for row in np.flatnonzero((np.diff(table.rows) > 1) & (np.diff(owners) == 0))[:1]:
            raise DataError(
                f"{table.place(None)(row + 1)} follows a blank one, which with no time stamps may or may "
                "not be a missing point; write NaN in it, or delete it"
            )
    rows = np.argsort(owners, kind="stable")
    positions = np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows])
    counted = positions[np.argsort(rows)].astype(np.float64)
    return Grid(Stamps(counted, counted, False), rows, owners[rows], counted[rows], positions, None)


def _check_one_series(table: Table, grid: Grid, unread: list[int], columns: list[int]) -> None:
    """Several machines' rows must not be averaged because their id column went unrecognised."""
    shared, repeats = np.diff(grid.positions) == 0, np.flatnonzero(np.diff(grid.since) == 0)
    repeats = repeats[grid.owners[repeats] == grid.owners[repeats + 1]]
    most_at_once = np.bincount(np.cumsum(np.diff(repeats, prepend=-2) > 1)).max(initial=0) + 1
    for column in columns if shared.sum() > 0.3 * len(shared) else ():
        names, codes = coded(table.texts(column))
        changes = np.diff(codes[grid.rows]) != 0
        # A sensor's values take turns too, but it has more of them than there are rows at one time.
        numbers_rows = len(repeats) > 1 and len(names) == most_at_once and changes[repeats].all()
        if numbers_rows or (
            column in unread and len(names) <= len(codes) / 5 and changes[shared].mean() > 0.6
        ):
            raise DataError(
                f"{table.title(column)} takes turns among rows that would be averaged; pass "
                f"`id={table.flag(column)}` if it tells logs apart, or `id=False` to average them"
            )
