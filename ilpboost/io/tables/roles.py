"""Which columns of a table hold the label, the id, the time and the values: by flags, names and cells."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.columns import are_positions
from ilpboost.errors import DataError, suggestion
from ilpboost.io.cells import number, shown
from ilpboost.io.labels import are_classes
from ilpboost.io.options import LISTS, ROLES, Column, Options, says_none
from ilpboost.io.stamps import DATE, DURATION, STAMP, TIME_OF_DAY
from ilpboost.io.tables.cell_table import SAMPLE, Table, coded, key, paired
from ilpboost.io.tables.quality import find_quality, is_quality_name

# For each role, the better names first.
_USUAL = {
    "label": ["labels?|class(label|name|val|id)?|labelid|target", "category|y"],
    "id": ["id", "example|series|instances?|case|subject|name|(example|series|instance|case|sample)id"],
    "time": [
        "(time|timestamps?|datetime)(utc)?|date|times|timestring|timepoints?",
        "timems",
        "t|ts|timestep|xvalue",
    ],
    "group": ["examplegroup"],  # as `write_dataset` names it
    "tag": [
        "tag(name|index)?|field",
        "(variable|sensor|signal|channel|parameter|metric|measurement|point|item)(name)?",
        "kind|entityid",
    ],
    "value": ["value|val|reading", "state"],
    "time or sensor": ["step|position"],
    "unit": ["(eng|engineering)?units?(ofmeasure(ment)?)?|uom|eu"],
    "machine": ["(machine|device|asset|equipment|station|host|node|unit|site|plant|rig|pump|turbine)(name)?"],
    "remark": ["remarks?|comments?|notes?|description"],
    "counter": ["(record|rec|row|line|sample|scan|seq|sequence)(no|nr|num|number|index)?|counter|no|nr|idx"],
}
_PATTERNS = {role: list(map(re.compile, tiers)) for role, tiers in _USUAL.items()}
NO_TIME_COLUMN = "no column has the time; name it with `time=`, or pass `time=False` for rows in order"
_FOUND_BY_NAME = ("label", "id", "time")


def rank(name: str, role: str) -> int | None:
    """0 for the most usual names of a role, and None for a name that does not suggest it."""
    if role == "counter" and (name == "#" or is_index(name)):
        return 0
    word = key(name)
    # T is a temperature as often as not, and i_d or t_s is a symbol with a subscript.
    if len(word) < 3 and ((word == "t" and name[0] == "T") or re.fullmatch(r"[^\W_][\W_][^\W_]", name)):
        return None
    for tier, pattern in enumerate(_PATTERNS[role]):
        if pattern.fullmatch(word):
            return tier
    return 2 if role == "id" and re.search(r"[\W_][iI][dD]$|[a-z]I[dD]$", name) else None


def is_sensor_name(name: str) -> bool:
    """Whether a column that is not read may hold readings."""
    return rank(name, "counter") is None and rank(name, "label") is None and not is_quality_name(name)


def is_index(name: str) -> bool:
    """Whether this is what pandas calls a column of a DataFrame's index."""
    return bool(re.fullmatch(r"|index|level_\d|Unnamed: \d(\.\d)?", name))


def column_of(table: Table, choice: Column, argument: str) -> int | None:
    if choice is None or says_none(choice):
        return None
    names, word = table.names or [], str(choice).strip()
    found = [column for column, name in enumerate(names) if name == word]
    found = found or [column for column, name in enumerate(names) if name.lower() == word.lower()]
    if len(found) > 1:
        raise DataError(f"`{argument}=`: several columns are named {shown(word)}; give its number")
    position = found[0] + 1 if found else {"first": 1, "last": len(table.columns)}.get(word) or number(word)
    return int(position or 0) - 1 if position in range(1, len(table.columns) + 1) else None


def chosen_columns(table: Table, argument: str, options: Options) -> list[int]:
    said, columns = getattr(options, argument), []
    for choice in said if argument in LISTS else [said]:
        column = column_of(table, choice, argument)
        if column is not None:
            columns.append(column)
        elif choice is not None and not says_none(choice):
            names, count = table.names or [], f"give a number from 1 to {len(table.columns)}"
            hint = suggestion(str(choice), names[:12] + names[12:][-3:]) if names else count
            raise DataError(f"`{argument}=`: there is no column {shown(choice)}; {hint}")
    return columns


def settled(table: Table, options: Options) -> Options:
    """With columns by name and not by number, and with the defaults that fit this table as arguments."""
    said: dict[str, Any] = {role: _by_name(table, getattr(options, role), role) for role in ROLES}
    said |= {name: tuple(_by_name(table, each, name) for each in getattr(options, name)) for name in LISTS}
    choices = [*(said[role] for role in ROLES if role != "group"), *(each for n in LISTS for each in said[n])]
    taken = {column_of(table, choice, "variables") for choice in choices}
    defaults = dict(options.defaults)
    for role in (*ROLES, "ignore", "quality"):
        recorded = defaults.pop(role, ())
        for choice in () if said[role] else recorded if isinstance(recorded, tuple) else [recorded]:
            column = column_of(table, choice, role)
            said[role] = (choice,) if role == "quality" and says_none(choice) else said[role]
            if column is None and role in ("label", "ignore") and table.names is not None:
                defaults[role] = recorded  # it may be a tag
            # A number from a file with no header says nothing of a file that has one.
            if column is None or table.name(column).lower() not in ("", str(choice).lower()):
                continue
            if role == "label" and options.only_predicting and not table.name(column):
                choice = choice if are_classes(table.texts(column), options) else "none"
            if column not in taken or role == "group":
                choice = _by_name(table, choice, role)
                said[role] = (*said[role], choice) if role in LISTS else choice
                taken |= set() if role == "group" else {column}
    attributes = defaults.pop("attributes", None)
    if options.attributes is None and (
        attributes or set(table.names or ()).isdisjoint(options.expected.variables)
    ):
        said["attributes"] = attributes
    return replace(options, **said, defaults=defaults)


def _by_name(table: Table, choice: Column, argument: str) -> Column:
    column = column_of(table, choice, argument)
    name = "" if column is None else table.name(column)
    return name if table.names and name and table.names.count(name) == 1 else choice


@dataclass
class Roles:
    """Columns by their index. `values` may be variables, and `spare` ones are not."""

    values: list[int]
    spare: list[int] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    label: int | None = None
    id: int | None = None
    time: int | None = None
    date: int | None = None  # goes with a `time` that holds only the time of day
    group: int | None = None
    tag: int | None = None
    value: int | None = None
    unit: int | None = None  # of each row's value, in a tall table
    quality: list[int] = field(default_factory=list)
    good: tuple[str, ...] = ()  # the qualities that are, if they are not the usual ones

    @property
    def keys(self) -> list[int]:
        """The columns without which a row cannot be placed."""
        return [c for c in (self.id, self.time, self.date, self.tag, self.value) if c is not None]

    def assign(self, role: str, column: int | None) -> None:
        if column is not None:
            setattr(self, role, column)
            self.values = [other for other in self.values if other != column]


def find_roles(table: Table, options: Options) -> Roles:
    roles = Roles(list(range(len(table.columns))), states=chosen_columns(table, "states", options))
    variables = chosen_columns(table, "variables", options)
    _from_flags(table, roles, options, taken=variables + roles.states)
    quality = chosen_columns(table, "quality", options)
    if table.names is not None:
        _from_names(table, roles, options)
        _from_levels(table, table.names, roles, options)
    if _is_open("time", roles, options):
        roles.assign("time", _time_by_cells(table, roles, options))
    if _is_open("label", roles, options):
        roles.assign("label", _label_by_cells(table, roles, options))
    if roles.time is not None and _all_match(TIME_OF_DAY, table, roles.time):
        roles.assign("date", next((c for c in roles.values if _all_match(DATE, table, c)), None))
    if roles.time is not None and _is_open("id", roles, options):
        roles.id = roles.group
    if table.names is not None:
        _set_aside(table, table.names, roles, options)
    _check_one_clock(table, roles, options)
    if quality or options.cuts_logs or options.is_stream or says_none(options.time) or roles.time is not None:
        roles.quality, roles.good = find_quality(
            table, roles.values, quality, options, roles.value is not None
        )
        roles.values = [column for column in roles.values if column not in roles.quality]
    for column in [] if roles.value is None else named_like("unit", table, roles.values, options)[:1]:
        roles.assign("unit", None if any(map(number, table.texts(column, SAMPLE))) else column)
    if variables:
        kept = list(dict.fromkeys(variables + roles.states))
        roles.values, roles.spare = kept, roles.spare + [c for c in roles.values if c not in kept]
    roles.states += [c for c in table.categories if c in roles.values and c not in roles.states]
    return roles


def _check_one_clock(table: Table, roles: Roles, options: Options) -> None:
    """Some exports give each sensor its own times. On another's clock, its readings would be misplaced."""
    texts = (c for c in roles.values if table.columns[c].dtype.kind in "OM" and c not in roles.states)
    clocks = [c for c in texts if all(DATE.match(text) and ":" in text for text in table.texts(c, 2))]
    for first, second in pairwise(
        sorted(clocks if roles.time is None else [*clocks, roles.time]) if clocks else ()
    ):
        if (
            first + 1 in roles.values
            and second + 1 in roles.values
            and not {first + 1, second + 1} & {*clocks}
        ):
            if len(table) > 1 and table.texts(first) == table.texts(second) and second != roles.time:
                roles.values.remove(second)
                continue
            if options.expected and roles.time is None and not options.expected.step:
                return  # the dates are attributes that nothing reads
            raise DataError(
                f"{table.title(first)} and {table.title(second)} are two clocks, and a table has one; if "
                "each sensor has its own, write a row for each reading, with its time, its tag and its "
                f"value, and only if all go by the first, pass `time={table.flag(first)}` and "
                f"`ignore={table.flag(second)}`"
            )


def _is_open(role: str, roles: Roles, options: Options) -> bool:
    """Whether no column has a role yet, and the user has left it to us."""
    return getattr(roles, role) is None and not says_none(getattr(options, role))


def _from_flags(table: Table, roles: Roles, options: Options, taken: list[int]) -> None:
    for role in sorted(
        (*ROLES, "ignore", "quality"), key=lambda role: role == "group"
    ):  # which may have another too
        for column in chosen_columns(table, role, options):
            if column not in taken and (column in roles.values or role == "group"):
                roles.values.remove(column) if role in LISTS else roles.assign(role, column)
            else:
                raise DataError(f"`{role}=` names {table.title(column)}, which has another role too")


def named_like(role: str, table: Table, columns: list[int], options: Options) -> list[int]:
    """The columns with the best of the names that suggest a role."""
    ranks = {column: rank(table.name(column), role) for column in columns}
    known = set(options.known_variables)
    if role == "label" and {"x", "z"} & set(map(key, table.names or ())):  # then y is an axis too
        known |= {"y", "Y"}
    tiers = {
        column: tier for column, tier in ranks.items() if tier is not None and table.name(column) not in known
    }
    return [column for column, tier in tiers.items() if tier == min(tiers.values())]


def _from_names(table: Table, roles: Roles, options: Options) -> None:
    for role in [role for role in (*_FOUND_BY_NAME, "group") if _is_open(role, roles, options)]:
        best = named_like(role, table, roles.values, options)
        if role == "time" and len(best) == 2:
            best = [column for column in best if _all_match(TIME_OF_DAY, table, column)] or best
        if role == "time" and options.attributes:
            best = [column for column in best if table.is_text(column, options)]
        if len(best) > 1:
            both = " and ".join(map(table.flag, best[:2]))
            raise DataError(f"the columns {both} may each be the {role}; pick one with `{role}=`")
        roles.assign(role, best[0] if best else None)


def _time_by_cells(table: Table, roles: Roles, options: Options) -> int | None:
    """A lone column of dates, or one with a name that suits a sensor too, if it counts the rows."""
    if not (table.names or options.window or options.step or options.expected.step):
        return None
    dated = [c for c in roles.values[:5] if _all_match(DATE, table, c) or _all_match(DURATION, table, c)]
    if table.names is None and not dated and _all_match(TIME_OF_DAY, table, 0) and 0 in roles.values:
        return 0
    if len(dated) == 1:
        return dated[0]
    for column in [] if options.attributes else named_like("time or sensor", table, roles.values, options):
        if _counts_time(table, column, roles.id):
            return column
        raise DataError(
            f"{table.title(column)} may be the time or a variable; pass `time={table.flag(column)}`, "
            "or name another column with `time=`, or pass `time=False` for rows in order"
        )
    return None


def _label_by_cells(table: Table, roles: Roles, options: Options) -> int | None:
    """The one column of words that holds only a model's classes. One of true and false may be a switch."""
    if table.names is None or not options.expected or not isinstance(options.expected.classes[0], str):
        return None
    free = [c for c in roles.values if table.name(c) not in options.known_variables]
    likely = [c for c in free if are_classes(table.texts(c, 1), options) and table.is_text(c, options)]
    labels = [column for column in likely if are_classes(table.texts(column), options)]
    return labels[0] if len(labels) == 1 else None


def _from_levels(table: Table, names: list[str], roles: Roles, options: Options) -> None:
    """An index of two levels is a panel's: its examples, and then their times."""
    if table.n_levels != 2 and names[:2] != ["", ""]:
        return
    levels = [level for level in (0, 1) if level in roles.values and any(table.texts(level, SAMPLE))]
    is_wide = are_positions([names[column] for column in roles.values if column > 1])
    if levels and _is_open("time", roles, options):
        stamped = [level for level in levels if _all_match(STAMP, table, level)]
        counted = levels[-1] == 1 and not (is_wide and names[1]) and not table.is_text(1, options)
        roles.assign("time", stamped[0] if stamped else 1 if counted else None)
    if roles.time in (0, 1) and _is_open("id", roles, options):
        roles.assign("id", next((level for level in levels if level != roles.time), None))


def _counts_time(table: Table, column: int, identity: int | None) -> bool:
    """Whether a column holds clock times, or counts the rows of each series, as no sensor would."""
    values = np.array([number(text) for text in table.texts(column)], dtype=np.float64)
    owners = owners_of(table, identity)
    rows = np.lexsort((values, owners))
    within = np.diff(owners[rows]) == 0
    gaps, firsts = np.diff(values[rows])[within], values[rows][np.append(True, ~within)]
    if not len(gaps) or _all_match(STAMP, table, column):
        return True
    starts_a_count = gaps.min() == 1 or not firsts.any()
    return bool(starts_a_count and 0 < np.median(gaps) <= 2 * gaps.min())


def _set_aside(table: Table, names: list[str], roles: Roles, options: Options) -> None:
    """Leave out columns that are empty, remarks, an index, or denied the role that their name suggests."""
    denied = [role for role in _FOUND_BY_NAME if says_none(getattr(options, role))]
    is_wide, known = roles.time is None and not options.cuts_logs, set(options.known_variables)
    for column in [column for column in roles.values if names[column] not in known]:
        name = names[column]
        is_remark = rank(name, "remark") == 0 and not any(map(number, table.texts(column, SAMPLE)))
        is_empty = not name and not any(table.texts(column))
        if is_remark or is_empty or any(rank(name, role) == 0 for role in denied):
            roles.values.remove(column)
        elif (is_index(name) and all(map(is_index, names[:column]))) or (is_wide and column < table.n_levels):
            roles.values.remove(column)
            is_free = is_wide and _is_open("id", roles, options) and roles.tag is None
            if is_free and len(set(table.texts(column))) == len(table):
                roles.id = column
            else:
                roles.spare.append(column)


def _all_match(pattern: re.Pattern[str], table: Table, column: int) -> bool:
    return all(pattern.match(text) for text in table.texts(column, 5))


def owners_of(table: Table, identity: int | None) -> Ints:
    """The number of each row's series, which has one id and lies in one file."""
    owners = np.zeros(len(table), dtype=np.int64) if table.files is None else coded(table.files)[1]
    owners = owners if table.runs is None else paired(owners, table.runs)
    return owners if identity is None else paired(owners, table.coded(identity)[1])


def is_constant_in(owners: Ints, texts: list[str]) -> bool:
    """Whether the rows of each owner agree."""
    return bool(paired(owners, coded(texts)[1]).max() == owners.max())
