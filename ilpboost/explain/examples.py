"""Data as a model speaks of it: in its variables, and in its units of time."""

import math
from dataclasses import replace

from ilpboost.arrays import Floats
from ilpboost.data.layout import Layout
from ilpboost.durations import seconds_in
from ilpboost.logic.findings import Example
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model

# A time column by one of these names counts something. Any other name may be no unit at all.
_COUNTED = ("cycle", "frame", "sample", "scan", "revolution", "month", "year")


def timeline_of(model: Model, layout: Layout | None = None, n_points: int | None = None) -> Timeline:
    """For what the model looks for, or given the layout and length of one example, for what happened."""
    step = model.step or (layout.step if layout else None)
    timeline = Timeline(
        n_points=max(n_points or model.window or 1, model.horizon),
        now=model.window - 1 if model.window and n_points in (None, model.window) else None,
        layout=layout or Layout(),
        past=layout is not None,
    )
    column = model.inputs.time_unit or timeline.layout.time_unit
    if timeline.is_clock:
        return replace(timeline, seconds=step)
    if column and step:
        if not math.isnan(seconds := seconds_in(f"1{column}")):
            return replace(timeline, seconds=step * seconds)
        unit = column.lower().removesuffix("s")
        return replace(timeline, unit=unit) if unit in _COUNTED and step == 1 else timeline
    # A step is in seconds, but one of 1 in a model that records nothing may as well count rows.
    is_duration = model.window and not timeline.is_timed and (step != 1 or model.inputs.ranges)
    return replace(timeline, seconds=step) if is_duration else timeline


def example_of(model: Model, values: Floats, layout: Layout) -> Example:
    """values: one aligned example, (n_variables, n_points)."""
    columns = {name: column for column, name in enumerate(model.variables)}
    return Example(values, columns, model.regions, timeline_of(model, layout, values.shape[1]))
