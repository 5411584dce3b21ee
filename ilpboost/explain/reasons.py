"""What each rule or clause found in one example, and what that did for its class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.explain.description import joined_comments
from ilpboost.logic.findings import TRUTHS, Example, Finding
from ilpboost.model.firing import limit_findings
from ilpboost.model.rules import AnyRule, Clause, Split, millionths
from ilpboost.model.scoring import Scorer
from ilpboost.sizes import MILLION


@dataclass(frozen=True, eq=False, repr=False)
class Reason:
    """What one clause found, or what one rule did for the winner against the runner-up.

    Attributes:
        number: The rule's place in the rule set, from 1.
        truth: That of its condition, or of a tree's first test. None is unknown.
        evidence: What each literal of the condition found, or each one on the example's way through a tree.
        comment: The rule's comment, or those on that way.
        millionths: Its part of the margin, exactly. It is negative if the rule favours the runner-up.
        share: That part over the margin, or None in a tie.
    """

    number: int
    rule: AnyRule
    truth: bool | None
    evidence: tuple[Finding, ...]
    comment: str
    millionths: int = 0
    share: float | None = None

    @property
    def weight(self) -> float | None:
        """Its part of the margin. A clause has none."""
        return None if isinstance(self.rule, Clause) else self.millionths / MILLION

    @property
    def facts(self) -> list[Finding]:
        """The findings that the rule's truth rests on."""
        return [item for item in self.evidence if item.decisive]

    @property
    def sentence(self) -> str:
        return "; ".join(item.sentence for item in self.facts)

    @property
    def outcome(self) -> tuple[Any, ...]:
        """Equal for two examples in which this rule found the same truths."""
        return self.number, *(item.truth for item in self.evidence)

    def to_dict(self, now: int | None = None) -> dict[str, Any]:
        """now: the last position of the model's window."""
        literals = [
            {"literal": str(item.literal)}
            | {name: getattr(item, name) for name in ("truth", "sentence", "decisive")}
            for item in self.evidence
        ]
        own: dict[str, Any] = {"rule": self.number, "weight": self.weight, "share": self.share}
        if isinstance(rule := self.rule, Clause):
            own = {"clause": self.number, "class": rule.label, "text": rule.text(now), "truth": self.truth}
        return {**own, "comment": self.comment, "literals": literals}

    def __repr__(self) -> str:
        name = "clause {}" if self.weight is None else f"rule {{}}, {self.weight:+}"
        return f"<Reason: {name.format(self.number)}: {self.sentence}>"


def weighed_reasons(scorer: Scorer, example: Example, contrast: Ints, margin: int) -> tuple[Reason, ...]:
    """Each rule that moves the margin, largest first. contrast: 1 at the winner, and -1 at the runner-up."""
    table, reasons = scorer.table(example.values[None]), []
    for number, rule in enumerate(scorer.model.weighted, start=1):
        truth = table[scorer.row_of[rule.condition], 0]
        if isinstance(rule, Split):
            added = scorer.weights.outcome(rule, table, np.arange(1))[0][0]
        else:
            added = millionths(rule.weights if truth > 0 else rule.when_false) * abs(truth)
        if part := int(added @ contrast):
            nodes = visited(rule, example)
            evidence = tuple(item for node in nodes for item in node.condition.findings(example))
            share = part / margin if margin else None
            reasons.append(Reason(number, rule, TRUTHS[truth], evidence, joined_comments(nodes), part, share))
    return tuple(sorted(reasons, key=lambda reason: (-abs(reason.millionths), -reason.millionths)))


def visited(rule: AnyRule, example: Example) -> list[AnyRule]:
    """A plain rule, or the splits on an example's way through a tree, which forks where a test is unknown."""
    return [node for node, _ in rule.reaches(lambda split: (example.truth(split.literal) + 1) / 2)]


def clause_reason(number: int, clause: Clause, example: Example) -> Reason:
    """Of a false clause, only the first literal that fails is decisive."""
    truth = TRUTHS[example.truth(clause.condition)]
    evidence = tuple(limit_findings(clause.condition, replace(example, brief=truth is False)))
    return Reason(number, clause, truth, evidence, clause.comment.text)
