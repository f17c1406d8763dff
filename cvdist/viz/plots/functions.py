"""The functions of `cvdist.plots`, whose own description has the arguments that they share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import holoviews as hv

from cvdist import words
from cvdist.errors import InputError, unknown
from cvdist.statistics.summary import Summary
from cvdist.viz.plots.backends import Backend, draw, use
from cvdist.viz.plots.cells import dimensions_of, facts
from cvdist.viz.plots.frames import Plot
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import curves as curve_scenes
from cvdist.viz.plots.scenes import levels, maps, terms
from cvdist.viz.plots.scenes import methods as method_scenes
from cvdist.viz.plots.scenes import metrics as metric_scenes
from cvdist.viz.plots.scenes import optima as optimum_scenes
from cvdist.viz.plots.scenes.scene import Drawing
from cvdist.viz.plots.slices import Names, Where, experiments_of, listed


def curves(
    summary: Summary,
    statistic: str | Sequence[str],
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
    goal: float | None = None,
    backend: Backend = "bokeh",
) -> Plot:
    """A statistic against a dimension, within two standard errors. Each of several gets its own panels.

    `x="folds"` puts K-fold's K across. `excess` subtracts the best possible value from a true or an estimated
    one, and `goal` draws a line. Along γ, a ring marks each optimum and a halo the ratios near it.
    """
    if errors not in ("band", "bars"):
        raise InputError(unknown("kind of errors", errors, ["band", "bars"]))
    if not listed(statistic):
        raise InputError("name at least one statistic to plot, such as rmse.")
    if goal is not None and not math.isfinite(goal):
        raise InputError(f"a goal is a finite number, not {goal}.")
    request = PlotRequest(summary, "", experiment, where, x, by=by, facet=facet, errors=errors, goal=goal)
    request = replace(request, excess=excess, logx=logx, logy=logy)
    drawings = [curve_scenes.curves(replace(request, statistic=name)) for name in listed(statistic)]
    return draw(Drawing.joined(drawings), backend)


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
) -> Plot:
    """The best γ against a dimension. A bar spans the ratios tied with it, and a band those near it."""
    request = PlotRequest(summary, statistic, experiment, where, x, by=by, facet=facet, logx=logx)
    return draw(optimum_scenes.optima(request), backend)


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
) -> Plot:
    """A statistic as colour over two dimensions, with the best γ traced on it. Dominated values are grey.

    `relative` colours each cell by its distance from the best γ's value, on a logarithmic scale.
    """
    request = PlotRequest(
        summary, statistic, experiment, where, x, y, excess=excess, relative=relative, logy=logz
    )
    return draw(maps.optimum_map(request), backend)


def methods(
    summary: Summary,
    statistic: str = "mse_refit",
    *,
    experiment: Names = None,
    y: str = "scheme",
    where: Where = None,
    versus: object = None,
    backend: Backend = "bokeh",
) -> Plot:
    """A row for each scheme and ratio, or with `y="candidates"` each learner: bias, SD, RMSE and cost.

    One panel has the statistic's paired differences from `versus`, which is a value of `y`, a row's label, or
    by default the best. Other dimensions that `where` leaves open get rows too. Of over 16 rows, only each
    curve's best ratio is shown, unless `where` has `"gamma": "all"`.
    """
    return draw(
        method_scenes.methods(PlotRequest(summary, statistic, experiment, where, y=y, versus=versus)), backend
    )


def coverage(
    summary: Summary,
    statistic: Literal["coverage", "coverage_risk"] = "coverage",
    *,
    experiment: Names = None,
    where: Where = None,
    backend: Backend = "bokeh",
) -> Plot:
    """A row for each interval: its coverage against its level, its misses on each side, and its width."""
    if statistic not in ("coverage", "coverage_risk"):
        raise InputError(unknown("kind of coverage", statistic, ["coverage", "coverage_risk"]))
    return draw(levels.coverage(PlotRequest(summary, statistic, experiment, where, y="scheme")), backend)


def rejections(
    summary: Summary, *, experiment: Names = None, where: Where = None, backend: Backend = "bokeh"
) -> Plot:
    """A row for each test of two learners: its rejection rate against its level, and the true difference."""
    return draw(levels.rejections(PlotRequest(summary, "rejects", experiment, where, y="scheme")), backend)


def mse_terms(
    summary: Summary,
    *,
    experiment: Names = None,
    facet: Names = None,
    where: Where = None,
    logy: bool = False,
    backend: Backend = "bokeh",
) -> Plot:
    """The MSE against γ, with its variance, squared bias and cross term, which `logy` omits."""
    return draw(
        terms.mse_terms(PlotRequest(summary, "mse", experiment, where, facet=facet, logy=logy)), backend
    )


def selection_frequencies(
    summary: Summary,
    *,
    experiment: Names = None,
    facet: Names = None,
    where: Where = None,
    backend: Backend = "bokeh",
) -> Plot:
    """How often each candidate is selected, against γ."""
    return draw(
        terms.selection_frequencies(PlotRequest(summary, "", experiment, where, facet=facet)), backend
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
) -> Plot:
    """Generalization against parsimony: a risk against `p_not_over`, with dots that grow with γ."""
    request = PlotRequest(summary, statistic, experiment, where, by=by, facet=facet, excess=excess, logy=logy)
    return draw(terms.tradeoff(request), backend)


def metrics(
    summary: Summary,
    statistic: str = "risk_refit",
    *,
    experiment: Names = None,
    y: str = "scheme",
    where: Where = None,
    backend: Backend = "bokeh",
) -> Plot:
    """A panel for each metric, with its ideal, and a row for each value of `y` and of other open dimensions.

    The true value, which is the default, has the mean estimate beside it.
    """
    return draw(metric_scenes.metrics(PlotRequest(summary, statistic, experiment, where, y=y)), backend)


def boxes(
    summary: Summary,
    statistic: str = "risk_refit",
    *,
    experiment: Names = None,
    y: str = "scheme",
    where: Where = None,
    backend: Backend = "bokeh",
) -> Plot:
    """The distribution of "risk_refit", "risk", "estimate" or a recorded value, laid out as in `metrics`.

    A box spans the quartiles, and its whiskers the 5% and 95% quantiles. It reads the kept replications.
    """
    return draw(metric_scenes.boxes(PlotRequest(summary, statistic, experiment, where, y=y)), backend)


def dataset(summary: Summary, *, experiment: Names = None, backend: Backend = "bokeh") -> Plot:
    """The summary as a `holoviews.Dataset`, with the dimensions as keys and the statistics as values.

    Each column has its name in `summary.table`, and a label in words. Empty statistics are left out.
    `backend` shows the plots that you make of it.
    """
    use(backend)
    names = experiments_of(summary, experiment)
    is_shown = summary.table["experiment"].isin(names)
    table = summary.table[is_shown].dropna(axis=1, how="all")
    metrics = facts(summary)["metric"][is_shown].unique()
    metric = metrics[0] if len(metrics) == 1 else "value"
    keys = dimensions_of(summary, names)
    label_of = {key: words.axis(key) for key in keys}
    for column in table:
        if f"{column}_se" in table and column not in keys:
            label_of[column] = words.statistic(column, metric).label
    columns = {column: hv.Dimension(column, label=label_of.get(column, column)) for column in table}
    return hv.Dataset(table, [columns.pop(key) for key in keys], list(columns.values()))
