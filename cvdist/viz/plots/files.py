"""Figures for print."""

import io
import os
import threading
from typing import TYPE_CHECKING, Any

import holoviews as hv

from cvdist.atomic import write_file
from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.viz.plots.backends import use

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")

_INCHES = 4.2  # the width of a panel
_EDITABLE_TEXT = {"pdf.fonttype": 42, "svg.fonttype": "none"}  # journals refuse Type 3 fonts


def save_figure(plot: Any, *paths: str | os.PathLike[str]) -> None:
    """Write a plot that was made with `backend="matplotlib"` as PNG, SVG or PDF, by each path's suffix."""
    targets = [resolved(path) for path in paths]
    kinds = [target.suffix.lower().lstrip(".") for target in targets]
    if not kinds or not set(kinds) <= set(FORMATS):
        raise InputError(f"a figure's name must end in .png, .svg or .pdf: {list(map(str, paths))}.")
    for target, content in zip(targets, figure_bytes(plot, *kinds), strict=True):
        write_file(target, content)


def figure(plot: Any) -> "Figure":
    """A plot that was made with `backend="matplotlib"` as a plain Matplotlib figure, to change or save."""
    if "bokeh" in hv.Store.renderers and any(plot.traverse(_is_for_screen, [hv.Overlay])):
        raise InputError('this plot is styled for the screen. Make it with backend="matplotlib" for print.')
    current = hv.Store.current_backend if hv.Store.renderers else "matplotlib"
    use("matplotlib")
    try:
        return _rendered(plot)
    finally:
        use(current)


def figure_bytes(plot: Any, *kinds: str) -> list[bytes]:
    import matplotlib

    drawn, files = figure(plot), [io.BytesIO() for _ in kinds]
    with matplotlib.rc_context(_EDITABLE_TEXT):  # type: ignore[arg-type]
        for file, kind in zip(files, kinds, strict=True):
            drawn.savefig(file, format=kind, dpi=200, facecolor="white")
    return [file.getvalue() for file in files]


def _is_for_screen(panel: Any) -> bool:
    return bool(panel.opts.get(backend="bokeh", defaults=False).kwargs.get("responsive"))


def _has_colour_bar(tiles: Any) -> bool:
    return bool(tiles.opts.get(backend="matplotlib").kwargs.get("colorbar"))


def _rendered(plot: Any) -> "Figure":
    from matplotlib import pyplot

    if threading.current_thread() is not threading.main_thread():
        pyplot.switch_backend("agg")  # a window toolkit would crash here
    options: dict[str, Any] = {"fig_inches": _INCHES * 1.3}
    if isinstance(plot, hv.Layout):
        wide = sum(plot.traverse(_has_colour_bar, [hv.Rectangles])) > 1
        options = {"fig_inches": _INCHES, "sublabel_format": "", "shared_axes": False}
        options |= {"hspace": 0.55 if wide else 0.3, "vspace": 0.3}
    options |= plot.opts.get("plot", backend="matplotlib", defaults=False).kwargs
    drawn = hv.render(plot.opts(clone=True, backend="matplotlib", **options), backend="matplotlib")
    pyplot.close(drawn)  # or pyplot would keep it for good
    if isinstance(inches := options["fig_inches"], tuple) and all(inches):
        drawn.set_size_inches(inches)  # HoloViews gives a layout a height of its own
    _fit(drawn)
    return drawn


def _fit(drawn: Any) -> None:
    """Resize the page to what is on it, so that a plain `savefig` cuts off no label or legend."""
    page, inches = drawn.get_tightbbox().padded(0.1), drawn.get_size_inches()
    places = [axes.get_position().get_points() * inches for axes in drawn.axes]
    drawn.set_size_inches(page.size)
    for axes, (low, high) in zip(drawn.axes, places, strict=True):
        axes.set_position([*(low - page.p0) / page.size, *(high - low) / page.size])
