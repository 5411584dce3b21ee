"""A table as examples: wide, with an example a row, or long or tall, with series that run down the rows."""

from dataclasses import replace

from ilpboost.data.columns import are_positions
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.cells import ask_about_markers_in
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.cell_table import Table
from ilpboost.io.tables.event_labels import EventList
from ilpboost.io.tables.long import read_long
from ilpboost.io.tables.roles import Roles, find_roles, is_constant_in, owners_of, settled
from ilpboost.io.tables.schema import names_expected
from ilpboost.io.tables.tall import pivoted, tall_roles
from ilpboost.io.tables.wide import read_wide


def read_table(table: Table, options: Options, events: EventList | None = None) -> Dataset:
    if not len(table) or not table.columns:
        raise DataError("there are no rows of data")
    options = settled(table, options)
    flags = options.flags()
    if tall := tall_roles(table, options):
        table, options = pivoted(table, tall, options)
        flags |= {"good": tall.good} if tall.good else {}
    roles = find_roles(table, options)
    if not roles.values:
        raise DataError("there is no column of values")
    is_long = tall or _runs_down(table, roles, options)
    for name in ("window", "step", "stride", "hold", "events", "healthy"):
        if getattr(options, name) is not None and name != "step" and not options.cuts_logs:
            raise DataError(f"`{name}=` needs `window=`")
        if getattr(options, name) is not None and not is_long:
            raise DataError(f"each row is read as an example, so `{name}=` does not apply")
    if is_long:
        dataset = read_long(table, roles, options, events)
    elif set(options.quality) - {"none"}:
        raise DataError("each row is read as an example, so `quality=` does not apply")
    else:
        if roles.quality:
            roles = replace(roles, values=sorted(roles.values + roles.quality), quality=[])
        ask_about_markers_in(dataset := read_wide(table, roles, options), options)
    return dataset.with_layout(flags={**flags, **dataset.layout.flags})


def _runs_down(table: Table, roles: Roles, options: Options) -> bool:
    """Whether series run down the rows."""
    if roles.tag is not None and roles.time is not None:
        raise DataError("`tag=` needs `value=` too, the column of values, where a row has a time")
    if options.attributes is not None or roles.tag is not None:
        return False
    expected, suits_model = options.expected, _suits_model(table, roles, options)
    has_clock = bool(suits_model and (expected.step or expected.window))
    asked = bool(has_clock or options.window or options.step)
    ids_repeat = roles.id is not None and owners_of(table, roles.id).max() + 1 < len(table)
    if roles.time is None and roles.id is None:
        return asked or _is_a_series_a_file(table, roles, options)
    if roles.time is None:
        return asked or (ids_repeat and says_none(options.time))
    if has_clock or ids_repeat or table.name(roles.time) == "position":
        return True
    if roles.id is None or options.time is not None or len(table) == 1:
        # For a model of one unnamed series, a date beside many columns only dates each example.
        return asked or suits_model or expected.variables != ("x",) or bool(expected.step)
    if asked or not (suits_model or _are_positions(table, roles)):
        raise DataError(
            f"{table.title(roles.id)} differs in every row, though {table.title(roles.time)} suggests series "
            "that run down the rows; pass `id=False` if they do, or `time=False` if each row is an example"
        )
    return False


def _suits_model(table: Table, roles: Roles, options: Options) -> bool:
    """Whether the columns are a model's variables, by their names or by their number."""
    return names_expected(table, roles, options) or len(roles.values) == len(options.expected.variables)


def _are_positions(table: Table, roles: Roles) -> bool:
    names = [table.name(column) for column in roles.values]
    return len(names) > 1 and (table.names is None or are_positions(names))


def _is_a_series_a_file(table: Table, roles: Roles, options: Options) -> bool:
    """With neither ids nor times: whether each file is one example, as in a folder of recordings."""
    suits_model = _suits_model(table, roles, options)
    if suits_model and options.expected.one_point:  # a model of attributes
        return False
    if roles.label is not None and not is_constant_in(owners_of(table, None), table.texts(roles.label)):
        return False
    if table.files is not None:
        return suits_model or says_none(options.time) or not _are_positions(table, roles)
    return says_none(options.time) and (suits_model or len(roles.values) == 1)
