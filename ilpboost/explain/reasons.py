"""What each rule or clause found in one example, and what that did for its class.

In a model of weights, the *margin* is the winner's score less the runner-up's. A rule's *part* of it is what
the rule adds to the winner less what it adds to the runner-up. Both are kept in whole millionths, so that the
parts add up exactly. Clauses have no margin.

A *finding* is what one literal found in the example, with its truth and a sentence. It is `decisive` if its
rule's truth rests on it. A `Split` is a node of a tree. The `Scorer` evaluates the model, and `TRUTHS` turns
its 1, -1 and 0 into True, False and None.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.explain.signs import joined_comments
from ilpboost.logic.findings import TRUTHS, Example, Finding
from ilpboost.model.firing import limit_findings
from ilpboost.model.rules import Alarm, AnyRule, Clause, Split, millionths
from ilpboost.model.scoring import Scorer
from ilpboost.sizes import MILLION


@dataclass(frozen=True, eq=False, repr=False)
class Reason:
    """What one clause found, or what one rule did for the winner against the runner-up.

    Attributes:
        number: The rule's place in the rule set, from 1.
        truth: The truth of its condition, or of a tree's first test. None is unknown.
        evidence: What each literal of the condition found, or each one on the example's way through a tree.
        comment: The rule's comment, or the comments on the example's way through a tree.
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
    def head(self) -> Alarm | None:
        """The alarm that a clause raises or clears. A weighted rule has none."""
        return self.rule.head if isinstance(self.rule, Clause) else None

    @property
    def alarm(self) -> str | None:
        """For a clause that names its alarm, the head as it is written, such as "abnormal(flow)"."""
        return None if self.head is None or self.head.name is None else str(self.head)

    @property
    def facts(self) -> list[Finding]:
        """The findings that the rule's truth rests on."""
        return [finding for finding in self.evidence if finding.decisive]

    @property
    def sentence(self) -> str:
        return "; ".join(fact.sentence for fact in self.facts)

    @property
    def outcome(self) -> tuple[Any, ...]:
        """A key that is equal for two examples in which this rule found the same truths."""
        return self.number, *(finding.truth for finding in self.evidence)

    def to_dict(self, now: int | None = None) -> dict[str, Any]:
        """The reason as plain values for JSON. A clause's text writes the position `now` as "now"."""
        rule = self.rule
        fields: dict[str, Any]
        if isinstance(rule, Clause):
            fields = {"clause": self.number, "class": rule.label, "text": rule.text(now), "truth": self.truth}
        else:
            fields = {"rule": self.number, "weight": self.weight, "share": self.share}
        if self.alarm:
            fields["alarm"] = self.alarm
        literals = [
            {
                "literal": str(finding.literal),
                "truth": finding.truth,
                "sentence": finding.sentence,
                "decisive": finding.decisive,
            }
            for finding in self.evidence
        ]
        return {**fields, "comment": self.comment, "literals": literals}

    def __repr__(self) -> str:
        name = f"clause {self.number}" if self.weight is None else f"rule {self.number}, {self.weight:+}"
        return f"<Reason: {name}: {self.sentence}>"


def weighed_reasons(scorer: Scorer, example: Example, contrast: Ints, margin: int) -> tuple[Reason, ...]:
    """A reason for each rule that has a part of the margin, with the largest part first.

    `contrast` (n_classes,) is 1 at the winner, -1 at the runner-up and else 0. `margin` is in millionths.
    """
    truths = scorer.table(example.values[None])  # shape (n_conditions, 1), of 1, -1 and 0 for unknown
    reasons = []
    for number, rule in enumerate(scorer.model.weighted, start=1):
        truth = TRUTHS[truths[scorer.row_of[rule.condition], 0]]
        if isinstance(rule, Split):
            # A tree adds weights even where a test is unknown, by blending its branches. The example is
            # column 0.
            [added], _ = scorer.weights.outcome(rule, truths, np.arange(1))
        elif truth is None:  # A plain rule that is unknown adds nothing.
            continue
        else:
            added = millionths(rule.weights if truth else rule.when_false)
        part = int(added @ contrast)
        if part == 0:
            continue
        nodes = visited(rule, example)
        evidence = tuple(finding for node in nodes for finding in node.condition.findings(example))
        share = part / margin if margin else None
        reasons.append(Reason(number, rule, truth, evidence, joined_comments(nodes), part, share))
    # Of two parts of one size, the one for the winner comes first.
    return tuple(sorted(reasons, key=lambda reason: (-abs(reason.millionths), -reason.millionths)))


def visited(rule: AnyRule, example: Example) -> list[AnyRule]:
    """The splits on an example's way through a tree, or for any other rule the rule itself.

    Where a test is unknown, the way goes down both branches.
    """

    def share_going_then(split: Split) -> float:
        """All of the example if the test is true, none if it is false, and half if it is unknown."""
        return (example.truth(split.literal) + 1) / 2

    # A split is yielded only if some share of the example arrives there.
    return [split for split, _share in rule.reaches(share_going_then)]


def clause_reason(number: int, clause: Clause, example: Example) -> Reason:
    """What a clause found in an example. In a false clause, only the first literal that fails is decisive."""
    truth = TRUTHS[example.truth(clause.condition)]
    evidence = tuple(limit_findings(clause.condition, replace(example, brief=truth is False)))
    return Reason(number, clause, truth, evidence, clause.comment.text)
