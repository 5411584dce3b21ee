"""Every picture. Each function returns a `Picture`: a matplotlib Figure with `save`, unknown to pyplot."""

from ilpboost.report.plots.alarm_timeline import plot_timeline
from ilpboost.report.plots.canvas import Picture
from ilpboost.report.plots.examples import plot_explanation
from ilpboost.report.plots.overview import plot_importance, plot_model
from ilpboost.report.plots.results import plot_confusion, plot_evaluation, plot_roc, plot_share_seen

__all__ = [
    "Picture",
    "plot_confusion",
    "plot_evaluation",
    "plot_explanation",
    "plot_importance",
    "plot_model",
    "plot_roc",
    "plot_share_seen",
    "plot_timeline",
]
