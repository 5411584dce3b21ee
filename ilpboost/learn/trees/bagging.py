"""What each tree of a forest gets to see: a bootstrap sample of the examples, and a stock of measures.

Relations between variables are found with the labels, so a tree that uses one has seen the examples that
found it. Each half of the data therefore stocks half of the trees, which leaves the other half out of bag.
"""

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import lengths
from ilpboost.data.folds import Groups, class_counts
from ilpboost.learn.search.cuts import NodeCases, draw_measures
from ilpboost.learn.search.measures import Measure
from ilpboost.learn.search.vocabulary import Vocabulary
from ilpboost.learn.training import TrainingSet, as_counts, inner_folds
from ilpboost.learn.trees.tree import GrownNode, cuts_of
from ilpboost.logic.signals import Let

_MOST_OF_A_CLASS = 5000  # in one tree; this bounds the size of the model
_WINDOWS_A_STRETCH = 4  # lengths of a window, so that the overlap at its ends is a small part of it
_FEWEST_STRETCHES = 30


def fingerprints(values: Floats) -> Array:
    """A number for each example (n, n_variables, n_points), the same however far it is padded."""
    digests = (
        blake2b(np.nan_to_num(example[:, :length] + 0.0, nan=np.inf).tobytes(), digest_size=8).digest()
        for example, length in zip(values, lengths(values), strict=True)
    )
    return np.frombuffer(b"".join(digests), dtype="<u8")


@dataclass(frozen=True, eq=False)
class Bags:
    """What each tree has seen, without the examples themselves.

    known: the sorted fingerprints of the training examples. seen: shape (n_trees, len(known)).
    """

    known: Array
    seen: Bools

    def out_of(self, values: Floats) -> Bools:
        """Shape (n_trees, n_examples): where a tree has not seen an example. No tree has seen a new one."""
        wanted = fingerprints(values)
        places = np.searchsorted(self.known, wanted) % len(self.known)
        return np.asarray(~(self.seen[:, places] & (self.known[places] == wanted)))


class Bootstrap:
    """Draws units with replacement, class by class: distinct series, or whole groups, or stretches of one."""

    def __init__(self, data: TrainingSet) -> None:
        self._targets, self._weights = data.targets, as_counts(data.weights)
        self._known, firsts, self._series = np.unique(
            fingerprints(data.values), return_index=True, return_inverse=True
        )
        self._groups = Groups.of(data.layout, data.targets)
        # Numbered in the training set's order, which scaling does not change.
        series = np.argsort(np.argsort(firsts))[self._series]
        units = series if self._groups is None else _units(self._groups, series)
        # A unit with several classes is drawn among those of its rarest.
        has = class_counts(units, data.targets) > 0
        strata = np.where(has, has.sum(axis=0), np.inf).argmin(axis=1)
        self._units = np.argsort(np.argsort(strata, kind="stable"))[units]
        sizes = np.bincount(strata)
        self._ranges = np.repeat([np.cumsum(sizes) - sizes, np.cumsum(sizes)], sizes, axis=1)

    def draw(self, rng: np.random.Generator) -> NodeCases:
        times = np.bincount(rng.integers(*self._ranges), minlength=self._ranges.shape[1])
        for absent in np.flatnonzero(np.bincount(self._targets, times[self._units]) == 0):
            times[rng.choice(self._units[self._targets == absent])] = 1
        weights = self._weights * times[self._units]
        for target in np.flatnonzero(np.bincount(self._targets, weights > 0) > _MOST_OF_A_CLASS):
            drawn = rng.permutation(np.flatnonzero((weights > 0) & (self._targets == target)))
            weights[drawn[:_MOST_OF_A_CLASS]] *= len(drawn) / _MOST_OF_A_CLASS
            weights[drawn[_MOST_OF_A_CLASS:]] = 0
        return NodeCases.whole(np.flatnonzero(weights), self._targets, weights)

    def bags(self, samples: list[Ints]) -> Bags:
        """A tree has seen its sample, the rest of its groups, and every window that overlaps it."""
        seen = np.zeros((len(samples), len(self._known)), dtype=bool)
        for row, sample in zip(seen, samples, strict=True):
            row[self._series[sample]] = True
            if self._groups is not None:
                row[self._series[~self._groups.separate(np.arange(len(self._series)), sample)]] = True
        return Bags(self._known, seen)


def _units(groups: Groups, series: Ints) -> Ints:
    """Each whole group, and the parts of those that are cut.

    The parts of a log are stretches: drawn one by one, overlapping windows would leave nothing out of bag.
    """
    is_cut, places, window = groups.is_cut[groups.numbers], groups.layout.places, groups.layout.window
    parts = series[:, None]
    if places is not None and window is not None:
        logs, firsts = places[np.lexsort(places.T[::-1])].T
        covered = np.minimum(np.diff(firsts)[np.diff(logs) == 0], window).sum()
        parts = places // [1, np.clip(covered // _FEWEST_STRETCHES, 1, _WINDOWS_A_STRETCH * window)]
    keys = np.column_stack([groups.numbers, parts * is_cut[:, None]])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


class Stock(NamedTuple):
    """finders: the rows whose labels found the relations among the measures."""

    measures: list[Measure]
    finders: Ints

    def seen_by(self, tree: GrownNode, sample: Ints) -> Ints:
        """The rows that have had a say in a tree that grew on this sample."""
        relates = any(_is_relation(self.measures[cut.measure]) for cut in cuts_of(tree))
        return np.union1d(sample, self.finders) if relates else sample


def draw_stocks(data: TrainingSet, words: Vocabulary, rng: np.random.Generator) -> list[Stock]:
    """One stock where the data shows no relation, and else two."""
    whole, halves = Stock(draw_measures(data, words, rng), np.arange(len(data))), []
    for rows, _ in inner_folds(data, 2) if any(map(_is_relation, whole.measures)) else ():
        measures = draw_measures(data, words, rng, rows)
        halves.append(Stock(measures, rows))
        nodes = (node for signal in {each.signal for each in measures} for node in signal.walk(set()))
        words = replace(words, taken=words.taken | {node.name for node in nodes if isinstance(node, Let)})
    return halves or [whole]


def _is_relation(measure: Measure) -> bool:
    return len(measure.signals) > 1 or len(measure.signal.variables) > 1
