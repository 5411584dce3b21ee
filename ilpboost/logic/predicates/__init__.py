"""The predicates, with a module for each family. `PREDICATES` gives the class for each name."""

from ilpboost.logic.conditions import Literal
from ilpboost.logic.predicates.change import Decreases, Increases
from ilpboost.logic.predicates.count import Always, Sometimes, TruePercentage
from ilpboost.logic.predicates.point import PointLe
from ilpboost.logic.predicates.runs import Enters, Episodes, Lasts
from ilpboost.logic.predicates.shape import Resembles
from ilpboost.logic.predicates.spread import Stays

_KINDS = (
    PointLe,
    Increases,
    Decreases,
    Stays,
    Always,
    Sometimes,
    TruePercentage,
    Lasts,
    Episodes,
    Enters,
    Resembles,
)
PREDICATES: dict[str, type[Literal]] = {kind.predicate: kind for kind in _KINDS}
