"""Tables with an example a row, whose columns are positions or attributes, and perhaps labels or ids."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ilpboost.arrays import Array, Floats, Ints
from ilpboost.data.columns import are_positions, column_positions, pattern, placed
from ilpboost.data.dataset import Dataset
from ilpboost.data.layout import Layout
from ilpboost.errors import DataError
from ilpboost.io.cells import Notation, number, shown
from ilpboost.io.labels import are_classes
from ilpboost.io.options import MAX_VARIABLES, Options, check_shape, says_none
from ilpboost.io.stamps import TIME_OF_DAY
from ilpboost.io.tables.cell_table import SAMPLE, Table, coded, paired
from ilpboost.io.tables.roles import Roles, owners_of, rank
from ilpboost.io.tables.schema import (
    Schema,
    names_expected,
    read_values,
    skip_rows,
    sniff_variables,
    unsound_rows,
    variables_layout,
)
from ilpboost.io.tables.series import leave_out_counters, series_groups, series_labels, series_names
from ilpboost.sizes import MAX_MAGNITUDE

_MADE_UP = re.compile(r"(|[cvx]|col|column|field|var|unnamed:)[ _.]?#")  # as programs name any column
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average|avg", re.IGNORECASE)
_MANY = 20  # cells


def read_wide(table: Table, roles: Roles, options: Options) -> Dataset:
    if len(table.columns) == 1 and not options.attributes and not names_expected(table, roles, options):
        raise DataError(
            "there is only one column, and an example takes a row; pass `window=` to cut a series that "
            "runs down the rows, `time=False` to read it whole, or `attributes=True`"
        )
    table = _without_summaries(_sound_rows(table, roles, options), roles, options)
    if len(roles.values) > MAX_VARIABLES and not options.expected and _are_attributes(table, roles, options):
        check_shape(1, len(roles.values), 1)
    owners, left_out = np.arange(len(table)), {}
    if table.names is None:
        _settle_edges(table, roles, options)
    elif not are_positions(_names(table, roles)):
        left_out = leave_out_counters(table, roles, options, owners)
    if _are_attributes(table, roles, options):
        notation = Notation(table.mark, options.missing)
        found = sniff_variables(table, roles, options, notation)
        layout = replace(variables_layout(table, roles, found, options), attributes=True)
        values, _, gaps = read_values(table, Schema(roles, None, notation, found))
        options.skip(gaps[row] for row in sorted(gaps))
        X = np.ascontiguousarray(values.T)[:, :, None]
    else:
        X, layout = _points(table, roles, options)
    if roles.tag is not None:
        owners, variables, X = _gathered(table, roles, X)
        layout = replace(layout, variables=variables)
    elif roles.id is not None:
        _check_ids(table, roles.id)
    layout = replace(layout, groups=series_groups(table, roles, owners), left_out=left_out)
    dataset = Dataset(
        X, series_labels(table, roles, owners, options), ids=series_names(table, roles.id, owners)
    )
    return dataset.with_layout(**vars(layout))


def _sound_rows(table: Table, roles: Roles, options: Options) -> Table:
    """In a short row a label may have slid among the points."""
    last = max(c or 0 for c in (roles.label, roles.id, roles.time, roles.group))
    skipped = unsound_rows(table, last + 1)
    skip_rows(skipped, len(table), options)
    return table.some_rows(np.delete(np.arange(len(table)), list(skipped))) if skipped else table


def _names(table: Table, roles: Roles) -> list[str]:
    return [table.name(column) for column in roles.values]


def _are_attributes(table: Table, roles: Roles, options: Options) -> bool:
    if options.attributes is not None or roles.tag is not None:
        return bool(options.attributes) and roles.tag is None
    if options.variables or roles.states or names_expected(table, roles, options):
        return True
    names = _names(table, roles)
    if table.names is None or are_positions(names):
        return False
    # Mostly numbered columns are not plainly either.
    families = Counter(stem for stem in map(pattern, names) if "#" in stem)
    (family, size), *_ = families.most_common(1) or [("", 0)]
    numbered = sum(count for count in families.values() if count > 1)
    if numbered <= len(names) / 2 or (size < 3 and numbered < len(names)) or size == len(names):
        return True
    member = next(name for name in names if pattern(name) == family)
    stray = next(name for name in names if pattern(name) != family)
    _ask_about_tags(table, roles, [c for c in roles.values if pattern(table.name(c)) != family][:5], options)
    hint = "or pass `attributes=True` to make each column a variable"
    if families[pattern(stray)] > 1:
        raise DataError(
            f"the columns {shown(member)} and {shown(stray)} seem to start different variables; several need "
            f"a long table, with a row for each id and time and a column for each variable; {hint}"
        )
    raise DataError(
        f"column {shown(stray)} is not named like the positions, such as {shown(member)}; name it with "
        f"`label=`, `id=` or `ignore={shown(stray)}`, {hint}"
    )


def _ask_about_tags(table: Table, roles: Roles, columns: list[int], options: Options) -> None:
    """Where each example has one row for each word of a column, those words name its variables."""
    for tag in [column for column in columns if table.is_text(column, options)]:
        for identity in [column for column in columns if column != tag] if roles.id is None else [roles.id]:
            (tags, tag_codes), (ids, id_codes) = table.coded(tag), table.coded(identity)
            if len(tags) > 1 and len(ids) * len(tags) == len(table) == paired(id_codes, tag_codes).max() + 1:
                raise DataError(
                    f"each row seems to hold one variable of an example; pass `id={table.flag(identity)}` "
                    f"and `tag={table.flag(tag)}`, or else give those columns their roles or `ignore=` them"
                )


def _points(table: Table, roles: Roles, options: Options) -> tuple[Floats, Layout]:
    """A series for each row, with a missing point for each step that the names skip."""
    if table.names and _MADE_UP.fullmatch(pattern(table.name(roles.values[len(roles.values) // 2]))):
        _settle_edges(table, roles, options)
    for column in roles.values if table.names else ():
        if column in roles.states or rank(table.name(column), "id") is not None:
            raise DataError(
                f"{table.title(column)} holds no points; `ignore={table.flag(column)}` leaves it out"
            )
    names, values = _names(table, roles), np.empty((len(table), len(roles.values)))
    for at, column in enumerate(roles.values):
        values[:, at] = table.numbers(column, options)
    columns = tuple(names) if table.names else None
    if table.names and are_positions(names):
        positions = column_positions(
            names, options.or_default("day_first"), spaced=not says_none(options.time)
        )
        check_shape(len(values), 1, int(positions.max()) + 1)
        values, columns = placed(values, names, positions)
    return values[:, None, :], Layout(columns=columns)


def _gathered(table: Table, roles: Roles, X: Floats) -> tuple[Ints, tuple[str, ...], Floats]:
    """Rows that each hold one variable of an example: their examples, the variables, and the series."""
    assert roles.tag is not None
    owners, (tags, variables) = owners_of(table, roles.id), coded(table.texts(roles.tag))
    slots = paired(owners, variables)
    for row in np.flatnonzero((slots != np.arange(len(slots))) | (np.array(tags)[variables] == ""))[:1]:
        raise DataError(
            f"{table.place(roles.tag)(row)}: {shown(tags[variables[row]])} is blank or comes twice in one "
            "example; `id=` names the column that tells examples apart"
        )
    check_shape(owners.max() + 1, len(tags), X.shape[2])
    series = np.full((owners.max() + 1, len(tags), X.shape[2]), np.nan)
    series[owners, variables] = X[:, 0]
    return owners, tuple(tags), series


def _check_ids(table: Table, column: int) -> None:
    texts: Array = np.array(table.texts(column))
    for row in np.flatnonzero(texts == "")[:1]:
        raise DataError(f"{table.place(column)(row)}: the id is missing; `id=False` numbers the rows instead")
    for row in np.flatnonzero(owners_of(table, column) != np.arange(len(table)))[:1]:
        raise DataError(
            f"{table.place(column)(row)}: the id {shown(texts[row])} is repeated; if its rows are one "
            "series, name the time column with `time=` (or pass `time=False`), or that of the variables' "
            f"names with `tag=`; if each row is an example, pass `group={table.flag(column)}`"
        )


def _without_summaries(table: Table, roles: Roles, options: Options) -> Table:
    """Without last rows that are called Total or Mean, and are that."""
    texts, end = table.texts(0), len(table)
    while end > 2 and _SUMMARY.fullmatch(texts[end - 1]):
        end -= 1
    columns = [c for c in roles.values if c and end < len(table) and not table.is_text(c, options)]
    frame = pd.DataFrame({column: table.numbers(column, options) for column in columns})
    above, slack = frame[:end], 0.01 * frame.abs().max()
    differs = ((frame[end:] - above.sum()).abs() > slack) & ((frame[end:] - above.mean()).abs() > slack)
    return table.some_rows(np.arange(end)) if columns and not differs.any(axis=None) else table


def _settle_edges(table: Table, roles: Roles, options: Options) -> None:
    """Give the label or the id the outer columns that plainly hold them, and ask about those that may."""
    for way in (1, -1):
        while len(roles.values) > 1:
            free = [r for r in ("label", "id") if getattr(roles, r) is None and getattr(options, r) is None]
            columns = roles.values[::way][:5]
            role = _role(table, columns, way == 1, free, options) if free else None
            if role not in free:
                break
            roles.assign(role, columns[0])
    if table.names is None and roles.label is None and options.label is None:
        _check_ragged_ends(table)


def _role(table: Table, columns: list[int], is_first: bool, free: list[str], options: Options) -> str | None:
    texts, headless = table.texts(columns[0]), table.names is None
    known, n_distinct = are_classes(texts, options), len(set(texts))
    if headless and is_first and "id" in free and options.time is None and all(map(TIME_OF_DAY.match, texts)):
        flag = table.flag(columns[0])
        raise DataError(
            f"{table.title(columns[0])} holds times; pass `time={flag}`, or `id={flag}` if each row is an "
            "example"
        )
    if table.is_text(columns[0], options):
        return ("label" if known or n_distinct < len(texts) else "id") if headless else None
    values = np.array([_floats(table.texts(column)) for column in columns])
    values = values[:, ~np.isnan(values[0])]
    if values.shape[1] < 0.9 * len(texts) or np.any(values[0] % 1):
        return "label" if known and headless and is_first and 1 < n_distinct < len(texts) else None
    counts = len(texts) > 2 and bool(np.all(np.diff(values[0]) == 1))
    unlike = _are_fractions(values[1:]) or _are_class_numbers(values[0], values[1])
    like_labels = 1 < n_distinct < len(texts) or (known and (n_distinct > 1 or _leaps(values)))
    if "label" in free and headless and is_first and unlike and like_labels and not counts:
        return "label"
    may_be = {
        "label": unlike and n_distinct > 1,
        "id": n_distinct == len(texts) and (counts or (unlike and len(texts) > 3)),
    }
    if headless and is_first:
        may_be["label"] |= not options.only_predicting or any(are_classes([t], options) for t in set(texts))
    may_be["label"] |= (headless and known and unlike) or may_be["id"]
    if roles := [role for role in free if may_be[role] and (is_first or "label" in free)]:
        flag = table.flag(columns[0])
        raise DataError(
            f"{table.title(columns[0])} may hold {' or '.join(f'{role}s' for role in roles)}, or points; "
            f"pass {' or '.join(f'`{role}={flag}`' for role in roles)}, "
            f"or {' and '.join(f'`{role}=False`' for role in roles)} for points"
        )
    return None


def _floats(texts: list[str]) -> Floats:
    return np.array([number(text) for text in texts], dtype=np.float64).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)


def _are_fractions(values: Floats) -> bool:
    """Whether most are not whole, or so many that a column of whole numbers beside them stands out."""
    return bool(np.sum(values % 1 > 0) > min(np.sum(values % 1 == 0), _MANY))


def _are_class_numbers(values: Floats, beside: Floats) -> bool:
    """Whether they go 1, 2, 3 or 0, 1, 2, or are -1 and 1, while the next column often holds others."""
    classes = np.unique(values)
    numbered = abs(classes[0]) <= 1 and np.all(np.diff(classes) <= 1 + (classes[0] < 0))
    return bool(numbered and len(classes) <= len(values) / 2 and np.isin(beside, classes).mean() < 0.75)


def _leaps(values: Floats) -> bool:
    """Whether every row leaps from a constant that is not 0, as series that all start alike do not."""
    steps = np.abs(np.diff(values, axis=0))
    return bool(values[0, 0] and len(steps) > 1 and np.all(steps[0] > 2 * steps[1:].max(axis=0)))


def _check_ragged_ends(table: Table) -> None:
    """Rows of unequal lengths may each end with a label."""
    if table.widths is None or np.ptp(table.widths) == 0:
        return
    widths = np.minimum(table.widths[:SAMPLE], len(table.columns))
    cells = [[str(table.columns[max(w - k, 0)][row]) for row, w in enumerate(widths)] for k in (1, 2, 3)]
    ends = np.array([_floats(list(map(str.strip, texts))) for texts in cells])
    if np.all(ends[0] % 1 == 0) and _are_fractions(ends[1:]):
        raise DataError(
            "each row may end with a label or a point; pass `label='last'`, or `label=False` for points"
        )
