"""A place on the explorer's page whose drawing changes."""

from collections.abc import Callable
from typing import Any

from bokeh import events, models
from bokeh.core.property.descriptors import UnsetValueError

from cvdist.viz.plots.scenes.scene import Drawing
from cvdist.viz.view.panels import NARROWEST, Panels, structure_of

Listener = Callable[[int, Any], None]  # of a panel's number and Bokeh's event


class Stage:
    """Shows one drawing after another in the Bokeh model `root`.

    A slice of the same structure refills the panels, so nothing flickers. Any other gets new panels: a figure
    that moves to another grid would keep its old width.
    """

    def __init__(self, name: str, listener: Listener | None = None, is_small: bool = False) -> None:
        self.root = models.Column(sizing_mode="stretch_width")
        self._name = name
        self._listener = listener
        self._is_small = is_small
        self._panels: Panels | None = None
        self._leaves_swipes = False

    def show(self, drawing: Drawing, whole: Drawing | None = None) -> None:
        """Show a drawing. `whole` is the same before any zoom, to which the reset tool returns."""
        if self._panels and self._panels.structure == structure_of(drawing):
            self._panels.refill(drawing)
        else:
            self._replace(drawing)
        for figure, scene in zip(self._figures, (whole or drawing).scenes, strict=True):
            figure.x_range.update(reset_start=scene.x.low, reset_end=scene.x.high)
            figure.y_range.update(reset_start=scene.y.low, reset_end=scene.y.high)

    def leave_swipes(self) -> None:
        """On a touch screen, let a swipe scroll the page. It zooms only once that tool is chosen."""
        self._leaves_swipes = True
        for figure in self._figures:
            figure.toolbar.active_drag = None

    @property
    def _figures(self) -> list[Any]:
        return self._panels.figures if self._panels else []

    def _replace(self, drawing: Drawing) -> None:
        if self._panels:
            self._panels.close()
        self._panels = Panels(drawing, self._name, self._is_small)
        for number, figure in enumerate(self._figures):
            if self._listener:
                figure.on_event(events.Tap, _calling(self._listener, number))
                figure.on_event(events.RangesUpdate, _calling(self._listener, number))
        if self._leaves_swipes:
            self.leave_swipes()
        self.root.children = [self._panels.root]


def _calling(listener: Listener, number: int) -> Callable[[Any], None]:
    return lambda event: listener(number, event)  # Bokeh checks the signature


def frame_size(figure: Any) -> tuple[int, int]:
    """Give the pixels within a figure's axes, as the browser last told them."""
    try:
        return figure.inner_width, figure.inner_height
    except UnsetValueError:
        return NARROWEST, figure.height
