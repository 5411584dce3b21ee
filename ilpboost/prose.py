"""Names, counts, lists and figures as they stand in a sentence or in a table."""

from collections.abc import Sequence

from rich.cells import cell_len

from ilpboost.named_numbers import NamedNumber
from ilpboost.spelling import Label, decimal, label_text, printable

NO_CLASS_HEADING = "(no class)"

_SECONDS_IN_UNIT = {"days": 86400, "h": 3600, "min": 60}  # from the largest
_ROUNDING_ERROR = 1e-12  # a share this close to 0 or 1 is taken to be exactly that


def plain_name(name: Label) -> str:
    """A label or a name, with quotes only where it could not be seen without them."""
    text = str(name)
    return printable(text) if text and text == text.strip() else label_text(name)


def class_name(label: Label) -> str:
    """A class as a sentence names it. A number becomes "class 3", since alone it would not read as one."""
    return plain_name(label) if isinstance(label, str) else f"class {label}"


def number_words(number: float) -> str:
    """A number in a sentence, such as "80", or "80 (limit)" for one that has a name."""
    return f"{decimal(number)} ({number.text})" if isinstance(number, NamedNumber) else decimal(number)


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 rule", "1,200 rules" or "2 classes"."""
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def listed(items: Sequence[str], joint: str = "and") -> str:
    """Items as a sentence lists them, such as "a, b and c"."""
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def abridged(names: Sequence[str], joint: str = ", ", most: int = 6) -> str:
    """All of a few names, or else the first ones and the last, as in "a, b, c, d, e, ..., z"."""
    return joint.join(names if len(names) <= most else [*names[: most - 1], "...", names[-1]])


def figure_text(value: float | None) -> str:
    """A share such as an accuracy, with four decimals. Only an exact 1 or 0 reads 1.0000 or 0.0000."""
    if value is None:
        return "-"
    if _ROUNDING_ERROR < value < 1 - _ROUNDING_ERROR:
        value = min(max(value, 0.0001), 0.9999)
    return f"{value:.4f}"


def amount_text(value: float | None) -> str:
    """An amount with three significant digits, or as a whole number from 100 up. None is a dash."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration_text(seconds: float) -> str:
    """A duration in the largest unit of which it has at least two, such as "90 min" or "2.5 h"."""
    for unit, size in _SECONDS_IN_UNIT.items():
        if seconds >= 2 * size:
            return f"{amount_text(seconds / size)} {unit}"
    return f"{amount_text(seconds)} s"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells as text, with the first column aligned left for names and the rest right for figures.

    Widths are those on a terminal, where a Chinese character takes two columns. No cell is ever cut.
    """
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *figures in rows:
        cells = [name + " " * (widths[0] - cell_len(name))]
        for figure, width in zip(figures, widths[1:], strict=True):
            cells.append(" " * (width - cell_len(figure)) + figure)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
