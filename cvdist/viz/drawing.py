"""Scenes as HoloViews objects, styled for the screen (Bokeh) or for print (Matplotlib)."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

import holoviews as hv
import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.viz.scales import INK, Axis
from cvdist.viz.scene import HOVER, Line, Scene

Backend = Literal["bokeh", "matplotlib"]

_GRID, _MUTED = "#e4e7eb", "#52606d"
_MARKERS = {"circle": "o", "triangle": "^", "inverted_triangle": "v"}


def draw(scenes: Sequence[Scene], backend: Backend) -> Any:
    """An Overlay for one scene, and a Layout of Overlays for several."""
    use(backend)
    if backend == "bokeh":
        panels = [_on_screen(scene, len(scenes)) for scene in scenes]
        options = {"shared_axes": False, "sizing_mode": "stretch_width", "toolbar": "right"}
    else:
        panels, options = [_in_print(scene) for scene in scenes], {}
    if len(panels) == 1:
        return panels[0]
    return hv.Layout(panels).cols(columns(len(panels))).opts(backend=backend, **options)


def columns(panels: int) -> int:
    return 2 if panels == 4 else min(panels, 3)


def use(backend: str) -> None:
    if backend not in ("bokeh", "matplotlib"):
        raise InputError(unknown("backend", backend, ["bokeh", "matplotlib"]))
    if backend not in hv.Store.renderers:
        hv.extension(backend, logo=False)
    hv.Store.set_current_backend(backend)


def _frame(scene: Scene, text: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"show_grid": scene.tiles is None, "show_legend": False}
    for name, axis in (("x", scene.x), ("y", scene.y)):
        options |= {
            f"{name}label": text(axis.label),
            f"{name}lim": (axis.low, axis.high),
            f"log{name}": axis.log,
        }
        if ticks := axis.ticks or _log_ticks(axis):
            options[f"{name}ticks"] = [(place, text(label)) for place, label in ticks]
    # HoloViews reads a title as a format.
    return options | {"title": text(scene.title).replace("{", "{{").replace("}", "}}")}


def _log_ticks(axis: Axis) -> list[tuple[float, str]]:
    """Plain numbers, at steps of 1, 2 and 5 where the axis is short. The libraries would label only decades."""
    if not axis.log or not 0.6 < (decades := np.log10(axis.high / axis.low)) < 9:
        return []
    powers = range(int(np.floor(np.log10(axis.low))), int(np.ceil(np.log10(axis.high))))
    places = [float(f"{step}e{power}") for power in powers for step in ((1, 2, 5) if decades < 3.5 else (1,))]
    return [(place, f"{place:g}") for place in places if axis.low <= place <= axis.high]


def _marks(scene: Scene) -> pd.DataFrame:
    columns = ["x", "y", "colour", "fill", "marker", "size", "row", "value", "se", *HOVER]
    if not scene.marks:
        return pd.DataFrame({key: np.empty(0) for key in columns})
    return pd.concat(scene.marks, ignore_index=True)[columns]


def _paths(shapes: Sequence[Any], kind: Any) -> Any:
    return kind(
        [shape._asdict() for shape in shapes], vdims=list(shapes[0]._fields[2:]), datatype=["multitabular"]
    )


def _tiles(tiles: pd.DataFrame) -> Any:
    return hv.Rectangles(tiles, vdims=["shade", "row", "value", "se", *HOVER])


def _shading(shades: Axis) -> dict[str, Any]:
    scale = {"clim": (shades.low, shades.high), "logz": shades.log, "clipping_colors": {"NaN": "#d9dde2"}}
    return scale | {"cmap": "viridis", "colorbar": True}


def _rings(scene: Scene) -> Any:
    return hv.Points(pd.DataFrame(scene.rings, columns=["x", "y", "colour"]), vdims=["colour"])


def _on_screen(scene: Scene, panels: int) -> Any:
    """The layers are named, so that the page's scripts and tests can find them."""
    hover = {"hover_tooltips": [(label, f"@{key}") for key, label in HOVER.items()]}
    layers = []
    if scene.tiles is not None and scene.shades:
        style = _shading(scene.shades) | {"colorbar_opts": {"width": 10, "padding": 4}}
        style |= {"clabel": _inert(scene.shades.label)}
        layers.append(_tiles(scene.tiles).opts(color="shade", line_color="shade", **style, **hover))
    if scene.areas:
        areas = _paths(scene.areas, hv.Polygons)
        layers.append(
            areas.opts(fill_color="colour", fill_alpha="alpha", line_color=None, apply_ranges=False)
        )
    if scene.lines:
        style = {"line_width": "width", "line_alpha": "alpha", "line_dash": "dash", "line_cap": "round"}
        layers.append(_paths(scene.lines, hv.Contours).opts(color="colour", line_join="round", **style))
    if scene.rings:
        layers.append(_rings(scene).opts(line_color="colour", fill_color=None, size=14, line_width=2))
    if scene.marks or not layers:
        marks = _marks(scene)
        style = {"line_color": "colour", "fill_color": "fill", "marker": "marker", "size": "size"} | hover
        layers.append(hv.Points(marks, vdims=list(marks)[2:]).opts(**(style if len(marks) else {})))
    frame = _frame(scene, _inert) | {"responsive": True, "height": 400 if panels <= 3 else 320}
    frame |= {"default_tools": ["box_zoom", "reset"], "active_tools": ["box_zoom"], "shared_axes": False}
    hooks = [functools.partial(_finish_on_screen, scene, panels)]
    for layer in layers:
        layer.opts(show_legend=False, default_tools=[])
    layers[0].opts(**frame)
    return hv.Overlay(layers).opts(**frame, hooks=hooks)


def _inert(text: str) -> str:
    """Bokeh would read text between these signs as TeX."""
    return text.replace("$$", "$\u200b$").replace("\\[", "\\\u200b[").replace("\\(", "\\\u200b(")


def _finish_on_screen(scene: Scene, panels: int, plot: Any, _element: Any) -> None:
    from bokeh.models import Legend, LegendItem, MultiLine

    figure = plot.state
    figure.update(outline_line_color=None, min_border_right=12)
    figure.toolbar.update(logo=None, autohide=True)
    figure.title.update(text_font_size="14px", text_color=INK)
    for axis in figure.axis:
        axis.update(axis_label_text_font_style="normal", axis_label_text_color=INK, axis_line_color="#9aa5b1")
        axis.update(
            major_label_text_color=_MUTED, major_tick_line_color="#9aa5b1", minor_tick_line_color=None
        )
        axis.update(axis_label_text_font_size="13px", major_label_text_font_size="12px", major_tick_in=0)
    if (key := scene.key()) and not figure.legend:
        lines = [each for each in figure.renderers if isinstance(each.glyph, MultiLine)][:1]
        items = [LegendItem(label={"value": label}, renderers=lines, index=i) for label, i in key.items()]
        legend = Legend(items=items, border_line_color=None, label_text_font_size="12px", margin=2, padding=2)
        legend.update(label_text_color=INK, glyph_height=14, label_height=14, spacing=4, location="top_left")
        if panels > 1:
            legend.update(
                ncols=max(1, 110 // columns(panels) // (max(map(len, key)) + 4)), location="top_center"
            )
        figure.add_layout(legend, "right" if panels == 1 else "below")


def _in_print(scene: Scene) -> Any:
    layers = []
    if scene.tiles is not None and scene.shades:
        style = _shading(scene.shades) | {"clabel": _literal(scene.shades.label)}
        layers.append(_tiles(scene.tiles).opts(color="shade", edgecolor="face", linewidth=0.3, **style))
    for area in scene.areas:
        style = {"facecolor": area.colour, "alpha": area.alpha, "linewidth": 0}
        layers.append(hv.Polygons([np.c_[area.x, area.y]]).opts(**style))
    layers += [hv.Curve((line.x, line.y)).opts(**_stroke(line)) for line in scene.lines]
    for (marker, _), marks in _marks(scene).groupby(["marker", "size"]):
        style = {"marker": _MARKERS[str(marker)], "s": 0.4 * marks["size"].iloc[0] ** 2, "linewidth": 0.7}
        points = hv.Points(marks, vdims=list(marks)[2:])
        layers.append(points.opts(facecolors="fill", edgecolors="colour", **style))
    if scene.rings:
        layers.append(_rings(scene).opts(facecolors="none", edgecolors="colour", s=85, linewidth=1.3))
    layers = layers or [hv.Curve([])]
    frame = _frame(scene, _literal) | {"aspect": 1.25, "fontsize": {"title": 11, "labels": 10, "ticks": 9}}
    layers[0].opts(**frame)
    return hv.Overlay(layers).opts(**frame, hooks=[functools.partial(_finish_in_print, scene)])


def _stroke(line: Line) -> dict[str, Any]:
    return {"color": line.colour, "linewidth": 0.7 * line.width, "alpha": line.alpha, "linestyle": line.dash}


def _literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as TeX."""
    return text.replace("$", r"\$")


def _finish_in_print(scene: Scene, plot: Any, _element: Any) -> None:
    from matplotlib.lines import Line2D

    axes = plot.handles["axis"]
    axes.set(xlim=(scene.x.low, scene.x.high), ylim=(scene.y.low, scene.y.high), axisbelow=True)
    axes.tick_params(grid_color=_GRID, grid_linewidth=0.6)
    for name, axis in (("x", scene.x), ("y", scene.y)):
        if axis.ticks or _log_ticks(axis):
            getattr(axes, f"{name}axis").set_minor_formatter("")
    if key := scene.key():
        handles = [Line2D([], [], **_stroke(scene.lines[i])) for i in key.values()]
        style = {"fontsize": 8, "edgecolor": "none", "ncols": 1 + (len(key) > 6), "columnspacing": 1}
        axes.legend(handles, map(_literal, key), **style)
