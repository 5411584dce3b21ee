"""Clauses for one class against others, at every length from too many literals down to none.

Clauses are grown as in Quinlan's FOIL. Then each literal in turn gives way to the best one given all the
others, and the least useful go, one by one. The merit is Cohen's kappa, which is like accuracy for
a common class and like F1 for a rare one.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array
from ilpboost.learn.search.plain import Bits, Test, TestTable

Body = tuple[Test, ...]
Bodies = tuple[Body, ...]

# What a literal must add to kappa, times the root of the number of examples, as chance would have it.
PRICES = tuple(0.1 * 1.4**step for step in range(10))
_CHOOSING_PRICE = 0.5  # by which a plainer literal, or the user's, wins a place from another
_LONGEST, _MOST_LITERALS = 5, 36
_FEW = 5  # the root of the number of examples that calls for a caution of 1


class Option(NamedTuple):
    """merit: in the unit of `PRICES`."""

    bodies: Bodies
    merit: float
    cost: float

    def worth(self, price: float) -> float:
        return self.merit - price * self.cost


class Covering:
    """given: the examples that the class's clauses in the background already cover.

    unit: how many times the usual example was given.
    """

    def __init__(self, table: TestTable, members: Bits, others: Bits, given: Bits, unit: float) -> None:
        self._table, self._members, self._others, self._given = table, members, others, given
        self._weight = table.packing.weight
        self._passed: dict[Body, tuple[Bits, Bits]] = {(): (members, others)}
        self._totals = self._weight(members) + 1e-9, self._weight(others) + 1e-9
        # A weight may make an example count for less, but it cannot make it more evidence.
        counts = np.bitwise_count([members, others]).sum(axis=1) + 1e-9
        self._scale = float(np.sqrt(2 * unit / np.sum(1 / np.minimum(counts, self._totals))))
        self._caution = _FEW / self._scale

    def options(self) -> list[Option]:
        """From the longest to one with no clause."""
        found, polished, bodies = [], np.inf, self._grown()
        while bodies:
            if (size := sum(map(len, bodies))) <= 0.8 * polished:
                bodies, polished = self.polished(bodies), size
            found.append(last := self._option(bodies))
            shorter = map(self._option, _shortened(bodies))
            bodies = min(shorter, key=lambda each: (last.merit - each.merit) / (last.cost - each.cost)).bodies
        return [*found, self._option(())]

    def ease(self) -> float:
        """The kappa of the best single literal."""
        test = self._best((), ())
        return self._option(((test,),)).merit / self._scale if test else 0.0

    def polished(self, bodies: Bodies) -> Bodies:
        for index in range(len(bodies)):
            before, after = bodies[:index], bodies[index + 1 :]
            for place in range(len(body := bodies[index])):
                rest = body[:place] + body[place + 1 :]
                rivals = [self._best(before + after, rest), body[place], *chain(*before, *after)]
                tried = [(*rest[:place], each, *rest[place:]) for each in rivals if each and each not in rest]
                body = max(
                    tried,
                    key=lambda each: self._option((*before, each, *after)).worth(_CHOOSING_PRICE),
                    default=body,
                )
            bodies = (*before, body, *after)
        return bodies

    def _grown(self) -> Bodies:
        last = self._option(())
        while sum(map(len, last.bodies)) < _MOST_LITERALS:
            longer = self._option((*last.bodies, body)) if (body := self._body(last.bodies)) else last
            if longer is last or (last.bodies and longer.worth(PRICES[0]) <= last.worth(PRICES[0])):
                break
            last = longer
        return last.bodies

    def _body(self, bodies: Bodies) -> Body:
        """One more, for what those leave uncovered."""
        body: Body = ()
        while len(body) < _LONGEST:
            wanted, unwanted = self._open(bodies, body)
            n_wanted, n_unwanted = self._weight(wanted), self._weight(unwanted)
            if not n_wanted or self._scale * n_unwanted / min(self._totals) < PRICES[0]:
                break

            def gain(right: Array, wrong: Array, before: float = n_wanted / (n_wanted + n_unwanted)) -> Array:
                precision = (abs(right) + 1e-9) / (abs(right + wrong) + 1e-6)
                return np.asarray(right * np.log(precision / before) * (self._scale / self._totals[0]))

            test = self._table.best(wanted, unwanted, gain, _CHOOSING_PRICE, self._caution)
            if not test:
                break
            counts = np.array([self._weight(wanted & test.true), self._weight(unwanted & test.possible)])
            if gain(*counts) < (PRICES[0] if body else 1e-6):
                break
            body += (test,)
        return body

    def _best(self, bodies: Bodies, body: Body) -> Test | None:
        """The literal to add to one body, beside some others."""
        right, wrong = map(self._weight, self._covered(bodies))

        def merit(more_right: Any, more_wrong: Any) -> Any:
            return self._merit(right + more_right, wrong + more_wrong)

        return self._table.best(*self._open(bodies, body), merit, _CHOOSING_PRICE, self._caution)

    def _open(self, bodies: Bodies, body: Body) -> tuple[Bits, Bits]:
        """The members and the others that pass one body, and none of those beside it."""
        (right, wrong), (members, others) = self._covered(bodies), self._passing(body)
        return members & ~right, others & ~wrong

    def _passing(self, body: Body) -> tuple[Bits, Bits]:
        """An unknown clause gives no class, so it is of no use to a member and does harm to any other."""
        if (found := self._passed.get(body)) is None:
            (members, others), test = self._passing(body[:-1]), body[-1]
            found = self._passed[body] = members & test.true, others & test.possible
        return found

    def _covered(self, bodies: Bodies) -> tuple[Bits, Bits]:
        right, wrong = self._members & self._given, self._others & self._given
        for members, others in map(self._passing, bodies):
            right, wrong = right | members, wrong | others
        return right, wrong

    def _merit(self, right: Any, wrong: Any) -> Any:
        members, others = self._totals
        by_chance = abs(right + wrong) * others + abs(members + others - right - wrong) * members + 1e-9
        return (right * (2 * self._scale * others) - wrong * (2 * self._scale * members)) / by_chance

    def _option(self, bodies: Bodies) -> Option:
        merit = self._merit(*map(self._weight, self._covered(bodies)))
        tests = list(chain(*bodies))  # one that is used again is half as hard to read
        return Option(bodies, float(merit), sum(test.cost for test in (*tests, *dict.fromkeys(tests))) / 2)


def _shortened(bodies: Bodies) -> Iterator[Bodies]:
    """Without one clause, or without one literal."""
    for index, body in enumerate(bodies):
        before, after = bodies[:index], bodies[index + 1 :]
        yield before + after
        for place in range(len(body)) if len(body) > 1 else ():
            yield (*before, body[:place] + body[place + 1 :], *after)
