"""The labels and the ids of a wide table whose columns have no telling names, by what its outer columns hold.

A column at an *edge* is the first or the last of those that may be points. It gets a role only if its cells
plainly show one, and is a question if they may.
"""

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import DataError
from ilpboost.io.cells import number
from ilpboost.io.labels import are_classes
from ilpboost.io.options import Options
from ilpboost.io.stamps import TIME_OF_DAY
from ilpboost.io.tables.cell_table import SAMPLE, Table
from ilpboost.io.tables.roles import Roles
from ilpboost.sizes import MAX_MAGNITUDE

_COMPARED_COLUMNS = 5  # an edge and the columns next to it, which show what points look like
_MANY_FRACTIONS = 20  # cells; beside so many, a column of whole numbers stands out


def assign_edges(table: Table, roles: Roles, options: Options) -> None:
    """Give the label and the id to the outer columns that plainly hold them, and ask about those that may."""
    for is_first in (True, False):
        while len(roles.values) > 1:
            open_roles = [
                role
                for role in ("label", "id")
                if getattr(roles, role) is None and getattr(options, role) is None
            ]
            inwards = (roles.values if is_first else roles.values[::-1])[:_COMPARED_COLUMNS]
            role = _role_of_edge(table, inwards, is_first, open_roles, options) if open_roles else None
            if role not in open_roles:
                break
            roles.assign(role, inwards[0])
    if table.names is None and roles.label is None and options.label is None:
        _check_ragged_ends(table)


def _role_of_edge(
    table: Table, inwards: list[int], is_first: bool, open_roles: list[str], options: Options
) -> str | None:
    """The role that the first of some columns plainly has, or None if it holds points."""
    edge, has_header = inwards[0], table.names is not None
    texts = table.texts(edge)
    starts_bare_rows = is_first and not has_header
    if (
        starts_bare_rows
        and "id" in open_roles
        and options.time is None
        and all(map(TIME_OF_DAY.match, texts))
    ):
        flag = table.flag(edge)
        raise DataError(
            f"{table.title(edge)} holds times; pass `time={flag}`, or `id={flag}` if each row is an example"
        )
    n_distinct, holds_classes = len(set(texts)), are_classes(texts, options)
    if table.is_text(edge, options):
        if has_header:
            return None
        return "label" if holds_classes or n_distinct < len(texts) else "id"
    values = np.array([_floats(table.texts(column)) for column in inwards])
    values = values[:, ~np.isnan(values[0])]
    has_gaps = values.shape[1] < 0.9 * len(texts)
    if has_gaps or np.any(values[0] % 1):
        return "label" if holds_classes and starts_bare_rows and 1 < n_distinct < len(texts) else None
    return _role_of_whole_numbers(table, edge, values, is_first, open_roles, options)


def _role_of_whole_numbers(
    table: Table, edge: int, values: Floats, is_first: bool, open_roles: list[str], options: Options
) -> str | None:
    """The role of an edge of whole numbers. `values` has a row for it, and one for each column near it."""
    texts, has_header = table.texts(edge), table.names is not None
    n_distinct, holds_classes = len(set(texts)), are_classes(texts, options)
    starts_bare_rows = is_first and not has_header
    counts_rows = len(texts) > 2 and bool(np.all(np.diff(values[0]) == 1))
    is_unlike_points = _are_fractions(values[1:]) or _are_class_numbers(values[0], values[1])
    repeats = 1 < n_distinct < len(texts)
    is_like_labels = repeats or (holds_classes and (n_distinct > 1 or _leaps_from_constant(values)))
    is_plainly_label = starts_bare_rows and is_unlike_points and is_like_labels and not counts_rows
    if is_plainly_label and "label" in open_roles:
        return "label"
    may_be_id = n_distinct == len(texts) and (counts_rows or (is_unlike_points and len(texts) > 3))
    may_be_label = may_be_id or (is_unlike_points and (n_distinct > 1 or (holds_classes and not has_header)))
    if starts_bare_rows:  # where the files of the UCR archive have their labels
        has_a_class = any(are_classes([text], options) for text in set(texts))
        may_be_label = may_be_label or has_a_class or not options.only_predicting
    possible = [role for role in open_roles if (may_be_label if role == "label" else may_be_id)]
    if possible and (is_first or "label" in open_roles):
        flag = table.flag(edge)
        raise DataError(
            f"{table.title(edge)} may hold {' or '.join(f'{role}s' for role in possible)}, or points; "
            f"pass {' or '.join(f'`{role}={flag}`' for role in possible)}, "
            f"or {' and '.join(f'`{role}=False`' for role in possible)} for points"
        )
    return None


def _floats(texts: list[str]) -> Floats:
    return np.array([number(text) for text in texts], dtype=np.float64).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)


def _are_fractions(values: Floats) -> bool:
    """Whether most are not whole, or so many that a column of whole numbers beside them stands out."""
    return bool(np.sum(values % 1 > 0) > min(np.sum(values % 1 == 0), _MANY_FRACTIONS))


def _are_class_numbers(values: Floats, beside: Floats) -> bool:
    """Whether they go 1, 2, 3 or 0, 1, 2, or are -1 and 1, while the next column often holds others."""
    classes = np.unique(values)
    widest_step = 2 if classes[0] < 0 else 1
    are_numbered = abs(classes[0]) <= 1 and np.all(np.diff(classes) <= widest_step)
    return bool(are_numbered and len(classes) <= len(values) / 2 and np.isin(beside, classes).mean() < 0.75)


def _leaps_from_constant(values: Floats) -> bool:
    """Whether every row leaps from a first value that is not 0, as series that all start alike do not."""
    steps = np.abs(np.diff(values, axis=0))
    return bool(values[0, 0] and len(steps) > 1 and np.all(steps[0] > 2 * steps[1:].max(axis=0)))


def _check_ragged_ends(table: Table) -> None:
    """Ask about rows of unequal lengths that each end with a whole number after fractions."""
    if table.widths is None or np.ptp(table.widths) == 0:
        return
    widths = np.minimum(table.widths[:SAMPLE], len(table.columns))

    def from_end(count: int) -> Floats:
        return _floats(
            [str(table.columns[max(width - count, 0)][row]).strip() for row, width in enumerate(widths)]
        )

    if np.all(from_end(1) % 1 == 0) and _are_fractions(np.array([from_end(2), from_end(3)])):
        raise DataError(
            "each row may end with a label or a point; pass `label='last'`, or `label=False` for points"
        )
