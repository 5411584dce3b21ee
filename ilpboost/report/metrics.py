"""The figures of an evaluation, as attributes, tables and JSON. A figure that is not defined is None.

`Outcomes` has the `actual` and `predicted` class of each example as an index, where `NO_CLASS` means that the
evidence was missing. For series it also has the class after each tenth of the length (`by_tenth`), and the
class at which a *stopping table* decided before the end (`early`). For logs, the *events* are the faults
caught and the false alarms. *Caveats* say what may make the figures mislead, and a clause *rang* if it was
true as its alarm began.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import stdev
from typing import Any

import numpy as np
from rich.cells import cell_len
from sklearn.metrics import auc, roc_curve

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.model.state import NO_CLASS
from ilpboost.prose import NO_CLASS_HEADING, counted, figure_text, plain_name, table
from ilpboost.report.caveats import Caveats
from ilpboost.report.events import Events, share_text
from ilpboost.report.replay import TENTHS, Outcomes, joined_outcomes
from ilpboost.report.ringing import ClauseFigures, clause_rows, clause_table
from ilpboost.spelling import Label

_WIDEST_HEADINGS = 80  # characters; past this, the confusion matrix numbers its columns
_WIDEST_NUMBER = 4  # characters in a heading such as #123; names that are no longer stay
_ROC_AREA = "ROC area"


@dataclass(frozen=True)
class Roc:
    """One class against the rest, ranked by its probability."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]


@dataclass(frozen=True)
class ClassFigures:
    """One class against the rest. An example with no class counts against recall and specificity.

    Attributes:
        support: How many examples have this label.
        precision: Of the examples given this class, the share that have it.
        recall: Of the examples that have it, the share that were given it.
        specificity: Of the other examples, the share that were given another class.
        auc: The area under `roc`.
        roc: The ROC curve. It needs probabilities, and examples both of this class and of others.
    """

    support: int
    precision: float | None
    recall: float | None
    specificity: float | None
    auc: float | None
    roc: Roc | None


def _class_figures(counts: Ints, index: int, outcomes: Outcomes) -> ClassFigures:
    """The figures of one class. `counts` is the confusion matrix, with a last column for no class."""
    n_right = int(counts[index, index])
    support = int(counts[index].sum())
    n_given = int(counts[:, index].sum())
    others = np.delete(counts, index, axis=0)
    # These are the examples of other classes that got some class, but not this one.
    n_true_negatives = int(others[:, :-1].sum() - others[:, index].sum())
    roc = (
        None
        if outcomes.probabilities is None
        else _roc(outcomes.actual == index, outcomes.probabilities[:, index])
    )
    return ClassFigures(
        support=support,
        precision=_ratio(n_right, n_given),
        recall=_ratio(n_right, support),
        specificity=_ratio(n_true_negatives, int(others.sum())),
        auc=None if roc is None else float(auc(roc.false_positive_rate, roc.true_positive_rate)),
        roc=roc,
    )


def _roc(is_member: Bools, probabilities: Floats) -> Roc | None:
    if is_member.all() or not is_member.any():
        return None
    false_rate, true_rate, _ = roc_curve(is_member, probabilities)
    return Roc(false_rate.tolist(), true_rate.tolist())


def _ratio(part: int, total: int) -> float | None:
    return part / total if total else None


@dataclass(frozen=True)
class Prefix:
    """The result when only a share of each series is seen."""

    share: float
    accuracy: float
    n_unclassified: int


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well a model or a learner did. `str` gives tables, and `to_dict` the same for JSON.

    Attributes:
        classes: The order of the rows and columns.
        unknown_classes: Those of them that the model never gives.
        confusion: Counts, with a row for each actual class and a column for each predicted one.
        unclassified: For each actual class, the examples that have no class. They are in no column.
        per_class: The figures of each class against the rest.
        by_share_seen: The result after each tenth of the series. Attributes and windows have none.
        early: For a model with a stopping table, the result at its stops, with the mean share read.
        events: For a model of windows on logs, its faults and alarms, if a class is known to be normal.
        of_logs: Whether whole logs were judged. Each step's window is then an example.
        caveats: What may make these figures mislead. Cross-validation has only `copies`.
        clauses: For a list of clauses, the figures of each that rang. Cross-validation has none.
        fold_accuracies: Empty unless this comes from cross-validation.
        folds: One line on how the folds were made.
        has_probabilities: Whether the model gives any. Clauses do not, and so have no ROC curves.
    """

    classes: tuple[Label, ...]
    unknown_classes: tuple[Label, ...]
    confusion: Ints
    unclassified: Ints
    per_class: dict[Label, ClassFigures]
    by_share_seen: tuple[Prefix, ...]
    early: Prefix | None
    events: Events | None
    of_logs: bool
    caveats: Caveats
    fold_accuracies: tuple[float, ...]
    folds: str | None
    clauses: tuple[ClauseFigures, ...] = ()
    has_probabilities: bool = True

    @property
    def noun(self) -> str:
        return "window" if self.of_logs else "example"

    @property
    def n_examples(self) -> int:
        return int(self.confusion.sum()) + self.n_unclassified

    @property
    def n_correct(self) -> int:
        return int(self.confusion.trace())

    @property
    def n_unclassified(self) -> int:
        return int(self.unclassified.sum())

    @property
    def accuracy(self) -> float:
        return self.n_correct / self.n_examples

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have examples."""
        recalls = [figures.recall for figures in self.per_class.values() if figures.recall is not None]
        return float(np.mean(recalls))

    @property
    def auc(self) -> float | None:
        """The mean area under the classes' ROC curves."""
        areas = [figures.auc for figures in self.per_class.values() if figures.auc is not None]
        return float(np.mean(areas)) if areas else None

    def to_dict(self) -> dict[str, Any]:
        """All the figures as plain lists, numbers and text, for JSON."""
        totals = ("accuracy", "balanced_accuracy", "auc", "n_examples", "n_correct", "n_unclassified")
        return {name: getattr(self, name) for name in totals} | {
            "classes": list(self.classes),
            "unknown_classes": list(self.unknown_classes),
            "confusion": self.confusion.tolist(),
            "unclassified": self.unclassified.tolist(),
            "per_class": [{"class": label, **asdict(figures)} for label, figures in self.per_class.items()],
            "by_share_seen": [asdict(prefix) for prefix in self.by_share_seen],
            "early": self.early and asdict(self.early),
            "events": self.events and self.events.to_dict(),
            "caveats": self.caveats.to_dict(),
            "clauses": [asdict(clause) for clause in self.clauses],
            "fold_accuracies": list(self.fold_accuracies),
            "folds": self.folds,
        }

    def warnings(self) -> Iterator[str]:
        """What must be read together with the headline."""
        yield from self.caveats.lines("the time" if self.of_logs else "the examples")
        if self.of_logs and not self.events:
            yield (
                "no class is clearly the normal one, so faults and false alarms are not counted; "
                "name it with --normal, or normal= in Python"
            )

    def summary(self) -> Iterator[str]:
        """The main figures of the examples, a line at a time."""
        right = f"{self.n_correct:,} of {counted(self.n_examples, self.noun)}"
        yield f"Accuracy {figure_text(self.accuracy)} ({right})"
        if folds := self.fold_accuracies:
            yield (
                f"Over {counted(len(folds), 'fold')}: "
                f"from {figure_text(min(folds))} to {figure_text(max(folds))}, "
                f"standard deviation {figure_text(_deviation(self))}"
            )
        if self.folds:
            yield self.folds
        area = "" if self.auc is None else f", mean ROC area {figure_text(self.auc)}"
        yield f"Balanced accuracy {figure_text(self.balanced_accuracy)}{area}"
        if early := self.early:
            read = f"reading {early.share:.1%} of a series on average"
            yield f"Stopping early: accuracy {figure_text(early.accuracy)}, {read}"
        if self.n_unclassified:
            lost = counted(self.n_unclassified, self.noun)
            yield f"No class for lack of evidence, counted as wrong: {lost}"
        if unknown := ", ".join(map(plain_name, self.unknown_classes)):
            yield f"Labels that the model does not know, counted as wrong: {unknown}"

    def clause_rows(self) -> list[list[str]]:
        return clause_rows(self.clauses, bool(self.events))

    def __repr__(self) -> str:
        """The tables. The caveats follow the first line, so that nobody reads it without them."""
        summary = "\n".join(self.summary())
        rang = clause_table(self.clauses, bool(self.events))
        sections = [str(self.events), rang, summary] if self.events else [summary, rang]
        sections += [
            _confusion_table(self),
            _class_table(self),
            _share_seen_table(self),
            self.caveats.table(),
        ]
        headline, rest = "\n\n".join(section for section in sections if section).split("\n", 1)
        return "\n".join([headline, *(f"Caveat: {line}" for line in self.warnings()), rest])


class Comparison(dict[str, Evaluation]):
    """The evaluations of several learners on the same folds, by name."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "n_folds": len(next(iter(self.values())).fold_accuracies),
            "learners": {name: evaluation.to_dict() for name, evaluation in self.items()},
        }

    def __repr__(self) -> str:
        sections = [f"== {plain_name(name)} ==\n{evaluation}" for name, evaluation in self.items()]
        if len(self) > 1:
            sections.append(f"== All on the same folds ==\n{_side_by_side(self)}")
        return "\n\n".join(sections)


def _confusion(outcomes: Outcomes, n_classes: int) -> Ints:
    """How many examples of each class (a row) got each class (a column), and in a last column no class.

    scikit-learn's function loops over the examples in Python as soon as a label is negative.
    """
    given = np.where(outcomes.predicted == NO_CLASS, n_classes, outcomes.predicted.astype(np.int64))
    cells = outcomes.actual.astype(np.int64) * (n_classes + 1) + given
    return np.bincount(cells, minlength=n_classes * (n_classes + 1)).reshape(n_classes, -1)


def summarise(
    parts: Sequence[Outcomes],
    classes: tuple[Label, ...],
    unknown_classes: tuple[Label, ...] = (),
    events: Events | None = None,
    folds: str | None = None,
    caveats: Caveats | None = None,
    clauses: Sequence[ClauseFigures] = (),
) -> Evaluation:
    """Judge the examples of all the parts together. With a description of `folds`, each part is one."""
    outcomes = joined_outcomes(parts)
    counts = _confusion(outcomes, len(classes))
    per_class = {label: _class_figures(counts, index, outcomes) for index, label in enumerate(classes)}
    tested_folds = [part for part in parts if len(part.actual)] if folds else []
    return Evaluation(
        classes=classes,
        unknown_classes=unknown_classes,
        confusion=counts[:, :-1],
        unclassified=counts[:, -1],
        per_class=per_class,
        by_share_seen=_tenths(parts, outcomes.actual),
        early=_early(parts, outcomes.actual),
        events=events,
        of_logs=parts[0].of_logs,
        caveats=caveats or Caveats(),
        fold_accuracies=tuple(float(np.mean(part.actual == part.predicted)) for part in tested_folds),
        folds=folds,
        clauses=tuple(clauses),
        has_probabilities=outcomes.probabilities is not None,
    )


def _tenths(parts: Sequence[Outcomes], actual: Ints) -> tuple[Prefix, ...]:
    """The result after each tenth of the series, if every part has those."""
    by_tenth = [part.by_tenth for part in parts if part.by_tenth is not None]
    if len(by_tenth) < len(parts):
        return ()
    columns = np.concatenate(by_tenth).T
    return tuple(_prefix(tenth / TENTHS, actual, column) for tenth, column in enumerate(columns, start=1))


def _prefix(share: float, actual: Ints, predicted: Ints) -> Prefix:
    return Prefix(share, float(np.mean(predicted == actual)), int(np.count_nonzero(predicted == NO_CLASS)))


def _early(parts: Sequence[Outcomes], actual: Ints) -> Prefix | None:
    """The result where the stopping tables stopped, if any part's model has one."""
    if all(part.early is None for part in parts):
        return None
    # A fold that learned no stop reads its series to the end.
    predicted = [part.predicted if part.early is None else part.early for part in parts]
    shares = [np.ones(len(part.actual)) if part.share_read is None else part.share_read for part in parts]
    return _prefix(float(np.concatenate(shares).mean()), actual, np.concatenate(predicted))


def _deviation(evaluation: Evaluation) -> float | None:
    return stdev(evaluation.fold_accuracies) if len(evaluation.fold_accuracies) > 1 else None


def _confusion_table(evaluation: Evaluation) -> str:
    """The confusion matrix as text. It has a column for no class only if some example got none."""
    names = headings = [plain_name(label) for label in evaluation.classes]
    widths = [cell_len(name) for name in names]
    # If the names are too wide as headings, the columns are numbered, and each row has its number and name.
    if sum(width + 2 for width in widths) > _WIDEST_HEADINGS and max(widths) > _WIDEST_NUMBER:
        headings = [f"#{number}" for number in range(1, len(names) + 1)]
        names = [
            f"{heading:<{len(headings[-1])}} {name}" for heading, name in zip(headings, names, strict=True)
        ]
    rows = [["", *headings, NO_CLASS_HEADING]]
    for name, counts, unclassified in zip(names, evaluation.confusion, evaluation.unclassified, strict=True):
        rows.append([name, *map(str, counts), str(unclassified)])
    if not evaluation.n_unclassified:
        rows = _without_column(rows, NO_CLASS_HEADING)
    return f"Confusion matrix (rows actual, columns predicted)\n{table(rows)}"


def _class_table(evaluation: Evaluation) -> str:
    rows = [["Class", "examples", "precision", "recall", "specificity", _ROC_AREA]]
    for label, figures in evaluation.per_class.items():
        shares = (figures.precision, figures.recall, figures.specificity, figures.auc)
        rows.append([plain_name(label), str(figures.support), *map(figure_text, shares)])
    return table(rows if evaluation.has_probabilities else _without_column(rows, _ROC_AREA))


def _share_seen_table(evaluation: Evaluation) -> str:
    if not evaluation.by_share_seen:
        return ""
    rows = [["Share seen", "accuracy", "no class"]]
    for prefix in evaluation.by_share_seen:
        rows.append([f"{prefix.share:>4.0%}", figure_text(prefix.accuracy), str(prefix.n_unclassified)])
    return table(rows)


def _side_by_side(comparison: Comparison) -> str:
    """A table with the main figures of each learner, and for logs those of its alarms."""
    rows = [["Learner", "accuracy", "sd of folds", "balanced accuracy", _ROC_AREA]]
    if any(evaluation.events for evaluation in comparison.values()):
        rows[0] += ["caught", "in alarm", "delay", "false alarms"]
    for name, evaluation in comparison.items():
        figures = (evaluation.accuracy, _deviation(evaluation), evaluation.balanced_accuracy, evaluation.auc)
        row = [plain_name(name), *map(figure_text, figures)]
        if events := evaluation.events:
            row += [
                str(events.n_caught),
                share_text(events.healthy_in_alarm_share),
                events.time_text(events.median_delay),
                str(events.n_false_alarms),
            ]
        rows.append(row)
    if not any(evaluation.has_probabilities for evaluation in comparison.values()):
        rows = _without_column(rows, _ROC_AREA)
    return table(rows)


def _without_column(rows: list[list[str]], heading: str) -> list[list[str]]:
    """A table without the last column that has that heading. An earlier one may be a class of that name."""
    column = max(place for place, cell in enumerate(rows[0]) if cell == heading)
    return [row[:column] + row[column + 1 :] for row in rows]
