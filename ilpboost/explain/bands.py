"""A model of limits as a table, with the bands of each sensor in a row.

A *band* is the range that a signal should keep to, and a clause raises the alarm when the signal leaves it.
The clause's other conditions, if it has any, give the *mode* in which the band applies, such as "the pump
is on". A row's *subject* is a sensor or a relation between sensors. Its bands are on averages of the subject,
or on its roughness.
"""

from typing import NamedTuple

from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Absolute, Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.firing import is_band
from ilpboost.model.model import Model
from ilpboost.prose import listed, number_words, plain_name

_LEVEL_COLUMNS = ("level", "quick level")
_ROUGHNESS_COLUMNS = ("roughness",)
_LEGEND = (
    "A level is the widest average of a signal that has a band, and a quick level is a narrower one. "
    "Roughness is the average size of its changes."
)
_FEWEST_BANDS = 4  # fewer read better as sentences

# For each subject and mode, the text under each column. The mode is "" for bands that always apply.
_Cells = dict[tuple[Signal, str], dict[str, str]]


class Bands(NamedTuple):
    """The table of a model's bands.

    Attributes:
        rows: The texts of its cells, with the headings in the first row.
        conditions: The conditions of the clauses that the table shows, which need no sentence besides.
        signals: The subjects of its rows.
        legend: The sentences that say what the headings mean.
    """

    rows: list[list[str]]
    conditions: set[Condition]
    signals: list[Signal]
    legend: str


def bands_of(model: Model, timeline: Timeline) -> Bands | None:
    """The table of a model's bands, or None if the model reads better as sentences.

    A table suits a model with one class of clauses, at least half of which are bands.
    """
    cells, conditions = _band_cells(model, timeline)
    has_enough_bands = len(conditions) >= max(_FEWEST_BANDS, len(model.clauses) / 2)
    if len(model.classes) != 2 or not has_enough_bands:
        return None
    # The sensors come in the model's order, and each is followed by its relations to others.
    subjects = sorted(
        dict.fromkeys(subject for subject, _ in cells),
        key=lambda subject: (model.variables.index(subject.variables[0]), len(subject.variables)),
    )
    return Bands(_table_rows(cells, subjects, timeline), conditions, subjects, _LEGEND)


def _band_cells(model: Model, timeline: Timeline) -> tuple[_Cells, set[Condition]]:
    """The cells of the table, and the conditions of the clauses that got a cell.

    A clause gets one if it ends with a band on the latest point, and its row has a free column for it.
    """
    cells: _Cells = {}
    conditions = set()
    # The widest average starts latest. It is taken first, and so becomes the level.
    for clause in sorted(model.clauses, key=lambda clause: -clause.condition.literals[-1].signal.first):
        *mode_tests, band = Conjunction.split(clause.condition)
        if not (is_band(band) and isinstance(band.region, Between) and band.begin == model.now):
            continue
        subject, columns = _subject_and_columns(band.signal)
        mode = " and ".join(test.words(timeline, model.regions) for test in mode_tests)
        row = cells.setdefault((subject, mode), {})
        free_columns = [column for column in columns if column not in row]
        if free_columns:
            row[free_columns[0]] = f"{number_words(band.region.low)} to {number_words(band.region.high)}"
            conditions.add(clause.condition)
    return cells, conditions


def _subject_and_columns(signal: Signal) -> tuple[Signal, tuple[str, ...]]:
    """The subject of a band on this signal, and the columns in which the band may stand."""
    averaged = signal.base if isinstance(signal, Mean) else signal
    if isinstance(averaged, Absolute) and isinstance(averaged.base, Slope):
        return averaged.base.base, _ROUGHNESS_COLUMNS
    return averaged, _LEVEL_COLUMNS


def _table_rows(cells: _Cells, subjects: list[Signal], timeline: Timeline) -> list[list[str]]:
    """The headings, and then a row for each subject, with a row below it for each of its modes."""
    filled_columns = {column for row in cells.values() for column in row}
    columns = [column for column in (*_LEVEL_COLUMNS, *_ROUGHNESS_COLUMNS) if column in filled_columns]
    rows = [["sensor", *columns]]
    for subject in subjects:
        modes = sorted(mode for signal, mode in cells if signal == subject and mode)
        for mode in ["", *modes]:
            title = f"  while {mode}" if mode else _subject_title(subject, timeline)
            row = cells.get((subject, mode), {})
            rows.append([title, *(row.get(column, "") for column in columns)])
    return rows


def _subject_title(subject: Signal, timeline: Timeline) -> str:
    """The words for a sensor. A relation starts with which sensor follows which, as "flow follows speed"."""
    words = subject.words(timeline)
    follower, *leaders = map(plain_name, subject.variables)
    return f"{follower} follows {listed(leaders)} ({words})" if leaders else words
