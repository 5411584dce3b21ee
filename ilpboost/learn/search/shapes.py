"""Measures for `resembles`: shapes cut from the series at random, and those that a class has in common.

A shape that is cut at random is noisy, and covers only part of a pattern. But it finds where the pattern lies
in each example, and the average of those stretches is a clean one to cut from.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.learn.search.measures import CLEARLY, Bounds, Measure, Screen, Source
from ilpboost.learn.search.vocabulary import Spans, Vocabulary, short_decimal, widths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import derive
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.predicates.shape import Resembles, Shape
from ilpboost.logic.signals import Signal

_STRETCH_POWER = 0.03
_CORRELATIONS_AT_ONCE = 2**17  # which stay in the processor's cache
_HIGHEST_LEVEL = 7  # a shape then prints as the eight block characters
_BLOCKS = 6
_LONGEST = 0.7  # as a share of the series
_PARTS = (1, 2, 4)
_EXAMPLES_TO_CUT = 100
_SHAPES_A_SIZE = 4  # those of one size are read together, at little more than the cost of one
_MOST_CLASSES, _ROUNDS = 2, 3
_MOTIF_BLOCKS = (6, 8, 12)
_PLACES = 7  # where a new shape may be cut from the average
_LEAST_EXAMPLES = 20  # in a class; the average of fewer would mostly match their own noise


@dataclass(frozen=True)
class Unlikeness(Measure):
    """Minus the best correlation of a stretch with the shape, and at most 0."""

    shape: Shape

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (Mean(self.signal, self.shape.width),)

    @property
    def batch(self) -> Hashable:
        return self.shape.width, len(self.shape.values), self.begin % self.shape.stride

    @property
    def plainness(self) -> float:
        # The more stretches there are, the harder it is to see which one matched, and the longer it takes.
        n_stretches = len(self.shape.starts(self.begin, self.end))
        return super().plainness * math.pow(4 + n_stretches, -_STRETCH_POWER)

    def floor(self, noise: float) -> float:
        return 1e-4  # correlations are read in single precision

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        [means], width, n_blocks = sources, batch[0].shape.width, len(batch[0].shape.values)
        origin, last = min(each.begin for each in batch), max(each.end for each in batch)
        stretches = unit_stretches(means.points(origin + width - 1, last), batch[0].shape)
        starts = np.array([(each.begin, each.end + 1 - n_blocks * width) for each in batch])
        ranges = (starts - origin) // batch[0].shape.stride + (0, 1)

        # Intervals overlap, so each part between their edges is compared once, with all the shapes.
        shapes: dict[tuple[int, ...], int] = {}
        shape_of = np.array([shapes.setdefault(each.shape.values, len(shapes)) for each in batch])
        patterns, n_examples = unit_shapes(np.array(list(shapes)))[:, 1:], stretches.shape[2]
        most = max(1, _CORRELATIONS_AT_ONCE // (len(shapes) * n_examples))
        edges = sorted({*ranges.ravel().tolist(), *range(0, ranges.max(), most)})
        tops = np.empty((len(edges) - 1, len(shapes), n_examples), dtype=np.float32)
        for top, (start, stop) in zip(tops, pairwise(edges), strict=True):
            correlations = patterns @ stretches[:, start:stop].reshape(n_blocks - 1, -1)
            np.fmax.reduce(correlations.reshape(len(shapes), stop - start, -1), axis=1, out=top)

        upper = np.empty((len(batch), n_examples), dtype=means.track.values.dtype)
        lower = upper if means.whole(last) else np.empty_like(upper)
        for start, stop in set(map(tuple, ranges.tolist())):
            users = np.flatnonzero((ranges[:, 0] == start) & (ranges[:, 1] == stop))
            best = np.fmax.reduce(tops[edges.index(start) : edges.index(stop)], initial=0)
            upper[users] = -np.minimum(best[shape_of[users]], 1)
            if lower is not upper:
                lower[users] = np.where(np.isnan(stretches[0, start:stop]).any(axis=0), -np.inf, upper[users])
        return Bounds(lower, upper)

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        return Resembles(self.signal, self.shape, self.begin, self.end, -short_decimal(low, high))


def unit_stretches(means: Floats, shape: Shape) -> Array:
    """For stretches of that shape's size, the rise from the first block to each later one, at a spread of 1.

    The result is (n_blocks - 1, n_stretches, n_examples). A product with `unit_shapes` is a correlation:
    0 if the stretch is flat, and NaN if it has a gap.
    """
    n_blocks, step = len(shape.values), math.gcd(shape.width, shape.stride)
    means, width, stride = means[::step], shape.width // step, shape.stride // step
    room = len(means) - (n_blocks - 1) * width
    # Single precision is twice as fast. It needs each example brought to a size that it can square.
    size = np.fmax.reduce(means) - np.fmin.reduce(means)
    means = means * np.ldexp(np.ones_like(size), -np.frexp(size)[1].clip(np.finfo(size.dtype).minexp))
    firsts = means[:room:stride]
    stretches = np.empty((n_blocks - 1, *firsts.shape), dtype=np.float32)
    for index, block in enumerate(stretches, 1):
        np.subtract(means[index * width :][:room:stride], firsts, out=block, casting="same_kind")
    spread = np.einsum("kse,kse->se", stretches, stretches) - stretches.sum(axis=0) ** 2 / n_blocks
    stretches *= 1 / np.sqrt(np.maximum(spread, 1e-36))
    return stretches


def unit_shapes(shapes: Array) -> Array:
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True), dtype=np.float32)


def shape_like(means: Floats, width: int) -> Shape | None:
    """The shape of some block means in small whole numbers, or None if they are flat or have a gap."""
    lowest, height = means.min(), np.ptp(means)
    if not height > 0:
        return None
    return Shape(width, np.rint((means - lowest) / height * _HIGHEST_LEVEL).astype(int).tolist())


def random_shapes(
    data: TrainingSet, signals: dict[Signal, Spans], words: Vocabulary, count: int, rng: np.random.Generator
) -> list[Unlikeness]:
    """The measures of about `count` shapes, spread evenly over the signals, the sizes and the classes."""
    sizes = [(signal, size) for signal, spans in signals.items() for size in _sizes(signal, spans.longest)]
    if not sizes or not words.allows("resembles"):
        return []
    drawn: dict[Signal, list[int]] = {}
    for index in np.resize(rng.permutation(len(sizes))[: max(1, count // _SHAPES_A_SIZE)], count):
        drawn.setdefault(sizes[index][0], []).append(sizes[index][1])
    horizon = max(spans.longest for spans in signals.values())
    examples, measures = data.sample(_EXAMPLES_TO_CUT, rng).values[:, :, :horizon], list[Unlikeness]()
    for signal, track in derive(drawn, examples, data.columns, by_example=True):
        picks = rng.integers(len(examples), size=len(drawn[signal]))
        shapes = (_cut(track.values[:, at], size, rng) for at, size in zip(picks, drawn[signal], strict=True))
        for shape in filter(None, dict.fromkeys(shapes)):
            measures += _measures(signal, shape, signals[signal])
    return measures


def _sizes(signal: Signal, length: int) -> list[int]:
    """The widths of a block that suit a signal in series of that length."""
    own = widths(int(_LONGEST * (length - signal.first)) // _BLOCKS)
    if isinstance(signal, Slope):  # wider blocks would only show the slope at another width
        return [width for width in own if width in (signal.width, 2 * signal.width)]
    return own or [1] * (length >= _BLOCKS)


def _cut(points: Floats, width: int, rng: np.random.Generator) -> Shape | None:
    starts = np.flatnonzero(~np.isnan(points))[: 1 - width * _BLOCKS]
    if len(starts) == 0:
        return None
    start = starts[rng.integers(len(starts))]
    return shape_like(points[start : start + width * _BLOCKS].reshape(_BLOCKS, width).mean(axis=1), width)


def _measures(signal: Signal, shape: Shape, spans: Spans) -> list[Unlikeness]:
    """A shape may start anywhere in a span. In the longest, it may also start in one half or one quarter."""
    stride, intervals = shape.stride, dict[tuple[int, int], None]()
    # In a window the last stretch ends now.
    origin = signal.first + (spans.longest - signal.first - shape.n_points) % stride * spans.windows
    for length in spans.lengths:
        n_starts = (length - shape.n_points - origin) // stride + 1
        for parts in _PARTS if length == spans.longest else (1,):
            for part in range(parts if n_starts >= parts else 0):
                start, stop = n_starts * part // parts, n_starts * (part + 1) // parts
                end = length if stop == n_starts else origin + (stop - 1) * stride + shape.n_points
                intervals[origin + start * stride, end - 1] = None
    return [Unlikeness(signal, begin, end, shape) for begin, end in intervals]


def telling_shapes(screen: Screen, drawn: Sequence[Unlikeness]) -> list[Unlikeness]:
    """Shapes that tell a class clearly better than any of those that were `drawn`."""
    seeds = [each for each in drawn if each.n_points > screen.spans[each.signal].longest - each.shape.width]
    if not seeds or np.bincount(screen.data.targets).max() < _LEAST_EXAMPLES:
        return []
    evidence, found = _evidence(screen, seeds), []
    for target in np.argsort(-evidence.max(axis=0), kind="stable")[:_MOST_CLASSES]:
        best, own = seeds[evidence[:, target].argmax()], evidence[:, target].max()
        needed = screen.needed(own, math.log(len(seeds)))[target]
        if own < CLEARLY + math.log(len(seeds)) or needed > screen.entropies[target]:
            continue
        for _ in range(_ROUNDS):
            tried = [best, *_recut(screen, best, target)]
            merits = _evidence(screen, tried)[:, target]
            best, own, gain = tried[merits.argmax()], merits.max(), merits.max() - own
            if gain < CLEARLY:
                break
        found += [best] if own > needed else []
    return found


def _evidence(screen: Screen, measures: Sequence[Unlikeness]) -> Floats:
    """For each class, that of the shapes which it has more than the other classes do."""
    readings, one_hot = screen.read(measures), screen.data.one_hot
    alike = readings @ (one_hot - one_hot.mean(axis=0)) < 0
    return np.asarray(screen.evidence(readings) * alike * (one_hot.sum(axis=0) >= _LEAST_EXAMPLES))


def _recut(screen: Screen, seed: Unlikeness, target: int) -> list[Unlikeness]:
    """Shapes from the class's average about its best matches, from as long as the seed to twice that."""
    size, span = seed.shape.n_points, screen.spans[seed.signal].longest
    average, tried = _average(screen, seed, target), []
    for n_blocks in _MOTIF_BLOCKS:
        for width in widths(min(2 * size, span) // n_blocks)[-2:]:
            for start in np.linspace(size // 4, 11 * size // 4 - n_blocks * width, _PLACES).astype(int):
                means = average[start : start + n_blocks * width].reshape(n_blocks, width).mean(axis=1)
                if shape := shape_like(means, width):
                    tried.append(Unlikeness(seed.signal, 0, span - 1, shape))
    return tried


def _average(screen: Screen, seed: Unlikeness, target: int) -> Floats:
    """Of each example's best match, with as many points again on either side. NaN where none has one."""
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
