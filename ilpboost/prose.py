"""Names, counts, lists and figures as they stand in a sentence or in a table."""

from collections.abc import Sequence

from rich.cells import cell_len

from ilpboost.named_numbers import NamedNumber
from ilpboost.spelling import Label, decimal, label_text, printable

NO_CLASS_HEADING = "(no class)"

_UNITS = (("days", 86400), ("h", 3600), ("min", 60))


def plain_name(name: Label) -> str:
    """A label or a name, with quotes only where it could not be seen without them."""
    text = str(name)
    return printable(text) if text and text == text.strip() else label_text(name)


def class_name(label: Label) -> str:
    """A bare number would not be taken for a class."""
    return plain_name(label) if isinstance(label, str) else f"class {label}"


def number_words(number: float) -> str:
    """Such as "80", or "80 (limit)" for one with a name."""
    return f"{decimal(number)} ({number.text})" if isinstance(number, NamedNumber) else decimal(number)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def listed(items: Sequence[str], joint: str = "and") -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def some(names: Sequence[str], joint: str = ", ", most: int = 6) -> str:
    """All of a few names, or else the first ones and the last, as in "a, b, c, d, e, ..., z"."""
    return joint.join(names if len(names) <= most else [*names[: most - 1], "...", names[-1]])


def figure_text(value: float | None) -> str:
    """Four decimals. Only a perfect result reads 1.0000, and only none at all 0.0000."""
    if value is None:
        return "-"
    return f"{min(max(value, 0.0001), 0.9999) if 1e-12 < value < 1 - 1e-12 else value:.4f}"


def amount_text(value: float | None) -> str:
    """Three digits, or as many as come before the point."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration_text(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), ("s", 1))
    return f"{amount_text(seconds / size)} {unit}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Names to the left, and figures to the right. It is as wide as its cells, so that nothing is cut."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        figures = (
            " " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True)
        )
        lines.append("  ".join([name + " " * (widths[0] - cell_len(name)), *figures]).rstrip())
    return "\n".join(lines)
