"""The lowered program: all that a target needs to print, with no word of predicates.

At each step a program takes a reading of each `Sensor`, and fills gaps by the variable's *hold*, which is for
how many steps a reading stands. Each of its operators makes a *stream* of values, known by its number. One
stream is the *verdict* on the latest window: a class's index, or a negative number for none. A list of
clauses has one more for each *head*, such as abnormal(flow), with the *call* for its alarm (1), for its end
(-1), or neither (0). The target moves the alarm's state on by these, as `model/state.py` defines it, and
lists the alarms that stand.

The *all-clear* is the class that is no alarm. The *calendar* is the variables time_of_day and day_of_week.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ilpboost.data.calendar import CALENDAR
from ilpboost.data.logs import BAD
from ilpboost.errors import ModelError
from ilpboost.export.operators import Graph, Kind, Operator, Reading
from ilpboost.export.tracing import Trace, where
from ilpboost.export.verdicts import ClausesJudge, WeightsJudge
from ilpboost.model.markers import markers_of, numbers_among
from ilpboost.model.model import Model
from ilpboost.model.rules import Alarm, Split
from ilpboost.sizes import ALWAYS


class Sensor(NamedTuple):
    """How a variable is read.

    A reading is *bad* if it is a marker, is over 1e150 in size, or is none of the variable's words.

    Attributes:
        words: The values of a state variable, and empty for any other. A reading is the index of its word.
        markers: The numbers, such as -9999, that loggers write in place of a reading.
        takes_last: Whether a step with several readings takes the last of them, and not their mean.
        is_lasting: Whether its hold never runs out. A bad reading is then given to the program as `BAD`,
            which ends the hold. Any other variable's bad reading is just missing.
    """

    name: str
    words: tuple[str, ...]
    markers: tuple[float, ...]
    takes_last: bool
    is_lasting: bool


class ListedAlarm(NamedTuple):
    """When an alarm is among those that stand.

    Attributes:
        head: The index of the head that raises it, if any does.
        silencers: The heads of the normal class that hide that head while they stand.
        state: The index of the class whose state raises it while no head stands, if any does.
    """

    alarm: Alarm
    head: int | None
    silencers: tuple[int, ...]
    state: int | None


@dataclass(frozen=True)
class Program:
    """A model of windows, lowered.

    Attributes:
        model: It gives the names, the window, `confirm` and the classes of the heads.
        sensors: One for each variable that the model uses, by its place among all the model's variables.
        operators: In the order of their computing. The index of each is the number of its stream.
        verdict: The stream of verdicts.
        calls: For each of the model's heads, the stream of calls on it.
        titles: For some streams, what they are in the model's words.
        follows_calendar: Whether a truth can go on changing while no rows come, since the clock moves on.
    """

    model: Model
    window: int
    sensors: dict[int, Sensor]
    operators: tuple[Operator, ...]
    verdict: int
    calls: tuple[int, ...]
    alarms: tuple[ListedAlarm, ...]
    titles: dict[int, str]
    follows_calendar: bool

    @property
    def otherwise(self) -> int:
        """The index of the class of a list of clauses while no head stands."""
        return self.model.classes.index(self.model.otherwise)

    @property
    def all_clear(self) -> int:
        """The index of the class of a list of clauses that is no alarm."""
        return self.model.classes.index(self.model.all_clear)


def lowered(model: Model) -> Program:
    """Return the program of a model of windows with weights or clauses, and refuse any other model."""
    window = _checked_window(model)
    graph = Graph()
    sensors = sensors_of(model)
    held = {sensor.name: _held(graph, model, column, sensor) for column, sensor in sensors.items()}
    windows = {name: points.recent(window) for name, points in held.items()}
    judge = (ClausesJudge if model.clauses else WeightsJudge)(graph, model, windows)
    results = [judge.verdict.now(), *(call.now() for call in judge.calls())]

    # Much of what was traced is never used, so only the streams behind the results are kept.
    titles = {
        truth.stream: condition.text(now=model.now) for condition, truth in judge.evidence.truths.items()
    }
    titles |= {points.stream: name for name, points in held.items()}
    renumbered = {stream: number for number, stream in enumerate(_needed(graph, results))}
    operators = [graph.operators[stream] for stream in renumbered]
    verdict, *calls = (renumbered[stream] for stream in results)
    return Program(
        model=model,
        window=window,
        sensors=sensors,
        operators=tuple(
            replace(operator, operands=tuple(renumbered[operand] for operand in operator.operands))
            for operator in operators
        ),
        verdict=verdict,
        calls=tuple(calls),
        alarms=listed_alarms(model),
        titles={renumbered[stream]: title for stream, title in titles.items() if stream in renumbered},
        follows_calendar=_follows_calendar(model, sensors.values()),
    )


def _checked_window(model: Model) -> int:
    """Return the length of a model's window, or refuse a model that the operators do not cover."""
    if model.window is None:
        raise ModelError(
            "C and SQL cover models of windows, which follow a log, and this model classifies whole series; "
            "learn one with `window=`, or export this one to Prolog"
        )
    if any(isinstance(rule, Split) for rule in model.rules):
        advice = "as_clauses() puts this tree as clauses" if len(model.rules) == 1 else "Prolog covers them"
        raise ModelError(f"C and SQL cover tables of weights and lists of clauses, but not trees; {advice}")
    return model.window


def sensors_of(model: Model) -> dict[int, Sensor]:
    """Return how each variable that a model uses is read, by its place among all the variables."""
    conventional = markers_of(model)
    declared = numbers_among(model.inputs.flags.get("missing", ()))
    sensors = {}
    for name in model.used_variables:
        words = model.states.get(name, ())
        markers = () if words or name in CALENDAR else tuple(sorted({*conventional[name], *declared}))
        takes_last = bool(words) or name in model.angles
        is_lasting = model.holds.get(name) == ALWAYS
        sensors[model.columns[name]] = Sensor(name, words, markers, takes_last, is_lasting)
    return sensors


def _held(graph: Graph, model: Model, column: int, sensor: Sensor) -> Trace:
    """Return a variable's readings with their gaps filled by its hold. A bad one is held as a gap."""
    readings = Trace(graph, graph.add(Reading(Kind.NUMBER, (), column)))
    if not sensor.is_lasting:
        return readings.latest(model.holds.get(sensor.name, 0))
    standing = readings.latest(hold=None)
    return where(standing == BAD, math.nan, standing)


def _needed(graph: Graph, results: Iterable[int]) -> list[int]:
    """Return, in order, the streams from which some results are computed, and those results."""
    needed = set(results)
    for stream in reversed(range(len(graph.operators))):
        if stream in needed:
            needed.update(graph.operators[stream].operands)
    return sorted(needed)


def listed_alarms(model: Model) -> tuple[ListedAlarm, ...]:
    """Return every alarm that can stand, in the order in which those that stand are listed.

    Each head is one, unless it is of the all-clear. So is each class of a table of weights but the all-clear,
    and the class of `otherwise` if it is not the all-clear. With no all-clear, no class counts as an alarm.
    """
    if model.all_clear is None:
        return ()
    alarms = {}
    silencers: tuple[int, ...] = ()
    for index, head in enumerate(model.heads):
        if head.label == model.all_clear:
            silencers += (index,)
        else:
            alarms[head] = ListedAlarm(head, index, silencers, state=None)
    for label in [model.otherwise] if model.clauses else model.classes:
        if label is not None and label != model.all_clear:
            # The class of `otherwise` may have clauses too, and is then listed already.
            listed = alarms.get(Alarm(label), ListedAlarm(Alarm(label), None, (), None))
            alarms[listed.alarm] = listed._replace(state=model.classes.index(label))
    return tuple(alarms.values())


def _follows_calendar(model: Model, sensors: Iterable[Sensor]) -> bool:
    """Return whether some literal reads the calendar, and otherwise only variables that are always held."""
    ever_present = {*CALENDAR, *(sensor.name for sensor in sensors if sensor.is_lasting)}
    read = (set(literal.variables) for condition in model.conditions for literal in condition.literals)
    return any(names <= ever_present and not names.isdisjoint(CALENDAR) for names in read)
