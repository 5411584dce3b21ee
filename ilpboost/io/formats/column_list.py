"""The columns of a source in which later headers, objects or DataFrames may have other names than the first.

The list only grows, so a column keeps its index, and a schema that was settled for it stays true.

A *block* is the rows that are read in one go, and a `Row` is the number of a line and its cells. Readings of
*other sensors*, whose names got no column, are not used, but they show that the machine is still sending.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ilpboost.io.cells import Row
from ilpboost.io.flaws import Flaws
from ilpboost.io.tables.cell_table import Table, table_of_cells
from ilpboost.io.tables.column_names import is_sensor_name, respelled
from ilpboost.io.tables.header import is_value

Positions = list[int | None]  # for each cell of a row, its column in the list, or None if it has none


class ColumnList:
    """The names of all columns so far, and the rows of the block that is being read.

    Args:
        names: Those of the first header.
        is_wanted: Whether a new name gets a column. A stream wants only those that can have a role, so that
            its memory stays flat.
    """

    def __init__(self, names: Sequence[str], is_wanted: Callable[[str], bool] = bool) -> None:
        self.names = list(names)
        self.is_wanted = is_wanted
        self._first_lines: dict[int, int] = {}  # of the columns that came within this block
        self._other_readings: dict[int, str] = {}  # by line, a reading in a cell that has no column

    def positions(self, names: Sequence[str], line: int) -> Positions:
        """The column of each of the names in a header, or None for a name that gets none.

        A new name is added if it is wanted, with `line` noted as where it first came. A name may differ from
        its column's in capitals. One that comes twice takes the columns of that name in turn, and never adds
        a second.
        """
        unused: dict[str, list[int]] = {}  # by name, the columns that this header has not yet taken
        for column, name in enumerate(self.names):
            unused.setdefault(name, []).append(column)
        positions: Positions = []
        for name in respelled(names, self.names):
            if unused.get(name):
                positions.append(unused[name].pop(0))
            elif name not in unused and self.is_wanted(name):
                self._first_lines[len(self.names)] = line
                positions.append(len(self.names))
                self.names.append(name)
                unused[name] = []
            else:
                positions.append(None)
        return positions

    def arranged(
        self, line: int, names: Iterable[str], cells: Iterable[str], positions: Positions
    ) -> list[str]:
        """A row with each of the cells in its column, and with blanks in the other columns.

        `positions` has the column of each of the `names`. Of the cells that have none, the first that is
        another sensor's reading is kept for `table`.
        """
        row = [""] * len(self.names)
        for name, cell, column in zip(names, cells, positions, strict=False):
            if column is not None:
                row[column] = cell
            elif line not in self._other_readings and is_sensor_name(name) and is_value(cell.strip()):
                self._other_readings[line] = cell
        return row

    def table(self, rows: Iterable[Row], flaws: Flaws | None) -> Table:
        """The table of a block of rows, whose `flaws` go by line. It ends the block.

        The table's `appears_at` has the first row of each column that came within the block. If there were
        readings of other sensors, they go into one more column at the end.
        """
        table = table_of_cells(rows, self.names, flaws)
        lines, names, columns = table.rows, list(self.names), table.columns
        appears_at = {column: int(np.searchsorted(lines, line)) for column, line in self._first_lines.items()}
        for row in appears_at.values():
            # `widths` counts each row's cells. Rows from before a column came must not look as if they had
            # lost one.
            assert table.widths is not None
            table.widths[:row] += 1
        if self._other_readings:
            readings = np.array([self._other_readings.get(line, "") for line in lines.tolist()], dtype=object)
            names, columns = [*names, "another sensor"], [*columns, readings]
        self._first_lines, self._other_readings = {}, {}
        return replace(table, columns=columns, names=names, appears_at=appears_at)
