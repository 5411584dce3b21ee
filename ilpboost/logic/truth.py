"""The truths of many conditions on a block of examples, or on every window of some logs.

A truth is 1 for true, -1 for false and 0 for unknown. The *sweep* judges every window of a log without
cutting the windows out: it computes each signal once along the log, and slides each literal's interval along
that. The *moments* of a literal are the values that T takes for it inside a `somewhere` or an `everywhere`,
which are the *quantifiers*. Any other literal has None for its moments.

A *track* holds the computed points of one signal. A literal is tested on the track of its `source`, and reads
the `stretches` of its interval, each a first and a last position. `columns` gives the index of each variable
in the values. A `Slide` has the shifts by which an interval moves along a track, and in a sweep also the
positions that lie within the window.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise, product
from typing import Protocol

import numpy as np

from ilpboost.arrays import Floats, Truths
from ilpboost.data.batch import Batch, as_batch
from ilpboost.logic.derivation import Derivation
from ilpboost.logic.intervals import Slide, sliding
from ilpboost.logic.positions import Moments
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal
from ilpboost.logic.track import Track

_FEW_EXAMPLES = 32  # numpy is fastest along a long axis. With fewer examples than this, that axis is time.


class Test(Protocol):
    """What this module needs of a `Literal`, which it cannot import without a circle."""

    @property
    def signal(self) -> Signal: ...
    @property
    def source(self) -> Signal: ...
    @property
    def stretches(self) -> list[tuple[int, int]]: ...
    def test(self, track: Track, regions: Regions, slide: Slide | None = None) -> Truths: ...


class Formula(Protocol):
    """What this module needs of a `Condition`."""

    def tests(self, moments: Moments | None = None) -> Iterator[tuple[Test, Moments | None]]: ...
    def truth(self, tested: "LiteralTruths", moments: Moments | None = None) -> Truths: ...


class LiteralTruths(dict[tuple[Test, Moments | None], Truths]):
    """The truths of literals before any negation, by literal and moments.

    Each has the shape (n_examples,), or (n_moments, n_examples) inside a quantifier.
    """

    def over(self, moments: Moments, condition: Formula, choose: np.ufunc) -> Truths:
        """Return the greatest or the least truth that a condition has at those moments."""
        return np.asarray(choose.reduce(condition.truth(self, moments)))


class _SweptTruths(LiteralTruths):
    """The truths of literals in a sweep, with a row for each window and then for each further moment.

    Args:
        runs: The moments of each quantifier, split by `runs_of_moments`. The literals are tested by run.
    """

    def __init__(self, runs: Mapping[Moments, list[Moments]]) -> None:
        self._runs = runs

    def over(self, moments: Moments, condition: Formula, choose: np.ufunc) -> Truths:
        runs = self._runs[moments]
        by_run = (sliding(choose, condition.truth(self, run), run.end - run.begin + 1) for run in runs)
        return reduce(choose, by_run)


class TruthPlan:
    """Conditions, laid out so that each signal is computed once and each literal tested once."""

    def __init__(self, conditions: Sequence[Formula], regions: Regions | None = None) -> None:
        """List the distinct literals by the signal that they test, and by the moments of their quantifier."""
        self._conditions = conditions
        self._regions = regions or Regions()
        self._tests_on: dict[Signal, list[tuple[Test, Moments | None]]] = {}
        self._quantified: dict[Moments, list[Test]] = {}
        for test, moments in dict.fromkeys(pair for condition in conditions for pair in condition.tests()):
            self._tests_on.setdefault(test.source, []).append((test, moments))
            if moments:
                self._quantified.setdefault(moments, []).append(test)
        self._derivation = Derivation(self._tests_on, self._regions)

    def table(self, values: Floats, columns: Mapping[str, int]) -> Truths:
        """Return the truths (n_conditions, n_examples) on examples (n_examples, n_variables, n_points)."""
        tested = LiteralTruths()
        for signal, track in self._tracks(values, columns):
            for test, moments in self._tests_on[signal]:
                slide = Slide(moments.shifts(values.shape[2])) if moments else None
                tested[test, moments] = test.test(track, self._regions, slide)
        return self._combined(tested, (len(values),))

    def sweep(self, values: Floats, columns: Mapping[str, int], window: int) -> Truths:
        """Return the truths (n_conditions, n_windows, n_logs) on logs (n_logs, n_variables, n_points).

        A window of `window` points starts at each position that has room for one. The truths are those that
        `table` gives on each window, but each signal is computed once along the log. A literal in a
        quantifier is tested once for each run of its moments, as `runs_of_moments` explains.
        """
        n_windows = values.shape[2] - window + 1
        if n_windows == 1:
            return self.table(values, columns)[:, None]
        runs = {
            moments: runs_of_moments(moments, tests, window) for moments, tests in self._quantified.items()
        }
        # A sweep takes a pass for each run, so a few windows are quicker to cut out.
        if n_windows <= max(map(len, runs.values()), default=0):
            tables = [self.table(values[:, :, first : first + window], columns) for first in range(n_windows)]
            return np.array(tables).swapaxes(0, 1)
        tested = _SweptTruths(runs)
        for signal, track in self._tracks(values, columns):
            for test, moments in self._tests_on[signal]:
                readable = _readable(test.signal, window)
                for run in runs[moments] if moments else [None]:
                    # Window w at the moment T shifts the interval by w + T. With no quantifier it is just w.
                    shifts = range(run.begin, run.end + n_windows) if run else range(n_windows)
                    tested[test, run] = test.test(track, self._regions, Slide(shifts, readable))
        return self._combined(tested, (n_windows, len(values)))

    def _tracks(self, values: Floats, columns: Mapping[str, int]) -> Iterator[tuple[Signal, Track]]:
        return self._derivation.tracks(values, columns, by_example=len(values) < _FEW_EXAMPLES)

    def _combined(self, tested: LiteralTruths, shape: tuple[int, ...]) -> Truths:
        """Return the truths of the conditions, each of that shape, given those of their literals."""
        table = np.empty((len(self._conditions), *shape), dtype=np.int8)
        for row, condition in enumerate(self._conditions):
            table[row] = condition.truth(tested)
        return table


def _readable(signal: Signal, window: int) -> range:
    """Return the positions at which a signal can be computed from one window's points alone.

    The log has more points on both sides of a window, but the sweep must not use them.
    """
    return range(signal.first, window + signal.overhang)


def runs_of_moments(moments: Moments, tests: Sequence[Test], window: int) -> list[Moments]:
    """Split a quantifier's moments into runs in which the window's ends cut the same points off each literal.

    Within a run, a later moment of one window reads the same points as an earlier moment of a later window,
    so one pass along the log serves them all. A moment at which an end falls within a literal's interval is a
    run by itself.

    Args:
        tests: The literals inside the quantifier.
        window: The number of points in a window.
    """
    shifts = moments.shifts(window)  # The values of T that need testing.
    firsts = {shifts.start}  # The values of T at which a run starts.
    for test in tests:
        readable = _readable(test.signal, window)
        for (begin, end), edge in product(test.stretches, (readable.start, readable.stop)):
            # A run starts at each T from where the stretch's last point reaches the edge to where its first
            # does.
            firsts.update(range(max(edge - end, shifts.start), min(edge - begin + 1, shifts.stop)))
    return [
        Moments(first, stop - 1, moments.lowest) for first, stop in pairwise([*sorted(firsts), shifts.stop])
    ]


def truth_table(
    conditions: Sequence[Formula],
    values: Floats | Batch,
    columns: Mapping[str, int],
    regions: Regions | None = None,
) -> Truths:
    """Return the truths (n_conditions, n_examples) on examples (n_examples, n_variables, n_points).

    Unlike `TruthPlan.table`, it takes the examples a block at a time, so that their signals fit in memory.
    """
    plan = TruthPlan(conditions, regions)
    table = np.empty((len(conditions), len(values)), dtype=np.int8)
    for rows, block in as_batch(values).blocks():
        table[:, rows] = plan.table(block, columns)
    return table
