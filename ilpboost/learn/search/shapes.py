"""Shapelets for `resembles`: shapes cut from the series at random, and motifs that a class has in common.

A *shape* is a few block means, and a *stretch* is any part of a series of the shape's size. A shape that is
cut at random is noisy, and covers only part of a pattern. But it finds where the pattern lies in each
example, and the average of those stretches is a clean one to cut from. Such a shape is a *motif*.

Motifs are tested on a `Screen`, a sample of the training set. *Evidence* is the log likelihood, in nats, that
the best threshold gains for a class.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.learn.search.measures import CLEAR_EVIDENCE, Bounds, Measure, Screen, Source
from ilpboost.learn.search.rounding import short_decimal
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, widths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import derive
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.predicates.shape import Resembles, Shape
from ilpboost.logic.signals import Signal

_STRETCH_POWER = 0.03  # readability falls by this power of the number of stretches: 13% for 100 times more
_CORRELATIONS_AT_ONCE = 2**17  # so many stay in the processor's cache
_HIGHEST_LEVEL = 7  # a shape then prints as the eight block characters
_BLOCKS = 6  # of a random shape; more show finer detail, and take longer to match and to read
_LONGEST = 0.7  # as a share of the series; a longer shape has hardly any room to slide
_PARTS = (1, 2, 4)  # a shape is sought in the whole series, in each half and in each quarter
_EXAMPLES_TO_CUT = 100  # the examples that shapes are cut from; more take longer to derive
_SHAPES_A_SIZE = 4  # those of one size are read together, at little more than the cost of one

_MOTIF_CLASSES = 2  # the most classes that get a motif, since each search reads the whole screen many times
_MOTIF_ROUNDS = 3  # the most times that a motif is averaged and cut again
_MOTIF_BLOCKS = (6, 8, 12)  # an average is clean enough for more detail than a random shape
_MOTIF_PLACES = 7  # the starts at which a new shape is cut from the average
_LEAST_EXAMPLES = 20  # in a class; the average of fewer would mostly match their own noise


@dataclass(frozen=True)
class ShapeDistance(Measure):
    """Minus the best correlation of any stretch with the shape: -1 for a perfect match, and at most 0."""

    shape: Shape

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (Mean(self.signal, self.shape.width),)

    @property
    def batch(self) -> Hashable:
        return self.shape.width, len(self.shape.values), self.begin % self.shape.stride

    @property
    def readability(self) -> float:
        # The more stretches there are, the harder it is to see which one matched, and the longer it takes.
        n_stretches = len(self.shape.starts(self.begin, self.end))
        return super().readability * math.pow(4 + n_stretches, -_STRETCH_POWER)

    def min_gap(self, noise: float) -> float:
        return 1e-4  # correlations are read in single precision

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        """Correlate every stretch with every shape of the batch, and take the best in each interval."""
        [means] = sources
        size = batch[0].shape  # every shape of a batch has this one's width, blocks and stride
        origin = min(measure.begin for measure in batch)
        last = max(measure.end for measure in batch)
        stretches = unit_stretches(means.points(origin + size.width - 1, last), size)
        # For each measure, the index of its first stretch, and the index after its last.
        starts = np.array([(measure.begin, measure.end + 1 - size.n_points) for measure in batch])
        ranges = (starts - origin) // size.stride + (0, 1)

        shapes: dict[tuple[int, ...], int] = {}
        shape_of = np.array([shapes.setdefault(measure.shape.values, len(shapes)) for measure in batch])
        edges, best_by_part = _best_by_part(unit_shapes(np.array(list(shapes))), stretches, ranges)

        upper = np.empty((len(batch), stretches.shape[2]), dtype=means.track.values.dtype)
        lower = upper if means.is_complete(last) else np.empty_like(upper)
        for start, stop in set(map(tuple, ranges.tolist())):
            rows = np.flatnonzero((ranges[:, 0] == start) & (ranges[:, 1] == stop))
            best = np.fmax.reduce(best_by_part[edges.index(start) : edges.index(stop)], initial=0)
            upper[rows] = -np.minimum(best[shape_of[rows]], 1)
            if lower is not upper:  # a stretch with a gap might have matched perfectly
                lower[rows] = np.where(np.isnan(stretches[0, start:stop]).any(axis=0), -np.inf, upper[rows])
        return Bounds(lower, upper)

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        return Resembles(self.signal, self.shape, self.begin, self.end, -short_decimal(low, high))


def _best_by_part(shapes: Array, stretches: Array, ranges: Array) -> tuple[list[int], Array]:
    """Cut the stretches into parts at the ends of all `ranges`, so that overlapping ranges share the work.

    Returns:
        The edges of the parts, and the best correlation (n_parts, n_shapes, n_examples) in each.
    """
    n_rises, _, n_examples = stretches.shape
    longest_part = max(1, _CORRELATIONS_AT_ONCE // (len(shapes) * n_examples))
    edges = sorted({*ranges.ravel().tolist(), *range(0, ranges.max(), longest_part)})
    best = np.empty((len(edges) - 1, len(shapes), n_examples), dtype=np.float32)
    later_blocks = shapes[:, 1:]  # the first block's rise is always 0
    for part, (start, stop) in enumerate(pairwise(edges)):
        correlations = later_blocks @ stretches[:, start:stop].reshape(n_rises, -1)
        np.fmax.reduce(correlations.reshape(len(shapes), stop - start, -1), axis=1, out=best[part])
    return edges, best


def unit_stretches(means: Floats, shape: Shape) -> Array:
    """Return, for every stretch of that shape's size, the rise from its first block to each later one.

    `means` (n_points, n_examples) is the moving mean over one block. The result has the shape
    (n_blocks - 1, n_stretches, n_examples), and is scaled so that a product with the later blocks of
    `unit_shapes` is a correlation: 0 if the stretch is flat, and NaN if it has a gap.
    """
    n_blocks = len(shape.values)
    step = math.gcd(shape.width, shape.stride)  # no block ends between these positions
    means = means[::step]
    width, stride = shape.width // step, shape.stride // step
    n_starts = len(means) - (n_blocks - 1) * width
    # Single precision is twice as fast. So that squares fit it, scale each example by a power of two.
    ranges = np.fmax.reduce(means) - np.fmin.reduce(means)
    exponents = np.frexp(ranges)[1].clip(np.finfo(ranges.dtype).minexp)
    means = means * np.ldexp(np.ones_like(ranges), -exponents)
    firsts = means[:n_starts:stride]
    rises = np.empty((n_blocks - 1, *firsts.shape), dtype=np.float32)
    for block in range(1, n_blocks):
        np.subtract(
            means[block * width :][:n_starts:stride], firsts, out=rises[block - 1], casting="same_kind"
        )
    centred_squares = np.einsum("kse,kse->se", rises, rises) - rises.sum(axis=0) ** 2 / n_blocks
    rises *= 1 / np.sqrt(np.maximum(centred_squares, 1e-36))
    return rises


def unit_shapes(shapes: Array) -> Array:
    """Centre each row, and scale it to a length of 1."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True), dtype=np.float32)


def shape_like(means: Floats, width: int) -> Shape | None:
    """Return the shape of some block means in small whole numbers, or None if they are flat or have a gap."""
    lowest, height = means.min(), np.ptp(means)
    if not height > 0:
        return None
    return Shape(width, np.rint((means - lowest) / height * _HIGHEST_LEVEL).astype(int).tolist())


def random_shapes(
    data: TrainingSet,
    signals: dict[Signal, Spans],
    vocabulary: Vocabulary,
    count: int,
    rng: np.random.Generator,
) -> list[ShapeDistance]:
    """Cut about `count` shapes, spread evenly over the signals, sizes and classes. Return their measures."""
    sizes = [
        (signal, width) for signal, spans in signals.items() for width in _block_widths(signal, spans.longest)
    ]
    if not sizes or not vocabulary.allows("resembles"):
        return []
    widths_drawn: dict[Signal, list[int]] = {}
    for index in np.resize(rng.permutation(len(sizes))[: max(1, count // _SHAPES_A_SIZE)], count):
        signal, width = sizes[index]
        widths_drawn.setdefault(signal, []).append(width)
    horizon = max(spans.longest for spans in signals.values())
    examples = data.sample(_EXAMPLES_TO_CUT, rng).values[:, :, :horizon]
    measures: list[ShapeDistance] = []
    for signal, track in derive(
        widths_drawn, examples, data.columns, by_example=True, regions=vocabulary.regions
    ):
        picks = rng.integers(len(examples), size=len(widths_drawn[signal]))
        shapes = (
            _random_shape(track.values[:, example], width, rng)
            for example, width in zip(picks, widths_drawn[signal], strict=True)
        )
        for shape in filter(None, dict.fromkeys(shapes)):
            measures += _shape_measures(signal, shape, signals[signal])
    return measures


def _block_widths(signal: Signal, length: int) -> list[int]:
    """Return the widths of a block that suit a signal in series of that length."""
    fitting = widths(int(_LONGEST * (length - signal.first)) // _BLOCKS)
    if isinstance(signal, Slope):  # wider blocks would only show the slope at another width
        return [width for width in fitting if width in (signal.width, 2 * signal.width)]
    if not fitting and length >= _BLOCKS:
        return [1]
    return fitting


def _random_shape(points: Floats, width: int, rng: np.random.Generator) -> Shape | None:
    """Cut a shape with blocks of that width from a random place in one series, or return None."""
    starts = np.flatnonzero(~np.isnan(points))[: 1 - width * _BLOCKS]
    if len(starts) == 0:
        return None
    start = starts[rng.integers(len(starts))]
    return shape_like(points[start : start + width * _BLOCKS].reshape(_BLOCKS, width).mean(axis=1), width)


def _shape_measures(signal: Signal, shape: Shape, spans: Spans) -> list[ShapeDistance]:
    """Return measures that seek a shape in each whole span, and in the halves and quarters of the longest."""
    stride, origin = shape.stride, signal.first
    if spans.windows:  # so that the last stretch ends now
        origin += (spans.longest - signal.first - shape.n_points) % stride
    intervals = []
    for length in spans.lengths:
        n_starts = (length - shape.n_points - origin) // stride + 1
        for n_parts in _PARTS if length == spans.longest else (1,):
            if n_starts < n_parts:
                continue
            for part in range(n_parts):
                start, stop = n_starts * part // n_parts, n_starts * (part + 1) // n_parts
                end = length if stop == n_starts else origin + (stop - 1) * stride + shape.n_points
                intervals.append((origin + start * stride, end - 1))
    return [ShapeDistance(signal, begin, end, shape) for begin, end in dict.fromkeys(intervals)]


def discriminative_shapes(screen: Screen, drawn: Sequence[ShapeDistance]) -> list[ShapeDistance]:
    """Return motifs that tell a class from the rest clearly better than any shape that was `drawn`.

    Each starts from a *seed*: the class's best among the drawn shapes that are sought in the whole series.
    """
    seeds = [
        measure
        for measure in drawn
        if measure.n_points > screen.spans[measure.signal].longest - measure.shape.width
    ]
    if not seeds or np.bincount(screen.data.targets).max() < _LEAST_EXAMPLES:
        return []
    by_seed, search_cost = _evidence(screen, seeds), math.log(len(seeds))
    motifs = []
    for target in np.argsort(-by_seed.max(axis=0), kind="stable")[:_MOTIF_CLASSES]:
        seed, seed_evidence = seeds[by_seed[:, target].argmax()], by_seed[:, target].max()
        needed = screen.evidence_needed(seed_evidence, search_cost)[target]
        is_beyond_chance = seed_evidence >= CLEAR_EVIDENCE + search_cost
        if is_beyond_chance and needed <= screen.most_evidence[target]:
            motif, evidence = _refined(screen, seed, seed_evidence, target)
            if evidence > needed:
                motifs.append(motif)
    return motifs


def _refined(
    screen: Screen, best: ShapeDistance, evidence: float, target: int
) -> tuple[ShapeDistance, float]:
    """Average a shape's matches and cut it again, while that clearly helps. Return it with its evidence."""
    for _ in range(_MOTIF_ROUNDS):
        tried = [best, *_recut(screen, best, target)]
        by_shape = _evidence(screen, tried)[:, target]
        gain = by_shape.max() - evidence
        best, evidence = tried[by_shape.argmax()], by_shape.max()
        if gain < CLEAR_EVIDENCE:
            break
    return best, evidence


def _evidence(screen: Screen, measures: Sequence[ShapeDistance]) -> Floats:
    """Return the evidence (n_measures, n_classes), but 0 for a class that is small or lacks the shape."""
    readings, one_hot = screen.read(measures), screen.data.one_hot
    is_nearer_than_others = readings @ (one_hot - one_hot.mean(axis=0)) < 0
    is_large_enough = one_hot.sum(axis=0) >= _LEAST_EXAMPLES
    return np.where(is_nearer_than_others & is_large_enough, screen.evidence(readings), 0)


def _recut(screen: Screen, seed: ShapeDistance, target: int) -> list[ShapeDistance]:
    """Cut new shapes, up to twice as long as the seed, from the class's average around its best matches."""
    size, length = seed.shape.n_points, screen.spans[seed.signal].longest
    average = _average(screen, seed, target)
    start, stop = size // 4, 11 * size // 4  # fewer examples reach the two ends of the average
    measures = []
    for n_blocks in _MOTIF_BLOCKS:
        for width in widths(min(2 * size, length) // n_blocks)[-2:]:
            for first in np.linspace(start, stop - n_blocks * width, _MOTIF_PLACES).astype(int):
                means = average[first : first + n_blocks * width].reshape(n_blocks, width).mean(axis=1)
                if shape := shape_like(means, width):
                    measures.append(ShapeDistance(seed.signal, 0, length - 1, shape))
    return measures


def _average(screen: Screen, seed: ShapeDistance, target: int) -> Floats:
    """Average the seed's best match in each example of a class, after scaling each to a range of 1.

    The result is three times as long as the seed, with the match in the middle, and NaN where there is no
    point.
    """
    members, size = screen.data.targets == target, seed.shape.n_points
    [(_, means)] = derive(seed.signals, screen.data.values[members, :, : seed.end + 1], screen.data.columns)
    starts = seed.shape.starts(seed.begin, seed.end)
    best = np.take(starts, np.fmax(seed.shape.correlations(means, starts), -1).argmax(axis=0))
    points = screen.values[members, screen.variables.index(seed.signal)]
    points = np.pad(points, ((0, 0), (size, size)), constant_values=np.nan)
    around = np.take_along_axis(points, best[:, None] + np.arange(3 * size), axis=1)
    matched = around[:, size : 2 * size]
    with np.errstate(all="ignore"):
        around = (around - matched.mean(axis=1, keepdims=True)) / np.ptp(matched, axis=1, keepdims=True)
        known = np.isfinite(around)
        return np.asarray(np.where(known, around, 0).sum(axis=0) / known.sum(axis=0))
