"""The user's own conditions as candidates.

A *template* is a `define` with parameters, such as a signal, a count, a state's word or a number. It is
*filled* in every way that fits the data, up to a limit, and each filling becomes one candidate.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import ModelError
from ilpboost.learn.search.angles import reads_level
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
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Signal, Variable
from ilpboost.logic.truth import truth_table
from ilpboost.model.checks import check_condition

_MOST_FILLINGS = 1500  # of one template; each is evaluated on every example
_MOST_THRESHOLDS = 60  # round values for one number; more would be finer than the data can tell apart
_FEWEST_THRESHOLDS = (
    10  # the fillings that are set aside for the numbers of each choice of signals and counts
)
_EXAMPLES = 200  # the examples that show which values a signal takes; more take longer to derive
_READABILITY = 1.1  # over 1, so that the user's own condition wins against an equally good learned literal
_COST_OF_A_DIGIT = 0.005  # in readability, so that the rounder of two equally good fillings wins


@dataclass(frozen=True)
class ConditionMeasure(Measure):
    """A condition as a measure, which reads 0 where it is true and 1 where it is false.

    Attributes:
        digits: How many digits it takes to write the unnamed numbers that were filled in.
    """

    condition: Condition
    digits: int
    discrete = True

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
    def readability(self) -> float:
        return _READABILITY - _COST_OF_A_DIGIT * self.digits

    @classmethod
    def read(cls, batch: Sequence[Self], *sources: Source) -> Bounds:
        values = np.stack([source.track.values.T for source in sources], axis=1, dtype=np.float64)
        columns = {name: column for column, name in enumerate(batch[0].condition.variables)}
        truths = truth_table(
            [measure.condition for measure in batch], values, columns, sources[0].vocabulary.regions
        )
        lower = np.where(truths < 0, 1.0, 0.0)
        return Bounds(lower, lower if truths.all() else np.where(truths > 0, 0.0, 1.0))

    def literal(self, low: float, high: float, vocabulary: Vocabulary) -> Condition:
        return self.condition


def condition_measures(data: TrainingSet, vocabulary: Vocabulary) -> list[ConditionMeasure]:
    """Return a measure for each of the user's conditions, and for each filling of a template."""
    measures: list[ConditionMeasure] = []
    for condition in vocabulary.conditions:
        if isinstance(condition, Defined) and condition.parameters:
            measures += _fillings(condition, data, vocabulary)
        else:
            measures.append(ConditionMeasure.of(condition))
    return measures


def _fillings(template: Defined, data: TrainingSet, vocabulary: Vocabulary) -> Iterator[ConditionMeasure]:
    """Yield the valid fillings of a template, or a random sample of them if they are too many.

    An *outline* has every argument but the numbers, for which it has None. Outlines are chosen first, since
    they decide which values each number should span.
    """
    rng = np.random.default_rng(0)
    data = data.sample(_EXAMPLES, rng)
    choices = [_choices(kind, data, vocabulary) for _, kind in template.parameters]
    has_numbers = any(option is None for options in choices for option in options)
    outlines = _combinations(
        choices, _MOST_FILLINGS // _FEWEST_THRESHOLDS if has_numbers else _MOST_FILLINGS, rng
    )
    for outline in outlines:
        signals = [argument for argument in outline if isinstance(argument, Signal)]
        if len(set(signals)) < len(signals):
            continue
        number_places = [place for place, argument in enumerate(outline) if argument is None]
        # The trial numbers rise and lie between 0 and 1, so they are valid as bounds and as correlations.
        trial = list(outline)
        for place in number_places:
            trial[place] = (place + 1) / (len(outline) + 2)
        trial_condition = _filled(template, trial, data, vocabulary)
        if trial_condition is None:
            continue
        budget = _MOST_FILLINGS // len(outlines)
        options = [[argument] for argument in outline]
        for place in number_places:
            nudged = template.fill(*trial[:place], trial[place] * 1.01, *trial[place + 1 :])
            values = _compared_values(trial_condition, nudged, data, vocabulary.regions)
            n_thresholds = min(_MOST_THRESHOLDS, budget ** (1 / len(number_places)))
            options[place] = [*vocabulary.numbers, *_round_numbers(values, n_thresholds)]
        for arguments in _combinations(options, 2 * budget + len(vocabulary.numbers), rng):
            condition = _filled(template, arguments, data, vocabulary)
            if condition is not None:
                yield ConditionMeasure.of(condition, _n_digits(arguments))


def _choices(kind: str, data: TrainingSet, vocabulary: Vocabulary) -> list[Any]:
    """Return the arguments to try for a parameter of that kind. None stands for a number."""
    counts = [*(number for number in vocabulary.numbers if number % 1 == 0), *widths(data.values.shape[2])]
    words = dict.fromkeys(word for words in vocabulary.regions.states.values() for word in words)
    by_kind: dict[str, list[Any]] = {
        "signal": [*vocabulary.lets, *map(Variable, data.variables)],
        "count": counts,
        "offset": [0, *counts],
        "position": [0, *counts],
        "state": [*words, None],
        "number": [None],
    }
    return by_kind[kind]


def _filled(
    template: Defined, arguments: Sequence[Any], data: TrainingSet, vocabulary: Vocabulary
) -> Condition | None:
    """Return the template with these arguments, or None if it is invalid, blind or reads an angle's level."""
    try:
        condition = template.fill(*arguments)
        check_condition(condition, data.variables, vocabulary.regions)
        has_blind_spot = any(blind_spots(condition, data.layout.window))
    except ModelError:
        return None
    angles = [name for name in vocabulary.angles if name in arguments]
    reads_an_angle = any(reads_level(literal.signal, angles) for literal in condition.literals)
    return None if has_blind_spot or reads_an_angle else condition


def _n_digits(arguments: Sequence[Any]) -> int:
    """Count the significant digits of the unnamed numbers, and one more for each such number."""
    # A named number is a subclass of int or float, so `isinstance` would count it too.
    unnamed = (argument for argument in arguments if type(argument) in (int, float))
    return sum(len(f"{number:g}".strip("-0.")) + 1 for number in unnamed)


def _combinations(choices: list[list[Any]], most: int, rng: np.random.Generator) -> list[Sequence[Any]]:
    """Return every way to take one item from each list, or `most` random ways if there are more."""
    if math.prod(map(len, choices)) <= most:
        return list(product(*choices))
    return [[options[rng.integers(len(options))] for options in choices] for _ in range(most)]


def _compared_values(first: Condition, second: Condition, data: TrainingSet, regions: Regions) -> Floats:
    """Return the values that a number is compared with, given two conditions that differ in it alone."""
    for literal, other in zip(first.literals, second.literals, strict=True):
        if literal != other:
            if isinstance(literal, Resembles):
                return np.array([0.5, 1])  # the range of correlations that mean a likeness
            [(_, track)] = derive([literal.signal], data.values, data.columns, regions=regions)
            if isinstance(literal, Change | Stays):
                return np.abs(track.values - np.roll(track.values, literal.n_points - 1, axis=0))
            return track.values
    return np.empty(0)


def _round_numbers(values: Floats, most: float) -> list[float]:
    """Return about `most` ticks that span the values, as on an axis: at 1, 2 or 5 times a power of ten."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.005, 0.995]) if len(values) else (0, 0)
    if not high > low:
        return []
    power = math.floor(math.log10((high - low) / most))
    step = next(step for step in (1, 2, 5, 10) if (high - low) / (step * 10.0**power) <= most)
    first, last = (math.floor(end / (step * 10.0**power)) for end in (low, high))
    return [float(f"{tick * step}e{power}") for tick in range(first, last + 2)]  # from text, to be exact
