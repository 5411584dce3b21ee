"""How a decision and a whole model are put to a reader: in the model's units of time, under headings."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len

from ilpboost.arrays import Floats
from ilpboost.data.layout import Layout
from ilpboost.durations import seconds_in
from ilpboost.logic.findings import Example, Finding
from ilpboost.logic.signals import Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model
from ilpboost.prose import counted

# A time column by one of these names counts something. Any other name may be no unit at all.
_COUNTED = ("cycle", "frame", "sample", "scan", "revolution", "month", "year")

_MOST_FINDINGS = 12  # with many gaps an example visits most of a tree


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


class Entry(NamedTuple):
    """tag: what stands before it, such as a weight. remark: its text, or an aside to its findings."""

    tag: str
    remark: str
    findings: Sequence[Finding] = ()

    def lines(self, most: int = _MOST_FINDINGS) -> list[str]:
        """A line for each of the first findings, and one for the rest. The remark ends the last."""
        lines = ["and " * bool(index) + each.sentence for index, each in enumerate(self.findings[:most])]
        if len(self.findings) > most:
            lines.append(f"and {counted(len(self.findings) - most, 'more test')}")
        if not lines:
            return [self.remark]
        return [*lines[:-1], f"{lines[-1]} [{self.remark}]"] if self.remark else lines


class Section(NamedTuple):
    heading: str
    entries: Sequence[Entry]


def glossary(signals: Iterable[Signal], timeline: Timeline) -> list[str]:
    """What the words for some signals mean."""
    meanings = (sentence for signal in dict.fromkeys(signals) for sentence in signal.glossary(timeline))
    return list(dict.fromkeys(meanings))


def laid_out(opening: Sequence[str], sections: Sequence[Section], closing: Sequence[str], width: int) -> str:
    """Text in lines of about `width`."""
    room = max((cell_len(entry.tag) for section in sections for entry in section.entries), default=0)
    paragraphs = [[_wrapped(line, "", "", width) for line in opening]]
    for heading, entries in sections:
        paragraphs.append([f"{heading}:"])
        for entry in entries:
            margin = " " * (room + 4 if room else 2)
            start = f"{' ' * (room - cell_len(entry.tag) + 2)}{entry.tag}  " if room else margin
            for index, line in enumerate(entry.lines()):
                paragraphs[-1].append(_wrapped(line, margin if index else start, f"{margin}  ", width))
    paragraphs.append([_wrapped(line, "", "", width) for line in closing])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _wrapped(line: str, first: str, later: str, width: int) -> str:
    return textwrap.fill(
        line,
        max(width, len(later) + 30),
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
