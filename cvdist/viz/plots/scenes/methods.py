"""Methods side by side: the errors of their estimates, their differences and their cost."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError, unknown
from cvdist.statistics.verdict import ROUNDING, has_merit
from cvdist.viz import labels
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.lineup import Dots, Lineup, axis_of, lineup
from cvdist.viz.plots.scenes.scene import Drawing, Scene

_ACCURACY = {"bias": "Estimate − true {metric}", "sd": "SD between data sets", "rmse": "Root mean square"}
_NOTE = "Bars are two standard errors, which for a difference are paired."


def methods(request: PlotRequest, with_accuracy: bool = True) -> Drawing:
    """Give a panel to the statistic and one to its differences, and `with_accuracy` to bias, SD and RMSE."""
    line = lineup(request, names_scheme=with_accuracy)
    cells = line.cells
    accuracy = [name for name in _ACCURACY if with_accuracy and line.rows(name)["value"].notna().any()]
    if not cells.rows["replications"].any() and with_accuracy:
        accuracy = list(_ACCURACY)
    names = accuracy if cells.statistic in accuracy else [cells.statistic, *accuracy]
    dots = [
        Dots(cells.label if name == cells.statistic else words.statistic(name).label, line.rows(name))
        for name in names
    ]
    scenes = [_panel(line, name, each) for name, each in zip(names, dots, strict=True)]

    columns = {"fits": cells.rows["fits"]}
    reference = _reference(line, request.versus)
    if reference is not None:
        differences = _differences(line, reference, is_best=not request.versus)
        dots.append(differences)
        scenes.append(line.panel(differences.name, axis_of(cells.label, [differences], 0), [differences], 0))
        columns["versus"] = line.labels[reference]
        columns["difference"] = differences.rows["value"]
        columns["difference_se"] = differences.rows["se"]
    if cells.rows["fits"].nunique() > 1:
        scenes.append(_cost(line))

    drawing = line.drawing(scenes, dots, [_NOTE])
    drawing.columns |= columns
    if drawing.table is not None:
        drawing.table.insert(1, "Fits", [f"{each:,}" for each in cells.rows["fits"][line.labels.index]])
        if reference is not None and (dots[-1].rows["replications"] != dots[0].rows["replications"]).any():
            drawing.table["Replications compared"] = [f"{each:,}" for each in dots[-1].rows["replications"]]
    return drawing


def _panel(line: Lineup, statistic: str, dots: Dots) -> Scene:
    ideals = dots.rows["ideal"].unique()
    ideal = ideals[0] if len(ideals) == 1 else np.nan
    if statistic in _ACCURACY:
        label = _ACCURACY[statistic].format(metric=line.cells.metric)
    elif has_merit(statistic) and not np.isnan(ideal):
        label = words.sentence(labels.direction(ideal))
    else:
        label = ""
    return line.panel(dots.name, axis_of(label, [dots], ideal), [dots], ideal)


def _reference(line: Lineup, versus: object) -> int | None:
    """Find the row that `versus` names, or else the best. Rows that are not comparable have no best."""
    if len(line.labels) == 1:
        return None
    if versus in (None, ""):
        return line.cells.summary.verdict(line.cells.statistic, line.labels.index).best
    for names in (line.keys, line.labels, line.at[line.dimension].astype(str)):
        for row in names.index[names == str(versus)]:
            return int(row)
    raise InputError(unknown("method", versus, list(line.keys)))


def _differences(line: Lineup, reference: int, is_best: bool) -> Dots:
    """Give each row less the reference. Against the nearest to a target, compare distances from it."""
    summary = line.cells.summary
    statistic = line.cells.statistic
    rows = line.rows(statistic)
    compared = [summary.compare(statistic, row, reference) for row in rows.index]
    value = pd.Series([each.value for each in compared], rows.index)
    se = pd.Series([each.se for each in compared], rows.index)
    name = f"Difference from {line.labels[reference]}"
    ideal = rows["ideal"][reference]
    if is_best and np.isfinite(ideal):
        rivals = summary.verdict(statistic, rows.index).rivals
        value = pd.Series({reference: 0.0} | {each.row: each.behind for each in rivals}).reindex(rows.index)
        se = pd.Series({reference: 0.0} | {each.row: each.se for each in rivals}).reindex(rows.index)
        name = f"Farther from {ideal:.4g} than {line.labels[reference]}"
    is_rounding = np.maximum(value.abs(), se) <= ROUNDING * abs(rows["value"][reference])
    differences = rows.assign(
        value=value.mask(is_rounding, 0),
        se=se.mask(is_rounding, 0),
        exact=np.nan,
        replications=[each.replications for each in compared],
        why_empty=[each.reason or own for each, own in zip(compared, rows["why_empty"], strict=True)],
        dominated=rows["dominated"] | rows["dominated"][reference],
        doubtful=rows["doubtful"] | rows["doubtful"][reference],
    )
    return Dots(name, differences)


def _cost(line: Lineup) -> Scene:
    rows = line.rows(line.cells.statistic)
    rows = rows.assign(
        value=rows["fits"].astype(float), se=0.0, exact=np.nan, dominated=False, doubtful=False
    )
    axis = scales.spanning("Fits of each candidate", rows["value"], log=True, margin=0.08)
    ticks = [tick for tick in scales.round_ticks(axis) if tick[0].is_integer()]
    return line.panel("Cost", replace(axis, ticks=ticks[:: len(ticks) // 6 + 1]), [Dots("Fits", rows)])
