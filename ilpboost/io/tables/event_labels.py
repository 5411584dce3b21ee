"""Labels for the rows of logs, from a table of events with a start, an end, a label and perhaps an id."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Array, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import shown
from ilpboost.io.labels import read_labels
from ilpboost.io.options import Options
from ilpboost.io.stamps import TIME_OF_DAY, Stamps, read_stamps
from ilpboost.io.tables.cell_table import Table, coded, key
from ilpboost.io.tables.placing import Grid
from ilpboost.io.tables.roles import Roles, is_index, named_like
from ilpboost.prose import counted
from ilpboost.spelling import Label

_NORMAL: dict[str, str | int] = {"U": "normal", "b": False}  # by the labels' type; among numbers, 0


@dataclass(frozen=True)
class EventList:
    """`stamps` has all the starts, and then all the ends."""

    stamps: Stamps
    labels: Array
    ids: list[str]
    others: dict[str, set[str]]  # what the further columns hold, where none is called the id
    file: str | None = None  # the name of the log's file, if there is only one


def read_events(table: Table, options: Options) -> EventList:
    def column(pattern: str, role: str = "") -> int | None:
        found = [at for at, name in enumerate(table.names or ()) if re.fullmatch(pattern, key(name))]
        found += named_like(role, table, list(range(len(table.columns))), options) if role else []
        return found[0] if found else None

    start, end, label = column("start(time)?"), column("end(time)?"), column("label", "label")
    identity = column(re.escape(key(str(options.or_default("id") or "id"))), "id")
    end = start if end is None and options.ahead else end
    if start is None or end is None or label is None:
        raise DataError("a table of events needs the columns start, end and label, and may have id")
    # They are read together, since any one date may show whether the day comes first.
    texts, rows = table.texts(start) + table.texts(end), np.tile(np.arange(len(table)), 2)
    defaults = {**options.defaults, "time_format": options.or_default("time_format")}
    options = replace(options, need_labels=True, time_format=None, defaults=defaults)
    stamps = read_stamps(texts, np.arange(len(rows)), table.place(None, rows), options)
    for row in np.flatnonzero(stamps.ticks[len(table) :] < stamps.ticks[: len(table)])[:1]:
        raise DataError(f"{table.place(end)(row)}: the event ends before it starts")
    labels = read_labels(table.texts(label), table.place(label), options)
    if labels is None:
        raise DataError(f"{table.place(label)(0)}: the label is missing")
    if identity is not None:
        return EventList(stamps, labels, _composed(table.texts(identity)).tolist(), {})
    further = (at for at in range(len(table.columns)) if at not in (start, end, label))
    return EventList(
        stamps, labels, [""] * len(table), {table.name(at): set(_composed(table.texts(at))) for at in further}
    )


def event_labels(events: EventList, table: Table, roles: Roles, grid: Grid, options: Options) -> Array:
    """The label of each row of a table of logs. Rows outside every event are normal."""
    stamps = grid.stamps
    are_dates, ahead = stamps.written.dtype.kind == "M", options.ahead
    if roles.time is None or are_dates != (events.stamps.written.dtype.kind == "M"):
        raise DataError("`events=` needs times of one kind, dates or numbers, in the events and in the log")
    if ahead and ahead.is_duration and not stamps.in_seconds:
        raise DataError("the rows have no clock times, so `ahead=` takes a bare number and not a duration")
    if not are_dates and stamps.written.max() >= 86_400 and TIME_OF_DAY.match(table.texts(roles.time, 1)[0]):
        raise DataError("the log passes midnight, so it and the `events=` need their dates")
    written = table.files if roles.id is None else table.texts(roles.id)
    names = None if written is None else _composed(written)
    if names is None and events.file and (file := normalize("NFC", events.file)) in events.ids:
        names = np.full(len(table), file, dtype=object)
    if names is None and any(events.ids) and (events.file or len(set(events.ids)) > 1):
        raise DataError(
            "the events have ids, and the log has none and is not named in them; name its id column with "
            "`id=`, or give only its own events, with no id"
        )
    logs = set() if names is None else set(names)
    for column, cells in events.others.items():
        if len(logs) > 1 and column and not is_index(column) and cells & logs:
            raise DataError(
                f"the events' column {shown(column)} holds names of logs; call it id if it says which log "
                "each event is in, and else delete it"
            )
    universal = stamps.has_offsets and events.stamps.has_offsets
    times, edges = (
        each.ticks if universal else each.written.astype(float) for each in (stamps, events.stamps)
    )
    starts, ends = edges.reshape(2, -1)
    if ahead:
        span = ahead.amount * (1 if ahead.is_duration else grid.step or 1)
        starts, ends = starts - span * (1e6 if are_dates else 1), np.nextafter(starts, -np.inf)

    @cache
    def rows_of(log: str) -> Ints:
        return np.flatnonzero(names == log) if log and names is not None else np.arange(len(table))

    chosen, n_unseen = np.full(len(table), -1), 0
    for event in np.argsort(-starts):  # of two warnings, that of the sooner event stands
        own = rows_of(events.ids[event])
        after, before = times[own] >= starts[event], times[own] <= ends[event]
        rows = own[after & before]
        n_unseen += not len(rows) and after.any() and before.any()
        clashes = rows[(chosen[rows] >= 0) & (events.labels[chosen[rows]] != events.labels[event])]
        if len(clashes) and not ahead:
            raise DataError(f"{table.place(None)(clashes[0])} lies in two events with different labels")
        chosen[rows] = event
    if chosen.max() < 0:
        mismatch = "no row lies in any of the `events=`; check their times and their ids"
        if not options.expected:
            raise DataError(mismatch)
        warnings.warn(mismatch, stacklevel=2)
    elif n_unseen:
        warnings.warn(
            f"no figure counts {counted(n_unseen, 'event')} that fell in a gap of the log", stacklevel=2
        )
    return np.asarray(np.append(events.labels, _normal(events, options))[chosen])


def _composed(names: Sequence[str] | Array) -> Array:
    """macOS may write the accent in a file's name as a character of its own."""
    words, codes = coded(names)
    return np.array([normalize("NFC", word) for word in words], dtype=object)[codes]


def _normal(events: EventList, options: Options) -> Label:
    expected, usual = options.expected, _NORMAL.get(events.labels.dtype.kind, 0)
    return expected.normal if expected.normal is not None and usual not in expected.classes else usual
