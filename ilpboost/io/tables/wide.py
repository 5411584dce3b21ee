"""Tables with an example a row.

Their columns are either *positions*, which are the points of one series, or *attributes*, which are variables
of one point each. Labels, ids and groups may stand beside them.

`Roles` says which column holds the label, the id and so on, and its `values` are the columns that are left
for the series. A *tag* column names a variable in each row, so that an example takes several rows. `owners`
has the number of each row's example. A name's `pattern` has # for each number, so t0 and t1 are both "t#".
`options.expected` describes the model that the data is read for, and is false if there is none.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ilpboost.arrays import Floats, Ints
from ilpboost.data.columns import are_positions, column_positions, pattern, placed
from ilpboost.data.dataset import Dataset
from ilpboost.data.layout import Layout
from ilpboost.errors import DataError
from ilpboost.io.cells import Notation
from ilpboost.io.flaws import in_order, shown
from ilpboost.io.options import MAX_VARIABLES, Options, check_shape, says_none
from ilpboost.io.tables.cell_table import Table, owners_of, paired
from ilpboost.io.tables.column_names import suggests
from ilpboost.io.tables.edges import assign_edges
from ilpboost.io.tables.roles import Roles
from ilpboost.io.tables.rows import RowReader, skip_rows, unsound_rows
from ilpboost.io.tables.schema import Schema, names_expected, sniff_variables, variables_layout
from ilpboost.io.tables.series import (
    leave_out_counters,
    series_groups,
    series_labels,
    series_names,
    without_unlabelled,
)

# The patterns of names such as V1 or column_2, which programs give to any column.
_MADE_UP = re.compile(r"(|[cvx]|col|column|field|var|unnamed:)[ _.]?#")
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average|avg", re.IGNORECASE)  # such as Grand Total:
_MOST_STRAYS = 5  # columns that are tried, in pairs, as an id and a tag


def read_wide(table: Table, roles: Roles, options: Options) -> Dataset:
    """The examples of a wide table. With a tag, each row is one variable of an example.

    Bad rows and last rows of totals are dealt with first. With no header, the label and the id are then
    looked for in the outer columns. Among named columns that are no positions, those that only count the rows
    are left out.
    """
    if len(table.columns) == 1 and not options.attributes and not names_expected(table, roles, options):
        raise DataError(
            "there is only one column, and an example takes a row; pass `window=` to cut a series that "
            "runs down the rows, `time=False` to read it whole, or `attributes=True`"
        )
    table = _without_summaries(_sound_rows(table, roles, options), roles, options)
    # Too many attributes are refused now, before the slow work on each column.
    if len(roles.values) > MAX_VARIABLES and not options.expected and _are_attributes(table, roles, options):
        check_shape(1, len(roles.values), 1)
    left_out = {}
    if table.names is None:
        assign_edges(table, roles, options)
    elif not are_positions(_names(table, roles)):
        left_out = leave_out_counters(table, roles, options, np.arange(len(table)))
    examples = np.arange(len(table)) if roles.tag is None else owners_of(table, roles.id)
    table = without_unlabelled(table, roles, examples, options)
    read_values = _attributes if _are_attributes(table, roles, options) else _points
    X, layout = read_values(table, roles, options)
    if roles.tag is None:
        owners = np.arange(len(table))
        _check_ids(table, roles.id)
    else:
        owners = owners_of(table, roles.id)
        X, variables = _gathered(table, roles.tag, owners, X)
        layout = replace(layout, variables=variables)
    layout = replace(layout, groups=series_groups(table, roles, owners), left_out=left_out)
    # A model records the decimal mark, so that later data need not show it.
    if table.mark:
        layout = replace(layout, flags={"decimal": (table.mark,)})
    labels, ids = series_labels(table, roles, owners, options), series_names(table, roles.id, owners)
    return Dataset(X, labels, ids=ids).with_layout(**vars(layout))


def _sound_rows(table: Table, roles: Roles, options: Options) -> Table:
    """The table without spoiled rows, and without those so short that a label may have slid among points."""
    last_with_role = max(column or 0 for column in (roles.label, roles.id, roles.time, roles.group))
    skipped = unsound_rows(table, last_with_role + 1)
    skip_rows(skipped, len(table), options)
    return table.of_rows(np.delete(np.arange(len(table)), list(skipped))) if skipped else table


def _without_summaries(table: Table, roles: Roles, options: Options) -> Table:
    """The table without last rows that are called Total or Mean, and do hold the sums or the means.

    The name is in the first column. Each of the row's numbers must be the sum or the mean of the rows above,
    to within 1% of the column's largest magnitude. If any is not, all the rows stay as examples.
    """
    first_cells, end = table.texts(0), len(table)
    while end > 2 and _SUMMARY.fullmatch(first_cells[end - 1]):
        end -= 1
    if end == len(table):
        return table
    columns = [column for column in roles.values if column > 0 and not table.is_text(column, options)]
    frame = pd.DataFrame({column: table.numbers(column, options) for column in columns})
    above, summaries = frame[:end], frame[end:]
    rounding = 0.01 * frame.abs().max()
    differs = ((summaries - above.sum()).abs() > rounding) & ((summaries - above.mean()).abs() > rounding)
    return table.of_rows(np.arange(end)) if columns and not differs.any(axis=None) else table


def _names(table: Table, roles: Roles) -> list[str]:
    return [table.name(column) for column in roles.values]


def _are_attributes(table: Table, roles: Roles, options: Options) -> bool:
    """Whether the columns are attributes and not positions.

    The flags and the model decide first, and then the names: t0, t1, t2 are positions, and width, height are
    attributes. A mix in which most names are numbered, such as t0, t1, t2, site, is refused with a hint,
    since it is most likely a series beside a column that needs a role.
    """
    if roles.tag is not None:
        return False
    if options.attributes is not None:
        return options.attributes
    if options.variables or roles.states or names_expected(table, roles, options):
        return True
    names = _names(table, roles)
    if table.names is None or are_positions(names):
        return False
    # A family is the columns whose names differ only in a number, such as t0, t1 and t2.
    families = Counter(stem for stem in map(pattern, names) if "#" in stem)
    n_in_families = sum(size for size in families.values() if size > 1)
    if n_in_families <= len(names) / 2:
        return True
    largest, size = families.most_common(1)[0]
    # Pairs such as x1, x2, y1, y2 beside age are too short for series. A single family whose names were no
    # positions, such as a1b1, a1b2, a2b1, has no order in time.
    are_only_pairs_among_others = size < 3 and n_in_families < len(names)
    if are_only_pairs_among_others or size == len(names):
        return True
    strays = [column for column in roles.values if pattern(table.name(column)) != largest]
    _ask_about_tags(table, roles, strays[:_MOST_STRAYS], options)
    member, stray = next(name for name in names if pattern(name) == largest), table.name(strays[0])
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
    """Refuse a table that seems to have a row for each variable of each example, and suggest `tag=`.

    The sign is a column of words, among the `columns`, in which each word comes exactly once for each id. If
    there is no id column, each of the `columns` is tried as one.
    """
    tag_columns = [column for column in columns if table.is_text(column, options)]
    id_columns = columns if roles.id is None else [roles.id]
    for tag, id_column in product(tag_columns, id_columns):
        (tags, tag_codes), (ids, id_codes) = table.coded(tag), table.coded(id_column)
        has_each_pair_once = len(ids) * len(tags) == len(table) == paired(id_codes, tag_codes).max() + 1
        if tag != id_column and len(tags) > 1 and has_each_pair_once:
            raise DataError(
                f"each row seems to hold one variable of an example; pass `id={table.flag(id_column)}` "
                f"and `tag={table.flag(tag)}`, or else give those columns their roles or `ignore=` them"
            )


def _attributes(table: Table, roles: Roles, options: Options) -> tuple[Floats, Layout]:
    """Shape (n_rows, n_variables, 1): each column as a variable of one point."""
    notation = Notation(table.mark, options.missing)
    variables = sniff_variables(table, roles, options, notation)
    layout = replace(variables_layout(table, roles, variables, options), attributes=True)
    read = RowReader(Schema(roles, None, notation, variables), options).read_values(table)
    options.skip(in_order(read.gaps))
    return np.ascontiguousarray(read.values.T)[:, :, None], layout


def _points(table: Table, roles: Roles, options: Options) -> tuple[Floats, Layout]:
    """Shape (n_rows, 1, n_points): each row's series, with a gap for each step that the names skip.

    So the columns t0, t1 and t3 give four points, of which the third is NaN. After `time=False` there is no
    such gap. The layout has the name of each position. A column of states, or one named like an id, is
    refused.
    """
    if table.names:
        # Names such as V1 say nothing, so the label and the id are looked for as if there were no header. The
        # middle column is tested, since the outer ones may be just those.
        middle_name = table.name(roles.values[len(roles.values) // 2])
        if _MADE_UP.fullmatch(pattern(middle_name)):
            assign_edges(table, roles, options)
        for column in roles.values:
            if column in roles.states or suggests(table.name(column), "id"):
                raise DataError(
                    f"{table.title(column)} holds no points; `ignore={table.flag(column)}` leaves it out"
                )
    names, values = _names(table, roles), np.empty((len(table), len(roles.values)))
    for point, column in enumerate(roles.values):
        values[:, point] = table.numbers(column, options)
    columns = tuple(names) if table.names else None
    if table.names and are_positions(names):
        positions = column_positions(
            names, options.or_recorded("day_first"), spaced=not says_none(options.time)
        )
        check_shape(len(values), 1, int(positions.max()) + 1)
        values, columns = placed(values, names, positions)
    return values[:, None, :], Layout(columns=columns)


def _gathered(table: Table, tag_column: int, owners: Ints, X: Floats) -> tuple[Floats, tuple[str, ...]]:
    """The examples (n_examples, n_variables, n_points), and the tags as the names of their variables.

    `X` has shape (n_rows, 1, n_points). A variable that an example lacks is NaN. A tag that is blank, or that
    comes twice in one example, is refused.
    """
    tags, tag_of_row = table.coded(tag_column)
    # Pairs are numbered as they first come, so each row has its own index until a pair repeats.
    is_repeat = paired(owners, tag_of_row) != np.arange(len(owners))
    is_wrong = is_repeat | (np.array(tags)[tag_of_row] == "")
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise DataError(
            f"{table.place(tag_column)(row)}: {shown(tags[tag_of_row[row]])} is blank or comes twice in one "
            "example; `id=` names the column that tells examples apart"
        )
    check_shape(owners.max() + 1, len(tags), X.shape[2])
    examples = np.full((owners.max() + 1, len(tags), X.shape[2]), np.nan)
    examples[owners, tag_of_row] = X[:, 0]
    return examples, tuple(tags)


def _check_ids(table: Table, column: int | None) -> None:
    """Refuse an id that is blank, or that comes twice in one file."""
    if column is None:
        return
    texts, place = table.texts(column), table.place(column)
    if "" in texts:
        raise DataError(f"{place(texts.index(''))}: the id is missing; `id=False` numbers the rows instead")
    # Owners are numbered as they first come, so each row has its own index until an id repeats.
    is_repeat = owners_of(table, column) != np.arange(len(table))
    if is_repeat.any():
        row = int(is_repeat.argmax())
        raise DataError(
            f"{place(row)}: the id {shown(texts[row])} is repeated; if its rows are one "
            "series, name the time column with `time=` (or pass `time=False`), or that of the variables' "
            f"names with `tag=`; if each row is an example, pass `group={table.flag(column)}`"
        )
