"""What the learner has decided to watch, before it is written as clauses.

A sensor's *deviation* is its reading less its expected value, or just its reading if a constant is expected.
A *measure* is a signal that sums a sensor up, such as the average of its deviation over the window. A *limit*
is a band on one measure, and becomes one clause. A *watch* is all that raises one alarm.

A `factor` scales the room that the bands leave beyond the usual values. It is 1 unless the user gave a budget
of false alarms. `now` is the position of a window's last point.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from ilpboost.arrays import Floats
from ilpboost.data.logs import ABNORMAL
from ilpboost.learn.limits.bands import Band
from ilpboost.learn.limits.sensors import Sensor
from ilpboost.logic.conditions import Condition
from ilpboost.logic.predicates.count import Always, Sometimes
from ilpboost.logic.regions import Above
from ilpboost.logic.signals import Signal
from ilpboost.model.comments import Comment
from ilpboost.model.rules import Clause

_CLEARS_AT = 0.75  # An alarm ends within this share of the room. Less would keep it standing for longer.


class Breach(NamedTuple):
    """A condition that raises an alarm, and the words for what is then wrong."""

    condition: Condition
    complaint: str

    def clause(self, alarm: str) -> Clause:
        return Clause(ABNORMAL, self.condition, alarm, comment=Comment(beside=self.complaint))


@dataclass(frozen=True, eq=False)
class Limit:
    """A band on a measure.

    Attributes:
        complaint: The words for what is wrong when it rings, which become the clause's comment.
        n_points: How many of the latest points must all lie outside the band.
        guard: Where a band with only an upper side applies, if not everywhere.
    """

    measure: Signal
    band: Band
    complaint: str
    n_points: int = 1
    guard: Condition | None = None

    @property
    def takes_budget(self) -> bool:
        """Whether a budget may narrow it. A lasting or a guarded limit would spend that on changeovers."""
        return self.n_points == 1 and self.guard is None

    def factor(self, of_budget: float) -> float:
        """Return the factor on its room, given the one that a budget sets for all bands."""
        return of_budget if self.takes_budget else max(of_budget, 1)

    def breach(self, factor: float, now: int) -> Breach:
        """Return the breach of this limit, given a budget's factor on the room of the bands."""
        factor = self.factor(factor)
        condition: Condition
        if self.n_points > 1:
            condition = ~Sometimes(self.measure, self.band.region(factor), now + 1 - self.n_points, now)
        elif self.band.below:
            condition = ~Always(self.measure, self.band.region(factor), now, now)
        else:
            condition = Always(self.measure, Above(self.band.high(factor)), now, now)
        return Breach(condition if self.guard is None else self.guard & condition, self.complaint)


@dataclass(eq=False)
class Watch:
    """All that raises the alarm of one sensor.

    Attributes:
        expected: The expected value at the sampled steps, or None if a constant is expected.
        averages: The limits on averages of the deviation, with the widest average first.
        lasting: The limit on a deviation that lasts for the whole window.
        roughness: The limit on the average size of the sensor's changes.
        idle: The limit on its expected value while it reads zero.
        fixed: The breaches that have no band to learn.
    """

    sensor: Sensor
    expected: Floats | None = None
    averages: list[Limit] = field(default_factory=list)
    lasting: Limit | None = None
    roughness: Limit | None = None
    idle: Limit | None = None
    fixed: list[Breach] = field(default_factory=list)

    @property
    def levels(self) -> list[Limit]:
        """The limits on the deviation."""
        return [limit for limit in (*self.averages, self.lasting) if limit]

    @property
    def limits(self) -> list[Limit]:
        return [limit for limit in (*self.levels, self.idle, self.roughness) if limit]

    @property
    def rings_when_still(self) -> bool:
        """Whether a reading that does not move at all breaks a limit, whatever its value."""
        return self.roughness is not None and self.roughness.band.below is not None

    def release_peaks(self) -> None:
        """Free the peaks from which its bands were set. Its clauses do not need them."""
        for limit in self.limits:
            for side in limit.band.sides:
                side.release_peaks()

    def clauses(self, factor: float, now: int) -> list[Clause]:
        breaches = [*(limit.breach(factor, now) for limit in self.limits), *self.fixed]
        return [breach.clause(self.sensor.name) for breach in breaches]

    def clears(self, factor: float, now: int) -> list[Clause]:
        """Return the deadband, if there is one: the alarm stands until the level is well within its band."""
        if not self.averages:
            return []
        level = self.averages[0]
        is_back = Always(level.measure, level.band.region(_CLEARS_AT * factor), now, now)
        return [Clause(ABNORMAL, is_back, self.sensor.name)]
