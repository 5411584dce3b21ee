"""When the class of an unfinished series is decided.

A class is *proven* if it would win however the rules that are still unknown turned out. A *stop* is a row
(points, lead) of the model's `stopping` table: after that many points, a class is decided if its *lead*,
which is its score less the runner-up's, is at least that much. `values` has the shape (n_examples,
n_variables, n_points), with NaN for the points that are missing or yet to come.
"""

from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.data.batch import lengths
from ilpboost.model.scoring import Scorer, lead
from ilpboost.sizes import MILLION


class Verdicts(NamedTuple):
    """For each example: the index of its class, whether that is decided, and whether it has one at all."""

    winners: Ints
    decided: Bools
    informed: Bools


def verdicts(scorer: Scorer, values: Floats) -> Verdicts:
    """Return each example's class so far, whether that is decided, and whether it has a class at all.

    A class is decided by the first stop that the example passes, or else by being proven. An example that
    fills the model's window has no points to wait for, so stops do not apply, and any class that it has is
    decided.
    """
    winners, points = _first_stops(scorer, values)
    observed = scorer.observe(values)
    scores, _, classified, _ = scorer.judge(observed)
    full = lengths(values) >= (scorer.model.window or np.inf)  # With no window, no example is ever full.
    stopped = (points > 0) & ~full
    decided = stopped | (classified & (full | scorer.proven(observed.table)))
    return Verdicts(np.where(stopped, winners, scores.argmax(axis=1)), decided, stopped | classified)


def earliest(scorer: Scorer, values: Floats) -> tuple[Ints, Ints, Bools]:
    """Read each example only until its class is decided, by a stop or by being proven.

    It returns three arrays: the index of each example's class, the number of points that were read, and
    whether it passed a stop. An example that is never decided is read to its end, and gets its best class.
    """
    winners, points = _first_stops(scorer, values)
    stopped = points > 0
    points = np.where(stopped, points, lengths(values))
    table = scorer.table(cut(values, points))
    scores, _ = scorer.scores(table)
    winners = np.where(stopped, winners, scores.argmax(axis=1))
    # A proof holds for every longer prefix, so bisection finds the shortest.
    proven = np.flatnonzero(scorer.proven(table))
    too_few, enough = np.zeros(len(proven), dtype=np.int64), points[proven]
    while (enough - too_few > 1).any():
        middle = (too_few + enough + 1) // 2
        holds = scorer.proven(scorer.table(cut(values[proven], middle)))
        too_few, enough = np.where(holds, too_few, middle), np.where(holds, middle, enough)
    points[proven] = enough
    return winners, points, stopped


def cut(values: Floats, n_points: Ints) -> Floats:
    """The first points of each example, with the rest missing."""
    values = values[:, :, : n_points.max(initial=0)]
    return np.where(np.arange(values.shape[2]) < n_points[:, None, None], values, np.nan)


def _first_stops(scorer: Scorer, values: Floats) -> tuple[Ints, Ints]:
    """Return, for each example, the index of its class at the first stop that it passes, and the points used.

    Both are 0 for an example that passes no stop. A stop judges only the first `points` points, and counts
    only if it is reached before the model's window, if there is one, is full.
    """
    winners, used = np.zeros((2, len(values)), dtype=np.int64)
    present = np.asarray(~np.isnan(values).all(axis=1))
    for points, needed in scorer.model.stopping:
        # Missing points at the end may be points yet to come. So a stop at 10 points is reached only by a
        # reading at the tenth point or later, and `reached_at` counts the points up to that reading.
        waiting = np.flatnonzero((used == 0) & present[:, points - 1 :].any(axis=1))
        if len(waiting) == 0:
            break
        scores, _, classified, _ = scorer.judge(values[waiting, :, :points], unfinished=True)
        reached_at = points + present[waiting, points - 1 :].argmax(axis=1)
        passes = classified & (lead(scores) >= round(needed * MILLION))
        passes &= reached_at < (scorer.model.window or np.inf)
        winners[waiting[passes]] = scores[passes].argmax(axis=1)
        used[waiting[passes]] = reached_at[passes]
    return winners, used
