"""Scenes as HoloViews objects, for the screen (Bokeh) or for print (Matplotlib)."""

from collections.abc import Sequence
from typing import Any, Literal

import holoviews as hv

from cvdist.errors import InputError, unknown
from cvdist.viz.plots import screen, sheet
from cvdist.viz.plots.scenes.scene import Scene

Backend = Literal["bokeh", "matplotlib"]


def draw(scenes: Sequence[Scene], backend: Backend) -> Any:
    """An Overlay for one scene, and a Layout of Overlays for several."""
    use(backend)
    across = screen.columns(len(scenes))
    if backend == "bokeh":
        panels = [screen.overlay(scene, len(scenes)) for scene in scenes]
        options = screen.layout_options(scenes)
    else:
        panels = [sheet.overlay(each, each is scenes[-1], i % across == 0) for i, each in enumerate(scenes)]
        options = sheet.layout_options(scenes, across)
    if len(panels) == 1:
        return panels[0]
    return hv.Layout(panels).cols(across).opts(backend=backend, **options)


def use(backend: str) -> None:
    if backend not in ("bokeh", "matplotlib"):
        raise InputError(unknown("backend", backend, ["bokeh", "matplotlib"]))
    if backend not in hv.Store.renderers:
        hv.extension(backend, logo=False)
    if hv.Store.current_backend != backend:
        hv.Store.set_current_backend(backend)
