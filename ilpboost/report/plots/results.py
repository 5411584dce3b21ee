"""Pictures of an evaluation: the confusion matrix, ROC curves, and accuracy against the share seen."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ilpboost.errors import DataError
from ilpboost.prose import NO_CLASS_HEADING, counted, figure_text
from ilpboost.report.metrics import Evaluation
from ilpboost.report.plots import alarm_timeline, canvas
from ilpboost.report.plots.canvas import FAINT, INK, MUTED, Picture

_MOST_NAMED_CURVES = 8
_MOST_NAMED_CLASSES = 60  # past this, neither names nor counts can be read


def plot_evaluation(result: Evaluation | Mapping[str, Evaluation]) -> Picture:
    """The three pictures side by side, with a row for each learner of a comparison.

    For logs, their timelines come first, and take the place of accuracy against the share seen.
    """
    named = _named(result)
    first = next(iter(named.values()))
    side = _matrix_side(first)
    layout = [["matrix", "roc", "seen"]] if side < 7 else [["matrix", "roc"], ["matrix", "seen"]]
    layout = layout if first.by_share_seen else [["matrix", "roc"]]
    widths = [side, 4.4, 4.4][: len(layout[0])]
    most = max(1, alarm_timeline.MOST_LOGS // len(named))
    logs = {
        name: alarm_timeline.chosen_logs(each.events, most=most)
        for name, each in named.items()
        if each.events
    }
    heights = [
        height
        for name in named
        for height in ([alarm_timeline.height(logs[name])] if name in logs else []) + [side + 0.3]
    ]
    picture = canvas.new_picture(max(sum(widths), alarm_timeline.WIDTH if logs else 0), sum(heights))
    rows = iter(picture.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    for name, evaluation in named.items():
        if evaluation.events:
            alarm_timeline.draw_timelines(next(rows), evaluation.events, logs[name], name)
        row = next(rows)
        canvas.headline(row, _title(name, evaluation))
        panels = row.subplot_mosaic(layout, width_ratios=[max(side - 1.6, 3.6), 3.6, 3.6][: len(widths)])
        _confusion(panels["matrix"], evaluation)
        _roc(panels["roc"], evaluation)
        if "seen" in panels:
            _share_seen(panels["seen"], {name: evaluation})
    return canvas.finished(picture)


def _title(name: str, evaluation: Evaluation) -> str:
    title = f"{canvas.short_names([name], 40)[0]}: accuracy" if name else "Accuracy"
    examples = counted(evaluation.n_examples, evaluation.noun)
    title += f" {figure_text(evaluation.accuracy)} on {examples}"
    folds = len(evaluation.fold_accuracies)
    return f"{title} in {counted(folds, 'fold')}" if folds else title


def plot_confusion(evaluation: Evaluation) -> Picture:
    """Rows are actual classes and columns predicted ones. A cell is shaded by its share of its row."""
    return _alone(_matrix_side(evaluation) + 0.4, lambda axes: _confusion(axes, evaluation))


def plot_roc(evaluation: Evaluation) -> Picture:
    """Each class against the rest, with its area."""
    return _alone(5, lambda axes: _roc(axes, evaluation))


def plot_share_seen(result: Evaluation | Mapping[str, Evaluation]) -> Picture:
    """Accuracy against the share of each series seen, with a line for each learner of a comparison."""
    named = _named(result)
    if not all(evaluation.by_share_seen for evaluation in named.values()):
        raise DataError("attributes and windows have no accuracy against the share seen")
    return _alone(5, lambda axes: _share_seen(axes, named))


def _named(result: Evaluation | Mapping[str, Evaluation]) -> Mapping[str, Evaluation]:
    return result if isinstance(result, Mapping) else {"": result}


def _alone(side: float, draw: Callable[[Axes], None]) -> Picture:
    picture = canvas.new_picture(side, side)
    draw(picture.subplots())
    return canvas.finished(picture)


def _matrix_side(evaluation: Evaluation) -> float:
    """In inches, with room for the names."""
    longest = max(map(len, canvas.short_names(evaluation.classes)))
    return max(3.9, 1 + 0.27 * min(len(evaluation.classes), _MOST_NAMED_CLASSES)) + 0.06 * longest


def _confusion(axes: Axes, evaluation: Evaluation) -> None:
    names = headings = canvas.short_names(evaluation.classes)
    counts = evaluation.confusion
    if evaluation.n_unclassified:
        counts, headings = np.column_stack([counts, evaluation.unclassified]), [*names, NO_CLASS_HEADING]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.1, aspect="auto")
    canvas.style(axes, "Confusion matrix", "predicted", "actual")
    if len(names) > _MOST_NAMED_CLASSES:
        return
    slanted = max(map(len, headings)) * len(headings) > max(40, 3 * len(headings))
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(headings)), headings, **turn)
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    size = 10 if len(names) <= 6 else min(8, 24 / len(str(counts.max())))
    for (row, column), count in np.ndenumerate(counts):
        if count or len(names) <= 6:
            colour = "white" if shares[row, column] > 0.6 else INK if count else MUTED
            axes.text(column, row, str(count), ha="center", va="center", size=size, color=colour)


def _roc(axes: Axes, evaluation: Evaluation) -> None:
    names = canvas.short_names(evaluation.classes, 22)
    found = [
        (each.auc, name, each.roc)
        for name, each in zip(names, evaluation.per_class.values(), strict=True)
        if each.roc
    ]
    crowded = len(found) > _MOST_NAMED_CURVES
    if crowded:
        found.sort(key=lambda curve: curve[0] or 0)
    colours = canvas.colours(5 if crowded else len(found))
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls="dashed")
    lines, labels = [], []
    for index, (area, name, roc) in enumerate(found):
        colour, order = (colours[index], 3) if index < len(colours) else ("#c3c9d1", 2)
        drawn = axes.plot(roc.false_positive_rate, roc.true_positive_rate, color=colour, lw=1.6, zorder=order)
        if index <= len(colours):
            lines += drawn
            labels.append(
                f"{name}  {figure_text(area)}"
                if index < len(colours)
                else f"{len(found) - index} others, no worse"
            )
    _unit_square(axes, "ROC curves and their areas", "false positive rate", "true positive rate")
    if found:
        canvas.legend(axes, lines, labels, loc="lower right", handlelength=1.2)
    else:
        axes.text(0.5, 0.6, "a curve needs examples of two classes", ha="center", size=9, color=MUTED)


def _share_seen(axes: Axes, named: Mapping[str, Evaluation]) -> None:
    lines, labels = [], []
    for (name, evaluation), colour in zip(named.items(), canvas.colours(len(named)), strict=True):
        prefixes = evaluation.by_share_seen
        shares = [prefix.share for prefix in prefixes]
        lines += axes.plot(shares, [prefix.accuracy for prefix in prefixes], "o-", color=colour, lw=1.8, ms=4)
        labels.append(canvas.short_names([name])[0] if len(named) > 1 else "accuracy")
        if len(named) == 1 and any(prefix.n_unclassified for prefix in prefixes):
            unclassified = [prefix.n_unclassified / evaluation.n_examples for prefix in prefixes]
            lines += axes.plot(shares, unclassified, color=MUTED, lw=1.2, ls="dotted")
            labels.append("no class")
        if early := evaluation.early:
            lines += axes.plot(
                early.share, early.accuracy, "*", color=colour, mec="white", ms=15, clip_on=False
            )
            labels.append("stopping early")
    _unit_square(axes, "Accuracy on the start of each series", "share of the series seen", "accuracy")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=FAINT, lw=0.6)
    if len(lines) > 1:
        canvas.legend(axes, lines, labels, loc="best")


def _unit_square(axes: Axes, title: str, xlabel: str, ylabel: str) -> None:
    canvas.style(axes, title, xlabel, ylabel)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
