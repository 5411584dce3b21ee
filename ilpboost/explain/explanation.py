"""Why one example got its class, or got none, and why it did not get another.

In a model of weights, the *winner* has the highest score and the *runner-up* the next. The *margin* between
them is the bias plus a *part* from each rule. In a model of clauses, the first class with a true clause wins,
and the class `otherwise` wins if there is none.

Along a log, the head of each clause is an *alarm*, such as hot or abnormal(flow), which begins and ends by
itself. The *state* is the class that the model currently reports. Both may lag behind the latest window,
until a change is confirmed or until one of the alarm's `clear` clauses is true.

Scores are kept in whole *millionths*, so that parts add up exactly. A `Reason` is what one rule or clause
found. Its `facts` are the *findings* that its truth rests on, each a sentence about one literal. A truth is
True, False or None for unknown, and `Example.truth` gives it as 1, -1 or 0. A report is `Section`s of
*entries*, each with a *tag* at its left, which is the rule's part, such as +1.40, or "-". `strongest` is how
many reasons are spelled out, where None takes the default. The `Scorer` evaluates the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ilpboost.arrays import Ints
from ilpboost.data.batch import as_example
from ilpboost.data.dataset import Dataset
from ilpboost.explain.description import check_class, example_of, how_many
from ilpboost.explain.reasons import Reason, clause_reason, visited, weighed_reasons
from ilpboost.explain.sections import Entry, Section, alarm_name, glossary, laid_out
from ilpboost.logic.findings import Example, Finding
from ilpboost.model.alignment import aligned, observed_blocks
from ilpboost.model.firing import true_clauses
from ilpboost.model.model import Model
from ilpboost.model.notes import judged_blocks
from ilpboost.model.rules import Alarm, millionths
from ilpboost.model.scoring import Scorer
from ilpboost.model.state import State, runs_of, state_of, verdicts_of
from ilpboost.prose import class_name, counted, listed
from ilpboost.sizes import MILLION
from ilpboost.spelling import Label, printable, weight_text

# If a class that lost has up to this many clauses, each is spelled out. Of more, only the first few are.
_FEW_CLAUSES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why one example got its class. `str` gives the report, and `to_dict` the same for JSON.

    Attributes:
        winner: The class, or None if the evidence for one is missing.
        runner_up: The class with the next score, or the one that `why_not` asked about; or else None.
        n_undecided: How many rules the example does not decide.
        lacking: If there is no class, the variables whose readings are missing.
        note: Why there is no class, and what is unlike the training data; or else "".
        state: The state of the log at this window, where that is known. It may lag behind the winner.
        alarms: Where the state is known, the alarms that stand, such as "abnormal(flow)".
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
    alarms: tuple[str, ...] = ()

    @property
    def rules(self) -> Model:
        return self.scorer.model

    def why_not(self, label: Label) -> "Explanation":
        """The explanation of why the class is not `label`, which takes the place of the runner-up.

        If `label` is the winner, or there is no class, this same explanation already says why.
        """
        check_class(self.rules, label)
        return self if self.winner is None or label == self.winner else replace(self, runner_up=label)

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """Each rule that has a part of the margin, with the largest part first.

        For a model of clauses, they are the true clauses, or if none is true, the clauses of the classes that
        lost. After `why_not`, they are the clauses of that class, and then the winner's true clauses if the
        class would have won without them.
        """
        if not self.rules.clauses:
            return weighed_reasons(self.scorer, self.example, self._contrast, self.margin_millionths)
        if self.runner_up is not None:
            reasons = self._clauses_of(self.runner_up)
            if self._is_outranked(self.runner_up):
                reasons += self._true_clauses_of(self.winner)
            return tuple(reasons)
        if self._true_clauses or self.winner is None:
            return self._true_clauses
        return tuple(reason for label in self._rivals for reason in self._clauses_of(label))

    @property
    def scores(self) -> dict[Label, float]:
        """The score of each class. A model of clauses has none."""
        return self._by_class(self.score_millionths / MILLION)

    @property
    def probabilities(self) -> dict[Label, float]:
        """The probability of each class. A model of clauses has none."""
        return self._by_class(self.rules.probabilities_of(self.score_millionths[None] / MILLION)[0])

    @property
    def margin_millionths(self) -> int:
        """The winner's lead, which is exactly `bias_millionths` plus the `millionths` of all the reasons."""
        return int(self.score_millionths @ self._contrast)

    @property
    def bias_millionths(self) -> int:
        """The winner's bias less the runner-up's."""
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
        """The vector (n_classes,) whose product with some scores is the winner's less the runner-up's.

        It is all zeros where there is no margin.
        """
        has_margin = self.runner_up is not None and not self.rules.clauses
        signs = {self.winner: 1, self.runner_up: -1} if has_margin else {}
        return np.array([signs.get(label, 0) for label in self.rules.classes])

    @cached_property
    def _true_clauses(self) -> tuple[Reason, ...]:
        """A reason for each true clause, by class, and within a class with the worst breach first."""
        indices = true_clauses(self.rules, self.example.values)
        return tuple(clause_reason(index + 1, self.rules.clauses[index], self.example) for index in indices)

    def _true_clauses_of(self, label: Label | None) -> list[Reason]:
        clauses = self.rules.clauses
        return [reason for reason in self._true_clauses if clauses[reason.number - 1].label == label]

    def _clauses_of(self, label: Label) -> list[Reason]:
        """A reason for each clause of a class, whatever its truth."""
        return [
            clause_reason(number, clause, self.example)
            for number, clause in enumerate(self.rules.clauses, start=1)
            if clause.label == label
        ]

    def _is_outranked(self, label: Label) -> bool:
        """Whether a class that lost has a true clause or needs none, and so lost only by coming later."""
        return label == self.rules.otherwise or bool(self._true_clauses_of(label))

    @property
    def _rivals(self) -> list[Label]:
        """The classes that would have beaten the winner, had one of their clauses been true."""
        labels = list(self.rules.classes)
        if self.winner is not None and self._true_clauses:
            return labels[: labels.index(self.winner)]
        return [label for label in labels if label != self.winner]

    @cached_property
    def uncleared(self) -> tuple[Reason, ...]:
        """The `clear` clauses of each alarm that still stands only because none of them is true."""
        return tuple(reason for reasons in self._uncleared_by_alarm.values() for reason in reasons)

    @cached_property
    def _uncleared_by_alarm(self) -> dict[Alarm, list[Reason]]:
        """For each standing alarm with no true clause, its `clear` clauses if none of them is true."""
        if self.winner is None:
            return {}
        raised = {reason.head for reason in self._true_clauses}
        clears_by_alarm: dict[Alarm, list[Reason]] = {}
        for number, clear in enumerate(self.rules.clears, start=1):
            if self._stands(clear.head) and clear.head not in raised:
                clears_by_alarm.setdefault(clear.head, []).append(clause_reason(number, clear, self.example))
        return {
            head: clears
            for head, clears in clears_by_alarm.items()
            if not any(clear.truth for clear in clears)
        }

    def _stands(self, head: Alarm) -> bool:
        """Whether a head stands. The state's only head does, even if it is normal and so no alarm."""
        heads_of_state = [other for other in self.rules.heads if other.label == self.state]
        return str(head) in self.alarms or heads_of_state == [head]

    @property
    def headline(self) -> str:
        """The opening sentence, which gives the class and why. If the state is another, that comes first."""
        if self.state is None or self.state == self.winner:
            return self._verdict
        # Only a state that outranks the winner can be held by its `clear` clauses. Any other is just late.
        is_above_winner = self.state in self._rivals or self.winner == self.rules.otherwise
        has_uncleared = any(head.label == self.state for head in self._uncleared_by_alarm)
        cause = "it has not cleared" if is_above_winner and has_uncleared else "a change is not confirmed yet"
        return (
            f"The state is still {class_name(self.state)}, as {cause}. In this window alone: {self._verdict}"
        )

    @property
    def _verdict(self) -> str:
        """A sentence that says which class this example got and why, or why it got none."""
        if self.winner is None:
            return f"No class: {printable(self.note)}."
        winner = class_name(self.winner)
        if len(self.rules.classes) == 1:
            return f"{winner} is the only class."
        if self.runner_up is None:  # which only a model of clauses lacks
            return f"{winner} wins, because {self._cause_of_win()}."
        runner_up = class_name(self.runner_up)
        if self.rules.clauses:
            if self._is_outranked(self.runner_up):
                cause = f"{winner} has a true clause, and comes first"
            else:
                cause = "no clause for it is true"
            return f"It is {winner} and not {runner_up}, because {cause}."
        if self.margin_millionths == 0:
            return f"{winner} ties with {runner_up}, and wins because it is listed first."
        return f"{winner} beats {runner_up} by a margin of {weight_text(self.margin_millionths / MILLION)}."

    def _cause_of_win(self) -> str:
        """Why the winner of a model of clauses wins, in words that can follow "because"."""
        reasons = self._true_clauses_of(self.winner)
        if not reasons:
            return "no clause for another class is true"
        if len(reasons) == 1:
            return f"clause {reasons[0].number} is true"
        return f"{len(reasons)} of its clauses are true"

    def remarks(self) -> list[str]:
        """The sentences after the headline: when the example was, which alarms stand, and any note.

        The alarms are left out if the only one is the state itself, which the headline names.
        """
        timeline = self.example.timeline
        remarks = []
        # It `is_timed` if it has stamps, and `is_clock` if those are clock times. Only a window has a `now`.
        if timeline.is_timed and timeline.now is not None:
            # The `noun` goes before a stamp that is a plain number, as in "cycle 40". A clock time has none.
            end = timeline.noun + timeline.stamp(timeline.now, dated=True)
            is_step_in_seconds = bool(timeline.seconds)  # Its `spacing` is then a text such as "5 seconds".
            spacing = f", and has a point every {timeline.spacing}" if is_step_in_seconds else ""
            remarks.append(f"The window ends at {end}{spacing}.")
        elif timeline.is_clock:
            remarks.append(f"The example starts at {timeline.stamp(0, dated=True)}.")
        alarms_in_headline = () if self.state is None else (str(Alarm(self.state)),)
        if self.alarms and self.alarms != alarms_in_headline:
            subject = "This alarm stands" if len(self.alarms) == 1 else "These alarms stand"
            remarks.append(f"{subject}: {listed(self.alarms)}.")
        if self.note and self.winner is not None:  # with no class, the headline has the note
            remarks.append(f"Note: {printable(self.note)}.")
        return remarks

    def sections(self, strongest: int | None = None, unlike: "Explanation | None" = None) -> list[Section]:
        """The reasons under their headings, with the `strongest` spelled out and the rest counted.

        `unlike` is the explanation of an example to contrast this one with. A weighted rule that found the
        same in both says nothing of how they differ, and so is the last to be spelled out.
        """
        strongest = how_many(self.rules, strongest, "reasons")
        sections = []
        if self.winner is None:
            sections.append(Section("Undecided", _cut_short(self._gap_entries(), strongest, "more test")))
        if self.rules.clauses:
            sections += self._clause_sections(strongest)
        elif self.winner is not None and self.runner_up is not None:
            sections += self._weight_sections(strongest, unlike)
        return [section for section in sections if section.entries]

    def footnotes(self, sections: Sequence[Section]) -> list[str]:
        """The closing sentences, on how many rules are undecided and what the words in the sections mean."""
        footnotes = []
        if self.n_undecided:
            all_rules = counted(len(self.rules.rules), "clause" if self.rules.clauses else "rule")
            footnotes.append(f"Undecided: {self.n_undecided:,} of {all_rules}.")
        entries = (entry for section in sections for entry in section.entries)
        signals = (mark.signal for entry in entries for finding in entry.findings for mark in finding.marks)
        return footnotes + glossary(signals, self.example.timeline)

    def report(self, strongest: int | None = None, width: int = 100) -> str:
        """The strongest reasons in full and the total of the rest, in lines of about `width`."""
        sections = self.sections(strongest)
        return laid_out([self.headline, *self.remarks()], sections, self.footnotes(sections), width)

    def _weight_sections(self, strongest: int, unlike: "Explanation | None") -> list[Section]:
        """A section for the winner of a model of weights, and one against it. The tags sum to the margin.

        The arguments are those of `sections`.
        """
        assert self.winner is not None and self.runner_up is not None
        spelled_out = self._chosen_reasons(strongest, unlike)
        winner = class_name(self.winner)
        runner_up = class_name(self.runner_up)
        return [
            Section(f"For {winner}", self._weight_entries(1, spelled_out)),
            Section(f"Against {winner}, and for {runner_up}", self._weight_entries(-1, spelled_out)),
        ]

    def _chosen_reasons(self, count: int, unlike: "Explanation | None") -> set[Reason]:
        """The `count` reasons to spell out: the largest, but first those that `unlike` does not share."""
        shared = {reason.outcome for reason in unlike.reasons} if unlike else set()
        ranked = sorted(self.reasons, key=lambda reason: reason.outcome in shared)
        # However strong the case against, half of the places go to the case for.
        for_winner = [reason for reason in ranked if reason.millionths > 0][: (count + 1) // 2]
        others = [reason for reason in ranked if reason not in for_winner][: count - len(for_winner)]
        return {*for_winner, *others}

    def _weight_entries(self, side: int, spelled_out: set[Reason]) -> list[Entry]:
        """The entries for the winner if `side` is 1, or against it if `side` is -1.

        They are the reasons on that side that are `spelled_out`, the total of the others, and the bias.
        """
        entries = []
        other_parts = []
        for reason in self.reasons:
            if reason.millionths * side < 0:
                continue
            if reason in spelled_out:
                remark = _remark(f"rule {reason.number}", reason)
                entries.append(Entry(self._part_text(reason.millionths), remark, reason.facts))
            else:
                other_parts.append(reason.millionths)
        if other_parts:
            entries.append(Entry(self._part_text(sum(other_parts)), counted(len(other_parts), "other rule")))
        if self.bias_millionths * side > 0:
            remark = "the bias, which is added whatever happens"
            entries.append(Entry(self._part_text(self.bias_millionths), remark))
        return entries

    def _part_text(self, part: int) -> str:
        """A part of the margin that is given in millionths, written with its sign, such as +1.40."""
        return f"{part / MILLION:+.{self._decimals}f}"

    @cached_property
    def _decimals(self) -> int:
        """How many decimals it takes to write every part of the margin exactly."""
        parts = [self.bias_millionths, *(reason.millionths for reason in self.reasons)]
        return max(len(weight_text(part / MILLION).partition(".")[2]) for part in parts)

    def _clause_sections(self, strongest: int) -> list[Section]:
        """For a model of clauses: why alarms have not cleared, the true clauses, and why other classes lost.

        Of a class with many clauses, only the `strongest` few are drawn or spelled out.
        """
        sections = []
        for head, clears in self._uncleared_by_alarm.items():
            entries = [Entry("-", _remark("clear", reason), reason.facts) for reason in clears]
            sections.append(Section(f"Why {alarm_name(head)} has not cleared", entries))
        sections += [self._true_section(label, strongest) for label in self.rules.classes]
        if self.winner is not None:
            # Clauses have a runner-up only after `why_not`, and then only that class is asked about.
            losers = self._rivals if self.runner_up is None else [self.runner_up]
            unraised = [label for label in losers if not self._true_clauses_of(label)]
            sections += [self._untrue_section(label, strongest) for label in unraised]
        return sections

    def _true_section(self, label: Label, n_drawn: int) -> Section:
        """The true clauses of a class that are among the `reasons`. A picture marks the first `n_drawn`."""
        reason_numbers = {reason.number for reason in self.reasons}
        entries = [
            Entry("-", self._clause_title(reason), reason.facts, is_drawn=place < n_drawn)
            for place, reason in enumerate(self._true_clauses_of(label))
            if reason.number in reason_numbers
        ]
        heading = "For" if label == self.winner else "Also true, for"
        return Section(f"{heading} {class_name(label)}", entries)

    def _untrue_section(self, label: Label, strongest: int) -> Section:
        """Why each clause of a class with no true clause fails. The unknown ones come before the false.

        Of a long list, only the first `strongest` are spelled out.
        """
        reasons = sorted(self._clauses_of(label), key=lambda reason: reason.truth is not None)
        entries = [Entry("-", _remark(_clause_name(reason), reason), reason.facts) for reason in reasons]
        if len(entries) > _FEW_CLAUSES:
            entries = _cut_short(entries, strongest, "other clause", ", of which none is true")
        # While the state is still this class, "Not hot" would contradict the headline.
        heading = "No clause is true for" if label == self.state else "Not"
        return Section(f"{heading} {class_name(label)}", entries)

    def _clause_title(self, reason: Reason) -> str:
        """The name of a clause with its comment, or with its text if it has no comment."""
        return f"{_clause_name(reason)}: {reason.comment or reason.rule.condition.text(now=self.rules.now)}"

    def _gap_entries(self) -> list[Entry]:
        """For an example with no class, an entry for each distinct fact that leaves a condition unknown.

        If some variables are to blame, which `lacking` names, only the facts about those are given.
        """
        conditions = (node.condition for rule in self.rules.rules for node in visited(rule, self.example))
        unknown = (condition for condition in conditions if self.example.truth(condition) == 0)
        by_sentence: dict[str, Finding] = {}
        for condition in unknown:
            for finding in condition.findings(self.example):
                variables = {name for mark in finding.marks for name in mark.signal.variables}
                is_to_blame = not self.lacking or not variables.isdisjoint(self.lacking)
                if finding.decisive and is_to_blame:
                    by_sentence.setdefault(finding.sentence, finding)
        return [Entry("-", "", [finding]) for finding in by_sentence.values()]

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain values with every reason, for `json.dumps`."""
        fields: dict[str, Any] = {"winner": self.winner, "runner_up": self.runner_up}
        # These fields are there only if the window's log was followed.
        if self.state is not None or self.alarms:
            fields["state"] = self.state
            fields["alarms"] = list(self.alarms)
            fields["uncleared"] = [reason.to_dict(self.rules.now) for reason in self.uncleared]
        if not self.rules.clauses:
            fields["margin"] = None if self.runner_up is None else self.margin
            fields["bias"] = None if self.runner_up is None else self.bias
            fields["classes"] = [
                {"class": label, "score": self.scores[label], "probability": probability}
                for label, probability in self.probabilities.items()
            ]
        fields["n_rules"] = len(self.rules.rules)
        fields["n_undecided"] = self.n_undecided
        fields["note"] = self.note
        fields["reasons"] = [reason.to_dict(self.rules.now) for reason in self.reasons]
        return fields

    def __repr__(self) -> str:
        return self.report()


def _clause_name(reason: Reason) -> str:
    """A clause by its number, and by its alarm if that has a name, as in "clause 3, abnormal(flow)"."""
    return f"clause {reason.number}, {reason.alarm}" if reason.alarm else f"clause {reason.number}"


def _remark(name: str, reason: Reason) -> str:
    """The name of a rule, such as "rule 3", with its comment if it has one."""
    return f"{name}: {reason.comment}" if reason.comment else name


def _cut_short(entries: list[Entry], count: int, noun: str, aside: str = "") -> list[Entry]:
    """The first `count` entries, and one that counts the rest by the `noun` and ends with the `aside`."""
    if len(entries) <= count:
        return entries
    return [*entries[:count], Entry("-", counted(len(entries) - count, noun) + aside)]


def explain(scorer: Scorer, series: Any) -> Explanation:
    """Judge one example, in any form that `as_example` takes, and give the explanation of its class.

    For a window of a log, the log is also followed up to it if the model has `clear` clauses or named alarms,
    so that the explanation has the state and the standing alarms.
    """
    model = scorer.model
    example = as_example(series)
    is_dataset = isinstance(series, Dataset)
    # A Dataset knows its logs, and so when a silent sensor last had a reading.
    [(_, judgement, [note])] = judged_blocks(scorer, series if is_dataset else example)
    [scores] = judgement.scores
    winner = runner_up = None
    if judgement.classified[0]:
        # The sort is stable, so the class listed first wins a tie.
        winner, *losers = (model.classes[index] for index in np.argsort(-scores, kind="stable"))
        if losers and not model.clauses:
            runner_up = losers[0]
    # Following the log takes time. It is done only where alarms may stand that the window does not show.
    has_memory = bool(model.clears) or any(head.name is not None for head in model.heads)
    state = _state_at(scorer, series) if has_memory and is_dataset else None
    batch = aligned(model, example)
    return Explanation(
        scorer=scorer,
        example=example_of(model, batch.dense()[0].copy(), batch.layout),
        score_millionths=scores,
        winner=winner,
        runner_up=runner_up,
        n_undecided=len(model.rules) - int(judgement.n_decided[0]),
        lacking=tuple(model.variables[row] for row in np.flatnonzero(judgement.lacking[0])),
        note=note,
        # `current` is the index of the state's class, or negative for none.
        state=model.classes[state.current] if state and state.current >= 0 else None,
        alarms=tuple(map(str, state.alarms)) if state else (),
    )


def _state_at(scorer: Scorer, window: Dataset) -> State | None:
    """The state and the standing alarms at the end of one window of a log, or None if they cannot be known.

    An alarm may have been standing for any time, so the window's log is followed from its start.
    """
    model = scorer.model
    if window.layout.places is None or not window.logs or window.n_points != model.window:
        return None  # it is not a window of the model's length whose log is at hand
    [(log_number, first_step)] = window.layout.places.tolist()
    steps = np.arange(first_step + window.n_points)
    state = state_of(model)
    for rows, observed in observed_blocks(scorer, window.ending_at(log_number, steps)):
        # The first windows of a log start before it does, and are not yet full.
        is_filling = steps[rows] < window.n_points - 1
        verdicts = verdicts_of(scorer.judge_in_log(observed, is_filling), is_filling)
        # A verdict is a window's class, and a call says whether it asks for an alarm to begin or to end.
        state.follow(runs_of(verdicts, scorer.calls(observed, verdicts)))
    return state
