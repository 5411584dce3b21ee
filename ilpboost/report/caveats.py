"""What a reader must know before trusting a model's figures: unsound readings, leaks and its own warnings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from ilpboost.arrays import Bools
from ilpboost.data.dataset import Dataset
from ilpboost.data.fingerprints import seen_logs
from ilpboost.model.alignment import blocks
from ilpboost.model.evidence import Coverage
from ilpboost.model.state import opened
from ilpboost.prose import counted, plain_name, some, table
from ilpboost.report.events import LabelledLog, share_text
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import printable

_TRIFLE = 0.01
_MOST_NAMES = 12


@dataclass(frozen=True)
class Caveats:
    """What may make the figures mislead. Shares are of the steps of logs, or else of the examples.

    Attributes:
        suspect: For each variable, the share in which it was stuck or far outside its training range.
        absent: For each variable, the share in which it had no reading, not even a held one.
        seen_logs: The names of the logs that the model learned from, wholly or in part.
        warnings: Those that the model was saved with.
        no_model: For a folder of models, the machines that have none.
    """

    suspect: dict[str, float] = field(default_factory=dict)
    absent: dict[str, float] = field(default_factory=dict)
    seen_logs: list[str | None] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    no_model: list[str] = field(default_factory=list)

    def lines(self, whole: str = "the time") -> Iterator[str]:
        """whole: what the shares are of."""
        if self.no_model:
            machines = counted(len(self.no_model), "machine")
            yield f"{machines} had no model, and so no class: {_names(self.no_model)}"
        if found := _worst(self.suspect, whole):
            yield f"suspect readings, stuck or far outside the training range: {found}"
        if found := _worst(self.absent, whole):
            yield f"absent readings: {found}"
        if seen := self.seen_logs:
            logs = "this log" if seen == [None] else f"{counted(len(seen), 'log')} here ({_names(seen)})"
            yield f"the model learned from {logs}, so these figures flatter it; use logs that were kept back"
        for warning in self.warnings:
            yield f"fit warned of this model: {printable(warning)}"

    def rows(self) -> list[list[str]]:
        """A row for each variable that was ever unsound, under a row of headings; or none at all."""
        shares = {name: (share, self.absent[name]) for name, share in self.suspect.items()}
        rows = [[plain_name(name), *map(share_text, own)] for name, own in shares.items() if any(own)]
        return rows and [["Variable", "suspect", "absent"], *rows]

    def table(self) -> str:
        return table(self.rows()) or "No variable was ever suspect or absent." * bool(self.suspect)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _worst(shares: dict[str, float], whole: str) -> str:
    """Such as "flow for 40.0% of the time; heat, speed for 2.5% of the time"."""
    names = sorted((name for name in shares if shares[name] > _TRIFLE), key=lambda name: -shares[name])
    parts = []
    for share, alike in groupby(names, lambda name: share_text(shares[name])):
        own = list(alike)
        parts.append(
            f"{'every variable' if len(own) == len(shares) > 3 else _names(own)} for {share} of {whole}"
        )
    return some(parts, "; ", _MOST_NAMES)


def _names(names: Sequence[str | None]) -> str:
    return some([plain_name(name or "unnamed") for name in names], most=_MOST_NAMES)


def caveats_of(rules: RuleSet, X: Any, logs: Sequence[LabelledLog] = ()) -> Caveats:
    """logs: those that X stands for, if it is whole logs."""
    n_suspect, n_absent = np.zeros((2, len(rules.variables)))
    total = 0
    for coverage, absent in _stretches(rules, logs) if logs else _examples(rules, X):
        if odd := rules.scorer.expectations.odd_readings(coverage):
            n_suspect += odd.suspect.sum(axis=0)
        n_absent += absent.sum(axis=0)
        total += len(absent)
    # The data need not have a variable that no rule reads.
    rows = {
        name: row
        for row, name in enumerate(rules.variables)
        if name in rules.used_variables or n_absent[row] < total
    }
    suspect, absent_shares = (
        {name: float(counts[row] / total) for name, row in rows.items()} for counts in (n_suspect, n_absent)
    )
    return Caveats(suspect, absent_shares, _seen(rules, X), list(rules.warnings))


def joined_caveats(parts: Mapping[str, tuple[Caveats, int]], no_model: list[str]) -> Caveats:
    """parts: those of each machine, with its number of steps."""
    joined, total = Caveats(no_model=no_model), sum(n_steps for _, n_steps in parts.values())
    warned: dict[str, list[str]] = {}
    for machine, (own, n_steps) in parts.items():
        for shares, added in ((joined.suspect, own.suspect), (joined.absent, own.absent)):
            shares |= {name: shares.get(name, 0) + share * n_steps / total for name, share in added.items()}
        joined.seen_logs.extend(own.seen_logs)
        for warning in own.warnings:
            warned.setdefault(warning, []).append(machine)
    joined.warnings.extend(f"{_names(machines)}: {warning}" for warning, machines in warned.items())
    return joined


def _stretches(rules: RuleSet, logs: Sequence[LabelledLog]) -> Iterator[tuple[Coverage, Bools]]:
    """A block of steps at a time: their windows, and where they have no reading."""
    for log in logs:
        values, size = opened(log.values, log.window), rules.scorer.block_steps
        for first in range(0, log.n_steps, size):
            coverage = Coverage(values[None, :, first : first + size + log.window - 1], log.window)
            yield coverage, np.isnan(log.values[:, first : first + size]).T


def _examples(rules: RuleSet, X: Any) -> Iterator[tuple[Coverage, Bools]]:
    for _, values in blocks(rules, X):
        yield Coverage(values, values.shape[2]), np.asarray(np.isnan(values).all(axis=2))


def _seen(rules: RuleSet, X: Any) -> list[str | None]:
    if not isinstance(X, Dataset) or X.layout.places is None:
        return []
    numbers = np.intersect1d(seen_logs(rules.inputs.fingerprints, X), X.layout.places[:, 0])
    return [X.logs[int(number)].name for number in numbers]
