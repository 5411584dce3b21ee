"""JSON Lines as a table: each line is an object, whose keys name the columns. Nested ones are flattened.

The *path* of a value is the keys that lead to it, such as ("inlet", "heat"). `flat_names` calls its column by
the last key alone, `heat`, unless another path ends in that key too, and then it is `inlet.heat`. The *shape*
of an object is its paths, with the name and the column of each. `Flaws` say by line why a row cannot be used.
"""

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
    """The values in a line, or None if the line is not one object of JSON.

    {"id": 7, "inlet": {"heat": null}} gives the paths ("id",) and ("inlet", "heat"), and the cells "7" and
    "". An object is refused too if its text holds a NUL or is not valid Unicode.
    """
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
        # An escape may stand for a NUL, or for half a surrogate pair, at which encode() raises a ValueError.
        if "\\u" in text and b"\0" in "".join([*map("".join, paths), *cells]).encode():
            return None
    except (ValueError, AttributeError, RecursionError):  # a list or a number gives the AttributeError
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
        self._paths = dict.fromkeys(paths)  # all paths so far, as a set that keeps its order
        self._shapes: dict[tuple[Path, ...], _Shape] = {}

    def table(self, lines: list[str], first: int, flaws: Flaws, notes: Flaws) -> Table:
        """The table of some lines, from the line `first`. `flaws` gets those that are no objects.

        `notes` is not used. It is there so that a stream can call this as it calls `LineReader.table`.
        """
        return self.columns.table(self._rows(lines, first, flaws), flaws)

    def _rows(self, lines: list[str], first: int, flaws: Flaws) -> Iterator[Row]:
        """The number and the cells of each line that is not blank. One that is no object is flawed."""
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
        """Work out the name and the column of each of an object's paths, and cache them for objects like it.

        A name depends on all paths so far: `inlet.heat` is called `heat` until `outlet.heat` appears. So a
        new path empties the cache. A new name may get a column, which is noted as starting at `line`.
        """
        all_paths = self._paths | dict.fromkeys(paths)
        has_new_path = len(all_paths) > len(self._paths)
        if has_new_path or len(self._shapes) >= _MOST_REMEMBERED:
            self._shapes = {}
        if len(self._paths) < _MOST_REMEMBERED:
            self._paths = all_paths
        name_of = dict(zip(all_paths, flat_names(list(all_paths), self._known_names), strict=True))
        names = [name_of[path] for path in paths]
        self._shapes[paths] = _Shape(names, self.columns.positions(names, line))
        return self._shapes[paths]


def read_json_lines(text: str, options: Options, flaws: Flaws) -> Table:
    """The table of a whole file. `flaws` has the lines that are known to be spoiled."""
    lines = text.split("\n")
    # All paths are gathered first, so that each column has one name throughout the file.
    objects = filter(None, map(flat_object, lines))
    paths = [path for paths in dict.fromkeys(flat.paths for flat in objects) for path in paths]
    table = ObjectReader(ColumnList([]), options.named_columns, paths).table(lines, 1, flaws, {})
    late = {column: row for column, row in table.appears_at.items() if row > 0}
    return replace(table, appears_at=late)
