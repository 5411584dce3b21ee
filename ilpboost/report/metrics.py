"""The figures of an evaluation, as attributes, tables and JSON. A figure that is not defined is None."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import stdev
from typing import Any

import numpy as np
from rich.cells import cell_len
from sklearn.metrics import auc, confusion_matrix, roc_curve

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.model.state import NO_CLASS
from ilpboost.prose import NO_CLASS_HEADING, counted, figure_text, plain_name, table
from ilpboost.report.caveats import Caveats
from ilpboost.report.events import Events, share_text
from ilpboost.report.replay import TENTHS, Outcomes
from ilpboost.report.ringing import ClauseFigures, clause_rows, clause_table
from ilpboost.spelling import Label

_WIDEST_HEADINGS = 80  # past this, the confusion matrix numbers its columns


@dataclass(frozen=True)
class Roc:
    """One class against the rest, ranked by its probability."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]


@dataclass(frozen=True)
class ClassFigures:
    """One class against the rest. An example with no class counts against recall and specificity.

    support: how many examples have this label.
    precision: of the examples given this class, the share that have it.
    recall: of the examples that have it, the share that were given it.
    specificity: of the other examples, the share that were given another class.
    """

    support: int
    precision: float | None
    recall: float | None
    specificity: float | None
    auc: float | None
    roc: Roc | None


def class_figures(counts: Ints, index: int, members: Bools, probabilities: Floats) -> ClassFigures:
    hits, support, given = int(counts[index, index]), int(counts[index].sum()), int(counts[:, index].sum())
    others = np.delete(counts, index, axis=0)
    cleared = int(others[:, :-1].sum() - others[:, index].sum())
    area = roc = None
    if members.any() and not members.all():
        false_rate, true_rate, _ = roc_curve(members, probabilities)
        area, roc = float(auc(false_rate, true_rate)), Roc(false_rate.tolist(), true_rate.tolist())
    specificity = _ratio(cleared, int(others.sum()))
    return ClassFigures(support, _ratio(hits, given), _ratio(hits, support), specificity, area, roc)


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
        caveats: What may make these figures mislead. Cross-validation has none.
        clauses: For a list of clauses, the figures of each that rang. Cross-validation has none.
        fold_accuracies: Empty unless this comes from cross-validation.
        folds: One line on how the folds were made.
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
        return float(np.mean([each.recall for each in self.per_class.values() if each.recall is not None]))

    @property
    def auc(self) -> float | None:
        """The mean area under the classes' ROC curves."""
        areas = [each.auc for each in self.per_class.values() if each.auc is not None]
        return float(np.mean(areas)) if areas else None

    def to_dict(self) -> dict[str, Any]:
        totals = ("accuracy", "balanced_accuracy", "auc", "n_examples", "n_correct", "n_unclassified")
        return {name: getattr(self, name) for name in totals} | {
            "classes": list(self.classes),
            "unknown_classes": list(self.unknown_classes),
            "confusion": self.confusion.tolist(),
            "unclassified": self.unclassified.tolist(),
            "per_class": [{"class": label, **asdict(each)} for label, each in self.per_class.items()],
            "by_share_seen": [asdict(prefix) for prefix in self.by_share_seen],
            "early": self.early and asdict(self.early),
            "events": self.events and self.events.to_dict(),
            "caveats": self.caveats.to_dict(),
            "clauses": [asdict(each) for each in self.clauses],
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
        summary, rang = "\n".join(self.summary()), clause_table(self.clauses, bool(self.events))
        sections = [self.events, rang, summary] if self.events else [summary, rang]
        sections += [_confusion(self), _per_class(self)]
        sections.append(_by_share_seen(self) if self.by_share_seen else "")
        sections.append(self.caveats.table())
        headline, rest = "\n\n".join(map(str, filter(None, sections))).split("\n", 1)
        return "\n".join([headline, *(f"Caveat: {line}" for line in self.warnings()), rest])


class Comparison(dict[str, Evaluation]):
    """The evaluations of several learners on the same folds, by name."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "n_folds": len(next(iter(self.values())).fold_accuracies),
            "learners": {name: evaluation.to_dict() for name, evaluation in self.items()},
        }

    def __repr__(self) -> str:
        sections = [f"== {plain_name(name)} ==\n{each}" for name, each in self.items()]
        if len(self) > 1:
            sections.append(f"== All on the same folds ==\n{_side_by_side(self)}")
        return "\n\n".join(sections)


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
    actual, predicted, probabilities = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("actual", "predicted", "probabilities")
    )
    counts = confusion_matrix(actual, predicted, labels=[*range(len(classes)), NO_CLASS])[:-1]
    per_class = {
        label: class_figures(counts, index, actual == index, probabilities[:, index])
        for index, label in enumerate(classes)
    }
    return Evaluation(
        classes=classes,
        unknown_classes=unknown_classes,
        confusion=counts[:, :-1],
        unclassified=counts[:, -1],
        per_class=per_class,
        by_share_seen=_tenths(parts, actual),
        early=_early(parts, actual),
        events=events,
        of_logs=parts[0].of_logs,
        caveats=caveats or Caveats(),
        fold_accuracies=tuple(float(np.mean(part.actual == part.predicted)) for part in parts if folds),
        folds=folds,
        clauses=tuple(clauses),
    )


def _tenths(parts: Sequence[Outcomes], actual: Ints) -> tuple[Prefix, ...]:
    known = [part.by_tenth for part in parts if part.by_tenth is not None]
    columns = np.concatenate(known).T if len(known) == len(parts) else ()
    return tuple(_prefix(tenth / TENTHS, actual, column) for tenth, column in enumerate(columns, start=1))


def _prefix(share: float, actual: Ints, predicted: Ints) -> Prefix:
    return Prefix(share, float(np.mean(predicted == actual)), int(np.count_nonzero(predicted == NO_CLASS)))


def _early(parts: Sequence[Outcomes], actual: Ints) -> Prefix | None:
    if all(part.early is None for part in parts):
        return None
    # A fold that learned no stop reads its series to the end.
    predicted = [part.predicted if part.early is None else part.early for part in parts]
    used = [np.ones(len(part.actual)) if part.used is None else part.used for part in parts]
    return _prefix(float(np.concatenate(used).mean()), actual, np.concatenate(predicted))


def _deviation(evaluation: Evaluation) -> float | None:
    return stdev(evaluation.fold_accuracies) if len(evaluation.fold_accuracies) > 1 else None


def _confusion(evaluation: Evaluation) -> str:
    names = headings = [plain_name(label) for label in evaluation.classes]
    if sum(cell_len(name) + 2 for name in names) > _WIDEST_HEADINGS and max(map(cell_len, names)) > 4:
        headings = [f"#{number}" for number in range(1, len(names) + 1)]
        names = [
            f"{heading:<{len(headings[-1])}} {name}" for heading, name in zip(headings, names, strict=True)
        ]
    rows = [["", *headings, NO_CLASS_HEADING]]
    for name, counts, unclassified in zip(names, evaluation.confusion, evaluation.unclassified, strict=True):
        rows.append([name, *map(str, counts), str(unclassified)])
    rows = rows if evaluation.n_unclassified else [row[:-1] for row in rows]
    return f"Confusion matrix (rows actual, columns predicted)\n{table(rows)}"


def _per_class(evaluation: Evaluation) -> str:
    rows = [["Class", "examples", "precision", "recall", "specificity", "ROC area"]]
    for label, each in evaluation.per_class.items():
        figures = (each.precision, each.recall, each.specificity, each.auc)
        rows.append([plain_name(label), str(each.support), *map(figure_text, figures)])
    return table(rows)


def _by_share_seen(evaluation: Evaluation) -> str:
    rows = [["Share seen", "accuracy", "no class"]]
    for prefix in evaluation.by_share_seen:
        rows.append([f"{prefix.share:>4.0%}", figure_text(prefix.accuracy), str(prefix.n_unclassified)])
    return table(rows)


def _side_by_side(comparison: Comparison) -> str:
    rows = [["Learner", "accuracy", "sd of folds", "balanced accuracy", "ROC area"]]
    for name, each in comparison.items():
        figures = (each.accuracy, _deviation(each), each.balanced_accuracy, each.auc)
        rows.append([plain_name(name), *map(figure_text, figures)])
        if events := each.events:
            rows[0][5:] = ["caught", "in alarm", "delay", "false alarms"]
            rows[-1] += [
                str(events.n_caught),
                share_text(events.healthy_in_alarm_share),
                events.time_text(events.median_delay),
                str(events.n_false_alarms),
            ]
    return table(rows)
