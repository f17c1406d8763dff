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
    "bokeh" for the screen, or "matplotlib" for `save_figure`.

Axes span the values that can be trusted. A value that one replication dominates is hollow, and one beyond
the axis is an arrow at its edge.
"""

from typing import Any, Literal

from cvdist.errors import InputError, unknown
from cvdist.statistics.summary import Summary
from cvdist.viz import scales
from cvdist.viz.curves import curve_scenes, optimum_scenes, term_scenes, tradeoff_scenes
from cvdist.viz.drawing import Backend, draw
from cvdist.viz.maps import map_scenes
from cvdist.viz.saving import save_figure
from cvdist.viz.slicing import Names, Slice, Where, experiments_of, listed, take

__all__ = ["curves", "mse_terms", "optima", "optimum_map", "save_figure", "selection_frequencies", "tradeoff"]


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
    shown = [x, *listed(by), *listed(facet)]
    cells = take(summary, statistic, experiment, where, shown, along_gamma=x == "gamma", excess=excess)
    return draw(curve_scenes(_some(cells), x, listed(by), listed(facet), errors, logx, logy), backend)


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
    cells = take(summary, statistic, experiment, where, ["gamma", x, *listed(by), *listed(facet)])
    return draw(optimum_scenes(_some(cells), x, listed(by), listed(facet), logx), backend)


def optimum_map(
    summary: Summary,
    statistic: str,
    *,
    experiment: Names = None,
    x: str,
    y: str = "gamma",
    where: Where = None,
    excess: bool = False,
    logz: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """A statistic as colour over two dimensions, with the best γ traced on it. Dominated values are grey."""
    cells = take(summary, statistic, experiment, where, [x, y], along_gamma="gamma" in (x, y), excess=excess)
    return draw(map_scenes(_some(cells), x, y, logz), backend)


def mse_terms(
    summary: Summary,
    *,
    experiment: Names = None,
    facet: Names = None,
    where: Where = None,
    logy: bool = False,
    backend: Backend = "bokeh",
) -> Any:
    """The MSE against γ, with its variance, bias and cross terms. The last has either sign: `logy` omits it."""
    names = {"MSE": "mse", "Variance": "mse_variance", "Bias": "mse_bias"}
    names |= {} if logy else {"Cross term": "mse_cross"}
    shown = ["gamma", *listed(facet)]
    terms = {label: _some(take(summary, name, experiment, where, shown)) for label, name in names.items()}
    colours = [scales.INK, *scales.COLOURS][: len(terms)]
    return draw(term_scenes(terms, colours, "MSE and its terms", "gamma", listed(facet), logy), backend)


def selection_frequencies(
    summary: Summary,
    *,
    experiment: Names = None,
    facet: Names = None,
    where: Where = None,
    backend: Backend = "bokeh",
) -> Any:
    """How often each candidate is selected, against γ."""
    names = experiments_of(summary, experiment or (where or {}).get("experiment"))
    lists = {tuple(summary.experiments[name].candidates) for name in names}
    if len(lists) > 1:
        raise InputError("these experiments have different candidates. Choose one experiment.")
    terms = {
        label: _some(take(summary, f"p_selected_{i}", experiment, where, ["gamma", *listed(facet)]))
        for i, label in enumerate(lists.pop())
    }
    colours = scales.COLOURS[: len(terms)] if len(terms) <= 7 else scales.ramp(len(terms))
    return draw(
        term_scenes(terms, colours, "Chance of being selected", "gamma", listed(facet), False), backend
    )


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
    shown = ["gamma", *listed(by), *listed(facet)]
    risk = _some(take(summary, statistic, experiment, where, shown, excess=excess))
    parsimony = take(summary, "p_not_over", experiment, where, shown)
    return draw(tradeoff_scenes(risk, parsimony, listed(by), listed(facet), logy), backend)


def _some(cells: Slice) -> Slice:
    if cells.at.empty:
        reason = "no curve has an optimum yet" if cells.ratio == "best" else "no cell has all of those values"
        raise InputError(f"there is nothing to plot: {reason}. Choose another slice.")
    return cells
