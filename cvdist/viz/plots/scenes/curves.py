"""Scenes of curves: a statistic or its optimum along a dimension, and several statistics at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.export import with_error
from cvdist.viz import words
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.rows import runs
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.scales import INK, Axis
from cvdist.viz.plots.scenes.scene import Scene, described
from cvdist.viz.plots.slices import Slice, experiments_of, listed

ERRORS = 2  # a band's half width, in standard errors
_OVERHANG = 0.004  # of a bar of tied ratios, so that a lone one shows
_RING = "A ring marks the best γ, and a halo the ratios within 5% of it."
_LEVEL = "A level line is a scheme that takes no ratio."


def series(cells: Slice, by: list[str], panel: pd.Index, along: pd.Series) -> Iterator[tuple[str, str, Any]]:
    """The label, colour and cells of each curve in a panel. A series has one colour in all panels."""
    groups = list(cells.groups(by))
    colours = scales.palette(cells, [place for place, _ in groups])
    for (place, index), colour in zip(groups, colours, strict=True):
        if len(index := index[index.isin(panel)]):
            yield words.place(place), colour, along[index].sort_values(kind="stable").index


def curve_scenes(request: PlotRequest) -> list[Scene]:
    x, errors, cells = request.x, request.errors, request.cells(request.x)
    by, facet = request.roles(cells, x)
    x_axis, places = scales.coordinate_axis(x, cells.at[x], request.logx)
    y_axis, texts = scales.value_axis(cells.label, cells.rows, request.logy), described(cells.at, cells.rows)
    scenes = []
    for title, panel in cells.panels(facet, x, *by):
        scene, curves = Scene(title, x_axis, y_axis), list(series(cells, by, panel, places))
        spots, colours = _spots(x_axis, places[panel], curves), pd.Series(INK, panel)
        for label, colour, index in curves:
            if places[index].isna().all():
                _level(scene, cells.rows.loc[index], colour, label, x)
            else:
                _curve(scene, spots[index], cells.rows.loc[index], colour, label, errors, x == "gamma")
            colours[index] = colour
        for _, _, index in curves:
            if (exact := cells.rows["exact"][index]).notna().any():
                _exact(scene, spots[index].to_numpy(), exact.to_numpy())
        drawn = panel[:0].append([index for _, _, index in curves])  # so that dots lie as their lines do
        size = 7 if x_axis.labelled else _size(curves)
        scene.mark(texts.loc[drawn], spots[drawn], cells.rows["value"][drawn], colours[drawn], size)
        scene.columns = cells.columns()
        scene.notes += [_RING] * bool(scene.rings)
        scenes.append(scene)
    return scenes


def _spots(axis: Axis, places: pd.Series, curves: Sequence[tuple[str, str, Any]]) -> pd.Series:
    """Where the dots go. Series stand side by side at a label, and level lines get theirs near the end."""
    spots = places.copy()
    if axis.labelled:
        for i, (_, _, index) in enumerate(curves):
            spots[index] += (i - (len(curves) - 1) / 2) * min(0.14, 0.7 / len(curves))
    level = places.index[places.isna()]
    spots[level] = [axis.at(0.97 - 0.025 * (i % 30)) for i in range(len(level))]
    return spots


def _exact(scene: Scene, x: np.ndarray, y: np.ndarray) -> None:
    if scene.x.labelled:
        x, y = np.c_[x - 0.07, x + 0.07, x * np.nan].ravel(), np.repeat(y, 3)
    scene.line(x, y, INK, "Exact", width=1, dash="dashed")


def _level(scene: Scene, rows: pd.DataFrame, colour: str, label: str, key: str) -> None:
    """A cell that lacks the dimension holds all along it."""
    ends = pd.Series([scene.x.low, scene.x.high])
    for row in rows.index:
        value, half = rows["value"].mask(rows["doubtful"])[[row, row]].to_numpy(), ERRORS * rows["se"][row]
        scene.band(ends.to_numpy(), value - half, value + half, colour, 0.12)
        scene.line(ends, value, colour, label, width=1.5)
    scene.notes.append(_LEVEL if key == "gamma" else f"A level line is an experiment without {key}.")


def _size(curves: Sequence[tuple[str, str, Any]]) -> float:
    return 5 if max((len(index) for _, _, index in curves), default=0) <= 30 else 3.5


def _curve(
    scene: Scene, spots: pd.Series, rows: pd.DataFrame, colour: str, label: str, errors: str, optimum: bool
) -> None:
    x, value = spots.to_numpy(), rows["value"].to_numpy()
    y = np.where(np.isfinite(value) & ~rows["doubtful"].to_numpy(), value, np.nan)
    half = ERRORS * rows["se"].to_numpy()
    (scene.band if errors == "band" and not scene.x.labelled else scene.bars)(x, y - half, y + half, colour)
    if optimum and (best := np.flatnonzero(rows["best"])).size:
        if (near := rows["near"].to_numpy()).sum() > 1:
            scene.line(x, np.where(near, y, np.nan), colour, width=9, alpha=0.25)
        scene.ring(x[best[0]], y[best[0]], colour)
    scene.line(x, y * np.nan if scene.x.labelled else y, colour, label)


def optimum_scenes(request: PlotRequest) -> list[Scene]:
    """The best γ along x, in a band over the ratios that are near it, with a bar over those tied with it."""
    x, cells = request.x, with_ratios(request.cells(request.x, "gamma"), request.x)
    by, facet = request.roles(cells, x, "gamma")
    x_axis, places = scales.coordinate_axis(x, cells.at[x], request.logx)
    best, scenes = cells.rows.index[cells.rows["best"]], []
    texts, gamma = described(cells.at.loc[best], cells.rows.loc[best]), cells.at["gamma"]
    for title, panel in cells.panels(facet, x, "gamma", *by):
        scene = Scene(title, x_axis, Axis(f"Best γ ({cells.label})", -0.02, 1.02))
        curves = list(series(cells, by, panel, places))
        spots = _spots(x_axis, places[panel], curves)
        tied = [index[cells.rows["tied"][index]] for _, _, index in curves]
        widths = _widths([set(zip(spots[index], gamma[index], strict=True)) for index in tied])
        for (label, colour, index), width in zip(curves, widths, strict=True):
            _optima(scene, cells.rows.loc[index], spots[index], colour, label, width)
            shown = index[index.isin(best)]
            scene.mark(texts.loc[shown], spots[shown], gamma[shown], colour, 7)
        scene.rows += panel[cells.rows["tied"][panel] | cells.rows["near"][panel]].tolist()
        scene.columns = {key: cells.rows[key] for key in ("best", "tied", "near")}
        scenes.append(scene)
    return scenes


def with_ratios(cells: Slice, *keys: str) -> Slice:
    """The cells that have a place along γ and the other dimensions."""
    placed = cells.only(cells.at[["gamma", *keys]].notna().all(axis=1))
    if placed.at.empty:
        raise InputError("there is nothing to plot along γ: no scheme here takes a ratio. Compare methods.")
    return placed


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
    if scene.x.labelled:
        scene.bars(along, low, high, colour, width=9, alpha=0.2)
    else:
        scene.band(along, low, high, colour, 0.15)
    along_tied, low, high = np.reshape(tied, (-1, 3)).T
    scene.bars(along_tied, low - _OVERHANG, high + _OVERHANG, colour, alpha=0.7, width=width - 0.8)
    scene.line(along, gammas * np.nan if scene.x.labelled else gammas, colour, label, width=width)


def mse_scenes(request: PlotRequest) -> list[Scene]:
    terms = {"MSE": "mse", "Variance": "mse_variance", "Bias": "mse_bias"}
    terms |= {} if request.logy else {"Cross term": "mse_cross"}
    return _term_scenes(request, terms, [INK, *scales.COLOURS], "MSE and its terms")


def selection_scenes(request: PlotRequest) -> list[Scene]:
    names = experiments_of(request.summary, request.experiment or (request.where or {}).get("experiment"))
    lists = {tuple(request.summary.experiments[name].candidates) for name in names}
    if len(lists) > 1:
        raise InputError("these experiments have different candidates. Choose one experiment.")
    labels = {f"p_selected_{i}": label for i, label in enumerate(lists.pop())}
    terms = {f"Candidate {label}" if label.isdigit() else label: name for name, label in labels.items()}
    colours = scales.COLOURS if len(terms) <= 7 else scales.ramp(len(terms))
    scenes = _term_scenes(request, terms, colours, "Chance of being selected")
    for scene in scenes:
        scene.columns = {f"candidate_{i}": label for i, label in enumerate(labels.values())}
    if request.statistic:
        _mark_optima(scenes, request.cells("gamma"))
    return scenes


def _mark_optima(scenes: Sequence[Scene], judged: Slice) -> None:
    """Where another statistic is best."""
    for scene in scenes:
        gamma = judged.at["gamma"][judged.rows["best"] & judged.at.index.isin(scene.rows)]
        for each in gamma.dropna():
            ends = [scene.y.low, scene.y.high]
            scene.line([each, each], ends, INK, f"Best γ ({judged.label})", width=1, dash="dashed")


def _term_scenes(
    request: PlotRequest, names: dict[str, str], colours: Sequence[str], label: str
) -> list[Scene]:
    """Several statistics of the same cells, a colour each. Only the MSE has its optimum marked."""
    terms = {term: request.cells("gamma", statistic=name) for term, name in names.items()}
    first, facet, scenes = next(iter(terms.values())), listed(request.facet), []
    x_axis, gamma = scales.coordinate_axis("gamma", first.at["gamma"])
    y_axis = scales.value_axis(label, pd.concat([each.rows for each in terms.values()]), request.logy)
    for title, panel in first.panels(facet + first.free("gamma", *facet), "gamma"):
        scene, spots = Scene(title, x_axis, y_axis), _spots(x_axis, gamma[panel], []).sort_values()
        for (term, cells), colour in zip(terms.items(), colours, strict=False):
            rows, is_total = cells.rows.loc[spots.index], cells.statistic == "mse"
            if gamma[panel].isna().all():
                _level(scene, rows, colour, term, "gamma")
            else:
                _curve(scene, spots, rows, colour, term, "band", is_total)
            rows = rows if is_total else rows.assign(best=False, tied=False, near=False)
            scene.mark(
                described(cells.at.loc[spots.index], rows, f"{term}: "), spots, rows["value"], colour, 4
            )
        scenes.append(scene)
    return scenes


def tradeoff_scenes(request: PlotRequest) -> list[Scene]:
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
        scene = Scene(title, x_axis, y_axis, columns=risk.columns())
        for label, colour, index in series(risk, by, panel, gamma):
            rows, sizes = risk.rows.loc[index], (3 + 7 * gamma[index].fillna(0.5)).round()
            scene.line(chance[index], rows["value"].mask(rows["doubtful"]), colour, label, width=1.5)
            scene.mark(texts.loc[index], chance[index], rows["value"], colour, sizes)
            for best in index[rows["best"]]:
                scene.ring(chance[best], rows["value"][best], colour)
        scenes.append(scene)
    return scenes
