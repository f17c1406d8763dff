"""The paper's five figures, and those that it describes but does not show."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from cvdist.statistics.summary import Summary
from cvdist.viz import plots

Plot = Any  # a HoloViews object; that library has no types

_curves = partial(plots.curves, errors="bars", backend="matplotlib")
_BOTH = {"scheme": ["holdout", "kfold"]}


def _mse(summary: Summary, experiment: str, where: dict[str, Any] | None = None) -> Plot:
    return _curves(summary, "mse", experiment=experiment, by="n", facet="scheme", where=where, logy=True)


def _location_selection(summary: Summary, scheme: str) -> Plot:
    panel = partial(_curves, summary, experiment="location-selection", by="w0", where={"scheme": scheme})
    risk = panel("risk_refit", excess=True)
    if scheme != "holdout":  # the steep end of these curves would squeeze all their minima together
        risk.opts(ylim=(-0.01, 0.17))
    return risk + panel("p_correct")


def _order_selection(summary: Summary) -> Plot:
    panel = partial(_curves, summary, experiment="ar-selection", by="n")
    return panel("risk", excess=True, logy=True) + panel("p_not_over")


def _permutation_mse(summary: Summary) -> Plot:
    location = _mse(summary, "location-assessment", {"scheme": "permutation"})
    ar = _mse(summary, "ar-permutation")
    return location.opts(title="Location, 100 permutations") + ar.opts(title="AR, 100 permutations")


def _transitions(summary: Summary) -> Plot:
    name = "location-transitions"
    cells = summary.table[summary.table["experiment"] == name]
    root = math.sqrt(cells["n"].iloc[0])  # σ is 1
    ticks = [(theta / root, str(theta)) for theta in range(int(cells["w0"].max() * root) + 1)]
    panels = plots.optima(
        summary, "risk_refit", experiment=name, x="w0", facet="scheme", backend="matplotlib"
    )
    for panel in panels:
        panel.opts(xticks=ticks, xlabel="θ = w0 √n / σ", ylabel="Best γ for the final model")
    return panels


def _holdout_optimum(summary: Summary) -> Plot:
    names = ["location-large", "ar-assessment", "henon-assessment"]
    where = {"scheme": "holdout"}
    plot = plots.optima(summary, "mse", experiment=names, where=where, logx=True, backend="matplotlib")
    return plot.opts(xticks=[(n, f"{n:,}") for n in (100, 1000, 10_000)], ylabel="γ with the lowest MSE")


def _network(summary: Summary) -> Plot:
    name = "henon-selection"
    risk = _curves(summary, "risk", experiment=name, by="n", excess=True, logy=True)
    lags = plots.selection_frequencies(summary, experiment=name, where={"n": 400}, backend="matplotlib")
    return (
        _mse(summary, "henon-assessment").opts(title="Hold-out, assessing 2 lags")
        + risk.opts(title="Hold-out, selecting 1 to 4 lags")
        + lags.opts(title="Lags selected at n = 400")
    )


FIGURES: dict[str, Callable[[Summary], Plot]] = {
    "figure-1": partial(_mse, experiment="location-assessment", where=_BOTH),
    "figure-2": partial(_location_selection, scheme="holdout"),
    "figure-3": partial(_location_selection, scheme="kfold"),
    "figure-4": partial(_mse, experiment="ar-assessment"),
    "figure-5": _order_selection,
    "permutation-mse": _permutation_mse,
    "permutation-selection": partial(_location_selection, scheme="permutation"),
    "transitions": _transitions,
    "holdout-optimum": _holdout_optimum,
    "network": _network,
}
