"""The operators of a lowered program as SQL formulas, over a grid that has a row for each step of a machine.

Each operator makes a *stream* of values, one for each step, and `operators.py` says what each means. A
*formula* is SQL with {0}, {1} and so on in the places of its operands. The window `w` is a machine's steps in
order. The grid has the column `step`, from 0, and the readings of the variables as `r0`, `r1` and so on.
"""

import math

from ilpboost.export.dialects import Dialect
from ilpboost.export.operators import (
    Apply,
    Constant,
    Count,
    Extreme,
    Kind,
    Lag,
    Latest,
    Opening,
    Operator,
    Pick,
    Rank,
    Reading,
    Value,
)
from ilpboost.export.program import Program
from ilpboost.export.sql_layers import Formula, latest


class Streams:
    """The `formulas` of a program, with one for each of its streams, in order."""

    def __init__(self, program: Program, dialect: Dialect) -> None:
        self._program = program
        self._dialect = dialect
        self._step = Formula("step")
        self._place = Formula("place", "row_number() OVER w", is_window=True)
        self.formulas: list[Formula] = []
        for stream, operator in enumerate(program.operators):
            self.formulas.append(self._formula(f"v{stream}", operator))

    def _formula(self, name: str, operator: Operator) -> Formula:
        """Return the formula of an operator, whose column has this name if it gets one."""
        operands = tuple(self.formulas[operand] for operand in operator.operands)
        match operator:
            case Constant(value=value, kind=kind):
                return Formula(pattern=self._literal(value, kind))
            case Reading(column=column):
                return Formula(f"r{column}")
            case Opening():
                return Formula(name, f"({{0}} < {self._program.window - 1})", (self._step,))
            case Apply():
                return Formula(name, self._function(operator), operands)
            case Rank(cuts=cuts):
                return Formula(name, self._dialect.rank(cuts), operands)
            case Pick(table=table, kind=kind):
                entries = [self._literal(entry, kind) for entry in table]
                return Formula(name, self._dialect.pick(entries), operands)
            case Latest(hold=hold):
                return latest(name, operands[0], hold, self._place, self._dialect)
        return Formula(name, _window_function(operator), operands, is_window=True)

    def _literal(self, value: Value, kind: Kind) -> str:
        """Return a constant in SQL. A negative one is in brackets, since two minus signs start a comment."""
        if value is None or kind is Kind.NUMBER:
            return self._dialect.double(math.nan if value is None else value)
        if kind is Kind.FLAG:
            return "true" if value else "false"
        if kind is Kind.SCORE:
            return self._dialect.score(int(value))
        return f"({value})" if value < 0 else str(value)

    def _function(self, operator: Apply) -> str:
        """Return the pattern of a function. That of a double may depend on which operands are constant."""
        if operator.kind is not Kind.NUMBER:
            return self._dialect.functions[operator.function]
        operands = (self._program.operators[operand] for operand in operator.operands)
        constants = [operand.value if isinstance(operand, Constant) else None for operand in operands]
        return self._dialect.function_of_numbers(operator.function, constants)


def _window_function(operator: Operator) -> str:
    """Return the pattern of an operator that looks back over a machine's steps."""
    match operator:
        case Lag(n_steps=n_steps):
            return f"lag({{0}}, {n_steps}) OVER w"
        case Count(width=width):
            return f"count(CASE WHEN {{0}} THEN 1 END) OVER (w ROWS {width - 1} PRECEDING)"
        case Extreme(function=function, width=width):
            return f"{'max' if function == 'fmax' else 'min'}({{0}}) OVER (w ROWS {width - 1} PRECEDING)"
    raise NotImplementedError(operator)
