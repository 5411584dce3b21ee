"""Examples with the marks of literals: one with its reasons, or a pair that shows a sign of a class."""

import re
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from ilpboost.errors import IlpboostError
from ilpboost.explain.description import Section
from ilpboost.explain.explanation import Explanation
from ilpboost.logic.conditions import Condition
from ilpboost.logic.findings import Example, Finding
from ilpboost.logic.moving import Mean
from ilpboost.logic.signals import Signal, Variable
from ilpboost.model.firing import limit_findings
from ilpboost.report.plots import canvas
from ilpboost.report.plots.canvas import COLOURS, INK, MUTED, Drawn, Panel, Picture, badge_look

_LINE_HEIGHT = 13.0  # of the notes, in points
_NOTE_WIDTH = 52
_FEW_VARIABLES = 3  # up to here, a measured variable is drawn even if no reason uses it
_MOST_PANELS = 7  # unless the marks need more

_Lane = tuple[Signal, list[Drawn]]

_WIDTH = 6
_MOST_SIGNALS = 3
_BEHIND = "#c9ced6"


class Line(NamedTuple):
    """A line of an explanation. One that tells of a finding has the badge and the colour of its marks."""

    tag: str
    text: str
    finding: Finding | None = None
    badge: str = ""
    colour: str = INK


def keyed(sections: Sequence[Section]) -> list[tuple[str, list[Line]]]:
    """Each heading with its lines. A forest's paths are too many to draw whole, so they are cut short."""
    n_entries = sum(bool(each.findings) and each.is_drawn for section in sections for each in section.entries)
    most, count = max(2, len(COLOURS) // max(n_entries, 1)), 0
    found: list[tuple[str, list[Line]]] = []
    for heading, entries in sections:
        found.append((heading, []))
        for entry in entries:
            for index, text in enumerate(entry.lines(most)):
                line = Line("" if index else entry.tag.removesuffix("-"), text)
                if entry.is_drawn and index < len(entry.findings[:most]):
                    badge = ascii_uppercase[count % 26] + "'" * (count // 26)
                    line = Line(line.tag, text, entry.findings[index], badge, COLOURS[count % len(COLOURS)])
                    count += 1
                found[-1][1].append(line)
    return found


def plot_explanation(explanation: Explanation, strongest: int | None = None) -> Picture:
    """The example with a mark for each of its strongest reasons, and their sentences beside it.

    Args:
        explanation: What `rules.explain` gives.
        strongest: How many reasons to draw. By default that is five, or all of a sparse model.
    """
    if not isinstance(explanation, Explanation):
        raise IlpboostError("plot_explanation takes the result of rules.explain(series)")
    sections = explanation.sections(strongest)
    headed = keyed(sections)
    notes = list(_notes(headed, [*explanation.remarks(), *explanation.footnotes(sections)]))
    lanes = _lanes(explanation, headed)
    height = max(1.3 * len(lanes) + 0.6, sum(note.height for note in notes) / 72 + 0.3, 3.2)
    title = canvas.wrapped(explanation.headline.removesuffix("."), 95)
    picture = canvas.new_picture(12, height + 0.5 + 0.25 * title.count("\n"))
    canvas.headline(picture, title)
    left, right = picture.subfigures(1, 2, width_ratios=(7, 5), squeeze=False)[0]
    _draw_panels(left, explanation.example, lanes)
    _write_notes(right.subplots(), notes)
    return canvas.finished(picture)


def plot_marks(explanation: Explanation, headed: list[tuple[str, list[Line]]]) -> Picture:
    """The panels alone, for a page that sets the sentences itself."""
    lanes = _lanes(explanation, headed)
    picture = canvas.new_picture(6, max(1.15 * len(lanes) + 0.5, 2.4))
    _draw_panels(picture, explanation.example, lanes)
    return canvas.finished(picture)


def panel_signals(used: Iterable[Signal], variables: Sequence[str], most: int) -> list[Signal]:
    """The signals, and as far as there is room the variables that they come from, which go before them."""
    signals = dict.fromkeys(used)
    signals |= dict.fromkeys(Variable(name) for signal in list(signals) for name in signal.variables)
    return sorted(
        list(signals)[:most], key=lambda each: (max(map(variables.index, each.variables)), each.size)
    )


def _lanes(explanation: Explanation, headed: list[tuple[str, list[Line]]]) -> list[_Lane]:
    """The panels. While there is room, marks that would cover each other get a panel each."""
    rules, example = explanation.rules, explanation.example
    marks = [
        Drawn(mark, example.points(mark.signal), colour, badge, "dotted" if found.truth is None else "solid")
        for _, lines in headed
        for _, _, found, badge, colour in lines
        if found
        for mark in found.marks
    ]
    lanes: dict[Signal, list[list[Drawn]]] = {each.mark.signal: [[]] for each in marks}
    for each in marks:
        own = lanes[each.mark.signal]
        free = [lane for lane in own if not any(_collide(each, other) for other in lane)]
        if not free and sum(map(len, lanes.values())) < _MOST_PANELS:
            own.append([])
        (free[0] if free else own[-1]).append(each)
    measured = rules.used_variables or rules.variables
    few = measured[:_FEW_VARIABLES] if len(measured) <= _FEW_VARIABLES or not lanes else ()
    room = max(_MOST_PANELS - sum(map(len, lanes.values())), 0)
    most = min(len(lanes) + room, 5 * _MOST_PANELS)
    signals = panel_signals([*lanes, *map(Variable, few)], rules.variables, most)
    return [(signal, lane) for signal in signals for lane in lanes.get(signal, [[]])]


def _collide(one: Drawn, other: Drawn) -> bool:
    return one.badge != other.badge and max(one.mark.begin, other.mark.begin) < min(
        one.mark.end, other.mark.end
    )


def _draw_panels(figure: FigureBase, example: Example, lanes: list[_Lane]) -> None:
    ends = (each.mark.end + 1 for _, marks in lanes for each in marks)
    n_points = min(max([1, example.values.shape[1], *ends]), example.timeline.n_points)
    column = figure.subplots(len(lanes), sharex=True, squeeze=False)[:, 0]
    for axes, (signal, marks) in zip(column, lanes, strict=True):
        name = canvas.shortened(signal.words(example.timeline).removeprefix("the "), 130)
        canvas.style(axes, canvas.wrapped(name, 70))
        panel = Panel(axes, example.timeline, example.regions.words_of(signal))
        if isinstance(signal, Mean):  # a wide average has few points of its own in a window
            panel.curve(example.points(signal.base), _BEHIND, 0.8, order=1)
        panel.curve(example.points(signal), MUTED if signal.operands else INK)
        panel.frame([each.mark for each in marks], n_points)
        for each in marks:
            panel.draw(each)
    panel.time_axis(7)


class _Note(NamedTuple):
    """A paragraph beside the panels. `gap` is the space above it, in lines."""

    line: Line
    gap: float
    colour: str = INK
    weight: str = "normal"

    @property
    def text(self) -> str:
        unbroken = re.sub(r"(\[rule|\[clause) ", "\\1\N{NO-BREAK SPACE}", self.line.text)
        return canvas.wrapped(unbroken, _NOTE_WIDTH - 5 * (self.weight == "bold"))

    @property
    def height(self) -> float:
        return (self.gap + self.text.count("\n") + 1) * _LINE_HEIGHT


def _notes(headed: list[tuple[str, list[Line]]], footnotes: list[str]) -> Iterator[_Note]:
    for index, (heading, lines) in enumerate(headed):
        yield _Note(Line("", heading), 1 if index else 0, weight="bold")
        yield from (_Note(line, 0.45) for line in lines)
    yield _Note(Line("", " ".join(footnotes)), 1, MUTED)


def _write_notes(axes: Axes, notes: list[_Note]) -> None:
    axes.set_axis_off()
    place: dict[str, Any] = {"xy": (0, 1), "xycoords": "axes fraction", "textcoords": "offset points"}
    place["in_layout"], depth = False, 0.0
    for note in notes:
        top, (tag, _, _, badge, colour) = -depth - note.gap * _LINE_HEIGHT, note.line
        look: dict[str, Any] = {"color": note.colour, "size": 9.3, "linespacing": 1.35, "va": "top"}
        axes.annotate(note.text, xytext=(66, top), weight=note.weight, **place, **look)
        if tag:
            axes.annotate(short_weight(tag), xytext=(40, top), ha="right", **place, **look)
        if badge:
            axes.annotate(badge, xytext=(53, top - 5), **place, **badge_look(colour))
        depth += note.height


def short_weight(tag: str) -> str:
    return format(float(tag), "+.2f" if 0.01 <= abs(float(tag)) < 100 else "+.3g")


class Side(NamedTuple):
    """One column of the picture: the example to mark, and others of its kind to draw behind it."""

    title: str
    example: Example
    behind: Sequence[Example]


def plot_sign(condition: Condition, sides: Sequence[Side], is_clause: bool = False) -> Picture:
    found = (
        limit_findings(condition, s.example) if is_clause else condition.findings(s.example) for s in sides
    )
    marks = [[mark for each in own if each.decisive for mark in each.marks] for own in found]
    every = [mark for own in marks for mark in own]
    signals = panel_signals((mark.signal for mark in every), list(sides[0].example.columns), _MOST_SIGNALS)
    # Fixed margins, in inches, line the pictures of a page up, and halve the time to draw them.
    height, left = 0.6 + 1.05 * len(signals), 0.9 if sides[0].example.regions.states else 0.6
    picture = Picture(figsize=(_WIDTH, height), facecolor="white")
    grid = picture.subplots(len(signals), len(sides), sharex=True, sharey="row", squeeze=False)
    picture.subplots_adjust(left / _WIDTH, 0.42 / height, 0.985, 1 - 0.42 / height, wspace=0.08, hspace=0.36)
    for signal, row in zip(signals, grid, strict=True):
        panels = [
            Panel(axes, side.example.timeline, side.example.regions.words_of(signal))
            for axes, side in zip(row, sides, strict=True)
        ]
        for panel, side in zip(panels, sides, strict=True):
            canvas.style(panel.axes)
            panel.axes.tick_params(labelsize=7.5)
            panel.curve(side.example.points(signal), INK, 1.1)
        timeline = max((side.example.timeline for side in sides), key=lambda each: each.n_points)
        panels[-1].frame([mark for mark in every if mark.signal == signal], timeline.n_points)
        for panel, side, own in zip(panels, sides, marks, strict=True):
            # After the frame, so that an outlier among them cannot flatten the example.
            for other in side.behind:
                panel.curve(other.points(signal), _BEHIND, 0.6, order=1)
            colour = COLOURS[0] if side.example.truth(condition) > 0 else COLOURS[1]
            for mark in (mark for mark in own if mark.signal == signal):
                panel.draw(Drawn(mark, side.example.points(signal), colour))
        name = canvas.shortened(signal.words(timeline).removeprefix("the "), 85)
        row[0].set_title(name, loc="left", fontsize=8, color=MUTED, pad=3)
    for panel, axes, side in zip(panels, grid[0], sides, strict=True):
        panel.time_axis(5)
        panel.axes.xaxis.label.set_fontsize(8)
        place: dict[str, Any] = {
            "xycoords": "axes fraction",
            "textcoords": "offset points",
            "xytext": (0, 15),
        }
        axes.annotate(canvas.shortened(side.title, 36), (0, 1), **place, size=8.5, weight="bold", color=INK)
    return canvas.finished(picture)
