"""Plots of a summary, as HoloViews objects: an Overlay for one panel, and a Layout for several.

A dimension is "experiment", "scheme", "n", "gamma" or a swept parameter. All plots share these arguments:

experiment
    A name or a list of names. The default is all.
where
    Maps dimensions to a value or a list of values. For "gamma" it may also be "loo", or "best" for each
    curve's optimum, which is the default where γ is not in the plot.
by, facet
    The dimensions that get a colour, and a panel, for each value. Any other dimension that is left with
    several values takes one of those roles.
backend
    "bokeh" for the screen, or "matplotlib" for `figure` and `save_figure`.

Axes span the values that can be trusted. A value that one replication dominates is a cross, and one beyond
the axis is an arrow at its edge. A scheme that takes no ratio is a level line along γ.
"""

from typing import Any, Literal

from cvdist.errors import InputError, unknown
from cvdist.statistics.summary import Summary
from cvdist.viz.plots.backends import Backend, draw
from cvdist.viz.plots.files import figure, save_figure
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes.curves import (
    curve_scenes,
    mse_scenes,
    optimum_scenes,
    selection_scenes,
    tradeoff_scenes,
)
from cvdist.viz.plots.scenes.maps import map_scenes
from cvdist.viz.plots.scenes.methods import coverage_scenes, method_scenes
from cvdist.viz.plots.slices import Names, Where

__all__ = [
    "coverage",
    "curves",
    "figure",
    "methods",
    "mse_terms",
    "optima",
    "optimum_map",
    "save_figure",
    "selection_frequencies",
    "tradeoff",
]


def curves(
    summary: Summary,
    statistic: str,
    *,
    experiment: Names = None,
    x: str = "gamma",
    by: Names = None,
    facet: Names = None,
    where: Where = None,
    errors: Literal["band", "bars"] = "band",
    excess: bool = False,
    logx: bool = False,
    logy: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """A statistic against a dimension, within two standard errors. `excess` subtracts G* from a risk.

    Along γ, a circle marks each optimum and a halo the ratios near it. An exact curve is dashed.
    """
    if errors not in ("band", "bars"):
        raise InputError(unknown("kind of errors", errors, ["band", "bars"]))
    style: dict[str, Any] = {"errors": errors, "excess": excess, "logx": logx, "logy": logy}
    return draw(
        curve_scenes(PlotRequest(summary, statistic, experiment, where, x, by=by, facet=facet, **style)),
        backend,
    )


def optima(
    summary: Summary,
    statistic: str,
    *,
    experiment: Names = None,
    x: str = "n",
    by: Names = None,
    facet: Names = None,
    where: Where = None,
    logx: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """The best γ against a dimension. A bar spans the ratios tied with it, and a band those near it."""
    request = PlotRequest(summary, statistic, experiment, where, x, by=by, facet=facet, logx=logx)
    return draw(optimum_scenes(request), backend)


def optimum_map(
    summary: Summary,
    statistic: str,
    *,
    experiment: Names = None,
    x: str,
    y: str = "gamma",
    where: Where = None,
    excess: bool = False,
    relative: bool = False,
    logz: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """A statistic as colour over two dimensions, with the best γ traced on it. Dominated values are grey.

    `relative` colours each cell by its distance from the best γ's value, on a logarithmic scale.
    """
    request = PlotRequest(
        summary, statistic, experiment, where, x, y, excess=excess, relative=relative, logy=logz
    )
    return draw(map_scenes(request), backend)


def methods(
    summary: Summary,
    statistic: str = "mse_refit",
    *,
    experiment: Names = None,
    y: str = "scheme",
    where: Where = None,
    versus: Any = None,
    backend: Backend = "bokeh",
) -> Any:
    """A row for each scheme and ratio, or with `y="candidates"` each learner: bias, spread, miss and cost.

    One panel has the statistic's paired differences from `versus`, which is a value of `y`, a row's label, or
    by default the best. Other dimensions that `where` leaves open get rows too. Of over 16 rows, only each
    curve's best ratio is shown, unless `where` has `"gamma": "all"`.
    """
    return draw(
        method_scenes(PlotRequest(summary, statistic, experiment, where, y=y, versus=versus)), backend
    )


def coverage(
    summary: Summary,
    statistic: Literal["coverage", "coverage_risk"] = "coverage",
    *,
    experiment: Names = None,
    where: Where = None,
    backend: Backend = "bokeh",
) -> Any:
    """A row for each interval: its coverage against its level, its misses on each side, and its width."""
    if statistic not in ("coverage", "coverage_risk"):
        raise InputError(unknown("kind of coverage", statistic, ["coverage", "coverage_risk"]))
    return draw(coverage_scenes(PlotRequest(summary, statistic, experiment, where, y="scheme")), backend)


def mse_terms(
    summary: Summary,
    *,
    experiment: Names = None,
    facet: Names = None,
    where: Where = None,
    logy: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """The MSE against γ, with its variance, bias and cross terms. `logy` omits the last, which has a sign."""
    return draw(mse_scenes(PlotRequest(summary, "mse", experiment, where, facet=facet, logy=logy)), backend)


def selection_frequencies(
    summary: Summary,
    *,
    experiment: Names = None,
    facet: Names = None,
    where: Where = None,
    backend: Backend = "bokeh",
) -> Any:
    """How often each candidate is selected, against γ."""
    return draw(selection_scenes(PlotRequest(summary, "", experiment, where, facet=facet)), backend)


def tradeoff(
    summary: Summary,
    statistic: str = "risk",
    *,
    experiment: Names = None,
    by: Names = None,
    facet: Names = None,
    where: Where = None,
    excess: bool = False,
    logy: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """Generalization against parsimony: a risk against `p_not_over`, with dots that grow with γ."""
    request = PlotRequest(summary, statistic, experiment, where, by=by, facet=facet, excess=excess, logy=logy)
    return draw(tradeoff_scenes(request), backend)
