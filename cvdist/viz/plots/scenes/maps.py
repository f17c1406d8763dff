"""A statistic as colour over two dimensions, with its optimum traced on it."""

import numpy as np
import pandas as pd

from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.optima import with_ratios
from cvdist.viz.plots.scenes.scales import Axis
from cvdist.viz.plots.scenes.scene import Drawing, Scene, described
from cvdist.viz.plots.slices import Slice, listed

TRACE = "#D55E00"


def optimum_map(request: PlotRequest) -> Drawing:
    x = request.x
    y = request.y
    has_gamma = "gamma" in (x, y)
    is_relative = request.relative and has_gamma
    cells = with_ratios(request.cells(x, y)) if has_gamma else request.cells(x, y)
    x_axis, xs = _axis(x, cells.at[x])
    y_axis, ys = _axis(y, cells.at[y])
    texts = described(cells.at, cells.rows)
    drawing = Drawing(notes=["Grey means that there is no trusted value."], columns=cells.columns())
    if has_gamma:
        drawing.notes.insert(0, "Orange traces the best γ.")
        drawing.columns["best"] = cells.rows["best"]
    shade = cells.rows["value"]
    if is_relative:
        shade = _distances(cells)
        drawing.columns["distance_from_best"] = shade
        texts["reading"] += [f"; {each:.3g} from the best" if each > 0 else "" for each in shade]
    shade = shade.mask(cells.rows["doubtful"])

    facet = listed(request.facet)
    for title, panel in cells.panels(facet + cells.free(x, y, *facet), x, y):
        alike = cells.in_unit_of(panel)
        if is_relative:
            shades = _distance_axis(alike.label, shade[alike.at.index])
        else:
            shades = scales.value_axis(alike.label, alike.rows, request.logy, margin=0)
        panel = panel[xs[panel].notna() & ys[panel].notna()]
        x0, x1 = _edges(xs[panel], ys[panel] if x == "gamma" else None, x_axis)
        y0, y1 = _edges(ys[panel], xs[panel] if y == "gamma" else None, y_axis)
        tiles = texts.loc[panel].assign(x0=x0, y0=y0, x1=x1, y1=y1, shade=shades.clip(shade[panel]))
        scene = Scene(title, x_axis, y_axis, tiles=tiles if len(tiles) else None, shades=shades)
        scene.rows = list(panel)
        if has_gamma:
            along = xs if y == "gamma" else ys
            best = along[panel[cells.rows["best"][panel]]].sort_values().index
            _trace(scene, texts.loc[best], xs[best], ys[best])
        drawing.scenes.append(scene)
    return drawing


def _trace(scene: Scene, texts: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    if not (scene.x.labelled or scene.y.labelled):
        scene.line(x, y, "#ffffff", width=5)
        scene.line(x, y, TRACE, width=2.5)
    scene.mark(texts, x, y, TRACE, 7 if len(texts) < 20 else 4)
    scene.marks[-1] = scene.marks[-1].assign(colour="#ffffff")


def _distances(cells: Slice) -> pd.Series:
    """Give how far each value is from its curve's best. A trend across the curves cannot hide that."""
    value = cells.rows["value"]
    curve = [cells.at[key] for key in cells.at if key != "gamma"]
    best = value.where(cells.rows["best"]).groupby(curve, dropna=False).transform("max")
    return (value - best).abs()


def _distance_axis(label: str, distance: pd.Series) -> Axis:
    bulk = distance[(distance > 0) & np.isfinite(distance)]
    ends = bulk.quantile([0.05, 0.95]) if len(bulk) else [1]
    return scales.spanning(f"{label}: distance from the best γ", ends, log=True, margin=0)


def _axis(key: str, column: pd.Series) -> tuple[Axis, pd.Series]:
    """Make an axis for tiles. Sizes, labels and very uneven sweeps get tiles of one width."""
    axis, places = scales.coordinate_axis(key, column)
    if key == "gamma":
        return scales.ratio_axis(axis.label, column, margin=0), places
    found = np.unique(places.dropna())
    steps = np.diff(found)
    is_even = steps.size > 0 and steps.max() <= 8 * steps.min()
    if key == "n" or not pd.api.types.is_numeric_dtype(column) or not is_even:
        return scales.stepped_axis(key, column)
    return Axis(axis.label, found[0] - steps[0] / 2, found[-1] + steps[-1] / 2, ticks=axis.ticks), places


def _edges(places: pd.Series, strips: pd.Series | None, axis: Axis) -> tuple[pd.Series, pd.Series]:
    """Let tiles meet halfway between neighbours. Each strip has ratios of its own, since they depend on n."""
    low = places.astype(float)
    high = places.astype(float)
    for _, strip in places.groupby(places * 0 if strips is None else strips):
        found, position = np.unique(strip, return_inverse=True)
        steps = np.diff(found) if found.size > 1 else [1.0 if strips is None else 0.1]
        middles = (found[1:] + found[:-1]) / 2
        edges = axis.clip(np.r_[found[0] - steps[0] / 2, middles, found[-1] + steps[-1] / 2])
        low[strip.index] = edges[position]
        high[strip.index] = edges[position + 1]
    return low, high
