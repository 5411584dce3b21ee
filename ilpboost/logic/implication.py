"""Whether one condition is true wherever another is. A yes is certain, and a no is not."""

from ilpboost.logic.conditions import Condition, Conjunction, Junction, Literal
from ilpboost.logic.definitions import Defined
from ilpboost.logic.predicates.change import Change
from ilpboost.logic.predicates.count import Count
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.predicates.runs import Lasts
from ilpboost.logic.predicates.spread import Stays
from ilpboost.logic.regions import Regions

_MOST_PAIRS = 400  # of literals


def implies(narrow: Condition, wide: Condition, regions: Regions) -> bool:
    if len(narrow.literals) * len(wide.literals) > _MOST_PAIRS:
        return narrow == wide
    known: dict[tuple[Condition, Condition], bool] = {}

    def follows(given: Condition, wanted: Condition) -> bool:
        if (given, wanted) not in known:
            (all_given, any_given), (all_wanted, any_wanted) = _parts(given), _parts(wanted)
            known[given, wanted] = (
                given == wanted
                or any(follows(part, wanted) for part in all_given)
                or any(follows(given, part) for part in any_wanted)
                or (bool(all_wanted) and all(follows(given, part) for part in all_wanted))
                or (bool(any_given) and all(follows(part, wanted) for part in any_given))
                or _of_literals(given, wanted, regions)
            )
        return known[given, wanted]

    return follows(narrow, wide)


def _parts(condition: Condition) -> tuple[list[Condition], list[Condition]]:
    """Those that must all be true, or else those of which one must be."""
    if not isinstance(condition, Junction | Defined):
        return [], []
    parts = [~part if condition.negated else part for part in condition.parts]
    return (parts, []) if isinstance(condition, Conjunction) != condition.negated else ([], parts)


def _of_literals(given: Condition, wanted: Condition, regions: Regions) -> bool:
    if not (isinstance(given, Literal) and isinstance(wanted, Literal)):
        return False
    if (given.signal, given.negated) != (wanted.signal, wanted.negated):
        return False
    narrow, wide = (wanted, given) if given.negated else (given, wanted)
    (begin, end), (first, last) = narrow.interval, wide.interval
    if isinstance(narrow, Count | Lasts) and isinstance(wide, Count | Lasts):
        (low, high), (lowest, highest) = (regions.bounds(each.signal, each.region) for each in (narrow, wide))
        outside = narrow.n_points - max(min(end, last) - max(begin, first) + 1, 0)
        inside = (narrow.n if isinstance(narrow, Lasts) else narrow.needed) - outside
        if isinstance(wide, Count):
            return lowest <= low and high <= highest and inside >= wide.needed
        is_run = isinstance(narrow, Lasts) or narrow.needed == narrow.n_points
        return lowest <= low and high <= highest and is_run and inside >= wide.n
    if type(narrow) is not type(wide) or (begin, end) != (first, last):
        return False
    if isinstance(narrow, PointLe) and isinstance(wide, PointLe):
        return narrow.threshold <= wide.threshold
    if isinstance(narrow, Stays) and isinstance(wide, Stays):
        return narrow.amount <= wide.amount
    return isinstance(narrow, Change) and isinstance(wide, Change) and narrow.amount >= wide.amount
