"""Metrics side by side, each in a panel with its ideal: as means, or as boxes of their distribution."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError
from cvdist.statistics.verdict import has_merit
from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS, levels
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.lineup import Dots, Lineup, axis_of, lineup
from cvdist.viz.plots.scenes.scales import COLOURS, INK
from cvdist.viz.plots.scenes.scene import Area, Drawing, Scene, described
from cvdist.viz.plots.slices import MOST_PANELS

_BOX = (0.05, 0.25, 0.5, 0.75, 0.95)  # the quantiles of a whisker's end, a box's edge and the median
_HALF_HEIGHT = 0.3  # of a box, in rows


def metrics(request: PlotRequest) -> Drawing:
    """Draw a statistic of each metric. The true value has the estimate beside it, where there is one."""
    drawings = []
    for title, line in _lineups(request):
        own = Dots(line.cells.label, line.rows(request.statistic))
        listed = [own]
        drawn = [own]
        estimate = Dots(words.statistic("estimate", line.cells.metric).label, line.rows("estimate"))
        if request.statistic == "risk_refit" and estimate.rows["value"].notna().any():
            listed = [own, estimate]
            drawn = [Dots("True", own.rows, INK), Dots("Estimated", estimate.rows, COLOURS[1])]
        ideal = _ideal(line, request.statistic)
        label = _axis_label(line.cells.label if len(drawn) == 1 else "Mean", ideal)
        scene = line.panel(title, axis_of(label, drawn, ideal), drawn, ideal)
        drawings.append(line.drawing([scene], listed, ["Bars are two standard errors.", *_failures(line)]))
    return _joined(drawings)


def boxes(request: PlotRequest) -> Drawing:
    """Draw the distribution over the replications of the output whose mean is the request's statistic."""
    note = "A box holds the middle half of the data sets, its whiskers 90% of them, and a dot is the median."
    drawings = []
    for title, line in _lineups(request):
        quantiles = [_quantile(line, level) for level in _BOX]
        median = quantiles[2]
        if median["value"].isna().all() and median["replications"].any():
            raise InputError(f"there is no distribution to plot, because {median['why_empty'].iloc[0]}")
        ends = np.array([each["value"] for each in quantiles]).T  # (row, quantile)
        ideal = median["ideal"].iloc[0] if request.statistic in ("estimate", "risk", "risk_refit") else np.nan
        label = line.cells.label  # an estimate is no better for being more flattering
        if request.statistic != "estimate":
            label = _axis_label(label, ideal)
        scene = line.frame(title, scales.spanning(label, np.r_[ends.ravel(), ideal]))
        if np.isfinite(ideal):
            scene.upright(ideal)
        _draw_boxes(scene, line, ends, median)
        drawing = line.drawing(
            [scene],
            [Dots(f"Median {labels.in_sentence(line.cells.label)}", median)],
            [note, *_failures(line)],
        )
        for level, rows in zip(_BOX, quantiles, strict=True):
            drawing.columns[f"quantile({request.statistic}, {level})"] = rows["value"]
        if drawing.table is not None:
            drawing.table[f"{title}: 5% to 95%"] = [f"{each[0]:.3g} to {each[-1]:.3g}" for each in ends]
        drawings.append(drawing)
    return _joined(drawings)


def _failures(line: Lineup) -> list[str]:
    """Say which rows lack failed replications. The answer does so only for its own metric."""
    failed = line.rows(line.cells.statistic)["failed"]
    counts = [f"{count:,} for {line.labels[row]}" for row, count in failed.items() if count]
    if not counts:
        return []
    return [f"The {line.cells.metric} leaves out failed replications: {words.listing(counts)}."]


def _quantile(line: Lineup, level: float) -> pd.DataFrame:
    """Give the rows' numbers for a quantile, without reading the replications of the whole store."""
    statistic = line.cells.statistic
    found = line.cells.summary.values(f"quantile({statistic}, {level})", line.labels.index)
    return line.rows(statistic).assign(
        value=found["value"],
        se=found["se"],
        why_empty=found["why_empty"].fillna(""),
        exact=np.nan,
        dominated=False,
        doubtful=False,
        cautions=[[] for _ in found.index],
    )


def _draw_boxes(scene: Scene, line: Lineup, ends: np.ndarray, median: pd.DataFrame) -> None:
    y = -np.arange(len(ends))
    for height, colour, (first, low, _, high, last) in zip(y, line.colours, ends, strict=True):
        if np.isfinite([first, last]).all():
            top = height + _HALF_HEIGHT
            bottom = height - _HALF_HEIGHT
            outline = np.array([[low, high, high, low], [bottom, bottom, top, top]])
            scene.areas.append(Area(outline[0], outline[1], colour, 0.35))
            scene.line([first, low, np.nan, high, last], np.full(5, height), colour, width=1.5)
    texts = described(line.at, median, "Median: ")
    texts["reading"] += [f"; 5% to 95%: {each[0]:.4g} to {each[-1]:.4g}" for each in ends]
    scene.mark(texts, median["value"], y, line.colours.to_numpy(), 7)


def _lineups(request: PlotRequest) -> Iterator[tuple[str, Lineup]]:
    """Yield a title and the same rows for each metric or loss."""
    where = {"gamma": labels.EVERY} | dict(request.where or {})
    cells = replace(request, where=where).cells(request.y, "gamma")
    keys = [key for key in UNITS if key in cells.at and key != request.y and levels(cells.at[key])][:1]
    groups = list(cells.groups(keys))
    if len(groups) > MOST_PANELS:
        raise InputError(f"that makes {len(groups)} panels, and at most {MOST_PANELS} can be read.")
    for place, index in groups:
        rows = cells.rows.loc[index]
        if any(map(pd.isna, place.values())) or (rows["value"].isna().all() and rows["replications"].any()):
            continue
        line = lineup(replace(request, where=where | place))
        has_own_words = line.cells.metric not in (words.ERROR, *cells.rows["metric"].drop(index))
        title = words.sentence(line.cells.metric) if has_own_words else labels.place(place) or "Error"
        yield title, replace(line, shared={key: each for key, each in line.shared.items() if key not in keys})


def _ideal(line: Lineup, statistic: str) -> float:
    ideals = line.rows(statistic)["ideal"].unique()
    return ideals[0] if len(ideals) == 1 and has_merit(statistic) else np.nan


def _axis_label(label: str, ideal: float) -> str:
    return label if np.isnan(ideal) else f"{label}\n({labels.direction(ideal)})"


def _joined(drawings: list[Drawing]) -> Drawing:
    """Join the metrics' panels, tables and columns."""
    whole = Drawing.joined(drawings)
    tables = [each.table.set_index(each.table.columns[0]) for each in drawings if each.table is not None]
    whole.table = pd.concat(tables, axis=1).fillna("–").reset_index()
    for name in drawings[0].columns:
        whole.columns[name] = pd.concat([each.columns[name] for each in drawings])
    return whole
