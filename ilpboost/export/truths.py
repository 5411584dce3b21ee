"""The truths of conditions as operators, which are found by evaluating them once on a window of traces.

A *trace* acts like an array with a row for each point, and records what is done with it in a graph of
operators. A *truth* is 1, -1, or 0 for unknown. A *track* has the points of a signal, such as mean(flow, 5),
and a literal decides its truth by asking questions of an *interval* of a track. A *mask* marks some of the
interval's `values`, and an *offset* counts from its first position. A *quantifier* is `somewhere` or
`everywhere`, and its *moments* are the positions at which it tests its condition.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from ilpboost.arrays import truths
from ilpboost.export.operators import Graph
from ilpboost.export.tracing import Trace, joined, traced, where
from ilpboost.logic.conditions import Condition, Literal
from ilpboost.logic.derivation import in_order
from ilpboost.logic.intervals import Interval, sliding
from ilpboost.logic.pointwise import Curve
from ilpboost.logic.positions import Moments
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Block, Signal, Variable
from ilpboost.logic.track import ROUNDING_ROOM, Track
from ilpboost.logic.truth import Formula, LiteralTruths, runs_of_moments
from ilpboost.sizes import MAX_MAGNITUDE


class RecordingInterval(Interval):
    """An interval of a track of traces. It answers each question with the operators that will answer it."""

    def count(self, mask: Any, start: int = 0, stop: int | None = None) -> Any:
        """Count the marked points from the offset `start` and before `stop`. Offset 0 is the row `_index`."""
        first_row = max(self._index + start, 0)
        return mask[first_row : None if stop is None else max(self._index + stop, 0)].count()

    def count_steps(self, earlier: Any, later: Any) -> Any:
        """Count how often a point in the mask `earlier` is followed by one in `later`, passing over gaps.

        Such a step *arrives* at its later point. One that arrives at the interval's first present point began
        before the interval, and is taken off.
        """
        if not len(later):
            return later.count()
        is_missing = np.isnan(cast(Any, self.values))
        was_earlier = where(is_missing, math.nan, earlier).latest(hold=None).earlier() == 1
        arrives = later & was_earlier
        # A mark is 0 at a gap, so the first mark that is not 0 tells of the first present point.
        marks = where(is_missing, 0, where(arrives, 1, -1))
        first_mark = _of_all_rows(lambda older, newer: where(older == 0, newer, older), marks)
        return arrives.count() - (first_mark > 0)

    def extreme(self, choose: np.ufunc) -> Any:
        return cast(Trace, self.values).extreme(choose)

    def best(self, test: Callable[[range], Any], starts: range) -> Any:
        """Return the greatest of the truths that `test` gives for the stretches at those starts."""
        return _of_all_rows(np.maximum, test(starts))


class TracedTruths(LiteralTruths):
    """The truths of literals at every step. Each is recorded when a condition first asks for it.

    Args:
        windows: For each variable, the trace of the points of its window.
    """

    def __init__(self, graph: Graph, windows: Mapping[str, Trace], window: int, regions: Regions) -> None:
        self._graph = graph
        self._window = window
        self._regions = regions
        self._tracks: dict[Signal, Track] = {
            Variable(name): Track(cast(Any, points), 0, gaps=True, bound=MAX_MAGNITUDE)
            for name, points in windows.items()
        }

    def of(self, condition: Condition) -> Trace:
        """Return the truth of a condition. It is lagged here once, and not for each later use."""
        return Trace(self._graph, cast(Trace, condition.truth(self)).now())

    def __missing__(self, key: tuple[Literal, Moments | None]) -> Trace:
        """Return the truth of a literal. Inside a quantifier, it is that at the last of some moments."""
        literal, moments = key
        shift = moments.end if moments else 0
        begin, end = literal.interval
        interval = RecordingInterval(self._track(literal.source), begin + shift, end + shift)
        self[key] = truth = cast(Any, traced(self._graph, literal.decide(interval, self._regions)))
        return cast(Trace, truth)

    def over(self, moments: Moments, condition: Formula, choose: np.ufunc) -> Any:
        """Return the greatest or the least truth at some moments, as np.maximum or np.minimum says.

        The moments fall into runs in which the window's ends cut the same points off each literal. Within a
        run, the truth at an earlier moment is what the truth at the last one was some steps ago.
        """
        tests = [test for test, _ in condition.tests()]
        by_run = []
        for run in runs_of_moments(moments, tests, self._window):
            at_last = cast(Trace, condition.truth(self, run))
            by_run.append(_extreme_truth(choose, at_last.recent(run.end - run.begin + 1)))
        return joined(choose, by_run, if_none=by_run[0])

    def _track(self, wanted: Signal) -> Track:
        """Return the track of a signal, after recording any that it is computed from."""
        if wanted not in self._tracks:
            # Only a variable reads the values of a block, and the variables have their tracks already.
            block = Block(np.empty(0), {}, by_example=False, bounds=self._regions.bounds)
            for signal, sources in in_order([wanted]).items():
                if signal not in self._tracks:
                    self._tracks[signal] = _computed(signal, block, [self._tracks[part] for part in sources])
        return self._tracks[wanted]


def _computed(signal: Signal, block: Block, sources: list[Track]) -> Track:
    """Return the track of a signal, given the tracks that it is computed from.

    `Curve.compute` looks up its straight segments by methods of plain arrays, which a trace cannot record. So
    its arithmetic stands here once more. `limited` makes any value over 1e150 in size missing.
    """
    if not isinstance(signal, Curve):
        return signal.compute(block, *sources)
    [base] = sources
    xs, ys, widths, rises = signal.segments
    clipped = cast(Trace, np.minimum(np.maximum(base.values, xs[0]), xs[-1]))
    segment = clipped.rank(xs[1:])
    values = (clipped - segment.pick(xs)) / segment.pick(widths) * segment.pick(rises) + segment.pick(ys)
    return Track(values, base.first, base.gaps, ROUNDING_ROOM * float(np.abs(ys).max())).limited()


def _extreme_truth(choose: np.ufunc, rows: Any) -> Trace:
    """Return the greatest or the least of some truths. It takes two counts, which every target does fast."""
    if len(rows) == 1:
        return cast(Trace, rows)
    n_true = (rows > 0).count()
    n_false = (rows < 0).count()
    if choose is np.maximum:
        return cast(Trace, truths(n_true > 0, n_false == len(rows)))
    return cast(Trace, truths(n_true == len(rows), n_false > 0))


def _of_all_rows(choose: Callable[[Any, Any], Any], rows: Any) -> Trace:
    """Return the row that wins if `choose` picks one of each two. It takes a lag for each doubling."""
    return cast(Trace, sliding(cast(np.ufunc, choose), rows, len(rows)))
