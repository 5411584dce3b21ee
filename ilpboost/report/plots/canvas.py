"""What all pictures share: a figure that needs no pyplot, one look, and a signal with marks over it.

A *mark* shows what a literal looked at: a box around its interval and its region, dots on the points that
counted, or a line. Its *badge* is the letter that ties it to a sentence. Users' text is kept as text.

A `Mark` spans the positions from `begin` to `end`. Its `bands` are the ranges of heights to shade, whose
sides may be infinite, its `dots` are positions, and its `path` is the (position, height) corners of a line. A
`Timeline` says what an example's positions mean. It `is_timed` if the example has stamps, and `is_clock` if
those are clock times. Its `now` is the last position of a window of a log, and None for other series. A
*state variable* has words for values, and is drawn at the index of each word.
"""

import base64
import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.dates
import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure, FigureBase
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from PIL import Image
from rich.cells import cell_len

from ilpboost.arrays import Floats
from ilpboost.files import FilePath, replacing
from ilpboost.logic.findings import Mark
from ilpboost.logic.regions import Bounds
from ilpboost.logic.timeline import Timeline
from ilpboost.prose import plain_name
from ilpboost.report.arguments import picture_format
from ilpboost.spelling import Label
from ilpboost.time_base import SECONDS_IN_A_DAY

INK = "#22262b"  # for text and main curves
MUTED = "#69717d"  # for axes and asides
FAINT = "#dfe3e8"  # for grids, and curves in the background
# The first six stay distinct for colour-blind readers.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#aa4499",
    "#c79100",
    "#332288",
    "#882255",
    "#3aa0c9",
    "#6b7d1f",
    "#8c5a3c",
)
# matplotlib's own font, and then the usual ones for Chinese, Japanese and Korean.
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)
_DPI = 150  # sharp in print
_WIDE_DPI = 110  # for a wide picture within a page, which shrinks it anyway
_WIDE = 9  # inches

_DATES: Any = matplotlib.dates  # which has no annotations


class Picture(Figure):
    """A matplotlib Figure that shows itself in a notebook."""

    def save(self, path: FilePath) -> None:
        """Write a .png, .svg, .pdf or .jpg file, whole or not at all."""
        kind = picture_format(path)
        with replacing(path) as scratch:
            self.savefig(scratch, format=kind, dpi=_DPI)

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png")
        return stream.getvalue()


def embedded(picture: Picture) -> str:
    """The picture as a data: URL for an HTML page. It is a PNG with a palette, which quarters its size."""
    full = io.BytesIO()
    picture.savefig(full, format="tiff", dpi=_DPI if picture.get_figwidth() < _WIDE else _WIDE_DPI)
    image = Image.open(full).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    # The corner pixel has the background's colour. Quantizing tinted that, so it is made white again.
    palette[np.asarray(image)[0, 0]] = 255
    image.putpalette(palette.ravel().tolist())
    stream = io.BytesIO()
    image.save(stream, "png")
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"


def new_picture(width: float, height: float) -> Picture:
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06)
    return Picture(figsize=(width, height), layout=layout, facecolor="white")


def finished(picture: Picture) -> Picture:
    """Give all text its fonts, and keep it from being read as mathematics or TeX. Each picture ends here."""
    fonts = _installed_fonts()
    for text in picture.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=fonts[:1] if text.get_text().isascii() else fonts)
    return picture


def headline(figure: FigureBase, text: str) -> None:
    figure.suptitle(text, x=0.008, ha="left", fontsize=13, fontweight="bold", color=INK)


def style(axes: Axes, title: str = "", xlabel: str = "", ylabel: str = "") -> None:
    """Give some axes the common look, and their title and labels."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(labelsize=8.5, color=MUTED, labelcolor=MUTED, length=3)
    axes.set_facecolor("white")
    axes.set_title(title, loc="left", fontsize=10, color=INK)
    axes.set_xlabel(xlabel, fontsize=9, color=MUTED)
    axes.set_ylabel(ylabel, fontsize=9, color=MUTED)


def legend(
    owner: Axes | FigureBase, handles: Sequence[Artist], labels: Sequence[str], **settings: Any
) -> None:
    """Add a legend in the common look."""
    # Labels are set afterwards, because matplotlib drops one that starts with an underscore.
    box = owner.legend(handles, ["label"] * len(labels), frameon=False, fontsize=9, **settings)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, color=INK)


def colours(count: int) -> list[str]:
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0.03, 0.97, count))]


def drawable(text: str) -> str:
    """Text in which a character that no font here has is spelled out, and not shown as an empty box."""
    if text.isascii():
        return text
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _installed_fonts()]
    return "".join(
        char if char.isascii() or any(font.get_char_index(ord(char)) for font in fonts) else ascii(char)[1:-1]
        for char in text
    )


def wrapped(text: str, width: int) -> str:
    """Text in lines of about `width` columns, where a Chinese character takes two."""
    text = drawable(text)
    return textwrap.fill(text, max(1, width * len(text) // max(cell_len(text), 1)), break_on_hyphens=False)


def shortened(text: str, width: int) -> str:
    """Text of at most `width` characters. Long names often differ at the end, so the middle goes."""
    text = drawable(text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def short_names(labels: Sequence[Label], width: int = 28) -> list[str]:
    """Names that fit, numbered if that is the only way to tell them apart."""
    names = [shortened(plain_name(label), width) for label in labels]
    if len(set(names)) == len(names):
        return names
    return [f"{name} #{number}" for number, name in enumerate(names, start=1)]


def _installed_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FONTS if name in installed]


class Drawn(NamedTuple):
    """A mark with its look. `points` is the series that its dots lie on, and `line` the style of its box."""

    mark: Mark
    points: Floats
    colour: str
    badge: str = ""
    line: str = "solid"


class Panel:
    """Axes for one signal along an example. For a state variable, `words` are the values that it takes."""

    def __init__(self, axes: Axes, timeline: Timeline, words: Sequence[str] = ()) -> None:
        self.axes = axes
        self._timeline = timeline
        self._words = words
        self._scale = _time_scale(timeline)
        self._badges: list[tuple[float, float]] = []  # where those so far lie, in shares of the axes

    def x(self, position: Any) -> Any:
        """Where a position of the example, or an array of them, lies on the axis."""
        return self._scale.origin + position * self._scale.step

    def curve(self, points: Floats, colour: str, width: float = 1.3, order: float = 2) -> Line2D:
        """Draw a line that breaks at gaps. A point with no neighbour would not show, so it gets a dot."""
        present = np.pad(~np.isnan(points), 1)
        alone = np.flatnonzero(present[1:-1] & ~present[:-2] & ~present[2:]).tolist()
        look: dict[str, Any] = {"drawstyle": "steps-mid" if self._words else "default"}
        if alone:
            look |= {"marker": "o", "ms": 7 if len(points) == 1 else 2.5, "markevery": alone}
        positions = self.x(np.arange(len(points)))
        return self.axes.plot(positions, points, color=colour, lw=width, zorder=order, **look)[0]

    def frame(self, marks: Sequence[Mark], n_points: int) -> None:
        """Fix the limits of the axes around the curves drawn so far, and the marks that are to come."""
        self.axes.set_xlim(self.x(-0.5 - n_points / 100), self.x(n_points - 0.5 + n_points / 100))
        if self._words:
            self.axes.set_yticks(range(len(self._words)), short_names(self._words, 14))
            self.axes.set_ylim(-0.6, len(self._words) - 0.4)
            return
        levels = [level for mark in marks for band in mark.bands for level in band]
        levels += [height for mark in marks for _, height in mark.path]
        # The limits take in the marks' heights, but not an open side, or one too large to scale an axis to.
        self.axes.update_datalim([(self._scale.origin, level) for level in levels if abs(level) < 1e200])
        self.axes.margins(y=0.16)
        self.axes.autoscale_view(scalex=False)
        self.axes.set_ylim(self.axes.get_ylim())  # This keeps what is drawn later from rescaling it.
        self.axes.ticklabel_format(axis="y", useOffset=False)

    def draw(self, drawn: Drawn) -> None:
        """Draw a mark: its boxes, its dots, its line and its badge. Call `frame` first."""
        mark = drawn.mark
        bottom, top = self.axes.get_ylim()
        n_points = float(np.ptp(self.axes.get_xlim())) / self._scale.step
        # A box reaches a little past its points, and is at least an 80th of the panel wide.
        margin = max(0.4, (n_points / 80 - (mark.end - mark.begin)) / 2)
        left, right = self.x(mark.begin - margin), self.x(mark.end + margin)
        highest = bottom
        for low, high in map(self._band, mark.bands):
            # An open side runs off the panel.
            low, high = max(low, 2 * bottom - top), min(high, 2 * top - bottom)
            look: dict[str, Any] = {"fc": to_rgba(drawn.colour, 0.12), "ec": drawn.colour, "ls": drawn.line}
            self.axes.add_artist(Rectangle((left, low), right - left, high - low, lw=1.1, zorder=1.5, **look))
            highest = max(highest, high)
        if mark.dots:
            self._dots(drawn, n_points)
        path = [(self.x(position), height) for position, height in mark.path]
        # The badge goes at the top left of the boxes, or else above the start of an arrow.
        badge_x, badge_y = left, highest
        if mark.arrow:
            look = {"color": drawn.colour, "lw": 2, "mutation_scale": 15, "shrinkA": 0, "shrinkB": 0}
            self.axes.add_artist(FancyArrowPatch(path[0], path[-1], arrowstyle="-|>", zorder=4, **look))
            badge_x, badge_y = path[0]
            badge_y += 0.12 * (top - bottom)
        elif path:
            self.axes.plot(*zip(*path, strict=True), color=drawn.colour, lw=3, alpha=0.75, zorder=4)
        if drawn.badge:  # it goes a little aside, so that it hides no dot
            self._badge(drawn, badge_x - self._scale.step * n_points / 45, badge_y)

    def _dots(self, drawn: Drawn, n_points: float) -> None:
        """Draw the points that counted. The more crowded they are, the smaller."""
        dots = np.array(drawn.mark.dots)
        size_of_many = 4 if n_points < 80 else 2.5
        size = 6 if len(dots) < 3 else size_of_many
        self.axes.plot(self.x(dots), drawn.points[dots], "o", color=drawn.colour, ms=size, mew=0, zorder=3)

    def time_axis(self, most_ticks: int = 9) -> None:
        """Put ticks and a label on the time axis: clock times, positions, or the time before now."""
        axis = self.axes.xaxis
        timeline = self._timeline
        if timeline.n_points <= 1:
            self.axes.set_xticks([])
            return
        if timeline.is_clock:
            formatter = date_axis(self.axes, most_ticks, show_offset=False)
            # The last format is for ticks that are seconds apart, which matplotlib labels with bare seconds.
            # Over ten seconds or more, they get the whole time of day, as the sentences have it.
            if (timeline.seconds or 0) * timeline.n_points >= 10:
                formatter.formats[-1] = formatter.zero_formats[-1] = "%H:%M:%S"
        else:
            axis.set_major_locator(
                MaxNLocator(most_ticks, integer=self._scale.step % 1 == 0, steps=[1, 2, 5, 10])
            )
        if timeline.now is not None and not timeline.is_timed:
            # Such an axis runs up to 0, and its label ends in "ago", so the ticks lose their minus signs.
            axis.set_major_formatter(lambda time, _: f"{-time:g}" if time else "now")
        self.axes.set_xlabel(self._scale.label)

    def _band(self, band: Bounds) -> Bounds:
        """For states, a band goes around the words that it holds."""
        low, high = band
        return (float(np.floor(low)) + 0.65, float(np.floor(high)) + 0.35) if self._words else band

    def _badge(self, drawn: Drawn, x: float, y: float) -> None:
        """Write a mark's badge near a point, within the panel, and moved inwards until it covers no other."""
        left, right = self.axes.get_xlim()
        bottom, top = self.axes.get_ylim()
        # `across` and `up` are shares of the panel's width and height.
        across = min(max((x - left) / (right - left), 0.02), 0.98)
        up = min(max((y - bottom) / (top - bottom), 0.08), 0.92)
        shift = math.copysign(0.01, 0.5 - across)
        while any(abs(across - other) < 0.04 and abs(up - level) < 0.2 for other, level in self._badges):
            across += shift
        self._badges.append((across, up))
        place: dict[str, Any] = {"transform": self.axes.transAxes, "in_layout": False}
        self.axes.text(across, up, drawn.badge, **place, **badge_look(drawn.colour))


def day_number(stamp: np.datetime64) -> float:
    """Where a stamp lies on an axis of dates."""
    return float(_DATES.date2num(stamp))


def date_axis(axes: Axes, most_ticks: int, show_offset: bool = True) -> Any:
    """Show stamps as the file's clock had them, whatever matplotlib's zone, and give the formatter."""
    locator = _DATES.AutoDateLocator(tz="UTC", minticks=3, maxticks=most_ticks)
    formatter = _DATES.ConciseDateFormatter(locator, tz="UTC", show_offset=show_offset)
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    return formatter


class _TimeScale(NamedTuple):
    """Where position 0 lies on an axis, how far apart points are on it, and the name of the axis."""

    origin: float
    step: float
    label: str


def _time_scale(timeline: Timeline) -> _TimeScale:
    """An axis of the example's stamps if it has any, else of the time before now, else of positions."""
    if timeline.is_timed:
        start = timeline.layout.times(0)[0]
        step = timeline.layout.step or 1.0
        if not timeline.is_clock:
            return _TimeScale(float(start), step, timeline.noun.strip())
        return _TimeScale(
            day_number(start), step / SECONDS_IN_A_DAY, f"time, from {timeline.stamp(0, dated=True)}"
        )
    if timeline.now is None:
        return _TimeScale(0.0, 1.0, "position")
    # This is one step in words, such as "5" and "minute".
    [size], unit = timeline.measured(1)
    return _TimeScale(-timeline.now * float(size), float(size), f"{unit}s ago")


def badge_look(colour: str) -> dict[str, Any]:
    """The arguments of matplotlib's `text` for a white letter in a rounded box."""
    box = {"boxstyle": "round,pad=0.28,rounding_size=0.6", "fc": colour, "ec": "white", "lw": 0.8}
    return {
        "color": "white",
        "size": 8.5,
        "weight": "bold",
        "ha": "center",
        "va": "center",
        "bbox": box,
        "zorder": 6,
    }
