"""Naive Bayes over a chosen set of interval literals."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from scipy.special import softmax

from ilpboost.arrays import Floats, Ints
from ilpboost.errors import ModelError
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.search.candidates import draw_measures
from ilpboost.learn.search.cuts import Cut, Cutter, MeasureTable, NodeCases, best_cuts, best_of
from ilpboost.learn.search.vocabulary import affirmed
from ilpboost.learn.training import TrainingSet
from ilpboost.model.rules import Rule, rounded
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import finite, whole

_EXAMPLES_TO_CHOOSE_BY = 2000
_ENOUGH_CANDIDATES, _MOST_EXTRA_CUTS = 1000, 7
_REPETITION = 0.95  # the correlation from which two literals count as one
_INDEPENDENT_LITERALS = 12


@dataclass(eq=False, repr=False)
class LiteralNaiveBayes(LiteralClassifier, SearchingLearner):
    """The bias is the log of each class's prior, and a rule adds the log likelihood of its literal's truth.

    The parameters that are not listed here are those of `LiteralTreeClassifier`. `class_weight` changes only
    the priors.

    Args:
        n_literals: The most literals. There are fewer if the rest would repeat them or would not help.
        alpha: The count that smoothing adds to both truth values in each class.
    """

    n_literals: int = 100
    _: KW_ONLY
    alpha: float = 1.0

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        most, alpha = whole(self.n_literals, "`n_literals=`", least=1), finite(self.alpha, "`alpha=`")
        if alpha <= 0:
            raise ModelError(f"`alpha=` must be above 0, not {self.alpha!r}")
        words = self._vocabulary(data)
        priors = data.log_priors
        if self.class_weight is not None:
            # It belongs in the priors; in the counts it would undo the smoothing.
            data = replace(data, weights=data.weights / data.usual_weights[data.targets])
        sample = data.sample(_EXAMPLES_TO_CHOOSE_BY, rng)
        measures = draw_measures(sample, words, rng)
        cutter = Cutter(sample, words, measures)
        sizes, literals = np.array([each.n_literals for each in measures]), []
        for cut in _choices(cutter.table, sample, alpha, sizes, most):
            literals.append(affirmed(cutter.literal(cut)))
            report(len(literals) / most)

        table = data.truths(literals, words.regions)
        counts = data.one_hot * data.counts[:, None]
        rules = [
            Rule(literal, *map(rounded, _log_likelihoods((truth > 0) @ counts, (truth < 0) @ counts, alpha)))
            for literal, truth in zip(literals, table, strict=True)
        ]
        return data.rule_set(rules, words.regions, bias=priors)


def _log_likelihoods(true: Floats, false: Floats, alpha: float) -> tuple[Floats, Floats]:
    """From the counts in each class. An example that cannot decide the literal is in neither."""
    total = np.log(true + false + 2 * alpha)
    return np.log(true + alpha) - total, np.log(false + alpha) - total


def _choices(
    measured: MeasureTable, data: TrainingSet, alpha: float, sizes: Ints, room: int
) -> Iterator[Cut]:
    """One cut after another, each the one that most corrects the probabilities from those before it.

    sizes: how many literals each measure's condition has. room: how many there may be in all.
    """
    cuts, clearance = _candidates(measured, data)
    if not cuts:
        return
    truths = np.array([measured.truth(cut, np.arange(len(data))) for cut in cuts], dtype=np.float64)
    known = np.abs(truths) if not truths.all() else np.ones((1, len(data)))
    weights, measures = data.counts[:, None], [cut.measure for cut in cuts]
    sizes, plainness = sizes[measures], measured.plainness[measures]

    def by_truth(amounts: Floats) -> tuple[Floats, Floats]:
        total, lead = known @ amounts, truths @ amounts
        return (total + lead) / 2, (total - lead) / 2

    true, false = np.maximum(by_truth(data.one_hot * weights), 0)
    if_true, if_false = _log_likelihoods(true, false, alpha)
    spreads, free = truths.std(axis=1), np.ones(len(cuts), dtype=bool)
    evidence = np.zeros((len(data), len(data.classes)))
    for n_chosen in range(len(cuts)):
        # Literals are not independent. Undamped, many of them leave no doubt for the next one to settle.
        damping = _INDEPENDENT_LITERALS / max(n_chosen, _INDEPENDENT_LITERALS)
        misses = weights * (data.one_hot - softmax(data.log_priors + damping * evidence, axis=1))
        true, false = by_truth(misses / (np.abs(misses).sum() or 1))
        merit = np.where(free & (sizes <= room), (true * if_true + false * if_false).sum(axis=1), -np.inf)
        if merit.max() <= (1e-9 if n_chosen else -np.inf):
            return
        best = best_of(merit, clearance, plainness)
        yield cuts[best]
        truth, room = truths[best], room - sizes[best]
        evidence += np.outer(truth > 0, if_true[best]) + np.outer(truth < 0, if_false[best])
        correlations = truths @ (truth - truth.mean()) / (len(data) * spreads * spreads[best])
        free &= np.abs(correlations) < _REPETITION - 1e-9


def _candidates(measured: MeasureTable, data: TrainingSet) -> tuple[list[Cut], Floats]:
    """Each measure's cut of the highest gain, and their clearances. Few measures give more cuts each."""
    if len(measured) == 0 or len(data.classes) == 1:
        return [], np.empty(0)
    cases = NodeCases.whole(np.arange(len(data)), data.targets, data.counts)
    best = best_cuts(measured, np.arange(len(measured)), cases)
    usable = np.flatnonzero(best.n_cuts)
    cuts = [best.cut(index) for index in usable]
    n_extra = min(_ENOUGH_CANDIDATES // len(measured), _MOST_EXTRA_CUTS)
    cuts += [cut for index in usable for cut in _even_cuts(measured, index, n_extra)] if n_extra else []
    return cuts, np.pad(best.clearance[usable], (0, len(cuts) - len(usable)))


def _even_cuts(measured: MeasureTable, measure: int, count: int) -> list[Cut]:
    """Cuts spread over the values at which some example has the literal true and some other has it false."""
    readings = measured.readings.take(slice(measure, measure + 1))
    ends = np.sort(readings.ends()[0])
    ends = ends[(ends >= readings.upper.min()) & (ends <= readings.lower.max())]
    gaps = np.flatnonzero(np.diff(ends) > measured.floors[measure])
    picked = np.unique(gaps[np.arange(1, count + 1) * len(gaps) // (count + 1)])
    return [Cut(int(measure), float(ends[gap]), float(ends[gap + 1])) for gap in picked]
