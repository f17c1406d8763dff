"""A drawing as HoloViews objects for the Bokeh backend.

A panel has five layers at most, however many curves it holds. Each layer takes time to render, and a
DynamicMap can refill a panel only as long as its layers stay the same.
"""

import functools
import html
import itertools
from typing import Any, NamedTuple

import holoviews as hv
import pandas as pd
from bokeh import models

from cvdist.viz.plots.frames import Options, Plot, across, frame_options, shading_options, unformatted
from cvdist.viz.plots.scenes.scales import INK, Axis, round_ticks, tick_marks, wrapped
from cvdist.viz.plots.scenes.scene import CORNERS, HOVER, Drawing, Line, Scene, Symbol

HEIGHT = 380  # pixels

_CELL = ("row", "value", "se", *HOVER)
_POINTABLE = {"hover_tooltips": [(label, f"@{key}") for key, label in HOVER.items()]}
_DOTS = {"line_color": "colour", "fill_color": "fill", "marker": "marker", "size": "size"}
_STROKE = {"color": "colour", "line_width": "width", "line_alpha": "alpha", "line_dash": "dash"}
_FILL = {"fill_color": "colour", "fill_alpha": "alpha"}
_SMALL = 300  # pixels. A lower panel is narrow too.
_GREY = "#9aa5b1"


class Layer(NamedTuple):
    element: Any
    place: list[str]  # the columns that give positions
    mapped: dict[str, str]  # the column for each visual property that varies
    fixed: Options
    carried: tuple[str, ...] = ()


_LAYERS = {
    "tiles": Layer(hv.Rectangles, CORNERS, {"fill_color": "shade", "line_color": "shade"}, _POINTABLE, _CELL),
    "areas": Layer(hv.Polygons, ["x", "y"], _FILL, {"line_color": None}),
    "lines": Layer(hv.Contours, ["x", "y"], _STROKE, {"line_cap": "round", "line_join": "round"}),
    "segments": Layer(hv.Segments, CORNERS, _STROKE, {"line_cap": "round"}),
    "symbols": Layer(hv.Points, ["x", "y"], _DOTS, {"line_width": 2}),
    "marks": Layer(hv.Points, ["x", "y"], _DOTS, _POINTABLE, _CELL),
}


def plot(drawing: Drawing) -> Plot:
    """Give an Overlay for one panel, and a Layout of Overlays for several."""
    count = len(drawing.scenes)
    panels = [overlay(scene, legend_among=count) for scene in drawing.scenes]
    if count == 1:
        return panels[0]
    options = {"shared_axes": False, "sizing_mode": "stretch_width", "merge_tools": False}
    if drawing.heading:
        options["title"] = unformatted(html.escape(_literal(drawing.heading)))
    return hv.Layout(panels).cols(across(count)).opts(backend="bokeh", **options)


def layer_names(scene: Scene) -> list[str]:
    """Name a scene's layers. That which marks a chosen cell is always there, so a click changes none."""
    # Segments refill faster than lines, and suit the straight bars of rows. A legend needs whole lines.
    has_segments = scene.depth > 0 and not scene.legend
    is_filled = {
        "tiles": scene.tiles is not None,
        "areas": bool(scene.areas),
        "lines": bool(scene.lines) and not has_segments,
        "segments": bool(scene.lines) and has_segments,
        "symbols": bool(scene.symbols) or not scene.depth,
        "marks": any(len(marks) for marks in scene.marks),
    }
    return [name for name in _LAYERS if is_filled[name]]


def height_of(scene: Scene, usual: int) -> int:
    """Give a panel's height in pixels."""
    if scene.depth:
        return round(14 * scene.depth + 110)
    for_labels = 26 * len(scene.y.ticks) + 110 if scene.y.labelled else 0
    for_slant = 50 if scene.x.crowded and scene.x.labelled else 0
    for_colour_bar = 70 if scene.shades else 0
    return max(usual, for_labels) + for_slant + for_colour_bar


def overlay(scene: Scene, height: int = HEIGHT, legend_among: int = 0) -> Plot:
    """Give one panel. It has a legend of its own if `legend_among` says among how many panels it stands."""
    names = layer_names(scene)
    frame = frame_options(scene, _literal, width=34 if scene.depth or height < _SMALL else 44)
    if height < _SMALL:
        frame["title"] = frame_options(scene, _literal, width=22)["title"]
    frame |= {"responsive": True, "height": height_of(scene, height), "shared_axes": False}
    frame |= {"default_tools": ["box_zoom", "reset"]}
    # The first layer has the frame too: an Overlay's options are lost when it is multiplied by an element.
    first = dict(frame)
    if scene.tiles is not None:
        first |= shading_options(scene)
        first |= {"colorbar_position": "bottom", "colorbar_opts": {"height": 10, "padding": 2}}
    layers = [_element(scene, name, first if name == names[0] else {}) for name in names]
    finish = functools.partial(_finish, scene, legend_among)
    return hv.Overlay(layers).opts(backend="bokeh", hooks=[finish], **frame)


def _element(scene: Scene, name: str, more: Options) -> Plot:
    layer = _LAYERS[name]
    values = [*dict.fromkeys(layer.mapped.values()), *layer.carried]
    element = layer.element(_data(scene, name, layer.place + values), layer.place, values)
    options = layer.mapped | layer.fixed | {"show_legend": False, "default_tools": [], "framewise": True}
    options["apply_ranges"] = bool(more)  # only the first layer, which has the frame
    return element.opts(backend="bokeh", **(options | more))


def _data(scene: Scene, name: str, columns: list[str]) -> pd.DataFrame | list[dict[str, Any]]:
    if name == "areas":
        return [area._asdict() for area in scene.areas]
    if name == "lines":
        return [line._asdict() for line in scene.lines]
    if name == "segments":
        return _segments(scene.lines)
    if name == "symbols":
        return pd.DataFrame(scene.symbols, columns=Symbol._fields)
    if name == "tiles":
        return scene.cells()[columns]
    return pd.concat(scene.marks, ignore_index=True)[columns]


def _segments(lines: list[Line]) -> pd.DataFrame:
    """Give a row for each step of each line. One that starts or ends at NaN is not drawn."""
    steps = [
        (*start, *end, line.colour, line.width, line.alpha, line.dash)
        for line in lines
        for start, end in itertools.pairwise(zip(line.x, line.y, strict=True))
    ]
    return pd.DataFrame(steps, columns=[*CORNERS, "colour", "width", "alpha", "dash"])


def _literal(text: str) -> str:
    """Keep Bokeh from reading text between these signs as TeX."""
    return text.replace("$$", "$\u200b$").replace("\\[", "\\\u200b[").replace("\\(", "\\\u200b(")


def _finish(scene: Scene, legend_among: int, rendered: Any, _overlay: Plot) -> None:
    """Set what HoloViews has no option for. It calls this after each drawing of the panel."""
    figure = rendered.state
    if not figure.tags:
        figure.tags = ["cvdist"]
        for name, renderer in zip(layer_names(scene), figure.renderers, strict=False):
            # Nothing is ever selected or muted, and each spare glyph would be restyled at every refill.
            renderer.update(name=name, selection_glyph=None, nonselection_glyph=None, muted_glyph=None)
        _style(figure)
        if legend_among and scene.legend:
            _add_legend(figure, scene.key(), legend_among)
    _set_ticks(figure.xaxis[0], figure.xgrid[0], scene.x)
    _set_ticks(figure.yaxis[0], figure.ygrid[0], scene.y)
    if scene.depth and isinstance(figure.xaxis[0].ticker, models.BasicTicker):
        figure.xaxis[0].ticker.desired_num_ticks = 4
    is_too_wide = scene.depth > 0 and len(scene.title) > 22  # for the room beside the rows' labels
    figure.title.update(text_font_size="14px", text_color=INK, align="right" if is_too_wide else "center")
    if scene.shades:
        for bar in figure.select(type=models.ColorBar):
            _set_colour_bar(bar, scene.shades)


def _set_colour_bar(bar: Any, shades: Axis) -> None:
    ticks = round_ticks(shades)
    places = [place for place, _ in ticks[:: len(ticks) // 6 + 1]]
    bar.update(title=_literal("\n".join(wrapped(shades.label, 36))), title_text_font_style="normal")
    bar.ticker = models.FixedTicker(ticks=places)
    bar.formatter = models.CustomJSTickFormatter(code="return String(Number(tick.toPrecision(8)))")


def _style(figure: Any) -> None:
    figure.update(outline_line_color=None, min_border_right=12, output_backend="canvas")
    figure.toolbar.update(logo=None, autohide=True)
    figure.hover.visible = False
    for axis in figure.axis:
        axis.update(
            axis_line_color=_GREY,
            axis_label_text_color=INK,
            axis_label_text_font_size="13px",
            axis_label_text_font_style="normal",
            major_label_text_color="#52606d",
            major_label_text_font_size="12px",
            major_tick_in=0,
            major_tick_line_color=_GREY,
            minor_tick_line_color=None,
        )


def _add_legend(figure: Any, key: dict[str, int], panels: int) -> None:
    lines = [each for each in figure.renderers if each.name == "lines"]
    legend = models.Legend(
        items=[models.LegendItem(label={"value": text}, renderers=lines, index=i) for text, i in key.items()],
        border_line_color=None,
        glyph_height=14,
        label_height=14,
        label_text_color=INK,
        label_text_font_size="12px",
        location="top_left" if panels == 1 else "top_center",
        margin=2,
        padding=2,
        spacing=8,
    )
    if panels > 1:
        legend.ncols = max(1, 135 // across(panels) // (max(map(len, key)) + 6))
    figure.add_layout(legend, "right" if panels == 1 else "below")


def _set_ticks(drawn: Any, grid: Any, axis: Axis) -> None:
    """Set an axis' ticks. Labels come from a formatter, as Bokeh complains when its overrides change."""
    ticks = dict(tick_marks(axis))
    if ticks or axis.labelled:
        arguments = {"places": list(ticks), "labels": [_literal(text) for text in ticks.values()]}
        if getattr(drawn.formatter, "args", None) != arguments:
            code = "return labels[places.indexOf(tick)] ?? ''"
            drawn.formatter = models.CustomJSTickFormatter(args=arguments, code=code)
            drawn.ticker = models.FixedTicker(ticks=list(ticks))
    elif isinstance(drawn.ticker, models.FixedTicker):
        drawn.ticker = models.LogTicker() if axis.log else models.BasicTicker()
        drawn.formatter = models.LogTickFormatter() if axis.log else models.BasicTickFormatter()
    if isinstance(drawn.formatter, models.BasicTickFormatter):
        drawn.formatter.power_limit_low = -6  # or 0.0005 is 5.000e-4
    policy = models.AllLabels if axis.labelled else models.NoOverlap
    if not isinstance(drawn.major_label_policy, policy):
        drawn.major_label_policy = policy()
    grid.ticker = drawn.ticker
