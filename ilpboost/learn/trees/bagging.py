"""Bootstrap samples, and a record of which trees have seen which examples."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.batch import lengths
from ilpboost.data.folds import Groups, class_counts
from ilpboost.learn.search.information_gain import Cases
from ilpboost.learn.search.measure_table import as_counts
from ilpboost.learn.training import TrainingSet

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

    def draw(self, rng: np.random.Generator) -> Cases:
        times = np.bincount(rng.integers(*self._ranges), minlength=self._ranges.shape[1])
        for absent in np.flatnonzero(np.bincount(self._targets, times[self._units]) == 0):
            times[rng.choice(self._units[self._targets == absent])] = 1
        weights = self._weights * times[self._units]
        for target in np.flatnonzero(np.bincount(self._targets, weights > 0) > _MOST_OF_A_CLASS):
            drawn = rng.permutation(np.flatnonzero((weights > 0) & (self._targets == target)))
            weights[drawn[:_MOST_OF_A_CLASS]] *= len(drawn) / _MOST_OF_A_CLASS
            weights[drawn[_MOST_OF_A_CLASS:]] = 0
        return Cases.whole(np.flatnonzero(weights), self._targets, weights)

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
