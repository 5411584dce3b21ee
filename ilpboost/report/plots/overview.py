"""A whole model in one picture: its strongest literals over the class means, or importance along time.

A *leaf* is a literal, or a `somewhere` taken as a whole.

Its *credit* is how far it moves the winner's lead, on average over the data. A *signal* is a variable or is
computed from variables, and a literal's *mark* draws the interval and the region that it tests on its signal.
`blocks` gives the examples a block at a time, and `derive` computes signals for a block.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ilpboost.arrays import Floats
from ilpboost.data.layout import default_names
from ilpboost.errors import DataError
from ilpboost.explain.description import timeline_of
from ilpboost.logic.conditions import Condition
from ilpboost.logic.derivation import derive
from ilpboost.logic.findings import Seen
from ilpboost.logic.signals import Signal, Variable
from ilpboost.model.alignment import aligned, blocks
from ilpboost.prose import counted
from ilpboost.report.arguments import classes_with, indices_of, labels_of
from ilpboost.report.importance import importance, leaf_credits
from ilpboost.report.plots import canvas
from ilpboost.report.plots.canvas import COLOURS, FAINT, INK, MUTED, Drawn, Panel, Picture
from ilpboost.ruleset import RuleSet, rules_of
from ilpboost.sizes import whole

_COLUMNS = 3  # of panels in the picture of a model
_GRID_COLUMNS = 6  # which one, two or three panels share evenly
_MOST_COLOURED = 4  # of more classes than this, a leaf's panel colours only the two that differ most
_MOST_PANELS = 6  # of importance; more variables become a heat map
_MOST_ROWS = 40  # of that heat map, so that their names can be read


class _ClassMeans:
    """For the classes that have examples: the means of some signals, and how often some leaves are true.

    Attributes:
        names: A short name for each of those classes.
        colours: A colour for each.
        means: For each signal, its mean in each class, (n_classes, n_points).
        true_shares: For each leaf, the share of each class's examples of which it is true.
    """

    def __init__(
        self, rules: RuleSet, X: Any, y: Any, leaves: Sequence[Condition], signals: Sequence[Signal]
    ) -> None:
        """Sum the signals and count the truths by class, a block of examples at a time."""
        labels = labels_of(X, y, rules)
        present = set(labels)
        classes = [label for label in classes_with(rules.classes, labels) if label in present]
        actual = indices_of(labels, classes)
        n_points = aligned(rules, X).n_points
        sums = {signal: np.zeros((len(classes), n_points)) for signal in signals}
        counts = {signal: np.zeros((len(classes), n_points)) for signal in signals}
        n_true = np.zeros((len(leaves), len(classes)))
        leaf_rows = [rules.scorer.row_of[leaf] for leaf in leaves]
        for rows, values in blocks(rules, X):
            # This is (n_examples, n_classes) with a 1 at each example's class, so a product sums by class.
            members = np.eye(len(classes))[actual[rows]]
            n_true += (rules.scorer.table(values)[leaf_rows] > 0) @ members
            for signal, track in derive(signals, values, rules.columns, regions=rules.regions):
                points = track.curve(n_points)
                sums[signal] += members.T @ np.nan_to_num(points)
                counts[signal] += members.T @ ~np.isnan(points)
        self.regions = rules.regions
        self.timeline = timeline_of(rules, n_points=n_points)
        self.names = canvas.short_names(classes)
        self.colours = canvas.colours(len(classes))
        self.means = {
            # A position with no value gets a mean of NaN, without a division by 0.
            signal: sums[signal] / np.where(counts[signal], counts[signal], np.nan)
            for signal in sums
        }
        self.true_shares = dict(zip(leaves, n_true / np.bincount(actual), strict=True))

    def draw(self, axes: Axes, signal: Signal, coloured: Sequence[int], marks: Sequence[Drawn] = ()) -> None:
        """Draw a signal's mean in each class, with some marks. Classes that are not `coloured` are faint."""
        panel = Panel(axes, self.timeline, self.regions.words_of(signal))
        for index, mean in enumerate(self.means[signal]):
            if index in coloured:
                panel.curve(mean, self.colours[index], 1.5 if len(coloured) <= len(COLOURS) else 1)
            else:
                panel.curve(mean, FAINT, 1, order=1)
        panel.frame([drawn.mark for drawn in marks], self.timeline.n_points)
        for drawn in marks:
            panel.draw(drawn)
        canvas.style(axes)
        panel.time_axis(6)


def plot_model(model: Any, X: Any, y: Any = None, strongest: int = 6) -> Picture:
    """The class means, and below them the literals that matter most for X, each on its own signal.

    Args:
        model: A `RuleSet` or a fitted estimator.
        X: The examples. A `Dataset` may stand for both X and y.
        y: Their labels.
        strongest: How many literals to draw. A `somewhere` counts as one.
    """
    rules = rules_of(model)
    credits = leaf_credits(rules, X)
    ranked = sorted(credits, key=lambda leaf: -credits[leaf])
    leaves = ranked[: whole(strongest, "the number of literals")]
    # The top row shows the variables of the strongest leaves, or the first variables if there is no leaf.
    names = list(dict.fromkeys(name for leaf in ranked for name in leaf.variables)) or rules.variables
    measured = [Variable(name) for name in sorted(names[:_COLUMNS], key=rules.variables.index)]
    data = _ClassMeans(rules, X, y, leaves, [*measured, *(leaf.literals[0].signal for leaf in leaves)])

    n_rows = math.ceil(len(leaves) / _COLUMNS)
    # About 140 characters fit across, and an entry takes 9 for its line and spacing besides its name.
    legend_columns = max(1, min(len(data.names), 140 // (max(map(len, data.names)) + 9)))
    picture = canvas.new_picture(12, 3.2 + 2.7 * n_rows + 0.22 * math.ceil(len(data.names) / legend_columns))
    title = "The class means"
    if leaves:
        which = f"{len(leaves)} strongest of" if len(leaves) < len(credits) else "model's"
        title += f", and the {which} {counted(len(credits), 'literal')}"
    canvas.headline(picture, title)
    grid = picture.add_gridspec(1 + n_rows, _GRID_COLUMNS, hspace=0.06)
    span = _GRID_COLUMNS // len(measured)
    for index, variable in enumerate(measured):
        axes = picture.add_subplot(grid[0, index * span : (index + 1) * span])
        data.draw(axes, variable, range(len(data.names)))
        axes.set_title(canvas.short_names([variable.name], 44)[0], loc="left", fontsize=10, color=INK)
    for index, leaf in enumerate(leaves):
        row, column = divmod(index, _COLUMNS)
        _draw_leaf(picture.add_subplot(grid[1 + row, 2 * column : 2 * column + 2]), data, leaf)
    handles = [Line2D([], [], color=colour, lw=2.5) for colour in data.colours]
    canvas.legend(picture, handles, data.names, loc="outside lower center", ncols=legend_columns)
    return canvas.finished(picture)


def _draw_leaf(axes: Axes, data: _ClassMeans, leaf: Condition) -> None:
    """Draw a leaf's signal, with its mark on the mean of the class in which it is most often true."""
    shares = data.true_shares[leaf]
    literal = leaf.literals[0]
    ranked = np.argsort(-shares, kind="stable").tolist()
    # These are the classes in which it is most and least often true. A lone class is listed once.
    ends = list(dict.fromkeys([ranked[0], ranked[-1]]))
    mean = data.means[literal.signal][ranked[0]]
    # The literal is marked as if the class mean were an example, but without dots, since no example has those
    # points. One inside a `somewhere` is `relative` to a moment, and so has no fixed place to mark.
    seen = Seen(mean, *literal.interval, not literal.negated, data.regions, data.timeline)
    marks = [] if literal.relative else [Drawn(replace(literal.mark(seen), dots=()), mean, INK)]
    data.draw(axes, literal.signal, ranked if len(ranked) <= _MOST_COLOURED else ends, marks)
    caption = " and ".join(f"{shares[index]:.0%} of {data.names[index]}" for index in ends)
    axes.set_xlabel("\n".join([axes.get_xlabel(), canvas.wrapped(f"true for {caption}", 52)]).strip())
    title = canvas.wrapped(canvas.shortened(leaf.words(data.timeline, data.regions), 150), 52)
    axes.set_title(title, loc="left", fontsize=9, color=INK)


def _position_ticks(axes: Axes, n_points: int) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if n_points == 1:
        axes.set_xticks([])


def plot_importance(model: Any = None, X: Any = None, *, importances: Any = None) -> Picture:
    """How much each position of each variable matters.

    Give a model and data, or `importances` (n_variables, n_points) of your own, such as a forest's.
    With those, a model only names the variables.
    """
    if importances is None and X is None:
        raise DataError("plot_importance needs a model and X, or importances=")
    values = (
        importance(model, X) if importances is None else np.atleast_2d(np.asarray(importances, dtype=float))
    )
    variables = default_names(len(values)) if model is None else rules_of(model).variables
    has_a_row_each = values.ndim == 2 and len(values) == len(variables) and values.size > 0
    if not has_a_row_each or not np.isfinite(values).all():
        raise DataError(
            f"importances are finite numbers of shape ({len(variables)}, n_points), not {values.shape}"
        )
    # Of many variables, those with the largest totals are kept, in their own order.
    kept = np.sort(np.argsort(-np.abs(values).sum(axis=1), kind="stable")[:_MOST_ROWS])
    names = canvas.short_names([variables[index] for index in kept], 40)
    if values.shape[1] == 1:
        picture = _bars(values[kept], names, are_shares=importances is None)
        title = "Importance of each variable"
    else:
        draw = _areas if len(kept) <= _MOST_PANELS else _heat_map
        picture = draw(values[kept], names, are_shares=importances is None)
        title = "Importance along time"
    if len(kept) < len(values):
        title += f": the top {len(kept)} of {len(values)} variables"
    canvas.headline(picture, title)
    return canvas.finished(picture)


def _bars(values: Floats, names: list[str], are_shares: bool) -> Picture:
    """A bar for each variable of one point. `are_shares` says that the values are shown as percentages."""
    picture = canvas.new_picture(9, 1.4 + 0.3 * len(names))
    axes = picture.subplots()
    order = np.argsort(values[:, 0], kind="stable")
    axes.barh(range(len(names)), values[order, 0], color=COLOURS[0], height=0.65)
    axes.set_yticks(range(len(names)), [names[index] for index in order])
    canvas.style(axes, xlabel=_quantity(are_shares))
    if are_shares:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return picture


def _areas(values: Floats, names: list[str], are_shares: bool) -> Picture:
    """A panel for each of a few variables, with its importance along time as a filled curve."""
    picture = canvas.new_picture(10, 2 + 1.3 * len(names))
    column = picture.subplots(len(names), sharex=True, sharey=True, squeeze=False)[:, 0]
    positions = np.arange(values.shape[1])
    for axes, name, row in zip(column, names, values, strict=True):
        axes.fill_between(positions, row, step="mid", color=COLOURS[0], alpha=0.25, lw=0)
        axes.step(positions, row, where="mid", color=COLOURS[0], lw=1.3)
        axes.grid(axis="y", color=FAINT, lw=0.6)
        axes.set(axisbelow=True, xlim=(0, positions[-1]))
        canvas.style(axes, f"{name}: {row.sum():.0%}" if are_shares and len(names) > 1 else name)
        if are_shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    column[-1].set_ylim(bottom=min(0, values.min() * 1.1))
    column[-1].set_xlabel("position")
    _position_ticks(column[-1], len(positions))
    picture.supylabel(_quantity(are_shares), fontsize=9, color=MUTED)
    return picture


def _heat_map(values: Floats, names: list[str], are_shares: bool) -> Picture:
    """A row for each of many variables, shaded by its importance along time."""
    picture = canvas.new_picture(10, 1.6 + 0.26 * len(names))
    axes = picture.subplots()
    # The scale ends at 1 if no value is above 0, since it needs a range.
    image = axes.imshow(values, aspect="auto", cmap="Blues", vmin=0, vmax=max(values.max(), 0) or 1)
    axes.set_yticks(range(len(names)), names)
    canvas.style(axes, xlabel="position")
    _position_ticks(axes, values.shape[1])
    scale = picture.colorbar(image, format=PercentFormatter(1) if are_shares else None, pad=0.02)
    canvas.style(scale.ax, ylabel=_quantity(are_shares))
    return picture


def _quantity(are_shares: bool) -> str:
    return "share of the evidence" if are_shares else "importance"
