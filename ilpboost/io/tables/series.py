"""The name, group and label that the rows of one series share, and the columns that only count them."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import shown
from ilpboost.io.labels import blank_labels, class_key, read_ids, read_labels
from ilpboost.io.options import Options
from ilpboost.io.tables.cell_table import Table, coded
from ilpboost.io.tables.roles import Roles, rank

_ENOUGH_ROWS = 20  # in fewer, a sensor may rise evenly too


def first_rows(owners: Ints) -> Ints:
    return np.unique(owners, return_index=True)[1]


def series_names(table: Table, column: int | None, owners: Ints) -> Array | None:
    """The id, or else the name of the file. Ids that several files use go after their file's name."""
    firsts = first_rows(owners)
    files = [] if table.files is None else table.files[firsts].tolist()
    if column is None:
        sizes, starts = Counter(files), {file: at for at, file in reversed(list(enumerate(files)))}
        names = [file if sizes[file] == 1 else f"{file}/{at - starts[file]}" for at, file in enumerate(files)]
        runs = None if table.runs is None or len(firsts) < 2 else table.runs[firsts]
        return np.array(names) if files else runs
    ids = _values(table, column, firsts, "id")
    return (
        ids if len(set(ids)) == len(ids) else np.array([f"{a}/{b}" for a, b in zip(files, ids, strict=True)])
    )


def series_groups(table: Table, roles: Roles, owners: Ints) -> Array | None:
    if roles.group is None:
        return None
    firsts, (words, codes) = first_rows(owners), table.coded(roles.group)
    for row in np.flatnonzero(codes != codes[firsts[owners]])[:1]:
        raise DataError(
            f"{table.place(roles.group)(row)}: one series is in two groups, "
            f"{shown(words[codes[firsts[owners[row]]]])} and {shown(words[codes[row]])}; each needs an id of "
            "its own"
        )
    return _values(table, roles.group, firsts, "group")


def _values(table: Table, column: int, rows: Ints, what: str) -> Array:
    every = table.texts(column)
    texts = [every[row] for row in rows]
    if "" in texts:
        raise DataError(f"{table.place(column, rows)(texts.index(''))}: the {what} is missing")
    return np.array(texts) if column in table.typed else read_ids(texts)


def labelled_rows(table: Table, column: int, options: Options) -> Bools:
    words, codes = table.coded(column)
    blank = blank_labels(words, options)
    return np.array([word not in blank for word in words])[codes]


def labels_at(table: Table, roles: Roles, rows: Ints, options: Options) -> Array | None:
    assert roles.label is not None
    (words, codes), is_typed = table.coded(roles.label, rows), roles.label in table.typed
    texts = np.array(words, dtype=object)[codes].tolist()
    return read_labels(texts, table.place(roles.label, rows), options, is_typed)


def series_labels(table: Table, roles: Roles, owners: Ints, options: Options) -> Array | None:
    """The label of each example, which need not be written in every row."""
    if roles.label is None:
        return None
    texts, chosen = table.texts(roles.label), first_rows(owners)
    rows = np.flatnonzero(labelled_rows(table, roles.label, options))
    have, firsts = np.unique(owners[rows], return_index=True)
    chosen[have] = rows[firsts]
    words, codes = table.coded(roles.label)
    classes = coded(list(map(class_key, words)))[1][codes]
    for row in rows[classes[rows] != classes[chosen[owners[rows]]]][:1]:
        if options.only_predicting:
            return None
        wide = "; if each row is an example, pass `time=False`" if roles.id is None else ""
        raise DataError(
            f"{table.place(roles.label)(row)}: one example has two labels, "
            f"{shown(texts[chosen[owners[row]]])} and {shown(texts[row])}; cut a log into examples with "
            f"`window=`, or name the column that tells examples apart with `id=`{wide}"
        )
    return labels_at(table, roles, chosen, options)


def leave_out_counters(
    table: Table,
    roles: Roles,
    options: Options,
    order: Ints,
    owners: Ints | None = None,
    times: Floats | None = None,
) -> dict[str, str]:
    """Take from the values the columns that count the rows or follow the clock, and say why.

    A model would learn from them when, and not what. `order` sorts the rows by their series and their times.
    """
    left_out: dict[str, str] = {}
    if options.expected and (times is not None or owners is None):  # it reads only its own variables
        return left_out
    for column in roles.values + roles.spare:
        name, values = table.name(column), np.full(len(table), np.nan)
        if name in options.known_variables or column in roles.states or roles.values == [column]:
            continue
        with suppress(DataError):
            values = table.numbers(column, replace(options, skipped=None))
        rows = order[~np.isnan(values[order])]
        within = np.diff(rows * 0 if owners is None else owners[rows]) == 0
        moves = np.diff(values[rows])
        if _counts(values[rows], moves[within], rank(name, "counter") == 0):
            why = "counts the rows"
            if owners is not None and roles.id is None and options.id is None:
                _check_one_run(table, column, rows[1:][within & (moves < 0)], values[rows])
        elif times is not None and _follows(values[rows], times[rows], within):
            why = "moves in step with the time"
        else:
            continue
        if column in roles.values and not options.expected:
            roles.values.remove(column)
        if column not in roles.values and name:
            left_out[name] = why
    return left_out


def _counts(values: Floats, moves: Floats, is_named_so: bool) -> bool:
    """Whether whole numbers go up by one, but for rows that were lost, or would do so in another order."""
    if not len(values) or np.any(values % 1) or not moves.all():
        return False
    if is_named_so and np.sum(moves == 1) >= len(moves) / 2:
        return True
    if len(values) < _ENOUGH_ROWS and not is_named_so:
        return False
    by_one = len(moves) >= _ENOUGH_ROWS / 2 and np.mean(moves == 1) >= 0.9
    return bool(by_one or np.all(np.diff(np.sort(values)) == 1))


def _follows(values: Floats, times: Floats, within: Bools) -> bool:
    """Whether in each series the values lie on a line against the time, with one slope for all."""
    if within.sum() < _ENOUGH_ROWS:
        return False
    firsts = np.maximum.accumulate(np.where(np.append(False, within), 0, np.arange(len(values))))
    rise, since = values - values[firsts], times - times[firsts]
    far = int(np.argmax(since))
    return bool(since[far] and np.abs(rise - rise[far] * (since / since[far])).max() < 1e-3 * abs(rise[far]))


def _check_one_run(table: Table, column: int, restarts: Ints, values: Floats) -> None:
    if len(restarts) and len(np.unique(values)) < len(values):
        raise DataError(
            f"{table.place(column)(restarts[0])}: this counter starts again, so the file holds several runs; "
            "name the column that tells them apart with `id=`, or pass `id=False` if they are one"
        )
