"""A drawing as HoloViews objects for the Matplotlib backend, whose layers each have one style."""

import functools
import math
import textwrap
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from cvdist.viz.plots.frames import Options, Plot, across, frame_options, shading_options
from cvdist.viz.plots.scenes.scales import INK, tick_marks
from cvdist.viz.plots.scenes.scene import CORNERS, Drawing, Line, Scene

_MARKERS = {"circle": "o", "triangle": "^", "inverted_triangle": "v", "x": "X"}

# In inches, for panels with a row for each method. They are narrow, to fit a page at their own size.
_WIDTH = 1.9
_LINE_OF_TEXT = 0.135
_GAP_BESIDE = 0.6
_GAP_BELOW = 1.15


def plot(drawing: Drawing) -> Plot:
    """Give an Overlay for one panel, and a Layout of Overlays for several."""
    scenes = drawing.scenes
    columns = across(len(scenes))
    shares_colour_bar = len({(each.shades.label, each.shades.high) for each in scenes if each.shades}) == 1
    panels = [
        _overlay(
            scene,
            heading="" if number else drawing.heading,
            is_left=number % columns == 0,
            has_colour_bar=scene is scenes[-1] or not shares_colour_bar,
        )
        for number, scene in enumerate(scenes)
    ]
    options = _rows_options(scenes, columns) if scenes[0].depth else {}
    if len(panels) == 1:
        size = {"fig_inches": options["fig_inches"], "fig_bounds": options["fig_bounds"]} if options else {}
        return panels[0].opts(backend="matplotlib", **size)
    return hv.Layout(panels).cols(columns).opts(backend="matplotlib", **options)


def _rows_options(scenes: list[Scene], columns: int) -> Options:
    height = _LINE_OF_TEXT * scenes[0].depth
    down = math.ceil(len(scenes) / columns)
    return {
        "fig_inches": (
            _WIDTH * columns + _GAP_BESIDE * (columns - 1),
            height * down + _GAP_BELOW * (down - 1),
        ),
        "fig_bounds": (0, 0, 1, 1),
        "fig_size": 100,
        "hspace": _GAP_BESIDE / _WIDTH,
        "vspace": _GAP_BELOW / height,
    }


def _overlay(scene: Scene, heading: str, is_left: bool, has_colour_bar: bool) -> Plot:
    frame = frame_options(scene, _literal, width=28 if scene.depth else 44)
    for name, axis in (("x", scene.x), ("y", scene.y)):
        if tick_marks(axis):
            frame[f"{name}ticks"] = [(place, _literal(label)) for place, label in tick_marks(axis)]
    sizes = (10, 8.5, 8.5) if scene.depth else (11, 10, 9)
    frame["fontsize"] = dict(zip(("title", "labels", "ticks"), sizes, strict=True))
    styled = _layers(scene, has_colour_bar) or [(hv.Curve([]), {})]
    styled[0][1].update(frame)  # an Overlay's options are lost when it is multiplied by an element
    layers = [element.opts(backend="matplotlib", **style) for element, style in styled]
    finish = functools.partial(_finish, scene, heading, is_left)
    return hv.Overlay(layers).opts(backend="matplotlib", hooks=[finish], **frame)


def _layers(scene: Scene, has_colour_bar: bool) -> list[tuple[Plot, Options]]:
    """List the elements, each with its style."""
    layers = []
    if scene.tiles is not None and scene.shades:
        style = shading_options(scene) | {
            "color": "shade",
            "edgecolor": "face",
            "linewidth": 0.3,
            "colorbar": has_colour_bar,
            "clabel": _literal(textwrap.fill(scene.shades.label, 36)),
            "cbar_extend": "neither",
        }
        if tick_marks(scene.shades):
            style["cbar_ticks"] = list(tick_marks(scene.shades))
        layers.append((hv.Rectangles(scene.tiles, CORNERS, ["shade", "row"]), style))
    for area in scene.areas:
        style = {"color": area.colour, "facecolor": area.colour, "alpha": area.alpha, "linewidth": 0}
        layers.append((hv.Polygons([np.c_[area.x, area.y]]), style))
    for line in scene.lines:
        layers.append((hv.Curve((line.x, line.y)), _stroke(line)))
    for (marker, _), marks in pd.concat(scene.marks).groupby(["marker", "size"]) if scene.marks else ():
        style = {"marker": _MARKERS[str(marker)], "s": 0.4 * marks["size"].iloc[0] ** 2, "linewidth": 0.7}
        points = hv.Points(marks, ["x", "y"], ["fill", "colour", "row", "value", "se"])
        layers.append((points, style | {"facecolors": "fill", "edgecolors": "colour"}))
    if scene.symbols:
        rings = hv.Points([(each.x, each.y, each.colour) for each in scene.symbols], vdims=["colour"])
        layers.append((rings, {"facecolors": "none", "edgecolors": "colour", "s": 85, "linewidth": 1.3}))
    return layers


def _stroke(line: Line) -> Options:
    return {"color": line.colour, "linewidth": 0.7 * line.width, "alpha": line.alpha, "linestyle": line.dash}


def _literal(text: str) -> str:
    """Keep Matplotlib from reading text between dollar signs as TeX."""
    return text.replace("$", r"\$")


def _finish(scene: Scene, heading: str, is_left: bool, rendered: Any, _overlay: Plot) -> None:
    """Set what HoloViews has no option for."""
    axes = rendered.handles["axis"]
    axes.set(aspect="auto", box_aspect=_LINE_OF_TEXT * scene.depth / _WIDTH or 0.8)
    axes.tick_params(grid_color="#e4e7eb", grid_linewidth=0.6)
    for axis, drawn in ((scene.x, axes.xaxis), (scene.y, axes.yaxis)):
        drawn.set_zorder(-1)  # HoloViews' first layer is at 0, which `axisbelow` leaves under the grid
        if tick_marks(axis):
            drawn.set_ticks([], minor=True)
    if scene.x.crowded:
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    colour_bar = getattr(next(iter(rendered.subplots.values())), "handles", {}).get("cbar")
    if colour_bar:
        colour_bar.minorticks_off()
    if scene.depth:  # rows are named once, at the left
        axes.tick_params("y", labelleft=is_left, length=0)
        if not tick_marks(scene.x):
            axes.locator_params("x", nbins=4 if scene.x.high - scene.x.low > 0.005 else 3)
    if heading:
        above = (0, 26 + 12 * axes.get_title().count("\n"))
        axes.annotate(
            _literal(heading), (0, 1), above, "axes fraction", "offset points", size=10, weight="bold"
        )
    if scene.legend or scene.symbols:
        _add_legend(axes, scene)


def _add_legend(axes: Any, scene: Scene) -> None:
    """Add a short legend where the curves leave room, and a long one below them."""
    from matplotlib.lines import Line2D

    lines = {
        _literal(label): Line2D([], [], **_stroke(scene.lines[index])) for label, index in scene.key().items()
    }
    if scene.symbols:  # a printed figure has no caption to explain its rings
        lines["Best"] = Line2D([], [], linestyle="", marker="o", markersize=8, fillstyle="none", color=INK)
    if scene.halos:  # or a reader would take them for bands of error
        lines["Within 5%"] = Line2D([], [], **_stroke(scene.halos[0]._replace(colour=INK)))
    style: Options = {"fontsize": 8, "edgecolor": "none", "columnspacing": 1, "handlelength": 1.6}
    longest = max(map(len, lines))
    if scene.depth:
        inches_below = 0.4 + _LINE_OF_TEXT * axes.get_xlabel().count("\n")
        style |= {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -inches_below / (_LINE_OF_TEXT * scene.depth)),
        }
        style["ncols"] = 2 if longest < 12 else 1
    elif len(scene.legend) > 3 or longest > 30:
        style |= {"loc": "upper center", "bbox_to_anchor": (0.5, -0.42 if scene.x.crowded else -0.16)}
        style["ncols"] = max(1, 58 // (longest + 6))
    axes.legend(list(lines.values()), list(lines), **style)
