"""The best γ along a dimension, with the ratios that are tied with it or near it."""

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.viz import labels
from cvdist.viz.plots.cells import runs
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.curves import Series, all_series, dot_places, within
from cvdist.viz.plots.scenes.scene import Drawing, Scene, described
from cvdist.viz.plots.slices import Slice

FEW_STEPS = 12  # beyond this, the bars of ties stand so close that they must be faint

_OVERHANG = 0.004  # of a bar of tied ratios, so that a lone one shows
_NOTE = "A bar spans the ratios that are tied with the best, and the band those within 5% of it."


def optima(request: PlotRequest) -> Drawing:
    x = request.x
    cells = with_ratios(request.cells(x, "gamma"), x)
    by, facet = request.roles(cells, x, "gamma")
    x_axis, places = scales.coordinate_axis(x, cells.at[x], request.logx)
    best = cells.rows.index[cells.rows["best"]]
    texts = described(cells.at.loc[best], cells.rows.loc[best])
    gamma = cells.at["gamma"]
    everywhere = all_series(cells, by, places)
    drawing = Drawing(notes=[_NOTE], columns={key: cells.rows[key] for key in ("best", "tied", "near")})
    for title, panel in cells.panels(facet, x, "gamma", *by):
        label = f"Best γ by {labels.in_sentence(cells.in_unit_of(panel).label)}"
        scene = Scene(title, x_axis, scales.ratio_axis(label, gamma))
        series = within(everywhere, panel)
        spots = dot_places(x_axis, places[panel], series)
        tied = [each.index[cells.rows["tied"][each.index]] for each in series]
        widths = _widths([set(zip(spots[index], gamma[index], strict=True)) for index in tied])
        for each in series:
            _draw_sets(scene, cells.rows.loc[each.index], spots[each.index], each.colour)
        for each, width in zip(series, widths, strict=True):
            shown = each.index[each.index.isin(best)]
            _draw_best(scene, each, spots[each.index], gamma[shown], width)
            scene.mark(texts.loc[shown], spots[shown], gamma[shown], each.colour, 7 if len(shown) < 20 else 4)
        scene.rows += panel[cells.rows["tied"][panel] | cells.rows["near"][panel]].tolist()
        drawing.scenes.append(scene)
    return drawing


def with_ratios(cells: Slice, *keys: str) -> Slice:
    """Keep the cells that have a place along γ and the other dimensions."""
    placed = cells.only(cells.at[["gamma", *keys]].notna().all(axis=1))
    if placed.at.empty:
        raise InputError("there is nothing to plot along γ: no scheme here takes a ratio. Compare methods.")
    return placed


def _widths(points: list[set[tuple[float, float]]]) -> list[float]:
    """Give each curve a width. It is thicker where later ones would hide a stretch of it."""
    covers = [sum(len(own & later) > 1 for later in points[i + 1 :]) for i, own in enumerate(points)]
    return [2 + 1.8 * min(count, 2) for count in covers]


def _draw_sets(scene: Scene, rows: pd.DataFrame, spots: pd.Series, colour: str) -> None:
    near = []  # rows of (x, the ends of the near stretch around the best)
    tied = []  # rows of (x, the ends of a tied stretch)
    for x, curve in rows[["gamma_effective", "best", "tied", "near"]].groupby(spots):
        best = next((first for first, _ in runs(curve, "best")), np.nan)
        around = [run for run in runs(curve, "near") if run[0] <= best <= run[1]]
        near.append((x, *(around[0] if around else (np.nan, np.nan))))
        tied += [(x, *run) for run in runs(curve, "tied")]
    along, low, high = np.reshape(near, (-1, 3)).T
    if scene.x.labelled:
        scene.bars(along, low, high, colour, width=9, alpha=0.2)
    else:
        scene.band(along, low, high, colour, 0.15)
    is_dense = len(along) > FEW_STEPS
    along, low, high = np.reshape(tied, (-1, 3)).T
    scene.bars(along, low - _OVERHANG, high + _OVERHANG, colour, width=1, alpha=0.3 if is_dense else 0.7)


def _draw_best(scene: Scene, series: Series, spots: pd.Series, best: pd.Series, width: float) -> None:
    """Join the optima. The line breaks where a curve has none."""
    steps = spots.unique()
    gamma = pd.Series(best.to_numpy(), spots[best.index]).groupby(level=0).first().reindex(steps)
    scene.line(steps, gamma * np.nan if scene.x.labelled else gamma, series.colour, series.label, width=width)
