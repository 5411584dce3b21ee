"""What a forest can tell beyond classes, after Breiman: out-of-bag votes, importance and proximities.

The *proximity* of two examples is the share of the trees in which they end in the same leaf. It also serves
to fill in missing points from similar examples, the *donors*.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import blake2b
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ilpboost.arrays import Array, Bools, Floats, Ints, Truths
from ilpboost.data.batch import Batch, as_batch, lengths
from ilpboost.data.dataset import Dataset
from ilpboost.data.frames import as_pandas, is_frame
from ilpboost.data.layout import SeriesArray
from ilpboost.data.matching import Wanted
from ilpboost.errors import DataError
from ilpboost.learn.training import pieces
from ilpboost.learn.trees.tree import Tree
from ilpboost.logic.truth import truth_table
from ilpboost.model.rules import Split, going_then
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MILLION

# These three bound the memory, at some tens of megabytes each.
_VALUES_A_BLOCK = 2**21  # points of the examples that are evaluated at once
_TRUTHS_A_BLOCK = 2**26  # truths of their literals
_CELLS_A_PIECE = 2**22  # cells of a dense matrix of proximities or means
_LEAST_REACH = 1e-4  # a smaller part of an example is dropped, which keeps its leaves sparse despite gaps


def fingerprints(values: Floats) -> Array:
    """Return a hash of each example of (n_examples, n_variables, n_points), however far it is padded."""
    digests = (
        blake2b(np.nan_to_num(example[:, :length] + 0.0, nan=np.inf).tobytes(), digest_size=8).digest()
        for example, length in zip(values, lengths(values), strict=True)
    )
    return np.frombuffer(b"".join(digests), dtype="<u8")


@dataclass(frozen=True, eq=False)
class Bags:
    """What each tree has seen, without the examples themselves.

    Attributes:
        known: The sorted fingerprints of the training examples.
        seen: Shape (n_trees, len(known)).
    """

    known: Array
    seen: Bools

    def out_of(self, values: Floats) -> Bools:
        """Mark (n_trees, n_examples) where a tree has not seen an example. No tree has seen a new one."""
        wanted = fingerprints(values)
        places = np.searchsorted(self.known, wanted) % len(self.known)
        return np.asarray(~(self.seen[:, places] & (self.known[places] == wanted)))


class Importance(NamedTuple):
    """The accuracy that a tree loses on average, when values are shuffled among the examples.

    by_variable: shape (n_variables,). by_position: shape (n_variables, n_points).
    """

    by_variable: Floats
    by_position: Floats


@dataclass(frozen=True, eq=False)
class Forest:
    """A fitted forest, with what its diagnostics need beyond the rules.

    Every `values` has the shape (n_examples, n_variables, n_points), with the model's variables. A `table`
    holds the truths (n_conditions, n_examples) of the model's conditions.

    Attributes:
        trees: All that were grown, even those without a split, which `rules` holds in its bias.
    """

    rules: RuleSet
    trees: list[Tree]
    bags: Bags

    def out_of_bag(self, values: Floats) -> Floats:
        """Return the shares of the votes of the trees that have not seen each example, or NaN if all have."""
        votes = np.zeros((len(values), len(self.rules.classes)))
        for rows, table in self._tables(values):
            for tree, unseen in zip(self.trees, self.bags.out_of(values[rows]), strict=True):
                examples = np.flatnonzero(unseen)
                # The scorer counts a tree's shares in whole millionths, so that Prolog gets the same sums.
                millionths, _ = self.rules.scorer.weights.outcome(tree, table, examples)
                votes[rows.start + examples] += millionths / MILLION
        with np.errstate(invalid="ignore"):
            return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def importance(
        self, values: Floats, targets: Ints, n_stretches: int, rng: np.random.Generator
    ) -> Importance:
        """Shuffle each variable among the examples, whole and in stretches, and count the votes lost."""
        n_examples, n_variables, n_points = values.shape
        edges = np.unique(np.linspace(0, n_points, n_stretches + 1).round().astype(int)).tolist()
        stretches = list(dict.fromkeys([(0, n_points), *pairwise(edges)]))
        lost = np.zeros((n_variables, len(stretches)))
        n_votes = 0
        donors = rng.permutation(n_examples)  # one shuffle for all, so that its luck favours no stretch
        for rows, table in self._tables(values):
            unseen = self.bags.out_of(values[rows])
            right = self._right(table, targets[rows], unseen)
            n_votes += int(unseen.sum())
            for column, index in np.ndindex(lost.shape):
                begin, stop = stretches[index]
                shuffled = values[rows].copy()
                shuffled[:, column, begin:stop] = values[donors[rows], column, begin:stop]
                changed = self._updated(table, shuffled, column, begin, stop)
                asked = unseen & self._touched(changed != table)  # no other vote can have changed
                lost[column, index] += right[asked].sum() - self._right(changed, targets[rows], asked).sum()
        lost = lost / n_votes if n_votes else np.full(lost.shape, np.nan)
        lengths_of_stretches = np.diff(edges)
        by_stretch = lost[:, -len(lengths_of_stretches) :]
        return Importance(lost[:, 0], np.repeat(by_stretch, lengths_of_stretches, axis=1))

    def _right(self, table: Truths, targets: Ints, asked: Bools) -> Bools:
        """Mark (n_trees, n_examples) where a tree is `asked` and gives the right class."""
        right = np.zeros(asked.shape, dtype=bool)
        for index in np.flatnonzero(asked.any(axis=1)):
            examples = np.flatnonzero(asked[index])
            votes = self.rules.scorer.weights.outcome(self.trees[index], table, examples)[0]
            right[index, examples] = votes.argmax(axis=1) == targets[examples]
        return right

    def _updated(self, table: Truths, values: Floats, column: int, begin: int, stop: int) -> Truths:
        """Return the table for new `values`, which differ only in one stretch of one variable."""
        name, conditions = self.rules.variables[column], self.rules.scorer.conditions
        rows = [
            row
            for row, read in enumerate(self._points_read)
            if any(variable == name and first < stop and last >= begin for variable, first, last in read)
        ]
        table, columns = table.copy(), self.rules.columns
        table[rows] = truth_table([conditions[row] for row in rows], values, columns, self.rules.regions)
        return table

    @cached_property
    def _points_read(self) -> list[list[tuple[str, int, int]]]:
        return [list(condition.points_read()) for condition in self.rules.scorer.conditions]

    def _touched(self, changed: Bools) -> Bools:
        """Mark (n_trees, n_examples) where the truth of any of a tree's literals has changed."""
        return np.array([changed[rows].any(axis=0) for rows in self._rows_of_trees])

    @cached_property
    def _rows_of_trees(self) -> list[list[int]]:
        row_of = self.rules.scorer.row_of
        tested = (tree.conditions if isinstance(tree, Split) else () for tree in self.trees)
        return [[row_of[condition] for condition in conditions] for conditions in tested]

    def leaves(self, values: Floats) -> Any:
        """Return a sparse matrix (n_examples, n_leaves) of how much of each example ends in each leaf."""
        blocks = []
        for rows, table in self._tables(values):
            everyone = np.arange(rows.stop - rows.start)
            columns = (self._arrivals(tree, table, everyone, np.ones(len(everyone))) for tree in self.trees)
            examples, reach = zip(*chain.from_iterable(columns), strict=True)
            starts = np.cumsum([0, *map(len, examples)])
            cells = np.concatenate(reach), np.concatenate(examples), starts
            blocks.append(sparse.csc_array(cells, shape=(len(everyone), len(examples))).tocsr())
        return sparse.vstack(blocks, format="csr")

    def _arrivals(
        self, node: Tree, table: Truths, examples: Ints, reach: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        """Yield, for each leaf below a node, the examples that arrive there and the fraction of each."""
        if not isinstance(node, Split):
            yield examples, reach
            return
        going = going_then(table[self.rules.scorer.row_of[node.literal], examples], node.share)
        for branch, parts in ((node.then, reach * going), (node.otherwise, reach * (1 - going))):
            kept = parts > _LEAST_REACH
            yield from self._arrivals(branch, table, examples[kept], parts[kept])

    def proximities(self, leaves: Any, others: Any) -> Floats:
        """Return the proximities of two sets of examples, from their matrices of `leaves`."""
        result, others = np.empty((leaves.shape[0], others.shape[0])), others.T.tocsr()
        for rows in pieces(len(result), _CELLS_A_PIECE // result.shape[1]):
            result[rows] = (leaves[rows] @ others).toarray() / len(self.trees)
        return result

    def _tables(self, values: Floats) -> Iterator[tuple[slice, Truths]]:
        """Yield the rows of each block of examples, and the table of its truths."""
        scorer = self.rules.scorer
        size = min(_VALUES_A_BLOCK // (values[0].size + 1), _TRUTHS_A_BLOCK // (len(scorer.conditions) + 1))
        return ((rows, scorer.table(values[rows])) for rows in pieces(len(values), size))


def fill_missing(X: Any, donors: Any, n_rounds: int, leaves_of: Callable[[Any], Any]) -> Any:
    """Return X with each missing point the mean of the donors' points there, weighted by proximity.

    `leaves_of` gives a sparse matrix of how much of each example ends in each leaf. Each round takes its
    proximities from the points that the round before it filled.
    """
    donor_leaves = None if donors is None else leaves_of(donors)
    batch = as_batch(X)
    filled = X
    if is_frame(X) and batch.columns is None:
        raise DataError("a panel has no rows for its missing points; fill Dataset(X) instead")
    points = batch.dense()
    donated = points if donors is None else _donor_points(batch, donors)
    for _ in range(n_rounds):
        leaves = leaves_of(filled)
        means = partial(_means, leaves, leaves if donor_leaves is None else donor_leaves)
        result = points.copy()
        for column, name in enumerate(batch.variables):
            gaps = np.isnan(points[:, column])
            words = batch.layout.states.get(name)
            guess = _commonest(means, donated[:, column], len(words)) if words else means(donated[:, column])
            result[:, column][gaps] = guess[gaps]
        filled = SeriesArray(result, batch.layout)
    return _in_the_form_of(X, filled)


def _donor_points(batch: Batch, donors: Any) -> Floats:
    """Return the donors' points, with the variables and the length of the batch."""
    layout = batch.layout
    one_point = batch.n_points == 1
    wanted = Wanted(batch.variables, states=layout.states, columns=layout.columns, one_point=one_point)
    points = as_batch(donors).matched(wanted).dense()
    padding = (0, 0), (0, 0), (0, max(0, batch.n_points - points.shape[2]))
    return np.pad(points[:, :, : batch.n_points], padding, constant_values=np.nan)


def _in_the_form_of(X: Any, filled: SeriesArray) -> Any:
    """Return the filled values in the kind of container that X is, with its shape and names."""
    values = np.asarray(filled)
    if isinstance(X, Dataset):
        return Dataset(filled, X.y, ids=X.ids)
    if isinstance(X, SeriesArray) and X.layout is not None:
        return SeriesArray(values.reshape(X.shape), X.layout)
    if is_frame(X):
        return _as_frame(as_pandas(X), filled)
    if isinstance(X, list | tuple) or np.ndim(X) == 1:
        return [_like_example(example, points) for example, points in zip(X, values, strict=True)]
    return values.reshape(np.shape(X))


def _as_frame(frame: Any, filled: SeriesArray) -> Any:
    """Return the filled values with the frame's index and columns, and with words for the states."""
    assert filled.layout is not None
    cells, names = np.asarray(filled).reshape(len(frame), -1), filled.layout.columns
    order = slice(None) if names is None else [names.index(str(name)) for name in frame.columns]
    result = type(frame)(cells[:, order], index=frame.index, columns=frame.columns)
    for name in result.columns:
        if str(name) in filled.layout.states:
            words = frame[name].astype("category").dtype
            result[name] = pd.Categorical.from_codes(result[name].fillna(-1).astype(int), dtype=words)
    return result


def _like_example(example: Any, points: Floats) -> Any:
    """Return one series of a list, with the length and the number of axes that it came with."""
    points = points[:, : as_batch([example]).n_points]
    if isinstance(example, SeriesArray):
        return SeriesArray(points, example.layout) if example.layout else points.reshape(example.shape)
    return points if len(example) and np.ndim(next(iter(example))) else points[0]


def _means(leaves: Any, donor_leaves: Any, donated: Floats) -> Floats:
    """Return the mean (n_examples, n_points) of the donors' points, weighted by proximity.

    Proximities are products of leaves, so summing by leaf first spares a matrix of all the pairs.
    """
    means = np.empty((leaves.shape[0], donated.shape[1]))
    for piece in pieces(donated.shape[1], _CELLS_A_PIECE // max(*leaves.shape, len(donated))):
        present, given = ~np.isnan(donated[:, piece]), np.nan_to_num(donated[:, piece])
        sums, weights = (leaves @ (donor_leaves.T @ part) for part in (given, present.astype(float)))
        with np.errstate(invalid="ignore"):  # a point that no donor has stays missing
            means[:, piece] = np.where(weights > 0, sums / weights, given.sum(axis=0) / present.sum(axis=0))
    return means


def _commonest(means: Callable[[Floats], Floats], donated: Floats, n_words: int) -> Floats:
    """Return the code of the word with the greatest weighted share, since a state has no mean."""
    missing = np.isnan(donated)
    shares = np.array([means(np.where(missing, np.nan, donated == word)) for word in range(n_words)])
    return np.where(np.isnan(shares[0]), np.nan, shares.argmax(axis=0))
