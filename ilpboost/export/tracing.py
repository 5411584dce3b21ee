"""Traces: stand-ins for numpy arrays, which record in a graph what is done with them.

A *stream* is what an operator of the graph makes: a value at each step of a machine. It is known by its
number.

The code that computes signals and truths works on arrays with a row for each point of a window. Given traces,
the same code builds the operators that compute them at every step, so their meaning is not written again.
numpy hands its functions over to a trace through `__array_ufunc__` and `__array_function__`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ilpboost.arrays import Array
from ilpboost.export.operators import Graph, Kind

# What Python's operators &, | and ~ mean for masks.
_ON_FLAGS = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}
_NOW = range(1)


class Trace(NDArrayOperatorsMixin):
    """An array whose row i is the value that a stream had `ages[i]` steps ago.

    Its rows go forward in time, so the ages fall. A slice only picks ages, and a lag is recorded once two
    traces of different ages meet. A trace of one row also stands for a result that a window has one of.
    """

    def __init__(self, graph: Graph, stream: int, ages: range = _NOW) -> None:
        self.graph = graph
        self.stream = stream
        self.ages = ages

    def now(self) -> int:
        """Return the stream of its last row."""
        return self.graph.lag(self.stream, self.ages[-1])

    def recent(self, n_rows: int) -> "Trace":
        """Return the values that its last row has had in the last so many steps."""
        youngest = self.ages[-1]
        return Trace(self.graph, self.stream, range(youngest + n_rows - 1, youngest - 1, -1))

    def count(self) -> "Trace":
        """Return how many rows of a mask are true."""
        return self._summary(self.graph.count, if_empty=0)

    def extreme(self, choose: np.ufunc) -> "Trace":
        """Return the present number that np.fmin or np.fmax picks of its rows."""
        return self._summary(partial(self.graph.extreme, choose.__name__), if_empty=math.nan)

    def _summary(self, over_last: Callable[[int, int], int], if_empty: float) -> "Trace":
        """Return one value for all its rows. `over_last` records it, given the stream and the rows' count."""
        if not self.ages:
            return traced(self.graph, if_empty)
        assert len(self) == 1 or self.ages.step == -1
        return Trace(self.graph, over_last(self.stream, len(self)), self.ages[-1:])

    def latest(self, hold: int | None) -> "Trace":
        """Return it with each gap filled by the last number present, for `hold` steps or (None) for ever."""
        return Trace(self.graph, self.graph.latest(self.stream, hold), self.ages)

    def earlier(self) -> "Trace":
        """Return the value that each row had one step before."""
        return Trace(self.graph, self.graph.lag(self.stream, 1), self.ages)

    def rank(self, cuts: Array) -> "Trace":
        """Return, for each row, how many of some rising cuts are at most its number."""
        return Trace(self.graph, self.graph.rank(self.stream, tuple(cuts.tolist())), self.ages)

    def pick(self, table: Array) -> "Trace":
        """Return, for each row, the entry of a table of numbers or scores at the index that the row holds."""
        return Trace(self.graph, self.graph.pick(self.stream, tuple(table.tolist()), _kind(table)), self.ages)

    # The rest is the part of numpy's interface that signals and predicates use.

    def __len__(self) -> int:
        return len(self.ages)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 1

    def __getitem__(self, rows: int | slice) -> "Trace":
        ages = self.ages[rows] if isinstance(rows, slice) else self.ages[rows:][:1]
        return Trace(self.graph, self.stream, ages)

    def __setitem__(self, mask: "Trace", value: float) -> None:
        self._become(where(mask, value, self))

    def copy(self, order: str = "K") -> "Trace":
        return self[:]

    def astype(self, dtype: type) -> "Trace":
        return Trace(self.graph, self.graph.converted(self.stream, _kind(np.empty(0, dtype))), self.ages)

    view = astype

    def all(self) -> bool:
        """Return False, since any row may be false at some step. The caller then takes no shortcut."""
        return False

    def __bool__(self) -> NoReturn:
        raise TypeError("a trace has no value until its program runs")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("a trace cannot be made into an array")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Record a function of each row. With `out=`, as in `a += b`, that trace becomes the result."""
        if method != "__call__":
            return NotImplemented
        # These two are written with other functions, so that no export needs an operator for them.
        if ufunc is np.not_equal:
            return ~np.equal(*inputs)
        if ufunc is np.square:
            return np.multiply(self, self, **options)
        function = _ON_FLAGS.get(ufunc.__name__, ufunc.__name__)
        result = _row_by_row(partial(self.graph.apply, function), self.graph, inputs)
        if "out" not in options:
            return result
        [target] = options["out"]
        target._become(result)
        return target

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        """Stand in for the few other functions of numpy that signals and predicates call."""
        if function is np.where:
            return where(*arguments)
        if function is np.copyto:
            self[options["where"]] = arguments[1]
            return None
        if function is np.empty_like:
            return self.copy()
        if function is np.count_nonzero:
            return len(self)  # As in `all`, the caller must reckon with every row.
        return NotImplemented

    def _become(self, other: "Trace") -> None:
        self.stream = other.stream
        self.ages = other.ages


def traced(graph: Graph, value: Any) -> Trace:
    """Return a trace as it is, and a number or an array of one number as a constant trace."""
    if isinstance(value, Trace):
        return value
    return Trace(graph, graph.constant(np.asarray(value).item(), _kind(value)))


def where(mask: Trace, then: Any, otherwise: Any) -> Trace:
    """Return what np.where does."""
    return _row_by_row(mask.graph.where, mask.graph, [mask, then, otherwise])


def joined(join: np.ufunc, traces: Iterable[Trace], if_none: Trace) -> Trace:
    """Return some traces joined by a function whose order does not matter, such as "or", or else `if_none`.

    They are joined in pairs, so that the expression is shallow however many there are.
    """
    level = list(traces) or [if_none]
    while len(level) > 1:
        pairs = [level[first : first + 2] for first in range(0, len(level), 2)]
        level = [join(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0]


def _kind(value: Any) -> Kind:
    """Return the kind of a Python or numpy value. Scores are told from other integers by being np.int64."""
    if isinstance(value, int) and not isinstance(value, bool):
        return Kind.INTEGER
    dtype = np.asarray(value).dtype
    if dtype.kind in "iu":
        return Kind.SCORE if dtype == np.int64 else Kind.INTEGER
    return Kind.FLAG if dtype.kind == "b" else Kind.NUMBER


def _row_by_row(record: Callable[..., int], graph: Graph, inputs: Sequence[Any]) -> Trace:
    """Return the trace of a function of the inputs' rows. `record` adds it to the graph, given their streams.

    The result has the ages of the youngest input, and only the older inputs are lagged. So a comparison of
    an old stretch is recorded as one of the present, and what has to be remembered is a flag, not a double.
    """
    traces = [traced(graph, value) for value in inputs]
    if not all(trace.ages for trace in traces):  # One has no rows, like a mean wider than the window.
        return Trace(graph, record(*(trace.stream for trace in traces)), range(0))
    varying = [trace.ages for trace in traces if not graph.is_constant(trace.stream)]
    if not varying:  # A constant is the same at any age, and one of a single row is broadcast.
        ages = max((trace.ages for trace in traces), key=len)
        return Trace(graph, record(*(trace.stream for trace in traces)), ages)
    ages = min(varying, key=lambda ages: ages[-1])
    streams = [graph.lag(trace.stream, trace.ages[-1] - ages[-1]) for trace in traces]
    return Trace(graph, record(*streams), ages)
