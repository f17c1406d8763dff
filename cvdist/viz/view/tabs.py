"""The plots that a view can show, with the roles and switches that each takes."""

from collections.abc import Callable
from typing import NamedTuple

from cvdist.viz.plots.scenes import curves, maps
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.plots.slices import Request


class Tab(NamedTuple):
    title: str
    scenes: Callable[[Request], list[Scene]]
    roles: tuple[str, ...]
    switches: tuple[str, ...]
    caption: str


TABS = {
    "curves": Tab(
        "Curves",
        curves.curve_scenes,
        ("x", "by", "facet"),
        ("logx", "logy", "excess"),
        "Bands are two standard errors. A ring marks the best γ, and a halo the ratios within 5% of it.",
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
