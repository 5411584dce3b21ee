"""Classify a series while it is being recorded."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats
from ilpboost.data.batch import as_batch, real_numbers
from ilpboost.data.matching import word_at
from ilpboost.errors import DataError, suggestion
from ilpboost.limits import ALWAYS, whole
from ilpboost.model import stopping
from ilpboost.model.model import Model
from ilpboost.model.notes import block_notes
from ilpboost.model.scoring import Scorer
from ilpboost.model.state import NO_CLASS, NO_VERDICT, Runs, State, judge_steps, runs_of
from ilpboost.spelling import Label, atom


class Status(NamedTuple):
    """Where a `Monitor` stands.

    Attributes:
        label: The best class so far, or the state of a model of windows. None is no class.
        decided: Whether the class is decided. A state is, unless it is no class.
        n_points: How many points have arrived or been skipped.
    """

    label: Label | None
    decided: bool
    n_points: int


# The monitors of many machines share one.
_scorer_of = lru_cache(maxsize=8)(Scorer)


class Monitor:
    """Takes the points of one series, or of one machine's log, as they arrive.

    For a model of windows it reports the state: it applies the model's hold, judges the latest window at
    each point, and changes the state once `confirm` windows in a row disagree with it. For any other model
    it reports the best class so far, which stays once it is decided.

    Args:
        rules: The model.
        clock: Gives the time of a position as text, for notes such as "no readings of flow since 10:14".

    Attributes:
        status: That after the latest point.
        changes: The status and the note at each change of state, or at the decision, that the latest call
            of `update` or `skip` brought.
    """

    def __init__(self, rules: Model, clock: Callable[[int], str] | None = None) -> None:
        self.rules, self.clock = rules, clock
        self.status = Status(None, False, 0)
        self.changes: list[tuple[Status, str]] = []
        self._scorer = _scorer_of(rules)
        self._state, self._verdict = State(rules.confirm), NO_VERDICT
        holds = np.array([rules.holds.get(name, 0) for name in rules.variables])
        self._holds = np.where(holds == ALWAYS, np.inf, holds)
        self._readings, self._read_at = np.full(len(self._holds), np.nan), np.full(len(self._holds), -1)
        self._points = np.empty((len(self._holds), 0))  # the latest window, or the start of a series
        self._note: str | None = None

    def update(self, point: Any) -> Status:
        """Add a point: a value, a value for each variable, or values by name. NaN or None is a gap.

        The value of a state variable is one of its words.
        """
        values, self.changes = self._checked(point), []
        present = ~np.isnan(values)
        self._readings[present], self._read_at[present] = values[present], self.status.n_points
        if self.rules.window:
            self._slide(self._held(), 1)
        else:
            self._lengthen(values, self.status.n_points)
        return self.status

    def skip(self, n_points: int) -> Status:
        """Pass over points with no readings, as `update(None)` would. A long outage costs no more."""
        end, self.changes = self.status.n_points + whole(n_points, "the points to skip", most=2**53), []
        while (window := self.rules.window) and (now := self.status.n_points) < end:
            point, expiries = self._held(), self._read_at + self._holds + 1
            length = int(expiries[expiries > now].min(initial=end)) - now
            if np.array_equal(self._points, point[:, None].repeat(window, axis=1), equal_nan=True):
                self._follow(Runs([0], [length], [self._verdict]), self._points, [window - 1])
            else:
                self._slide(point, min(length, window))
        if self.status.n_points < end:
            self._lengthen(self._readings * np.nan, end - 1)
        return self.status

    def finish(self) -> Label | None:
        """The class at the end of the input, decided or not."""
        return self.status.label

    @property
    def window(self) -> Floats:
        """The latest window after the hold, with a row for each variable."""
        return self._points.copy()

    @property
    def note(self) -> str:
        """Why there is no class, and what is odd about the latest readings. It is empty if all is well."""
        if self._note is None:
            self._note = self._note_on(self._points)
        waiting = self._verdict >= 0 and not self.status.decided
        return "; ".join(filter(None, ["the class is not confirmed yet" if waiting else "", self._note]))

    def _held(self) -> Floats:
        return np.where(self.status.n_points - self._read_at <= self._holds, self._readings, np.nan)

    def _slide(self, point: Floats, count: int) -> None:
        """Move the window on by some steps that all have this point."""
        assert self.rules.window is not None
        values = np.hstack([self._points, point[:, None].repeat(count, axis=1)])
        steps = np.arange(values.shape[1] - count, values.shape[1])
        (verdicts,), _ = judge_steps([self._scorer], values, steps)
        self._points, self._verdict, self._note = values[:, -self.rules.window :], int(verdicts[-1]), None
        self._follow(runs_of(verdicts), values, steps.tolist())

    def _follow(self, verdicts: Runs, values: Floats, ends: list[int]) -> None:
        """`ends` has where each step's window ends in `values`. Any further steps repeat the last."""
        assert self.rules.window is not None
        before = self.status.n_points
        for offset, state in self._state.follow(verdicts):
            label = None if state == NO_CLASS else self.rules.classes[state]
            self.status = Status(label, label is not None, before + offset + 1)
            window = values[:, : ends[min(offset, len(ends) - 1)] + 1][:, -self.rules.window :]
            self.changes.append((self.status, self._note_on(window)))
        self.status = self.status._replace(n_points=before + sum(verdicts.lengths))

    def _lengthen(self, point: Floats, position: int) -> None:
        self.status = self.status._replace(n_points=position + 1)
        if self.status.decided:
            return
        # Past the model's reach it only matters which variables have had a point, so memory stays bounded.
        reach = max([self.rules.horizon, *(points for points, _ in self.rules.stopping)])
        at = min(position, reach)
        self._points = np.pad(
            self._points, [(0, 0), (0, at + 1 - self._points.shape[1])], constant_values=np.nan
        )
        self._points[:, at], self._note = np.fmax(self._points[:, at], point), None
        (winner,), (decided,), (informed,) = stopping.verdicts(self._scorer, self._points[None])
        self.status = Status(self.rules.classes[winner] if informed else None, bool(decided), position + 1)
        if decided:
            self.changes.append((self.status, self.note))

    def _note_on(self, points: Floats) -> str:
        def since(example: int, name: str) -> str | None:
            step = int(self._read_at[self.rules.variables.index(name)])
            return None if step < 0 else self.clock(step) if self.clock else f"position {step}"

        _, _, classified, lacking = self._scorer.judge(points[None])
        if points.shape[1] < (self.rules.window or np.inf):  # a stop may have decided it
            early = stopping.verdicts(self._scorer, points[None])
            classified = early.decided if self.rules.window else early.informed
        return block_notes(self.rules, points[None], classified, lacking, since)[0]

    def _checked(self, point: Any) -> Floats:
        variables, place = self.rules.variables, f"point {self.status.n_points}"
        if isinstance(point, Mapping) or hasattr(point, "to_dict"):  # such as a row of a DataFrame
            if variables == ("x",) and len(point) == 1:
                point = {"x": point[next(iter(point.keys()))]}
            for name in self.rules.used_variables:
                if name not in point:
                    raise DataError(f"{place} has no value for {atom(name)}; pass None for a gap")
            point = [point.get(name) for name in variables]
        cells = np.array([point] * len(variables) if point is None else point, dtype=object).reshape(-1, 1)
        if len(cells) != len(variables):
            raise DataError(f"{place} has {len(cells)} values, for {', '.join(map(atom, variables))}")
        for name, words in self.rules.states.items():
            cell = cells[variables.index(name)]
            if isinstance(cell[0], str):
                if cell[0] not in words:
                    raise DataError(
                        f"{place}: {atom(name)} has no state {atom(cell[0])}; {suggestion(cell[0], words)}"
                    )
                cell[0] = words.index(cell[0])
        try:
            values = as_batch(real_numbers(cells[None], place)).dense()[0, :, 0]
        except DataError:
            raise DataError(f"{place} must hold numbers up to 1e150 in size, not {point!r}") from None
        for name, words in self.rules.states.items():
            if not np.isnan(index := values[variables.index(name)]):
                word_at(float(index), words, name)
        return values
