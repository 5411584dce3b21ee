"""Whether one condition is true wherever another is, which shows that a clause adds nothing to a model.

The test goes by the form of the conditions alone. So a yes is certain, but a no may be a missed implication.

A `Junction` joins conditions by "and" or by "or", and a `Defined` gives one condition a name. Of the
literals, a `Count` asks that at least `needed` of the `n_points` in its interval lie inside a region, and
`Lasts` that `n` in a row do. `PointLe` asks that a point be at most a `threshold`, `Stays` that the points
span at most an `amount`, and a `Change` that the signal rise, or fall, by at least an `amount`.
"""

from typing import NamedTuple

from ilpboost.logic.conditions import Condition, Conjunction, Junction, Literal
from ilpboost.logic.definitions import Defined
from ilpboost.logic.predicates.change import Change
from ilpboost.logic.predicates.count import Count
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.predicates.runs import Lasts
from ilpboost.logic.predicates.spread import Stays
from ilpboost.logic.regions import Regions

_MOST_PAIRS = 400  # With more pairs of literals to compare, a model would be slow to load.


class _Parts(NamedTuple):
    """The parts of a condition, with any `not` before it moved onto them. At most one list has any."""

    conjuncts: list[Condition]
    disjuncts: list[Condition]


def implies(narrow: Condition, wide: Condition, regions: Regions) -> bool:
    """Return True only if `wide` is true of every example of which `narrow` is true.

    Both are taken apart down to pairs of literals, and the answer for each pair of parts is remembered. Very
    large conditions are only compared for equality. `regions` gives the bounds of the regions that they name.
    """
    if len(narrow.literals) * len(wide.literals) > _MOST_PAIRS:
        return narrow == wide
    answers: dict[tuple[Condition, Condition], bool] = {}

    def follows(premise: Condition, conclusion: Condition) -> bool:
        if (premise, conclusion) not in answers:
            answers[premise, conclusion] = (
                premise == conclusion
                or follows_by_parts(premise, conclusion)
                or _literal_implies(premise, conclusion, regions)
            )
        return answers[premise, conclusion]

    def follows_by_parts(premise: Condition, conclusion: Condition) -> bool:
        """One part is enough of a given "and" or a wanted "or". Otherwise all the parts are needed."""
        given, wanted = _parts(premise), _parts(conclusion)
        if any(follows(part, conclusion) for part in given.conjuncts):
            return True
        if any(follows(premise, part) for part in wanted.disjuncts):
            return True
        if wanted.conjuncts and all(follows(premise, part) for part in wanted.conjuncts):
            return True
        return bool(given.disjuncts) and all(follows(part, conclusion) for part in given.disjuncts)

    return follows(narrow, wide)


def _parts(condition: Condition) -> _Parts:
    """Split a condition by De Morgan's laws. A literal or a quantifier has no parts."""
    if not isinstance(condition, Junction | Defined):
        return _Parts([], [])
    parts = [~part if condition.negated else part for part in condition.parts]
    needs_all = isinstance(condition, Conjunction) != condition.negated
    return _Parts(parts, []) if needs_all else _Parts([], parts)


def _literal_implies(premise: Condition, conclusion: Condition, regions: Regions) -> bool:
    """Return whether both are literals on one signal, and the premise is at least as strict.

    Literals that count points may differ in their kinds, regions and intervals. Any others must differ only
    in their threshold.
    """
    if not (isinstance(premise, Literal) and isinstance(conclusion, Literal)):
        return False
    if premise.signal != conclusion.signal or premise.negated != conclusion.negated:
        return False
    # "not A" implies "not B" if B implies A.
    narrow, wide = (conclusion, premise) if premise.negated else (premise, conclusion)
    if isinstance(narrow, Count | Lasts) and isinstance(wide, Count | Lasts):
        return _count_implies(narrow, wide, regions)
    if type(narrow) is not type(wide) or narrow.interval != wide.interval:
        return False
    if isinstance(narrow, PointLe) and isinstance(wide, PointLe):
        return narrow.threshold <= wide.threshold
    if isinstance(narrow, Stays) and isinstance(wide, Stays):
        return narrow.amount <= wide.amount
    return isinstance(narrow, Change) and isinstance(wide, Change) and narrow.amount >= wide.amount


def _count_implies(narrow: Count | Lasts, wide: Count | Lasts, regions: Regions) -> bool:
    """Return whether the points that `narrow` needs inside its region are always enough for `wide`.

    Its region must lie within that of `wide`, and enough of its points must be sure to fall in the interval
    of `wide`. If `wide` asks for points in a row, those of `narrow` must be in a row too.
    """
    narrow_low, narrow_high = regions.bounds(narrow.signal, narrow.region)
    wide_low, wide_high = regions.bounds(wide.signal, wide.region)
    if narrow_low < wide_low or narrow_high > wide_high:
        return False
    n_shared = max(min(narrow.end, wide.end) - max(narrow.begin, wide.begin) + 1, 0)
    # At worst, each point that lies only in the narrow literal's interval is one of those that it counts.
    n_needed = narrow.n if isinstance(narrow, Lasts) else narrow.needed
    n_certain = n_needed - (narrow.n_points - n_shared)
    if isinstance(wide, Count):
        return n_certain >= wide.needed
    are_in_a_row = isinstance(narrow, Lasts) or narrow.needed == narrow.n_points
    return are_in_a_row and n_certain >= wide.n
