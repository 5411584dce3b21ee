"""What a user says about a data file, what a model expects of it, and the limits on any such file.

The *record* is what a model keeps of how its training data was read. It has the form of arguments, but an
argument must fit the data, while the record counts only where it fits.

A *flag* is an argument of `read_dataset`. A *role* is what a column is for, such as the label or the time.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ilpboost.data.batch import MAX_VALUES
from ilpboost.errors import DataError
from ilpboost.io.flaws import Flaw
from ilpboost.model.markers import markers_of
from ilpboost.model.model import Model
from ilpboost.sizes import MAX_POINTS
from ilpboost.spelling import Label
from ilpboost.time_base import Span, TimeBase, span

MAX_DATA_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
MAX_VARIABLES = 100_000

Column = str | int | None  # a name, a number from 1, "first", "last", or "none" or False for no such column
Flags = dict[str, tuple[str, ...]]  # arguments as text, as a model records them

ROLES = ("label", "id", "time", "group", "tag", "value")  # the arguments that name one column
LISTS = ("ignore", "states", "variables", "quality")  # the arguments that name several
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
)
_SPANS = ("window", "stride", "step", "hold", "ahead")
_SWITCHES = ("attributes", "header", "day_first")
_LISTS_OF_TEXTS = (*LISTS, "columns", "missing", "good", "genuine", "angles")
_TEXTS = ("encoding", "header_line", "sheet", "decimal", "time_format", "timezone", "ahead")
_RECORDED = (*ROLES, *_LISTS_OF_TEXTS, *_SWITCHES, *_TEXTS, "step")
# These parts of the record fit any data, so they count as arguments.
_FIT_ANY_FILE = ("missing", "good", "genuine", "angles", "encoding", "timezone", "ahead")
# The model's own variables, states and step say more than the flags that chose them.
_KNOWN_FROM_MODEL = ("variables", "states", "step")


@dataclass(frozen=True)
class Expected:
    """What a model needs of the data. With no model it is false, and the data gives what it has.

    Args:
        needed: The variables that a rule uses. The others may be absent or unreadable.
        required: Those of the needed variables that no table may lack.
        states: The words of each variable whose values are words.
        normal: The class that means health.
        averages: Whether rows at any spacing go onto the model's step.
        window: The number of points in an example, or None if the model does not cut logs into windows.
        holds: For each variable, the most steps for which a reading stands in a gap.
        one_point: Whether the model reads one point of each variable, as one of a plain table does.
        markers: For each variable, the numbers such as -9999 that are bad readings of it.
    """

    variables: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    classes: Sequence[Label] = ()
    normal: Label | None = None
    time_base: TimeBase = field(default_factory=TimeBase)
    averages: bool = False
    window: int | None = None
    holds: Mapping[str, int] = field(default_factory=dict)
    one_point: bool = False
    units: Mapping[str, str] = field(default_factory=dict)
    markers: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.classes)

    @property
    def step(self) -> float | None:
        return self.time_base.step

    @property
    def is_unnamed_series(self) -> bool:
        """Whether the model has the one variable x, which a column of any name may give."""
        return self.variables == ("x",)


@dataclass(frozen=True)
class Options:
    """The arguments of `read_dataset`, checked, and what else reading needs to know.

    Args:
        file: The name of the first file, if the data is in files.
        is_stream: Whether the rows at hand are only the first.
        recorded: The model's record, for the arguments that were not given.
        skipped: It gathers the flaws of bad rows. It is None if the first of them is an error.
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
    angles: tuple[str, ...] = ()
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
    file: str | None = None
    is_stream: bool = False
    expected: Expected = Expected()
    recorded: Mapping[str, Any] = field(default_factory=dict)
    skipped: list[Flaw] | None = None

    @property
    def only_predicting(self) -> bool:
        """Whether labels are of no use, so that those that cannot be read are no obstacle."""
        return bool(self.expected) and not self.need_labels

    @property
    def cuts_logs(self) -> bool:
        return bool(self.window or self.expected.window)

    @property
    def skips_bad_rows(self) -> bool:
        return self.skipped is not None

    @property
    def known_variables(self) -> tuple[str, ...]:
        """The columns that are variables whatever their names suggest."""
        return (*self.variables, *self.states, *self.angles, *self.expected.variables)

    @property
    def named_columns(self) -> set[str]:
        """The columns to which an argument, the record or the model gives a role or a variable."""
        choices = map(self.or_recorded, ROLES)
        return {*(str(choice) for choice in choices if choice), *self.known_variables}

    @property
    def averaging_step(self) -> Span | None:
        """The step onto which rows at any spacing are averaged, if one was given or recorded."""
        if self.step or not (self.expected.step and self.expected.averages):
            return self.step
        return Span(self.expected.step, is_duration=False)

    def or_recorded(self, name: str) -> Any:
        """An argument if it was given, and else what the model recorded of it."""
        value = getattr(self, name)
        return self.recorded.get(name, value) if value in (None, ()) else value

    def skip(self, flaws: Iterable[Flaw]) -> None:
        """Pass over bad rows or cells if that was asked for, and else refuse the first."""
        for flaw in flaws:
            if self.skipped is None:
                raise DataError(f"{flaw}; `bad_rows='skip'` passes over it")
            self.skipped.append(flaw)

    def flags(self) -> Flags:
        """The arguments that a model records, as text."""
        values = {name: self.or_recorded(name) for name in _RECORDED} | {"step": self.averaging_step}
        return {name: flag_texts(value) for name, value in values.items() if value not in (None, ())}


def flag_texts(value: Any) -> tuple[str, ...]:
    """The value of an argument as a model records it."""
    return (str(value).lower(),) if isinstance(value, bool) else tuple(map(str, _as_tuple(value)))


def options_of(given: Mapping[str, Any], model: Model | None = None, need_labels: bool = False) -> Options:
    """The checked arguments, with the model's record. This is the only place where reading sees a model.

    The parts of the record that hold for any data become arguments, unless those were given. The other parts
    go into `recorded`, to be used only where they fit. With `need_labels`, the caller will use the labels,
    and not only predict.
    """
    arguments = {name: _checked(name, value) for name, value in given.items() if is_given(value)}
    if "ahead" in arguments and "events" not in arguments:
        raise DataError("`ahead=` needs `events=`")
    skipped: list[Flaw] | None = [] if arguments.pop("bad_rows", None) == "skip" else None
    if model is None:
        return Options(**arguments, need_labels=need_labels, skipped=skipped)
    recorded = {}
    for name, value in _record_of(model).items():
        # That no column has a role, as in `id=False`, holds for any data too.
        is_denied_role = name in ROLES and says_none(value)
        if name in _FIT_ANY_FILE or is_denied_role:
            arguments.setdefault(name, value)
        elif name not in arguments:
            recorded[name] = value
    expected = _expected_by(model, arguments.get("genuine", ()))
    return Options(
        **arguments, need_labels=need_labels, expected=expected, recorded=recorded, skipped=skipped
    )


def _record_of(model: Model) -> dict[str, Any]:
    """The flags that a model keeps as text, as the values of arguments: ("true",) gives True, for instance.

    Flags that reading does not take from the record are left out.
    """
    record = {}
    for name, texts in model.inputs.flags.items():
        if not texts or name not in _RECORDED or name in _KNOWN_FROM_MODEL:
            continue
        if name in _SWITCHES:
            record[name] = texts[0] == "true"
        else:
            record[name] = _checked(name, texts if len(texts) > 1 else texts[0])
    return record


def _expected_by(model: Model, genuine: Iterable[str]) -> Expected:
    """What a model needs of the data. `genuine` has numbers such as 9999 that are true readings."""
    return Expected(
        variables=model.variables,
        needed=model.used_variables,
        required=model.required_variables,
        states=model.states,
        classes=model.classes,
        normal=model.normal,
        time_base=model.time_base,
        averages=bool(model.inputs.flags.get("step")),
        window=model.window,
        holds=model.holds,
        one_point=model.horizon <= 1,
        units=model.inputs.units,
        markers=markers_of(model, genuine),
    )


def is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple | list) and not value)


def _checked(name: str, value: Any) -> Any:
    """The value of an argument in the one type that `Options` has for it, or an error if it does not fit.

    For instance, window="5min" becomes a `Span`, missing=-999 becomes ("-999",), and id=False becomes "none",
    which says that there is no such column.
    """
    if name in _SPANS:
        return span(value, name)
    if name in _LISTS_OF_TEXTS:
        return _checked_list(name, value)
    if name in ROLES:
        if _as_tuple(value) != (value,):
            raise DataError(f"`{name}=` takes one column; to use several, join them into one first")
        return "none" if value is False else value
    if name == "header_line":
        if not re.fullmatch("[1-9][0-9]{0,8}", str(value)):
            raise DataError(f"`header_line=` takes the number of a line, from 1, and not {value!r}")
        return int(value)
    choices = {"decimal": (".", ","), "bad_rows": ("stop", "skip")}.get(name)
    if choices and value not in choices:
        raise DataError(f"`{name}=` takes {' or '.join(choices)}, and not {value!r}")
    # False says no more than leaving the argument out.
    if name == "healthy":
        return True if value else None
    return value


def _checked_list(name: str, value: Any) -> tuple[str, ...]:
    """An argument as a tuple of texts. `variables` and `columns` may be one line of CSV, such as "a,b"."""
    if name in ("variables", "columns") and isinstance(value, str):
        value = next(csv.reader([value.replace("\n", " ").replace("\r", " ")], skipinitialspace=True))
    if name == "quality" and value is False:
        value = "none"
    return tuple(str(item).strip() for item in _as_tuple(value))


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(value)


def says_none(choice: Column) -> bool:
    """Whether a choice of a column says that there is no such column."""
    return choice is False or choice == "none"


def refuse_table_options(options: Options, source: str) -> None:
    """Refuse the flags for tables, which a file that describes its own examples would pass over."""
    for name in (*ROLES, *LISTS, "columns", "window", "stride", "hold", "attributes", "header_line"):
        if getattr(options, name) not in (None, (), False, "none", ("none",)):
            raise DataError(f"`{name}=` is for tables, and {source} already says what its examples are")


def check_shape(n_examples: int, n_variables: int, n_points: int) -> None:
    """Refuse an array that would pass a limit, before it is made."""
    for amount, limit, what in [
        (n_points, MAX_POINTS, "points in a series"),
        (n_variables, MAX_VARIABLES, "variables"),
        (n_examples * n_variables * n_points, MAX_VALUES, "values, counting gaps and padding"),
    ]:
        if amount > limit:
            raise DataError(f"there are {amount:,} {what}, and the limit is {limit:,}")
