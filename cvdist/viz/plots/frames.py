"""HoloViews' options for a scene's frame, which are the same on the screen and in print."""

from collections.abc import Callable
from typing import Any

from cvdist.viz.plots.scenes.scales import SLANT, wrapped
from cvdist.viz.plots.scenes.scene import NO_VALUE, Scene

Options = dict[str, Any]
Plot = Any  # a HoloViews object; that library has no types


def across(panels: int) -> int:
    """Tell how many panels go side by side."""
    return 2 if panels == 4 else min(max(panels, 1), 3)


def frame_options(scene: Scene, literal: Callable[[str], str], width: int) -> Options:
    """Give the title and the axes, in lines of that width. `literal` keeps a backend from reading markup."""
    options: Options = {"show_grid": scene.tiles is None, "show_legend": False}
    for name, axis in (("x", scene.x), ("y", scene.y)):
        lines = [line for part in axis.label.split("\n") for line in wrapped(part, width)]
        options[f"{name}label"] = literal("\n".join(lines))
        options[f"{name}lim"] = (axis.low, axis.high)
        options[f"log{name}"] = axis.log
    options["xrotation"] = SLANT if scene.x.crowded else 0
    options["title"] = unformatted(literal("\n".join(wrapped(scene.title, width))))
    return options


def unformatted(title: str) -> str:
    """Keep HoloViews from reading a title as a format."""
    return title.replace("{", "{{").replace("}", "}}")


def shading_options(scene: Scene) -> Options:
    """Give the scale of the tiles' colours."""
    options = {"cmap": "viridis", "colorbar": True, "clipping_colors": {"NaN": NO_VALUE}}
    if scene.shades:
        options |= {"clim": (scene.shades.low, scene.shades.high), "logz": scene.shades.log}
    return options
