"""JSON Lines as a table: each line is an object, whose keys name the columns. Nested ones are flattened."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ilpboost.io.cells import Row
from ilpboost.io.flaws import Flaw, Flaws
from ilpboost.io.formats.column_list import ColumnList, Positions
from ilpboost.io.options import Options
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.column_names import Path, flat_names

_NO_OBJECT = Flaw("it is not one whole object of JSON")
_MOST_REMEMBERED = 1000  # sets of keys, and paths; a stream with ever new keys must not fill the memory


def _float_text(text: str) -> str:
    """A number as it is spelled, but 1.0 as 1, since JSON makes no difference between them."""
    trimmed = text.rstrip("0")
    return trimmed[:-1] if trimmed.endswith(".") else text


# Numbers stay text, so that an id or a time in nanoseconds loses no digit.
_DECODER = json.JSONDecoder(parse_float=_float_text, parse_int=str, parse_constant=str)


class FlatObject(NamedTuple):
    """The values of an object as cells of text, and the path of keys that leads to each."""

    paths: tuple[Path, ...]
    cells: list[str]


def flat_object(text: str) -> FlatObject | None:
    """The values in a line, or None if the line is not one object of JSON."""
    paths: list[Path] = []
    cells: list[str] = []

    def gather(members: dict[str, Any], parents: Path) -> None:
        for key, value in members.items():
            if isinstance(value, dict):
                gather(value, (*parents, key.strip()))
            else:
                paths.append((*parents, key.strip()))
                cells.append("" if value is None else str(value))

    try:
        gather(_DECODER.decode(text), ())
        # An escape may stand for a NUL, or for half a character, which cannot be encoded.
        if "\\u" in text and b"\0" in "".join([*map("".join, paths), *cells]).encode():
            return None
    except (ValueError, AttributeError, RecursionError):
        return None
    return FlatObject(tuple(paths), cells)


class _Shape(NamedTuple):
    """The names and the columns of the values of all objects that have the same keys."""

    names: list[str]
    positions: Positions


class ObjectReader:
    """Reads lines of JSON into the columns of a list. A key that an object lacks is a blank cell.

    Args:
        known_names: The names that the flags and the model use, which may be paths such as "inlet.heat".
        paths: The paths that the source is known to have, by which a key is unique or not.
    """

    first_line = 1

    def __init__(self, columns: ColumnList, known_names: Container[str], paths: Sequence[Path]) -> None:
        self.columns = columns
        self._known_names = known_names
        self._paths = dict.fromkeys(paths)
        self._shapes: dict[tuple[Path, ...], _Shape] = {}

    def table(self, lines: list[str], first: int, flaws: Flaws, notes: Flaws) -> Table:
        """The table of some lines, from the line `first`. `flaws` gets those that are no objects."""
        return self.columns.table(self._rows(lines, first, flaws), flaws)

    def _rows(self, lines: list[str], first: int, flaws: Flaws) -> Iterator[Row]:
        for line, text in enumerate(lines, first):
            if not text.strip():
                continue
            flat = flat_object(text)
            if flat is None:
                flaws.setdefault(line, _NO_OBJECT)
                flat = FlatObject((), [])
            shape = self._shapes.get(flat.paths) or self._new_shape(flat.paths, line)
            yield line, self.columns.arranged(line, shape.names, flat.cells, shape.positions)

    def _new_shape(self, paths: tuple[Path, ...], line: int) -> _Shape:
        all_paths = self._paths | dict.fromkeys(paths)
        if len(all_paths) > len(self._paths) or len(self._shapes) >= _MOST_REMEMBERED:
            self._shapes = {}  # a new path may be the namesake of an old one
        if len(self._paths) < _MOST_REMEMBERED:
            self._paths = all_paths
        name_of = dict(zip(all_paths, flat_names(list(all_paths), self._known_names), strict=True))
        names = [name_of[path] for path in paths]
        self._shapes[paths] = _Shape(names, self.columns.positions(names, line))
        return self._shapes[paths]


def read_json_lines(text: str, options: Options, flaws: Flaws) -> Table:
    """The table of a whole file. `flaws` has the lines that are known to be spoiled."""
    lines = text.split("\n")
    objects = filter(None, map(flat_object, lines))
    paths = [path for paths in dict.fromkeys(flat.paths for flat in objects) for path in paths]
    table = ObjectReader(ColumnList([]), options.named_columns, paths).table(lines, 1, flaws, {})
    late = {column: row for column, row in table.appears_at.items() if row > 0}
    return replace(table, appears_at=late)
