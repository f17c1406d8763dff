"""Drawings as HoloViews objects, for the screen (Bokeh) or for print (Matplotlib)."""

import functools
from typing import Literal

import holoviews as hv

from cvdist.errors import InputError, unknown
from cvdist.viz.plots import for_print, for_screen
from cvdist.viz.plots.frames import Plot
from cvdist.viz.plots.scenes.scene import Drawing

Backend = Literal["bokeh", "matplotlib"]

_PLOTTERS = {"bokeh": for_screen.plot, "matplotlib": for_print.plot}


def draw(drawing: Drawing, backend: Backend) -> Plot:
    """Give an Overlay for one panel, and a Layout of Overlays for several."""
    use(backend)
    return _PLOTTERS[backend](drawing)


def use(backend: Backend) -> None:
    """Make a backend HoloViews' current one, so that a notebook shows a plot and `.opts` restyles it."""
    if backend not in _PLOTTERS:
        raise InputError(unknown("backend", backend, _PLOTTERS))
    _load(backend)
    hv.Store.set_current_backend(backend)


@functools.cache
def _load(backend: Backend) -> None:
    """Load a backend and, in a notebook, its scripts."""
    hv.extension(backend, logo=False)
