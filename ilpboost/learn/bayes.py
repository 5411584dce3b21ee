"""Naive Bayes over a chosen set of interval literals, with additive smoothing.

A *measure* is a numeric feature of a series, and a *cut* is a threshold on one, which makes a literal. The
candidates are each measure's cut of the highest information gain. They are chosen one at a time, each the
one that most corrects the probabilities from those before it, since naive Bayes would count a repeat twice.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from scipy.special import softmax

from ilpboost.arrays import Floats, Ints
from ilpboost.errors import ModelError
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.search.candidates import draw_measures
from ilpboost.learn.search.cuts import Cut, CutReader, MeasureTable, NodeCases, best_cuts, best_of
from ilpboost.learn.search.vocabulary import unnegated
from ilpboost.learn.training import TrainingSet
from ilpboost.model.rules import Rule, rounded
from ilpboost.progress import OnProgress
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import finite, whole

_EXAMPLES_TO_CHOOSE_BY = 2000  # the sample on which literals are chosen, which bounds the time
_ENOUGH_CANDIDATES = 1000  # with fewer measures, as in a plain table, each gets more cuts than its best
_MOST_EXTRA_CUTS = 7  # of one measure; more would nearly repeat each other
_REPETITION = 0.95  # the correlation from which two literals count as one
_INDEPENDENT_LITERALS = 12  # while choosing, any number of literals weighs only as much as so many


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
        """Choose the literals on a sample, and count their log likelihoods on all the examples."""
        most = whole(self.n_literals, "`n_literals=`", least=1)
        alpha = finite(self.alpha, "`alpha=`")
        if alpha <= 0:
            raise ModelError(f"`alpha=` must be above 0, not {self.alpha!r}")
        vocabulary = self._make_vocabulary(data)
        priors = data.log_priors
        if self.class_weight is not None:
            # It belongs in the priors; in the counts it would undo the smoothing.
            data = replace(data, weights=data.weights / data.usual_weights[data.targets])
        sample = data.sample(_EXAMPLES_TO_CHOOSE_BY, rng)
        measures = draw_measures(sample, vocabulary, rng)
        reader = CutReader(sample, vocabulary, measures)
        sizes = np.array([measure.n_literals for measure in measures])
        literals = []
        for cut in _choices(reader.table, sample, alpha, sizes, most):
            literals.append(unnegated(reader.literal(cut)))
            report(len(literals) / most)

        table = data.truths(literals, vocabulary.regions)
        counts = data.one_hot * data.counts[:, None]
        rules = [
            Rule(literal, *map(rounded, _log_likelihoods((truth > 0) @ counts, (truth < 0) @ counts, alpha)))
            for literal, truth in zip(literals, table, strict=True)
        ]
        return data.rule_set(rules, vocabulary.regions, bias=priors)


def _log_likelihoods(true: Floats, false: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return the smoothed log likelihoods of true and of false, from their counts in each class.

    An example that cannot decide the literal is in neither count.
    """
    total = np.log(true + false + 2 * alpha)
    return np.log(true + alpha) - total, np.log(false + alpha) - total


def _choices(table: MeasureTable, data: TrainingSet, alpha: float, sizes: Ints, room: int) -> Iterator[Cut]:
    """Yield cuts in turn, each the one whose log likelihoods best follow the residuals of those before it.

    `sizes` says how many literals each measure's condition has, and `room` how many there may be in all.
    """
    cuts, margins = _candidates(table, data)
    if not cuts:
        return
    truths = np.array([table.truth(cut, np.arange(len(data))) for cut in cuts], dtype=np.float64)
    # A truth is 1, -1 or 0 for unknown. If all are known, one row of ones serves every cut, which is faster.
    known = np.ones((1, len(data))) if truths.all() else np.abs(truths)
    weights = data.counts[:, None]
    measures = [cut.measure for cut in cuts]
    sizes, readability = sizes[measures], table.readability[measures]

    def sums_by_truth(amounts: Floats) -> tuple[Floats, Floats]:
        """Sum (n_examples, n_classes) over the examples for which each cut is true, and false."""
        total, difference = known @ amounts, truths @ amounts
        return (total + difference) / 2, (total - difference) / 2

    true, false = np.maximum(sums_by_truth(data.one_hot * weights), 0)
    if_true, if_false = _log_likelihoods(true, false, alpha)
    deviations = truths.std(axis=1)
    is_new = np.ones(len(cuts), dtype=bool)
    scores = np.zeros((len(data), len(data.classes)))
    for n_chosen in range(len(cuts)):
        # Literals are not independent. Undamped, many of them leave no doubt for the next one to settle.
        damping = _INDEPENDENT_LITERALS / max(n_chosen, _INDEPENDENT_LITERALS)
        residuals = weights * (data.one_hot - softmax(data.log_priors + damping * scores, axis=1))
        true, false = sums_by_truth(residuals / (np.abs(residuals).sum() or 1))
        merit = np.where(is_new & (sizes <= room), (true * if_true + false * if_false).sum(axis=1), -np.inf)
        least_merit = 1e-9 if n_chosen else -np.inf  # a model needs one literal, even if it does not help
        if merit.max() <= least_merit:
            return
        best = best_of(merit, margins, readability)
        yield cuts[best]
        room -= sizes[best]
        truth = truths[best]
        scores += np.outer(truth > 0, if_true[best]) + np.outer(truth < 0, if_false[best])
        correlations = truths @ (truth - truth.mean()) / (len(data) * deviations * deviations[best])
        is_new &= np.abs(correlations) < _REPETITION - 1e-9


def _candidates(table: MeasureTable, data: TrainingSet) -> tuple[list[Cut], Floats]:
    """Return each measure's best cut, more if the measures are few, and their margins (0 for the extras)."""
    if len(table) == 0 or len(data.classes) == 1:
        return [], np.empty(0)
    cases = NodeCases.whole(np.arange(len(data)), data.targets, data.counts)
    best = best_cuts(table, np.arange(len(table)), cases)
    usable = np.flatnonzero(best.n_cuts)
    cuts = [best.cut(index) for index in usable]
    n_extra = min(_ENOUGH_CANDIDATES // len(table), _MOST_EXTRA_CUTS)
    if n_extra:
        cuts += [cut for index in usable for cut in _even_cuts(table, index, n_extra)]
    return cuts, np.pad(best.margin[usable], (0, len(cuts) - len(usable)))


def _even_cuts(table: MeasureTable, measure: int, count: int) -> list[Cut]:
    """Return up to `count` evenly spread cuts, each true for some example and false for another."""
    readings = table.readings.take(slice(measure, measure + 1))
    ends = np.sort(readings.ends()[0])
    ends = ends[(ends >= readings.upper.min()) & (ends <= readings.lower.max())]
    gaps = np.flatnonzero(np.diff(ends) > table.min_gaps[measure])
    picked = np.unique(gaps[np.arange(1, count + 1) * len(gaps) // (count + 1)])
    return [Cut(int(measure), float(ends[gap]), float(ends[gap + 1])) for gap in picked]
