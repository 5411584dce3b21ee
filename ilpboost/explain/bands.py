"""A model of limits as a table, with a row for each sensor: what it should read, and when it rings.

A *band* is the range that a signal should keep to, and a clause raises an alarm when the signal leaves it.
That signal is a *measure* of a sensor: an average of its reading, an average of its *deviation* from an
expected value, or its *roughness*, which is the average size of its changes. All of this is read from the
clauses themselves, so the table is also true of a model that was edited or written by hand.
"""

import textwrap
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from ilpboost.data.calendar import CALENDAR, DAY_OF_WEEK, TIME_OF_DAY
from ilpboost.data.logs import ABNORMAL
from ilpboost.explain.sections import with_aside
from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.pointwise import Curve, Inside, Wrap
from ilpboost.logic.predicates.count import Always, Sometimes
from ilpboost.logic.regions import Above, AtLeast, Between
from ilpboost.logic.signals import Absolute, Arithmetic, Constant, Let, Max, Min, Signal, Variable
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model
from ilpboost.model.rules import Clause
from ilpboost.prose import listed, number_words, plain_name
from ilpboost.spelling import Label

EXPECTED = "_expected"  # The learner ends the name of an expected value so.
RISE = "_rise"  # It ends the name of a counter's rise so.
# It gives this comment to the clause that counts the sensors that are off.
SEVERAL_ARE_OFF = "several sensors are a little off at once"
HEADINGS = ("sensor", "is expected to read", "rings when")
_FEWEST_BANDS = 4  # Fewer bands that have no alarms of their own read better as sentences.
_COLUMN_SHARES = (0.2, 0.3)  # The first two columns of text take at most these shares of its width.
_NARROWEST_COLUMN = 16


class Measure(NamedTuple):
    """What a signal measures of a sensor.

    Attributes:
        sensor: A variable or a named signal.
        expected: What is taken from its reading, or None if nothing is.
        width: The number of points that are averaged.
        is_roughness: Whether those points are the sizes of its changes.
    """

    sensor: Variable | Let
    expected: Signal | None
    width: int
    is_roughness: bool


class Level(NamedTuple):
    """A band on a sensor's reading or its deviation, which always applies to the latest point of `signal`."""

    signal: Signal
    measure: Measure
    low: float
    high: float


@dataclass
class Row:
    """One sensor, or one other alarm.

    Attributes:
        alarm: The name of its alarm, or else of its sensor.
        expected: What it is expected to read, in words.
        rings: For each of its clauses, when that is true, in words.
        ends: For each of its deadbands, when the alarm ends, in words.
        level: Its first band on a level, if it has any.
    """

    alarm: str
    expected: str = ""
    rings: list[str] = field(default_factory=list)
    ends: list[str] = field(default_factory=list)
    level: Level | None = None

    @property
    def name(self) -> str:
        """What the table calls it. The row of a counter is about its rise."""
        is_counter = self.level is not None and self.level.measure.sensor.name == self.alarm + RISE
        return plain_name(self.alarm) + (", its rise in a step" if is_counter else "")


class Bands(NamedTuple):
    """The table of a model's bands.

    Attributes:
        label: The class that they raise.
        clauses: The clauses and deadbands that the table shows, which need no sentence besides.
        signals: The named signals that it does not spell out.
        legend: Sentences on how to read it.
    """

    label: Label
    rows: list[Row]
    clauses: set[Clause]
    signals: list[Signal]
    legend: str

    def text(self, width: int) -> str:
        """Return the table in lines of about that width. Each clause starts a new line of its cell."""
        cells = [[[heading] for heading in HEADINGS]]
        cells += [[[row.name], [row.expected], [*row.rings, *row.ends]] for row in self.rows]
        widths = [
            min(max(cell_len(row[column][0]) for row in cells), max(int(share * width), _NARROWEST_COLUMN))
            for column, share in enumerate(_COLUMN_SHARES)
        ]
        widths.append(max(width - sum(widths) - 4, 2 * _NARROWEST_COLUMN))
        return "\n".join(line for row in cells for line in _row_lines(row, widths))


def _row_lines(cells: list[list[str]], widths: list[int]) -> list[str]:
    """Return the lines of one row, given the paragraphs of each cell, which get a hanging indent."""
    columns = [
        [
            line
            for paragraph in paragraphs
            for line in textwrap.wrap(
                paragraph, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
        ]
        for paragraphs, width in zip(cells, widths, strict=True)
    ]
    return [
        "  ".join(
            part + " " * (width - cell_len(part)) for part, width in zip(parts, widths, strict=True)
        ).rstrip()
        for parts in zip_longest(*columns, fillvalue="")
    ]


def bands_of(model: Model, timeline: Timeline) -> Bands | None:
    """Return the table of a model's bands, or None if the model reads better as sentences."""
    label = _class_of_bands(model)
    if label is None:
        return None
    wording = _Wording(model, timeline)
    rows: dict[str, Row] = {}
    shown = set()
    for clause in model.clauses:
        measure = _measure_of_clause(clause)
        # A clause with a plain head stands in the row of the sensor that it has a band on.
        name = clause.name or (measure.sensor.name if measure and _is_band(clause) else None)
        if clause.label == label and name is not None:
            wording.add_clause(rows.setdefault(name, Row(name)), clause)
            shown.add(clause)
    for clear in model.clears:
        if clear.label == label and clear.name in rows:
            wording.add_deadband(rows[clear.name], clear)
            shown.add(clear)
    return Bands(label, list(rows.values()), shown, wording.unexplained, _legend(model, rows))


def _class_of_bands(model: Model) -> Label | None:
    """Return the class whose clauses suit a table: those of learned limits, or any that are mostly bands."""
    if model.knows_only_health and any(clause.name for clause in model.clauses if clause.label == ABNORMAL):
        return ABNORMAL
    n_bands = sum(map(_is_band, model.clauses))
    has_enough_bands = n_bands >= max(_FEWEST_BANDS, len(model.clauses) / 2)
    return model.classes[0] if len(model.classes) == 2 and has_enough_bands else None


def _is_band(clause: Clause) -> bool:
    last = Conjunction.split(clause.condition)[-1]
    return isinstance(last, Always) and last.negated and isinstance(last.region, Between)


def _legend(model: Model, rows: dict[str, Row]) -> str:
    watched = {name for row in rows.values() if row.level for name in row.level.measure.sensor.variables}
    inputs = [name for name in model.used_variables if name not in {*rows, *watched, *CALENDAR}]
    legend = "Each sensor's limits are in its own unit."
    if inputs:
        legend += f" These explain other sensors, and have no limits: {listed([*map(plain_name, inputs)])}."
    if unread := [plain_name(name) for name in model.variables if name not in model.used_variables]:
        legend += f" These are not read at all: {listed(unread)}."
    return legend


def measure_of(signal: Signal) -> Measure | None:
    """Return what a signal measures, or None if it is no measure of one sensor."""
    base, width = (signal.base, signal.width) if isinstance(signal, Mean) else (signal, 1)
    if isinstance(base, Absolute):
        change = base.base.base if isinstance(base.base, Wrap) else base.base
        if isinstance(change, Slope) and change.width == 1 and isinstance(change.base, Variable | Let):
            return Measure(change.base, None, width, True)
        return None
    base = base.base if isinstance(base, Wrap) else base
    if isinstance(base, Arithmetic) and base.operator == "-" and isinstance(base.left, Variable | Let):
        return Measure(base.left, base.right, width, False)
    return Measure(base, None, width, False) if isinstance(base, Variable | Let) else None


def _measure_of_clause(clause: Clause) -> Measure | None:
    last = Conjunction.split(clause.condition)[-1]
    return measure_of(last.signal) if isinstance(last, Always | Sometimes) else None


class _Wording:
    """Puts clauses into the cells of their rows.

    Attributes:
        unexplained: The signals that those cells name, and that a glossary must explain.
    """

    def __init__(self, model: Model, timeline: Timeline) -> None:
        self._model = model
        self._timeline = timeline
        self.unexplained: list[Signal] = []

    def add_clause(self, row: Row, clause: Clause) -> None:
        """Add a line to a row. The row's first band on a level also says what is expected of its sensor."""
        *guards, last = Conjunction.split(clause.condition)
        measure = _measure_of_clause(clause)
        is_own = measure is not None and clause.name in (None, measure.sensor.name, *measure.sensor.variables)
        if measure and is_own and not row.expected and not measure.is_roughness:
            row.expected = self._expected_words(measure, last)
        if measure and is_own and isinstance(last, Always | Sometimes):
            words = self._breach_words(last, measure, row)
            if words and not guards and row.level is None:
                row.level = self._level(last, measure)
        else:
            words = _count_words(last) or self._expectation_words(last, row)
        words = words or self._plain_words(last)
        if guards:
            words += f", while {self._plain_words(Conjunction.of(guards))}"
        # A learned comment starts with the sensor's name, and only repeats what the row says.
        comment = clause.comment.text
        row.rings.append(
            with_aside(words, "" if comment.startswith((plain_name(row.alarm), SEVERAL_ARE_OFF)) else comment)
        )

    def add_deadband(self, row: Row, clear: Clause) -> None:
        condition, level = clear.condition, row.level
        band = self._latest_band(condition)
        if level and band and condition.literals[0].signal == level.signal:
            words = f"{self._subject(level.measure)} is {_within(band, level.measure)}"
        else:
            words = self._plain_words(condition)
        row.ends.append(
            with_aside(f"{'or' if row.ends else 'It then stands'} until {words}", clear.comment.text)
        )

    def _latest_band(self, condition: Condition) -> Between | None:
        """Return the band if a condition says that the latest point is in one, and else None."""
        if not isinstance(condition, Always) or not isinstance(condition.region, Between):
            return None
        is_latest = condition.begin == condition.end == self._model.now
        return condition.region if is_latest and not condition.negated else None

    def _level(self, literal: Always | Sometimes, measure: Measure) -> Level | None:
        """Return the band that a literal sets on a level, or None for a roughness, a constant or no band."""
        if measure.is_roughness or not literal.negated or not isinstance(literal.region, Between):
            return None
        is_constant = isinstance(literal, Always) and literal.n_points > 1
        return (
            None if is_constant else Level(literal.signal, measure, literal.region.low, literal.region.high)
        )

    def _plain_words(self, condition: Condition) -> str:
        """Return the usual words for a condition. An expected value is spelled out in its own cell."""
        for literal in condition.literals:
            measure = measure_of(literal.signal)
            if measure is None or not measure.sensor.name.endswith(EXPECTED):
                self.unexplained.append(literal.signal)
        return condition.words(self._timeline, self._model.regions)

    def _subject(self, measure: Measure) -> str:
        return f"its {self._timeline.adjective(measure.width)} average" if measure.width > 1 else "it"

    def _breach_words(self, literal: Always | Sometimes, measure: Measure, row: Row) -> str | None:
        """Return short words for the breach of a band, or None if the literal is of another kind."""
        region = literal.region
        is_other_expected = measure.expected is not None and row.expected != self._expected_words(
            measure, literal
        )
        if literal.end != self._model.now or is_other_expected:
            return None
        self.unexplained.append(measure.sensor)
        if measure.is_roughness:
            return self._roughness_words(literal, measure)
        if not (literal.negated and isinstance(region, Between)):
            return None
        words = f"{self._subject(measure)} is {_beyond(region, measure)}"
        if literal.n_points == 1:
            return words
        if isinstance(literal, Sometimes):
            return f"{words} for {self._timeline.length(literal.n_points)} on end"
        return f"{words} at any moment of the last {self._timeline.length(literal.n_points)}"

    def _expectation_words(self, literal: Condition, row: Row) -> str | None:
        """Return words for a limit on the average of a row's expected value, or else None."""
        if not isinstance(literal, Always) or literal.negated or not isinstance(literal.region, Above):
            return None
        measure = measure_of(literal.signal)
        if measure is None or row.level is None or literal.begin != self._model.now:
            return None
        is_plain_average = measure.expected is None and not measure.is_roughness
        if not is_plain_average or measure.sensor != row.level.measure.expected:
            return None
        span = self._timeline.length(measure.width)
        return f"more than {number_words(literal.region.low)} is expected on average over {span}"

    def _roughness_words(self, literal: Always | Sometimes, measure: Measure) -> str | None:
        region = literal.region
        if literal.n_points > 1:
            return None
        if literal.negated and isinstance(region, Between):
            amount = f"under {number_words(region.low)} or over {number_words(region.high)}"
        elif not literal.negated and isinstance(region, Above):
            amount = f"over {number_words(region.low)}"
        else:
            return None
        span = self._timeline.length(measure.width + 1)
        return f"it moves by {amount} from one reading to the next, on average over {span}"

    def _expected_words(self, measure: Measure, literal: Condition) -> str:
        if measure.expected is not None:
            formula = measure.expected.signal if isinstance(measure.expected, Let) else measure.expected
            return self._formula_words(formula)
        if measure.sensor.name in self._model.states:
            return "a word that it read in health"
        is_constant = isinstance(literal, Always) and literal.negated and literal.n_points > 1
        return "one value" if is_constant else "its usual level"

    def _formula_words(self, formula: Signal) -> str:
        """Return an expected value in words, with each knot of a curve but only a profile's extremes."""
        if (
            isinstance(formula, Max | Min)
            and isinstance(formula.compared[-1], Constant)
            and len(formula.compared) == 2
        ):
            bounded, bound = formula.compared
            side = "at least" if isinstance(formula, Max) else "at most"
            return f"{self._formula_words(bounded)}, but {side} {bound.words(self._timeline)}"
        if isinstance(formula, Arithmetic) and formula.operator in "+-" and formula.right.binding > 1:
            joint = "plus" if formula.operator == "+" else "minus"
            return f"{self._formula_words(formula.left)}, {joint} {self._formula_words(formula.right)}"
        if isinstance(formula, Arithmetic) and formula.operator == "*" and isinstance(formula.right, Inside):
            is_simple = formula.left.binding > 1
            factor = (
                self._formula_words(formula.left)
                if is_simple
                else formula.left.enclosed_words(self._timeline)
            )
            return f"{factor} while {formula.right.indicated(self._timeline)}"
        if isinstance(formula, Curve) and formula.base == TIME_OF_DAY:
            lowest, highest = (choose(formula.knots, key=lambda knot: knot[1]) for choose in (min, max))
            return f"a profile of the day (from {_knot_of_day(lowest)} to {_knot_of_day(highest)})"
        if isinstance(formula, Curve):
            knots = ", ".join(f"{number_words(y)} at {number_words(x)}" for x, y in formula.knots)
            self.unexplained.append(formula)
            return f"a curve of {formula.base.term(self._timeline)} ({knots})"
        self.unexplained.append(formula)
        return formula.words(self._timeline)


def _knot_of_day(knot: tuple[float, float]) -> str:
    hours, minutes = divmod(round(knot[0] * 60), 60)
    return f"{number_words(knot[1])} at {hours:02}:{minutes:02}"


def _is_around_expected(region: Between, measure: Measure) -> bool:
    return measure.expected is not None and region.low <= 0 <= region.high


def _beyond(region: Between, measure: Measure) -> str:
    """Return words for the values outside a band, such as "more than 7 too low or 6 too high"."""
    if _is_around_expected(region, measure):
        return f"more than {number_words(abs(region.low))} too low or {number_words(region.high)} too high"
    outside = f"outside {number_words(region.low)} to {number_words(region.high)}"
    return outside if measure.expected is None else f"off by an amount {outside}"


def _within(region: Between, measure: Measure) -> str:
    """Return words for the values inside a band."""
    if _is_around_expected(region, measure):
        return f"at most {number_words(abs(region.low))} too low or {number_words(region.high)} too high"
    within = f"within {number_words(region.low)} to {number_words(region.high)}"
    return within if measure.expected is None else f"off by an amount {within}"


def _count_words(literal: Condition) -> str | None:
    """Return words for a limit on how many sensors are outside narrow bands, or None for any other."""
    if not isinstance(literal, Always) or literal.negated or literal.n_points > 1:
        return None
    count = literal.signal.signal if isinstance(literal.signal, Let) else literal.signal
    n_tests = 0
    while isinstance(count, Arithmetic) and count.operator == "-" and isinstance(count.right, Inside):
        count, n_tests = count.left, n_tests + 1
    if not (n_tests and count == Constant(n_tests) and isinstance(literal.region, AtLeast)):
        return None
    return (
        f"at least {number_words(literal.region.low)} of {n_tests} sensors are a little off at once, "
        f"by the narrower bands in the model's line for {literal.signal}"
    )


def leader_words(variable: str) -> str:
    """Return the words for a variable that an expected value reads."""
    of_calendar = {TIME_OF_DAY: "the time of day", DAY_OF_WEEK: "the day of the week"}
    return of_calendar.get(variable) or plain_name(variable)
