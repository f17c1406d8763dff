"""A scene for the screen, through HoloViews' Bokeh backend.

A panel has five layers at most, however many curves it holds, because each layer takes 40 ms to render.
"""

import functools
import html
from collections.abc import Sequence
from typing import Any, NamedTuple

import holoviews as hv
import pandas as pd
from bokeh import models

from cvdist.viz.plots.scenes.scales import INK, Axis, tick_marks
from cvdist.viz.plots.scenes.scene import CORNERS, HOVER, Scene

_CELL = ["row", "value", "se", *HOVER]
TOOLTIPS = [(label, f"@{key}") for key, label in HOVER.items()]
_TOOLTIPS = {"hover_tooltips": TOOLTIPS}


class Layer(NamedTuple):
    element: Any
    place: list[str]  # the columns that give positions
    mapped: dict[str, str]  # the column for each visual property that varies
    fixed: dict[str, Any]
    carried: tuple[str, ...] = ()


LAYERS = {
    "tiles": Layer(
        hv.Rectangles, CORNERS, {"fill_color": "shade", "line_color": "shade"}, _TOOLTIPS, (*_CELL,)
    ),
    "areas": Layer(
        hv.Polygons, ["x", "y"], {"fill_color": "colour", "fill_alpha": "alpha"}, {"line_color": None}
    ),
    "lines": Layer(
        hv.Contours,
        ["x", "y"],
        {"line_color": "colour", "line_width": "width", "line_alpha": "alpha", "line_dash": "dash"},
        {"line_cap": "round", "line_join": "round"},
    ),
    "rings": Layer(
        hv.Points, ["x", "y"], {"line_color": "colour"}, {"fill_color": None, "size": 15, "line_width": 2}
    ),
    "marks": Layer(
        hv.Points,
        ["x", "y"],
        {"line_color": "colour", "fill_color": "fill", "marker": "marker", "size": "size"},
        _TOOLTIPS,
        (*_CELL,),
    ),
}


def columns(panels: int) -> int:
    return 2 if panels == 4 else min(panels, 3)


def layout_options(scenes: Sequence[Scene]) -> dict[str, Any]:
    title = html.escape(inert(scenes[0].heading)).replace("{", "{{").replace("}", "}}")
    options = {"shared_axes": False, "sizing_mode": "stretch_width", "merge_tools": False}
    return options | ({"title": title} if title else {})


def height(scene: Scene, usual: int) -> int:
    """In pixels."""
    return round(14 * scene.depth + 70) if scene.depth else usual


def tables(scene: Scene) -> dict[str, pd.DataFrame]:
    """Each layer that has anything in it, with a row for each shape."""
    found = {
        "tiles": () if scene.tiles is None else scene.tiles,
        "areas": scene.areas and pd.DataFrame(scene.areas),
        "lines": scene.lines and pd.DataFrame(scene.lines),
        "rings": scene.rings and pd.DataFrame(scene.rings, columns=["x", "y", "colour"]),
        "marks": scene.marks and pd.concat(scene.marks, ignore_index=True),
    }
    return {name: table for name, table in found.items() if isinstance(table, pd.DataFrame) and len(table)}


def overlay(scene: Scene, panels: int) -> Any:
    filled = tables(scene)
    layers = [_element(LAYERS[name], table) for name, table in filled.items()] or [hv.Curve([])]
    if "tiles" in filled:
        layers[0].opts(
            **scene.shading(), colorbar_position="bottom", colorbar_opts={"height": 10, "padding": 2}
        )
    frame = scene.frame(inert) | {"responsive": True, "height": height(scene, 340) + 40, "shared_axes": False}
    frame |= {"default_tools": ["box_zoom", "reset"], "active_tools": ["box_zoom"]}
    layers[0].opts(**frame)  # an Overlay's own options are lost when it is multiplied by another element
    return hv.Overlay(layers).opts(**frame, hooks=[functools.partial(_finish, scene, list(filled), panels)])


def _element(layer: Layer, table: pd.DataFrame) -> Any:
    values = [*dict.fromkeys(layer.mapped.values()), *layer.carried]
    data = table[layer.place + values]
    is_path = issubclass(layer.element, hv.Path)
    element = layer.element(data.to_dict("records") if is_path else data, layer.place, values)
    mapped = dict(layer.mapped)
    if layer.element is hv.Contours:  # under any other name, its colours would pass through a colour map
        mapped["color"] = mapped.pop("line_color")
    return element.opts(**mapped, **layer.fixed, show_legend=False, default_tools=[])


def inert(text: str) -> str:
    """Bokeh would read text between these signs as TeX."""
    return text.replace("$$", "$\u200b$").replace("\\[", "\\\u200b[").replace("\\(", "\\\u200b(")


def _finish(scene: Scene, names: list[str], panels: int, plot: Any, _element: Any) -> None:
    figure = plot.state
    for name, renderer in zip(names, figure.renderers, strict=False):
        renderer.name = name
    style(figure)
    set_ticks(figure.xaxis[0], figure.xgrid[0], scene.x)
    set_ticks(figure.yaxis[0], figure.ygrid[0], scene.y)
    figure.title.update(text=inert(scene.title), text_font_size="14px", text_color=INK)
    if scene.key() and not figure.legend:
        _add_legend(figure, scene.key(), panels)
    for bar in figure.select(type=models.ColorBar) if scene.shades else ():
        bar.update(title=inert(scene.shades.label), title_text_font_style="normal")  # type: ignore[union-attr]


def _add_legend(figure: Any, key: dict[str, int], panels: int) -> None:
    lines = [each for each in figure.renderers if each.name == "lines"]
    items = [models.LegendItem(label={"value": text}, renderers=lines, index=i) for text, i in key.items()]
    legend = models.Legend(items=items, border_line_color=None, label_text_font_size="12px", margin=2)
    legend.update(label_text_color=INK, padding=2, glyph_height=14, label_height=14, spacing=8)
    legend.location = "top_left" if panels == 1 else "top_center"
    if panels > 1:
        legend.ncols = max(1, 135 // columns(panels) // (max(map(len, key)) + 6))
    figure.add_layout(legend, "right" if panels == 1 else "below")


def style(figure: Any) -> None:
    figure.update(outline_line_color=None, min_border_right=12, output_backend="canvas")
    figure.toolbar.update(logo=None, autohide=True)
    for axis in figure.axis:
        axis.update(axis_label_text_font_style="normal", axis_label_text_color=INK, axis_line_color="#9aa5b1")
        axis.update(
            major_label_text_color="#52606d", major_tick_line_color="#9aa5b1", minor_tick_line_color=None
        )
        axis.update(axis_label_text_font_size="13px", major_label_text_font_size="12px", major_tick_in=0)


def set_ticks(drawn: Any, grid: Any, axis: Axis) -> None:
    """Labels come from a formatter, because Bokeh complains in the browser when its overrides change."""
    if (ticks := dict(tick_marks(axis))) or axis.labelled:
        labels = {"places": list(ticks), "labels": [inert(text) for text in ticks.values()]}
        drawn.ticker = models.FixedTicker(ticks=list(ticks))
        drawn.formatter = models.CustomJSTickFormatter(
            args=labels, code="return labels[places.indexOf(tick)] ?? ''"
        )
    elif isinstance(drawn.ticker, models.FixedTicker):
        drawn.ticker = models.LogTicker() if axis.log else models.BasicTicker()
        drawn.formatter = models.LogTickFormatter() if axis.log else models.BasicTickFormatter()
    if isinstance(drawn.formatter, models.BasicTickFormatter):
        drawn.formatter.power_limit_low = -6  # or 0.0005 is 5.000e-4
    policy = models.AllLabels if axis.labelled else models.NoOverlap
    if not isinstance(drawn.major_label_policy, policy):
        drawn.major_label_policy = policy()
    drawn.major_label_overrides, grid.ticker = {}, drawn.ticker
