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
        for name, colour in (("miss_above", COLOURS[-2]), ("miss_below", COLOURS[-3]))  # seldom a row's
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


def rejections(request: PlotRequest) -> Drawing:
    """Set each test's rejection rate beside the true difference, which tells a false alarm from power."""
    line = lineup(replace(request, statistic="rejects"), having="test")
    rate = Dots(line.cells.label, line.rows("rejects"))
    truth = Dots(words.statistic("risk", line.cells.metric).label, line.rows("risk"))
    wrong = Dots(words.statistic("rejects_wrong").label, line.rows("rejects_wrong"))
    dots = [rate, truth]
    scenes = [
        _shares(line, rate.name, "Share of data sets", [rate], rate.rows["ideal"]),
        line.panel("True difference", axis_of("Between the splits' models", [truth], 0), [truth], 0),
    ]
    if wrong.rows["value"].notna().any():
        dots.append(wrong)
        scenes.append(line.panel(wrong.name, axis_of("Share of data sets", [wrong], 0), [wrong]))
    notes = [
        "Bars are two standard errors. Where the true difference is 0, a rejection is a false alarm, and "
        "the rate should be at the dashed line. Elsewhere the rate is the test's power."
    ]
    for test in map(words.significance_test, rate.rows["test"].unique()):
        notes.append(f"“{words.sentence(test.label)}” means {test.meaning}.")
    drawing = line.drawing(scenes, dots, notes)
    drawing.columns |= {"test": rate.rows["test"], "level": rate.rows["level"]}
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
