"""The truths of many conditions on a block of examples, or on every window of some logs."""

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


class Test(Protocol):
    """What is needed here of a literal."""

    @property
    def signal(self) -> Signal: ...
    @property
    def source(self) -> Signal: ...
    @property
    def stretches(self) -> list[tuple[int, int]]: ...
    def test(self, track: Track, regions: Regions, slide: Slide | None = None) -> Truths: ...


class Formula(Protocol):
    """What is needed here of a condition."""

    def tests(self, moments: Moments | None = None) -> Iterator[tuple[Test, Moments | None]]: ...
    def truth(self, found: "Found", moments: Moments | None = None) -> Truths: ...


class Found(dict[tuple[Test, Moments | None], Truths]):
    """The truths of literals. One inside a quantifier has a row of them for each of its moments."""

    def over(self, moments: Moments, condition: Formula, choose: np.ufunc) -> Truths:
        """The greatest or the least truth of a condition at those moments."""
        return np.asarray(choose.reduce(condition.truth(self, moments)))


class _FoundAlong(Found):
    """The same for every window of a log, with a row for each window and then for each further moment."""

    def __init__(self, spells: Mapping[Moments, list[Moments]]) -> None:
        self._spells = spells

    def over(self, moments: Moments, condition: Formula, choose: np.ufunc) -> Truths:
        spells = self._spells[moments]
        found = (sliding(choose, condition.truth(self, each), each.end - each.begin + 1) for each in spells)
        return reduce(choose, found)


class TruthPlan:
    """Conditions, laid out so that each signal is computed once and each literal tested once."""

    def __init__(self, conditions: Sequence[Formula], regions: Regions | None = None) -> None:
        self._conditions, self._regions = conditions, regions or Regions()
        self._tests: dict[Signal, list[tuple[Test, Moments | None]]] = {}
        self._quantified: dict[Moments, list[Test]] = {}
        for test, moments in dict.fromkeys(pair for condition in conditions for pair in condition.tests()):
            self._tests.setdefault(test.source, []).append((test, moments))
            if moments:
                self._quantified.setdefault(moments, []).append(test)
        self._derivation = Derivation(self._tests, self._regions)

    def table(self, values: Floats, columns: Mapping[str, int]) -> Truths:
        """The truths (n_conditions, n_examples) on examples (n_examples, n_variables, n_points)."""
        found = Found()
        for signal, track in self._tracks(values, columns):
            for test, moments in self._tests[signal]:
                slide = Slide(moments.shifts(values.shape[2])) if moments else None
                found[test, moments] = test.test(track, self._regions, slide)
        return self._table(found, (len(values),))

    def sweep(self, values: Floats, columns: Mapping[str, int], window: int) -> Truths:
        """The truths (n_conditions, n_windows, n) on each window of logs (n, n_variables, n_points).

        They are those of `table` on each window, but each signal is computed once along the log.
        """
        n_windows = values.shape[2] - window + 1
        if n_windows == 1:
            return self.table(values, columns)[:, None]
        spells = {each: _spells(each, tests, window) for each, tests in self._quantified.items()}
        if n_windows <= max(map(len, spells.values()), default=0):  # then cutting them out takes fewer passes
            tables = [self.table(values[:, :, at : at + window], columns) for at in range(n_windows)]
            return np.array(tables).swapaxes(0, 1)
        found = _FoundAlong(spells)
        for signal, track in self._tracks(values, columns):
            for test, moments in self._tests[signal]:
                # The log has points before a window, but no signal of that window may use them.
                readable = range(test.signal.first, window + test.signal.overhang)
                for spell in spells[moments] if moments else [None]:
                    shifts = range(spell.begin, spell.end + n_windows) if spell else range(n_windows)
                    found[test, spell] = test.test(track, self._regions, Slide(shifts, readable))
        return self._table(found, (n_windows, len(values)))

    def _tracks(self, values: Floats, columns: Mapping[str, int]) -> Iterator[tuple[Signal, Track]]:
        # numpy is fast along a long axis, and with few examples that is time.
        return self._derivation.tracks(values, columns, by_example=len(values) < 32)

    def _table(self, found: Found, shape: tuple[int, ...]) -> Truths:
        table = np.empty((len(self._conditions), *shape), dtype=np.int8)
        for row, condition in enumerate(self._conditions):
            table[row] = condition.truth(found)
        return table


def _spells(moments: Moments, tests: Sequence[Test], window: int) -> list[Moments]:
    """Runs of moments in which the window's ends cut the same points off every literal.

    Within a run, a later moment of one window is the same as an earlier moment of a later window.
    """
    shifts = moments.shifts(window)
    firsts = {shifts.start}
    for test in tests:
        for (begin, end), edge in product(test.stretches, (test.signal.first, window + test.signal.overhang)):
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
    """`TruthPlan.table` for any number of examples, which go in blocks so that their signals fit."""
    plan, table = TruthPlan(conditions, regions), np.empty((len(conditions), len(values)), dtype=np.int8)
    for rows, block in as_batch(values).blocks():
        table[:, rows] = plan.table(block, columns)
    return table
