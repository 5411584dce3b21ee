"""Labels for the rows of logs, from a table of events with a start, an end, a label and perhaps an id.

A *log* is one machine's series of rows, and an *event* is a stretch of time in it, such as a fault. With
`options.ahead`, the label goes to the span before each event instead, so that a model learns to warn of it.
`options.expected` describes the model that the data is read for, and is false if there is none, as in
training. `options.or_recorded` gives an argument, or else what that model recorded of it.

Of `Stamps`, `written` is each time as the data shows it, with the dtype kind "M" for dates, and `ticks` is
the same on a scale that never jumps. The ticks are UTC if the stamps have offsets.
"""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.flaws import shown
from ilpboost.io.labels import read_labels
from ilpboost.io.options import Options
from ilpboost.io.stamps import TIME_OF_DAY, Stamps
from ilpboost.io.tables.cell_table import Table, coded
from ilpboost.io.tables.column_names import is_index, key
from ilpboost.io.tables.placing import Grid
from ilpboost.io.tables.roles import Roles, named_like
from ilpboost.io.timekeeper import read_stamps
from ilpboost.prose import counted
from ilpboost.spelling import Label
from ilpboost.time_base import SECONDS_IN_A_DAY

# The label of a row outside every event, by the kind of the labels' type. Among numbers it is 0.
_NORMAL: dict[str, str | int] = {"U": "normal", "b": False}


@dataclass(frozen=True)
class EventList:
    """A table of events.

    Args:
        stamps: All the starts, and then all the ends.
        ids: The log that each event is in, or "" if it is in all.
        others: If no column is the id, the texts of each further column. They show one that should be the id.
        file: The name of the log's file, if there is only one.
    """

    stamps: Stamps
    labels: Array
    ids: list[str]
    others: dict[str, set[str]]
    file: str | None = None


def read_events(table: Table, options: Options) -> EventList:
    """The events of a table, whose times are written as the `options` say that the log's are.

    The columns start, end and label are found by their names, and so is the id if there is one.
    """

    def column_named(pattern: str, role: str = "") -> int | None:
        """The first column whose name fits a pattern, or else has a usual name for the role, or None."""
        columns = [
            column for column, name in enumerate(table.names or ()) if re.fullmatch(pattern, key(name))
        ]
        if role:
            columns += named_like(role, table, list(range(len(table.columns))), options)
        return columns[0] if columns else None

    start, end, label = (
        column_named("start(time)?"),
        column_named("end(time)?"),
        column_named("label", "label"),
    )
    # The events may call their id column what the log calls its own.
    id_column = column_named(re.escape(key(str(options.or_recorded("id") or "id"))), "id")
    # Only the span before the start is labelled then, so the end may be absent.
    if end is None and options.ahead:
        end = start
    if start is None or end is None or label is None:
        raise DataError("a table of events needs the columns start, end and label, and may have id")
    # The events may write their times otherwise than the log. So its format is passed on as a recorded one,
    # which is used only if it fits, and not as an argument, which must fit.
    recorded = {**options.recorded, "time_format": options.or_recorded("time_format")}
    options = replace(options, need_labels=True, time_format=None, recorded=recorded)
    stamps = _starts_and_ends(table, start, end, options)
    labels = read_labels(table.texts(label), table.place(label), options)
    if labels is None:
        raise DataError(f"{table.place(label)(0)}: the label is missing")
    if id_column is not None:
        return EventList(stamps, labels, _composed(table.texts(id_column)).tolist(), {})
    further = (column for column in range(len(table.columns)) if column not in (start, end, label))
    others = {table.name(column): set(_composed(table.texts(column))) for column in further}
    return EventList(stamps, labels, [""] * len(table), others)


def _starts_and_ends(table: Table, start: int, end: int, options: Options) -> Stamps:
    """The stamps of two columns in turn. They are read together, since any date may show the order of all."""
    texts, rows = table.texts(start) + table.texts(end), np.tile(np.arange(len(table)), 2)
    stamps = read_stamps(texts, np.arange(len(rows)), table.place(column=None, rows=rows), options)
    is_backward = stamps.ticks[len(table) :] < stamps.ticks[: len(table)]
    if is_backward.any():
        raise DataError(f"{table.place(end)(int(is_backward.argmax()))}: the event ends before it starts")
    return stamps


def event_labels(events: EventList, table: Table, roles: Roles, grid: Grid, options: Options) -> Array:
    """The label of each row of a table of logs: that of the event in which it lies, or else the normal one.

    An event includes its start and its end. A row in two events with different labels is refused. With
    `options.ahead`, an event covers that span up to just before its start, and where two such spans overlap,
    the event that comes sooner wins. `grid` gives the stamps of the rows and the time between two steps.
    """
    _check_times(events, table, roles, grid.stamps, options)
    logs = _log_names(events, table, roles)
    are_universal = grid.stamps.has_offsets and events.stamps.has_offsets
    times = _comparable(grid.stamps, are_universal)
    starts, ends = _comparable(events.stamps, are_universal).reshape(2, -1)
    if ahead := options.ahead:
        length = ahead.amount * (1 if ahead.is_duration else grid.step or 1)  # a bare number counts steps
        length *= 1e6 if grid.stamps.written.dtype.kind == "M" else 1  # dates count microseconds
        # An event includes its end, so the span ends at the last float before the start.
        starts, ends = starts - length, np.nextafter(starts, -np.inf)

    @cache
    def rows_of(log: str) -> Ints:
        """The rows of the log with this name. All rows count if the event or the log has no name."""
        return np.flatnonzero(logs == log) if log and logs is not None else np.arange(len(table))

    event_of_row = np.full(len(table), -1)  # -1 is no event, and picks the normal label that is appended last
    n_in_gaps = 0  # the events that lie wholly between two rows of their log
    for event in np.argsort(-starts):  # the latest first, so that a sooner event overwrites it
        log_rows = rows_of(events.ids[event])
        after_start, before_end = times[log_rows] >= starts[event], times[log_rows] <= ends[event]
        rows = log_rows[after_start & before_end]
        if not len(rows) and after_start.any() and before_end.any():
            n_in_gaps += 1
        taken = rows[event_of_row[rows] >= 0]
        clashes = taken[events.labels[event_of_row[taken]] != events.labels[event]]
        if len(clashes) and not ahead:
            raise DataError(
                f"{table.place(column=None)(clashes[0])} lies in two events with different labels"
            )
        event_of_row[rows] = event
    _tell_of_unused(event_of_row, n_in_gaps, options)
    return np.asarray(np.append(events.labels, _normal(events, options))[event_of_row])


def _comparable(stamps: Stamps, are_universal: bool) -> Floats:
    """The times as numbers: in UTC if both the log and the events have offsets, and else as written."""
    return stamps.ticks if are_universal else stamps.written.astype(float)


def _check_times(events: EventList, table: Table, roles: Roles, stamps: Stamps, options: Options) -> None:
    """Refuse events whose times cannot be compared with those of the log."""
    are_dates = stamps.written.dtype.kind == "M"
    if roles.time is None or are_dates != (events.stamps.written.dtype.kind == "M"):
        raise DataError("`events=` needs times of one kind, dates or numbers, in the events and in the log")
    if options.ahead and options.ahead.is_duration and not stamps.in_seconds:
        raise DataError("the rows have no clock times, so `ahead=` takes a bare number and not a duration")
    # Times of day with no date are seconds since the first midnight, so 01:00 could be on any of the days.
    reaches_second_day = not are_dates and stamps.written.max() >= SECONDS_IN_A_DAY
    if reaches_second_day and TIME_OF_DAY.match(table.texts(roles.time, 1)[0]):
        raise DataError("the log passes midnight, so it and the `events=` need their dates")


def _log_names(events: EventList, table: Table, roles: Roles) -> Array | None:
    """The name of each row's log, by which events find it, or None for a lone log that all events are in.

    The name is the row's id, or else its file's. Two mistakes are refused, since each would put the events of
    one machine on another: events with ids of which none is plainly the lone log's, and names of logs in a
    column of the events that is not their id.
    """
    written = table.files if roles.id is None else table.texts(roles.id)
    if written is None:
        file = normalize("NFC", events.file or "")
        if file and file in events.ids:
            return np.full(len(table), file, dtype=object)
        if any(events.ids) and (file or len(set(events.ids)) > 1):
            raise DataError(
                "the events have ids, and the log has none and is not named in them; name its id column with "
                "`id=`, or give only its own events, with no id"
            )
        return None
    names = _composed(written)
    logs = set(names)
    for column, cells in events.others.items():
        if len(logs) > 1 and not is_index(column) and cells & logs:
            raise DataError(
                f"the events' column {shown(column)} holds names of logs; call it id if it says which log "
                "each event is in, and else delete it"
            )
    return names


def _tell_of_unused(event_of_row: Ints, n_in_gaps: int, options: Options) -> None:
    """Say if no row lies in any event, which in training is an error, or if some events fell in gaps."""
    if event_of_row.max() < 0:
        mismatch = "no row lies in any of the `events=`; check their times and their ids"
        if not options.expected:
            raise DataError(mismatch)
        warnings.warn(mismatch, stacklevel=3)
    elif n_in_gaps:
        message = f"no figure counts {counted(n_in_gaps, 'event')} that fell in a gap of the log"
        warnings.warn(message, stacklevel=3)


def _composed(names: Sequence[str] | Array) -> Array:
    """Names with each accent joined to its letter, since macOS may keep the two apart in a file's name."""
    words, codes = coded(names)
    return np.array([normalize("NFC", word) for word in words], dtype=object)[codes]


def _normal(events: EventList, options: Options) -> Label:
    """The label of a row outside every event: "normal", False or 0, by the type of the events' labels.

    For a model that has no such class, it is that model's own normal class, if it has one.
    """
    expected, usual = options.expected, _NORMAL.get(events.labels.dtype.kind, 0)
    return expected.normal if expected.normal is not None and usual not in expected.classes else usual
