"""Pictures of an evaluation: the confusion matrix, ROC curves, and accuracy against the share seen.

The *share seen* is how much of each series the model was shown, in tenths. A *comparison* maps the names of
learners to their evaluations. An evaluation of logs has `events`, the faults and alarms that a *timeline*
draws. An example is *unclassified* if it got no class, for lack of evidence.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ilpboost.errors import DataError
from ilpboost.prose import NO_CLASS_HEADING, counted, figure_text
from ilpboost.report.metrics import Evaluation, Roc
from ilpboost.report.plots import alarm_timeline, canvas
from ilpboost.report.plots.canvas import FAINT, INK, MUTED, Picture

_MOST_NAMED_CURVES = 8  # of more ROC curves than this, only the worst are named
_N_WORST_CURVES = 5
_MOST_NAMED_CLASSES = 60  # past this, neither names nor counts can be read
_FEW_CLASSES = 6  # up to here, every cell of the confusion matrix has its count, even a 0
_LARGE_MATRIX = 7  # inches; beside a matrix this large, the charts stand one above the other
_CHART_WIDTH = 4.4  # inches, with the margins
_CHART_AXES = 3.6  # inches, without them
_UNNAMED_CURVE = "#c3c9d1"


def plot_evaluation(result: Evaluation | Mapping[str, Evaluation]) -> Picture:
    """The three pictures side by side, with a row for each learner of a comparison.

    For logs, their timelines come first, and take the place of accuracy against the share seen. Clauses have
    no ROC curves.
    """
    named = _named(result)
    side = _matrix_side(next(iter(named.values())))
    most_logs = max(1, alarm_timeline.MOST_LOGS // len(named))
    logs = {
        name: alarm_timeline.chosen_logs(evaluation.events, most=most_logs)
        for name, evaluation in named.items()
        if evaluation.events
    }
    # Each learner has a row for its timelines, if it has any, and then one for its matrix and charts.
    heights = []
    for name in named:
        if name in logs:
            heights.append(alarm_timeline.height(logs[name]))
        heights.append(side + 0.3)
    # The first row of a mosaic is the matrix and then the charts beside it.
    n_charts_across = max(len(_mosaic(evaluation)[0]) - 1 for evaluation in named.values())
    width = max(side + _CHART_WIDTH * max(n_charts_across, 1), alarm_timeline.WIDTH if logs else 0)
    picture = canvas.new_picture(width, sum(heights))
    rows = iter(picture.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    for name, evaluation in named.items():
        if evaluation.events:
            alarm_timeline.draw_timelines(next(rows), evaluation.events, logs[name], name)
        _draw_row(next(rows), name, evaluation)
    return canvas.finished(picture)


def _mosaic(evaluation: Evaluation) -> list[list[str]]:
    """Where the matrix and the charts of an evaluation go, as `subplot_mosaic` takes it. A dot is a blank."""
    charts = []
    if evaluation.has_probabilities:
        charts.append("roc")
    if evaluation.by_share_seen:
        charts.append("seen")
    if charts and _matrix_side(evaluation) >= _LARGE_MATRIX:
        return [["matrix", chart] for chart in charts]
    return [["matrix", *(charts or ["."])]]


def _draw_row(row: FigureBase, name: str, evaluation: Evaluation) -> None:
    """Draw the headline, the confusion matrix and the charts of one learner."""
    canvas.headline(row, _title(name, evaluation))
    mosaic: Any = _mosaic(evaluation)
    matrix_width = max(_matrix_side(evaluation) - 1.6, _CHART_AXES)
    panels = row.subplot_mosaic(mosaic, width_ratios=[matrix_width, *(_CHART_AXES for _ in mosaic[0][1:])])
    _confusion(panels["matrix"], evaluation)
    if "roc" in panels:
        _roc(panels["roc"], evaluation)
    if "seen" in panels:
        _share_seen(panels["seen"], {name: evaluation})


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
    """Each class against the rest, with its area. The evaluation of a model of clauses is refused."""
    if not evaluation.has_probabilities:
        raise DataError("clauses give no probabilities, and so have no ROC curves")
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
    """The side of the confusion matrix in inches, with room for the names."""
    longest = max(map(len, canvas.short_names(evaluation.classes)))
    return max(3.9, 1 + 0.27 * min(len(evaluation.classes), _MOST_NAMED_CLASSES)) + 0.06 * longest


def _confusion(axes: Axes, evaluation: Evaluation) -> None:
    """Draw the confusion matrix, with a last column for no class if some example got none."""
    names = headings = canvas.short_names(evaluation.classes)
    counts = evaluation.confusion
    if evaluation.n_unclassified:
        counts = np.column_stack([counts, evaluation.unclassified])
        headings = [*names, NO_CLASS_HEADING]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.1, aspect="auto")
    canvas.style(axes, "Confusion matrix", "predicted", "actual")
    if len(names) > _MOST_NAMED_CLASSES:  # so many names and counts would not be legible
        return
    # Headings are slanted if they would take over 40 characters side by side, unless all are very short.
    slanted = max(map(len, headings)) * len(headings) > max(40, 3 * len(headings))
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(headings)), headings, **turn)
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    # With many classes the cells are small, so the font shrinks with the digits of the largest count.
    size = 10 if len(names) <= _FEW_CLASSES else min(8, 24 / len(str(counts.max())))
    for (row, column), count in np.ndenumerate(counts):
        if count or len(names) <= _FEW_CLASSES:
            on_light = INK if count else MUTED
            colour = "white" if shares[row, column] > 0.6 else on_light
            axes.text(column, row, str(count), ha="center", va="center", size=size, color=colour)


class _Curve(NamedTuple):
    name: str
    area: float
    roc: Roc


def _roc(axes: Axes, evaluation: Evaluation) -> None:
    """Draw the ROC curve of each class. Of many, only the worst get a colour and a line of the legend."""
    names = canvas.short_names(evaluation.classes, 22)
    curves = [
        _Curve(name, figures.auc or 0, figures.roc)
        for name, figures in zip(names, evaluation.per_class.values(), strict=True)
        if figures.roc
    ]
    n_named = len(curves)
    if len(curves) > _MOST_NAMED_CURVES:
        curves.sort(key=lambda curve: curve.area)
        n_named = _N_WORST_CURVES
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls="dashed")  # This is what guessing gives.

    def draw(curve: _Curve, colour: str, order: int) -> Line2D:
        rates = curve.roc.false_positive_rate, curve.roc.true_positive_rate
        return axes.plot(*rates, color=colour, lw=1.6, zorder=order)[0]

    named, unnamed = curves[:n_named], curves[n_named:]
    lines = [draw(curve, colour, 3) for curve, colour in zip(named, canvas.colours(n_named), strict=True)]
    labels = [f"{curve.name}  {figure_text(curve.area)}" for curve in named]
    if unnamed:
        unnamed_lines = [draw(curve, _UNNAMED_CURVE, 2) for curve in unnamed]
        lines.append(unnamed_lines[0])
        labels.append(f"{len(unnamed)} others, no worse")
    _unit_square(axes, "ROC curves and their areas", "false positive rate", "true positive rate")
    if curves:
        canvas.legend(axes, lines, labels, loc="lower right", handlelength=1.2)
    else:
        axes.text(0.5, 0.6, "a curve needs examples of two classes", ha="center", size=9, color=MUTED)


def _share_seen(axes: Axes, named: Mapping[str, Evaluation]) -> None:
    """Draw each learner's accuracy against the share seen, with a star where it stops early.

    A lone learner also gets a dotted line for the share of the examples that have no class, if any has none.
    """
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
