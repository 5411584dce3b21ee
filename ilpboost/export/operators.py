"""The operators of a lowered program, and the graph in which they are put together.

Each operator makes a *stream*, which has one value at each step of a machine. A stream is known by its number
in the graph, and an operator's `operands` are the numbers of earlier streams.

No result depends on the value that a stream had a whole window ago, apart from what `Latest` holds. So a
target may start every stream in any way, as long as it then runs a window's worth of steps with no readings.
"""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ilpboost.errors import ModelError

MAX_OPERATORS = 100_000  # Compilers and databases take minutes over more.

COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal")

Value = bool | int | float | None  # None is a missing number.


class Kind(IntEnum):
    """The type of a stream's values. Where two kinds meet in arithmetic, the result has the later one."""

    FLAG = 0  # true or false
    INTEGER = 1  # a count, an index or a truth, which fits in 32 bits
    SCORE = 2  # a sum of weights in millionths, which needs 64 bits
    NUMBER = 3  # a double, and the only kind that can be missing


@dataclass(frozen=True)
class Operator:
    kind: Kind
    operands: tuple[int, ...]


@dataclass(frozen=True)
class Constant(Operator):
    value: Value


@dataclass(frozen=True)
class Reading(Operator):
    """This step's reading of the variable at that place among the model's. It is missing if there is none."""

    column: int


@dataclass(frozen=True)
class Opening(Operator):
    """True while the window starts before the machine's first step."""


@dataclass(frozen=True)
class Apply(Operator):
    """A function of this step's values, with the name and the meaning that it has in numpy.

    The functions are the `COMPARISONS`, add, subtract, multiply, divide, negative, absolute, sqrt, trunc,
    minimum, maximum, isnan, logical_and, logical_or, logical_not and where. Arithmetic on a missing number
    is missing, and a comparison with one is false. A quotient that is not finite may be made missing.
    """

    function: str


@dataclass(frozen=True)
class Rank(Operator):
    """How many of some rising cuts are at most the operand. For a missing number, any such count will do."""

    cuts: tuple[float, ...]


@dataclass(frozen=True)
class Pick(Operator):
    """The entry of a table at the index that the operand gives, counted from 0."""

    table: tuple[float, ...]


@dataclass(frozen=True)
class Lag(Operator):
    """The value that the operand had so many steps ago."""

    n_steps: int


@dataclass(frozen=True)
class Count(Operator):
    """At how many of the last `width` steps a flag was true."""

    width: int


@dataclass(frozen=True)
class Extreme(Operator):
    """The least (fmin) or the greatest (fmax) number that was present in the last `width` steps."""

    function: str
    width: int


@dataclass(frozen=True)
class Latest(Operator):
    """The last number that was present, if that was at most `hold` steps ago. A hold of None never ends."""

    hold: int | None


class Graph:
    """Operators in the order of their computing. Each stands once, and what is constant is worked out.

    Each method that is named after an operator returns the stream of that operator, or of a simpler equal.
    """

    def __init__(self) -> None:
        self.operators: list[Operator] = []
        self._streams: dict[Operator, int] = {}

    def add(self, operator: Operator) -> int:
        """Return the stream of an operator, which is added unless it is there already."""
        if operator not in self._streams:
            if len(self.operators) == MAX_OPERATORS:
                raise ModelError(
                    f"the model is too large to export: it takes over {MAX_OPERATORS:,} operations a step"
                )
            self._streams[operator] = len(self.operators)
            self.operators.append(operator)
        return self._streams[operator]

    def kind(self, stream: int) -> Kind:
        return self.operators[stream].kind

    def is_constant(self, stream: int) -> bool:
        return isinstance(self.operators[stream], Constant)

    def value(self, stream: int) -> float:
        """Return the value of a constant stream, with NaN for a missing one."""
        constant = self.operators[stream]
        assert isinstance(constant, Constant)
        return math.nan if constant.value is None else constant.value

    def constant(self, value: float, kind: Kind) -> int:
        if kind is Kind.NUMBER:
            return self.add(Constant(kind, (), None if math.isnan(value) else float(value) + 0.0))
        return self.add(Constant(kind, (), bool(value) if kind is Kind.FLAG else int(value)))

    def converted(self, stream: int, kind: Kind) -> int:
        """Return a constant or a flag as a stream of another kind. No other conversion is ever needed."""
        if self.kind(stream) is kind:
            return stream
        if self.is_constant(stream):
            return self.constant(self.value(stream), kind)
        assert self.kind(stream) is Kind.FLAG
        return self.where(stream, self.constant(1, kind), self.constant(0, kind))

    def where(self, flag: int, then: int, otherwise: int) -> int:
        kind = max(self.kind(then), self.kind(otherwise))
        then = self.converted(then, kind)
        otherwise = self.converted(otherwise, kind)
        if self.is_constant(flag):
            return then if self.value(flag) else otherwise
        return then if then == otherwise else self.add(Apply(kind, (flag, then, otherwise), "where"))

    def apply(self, function: str, *operands: int) -> int:
        """Return the stream of any function of `Apply` but where, with its operands brought to one kind.

        Outside logic, a flag counts as 1 or 0. A result that is constant, or equal to a stream that is there
        already, adds no operator.
        """
        kind = max(map(self.kind, operands))
        if not function.startswith("logical"):
            kind = max(kind, Kind.INTEGER)
        operands = tuple(self.converted(operand, kind) for operand in operands)
        result_kind = Kind.FLAG if function in (*COMPARISONS, "isnan") else kind
        constants = [self.value(operand) for operand in operands if self.is_constant(operand)]
        # Any function of a missing number has one result, whatever its other operand is.
        if len(constants) == len(operands) or any(map(math.isnan, constants)):
            values = [self.value(operand) if self.is_constant(operand) else 0 for operand in operands]
            with np.errstate(all="ignore"):
                return self.constant(getattr(np, function)(*values), result_kind)
        first = self.operators[operands[0]]
        if function == "logical_not" and isinstance(first, Apply) and first.function == function:
            return first.operands[0]
        simpler = self._simplified(function, *operands) if len(operands) == 2 else None
        return self.add(Apply(result_kind, operands, function)) if simpler is None else simpler

    def _simplified(self, function: str, left: int, right: int) -> int | None:
        """Return a stream that equals a function of two others and takes less work, or else None."""
        is_number = self.kind(left) is Kind.NUMBER
        if left == right and function in ("logical_and", "logical_or", "minimum", "maximum"):
            return left
        if left == right and function == "equal" and is_number:  # Only a missing number differs from itself.
            return self.apply("logical_not", self.apply("isnan", left))
        if left == right and function in COMPARISONS and not is_number:
            return self.constant(getattr(np, function)(0, 0), Kind.FLAG)
        constant, other = (left, right) if self.is_constant(left) else (right, left)
        if not self.is_constant(constant):
            return None
        match function, self.value(constant):
            case ("logical_and", True) | ("logical_or", False) | ("multiply", 1) | ("add", 0):
                return other
            case ("logical_and", False) | ("logical_or", True):
                return constant
            case ("multiply", -1):
                return self.apply("negative", other)
        return None

    def lag(self, stream: int, n_steps: int) -> int:
        operator = self.operators[stream]
        if n_steps == 0 or isinstance(operator, Constant):
            return stream
        if isinstance(operator, Lag):
            return self.lag(operator.operands[0], operator.n_steps + n_steps)
        return self.add(Lag(operator.kind, (stream,), n_steps))

    def count(self, flag: int, width: int) -> int:
        if self.is_constant(flag):
            return self.constant(width if self.value(flag) else 0, Kind.INTEGER)
        if width == 1:
            return self.converted(flag, Kind.INTEGER)
        return self.add(Count(Kind.INTEGER, (flag,), width))

    def extreme(self, function: str, stream: int, width: int) -> int:
        if width == 1 or self.is_constant(stream):
            return stream
        return self.add(Extreme(Kind.NUMBER, (stream,), function, width))

    def latest(self, stream: int, hold: int | None) -> int:
        if hold == 0 or self.is_constant(stream):
            return stream
        return self.add(Latest(Kind.NUMBER, (stream,), hold))

    def rank(self, stream: int, cuts: tuple[float, ...]) -> int:
        if self.is_constant(stream):
            return self.constant(sum(cut <= self.value(stream) for cut in cuts), Kind.INTEGER)
        return self.add(Rank(Kind.INTEGER, (stream,), cuts))

    def pick(self, index: int, table: tuple[float, ...], kind: Kind) -> int:
        if self.is_constant(index):
            return self.constant(table[int(self.value(index))], kind)
        if len(set(table)) == 1:
            return self.constant(table[0], kind)
        return self.add(Pick(kind, (index,), table))
