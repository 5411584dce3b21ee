"""When the class of an unfinished series is decided."""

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
    """A class is decided by the first stop whose lead it reached, or else by being proven.

    A full window has no use for stops: its class is decided if it has one.
    """
    winners, points = _first_stops(scorer, values)
    observed = scorer.observe(values)
    scores, _, classified, _ = scorer.judge(observed)
    full = lengths(values) >= (scorer.model.window or np.inf)
    stopped = (points > 0) & ~full
    decided = stopped | (classified & (full | scorer.proven(observed.table)))
    return Verdicts(np.where(stopped, winners, scores.argmax(axis=1)), decided, stopped | classified)


def earliest(scorer: Scorer, values: Floats) -> tuple[Ints, Ints, Bools]:
    """Read each example only until its class is decided, by a stop or by being proven.

    It gives each one's class, the points that were read (all, if it is never decided), and whether a stop
    decided it.
    """
    winners, points = _first_stops(scorer, values)
    stopped = points > 0
    points = np.where(stopped, points, lengths(values))
    table = scorer.table(cut(values, points))
    winners = np.where(stopped, winners, scorer.scores(table)[0].argmax(axis=1))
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
    """The winner at the first stop that each example passes and the points used, or 0 for no stop."""
    winners, used = np.zeros((2, len(values)), dtype=np.int64)
    present = np.asarray(~np.isnan(values).all(axis=1))
    for points, needed in scorer.model.stopping:
        # Gaps at the end look like points yet to come, so a stop is reached by the next present point.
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
