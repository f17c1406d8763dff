"""A statistic along a dimension, with a curve for each value of another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.verdict import has_merit
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.scales import INK, Axis
from cvdist.viz.plots.scenes.scene import ERRORS, Drawing, Scene, described
from cvdist.viz.plots.slices import Slice, has_excess

FOLDS = "folds"  # in place of γ across: K-fold's cells by their K

_BANDS = "Bands and bars are two standard errors."
_RING = "A ring marks the best γ, and a halo the ratios within 5% of it."
_GOAL = "#882255"


class Series(NamedTuple):
    """One curve of a panel."""

    label: str
    colour: str
    index: pd.Index  # its cells, from left to right


def all_series(cells: Slice, by: Sequence[str], along: pd.Series) -> list[Series]:
    """Divide cells into series, so that each has one colour in all panels."""
    groups = list(cells.groups(by))
    colours = scales.palette(cells, [place for place, _ in groups])
    return [
        Series(cells.name(place, index), colour, along[index].sort_values(kind="stable").index)
        for (place, index), colour in zip(groups, colours, strict=True)
    ]


def within(series: Sequence[Series], panel: pd.Index) -> list[Series]:
    """Keep the part of each series that lies in a panel."""
    parts = [each._replace(index=each.index[each.index.isin(panel)]) for each in series]
    return [part for part in parts if len(part.index)]


def curves(request: PlotRequest) -> Drawing:
    key = "gamma" if request.x == FOLDS else request.x
    cells = request.cells(key)
    if request.x == FOLDS:
        cells = _with_folds(cells)
        x_axis, places = scales.coordinate_axis(FOLDS, cells.rows["folds"].astype("Int64"), log=True)
    else:
        x_axis, places = scales.coordinate_axis(key, cells.at[key], request.logx)
    if not has_merit(cells.statistic) or cells.rows["ideal"].isna().any():
        cells.rows.loc[:, ["best", "tied", "near"]] = False
    by, facet = request.roles(cells, key)
    series = all_series(cells, by, places)
    texts = described(cells.at, cells.rows)
    drawing = Drawing(notes=[_BANDS], columns=cells.columns())
    for title, panel in cells.panels(facet, key, *by):
        scene = _framed(title, x_axis, cells.in_unit_of(panel), request)
        _draw_series(scene, cells.rows, within(series, panel), places[panel], texts, request)
        drawing.scenes.append(scene)
    if any(scene.symbols for scene in drawing.scenes):
        drawing.notes.append(_RING)
    if places.isna().any():
        lacking = "a scheme that takes no ratio" if key == "gamma" else f"an experiment without {key}"
        drawing.notes.append(f"A level line is {lacking}.")
    return drawing


def _with_folds(cells: Slice) -> Slice:
    """Keep K-fold's cells, and the schemes without a ratio. An inverted K-fold would share another's K."""
    has_folds = cells.rows["folds"].notna() & (cells.at["gamma"] <= 0.5)
    if not has_folds.any():
        raise InputError('there is nothing to plot along K: no scheme here is K-fold. Try x="gamma".')
    kept = cells.only(has_folds | cells.at["gamma"].isna())
    kept.rows.loc[kept.at["gamma"].isna(), "folds"] = pd.NA
    return kept


def _framed(title: str, x_axis: Axis, alike: Slice, request: PlotRequest) -> Scene:
    """Make a panel whose axis spans the cells of its unit, with a line at their ideal and at the goal."""
    ideals = [each for each in alike.rows["ideal"].unique() if np.isfinite(each)]
    goals = [] if request.goal is None else [request.goal]
    scene = Scene(
        title, x_axis, scales.value_axis(alike.label, alike.rows, request.logy, also=ideals + goals)
    )
    for ideal in ideals:
        scene.level(
            ideal, "Ideal" if has_merit(alike.statistic) or has_excess(alike.statistic) else "Nominal level"
        )
    for goal in goals:
        scene.level(goal, f"Goal, {goal:g}", _GOAL)
    return scene


def _draw_series(
    scene: Scene,
    rows: pd.DataFrame,
    series: Sequence[Series],
    places: pd.Series,
    texts: pd.DataFrame,
    request: PlotRequest,
) -> None:
    spots = dot_places(scene.x, places, series)
    for label, colour, index in series:
        own = rows.loc[index]
        if places[index].isna().all():
            draw_level(scene, own, colour, label)
            continue
        x = spots[index]
        draw_curve(scene, x, own, colour, label, request.errors)
        if request.x in ("gamma", FOLDS):
            draw_optimum(scene, x, own, colour)
    for each in series:
        if rows["exact"][each.index].notna().any():
            _draw_exact(scene, spots[each.index].to_numpy(), rows["exact"][each.index].to_numpy())
    drawn = places.index[:0].append([each.index for each in series])  # so that dots lie as their lines do
    colours = [each.colour for each in series for _ in each.index]
    size = 5 if max(len(each.index) for each in series) <= 30 else 3.5
    scene.mark(texts.loc[drawn], spots[drawn], rows["value"][drawn], colours, 7 if scene.x.labelled else size)


def dot_places(axis: Axis, places: pd.Series, series: Sequence[Series] = ()) -> pd.Series:
    """Place the dots. Series stand side by side at a label, and level lines get theirs near the end."""
    spots = places.copy()
    if axis.labelled:
        for number, each in enumerate(series):
            spots[each.index] += (number - (len(series) - 1) / 2) * min(0.14, 0.7 / len(series))
    level = places.index[places.isna()]
    spots[level] = [axis.at(0.97 - 0.025 * (number % 30)) for number in range(len(level))]
    return spots


def trusted(rows: pd.DataFrame) -> np.ndarray:
    """Give the cells' values, with NaN for those that a line must not pass through."""
    value = rows["value"].to_numpy()
    return np.where(np.isfinite(value) & ~rows["doubtful"].to_numpy(), value, np.nan)


def draw_curve(
    scene: Scene, spots: pd.Series, rows: pd.DataFrame, colour: str, label: str, errors: str = "band"
) -> None:
    """Draw a line within its errors. Nothing joins the values at labels."""
    x = spots.to_numpy()
    y = trusted(rows)
    half = ERRORS * rows["se"].to_numpy()
    if errors == "band" and not scene.x.labelled:
        scene.band(x, y - half, y + half, colour)
    else:
        scene.bars(x, y - half, y + half, colour)
    scene.line(x, y * np.nan if scene.x.labelled else y, colour, label)


def draw_optimum(scene: Scene, spots: pd.Series, rows: pd.DataFrame, colour: str) -> None:
    """Ring a curve's best cell, and lay a halo over those that are near it."""
    x = spots.to_numpy()
    y = trusted(rows)
    near = rows["near"].to_numpy()
    for best in np.flatnonzero(rows["best"])[:1]:
        if near.sum() > 1:
            scene.halo(x, np.where(near, y, np.nan), colour)
        scene.ring(x[best], y[best], colour)


def draw_level(scene: Scene, rows: pd.DataFrame, colour: str, label: str) -> None:
    """Draw cells that lack the dimension across as lines all along it."""
    ends = np.array([scene.x.low, scene.x.high])
    for value, se in zip(trusted(rows), rows["se"], strict=True):
        height = np.full(2, value)
        scene.band(ends, height - ERRORS * se, height + ERRORS * se, colour, 0.12)
        scene.line(ends, height, colour, label, width=1.5)


def _draw_exact(scene: Scene, x: np.ndarray, y: np.ndarray) -> None:
    if scene.x.labelled:
        x = np.c_[x - 0.07, x + 0.07, x * np.nan].ravel()
        y = np.repeat(y, 3)
    scene.line(x, y, INK, "Exact", width=1, dash="dashed")
