"""A lowered program as one SQL query, which gives a row for each change of a machine's state or alarms.

The query is a chain of named SELECTs. `templates/query.sql.jinja` has the chain, and its comments explain
each link. The first links put the rows on a grid of times. The *layers* that follow compute the program,
which gives each step a *verdict*, or class, and a *call* for or against the alarm of each *head* of a clause.
The last links follow the state by those. There the column `stands3` says whether the head number 3 stands.
"""

import re
from itertools import pairwise

from ilpboost.errors import ModelError
from ilpboost.export.dialects import DIALECTS, Dialect, table_parts
from ilpboost.export.printing import model_lines, rendered, sealed
from ilpboost.export.program import Program, lowered
from ilpboost.export.sql_grid import Grid
from ilpboost.export.sql_layers import Layer, layers
from ilpboost.export.sql_streams import Streams
from ilpboost.model.model import Model
from ilpboost.model.state import NO_CLASS, NO_VERDICT
from ilpboost.prose import listed
from ilpboost.spelling import Label, printable

DEFAULT_TABLE = "readings"
_KEYS = ("id", "origin", "step")  # A step's machine, the time of that machine's first row, and its number.


def sql_query(model: Model, dialect_name: str | None, table: str = DEFAULT_TABLE) -> str:
    """Return a model as a query on a table or a view, whose name may have a schema and a dot before it."""
    dialect = _dialect_named(dialect_name)
    program = lowered(model)
    grid = Grid(program, dialect)
    formulas = Streams(program, dialect).formulas
    calls = {f"call{head}": formulas[stream] for head, stream in enumerate(program.calls)}
    judging = layers({"verdict": formulas[program.verdict], **calls}, _KEYS)
    _check_width(judging, max(len(calls), len(grid.inputs)), dialect)
    text = rendered(
        "query.sql.jinja",
        model=model,
        program=program,
        dialect=dialect,
        model_lines=model_lines(model),
        table=dialect.table(table),
        columns_read=[printable(dialect.identifier(name)) for name in ["id", "time", *grid.columns_read]],
        grid=grid,
        judging=judging,
        labels=[_label(label, dialect) for label in model.classes],
        alarms_of_heads=_alarms_of_heads(program, dialect),
        alarm_of_state=_alarm_of_state(program, dialect),
        no_class=NO_CLASS,
        no_verdict=NO_VERDICT,
    )
    # A SELECT of the chain, such as `_steps AS (`, would hide a table of the same name.
    *schemas, bare_name = table_parts(table)
    if not schemas and re.search(rf"(?mi)^{re.escape(bare_name)}(\(.*\))? AS (MATERIALIZED )?\($", text):
        raise ModelError(
            f"the query has a part that is called {table}; put the table's schema before its name"
        )
    return sealed(text, "--")


def _dialect_named(name: str | None) -> Dialect:
    if name not in DIALECTS:
        given = "" if name is None else f", not {name!r}"
        raise ModelError(f"SQL needs `dialect=`, which is {listed(list(DIALECTS), 'or')}{given}")
    return DIALECTS[name]


def _check_width(judging: list[Layer], n_heads_or_inputs: int, dialect: Dialect) -> None:
    """Refuse a model whose query would have more columns at once than the database allows.

    A layer needs all the columns of the one before, and one more for each of its window functions. Outside
    those layers, each head and each variable takes up to two columns.
    """
    widths = [len(_KEYS) + 2 * n_heads_or_inputs]
    for before, layer in pairwise(judging):
        n_read = len(before.kept) + len(before.added)
        widths.append(n_read + len(layer.added) if layer.has_windows else n_read)
    n_columns = max(widths)
    if n_columns > dialect.most_columns:
        raise ModelError(
            f"the model is too large for {dialect.name}: its query needs {n_columns:,} columns at once, and "
            f"the limit is {dialect.most_columns:,}; DuckDB and C have no such limit"
        )


def _label(label: Label, dialect: Dialect) -> str:
    """Return a class as a literal of its own type: text, a double, an integer, or true or false."""
    if isinstance(label, str):
        return dialect.text(label)
    return dialect.double(label) if isinstance(label, float) else str(label).lower()


def _alarms_of_heads(program: Program, dialect: Dialect) -> list[str]:
    """Return, for each alarm that a head raises, SQL that gives a comma and its text while it stands.

    Its *silencers* are the heads of the normal class above it, any of which hides it.
    """
    pieces = []
    for alarm in program.alarms:
        if alarm.head is not None:
            unsilenced = (f"stands{head} IS NOT TRUE" for head in alarm.silencers)
            stands = " AND ".join([f"stands{alarm.head}", *unsilenced])
            pieces.append(f"CASE WHEN {stands} THEN {dialect.text(f', {alarm.alarm}')} ELSE '' END")
    return pieces


def _alarm_of_state(program: Program, dialect: Dialect) -> str:
    """Return SQL that gives the text of the alarm that the column `state` raises while no head stands.

    In a table of weights, which has no heads, each class but the normal one is such an alarm.
    """
    cases = [
        f"WHEN {alarm.state} THEN {dialect.text(str(alarm.alarm))}"
        for alarm in program.alarms
        if alarm.state is not None
    ]
    return f"CASE state {' '.join(cases)} ELSE '' END" if cases else "''"
