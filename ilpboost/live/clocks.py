"""What the stamps of a stream mean, when to begin telling of it, and which machines have fallen silent."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints
from ilpboost.data.windows import time_text
from ilpboost.errors import DataError
from ilpboost.io.stamps import Stamps
from ilpboost.live.order import Believed, Rows
from ilpboost.model.model import Model
from ilpboost.sizes import ALWAYS
from ilpboost.time_base import span as span_of

Moment = datetime | timedelta | float | str  # a date and time, a time of day, a number, or "now"

_LEAST_SILENCE = 60  # seconds
_STEPS_OF_GRACE = 10
_EPOCH = datetime(1970, 1, 1)


class Silence(NamedTuple):
    """How long a machine, or each of several, may send nothing: the longer of some seconds and steps."""

    seconds: float | Floats
    steps: float | Floats

    @classmethod
    def of(cls, model: Model, given: Any) -> "Silence":
        holds = [model.holds.get(name, 0) for name in model.used_variables]
        finite = [hold for hold in holds if hold != ALWAYS]
        if given == "never" or not model.window or (given is None and holds and not finite):
            return cls(math.inf, 0)
        if given is None:
            return cls(
                0 if model.inputs.time_unit else _LEAST_SILENCE, max(finite, default=0) + _STEPS_OF_GRACE
            )
        length = span_of(given, "silence")
        return cls(length.amount, 0) if length.is_duration else cls(0, length.amount)

    def length(self, second: float, step: Any) -> Floats:
        """In the unit in which a second and a step are given. What is not known, as NaN, is endless."""
        seconds = np.where(self.seconds, np.multiply(self.seconds, second), 0)
        steps = np.where(self.steps, np.multiply(self.steps, step), 0)
        return np.asarray(np.fmin(np.maximum(seconds, steps), 1e300))


def moment_of(given: Any) -> Moment:
    text = str(given).strip()
    try:
        if ":" in text[:3]:
            return datetime.fromisoformat(f"1970-01-01T{text.zfill(5)}") - _EPOCH
        return text if text == "now" else datetime.fromisoformat(text) if text[4:5] == "-" else float(text)
    except ValueError:
        raise DataError(f"`from_=` takes now, or a time such as 2025-03-01T10:00, not {given!r}") from None


class Timescale:
    """The kind of time that the first rows of a stream showed. Rows with no stamps are a tick apart.

    Args:
        step: That of the model, in seconds or in the unit of numeric stamps.
        start: Earlier rows only warm the state up.

    Attributes:
        kind: As numpy has it: "M" for dates, "m" for times of day, "f" for numbers, or "" for no stamps.
        step, second: In ticks. The step may be None, and the second NaN.
    """

    def __init__(self, model: Model, stamps: Stamps | None, step: float | None, start: Moment | None) -> None:
        self.kind, self.per_unit = kind_of(stamps), stamps.per_unit if stamps else 1.0
        self.step = (step and step * self.per_unit) if stamps else 1.0
        self.second = math.nan if model.inputs.time_unit else self.per_unit if stamps else 1 / (step or 1)
        self.half_hour = 1800 * self.per_unit if stamps and stamps.in_seconds else math.inf
        self._has_offsets, self._is_daily = bool(stamps and stamps.has_offsets), not (step or 1) % 86400
        self._start, self._is_universal = -math.inf, False
        if start is not None:
            self._start, self._is_universal = self._tick_of(start)

    def ticks(self, stamps: Stamps) -> tuple[Floats, Floats]:
        """Those of some rows, and their offsets."""
        if not stamps.has_offsets:
            return stamps.ticks, np.zeros(len(stamps.ticks))
        written = stamps.written.astype("M8[us]").astype(np.float64)
        # Daily stamps keep their hour through a change of clocks, and stay a day apart.
        ticks = written if self._is_daily else stamps.ticks
        return ticks, written - ticks

    def text(self, written: float, step: float) -> str | None:
        if not self.kind:
            return None
        return time_text(written / self.per_unit if self.kind == "f" else written, step, self.kind)

    def starts(self, rows: Rows) -> Floats:
        """For each row, the tick of the start on its clock."""
        return self._start - rows.offsets * (not self._is_universal)

    def start_now(self) -> None:
        self._start = -math.inf

    def _tick_of(self, start: Moment) -> tuple[float, bool]:
        """Also whether it is in universal time, and not as the rows write it."""
        if start == "now":
            if self.kind != "M":
                return math.inf, False
            start = datetime.now().astimezone() if self._has_offsets else datetime.now()
        if isinstance(start, datetime) and self.kind == "M" and not start.tzinfo:
            return (start - _EPOCH) / timedelta(microseconds=1), False
        if isinstance(start, datetime) and self._has_offsets:
            return start.timestamp() * 1e6, True
        if isinstance(start, timedelta) and self.kind == "m":
            return start / timedelta(microseconds=1), False
        if isinstance(start, float) and (self.kind in "f" or (self._has_offsets and 1e9 < start < 4e9)):
            return start * self.per_unit, True
        example = {"M": "2025-03-01T10:00", "m": "10:00"}.get(self.kind, "100")
        raise DataError(f"`from_=` takes a time as the rows have it, such as {example}")


def kind_of(stamps: Stamps | None) -> str:
    return stamps.written.dtype.kind if stamps else ""


@dataclass(slots=True)
class _Heard:
    """One machine. `reading` is its own clock, moved by `shift` onto that of the plant."""

    first_line: int
    shift: float
    reading: float
    line: int = 0
    tick: float = 0.0
    span: float = 0.0
    deadline: float = math.inf


class PlantClock:
    """The time that the stamps of all machines show to have passed, whatever each clock is set to.

    Args:
        span: From some machines and their steps, how long each may send nothing. Both are in ticks.
    """

    def __init__(self, span: Callable[[Ints, Floats], Floats]) -> None:
        self._span, self._heard = span, dict[int, _Heard]()
        self._now, self._soonest = 0.0, math.inf

    def silences(self, found: Believed) -> Iterator[tuple[int, int]]:
        """Each row that shows another machine to have fallen silent, with that machine."""
        rows, machines = np.flatnonzero(found.advancing), found.rows.machines
        if len(self._heard) < 2 and len(rows):  # of a machine that is alone, only the last row matters
            others = machines[rows] != next(iter(self._heard), machines[rows[0]])
            if n_alone := int(others.argmax()) if others.any() else len(rows):
                rows, self._heard, self._now = rows[n_alone - 1 :], {}, 0.0
        columns = machines, found.rows.ticks, found.causes, found.fresh
        spans, now, every = self._span(machines[rows], found.steps[rows]).tolist(), self._now, self._heard
        for row, span, machine, tick, line, fresh in zip(
            rows.tolist(), spans, *(each[rows].tolist() for each in columns), strict=True
        ):
            if fresh or (own := every.get(machine)) is None:
                own = every[machine] = _Heard(line, now - tick, now)
            reading = tick + own.shift
            if reading > now:
                # A leap may be a wrong clock, which must not make the others seem silent.
                if reading > own.reading + span / 4:
                    reading = max(now, own.reading + span / 4)
                    own.shift = reading - tick
                now = reading
            own.reading, own.line, own.tick, own.span, own.deadline = reading, line, tick, span, now + span
            if own.deadline < self._soonest:
                self._soonest = own.deadline
            if now > self._soonest:
                yield from ((row, other) for other in self._overdue(own, now))
        self._now = now

    def _overdue(self, witness: _Heard, now: float) -> list[int]:
        silent = []
        for machine, each in self._heard.items():
            if each.deadline < now:
                # In a file that is sorted by machine, a newcomer only goes over the same time again.
                to_go = each.tick + each.span - witness.tick if witness.first_line > each.line else -1
                each.deadline = now + to_go if to_go >= 0 else math.inf
                silent += [machine] * (to_go < 0)
        self._soonest = min(each.deadline for each in self._heard.values())
        return silent
