"""The parts of a query that read the user's table, and put its rows on the grid as `data/grid.py` does.

The *grid* of a machine has evenly spaced *steps*, numbered from 0 at its first row, whose time is its
*origin*. An *outage* is a stretch of steps with no row. A *tick* is a microsecond. The *calendar* is the
variables time_of_day and day_of_week, which follow from a step's time.

A variable's *hold* is for how many steps its reading stands in a gap, and the variable is *lasting* if that
never runs out. A reading is *bad* if it is an unknown word, a huge number, or a *marker*: a number such as
-9999, which a logger writes for want of a reading. In a formula's pattern, {0} and {1} stand for its
operands.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ilpboost.data.calendar import CALENDAR, DAY_OF_WEEK, LONGEST_OUTAGE, TIME_OF_DAY
from ilpboost.data.grid import OUTAGE
from ilpboost.data.logs import BAD
from ilpboost.errors import ModelError
from ilpboost.export.dialects import Dialect
from ilpboost.export.program import Program, Sensor
from ilpboost.export.sql_layers import Formula, Layer, latest, layers
from ilpboost.sizes import ALWAYS, MAX_MAGNITUDE

_TICKS_A_SECOND = 10**6
_TICKS_AN_HOUR = 3600 * _TICKS_A_SECOND
_TICKS_A_DAY = 24 * _TICKS_AN_HOUR
_TICKS_A_WEEK = 7 * _TICKS_A_DAY
_MONDAY_TO_1970 = 3 * _TICKS_A_DAY  # The first day of 1970 was a Thursday.


class Input(NamedTuple):
    """A value that the query takes from each row of the user's table.

    Attributes:
        name: Its column within the query, such as r3 for the model's variable number 3.
        cell: The SQL that gives it.
        takes_last: Whether a step with several rows takes the last value, and not the mean.
        is_lasting: Whether a bad reading is minus infinity, which ends the hold. Otherwise it is NULL.
    """

    name: str
    cell: str
    takes_last: bool
    is_lasting: bool


class Grid:
    """The SQL and the numbers with which `templates/grid.sql.jinja` is filled in.

    A model whose step is in seconds takes timestamps. Any other takes plain numbers, such as cycles, which
    then serve as their own ticks.

    Attributes:
        time, ticks: The SQL of a row's time as it is written, and as a number of ticks.
        is_usable: A pattern that tells by the ticks {0} whether a row's time can be right.
        bad: The literal of minus infinity, which stands for a bad reading of a lasting variable.
        calendar: The SQL of each variable of the calendar by its column, in terms of `local_ticks`.
        columns_read: The names of the variables that the table must have.
        inputs: One for each of those. With a calendar there is also `zone`, which is by how many ticks the
            local clock is ahead.
        n_after, n_before: Of a long outage, the grid has only so many steps after the last row, and so many
            before the next. The windows between would all be alike, and could change nothing.
        longest_outage: After so many steps of an outage the calendar is missing, as it is in `watch`.
    """

    def __init__(self, program: Program, dialect: Dialect) -> None:
        model = program.model
        self._dialect = dialect
        self._seconds = model.time_base.seconds
        self._step = model.step or 1.0
        self.time, self.ticks = self._time_and_ticks()
        self.is_usable = self._is_usable()
        self.bad = dialect.double(BAD)

        sensors = {f"r{column}": sensor for column, sensor in program.sensors.items()}
        self.calendar = {
            column: self._calendar(sensor.name)
            for column, sensor in sensors.items()
            if self._seconds and sensor.name in CALENDAR
        }
        read = {column: sensor for column, sensor in sensors.items() if column not in self.calendar}
        self.columns_read = [sensor.name for sensor in read.values()]
        _check_distinct(["id", "time", *self.columns_read], dialect)
        self.inputs = [self._input(column, sensor) for column, sensor in read.items()]
        if self.calendar:
            zone = f"{dialect.local_ticks.format(_cell('time', dialect))} - {self.ticks}"
            self.inputs.append(Input("zone", zone, takes_last=True, is_lasting=False))

        holds = [model.holds.get(sensor.name, 0) for sensor in sensors.values()]
        self.n_before = program.window + max((hold for hold in holds if hold != ALWAYS), default=0)
        # Once the windows are all alike, the heads settle within `confirm` steps, and then the state does.
        self.n_after = self.n_before + 2 * model.confirm
        if self.calendar and program.follows_calendar:  # The windows then differ as long as the clock runs.
            self.n_after += LONGEST_OUTAGE
        self.longest_outage = LONGEST_OUTAGE

    def placing(self) -> list[Layer]:
        """Return the SELECTs that give each row its `step`.

        A row lies at floor((since + slack) / step), and never before the row above it. `since` is its time
        from the machine's first row. The slack is half the rows' spacing, and at most half a step. The
        spacing is the latest gap between two rows that is neither 0 nor an outage.
        """
        double = self._dialect.double
        step = double(self._step)
        ticks, first, previous = map(Formula, ("ticks", "first_ticks", "previous_ticks"))
        elapsed = f"(({{0}} - {{1}}) / {double(_TICKS_A_SECOND if self._seconds else 1)})"
        since = Formula("since", elapsed, (ticks, first))
        previous_since = Formula("previous_since", elapsed, (previous, first))
        gap = Formula("gap", "({0} - {1})", (since, previous_since))
        is_ordinary = f"{{0}} > 0 AND {{0}} < {double(OUTAGE * self._step)}"
        ordinary_gap = Formula("ordinary_gap", f"CASE WHEN {is_ordinary} THEN {{0}} END", (gap,))
        spacing = latest("spacing", ordinary_gap, hold=None, place=Formula("place"), dialect=self._dialect)
        slack = f"CASE WHEN {{1}} < {step} THEN {{1}} ELSE {step} END / 2"  # At first the spacing is NULL.
        rounded_down = f"CAST(floor(({{0}} + {slack}) / {step}) AS BIGINT)"
        by_itself = Formula("by_itself", rounded_down, (since, spacing))
        running_max = "max({0}) OVER (w ROWS UNBOUNDED PRECEDING)"
        position = Formula("reached", running_max, (by_itself,), is_window=True)
        passed_on = ["id", "origin", "place", *(column.name for column in self.inputs)]
        if any(column.takes_last or column.is_lasting for column in self.inputs):
            passed_on.append("ticks")  # It tells which of a step's readings is the last.
        return layers({"step": position}, passed_on)

    @property
    def time_of_step(self) -> str:
        """The SQL of a step's time, in the type of the table's."""
        if not self._seconds:
            return f"{self._dialect.number.format('origin')} + step * {self._dialect.double(self._step)}"
        return self._dialect.later.format("origin", self._ticks_of_step)

    @property
    def local_ticks(self) -> str:
        """The SQL of the ticks of a step on the local clock."""
        return f"{self._dialect.ticks.format('origin')} + {self._ticks_of_step} + zone"

    @property
    def _ticks_of_step(self) -> str:
        return f"CAST(round(step * {self._dialect.double(self._step * _TICKS_A_SECOND)}) AS BIGINT)"

    def _time_and_ticks(self) -> tuple[str, str]:
        """Return the SQL of a row's time, and of the number by which rows are put on the grid."""
        time = _cell("time", self._dialect)
        if not self._seconds:
            return time, self._dialect.number.format(time)
        if self._seconds * _TICKS_A_SECOND % _TICKS_A_DAY == 0:
            # Daily rows keep their hour through a change of clocks, and stay a day apart.
            return self._dialect.local_time.format(time), self._dialect.local_ticks.format(time)
        return time, self._dialect.ticks.format(time)

    def _is_usable(self) -> str:
        """Return the test that a time is not in the future, or that a plain number is finite.

        A table has no order of arrival by which to tell a stray stamp, and one row of the year 2099 would
        give its machine's latest state for ever. A day is allowed, since a stamp with no zone may be ahead of
        the database's clock.
        """
        if not self._seconds:
            return f"abs({{0}}) <= {self._dialect.double(MAX_MAGNITUDE)}"
        return f"{{0}} <= (SELECT {self._dialect.ticks.format('CURRENT_TIMESTAMP')}) + {_TICKS_A_DAY}"

    def _calendar(self, name: str) -> str:
        """Return the SQL of time_of_day in hours, or of day_of_week from 1 for Monday."""
        # The remainder of a negative number is negative, so it is taken twice.
        into_week = (
            f"((local_ticks + {_MONDAY_TO_1970}) % {_TICKS_A_WEEK} + {_TICKS_A_WEEK}) % {_TICKS_A_WEEK}"
        )
        double = self._dialect.double
        return {
            TIME_OF_DAY: f"{into_week} % {_TICKS_A_DAY} / {double(_TICKS_AN_HOUR)}",
            DAY_OF_WEEK: f"floor({into_week} / {double(_TICKS_A_DAY)}) + 1",
        }[name]

    def _input(self, column: str, sensor: Sensor) -> Input:
        """Return how a variable is read: as a double if its reading is good, and else as `Input` says."""
        cell = _cell(sensor.name, self._dialect)
        if sensor.words:
            cases = self._word_cases(f"CAST({cell} AS TEXT)", sensor.words)
            has_value = f"CAST({cell} AS TEXT) <> ''"
        else:
            cases = self._number_cases(self._dialect.number.format(cell), sensor.markers)
            has_value = self._dialect.has_value.format(cell)
        if sensor.is_lasting:  # A value that no earlier case has taken is bad.
            cases.append(f"WHEN {has_value} THEN {self.bad}")
        return Input(column, f"CASE {' '.join(cases)} END", sensor.takes_last, sensor.is_lasting)

    def _word_cases(self, cell: str, words: Sequence[str]) -> list[str]:
        """Return the branches of a CASE that turn each word of a state variable into its index."""
        text, double = self._dialect.text, self._dialect.double
        return [f"WHEN {cell} = {text(word)} THEN {double(index)}" for index, word in enumerate(words)]

    def _number_cases(self, number: str, markers: Sequence[float]) -> list[str]:
        """Return the branches of a CASE that let a number through unless it is huge, NaN or a marker."""
        double = self._dialect.double
        is_in_range = f"abs({number}) <= {double(MAX_MAGNITUDE)}"
        if not markers:
            return [f"WHEN {is_in_range} THEN {number}"]
        # Most readings are smaller in size than any marker, which the first branch shows in one comparison.
        smallest = min(*map(abs, markers), MAX_MAGNITUDE)
        return [
            f"WHEN abs({number}) < {double(smallest)} THEN {number}",
            f"WHEN {is_in_range} AND {number} NOT IN ({', '.join(map(double, markers))}) THEN {number}",
        ]


def _cell(name: str, dialect: Dialect) -> str:
    """Return a column of the user's table by its alias. SQLite would take a bare unknown name for text."""
    return f"source.{dialect.identifier(name)}"


def _check_distinct(names: list[str], dialect: Dialect) -> None:
    """Refuse column names that the database takes for the same, as DuckDB does Flow and flow."""
    seen: dict[bytes, str] = {}
    for name in names:
        key = dialect.compared_name(name)
        if key in seen:
            raise ModelError(
                f"{dialect.name} would take the variable {name!r} for the column {seen[key]!r}; "
                "rename it in the model, and in a view of the table"
            )
        seen[key] = name
