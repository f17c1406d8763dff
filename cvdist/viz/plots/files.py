"""Figures for print."""

import importlib
import io
import os
import threading
from typing import TYPE_CHECKING

import holoviews as hv

from cvdist.atomic import write_file
from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.viz.plots import for_print
from cvdist.viz.plots.frames import Options, Plot
from cvdist.viz.plots.scenes.scene import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")

_INCHES = 4.2  # the width of a panel
_EDITABLE_TEXT = {"pdf.fonttype": 42, "svg.fonttype": "none"}  # journals refuse Type 3 fonts


def save_figure(plot: Plot, *paths: str | os.PathLike[str]) -> None:
    """Write a plot that was made with `backend="matplotlib"` as PNG, SVG or PDF, by each path's suffix."""
    kinds = formats_of(*paths)
    drawn = figure(plot)
    for path, kind in zip(paths, kinds, strict=True):
        write_file(resolved(path), _content(drawn, kind))


def formats_of(*paths: str | os.PathLike[str]) -> list[str]:
    """Give each figure's format, by its suffix."""
    kinds = [resolved(path).suffix.lower().lstrip(".") for path in paths]
    if not kinds or not set(kinds) <= set(FORMATS):
        raise InputError(f"a figure's name must end in .png, .svg or .pdf: {list(map(str, paths))}.")
    return kinds


def figure(plot: Plot) -> "Figure":
    """A plot that was made with `backend="matplotlib"` as a plain Matplotlib figure, to change or save."""
    if "bokeh" in hv.Store.renderers and any(plot.traverse(_is_for_screen, [hv.Overlay])):
        raise InputError('this plot is styled for the screen. Make it with backend="matplotlib" for print.')
    return _rendered(plot)


def file_content(drawing: Drawing, kind: str) -> bytes:
    """Give the file that `save_figure` would write, and leave HoloViews' current backend alone."""
    _load_matplotlib()
    return _content(_rendered(for_print.plot(drawing)), kind)


def _content(drawn: "Figure", kind: str) -> bytes:
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context(_EDITABLE_TEXT):  # type: ignore[arg-type]
        drawn.savefig(file, format=kind, dpi=200, facecolor="white")
    return file.getvalue()


def _load_matplotlib() -> None:
    importlib.import_module("holoviews.plotting.mpl")


def _is_for_screen(panel: Plot) -> bool:
    return bool(panel.opts.get(backend="bokeh", defaults=False).kwargs.get("responsive"))


def _has_colour_bar(tiles: Plot) -> bool:
    return bool(tiles.opts.get(backend="matplotlib").kwargs.get("colorbar"))


def _rendered(plot: Plot) -> "Figure":
    from matplotlib import pyplot

    _load_matplotlib()
    if threading.current_thread() is not threading.main_thread():
        pyplot.switch_backend("agg")  # a window toolkit would crash here
    options: Options = {"fig_inches": _INCHES * 1.3}
    if isinstance(plot, hv.Layout):
        has_colour_bars = sum(plot.traverse(_has_colour_bar, [hv.Rectangles])) > 1
        options = {"fig_inches": _INCHES, "sublabel_format": "", "shared_axes": False, "vspace": 0.4}
        options["hspace"] = 0.6 if has_colour_bars else 0.35
    options |= plot.opts.get("plot", backend="matplotlib", defaults=False).kwargs
    drawn = hv.render(plot.opts(clone=True, backend="matplotlib", **options), backend="matplotlib")
    pyplot.close(drawn)  # or pyplot would keep it for good
    inches = options["fig_inches"]
    if isinstance(inches, tuple) and all(inches):
        drawn.set_size_inches(inches)  # HoloViews gives a layout a height of its own
    _fit(drawn)
    return drawn


def _fit(drawn: "Figure") -> None:
    """Resize the page to what is on it, so that a plain `savefig` cuts off no label or legend."""
    page = drawn.get_tightbbox().padded(0.1)
    places = [axes.get_position().get_points() * drawn.get_size_inches() for axes in drawn.axes]
    drawn.set_size_inches(*page.size)
    for axes, (low, high) in zip(drawn.axes, places, strict=True):
        axes.set_position((*(low - page.p0) / page.size, *(high - low) / page.size))
