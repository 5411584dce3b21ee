"""What a reader must know before trusting a model's figures: unsound readings, leaks and its own warnings.

A reading is *unsound* if it is absent, or if it is *suspect*: stuck, or far outside its training range.

A *log* is one machine's readings, with a *step* for each time on its grid. A model judges the *window* of
steps that ends at each. A reading is *held* if it stands in for missing ones after it. A step is `repeated`
if another log has it too and it is counted there, and `known` if a label came shortly before it. A model
keeps *fingerprints* of the logs that it learned from or was tuned on, by which it knows them again. A log
with no name is called None. `some` joins the first few of some texts, and counts the rest.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Bools
from ilpboost.data.dataset import Dataset
from ilpboost.data.fingerprints import seen_logs
from ilpboost.model.alignment import blocks
from ilpboost.model.evidence import Coverage
from ilpboost.model.state import opened
from ilpboost.prose import abridged, counted, plain_name, table
from ilpboost.report.events import share_text
from ilpboost.report.logs import LabelledLog
from ilpboost.ruleset import RuleSet
from ilpboost.spelling import printable

_LEAST_SHARE_TOLD = 0.01  # a smaller share of unsound readings hardly moves a figure, and is only tabled
_MOST_NAMES = 12  # in one line


@dataclass(frozen=True)
class Caveats:
    """What may make the figures mislead. Shares are of the steps of logs, or else of the examples.

    Attributes:
        suspect: For each variable, the share in which it was stuck or far outside its training range.
        absent: For each variable, the share in which it had no reading, not even a held one.
        unlabelled: The share of the steps that had readings but no label near, and were not judged.
        seen_logs: The names of the logs that the model learned from or was tuned on, wholly or in part.
        tuned_logs: Those of them that it was only tuned on.
        copies: For each set of logs that share readings, their names. What they share is counted once.
        warnings: The warnings that the model was saved with.
        no_model: For a folder of models, the machines that have none.
    """

    suspect: dict[str, float] = field(default_factory=dict)
    absent: dict[str, float] = field(default_factory=dict)
    unlabelled: float = 0.0
    seen_logs: list[str | None] = field(default_factory=list)
    tuned_logs: list[str | None] = field(default_factory=list)
    copies: list[list[str | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    no_model: list[str] = field(default_factory=list)

    def lines(self, whole: str = "the time") -> Iterator[str]:
        """A line for each caveat. `whole` names what the shares are of."""
        if self.no_model:
            machines = counted(len(self.no_model), "machine")
            yield f"{machines} had no model, and so no class: {_names(self.no_model)}"
        if suspect := _shares_text(self.suspect, whole):
            yield f"suspect readings, stuck or far outside the training range: {suspect}"
        if absent := _shares_text(self.absent, whole):
            yield f"absent readings: {absent}"
        if self.unlabelled:
            yield f"{share_text(self.unlabelled)} of the time has readings but no label, and is not judged"
        if self.copies:
            sets = abridged([_names(names) for names in self.copies], "; ", _MOST_NAMES)
            yield f"some logs are copies, wholly or in part, and what they share counts once: {sets}"
        if learned_logs := [name for name in self.seen_logs if name not in self.tuned_logs]:
            yield _flattery("learned from", learned_logs)
        if self.tuned_logs:
            yield _flattery("was tuned on", self.tuned_logs)
        for warning in self.warnings:
            yield f"fit warned of this model: {printable(warning)}"

    def rows(self) -> list[list[str]]:
        """A row for each variable that was ever unsound, under a row of headings; or no rows at all."""
        rows = [
            [plain_name(name), share_text(self.suspect[name]), share_text(self.absent[name])]
            for name in self.suspect
            if self.suspect[name] or self.absent[name]
        ]
        return [["Variable", "suspect", "absent"], *rows] if rows else []

    def table(self) -> str:
        """The `rows` as text. It is empty if the readings were not looked at, as in cross-validation."""
        if not self.suspect:
            return ""
        return table(self.rows()) or "No variable was ever suspect or absent."

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _flattery(use: str, names: Sequence[str | None]) -> str:
    logs = "this log" if names == [None] else f"{counted(len(names), 'log')} here ({_names(names)})"
    return f"the model {use} {logs}, so these figures flatter it; use logs that were kept back"


def _shares_text(shares: dict[str, float], whole: str) -> str:
    """The shares that matter, as in "flow for 40.0% of the time; heat, speed for 2.5% of the time".

    The largest come first, and variables whose shares print alike are named together. It is "" if none
    matters.
    """
    told = sorted(
        (name for name in shares if shares[name] > _LEAST_SHARE_TOLD), key=lambda name: -shares[name]
    )
    parts = []
    for share, alike in groupby(told, lambda name: share_text(shares[name])):
        names = list(alike)
        are_all_of_many = len(names) == len(shares) > 3
        parts.append(f"{'every variable' if are_all_of_many else _names(names)} for {share} of {whole}")
    return abridged(parts, "; ", _MOST_NAMES)


def _names(names: Sequence[str | None]) -> str:
    return abridged([plain_name(name or "unnamed") for name in names], most=_MOST_NAMES)


def caveats_of(
    rules: RuleSet, X: Any, logs: Sequence[LabelledLog] = (), copies: Sequence[list[str | None]] = ()
) -> Caveats:
    """The caveats of a model's figures on some examples.

    Args:
        rules: The model.
        X: The examples.
        logs: The logs that X stands for, each counted once, if it is whole logs.
        copies: The names of the logs of X that share readings.
    """
    n_suspect, n_absent = np.zeros((2, len(rules.variables)))
    total = 0
    for block in _blocks_of_logs(rules, logs) if logs else _blocks_of_examples(rules, X):
        odd_readings = rules.scorer.expectations.odd_readings(block.coverage)
        if odd_readings is not None:  # None means that the model has no record of training to compare with.
            n_suspect += odd_readings.suspect[block.counted].sum(axis=0)
        n_absent += block.absent[block.counted].sum(axis=0)
        total += int(block.counted.sum())
    # A variable that no rule reads is left out if it is absent throughout, since the data need not have it.
    row_of_variable = {
        name: row
        for row, name in enumerate(rules.variables)
        if name in rules.used_variables or n_absent[row] < total
    }
    learned = _seen(rules, X, tuning=False)
    tuned = _seen(rules, X, tuning=True) - learned
    return Caveats(
        suspect={name: float(n_suspect[row] / total) for name, row in row_of_variable.items()},
        absent={name: float(n_absent[row] / total) for name, row in row_of_variable.items()},
        unlabelled=sum(map(_n_unlabelled, logs)) / total,
        seen_logs=[X.logs[number].name for number in sorted(learned | tuned)],
        tuned_logs=[X.logs[number].name for number in sorted(tuned)],
        copies=list(copies),
        warnings=list(rules.warnings),
    )


def joined_caveats(
    by_machine: Mapping[str, Caveats], n_steps: Mapping[str, int], no_model: list[str]
) -> Caveats:
    """The caveats of a folder of models, from those of each machine that has one, and its number of steps.

    Shares are averaged, weighted by `n_steps`. A warning that several models have is given once, after the
    names of their machines. `no_model` lists the machines that have no model.
    """
    total = sum(n_steps.values())
    suspect: dict[str, float] = {}
    absent: dict[str, float] = {}
    machines_by_warning: dict[str, list[str]] = {}
    for machine, caveats in by_machine.items():
        for name in caveats.suspect:
            suspect[name] = suspect.get(name, 0) + caveats.suspect[name] * n_steps[machine] / total
            absent[name] = absent.get(name, 0) + caveats.absent[name] * n_steps[machine] / total
        for warning in caveats.warnings:
            machines_by_warning.setdefault(warning, []).append(machine)
    return Caveats(
        suspect=suspect,
        absent=absent,
        unlabelled=sum(by_machine[machine].unlabelled * n_steps[machine] / total for machine in by_machine),
        seen_logs=[name for caveats in by_machine.values() for name in caveats.seen_logs],
        tuned_logs=[name for caveats in by_machine.values() for name in caveats.tuned_logs],
        copies=[names for caveats in by_machine.values() for names in caveats.copies],
        warnings=[f"{_names(machines)}: {warning}" for warning, machines in machines_by_warning.items()],
        no_model=no_model,
    )


class _Block(NamedTuple):
    """Some examples, or some steps of a log.

    Attributes:
        coverage: What readings the examples, or the windows that end at the steps, hold.
        absent: Shape (n, n_variables), where a variable has no reading.
        counted: Which of them are not counted elsewhere.
    """

    coverage: Coverage
    absent: Bools
    counted: Bools


def _blocks_of_logs(rules: RuleSet, logs: Sequence[LabelledLog]) -> Iterator[_Block]:
    """Yield the steps of the logs in blocks, which bounds the memory."""
    size = rules.scorer.block_steps
    for log in logs:
        # This pads the start with NaN, so that the window that ends at step t starts at column t.
        values = opened(log.values, log.window)
        for first in range(0, log.n_steps, size):
            steps = slice(first, first + size)
            coverage = Coverage(values[None, :, first : first + size + log.window - 1], log.window)
            yield _Block(coverage, np.isnan(log.values[:, steps]).T, ~log.repeated[steps])


def _blocks_of_examples(rules: RuleSet, X: Any) -> Iterator[_Block]:
    for _, values in blocks(rules, X):
        absent = np.asarray(np.isnan(values).all(axis=2))
        yield _Block(Coverage(values, values.shape[2]), absent, np.ones(len(values), dtype=bool))


def _n_unlabelled(log: LabelledLog) -> int:
    """The steps of a log that no label stands for, and at which every variable that it has was read."""
    is_read = ~np.isnan(log.values)
    is_alive = is_read[is_read.any(axis=1)].all(axis=0) & is_read.any(axis=0)
    return int(np.count_nonzero(is_alive & ~log.known & ~log.repeated))


def _seen(rules: RuleSet, X: Any, tuning: bool) -> set[int]:
    """The numbers of the logs that X has windows of, and that the model learned from or was tuned on."""
    if not isinstance(X, Dataset) or X.layout.places is None:
        return set()
    present = np.unique(X.layout.places[:, 0]).tolist()  # A window's place begins with its log's number.
    return set(seen_logs(rules.inputs.fingerprints, X, tuning=tuning)).intersection(present)
