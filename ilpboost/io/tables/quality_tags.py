"""Qualities that a tall table has as tags of their own, such as heat_quality beside heat.

A *tall* table has one reading in each row, and the row's *tag* names its sensor. A *quality* says whether
readings are good. As a tag it has rows of its own, so what it says holds for its machine until its next row.
A tag such as heat_quality speaks of one sensor, and a plain one such as quality speaks of all. A `Question`
says why a quality cannot be understood, as a code of an unknown scheme cannot.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.column_names import quality_rank, sensor_of
from ilpboost.io.tables.quality import KINDS_BY_RANK, QualityJudge, Question, named_quality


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
        self._judges: dict[str, QualityJudge] = {}  # for each quality tag, to remember what it has shown
        # For each machine, its quality tags that do not say good, each with the question that it leaves open,
        # or with None if it is plainly bad.
        self._bad_tags: dict[object, dict[str, Question | None]] = {}

    def marks(
        self,
        table: Table,
        value: int,
        tag_names: Sequence[str],
        tags: Ints,
        machines: Array,
        ticks: Floats | None,
    ) -> tuple[Bools, dict[int, Question]]:
        """Which rows come while a quality tag of their sensor is bad or in doubt, and the questions by row.

        Args:
            table: The next rows of a tall table.
            value: The column of the readings, which also has what the quality tags say.
            tag_names: The distinct tags.
            tags: For each row, the index of its tag among those.
            machines: For each row, the name or number of its machine.
            ticks: The time of each row, to go through them by time, with the qualities of a time first. With
                None they are taken as they come.
        """
        is_quality = np.array([is_quality_tag(name, self._options) for name in tag_names], dtype=bool)[tags]
        marked, questions = np.zeros(len(table), dtype=bool), dict[int, Question]()
        if not is_quality.any() and not any(self._bad_tags.values()):
            return marked, questions
        words = np.array(table.texts(value), dtype=object)
        bad_rows: dict[int, Question | None] = {}
        for tag in np.unique(tags[is_quality]):
            bad_rows |= self._bad_rows(tag_names[tag], words, np.flatnonzero((tags == tag) & (words != "")))
        sensor_of_tag = cache(partial(sensor_of, names=self._options.expected.variables))
        order = np.arange(len(table)) if ticks is None else np.lexsort((~is_quality, ticks))
        for row in order.tolist():
            tag, bad_tags = tag_names[tags[row]], self._bad_tags.setdefault(machines[row], {})
            if not is_quality[row]:
                doubts = [
                    doubt for bad_tag, doubt in bad_tags.items() if sensor_of_tag(bad_tag) in (None, tag)
                ]
                marked[row] = bool(doubts)
                if question := next(filter(None, doubts), None):
                    questions[row] = question
            elif row in bad_rows:
                bad_tags[tag] = bad_rows[row]
            elif words[row]:  # it is good again, while a blank changes nothing
                bad_tags.pop(tag, None)
        return marked, questions

    def _bad_rows(self, tag: str, words: Array, rows: Ints) -> dict[int, Question | None]:
        """Which of a quality tag's rows do not say good, judged as if they were a column of that name.

        Each comes with its question, or with None if it is plainly bad. `words` has the value of every row of
        the table, and `rows` are those of this tag.
        """
        # How plainly the tag's name speaks of quality decides from which row it is in force.
        name_rank = quality_rank(tag, self._options.expected.variables)
        assert name_rank is not None
        quality = named_quality(0, KINDS_BY_RANK[name_rank], self._options.good)
        judge = self._judges.setdefault(tag, QualityJudge(self._options))
        judgement = judge.judge(Table([words[rows]], [tag], rows), quality)
        # An unvouched row has a blank quality or a code in doubt. Only the latter raises a question.
        return {
            int(rows[index]): judgement.question if judgement.doubted[index] else None
            for index in np.flatnonzero(judgement.bad | judgement.unvouched)
        }
