"""A scene for print, through HoloViews' Matplotlib backend."""

import functools
import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from cvdist.viz.plots.scenes.scales import tick_marks
from cvdist.viz.plots.scenes.scene import CORNERS, Line, Scene

_MARKERS = {"circle": "o", "triangle": "^", "inverted_triangle": "v", "x": "X"}
_NARROW, _LINE, _GAP, _BELOW = 1.9, 0.135, 0.6, 0.9  # inches: a panel, a line of text, and between panels


def layout_options(scenes: Sequence[Scene], across: int) -> dict[str, Any]:
    """Panels with a row for each method are narrow, so that they fit a page at their own size."""
    if not scenes[0].depth:
        return {}
    height, down = _LINE * scenes[0].depth, math.ceil(len(scenes) / across)
    inches = (_NARROW * across + _GAP * (across - 1), height * down + _BELOW * (down - 1))
    options = {"fig_inches": inches, "fig_bounds": (0, 0, 1, 1), "fig_size": 100}
    return options | {"hspace": _GAP / _NARROW, "vspace": _BELOW / height}


def overlay(scene: Scene, is_last: bool, is_left: bool) -> Any:
    layers, scene = [], replace(scene, title=textwrap.fill(scene.title, 28 if scene.depth else 44))
    if scene.tiles is not None and scene.shades:
        style = scene.shading() | {
            "clabel": _literal(textwrap.fill(scene.shades.label, 36)),
            "edgecolor": "face",
            "linewidth": 0.3,
        }
        style |= {"colorbar": is_last, "cbar_extend": "neither"}
        style |= {"cbar_ticks": list(ticks)} if (ticks := tick_marks(scene.shades)) else {}
        layers.append(hv.Rectangles(scene.tiles, CORNERS, ["shade", "row"]).opts(color="shade", **style))
    for area in scene.areas:
        style = {"facecolor": area.colour, "alpha": area.alpha, "linewidth": 0}
        layers.append(hv.Polygons([np.c_[area.x, area.y]]).opts(**style))
    layers += [hv.Curve((line.x, line.y)).opts(**_stroke(line)) for line in scene.lines]
    for (marker, _), marks in pd.concat(scene.marks).groupby(["marker", "size"]) if scene.marks else ():
        style = {"marker": _MARKERS[str(marker)], "s": 0.4 * marks["size"].iloc[0] ** 2, "linewidth": 0.7}
        points = hv.Points(marks, ["x", "y"], ["fill", "colour", "row", "value", "se"])
        layers.append(points.opts(facecolors="fill", edgecolors="colour", **style))
    if scene.rings:
        rings = hv.Points(scene.rings, vdims=["colour"])
        layers.append(rings.opts(facecolors="none", edgecolors="colour", s=85, linewidth=1.3))
    sizes = (10, 8.5, 8.5) if scene.depth else (11, 10, 9)
    frame = scene.frame(_literal) | {"fontsize": dict(zip(("title", "labels", "ticks"), sizes, strict=True))}
    layers = layers or [hv.Curve([])]
    layers[0].opts(**frame)  # an Overlay's own options are lost when it is multiplied by another element
    return hv.Overlay(layers).opts(**frame, hooks=[functools.partial(_finish, scene, is_left)])


def _stroke(line: Line) -> dict[str, Any]:
    return {"color": line.colour, "linewidth": 0.7 * line.width, "alpha": line.alpha, "linestyle": line.dash}


def _literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as TeX."""
    return text.replace("$", r"\$")


def _finish(scene: Scene, is_left: bool, plot: Any, _element: Any) -> None:
    axes = plot.handles["axis"]
    axes.set(aspect="auto", box_aspect=_LINE * scene.depth / _NARROW or 0.8)
    axes.tick_params(grid_color="#e4e7eb", grid_linewidth=0.6)
    for axis, drawn in ((scene.x, axes.xaxis), (scene.y, axes.yaxis)):
        drawn.set_zorder(-1)  # HoloViews' first layer is at 0, which `axisbelow` leaves under the grid
        if tick_marks(axis):
            drawn.set_ticks([], minor=True)
    if scene.x.crowded:
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    if bar := getattr(next(iter(plot.subplots.values())), "handles", {}).get("cbar"):
        bar.minorticks_off()
    if scene.depth:
        _finish_rows(axes, scene, is_left)
    if key := scene.key():
        _add_legend(axes, {_literal(label): scene.lines[i] for label, i in key.items()}, scene)


def _finish_rows(axes: Any, scene: Scene, is_left: bool) -> None:
    """Rows are named once, at the left."""
    if scene.y.labelled:
        axes.tick_params("y", labelleft=is_left, length=0)
        axes.locator_params("x", nbins=4 if scene.x.high - scene.x.low > 0.005 else 3)
    if scene.heading:
        above = (0, 26 + 12 * scene.title.count("\n"))
        axes.annotate(
            _literal(scene.heading), (0, 1), above, "axes fraction", "offset points", size=10, weight="bold"
        )


def _add_legend(axes: Any, lines: dict[str, Line], scene: Scene) -> None:
    """A short legend finds room among the curves, and a long one goes below them."""
    from matplotlib.lines import Line2D

    style: dict[str, Any] = {"fontsize": 8, "edgecolor": "none", "columnspacing": 1, "handlelength": 1.6}
    if scene.depth:
        style |= {"loc": "upper center", "bbox_to_anchor": (0.5, -0.4 / (_LINE * scene.depth))}
    elif len(lines) > 3:
        style |= {"loc": "upper center", "bbox_to_anchor": (0.5, -0.42 if scene.x.crowded else -0.16)}
        style |= {"ncols": max(1, 58 // (max(map(len, lines)) + 6))}
    axes.legend([Line2D([], [], **_stroke(line)) for line in lines.values()], list(lines), **style)
