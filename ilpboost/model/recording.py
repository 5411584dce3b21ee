"""What a new model records of its training data: each variable's range, and where it may be flat.

A variable is *flat* in an example if all its points there are equal, and their value is its *level*. A *rest*
is a level, or a *stretch* of levels, at which that is normal, such as 0 for an idle machine. In service, a
variable that is flat anywhere but at its recorded rests is taken to be stuck. A *freeze* is a time at which a
sensor was stuck in the training data, and must not become a rest. A *spell* is a run of overlapping windows
in which a variable is flat at one level.

A `Layout` says how the examples were read. It has a `window` if they were cut from logs, and then `places`
with each window's log and first position. Its `holds` say for how many steps a reading of each variable was
repeated to fill a gap. A `Coverage` gives the `lowest` and `highest` point of each variable in each example,
which are NaN where it has none.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.data.calendar import CALENDAR
from ilpboost.data.layout import Layout
from ilpboost.model.evidence import FEWEST_FLAT, Coverage, are_equal
from ilpboost.model.inputs import Inputs, Range, Rest
from ilpboost.sizes import ALWAYS

_OPTIONAL_SHARE = 0.1  # of the series must lack a variable for it to be optional

# What a range leaves out as markers and glitches. Leaving out more would doubt true readings, and leaving out
# less would let one glitch hide a wild sensor.
_FAR = 10  # widths of the other readings' range
_RARE_SHARE = 0.001  # of the readings, at each end
_FEW_VALUES = 3  # distinct ones at each end, as a logger has only a few markers
_COMMON_SHARE = 0.05  # a value that makes up more of the readings is a way of running
_SAMPLE_SIZE = 20_000  # readings, which show those shares well enough

# Where a variable may be flat. Wider rests miss more freezes, and narrower ones doubt more idle machines.
_NEAR = 0.05  # of the range; levels closer than this are one rest, as when an idle sensor drifts
_LEVELS_OF_A_STRETCH = 3  # it takes so many near levels to expect others between them
_PARTS = 10  # a variable that rested in most of so many equal parts of its range may rest anywhere
_FREEZE_SHARE = 0.01  # of the examples may be taken for freezes, and so get no all-clear from their own model
_LEVEL_DIGITS = 12  # drops the rounding error of an average


class _Resting(NamedTuple):
    """A rest of one variable, and the training examples that showed it.

    Attributes:
        examples: The indices of the examples in which the variable was flat there.
        n_spells: How many separate times that was. For a stretch, each of its levels counts as one.
    """

    variable: str
    rest: Rest
    examples: Ints
    n_spells: int


def recorded(
    values: Floats, counts: Floats, variables: Sequence[str], layout: Layout, used: Collection[str]
) -> dict[str, Any]:
    """Return a new model's arguments `optional` and `inputs`, given its training examples.

    `optional` lists the variables that an example may lack and still get a class, which are those that many
    training series lacked. `inputs` has the ranges and the rests, and how the data was read.

    Args:
        values: Shape (n_examples, n_variables, n_points).
        counts: How often each example occurred.
        used: The variables that the model's rules read. Only these can be optional.
    """
    coverage = Coverage(values, values.shape[2])
    absent = np.isnan(coverage.highest)
    # An outage of the whole log says nothing of any one variable.
    counts = np.where(absent.all(axis=1), 0, counts)
    # A model of logs gets no optional variable. One dead sensor soon fills any share of the windows, and if
    # that made it optional, its death in service would go unnoticed.
    often = np.inf if layout.window else _OPTIONAL_SHARE * counts.sum()
    optional = [name for row, name in enumerate(variables) if counts[absent[:, row]].sum() >= often]
    ranges, rests = _ranges_and_rests(coverage, counts, variables, layout)
    units = {name: unit for name, unit in layout.units.items() if name in variables}
    return {
        "optional": [name for name in optional if name in used],
        "inputs": Inputs(layout.flags, layout.columns, ranges, layout.time_unit, units, rests=rests),
    }


def _ranges_and_rests(
    coverage: Coverage, counts: Floats, variables: Sequence[str], layout: Layout
) -> tuple[dict[str, Range], dict[str, list[Rest]]]:
    """Return each variable's range, and the rests of those that have any, both by name.

    A range's `varies` is False if the variable may be flat at any level, and its rests then play no part.
    Variables of words, those of the calendar, and those with no readings get neither.
    """
    holds = [layout.holds.get(name, 0) for name in variables]
    flat = coverage.is_flat(layout.window or 0, holds)
    ranges: dict[str, Range] = {}
    restings: list[_Resting] = []
    for row, name in enumerate(variables):
        series, lows, highs = coverage.values[:, row], coverage.lowest[:, row], coverage.highest[:, row]
        if name in layout.states or name in CALENDAR or np.isnan(highs).all():
            continue
        low, high = _usual_range(lows, highs, series)
        of_variable = _restings(name, flat[:, row], lows, _NEAR * (high - low), layout)
        # Being flat is no sign of a fault if the examples are too short to tell, if the variable was flat all
        # over its range, or if it has several rests and jumps between them as a set point does.
        rests_anywhere = (
            coverage.n_points < FEWEST_FLAT
            or _rested_all_over(lows[flat[:, row]], low, high)
            or (len(of_variable) > 1 and _moves_in_steps(series[~flat[:, row]], holds[row]))
        )
        ranges[name] = Range(low, high, not rests_anywhere)
        restings += of_variable
    rests: dict[str, list[Rest]] = {}
    for name, rest, examples, _ in _without_freezes(restings, counts):
        rests.setdefault(name, []).append(rest)
        # A level at which the machine idles is no glitch, however far it lies from the other readings.
        levels = coverage.lowest[examples, variables.index(name)]
        low, high, varies = ranges[name]
        ranges[name] = Range(levels.min(initial=low), levels.max(initial=high), varies)
    return ranges, rests


def _usual_range(lows: Floats, highs: Floats, series: Floats) -> tuple[float, float]:
    """Return a variable's lowest and highest reading, without a few that lie very far from all the rest.

    Those are glitches, or markers such as -9999 that a logger writes for no reading. The bulk of the
    readings, from `least` to `most`, is found on a sample, by leaving out the rarest share and a few distinct
    values at each end. A reading is dropped if it lies more than `_FAR` widths of the bulk outside it.

    Args:
        lows, highs: The extremes of each row of `series`.
        series: The variable's points, of shape (n_examples, n_points).
    """
    low, high = float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
    # The stride is made odd. An even one would sample only some positions of examples of an even length.
    stride = max(1, series.size // _SAMPLE_SIZE) | 1
    sample = series.ravel()[::stride]
    sample = sample[~np.isnan(sample)]
    distinct, repeats = np.unique(sample, return_counts=True)
    # With so few distinct values, those that are left out at the two ends would be half of them or more.
    if len(distinct) <= 4 * _FEW_VALUES:
        return low, high
    ends = np.quantile(sample, [_RARE_SHARE, 1 - _RARE_SHARE], method="nearest")
    least = max(ends[0], distinct[_FEW_VALUES])
    most = min(ends[1], distinct[-1 - _FEW_VALUES])
    # A common value is a mode of running, and joins the bulk however far out it lies. For 0, which is what an
    # idle machine reads, a much smaller share is enough.
    modes = distinct[repeats > len(sample) * np.where(distinct == 0, _RARE_SHARE, _COMMON_SHARE)]
    least, most = modes.min(initial=least), modes.max(initial=most)
    floor, ceiling = least - _FAR * (most - least), most + _FAR * (most - least)
    # Nothing is dropped if the bulk has no width to measure by, or if no reading is that far out.
    if most <= least or (floor <= low and high <= ceiling):
        return low, high
    usual = series[(series >= floor) & (series <= ceiling)]
    return float(usual.min()), float(usual.max())


def _restings(name: str, flat: Bools, levels: Floats, near: float, layout: Layout) -> list[_Resting]:
    """Return the rests of the variable `name`, from low to high, each with the examples that showed it.

    The levels are put in clusters, in which each is at most `near` above the one before. A cluster of enough
    levels becomes one stretch, since an idle sensor drifts. Any other level is a rest by itself.

    Args:
        flat: For each example, whether the variable is flat in it.
        levels: For each example, the variable's value. It counts only where `flat` is true.
    """
    examples = np.flatnonzero(flat)
    if not len(examples):
        return []
    examples = examples[np.argsort(levels[examples], kind="stable")]
    rising = levels[examples]
    is_new_level = np.append(True, ~are_equal(rising[:-1], rising[1:]))
    by_level = np.split(examples, np.flatnonzero(is_new_level)[1:])
    distinct = np.array([_rounded(level) for level in rising[is_new_level]])
    restings = []
    for cluster in np.split(np.arange(len(distinct)), np.flatnonzero(np.diff(distinct) > near) + 1):
        if len(cluster) >= _LEVELS_OF_A_STRETCH:
            shown_by = np.concatenate([by_level[index] for index in cluster])
            restings.append(_Resting(name, _stretch(distinct[cluster]), shown_by, len(cluster)))
            continue
        for index in cluster:
            rest = Rest(distinct[index], distinct[index])
            restings.append(_Resting(name, rest, by_level[index], _n_spells(by_level[index], layout)))
    return restings


def _rounded(level: float) -> float:
    return float(f"{level:.{_LEVEL_DIGITS}g}")


def _stretch(levels: Floats) -> Rest:
    """Return a rest that covers some rising levels, with round ends.

    A future level may lie a little outside them, so each end moves out by the mean gap between two levels. It
    is then rounded outwards, to the first digit of that gap.
    """
    gap = float(levels[-1] - levels[0]) / (len(levels) - 1)
    unit = 10.0 ** math.floor(math.log10(gap))
    low = math.floor((levels[0] - gap) / unit) * unit
    high = math.ceil((levels[-1] + gap) / unit) * unit
    return Rest(_rounded(low), _rounded(high))


def _n_spells(examples: Ints, layout: Layout) -> int:
    """Return how many separate times some examples stand for. Windows that overlap or touch are one.

    If the layout does not give the place of every example in a log, each example counts by itself.
    """
    if layout.places is None or not layout.window:
        return len(examples)
    logs, starts = layout.places[examples].T
    order = np.lexsort((starts, logs))
    is_apart = (np.diff(logs[order]) != 0) | (np.diff(starts[order]) > layout.window)
    return 1 + int(np.count_nonzero(is_apart))


def _rested_all_over(levels: Floats, low: float, high: float) -> bool:
    """Whether the levels at which a variable rested are spread over its range, as a coarse sensor's are."""
    if are_equal(low, high):
        return len(levels) > 0
    n_in_part, _ = np.histogram(levels, _PARTS, (low, high))
    return bool(np.count_nonzero(n_in_part) > _PARTS / 2)


def _moves_in_steps(series: Floats, hold: int) -> bool:
    """Return whether a variable mostly repeats its reading even while it changes, as a set point does.

    That is so if, in the median example with a change, at most half of the readings differ from the one
    before. It is also so if no two neighbouring points differ.

    Args:
        series: The examples (n_examples, n_points) in which the variable is not flat.
        hold: For how many steps a reading was repeated to fill a gap, or `ALWAYS` for no limit.
    """
    earlier, later = series[:, :-1], series[:, 1:]
    n_changes = np.count_nonzero(~are_equal(earlier, later) & ~np.isnan(earlier + later), axis=1)
    n_changes = n_changes[n_changes > 0]
    # The copies that a hold makes are no evidence of repeating. Of `hold + 1` points only one is sure to be a
    # reading, so only those count. A hold with no limit gives no such rate, and every point counts.
    n_readings = earlier.shape[1] / (1 if hold == ALWAYS else hold + 1)
    return len(n_changes) == 0 or bool(np.median(n_changes) <= n_readings / 2)


def _without_freezes(restings: list[_Resting], counts: Floats) -> list[_Resting]:
    """Return the rests without those that may have been freezes.

    Those are the rests that came in only one spell. They are dropped from the briefest up, for as long as
    their examples together make up at most `_FREEZE_SHARE` of all. `counts` says how often each example
    occurred.
    """
    lone = [index for index, resting in enumerate(restings) if resting.n_spells == 1]
    lone.sort(key=lambda index: counts[restings[index].examples].sum())
    in_a_freeze = np.zeros(len(counts), dtype=bool)
    freezes = set()
    for index in lone:
        in_a_freeze[restings[index].examples] = True
        if counts[in_a_freeze].sum() > _FREEZE_SHARE * counts.sum():
            break
        freezes.add(index)
    return [resting for index, resting in enumerate(restings) if index not in freezes]
