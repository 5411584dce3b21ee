"""Qualities that a tall table has as tags of their own, such as heat_quality beside heat.

Such a tag is a row and no column, so its word stands for its machine until its next row, as a state does.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.column_names import quality_rank, sensor_of
from ilpboost.io.tables.quality import says_bad


def is_quality_tag(tag: str, options: Options) -> bool:
    """Whether a tag is no variable of the model, and is named like a quality of one of them or of all."""
    variables = options.expected.variables
    if not variables or tag in variables or any(map(says_none, options.quality)):
        return False
    return quality_rank(tag, variables) is not None


class QualityTags:
    """Remembers, from one table to the next, which quality tags of each machine last said bad."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._bad_tags: dict[object, set[str]] = {}  # by machine

    def marks(
        self,
        table: Table,
        value: int,
        tag_names: Sequence[str],
        tags: Ints,
        machines: Array,
        ticks: Floats | None,
    ) -> Bools:
        """Which rows come while a quality tag of their sensor says Bad or Uncertain in the column `value`.

        Rows are taken as they come. Given their `ticks`, they go by time, with the qualities of a time first.
        """
        is_quality = np.array([is_quality_tag(name, self._options) for name in tag_names], dtype=bool)[tags]
        marked = np.zeros(len(table), dtype=bool)
        if not is_quality.any() and not any(self._bad_tags.values()):
            return marked
        words, variables = table.texts(value), self._options.expected.variables
        sensor_of_tag = cache(partial(sensor_of, names=variables))
        order = np.arange(len(table)) if ticks is None else np.lexsort((~is_quality, ticks))
        for row in order.tolist():
            tag, bad_tags = tag_names[tags[row]], self._bad_tags.setdefault(machines[row], set())
            if not is_quality[row]:
                marked[row] = any(sensor_of_tag(bad_tag) in (None, tag) for bad_tag in bad_tags)
            elif says_bad(words[row]):
                bad_tags.add(tag)
            elif words[row]:
                bad_tags.discard(tag)
        return marked
