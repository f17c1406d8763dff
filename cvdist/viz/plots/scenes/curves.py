"""Scenes of curves: a statistic or its optimum along a dimension, and several statistics at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.export import with_error
from cvdist.viz import words
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.scales import INK, Axis
from cvdist.viz.plots.scenes.scene import Scene, described
from cvdist.viz.plots.slices import Request, Slice, experiments_of, listed, runs

ERRORS = 2  # a band's half width, in standard errors
_OVERHANG = 0.004  # of a bar of tied ratios, so that a lone one shows


def series(cells: Slice, by: list[str], panel: pd.Index, along: pd.Series) -> Iterator[tuple[str, str, Any]]:
    """The label, colour and cells of each curve in a panel. A series has one colour in all panels."""
    groups = list(cells.groups(by))
    for (place, index), colour in zip(groups, scales.palette([place for place, _ in groups]), strict=True):
        if len(index := index[index.isin(panel)]):
            yield words.place(place), colour, along[index].dropna().sort_values(kind="stable").index


def curve_scenes(request: Request) -> list[Scene]:
    x, errors, cells = request.x, request.errors, request.cells(request.x)
    by, facet = request.roles(cells, x)
    (x_axis, places), texts = (
        scales.coordinate_axis(x, cells.at[x], request.logx),
        described(cells.at, cells.rows),
    )
    y_axis, scenes = scales.value_axis(cells.label, cells.rows, request.logy), []
    for title, panel in cells.panels(facet, x, *by):
        scene, curves = Scene(title, x_axis, y_axis), list(series(cells, by, panel, places))
        colours = pd.Series(INK, panel)
        for label, colour, index in curves:
            _curve(
                scene, places[index].to_numpy(), cells.rows.loc[index], colour, label, errors, x == "gamma"
            )
            colours[index] = colour
        for _, _, index in curves:
            if (exact := cells.rows["exact"][index]).notna().any():
                scene.line(places[index], exact, INK, "Exact", width=1, dash="dashed")
        scene.mark(texts.loc[panel], places[panel], cells.rows["value"][panel], colours, _size(curves))
        scenes.append(scene)
    return scenes


def _size(curves: Sequence[tuple[str, str, Any]]) -> float:
    return 5 if max((len(index) for _, _, index in curves), default=0) <= 30 else 3.5


def _curve(
    scene: Scene, x: np.ndarray, rows: pd.DataFrame, colour: str, label: str, errors: str, optimum: bool
) -> None:
    value = rows["value"].to_numpy()
    y = np.where(np.isfinite(value) & ~rows["dominated"].to_numpy(), value, np.nan)
    half = ERRORS * rows["se"].to_numpy()
    (scene.band if errors == "band" else scene.bars)(x, y - half, y + half, colour)
    if optimum and (best := np.flatnonzero(rows["best"])).size:
        if (near := rows["near"].to_numpy()).sum() > 1:
            scene.line(x, np.where(near, y, np.nan), colour, width=9, alpha=0.25)
        scene.ring(x[best[0]], y[best[0]], colour)
    scene.line(x, y, colour, label)


def optimum_scenes(request: Request) -> list[Scene]:
    """The best γ along x, in a band over the ratios that are near it, with a bar over those tied with it."""
    x, cells = request.x, request.cells(request.x, "gamma")
    by, facet = request.roles(cells, x, "gamma")
    x_axis, places = scales.coordinate_axis(x, cells.at[x], request.logx)
    best, scenes = cells.rows.index[cells.rows["best"]], []
    texts, gamma = described(cells.at.loc[best], cells.rows.loc[best]), cells.at["gamma"]
    for title, panel in cells.panels(facet, x, "gamma", *by):
        scene = Scene(title, x_axis, Axis(f"Best γ ({cells.label})", -0.02, 1.02))
        curves = list(series(cells, by, panel, places))
        tied = [index[cells.rows["tied"][index]] for _, _, index in curves]
        widths = _widths([set(zip(places[index], gamma[index], strict=True)) for index in tied])
        for (label, colour, index), width in zip(curves, widths, strict=True):
            _optima(scene, cells.rows.loc[index], places[index], colour, label, width)
            shown = index[index.isin(best)]
            scene.mark(texts.loc[shown], places[shown], gamma[shown], colour, 7)
        scenes.append(scene)
    return scenes


def _widths(points: list[set[tuple[float, float]]]) -> list[float]:
    """A curve is thicker where later ones share a stretch of it, which they would hide."""
    covers = (sum(len(own & later) > 1 for later in points[i + 1 :]) for i, own in enumerate(points))
    return [2 + 1.8 * min(count, 2) for count in covers]


def _optima(
    scene: Scene, rows: pd.DataFrame, places: pd.Series, colour: str, label: str, width: float
) -> None:
    best, tied = [], []  # (x, γ, and the ends of the near stretch around it), and (x, the ends of a stretch)
    for x, curve in rows[["gamma_effective", "best", "tied", "near"]].groupby(places):
        gamma = next((first for first, _ in runs(curve, "best")), np.nan)
        near = next((run for run in runs(curve, "near") if run[0] <= gamma <= run[1]), (np.nan, np.nan))
        best.append((x, gamma, *near))
        tied += [(x, *run) for run in runs(curve, "tied")]
    along, gammas, low, high = np.reshape(best, (-1, 4)).T
    scene.band(along, low, high, colour, 0.15)
    along_tied, low, high = np.reshape(tied, (-1, 3)).T
    scene.bars(along_tied, low - _OVERHANG, high + _OVERHANG, colour, alpha=0.7, width=width - 0.8)
    scene.line(along, gammas, colour, label, width=width)


def mse_scenes(request: Request) -> list[Scene]:
    terms = {"MSE": "mse", "Variance": "mse_variance", "Bias": "mse_bias"}
    terms |= {} if request.logy else {"Cross term": "mse_cross"}
    return _term_scenes(request, terms, [INK, *scales.COLOURS], "MSE and its terms")


def selection_scenes(request: Request) -> list[Scene]:
    names = experiments_of(request.summary, request.experiment or (request.where or {}).get("experiment"))
    lists = {tuple(request.summary.experiments[name].candidates) for name in names}
    if len(lists) > 1:
        raise InputError("these experiments have different candidates. Choose one experiment.")
    terms = {
        f"Candidate {label}" if label.isdigit() else label: f"p_selected_{i}"
        for i, label in enumerate(lists.pop())
    }
    colours = scales.COLOURS if len(terms) <= 7 else scales.ramp(len(terms))
    return _term_scenes(request, terms, colours, "Chance of being selected")


def _term_scenes(request: Request, names: dict[str, str], colours: Sequence[str], label: str) -> list[Scene]:
    """Several statistics of the same cells, a colour each. Only the MSE has its optimum marked."""
    terms = {term: request.cells("gamma", statistic=name) for term, name in names.items()}
    first, facet, scenes = next(iter(terms.values())), listed(request.facet), []
    x_axis, gamma = scales.coordinate_axis("gamma", first.at["gamma"])
    y_axis = scales.value_axis(label, pd.concat([each.rows for each in terms.values()]), request.logy)
    for title, panel in first.panels(facet + first.free("gamma", *facet), "gamma"):
        scene, index = Scene(title, x_axis, y_axis), gamma[panel].sort_values(kind="stable").index
        for (term, cells), colour in zip(terms.items(), colours, strict=False):
            rows, is_total = cells.rows.loc[index], cells.statistic == "mse"
            _curve(scene, gamma[index].to_numpy(), rows, colour, term, "band", is_total)
            texts = described(
                cells.at.loc[index],
                rows if is_total else rows.assign(best=False, tied=False, near=False),
                f"{term}: ",
            )
            scene.mark(texts, gamma[index], rows["value"], colour, 4)
        scenes.append(scene)
    return scenes


def tradeoff_scenes(request: Request) -> list[Scene]:
    """A path for each curve, through the ratios. Its dots grow with γ."""
    risk, parsimony = request.cells("gamma"), request.cells("gamma", statistic="p_not_over")
    by, facet = request.roles(risk, "gamma")
    chance, gamma, scenes = parsimony.rows["value"], risk.at["gamma"], []
    x_axis, y_axis = (
        scales.spanning(parsimony.label, chance),
        scales.value_axis(risk.label, risk.rows, request.logy),
    )
    texts = described(risk.at, risk.rows)
    texts["reading"] += [
        f"; not over-selecting {with_error(*pair)}" for pair in zip(chance, parsimony.rows["se"], strict=True)
    ]
    for title, panel in risk.panels(facet, "gamma", *by):
        scene = Scene(title, x_axis, y_axis)
        for label, colour, index in series(risk, by, panel, gamma):
            rows = risk.rows.loc[index]
            scene.line(chance[index], rows["value"].mask(rows["dominated"]), colour, label, width=1.5)
            scene.mark(texts.loc[index], chance[index], rows["value"], colour, (3 + 7 * gamma[index]).round())
            for best in index[rows["best"]]:
                scene.ring(chance[best], rows["value"][best], colour)
        scenes.append(scene)
    return scenes
