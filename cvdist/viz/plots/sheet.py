"""A scene for print, through HoloViews' Matplotlib backend."""

import functools
import textwrap
from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from cvdist.viz.plots.scenes.scales import tick_marks
from cvdist.viz.plots.scenes.scene import CORNERS, Line, Scene

_MARKERS = {"circle": "o", "triangle": "^", "inverted_triangle": "v", "x": "X"}


def overlay(scene: Scene, is_last: bool) -> Any:
    layers, scene = [], replace(scene, title=textwrap.fill(scene.title, 44))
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
    frame = scene.frame(_literal) | {"fontsize": {"title": 11, "labels": 10, "ticks": 9}}
    layers = layers or [hv.Curve([])]
    layers[0].opts(**frame)  # an Overlay's own options are lost when it is multiplied by another element
    return hv.Overlay(layers).opts(**frame, hooks=[functools.partial(_finish, scene)])


def _stroke(line: Line) -> dict[str, Any]:
    return {"color": line.colour, "linewidth": 0.7 * line.width, "alpha": line.alpha, "linestyle": line.dash}


def _literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as TeX."""
    return text.replace("$", r"\$")


def _finish(scene: Scene, plot: Any, _element: Any) -> None:
    axes = plot.handles["axis"]
    axes.set(aspect="auto", box_aspect=0.8, axisbelow=True)
    axes.tick_params(grid_color="#e4e7eb", grid_linewidth=0.6)
    for axis, drawn in ((scene.x, axes.xaxis), (scene.y, axes.yaxis)):
        if tick_marks(axis):
            drawn.set_ticks([], minor=True)
    if scene.x.crowded:
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    if bar := getattr(next(iter(plot.subplots.values())), "handles", {}).get("cbar"):
        bar.minorticks_off()
    if key := scene.key():
        _add_legend(axes, {_literal(label): scene.lines[i] for label, i in key.items()}, scene.x.crowded)


def _add_legend(axes: Any, lines: dict[str, Line], slanted: bool) -> None:
    """A short legend finds room among the curves, and a long one goes below them."""
    from matplotlib.lines import Line2D

    style: dict[str, Any] = {"fontsize": 8, "edgecolor": "none", "columnspacing": 1, "handlelength": 1.6}
    if len(lines) > 3:
        style |= {"loc": "upper center", "bbox_to_anchor": (0.5, -0.42 if slanted else -0.16)}
        style |= {"ncols": max(1, 58 // (max(map(len, lines)) + 6))}
    axes.legend([Line2D([], [], **_stroke(line)) for line in lines.values()], list(lines), **style)
