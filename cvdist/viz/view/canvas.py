"""Figures that are rendered once and then refilled. That is ten times quicker, and nothing flickers."""

from collections.abc import Callable, Sequence
from typing import Any

import holoviews as hv
import pandas as pd
from bokeh.core.properties import field
from bokeh.models import ContinuousColorMapper, Row

from cvdist.viz.plots import screen
from cvdist.viz.plots.backends import use
from cvdist.viz.plots.scenes.scene import Scene

_POSITIONS = {  # Bokeh's names for them
    "tiles": {"left": "x0", "bottom": "y0", "right": "x1", "top": "y1"},
    "areas": {"xs": "x", "ys": "y"},
    "lines": {"xs": "x", "ys": "y"},
}


class Canvas:
    """A grid of panels, in the Bokeh model `root`. A click on a cell calls `on_click` with its row."""

    def __init__(self, name: str, on_click: Callable[[int], None] | None = None, height: int = 380) -> None:
        self.root = Row(name=name, sizing_mode="stretch_width")  # a GridBox cannot change in Bokeh 3.9
        self._on_click, self._height = on_click, height
        self._figures: dict[tuple[Any, ...], Any] = {}
        self._shown: dict[Any, Scene] = {}

    def show(self, scenes: Sequence[Scene]) -> None:
        figures = [self._figure(scene, position, len(scenes)) for position, scene in enumerate(scenes)]
        if self.root.children != figures:
            tracks = f"repeat({screen.columns(len(scenes)) or 1}, minmax(0, 1fr))"
            self.root.update(children=figures, styles={"display": "grid", "grid-template-columns": tracks})

    def _figure(self, scene: Scene, position: int, panels: int) -> Any:
        tables = screen.tables(scene)
        shades = scene.shades.log if scene.shades and "tiles" in tables else None
        key = (position, panels == 1, scene.x.log, scene.y.log, shades)
        figure = self._figures.get(key)
        if figure is None or not set(tables) <= {renderer.name for renderer in figure.renderers}:
            self._shown.pop(figure, None)
            figure = self._figures[key] = self._render(scene, panels)
        _refill(figure, tables, scene, self._shown.get(figure, scene))
        screen.annotate(figure, scene, panels)
        self._shown[figure] = scene
        return figure

    def _render(self, scene: Scene, panels: int) -> Any:
        use("bokeh")
        figure = hv.render(screen.overlay(scene, panels, shapes=1), backend="bokeh")
        figure.height = self._height
        if self._on_click:
            figure.on_event("tap", self._click)
        return figure

    def _click(self, event: Any) -> None:
        scene = self._shown.get(event.model)
        if scene and self._on_click and (row := scene.row_at(event.x, event.y)) is not None:
            self._on_click(row)


def _refill(figure: Any, tables: dict[str, pd.DataFrame], scene: Scene, before: Scene) -> None:
    for renderer in figure.renderers:
        if renderer.name:
            _refill_layer(renderer, tables.get(renderer.name))
    if scene.x != before.x:  # otherwise a zoom is kept
        screen.rescale(figure.x_range, figure.xaxis[0], figure.xgrid[0], scene.x)
    if scene.y != before.y:
        screen.rescale(figure.y_range, figure.yaxis[0], figure.ygrid[0], scene.y)
    if scene.shades:
        for mapper in figure.select(type=ContinuousColorMapper):
            mapper.update(low=scene.shades.low, high=scene.shades.high)


def _refill_layer(renderer: Any, table: pd.DataFrame | None) -> None:
    source, layer = renderer.data_source, screen.LAYERS[renderer.name]
    if table is None:
        source.data = {key: [] for key in source.data}
        return
    names = (
        _POSITIONS.get(renderer.name, {"x": "x", "y": "y"})
        | layer.mapped
        | {key: key for key in layer.carried}
    )
    data = {
        key: table[column].tolist() if table[column].dtype.kind == "O" else table[column].to_numpy()
        for key, column in names.items()
    }
    if renderer.name == "areas":
        data |= {key: [[[outline]] for outline in data[key]] for key in ("xs", "ys")}
    if renderer.name == "tiles":  # their colours pass through a mapper, under a name of HoloViews' choosing
        data |= {getattr(renderer.glyph, key).field: data[key] for key in layer.mapped}
    source.data = {key: data.get(key, [None] * len(table)) for key in {*source.data, *data}}
    if renderer.name != "tiles":  # HoloViews turns a column of equal values into a constant
        renderer.glyph.update(**{key: field(key) for key in layer.mapped})
