"""Scenes of maps: a statistic over two dimensions, with its optimum traced on it."""

import numpy as np
import pandas as pd

from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.curves import with_ratios
from cvdist.viz.plots.scenes.scales import Axis
from cvdist.viz.plots.scenes.scene import Scene, described
from cvdist.viz.plots.slices import Slice, listed

TRACE = "#D55E00"


def map_scenes(request: PlotRequest) -> list[Scene]:
    x, y, cells = request.x, request.y, request.cells(request.x, request.y)
    cells = with_ratios(cells) if "gamma" in (x, y) else cells
    columns = cells.columns() | ({"best": cells.rows["best"]} if "gamma" in (x, y) else {})
    (x_axis, xs), (y_axis, ys) = _axis(x, cells.at[x]), _axis(y, cells.at[y])
    if request.relative and "gamma" in (x, y):
        shades, shade = _distances(cells)
        columns["distance_from_best"] = shade
    else:
        shades, shade = (
            scales.value_axis(cells.label, cells.rows, request.logy, margin=0),
            cells.rows["value"],
        )
    shade = pd.Series(shades.clip(shade.mask(cells.rows["doubtful"])), shade.index)
    texts, facet, scenes = described(cells.at, cells.rows), listed(request.facet), []
    if "distance_from_best" in columns:
        texts["reading"] += [
            f"; {each:.3g} from the best" if each > 0 else "" for each in columns["distance_from_best"]
        ]
    for title, panel in cells.panels(facet + cells.free(x, y, *facet), x, y):
        panel = panel[xs[panel].notna() & ys[panel].notna()]
        x0, x1 = _edges(xs[panel], ys[panel] if x == "gamma" else None, x_axis)
        y0, y1 = _edges(ys[panel], xs[panel] if y == "gamma" else None, y_axis)
        tiles = texts.loc[panel].assign(x0=x0, y0=y0, x1=x1, y1=y1, shade=shade[panel])
        scene = Scene(
            title, x_axis, y_axis, tiles=tiles if len(tiles) else None, shades=shades, rows=list(panel)
        )
        scene.columns = columns
        if "gamma" in (x, y):
            best = (xs if y == "gamma" else ys)[panel[cells.rows["best"][panel]]].sort_values().index
            if not (x_axis.labelled or y_axis.labelled):
                scene.line(xs[best], ys[best], "#ffffff", width=5)
                scene.line(xs[best], ys[best], TRACE, width=2.5)
            scene.mark(texts.loc[best], xs[best], ys[best], TRACE, 7 if len(best) < 20 else 4)
            scene.marks[-1] = scene.marks[-1].assign(colour="#ffffff")
        scenes.append(scene)
    return scenes


def _distances(cells: Slice) -> tuple[Axis, pd.Series]:
    """How far each value is from its curve's best. A trend across the curves cannot hide that."""
    value, curve = cells.rows["value"], [cells.at[key] for key in cells.at if key != "gamma"]
    distance = (value - value.where(cells.rows["best"]).groupby(curve, dropna=False).transform("max")).abs()
    bulk = distance[(distance > 0) & np.isfinite(distance) & ~cells.rows["doubtful"]]
    ends = bulk.quantile([0.05, 0.95]) if len(bulk) else [1]
    return scales.spanning(f"{cells.label}: distance from the best γ", ends, True, 0), distance


def _axis(key: str, column: pd.Series) -> tuple[Axis, pd.Series]:
    """Sizes, labels and very uneven sweeps get tiles of one width."""
    axis, places = scales.coordinate_axis(key, column)
    if key == "gamma":
        return Axis(axis.label, 0, 1), places
    found = np.unique(places.dropna())
    steps = np.diff(found)
    if (
        key == "n"
        or not pd.api.types.is_numeric_dtype(column)
        or not steps.size
        or steps.max() > 8 * steps.min()
    ):
        return scales.stepped_axis(key, column)
    return Axis(axis.label, found[0] - steps[0] / 2, found[-1] + steps[-1] / 2, ticks=axis.ticks), places


def _edges(places: pd.Series, strips: pd.Series | None, axis: Axis) -> tuple[pd.Series, pd.Series]:
    """Tiles meet halfway between neighbours. Each strip has ratios of its own, since they depend on N."""
    low, high = places.astype(float), places.astype(float)
    for _, strip in places.groupby(places * 0 if strips is None else strips):
        found, position = np.unique(strip, return_inverse=True)
        steps = np.diff(found) if found.size > 1 else [1.0 if strips is None else 0.1]
        edges = axis.clip(
            np.r_[found[0] - steps[0] / 2, (found[1:] + found[:-1]) / 2, found[-1] + steps[-1] / 2]
        )
        low[strip.index], high[strip.index] = edges[position], edges[position + 1]
    return low, high
