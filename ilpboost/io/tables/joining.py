"""One table from the tables of several files, whose columns are matched by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from ilpboost.arrays import Array, Bools, Ints
from ilpboost.data.matching import common_units
from ilpboost.errors import DataError
from ilpboost.io.flaws import shown
from ilpboost.io.options import check_shape
from ilpboost.io.tables.cell_table import Table

FOLDER = "folder"  # the label that is the name of each file's folder

_Key = tuple[str, int]  # the name of a column, and how many columns of that name come before it


def joined(tables: dict[str, Table]) -> Table:
    """One table with the rows of several in turn. `tables` is keyed by the name of each one's file.

    Columns are matched by name, or by order if no file has a header. A column that a file lacks is blank in
    that file's rows, and is noted in `absent`. It is refused if only some files have a header, or if they
    give one column different units.
    """
    first_file, first = next(iter(tables.items()))
    for file, table in tables.items():
        if (table.names is None) != (first.names is None):
            raise DataError(f"of the files {shown(first_file)} and {shown(file)}, only one has a header")
    parts = list(tables.values())
    positions = list(map(_positions, parts))
    keys = list(dict.fromkeys(key for position in positions for key in position))
    sizes = list(map(len, parts))
    check_shape(sum(sizes), 1, len(keys))
    absent = {
        column: file
        for file, position in zip(tables, positions, strict=True)
        for column, key in enumerate(keys)
        if key not in position
    }
    # The index that each table's first row gets in the joined table.
    starts = [0, *accumulate(sizes[:-1])]
    return Table(
        [_joined_column(parts, [position.get(key) for position in positions]) for key in keys],
        first.names and [name for name, _ in keys],  # None if there is no header
        np.concatenate([np.asarray(table.rows) for table in parts]),
        first.unit,
        # Where the rows end says something only if the columns are in one order.
        _joined_widths(parts) if all(list(position) == keys for position in positions) else None,
        typed=first.typed,
        categories=dict.fromkeys(first.categories, ()),  # their words are then those of the cells
        n_levels=first.n_levels,
        files=np.repeat(np.array(list(tables), dtype=object), sizes),
        absent=absent if first.names else {},
        # These columns began part of the way through some file. No one row is their first now, so it is 0.
        appears_at={
            keys.index(key): 0
            for table, position in zip(parts, positions, strict=True)
            for key, column in position.items()
            if column in table.appears_at
        },
        flaws={
            start + row: flaw
            for start, table in zip(starts, parts, strict=True)
            for row, flaw in table.flaws.items()
        },
        units=common_units({f"the file {shown(file)}": table.units for file, table in tables.items()}),
        marked=_joined_marks(parts, positions, keys),
    )


def with_folders(table: Table, paths: dict[str, Path]) -> Table:
    """A joined table, with a last column that names the folder of each row's file."""
    assert table.files is not None
    folders = {file: path.absolute().parent.name for file, path in paths.items()}
    cells = np.array([folders[file] for file in table.files], dtype=object)
    names = table.names and [*table.names, FOLDER]
    return replace(table, columns=[*table.columns, cells], names=names, widths=None)


def _positions(table: Table) -> dict[_Key, int]:
    """The index of each column by its key. The names a, b, a have the keys (a, 0), (b, 0) and (a, 1)."""
    seen: Counter[str] = Counter()
    positions = {}
    for column in range(len(table.columns)):
        name = table.name(column)
        positions[name, seen[name]] = column
        seen[name] += 1
    return positions


def _joined_column(parts: Sequence[Table], columns: Sequence[int | None]) -> Array:
    """One column of the joined table. `columns` has its index in each part, or None where it is to be blank.

    Cells of one type keep it, and floats with integers become floats. Any other mix becomes text.
    """
    sources = list(zip(parts, columns, strict=True))
    arrays = [None if column is None else table.columns[column] for table, column in sources]
    kinds = {cells.dtype.kind if isinstance(cells, np.ndarray) else "O" for cells in arrays}
    if (len(kinds) == 1 and kinds != {"O"}) or kinds == {"f", "i"}:
        return np.concatenate([cells for cells in arrays if cells is not None])
    texts = ([""] * len(table) if column is None else table.texts(column) for table, column in sources)
    return np.array([text for part in texts for text in part], dtype=object)


def _joined_widths(parts: Sequence[Table]) -> Ints | None:
    widths = [table.widths for table in parts if table.widths is not None]
    return np.concatenate(widths) if len(widths) == len(parts) else None


def _joined_marks(parts: Sequence[Table], positions: list[dict[_Key, int]], keys: list[_Key]) -> Bools | None:
    """Shape (n_rows, n_columns): the joined cells that are known to be bad, or None if no part has a mask."""
    if all(table.marked is None for table in parts):
        return None
    blocks = [np.zeros((len(table), len(keys)), dtype=bool) for table in parts]
    for block, table, position in zip(blocks, parts, positions, strict=True):
        if table.marked is not None:
            block[:, list(map(keys.index, position))] = table.marked[:, : len(position)]
    return np.vstack(blocks)
