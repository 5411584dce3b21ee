"""Examples with the marks of literals: one with its reasons, or a pair that shows a sign of a class.

A *finding* is what one literal found in an example. It has a sentence, and *marks* to draw on its signal. A
*lane* is one panel: a signal with the marks that are drawn on it. A *sign* is a condition that speaks for a
class.

An explanation's `Section` has a heading and *entries*. An entry is what one rule found: a *tag* for the
margin, which is its weight or "-", and its findings. A *badge* is the letter that ties a finding's sentence
to its marks. A *signal* is a variable, or is computed from variables, which are then its `operands`. A
finding is `decisive` if its rule's truth rests on it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, cycle
from string import ascii_uppercase
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from ilpboost.errors import IlpboostError
from ilpboost.explain.explanation import Explanation
from ilpboost.explain.sections import Section
from ilpboost.logic.conditions import Condition
from ilpboost.logic.findings import Example, Finding, Mark
from ilpboost.logic.moving import Mean
from ilpboost.logic.signals import Signal, Variable
from ilpboost.model.firing import limit_findings
from ilpboost.report.plots import canvas
from ilpboost.report.plots.canvas import COLOURS, INK, MUTED, Drawn, Panel, Picture, badge_look

_LINE_HEIGHT = 13.0  # of the notes, in points
_NOTE_WIDTH = 52  # characters in a line of the notes
_BOLD_NOTE_WIDTH = 47  # bold letters are wider
_FEW_VARIABLES = 3  # up to here, a measured variable is drawn even if no reason uses it
_MOST_PANELS = 7  # that fill a page; there are more only if the marks need them
_MOST_PANELS_EVER = 35  # however many signals have marks
_SIGN_WIDTH = 6  # of the picture of a sign, in inches
_MOST_SIGNALS = 3  # in the picture of a sign
_BEHIND = "#c9ced6"  # the colour of curves in the background

_Lane = tuple[Signal, list[Drawn]]


class Line(NamedTuple):
    """A line of an explanation. One that tells of a finding has the badge and the colour of its marks."""

    tag: str
    text: str
    finding: Finding | None = None
    badge: str = ""
    colour: str = INK


def keyed(sections: Sequence[Section]) -> list[tuple[str, list[Line]]]:
    """Each heading with its lines, in which every finding that is drawn has a badge and a colour of its own.

    A forest's paths are too many to draw whole, so they are cut short.

    The colours are shared out among the entries that are drawn, and each keeps at least two findings.
    """
    entries = [entry for section in sections for entry in section.entries]
    n_drawn = sum(bool(entry.findings) and entry.is_drawn for entry in entries)
    most_findings = max(2, len(COLOURS) // max(n_drawn, 1))
    keys = _badges_and_colours()
    headed = []
    for section in sections:
        lines = []
        for entry in section.entries:
            findings = entry.findings[:most_findings] if entry.is_drawn else ()
            for place, text in enumerate(entry.lines(most_findings)):
                # Only an entry's first line has its tag, and a mere dash is dropped.
                tag = entry.tag.removesuffix("-") if place == 0 else ""
                lines.append(
                    Line(tag, text, findings[place], *next(keys))
                    if place < len(findings)
                    else Line(tag, text)
                )
        headed.append((section.heading, lines))
    return headed


def _badges_and_colours() -> Iterator[tuple[str, str]]:
    """The badges A to Z, then A' to Z', and so on, each with the next colour."""
    badges = (letter + "'" * n_primes for n_primes in count() for letter in ascii_uppercase)
    return zip(badges, cycle(COLOURS))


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
    # The picture is as tall as the panels or the notes need, in inches, of which each has 72 points.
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
    """The signals, and as far as there is room the variables that they come from, which go before them.

    At most `most` are returned. They are sorted by the last of the `variables` that each reads, and then by
    the size of its expression.
    """
    signals = dict.fromkeys(used)
    signals |= dict.fromkeys(Variable(name) for signal in list(signals) for name in signal.variables)
    return sorted(
        list(signals)[:most], key=lambda signal: (max(map(variables.index, signal.variables)), signal.size)
    )


def _lanes(explanation: Explanation, headed: list[tuple[str, list[Line]]]) -> list[_Lane]:
    """The panels of an explanation: those with marks, and if there is room the variables behind them.

    Each is a signal with its marks, of which it may have none. A mark whose truth is unknown is dotted.
    """
    rules = explanation.rules
    marks = [
        Drawn(
            mark,
            explanation.example.points(mark.signal),
            line.colour,
            line.badge,
            "dotted" if line.finding.truth is None else "solid",
        )
        for _, lines in headed
        for line in lines
        if line.finding
        for mark in line.finding.marks
    ]
    lanes = _lanes_by_signal(marks)
    measured = rules.used_variables or rules.variables  # all of them, if the model reads none
    # A model with few variables shows them all. One with many shows its first few if nothing has a mark.
    shown_anyway = measured[:_FEW_VARIABLES] if len(measured) <= _FEW_VARIABLES or not lanes else ()
    n_spare_panels = max(_MOST_PANELS - sum(map(len, lanes.values())), 0)
    most_signals = min(len(lanes) + n_spare_panels, _MOST_PANELS_EVER)
    signals = panel_signals([*lanes, *map(Variable, shown_anyway)], rules.variables, most_signals)
    return [(signal, lane) for signal in signals for lane in lanes.get(signal, [[]])]


def _lanes_by_signal(marks: Sequence[Drawn]) -> dict[Signal, list[list[Drawn]]]:
    """The marks of each signal in lanes. While there is room, those that would overlap get one each.

    A mark joins the first lane of its signal in which it overlaps no other finding's mark. If there is none
    it opens a new lane, or joins the last one once there are `_MOST_PANELS`.
    """
    lanes: dict[Signal, list[list[Drawn]]] = {drawn.mark.signal: [[]] for drawn in marks}
    for drawn in marks:
        signal_lanes = lanes[drawn.mark.signal]
        free = [lane for lane in signal_lanes if not any(_collide(drawn, other) for other in lane)]
        if free:
            free[0].append(drawn)
        elif sum(map(len, lanes.values())) < _MOST_PANELS:
            signal_lanes.append([drawn])
        else:
            signal_lanes[-1].append(drawn)
    return lanes


def _collide(one: Drawn, other: Drawn) -> bool:
    """Whether two marks are of different findings, and overlap in time."""
    overlap = max(one.mark.begin, other.mark.begin) < min(one.mark.end, other.mark.end)
    return overlap and one.badge != other.badge


def _draw_panels(figure: FigureBase, example: Example, lanes: list[_Lane]) -> None:
    """Draw the lanes one above the other, on an axis that reaches the end of the example or its marks."""
    ends = (drawn.mark.end + 1 for _, marks in lanes for drawn in marks)
    n_points = min(max([1, example.values.shape[1], *ends]), example.timeline.n_points)
    column = figure.subplots(len(lanes), sharex=True, squeeze=False)[:, 0]
    for axes, (signal, marks) in zip(column, lanes, strict=True):
        name = canvas.shortened(signal.words(example.timeline).removeprefix("the "), 130)
        canvas.style(axes, canvas.wrapped(name, 70))
        panel = Panel(axes, example.timeline, example.regions.words_of(signal))
        # A wide moving average has few points in a window, so the signal that it averages is drawn behind.
        if isinstance(signal, Mean):
            panel.curve(example.points(signal.base), _BEHIND, 0.8, order=1)
        panel.curve(example.points(signal), MUTED if signal.operands else INK)
        panel.frame([drawn.mark for drawn in marks], n_points)
        for drawn in marks:
            panel.draw(drawn)
    panel.time_axis(7)


class _Note(NamedTuple):
    """A paragraph beside the panels. `gap` is the space above it, in lines."""

    line: Line
    gap: float
    colour: str = INK
    weight: str = "normal"

    @property
    def text(self) -> str:
        # A reference such as [rule 3] is kept on one line.
        unbroken = re.sub(r"(\[rule|\[clause) ", "\\1\N{NO-BREAK SPACE}", self.line.text)
        return canvas.wrapped(unbroken, _BOLD_NOTE_WIDTH if self.weight == "bold" else _NOTE_WIDTH)

    @property
    def height(self) -> float:
        return (self.gap + self.text.count("\n") + 1) * _LINE_HEIGHT


def _notes(headed: list[tuple[str, list[Line]]], footnotes: list[str]) -> Iterator[_Note]:
    for index, (heading, lines) in enumerate(headed):
        yield _Note(Line("", heading), 1 if index else 0, weight="bold")
        yield from (_Note(line, 0.45) for line in lines)
    yield _Note(Line("", " ".join(footnotes)), 1, MUTED)


def _write_notes(axes: Axes, notes: list[_Note]) -> None:
    """Write the notes from the top down, with their weights and badges to the left. Offsets are points."""
    axes.set_axis_off()
    place: dict[str, Any] = {
        "xy": (0, 1),
        "xycoords": "axes fraction",
        "textcoords": "offset points",
        "in_layout": False,
    }
    depth = 0.0
    for note in notes:
        top = -depth - note.gap * _LINE_HEIGHT
        look: dict[str, Any] = {"color": note.colour, "size": 9.3, "linespacing": 1.35, "va": "top"}
        axes.annotate(note.text, xytext=(66, top), weight=note.weight, **place, **look)
        if note.line.tag:
            axes.annotate(short_weight(note.line.tag), xytext=(40, top), ha="right", **place, **look)
        if note.line.badge:
            axes.annotate(note.line.badge, xytext=(53, top - 5), **place, **badge_look(note.line.colour))
        depth += note.height


def short_weight(tag: str) -> str:
    """A weight, given as text, with its sign and about three digits."""
    return format(float(tag), "+.2f" if 0.01 <= abs(float(tag)) < 100 else "+.3g")


class Side(NamedTuple):
    """One column of the picture: the example to mark, and others of its kind to draw behind it."""

    title: str
    example: Example
    behind: Sequence[Example]


def plot_sign(condition: Condition, sides: Sequence[Side], is_clause: bool = False) -> Picture:
    """A column for each example and a row for each signal, with the marks that decide a condition there.

    If the condition is a clause's, its thresholds are drawn as limits.
    """
    marks_by_side = [_deciding_marks(condition, side.example, is_clause) for side in sides]
    marked = (mark.signal for marks in marks_by_side for mark in marks)
    signals = panel_signals(marked, list(sides[0].example.columns), _MOST_SIGNALS)
    # Fixed margins, in inches, line the pictures of a page up, and halve the time to draw them.
    height = 0.6 + 1.05 * len(signals)
    # Variables whose values are words need a wider margin, for those words on the axis.
    left = 0.9 if sides[0].example.regions.states else 0.6
    picture = Picture(figsize=(_SIGN_WIDTH, height), facecolor="white")
    grid = picture.subplots(len(signals), len(sides), sharex=True, sharey="row", squeeze=False)
    picture.subplots_adjust(
        left / _SIGN_WIDTH, 0.42 / height, 0.985, 1 - 0.42 / height, wspace=0.08, hspace=0.36
    )
    # Marks are blue where the condition is true, and else orange.
    colours = [COLOURS[0] if side.example.truth(condition) > 0 else COLOURS[1] for side in sides]
    rows = [
        _draw_sign_row(row, signal, sides, marks_by_side, colours)
        for signal, row in zip(signals, grid, strict=True)
    ]
    for panel in rows[-1]:
        panel.time_axis(5)
        panel.axes.xaxis.label.set_fontsize(8)
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "xytext": (0, 15)}
    for axes, side in zip(grid[0], sides, strict=True):
        axes.annotate(canvas.shortened(side.title, 36), (0, 1), **place, size=8.5, weight="bold", color=INK)
    return canvas.finished(picture)


def _deciding_marks(condition: Condition, example: Example, is_clause: bool) -> list[Mark]:
    findings = limit_findings(condition, example) if is_clause else condition.findings(example)
    return [mark for finding in findings if finding.decisive for mark in finding.marks]


def _draw_sign_row(
    row: Sequence[Axes],
    signal: Signal,
    sides: Sequence[Side],
    marks_by_side: Sequence[list[Mark]],
    colours: Sequence[str],
) -> list[Panel]:
    """Draw one signal of every side on a shared scale, each with its marks in its colour. Give the panels."""
    panels = [
        Panel(axes, side.example.timeline, side.example.regions.words_of(signal))
        for axes, side in zip(row, sides, strict=True)
    ]
    for panel, side in zip(panels, sides, strict=True):
        canvas.style(panel.axes)
        panel.axes.tick_params(labelsize=7.5)
        panel.curve(side.example.points(signal), INK, 1.1)
    longest = max((side.example.timeline for side in sides), key=lambda timeline: timeline.n_points)
    signal_marks = [[mark for mark in marks if mark.signal == signal] for marks in marks_by_side]
    # The panels share their axes, so framing one frames them all.
    panels[-1].frame([mark for marks in signal_marks for mark in marks], longest.n_points)
    for panel, side, marks, colour in zip(panels, sides, signal_marks, colours, strict=True):
        # These come after the frame, so that an outlier among them cannot flatten the example.
        for other in side.behind:
            panel.curve(other.points(signal), _BEHIND, 0.6, order=1)
        for mark in marks:
            panel.draw(Drawn(mark, side.example.points(signal), colour))
    name = canvas.shortened(signal.words(longest).removeprefix("the "), 85)
    row[0].set_title(name, loc="left", fontsize=8, color=MUTED, pad=3)
    return panels
