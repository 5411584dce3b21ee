"""Why one example got its class, or got none, and why it did not get another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.batch import as_example
from ilpboost.data.dataset import Dataset
from ilpboost.explain.description import Entry, Section, check_class, example_of, glossary, how_many, laid_out
from ilpboost.explain.reasons import Reason, clause_reason, visited, weighed_reasons
from ilpboost.logic.findings import Example, Finding
from ilpboost.model.alignment import aligned, observed_blocks
from ilpboost.model.firing import true_clauses
from ilpboost.model.model import Model
from ilpboost.model.notes import judged_blocks
from ilpboost.model.rules import millionths
from ilpboost.model.scoring import Scorer
from ilpboost.model.state import State, runs_of, verdicts_of
from ilpboost.prose import class_name, counted
from ilpboost.sizes import MILLION
from ilpboost.spelling import Label, printable, weight_text

_FEW_CLAUSES = 12  # of one class; up to here, each that is not true is spelled out too


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why one example got its class. `str` gives the report, and `to_dict` the same for JSON.

    Attributes:
        winner: The class, or None if the evidence for one is missing.
        runner_up: The class with the next score, or the one that `why_not` asked about; or else None.
        n_undecided: How many rules the example does not decide.
        lacking: If there is no class, the variables whose readings are missing.
        note: Why there is no class, and what is unlike the training data; or else "".
        state: The state of the alarm, where that is known. It may lag behind the winner.
    """

    scorer: Scorer
    example: Example
    score_millionths: Ints
    winner: Label | None
    runner_up: Label | None
    n_undecided: int
    lacking: tuple[str, ...]
    note: str
    state: Label | None = None

    @property
    def rules(self) -> Model:
        return self.scorer.model

    def why_not(self, label: Label) -> "Explanation":
        """Why the class is not this one. For the winner, or with no class, that is the same explanation."""
        check_class(self.rules, label)
        return self if self.winner is None or label == self.winner else replace(self, runner_up=label)

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """Each rule that moves the margin, with the largest part first.

        Of clauses, each that is true, or if none is, those of the other classes. After `why_not`, those of
        that class, and the winner's true ones if it lost only to them.
        """
        if not self.rules.clauses:
            return weighed_reasons(self.scorer, self.example, self._contrast, self.margin_millionths)
        if self.runner_up is not None:
            own = self._clauses_of(self.runner_up)
            is_outranked = self.runner_up == self.rules.otherwise or any(each.truth for each in own)
            return (*own, *(self._true_of(self.winner) if is_outranked else ()))
        if self._true or self.winner is None:
            return self._true
        return tuple(each for label in self._rivals for each in self._clauses_of(label))

    @property
    def scores(self) -> dict[Label, float]:
        """By class, as are `probabilities`. Clauses have neither."""
        return self._by_class(self.score_millionths / MILLION)

    @property
    def probabilities(self) -> dict[Label, float]:
        return self._by_class(self.rules.probabilities_of(self.score_millionths[None] / MILLION)[0])

    @property
    def margin_millionths(self) -> int:
        """The winner's lead, which is exactly `bias_millionths` plus those of the reasons."""
        return int(self.score_millionths @ self._contrast)

    @property
    def bias_millionths(self) -> int:
        return int(millionths(self.rules.bias) @ self._contrast)

    @property
    def margin(self) -> float | None:
        return None if self.rules.clauses else self.margin_millionths / MILLION

    @property
    def bias(self) -> float | None:
        return None if self.rules.clauses else self.bias_millionths / MILLION

    def _by_class(self, figures: Any) -> dict[Label, float]:
        return {} if self.rules.clauses else dict(zip(self.rules.classes, figures.tolist(), strict=True))

    @cached_property
    def _contrast(self) -> Ints:
        signs = {} if self.runner_up is None or self.rules.clauses else {self.winner: 1, self.runner_up: -1}
        return np.array([signs.get(label, 0) for label in self.rules.classes])

    @cached_property
    def _true(self) -> tuple[Reason, ...]:
        found = true_clauses(self.rules, self.example.values)
        return tuple(clause_reason(index + 1, self.rules.clauses[index], self.example) for index in found)

    def _true_of(self, label: Label | None) -> list[Reason]:
        return [each for each in self._true if self.rules.clauses[each.number - 1].label == label]

    def _clauses_of(self, label: Label) -> list[Reason]:
        clauses = enumerate(self.rules.clauses, start=1)
        return [clause_reason(number, each, self.example) for number, each in clauses if each.label == label]

    @property
    def _rivals(self) -> list[Label]:
        """The classes that a true clause would have put before the winner."""
        labels = list(self.rules.classes)
        if self.winner is not None and self._true:
            return labels[: labels.index(self.winner)]
        return [label for label in labels if label != self.winner]

    @cached_property
    def uncleared(self) -> tuple[Reason, ...]:
        """The `clear` clauses of the state, if they hold it above the winner because none is true."""
        clears = enumerate(self.rules.clears if self.winner is not None else (), start=1)
        own = [clause_reason(n, each, self.example) for n, each in clears if each.label == self.state]
        is_above = self.state in self._rivals or self.winner == self.rules.otherwise
        return tuple(own) if is_above and not any(each.truth for each in own) else ()

    @property
    def headline(self) -> str:
        if self.state is None or self.state == self.winner:
            return self._verdict
        cause = "it has not cleared" if self.uncleared else "a change is not confirmed yet"
        return (
            f"The state is still {class_name(self.state)}, as {cause}. In this window alone: {self._verdict}"
        )

    @property
    def _verdict(self) -> str:
        if self.winner is None:
            return f"No class: {printable(self.note)}."
        winner, rival = class_name(self.winner), self.runner_up
        if len(self.rules.classes) == 1:
            return f"{winner} is the only class."
        if rival is None:
            true = [f"clause {each.number}" for each in self._true_of(self.winner)]
            cause = f"{true[0]} is" if len(true) == 1 else f"{len(true)} of its clauses are"
            return f"{winner} wins, because {cause if true else 'no clause for another class is'} true."
        if self.rules.clauses:
            cause = "no clause for it is true"
            if self._true_of(rival) or rival == self.rules.otherwise:
                cause = f"{winner} has a true clause, and comes first"
            return f"It is {winner} and not {class_name(rival)}, because {cause}."
        if self.margin_millionths == 0:
            return f"{winner} ties with {class_name(rival)}, and wins because it is listed first."
        margin = weight_text(self.margin_millionths / MILLION)
        return f"{winner} beats {class_name(rival)} by a margin of {margin}."

    def remarks(self) -> list[str]:
        """What there is to say after the headline."""
        timeline, remarks = self.example.timeline, []
        if timeline.is_timed and timeline.now is not None:
            spacing = f", and has a point every {timeline.spacing}" * bool(timeline.seconds)
            remarks.append(
                f"The window ends at {timeline.noun}{timeline.stamp(timeline.now, True)}{spacing}."
            )
        elif timeline.is_clock:
            remarks.append(f"The example starts at {timeline.stamp(0, dated=True)}.")
        return remarks + [f"Note: {printable(self.note)}."] * bool(self.note and self.winner is not None)

    def sections(self, strongest: int | None = None, unlike: "Explanation | None" = None) -> list[Section]:
        """The reasons to spell out, under their headings. Facts that `unlike` shares come last."""
        strongest = how_many(self.rules, strongest, "reasons")
        sections = self._by_clause(strongest) if self.rules.clauses else []
        if self.winner is None:
            sections.insert(0, Section("Undecided", _first(list(self._gaps()), strongest, "more test")))
        elif self.runner_up is not None and not self.rules.clauses:
            sections = self._by_weight(strongest, unlike)
        return [section for section in sections if section.entries]

    def footnotes(self, sections: Sequence[Section]) -> list[str]:
        """How many rules are undecided, and what the words in some sections mean."""
        findings = [each for section in sections for entry in section.entries for each in entry.findings]
        signals = (mark.signal for each in findings for mark in each.marks)
        rules = counted(len(self.rules.rules), "clause" if self.rules.clauses else "rule")
        tally = f"Undecided: {self.n_undecided:,} of {rules}."
        return [tally] * bool(self.n_undecided) + glossary(signals, self.example.timeline)

    def report(self, strongest: int | None = None, width: int = 100) -> str:
        """The strongest reasons in full and the total of the rest, in lines of about `width`."""
        sections = self.sections(strongest)
        return laid_out([self.headline, *self.remarks()], sections, self.footnotes(sections), width)

    def _by_weight(self, strongest: int, unlike: "Explanation | None") -> list[Section]:
        assert self.winner is not None and self.runner_up is not None
        shared = {each.outcome for each in unlike.reasons} if unlike else set()
        ranked = sorted(self.reasons, key=lambda each: each.outcome in shared)
        # However strong the case against, half of the places go to the case for.
        kept = [each for each in ranked if each.millionths > 0][: (strongest + 1) // 2]
        kept += [each for each in ranked if each not in kept][: strongest - len(kept)]
        parts = [self.bias_millionths, *(each.millionths for each in self.reasons)]
        decimals = max(len(weight_text(part / MILLION).partition(".")[2]) for part in parts)

        def tag(part: int) -> str:
            return f"{part / MILLION:+.{decimals}f}"

        def entries(sign: int) -> Iterator[Entry]:
            reasons = [each for each in self.reasons if each.millionths * sign > 0]
            for each in (each for each in reasons if each in kept):
                yield Entry(tag(each.millionths), _remark(f"rule {each.number}", each), each.facts)
            if rest := [each.millionths for each in reasons if each not in kept]:
                yield Entry(tag(sum(rest)), counted(len(rest), "other rule"))
            if self.bias_millionths * sign > 0:
                yield Entry(tag(self.bias_millionths), "the bias, which is added whatever happens")

        winner, rival = class_name(self.winner), class_name(self.runner_up)
        return [
            Section(f"For {winner}", list(entries(1))),
            Section(f"Against {winner}, and for {rival}", list(entries(-1))),
        ]

    def _by_clause(self, strongest: int) -> list[Section]:
        """Any deadband, then the true clauses, and then the classes that have none."""
        sections, asked = [], self.runner_up
        if self.state is not None:
            entries = [Entry("-", _remark("clear", each), each.facts) for each in self.uncleared]
            sections.append(Section(f"Why {class_name(self.state)} has not cleared", entries))
        told = {each.number for each in self.reasons}
        for label in self.rules.classes:
            name = class_name(label)
            entries = [
                Entry("-", self._title(each), each.facts, place < strongest)
                for place, each in enumerate(self._true_of(label))
                if each.number in told
            ]
            sections.append(
                Section(f"For {name}" if label == self.winner else f"Also true, for {name}", entries)
            )
        for label in () if self.winner is None else self._rivals if asked is None else [asked]:
            own = [] if self._true_of(label) else self._clauses_of(label)
            own.sort(key=lambda each: each.truth is not None)
            entries = [Entry("-", _remark(f"clause {each.number}", each), each.facts) for each in own]
            most = strongest if len(own) > _FEW_CLAUSES else len(own)
            folded = _first(entries, most, "other clause", ", of which none is true")
            heading = "No clause is true for" if label == self.state else "Not"
            sections.append(Section(f"{heading} {class_name(label)}", folded))
        return sections

    def _title(self, reason: Reason) -> str:
        return f"clause {reason.number}: {reason.comment or reason.rule.condition.text(now=self.rules.now)}"

    def _gaps(self) -> Iterator[Entry]:
        """The unknown literals on the variables that are lacking, each fact once."""
        gaps: dict[str, Finding] = {}
        nodes = (node for rule in self.rules.rules for node in visited(rule, self.example))
        for condition in (node.condition for node in nodes):
            for each in condition.findings(self.example) if not self.example.truth(condition) else ():
                read = {name for mark in each.marks for name in mark.signal.variables}
                if each.decisive and (read & set(self.lacking) or not self.lacking):
                    gaps.setdefault(each.sentence, each)
        return (Entry("-", "", [each]) for each in gaps.values())

    def to_dict(self) -> dict[str, Any]:
        """Plain values with every reason, for `json.dumps`."""
        found: dict[str, Any] = {"winner": self.winner, "runner_up": self.runner_up}
        if self.state is not None:
            found |= {
                "state": self.state,
                "uncleared": [each.to_dict(self.rules.now) for each in self.uncleared],
            }
        if not self.rules.clauses:
            for name in ("margin", "bias"):
                found[name] = None if self.runner_up is None else getattr(self, name)
            found["classes"] = [
                {"class": label, "score": self.scores[label], "probability": probability}
                for label, probability in self.probabilities.items()
            ]
        found |= {"n_rules": len(self.rules.rules), "n_undecided": self.n_undecided, "note": self.note}
        return found | {"reasons": [reason.to_dict(self.rules.now) for reason in self.reasons]}

    def __repr__(self) -> str:
        return self.report()


def _remark(name: str, reason: Reason) -> str:
    return f"{name}: {reason.comment}" if reason.comment else name


def _first(entries: list[Entry], count: int, noun: str, aside: str = "") -> list[Entry]:
    rest = len(entries) - count
    return entries[:count] + [Entry("-", counted(rest, noun) + aside)] * (rest > 0)


def explain(scorer: Scorer, series: Any) -> Explanation:
    model, given = scorer.model, as_example(series)
    # A Dataset knows its logs, and so when a silent sensor last had a reading.
    [(_, judgement, [note])] = judged_blocks(scorer, series if isinstance(series, Dataset) else given)
    [scores], batch = judgement.scores, aligned(model, given)
    # The sort is stable, so the class listed first wins a tie.
    ranking = np.argsort(-scores, kind="stable")[: (1 if model.clauses else 2) * int(judgement.classified[0])]
    winner, runner_up = [*(model.classes[index] for index in ranking), None, None][:2]
    return Explanation(
        scorer=scorer,
        example=example_of(model, batch.dense()[0].copy(), batch.layout),
        score_millionths=scores,
        winner=winner,
        runner_up=runner_up,
        n_undecided=len(model.rules) - int(judgement.n_decided[0]),
        lacking=tuple(model.variables[row] for row in np.flatnonzero(judgement.lacking[0])),
        note=note,
        state=_state_at(scorer, series) if model.clears and isinstance(series, Dataset) else None,
    )


def _state_at(scorer: Scorer, window: Dataset) -> Label | None:
    """A deadband may have been holding for any time, so the window's log is followed from its start."""
    model = scorer.model
    if window.layout.places is None or not window.logs or window.n_points != model.window:
        return None
    [(log, first)] = window.layout.places.tolist()
    steps = np.arange(first + window.n_points)
    state = State(model.confirm, model.ranking)
    for rows, observed in observed_blocks(scorer, window.ending_at(log, steps)):
        opening = steps[rows] < window.n_points - 1
        verdicts = verdicts_of(scorer.judge_in_log(observed, opening), opening)
        state.follow(runs_of(verdicts, scorer.uncleared(observed.table)))
    return model.classes[state.current] if state.current >= 0 else None
