"""A table's rows in order and on the time grid, with the checks of their clock.

The rows of one series have the same *owner*, which is its number. A row's *position* is that of its step.

Of `Stamps`, `written` is each time as the data shows it, with the dtype kind "M" for dates. `ticks` is the
same on a scale that never jumps, with `per_unit` ticks to a second or to one unit of plain numbers. A *run*
is a stretch of rows between two restarts of the clock. A *foreign* row holds only readings of sensors that
are not read: it shows that time passes, but must not change the step or where other rows fall.

`options.expected` describes the model that the data is read for, and is false if there is none.
`options.skip` refuses a flaw, or only notes it if bad rows are skipped. `options.id` is None only if the user
has neither named an id column nor said that there is none. A `Place` turns the index of a row into words such
as "line 4", for a message.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, NoReturn

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.grid import grid_positions, on_steps, regular_step, stamp_noise, usual_step
from ilpboost.errors import DataError
from ilpboost.io.flaws import Flaw, Place
from ilpboost.io.options import Options, check_shape, says_none
from ilpboost.io.stamps import Stamps
from ilpboost.io.tables.cell_table import Table, is_constant_in, owners_of
from ilpboost.io.tables.column_names import rank
from ilpboost.io.tables.roles import NO_TIME_COLUMN, Roles
from ilpboost.io.tables.rows import ReadRows, which_id
from ilpboost.io.tables.schema import Schema
from ilpboost.io.timekeeper import backward_jumps, is_newest_first
from ilpboost.sizes import MAX_POINTS
from ilpboost.spelling import decimal
from ilpboost.time_base import Span, TimeBase

_NAME_THE_ZONE = (
    "as at the end of daylight saving; name the zone with `timezone=`, such as Europe/Madrid, or UTC if it "
    "has none"
)
_HOUR = 3600  # seconds
_DAY_IN_TICKS = 86_400e6  # the ticks of dates are microseconds
_HOURS_OF_CLOCK_CHANGES = (23, 0, 1, 2, 3)  # at which some zone ends its daylight saving
_FAR = 1000  # steps; no shorter gap is taken for a mistyped stamp
_TIMES_THE_REST = 100  # a mistyped stamp lies so many times further off than the other rows span
# The steps that a hint may offer, in seconds or in the unit of plain numbers.
_ROUND_STEPS = (
    0.001,
    0.01,
    0.1,
    0.5,
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    21_600,
    86_400,
)


@dataclass(frozen=True)
class Grid:
    """Where each row of a table lies.

    Args:
        stamps: Those of the table's rows, in the table's order.
        rows: The rows, sorted by series and time. The next three arrays are in this order.
        owners: The number of each row's series.
        since: The time from the first row of that series, in seconds or in the unit of plain numbers.
        positions: The step of each row, from 0 in each series.
        step: The time between two positions, or None if nothing shows it.
    """

    stamps: Stamps
    rows: Ints
    owners: Ints
    since: Floats
    positions: Ints
    step: float | None

    def series(self) -> list[slice]:
        """The stretch of `rows` that each series takes."""
        return _slices(self.owners)

    def part(self, rows: slice | Bools) -> "Grid":
        """The grid of some of the sorted rows, whose series are numbered from 0 again."""
        owners = self.owners[rows] - self.owners[rows][0]
        return Grid(self.stamps, self.rows[rows], owners, self.since[rows], self.positions[rows], self.step)

    def starts(self) -> Array:
        """The first stamp of each series."""
        return np.asarray(self.stamps.written[self.rows[_are_first(self.owners)]])

    def examples(self, columns: Sequence[Floats], takes_last: Sequence[bool] = ()) -> Floats:
        """Shape (n_series, n_columns, n_points): the columns on the grid, with NaN at a step with no value.

        Each column has a value for each row of the table. A step takes the mean of its rows, or the last if
        `takes_last` is true for that column. An empty `takes_last` asks for means throughout.
        """
        n_examples, n_points = int(self.owners[-1]) + 1, int(self.positions.max()) + 1
        check_shape(n_examples, len(columns), n_points)
        X = np.full((n_examples, len(columns), n_points), np.nan)
        # One number for each step of each series, so that all series are done at once.
        slots = self.owners * n_points + self.positions
        for index, column in enumerate(columns):
            filled, values = on_steps(column[self.rows], slots, bool(takes_last) and takes_last[index])
            X[filled // n_points, index, filled % n_points] = values
        return X

    def times(self) -> Array:
        """The time of each step of a single series, as the data's own clock would show it.

        Each is counted from the latest row up to that step, so that the times follow a change of clocks.
        """
        written, steps = self.stamps.written[self.rows], np.arange(self.positions[-1] + 1)
        latest = np.searchsorted(self.positions, steps, "right") - 1
        # If nothing shows the step, it is taken to be 1.
        if written.dtype.kind != "M":
            return np.asarray(written[latest] - self.since[latest] + steps * (self.step or 1))
        ahead = steps * (self.step or 1) - self.since[latest]
        return np.asarray(written[latest] + np.rint(ahead * 1e6).astype("m8[us]"))


class PlacedTable(NamedTuple):
    """A table without the rows that have no place, the indices that its rows had before, and their grid."""

    table: Table
    rows: Ints
    grid: Grid


def _are_first(owners: Ints) -> Bools:
    return np.asarray(np.diff(owners, prepend=-1) != 0)


def _slices(owners: Ints) -> list[slice]:
    return [slice(start, end) for start, end in pairwise([*np.flatnonzero(_are_first(owners)), len(owners)])]


def table_grid(table: Table, schema: Schema, rows: ReadRows, options: Options) -> PlacedTable:
    """Put the rows that were read on a grid. A stamp out of order or far off is refused or skipped.

    If bad rows are skipped, a clock that starts again begins a new series. In a table with no id column, rows
    that seem to come from several machines are refused.
    """
    roles, kept, stamps = schema.roles, rows.kept.copy(), rows.stamps
    if stamps is None:
        table = table if kept.all() else table.of_rows(kept)
        return PlacedTable(table, np.flatnonzero(kept), _grid_of_row_order(table, roles, options))
    # If all rows are foreign, they must make the grid themselves.
    foreign = rows.foreign if np.any(kept & ~rows.foreign) else np.full(len(table), False)
    timed_rows, owners = np.flatnonzero(kept & ~foreign), owners_of(table, roles.id)
    backward = check_order(table, roles, stamps, timed_rows, owners, options)
    if len(backward):
        runs, strays = _runs(table.place(roles.time), stamps.ticks, timed_rows, owners, backward, options)
        table, kept[strays] = replace(table, runs=runs), False
        owners = owners_of(table, roles.id)
    # A stamp that is far off may have spoiled the step and the start, so the grid is made again without it.
    while True:
        # A log starts at its own first row, whatever other sensors sent before.
        starts = np.full(owners.max() + 1, np.inf)
        np.minimum.at(starts, owners[kept & ~foreign], stamps.ticks[kept & ~foreign])
        left = np.flatnonzero(kept & (stamps.ticks >= starts[owners]))
        part = table if len(left) == len(table) else table.of_rows(left)
        place, part_owners = part.place(roles.time), owners_of(part, roles.id)
        grid, far_rows = on_grid(stamps.of_rows(left), part_owners, place, options, foreign[left])
        if not far_rows:
            break
        kept[left[far_rows]] = False
    if roles.id is None and options.id is None:
        _ask_about_machine_names(part, schema, part_owners, options)
        _check_one_machine(part, schema, grid.part(~foreign[left][grid.rows]))
    return PlacedTable(part, left, grid)


def check_order(
    table: Table, roles: Roles, stamps: Stamps, rows: Ints, owners: Ints, options: Options
) -> Ints:
    """Refuse a time that runs back among some `rows`, where that shows several runs or a change of clocks.

    If bad rows are skipped, it returns the rows at which the time runs back instead. The result is empty if
    it never does, or if the rows only need sorting. That is so if they are shuffled. Unless the clocks seem
    to have changed, it is also so with an id, after `id=False`, and for three rows or fewer.
    """
    backward, jumps = backward_jumps(stamps.ticks[rows] / stamps.per_unit, owners[rows])
    backward, place = rows[backward], table.place(roles.time)
    # Clocks go back an hour, less the step from one row to the next.
    clock_changes = backward[(jumps >= _HOUR / 2) & (jumps <= _HOUR) & _may_come_twice(stamps, backward)]
    may_be_runs = len(backward) > 0 and len(rows) > 3 and roles.id is None and options.id is None
    if not len(clock_changes) and not may_be_runs:
        return backward[:0]
    if options.skips_bad_rows:
        return backward
    if len(clock_changes):
        raise DataError(f"{place(clock_changes[0])}: the clock goes back an hour, {_NAME_THE_ZONE}")
    raise DataError(
        f"{place(backward[0])}: the time goes back, so the file holds several runs or a wrong stamp; name "
        "the column that tells runs apart with `id=`, or pass `bad_rows='skip'` to start a new run "
        "wherever the clock starts again and to skip lone stamps, or `id=False` to sort the rows of a "
        "single run"
    )


def _may_come_twice(stamps: Stamps, rows: Ints) -> Bools:
    """Which rows have local times in the hours of the night at which some zone puts its clocks back."""
    if stamps.written.dtype.kind != "M" or stamps.has_offsets:
        return np.full(len(rows), False)
    return np.isin(stamps.written[rows].astype("M8[h]").astype(np.int64) % 24, _HOURS_OF_CLOCK_CHANGES)


def _runs(
    place: Place, ticks: Floats, rows: Ints, owners: Ints, backward: Ints, options: Options
) -> tuple[Ints, list[int]]:
    """The number of each row's run, and the stray rows, where the time goes `backward` among some `rows`.

    A run starts where the clock goes back and carries on from there, as in 7, 8, 1, 2. Otherwise a lone stamp
    has strayed: the 1 in 7, 8, 1, 9, or the 50 in 7, 50, 8, 9. Each case is noted as a flaw.
    """
    ticks = -ticks if is_newest_first(ticks[rows], owners[rows]) else ticks
    starts, strays = np.zeros(len(ticks), dtype=np.int64), []

    def time_near(index: int, offset: int) -> float:
        """The time `offset` rows after `rows[index]`, or NaN if its series has no such row."""
        near = index + offset
        is_same_series = 0 <= near < len(rows) and owners[rows[near]] == owners[rows[index]]
        return float(ticks[rows[near]]) if is_same_series else np.nan

    for index in np.searchsorted(rows, backward).tolist():
        earlier, before, time, after = (time_near(index, offset) for offset in (-2, -1, 0, 1))
        if after < before and time <= earlier:
            starts[rows[index]] = 1
            options.skip([Flaw("the clock starts again, and so does a new run").at(place(rows[index]))])
            continue
        # A comparison with NaN is false, so a neighbour that is absent speaks for neither row.
        this_is_behind = after >= before or time <= earlier
        strays.append(int(rows[index if this_is_behind else index - 1]))
        options.skip([Flaw("this time is out of order").at(place(strays[-1]))])
    return np.cumsum(starts), strays


def on_grid(
    stamps: Stamps, owners: Ints, place: Place, options: Options, foreign: Bools | None = None
) -> tuple[Grid, list[int]]:
    """The grid, and the rows that lie so far off that it must be made again without them.

    `owners` numbers the series of each row from 0. If nothing shows a step, every row is at position 0.
    """
    moves_grid = np.full(len(owners), True) if foreign is None else ~foreign
    written = stamps.written.astype(np.float64)
    # Daily stamps keep their local hour through a change of clocks, which makes one day 23 or 25 hours in
    # UTC. So if all have one time of day, the written times are used, which stay a day apart.
    has_one_hour = np.ptp(written[moves_grid] % _DAY_IN_TICKS) == 0 if stamps.has_offsets else False
    ticks = written if has_one_hour and np.ptp(written[moves_grid]) > 0 else stamps.ticks
    rows = np.lexsort((ticks, owners))
    owners, ticks, moves_grid = owners[rows], ticks[rows], moves_grid[rows]
    since = (ticks - ticks[_are_first(owners)][owners]) / stamps.per_unit
    unplaced = Grid(stamps, rows, owners, since, np.zeros_like(rows), None)
    step = _step(unplaced.part(moves_grid), place, options)
    if step is None:
        return unplaced, []
    # A foreign row keeps the step that it falls in. The others are placed by `grid_positions`, which allows
    # for jitter. No row may then lie before the row above it.
    positions, far_rows = np.floor(since / step), []
    for series in _slices(owners):
        moving = moves_grid[series]
        positions[series][moving] = grid_positions(since[series][moving], step)
        positions[series] = np.maximum.accumulate(positions[series])
        far_rows += _far_rows(positions[series], rows[series], len(rows), step, place, options)
    return replace(unplaced, positions=positions.clip(max=MAX_POINTS).astype(np.int64), step=step), far_rows


def _step(grid: Grid, place: Place, options: Options) -> float | None:
    """The step of rows that are sorted and have no positions yet: a given one, their own, or the model's.

    A step that was given takes rows at any spacing. Without one, a repeated time is refused, and so are
    uneven times unless the model has a step. The result is None if no series has two rows and no step is
    known.
    """
    if given := options.averaging_step:
        return given.amount
    stamps = grid.stamps
    within_series = np.diff(grid.owners) == 0
    gaps, later_rows = np.diff(grid.since)[within_series], grid.rows[1:][within_series]
    repeats = later_rows[gaps == 0]
    if len(repeats):
        if _may_come_twice(stamps, repeats).all() and np.median(gaps) == _HOUR:
            raise DataError(f"{place(repeats[0])}: this hour is repeated, {_NAME_THE_ZONE}")
        raise DataError(
            f"{place(repeats[0])}: this time is repeated within one series; name the column that tells "
            "series apart with `id=`, or that of the variables' names with `tag=`, or average the repeats "
            "with `step=`"
        )
    learned = options.expected.step
    if not len(gaps):
        return learned
    noise = stamp_noise(stamps.ticks[grid.rows]) / stamps.per_unit
    step = regular_step(gaps, grid.since, noise, learned) or learned
    if step is None:
        _refuse_uneven(gaps, later_rows, stamps, place, options)
    return step


def _refuse_uneven(
    gaps: Floats, later_rows: Ints, stamps: Stamps, place: Place, options: Options
) -> NoReturn:
    """Raise an error that names the first gap that is no whole number of steps, and offers a `step=`.

    `gaps` are the times between neighbouring rows, and `later_rows` has the row that ends each gap.
    """
    usual, unit = usual_step(gaps), "s" if stamps.written.dtype.kind == "M" else ""
    in_steps = gaps / usual
    odd = int(np.argmax(np.abs(in_steps - np.maximum(1, np.rint(in_steps))) > 1e-3))
    step = decimal(_offered_step(usual, options))
    on_change = "; if a row is written only when a value changes, add `hold='always'`"
    raise DataError(
        f"{place(later_rows[odd])}: the time stamps are uneven, with a gap of {gaps[odd]:.9g}{unit} here and "
        f"usually {decimal(usual)}{unit}; `step={repr(step + unit) if unit else step}` averages them onto a "
        f"grid, and `time=False` takes the rows in order{on_change if options.cuts_logs else ''}"
    )


def _offered_step(usual: float, options: Options) -> float:
    """The step for a hint: the `usual` gap if it divides the window, stride and hold that are durations.

    Otherwise it is the nearest round step that does so, and the usual gap again if none does.
    """
    lengths = (options.window, options.stride, options.hold)
    durations = [length for length in lengths if length and length.is_duration]
    nearest_first = sorted(_ROUND_STEPS, key=lambda step: abs(np.log(step / usual)))
    fitting = (
        step for step in (usual, *nearest_first) if all(_divides(step, length) for length in durations)
    )
    return next(fitting, usual)


def _divides(step: float, length: Span) -> bool:
    try:
        TimeBase(step).steps(length, "window")
    except DataError:
        return False
    return True


def _far_rows(
    positions: Floats, rows: Ints, n_rows: int, step: float, place: Place, options: Options
) -> list[int]:
    """The row of one series that lies far from all its others, as a list of one, or else an empty list.

    One mistyped year would make a series of millions of gaps. Such a row is the first or the last in time,
    and is refused unless bad rows are skipped. A series that passes the limit of points for another cause is
    always refused. `positions` and `rows` are the series' own, in the order of time, and `n_rows` counts the
    whole table's.
    """
    if positions[-1] < _FAR:
        return []
    gaps = np.diff(positions)
    widest = int(np.argmax(gaps))
    gap = gaps[widest]
    row = int(rows[0] if widest == 0 and len(gaps) > 1 else rows[widest + 1])
    cause = f"this time is {gap:,.0f} steps of {decimal(step)} from the others of its series"
    # In a log, a row that is also first or last in the file may be a true one, with an outage beside it. That
    # is believed for up to a million steps.
    may_follow_outage = options.cuts_logs and row in (rows.min(), rows.max()) and gap < _FAR**2
    is_far = gap > _TIMES_THE_REST * max(n_rows, positions[-1] - gap)
    is_lone = widest in (0, len(gaps) - 1) and is_far and not may_follow_outage
    if positions[-1] >= MAX_POINTS and not (is_lone and options.skips_bad_rows):
        hint = "correct it, or delete the row" if is_lone else "check it, or pass a longer `step=`"
        raise DataError(f"{place(row)}: {cause}, and the limit is {MAX_POINTS:,} in all; {hint}")
    if not is_lone:
        return []
    options.skip([Flaw(f"{cause}, far more than those span", "correct it, or delete the row", place(row))])
    return [row]


def _grid_of_row_order(table: Table, roles: Roles, options: Options) -> Grid:
    """The grid of rows with no stamps, each of which is one step after the last of its series.

    A model that has a step in time needs stamps, unless the user passes `time=False`. A line that was left
    out within a series, as a blank one is, is refused, since it may have been a missing point.
    """
    if options.expected.step and not says_none(options.time):
        raise DataError(NO_TIME_COLUMN)
    owners = owners_of(table, roles.id)
    has_lines = isinstance(table.rows, np.ndarray) and table.rows.dtype.kind == "i"  # and no frame's index
    follows_blank = (np.diff(table.rows) > 1) & (np.diff(owners) == 0) if has_lines else np.zeros(0, bool)
    if follows_blank.any():
        place = table.place(column=None)(int(follows_blank.argmax()) + 1)
        raise DataError(
            f"{place} follows a blank one, which with no time stamps may or may "
            "not be a missing point; write NaN in it, or delete it"
        )
    rows = np.argsort(owners, kind="stable")
    positions = np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows])
    # The positions in the table's own order serve as its stamps.
    counts = positions[np.argsort(rows)].astype(np.float64)
    return Grid(Stamps(counts, counts, in_seconds=False), rows, owners[rows], counts[rows], positions, None)


def _ask_about_machine_names(table: Table, schema: Schema, owners: Ints, options: Options) -> None:
    """Refuse a log in which a column that the model does not read has a name such as machine, and changes.

    It most likely tells several machines apart. A stream asks about such a column too, and the two must
    agree.
    """
    for column in schema.others if options.cuts_logs else ():
        is_unread_name = column in schema.roles.values and rank(table.name(column), "machine") == 0
        if is_unread_name and not is_constant_in(owners, table.coded(column)):
            raise DataError(which_id(table, column))


def _check_one_machine(table: Table, schema: Schema, grid: Grid) -> None:
    """Refuse to average the rows of several machines, whose id column has a name that is not known.

    The signs are that many rows share a step with the row before, and that some column takes turns among
    them, as A, B, A, B does. Either it has exactly one value for each of the rows that share a time, or it is
    no variable, has few values, and mostly changes within a step.
    """
    shares_step = np.diff(grid.positions) == 0
    if shares_step.sum() <= 0.3 * len(shares_step):  # with two machines it would be half
        return
    # The sorted rows that have the same time as the next row of their series.
    repeats = np.flatnonzero(np.diff(grid.since) == 0)
    repeats = repeats[grid.owners[repeats] == grid.owners[repeats + 1]]
    # The longest streak of such rows, and one more for the row that ends it.
    most_at_one_time = np.bincount(np.cumsum(np.diff(repeats, prepend=-2) > 1)).max(initial=0) + 1
    read = {variable.column for variable in schema.variables}
    for column in schema.roles.values + schema.roles.spare:
        names, codes = table.coded(column)
        changes = np.diff(codes[grid.rows]) != 0
        # A sensor's values take turns too, but it has more of them than there are rows at one time.
        numbers_the_repeats = len(repeats) > 1 and len(names) == most_at_one_time and changes[repeats].all()
        has_few_values = column not in read and len(names) <= len(codes) / 5
        if numbers_the_repeats or (has_few_values and changes[shares_step].mean() > 0.6):
            raise DataError(
                f"{table.title(column)} takes turns among rows that would be averaged; pass "
                f"`id={table.flag(column)}` if it tells logs apart, or `id=False` to average them"
            )
