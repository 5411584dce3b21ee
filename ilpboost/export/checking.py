"""Checking exported code on some logs: does it give numpy's class and alarms at every step?

A *log* has one machine's readings (n_variables, n_steps) on the model's grid of times, with NaN for no
reading and `BAD` for a bad one. A state variable's reading is the index of its word. numpy's side is
`Pipeline`, which is what `watch` runs. The *calendar* is the variables time_of_day and day_of_week.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Floats
from ilpboost.data.calendar import CALENDAR, calendar_values
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import BAD, Log
from ilpboost.export.c import c_files
from ilpboost.export.databases import Database
from ilpboost.export.engines import CResults, run_c
from ilpboost.export.program import listed_alarms, sensors_of
from ilpboost.export.sql import sql_query
from ilpboost.model.alignment import matched_log
from ilpboost.model.model import Model
from ilpboost.model.pipeline import Pipeline
from ilpboost.spelling import Label

_WEEK = np.timedelta64(7, "D")
_SOME_MIDNIGHT = np.datetime64("2024-01-01", "us")  # A log whose stamps have no date is put on this day.


class Outcome(NamedTuple):
    """What holds at a step: the class, or None for no class, and the alarms that stand."""

    label: Label | None
    alarms: str


Changes = dict[int, Outcome]  # What holds from each of some steps on. Before the first, there is no class.


class Difference(NamedTuple):
    """Some steps of a log at which the exported code does not give what numpy gives."""

    log: Log
    steps: range
    exported: Outcome
    expected: Outcome


def logs_for(model: Model, data: Dataset) -> list[Log]:
    """Return the logs of a data set with the model's variables and words, and with `BAD` for bad readings."""
    logs = []
    for log in data.logs:
        values = matched_log(model, log.values, data.held_logs.layout)
        if log.marked is not None:
            # The mask of bad readings is reordered as if it were readings: 0 where bad, and else missing.
            is_marked = ~np.isnan(matched_log(model, np.where(log.marked, 0, np.nan), data.held_logs.layout))
            values = np.where(is_marked, BAD, values)
        logs.append(Log(log.name, values, log.times))
    return logs


def check_c(model: Model, logs: Sequence[Log], name: str, header_name: str | None = None) -> list[Difference]:
    """Return where a model in C differs, on logs such as `logs_for` gives. See `c_files` for the names."""
    by_log = run_c(c_files(model, name, header_name), name, [log.values for log in logs], header_name)
    differences: list[Difference] = []
    for log, results in zip(logs, by_log, strict=True):
        differences += _differences(log, changes_in_c(model, results), _expected(model, log.values))
    return differences


def changes_in_c(model: Model, results: CResults) -> Changes:
    """Return the changes in what C gave at each step of a log."""
    states, stands = results
    alarms = np.array([str(listed.alarm) for listed in listed_alarms(model)], dtype=object)
    is_new = np.append(True, (states[1:] != states[:-1]) | (stands[1:] != stands[:-1]).any(axis=1))
    return {
        step: Outcome(
            model.classes[states[step]] if states[step] >= 0 else None, ", ".join(alarms[stands[step]])
        )
        for step in np.flatnonzero(is_new).tolist()
    }


def check_sql(model: Model, logs: Sequence[Log], database: Database, table: str) -> list[Difference]:
    """Return where a query differs. The logs are loaded into the table, with their numbers as their ids."""
    times = [_even_times(model, log) for log in logs]
    frames = (_frame(model, str(number), log.values, times[number]) for number, log in enumerate(logs))
    database.load(table, pd.concat(frames))
    changes: list[Changes] = [{} for _ in logs]
    for number, time, label, alarms in database.rows(sql_query(model, database.dialect.name, table)):
        changes[int(number)][_step_at(model, time, times[int(number)])] = Outcome(label, alarms)
    differences: list[Difference] = []
    for log, stamps, exported in zip(logs, times, changes, strict=True):
        differences += _differences(
            log, exported, _expected(model, _with_calendar(model, log.values, stamps))
        )
    return differences


def _even_times(model: Model, log: Log) -> Array:
    """Return a time for each step of a log, as a query takes them.

    They are plain numbers unless the model's step is in seconds. They are evenly spaced even where the log's
    own stamps jump, as at a change of clocks.
    """
    seconds = model.time_base.seconds
    if not seconds:
        return np.arange(len(log)) * float(model.step or 1)
    first = log.times[0].astype("M8[us]") if log.times.dtype.kind == "M" else _SOME_MIDNIGHT
    times = first + np.rint(np.arange(len(log)) * seconds * 1e6).astype("m8[us]")
    # A query passes over the future. Whole weeks are taken off, so that the calendar stays the same.
    n_weeks_ahead = max(0, math.ceil((times[-1] - np.datetime64("now")) / _WEEK))
    return np.asarray(times - n_weeks_ahead * _WEEK)


def _step_at(model: Model, time: object, times: Array) -> int:
    """Return the step of a log whose time a query has given."""
    elapsed = np.array(time, dtype=times.dtype) - times[0]
    if model.time_base.seconds:
        elapsed = elapsed / np.timedelta64(1, "s")
    return round(float(elapsed) / (model.step or 1))


def _with_calendar(model: Model, values: Floats, times: Array) -> Floats:
    """Return the readings with the calendar that a query takes from these times."""
    values = values.copy()
    for name in CALENDAR:
        if name in model.columns and model.time_base.seconds:
            values[model.columns[name]] = calendar_values(name, times)
    return values


def _frame(model: Model, machine: str, values: Floats, times: Array) -> pd.DataFrame:
    """Return a log as rows of a table. Steps with no reading are left out, but for the first and the last."""
    columns = {}
    for column, sensor in sensors_of(model).items():
        points = values[column]
        if sensor.words:
            # After the words come the cells for the indices -2, which is no reading, and -1, a bad one.
            unknown_word = "".join(sensor.words) + "?"
            cells = np.array([*sensor.words, None, unknown_word], dtype=object)
            columns[sensor.name] = cells[np.nan_to_num(points, nan=-2, neginf=-1).astype(np.int64)]
        elif not (sensor.name in CALENDAR and model.time_base.seconds):  # The query derives those.
            columns[sensor.name] = points
    frame = pd.DataFrame({"id": machine, "time": times, **columns})
    is_kept = frame[list(columns)].notna().any(axis=1).to_numpy(copy=True)
    is_kept[[0, -1]] = True
    return frame[is_kept]


def _expected(model: Model, values: Floats) -> Changes:
    """Return what the pipeline of `watch` gives on the readings (n_variables, n_steps) of one machine."""
    values = values.copy()
    # As in a stream, a bad reading ends a hold that would never run out, and is otherwise just missing.
    for column, sensor in sensors_of(model).items():
        is_bad = np.isin(values[column], [*sensor.markers, BAD])
        values[column, is_bad] = BAD if sensor.is_lasting else np.nan
    has_reading = np.asarray(~np.isnan(values).all(axis=0))
    has_reading[-1] = True  # The pipeline runs up to the last step that it is given.
    steps = np.flatnonzero(has_reading)
    pipeline = Pipeline(model, clock=lambda machine, position: None)
    pipeline.start(0)
    return {
        news.status.n_points - 1: Outcome(news.status.label, ", ".join(map(str, news.alarms)))
        for news in pipeline.advance(np.zeros_like(steps), steps, values[:, steps])
    }


def _differences(log: Log, exported: Changes, expected: Changes) -> Iterator[Difference]:
    """Yield each stretch between two changes in which the two sides differ."""
    ours = theirs = Outcome(None, "")
    for first, stop in pairwise(sorted({*exported, *expected, len(log)})):
        ours = exported.get(first, ours)
        theirs = expected.get(first, theirs)
        if ours != theirs:
            yield Difference(log, range(first, stop), ours, theirs)
