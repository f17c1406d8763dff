"""Plots of a summary, as HoloViews objects: an Overlay for one panel, and a Layout for several.

A dimension is "experiment", "scheme", "n", "gamma", "metric" or a swept parameter. All plots share
these arguments:

experiment
    A name or a list of names. The default is all.
where
    Maps dimensions to a value or a list of values. For "gamma" it may also be "loo", or "best" for each
    curve's optimum, which is the default where γ is not in the plot.
by, facet
    The dimensions that get a colour, and a panel, for each value. Any other dimension that is left with
    several values takes one of those roles. Metrics get panels, each with an axis of its own.
backend
    "bokeh" for the screen, or "matplotlib" for `figure` and `save_figure`.

Axes span the values that can be trusted. A value that a few replications carry is a cross, and one beyond
the axis is an arrow at its edge. A scheme that takes no ratio is a level line along γ.
"""

from cvdist.viz.plots.files import figure, save_figure
from cvdist.viz.plots.functions import (
    boxes,
    coverage,
    curves,
    dataset,
    methods,
    metrics,
    mse_terms,
    optima,
    optimum_map,
    rejections,
    selection_frequencies,
    tradeoff,
)

__all__ = [
    "boxes",
    "coverage",
    "curves",
    "dataset",
    "figure",
    "methods",
    "metrics",
    "mse_terms",
    "optima",
    "optimum_map",
    "rejections",
    "save_figure",
    "selection_frequencies",
    "tradeoff",
]
