"""What a user says about a data file, what a model expects of it, and the limits on any such file."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ilpboost.data.batch import MAX_VALUES
from ilpboost.errors import DataError
from ilpboost.model.model import Model
from ilpboost.sizes import MAX_POINTS
from ilpboost.spelling import Label
from ilpboost.time_base import Span, TimeBase, span

MAX_DATA_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
MAX_VARIABLES = 100_000

Column = str | int | None  # a name, a number from 1, "first", "last", or "none" or False for no such column

ROLES = ("label", "id", "time", "group", "tag", "value")  # the arguments that name one column
LISTS = ("ignore", "states", "variables", "quality")  # and those that name several
NOT_FOR_STREAMS = (
    "window",
    "stride",
    "attributes",
    "events",
    "ahead",
    "healthy",
    "sheet",
    "variables",
    "states",
    "genuine",
)
_SWITCHES = ("attributes", "header", "day_first")
_TEXTS = ("encoding", "header_line", "sheet", "decimal", "time_format", "timezone", "ahead")
_FIT_ANY_FILE = ("missing", "good", "encoding", "timezone", "ahead")
_RECORDED = (*ROLES, *LISTS, "columns", "missing", "good", *_SWITCHES, *_TEXTS, "step")


@dataclass(frozen=True)
class Expected:
    """What the data is to give. It is false if the data is free to give what it has."""

    variables: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()  # the others may be absent or unreadable
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    classes: Sequence[Label] = ()
    normal: Label | None = None
    step: float | None = None
    averages: bool = False  # whether rows at any spacing go onto that step
    window: int | None = None
    holds: Mapping[str, int] = field(default_factory=dict)
    one_point: bool = False
    units: Mapping[str, str] = field(default_factory=dict)
    required: tuple[str, ...] = ()  # those of the needed that no table may lack
    has_ranges: bool = False  # by which the model can tell a wild reading itself
    time_base: TimeBase = field(default_factory=TimeBase)

    def __bool__(self) -> bool:
        return bool(self.classes)


@dataclass(frozen=True)
class Options:
    """The arguments of `read_dataset`.

    An argument must fit the data. One of the `defaults` counts only where it fits, and the data leaves the
    matter open. `skipped` gathers the messages of bad rows, and is None if the first of them is an error.
    """

    label: Column = None
    id: Column = None
    time: Column = None
    group: Column = None
    tag: Column = None
    value: Column = None
    ignore: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    genuine: tuple[str, ...] = ()
    quality: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    window: Span | None = None
    stride: Span | None = None
    step: Span | None = None
    hold: Span | None = None
    ahead: Span | None = None
    events: Any = None
    healthy: bool | None = None
    attributes: bool | None = None
    header: bool | None = None
    header_line: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    time_format: str | None = None
    timezone: str | None = None
    need_labels: bool = False
    file: str | None = None  # the name of the first
    is_stream: bool = False  # so the rows at hand are only the first
    expected: Expected = Expected()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    skipped: list[str] | None = None

    @property
    def only_predicting(self) -> bool:
        """Labels are then of no use, so those that cannot be read are no obstacle."""
        return bool(self.expected) and not self.need_labels

    @property
    def cuts_logs(self) -> bool:
        return bool(self.window or self.expected.window)

    @property
    def known_variables(self) -> tuple[str, ...]:
        """The columns that are variables whatever their names suggest."""
        return (*self.variables, *self.states, *self.expected.variables)

    @property
    def named_columns(self) -> set[str]:
        """Those that have a role or hold a variable, if the table has them."""
        return {
            *(str(self.or_default(role)) for role in ROLES if self.or_default(role)),
            *self.known_variables,
        }

    @property
    def averaging_step(self) -> Span | None:
        step = self.expected.step
        return self.step or (Span(step, False) if step and self.expected.averages else None)

    def or_default(self, name: str) -> Any:
        value = getattr(self, name)
        return self.defaults.get(name, value) if value in (None, ()) else value

    def skip(self, messages: Iterable[str]) -> None:
        """Pass over bad rows or cells, if that was asked for."""
        for message in messages:
            if self.skipped is None:
                raise DataError(f"{message}; `bad_rows='skip'` passes over it")
            self.skipped.append(message)

    def flags(self) -> dict[str, tuple[str, ...]]:
        """The arguments that a model records, as text."""
        said = {name: self.or_default(name) for name in _RECORDED} | {"step": self.averaging_step}
        return {
            name: tuple(map(str, _several(str(value).lower() if name in _SWITCHES else value)))
            for name, value in said.items()
            if value not in (None, ())
        }


def options_of(given: Mapping[str, Any], model: Model | None = None, need_labels: bool = False) -> Options:
    """The checked arguments. This is the only place where reading looks at a model."""
    said = {name: _checked(name, value) for name, value in given.items() if is_given(value)}
    if "ahead" in said and "events" not in said:
        raise DataError("`ahead=` needs `events=`")
    skipped: list[str] | None = [] if said.pop("bad_rows", None) == "skip" else None
    if model is None:
        return Options(**said, need_labels=need_labels, skipped=skipped)
    recorded, defaults = model.inputs.flags, dict[str, Any]()
    # The model's own variables, states and step say more than the flags that chose them.
    for name in {name for name in _RECORDED if recorded.get(name)} - {*said, "variables", "states", "step"}:
        texts = recorded[name]
        value = _checked(name, texts[0] == "true" if name in _SWITCHES else texts if texts[1:] else texts[0])
        (said if name in _FIT_ANY_FILE or (name in ROLES and says_none(value)) else defaults)[name] = value
    expected = Expected(
        model.variables,
        model.used_variables,
        model.states,
        model.classes,
        model.normal,
        model.step,
        bool(recorded.get("step")),
        model.window,
        model.holds,
        model.horizon <= 1,
        model.inputs.units,
        model.required_variables,
        bool(model.inputs.ranges),
        model.time_base,
    )
    return Options(**said, need_labels=need_labels, expected=expected, defaults=defaults, skipped=skipped)


def is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple | list) and not value)


def _checked(name: str, value: Any) -> Any:
    if name in ("window", "stride", "step", "hold", "ahead"):
        return span(value, name)
    if name in ("variables", "columns") and isinstance(value, str):
        value = next(csv.reader([value.replace("\n", " ").replace("\r", " ")], skipinitialspace=True))
    if name in (*LISTS, "columns", "missing", "good", "genuine"):
        value = "none" if name == "quality" and value is False else value
        return tuple(str(each).strip() for each in _several(value))
    if name == "decimal" and value not in (".", ","):
        raise DataError(f"`decimal=` takes . or , and not {value!r}")
    if name == "bad_rows" and value not in ("stop", "skip"):
        raise DataError(f"`bad_rows=` takes stop or skip, and not {value!r}")
    if name == "healthy":
        return True if value else None
    if name == "header_line":
        if not re.fullmatch("[1-9][0-9]{0,8}", str(value)):
            raise DataError(f"`header_line=` takes the number of a line, from 1, and not {value!r}")
        return int(value)
    if name in ROLES and _several(value) != (value,):
        raise DataError(f"`{name}=` takes one column; to use several, join them into one first")
    return "none" if name in ROLES and value is False else value


def _several(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(value)


def says_none(choice: Column) -> bool:
    return choice is False or choice == "none"


def refuse_table_options(options: Options, source: str) -> None:
    """A flag that would be passed over in silence is an error."""
    for name in (*ROLES, *LISTS, "columns", "window", "stride", "hold", "attributes", "header_line"):
        if getattr(options, name) not in (None, (), False, "none", ("none",)):
            raise DataError(f"`{name}=` is for tables, and {source} already says what its examples are")


def check_shape(n_examples: int, n_variables: int, n_points: int) -> None:
    """Refuse an array before it is made."""
    for amount, limit, what in [
        (n_points, MAX_POINTS, "points in a series"),
        (n_variables, MAX_VARIABLES, "variables"),
        (n_examples * n_variables * n_points, MAX_VALUES, "values, counting gaps and padding"),
    ]:
        if amount > limit:
            raise DataError(f"there are {amount:,} {what}, and the limit is {limit:,}")
