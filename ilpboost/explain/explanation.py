"""Why one example got its class, or got none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.batch import as_example
from ilpboost.data.dataset import Dataset
from ilpboost.explain.description import Entry, Section, example_of, glossary, joined_comments, laid_out
from ilpboost.limits import MILLION, whole
from ilpboost.logic.findings import Example, Finding
from ilpboost.model.alignment import aligned
from ilpboost.model.model import Model
from ilpboost.model.notes import judged_blocks
from ilpboost.model.rules import AnyRule, Clause, Rule, Split, millionths
from ilpboost.model.scoring import Scorer
from ilpboost.prose import class_name, counted
from ilpboost.spelling import Label, printable, weight_text

STRONGEST = 5


@dataclass(frozen=True, eq=False, repr=False)
class Reason:
    """What one rule did for the winner against the runner-up.

    Attributes:
        number: The rule's place in the rule set, from 1.
        millionths: Its part of the margin, exactly. It is negative if the rule favours the runner-up.
        share: That part over the margin, or None in a tie.
        evidence: What each literal of the condition found, or each one on the example's way through a tree.
        comment: The rule's comment, or those on that way.
    """

    number: int
    rule: Rule | Split
    millionths: int
    share: float | None
    evidence: tuple[Finding, ...]
    comment: str

    @property
    def weight(self) -> float:
        return self.millionths / MILLION

    @property
    def sentence(self) -> str:
        """The facts that the rule's truth rests on."""
        return "; ".join(item.sentence for item in self.evidence if item.decisive)

    @property
    def outcome(self) -> tuple[Any, ...]:
        """Equal for two examples in which this rule found the same truths."""
        return self.number, *(item.truth for item in self.evidence)

    def to_dict(self) -> dict[str, Any]:
        literals = [
            {"literal": str(item.literal)}
            | {name: getattr(item, name) for name in ("truth", "sentence", "decisive")}
            for item in self.evidence
        ]
        figures = {"rule": self.number, "weight": self.weight, "share": self.share}
        return {**figures, "comment": self.comment, "literals": literals}

    def __repr__(self) -> str:
        return f"<Reason: rule {self.number}, {self.weight:+}: {self.sentence}>"


def _reasons(scorer: Scorer, example: Example, contrast: Ints, margin: int) -> tuple[Reason, ...]:
    """Each rule that moves the margin, largest first. contrast: 1 at the winner, and -1 at the runner-up."""
    table, reasons = scorer.table(example.values[None]), []
    for number, rule in enumerate(scorer.model.weighted, start=1):
        if isinstance(rule, Split):
            added = scorer.weights.outcome(rule, table, np.arange(1))[0][0]
        else:
            truth = table[scorer.row_of[rule.condition], 0]
            added = millionths(rule.weights if truth > 0 else rule.when_false) * abs(truth)
        if part := int(added @ contrast):
            nodes = _visited(rule, example)
            evidence = tuple(item for node in nodes for item in node.condition.findings(example))
            share = part / margin if margin else None
            reasons.append(Reason(number, rule, part, share, evidence, joined_comments(nodes)))
    return tuple(sorted(reasons, key=lambda reason: (-abs(reason.millionths), -reason.millionths)))


def _visited(rule: AnyRule, example: Example) -> list[AnyRule]:
    """A plain rule, or the splits on an example's way through a tree, which forks where a test is unknown."""
    return [node for node, _ in rule.reaches(lambda split: (example.truth(split.literal) + 1) / 2)]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why one example got its class. `str` gives the report, and `to_dict` the same for JSON.

    Attributes:
        winner: The class, or None if the evidence for one is missing.
        runner_up: The class with the next score. None if there is no winner, or no other class.
        scores: By class, as are `probabilities`.
        reasons: Each rule that moves the margin, either way, with the largest part first.
        margin_millionths: The winner's lead, which is exactly `bias_millionths` plus those of the reasons.
        n_undecided: How many rules the example does not decide.
        lacking: If there is no class, the variables whose readings are missing.
        note: Why there is no class, and what is unlike the training data; or else "".
    """

    rules: Model
    winner: Label | None
    runner_up: Label | None
    scores: dict[Label, float]
    probabilities: dict[Label, float]
    reasons: tuple[Reason, ...]
    margin_millionths: int
    bias_millionths: int
    n_undecided: int
    lacking: tuple[str, ...]
    note: str
    example: Example

    @property
    def margin(self) -> float:
        return self.margin_millionths / MILLION

    @property
    def bias(self) -> float:
        return self.bias_millionths / MILLION

    @property
    def headline(self) -> str:
        if self.winner is None:
            return f"No class: {printable(self.note)}."
        winner = class_name(self.winner)
        if self.runner_up is None:
            return f"{winner} is the only class."
        if self.rules.clauses:
            if self._true_clauses():
                return f"{winner} wins, because a clause for it is true."
            return f"{winner} wins, because no clause for another class is true."
        if self.margin_millionths == 0:
            return f"{winner} ties with {class_name(self.runner_up)}, and wins because it is listed first."
        return f"{winner} beats {class_name(self.runner_up)} by a margin of {weight_text(self.margin)}."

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

    def sections(self, strongest: int = STRONGEST, unlike: "Explanation | None" = None) -> list[Section]:
        """The reasons to spell out, under their headings. Facts that `unlike` shares come last."""
        strongest = whole(strongest, "the number of reasons")
        if self.winner is None:
            sections = [Section("Undecided", _first(list(self._gaps()), strongest, "more test"))]
        elif self.rules.clauses:
            sections = self._by_clause(strongest)
        else:
            sections = [] if self.runner_up is None else self._by_weight(strongest, unlike)
        return [section for section in sections if section.entries]

    def footnotes(self, sections: Sequence[Section]) -> list[str]:
        """How many rules are undecided, and what the words in some sections mean."""
        findings = [each for section in sections for entry in section.entries for each in entry.findings]
        signals = (mark.signal for each in findings for mark in each.marks)
        tally = f"Undecided: {self.n_undecided:,} of {counted(len(self.rules.rules), 'rule')}."
        return [tally] * bool(self.n_undecided) + glossary(signals, self.example.timeline)

    def report(self, strongest: int = STRONGEST, width: int = 100) -> str:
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

        def entries(sign: int) -> Iterator[Entry]:
            reasons = [each for each in self.reasons if each.millionths * sign > 0]
            for reason in (each for each in reasons if each in kept):
                remark = f"rule {reason.number}{': ' * bool(reason.comment)}{reason.comment}"
                findings = [item for item in reason.evidence if item.decisive]
                yield Entry(f"{reason.weight:+.{decimals}f}", remark, findings)
            if rest := [each.millionths for each in reasons if each not in kept]:
                yield Entry(f"{sum(rest) / MILLION:+.{decimals}f}", counted(len(rest), "other rule"))
            if self.bias * sign > 0:
                yield Entry(f"{self.bias:+.{decimals}f}", "the bias, which is added whatever happens")

        winner, rival = class_name(self.winner), class_name(self.runner_up)
        return [
            Section(f"For {winner}", list(entries(1))),
            Section(f"Against {winner}, and for {rival}", list(entries(-1))),
        ]

    def _by_clause(self, strongest: int) -> list[Section]:
        """The winner's true clauses, and those that would have come before them."""
        assert self.winner is not None
        true, labels, clauses = self._true_clauses(), self.rules.classes, self.rules.clauses
        rivals = labels[: labels.index(self.winner)] if true else [c for c in labels if c != self.winner]
        sections = [(f"For {class_name(self.winner)}", true)]
        sections += [
            (f"Not {class_name(label)}", [c for c in clauses if c.label == label]) for label in rivals
        ]
        return [
            Section(heading, _first([self._clause_entry(each) for each in own], strongest, "other clause"))
            for heading, own in sections
        ]

    def _true_clauses(self) -> list[Clause]:
        own = (each for each in self.rules.clauses if each.label == self.winner)
        return [each for each in own if self.example.truth(each.condition) > 0]

    def _clause_entry(self, clause: Clause) -> Entry:
        found = clause.condition.findings(self.example)
        return Entry("-", clause.comment.text, [each for each in found if each.decisive])

    def _gaps(self) -> Iterator[Entry]:
        """The unknown literals on the variables that are lacking, each fact once."""
        gaps: dict[str, Finding] = {}
        nodes = (node for rule in self.rules.rules for node in _visited(rule, self.example))
        for condition in (node.condition for node in nodes):
            for each in condition.findings(self.example) if not self.example.truth(condition) else ():
                read = {name for mark in each.marks for name in mark.signal.variables}
                if each.decisive and (read & set(self.lacking) or not self.lacking):
                    gaps.setdefault(each.sentence, each)
        return (Entry("-", "", [each]) for each in gaps.values())

    def to_dict(self) -> dict[str, Any]:
        """Plain values with every reason, for `json.dumps`."""
        classes = [
            {"class": label, "score": score, "probability": self.probabilities[label]}
            for label, score in self.scores.items()
        ]
        compared = self.runner_up is not None
        return {
            "winner": self.winner,
            "runner_up": self.runner_up,
            "margin": self.margin if compared else None,
            "bias": self.bias if compared else None,
            "n_rules": len(self.rules.rules),
            "n_undecided": self.n_undecided,
            "note": self.note,
            "classes": classes,
            "reasons": [reason.to_dict() for reason in self.reasons],
        }

    def __repr__(self) -> str:
        return self.report()


def _first(entries: list[Entry], count: int, noun: str) -> list[Entry]:
    rest = len(entries) - count
    return entries[:count] + [Entry("-", counted(rest, noun))] * (rest > 0)


def explain(scorer: Scorer, series: Any) -> Explanation:
    model, given = scorer.model, as_example(series)
    # A Dataset knows its logs, and so when a silent sensor last had a reading.
    [(_, judgement, [note])] = judged_blocks(scorer, series if isinstance(series, Dataset) else given)
    [scores], batch = judgement.scores, aligned(model, given)
    example = example_of(model, batch.dense()[0].copy(), batch.layout)

    # The sort is stable, so the class listed first wins a tie.
    ranking = np.argsort(-scores, kind="stable")[: 2 if judgement.classified[0] else 0]
    winner, runner_up = [*(model.classes[index] for index in ranking), None, None][:2]
    contrast = np.zeros(len(scores), dtype=np.int64)
    if len(ranking) == 2:
        contrast[ranking] = 1, -1
    margin, [probabilities] = int(scores @ contrast), model.probabilities_of(scores[None] / MILLION)
    return Explanation(
        rules=model,
        winner=winner,
        runner_up=runner_up,
        scores=dict(zip(model.classes, (scores / MILLION).tolist(), strict=True)),
        probabilities=dict(zip(model.classes, probabilities.tolist(), strict=True)),
        reasons=_reasons(scorer, example, contrast, margin),
        margin_millionths=margin,
        bias_millionths=int(millionths(model.bias) @ contrast),
        n_undecided=len(model.rules) - int(judgement.n_decided[0]),
        lacking=tuple(model.variables[row] for row in np.flatnonzero(judgement.lacking[0])),
        note=note,
        example=example,
    )
