"""What the query needs to put a table's rows on the grid, by the rule of `data/grid.py`."""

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
    """A column that is read from the user's table.

    Attributes:
        cell: The SQL of its value in one row. A bad reading is NULL, unless it `is_lasting`.
    """

    name: str
    cell: str
    takes_last: bool
    is_lasting: bool


class Grid:
    """The parts of the query that make the grid. The user's table has the alias `source`.

    A model with a step in seconds takes times, and any other takes plain numbers. For both, `ticks` counts
    from some fixed moment.

    Attributes:
        calendar: The SQL of each reading of the calendar by its column, given the ticks of `local_ticks`.
        inputs: The other readings. If there is a calendar, they include `zone`, which is by how many ticks
            the local clock is ahead.
        n_after, n_before: Of a long outage, the grid has only so many steps after the last row, and so many
            before the next. Those between would all be alike, and could change nothing.
    """

    def __init__(self, program: Program, dialect: Dialect) -> None:
        model = program.model
        self._dialect = dialect
        self._seconds = model.time_base.seconds
        self._step = model.step or 1.0
        self.time, self.ticks = self._time_and_ticks()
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
        if self.calendar and program.follows_calendar:
            self.n_after += LONGEST_OUTAGE
        self.longest_outage = LONGEST_OUTAGE

    def placing(self) -> list[Layer]:
        """Return the layers that give each row its `step`, from its `ticks` and those of two other rows."""
        double = self._dialect.double
        step = double(self._step)
        ticks, first, previous, place = map(Formula, ("ticks", "first_ticks", "previous_ticks", "place"))
        elapsed = f"(({{0}} - {{1}}) / {double(_TICKS_A_SECOND if self._seconds else 1)})"
        since = Formula("since", elapsed, (ticks, first))
        gap = Formula("gap", "({0} - {1})", (since, Formula("before", elapsed, (previous, first))))
        is_telling = f"{{0}} > 0 AND {{0}} < {double(OUTAGE * self._step)}"
        telling_gap = Formula("telling_gap", f"CASE WHEN {is_telling} THEN {{0}} END", (gap,))
        spacing = latest("spacing", telling_gap, None, place, self._dialect)
        slack = f"CASE WHEN {{1}} < {step} THEN {{1}} ELSE {step} END / 2"
        by_itself = Formula(
            "by_itself", f"CAST(floor(({{0}} + {slack}) / {step}) AS BIGINT)", (since, spacing)
        )
        position = Formula(
            "reached", "max({0}) OVER (w ROWS UNBOUNDED PRECEDING)", (by_itself,), is_window=True
        )
        return layers({"step": position}, ["id", "origin", "place", *(column.name for column in self.inputs)])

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
        time = _cell("time", self._dialect)
        if not self._seconds:
            return time, self._dialect.number.format(time)
        if self._seconds * _TICKS_A_SECOND % _TICKS_A_DAY == 0:
            # Daily rows keep their hour through a change of clocks, and stay a day apart.
            return self._dialect.local_time.format(time), self._dialect.local_ticks.format(time)
        return time, self._dialect.ticks.format(time)

    def _calendar(self, name: str) -> str:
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
        dialect = self._dialect
        cell = _cell(sensor.name, dialect)
        if sensor.words:
            word = f"CAST({cell} AS TEXT)"
            cases = [
                f"WHEN {word} = {dialect.text(text)} THEN {dialect.double(index)}"
                for index, text in enumerate(sensor.words)
            ]
            has_value = f"{word} <> ''"
        else:
            number = dialect.number.format(cell)
            is_good = f"abs({number}) <= {dialect.double(MAX_MAGNITUDE)}"
            cases = []
            if sensor.markers:
                # Most readings are smaller than any marker, which one comparison shows.
                smallest = min(*map(abs, sensor.markers), MAX_MAGNITUDE)
                cases.append(f"WHEN abs({number}) < {dialect.double(smallest)} THEN {number}")
                is_good += f" AND {number} NOT IN ({', '.join(map(dialect.double, sensor.markers))})"
            cases.append(f"WHEN {is_good} THEN {number}")
            has_value = dialect.has_value.format(cell)
        if sensor.is_lasting:
            cases.append(f"WHEN {has_value} THEN {self.bad}")
        return Input(column, f"CASE {' '.join(cases)} END", sensor.takes_last, sensor.is_lasting)


def _cell(name: str, dialect: Dialect) -> str:
    """Return a column of the user's table. Without the alias, SQLite would take a wrong name for text."""
    return f"source.{dialect.identifier(name)}"


def _check_distinct(names: list[str], dialect: Dialect) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        key = dialect.compared_name(name)
        if key in seen:
            raise ModelError(
                f"{dialect.name} would take the variable {name!r} for the column {seen[key]!r}; "
                "rename it in the model, and in a view of the table"
            )
        seen[key] = name
