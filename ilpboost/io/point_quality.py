"""The quality of a single point whose values come by name, as in {"heat": 60, "heat_quality": "Bad"}.

Its keys are judged as the columns of a stream would be, so that a `Monitor` distrusts what `watch` does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ilpboost.errors import DataError
from ilpboost.io.options import options_of
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.column_names import quality_rank, sensor_of
from ilpboost.io.tables.quality import KINDS_BY_RANK, Kind, QualityColumn, QualityJudge, named_quality
from ilpboost.model.model import Model


class PointQuality:
    """Judges one point after another. `flags` are `quality` and `good`, as `read_dataset` takes them."""

    def __init__(self, model: Model, flags: Mapping[str, Any]) -> None:
        self._variables = model.variables
        self._options = replace(options_of(flags, model), is_stream=True)
        self._judge = QualityJudge(self._options)
        self._met: set[Any] = set(model.variables)  # the keys whose role is settled
        self._qualities: dict[str, QualityColumn] = {}  # by key, in the order in which they first came
        self._spoken_of: dict[str, Sequence[str]] = {}  # by the key of a quality, the variables it is for

    def bad_variables(self, point: Mapping[Any, Any]) -> set[str]:
        """The variables whose readings a point marks as bad. A code that is in doubt is an error."""
        for name in point:
            if name not in self._met:
                self._meet(name)
        if not self._qualities:
            return set()
        names = list(self._qualities)
        row = Table([np.array([_text(point.get(name))], dtype=object) for name in names], names, [1])
        bad = set()
        for name, quality in self._qualities.items():
            judgement = self._judge.judge(row, quality)
            if judgement.question and not judgement.question.can_wait:
                raise DataError(judgement.question.message)
            for variable in self._spoken_of[name]:
                has_reading = np.array([_text(point.get(variable)) != ""])
                if judgement.marks(has_reading)[0]:
                    bad.add(variable)
        return bad

    def _meet(self, name: Any) -> None:
        """Take a new key for a quality if a flag, the model's record or its name says that it is one."""
        self._met.add(name)
        declared, column = self._options.or_recorded("quality"), len(self._qualities)
        if not isinstance(name, str) or "none" in declared:
            return
        if name in declared:
            self._qualities[name] = QualityColumn(column, Kind.DECLARED, self._options.good)
        elif (name_rank := quality_rank(name, self._variables)) is not None:
            self._qualities[name] = named_quality(column, KINDS_BY_RANK[name_rank], self._options.good)
        else:
            return
        sensor = sensor_of(name, self._variables)
        self._spoken_of[name] = self._variables if sensor is None else [sensor]


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell).strip()
