"""Sequential covering: clauses for one class against others, at every length from too many down to none.

Clauses are grown a literal at a time, as in Quinlan's FOIL. Then each literal in turn gives way to the best
one given all the others, and the least useful literals are pruned one by one. That gives a *pruning path*,
from which the caller chooses by a *price* on each literal, as in cost-complexity pruning.

The *merit* of some clauses is Cohen's kappa, which is like accuracy for a common class and like F1 for a rare
one, times the square root of the number of examples. In that unit, chance gains about as much on any data.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array
from ilpboost.learn.search.packed import Bits, Test, TestTable

Body = tuple[Test, ...]  # the literals of one clause
Bodies = tuple[Body, ...]

# The prices that cross-validation chooses from: the merit that a literal of cost 1 must add to be kept.
PRICES = tuple(0.1 * 1.4**step for step in range(10))
_CHOOSING_PRICE = 0.5  # when literals compete for one place; a higher one favours simpler ones over better
_LONGEST_BODY = 5  # literals; a longer clause is hard to check
_MOST_LITERALS = 36  # grown for one class before pruning, whose time grows faster than their square
_REPOLISH_SHARE = 0.8  # clauses are polished again once pruned to this share, since each time is slow
# The search's `caution` is this divided by the square root of the number of examples. So it is 1 for 25
# examples, where a threshold's exact place is mostly luck, and fades as there are more.
_CAUTION_SCALE = 5
_TINY = 1e-9  # keeps a divisor above 0


class Candidate(NamedTuple):
    """One step of a pruning path: clause bodies, their merit, and the summed cost of their literals."""

    bodies: Bodies
    merit: float
    cost: float

    def net_merit(self, price: float) -> float:
        return self.merit - price * self.cost


class Covering:
    """Finds clauses that cover the positive examples and leave out the negative ones.

    Args:
        given: The examples that the background's clauses for this class already cover.
        repeats: How many times the usual example was given.
    """

    def __init__(
        self, table: TestTable, positives: Bits, negatives: Bits, given: Bits, repeats: float
    ) -> None:
        self._table = table
        self._weight = table.packing.weight
        self._given = positives & given, negatives & given
        self._passing_by_body: dict[Body, tuple[Bits, Bits]] = {(): (positives, negatives)}
        self._totals = self._weight(positives) + _TINY, self._weight(negatives) + _TINY
        # A weight may make an example count for less, but it cannot make it more evidence.
        sizes = np.minimum(np.bitwise_count([positives, negatives]).sum(axis=1) + _TINY, self._totals)
        # The number of examples is the harmonic mean of the two sizes, so the smaller one matters most.
        self._root_size = float(np.sqrt(2 * repeats / np.sum(1 / sizes)))
        self._caution = _CAUTION_SCALE / self._root_size

    def pruning_path(self) -> list[Candidate]:
        """Return ever shorter candidates, from the fully grown clauses to no clause at all."""
        path: list[Candidate] = []
        bodies = self._grown()
        polished_size = np.inf
        while bodies:
            size = sum(map(len, bodies))
            if size <= _REPOLISH_SHARE * polished_size:
                bodies = self._polished(bodies)
                polished_size = size
            path.append(self._candidate(bodies))
            bodies = self._pruned_once(path[-1])
        return [*path, self._candidate(())]

    def best_single_kappa(self) -> float:
        """Return the kappa of the best single literal, which shows how easy the class is to tell."""
        test = self._best_test((), ())
        return self._candidate(((test,),)).merit / self._root_size if test else 0.0

    def _grown(self) -> Bodies:
        """Add clauses while each pays the lowest price. The first is kept even if it does not."""
        current = self._candidate(())
        while sum(map(len, current.bodies)) < _MOST_LITERALS:
            body = self._grown_body(current.bodies)
            if not body:
                break
            longer = self._candidate((*current.bodies, body))
            if current.bodies and longer.net_merit(PRICES[0]) <= current.net_merit(PRICES[0]):
                break
            current = longer
        return current.bodies

    def _grown_body(self, earlier: Bodies) -> Body:
        """Grow one clause by FOIL's gain, for the examples that the earlier ones leave uncovered."""
        body: Body = ()
        while len(body) < _LONGEST_BODY:
            positives, negatives = self._newly_covered(earlier, body)
            n_positives, n_negatives = self._weight(positives), self._weight(negatives)
            is_pure_enough = self._root_size * n_negatives / min(self._totals) < PRICES[0]
            if not n_positives or is_pure_enough:
                break
            gain = partial(self._foil_gain, old_precision=n_positives / (n_positives + n_negatives))
            test = self._table.best(positives, negatives, gain, _CHOOSING_PRICE, self._caution)
            if not test:
                break
            right, wrong = np.array(
                [self._weight(positives & test.true), self._weight(negatives & test.possible)]
            )
            least_gain = PRICES[0] if body else 1e-6  # a first literal may pay off only with a second
            if gain(right, wrong) < least_gain:
                break
            body += (test,)
        return body

    def _foil_gain(self, right: Array, wrong: Array, old_precision: float) -> Array:
        """Return the positives still covered times the rise in log precision, in the unit of merit."""
        # The counts are differences in single precision, which may fall just below 0.
        precision = (abs(right) + _TINY) / (abs(right + wrong) + 1e-6)
        return np.asarray(right * np.log(precision / old_precision) * (self._root_size / self._totals[0]))

    def _polished(self, bodies: Bodies) -> Bodies:
        """Replace each literal in turn by the best one for its place, given all the other literals."""
        for index in range(len(bodies)):
            for place in range(len(bodies[index])):
                bodies = self._with_best_literal_at(bodies, index, place)
        return bodies

    def _with_best_literal_at(self, bodies: Bodies, index: int, place: int) -> Bodies:
        """Try in one place a new literal, the present one, and the other clauses', which cost less again."""
        before, body, after = bodies[:index], bodies[index], bodies[index + 1 :]
        rest = body[:place] + body[place + 1 :]
        rivals = [self._best_test(before + after, rest), body[place], *chain(*before, *after)]
        tried = [
            (*before, (*rest[:place], test, *rest[place:]), *after)
            for test in rivals
            if test and test not in rest
        ]
        return max(
            tried, key=lambda bodies: self._candidate(bodies).net_merit(_CHOOSING_PRICE), default=bodies
        )

    def _pruned_once(self, current: Candidate) -> Bodies:
        """Drop the clause or the literal that loses the least merit for the cost that it saves."""

        def loss_per_cost(shorter: Candidate) -> float:
            return (current.merit - shorter.merit) / (current.cost - shorter.cost)

        return min(map(self._candidate, _shortened(current.bodies)), key=loss_per_cost).bodies

    def _best_test(self, other_bodies: Bodies, body: Body) -> Test | None:
        """Return the literal whose addition to `body` gives all the clauses together the most merit."""
        right, wrong = map(self._weight, self._covered(other_bodies))

        def merit(more_right: Any, more_wrong: Any) -> Any:
            return self._merit(right + more_right, wrong + more_wrong)

        return self._table.best(
            *self._newly_covered(other_bodies, body), merit, _CHOOSING_PRICE, self._caution
        )

    def _newly_covered(self, other_bodies: Bodies, body: Body) -> tuple[Bits, Bits]:
        """Return the positives and the negatives that `body` covers and the other clauses do not."""
        covered_positives, covered_negatives = self._covered(other_bodies)
        positives, negatives = self._passing(body)
        return positives & ~covered_positives, negatives & ~covered_negatives

    def _passing(self, body: Body) -> tuple[Bits, Bits]:
        """Return the positives for which a body is true, and the negatives for which it is not false.

        An unknown clause gives no class, so it is of no use to a positive and does harm to a negative.
        """
        passing = self._passing_by_body.get(body)
        if passing is None:
            positives, negatives = self._passing(body[:-1])
            passing = positives & body[-1].true, negatives & body[-1].possible
            self._passing_by_body[body] = passing
        return passing

    def _covered(self, bodies: Bodies) -> tuple[Bits, Bits]:
        """Return the positives and the negatives that any of the bodies covers, or the background does."""
        right, wrong = self._given
        for positives, negatives in map(self._passing, bodies):
            right, wrong = right | positives, wrong | negatives
        return right, wrong

    def _merit(self, right: Any, wrong: Any) -> Any:
        """Return the scaled kappa of covering so much positive and negative weight, as numbers or arrays."""
        positives, negatives = self._totals
        chance_errors = (
            abs(right + wrong) * negatives + abs(positives + negatives - right - wrong) * positives
        )
        scale = 2 * self._root_size
        return (right * (scale * negatives) - wrong * (scale * positives)) / (chance_errors + _TINY)

    def _candidate(self, bodies: Bodies) -> Candidate:
        merit = self._merit(*map(self._weight, self._covered(bodies)))
        # A literal pays half its cost for each use and half just once, since a repeat is easier to read.
        uses = list(chain(*bodies))
        cost = sum(test.cost for test in (*uses, *dict.fromkeys(uses))) / 2
        return Candidate(bodies, float(merit), cost)


def _shortened(bodies: Bodies) -> Iterator[Bodies]:
    """Yield the bodies without one clause, or without one literal, in every way."""
    for index, body in enumerate(bodies):
        before, after = bodies[:index], bodies[index + 1 :]
        yield before + after
        if len(body) > 1:
            for place in range(len(body)):
                yield (*before, body[:place] + body[place + 1 :], *after)
