"""Classify a series while it is being recorded.

A *point* has a value for each variable at one step. A *model of windows* judges the latest `window` points of
a log, and its *hold* for a variable is how long a reading stands in for missing ones. A *gap* is a missing
reading. A *bad reading* is a value that stands for none: a conventional *marker* such as -9999, or a text or
number that the model was fitted with as `missing`. A *state variable* has words for values. The work is done
by a *follower*, which can serve many machines and here has only machine 0.
"""

import math
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.logs import BAD
from ilpboost.data.matching import word_at
from ilpboost.errors import DataError, suggestion
from ilpboost.explain.explanation import Explanation
from ilpboost.model.follower import News, Status, held_always
from ilpboost.model.markers import markers_of, numbers_among
from ilpboost.model.pipeline import follower_of
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MAX_MAGNITUDE, whole
from ilpboost.spelling import Label, atom

if TYPE_CHECKING:
    from ilpboost.io.point_quality import PointQuality


class Monitor:
    """Takes the points of one series, or of one machine's log, as they arrive.

    For a model of windows it reports the state: it applies the model's hold, judges the latest window at
    each point, and changes the state once `confirm` windows in a row disagree with it. For any other model
    it reports the best class so far, which stays once it is decided.

    Args:
        rules: The model.
        clock: Gives the time of a position as text, for notes such as "no readings of flow since 10:14".
        quality, good: As for `read_dataset`, for points whose values come by name with a key of quality.

    Attributes:
        status: That after the latest point.
        changes: The status and the note at each change of the state or of the alarms, or at the decision,
            that the latest call of `update` or `skip` brought.
    """

    def __init__(
        self,
        rules: RuleSet,
        clock: Callable[[int], str] | None = None,
        *,
        quality: Any = None,
        good: Any = None,
    ) -> None:
        """Start the follower, and gather the values that count as bad readings of each variable."""
        self.rules = rules
        self.clock = clock
        self.status = Status(label=None, decided=False, n_points=0)
        self.changes: list[tuple[Status, str]] = []
        self._follower = follower_of(rules, self._time)
        self._follower.start(0)
        self._follower.measures = False  # Nothing here shows the numbers behind a note as data.
        self._has_met_others = False  # whether any point has had a key that is no variable
        self._quality_flags = {"quality": quality, "good": good}
        declared = rules.inputs.flags.get("missing", ())
        self._missing_words = {word.lower() for word in declared}
        self._markers = {
            name: {*markers, *numbers_among(declared)} for name, markers in markers_of(rules).items()
        }
        # A bad reading is a gap like any other, except that it ends a hold of always.
        self._if_bad = dict.fromkeys(held_always(rules), BAD)

    def update(self, point: Any) -> Status:
        """Add a point: a value, a value for each variable, or values by name. NaN or None is a gap.

        The value of a state variable is one of its words. A marker such as -9999, and any value that the
        model was fitted with as `missing`, is a bad reading. So is one that a key such as "quality" marks.
        """
        marked = self._marked(point)
        cells = zip(self.rules.variables, self._cells(point), strict=True)
        values = np.array(
            [
                self._if_bad.get(name, math.nan) if name in marked else self._value(name, cell)
                for name, cell in cells
            ]
        )
        return self._took(self._follower.follow([0], values[None, :, None]))

    def skip(self, n_points: int) -> Status:
        """Pass over points with no readings, as `update(None)` would. A long outage costs no more."""
        return self._took(self._follower.skip(0, whole(n_points, "the points to skip", most=2**53)))

    def finish(self) -> Label | None:
        """The class at the end of the input, decided or not."""
        return self.status.label

    @property
    def alarms(self) -> list[str]:
        """The alarms that stand, as the model writes their heads, such as "abnormal(flow)"."""
        return [str(alarm) for alarm in self._follower.alarms(0)]

    @property
    def window(self) -> Floats:
        """The latest window after the hold, with a row for each variable."""
        return self._follower.points(0)

    @property
    def note(self) -> str:
        """Why there is no class, and what is odd about the latest readings. It is empty if all is well."""
        return self._follower.note(0)

    def explain(self) -> Explanation:
        """Why the latest window has its class, and why the state differs from that if it does."""
        explanation = self.rules.explain(self.window)
        # Our own note also knows when a sensor fell silent.
        note = self.note if explanation.winner is None else explanation.note
        state = self.status.label if self.rules.window else None
        return replace(explanation, note=note, state=state, alarms=tuple(self.alarms))

    def _time(self, machine: int, position: int) -> str | None:
        return self.clock(position) if self.clock else None

    def _took(self, news: list[News]) -> Status:
        self.changes = [(told.status, told.note) for told in news]
        self.status = self._follower.status(0)
        return self.status

    def _marked(self, point: Any) -> Collection[str]:
        """The variables that the keys of quality in a point mark as bad.

        A *key of quality*, such as "quality", says whether the point's readings are good. The check is
        skipped until some point has had a key that is no variable, since only such a key can be one.
        """
        has_only_variables = isinstance(point, dict) and point.keys() <= self.rules.columns.keys()
        # Once a quality has come, a point that lacks it is not vouched for.
        if not _has_names(point) or (has_only_variables and not self._has_met_others):
            return ()
        self._has_met_others = True
        try:
            return self._quality.bad_variables(dict(point))
        except DataError as error:
            raise self._error(f": {error}") from None

    @cached_property
    def _quality(self) -> "PointQuality":
        from ilpboost.io.point_quality import PointQuality  # which needs pandas, unlike all else here

        return PointQuality(self.rules, self._quality_flags)

    def _cells(self, point: Any) -> list[Any]:
        """The value of each of the model's variables in a point, whichever form that has."""
        variables = self.rules.variables
        if _has_names(point):
            # "x" is the default name of a lone variable, so the point's only value serves under any name.
            if variables == ("x",) and len(point) == 1:
                return [point[next(iter(point.keys()))]]
            for name in self.rules.used_variables:
                if name not in point:  # A variable that no rule reads may be left out.
                    raise self._error(f" has no value for {atom(name)}; pass None for a gap")
            return [point.get(name) for name in variables]
        cells = [None] * len(variables) if _is_gap(point) else np.array(point, dtype=object).ravel().tolist()
        if len(cells) != len(variables):
            raise self._error(f" has {len(cells)} values, for {', '.join(map(atom, variables))}")
        return cells

    def _value(self, name: str, cell: Any) -> float:
        """A cell as a number, or as the index of a state's word. A cell that is neither is an error.

        A gap gives NaN. So does a bad reading, unless the variable is held always, when it gives `BAD`.
        """
        words = self.rules.states.get(name)
        if isinstance(cell, str) and cell.strip().lower() in self._missing_words:
            return self._if_bad.get(name, math.nan)
        if words and isinstance(cell, str):
            if cell not in words:
                raise self._error(f": {atom(name)} has no state {atom(cell)}; {suggestion(cell, words)}")
            return float(words.index(cell))
        try:
            value = float(cell)
        except OverflowError:  # an integer too large for a float, which the check of size below refuses
            value = math.inf
        except (TypeError, ValueError):
            if not _is_gap(cell):
                raise self._error(f" must hold numbers, not {cell!r}") from None
            value = math.nan
        if value in self._markers.get(name, ()):
            return self._if_bad.get(name, math.nan)
        if abs(value) > MAX_MAGNITUDE:
            raise self._error(f" must hold numbers up to 1e150 in size, not {cell!r}")
        if words and not math.isnan(value):
            word_at(value, words, name)  # which refuses an index that has no word
        return value

    def _error(self, cause: str) -> DataError:
        return DataError(f"point {self.status.n_points}{cause}")


def _has_names(point: Any) -> bool:
    """Whether a point gives its values by name, as a dictionary or a row of a DataFrame does."""
    return isinstance(point, Mapping) or hasattr(point, "to_dict")


def _is_gap(cell: Any) -> bool:
    """None, NaN, or one of the markers of pandas, which is loaded if one is given."""
    if cell is None or isinstance(cell, float):
        return cell is None or math.isnan(cell)
    return (pandas := sys.modules.get("pandas")) is not None and (cell is pandas.NA or cell is pandas.NaT)
