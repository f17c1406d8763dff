"""Intervals and tests against their nominal level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes.lineup import Dots, Lineup, axis_of, lineup
from cvdist.viz.plots.scenes.scales import COLOURS, INK
from cvdist.viz.plots.scenes.scene import Drawing, Scene


def coverage(request: PlotRequest) -> Drawing:
    line = lineup(request, having="interval")
    held = Dots(line.cells.label, line.rows(line.cells.statistic))
    level = held.rows["level"]
    misses = [
        Dots(words.statistic(name).label, line.rows(name), colour)
        for name, colour in (("miss_above", COLOURS[1]), ("miss_below", COLOURS[2]))
    ]
    width = Dots(words.statistic("width").label, line.rows("width"))
    scenes = [
        _shares(line, held.name, "Share that holds the truth", [held], level),
        _shares(line, "Misses on each side", "Share of intervals", misses, (1 - level) / 2),
        line.panel(width.name, axis_of("Mean width", [width]), [width]),
    ]
    notes = ["Bars are two standard errors, and a dashed line is what the interval's level promises."]
    for interval in map(words.interval, held.rows["interval"].unique()):
        notes.append(f"“{words.sentence(interval.label)}” means {interval.meaning}.")
    drawing = line.drawing(scenes, [held, *misses, width], notes)
    drawing.columns |= {"interval": held.rows["interval"], "level": level}
    if drawing.table is not None:
        drawing.table.insert(1, "Interval", [words.interval(name).label for name in held.rows["interval"]])
        drawing.table.insert(2, "Level", [f"{each:.4g}" for each in level])
    return drawing


def _shares(line: Lineup, title: str, label: str, dots: Sequence[Dots], nominal: pd.Series) -> Scene:
    """Make a panel of shares, with each row's nominal share marked. Its axis ends near 0 and 1."""
    axis = axis_of(label, dots, *nominal.unique())
    axis = replace(axis, low=max(axis.low, -axis.high / 25), high=min(axis.high, 1 + (1 - axis.low) / 25))
    if nominal.nunique() == 1:
        return line.panel(title, axis.with_tick(nominal.iloc[0]), dots, nominal.iloc[0])
    scene = line.panel(title, axis, dots)
    for y, own in zip(-np.arange(len(nominal)), nominal, strict=True):
        scene.line([own, own], [y - 0.4, y + 0.4], INK, width=1, dash="dashed")
    return scene
