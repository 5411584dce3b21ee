"""The user's definitions as candidates, with each parameter filled in every way that fits the data."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import ModelError
from ilpboost.learn.search.measures import Bounds, Measure, Source
from ilpboost.learn.search.vocabulary import Vocabulary, widths
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.blind_spots import blind_spots
from ilpboost.logic.conditions import Condition
from ilpboost.logic.definitions import Defined
from ilpboost.logic.derivation import derive
from ilpboost.logic.predicates.change import Change
from ilpboost.logic.predicates.shape import Resembles
from ilpboost.logic.predicates.spread import Stays
from ilpboost.logic.signals import Signal, Variable
from ilpboost.logic.truth import truth_table
from ilpboost.model.checks import check_condition

_MOST_FILLINGS = 1500  # of one definition
_MOST_THRESHOLDS = 60
_EXAMPLES = 200  # that show which values a signal takes


@dataclass(frozen=True)
class Falsity(Measure):
    """0 where a condition is true, and 1 where it is false. digits: of its numbers that have no name."""

    condition: Condition
    digits: int
    stepped = True

    @classmethod
    def of(cls, condition: Condition, digits: int = 0) -> Self:
        end = max(last for _, _, last in condition.points_read())
        return cls(Variable(condition.variables[0]), 0, end, condition, digits)

    @property
    def signals(self) -> tuple[Signal, ...]:
        return tuple(map(Variable, self.condition.variables))

    @property
    def batch(self) -> Hashable:
        return self.condition.variables

    @property
    def plainness(self) -> float:
        return 1.1 - 0.005 * self.digits

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        values = np.stack([source.track.values.T for source in sources], axis=1, dtype=np.float64)
        columns = {name: column for column, name in enumerate(batch[0].condition.variables)}
        truths = truth_table([each.condition for each in batch], values, columns, sources[0].words.regions)
        lower = np.where(truths < 0, 1.0, 0.0)
        return Bounds(lower, lower if truths.all() else np.where(truths > 0, 0.0, 1.0))

    def literal(self, low: float, high: float, words: Vocabulary) -> Condition:
        return self.condition


def named_measures(data: TrainingSet, words: Vocabulary) -> list[Falsity]:
    """One for each of the user's conditions, and for each filling of those that have parameters."""
    found: list[Falsity] = []
    for condition in words.conditions:
        if isinstance(condition, Defined) and condition.parameters:
            found += _fillings(condition, data, words)
        else:
            found.append(Falsity.of(condition))
    return found


def _fillings(template: Defined, data: TrainingSet, words: Vocabulary) -> Iterator[Falsity]:
    rng, kinds = np.random.default_rng(0), [kind for _, kind in template.parameters]
    data, names = data.sample(_EXAMPLES, rng), list(words.numbers)
    choices: dict[str, list[Any]] = {
        "signal": [*words.lets, *map(Variable, data.variables)],
        "count": [*(each for each in names if each % 1 == 0), *widths(data.values.shape[2])],
        "number": [None],
    }

    def filled(arguments: Sequence[Any]) -> Condition | None:
        with suppress(ModelError):
            check_condition(condition := template.fill(*arguments), data.variables, words.regions)
            return None if any(blind_spots(condition, data.layout.window)) else condition
        return None

    frames = _combinations(
        [choices[kind] for kind in kinds], _MOST_FILLINGS // (10 if "number" in kinds else 1), rng
    )
    for frame in frames:
        # Any numbers that rise, and that could be a correlation, show where each one is used.
        trial = [(at + 1) / (len(frame) + 2) if each is None else each for at, each in enumerate(frame)]
        signals = [each for each in frame if isinstance(each, Signal)]
        if len(set(signals)) < len(signals) or (first := filled(trial)) is None:
            continue
        most, options = _MOST_FILLINGS // len(frames), [[each] for each in frame]
        for at in (at for at, kind in enumerate(kinds) if kind == "number"):
            other = template.fill(*trial[:at], trial[at] * 1.01, *trial[at + 1 :])
            count = min(_MOST_THRESHOLDS, most ** (1 / kinds.count("number")))
            options[at] = [*names, *_round_numbers(_compared(first, other, data), count)]
        for arguments in _combinations(options, 2 * most + len(names), rng):
            if (condition := filled(arguments)) is not None:
                unnamed = (each for each in arguments if type(each) in (int, float))
                yield Falsity.of(condition, sum(len(f"{each:g}".strip("-0.")) + 1 for each in unnamed))


def _combinations(choices: list[list[Any]], most: int, rng: np.random.Generator) -> list[Sequence[Any]]:
    """Each way to take one of each, or as many as `most` at random."""
    if math.prod(map(len, choices)) <= most:
        return list(product(*choices))
    return [[own[rng.integers(len(own))] for own in choices] for _ in range(most)]


def _compared(first: Condition, second: Condition, data: TrainingSet) -> Floats:
    """The values with which a number is compared, given two conditions that differ in it alone."""
    for literal, other in zip(first.literals, second.literals, strict=True):
        if literal != other:
            if isinstance(literal, Resembles):
                return np.array([0.5, 1])
            [(_, track)] = derive([literal.signal], data.values, data.columns)
            if isinstance(literal, Change | Stays):
                return np.abs(track.values - np.roll(track.values, literal.n_points - 1, axis=0))
            return track.values
    return np.empty(0)


def _round_numbers(values: Floats, most: float) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten that span the values."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.005, 0.995]) if len(values) else (0, 0)
    if not high > low:
        return []
    power = math.floor(math.log10((high - low) / most))
    step = next(each for each in (1, 2, 5, 10) if (high - low) / (each * 10.0**power) <= most)
    first, last = (math.floor(each / (step * 10.0**power)) for each in (low, high))
    return [float(f"{each * step}e{power}") for each in range(first, last + 2)]
