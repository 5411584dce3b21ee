"""The labels and the ids of a wide table whose columns have no telling names, by what its outer columns hold.

A *wide* table has an example in each row, and most of its columns are the *points* of that example's series.
`roles.values` lists the columns that may still be points, and an *edge* is the first or the last of them. An
edge gets the *role* of label or id only if its cells plainly show that. If they only hint at it, an error
asks the user to say. A role is *open* if no column has it and no argument speaks of it.

Data may be read for a model. `are_classes` then says whether texts are among that model's classes, and it is
false if there is no model. `options.only_predicting` says that there is a model and no need of labels.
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
    """Give the label and the id to the outer columns that plainly hold them, and ask about those that may.

    It changes `roles` in place. It works inwards from the left and then from the right, each time until an
    edge holds points, and it always leaves one column of points.
    """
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
    """The role that an edge plainly has, which is "label" or "id", or None if it holds points.

    `inwards` is the edge and then its nearest columns, and `is_first` says that it is the left edge. Times of
    day at the start of rows with no header are refused, since the rows may be the steps of one series.
    """
    edge, has_header = inwards[0], table.names is not None
    texts = table.texts(edge)
    leads_without_header = is_first and not has_header
    if (
        leads_without_header
        and "id" in open_roles
        and options.time is None
        and all(map(TIME_OF_DAY.match, texts))
    ):
        flag = table.flag(edge)
        raise DataError(
            f"{table.title(edge)} holds times; pass `time={flag}`, or `id={flag}` if each row is an example"
        )
    n_distinct, holds_classes = len(set(texts)), are_classes(texts, options)
    # With no header, words are labels if they repeat or are the model's classes, and else ids.
    if table.is_text(edge, options):
        if has_header:
            return None
        return "label" if holds_classes or n_distinct < len(texts) else "id"
    values = np.array([_floats(table.texts(column)) for column in inwards])
    # Shape (n_columns, n_rows), for the rows in which the edge has a number.
    values = values[:, ~np.isnan(values[0])]
    has_gaps = values.shape[1] < 0.9 * len(texts)
    # Gaps or fractions mean points, unless they come first, repeat, and are the model's classes, such as 0.5.
    if has_gaps or np.any(values[0] % 1):
        return "label" if holds_classes and leads_without_header and 1 < n_distinct < len(texts) else None
    return _role_of_whole_numbers(table, edge, values, is_first, open_roles, options)


def _role_of_whole_numbers(
    table: Table, edge: int, values: Floats, is_first: bool, open_roles: list[str], options: Options
) -> str | None:
    """The role of an edge of whole numbers: "label" if that is plain, or None if it holds points.

    Only a first column with no header can plainly be the label. An edge that may hold labels or ids is
    refused, with the arguments that settle it. `values` has shape (n_columns, n_rows): the edge, and then its
    nearest columns. `is_first` says that it is the left edge.
    """
    texts, has_header = table.texts(edge), table.names is not None
    n_distinct, holds_classes = len(set(texts)), are_classes(texts, options)
    leads_without_header = is_first and not has_header
    counts_rows = len(texts) > 2 and bool(np.all(np.diff(values[0]) == 1))
    is_unlike_points = _are_fractions(values[1:]) or _are_class_numbers(values[0], values[1])
    repeats = 1 < n_distinct < len(texts)
    is_like_labels = repeats or (holds_classes and (n_distinct > 1 or _leaps_from_constant(values)))
    is_plainly_label = leads_without_header and is_unlike_points and is_like_labels and not counts_rows
    if is_plainly_label and "label" in open_roles:
        return "label"
    # Ids all differ. Three rows or fewer differ by chance too easily, unless they count up by one.
    may_be_id = n_distinct == len(texts) and (counts_rows or (is_unlike_points and len(texts) > 3))
    may_be_label = may_be_id or (is_unlike_points and (n_distinct > 1 or (holds_classes and not has_header)))
    # The files of the UCR archive have their labels here. So this column is always in doubt, unless labels
    # are not needed and none of its cells is a class of the model.
    if leads_without_header:
        has_a_class = any(are_classes([text], options) for text in set(texts))
        may_be_label = may_be_label or has_a_class or not options.only_predicting
    possible = [role for role in open_roles if (may_be_label if role == "label" else may_be_id)]
    # Once the label is settled, whole numbers in the last column pass for points.
    if possible and (is_first or "label" in open_roles):
        flag = table.flag(edge)
        raise DataError(
            f"{table.title(edge)} may hold {' or '.join(f'{role}s' for role in possible)}, or points; "
            f"pass {' or '.join(f'`{role}={flag}`' for role in possible)}, "
            f"or {' and '.join(f'`{role}=False`' for role in possible)} for points"
        )
    return None


def _floats(texts: list[str]) -> Floats:
    """The texts as numbers, with NaN for any other. They are clipped so that arithmetic cannot overflow."""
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
    """Whether in each example the step from the edge to the next column is over twice any step after it.

    That tells a label which is the same in all rows from a first point that all series share. A constant 0
    never counts, since many series start there. `values` has shape (n_columns, n_rows), with the edge first.
    """
    steps = np.abs(np.diff(values, axis=0))
    return bool(values[0, 0] and len(steps) > 1 and np.all(steps[0] > 2 * steps[1:].max(axis=0)))


def _check_ragged_ends(table: Table) -> None:
    """Ask about rows of unequal lengths that each end with a whole number after fractions.

    Such a number may be a label, as in "0.5,0.7,1" above "0.2,0.4,0.9,2". It lies in another column in each
    row, so the test of the last column does not see it.
    """
    if table.widths is None or np.ptp(table.widths) == 0:
        return
    widths = np.minimum(table.widths[:SAMPLE], len(table.columns))

    def from_end(count: int) -> Floats:
        """One cell of each row as a number, counted from that row's own end, where 1 is the last."""
        return _floats(
            [str(table.columns[max(width - count, 0)][row]).strip() for row, width in enumerate(widths)]
        )

    if np.all(from_end(1) % 1 == 0) and _are_fractions(np.array([from_end(2), from_end(3)])):
        raise DataError(
            "each row may end with a label or a point; pass `label='last'`, or `label=False` for points"
        )
