"""A model of limits as a table, with the bands of each sensor in a row."""

from typing import NamedTuple

from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Absolute, Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.firing import is_band
from ilpboost.model.model import Model
from ilpboost.prose import listed, number_words, plain_name

_COLUMNS = ["level", "quick level", "roughness"]
_FEWEST = 4  # fewer read better as sentences


class Bands(NamedTuple):
    """rows: with the headings first. conditions: those of the clauses in it. signals: those of its rows."""

    rows: list[list[str]]
    conditions: set[Condition]
    signals: list[Signal]
    legend: str


def bands_of(model: Model, timeline: Timeline) -> Bands | None:
    """For a model with one class of clauses, most of which say that a signal is now outside a band."""
    cells: dict[tuple[Signal, str], dict[str, str]] = {}
    conditions = set()
    for clause in sorted(model.clauses, key=lambda each: -each.condition.literals[-1].signal.first):
        *modes, band = Conjunction.split(clause.condition)
        if is_band(band) and isinstance(band.region, Between) and band.begin == model.now:
            signal = band.signal.base if isinstance(band.signal, Mean) else band.signal
            places = _COLUMNS[:2]  # the widest average comes first
            if isinstance(signal, Absolute) and isinstance(signal.base, Slope):
                signal, places = signal.base.base, _COLUMNS[2:]
            mode = " and ".join(each.words(timeline, model.regions) for each in modes)
            row = cells.setdefault((signal, mode), {})
            if free := [place for place in places if place not in row]:
                row[free[0]] = f"{number_words(band.region.low)} to {number_words(band.region.high)}"
                conditions.add(clause.condition)
    if len(model.classes) != 2 or len(conditions) < max(_FEWEST, len(model.clauses) / 2):
        return None
    signals = sorted(
        dict.fromkeys(signal for signal, _ in cells),
        key=lambda each: (model.variables.index(each.variables[0]), len(each.variables)),
    )
    columns = [name for name in _COLUMNS if any(name in row for row in cells.values())]
    rows = [["sensor", *columns]]
    for signal in signals:
        name, (first, *others) = signal.words(timeline), map(plain_name, signal.variables)
        name = f"{first} follows {listed(others)} ({name})" if others else name
        modes_of = sorted(mode for each, mode in cells if each == signal and mode)
        for mode in ["", *modes_of]:
            row = cells.get((signal, mode), {})
            rows.append([f"  while {mode}" if mode else name, *(row.get(each, "") for each in columns)])
    legend = (
        "A level is the widest average of a signal that has a band, and a quick level is a narrower one. "
        "Roughness is the average size of its changes."
    )
    return Bands(rows, conditions, signals, legend)
