"""A quick test of whether a reading tells a class apart, for the searches that look at the labels.

Such a search tries many things, and some would pass by chance. So it asks for evidence, in nats, that grows
with the logarithm of the number of tries.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from ilpboost.arrays import Array, Floats
from ilpboost.learn.search.measures import Measure, Plan
from ilpboost.learn.search.vocabulary import Spans, Vocabulary
from ilpboost.learn.training import TrainingSet, independent_share
from ilpboost.logic.signals import Signal

_EXAMPLES, _VALUES = (200, 1500), 2**20
_CUTS = 64
_LEAST_SHARE = 0.15  # of what a rival leaves unexplained
CLEARLY = 4  # nats beyond those that the number of tries explains


class Screen:
    """A sample of the training set.

    variables: those whose values are numbers. values: theirs, (n_examples, n_variables, n_points).
    worth: their `independent_share`. entropies: for each class, the evidence of a reading that tells all.
    """

    def __init__(self, data: TrainingSet, signals: dict[Signal, Spans], rng: np.random.Generator) -> None:
        self.variables, self.spans = list(signals), signals
        horizon = max((spans.longest for spans in signals.values()), default=1)
        self.data = data.sample(int(np.clip(_VALUES // max(1, horizon * len(signals)), *_EXAMPLES)), rng)
        columns = [data.columns[signal.variables[0]] for signal in signals]
        self.values = self.data.values[:, columns, :horizon]
        self.worth = independent_share(self.data)
        counts = np.bincount(self.data.targets)
        self.entropies = -self.worth * _likelihood(counts, counts.sum())

    def read(self, measures: Sequence[Measure], words: Vocabulary) -> Floats:
        """The readings (n_measures, n_examples) from the points that are present."""
        blocks = Plan(measures, words, self.data.columns).blocks(self.data.values)
        return np.hstack([readings.upper for _, readings in blocks])

    def needed(self, rival: Floats, price: float) -> Floats:
        """For each class, the evidence that clearly beats a plainer rival's, after a search of that price."""
        return rival + CLEARLY + price + _LEAST_SHARE * (self.entropies - rival)

    def evidence(self, readings: Floats) -> Floats:
        """Shape (n_readings, n_classes): the log likelihood that the best threshold gains for each class.

        readings: shape (n_readings, n_examples), with NaN where one is unknown.
        """
        count, targets = len(self.data), self.data.targets
        order = np.argsort(readings, axis=1)
        ordered, classes = np.take_along_axis(readings, order, axis=1), targets[order]
        known = np.count_nonzero(~np.isnan(readings), axis=1)[:, None]
        # Each cut moves on to the end of a run of equal readings, since no threshold can part those.
        gaps = np.where(ordered[:, 1:] > ordered[:, :-1], np.arange(1, count), known)
        gaps = np.minimum.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]
        below = gaps[:, :: -(-count // _CUTS)]
        gains = np.zeros((len(readings), len(self.data.classes)))
        running = np.zeros((len(readings), count + 1), dtype=np.int32)
        for target in range(gains.shape[1]):
            np.cumsum(classes == target, axis=1, out=running[:, 1:])
            left, total = (
                np.take_along_axis(running, below, axis=1),
                np.take_along_axis(running, known, axis=1),
            )
            split = _likelihood(left, below) + _likelihood(total - left, known - below)
            gains[:, target] = (split - _likelihood(total, known)).max(axis=1, initial=0)
        return self.worth * gains


def _likelihood(inside: Array, size: Array) -> Floats:
    """The logarithm of that of `size` examples, of which some are `inside` a class."""
    counts = np.arange(size.max(initial=0) + 1)
    table = xlogy(counts, counts)
    return np.asarray(table[inside] + table[size - inside] - table[size])
