"""The plots that a view can show, with the roles and switches that each takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import curves, maps, methods
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.view import comparisons
from cvdist.viz.view.findings import Verdict


class Comparison(NamedTuple):
    """How a plot with a row for each method is told in words."""

    lineup: Callable[[PlotRequest], methods.Lineup]
    verdict: Callable[[methods.Lineup], Verdict]
    table: Callable[[methods.Lineup, Any], pd.DataFrame]


class Tab(NamedTuple):
    title: str
    scenes: Callable[[PlotRequest], list[Scene]]
    roles: tuple[str, ...]
    switches: tuple[str, ...]
    caption: str
    comparison: Comparison | None = None


TABS = {
    "curves": Tab(
        "Curves",
        curves.curve_scenes,
        ("x", "by", "facet"),
        ("logx", "logy", "excess"),
        "Bands and bars are two standard errors.",
    ),
    "optima": Tab(
        "Best γ",
        curves.optimum_scenes,
        ("x", "by", "facet"),
        ("logx",),
        "A bar spans the ratios that are tied with the best, and the band those within 5% of it.",
    ),
    "map": Tab(
        "Map",
        maps.map_scenes,
        ("x", "y", "facet"),
        ("relative", "logy", "excess"),
        "Orange traces the best γ: a jump in it is a phase transition. Grey means no trusted value.",
    ),
    "methods": Tab(
        "Methods",
        methods.method_scenes,
        ("y",),
        (),
        "Bars are two standard errors, which for a difference are paired. The true error is that of the "
        "model fitted on all N rows, and the typical miss is the root of the MSE against it. A method has "
        "one colour in all panels.",
        Comparison(methods.lineup, comparisons.best_method, comparisons.method_table),
    ),
    "coverage": Tab(
        "Coverage",
        methods.coverage_scenes,
        ("y",),
        (),
        "Bars are two standard errors. An interval flatters the model where the truth is above it. Misses "
        "are of the true error of the model fitted on all N rows.",
        Comparison(methods.interval_lineup, comparisons.coverage_verdict, comparisons.coverage_table),
    ),
    "terms": Tab(
        "Terms of the MSE",
        curves.mse_scenes,
        ("facet",),
        ("logy",),
        "Few test rows make the estimate noisy, and few design rows bias it. The best γ balances the two.",
    ),
    "selection": Tab(
        "Selection",
        curves.selection_scenes,
        ("facet",),
        (),
        "How often each candidate is selected. Bands are two standard errors.",
    ),
    "tradeoff": Tab(
        "Trade-off",
        curves.tradeoff_scenes,
        ("by", "facet"),
        ("logy", "excess"),
        "Generalization against parsimony: down and to the right is better. Dots grow with γ.",
    ),
}
