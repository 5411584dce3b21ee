"""The published method: Schapire and Singer's AdaBoost.MH, with one interval literal a round.

Each pair of an example and a class has a weight. A round draws a class, and finds among random measures the
literal that best tells that class from the rest. The literal gets a weight for every class, and the pairs
that it gets wrong weigh more in the next round.

It follows Alonso González and Rodríguez Diez, "Boosting interval-based literals: variable length and early
classification". docs/learners.md lists where it departs from that chapter.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.learn.estimator import LiteralClassifier
from ilpboost.learn.search.interval_measures import PointValue, measures_of
from ilpboost.learn.search.measures import Measure, MeasureReader
from ilpboost.learn.search.vocabulary import CHAPTER, Vocabulary, make_vocabulary
from ilpboost.learn.training import TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.signals import Variable
from ilpboost.model.rules import Rule, rounded
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import whole

_MEASURES_A_ROUND = 1000  # more find a better literal, and take time in proportion
_READINGS_A_ROUND = 2**23  # bounds the memory: with more examples, a round tries fewer candidates


@dataclass(eq=False, repr=False)
class LiteralAdaBoostClassifier(LiteralClassifier):
    """AdaBoost.MH over literals on the measured variables. `rules_[:k]` is the model after k rounds.

    The parameters that are not listed here are those of `LiteralClassifier`.

    Args:
        n_literals: The number of rounds.
        predicates: The names of those that it may use; by default all seven of the chapter's.
        regions: A number of equally frequent regions for each variable, or an expert's `Regions`.
    """

    n_literals: int = 100
    _: KW_ONLY
    predicates: Iterable[str] | None = None
    regions: Any = 5

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        """Run the rounds. A round that finds no literal adds no rule, and a single class needs none."""
        rounds = whole(self.n_literals, "`n_literals=`", least=1)
        data = data.trimmed()
        vocabulary = make_vocabulary(
            data, self.predicates, 5 if self.regions is None else self.regions, False, CHAPTER
        )
        reader = MeasureReader(data, vocabulary)
        n_classes = len(data.classes)

        signs = 2 * data.one_hot - 1  # +1 where the example is of the class
        weights = np.outer(data.weights / data.weights.sum(), np.full(n_classes, 1 / n_classes))
        smoothing = 1 / (len(data) * n_classes)  # Schapire and Singer's choice
        rules = []
        for done in range(rounds if n_classes > 1 else 0):
            chosen = rng.integers(n_classes)
            signed_weights = weights[:, chosen] * signs[:, chosen]
            literal = _best_literal(reader, _candidates(data, vocabulary, rng), signed_weights)
            if literal is None:
                continue
            truth = data.truths([literal], vocabulary.regions)[0]
            agreement = truth[:, None] * signs  # +1 right, -1 wrong, 0 unknown
            right, wrong = (weights * (agreement > 0)).sum(axis=0), (weights * (agreement < 0)).sum(axis=0)
            alphas = rounded(0.5 * np.log((right + smoothing) / (wrong + smoothing)))
            rules.append(Rule(literal, alphas))

            weights *= np.exp(-agreement * alphas)
            weights /= weights.sum()
            report((done + 1) / rounds)
        return data.rule_set(rules, vocabulary.regions, bias=None if rules else data.log_priors)


def _candidates(data: TrainingSet, vocabulary: Vocabulary, rng: np.random.Generator) -> list[Measure]:
    """Draw the measures of single points, and of intervals whose end less their begin is a power of two."""
    n_points = data.values.shape[2]
    distances = [0] if vocabulary.allows("point_le") else []
    if vocabulary.predicates != {"point_le"}:
        distances += [2**power for power in range((n_points - 1).bit_length())]
    # All the intervals are numbered, by variable, distance and begin, so that a sample needs no list of them.
    blocks = list(product(map(Variable, data.variables), distances))
    block_starts = np.cumsum([0] + [n_points - distance for _, distance in blocks])
    n_intervals = block_starts[-1]
    most = min(_MEASURES_A_ROUND, _READINGS_A_ROUND // len(data))
    measures: list[Measure] = []
    for number in rng.choice(n_intervals, min(n_intervals, _MEASURES_A_ROUND), replace=False):
        block = np.searchsorted(block_starts, number, side="right") - 1
        variable, distance = blocks[block]
        begin = int(number - block_starts[block])
        if distance == 0 and vocabulary.has_level(variable):
            measures.append(PointValue(variable, begin, begin))
        else:
            measures += measures_of(variable, begin, begin + distance, vocabulary)
        if len(measures) >= most:
            break
    return measures


def _best_literal(reader: MeasureReader, measures: list[Measure], signed_weights: Floats) -> Condition | None:
    """Return the literal, negated or not, of the largest *edge*: its right answers' weight less its wrong.

    `signed_weights` is positive for the examples of the round's class, and negative for the others.
    """
    if not measures:
        return None
    readings = reader.read(measures)
    ends = readings.ends()
    order = np.argsort(ends, axis=1)
    ends = np.take_along_axis(ends, order, axis=1)
    # As the threshold passes an example's lower bound it stops being false, and at the upper it is true.
    steps = 2 * signed_weights if readings.exact else np.tile(signed_weights, 2)
    edges = np.cumsum(steps[order], axis=1)[:, :-1] - signed_weights.sum()
    low, high = ends[:, :-1], ends[:, 1:]
    usable = np.isfinite(low) & np.isfinite(high) & (high > low + reader.min_gaps(measures)[:, None])
    if not usable.any():
        return None
    # Rounding makes true ties of sums that differ only by their order, and the first candidate takes them.
    merit = np.where(usable, np.round(np.abs(edges) / np.abs(signed_weights).sum(), 10), -1)
    best = np.unravel_index(merit.argmax(), merit.shape)
    literal = measures[best[0]].literal(low[best], high[best], reader.vocabulary)
    return literal if edges[best] >= 0 else ~literal
