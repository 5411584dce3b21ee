"""A table's rows in order and on the grid, with the checks of their clock."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.grid import grid_positions, on_steps, regular_step, usual_step
from ilpboost.errors import DataError
from ilpboost.io.cells import Place
from ilpboost.io.options import Options, check_shape, says_none
from ilpboost.io.stamps import Stamps, backward_jumps, is_newest_first, some_stamps
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.roles import NO_TIME_COLUMN, Roles, owners_of
from ilpboost.io.tables.schema import ReadRows, Schema
from ilpboost.sizes import MAX_POINTS
from ilpboost.spelling import decimal

_NAME_THE_ZONE = (
    "as at the end of daylight saving; name the zone with `timezone=`, such as Europe/Madrid, or UTC if it "
    "has none"
)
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

    def part(self, rows: slice | Bools) -> "Grid":
        own = {name: getattr(self, name)[rows] for name in ("rows", "since", "positions")}
        return replace(self, owners=self.owners[rows] - self.owners[rows][0], **own)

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
        if written.dtype.kind != "M":
            return np.asarray(written[latest] - self.since[latest] + steps * (self.step or 1))
        ahead = steps * (self.step or 1) - self.since[latest]
        return np.asarray(written[latest] + np.rint(ahead * 1e6).astype("m8[us]"))


def _slices(owners: Ints) -> list[slice]:
    return [slice(*ends) for ends in pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)), len(owners)])]


def table_grid(table: Table, schema: Schema, rows: ReadRows, options: Options) -> tuple[Table, Ints, Grid]:
    """The table without the rows that have no place, the indices of those that are left, and their grid."""
    roles, kept, stamps = schema.roles, rows.kept.copy(), rows.stamps
    if stamps is None:
        table = table if kept.all() else table.some_rows(kept)
        return table, np.flatnonzero(kept), in_order(table, owners_of(table, roles.id), options)
    foreign = rows.foreign if np.any(kept & ~rows.foreign) else np.full(len(table), False)
    own, owners = np.flatnonzero(kept & ~foreign), owners_of(table, roles.id)
    if len(strays := check_order(table, roles, stamps, own, owners, options)):
        table = replace(
            table, runs=_runs(table.place(roles.time), stamps.ticks, own, owners, strays, kept, options)
        )
        owners = owners_of(table, roles.id)
    while True:
        # A log starts at its own first row, whatever other sensors sent before.
        starts = np.full(owners.max() + 1, np.inf)
        np.minimum.at(starts, owners[kept & ~foreign], stamps.ticks[kept & ~foreign])
        left = np.flatnonzero(kept & (stamps.ticks >= starts[owners]))
        part = table if len(left) == len(table) else table.some_rows(left)
        place, series = part.place(roles.time), owners_of(part, roles.id)
        grid, far = on_grid(some_stamps(stamps, left), series, place, options, foreign[left])
        if not far:
            break
        kept[left[far]] = False
    if roles.id is None and options.id is None:
        columns, wanted = roles.values + roles.spare, {each.column for each in schema.variables}
        is_own = ~foreign[left][grid.rows]
        _check_one_series(part, grid.part(is_own), [c for c in columns if c not in wanted], columns)
    return part, left, grid


def check_order(
    table: Table, roles: Roles, stamps: Stamps, rows: Ints, owners: Ints, options: Options
) -> Ints:
    """The time must not run back where that shows several runs or a change of clocks.

    If bad rows are skipped, this gives those of `rows` at which it does.
    """
    back, jumps = backward_jumps(stamps.ticks[rows] / stamps.per_unit, owners[rows])
    back, place = rows[back], table.place(roles.time)
    for row in back[(jumps >= 1800) & (jumps <= 3600) & _may_come_twice(stamps, back)][:1]:
        if options.skipped is None:
            raise DataError(f"{place(row)}: the clock goes back an hour, {_NAME_THE_ZONE}")
        return back
    if not len(back) or len(rows) <= 3 or roles.id is not None or options.id is not None:
        return back[:0]
    if options.skipped is None:
        raise DataError(
            f"{place(back[0])}: the time goes back, so the file holds several runs or a wrong stamp; name "
            "the column that tells runs apart with `id=`, or pass `bad_rows='skip'` to start a new run "
            "wherever the clock starts again and to skip lone stamps, or `id=False` to sort the rows of a "
            "single run"
        )
    return back


def _may_come_twice(stamps: Stamps, rows: Ints) -> Bools:
    """Which rows lie in the hours of the night at which some zone ends its daylight saving."""
    if stamps.written.dtype.kind != "M" or stamps.has_offsets:
        return np.full(len(rows), False)
    return np.isin(stamps.written[rows].astype("M8[h]").astype(np.int64) % 24, (23, 0, 1, 2, 3))


def _runs(
    place: Place, ticks: Floats, own: Ints, owners: Ints, back: Ints, kept: Bools, options: Options
) -> Ints:
    """The number of each row's run. A lone stamp that is out of order starts none, and is not `kept`."""
    ticks = -ticks if is_newest_first(ticks[own], owners[own]) else ticks
    starts = np.zeros(len(ticks), dtype=np.int64)
    for at in np.searchsorted(own, back).tolist():
        # The two rows before this one, and the one after it, unless they are another file's.
        earlier, before, time, after = (
            ticks[own[near]] if 0 <= near < len(own) and owners[own[near]] == owners[own[at]] else np.nan
            for near in range(at - 2, at + 2)
        )
        if after < before and time <= earlier:
            starts[own[at]] = 1
            options.skip([f"{place(own[at])}: the clock starts again, and so does a new run"])
        else:
            row = own[at - 1] if not after >= before and not time <= earlier else own[at]
            kept[row] = False
            options.skip([f"{place(row)}: this time is out of order"])
    return np.cumsum(starts)


def on_grid(
    stamps: Stamps, owners: Ints, place: Place, options: Options, foreign: Bools | None = None
) -> tuple[Grid, list[int]]:
    """The grid, and the rows that lie so far off that it must be made again without them.

    `owners` numbers the series of each row from 0. A `foreign` row only shows that time passes.
    """
    own = np.full(len(owners), True) if foreign is None else ~foreign
    # Daily stamps keep their hour through a change of clocks, and stay a day apart.
    written = stamps.written.astype(np.float64)
    is_daily = stamps.has_offsets and np.ptp(written[own] % 86_400e6) == 0 < np.ptp(written[own])
    ticks = written if is_daily else stamps.ticks
    rows = np.lexsort((ticks, owners))
    owners, ticks, own = owners[rows], ticks[rows], own[rows]
    since = (ticks - ticks[np.diff(owners, prepend=-1) != 0][owners]) / stamps.per_unit
    step = _step(Grid(stamps, rows, owners, since, np.zeros_like(rows), None).part(own), place, options)
    if step is None:
        return Grid(stamps, rows, owners, since, np.zeros_like(owners), None), []
    positions, far = np.floor(since / step), []
    for series in _slices(owners):
        positions[series][own[series]] = grid_positions(since[series][own[series]], step)
        positions[series] = np.maximum.accumulate(positions[series])
        far += _far_rows(positions[series], rows[series], len(rows), step, place, options)
    return Grid(stamps, rows, owners, since, positions.clip(max=MAX_POINTS).astype(np.int64), step), far


def _step(grid: Grid, place: Place, options: Options) -> float | None:
    """The step of rows that are in order, and have no positions yet."""
    stamps, expected, follows = grid.stamps, options.expected.step, np.diff(grid.owners) == 0
    gaps, later = np.diff(grid.since)[follows], grid.rows[1:][follows]
    if given := options.averaging_step:
        return given.amount
    if len(repeats := later[gaps == 0]):
        if _may_come_twice(stamps, repeats).all() and np.median(gaps) == 3600:
            raise DataError(f"{place(repeats[0])}: this hour is repeated, {_NAME_THE_ZONE}")
        raise DataError(
            f"{place(repeats[0])}: this time is repeated within one series; name the column that tells "
            "series apart with `id=`, or that of the variables' names with `tag=`, or average the repeats "
            "with `step=`"
        )
    if not len(gaps):
        return expected
    noise = 4 * float(np.spacing(np.abs(stamps.ticks[grid.rows]).max())) / stamps.per_unit
    return (
        regular_step(gaps, grid.since, noise, expected)
        or expected
        or _refuse_uneven(gaps, later, stamps, place)
    )


def _refuse_uneven(gaps: Floats, later: Ints, stamps: Stamps, place: Place) -> float:
    step, unit = usual_step(gaps), "s" if stamps.written.dtype.kind == "M" else ""
    odd = int(np.argmax(np.abs(gaps / step - np.maximum(1, np.rint(gaps / step))) > 1e-3))
    raise DataError(
        f"{place(later[odd])}: the time stamps are uneven, with a gap of {gaps[odd]:.9g}{unit} here and "
        f"usually {decimal(step)}{unit}; `step={repr(decimal(step) + unit) if unit else decimal(step)}` "
        "averages them onto a grid, and `time=False` takes the rows in order"
    )


def _far_rows(
    positions: Floats, rows: Ints, n_rows: int, step: float, place: Place, options: Options
) -> list[int]:
    """One mistyped year would make a series of millions of gaps. `n_rows` are those of the whole table."""
    if positions[-1] < _FAR:
        return []
    gaps = np.diff(positions)
    at = int(np.argmax(gaps))
    lone = int(rows[0] if at == 0 and len(gaps) > 1 else rows[at + 1])
    where = (
        f"{place(lone)}: this time is {gaps[at]:,.0f} steps of {decimal(step)} from the others of its series"
    )
    # In a log, a row that stands where its time says may be the first after an outage.
    after_outage = options.cuts_logs and lone in (rows.min(), rows.max()) and gaps[at] < _FAR**2
    is_far = gaps[at] > 100 * max(n_rows, positions[-1] - gaps[at])
    is_lone = at in (0, len(gaps) - 1) and is_far and not after_outage
    if positions[-1] >= MAX_POINTS and not (is_lone and options.skipped is not None):
        hint = "correct it, or delete the row" if is_lone else "check it, or pass a longer `step=`"
        raise DataError(f"{where}, and the limit is {MAX_POINTS:,} in all; {hint}")
    options.skip([f"{where}, far more than those span; correct it, or delete the row"] if is_lone else [])
    return [lone] if is_lone else []


def in_order(table: Table, owners: Ints, options: Options) -> Grid:
    """Rows with no stamps, each one step after the last."""
    if options.expected.step and not says_none(options.time):
        raise DataError(NO_TIME_COLUMN)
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
        names, codes = table.coded(column)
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
