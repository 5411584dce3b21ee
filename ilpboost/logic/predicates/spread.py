"""`stays`: the *spread* of an interval, which is its largest point less its smallest.

A *state variable* has words for its values, such as open and closed, and its points hold the words' numbers.
`regions.words_of` gives its words, and is empty for a signal of numbers. A literal is *affirmed* where its
predicate is true, whatever `not` stands before it. `seen` is its interval in one example, with the
`positions` and the `values` of the points that are present.
"""

from dataclasses import dataclass
from typing import Any

from ilpboost.arrays import Truths, truths
from ilpboost.logic.conditions import Literal
from ilpboost.logic.digits import difference_texts
from ilpboost.logic.findings import Mark, Seen
from ilpboost.logic.intervals import Interval
from ilpboost.logic.regions import Regions
from ilpboost.logic.timeline import Timeline
from ilpboost.prose import listed, number_words, plain_name
from ilpboost.sizes import finite


@dataclass(frozen=True, eq=False)
class Stays(Literal):
    """The largest point less the smallest is at most `amount`.

    With an amount of 0 the signal may be a state variable, which then keeps one word throughout.
    """

    begin: int
    end: int
    amount: float
    predicate = "stays"

    def _checked(self) -> dict[str, Any]:
        return {"amount": finite(self.amount, "the amount")}

    def check(self, regions: Regions) -> None:
        if self.amount != 0 or not regions.words_of(self.signal):
            super().check(regions)

    def decide(self, interval: Interval, regions: Regions) -> Truths:
        spread = interval.spread()
        return truths((spread <= self.amount) & (interval.missing() == 0), spread > self.amount)

    def claim(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        during = timeline.during(self.begin, self.end)
        if regions.words_of(self.signal):
            if affirmed:
                return f"{timeline.verb('stays', 'stayed')} the same{during}"
            return timeline.verb("changes", "changed") + during
        return f"{timeline.verb('varies', 'varied')} by {self._limit(affirmed)}{during}"

    def fact(self, seen: Seen) -> str:
        """Return words such as "varied by only 0.4 (between 3.1 and 3.5), which is at most 1", with the time.

        For a state variable they give the words that it took, as in "changed between open and closed".
        """
        during = seen.timeline.during(seen.begin, seen.end)
        states = seen.regions.words_of(self.signal)
        if states:
            taken = [plain_name(states[int(number)]) for number in dict.fromkeys(seen.values.tolist())]
            return (
                f"stayed {taken[0]}{during}"
                if len(taken) == 1
                else f"changed between {listed(taken)}{during}"
            )
        lowest, highest = float(seen.values.min()), float(seen.values.max())
        low, high, size = difference_texts(lowest, highest, self.amount, lambda spread: spread <= self.amount)
        if lowest == highest:
            return f"stayed at {low}{during}"
        amount = f"only {size}" if seen.affirmed else size
        return f"varied by {amount}{during} (between {low} and {high}), which is {self._limit(seen.affirmed)}"

    def mark(self, seen: Seen) -> Mark:
        """Return a band as high as the spread that is allowed, with dots at the lowest and the highest point.

        The band is centred between those points. A state variable gets only the dots, since its heights mean
        nothing. With no point present, the interval is only shaded.
        """
        if not len(seen.positions):
            return Mark(self.signal, seen.begin, seen.end)
        extremes = seen.positions[[seen.values.argmin(), seen.values.argmax()]]
        if seen.regions.words_of(self.signal):
            return Mark(self.signal, seen.begin, seen.end, dots=tuple(extremes))
        middle = float(seen.points[extremes].mean())
        half = abs(self.amount) / 2
        return Mark(self.signal, seen.begin, seen.end, ((middle - half, middle + half),), tuple(extremes))

    def _limit(self, affirmed: bool) -> str:
        return f"{'at most' if affirmed else 'more than'} {number_words(self.amount)}"
