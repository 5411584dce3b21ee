"""Formulas, and their arrangement in layers of SELECTs.

A *formula* computes a value for each row from other formulas, its operands. Its *pattern* is SQL with {0},
{1} and so on in their places. SQL cannot nest one window function in another, or use a result twice without
naming it. So some formulas become columns of a *layer*, which is one SELECT from the layer before, and the
others are written out where they are used. The window `w` is a machine's rows in the order of their times.

A database sorts its rows for every layer with window functions, and carries all columns through that sort. So
those layers are as few as can be, and each formula is computed as late as can be.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ilpboost.export.dialects import Dialect

_DEEPEST = 8  # Formulas are written this deep within each other. SQLite's parser takes about twice that.


@dataclass(frozen=True, eq=False)
class Formula:
    """A pattern with its operands. Formulas are equal only if they are the same object.

    Attributes:
        name: The name of its column, if it gets one. A formula with a name but no pattern is a *given*
            column, which the first layer finds in its source. One with a pattern but no name is a constant.
        is_window: Whether it is a window function, over the window `w`.
    """

    name: str = ""
    pattern: str = ""
    operands: tuple["Formula", ...] = ()
    is_window: bool = False


class Layer(NamedTuple):
    """One SELECT: the columns that it passes on, and the SQL of each that it adds, by name."""

    kept: list[str]
    added: dict[str, str]
    has_windows: bool


class _Turn(NamedTuple):
    """When a column is computed, counted back from the end, so that a later turn compares as smaller.

    Attributes:
        n_sorts: How many layers with window functions follow.
        is_window: Whether its own layer is one of window functions. Such a layer has no other formulas.
        n_layers: How many plain layers follow before the next of those.
    """

    n_sorts: int
    is_window: bool
    n_layers: int

    def before(self, formula: Formula) -> "_Turn":
        """Return the latest turn for a formula whose column is needed at this turn."""
        if self.is_window:
            return _Turn(self.n_sorts + 1, formula.is_window, 0)
        return _Turn(self.n_sorts, formula.is_window, 0 if formula.is_window else self.n_layers + 1)


def latest(name: str, number: Formula, hold: int | None, place: Formula, dialect: Dialect) -> Formula:
    """Return the formula of the last number that was not NULL, if that was at most `hold` rows ago.

    A hold of None has no limit. `place` numbers the rows of a machine. Where a database has no IGNORE NULLS,
    one window function finds the place of that number, and a second fetches it by a lag. Once the hold has
    run out the lag is 0, which fetches the row's own NULL.
    """
    if dialect.skips_nulls:
        frame = f"ROWS {'UNBOUNDED' if hold is None else hold} PRECEDING"
        return Formula(name, f"last_value({{0}} IGNORE NULLS) OVER (w {frame})", (number,), is_window=True)
    pattern = "max(CASE WHEN {0} IS NOT NULL THEN {1} END) OVER (w ROWS UNBOUNDED PRECEDING)"
    last_place = Formula(f"{name}_place", pattern, (number, place), is_window=True)
    is_held = "{2} IS NOT NULL" if hold is None else f"{{1}} - {{2}} <= {hold}"
    pattern = f"lag({{0}}, CAST(CASE WHEN {is_held} THEN {{1}} - {{2}} ELSE 0 END AS INTEGER)) OVER w"
    return Formula(name, pattern, (number, place, last_place), is_window=True)


class _Written(NamedTuple):
    """The SQL of a formula, and the formulas whose columns that SQL names."""

    sql: str
    reads: set[Formula]


def layers(results: Mapping[str, Formula], passed_on: Sequence[str]) -> list[Layer]:
    """Return the layers that compute some results by name, and pass on some given columns beside them."""
    outputs = [Formula(name, "{0}", (formula,)) for name, formula in results.items()]
    formulas = _operands_first(outputs)
    columns = _columns_among(formulas) | set(outputs)
    written = _written(formulas, columns)
    computed = [formula for formula in formulas if formula in columns and formula.pattern]
    turns = _turns(computed, written)

    # The layers are made from the last one back, so that each keeps just the columns that later ones need.
    order = {formula: index for index, formula in enumerate(formulas)}
    needed = set(outputs)
    from_last = []
    for turn, group in groupby(sorted(computed, key=turns.__getitem__), key=turns.__getitem__):
        added = list(group)
        needed.difference_update(added)
        kept = [*passed_on, *(column.name for column in sorted(needed, key=order.__getitem__))]
        added_sql = {column.name: written[column].sql for column in added}
        from_last.append(Layer(list(dict.fromkeys(kept)), added_sql, turn.is_window))
        needed.update(*(written[column].reads for column in added))
    return from_last[::-1]


def _written(formulas: Sequence[Formula], columns: set[Formula]) -> dict[Formula, _Written]:
    """Write out each formula. An operand stands in it by name if it has a column, and else in full."""
    written: dict[Formula, _Written] = {}
    for formula in formulas:
        operands = [
            _Written(operand.name, {operand}) if operand in columns else written[operand]
            for operand in formula.operands
        ]
        sql = formula.pattern.format(*(operand.sql for operand in operands))
        written[formula] = _Written(sql, set().union(*(operand.reads for operand in operands)))
    return written


def _turns(computed: Sequence[Formula], written: Mapping[Formula, _Written]) -> dict[Formula, _Turn]:
    """Return the latest turn for each column, given the columns with each after those that it reads.

    A column that no other reads is a result, and has the last turn.
    """
    turns: dict[Formula, _Turn] = {}
    for column in reversed(computed):
        turn = turns.setdefault(column, _Turn(n_sorts=0, is_window=False, n_layers=0))
        for operand in written[column].reads:
            in_time = turn.before(operand)
            turns[operand] = max(in_time, turns.get(operand, in_time))  # The greater turn is the earlier.
    return turns


def _operands_first(outputs: Iterable[Formula]) -> list[Formula]:
    """Return all formulas that some outputs are made of, each after its operands."""
    ordered: dict[Formula, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        waiting = [operand for operand in pending[-1].operands if operand not in ordered]
        if waiting:
            pending += reversed(waiting)
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def _columns_among(formulas: Sequence[Formula]) -> set[Formula]:
    """Return the formulas that need a column: those that are given, windows, used twice or too deep."""
    n_uses: Counter[Formula] = Counter()
    for formula in formulas:
        for index, operand in enumerate(formula.operands):
            n_uses[operand] += formula.pattern.count(f"{{{index}}}")
    columns = set()
    depths: dict[Formula, int] = {}
    for formula in formulas:
        depth = 1 + max((depths[operand] for operand in formula.operands), default=0)
        is_given = not formula.pattern
        if formula.name and (is_given or formula.is_window or n_uses[formula] > 1 or depth >= _DEEPEST):
            columns.add(formula)
        # A column's name and a constant add nothing to the depth of what uses them.
        depths[formula] = 0 if formula in columns or not formula.name else depth
    return columns
