"""The name, group and label that the rows of one series share, and the columns that only count the rows.

`owners` has, for each row of a table, the number of the series that it belongs to.

`Roles` says which column holds the id, the label, the group and so on. Its `values` are the columns that may
be variables, and its `spare` ones are not read. A *group* is series that belong together, and a *run* is a
stretch of rows between two restarts of the clock. `options.expected` describes the model that the data is
read for, and is false if there is none. `options.only_predicting` says that labels are not needed.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.flaws import Flaw, shown
from ilpboost.io.labels import blank_labels, class_key, read_ids, read_labels
from ilpboost.io.options import Options
from ilpboost.io.tables.cell_table import Table, coded
from ilpboost.io.tables.column_names import suggests
from ilpboost.io.tables.roles import Roles

_ENOUGH_ROWS = 20  # in fewer, a sensor may rise evenly too


def first_rows(owners: Ints) -> Ints:
    """The first row of each series."""
    _, firsts = np.unique(owners, return_index=True)
    return firsts


def series_names(table: Table, id_column: int | None, owners: Ints) -> Array | None:
    """The name of each series: its id, or else its file, or else the number of its run.

    If ids repeat among files, each goes after its file, as in monday/p1. Several series with one name, as
    after a clock that started again, are monday/0, monday/1 and so on.
    The result is None if there are no ids, no files and no second run.
    """
    firsts = first_rows(owners)
    files = [] if table.files is None else table.files[firsts].tolist()
    if id_column is not None:
        ids = _cells_at(table, id_column, firsts, "id")
        if len(set(ids)) == len(ids):
            return ids
        if not files:
            return _numbered_if_repeated([str(name) for name in ids])
        return _numbered_if_repeated([f"{file}/{name}" for file, name in zip(files, ids, strict=True)])
    if not files:
        return None if table.runs is None or len(firsts) < 2 else table.runs[firsts]
    return _numbered_if_repeated(files)


def _numbered_if_repeated(names: list[str]) -> Array:
    """The names, in which a, b, a becomes a/0, b, a/1."""
    sizes, seen, numbered = Counter(names), Counter[str](), []
    for name in names:
        numbered.append(name if sizes[name] == 1 else f"{name}/{seen[name]}")
        seen[name] += 1
    return np.array(numbered)


def series_groups(table: Table, roles: Roles, owners: Ints) -> Array | None:
    """The group of each series, on which all its rows must agree, or None if there is no such column."""
    if roles.group is None:
        return None
    firsts, (words, codes) = first_rows(owners), table.coded(roles.group)
    first_codes = codes[firsts[owners]]
    if np.any(codes != first_codes):
        row = int(np.argmax(codes != first_codes))
        raise DataError(
            f"{table.place(roles.group)(row)}: one series is in two groups, "
            f"{shown(words[first_codes[row]])} and {shown(words[codes[row]])}; each needs an id of its own"
        )
    return _cells_at(table, roles.group, firsts, "group")


def _cells_at(table: Table, column: int, rows: Ints, role: str) -> Array:
    """The ids or the groups in some rows, none of which may be blank."""
    words, codes = table.coded(column)
    texts = [words[code] for code in codes[rows]]
    if "" in texts:
        raise DataError(f"{table.place(column, rows)(texts.index(''))}: the {role} is missing")
    return np.array(texts) if column in table.typed else read_ids(texts)


def labelled_rows(table: Table, column: int, options: Options) -> Bools:
    """Which rows have a label."""
    words, codes = table.coded(column)
    blank = blank_labels(words, options)
    return np.array([word not in blank for word in words])[codes]


def without_unlabelled(table: Table, roles: Roles, owners: Ints, options: Options) -> Table:
    """The table without the examples that have no label where others have one, if bad rows are skipped.

    Each row that is left out is noted as a flaw. If bad rows are not skipped, the table stays as it is, and a
    missing label is refused when the labels are read.
    """
    if roles.label is None or not options.skips_bad_rows or options.only_predicting:
        return table
    has_label = np.isin(owners, owners[labelled_rows(table, roles.label, options)])
    has_label[list(table.flaws)] = True  # such rows are skipped for their own cause
    if has_label.all() or not has_label.any():
        return table
    place = table.place(roles.label)
    options.skip(Flaw("the label is missing").at(place(row)) for row in np.flatnonzero(~has_label).tolist())
    return table.of_rows(has_label)


def labels_at(table: Table, roles: Roles, rows: Ints, options: Options) -> Array | None:
    """The labels of some rows, in their type, or None if they cannot be used."""
    assert roles.label is not None
    words, codes = table.coded(roles.label, rows)
    texts = np.array(words, dtype=object)[codes].tolist()
    return read_labels(texts, table.place(roles.label, rows), options, as_text=roles.label in table.typed)


def series_labels(table: Table, roles: Roles, owners: Ints, options: Options) -> Array | None:
    """The label of each example, which need not be written in every row, but must not change.

    The result is None if there are no labels that can be used. A label that changes is refused, unless labels
    are not needed. Spellings of one class, such as 1 and 1.0, are no change.
    """
    if roles.label is None:
        return None
    rows = np.flatnonzero(labelled_rows(table, roles.label, options))
    # Each series takes the label of its first labelled row. One with none keeps its first row, which is
    # blank.
    label_rows = first_rows(owners)
    labelled_series, firsts = np.unique(owners[rows], return_index=True)
    label_rows[labelled_series] = rows[firsts]
    words, codes = table.coded(roles.label)
    classes = coded(list(map(class_key, words))).codes[codes]
    changes = rows[classes[rows] != classes[label_rows[owners[rows]]]]
    if not len(changes):
        return labels_at(table, roles, label_rows, options)
    if options.only_predicting:
        return None
    row = changes[0]
    if_wide = "; if each row is an example, pass `time=False`" if roles.id is None else ""
    raise DataError(
        f"{table.place(roles.label)(row)}: one example has two labels, "
        f"{shown(words[codes[label_rows[owners[row]]]])} and {shown(words[codes[row]])}; cut a log into "
        f"examples with `window=`, or name the column that tells examples apart with `id=`{if_wide}"
    )


def leave_out_counters(
    table: Table,
    roles: Roles,
    options: Options,
    order: Ints,
    owners: Ints | None = None,
    times: Floats | None = None,
) -> dict[str, str]:
    """Take from `roles.values` the columns that count the rows or follow the clock, and give the reasons.

    A model would learn from them when a fault was recorded, and not what it looked like. The result maps a
    column's name to its reason, also for such a column that was spare already. A variable that a flag or the
    model names is kept, and so is the only one.

    `order` sorts the rows by their series and their times. `times` has the time of each row, if there is a
    time column. `owners` is None for a table with an example in each row.
    """
    # A model reads only its own variables, so nothing need be left out for it. But series with no times are
    # still checked, since a counter that starts again is then the only sign of several runs.
    if options.expected and (times is not None or owners is None):
        return {}
    reasons = {}
    for column in roles.values + roles.spare:
        name = table.name(column)
        if name in options.known_variables or column in roles.states or roles.values == [column]:
            continue
        reason = _why_no_sensor(table, column, roles, options, order, owners, times)
        if reason and column in roles.values and not options.expected:
            roles.values.remove(column)
        if reason and name and column not in roles.values:
            reasons[name] = reason
    return reasons


def _why_no_sensor(
    table: Table,
    column: int,
    roles: Roles,
    options: Options,
    order: Ints,
    owners: Ints | None,
    times: Floats | None,
) -> str | None:
    """The reason to leave a column out, or None. The arguments are those of `leave_out_counters`.

    In a table with no id, a counter that starts again is refused, since it shows several runs.
    """
    try:
        # With `skipped=None` any bad cell raises, and is not noted as a flaw. Such a column is no counter.
        all_values = table.numbers(column, replace(options, skipped=None))
    except DataError:
        return None
    rows = order[~np.isnan(all_values[order])]
    values = all_values[rows]
    within_series = np.diff(np.zeros_like(rows) if owners is None else owners[rows]) == 0
    changes = np.diff(values)
    if _counts_rows(values, changes[within_series], suggests(table.name(column), "counter")):
        if owners is not None and roles.id is None and options.id is None:
            _check_one_run(table, column, rows[1:][within_series & (changes < 0)], values)
        return "counts the rows"
    if times is not None and _follows_time(values, times[rows], within_series):
        return "moves in step with the time"
    return None


def _counts_rows(values: Floats, changes: Floats, is_named_so: bool) -> bool:
    """Whether whole numbers go up by one, but for rows that were lost, or would do so in another order.

    `changes` are the differences between neighbouring rows of one series, and none may be 0. `is_named_so`
    says that the column has a name such as row or RECORD. Then it is enough that half of the changes are 1.
    Otherwise it takes many rows, and either nine changes in ten that are 1, or values that are consecutive
    once sorted.
    """
    if not len(values) or np.any(values % 1) or not changes.all():
        return False
    if is_named_so and np.sum(changes == 1) >= len(changes) / 2:
        return True
    if len(values) < _ENOUGH_ROWS and not is_named_so:
        return False
    mostly_by_one = len(changes) >= _ENOUGH_ROWS / 2 and np.mean(changes == 1) >= 0.9
    return bool(mostly_by_one or np.all(np.diff(np.sort(values)) == 1))


def _follows_time(values: Floats, times: Floats, within_series: Bools) -> bool:
    """Whether in each series the values lie on a line against the time, with one slope for all.

    The rows are sorted, and `within_series` says whether each is in the same series as the next. The slope is
    that of the longest series. No value may be off by a thousandth of the rise there, so a constant fails.
    """
    if within_series.sum() < _ENOUGH_ROWS:
        return False
    # For each row, the first row of its series.
    firsts = np.maximum.accumulate(np.where(np.append(False, within_series), 0, np.arange(len(values))))
    rise, since = values - values[firsts], times - times[firsts]
    furthest = int(np.argmax(since))
    if not since[furthest]:  # the time stands still, so there is no slope
        return False
    line = rise[furthest] * (since / since[furthest])
    return bool(np.abs(rise - line).max() < 1e-3 * abs(rise[furthest]))


def _check_one_run(table: Table, column: int, restarts: Ints, values: Floats) -> None:
    """Refuse a counter that falls at the rows `restarts` and repeats values, as shuffled rows would not."""
    if len(restarts) and len(np.unique(values)) < len(values):
        raise DataError(
            f"{table.place(column)(restarts[0])}: this counter starts again, so the file holds several runs; "
            "name the column that tells them apart with `id=`, or pass `id=False` if they are one"
        )
