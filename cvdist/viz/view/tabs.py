"""The plots that a view can show, with the roles and switches that each takes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from cvdist.viz.plots.cells import UNITS
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import curves, levels, maps, methods, metrics, optima, terms
from cvdist.viz.plots.scenes.scene import Drawing

_ROWS = ("y",)


class Tab(NamedTuple):
    title: str
    draw: Callable[[PlotRequest], Drawing]
    roles: tuple[str, ...]
    switches: tuple[str, ...] = ()
    spans: tuple[str, ...] = ()  # the dimensions that it always lays out
    statistics: tuple[str, ...] = ()  # the only ones that it can show, if it cannot show all

    @property
    def has_rows(self) -> bool:
        """Whether it has a row for each method."""
        return self.roles == _ROWS


TABS = {
    "curves": Tab("Curves", curves.curves, ("x", "by", "facet"), ("logx", "logy", "excess")),
    "optima": Tab("Best γ", optima.optima, ("x", "by", "facet"), ("logx",), ("gamma",)),
    "map": Tab("Map", maps.optimum_map, ("x", "y", "facet"), ("relative", "logy", "excess")),
    "methods": Tab("Methods", methods.methods, _ROWS),
    "ranking": Tab("Ranking", functools.partial(methods.methods, with_accuracy=False), _ROWS),
    "metrics": Tab("Metrics", metrics.metrics, _ROWS, spans=UNITS),
    "boxes": Tab("Distributions", metrics.boxes, _ROWS, spans=UNITS),
    "coverage": Tab("Coverage", levels.coverage, _ROWS, statistics=("coverage", "coverage_risk")),
    "rejections": Tab("Rejections", levels.rejections, _ROWS, statistics=("rejects",)),
    "terms": Tab("Terms of the MSE", terms.mse_terms, ("facet",), ("logy",), ("gamma",), ("mse",)),
    "selection": Tab("Selection", terms.selection_frequencies, ("facet",), spans=("gamma",)),
    "tradeoff": Tab(
        "Trade-off", terms.tradeoff, ("by", "facet"), ("logy", "excess"), ("gamma",), ("risk", "risk_refit")
    ),
}
