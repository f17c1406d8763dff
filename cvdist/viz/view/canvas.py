"""Scenes on Bokeh figures that are made once and then refilled, so that nothing flickers.

The figures are our own: refilling one takes a twentieth of the time that a HoloViews stream does. Titles
and the legend are HTML, which wraps at any width.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from bokeh import events, models, plotting
from bokeh.core.property.descriptors import UnsetValueError
from bokeh.palettes import Viridis256

from cvdist.viz.plots import screen
from cvdist.viz.plots.scenes.scales import INK, Axis, round_ticks
from cvdist.viz.plots.scenes.scene import CORNERS, HOVER, NO_VALUE, SLANT, Scene
from cvdist.viz.view import markup

_CELL = ["row", "value", "se", *HOVER]
_STROKE = {"line_color": "colour", "line_width": "width", "line_alpha": "alpha", "line_dash": "dash"}
_GLYPHS: dict[str, tuple[Any, dict[str, str], dict[str, Any]]] = {  # columns, and then constants
    "tiles": (
        models.Quad,
        dict(zip(["left", "bottom", "right", "top"], CORNERS, strict=True))
        | {"fill_color": "colour", "line_color": "colour"},
        {},
    ),
    "areas": (
        models.Patches,
        {"xs": "x", "ys": "y", "fill_color": "colour", "fill_alpha": "alpha"},
        {"line_color": None},
    ),
    "dots": (
        models.Scatter,
        {"x": "x", "y": "y", "fill_color": "colour"},
        {"line_color": None, "size": 3.5, "fill_alpha": 0.4},
    ),
    "lines": (
        models.MultiLine,
        {"xs": "x", "ys": "y", **_STROKE},
        {"line_cap": "round", "line_join": "round"},
    ),
    "rings": (
        models.Scatter,
        {"x": "x", "y": "y", "line_color": "colour"},
        {"fill_color": None, "size": 15, "line_width": 2},
    ),
    "marks": (
        models.Scatter,
        {
            "x": "x",
            "y": "y",
            "line_color": "colour",
            "fill_color": "fill",
            "marker": "marker",
            "size": "size",
        },
        {},
    ),
    "chosen": (
        models.Scatter,
        {"x": "x", "y": "y"},
        {
            "marker": "square",
            "size": 19,
            "line_color": INK,
            "line_width": 2,
            "fill_color": "#fff",
            "fill_alpha": 0.25,
        },
    ),
}
_POINTED_AT = ("tiles", "marks")
_NARROWEST = 310  # pixels, of a panel

Listener = Callable[[int, Any], None]  # of a panel's number and Bokeh's event


class Canvas:
    """A grid of panels under one legend, in the Bokeh model `root`."""

    def __init__(self, name: str, listener: Listener | None = None, small: bool = False) -> None:
        self._name, self._listener, self._small = name, listener, small
        self._panels: dict[tuple[int, bool, bool], _Panel] = {}
        self._drag: str | None = "auto"
        self._legend = _html({"grid-column": "1 / -1"})
        self.root = models.Column(name=name, sizing_mode="stretch_width")  # a GridBox cannot change

    def show(self, scenes: Sequence[Scene], whole: Sequence[Scene] = (), row: int | None = None) -> None:
        """`whole` has the scenes before any zoom. The summary's `row` is marked."""
        children, height = [self._legend], 190 if self._small else 360 if len(scenes) <= 3 else 300
        for number, (scene, unzoomed) in enumerate(zip(scenes, whole or scenes, strict=True)):
            if (key := (number, scene.x.log, scene.y.log)) not in self._panels:
                listener = self._listener and functools.partial(self._listener, number)
                self._panels[key] = _Panel(self._name, scene, listener)
                self._panels[key].figure.toolbar.active_drag = self._drag
            self._panels[key].fill(scene, unzoomed, row, height)
            children.append(self._panels[key].root)
        self._legend.text = _legend(scenes)
        if self.root.children != children:
            pixels, across = (230, 4) if self._small else (_NARROWEST, screen.columns(len(scenes)) or 1)
            narrowest = f"max(min(100%, {pixels}px), {99 // across - 1}%)"
            grid = {"display": "grid", "grid-template-columns": f"repeat(auto-fit, minmax({narrowest}, 1fr))"}
            self.root.update(children=children, styles=grid | {"align-items": "end"})

    def drop_empty_layers(self) -> None:
        """For a page that is never refilled. Each layer takes time to write, and to read."""
        for panel in self._panels.values():
            panel.drop_empty_layers()

    def leave_swipes(self) -> None:
        """On a touch screen, a swipe scrolls the page, and zooms only once that tool is chosen."""
        self._drag = None
        for panel in self._panels.values():
            panel.figure.toolbar.active_drag = None

    @staticmethod
    def frame(figure: Any) -> tuple[int, int]:
        """The pixels within a figure's axes, as the browser last told them."""
        try:
            return figure.inner_width, figure.inner_height
        except UnsetValueError:
            return _NARROWEST, figure.height


def _html(styles: dict[str, str]) -> Any:
    sheets = [markup.text("view/canvas.css")]
    return models.Div(
        sizing_mode="stretch_width", margin=0, disable_math=True, styles=styles, stylesheets=sheets
    )


def _legend(scenes: Sequence[Scene]) -> str:
    lines = {label: scene.lines[i] for scene in scenes for label, i in scene.key().items()}
    shades = next((scene.shades for scene in scenes if scene.shades), None)
    ticks = [(shades.share(place), text) for place, text in round_ticks(shades)] if shades else []
    heading = markup.part("title", scenes[0].heading if scenes else "")
    return heading + markup.part("legend", lines, shades, ticks[:: len(ticks) // 6 + 1], Viridis256[::17])


class _Panel:
    def __init__(self, name: str, scene: Scene, listener: Callable[[Any], None] | None) -> None:
        self.figure = figure = plotting.figure(
            x_range=(0.1, 1),
            y_range=(0.1, 1),
            x_axis_type="log" if scene.x.log else "linear",
            y_axis_type="log" if scene.y.log else "linear",
            tools="box_zoom,reset",
            sizing_mode="stretch_width",
            tags=[name],
        )
        self._layers = {}
        for layer, (glyph, columns, constants) in _GLYPHS.items():
            source = models.ColumnDataSource(_data(layer, None))
            fields = {key: {"field": column} for key, column in columns.items()}
            self._layers[layer] = figure.add_glyph(source, glyph(**fields, **constants), name=layer)
        pointed_at = [self._layers[layer] for layer in _POINTED_AT]
        figure.add_tools(models.HoverTool(tooltips=screen.TOOLTIPS, renderers=pointed_at, visible=False))
        figure.title.visible = False
        screen.style(figure)
        for event in (events.Tap, events.RangesUpdate) if listener else ():
            figure.on_event(event, lambda event: listener(event))  # type: ignore[misc]
        self._title, self._axes = _html({}), dict[str, Any]()
        self.root = models.Column(self._title, figure, sizing_mode="stretch_width", styles={"min-width": "0"})

    def fill(self, scene: Scene, whole: Scene, row: int | None, height: int) -> None:
        figure, tables = self.figure, screen.tables(scene) | {"dots": scene.dots}
        tables["chosen"] = None if row is None else scene.places(row)
        if scene.tiles is not None and scene.shades:
            tables["tiles"] = scene.tiles.assign(colour=_colours(scene.tiles["shade"], scene.shades))
        for layer, renderer in self._layers.items():
            data = _data(layer, tables.get(layer))
            if any(len(each) for old in (data, renderer.data_source.data) for each in old.values()):
                renderer.data_source.data = data
        self._title.text, figure.title.text = markup.part("title", scene.title), screen.inert(scene.title)
        height = screen.height(scene, max(height, 26 * len(scene.y.ticks) * scene.y.labelled + 70))
        figure.height = height + 50 * (scene.x.crowded and scene.x.labelled)
        figure.grid.visible = scene.tiles is None
        figure.xaxis.major_label_orientation = math.radians(SLANT) if scene.x.crowded else "horizontal"
        self._scale("x", scene.x, whole.x)
        self._scale("y", scene.y, whole.y)

    def drop_empty_layers(self) -> None:
        layers = self._layers.values()
        self.figure.renderers = [each for each in layers if any(map(len, each.data_source.data.values()))]

    def _scale(self, side: str, axis: Axis, whole: Axis) -> None:
        span, (drawn,), (grid,) = (getattr(self.figure, side + part) for part in ("_range", "axis", "grid"))
        span.update(start=axis.low, end=axis.high, reset_start=whole.low, reset_end=whole.high)
        if self._axes.get(side) != axis:
            self._axes[side], drawn.axis_label = axis, screen.inert(axis.label)
            screen.set_ticks(drawn, grid, axis)


def _data(layer: str, table: pd.DataFrame | None) -> dict[str, Any]:
    columns = [*_GLYPHS[layer][1].values(), *(_CELL if layer in _POINTED_AT else ())]
    if table is None:
        return {key: [] for key in columns}
    return {
        key: table[key].tolist() if table[key].dtype.kind == "O" else table[key].to_numpy() for key in columns
    }


def _colours(shade: pd.Series, shades: Axis) -> list[str]:
    return [NO_VALUE if np.isnan(each) else Viridis256[round(255 * each)] for each in shades.share(shade)]
