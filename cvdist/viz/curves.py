"""Scenes of curves: a statistic along a dimension, its optimum along another, and several statistics at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist.viz import scales, words
from cvdist.viz.scales import INK, Axis
from cvdist.viz.scene import Scene, described
from cvdist.viz.slicing import Slice

ERRORS = 2  # a band's half width, in standard errors


def roles(cells: Slice, x: Sequence[str], by: list[str], facet: list[str]) -> tuple[list[str], list[str]]:
    """The dimensions of colour and of panels. Those that have no role yet, and several values, get one."""
    free = cells.free(*x, *by, *facet)
    if not by and free:
        by, free = (free, []) if facet else (free[-1:], free[:-1])
    return by, facet + free


def series(cells: Slice, by: list[str], panel: pd.Index, along: pd.Series) -> Iterator[tuple[str, str, Any]]:
    """The label, colour and cells of each curve in a panel. A series has one colour in all panels."""
    groups = list(cells.groups(by))
    for (place, index), colour in zip(groups, scales.palette([place for place, _ in groups]), strict=True):
        if len(index := index[index.isin(panel)]):
            yield words.place(place), colour, along[index].dropna().sort_values(kind="stable").index


def curve_scenes(
    cells: Slice, x: str, by: list[str], facet: list[str], errors: str, logx: bool, logy: bool
) -> list[Scene]:
    by, facet = roles(cells, [x], by, facet)
    (x_axis, places), texts = scales.coordinate_axis(x, cells.at[x], logx), described(cells.at, cells.rows)
    y_axis, scenes = scales.value_axis(cells.label, cells.rows, logy), []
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


def optimum_scenes(cells: Slice, x: str, by: list[str], facet: list[str], logx: bool) -> list[Scene]:
    """The best γ along x, in a band over the ratios that are near it, with a bar over those tied with it."""
    by, facet = roles(cells, [x, "gamma"], by, facet)
    x_axis, places = scales.coordinate_axis(x, cells.at[x], logx)
    best, scenes = cells.rows.index[cells.rows["best"]], []
    texts, gamma = described(cells.at.loc[best], cells.rows.loc[best]), cells.at["gamma"]
    for title, panel in cells.panels(facet, x, "gamma", *by):
        scene = Scene(title, x_axis, Axis(f"Best γ: {cells.label}", 0, 1))
        for label, colour, index in series(cells, by, panel, places):
            sets = {key: gamma[index].where(cells.rows[key][index]) for key in ("best", "near", "tied")}
            ends = pd.DataFrame(sets).groupby(places[index]).agg(["min", "max"])
            along = ends.index.to_numpy()
            scene.band(along, *ends["near"].to_numpy().T, colour, 0.15)  # type: ignore[call-arg]
            scene.bars(along, *ends["tied"].to_numpy().T, colour, alpha=0.7)  # type: ignore[call-arg]
            scene.line(along, ends["best", "min"], colour, label)
            shown = index[index.isin(best)]
            scene.mark(texts.loc[shown], places[shown], gamma[shown], colour, 7)
        scenes.append(scene)
    return scenes


def term_scenes(
    terms: dict[str, Slice], colours: Sequence[str], label: str, x: str, facet: list[str], logy: bool
) -> list[Scene]:
    """Several statistics of the same cells, a colour each. Only a black one has its optimum marked."""
    first = next(iter(terms.values()))
    x_axis, places = scales.coordinate_axis(x, first.at[x], x == "n")
    y_axis = scales.value_axis(
        label, pd.concat([each.rows.assign(best=False) for each in terms.values()]), logy
    )
    texts, scenes = {name: described(each.at, each.rows) for name, each in terms.items()}, []
    for title, panel in first.panels(facet + first.free(x, *facet), x):
        scene, index = Scene(title, x_axis, y_axis), places[panel].sort_values(kind="stable").index
        for (name, cells), colour in zip(terms.items(), colours, strict=True):
            rows = cells.rows.loc[index]
            if rows["value"].notna().any():
                _curve(
                    scene,
                    places[index].to_numpy(),
                    rows,
                    colour,
                    name,
                    "band",
                    colour == INK and x == "gamma",
                )
                text = texts[name].loc[index]
                scene.mark(
                    text.assign(reading=f"{name}: " + text["reading"]),
                    places[index],
                    rows["value"],
                    colour,
                    4,
                )
        scenes.append(scene)
    return scenes


def tradeoff_scenes(
    risk: Slice, parsimony: Slice, by: list[str], facet: list[str], logy: bool
) -> list[Scene]:
    """A path for each curve, through the ratios. Its dots grow with γ."""
    by, facet = roles(risk, ["gamma"], by, facet)
    chance, gamma, scenes = parsimony.rows["value"], risk.at["gamma"], []
    x_axis, y_axis = scales.spanning(parsimony.label, chance), scales.value_axis(risk.label, risk.rows, logy)
    texts = described(risk.at, risk.rows)
    texts["reading"] += [
        f"; not over-selecting {words.with_error(*pair)}"
        for pair in zip(chance, parsimony.rows["se"], strict=True)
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
