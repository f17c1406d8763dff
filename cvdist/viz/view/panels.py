"""A drawing on a page: a DynamicMap for each panel, in a grid that wraps at any width."""

import contextlib
import functools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
from bokeh import models
from bokeh.document import Document
from holoviews.plotting.bokeh import BokehRenderer

from cvdist.viz.plots import for_screen
from cvdist.viz.plots.frames import across
from cvdist.viz.plots.scenes.scales import INK
from cvdist.viz.plots.scenes.scene import Drawing, Line, Scene, Symbol
from cvdist.viz.view import markup

NARROWEST = 310  # pixels, of a panel

_UNUSED = "#00000000"
_SMALL_WIDTH = 230
_SMALL_HEIGHT = 220


class Panels:
    """The panels of a drawing, in the Bokeh model `root`. They can show any other of the same `structure`."""

    def __init__(self, drawing: Drawing, name: str, is_small: bool = False) -> None:
        count = len(drawing.scenes)
        height = _SMALL_HEIGHT if is_small else for_screen.HEIGHT if count <= 3 else 320
        self.structure = structure_of(drawing)
        self._streams = [hv.streams.Pipe(data=scene) for scene in drawing.scenes]
        panel = functools.partial(_panel, height)
        renderer = BokehRenderer.instance()
        self._plots = [
            renderer.get_plot(hv.DynamicMap(panel, streams=[stream], cache_size=1), doc=Document())
            for stream in self._streams
        ]
        self.figures: list[Any] = [plot.state for plot in self._plots]
        for figure in self.figures:
            figure.update(name=name, styles={"min-width": "0"})

        pixels = _SMALL_WIDTH if is_small else NARROWEST
        share = 99 // (4 if is_small else across(count)) - 1
        columns = f"repeat(auto-fit, minmax(max(min(100%, {pixels}px), {share}%), 1fr))"
        grid = {"display": "grid", "grid-template-columns": columns, "align-items": "end", "row-gap": "10px"}
        self.root = models.Column(children=self.figures, sizing_mode="stretch_width", styles=grid)

    def refill(self, drawing: Drawing) -> None:
        # After each panel, Bokeh would look through all models of the page. Frozen, it does so once.
        document = self.root.document
        with document.models.freeze() if document else contextlib.nullcontext():
            for stream, scene in zip(self._streams, drawing.scenes, strict=True):
                stream.send(scene)

    def close(self) -> None:
        for plot in self._plots:
            plot.cleanup()


def _panel(height: int, data: Scene) -> Any:
    return for_screen.overlay(_padded(data), height)


def _padded(scene: Scene) -> Scene:
    """Add an invisible shape to each layer, in a style that nothing else has.

    HoloViews drops the column of a style that a whole layer shares. When a refill does that, or undoes it,
    Bokeh meets a style without its column.
    """
    nowhere = np.full(2, np.nan)
    blank = Symbol(np.nan, np.nan, _UNUSED, _UNUSED, "dot", 0)
    marks = [each.iloc[:1].assign(row=-1, **blank._asdict()) for each in scene.marks if len(each)][:1]
    has_symbols = "symbols" in for_screen.layer_names(scene)
    return replace(
        scene,
        areas=scene.areas + [area._replace(colour=_UNUSED, alpha=0) for area in scene.areas[:1]],
        lines=[*scene.lines, Line(nowhere, nowhere, _UNUSED, 0, 0, "dotted")] if scene.lines else [],
        symbols=[*(scene.symbols or [Symbol(np.nan, np.nan, INK)]), blank] if has_symbols else [],
        marks=[*scene.marks, *marks],
    )


def structure_of(drawing: Drawing) -> Hashable:
    """Give what a DynamicMap cannot change: each panel's layers, its kinds of scale and its height."""
    return tuple(
        (
            tuple(for_screen.layer_names(scene)),
            (scene.x.log, scene.y.log, scene.shades and scene.shades.log),
            for_screen.height_of(scene, 0),
        )
        for scene in drawing.scenes
    )


def legend(drawing: Drawing) -> str:
    """Give the heading and the legend that the panels share, as HTML."""
    lines = {label: scene.lines[index] for scene in drawing.scenes for label, index in scene.key().items()}
    return markup.part("legend", drawing.heading, lines)
